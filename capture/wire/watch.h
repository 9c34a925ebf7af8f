/* What a report of `--mode=watch` has beside the usual events. Stored files hold all of these. */
#pragma once

/* The steps are start/end slices of this domain, in the process whose loop was followed. */
#define WPL_WATCH_STEP_DOMAIN "Steps"

/* The factor of a slow step goes to the agent as a whole number, in thousandths. */
#define WPL_WATCH_FACTOR_SCALE 1000

/* Keys of the run's information. Times count from the beginning of the watch. */
#define WPL_WATCH_CAUSE "watch_cause"    /* one of the names below */
#define WPL_WATCH_START "watch_start_ns" /* of the step, range or standstill that caused it */
#define WPL_WATCH_END "watch_end_ns"
#define WPL_WATCH_PID "watch_pid" /* whose that was */
#define WPL_WATCH_TID "watch_tid"
/* Before this, there are only steps and a baseline. */
#define WPL_WATCH_KEPT_SINCE "watch_kept_since_ns"
#define WPL_WATCH_SAVED "watch_saved_ns"
#define WPL_WATCH_TRACED_START "watch_baseline_start_ns"
#define WPL_WATCH_TRACED_END "watch_baseline_end_ns"
#define WPL_WATCH_FIRST_STEP "watch_first_step" /* the run's number for the report's first */
#define WPL_WATCH_MARKER "watch_step_marker"    /* the range or call that marks the steps */

typedef enum {
  WPL_CAUSE_END,
  WPL_CAUSE_SNAPSHOT,
  WPL_CAUSE_SLOW_STEP,
  WPL_CAUSE_RANGE,
  WPL_CAUSE_HANG,
  WPL_CAUSE_CRASH,
  WPL_N_CAUSES,
} WplMomentCause;

static inline const char *wpl_moment_cause_name(WplMomentCause cause)
{
  static const char *const names[WPL_N_CAUSES] = {"end",   "snapshot", "slow-step",
                                                  "range", "hang",     "crash"};
  return names[cause];
}
