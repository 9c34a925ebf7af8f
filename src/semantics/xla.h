/* What the NVTX ranges of XLA, which runs JAX's functions, tell of a launch. */
#pragma once

#include "report/links.h"

/* One call of a jitted function. All zeros outside any. */
typedef struct {
  WplEventRef range;
  WplLabelId function;
  gboolean is_one_operation; /* JAX jitted it itself, to add two arrays or the like */
  gboolean is_in_loop;       /* the launch is in a loop of the function's, such as a scan */
} WplJitCall;

WplJitCall wpl_jit_call_of(WplLinks *links, const WplFound *launch);

/* The jitted function that the work belongs to, as JAX's own traces give it; or NULL. The caller
 * frees it. */
char *wpl_jitted_function_of(WplReport *report, const WplEvent *work);

gboolean wpl_range_is_jit_call(const char *name);
/* Such a range is no part of the user's program. */
gboolean wpl_range_is_xlas(const char *name);
