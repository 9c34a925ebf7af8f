/* Each node has two moments, its start and its end:
 *
 *   start = the latest of its edges; on a thread, the previous node's end plus the host time
 *   end   = the latest of its start and its edges, plus its own time
 *
 * The edge that a moment really waited for has the delay that was measured. Its other edges have
 * the trace's usual delay, as far as there was room for that. */
#pragma once

#include "base/median.h"
#include "diagnosis/replay/replay.h"
#include "semantics/meaning.h"

#define START_OF(node) (2 * (node))
#define END_OF(node) (2 * (node) + 1)
#define NODE_OF(moment) ((moment) / 2)

/* Up to this, a delay needs no other cause than its edge. Past the second, it is unexplained. */
#define WPL_MAX_LATENCY_NS 20000
#define WPL_MAX_DELAY_NS 200000
/* From one thread's last sign of life until the thread that it woke runs. */
#define WPL_MAX_WAKE_UP_NS 2000000
/* No edit makes anything longer than this: 11 days. */
#define WPL_LONGEST_NS 1e15
/* So many are replayed together, each in full. */
#define WPL_MAX_RANKS 256
/* More ranks than the first are replayed together only in whole steps, which may have so many
 * nodes.
 */
#define WPL_FEW_RANKS 16
#define WPL_MAX_JOB_NODES 400000
/* A call that only queues its work. */
#define WPL_QUEUING_CALL_NS 4000

/* The launch of a graph, without a profiler. */
#define WPL_GRAPH_LAUNCH_NS 6000
/* Of the profiler's cost for a launch, what a call without GPU work costs. */
#define WPL_OTHER_CALL_SHARE 0.3

/* In nanoseconds, for each event. All are 0 for a profiler of which nothing is known. */
typedef struct {
  int64_t launch;    /* with the calls around it that are not recorded */
  int64_t unwinding; /* of a call's native stack */
  int64_t operator, range, os_call, python_call;
  int64_t sample; /* for so long it stops its thread */
  int64_t kernel; /* on the GPU, before each */
  /* `launch` and `operator` are only the time in the profiler's own code, on this host. */
  gboolean is_measured;
  int64_t usual_launch; /* how long a launch call took meanwhile; 0 if that is not known */
} WplProfilerCosts;

typedef enum {
  WPL_EDGE_LAUNCH,
  WPL_EDGE_STREAM,
  WPL_EDGE_EVENT,    /* from another stream */
  WPL_EDGE_POSSIBLE, /* the same, where the trace only leaves room for one */
  WPL_EDGE_WAIT,     /* of a call, for the GPU */
  WPL_EDGE_QUEUE,
  WPL_EDGE_THREAD,
  WPL_EDGE_INPUT,
  WPL_EDGE_POSSIBLE_INPUT, /* others that a thread waits for may deliver at their own pace */
  WPL_EDGE_RANK,           /* from an end, it leaves when that node's own time begins */
} WplEdgeSort;

typedef struct {
  uint32_t from, to; /* moments */
  int64_t delay;     /* negative where the two overlap */
  WplEdgeSort sort : 8;
  gboolean is_inferred : 1;    /* from the times alone */
  gboolean is_unexplained : 1; /* the delay is too long to be a latency */
} WplEdge;

typedef enum {
  WPL_EDITED_REMOVED = 1 << 0,
  WPL_EDITED_OVERLAPS = 1 << 1,
  WPL_EDITED_NO_WAIT = 1 << 2,
  WPL_EDITED_IN_GRAPH = 1 << 3,
  WPL_EDITED_BACKLOG = 1 << 4, /* no edit: the work was launched before the extent */
} WplEdited;

typedef struct {
  int64_t before; /* host time since the thread's previous node */
  int64_t own;    /* as recorded, it is the last of the node's time */
  float pace;     /* of a wait for input: the share of the workers' time that is left */
  WplEdited edited;
} WplTimes;

typedef struct {
  WplTrackId id, process;
  GArray *nodes;      /* of uint32_t, by time. The last is a moment at the end of the extent */
  gboolean launches;  /* nothing waits for the other threads */
  guint n_polls;      /* that it has made in a row, while its calls are read */
  GArray *rank_waits; /* of WplSpan, by time: its nodes of MPI calls */
} WplReplayThread;

/* An end of the span. The replay has reached it when the work before it is done, and the thread
 * that launches the next has come as far as it had then, or up to that launch. */
typedef struct {
  int64_t time, host_time;
  int64_t next_launch; /* `time` if that is later */
  WplTrackId thread;   /* nullable */
  GArray *work;        /* of uint32_t: the last on each stream to start before it */
  int64_t rest;        /* from the moment that those give to `time`, as recorded */
} WplMark;

