/* What changed from run A to run B. docs/comparing.md says how figures are scaled and when a change
 * counts as noise. Text is as in diagnosis.h. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "report/search.h"
#include "semantics/steps/steps.h"

typedef struct WplComparison WplComparison;
/* One figure of both runs. */
typedef struct WplFigurePair WplFigurePair;

/* Diagnoses both, so it belongs on a worker thread. Fails when cancelled, and for a watch's report.
 */
WplComparison *wpl_compare(WplReport *a, WplReport *b, const WplProgress *progress, GError **error);
WplComparison *wpl_comparison_ref(WplComparison *comparison);
void wpl_comparison_unref(WplComparison *comparison);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplComparison, wpl_comparison_unref)

/* Of A for side 0, and of B for 1. The comparison owns it. */
WplDiagnosis *wpl_comparison_diagnosis(const WplComparison *comparison, int side);

/* A few sentences: whether B failed, which run is faster, what accounts for it, and whether figures
 * are per step. */
const char *wpl_comparison_summary(const WplComparison *comparison);

/* What a difference is for B. Each has a mark, so that none is told by its colour alone. */
typedef enum {
  WPL_EFFECT_NONE, /* noise */
  WPL_EFFECT_UNCLEAR,
  WPL_EFFECT_BETTER,
  WPL_EFFECT_WORSE,
} WplEffect;

/* The summary in pieces, for a layout. Text that doesn't apply is "". */
typedef struct {
  WplEffect effect;
  char *title;    /* "▲ B is slower" */
  char *times;    /* sentences with the time of a step in each run */
  char *warnings; /* that B failed or did less */
  char *findings; /* what became of A's first finding, and whether B's is new */
  char *notes;    /* what the figures are of */
  gboolean has_figures, has_gpus, is_per_step;
  double wall_ns[2], busy_ns[2]; /* of A and B */
} WplOverview;

const WplOverview *wpl_comparison_overview(const WplComparison *comparison);

typedef enum {
  WPL_LEAD_GROUP,    /* idle time, copies or a family; without GPUs, a range */
  WPL_LEAD_PART,     /* a cause, a sort of copy or a kernel, of the group before it */
  WPL_LEAD_REST,     /* what the groups leave of the change in the wall time */
  WPL_LEAD_OPERATOR, /* the same time, seen another way. These come last */
} WplLeadSort;

/* One of the few changes that explain the verdict. */
typedef struct {
  WplLeadSort sort;
  WplEffect effect;
  const char *title;
  char *difference; /* "▲ +21.8 ms" */
  char *figures;    /* "18.5 ms → 40.3 ms", "only in B"; "" for the rest */
  gboolean is_in_one_run;
  gboolean is_family;
  WplFamily family;
  const WplFigurePair *change; /* NULL for the rest */
} WplLead;

const WplLead *wpl_comparison_leads(const WplComparison *comparison, size_t *n_leads);

typedef enum {
  WPL_CHANGE_COLUMN_SECTION, /* "Run", "Idle", "Kernel", … */
  WPL_CHANGE_COLUMN_NAME,
  WPL_CHANGE_COLUMN_A,
  WPL_CHANGE_COLUMN_B,
  WPL_CHANGE_COLUMN_DIFFERENCE,
  WPL_CHANGE_COLUMN_PERCENT,
  WPL_CHANGE_COLUMN_COUNT_A,
  WPL_CHANGE_COLUMN_COUNT_B,
  WPL_CHANGE_COLUMN_VERDICT, /* "more", "less", "appeared", "vanished", "noise" */
  WPL_CHANGE_N_COLUMNS,
} WplChangeColumn;

typedef enum {
  WPL_CHANGES_WITHOUT_NOISE = 1 << 0,
  WPL_CHANGES_MARKED = 1 << 1, /* people see "▲ more" for "more" */
} WplChangesFlags;

/* A new table, section by section with the largest changes first and noise last, and with at most
 * `max_rows` in each section. */
WplTable *wpl_comparison_table(const WplComparison *comparison, size_t max_rows,
                               WplChangesFlags flags);
/* The rows that it would have with no limit: the noise, or all others. */
size_t wpl_comparison_count(const WplComparison *comparison, gboolean noise);

/* These take a row of that table. */
WplEffect wpl_change_row_effect(const WplRow *row);
const WplFigurePair *wpl_comparison_change_of_row(const WplComparison *comparison,
                                                  const WplRow *row);

/* The labels that one run has for the events behind a change, which may be none. NULL for a change
 * that is about no events, such as the wall time. It reads every label, so it belongs on a worker
 * thread. */
WplLabelSet *wpl_comparison_labels(const WplComparison *comparison, const WplFigurePair *change,
                                   int side);

#define WPL_MAX_ANCHORED_STEPS 3

/* A place at which the two timelines can be aligned. */
typedef struct {
  const char *title; /* "Typical steps", or the name of a range that both runs have */
  WplSpan a, b;      /* in each run; of a range, its first instance after the warm-up */
  int64_t in_view;   /* how much to show from there on */
  /* By run: the steps that it is at, and the one after them. The others have number 0. */
  WplStep steps[2][WPL_MAX_ANCHORED_STEPS + 1];
} WplAnchor;

/* The best first. There is always at least one. */
const WplAnchor *wpl_comparison_anchors(const WplComparison *comparison, size_t *n_anchors);

/* Says that B failed, or how it is worse than A by more than `share` (0.05 for 5%); NULL if
 * neither holds. The caller frees it. */
char *wpl_comparison_regression(const WplComparison *comparison, double share);

/* Write errors stay on the FILE, for ferror(). */
void wpl_comparison_write_json(const WplComparison *comparison, FILE *out);
