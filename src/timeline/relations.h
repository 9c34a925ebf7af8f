/* The other end of an event: the call behind GPU work, the work that a call or a range launched
 * or that a call waited for, the steps of a flow, a collective on the other ranks. A range may have
 * launched millions, so find them off the main thread. */
#pragma once

#include "timeline/marks.h"
#include "timeline/selection.h"

typedef struct {
  WplPick from, to;
} WplArrow;

typedef struct {
  WplFound launch;     /* of GPU work, or a flow's previous step; lane 0 where there is none */
  WplFound first_work; /* of a call or a range, or a flow's next step; the same */
  gboolean came_back;  /* `first_work` is where the user came from */
  WplSpan work_span;   /* of all that a call or a range launched */

  uint64_t n_events; /* in `marks`, apart from the other ranks' */
  WplMarks *marks;
  GArray *arrows; /* of WplArrow: to the first work on each of the first few streams */
} WplRelations;

/* Whether an event on such a track has a launch or has work, as far as its kind tells. */
gboolean wpl_track_is_launched(const WplTrack *track);
gboolean wpl_track_launches(const WplTrack *track);

/* Never NULL, but incomplete if cancelled. If `came_from` is among the work, it counts as the
 * first, so that going from a graph's kernel to the launch and back ends where it began. */
WplRelations *wpl_relations_find(WplReport *report, WplEventRef ref, WplEventRef came_from,
                                 const WplProgress *progress);
WplRelations *wpl_relations_ref(WplRelations *relations);
void wpl_relations_unref(WplRelations *relations);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplRelations, wpl_relations_unref)
