/* `warpline query` */
#include "analysis/sql.h"
#include "base/error.h"
#include "base/i18n.h"
#include "base/install.h"
#include "cli/analysis/commands.h"
#include "cli/files/input.h"
#include "table/print.h"

static int print_views(void)
{
  g_autoptr(WplTable) views = wpl_sql_describe_views();
  for (size_t i = 0; i < wpl_table_n_rows(views); i++) {
    const WplCell *cells = wpl_table_row(views, i)->cells;
    printf("%s%s(%s)\n  %s\n", i > 0 ? "\n" : "", cells[0].text, cells[1].text, cells[2].text);
  }
  return EXIT_SUCCESS;
}

static int print_extension_path(void)
{
  g_autofree char *path =
      wpl_install_path(WPL_INSTALL_PRIVATE, "warpline.so", "src/analysis/warpline.so");
  puts(path);
  return EXIT_SUCCESS;
}

/* SQLite's messages are never translated. */
static void point_to_views(GError *error)
{
  if (!g_str_has_prefix(error->message, "no such table") &&
      !g_str_has_prefix(error->message, "no such column"))
    return;
  g_autofree char *message = error->message;
  error->message = g_strconcat(message, "\n",
                               _("--help-views lists the views and their columns. For nsys's "
                                 "tables, run `warpline export` and query that file with sqlite3."),
                               NULL);
}

/* Each word is a value after a letter for its type: integer, real, text or null. */
static gboolean write_batches(WplReport *report, const char *statement, GStrv words, GError **error)
{
  size_t n_words = words ? g_strv_length(words) : 0;
  g_autofree WplCell *cells = g_new0(WplCell, n_words);
  for (size_t i = 0; i < n_words; i++) {
    if (words[i][0] == 'i')
      cells[i] = WPL_INT_CELL(g_ascii_strtoll(words[i] + 1, NULL, 10));
    else if (words[i][0] == 'r')
      cells[i] = WPL_REAL_CELL(g_ascii_strtod(words[i] + 1, NULL));
    else if (words[i][0] == 't')
      cells[i] = WPL_TEXT_CELL(words[i] + 1);
  }
  return wpl_sql_write_batches(report, statement, cells, n_words, stdout, error);
}

static int run_query(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *format = NULL;
  gboolean views = FALSE, extension_path = FALSE, batches = FALSE;
  g_auto(GStrv) parameters = NULL;
  const GOptionEntry entries[] = {
      {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, N_("table, csv, tsv or json"),
       N_("FORMAT")},
      {"help-views", 0, 0, G_OPTION_ARG_NONE, &views, N_("List the views and their columns")},
      {"extension-path", 0, 0, G_OPTION_ARG_NONE, &extension_path,
       N_("Print the path of the SQLite extension that has the same views")},
      /* For the Python module. */
      {"batches", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &batches},
      {"bind", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY, &parameters},
      {NULL},
  };
  WplPrintOptions options = {.width = wpl_terminal_width(stdout)};
  if (!wpl_command_parse(command, entries, 0, G_MAXINT, &argc, &argv, error) ||
      (format && !wpl_format_parse(format, &options.format, error)))
    return EXIT_FAILURE;
  if (views || extension_path)
    return views ? print_views() : print_extension_path();
  if (argc < 3) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("expected %s"), command->arguments);
    return EXIT_FAILURE;
  }

  g_autoptr(WplReport) report = wpl_input_open(argv + 1, argc - 2, error);
  if (!report)
    return EXIT_FAILURE;
  g_autoptr(WplPrinter) printer = wpl_printer_new(stdout, &options);
  const char *statement = argv[argc - 1];
  if (batches ? !write_batches(report, statement, parameters, error)
              : !wpl_sql_run(report, statement, wpl_printer_sink(printer), NULL, error)) {
    point_to_views(*error);
    return EXIT_FAILURE;
  }
  wpl_printer_finish(printer);
  return wpl_input_status(report, error);
}

const WplCommand wpl_query_command = {
    .name = "query",
    .arguments = "FILE… 'SELECT …'",
    .summary = N_("Run read-only SQL over a report's events"),
    .examples = "warpline query run.warpline \"SELECT kind, count(*) FROM events GROUP BY kind\"\n"
                "warpline query -f csv run.warpline \"SELECT * FROM kernels WHERE duration > 1e6\"",
    .run = run_query,
};
