/* Serves the recorder's requests, and decides when the session is over. */
#include "agent/session.h"

#include "agent/doctor/doctor.h"

#include <sys/wait.h>

/* How long an interrupted program may tidy up and still be recorded. */
#define GRACE (3 * WPL_NS_PER_SECOND)
#define MAX_WAIT_AFTER_KILL (10 * WPL_NS_PER_SECOND)
#define SILENT_WAIT WPL_NS_PER_SECOND
/* Within this time, the recorder's signal and the agent's are one, sent to the whole group. */
#define SAME_SIGNAL (500 * WPL_NS_PER_MS)
#define BUSY_SLEEP_MS 1
#define IDLE_SLEEP_MS 10
#define BUSY_BYTES 4096

static int64_t now(void)
{
  return wpl_clock_read(CLOCK_MONOTONIC);
}

static void close_session(WplSession *session)
{
  if (session->phase != WPL_SESSION_RUNNING)
    return;
  session->phase = WPL_SESSION_CLOSING;
  wpl_capture_stop(&session->capture);
}

static void end_session(WplSession *session)
{
  const WplTarget *target = &session->target;
  bool ended_by_shutdown =
      session->shuts_down &&
      (!target->has_exited ||
       (WIFSIGNALED(target->wait_status) && WTERMSIG(target->wait_status) == session->kill_signal));
  WplBuffer message = wpl_message_new("exited");
  if (ended_by_shutdown || target->has_exited)
    wpl_message_add_number(&message, "status",
                           ended_by_shutdown ? 0 : wpl_target_exit_status(target));
  if (!ended_by_shutdown && target->has_exited && WIFSIGNALED(target->wait_status))
    wpl_message_add_number(&message, "signal", WTERMSIG(target->wait_status));
  wpl_message_add_number(&message, "left_running", !target->has_exited && target->started);
  wpl_link_send_message(&session->link, &message);
  session->phase = WPL_SESSION_OVER;
}

/* Without Warpline, the program alone would have got it. */
static void pass_on(const WplTarget *target, int signal_number)
{
  if (target->has_exited)
    wpl_target_signal_all(signal_number);
  else
    kill(target->pid, signal_number);
}

/* The recorder got a signal. From a terminal the target got it too, as did the agent. */
static void interrupt(WplSession *session, int signal_number)
{
  bool went_to_group =
      session->own_signal == signal_number && now() - session->own_signal_time < SAME_SIGNAL;
  if (!went_to_group)
    pass_on(&session->target, signal_number);
  /* Schedulers and launchers send these for the program's own use. */
  if (signal_number == SIGUSR1 || signal_number == SIGUSR2)
    return;
  if (session->phase == WPL_SESSION_CLOSED && session->was_interrupted)
    session->deadline = now();
  else if (session->phase == WPL_SESSION_RUNNING)
    session->deadline = session->was_interrupted ? now() : now() + GRACE;
  session->was_interrupted = true;
}

void wpl_session_take_signal(WplSession *session, int signal_number)
{
  session->own_signal = signal_number;
  session->own_signal_time = now();
  /* Sent to the agent alone, it still ends the capture. */
  if (signal_number == SIGTERM && session->phase == WPL_SESSION_RUNNING &&
      session->deadline == WPL_NEVER)
    session->deadline = now() + GRACE;
}

static void run_target(WplSession *session)
{
  int code = wpl_target_run(&session->target);
  if (code)
    wpl_session_fail(session, "exec", code);
  else
    session->phase = WPL_SESSION_RUNNING;
}

