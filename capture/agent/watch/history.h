/* The times of a watched program's steps, in fixed memory. The last million are kept one by one,
 * and all count in the mean and the longest of their stretch of the run. */
#pragma once

#include "agent/stream.h"

#define WPL_N_KEPT_STEPS (1 << 20)
#define WPL_N_STRETCHES 4096

typedef struct {
  int64_t start, longest;
} WplStepStretch;

typedef struct {
  int64_t n_steps;
  int64_t first_start, last_start, last_end; /* 0 before the first boundary */
  /* private */
  int64_t steps_per_stretch;
  WplStepStretch stretches[WPL_N_STRETCHES];
  int64_t starts[WPL_N_KEPT_STEPS];
} WplStepHistory;

void wpl_step_history_reset(WplStepHistory *history);

/* A step ends at `time`, and the next begins. Returns whether that made a step. */
bool wpl_step_history_add(WplStepHistory *history, int64_t time);

/* Of the step that came `age` before the last. It must still be kept. */
int64_t wpl_step_history_length(const WplStepHistory *history, int64_t age);

/* Writes the kept steps that end after `since`, and counters for the whole run, as those of the
 * stream's origin. Returns the number of the first that it wrote. */
int64_t wpl_step_history_write(const WplStepHistory *history, WplStream *stream, int64_t since);
