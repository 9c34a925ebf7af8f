#include "diagnosis/idle/slices.h"

#include "report/cursor.h"

#define MAX_TRIES 16
#define LEAD_IN_FRACTION 16
#define MAX_LEAD_IN_STRETCHES 32768

static gboolean is_clean_cut(WplReport *report, const GArray *streams, int64_t time)
{
  g_autoptr(WplMerge) merge = wpl_merge_new_outline(report, (WplLaneId *)(void *)streams->data,
                                                    streams->len, (WplSpan){time, time + 1});
  const WplEvent *first = wpl_merge_next(merge, NULL);
  return first && first->start == time;
}

GArray *wpl_slice_gpu_time(WplReport *report, const WplRank *rank, WplTrackId gpu, WplSpan span,
                           size_t n_slices)
{
  GArray *slices = g_array_new(FALSE, FALSE, sizeof(WplTimeSlice));
  WplTimeSlice open = {span, span.start};
  WplLaneId busy = wpl_report_track(report, gpu)->first_lane;
  WplIndexRange stretches =
      n_slices > 1 ? wpl_report_lane_range(report, busy, span) : (WplIndexRange){0};
  uint64_t each = (stretches.end - stretches.first) / MAX(n_slices, 1);
  g_autoptr(GArray) streams = each ? wpl_rank_streams(report, rank, gpu) : NULL;
  for (size_t i = 1; each && i < n_slices; i++) {
    uint64_t wanted = stretches.first + i * each;
    uint64_t earlier = wanted - MIN(each / LEAD_IN_FRACTION + 1, MAX_LEAD_IN_STRETCHES);
    for (uint64_t at = wanted; at < wanted + MIN(each, MAX_TRIES); at++) {
      WplEvent cut, lead_in;
      if (wpl_report_event(report, (WplEventRef){busy, at}, &cut) && cut.start > open.span.start &&
          cut.start < span.end && is_clean_cut(report, streams, cut.start) &&
          wpl_report_event(report, (WplEventRef){busy, earlier}, &lead_in)) {
        open.span.end = cut.start;
        g_array_append_val(slices, open);
        open = (WplTimeSlice){{cut.start, span.end}, lead_in.start};
        break;
      }
    }
  }
  return g_array_append_val(slices, open);
}
