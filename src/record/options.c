/* Splits a command line into options and the command. Nearly every option of nsys takes a value,
 * and the first word that is neither starts the command, which is why GOption can't do this. */
#include "base/error.h"
#include "base/i18n.h"
#include "base/option-word.h"
#include "record/option-table.h"
#include "record/output-name.h"

#include <signal.h>

#define MAX_COMMAND_FILE_SIZE (1 << 20)
#define DEFAULT_RING_LENGTH (5 * WPL_NS_PER_SECOND)

static WplRecordOptions *new_options(void)
{
  WplRecordOptions defaults = {
      .words = g_ptr_array_new_null_terminated(1, g_free, TRUE),
      .ignored = g_ptr_array_new_with_free_func(g_free),
      .ssh_options = g_ptr_array_new_null_terminated(1, g_free, TRUE),
      .variables = g_ptr_array_new_with_free_func(g_free),
      .inherit_environment = TRUE,
      .show_output = TRUE,
      .wait_for_all = TRUE,
      .kill_signal = SIGTERM,
      .cuda = TRUE,
      .nvtx = TRUE,
      .osrt = TRUE,
      .python = TRUE,
      .python_gil = TRUE,
      .python_cuda_stacks = TRUE,
      .pytorch = TRUE,
      .call_sites = TRUE,
      .follow_forks = TRUE,
      .os_threshold = 1000,
      .os_backtrace_threshold = 80000,
      .cuda_flush_interval = 250 * WPL_NS_PER_MS,
      .cuda_backtrace_thresholds = {WPL_NEVER, WPL_NEVER, WPL_NEVER, WPL_NEVER},
      .nvtx_domains = g_ptr_array_new_with_free_func(g_free),
      .watch = {.slow_factor = WPL_BY_DEFAULT,
                .hang_time = WPL_BY_DEFAULT,
                .on_crash = TRUE,
                .range_names = g_ptr_array_new_with_free_func(g_free),
                .range_limits = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                .min_interval = 60 * WPL_NS_PER_SECOND,
                .max_reports = 20,
                .max_bytes = 1000000000,
                .baseline_interval = WPL_BY_DEFAULT},
      .sample = TRUE,
      .python_sampling = -1,
      .context_switches = TRUE,
      .host_counters = TRUE,
      .gpu_counters = TRUE,
      .output = g_strdup("report%n"),
      .n_ranges = 1,
      .shutdown_after_ranges = TRUE,
  };
  return g_memdup2(&defaults, sizeof defaults);
}

void wpl_record_options_free(WplRecordOptions *options)
{
  g_ptr_array_unref(options->words);
  g_ptr_array_unref(options->ignored);
  g_ptr_array_unref(options->variables);
  g_ptr_array_unref(options->nvtx_domains);
  g_ptr_array_unref(options->watch.range_names);
  g_array_unref(options->watch.range_limits);
  g_strfreev(options->command);
  g_ptr_array_unref(options->ssh_options);
  g_free(options->ssh_host);
  g_free(options->session);
  g_free(options->directory);
  g_free(options->output);
  g_free(options->gpu_metrics_devices);
  g_free(options->trigger_range);
  g_free(options->trigger_domain);
  g_free(options);
}

static WplOptionName name_at(const void *options, size_t index)
{
  const WplOption *option = (const WplOption *)options + index;
  return (WplOptionName){option->name, option->letter};
}

static const WplOption *find_option(const char *word, const char **value)
{
  int index = wpl_option_word_find(word, wpl_options, name_at, value);
  return index < 0 ? NULL : &wpl_options[index];
}

static gboolean refuse(GError **error, const char *format, const char *word)
{
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, format, word);
  return FALSE;
}

/* The value of an option that has none within its word; NULL if it is missing. One that may be left
 * out is never taken from where the program stands. */
static const char *take_value(const WplOption *option, const char *const **words,
                              gboolean has_program)
{
  const WplBareOption *bare = wpl_option_bare_form(option);
  const char *next = **words;
  if (!bare)
    return next ? *(*words)++ : NULL;
  g_autofree char *lower = g_ascii_strdown(next ? next : "", -1);
  gboolean is_value =
      next && (has_program ? (*words)[1] && g_strv_contains(bare->values, lower) : *next != '-');
  return is_value ? *(*words)++ : bare->implied;
}

