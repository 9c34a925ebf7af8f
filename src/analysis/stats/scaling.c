#include "analysis/stats/scaling.h"

#include "semantics/sampled-graphs.h"

typedef struct {
  GHashTable *whole, *traced; /* sets of launches */
  guint n_both;               /* which have only their first nodes, and count as whole */
} Graph;

typedef struct {
  WplStatsRun *run;
  gboolean of_sizes;
  WplGraphIds *ids;
  GHashTable *graphs; /* by process and id */
  GArray *unmeasured;
} Scaling;

static void free_graph(void *graph)
{
  g_hash_table_unref(((Graph *)graph)->traced);
  g_hash_table_unref(((Graph *)graph)->whole);
  g_free(graph);
}

/* NULL for work of no graph. */
static Graph *find_graph(Scaling *scaling, WplLaneId lane, const WplEvent *work)
{
  uint32_t id = wpl_graph_of_work(scaling->ids, work);
  if (!id)
    return NULL;
  void *key =
      GSIZE_TO_POINTER((uint64_t)wpl_lane_track(scaling->run->report, lane)->process << 32 | id);
  Graph *graph = g_hash_table_lookup(scaling->graphs, key);
  if (!graph) {
    graph = g_memdup2(&(Graph){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)},
                      sizeof *graph);
    g_hash_table_insert(scaling->graphs, key, graph);
  }
  return graph;
}

static WplKind kind_of(const Scaling *scaling, const WplEvent *event)
{
  return wpl_report_label(scaling->run->report, event->label)->kind;
}

static void count_replay(WplEventRef ref, const WplEvent *work, void *scaling)
{
  Graph *graph = find_graph(scaling, ref.lane, work);
  void *launch = GSIZE_TO_POINTER(work->correlation);
  gboolean is_whole = kind_of(scaling, work) == WPL_KIND_GRAPH;
  if (graph && g_hash_table_add(is_whole ? graph->whole : graph->traced, launch))
    graph->n_both += g_hash_table_contains(is_whole ? graph->traced : graph->whole, launch);
}

/* A whole replay stands for the traced ones in the same way. */
static void scale(WplEventRef ref, const WplEvent *event, void *user_data)
{
  Scaling *scaling = user_data;
  WplKind kind = kind_of(scaling, event);
  Graph *graph =
      WPL_KIND_BIT(kind) & WPL_KINDS_GPU_WORK ? find_graph(scaling, ref.lane, event) : NULL;
  double n_traced = graph ? g_hash_table_size(graph->traced) - graph->n_both : 0;
  double n_whole = graph ? g_hash_table_size(graph->whole) : 0;
  if (n_traced == 0 || n_whole == 0)
    return;
  double weight = kind == WPL_KIND_GRAPH ? n_traced / n_whole
                  : g_hash_table_contains(graph->whole, GSIZE_TO_POINTER(event->correlation))
                      ? -1
                      : n_whole / n_traced;
  WplNameId name = wpl_stats_run_name(scaling->run, ref.lane, event);
  if (name >= scaling->unmeasured->len)
    g_array_set_size(scaling->unmeasured, name + 1);
  WplScaled *added = &g_array_index(scaling->unmeasured, WplScaled, name);
  added->total += weight * (double)(scaling->of_sizes ? event->amount : event->end - event->start);
  added->count += weight;
}

GArray *wpl_stats_find_unmeasured(WplStatsRun *run, WplKindMask kinds, gboolean of_sizes)
{
  if (!(kinds & WPL_KINDS_GPU_WORK) || !wpl_report_samples_graphs(run->report))
    return NULL;
  g_autoptr(WplGraphIds) ids = wpl_graph_ids_new(run->report);
  g_autoptr(GHashTable) graphs = g_hash_table_new_full(NULL, NULL, NULL, free_graph);
  g_autoptr(GArray) unmeasured = g_array_new(FALSE, TRUE, sizeof(WplScaled));
  Scaling scaling = {run, of_sizes, ids, graphs, unmeasured};
  g_auto(WplStatsRun) replays = wpl_stats_run_begin(run->request, WPL_KINDS_GPU_WORK);
  if (!wpl_stats_run_walk(&replays, WPL_READ_ALL, count_replay, &scaling, NULL) ||
      !wpl_stats_run_walk(run, WPL_READ_ALL, scale, &scaling, NULL) || unmeasured->len == 0)
    return NULL;
  g_array_set_size(unmeasured, wpl_names_count(run->names));
  return g_steal_pointer(&unmeasured);
}
