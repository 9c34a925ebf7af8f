#include "semantics/frameworks.h"

/* Texts that a kernel's name, a file of Python or a shared library holds. */
static const struct {
  const char *kernels[6], *folder, *library;
} marks[WPL_N_FRAMEWORKS] = {
    [WPL_FRAMEWORK_TRITON] = {{NULL}, "-packages/triton/", "libtriton"},
    [WPL_FRAMEWORK_CUPY] = {{"cupy_"}, "-packages/cupy", "/cupy"},
    [WPL_FRAMEWORK_JAX] = {{"_fusion", "xla::", "wrapped_"}, "-packages/jax/", "xla_cuda_plugin"},
    [WPL_FRAMEWORK_PYTORCH] = {{"at::native", "at_cuda_detail", "pytorch_flash", "triton_poi_",
                                "triton_red_"},
                               "-packages/torch/",
                               "libtorch"},
};

static WplFramework framework_of_kernel(const char *name)
{
  for (WplFramework each = WPL_N_FRAMEWORKS; --each > WPL_FRAMEWORK_PYTHON;)
    for (const char *const *mark = marks[each].kernels; *mark; mark++)
      /* XLA's names are plain words; a C++ kernel that holds one has its arguments too. */
      if (strstr(name, *mark) && (each != WPL_FRAMEWORK_JAX || !strchr(name, '(')))
        return each;
  return WPL_FRAMEWORK_NONE;
}

static WplFramework framework_of_frame(const WplFrame *frame)
{
  for (WplFramework each = WPL_N_FRAMEWORKS; --each > WPL_FRAMEWORK_PYTHON;)
    if (strstr(frame->file, marks[each].folder) || strstr(frame->module, marks[each].library))
      return each;
  return frame->kind == WPL_FRAME_PYTHON ? WPL_FRAMEWORK_PYTHON : WPL_FRAMEWORK_NONE;
}

WplFramework wpl_framework_of_work(WplReport *report, WplLabelId work, WplStackId launch)
{
  WplFramework found = framework_of_kernel(wpl_report_label(report, work)->name);
  for (int depth = 0; launch && found <= WPL_FRAMEWORK_TRITON && depth < WPL_MAX_STACK_DEPTH;
       depth++) {
    const WplFrame *frame = wpl_report_frame(report, launch);
    WplFramework own = framework_of_frame(frame);
    found = MAX(found, own);
    launch = frame->caller;
  }
  return found;
}

gboolean wpl_report_has_cupy(WplReport *report)
{
  for (WplStackId id = 1; id <= wpl_report_n_frames(report); id++)
    if (strstr(wpl_report_frame(report, id)->module, marks[WPL_FRAMEWORK_CUPY].folder))
      return TRUE;
  return FALSE;
}

WplFramework wpl_framework_under(WplReport *report, WplCodeLines *lines, WplStackId stack,
                                 const WplCodeLine *line)
{
  WplFramework found = WPL_FRAMEWORK_NONE;
  for (; stack; stack = wpl_report_frame(report, stack)->caller) {
    const WplCodeLine *own = wpl_code_line_of_frame(lines, stack);
    if (own && own->owner >= line->owner)
      return found;
    WplFramework each = framework_of_frame(wpl_report_frame(report, stack));
    found = MAX(found, each);
  }
  return WPL_FRAMEWORK_NONE;
}
