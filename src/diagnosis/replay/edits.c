#include "diagnosis/replay/replay-private.h"

/* Host time before a launch is the launch's doing up to so many times the usual. */
#define MAX_LAUNCH_INTERVALS 8

static WplEdits *new_edits(const WplReplay *replay, const void *times)
{
  size_t n_nodes = replay->nodes->len;
  WplEdits *edits = g_new(WplEdits, 1);
  *edits = (WplEdits){replay, g_memdup2(times, n_nodes * sizeof(WplTimes)),
                      .moments = g_new(int64_t, 2 * n_nodes), .ends = g_new(int64_t, n_nodes)};
  return edits;
}

WplEdits *wpl_edits_new(const WplReplay *replay)
{
  return new_edits(replay, replay->unprofiled);
}

WplEdits *wpl_edits_new_profiled(const WplReplay *replay)
{
  WplEdits *edits = new_edits(replay, replay->recorded->data);
  edits->is_profiled = TRUE;
  return edits;
}

int64_t wpl_replay_modelled(const WplReplay *replay)
{
  g_autoptr(WplEdits) edits = wpl_edits_new_profiled(replay);
  edits->has_usual_delays = TRUE;
  for (uint32_t id = replay->n_work; id < replay->n_work + replay->n_calls; id++)
    if (wpl_node(replay, id)->waits == WPL_WAITS_SYNC)
      edits->times[id].own = MIN(edits->times[id].own, WPL_MAX_LATENCY_NS);
  return wpl_edits_run(edits);
}

void wpl_edits_free(WplEdits *edits)
{
  g_free(edits->times);
  g_free(edits->moments);
  g_free(edits->ends);
  g_free(edits);
}

int64_t wpl_edits_duration(const WplEdits *edits, uint32_t work)
{
  return work < edits->replay->n_work ? edits->times[work].own : 0;
}

void wpl_edit_duration(WplEdits *edits, uint32_t work, int64_t duration)
{
  if (work < edits->replay->n_work)
    edits->times[work].own = MAX(0, duration);
}

static gboolean blocks(const WplNode *node)
{
  return node->waits != WPL_WAITS_NEVER && node->waits != WPL_WAITS_QUEUE;
}

/* The call, and what its thread did for it. That includes handing over to other threads. */
static void drop_launch(WplEdits *edits, uint32_t call)
{
  const WplReplay *replay = edits->replay;
  int64_t left = MAX_LAUNCH_INTERVALS * replay->launch_interval;
  edits->times[call].own = 0;
  for (uint32_t id = call; left > 0;) {
    WplTimes *times = &edits->times[id];
    int64_t taken = MIN(left, times->before);
    times->before -= taken;
    left -= taken;
    id = wpl_node(replay, id)->previous;
    const WplNode *node = id == WPL_NO_NODE ? NULL : wpl_node(replay, id);
    if (!node || node->work != WPL_NO_NODE || (blocks(node) && node->waits != WPL_WAITS_THREAD))
      break;
    taken = MIN(left, edits->times[id].own);
    edits->times[id].own -= taken;
    left -= taken;
  }
}

void wpl_edit_remove(WplEdits *edits, uint32_t work)
{
  const WplReplay *replay = edits->replay;
  if (work >= replay->n_work || edits->times[work].edited & WPL_EDITED_REMOVED)
    return;
  edits->times[work].edited |= WPL_EDITED_REMOVED;
  uint32_t call = wpl_node(replay, work)->launch;
  if (call == WPL_NO_NODE)
    return;
  /* Work is mostly removed in order, so what follows it is the quickest to tell. */
  uint32_t next = wpl_node(replay, work)->work;
  if (next != WPL_NO_NODE && !(edits->times[next].edited & WPL_EDITED_REMOVED))
    return;
  for (uint32_t id = wpl_node(replay, call)->work; id != WPL_NO_NODE;
       id = wpl_node(replay, id)->work)
    if (!(edits->times[id].edited & WPL_EDITED_REMOVED))
      return;
  edits->times[call].edited |= WPL_EDITED_REMOVED | WPL_EDITED_NO_WAIT;
  drop_launch(edits, call);
}

void wpl_edit_add_launches(WplEdits *edits, uint32_t work, double count)
{
  const WplReplay *replay = edits->replay;
  uint32_t call = work < replay->n_work ? wpl_node(replay, work)->launch : WPL_NO_NODE;
  if (call != WPL_NO_NODE && wpl_node_meaning(replay, call).behaviour != WPL_DOES_GRAPH_LAUNCH)
    edits->times[call].before +=
        (int64_t)(count * (double)(MIN(replay->launch_interval, WPL_MAX_DELAY_NS) +
                                   MAX(replay->warm_launch, WPL_QUEUING_CALL_NS)));
}

void wpl_edit_overlap(WplEdits *edits, uint32_t work)
{
  if (work < edits->replay->n_work)
    edits->times[work].edited |= WPL_EDITED_OVERLAPS;
}

/* The share of `whole` that lies within `span`. */
static double share_within(WplSpan whole, WplSpan span)
{
  int64_t common = MIN(whole.end, span.end) - MAX(whole.start, span.start);
  return common > 0 ? (double)common / (double)(whole.end - whole.start) : 0;
}

