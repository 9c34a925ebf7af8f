/* What the exporters of several formats share. */
#include "base/i18n.h"
#include "formats/export-private.h"
#include "report/cursor.h"
#include "report/event-id.h"

#define EVENTS_BETWEEN_CHECKS 4096

void wpl_export_walk(WplExportJob *job, const GArray *lanes, WplExportFunc visit, void *user_data)
{
  if (lanes->len == 0)
    return;
  WplReport *report = job->report;
  g_autoptr(WplMerge) merge =
      wpl_merge_new(report, &g_array_index(lanes, WplLaneId, 0), lanes->len, job->span);
  WplEventRef ref;
  for (const WplEvent *event; !job->error && (event = wpl_merge_next(merge, &ref));) {
    const WplTrack *track = wpl_report_track(report, wpl_report_lane(report, ref.lane)->track);
    visit(&(WplExportItem){event, wpl_report_label(report, event->label), track, ref.lane,
                           wpl_event_id(ref)},
          user_data);
    if (++job->n_visited % EVENTS_BETWEEN_CHECKS == 0 && !job->error)
      wpl_progress_step(job->progress, _("Exporting"),
                        (double)job->n_visited / (double)wpl_report_n_events(report), &job->error);
  }
}

void wpl_export_walk_all(WplExportJob *job, WplExportFunc visit, void *user_data)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(job->report, 0, WPL_KINDS_ALL, lanes);
  wpl_export_walk(job, lanes, visit, user_data);
}

WplNumbering wpl_numbering_new(int64_t min, int64_t max)
{
  return (WplNumbering){g_hash_table_new(NULL, NULL), min, max, max};
}

void wpl_numbering_clear(WplNumbering *numbering)
{
  g_clear_pointer(&numbering->used, g_hash_table_unref);
}

int64_t wpl_numbering_take(WplNumbering *numbering, int64_t wanted)
{
  if (wanted >= numbering->min && wanted <= numbering->max &&
      g_hash_table_add(numbering->used, GSIZE_TO_POINTER(wanted)))
    return wanted;
  /* From the top, where real numbers are rarest. */
  while (numbering->next > numbering->min &&
         !g_hash_table_add(numbering->used, GSIZE_TO_POINTER(numbering->next)))
    numbering->next--;
  return numbering->next;
}
