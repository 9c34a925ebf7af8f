/* The number by which SQL and the exports name an event within its report. It packs the event's
 * lane and its index. */
#pragma once

#include "report/report.h"

#define WPL_EVENT_ID_INDEX_BITS 36

static inline int64_t wpl_event_id(WplEventRef ref)
{
  return (int64_t)((uint64_t)ref.lane << WPL_EVENT_ID_INDEX_BITS | ref.index);
}

/* Lane 0 if the report has no such event. */
static inline WplEventRef wpl_event_id_ref(const WplReport *report, int64_t id)
{
  WplEventRef ref = {(WplLaneId)((uint64_t)id >> WPL_EVENT_ID_INDEX_BITS),
                     (uint64_t)id & ((UINT64_C(1) << WPL_EVENT_ID_INDEX_BITS) - 1)};
  gboolean exists = ref.lane > 0 && ref.lane <= wpl_report_n_lanes(report) &&
                    ref.index < wpl_report_lane(report, ref.lane)->n_events;
  return exists ? ref : (WplEventRef){0};
}
