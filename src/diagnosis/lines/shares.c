#include "diagnosis/lines/shares.h"

#include "base/compare.h"
#include "report/lane-follower.h"
#include "semantics/edges.h"

/* Host time between launches that are this close is the cost of making the second. */
#define MAX_LAUNCHING_NS 100000

/* A trace of Python's calls is looked at this often within a part, and at most so many times. */
#define PROBE_INTERVAL_NS 20000
#define MAX_PROBES 64

/* A shorter wait is not worth a look at every thread. */
#define MIN_WORKER_WAIT_NS 500000

#define PERIOD_SAMPLES 4096
#define PERIOD_QUANTILE 4

struct WplShareFinder {
  WplReport *report;
  WplCodeLines *lines;
  WplOrigins *origins;
  int64_t period;
  GArray *shares;
  GArray *helpers;       /* of WplTrackId: the threads that make no CUDA calls */
  GHashTable *has_calls; /* the threads that have a track of Python's calls */
  GHashTable *handovers; /* by stack */
};

int64_t wpl_sample_period(WplReport *report)
{
  const WplTrack *busiest = NULL;
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++) {
    const WplTrack *track = wpl_report_track(report, id);
    if (track->type == WPL_TRACK_SAMPLES && track->n_events > (busiest ? busiest->n_events : 0))
      busiest = track;
  }
  if (!busiest)
    return 0;
  g_autoptr(GArray) spacings = g_array_new(FALSE, FALSE, sizeof(int64_t));
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(report, busiest->first_lane, WPL_SPAN_ALL);
  int64_t last = INT64_MAX;
  for (const WplEvent *sample;
       spacings->len < PERIOD_SAMPLES && (sample = wpl_cursor_next(&cursor)); last = sample->start)
    if (sample->start > last)
      g_array_append_vals(spacings, &(int64_t){sample->start - last}, 1);
  g_array_sort(spacings, wpl_compare_int64);
  return spacings->len ? g_array_index(spacings, int64_t, spacings->len / PERIOD_QUANTILE) : 0;
}

WplShareFinder *wpl_share_finder_new(WplReport *report, WplCodeLines *lines)
{
  WplShareFinder *finder = g_new(WplShareFinder, 1);
  *finder = (WplShareFinder){report,
                             lines,
                             wpl_origins_new(report, lines, WPL_SPAN_ALL),
                             wpl_sample_period(report),
                             g_array_new(FALSE, FALSE, sizeof(WplLineShare)),
                             g_array_new(FALSE, FALSE, sizeof(WplTrackId)),
                             g_hash_table_new(NULL, NULL),
                             g_hash_table_new(NULL, NULL)};
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++) {
    if (wpl_report_track(report, id)->type != WPL_TRACK_THREAD)
      continue;
    if (wpl_python_call_track(report, id))
      g_hash_table_add(finder->has_calls, GUINT_TO_POINTER(id));
    const WplTrack *calls = wpl_report_child(report, id, WPL_TRACK_API);
    if (!calls || !calls->n_events)
      g_array_append_val(finder->helpers, id);
  }
  return finder;
}

void wpl_share_finder_focus(WplShareFinder *finder, WplSpan span)
{
  wpl_origins_free(finder->origins);
  finder->origins = wpl_origins_new(finder->report, finder->lines, span);
}

void wpl_share_finder_free(WplShareFinder *finder)
{
  wpl_origins_free(finder->origins);
  g_array_unref(finder->shares);
  g_array_unref(finder->helpers);
  g_hash_table_unref(finder->has_calls);
  g_hash_table_unref(finder->handovers);
  g_free(finder);
}

static WplHandover handovers_of(WplShareFinder *finder, WplStackId stack)
{
  void *key = GUINT_TO_POINTER(stack), *known;
  if (!g_hash_table_lookup_extended(finder->handovers, key, NULL, &known)) {
    known = GUINT_TO_POINTER(wpl_stack_handovers(finder->lines, stack, NULL));
    g_hash_table_insert(finder->handovers, key, known);
  }
  return GPOINTER_TO_UINT(known);
}

static gboolean add_share(WplShareFinder *finder, WplTrackId thread, int64_t time, WplStackId stack,
                          int64_t ns, gboolean is_sample)
{
  WplLineShare share = {wpl_origin_line_at(finder->origins, thread, time, stack),
                        ns,
                        is_sample,
                        .thread = thread,
                        .time = time,
                        .stack = stack};
  if (share.line)
    g_array_append_val(finder->shares, share);
  return share.line != NULL;
}

