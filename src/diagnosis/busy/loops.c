/* Work on a model's parameters that takes more kernels, or more passes, than it needs. */
#include "diagnosis/busy/busy-private.h"

#define MIN_LOOP_GAIN 0.05
#define MIN_OPTIMIZER_GAIN 0.1

#define MIN_TURNS 12
/* Weights and biases take turns, so a loop's sizes go up and down. */
#define MIN_SIZE_CHANGES 6
#define MIN_SIZE_RATIO 2

/* A call on a list costs the host about as much as one in so many of the calls that it replaces. */
#define CALLS_PER_LIST_CALL 10
/* A longer kernel hides its launch. */
#define LAUNCH_NS 5000
#define MAX_SCALAR_BYTES 16
/* A fused Adam makes 7 passes over the parameters. Its costliest single operator makes 4, and all
 * of them together 20. */
#define FUSED_OVER_COSTLIEST 2.0
#define FUSED_OVER_LISTS 0.38
#define MIN_LIST_OPERATORS 6

/* The pieces of a run that come from one place. */
typedef struct {
  uint64_t site; /* first, for the hash table */
  size_t count, n_rises, n_falls;
  double ns, size, least, most;
  gboolean computes;
} Site;

static double size_of(const WplCensus *census, const WplPiece *piece)
{
  double n_elements = wpl_piece_elements(piece);
  return isnan(n_elements) ? wpl_piece_blocks(census, piece) : n_elements;
}

static GHashTable *tally_sites(const WplCensus *census, WplRun run)
{
  GHashTable *sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (const WplPiece *piece = run.first; piece < run.end; piece++) {
    double size = size_of(census, piece);
    Site fresh = {wpl_piece_site(piece), .size = size, .least = size, .most = size};
    Site *site = g_hash_table_lookup(sites, &fresh);
    if (!site)
      g_hash_table_add(sites, site = g_memdup2(&fresh, sizeof fresh));
    site->count += piece->begins_call;
    site->n_rises += size > site->size;
    site->n_falls += size < site->size;
    site->ns += MAX(0, piece->ns - WPL_SHORTEST_KERNEL_NS);
    site->size = size;
    site->least = MIN(site->least, size);
    site->most = MAX(site->most, size);
    site->computes |=
        piece->traits.role < WPL_ROLE_FILL && !(piece->traits.flags & WPL_KERNEL_FUSED);
  }
  return sites;
}

static gboolean varies(const Site *site)
{
  return 2 * MIN(site->n_rises, site->n_falls) >= MIN_SIZE_CHANGES &&
         site->most >= MIN_SIZE_RATIO * site->least;
}

typedef struct {
  size_t n_kernels;
  double ns, costliest_ns; /* without the time that any kernel takes */
} Loop;

/* A solver's loop also repeats its operators, but gives most of them one size. */
static gboolean measure(GHashTable *sites, Loop *loop)
{
  size_t n_varying = 0;
  double varying_ns = 0;
  gboolean computes = FALSE;
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, sites);
  for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
    const Site *site = key;
    if (site->count < MIN_TURNS)
      continue;
    loop->n_kernels += site->count;
    loop->ns += site->ns;
    loop->costliest_ns = MAX(loop->costliest_ns, site->ns);
    n_varying += varies(site) ? site->count : 0;
    varying_ns += varies(site) ? site->ns : 0;
    computes |= varies(site) && site->computes;
  }
  return computes && 4 * n_varying >= loop->n_kernels && 4 * varying_ns >= 3 * loop->ns;
}

/* Under jax.jit the loop is no longer dispatched at all, and its scalars are constants. */
static void compile(WplBusyCase *draft, const WplSampled *sampled, WplSpan launched)
{
  wpl_case_drop_host_time(draft, sampled, launched);
  WPL_FOR_PIECES (piece, draft->census) {
    const WplFound *launch = piece->sampled == sampled ? piece->launch : NULL;
    const WplLabel *label = wpl_report_label(draft->census->report, piece->node->found.event.label);
    if (launch && launch->event.start >= launched.start && launch->event.start < launched.end &&
        label->kind == WPL_KIND_MEMCPY && piece->node->found.event.amount <= MAX_SCALAR_BYTES)
      wpl_case_change(draft, piece, WPL_GONE);
  }
}

