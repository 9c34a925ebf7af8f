/* The commands that steer a session: start, stop, cancel, snapshot and shutdown. */
#include "base/i18n.h"
#include "cli/recording/commands.h"
#include "cli/recording/early-start.h"
#include "cli/recording/server-options.h"
#include "record/output-name.h"
#include "record/sessions.h"

#define SESSION_OPTION(variable)                                                                   \
  {                                                                                                \
    "session", 0, 0, G_OPTION_ARG_FILENAME, variable,                                              \
        N_("The session; needed only if there are several"), "NAME|ID"                             \
  }

/* Takes `request`. */
static int ask(const char *session, const char *ssh_host, WplBuffer *request, GError **error)
{
  g_auto(GStrv) waiting = wpl_early_start_take(session);
  int id = wpl_sessions_find(session, ssh_host, waiting ? NULL : error);
  if (!id && waiting) {
    wpl_command_say(_("No program was launched in the session %s, so there is no report"), session);
    wpl_buffer_clear(request);
    return EXIT_SUCCESS;
  }
  WplBuffer reply = {0};
  gboolean succeeded = id && wpl_session_ask(id, request, 0, &reply, error);
  WplPacket answer = {WPL_PACKET_MESSAGE, reply.data, reply.size};
  const char *report = succeeded ? wpl_message_next(&answer, "report", NULL) : NULL;
  if (report)
    succeeded = wpl_recording_present(report, wpl_message_number(&answer, "stats", 0), error);
  if (report && succeeded)
    wpl_recording_print_digest(report);
  wpl_buffer_clear(request);
  wpl_buffer_clear(&reply);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int start_early(const WplRecordOptions *options, const char *output_word, GError **error)
{
  g_ptr_array_add(options->words, g_strdup(output_word));
  if (!wpl_early_start_save(options->session, options->words, error))
    return EXIT_FAILURE;
  wpl_command_say(_("Recording begins when `launch --session=%s` runs a program"),
                  options->session);
  return EXIT_SUCCESS;
}

static int start(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autoptr(WplRecordOptions) options =
      wpl_recording_parse(command, WPL_OPTIONS_START, argv, error);
  g_autofree char *output = options ? wpl_pattern_anchor(options->output, error) : NULL;
  if (!output)
    return *error ? EXIT_FAILURE : EXIT_SUCCESS;
  g_autofree char *output_word = g_strconcat("--output=", output, NULL);
  if (options->is_new_session && !wpl_sessions_find(options->session, options->ssh_host, NULL))
    return start_early(options, output_word, error);
  WplBuffer request = wpl_message_new("start");
  wpl_message_add(&request, "output", output);
  for (guint i = 0; i < options->words->len; i++) {
    const char *word = options->words->pdata[i];
    wpl_message_add(&request, "word", g_str_has_prefix(word, "--output=") ? output_word : word);
  }
  return ask(options->session, options->ssh_host, &request, error);
}

static int stop(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *session = NULL, *keep_text = NULL;
  g_auto(WplServerOptions) server = {0};
  const GOptionEntry entries[] = {
      SESSION_OPTION(&session),
      WPL_SERVER_OPTIONS(server),
      {"keep", 0, 0, G_OPTION_ARG_STRING, &keep_text, N_("Keep only the last seconds"), "SECONDS"},
      G_OPTION_ENTRY_NULL,
  };
  int64_t keep = 0;
  if (!wpl_command_parse(command, entries, 0, 0, &argc, &argv, error) ||
      (keep_text && !wpl_parse_seconds(keep_text, &keep, error)))
    return EXIT_FAILURE;
  WplBuffer request = wpl_message_new("stop");
  wpl_message_add_number(&request, "keep", keep);
  return ask(session, server.host, &request, error);
}

/* For a command whose name is its whole request. */
static int pass_on(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *session = NULL;
  g_auto(WplServerOptions) server = {0};
  const GOptionEntry entries[] = {SESSION_OPTION(&session), WPL_SERVER_OPTIONS(server),
                                  G_OPTION_ENTRY_NULL};
  if (!wpl_command_parse(command, entries, 0, 0, &argc, &argv, error))
    return EXIT_FAILURE;
  WplBuffer request = wpl_message_new(command->name);
  return ask(session, server.host, &request, error);
}

static int shut_down(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *session = NULL, *kill_text = NULL;
  g_auto(WplServerOptions) server = {0};
  const GOptionEntry entries[] = {
      SESSION_OPTION(&session),
      WPL_SERVER_OPTIONS(server),
      {"kill", 0, 0, G_OPTION_ARG_STRING, &kill_text,
       N_("The signal to send to the program; by default, the one given to `launch`"),
       "none|sigterm|sigkill|NUMBER"},
      G_OPTION_ENTRY_NULL,
  };
  int kill_signal = 0;
  if (!wpl_command_parse(command, entries, 0, 0, &argc, &argv, error) ||
      (kill_text && !wpl_parse_kill_signal(kill_text, &kill_signal, error)))
    return EXIT_FAILURE;
  WplBuffer request = wpl_message_new("shutdown");
  if (kill_text)
    wpl_message_add_number(&request, "kill_signal", kill_signal);
  return ask(session, server.host, &request, error);
}

const WplCommand wpl_start_command = {
    "start",
    "",
    N_("Begin to record a launched program"),
    "warpline start --session=server -o busy",
    start,
};

const WplCommand wpl_stop_command = {
    "stop",
    "",
    N_("Write a session's report, and leave its program running"),
    "warpline stop --session=server",
    stop,
};

const WplCommand wpl_cancel_command = {
    "cancel",
    "",
    N_("Throw a session's capture away, and leave its program running"),
    "warpline cancel --session=server",
    pass_on,
};

const WplCommand wpl_snapshot_command = {
    "snapshot",
    "",
    N_("Save the last seconds of a watched program"),
    "warpline snapshot --session=server",
    pass_on,
};

const WplCommand wpl_shutdown_command = {
    "shutdown",
    "",
    N_("End a session and its program, saving any capture"),
    "warpline shutdown --session=server\n"
    "warpline shutdown --kill=none",
    shut_down,
};