/* A look at one thread. */
typedef struct {
  WplTrackId thread;
  WplSpan span;
  /* Nullable: that of the thread whose part it is, for this one. The span may be a part of it. */
  const WplEvent *wait;
  WplHandover through; /* nonzero: only stacks that pass through such code count */
  gboolean is_peer;    /* it holds the other up all the while, with a core or without */
} Look;

/* A forked worker that runs only library code still has the line that forked it. */
static gboolean is_inherited(WplShareFinder *finder, WplStackId stack)
{
  if (!(handovers_of(finder, stack) & WPL_HANDOVER_FORK))
    return FALSE;
  const WplCodeLine *line = wpl_code_line_of_stack(finder->lines, stack);
  return (wpl_stack_handovers(finder->lines, stack, line) & WPL_HANDOVER_FORK) != 0;
}

static void add_event(WplShareFinder *finder, const Look *look, const WplEvent *event, int64_t ns,
                      gboolean is_sample)
{
  if (!look->through ||
      (handovers_of(finder, event->stack) & look->through && !is_inherited(finder, event->stack)))
    add_share(finder, look->thread, MAX(event->start, look->span.start), event->stack, ns,
              is_sample);
}

static WplLaneId lane_in(const WplShareFinder *finder, const Look *look, WplTrackType type)
{
  const WplTrack *track = wpl_report_child(finder->report, look->thread, type);
  return track && track->n_events &&
                 wpl_span_touches(look->span, track->span.start, track->span.end + 1)
             ? track->first_lane
             : 0;
}

/* A stretch that is shorter than the period has a sample only now and then, which then stands for
 * all those that have none. */
static void add_samples(WplShareFinder *finder, const Look *look, WplSpan span)
{
  WplLaneId lane = lane_in(finder, look, WPL_TRACK_SAMPLES);
  if (!lane || span.start >= span.end)
    return;
  WplIndexRange range = wpl_report_lane_range(finder->report, lane, span);
  if (range.first == range.end)
    return;
  int64_t length = span.end - span.start, period = finder->period;
  int64_t even = length / (int64_t)(range.end - range.first);
  int64_t each = length / 2 < period                  ? period
                 : look->is_peer || even / 2 < period ? even
                                                      : 2 * period;
  g_auto(WplCursor) cursor = wpl_cursor_open(finder->report, lane, span);
  for (const WplEvent *sample; (sample = wpl_cursor_next(&cursor));)
    add_event(finder, look, sample, each, TRUE);
}

/* A wait for a thread is not for that one's own waits, nor for a call that outlasts it. */
static gboolean explains(WplShareFinder *finder, const Look *look, const WplEvent *call)
{
  WplBehaviour behaviour = wpl_label_meaning(finder->report, call->label).behaviour;
  return !look->wait ||
         (behaviour != WPL_DOES_WAIT && behaviour != WPL_DOES_LOCK && call->end <= look->wait->end);
}

static void add_thread(WplShareFinder *finder, const Look *look)
{
  WplSpan rest = look->span;
  WplLaneId lane = lane_in(finder, look, WPL_TRACK_OSRT);
  if (lane) {
    g_auto(WplCursor) cursor = wpl_cursor_open(finder->report, lane, rest);
    for (const WplEvent *call; (call = wpl_cursor_next(&cursor));) {
      if (!call->stack)
        continue;
      int64_t start = MAX(call->start, rest.start), end = MIN(call->end, rest.end);
      add_samples(finder, look, (WplSpan){rest.start, start});
      if (end > start && explains(finder, look, call))
        add_event(finder, look, call, end - start, FALSE);
      rest.start = MAX(rest.start, end);
    }
  }
  add_samples(finder, look, rest);
}

static void add_probes(WplShareFinder *finder, WplTrackId thread, WplSpan span)
{
  int64_t n_probes = CLAMP((span.end - span.start) / PROBE_INTERVAL_NS, 1, MAX_PROBES);
  for (; n_probes > 0; n_probes--) {
    int64_t length = (span.end - span.start) / n_probes;
    add_share(finder, thread, span.start + length / 2, 0, length, FALSE);
    span.start += length;
  }
}

/* Threads that work side by side share the wait between them. */
static gboolean mark_elsewhere(WplShareFinder *finder, int64_t n_threads)
{
  for (guint i = 0; i < finder->shares->len; i++) {
    WplLineShare *share = &g_array_index(finder->shares, WplLineShare, i);
    share->is_elsewhere = TRUE;
    share->ns /= n_threads;
  }
  return finder->shares->len > 0;
}

