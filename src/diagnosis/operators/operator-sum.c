/* `operator_gpu_sum` */
#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/operators/rates.h"
#include "diagnosis/operators/walk.h"
#include "diagnosis/reports.h"

#include <math.h>

/* The operations of one row differ at most in their strides and settings. */
typedef struct {
  const WplOperation *operation;
  uint64_t n_calls;
  int64_t ns;
  WplDemand demand;
  WplArithmetic arithmetic;
  gboolean has_transfer;
  WplEventRef event;
} Row;

typedef struct {
  WplOperationTotal total;
  WplEventRef event;
} Part;

static guint hash_row(const void *row)
{
  const WplOperation *operation = ((const Row *)row)->operation;
  return g_str_hash(operation->name) + g_str_hash(operation->shapes ? operation->shapes : "");
}

static int compare_inputs(const Row *first, const Row *second)
{
  const WplOperation *a = first->operation, *b = second->operation;
  int order = strcmp(a->name, b->name);
  order = order ? order : g_strcmp0(a->shapes, b->shapes);
  return order ? order : g_strcmp0(a->types, b->types);
}

static gboolean rows_equal(const void *first, const void *second)
{
  return compare_inputs(first, second) == 0;
}

static int compare_rows(const void *first, const void *second)
{
  const Row *a = first, *b = second;
  return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : compare_inputs(a, b);
}

static void add_part(GHashTable *rows, const Part *part, const WplPeaks *peaks)
{
  const WplOperationTotal *total = &part->total;
  Row fresh = {total->operation, .arithmetic = wpl_operation_arithmetic(total, peaks),
               .event = part->event};
  Row *row = g_hash_table_lookup(rows, &fresh);
  if (!row)
    g_hash_table_add(rows, row = g_memdup2(&fresh, sizeof fresh));
  row->n_calls += total->n_calls;
  row->ns = wpl_add_saturating(row->ns, total->ns);
  row->has_transfer |= total->has_transfer;
  if (row->arithmetic != fresh.arithmetic)
    row->arithmetic = WPL_ARITHMETIC_UNKNOWN;
  wpl_demand_add(&row->demand, wpl_operation_demand(total, peaks));
}

static void add_gpu(const WplStatsRequest *request, WplOperatorCalls *calls, WplTrackId gpu,
                    GHashTable *rows)
{
  g_autoptr(GArray) lanes = wpl_request_streams(request, gpu);
  g_autoptr(WplOperatorWalk) walk =
      wpl_operator_walk_new(request->report, calls, lanes, request->scope.span);
  g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  for (const WplOperatorWork *piece; (piece = wpl_operator_walk_next(walk, request->progress));) {
    const WplOperation *operation = piece->call.operation;
    if (!operation)
      continue;
    Part *part = g_hash_table_lookup(parts, operation);
    if (!part) {
      part = g_memdup2(&(Part){.event = piece->work.ref}, sizeof *part);
      g_hash_table_insert(parts, (void *)operation, part);
    }
    wpl_operation_total_add(&part->total, &piece->call, &piece->work.event);
  }
  WplPeaks peaks = wpl_gpu_peaks(request->report, gpu);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, parts);
  for (void *part; g_hash_table_iter_next(&iterator, NULL, &part);)
    add_part(rows, part, &peaks);
}

static WplCell bound_cell(const Row *row)
{
  if (row->has_transfer && row->operation->sort == WPL_OPERATION_COPY)
    return wpl_word_cell(N_("transfer"));
  if (isnan(row->demand.compute_ns) || isnan(row->demand.memory_ns))
    return WPL_EMPTY_CELL;
  return wpl_word_cell(row->demand.compute_ns > row->demand.memory_ns ? N_("compute")
                                                                      : N_("memory"));
}

static void add_row(WplTable *table, const Row *row)
{
  double ns = (double)row->ns;
  const WplCell cells[] = {
      WPL_TEXT_CELL(row->operation->name),
      wpl_text_cell(row->operation->shapes),
      WPL_INT_CELL(row->n_calls),
      WPL_INT_CELL(row->ns),
      wpl_teraflops_cell(row->demand, ns),
      wpl_known_cell(round(row->demand.bytes / ns * 1e9)),
      wpl_known_cell(wpl_compute_share(row->demand, ns)),
      wpl_known_cell(wpl_memory_share(row->demand, ns)),
      bound_cell(row),
      wpl_text_cell(row->demand.flops > 0 ? wpl_arithmetic_name(row->arithmetic) : NULL),
      wpl_text_cell(row->operation->types),
  };
  wpl_table_add(table, &(WplRow){cells, .event = row->event});
}

static gboolean run_operator_gpu_sum(const WplStatsRequest *request, WplRowSink *sink,
                                     GError **error)
{
  static const WplColumn columns[] = {
      {N_("Operator"), WPL_COLUMN_NAME},   {N_("Shapes"), WPL_COLUMN_NAME},
      {N_("Calls"), WPL_COLUMN_COUNT, 2},  {N_("GPU Time"), WPL_COLUMN_DURATION},
      {N_("TFLOP/s"), WPL_COLUMN_MEASURE}, {N_("Bandwidth"), WPL_COLUMN_BYTE_RATE, 4},
      {N_("Of Peak"), WPL_COLUMN_PERCENT}, {N_("Of Bandwidth"), WPL_COLUMN_PERCENT, 1},
      {N_("Bound"), WPL_COLUMN_TEXT},      {N_("Arithmetic"), WPL_COLUMN_TEXT, 3},
      {N_("Types"), WPL_COLUMN_NAME, 5},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  if (wpl_report_has_operators(request->report)) {
    g_autoptr(WplOperatorCalls) calls = wpl_operator_calls_new(request->report);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(hash_row, rows_equal, g_free, NULL);
    g_autoptr(GArray) gpus = wpl_request_gpus(request);
    for (guint i = 0; i < gpus->len; i++)
      add_gpu(request, calls, g_array_index(gpus, WplTrackId, i), rows);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(rows), compare_rows);
    for (const GList *link = sorted; link; link = link->next)
      add_row(table, link->data);
  }
  return wpl_send_table(request, table, sink, error);
}

static const char *explain_absence(const WplReport *report)
{
  return _("no GPU work here was launched within a PyTorch operator.");
}

const WplStatsReport wpl_operator_gpu_sum = {
    .name = "operator_gpu_sum",
    .title = N_("Operators' use of the GPU"),
    .description =
        N_("For each PyTorch operator with its shapes and types: its GPU time, its FLOPs "
           "and bytes a second, their shares of the GPU's peaks, and whether compute or "
           "memory bounds it. All are counted from the shapes, with no counters."),
    .run = run_operator_gpu_sum,
    .explain_absence = explain_absence,
};
