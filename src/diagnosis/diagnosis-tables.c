#include "diagnosis/diagnosis-private.h"

#include "analysis/naming.h"
#include "base/i18n.h"

#define NEW_TABLE(columns) wpl_table_new(columns, G_N_ELEMENTS(columns))

/* For the tables that have a row for every name. */
typedef struct {
  size_t max_rows, n_left_out;
} Cut;

static size_t keep_rows(Cut *cut, size_t n_rows)
{
  cut->n_left_out += n_rows - MIN(n_rows, cut->max_rows);
  return MIN(n_rows, cut->max_rows);
}

static WplCell percent_cell(int64_t part, int64_t whole)
{
  return whole > 0 ? WPL_REAL_CELL(100.0 * (double)part / (double)whole) : WPL_EMPTY_CELL;
}

static WplTable *tabulate_gpus(const WplDiagnosis *diagnosis, Cut *cut)
{
  static const WplColumn columns[] = {
      {N_("GPU"), WPL_COLUMN_TEXT},
      {N_("Model"), WPL_COLUMN_NAME, 4},
      {N_("Span"), WPL_COLUMN_DURATION},
      {N_("Busy"), WPL_COLUMN_PERCENT},
      {N_("When Steady"), WPL_COLUMN_PERCENT},
      {N_("Busy Time"), WPL_COLUMN_DURATION, 3},
      {N_("Kernel Time"), WPL_COLUMN_DURATION, 1},
      {N_("Copy Time"), WPL_COLUMN_DURATION, 1},
      {N_("Overlap"), WPL_COLUMN_DURATION, 2, N_("Copies During Kernels")},
  };
  WplTable *table = NEW_TABLE(columns);
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    const WplGpuTime *time = &evidence->time;
    int64_t span = time->active.end - time->active.start;
    int64_t steady = evidence->judged.end - evidence->judged.start;
    const WplCell cells[] = {
        WPL_TEXT_CELL(diagnosis->cases[i].title),
        WPL_TEXT_CELL(wpl_report_track(diagnosis->lexicon->report, evidence->gpu)->name),
        WPL_INT_CELL(span),
        percent_cell(time->busy, span),
        percent_cell(steady - wpl_ledger_total(evidence->judged_idle).ns, steady),
        WPL_INT_CELL(time->busy),
        WPL_INT_CELL(time->kernel),
        WPL_INT_CELL(time->copy),
        WPL_INT_CELL(time->overlap),
    };
    wpl_table_add(table, &(WplRow){cells, .has_span = TRUE, .span = time->active});
  }
  return table;
}

static WplTable *tabulate_idle(const WplDiagnosis *diagnosis, Cut *cut)
{
  WplTable *table = wpl_idle_table_new();
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    g_autoptr(GArray) entries = wpl_idle_entries(NULL, evidence->judged_idle);
    wpl_idle_table_add(table, diagnosis->lexicon->report, evidence->gpu, entries,
                       keep_rows(cut, entries->len));
  }
  return table;
}

static WplTable *tabulate_families(const WplDiagnosis *diagnosis, Cut *cut)
{
  static const WplColumn columns[] = {
      {N_("Family"), WPL_COLUMN_NAME},
      {N_("GPU Time"), WPL_COLUMN_DURATION},
      {N_("Share"), WPL_COLUMN_PERCENT},
      {N_("Kernels"), WPL_COLUMN_COUNT},
  };
  WplTable *table = NEW_TABLE(columns);
  g_autoptr(WplLedger) families = wpl_diagnosis_families(diagnosis);
  g_autoptr(GPtrArray) entries = wpl_ledger_sorted(families);
  int64_t total = wpl_ledger_total(families).ns;
  for (guint i = 0; i < entries->len; i++) {
    const WplEntry *entry = entries->pdata[i];
    const WplCell cells[] = {
        WPL_NAME_CELL(wpl_family_name(entry->key.tag), wpl_family_title(entry->key.tag)),
        WPL_INT_CELL(entry->cost.ns),
        percent_cell(entry->cost.ns, total),
        WPL_INT_CELL(entry->cost.count),
    };
    wpl_table_add(table, &(WplRow){cells, 0, entry->cost.event, TRUE, entry->cost.worst});
  }
  return table;
}

