/* Streams share the GPU's cores, and the bus in each direction. Edges alone would let work that
 * fills one of those run side by side at full speed, once nothing else holds it back. So a run
 * takes at least as long as each engine needs, with its work overlapping as much as it did. */
#include "analysis/args-cache.h"
#include "analysis/kernel-launch.h"
#include "diagnosis/replay/replay-private.h"

/* Shorter work is mostly latency, which does overlap. */
#define MIN_FILLING_NS 20000

typedef struct {
  WplReplay *replay;
  WplArgsCache *args;
  WplTrackId gpu;
  WplArgs *properties; /* of that GPU */
} Finder;

static gboolean fills_cores(Finder *finder, uint32_t id, WplTrackId gpu)
{
  WplReport *report = finder->replay->report;
  if (gpu != finder->gpu) {
    g_free(finder->properties);
    finder->properties = wpl_report_args(report, wpl_report_track(report, gpu)->args);
    finder->gpu = gpu;
  }
  const WplArgs *args = wpl_args_cache_get(finder->args, wpl_node_event(finder->replay, id)->args);
  WplOccupancy occupancy;
  return gpu && wpl_occupancy_compute(finder->properties, args, &occupancy) &&
         occupancy.waves >= 1 && !wpl_communicates(wpl_node_meaning(finder->replay, id));
}

/* NULL for work that fills none. */
static WplEngine *find_engine(Finder *finder, uint32_t id, WplTrackId gpu)
{
  const WplEvent *work = wpl_node_event(finder->replay, id);
  const WplLabel *label = wpl_report_label(finder->replay->report, work->label);
  uint32_t direction = label->kind == WPL_KIND_MEMCPY ? label->variant : 0;
  if (direction != WPL_COPY_HOST_TO_DEVICE && direction != WPL_COPY_DEVICE_TO_HOST &&
      (label->kind != WPL_KIND_KERNEL || !fills_cores(finder, id, gpu)))
    return NULL;
  GArray *engines = finder->replay->engines;
  guint at = 0;
  while (at < engines->len && (g_array_index(engines, WplEngine, at).gpu != gpu ||
                               g_array_index(engines, WplEngine, at).direction != direction))
    at++;
  if (at == engines->len)
    g_array_append_vals(engines,
                        &(WplEngine){gpu, direction, g_array_new(FALSE, FALSE, sizeof(WplLoad)),
                                     .reach = INT64_MIN},
                        1);
  return &g_array_index(engines, WplEngine, at);
}

static gboolean has_several_streams(const WplReplay *replay)
{
  unsigned count = 0;
  for (uint32_t id = 0; id < replay->ranks[0].work.end && count < 2; id++)
    count += wpl_node(replay, id)->previous == WPL_NO_NODE;
  return count > 1;
}

static void clear_engine(void *engine)
{
  g_array_unref(((WplEngine *)engine)->loads);
}

void wpl_replay_find_engines(WplReplay *replay)
{
  replay->engines = g_array_new(FALSE, FALSE, sizeof(WplEngine));
  g_array_set_clear_func(replay->engines, clear_engine);
  if (!has_several_streams(replay))
    return;
  g_autoptr(WplArgsCache) args = wpl_args_cache_new(replay->report);
  Finder finder = {replay, args};
  for (uint32_t id = 0; id < replay->ranks[0].work.end; id++) {
    const WplFound *work = &wpl_node(replay, id)->found;
    int64_t duration = work->event.end - work->event.start;
    WplEngine *engine =
        duration >= MIN_FILLING_NS && wpl_node(replay, id)->is_in_span
            ? find_engine(&finder, id, wpl_lane_track(replay->report, work->ref.lane)->gpu)
            : NULL;
    int64_t end = MIN(work->event.end, replay->marks[1].time);
    if (!engine || end <= engine->reach)
      continue;
    double own = (double)(end - MAX(work->event.start, engine->reach));
    g_array_append_vals(engine->loads, &(WplLoad){id, (float)(own / (double)duration)}, 1);
    engine->reach = end;
  }
  g_free(finder.properties);
}

int64_t wpl_edits_load(const WplEdits *edits, const WplLoad *load)
{
  return wpl_edits_skips(edits, load->work)
             ? 0
             : (int64_t)((double)edits->times[load->work].own * load->share);
}

int64_t wpl_edits_busiest_engine(const WplEdits *edits, const WplEngine **busiest)
{
  const GArray *engines = edits->replay->engines;
  int64_t most = 0;
  /* A trace can't contradict itself. */
  for (guint i = 0; !edits->is_profiled && i < engines->len; i++) {
    const WplEngine *engine = &g_array_index(engines, WplEngine, i);
    int64_t ns = 0;
    for (guint k = 0; k < engine->loads->len; k++)
      ns = MIN(ns + wpl_edits_load(edits, &g_array_index(engine->loads, WplLoad, k)), WPL_MAX_TIME);
    if (ns > most && busiest)
      *busiest = engine;
    most = MAX(most, ns);
  }
  return most;
}
