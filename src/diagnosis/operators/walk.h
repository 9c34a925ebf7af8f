/* Goes through GPU work in order of time, with the launch and the operator's call of each piece. */
#pragma once

#include "base/progress.h"
#include "semantics/operators/calls.h"

typedef struct {
  WplFound work;
  const WplFound *launch; /* NULL if the report lacks it */
  WplOperatorCall call;
} WplOperatorWork;

typedef struct WplOperatorWalk WplOperatorWalk;

/* `lanes` (of WplLaneId) are of streams. `calls` owns the operations, and must outlive it. */
WplOperatorWalk *wpl_operator_walk_new(WplReport *report, WplOperatorCalls *calls,
                                       const GArray *lanes, WplSpan span);
void wpl_operator_walk_free(WplOperatorWalk *walk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplOperatorWalk, wpl_operator_walk_free)

/* Valid until the next call. NULL at the end, or once `progress`, which is nullable, is cancelled.
 */
const WplOperatorWork *wpl_operator_walk_next(WplOperatorWalk *walk, const WplProgress *progress);
