/* One pass over a GPU's work in order of time, which finds each piece's launch and splits each gap
 * into its causes. Everything that speaks of idle time is built on it. */
#pragma once

#include "analysis/scope.h"
#include "diagnosis/idle/activity.h"
#include "report/links.h"
#include "semantics/job/ranks.h"

typedef struct {
  WplFound found;
  const WplName *name;
  WplFound launch;
  const WplName *call; /* NULL if the trace lacks the launch */
  WplTrackId thread;   /* that launched it, or 0 */
  WplFamily family;    /* by its operator where that is known; set when the work is visited */
} WplWork;

typedef struct {
  WplSpan span;
  const WplWork *before; /* the work that ended last; all zeros where the walk began */
  const WplWork *after;
} WplGap;

typedef struct {
  /* For each part of each gap, in order of time. */
  void (*part)(const WplGap *gap, const WplIdlePart *part, void *user_data);
  /* Nullable. After the gap that it ends. `ranges` are those around its launch, or NULL. */
  void (*work)(const WplWork *work, const WplContext *ranges, void *user_data);
  /* Nullable. Called now and then with the pieces of work seen since the last call. FALSE ends the
   * walk. */
  gboolean (*tick)(uint64_t n_seen, void *user_data);
  void *user_data;
  /* Nullable. Setting links up reads all tracks, so those who walk many GPUs lend their own. */
  WplLinks *links;
  /* Nullable. Leaves the work of other ranks out. */
  const WplRank *rank;
} WplVisitor;

/* All of `span` counts, up to the end of the GPU's last work: start it no earlier than the first
 * work to leave the start-up out. Returns FALSE if `tick` did. */
gboolean wpl_walk_gpu(WplLexicon *lexicon, WplTrackId gpu, WplSpan span, const WplVisitor *visitor);

/* The same for several spans in turn, without setting up for each. `visitor` must outlive it. */
typedef struct WplWalk WplWalk;

WplWalk *wpl_walk_new(WplLexicon *lexicon, WplTrackId gpu, const WplVisitor *visitor);
gboolean wpl_walk_span(WplWalk *walk, WplSpan span);
void wpl_walk_free(WplWalk *walk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplWalk, wpl_walk_free)

/* The pieces of work that a whole walk sees. */
uint64_t wpl_count_work(const WplReport *report, WplTrackId gpu);
