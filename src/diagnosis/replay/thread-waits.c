/* The long waits of a thread that launches, for what the replay doesn't follow: a data loader's
 * workers, the holder of a lock, or any other thread or process. */
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"
#include "report/lane-follower.h"
#include "semantics/edges.h"
#include "semantics/frameworks.h"

/* A shorter wait, or one for a smaller part of the time since the last, is the cost of fetching a
 * result that is ready. */
#define MIN_WAIT_NS 1000000
#define MIN_WAIT_PART 10

/* A wait that ends this soon after the GPU ran dry, and in its last quarter, was for the GPU. */
#define MAX_RELAY_NS 2000000
#define MAX_RELAY_PART 4

/* So many sleeps show whether they keep a pace. They are looked for within so many times the length
 * of one. */
#define MIN_PACED_SLEEPS 10
#define MAX_PACED_SLEEPS 64
#define MAX_PACE_REACH 256

/* A loader's range is within at most so many others. */
#define MAX_RANGE_DEPTH 8

typedef struct {
  WplReplay *replay;
  const WplReplayThread *thread;
  WplNodeRange work; /* of its process */
  const GArray *taken;
  int64_t reach;                    /* the end of the last wait */
  uint32_t last_input, last_others; /* nodes */
  gboolean knows_pace, is_paced;
} Waiter;

static gboolean is_long_and_between_nodes(const Waiter *waiter, const WplEvent *event)
{
  if (event->end - event->start < MIN_WAIT_NS || event->start < waiter->reach ||
      wpl_thread_waits_for_ranks(waiter->thread, (WplSpan){event->start, event->end}))
    return FALSE;
  const GArray *calls = waiter->thread->nodes;
  size_t call = wpl_thread_index_at(waiter->replay, waiter->thread, event->start + 1);
  const WplSpan *taken = (const WplSpan *)(void *)waiter->taken->data;
  size_t next = WPL_FIRST_WHERE(i, 0, waiter->taken->len, taken[i].end > event->start);
  return (call == calls->len ||
          wpl_node_event(waiter->replay, wpl_id_at(calls, call))->start >= event->end) &&
         (next == waiter->taken->len || taken[next].start >= event->end);
}

static uint32_t add_wait(Waiter *waiter, const WplEvent *event, WplWaitSort sort)
{
  uint32_t node = wpl_replay_add_node(waiter->replay, WPL_NODE_HANDOVER, waiter->thread->id,
                                      (WplSpan){event->start, event->end});
  wpl_node(waiter->replay, node)->waits = sort;
  waiter->reach = event->end;
  return node;
}

/* Since the end of `last`, if the wait is much of that time; else 0. */
static int64_t interval_since(const Waiter *waiter, uint32_t last, const WplEvent *wait)
{
  int64_t interval =
      last == WPL_NO_NODE ? 0 : wait->end - wpl_node_event(waiter->replay, last)->end;
  return wait->end - wait->start >= interval / MIN_WAIT_PART ? interval : 0;
}

/* Workers that keep a thread waiting again and again deliver at their own pace. However soon the
 * thread asks, a batch comes no sooner after the one before. */
static void add_input_wait(Waiter *waiter, const WplEvent *event)
{
  int64_t interval = interval_since(waiter, waiter->last_input, event);
  uint32_t node = add_wait(waiter, event, WPL_WAITS_INPUT);
  if (interval) {
    wpl_replay_add_edge(waiter->replay, (WplEdge){END_OF(waiter->last_input), END_OF(node),
                                                  interval, WPL_EDGE_INPUT, TRUE});
    wpl_recorded(waiter->replay, node)->own = 0;
  }
  waiter->last_input = node;
}

/* The work whose end a third thread passed on, as JAX's do; or WPL_NO_NODE. */
static uint32_t find_relayed_work(const Waiter *waiter, const WplEvent *wait)
{
  const WplReplay *replay = waiter->replay;
  size_t after = WPL_FIRST_WHERE(i, waiter->work.first, waiter->work.end,
                                 wpl_node_event(replay, i)->start >= wait->end);
  if (after == waiter->work.first)
    return WPL_NO_NODE;
  const WplNode *work = wpl_node(replay, after - 1);
  int64_t rest = wait->end - work->found.event.end;
  return rest >= 0 && rest <= MIN(MAX_RELAY_NS, (wait->end - wait->start) / MAX_RELAY_PART) &&
                 work->launch != WPL_NO_NODE &&
                 wpl_node_event(replay, work->launch)->end <= wait->start
             ? (uint32_t)after - 1
             : WPL_NO_NODE;
}

/* JAX fetches an array on a thread of its own, once the waiter's work has made it. This gives the
 * last of that work, or WPL_NO_NODE. */
