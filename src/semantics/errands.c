#include "semantics/errands.h"

#include <errno.h>
#include <stdbool.h>

#define MAX_USER_DEPTH 64

/* Patterns are between spaces, and "~" stands for a space. One may begin or end with "*". */

/* Python code, by the start of a path within its library. With no functions, all of them count. */
static const struct {
  WplErrand errand;
  const char *path, *functions;
} python_rows[] = {
    {WPL_ERRAND_SAVE, "torch/serialization.py", "save _save _legacy_save"},
    {WPL_ERRAND_SAVE, "torch/distributed/checkpoint/state_dict_saver.py"},
    {WPL_ERRAND_SAVE, "safetensors/", "save*"},
    {WPL_ERRAND_SAVE, "orbax/", "save*"},
    {WPL_ERRAND_SAVE, "flax/serialization.py", "to_bytes msgpack_serialize"},
    {WPL_ERRAND_SAVE, "",
     "save_checkpoint _save_checkpoint save_pretrained save_model save_state remove_checkpoint "
     "*rotate_checkpoints"},

    {WPL_ERRAND_OUTPUT, "numpy/lib/", "save savez* savetxt"},
    {WPL_ERRAND_OUTPUT, "cupy/_io/", "save*"},
    {WPL_ERRAND_OUTPUT, "json/__init__.py", "dump"},
    {WPL_ERRAND_OUTPUT, "csv.py", "write*"},
    {WPL_ERRAND_OUTPUT, "gzip.py", "write"},
    {WPL_ERRAND_OUTPUT, "h5py/", "create_dataset __setitem__ flush"},
    {WPL_ERRAND_OUTPUT, "imageio/", "imwrite imsave mimwrite append_data"},
    {WPL_ERRAND_OUTPUT, "pandas/core/", "to_csv to_json to_parquet to_pickle"},
    {WPL_ERRAND_OUTPUT, "logging/__init__.py", "handle callHandlers emit flush"},
    {WPL_ERRAND_OUTPUT, "tqdm/", "display"},
    {WPL_ERRAND_OUTPUT, "torch/utils/tensorboard/writer.py"},
    {WPL_ERRAND_OUTPUT, "tensorboardX/writer.py"},
    {WPL_ERRAND_OUTPUT, "tensorboardX/event_file_writer.py"},
    {WPL_ERRAND_OUTPUT, "tensorboard/summary/writer/"},
    {WPL_ERRAND_OUTPUT, "wandb/", "log"},
    {WPL_ERRAND_OUTPUT, "mlflow/", "log_*"},
    {WPL_ERRAND_OUTPUT, "matplotlib/", "savefig imsave"},
    {WPL_ERRAND_OUTPUT, "PIL/Image.py", "save"},
    {WPL_ERRAND_OUTPUT, "torchvision/utils.py", "save_image"},
    {WPL_ERRAND_ENQUEUE, "queue.py", "put"},
    {WPL_ERRAND_ENQUEUE, "multiprocessing/queues.py", "put"},
    {WPL_ERRAND_POST, "requests/", "post put"},
    {WPL_ERRAND_POST, "httpx/", "post put"},
    {WPL_ERRAND_SUBPROCESS, "subprocess.py"},

    {WPL_ERRAND_DATASET, "torch/utils/data/_utils/fetch.py"},
    {WPL_ERRAND_WORKERS, "torch/utils/data/dataloader.py", "_get_iterator _shutdown_workers"},
    {WPL_ERRAND_SAMPLER, "torch/utils/data/dataloader.py", "_next_index"},
    {WPL_ERRAND_LOADER, "torch/utils/data/dataloader.py"},
    {WPL_ERRAND_RECEIVE, "torch/multiprocessing/reductions.py", "rebuild_*"},
    {WPL_ERRAND_REQUEST, "requests/", "get request"},
    {WPL_ERRAND_REQUEST, "urllib/request.py", "urlopen"},
    {WPL_ERRAND_REQUEST, "urllib3/", "request urlopen"},
    {WPL_ERRAND_REQUEST, "http/client.py", "request getresponse"},
    {WPL_ERRAND_REQUEST, "httpx/", "get request"},
    {WPL_ERRAND_REQUEST, "botocore/client.py", "_make_api_call"},
    {WPL_ERRAND_REQUEST, "redis/client.py", "execute_command"},
    {WPL_ERRAND_DECODE, "PIL/"},
    {WPL_ERRAND_DECODE, "torchvision/io/"},
    {WPL_ERRAND_DECODE, "transformers/tokenization_", "__call__ encode* batch_encode*"},
    {WPL_ERRAND_DECODE, "pandas/io/", "read_*"},
    {WPL_ERRAND_DECODE, "numpy/lib/", "load loadtxt genfromtxt"},
    {WPL_ERRAND_DECODE, "datasets/", "__getitem__ __getitems__"},

    {WPL_ERRAND_EMPTY_CACHE, "torch/", "empty_cache"},
    {WPL_ERRAND_ANOMALY, "torch/fx/traceback.py", "format_stack"},
    {WPL_ERRAND_AWAIT_GPU, "jax/_src/", "block_until_ready device_get _value"},

    {WPL_ERRAND_COMPILE_JAX, "jax/_src/compiler.py"},
    {WPL_ERRAND_TRACE_JAX, "jax/_src/interpreters/mlir.py"},
    {WPL_ERRAND_TRACE_JAX, "jax/_src/",
     "trace_to_jaxpr trace_to_jaxpr_dynamic* lower_sharding_computation from_hlo _infer_params* "
     "_trace_for_jit"},
    {WPL_ERRAND_COMPILE_TORCH, "torch/_dynamo/convert_frame.py"},
    {WPL_ERRAND_COMPILE_TORCH, "torch/_inductor/",
     "compile_fx* _compile_fx* precompile autotune_to_one_config"},
    {WPL_ERRAND_TUNE_TRITON, "triton/runtime/autotuner.py", "_bench benchmark"},
    {WPL_ERRAND_COMPILE_TRITON, "triton/", "compile _do_compile _init_handles"},
    {WPL_ERRAND_COMPILE_CUDA, "cupy/cuda/compiler.py"},
    {WPL_ERRAND_COMPILE_CUDA, "cupyx/jit/_compile.py"},
    {WPL_ERRAND_COMPILE_CUDA, "pycuda/compiler.py"},
    {WPL_ERRAND_COMPILE_CUDA, "numba/", "compile"},
    {WPL_ERRAND_COMPILE_CUDA, "torch/utils/cpp_extension.py"},
};

