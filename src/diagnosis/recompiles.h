/* Compiling is warm-up only if it ends. A loop that compiles in each turn spends nearly all its
 * time in what looks like warm-up, and the kernels that a tuner repeats can even pass for its
 * steps. */
#pragma once

#include "report/report.h"

/* `steady`, widened to take in the compilations of any call of the process's main thread that keeps
 * compiling within `active`, but for its first. It needs stacks with the user's lines. Of such
 * calls that have stopped compiling long before the end, `n_settled` gets the largest count. */
WplSpan wpl_widen_to_recompiles(WplReport *report, WplTrackId process, WplSpan active,
                                WplSpan steady, guint *n_settled);
