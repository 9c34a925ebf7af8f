#include "base/bisect.h"
#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/job/job-private.h"

#include <math.h>

/* A step is late if its delay has this share of the typical one's. */
#define LATE_STEP_SHARE 0.25
/* A chain begins with a wait of this share of the straggler's longest delay. */
#define CHAIN_WAIT_SHARE 0.25
#define MAX_CHAIN 16
#define HANG_FRACTION 10

static int compare_ranks(const void *first, const void *second)
{
  uint64_t a = (uint64_t)(*(const WplRankSummary *const *)first)->log->number;
  uint64_t b = (uint64_t)(*(const WplRankSummary *const *)second)->log->number;
  return (a > b) - (a < b);
}

/* As the parts of a report are: on the clock of the one that began first. */
static void align(WplJob *job)
{
  int64_t earliest = INT64_MAX;
  for (guint i = 0; i < job->summaries->len; i++)
    if (wpl_job_summary(job, i)->facts.has_epoch)
      earliest = MIN(earliest, wpl_job_summary(job, i)->facts.epoch);
  job->origin = INT64_MAX;
  for (guint i = 0; i < job->summaries->len; i++) {
    WplRankSummary *summary = job->summaries->pdata[i];
    int64_t shift = summary->facts.has_epoch ? summary->facts.epoch - earliest : 0;
    if (shift && shift <= WPL_MAX_TIME - MAX(summary->facts.extent.end, summary->facts.origin))
      wpl_rank_summary_shift(summary, shift);
    job->origin = MIN(job->origin, summary->facts.origin);
  }
}

/* Where nothing says how many ranks there are, each file that failed may have been one. */
static void expect_failed_ranks(const WplJob *job)
{
  uint32_t n_ranks = job->failures->len;
  for (guint i = 0; i < job->summaries->len; i++) {
    const WplCommLog *log = job->logs[i];
    if (log->world_size)
      return;
    n_ranks += log->number < 0 ? log->collectives->len > 0 && !log->is_rest
                               : i == 0 || log->number != job->logs[i - 1]->number;
  }
  if (job->failures->len > 0)
    job->logs[0]->world_size = n_ranks;
}

uint64_t wpl_summary_count_steps(const WplRankSummary *summary)
{
  WplSpan judged = summary->log->judged;
  int64_t start = summary->facts.first_step;
  double count = 0, covered = 0;
  for (guint i = 0; i < summary->step_ends->len; i++) {
    int64_t end = g_array_index(summary->step_ends, int64_t, i);
    double inside = (double)MIN(end, judged.end) - (double)MAX(start, judged.start);
    count += inside > 0 ? inside / ((double)end - (double)start) : 0;
    covered += MAX(0, inside);
    start = end;
  }
  return count >= 2 && covered > 0.9 * ((double)judged.end - (double)judged.start)
             ? (uint64_t)round(count)
             : 0;
}

static void find_late_steps(WplJob *job, const WplStraggler *straggler)
{
  const WplRankSummary *summary = wpl_job_summary(job, straggler->rank);
  const GArray *ends = summary->step_ends;
  g_autofree double *delays = g_new0(double, ends->len + 1);
  for (guint i = 0; i < straggler->delays->len; i++) {
    const WplDelay *delay = &g_array_index(straggler->delays, WplDelay, i);
    int64_t time = delay->collective->span.start;
    if (time >= summary->facts.first_step)
      delays[WPL_FIRST_WHERE(k, 0, ends->len, g_array_index(ends, int64_t, k) > time)] +=
          (double)delay->ns;
  }
  double sum = 0, squares = 0;
  for (guint i = 0; i < ends->len; i++) {
    sum += delays[i];
    squares += delays[i] * delays[i];
  }
  for (uint64_t number = 1; number <= ends->len; number++)
    if (delays[number - 1] * sum > LATE_STEP_SHARE * squares)
      g_array_append_val(job->late_steps, number);
}

/* Follows each rank's costliest wait. Returns how many communicators lie on the way from `rank` to
 * the straggler; 0 if it doesn't lead there. */
static size_t follow(const WplJob *job, uint32_t rank, uint32_t straggler, GPtrArray *chain)
{
  size_t n_communicators = 0;
  for (g_ptr_array_set_size(chain, 0); rank != straggler;) {
    const WplRankWaits *waits = &job->waits->ranks[rank];
    if (!waits->costliest || chain->len == MAX_CHAIN)
      return 0;
    const char *id = wpl_matched_call(job->waits->matches, waits->costliest)->communicator;
    guint seen = 0;
    while (seen < chain->len &&
           g_strcmp0(id, wpl_matched_call(job->waits->matches, chain->pdata[seen])->communicator))
      seen++;
    n_communicators += seen == chain->len;
    g_ptr_array_add(chain, (void *)waits->costliest);
    rank = waits->awaited->rank;
  }
  return n_communicators;
}