/* Moves options from `*words` to `normal`, spelled as "--name=value". */
static gboolean normalize(const char *const **words, gboolean has_program, GPtrArray *normal,
                          gboolean *wants_help, GError **error)
{
  for (const char *word; (word = **words) && word[0] == '-' && word[1];) {
    (*words)++;
    if (g_str_equal(word, "--"))
      break;
    if (g_str_equal(word, "-h") || g_str_has_prefix(word, "--help")) {
      *wants_help = TRUE;
      continue;
    }
    const char *value;
    const WplOption *option = find_option(word, &value);
    if (!option)
      return refuse(error, _("there is no option “%s”"), word);
    if (!value && !(value = take_value(option, words, has_program)))
      return refuse(error, _("%s needs a value"), word);
    g_ptr_array_add(normal, g_strconcat("--", option->name, "=", value, NULL));
  }
  return TRUE;
}

static gboolean read_command_file(const char *path, GPtrArray *normal, GError **error)
{
  g_autoptr(GFile) file = g_file_new_for_path(path);
  g_autoptr(GFileInputStream) input = g_file_read(file, NULL, error);
  g_autofree char *text = g_malloc0(MAX_COMMAND_FILE_SIZE + 1);
  size_t size;
  if (!input || !g_input_stream_read_all(G_INPUT_STREAM(input), text, MAX_COMMAND_FILE_SIZE, &size,
                                         NULL, error))
    return FALSE;
  g_auto(GStrv) words = NULL;
  if (size == MAX_COMMAND_FILE_SIZE ||
      !g_shell_parse_argv(g_strdelimit(text, "\r", ' '), NULL, &words, NULL))
    return refuse(error, _("%s: this is not a list of options"), path);
  const char *const *rest = (const char *const *)words;
  gboolean wants_help;
  return normalize(&rest, FALSE, normal, &wants_help, error) &&
         (!*rest || refuse(error, _("unexpected argument “%s”"), *rest));
}

/* Options from files come first, so that those on the command line override them. */
static gboolean gather(WplRecordOptions *options, WplOptionsUse use, const char *const **words,
                       GError **error)
{
  static const char prefix[] = "--command-file=";
  g_autoptr(GPtrArray) given = g_ptr_array_new_with_free_func(g_free);
  if (!normalize(words, use != WPL_OPTIONS_START, given, &options->wants_help, error))
    return FALSE;
  for (guint i = 0; i < given->len; i++)
    if (g_str_has_prefix(given->pdata[i], prefix) &&
        !read_command_file((char *)given->pdata[i] + strlen(prefix), options->words, error))
      return FALSE;
  for (guint i = 0; i < given->len; i++)
    if (!g_str_has_prefix(given->pdata[i], prefix))
      g_ptr_array_add(options->words, g_strdup(given->pdata[i]));
  return TRUE;
}

static gboolean apply(WplRecordOptions *options, WplOptionsUse use, const char *word,
                      GError **error)
{
  const char *value;
  const WplOption *option = find_option(word, &value);
  g_autofree char *name = g_strconcat("--", option->name, NULL);
  gboolean lists = g_strcmp0(value, "help") == 0 && wpl_option_lists_values(option);
  if (lists)
    options->listed = option->name;
  if (!option->read)
    wpl_options_ignore(options, name);
  if (!option->read || lists)
    return TRUE;
  if (use == WPL_OPTIONS_START && option->scope == WPL_OPTION_OF_LAUNCH)
    return refuse(error, _("%s must be given to `warpline launch`, before `start`"), name);
  if (option->read(options, (char *)options + option->offset, value, error))
    return TRUE;
  g_prefix_error(error, "%s: ", word);
  return FALSE;
}

