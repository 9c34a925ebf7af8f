/* What is asked of a recorder. recorder-events.c has what it hears from the agent. */
#include "base/error.h"
#include "base/i18n.h"
#include "record/output-name.h"
#include "record/recorder-private.h"

#include <sys/socket.h>

typedef struct {
  WplRecorderAwaitFunc func;
  void *data;
} Waiter;

/* The program may remove or move the current folder. A pattern's mistakes are told of later. */
static void anchor_output(WplRecordOptions *options)
{
  char *anchored = wpl_pattern_anchor(options->output, NULL);
  if (anchored) {
    g_free(options->output);
    options->output = anchored;
  }
}

WplRecorder *wpl_recorder_make(WplRecordOptions *options, WplTransport *transport,
                               const WplRecorderHandlers *handlers, void *data)
{
  WplRecorder *recorder = g_new0(WplRecorder, 1);
  recorder->options = options;
  anchor_output(options);
  recorder->transport = transport;
  recorder->handlers = *handlers;
  recorder->data = data;
  recorder->waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
  recorder->status = -1;
  return recorder;
}

void wpl_recorder_free(WplRecorder *recorder)
{
  g_return_if_fail(!recorder->channel && recorder->n_building == 0);
  wpl_record_options_free(recorder->options);
  g_clear_pointer(&recorder->start_options, wpl_record_options_free);
  g_array_unref(recorder->waiters);
  g_free(recorder->host);
  g_free(recorder->last_path);
  g_clear_error(&recorder->last_error);
  g_clear_error(&recorder->error);
  g_free(recorder);
}

const WplRecordOptions *wpl_recorder_options(const WplRecorder *recorder)
{
  return recorder->options;
}

const WplRecordOptions *wpl_recorder_capture_options(const WplRecorder *recorder)
{
  return recorder->start_options ? recorder->start_options : recorder->options;
}

const WplRecorderProgress *wpl_recorder_progress(const WplRecorder *recorder)
{
  return &recorder->progress;
}

void wpl_recorder_set_state(WplRecorder *recorder, WplRecorderState state)
{
  recorder->progress.state = state;
  if (recorder->handlers.progress)
    recorder->handlers.progress(&recorder->progress, recorder->data);
}

void wpl_recorder_notice(WplRecorder *recorder, char *text)
{
  if (recorder->handlers.notice)
    recorder->handlers.notice(text, recorder->data);
  g_free(text);
}

void wpl_recorder_send_number(WplRecorder *recorder, const char *verb, const char *key,
                              int64_t value)
{
  if (recorder->channel)
    wpl_socket_send_number(recorder->transport->fd, verb, key, value);
}

gboolean wpl_recorder_prepare_report(WplRecorder *recorder, const WplRecordOptions *options,
                                     GError **error)
{
  WplPartSubject subject = {recorder->host, recorder->progress.pid, recorder->n_ranges + 1,
                            recorder->since_us};
  WplPartFile *part = wpl_part_file_new(options, &subject, error);
  recorder->builder = part ? wpl_builder_new(part, options, error) : NULL;
  if (!recorder->builder)
    return FALSE;
  if (recorder->n_ranges == 0 &&
      (options->nsys_names || wpl_output_has_nsys_suffix(options->output)))
    wpl_recorder_notice(recorder, g_strdup_printf(_("The report will be %s, in Warpline's format"),
                                                  part->report_path));
  return TRUE;
}

void wpl_recorder_drop_report(WplRecorder *recorder)
{
  recorder->progress.part_path = NULL;
  g_clear_pointer(&recorder->builder, wpl_builder_discard);
}

static void forget_outcome(WplRecorder *recorder)
{
  g_clear_pointer(&recorder->last_path, g_free);
  g_clear_error(&recorder->last_error);
}

gboolean wpl_recorder_send_start(WplRecorder *recorder, const WplRecordOptions *options,
                                 GError **error)
{
  recorder->n_ranges = 0;
  /* A moment that is on its way has the builder. The capture then gets one as it begins. */
  if (!recorder->is_saving && !wpl_recorder_prepare_report(recorder, options, error))
    return FALSE;
  forget_outcome(recorder);
  recorder->is_starting = TRUE;
  recorder->is_cancelled = FALSE;
  recorder->keep = 0;
  WplBuffer start = wpl_record_options_to_message(options, "start");
  wpl_channel_send(recorder->channel, &start);
  wpl_recorder_set_state(recorder, WPL_RECORDER_WAITING);
  return TRUE;
}

static gboolean refuse(GError **error, const char *message)
{
  g_set_error_literal(error, WPL_ERROR, WPL_ERROR_FAILED, message);
  return FALSE;
}

