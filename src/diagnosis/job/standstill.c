/* Which collective a job stood still in when its captures ended, and who had entered that. */
#include "diagnosis/hang/last-state.h"
#include "diagnosis/job/job-private.h"

/* As for any hang: the standstill lasts this long, so many times longer than any collective took
 * before, and a part of the run. */
#define MIN_STANDSTILL_NS 1e9
#define STANDSTILL_FACTOR 3
#define STANDSTILL_SHARE 0.1
#define MAX_STANDSTILL_NS 1e10
/* Collectives of one communicator start in the order of their numbers, or nearly. */
#define MAX_OUT_OF_ORDER 16

const WplCollective *wpl_log_unfinished(const WplCommLog *log)
{
  for (guint i = 0; i < log->collectives->len; i++) {
    const WplCollective *each = wpl_collective_at(log, i);
    if (each->is_unfinished && each->operation != WPL_COMM_POINT_TO_POINT &&
        each->operation != WPL_COMM_REQUESTS)
      return each;
  }
  return NULL;
}

/* Whether two ranks would have to agree on these calls, and do. */
static gboolean calls_agree(const WplCommCall *a, const WplCommCall *b)
{
  if (!a->operation || !b->operation)
    return TRUE;
  gboolean has_one_size = a->operation == WPL_COMM_ALL_REDUCE || a->operation == WPL_COMM_REDUCE ||
                          a->operation == WPL_COMM_BROADCAST || (a->is_share && b->is_share);
  return a->operation == b->operation && (a->root < 0 || b->root < 0 || a->root == b->root) &&
         (!has_one_size || a->bytes < 0 || b->bytes < 0 || a->bytes == b->bytes);
}

static const WplCommCall *call_of(const WplJob *job, const WplCollective *collective)
{
  return wpl_matched_call(job->waits->matches, collective);
}

