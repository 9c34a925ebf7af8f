#include "base/i18n.h"
#include "base/units.h"
#include "semantics/job/waits-private.h"

#include <math.h>

/* Where ranks exchange messages, as a pipeline's do, some always wait. They wait for one rank's
 * sake only if that has more work of its own than any other, by this share of the time. */
#define PACER_MARGIN 0.1
/* A message's wait ends at a sender that is late in its collectives too, this share as much as the
 * latest rank. Any other sender only passes it on. */
#define LATE_SENDER_SHARE 0.5
/* Collectives tell more than messages, so they alone count where they show this share of that. */
#define SHOWN_SHARE 0.8
#define MAX_LOOK_BACK 4096
#define FETCH_STAGE 2

typedef struct {
  double *blocked_before; /* for each collective, and one more */
  float *passed;          /* the waiting of others that each collective's wait has led to */
  double most;            /* what `costliest` cost */
} Trail;

typedef struct {
  WplWaits *waits;
  const WplJobMatches *matches;
  Trail *trails;
  WplJudged *judged;
  uint32_t pacer;     /* a log, or UINT32_MAX */
  double pacer_share; /* of the waits for its messages, that its extra work explains; or 0 */
} Tracing;

static void add_up_log(Tracing *tracing, size_t index)
{
  const WplCommLog *log = tracing->matches->logs[index];
  WplRankWaits *rank = &tracing->waits->ranks[index];
  WplJudged *judged = &tracing->judged[index];
  size_t n_all = log->collectives->len;
  Trail *trail = &tracing->trails[index];
  *trail = (Trail){g_new(double, n_all + 1), g_new0(float, n_all)};
  trail->blocked_before[0] = 0;
  WplSpan extent = {INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < n_all; i++) {
    const WplCollective *each = wpl_collective_at(log, i);
    int64_t duration = wpl_collective_duration(each), wait = MAX(0, rank->waits[i]);
    trail->blocked_before[i + 1] = trail->blocked_before[i] + (double)each->blocked;
    rank->waited = wpl_add_saturating(rank->waited, wait);
    if (!wpl_call_handles_messages(wpl_collective_call(log, each))) {
      rank->n_collectives++;
      rank->collective_time = wpl_add_saturating(rank->collective_time, duration);
    }
    if (!wpl_is_judged(tracing->matches, each))
      continue;
    extent = (WplSpan){MIN(extent.start, each->span.start), MAX(extent.end, each->span.end)};
    judged->length = (double)extent.end - (double)extent.start;
    judged->blocked += (double)each->blocked;
    judged->waited += (double)wait;
    judged->in_matches += each->needs_all ? (double)duration : 0;
  }
  if (n_all && log->judged.start > INT64_MIN && extent.start <= extent.end)
    judged->length += (double)extent.start - (double)log->judged.start;
}

/* After the matches have been charged. */
static void find_pacer(Tracing *tracing, const GArray *meetings)
{
  double least = INFINITY, second = INFINITY;
  uint32_t best = UINT32_MAX;
  for (uint32_t i = 0; i < tracing->matches->n_logs; i++) {
    const WplJudged *judged = &tracing->judged[i];
    double share = judged->length > 0 ? judged->blocked / judged->length : INFINITY;
    second = MIN(second, MAX(least, share));
    best = share < least ? i : best;
    least = MIN(least, share);
  }
  if (!isfinite(second) || second - least <= PACER_MARGIN)
    return;
  double extra = (second - least) * tracing->judged[best].length, awaited = 0;
  for (guint i = 0; i < meetings->len; i++) {
    const WplMeeting *each = &g_array_index(meetings, WplMeeting, i);
    if (!each->match && each->late->rank == best && wpl_is_judged(tracing->matches, each->late))
      awaited += (double)*wpl_wait_of(tracing->waits, each->waiter);
  }
  if (awaited > 0 && tracing->judged[best].lateness < SHOWN_SHARE * extra) {
    tracing->pacer = best;
    tracing->pacer_share = MIN(1, extra / awaited);
  }
}

/* The index of the member's first collective after the previous match. */
static uint32_t find_since(const Tracing *tracing, const WplMeeting *meeting, size_t member)
{
  const WplCollective *own = meeting->match[member];
  const WplCollective *before = meeting->previous ? meeting->previous[member] : NULL;
  uint32_t since =
      before && before->rank == own->rank ? wpl_matched_index(tracing->matches, before) + 1 : 0;
  return MIN(since, wpl_matched_index(tracing->matches, own));
}

/* All members set out together from the previous match. As far as the late one has since been
 * blocked in other communication for longer than they were, it is not late by its own doing. */
