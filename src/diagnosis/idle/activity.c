#include "diagnosis/idle/activity.h"

#include "analysis/args-cache.h"
#include "diagnosis/idle/overhead.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"
#include "semantics/code-lines.h"
#include "semantics/edges.h"

/* Below this, a stretch of CPU code isn't worth a look at the slices around it. */
#define MIN_SLICE_NAMING_NS 50000

struct WplActivity {
  WplLexicon *lexicon;
  const WplTrack *thread;
  WplSpan life; /* of its events */
  WplContext context;
  WplLooseOverhead loose_overhead;
  GArray *states, *overhead, *calls, *library, *os, *slices; /* of WplWatch */
  WplCursor samples;                                         /* lane 0 with none */
  WplGauge waiting;                                          /* for a core; lane 0 with none */
  WplArgsCache *args;
  const WplTrack *python; /* its collections, imports and waits for the GIL; nullable */
  WplLabelId state_label; /* the last one seen, and what it means: */
  WplThreadState state;
};

WplActivity *wpl_activity_new(WplLexicon *lexicon, WplTrackId thread, WplTrackId lender)
{
  WplReport *report = lexicon->report;
  WplActivity *activity = g_new(WplActivity, 1);
  *activity = (WplActivity){
      .lexicon = lexicon,
      .thread = wpl_report_track(report, thread),
      .context = wpl_context_open(lexicon, thread, lender),
      .life = {INT64_MAX, INT64_MIN},
      .states = wpl_watches_of(report, thread, WPL_TRACK_SCHED),
      .overhead = wpl_watches_of(report, thread, WPL_TRACK_OVERHEAD),
      .calls = wpl_watches_of(report, thread, WPL_TRACK_API),
      .library = wpl_watches_of(report, thread, WPL_TRACK_LIBRARY),
      .os = wpl_watches_of(report, thread, WPL_TRACK_OSRT),
      .slices = wpl_watches_of(report, thread, WPL_TRACK_SLICES),
      .args = wpl_args_cache_new(report),
      .python = wpl_python_event_track(report, thread),
  };
  wpl_loose_overhead_init(&activity->loose_overhead, lexicon, thread);
  WPL_FOR_CHILDREN (track, report, thread) {
    if (!track->n_events)
      continue;
    activity->life.start = MIN(activity->life.start, track->span.start);
    activity->life.end = MAX(activity->life.end, track->span.end);
    if (track->type == WPL_TRACK_SAMPLES)
      activity->samples = wpl_cursor_open(report, track->first_lane, WPL_SPAN_ALL);
  }
  WplLaneId waiting = wpl_find_counter(report, thread, WPL_COUNTER_WAITING_FOR_CPU);
  if (waiting && activity->states->len == 0)
    activity->waiting.cursor = wpl_cursor_open(report, waiting, WPL_SPAN_ALL);
  return activity;
}

void wpl_activity_free(WplActivity *activity)
{
  wpl_context_clear(&activity->context);
  wpl_loose_overhead_clear(&activity->loose_overhead);
  g_array_unref(activity->states);
  g_array_unref(activity->overhead);
  g_array_unref(activity->calls);
  g_array_unref(activity->library);
  g_array_unref(activity->os);
  g_array_unref(activity->slices);
  wpl_cursor_clear(&activity->samples);
  wpl_cursor_clear(&activity->waiting.cursor);
  wpl_args_cache_free(activity->args);
  g_free(activity);
}

const WplContext *wpl_activity_context(WplActivity *activity, int64_t time)
{
  return wpl_context_at(&activity->context, time);
}

int64_t wpl_activity_end(const WplActivity *activity)
{
  return activity->life.end;
}

gboolean wpl_activity_was_working(WplActivity *activity, WplSpan span)
{
  int64_t middle = span.start + (span.end - span.start) / 2, until = INT64_MAX;
  return activity->life.start <= middle && middle < activity->life.end &&
         !wpl_watches_first(activity->os, middle, &until);
}

static void blame(WplIdlePart *part, WplIdleCause cause, const WplWatch *watch)
{
  part->cause = cause;
  part->samples_named_by = NULL;
  part->event = watch->event;
  part->culprit = wpl_cursor_ref(&watch->cursor);
}

static inline gboolean blame_call(WplActivity *activity, WplIdlePart *part, WplIdleCause cause,
                                  GArray *watches)
{
  const WplWatch *call = wpl_watches_first(watches, part->span.start, &part->span.end);
  if (!call)
    return FALSE;
  blame(part, cause, call);
  part->name = wpl_lexicon_label(activity->lexicon, call->event->label);
  return TRUE;
}

