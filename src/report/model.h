/* The event model that every source writes and every view reads.
 *
 * Tracks form a tree. A track's events are split into lanes, in which nothing overlaps; nesting
 * gives the lane. Whatever repeats is interned: labels, argument sets and call stacks. An id of 0
 * means "none". Time is int64 nanoseconds.
 *
 * The numbers of these enums are stored in reports: add to them, never renumber. A kind or a
 * track type that a later release added reads as a slice. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef uint32_t WplTrackId;
typedef uint32_t WplLaneId;
typedef uint32_t WplLabelId;
typedef uint32_t WplArgsId;
typedef uint32_t WplStackId;

/* Limits; docs/report-format.md says what happens past each. */
#define WPL_MAX_TIME ((INT64_C(1) << 62) - 1) /* and its negative */
#define WPL_MAX_TEXT_BYTES 65536
#define WPL_MAX_ARGS_BYTES (1 << 20)
#define WPL_MAX_TRACKS (1 << 20)
#define WPL_MAX_TRACK_DEPTH 64
#define WPL_MAX_LANES_PER_TRACK 65536
#define WPL_MAX_LINKED_RANGE_DEPTH 1024 /* each launch costs a step for each level */
#define WPL_MAX_STACK_DEPTH 4096

typedef enum {
  WPL_KIND_SLICE,      /* anything else, as in a plain Chrome trace */
  WPL_KIND_KERNEL,     /* name: demangled; short_name: without scope, templates and parameters */
  WPL_KIND_MEMCPY,     /* amount: bytes; variant: WplCopyKind */
  WPL_KIND_MEMSET,     /* amount: bytes */
  WPL_KIND_GRAPH,      /* a CUDA graph that was traced as a whole */
  WPL_KIND_SYNC,       /* a synchronization as the driver saw it */
  WPL_KIND_API,        /* variant: WplApiKind; amount: the return value */
  WPL_KIND_NVTX,       /* variant: WplRangeStyle; domain and color as given */
  WPL_KIND_OPERATOR,   /* a PyTorch operator or another framework's; amount: see WplAmount */
  WPL_KIND_OSRT,       /* amount: the return value, where known */
  WPL_KIND_LIBRARY,    /* a call to the library that `domain` names; to MPI, if that is empty */
  WPL_KIND_SAMPLE,     /* an instant with a stack, named for its innermost function; amount: core */
  WPL_KIND_SCHED,      /* variant: WplThreadState; amount: core, or -1 */
  WPL_KIND_COUNTER,    /* an instant; `value` holds until the next one */
  WPL_KIND_ALLOCATION, /* an instant; amount: bytes, negative when freed */
  WPL_KIND_OVERHEAD,   /* time that the profiler took */
  WPL_KIND_FLOW,       /* an instant; variant: WplFlowPhase; correlation: the flow's id */
  WPL_KIND_IDLE,       /* a part of a GPU's idle time, named for its cause */
  WPL_KIND_OVERLAP,    /* a kernel and a copy both ran */
  WPL_N_KINDS,
} WplKind;

typedef uint32_t WplKindMask;
#define WPL_KIND_BIT(kind) (UINT32_C(1) << (kind))
#define WPL_KINDS_ALL UINT32_MAX
#define WPL_KINDS_COMPUTE (WPL_KIND_BIT(WPL_KIND_KERNEL) | WPL_KIND_BIT(WPL_KIND_GRAPH))
#define WPL_KINDS_GPU_WORK                                                                         \
  (WPL_KINDS_COMPUTE | WPL_KIND_BIT(WPL_KIND_MEMCPY) | WPL_KIND_BIT(WPL_KIND_MEMSET))
#define WPL_KINDS_MEMORY (WPL_KIND_BIT(WPL_KIND_MEMCPY) | WPL_KIND_BIT(WPL_KIND_MEMSET))
#define WPL_KINDS_RANGE (WPL_KIND_BIT(WPL_KIND_NVTX) | WPL_KIND_BIT(WPL_KIND_OPERATOR))

