/* Follows a process's CUDA calls in order, as the driver did, and notes what each piece of work and
 * each call had to wait for. */
#include "analysis/args-cache.h"
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"
#include "report/cursor.h"
#include "semantics/edges.h"

/* For a trace that has no case of its own to measure. */
#define USUAL_LATENCY_NS 2000
#define USUAL_GAP_NS 1200

/* The clocks of the host and the GPU may disagree by this much. */
#define SKEW_NS 10000

typedef struct {
  WplTrackId gpu;
  int64_t number;
  uint64_t first_correlation; /* of its work here */
  uint32_t last;              /* the work that was launched last, or WPL_NO_NODE */
  GArray *awaited;            /* of uint32_t: other streams' work that its next work waits for */
  GArray *possible;           /* the same, that it may wait for */
} Stream;

typedef struct {
  WplReplay *replay;
  const WplReplayRank *rank;
  WplArgsCache *args;
  GPtrArray *streams;
  Stream **stream_of;      /* by work, from the process's first on */
  GArray *by_end;          /* of uint32_t: the process's work */
  GHashTable *awaited;     /* WplAwaited, by the correlation of the call that waits */
  GHashTable *recordings;  /* Recording, by the correlation of the call that records */
  GHashTable *last_stream; /* by thread */
  GArray *sources;         /* of uint32_t; scratch */
  gboolean is_serial;
  uint32_t last_launched;
  gboolean has_stream_waits, has_inferred_waits, has_branches;
} Linker;

typedef struct {
  Stream *stream;
  GArray *work; /* of uint32_t: what the event stands for */
  uint64_t correlation;
  gboolean is_seen;
} Recording;

static void free_stream(void *data)
{
  Stream *stream = data;
  g_array_unref(stream->awaited);
  g_array_unref(stream->possible);
  g_free(stream);
}

static void free_recording(void *data)
{
  Recording *recording = data;
  g_array_unref(recording->work);
  g_free(recording);
}

static GArray *new_ids(void)
{
  return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static int64_t end_of(const Linker *linker, uint32_t node)
{
  return wpl_node_event(linker->replay, node)->end;
}

static Stream *stream_of(const Linker *linker, uint32_t work)
{
  return linker->stream_of[work - linker->rank->work.first];
}

static int compare_ends(const void *first, const void *second, void *linker)
{
  int64_t a = end_of(linker, *(const uint32_t *)first),
          b = end_of(linker, *(const uint32_t *)second);
  return (a > b) - (a < b);
}

static Stream *add_stream(Linker *linker, WplTrackId gpu, int64_t number)
{
  Stream *stream = g_new(Stream, 1);
  *stream = (Stream){gpu, number, 0, WPL_NO_NODE, new_ids(), new_ids()};
  g_ptr_array_add(linker->streams, stream);
  return stream;
}

/* A stream with no work here still hands on what it waits for. */
static Stream *find_stream(Linker *linker, WplTrackId gpu, int64_t number)
{
  Stream *found = NULL;
  for (guint i = 0; number >= 0 && i < linker->streams->len; i++) {
    Stream *stream = linker->streams->pdata[i];
    if (stream->number == number && (!found || stream->gpu == gpu))
      found = stream;
  }
  return found || number < 0 ? found : add_stream(linker, gpu, number);
}

static void find_streams(Linker *linker)
{
  WplReplay *replay = linker->replay;
  g_autoptr(GHashTable) by_track = g_hash_table_new(NULL, NULL);
  WPL_FOR_OWNED (track, replay->report, linker->rank->process)
    if (track->type == WPL_TRACK_STREAM && track->span.start < replay->extent.end)
      g_hash_table_insert(by_track, GUINT_TO_POINTER(track->id),
                          add_stream(linker, track->gpu, track->stream));
  gboolean is_sorted = TRUE;
  WplNodeRange range = linker->rank->work;
  for (uint32_t id = range.first; id < range.end; id++) {
    const WplNode *work = wpl_node(replay, id);
    Stream *stream = linker->stream_of[id - range.first] =
        work->previous != WPL_NO_NODE
            ? stream_of(linker, work->previous)
            : g_hash_table_lookup(
                  by_track,
                  GUINT_TO_POINTER(wpl_report_lane(replay->report, work->found.ref.lane)->track));
    if (!stream)
      continue;
    if (work->previous == WPL_NO_NODE)
      stream->first_correlation = work->found.event.correlation;
    GArray *by_end = linker->by_end;
    is_sorted &=
        !by_end->len || end_of(linker, wpl_id_at(by_end, by_end->len - 1)) <= end_of(linker, id);
    g_array_append_val(by_end, id);
  }
  if (!is_sorted)
    g_array_sort_with_data(linker->by_end, compare_ends, linker);
}

static void read_waits(Linker *linker)
{
  WplReport *report = linker->replay->report;
  WPL_FOR_OWNED (track, report, linker->rank->process)
    for (uint32_t depth = 0; track->type == WPL_TRACK_SYNC && depth < track->n_lanes; depth++) {
      g_auto(WplCursor) cursor =
          wpl_cursor_open(report, track->first_lane + depth, linker->replay->extent);
      for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
        WplAwaited awaited = wpl_edge_awaited(track, wpl_args_cache_get(linker->args, event->args));
        g_hash_table_insert(linker->awaited, GSIZE_TO_POINTER(event->correlation),
                            g_memdup2(&awaited, sizeof awaited));
        if (!awaited.record)
          continue;
        Recording recording = {find_stream(linker, track->gpu, awaited.event_stream), new_ids(),
                               awaited.record};
        g_hash_table_insert(linker->recordings, GSIZE_TO_POINTER(awaited.record),
                            g_memdup2(&recording, sizeof recording));
      }
    }
}

