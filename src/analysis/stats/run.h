/* One run of a statistics report: which events count under nsys's rules, and what they are called.
 * Every report is built on this. */
#pragma once

#include "analysis/stats.h"
#include "analysis/stats/groups.h"
#include "analysis/stats/names.h"
#include "analysis/summary.h"
#include "report/cursor.h"
#include "report/links.h"

/* nsys leaves graphs that were traced whole out of its reports. */
#define WPL_KINDS_GPU_OPERATION (WPL_KINDS_GPU_WORK & ~WPL_KIND_BIT(WPL_KIND_GRAPH))

typedef struct {
  const WplStatsRequest *request;
  WplReport *report;
  GArray *lanes; /* of WplScopedLane */
  WplSpan reach; /* what cursors must read, to meet every event that counts */
  WplNames *names;
  WplLinks *links;
  WplGroups groups;
  WplSummary *summary;
  const WplKindInfo *only; /* nullable; narrows the kinds to one row of wpl_kinds */

  /* private */
  WplKindMask *kinds_by_lane;
  GArray *ranges;
  GArray *largest; /* by series */
  GHashTable *last_moments;
  uint32_t n_ticks;
} WplStatsRun;

/* For a report about events of `kinds`. */
WplStatsRun wpl_stats_run_begin(const WplStatsRequest *request, WplKindMask kinds);
void wpl_stats_run_clear(WplStatsRun *run);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplStatsRun, wpl_stats_run_clear)

/* As in nsys, an event that ends just where the span starts counts, unless the request says no. */
static inline gboolean wpl_stats_run_in_span(const WplStatsRun *run, const WplEvent *event)
{
  const WplSpan *span = &run->request->scope.span;
  if (run->request->flags & WPL_STATS_BOX_EDGES)
    return wpl_span_touches(*span, event->start, event->end);
  return event->start < span->end && event->end >= span->start;
}

static inline gboolean wpl_stats_run_has_lane(const WplStatsRun *run, WplLaneId lane)
{
  return run->kinds_by_lane[lane] != 0;
}

/* Whether an event is of the report's kinds, in the span and on a lane in scope. */
gboolean wpl_stats_run_counts(const WplStatsRun *run, WplLaneId lane, const WplEvent *event);

/* Visits the events that count, lane by lane. */
gboolean wpl_stats_run_walk(WplStatsRun *run, WplReadDepth depth, WplEventFunc visit,
                            void *user_data, GError **error);

#define WPL_MAX_TRACE_COLUMNS 21
#define WPL_N_TIME_COLUMNS 2

/* Fills the cells after the first two, which are the start and the duration. They start empty. */
typedef void (*WplFillFunc)(WplLaneId lane, const WplEvent *event, WplCell *cells, void *user_data);
/* Sends a row for each event that counts, by start. */
gboolean wpl_stats_run_send_events(WplStatsRun *run, WplFillFunc fill, void *user_data,
                                   WplRowSink *sink, GError **error);

/* For loops that go by time, once for each event. FALSE when cancelled. */
gboolean wpl_stats_run_tick(WplStatsRun *run, int64_t time, GError **error);

/* A launch outside the span is as good as none. */
gboolean wpl_stats_run_launch(WplStatsRun *run, WplLaneId lane, const WplEvent *work,
                              WplFound *launch);
/* The event's name, with the request's flags applied. */
WplNameId wpl_stats_run_name(WplStatsRun *run, WplLaneId lane, const WplEvent *event);
WplCell wpl_stats_run_name_cell(WplStatsRun *run, WplLaneId lane, const WplEvent *event);

#define WPL_STYLE_BIT(style) (1U << (style))
#define WPL_STYLES_RANGE (WPL_STYLE_BIT(WPL_RANGE_PUSH_POP) | WPL_STYLE_BIT(WPL_RANGE_START_END))
#define WPL_STYLES_ALL (WPL_STYLES_RANGE | WPL_STYLE_BIT(WPL_RANGE_MARK))

/* The lane's file, if it came from nsys; else NULL. Reports on such a file equal nsys's own, in
 * which an unfinished range holds the launches that follow it. */
const WplPart *wpl_stats_run_nsys_part(const WplStatsRun *run, WplLaneId lane);

/* Where an NVTX range ends. An nsys export gives an unfinished range no end, and nsys ends it at
 * the last moment of any NVTX event that the report at hand reads: those of `styles`. */
int64_t wpl_stats_run_range_end(WplStatsRun *run, WplLaneId lane, const WplEvent *range,
                                unsigned styles);

/* wpl_summary_add(), for a value that is of the event `ref`. */
void wpl_stats_run_add(WplStatsRun *run, size_t series, int64_t value, WplEventRef ref);
/* In place of all passes that would add each event's duration to the series of its name; for NVTX
 * events, of those of `styles`. It is many times quicker, but serves only whole lanes of many
 * events. FALSE, with nothing added, where it doesn't, and when cancelled. */
gboolean wpl_stats_run_add_lanes(WplStatsRun *run, WplKindMask kinds, unsigned styles);
/* The event that gave the series its largest value. */
WplEventRef wpl_stats_run_largest(const WplStatsRun *run, size_t series);

#define WPL_N_SPREAD_CELLS 5

/* Fills the cells for mean, median, minimum, maximum and deviation. */
void wpl_stats_run_spread(const WplStatsRun *run, size_t series, WplCell *cells);
