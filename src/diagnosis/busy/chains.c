/* Chains of memory-bound kernels, each of which writes a tensor for the next to read. */
#include "diagnosis/busy/busy-private.h"
#include "report/vocabulary.h"

#define MIN_GAIN 0.1
/* For chains that the user did not write, or may not have. Most eager models have many. */
#define MIN_LIBRARY_GAIN 0.5

/* Shorter kernels cost their launch, not their traffic. */
#define MIN_KERNEL_NS 5000
/* A kernel is large if it takes one part in so many of its chain's longest. */
#define LARGE_FRACTION 6
#define MIN_LARGE 3
#define MIN_ARITHMETIC 2
#define MAX_LENGTH 64
/* A shorter sequence may come twice in one formula. */
#define MIN_PERIOD 3

/* A fused kernel reads a tensor and writes one. Some operators with two large operands bring in
 * another tensor, and the rest read what the chain has read or made. */
#define BASE_PASSES 2
#define PASSES_PER_OPERAND 0.2

/* A kernel of the user's with one element for each thread needs few registers, and takes as long as
 * moving between one float and three doubles for each. */
#define MAX_POINTWISE_REGISTERS 20
#define MIN_THREAD_BYTES 4
#define MAX_THREAD_BYTES 26

typedef struct {
  WplRun run;
  double ns, fused_ns, longest_ns;
  size_t n_large;
} Chain;

static gboolean looks_pointwise(const WplCensus *census, const WplPiece *piece)
{
  g_autofree WplArgs *args = wpl_report_args(census->report, piece->node->found.event.args);
  double threads = (double)wpl_args_int(args, WPL_ARG_GRID_X, 0) *
                   (double)wpl_args_int(args, WPL_ARG_BLOCK_X, 0);
  return wpl_args_int(args, WPL_ARG_GRID_Y, 1) == 1 && wpl_args_int(args, WPL_ARG_GRID_Z, 1) == 1 &&
         wpl_args_int(args, WPL_ARG_BLOCK_Y, 1) == 1 &&
         wpl_args_int(args, WPL_ARG_STATIC_SHARED, 0) == 0 &&
         wpl_args_int(args, WPL_ARG_DYNAMIC_SHARED, 0) == 0 &&
         wpl_args_int(args, WPL_ARG_REGISTERS, INT64_MAX) <= MAX_POINTWISE_REGISTERS &&
         piece->ns >= wpl_estimate_traffic(census, threads * MIN_THREAD_BYTES) &&
         piece->ns <= wpl_estimate_traffic(census, threads * MAX_THREAD_BYTES);
}

/* A kernel of the user's that follows itself is likely a stencil, which reads its neighbours. */
static gboolean repeats_own_kernel(WplRun run)
{
  for (const WplPiece *piece = run.first; piece < run.end; piece++)
    for (const WplPiece *other = MAX(run.first + 2, piece) - 2; other < piece; other++)
      if (piece->traits.maker == WPL_MAKER_USER &&
          piece->node->found.event.label == other->node->found.event.label)
        return TRUE;
  return FALSE;
}

static gboolean repeats(const uint64_t *sites, size_t period)
{
  return memcmp(sites, sites + period, period * sizeof *sites) == 0;
}

/* The turns of a loop are chains of their own. `previous` is the length of the chain before. */
static size_t find_length(const uint64_t *sites, size_t n_left, size_t previous)
{
  if (previous && previous <= n_left && repeats(sites - previous, previous))
    return previous;
  for (size_t period = MIN_PERIOD; period <= MAX_LENGTH && 2 * period <= n_left; period++)
    if (repeats(sites, period))
      return period;
  return MIN(n_left, MAX_LENGTH);
}

static gboolean is_large(const Chain *chain, const WplPiece *piece)
{
  return piece->ns * LARGE_FRACTION >= chain->longest_ns;
}

