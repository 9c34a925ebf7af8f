#include "record/live-run.h"

#include "base/i18n.h"
#include "base/shell.h"
#include "record/connection.h"
#include "record/output-name.h"
#include "record/setup.h"
#include "widgets/signal.h"

#include <signal.h>

struct _WplLiveRun {
  GObject parent_instance;
  WplLiveFacts facts;
  WplWorker *worker;
  WplAskpass *askpass;
  int output_fd;
  WplRecordOptions *options; /* until the recorder takes them */
  char *ticket;              /* its id; NULL until there is something to fetch */
  gboolean is_ending;
};

G_DEFINE_FINAL_TYPE(WplLiveRun, wpl_live_run, G_TYPE_OBJECT)

static guint changed_signal, saved_signal;

/* It holds the run, whose descriptor the other thread uses. */
typedef struct {
  WplLiveRun *run;
  WplConnection *connection;
  WplTicket *ticket;
  WplTransport *transport;
} Login;

static void set_message(WplLiveRun *self, const char *message, gboolean is_failure)
{
  g_free(self->facts.message);
  self->facts.message = message ? g_utf8_make_valid(message, -1) : NULL;
  self->facts.has_failed = is_failure;
}

static void set_phase(WplLiveRun *self, WplLivePhase phase)
{
  self->facts.phase = phase;
  g_signal_emit(self, changed_signal, 0);
}

static void on_progress(const WplRecorderProgress *progress, void *data)
{
  WplLiveRun *self = data;
  self->facts.progress = *progress;
  self->facts.progress.part_path = NULL;
  g_signal_emit(self, changed_signal, 0);
}

static void on_notice(const char *text, void *self)
{
  set_message(self, text, FALSE);
  g_signal_emit(self, changed_signal, 0);
}

static void on_saved(const WplRecorderOutcome *outcome, void *data)
{
  WplLiveRun *self = data;
  if (outcome->error)
    set_message(self, outcome->error->message, TRUE);
  if (outcome->path) {
    g_free(self->facts.report);
    self->facts.report = g_strdup(outcome->path);
    g_signal_emit(self, saved_signal, 0);
  }
  g_signal_emit(self, changed_signal, 0);
}

static void on_finished(int status, const GError *error, void *data)
{
  g_autoptr(WplLiveRun) self = data;
  gboolean is_suspended = g_error_matches(error, WPL_TRANSPORT_SUSPENDED);
  if (is_suspended)
    set_message(self,
                _("The program keeps running, and the server keeps the capture. Nothing is lost."),
                FALSE);
  else if (error || !self->facts.has_failed)
    set_message(self, error ? error->message : NULL, error != NULL);
  self->facts.status = status;
  g_clear_pointer(&self->facts.recorder, wpl_recorder_free);
  set_phase(self, is_suspended ? WPL_LIVE_SUSPENDED : WPL_LIVE_OVER);
  g_signal_emit_by_name(g_application_get_default(), "recording-ended");
  g_application_release(g_application_get_default());
}

void wpl_live_run_fail(WplLiveRun *self, const GError *error)
{
  gboolean is_cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  set_message(self, is_cancelled ? NULL : error->message, !is_cancelled);
  set_phase(self, self->ticket ? WPL_LIVE_SUSPENDED : WPL_LIVE_OVER);
}

static void *log_in(void *data, const WplProgress *progress, GError **error)
{
  Login *login = data;
  int fd = login->run->output_fd;
  if (login->ticket) {
    wpl_progress_step(progress, _("Logging in"), 0, NULL);
    login->transport = wpl_ssh_transport_resume(g_steal_pointer(&login->ticket),
                                                (const char *const *)login->connection->askpass,
                                                (WplStdio){-1, fd, fd}, progress, error);
  } else {
    login->transport = wpl_connection_open(login->connection, fd, progress, error);
  }
  return login->transport ? &login->transport : NULL;
}

static void close_unless_taken(void *result)
{
  g_clear_pointer((WplTransport **)result, wpl_transport_close);
}

static void free_login(void *data)
{
  Login *login = data;
  g_clear_pointer(&login->ticket, wpl_ticket_free);
  wpl_connection_free(login->connection);
  g_object_unref(login->run);
  g_free(login);
}

static void begin_recording(void *owner, void *result, const GError *error)
{
  static const WplRecorderHandlers handlers = {on_progress, on_notice, on_saved, on_finished};
  WplLiveRun *self = owner;
  if (error) {
    wpl_live_run_fail(self, error);
    return;
  }
  WplTransport *transport = g_steal_pointer((WplTransport **)result);
  if (self->facts.host && !self->ticket)
    self->ticket = g_strdup(wpl_ssh_transport_id(transport));
  g_autoptr(GError) cause = NULL;
  self->facts.recorder =
      self->options ? wpl_recorder_new(g_steal_pointer(&self->options), transport, &handlers, self)
                    : wpl_ssh_recorder_resume(transport, &handlers, self, &cause);
  if (cause) {
    wpl_live_run_fail(self, cause);
    return;
  }
  g_object_ref(self);
  g_application_hold(g_application_get_default());
  self->is_ending = FALSE;
  self->facts.phase = WPL_LIVE_RUNNING;
  on_progress(wpl_recorder_progress(self->facts.recorder), self);
}

