/* Orders a replay's moments, and runs through them. */
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"
#include "report/model.h"

#define NEVER INT64_MIN

/* Between two kernels of a traced graph; docs/benchmarks/what-if.md has the measurement. */
#define GRAPH_GAP_NS 290

/* The host is pulling ahead if it gains this part of the time that passes. */
#define PULLING_AHEAD 50

/* However much slower edits make a run, its times stay within those of a report. */
static inline int64_t add_time(int64_t time, int64_t duration)
{
  return MIN(time + duration, WPL_MAX_TIME);
}

static void sort_edges(WplReplay *replay)
{
  uint32_t n_moments = 2 * replay->nodes->len;
  const WplEdge *edges = replay->edges;
  uint32_t *first = replay->first_edge = g_new0(uint32_t, n_moments + 2);
  for (guint i = 0; i < replay->n_edges; i++)
    first[edges[i].to + 2]++;
  for (uint32_t moment = 0; moment < n_moments; moment++)
    first[moment + 2] += first[moment + 1];
  WplEdge *sorted = g_new(WplEdge, replay->n_edges + 1);
  for (guint i = 0; i < replay->n_edges; i++)
    sorted[first[edges[i].to + 1]++] = edges[i];
  g_free(replay->edges);
  replay->edges = sorted;
}

/* The moment before it in its node or on its thread, and then those of its edges. */
static uint32_t nth_source(const WplReplay *replay, uint32_t moment, uint32_t n)
{
  if (n > 0)
    return replay->edges[replay->first_edge[moment] + n - 1].from;
  if (moment % 2)
    return moment - 1;
  uint32_t previous = replay->previous[NODE_OF(moment)];
  return previous == WPL_NO_NODE ? moment : END_OF(previous);
}

/* Depth first. Only a damaged trace has a circle; the edge that closes one is not waited for. */
void wpl_replay_order(WplReplay *replay)
{
  typedef struct {
    uint32_t moment, n_seen;
  } Visit;
  enum {
    UNSEEN,
    OPEN,
    ORDERED
  };
  sort_edges(replay);
  replay->previous = g_new(uint32_t, replay->nodes->len + 1);
  for (uint32_t id = 0; id < replay->nodes->len; id++)
    replay->previous[id] = wpl_node(replay, id)->previous;
  uint32_t n_moments = 2 * replay->nodes->len, n_ordered = 0;
  replay->order = g_new(uint32_t, n_moments + 1);
  g_autofree uint8_t *visits = g_malloc0(n_moments + 1);
  g_autofree Visit *stack = g_new(Visit, n_moments + 1);
  for (uint32_t root = 0; root < n_moments; root++) {
    size_t depth = 0;
    if (visits[root] != UNSEEN)
      continue;
    stack[depth++] = (Visit){root};
    visits[root] = OPEN;
    while (depth) {
      Visit *top = &stack[depth - 1];
      if (top->n_seen > replay->first_edge[top->moment + 1] - replay->first_edge[top->moment]) {
        visits[top->moment] = ORDERED;
        replay->order[n_ordered++] = stack[--depth].moment;
        continue;
      }
      uint32_t source = nth_source(replay, top->moment, top->n_seen++);
      replay->has_circle |= visits[source] == OPEN && source != top->moment;
      if (visits[source] == UNSEEN) {
        stack[depth++] = (Visit){source};
        visits[source] = OPEN;
      }
    }
  }
}

static inline gboolean is_absent(const WplEdits *edits, uint32_t work)
{
  WplEdited edited = edits->times[work].edited;
  return edited & WPL_EDITED_REMOVED || (!edits->with_backlog && edited & WPL_EDITED_BACKLOG);
}

gboolean wpl_edits_skips(const WplEdits *edits, uint32_t work)
{
  return edits->times[work].edited & WPL_EDITED_OVERLAPS || is_absent(edits, work);
}

G_ALWAYS_INLINE static inline int64_t edge_time(const WplEdits *edits, const WplEdge *edge)
{
  const WplTimes *target = &edits->times[NODE_OF(edge->to)];
  uint32_t source = NODE_OF(edge->from);
  int64_t from = edits->moments[edge->from], delay = edge->delay;
  switch (edge->sort) {
  case WPL_EDGE_LAUNCH:
    /* What held the very first work is before the replay. */
    if (edits->has_usual_delays && edge->from % 2 && delay >= 0 && NODE_OF(edge->to) > 0)
      delay = edits->replay->launch_latency;
    if (edge->from % 2 == 0 && edits->times[source].edited & WPL_EDITED_NO_WAIT)
      delay = MIN(delay, WPL_QUEUING_CALL_NS);
    break;
  case WPL_EDGE_POSSIBLE:
    if (!(edits->possible & WPL_POSSIBLE_STREAMS))
      return NEVER;
    G_GNUC_FALLTHROUGH;
  case WPL_EDGE_STREAM:
  case WPL_EDGE_EVENT:
    if (edits->has_usual_delays && delay > 0)
      delay = wpl_usual_gap(edits->replay, source, NODE_OF(edge->to));
    if (target->edited & WPL_EDITED_IN_GRAPH && !edge->is_unexplained)
      delay = MIN(delay, GRAPH_GAP_NS);
    if (!edits->is_profiled && delay > 0)
      delay = MAX(0, delay - edits->replay->costs.kernel);
    break;
  case WPL_EDGE_WAIT:
    if (target->edited & WPL_EDITED_NO_WAIT)
      return NEVER;
    if (wpl_node(edits->replay, source)->launch == NODE_OF(edge->to))
      from = edits->ends[source];
    break;
  case WPL_EDGE_QUEUE:
    if (target->edited & (WPL_EDITED_REMOVED | WPL_EDITED_IN_GRAPH))
      return NEVER;
    break;
  case WPL_EDGE_POSSIBLE_INPUT:
    if (!(edits->possible & WPL_POSSIBLE_INPUT))
      return NEVER;
    G_GNUC_FALLTHROUGH;
  case WPL_EDGE_INPUT:
    delay = (int64_t)((double)delay * target->pace);
    break;
  case WPL_EDGE_RANK:
    return from == NEVER ? NEVER : from - (edge->from % 2 ? edits->times[source].own : 0) + delay;
  default:
    break;
  }
  if (from == NEVER)
    return NEVER;
  return delay >= 0 ? from + delay : MAX(from + delay, edits->moments[START_OF(source)]);
}