typedef struct {
  WplErrand errand;
  const char *patterns;
} Row;

static const Row function_rows[] = {
    {WPL_ERRAND_COLLECT, "gc_collect* _PyGC_Collect* PyGC_Collect collect_with_callback"},
    {WPL_ERRAND_SAVE, "caffe2::serialize::PyTorchStreamWriter::* mz_zip_writer_*"},
    {WPL_ERRAND_OUTPUT, "fprintf printf vfprintf __fprintf_chk __printf_chk fwrite _IO_fwrite "
                        "std::basic_ostream<* std::ostream::*"},
    {WPL_ERRAND_PROMPT, "builtin_input* PyOS_Readline PyFile_GetLine"},
    {WPL_ERRAND_EMPTY_CACHE, "THCPModule_emptyCache*"},
    {WPL_ERRAND_COMPILE_JAX, "xla::gpu::GpuCompiler::* xla::PjRtCApiClient::Compile*"},
    {WPL_ERRAND_AWAIT_GPU, "jax::PyArray::BlockUntilReady* jax::PyArray::ToNumpyArray*"},
    {WPL_ERRAND_TUNE_CUDNN, "cudnnFindConvolution*"},
    {WPL_ERRAND_PLAN_CUDNN, "cudnnBackendFinalize"},
    {WPL_ERRAND_COMPILE_CUDA, "nvrtcCompileProgram"},
};

static const Row module_rows[] = {
    {WPL_ERRAND_DECODE,
     "libjpeg* libturbojpeg* libpng* libwebp* libavcodec* libsndfile* _imaging.*"},
    {WPL_ERRAND_COMPILE_TRITON, "libtriton*"},
    {WPL_ERRAND_COMPILE_CUDA, "libnvrtc* libnvJitLink* libnvidia-ptxjitcompiler* libnvidia-nvvm* "
                              "libnvidia-gpucomp* libnvvm* libhiprtc* libamd_comgr*"},
};

static const Row range_rows[] = {
    {WPL_ERRAND_COLLECT, "Garbage~collection Python~GC <built-in~function~collect>"},
    {WPL_ERRAND_OUTPUT,
     "<built-in~function~print> <built-in~function~fsync> <built-in~function~fdatasync> "
     "<built-in~method~write~of~_io.TextIO* <built-in~method~flush~of~_io.TextIO* "
     "<built-in~method~write~of~_io.Buffered* <built-in~method~flush~of~_io.Buffered*"},
    {WPL_ERRAND_DATASET, "enumerate(DataLoader)#_SingleProcess*"},
    {WPL_ERRAND_LOADER, "enumerate(DataLoader)*"},
    {WPL_ERRAND_COMPILE_TORCH, "torch.compile torch.compile~(backward) *~(dynamo_timed)"},
    {WPL_ERRAND_COMPILE_JAX, "*backend_compile* XlaCompile*"},
};

