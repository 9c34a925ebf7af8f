/* Joins the two ends of the messages in a job's logs: MPI's by their numbers, and NCCL's by time.
 */
#pragma once

#include "semantics/job/matches.h"

/* `own` completes one end of a message, and `other` begins the other end. */
typedef struct {
  const WplCollective *own, *other;
  int64_t came;      /* when `other` began, on the job's clock */
  gboolean receives; /* and so can't end before that. A send may, if it is buffered */
} WplMessagePair;

typedef void (*WplPairFunc)(const WplMessagePair *pair, void *user_data);

/* Calls `function` for each end. */
void wpl_message_pairs_visit(const WplJobMatches *matches, WplPairFunc function, void *user_data);
