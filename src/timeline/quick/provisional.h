/* Findings from one excerpt of a run, to show while all of it is analyzed. They take
 * the same time however long the run is. */
#pragma once

#include "diagnosis/diagnosis.h"

/* Whether the report is so large that they are worth the delay to the final ones. */
gboolean wpl_wants_provisional_findings(const WplReport *report);

/* Its headline, its one note and each finding say that they are provisional. Findings have a worst
 * span, but no event and no GPU. Nothing else of it is about `report`. It has no findings where the
 * excerpt tells nothing, which says nothing of the run. */
WplDiagnosis *wpl_diagnose_provisionally(WplReport *report, const WplProgress *progress,
                                         GError **error);
