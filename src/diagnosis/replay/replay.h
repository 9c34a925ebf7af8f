/* Runs a span of a report again, with changes, and says how long it would take. docs/what-if.md
 * has the model.
 *
 * A replay is a graph. Its nodes are GPU work, CUDA calls and waits for other threads; what a
 * thread does between two nodes is its host time. It is built once and never changes. Each set of
 * edits is then run in time proportional to the nodes, about 20 ns for each. */
#pragma once

#include "report/links.h"

#define WPL_NO_NODE UINT32_MAX

/* A replay can't tell where this share of the time is unknown, or the second rests on a guess. */
#define WPL_MAX_UNKNOWN_SHARE 0.1
#define WPL_MAX_GUESSED_SHARE 0.05

typedef enum {
  WPL_NODE_WORK,     /* a kernel, copy, memset or whole graph */
  WPL_NODE_CALL,     /* an outermost CUDA call */
  WPL_NODE_HANDOVER, /* a wait for another thread or process, or for a lock; or an MPI call */
  WPL_NODE_MOMENT,   /* when its thread let another go on; it takes no time */
} WplNodeSort;

/* What a call can wait for. It may have found the GPU done already. */
typedef enum {
  WPL_WAITS_NEVER,
  WPL_WAITS_SYNC,  /* a synchronization, or the end of a loop that polls */
  WPL_WAITS_COPY,  /* its own copy, and so all that is before that in the stream */
  WPL_WAITS_FREE,  /* cudaFree and the like, which synchronize before they do their own work */
  WPL_WAITS_QUEUE, /* room in CUDA's launch queue */
  WPL_WAITS_THREAD,
  WPL_WAITS_INPUT,
  WPL_WAITS_RANKS, /* a kernel or an MPI call whose other ranks are in the replay */
  /* Waits of a millisecond or more. Edits of host time shorten them. */
  WPL_WAITS_LOCK,   /* or the GIL */
  WPL_WAITS_OTHERS, /* threads or processes that launch nothing, and are no data loader's */
} WplWaitSort;

typedef struct {
  WplFound found;    /* of a handover or a moment, only the times */
  WplTrackId thread; /* of work, the one that launched it; 0 if that is not in the replay */
  uint32_t launch;   /* of work: its call, or WPL_NO_NODE */
  uint32_t work;     /* of a call: its first work; of work: the call's next. Or WPL_NO_NODE */
  uint32_t previous; /* on its stream or thread, or WPL_NO_NODE */
  WplNodeSort sort : 8;
  WplWaitSort waits : 8;
  /* The others lead up to the span, follow it or are other ranks'. Edit them alike, but leave them
   * out of sums. */
  gboolean is_in_span : 1;
  gboolean is_paced : 1; /* what it waits for as for input is only its own deadline */
} WplNode;

typedef struct WplReplay WplReplay;

/* For the GPU work of `process` that runs within `span`, and whatever that waited for. It begins
 * `lead_in` before the first of those launches, so that the host's lead can settle: give it a
 * step's length, or 0 with no steps. It takes about 250 bytes for each call and piece of work. */
WplReplay *wpl_replay_new(WplReport *report, WplTrackId process, WplSpan span, int64_t lead_in);
void wpl_replay_free(WplReplay *replay);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplReplay, wpl_replay_free)

WplSpan wpl_replay_span(const WplReplay *replay);
/* With the lead-in: host time anywhere in here can be edited. */
WplSpan wpl_replay_extent(const WplReplay *replay);
/* Whether its streams only ever take turns, though work was ready, as the legacy default stream
 * makes them. */
gboolean wpl_replay_is_serial(const WplReplay *replay);

/* A node's id is its index. Work comes first, and then the calls. Each are by start within a
 * process, and those of other ranks follow those of the replay's own. */
const WplNode *wpl_replay_nodes(const WplReplay *replay, uint32_t *n_nodes);
/* The ids from `first` up to `end`. */
typedef struct {
  uint32_t first, end;
} WplNodeRange;

/* The calls of the replay's own process that start within `span`. */
WplNodeRange wpl_replay_calls_within(const WplReplay *replay, WplSpan span);
/* The node of that work or call; WPL_NO_NODE if it has none. */
uint32_t wpl_replay_find(const WplReplay *replay, const WplFound *found);

/* The thread's first call to end at or after `time`; WPL_NO_NODE if there is none. */
uint32_t wpl_replay_call_after(const WplReplay *replay, WplTrackId id, int64_t time);

/* The thread's time between the node and the one before it, as recorded; empty for work. */
WplSpan wpl_replay_host_time(const WplReplay *replay, uint32_t node);

/* The span's length when it is replayed as it was recorded, and without the profiler's cost. */
int64_t wpl_replay_unchanged(const WplReplay *replay);
int64_t wpl_replay_unprofiled(const WplReplay *replay);

/* Changes to one replay, which must outlive them. They start as the run without the profiler's
 * cost, and belong to one thread. An edit of WPL_NO_NODE does nothing. */
typedef struct WplEdits WplEdits;

WplEdits *wpl_edits_new(const WplReplay *replay);
void wpl_edits_free(WplEdits *edits);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplEdits, wpl_edits_free)

/* The span's length with these edits. More may follow, and another run. */
int64_t wpl_edits_run(WplEdits *edits);

/* Of a collective, the duration is without its wait for other ranks. */
int64_t wpl_edits_duration(const WplEdits *edits, uint32_t work);
void wpl_edit_duration(WplEdits *edits, uint32_t work, int64_t duration);

/* The work goes. With the last of a call's work goes the call, and the host time since the launch
 * or wait before it, as far as that is usual between launches. */
void wpl_edit_remove(WplEdits *edits, uint32_t work);

/* The host makes `count` more launches of the usual cost before that of the work. Their GPU time is
 * not added. */
void wpl_edit_add_launches(WplEdits *edits, uint32_t work, double count);

/* The work leaves its stream's order: it waits only for its launch and for other such work of its
 * sort (kernels, copies in, copies out), and nothing on the GPU waits for it. A call that blocks on
 * it still does so, until wpl_edit_no_wait(). */
void wpl_edit_overlap(WplEdits *edits, uint32_t work);

/* Keeps `fraction` (0 to 1) of the thread's time within `span`: between calls, inside them, and in
 * waits for input, locks and others. Waits for the GPU and for other launching threads follow from
 * what they wait for, and are not changed. The spans of several such edits should not overlap. */
void wpl_edit_host_time(WplEdits *edits, WplTrackId thread, WplSpan span, double fraction);

/* The call no longer waits for the GPU. A cudaFree keeps the time of its own work. */
void wpl_edit_no_wait(WplEdits *edits, uint32_t call);

/* The thread's waits within `span` for other threads no longer wait for the GPU through those. */
void wpl_edit_no_relays(WplEdits *edits, WplTrackId thread, WplSpan span);

/* The launches within `span`, which may be WPL_SPAN_ALL, become graphs: one from each call that
 * waits to the next. Host time that is unusually long for a launch stays. */
void wpl_edit_graphs(WplEdits *edits, WplSpan span);

/* Launches that were slow because they came after host time that is now gone become as quick as
 * their like. Make it once, after the other edits, and only in the replays of a sample. */
void wpl_edit_warmth(WplEdits *edits);

/* Keeps `fraction` of all time that the threads now spend in and between their calls. */
void wpl_edit_host_speed(WplEdits *edits, double fraction);
