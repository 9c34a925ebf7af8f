/* Cuts a walk over a GPU's work into slices of time that can be walked side by side. Each cut is
 * where a piece of work starts while no other runs, so the walks together meet exactly the gaps and
 * the work that one walk would. */
#pragma once

#include "semantics/job/ranks.h"

typedef struct {
  WplSpan span;
  int64_t lead_in; /* a little before it, for a visitor that remembers what came earlier */
} WplTimeSlice;

/* Of WplTimeSlice: from one to `n_slices`, which cover `span`. `rank` is as in WplVisitor. */
GArray *wpl_slice_gpu_time(WplReport *report, const WplRank *rank, WplTrackId gpu, WplSpan span,
                           size_t n_slices);
