/* Where in the program the events come from, as tracks of a side report (diagnosis/idle/tracks.h):
 * Python's lines and the modules for each thread that calls CUDA, and for each GPU the modules,
 * operators and captured ranges over the work that they launched. */
#pragma once

#include "base/progress.h"
#include "report/report.h"
#include "report/writer/writer.h"

/* It reads every launch, so it belongs on a worker thread. It may write no tracks. */
void wpl_context_tracks_write(WplReport *report, WplWriter *writer, const WplProgress *progress);

/* One more track of each GPU is for its bars, and no row: where it runs only communication. */
gboolean wpl_context_track_is_communication(const WplTrack *track);

/* A translated line on what the slices of such a track are; NULL for any other track. */
const char *wpl_context_track_explain(const WplTrack *track, gboolean on_gpu);