typedef enum {
  WPL_API_RUNTIME,
  WPL_API_DRIVER,
} WplApiKind;

typedef enum {
  WPL_RANGE_PUSH_POP,
  WPL_RANGE_START_END,
  WPL_RANGE_MARK,
} WplRangeStyle;

/* CUPTI's numbers, which nsys exports use too; the last three are nsys's own. */
typedef enum {
  WPL_COPY_UNKNOWN,
  WPL_COPY_HOST_TO_DEVICE,
  WPL_COPY_DEVICE_TO_HOST,
  WPL_COPY_HOST_TO_ARRAY,
  WPL_COPY_ARRAY_TO_HOST,
  WPL_COPY_ARRAY_TO_ARRAY,
  WPL_COPY_ARRAY_TO_DEVICE,
  WPL_COPY_DEVICE_TO_ARRAY,
  WPL_COPY_DEVICE_TO_DEVICE,
  WPL_COPY_HOST_TO_HOST,
  WPL_COPY_PEER_TO_PEER,
  WPL_COPY_UNIFIED_HOST_TO_DEVICE,
  WPL_COPY_UNIFIED_DEVICE_TO_HOST,
  WPL_COPY_UNIFIED_DEVICE_TO_DEVICE,
  WPL_N_COPY_KINDS,
} WplCopyKind;

typedef enum {
  WPL_THREAD_RUNNING,
  WPL_THREAD_PREEMPTED,
  WPL_THREAD_BLOCKED,
  WPL_THREAD_OFF_CPU, /* the source doesn't say which of the two */
} WplThreadState;

typedef enum {
  WPL_FLOW_START,
  WPL_FLOW_STEP,
  WPL_FLOW_END,
} WplFlowPhase;

/* What an event is. Strings are valid UTF-8 and, when read back, never NULL. */
typedef struct {
  const char *name;
  const char *short_name; /* NULL to write: the same as `name` */
  const char *domain;     /* an NVTX domain or a Chrome category */
  WplKind kind;
  uint32_t variant;
  uint32_t color; /* 0xAARRGGBB; 0: none was given */
  /* Set by the report: the first label that differs from this one in colour at most. Statistics
   * group by it. */
  WplLabelId base;
} WplLabel;

typedef enum {
  WPL_EVENT_UNFINISHED = 1 << 0, /* still open when the capture ended; `end` is that moment */
  WPL_EVENT_UNSTARTED = 1 << 1,  /* already open when the capture began */
} WplEventFlags;

typedef struct {
  int64_t start;
  int64_t end; /* equal to `start` for an instant */
  /* Joins a launch to its GPU work. It is the source's own number, and means something only within
   * one process. */
  uint64_t correlation;
  union {
    int64_t amount; /* see WplKind */
    double value;   /* WPL_KIND_COUNTER */
  };
  WplLabelId label;
  WplArgsId args;
  WplStackId stack;
  uint32_t flags; /* WplEventFlags */
} WplEvent;

/* Names one event of an open report. Lane 0 names none. */
typedef struct {
  WplLaneId lane;
  uint64_t index;
} WplEventRef;

static inline gboolean wpl_event_ref_equal(WplEventRef a, WplEventRef b)
{
  return a.lane == b.lane && a.index == b.index;
}

/* From `start` up to, but not including, `end`. */
typedef struct {
  int64_t start;
  int64_t end;
} WplSpan;

#define WPL_SPAN_ALL ((WplSpan){INT64_MIN, INT64_MAX})

static inline int64_t wpl_span_length(WplSpan span)
{
  return span.end - span.start;
}

static inline gboolean wpl_span_touches(WplSpan span, int64_t start, int64_t end)
{
  return start < span.end && (end > span.start || start >= span.start);
}

