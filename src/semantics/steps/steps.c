/* Cuts a sequence of GPU work into steps, at a loop's marker or at the starts of a range. */
#include "semantics/context.h"
#include "semantics/steps/annotations-private.h"
#include "semantics/steps/loop-private.h"
#include "semantics/steps/phases-private.h"
#include "semantics/steps/sites-private.h"
#include "semantics/steps/warm-up.h"
#include "semantics/watched.h"
#include "semantics/xla.h"

/* A step has this much of its loop's typical one. */
#define MIN_STEP_LIKENESS 0.6
/* Another loop, such as an evaluation, has steps of at least this part of the first one's; and
 * if it comes before that one, at least this part of its GPU time. */
#define MIN_OTHER_STEP_FRACTION 8
#define MIN_OUTER_TIME_FRACTION 20
#define MAX_LOOP_DEPTH 2
/* An idle GPU begins its work this soon after the launch. */
#define MAX_LATENCY_NS 20000
/* One pass, such as a prefill, has at most this many times the kernels of a step. */
#define MAX_PASS_FACTOR 4
/* A range with this many self-contained steps in it is an epoch or a request. */
#define MIN_STEPS_IN_EPOCH 8
/* A jitted function that is called less often than this runs epochs. */
#define MIN_JIT_CALLS 4
/* At most one part in this many of the last step is taken for what follows the loop. */
#define MAX_TRIMMED_FRACTION 4

typedef struct {
  WplLexicon *lexicon;
  WplSteps *steps;
  WplStepLog *log;
  gboolean is_last_window;
  /* Only for annotations: */
  const WplStepRange *range;
  WplLinks *links;
  WplCursor cursor;
  WplFound next; /* the instance that begins the next step; lane 0 after the last */
  WplFound open; /* the one whose step is not yet logged; lane 0 with none */
  int64_t open_start;
  size_t usual_length;
} Cutter;

static int64_t end_of(WplItems items)
{
  int64_t end = INT64_MIN;
  for (size_t i = 0; i < items.n; i++)
    end = MAX(end, items.at[i].end);
  return end;
}

static double time_of(WplItems items)
{
  double time = 0;
  for (size_t i = 0; i < items.n; i++)
    time += items.at[i].n_kernels ? items.at[i].duration : 0;
  return time;
}

static void add_step(Cutter *cutter, WplItems work)
{
  wpl_step_log_add(cutter->log, (WplSpan){work.at->begin, end_of(work)}, work);
}

static size_t cut_loop(Cutter *cutter, WplItems items, const WplLoop *loop, unsigned depth);

/* Work between the steps of a loop whose typical step is `usual`. It may be another loop, or one
 * pass through a model. Else it counts for the step before it. */
static void cut_other_work(Cutter *cutter, WplItems items, const WplProfile *usual,
                           gboolean may_be_one_step, unsigned depth)
{
  uint32_t min_kernels = MAX(1, usual->n_kernels / MIN_OTHER_STEP_FRACTION);
  uint64_t n_kernels = 0;
  for (size_t i = 0; i < items.n; i++)
    n_kernels += items.at[i].n_kernels;
  if (n_kernels < 2 * (uint64_t)min_kernels || depth == MAX_LOOP_DEPTH)
    return;
  WplLoop loop;
  if (wpl_loop_find(items, min_kernels, &loop) == WPL_LOOP_STEPS &&
      !loop.profile.signs[WPL_SIGN_LOADED] &&
      (loop.profile.signs[WPL_SIGN_MODEL] || !usual->signs[WPL_SIGN_MODEL])) {
    cut_loop(cutter, items, &loop, depth + 1);
    return;
  }
  WplProfile pass;
  wpl_profile_measure(&pass, items);
  if (may_be_one_step && n_kernels <= MAX_PASS_FACTOR * (uint64_t)usual->n_kernels &&
      usual->signs[WPL_SIGN_MODEL] &&
      2 * pass.signs[WPL_SIGN_MODEL] >= usual->signs[WPL_SIGN_MODEL])
    add_step(cutter, items);
}

static gboolean is_step(WplItems items, const WplLoop *loop, uint64_t *known_hash)
{
  uint64_t hash = wpl_items_hash(items);
  if (hash == *known_hash)
    return TRUE;
  WplProfile profile;
  wpl_profile_measure(&profile, items);
  if (wpl_profile_overlap(profile.by_role, loop->profile.by_role) <
      MIN_STEP_LIKENESS * loop->profile.n_kernels)
    return FALSE;
  *known_hash = hash;
  return TRUE;
}

