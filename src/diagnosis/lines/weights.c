#include "diagnosis/lines/weights.h"

#include "base/i18n.h"
#include "diagnosis/lines/walks.h"

/* How far back one event looks for its forward operator. */
#define FORWARD_REACH_NS INT64_C(30000000000)

typedef struct {
  WplReport *report;
  WplHotspotsBuilder *builder;
  WplCodeLines *lines;
  WplOrigins *origins;
  WplLinks *links;
  GArray *calls; /* of WplLabelId */
} Weighing;

static void add_stretch(const WplCpuStretch *stretch, void *builder)
{
  for (guint i = 0; i < stretch->path->len; i++)
    wpl_hotspots_push_call(builder, stretch->path->pdata[i]);
  if (stretch->path->len)
    wpl_hotspots_add(builder, 0, stretch->ns, stretch->event);
}

/* The origin is that of `thread` at `time`. Backward work goes under its forward operator's code.
 */
static void add_under(Weighing *weighing, const WplOrigin *origin, WplTrackId thread, int64_t time,
                      int64_t ns, WplEventRef event)
{
  if (origin->forward.ref.lane) {
    thread = wpl_lane_track(weighing->report, origin->forward.ref.lane)->thread;
    time = origin->forward.event.start;
  }
  GArray *calls = g_array_set_size(weighing->calls, 0);
  if (!origin->stack && thread)
    wpl_origin_python_calls(weighing->origins, thread, time, calls);
  for (guint i = 0; i < calls->len; i++) {
    const WplCodeLine *line =
        wpl_code_line_of_call(weighing->lines, g_array_index(calls, WplLabelId, i));
    if (line)
      wpl_hotspots_push_call(weighing->builder, line);
  }
  /* Autograd's thread has no calls, and takes the line that waits for it. */
  if (!origin->stack && !calls->len && origin->line)
    wpl_hotspots_push_call(weighing->builder, origin->line);
  wpl_hotspots_add(weighing->builder, origin->stack, ns, event);
}

static void add_work(WplEventRef ref, const WplEvent *work, void *user_data)
{
  Weighing *weighing = user_data;
  WplFound launch = {0};
  gboolean has_launch = wpl_links_launch(weighing->links, ref.lane, work, &launch);
  const WplOrigin *origin =
      wpl_origin_of_work(weighing->origins, work, has_launch ? &launch : NULL);
  wpl_hotspots_push_name(weighing->builder,
                         wpl_report_label(weighing->report, work->label)->short_name, _("GPU"));
  if (origin->operator_name)
    wpl_hotspots_push_name(weighing->builder, origin->operator_name, _("Operator"));
  add_under(weighing, origin,
            has_launch ? wpl_lane_track(weighing->report, launch.ref.lane)->thread : 0,
            launch.event.start, work->end - work->start, ref);
}

static void add_idle(const WplLineShare *share, const WplIdlePart *part, void *user_data)
{
  Weighing *weighing = user_data;
  add_under(weighing, wpl_origin_at(weighing->origins, share->thread, share->time, share->stack),
            share->thread, share->time, share->ns, part->culprit);
}

static gboolean has_samples(WplReport *report)
{
  g_autoptr(GArray) lanes =
      wpl_scope_resolve(report, &WPL_SCOPE_ALL, WPL_KIND_BIT(WPL_KIND_SAMPLE));
  return lanes->len > 0;
}

WplHotspots *wpl_hotspots_weigh(const WplStatsRequest *request, WplWeight weight)
{
  static const char *const titles[] = {N_("All time in Python’s calls"), N_("All GPU time"),
                                       N_("All idle time that has a line")};
  WplReport *report = request->report;
  if (weight == WPL_WEIGHT_CPU && has_samples(report))
    return wpl_hotspots_new(report, &request->scope, request->progress);
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(WplOrigins) origins = wpl_origins_new(report, lines, WPL_SPAN_ALL);
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
  Weighing weighing = {
      report, wpl_hotspots_begin(report, _(titles[weight]), TRUE), lines, origins, links, calls};
  if (weight == WPL_WEIGHT_CPU) {
    wpl_walk_python_calls(request, lines, add_stretch, weighing.builder);
  } else if (weight == WPL_WEIGHT_GPU) {
    g_autoptr(GArray) lanes = wpl_scope_resolve(report, &request->scope, WPL_KINDS_GPU_WORK);
    wpl_scope_walk(report, lanes, request->scope.span, WPL_READ_ALL, add_work, &weighing,
                   request->progress, NULL);
  } else if (wpl_report_has_code_lines(report)) {
    wpl_walk_idle_shares(request, add_idle, &weighing);
  }
  return wpl_hotspots_finish(weighing.builder, request->progress);
}

WplHotspots *wpl_hotspots_of_event(WplReport *report, WplEventRef ref, WplWeight weight,
                                   const WplProgress *progress)
{
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
  WplHotspotsBuilder *builder = wpl_hotspots_begin(report, "", TRUE);
  WplEvent event;
  if (!wpl_report_event(report, ref, &event))
    return wpl_hotspots_finish(builder, progress);
  g_autoptr(WplOrigins) origins = wpl_origins_new(
      report, lines, (WplSpan){MAX(event.start, INT64_MIN / 2) - FORWARD_REACH_NS, event.end});
  Weighing weighing = {report, builder, lines, origins, links, calls};
  gboolean is_work =
      (WPL_KIND_BIT(wpl_report_label(report, event.label)->kind) & WPL_KINDS_GPU_WORK) != 0;
  WplFound call = {ref, event};
  if (is_work && weight == WPL_WEIGHT_GPU) {
    add_work(ref, &event, &weighing);
  } else if (!is_work || wpl_links_launch(links, ref.lane, &event, &call)) {
    WplTrackId thread = wpl_lane_track(report, call.ref.lane)->thread;
    /* Samples of a backward pass are under their own thread's stack. */
    if (weight == WPL_WEIGHT_CPU && call.event.stack)
      wpl_hotspots_add(builder, call.event.stack, 1, ref);
    else if (thread)
      add_under(&weighing, wpl_origin_at(origins, thread, call.event.start, call.event.stack),
                thread, call.event.start, 1, ref);
  }
  return wpl_hotspots_finish(builder, progress);
}
