/* The profiler's overhead where a trace doesn't say which thread it was on, as PyTorch's doesn't.
 * It counts for a thread that stood still meanwhile. */
#pragma once

#include "report/lane-follower.h"
#include "semantics/names.h"

typedef struct {
  WplLexicon *lexicon;
  WplTrackId thread;
  GArray *watches;    /* of WplWatch; empty for most traces */
  WplEventRef judged; /* the last event that was looked into, and the answer: */
  gboolean holds;
} WplLooseOverhead;

void wpl_loose_overhead_init(WplLooseOverhead *overhead, WplLexicon *lexicon, WplTrackId thread);
void wpl_loose_overhead_clear(WplLooseOverhead *overhead);

/* The watch whose event holds the thread at `time`, or NULL. Lowers `*until` to when the answer may
 * change. */
const WplWatch *wpl_loose_overhead_at(WplLooseOverhead *overhead, int64_t time, int64_t *until);

/* Whether none of the thread's calls, ranges and functions begins or ends within `span`, apart from
 * its blurred ends, and the thread isn't asleep by its own choice. */
gboolean wpl_thread_stands_still(WplReport *report, WplTrackId thread, WplSpan span);
