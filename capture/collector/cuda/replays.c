/* Chooses for each launch of a graph whether CUPTI traces it whole or by node, and shows what the
 * tracing adds to the launch.
 *
 * CUPTI traces a graph whole if GRAPH_TRACE is enabled during its launch. That setting is the whole
 * process's, so it changes only between launches: a thread that finds another's launch under way
 * takes the setting as it is. */
#include "collector/cuda/cuda.h"

#define N_FIRST_REPLAYS 3
#define GRAPH_BITS 13
#define MAX_PROBES 8
#define MAX_WAIT (500 * WPL_NS_PER_MS)
/* Where replays are traced both ways, CUPTI 13.0 does not reuse its buffers on the GPU, and it
 * crashes once it has none left. They hold 25 million records. */
#define MAX_RECORDS_OF_BOTH_WAYS 20000000

/* What a launch takes without a profiler, and twice what CUPTI usually adds. A longer launch waits
 * for something else, such as room in the GPU's queue. docs/benchmarks/watch.md has the figures. */
#define OWN_LAUNCH_NS 6000
#define MAX_ADDED_NS 100000
#define MAX_NS_PER_NODE 1300
#define MAX_NS_PER_TRACED_NODE 6000

typedef struct {
  CUgraphExec handle;
  uint32_t n_nodes;
  uint32_t round;                /* in which the next two were counted */
  uint32_t n_traced, n_untraced; /* by node; and whole since the last of those */
  uint32_t last_traced; /* the correlation of the last replay, if that was by node; else 0 */
  bool is_sample;       /* the last replay was by node, and the one before was not */
  _Atomic bool was_cut; /* see exposed-nodes.c. Each sample then needs another replay after it */
} Graph;

static atomic_flag lock = ATOMIC_FLAG_INIT;
/* The lock guards all these. */
static Graph graphs[1 << GRAPH_BITS];
static WplLevel level;
static uint32_t current_round; /* each change of level begins one */
static unsigned n_launching;
static bool is_whole, has_told_of_sampling, has_graphs, must_trace_nodes;

static WPL_THREAD_LOCAL struct {
  unsigned depth; /* the runtime's call has the driver's within it */
  bool is_counted;
  int64_t max_added;
} launch;

/* Its holder may be waiting within CUPTI for this very thread. */
static bool take_lock(void)
{
  for (int64_t start = 0; atomic_flag_test_and_set(&lock); wpl_pause()) {
    start = start ? start : wpl_now();
    if (wpl_now() - start > MAX_WAIT)
      return false;
  }
  return true;
}

/* One that is forgotten for lack of room only counts its replays anew. */
static Graph *find_graph(CUgraphExec handle)
{
  size_t home = (uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GRAPH_BITS);
  Graph *chosen = &graphs[home];
  for (size_t i = 0; i < MAX_PROBES; i++) {
    Graph *graph = &graphs[(home + i) % WPL_COUNT_OF(graphs)];
    if (graph->handle == handle)
      return graph;
    if (!graph->handle) {
      chosen = graph;
      break;
    }
  }
  *chosen = (Graph){handle};
  return chosen;
}

/* `graph` is NULL between launches. */
static bool wants_whole(const Graph *graph)
{
  const WplCollectorSettings *settings = &wpl_arena->settings;
  if (must_trace_nodes)
    return false;
  /* A watched program without graphs is spared whatever CUPTI does to be ready for them. */
  if (level != WPL_LEVEL_FULL)
    return level == WPL_LEVEL_LIGHT && has_graphs;
  if (settings->whole_graphs)
    return true;
  return settings->graph_sample_interval > 0 &&
         (!graph || (graph->n_traced >= N_FIRST_REPLAYS && !(graph->is_sample && graph->was_cut) &&
                     graph->n_untraced + 1 < settings->graph_sample_interval));
}

