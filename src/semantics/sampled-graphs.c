#include "semantics/sampled-graphs.h"

#include "report/vocabulary.h"
#include "wire/watch.h"

#define N_REMEMBERED 4096

struct WplGraphIds {
  WplReport *report;
  struct {
    WplArgsId args;
    uint32_t graph;
  } remembered[N_REMEMBERED];
};

gboolean wpl_report_samples_graphs(const WplReport *report)
{
  return wpl_report_has_diagnostic(report, "graphs_sampled") &&
         !wpl_report_info(report, WPL_WATCH_CAUSE);
}

WplGraphIds *wpl_graph_ids_new(WplReport *report)
{
  WplGraphIds *ids = g_new0(WplGraphIds, 1);
  ids->report = report;
  return ids;
}

void wpl_graph_ids_free(WplGraphIds *ids)
{
  g_free(ids);
}

uint32_t wpl_graph_of_work(WplGraphIds *ids, const WplEvent *work)
{
  __auto_type known = &ids->remembered[work->args % N_REMEMBERED];
  if (known->args != work->args) {
    g_autofree WplArgs *args = wpl_report_args(ids->report, work->args);
    known->args = work->args;
    known->graph = (uint32_t)wpl_args_int(args, WPL_ARG_GRAPH, 0);
  }
  return known->graph;
}
