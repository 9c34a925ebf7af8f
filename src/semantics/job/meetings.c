/* Measures each wait: in matched collectives, and at the two ends of messages. */
#include "semantics/job/message-pairs.h"
#include "semantics/job/waits-private.h"

static void add_matches(WplWaits *waits, const WplCommunicator *communicator, GArray *meetings)
{
  size_t n_ranks = communicator->n_ranks;
  for (guint at = 0; at < communicator->collectives->len; at += n_ranks) {
    const WplCollective *const *match =
        (const WplCollective **)communicator->collectives->pdata + at;
    const WplCollective *last = match[0];
    for (size_t i = 1; i < n_ranks; i++)
      if (wpl_collective_duration(match[i]) < wpl_collective_duration(last))
        last = match[i];
    gboolean has_wait = FALSE;
    for (size_t i = 0; i < n_ranks; i++) {
      int64_t wait = wpl_collective_duration(match[i]) - wpl_collective_duration(last);
      *wpl_wait_of(waits, match[i]) = wait;
      has_wait |= wait > 0;
    }
    WplMeeting meeting = {wpl_matched_span(waits->matches, last).start, last, communicator, match,
                          at ? match - n_ranks : NULL};
    if (has_wait)
      g_array_append_val(meetings, meeting);
  }
}

typedef struct {
  WplWaits *waits;
  GArray *meetings;
} Messages;

/* A call that completes several messages gets a meeting for each longer wait. */
static void add_message(const WplMessagePair *pair, void *user_data)
{
  const Messages *messages = user_data;
  WplSpan span = wpl_matched_span(messages->waits->matches, pair->own);
  int64_t wait = pair->came > span.start && pair->came < span.end ? pair->came - span.start : 0;
  int64_t *known = wpl_wait_of(messages->waits, pair->own);
  if (wait > MAX(0, *known))
    g_array_append_vals(messages->meetings,
                        &(WplMeeting){pair->came, pair->other, .waiter = pair->own}, 1);
  *known = MAX(*known, wait);
}

/* A call waits for the last of its messages. */
static void drop_shorter_waits(const WplWaits *waits, GArray *meetings, guint n_kept)
{
  for (guint i = n_kept; i < meetings->len; i++) {
    const WplMeeting *each = &g_array_index(meetings, WplMeeting, i);
    if (each->time - wpl_matched_span(waits->matches, each->waiter).start ==
        *wpl_wait_of(waits, each->waiter))
      g_array_index(meetings, WplMeeting, n_kept++) = *each;
  }
  g_array_set_size(meetings, n_kept);
}

GArray *wpl_meetings_find(WplWaits *waits)
{
  const GArray *communicators = waits->matches->communicators;
  GArray *meetings = g_array_new(FALSE, FALSE, sizeof(WplMeeting));
  for (guint i = 0; i < communicators->len; i++)
    add_matches(waits, &g_array_index(communicators, WplCommunicator, i), meetings);
  guint n_matches = meetings->len;
  wpl_message_pairs_visit(waits->matches, add_message, &(Messages){waits, meetings});
  drop_shorter_waits(waits, meetings, n_matches);
  return meetings;
}
