#include "record/setup.h"

#include "base/error.h"
#include "base/i18n.h"
#include "base/shell.h"
#include "record/options.h"

#define TRACE_PREFIX "--trace="
#define N_TRACED (WPL_SETUP_MPI + 1)

static const char *const traced[N_TRACED] = {"cuda", "nvtx", "osrt", "mpi"};

/* What each of the others adds when it differs from the standard. */
static const char *const switch_words[WPL_SETUP_N_SWITCHES] = {
    [WPL_SETUP_SAMPLES] = "--sample=none",
    [WPL_SETUP_THREAD_STATES] = "--cpuctxsw=none",
    [WPL_SETUP_COUNTERS] = "--counters=none",
    [WPL_SETUP_CALL_STACKS] = "--cudabacktrace=all",
    [WPL_SETUP_MEMORY] = "--cuda-memory-usage=true",
    [WPL_SETUP_GPU_METRICS] = "--gpu-metrics-devices=cuda-visible",
    [WPL_SETUP_CPU_COUNTERS] = "--cpu-counters=true",
    [WPL_SETUP_PROFILE_MODE] = "--mode=profile",
    [WPL_SETUP_WATCH_MODE] = "--mode=watch",
    [WPL_SETUP_PAUSED] = "--start-later=true",
};

static const char *const trigger_words[] = {
    [WPL_TRIGGER_PROFILER_API] = "--capture-range=cudaProfilerApi",
    [WPL_TRIGGER_NVTX] = "--capture-range=nvtx",
};

/* A field with a title holds a list, which is split as a shell would split it. */
static const struct {
  const char *prefix, *title;
} fields[WPL_SETUP_COMMAND] = {
    [WPL_SETUP_HOST] = {"--ssh="},
    [WPL_SETUP_SSH_OPTIONS] = {"--ssh-option=", N_("SSH Options")},
    [WPL_SETUP_FOLDER] = {"--working-directory="},
    [WPL_SETUP_VARIABLES] = {"--env-var=", N_("Environment")},
    [WPL_SETUP_DELAY] = {"--delay="},
    [WPL_SETUP_DURATION] = {"--duration="},
    [WPL_SETUP_KEEP_LAST] = {"--keep-last="},
    [WPL_SETUP_NVTX_RANGE] = {"--nvtx-capture="},
    [WPL_SETUP_WATCH_TRIGGERS] = {"--trigger=", N_("Triggers")},
    [WPL_SETUP_OUTPUT] = {"--output="},
    [WPL_SETUP_MORE] = {"", N_("More Options")},
};

void wpl_setup_clear(WplSetup *setup)
{
  for (int i = 0; i < WPL_SETUP_N_TEXTS; i++)
    g_clear_pointer(&setup->texts[i], g_free);
}

char *wpl_setup_reports_folder(void)
{
  return g_build_filename(g_get_home_dir(), "Warpline", NULL);
}

char *wpl_setup_name(const char *command)
{
  static const char *const patterns[] = {"([\\w-]{1,60})\\.(?:py|sh)\\b",
                                         "^\\s*(?:\\w+=\\S*\\s+)*(?:\\S*/)?([\\w-]{1,60})"};
  for (size_t i = 0; command && i < G_N_ELEMENTS(patterns); i++) {
    g_autoptr(GRegex) regex = g_regex_new(patterns[i], 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, command, 0, &match))
      return g_match_info_fetch(match, 1);
  }
  return g_strdup("report");
}

/* Whether it has more of a shell's syntax than words and quotes. */
static gboolean needs_shell(const char *command)
{
  return !g_regex_match_simple(
      "^(?!\\s*\\w+=)(?:'[^']*+'|\\\\.|\"[^\"$`]*+\"|[^'\"\\\\|&;<>()$`*?~]++)*+$", command, 0, 0);
}

static const char *within_home(const char *path)
{
  if (g_str_equal(path, "~"))
    return "";
  return g_str_has_prefix(path, "~/") ? path + strlen("~/") : path;
}

