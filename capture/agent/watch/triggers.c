#include "agent/watch/triggers.h"

#include "agent/watch/signs.h"

#include <string.h>
#include <sys/param.h>

#define DEFAULT_FACTOR 3
/* Less is within a busy host's jitter, and holds too few samples to be explained. */
#define DEFAULT_MIN_EXCESS (50 * WPL_NS_PER_MS)
#define MAX_DISTURBANCE WPL_NS_PER_SECOND
#define DEFAULT_HANG_TIME (30 * WPL_NS_PER_SECOND)
#define DEFAULT_HANG_STEPS 20
#define STATUS_OF_SIGNAL(number) (128 + (number))

WplTriggers wpl_triggers_make(const WplPacket *options, const WplLoop *loop)
{
  WplTriggers triggers = {.options = options,
                          .loop = loop,
                          .slow_factor = wpl_message_number(options, "slow_factor", 0),
                          .hang_time = wpl_message_number(options, "hang_time", 0)};
  for (const char *limit = NULL; (limit = wpl_message_next(options, "range_limit", limit));) {
    triggers.longest_range = MAX(triggers.longest_range, wpl_parse_number(limit));
    triggers.unseen_ranges = triggers.unseen_ranges << 1 | 1;
  }
  return triggers;
}

static int64_t length_of(const WplMoment *moment)
{
  return moment->end - moment->start;
}

/* A small mishap must not keep a large one that follows it from being saved. */
static bool is_allowed(const WplTriggers *triggers, const WplMoment *moment)
{
  const WplMoment *last = &triggers->last_saved[moment->cause];
  if (moment->cause == WPL_CAUSE_CRASH && !last->end)
    return true;
  return triggers->n_saved < wpl_message_number(triggers->options, "max_reports", 0) &&
         (!last->end || length_of(moment) / 2 > length_of(last) ||
          moment->end - last->end >= wpl_message_number(triggers->options, "min_interval", 0));
}

/* Moments that come together share a report, which is about the gravest. */
static void fire(WplTriggers *triggers, WplMoment moment)
{
  const WplMoment *waiting = triggers->has_moment ? &triggers->moment : NULL;
  if (!is_allowed(triggers, &moment)) {
    triggers->n_passed_over += !waiting;
  } else if (!waiting || moment.cause > waiting->cause ||
             (moment.cause == waiting->cause && length_of(&moment) > length_of(waiting))) {
    triggers->moment = moment;
    triggers->has_moment = true;
  }
}

void wpl_triggers_note_saved(WplTriggers *triggers)
{
  triggers->last_saved[triggers->moment.cause] = triggers->moment;
  triggers->has_moment = false;
  triggers->n_saved++;
}

void wpl_triggers_take_step(WplTriggers *triggers, bool was_disturbed)
{
  const WplLoop *loop = triggers->loop;
  WplMoment step = {WPL_CAUSE_SLOW_STEP, loop->history.last_start, loop->history.last_end,
                    loop->pid, loop->tid};
  int64_t length = length_of(&step) - (was_disturbed ? MAX_DISTURBANCE : 0);
  bool is_slow = triggers->slow_factor < 0
                     ? length / DEFAULT_FACTOR > loop->usual &&
                           length - loop->usual >= DEFAULT_MIN_EXCESS &&
                           !wpl_loop_is_used_to_last_step(loop)
                     : (double)length * WPL_WATCH_FACTOR_SCALE >
                           (double)triggers->slow_factor * (double)loop->usual;
  if (triggers->slow_factor && is_slow)
    fire(triggers, step);
}

