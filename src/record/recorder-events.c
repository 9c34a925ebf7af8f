/* Connects a recorder to its agent, and acts on each packet from it. */
#include "base/error.h"
#include "base/i18n.h"
#include "record/recorder-private.h"

#include <glib/gstdio.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define MAX_LISTED_PROCESSES 5

/* The recorder may be gone afterwards. */
static void finish_if_done(WplRecorder *recorder)
{
  wpl_recorder_wake_waiters(recorder);
  if (!recorder->channel && recorder->n_building == 0)
    recorder->handlers.finished(recorder->status, recorder->error, recorder->data);
}

static void on_built(const char *path, const char *wanted_path, const GError *error, void *data)
{
  WplRecorder *recorder = data;
  recorder->n_building--;
  if (wanted_path)
    wpl_recorder_notice(
        recorder,
        g_strdup_printf(_("%s is taken or can't be written, so the report is %s instead."),
                        wanted_path, path));
  g_free(recorder->last_path);
  recorder->last_path = g_strdup(path);
  g_clear_error(&recorder->last_error);
  recorder->last_error = error ? g_error_copy(error) : NULL;
  WplRecorderOutcome outcome = {path, error, wpl_recorder_capture_options(recorder)->stats,
                                recorder->waiters->len > 0};
  if (recorder->handlers.saved)
    recorder->handlers.saved(&outcome, recorder->data);
  finish_if_done(recorder);
}

static void on_moment_built(const char *path, const char *wanted_path, const GError *error,
                            void *data)
{
  GStatBuf status;
  if (path && g_stat(path, &status) == 0)
    ((WplRecorder *)data)->moment_bytes += status.st_size;
  on_built(path, wanted_path, error, data);
}

void wpl_recorder_end_capture(WplRecorder *recorder)
{
  const WplPartFile *part = recorder->builder ? wpl_builder_part(recorder->builder) : NULL;
  g_autofree char *earlier = part && !part->has_recorded ? wpl_part_file_find_earlier(part) : NULL;
  if (!part || !recorder->progress.part_path || earlier) {
    wpl_recorder_drop_report(recorder);
    return;
  }
  recorder->n_building++;
  recorder->progress.part_path = NULL;
  wpl_builder_finish(g_steal_pointer(&recorder->builder), recorder->progress.elapsed,
                     recorder->is_saving ? 0 : recorder->keep,
                     recorder->is_saving ? on_moment_built : on_built, recorder);
}

void wpl_recorder_give_up(WplRecorder *recorder, GError *error)
{
  wpl_recorder_notice(recorder,
                      g_strdup_printf(_("Recording has stopped, but the program keeps running: %s"),
                                      error->message));
  if (recorder->error)
    g_error_free(error);
  else
    recorder->error = error;
  recorder->is_cancelled = TRUE;
  wpl_recorder_end_capture(recorder);
  wpl_recorder_shutdown(recorder, 0);
}

static void on_forked(WplRecorder *recorder, const WplPacket *message)
{
  if (recorder->host)
    return;
  recorder->host = g_strdelimit(g_strdup(wpl_message_text(message, "host", "")), "/", '_');
  recorder->progress.pid = (int)wpl_message_number(message, "pid", 0);
  gboolean is_ready =
      !recorder->options->watches || wpl_recorder_begin_watch(recorder, &recorder->error);
  if (is_ready && recorder->options->start_later)
    wpl_recorder_set_state(recorder, WPL_RECORDER_IDLE);
  else if (!is_ready || !wpl_recorder_send_start(recorder, recorder->options, &recorder->error))
    wpl_recorder_shutdown(recorder, 0);
  if (!recorder->error)
    wpl_recorder_send_number(recorder, "run", NULL, 0);
}

static void on_failed(WplRecorder *recorder, const WplPacket *message)
{
  const WplRecordOptions *options = recorder->options;
  const char *step = wpl_message_text(message, "step", "");
  int code = (int)wpl_message_number(message, "errno", 0);
  const char *subject = options->command[0];
  if (g_str_equal(step, "exec"))
    recorder->status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
  else if (g_str_equal(step, "directory") && options->directory)
    subject = options->directory;
  else if (g_str_equal(step, "collector"))
    subject = _("the collector library beside the agent");
  else if (g_str_equal(step, "arena"))
    subject = _("512 MB of System V shared memory, which is reserved but mostly unused");
  g_clear_error(&recorder->error);
  wpl_error_from_errno(&recorder->error, code, subject);
  if (options->ssh_host)
    g_prefix_error(&recorder->error, "%s: ", options->ssh_host);
  wpl_recorder_drop_report(recorder);
}

