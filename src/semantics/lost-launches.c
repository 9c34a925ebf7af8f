#include "semantics/lost-launches.h"

#include "report/cursor.h"
#include "semantics/meaning.h"

/* So long may an idle GPU take to begin work, and a profiler to stop. */
#define LATENCY_NS 1000000

typedef struct {
  WplReport *report;
  GHashTable *ids;       /* of the work: 64 flags for each id / 64 */
  uint64_t block, flags; /* the entry at hand, since neighbours mostly share one */
  GArray *calls;         /* of WplLaneId */
  int64_t longest_work, end;
  GArray *last_work; /* of WplEvent: that of each stream */
} Search;

static uint64_t *flags_around(Search *search, uint64_t id)
{
  if (id / 64 != search->block) {
    if (search->flags)
      g_hash_table_insert(search->ids, GSIZE_TO_POINTER(search->block),
                          GSIZE_TO_POINTER(search->flags));
    search->block = id / 64;
    search->flags = GPOINTER_TO_SIZE(g_hash_table_lookup(search->ids, GSIZE_TO_POINTER(id / 64)));
  }
  return &search->flags;
}

static gboolean has_work(Search *search, const WplEvent *call)
{
  return call->correlation &&
         *flags_around(search, call->correlation) >> (call->correlation % 64) & 1;
}

static void read_work(Search *search, WplLaneId lane)
{
  g_auto(WplCursor) cursor = wpl_cursor_open(search->report, lane, WPL_SPAN_ALL);
  WplEvent last = {0};
  for (const WplEvent *work; (work = wpl_cursor_next(&cursor)); last = *work) {
    *flags_around(search, work->correlation) |= UINT64_C(1) << (work->correlation % 64);
    search->longest_work = MAX(search->longest_work, work->end - work->start);
  }
  g_array_append_val(search->last_work, last);
}

static void read_tracks(Search *search, WplTrackId process)
{
  WPL_FOR_OWNED (track, search->report, process) {
    if (track->type != WPL_TRACK_API && track->type != WPL_TRACK_STREAM)
      continue;
    for (WplLaneId lane = track->first_lane; lane < track->first_lane + track->n_lanes; lane++) {
      search->end = MAX(search->end, track->span.end);
      if (track->type == WPL_TRACK_API)
        g_array_append_val(search->calls, lane);
      else
        read_work(search, lane);
    }
  }
}

static gboolean is_kernel_launch(WplMeaning meaning, const WplEvent *call)
{
  return (meaning.behaviour == WPL_DOES_LAUNCH || meaning.behaviour == WPL_DOES_GRAPH_LAUNCH) &&
         !(meaning.traits & WPL_TRAIT_MOVES_MEMORY) && call->correlation && call->amount == 0 &&
         !call->flags;
}

/* A runtime call and the driver call within it are one launch, and either may have the id. */
static gboolean contains(WplReport *report, const WplFound *outer, WplEventRef ref,
                         const WplEvent *call)
{
  return outer->ref.lane && outer->ref.lane < ref.lane && call->end <= outer->event.end &&
         wpl_report_lane(report, outer->ref.lane)->track ==
             wpl_report_lane(report, ref.lane)->track;
}

typedef struct {
  GArray *lost;
  int64_t n_capturing;
  gboolean saw_capture;
  guint n_before_work;  /* of `lost`: those before the last launch that has work */
  int64_t drained;      /* all that was launched before this has ended */
  int64_t unsure_from;  /* work launched from then on may have outlasted the trace */
  GHashTable *late_ids; /* of each stream's last work, if that ended with the trace */
} Scan;

static void follow_capture(Scan *scan, WplMeaning meaning, const WplEvent *call)
{
  if ((meaning.traits & WPL_TRAIT_BEGINS_CAPTURE) && call->amount == 0) {
    scan->n_capturing++;
    scan->saw_capture = TRUE;
  } else if (meaning.traits & WPL_TRAIT_ENDS_CAPTURE) {
    /* The trace began in the midst of it. */
    if (!scan->saw_capture)
      g_array_set_size(scan->lost, scan->n_before_work);
    scan->n_capturing -= scan->n_capturing > 0;
    scan->saw_capture = TRUE;
  }
}

