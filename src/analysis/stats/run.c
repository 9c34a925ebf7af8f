#include "analysis/stats/run.h"

#include "analysis/medians.h"
#include "base/i18n.h"
#include "report/vocabulary.h"

#define TICKS_PER_PROGRESS_STEP 4096
/* Adding whole lanes takes time and memory for each label of the report. */
#define MIN_EVENTS_TO_ADD_LANES 65536
#define MIN_EVENTS_PER_LABEL 64

typedef struct {
  int64_t value;
  WplEventRef ref;
} Largest;

WplStatsRun wpl_stats_run_begin(const WplStatsRequest *request, WplKindMask kinds)
{
  WplReport *report = request->report;
  WplSpan span = request->scope.span;
  WplStatsRun run = {
      .request = request,
      .report = report,
      .lanes = wpl_scope_resolve(report, &request->scope, kinds),
      .reach = {span.start == INT64_MIN ? span.start : span.start - 1, span.end},
      .names = wpl_names_new(report, request->flags),
      .links = wpl_links_new(report),
      .groups = wpl_groups_make(),
      .summary = wpl_summary_new(WPL_SUMMARY_BUDGET),
      .kinds_by_lane = g_new0(WplKindMask, (size_t)wpl_report_n_lanes(report) + 1),
      .ranges = g_array_new(FALSE, FALSE, sizeof(WplFound)),
      .largest = g_array_new(FALSE, TRUE, sizeof(Largest)),
      .last_moments = g_hash_table_new_full(NULL, NULL, NULL, g_free),
  };
  for (size_t i = 0; i < run.lanes->len; i++) {
    WplScopedLane scoped = g_array_index(run.lanes, WplScopedLane, i);
    run.kinds_by_lane[scoped.lane] = scoped.kinds;
  }
  return run;
}

void wpl_stats_run_clear(WplStatsRun *run)
{
  g_array_unref(run->lanes);
  wpl_names_free(run->names);
  wpl_links_free(run->links);
  wpl_groups_clear(&run->groups);
  wpl_summary_free(run->summary);
  g_free(run->kinds_by_lane);
  g_array_unref(run->ranges);
  g_array_unref(run->largest);
  g_hash_table_unref(run->last_moments);
}

static gboolean is_wanted(const WplStatsRun *run, const WplEvent *event)
{
  return wpl_stats_run_in_span(run, event) &&
         (!run->only || wpl_label_kind(wpl_report_label(run->report, event->label)) == run->only);
}

gboolean wpl_stats_run_counts(const WplStatsRun *run, WplLaneId lane, const WplEvent *event)
{
  return is_wanted(run, event) &&
         run->kinds_by_lane[lane] & WPL_KIND_BIT(wpl_report_label(run->report, event->label)->kind);
}

typedef struct {
  const WplStatsRun *run;
  WplEventFunc visit;
  void *user_data;
} Walk;

static void visit_if_wanted(WplEventRef ref, const WplEvent *event, void *user_data)
{
  const Walk *walk = user_data;
  if (is_wanted(walk->run, event))
    walk->visit(ref, event, walk->user_data);
}

gboolean wpl_stats_run_walk(WplStatsRun *run, WplReadDepth depth, WplEventFunc visit,
                            void *user_data, GError **error)
{
  Walk walk = {run, visit, user_data};
  gboolean all_count = run->reach.start == INT64_MIN && !run->only;
  return wpl_scope_walk(run->report, run->lanes, run->reach, depth,
                        all_count ? visit : visit_if_wanted, all_count ? user_data : &walk,
                        run->request->progress, error);
}

