/* Links by time: the ranges around a call, the work launched within a range, and the work that a
 * call waited for. */
#include "report/links-private.h"
#include "report/vocabulary.h"

/* Of the work that other threads launch during a wait, so much is looked past on each stream. */
#define MAX_LATER_LAUNCHES 4096

static void clear_range_lane(void *data)
{
  wpl_cursor_clear(&((WplRangeLane *)data)->cursor);
}

static GArray *range_lanes(WplLinks *links, WplTrackId thread)
{
  if (G_LIKELY(links->range_lanes[thread]))
    return links->range_lanes[thread];
  WplReport *report = links->report;
  GArray *lanes = links->range_lanes[thread] = g_array_new(FALSE, FALSE, sizeof(WplRangeLane));
  g_array_set_clear_func(lanes, clear_range_lane);
  WPL_FOR_CHILDREN (track, report, thread) {
    if (track->type != WPL_TRACK_RANGES && track->type != WPL_TRACK_OPERATORS)
      continue;
    WplKind kind = track->type == WPL_TRACK_RANGES ? WPL_KIND_NVTX : WPL_KIND_OPERATOR;
    WplLaneId end = track->first_lane + MIN(track->n_lanes, WPL_MAX_LINKED_RANGE_DEPTH);
    for (WplLaneId id = track->first_lane; id < end; id++) {
      WplRangeLane lane = {wpl_cursor_open(report, id, WPL_SPAN_ALL), kind,
                           wpl_report_lane(report, id)->span};
      g_array_append_val(lanes, lane);
    }
  }
  return lanes;
}

/* Returns the kinds that it found. */
static WplKindMask find_own_ranges(WplLinks *links, WplTrackId thread, WplSpan span,
                                   WplKindMask kinds, GArray *found)
{
  GArray *lanes = range_lanes(links, thread);
  WplKindMask found_kinds = 0;
  for (guint i = 0; i < lanes->len; i++) {
    WplRangeLane *lane = &g_array_index(lanes, WplRangeLane, i);
    if (!(kinds & WPL_KIND_BIT(lane->kind)) || span.start < lane->span.start ||
        span.end > lane->span.end)
      continue;
    wpl_cursor_seek_time(&lane->cursor, span.start);
    const WplEvent *range = wpl_cursor_next(&lane->cursor);
    if (range && range->start <= span.start && span.end <= range->end &&
        range->start < range->end) {
      g_array_append_vals(found, &(WplFound){wpl_cursor_ref(&lane->cursor), *range}, 1);
      found_kinds |= WPL_KIND_BIT(lane->kind);
    }
  }
  return found_kinds;
}

WplTrackId wpl_links_main_thread(WplLinks *links, WplTrackId process)
{
  return wpl_links_process(links, process)->main_thread;
}

void wpl_links_ranges(WplLinks *links, WplTrackId thread, WplSpan span, WplKindMask kinds,
                      WplRangeScope scope, GArray *found)
{
  const WplTrack *track = wpl_report_track(links->report, thread);
  const WplKindMask nvtx = WPL_KIND_BIT(WPL_KIND_NVTX);
  guint first = found->len;
  WplKindMask found_kinds = find_own_ranges(links, track->id, span, kinds, found);
  if (scope == WPL_RANGES_BORROWED && (kinds & ~found_kinds & nvtx)) {
    WplTrackId main_thread = wpl_links_process(links, track->process)->main_thread;
    if (main_thread && main_thread != thread)
      find_own_ranges(links, main_thread, span, nvtx, found);
  }
  wpl_found_sort(found, first);
}

typedef struct {
  WplLinks *links;
  const WplEvent *range;
  WplFoundFunc visit;
  void *user_data;
  GArray *found;
} RangeWalk;

static gboolean has_own_nvtx(RangeWalk *walk, WplTrackId thread, const WplEvent *call)
{
  return find_own_ranges(walk->links, thread, (WplSpan){call->start, call->end},
                         WPL_KIND_BIT(WPL_KIND_NVTX), g_array_set_size(walk->found, 0)) != 0;
}

static gboolean walk_calls(RangeWalk *walk, const WplTrack *calls, WplLaneId lane,
                           gboolean borrowed)
{
  const WplEvent *range = walk->range;
  g_auto(WplCursor) cursor =
      wpl_cursor_open(walk->links->report, lane, (WplSpan){range->start, range->end});
  for (const WplEvent *call; (call = wpl_cursor_next(&cursor));) {
    if (!call->correlation || call->start < range->start || call->end > range->end ||
        (borrowed && has_own_nvtx(walk, calls->thread, call)))
      continue;
    wpl_links_work(walk->links, lane, call, g_array_set_size(walk->found, 0));
    for (guint i = 0; i < walk->found->len; i++) {
      const WplFound *work = &g_array_index(walk->found, WplFound, i);
      WplFound launch;
      /* A driver call may share its id with the runtime call around it, which had the work. */
      if (lane != calls->first_lane &&
          wpl_links_launch(walk->links, work->ref.lane, &work->event, &launch) &&
          launch.ref.lane != lane)
        continue;
      if (!walk->visit(work, walk->user_data))
        return FALSE;
    }
  }
  return TRUE;
}

