/* Exact figures for a span, without reading every event: stored totals of whole chunks are added to
 * a scan of the two edges. */
#pragma once

#include "base/progress.h"
#include "report/report.h"

/* Running statistics of whole numbers, such as durations. Starts as all zeros. */
typedef struct {
  uint64_t count;
  int64_t total;
  int64_t min, max;
  unsigned __int128 squares;
} WplTally;

static inline void wpl_tally_add(WplTally *tally, int64_t value)
{
  tally->min = tally->count ? MIN(tally->min, value) : value;
  tally->max = tally->count ? MAX(tally->max, value) : value;
  tally->count++;
  tally->total = (int64_t)((uint64_t)tally->total + (uint64_t)value);
  tally->squares += (unsigned __int128)((__int128)value * value);
}

void wpl_tally_merge(WplTally *tally, const WplTally *other);
double wpl_tally_mean(const WplTally *tally);
double wpl_tally_deviation(const WplTally *tally); /* the sample form; 0 below two values */

/* How an event that crosses an edge of the span counts. */
typedef enum {
  WPL_EDGES_CLIP,    /* with the part of it that is inside */
  WPL_EDGES_WHOLE,   /* with all of its duration */
  WPL_EDGES_EXCLUDE, /* not at all */
} WplEdges;

typedef struct {
  WplLabelId label; /* a base label */
  WplTally durations;
} WplLabelTotal;

/* An array of WplLabelTotal, in order of label; NULL if cancelled. It uses all cores. */
GArray *wpl_report_totals(WplReport *report, const WplLaneId *lanes, size_t n_lanes, WplSpan span,
                          WplEdges edges, const WplProgress *progress);

/* The time within `span` that the lane's events cover. */
int64_t wpl_report_covered(WplReport *report, WplLaneId lane, WplSpan span);

typedef struct {
  WplSpan span;
  int64_t covered;
  uint64_t n_events;
} WplLaneBlock;

/* Of WplLaneBlock: `span`, cut where the lane's chunks begin. Only its two ends are read. */
GArray *wpl_report_lane_blocks(WplReport *report, WplLaneId lane, WplSpan span);

/* Lengths of unions, as far as they lie within the span asked for. */
typedef struct {
  WplSpan active; /* from the first work's start to the last one's end; {0, 0} with none */
  int64_t busy, kernel, copy, overlap;
} WplGpuTime;

WplGpuTime wpl_report_gpu_time(WplReport *report, WplTrackId gpu, WplSpan span);

/* Passes on what wpl_report_totals() gives for `lanes` (of WplLaneId), but possibly in pieces and
 * by labels that are no base labels. That keeps millions of labels quick. */
typedef void (*WplTotalFunc)(const WplLabelTotal *total, void *user_data);
void wpl_lanes_add_up(WplReport *report, const GArray *lanes, WplSpan span, WplEdges edges,
                      WplTotalFunc add, void *user_data, const WplProgress *progress);
