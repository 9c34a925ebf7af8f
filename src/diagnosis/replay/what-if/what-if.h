/* Replays all of a run's steady steps with changes, block by block and on all cores, and judges
 * whether the trace supports the answer. */
#pragma once

#include "diagnosis/ledger.h"
#include "diagnosis/replay/path.h"
#include "diagnosis/replay/what-if/changes.h"
#include "semantics/steps/steps.h"
#include "table/table.h"

typedef struct {
  WplSpan span;
  uint64_t n_steps; /* 0 with none */
  /* The span's length: as replayed; the same with no recorded delay played back; without the
   * profiler; and with the changes too. */
  int64_t replayed, modelled, unprofiled, predicted;
  WplMatched *matched; /* one for each change */
  WplLedger *limits;   /* the changed run's critical path, by name, and by cause as the tag */
  /* Translated sentences. With any doubt, `predicted` is not to be told. */
  GPtrArray *doubts, *notes;
  gboolean is_part; /* less than the run was asked about */
} WplWhatIf;

/* Whether the run that `steps` are of has GPU work for a replay to follow. */
gboolean wpl_what_if_has_work(WplReport *report, const WplSteps *steps);

/* That must hold, and `span` is as for wpl_replay_choose_span(). The result must not outlive the
 * lexicon. Fails when cancelled, and for a time that a watch did not trace in full. */
WplWhatIf *wpl_what_if(WplLexicon *lexicon, const WplSteps *steps, WplSpan span,
                       const GArray *changes, const WplProgress *progress, GError **error);
void wpl_what_if_free(WplWhatIf *what_if);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplWhatIf, wpl_what_if_free)

/* The steps whose middle is in `span`, or the time per step would be wrong. With none, or for
 * WPL_SPAN_ALL, it is `span` itself. */
WplSpan wpl_what_if_whole_steps(const WplSteps *steps, WplSpan span);

static inline double wpl_what_if_per_step(const WplWhatIf *result, int64_t ns)
{
  return (double)ns / (double)MAX(result->n_steps, 1);
}

/* what-if-words.c. Sentences are translated, and the caller frees them. */

/* The prediction or, with any doubt, that there is none. */
char *wpl_what_if_verdict(const WplWhatIf *result, gboolean has_changes);
/* How much time a change applies to. `change` is the sentence's subject. */
char *wpl_what_if_coverage(const WplWhatIf *result, const WplMatched *matched, const char *change);
/* Why the prediction doesn't start from the measured length. */
char *wpl_what_if_basis(const WplWhatIf *result);

/* Of the changed run's critical path: its WplEntry, the largest first, and its largest cause. */
GPtrArray *wpl_what_if_sort_limits(const WplWhatIf *result);
WplPathCause wpl_what_if_main_cause(const WplWhatIf *result);
char *wpl_what_if_next_limit(const WplWhatIf *result);
/* A row leads to the event that its longest part is, or leads up to. */
WplTable *wpl_what_if_limit_table(const WplWhatIf *result, size_t max_rows);
