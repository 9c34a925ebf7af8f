/* The recorder's side of `--mode=watch`: it names the moments that the agent sends. The last is
 * NAME.warpline, and the others have numbers. */
#include "base/i18n.h"
#include "base/units.h"
#include "record/recorder-private.h"
#include "wire/watch.h"

gboolean wpl_recorder_begin_watch(WplRecorder *recorder, GError **error)
{
  WplRecordOptions *options = recorder->options;
  recorder->watch_name =
      wpl_part_file_new(options, &(WplPartSubject){recorder->host, recorder->progress.pid}, error);
  if (!recorder->watch_name)
    return FALSE;
  /* All reports share the name, whatever number its pattern would give later. */
  GString *pattern = g_string_new(recorder->watch_name->stem);
  g_string_replace(pattern, "%", "%%", 0);
  g_free(options->output);
  options->output = g_string_free(pattern, FALSE);
  WplBuffer message = wpl_record_options_to_message(options, "watch");
  wpl_channel_send(recorder->channel, &message);
  return TRUE;
}

void wpl_recorder_release_watch_name(WplRecorder *recorder)
{
  if (recorder->watch_name)
    wpl_part_file_free(g_steal_pointer(&recorder->watch_name), TRUE);
}

void wpl_recorder_on_watching(WplRecorder *recorder, const WplPacket *message)
{
  WplRecorderProgress *progress = &recorder->progress;
  progress->n_steps = wpl_message_number(message, "steps", 0);
  progress->usual_step = wpl_message_number(message, "usual", 0);
  progress->n_bytes = wpl_message_number(message, "size", 0);
  wpl_recorder_set_state(recorder, progress->state);
}

/* NULL for a moment that was asked for. */
static char *describe_moment(const WplPacket *message)
{
  WplQuantity length = wpl_format_duration((double)wpl_message_number(message, "length", 0));
  WplQuantity usual = wpl_format_duration((double)wpl_message_number(message, "usual", 0));
  switch (wpl_message_number(message, "cause", 0)) {
  case WPL_CAUSE_SLOW_STEP:
    return g_strdup_printf(_("A step took %s, where %s is usual."), length.text, usual.text);
  case WPL_CAUSE_RANGE:
    return g_strdup_printf(_("A watched range took %s."), length.text);
  case WPL_CAUSE_HANG:
    return g_strdup_printf(_("The program has stood still for %s."), length.text);
  case WPL_CAUSE_CRASH:
    return g_strdup(_("A process crashed or failed."));
  default:
    return NULL;
  }
}

static gboolean has_room(WplRecorder *recorder)
{
  int64_t limit = recorder->options->watch.max_bytes;
  if (recorder->moment_bytes < limit)
    return TRUE;
  if (!recorder->has_told_of_disk)
    wpl_recorder_notice(recorder, g_strdup_printf(_("No more moments are saved, because they have "
                                                    "reached the %s of --watch-disk."),
                                                  wpl_format_bytes((double)limit).text));
  recorder->has_told_of_disk = TRUE;
  return FALSE;
}

static WplBuilder *open_moment(WplRecorder *recorder, gboolean is_last, GError **error)
{
  WplRecordOptions options = *recorder->options;
  options.numbers_reports = !is_last;
  if (is_last)
    wpl_recorder_release_watch_name(recorder);
  WplPartSubject subject = {recorder->host, recorder->progress.pid,
                            is_last ? 0 : ++recorder->n_numbered, recorder->since_us, TRUE};
  WplPartFile *part = wpl_part_file_new(&options, &subject, error);
  if (!part)
    return NULL;
  /* Its number is no capture range's. */
  part->range = 0;
  wpl_part_file_tend(part);
  return wpl_builder_new(part, &options, error);
}

void wpl_recorder_on_moment(WplRecorder *recorder, const WplPacket *message)
{
  if (!recorder->options->watches || !recorder->host)
    return;
  /* A start may have crossed it on the way. That capture gets another builder as it begins. */
  wpl_recorder_drop_report(recorder);
  if (recorder->progress.state == WPL_RECORDER_IDLE)
    g_clear_pointer(&recorder->start_options, wpl_record_options_free);
  recorder->is_saving = TRUE;
  gboolean is_asked = wpl_message_number(message, "is_asked", 0) != 0;
  gboolean is_last = wpl_message_number(message, "cause", 0) == WPL_CAUSE_END;
  recorder->awaits_snapshot &= !is_asked;
  if (recorder->error || (!is_asked && !is_last && !has_room(recorder)))
    return;
  char *description = describe_moment(message);
  if (description)
    wpl_recorder_notice(recorder, description);
  GError *error = NULL;
  recorder->builder = open_moment(recorder, is_last, &error);
  if (recorder->builder)
    recorder->progress.part_path = wpl_builder_part(recorder->builder)->path;
  else
    wpl_recorder_give_up(recorder, error);
}

void wpl_recorder_on_moment_ended(WplRecorder *recorder, const WplPacket *message)
{
  wpl_recorder_end_capture(recorder);
  recorder->is_saving = FALSE;
}
