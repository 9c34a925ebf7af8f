#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"

static void clear_thread(void *data)
{
  g_array_unref(((WplReplayThread *)data)->nodes);
  g_array_unref(((WplReplayThread *)data)->rank_waits);
}

/* With the recorded times in place of a run's, a mark should be at its own time. */
static void calibrate_marks(WplReplay *replay)
{
  g_autoptr(WplEdits) edits = wpl_edits_new_profiled(replay);
  edits->with_backlog = TRUE;
  for (uint32_t node = 0; node < replay->nodes->len; node++) {
    edits->moments[START_OF(node)] = wpl_node_event(replay, node)->start;
    edits->moments[END_OF(node)] = edits->ends[node] = wpl_node_event(replay, node)->end;
  }
  for (WplMark *mark = replay->marks; mark < replay->marks + 2; mark++)
    mark->rest = mark->time - wpl_edits_mark_time(edits, mark, NULL);
  replay->unchanged_length = wpl_edits_run(edits);
}

WplSpan wpl_replay_clamp(const WplReport *report, WplSpan span)
{
  WplSpan whole = wpl_report_span(report);
  int64_t start = CLAMP(span.start, whole.start, whole.end);
  return (WplSpan){start, CLAMP(span.end, start, whole.end)};
}

WplReplay *wpl_replay_new(WplReport *report, WplTrackId process, WplSpan span, int64_t lead_in)
{
  g_autoptr(GArray) processes = wpl_replay_processes(report, process);
  if (processes->len > WPL_FEW_RANKS &&
      wpl_replay_count_nodes(report, processes, span) > WPL_MAX_JOB_NODES)
    g_array_set_size(processes, 1);
  WplProfilerCosts costs = wpl_profiler_costs(report, process, wpl_replay_clamp(report, span));
  return wpl_replay_new_of(report, processes, span, lead_in, &costs);
}

WplReplay *wpl_replay_new_of(WplReport *report, const GArray *processes, WplSpan span,
                             int64_t lead_in, const WplProfilerCosts *costs)
{
  WplReplay *replay = g_new(WplReplay, 1);
  *replay = (WplReplay){
      .report = report,
      .process = wpl_id_at(processes, 0),
      .ranks = g_new0(WplReplayRank, processes->len),
      .n_ranks = processes->len,
      .threads = g_array_new(FALSE, FALSE, sizeof(WplReplayThread)),
  };
  g_array_set_clear_func(replay->threads, clear_thread);
  for (guint i = 0; i < processes->len; i++)
    replay->ranks[i].process = wpl_id_at(processes, i);
  wpl_replay_read(replay, wpl_replay_clamp(report, span), lead_in);
  replay->costs = wpl_profiler_costs_within(replay, *costs);
  wpl_replay_link_ranks(replay);
  for (guint i = 0; i < replay->n_ranks; i++) {
    wpl_replay_link_gpu(replay, &replay->ranks[i]);
    wpl_replay_link_threads(replay, &replay->ranks[i]);
  }
  wpl_replay_link_queues(replay);
  wpl_replay_chain_threads(replay);
  wpl_replay_order(replay);
  wpl_replay_discount(replay);
  wpl_replay_find_engines(replay);
  calibrate_marks(replay);
  g_autoptr(WplEdits) none = wpl_edits_new(replay);
  replay->unprofiled_length = wpl_edits_run(none);
  return replay;
}

void wpl_replay_free(WplReplay *replay)
{
  g_free(replay->ranks);
  g_array_unref(replay->marks[0].work);
  g_array_unref(replay->marks[1].work);
  g_array_unref(replay->nodes);
  g_array_unref(replay->threads);
  g_array_unref(replay->recorded);
  g_array_unref(replay->engines);
  g_free(replay->edges);
  g_free(replay->unprofiled);
  g_free(replay->warm_shares);
  g_free(replay->first_edge);
  g_free(replay->previous);
  g_free(replay->order);
  g_free(replay);
}

WplSpan wpl_replay_span(const WplReplay *replay)
{
  return (WplSpan){replay->marks[0].time, replay->marks[1].time};
}

gboolean wpl_replay_is_serial(const WplReplay *replay)
{
  return replay->is_serial;
}

WplSpan wpl_replay_extent(const WplReplay *replay)
{
  return replay->extent;
}

const WplNode *wpl_replay_nodes(const WplReplay *replay, uint32_t *n_nodes)
{
  *n_nodes = replay->nodes->len;
  return (const WplNode *)(void *)replay->nodes->data;
}

const WplReplayRank *wpl_replay_rank(const WplReplay *replay, WplTrackId process)
{
  for (guint i = 0; i < replay->n_ranks; i++)
    if (replay->ranks[i].process == process)
      return &replay->ranks[i];
  return NULL;
}

static uint32_t first_from(const WplReplay *replay, WplNodeRange range, int64_t time)
{
  return WPL_FIRST_WHERE(i, range.first, range.end, wpl_node_event(replay, i)->start >= time);
}

WplNodeRange wpl_replay_calls_within(const WplReplay *replay, WplSpan span)
{
  WplNodeRange calls = replay->ranks[0].calls;
  calls.first = first_from(replay, calls, span.start);
  return (WplNodeRange){calls.first, first_from(replay, calls, span.end)};
}

uint32_t wpl_replay_find(const WplReplay *replay, const WplFound *found)
{
  const WplTrack *track = found->ref.lane ? wpl_lane_track(replay->report, found->ref.lane) : NULL;
  const WplReplayRank *rank = track ? wpl_replay_rank(replay, track->process) : NULL;
  if (!rank)
    return WPL_NO_NODE;
  WplNodeRange range = track->type == WPL_TRACK_STREAM ? rank->work : rank->calls;
  int64_t start = found->event.start;
  for (uint32_t node = first_from(replay, range, start);
       node < range.end && wpl_node_event(replay, node)->start == start; node++)
    if (wpl_event_ref_equal(wpl_node(replay, node)->found.ref, found->ref))
      return node;
  return WPL_NO_NODE;
}

uint32_t wpl_replay_call_after(const WplReplay *replay, WplTrackId id, int64_t time)
{
  const WplReplayThread *thread = wpl_replay_thread(replay, id);
  for (size_t i = thread ? wpl_thread_index_at(replay, thread, time) : 0;
       thread && i < thread->nodes->len; i++)
    if (wpl_node(replay, wpl_id_at(thread->nodes, i))->sort == WPL_NODE_CALL)
      return wpl_id_at(thread->nodes, i);
  return WPL_NO_NODE;
}

WplSpan wpl_replay_host_time(const WplReplay *replay, uint32_t node)
{
  int64_t start = wpl_node_event(replay, node)->start;
  return (WplSpan){start - wpl_recorded(replay, node)->before, start};
}

int64_t wpl_replay_unchanged(const WplReplay *replay)
{
  return replay->unchanged_length;
}

int64_t wpl_replay_unprofiled(const WplReplay *replay)
{
  return replay->unprofiled_length;
}
