/* `warpline what-if` */
#include "diagnosis/replay/what-if/what-if.h"

#include "base/error.h"
#include "base/i18n.h"
#include "cli/diagnosis/commands.h"
#include "cli/files/input.h"
#include "cli/files/progress-line.h"
#include "cli/files/step-filter.h"
#include "table/print.h"

#include <malloc.h>
#include <math.h>

#define DEFAULT_ROWS 5

/* Each block frees what the next one needs, and fetching that from the kernel again is slow. */
#define KEPT_FREE_BYTES (32 << 20)

static gboolean is_empty(const WplMatched *matched)
{
  return !wpl_matched_own(matched) && !matched->in_other_ranks;
}

static char *describe_change(const WplWhatIf *result, const WplChange *change,
                             const WplMatched *matched)
{
  const char *name = wpl_change_sort_name(change->sort);
  if (is_empty(matched))
    return g_strdup_printf(_("--%s finds nothing to change."), name);
  if (!wpl_matched_own(matched))
    return g_strdup_printf(_("--%s changes only other ranks than the one that is shown."), name);
  if (matched->n_calls)
    return g_strdup_printf(_("Calls that --%s changes: %s."), name,
                           wpl_format_count((int64_t)matched->n_calls).text);
  g_autofree char *option = g_strdup_printf("--%s%s%s", name, change->pattern ? "=" : "",
                                            change->pattern ? change->pattern : "");
  return wpl_what_if_coverage(result, matched, option);
}

static void print_lengths(const WplWhatIf *result, gboolean has_changes)
{
  static const WplColumn columns[] = {
      {N_("Run"), WPL_COLUMN_TEXT},
      {N_("Total Time"), WPL_COLUMN_DURATION},
      {N_("Steps"), WPL_COLUMN_COUNT},
      {N_("Per Step"), WPL_COLUMN_DURATION},
  };
  const struct {
    const char *title;
    int64_t ns;
  } rows[] = {
      {_("Measured"), result->span.end - result->span.start},
      {_("Replayed"), result->replayed},
      {_("Replayed with usual delays"), result->modelled},
      {_("Without the profiler"), result->unprofiled},
      {_("With the changes"), result->predicted},
  };
  g_autoptr(WplTable) table = wpl_table_new(columns, result->n_steps ? 4 : 2);
  for (int i = 0; i < (result->doubts->len ? 3 : has_changes ? 5 : 4); i++) {
    const WplCell cells[] = {WPL_TEXT_CELL(rows[i].title), WPL_INT_CELL(rows[i].ns),
                             WPL_INT_CELL(result->n_steps),
                             WPL_INT_CELL(llround(wpl_what_if_per_step(result, rows[i].ns)))};
    wpl_table_add(table, &(WplRow){cells});
  }
  putchar('\n');
  wpl_table_print(table, stdout, &(WplPrintOptions){.width = wpl_terminal_width(stdout)});
}

static void print_limits(const WplWhatIf *result, size_t max_rows)
{
  g_autoptr(WplTable) table = wpl_what_if_limit_table(result, max_rows);
  g_autofree char *limit = wpl_what_if_next_limit(result);
  printf("\n%s\n", limit);
  wpl_table_print(table, stdout, &(WplPrintOptions){.width = wpl_terminal_width(stdout)});
}

static void print_result(const WplWhatIf *result, const GArray *changes, size_t max_rows)
{
  g_autofree char *prediction = wpl_what_if_verdict(result, changes->len > 0);
  wpl_print_paragraph("", prediction);
  for (guint i = 0; i < result->doubts->len; i++)
    wpl_print_paragraph("", result->doubts->pdata[i]);
  for (guint i = 0; i < changes->len; i++) {
    g_autofree char *text =
        describe_change(result, &g_array_index(changes, WplChange, i), &result->matched[i]);
    wpl_print_paragraph("", text);
  }
  for (guint i = 0; i < result->notes->len; i++)
    wpl_print_paragraph("", result->notes->pdata[i]);
  print_lengths(result, changes->len > 0);
  if (!result->doubts->len && result->predicted > 0)
    print_limits(result, max_rows);
}

static void write_sentences(WplJson *json, const char *key, const GPtrArray *sentences)
{
  wpl_json_begin_array(json, key);
  for (guint i = 0; i < sentences->len; i++)
    wpl_json_text(json, NULL, sentences->pdata[i]);
  wpl_json_end_array(json);
}

