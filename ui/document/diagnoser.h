/* Diagnoses a report in the background, and then gives its timeline the steps, the idle causes, and
 * the rows of lines, modules and operators. For a large report these come from the cache, or else
 * there are provisional findings first.
 *
 * Signal: changed (), when there is a diagnosis or an error, or neither any more. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "timeline/timeline-view.h"
#include "widgets/worker.h"

#define WPL_TYPE_DIAGNOSER (wpl_diagnoser_get_type())
G_DECLARE_FINAL_TYPE(WplDiagnoser, wpl_diagnoser, WPL, DIAGNOSER, GObject)

/* Both must outlive it. */
WplDiagnoser *wpl_diagnoser_new(WplReport *report, WplTimelineView *timeline);

/* Does what is still to do. */
void wpl_diagnoser_start(WplDiagnoser *self);
/* In place of a start, with a diagnosis that was made elsewhere. The timeline gets only the idle
 * causes. Takes a reference. */
void wpl_diagnoser_adopt(WplDiagnoser *self, WplDiagnosis *diagnosis);
WplWorker *wpl_diagnoser_worker(WplDiagnoser *self);

/* Both are NULL while it is at work. */
WplDiagnosis *wpl_diagnoser_result(WplDiagnoser *self);
const GError *wpl_diagnoser_error(WplDiagnoser *self);
/* The result, or until then a diagnosis from timeline/quick/provisional.h that has findings; or
 * NULL. */
WplDiagnosis *wpl_diagnoser_findings(WplDiagnoser *self);
