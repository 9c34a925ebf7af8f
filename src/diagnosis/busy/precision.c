/* Work in a wider type than it may need, and products that leave the tensor cores unused. */
#include "diagnosis/busy/busy-private.h"

#define MIN_TENSOR_CORE_GAIN 0.1
/* The user may have chosen these types, so it takes more to bring them up. */
#define MIN_NARROWING_GAIN 0.25
#define MIN_PRODUCT_SHARE 0.2
/* Of the peaks in float32 and float64. It is at most 2 on GPUs for computing, and else 32 or 64. */
#define SLOW_FLOAT64_RATIO 4
/* A kernel that is so many times shorter than the worst widens only a small operand. */
#define MIN_WIDENING_FRACTION 10

/* Under autocast, memory-bound work keeps this much of its time: about half of it stays in float32,
 * and there are casts to pay for. */
#define AUTOCAST_KEPT 0.75
/* Batch normalization and what follows a convolution all run in 16 bits. */
#define AUTOCAST_IMAGES_KEPT 0.62
/* A layer's three products in training come with casts of its weight and bias and their gradients,
 * and for some layers of the input and its gradient. The host has to launch them. */
#define CASTS_PER_PRODUCT 1.5

static WplArithmetic narrow_arithmetic(const WplCensus *census)
{
  return isnan(census->peaks.flops[WPL_ARITHMETIC_BF16]) ? WPL_ARITHMETIC_FP16
                                                         : WPL_ARITHMETIC_BF16;
}

static const char *narrow_type(const WplCensus *census)
{
  return narrow_arithmetic(census) == WPL_ARITHMETIC_BF16 ? "bfloat16" : "float16";
}

/* What a product, convolution or attention would take in another arithmetic. */
static double retime(const WplCensus *census, const WplPiece *piece, WplArithmetic to,
                     double byte_factor)
{
  WplKernelRole role = piece->traits.role;
  const WplOperation *operation = piece->operation;
  WplArithmetic from = wpl_piece_arithmetic(census, piece);
  if (!operation || isnan(operation->flops + operation->bytes)) {
    /* Tensor cores are fast enough for memory to matter, and no name tells the bytes. */
    double least = from == WPL_ARITHMETIC_FP32 ? 0 : piece->ns * byte_factor;
    double ns = wpl_estimate_product(census, role, to,
                                     wpl_estimate_flops(census, role, from, piece->ns), 0);
    return ns < least ? least : ns;
  }
  double before = wpl_estimate_product(census, role, from, operation->flops, operation->bytes),
         after = wpl_estimate_product(census, role, to, operation->flops,
                                      operation->bytes * byte_factor);
  /* Shapes that suit today's kernel badly are likely to suit the next one badly too. */
  return piece->ns * after / sqrt(before * piece->call_ns);
}

static gboolean lacks_tensor_cores(const WplCensus *census, const WplPiece *piece)
{
  const WplKernelTraits *traits = &piece->traits;
  return wpl_piece_multiplies(piece) && traits->role != WPL_ROLE_ATTENTION &&
         wpl_piece_arithmetic(census, piece) == WPL_ARITHMETIC_FP32 &&
         (traits->flags & WPL_KERNEL_NO_TENSOR_CORES ||
          (piece->operation && piece->operation->flops / census->peaks.flops[WPL_ARITHMETIC_FP32] >
                                   piece->operation->bytes / census->peaks.bytes));
}

typedef struct {
  double plain, tf32, narrow, convolutions; /* weighted time */
} Products;

static Products sum_products(const WplCensus *census)
{
  Products sums = {0};
  WPL_FOR_PIECES (piece, census) {
    if (!wpl_piece_multiplies(piece))
      continue;
    WplArithmetic arithmetic = wpl_piece_arithmetic(census, piece);
    double ns = piece->weight * piece->ns;
    sums.plain += lacks_tensor_cores(census, piece) ? ns : 0;
    sums.tf32 += arithmetic == WPL_ARITHMETIC_TF32 ? ns : 0;
    sums.narrow += arithmetic > WPL_ARITHMETIC_TF32 && arithmetic < WPL_ARITHMETIC_UNKNOWN ? ns : 0;
    sums.convolutions += piece->traits.role == WPL_ROLE_CONVOLUTION ? ns : 0;
  }
  return sums;
}

