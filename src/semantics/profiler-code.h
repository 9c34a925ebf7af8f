/* Whether a CPU sample caught its thread working for the profiler, going by the native frames. */
#pragma once

#include "report/report.h"

typedef enum {
  WPL_CODE_UNKNOWN, /* the stack has no native callers to tell by */
  WPL_CODE_PROGRAM,
  WPL_CODE_TRACING,   /* CUPTI, and the collector apart from operators */
  WPL_CODE_OBSERVING, /* PyTorch's observers of operators, and the collector within them */
  WPL_N_CODE_OWNERS,
} WplCodeOwner;

WplCodeOwner wpl_stack_code_owner(WplReport *report, WplStackId stack);
