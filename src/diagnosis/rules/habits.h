/* The rules for what the host does, and what they share. Each makes a draft of one habit's
 * stretches. */
#pragma once

#include "diagnosis/rules/rules.h"

/* host.c */
WplRuleFunc wpl_rule_errands, wpl_rule_recompilation, wpl_rule_host_bound;
/* waiting.c */
WplRuleFunc wpl_rule_input, wpl_rule_locks, wpl_rule_gil, wpl_rule_preempted, wpl_rule_busy_wait;
/* syncs.c */
WplRuleFunc wpl_rule_excess_sync;
/* allocations.c */
WplRuleFunc wpl_rule_alloc_churn;
/* launches.c */
WplRuleFunc wpl_rule_launch_bound;
/* copies.c */
WplRuleFunc wpl_rule_round_trip, wpl_rule_copies;
/* How long a kernel takes to read or write so much. */
int64_t wpl_device_pass_ns(const WplSurvey *survey, int64_t bytes);
/* gpu.c */
WplRuleFunc wpl_rule_exposed_communication, wpl_rule_throttled;
/* slow-steps.c */
WplRuleFunc wpl_rule_slow_steps;

/* The share that a fix must gain where a healthy program does some of the same: waiting for a
 * batch, uploading it, reading a loss. */
#define WPL_MIN_SHARE_OF_USUAL 0.1

/* Fewer calls are single events, and no habit of the program. */
#define WPL_MIN_REPEATED_CALLS 4

/* Some stretches, added up over all the judged time. */
typedef struct {
  GPtrArray *stretches; /* with those that are only replayed along */
  int64_t time, idle;   /* the thread's time, and the GPU's idle time in it */
  double n_interludes, n_calls;
  WplCost worst;    /* of interludes */
  WplLedger *names; /* `time` by name, range, errand as the tag, and peer */
  int64_t by_detail[WPL_N_DETAILS];
  WplLineTally *lines;
  int64_t elsewhere;
  int64_t at_first, at_last; /* the usual interlude's part, if that keeps growing; else 0 */
} WplHabitSum;

typedef gboolean WplStretchFilter(const WplStretch *stretch, const void *user_data);

/* `filter` is nullable. */
WplHabitSum wpl_habit_sum(const WplInquiry *inquiry, WplHabit habit, WplStretchFilter *filter,
                          const void *user_data);
void wpl_habit_sum_clear(WplHabitSum *sum);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplHabitSum, wpl_habit_sum_clear)

static inline const WplStretch *wpl_habit_stretch(const WplHabitSum *sum, guint index)
{
  return sum->stretches->pdata[index];
}

static inline int64_t wpl_scaled(int64_t ns, double weight)
{
  return (int64_t)MIN((double)ns * weight, (double)WPL_MAX_TIME);
}

static inline int64_t wpl_weighted(const WplStretch *stretch, int64_t ns)
{
  return wpl_scaled(ns, stretch->weight);
}

/* The one with the most time; none if that is under half. */
WplErrand wpl_habit_errand(const WplHabitSum *sum);

/* What the user's line goes through in the longest stretch that has a stack. */
WplHandover wpl_habit_handovers(const WplInquiry *inquiry, const WplHabitSum *sum);

/* A draft whose cost is the sum's idle time, and whose likely fix is that the stretches go. */
WplDraft *wpl_habit_draft(WplInquiry *inquiry, const WplHabitSum *sum, const char *rule,
                          const char *title, WplDepth depth);

/* These append sentences. `format` takes the sum's time and how often it happens. */
void wpl_habit_say_time(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum,
                        const char *format);
/* The user's line; and without one or in a range of the user's, the call or function and the range.
 */
void wpl_habit_say_where(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum);
/* inner-function.c: the innermost of a library's Python functions that has most of the time. */
void wpl_habit_say_function(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum);
void wpl_habit_say_names(WplDraft *draft, const WplLedger *names, WplLedgerFields fields);

void wpl_fix_stop_waiting(GArray *fix, const WplStretch *stretch);
void wpl_fix_drop_time(GArray *fix, const WplStretch *stretch);
/* All work of the call. */
void wpl_fix_drop_work(GArray *fix, const WplSurvey *survey, uint32_t item, uint32_t call);

/* If the call ends a turn of a tight loop, which waits for the GPU after every few launches: the
 * wait before it. Else WPL_NO_NODE. */
uint32_t wpl_tight_loop_start(const WplSurveyed *item, uint32_t call);

/* The same for a wait whose copy another thread makes: the time since the wait before it, or an
 * empty span. */
WplSpan wpl_tight_delegated_turn(const WplSurvey *survey, const WplStretch *wait);

/* The text for the inquiry's framework, translated; or if that is NULL, the one for none. */
const char *wpl_advice(const WplInquiry *inquiry, const char *const by_framework[WPL_N_FRAMEWORKS]);
