/* A row has words in lower case between spaces, of which a name must hold one. "^" ties a word to
 * the start of the name. In each table the first row that fits wins. */
#include "semantics/operators/kernel-traits.h"

#include "semantics/meaning.h"

#define FULL_LOAD_BYTES 16

typedef struct {
  unsigned value;
  const char *words;
} Row;

static const Row makers[] = {
    {WPL_MAKER_PYTORCH, "at::native at::cuda at_cuda_detail c10:: softmax_warp_ cunn_ ^triton_poi_ "
                        "^triton_red_ ^triton_per_ ^triton_tem_ ^triton_for_ pytorch caffe2:: "
                        "multi_tensor_apply_kernel indexing_backward_kernel"},
    {WPL_MAKER_CUPY, "^cupy_ ^cupyx_"},
    {WPL_MAKER_XLA, "^wrapped_ _fusion ^fusion ^triton_softmax xla:: stream_executor::"},
    {WPL_MAKER_LIBRARY,
     "cublas cudnn cutlass nvjet xmma cask_ ^volta_ ^turing_ ^ampere_ ^maxwell_ ^hopper_ ^cijk_ "
     "miopen magma gemv2 gemvx gemvn gemmsn_ gemmk1_ sgemm_largek ^sgemm_32x32 splitkreduce "
     "implicit_convolve _grouped_direct_kernel fft2d_ _fft< _fft_ flip_filter nchwtonhwc "
     "nhwctonchw nhwcaddpadding winograd cub:: thrust:: curand cusparse cusolver getrf potrf geqr "
     "trsm trsv syev sytrd gesvd ormqr orgqr larf laswp nrm2_kernel ^dot_kernel axpy_kernel_ "
     "scal_kernel_ nccl rccl nvshmem flash:: flash_fwd flash_bwd flashinfer fmha vllm:: "
     "tensorrt_llm ^bmm_ fbgemm transformer_engine deep_gemm deep_ep:: eigen:: tensorflow::"},
};

/* Of a library's kernel, before its family is asked. */
static const Row roles[] = {
    {WPL_ROLE_LAYOUT, "nchwtonhwc nhwctonchw"},
    {WPL_ROLE_HELPER, "splitkreduce nhwcaddpadding scalepackedtensor cudnn::fusion::"},
    {WPL_ROLE_TENSOR_LISTS, "multi_tensor_apply ^triton_for_"},
    {WPL_ROLE_INDEX_BACKWARD, "indexing_backward_kernel"},
    {WPL_ROLE_BATCH_NORM, "::batch_norm_ bn_fw_ bn_bw_ batchnorm_"},
    {WPL_ROLE_NORMALIZATION, "layer_norm layernorm rms_norm rmsnorm groupnorm group_norm gammabeta "
                             "rowwisemoments logsoftmax log_softmax _pool nll_loss upsample_"},
    {WPL_ROLE_SOFTMAX_BACKWARD, "softmax_warp_backward softmaxbackward softmax_backward"},
    {WPL_ROLE_SOFTMAX, "softmax_warp_forward softmaxforward __softmax _safe_softmax"
                       " ^triton_softmax"},
    {WPL_ROLE_OTHER, "index_elementwise scatter_gather distribution_ ^cupy_take ^cupy_scatter "
                     "^cupy_random ^wrapped_gather ^wrapped_scatter ^triton_tem_ scan sort topk"},
    {WPL_ROLE_JOIN,
     "catarraybatchedcopy ^cupy_concatenate ^wrapped_concatenate ^input_concatenate"},
    {WPL_ROLE_CAST, "float16_copy_kernel ^wrapped_convert"},
    {WPL_ROLE_COPY, "direct_copy_kernel copy_device_to_device ^cupy_copy ^wrapped_transpose "
                    "^wrapped_slice ^wrapped_copy"},
    {WPL_ROLE_FILL, "fillfunctor ^cupy_fill ^wrapped_broadcast"},
    {WPL_ROLE_REDUCTION, "::reduce_kernel devicereduce devicesegmentedreduce ^cupy_sum ^cupy_mean "
                         "^cupy_max_ ^cupy_min_ ^cupy_var ^cupy_cub_ ^wrapped_reduce "
                         "^input_reduce ^triton_red_ ^triton_per_"},
    {WPL_ROLE_POINTWISE,
     "elementwise_kernel triu_tril fused_dropout ^cupy_ ^wrapped_ ^loop_ ^triton_poi_"},
};

