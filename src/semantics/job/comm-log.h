/* All that one rank communicated. A log refers to no report, so that the logs of a job's ranks can
 * be read in different places and compared in one. */
#pragma once

#include "semantics/meaning.h"

typedef enum {
  WPL_BOTH_WAYS,
  WPL_SENDS,
  WPL_RECEIVES,
} WplCommDirection;

/* What many of a rank's operations have in common. Numbers are -1 where unknown, and texts NULL. It
 * has no padding, so that it can be hashed. */
typedef struct {
  const char *name;         /* of the kernel or call; never NULL */
  const char *communicator; /* an id that is equal on all of its ranks */
  const char *type;         /* of the elements */
  int64_t bytes;
  int32_t root;
  int32_t peer, self; /* the ends of a message, both numbered alike */
  uint32_t n_ranks;   /* of the communicator; 0 where unknown */
  WplTrackId track;
  WplLaneId lane;    /* 0 unless the log was read from a report that is open */
  uint8_t operation; /* WplCommOperation */
  uint8_t direction; /* WplCommDirection */
  uint8_t is_share;  /* `bytes` is one rank's part of the whole buffer */
  uint8_t on_host, is_nonblocking;
  /* NCCL launched a kernel that was never recorded, as one that hangs is not. `track` and `lane`
   * are those of the launch, and the operations take no time. */
  uint8_t is_only_launched;
  uint8_t unused[2];
} WplCommCall;

/* A kernel that communicates, or a call on the host that does. */
typedef struct {
  WplSpan span;
  int64_t sequence; /* its number within the communicator; -1 where unknown */
  int64_t blocked;  /* the part of the span in which the rank got nothing else done */
  uint32_t call;    /* an index of its log's */
  uint32_t index;   /* in the call's lane */
  uint32_t rank;    /* the index of its log among the job's, once those were matched */
  uint8_t operation;
  uint8_t needs_all; /* no rank leaves it before all have come */
  uint8_t is_unstarted, is_unfinished;
} WplCollective;

#define WPL_NO_COLLECTIVE UINT32_MAX

#define WPL_KEY_OF_RECEIVE UINT64_C(1)

/* The rank's end of an MPI message. */
typedef struct {
  uint64_t key;                 /* equal at both ends, but for WPL_KEY_OF_RECEIVE */
  uint32_t posting, completing; /* indices of collectives, or WPL_NO_COLLECTIVE */
} WplMessageKey;

typedef struct {
  int64_t number;      /* of the rank; -1 where the trace doesn't say */
  const char *host;    /* nullable */
  uint32_t world_size; /* 0 where unknown */
  gboolean is_rest;    /* as in WplRank */
  WplSpan judged;      /* a straggler is one that is late in this time */
  GArray *calls;       /* of WplCommCall */
  GArray *collectives; /* of WplCollective, by start */
  GArray *messages;    /* of WplMessageKey */
  GStringChunk *texts;
} WplCommLog;

WplCommLog *wpl_comm_log_new(void);
void wpl_comm_log_free(WplCommLog *log);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplCommLog, wpl_comm_log_free)

/* A copy that lives as long as the log. Equal texts get one address, and NULL stays NULL. */
const char *wpl_comm_log_text(WplCommLog *log, const char *text);

static inline WplCollective *wpl_collective_at(const WplCommLog *log, size_t index)
{
  return &g_array_index(log->collectives, WplCollective, index);
}

static inline uint32_t wpl_collective_index(const WplCommLog *log, const WplCollective *collective)
{
  return (uint32_t)(collective - wpl_collective_at(log, 0));
}

static inline const WplCommCall *wpl_collective_call(const WplCommLog *log,
                                                     const WplCollective *collective)
{
  return &g_array_index(log->calls, WplCommCall, collective->call);
}

static inline WplEventRef wpl_collective_ref(const WplCommLog *log, const WplCollective *collective)
{
  return (WplEventRef){wpl_collective_call(log, collective)->lane, collective->index};
}

static inline int64_t wpl_collective_duration(const WplCollective *collective)
{
  return collective->span.end - collective->span.start;
}

/* MPI's sends, receives, waits and tests. They are in the log for what they wait for, and count as
 * no collectives. */
static inline gboolean wpl_call_handles_messages(const WplCommCall *call)
{
  return call->on_host &&
         (call->operation == WPL_COMM_POINT_TO_POINT || call->operation == WPL_COMM_REQUESTS);
}

/* The size of the whole buffer, as nccl-tests count it; -1 where unknown. */
int64_t wpl_call_size(const WplCommCall *call, uint32_t n_ranks);

/* For CSV, JSON and sentences alike: "all-reduce", "send". */
const char *wpl_call_operation_name(const WplCommCall *call);

/* A series is what can be matched with each other: the whole collectives that need all ranks, of
 * one communicator or, where that is unknown, of one name. This is one rank's share of one. */
typedef struct {
  const WplCommCall *call; /* of one of them */
  uint32_t n_ranks;        /* 0 where unknown */
  GPtrArray *items;        /* of const WplCollective *, by end */
} WplSeries;

/* An array of WplSeries that clears its items, in the order of wpl_series_compare(). */
GArray *wpl_comm_log_series(const WplCommLog *log);
int wpl_series_compare(const void *first, const void *second);
void wpl_series_sort_items(WplSeries *series);

static inline const WplCollective *wpl_series_item(const WplSeries *series, size_t index)
{
  return series->items->pdata[index];
}
