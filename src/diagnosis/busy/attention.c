/* Attention as separate kernels: a product makes the scores, memory-bound kernels take their
 * softmax, and a second product uses them. */
#include "diagnosis/busy/busy-private.h"

#define MIN_GAIN 0.05
/* The two products do the same FLOPs, and the kernels between them move the same scores. */
#define MAX_PRODUCT_RATIO 4
#define MIN_SCORES_RATIO 0.3
/* Where the trace has no shapes */
#define USUAL_HEAD_SIZE 64
/* A product needs its operands in one piece, which a fused kernel doesn't. */
#define MAX_OPERAND_COPIES 3
#define BACKWARD_FACTOR 3.0
#define N_BACKWARD_PRODUCTS 2 /* on each side of the softmax */

/* The latest forward pass that was found. */
typedef struct {
  double n_scores, product_ns, fused_ns;
} Attention;

static gboolean is_incidental(const WplPiece *piece)
{
  return piece->traits.role == WPL_ROLE_HELPER || piece->traits.role >= WPL_ROLE_FILL;
}

/* The next product in that direction, if only copies, casts and fills are on the way. */
static WplPiece *find_product(const WplCensus *census, WplPiece *piece, int direction)
{
  do
    piece = wpl_piece_neighbour(census, piece, direction);
  while (piece && is_incidental(piece));
  return piece && piece->traits.role == WPL_ROLE_PRODUCT ? piece : NULL;
}

static gboolean has_shapes(const WplPiece *product)
{
  return product->operation && product->operation->flops > 0;
}

static gboolean are_alike(double first_ns, double second_ns)
{
  return MAX(first_ns, second_ns) <= MAX_PRODUCT_RATIO * MIN(first_ns, second_ns);
}

typedef struct {
  double ns;
  gboolean has_softmax, has_backward, has_exponential, has_reduction;
} Between;

static Between survey(WplRun run)
{
  Between between = {0};
  for (const WplPiece *piece = run.first; piece < run.end; piece++) {
    between.ns += piece->ns;
    between.has_softmax |= piece->traits.role == WPL_ROLE_SOFTMAX;
    between.has_backward |= piece->traits.role == WPL_ROLE_SOFTMAX_BACKWARD;
    between.has_reduction |= piece->traits.role == WPL_ROLE_REDUCTION;
    between.has_exponential |= (piece->traits.flags & WPL_KERNEL_EXPONENTIAL) != 0;
  }
  return between;
}

static gboolean is_attention(const WplPiece *scores, const WplPiece *values, Between between)
{
  if (has_shapes(scores) && has_shapes(values)) {
    const WplOperation *first = scores->operation, *second = values->operation;
    return (between.has_softmax || (between.has_exponential && between.has_reduction)) &&
           first->n == second->k && first->batch * first->m == second->batch * second->m &&
           MAX(first->k, second->n) <= 4 * USUAL_HEAD_SIZE;
  }
  return between.has_softmax && are_alike(scores->ns, values->ns) &&
         between.ns >= MIN_SCORES_RATIO * MAX(scores->ns, values->ns);
}

/* Fused kernels for float32 are about as fast as its general cores, whatever is allowed. */
static WplArithmetic fused_arithmetic(WplElement element)
{
  return wpl_element_size(element) >= sizeof(float) ? WPL_ARITHMETIC_FP32 : WPL_ARITHMETIC_FP16;
}

static Attention measure(const WplCensus *census, const WplPiece *scores, const WplPiece *values,
                         WplElement element)
{
  Attention attention = {NAN, (scores->ns + values->ns) / 2};
  double size = element ? wpl_element_size(element) : 2, flops, bytes = 0;
  if (has_shapes(scores) && has_shapes(values)) {
    const WplOperation *first = scores->operation, *second = values->operation;
    attention.n_scores = first->batch * first->m * first->n;
    flops = 2 * attention.n_scores * (first->k + second->n);
    bytes = first->batch * (first->m + first->n) * (first->k + second->n) * size;
  } else if (scores->traits.flags & WPL_KERNEL_NO_TENSOR_CORES) {
    flops =
        wpl_estimate_flops(census, WPL_ROLE_PRODUCT, WPL_ARITHMETIC_FP32, scores->ns + values->ns);
  } else {
    /* On tensor cores, writing or reading the scores is all that such a product's time is. */
    flops = 4 * USUAL_HEAD_SIZE * MIN(scores->ns, values->ns) / wpl_estimate_traffic(census, size);
  }
  attention.fused_ns =
      wpl_estimate_product(census, WPL_ROLE_ATTENTION, fused_arithmetic(element), flops, bytes);
  return attention;
}