/* Also finds whether the streams only ever take turns in the order of their launches, though work
 * was ready: that is how the legacy default stream shows, which no trace marks. */
static void measure_latencies(Linker *linker)
{
  WplReplay *replay = linker->replay;
  WplMedian latencies = {0}, gaps = {0}, graph_gaps = {0};
  guint n_held = 0, n_out_of_turn = 0;
  for (guint i = 0; i < linker->by_end->len; i++) {
    uint32_t id = wpl_id_at(linker->by_end, i), other = i ? wpl_id_at(linker->by_end, i - 1) : id;
    const WplNode *work = wpl_node(replay, id);
    if (work->launch == WPL_NO_NODE)
      continue;
    const WplEvent *launch = wpl_node_event(replay, work->launch);
    int64_t start = work->found.event.start;
    /* What ended last may have held it, whichever stream that is in. */
    int64_t free_at = end_of(linker, other) <= start ? end_of(linker, other) : INT64_MIN;
    if (work->previous != WPL_NO_NODE && wpl_share_launch(replay, work->previous, id))
      wpl_median_add(&graph_gaps, start - end_of(linker, work->previous));
    else if (work->previous == WPL_NO_NODE || end_of(linker, work->previous) < launch->start)
      wpl_median_add(&latencies, start - launch->end);
    else if (end_of(linker, work->previous) > launch->end + SKEW_NS)
      wpl_median_add(&gaps, start - MAX(free_at, end_of(linker, work->previous)));
    if (stream_of(linker, other) != stream_of(linker, id)) {
      uint32_t other_launch = wpl_node(replay, other)->launch;
      n_out_of_turn += start < end_of(linker, other) ||
                       (other_launch != WPL_NO_NODE && other_launch > work->launch);
      n_held += launch->end + WPL_MAX_LATENCY_NS < end_of(linker, other);
    }
  }
  int64_t latency = wpl_median_or(&latencies, USUAL_LATENCY_NS);
  int64_t gap = wpl_median_or(&gaps, USUAL_GAP_NS);
  replay->launch_latency = MIN(latency, WPL_MAX_LATENCY_NS);
  replay->kernel_gap = CLAMP(gap, 0, WPL_MAX_LATENCY_NS);
  gap = wpl_median_or(&graph_gaps, replay->kernel_gap);
  replay->graph_gap = CLAMP(gap, 0, WPL_MAX_LATENCY_NS);
  linker->is_serial = n_held >= 2 && n_out_of_turn == 0;
}

/* The last work to end within (since, until], of that launched before the node `call`. */
static uint32_t last_ended(const Linker *linker, int64_t since, int64_t until, uint32_t call)
{
  enum {
    MAX_LOOKS = 64
  };
  const GArray *by_end = linker->by_end;
  size_t at = WPL_FIRST_WHERE(i, 0, by_end->len, end_of(linker, wpl_id_at(by_end, i)) > until);
  for (int n = 0; n < MAX_LOOKS && at-- > 0 && end_of(linker, wpl_id_at(by_end, at)) > since; n++) {
    uint32_t launch = wpl_node(linker->replay, wpl_id_at(by_end, at))->launch;
    if (launch == WPL_NO_NODE || launch <= call)
      return wpl_id_at(by_end, at);
  }
  return WPL_NO_NODE;
}