/* Where the step of the marker at `next` starts, given the marker before it. Counting from the
 * nearer one errs least where steps differ in length. */
static size_t find_start(WplItems items, const WplLoop *loop, size_t marker, size_t next)
{
  gboolean has_more_between =
      (double)(next - marker) > WPL_LOOP_TOLERANCE * (double)(loop->head + loop->tail);
  if (loop->head <= loop->tail || has_more_between)
    return MAX(marker + 1, next - MIN(next, loop->head));
  size_t start = MIN(next, marker + loop->tail);
  /* Results that are read now and then are those of the step before. */
  while (start < next && !items.at[start].n_kernels &&
         wpl_item_has(&items.at[start], WPL_SIGN_TO_HOST))
    start++;
  return start;
}

/* What follows the loop may wait or copy as a step does, and so pass for the end of the last one.
 * Its kernels are no step's. */
static WplItems trim_last_step(WplItems step, const WplLoop *loop)
{
  size_t end = step.n;
  for (size_t at = step.n; at-- > step.n - step.n / MAX_TRIMMED_FRACTION;) {
    const WplItem *item = &step.at[at];
    if (item->n_kernels && loop->profile.by_name[item->symbol % WPL_PROFILE_BUCKETS])
      break;
    end = item->n_kernels ? at : end;
  }
  return wpl_items_slice(step, 0, end);
}

/* Returns how many items are done with: all, unless the window ends within a step. */
static size_t cut_loop(Cutter *cutter, WplItems items, const WplLoop *loop, unsigned depth)
{
  gboolean is_open_ended = depth == 0 && !cutter->is_last_window;
  uint64_t known_hash = 0;
  size_t marker = wpl_marker_next(loop->marker, items, 0);
  size_t start = marker - MIN(marker, loop->head), done = 0;
  for (size_t next, stop; marker < items.n; marker = next, start = stop) {
    next = marker;
    for (size_t turn = 0; turn <= loop->n_more_turns && next < items.n; turn++)
      next = wpl_marker_next(loop->marker, items, next + 1);
    if (next == items.n && is_open_ended && done > 0)
      return done;
    stop = next < items.n ? find_start(items, loop, marker, next) : items.n;
    gboolean has_more =
        next == items.n ||
        (double)(stop - start) > WPL_LOOP_TOLERANCE * (double)(loop->head + loop->tail);
    size_t end = has_more ? MIN(stop, marker + loop->tail) : stop;
    WplItems step = wpl_items_slice(items, start, end),
             before = wpl_items_slice(items, done, start);
    if (!is_step(step, loop, &known_hash))
      continue;
    gboolean is_first = cutter->steps->n_steps == 0;
    if (before.n > 0 && (!is_first || MIN_OUTER_TIME_FRACTION * time_of(before) >= time_of(items) ||
                         before.n <= 2 * step.n))
      cut_other_work(cutter, before, &loop->profile, TRUE, depth);
    if (end == items.n && !is_open_ended)
      step = trim_last_step(step, loop);
    add_step(cutter, step);
    done = start + step.n;
  }
  WplItems after = wpl_items_slice(items, done, items.n);
  if (done > 0)
    cut_other_work(cutter, after, &loop->profile, FALSE, depth);
  return items.n;
}

static void take_next_range(Cutter *cutter)
{
  const WplEvent *event = wpl_step_range_next(cutter->lexicon, cutter->range, &cutter->cursor);
  cutter->next = event ? (WplFound){wpl_cursor_ref(&cutter->cursor), *event} : (WplFound){0};
}

/* The first item from `from` on that begins after `time`. */
static size_t find_after(WplItems items, size_t from, int64_t time)
{
  while (from < items.n && items.at[from].begin <= time)
    from++;
  return from;
}

typedef struct {
  WplReport *report;
  WplTrackId gpu;
  WplFound kernel;
  int64_t end;
} RangeWork;

static gboolean is_on_gpu(const RangeWork *found, const WplFound *work)
{
  WplTrackId stream = wpl_report_lane(found->report, work->ref.lane)->track;
  return wpl_report_track(found->report, stream)->gpu == found->gpu;
}

static gboolean note_end(const WplFound *work, void *user_data)
{
  RangeWork *found = user_data;
  found->end = is_on_gpu(found, work) ? MAX(found->end, work->event.end) : found->end;
  return TRUE;
}

