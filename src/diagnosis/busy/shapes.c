/* Operands whose sizes or layout keep a product or a convolution from the fast kernels. */
#include "diagnosis/busy/busy-private.h"
#include "report/vocabulary.h"

#define MIN_GAIN 0.05
#define FULL_LOAD_BYTES 16
/* Without a name that says so, a call must be this much slower than a good kernel. */
#define MIN_SLOWNESS 1.6
/* Fewer channels are an image's own, or too few to pad. */
#define MIN_CHANNELS 16
#define FIRST_WITH_BULK_LOADS 9 /* Hopper */
#define IMAGE_RANK 4
#define VOLUME_RANK 5

/* Of the time that a batch normalization in 16 bits takes with channels first, and of the rate of a
 * plain copy. It reads its input twice, which an operator's bytes leave out. */
#define BATCH_NORM_KEPT 0.5
#define BATCH_NORM_RATE 0.4

static double multiple_for(const WplPiece *piece)
{
  return FULL_LOAD_BYTES / wpl_element_size(piece->traits.element);
}

static gboolean is_transposed(const WplInput *matrix)
{
  return matrix->has_strides && matrix->strides[matrix->rank - 1] != 1;
}

/* The size that a row of an operand or of the result has, if that is no multiple of a load. */
static double find_odd_size(const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  if (!operation || !(operation->m > 1 && operation->n > 1))
    return 0;
  double sizes[3] = {operation->n};
  if (operation->sort == WPL_OPERATION_PRODUCT) {
    /* The two matrices are the last tensors. */
    size_t right = operation->n_inputs - 1;
    while (right > 1 && operation->inputs[right].rank == 0)
      right--;
    sizes[1] = is_transposed(&operation->inputs[right - 1]) ? operation->m : operation->k;
    sizes[2] = is_transposed(&operation->inputs[right]) ? operation->k : operation->n;
  } else if (operation->family == WPL_FAMILY_CONVOLUTION) {
    size_t weight = operation->sort == WPL_OPERATION_CONVOLUTION ? 1 : 2;
    sizes[1] = (double)operation->inputs[weight].sizes[1];
    if (MIN(sizes[0], sizes[1]) < MIN_CHANNELS)
      return 0;
  } else {
    return 0;
  }
  double odd = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
    odd = fmod(sizes[i], multiple_for(piece)) > 0 ? MAX(odd, sizes[i]) : odd;
  return odd;
}

/* Newer GPUs lose more, since such kernels can use neither their bulk loads nor their widest
 * instructions. */
static double kept_when_aligned(const WplCensus *census, const WplPiece *piece)
{
  double load = piece->traits.short_alignment / multiple_for(piece);
  return wpl_args_int(census->gpu, WPL_ARG_COMPUTE_MAJOR, 0) >= FIRST_WITH_BULK_LOADS
             ? 0.65 * sqrt(load)
             : cbrt(load);
}

/* NAN if the piece is not slow for that reason. */
static double time_when_aligned(const WplCensus *census, const WplPiece *piece)
{
  WplArithmetic arithmetic = wpl_piece_arithmetic(census, piece);
  const WplOperation *operation = piece->operation;
  if (arithmetic < WPL_ARITHMETIC_TF32 || arithmetic > WPL_ARITHMETIC_BF16)
    return NAN;
  double good = operation ? wpl_estimate_product(census, piece->traits.role, arithmetic,
                                                 operation->flops, operation->bytes)
                          : NAN;
  if (isnan(good))
    return piece->traits.short_alignment && piece->traits.role == WPL_ROLE_PRODUCT
               ? MAX(WPL_SHORTEST_KERNEL_NS, piece->ns * kept_when_aligned(census, piece))
               : NAN;
  gboolean is_slow = (piece->traits.short_alignment && piece->traits.role == WPL_ROLE_PRODUCT) ||
                     (find_odd_size(piece) > 0 && piece->call_ns > MIN_SLOWNESS * good);
  return is_slow ? piece->ns * good / piece->call_ns : NAN;
}