/* The tree, with the kinds that each track holds:
 *
 *   GPU        STREAM (kernel, memcpy, memset, graph), SYNC, COUNTER, ALLOCATIONS, GROUP, and the
 *              derived KERNELS, COPIES, OVERLAP and PROJECTED_RANGES
 *   PROCESS    THREAD, COUNTER, SLICES, GROUP, RANGES (start/end ranges, one track a domain)
 *     THREAD   SCHED, RANGES (push/pop ranges and marks, one track a domain), OPERATORS, API,
 *              LIBRARY (one track a library, named as its domain), OSRT,
 *              SAMPLES, OVERHEAD, SLICES, FLOWS, COUNTER
 *   GROUP      anything else, such as the host's counters */
typedef enum {
  WPL_TRACK_GROUP,
  WPL_TRACK_GPU,
  WPL_TRACK_STREAM,
  WPL_TRACK_SYNC,
  WPL_TRACK_PROCESS,
  WPL_TRACK_THREAD,
  WPL_TRACK_SCHED,
  WPL_TRACK_RANGES,
  WPL_TRACK_OPERATORS,
  WPL_TRACK_API,
  WPL_TRACK_LIBRARY,
  WPL_TRACK_OSRT,
  WPL_TRACK_SAMPLES,
  WPL_TRACK_OVERHEAD,
  WPL_TRACK_SLICES,
  WPL_TRACK_FLOWS,
  WPL_TRACK_COUNTER,
  WPL_TRACK_ALLOCATIONS,
  WPL_TRACK_IDLE,
  WPL_TRACK_KERNELS,
  WPL_TRACK_COPIES,
  WPL_TRACK_OVERLAP,
  WPL_TRACK_PROJECTED_RANGES,
  WPL_N_TRACK_TYPES,
} WplTrackType;

typedef struct {
  WplTrackId id;
  WplTrackId parent; /* 0 at the top; always less than `id` */
  WplTrackType type;
  /* A GPU's model, a process's, thread's or stream's given name, a RANGES track's domain, a
   * counter's name. "" where there is none: views title such tracks by their type. */
  const char *name;
  const char *unit; /* of a counter: "%", "B", "B/s", "W", "Hz", "°C", or "" */
  WplArgsId args;   /* properties; keys in vocabulary.h */

  /* The tracks that this one is, or is under, or belongs to; 0 where none. A stream belongs to the
   * process that launched on it. */
  WplTrackId process, thread, gpu;
  int64_t pid, tid, device, context, stream; /* -1 where there is none */

  /* The writer made these lanes from other tracks' events, so statistics must not count them:
   *   GPU, KERNELS, COPIES   the union of all work, of kernels and graphs, of copies
   *   PROCESS                the union of its threads' ranges, operators, slices and calls
   *   OVERLAP                where KERNELS and COPIES coincide
   *   PROJECTED_RANGES       each NVTX range, over the work that it launched
   *
   * In a union, an event is clipped to begin where earlier ones end, and keeps its label. In all
   * but OVERLAP, wpl_report_resolve() finds the event it came from. */
  gboolean derived;

  WplLaneId first_lane; /* its lanes are first_lane, first_lane + 1, … from the outermost in */
  uint32_t n_lanes;
  uint64_t n_events;
  WplKindMask kinds; /* of its events */
  WplSpan span;      /* first start to last end, if it has events */

  WplTrackId first_child, next_sibling;
  WplTrackId next_alike, next_unlike; /* the next sibling of the same type, and of another */
  WplTrackId sole_process; /* of this and the later siblings of its type; 0 if they have several */
  WplTrackId next_owned;   /* from a PROCESS track, through all that belong to it */
} WplTrack;

typedef enum {
  WPL_ARG_INT,
  WPL_ARG_UINT,
  WPL_ARG_DOUBLE,
  WPL_ARG_TEXT,
  WPL_ARG_JSON, /* an array, object, boolean or null, kept as JSON text */
} WplArgType;

typedef struct {
  const char *key;
  WplArgType type;
  union {
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    const char *text;
  };
} WplArg;