static uint32_t find_fetched_work(const Waiter *waiter, const WplEvent *wait)
{
  const WplReplay *replay = waiter->replay;
  uint32_t id = WPL_FIRST_WHERE(i, waiter->work.first, waiter->work.end,
                                wpl_node_event(replay, i)->start >= wait->start);
  for (; id < waiter->work.end && wpl_node_event(replay, id)->end <= wait->end; id++) {
    const WplLabel *label = wpl_report_label(replay->report, wpl_node_event(replay, id)->label);
    if (label->kind == WPL_KIND_MEMCPY && label->variant == WPL_COPY_DEVICE_TO_HOST &&
        wpl_node(replay, id)->thread != waiter->thread->id)
      break;
  }
  if (id == waiter->work.end || wpl_node_event(replay, id)->end > wait->end ||
      wpl_framework_of_work(replay->report, wpl_node_event(replay, id)->label, wait->stack) !=
          WPL_FRAMEWORK_JAX)
    return WPL_NO_NODE;
  for (int64_t fetched = wpl_node_event(replay, id)->start; id-- > waiter->work.first;)
    if (wpl_node(replay, id)->thread == waiter->thread->id)
      return wpl_node_event(replay, id)->end <= fetched ? id : WPL_NO_NODE;
  return WPL_NO_NODE;
}

static void add_wait_for_work(Waiter *waiter, const WplEvent *event, uint32_t work)
{
  WplReplay *replay = waiter->replay;
  uint32_t node = add_wait(waiter, event, WPL_WAITS_OTHERS);
  wpl_replay_add_edge(replay, (WplEdge){END_OF(work), END_OF(node), 0, WPL_EDGE_WAIT, TRUE});
  wpl_recorded(replay, node)->own =
      event->end - MAX(event->start, wpl_node_event(replay, work)->end);
}

/* The others may work when they are asked, or ahead and at their own pace. No trace says which. */
static void add_wait_for_others(Waiter *waiter, const WplEvent *event)
{
  WplReplay *replay = waiter->replay;
  uint32_t work = find_relayed_work(waiter, event);
  if (work == WPL_NO_NODE)
    work = find_fetched_work(waiter, event);
  if (work != WPL_NO_NODE) {
    add_wait_for_work(waiter, event, work);
    return;
  }
  int64_t interval = interval_since(waiter, waiter->last_others, event);
  uint32_t node = add_wait(waiter, event, WPL_WAITS_OTHERS);
  if (interval) {
    wpl_replay_add_edge(replay, (WplEdge){END_OF(waiter->last_others), END_OF(node),
                                          interval - (event->end - event->start),
                                          WPL_EDGE_POSSIBLE_INPUT, TRUE});
    replay->possible |= WPL_POSSIBLE_INPUT;
  }
  waiter->last_others = node;
}

