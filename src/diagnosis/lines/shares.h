/* Which of the user's lines a thread spent a part of a gap on. A wait goes on to the lines of the
 * threads that it waited for, where the report shows them. */
#pragma once

#include "diagnosis/idle/walk.h"
#include "semantics/origins.h"

typedef struct {
  const WplCodeLine *line;
  int64_t ns;
  gboolean is_sample;    /* it is one sample, and `ns` is an estimate */
  gboolean is_elsewhere; /* the line ran on another thread, which this one waited for */
  /* Where the line was seen, as wpl_origin_at() takes it. */
  WplTrackId thread;
  int64_t time;
  WplStackId stack;
} WplLineShare;

/* It belongs to one thread. */
typedef struct WplShareFinder WplShareFinder;

WplShareFinder *wpl_share_finder_new(WplReport *report, WplCodeLines *lines);
void wpl_share_finder_free(WplShareFinder *finder);

/* Only `span` is asked about from now on, so the operators of the rest need not be read. */
void wpl_share_finder_focus(WplShareFinder *finder, WplSpan span);

/* Of WplLineShare, valid until the next call. They may add up to less than the part, and a sample
 * may stand for more. `gap` is nullable. */
const GArray *wpl_shares_of_part(WplShareFinder *finder, WplTrackId thread, const WplGap *gap,
                                 const WplIdlePart *part);

/* The user's line that the work comes from, or NULL. */
const WplCodeLine *wpl_line_of_work(WplShareFinder *finder, const WplWork *work);

/* The time that one CPU sample stands for, going by the closest ones; 0 with too few. */
int64_t wpl_sample_period(WplReport *report);
