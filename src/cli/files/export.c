/* `warpline export`: writes a report in another tool's format, or as a page to send. */
#include "formats/export.h"

#include "analysis/source-text.h"
#include "base/error.h"
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/files/commands.h"
#include "cli/files/input.h"
#include "cli/files/progress-line.h"
#include "cli/files/python.h"
#include "cli/files/step-filter.h"
#include "formats/open.h"
#include "semantics/job/clocks.h"
#include "share/page.h"
#include "table/digits.h"

#include <stdio.h>
#include <unistd.h>

#define PARQUET_SUFFIX ".parquet"

static WplExportType type_by_suffix(const char *output)
{
  g_autofree char *name = g_ascii_strdown(output ? output : "", -1);
  if (g_str_has_suffix(name, ".gz"))
    name[strlen(name) - strlen(".gz")] = '\0';
  for (WplExportType type = WPL_EXPORT_SQLITE; type <= WPL_EXPORT_CSV; type++)
    if (g_str_has_suffix(name, wpl_export_type_suffix(type)))
      return type;
  return WPL_EXPORT_SQLITE;
}

static gboolean asks_for_page(const char *type_name, const char *output)
{
  g_autofree char *name = g_ascii_strdown(output ? output : "", -1);
  return type_name ? g_str_equal(type_name, "html")
                   : g_str_has_suffix(name, WPL_PAGE_SUFFIX) || g_str_has_suffix(name, ".htm");
}

static gboolean asks_for_parquet(const char *type_name, const char *output)
{
  g_autofree char *name = g_ascii_strdown(output ? output : "", -1);
  return type_name ? g_str_equal(type_name, "parquet") : g_str_has_suffix(name, PARQUET_SUFFIX);
}

/* The options that nsys has beyond the type and the output, as they were given. */
typedef struct {
  GStrv tables, times;
  char *lazy, *quiet, *normalize, *blobs, *json, *separate_strings;
  gint64 shift;
  gboolean append;
} Extras;