/* Edges that the trace neither shows nor rules out. */
typedef enum {
  WPL_POSSIBLE_STREAMS = 1 << 0,
  WPL_POSSIBLE_INPUT = 1 << 1,
} WplPossible;

/* A process's nodes lie together, so that a pass over them stays in the processor's cache. */
typedef struct {
  WplTrackId process;
  WplNodeRange work, calls;
} WplReplayRank;

typedef struct {
  uint32_t work;
  float share; /* of its duration that is within the span, and that no earlier load overlaps */
} WplLoad;

/* A GPU's cores, or its bus in one direction. */
typedef struct {
  WplTrackId gpu;
  uint32_t direction; /* a WplCopyKind; 0 for the cores */
  GArray *loads;      /* of WplLoad, by time */
  int64_t reach;
} WplEngine;

struct WplReplay {
  WplReport *report;
  WplTrackId process;
  WplReplayRank *ranks; /* that one, and those that it communicates with */
  guint n_ranks;
  WplSpan extent;
  WplMark marks[2];

  GArray *nodes; /* of WplNode */
  uint32_t n_work, n_calls;
  GArray *threads;  /* of WplReplayThread, by id */
  GArray *recorded; /* of WplTimes, by node */
  WplTimes *unprofiled;
  float *warm_shares; /* by call: what is left of its time with warm caches; nullable */

  WplEdge *edges; /* in the end, by `to` */
  uint32_t n_edges, edge_room;
  uint32_t *first_edge; /* by moment, and one more */
  uint32_t *previous;   /* by node: a copy that a run can read without the rest of the node */
  uint32_t *order;      /* of all moments: each is after those that it waits for */
  gboolean has_circle;
  gboolean has_backlog; /* some work was launched before the extent */

  WplPossible possible; /* the sorts that it has */
  GArray *engines;      /* of WplEngine; empty with a single stream */
  gboolean is_serial;   /* see wpl_replay_is_serial() */

  /* What is usual in this trace. */
  int64_t launch_latency, kernel_gap, graph_gap, launch_interval, warm_launch;
  WplProfilerCosts costs;

  int64_t unchanged_length, unprofiled_length;
};

struct WplEdits {
  const WplReplay *replay;
  WplTimes *times;
  gboolean is_profiled;
  gboolean has_usual_delays; /* in place of the measured ones */
  WplPossible possible;      /* those that count */
  /* Of the last run. Work that left its stream has its own end in `ends`, and in `moments` that of
   * the work before it. */
  int64_t *moments, *ends;
  gboolean with_backlog;
};

static inline WplNode *wpl_node(const WplReplay *replay, uint32_t node)
{
  return &g_array_index(replay->nodes, WplNode, node);
}

static inline const WplEvent *wpl_node_event(const WplReplay *replay, uint32_t node)
{
  return &wpl_node(replay, node)->found.event;
}

static inline WplMeaning wpl_node_meaning(const WplReplay *replay, uint32_t node)
{
  return wpl_label_meaning(replay->report, wpl_node_event(replay, node)->label);
}

static inline WplTimes *wpl_recorded(const WplReplay *replay, uint32_t node)
{
  return &g_array_index(replay->recorded, WplTimes, node);
}

static inline int64_t wpl_recorded_moment(const WplReplay *replay, uint32_t moment)
{
  const WplEvent *event = wpl_node_event(replay, NODE_OF(moment));
  return moment % 2 ? event->end : event->start;
}

static inline uint32_t wpl_id_at(const GArray *ids, size_t index)
{
  return g_array_index(ids, uint32_t, index);
}

static inline gboolean wpl_share_launch(const WplReplay *replay, uint32_t first, uint32_t second)
{
  uint64_t correlation = wpl_node_event(replay, first)->correlation;
  return correlation && correlation == wpl_node_event(replay, second)->correlation;
}

static inline int64_t wpl_usual_gap(const WplReplay *replay, uint32_t before, uint32_t work)
{
  return wpl_share_launch(replay, before, work) ? replay->graph_gap : replay->kernel_gap;
}

static inline void wpl_replay_add_edge(WplReplay *replay, WplEdge edge)
{
  if (G_UNLIKELY(replay->n_edges == replay->edge_room))
    replay->edges = g_renew(WplEdge, replay->edges, replay->edge_room *= 2);
  replay->edges[replay->n_edges++] = edge;
}

/* `span`, as far as it lies within the report. */
WplSpan wpl_replay_clamp(const WplReport *report, WplSpan span);

/* NULL for a process that is not replayed. */
const WplReplayRank *wpl_replay_rank(const WplReplay *replay, WplTrackId process);

