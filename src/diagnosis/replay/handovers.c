/* How threads that launch wait for each other. Traces rarely say who woke a thread, so that is
 * inferred from who was blocked until whose launch. */
#include "diagnosis/replay/replay-private.h"
#include "report/lane-follower.h"
#include "semantics/edges.h"
#include "semantics/frameworks.h"

/* A thread that slept so many times as long may have been woken through a third one. */
#define MIN_SLEEP_FACTOR 10
/* Where no wait was traced, so many launches in a row on a shared stream make a turn. */
#define MIN_TURN 3
#define MIN_TURN_DESPITE_OS_CALLS 8
/* A helper's calls that are closer belong to one order. */
#define MIN_HELPER_PAUSE_NS 100000
#define MAX_LOOKS 32

typedef struct {
  WplTrackId id;
  const GArray *calls;
  GArray *os, *operators; /* of WplWatch */
  guint n_seen;           /* of its calls */
  WplTrackId stream;      /* of its last launch; before that, of its first */
  GArray *waits;          /* of WplSpan: its handovers */
  gboolean has_stacks;
  int64_t woke_another; /* when it last did; it was not waiting before that */
} Launcher;

typedef struct {
  WplReplay *replay;
  const WplReplayRank *rank;
  gboolean has_os_calls;
  Launcher *jax; /* the thread that runs a JAX program; nullable */
  guint n_looks; /* for that */
} Search;

static void free_launcher(void *data)
{
  Launcher *launcher = data;
  g_array_unref(launcher->os);
  g_array_unref(launcher->operators);
  g_array_unref(launcher->waits);
  g_free(launcher);
}

static WplTrackId stream_of(const WplReplay *replay, uint32_t call)
{
  uint32_t work = wpl_node(replay, call)->work;
  return work == WPL_NO_NODE
             ? 0
             : wpl_report_lane(replay->report, wpl_node(replay, work)->found.ref.lane)->track;
}

/* NULL for a thread that neither launches nor has one of the span's ends. */
static Launcher *new_launcher(const WplReplay *replay, const WplReplayThread *thread)
{
  WplTrackId stream = 0;
  for (guint i = 0; !stream && i < thread->nodes->len; i++)
    stream = stream_of(replay, wpl_id_at(thread->nodes, i));
  if (!stream && thread->id != replay->marks[0].thread && thread->id != replay->marks[1].thread)
    return NULL;
  Launcher launcher = {thread->id,
                       thread->nodes,
                       wpl_watches_of(replay->report, thread->id, WPL_TRACK_OSRT),
                       wpl_watches_of(replay->report, thread->id, WPL_TRACK_OPERATORS),
                       .stream = stream,
                       .waits = g_array_new(FALSE, FALSE, sizeof(WplSpan)),
                       .woke_another = INT64_MIN};
  return g_memdup2(&launcher, sizeof launcher);
}

static const WplEvent *blocked_at(const Search *search, Launcher *thread, int64_t time)
{
  int64_t until = INT64_MAX;
  const WplWatch *watch = wpl_watches_first(thread->os, time, &until);
  WplBehaviour does =
      watch ? wpl_label_meaning(search->replay->report, watch->event->label).behaviour : 0;
  return does == WPL_DOES_WAIT || does == WPL_DOES_LOCK ? watch->event : NULL;
}

/* The last time up to `time` at which the thread was running between two calls. */
static int64_t last_active(const Search *search, Launcher *thread, int64_t time)
{
  const WplReplay *replay = search->replay;
  guint at = thread->n_seen;
  while (at > 1 && wpl_node_event(replay, wpl_id_at(thread->calls, at - 1))->start >= time)
    at--;
  const WplEvent *call = wpl_node_event(replay, wpl_id_at(thread->calls, at - 1));
  if (call->end > time)
    return call->start;
  const WplEvent *wait = blocked_at(search, thread, time);
  return wait ? MAX(wait->start, call->end) : time;
}

static void add_handover(const Search *search, Launcher *waiter, WplSpan wait, Launcher *waker,
                         int64_t woken)
{
  WplReplay *replay = search->replay;
  if (wpl_thread_waits_for_ranks(wpl_replay_thread(replay, waiter->id), wait))
    return;
  uint32_t moment =
      wpl_replay_add_node(replay, WPL_NODE_MOMENT, waker->id, (WplSpan){woken, woken});
  waker->woke_another = MAX(waker->woke_another, woken);
  uint32_t node = wpl_replay_add_node(replay, WPL_NODE_HANDOVER, waiter->id, wait);
  wpl_node(replay, node)->waits = WPL_WAITS_THREAD;
  wpl_recorded(replay, node)->own = wait.end - MAX(woken, wait.start);
  wpl_replay_add_edge(replay, (WplEdge){END_OF(moment), END_OF(node), 0, WPL_EDGE_THREAD, TRUE});
  g_array_append_val(waiter->waits, wait);
}

static gboolean names_another_holder(const Search *search, const WplEvent *wait, WplTrackId thread)
{
  if (!wait->args)
    return FALSE;
  g_autofree WplArgs *args = wpl_report_args(search->replay->report, wait->args);
  WplTrackId holder = wpl_edge_lock_holder(search->replay->report, search->rank->process, args);
  return holder && holder != thread;
}

