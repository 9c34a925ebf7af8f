/* Decides whether the waits show a straggler, and how late that is. */
#include "base/units.h"
#include "semantics/job/waits-private.h"

#include <math.h>

/* A straggler causes this many times the waiting that its peers do on average. It costs them this
 * share of their time in collectives, and of the judged time. */
#define STRAGGLER_FACTOR 1.5
#define STRAGGLER_COLLECTIVE_SHARE 0.1
#define STRAGGLER_RUN_SHARE 0.01
/* This share of the waiting that it causes holds however the ranks are grouped. */
#define STRAGGLER_SURE_SHARE 0.5
/* A further one causes this share of what the worst does. */
#define FURTHER_SHARE 0.5
/* With less of the waits for its messages being its own doing, they don't show when it is late. */
#define CLEAR_SHARE 0.8
/* No more than this share of the time in collectives may be left out of the verdict. */
#define MAX_DOUBTFUL_SHARE 0.1

typedef struct {
  WplWaits *waits;
  const WplJobMatches *matches;
  const GArray *meetings;
  const WplJudged *judged;
  WplJudged *wholes; /* over all of a rank's windows; only the item of the first is used */
} Trial;

static void add_windows(Trial *trial)
{
  for (size_t i = 0; i < trial->matches->n_logs; i++) {
    WplJudged *whole = &trial->wholes[trial->matches->first_windows[i]];
    const WplJudged *window = &trial->judged[i];
    whole->length += window->length;
    whole->waited += window->waited;
    whole->in_matches += window->in_matches;
    whole->caused += window->caused;
    whole->surely_caused += window->surely_caused;
  }
}

static WplDoubt find_doubt(const Trial *trial)
{
  const WplJobMatches *matches = trial->matches;
  size_t n_communicating = 0;
  for (size_t i = 0, last = SIZE_MAX; i < matches->n_logs; i++) {
    if (matches->logs[i]->collectives->len > 0 && matches->first_windows[i] != last) {
      last = matches->first_windows[i];
      n_communicating++;
    }
  }
  double limit = MAX_DOUBTFUL_SHARE * (double)matches->time;
  if (n_communicating == 0)
    return WPL_DOUBT_NONE;
  if (matches->n_present < matches->n_expected || (double)matches->incomplete_time > limit)
    return WPL_DOUBT_RANKS_MISSING;
  if (matches->n_logs == 1)
    return WPL_DOUBT_NONE;
  if ((double)matches->incomplete_time + (double)matches->unmatched_time > limit)
    return WPL_DOUBT_UNMATCHED;
  return matches->time == 0 && trial->meetings->len == 0 && n_communicating > 1
             ? WPL_DOUBT_ONE_SIDED
             : WPL_DOUBT_NONE;
}

static gboolean is_own_doing(const WplMeeting *meeting)
{
  return meeting->own > 0 && meeting->is_judged;
}

/* Its peers are the ranks that it ever keeps waiting. */
static gboolean holds_up_peers(const Trial *trial, uint32_t rank)
{
  const uint32_t *windows = trial->matches->first_windows;
  g_autofree gboolean *is_peer = g_new0(gboolean, trial->matches->n_logs);
  for (guint i = 0; i < trial->meetings->len; i++) {
    const WplMeeting *meeting = &g_array_index(trial->meetings, WplMeeting, i);
    if (is_own_doing(meeting) && windows[meeting->late_rank] == rank)
      for (size_t k = 0; k < wpl_meeting_size(meeting); k++)
        is_peer[windows[wpl_meeting_member(meeting, k)->rank]] = TRUE;
  }
  double n_peers = 0;
  WplJudged peers = {0};
  for (size_t i = 0; i < trial->matches->n_logs; i++) {
    if (is_peer[i] && i != rank) {
      n_peers++;
      peers.caused += trial->wholes[i].caused;
      peers.waited += trial->wholes[i].waited;
      peers.in_matches += trial->wholes[i].in_matches;
      peers.length += trial->wholes[i].length;
    }
  }
  const WplJudged *suspect = &trial->wholes[rank];
  double cost = MIN(peers.waited - n_peers * suspect->waited, suspect->caused);
  return suspect->caused * n_peers > STRAGGLER_FACTOR * peers.caused &&
         cost > STRAGGLER_COLLECTIVE_SHARE * peers.in_matches &&
         cost > STRAGGLER_RUN_SHARE * peers.length;
}

/* The waiters' mean wait, and the least time that any of them lost. */
static double measure(const Trial *trial, const WplMeeting *meeting, double *least)
{
  double sum = 0, n_waiters = 0;
  *least = INFINITY;
  for (size_t i = 0; i < wpl_meeting_size(meeting); i++) {
    const WplCollective *each = wpl_meeting_member(meeting, i);
    if (each == meeting->late)
      continue;
    int64_t wait = *wpl_wait_of(trial->waits, each);
    sum += (double)wait;
    n_waiters++;
    *least = MIN(*least, meeting->own * (double)MIN(wait, each->blocked));
  }
  return meeting->own * sum / n_waiters;
}

