/* Chooses for each launch of a graph whether CUPTI traces it whole or by node, and shows what the
 * tracing adds to the launch.
 *
 * CUPTI traces a graph whole if GRAPH_TRACE is enabled during its launch. That setting is the whole
 * process's, so it changes only between launches: a thread that finds another's launch under way
 * takes the setting as it is.
 *
 * Between a watch's baselines it is enabled only for each launch, since CUPTI otherwise keeps some
 * memory for every kernel. A graph that a baseline has traced by node goes on storing its nodes'
 * times, which slows it, until it is launched with nothing enabled. So one replay is untimed. */
#include "collector/cuda/cuda.h"

#define N_FIRST_REPLAYS 3
#define GRAPH_BITS 13
#define MAX_PROBES 8
#define MAX_WAIT (500 * WPL_NS_PER_MS)
#define MAX_WAIT_FOR_TURN (5 * WPL_NS_PER_MS)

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
  bool stores_times;
  uint32_t model; /* the last replay's correlation, if the next may be untimed; else 0 */
} Graph;

static atomic_flag lock = ATOMIC_FLAG_INIT;
/* The lock guards all these. */
static Graph graphs[1 << GRAPH_BITS];
static WplLevel level;
static uint32_t current_round; /* each change of level begins one */
static unsigned n_launching;
static bool is_whole, has_told_of_sampling, traces_kernels;

static WPL_THREAD_LOCAL struct {
  unsigned depth; /* the runtime's call has the driver's within it */
  bool is_counted, is_untimed;
  uint32_t model;
  int64_t start, max_added;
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
  if (level != WPL_LEVEL_FULL)
    return level == WPL_LEVEL_LIGHT && graph &&
           (traces_kernels || !wpl_cuda_untimed_has_model(graph->model));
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

/* A launch is under way that is untimed, or the last of a baseline. */
static bool is_held_up(void)
{
  return level == WPL_LEVEL_LIGHT && n_launching > 0 && !is_whole;
}

/* Takes the lock once no such launch is under way, or after `max_wait`. */
static bool take_turn(int64_t max_wait)
{
  for (int64_t start = wpl_now(); take_lock(); wpl_pause()) {
    if (!is_held_up() || wpl_now() - start > max_wait)
      return true;
    atomic_flag_clear(&lock);
  }
  return false;
}

/* Where launches leave no gap, the next one makes the change itself. */
void wpl_cuda_replays_set_level(WplLevel wanted)
{
  for (int64_t start = wpl_now(); take_lock(); wpl_pause()) {
    current_round += level != wanted;
    level = wanted;
    bool may_change = n_launching == 0 || wpl_now() - start > MAX_WAIT;
    if (may_change)
      set_whole(wants_whole(NULL));
    bool is_done = may_change || is_whole == (level == WPL_LEVEL_LIGHT || wants_whole(NULL));
    atomic_flag_clear(&lock);
    if (is_done)
      return;
  }
}

void wpl_cuda_replays_note_kernels(bool are_traced)
{
  if (!take_turn(MAX_WAIT))
    return;
  traces_kernels = are_traced;
  atomic_flag_clear(&lock);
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

static void plan_untimed_replay(Graph *graph, uint32_t correlation)
{
  launch.is_untimed = level == WPL_LEVEL_LIGHT && !is_whole && !traces_kernels;
  launch.model = graph->model;
  if (!is_whole)
    graph->stores_times = traces_kernels;
  graph->model = level == WPL_LEVEL_LIGHT && is_whole && graph->stores_times ? correlation : 0;
  if (graph->model)
    wpl_cuda_untimed_expect_model(correlation);
}

/* The graph is the first parameter of each such call. */
static void begin_launch(const CUpti_CallbackData *data)
{
  launch.max_added = 0;
  launch.start = wpl_now();
  launch.is_counted = take_turn(MAX_WAIT_FOR_TURN);
  if (!launch.is_counted)
    return;
  Graph *graph = find_graph(*(const CUgraphExec *)data->functionParams);
  if (graph->round != current_round)
    graph->n_traced = graph->n_untraced = 0;
  graph->round = current_round;
  if (n_launching++ == 0)
    set_whole(wants_whole(graph));
  if (is_whole)
    tell_of_sampling();
  uint32_t before = graph->last_traced;
  count_launch(graph, data->correlationId);
  plan_untimed_replay(graph, data->correlationId);
  bool is_traced = graph->last_traced != 0;
  launch.max_added = MAX_ADDED_NS + (int64_t)graph->n_nodes *
                                        (is_traced ? MAX_NS_PER_TRACED_NODE : MAX_NS_PER_NODE);
  atomic_flag_clear(&lock);
  if (before && !is_traced)
    wpl_cuda_nodes_expose(before);
  launch.max_added += wpl_now() - launch.start;
}

/* CUPTI crashes on a whole replay of a graph that was instantiated before it traced anything. */
static void begin_readying(void)
{
  const WplCollectorSettings *settings = &wpl_arena->settings;
  launch.is_untimed = false;
  launch.is_counted =
      (settings->watches || settings->whole_graphs || settings->graph_sample_interval) &&
      take_turn(MAX_WAIT_FOR_TURN);
  if (!launch.is_counted)
    return;
  if (n_launching++ == 0)
    set_whole(true);
  atomic_flag_clear(&lock);
}

static void end_call(const CUpti_CallbackData *data)
{
  if (!launch.is_counted || !take_lock())
    return;
  if (--n_launching == 0 && level != WPL_LEVEL_FULL)
    set_whole(false);
  atomic_flag_clear(&lock);
  if (launch.is_untimed && wpl_cuda_call_has_succeeded(data))
    wpl_cuda_untimed_note_launch(launch.model, data->correlationId, launch.start);
}

void wpl_cuda_replays_visit(const CUpti_CallbackData *data, bool is_launch)
{
  if (data->callbackSite != CUPTI_API_ENTER) {
    if (launch.depth > 0 && --launch.depth == 0)
      end_call(data);
  } else if (launch.depth++ == 0) {
    if (is_launch)
      begin_launch(data);
    else
      begin_readying();
  }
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
