/* `warpline stats` */
#include "analysis/source-text.h"
#include "analysis/stats-print.h"
#include "base/error.h"
#include "base/i18n.h"
#include "base/units.h"
#include "cli/analysis/catalog.h"
#include "cli/analysis/commands.h"
#include "cli/analysis/stats-plan.h"
#include "cli/files/input.h"
#include "cli/files/siblings.h"
#include "cli/files/step-filter.h"
#include "cli/job/job-input.h"

#include <sys/wait.h>

typedef struct {
  WplStatsChoices choices;
  char *time_range, *nvtx_range, *step_range, *time_unit, *overwrite;
  WplExportBeside export;
  WplJobInput input;
  GStrv report_folders;
  gboolean quiet, per_rank, combined, help_reports, help_formats, batches;
} Options;

static void options_clear(Options *options)
{
  g_strfreev(options->choices.reports);
  g_strfreev(options->choices.formats);
  g_strfreev(options->choices.outputs);
  g_free(options->time_range);
  g_free(options->nvtx_range);
  g_free(options->step_range);
  g_free(options->time_unit);
  g_free(options->overwrite);
  wpl_export_beside_clear(&options->export);
  wpl_job_input_clear(&options->input);
  g_strfreev(options->report_folders);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

typedef struct {
  const Options *options;
  WplStatsRequest request;
  gboolean by_rank;
  size_t n_on_console; /* of the tasks */
  size_t n_printed;    /* of those, with rows */
  WplJson *document;   /* of several reports as JSON on the console; nullable */
} Job;

/* The arguments are taken as bytes, so that names and paths arrive whole in any locale. */
static gboolean parse_options(const WplCommand *command, Options *options, int *argc, char ***argv,
                              GError **error)
{
  const GOptionEntry entries[] = {
      {"report", 'r', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->choices.reports,
       N_("The reports to print; --help-reports lists them"), N_("NAME,…")},
      {"format", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->choices.formats,
       N_("table, csv, tsv or json"), N_("FORMAT")},
      {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->choices.outputs,
       N_("Write each report to BASE_REPORT.csv; “.” takes the input's name"), N_("BASE")},
      {"force-overwrite", 0, 0, G_OPTION_ARG_FILENAME, &options->overwrite,
       N_("Replace output files that exist"), WPL_OPTIONAL_TRUTH},
      {"force", 0, 0, G_OPTION_ARG_NONE, &options->choices.overwrite,
       N_("Replace output files that exist")},
      {"filter-time", 0, 0, G_OPTION_ARG_FILENAME, &options->time_range,
       N_("Count only events that touch this time, such as 1.2s/1.5s"), N_("START/END")},
      {"filter-nvtx", 0, 0, G_OPTION_ARG_FILENAME, &options->nvtx_range,
       N_("Count only events that touch this NVTX range"), N_("NAME[@DOMAIN][/INDEX]")},
      WPL_STEP_FILTER_ENTRY(options->step_range),
      WPL_SOURCE_ROOT_ENTRY,
      {"timeunit", 0, 0, G_OPTION_ARG_FILENAME, &options->time_unit, N_("ns, us, ms or sec"),
       N_("UNIT")},
      {"per-rank", 0, 0, G_OPTION_ARG_NONE, &options->per_rank,
       N_("Give each rank rows of its own; the default with several files")},
      {"combine", 0, 0, G_OPTION_ARG_NONE, &options->combined, N_("Add up all ranks and files")},
      WPL_JOB_INPUT_ENTRIES(options->input),
      {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->quiet, N_("Leave out titles and notes")},
      {"help-reports", 0, 0, G_OPTION_ARG_NONE, &options->help_reports,
       N_("List the reports, or describe the ones named")},
      {"help-formats", 0, 0, G_OPTION_ARG_NONE, &options->help_formats, N_("List the formats")},
      WPL_EXPORT_BESIDE_ENTRIES(options->export),
      {"report-dir", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY,
       &options->report_folders},
      /* For the Python module. */
      {"batches", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options->batches},
      {NULL},
  };
  gboolean overwrites = FALSE;
  if (!wpl_command_parse(command, entries, 0, G_MAXINT, argc, argv, error) ||
      !wpl_command_parse_truth("--force-overwrite", options->overwrite, &overwrites, error))
    return FALSE;
  if (options->report_folders)
    wpl_command_warn_ignored("--report-dir");
  options->choices.overwrite |= overwrites;
  options->choices.input = options->export.path ? options->export.path : (*argv)[1];
  const char *mistake = NULL;
  if (options->per_rank && options->combined)
    mistake = _("choose either --per-rank or --combine");
  else if (*argc < 2 && !options->help_reports && !options->help_formats)
    mistake = _("expected a file to read");
  if (mistake)
    g_set_error_literal(error, WPL_ERROR, WPL_ERROR_USAGE, mistake);
  return !mistake;
}

/* `lanes` gets the array that the scope points into, if there is one. */
static gboolean choose_scope(Job *job, GArray **lanes, GError **error)
{
  WplReport *report = job->request.report;
  WplScope *scope = &job->request.scope;
  if (job->options->step_range)
    return wpl_step_filter_apply(job->options->step_range,
                                 job->options->time_range || job->options->nvtx_range, report,
                                 &scope->span, error);
  if (!job->options->nvtx_range) {
    scope->span = wpl_input_place_range(report, scope->span);
    return TRUE;
  }
  *scope = WPL_SCOPE_ALL;
  *lanes = wpl_scope_narrow_to_range(report, scope, job->options->nvtx_range, error);
  if (job->options->combined)
    *scope = (WplScope){scope->span};
  return *lanes != NULL;
}

static WplStatsOutput describe_output(const Job *job, const WplStatsTask *task, FILE *out)
{
  return (WplStatsOutput){
      .out = out,
      .options = task->options,
      .by_rank = job->by_rank,
      .range = job->options->nvtx_range,
  };
}

static gboolean write_file(Job *job, WplStatsTask *task, GError **error)
{
  FILE *out = fopen(wpl_output_file_staging_path(task->file), "we");
  if (!out)
    return wpl_error_from_errno(error, errno, task->path);
  WplStatsOutput output = describe_output(job, task, out);
  output.even_if_empty = TRUE;
  uint64_t n_rows;
  gboolean printed =
      !task->stats || wpl_stats_print(task->stats, &job->request, &output, &n_rows, error);
  gboolean written = !ferror(out);
  if ((fclose(out) != 0 || !written) && printed)
    return wpl_error_from_errno(error, errno, task->path);
  if (!printed || !wpl_output_file_commit(task->file, error))
    return FALSE;
  if (!job->options->quiet)
    g_printerr(_("Wrote %s\n"), task->path);
  return TRUE;
}

static gboolean pipe_to_command(Job *job, const WplStatsTask *task, GError **error)
{
  fflush(stdout);
  GPid pid;
  int fd;
  if (!g_spawn_async_with_pipes(NULL, task->command, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                &fd, NULL, NULL, error))
    return FALSE;
  /* The command may stop reading, as `head` does. */
  sighandler_t handler = signal(SIGPIPE, SIG_IGN);
  FILE *out = fdopen(fd, "w");
  WplStatsOutput output = describe_output(job, task, out);
  uint64_t n_rows;
  gboolean printed = out ? wpl_stats_print(task->stats, &job->request, &output, &n_rows, error)
                         : wpl_error_from_errno(error, errno, task->command[0]);
  if (out)
    fclose(out);
  else
    close(fd);
  signal(SIGPIPE, handler);
  waitpid(pid, NULL, 0);
  return printed;
}

static gboolean goes_to_console(const WplStatsTask *task)
{
  return task->stats && !task->path && !task->command;
}

static gboolean print_to_console(Job *job, const WplStatsTask *task, GError **error)
{
  const Options *options = job->options;
  WplStatsOutput output = describe_output(job, task, stdout);
  WplFormat format = task->options.format;
  output.options.width = wpl_terminal_width(stdout);
  output.document = job->document;
  output.key = task->name;
  output.as_batches = options->batches;
  output.even_if_empty = format == WPL_FORMAT_JSON || options->batches;
  output.set_apart = job->n_printed > 0 && !job->document;
  output.titled =
      !options->quiet && !options->batches &&
      (format == WPL_FORMAT_TABLE ||
       (job->n_on_console > 1 && (format == WPL_FORMAT_CSV || format == WPL_FORMAT_TSV)));
  uint64_t n_rows;
  if (!wpl_stats_print(task->stats, &job->request, &output, &n_rows, error))
    return FALSE;
  job->n_printed += n_rows > 0;
  if (n_rows > 0 || !options->choices.reports || options->quiet)
    return TRUE;
  if (task->stats->explain_absence)
    g_printerr("%s: %s\n", task->name, task->stats->explain_absence(job->request.report));
  else
    g_printerr(_("%s: there are no such events.\n"), task->name);
  return TRUE;
}

static void suggest_reports(WplReport *report)
{
  g_autoptr(GArray) samples =
      wpl_scope_resolve(report, &WPL_SCOPE_ALL, WPL_KIND_BIT(WPL_KIND_SAMPLE));
  if (samples->len > 0)
    g_printerr("%s\n", _("Nothing was traced here. `-r counter_sum,cpu_hotspots` adds up the "
                         "counters and the CPU samples."));
  else
    g_printerr("%s\n",
               _("There are no NVTX, OS runtime or CUDA events here. `-r slice_sum` adds up the "
                 "slices of a plain Chrome trace, and `warpline info` shows what else there is."));
}

/* As in nsys, a report that is skipped leaves an empty file. */
static gboolean run_task(Job *job, WplStatsTask *task, GError **error)
{
  if (task->path)
    return write_file(job, task, error);
  return !task->stats || (task->command ? pipe_to_command : print_to_console)(job, task, error);
}

static gboolean run_tasks(Job *job, GArray *tasks, GError **error)
{
  gboolean all_json = TRUE;
  for (guint i = 0; i < tasks->len; i++) {
    const WplStatsTask *task = &g_array_index(tasks, WplStatsTask, i);
    job->n_on_console += goes_to_console(task);
    all_json &= !goes_to_console(task) || task->options.format == WPL_FORMAT_JSON;
  }
  g_autoptr(WplJson) document = job->document =
      all_json && job->n_on_console > 1 ? wpl_json_new(stdout, TRUE) : NULL;
  if (document)
    wpl_json_begin_object(document, NULL);
  for (guint i = 0; i < tasks->len; i++) {
    WplStatsTask *task = &g_array_index(tasks, WplStatsTask, i);
    /* A step begins just where the work of the one before it ends. */
    job->request.flags = task->flags | (job->options->step_range ? WPL_STATS_BOX_EDGES : 0);
    if (!run_task(job, task, error))
      return FALSE;
  }
  if (document)
    wpl_json_end_object(document);
  if (job->n_on_console > 0 && job->n_printed == 0 && job->request.report &&
      !job->options->choices.reports && !job->options->quiet)
    suggest_reports(job->request.report);
  return TRUE;
}

static WplJobNeed find_need(const Options *options, const GArray *tasks)
{
  gboolean needs_report = options->time_range || options->nvtx_range || options->step_range ||
                          options->export.path || options->export.force;
  for (guint i = 0; i < tasks->len; i++) {
    const WplStatsReport *stats = g_array_index(tasks, WplStatsTask, i).stats;
    needs_report |= stats && !stats->needs_only_job;
  }
  return needs_report ? WPL_NEEDS_REPORT : WPL_NEEDS_JOB;
}

/* The reports about a job then share its summaries, and a damaged file shows before any is printed.
 */
static gboolean summarize_report(WplJobInput *input, GError **error)
{
  if (!input->report)
    return TRUE;
  g_autoptr(WplJob) job = wpl_request_job(&(WplStatsRequest){input->report, WPL_SCOPE_ALL}, error);
  if (!job || !wpl_report_check(input->report, error))
    return wpl_job_input_salvage(input, error);
  input->job = g_steal_pointer(&job);
  return TRUE;
}

static int run_stats(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_auto(Options) options = {0};
  if (!parse_options(command, &options, &argc, &argv, error))
    return EXIT_FAILURE;
  if (options.help_formats) {
    wpl_catalog_print_formats();
    return EXIT_SUCCESS;
  }
  if (options.help_reports)
    return wpl_catalog_print_help(argv + 1, error) ? EXIT_SUCCESS : EXIT_FAILURE;

  Job job = {&options, {.scope = WPL_SCOPE_ALL}};
  WplSpan *span = &job.request.scope.span;
  options.choices.compares_ranks =
      options.per_rank || argc > 2 || g_file_test(argv[1], G_FILE_TEST_IS_DIR);
  if ((options.time_unit &&
       !wpl_time_unit_parse(options.time_unit, &options.choices.time_unit, error)) ||
      (options.time_range &&
       !wpl_parse_time_range(options.time_range, &span->start, &span->end, error)))
    return EXIT_FAILURE;
  WplJobInput *input = &options.input;
  options.choices.has_only_summaries = wpl_job_input_is_summarized(input);
  g_autoptr(GArray) tasks = wpl_stats_plan(&options.choices, error);
  WplJobNeed need = tasks ? find_need(&options, tasks) : WPL_NEEDS_REPORT;
  if (!tasks || !wpl_job_input_open(input, argv + 1, argc - 1, need, error) ||
      (need == WPL_NEEDS_JOB && !summarize_report(input, error)))
    return EXIT_FAILURE;
  WplReport *report = job.request.report = input->report;
  job.request.job = input->job;
  if (!report)
    return run_tasks(&job, tasks, error) ? EXIT_SUCCESS : EXIT_FAILURE;
  g_autoptr(GArray) lanes = NULL;
  if (!wpl_export_beside_write(&options.export, report, error) ||
      !choose_scope(&job, &lanes, error))
    return EXIT_FAILURE;
  job.by_rank = options.per_rank || (wpl_report_n_parts(report) > 1 && !options.combined);
  return run_tasks(&job, tasks, error) ? wpl_input_status(report, error) : EXIT_FAILURE;
}

const WplCommand wpl_stats_command = {
    .name = "stats",
    .arguments = "FILE…",
    .summary = N_("Print statistics, with the reports and columns of nsys"),
    .examples = "warpline stats run.warpline\n"
                "warpline stats -r cuda_gpu_kern_sum -f csv --filter-nvtx step/3 run.sqlite\n"
                "warpline stats -r rank_sum rank-*.json.gz",
    .run = run_stats,
};