/* The one through most communicators, and of those the shortest. */
static void find_chain(WplJob *job, const WplStraggler *straggler)
{
  int64_t longest = 0;
  for (guint i = 0; i < straggler->delays->len; i++)
    longest = MAX(longest, g_array_index(straggler->delays, WplDelay, i).ns);
  g_autoptr(GPtrArray) chain = g_ptr_array_new();
  size_t most = 1;
  for (uint32_t rank = 0; rank < job->summaries->len; rank++) {
    const WplRankWaits *waits = &job->waits->ranks[rank];
    if (!waits->costliest ||
        (double)waits->waits[wpl_collective_index(job->logs[rank], waits->costliest)] <
            CHAIN_WAIT_SHARE * (double)longest)
      continue;
    size_t n_communicators = follow(job, rank, straggler->rank, chain);
    if (n_communicators > most || (n_communicators == most && chain->len < job->chain->len)) {
      most = n_communicators;
      g_ptr_array_set_size(job->chain, 0);
      g_ptr_array_extend(job->chain, chain, NULL, NULL);
    }
  }
}

WplJob *wpl_job_new(GPtrArray *summaries, GPtrArray *failures)
{
  WplJob *job = g_atomic_rc_box_new0(WplJob);
  job->summaries = summaries;
  job->failures = failures ? failures : g_ptr_array_new();
  job->late_steps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  job->chain = g_ptr_array_new();
  g_ptr_array_sort(summaries, compare_ranks); /* stable */
  job->logs = g_new(WplCommLog *, summaries->len);
  for (guint i = 0; i < summaries->len; i++)
    job->logs[i] = wpl_job_summary(job, i)->log;
  align(job);
  expect_failed_ranks(job);
  job->waits = wpl_waits_find(job->logs, summaries->len);
  job->standstill = wpl_job_find_standstill(job);
  const WplStraggler *straggler = wpl_waits_straggler(job->waits);
  /* A rank that was a little late before would be taken for the one that the job hangs for. */
  if (straggler && job->standstill.is_hang &&
      straggler->lateness < wpl_span_length(job->standstill.span) / HANG_FRACTION) {
    g_array_set_size(job->waits->stragglers, 0);
  } else if (straggler) {
    job->cause = wpl_job_find_cause(job, straggler);
    if (!straggler->is_blurred)
      find_late_steps(job, straggler);
    find_chain(job, straggler);
  }
  return job;
}

WplJob *wpl_job_of_ranks(WplLexicon *lexicon, const GArray *ranks, WplSpan span,
                         WplExcerptCountFunc *count_excerpts, const WplProgress *progress)
{
  GPtrArray *summaries = wpl_summarize_ranks(lexicon, ranks, span, count_excerpts, progress);
  return summaries ? wpl_job_new(summaries, NULL) : NULL;
}

WplJob *wpl_request_job(const WplStatsRequest *request, GError **error)
{
  if (request->job)
    return wpl_job_ref(request->job);
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(request->report, request->progress);
  g_autoptr(GArray) ranks = wpl_ranks_find(request->report);
  g_autoptr(WplJob) job =
      wpl_job_of_ranks(lexicon, ranks, request->scope.span, NULL, request->progress);
  return wpl_progress_step(request->progress, _("Reading events"), 1, error) ? g_steal_pointer(&job)
                                                                             : NULL;
}

WplJob *wpl_job_ref(WplJob *job)
{
  return g_atomic_rc_box_acquire(job);
}

static void clear_job(void *data)
{
  WplJob *job = data;
  g_ptr_array_unref(job->standstill.entered);
  g_array_unref(job->standstill.absent);
  g_ptr_array_unref(job->chain);
  g_array_unref(job->late_steps);
  wpl_waits_free(job->waits);
  g_free(job->logs);
  g_ptr_array_unref(job->failures);
  g_ptr_array_unref(job->summaries);
}

void wpl_job_unref(WplJob *job)
{
  g_atomic_rc_box_release_full(job, clear_job);
}

GArray *wpl_job_missing_ranks(const WplJob *job, size_t limit)
{
  GArray *missing = g_array_new(FALSE, FALSE, sizeof(int64_t));
  guint n_numbered = 0;
  for (guint i = 0; i < job->summaries->len; i++) {
    const WplCommLog *log = job->logs[i];
    n_numbered += log->number >= 0;
    /* It may be any of them. */
    if (log->number < 0 && log->collectives->len > 0 && !log->is_rest)
      return missing;
  }
  guint next = 0;
  for (int64_t number = 0;
       n_numbered && (uint64_t)number < job->waits->matches->n_expected && missing->len < limit;
       number++) {
    while (next < n_numbered && job->logs[next]->number < number)
      next++;
    if (next == n_numbered || job->logs[next]->number != number)
      g_array_append_val(missing, number);
  }
  return missing;
}

WplRow wpl_job_rank_row(const WplJob *job, size_t index, const WplCell *cells)
{
  const WplRankWaits *waits = &job->waits->ranks[index];
  if (!waits->worst)
    return (WplRow){cells};
  return (WplRow){cells, 0, wpl_collective_ref(job->logs[waits->worst->rank], waits->worst), TRUE,
                  waits->worst_wait};
}
