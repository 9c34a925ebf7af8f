#include "diagnosis/idle/tracks.h"

#include "base/i18n.h"
#include "base/parallel.h"
#include "diagnosis/idle/walk.h"
#include "diagnosis/ledger.h"
#include "table/digits.h"

#include <glib/gstdio.h>

#define BATCH_EVENTS 4096

/* GPUs are walked side by side, and take turns at the writer. */
typedef struct {
  WplLexicon *lexicon;
  const GArray *gpus;
  WplTrackId *tracks; /* one for each */
  const WplProgress *progress;
  uint64_t n_work;
  GMutex lock; /* over the rest */
  WplWriter *writer;
  uint64_t n_seen;
} Drawing;

typedef struct {
  Drawing *drawing;
  WplTrackId track;
  gboolean notifies;
  WplLedger *labels; /* with the label in place of a time */
  WplEvent *batch;   /* the last one grows while parts continue it */
  size_t n_batched;
} Row;

static WplLabelId label_of(Row *row, const WplIdlePart *part)
{
  WplCost *slot = wpl_ledger_at(row->labels, (WplLedgerKey){part->name, part->range, part->cause});
  if (slot->ns)
    return (WplLabelId)slot->ns;
  g_mutex_lock(&row->drawing->lock);
  slot->ns = wpl_writer_label(
      row->drawing->writer,
      &(WplLabel){.name = part->name ? part->name->text : wpl_idle_cause_title(part->cause),
                  .domain = wpl_name_text(part->range),
                  .kind = WPL_KIND_IDLE,
                  .variant = part->cause});
  g_mutex_unlock(&row->drawing->lock);
  return (WplLabelId)slot->ns;
}

static void flush(Row *row)
{
  g_mutex_lock(&row->drawing->lock);
  for (size_t i = 0; i < row->n_batched; i++)
    wpl_writer_add(row->drawing->writer, row->track, &row->batch[i]);
  g_mutex_unlock(&row->drawing->lock);
  row->n_batched = 0;
}

static void add_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  Row *row = user_data;
  WplLabelId label = label_of(row, part);
  WplEvent *last = &row->batch[MAX(1, row->n_batched) - 1];
  if (row->n_batched > 0 && label == last->label && part->span.start == last->end) {
    last->end = part->span.end;
    return;
  }
  if (row->n_batched == BATCH_EVENTS)
    flush(row);
  row->batch[row->n_batched++] = (WplEvent){part->span.start, part->span.end, part->culprit.lane,
                                            .amount = (int64_t)part->culprit.index, .label = label};
}

static gboolean tick(uint64_t n_seen, void *user_data)
{
  const Row *row = user_data;
  Drawing *drawing = row->drawing;
  g_mutex_lock(&drawing->lock);
  drawing->n_seen += n_seen;
  double fraction = (double)drawing->n_seen / (double)drawing->n_work;
  gboolean is_sound = wpl_writer_check(drawing->writer, NULL);
  g_mutex_unlock(&drawing->lock);
  return is_sound && (row->notifies ? wpl_progress_step(drawing->progress, _("Finding idle causes"),
                                                        fraction, NULL)
                                    : !wpl_progress_is_cancelled(drawing->progress));
}

static void draw_row(size_t index, unsigned worker, void *user_data)
{
  Drawing *drawing = user_data;
  const WplTrack *gpu =
      wpl_report_track(drawing->lexicon->report, g_array_index(drawing->gpus, WplTrackId, index));
  g_autoptr(WplLedger) labels = wpl_ledger_new();
  g_autofree WplEvent *batch = g_new(WplEvent, BATCH_EVENTS);
  Row row = {drawing, drawing->tracks[index], worker == 0, labels, batch};
  if (tick(0, &row) &&
      wpl_walk_gpu(drawing->lexicon, gpu->id, (WplSpan){gpu->span.start, INT64_MAX},
                   &(WplVisitor){add_part, NULL, tick, &row}))
    flush(&row);
}

void wpl_idle_tracks_write(WplReport *report, WplWriter *writer, const WplProgress *progress)
{
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(GArray) gpus = wpl_find_working_gpus(report);
  g_autofree WplTrackId *tracks = g_new(WplTrackId, gpus->len);
  Drawing drawing = {lexicon, gpus, tracks, progress, .writer = writer};
  for (guint i = 0; i < gpus->len; i++) {
    WplTrackId gpu = g_array_index(gpus, WplTrackId, i);
    drawing.n_work += wpl_count_work(report, gpu);
    tracks[i] = wpl_writer_track(writer, wpl_side_group_new(writer, gpu), WPL_TRACK_IDLE, NULL);
  }
  g_mutex_init(&drawing.lock);
  wpl_parallel_run(gpus->len, draw_row, &drawing);
  g_mutex_clear(&drawing.lock);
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