gboolean wpl_busy_misaligned(WplBusyCase *draft)
{
  WPL_FOR_PIECES (piece, draft->census) {
    double ns = wpl_piece_multiplies(piece) && !piece->is_explained
                    ? time_when_aligned(draft->census, piece)
                    : NAN;
    if (!isnan(ns))
      wpl_case_blame(draft, piece, ns);
  }
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  g_autofree char *kernel = wpl_case_kernel(draft);
  double odd = find_odd_size(draft->worst), multiple = multiple_for(draft->worst);
  wpl_say(draft->summary,
          _("Kernels for rows that are not aligned to 16 bytes, such as %s, take %s of the "
            "time."),
          kernel, wpl_case_share(draft).text);
  if (odd > 0) {
    wpl_say(draft->summary, _("The size %.0f is no multiple of %.0f."), odd, multiple);
    wpl_say(draft->cure,
            _("Pad that dimension from %.0f to %.0f, or to a larger multiple of %.0f."), odd,
            ceil(odd / multiple) * multiple, multiple);
  } else {
    wpl_say(draft->cure,
            _("Pad the matrices so that their sizes, strides and offsets are multiples of "
              "%.0f elements."),
            multiple);
  }
  if (draft->packages & WPL_PACKAGE_TRANSFORMERS)
    wpl_say(draft->cure, _("For a vocabulary, call model.resize_token_embeddings("
                           "pad_to_multiple_of=64)."));
  wpl_say(draft->cure, _("Results stay the same, apart from rounding, if the padding is zero or "
                         "masked."));
  return TRUE;
}

static double batch_norm_with_channels_last(const WplCensus *census, const WplPiece *piece)
{
  if (piece->traits.flags & WPL_KERNEL_CHANNELS_LAST ||
      !(wpl_element_size(piece->traits.element) < sizeof(float)))
    return NAN;
  double good = piece->operation
                    ? wpl_estimate_traffic(census, piece->operation->bytes) / BATCH_NORM_RATE
                    : NAN;
  return piece->ns * (isnan(good) ? BATCH_NORM_KEPT : good / piece->call_ns);
}

static size_t rank_of(const WplPiece *piece)
{
  return piece->operation && piece->operation->n_inputs ? piece->operation->inputs[0].rank : 0;
}

static gboolean has_channels_last(const WplInput *image)
{
  return image->has_strides && image->sizes[1] > 1 && image->strides[1] == 1;
}

/* As contiguous() does, which the next convolution then undoes. */
static gboolean leaves_channels_last(const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  return piece->traits.role == WPL_ROLE_COPY && operation &&
         operation->sort == WPL_OPERATION_COPY && operation->n_inputs > 1 &&
         rank_of(piece) >= IMAGE_RANK && operation->inputs[1].rank == rank_of(piece) &&
         has_channels_last(&operation->inputs[1]) && !has_channels_last(&operation->inputs[0]);
}

gboolean wpl_busy_layout(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  double norm_ns = 0;
  draft->is_of_whole_model = TRUE;
  WPL_FOR_PIECES (piece, census) {
    /* A sequence has no format with channels last. One call of cuDNN launches the conversions with
     * the convolution, so the host gains little. */
    if (piece->traits.role == WPL_ROLE_LAYOUT &&
        (!rank_of(piece) || rank_of(piece) >= IMAGE_RANK)) {
      wpl_case_blame(draft, piece, 0);
    } else if (piece->traits.role == WPL_ROLE_BATCH_NORM) {
      double ns = batch_norm_with_channels_last(census, piece);
      norm_ns += ns < piece->ns ? piece->weight * piece->ns : 0;
      wpl_case_change(draft, piece, ns);
    } else if (piece->traits.role == WPL_ROLE_CONVOLUTION ||
               piece->traits.role == WPL_ROLE_NORMALIZATION ||
               piece->traits.role == WPL_ROLE_HELPER) {
      /* These may get other kernels too, which only the bound allows for. */
      wpl_case_change(draft, piece, NAN);
    }
  }
  if (!wpl_case_could_hold(draft, draft->cost_ns, MIN_GAIN))
    return FALSE;
  WPL_FOR_PIECES (piece, census)
    if (leaves_channels_last(piece))
      wpl_case_blame(draft, piece, WPL_GONE);
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Converting images to the layout with channels last (NHWC) and back, around "
            "convolutions, takes %s of the time."),
          wpl_case_share(draft).text);
  if (wpl_case_could_hold(draft, norm_ns, MIN_GAIN))
    wpl_say(draft->summary,
            _("Batch normalization takes another %s, and is faster in that layout."),
            wpl_format_share(norm_ns / (double)census->sample->measured).text);
  if (census->framework == WPL_FRAMEWORK_PYTORCH)
    wpl_say(draft->cure,
            _("Convert the model and its input with .to(memory_format=torch.%s), and call "
              "no .contiguous() between the layers."),
            rank_of(draft->worst) == VOLUME_RANK ? "channels_last_3d" : "channels_last");
  else
    wpl_say(draft->cure, _("Keep the images and the filters in NHWC throughout."));
  wpl_say(draft->cure, _("Results change only by rounding."));
  return TRUE;
}
