#include "share/answers.h"

#include "analysis/naming.h"
#include "analysis/stats/reports.h"
#include "base/i18n.h"
#include "base/text.h"
#include "diagnosis/reports.h"
#include "diagnosis/wording.h"
#include "wire/secrets.h"

#define MAX_CELL_CHARS 120
#define MAX_NOTES 12
/* Masking looks this far beyond a cut, since a token is known by its whole shape. */
#define MASKED_BEYOND_CHARS 256

static char *cut_text(const char *text, size_t max_chars)
{
  const char *end = text;
  for (size_t i = 0; *end && i < max_chars; i++)
    end = g_utf8_next_char(end);
  return g_strdup_printf("%.*s%s", (int)(end - text), text, *end ? "…" : "");
}

char *wpl_shared_text(const char *text, size_t max_chars)
{
  enum {
    MAX_CHAR_BYTES = 4
  };
  g_autofree char *start =
      g_strndup(text, strnlen(text, MAX_CHAR_BYTES * max_chars + MASKED_BEYOND_CHARS));
  g_autofree char *masked = wpl_mask_text(start);
  g_autofree char *printable = wpl_text_printable(masked);
  return cut_text(printable, max_chars);
}

char *wpl_shared_title(const WplReport *report)
{
  g_autofree char *first = wpl_part_file_name(wpl_report_part(report, 0));
  g_autofree char *name = wpl_shared_text(first, WPL_MAX_SHARED_NAME_CHARS);
  size_t n_parts = wpl_report_n_parts(report);
  return n_parts > 1 ? g_strdup_printf(_("%s and other files, %s in all"), name, WPL_COUNT(n_parts))
                     : g_steal_pointer(&name);
}

static gboolean has_content(const WplTable *table, size_t column, size_t n_rows)
{
  for (size_t i = 0; i < n_rows; i++) {
    const WplCell *cell = &wpl_table_row(table, i)->cells[column];
    if (cell->type != WPL_CELL_EMPTY && (cell->type != WPL_CELL_TEXT || *cell->text))
      return TRUE;
  }
  return FALSE;
}

static GArray *choose_columns(const WplTable *table, const char *wanted, size_t n_rows)
{
  GArray *columns = g_array_new(FALSE, FALSE, sizeof(size_t));
  g_auto(GStrv) titles = g_strsplit(wanted ? wanted : "*", ",", -1);
  for (char **title = titles; *title; title++)
    for (size_t i = 0; i < wpl_table_n_columns(table); i++)
      if (g_pattern_match_simple(*title, wpl_table_column(table, i)->title) &&
          has_content(table, i, n_rows))
        g_array_append_val(columns, i);
  return columns;
}

static void note_cut(WplExcerpt *excerpt)
{
  if (!excerpt->left_out)
    excerpt->left_out = g_strdup(_("Further rows are left out."));
}

WplExcerpt *wpl_excerpt_new(const char *title, const WplTable *table, const char *wanted,
                            size_t max_rows)
{
  size_t n_rows = MIN(wpl_table_n_rows(table), max_rows);
  g_autoptr(GArray) chosen = choose_columns(table, wanted, n_rows);
  if (chosen->len == 0)
    return NULL;
  const size_t *columns = &g_array_index(chosen, size_t, 0);
  WplExcerpt *excerpt = g_new(WplExcerpt, 1);
  *excerpt = (WplExcerpt){title, chosen->len, g_new(WplColumnType, chosen->len),
                          g_ptr_array_new_with_free_func(g_free)};
  for (guint i = 0; i < chosen->len; i++) {
    const WplColumn *column = wpl_table_column(table, columns[i]);
    excerpt->types[i] = column->type;
    g_ptr_array_add(excerpt->cells, g_strdup(wpl_column_title(column)));
  }
  for (size_t row = 0; row < n_rows; row++) {
    for (guint i = 0; i < chosen->len; i++) {
      g_autofree char *text = wpl_cell_display(wpl_table_column(table, columns[i]),
                                               &wpl_table_row(table, row)->cells[columns[i]]);
      g_ptr_array_add(excerpt->cells, wpl_shared_text(text, MAX_CELL_CHARS));
    }
  }
  if (n_rows < wpl_table_n_rows(table) || wpl_table_is_truncated(table))
    note_cut(excerpt);
  return excerpt;
}

void wpl_excerpt_free(WplExcerpt *excerpt)
{
  g_free(excerpt->types);
  g_ptr_array_unref(excerpt->cells);
  g_free(excerpt->left_out);
  g_free(excerpt);
}

static char *paragraph(const char *text)
{
  return wpl_shared_text(text, WPL_MAX_SHARED_PARAGRAPH_CHARS);
}

static void clear_answer(void *data)
{
  WplAnswer *answer = data;
  g_free(answer->title);
  g_free(answer->summary);
  g_free(answer->cure);
  g_free(answer->gain);
  g_free(answer->worst);
}

static void add_findings(WplAnswers *answers, const WplReport *report, size_t max_findings)
{
  size_t count;
  const WplFinding *findings = wpl_diagnosis_findings(answers->diagnosis, &count);
  for (const WplFinding *each = findings; each < findings + MIN(count, max_findings); each++) {
    WplAnswer answer = {each,
                        wpl_shared_text(each->title, WPL_MAX_SHARED_NAME_CHARS),
                        paragraph(each->summary),
                        paragraph(each->cure),
                        paragraph(each->gain),
                        g_strdup_printf(_("The worst case begins at %s and lasts %s."),
                                        WPL_DURATION(each->worst.start - wpl_report_origin(report)),
                                        WPL_DURATION(each->worst.end - each->worst.start))};
    g_array_append_val(answers->findings, answer);
  }
  if (count > max_findings)
    g_ptr_array_add(answers->notes, g_strdup_printf(_("Smaller findings left out: %s."),
                                                    WPL_COUNT(count - max_findings)));
}