static void write_estimate(WplJson *json, const WplWhatIf *result, const char *key, int64_t ns)
{
  if (result->doubts->len)
    wpl_json_text(json, key, NULL);
  else
    wpl_json_int(json, key, ns);
}

static void write_changes(WplJson *json, const WplWhatIf *result, const GArray *changes)
{
  wpl_json_begin_array(json, "changes");
  for (guint i = 0; i < changes->len; i++) {
    const WplChange *change = &g_array_index(changes, WplChange, i);
    wpl_json_begin_object(json, NULL);
    wpl_json_text(json, "change", wpl_change_sort_name(change->sort));
    wpl_json_text(json, "pattern", change->pattern);
    wpl_json_real(json, "factor", change->factor);
    wpl_json_int(json, "gpu_ns", result->matched[i].work_ns);
    wpl_json_int(json, "host_ns", result->matched[i].host_ns);
    wpl_json_int(json, "calls", (int64_t)result->matched[i].n_calls);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
}

static void write_result(const WplWhatIf *result, const GArray *changes, size_t max_rows)
{
  g_autoptr(WplJson) json = wpl_json_new(stdout, TRUE);
  g_autoptr(GPtrArray) limits = wpl_what_if_sort_limits(result);
  wpl_json_begin_object(json, NULL);
  wpl_json_int(json, "start_ns", result->span.start);
  wpl_json_int(json, "steps", (int64_t)result->n_steps);
  wpl_json_int(json, "measured_ns", result->span.end - result->span.start);
  wpl_json_int(json, "replayed_ns", result->replayed);
  wpl_json_int(json, "modelled_ns", result->modelled);
  write_estimate(json, result, "unprofiled_ns", result->unprofiled);
  write_estimate(json, result, "predicted_ns", result->predicted);
  write_sentences(json, "cant_tell", result->doubts);
  write_sentences(json, "notes", result->notes);
  write_changes(json, result, changes);
  wpl_json_text(json, "next_limit",
                result->doubts->len || !limits->len
                    ? NULL
                    : wpl_path_cause_name(wpl_what_if_main_cause(result)));
  wpl_json_begin_array(json, "limits");
  for (guint i = 0; !result->doubts->len && i < MIN(limits->len, max_rows); i++) {
    const WplEntry *entry = limits->pdata[i];
    wpl_json_begin_object(json, NULL);
    wpl_json_text(json, "cause", wpl_path_cause_name(entry->key.tag));
    wpl_json_text(json, "name", wpl_name_text(entry->key.name));
    wpl_json_int(json, "ns", entry->cost.ns);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
  wpl_json_end_object(json);
}

/* A pattern that matches nothing is a slip, which must not pass for a change that gains nothing. */
static gboolean check_patterns(const WplWhatIf *result, const GArray *changes, GError **error)
{
  static const char *const listings[] = {
      [WPL_CHANGE_KERNEL] = "cuda_gpu_sum",  [WPL_CHANGE_OPERATOR] = "critical_path_sum",
      [WPL_CHANGE_MODULE] = "module_sum",    [WPL_CHANGE_RANGE] = "nvtx_sum",
      [WPL_CHANGE_LINE] = "source_line_sum", [WPL_CHANGE_COMMUNICATION] = "cuda_gpu_kern_sum",
  };
  for (guint i = 0; !result->doubts->len && i < changes->len; i++) {
    const WplChange *change = &g_array_index(changes, WplChange, i);
    if (change->pattern && is_empty(&result->matched[i])) {
      g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                  _("--%s=%s matches nothing on the GPU or on the threads that launch its work; "
                    "`warpline stats -r %s` lists what there is"),
                  wpl_change_sort_name(change->sort), change->pattern, listings[change->sort]);
      return FALSE;
    }
  }
  return TRUE;
}

static WplWhatIf *replay_with_progress(WplReport *report, WplSpan span, const GArray *changes,
                                       WplLexicon **lexicon, GError **error)
{
  mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES);
  mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  const WplProgress *progress = wpl_progress_line_get(line);
  *lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(*lexicon, 0, progress);
  if (wpl_what_if_has_work(report, steps))
    return wpl_what_if(*lexicon, steps, span, changes, progress, error);
  g_set_error_literal(error, WPL_ERROR, WPL_ERROR_USAGE,
                      _("can't tell: the trace has no GPU work, which is what a replay follows"));
  return NULL;
}

