/* What takes long to work out for a large report is kept in the user's cache, so that opening it
 * again shows that at once. Small reports, and a cache that can't be used, keep nothing. All of
 * these read or write files, so they belong on a worker thread. */
#pragma once

#include "diagnosis/step-chart.h"

/* With a diagnosis as diagnosis/recall.h describes it; NULL if none is kept. */
WplStepChart *wpl_kept_chart_find(WplReport *report);
/* As wpl_step_chart_new(), for wpl_diagnose()'s answer about `report`. It keeps both. */
WplStepChart *wpl_kept_chart_new(WplReport *report, WplDiagnosis *diagnosis,
                                 const WplProgress *progress, GError **error);

/* The side reports of wpl_idle_tracks_write() and wpl_context_tracks_write(). */
WplReport *wpl_kept_idle_tracks(WplReport *report, const WplProgress *progress, GError **error);
WplReport *wpl_kept_context_tracks(WplReport *report, const WplProgress *progress, GError **error);
