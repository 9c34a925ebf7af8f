/* What is kept of one rank's report for the answers about its job. A summary is made from that rank
 * alone, holds no translated text, and refers to nothing outside itself. Its size follows the
 * number of collectives, at 48 bytes each. */
#pragma once

#include "diagnosis/idle/excerpts.h"
#include "semantics/code-lines.h"
#include "semantics/job/comm-log.h"
#include "semantics/job/ranks.h"
#include "semantics/names.h"
#include "semantics/steps/steps.h"

typedef enum {
  WPL_DOING_GPU_WORK, /* other than communication */
  /* The host's, while the GPU had no work; or, where the host communicates, between those calls. */
  WPL_DOING_BLOCKED,
  WPL_DOING_CUDA_CALL,
  WPL_DOING_PREEMPTED,
  WPL_DOING_CPU,
  WPL_DOING_PROFILER,
  WPL_DOING_GAPS, /* short ones between kernels, and those that the host has no part in */
  WPL_N_DOINGS,
} WplDoingSort;

/* One thing that a rank spends time on. Texts are printable, and NULL where unknown. */
typedef struct {
  const char *name, *range;
  WplCodeLine line; /* its file is NULL where there is none */
  const char *text; /* of the line */
  int64_t ns, count;
  WplDoingSort sort;
  WplBehaviour behaviour;
} WplDoing;

/* The time of one call's collectives in which the GPU computed nothing. Of that, the time before
 * the next computation was launched, and after. */
typedef struct {
  int64_t exposed, unlaunched, queued;
} WplExposure;

typedef struct {
  const char *source; /* as wpl_rank_source() has it */
  gboolean has_epoch;
  int64_t epoch; /* UTC nanoseconds at its time 0 */
  int64_t origin;
  WplSpan extent; /* no time in the summary lies outside it */

  /* Over its GPUs: the time from the first work to the last, the busy time, and sums of durations.
   */
  int64_t active, busy, kernel_time, memory_time;
  /* In the judged time: the GPU's mean clock in Hz, or 0; and the share in which that was held
   * down. */
  double clock, throttled;

  int64_t first_step;                      /* when it starts */
  int64_t n_steps, median_step, step_time; /* of the main phase */

  WplDoing last;      /* the call that it was in when its capture ended */
  int64_t last_moved; /* when it last made progress */
} WplRankFacts;

typedef struct {
  WplRankFacts facts;
  WplCommLog *log;   /* it holds all the texts */
  GArray *exposures; /* of WplExposure, by call */
  GArray *doings;    /* of WplDoing: the largest, in the judged time */
  GArray *step_ends; /* of int64_t, from step 1 */
  /* Nullable, and not among its bytes. Only who owns the lexicon that made it may take them. */
  WplSteps *steps;
} WplRankSummary;

WplRankSummary *wpl_rank_summary_new(WplCommLog *log); /* takes it */
void wpl_rank_summary_free(WplRankSummary *summary);

/* Moves all of its times, and its epoch the other way. */
void wpl_rank_summary_shift(WplRankSummary *summary, int64_t shift);

/* An array of WplRankSummary that owns them, one for each of `ranks`, about what touches `span`. It
 * uses all cores. NULL if cancelled. `count_excerpts` is nullable, and as in wpl_rank_profile(). */
GPtrArray *wpl_summarize_ranks(WplLexicon *lexicon, const GArray *ranks, WplSpan span,
                               WplExcerptCountFunc *count_excerpts, const WplProgress *progress);

/* Appends the summary as bytes, which only this release can read. */
void wpl_rank_summary_write(const WplRankSummary *summary, GByteArray *out);
/* NULL if the bytes are damaged or from another release. */
WplRankSummary *wpl_rank_summary_read(const uint8_t *bytes, size_t size);
