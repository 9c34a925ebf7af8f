#include "agent/watch/watch.h"

#include "agent/memory.h"
#include "agent/watch/ring.h"
#include "agent/watch/triggers.h"

#include <stdio.h>
#include <sys/param.h>

#define SEGMENT_LENGTH WPL_NS_PER_SECOND
/* How long after a moment it is saved. By then CUPTI has handed its GPU work over. */
#define AFTERMATH WPL_NS_PER_SECOND
#define MIN_KEPT_STEPS 8
#define MAX_KEPT_STANDSTILL (600 * WPL_NS_PER_SECOND)
#define MAX_WAIT_FOR_CUPTI (10 * WPL_NS_PER_SECOND)

#define FIRST_BASELINE_DELAY (2 * WPL_NS_PER_SECOND)
#define DEFAULT_BASELINE_INTERVAL (60 * WPL_NS_PER_SECOND)
/* By default, at most one part in this many of the time is traced in full. */
#define BASELINE_FRACTION 100
#define MAX_BASELINE_STEPS 4
/* The records of a baseline's GPU work come for this long after it. */
#define BASELINE_TAIL (2 * WPL_NS_PER_SECOND)

typedef enum {
  PAUSED,
  LIGHT,
  RAISING, /* these three make a baseline */
  TRACING,
  LOWERING,
  ENDING,
  OVER,
} Phase;

typedef struct {
  int64_t start, end;
} Span;

struct WplWatcher {
  WplCapture *capture;
  const WplTarget *target;
  WplPacket options; /* owns its payload */
  WplLoop *loop;
  WplTriggers triggers;
  WplRing ring;

  Phase phase;
  int64_t begin, deadline, next_segment;
  int64_t save_time; /* WPL_NEVER while no moment waits */
  bool owes_snapshot;

  int64_t next_baseline, traced_since;
  Span disturbed; /* by the last change of level */
  Span baseline;  /* in which all was traced; zeros with none */
};

static int64_t now_of(const WplWatcher *watcher)
{
  return wpl_clock_now(&watcher->capture->arena->clock);
}

static int64_t option(const WplWatcher *watcher, const char *key)
{
  return wpl_message_number(&watcher->options, key, 0);
}

static void set_level(WplWatcher *watcher, WplLevel level, Phase phase)
{
  wpl_arena_set_level(watcher->capture->arena, level);
  watcher->phase = phase;
  watcher->deadline = now_of(watcher) + MAX_WAIT_FOR_CUPTI;
}

static bool has_followed(const WplWatcher *watcher, int64_t now)
{
  return wpl_threads_have_followed(watcher->capture->threads) || now >= watcher->deadline;
}

static void observe(void *data, uint32_t pid, uint32_t tid, const WplRecord *record)
{
  WplWatcher *watcher = data;
  const WplStepHistory *history = &watcher->loop->history;
  bool ends_step = !record->flags && wpl_loop_take(watcher->loop, pid, tid, record);
  if (watcher->phase == PAUSED || watcher->phase == OVER)
    return;
  if (ends_step)
    wpl_triggers_take_step(&watcher->triggers, history->last_start < watcher->disturbed.end &&
                                                   history->last_end > watcher->disturbed.start);
  wpl_triggers_take_record(&watcher->triggers, pid, tid, record, now_of(watcher));
}

static void resume(WplWatcher *watcher)
{
  WplCapture *capture = watcher->capture;
  int64_t now = now_of(watcher);
  watcher->begin = watcher->begin ? watcher->begin : now;
  watcher->next_segment = now + SEGMENT_LENGTH;
  watcher->next_baseline = 0;
  watcher->baseline = (Span){0};
  watcher->disturbed = (Span){0, WPL_NEVER};
  capture->lost_before = capture->lost_told = capture->arena->lost_events;
  wpl_ring_add_segment(&watcher->ring, capture->stream, now);
  wpl_stream_begin(capture->stream, watcher->begin, true);
  wpl_sources_begin(capture->sources, &watcher->options);
  set_level(watcher, WPL_LEVEL_LIGHT, LOWERING);
}

