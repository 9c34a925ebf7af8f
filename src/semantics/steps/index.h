/* The steps of every process on every GPU, by position and by time. It belongs to one thread. */
#pragma once

#include "semantics/steps/steps.h"

typedef struct WplStepIndex WplStepIndex;

typedef struct {
  uint64_t row; /* its position among all, from 1 */
  const WplSteps *steps;
  WplStep step;
} WplIndexedStep;

/* It reads all GPU work. */
WplStepIndex *wpl_step_index_new(WplReport *report);
void wpl_step_index_free(WplStepIndex *index);

uint64_t wpl_step_index_count(const WplStepIndex *index);
/* Valid until the next call. */
const WplIndexedStep *wpl_step_index_row(WplStepIndex *index, uint64_t row);
/* The number of the step that the process of `track` is in on its GPU at `time`, or 0. */
uint64_t wpl_step_index_number_at(WplStepIndex *index, const WplTrack *track, int64_t time);