static void extras_clear(Extras *extras)
{
  g_strfreev(extras->tables);
  g_strfreev(extras->times);
  g_free(extras->lazy);
  g_free(extras->quiet);
  g_free(extras->normalize);
  g_free(extras->blobs);
  g_free(extras->json);
  g_free(extras->separate_strings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extras, extras_clear)

static GStrv split_lists(GStrv lists)
{
  g_autofree char *joined = lists ? g_strjoinv(",", lists) : NULL;
  return joined ? g_strsplit(joined, ",", -1) : NULL;
}

/* Each is "[:]START/END[:]". */
static gboolean parse_windows(GStrv lists, GArray *windows, GError **error)
{
  g_auto(GStrv) items = split_lists(lists);
  for (char **item = items; item && *item; item++) {
    WplTimeWindow window = {.open_start = **item == ':', .open_end = g_str_has_suffix(*item, ":")};
    if (window.open_end)
      (*item)[strlen(*item) - 1] = '\0';
    if (!wpl_parse_time_range(*item + (**item == ':'), &window.span.start, &window.span.end, error))
      return FALSE;
    g_array_append_val(windows, window);
  }
  return TRUE;
}

static gboolean warn_if_true(const char *option, const char *value, GError **error)
{
  gboolean is_true = FALSE;
  if (!wpl_command_parse_truth(option, value, &is_true, error))
    return FALSE;
  if (is_true)
    wpl_command_warn_ignored(option);
  return TRUE;
}

static gboolean warn_of_ignored(const Extras *extras, gboolean is_sqlite, GError **error)
{
  if (extras->append)
    wpl_command_warn_ignored("--append");
  if (!is_sqlite && (extras->tables || extras->times || extras->shift || extras->normalize))
    wpl_command_say("%s", _("Warning: --tables, --times, --ts-shift and --ts-normalize apply only "
                            "to SQLite"));
  return warn_if_true("--include-blobs", extras->blobs, error) &&
         warn_if_true("--include-json", extras->json, error) &&
         warn_if_true("--separate-strings", extras->separate_strings, error);
}

static gboolean settle_shift(const WplReport *report, gboolean to_utc, int64_t *shift,
                             GError **error)
{
  const char *path = wpl_part_source_path(wpl_report_part(report, 0));
  int64_t epoch = 0, moved;
  if (to_utc && !wpl_report_epoch(report, &epoch))
    return wpl_error_in_file(error, WPL_ERROR_FAILED, path,
                             _("this trace does not say when it was recorded"));
  WplSpan span = wpl_report_span(report);
  if (__builtin_add_overflow(*shift, epoch, shift) ||
      __builtin_add_overflow(span.start, *shift, &moved) ||
      __builtin_add_overflow(span.end, *shift, &moved))
    return wpl_error_in_file(error, WPL_ERROR_USAGE, path,
                             _("the shifted times would not fit 64 bits"));
  return TRUE;
}

static gboolean write_export(WplReport *report, WplExportType type, WplSpan span,
                             const WplTableChoices *choices, const WplOutputOptions *output,
                             GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  const WplProgress *progress = wpl_progress_line_get(line);
  return type == WPL_EXPORT_SQLITE
             ? wpl_export_tables(report, span, choices, output->path, output->replace, progress,
                                 error)
             : wpl_export(report, type, span, output->path, output->replace, progress, error);
}

static gboolean write_page(WplReport *report, gboolean has_source, const WplOutputOptions *output,
                           GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  return wpl_page_save(report, output->path, (WplPageOptions){has_source, output->replace},
                       wpl_progress_line_get(line), error);
}

/* pyarrow writes it, so the process becomes a Python, which reads the inputs again and prints
 * `closing_words`. It returns only if that fails. */
static void write_parquet(char *const *paths, int n_paths, WplSpan span,
                          const WplOutputOptions *output, const char *closing_words, GError **error)
{
  g_autoptr(GStrvBuilder) builder = wpl_python_command("export_parquet.py");
  g_strv_builder_add_many(builder, output->path, output->replace ? "replace" : "keep",
                          wpl_digits_of_integer(span.start).text,
                          wpl_digits_of_integer(span.end).text, closing_words, NULL);
  for (int i = 0; i < n_paths; i++) {
    if (g_str_equal(paths[i], "-")) {
      g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                  _("Parquet can't be written from standard input; `warpline import` it first"));
      return;
    }
    g_strv_builder_add(builder, paths[i]);
  }
  g_auto(GStrv) words = g_strv_builder_end(builder);
  execvp(words[0], words);
  wpl_error_from_errno(error, errno, words[0]);
}

#define IGNORED(name, field)                                                                       \
  {                                                                                                \
    name, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, field, NULL, WPL_OPTIONAL_TRUTH          \
  }

