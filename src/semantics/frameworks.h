/* Which framework launches a program's GPU work, going by their public names. */
#pragma once

#include "semantics/code-lines.h"

/* Of two that a program uses, advice is for the later. */
typedef enum {
  WPL_FRAMEWORK_NONE,   /* plain CUDA, or nothing is known */
  WPL_FRAMEWORK_PYTHON, /* any other library of Python's, such as Numba */
  WPL_FRAMEWORK_TRITON,
  WPL_FRAMEWORK_CUPY,
  WPL_FRAMEWORK_JAX,
  WPL_FRAMEWORK_PYTORCH,
  WPL_N_FRAMEWORKS,
} WplFramework;

/* From the work's name, and the stack of its launch, which may be 0. */
WplFramework wpl_framework_of_work(WplReport *report, WplLabelId work, WplStackId launch);

/* Whether any stack passes through CuPy. It launches the user's kernels from native code, so those
 * launches show Python alone. This may read every frame. */
gboolean wpl_report_has_cupy(WplReport *report);

/* The framework that the user's `line` had called, on a stack of that line's. */
WplFramework wpl_framework_under(WplReport *report, WplCodeLines *lines, WplStackId stack,
                                 const WplCodeLine *line);