/* NAN without shapes. */
static double count_fused_bytes(const Chain *chain)
{
  double n_elements = NAN, size = NAN, passes = BASE_PASSES;
  for (const WplPiece *piece = chain->run.first; piece < chain->run.end; piece++)
    n_elements = is_large(chain, piece) ? fmax(n_elements, wpl_piece_elements(piece)) : n_elements;
  for (const WplPiece *piece = chain->run.first; piece < chain->run.end; piece++) {
    size_t n_operands = 0;
    for (size_t i = 0; piece->operation && i < piece->operation->n_inputs; i++) {
      const WplInput *input = &piece->operation->inputs[i];
      if (input->element < WPL_ELEMENT_FLOAT8 || !(2 * input->n_stored >= n_elements))
        continue;
      n_operands++;
      size = fmin(size, wpl_element_size(input->element));
    }
    if (piece->traits.role == WPL_ROLE_POINTWISE && n_operands > 1)
      passes += PASSES_PER_OPERAND * (double)(n_operands - 1);
  }
  return passes * n_elements * size;
}

static gboolean measure(const WplCensus *census, Chain *chain)
{
  for (const WplPiece *piece = chain->run.first; piece < chain->run.end; piece++)
    chain->longest_ns = MAX(chain->longest_ns, piece->ns);
  size_t n_arithmetic = 0, n_fused = 0;
  double large_ns = 0, moving_ns = 0;
  for (const WplPiece *piece = chain->run.first; piece < chain->run.end; piece++) {
    chain->ns += piece->ns;
    moving_ns += piece->traits.role >= WPL_ROLE_FILL ? piece->ns : 0;
    if (!is_large(chain, piece))
      continue;
    chain->n_large++;
    large_ns += piece->ns;
    n_arithmetic += piece->traits.role == WPL_ROLE_POINTWISE;
    /* Some kernels of a compiled JAX function look like those of single operators. */
    n_fused += piece->traits.flags & WPL_KERNEL_FUSED ||
               (piece->traits.maker == WPL_MAKER_XLA && piece->is_in_graph);
  }
  double mean_ns = large_ns / (double)chain->n_large;
  if (chain->n_large < MIN_LARGE || n_arithmetic < MIN_ARITHMETIC || mean_ns < MIN_KERNEL_NS ||
      2 * n_fused > chain->n_large || 2 * moving_ns > chain->ns || repeats_own_kernel(chain->run))
    return FALSE;
  double ns = WPL_SHORTEST_KERNEL_NS + wpl_estimate_traffic(census, count_fused_bytes(chain));
  chain->fused_ns = isnan(ns) ? mean_ns : MIN(ns, chain->longest_ns);
  return TRUE;
}

static GArray *find_chains(const WplCensus *census, double *weighted_ns)
{
  GArray *chains = g_array_new(FALSE, FALSE, sizeof(Chain));
  for (WplRun run = {0}; wpl_census_next_run(census, WPL_ROLE_REDUCTION, &run);) {
    size_t n_pieces = (size_t)(run.end - run.first);
    if (n_pieces < MIN_LARGE)
      continue;
    g_autofree uint64_t *sites = g_new(uint64_t, n_pieces);
    for (size_t i = 0; i < n_pieces; i++)
      sites[i] = wpl_piece_site(&run.first[i]);
    for (size_t at = 0, length = 0; at < n_pieces; at += length) {
      length = find_length(sites + at, n_pieces - at, length);
      Chain chain = {{run.first + at, run.first + at + length}};
      if (!measure(census, &chain))
        continue;
      *weighted_ns += chain.run.first->weight * (chain.ns - chain.fused_ns);
      g_array_append_val(chains, chain);
    }
  }
  return chains;
}

/* Narrows the chain to the part from the first to the last piece that the user's code asks for. */
static gboolean keep_users_part(WplCensus *census, Chain *chain)
{
  WplRun part = {0};
  double users_ns = 0;
  for (WplPiece *piece = chain->run.first; piece < chain->run.end; piece++) {
    if (!is_large(chain, piece) || !wpl_piece_is_users(census, piece))
      continue;
    part = (WplRun){part.first ? part.first : piece, piece + 1};
    users_ns += piece->ns;
  }
  /* Such a line as x ** 2 goes through PyTorch's Python, so the ends are kept if they are few. */
  if (2 * users_ns >= chain->ns)
    return TRUE;
  *chain = (Chain){part};
  return part.first && measure(census, chain) && 2 * users_ns >= chain->ns;
}