static void set_whole(bool whole)
{
  if (whole == is_whole)
    return;
  bool was_hidden = wpl_thread.hidden;
  wpl_thread.hidden = true;
  if (whole)
    WPL_CUPTI_CALL(ActivityEnable, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  else
    wpl_cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  wpl_thread.hidden = was_hidden;
  is_whole = whole;
}

/* Where launches leave no gap, the next one makes the change itself. */
void wpl_cuda_replays_set_level(WplLevel wanted)
{
  for (int64_t start = wpl_now(); take_lock(); wpl_pause()) {
    current_round += level != wanted;
    level = wanted;
    if (n_launching == 0 || wpl_now() - start > MAX_WAIT)
      set_whole(wants_whole(NULL));
    bool is_done = is_whole == wants_whole(NULL);
    atomic_flag_clear(&lock);
    if (is_done)
      return;
  }
}

static void tell_of_sampling(void)
{
  if (has_told_of_sampling || level != WPL_LEVEL_FULL || !wpl_arena->settings.graph_sample_interval)
    return;
  has_told_of_sampling = true;
  wpl_diagnose(WPL_WIRE_WARNING, "graphs_sampled", 0,
               N_("Only some replays of CUDA graphs were traced by node. Counts and totals of "
                  "their kernels and copies are of those replays, unless they are called scaled"),
               "");
}

static bool may_trace_whole(void)
{
  const WplCollectorSettings *settings = &wpl_arena->settings;
  return settings->whole_graphs || settings->watches || settings->graph_sample_interval;
}

static void check_records(void)
{
  if (must_trace_nodes || wpl_arena->settings.whole_graphs || !may_trace_whole() ||
      wpl_cuda_buffers_count_records() < MAX_RECORDS_OF_BOTH_WAYS)
    return;
  must_trace_nodes = true;
  wpl_diagnose(WPL_WIRE_WARNING, "whole_graphs_stopped", 0,
               N_("After 20 million GPU events, CUDA graphs were no longer timed whole, because "
                  "CUPTI can crash when it traces more of them both whole and by node. For long "
                  "runs, use --cuda-graph-trace=graph"),
               "");
}

static void count_launch(Graph *graph, uint32_t correlation)
{
  bool is_traced = !is_whole && level == WPL_LEVEL_FULL;
  graph->n_traced += is_traced && graph->n_traced < N_FIRST_REPLAYS;
  graph->is_sample = is_traced && graph->n_untraced > 0;
  graph->n_untraced = is_traced ? 0 : graph->n_untraced + 1;
  graph->last_traced = is_traced ? correlation : 0;
  if (is_traced)
    wpl_cuda_nodes_expect(correlation, &graph->was_cut);
}

/* The graph is the first parameter of each such call. */
static void begin_launch(const CUpti_CallbackData *data)
{
  launch.max_added = 0;
  launch.is_counted = take_lock();
  if (!launch.is_counted)
    return;
  int64_t start = wpl_now();
  Graph *graph = find_graph(*(const CUgraphExec *)data->functionParams);
  if (graph->round != current_round)
    graph->n_traced = graph->n_untraced = 0;
  graph->round = current_round;
  has_graphs = true;
  check_records();
  if (n_launching++ == 0)
    set_whole(wants_whole(graph));
  if (is_whole)
    tell_of_sampling();
  uint32_t before = graph->last_traced;
  count_launch(graph, data->correlationId);
  bool is_traced = graph->last_traced != 0;
  launch.max_added = MAX_ADDED_NS + (int64_t)graph->n_nodes *
                                        (is_traced ? MAX_NS_PER_TRACED_NODE : MAX_NS_PER_NODE);
  atomic_flag_clear(&lock);
  if (before && !is_traced)
    wpl_cuda_nodes_expose(before);
  launch.max_added += wpl_now() - start;
}

static void end_launch(void)
{
  if (!launch.is_counted || !take_lock())
    return;
  n_launching--;
  atomic_flag_clear(&lock);
}

void wpl_cuda_replays_visit(const CUpti_CallbackData *data)
{
  if (data->callbackSite == CUPTI_API_ENTER && launch.depth++ == 0)
    begin_launch(data);
  else if (data->callbackSite != CUPTI_API_ENTER && launch.depth > 0 && --launch.depth == 0)
    end_launch();
}

/* CUPTI can crash on a graph that was instantiated before it traced anything. So whole graphs are
 * traced during that call, even before a capture has begun. */
void wpl_cuda_replays_expect_graph(void)
{
  if (!take_lock())
    return;
  if (!has_graphs) {
    has_graphs = true;
    set_whole(wants_whole(NULL));
  }
  if (level == WPL_LEVEL_OFF && n_launching == 0 && may_trace_whole())
    set_whole(true);
  atomic_flag_clear(&lock);
}

void wpl_cuda_replays_note_graph(const CUpti_CallbackData *data)
{
  /* The parameters of each such call begin like these. */
  const cuGraphInstantiateWithFlags_params *parameters = data->functionParams;
  size_t n_nodes = 0;
  wpl_cuda_driver.GraphGetNodes(parameters->hGraph, NULL, &n_nodes);
  if (!take_lock())
    return;
  *find_graph(*parameters->phGraphExec) = (Graph){*parameters->phGraphExec, (uint32_t)n_nodes};
  if (level == WPL_LEVEL_OFF && n_launching == 0)
    set_whole(false);
  atomic_flag_clear(&lock);
}

void wpl_cuda_replays_write_overhead(int64_t start, int64_t end)
{
  int64_t added = end - start - OWN_LAUNCH_NS;
  added = added < launch.max_added ? added : launch.max_added;
  WplEventRecord event = wpl_overhead_record(start, start + added);
  if (added > 0)
    wpl_write(&event.record, WPL_TEXTS("Tracing a graph's launch, estimated (Profiler)"));
}
