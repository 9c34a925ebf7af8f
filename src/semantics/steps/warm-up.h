/* A program that starts cold uploads its data, loads libraries and tunes kernels, once. None of
 * that says what is wrong with the rest of it. */
#pragma once

#include "semantics/names.h"

/* Whether the trace has the program's start, and is no window of its loop. */
gboolean wpl_starts_cold(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process);

/* For a run without steps: whether it was ended, or failed, while it still ran kernels for the
 * first time. */
gboolean wpl_ends_in_start_up(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process);

/* For a run without steps: the start of the first work on the GPU after the warm-up. It is that of
 * the very first, if the trace began in mid-run. */
int64_t wpl_warm_up_end(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process);
