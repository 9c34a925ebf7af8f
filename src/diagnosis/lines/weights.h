/* Hotspots by what their code costs. docs/window.md says what each weight counts. */
#pragma once

#include "analysis/hotspots.h"
#include "analysis/stats.h"

typedef enum {
  WPL_WEIGHT_CPU, /* samples; in a report without any, the time in Python's calls */
  WPL_WEIGHT_GPU,
  WPL_WEIGHT_IDLE, /* as far as a line of the user's caused it */
} WplWeight;

/* It belongs on a worker thread. NULL if cancelled. */
WplHotspots *wpl_hotspots_weigh(const WplStatsRequest *request, WplWeight weight);
/* The one path that an event has by that weight, for wpl_hotspot_match(). The same holds. */
WplHotspots *wpl_hotspots_of_event(WplReport *report, WplEventRef ref, WplWeight weight,
                                   const WplProgress *progress);
