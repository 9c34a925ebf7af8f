/* All that one walk over a GPU's work finds out. The rules, the tables and comparisons read it. */
#pragma once

#include "diagnosis/idle/excerpts.h"
#include "diagnosis/idle/walk.h"
#include "diagnosis/lines/costs.h"
#include "semantics/steps/steps.h"

typedef struct {
  WplLexicon *lexicon;
  WplTrackId gpu;      /* 0 for the evidence of a report with no GPU work */
  const WplRank *rank; /* whose work alone it is about; NULL for all on the GPU */
  GArray *processes;   /* of WplTrackId: those that use it, the busiest first */
  WplSpan scope;       /* what was asked about; WPL_SPAN_ALL at first */
  WplGpuTime time;
  WplSteps *steps; /* of the busiest process; found when gathering, unless set */
  /* The steady steps; or with none, from the end of the warm-up to that of the last work. */
  WplSpan judged;
  gboolean is_widened;       /* beyond that, to compilations that keep recurring */
  gboolean ends_in_start_up; /* so the host's time says nothing about its loop */
  guint n_settled;           /* how often one line of the loop compiled before that, if often */
  int64_t judged_launch;     /* when the first work in it was launched */
  int64_t run_start;         /* the first event of its processes */

  /* By cause as the tag, name, range and peer: within `judged`, and before or after it. */
  WplLedger *judged_idle, *other_idle;

  /* Of the whole run: kernel time by family as the tag; and the time of the work launched
   * within a range, with tag 1 where that was the innermost. */
  WplLedger *families, *ranges;
  uint64_t n_kernels;
  GHashTable *launchers; /* the set of threads that launch its work */
  int64_t work_ns;       /* the sum of the durations of all work */

  /* Idle time in `judged`, for the notes. */
  int64_t held;             /* with work queued for longer than a launch takes */
  int64_t launching_graphs; /* in the calls that launch graphs */
  int64_t tracing_graphs;   /* in the profiler's part of those, where the trace tells it apart */
  int64_t between_launches; /* the short gaps that the host leaves */
  int64_t between_queued;   /* the short gaps between queued kernels, and around a graph's nodes */

  /* Idle time by the user's line. Whoever wants that sets it before the gathering, and
   * the evidence frees it. */
  WplLineCosts *lines;
  /* Into how many slices of time the gathering may cut the work, to walk them side by side. That
   * changes no result, but nobody may listen to `lines`, and `tick` is called on any thread. */
  size_t n_slices;
  /* Nullable, and on the same terms. It lets excerpts stand for a long run, unless ranks share the
   * GPU. */
  WplExcerptCountFunc *count_excerpts;
  /* NULL if all was walked. Else the ledgers' entries, `lines` and the times for the notes are
   * estimates, and `launchers` may lack some. The sums of idle time, of kernels and of all work are
   * still exact. */
  WplGpuExcerpts *excerpts;
} WplEvidence;

/* Empty but for `processes` and `judged`. With gpu 0 it is about all processes. */
WplEvidence *wpl_evidence_new(WplLexicon *lexicon, WplTrackId gpu);
/* The same, about one of the ranks that share the GPU. The rank must outlive it. */
WplEvidence *wpl_evidence_new_for_rank(WplLexicon *lexicon, WplTrackId gpu, const WplRank *rank);
void wpl_evidence_free(WplEvidence *evidence);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplEvidence, wpl_evidence_free)

/* `links` and `tick` are as in WplVisitor. Returns FALSE if `tick` did. */
gboolean wpl_evidence_gather(WplEvidence *evidence, WplLinks *links, const WplProgress *progress,
                             gboolean (*tick)(uint64_t, void *), void *user_data);

/* The idle time within `span`, which may begin before the first work, in a new ledger. It takes a
 * walk of its own, because GPUs share their start-up and only one's is told. */
WplLedger *wpl_evidence_idle_in(const WplEvidence *evidence, WplSpan span,
                                const WplProgress *progress);

/* Those in `judged`; 0 if that reaches so far beyond them that it can't be told by the step. */
uint64_t wpl_evidence_count_steps(const WplEvidence *evidence);
/* What to divide its length by for the mean step, if it has steps. */
double wpl_evidence_steps_worth(const WplEvidence *evidence);

/* The lanes (of WplLaneId) of its processes that hold any of `kinds`. */
GArray *wpl_evidence_host_lanes(const WplEvidence *evidence, WplKindMask kinds);

static inline gboolean wpl_evidence_is_launcher(const WplEvidence *evidence, WplTrackId thread)
{
  return g_hash_table_contains(evidence->launchers, GUINT_TO_POINTER(thread));
}
