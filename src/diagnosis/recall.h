/* A step chart and its diagnosis as bytes, for a cache. Only the program that wrote them may read
 * them, since they hold structures as they are in memory.
 *
 * A recalled diagnosis has what a window shows: its findings, headline, notes, tables and busy
 * shares. It has no job, digest or JSON, and can't be compared or charted again. Its steps don't
 * name their range. */
#pragma once

#include "diagnosis/step-chart.h"

GBytes *wpl_step_chart_to_bytes(const WplStepChart *chart);
/* NULL if they are damaged. */
WplStepChart *wpl_step_chart_recall(GBytes *bytes);
