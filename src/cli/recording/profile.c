/* `warpline profile` and `warpline launch`, which differ only in when they begin to record. */
#include "base/i18n.h"
#include "cli/recording/commands.h"
#include "record/sessions.h"
#include "record/ssh/ssh-transport.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#define EXIT_SIGNAL_BASE 128
/* An agent ends its session by the third at the latest, so one that hasn't is out of reach. */
#define MAX_INTERRUPTS 3

typedef struct {
  WplRecorder *recorder;
  gboolean is_finished, has_failed;
  gboolean missed_interrupt; /* the first Ctrl+C came when the program had gone */
  int status, last_signal, n_interrupts;
  char *undigested; /* the last report, unless whoever asked for it has been told of it */
} Run;

static void fail(Run *run, const GError *error)
{
  wpl_command_say("%s: %s", g_get_prgname(), error->message);
  run->has_failed = TRUE;
}

static void on_notice(const char *text, void *data)
{
  wpl_command_say("%s", text);
}

static void on_saved(const WplRecorderOutcome *outcome, void *data)
{
  Run *run = data;
  g_free(run->undigested);
  run->undigested = outcome->is_awaited ? NULL : g_strdup(outcome->path);
  g_autoptr(GError) error = NULL;
  gboolean with_stats = outcome->wants_stats && !outcome->is_awaited;
  if (outcome->path && !wpl_recording_present(outcome->path, with_stats, &error))
    fail(run, error);
  if (outcome->error)
    fail(run, outcome->error);
}

static void on_finished(int status, const GError *error, void *data)
{
  Run *run = data;
  run->is_finished = TRUE;
  run->status = status;
  if (error)
    fail(run, error);
}

static gboolean on_signal(int fd, GIOCondition condition, void *data)
{
  Run *run = data;
  struct signalfd_siginfo info;
  while (read(fd, &info, sizeof info) == sizeof info) {
    int number = (int)info.ssi_signo;
    if (number != SIGUSR1 && number != SIGUSR2)
      run->last_signal = number;
    if (number == SIGINT && run->n_interrupts == 0)
      run->missed_interrupt = wpl_recorder_progress(run->recorder)->has_exited;
    if (number == SIGINT && ++run->n_interrupts > MAX_INTERRUPTS)
      wpl_recorder_disconnect(run->recorder);
    wpl_recorder_interrupt(run->recorder, number);
  }
  return G_SOURCE_CONTINUE;
}

/* Call it after the agent was started, which would inherit all this, and before any thread is.
 * To a program on a server, a terminal that closes is only a link that breaks. */
static int catch_signals(gboolean is_remote)
{
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
    struct sigaction action;
    sigaction(numbers[i], NULL, &action);
    /* A shell without job control ignores SIGINT for what it puts in the background; yet scripts
     * stop such a profiler with it. */
    if (action.sa_handler != SIG_IGN || numbers[i] == SIGINT)
      sigaddset(&signals, numbers[i]);
  }
  if (is_remote)
    sigdelset(&signals, SIGHUP);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static WplTransport *open_ssh_transport(const WplRecordOptions *options, GError **error)
{
  WplSshTarget target = wpl_ssh_target_of(options);
  WplStdio fds = options->show_output ? WPL_OWN_STDIO : (WplStdio){STDIN_FILENO, -1, -1};
  return wpl_ssh_transport_new(&target, fds, NULL, error);
}

static WplTransport *open_transport(const WplRecordOptions *options, GError **error)
{
  if (options->ssh_host)
    return open_ssh_transport(options, error);
  int output_fd = options->show_output ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
  WplTransport *transport = wpl_local_transport_new(output_fd, error);
  if (output_fd >= 0)
    close(output_fd);
  return transport;
}

/* A run that was not meant to be controlled can do without. */
static gboolean open_server(const WplRecordOptions *options, WplSessionServer **server,
                            GError **error)
{
  gboolean is_needed = options->start_later || options->session;
  *server = wpl_session_server_new(options->session, is_needed ? error : NULL);
  return *server || !is_needed;
}