static const Row os_call_rows[] = {
    {WPL_ERRAND_SUBPROCESS, "system popen pclose fork vfork posix_spawn* wait waitpid waitid wait3 "
                            "wait4"},
    {WPL_ERRAND_OUTPUT, "fclose ftruncate* rename* send sendto sendmsg"},
};

typedef struct {
  WplStackId caller;
  uint8_t errand;
  bool is_known, is_under_python;
} Note;

struct WplErrands {
  WplReport *report;
  WplCodeLines *lines;
  Note *by_frame;
  GHashTable *by_label;
};

static gboolean matches(const char *patterns, const char *name)
{
  size_t n_name = strlen(name);
  for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
    length = strcspn(patterns, " ");
    gboolean has_head = patterns[0] == '*', has_tail = patterns[length - 1] == '*';
    const char *text = patterns + has_head;
    size_t n_text = length - has_head - has_tail;
    if (n_text > n_name || (!has_head && !has_tail && n_text != n_name))
      continue;
    size_t last = has_head ? n_name - n_text : 0;
    for (size_t at = has_tail ? 0 : last; at <= last; at++) {
      size_t i = 0;
      while (i < n_text && name[at + i] == (text[i] == '~' ? ' ' : text[i]))
        i++;
      if (i == n_text)
        return TRUE;
    }
  }
  return FALSE;
}

#define LOOK_UP(rows, name) look_up(rows, G_N_ELEMENTS(rows), name)

static WplErrand look_up(const Row *rows, size_t n_rows, const char *name)
{
  for (size_t i = 0; i < n_rows; i++)
    if (matches(rows[i].patterns, name))
      return rows[i].errand;
  return WPL_ERRAND_NONE;
}

static const char *after_last(const char *text, char mark)
{
  return strrchr(text, mark) ? strrchr(text, mark) + 1 : text;
}

static gboolean is_under(const char *file, const char *path)
{
  for (const char *at = file; (at = strstr(at, path)); at++)
    if (at == file || at[-1] == '/')
      return TRUE;
  return FALSE;
}

static WplErrand errand_of_python(const WplCodeLine *line)
{
  if (!line || line->owner == WPL_CODE_USER)
    return WPL_ERRAND_NONE;
  for (size_t i = 0; i < G_N_ELEMENTS(python_rows); i++)
    if (is_under(line->file, python_rows[i].path) &&
        (!python_rows[i].functions ||
         matches(python_rows[i].functions, after_last(line->function, '.'))))
      return python_rows[i].errand;
  return WPL_ERRAND_NONE;
}

static WplErrand errand_of_frame(WplErrands *errands, WplStackId id, bool is_under_python)
{
  const WplFrame *frame = wpl_report_frame(errands->report, id);
  if (frame->kind == WPL_FRAME_PYTHON)
    return errand_of_python(wpl_code_line_of_frame(errands->lines, id));
  WplErrand errand = LOOK_UP(function_rows, frame->function);
  /* Python prints by other means, and its extensions format text for their own use. */
  if (errand == WPL_ERRAND_OUTPUT && is_under_python)
    return WPL_ERRAND_NONE;
  return errand ? errand : LOOK_UP(module_rows, after_last(frame->module, '/'));
}

WplErrands *wpl_errands_new(WplReport *report, WplCodeLines *lines)
{
  WplErrands *errands = g_new(WplErrands, 1);
  *errands = (WplErrands){report, lines, g_new0(Note, (size_t)wpl_report_n_frames(report) + 1),
                          g_hash_table_new(NULL, NULL)};
  errands->by_frame[0].is_known = true;
  return errands;
}

void wpl_errands_free(WplErrands *errands)
{
  g_free(errands->by_frame);
  g_hash_table_unref(errands->by_label);
  g_free(errands);
}

