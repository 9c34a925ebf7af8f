/* Where in the program a moment on a thread, or a piece of GPU work, comes from: the operator, its
 * inputs, the module and the user's line. Captures, PyTorch's traces and the ranges of emit_nvtx()
 * all answer here. */
#pragma once

#include "report/links.h"
#include "semantics/code-lines.h"

/* What is unknown is NULL or 0. */
typedef struct {
  const char *operator_name;  /* the innermost */
  const char *shapes, *types; /* of its inputs, as JSON arrays */
  const char *module;         /* "model.layers.3.mlp" */
  const WplCodeLine *line;
  WplStackId stack; /* that the line is from */
  gboolean is_backward;
  WplFound forward; /* the operator that a backward one took its module and line from */
} WplOrigin;

/* It belongs to one thread, and is quickest when asked in order of time. */
typedef struct WplOrigins WplOrigins;

/* Forward operators are looked for within `horizon`, all of which is read at the first need. It
 * grows backwards if it begins after a forward pass did. `lines` must outlive it. */
WplOrigins *wpl_origins_new(WplReport *report, WplCodeLines *lines, WplSpan horizon);
void wpl_origins_free(WplOrigins *origins);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplOrigins, wpl_origins_free)

/* `stack` is the thread's at that time, or 0. The texts of an origin are valid until the next call;
 * its line lasts as long as the lines. */
const WplOrigin *wpl_origin_at(WplOrigins *origins, WplTrackId thread, int64_t time,
                               WplStackId stack);
/* Its line alone, sooner. */
const WplCodeLine *wpl_origin_line_at(WplOrigins *origins, WplTrackId thread, int64_t time,
                                      WplStackId stack);

/* Of GPU work, given its launch, which is NULL if the report lacks it. */
const WplOrigin *wpl_origin_of_work(WplOrigins *origins, const WplEvent *work,
                                    const WplFound *launch);

/* Appends to `calls` (of WplLabelId) the slices of wpl_python_call_track() that are open at `time`,
 * the innermost first. */
void wpl_origin_python_calls(WplOrigins *origins, WplTrackId thread, int64_t time, GArray *calls);