static void scan_calls(Search *search, Scan *scan)
{
  WplReport *report = search->report;
  g_autoptr(WplMerge) merge = wpl_merge_new(report, &g_array_index(search->calls, WplLaneId, 0),
                                            search->calls->len, WPL_SPAN_ALL);
  /* By track: its last launch, whose index is 1 + its place in `lost`, or 0. */
  g_autoptr(GHashTable) outer_launches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  WplEventRef ref;
  for (const WplEvent *call; (call = wpl_merge_next(merge, &ref));) {
    WplMeaning meaning = wpl_label_meaning(report, call->label);
    follow_capture(scan, meaning, call);
    if (meaning.behaviour == WPL_DOES_SYNC &&
        !(meaning.traits & (WPL_TRAIT_ON_EVENT | WPL_TRAIT_ON_STREAM)) && !call->flags)
      scan->drained = call->start;
    if (call->correlation && g_hash_table_size(scan->late_ids) &&
        g_hash_table_contains(scan->late_ids, GSIZE_TO_POINTER(call->correlation)))
      scan->unsure_from = MIN(scan->unsure_from, call->start);
    if (!is_kernel_launch(meaning, call))
      continue;
    void *track = GUINT_TO_POINTER(wpl_report_lane(report, ref.lane)->track);
    WplFound *outer = g_hash_table_lookup(outer_launches, track);
    if (!outer)
      g_hash_table_insert(outer_launches, track, outer = g_new0(WplFound, 1));
    gboolean is_lost = !has_work(search, call);
    if (contains(report, outer, ref, call)) {
      if (!is_lost && outer->ref.index && outer->ref.index <= scan->lost->len)
        g_array_index(scan->lost, WplFound, outer->ref.index - 1).ref.lane = 0;
      continue;
    }
    *outer = (WplFound){{ref.lane}, *call};
    if (!is_lost) {
      scan->n_before_work = scan->lost->len;
    } else if (!scan->n_capturing) {
      g_array_append_vals(scan->lost, &(WplFound){ref, *call}, 1);
      outer->ref.index = scan->lost->len;
    }
  }
}

GArray *wpl_find_lost_launches(WplReport *report, WplTrackId process)
{
  g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL), late_ids = g_hash_table_new(NULL, NULL);
  g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  g_autoptr(GArray) last_work = g_array_new(FALSE, FALSE, sizeof(WplEvent));
  Search search = {report, ids, .calls = calls, .end = INT64_MIN, .last_work = last_work};
  read_tracks(&search, process);
  Scan scan = {g_array_new(FALSE, FALSE, sizeof(WplFound)), .drained = INT64_MIN,
               .unsure_from = INT64_MAX, .late_ids = late_ids};
  if (calls->len == 0)
    return scan.lost;
  /* With no work at all, it is not just the end that is missing. */
  if (last_work->len > 0)
    scan.unsure_from = search.end - MIN(search.longest_work, WPL_MAX_TIME / 2) - LATENCY_NS;
  for (guint i = 0; i < last_work->len; i++) {
    const WplEvent *work = &g_array_index(last_work, WplEvent, i);
    if (work->end >= scan.unsure_from)
      g_hash_table_add(late_ids, GSIZE_TO_POINTER(work->correlation));
  }
  scan_calls(&search, &scan);

  guint n_kept = 0;
  for (guint i = 0; i < scan.lost->len; i++) {
    const WplFound *launch = &g_array_index(scan.lost, WplFound, i);
    if (launch->ref.lane && launch->event.start < MAX(scan.drained, scan.unsure_from))
      g_array_index(scan.lost, WplFound, n_kept++) = *launch;
  }
  return g_array_set_size(scan.lost, n_kept);
}
