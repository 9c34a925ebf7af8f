/* Reads only the durations and labels of lanes, a chunk at a time and on all cores. */
#pragma once

#include "report/totals.h"

#define WPL_MAX_DURATIONS 4096

typedef struct {
  WplEventRef first;
  size_t n_events;
  uint64_t durations[WPL_MAX_DURATIONS]; /* none is above INT64_MAX */
  uint64_t labels[WPL_MAX_DURATIONS];    /* none is above the report's number of labels */
} WplDurations;

/* `worker` is as in base/parallel.h. Each meets its chunks in the order of lanes and of time. */
typedef struct {
  void (*visit)(const WplDurations *chunk, unsigned worker, void *user_data);
  /* Nullable. Gets a chunk's stored totals, by labels that need be no base labels. With TRUE they
   * were enough, and the chunk is not read. */
  gboolean (*settle)(const WplLabelTotal *totals, size_t n_totals, unsigned worker,
                     void *user_data);
  void *user_data;
  size_t stride; /* one in this many chunks is taken */
} WplDurationScan;

/* `lanes` is of WplLaneId. Fails only when cancelled. */
gboolean wpl_report_scan_durations(WplReport *report, const GArray *lanes,
                                   const WplDurationScan *scan, const WplProgress *progress,
                                   GError **error);