/* From `first` to `last`, all becomes one kernel. */
static void fuse(WplBusyCase *draft, WplPiece *first, WplPiece *last, double fused_ns)
{
  double ns = 0, products_ns = 0;
  for (const WplPiece *piece = first; piece <= last; piece++) {
    ns += piece->ns;
    products_ns += piece->traits.role == WPL_ROLE_PRODUCT ? piece->ns : 0;
  }
  wpl_case_drop_dispatch(draft, first, last);
  /* On an unknown GPU, it takes as long as the products alone. */
  fused_ns = isnan(fused_ns) ? products_ns : fused_ns;
  for (WplPiece *piece = first; piece <= last; piece++)
    if (fused_ns > products_ns)
      wpl_case_blame(draft, piece, piece->ns * fused_ns / ns);
    else
      wpl_case_blame(draft, piece,
                     piece->traits.role == WPL_ROLE_PRODUCT ? piece->ns * fused_ns / products_ns
                                                            : WPL_GONE);
}

static gboolean is_after(const WplPiece *piece, const WplPiece *other)
{
  return !other || piece > other;
}

/* Takes in the copies of operands or of the result that lie beside `piece`, down to `floor`. */
static WplPiece *take_copies(const WplCensus *census, WplPiece *piece, int direction, int most,
                             const WplPiece *floor)
{
  for (WplPiece *next; most > 0 && (next = wpl_piece_neighbour(census, piece, direction)) &&
                       is_after(next, floor) && next->traits.role == WPL_ROLE_COPY;
       most--)
    piece = next;
  return piece;
}

static gboolean is_backward_product(const WplPiece *product, const Attention *attention)
{
  if (!product || !has_shapes(product) || isnan(attention->n_scores))
    return product && are_alike(product->ns, attention->product_ns);
  const WplOperation *operation = product->operation;
  double sides[] = {operation->m * operation->n, operation->m * operation->k,
                    operation->k * operation->n};
  for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
    if (operation->batch * sides[i] == attention->n_scores)
      return TRUE;
  return FALSE;
}

static WplPiece *take_backward_products(const WplCensus *census, WplPiece *edge, int direction,
                                        const Attention *attention)
{
  WplPiece *taken = NULL;
  for (int i = 0; i < N_BACKWARD_PRODUCTS; i++) {
    WplPiece *product = find_product(census, taken ? taken : edge, direction);
    if (!is_backward_product(product, attention))
      break;
    taken = product;
  }
  return taken;
}

typedef struct {
  Attention latest;
  const WplPiece *done; /* the last piece that has been blamed */
  const WplPiece *longest;
  gboolean is_fallback, has_looked;
} Search;

/* The fallback of scaled_dot_product_attention() widens what a fused kernel would not. */
static WplElement input_element(const WplCensus *census, const Search *search, WplPiece *scores)
{
  WplPiece *before = scores;
  for (int i = 0; search->is_fallback && i < 4 * MAX_OPERAND_COPIES; i++) {
    before = wpl_piece_neighbour(census, before, -1);
    if (!before || before->traits.role < WPL_ROLE_POINTWISE)
      break;
    if (before->traits.role == WPL_ROLE_CAST)
      return WPL_ELEMENT_BFLOAT16;
  }
  return scores->traits.element;
}

static void try_forward(WplBusyCase *draft, Search *search, WplRun run, Between between)
{
  WplCensus *census = draft->census;
  WplPiece *scores = find_product(census, run.first, -1),
           *values = find_product(census, run.end - 1, 1);
  if (!scores || !values || !is_after(scores, search->done) ||
      !is_attention(scores, values, between) || scores->traits.element == WPL_ELEMENT_FLOAT64)
    return;
  if (!search->has_looked)
    search->is_fallback = wpl_piece_is_within(census, scores, wpl_operator_is_attention_fallback);
  search->has_looked = TRUE;
  search->latest = measure(census, scores, values, input_element(census, search, scores));
  if (!search->longest || scores->ns > search->longest->ns)
    search->longest = scores;
  WplPiece *first = take_copies(census, scores, -1, MAX_OPERAND_COPIES, search->done),
           *last = take_copies(census, values, 1, 1, search->done);
  fuse(draft, first, last, search->latest.fused_ns);
  search->done = last;
}