/* The driver's own work is left to the call that it is in. */
static inline gboolean blame_profiler(WplActivity *activity, WplIdlePart *part)
{
  for (guint i = 0; i < activity->overhead->len; i++) {
    WplWatch *watch = &g_array_index(activity->overhead, WplWatch, i);
    const WplEvent *event = wpl_watch_at(watch, part->span.start, &part->span.end);
    const WplName *name = event ? wpl_lexicon_label(activity->lexicon, event->label) : NULL;
    if (name && name->meaning.behaviour != WPL_DOES_DRIVER_WORK) {
      blame(part, WPL_IDLE_PROFILER, watch);
      part->name = name;
      return TRUE;
    }
  }
  return FALSE;
}

/* Only a library's call that is known to wait hides what happens within it. */
static inline gboolean blame_waiting_library(WplActivity *activity, WplIdlePart *part)
{
  for (guint i = 0; i < activity->library->len; i++) {
    WplWatch *watch = &g_array_index(activity->library, WplWatch, i);
    const WplEvent *event = wpl_watch_at(watch, part->span.start, &part->span.end);
    const WplName *name = event ? wpl_lexicon_label(activity->lexicon, event->label) : NULL;
    WplBehaviour does = name ? name->meaning.behaviour : WPL_DOES_OTHER;
    if (does >= WPL_DOES_LOCK && does <= WPL_DOES_COMMUNICATE) {
      blame(part, WPL_IDLE_BLOCKED, watch);
      part->name = name;
      return TRUE;
    }
  }
  return FALSE;
}

static const WplEvent *next_sample(WplActivity *activity, int64_t before)
{
  const WplEvent *sample = wpl_cursor_next(&activity->samples);
  return sample && sample->start < before ? sample : NULL;
}

static void name_by_samples(WplActivity *activity, WplIdlePart *part)
{
  wpl_cursor_seek_time(&activity->samples, part->span.start);
  g_autoptr(WplLedger) counts = NULL;
  int64_t most = 0;
  for (const WplEvent *sample; (sample = next_sample(activity, part->span.end));) {
    const WplName *name = wpl_lexicon_sample(activity->lexicon, sample);
    if (!counts && part->name && name != part->name) {
      part->samples_named_by = activity->lexicon;
      counts = wpl_ledger_new();
      wpl_ledger_at(counts, (WplLedgerKey){part->name})->ns = most;
    }
    int64_t count = counts ? ++wpl_ledger_at(counts, (WplLedgerKey){name})->ns : most + 1;
    if (count > most) {
      most = count;
      part->name = name;
      part->culprit = wpl_cursor_ref(&activity->samples);
    }
  }
}

gboolean wpl_idle_ledger_add_samples(WplLedger *ledger, const WplIdlePart *part)
{
  WplLexicon *lexicon = part->samples_named_by;
  g_autoptr(WplLedger) functions = wpl_ledger_new();
  g_auto(WplCursor) cursor = wpl_cursor_open(lexicon->report, part->culprit.lane, part->span);
  uint64_t n_left = 0;
  for (const WplEvent *sample; (sample = wpl_cursor_next(&cursor)); n_left++)
    wpl_cost_add(wpl_ledger_at(functions, (WplLedgerKey){wpl_lexicon_sample(lexicon, sample)}), 0,
                 part->span, wpl_cursor_ref(&cursor));
  int64_t rest = part->span.end - part->span.start;
  for (size_t i = 0; i < functions->n_entries; i++) {
    const WplEntry *function = functions->entries[i];
    int64_t ns = function->cost.count == n_left
                     ? rest
                     : (int64_t)((double)rest * (double)function->cost.count / (double)n_left);
    WplLedgerKey key = {function->key.name, part->range, part->cause, part->peer};
    if (ns > 0)
      wpl_cost_add(wpl_ledger_at(ledger, key), ns, part->span, function->cost.event);
    rest -= ns;
    n_left -= function->cost.count;
  }
  return functions->n_entries > 0;
}

/* The innermost slice that takes most of `span`, or NULL. */
static const WplWatch *find_main_slice(WplActivity *activity, WplSpan span)
{
  const WplWatch *found = NULL;
  int64_t half = (span.end - span.start) / 2, until = INT64_MAX;
  for (guint i = 0; i < activity->slices->len; i++) {
    WplWatch *watch = &g_array_index(activity->slices, WplWatch, i);
    const WplEvent *slice = wpl_watch_at(watch, span.start + half, &until);
    if (slice && !(slice->flags & WPL_EVENT_UNFINISHED) &&
        MIN(slice->end, span.end) - MAX(slice->start, span.start) > half)
      found = watch;
  }
  return found;
}

/* Traces of Python's functions or of a library's calls stand in for samples and, where there are
 * no OS calls, for those too. Each has only its own time, so the part may end sooner. */
static void name_by_slices(WplActivity *activity, WplIdlePart *part)
{
  const WplWatch *slice;
  while (part->span.end - part->span.start >= MIN_SLICE_NAMING_NS &&
         (slice = find_main_slice(activity, part->span))) {
    if (slice->event->start > part->span.start) {
      part->span.end = slice->event->start;
      continue;
    }
    part->name = wpl_lexicon_label(activity->lexicon, slice->event->label);
    part->culprit = wpl_cursor_ref(&slice->cursor);
    part->span.end = MIN(part->span.end, slice->event->end);
    if (part->name->meaning.behaviour != WPL_DOES_OTHER && activity->os->len == 0)
      blame(part, WPL_IDLE_BLOCKED, slice);
    return;
  }
}