gboolean wpl_links_range_work(WplLinks *links, WplLaneId lane, const WplEvent *range,
                              WplFoundFunc visit, void *user_data)
{
  WplReport *report = links->report;
  const WplTrack *home = wpl_links_lane_track(links, lane);
  g_autofree WplArgs *args = wpl_report_args(report, home->thread ? 0 : range->args);
  int64_t tid = home->thread ? home->tid : wpl_args_int(args, WPL_ARG_START_THREAD, -1);
  gboolean lends = home->type == WPL_TRACK_RANGES && home->thread &&
                   home->thread == wpl_links_process(links, home->process)->main_thread;

  g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(WplFound));
  RangeWalk walk = {links, range, visit, user_data, found};
  WPL_FOR_CHILDREN (thread, report, home->process) {
    const WplTrack *calls = wpl_report_child(report, thread->id, WPL_TRACK_API);
    gboolean own = tid == -1 || thread->tid == tid;
    for (uint32_t depth = 0; calls && (own || lends) && depth < calls->n_lanes; depth++)
      if (!walk_calls(&walk, calls, calls->first_lane + depth, !own))
        return FALSE;
  }
  return TRUE;
}

/* What a call waits for; 0 and -1 stand for any. */
typedef struct {
  WplTrackId gpu;
  int64_t stream;
} Awaited;

/* From the driver's record of the call. An event may be any GPU's. */
static Awaited find_awaited(WplLinks *links, WplTrackId process, const WplEvent *call,
                            const char *name)
{
  WplReport *report = links->report;
  g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(WplFound));
  gboolean may_have_record = call->correlation && !strstr(name, "Event");
  for (WplTrackId id = 1; may_have_record && id <= wpl_report_n_tracks(report); id++) {
    const WplTrack *track = wpl_report_track(report, id);
    if (track->type != WPL_TRACK_SYNC || track->process != process)
      continue;
    for (uint32_t depth = 0; depth < track->n_lanes; depth++)
      wpl_links_correlated(links, track->first_lane + depth, call->correlation, records);
    if (records->len) {
      g_autofree WplArgs *args =
          wpl_report_args(report, g_array_index(records, WplFound, 0).event.args);
      return (Awaited){track->gpu,
                       strstr(name, "Stream") ? wpl_args_int(args, WPL_ARG_STREAM, -1) : -1};
    }
  }
  return (Awaited){0, -1};
}

/* The lane's last work to end during `call`, of that which was launched before it. */
static gboolean find_last_to_end(WplLinks *links, WplLaneId lane, const WplEvent *call,
                                 WplFound *last)
{
  g_auto(WplCursor) cursor = wpl_cursor_open(links->report, lane, WPL_SPAN_ALL);
  wpl_cursor_seek_time(&cursor, call->end);
  last->ref = wpl_cursor_ref(&cursor);
  for (int step = 0; step < MAX_LATER_LAUNCHES; step++, last->ref.index--) {
    if (!wpl_report_event(links->report, last->ref, &last->event) || last->event.end <= call->start)
      return FALSE;
    WplFound launch;
    if (!wpl_links_launch(links, lane, &last->event, &launch) || launch.event.start <= call->start)
      return TRUE;
  }
  return FALSE;
}

gboolean wpl_links_awaited(WplLinks *links, WplLaneId lane, const WplEvent *call, WplFound *work)
{
  const char *name = wpl_report_label(links->report, call->label)->name;
  work->ref = (WplEventRef){0};
  if (!strstr(name, "Synchronize"))
    return FALSE;
  WplTrackId process = wpl_links_lane_track(links, lane)->process;
  Awaited awaited = find_awaited(links, process, call, name);
  const GArray *probes = wpl_links_process(links, process)->work;
  for (guint i = 0; i < probes->len; i++) {
    WplLaneId work_lane = g_array_index(probes, WplProbe, i).lane;
    const WplTrack *stream = wpl_links_lane_track(links, work_lane);
    WplFound last;
    if ((!awaited.gpu || stream->gpu == awaited.gpu) &&
        (awaited.stream < 0 || stream->stream == awaited.stream) &&
        find_last_to_end(links, work_lane, call, &last) &&
        (!work->ref.lane || last.event.end > work->event.end))
      *work = last;
  }
  return work->ref.lane != 0;
}
