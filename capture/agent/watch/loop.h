/* Finds a watched program's steps as its events come. It follows one process's loop, by the best
 * thing that repeats there. docs/watching.md has the rules. */
#pragma once

#include "agent/map.h"
#include "agent/watch/history.h"

typedef struct WplStepMarker WplStepMarker;

typedef struct {
  WplStepHistory history;
  int64_t usual;     /* the median of the recent steps; 0 until there are enough */
  uint32_t pid, tid; /* that ended the last step */
  int64_t last_sign; /* when that thread last ended a range or launched a graph */
  /* private */
  const WplPacket *options;
  WplMap markers;
  WplStepMarker *leader;
  int64_t n_led;     /* the steps that it has marked since it took over */
  bool is_ahead[64]; /* by a pid's remainder: it has not waited since it launched a graph */
} WplLoop;

/* `options` is the "watch" message, and must outlive the loop. */
WplLoop *wpl_loop_new(const WplPacket *options);
void wpl_loop_free(WplLoop *loop);

/* Takes a finished event. Returns whether it ended a step that can be compared with `usual`. */
bool wpl_loop_take(WplLoop *loop, uint32_t pid, uint32_t tid, const WplRecord *event);

/* Whether steps about as long as the last have come several times lately. */
bool wpl_loop_is_used_to_last_step(const WplLoop *loop);

/* "" while there are no steps. */
const char *wpl_loop_marker_name(const WplLoop *loop);