static WplTable *tabulate_ranges(const WplDiagnosis *diagnosis, Cut *cut)
{
  static const WplColumn columns[] = {
      {N_("Range"), WPL_COLUMN_NAME},
      {N_("Kind"), WPL_COLUMN_TEXT, 2},
      {N_("GPU Time"), WPL_COLUMN_DURATION},
      {N_("Share"), WPL_COLUMN_PERCENT},
      {N_("Own GPU Time"), WPL_COLUMN_DURATION, 1},
      {N_("Operations"), WPL_COLUMN_COUNT, 3},
  };
  WplTable *table = NEW_TABLE(columns);
  int64_t all_work = 0;
  for (size_t i = 0; i < diagnosis->n_cases; i++)
    all_work = wpl_add_saturating(all_work, diagnosis->cases[i].evidence->work_ns);
  g_autoptr(GArray) ranges = wpl_diagnosis_ranges(diagnosis);
  size_t n_rows = keep_rows(cut, ranges->len);
  for (size_t i = 0; i < n_rows; i++) {
    const WplRangeTime *time = &g_array_index(ranges, WplRangeTime, i);
    const WplCell cells[] = {
        WPL_TEXT_CELL(time->range->text),
        WPL_NAME_CELL(wpl_kinds[time->range->kind].name, _(wpl_kinds[time->range->kind].title)),
        WPL_INT_CELL(time->total.ns),
        percent_cell(time->total.ns, all_work),
        WPL_INT_CELL(time->own),
        WPL_INT_CELL(time->total.count),
    };
    wpl_table_add(table, &(WplRow){cells, 0, time->total.event, TRUE, time->total.worst});
  }
  return table;
}

static WplTable *tabulate_ranks(const WplDiagnosis *diagnosis, Cut *cut)
{
  static const WplColumn columns[] = {
      {N_("Rank"), WPL_COLUMN_NAME},
      {N_("GPU Busy"), WPL_COLUMN_PERCENT},
      {N_("Collective Time"), WPL_COLUMN_DURATION, 2},
      {N_("Waited"), WPL_COLUMN_DURATION},
      {N_("Caused Wait"), WPL_COLUMN_DURATION},
      {N_("First Finding"), WPL_COLUMN_TEXT, 1},
  };
  WplTable *table = NEW_TABLE(columns);
  for (guint i = 0; diagnosis->job && i < diagnosis->ranks->len; i++) {
    const WplRank *rank = &g_array_index(diagnosis->ranks, WplRank, i);
    const WplRankWaits *waits = &diagnosis->job->waits->ranks[i];
    g_autofree char *title = wpl_rank_title(diagnosis->lexicon->report, rank);
    g_autofree char *with_gpu = wpl_rank_title_with_gpu(diagnosis->lexicon->report, rank);
    const WplFinding *finding = wpl_diagnosis_rank_finding(diagnosis, rank);
    const WplCell cells[] = {
        WPL_NAME_CELL(title, with_gpu),
        wpl_job_busy_cell(diagnosis->job, i),
        WPL_INT_CELL(waits->collective_time),
        WPL_INT_CELL(waits->waited),
        WPL_INT_CELL(waits->caused),
        finding ? WPL_TEXT_CELL(finding->rule) : WPL_EMPTY_CELL,
    };
    WplRow row = wpl_job_rank_row(diagnosis->job, i, cells);
    wpl_table_add(table, &row);
  }
  return table;
}

static WplTable *tabulate_stuck(const WplDiagnosis *diagnosis, Cut *cut)
{
  return wpl_hang_table(diagnosis->hang, diagnosis->lexicon->report);
}

static WplTable *tabulate_phases(const WplDiagnosis *diagnosis, Cut *cut)
{
  return wpl_phase_table(diagnosis->steps);
}

static const struct {
  const char *title;
  WplTable *(*make)(const WplDiagnosis *diagnosis, Cut *cut);
} tables[WPL_DIAGNOSIS_N_TABLES] = {
    {N_("GPUs"), tabulate_gpus},
    {N_("Idle time by cause, in the steady state"), tabulate_idle},
    {N_("GPU time by kernel family"), tabulate_families},
    {N_("GPU time by range or operator"), tabulate_ranges},
    {N_("Ranks"), tabulate_ranks},
    {N_("Stuck threads"), tabulate_stuck},
    {N_("Steps by phase"), tabulate_phases},
};

const char *wpl_diagnosis_table_title(WplDiagnosisTable table)
{
  return _(tables[table].title);
}

WplTable *wpl_diagnosis_table(const WplDiagnosis *diagnosis, WplDiagnosisTable table)
{
  if (!diagnosis->recalled)
    return tables[table].make(diagnosis, &(Cut){SIZE_MAX});
  WplTable *copy = wpl_table_new_limited(SIZE_MAX);
  wpl_table_send(diagnosis->recalled->tables[table], wpl_table_sink(copy));
  return copy;
}

WplTable *wpl_diagnosis_table_top(const WplDiagnosis *diagnosis, WplDiagnosisTable table,
                                  size_t max_rows, size_t *n_left_out)
{
  Cut cut = {max_rows};
  WplTable *top = tables[table].make(diagnosis, &cut);
  *n_left_out = cut.n_left_out;
  return top;
}