static void propose(Linker *linker, uint32_t source, uint32_t work, WplEdgeSort sort,
                    gboolean is_inferred)
{
  if (source < work)
    wpl_replay_add_edge(linker->replay,
                        (WplEdge){END_OF(source), START_OF(work),
                                  wpl_usual_gap(linker->replay, source, work), sort, is_inferred});
}

/* Of what the stream may have waited for, the last to end within (since, until]. */
static uint32_t last_possible(const Linker *linker, const Stream *stream, int64_t since,
                              int64_t until)
{
  uint32_t last = WPL_NO_NODE;
  for (guint i = 0; i < stream->possible->len; i++) {
    uint32_t source = wpl_id_at(stream->possible, i);
    if (end_of(linker, source) > since && end_of(linker, source) <= until)
      since = end_of(linker, last = source);
  }
  return last;
}

/* The edges from `first` on come with their usual delays. The one that held the work longest gets
 * the measured one. If none explains when it started, work that ended just then may. */
static void settle(Linker *linker, uint32_t work, guint first, gboolean may_be_late)
{
  WplReplay *replay = linker->replay;
  int64_t start = wpl_node_event(replay, work)->start, ready = INT64_MIN;
  guint holder = first;
  if (first == replay->n_edges)
    return;
  for (guint i = first; i < replay->n_edges; i++) {
    WplEdge *edge = &replay->edges[i];
    int64_t from = wpl_recorded_moment(replay, edge->from);
    if (from + edge->delay > ready) {
      ready = from + edge->delay;
      holder = i;
    }
    edge->delay = MIN(edge->delay, start - from);
  }
  uint32_t launch = wpl_node(replay, work)->launch;
  gboolean is_late = start - ready > WPL_MAX_LATENCY_NS;
  gboolean is_in_graph =
      launch != WPL_NO_NODE && wpl_node_meaning(replay, launch).behaviour == WPL_DOES_GRAPH_LAUNCH;
  uint32_t other = is_late || is_in_graph
                       ? last_ended(linker, MAX(ready, start - WPL_MAX_LATENCY_NS), start, launch)
                       : WPL_NO_NODE;
  if (other >= work && is_late)
    other =
        last_possible(linker, stream_of(linker, work), MAX(ready, start - WPL_MAX_DELAY_NS), start);
  if (other < work) {
    holder = replay->n_edges;
    propose(linker, other, work, WPL_EDGE_EVENT, TRUE);
    linker->has_inferred_waits |= !is_in_graph;
  }
  WplEdge *edge = &replay->edges[holder];
  edge->delay = start - wpl_recorded_moment(replay, edge->from);
  edge->is_unexplained = other >= work && !may_be_late && start - ready > WPL_MAX_DELAY_NS;
}

static void link_work(Linker *linker, uint32_t id, gboolean blocks_call)
{
  WplReplay *replay = linker->replay;
  const WplNode *work = wpl_node(replay, id);
  Stream *stream = stream_of(linker, id);
  guint first = replay->n_edges;
  propose(linker, work->previous, id, WPL_EDGE_STREAM, FALSE);
  if (work->launch != WPL_NO_NODE) {
    if (blocks_call)
      wpl_replay_add_edge(replay, (WplEdge){START_OF(work->launch), START_OF(id),
                                            WPL_QUEUING_CALL_NS + MAX(0, replay->launch_latency),
                                            WPL_EDGE_LAUNCH});
    else if (work->previous == WPL_NO_NODE ||
             wpl_node(replay, work->previous)->launch != work->launch)
      wpl_replay_add_edge(replay, (WplEdge){END_OF(work->launch), START_OF(id),
                                            replay->launch_latency, WPL_EDGE_LAUNCH});
    for (guint i = 0; i < stream->awaited->len; i++)
      if (end_of(linker, wpl_id_at(stream->awaited, i)) <= work->found.event.start + SKEW_NS)
        propose(linker, wpl_id_at(stream->awaited, i), id, WPL_EDGE_EVENT, FALSE);
    g_array_set_size(stream->awaited, 0);
    if (linker->is_serial && linker->last_launched != work->previous)
      propose(linker, linker->last_launched, id, WPL_EDGE_EVENT, TRUE);
    linker->last_launched = id;
    if (stream->last == WPL_NO_NODE || id > stream->last)
      stream->last = id;
  }
  settle(linker, id, first, blocks_call);
  for (guint i = 0; i < stream->possible->len; i++) {
    uint32_t source = wpl_id_at(stream->possible, i);
    if (source < id && end_of(linker, source) <= work->found.event.start)
      wpl_replay_add_edge(replay,
                          (WplEdge){END_OF(source), START_OF(id), 0, WPL_EDGE_POSSIBLE, TRUE});
  }
  g_array_set_size(stream->possible, 0);
}

