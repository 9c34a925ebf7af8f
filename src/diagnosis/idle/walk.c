#include "diagnosis/idle/walk.h"

#include "base/bisect.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/lost-launches.h"
#include "semantics/operators/calls.h"
#include "semantics/watched.h"

#define TICK_INTERVAL 16384

/* Each followed thread holds a block of each of its lanes, and servers start thousands. */
#define MAX_FOLLOWED_THREADS 32

struct WplWalk {
  WplLexicon *lexicon;
  const WplVisitor *visitor;
  GArray *lanes; /* of WplLaneId */
  WplLinks *links;
  GHashTable *activities; /* by thread */
  GHashTable *lost;       /* the lost launches, by process; NULL if the report has none */
  WplOperatorCalls *operators;
  WplWatched watched;
  WplTrackId recent_thread;
  WplActivity *recent;
  uint64_t n_steps, n_unreported;
};

static WplActivity *follow(WplWalk *walk, WplTrackId thread)
{
  if (G_LIKELY(thread == walk->recent_thread))
    return walk->recent;
  WplActivity *activity = g_hash_table_lookup(walk->activities, GUINT_TO_POINTER(thread));
  if (!activity) {
    WplTrackId process = wpl_report_track(walk->lexicon->report, thread)->process;
    activity = wpl_activity_new(walk->lexicon, thread, wpl_links_main_thread(walk->links, process));
    g_hash_table_insert(walk->activities, GUINT_TO_POINTER(thread), activity);
  }
  walk->recent_thread = thread;
  return walk->recent = activity;
}

static gboolean has_ended(void *thread, void *activity, void *time)
{
  return wpl_activity_end(activity) < *(const int64_t *)time;
}

static gboolean tick(WplWalk *walk)
{
  uint64_t n_seen = walk->n_unreported;
  walk->n_unreported = 0;
  return !walk->visitor->tick || walk->visitor->tick(n_seen, walk->visitor->user_data);
}

static gboolean keep_going(WplWalk *walk)
{
  return G_LIKELY(++walk->n_steps % TICK_INTERVAL != 0) || tick(walk);
}

static void forget_ended_threads(WplWalk *walk, int64_t time)
{
  if (g_hash_table_size(walk->activities) <= MAX_FOLLOWED_THREADS)
    return;
  g_hash_table_foreach_remove(walk->activities, has_ended, &time);
  walk->recent_thread = 0;
}

static void identify(WplWalk *walk, WplWork *work, WplLaneId *launch_lane,
                     WplTrackId *launch_thread)
{
  WplReport *report = walk->lexicon->report;
  const WplEvent *event = &work->found.event;
  work->name = wpl_lexicon_label(walk->lexicon, event->label);
  work->call = NULL;
  work->thread = 0;
  if (!wpl_links_launch(walk->links, work->found.ref.lane, event, &work->launch))
    return;
  if (work->launch.ref.lane != *launch_lane) {
    *launch_lane = work->launch.ref.lane;
    *launch_thread = wpl_report_track(report, wpl_report_lane(report, *launch_lane)->track)->thread;
  }
  work->thread = *launch_thread;
  if (work->thread)
    work->call = wpl_lexicon_label(walk->lexicon, work->launch.event.label);
}

/* Threads take turns at launching, as PyTorch's main and autograd threads do. One that waits while
 * the last launcher is still at work waits for that one. */
static void find_handover(WplWalk *walk, const WplGap *gap, WplIdlePart *part)
{
  WplTrackId other = gap->before->thread;
  WplReport *report = walk->lexicon->report;
  if (!other || other == gap->after->thread || part->peer || !part->name ||
      part->name->kind != WPL_KIND_OSRT || part->name->meaning.behaviour != WPL_DOES_WAIT ||
      wpl_report_track(report, other)->process !=
          wpl_report_track(report, gap->after->thread)->process)
    return;
  if (wpl_activity_was_working(follow(walk, other), part->span))
    part->peer = other;
}

/* Whether all work that was launched between the gap's two ends was traced. */
static gboolean is_traced(const WplWalk *walk, const WplGap *gap)
{
  const WplWork *before = gap->before, *after = gap->after;
  return G_LIKELY(!walk->watched.is_watched) ||
         (after->call &&
          wpl_watched_has_traced(
              &walk->watched, (WplSpan){before->call ? before->launch.event.start : gap->span.start,
                                        after->launch.event.end}));
}

static gboolean split_observed(WplWalk *walk, const WplGap *gap, WplSpan span)
{
  const WplVisitor *visitor = walk->visitor;
  const WplWork *after = gap->after;
  if (!after->call || !is_traced(walk, gap)) {
    WplIdlePart part = {span, WPL_IDLE_UNKNOWN, .culprit = after->found.ref};
    visitor->part(gap, &part, visitor->user_data);
    return TRUE;
  }
  int64_t launched = CLAMP(after->launch.event.end, span.start, span.end);
  WplIdlePart part;
  for (int64_t time = span.start; time < launched; time = part.span.end) {
    wpl_activity_part(follow(walk, after->thread), (WplSpan){time, launched}, &part);
    if (!part.culprit.lane)
      part.culprit = after->launch.ref;
    if (part.cause == WPL_IDLE_BLOCKED)
      find_handover(walk, gap, &part);
    visitor->part(gap, &part, visitor->user_data);
    if (!keep_going(walk))
      return FALSE;
  }
  if (launched < span.end) {
    const WplContext *ranges =
        wpl_activity_context(follow(walk, after->thread), after->launch.event.start);
    part = (WplIdlePart){
        {launched, span.end}, WPL_IDLE_QUEUED, .range = ranges->name, .culprit = after->launch.ref};
    visitor->part(gap, &part, visitor->user_data);
  }
  return TRUE;
}