static int ending_of(const Run *run)
{
  int fatal_signal = wpl_recorder_progress(run->recorder)->fatal_signal;
  if (run->missed_interrupt)
    return -SIGINT;
  if (fatal_signal > 0 && fatal_signal < NSIG)
    return -fatal_signal;
  if (run->status > 0 || (run->status == 0 && !run->has_failed))
    return run->status;
  return run->last_signal && !run->has_failed ? -run->last_signal : EXIT_FAILURE;
}

/* A shell leaves a loop, and `make` removes its target, only for a command that died of the signal.
 * The first process of a container survives its own, and gives the status that a shell would. */
int wpl_recording_end(int ending)
{
  if (ending >= 0)
    return ending;
  fflush(stdout);
  /* A core of Warpline would take the place of the program's. */
  prctl(PR_SET_DUMPABLE, 0);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, -ending);
  signal(-ending, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
  kill(getpid(), -ending);
  return EXIT_SIGNAL_BASE - ending;
}

static const WplRecorderHandlers handlers = {
    .notice = on_notice, .saved = on_saved, .finished = on_finished};

/* `server` is nullable. */
static int follow(Run *run, int signal_fd, WplSessionServer *server)
{
  guint signal_source =
      g_unix_fd_add_full(G_PRIORITY_HIGH, signal_fd, G_IO_IN, on_signal, run, NULL);
  if (server)
    wpl_session_server_serve(server, run->recorder);
  while (!run->is_finished)
    g_main_context_iteration(NULL, TRUE);
  g_source_remove(signal_source);
  /* Only now, when reading it holds up no other capture. */
  if (run->undigested)
    wpl_recording_print_digest(run->undigested);
  g_free(run->undigested);
  on_signal(signal_fd, G_IO_IN, run);
  close(signal_fd);
  int ending = ending_of(run);
  wpl_recorder_free(run->recorder);
  return ending;
}

int wpl_recording_resume(WplTransport *transport, GError **error)
{
  Run run = {0};
  int signal_fd = catch_signals(TRUE);
  run.recorder = wpl_ssh_recorder_resume(transport, &handlers, &run, error);
  if (!run.recorder) {
    close(signal_fd);
    return EXIT_FAILURE;
  }
  g_autoptr(WplSessionServer) server =
      wpl_session_server_new(wpl_recorder_options(run.recorder)->session, NULL);
  return follow(&run, signal_fd, server);
}

static int record(const WplCommand *command, int argc, char **argv, GError **error)
{
  WplOptionsUse use = command == &wpl_launch_command ? WPL_OPTIONS_LAUNCH : WPL_OPTIONS_PROFILE;
  g_autoptr(WplRecordOptions) options = wpl_recording_parse(command, use, argv, error);
  g_autoptr(WplSessionServer) server = NULL;
  WplTransport *transport =
      options && open_server(options, &server, error) ? open_transport(options, error) : NULL;
  if (!transport)
    return *error ? EXIT_FAILURE : EXIT_SUCCESS;

  Run run = {0};
  int signal_fd = catch_signals(options->ssh_host != NULL);
  run.recorder = wpl_recorder_new(g_steal_pointer(&options), transport, &handlers, &run);
  int ending = follow(&run, signal_fd, server);
  g_clear_pointer(&server, wpl_session_server_free);
  return wpl_recording_end(ending);
}

const WplCommand wpl_profile_command = {
    "profile",
    "PROGRAM [ARGUMENT…]",
    N_("Run a program and record it"),
    "warpline profile -o run python3 train.py\n"
    "warpline profile -t cuda,nvtx -c cudaProfilerApi --capture-range-end=stop ./program\n"
    "warpline profile --ssh gpu1 --working-directory=project python3 train.py\n"
    "warpline profile --keep-last=30 -o last python3 serve.py\n"
    "warpline profile --mode=watch -o server python3 serve.py",
    record,
};

const WplCommand wpl_launch_command = {
    "launch",
    "PROGRAM [ARGUMENT…]",
    N_("Run a program, to be recorded between `start` and `stop`"),
    "warpline launch --session-new=server python3 serve.py",
    record,
};