gboolean wpl_stats_run_send_events(WplStatsRun *run, WplFillFunc fill, void *user_data,
                                   WplRowSink *sink, GError **error)
{
  g_autoptr(GArray) lanes = wpl_scope_lane_ids(run->lanes);
  g_autoptr(WplMerge) merge =
      wpl_merge_new(run->report, (const WplLaneId *)lanes->data, lanes->len, run->reach);
  WplEventRef ref;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &ref));) {
    if (!wpl_stats_run_tick(run, event->start, error))
      return FALSE;
    if (!wpl_stats_run_counts(run, ref.lane, event))
      continue;
    WplCell cells[WPL_MAX_TRACE_COLUMNS] = {WPL_INT_CELL(event->start),
                                            WPL_INT_CELL(event->end - event->start)};
    fill(ref.lane, event, cells, user_data);
    WplRow row = {cells, wpl_report_label(run->report, event->label)->base, ref, TRUE,
                  (WplSpan){event->start, event->end}};
    if (!sink->add(sink, &row))
      break;
  }
  return TRUE;
}

gboolean wpl_stats_run_tick(WplStatsRun *run, int64_t time, GError **error)
{
  if (G_LIKELY(run->n_ticks++ % TICKS_PER_PROGRESS_STEP != 0))
    return TRUE;
  WplSpan whole = wpl_report_span(run->report);
  double start = (double)MAX(whole.start, run->reach.start);
  double length = (double)MIN(whole.end, run->reach.end) - start;
  double fraction = length > 0 ? ((double)time - start) / length : 0;
  return wpl_progress_step(run->request->progress, _("Reading events"), CLAMP(fraction, 0, 1),
                           error);
}

gboolean wpl_stats_run_launch(WplStatsRun *run, WplLaneId lane, const WplEvent *work,
                              WplFound *launch)
{
  return wpl_links_launch(run->links, lane, work, launch) &&
         wpl_stats_run_in_span(run, &launch->event);
}

const WplPart *wpl_stats_run_nsys_part(const WplStatsRun *run, WplLaneId lane)
{
  const WplPart *part =
      wpl_report_track_part(run->report, wpl_report_lane(run->report, lane)->track);
  return g_strcmp0(wpl_part_info(part, WPL_INFO_SOURCE), "nsys") == 0 ? part : NULL;
}

/* The label of the innermost NVTX range around a kernel's launch; 0 if there is none. */
static WplLabelId find_innermost_range(WplStatsRun *run, WplLaneId lane, const WplEvent *kernel)
{
  WplFound launch;
  if (!wpl_stats_run_launch(run, lane, kernel, &launch))
    return 0;
  g_array_set_size(run->ranges, 0);
  wpl_links_ranges(run->links, wpl_lane_track(run->report, launch.ref.lane)->thread,
                   (WplSpan){launch.event.start, launch.event.end}, WPL_KIND_BIT(WPL_KIND_NVTX),
                   wpl_stats_run_nsys_part(run, lane) ? WPL_RANGES_UNFINISHED : WPL_RANGES_OWN,
                   run->ranges);
  guint n_ranges = run->ranges->len;
  return n_ranges > 0 ? g_array_index(run->ranges, WplFound, n_ranges - 1).event.label : 0;
}

WplNameId wpl_stats_run_name(WplStatsRun *run, WplLaneId lane, const WplEvent *event)
{
  WplNameId name = wpl_names_of_label(run->names, event->label);
  if (!(run->request->flags & WPL_STATS_NVTX_NAMES) ||
      wpl_names_get(run->names, name)->kind != WPL_KIND_KERNEL)
    return name;
  WplLabelId range = find_innermost_range(run, lane, event);
  return range && *wpl_report_label(run->report, range)->name
             ? wpl_names_within_range(run->names, name, range)
             : name;
}

WplCell wpl_stats_run_name_cell(WplStatsRun *run, WplLaneId lane, const WplEvent *event)
{
  return wpl_name_cell(wpl_names_get(run->names, wpl_stats_run_name(run, lane, event)));
}

