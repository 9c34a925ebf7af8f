/* The steps and phases of one process's work on one GPU: from its annotations where it has them,
 * and else from the way that work repeats. docs/steps.md has the rules.
 *
 * Steps follow each other without a gap. They never change, and any thread may read them. */
#pragma once

#include "report/totals.h"
#include "semantics/names.h"

typedef enum {
  WPL_PHASE_START_UP,
  WPL_PHASE_WARM_UP,
  WPL_PHASE_STEADY,
  WPL_PHASE_SHUT_DOWN,
} WplPhaseSort;

#define WPL_MAX_PHASES 12

typedef struct {
  WplPhaseSort sort;
  char name[16]; /* untranslated: "warm-up"; "steady" for the main kind, then "steady-2", … */
  WplTally durations; /* of its steps. Start-up and shut-down have none, but a total */
  int64_t median;
  WplSpan span; /* from its first step's start to its last one's end */
} WplPhase;

typedef struct {
  WplTrackId gpu, process; /* gpu is 0 in a report without GPU work */
  /* With no steps there are no phases, and `main` is NULL. Else they are in order of sort. */
  WplPhase phases[WPL_MAX_PHASES];
  size_t n_phases;
  const WplPhase *main;
  uint64_t n_steps; /* of all phases */
  WplSpan steady;   /* from the end of the warm-up to that of the last step */
  /* The range that marks the steps, and its lane; NULL and 0 if the work itself does. */
  const WplName *range;
  WplLaneId lane;
  /* private */
  int64_t start, missing_tail;
  GArray *packed, *long_durations;
  uint64_t n_warm_up, n_skipped;
  uint8_t phase_of_kind[64];
} WplSteps;

/* It reads all of that work, so it belongs on a worker thread. With gpu 0, only annotations count.
 * The result must not outlive the lexicon. If cancelled, it has the steps so far. */
WplSteps *wpl_steps_find(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process,
                         const WplProgress *progress);
void wpl_steps_free(WplSteps *steps);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplSteps, wpl_steps_free)

/* A process and a GPU that it has work on. */
typedef struct {
  WplTrackId gpu, process;
} WplStepOwner;

/* Of WplStepOwner: all of them, or those of one `process`; with no GPU work, the processes alone.
 * The first is the one whose steps stand for the run's: the first with about the most work. */
GArray *wpl_step_owners(WplReport *report, WplTrackId process);

/* The steps of the first of those. */
WplSteps *wpl_steps_of_run(WplLexicon *lexicon, WplTrackId process, const WplProgress *progress);

/* Leaves out the steps whose middle is not in `span`, and the start-up and shut-down. The others
 * keep their numbers and phases. `main` becomes the phase that has most of them, and `steady` their
 * time. */
void wpl_steps_narrow(WplSteps *steps, WplSpan span);

/* Starts as all zeros. */
typedef struct {
  uint64_t number; /* from 1, warm-up included */
  WplSpan span;
  const WplPhase *phase;
  size_t index, n_long; /* private */
} WplStep;

/* Moves on to the next step; FALSE after the last. */
gboolean wpl_steps_next(const WplSteps *steps, WplStep *step);

/* A step counts for the span that holds its middle. */
static inline gboolean wpl_step_counts_for(const WplStep *step, WplSpan span)
{
  int64_t middle = step->span.start + wpl_span_length(step->span) / 2;
  return span.start <= middle && middle < span.end;
}

/* For a mean. The last step ends with its work, so it gets the host's usual time after that too. */
double wpl_step_whole_length(const WplSteps *steps, const WplStep *step);
/* The number to divide the length of `span` by: a step that it cuts counts in part. */
double wpl_steps_within(const WplSteps *steps, WplSpan span);

/* A step of the main phase that takes longer than this is unusually slow. With too few steps to
 * tell, none does. */
int64_t wpl_steps_slow_limit(const WplSteps *steps);

/* The duration that `share` (0 to 1) of the phase's steps don't exceed. It must have steps. */
int64_t wpl_phase_percentile(const WplSteps *steps, const WplPhase *phase, double share);