/* The capture that follows would hold only the reason, which is not worth an earlier run's file. */
static void on_empty(WplRecorder *recorder, const WplPacket *message)
{
  g_autofree char *earlier =
      recorder->builder ? wpl_part_file_find_earlier(wpl_builder_part(recorder->builder)) : NULL;
  if (!earlier)
    return;
  recorder->is_cancelled = TRUE;
  wpl_recorder_drop_report(recorder);
  g_clear_error(&recorder->last_error);
  g_set_error(&recorder->last_error, WPL_ERROR, WPL_ERROR_FAILED,
              _("%s. %s is from an earlier run, and was not replaced."),
              _(wpl_message_text(message, "reason", "?")), earlier);
  wpl_recorder_notice(recorder, g_strdup(recorder->last_error->message));
}

static void on_began(WplRecorder *recorder, const WplPacket *message)
{
  GError *error = NULL;
  if (recorder->is_cancelled || !recorder->host)
    return;
  if (!recorder->builder &&
      !wpl_recorder_prepare_report(recorder, wpl_recorder_capture_options(recorder), &error)) {
    wpl_recorder_give_up(recorder, error);
    return;
  }
  recorder->n_ranges++;
  recorder->progress = (WplRecorderProgress){.pid = recorder->progress.pid,
                                             .part_path = wpl_builder_part(recorder->builder)->path,
                                             .cpu_load = -1,
                                             .gpu_load = -1};
  wpl_recorder_set_state(recorder, WPL_RECORDER_RECORDING);
}

static void on_segment(WplRecorder *recorder, const WplPacket *message)
{
  GError *error = NULL;
  int64_t time = MAX(0, wpl_message_number(message, "elapsed", 0));
  if (recorder->builder && !wpl_builder_begin_segment(recorder->builder, time, &error))
    wpl_recorder_give_up(recorder, error);
}

static void on_status(WplRecorder *recorder, const WplPacket *message)
{
  WplRecorderProgress *progress = &recorder->progress;
  if (!recorder->builder && !recorder->options->watches)
    return;
  progress->elapsed = wpl_message_number(message, "elapsed", 0);
  progress->n_events = wpl_message_number(message, "events", 0);
  progress->n_lost = wpl_message_number(message, "lost", 0);
  progress->gpu_work = wpl_message_number(message, "gpu_work", 0);
  progress->cpu_load = wpl_message_number(message, "cpu_load", -1);
  progress->gpu_load = wpl_message_number(message, "gpu_load", -1);
  /* The agent sends none until the program runs. */
  if (progress->part_path) {
    wpl_builder_tend(recorder->builder);
    progress->n_bytes = wpl_builder_part(recorder->builder)->size;
  }
  wpl_recorder_set_state(recorder, progress->state);
}

static void on_ended(WplRecorder *recorder, const WplPacket *message)
{
  wpl_recorder_end_capture(recorder);
  wpl_recorder_set_state(recorder, WPL_RECORDER_WAITING);
}

static void on_ready(WplRecorder *recorder, const WplPacket *message)
{
  recorder->is_starting = FALSE;
}

static void on_idle(WplRecorder *recorder, const WplPacket *message)
{
  recorder->is_stopping = FALSE;
  wpl_recorder_set_state(recorder, WPL_RECORDER_IDLE);
}

static void on_closed(WplRecorder *recorder, const WplPacket *message)
{
  recorder->is_starting = recorder->is_stopping = recorder->is_shutting_down = FALSE;
  wpl_recorder_end_capture(recorder);
  recorder->awaits_snapshot = recorder->is_saving = FALSE;
  wpl_recorder_release_watch_name(recorder);
  wpl_recorder_set_state(recorder, WPL_RECORDER_CLOSED);
}