/* Of products, convolutions and attention. "f16" is also how cuDNN's attention names bfloat16. */
static const Row product_elements[] = {
    {WPL_ELEMENT_UNKNOWN, "cf32 cf64 cgemm zgemm complex float2 double2 e4m3 e5m2 i8i8 _i8 _s8_"},
    {WPL_ELEMENT_BFLOAT16, "bf16 bfloat16 _tst_ _tss_"},
    {WPL_ELEMENT_FLOAT16, "f16 fp16 half hgemm h884 h1688 h16816 hcudnn _hsh_ _hss_"},
    {WPL_ELEMENT_FLOAT64, "f64 dgemm d884 double"},
    {WPL_ELEMENT_FLOAT32, "f32 sgemm scudnn s1688 _sss_ float"},
};

/* Of other kernels. PyTorch's take their scalars in a wider type than their tensors, so the widest
 * type tells only where it is the only one. */
static const Row other_elements[] = {
    {WPL_ELEMENT_FLOAT64, "complex128 complex<double"},
    {WPL_ELEMENT_UNKNOWN, "complex"},
    {WPL_ELEMENT_BFLOAT16, "bfloat16"},
    {WPL_ELEMENT_FLOAT16, "half float16"},
    {WPL_ELEMENT_FLOAT64, "float64 <double (double"},
    {WPL_ELEMENT_FLOAT32, "float32 <float (float"},
};

static const Row flags[] = {
    {WPL_KERNEL_NO_TENSOR_CORES,
     "_simt_ _ffma _sgemm sgemm_largek ^sgemm_32x32 gemmsn_ _scudnn dgrad_engine wgrad_alg"},
    {WPL_KERNEL_FUSED, "^triton_ _fusion ^fusion fusedadam fusedsgd fusedadagrad"},
    {WPL_KERNEL_CHANNELS_LAST, "channels_last nhwc"},
    {WPL_KERNEL_EXPONENTIAL, "::exp_kernel ^cupy_exp_ ^wrapped_exponential"},
    {WPL_KERNEL_SQUARE_ROOT, "sqrt"},
    {WPL_KERNEL_SOLVER, "getrf potrf geqr trsm trsv syev sytrd gesvd ormqr orgqr larf laswp"},
};

static gboolean holds_any(const char *name, const char *words)
{
  size_t name_length = strlen(name);
  for (size_t length; *words; words += length + strspn(words + length, " ")) {
    length = strcspn(words, " ");
    if (*words == '^' ? strncmp(name, words + 1, length - 1) == 0
                      : memmem(name, name_length, words, length) != NULL)
      return TRUE;
  }
  return FALSE;
}

static unsigned find(const char *name, const Row *rows, size_t n_rows)
{
  for (size_t i = 0; i < n_rows; i++)
    if (holds_any(name, rows[i].words))
      return rows[i].value;
  return 0;
}

#define FIND(name, rows) find(name, rows, G_N_ELEMENTS(rows))

gboolean wpl_kernel_may_be_tf32(const char *name)
{
  return holds_any(name, "tf32 tfloat32 tensorop s1688 xf32");
}

static WplKernelRole find_role(const WplLabel *label, const char *name)
{
  WplKernelRole role = FIND(name, roles);
  if (role == WPL_ROLE_LAYOUT || role == WPL_ROLE_HELPER)
    return role;
  switch (wpl_meaning_of(label).family) {
  case WPL_FAMILY_MATRIX_PRODUCT:
    return WPL_ROLE_PRODUCT;
  case WPL_FAMILY_CONVOLUTION:
    return WPL_ROLE_CONVOLUTION;
  case WPL_FAMILY_ATTENTION:
    return WPL_ROLE_ATTENTION;
  case WPL_FAMILY_COMMUNICATION:
    return WPL_ROLE_OTHER;
  default:
    break;
  }
  /* The last truth values of these templates are for a logarithm and for a mask. */
  if (strstr(name, "softmax_warp_") &&
      (strstr(name, "true, false>") || strstr(name, "(bool)1, (bool)0>")))
    return WPL_ROLE_NORMALIZATION;
  return role == WPL_ROLE_COPY && strstr(name, "withcast") ? WPL_ROLE_CAST : role;
}

/* CUTLASS's names end in it, as in "…_128x128_tn_align1". */
static uint8_t find_short_alignment(const char *name, WplElement element)
{
  const char *at = strstr(name, "_align");
  if (!at || !strstr(name, "tensorop") || !(wpl_element_size(element) <= sizeof(float)))
    return 0;
  guint64 count = g_ascii_strtoull(at + strlen("_align"), NULL, 10);
  return (double)count * wpl_element_size(element) < FULL_LOAD_BYTES ? (uint8_t)count : 0;
}