/* A server starts in the home folder by itself. */
static char *resolve_folder(const WplSetup *setup, const char *typed)
{
  return setup->texts[WPL_SETUP_HOST]
             ? g_strdup(within_home(typed))
             : g_canonicalize_filename(within_home(typed), g_get_home_dir());
}

static char *resolve_output(const WplSetup *setup, const char *typed)
{
  const char *path = within_home(typed);
  if (g_path_is_absolute(path))
    return g_strdup(path);
  g_autofree char *reports = wpl_setup_reports_folder();
  g_autofree char *name = wpl_setup_name(setup->texts[WPL_SETUP_COMMAND]);
  GString *output = g_string_new(path == typed ? reports : g_get_home_dir());
  g_string_replace(output, "%", "%%", 0);
  g_string_append_printf(output, *path ? "/%s" : "/%s-%%n", *path ? path : name);
  return g_string_free(output, FALSE);
}

static char *resolve(const WplSetup *setup, WplSetupText field, const char *typed)
{
  if (field == WPL_SETUP_FOLDER)
    return resolve_folder(setup, typed);
  return field == WPL_SETUP_OUTPUT ? resolve_output(setup, typed) : g_strdup(typed);
}

GStrv wpl_setup_split(const char *text, const char *title, GError **error)
{
  GStrv words = NULL;
  g_autoptr(GError) cause = NULL;
  if (g_shell_parse_argv(text ? text : "", NULL, &words, &cause))
    return words;
  if (g_error_matches(cause, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
    return g_new0(char *, 1);
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("%s: a quote is not closed"), title);
  return NULL;
}

static gboolean add_field(GStrvBuilder *words, const WplSetup *setup, WplSetupText field,
                          GError **error)
{
  const char *typed = setup->texts[field] ? setup->texts[field] : "";
  g_autofree char *value = resolve(setup, field, typed);
  g_auto(GStrv) values = fields[field].title ? wpl_setup_split(value, _(fields[field].title), error)
                                             : g_strdupv((char *[]){*value ? value : NULL, NULL});
  for (char **each = values; each && *each; each++) {
    g_autofree char *word = g_strconcat(fields[field].prefix, *each, NULL);
    g_strv_builder_add(words, word);
  }
  return values != NULL;
}

static void add_switches(GStrvBuilder *words, const WplSetup *setup)
{
  uint32_t changed = setup->switches ^ WPL_SETUP_STANDARD;
  g_autoptr(GString) list = g_string_new(NULL);
  for (int i = 0; i < N_TRACED; i++)
    if (setup->switches & 1U << i)
      g_string_append_printf(list, "%s%s", list->len ? "," : "", traced[i]);
  g_autofree char *trace = g_strconcat(TRACE_PREFIX, list->len ? list->str : "none", NULL);
  if (changed % (1U << N_TRACED))
    g_strv_builder_add(words, trace);
  for (int i = N_TRACED; i < WPL_SETUP_N_SWITCHES; i++)
    if (changed & 1U << i)
      g_strv_builder_add(words, switch_words[i]);
  if (setup->trigger)
    g_strv_builder_add(words, trigger_words[setup->trigger]);
}

static gboolean add_options(GStrvBuilder *words, const WplSetup *setup, GError **error)
{
  for (WplSetupText field = 0; field < WPL_SETUP_COMMAND; field++) {
    if (!add_field(words, setup, field, error))
      return FALSE;
    if (field == WPL_SETUP_VARIABLES)
      add_switches(words, setup);
  }
  return TRUE;
}

static GStrv command_words(const char *command, GError **error)
{
  GStrv words = wpl_setup_split(command, _("Command"), error);
  if (!words || !words[0] || !needs_shell(command))
    return words;
  g_strfreev(words);
  return g_strdupv((char *[]){"bash", "-c", (char *)command, NULL});
}

GStrv wpl_setup_to_words(const WplSetup *setup, GError **error)
{
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_auto(GStrv) command = command_words(setup->texts[WPL_SETUP_COMMAND], error);
  if (!command || !add_options(builder, setup, error))
    return NULL;
  g_strv_builder_add(builder, "--");
  g_strv_builder_addv(builder, (const char **)command);
  g_auto(GStrv) typed = g_strv_builder_end(builder);
  g_autoptr(WplRecordOptions) options =
      wpl_record_options_parse(WPL_OPTIONS_PROFILE, (const char *const *)typed, error);
  if (!options)
    return NULL;
  if (!g_strv_equal((const char *const *)options->command, (const char *const *)command) ||
      !command[0]) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("unexpected argument “%s”"),
                setup->texts[WPL_SETUP_MORE]);
    return NULL;
  }
  g_autoptr(GStrvBuilder) normal = g_strv_builder_new();
  g_strv_builder_addv(normal, (const char **)options->words->pdata);
  g_strv_builder_add(normal, "--");
  g_strv_builder_addv(normal, (const char **)command);
  return g_strv_builder_end(normal);
}