/* Takes `ticket`, which is nullable. */
static void connect_to(WplLiveRun *self, const char *host, const char *const *ssh_options,
                       GStrv command, WplTicket *ticket)
{
  static const WplWorkerTask logging_in = {log_in, begin_recording, free_login, close_unless_taken};
  g_autofree char *line = wpl_shell_join((const char *const *)command);
  g_free(self->facts.host);
  g_free(self->facts.command);
  self->facts.host = host ? g_utf8_make_valid(host, -1) : NULL;
  self->facts.command = g_utf8_make_valid(line, -1);
  Login login = {g_object_ref(self), wpl_connection_new(host, ssh_options, self->askpass), ticket};
  wpl_worker_start(self->worker, &logging_in, g_memdup2(&login, sizeof login));
  set_message(self, NULL, FALSE);
  set_phase(self, WPL_LIVE_CONNECTING);
}

void wpl_live_run_launch(WplLiveRun *self, const char *const *words)
{
  g_autoptr(GError) error = NULL;
  self->options = wpl_record_options_parse(WPL_OPTIONS_PROFILE, words, &error);
  if (error) {
    wpl_live_run_fail(self, error);
    return;
  }
  g_autofree char *reports = wpl_setup_reports_folder();
  g_autofree char *output = wpl_pattern_expand(self->options->output, "", 0, 0, NULL);
  if (output && g_str_has_prefix(output, reports))
    g_mkdir_with_parents(reports, 0777);
  WplSshTarget target = wpl_ssh_target_of(self->options);
  connect_to(self, target.host, target.options, self->options->command, NULL);
}

void wpl_live_run_fetch(WplLiveRun *self, const char *id)
{
  g_autoptr(GError) error = NULL;
  if (id)
    self->ticket = g_strdup(id);
  WplTicket *ticket = wpl_ticket_open(self->ticket, &error);
  if (ticket)
    connect_to(self, ticket->host, NULL, ticket->command, ticket);
  else
    wpl_live_run_fail(self, error);
}

void wpl_live_run_start(WplLiveRun *self)
{
  /* A second report must not be refused for having the name of the first. */
  const char *output = wpl_recorder_options(self->facts.recorder)->output;
  gboolean needs_number = self->facts.report && !strstr(output, "%n");
  g_autofree char *word = g_strconcat("--output=", output, needs_number ? "-%n" : "", NULL);
  g_autoptr(GError) error = NULL;
  /* A watch numbers its reports itself. */
  gboolean watches = wpl_recorder_options(self->facts.recorder)->watches;
  wpl_recorder_start(self->facts.recorder, (const char *[]){watches ? NULL : word, NULL}, &error);
  set_message(self, error ? error->message : NULL, error != NULL);
  g_signal_emit(self, changed_signal, 0);
}

void wpl_live_run_end(WplLiveRun *self, gboolean discards)
{
  WplRecorder *recorder = self->facts.recorder;
  if (!recorder)
    return;
  if (discards)
    wpl_recorder_cancel(recorder, NULL);
  int number = wpl_recorder_options(recorder)->kill_signal;
  /* Once its captures are over, a session takes only signals. */
  if (self->facts.progress.state == WPL_RECORDER_CLOSED)
    wpl_recorder_interrupt(recorder, self->is_ending ? SIGKILL : SIGTERM);
  else
    wpl_recorder_shutdown(recorder, number ? number : SIGTERM);
  self->is_ending = TRUE;
}

void wpl_live_run_abandon(WplLiveRun **run)
{
  g_autoptr(WplLiveRun) self = g_steal_pointer(run);
  if (!self)
    return;
  g_clear_object(&self->askpass);
  wpl_worker_abandon(self->worker);
  WplRecorder *recorder = self->facts.recorder;
  gboolean is_closed = self->facts.progress.state == WPL_RECORDER_CLOSED;
  gboolean is_remote = self->facts.host != NULL;
  if (recorder && !is_remote && !self->is_ending)
    wpl_live_run_end(self, FALSE);
  /* A program that won't end must not keep the application waiting. */
  if (recorder && (is_remote || is_closed))
    wpl_recorder_disconnect(recorder);
}

const WplLiveFacts *wpl_live_run_facts(WplLiveRun *self)
{
  return &self->facts;
}

WplWorker *wpl_live_run_worker(WplLiveRun *self)
{
  return self->worker;
}

WplLiveRun *wpl_live_run_new(GtkWidget *owner, int output_fd)
{
  WplLiveRun *self = g_object_new(WPL_TYPE_LIVE_RUN, NULL);
  self->facts.status = -1;
  self->output_fd = output_fd;
  self->worker = wpl_worker_new(self);
  self->askpass = wpl_askpass_new(owner, self->worker);
  return self;
}

static void wpl_live_run_finalize(GObject *object)
{
  WplLiveRun *self = WPL_LIVE_RUN(object);
  if (self->output_fd >= 0)
    close(self->output_fd);
  g_object_unref(self->worker);
  g_clear_pointer(&self->options, wpl_record_options_free);
  g_free(self->ticket);
  g_free(self->facts.host);
  g_free(self->facts.command);
  g_free(self->facts.report);
  g_free(self->facts.message);
  G_OBJECT_CLASS(wpl_live_run_parent_class)->finalize(object);
}

static void wpl_live_run_class_init(WplLiveRunClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wpl_live_run_finalize;
  changed_signal = wpl_signal_new(klass, "changed");
  saved_signal = wpl_signal_new(klass, "saved");
}

static void wpl_live_run_init(WplLiveRun *self)
{
}
