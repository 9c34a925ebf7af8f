#include "agent/capture.h"

#define CHECKPOINT_INTERVAL (200 * WPL_NS_PER_MS)
#define MAX_WAIT_FOR_CUPTI (10 * WPL_NS_PER_SECOND)

static int64_t now_of(const WplCapture *capture)
{
  return wpl_clock_now(&capture->arena->clock);
}

static WplPacket start_message(const WplCapture *capture)
{
  return (WplPacket){WPL_PACKET_MESSAGE, capture->start_message.data, capture->start_message.size};
}

static int64_t option(const WplCapture *capture, const char *key)
{
  WplPacket start = start_message(capture);
  return wpl_message_number(&start, key, 0);
}

/* WPL_NEVER if the option is 0. */
static int64_t deadline_from(const WplCapture *capture, int64_t time, const char *key)
{
  return option(capture, key) > 0 ? time + option(capture, key) : WPL_NEVER;
}

void wpl_capture_clear(WplCapture *capture)
{
  wpl_buffer_clear(&capture->start_message);
}

static void flip_state(WplCapture *capture, WplCapturePhase phase)
{
  capture->phase = phase;
  capture->deadline = now_of(capture) + MAX_WAIT_FOR_CUPTI;
  /* In profile mode the collector never hears of the capture. */
  bool traces = phase == WPL_CAPTURE_STARTING && wpl_stream_is_tracing(capture->stream);
  wpl_arena_set_level(capture->arena, traces ? WPL_LEVEL_FULL : WPL_LEVEL_OFF);
}

static void begin(WplCapture *capture)
{
  int64_t now = now_of(capture);
  capture->has_begun = true;
  capture->lost_before = capture->lost_told = capture->arena->lost_events;
  capture->next_checkpoint = now + CHECKPOINT_INTERVAL;
  capture->next_segment = deadline_from(capture, now, "segment_length");
  wpl_stream_begin(capture->stream, now, !option(capture, "profile_mode"));
  WplPacket start = start_message(capture);
  wpl_sources_begin(capture->sources, &start);
  flip_state(capture, WPL_CAPTURE_STARTING);
}

static void tell_of_losses(WplCapture *capture)
{
  uint64_t lost = capture->arena->lost_events;
  if (lost != capture->lost_told)
    wpl_stream_diagnose(capture->stream, WPL_WIRE_WARNING, "events_lost", lost - capture->lost_told,
                        N_("Events were lost, because they came faster than they could be saved, "
                           "or from a signal handler that interrupted the collector"),
                        "");
  capture->lost_told = lost;
}

static void send_status(WplCapture *capture, int64_t now)
{
  WplStreamTotals totals = wpl_stream_totals(capture->stream);
  WplBuffer status = wpl_message_new("status");
  wpl_message_add_number(&status, "elapsed", now - totals.begin);
  wpl_message_add_number(&status, "events", totals.n_events);
  wpl_message_add_number(&status, "lost", capture->lost_told - capture->lost_before);
  wpl_message_add_number(&status, "gpu_work", totals.gpu_work_ns);
  wpl_message_add_number(&status, "cpu_load", totals.loads[WPL_LOAD_CPU]);
  wpl_message_add_number(&status, "gpu_load", totals.loads[WPL_LOAD_GPU]);
  wpl_link_send_message(capture->link, &status);
}

void wpl_capture_checkpoint(WplCapture *capture, int64_t now)
{
  tell_of_losses(capture);
  wpl_threads_write_open(capture->threads, true);
  wpl_sources_checkpoint(capture->sources, now);
  wpl_stream_flush(capture->stream);
  send_status(capture, now);
}

static void checkpoint(WplCapture *capture, int64_t now)
{
  if (now >= capture->next_segment) {
    wpl_stream_begin_segment(capture->stream, now);
    capture->next_segment = deadline_from(capture, now, "segment_length");
  }
  wpl_capture_checkpoint(capture, now);
  capture->next_checkpoint = now + CHECKPOINT_INTERVAL;
}

static void begin_stopping(WplCapture *capture)
{
  wpl_threads_read_all(capture->threads);
  wpl_threads_write_open(capture->threads, false);
  if (wpl_stream_totals(capture->stream).n_events == 0 && !capture->is_placeholder &&
      wpl_stream_is_tracing(capture->stream) && capture->arena->n_images > 0)
    wpl_stream_diagnose(capture->stream, WPL_WIRE_INFO, "no_events", 1,
                        N_("The program made none of the traced calls during the capture"), "");
  capture->end = now_of(capture);
  flip_state(capture, WPL_CAPTURE_STOPPING);
  wpl_sources_end(capture->sources, capture->end);
  wpl_stream_close_to_host_events(capture->stream, capture->end);
}

static void become_idle(WplCapture *capture)
{
  capture->phase = WPL_CAPTURE_IDLE;
  capture->arena->triggers_armed = false;
  wpl_link_send_verb(capture->link, "idle");
}

static void finish(WplCapture *capture)
{
  if (!wpl_threads_have_followed(capture->threads))
    wpl_stream_diagnose(capture->stream, WPL_WIRE_WARNING, "cupti_not_flushed", 1,
                        N_("The last GPU work may be missing, because a process did not hand it "
                           "over within 10 seconds"),
                        "");
  wpl_threads_read_all(capture->threads);
  tell_of_losses(capture);
  send_status(capture, capture->end);
  wpl_stream_end(capture->stream, capture->end);
  if (capture->ranges_left != 0) {
    capture->phase = WPL_CAPTURE_ARMED;
    return;
  }
  capture->wants_shutdown = capture->shuts_down_at_end;
  become_idle(capture);
}

