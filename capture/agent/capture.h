/* When captures begin and end: after a delay, for a duration, with the target's capture range, or
 * on request. */
#pragma once

#include "agent/source.h"
#include "agent/threads.h"

typedef enum {
  WPL_CAPTURE_IDLE,
  WPL_CAPTURE_DELAYED,
  WPL_CAPTURE_ARMED,    /* waits for the capture range */
  WPL_CAPTURE_STARTING, /* recording, and waits for CUPTI to be switched on */
  WPL_CAPTURE_RECORDING,
  WPL_CAPTURE_STOPPING, /* waits for CUPTI's last records */
} WplCapturePhase;

typedef struct {
  WplLink *link;
  WplArena *arena;
  WplStream *stream;
  WplThreads *threads;
  WplSourceSet *sources;

  WplCapturePhase phase;
  bool wants_shutdown; /* the options say that the session ends here */
  /* private */
  WplBuffer start_message;
  int64_t ranges_left;
  bool owes_ready, has_begun, shuts_down_at_end;
  bool is_placeholder; /* it only says why there was no capture */
  int64_t deadline, end;
  int64_t next_checkpoint, next_segment;
  uint64_t lost_before, lost_told;
} WplCapture;

void wpl_capture_clear(WplCapture *capture);

/* Takes the options in `start`. The capture must be idle. */
void wpl_capture_start(WplCapture *capture, const WplPacket *start);
/* Leads to WPL_CAPTURE_IDLE within a bounded time. If no capture has begun, it makes an empty one
 * that says why. */
void wpl_capture_stop(WplCapture *capture);

/* Leaves the stream's reader with all that it needs if this turns out to be the last it gets. */
void wpl_capture_checkpoint(WplCapture *capture, int64_t now);

/* Call it after each reading of the queues. */
void wpl_capture_advance(WplCapture *capture);