/* Whether a real part of the program's arithmetic is narrow already. */
static gboolean is_mixed(const WplCensus *census, Products sums)
{
  const double *peaks = census->peaks.flops;
  double wide = sums.plain * peaks[WPL_ARITHMETIC_FP32] +
                (sums.tf32 > 0 ? sums.tf32 * peaks[WPL_ARITHMETIC_TF32] : 0);
  return sums.narrow * peaks[narrow_arithmetic(census)] > MIN_PRODUCT_SHARE * wide;
}

static void plan_tf32(WplBusyCase *draft)
{
  WPL_FOR_PIECES (piece, draft->census)
    if (!piece->is_explained && lacks_tensor_cores(draft->census, piece))
      wpl_case_blame(draft, piece, retime(draft->census, piece, WPL_ARITHMETIC_TF32, 1));
}

/* Blames the products in `blamed`, and narrows all else that mixed precision would. */
static void plan_narrow(WplBusyCase *draft, WplArithmetic blamed, Products sums)
{
  WplCensus *census = draft->census;
  gboolean mixed = is_mixed(census, sums);
  draft->is_of_whole_model = !mixed;
  double kept =
      2 * sums.convolutions > sums.plain + sums.tf32 ? AUTOCAST_IMAGES_KEPT : AUTOCAST_KEPT;
  WPL_FOR_PIECES (piece, census) {
    const WplKernelTraits *traits = &piece->traits;
    gboolean is_wide = traits->element == WPL_ELEMENT_FLOAT32;
    /* Attention's math backend works in float32, whatever it is given. */
    if (census->framework == WPL_FRAMEWORK_PYTORCH &&
        wpl_piece_is_within(census, piece, wpl_operator_is_attention_fallback))
      continue;
    if (wpl_piece_multiplies(piece) && is_wide) {
      gboolean is_blamed = blamed == WPL_ARITHMETIC_FP32
                               ? lacks_tensor_cores(census, piece)
                               : wpl_piece_arithmetic(census, piece) == blamed;
      (is_blamed && !piece->is_explained ? wpl_case_blame : wpl_case_change)(
          draft, piece, retime(census, piece, narrow_arithmetic(census), 0.5));
      if (census->framework == WPL_FRAMEWORK_PYTORCH)
        wpl_case_add_launches(draft, CASTS_PER_PRODUCT);
    } else if (!mixed && (is_wide || !traits->element) &&
               (traits->role >= WPL_ROLE_BATCH_NORM || traits->role == WPL_ROLE_LAYOUT ||
                traits->role == WPL_ROLE_HELPER ||
                (traits->role == WPL_ROLE_OTHER && is_wide &&
                 traits->maker == WPL_MAKER_PYTORCH))) {
      wpl_case_change(draft, piece, MAX(WPL_SHORTEST_KERNEL_NS, piece->ns * kept));
    }
  }
}

static void advise_narrow(WplBusyCase *draft, Products sums)
{
  const char *type = narrow_type(draft->census);
  if (draft->census->framework == WPL_FRAMEWORK_JAX)
    wpl_say(draft->cure, _("Convert the operands with astype(jnp.%s)."), type);
  else if (draft->census->framework != WPL_FRAMEWORK_PYTORCH)
    wpl_say(draft->cure, _("Keep the operands in float16."));
  else if (is_mixed(draft->census, sums))
    wpl_say(draft->cure,
            _("Other products run in 16 bits. Bring these under torch.autocast too, or "
              "keep their operands in %s."),
            type);
  else if (draft->packages & WPL_PACKAGE_LIGHTNING)
    wpl_say(draft->cure, _("Use mixed precision: give the Trainer precision=\"%s-mixed\"."),
            narrow_arithmetic(draft->census) == WPL_ARITHMETIC_BF16 ? "bf16" : "16");
  else
    wpl_say(draft->cure,
            _("Use mixed precision: run the forward pass under torch.autocast(\"cuda\", "
              "torch.%s)."),
            type);
}