static int64_t find_last_moment_of_lane(WplReport *report, const WplLane *lane, unsigned styles)
{
  WplEvent event;
  for (uint64_t index = lane->n_events;
       index > 0 && wpl_report_event(report, (WplEventRef){lane->id, index - 1}, &event); index--) {
    const WplLabel *label = wpl_report_label(report, event.label);
    if (label->kind == WPL_KIND_NVTX && label->variant <= WPL_RANGE_MARK &&
        styles & WPL_STYLE_BIT(label->variant))
      return event.flags & WPL_EVENT_UNFINISHED ? event.start : event.end;
  }
  return INT64_MIN;
}

static int64_t find_last_moment(WplReport *report, const WplPart *part, unsigned styles)
{
  int64_t last = INT64_MIN;
  for (uint32_t i = 0; i < part->n_tracks; i++) {
    const WplTrack *track = wpl_report_track(report, part->first_track + i);
    if (track->derived || !(track->kinds & WPL_KIND_BIT(WPL_KIND_NVTX)))
      continue;
    for (uint32_t depth = 0; depth < track->n_lanes; depth++) {
      const WplLane *lane = wpl_report_lane(report, track->first_lane + depth);
      int64_t moment = find_last_moment_of_lane(report, lane, styles);
      last = MAX(last, moment);
    }
  }
  return last;
}

int64_t wpl_stats_run_range_end(WplStatsRun *run, WplLaneId lane, const WplEvent *range,
                                unsigned styles)
{
  if (G_LIKELY(!(range->flags & WPL_EVENT_UNFINISHED)))
    return range->end;
  const WplPart *part = wpl_stats_run_nsys_part(run, lane);
  if (!part)
    return range->end;
  int64_t *moment = g_hash_table_lookup(run->last_moments, part);
  if (!moment) {
    moment = g_new(int64_t, 1);
    *moment = find_last_moment(run->report, part, styles);
    g_hash_table_insert(run->last_moments, (void *)part, moment);
  }
  return MAX(*moment, range->start);
}

void wpl_stats_run_add(WplStatsRun *run, size_t series, int64_t value, WplEventRef ref)
{
  wpl_summary_add(run->summary, series, value);
  if (G_UNLIKELY(series >= run->largest->len))
    g_array_set_size(run->largest, (guint)series + 1);
  Largest *largest = &g_array_index(run->largest, Largest, series);
  if (value > largest->value || !largest->ref.lane)
    *largest = (Largest){value, ref};
}

/* Whether an event's label alone says if it counts, and under which name. */
static gboolean goes_by_label(const WplStatsRun *run, WplKindMask kinds)
{
  WplSpan asked = run->request->scope.span, whole = wpl_report_span(run->report);
  if (asked.start > whole.start || asked.end < whole.end ||
      (run->request->flags & WPL_STATS_NVTX_NAMES && kinds & WPL_KIND_BIT(WPL_KIND_KERNEL)))
    return FALSE;
  for (guint i = 0; i < run->lanes->len; i++) {
    WplScopedLane scoped = g_array_index(run->lanes, WplScopedLane, i);
    if (scoped.kinds != (wpl_lane_track(run->report, scoped.lane)->kinds & kinds) ||
        (kinds & WPL_KIND_BIT(WPL_KIND_NVTX) && wpl_stats_run_nsys_part(run, scoped.lane)))
      return FALSE;
  }
  return TRUE;
}

static gboolean has_many_events(const WplStatsRun *run)
{
  uint64_t n_events = 0;
  for (guint i = 0; i < run->lanes->len; i++)
    n_events +=
        wpl_report_lane(run->report, g_array_index(run->lanes, WplScopedLane, i).lane)->n_events;
  return n_events >= MIN_EVENTS_TO_ADD_LANES &&
         n_events / MIN_EVENTS_PER_LABEL >= wpl_report_n_labels(run->report);
}

