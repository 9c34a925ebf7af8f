/* Decides which moments of a watched program are worth a report, and keeps their number and rate
 * within the limits. */
#pragma once

#include "agent/target.h"
#include "agent/watch/loop.h"
#include "wire/watch.h"

typedef struct {
  WplMomentCause cause;
  int64_t start, end;
  uint32_t pid, tid;
} WplMoment;

typedef struct {
  bool has_moment; /* whoever saves `moment` then calls wpl_triggers_note_saved() */
  WplMoment moment;
  int64_t n_passed_over;  /* for the limits */
  int64_t longest_range;  /* of the durations that ranges may take */
  uint64_t unseen_ranges; /* a bit for each of the first names that no range has had */
  /* private */
  const WplPacket *options;
  const WplLoop *loop;
  int64_t slow_factor, hang_time; /* 0: off; negative: by default */
  bool has_seen_exit;
  int64_t standstill_since; /* of the last one that fired */
  int64_t n_saved;
  WplMoment last_saved[WPL_N_CAUSES];
} WplTriggers;

/* `options` is the "watch" message. Both must outlive the triggers. */
WplTriggers wpl_triggers_make(const WplPacket *options, const WplLoop *loop);

/* For the step that the loop has just ended. One that tracing has disturbed must be far slower. */
void wpl_triggers_take_step(WplTriggers *triggers, bool was_disturbed);
void wpl_triggers_take_record(WplTriggers *triggers, uint32_t pid, uint32_t tid,
                              const WplRecord *record, int64_t now);
void wpl_triggers_poll(WplTriggers *triggers, const WplTarget *target, int64_t now);

void wpl_triggers_note_saved(WplTriggers *triggers);