WplWatcher *wpl_watcher_new(WplCapture *capture, const WplTarget *target, const WplPacket *options)
{
  WplWatcher *watcher = wpl_allocate(sizeof *watcher);
  *watcher =
      (WplWatcher){capture,
                   target,
                   {options->kind, wpl_duplicate(options->payload, options->size), options->size},
                   .save_time = WPL_NEVER};
  watcher->loop = wpl_loop_new(&watcher->options);
  watcher->triggers = wpl_triggers_make(&watcher->options, watcher->loop);
  wpl_stream_observe(capture->stream, observe, watcher);
  resume(watcher);
  return watcher;
}

void wpl_watcher_free(WplWatcher *watcher)
{
  wpl_ring_clear(&watcher->ring);
  wpl_loop_free(watcher->loop);
  free((char *)watcher->options.payload);
  free(watcher);
}

static void begin_segment(WplWatcher *watcher, int64_t now)
{
  wpl_ring_add_segment(&watcher->ring, watcher->capture->stream, now);
  wpl_stream_begin_segment(watcher->capture->stream, now);
  watcher->next_segment = now + SEGMENT_LENGTH;
}

/* Unlike a description, these are of one report alone. */
static void write_text(WplWatcher *watcher, const char *key, const char *value)
{
  wpl_stream_write(watcher->capture->stream, &(WplRecord){.type = WPL_RECORD_INFO},
                   WPL_TEXTS(key, value));
}

static void write_number(WplWatcher *watcher, const char *key, int64_t value)
{
  char text[sizeof "-9223372036854775808"];
  snprintf(text, sizeof text, "%lld", (long long)value);
  write_text(watcher, key, text);
}

static void warn(WplWatcher *watcher, const char *name, int64_t count, const char *message)
{
  WplDiagnosticRecord head = {{.type = WPL_RECORD_DIAGNOSTIC}, count, WPL_WIRE_WARNING};
  wpl_stream_write(watcher->capture->stream, &head.record, WPL_TEXTS(name, message, ""));
}

/* Shows on the timeline what the report has of each time. */
static void write_stretch(WplWatcher *watcher, const char *name, Span span)
{
  WplEventRecord slice = {{.type = WPL_RECORD_EVENT, .start = span.start, .end = span.end},
                          .style = WPL_STYLE_FREE};
  if (span.start < span.end)
    wpl_stream_write(watcher->capture->stream, &slice.record, WPL_TEXTS(name, "Watch"));
}

static void describe(WplWatcher *watcher, const WplMoment *moment)
{
  int64_t begin = watcher->begin, since = watcher->ring.kept_since;
  write_text(watcher, WPL_WATCH_CAUSE, wpl_moment_cause_name(moment->cause));
  write_number(watcher, WPL_WATCH_START, moment->start - begin);
  write_number(watcher, WPL_WATCH_END, moment->end - begin);
  write_number(watcher, WPL_WATCH_PID, moment->pid);
  write_number(watcher, WPL_WATCH_TID, moment->tid);
  write_number(watcher, WPL_WATCH_KEPT_SINCE, since - begin);
  write_number(watcher, WPL_WATCH_SAVED, now_of(watcher) - begin);
  if (watcher->baseline.end) {
    write_number(watcher, WPL_WATCH_TRACED_START, watcher->baseline.start - begin);
    write_number(watcher, WPL_WATCH_TRACED_END, watcher->baseline.end - begin);
    since = MIN(since, watcher->baseline.start);
  }
  const WplLoop *loop = watcher->loop;
  WplStream *stream = watcher->capture->stream;
  wpl_stream_set_origin(stream, loop->pid, loop->tid);
  write_text(watcher, WPL_WATCH_MARKER, wpl_loop_marker_name(loop));
  write_number(
      watcher, WPL_WATCH_FIRST_STEP,
      wpl_step_history_write(&loop->history, stream, moment->cause == WPL_CAUSE_END ? 0 : since));
  if (loop->history.n_steps > 0) {
    write_stretch(watcher, "Events not kept",
                  (Span){MAX(begin, watcher->ring.pinned_end), watcher->ring.kept_since});
    write_stretch(watcher, "Baseline, traced in full", watcher->baseline);
  }
  if (watcher->capture->arena->n_cuda_processes > 0)
    warn(watcher, "watched", 0,
         N_("The program was watched, so kernels, copies and their launches were traced only in "
            "baseline steps. Their totals are not those of the run"));
  if (watcher->triggers.n_passed_over > 0)
    warn(watcher, "moments_not_saved", watcher->triggers.n_passed_over,
         N_("Some moments were not saved, because of --watch-interval or --watch-reports"));
  if (watcher->triggers.unseen_ranges && moment->cause <= WPL_CAUSE_SNAPSHOT)
    warn(watcher, "trigger_unmatched", __builtin_popcountll(watcher->triggers.unseen_ranges),
         N_("A --trigger=range has a name that the watch has seen on no NVTX range"));
}