static void on_waiting(WplRecorder *recorder, const WplPacket *message)
{
  g_autoptr(GString) list = g_string_new(NULL);
  const char *process = NULL;
  for (int n = 0; n <= MAX_LISTED_PROCESSES; n++) {
    if (!(process = wpl_message_next(message, "process", process)))
      break;
    g_string_append_printf(list, "%s%s", n ? ", " : "", n < MAX_LISTED_PROCESSES ? process : "…");
  }
  const char *format = wpl_message_number(message, "recording", 0)
                           ? _("Waiting for the processes that the program left running (%s). "
                               "Ctrl+C ends them; with --wait=primary they are left alone.")
                           : _("Recording is over. Waiting for the program to exit (%s).");
  wpl_recorder_notice(recorder, g_strdup_printf(format, list->str));
}

static void on_exited(WplRecorder *recorder, const WplPacket *message)
{
  recorder->progress.has_exited = TRUE;
  recorder->progress.fatal_signal = (int)wpl_message_number(message, "signal", 0);
  recorder->status = (int)wpl_message_number(message, "status", -1);
  if (wpl_message_number(message, "left_running", 0))
    wpl_recorder_notice(recorder, g_strdup_printf(_("The program is still running, as process %d."),
                                                  recorder->progress.pid));
}

static void on_hang_up(WplRecorder *recorder)
{
  g_clear_pointer(&recorder->channel, wpl_channel_free);
  g_autoptr(GError) cause = NULL;
  recorder->transport->finish(recorder->transport, &cause);
  recorder->transport = NULL;
  if (g_error_matches(cause, WPL_TRANSPORT_SUSPENDED)) {
    recorder->progress.part_path = NULL;
    g_clear_pointer(&recorder->builder, wpl_builder_suspend);
  }
  if (!recorder->error && cause)
    recorder->error = g_steal_pointer(&cause);
  if (!recorder->error && !recorder->progress.has_exited)
    g_set_error_literal(&recorder->error, WPL_ERROR, WPL_ERROR_FAILED,
                        _("the link to the agent broke"));
  on_closed(recorder, NULL);
  finish_if_done(recorder);
}

static const struct {
  const char *verb;
  void (*handle)(WplRecorder *recorder, const WplPacket *message);
} verbs[] = {
    {"forked", on_forked},
    {"failed", on_failed},
    {"began", on_began},
    {"ready", on_ready},
    {"segment", on_segment},
    {"status", on_status},
    {"ended", on_ended},
    {"idle", on_idle},
    {"closed", on_closed},
    {"waiting", on_waiting},
    {"exited", on_exited},
    {"empty", on_empty},
    {"watching", wpl_recorder_on_watching},
    {"moment", wpl_recorder_on_moment},
    {"moment_ended", wpl_recorder_on_moment_ended},
};

static void receive(WplChannel *channel, const WplPacket *packet, void *data)
{
  WplRecorder *recorder = data;
  GError *error = NULL;
  if (!packet) {
    on_hang_up(recorder);
    return;
  }
  if (packet->kind == WPL_PACKET_RECORDS && recorder->builder &&
      !wpl_builder_append(recorder->builder, packet, &error))
    wpl_recorder_give_up(recorder, error);
  for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
    if (wpl_message_is(packet, verbs[i].verb))
      verbs[i].handle(recorder, packet);
  if (recorder->transport->follow)
    recorder->transport->follow(recorder->transport, recorder, packet);
  wpl_recorder_wake_waiters(recorder);
}

WplRecorder *wpl_recorder_attach(WplRecordOptions *options, WplTransport *transport,
                                 const WplRecorderHandlers *handlers, void *data)
{
  WplRecorder *recorder = wpl_recorder_make(options, transport, handlers, data);
  recorder->channel = wpl_channel_new(transport->fd, TRUE, receive, recorder);
  return recorder;
}

WplRecorder *wpl_recorder_new(WplRecordOptions *options, WplTransport *transport,
                              const WplRecorderHandlers *handlers, void *data)
{
  WplRecorder *recorder = wpl_recorder_attach(options, transport, handlers, data);
  WplBuffer launch = wpl_record_options_to_message(options, "launch");
  wpl_channel_send(recorder->channel, &launch);
  return recorder;
}
