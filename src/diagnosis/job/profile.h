/* Where a rank's time goes outside communication, and how much of the communication is exposed. */
#pragma once

#include "diagnosis/job/summary.h"

/* Fills the summary's exposures and doings, and each collective's blocked time, from its log.
 * With `count_excerpts`, which is nullable, the lines and the host's doings of a long run are
 * estimates, and exposures are not split. */
void wpl_rank_profile(WplLexicon *lexicon, const WplRank *rank, WplSpan span, gboolean has_lines,
                      WplExcerptCountFunc *count_excerpts, WplRankSummary *summary,
                      const WplProgress *progress);

/* Copies the line (nullable) into the log, for `doing`; with a lexicon, its text too. */
void wpl_doing_set_line(WplDoing *doing, WplCommLog *log, const WplLexicon *lexicon,
                        const WplCodeLine *line);
