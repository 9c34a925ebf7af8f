/* The inside of a diagnosis, for the files that make it, print it and compare it. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "diagnosis/hang/hang.h"
#include "diagnosis/job/job.h"
#include "diagnosis/rules/inquiry.h"
#include "diagnosis/watch/moment.h"
#include "diagnosis/wording.h"

typedef struct {
  WplEvidence *evidence;
  char *title;
  GArray *findings; /* from wpl_findings_new() */
  /* Another GPU of the same process has the findings, and this is the index of its case. */
  gboolean is_follower;
  size_t leader;
  char *note;          /* from the rules; nullable */
  int64_t profiler_ns; /* of the judged time: how much shorter it would be without the profiler */
} WplCase;

typedef struct {
  WplTrackId gpu;
  gboolean is_of_steps;
  double share;
} WplBusyShare;

/* What a diagnosis from recall.h has in place of its lexicon, cases, ranks and job. */
typedef struct {
  WplTable *tables[WPL_DIAGNOSIS_N_TABLES];
  GArray *busy_shares; /* of WplBusyShare */
  gboolean has_idlest;
  WplSteps *steps;
  GPtrArray *blocks; /* the findings' lines */
} WplRecalled;

void wpl_recalled_free(WplRecalled *recalled);

struct WplDiagnosis {
  WplRecalled *recalled; /* nullable */
  WplLexicon *lexicon;
  WplCase *cases; /* one for each GPU that has work; or one without a GPU */
  size_t n_cases;
  /* After those: one for each rank on each GPU that it shares, about its own work there. */
  size_t n_rank_cases;
  WplSpan scope;
  const WplSteps *steps;  /* those of a case that stand for the run's */
  WplSavedMoment *moment; /* NULL unless it is of a watch, and not of its baseline alone */
  WplHang *hang;
  WplCodeLines *hang_lines; /* nullable */
  GArray *findings;         /* of WplFinding */
  /* With no findings: the idlest GPU, if it is idle for much of the time; and its largest cause. */
  const WplCase *idlest;
  WplEntry idlest_cause;
  GArray *ranks;              /* of WplRank */
  WplJob *job;                /* NULL unless there are several; its summaries are in their order */
  GArray *job_findings;       /* from wpl_findings_new() */
  const char *straggler_note; /* the summary of one of those, if it is no finding; nullable */
  char *headline;
  GPtrArray *notes;
  GStringChunk *texts;
  const WplProgress *progress; /* only while it is being described */
};

/* With no findings and no notes, and nothing else. */
WplDiagnosis *wpl_diagnosis_new(void);

static inline size_t wpl_diagnosis_n_gpus(const WplDiagnosis *diagnosis)
{
  return diagnosis->cases[0].evidence->gpu ? diagnosis->n_cases : 0;
}

/* The time that the case's GPU is idle only because of the profiler. */
static inline int64_t wpl_case_profiler_time(const WplDiagnosis *diagnosis, const WplCase *item)
{
  int64_t ns = (item->is_follower ? &diagnosis->cases[item->leader] : item)->profiler_ns;
  int64_t idle = wpl_ledger_total(item->evidence->judged_idle).ns;
  return MIN(ns, idle);
}

/* The first finding about the rank's own work, or NULL. */
const WplFinding *wpl_diagnosis_rank_finding(const WplDiagnosis *diagnosis, const WplRank *rank);

/* The sums of the span and the busy time of all GPUs. */
void wpl_diagnosis_sum_time(const WplDiagnosis *diagnosis, int64_t *span, int64_t *busy);

/* Writes the headline and the notes. */
void wpl_diagnosis_describe(WplDiagnosis *diagnosis);

/* Of WplEntry, the costliest first: the entries of both ledgers by cause, name and range, each with
 * the peer that it waited for longest. `warm_up` is nullable. */
GArray *wpl_idle_entries(const WplLedger *warm_up, const WplLedger *idle);

WplTable *wpl_phase_table(const WplSteps *steps);

WplTable *wpl_idle_table_new(void);
void wpl_idle_table_add(WplTable *table, WplReport *report, WplTrackId gpu, const GArray *entries,
                        size_t max_rows);

/* Over all GPUs. Families have the family as their tag. */
WplLedger *wpl_diagnosis_families(const WplDiagnosis *diagnosis);

typedef struct {
  const WplName *range;
  WplCost total;
  int64_t own; /* of the work for which it is the innermost range */
} WplRangeTime;

/* Of WplRangeTime, the longest first. */
GArray *wpl_diagnosis_ranges(const WplDiagnosis *diagnosis);
