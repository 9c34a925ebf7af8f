/* Under `--cuda-graph-trace=sampled`, a replay of a graph is one event, or else has its nodes. */
#pragma once

#include "report/report.h"

/* Whether the report has both kinds of replay, and no other work is missing. */
gboolean wpl_report_samples_graphs(const WplReport *report);

/* Remembers which graph each set of arguments names. It belongs to one thread. */
typedef struct WplGraphIds WplGraphIds;

WplGraphIds *wpl_graph_ids_new(WplReport *report);
void wpl_graph_ids_free(WplGraphIds *ids);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplGraphIds, wpl_graph_ids_free)

/* The graph, within its process, that the work is a replay or a node of; 0 for other work. */
uint32_t wpl_graph_of_work(WplGraphIds *ids, const WplEvent *work);
