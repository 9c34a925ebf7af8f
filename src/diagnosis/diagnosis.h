/* What an expert would say about a run: why each GPU is idle, what to fix first, and where the
 * GPU's time goes. docs/findings.md has the rules.
 *
 * All text is translated plain text on one line, with names from the trace made printable: escape
 * it for Pango. A diagnosis never changes, and any thread may read it. */
#pragma once

#include "diagnosis/idle/idle.h"
#include "semantics/code-lines.h"

#include <stdio.h>

typedef struct WplDiagnosis WplDiagnosis;

/* Reads the whole report, on all cores, so it belongs on a worker thread. `progress` is notified on
 * the calling thread only. Fails only when cancelled. It keeps a reference to the report. */
WplDiagnosis *wpl_diagnose(WplReport *report, const WplProgress *progress, GError **error);
/* The same for some steps' time, all of which is judged. A hang is found wherever it is. */
WplDiagnosis *wpl_diagnose_span(WplReport *report, WplSpan span, const WplProgress *progress,
                                GError **error);
/* The same, with sentences that name lines of code and never quote them. */
WplDiagnosis *wpl_diagnose_without_source(WplReport *report, WplSpan span,
                                          const WplProgress *progress, GError **error);
WplDiagnosis *wpl_diagnosis_ref(WplDiagnosis *diagnosis);
void wpl_diagnosis_unref(WplDiagnosis *diagnosis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplDiagnosis, wpl_diagnosis_unref)

typedef struct {
  const char *rule;    /* "lock-contention" */
  const char *title;   /* "Waiting for a lock" */
  const char *summary; /* sentences with the figures */
  const char *cure;
  const char *gain;         /* sentences that give the two gains */
  const char *saving;       /* a few words: "saves about 40%" */
  gboolean changes_results; /* the cure does, and says so */
  /* These are of all the time that was judged. */
  int64_t cost_ns;
  int64_t gain_ns;     /* what the cure is predicted to save; negative if the trace can't tell */
  int64_t max_gain_ns; /* the most that any cure can save */
  int64_t length_ns;   /* that time itself, without the profiler's cost where that is known */
  double n_steps;      /* that it is worth; 0 with none */
  double share;        /* the gain over the length, 0 to 1 */
  const char *place;   /* the range that holds most of the cost; nullable */
  WplTrackId gpu;      /* where it costs most; 0 if it is about no GPU */
  WplSpan worst;       /* the worst case, to zoom to */
  WplEventRef event;   /* the culprit there, to select; lane 0 if there is none */
  const WplCodeLine *source; /* the user's line; NULL unless one holds a real share of the cost */
  /* It ranks as if it gained this, which keeps a symptom below its cause; with 0, by its worth. */
  int64_t rank_ns;
  gboolean is_further; /* `length_ns` and `gain_ns` are what the fixes before it leave */
} WplFinding;

/* The predicted gain, or without one the bound. */
static inline int64_t wpl_finding_worth(const WplFinding *finding)
{
  return finding->gain_ns < 0 ? finding->max_gain_ns : finding->gain_ns;
}

/* The greatest gain first; but a cause comes before its symptoms, and a hang before all. */
const WplFinding *wpl_diagnosis_findings(const WplDiagnosis *diagnosis, size_t *n_findings);

/* Whether there is no finding although a GPU is idle for much of the time. The headline and a note
 * then say where that time goes. `worst` and `event` are nullable, and get its longest case. */
gboolean wpl_diagnosis_is_idle_without_finding(const WplDiagnosis *diagnosis, WplSpan *worst,
                                               WplEventRef *event);

gboolean wpl_diagnosis_has_ranks(const WplDiagnosis *diagnosis);
/* NULL unless the run has several ranks, and for a diagnosis from recall.h. */
struct WplJob *wpl_diagnosis_job(const WplDiagnosis *diagnosis);
/* From the end of the warm-up to that of the last step. Empty without steps. */
WplSpan wpl_diagnosis_steady_span(const WplDiagnosis *diagnosis);

/* For the banner: "14 steps of 27.4 ms, GPU busy 7% · Waiting for input in “data” (saves about
 * 59%)". */
const char *wpl_diagnosis_headline(const WplDiagnosis *diagnosis);

/* A working GPU's part in the headline's busy share, from 0 to 1: that of the steady steps, or with
 * none, from its first work to its last. `is_of_steps` says which. */
double wpl_diagnosis_busy_share(const WplDiagnosis *diagnosis, WplTrackId gpu,
                                gboolean *is_of_steps);

/* Sentences that are no findings, ending with NULL: the start-up, the straggler among ranks, and
 * what the trace lacks for a fuller answer. */
const char *const *wpl_diagnosis_notes(const WplDiagnosis *diagnosis);

typedef enum {
  WPL_DIAGNOSIS_GPUS,     /* span, busy, kernel, copy and overlap time */
  WPL_DIAGNOSIS_IDLE,     /* of the steady state, as wpl_idle_table() has it */
  WPL_DIAGNOSIS_FAMILIES, /* kernel time by family */
  WPL_DIAGNOSIS_RANGES,   /* GPU time by NVTX range or operator */
  WPL_DIAGNOSIS_RANKS,    /* empty unless there are several */
  WPL_DIAGNOSIS_STUCK,    /* the threads of a hang; empty with none */
  WPL_DIAGNOSIS_PHASES,   /* empty with no steps */
  WPL_DIAGNOSIS_N_TABLES,
} WplDiagnosisTable;

const char *wpl_diagnosis_table_title(WplDiagnosisTable table);
/* A new table, made at once, which may have no rows. Rows have a span and an event to go to. */
WplTable *wpl_diagnosis_table(const WplDiagnosis *diagnosis, WplDiagnosisTable table);
/* The same, but with at most `max_rows` ranges, or idle causes for each GPU. */
WplTable *wpl_diagnosis_table_top(const WplDiagnosis *diagnosis, WplDiagnosisTable table,
                                  size_t max_rows, size_t *n_left_out);

/* Three lines, each ending in a newline, for the end of `warpline profile`. The caller frees it. */
char *wpl_diagnosis_digest(const WplDiagnosis *diagnosis);

/* Write errors stay on the FILE, for ferror(). */
void wpl_diagnosis_write_json(const WplDiagnosis *diagnosis, FILE *out);
