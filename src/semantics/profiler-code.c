#include "semantics/profiler-code.h"

/* The profiler's code is never further than this from the innermost frame. */
#define MAX_DEPTH 24

static gboolean is_in(const WplFrame *frame, const char *library)
{
  const char *slash = strrchr(frame->module, '/');
  return g_str_has_prefix(slash ? slash + 1 : frame->module, library);
}

/* Such code works for whoever calls it. */
static gboolean is_helper(const WplFrame *frame)
{
  return frame->kind == WPL_FRAME_KERNEL || is_in(frame, "libc.") || is_in(frame, "libstdc++") ||
         is_in(frame, "ld-") || is_in(frame, "libc10.");
}

/* PyTorch's path for observed operators calls these to copy the inputs, and to drop the copies. */
static gboolean handles_inputs(const WplFrame *frame)
{
  static const char *const prefixes[] = {
      "c10::IValue::",       "c10::TensorImpl::incref_pyobject", "c10::TensorImpl::decref_pyobject",
      "c10::intrusive_ptr<", "c10::detail::ListImpl::",          "c10::impl::OperatorEntry::schema",
  };
  for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
    if (g_str_has_prefix(frame->function, prefixes[i]))
      return TRUE;
  return FALSE;
}

/* The collector also stands in for functions of the C library, so what it calls is the program's
 * work, apart from reading the clock. Likewise, PyTorch's path for observed operators goes on to
 * run the operator. */
WplSampledCode wpl_sampled_code(WplReport *report, WplStackId stack)
{
  const WplFrame *leaf = stack ? wpl_report_frame(report, stack) : NULL;
  if (!leaf || !leaf->caller || leaf->kind == WPL_FRAME_PYTHON)
    return WPL_SAMPLED_UNKNOWN;
  if (is_in(leaf, "[vdso]"))
    leaf = wpl_report_frame(report, leaf->caller);
  gboolean is_innermost = TRUE, is_in_cuda = FALSE;
  const WplFrame *callee = NULL;
  for (int depth = 0; stack && depth < MAX_DEPTH; depth++) {
    const WplFrame *frame = wpl_report_frame(report, stack);
    if (frame->kind == WPL_FRAME_PYTHON)
      break;
    if (is_in(frame, "libcupti"))
      return WPL_SAMPLED_TRACING;
    if (g_str_has_prefix(frame->function, "at::RecordFunction::") ||
        g_str_has_prefix(frame->function, "c10::Dispatcher::runRecordFunction") ||
        (is_innermost && g_str_has_prefix(frame->function, "at::getStepCallbacks")) ||
        (strstr(frame->function, "::callWithDispatchKeySlowPath") &&
         (is_innermost || handles_inputs(callee))))
      return WPL_SAMPLED_OBSERVING;
    is_innermost &= is_helper(frame);
    is_in_cuda |= is_in(frame, "libcuda");
    callee = frame;
    stack = frame->caller;
  }
  if (!is_in(leaf, "libwarpline-collector"))
    return WPL_SAMPLED_PROGRAM;
  return is_in_cuda ? WPL_SAMPLED_TRACING : WPL_SAMPLED_NOTING;
}
