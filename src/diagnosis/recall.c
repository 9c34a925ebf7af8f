/* One set of functions both writes and reads, so that the two can't disagree. */
#include "diagnosis/recall.h"

#include "diagnosis/diagnosis-private.h"

#include <xxhash.h>

typedef struct {
  GString *out; /* NULL while reading */
  const uint8_t *at, *end;
  GStringChunk *texts;
  GPtrArray *blocks; /* what was allocated while reading */
} Coder;

#define CODE(coder, value) code_bytes(coder, &(value), sizeof(value))

/* What has passed the checksum is whole, so reading can't fail. */
static void code_bytes(Coder *coder, void *bytes, size_t size)
{
  if (size == 0)
    return;
  if (coder->out) {
    g_string_append_len(coder->out, bytes, (gssize)size);
    return;
  }
  g_assert(size <= (size_t)(coder->end - coder->at));
  memcpy(bytes, coder->at, size);
  coder->at += size;
}

static size_t code_count(Coder *coder, size_t count)
{
  CODE(coder, count);
  return count;
}

/* These take what is to be written, and return that or else what was read. */
static const char *code_text(Coder *coder, const char *text)
{
  size_t size = code_count(coder, coder->out && text ? strlen(text) + 1 : 0);
  if (coder->out) {
    code_bytes(coder, (char *)text, size);
    return text;
  }
  const char *read = size ? g_string_chunk_insert(coder->texts, (const char *)coder->at) : NULL;
  coder->at += size;
  return read;
}

static GArray *code_array(Coder *coder, GArray *array, guint item_size)
{
  guint length = (guint)code_count(coder, coder->out ? array->len : 0);
  if (!coder->out)
    array = g_array_set_size(g_array_new(FALSE, FALSE, item_size), length);
  code_bytes(coder, array->data, (size_t)length * item_size);
  return array;
}

static const WplCodeLine *code_line(Coder *coder, const WplCodeLine *line)
{
  if (!code_count(coder, line != NULL))
    return NULL;
  WplCodeLine copy = line ? *line : (WplCodeLine){0};
  CODE(coder, copy);
  copy.file = code_text(coder, copy.file);
  copy.function = code_text(coder, copy.function);
  if (coder->out)
    return line;
  g_ptr_array_add(coder->blocks, g_memdup2(&copy, sizeof copy));
  return coder->blocks->pdata[coder->blocks->len - 1];
}

/* Field by field, so that a pointer which is not named here comes back as NULL. */
static WplFinding code_finding(Coder *coder, WplFinding finding)
{
  const char **texts[] = {&finding.rule, &finding.title,  &finding.summary, &finding.cure,
                          &finding.gain, &finding.saving, &finding.place};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    *texts[i] = code_text(coder, *texts[i]);
  CODE(coder, finding.changes_results);
  CODE(coder, finding.cost_ns);
  CODE(coder, finding.gain_ns);
  CODE(coder, finding.max_gain_ns);
  CODE(coder, finding.length_ns);
  CODE(coder, finding.n_steps);
  CODE(coder, finding.share);
  CODE(coder, finding.gpu);
  CODE(coder, finding.worst);
  CODE(coder, finding.event);
  CODE(coder, finding.rank_ns);
  CODE(coder, finding.is_further);
  finding.source = code_line(coder, finding.source);
  return finding;
}

static WplTable *code_table(Coder *coder, WplTable *table)
{
  size_t n_columns = code_count(coder, table ? wpl_table_n_columns(table) : 0);
  g_autofree WplColumn *columns = g_new0(WplColumn, n_columns);
  for (size_t i = 0; i < n_columns; i++) {
    columns[i] = table ? *wpl_table_column(table, i) : columns[i];
    CODE(coder, columns[i]);
    columns[i].title = code_text(coder, columns[i].title);
    columns[i].heading = g_intern_string(code_text(coder, columns[i].heading));
  }
  size_t n_rows = code_count(coder, table ? wpl_table_n_rows(table) : 0);
  WplTable *read = table ? NULL : wpl_table_new(columns, n_columns);
  g_autofree WplCell *cells = g_new0(WplCell, n_columns);
  for (size_t i = 0; i < n_rows; i++) {
    WplRow row = table ? *wpl_table_row(table, i) : (WplRow){0};
    if (table)
      memcpy(cells, row.cells, n_columns * sizeof *cells);
    CODE(coder, row);
    code_bytes(coder, cells, n_columns * sizeof *cells);
    for (WplCell *cell = cells; cell < cells + n_columns; cell++) {
      if (cell->type != WPL_CELL_TEXT)
        continue;
      cell->text = code_text(coder, cell->text);
      cell->short_text = code_text(coder, cell->short_text);
    }
    row.cells = cells;
    if (read)
      wpl_table_add(read, &row);
  }
  return table ? table : read;
}

static void write_diagnosis(Coder *coder, const WplDiagnosis *diagnosis)
{
  code_text(coder, diagnosis->headline);
  code_count(coder, diagnosis->notes->len);
  for (guint i = 0; i < diagnosis->notes->len; i++)
    code_text(coder, diagnosis->notes->pdata[i]);
  code_count(coder, diagnosis->findings->len);
  for (guint i = 0; i < diagnosis->findings->len; i++)
    code_finding(coder, g_array_index(diagnosis->findings, WplFinding, i));
  WplCost idlest = diagnosis->idlest_cause.cost;
  CODE(coder, idlest);
  code_count(coder, diagnosis->idlest != NULL);
  g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(WplBusyShare));
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    WplBusyShare busy = {diagnosis->cases[i].evidence->gpu};
    busy.share = wpl_diagnosis_busy_share(diagnosis, busy.gpu, &busy.is_of_steps);
    g_array_append_val(shares, busy);
  }
  code_array(coder, shares, sizeof(WplBusyShare));
  for (WplDiagnosisTable which = 0; which < WPL_DIAGNOSIS_N_TABLES; which++) {
    g_autoptr(WplTable) table = wpl_diagnosis_table(diagnosis, which);
    code_table(coder, table);
  }
}