/* For the first of `processes` (of WplTrackId), with the others as its ranks. */
WplReplay *wpl_replay_new_of(WplReport *report, const GArray *processes, WplSpan span,
                             int64_t lead_in, const WplProfilerCosts *costs);

/* calibration.c: the longer `span` is, the more samples they rest on. */
WplProfilerCosts wpl_profiler_costs(WplReport *report, WplTrackId process, WplSpan span);

gboolean wpl_is_pytorch_trace(WplReport *report, WplTrackId process);

/* Those of the replay's own span, in which the host may have been faster or slower than usual. */
WplProfilerCosts wpl_profiler_costs_within(const WplReplay *replay, WplProfilerCosts costs);

/* nodes.c */
uint64_t wpl_replay_count_nodes(WplReport *report, const GArray *processes, WplSpan span);
void wpl_replay_read(WplReplay *replay, WplSpan span, int64_t lead_in);
uint32_t wpl_replay_add_node(WplReplay *replay, WplNodeSort sort, WplTrackId thread, WplSpan span);
/* Puts each thread's nodes in order, and gives them their host time. */
void wpl_replay_chain_threads(WplReplay *replay);
WplReplayThread *wpl_replay_thread(const WplReplay *replay, WplTrackId id); /* nullable */
/* The index in `thread` of its first node to end at or after `time`. */
size_t wpl_thread_index_at(const WplReplay *replay, const WplReplayThread *thread, int64_t time);

/* gpu-edges.c, launch-queue.c, handovers.c and thread-waits.c */
void wpl_replay_link_queues(WplReplay *replay);
void wpl_replay_link_gpu(WplReplay *replay, const WplReplayRank *rank);
void wpl_replay_link_threads(WplReplay *replay, const WplReplayRank *rank);
/* `taken` (of WplSpan, by time) has the thread's handovers so far. */
void wpl_replay_link_waits(WplReplay *replay, const WplReplayThread *thread, const GArray *taken);

/* possible-edges.c: for the rank's work in graphs, or for all of it. */
void wpl_replay_link_possible(WplReplay *replay, const WplReplayRank *rank, gboolean is_for_all);

/* rank-edges.c. The first gives `process` and the ranks that are replayed with it. */
GArray *wpl_replay_processes(WplReport *report, WplTrackId process);
void wpl_replay_link_ranks(WplReplay *replay);
gboolean wpl_thread_waits_for_ranks(const WplReplayThread *thread, WplSpan span);

/* profiler-cost.c: fills `unprofiled`. */
void wpl_replay_discount(WplReplay *replay);

/* engines.c */
void wpl_replay_find_engines(WplReplay *replay);
int64_t wpl_edits_load(const WplEdits *edits, const WplLoad *load);
/* How long that one needs in the last run. `busiest` is nullable, and is not set for 0. */
int64_t wpl_edits_busiest_engine(const WplEdits *edits, const WplEngine **busiest);

/* warmth.c: fills `warm_shares` and `warm_launch`. */
void wpl_replay_find_warmth(WplReplay *replay);

/* run.c */
void wpl_replay_order(WplReplay *replay);
/* The last run once more, with the possible edges of that sort; `without` if there are none. */
int64_t wpl_edits_run_with(WplEdits *edits, WplPossible sort, int64_t without);
/* Whether the work took no time in its stream in the last run. */
gboolean wpl_edits_skips(const WplEdits *edits, uint32_t work);
/* When the edge lets its moment happen in the last run; INT64_MIN if it has been edited away. */
int64_t wpl_edits_edge_time(const WplEdits *edits, const WplEdge *edge);
/* When the last run reached the mark, and the moment that decided that (nullable). */
int64_t wpl_edits_mark_time(const WplEdits *edits, const WplMark *mark, uint32_t *moment);

/* edits.c: the run as it was recorded. */
WplEdits *wpl_edits_new_profiled(const WplReplay *replay);
/* The span's length with no recorded delay played back: each edge has the trace's usual one. How
 * near that is to the measured length shows whether the edges explain the run. */
int64_t wpl_replay_modelled(const WplReplay *replay);
/* Takes `cut` of what lies within `span` out of the node's time and the host time before it. */
void wpl_times_cut(const WplReplay *replay, WplTimes *times, const WplTimes *base, uint32_t node,
                   WplSpan span, double cut);
/* Takes `1 - fraction` of the thread's time within `span` out of `times`, whose full amounts are
 * those of `base`. */
void wpl_times_shorten(const WplReplay *replay, WplTimes *times, const WplTimes *base,
                       WplTrackId thread, WplSpan span, double fraction);
