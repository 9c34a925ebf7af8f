#include "diagnosis/replay/path.h"

#include "base/i18n.h"
#include "diagnosis/replay/replay-private.h"

static const struct {
  const char *name, *title;
} causes[WPL_N_PATH_CAUSES] = {
    [WPL_PATH_KERNEL] = {"kernel", N_("Kernel")},
    [WPL_PATH_MEMORY] = {"memory", N_("Copy or memset")},
    [WPL_PATH_COMMUNICATION] = {"communication", N_("Communication")},
    [WPL_PATH_KERNEL_GAP] = {"kernel_gap", N_("Between kernels")},
    [WPL_PATH_LATENCY] = {"latency", N_("Latency")},
    [WPL_PATH_CUDA_CALL] = {"cuda_call", N_("CUDA call")},
    [WPL_PATH_HOST] = {"host", N_("Host")},
    [WPL_PATH_INPUT] = {"input", N_("Loader's workers")},
    [WPL_PATH_LOCK] = {"lock", N_("Lock")},
    [WPL_PATH_OTHERS] = {"other_threads", N_("Other threads")},
    [WPL_PATH_PROFILER] = {"profiler", N_("Profiler")},
    [WPL_PATH_UNEXPLAINED] = {"unexplained", N_("Unexplained")},
};

const char *wpl_path_cause_name(WplPathCause cause)
{
  return causes[cause].name;
}

const char *wpl_path_cause_title(WplPathCause cause)
{
  return _(causes[cause].title);
}

/* It goes back in time, from the end of the span to its start. */
typedef struct {
  const WplEdits *edits;
  GArray *parts;
  int64_t time, start;
} Walk;

/* All from `since` on that is not yet accounted for. `profiler` of every `whole` is not its own. */
static void add_shared(Walk *walk, WplPathCause cause, uint32_t node, int64_t since,
                       int64_t profiler, int64_t whole)
{
  since = MAX(since, walk->start);
  if (since >= walk->time)
    return;
  int64_t ns = walk->time - since;
  profiler = walk->edits->is_profiled && profiler > 0 && whole > 0
                 ? (int64_t)((double)ns * (double)MIN(profiler, whole) / (double)whole)
                 : 0;
  if (ns > profiler)
    g_array_append_vals(walk->parts, &(WplPathPart){cause, node, ns - profiler}, 1);
  if (profiler)
    g_array_append_vals(walk->parts, &(WplPathPart){WPL_PATH_PROFILER, WPL_NO_NODE, profiler}, 1);
  walk->time = since;
}

static WplPathCause cause_of_node(const WplReplay *replay, uint32_t id)
{
  const WplNode *node = wpl_node(replay, id);
  if (node->sort == WPL_NODE_WORK) {
    WplKind kind = wpl_report_label(replay->report, node->found.event.label)->kind;
    return WPL_KIND_BIT(kind) & WPL_KINDS_MEMORY            ? WPL_PATH_MEMORY
           : wpl_communicates(wpl_node_meaning(replay, id)) ? WPL_PATH_COMMUNICATION
                                                            : WPL_PATH_KERNEL;
  }
  if (node->waits == WPL_WAITS_SYNC && replay->unprofiled[id].own > WPL_MAX_DELAY_NS)
    return WPL_PATH_UNEXPLAINED;
  /* A thread that wakes this late was woken through a third one, which was at work meanwhile. */
  if (node->waits == WPL_WAITS_THREAD && replay->unprofiled[id].own > WPL_MAX_WAKE_UP_NS)
    return WPL_PATH_OTHERS;
  if (node->is_paced)
    return WPL_PATH_HOST;
  return node->waits == WPL_WAITS_INPUT    ? WPL_PATH_INPUT
         : node->waits == WPL_WAITS_RANKS  ? WPL_PATH_COMMUNICATION
         : node->waits == WPL_WAITS_LOCK   ? WPL_PATH_LOCK
         : node->waits == WPL_WAITS_OTHERS ? WPL_PATH_OTHERS
         : node->sort == WPL_NODE_CALL     ? WPL_PATH_CUDA_CALL
                                           : WPL_PATH_LATENCY;
}

static WplPathCause cause_of_edge(const WplEdge *edge)
{
  if (edge->is_unexplained)
    return WPL_PATH_UNEXPLAINED;
  switch (edge->sort) {
  case WPL_EDGE_STREAM:
  case WPL_EDGE_EVENT:
    return WPL_PATH_KERNEL_GAP;
  case WPL_EDGE_INPUT:
    return WPL_PATH_INPUT;
  case WPL_EDGE_LAUNCH:
    return edge->from % 2 ? WPL_PATH_LATENCY : WPL_PATH_MEMORY;
  default:
    return WPL_PATH_LATENCY;
  }
}

