/* What an event tells a watch. A watch must find steps and hangs as they come, on a server that has
 * only the agent, so it cannot ask src/semantics/. This is the one place where it decides anything
 * from the name of a call or a range. */
#pragma once

#include "wire/packet.h"
#include "wire/records.h"

typedef enum {
  WPL_SIGN_NONE,
  WPL_SIGN_RANGE, /* one that may be a step */
  WPL_SIGN_OPTIMIZER_STEP,
  WPL_SIGN_GRAPH_LAUNCH,
  WPL_SIGN_GPU_WAIT,
  WPL_SIGN_LOCK_WAIT,
} WplSign;

WplSign wpl_sign_of(const WplRecord *event);

/* `options` is the "watch" message, which brings the patterns of src/semantics/name-table.c. */
bool wpl_range_says_step(const WplPacket *options, const char *name);
