/* Takes the profiler's own cost out of a replay: the overhead that the trace shows as slices, and
 * the cost that calibration.c gives for each event that it recorded. */
#include "diagnosis/idle/overhead.h"
#include "diagnosis/replay/replay-private.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/code-lines.h"

/* The profiler's share of the call that launches. A cost that was not measured on this host takes
 * at most half of the host time since the last launch besides: a tight loop has none. */
#define SHARE_OF_LAUNCH 0.3

/* For each nanosecond in the profiler's code, the program's own runs this much longer, mostly
 * because the two compete for the processor's caches. A tight loop stays in them, and loses
 * nothing. */
#define INDIRECT_SHARE 1.0
/* The same for the time that a sample stops its thread. */
#define SAMPLE_INDIRECT_SHARE 0.35

/* A graph whose nodes are traced is launched node by node. Alone, each adds only this much. */
#define GRAPH_NODE_NS 20

/* A cost that doesn't fit where it falls is carried on, up to this much. */
#define MAX_CARRIED_NS 100000

/* However cheap the program's own work is, this part of the recorded time is taken to be that. */
#define LEAST_PART 4

/* Returns what is left of `cost`. */
static int64_t take(int64_t *time, int64_t cost)
{
  int64_t taken = MIN(cost, *time - *time / LEAST_PART);
  *time -= taken;
  return cost - taken;
}

/* Overhead that names no thread, as PyTorch's, counts for each that stood still meanwhile. */
static void remove_slices(WplReplay *replay, const WplReplayThread *thread, const WplTrack *track)
{
  const WplTimes *recorded = (const WplTimes *)(void *)replay->recorded->data;
  g_autofree WplLaneId *lanes = g_new(WplLaneId, track->n_lanes);
  for (uint32_t depth = 0; depth < track->n_lanes; depth++)
    lanes[depth] = track->first_lane + depth;
  g_autoptr(WplMerge) merge =
      wpl_merge_new_outline(replay->report, lanes, track->n_lanes, replay->extent);
  int64_t reach = INT64_MIN;
  for (const WplEvent *event; (event = wpl_merge_next(merge, NULL));) {
    WplSpan span = {MAX(event->start, reach), event->end};
    if (span.start >= span.end ||
        wpl_label_meaning(replay->report, event->label).behaviour == WPL_DOES_DRIVER_WORK ||
        (!track->thread && !wpl_thread_stands_still(replay->report, thread->id, span)))
      continue;
    wpl_times_shorten(replay, replay->unprofiled, recorded, thread->id, span, 0);
    reach = span.end;
  }
}

/* Adds `cost` to the next node's debt for each event of the track, unless it falls in a wait. */
static void charge_events(const WplReplay *replay, const WplReplayThread *thread,
                          const WplTrack *track, int64_t cost, int64_t *debts)
{
  for (uint32_t depth = 0; cost && depth < track->n_lanes; depth++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open_outline(replay->report, track->first_lane + depth, replay->extent);
    size_t at = 0;
    for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
      if (wpl_node_event(replay, wpl_id_at(thread->nodes, at))->end < event->start) {
        size_t near = MIN(at + 8, thread->nodes->len - 1);
        if (wpl_node_event(replay, wpl_id_at(thread->nodes, near))->end < event->start)
          at = MIN(wpl_thread_index_at(replay, thread, event->start), thread->nodes->len - 1);
        while (at < near &&
               wpl_node_event(replay, wpl_id_at(thread->nodes, at))->end < event->start)
          at++;
      }
      const WplEvent *node = wpl_node_event(replay, wpl_id_at(thread->nodes, at));
      gboolean is_in_wait =
          event->start > node->start &&
          event->start < node->end - wpl_recorded(replay, wpl_id_at(thread->nodes, at))->own;
      debts[at] += event->start >= replay->extent.start && !is_in_wait ? cost : 0;
    }
  }
}

/* Stacks that the collector takes by default are recognized rather than unwound. */
static int64_t cost_of_stack(const WplReplay *replay, const WplProfilerCosts *costs,
                             WplTrackId thread)
{
  const char *options =
      wpl_part_info(wpl_report_track_part(replay->report, thread), WPL_INFO_OPTIONS);
  gboolean is_default =
      options && (!strstr(options, "--cudabacktrace=") || strstr(options, "--cudabacktrace=none"));
  return is_default ? 0 : costs->unwinding;
}

/* Without perf, samples have only Python's frames, and are read without stopping the thread. */
static gboolean has_native_samples(WplReport *report, const WplTrack *track)
{
  WplEvent first;
  if (!track->n_lanes || !wpl_report_event(report, (WplEventRef){track->first_lane}, &first))
    return FALSE;
  return !first.stack || wpl_report_frame(report, first.stack)->kind != WPL_FRAME_PYTHON;
}

static int64_t cost_of_event(WplReport *report, const WplProfilerCosts *costs,
                             const WplTrack *track)
{
  switch (track->type) {
  case WPL_TRACK_OPERATORS:
    return (int64_t)((double)costs->operator*(costs->is_measured ? 1 + INDIRECT_SHARE : 1));
  case WPL_TRACK_RANGES:
    return costs->range;
  case WPL_TRACK_OSRT:
    return costs->os_call;
  case WPL_TRACK_SAMPLES:
    return has_native_samples(report, track)
               ? (int64_t)((double)costs->sample * (1 + SAMPLE_INDIRECT_SHARE))
               : 0;
  default:
    return costs->python_call && track == wpl_python_call_track(report, track->thread)
               ? costs->python_call
               : 0;
  }
}