static gboolean is_fallbacks_backward(WplCensus *census, const Search *search,
                                      const WplPiece *piece)
{
  return search->is_fallback && wpl_piece_origin(census, piece)->is_backward &&
         wpl_piece_is_within(census, piece, wpl_operator_is_attention_fallback);
}

/* Its forward operators tell all of it, whatever lies between the products. */
static void fuse_fallbacks_backward(WplBusyCase *draft, const Search *search)
{
  double ratio = search->latest.fused_ns / search->latest.product_ns;
  ratio = isnan(ratio) ? 1 : BACKWARD_FACTOR * ratio / (2 * N_BACKWARD_PRODUCTS);
  WPL_FOR_PIECES (piece, draft->census)
    if (!piece->is_explained && is_fallbacks_backward(draft->census, search, piece))
      wpl_case_blame(draft, piece,
                     piece->traits.role == WPL_ROLE_PRODUCT ? piece->ns * ratio : WPL_GONE);
}

static void try_backward(WplBusyCase *draft, Search *search, WplRun run)
{
  if (is_fallbacks_backward(draft->census, search, run.first))
    return;
  WplPiece *first = take_backward_products(draft->census, run.first, -1, &search->latest),
           *last = take_backward_products(draft->census, run.end - 1, 1, &search->latest);
  if (!first || !last || !is_after(first, search->done))
    return;
  fuse(draft, first, last, BACKWARD_FACTOR * search->latest.fused_ns);
  search->done = last;
}

static void advise(WplBusyCase *draft, const Search *search)
{
  if (search->is_fallback)
    wpl_say(
        draft->cure,
        _("scaled_dot_product_attention fell back to its math backend. The fused ones take four "
          "dimensions, 16 bits, a head size that is a multiple of 8, and a contiguous mask. To "
          "hear what they refuse, allow only them with torch.nn.attention.sdpa_kernel."));
  else if (draft->packages & WPL_PACKAGE_TRANSFORMERS &&
           !wpl_piece_is_users(draft->census, draft->worst))
    wpl_say(draft->cure, _("Load the model with attn_implementation=\"sdpa\", which uses "
                           "scaled_dot_product_attention, and without output_attentions."));
  else if (draft->census->framework == WPL_FRAMEWORK_JAX)
    wpl_say(draft->cure, _("Use jax.nn.dot_product_attention with implementation=\"cudnn\"."));
  else if (draft->census->framework != WPL_FRAMEWORK_PYTORCH)
    wpl_say(draft->cure, _("Use a fused kernel, such as cuDNN's or FlashAttention."));
  else if (draft->line && !wpl_piece_is_users(draft->census, draft->worst) && draft->module)
    wpl_say(draft->cure, _("Use torch.nn.functional.scaled_dot_product_attention. "
                           "nn.MultiheadAttention does so with need_weights=False."));
  else
    wpl_say(draft->cure, _("Use torch.nn.functional.scaled_dot_product_attention."));
  wpl_say(draft->cure, _("Results change only by rounding."));
}

gboolean wpl_busy_attention(WplBusyCase *draft)
{
  Search search = {0};
  for (WplRun run = {0}; wpl_census_next_run(draft->census, WPL_ROLE_SOFTMAX, &run);) {
    Between between = survey(run);
    if (!between.has_backward)
      try_forward(draft, &search, run, between);
    else if (search.longest && !between.has_softmax)
      try_backward(draft, &search, run);
  }
  fuse_fallbacks_backward(draft, &search);
  if (!search.longest || !wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Attention runs as a product, a softmax and another product, which take %s of the "
            "time."),
          wpl_case_share(draft).text);
  const WplOperation *scores = search.longest->operation;
  if (has_shapes(search.longest) && scores->element)
    wpl_say(
        draft->summary,
        _("They write %s of scores to memory and read them back, which a fused "
          "kernel never does."),
        wpl_format_bytes(scores->batch * scores->m * scores->n * wpl_element_size(scores->element))
            .text);
  else
    wpl_say(draft->summary, _("They write all scores to memory and read them back, which a fused "
                              "kernel never does."));
  advise(draft, &search);
  return TRUE;
}