int64_t wpl_edits_edge_time(const WplEdits *edits, const WplEdge *edge)
{
  return edge_time(edits, edge);
}

G_ALWAYS_INLINE static inline int64_t latest_edge(const WplEdits *edits, uint32_t moment,
                                                  int64_t time)
{
  const WplReplay *replay = edits->replay;
  for (uint32_t i = replay->first_edge[moment]; i < replay->first_edge[moment + 1]; i++) {
    int64_t allowed = edge_time(edits, &replay->edges[i]);
    time = MAX(time, allowed);
  }
  return time;
}

/* Work that left its stream: when each engine of each rank is free, and when all before each mark
 * is done. That includes other ranks' work, since a collective can't end without them. */
typedef struct {
  int64_t engines[WPL_MAX_RANKS][3], marks[2];
} Aside;

/* Such work only hands on what its stream was waiting for. */
static void pass_through(WplEdits *edits, uint32_t work, Aside *aside)
{
  const WplReplay *replay = edits->replay;
  int64_t passed = NEVER, launched = replay->extent.start;
  for (uint32_t i = replay->first_edge[START_OF(work)]; i < replay->first_edge[END_OF(work)]; i++) {
    const WplEdge *edge = &replay->edges[i];
    if (edge->sort == WPL_EDGE_LAUNCH)
      launched = edge_time(edits, edge);
    else if (edge->sort != WPL_EDGE_POSSIBLE || edits->possible & WPL_POSSIBLE_STREAMS)
      passed = MAX(passed, edits->moments[edge->from]);
  }
  edits->moments[START_OF(work)] = edits->moments[END_OF(work)] = edits->ends[work] = passed;
  if (is_absent(edits, work))
    return;
  const WplEvent *event = wpl_node_event(replay, work);
  const WplLabel *label = wpl_report_label(replay->report, event->label);
  size_t rank = WPL_FIRST_WHERE(i, 0, replay->n_ranks, replay->ranks[i].work.end > work);
  int64_t *engine = &aside->engines[rank][label->kind != WPL_KIND_MEMCPY              ? 0
                                          : label->variant == WPL_COPY_DEVICE_TO_HOST ? 1
                                                                                      : 2];
  edits->ends[work] = *engine = add_time(MAX(*engine, launched), edits->times[work].own);
  for (int i = 0; i < 2; i++)
    if (event->start < replay->marks[i].time)
      aside->marks[i] = MAX(aside->marks[i], *engine);
}

static void run_moments(WplEdits *edits, Aside *aside)
{
  const WplReplay *replay = edits->replay;
  int64_t *moments = edits->moments;
  uint32_t n_moments = 2 * replay->nodes->len;
  aside->marks[0] = aside->marks[1] = NEVER;
  for (guint i = 0; i < replay->n_ranks; i++)
    aside->engines[i][0] = aside->engines[i][1] = aside->engines[i][2] = NEVER;
  /* Only in a circle is a moment read before its turn. */
  for (uint32_t moment = 0; replay->has_circle && moment < n_moments; moment++)
    moments[moment] = edits->ends[NODE_OF(moment)] = NEVER;
  for (uint32_t i = 0; i < n_moments; i++) {
    uint32_t moment = replay->order[i], id = NODE_OF(moment);
    const WplTimes *times = &edits->times[id];
    if (id < replay->n_work && wpl_edits_skips(edits, id)) {
      if (moment % 2 == 0)
        pass_through(edits, id, aside);
    } else if (moment % 2) {
      int64_t start = moments[moment - 1] == NEVER ? replay->extent.start : moments[moment - 1];
      moments[moment] = edits->ends[id] = add_time(latest_edge(edits, moment, start), times->own);
    } else if (id < replay->n_work) {
      int64_t start = latest_edge(edits, moment, NEVER);
      moments[moment] = start == NEVER ? wpl_node_event(replay, id)->start : start;
    } else {
      uint32_t previous = replay->previous[id];
      gboolean is_first = previous == WPL_NO_NODE || edits->ends[previous] == NEVER;
      moments[moment] = add_time(
          is_first ? wpl_replay_host_time(replay, id).start : edits->ends[previous], times->before);
    }
  }
}