static void find_own_share(const Tracing *tracing, WplMeeting *meeting, double all_waits)
{
  double own = 0, others = 0, n_others = (double)wpl_meeting_size(meeting) - 1;
  for (size_t i = 0; i < wpl_meeting_size(meeting); i++) {
    const WplCollective *each = meeting->match[i];
    const double *before = tracing->trails[each->rank].blocked_before;
    uint32_t since = find_since(tracing, meeting, i);
    double blocked = before[wpl_matched_index(tracing->matches, each)] - before[since];
    *(each == meeting->late ? &own : &others) += blocked;
    meeting->since = each == meeting->late ? since : meeting->since;
  }
  double inherited = (own * n_others - others) / all_waits;
  meeting->own = (float)(1 - CLAMP(inherited, 0, 1));
}

/* Ranks without a known communicator may be several groups at once. Whoever shares a group with
 * the last rank has then waited at least as long as the last but one. */
static void charge(Tracing *tracing, WplMeeting *meeting)
{
  meeting->late_rank = meeting->late->rank;
  meeting->is_judged = wpl_is_judged(tracing->matches, meeting->late);
  WplRankWaits *late = &tracing->waits->ranks[meeting->late->rank];
  double all = 0, least = INFINITY;
  for (size_t i = 0; i < wpl_meeting_size(meeting); i++) {
    const WplCollective *own = wpl_meeting_member(meeting, i);
    if (own == meeting->late)
      continue;
    int64_t wait = *wpl_wait_of(tracing->waits, own);
    late->caused = wpl_add_saturating(late->caused, wait);
    all += (double)wait;
    least = MIN(least, (double)wait);
    if (wait > late->worst_wait.end - late->worst_wait.start) {
      late->worst = own;
      late->worst_wait = (WplSpan){own->span.start, own->span.start + wait};
    }
  }
  if (meeting->match) {
    late->n_last++;
    find_own_share(tracing, meeting, all);
  } else {
    meeting->own = meeting->late->rank == tracing->pacer ? (float)tracing->pacer_share : 0;
  }
  if (!meeting->is_judged)
    return;
  WplJudged *judged = &tracing->judged[meeting->late->rank];
  gboolean is_group = !meeting->match || meeting->communicator->id;
  judged->caused += meeting->own * all;
  judged->lateness += meeting->own * all / (double)MAX(1, wpl_meeting_size(meeting) - 1);
  judged->surely_caused +=
      meeting->own * (is_group ? all : least * (double)(wpl_meeting_size(meeting) - 1));
}

/* What the meeting's waits cost, with all that they led to. */
static double collect(Tracing *tracing, const WplMeeting *meeting)
{
  double weight = !meeting->is_judged ? 0 : meeting->match ? 1 : tracing->pacer_share;
  double cost = 0;
  for (size_t i = 0; i < wpl_meeting_size(meeting); i++) {
    const WplCollective *each = wpl_meeting_member(meeting, i);
    Trail *trail = &tracing->trails[each->rank];
    double own = trail->passed[wpl_matched_index(tracing->matches, each)] +
                 weight * (double)*wpl_wait_of(tracing->waits, each);
    cost += own;
    if (own > trail->most) {
      trail->most = own;
      tracing->waits->ranks[each->rank].costliest = each;
      tracing->waits->ranks[each->rank].awaited = meeting->late;
    }
  }
  return cost;
}

static double hindrance(const Tracing *tracing, uint32_t rank, uint32_t index)
{
  int64_t wait = tracing->waits->ranks[rank].waits[index];
  return (double)CLAMP(wait, 0, wpl_collective_at(tracing->matches->logs[rank], index)->blocked);
}

/* Shares the cost among the late rank's own waits: those since the previous match or, before a
 * message, the latest ones, as far as they can explain the wait for that. */
static void pass_on(Tracing *tracing, const WplMeeting *meeting, double cost)
{
  uint32_t rank = meeting->late->rank, end = wpl_matched_index(tracing->matches, meeting->late);
  uint32_t earliest = MAX(meeting->since, end - MIN(end, MAX_LOOK_BACK)), first = end;
  double enough = meeting->match ? INFINITY : (double)*wpl_wait_of(tracing->waits, meeting->waiter);
  double sum = 0;
  while (first > earliest && sum < enough)
    sum += hindrance(tracing, rank, --first);
  double whole = meeting->match ? sum : MAX(sum, enough);
  for (uint32_t i = first; sum > 0 && i < end; i++)
    tracing->trails[rank].passed[i] += (float)(cost * hindrance(tracing, rank, i) / whole);
}

typedef struct {
  int64_t time;
  const WplMeeting *meeting;
} Place;

static int compare_latest_first(const void *first, const void *second)
{
  int64_t a = ((const Place *)first)->time, b = ((const Place *)second)->time;
  return (a < b) - (a > b);
}

/* GLib would sort such large items through pointers, and miss the cache in each comparison. */
static void sort_latest_first(GArray *meetings)
{
  g_autoptr(GArray) places = g_array_sized_new(FALSE, FALSE, sizeof(Place), meetings->len);
  g_autofree WplMeeting *all = g_memdup2(meetings->data, meetings->len * sizeof *all);
  for (guint i = 0; i < meetings->len; i++)
    g_array_append_vals(places, &(Place){all[i].time, &all[i]}, 1);
  g_array_sort(places, compare_latest_first);
  for (guint i = 0; i < meetings->len; i++)
    g_array_index(meetings, WplMeeting, i) = *g_array_index(places, Place, i).meeting;
}