/* The end of the last work that a range launched, or else its own. */
static int64_t find_work_end(Cutter *cutter, const WplFound *range)
{
  RangeWork found = {cutter->lexicon->report, cutter->steps->gpu, .end = range->event.end};
  wpl_range_work(cutter->links, range->ref.lane, &range->event, note_end, &found);
  return found.end;
}

static gboolean stop_at_kernel(const WplFound *work, void *user_data)
{
  RangeWork *found = user_data;
  WplKind kind = wpl_report_label(found->report, work->event.label)->kind;
  if (!is_on_gpu(found, work) || !(WPL_KIND_BIT(kind) & WPL_KINDS_COMPUTE))
    return TRUE;
  found->kernel = *work;
  return FALSE;
}

/* The first kernel that a range launched; lane 0 with none. Copies don't count, as on another
 * stream they may run steps ahead. Threads are searched in turn, so each find only narrows the
 * search. */
static WplFound find_first_kernel(Cutter *cutter, WplFound range)
{
  RangeWork found = {cutter->lexicon->report, cutter->steps->gpu};
  WplFound launch;
  while (!wpl_range_work(cutter->links, range.ref.lane, &range.event, stop_at_kernel, &found) &&
         wpl_links_launch(cutter->links, found.kernel.ref.lane, &found.kernel.event, &launch) &&
         launch.event.start <= range.event.end)
    range.event.end = launch.event.start - 1;
  return found.kernel;
}

/* The first item of the next range's step. Its launch is looked up only if the GPU was still busy
 * as the range began, or if the next work came so soon that it may have been launched before. */
static size_t find_range_start(Cutter *cutter, WplItems items, size_t from)
{
  int64_t start = cutter->next.event.start;
  size_t at = find_after(items, from, start - 1);
  if (at > 0 && items.at[at - 1].end < start &&
      (at == items.n || items.at[at].begin - start > MAX_LATENCY_NS))
    return at;
  WplFound kernel = find_first_kernel(cutter, cutter->next);
  size_t after_kernel = find_after(items, from, kernel.ref.lane ? kernel.event.start : start);
  if (after_kernel == items.n && !cutter->is_last_window)
    return items.n;
  size_t first = MIN(items.n, MAX(at + 1, after_kernel) - 1);
  while (first > at && first < items.n && !items.at[first - 1].n_kernels &&
         !wpl_item_has(&items.at[first - 1], WPL_SIGN_TO_HOST))
    first--;
  return first;
}

static void add_range_step(Cutter *cutter, WplItems work)
{
  if (!cutter->open.ref.lane || work.n == 0)
    return;
  gboolean has_more = cutter->usual_length &&
                      (double)work.n > 2 * WPL_LOOP_TOLERANCE * (double)cutter->usual_length;
  size_t n_own = work.n;
  if (has_more || !cutter->next.ref.lane)
    n_own = find_after(work, MIN(work.n, cutter->usual_length),
                       find_work_end(cutter, &cutter->open) - 1);
  if (n_own == 0)
    return;
  WplItems own = wpl_items_slice(work, 0, n_own);
  wpl_step_log_add(cutter->log,
                   (WplSpan){cutter->open_start, MAX(cutter->open.event.end, end_of(own))}, own);
  cutter->usual_length = n_own;
  if (n_own < work.n && cutter->next.ref.lane) {
    WplProfile usual;
    wpl_profile_measure(&usual, own);
    cut_other_work(cutter, wpl_items_slice(work, n_own, work.n), &usual, FALSE, 0);
  }
}

/* As cut_loop(). A step starts with its range, or later, when the GPU has finished earlier work. */
static size_t cut_ranges(Cutter *cutter, WplItems items)
{
  for (size_t done = 0, stop;; done = stop) {
    stop = cutter->next.ref.lane ? find_range_start(cutter, items, done) : items.n;
    if (stop == items.n && !cutter->is_last_window && done > 0)
      return done;
    add_range_step(cutter, wpl_items_slice(items, done, stop));
    cutter->open = (WplFound){0};
    if (stop == items.n)
      return stop;
    cutter->open = cutter->next;
    int64_t free_at = stop > 0 ? items.at[stop - 1].end : INT64_MIN;
    cutter->open_start = MIN(MAX(cutter->open.event.start, free_at), items.at[stop].begin);
    take_next_range(cutter);
  }
}

static uint64_t count_markers(WplMarker marker, WplItems items)
{
  uint64_t count = 0;
  for (size_t at = 0; (at = wpl_marker_next(marker, items, at)) < items.n; at++)
    count++;
  return count;
}