static void add_sources(GArray *sources, const GArray *more)
{
  for (guint i = 0; i < more->len; i++) {
    guint k = 0;
    while (k < sources->len && wpl_id_at(sources, k) != wpl_id_at(more, i))
      k++;
    if (k == sources->len)
      g_array_append_vals(sources, &(uint32_t){wpl_id_at(more, i)}, 1);
  }
}

static void add_stream_sources(GArray *sources, const Stream *stream)
{
  if (stream && stream->last != WPL_NO_NODE)
    g_array_append_val(sources, stream->last);
  if (stream)
    add_sources(sources, stream->awaited);
}

/* The call waits for the linker's sources; and for whatever ended last, if those don't explain it.
 * A source that outlasted the call is a wrong guess, unless the trace says so. */
static void link_wait(Linker *linker, uint32_t id, WplWaitSort sort, gboolean is_guess)
{
  WplReplay *replay = linker->replay;
  WplNode *call = wpl_node(replay, id);
  const WplEvent *event = &call->found.event;
  int64_t ready = event->start;
  for (guint i = 0; i < linker->sources->len; i++) {
    uint32_t work = wpl_id_at(linker->sources, i);
    int64_t overlap = MAX(0, end_of(linker, work) - event->end);
    if (overlap > (is_guess ? SKEW_NS : WPL_MAX_DELAY_NS))
      continue;
    wpl_replay_add_edge(replay,
                        (WplEdge){END_OF(work), END_OF(id), -overlap, WPL_EDGE_WAIT, is_guess});
    ready = MAX(ready, end_of(linker, work) - overlap);
  }
  uint32_t other = sort == WPL_WAITS_SYNC && event->end - ready > WPL_MAX_LATENCY_NS
                       ? last_ended(linker, ready, event->end, id)
                       : WPL_NO_NODE;
  if (other != WPL_NO_NODE) {
    wpl_replay_add_edge(replay, (WplEdge){END_OF(other), END_OF(id), 0, WPL_EDGE_WAIT, TRUE});
    ready = end_of(linker, other);
  }
  call->waits = sort;
  wpl_recorded(replay, id)->own = event->end - ready;
}

/* Without the driver's record, it is the GPU that the thread launched on last. */
static void add_device_sources(Linker *linker, uint32_t call, const WplAwaited *awaited)
{
  const Stream *recent = g_hash_table_lookup(
      linker->last_stream, GUINT_TO_POINTER(wpl_node(linker->replay, call)->thread));
  WplTrackId gpu = awaited ? awaited->gpu : recent ? recent->gpu : 0;
  for (guint i = 0; i < linker->streams->len; i++) {
    const Stream *stream = linker->streams->pdata[i];
    if ((!gpu || stream->gpu == gpu) && stream->last != WPL_NO_NODE)
      g_array_append_val(linker->sources, stream->last);
  }
}

/* The call that recorded the event may be before the extent, or not traced. Correlations then tell
 * what had been launched. */
static const Recording *find_recording(const Linker *linker, const WplAwaited *awaited)
{
  enum {
    MAX_LOOKS = 4096
  };
  Recording *recording =
      awaited ? g_hash_table_lookup(linker->recordings, GSIZE_TO_POINTER(awaited->record)) : NULL;
  if (!recording || !recording->stream)
    return NULL;
  uint32_t work = recording->stream->last;
  recording->is_seen |= recording->correlation <= recording->stream->first_correlation;
  for (int n = 0; !recording->is_seen && work != WPL_NO_NODE && n < MAX_LOOKS; n++) {
    if (wpl_node_event(linker->replay, work)->correlation < recording->correlation) {
      g_array_append_val(recording->work, work);
      break;
    }
    work = wpl_node(linker->replay, work)->previous;
  }
  recording->is_seen = TRUE;
  return recording;
}