/* The interpreter's own account of its waits for the GIL needs no stack. */
static gboolean waits_for_gil(WplReport *report, WplTrackId thread, const WplEvent *call)
{
  const WplTrack *track = wpl_python_event_track(report, thread);
  int64_t middle = call->start + (call->end - call->start) / 2;
  for (uint32_t depth = 0; track && depth < MIN(track->n_lanes, MAX_RANGE_DEPTH); depth++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open(report, track->first_lane + depth, (WplSpan){middle, middle + 1});
    const WplEvent *event = wpl_cursor_next(&cursor);
    if (event && wpl_label_meaning(report, event->label).behaviour == WPL_DOES_LOCK)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_long_sleep(WplReport *report, const WplEvent *event)
{
  return event->end - event->start >= MIN_WAIT_NS &&
         wpl_label_meaning(report, event->label).behaviour == WPL_DOES_SLEEP;
}

/* A loop that sleeps until a deadline wakes at even distances, however long it had left to sleep.
 */
static gboolean keeps_pace(WplReport *report, WplLaneId lane, const WplEvent *sleep)
{
  int64_t reach = MIN(sleep->end - sleep->start, WPL_MAX_TIME / MAX_PACE_REACH) * MAX_PACE_REACH;
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(
      report, lane, (WplSpan){sleep->start - reach / 2, sleep->end + reach / 2});
  WplMedian of_periods = {0}, of_lengths = {0};
  WplSpan last = {0};
  int64_t period = 0;
  unsigned count = 0;
  for (const WplEvent *event; count < MAX_PACED_SLEEPS && (event = wpl_cursor_next(&cursor));) {
    if (!is_long_sleep(report, event))
      continue;
    if (count++ >= 2) {
      wpl_median_add(&of_periods, llabs(event->end - last.end - period));
      wpl_median_add(&of_lengths, llabs(event->end - event->start - wpl_span_length(last)));
    }
    period = event->end - last.end;
    last = (WplSpan){event->start, event->end};
  }
  return count >= MIN_PACED_SLEEPS &&
         2 * wpl_median_or(&of_periods, 0) < wpl_median_or(&of_lengths, 0);
}

/* Whatever the thread saves before such a sleep, it sleeps longer. */
static void add_sleep(Waiter *waiter, WplLaneId lane, const WplEvent *sleep)
{
  if (!waiter->knows_pace)
    waiter->is_paced = keeps_pace(waiter->replay->report, lane, sleep);
  waiter->knows_pace = TRUE;
  if (!waiter->is_paced)
    return;
  add_input_wait(waiter, sleep);
  wpl_node(waiter->replay, waiter->last_input)->is_paced = TRUE;
}

static void read_os_calls(Waiter *waiter, WplLaneId lane)
{
  WplReport *report = waiter->replay->report;
  g_autoptr(WplLinks) links = NULL;
  g_autoptr(WplCodeLines) lines = NULL;
  g_auto(WplCursor) cursor = wpl_cursor_open(report, lane, waiter->replay->extent);
  for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
    if (!is_long_and_between_nodes(waiter, event))
      continue;
    WplMeaning meaning = wpl_label_meaning(report, event->label);
    if (meaning.behaviour == WPL_DOES_SLEEP)
      add_sleep(waiter, lane, event);
    if ((meaning.behaviour != WPL_DOES_WAIT && meaning.behaviour != WPL_DOES_LOCK) ||
        meaning.traits & (WPL_TRAIT_AWAITS_CHILD | WPL_TRAIT_JOINS_THREAD))
      continue;
    links = links ? links : wpl_links_new(report);
    lines = lines ? lines : wpl_code_lines_new(report);
    if (wpl_edge_awaits_lock(report, event) || waits_for_gil(report, waiter->thread->id, event))
      add_wait(waiter, event, WPL_WAITS_LOCK);
    else if (wpl_edge_awaits_workers(links, lines, waiter->thread->id, event))
      add_input_wait(waiter, event);
    else
      add_wait_for_others(waiter, event);
  }
}

static void read_loader_ranges(Waiter *waiter)
{
  WplReport *report = waiter->replay->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_CHILDREN (track, report, waiter->thread->id)
    if (track->type == WPL_TRACK_RANGES || track->type == WPL_TRACK_OPERATORS)
      for (uint32_t depth = 0; depth < MIN(track->n_lanes, MAX_RANGE_DEPTH); depth++)
        g_array_append_vals(lanes, &(WplLaneId){track->first_lane + depth}, 1);
  g_autoptr(WplMerge) merge = wpl_merge_new_outline(report, (const WplLaneId *)(void *)lanes->data,
                                                    lanes->len, waiter->replay->extent);
  for (const WplEvent *event; (event = wpl_merge_next(merge, NULL));)
    if (is_long_and_between_nodes(waiter, event) &&
        wpl_edge_range_awaits_workers(report, event->label))
      add_input_wait(waiter, event);
}

static gboolean has_synchronization(WplReport *report)
{
  for (WplLabelId label = 1; label <= wpl_report_n_labels(report); label++)
    if (wpl_report_label(report, label)->kind == WPL_KIND_API &&
        wpl_label_meaning(report, label).behaviour == WPL_DOES_SYNC)
      return TRUE;
  return FALSE;
}

/* Older releases of PyTorch's profiler leave out the calls that synchronize. What remains of one is
 * a pause that ends when the GPU runs dry. */
static void find_hidden_waits(Waiter *waiter)
{
  WplReplay *replay = waiter->replay;
  const GArray *calls = waiter->thread->nodes;
  gboolean is_checked = FALSE;
  for (guint i = 1; i < calls->len; i++) {
    WplEvent pause = {wpl_node_event(replay, wpl_id_at(calls, i - 1))->end,
                      wpl_node_event(replay, wpl_id_at(calls, i))->start};
    uint32_t work =
        is_long_and_between_nodes(waiter, &pause) ? find_relayed_work(waiter, &pause) : WPL_NO_NODE;
    if (work == WPL_NO_NODE)
      continue;
    if (!is_checked && has_synchronization(replay->report))
      return;
    is_checked = TRUE;
    pause.end = wpl_node_event(replay, work)->end;
    add_wait_for_work(waiter, &pause, work);
  }
}

void wpl_replay_link_waits(WplReplay *replay, const WplReplayThread *thread, const GArray *taken)
{
  Waiter waiter = {replay,
                   thread,
                   wpl_replay_rank(replay, thread->process)->work,
                   taken,
                   replay->extent.start,
                   WPL_NO_NODE,
                   WPL_NO_NODE};
  const WplTrack *os = wpl_report_child(replay->report, thread->id, WPL_TRACK_OSRT);
  if (os && os->n_lanes) {
    read_os_calls(&waiter, os->first_lane);
    return;
  }
  read_loader_ranges(&waiter);
  if (waiter.last_input == WPL_NO_NODE)
    find_hidden_waits(&waiter);
}
