/* Finds the forward operator that a backward one is for, by the numbers of PyTorch's autograd. */
#pragma once

#include "report/report.h"

/* What ties a backward operator to its forward one. */
typedef struct {
  WplKind kind;     /* of operators, or of the ranges that emit_nvtx() makes for them */
  int64_t sequence; /* negative without one */
  int64_t forward_thread, own_thread; /* 0 and -1 where unknown */
} WplAutogradNumbers;

WplAutogradNumbers wpl_autograd_numbers(WplReport *report, const WplEvent *range);

typedef struct WplForwards WplForwards;

/* It reads the operators within `horizon`, and earlier ones only as they are asked for. */
WplForwards *wpl_forwards_new(WplReport *report, WplSpan horizon);
void wpl_forwards_free(WplForwards *index);

/* Of those that start before `before`. Lane 0 if there is none, or if it may be one of several. */
WplEventRef wpl_forwards_find(WplForwards *index, WplTrackId process, WplAutogradNumbers backward,
                              int64_t before);
