/* CUDA queues only so much work for a stream. A call that finds the queue full waits for the GPU,
 * which a trace shows only as a slow call. */
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"

/* The queue holds about this many launches, and fewer if they have large parameters. */
#define QUEUE_LENGTH 1024
#define MIN_QUEUE_LENGTH 256
/* A graph's launch may wait for the launch of that graph before it. */
#define MIN_GRAPH_WAIT_NS 100000
/* For calls that were never made with room in the queue. */
#define MAX_USUAL_CALL_NS 10000

/* A call, and its stream's queue at that time. */
typedef struct {
  uint32_t call;
  uint32_t position, n_pending;
  const GArray *stream; /* of uint32_t: all of its work */
} Entry;

typedef struct {
  int64_t shortest, usual;
  WplMedian durations; /* with room in the queue */
} Usual;

/* How much of the first `position` pieces of work has ended by `time`. */
static uint32_t count_ended(const WplReplay *replay, const Entry *entry, int64_t time)
{
  uint32_t from = entry->position - MIN(entry->position, entry->n_pending), to = from;
  /* From one call to the next, little work ends. */
  for (uint32_t stride = 1;
       to < entry->position && wpl_node_event(replay, wpl_id_at(entry->stream, to))->end <= time;
       stride *= 2) {
    from = to + 1;
    to = MIN(to + stride, entry->position);
  }
  return WPL_FIRST_WHERE(i, from, to,
                         wpl_node_event(replay, wpl_id_at(entry->stream, i))->end > time);
}

/* A call without work of its own, such as the recording of an event, goes by the launch before. */
static GArray *list_entries(const WplReplay *replay, GPtrArray *streams)
{
  typedef struct {
    GArray *stream;
    uint32_t position;
  } Place;
  g_autofree Place *places = g_new0(Place, replay->n_work + 1);
  for (uint32_t id = 0; id < replay->n_work; id++) {
    uint32_t previous = wpl_node(replay, id)->previous;
    GArray *stream = previous == WPL_NO_NODE ? NULL : places[previous].stream;
    if (!stream)
      g_ptr_array_add(streams, stream = g_array_new(FALSE, FALSE, sizeof id));
    places[id] = (Place){stream, stream->len};
    g_array_append_val(stream, id);
  }
  GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), replay->n_calls);
  g_array_set_size(entries, replay->n_calls);
  guint n_entries = 0;
  for (guint t = 0; t < replay->threads->len; t++) {
    const GArray *calls = g_array_index(replay->threads, WplReplayThread, t).nodes;
    Entry entry = {0};
    for (guint i = 0; i < calls->len; i++) {
      const WplNode *call = wpl_node(replay, entry.call = wpl_id_at(calls, i));
      if (call->work != WPL_NO_NODE) {
        const Place *place = &places[call->work];
        gboolean follows = place->stream == entry.stream && place->position >= entry.position;
        entry.n_pending = place->position - (follows ? entry.position - entry.n_pending : 0);
        entry.stream = place->stream;
        entry.position = place->position;
      } else if (!entry.stream ||
                 wpl_node_meaning(replay, entry.call).behaviour != WPL_DOES_OTHER) {
        continue;
      }
      entry.n_pending = entry.position - count_ended(replay, &entry, call->found.event.start);
      if (call->waits == WPL_WAITS_NEVER)
        g_array_index(entries, Entry, n_entries++) = entry;
    }
  }
  return g_array_set_size(entries, n_entries);
}

static gboolean is_graph(const WplReplay *replay, const Entry *entry)
{
  return wpl_node_meaning(replay, entry->call).behaviour == WPL_DOES_GRAPH_LAUNCH;
}

static gboolean may_be_full(const WplReplay *replay, const Entry *entry)
{
  return entry->n_pending >= (is_graph(replay, entry) ? 1 : MIN_QUEUE_LENGTH);
}

static GHashTable *measure_calls(const WplReplay *replay, const GArray *entries)
{
  GHashTable *by_label = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index(entries, Entry, i);
    const WplEvent *call = wpl_node_event(replay, entry->call);
    Usual *usual = g_hash_table_lookup(by_label, GUINT_TO_POINTER(call->label));
    if (!usual) {
      usual = g_new(Usual, 1);
      *usual = (Usual){INT64_MAX, -1};
      g_hash_table_insert(by_label, GUINT_TO_POINTER(call->label), usual);
    }
    int64_t duration = call->end - call->start;
    usual->shortest = MIN(usual->shortest, duration);
    if (!may_be_full(replay, entry))
      wpl_median_add(&usual->durations, duration);
  }
  return by_label;
}

static gboolean link_if_blocked(WplReplay *replay, const Entry *entry, GHashTable *by_label)
{
  WplNode *call = wpl_node(replay, entry->call);
  const WplEvent *event = &call->found.event;
  Usual *usual = g_hash_table_lookup(by_label, GUINT_TO_POINTER(event->label));
  gboolean of_graph = is_graph(replay, entry);
  if (usual->usual < 0)
    usual->usual = wpl_median_or(
        &usual->durations, of_graph ? usual->shortest : MIN(usual->shortest, MAX_USUAL_CALL_NS));
  if (event->end - event->start <= usual->usual * 3 / 2 + (of_graph ? MIN_GRAPH_WAIT_NS : 0))
    return FALSE;
  uint32_t n_ended = count_ended(replay, entry, event->end);
  uint32_t work = n_ended ? wpl_id_at(entry->stream, n_ended - 1) : WPL_NO_NODE;
  if (work == WPL_NO_NODE || wpl_node_event(replay, work)->end <= event->start)
    return FALSE;
  int64_t delay = event->end - usual->usual - wpl_node_event(replay, work)->end;
  wpl_replay_add_edge(replay, (WplEdge){END_OF(work), END_OF(entry->call), delay, WPL_EDGE_QUEUE});
  wpl_recorded(replay, entry->call)->own = usual->usual;
  call->waits = WPL_WAITS_QUEUE;
  return TRUE;
}

void wpl_replay_link_queues(WplReplay *replay)
{
  g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  g_autoptr(GArray) entries = list_entries(replay, streams);
  uint32_t length = QUEUE_LENGTH;
  g_autoptr(GHashTable) by_label = NULL;
  for (guint i = 0; i < entries->len; i++)
    length = MAX(length, g_array_index(entries, Entry, i).n_pending + 1);
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index(entries, Entry, i);
    if (may_be_full(replay, entry)) {
      by_label = by_label ? by_label : measure_calls(replay, entries);
      if (link_if_blocked(replay, entry, by_label))
        continue;
    }
    if (entry->position >= length && wpl_node(replay, entry->call)->work != WPL_NO_NODE)
      wpl_replay_add_edge(replay,
                          (WplEdge){END_OF(wpl_id_at(entry->stream, entry->position - length)),
                                    END_OF(entry->call), 0, WPL_EDGE_QUEUE});
  }
}
