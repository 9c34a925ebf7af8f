#include "diagnosis/idle/tracks.h"

#include "base/i18n.h"
#include "diagnosis/idle/walk.h"
#include "diagnosis/ledger.h"
#include "table/digits.h"

#include <glib/gstdio.h>

typedef struct {
  WplWriter *writer;
  WplTrackId track;
  WplLedger *labels; /* with the label in place of a time */
  WplEvent pending;  /* grows while parts continue it */
  const WplProgress *progress;
  uint64_t n_work, n_seen;
} Drawing;

static WplLabelId label_of(Drawing *drawing, const WplIdlePart *part)
{
  WplCost *slot =
      wpl_ledger_at(drawing->labels, (WplLedgerKey){part->name, part->range, part->cause});
  if (!slot->ns)
    slot->ns = wpl_writer_label(
        drawing->writer,
        &(WplLabel){.name = part->name ? part->name->text : wpl_idle_cause_title(part->cause),
                    .domain = wpl_name_text(part->range),
                    .kind = WPL_KIND_IDLE,
                    .variant = part->cause});
  return (WplLabelId)slot->ns;
}

static void flush(Drawing *drawing)
{
  if (drawing->pending.label)
    wpl_writer_add(drawing->writer, drawing->track, &drawing->pending);
  drawing->pending.label = 0;
}

static void add_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  Drawing *drawing = user_data;
  WplLabelId label = label_of(drawing, part);
  if (label == drawing->pending.label && part->span.start == drawing->pending.end) {
    drawing->pending.end = part->span.end;
    return;
  }
  flush(drawing);
  drawing->pending = (WplEvent){part->span.start, part->span.end, part->culprit.lane,
                                .amount = (int64_t)part->culprit.index, .label = label};
}

static gboolean tick(uint64_t n_seen, void *user_data)
{
  Drawing *drawing = user_data;
  drawing->n_seen += n_seen;
  return wpl_progress_step(drawing->progress, _("Finding idle causes"),
                           (double)drawing->n_seen / (double)drawing->n_work, NULL) &&
         wpl_writer_check(drawing->writer, NULL);
}

void wpl_idle_tracks_write(WplReport *report, WplWriter *writer, const WplProgress *progress)
{
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(WplLedger) labels = wpl_ledger_new();
  g_autoptr(GArray) gpus = wpl_find_working_gpus(report);
  Drawing drawing = {writer, .labels = labels, .progress = progress};
  for (guint i = 0; i < gpus->len; i++)
    drawing.n_work += wpl_count_work(report, g_array_index(gpus, WplTrackId, i));

  for (guint i = 0; i < gpus->len; i++) {
    const WplTrack *gpu = wpl_report_track(report, g_array_index(gpus, WplTrackId, i));
    drawing.track =
        wpl_writer_track(writer, wpl_side_group_new(writer, gpu->id), WPL_TRACK_IDLE, NULL);
    if (!wpl_walk_gpu(lexicon, gpu->id, (WplSpan){gpu->span.start, INT64_MAX},
                      &(WplVisitor){add_part, NULL, tick, &drawing}))
      break;
    flush(&drawing);
  }
}

WplTrackId wpl_side_group_new(WplWriter *writer, WplTrackId parent)
{
  return wpl_writer_track(writer, 0, WPL_TRACK_GROUP, wpl_digits_of_integer(parent).text);
}

WplTrackId wpl_side_group_parent(const WplTrack *group)
{
  return (WplTrackId)g_ascii_strtoull(group->name, NULL, 10);
}

WplReport *wpl_side_report_new(WplReport *report, WplSideFunc write, const WplProgress *progress,
                               GError **error)
{
  /* Not the folder for temporary files, which is often in memory. */
  g_mkdir_with_parents(g_get_user_cache_dir(), 0700);
  const char *folder =
      g_access(g_get_user_cache_dir(), W_OK) == 0 ? g_get_user_cache_dir() : g_get_tmp_dir();
  g_autofree char *unique = g_uuid_string_random();
  g_autofree char *path = g_strdup_printf("%s/warpline-side-%s", folder, unique);
  WplReport *tracks = wpl_side_report_save(report, write, path, progress, error);
  g_unlink(path);
  return tracks;
}

WplReport *wpl_side_report_save(WplReport *report, WplSideFunc write, const char *path,
                                const WplProgress *progress, GError **error)
{
  g_autoptr(WplWriter) writer = wpl_writer_new(path, TRUE, error);
  if (!writer)
    return NULL;
  wpl_writer_shrink_buffers(writer);
  write(report, writer, progress);
  if (!wpl_progress_step(progress, _("Analyzing"), 1, error) ||
      !wpl_writer_finish(writer, progress, error))
    return NULL;
  WplReport *tracks = wpl_report_open(path, error);
  if (tracks)
    wpl_report_shrink_caches(tracks);
  return tracks;
}

WplTrackId wpl_idle_tracks_gpu(const WplReport *tracks, WplLaneId lane)
{
  return wpl_side_group_parent(wpl_report_track(tracks, wpl_lane_track(tracks, lane)->parent));
}
