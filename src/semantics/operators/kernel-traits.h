/* What a kernel's name tells beyond its family: who wrote it, what it does, and with which type.
 * It is all that there is where a trace has no operators. */
#pragma once

#include "report/report.h"
#include "semantics/operators/inputs.h"

typedef enum {
  WPL_MAKER_USER, /* no library that we know */
  WPL_MAKER_PYTORCH,
  WPL_MAKER_CUPY,
  WPL_MAKER_XLA,
  WPL_MAKER_LIBRARY, /* any other, such as cuBLAS */
} WplMaker;

typedef enum {
  WPL_ROLE_OTHER,
  WPL_ROLE_PRODUCT,
  WPL_ROLE_CONVOLUTION,
  WPL_ROLE_ATTENTION,
  WPL_ROLE_HELPER, /* a small part of one of those three, such as the sum of a split product */
  WPL_ROLE_LAYOUT, /* moves an image's channels for a convolution */
  WPL_ROLE_TENSOR_LISTS, /* works on many tensors at once */
  WPL_ROLE_INDEX_BACKWARD,
  /* From here on, memory bounds the work. */
  WPL_ROLE_BATCH_NORM,
  WPL_ROLE_NORMALIZATION,
  WPL_ROLE_SOFTMAX,
  WPL_ROLE_SOFTMAX_BACKWARD,
  /* From here on, a compiler can fuse it with its neighbours. */
  WPL_ROLE_REDUCTION,
  WPL_ROLE_POINTWISE,
  WPL_ROLE_FILL,
  /* From here on, it only moves data. */
  WPL_ROLE_COPY,
  WPL_ROLE_CAST,
  WPL_ROLE_JOIN,
} WplKernelRole;

typedef enum {
  WPL_KERNEL_NO_TENSOR_CORES = 1 << 0,
  WPL_KERNEL_TF32 = 1 << 1,
  WPL_KERNEL_FUSED = 1 << 2, /* it does the work of several operators already */
  WPL_KERNEL_CHANNELS_LAST = 1 << 3,
  WPL_KERNEL_EXPONENTIAL = 1 << 4,
  WPL_KERNEL_SQUARE_ROOT = 1 << 5,
  WPL_KERNEL_SOLVER = 1 << 6, /* a part of a factorization or a triangular solve */
  WPL_KERNEL_WIDENS = 1 << 7, /* it makes float64 of operands of which none is */
} WplKernelFlags;

typedef struct {
  WplMaker maker : 8;
  WplKernelRole role : 8;
  WplElement element : 8;
  WplKernelFlags flags : 8;
  /* The elements that a tensor-core kernel loads at once, where that is under 16 bytes; else 0. */
  uint8_t short_alignment;
} WplKernelTraits;

/* Of any GPU work. It searches a table each time. */
WplKernelTraits wpl_kernel_traits(const WplLabel *label);

/* cuBLAS and cuDNN name the type, CUTLASS the unit or its instruction, and AMD calls it XF32. Given
 * that the inputs are float32, any of these means TF32. */
gboolean wpl_kernel_may_be_tf32(const char *name);

/* Python packages that a program may use beside its framework, and that have fixes of their own. */
typedef enum {
  WPL_PACKAGE_TRANSFORMERS = 1 << 0,
  WPL_PACKAGE_LIGHTNING = 1 << 1,
  WPL_PACKAGE_TRITON = 1 << 2,
  WPL_PACKAGE_GENERATION = 1 << 3,  /* the decoding loop of Hugging Face's generate() */
  WPL_PACKAGE_SERVER = 1 << 4,      /* one for language models, which can run them as graphs */
  WPL_PACKAGE_COMPILED = 1 << 5,    /* code from torch.compile */
  WPL_PACKAGE_GRAPH_BREAK = 1 << 6, /* the same, where it resumes after a part that it left out */
} WplPackages;

/* Of a Python file, whose path may begin with its package. */
WplPackages wpl_file_packages(const char *file);
/* Those that have a frame on the stack. */
WplPackages wpl_stack_packages(WplReport *report, WplStackId stack);
/* The frame that calls the stack's outermost nn.Module; 0 if it has none. */
WplStackId wpl_stack_model_call(WplReport *report, WplStackId stack);

/* Whether scaled_dot_product_attention() runs this operator when no fused kernel takes its inputs.
 */
gboolean wpl_operator_is_attention_fallback(const char *name);
/* Whether this range is the step of an optimizer in torch.optim that has a fused form. */
gboolean wpl_range_is_fusable_optimizer(const char *name);
/* Whether the operator is one of PyTorch's own, whose kernels are not the user's. */
gboolean wpl_operator_is_built_in(const char *name);
