/* Statistics of many series of whole numbers, with exact medians, in bounded memory.
 *
 * Values are kept while they fit a budget. Past it the caller must supply them again: each further
 * pass narrows a series down to the bin of a histogram that holds its middle, until what is left
 * fits. Three passes serve a hundred million values.
 *
 *   do
 *     … wpl_summary_add() for every value, in any order …
 *   while (wpl_summary_end_pass(summary)); */
#pragma once

#include "base/units.h"
#include "report/totals.h"

#define WPL_SUMMARY_BUDGET ((size_t)32 << 20)

typedef struct WplSummary WplSummary;

WplSummary *wpl_summary_new(size_t budget_bytes);
void wpl_summary_free(WplSummary *summary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplSummary, wpl_summary_free)

/* Series are numbered by the caller, densely from 0. */
void wpl_summary_add(WplSummary *summary, size_t series, int64_t value);
/* Stands in for the first pass over a series whose tally is known. Use it for all or for none. */
void wpl_summary_expect(WplSummary *summary, size_t series, const WplTally *tally);
/* After that, and before the first pass ends: one of a few of the series' values, taken evenly. The
 * next pass then wants only those near the middle of the sample, which as a rule makes it the last.
 * A sample that misleads costs passes, and never exactness. It needs the two calls below. */
void wpl_summary_sample(WplSummary *summary, size_t series, int64_t value);
/* After the first pass: the values from `min` to `max` must be added, and others may be left out.
 * FALSE if this pass wants none. */
gboolean wpl_summary_wants(const WplSummary *summary, size_t series, int64_t *min, int64_t *max);
/* Counts values that are below that `min`, added or not. */
void wpl_summary_count_below(WplSummary *summary, size_t series, uint64_t count);
/* TRUE if another pass is needed. */
gboolean wpl_summary_end_pass(WplSummary *summary);
/* For callers that count things of their own, which they must do only once. */
gboolean wpl_summary_is_first_pass(const WplSummary *summary);

/* All zeros for a series that got no value. */
const WplTally *wpl_summary_tally(const WplSummary *summary, size_t series);
double wpl_summary_median(const WplSummary *summary, size_t series);
