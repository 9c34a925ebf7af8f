/* Excerpts that stand for a very long run on a GPU, where walking all of it would take minutes.
 *
 * The run is cut into blocks of a few thousand pieces of work, whose idle and busy time the
 * report's index gives exactly. Long gaps are cut out of the blocks, and the longest are all taken.
 * The other gaps, and the blocks, are grouped by their idle and busy time, and some of each group
 * stand for the rest of it. So one that is unlike the others stands for itself alone. */
#pragma once

#include "diagnosis/ledger.h"

typedef struct {
  WplSpan span;
  int64_t walk_from; /* its start, or just before, so that the work before a gap is met */
  int64_t long_gap;  /* its gaps from this length on are no part of it */
  /* From its own time, or its own pieces of work, to those of all that it stands for. */
  WplScale idle, busy, count;
} WplGpuExcerpt;

typedef struct {
  GArray *items;        /* of WplGpuExcerpt, by start */
  double share;         /* of the work, from 0 to 1 */
  int64_t longest_left; /* no gap outside them is longer */
} WplGpuExcerpts;

/* How many blocks' worth of excerpts should stand for `span`; 0 if it is short enough to be walked
 * whole. */
typedef size_t WplExcerptCountFunc(WplReport *report, WplTrackId gpu, WplSpan span);
WplExcerptCountFunc wpl_excerpts_wanted;

/* `span` must lie within the GPU's work. Each excerpt lies before, within or after `judged`, and so
 * does all that it stands for. The first work of each of those three times is in an excerpt. */
WplGpuExcerpts *wpl_excerpts_new(WplReport *report, WplTrackId gpu, WplSpan span, WplSpan judged,
                                 size_t n_wanted);
void wpl_excerpts_free(WplGpuExcerpts *excerpts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplGpuExcerpts, wpl_excerpts_free)