static int compare_places(const void *first, const void *second, void *job)
{
  const WplCollective *a = *(const WplCollective *const *)first;
  const WplCollective *b = *(const WplCollective *const *)second;
  int order = g_strcmp0(call_of(job, a)->communicator, call_of(job, b)->communicator);
  return order ? order : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Only a rank's last window can show where it ended. */
static gboolean is_last_window(const WplJob *job, uint32_t index)
{
  const uint32_t *windows = job->waits->matches->first_windows;
  return !job->logs[index]->is_rest &&
         (index + 1 == job->summaries->len || windows[index + 1] != windows[index]);
}

/* A rank that has never used the communicator is known to be in it only if all are. */
static gboolean is_member(const WplJob *job, const WplCommLog *log, const WplCommCall *call)
{
  if (!call->communicator || call->n_ranks == job->waits->matches->n_expected)
    return log->number >= 0 || log->collectives->len > 0;
  for (guint i = 0; i < log->calls->len; i++)
    if (g_strcmp0(g_array_index(log->calls, WplCommCall, i).communicator, call->communicator) == 0)
      return TRUE;
  return FALSE;
}

/* A rank may have left it already: the root of a broadcast does, and so may one that made another
 * call in its place. */
static const WplCollective *find_numbered(const WplJob *job, const WplCommLog *log,
                                          const WplCollective *wanted)
{
  int n_earlier = 0;
  for (guint i = log->collectives->len; wanted->sequence >= 0 && i-- > 0;) {
    const WplCollective *each = wpl_collective_at(log, i);
    if (each->sequence < 0 || each->sequence > wanted->sequence ||
        g_strcmp0(call_of(job, each)->communicator, call_of(job, wanted)->communicator) != 0)
      continue;
    if (each->sequence == wanted->sequence)
      return each;
    if (++n_earlier == MAX_OUT_OF_ORDER)
      break;
  }
  return NULL;
}

/* `open` has each log's unfinished collective. */
static void gather(const WplJob *job, const WplCollective *const *open, WplStandstill *standstill)
{
  const WplCollective *wanted = standstill->collective;
  const WplCommCall *call = call_of(job, wanted);
  standstill->span = wanted->span;
  for (uint32_t i = 0; i < job->summaries->len; i++) {
    if (!is_last_window(job, i) || !is_member(job, job->logs[i], call))
      continue;
    const WplCollective *own = open[i] && compare_places(&open[i], &wanted, (void *)job) == 0
                                   ? open[i]
                                   : find_numbered(job, job->logs[i], wanted);
    if (!own) {
      g_array_append_val(standstill->absent, i);
      continue;
    }
    g_ptr_array_add(standstill->entered, (void *)own);
    standstill->is_mismatched |= call->communicator && !calls_agree(call, call_of(job, own));
    int64_t end = call_of(job, own)->is_only_launched ? wpl_job_summary(job, i)->facts.extent.end
                                                      : own->span.end;
    if (own->is_unfinished)
      standstill->span =
          (WplSpan){MAX(standstill->span.start, own->span.start), MAX(standstill->span.end, end)};
  }
}

/* The others stand still because of calls that don't agree, or of a rank that is in no collective.
 */
static int merit_of(const WplStandstill *standstill, const WplCollective *const *open)
{
  int merit = standstill->absent->len == 0;
  for (guint i = 0; i < standstill->absent->len; i++)
    merit = open[g_array_index(standstill->absent, uint32_t, i)] ? merit : 2;
  return standstill->is_mismatched ? 3 : merit;
}

static gboolean is_hang(const WplJob *job, const WplStandstill *standstill)
{
  double moved = (double)standstill->span.start, longest = 0;
  for (guint i = 0; i < job->summaries->len; i++)
    if (!job->logs[i]->is_rest)
      moved = MAX(moved, (double)wpl_job_summary(job, i)->facts.last_moved);
  const WplRankSummary *summary = wpl_job_summary(job, standstill->collective->rank);
  for (guint i = 0; i < summary->log->collectives->len; i++) {
    const WplCollective *each = wpl_collective_at(summary->log, i);
    longest = MAX(longest, each->is_unfinished ? 0 : (double)wpl_collective_duration(each));
  }
  double still = (double)standstill->span.end - moved;
  double run = (double)summary->facts.extent.end - (double)summary->facts.extent.start;
  return still >= MIN_STANDSTILL_NS && still >= STANDSTILL_FACTOR * longest &&
         still >= MIN(STANDSTILL_SHARE * run, MAX_STANDSTILL_NS);
}

static WplStandstill start_standstill(const WplCollective *collective)
{
  return (WplStandstill){collective, g_ptr_array_new(),
                         g_array_new(FALSE, FALSE, sizeof(uint32_t))};
}

/* `none` has NULL for each log. */
static gboolean had_all_ranks(const WplJob *job, const WplCollective *const *none,
                              const WplCollective *collective)
{
  WplStandstill all = start_standstill(collective);
  gather(job, none, &all);
  gboolean had_all = !all.is_mismatched && all.absent->len == 0 && collective->sequence >= 0 &&
                     all.entered->len >= MAX(2, call_of(job, collective)->n_ranks);
  g_ptr_array_unref(all.entered);
  g_array_unref(all.absent);
  return had_all;
}

/* A process that is killed in a hang loses the records of the kernels before it too. So one that
 * all ranks launched alike is taken to have ended, if there is another to blame. */
static void drop_launches_of_all(const WplJob *job, const WplCollective *const *none)
{
  g_autoptr(GPtrArray) launches = g_ptr_array_new(), ended = g_ptr_array_new();
  for (guint i = 0; i < job->summaries->len; i++)
    WPL_FOR_EACH (WplCollective, each, job->logs[i]->collectives)
      if (each->is_unfinished && call_of(job, each)->is_only_launched &&
          each->operation != WPL_COMM_POINT_TO_POINT)
        g_ptr_array_add(launches, (void *)each);
  g_ptr_array_sort_with_data(launches, compare_places, (void *)job);
  gboolean had_all = FALSE;
  for (guint i = 0; i < launches->len; i++) {
    if (i == 0 || compare_places(launches->pdata + i - 1, launches->pdata + i, (void *)job) != 0)
      had_all = had_all_ranks(job, none, launches->pdata[i]);
    if (had_all)
      g_ptr_array_add(ended, launches->pdata[i]);
  }
  for (guint i = 0; ended->len < launches->len && i < ended->len; i++) {
    WplCollective *each = ended->pdata[i];
    each->is_unfinished = FALSE;
    each->is_unstarted = TRUE; /* its times are still unknown */
  }
}

WplStandstill wpl_job_find_standstill(const WplJob *job)
{
  g_autofree const WplCollective **open = g_new0(const WplCollective *, job->summaries->len);
  drop_launches_of_all(job, open);
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  for (uint32_t i = 0; i < job->summaries->len; i++)
    if (is_last_window(job, i) && (open[i] = wpl_log_unfinished(job->logs[i])))
      g_ptr_array_add(sorted, (void *)open[i]);
  g_ptr_array_sort_with_data(sorted, compare_places, (void *)job);

  WplStandstill best = start_standstill(NULL);
  size_t n_places = 0;
  for (guint i = 0; i < sorted->len; i++) {
    if (i > 0 && compare_places(sorted->pdata + i - 1, sorted->pdata + i, (void *)job) == 0)
      continue;
    n_places++;
    WplStandstill other = start_standstill(sorted->pdata[i]);
    gather(job, open, &other);
    int lead = best.collective ? merit_of(&other, open) - merit_of(&best, open) : 1;
    if (lead > 0 || (lead == 0 && other.span.start < best.span.start)) {
      WplStandstill worse = best;
      best = other;
      other = worse;
    }
    g_ptr_array_unref(other.entered);
    g_array_unref(other.absent);
  }
  if (best.collective) {
    best.n_others = n_places - 1;
    best.is_hang = is_hang(job, &best);
  }
  return best;
}