static const WplStepRange *find_named_range(const GArray *ranges)
{
  for (guint i = 0; i < ranges->len; i++) {
    const WplStepRange *range = &g_array_index(ranges, WplStepRange, i);
    if (range->fills_loop &&
        range->name->meaning.traits & (WPL_TRAIT_IS_STEP | WPL_TRAIT_SAYS_STEP))
      return range;
  }
  return NULL;
}

/* Going by its first few instances. A range around the loading of a batch is no step. */
static gboolean launches_kernels(Cutter *cutter, const WplStepRange *range)
{
  enum {
    N_TRIED = 4
  };
  g_auto(WplCursor) cursor = wpl_cursor_open(cutter->lexicon->report, range->lane, WPL_SPAN_ALL);
  const WplEvent *event;
  for (int i = 0; i < N_TRIED && (event = wpl_step_range_next(cutter->lexicon, range, &cursor));
       i++)
    if (find_first_kernel(cutter, (WplFound){wpl_cursor_ref(&cursor), *event}).ref.lane)
      return TRUE;
  return FALSE;
}

static void drop_ranges_without_kernels(Cutter *cutter, GArray *ranges)
{
  for (guint i = ranges->len; i-- > 0;) {
    const WplStepRange *range = &g_array_index(ranges, WplStepRange, i);
    if (!(range->name->meaning.traits & WPL_TRAIT_IS_STEP) && !launches_kernels(cutter, range))
      g_array_remove_index(ranges, i);
  }
}

/* The range that has as many repeats as the loop; or else one with fewer, unless that is an epoch.
 */
static const WplStepRange *match_range(const GArray *ranges, const WplLoop *loop, double n_steps)
{
  const WplStepRange *coarser = NULL;
  for (guint i = 0; i < ranges->len; i++) {
    const WplStepRange *range = &g_array_index(ranges, WplStepRange, i);
    double steps_in_range = n_steps / (double)range->durations.count;
    if (!range->fills_loop || steps_in_range * WPL_LOOP_TOLERANCE < 1)
      continue;
    if (steps_in_range <= WPL_LOOP_TOLERANCE)
      return range;
    if (!coarser && range->durations.count > 2 &&
        (!loop->is_self_contained || steps_in_range < MIN_STEPS_IN_EPOCH))
      coarser = range;
  }
  return coarser;
}

static gboolean count_work(const WplFound *work, void *count)
{
  ++*(uint64_t *)count;
  return TRUE;
}

/* The loops within a jitted function are parts of the program's step, which calls that. `n_work` is
 * of the whole run. */
static const WplStepRange *find_jit_around(Cutter *cutter, const GArray *ranges,
                                           const WplLoop *loop, double n_work)
{
  for (guint i = 0; i < ranges->len; i++) {
    const WplStepRange *range = &g_array_index(ranges, WplStepRange, i);
    if (!wpl_range_is_jit_call(range->name->text) || range->durations.count < MIN_JIT_CALLS)
      continue;
    g_auto(WplCursor) cursor = wpl_cursor_open(cutter->lexicon->report, range->lane, WPL_SPAN_ALL);
    const WplEvent *call = wpl_step_range_next(cutter->lexicon, range, &cursor);
    uint64_t count = 0;
    if (call)
      wpl_range_work(cutter->links, range->lane, call, count_work, &count);
    if (count >= 2 * (loop->head + loop->tail) &&
        2 * (double)count * (double)range->durations.count > n_work)
      return range;
  }
  return NULL;
}

static WplLoopResult find_main_loop(const Cutter *cutter, WplItems items, WplLoop *loop)
{
  return wpl_loop_check_sites(cutter->lexicon->report, cutter->steps->gpu, cutter->steps->process,
                              items, wpl_loop_find(items, 1, loop), loop);
}