static gboolean check(const WplRecordOptions *options, WplOptionsUse use, GError **error)
{
  if (options->ssh_options->len > 0 && !options->ssh_host)
    return refuse(error, _("%s needs --ssh=HOST"), "--ssh-option");
  if (use == WPL_OPTIONS_START && options->watches)
    return refuse(error, _("%s must be given to `warpline launch`, before `start`"),
                  "--mode=watch");
  if (options->watches && (options->delay || options->duration || options->trigger))
    return refuse(error, _("a watch lasts as long as the program; give %s to `warpline start`"),
                  options->trigger ? "--capture-range"
                  : options->delay ? "--delay"
                                   : "--duration");
  if (use == WPL_OPTIONS_START)
    return !options->command[0] ||
           refuse(error, _("unexpected argument “%s”"), options->command[0]);
  if (!options->command[0])
    return refuse(error, _("expected %s"), _("a program to run"));
  return options->trigger != WPL_TRIGGER_NVTX || options->trigger_range ||
         refuse(error, _("%s needs --nvtx-capture=RANGE"), "--capture-range=nvtx");
}

WplRecordOptions *wpl_record_options_parse(WplOptionsUse use, const char *const *words,
                                           GError **error)
{
  g_autoptr(WplRecordOptions) options = new_options();
  if (!gather(options, use, &words, error))
    return NULL;
  options->command = g_strdupv((GStrv)words);
  for (guint i = 0; i < options->words->len; i++)
    if (!apply(options, use, options->words->pdata[i], error))
      return NULL;
  options->start_later |= use == WPL_OPTIONS_LAUNCH || options->watches;
  if (options->watches) {
    options->watch.ring_length = options->keep_last ? options->keep_last : DEFAULT_RING_LENGTH;
    options->keep_last = 0;
    /* A graph that was once traced by node stays slower, and CUPTI then keeps taking GPU memory. */
    options->whole_graphs |= !options->has_graph_trace;
  }
  options->shutdown_after_duration = use == WPL_OPTIONS_PROFILE;
  options->numbers_reports &= options->trigger != WPL_TRIGGER_NONE;
  if (options->nsys_names && options->stats)
    options->exports |= 1U << WPL_EXPORT_SQLITE;
  return options->wants_help || options->listed || check(options, use, error)
             ? g_steal_pointer(&options)
             : NULL;
}

WplRecordOptions *wpl_record_options_for_start(const WplRecordOptions *launch,
                                               const char *const *words, GError **error)
{
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  /* A watched program outlives its traces, unless the words say otherwise. */
  if (launch->watches)
    g_strv_builder_add(builder, "--capture-range-end=stop");
  g_strv_builder_addv(builder, (const char **)launch->words->pdata);
  /* A `start` is the end of waiting. */
  g_strv_builder_add(builder, "--delay=0");
  /* For the report, whose readers must know that the program ran before it. */
  g_strv_builder_add(builder, "--start-later=true");
  if (launch->watches)
    g_strv_builder_add_many(builder, "--mode=trace", "--keep-last=0", NULL);
  g_strv_builder_addv(builder, (const char **)words);
  g_strv_builder_add(builder, "--");
  g_strv_builder_addv(builder, (const char **)launch->command);
  g_auto(GStrv) all = g_strv_builder_end(builder);
  WplRecordOptions *options =
      wpl_record_options_parse(WPL_OPTIONS_LAUNCH, (const char *const *)all, error);
  if (options)
    options->shutdown_after_duration = launch->shutdown_after_duration && launch->duration > 0;
  return options;
}

const char *wpl_record_options_suffix(const WplRecordOptions *options)
{
  return options->nsys_names ? WPL_NSYS_SUFFIX : WPL_REPORT_SUFFIX;
}

char *wpl_record_options_describe(WplOptionsUse use)
{
  GString *text = g_string_new(NULL);
  for (const WplOption *option = wpl_options; option->name; option++) {
    if (!option->help || (use == WPL_OPTIONS_START && option->scope == WPL_OPTION_OF_LAUNCH))
      continue;
    if (option->letter)
      g_string_append_printf(text, "  -%c, ", option->letter);
    g_string_append_printf(text, "%s--%s=%s\n        %s\n", option->letter ? "" : "  ",
                           option->name, option->values, _(option->help));
  }
  return g_string_free(text, FALSE);
}
