/* One launched program, from the recorder's first message to the agent's last. The messages are
 * listed in docs/capture-internals.md. */
#pragma once

#include "agent/capture.h"
#include "agent/clock-keeper.h"
#include "agent/watch/watch.h"

typedef enum {
  WPL_SESSION_NEW,
  WPL_SESSION_FORKED,
  WPL_SESSION_RUNNING,
  WPL_SESSION_CLOSING, /* waits for the last capture to end */
  WPL_SESSION_CLOSED,  /* waits for the target */
  WPL_SESSION_OVER,
} WplSessionPhase;

typedef struct {
  WplLink link;
  sigset_t target_mask;
  WplSessionPhase phase;
  WplTarget target;
  WplCapture capture;
  WplWatcher *watcher; /* nullable */
  WplClockKeeper clock_keeper;

  bool waits_for_all;
  int kill_signal;  /* for a shutdown; 0 for none */
  WplBuffer killed; /* the pids that got it */
  bool shuts_down, was_interrupted;
  int64_t deadline, notice_time;
  int own_signal; /* the last that the agent got itself, and when */
  int64_t own_signal_time;
} WplSession;

/* Makes the arena and forks the target, or tells the recorder why not. */
void wpl_session_launch(WplSession *session, const WplPacket *launch);
void wpl_session_fail(WplSession *session, const char *step, int code);
void wpl_session_clear(WplSession *session);

void wpl_session_take_message(WplSession *session, const WplPacket *message);
void wpl_session_take_signal(WplSession *session, int signal_number);

/* Does what is due, and returns how many milliseconds the agent may sleep. */
int wpl_session_advance(WplSession *session);