void wpl_session_take_message(WplSession *session, const WplPacket *message)
{
  bool is_live = session->phase == WPL_SESSION_FORKED || session->phase == WPL_SESSION_RUNNING;
  if (session->phase == WPL_SESSION_NEW) {
    if (wpl_message_is(message, "launch"))
      wpl_session_launch(session, message);
    if (wpl_message_is(message, "doctor")) {
      wpl_doctor_examine(&session->link);
      session->phase = WPL_SESSION_OVER;
    }
  } else if (wpl_message_is(message, "run") && session->phase == WPL_SESSION_FORKED) {
    run_target(session);
  } else if (wpl_message_is(message, "start") && is_live &&
             session->capture.phase == WPL_CAPTURE_IDLE) {
    if (session->watcher)
      wpl_watcher_pause(session->watcher);
    wpl_capture_start(&session->capture, message);
  } else if (wpl_message_is(message, "watch") && session->phase == WPL_SESSION_FORKED &&
             !session->watcher) {
    session->watcher = wpl_watcher_new(&session->capture, &session->target, message);
  } else if (wpl_message_is(message, "snapshot") && session->watcher) {
    wpl_watcher_snapshot(session->watcher);
  } else if (wpl_message_is(message, "stop") && is_live) {
    wpl_capture_stop(&session->capture);
  } else if (wpl_message_is(message, "shutdown") && session->phase == WPL_SESSION_FORKED) {
    session->shuts_down = true;
    end_session(session);
  } else if (wpl_message_is(message, "shutdown") && is_live) {
    session->kill_signal = (int)wpl_message_number(message, "kill_signal", 0);
    session->shuts_down = true;
    close_session(session);
  } else if (wpl_message_is(message, "signal") && session->phase != WPL_SESSION_OVER) {
    interrupt(session, (int)wpl_message_number(message, "number", SIGINT));
  }
}

static void tell_what_is_awaited(WplSession *session)
{
  session->notice_time = WPL_NEVER - 1;
  WplBuffer message = wpl_message_new("waiting");
  wpl_message_add_number(&message, "recording", session->phase == WPL_SESSION_RUNNING);
  wpl_target_list_all(&message);
  wpl_link_send_message(&session->link, &message);
}

static void watch_target(WplSession *session)
{
  const WplTarget *target = &session->target;
  if (target->all_have_exited || (target->has_exited && !session->waits_for_all) ||
      now() >= session->deadline) {
    close_session(session);
  } else if (session->capture.wants_shutdown) {
    session->shuts_down = true;
    close_session(session);
  } else if (target->has_exited && session->notice_time == WPL_NEVER) {
    session->notice_time = now() + SILENT_WAIT;
  }
}

static void let_go(WplSession *session)
{
  session->phase = WPL_SESSION_CLOSED;
  session->capture.arena->abandoned = true;
  wpl_arena_wake(session->capture.arena);
  bool kills = session->shuts_down && session->kill_signal;
  if (kills)
    wpl_target_signal_new(&session->killed, session->kill_signal);
  session->deadline = kills ? now() + MAX_WAIT_AFTER_KILL : WPL_NEVER;
  session->notice_time = now() + SILENT_WAIT;
  wpl_link_send_verb(&session->link, "closed");
}

int wpl_session_advance(WplSession *session)
{
  if (session->phase < WPL_SESSION_RUNNING || session->phase == WPL_SESSION_OVER)
    return IDLE_SLEEP_MS;
  WplCapture *capture = &session->capture;
  wpl_clock_keeper_update(&session->clock_keeper);
  wpl_target_reap(&session->target);
  size_t n_bytes =
      wpl_link_is_congested(&session->link) ? 0 : wpl_threads_read_some(capture->threads);
  wpl_capture_advance(capture);

  if (session->phase == WPL_SESSION_RUNNING)
    watch_target(session);
  bool is_watched = session->watcher &&
                    wpl_watcher_advance(session->watcher, session->phase > WPL_SESSION_RUNNING);
  if (session->phase == WPL_SESSION_CLOSING && capture->phase == WPL_CAPTURE_IDLE && !is_watched)
    let_go(session);
  if (session->phase == WPL_SESSION_CLOSED &&
      (session->target.has_exited || now() >= session->deadline)) {
    /* The program may have started a child just as the others were being signalled. */
    if (session->target.has_exited && session->killed.size > 0)
      wpl_target_signal_new(&session->killed, session->kill_signal);
    wpl_buffer_clear(&session->killed);
    end_session(session);
  } else if (now() >= session->notice_time) {
    tell_what_is_awaited(session);
  }

  if (n_bytes > WPL_BLOCK_SIZE * 8)
    return 0;
  bool is_changing = capture->phase == WPL_CAPTURE_STARTING ||
                     capture->phase == WPL_CAPTURE_STOPPING ||
                     (is_watched && wpl_watcher_is_changing(session->watcher));
  return is_changing || n_bytes > BUSY_BYTES ? BUSY_SLEEP_MS : IDLE_SLEEP_MS;
}