WplErrand wpl_errand_within(WplErrand outer, WplErrand inner)
{
  gboolean is_more_exact =
      (outer == WPL_ERRAND_LOADER && inner > outer && inner <= WPL_ERRAND_DATASET) ||
      (outer == WPL_ERRAND_WORKERS &&
       (inner == WPL_ERRAND_SAMPLER || inner == WPL_ERRAND_DATASET)) ||
      (outer == WPL_ERRAND_DATASET && inner == WPL_ERRAND_SAMPLER) ||
      (outer == WPL_ERRAND_TRACE_JAX && inner == WPL_ERRAND_COMPILE_JAX);
  return !outer || is_more_exact ? inner : outer;
}

static void learn_stack(WplErrands *errands, WplStackId stack)
{
  g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof stack);
  for (; !errands->by_frame[stack].is_known;
       stack = wpl_report_frame(errands->report, stack)->caller)
    g_array_append_val(unknown, stack);
  for (guint i = unknown->len; i-- > 0;) {
    Note outer = errands->by_frame[stack];
    WplStackId id = g_array_index(unknown, WplStackId, i);
    errands->by_frame[id] = (Note){
        outer.errand ? outer.caller : stack,
        wpl_errand_within(outer.errand, errand_of_frame(errands, id, outer.is_under_python)), true,
        outer.is_under_python || wpl_report_frame(errands->report, id)->kind == WPL_FRAME_PYTHON};
    stack = id;
  }
}

WplErrand wpl_errand_of_stack(WplErrands *errands, WplStackId stack, WplStackId *caller)
{
  const Note *note = &errands->by_frame[stack];
  if (!note->is_known)
    learn_stack(errands, stack);
  if (caller)
    *caller = note->errand ? note->caller : stack;
  return note->errand;
}

WplErrand wpl_errand_of_label(WplErrands *errands, WplLabelId id)
{
  void *known;
  if (g_hash_table_lookup_extended(errands->by_label, GUINT_TO_POINTER(id), NULL, &known))
    return GPOINTER_TO_UINT(known);
  const WplLabel *label = wpl_report_label(errands->report, id);
  WplErrand errand = label->kind == WPL_KIND_OSRT ? LOOK_UP(os_call_rows, label->name)
                                                  : LOOK_UP(range_rows, label->name);
  if (!errand && label->kind == WPL_KIND_SLICE)
    errand = errand_of_python(wpl_code_line_of_call(errands->lines, id));
  g_hash_table_insert(errands->by_label, GUINT_TO_POINTER(id), GUINT_TO_POINTER(errand));
  return errand;
}

gboolean wpl_operator_waits_to_tune(const WplLabel *label)
{
  return matches("aten::cudnn_convolution* aten::convolution_backward* aten::miopen_convolution*",
                 label->name);
}

gboolean wpl_operator_is_cudnn_attention(const char *name)
{
  return matches("aten::_scaled_dot_product_cudnn_attention* aten::_cudnn_attention*", name);
}

gboolean wpl_operator_checks_for_anomalies(const char *name)
{
  return g_str_equal(name, "aten::_is_any_true");
}

gboolean wpl_operator_waits_for_size(const char *name)
{
  return matches("aten::index aten::index_put* aten::nonzero* aten::argwhere aten::where "
                 "aten::masked_select aten::unique* aten::_unique* aten::repeat_interleave "
                 "aten::bincount",
                 name);
}

/* What this thread is about can't be an errand, as the user's code runs within these too. */
gboolean wpl_stack_is_steering(WplErrands *errands, WplStackId stack)
{
  static const char *const paths[] = {
      "torch/optim/",         "torch/autograd/",          "torch/nn/",
      "torch/amp/",           "transformers/generation/", "transformers/models/",
      "transformers/masking", "transformers/cache_utils", "lightning/pytorch/loops/",
  };
  const WplCodeLine *line = wpl_innermost_python(errands->lines, stack);
  for (size_t i = 0; line && line->owner != WPL_CODE_USER && i < G_N_ELEMENTS(paths); i++)
    if (is_under(line->file, paths[i]))
      return TRUE;
  return FALSE;
}

WplCheckpointing wpl_stack_checkpointing(WplReport *report, WplStackId stack)
{
  for (; stack; stack = wpl_report_frame(report, stack)->caller) {
    const WplFrame *frame = wpl_report_frame(report, stack);
    const char *function = after_last(frame->function, '.');
    /* The older form runs the backward pass of what it recomputed, too. */
    if (is_under(frame->module, "torch/autograd/__init__.py"))
      break;
    if (is_under(frame->module, "torch/utils/checkpoint.py") &&
        matches("checkpoint recompute_fn backward", function))
      return g_str_equal(function, "checkpoint") ? WPL_CHECKPOINTING_FIRST
                                                 : WPL_CHECKPOINTING_AGAIN;
  }
  return WPL_CHECKPOINTING_NONE;
}

