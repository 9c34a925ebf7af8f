#include "timeline/relations.h"

#include "semantics/context.h"
#include "semantics/edges.h"
#include "semantics/job/peers.h"
#include "timeline/viewport.h"

#define MAX_ARROWS 16
#define EVENTS_BETWEEN_CANCEL_CHECKS 4096

typedef struct {
  WplReport *report;
  WplRelations *relations;
  WplFound source;
  WplEventRef came_from;
  const WplProgress *progress;
} Search;

gboolean wpl_track_is_launched(const WplTrack *track)
{
  return track->type == WPL_TRACK_STREAM || track->type == WPL_TRACK_SYNC;
}

gboolean wpl_track_launches(const WplTrack *track)
{
  return track->type == WPL_TRACK_API || (track->kinds & WPL_KINDS_RANGE);
}

static void add_arrow(Search *search, const WplFound *from, const WplFound *to)
{
  WplArrow arrow = {{search->report, from->ref}, {search->report, to->ref}};
  if (search->relations->arrows->len < MAX_ARROWS)
    g_array_append_val(search->relations->arrows, arrow);
}

static void add_related(WplRelations *relations, const WplFound *found)
{
  wpl_marks_add(relations->marks, found);
  relations->n_events++;
}

static void come_back_to(Search *search, const WplFound *work)
{
  GArray *arrows = search->relations->arrows;
  search->relations->came_back = TRUE;
  search->relations->first_work = *work;
  guint index = 0;
  while (index + 1 < arrows->len &&
         g_array_index(arrows, WplArrow, index).to.ref.lane != work->ref.lane)
    index++;
  g_array_index(arrows, WplArrow, index).to.ref = work->ref;
}

static gboolean add_work(const WplFound *work, void *user_data)
{
  Search *search = user_data;
  WplRelations *relations = search->relations;
  if (!relations->n_events ||
      (!relations->came_back && work->event.start < relations->first_work.event.start))
    relations->first_work = *work;
  WplSpan span = {work->event.start, work->event.end};
  relations->work_span = relations->n_events ? wpl_span_union(relations->work_span, span) : span;
  if (!wpl_marks_of_lane(relations->marks, work->ref.lane))
    add_arrow(search, &search->source, work);
  if (wpl_event_ref_equal(work->ref, search->came_from))
    come_back_to(search, work);
  add_related(relations, work);
  return relations->n_events % EVENTS_BETWEEN_CANCEL_CHECKS ||
         !wpl_progress_is_cancelled(search->progress);
}

static void find_launch(Search *search, WplLinks *links)
{
  WplFound launch;
  if (!wpl_links_launch(links, search->source.ref.lane, &search->source.event, &launch))
    return;
  search->relations->launch = launch;
  add_related(search->relations, &launch);
  add_arrow(search, &launch, &search->source);
}

static void find_work_of_call(Search *search, WplLinks *links)
{
  g_autoptr(GArray) work = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_links_work(links, search->source.ref.lane, &search->source.event, work);
  for (guint i = 0; i < work->len; i++)
    add_work(&g_array_index(work, WplFound, i), search);

  WplFound *awaited = &search->relations->first_work;
  if (!work->len &&
      wpl_edge_synchronization(links, search->source.ref.lane, &search->source.event, awaited)) {
    add_related(search->relations, awaited);
    add_arrow(search, awaited, &search->source);
  }
}

static void find_flow(Search *search, WplLinks *links)
{
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_links_flow(links, search->source.ref.lane, &search->source.event, steps);
  for (guint i = 0; i < steps->len; i++) {
    const WplFound *step = &g_array_index(steps, WplFound, i);
    add_related(search->relations, step);
    if (i == 0)
      continue;
    add_arrow(search, step - 1, step);
    if (wpl_event_ref_equal(step->ref, search->source.ref))
      search->relations->launch = step[-1];
    if (wpl_event_ref_equal(step[-1].ref, search->source.ref))
      search->relations->first_work = *step;
  }
}

static void find_peers(const Search *search)
{
  g_autoptr(GArray) peers = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_collective_peers(search->report, &search->source, peers, search->progress);
  for (guint i = 0; i < peers->len; i++)
    wpl_marks_add(search->relations->marks, &g_array_index(peers, WplFound, i));
}

WplRelations *wpl_relations_find(WplReport *report, WplEventRef ref, WplEventRef came_from,
                                 const WplProgress *progress)
{
  WplRelations *relations = g_rc_box_new0(WplRelations);
  relations->marks = wpl_marks_new();
  relations->arrows = g_array_new(FALSE, FALSE, sizeof(WplArrow));
  Search search = {report, relations, {.ref = ref}, came_from, .progress = progress};
  if (!wpl_report_event(report, ref, &search.source.event))
    return relations;

  g_autoptr(WplLinks) links = wpl_links_new(report);
  const WplTrack *track = wpl_report_track(report, wpl_report_lane(report, ref.lane)->track);
  if (wpl_track_is_launched(track))
    find_launch(&search, links);
  else if (track->type == WPL_TRACK_API)
    find_work_of_call(&search, links);
  else if (track->type == WPL_TRACK_FLOWS)
    find_flow(&search, links);
  else if (wpl_track_launches(track))
    wpl_range_work(links, ref.lane, &search.source.event, add_work, &search);
  find_peers(&search);
  wpl_marks_sort(relations->marks);
  return relations;
}

WplRelations *wpl_relations_ref(WplRelations *relations)
{
  return g_rc_box_acquire(relations);
}

static void clear_relations(void *data)
{
  WplRelations *relations = data;
  wpl_marks_unref(relations->marks);
  g_array_unref(relations->arrows);
}

void wpl_relations_unref(WplRelations *relations)
{
  g_rc_box_release_full(relations, clear_relations);
}