static WplDiagnosis *read_diagnosis(Coder *coder)
{
  WplDiagnosis *diagnosis = wpl_diagnosis_new();
  WplRecalled *recalled = diagnosis->recalled = g_new0(WplRecalled, 1);
  coder->texts = diagnosis->texts;
  coder->blocks = recalled->blocks = g_ptr_array_new_with_free_func(g_free);
  diagnosis->headline = g_strdup(code_text(coder, NULL));
  for (size_t n = code_count(coder, 0); n > 0; n--)
    g_ptr_array_add(diagnosis->notes, g_strdup(code_text(coder, NULL)));
  for (size_t n = code_count(coder, 0); n > 0; n--) {
    WplFinding finding = code_finding(coder, (WplFinding){0});
    g_array_append_val(diagnosis->findings, finding);
  }
  CODE(coder, diagnosis->idlest_cause.cost);
  recalled->has_idlest = code_count(coder, 0) != 0;
  recalled->busy_shares = code_array(coder, NULL, sizeof(WplBusyShare));
  for (WplDiagnosisTable which = 0; which < WPL_DIAGNOSIS_N_TABLES; which++)
    recalled->tables[which] = code_table(coder, NULL);
  return diagnosis;
}

void wpl_recalled_free(WplRecalled *recalled)
{
  for (size_t i = 0; i < WPL_DIAGNOSIS_N_TABLES; i++)
    wpl_table_unref(recalled->tables[i]);
  g_array_unref(recalled->busy_shares);
  g_ptr_array_unref(recalled->blocks);
  wpl_steps_free(recalled->steps);
  g_free(recalled);
}

/* A pointer into an array goes as its place there. */
#define CODE_PLACE(coder, pointer, array)                                                          \
  do {                                                                                             \
    size_t place = code_count(coder, (coder)->out && (pointer) ? (pointer) - (array) + 1 : 0);     \
    if (!(coder)->out)                                                                             \
      (pointer) = place ? (array) + place - 1 : NULL;                                              \
  } while (0)

/* While writing, these change nothing. */
static void code_steps(Coder *coder, WplSteps *steps)
{
  CODE(coder, *steps);
  CODE_PLACE(coder, steps->main, steps->phases);
  GArray *packed = code_array(coder, steps->packed, sizeof(uint32_t));
  GArray *long_durations = code_array(coder, steps->long_durations, sizeof(int64_t));
  if (coder->out)
    return;
  steps->packed = packed;
  steps->long_durations = long_durations;
  steps->range = NULL;
}

static void code_bars(Coder *coder, WplStepChart *chart)
{
  const WplPhase *phases = chart->steps->phases;
  for (size_t i = 0; i < chart->n_bars; i++) {
    CODE(coder, chart->bars[i]);
    CODE_PLACE(coder, chart->bars[i].step.phase, phases);
    CODE(coder, chart->before_bars[i]);
    CODE_PLACE(coder, chart->before_bars[i].phase, phases);
  }
  CODE_PLACE(coder, chart->typical.step.phase, phases);
  CODE_PLACE(coder, chart->slowest, chart->bars);
}

GBytes *wpl_step_chart_to_bytes(const WplStepChart *chart)
{
  Coder coder = {g_string_new(NULL)};
  write_diagnosis(&coder, chart->diagnosis);
  code_steps(&coder, (WplSteps *)chart->steps);
  code_bytes(&coder, (WplStepChart *)chart, sizeof *chart);
  code_text(&coder, chart->owner);
  code_bars(&coder, (WplStepChart *)chart);
  uint64_t checksum = XXH3_64bits(coder.out->str, coder.out->len);
  CODE(&coder, checksum);
  return g_string_free_to_bytes(coder.out);
}

WplStepChart *wpl_step_chart_recall(GBytes *bytes)
{
  size_t size;
  const uint8_t *start = g_bytes_get_data(bytes, &size);
  uint64_t checksum;
  if (size <= sizeof checksum)
    return NULL;
  Coder coder = {.at = start, .end = start + size - sizeof checksum};
  memcpy(&checksum, coder.end, sizeof checksum);
  if (checksum != XXH3_64bits(start, size - sizeof checksum))
    return NULL;
  WplDiagnosis *diagnosis = read_diagnosis(&coder);
  diagnosis->steps = diagnosis->recalled->steps = g_new0(WplSteps, 1);
  code_steps(&coder, diagnosis->recalled->steps);
  WplStepChart *chart = g_atomic_rc_box_new0(WplStepChart);
  CODE(&coder, *chart);
  chart->diagnosis = diagnosis;
  chart->steps = diagnosis->steps;
  chart->owner = g_strdup(code_text(&coder, NULL));
  chart->bars = g_new0(WplStepBar, chart->n_bars);
  chart->before_bars = g_new0(WplStep, chart->n_bars);
  code_bars(&coder, chart);
  return chart;
}