/* The first launch between those of the gap's two ends whose work was dropped; NULL if none was. */
static const WplFound *find_lost_launch(WplWalk *walk, const WplGap *gap)
{
  if (G_LIKELY(!walk->lost) || !gap->after->call)
    return NULL;
  WplReport *report = walk->lexicon->report;
  WplTrackId process = wpl_report_track(report, gap->after->thread)->process;
  GArray *lost = g_hash_table_lookup(walk->lost, GUINT_TO_POINTER(process));
  if (!lost) {
    lost = wpl_find_lost_launches(report, process);
    g_hash_table_insert(walk->lost, GUINT_TO_POINTER(process), lost);
  }
  const WplFound *launches = (const WplFound *)(void *)lost->data;
  int64_t since = gap->before->call ? gap->before->launch.event.start : gap->span.start;
  size_t first = WPL_FIRST_WHERE(i, 0, lost->len, launches[i].event.start >= since);
  return first < lost->len && launches[first].event.start < gap->after->launch.event.start
             ? &launches[first]
             : NULL;
}

/* From a lost launch on, the GPU may have been at work, so the host is not to blame. */
static gboolean split_gap(WplWalk *walk, const WplGap *gap)
{
  const WplFound *lost = find_lost_launch(walk, gap);
  int64_t observed_to =
      lost ? CLAMP(lost->event.end, gap->span.start, gap->span.end) : gap->span.end;
  if (!split_observed(walk, gap, (WplSpan){gap->span.start, observed_to}))
    return FALSE;
  if (lost && observed_to < gap->span.end) {
    WplIdlePart part = {{observed_to, gap->span.end}, WPL_IDLE_UNKNOWN, .culprit = lost->ref};
    walk->visitor->part(gap, &part, walk->visitor->user_data);
  }
  return TRUE;
}

static void visit_work(WplWalk *walk, WplWork *work)
{
  const WplContext *ranges =
      work->call ? wpl_activity_context(follow(walk, work->thread), work->launch.event.start)
                 : NULL;
  work->family = work->name->meaning.family;
  if (ranges &&
      (ranges->open->n_items > 0 || work->call->meaning.behaviour == WPL_DOES_GRAPH_LAUNCH))
    work->family = wpl_work_family(walk->operators, &work->found.event, work->family,
                                   work->call->meaning.behaviour, ranges->open);
  walk->visitor->work(work, ranges, walk->visitor->user_data);
}

static gboolean visit_all(WplWalk *walk, WplMerge *merge, WplSpan span)
{
  const WplVisitor *visitor = walk->visitor;
  WplWork slots[2] = {0}, *before = &slots[0], *work = &slots[1];
  WplLaneId launch_lane = 0;
  WplTrackId launch_thread = 0;
  int64_t reach = span.start;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &work->found.ref));) {
    work->found.event = *event;
    identify(walk, work, &launch_lane, &launch_thread);
    WplGap gap = {{reach, MIN(event->start, span.end)}, before, work};
    if (gap.span.start < gap.span.end && !split_gap(walk, &gap))
      return FALSE;
    if (event->start >= span.end)
      break;
    if (visitor->work)
      visit_work(walk, work);
    if (event->end >= reach) {
      reach = event->end;
      WplWork *spare = before;
      before = work;
      work = spare;
    }
    if (++walk->n_unreported % MAX_FOLLOWED_THREADS == 0)
      forget_ended_threads(walk, before->launch.event.start);
    if (!keep_going(walk))
      return FALSE;
  }
  return tick(walk);
}

WplWalk *wpl_walk_new(WplLexicon *lexicon, WplTrackId gpu, const WplVisitor *visitor)
{
  WplReport *report = lexicon->report;
  WplWalk *walk = g_new(WplWalk, 1);
  *walk = (WplWalk){lexicon,
                    visitor,
                    wpl_rank_streams(report, visitor->rank, gpu),
                    visitor->links ? visitor->links : wpl_links_new(report),
                    g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)wpl_activity_free),
                    wpl_report_has_diagnostic(report, WPL_DIAGNOSTIC_LOST_WORK)
                        ? g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)
                        : NULL,
                    wpl_operator_calls_new(report),
                    wpl_watched(report)};
  return walk;
}

void wpl_walk_free(WplWalk *walk)
{
  wpl_operator_calls_free(walk->operators);
  g_clear_pointer(&walk->lost, g_hash_table_unref);
  g_hash_table_unref(walk->activities);
  if (!walk->visitor->links)
    wpl_links_free(walk->links);
  g_array_unref(walk->lanes);
  g_free(walk);
}

gboolean wpl_walk_span(WplWalk *walk, WplSpan span)
{
  /* The work that ends the span's last gap lies beyond it. */
  g_autoptr(WplMerge) merge =
      wpl_merge_new(walk->lexicon->report, (WplLaneId *)(void *)walk->lanes->data, walk->lanes->len,
                    (WplSpan){span.start, INT64_MAX});
  return visit_all(walk, merge, span);
}

gboolean wpl_walk_gpu(WplLexicon *lexicon, WplTrackId gpu, WplSpan span, const WplVisitor *visitor)
{
  g_autoptr(WplWalk) walk = wpl_walk_new(lexicon, gpu, visitor);
  return wpl_walk_span(walk, span);
}

uint64_t wpl_count_work(const WplReport *report, WplTrackId gpu)
{
  uint64_t count = 0;
  WPL_FOR_CHILDREN (track, report, gpu)
    count += track->type == WPL_TRACK_STREAM ? track->n_events : 0;
  return count;
}