/* Fills `series`, by label. FALSE if only some of a label's events count. */
static gboolean expect_totals(WplStatsRun *run, const GArray *totals, WplKindMask kinds,
                              unsigned styles, WplSummary *summary, uint32_t *series)
{
  size_t n_labels = wpl_report_n_labels(run->report);
  for (size_t label = 0; label <= n_labels; label++)
    series[label] = WPL_NO_SERIES;
  for (guint i = 0; i < totals->len; i++) {
    WplLabelTotal total = g_array_index(totals, WplLabelTotal, i);
    const WplLabel *label = wpl_report_label(run->report, total.label);
    if (!(kinds & WPL_KIND_BIT(label->kind)) || (run->only && wpl_label_kind(label) != run->only))
      continue;
    WplNameId name = wpl_names_of_label(run->names, total.label);
    WplRangeStyle style = wpl_names_get(run->names, name)->style;
    /* A mark counts only if it lasts. */
    gboolean is_mark = styles && style == WPL_RANGE_MARK;
    if ((styles && !(styles & WPL_STYLE_BIT(style))) || (is_mark && total.durations.max == 0))
      continue;
    if (is_mark && total.durations.min == 0)
      return FALSE;
    series[total.label] = name;
    wpl_tally_merge(&total.durations, wpl_summary_tally(summary, name));
    wpl_summary_expect(summary, name, &total.durations);
  }
  for (WplLabelId label = 1; label <= n_labels; label++)
    series[label] = series[wpl_report_label(run->report, label)->base];
  return TRUE;
}

gboolean wpl_stats_run_add_lanes(WplStatsRun *run, WplKindMask kinds, unsigned styles)
{
  if (!has_many_events(run) || !goes_by_label(run, kinds))
    return FALSE;
  const WplProgress *progress = run->request->progress;
  g_autoptr(GArray) lanes = wpl_scope_lane_ids(run->lanes);
  g_autoptr(GArray) totals = wpl_report_totals(run->report, (WplLaneId *)(void *)lanes->data,
                                               lanes->len, WPL_SPAN_ALL, WPL_EDGES_WHOLE, progress);
  g_autoptr(WplSummary) summary = wpl_summary_new(WPL_SUMMARY_BUDGET);
  g_autofree uint32_t *series = g_new(uint32_t, (size_t)wpl_report_n_labels(run->report) + 1);
  if (!totals || !expect_totals(run, totals, kinds, styles, summary, series))
    return FALSE;
  size_t n_names = wpl_names_count(run->names);
  g_autofree WplEventRef *longest = g_new0(WplEventRef, n_names);
  /* The totals of a damaged report count events that can't be read. */
  if (!wpl_find_medians(run->report, lanes, series, summary, longest, progress, NULL) ||
      !wpl_report_check(run->report, NULL))
    return FALSE;
  for (size_t name = 0; name < n_names; name++)
    g_array_append_vals(run->largest,
                        &(Largest){wpl_summary_tally(summary, name)->max, longest[name]}, 1);
  wpl_summary_free(run->summary);
  run->summary = g_steal_pointer(&summary);
  return TRUE;
}

WplEventRef wpl_stats_run_largest(const WplStatsRun *run, size_t series)
{
  return g_array_index(run->largest, Largest, series).ref;
}

void wpl_stats_run_spread(const WplStatsRun *run, size_t series, WplCell *cells)
{
  const WplTally *tally = wpl_summary_tally(run->summary, series);
  gboolean any = tally->count > 0;
  cells[0] = any ? WPL_REAL_CELL(wpl_tally_mean(tally)) : WPL_EMPTY_CELL;
  cells[1] = any ? WPL_REAL_CELL(wpl_summary_median(run->summary, series)) : WPL_EMPTY_CELL;
  cells[2] = any ? WPL_INT_CELL(tally->min) : WPL_EMPTY_CELL;
  cells[3] = any ? WPL_INT_CELL(tally->max) : WPL_EMPTY_CELL;
  cells[4] = WPL_REAL_CELL(wpl_tally_deviation(tally));
}
