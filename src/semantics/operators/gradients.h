/* Which part of PyTorch's backward passes computes only gradients that nothing uses.
 *
 * A trace has no tensors' identities, so gradients are matched with the optimizer's tensors by
 * their shapes. Whatever leaves that in doubt counts as a use. */
#pragma once

#include "report/report.h"

typedef struct {
  GArray *tails; /* of WplSpan, by time: each pass from its last gradient that is used to its end */
  /* In the pass that has most of them: */
  uint64_t n_unused, n_gradients;
} WplUnusedGradients;

/* `span` must hold two passes with an optimizer's step between them. `tails` may be empty, and is
 * the caller's. */
WplUnusedGradients wpl_find_unused_gradients(WplReport *report, WplTrackId process, WplSpan span);
