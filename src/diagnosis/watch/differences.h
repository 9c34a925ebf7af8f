/* Where a thread spent more time in one span than it does in comparable ones. */
#pragma once

#include "diagnosis/idle/activity.h"
#include "semantics/errands.h"

typedef struct {
  const WplCodeLine *line; /* NULL in an entry that is by name alone */
  double slow, usual;      /* nanoseconds in the span, and in one of the others */
  /* What most of the increase is like: */
  WplIdleCause cause;
  const WplName *name;  /* the call or the collection; NULL for the thread's own code */
  const WplName *range; /* nullable */
  WplErrand errand;
  WplTrackId thread; /* that ran the line: another, if the thread waited for it */
  gboolean is_sampled;
  WplEventRef event;
} WplDifference;

static inline double wpl_difference_increase(const WplDifference *difference)
{
  return difference->slow - difference->usual;
}

/* Both are of WplDifference, the greatest increase first. Each splits all the time in its own way,
 * though lines may leave some out. */
typedef struct {
  GArray *by_line, *by_name;
} WplDifferences;

/* `usual` is of WplSpan, and may be empty. */
WplDifferences wpl_differences_find(WplLexicon *lexicon, WplCodeLines *lines, WplTrackId thread,
                                    WplSpan slow, const GArray *usual);
void wpl_differences_clear(WplDifferences *differences);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplDifferences, wpl_differences_clear)
