/* Exact medians of the durations on whole lanes, as a rule in one pass on all cores. The stored
 * totals give everything else, and a sample says near which value each median is. */
#pragma once

#include "analysis/summary.h"

#define WPL_NO_SERIES UINT32_MAX

/* `summary` must have been told every series' tally by wpl_summary_expect(), and is then complete.
 * `lanes` is of WplLaneId, ascending. `series` has an item for label 0 and for each of the
 * report's. `longest` has zeros for each series, and gets the first of its longest events. Fails
 * only when cancelled. */
gboolean wpl_find_medians(WplReport *report, const GArray *lanes, const uint32_t *series,
                          WplSummary *summary, WplEventRef *longest, const WplProgress *progress,
                          GError **error);