/* Meetings that follow each other in time are of ranks that lie far apart in memory. So what the
 * coming ones will read is fetched in stages, each of which needs the one before. */
static void fetch_ahead(const Tracing *tracing, const GArray *meetings, guint at)
{
  if (at + 3 * FETCH_STAGE >= meetings->len)
    return;
  const WplMeeting *soon = &g_array_index(meetings, WplMeeting, at + FETCH_STAGE);
  const WplMeeting *later = soon + FETCH_STAGE;
  __builtin_prefetch(later[FETCH_STAGE].match);
  __builtin_prefetch(later->late);
  for (size_t i = 0; i < wpl_meeting_size(later); i++)
    __builtin_prefetch(&wpl_meeting_member(later, i)->rank);
  for (size_t i = 0; i < wpl_meeting_size(soon); i++) {
    const WplCollective *each = wpl_meeting_member(soon, i);
    __builtin_prefetch(wpl_wait_of(tracing->waits, each));
    __builtin_prefetch(tracing->trails[each->rank].passed +
                       wpl_matched_index(tracing->matches, each));
  }
}

static void trace_back(Tracing *tracing, GArray *meetings)
{
  double most = 0;
  for (size_t i = 0; i < tracing->matches->n_logs; i++)
    most = MAX(most, tracing->judged[i].caused);
  sort_latest_first(meetings);
  for (guint i = 0; i < meetings->len; i++) {
    const WplMeeting *meeting = &g_array_index(meetings, WplMeeting, i);
    fetch_ahead(tracing, meetings, i);
    uint32_t rank = meeting->late_rank;
    double cost = collect(tracing, meeting), own = meeting->own;
    if (!meeting->match && tracing->judged[rank].caused > LATE_SENDER_SHARE * most)
      own = 1;
    int64_t *sum = &tracing->waits->ranks[rank].first_caused;
    *sum = wpl_add_saturating(*sum, (int64_t)MIN(own * cost, (double)WPL_MAX_TIME));
    if (own < 1 && cost > 0)
      pass_on(tracing, meeting, (1 - own) * cost);
  }
}

WplWaits *wpl_waits_find(WplCommLog *const *logs, size_t n_logs)
{
  g_assert(n_logs > 0);
  WplWaits *waits = g_malloc0(sizeof *waits + n_logs * sizeof *waits->ranks);
  waits->matches = wpl_job_matches_find(logs, n_logs);
  waits->stragglers = g_array_new(FALSE, FALSE, sizeof(WplStraggler));
  g_array_set_clear_func(waits->stragglers, wpl_straggler_clear);
  for (size_t i = 0; i < n_logs; i++) {
    waits->ranks[i].waits = g_new(int64_t, logs[i]->collectives->len);
    for (guint k = 0; k < logs[i]->collectives->len; k++)
      waits->ranks[i].waits[k] = -1;
  }
  g_autoptr(GArray) meetings = wpl_meetings_find(waits);

  g_autofree Trail *trails = g_new0(Trail, n_logs);
  g_autofree WplJudged *judged = g_new0(WplJudged, n_logs);
  Tracing tracing = {waits, waits->matches, trails, judged, UINT32_MAX};
  for (size_t i = 0; i < n_logs; i++)
    add_up_log(&tracing, i);
  guint at = 0;
  for (; at < meetings->len && g_array_index(meetings, WplMeeting, at).match; at++)
    charge(&tracing, &g_array_index(meetings, WplMeeting, at));
  find_pacer(&tracing, meetings);
  for (; at < meetings->len; at++)
    charge(&tracing, &g_array_index(meetings, WplMeeting, at));
  trace_back(&tracing, meetings);
  for (size_t i = 0; i < n_logs; i++) {
    g_free(trails[i].blocked_before);
    g_free(trails[i].passed);
  }
  wpl_stragglers_find(waits, meetings, judged);
  return waits;
}

void wpl_waits_free(WplWaits *waits)
{
  for (size_t i = 0; i < waits->matches->n_logs; i++)
    g_free(waits->ranks[i].waits);
  g_array_unref(waits->stragglers);
  wpl_job_matches_free(waits->matches);
  g_free(waits);
}

static const struct {
  const char *name, *title;
} doubts[] = {
    [WPL_DOUBT_RANKS_MISSING] = {"ranks-missing", N_("ranks missing")},
    [WPL_DOUBT_UNMATCHED] = {"unmatched", N_("unmatched")},
    [WPL_DOUBT_GROUPS_UNKNOWN] = {"groups-unknown", N_("groups unknown")},
    [WPL_DOUBT_ONE_SIDED] = {"one-sided", N_("one-sided")},
};

const char *wpl_doubt_name(WplDoubt doubt)
{
  return doubts[doubt].name;
}

const char *wpl_doubt_title(WplDoubt doubt)
{
  return doubt ? _(doubts[doubt].title) : NULL;
}
