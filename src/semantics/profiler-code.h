/* Whether a CPU sample caught its thread working for the profiler, going by the native frames. */
#pragma once

#include "report/report.h"

typedef enum {
  WPL_SAMPLED_UNKNOWN, /* the stack has no native callers to tell by */
  WPL_SAMPLED_PROGRAM,
  WPL_SAMPLED_TRACING,   /* CUPTI, and the collector within CUDA's libraries */
  WPL_SAMPLED_OBSERVING, /* PyTorch's observers of operators, and the collector within them */
  WPL_SAMPLED_NOTING,    /* the rest of the collector: ranges and OS calls */
  WPL_N_SAMPLED_CODES,
} WplSampledCode;

WplSampledCode wpl_sampled_code(WplReport *report, WplStackId stack);
