/* A watch's baseline: the only step of its report that can be analyzed and replayed like those of a
 * full trace. */
#pragma once

#include "semantics/steps/steps.h"
#include "semantics/watched.h"

/* The last step that was traced in full. Its number is 0 with none. */
WplStep wpl_baseline_step(const WplWatched *watched, const WplSteps *steps);

/* Makes WPL_SPAN_ALL that step's span. Fails if `span` was not traced in full. */
gboolean wpl_baseline_choose_span(WplReport *report, const WplSteps *steps, WplSpan *span,
                                  GError **error);

/* A watch knows how long a step takes untraced, which tells whether a replay of the baseline that
 * comes to `step_ns` stands for it. Adds a sentence to one of the two lists, which then owns it. */
void wpl_baseline_judge_replay(const WplSteps *steps, double step_ns, GPtrArray *doubts,
                               GPtrArray *notes);
