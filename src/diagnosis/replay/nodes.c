/* Reads a span's work and calls, joins them, and finds where the span begins and ends for them. */
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"
#include "report/cursor.h"

#define USUAL_LAUNCH_INTERVAL_NS 10000
/* While events are read, the arrays grow by so many, and are cut to size afterwards. */
#define NODES_AT_ONCE 64
#define MIN_POLLS_IN_LOOP 4

static GArray *collect_lanes(const WplReplay *replay, WplTrackId process, WplTrackType type)
{
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_OWNED (track, replay->report, process)
    if (track->type == type && (type != WPL_TRACK_API || track->thread))
      for (uint32_t depth = 0; depth < track->n_lanes; depth++)
        g_array_append_vals(lanes, &(WplLaneId){track->first_lane + depth}, 1);
  return lanes;
}

static WplMerge *merge_lanes(const WplReplay *replay, WplTrackId process, WplTrackType type,
                             WplSpan span)
{
  g_autoptr(GArray) lanes = collect_lanes(replay, process, type);
  return wpl_merge_new(replay->report, (const WplLaneId *)(void *)lanes->data, lanes->len, span);
}

/* Of each stream's next work, the one that was launched first decides. */
static WplMark place_mark(const WplReplay *replay, WplLinks *links, int64_t time)
{
  WplMark mark = {time, INT64_MAX, time, .work = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
  g_autoptr(GArray) lanes = collect_lanes(replay, replay->process, WPL_TRACK_STREAM);
  WplFound last = {.event.start = INT64_MIN};
  gboolean is_busy = FALSE;
  for (guint i = 0; i < lanes->len; i++) {
    WplEventRef ref = {wpl_id_at(lanes, i)};
    ref.index = wpl_report_lane_range(replay->report, ref.lane, (WplSpan){INT64_MIN, time}).end;
    WplEvent work;
    WplFound launch;
    if (wpl_report_event(replay->report, ref, &work) &&
        wpl_links_launch(links, ref.lane, &work, &launch) && launch.event.start < mark.host_time) {
      mark.host_time = launch.event.start;
      mark.next_launch = MAX(time, launch.event.start + 1);
      mark.thread = wpl_lane_track(replay->report, launch.ref.lane)->thread;
    }
    if (ref.index-- == 0 || !wpl_report_event(replay->report, ref, &work))
      continue;
    is_busy |= work.end >= time;
    if (wpl_links_launch(links, ref.lane, &work, &launch) && launch.event.start > last.event.start)
      last = launch;
  }
  if (!mark.thread && last.ref.lane) {
    const WplTrack *calls = wpl_lane_track(replay->report, last.ref.lane);
    mark.thread = calls->thread;
    /* After its last call, nothing shows that the thread did more than wait for the GPU. */
    if (is_busy)
      mark.host_time = calls->span.end;
  }
  mark.host_time = MIN(mark.host_time, time);
  return mark;
}

static void set_node_count(WplReplay *replay, uint32_t count)
{
  g_array_set_size(replay->nodes, count);
  g_array_set_size(replay->recorded, count);
}

static inline void set_node(WplReplay *replay, uint32_t id, WplNodeSort sort, WplTrackId thread,
                            WplEventRef ref, const WplEvent *event, WplTrackId process)
{
  if (G_UNLIKELY(id == replay->nodes->len))
    set_node_count(replay, id + (ref.lane ? NODES_AT_ONCE : 1));
  int64_t start = event->start;
  const WplMark *marks = replay->marks;
  gboolean is_in_span = sort == WPL_NODE_WORK
                            ? marks[0].time <= start && start < marks[1].time
                            : marks[0].host_time <= start && start < marks[1].host_time;
  *wpl_node(replay, id) = (WplNode){{ref, *event},
                                    thread,
                                    WPL_NO_NODE,
                                    WPL_NO_NODE,
                                    WPL_NO_NODE,
                                    sort,
                                    .is_in_span = is_in_span && process == replay->process};
  *wpl_recorded(replay, id) = (WplTimes){0, event->end - start, 1};
}

static size_t thread_position(const WplReplay *replay, WplTrackId id)
{
  return WPL_FIRST_WHERE(i, 0, replay->threads->len,
                         g_array_index(replay->threads, WplReplayThread, i).id >= id);
}

WplReplayThread *wpl_replay_thread(const WplReplay *replay, WplTrackId id)
{
  size_t at = thread_position(replay, id);
  WplReplayThread *all = (WplReplayThread *)(void *)replay->threads->data;
  return at < replay->threads->len && all[at].id == id ? &all[at] : NULL;
}

static WplReplayThread *ensure_thread(WplReplay *replay, WplTrackId id)
{
  WplReplayThread *thread = wpl_replay_thread(replay, id);
  if (thread)
    return thread;
  WplReplayThread made = {id, wpl_report_track(replay->report, id)->process,
                          g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .rank_waits = g_array_new(FALSE, FALSE, sizeof(WplSpan))};
  g_array_insert_val(replay->threads, thread_position(replay, id), made);
  return wpl_replay_thread(replay, id);
}

uint32_t wpl_replay_add_node(WplReplay *replay, WplNodeSort sort, WplTrackId thread, WplSpan span)
{
  uint32_t id = replay->nodes->len;
  set_node(replay, id, sort, thread, (WplEventRef){0}, &(WplEvent){span.start, span.end},
           wpl_report_track(replay->report, thread)->process);
  return id;
}

size_t wpl_thread_index_at(const WplReplay *replay, const WplReplayThread *thread, int64_t time)
{
  return WPL_FIRST_WHERE(i, 0, thread->nodes->len,
                         wpl_node_event(replay, wpl_id_at(thread->nodes, i))->end >= time);
}

/* It links each piece of work to the one before it in its stream, and to the marks. */
static void read_work(WplReplay *replay, WplReplayRank *rank)
{
  g_autoptr(WplMerge) merge = merge_lanes(replay, rank->process, WPL_TRACK_STREAM, replay->extent);
  g_autoptr(GHashTable) lasts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  uint32_t *last = NULL;
  WplLaneId lane = 0;
  WplMark *mark = replay->marks + (rank == replay->ranks ? 0 : 2);
  rank->work.first = replay->n_work;
  for (WplEventRef ref;;) {
    const WplEvent *event = wpl_merge_next(merge, &ref);
    for (; mark < replay->marks + 2 && (!event || mark->time <= event->start); mark++) {
      GHashTableIter each;
      g_hash_table_iter_init(&each, lasts);
      for (void *value; g_hash_table_iter_next(&each, NULL, &value);)
        g_array_append_vals(mark->work, value, 1);
    }
    if (!event)
      break;
    uint32_t id = replay->n_work++;
    set_node(replay, id, WPL_NODE_WORK, 0, ref, event, rank->process);
    if (!last || ref.lane != lane) {
      void *stream = GUINT_TO_POINTER(wpl_report_lane(replay->report, lane = ref.lane)->track);
      if (!(last = g_hash_table_lookup(lasts, stream)))
        g_hash_table_insert(lasts, stream, last = g_memdup2(&(uint32_t){WPL_NO_NODE}, sizeof id));
    }
    wpl_node(replay, id)->previous = *last;
    *last = id;
  }
  rank->work.end = replay->n_work;
}

/* A process's work by correlation id: a hash table of the first node of each chain. */
typedef struct {
  uint32_t hash; /* 0 in an empty slot */
  uint32_t work;
} Slot;

typedef struct {
  Slot *slots;
  size_t mask;
} WorkIndex;

static inline uint32_t hash_correlation(uint64_t correlation)
{
  return (uint32_t)(correlation * UINT64_C(0x9e3779b97f4a7c15) >> 32) | UINT32_C(1) << 31;
}

static inline Slot *find_slot(const WplReplay *replay, const WorkIndex *index, uint64_t correlation)
{
  uint32_t hash = hash_correlation(correlation);
  for (size_t at = hash;; at++) {
    Slot *slot = &index->slots[at & index->mask];
    if (!slot->hash ||
        (slot->hash == hash && wpl_node_event(replay, slot->work)->correlation == correlation))
      return slot;
  }
}

static WorkIndex index_work(WplReplay *replay, WplNodeRange range)
{
  size_t size = (size_t)2 << g_bit_storage(range.end - range.first);
  WorkIndex index = {g_new0(Slot, size), size - 1};
  for (uint32_t id = range.end; id-- > range.first;) {
    WplNode *work = wpl_node(replay, id);
    uint64_t correlation = work->found.event.correlation;
    if (!correlation)
      continue;
    Slot *slot = find_slot(replay, &index, correlation);
    work->work = slot->hash ? slot->work : WPL_NO_NODE;
    *slot = (Slot){hash_correlation(correlation), id};
  }
  return index;
}

/* A call takes the work of the calls inside it too. */
static void adopt_work(WplReplay *replay, uint32_t call, uint32_t first)
{
  if (first == WPL_NO_NODE || wpl_node(replay, first)->launch != WPL_NO_NODE)
    return;
  WplNode *launch = wpl_node(replay, call), *work = NULL;
  for (uint32_t id = first; id != WPL_NO_NODE; id = work->work) {
    work = wpl_node(replay, id);
    work->launch = call;
    work->thread = launch->thread;
  }
  work->work = launch->work;
  launch->work = first;
}

/* Whether `next` polls as `call` did, with no work of the thread's in between. PyTorch's allocators
 * poll in one operator after another. */
static gboolean repeats_poll(const WplReplay *replay, uint32_t call, const WplEvent *next)
{
  const WplNode *last = wpl_node(replay, call);
  WplSpan between = {last->found.event.end, next->start};
  if (last->found.event.label != next->label || between.end < between.start ||
      wpl_span_length(between) >= WPL_MAX_DELAY_NS ||
      wpl_node_meaning(replay, call).behaviour != WPL_DOES_POLL)
    return FALSE;
  const WplTrack *operators = wpl_report_child(replay->report, last->thread, WPL_TRACK_OPERATORS);
  for (uint32_t depth = 0; operators && depth < operators->n_lanes; depth++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open_outline(replay->report, operators->first_lane + depth, between);
    for (const WplEvent *each; (each = wpl_cursor_next(&cursor));)
      if (each->start >= between.start)
        return FALSE;
  }
  return TRUE;
}

/* A loop that polls until the GPU is ready is one node, with the first call's "not ready". */
static gboolean polls_again(const WplReplay *replay, uint32_t call, const WplEvent *next)
{
  return wpl_node_event(replay, call)->amount && repeats_poll(replay, call, next);
}

/* PyTorch's traces don't say what a call returned, so there only many polls in a row show a loop.
 */
static void count_polls(WplReplay *replay, WplReplayThread *thread, uint32_t call)
{
  WplEvent *event = &wpl_node(replay, call)->found.event;
  gboolean repeats = thread->nodes->len &&
                     repeats_poll(replay, wpl_id_at(thread->nodes, thread->nodes->len - 1), event);
  thread->n_polls = repeats ? thread->n_polls + 1 : 1;
  event->amount |= thread->n_polls >= MIN_POLLS_IN_LOOP;
}

static void read_calls(WplReplay *replay, WplReplayRank *rank)
{
  WorkIndex index = index_work(replay, rank->work);
  g_autoptr(WplMerge) merge = merge_lanes(replay, rank->process, WPL_TRACK_API, replay->extent);
  rank->calls.first = replay->n_work + replay->n_calls;
  WplEventRef ref;
  WplLaneId lane = 0;
  WplReplayThread *thread = NULL;
  gboolean lacks_results = wpl_is_pytorch_trace(replay->report, rank->process);
  for (const WplEvent *event; (event = wpl_merge_next(merge, &ref));) {
    if (!thread || ref.lane != lane)
      thread = ensure_thread(replay, wpl_lane_track(replay->report, lane = ref.lane)->thread);
    uint32_t call = thread->nodes->len ? wpl_id_at(thread->nodes, thread->nodes->len - 1) : 0;
    if (thread->nodes->len && polls_again(replay, call, event)) {
      wpl_node(replay, call)->found.event.end = event->end;
      wpl_recorded(replay, call)->own = event->end - wpl_node_event(replay, call)->start;
    } else if (!thread->nodes->len || event->start >= wpl_node_event(replay, call)->end) {
      call = replay->n_work + replay->n_calls++;
      set_node(replay, call, WPL_NODE_CALL, thread->id, ref, event, rank->process);
      if (lacks_results)
        count_polls(replay, thread, call);
      g_array_append_val(thread->nodes, call);
    }
    const Slot *slot = find_slot(replay, &index, event->correlation);
    if (slot->hash)
      adopt_work(replay, call, slot->work);
  }
  rank->calls.end = replay->n_work + replay->n_calls;
  g_free(index.slots);
}

static void measure_launch_interval(WplReplay *replay)
{
  WplMedian intervals = {0};
  for (guint i = 0; i < replay->threads->len; i++) {
    const GArray *nodes = g_array_index(replay->threads, WplReplayThread, i).nodes;
    const WplNode *last = NULL;
    for (guint k = 0; k < nodes->len; k++) {
      const WplNode *call = wpl_node(replay, wpl_id_at(nodes, k));
      if (call->work != WPL_NO_NODE && last)
        wpl_median_add(&intervals, call->found.event.start - last->found.event.end);
      if (call->work != WPL_NO_NODE ||
          wpl_node_meaning(replay, wpl_id_at(nodes, k)).behaviour == WPL_DOES_SYNC)
        last = call;
    }
  }
  replay->launch_interval = wpl_median_or(&intervals, USUAL_LAUNCH_INTERVAL_NS);
}

static uint64_t count_nodes(WplReport *report, WplTrackId process, WplSpan span)
{
  uint64_t count = 0;
  WPL_FOR_OWNED (track, report, process)
    if (track->type == WPL_TRACK_STREAM || track->type == WPL_TRACK_API)
      for (uint32_t depth = 0; depth < track->n_lanes; depth++) {
        WplIndexRange range = wpl_report_lane_range(report, track->first_lane + depth, span);
        count += range.end - range.first;
      }
  return count;
}

uint64_t wpl_replay_count_nodes(WplReport *report, const GArray *processes, WplSpan span)
{
  uint64_t count = 0;
  for (guint i = 0; i < processes->len; i++)
    count += count_nodes(report, wpl_id_at(processes, i), span);
  return count;
}

void wpl_replay_read(WplReplay *replay, WplSpan span, int64_t lead_in)
{
  g_autoptr(WplLinks) links = wpl_links_new(replay->report);
  replay->marks[0] = place_mark(replay, links, span.start);
  replay->marks[1] = place_mark(replay, links, span.end);
  replay->extent = (WplSpan){replay->marks[0].host_time - lead_in, span.end};
  WplReplayRank *ranks = replay->ranks, *end = ranks + replay->n_ranks;
  uint64_t count = 0;
  for (const WplReplayRank *rank = ranks; rank < end; rank++)
    count += count_nodes(replay->report, rank->process, replay->extent);
  /* Room is made at once, with some for the nodes that are no events. */
  guint room = (guint)MIN(count + count / 16, G_MAXINT32 / 64) + NODES_AT_ONCE;
  replay->nodes = g_array_sized_new(FALSE, FALSE, sizeof(WplNode), room);
  replay->recorded = g_array_sized_new(FALSE, FALSE, sizeof(WplTimes), room);
  replay->edges = g_new(WplEdge, replay->edge_room = room + room / 2);
  for (WplReplayRank *rank = ranks; rank < end; rank++)
    read_work(replay, rank);
  replay->extent.end = replay->marks[1].next_launch;
  for (WplReplayRank *rank = ranks; rank < end; rank++)
    read_calls(replay, rank);
  set_node_count(replay, replay->n_work + replay->n_calls);
  for (int i = 0; i < 2; i++)
    if (replay->marks[i].thread)
      ensure_thread(replay, replay->marks[i].thread);
  measure_launch_interval(replay);
}

static int compare_nodes(const void *first, const void *second, void *replay)
{
  uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
  const WplEvent *x = wpl_node_event(replay, a), *y = wpl_node_event(replay, b);
  if (x->start != y->start)
    return x->start < y->start ? -1 : 1;
  return x->end != y->end ? (x->end < y->end ? -1 : 1) : (a > b) - (a < b);
}

/* The calls are in order already, and the few other nodes follow them. */
static void sort_nodes(WplReplay *replay, GArray *nodes)
{
  uint32_t *ids = (uint32_t *)(void *)nodes->data;
  size_t n_calls = WPL_FIRST_WHERE(i, 0, nodes->len, ids[i] >= replay->n_work + replay->n_calls);
  g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof *ids);
  if (n_calls < nodes->len)
    g_array_append_vals(others, ids + n_calls, nodes->len - n_calls);
  g_array_sort_with_data(others, compare_nodes, replay);
  for (size_t n_left = others->len; n_left > 0; n_left--) {
    uint32_t other = wpl_id_at(others, n_left - 1);
    size_t at = WPL_FIRST_WHERE(i, 0, n_calls, compare_nodes(&ids[i], &other, replay) > 0);
    memmove(ids + at + n_left, ids + at, (n_calls - at) * sizeof *ids);
    ids[at + n_left - 1] = other;
    n_calls = at;
  }
}