/* Follows the edge that held the moment until after `earliest`; WPL_NO_NODE if none did. */
static uint32_t follow_edge(Walk *walk, uint32_t moment, int64_t earliest)
{
  const WplEdits *edits = walk->edits;
  const WplReplay *replay = edits->replay;
  gboolean is_absent = NODE_OF(moment) < replay->n_work && wpl_edits_skips(edits, NODE_OF(moment));
  const WplEdge *holder = NULL;
  for (uint32_t i = replay->first_edge[moment]; i < replay->first_edge[moment + 1]; i++) {
    const WplEdge *edge = &replay->edges[i];
    int64_t time = wpl_edits_edge_time(edits, edge);
    if (is_absent && time != INT64_MIN)
      time = edge->sort == WPL_EDGE_LAUNCH ? INT64_MIN : edits->moments[edge->from];
    if (time > earliest) {
      earliest = time;
      holder = edge;
    }
  }
  if (!holder)
    return WPL_NO_NODE;
  WplPathCause cause =
      wpl_node(replay, NODE_OF(moment))->is_paced ? WPL_PATH_HOST : cause_of_edge(holder);
  add_shared(walk, cause, NODE_OF(moment), edits->moments[holder->from],
             cause == WPL_PATH_KERNEL_GAP ? replay->costs.kernel : 0, holder->delay);
  return holder->from;
}

static uint32_t step_back(Walk *walk, uint32_t moment)
{
  const WplEdits *edits = walk->edits;
  const WplReplay *replay = edits->replay;
  uint32_t id = NODE_OF(moment);
  const WplTimes *times = &edits->times[id], *net = &replay->unprofiled[id];
  if (edits->moments[moment] == INT64_MIN)
    return WPL_NO_NODE;
  if (moment % 2 && id < replay->n_work && wpl_edits_skips(edits, id))
    return START_OF(id);
  if (moment % 2) {
    add_shared(walk, cause_of_node(replay, id), id, edits->moments[moment] - times->own,
               times->own - net->own, times->own);
    uint32_t source = follow_edge(walk, moment, edits->moments[START_OF(id)]);
    return source == WPL_NO_NODE ? START_OF(id) : source;
  }
  if (id < replay->n_work)
    return follow_edge(walk, moment, INT64_MIN);
  add_shared(walk, WPL_PATH_HOST, id, edits->moments[moment] - times->before,
             times->before - net->before, times->before);
  uint32_t previous = wpl_node(replay, id)->previous;
  return previous == WPL_NO_NODE ? WPL_NO_NODE : END_OF(previous);
}

static void add_loads(GArray *parts, const WplEdits *edits, const WplEngine *engine)
{
  for (guint i = 0; i < engine->loads->len; i++) {
    const WplLoad *load = &g_array_index(engine->loads, WplLoad, i);
    WplPathPart part = {cause_of_node(edits->replay, load->work), load->work,
                        wpl_edits_load(edits, load)};
    if (part.ns > 0)
      g_array_append_val(parts, part);
  }
}

GArray *wpl_edits_path(const WplEdits *edits)
{
  const WplReplay *replay = edits->replay;
  uint32_t moment;
  Walk walk = {edits, g_array_new(FALSE, FALSE, sizeof(WplPathPart)),
               wpl_edits_mark_time(edits, &replay->marks[1], &moment),
               wpl_edits_mark_time(edits, &replay->marks[0], NULL)};
  const WplEngine *engine = NULL;
  if (wpl_edits_busiest_engine(edits, &engine) > walk.time - walk.start && engine) {
    add_loads(walk.parts, edits, engine);
    return walk.parts;
  }
  if (moment != WPL_NO_NODE)
    add_shared(&walk,
               replay->marks[1].rest > WPL_MAX_DELAY_NS ? WPL_PATH_UNEXPLAINED : WPL_PATH_LATENCY,
               WPL_NO_NODE, walk.time - replay->marks[1].rest, 0, 0);
  for (size_t n_left = 2 * (size_t)replay->nodes->len;
       n_left > 0 && moment != WPL_NO_NODE && walk.time > walk.start; n_left--)
    moment = step_back(&walk, moment);
  add_shared(&walk, WPL_PATH_UNEXPLAINED, WPL_NO_NODE, walk.start, 0, 0);

  WplPathPart *parts = (WplPathPart *)(void *)walk.parts->data;
  for (guint i = 0, n = walk.parts->len; i < n / 2; i++) {
    WplPathPart part = parts[i];
    parts[i] = parts[n - 1 - i];
    parts[n - 1 - i] = part;
  }
  return walk.parts;
}

GArray *wpl_replay_path(const WplReplay *replay)
{
  g_autoptr(WplEdits) edits = wpl_edits_new_profiled(replay);
  wpl_edits_run(edits);
  return wpl_edits_path(edits);
}