/* The part of `edited` that `part` is of `whole`. */
static int64_t in_proportion(int64_t edited, int64_t part, int64_t whole)
{
  return whole > 0 ? (int64_t)((double)edited * (double)MIN(part, whole) / (double)whole) : 0;
}

/* When the thread has come as far as it had at `time`. One that was waiting for another thread then
 * has come as far as that one. */
static int64_t thread_time(const WplEdits *edits, WplTrackId id, int64_t time, uint32_t *moment)
{
  const WplReplay *replay = edits->replay;
  int64_t reached = NEVER;
  for (guint n_hops = 0; id && n_hops < replay->threads->len; n_hops++) {
    const WplReplayThread *thread = wpl_replay_thread(replay, id);
    uint32_t node = wpl_id_at(thread->nodes, wpl_thread_index_at(replay, thread, time));
    const WplEvent *event = wpl_node_event(replay, node);
    const WplTimes *recorded = wpl_recorded(replay, node), *times = &edits->times[node];
    if (time > event->start && time >= event->end - recorded->own) {
      *moment = END_OF(node);
      return edits->ends[node] - in_proportion(times->own, event->end - time, recorded->own);
    }
    *moment = START_OF(node);
    reached = edits->moments[*moment];
    if (time <= event->start)
      return reached - in_proportion(times->before, event->start - time, recorded->before);
    if (wpl_node(replay, node)->waits == WPL_WAITS_INPUT) {
      *moment = END_OF(node);
      return reached + in_proportion(edits->ends[node] - reached, time - event->start,
                                     event->end - event->start);
    }
    if (wpl_node(replay, node)->waits != WPL_WAITS_THREAD)
      break;
    const WplEdge *edge = &replay->edges[replay->first_edge[END_OF(node)]];
    id = wpl_node(replay, NODE_OF(edge->from))->thread;
  }
  return reached;
}

int64_t wpl_edits_mark_time(const WplEdits *edits, const WplMark *mark, uint32_t *moment)
{
  const WplReplay *replay = edits->replay;
  uint32_t decider = WPL_NO_NODE;
  int64_t time = thread_time(edits, mark->thread, mark->host_time, &decider);
  for (guint i = 0; i < mark->work->len; i++) {
    uint32_t work = wpl_id_at(mark->work, i);
    int64_t start = edits->moments[START_OF(work)], end = edits->moments[END_OF(work)];
    const WplEvent *event = wpl_node_event(replay, work);
    if (end != NEVER && event->end > mark->time)
      end -= in_proportion(end - start, event->end - mark->time, event->end - event->start);
    if (end > time) {
      time = end;
      decider = END_OF(work);
    }
  }
  if (moment)
    *moment = decider;
  if (time == NEVER)
    return mark->time;
  gboolean is_cut = edits->has_usual_delays && mark == &replay->marks[1];
  return time + (is_cut ? MIN(mark->rest, WPL_MAX_LATENCY_NS) : mark->rest);
}

static int64_t run_once(WplEdits *edits, gboolean with_backlog)
{
  const WplMark *marks = edits->replay->marks;
  Aside aside = {0};
  edits->with_backlog = with_backlog;
  run_moments(edits, &aside);
  int64_t start = wpl_edits_mark_time(edits, &marks[0], NULL);
  int64_t end = wpl_edits_mark_time(edits, &marks[1], NULL);
  int64_t least = wpl_edits_busiest_engine(edits, NULL);
  return MAX(least, MAX(end, aside.marks[1]) - MAX(start, aside.marks[0]));
}

int64_t wpl_edits_run_with(WplEdits *edits, WplPossible sort, int64_t without)
{
  edits->possible = sort;
  return edits->replay->possible & sort ? run_once(edits, edits->with_backlog) : without;
}

static int64_t lead_at(const WplEdits *edits, const WplMark *mark)
{
  uint32_t moment;
  int64_t host = thread_time(edits, mark->thread, mark->host_time, &moment);
  return host == NEVER ? 0 : wpl_edits_mark_time(edits, mark, NULL) - mark->rest - host;
}

/* A host that is slower than its GPU would never have built up the queue that the recorded one had,
 * and would seem faster while that drains. So the queue counts only if the host pulls ahead. */
int64_t wpl_edits_run(WplEdits *edits)
{
  const WplReplay *replay = edits->replay;
  if (edits->is_profiled || !replay->has_backlog)
    return run_once(edits, TRUE);
  int64_t length = run_once(edits, FALSE);
  int64_t passed = wpl_edits_mark_time(edits, &replay->marks[0], NULL) - replay->extent.start;
  return lead_at(edits, &replay->marks[0]) > passed / PULLING_AHEAD &&
                 lead_at(edits, &replay->marks[0]) > replay->launch_interval * PULLING_AHEAD
             ? run_once(edits, TRUE)
             : length;
}