/* By WplChangeSort. */
typedef struct {
  char **values[WPL_CHANGE_INSTANT_INPUT];
  gboolean flags[WPL_N_CHANGE_SORTS];
} Asked;

static void clear_asked(Asked *asked)
{
  for (size_t i = 0; i < G_N_ELEMENTS(asked->values); i++)
    g_strfreev(asked->values[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Asked, clear_asked)

static GArray *read_changes(const Asked *asked, GError **error)
{
  g_autoptr(GArray) changes = wpl_changes_new();
  for (WplChangeSort sort = 0; sort < WPL_CHANGE_INSTANT_INPUT; sort++)
    for (char **value = asked->values[sort]; value && *value; value++)
      if (!wpl_changes_add(changes, sort, *value, error))
        return NULL;
  for (WplChangeSort sort = WPL_CHANGE_INSTANT_INPUT; sort < WPL_N_CHANGE_SORTS; sort++)
    if (asked->flags[sort])
      wpl_changes_add(changes, sort, NULL, NULL);
  return g_steal_pointer(&changes);
}

#define FASTER(name, sort, description, value)                                                     \
  {                                                                                                \
    name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &asked.values[WPL_CHANGE_##sort], description, value  \
  }
#define FLAG(name, sort, description)                                                              \
  {                                                                                                \
    name, 0, 0, G_OPTION_ARG_NONE, &asked.flags[WPL_CHANGE_##sort], description                    \
  }

static int run_what_if(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_autofree char *format = NULL, *steps = NULL;
  g_auto(Asked) asked = {0};
  int rows = DEFAULT_ROWS;
  const GOptionEntry entries[] = {
      FASTER("kernel", KERNEL, N_("These kernels or copies are FACTOR times as fast"),
             N_("PATTERN:FACTOR")),
      FASTER("operator", OPERATOR, N_("The same for operators, on the GPU and on the host"),
             N_("PATTERN:FACTOR")),
      FASTER("module", MODULE, N_("The same for modules, forward and backward"),
             N_("PATTERN:FACTOR")),
      FASTER("range", RANGE, N_("The same for everything within these ranges"),
             N_("PATTERN:FACTOR")),
      FASTER("line", LINE, N_("The same for a line of the program"), N_("FILE:LINE:FACTOR")),
      FASTER("communication", COMMUNICATION, N_("The same for communication between ranks"),
             N_("[PATTERN:]FACTOR")),
      FLAG("no-sync", NO_SYNC, N_("Synchronizations and blocking copies return at once")),
      FLAG("graphs", GRAPHS, N_("Work is launched as CUDA graphs")),
      FLAG("instant-input", INSTANT_INPUT, N_("Input is always ready")),
      WPL_STEP_FILTER_ENTRY(steps),
      {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, N_("table or json"), N_("FORMAT")},
      {"rows", 0, 0, G_OPTION_ARG_INT, &rows,
       N_("Print this many of the next limits; 0 for all (default: 5)"), "N"},
      {NULL},
  };
  gboolean json;
  size_t max_rows;
  if (!wpl_command_parse(command, entries, 1, G_MAXINT, &argc, &argv, error) ||
      !wpl_parse_explanation_options(format, rows, &json, NULL, &max_rows, error))
    return EXIT_FAILURE;
  g_autoptr(GArray) changes = read_changes(&asked, error);
  g_autoptr(WplReport) report = changes ? wpl_input_open(argv + 1, argc - 1, error) : NULL;
  WplSpan span = WPL_SPAN_ALL;
  if (!report || !wpl_step_filter_apply(steps, FALSE, report, &span, error))
    return EXIT_FAILURE;
  WPL_UNTRANSLATED_IF(json);
  g_autoptr(WplLexicon) lexicon = NULL;
  g_autoptr(WplWhatIf) result = replay_with_progress(report, span, changes, &lexicon, error);
  if (!result || !wpl_report_check(report, error) || !check_patterns(result, changes, error))
    return EXIT_FAILURE;
  if (json)
    write_result(result, changes, max_rows);
  else
    print_result(result, changes, max_rows);
  return EXIT_SUCCESS;
}

const WplCommand wpl_what_if_command = {
    .name = "what-if",
    .arguments = "FILE…",
    .summary = N_("Predict how long a step would take after a change"),
    .examples = "warpline what-if --kernel=gemm:2 run.warpline\n"
                "warpline what-if --no-sync --graphs run.warpline\n"
                "warpline what-if --line=train.py:88:inf -f json run.warpline",
    .run = run_what_if,
};
