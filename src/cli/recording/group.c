/* The commands that record, and what they have in common. */
#include "analysis/stats-print.h"
#include "base/i18n.h"
#include "base/units.h"
#include "cli/files/input.h"
#include "cli/recording/commands.h"
#include "cli/recording/early-start.h"
#include "diagnosis/diagnosis.h"
#include "formats/open.h"

/* More would keep whoever waits for the command waiting for seconds. */
#define MAX_DIGESTED_EVENTS 20000000

const WplCommand *const wpl_recording_commands[] = {
    &wpl_profile_command,
    &wpl_launch_command,
    &wpl_start_command,
    &wpl_stop_command,
    &wpl_cancel_command,
    &wpl_snapshot_command,
    &wpl_sessions_command,
    &wpl_shutdown_command,
    &wpl_fetch_command,
    &wpl_jupyter_command,
    &wpl_doctor_command,
    &wpl_status_command,
    NULL,
};

static void print_help(const WplCommand *command, WplOptionsUse use)
{
  g_autofree char *options = wpl_record_options_describe(use);
  g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);
  g_autofree char *examples = g_strjoinv("\n  ", lines);
  printf("%s\n  %s %s %s\n\n%s\n\n%s\n%s\n%s\n\n%s\n  %s\n", _("Usage:"), g_get_prgname(),
         _("[OPTION…]"), command->arguments, _(command->summary), _("Options:"), options,
         _("The other options of nsys are accepted, with a warning."), _("Examples:"), examples);
}

/* Takes `launch`. After an early `start`, it records as `profile` does. */
static WplRecordOptions *add_early_start(WplRecordOptions *launch, GError **error)
{
  g_auto(GStrv) start = wpl_early_start_take(launch->session);
  if (!start)
    return launch;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, (const char **)launch->words->pdata);
  g_strv_builder_addv(builder, (const char **)start);
  g_strv_builder_add(builder, "--");
  g_strv_builder_addv(builder, (const char **)launch->command);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  wpl_record_options_free(launch);
  return wpl_record_options_parse(WPL_OPTIONS_PROFILE, (const char *const *)words, error);
}

WplRecordOptions *wpl_recording_parse(const WplCommand *command, WplOptionsUse use, char **argv,
                                      GError **error)
{
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  if (wpl_called_as_nsys)
    g_strv_builder_add(builder, "--nsys-names=true");
  g_strv_builder_addv(builder, (const char **)argv + 1);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  g_autoptr(WplRecordOptions) options =
      wpl_record_options_parse(use, (const char *const *)words, error);
  if (!options)
    return NULL;
  if (options->wants_help) {
    print_help(command, use);
    return NULL;
  }
  for (guint i = 0; i < options->ignored->len; i++)
    wpl_command_warn_ignored(options->ignored->pdata[i]);
  if (options->listed) {
    if (g_str_has_prefix(options->listed, "gpu-metrics-device"))
      wpl_recording_check_machine(options->ssh_host, error);
    return NULL;
  }
  /* In a session, the other of `launch` and `start` can give the range. */
  if (use == WPL_OPTIONS_PROFILE && options->trigger_range && options->trigger != WPL_TRIGGER_NVTX)
    wpl_command_say("%s", _("Warning: --nvtx-capture has no effect without --capture-range=nvtx"));
  if (options->watch.has_triggers && !options->watches)
    wpl_command_say("%s", _("Warning: --trigger has no effect without --mode=watch"));
  return use == WPL_OPTIONS_LAUNCH ? add_early_start(g_steal_pointer(&options), error)
                                   : g_steal_pointer(&options);
}

/* Other commands keep quiet about these; but here they may be why something expected is absent. */
static void print_notes(const WplReport *report)
{
  size_t n_diagnostics;
  const WplDiagnostic *diagnostics = wpl_report_diagnostics(report, &n_diagnostics);
  for (const WplDiagnostic *each = diagnostics; each < diagnostics + n_diagnostics; each++) {
    g_autofree char *text = wpl_diagnostic_text(each);
    /* Nearly every run of Python drops a few samples' frames. */
    if (each->severity == WPL_SEVERITY_INFO && !g_str_equal(each->name, "option_ignored") &&
        !g_str_equal(each->name, "python_samples_dropped"))
      wpl_command_say(_("Note: %s"), text);
  }
}

gboolean wpl_recording_present(const char *path, gboolean with_stats, GError **error)
{
  g_autoptr(WplReport) report = wpl_report_open(path, error);
  if (!report)
    return FALSE;
  wpl_input_print_warnings(report);
  print_notes(report);
  if (with_stats && !wpl_stats_print_defaults(report, stdout, error))
    return FALSE;
  fflush(stdout);
  WplSpan span = wpl_report_span(report);
  wpl_command_say(_("Report: %s (events: %s, time: %s)"), path,
                  wpl_format_count((int64_t)wpl_report_n_events(report)).text,
                  wpl_format_duration((double)(span.end - span.start)).text);
  return TRUE;
}

void wpl_recording_print_digest(const char *path)
{
  g_autoptr(WplReport) report = wpl_report_open(path, NULL);
  if (!report || wpl_report_has_diagnostic(report, "capture_never_began"))
    return;
  if (wpl_report_n_events(report) > MAX_DIGESTED_EVENTS) {
    wpl_command_say("%s", _("The report is too large for a quick digest. `warpline analyze` "
                            "says where the time goes."));
    return;
  }
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose(report, NULL, NULL);
  g_autofree char *digest = wpl_diagnosis_digest(diagnosis);
  fputs(digest, stderr);
}