static const char *tf32_switch(const WplBusyCase *draft)
{
  switch (draft->census->framework) {
  case WPL_FRAMEWORK_PYTORCH:
    return draft->worst->traits.role == WPL_ROLE_CONVOLUTION
               ? "torch.backends.cudnn.allow_tf32 = True"
               : "torch.set_float32_matmul_precision(\"high\")";
  case WPL_FRAMEWORK_CUPY:
    return "CUPY_TF32=1";
  case WPL_FRAMEWORK_JAX:
    return "precision=jax.lax.Precision.DEFAULT";
  default:
    return "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH)";
  }
}

gboolean wpl_busy_no_tensor_cores(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  Products sums = sum_products(census);
  const double *peaks = census->peaks.flops;
  if (!wpl_case_could_hold(draft, sums.plain, MIN_TENSOR_CORE_GAIN) ||
      isnan(peaks[narrow_arithmetic(census)]))
    return FALSE;
  plan_tf32(draft);
  double tf32_gain = wpl_case_gain(draft);
  /* Only PyTorch narrows a whole program with one line. */
  gboolean narrows = census->framework == WPL_FRAMEWORK_PYTORCH || tf32_gain < MIN_TENSOR_CORE_GAIN;
  if (narrows) {
    wpl_case_reset(draft);
    plan_narrow(draft, WPL_ARITHMETIC_FP32, sums);
  }
  if (!wpl_case_could_hold(draft, draft->cost_ns, MIN_TENSOR_CORE_GAIN) ||
      !wpl_case_holds(draft, MIN_TENSOR_CORE_GAIN))
    return FALSE;

  WplArithmetic fast = narrows ? narrow_arithmetic(census) : WPL_ARITHMETIC_TF32;
  wpl_say(draft->summary,
          draft->worst->traits.role == WPL_ROLE_CONVOLUTION
              ? _("Convolutions in float32 take %s of the time, and use no tensor cores.")
              : _("Matrix products in float32 take %s of the time, and use no tensor cores."),
          wpl_case_share(draft).text);
  wpl_say(draft->summary, _("This GPU's peak is %.0f times as high in %s."),
          peaks[fast] / peaks[WPL_ARITHMETIC_FP32], narrows ? narrow_type(census) : "TF32");
  if (narrows)
    advise_narrow(draft, sums);
  else
    wpl_say(draft->cure, _("Allow TF32 with %s."), tf32_switch(draft));
  if (narrows && tf32_gain >= MIN_TENSOR_CORE_GAIN)
    wpl_say(draft->cure, _("Or keep float32 and allow TF32 with %s, which saves about %s."),
            tf32_switch(draft), wpl_format_share(tf32_gain).text);
  draft->changes_results = TRUE;
  return TRUE;
}

gboolean wpl_busy_wide_type(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  Products sums = sum_products(census);
  /* The rule above has given the same advice. */
  WPL_FOR_PIECES (piece, census)
    if (piece->is_explained && lacks_tensor_cores(census, piece) &&
        wpl_case_could_hold(draft, sums.plain, MIN_TENSOR_CORE_GAIN))
      return FALSE;
  if (census->framework != WPL_FRAMEWORK_PYTORCH && census->framework != WPL_FRAMEWORK_JAX)
    return FALSE;
  if (!wpl_case_could_hold(draft, sums.tf32, MIN_PRODUCT_SHARE))
    return FALSE;
  plan_narrow(draft, WPL_ARITHMETIC_TF32, sums);
  if (!wpl_case_could_hold(draft, draft->cost_ns, MIN_PRODUCT_SHARE) ||
      !wpl_case_holds(draft, MIN_NARROWING_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Products and convolutions in TF32 take %s of the time. In %s, the tensor cores "
            "are twice as fast, and there are half as many bytes to move."),
          wpl_case_share(draft).text, narrow_type(census));
  advise_narrow(draft, sums);
  draft->changes_results = TRUE;
  return TRUE;
}