static void shorten(int64_t *time, int64_t base, double share)
{
  double cut = MAX((double)base * share, -WPL_LONGEST_NS);
  *time = MAX(0, *time - (int64_t)(cut + (cut < 0 ? -0.5 : 0.5)));
}

void wpl_times_cut(const WplReplay *replay, WplTimes *times, const WplTimes *base, uint32_t node,
                   WplSpan span, double cut)
{
  const WplEvent *event = wpl_node_event(replay, node);
  WplSpan own = {event->end - wpl_recorded(replay, node)->own, event->end};
  shorten(&times[node].before, base[node].before,
          cut * share_within(wpl_replay_host_time(replay, node), span));
  shorten(&times[node].own, base[node].own, cut * share_within(own, span));
  WplWaitSort waits = wpl_node(replay, node)->waits;
  if (waits == WPL_WAITS_INPUT || waits == WPL_WAITS_OTHERS) {
    double share = cut * share_within((WplSpan){event->start, event->end}, span);
    times[node].pace = (float)MAX(0, times[node].pace - base[node].pace * share);
  }
}

void wpl_times_shorten(const WplReplay *replay, WplTimes *times, const WplTimes *base,
                       WplTrackId thread_id, WplSpan span, double fraction)
{
  const WplReplayThread *thread = wpl_replay_thread(replay, thread_id);
  if (!thread)
    return;
  for (size_t i = wpl_thread_index_at(replay, thread, span.start);
       i < thread->nodes->len &&
       wpl_replay_host_time(replay, wpl_id_at(thread->nodes, i)).start < span.end;
       i++)
    wpl_times_cut(replay, times, base, wpl_id_at(thread->nodes, i), span,
                  1 - CLAMP(fraction, 0, 1));
}

void wpl_edit_host_time(WplEdits *edits, WplTrackId thread, WplSpan span, double fraction)
{
  wpl_times_shorten(edits->replay, edits->times, edits->replay->unprofiled, thread, span, fraction);
}

void wpl_edit_host_speed(WplEdits *edits, double fraction)
{
  const WplReplay *replay = edits->replay;
  for (uint32_t id = replay->n_work; id < replay->nodes->len; id++) {
    WplTimes *times = &edits->times[id];
    times->before = (int64_t)((double)times->before * fraction);
    times->own = (int64_t)((double)times->own * fraction);
  }
}

void wpl_edit_no_wait(WplEdits *edits, uint32_t call)
{
  if (call >= edits->replay->nodes->len)
    return;
  WplWaitSort waits = wpl_node(edits->replay, call)->waits;
  WplTimes *times = &edits->times[call];
  times->edited |= WPL_EDITED_NO_WAIT;
  if (waits == WPL_WAITS_SYNC || waits == WPL_WAITS_COPY)
    times->own = MIN(times->own, waits == WPL_WAITS_COPY ? WPL_QUEUING_CALL_NS : 0);
}

void wpl_edit_no_relays(WplEdits *edits, WplTrackId thread_id, WplSpan span)
{
  const WplReplay *replay = edits->replay;
  const WplReplayThread *thread = wpl_replay_thread(replay, thread_id);
  if (!thread)
    return;
  for (size_t i = wpl_thread_index_at(replay, thread, span.start); i < thread->nodes->len; i++) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    if (wpl_node_event(replay, id)->start >= span.end)
      break;
    if (wpl_node(replay, id)->waits == WPL_WAITS_OTHERS)
      edits->times[id].edited |= WPL_EDITED_NO_WAIT;
  }
}

void wpl_edit_graphs(WplEdits *edits, WplSpan span)
{
  const WplReplay *replay = edits->replay;
  for (guint t = 0; t < replay->threads->len; t++) {
    const WplReplayThread *thread = &g_array_index(replay->threads, WplReplayThread, t);
    gboolean is_first = TRUE;
    for (size_t i = wpl_thread_index_at(replay, thread, span.start); i < thread->nodes->len; i++) {
      uint32_t id = wpl_id_at(thread->nodes, i);
      const WplNode *call = wpl_node(replay, id);
      if (call->found.event.start >= span.end)
        break;
      if (blocks(call) && !(edits->times[id].edited & WPL_EDITED_NO_WAIT)) {
        is_first |= call->waits != WPL_WAITS_THREAD && call->waits != WPL_WAITS_LOCK;
        continue;
      }
      if (call->work == WPL_NO_NODE ||
          edits->times[id].edited & (WPL_EDITED_REMOVED | WPL_EDITED_IN_GRAPH) ||
          wpl_node_meaning(replay, id).behaviour == WPL_DOES_GRAPH_LAUNCH)
        continue;
      int64_t own = is_first ? MIN(edits->times[id].own, WPL_GRAPH_LAUNCH_NS) : 0;
      drop_launch(edits, id);
      edits->times[id].own = own;
      edits->times[id].edited |= WPL_EDITED_IN_GRAPH;
      for (uint32_t work = call->work; work != WPL_NO_NODE; work = wpl_node(replay, work)->work)
        edits->times[work].edited |= WPL_EDITED_IN_GRAPH;
      is_first = FALSE;
    }
  }
}
