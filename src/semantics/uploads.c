#include "semantics/uploads.h"

#include "report/cursor.h"
#include "wire/uploads.h"

static WplUploadLook read_look(WplReport *report, const WplEvent *event)
{
  g_autofree WplArgs *args = wpl_report_args(report, event->args);
  int64_t repeats = wpl_args_int(args, WPL_ARG_REPEATS, -1);
  double row = (double)wpl_args_int(args, WPL_ARG_ROW_BYTES, 0),
         longest = (double)wpl_args_int(args, WPL_ARG_LONGEST_ROW_BYTES, 0),
         mean = (double)wpl_args_int(args, WPL_ARG_MEAN_ROW_BYTES, 0);
  WplUploadLook look = {0};
  if (mean > 0 && mean <= longest && longest <= row)
    look = (WplUploadLook){wpl_args_int(args, WPL_ARG_PADDED_ROWS, 0), longest / row, mean / row};
  look.is_unpadded = wpl_args_int(args, WPL_ARG_PADDED_ROWS, -1) == 0;
  look.is_compared = repeats >= 0;
  look.repeats = repeats > 0;
  return look;
}

/* The look begins as the call ends. */
WplUploadLook wpl_upload_look(WplReport *report, const WplFound *call)
{
  const WplTrack *track =
      wpl_report_child(report, wpl_lane_track(report, call->ref.lane)->thread, WPL_TRACK_OVERHEAD);
  for (uint32_t depth = 0; track && depth < track->n_lanes; depth++) {
    g_auto(WplCursor) cursor = wpl_cursor_open(report, track->first_lane + depth,
                                               (WplSpan){call->event.end, call->event.end + 1});
    const WplEvent *event = wpl_cursor_next(&cursor);
    if (event && event->args && event->start >= call->event.end)
      return read_look(report, event);
  }
  return (WplUploadLook){0};
}