static void add_note(GPtrArray *notes, const char *text)
{
  if (notes->len < MAX_NOTES)
    g_ptr_array_add(notes, paragraph(text));
  else if (notes->len == MAX_NOTES)
    g_ptr_array_add(notes, g_strdup(_("Further notes are left out.")));
}

static void add_notes(WplAnswers *answers, const WplReport *report)
{
  for (const char *const *note = wpl_diagnosis_notes(answers->diagnosis); *note; note++)
    add_note(answers->notes, *note);
  size_t count;
  const WplDiagnostic *diagnostics = wpl_report_diagnostics(report, &count);
  for (size_t i = 0; i < count; i++)
    if (diagnostics[i].severity != WPL_SEVERITY_INFO)
      add_note(answers->warnings, diagnostics[i].message);
}

static WplExcerpt *excerpt_of_diagnosis(const WplDiagnosis *diagnosis, WplDiagnosisTable which,
                                        size_t max_rows)
{
  size_t n_left_out;
  g_autoptr(WplTable) table = wpl_diagnosis_table_top(diagnosis, which, max_rows, &n_left_out);
  WplExcerpt *excerpt = wpl_excerpt_new(wpl_diagnosis_table_title(which), table, NULL, max_rows);
  if (excerpt && n_left_out > 0)
    note_cut(excerpt);
  return excerpt;
}

static void add_table(WplAnswers *answers, WplExcerpt *excerpt)
{
  if (excerpt)
    g_ptr_array_add(answers->tables, excerpt);
}

static gboolean add_stats(WplAnswers *answers, WplReport *report, const WplAnswerOptions *options,
                          const WplProgress *progress, GError **error)
{
#define LINE_COLUMNS "File,Line,Function,Precision,GPU Time,Idle Time,CPU Time"
  const struct {
    const WplStatsReport *stats;
    const char *title, *columns;
  } reports[] = {
      {&wpl_source_line_sum, _("Top lines in the steady steps"),
       options->has_source ? LINE_COLUMNS ",Code" : LINE_COLUMNS},
      {&wpl_operator_gpu_sum, _("Top operators in the steady steps"),
       "Operator,Shapes,Calls,GPU Time,TFLOP/s,Of Peak,Of Bandwidth,Bound"},
      {&wpl_stats_cuda_gpu_kern_sum, _("Top kernels in the steady steps"),
       "Name,Total Time,Time,Instances,Med"},
  };
  WplSpan steady = wpl_diagnosis_steady_span(answers->diagnosis);
  gboolean is_steady = options->span.start == INT64_MIN && steady.start < steady.end;
  WplStatsRequest request = {report, {is_steady ? steady : options->span}, .progress = progress};
  for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
    g_autoptr(WplTable) table = wpl_table_new_limited(options->max_rows);
    if (!reports[i].stats->run(&request, wpl_table_sink(table), error))
      return FALSE;
    add_table(answers, wpl_excerpt_new(is_steady ? reports[i].title : _(reports[i].stats->title),
                                       table, reports[i].columns, options->max_rows));
  }
  return TRUE;
}

WplAnswers *wpl_answers_new(WplReport *report, const WplAnswerOptions *options,
                            const WplProgress *progress, GError **error)
{
  static const WplDiagnosisTable first[] = {WPL_DIAGNOSIS_STUCK, WPL_DIAGNOSIS_RANKS},
                                 last[] = {WPL_DIAGNOSIS_IDLE, WPL_DIAGNOSIS_FAMILIES,
                                           WPL_DIAGNOSIS_RANGES, WPL_DIAGNOSIS_GPUS};
  WplDiagnosis *diagnosis = (options->has_source ? wpl_diagnose_span : wpl_diagnose_without_source)(
      report, options->span, progress, error);
  if (!diagnosis)
    return NULL;
  g_autoptr(WplAnswers) answers = g_new(WplAnswers, 1);
  *answers = (WplAnswers){
      .diagnosis = diagnosis,
      .title = wpl_shared_title(report),
      .headline = paragraph(wpl_diagnosis_headline(diagnosis)),
      .findings = g_array_new(FALSE, FALSE, sizeof(WplAnswer)),
      .warnings = g_ptr_array_new_with_free_func(g_free),
      .notes = g_ptr_array_new_with_free_func(g_free),
      .phases = excerpt_of_diagnosis(diagnosis, WPL_DIAGNOSIS_PHASES, SIZE_MAX),
      .tables = g_ptr_array_new_with_free_func((GDestroyNotify)wpl_excerpt_free),
  };
  g_array_set_clear_func(answers->findings, clear_answer);
  add_findings(answers, report, options->max_findings);
  add_notes(answers, report);
  for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
    add_table(answers, excerpt_of_diagnosis(diagnosis, first[i], options->max_rows));
  if (!add_stats(answers, report, options, progress, error))
    return NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(last); i++)
    add_table(answers, excerpt_of_diagnosis(diagnosis, last[i], options->max_rows));
  /* What is missing from a damaged report would pass for idle time. */
  return wpl_report_check(report, error) ? g_steal_pointer(&answers) : NULL;
}

void wpl_answers_free(WplAnswers *answers)
{
  wpl_diagnosis_unref(answers->diagnosis);
  g_free(answers->title);
  g_free(answers->headline);
  g_array_unref(answers->findings);
  g_ptr_array_unref(answers->warnings);
  g_ptr_array_unref(answers->notes);
  g_clear_pointer(&answers->phases, wpl_excerpt_free);
  g_ptr_array_unref(answers->tables);
  g_free(answers);
}
