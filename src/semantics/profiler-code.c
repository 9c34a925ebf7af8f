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

/* The collector also stands in for functions of the C library, so what it calls is the program's
 * work, apart from reading the clock. Likewise, PyTorch's path for observed operators goes on to
 * run the operator. */
WplCodeOwner wpl_stack_code_owner(WplReport *report, WplStackId stack)
{
  const WplFrame *leaf = stack ? wpl_report_frame(report, stack) : NULL;
  if (!leaf || !leaf->caller || leaf->kind == WPL_FRAME_PYTHON)
    return WPL_CODE_UNKNOWN;
  if (is_in(leaf, "[vdso]"))
    leaf = wpl_report_frame(report, leaf->caller);
  gboolean is_innermost = TRUE;
  for (int depth = 0; stack && depth < MAX_DEPTH; depth++) {
    const WplFrame *frame = wpl_report_frame(report, stack);
    if (frame->kind == WPL_FRAME_PYTHON)
      break;
    if (is_in(frame, "libcupti"))
      return WPL_CODE_TRACING;
    if (g_str_has_prefix(frame->function, "at::RecordFunction::") ||
        g_str_has_prefix(frame->function, "c10::Dispatcher::runRecordFunction") ||
        (is_innermost && (strstr(frame->function, "::callWithDispatchKeySlowPath") ||
                          g_str_has_prefix(frame->function, "at::getStepCallbacks"))))
      return WPL_CODE_OBSERVING;
    is_innermost &= is_helper(frame);
    stack = frame->caller;
  }
  return is_in(leaf, "libwarpline-collector") ? WPL_CODE_TRACING : WPL_CODE_PROGRAM;
}
