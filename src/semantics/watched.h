/* What a report of `--mode=watch` holds. It has steps throughout, the cheap events of its last
 * seconds, and all GPU work only in its baseline. So elsewhere a gap is no idle GPU. */
#pragma once

#include "report/report.h"
#include "wire/watch.h"

typedef struct {
  gboolean is_watched; /* else the rest is zeros */
  WplMomentCause cause;
  WplSpan moment;    /* the step, range or standstill; else empty, at the time of saving */
  WplTrackId thread; /* whose that is; 0 if it has no events */
  WplSpan kept;      /* the time that has all the cheap events */
  WplSpan baseline;  /* in which launches were traced; empty with none */

  WplTrackId process; /* whose steps were followed; 0 with none */
  WplLaneId steps;    /* each event is one; 0 with none */
  int64_t first_step; /* the run's number for the first of those */
  const char *marker; /* the range or call that marked them */
} WplWatched;

/* Of several files, the first tells. */
WplWatched wpl_watched(const WplReport *report);

static inline gboolean wpl_watched_has_traced(const WplWatched *watched, WplSpan span)
{
  return watched->baseline.start <= span.start && span.end <= watched->baseline.end;
}