static int64_t usual_launch(const WplReplay *replay, const WplReplayThread *thread)
{
  WplMedian durations = {0};
  for (guint i = 0; i < thread->nodes->len; i++) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    if (wpl_node(replay, id)->work != WPL_NO_NODE)
      wpl_median_add(&durations, wpl_recorded(replay, id)->own);
  }
  return MIN(wpl_median_or(&durations, 0), WPL_MAX_LATENCY_NS);
}

static int64_t graph_launch_alone(const WplReplay *replay, const WplNode *call)
{
  int64_t ns = WPL_GRAPH_LAUNCH_NS;
  for (uint32_t work = call->work; work != WPL_NO_NODE; work = wpl_node(replay, work)->work)
    ns += GRAPH_NODE_NS;
  return ns;
}

/* Takes a part of the call's cost from the call, and returns the rest, which lies around it. */
static int64_t charge_call(WplReplay *replay, uint32_t id, int64_t inside, int64_t since_launch)
{
  const WplProfilerCosts *costs = &replay->costs;
  const WplNode *node = wpl_node(replay, id);
  WplTimes *times = &replay->unprofiled[id];
  if (node->work == WPL_NO_NODE)
    return costs->is_measured ? (int64_t)(WPL_OTHER_CALL_SHARE * (double)costs->launch) : 0;
  if (wpl_node_meaning(replay, id).behaviour == WPL_DOES_GRAPH_LAUNCH) {
    times->own = MIN(times->own, graph_launch_alone(replay, node));
    return 0;
  }
  int64_t rest = costs->launch - inside + take(&times->own, inside);
  return costs->is_measured ? rest : CLAMP(rest, 0, since_launch / 2);
}

/* Coming sooner would then only have made its wait longer. */
static gboolean has_waited(const WplReplay *replay, uint32_t call)
{
  const WplEvent *event = wpl_node_event(replay, call);
  return event->end - event->start - wpl_recorded(replay, call)->own > WPL_MAX_LATENCY_NS;
}

static void remove_event_costs(WplReplay *replay, const WplReplayThread *thread)
{
  const WplProfilerCosts *costs = &replay->costs;
  if (!costs->launch)
    return;
  g_autofree int64_t *debts = g_new0(int64_t, thread->nodes->len);
  WPL_FOR_CHILDREN (track, replay->report, thread->id)
    charge_events(replay, thread, track, cost_of_event(replay->report, costs, track), debts);
  int64_t inside =
      MIN(costs->launch, (int64_t)(SHARE_OF_LAUNCH * (double)usual_launch(replay, thread)));
  int64_t stack = cost_of_stack(replay, costs, thread->id), carried = 0, since_launch = 0;
  for (guint i = 0; i < thread->nodes->len; i++) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    const WplNode *node = wpl_node(replay, id);
    WplTimes *times = &replay->unprofiled[id];
    int64_t debt = debts[i] + MIN(carried, MAX_CARRIED_NS);
    since_launch += times->before;
    int64_t around =
        node->sort == WPL_NODE_CALL ? charge_call(replay, id, inside, since_launch) : 0;
    int64_t after = costs->is_measured ? around / 2 : 0;
    debt += around - after;
    if (node->work != WPL_NO_NODE && costs->is_measured)
      debt += MIN((int64_t)(INDIRECT_SHARE * (double)costs->launch), since_launch / LEAST_PART);
    if (node->work != WPL_NO_NODE)
      since_launch = 0;
    if (node->found.event.stack)
      debt += take(&times->own, stack);
    carried = take(&times->before, debt);
    if (node->sort == WPL_NODE_CALL)
      carried = has_waited(replay, id) ? 0 : take(&times->own, carried);
    carried += after;
  }
}

void wpl_replay_discount(WplReplay *replay)
{
  WplReport *report = replay->report;
  replay->unprofiled = g_memdup2(replay->recorded->data, replay->nodes->len * sizeof(WplTimes));
  g_autoptr(GPtrArray) loose = g_ptr_array_new();
  WPL_FOR_CHILDREN_OF_TYPE (group, report, 0, WPL_TRACK_GROUP)
    WPL_FOR_CHILDREN_OF_TYPE (track, report, group->id, WPL_TRACK_OVERHEAD)
      g_ptr_array_add(loose, (void *)track);
  for (guint i = 0; i < replay->threads->len; i++) {
    const WplReplayThread *thread = &g_array_index(replay->threads, WplReplayThread, i);
    WPL_FOR_CHILDREN_OF_TYPE (track, report, thread->id, WPL_TRACK_OVERHEAD)
      remove_slices(replay, thread, track);
    for (guint k = 0; k < loose->len; k++) {
      const WplTrack *track = loose->pdata[k];
      if (wpl_report_track_part(report, track->id) == wpl_report_track_part(report, thread->id))
        remove_slices(replay, thread, track);
    }
    remove_event_costs(replay, thread);
  }
}