static gboolean is_capturing(const WplRecorder *recorder)
{
  WplRecorderState state = recorder->progress.state;
  return state == WPL_RECORDER_WAITING || state == WPL_RECORDER_RECORDING;
}

static gboolean names_output(const char *const *words)
{
  while (*words && !g_str_has_prefix(*words, "--output"))
    words++;
  return *words != NULL;
}

gboolean wpl_recorder_start(WplRecorder *recorder, const char *const *words, GError **error)
{
  if (is_capturing(recorder))
    return refuse(error, _("the session has been started already; stop it first"));
  if (recorder->progress.state != WPL_RECORDER_IDLE || recorder->is_shutting_down)
    return refuse(error, _("the session's program is not running"));
  g_autoptr(WplRecordOptions) options =
      wpl_record_options_for_start(recorder->options, words, error);
  if (!options)
    return FALSE;
  anchor_output(options);
  if (recorder->options->watches && !names_output(words)) {
    g_free(options->output);
    options->output = g_strdup_printf("%s.%d", recorder->options->output, ++recorder->n_numbered);
  }
  recorder->since_us = 0;
  if (!wpl_recorder_send_start(recorder, options, error))
    return FALSE;
  g_clear_pointer(&recorder->start_options, wpl_record_options_free);
  recorder->start_options = g_steal_pointer(&options);
  return TRUE;
}

gboolean wpl_recorder_stop(WplRecorder *recorder, int64_t keep, GError **error)
{
  if (!is_capturing(recorder))
    return refuse(error, _("the session is not recording"));
  recorder->keep = keep;
  recorder->is_stopping = TRUE;
  wpl_recorder_send_number(recorder, "stop", NULL, 0);
  return TRUE;
}

gboolean wpl_recorder_cancel(WplRecorder *recorder, GError **error)
{
  if (!wpl_recorder_stop(recorder, 0, error))
    return FALSE;
  recorder->is_cancelled = TRUE;
  if (!recorder->is_saving)
    wpl_recorder_drop_report(recorder);
  return TRUE;
}

gboolean wpl_recorder_snapshot(WplRecorder *recorder, GError **error)
{
  if (!recorder->options->watches)
    return refuse(error, _("the session's program was not launched with --mode=watch"));
  if (is_capturing(recorder))
    return refuse(error, _("the session has been started already; stop it first"));
  if (recorder->progress.state != WPL_RECORDER_IDLE || recorder->is_shutting_down)
    return refuse(error, _("the session's program is not running"));
  forget_outcome(recorder);
  recorder->awaits_snapshot = TRUE;
  wpl_recorder_send_number(recorder, "snapshot", NULL, 0);
  return TRUE;
}

void wpl_recorder_shutdown(WplRecorder *recorder, int kill_signal)
{
  if (recorder->progress.state == WPL_RECORDER_IDLE && recorder->n_building == 0)
    forget_outcome(recorder);
  recorder->is_shutting_down = recorder->progress.state != WPL_RECORDER_CLOSED;
  wpl_recorder_send_number(recorder, "shutdown", "kill_signal", kill_signal);
}

void wpl_recorder_disconnect(WplRecorder *recorder)
{
  if (recorder->channel)
    shutdown(recorder->transport->fd, SHUT_RDWR);
}

void wpl_recorder_interrupt(WplRecorder *recorder, int signal_number)
{
  wpl_recorder_send_number(recorder, "signal", "number", signal_number);
}

static gboolean is_settled(const WplRecorder *recorder)
{
  return recorder->progress.state != WPL_RECORDER_LAUNCHING && !recorder->is_starting &&
         !recorder->is_stopping && !recorder->is_shutting_down && recorder->n_building == 0 &&
         !recorder->awaits_snapshot && !recorder->is_saving;
}

void wpl_recorder_wake_waiters(WplRecorder *recorder)
{
  while (recorder->waiters->len > 0 && is_settled(recorder)) {
    Waiter waiter = g_array_index(recorder->waiters, Waiter, 0);
    g_array_remove_index(recorder->waiters, 0);
    WplRecorderOutcome outcome = {recorder->last_path,
                                  recorder->last_error ? recorder->last_error : recorder->error,
                                  wpl_recorder_capture_options(recorder)->stats, TRUE};
    waiter.func(&outcome, waiter.data);
  }
}

void wpl_recorder_await(WplRecorder *recorder, WplRecorderAwaitFunc func, void *data)
{
  g_array_append_val(recorder->waiters, ((Waiter){func, data}));
  wpl_recorder_wake_waiters(recorder);
}
