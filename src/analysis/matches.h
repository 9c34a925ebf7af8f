/* Which events of a lane have one of some labels. It takes little over a bit for each event, and
 * converts between an event's index and its number among the matches without reading any. */
#pragma once

#include "report/search.h"

typedef struct WplMatches WplMatches;

/* Of the events in `range`. Long stretches without a match are skipped by their stored totals. If
 * cancelled, the result lacks some. */
WplMatches *wpl_matches_new(const WplLabelSet *labels, WplLaneId lane, WplIndexRange range,
                            const WplProgress *progress);
void wpl_matches_free(WplMatches *matches);

/* How many matches have a lower index. */
uint64_t wpl_matches_before(const WplMatches *matches, uint64_t index);
/* The index of the match that has `number` others before it. It must exist. */
uint64_t wpl_matches_index(const WplMatches *matches, uint64_t number);