/* What ends the report is taken out of the ring again, with the frames that it may have defined. */
static void save(WplWatcher *watcher, WplMoment moment)
{
  WplCapture *capture = watcher->capture;
  int64_t now = now_of(watcher);
  wpl_stream_flush(capture->stream);
  size_t size = wpl_ring_last_packets(&watcher->ring)->size;
  wpl_threads_write_open(capture->threads, false);
  describe(watcher, &moment);
  wpl_stream_put(capture->stream, &(WplRecord){sizeof(WplRecord), WPL_RECORD_END, 0, now, now});
  wpl_stream_flush(capture->stream);

  WplBuffer message = wpl_message_new("moment");
  wpl_message_add_number(&message, "cause", moment.cause);
  wpl_message_add_number(&message, "length", moment.end - moment.start);
  wpl_message_add_number(&message, "usual", watcher->loop->usual);
  wpl_message_add_number(&message, "is_asked", watcher->owes_snapshot);
  wpl_link_send_message(capture->link, &message);
  wpl_ring_send(&watcher->ring, capture->link);
  wpl_link_send_verb(capture->link, "moment_ended");
  wpl_ring_last_packets(&watcher->ring)->size = size;
  begin_segment(watcher, now);
}

static WplMoment present_moment(const WplWatcher *watcher, WplMomentCause cause)
{
  int64_t now = now_of(watcher);
  return (WplMoment){cause, now, now, watcher->loop->pid, watcher->loop->tid};
}

static void save_waiting_moment(WplWatcher *watcher)
{
  WplTriggers *triggers = &watcher->triggers;
  if (triggers->has_moment) {
    wpl_triggers_note_saved(triggers);
    save(watcher, triggers->moment);
  } else if (watcher->owes_snapshot) {
    save(watcher, present_moment(watcher, WPL_CAUSE_SNAPSHOT));
  }
  watcher->owes_snapshot = false;
  watcher->save_time = WPL_NEVER;
}

void wpl_watcher_snapshot(WplWatcher *watcher)
{
  watcher->owes_snapshot = true;
}

static void close_ring(WplWatcher *watcher, Phase phase)
{
  WplStream *stream = watcher->capture->stream;
  watcher->phase = phase;
  wpl_stream_end(stream, now_of(watcher));
  wpl_stream_divert(stream, NULL);
  wpl_ring_clear(&watcher->ring);
}

void wpl_watcher_pause(WplWatcher *watcher)
{
  if (watcher->phase == PAUSED || watcher->phase >= ENDING)
    return;
  save_waiting_moment(watcher);
  wpl_sources_end(watcher->capture->sources, now_of(watcher));
  wpl_arena_set_level(watcher->capture->arena, WPL_LEVEL_LIGHT);
  close_ring(watcher, PAUSED);
}

static bool is_baseline_due(WplWatcher *watcher, int64_t now)
{
  const WplLoop *loop = watcher->loop;
  int64_t interval = option(watcher, "baseline_interval");
  if (!loop->usual || interval == 0)
    return false;
  if (!watcher->next_baseline)
    watcher->next_baseline =
        now + (interval < 0 ? FIRST_BASELINE_DELAY : MIN(interval, FIRST_BASELINE_DELAY));
  /* Neither a slow step's aftermath nor a standstill is usual. */
  return now >= watcher->next_baseline && watcher->save_time == WPL_NEVER &&
         now - loop->history.last_end < 2 * loop->usual + 20 * WPL_NS_PER_MS;
}

static void end_baseline(WplWatcher *watcher, int64_t now, bool has_step)
{
  if (has_step) {
    watcher->baseline = (Span){watcher->traced_since, now};
    watcher->ring.pinned_start = watcher->traced_since;
    watcher->ring.pinned_end = now + BASELINE_TAIL;
  }
  int64_t interval = option(watcher, "baseline_interval");
  if (interval < 0)
    interval = MAX(DEFAULT_BASELINE_INTERVAL, BASELINE_FRACTION * (now - watcher->traced_since));
  watcher->next_baseline = now + interval;
  set_level(watcher, WPL_LEVEL_LIGHT, LOWERING);
}