#define WPL_INT_ARG(key_, value_)                                                                  \
  ((WplArg){.key = (key_), .type = WPL_ARG_INT, .integer = (value_)})
#define WPL_TEXT_ARG(key_, value_) ((WplArg){.key = (key_), .type = WPL_ARG_TEXT, .text = (value_)})
#define WPL_DOUBLE_ARG(key_, value_)                                                               \
  ((WplArg){.key = (key_), .type = WPL_ARG_DOUBLE, .real = (value_)})

typedef enum {
  WPL_FRAME_NATIVE,
  WPL_FRAME_KERNEL,
  WPL_FRAME_PYTHON,
  WPL_FRAME_UNRESOLVED, /* `function` is an address */
} WplFrameKind;

/* A stack's id is that of its innermost frame; stacks share their outer frames. */
typedef struct {
  WplStackId caller; /* 0 for the outermost; always less than this frame's id */
  const char *function;
  const char *module; /* the library, or a Python frame's file */
  uint32_t line;      /* 0 where unknown */
  WplFrameKind kind;
  const char *file; /* that `line` is in. The writer takes NULL or "" for `module` */
} WplFrame;

typedef enum {
  WPL_SEVERITY_INFO,
  WPL_SEVERITY_WARNING, /* something is missing or was repaired; commands print these */
  WPL_SEVERITY_ERROR,
} WplSeverity;

typedef struct {
  const char *name; /* stable, in snake_case: "events_lost" */
  const char *message;
  WplSeverity severity;
  int64_t count;
} WplDiagnostic;

typedef enum {
  WPL_HUE_RANGES,
  WPL_HUE_KERNELS,
  WPL_HUE_COPIES,
  WPL_HUE_SYNC,
  WPL_HUE_CALLS,
  WPL_HUE_OS_CALLS,
  WPL_HUE_OPERATORS,
  WPL_HUE_MESSAGES,
  WPL_HUE_SAMPLES,
  WPL_HUE_OVERHEAD,
} WplHue;

/* What an event's `amount` holds. */
typedef enum {
  WPL_AMOUNT_NONE,
  WPL_AMOUNT_BYTES,
  WPL_AMOUNT_RETURN_VALUE,
  WPL_AMOUNT_CORE,
  /* Autograd's sequence number plus 1, or 0. Among the arguments, where imports have it, it makes
   * each call's set differ from all others. */
  WPL_AMOUNT_SEQUENCE,
} WplAmount;

typedef struct {
  const char *name;  /* in SQL, JSON and CSV: "kernel", "api" */
  const char *title; /* not translated yet: "Kernel", "CUDA call" */
  WplHue hue;
  WplAmount amount;
} WplKindInfo;

/* By kind. The row of WPL_KIND_LIBRARY is MPI's, and one more row is for all other libraries. */
#define WPL_N_KIND_ROWS (WPL_N_KINDS + 1)
extern const WplKindInfo wpl_kinds[WPL_N_KIND_ROWS];

static inline const WplKindInfo *wpl_label_kind(const WplLabel *label)
{
  gboolean is_other = label->kind == WPL_KIND_LIBRARY && label->domain && *label->domain;
  return &wpl_kinds[is_other ? WPL_N_KINDS : label->kind];
}

typedef struct {
  const char *name;
  const char *title;    /* of a track with no name; not translated yet */
  int row_order;        /* among its siblings; 0: it has no row */
  gboolean is_activity; /* of the program, which its PROCESS track sums up */
  gboolean is_derived;
  WplKindMask sources; /* the kinds that selecting a derived track selects */
} WplTrackTypeInfo;

extern const WplTrackTypeInfo wpl_track_types[WPL_N_TRACK_TYPES];

/* These read back the names that exports hold. NULL names nothing. */
gboolean wpl_kind_from_name(const char *name, WplKind *kind);
gboolean wpl_track_type_from_name(const char *name, WplTrackType *type);

const char *wpl_severity_name(WplSeverity severity);