/* The innermost of the interpreter's own events, or NULL. */
static const WplWatch *find_python_event(WplActivity *activity, WplIdlePart *part)
{
  const WplWatch *found = NULL;
  for (guint i = 0; i < activity->slices->len; i++) {
    WplWatch *watch = &g_array_index(activity->slices, WplWatch, i);
    if (watch->cursor.lane - activity->python->first_lane < activity->python->n_lanes &&
        wpl_watch_at(watch, part->span.start, &part->span.end))
      found = watch;
  }
  return found;
}

static void find_holder(WplActivity *activity, WplIdlePart *part)
{
  if (part->event->args)
    part->peer = wpl_edge_lock_holder(activity->lexicon->report, activity->thread->process,
                                      wpl_args_cache_get(activity->args, part->event->args));
}

/* A wait for the GIL stands for the OS calls in it, and a collection or an import for its code. */
static void blame_python(WplActivity *activity, WplIdlePart *part)
{
  const WplWatch *watch = find_python_event(activity, part);
  const WplName *name = watch ? wpl_lexicon_label(activity->lexicon, watch->event->label) : NULL;
  if (name && name->meaning.behaviour == WPL_DOES_LOCK) {
    blame(part, WPL_IDLE_BLOCKED, watch);
    part->unexplained = FALSE;
    part->name = name;
    find_holder(activity, part);
  } else if (name && part->cause == WPL_IDLE_CPU) {
    blame(part, WPL_IDLE_CPU, watch);
    part->name = name;
  }
}

static inline WplThreadState state_of(WplActivity *activity, WplLabelId label)
{
  if (label != activity->state_label) {
    activity->state_label = label;
    activity->state = wpl_report_label(activity->lexicon->report, label)->variant;
  }
  return activity->state;
}

static inline void find_own_part(WplActivity *activity, WplSpan span, WplIdlePart *part)
{
  const WplContext *ranges = wpl_context_at(&activity->context, span.start);
  *part = (WplIdlePart){.span = {span.start, MIN(span.end, ranges->open->valid.end)},
                        .cause = WPL_IDLE_CPU,
                        .range = ranges->name,
                        .context = ranges->behaviour,
                        .culprit = ranges->ref};
  const WplWatch *watch = wpl_watches_first(activity->states, span.start, &part->span.end);
  WplThreadState state = watch ? state_of(activity, watch->event->label) : WPL_THREAD_RUNNING;

  if (activity->waiting.cursor.lane) {
    double percent = wpl_gauge_at(&activity->waiting, span.start);
    part->coreless = percent > 0 ? MIN(1, percent / 100) : 0;
    part->span.end = MIN(part->span.end, activity->waiting.valid.end);
  }

  /* The outer call counts: an ioctl inside cudaMalloc is cudaMalloc's doing. */
  if (state == WPL_THREAD_PREEMPTED) {
    blame(part, WPL_IDLE_PREEMPTED, watch);
  } else if (blame_profiler(activity, part) || blame_waiting_library(activity, part) ||
             blame_call(activity, part, WPL_IDLE_CUDA_CALL, activity->calls)) {
    return;
  } else if (blame_call(activity, part, WPL_IDLE_BLOCKED, activity->os)) {
    find_holder(activity, part);
  } else if (state != WPL_THREAD_RUNNING) {
    blame(part, WPL_IDLE_BLOCKED, watch);
    part->unexplained = state == WPL_THREAD_OFF_CPU && activity->os->len > 0;
  } else if (activity->samples.lane) {
    name_by_samples(activity, part);
  } else if (!blame_call(activity, part, WPL_IDLE_CPU, activity->library)) {
    name_by_slices(activity, part);
  }
}

void wpl_activity_part(WplActivity *activity, WplSpan span, WplIdlePart *part)
{
  const WplWatch *overhead =
      G_UNLIKELY(activity->loose_overhead.watches->len)
          ? wpl_loose_overhead_at(&activity->loose_overhead, span.start, &span.end)
          : NULL;
  if (activity->python) {
    /* Samples name a part only once it has its end. */
    part->span = span;
    find_python_event(activity, part);
    span = part->span;
  }
  find_own_part(activity, span, part);
  if (activity->python && (part->cause == WPL_IDLE_CPU || part->cause == WPL_IDLE_BLOCKED))
    blame_python(activity, part);
  /* A thread that waits stands still whatever the profiler does. */
  if (overhead && (part->cause == WPL_IDLE_CPU || part->cause == WPL_IDLE_CUDA_CALL)) {
    blame(part, WPL_IDLE_PROFILER, overhead);
    part->name = wpl_lexicon_label(activity->lexicon, overhead->event->label);
  }
}
