#include "formats/report-copier.h"

#include "base/i18n.h"
#include "formats/track-copier.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/job/clocks.h"

#define EVENTS_BETWEEN_CHECKS 16384
#define RECENT_ARGS 4096

typedef struct {
  WplReport *report;
  WplWriter *writer;
  const WplProgress *progress;
  const gboolean *is_left_out;
  WplSpan span;
  uint64_t n_copied;
  /* The writer's ids, by the report's. */
  WplLabelId *labels;
  WplStackId *stacks;
  struct {
    WplArgsId old_id, new_id;
  } args[RECENT_ARGS];
} Merge;

static WplLabelId copy_label(Merge *merge, WplLabelId id)
{
  if (id > wpl_report_n_labels(merge->report))
    return 0;
  if (id && !merge->labels[id])
    merge->labels[id] = wpl_writer_label(merge->writer, wpl_report_label(merge->report, id));
  return merge->labels[id];
}

static WplArgsId copy_args(Merge *merge, WplArgsId id)
{
  size_t slot = id % RECENT_ARGS;
  if (id && merge->args[slot].old_id != id) {
    g_autofree WplArgs *args = wpl_report_args(merge->report, id);
    merge->args[slot].old_id = id;
    merge->args[slot].new_id = wpl_writer_args(merge->writer, args->items, args->n_items);
  }
  return id ? merge->args[slot].new_id : 0;
}

static void copy_frames(Merge *merge)
{
  for (WplStackId id = 1; id <= wpl_report_n_frames(merge->report); id++) {
    WplFrame frame = *wpl_report_frame(merge->report, id);
    frame.caller = frame.caller < id ? merge->stacks[frame.caller] : 0;
    merge->stacks[id] = wpl_writer_frame(merge->writer, &frame);
  }
}

static gboolean copy_events(Merge *merge, const WplTrack *track, WplTrackId copy, GError **error)
{
  double n_events = (double)wpl_report_n_events(merge->report);
  /* From the outermost lane in, which keeps the nesting of events with equal times. */
  for (uint32_t depth = 0; depth < track->n_lanes; depth++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open(merge->report, track->first_lane + depth, merge->span);
    for (const WplEvent *next; (next = wpl_cursor_next(&cursor));) {
      WplEvent event = *next;
      event.start = MAX(event.start, merge->span.start);
      event.end = MIN(event.end, merge->span.end);
      event.label = copy_label(merge, event.label);
      event.args = copy_args(merge, event.args);
      event.stack =
          event.stack <= wpl_report_n_frames(merge->report) ? merge->stacks[event.stack] : 0;
      wpl_writer_add(merge->writer, copy, &event);
      if (++merge->n_copied % EVENTS_BETWEEN_CHECKS == 0 &&
          !(wpl_progress_step(merge->progress, _("Reading"), (double)merge->n_copied / n_events,
                              error) &&
            wpl_writer_check(merge->writer, error)))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean leaves_out(const Merge *merge, const WplTrack *track)
{
  if (!merge->is_left_out || track->process || !track->gpu)
    return merge->is_left_out && merge->is_left_out[track->process];
  gboolean is_used = FALSE;
  WPL_FOR_CHILDREN (child, merge->report, track->gpu) {
    if (child->process && !merge->is_left_out[child->process])
      return FALSE;
    is_used |= child->process != 0;
  }
  return is_used;
}

static gboolean copy_tracks(Merge *merge, GError **error)
{
  g_autoptr(WplTrackCopier) copier = wpl_track_copier_new(merge->writer);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(merge->report); id++) {
    const WplTrack *track = wpl_report_track(merge->report, id);
    /* Tracks that look alike, such as each rank's GPU 0, stay apart. */
    wpl_writer_begin_input(merge->writer);
    WplTrackId copy = leaves_out(merge, track) ? 0 : wpl_track_copier_add(copier, track);
    if (!copy)
      continue;
    wpl_writer_set_track_args(merge->writer, copy, copy_args(merge, track->args));
    if (!track->derived && !copy_events(merge, track, copy, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean all_parts_agree(const WplReport *report, const char *key, const char *value)
{
  for (size_t i = 0; i < wpl_report_n_parts(report); i++)
    if (g_strcmp0(wpl_part_info(wpl_report_part(report, i), key), value) != 0)
      return FALSE;
  return TRUE;
}

/* One file has one clock, so it keeps the worst of its parts' errors. */
static void note_clock_error(WplReport *report, WplWriter *writer)
{
  int64_t worst = 0, n_unknown = 0;
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    WplClock clock = wpl_part_clock(report, wpl_report_part(report, i));
    worst = MAX(worst, clock.error);
    n_unknown += clock.error < 0;
  }
  if (n_unknown)
    wpl_writer_diagnose(writer, WPL_SEVERITY_INFO, "clock_unchecked", n_unknown,
                        N_("Traces were merged whose clocks could not be compared"));
  else
    wpl_writer_set_info_int(writer, "alignment_error_ns", worst);
}

static void copy_notes(WplReport *report, WplWriter *writer)
{
  const WplPart *first = wpl_report_part(report, 0);
  for (const char *const *pair = first->info; *pair; pair += 2)
    if (!g_str_equal(pair[0], WPL_INFO_WRITER) && all_parts_agree(report, pair[0], pair[1]))
      wpl_writer_set_info(writer, pair[0], pair[1]);
  int64_t epoch;
  if (wpl_report_epoch(report, &epoch))
    wpl_writer_set_info_int(writer, WPL_INFO_EPOCH, epoch);
  wpl_writer_set_info_int(writer, WPL_INFO_ORIGIN, wpl_report_origin(report));
  if (wpl_report_n_parts(report) > 1)
    note_clock_error(report, writer);

  size_t n_diagnostics;
  const WplDiagnostic *diagnostics = wpl_report_diagnostics(report, &n_diagnostics);
  for (size_t i = 0; i < n_diagnostics; i++) {
    const WplDiagnostic *each = &diagnostics[i];
    /* These are counted again when the report is finished. */
    if (!g_str_equal(each->name, WPL_DIAGNOSTIC_LOST_WORK))
      wpl_writer_diagnose(writer, each->severity, each->name, each->count, each->message);
  }
}

gboolean wpl_report_copy(WplReport *report, const gboolean *is_left_out, WplSpan span,
                         WplWriter *writer, const WplProgress *progress, GError **error)
{
  g_autofree WplLabelId *labels = g_new0(WplLabelId, (size_t)wpl_report_n_labels(report) + 1);
  g_autofree WplStackId *stacks = g_new0(WplStackId, (size_t)wpl_report_n_frames(report) + 1);
  Merge merge = {report, writer, progress, is_left_out, span, .labels = labels, .stacks = stacks};
  copy_frames(&merge);
  copy_notes(report, writer);
  return copy_tracks(&merge, error) && wpl_report_check(report, error);
}