static void batch(WplBusyCase *draft, WplRun run, GHashTable *sites, const Loop *loop)
{
  double left = MIN(loop->ns, FUSED_OVER_COSTLIEST * loop->costliest_ns), owed = 0;
  double kept = loop->ns > 0 ? left / loop->ns : 0;
  size_t n_seen = 0;
  WplSpan launched = {INT64_MAX, INT64_MIN};
  for (WplPiece *piece = run.first; piece < run.end; piece++) {
    uint64_t key = wpl_piece_site(piece);
    const Site *site = g_hash_table_lookup(sites, &key);
    if (site->count < MIN_TURNS)
      continue;
    owed += kept * MAX(0, piece->ns - WPL_SHORTEST_KERNEL_NS);
    /* A piece stays for the host's sake, or because the time that remains must go somewhere. */
    gboolean stays =
        n_seen++ % CALLS_PER_LIST_CALL == 0 || (owed >= piece->ns && piece->ns > LAUNCH_NS);
    wpl_case_blame(draft, piece, stays ? owed : WPL_GONE);
    owed -= stays ? MIN(owed, piece->ns) : 0;
    const WplFound *launch = piece->launch;
    if (launch)
      launched = (WplSpan){MIN(launched.start, launch->event.start), launch->event.end};
  }
  if (draft->census->framework == WPL_FRAMEWORK_JAX && launched.start < launched.end)
    compile(draft, run.first->sampled, launched);
}

static void advise_loop(WplBusyCase *draft)
{
  if (draft->census->framework == WPL_FRAMEWORK_JAX)
    wpl_say(draft->cure, _("Put the whole update under jax.jit."));
  else if (wpl_piece_is_within(draft->census, draft->worst, wpl_range_is_fusable_optimizer))
    wpl_say(draft->cure, _("Create the optimizer with fused=True, and with no foreach argument."));
  else if (draft->worst->traits.role == WPL_ROLE_REDUCTION)
    wpl_say(draft->cure, _("Work on the whole list at once, with torch._foreach_norm or "
                           "torch.nn.utils.clip_grad_norm_(foreach=True)."));
  else
    wpl_say(draft->cure,
            _("Work on the whole list at once, with the torch._foreach_ operators, such as "
              "_foreach_lerp_ for an average. torch.optim (fused=True) and clip_grad_norm_ "
              "do that for updates and clipping."));
  wpl_say(draft->cure, _("Results change only by rounding."));
}