/* CuPy names the types of the operands and then the result's: "cupy_add__int32_float32_float64". */
static gboolean widens(const char *name)
{
  const char *types = g_str_has_prefix(name, "cupy_") ? strstr(name, "__") : NULL;
  const char *wide = types ? strstr(types, "_float64") : NULL;
  return wide && wide > types + 1 && !wide[strlen("_float64")] && !strstr(types, "complex128");
}

WplKernelTraits wpl_kernel_traits(const WplLabel *label)
{
  if (label->kind != WPL_KIND_KERNEL) {
    gboolean is_copy =
        label->kind == WPL_KIND_MEMCPY && label->variant == WPL_COPY_DEVICE_TO_DEVICE;
    return (WplKernelTraits){WPL_MAKER_LIBRARY, label->kind == WPL_KIND_MEMSET ? WPL_ROLE_FILL
                                                : is_copy                      ? WPL_ROLE_COPY
                                                                               : WPL_ROLE_OTHER};
  }
  g_autofree char *folded = g_ascii_strdown(label->name, -1);
  const char *name = folded + (g_str_has_prefix(folded, "void ") ? strlen("void ") : 0);
  WplKernelTraits traits = {FIND(name, makers)};
  /* The user's names promise nothing. */
  if (traits.maker == WPL_MAKER_USER)
    return traits;
  traits.role = find_role(label, name);
  for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
    traits.flags |= holds_any(name, flags[i].words) ? flags[i].value : 0;
  traits.flags |= widens(name) ? WPL_KERNEL_WIDENS : 0;
  if (traits.role < WPL_ROLE_PRODUCT || traits.role > WPL_ROLE_ATTENTION) {
    traits.element = strstr(name, "_fft") && strstr(name, "double") ? WPL_ELEMENT_FLOAT64
                                                                    : FIND(name, other_elements);
    return traits;
  }
  traits.element = FIND(name, product_elements);
  if (traits.element == WPL_ELEMENT_FLOAT32 && wpl_kernel_may_be_tf32(name))
    traits.flags |= WPL_KERNEL_TF32;
  traits.short_alignment = find_short_alignment(name, traits.element);
  return traits;
}

WplPackages wpl_file_packages(const char *file)
{
  static const Row packages[] = {
      {WPL_PACKAGE_TRANSFORMERS | WPL_PACKAGE_GENERATION,
       "/transformers/generation/ ^transformers/generation/"},
      {WPL_PACKAGE_TRANSFORMERS, "/transformers/ ^transformers/"},
      {WPL_PACKAGE_LIGHTNING, "/lightning/pytorch/ /lightning/fabric/ /pytorch_lightning/"},
      {WPL_PACKAGE_TRITON, "/triton/runtime/"},
      {WPL_PACKAGE_SERVER, "vllm/model_executor/ sglang/srt/"},
      {WPL_PACKAGE_COMPILED, "/torchinductor_ torch/_inductor/output_code.py"},
  };
  return FIND(file, packages);
}

WplPackages wpl_stack_packages(WplReport *report, WplStackId stack)
{
  WplPackages found = 0;
  for (; stack; stack = wpl_report_frame(report, stack)->caller) {
    const WplFrame *frame = wpl_report_frame(report, stack);
    found |= wpl_file_packages(frame->module);
    found |= strstr(frame->function, "torch_dynamo_resume_in_") ? WPL_PACKAGE_GRAPH_BREAK : 0;
  }
  return found;
}

WplStackId wpl_stack_model_call(WplReport *report, WplStackId stack)
{
  WplStackId caller = 0;
  for (; stack; stack = wpl_report_frame(report, stack)->caller)
    if (g_str_has_suffix(wpl_report_frame(report, stack)->module, "/torch/nn/modules/module.py"))
      caller = wpl_report_frame(report, stack)->caller;
  return caller;
}

gboolean wpl_operator_is_attention_fallback(const char *name)
{
  return g_str_has_prefix(name, "aten::_scaled_dot_product_attention_math");
}

gboolean wpl_range_is_fusable_optimizer(const char *name)
{
  return holds_any(name, "^Optimizer.step#Adam. ^Optimizer.step#AdamW. ^Optimizer.step#SGD.");
}

gboolean wpl_operator_is_built_in(const char *name)
{
  return g_str_has_prefix(name, "aten::");
}