static gboolean take_traced(WplSetup *setup, const char *word)
{
  if (!g_regex_match_simple("^" TRACE_PREFIX "(none|((cuda|nvtx|osrt|mpi)(,|$))+)$", word, 0, 0))
    return FALSE;
  for (int i = 0; i < N_TRACED; i++)
    setup->switches = (setup->switches & ~(1U << i)) | (strstr(word, traced[i]) ? 1U << i : 0);
  return TRUE;
}

static gboolean take_switch(WplSetup *setup, const char *word)
{
  for (int i = N_TRACED; i < WPL_SETUP_N_SWITCHES; i++) {
    if (g_str_equal(word, switch_words[i])) {
      setup->switches = (setup->switches & ~(1U << i)) | (~WPL_SETUP_STANDARD & 1U << i);
      return TRUE;
    }
  }
  for (size_t i = 0; i < G_N_ELEMENTS(trigger_words); i++) {
    if (g_strcmp0(word, trigger_words[i]) == 0) {
      setup->trigger = i;
      return TRUE;
    }
  }
  return take_traced(setup, word);
}

static void take_field(WplSetup *setup, const char *word)
{
  WplSetupText field = 0;
  while (!g_str_has_prefix(word, fields[field].prefix))
    field++;
  const char *value = word + strlen(fields[field].prefix);
  g_autofree char *before = setup->texts[field];
  g_autofree char *quoted = wpl_shell_join((const char *[]){value, NULL});
  setup->texts[field] = fields[field].title
                            ? g_strconcat(before ? before : "", before ? " " : "", quoted, NULL)
                            : g_strdup(value);
}

static char *command_text(char *const *command)
{
  gboolean is_script = g_strv_length((char **)command) == 3 && g_str_equal(command[0], "bash") &&
                       g_str_equal(command[1], "-c") && needs_shell(command[2]);
  if (is_script)
    return g_strdup(command[2]);
  return wpl_shell_join((const char *const *)command);
}

static void forget_if_default(WplSetup *setup, WplSetupText field)
{
  g_autofree char *usual = resolve(setup, field, "");
  if (g_strcmp0(setup->texts[field], usual) == 0)
    g_clear_pointer(&setup->texts[field], g_free);
}

WplSetup wpl_setup_from_words(const char *const *words)
{
  WplSetup setup = {.switches = WPL_SETUP_STANDARD};
  g_auto(GStrv) valid = g_new0(char *, g_strv_length((char **)words) + 1);
  for (size_t i = 0; words[i]; i++)
    valid[i] = g_utf8_make_valid(words[i], -1);
  char **word = valid;
  for (; *word && !g_str_equal(*word, "--"); word++)
    if (!take_switch(&setup, *word))
      take_field(&setup, *word);
  setup.texts[WPL_SETUP_COMMAND] = command_text(*word ? word + 1 : word);
  forget_if_default(&setup, WPL_SETUP_FOLDER);
  forget_if_default(&setup, WPL_SETUP_OUTPUT);
  return setup;
}
