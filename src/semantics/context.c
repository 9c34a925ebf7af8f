#include "semantics/context.h"

#include "report/cursor.h"
#include "report/vocabulary.h"

void wpl_context_move(WplContext *context, int64_t time)
{
  wpl_open_ranges_look(context->open, time, WPL_KINDS_RANGE, WPL_RANGES_CONTEXT);
  *context = (WplContext){context->open, .lexicon = context->lexicon};
  gboolean is_settled = FALSE;
  for (size_t i = 0; i < context->open->n_items; i++) {
    const WplOpenRange *range = &context->open->items[i];
    const WplName *name = wpl_lexicon_label(context->lexicon, range->event->label);
    if (name->kind == WPL_KIND_NVTX || !is_settled) {
      context->name = name;
      context->ref = range->ref;
    }
    is_settled = name->kind != WPL_KIND_NVTX;
    if (range->is_own && name->meaning.behaviour)
      context->behaviour = name->meaning.behaviour;
  }
}

gboolean wpl_call_is_within(WplLinks *links, const WplFound *call,
                            gboolean (*is_range)(const char *name))
{
  WplReport *report = wpl_links_report(links);
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_links_ranges(links, wpl_lane_track(report, call->ref.lane)->thread,
                   (WplSpan){call->event.start, call->event.end}, WPL_KINDS_RANGE, WPL_RANGES_OWN,
                   ranges);
  for (guint i = 0; i < ranges->len; i++)
    if (is_range(wpl_report_label(report, g_array_index(ranges, WplFound, i).event.label)->name))
      return TRUE;
  return FALSE;
}

typedef struct {
  WplLinks *links;
  const WplEvent *range;
  WplFoundFunc visit;
  void *user_data;
  GArray *found;
} RangeWalk;

static gboolean has_own_nvtx(RangeWalk *walk, WplTrackId thread, const WplEvent *call)
{
  wpl_links_ranges(walk->links, thread, (WplSpan){call->start, call->end},
                   WPL_KIND_BIT(WPL_KIND_NVTX), WPL_RANGES_OWN, g_array_set_size(walk->found, 0));
  return walk->found->len > 0;
}

static gboolean walk_calls(RangeWalk *walk, const WplTrack *calls, WplLaneId lane,
                           gboolean borrowed)
{
  const WplEvent *range = walk->range;
  g_auto(WplCursor) cursor =
      wpl_cursor_open(wpl_links_report(walk->links), lane, (WplSpan){range->start, range->end});
  for (const WplEvent *call; (call = wpl_cursor_next(&cursor));) {
    if (!call->correlation || call->start < range->start || call->end > range->end ||
        (borrowed && has_own_nvtx(walk, calls->thread, call)))
      continue;
    wpl_links_work(walk->links, lane, call, g_array_set_size(walk->found, 0));
    for (guint i = 0; i < walk->found->len; i++) {
      const WplFound *work = &g_array_index(walk->found, WplFound, i);
      WplFound launch;
      /* A driver call may share its id with the runtime call around it, which had the work. */
      if (lane != calls->first_lane &&
          wpl_links_launch(walk->links, work->ref.lane, &work->event, &launch) &&
          launch.ref.lane != lane)
        continue;
      if (!walk->visit(work, walk->user_data))
        return FALSE;
    }
  }
  return TRUE;
}

gboolean wpl_range_work(WplLinks *links, WplLaneId lane, const WplEvent *range, WplFoundFunc visit,
                        void *user_data)
{
  if (range->flags & WPL_EVENT_UNFINISHED)
    return TRUE;
  WplReport *report = wpl_links_report(links);
  const WplTrack *home = wpl_report_track(report, wpl_report_lane(report, lane)->track);
  g_autofree WplArgs *args = wpl_report_args(report, home->thread ? 0 : range->args);
  int64_t tid = home->thread ? home->tid : wpl_args_int(args, WPL_ARG_START_THREAD, -1);
  gboolean lends = home->type == WPL_TRACK_RANGES && home->thread &&
                   home->thread == wpl_links_main_thread(links, home->process);

  g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(WplFound));
  RangeWalk walk = {links, range, visit, user_data, found};
  WPL_FOR_CHILDREN (thread, report, home->process) {
    const WplTrack *calls = wpl_report_child(report, thread->id, WPL_TRACK_API);
    gboolean own = tid == -1 || thread->tid == tid;
    for (uint32_t depth = 0; calls && (own || lends) && depth < calls->n_lanes; depth++)
      if (!walk_calls(&walk, calls, calls->first_lane + depth, !own))
        return FALSE;
  }
  return TRUE;
}
