/* How long good kernels take. docs/busy-gpu.md says where each share comes from. */
#include "diagnosis/busy/busy-private.h"

#define NS_PER_SECOND 1e9

/* Shares of the peaks */
#define PRODUCT_SHARE 0.75
#define TF32_PRODUCT_SHARE 0.6
#define CONVOLUTION_SHARE 0.5
#define ATTENTION_SHARE 0.45

static double flops_per_ns(const WplCensus *census, WplKernelRole role, WplArithmetic arithmetic)
{
  double share = role == WPL_ROLE_ATTENTION          ? ATTENTION_SHARE
                 : role == WPL_ROLE_CONVOLUTION      ? CONVOLUTION_SHARE
                 : arithmetic == WPL_ARITHMETIC_TF32 ? TF32_PRODUCT_SHARE
                                                     : PRODUCT_SHARE;
  return share * census->peaks.flops[arithmetic] / NS_PER_SECOND;
}

double wpl_estimate_traffic(const WplCensus *census, double bytes)
{
  return bytes / (WPL_STREAMING_SHARE * census->peaks.bytes) * NS_PER_SECOND;
}

/* Arithmetic and traffic overlap, but not wholly where they take about as long. */
double wpl_estimate_product(const WplCensus *census, WplKernelRole role, WplArithmetic arithmetic,
                            double flops, double bytes)
{
  return WPL_SHORTEST_KERNEL_NS +
         hypot(flops / flops_per_ns(census, role, arithmetic), wpl_estimate_traffic(census, bytes));
}

double wpl_estimate_flops(const WplCensus *census, WplKernelRole role, WplArithmetic arithmetic,
                          double ns)
{
  return MAX(0, ns - WPL_SHORTEST_KERNEL_NS) * flops_per_ns(census, role, arithmetic);
}

double wpl_estimate_part(const WplCensus *census, const WplPiece *piece, double share)
{
  const WplOperation *operation = piece->operation;
  double least = 0;
  if (operation && operation->sort == WPL_OPERATION_PRODUCT && piece->call_ns > 0)
    least = wpl_estimate_traffic(census, operation->k * operation->n *
                                             wpl_element_size(operation->element)) *
            piece->ns / piece->call_ns;
  return WPL_SHORTEST_KERNEL_NS + hypot(piece->ns * share, isnan(least) ? 0 : least);
}

WplOperationTotal wpl_piece_total(const WplPiece *piece)
{
  return (WplOperationTotal){piece->operation, 1,
                             (int64_t)MIN(piece->call_ns, (double)WPL_MAX_TIME),
                             (piece->traits.flags & WPL_KERNEL_TF32) != 0};
}

WplArithmetic wpl_piece_arithmetic(const WplCensus *census, const WplPiece *piece)
{
  const WplKernelTraits *traits = &piece->traits;
  if (piece->operation && piece->operation->element &&
      wpl_family_multiplies_matrices(piece->operation->family)) {
    WplOperationTotal total = wpl_piece_total(piece);
    return wpl_operation_arithmetic(&total, &census->peaks);
  }
  switch (traits->element) {
  case WPL_ELEMENT_FLOAT64:
    return WPL_ARITHMETIC_FP64;
  case WPL_ELEMENT_FLOAT32:
    return traits->flags & WPL_KERNEL_TF32 ? WPL_ARITHMETIC_TF32 : WPL_ARITHMETIC_FP32;
  case WPL_ELEMENT_FLOAT16:
    return WPL_ARITHMETIC_FP16;
  case WPL_ELEMENT_BFLOAT16:
    return WPL_ARITHMETIC_BF16;
  default:
    return WPL_ARITHMETIC_UNKNOWN;
  }
}
