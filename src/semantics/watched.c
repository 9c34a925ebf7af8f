#include "semantics/watched.h"

static int64_t number_of(const WplPart *part, const char *key)
{
  int64_t number = 0;
  return wpl_part_time(part, key, &number) ? CLAMP(number, -WPL_MAX_TIME / 2, WPL_MAX_TIME / 2) : 0;
}

static WplSpan span_of(const WplPart *part, const char *start_key, const char *end_key)
{
  int64_t start = number_of(part, start_key);
  return (WplSpan){start + part->shift, MAX(start, number_of(part, end_key)) + part->shift};
}

WplWatched wpl_watched(const WplReport *report)
{
  const WplPart *part = wpl_report_part(report, 0);
  const char *cause = wpl_part_info(part, WPL_WATCH_CAUSE);
  if (!cause)
    return (WplWatched){0};
  const char *marker = wpl_part_info(part, WPL_WATCH_MARKER);
  WplWatched watched = {
      TRUE,
      .moment = span_of(part, WPL_WATCH_START, WPL_WATCH_END),
      .kept = span_of(part, WPL_WATCH_KEPT_SINCE, WPL_WATCH_SAVED),
      .baseline = span_of(part, WPL_WATCH_TRACED_START, WPL_WATCH_TRACED_END),
      .first_step = number_of(part, WPL_WATCH_FIRST_STEP),
      .marker = marker ? marker : "",
  };
  for (WplMomentCause each = 0; each < WPL_N_CAUSES; each++)
    if (g_str_equal(cause, wpl_moment_cause_name(each)))
      watched.cause = each;
  int64_t pid = number_of(part, WPL_WATCH_PID), tid = number_of(part, WPL_WATCH_TID);
  for (uint32_t i = 0; i < part->n_tracks; i++) {
    const WplTrack *track = wpl_report_track(report, part->first_track + i);
    if (track->type == WPL_TRACK_THREAD && track->pid == pid && track->tid == tid)
      watched.thread = track->id;
    if (track->type == WPL_TRACK_SLICES && !track->thread && track->n_lanes &&
        g_str_equal(track->name, WPL_WATCH_STEP_DOMAIN)) {
      watched.process = track->process;
      watched.steps = track->first_lane;
    }
  }
  return watched;
}
