#include "diagnosis/operators/walk.h"

#include "report/cursor.h"

#define CANCEL_INTERVAL 4096

struct WplOperatorWalk {
  WplOperatorCalls *calls;
  WplLinks *links;
  WplMerge *merge;
  uint64_t n_read;
  WplFound launch;
  WplOperatorWork piece;
};

WplOperatorWalk *wpl_operator_walk_new(WplReport *report, WplOperatorCalls *calls,
                                       const GArray *lanes, WplSpan span)
{
  WplOperatorWalk walk = {
      calls, wpl_links_new(report),
      wpl_merge_new(report, (const WplLaneId *)(void *)lanes->data, lanes->len, span)};
  return g_memdup2(&walk, sizeof walk);
}

void wpl_operator_walk_free(WplOperatorWalk *walk)
{
  wpl_merge_free(walk->merge);
  wpl_links_free(walk->links);
  g_free(walk);
}

const WplOperatorWork *wpl_operator_walk_next(WplOperatorWalk *walk, const WplProgress *progress)
{
  WplOperatorWork *piece = &walk->piece;
  const WplEvent *work = wpl_merge_next(walk->merge, &piece->work.ref);
  if (!work || (walk->n_read++ % CANCEL_INTERVAL == 0 && wpl_progress_is_cancelled(progress)))
    return NULL;
  piece->work.event = *work;
  piece->launch = wpl_links_launch(walk->links, piece->work.ref.lane, work, &walk->launch)
                      ? &walk->launch
                      : NULL;
  piece->call = wpl_operator_call_of(walk->calls, work, piece->launch, NULL);
  return piece;
}