void wpl_replay_chain_threads(WplReplay *replay)
{
  for (uint32_t id = replay->n_work + replay->n_calls; id < replay->nodes->len; id++)
    g_array_append_val(ensure_thread(replay, wpl_node(replay, id)->thread)->nodes, id);
  for (guint i = 0; i < replay->threads->len; i++) {
    WplReplayThread *thread = &g_array_index(replay->threads, WplReplayThread, i);
    GArray *nodes = thread->nodes;
    sort_nodes(replay, nodes);
    int64_t end = replay->extent.end;
    if (nodes->len)
      end = MAX(end, wpl_node_event(replay, wpl_id_at(nodes, nodes->len - 1))->end);
    uint32_t last = wpl_replay_add_node(replay, WPL_NODE_MOMENT, thread->id, (WplSpan){end, end});
    g_array_append_val(nodes, last);

    int64_t reach = MIN(replay->extent.start, wpl_node_event(replay, wpl_id_at(nodes, 0))->start);
    for (guint k = 0; k < nodes->len; k++) {
      WplNode *node = wpl_node(replay, wpl_id_at(nodes, k));
      node->previous = k ? wpl_id_at(nodes, k - 1) : WPL_NO_NODE;
      wpl_recorded(replay, wpl_id_at(nodes, k))->before = node->found.event.start - reach;
      reach = node->found.event.end;
    }
  }
}