static void advance_baseline(WplWatcher *watcher, int64_t now)
{
  const WplLoop *loop = watcher->loop;
  if (watcher->phase == LIGHT && is_baseline_due(watcher, now)) {
    watcher->disturbed = (Span){now, WPL_NEVER};
    set_level(watcher, WPL_LEVEL_FULL, RAISING);
  } else if (watcher->phase == RAISING && has_followed(watcher, now)) {
    watcher->phase = TRACING;
    watcher->traced_since = now_of(watcher);
    watcher->deadline = now + MAX(WPL_NS_PER_SECOND, MAX_BASELINE_STEPS * loop->usual);
  } else if (watcher->phase == TRACING) {
    /* The first traced step pays for setting tracing up, so there must be one before. */
    const WplStepHistory *history = &loop->history;
    bool has_step =
        history->n_steps > 1 &&
        history->last_start - wpl_step_history_length(history, 1) >= watcher->traced_since;
    if (has_step || now >= watcher->deadline)
      end_baseline(watcher, now, history->last_start >= watcher->traced_since);
  } else if (watcher->phase == LOWERING && has_followed(watcher, now)) {
    watcher->phase = LIGHT;
    watcher->disturbed.end = now;
  }
}

/* The ring must hold all of a step or range that turns out to be slow, and usual ones before it. */
static int64_t oldest_needed(const WplWatcher *watcher, int64_t now)
{
  const WplLoop *loop = watcher->loop;
  int64_t since = now - 2 * watcher->triggers.longest_range;
  if (loop->usual)
    since = MIN(since, loop->history.last_end);
  if (watcher->triggers.has_moment)
    since = MIN(since, watcher->triggers.moment.start);
  return MAX(since, now - MAX_KEPT_STANDSTILL) -
         MAX(option(watcher, "ring_length"), MIN_KEPT_STEPS * loop->usual);
}

static void end_segment(WplWatcher *watcher, int64_t now)
{
  wpl_capture_checkpoint(watcher->capture, now);
  begin_segment(watcher, now);
  wpl_ring_trim(&watcher->ring, oldest_needed(watcher, now));
  WplBuffer message = wpl_message_new("watching");
  wpl_message_add_number(&message, "steps", watcher->loop->history.n_steps);
  wpl_message_add_number(&message, "usual", watcher->loop->usual);
  wpl_message_add_number(&message, "size", (int64_t)watcher->ring.size);
  wpl_link_send_message(watcher->capture->link, &message);
}

static void keep_watching(WplWatcher *watcher, int64_t now)
{
  WplCapture *capture = watcher->capture;
  wpl_sources_poll(capture->sources, now);
  advance_baseline(watcher, now);
  if (watcher->save_time == WPL_NEVER && (watcher->triggers.has_moment || watcher->owes_snapshot))
    watcher->save_time = now + AFTERMATH;
  if (now >= watcher->save_time)
    save_waiting_moment(watcher);
  else if (now >= watcher->next_segment)
    end_segment(watcher, now);
}

static void finish(WplWatcher *watcher, int64_t now)
{
  WplCapture *capture = watcher->capture;
  wpl_threads_read_all(capture->threads);
  wpl_capture_checkpoint(capture, now);
  wpl_sources_end(capture->sources, now);
  save_waiting_moment(watcher);
  save(watcher, present_moment(watcher, WPL_CAUSE_END));
  close_ring(watcher, OVER);
}

bool wpl_watcher_advance(WplWatcher *watcher, bool must_end)
{
  if (watcher->phase == PAUSED && watcher->capture->phase == WPL_CAPTURE_IDLE)
    resume(watcher);
  if (watcher->phase == PAUSED || watcher->phase == OVER)
    return watcher->phase == PAUSED;
  int64_t now = now_of(watcher);
  wpl_triggers_poll(&watcher->triggers, watcher->target, now);
  if (must_end && watcher->phase != ENDING)
    set_level(watcher, WPL_LEVEL_OFF, ENDING);
  if (watcher->phase != ENDING)
    keep_watching(watcher, now);
  else if (has_followed(watcher, now))
    finish(watcher, now);
  return watcher->phase != OVER;
}

bool wpl_watcher_is_changing(const WplWatcher *watcher)
{
  return watcher->phase > LIGHT;
}