/* A worker is known by the code that it shares with the waiter. A plain queue leaves no mark on
 * its producers' stacks, nor does a lock of Python's on its holder's. So there it is any thread of
 * the process that is at work. */
static gboolean add_workers(WplShareFinder *finder, WplTrackId waiter, const WplIdlePart *part)
{
  if (part->span.end - part->span.start < MIN_WORKER_WAIT_NS)
    return FALSE;
  /* Frames outside the user's only say how the waiter itself was started. */
  WplStackId stack = part->event->stack;
  WplHandover handover =
      wpl_stack_handovers(finder->lines, stack, wpl_code_line_of_stack(finder->lines, stack));
  WplBehaviour behaviour = part->name->meaning.behaviour;
  gboolean reads_pipe = behaviour == WPL_DOES_READ && handover & WPL_HANDOVER_PROCESSES;
  WplReport *report = finder->report;
  if (!wpl_edge_awaits_python_lock(report, stack) &&
      (!handover || (behaviour != WPL_DOES_WAIT && !reads_pipe)))
    return FALSE;
  WplHandover through =
      handover & WPL_HANDOVER_LOADER ? WPL_HANDOVER_LOADER : handover & ~WPL_HANDOVER_QUEUE;
  int64_t n_workers = 0;
  for (guint i = 0; i < finder->helpers->len; i++) {
    WplTrackId thread = g_array_index(finder->helpers, WplTrackId, i);
    if (thread == waiter ||
        (through ? wpl_report_track_part(report, thread) != wpl_report_track_part(report, waiter)
                 : wpl_report_track(report, thread)->process !=
                       wpl_report_track(report, waiter)->process))
      continue;
    guint n_before = finder->shares->len;
    add_thread(finder, &(Look){thread, part->span, part->event, through});
    n_workers += finder->shares->len > n_before;
  }
  return n_workers > 0 && mark_elsewhere(finder, n_workers);
}

/* Returns whether the waiter's own line is not to be named. Any line may wait for the GIL. */
static gboolean add_awaited(WplShareFinder *finder, WplTrackId thread, const WplIdlePart *part)
{
  if (part->peer) {
    add_thread(finder, &(Look){part->peer, part->span, part->event, .is_peer = TRUE});
    if (mark_elsewhere(finder, 1))
      return TRUE;
  }
  if (wpl_part_waits_for_gil(part))
    return TRUE;
  return part->name && !part->peer && add_workers(finder, thread, part);
}

static gboolean is_launching(const WplGap *gap, const WplIdlePart *part)
{
  return gap && gap->before->call && gap->before->thread == gap->after->thread &&
         part->span.start >= gap->before->launch.event.end &&
         gap->after->launch.event.start - gap->before->launch.event.end <= MAX_LAUNCHING_NS;
}

static gboolean add_call(WplShareFinder *finder, WplTrackId thread, const WplEvent *call,
                         int64_t time, int64_t ns)
{
  return add_share(finder, thread, time, call->stack, ns, FALSE);
}

const GArray *wpl_shares_of_part(WplShareFinder *finder, WplTrackId thread, const WplGap *gap,
                                 const WplIdlePart *part)
{
  const GArray *shares = g_array_set_size(finder->shares, 0);
  int64_t length = part->span.end - part->span.start;
  const WplEvent *launch = gap ? &gap->after->launch.event : NULL;
  if (part->cause == WPL_IDLE_QUEUED && launch)
    add_call(finder, thread, launch, launch->start, length);
  if (part->cause != WPL_IDLE_CPU && part->cause != WPL_IDLE_CUDA_CALL &&
      part->cause != WPL_IDLE_BLOCKED)
    return shares;
  if (part->cause == WPL_IDLE_BLOCKED && add_awaited(finder, thread, part))
    return shares;
  if (part->event && add_call(finder, thread, part->event, part->span.start, length))
    return shares;
  if (g_hash_table_contains(finder->has_calls, GUINT_TO_POINTER(thread)))
    add_probes(finder, thread, part->span);
  else if (!is_launching(gap, part) || !add_call(finder, thread, launch, launch->start, length))
    add_thread(finder, &(Look){thread, part->span});
  return shares;
}

const WplCodeLine *wpl_line_of_work(WplShareFinder *finder, const WplWork *work)
{
  const WplCodeLine *captured = wpl_code_line_of_stack(finder->lines, work->found.event.stack);
  if (captured || !work->call)
    return captured;
  return wpl_origin_line_at(finder->origins, work->thread, work->launch.event.start,
                            work->launch.event.stack);
}