/* An idle server stands still time and again, so by default each standstill must outdo the last. */
static void take_standstill(WplTriggers *triggers, WplMoment still)
{
  int64_t limit = triggers->hang_time;
  if (limit < 0)
    limit = MAX(MAX(DEFAULT_HANG_TIME, DEFAULT_HANG_STEPS * triggers->loop->usual),
                2 * length_of(&triggers->last_saved[WPL_CAUSE_HANG]));
  if (limit == 0 || length_of(&still) < limit || still.start <= triggers->standstill_since)
    return;
  /* The limits may let it through when it has lasted longer. */
  if (is_allowed(triggers, &still)) {
    triggers->standstill_since = still.end;
    fire(triggers, still);
  }
}

/* A name may end in "*". */
static bool is_named(const char *name, const char *wanted)
{
  size_t length = strlen(wanted);
  return length > 0 && wanted[length - 1] == '*' ? strncmp(name, wanted, length - 1) == 0
                                                 : strcmp(name, wanted) == 0;
}

static void take_range(WplTriggers *triggers, const char *name, WplMoment range)
{
  const char *wanted = NULL, *limit = NULL;
  bool is_slow = false;
  for (uint64_t bit = 1; (wanted = wpl_message_next(triggers->options, "range_name", wanted)) &&
                         (limit = wpl_message_next(triggers->options, "range_limit", limit));
       bit <<= 1) {
    if (is_named(name, wanted)) {
      triggers->unseen_ranges &= ~bit;
      is_slow |= length_of(&range) > wpl_parse_number(limit);
    }
  }
  if (is_slow)
    fire(triggers, range);
}

static void take_crash(WplTriggers *triggers, uint32_t pid, int64_t now)
{
  if (wpl_message_number(triggers->options, "on_crash", 0))
    fire(triggers, (WplMoment){WPL_CAUSE_CRASH, now, now, pid, pid});
}

void wpl_triggers_take_record(WplTriggers *triggers, uint32_t pid, uint32_t tid,
                              const WplRecord *record, int64_t now)
{
  bool is_call = record->type == WPL_RECORD_OS_CALL || wpl_record_is_cuda_call(record);
  if (record->type == WPL_RECORD_DIAGNOSTIC) {
    const char *name = wpl_record_text(record, 0);
    if (strcmp(name, "child_crashed") == 0 || strcmp(name, "child_failed") == 0)
      take_crash(triggers, (uint32_t)wpl_parse_number(wpl_record_text(record, 2)), now);
  } else if (record->start <= 0 || record->end < record->start) {
    return;
  } else if (is_call && record->flags & WPL_RECORD_PROVISIONAL && !triggers->loop->usual) {
    /* Without steps, only these waits are never an idle thread's. */
    if (wpl_record_is_cuda_call(record) || wpl_sign_of(record) == WPL_SIGN_LOCK_WAIT)
      take_standstill(triggers, (WplMoment){WPL_CAUSE_HANG, record->start, record->end, pid, tid});
  } else if (triggers->longest_range && record->type == WPL_RECORD_EVENT && !record->flags &&
             ((const WplEventRecord *)record)->kind == WPL_WIRE_KIND_NVTX) {
    take_range(triggers, wpl_record_text(record, 0),
               (WplMoment){WPL_CAUSE_RANGE, record->start, record->end, pid, tid});
  }
}

/* These signals are how a program is asked to end. */
static bool is_failure(int status)
{
  return status != 0 && status != STATUS_OF_SIGNAL(SIGINT) && status != STATUS_OF_SIGNAL(SIGTERM) &&
         status != STATUS_OF_SIGNAL(SIGHUP);
}

void wpl_triggers_poll(WplTriggers *triggers, const WplTarget *target, int64_t now)
{
  const WplLoop *loop = triggers->loop;
  if (target->has_exited && !triggers->has_seen_exit && is_failure(wpl_target_exit_status(target)))
    take_crash(triggers, (uint32_t)target->pid, now);
  triggers->has_seen_exit = target->has_exited;
  if (loop->usual)
    take_standstill(triggers,
                    (WplMoment){WPL_CAUSE_HANG, loop->last_sign, now, loop->pid, loop->tid});
}
