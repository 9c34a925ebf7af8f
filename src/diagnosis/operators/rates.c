#include "diagnosis/operators/rates.h"

#include "diagnosis/operators/walk.h"

#include <math.h>

/* Of a step's kernel time, the most that may lack a count: in products, convolutions, attention and
 * graphs that were traced whole; and in kernels of no family, most of which only move data. */
#define MAX_UNCOUNTED_PRODUCTS 0.05
#define MAX_UNCOUNTED_OTHERS 0.5

struct WplStepDemands {
  WplReport *report;
  WplPeaks peaks;
  WplOperatorCalls *calls;
  WplOperatorWalk *walk;
  const WplOperatorWork *next; /* NULL after the last */
  GHashTable *totals;          /* of the step, by operation */
};

WplStepDemands *wpl_step_demands_new(WplReport *report, const WplSteps *steps, const WplRank *rank)
{
  WplStepDemands *demands = g_new0(WplStepDemands, 1);
  if (!steps->gpu || !steps->main || !wpl_report_has_operators(report))
    return demands;
  g_autoptr(GArray) lanes = wpl_rank_streams(report, rank, steps->gpu);
  *demands = (WplStepDemands){
      report,
      wpl_gpu_peaks(report, steps->gpu),
      wpl_operator_calls_new(report),
      .totals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
  };
  demands->walk = wpl_operator_walk_new(report, demands->calls, lanes, WPL_SPAN_ALL);
  demands->next = wpl_operator_walk_next(demands->walk, NULL);
  return demands;
}

void wpl_step_demands_free(WplStepDemands *demands)
{
  g_clear_pointer(&demands->totals, g_hash_table_unref);
  g_clear_pointer(&demands->walk, wpl_operator_walk_free);
  g_clear_pointer(&demands->calls, wpl_operator_calls_free);
  g_free(demands);
}

typedef struct {
  double all, uncounted_products, uncounted_others;
} KernelTime;

static void add_work(WplStepDemands *demands, KernelTime *time)
{
  const WplOperatorCall *call = &demands->next->call;
  const WplEvent *work = &demands->next->work.event;
  WplKind kind = wpl_report_label(demands->report, work->label)->kind;
  gboolean is_counted = call->operation && !isnan(call->operation->flops);
  if (is_counted) {
    WplOperationTotal *total = g_hash_table_lookup(demands->totals, call->operation);
    if (!total)
      g_hash_table_insert(demands->totals, (void *)call->operation,
                          total = g_new0(WplOperationTotal, 1));
    wpl_operation_total_add(total, call, work);
  }
  if (!(WPL_KIND_BIT(kind) & WPL_KINDS_COMPUTE) || call->family == WPL_FAMILY_COMMUNICATION)
    return;
  double ns = (double)(work->end - work->start);
  time->all += ns;
  if (!is_counted && (kind == WPL_KIND_GRAPH || wpl_family_multiplies_matrices(call->family)))
    time->uncounted_products += ns;
  else if (!is_counted && call->family == WPL_FAMILY_OTHER)
    time->uncounted_others += ns;
}

static WplDemand take_totals(WplStepDemands *demands)
{
  WplDemand sum = {0};
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, demands->totals);
  for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
    const WplOperationTotal *total = value;
    /* PyTorch's traces give no type for a list, and its few FLOPs would hide the share. */
    if (total->operation->element || wpl_family_multiplies_matrices(total->operation->family))
      wpl_demand_add(&sum, wpl_operation_demand(total, &demands->peaks));
  }
  g_hash_table_remove_all(demands->totals);
  return sum;
}

WplDemand wpl_step_demand(WplStepDemands *demands, WplSpan step)
{
  const WplDemand unknown = {NAN, NAN, NAN, NAN};
  if (!demands->walk)
    return unknown;
  KernelTime time = {0};
  for (; demands->next && demands->next->work.event.start < step.end;
       demands->next = wpl_operator_walk_next(demands->walk, NULL))
    if (demands->next->work.event.start >= step.start)
      add_work(demands, &time);
  WplDemand sum = take_totals(demands);
  return time.uncounted_products > MAX_UNCOUNTED_PRODUCTS * time.all ||
                 time.uncounted_others > MAX_UNCOUNTED_OTHERS * time.all
             ? unknown
             : sum;
}

WplCell wpl_known_cell(double value)
{
  return isfinite(value) ? WPL_REAL_CELL(value) : WPL_EMPTY_CELL;
}

WplCell wpl_teraflops_cell(WplDemand demand, double ns)
{
  return wpl_known_cell(demand.flops > 0 ? demand.flops / ns / 1e3 : NAN);
}
