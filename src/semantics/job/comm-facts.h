/* What a trace says about one operation. PyTorch gives it as arguments of the kernel or of
 * record_param_comms, NCCL as the payload of its NVTX range, and MPI as arguments of the call. */
#pragma once

#include "semantics/job/comm-log.h"

typedef struct {
  WplCommCall call; /* without its name and place; its texts are the log's */
  int64_t sequence;
  uint32_t n_calls;      /* where these are the facts of a group of NCCL's */
  int64_t captured_call; /* the same for the kernels of a graph that one call launched; or 0 */
  gboolean is_from_nccl;
} WplCommFacts;

#define WPL_NO_COMM_FACTS                                                                          \
  ((WplCommFacts){{.bytes = -1, .root = -1, .peer = -1, .self = -1}, .sequence = -1})

/* `name` is the event's own, and counts for a range of NCCL's and a call of MPI's. */
WplCommFacts wpl_comm_facts_read(WplCommLog *log, const char *name, const WplArgs *args);

/* The type of the elements, where the name of NCCL's kernel tells it; else NULL. */
const char *wpl_comm_kernel_type(const char *name);

static inline gboolean wpl_comm_facts_tell(const WplCommFacts *facts)
{
  return facts->call.communicator || facts->call.bytes >= 0;
}

/* Fills in what is unknown. Returns whether `more` told anything new. */
gboolean wpl_comm_facts_complete(WplCommFacts *known, const WplCommFacts *more);

/* NCCL runs the calls of a group as one kernel. Starts as WPL_NO_COMM_FACTS and zeros. */
typedef struct {
  WplCommFacts common;
  int64_t sent, received;
} WplCommGroup;

/* FALSE if the calls don't share a communicator, so that nothing is known of the kernel. */
gboolean wpl_comm_group_add(WplCommGroup *group, const WplCommFacts *facts);

/* Whether NCCL's range is one that makes, ends or asks about a communicator. */
gboolean wpl_comm_manages_communicator(const char *name);

/* 1 for NCCL's range that ends a group, -1 for the one that starts it, and else 0. */
int wpl_comm_group_nesting(const char *name);
