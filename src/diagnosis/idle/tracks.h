/* The idle causes as tracks that a timeline draws like any other. They live in a side report on the
 * main report's clock, in a temporary file that goes away with it.
 *
 * Their events are of WPL_KIND_IDLE, with a WplIdleCause as the label's variant. A label's name is
 * the call or the hottest function, or else the cause's title; its domain is the range around it.
 */
#pragma once

#include "diagnosis/idle/idle.h"
#include "report/writer/writer.h"

/* Any side report. Its tracks are in groups, each of which names the main report's track that they
 * belong under. Fails if `write` was cancelled. */
typedef void (*WplSideFunc)(WplReport *report, WplWriter *writer, const WplProgress *progress);
WplReport *wpl_side_report_new(WplReport *report, WplSideFunc write, const WplProgress *progress,
                               GError **error);
/* The same in a file that stays. */
WplReport *wpl_side_report_save(WplReport *report, WplSideFunc write, const char *path,
                                const WplProgress *progress, GError **error);
WplTrackId wpl_side_group_new(WplWriter *writer, WplTrackId parent);
WplTrackId wpl_side_group_parent(const WplTrack *group);

/* Takes about as long as wpl_diagnose(). */
void wpl_idle_tracks_write(WplReport *report, WplWriter *writer, const WplProgress *progress);

/* The main report's GPU that a lane of `tracks` is about. */
WplTrackId wpl_idle_tracks_gpu(const WplReport *tracks, WplLaneId lane);

/* For an event of those tracks, the main report's event to go to: the call that the thread was in,
 * a sample of the hottest function, the range around it, or the launch that ended the gap. */
static inline WplEventRef wpl_idle_culprit(const WplEvent *part)
{
  return (WplEventRef){(WplLaneId)part->correlation, (uint64_t)part->amount};
}