static void fuse(WplBusyCase *draft, const Chain *chain, size_t *most_kernels)
{
  /* A backward pass reads the gradient too. */
  gboolean is_backward = wpl_piece_origin(draft->census, chain->run.first)->is_backward;
  double left = chain->fused_ns * (is_backward ? (BASE_PASSES + 1.0) / BASE_PASSES : 1);
  for (WplPiece *piece = chain->run.first; piece < chain->run.end; piece++) {
    gboolean stays = left > 0 && is_large(chain, piece);
    wpl_case_blame(draft, piece, stays ? left : WPL_GONE);
    left -= stays ? piece->ns : 0;
  }
  *most_kernels = MAX(*most_kernels, chain->n_large);
}

/* jax.jit takes the whole function: XLA fuses the copies between its chains too, and the operations
 * are no longer dispatched one by one. */
static void compile_runs(WplBusyCase *draft, const GArray *chains)
{
  const Chain *chain = (const Chain *)(void *)chains->data, *end = chain + chains->len;
  for (WplRun run = {0};
       chain < end && wpl_census_next_run(draft->census, WPL_ROLE_REDUCTION, &run);) {
    if (chain->run.first >= run.end)
      continue;
    wpl_case_drop_dispatch(draft, run.first, run.end - 1);
    for (WplPiece *piece = run.first; piece < run.end; piece++) {
      if (chain < end && piece == chain->run.first)
        piece = (chain++)->run.end - 1;
      else if (piece->traits.role > WPL_ROLE_REDUCTION)
        wpl_case_change(draft, piece, WPL_GONE);
    }
  }
}

static void advise(WplBusyCase *draft, gboolean is_users)
{
  if (draft->census->framework == WPL_FRAMEWORK_CUPY)
    wpl_say(draft->cure, _("Fuse them into one kernel with @cupy.fuse or a "
                           "cupy.ElementwiseKernel."));
  else if (draft->census->framework == WPL_FRAMEWORK_JAX)
    wpl_say(draft->cure, _("Put the whole function under jax.jit, which fuses them."));
  else if (draft->census->framework != WPL_FRAMEWORK_PYTORCH)
    wpl_say(draft->cure, _("If each thread needs only its own element from the kernel before, "
                           "merge them into one kernel that keeps it in a register."));
  else if (is_users)
    wpl_say(draft->cure, _("Fuse them: put the function under torch.compile, or use PyTorch's "
                           "own operator if it has one for the formula."));
  else
    wpl_say(draft->cure, _("Fuse them by putting the model under torch.compile."));
  wpl_say(draft->cure, _("Results change only by rounding."));
}

gboolean wpl_busy_chains(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  WPL_FOR_PIECES (piece, census)
    if (census->framework <= WPL_FRAMEWORK_CUPY && piece->traits.maker == WPL_MAKER_USER &&
        piece->ns >= MIN_KERNEL_NS && looks_pointwise(census, piece))
      piece->traits.role = WPL_ROLE_POINTWISE;
  double spare_ns = 0;
  g_autoptr(GArray) chains = find_chains(census, &spare_ns);
  if (!wpl_case_could_hold(draft, spare_ns, MIN_GAIN))
    return FALSE;
  size_t most_kernels = 0;
  for (guint i = 0; i < chains->len; i++) {
    Chain chain = g_array_index(chains, Chain, i);
    /* CuPy has no layers, so its chains are the user's even where the trace has no lines. */
    if (census->framework == WPL_FRAMEWORK_CUPY || keep_users_part(census, &chain))
      fuse(draft, &chain, &most_kernels);
  }
  gboolean is_users = wpl_case_holds(draft, MIN_GAIN);
  if (is_users && census->framework == WPL_FRAMEWORK_JAX)
    compile_runs(draft, chains);
  if (!is_users) {
    if (!wpl_case_could_hold(draft, spare_ns, MIN_LIBRARY_GAIN))
      return FALSE;
    wpl_case_reset(draft);
    for (guint i = 0; i < chains->len; i++)
      fuse(draft, &g_array_index(chains, Chain, i), &most_kernels);
    if (!wpl_case_holds(draft, MIN_LIBRARY_GAIN))
      return FALSE;
  }
  wpl_say(draft->summary,
          _("Chains of up to %zu elementwise kernels take %s of the time. Each of them reads "
            "and writes whole tensors, so memory bounds it."),
          most_kernels, wpl_case_share(draft).text);
  advise(draft, is_users);
  return TRUE;
}