static void link_synchronization(Linker *linker, uint32_t id, WplTraits traits,
                                 const WplAwaited *awaited)
{
  const Recording *recording = find_recording(linker, awaited);
  gboolean is_guess = FALSE;
  if (traits & WPL_TRAIT_ON_EVENT && recording) {
    add_sources(linker->sources, recording->work);
  } else if (traits & WPL_TRAIT_ON_STREAM && awaited && awaited->stream >= 0) {
    add_stream_sources(linker->sources, find_stream(linker, awaited->gpu, awaited->stream));
  } else if (traits & (WPL_TRAIT_ON_EVENT | WPL_TRAIT_ON_STREAM)) {
    void *thread = GUINT_TO_POINTER(wpl_node(linker->replay, id)->thread);
    add_stream_sources(linker->sources, g_hash_table_lookup(linker->last_stream, thread));
    is_guess = TRUE;
  } else {
    add_device_sources(linker, id, awaited);
  }
  link_wait(linker, id, WPL_WAITS_SYNC, is_guess);
}

/* CUDA runs a graph's branches in streams of its own. What follows the graph waits for them all. */
static void join_branches(Linker *linker, const WplNode *call)
{
  g_autoptr(GPtrArray) branches = g_ptr_array_new();
  for (uint32_t id = call->work; id != WPL_NO_NODE; id = wpl_node(linker->replay, id)->work)
    if (stream_of(linker, id)->last == id) {
      g_ptr_array_add(branches, stream_of(linker, id));
      g_array_append_val(linker->sources, id);
    }
  for (guint i = 0; branches->len > 1 && i < branches->len; i++)
    add_sources(((Stream *)branches->pdata[i])->awaited, linker->sources);
  linker->has_branches |= branches->len > 1;
}

static void link_launch(Linker *linker, uint32_t id, WplMeaning meaning)
{
  WplReplay *replay = linker->replay;
  WplNode *call = wpl_node(replay, id);
  const WplNode *first = wpl_node(replay, call->work);
  Stream *stream = stream_of(linker, call->work);
  g_hash_table_insert(linker->last_stream, GUINT_TO_POINTER(call->thread), stream);
  const WplLabel *label = wpl_report_label(replay->report, first->found.event.label);
  gboolean blocks = label->kind == WPL_KIND_MEMCPY &&
                    wpl_edge_copy_blocks(meaning, label, &first->found.event,
                                         wpl_args_cache_get(linker->args, first->found.event.args));
  /* A small copy to the GPU is only staged, once its stream is free. */
  if (blocks && first->found.event.start >= call->found.event.end) {
    add_stream_sources(linker->sources, stream);
    link_wait(linker, id, WPL_WAITS_COPY, TRUE);
    blocks = FALSE;
  }
  for (uint32_t work = call->work; work != WPL_NO_NODE; work = wpl_node(replay, work)->work) {
    link_work(linker, work, blocks);
    if (blocks)
      g_array_append_val(linker->sources, work);
  }
  if (meaning.behaviour == WPL_DOES_GRAPH_LAUNCH)
    join_branches(linker, call);
  if (!blocks)
    return;
  uint32_t last = wpl_id_at(linker->sources, linker->sources->len - 1);
  int64_t rest = call->found.event.end - MAX(end_of(linker, last), call->found.event.start);
  wpl_replay_add_edge(replay, (WplEdge){END_OF(last), END_OF(id), MIN(0, rest), WPL_EDGE_WAIT});
  wpl_recorded(replay, id)->own = MAX(0, rest);
  call->waits = WPL_WAITS_COPY;
}

/* An unknown event may stand for any stream's last work; and an unknown stream may be any. */
static void link_stream_wait(Linker *linker, const WplAwaited *awaited)
{
  enum {
    MAX_GUESSED_STREAMS = 64
  };
  const Recording *recording = find_recording(linker, awaited);
  Stream *waiter = awaited ? find_stream(linker, awaited->gpu, awaited->stream) : NULL;
  if (recording && waiter)
    add_sources(waiter->awaited, recording->work);
  linker->has_stream_waits = TRUE;
  if (recording && waiter)
    return;
  linker->replay->possible |= WPL_POSSIBLE_STREAMS;
  guint n_streams = MIN(linker->streams->len, MAX_GUESSED_STREAMS);
  for (guint i = 0; i < n_streams; i++) {
    const Stream *stream = linker->streams->pdata[i];
    if (stream->last != WPL_NO_NODE)
      g_array_append_val(linker->sources, stream->last);
  }
  for (guint i = 0; i < (waiter ? 1 : n_streams); i++) {
    Stream *stream = waiter ? waiter : linker->streams->pdata[i];
    g_array_append_vals(g_array_set_size(stream->possible, 0), linker->sources->data,
                        linker->sources->len);
  }
}