/* `waiter` made no call within `quiet`, in which `other` ended a turn of launches at `turn_end`. */
static void find_handover(const Search *search, Launcher *waiter, WplSpan quiet, Launcher *other,
                          int64_t turn_end, guint turn_length)
{
  gboolean shares_stream = !waiter->stream || waiter->stream == other->stream;
  const WplEvent *blocked = blocked_at(search, waiter, turn_end);
  if (blocked) {
    WplSpan wait = {MAX(blocked->start, quiet.start), MIN(blocked->end, quiet.end)};
    int64_t woken = last_active(search, other, wait.end);
    gboolean other_rests = blocked_at(search, other, wait.end + WPL_MAX_WAKE_UP_NS / 100) != NULL;
    if (wait.end - woken <= MAX(WPL_MAX_WAKE_UP_NS, wpl_span_length(wait) / MIN_SLEEP_FACTOR) &&
        !names_another_holder(search, blocked, other->id) &&
        (shares_stream || other_rests || wait.end - turn_end <= WPL_MAX_WAKE_UP_NS))
      add_handover(search, waiter, wait, other, woken);
    return;
  }
  if (!shares_stream || turn_length < (search->has_os_calls ? MIN_TURN_DESPITE_OS_CALLS : MIN_TURN))
    return;
  int64_t until = INT64_MAX;
  const WplWatch *outermost = wpl_watches_first(waiter->operators, quiet.end, &until);
  int64_t resumed = outermost ? MAX(outermost->event->start, turn_end) : turn_end;
  add_handover(search, waiter, (WplSpan){quiet.start, resumed}, other,
               last_active(search, other, resumed));
}

/* JAX's own threads have no stacks, and call CUDA only for the program's thread, however many
 * others pass its order on. So they keep its pace, and have none of their own. */
static gboolean follow_order(Search *search, Launcher *thread, uint32_t call, WplSpan quiet)
{
  const WplReplay *replay = search->replay;
  const WplNode *node = wpl_node(replay, call);
  thread->has_stacks |= node->found.event.stack && node->work != WPL_NO_NODE;
  if (node->found.event.stack && node->work != WPL_NO_NODE && search->n_looks++ < MAX_LOOKS &&
      wpl_framework_of_work(replay->report, wpl_node_event(replay, node->work)->label,
                            node->found.event.stack) == WPL_FRAMEWORK_JAX)
    search->jax = thread;
  if (!search->jax || thread->has_stacks || node->found.event.stack || thread->operators->len > 0)
    return FALSE;
  if (wpl_span_length(quiet) >= MIN_HELPER_PAUSE_NS)
    add_handover(search, thread, quiet, search->jax, last_active(search, search->jax, quiet.end));
  return TRUE;
}

static void find_handovers(Search *search, GHashTable *launchers)
{
  WplReplay *replay = search->replay;
  Launcher *in_turn = NULL;
  int64_t turn_end = 0;
  guint turn_length = 0;
  for (uint32_t id = search->rank->calls.first; id < search->rank->calls.end; id++) {
    WplTrackId thread_id = wpl_node(replay, id)->thread;
    Launcher *thread = in_turn && in_turn->id == thread_id
                           ? in_turn
                           : g_hash_table_lookup(launchers, GUINT_TO_POINTER(thread_id));
    if (!thread)
      continue;
    WplSpan call = {wpl_node_event(replay, id)->start, wpl_node_event(replay, id)->end};
    WplTrackId stream = stream_of(replay, id);
    thread->stream = stream ? stream : thread->stream;
    WplSpan quiet = {replay->extent.start, call.start};
    if (thread->n_seen)
      quiet.start = wpl_node_event(replay, wpl_id_at(thread->calls, thread->n_seen - 1))->end;
    quiet.start = MAX(quiet.start, thread->woke_another);
    if (!follow_order(search, thread, id, quiet) && in_turn && in_turn != thread &&
        quiet.start < turn_end && turn_end <= quiet.end)
      find_handover(search, thread, quiet, in_turn, turn_end, turn_length);
    thread->n_seen++;
    if (stream || (thread == in_turn && wpl_node(replay, id)->waits != WPL_WAITS_NEVER)) {
      turn_length = thread == in_turn ? turn_length + 1 : 1;
      in_turn = thread;
      turn_end = call.end;
    }
  }
}

void wpl_replay_link_threads(WplReplay *replay, const WplReplayRank *rank)
{
  Search search = {replay, rank};
  g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) launchers = g_ptr_array_new_with_free_func(free_launcher);
  for (guint i = 0; i < replay->threads->len; i++) {
    WplReplayThread *thread = &g_array_index(replay->threads, WplReplayThread, i);
    Launcher *launcher = thread->process == rank->process ? new_launcher(replay, thread) : NULL;
    if (!launcher)
      continue;
    thread->launches = TRUE;
    g_ptr_array_add(launchers, launcher);
    g_hash_table_insert(by_id, GUINT_TO_POINTER(thread->id), launcher);
    search.has_os_calls |= launcher->os->len > 0;
  }
  if (launchers->len > 1)
    find_handovers(&search, by_id);
  for (guint i = 0; i < launchers->len; i++) {
    const Launcher *launcher = launchers->pdata[i];
    wpl_replay_link_waits(replay, wpl_replay_thread(replay, launcher->id), launcher->waits);
  }
}
