#pragma once

#include "semantics/job/waits.h"

/* An occasion on which ranks waited for one. */
typedef struct {
  int64_t time; /* when that one came, on the job's clock */
  const WplCollective *late;
  /* A match, with the one before it in its communicator (nullable); or else one end of a message.
   */
  const WplCommunicator *communicator;
  const WplCollective *const *match, *const *previous;
  const WplCollective *waiter;
  uint32_t since; /* the late rank's first collective after the previous match */
  float own;      /* the share of its lateness that is its own doing */
  /* Of `late`, which in a large job is seldom in the processor's cache. */
  uint32_t late_rank;
  gboolean is_judged;
} WplMeeting;

static inline size_t wpl_meeting_size(const WplMeeting *meeting)
{
  return meeting->communicator ? meeting->communicator->n_ranks : 1;
}

/* One of them is the late one, if it is a match. */
static inline const WplCollective *wpl_meeting_member(const WplMeeting *meeting, size_t index)
{
  return meeting->match ? meeting->match[index] : meeting->waiter;
}

static inline uint32_t wpl_matched_index(const WplJobMatches *matches,
                                         const WplCollective *collective)
{
  return wpl_collective_index(matches->logs[collective->rank], collective);
}

static inline int64_t *wpl_wait_of(const WplWaits *waits, const WplCollective *collective)
{
  return &waits->ranks[collective->rank].waits[wpl_matched_index(waits->matches, collective)];
}

static inline gboolean wpl_is_judged(const WplJobMatches *matches, const WplCollective *collective)
{
  WplSpan judged = matches->logs[collective->rank]->judged;
  return collective->span.start >= judged.start && collective->span.start < judged.end;
}

/* meetings.c: an array of WplMeeting, matches first, with their fields up to `waiter`. It sets
 * every wait. */
GArray *wpl_meetings_find(WplWaits *waits);

/* A log's sums over its judged time. */
typedef struct {
  double length;
  double blocked, waited;
  double in_matches;            /* the time of those that need all ranks */
  double caused, surely_caused; /* by its own doing; the second, however ranks are grouped */
  double lateness;              /* the same for one waiter */
} WplJudged;

/* straggler.c: sets the doubt and the stragglers. */
void wpl_stragglers_find(WplWaits *waits, const GArray *meetings, const WplJudged *judged);
void wpl_straggler_clear(void *straggler);