static void copy_pattern(char out[WPL_PATTERN_SIZE], const WplPacket *start, const char *key)
{
  const char *text = wpl_message_text(start, key, "");
  size_t i = 0;
  for (; text[i] && i < WPL_PATTERN_SIZE - 1; i++)
    out[i] = text[i];
  out[i] = '\0';
}

static void arm_or_begin(WplCapture *capture)
{
  if (option(capture, "trigger") == WPL_TRIGGER_NONE) {
    begin(capture);
    return;
  }
  wpl_threads_forget_range(capture->threads);
  capture->phase = WPL_CAPTURE_ARMED;
  capture->arena->triggers_armed = true;
}

void wpl_capture_start(WplCapture *capture, const WplPacket *start)
{
  capture->start_message.size = 0;
  wpl_buffer_append(&capture->start_message, start->payload, start->size);
  WplCollectorSettings *settings = &capture->arena->settings;
  copy_pattern(settings->trigger_range, start, "trigger_range");
  copy_pattern(settings->trigger_domain, start, "trigger_domain");
  settings->trigger = option(capture, "trigger");
  capture->ranges_left = option(capture, "ranges");
  capture->has_begun = capture->is_placeholder = capture->shuts_down_at_end = false;

  capture->owes_ready = true;
  capture->phase = WPL_CAPTURE_DELAYED;
  capture->deadline = now_of(capture) + option(capture, "delay");
  if (option(capture, "delay") == 0)
    arm_or_begin(capture);
}

static void begin_empty(WplCapture *capture)
{
  const char *why = capture->phase == WPL_CAPTURE_DELAYED
                        ? N_("Nothing was recorded, because the run ended before the delay did. "
                             "Use a shorter --delay")
                    : option(capture, "trigger") == WPL_TRIGGER_NVTX
                        ? N_("Nothing was recorded, because the program never opened the range "
                             "that --nvtx-capture names. Check its name and domain")
                        : N_("Nothing was recorded, because the program never called "
                             "cudaProfilerStart. Call it, or leave out --capture-range");
  WplBuffer message = wpl_message_new("empty");
  wpl_message_add(&message, "reason", why);
  wpl_link_send_message(capture->link, &message);
  begin(capture);
  capture->is_placeholder = true;
  wpl_stream_diagnose(capture->stream, WPL_WIRE_WARNING, "capture_never_began", 1, why, "");
}

void wpl_capture_stop(WplCapture *capture)
{
  capture->ranges_left = 0;
  bool is_waiting = capture->phase == WPL_CAPTURE_DELAYED || capture->phase == WPL_CAPTURE_ARMED;
  if (is_waiting && capture->has_begun)
    become_idle(capture);
  else if (is_waiting)
    begin_empty(capture);
  if (capture->phase == WPL_CAPTURE_STARTING || capture->phase == WPL_CAPTURE_RECORDING)
    begin_stopping(capture);
}

static void keep_recording(WplCapture *capture, int64_t now)
{
  if (!wpl_link_is_congested(capture->link))
    wpl_sources_poll(capture->sources, now);
  if (now >= deadline_from(capture, wpl_stream_totals(capture->stream).begin, "duration")) {
    capture->shuts_down_at_end = option(capture, "shutdown_after_duration");
    wpl_capture_stop(capture);
  } else if (capture->ranges_left != 0 && !wpl_threads_are_in_range(capture->threads)) {
    /* A negative number of ranges is no limit. */
    capture->ranges_left -= capture->ranges_left > 0;
    capture->shuts_down_at_end =
        capture->ranges_left == 0 && option(capture, "shutdown_after_ranges");
    begin_stopping(capture);
  } else if (now >= capture->next_checkpoint) {
    checkpoint(capture, now);
  }
}

void wpl_capture_advance(WplCapture *capture)
{
  int64_t now = now_of(capture);
  if (capture->phase == WPL_CAPTURE_DELAYED && now >= capture->deadline)
    arm_or_begin(capture);
  if (capture->phase == WPL_CAPTURE_STOPPING &&
      (wpl_threads_have_followed(capture->threads) || now >= capture->deadline))
    finish(capture);
  if (capture->phase == WPL_CAPTURE_ARMED && wpl_threads_are_in_range(capture->threads))
    begin(capture);
  if (capture->phase == WPL_CAPTURE_STARTING &&
      (wpl_threads_have_followed(capture->threads) || now >= capture->deadline))
    capture->phase = WPL_CAPTURE_RECORDING;
  if (capture->phase == WPL_CAPTURE_STARTING || capture->phase == WPL_CAPTURE_RECORDING)
    keep_recording(capture, now_of(capture));
  if (capture->phase == WPL_CAPTURE_STARTING || capture->phase == WPL_CAPTURE_STOPPING)
    return;
  wpl_threads_serve_triggers(capture->threads);
  if (capture->owes_ready)
    wpl_link_send_verb(capture->link, "ready");
  capture->owes_ready = false;
}
