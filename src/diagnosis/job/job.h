/* The answers about a job of several ranks. They come from the ranks' summaries alone, so they are
 * the same wherever those were made: from a report that is open, from a cache, or on other
 * machines. docs/jobs.md has the rules. A job never changes, and any thread may read it. */
#pragma once

#include "analysis/stats.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/job/summary.h"
#include "semantics/job/waits.h"
#include "table/json.h"

/* What the straggler does that its peers don't. Times are over its judged time. */
typedef struct {
  gboolean is_known;
  WplDoing doing;   /* only what holds most of the excess is set; `ns` is the straggler's */
  int64_t of_peers; /* their median */
  /* Of GPU work. */
  gboolean runs_more;           /* rather than the same more slowly */
  gboolean is_whole_gpu;        /* all of it is slower */
  double clock, of_peers_clock; /* 0 unless its clock is the lower */
} WplCause;

/* The unfinished collective that most likely keeps the others from finishing. */
typedef struct {
  const WplCollective *collective; /* NULL with none */
  GPtrArray *entered;              /* of const WplCollective *: one for each rank */
  GArray *absent;                  /* of uint32_t: the logs of its other ranks */
  gboolean is_mismatched;
  size_t n_others;  /* unfinished collectives elsewhere */
  WplSpan span;     /* from when the last rank entered it */
  gboolean is_hang; /* no rank has made progress for long */
} WplStandstill;

typedef struct WplJob {
  GPtrArray *summaries; /* of WplRankSummary, by rank, all on one clock */
  GPtrArray *failures;  /* for each file that has no summary, "FILE: cause" */
  WplCommLog **logs;    /* of the summaries */
  int64_t origin;
  WplWaits *waits;
  /* Of the worst straggler. */
  WplCause cause;
  GArray *late_steps; /* of uint64_t */
  GPtrArray *
      chain; /* of const WplCollective *: waits, each for the next one's rank, and at last for it */
  WplStandstill standstill;
} WplJob;

/* Takes both arrays. `summaries` is not empty, and `failures` is nullable. */
WplJob *wpl_job_new(GPtrArray *summaries, GPtrArray *failures);
/* From a report that is open: a summary for each of `ranks`, in their order. NULL if cancelled. */
WplJob *wpl_job_of_ranks(WplLexicon *lexicon, const GArray *ranks, WplSpan span,
                         WplExcerptCountFunc *count_excerpts, const WplProgress *progress);
/* As wpl_diagnose(), for a report whose ranks have been summarized already. */
WplDiagnosis *wpl_diagnose_job(WplReport *report, WplJob *job, const WplProgress *progress,
                               GError **error);
WplJob *wpl_job_ref(WplJob *job);
void wpl_job_unref(WplJob *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplJob, wpl_job_unref)

static inline const WplRankSummary *wpl_job_summary(const WplJob *job, size_t index)
{
  return job->summaries->pdata[index];
}

/* Of int64_t: the numbers that no summary has, but at most `limit`. */
GArray *wpl_job_missing_ranks(const WplJob *job, size_t limit);

/* A row about the longest wait that the rank caused. */
WplRow wpl_job_rank_row(const WplJob *job, size_t index, const WplCell *cells);

/* Of the time from its first work on each GPU to its last. */
WplCell wpl_job_busy_cell(const WplJob *job, size_t index);

/* job-words.c. Texts are translated and printable, and the caller frees them. */

char *wpl_job_rank_title(const WplJob *job, size_t index);
/* Appends the straggler's finding, if it has one, to an array from wpl_findings_new(). */
void wpl_job_find_straggler(const WplJob *job, GArray *findings);
/* Appends the finding of a hang, if the summaries show one. */
void wpl_job_find_hang(const WplJob *job, GArray *findings);
/* For a job that has one, whose name is `title`. */
void wpl_job_say_straggler(const WplJob *job, const char *title, GString *text);
/* These append sentences, or nothing. */
void wpl_job_say_doubt(const WplJob *job, GString *text);
void wpl_job_say_standstill(const WplJob *job, GString *text);

/* job-output.c */

/* The standstill as a note, if it is long enough to be one. */
void wpl_job_note_standstill(const WplJob *job, GString *text);

/* The members of a rank's object, and those of the document that are about the job. For the second,
 * `job` is nullable. */
void wpl_job_write_rank_json(const WplJob *job, size_t index, WplJson *json);
void wpl_job_write_json(const WplJob *job, WplJson *json);

/* What `warpline analyze` says when it has only the summaries. */
typedef struct {
  const WplJob *job;
  char *headline;
  GArray *findings; /* of WplFinding */
  GPtrArray *notes;
} WplJobAnswer;

WplJobAnswer *wpl_job_answer_new(const WplJob *job);
void wpl_job_answer_free(WplJobAnswer *answer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplJobAnswer, wpl_job_answer_free)

void wpl_job_answer_write_json(const WplJobAnswer *answer, FILE *out);
/* The ranks that cause most waiting. */
WplTable *wpl_job_rank_table(const WplJob *job, size_t max_rows);

/* rank-sum.c and collective-sum.c */
extern const WplStatsReport wpl_rank_sum, wpl_collective_sum;

/* The request's own, or else one made from its report. NULL if cancelled. */
WplJob *wpl_request_job(const WplStatsRequest *request, GError **error);