/* Names the line at which a step's float64 begins, if it begins by widening. */
static gboolean blame_widening(WplBusyCase *draft)
{
  WplStep step = {0};
  while (step.span.end <= draft->worst->node->found.event.start)
    if (!wpl_steps_next(draft->inquiry->evidence->steps, &step))
      return FALSE;
  WplPiece *first = NULL;
  for (WplPiece *piece = draft->worst; piece && piece->node->found.event.start >= step.span.start;
       piece = wpl_piece_neighbour(draft->census, piece, -1))
    first = piece->traits.element == WPL_ELEMENT_FLOAT64 ? piece : first;
  const WplCodeLine *line = first && first->traits.flags & WPL_KERNEL_WIDENS &&
                                    first->ns * MIN_WIDENING_FRACTION >= draft->worst->ns
                                ? wpl_piece_origin(draft->census, first)->line
                                : NULL;
  draft->line = line ? line : draft->line;
  return line != NULL;
}

gboolean wpl_busy_float64(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  /* Nobody gets float64 by accident in C++, but NumPy's default gives it to arrays. */
  if (census->framework < WPL_FRAMEWORK_CUPY)
    return FALSE;
  /* A solver's kernels wait for each other's pivots, so only slow arithmetic holds them up. */
  const double *peaks = census->peaks.flops;
  gboolean is_slow = peaks[WPL_ARITHMETIC_FP32] > SLOW_FLOAT64_RATIO * peaks[WPL_ARITHMETIC_FP64];
  WPL_FOR_PIECES (piece, census) {
    if (piece->traits.element != WPL_ELEMENT_FLOAT64 || piece->traits.maker == WPL_MAKER_USER ||
        (piece->traits.flags & WPL_KERNEL_SOLVER && !is_slow))
      continue;
    wpl_case_blame(draft, piece,
                   wpl_piece_multiplies(piece) ? retime(census, piece, WPL_ARITHMETIC_FP32, 0.5)
                                               : MAX(WPL_SHORTEST_KERNEL_NS, piece->ns / 2));
  }
  if (!wpl_case_could_hold(draft, draft->cost_ns, MIN_NARROWING_GAIN))
    return FALSE;
  /* Where float64 products have tensor cores, float32 is faster only if it has them too. */
  gboolean needs_tf32 = wpl_case_gain(draft) < MIN_NARROWING_GAIN;
  if (needs_tf32)
    WPL_FOR_PIECES (piece, census)
      if (piece->traits.element == WPL_ELEMENT_FLOAT64 && wpl_piece_multiplies(piece))
        wpl_case_change(draft, piece, retime(census, piece, WPL_ARITHMETIC_TF32, 0.5));
  if (!wpl_case_holds(draft, MIN_NARROWING_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Kernels that work in float64 take %s of the time. They move twice the bytes of "
            "float32."),
          wpl_case_share(draft).text);
  wpl_say(draft->cure,
          blame_widening(draft)
              ? _("That line makes float64 of narrower operands, as int32 times float32 does. "
                  "Unless the result needs that precision, cast them to float32 there.")
              : _("Unless the result needs that precision, make the arrays float32 where they are "
                  "created. NumPy's default is float64, and one such operand widens all that "
                  "follows."));
  if (needs_tf32)
    wpl_say(draft->cure, _("Allow TF32 with %s."), tf32_switch(draft));
  draft->changes_results = TRUE;
  return TRUE;
}