WplStackId wpl_stack_checkpoint_call(WplReport *report, WplStackId stack)
{
  while (wpl_stack_checkpointing(report, stack))
    stack = wpl_report_frame(report, stack)->caller;
  return stack;
}

gboolean wpl_call_awaits_message(const char *name)
{
  return matches("recv* poll ppoll select pselect epoll_*", name);
}

gboolean wpl_wait_timed_out(WplErrands *errands, const WplEvent *wait)
{
  const char *name = wpl_report_label(errands->report, wait->label)->name;
  if (matches("sem_timedwait sem_clockwait", name))
    return wait->amount < 0;
  if (matches("pthread_cond_timedwait pthread_cond_clockwait", name))
    return wait->amount == ETIMEDOUT;
  return wait->amount == 0 && matches("poll ppoll select pselect epoll_*", name) &&
         wpl_innermost_python(errands->lines, wait->stack);
}

static gboolean is_event_loop(const WplCodeLine *line)
{
  return line->owner != WPL_CODE_USER && (is_under(line->file, "asyncio/base_events.py") ||
                                          is_under(line->file, "asyncio/runners.py"));
}

gboolean wpl_stack_line_only_starts_loop(WplErrands *errands, WplStackId stack)
{
  const WplCodeLine *users = wpl_code_line_of_stack(errands->lines, stack);
  for (; stack; stack = wpl_report_frame(errands->report, stack)->caller) {
    const WplCodeLine *line = wpl_code_line_of_frame(errands->lines, stack);
    if (line && (line == users || is_event_loop(line)))
      return is_event_loop(line);
  }
  return FALSE;
}

gboolean wpl_stack_is_in_task(WplErrands *errands, WplStackId stack)
{
  for (; stack; stack = wpl_report_frame(errands->report, stack)->caller) {
    const WplCodeLine *line = wpl_code_line_of_frame(errands->lines, stack);
    if (!line || line->owner == WPL_CODE_USER)
      continue;
    /* A notebook runs each cell in a task, which is not the user's doing. */
    if (is_under(line->file, "ipykernel/") || is_under(line->file, "IPython/"))
      return FALSE;
    if (is_under(line->file, "asyncio/events.py"))
      return TRUE;
  }
  return FALSE;
}

gboolean wpl_operator_sorts(const char *name)
{
  return matches("aten::sort aten::argsort aten::msort", name);
}

typedef struct {
  const WplCodeLine *line;
  gboolean is_called_back; /* through a library's Python, such as a trainer's */
} UserFrame;

/* The innermost first. Tasks of an event loop take turns, whatever the text that started them. */
static size_t list_user_frames(WplErrands *errands, WplStackId stack, UserFrame *frames)
{
  size_t count = 0;
  for (; stack && count < MAX_USER_DEPTH;
       stack = wpl_report_frame(errands->report, stack)->caller) {
    const WplCodeLine *line = wpl_code_line_of_frame(errands->lines, stack);
    if (line && is_event_loop(line))
      break;
    if (line && line->owner == WPL_CODE_USER)
      frames[count++] = (UserFrame){line};
    else if (line && line->is_python && count > 0)
      frames[count - 1].is_called_back = TRUE;
  }
  return count;
}

/* A library calls back in an order of its own, which the user's text doesn't show. */
WplOrder wpl_errands_order(WplErrands *errands, WplStackId first, WplStackId second)
{
  UserFrame a[MAX_USER_DEPTH], b[MAX_USER_DEPTH];
  size_t n_a = list_user_frames(errands, first, a), n_b = list_user_frames(errands, second, b);
  if (!n_a || !n_b)
    return WPL_ORDER_UNKNOWN;
  WplOrder order = WPL_ORDER_UNKNOWN;
  for (; n_a && n_b; n_a--, n_b--, order = WPL_ORDER_BESIDE) {
    const WplCodeLine *x = a[n_a - 1].line, *y = b[n_b - 1].line;
    if (x->file != y->file || x->function != y->function)
      break;
    if (x->line != y->line)
      return x->line < y->line ? WPL_ORDER_BEFORE : WPL_ORDER_AFTER;
  }
  if ((n_a && a[n_a - 1].is_called_back) || (n_b && b[n_b - 1].is_called_back))
    return WPL_ORDER_UNKNOWN;
  return n_a && n_b ? order : WPL_ORDER_SAME;
}