/* One delay shows in each of the rank's communicators, so only one of those counts. NULL stands for
 * its messages. */
static const WplCommunicator *find_witness(const Trial *trial, uint32_t rank)
{
  const GArray *all = trial->matches->communicators;
  const WplCommunicator *first = (const WplCommunicator *)(void *)all->data;
  g_autofree double *sums = g_new0(double, all->len + 1);
  size_t best = all->len;
  for (guint i = 0; i < trial->meetings->len; i++) {
    const WplMeeting *meeting = &g_array_index(trial->meetings, WplMeeting, i);
    if (!is_own_doing(meeting) || meeting->late_rank != rank)
      continue;
    size_t at = meeting->match ? (size_t)(meeting->communicator - first) : all->len;
    double least;
    sums[at] += measure(trial, meeting, &least);
    best = sums[at] > sums[best] ? at : best;
  }
  return best < all->len ? first + best : NULL;
}

static int64_t to_time(double ns)
{
  return (int64_t)MIN(ns, (double)WPL_MAX_TIME);
}

static void describe_delays(const Trial *trial, WplStraggler *straggler)
{
  const WplCommunicator *witness = find_witness(trial, straggler->rank);
  g_autofree gboolean *is_peer = g_new0(gboolean, trial->matches->n_logs);
  double lateness = 0, gain = 0;
  for (guint i = 0; i < trial->meetings->len; i++) {
    const WplMeeting *meeting = &g_array_index(trial->meetings, WplMeeting, i);
    if (!is_own_doing(meeting) || meeting->late_rank != straggler->rank ||
        meeting->communicator != witness)
      continue;
    double least, mean = measure(trial, meeting, &least);
    lateness += mean;
    gain += least;
    straggler->is_blurred |= !witness && meeting->own < CLEAR_SHARE;
    g_array_append_vals(straggler->delays, &(WplDelay){meeting->late, to_time(mean)}, 1);
    for (size_t k = 0; k < wpl_meeting_size(meeting); k++)
      is_peer[wpl_meeting_member(meeting, k)->rank] = TRUE;
  }
  for (uint32_t i = 0; i < trial->matches->n_logs; i++)
    if (is_peer[i] && i != straggler->rank)
      g_array_append_val(straggler->peers, i);
  straggler->lateness = to_time(lateness);
  straggler->gain = to_time(MIN(gain, lateness));
}

static void add_straggler(const Trial *trial, uint32_t first)
{
  WplStraggler straggler = {first, .peers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                            .delays = g_array_new(FALSE, FALSE, sizeof(WplDelay))};
  WplRankWaits *sum = &straggler.sum;
  for (uint32_t i = first; i < trial->matches->n_logs && trial->matches->first_windows[i] == first;
       i++) {
    const WplRankWaits *window = &trial->waits->ranks[i];
    sum->n_collectives += window->n_collectives;
    sum->n_last += window->n_last;
    sum->caused = wpl_add_saturating(sum->caused, window->caused);
    sum->first_caused = wpl_add_saturating(sum->first_caused, window->first_caused);
    if (trial->judged[i].caused > trial->judged[straggler.rank].caused)
      straggler.rank = i;
  }
  describe_delays(trial, &straggler);
  g_array_append_val(trial->waits->stragglers, straggler);
}

static int compare_suspects(const void *first, const void *second, void *wholes)
{
  double a = ((const WplJudged *)wholes)[*(const uint32_t *)first].caused;
  double b = ((const WplJudged *)wholes)[*(const uint32_t *)second].caused;
  return (a < b) - (a > b);
}

void wpl_stragglers_find(WplWaits *waits, const GArray *meetings, const WplJudged *judged)
{
  size_t n_logs = waits->matches->n_logs;
  g_autofree WplJudged *wholes = g_new0(WplJudged, n_logs);
  Trial trial = {waits, waits->matches, meetings, judged, wholes};
  waits->doubt = find_doubt(&trial);
  add_windows(&trial);
  g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  for (uint32_t i = 0; i < n_logs && !waits->doubt; i++)
    if (wholes[i].caused > 0)
      g_array_append_val(suspects, i);
  g_array_sort_with_data(suspects, compare_suspects, wholes);
  for (guint i = 0; i < MIN(suspects->len, WPL_MAX_STRAGGLERS); i++) {
    uint32_t rank = g_array_index(suspects, uint32_t, i);
    double most = wholes[g_array_index(suspects, uint32_t, 0)].caused;
    if (wholes[rank].caused < FURTHER_SHARE * most || !holds_up_peers(&trial, rank))
      return;
    if (wholes[rank].surely_caused < STRAGGLER_SURE_SHARE * wholes[rank].caused) {
      waits->doubt = i == 0 ? WPL_DOUBT_GROUPS_UNKNOWN : WPL_DOUBT_NONE;
      return;
    }
    add_straggler(&trial, rank);
  }
}

void wpl_straggler_clear(void *straggler)
{
  g_array_unref(((WplStraggler *)straggler)->peers);
  g_array_unref(((WplStraggler *)straggler)->delays);
}
