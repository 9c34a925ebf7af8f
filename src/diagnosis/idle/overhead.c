#include "diagnosis/idle/overhead.h"

/* Operators and overhead are timed by different clocks, so this part of each end proves nothing. */
#define BLURRED_FRACTION 8

#define KINDS_OF_PROGRESS                                                                          \
  (WPL_KINDS_RANGE | WPL_KIND_BIT(WPL_KIND_API) | WPL_KIND_BIT(WPL_KIND_SLICE))

void wpl_loose_overhead_init(WplLooseOverhead *overhead, WplLexicon *lexicon, WplTrackId thread)
{
  WplReport *report = lexicon->report;
  *overhead = (WplLooseOverhead){lexicon, thread, wpl_watches_new()};
  const WplPart *file = wpl_report_track_part(report, thread);
  for (guint i = 0; i < lexicon->overhead_groups->len; i++) {
    WplTrackId group = g_array_index(lexicon->overhead_groups, WplTrackId, i);
    if (group - file->first_track < file->n_tracks)
      wpl_watches_add(overhead->watches, report, group, WPL_TRACK_OVERHEAD);
  }
}

void wpl_loose_overhead_clear(WplLooseOverhead *overhead)
{
  g_array_unref(overhead->watches);
}

gboolean wpl_thread_stands_still(WplReport *report, WplTrackId thread, WplSpan span)
{
  int64_t blur = (span.end - span.start) / BLURRED_FRACTION;
  span = (WplSpan){span.start + blur, span.end - blur};
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, thread, KINDS_OF_PROGRESS, lanes);
  for (guint i = 0; i < lanes->len; i++) {
    g_auto(WplCursor) cursor = wpl_cursor_open(report, g_array_index(lanes, WplLaneId, i), span);
    const WplEvent *event = wpl_cursor_next(&cursor);
    if (event && (event->start > span.start || event->end < span.end ||
                  wpl_label_meaning(report, event->label).behaviour == WPL_DOES_SLEEP))
      return FALSE;
  }
  return TRUE;
}

static gboolean holds_thread(WplLooseOverhead *overhead, const WplWatch *watch)
{
  WplEventRef ref = wpl_cursor_ref(&watch->cursor);
  if (wpl_event_ref_equal(ref, overhead->judged))
    return overhead->holds;
  const WplEvent *event = watch->event;
  overhead->judged = ref;
  return overhead->holds = wpl_thread_stands_still(overhead->lexicon->report, overhead->thread,
                                                   (WplSpan){event->start, event->end});
}

const WplWatch *wpl_loose_overhead_at(WplLooseOverhead *overhead, int64_t time, int64_t *until)
{
  for (guint i = 0; i < overhead->watches->len; i++) {
    WplWatch *watch = &g_array_index(overhead->watches, WplWatch, i);
    const WplEvent *event = wpl_watch_at(watch, time, until);
    if (event &&
        wpl_lexicon_label(overhead->lexicon, event->label)->meaning.behaviour !=
            WPL_DOES_DRIVER_WORK &&
        holds_thread(overhead, watch))
      return watch;
  }
  return NULL;
}
