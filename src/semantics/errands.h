/* What a thread is about, going by the library code that it is in: saving a checkpoint, compiling,
 * fetching a batch. The calls, copies and computing within that code are all part of the errand.
 * Only public names count, and never those of the user's own files. */
#pragma once

#include "semantics/code-lines.h"

typedef enum {
  WPL_ERRAND_NONE,
  WPL_ERRAND_COLLECT, /* garbage */
  WPL_ERRAND_SAVE,    /* a checkpoint */
  WPL_ERRAND_OUTPUT,
  WPL_ERRAND_ENQUEUE, /* handing a result to another thread or process */
  WPL_ERRAND_POST,    /* an HTTP request with a body, which may report or fetch */
  WPL_ERRAND_SUBPROCESS,
  WPL_ERRAND_LOADER,  /* PyTorch's DataLoader */
  WPL_ERRAND_WORKERS, /* one that starts or ends its worker processes */
  WPL_ERRAND_RECEIVE, /* taking tensors over from another process, such as a worker */
  WPL_ERRAND_SAMPLER, /* one that draws its indices, which it never leaves to workers */
  WPL_ERRAND_DATASET, /* a DataLoader that makes its batches on the calling thread */
  WPL_ERRAND_DECODE,  /* images, sound, text or tables, outside a DataLoader */
  WPL_ERRAND_REQUEST, /* a client's round trip to a server */
  WPL_ERRAND_PROMPT,  /* Python's input() */
  WPL_ERRAND_EMPTY_CACHE,
  WPL_ERRAND_ANOMALY, /* noting an operator's stack, for PyTorch's anomaly detection */
  WPL_ERRAND_AWAIT_GPU,
  /* These make code. GPU work within all but the first is that of tuning. */
  WPL_ERRAND_TRACE_JAX,
  WPL_ERRAND_COMPILE_JAX,
  WPL_ERRAND_COMPILE_TORCH,
  WPL_ERRAND_COMPILE_TRITON,
  WPL_ERRAND_TUNE_TRITON,
  WPL_ERRAND_TUNE_CUDNN,
  WPL_ERRAND_PLAN_CUDNN,
  WPL_ERRAND_PLAN_ATTENTION, /* the same, for attention */
  WPL_ERRAND_COMPILE_CUDA,
  WPL_N_ERRANDS,
} WplErrand;

static inline gboolean wpl_errand_fetches(WplErrand errand)
{
  return errand >= WPL_ERRAND_LOADER && errand <= WPL_ERRAND_PROMPT;
}

static inline gboolean wpl_errand_compiles(WplErrand errand)
{
  return errand >= WPL_ERRAND_TRACE_JAX;
}

/* It belongs to one thread. `lines` must outlive it. */
typedef struct WplErrands WplErrands;

WplErrands *wpl_errands_new(WplReport *report, WplCodeLines *lines);
void wpl_errands_free(WplErrands *errands);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplErrands, wpl_errands_free)

/* `caller` is nullable, and gets the part of the stack that is outside the errand. */
WplErrand wpl_errand_of_stack(WplErrands *errands, WplStackId stack, WplStackId *caller);
/* Of a range, an operator, an OS call or a slice, such as a traced call of Python. */
WplErrand wpl_errand_of_label(WplErrands *errands, WplLabelId id);
/* The outer one counts, unless the inner only says more exactly what that is. */
WplErrand wpl_errand_within(WplErrand outer, WplErrand inner);

/* Whether the innermost Python is a library's that leads a model or an optimizer from one operator
 * to the next. */
gboolean wpl_stack_is_steering(WplErrands *errands, WplStackId stack);

/* Activation checkpointing runs a part of the forward pass twice. */
typedef enum {
  WPL_CHECKPOINTING_NONE,
  WPL_CHECKPOINTING_FIRST,
  WPL_CHECKPOINTING_AGAIN,
} WplCheckpointing;

WplCheckpointing wpl_stack_checkpointing(WplReport *report, WplStackId stack);
/* The part of the stack that is outside the checkpoint. */
WplStackId wpl_stack_checkpoint_call(WplReport *report, WplStackId stack);

/* Of an OS call that waits. */
gboolean wpl_call_awaits_message(const char *name);
/* Whether it ended because its time was up. Without Python's frames, a result of 0 may be an
 * import's lack of one. */
gboolean wpl_wait_timed_out(WplErrands *errands, const WplEvent *wait);
/* Whether the user's line is outside asyncio's loop, and so says nothing of what that does. */
gboolean wpl_stack_line_only_starts_loop(WplErrands *errands, WplStackId stack);
gboolean wpl_stack_is_in_task(WplErrands *errands, WplStackId stack);

gboolean wpl_operator_sorts(const char *name);
/* Whether an operator waits for the GPU only to time cuDNN's algorithms. */
gboolean wpl_operator_waits_to_tune(const WplLabel *label);
gboolean wpl_operator_is_cudnn_attention(const char *name);
/* Anomaly detection runs this on each gradient, and reads the result. */
gboolean wpl_operator_checks_for_anomalies(const char *name);
/* If such an operator reads a value from the GPU, that is the size of its result. */
gboolean wpl_operator_waits_for_size(const char *name);

typedef enum {
  WPL_ORDER_UNKNOWN,
  WPL_ORDER_BEFORE,
  WPL_ORDER_SAME,
  WPL_ORDER_BESIDE, /* in two functions that one line calls */
  WPL_ORDER_AFTER,
} WplOrder;

/* Where `first` stands to `second` in the text of the user's function in which they part. Of two
 * events, a later one that stands before the other is in the next turn of a loop. */
WplOrder wpl_errands_order(WplErrands *errands, WplStackId first, WplStackId second);