static void cut_gpu_work(Cutter *cutter, GArray *ranges, const WplProgress *progress)
{
  WplSteps *steps = cutter->steps;
  WplReport *report = cutter->lexicon->report;
  WplLoop loop;
  WplLoopResult result = WPL_LOOP_NONE;
  g_autoptr(WplLinks) links = ranges->len ? wpl_links_new(report) : NULL;
  cutter->links = links;
  drop_ranges_without_kernels(cutter, ranges);
  cutter->range = find_named_range(ranges);
  g_autoptr(WplSequence) sequence =
      wpl_sequence_new(cutter->lexicon, steps->gpu, steps->process, !cutter->range);
  WplItems items = wpl_sequence_advance(sequence, 0);
  if (!cutter->range) {
    result = find_main_loop(cutter, items, &loop);
    if (result == WPL_LOOP_STEPS)
      cutter->range = find_jit_around(cutter, ranges, &loop,
                                      (double)items.n / wpl_sequence_share_read(sequence));
    if (result == WPL_LOOP_STEPS && !cutter->range)
      cutter->range =
          match_range(ranges, &loop,
                      (double)count_markers(loop.marker, items) / (double)(loop.n_more_turns + 1) /
                          wpl_sequence_share_read(sequence));
    else if (result == WPL_LOOP_NONE && ranges->len > 0)
      cutter->range = &g_array_index(ranges, WplStepRange, 0);
  }
  if (cutter->range) {
    cutter->cursor = wpl_cursor_open(report, cutter->range->lane, WPL_SPAN_ALL);
    take_next_range(cutter);
  }
  while (!wpl_progress_is_cancelled(progress)) {
    cutter->is_last_window = wpl_sequence_share_read(sequence) == 1;
    size_t n_done = cutter->range              ? cut_ranges(cutter, items)
                    : result == WPL_LOOP_STEPS ? cut_loop(cutter, items, &loop, 0)
                                               : items.n;
    if (cutter->is_last_window)
      break;
    items = wpl_sequence_advance(sequence, n_done);
    if (!cutter->range && result != WPL_LOOP_STEPS)
      result = find_main_loop(cutter, items, &loop);
  }
}

static void cut_host_ranges(Cutter *cutter, const GArray *ranges)
{
  if (ranges->len == 0)
    return;
  cutter->range = find_named_range(ranges);
  if (!cutter->range)
    cutter->range = &g_array_index(ranges, WplStepRange, 0);
  cutter->cursor =
      wpl_cursor_open_outline(cutter->lexicon->report, cutter->range->lane, WPL_SPAN_ALL);
  for (const WplEvent *range;
       (range = wpl_step_range_next(cutter->lexicon, cutter->range, &cutter->cursor));)
    wpl_step_log_add(cutter->log, (WplSpan){range->start, range->end}, (WplItems){0});
}

/* The agent has cut them already. */
static void copy_watched_steps(Cutter *cutter, WplLaneId lane)
{
  cutter->cursor = wpl_cursor_open_outline(cutter->lexicon->report, lane, WPL_SPAN_ALL);
  for (const WplEvent *step; (step = wpl_cursor_next(&cutter->cursor));)
    wpl_step_log_add(cutter->log, (WplSpan){step->start, step->end}, (WplItems){0});
}

static WplSpan span_of_run(const WplReport *report, WplTrackId gpu, WplTrackId process)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, process ? process : gpu, WPL_KINDS_ALL, lanes);
  WplSpan run = {INT64_MAX, INT64_MIN};
  for (guint i = 0; i < lanes->len; i++) {
    WplSpan span = wpl_report_lane(report, g_array_index(lanes, WplLaneId, i))->span;
    run = (WplSpan){MIN(run.start, span.start), MAX(run.end, span.end)};
  }
  return lanes->len ? run : wpl_report_span(report);
}

WplSteps *wpl_steps_find(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process,
                         const WplProgress *progress)
{
  WplSteps *steps = g_new(WplSteps, 1);
  *steps = (WplSteps){gpu, process};
  Cutter cutter = {lexicon, steps, wpl_step_log_new(steps)};
  g_autoptr(GArray) ranges = wpl_step_ranges(lexicon, process, gpu != 0);
  WplWatched watched = wpl_watched(lexicon->report);
  if (watched.steps)
    copy_watched_steps(&cutter, watched.steps);
  else if (gpu && !watched.is_watched)
    cut_gpu_work(&cutter, ranges, progress);
  else
    cut_host_ranges(&cutter, ranges);
  wpl_cursor_clear(&cutter.cursor);
  if (cutter.range && steps->n_steps > 0) {
    steps->range = cutter.range->name;
    steps->lane = cutter.range->lane;
  }
  /* What lies before and after a watch's steps is only what was kept. */
  WplSpan run = watched.steps ? wpl_report_lane(lexicon->report, watched.steps)->span
                              : span_of_run(lexicon->report, gpu, process);
  wpl_step_log_finish(cutter.log, run,
                      gpu && !watched.is_watched && wpl_starts_cold(lexicon, gpu, process));
  return steps;
}