gboolean wpl_busy_parameter_loop(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  gboolean has_model = FALSE;
  WPL_FOR_PIECES (piece, census)
    has_model |= wpl_piece_multiplies(piece);
  if (!has_model ||
      (census->framework != WPL_FRAMEWORK_PYTORCH && census->framework != WPL_FRAMEWORK_JAX))
    return FALSE;
  Loop largest = {0};
  for (WplRun run = {0}; wpl_census_next_run(census, WPL_ROLE_REDUCTION, &run);) {
    if (run.end - run.first < MIN_TURNS)
      continue;
    g_autoptr(GHashTable) sites = tally_sites(census, run);
    Loop loop = {0};
    /* jax.jit takes the update's other loops too. */
    if (!measure(sites, &loop) &&
        !(census->framework == WPL_FRAMEWORK_JAX && largest.n_kernels && loop.n_kernels))
      continue;
    batch(draft, run, sites, &loop);
    largest = loop.n_kernels > largest.n_kernels ? loop : largest;
  }
  if (!wpl_case_holds(draft, MIN_LOOP_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("A loop runs the same operators on tensors of different sizes, one tensor at a "
            "time. It launches %s kernels in a row, where a few would do."),
          wpl_format_count((int64_t)largest.n_kernels).text);
  advise_loop(draft);
  return TRUE;
}

/* The kernels of one update. */
typedef struct {
  size_t n_kernels; /* different ones */
  size_t n_turns;   /* the tensors, or groups of them, that it takes one after another */
  gboolean is_fused;
} Update;

/* Adam and its relatives take a square root, which the other users of lists don't. */
static Update study_update(WplRun run)
{
  g_autoptr(GHashTable) kernels = g_hash_table_new(NULL, NULL);
  Update update = {0};
  for (const WplPiece *piece = run.first; piece < run.end; piece++) {
    update.is_fused |= (piece->traits.flags & WPL_KERNEL_FUSED) != 0;
    update.n_turns +=
        piece->begins_call && piece->traits.flags & (WPL_KERNEL_SQUARE_ROOT | WPL_KERNEL_FUSED);
    g_hash_table_add(kernels, GUINT_TO_POINTER(piece->node->found.event.label));
  }
  update.n_kernels = g_hash_table_size(kernels);
  return update;
}

static gboolean is_of_update(WplCensus *census, const WplPiece *piece)
{
  if (piece->is_explained)
    return FALSE;
  if (!piece->operation)
    return piece->traits.role == WPL_ROLE_TENSOR_LISTS;
  /* A compiler's kernels are fused already, and their number says nothing about groups. */
  if (!wpl_operator_is_built_in(piece->operation->name))
    return FALSE;
  return (piece->traits.role == WPL_ROLE_TENSOR_LISTS ||
          piece->traits.role == WPL_ROLE_POINTWISE) &&
         wpl_piece_is_within(census, piece, wpl_range_is_fusable_optimizer);
}

/* Of many groups, two are taken to stay: with weight decay and without. */
static void fuse_update(WplBusyCase *draft, WplRun run, Update update)
{
  double kept = update.is_fused ? 1 : FUSED_OVER_LISTS;
  for (WplPiece *piece = run.first; piece < run.end; piece++)
    wpl_case_blame(
        draft, piece,
        (update.n_turns < MIN_TURNS ? piece->ns : MAX(0, piece->ns - WPL_SHORTEST_KERNEL_NS)) *
            kept);
  if (update.n_turns >= MIN_TURNS)
    wpl_case_drop_dispatch(draft, run.first + 2 * (size_t)(run.end - run.first) / update.n_turns,
                           run.end - 1);
}

gboolean wpl_busy_unfused_optimizer(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  Update largest = {0};
  for (WplRun run = {census->pieces}; run.first < census->end; run.first = run.end) {
    run.end = run.first + 1;
    if (!is_of_update(census, run.first))
      continue;
    while (run.end < census->end && !run.end->begins_stretch && is_of_update(census, run.end))
      run.end++;
    Update update = study_update(run);
    if (!update.n_turns ||
        (update.n_turns < MIN_TURNS &&
         (update.is_fused || update.n_kernels < MIN_LIST_OPERATORS)) ||
        (update.n_turns >= MIN_TURNS && !run.first->operation))
      continue;
    fuse_update(draft, run, update);
    largest = update.n_turns > largest.n_turns ? update : largest;
  }
  if (!wpl_case_holds(draft, MIN_OPTIMIZER_GAIN))
    return FALSE;
  if (largest.n_turns >= MIN_TURNS && draft->worst->traits.role == WPL_ROLE_TENSOR_LISTS) {
    wpl_say(draft->summary, _("The optimizer updates %zu groups of parameters, one after another."),
            largest.n_turns);
    wpl_say(draft->cure,
            _("Put the parameters that have the same settings into one group. The gain is for two "
              "groups, and is smaller if more must stay, as with a learning rate for each layer."));
  } else {
    wpl_say(draft->summary,
            _("The optimizer goes over all parameters with %zu different kernels, which take %s "
              "of the time."),
            largest.n_kernels, wpl_case_share(draft).text);
  }
  if (!largest.is_fused)
    wpl_say(draft->cure, _("Create the optimizer with fused=True, and with no foreach argument."));
  wpl_say(draft->cure, _("Results change only by rounding."));
  return TRUE;
}