static void link_call(Linker *linker, uint32_t id)
{
  const WplNode *call = wpl_node(linker->replay, id);
  WplMeaning meaning = wpl_node_meaning(linker->replay, id);
  void *key = GSIZE_TO_POINTER(call->found.event.correlation);
  linker->sources->len = 0;
  if (call->work != WPL_NO_NODE) {
    link_launch(linker, id, meaning);
  } else if (meaning.behaviour == WPL_DOES_SYNC) {
    link_synchronization(linker, id, meaning.traits, g_hash_table_lookup(linker->awaited, key));
  } else if (meaning.behaviour == WPL_DOES_ALLOCATE &&
             wpl_edge_allocation_waits(
                 wpl_report_label(linker->replay->report, call->found.event.label))) {
    add_device_sources(linker, id, NULL);
    link_wait(linker, id, WPL_WAITS_FREE, TRUE);
  } else if (meaning.behaviour == WPL_DOES_POLL) {
    const WplEvent *event = &call->found.event;
    if (event->amount && event->end - event->start > WPL_MAX_LATENCY_NS &&
        last_ended(linker, event->start, event->end, id) != WPL_NO_NODE) {
      g_array_append_vals(linker->sources,
                          &(uint32_t){last_ended(linker, event->start, event->end, id)}, 1);
      link_wait(linker, id, WPL_WAITS_SYNC, TRUE);
    }
  } else if (meaning.traits & WPL_TRAIT_ORDERS_STREAMS) {
    link_stream_wait(linker, g_hash_table_lookup(linker->awaited, key));
  } else {
    Recording *recording = g_hash_table_lookup(linker->recordings, key);
    if (recording && !recording->is_seen) {
      add_stream_sources(recording->work, recording->stream);
      recording->is_seen = TRUE;
    }
  }
}

void wpl_replay_link_gpu(WplReplay *replay, const WplReplayRank *rank)
{
  g_autoptr(WplArgsCache) args = wpl_args_cache_new(replay->report);
  g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func(free_stream);
  g_autofree Stream **by_work = g_new0(Stream *, rank->work.end - rank->work.first + 1);
  g_autoptr(GArray) by_end = new_ids();
  g_autoptr(GArray) sources = new_ids();
  g_autoptr(GHashTable) awaited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GHashTable) recordings = g_hash_table_new_full(NULL, NULL, NULL, free_recording);
  g_autoptr(GHashTable) last_stream = g_hash_table_new(NULL, NULL);
  Linker linker = {replay,  rank,       args,        streams, by_work, by_end,
                   awaited, recordings, last_stream, sources, FALSE,   WPL_NO_NODE};
  find_streams(&linker);
  read_waits(&linker);
  measure_latencies(&linker);

  /* Work without a launch was queued before, unless it follows work that has one. */
  for (uint32_t id = rank->work.first; id < rank->work.end; id++) {
    WplNode *work = wpl_node(replay, id);
    Stream *stream = stream_of(&linker, id);
    if (!stream || work->launch != WPL_NO_NODE)
      continue;
    link_work(&linker, id, FALSE);
    if (work->found.event.start < replay->marks[0].time)
      wpl_recorded(replay, id)->edited |= WPL_EDITED_BACKLOG;
    if (stream->last != work->previous)
      continue;
    stream->last = id;
    replay->has_backlog |= work->found.event.start < replay->marks[0].time;
  }
  for (uint32_t id = rank->calls.first; id < rank->calls.end; id++)
    link_call(&linker, id);
  if (rank == replay->ranks)
    replay->is_serial = linker.is_serial && !linker.has_stream_waits;
  gboolean is_blind = linker.has_inferred_waits && !linker.has_stream_waits;
  if (is_blind || linker.has_branches)
    wpl_replay_link_possible(replay, rank, is_blind);
}
