/* Scales the totals of a report in which only some replays of graphs have their nodes. Each node
 * stands for all replays of its graph within the scope, over the number that were traced. */
#pragma once

#include "analysis/stats/run.h"

typedef struct {
  double total, count;
} WplScaled;

/* Of WplScaled, by the run's names: what the other replays add to the measured figures. It is NULL
 * if nothing is to be added, or the run was cancelled. Totals are of durations, or `of_sizes`. */
GArray *wpl_stats_find_unmeasured(WplStatsRun *run, WplKindMask kinds, gboolean of_sizes);