static int run(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *type_name = NULL;
  g_autofree char *range = NULL;
  g_autofree char *steps = NULL;
  g_auto(WplOutputOptions) output = {0};
  g_auto(Extras) extras = {0};
  gboolean has_source = FALSE;
  const GOptionEntry options[] = {
      {"type", 't', 0, G_OPTION_ARG_FILENAME, &type_name,
       N_("The tables of Nsight Systems, JSON for Perfetto, CSV, the SQL views as Parquet, or a "
          "page "
          "to send; by default, as OUT ends"),
       "sqlite|chrome|csv|parquet|html"},
      {"range", 0, 0, G_OPTION_ARG_FILENAME, &range,
       N_("Only the events that touch this time, such as 1.2s/1.5s"), N_("START/END")},
      {"filter-time", 0, 0, G_OPTION_ARG_FILENAME, &range, N_("The same as --range"),
       N_("START/END")},
      WPL_STEP_FILTER_ENTRY(steps),
      WPL_OUTPUT_OPTION_ENTRIES(output),
      WPL_INCLUDE_SOURCE_ENTRY(has_source),
      WPL_SOURCE_ROOT_ENTRY,
      {"quiet", 'q', 0, G_OPTION_ARG_FILENAME, &extras.quiet, N_("Don't say what was written"),
       WPL_OPTIONAL_TRUTH},
      {"tables", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &extras.tables,
       N_("Only the SQLite tables that match these regular expressions"), N_("PATTERN,…")},
      {"lazy", 'l', 0, G_OPTION_ARG_FILENAME, &extras.lazy,
       N_("Leave out SQLite tables without rows"), WPL_OPTIONAL_TRUTH},
      {"times", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &extras.times,
       N_("Only the SQLite rows within these times; a colon also keeps events that cross that "
          "edge"),
       N_("[:]START/END[:],…")},
      {"ts-shift", 0, 0, G_OPTION_ARG_INT64, &extras.shift, N_("Add this to the times in SQLite"),
       "NS"},
      {"ts-normalize", 0, 0, G_OPTION_ARG_FILENAME, &extras.normalize,
       N_("Count the times in SQLite from 1970"), WPL_OPTIONAL_TRUTH},
      {"append", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &extras.append},
      IGNORED("include-blobs", &extras.blobs),
      IGNORED("include-json", &extras.json),
      IGNORED("separate-strings", &extras.separate_strings),
      {NULL},
  };
  wpl_output_spell_out_force(argc, argv);
  if (!wpl_command_parse(command, options, 1, G_MAXINT, &argc, &argv, error))
    return EXIT_FAILURE;
  gboolean is_page = asks_for_page(type_name, output.path);
  if (is_page && (range || steps)) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("a page is about the whole run, so it takes neither --range nor --filter-step"));
    return EXIT_FAILURE;
  }
  gboolean is_parquet = asks_for_parquet(type_name, output.path);
  const char *other_suffix = is_page ? WPL_PAGE_SUFFIX : is_parquet ? PARQUET_SUFFIX : NULL;
  WplExportType type = type_by_suffix(output.path);
  WplSpan span = WPL_SPAN_ALL;
  g_auto(GStrv) patterns = split_lists(extras.tables);
  g_autoptr(GArray) windows = g_array_new(FALSE, FALSE, sizeof(WplTimeWindow));
  WplTableChoices choices = {(const char *const *)patterns, wpl_called_as_nsys, extras.shift};
  gboolean quiet = FALSE, normalizes = FALSE;
  if ((type_name && !other_suffix && !wpl_export_type_parse(type_name, &type, error)) ||
      (range && !wpl_parse_time_range(range, &span.start, &span.end, error)) ||
      !parse_windows(extras.times, windows, error) ||
      !wpl_command_parse_truth("--lazy", extras.lazy, &choices.only_filled, error) ||
      !wpl_command_parse_truth("--quiet", extras.quiet, &quiet, error) ||
      !wpl_command_parse_truth("--ts-normalize", extras.normalize, &normalizes, error) ||
      !warn_of_ignored(&extras, !other_suffix && type == WPL_EXPORT_SQLITE, error) ||
      !wpl_output_settle(&output, argv[1],
                         other_suffix ? other_suffix : wpl_export_type_suffix(type), error))
    return EXIT_FAILURE;
  choices.windows = (const WplTimeWindow *)(void *)windows->data;
  choices.n_windows = windows->len;

  g_autoptr(WplReport) report = wpl_input_open(argv + 1, argc - 1, error);
  if (!report || !settle_shift(report, normalizes, &choices.shift, error) ||
      !wpl_step_filter_apply(steps, range != NULL, report, &span, error))
    return EXIT_FAILURE;
  g_autofree char *shown = wpl_text_printable(output.path);
  g_autofree char *closing_words = quiet ? g_strdup("") : g_strdup_printf(_("Wrote %s\n"), shown);
  if (is_parquet) {
    write_parquet(argv + 1, argc - 1, wpl_input_place_range(report, span), &output, closing_words,
                  error);
    return EXIT_FAILURE;
  }
  if (is_page ? !write_page(report, has_source, &output, error)
              : !write_export(report, type, wpl_input_place_range(report, span), &choices, &output,
                              error))
    return wpl_output_failure(error);
  fputs(closing_words, stdout);
  return EXIT_SUCCESS;
}

const WplCommand wpl_export_command = {
    .name = "export",
    .arguments = "FILE…",
    .summary =
        N_("Write a page to send, SQLite for nsys scripts, JSON for Perfetto, CSV or Parquet"),
    .examples = "warpline export -t html run.warpline\n"
                "warpline export -t sqlite -o run.sqlite run.warpline\n"
                "warpline export -t parquet -o job.parquet rank-*.warpline\n"
                "warpline export -t chrome --range 1.2s/1.5s -o step.json.gz run.warpline",
    .run = run,
};
