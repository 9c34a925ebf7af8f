/* The diagnosis of a report of `--mode=watch`. It has too little GPU work for the rules, so it says
 * how the step, range or standstill that it was saved for differs from the usual one. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "semantics/steps/steps.h"

typedef struct WplSavedMoment WplSavedMoment;

/* NULL for any other report, and for a `scope` that was traced in full. */
WplSavedMoment *wpl_saved_moment_new(WplLexicon *lexicon, WplSpan scope);
void wpl_saved_moment_free(WplSavedMoment *moment);

/* Appends at most one WplFinding. Its sentences are in `texts`, and its line is the moment's. */
void wpl_moment_explain(WplSavedMoment *moment, GStringChunk *texts, GArray *findings);

/* The first part of the headline. */
void wpl_moment_say_steps(const WplSavedMoment *moment, const WplSteps *steps, GString *text);
/* Its second part, where there is no finding only because a slow step's events are gone. FALSE
 * otherwise. */
gboolean wpl_moment_say_forgotten(const WplSavedMoment *moment, GString *text);
/* A note on why the report was saved, and what it holds. */
void wpl_moment_say_contents(const WplSavedMoment *moment, const WplSteps *steps, GString *text);
