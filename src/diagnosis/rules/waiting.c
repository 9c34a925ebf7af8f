/* Rules for a launching thread that does no useful work. */
#include "diagnosis/rules/habits.h"

#include "base/i18n.h"
#include "base/text.h"
#include "report/cursor.h"

/* A waiter is awake within this time of a lock's release. */
#define WAKE_UP_NS 500000

/* A core that only polls for this share of the time is worth a word, even if the GPU stays busy. */
#define MIN_POLLING_SHARE 0.25

#define MAX_EXAMINED_WAITS 64

/* Whether the thread mostly waits on a socket or pipe of its own, and not through a queue. */
static gboolean awaits_message(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  WplEntry top = wpl_ledger_top(sum->names, WPL_BY_NAME, NULL);
  WplEvent wait;
  WplCodeLines *lines = wpl_places_lines(inquiry->places);
  return top.key.name && wpl_call_awaits_message(top.key.name->text) &&
         wpl_report_event(inquiry->lexicon->report, top.cost.event, &wait) &&
         !wpl_stack_handovers(lines, wait.stack, wpl_code_line_of_stack(lines, wait.stack));
}

/* A loop that waits in short spells times out too, but its last wait gets what it wanted. */
static gboolean times_out(const WplHabitSum *sum)
{
  int64_t timed_out = 0, pending = 0;
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    int64_t length = wpl_stretch_length(wait);
    if (wait->detail == WPL_DETAIL_TIMEOUT)
      pending = wpl_add_saturating(pending, wpl_weighted(wait, length));
    else if (length >= WPL_LONG_STRETCH_NS)
      pending = 0;
    if (i + 1 == sum->stretches->len ||
        wpl_habit_stretch(sum, i + 1)->interlude != wait->interlude) {
      timed_out = wpl_add_saturating(timed_out, pending);
      pending = 0;
    }
  }
  return timed_out > sum->time / 2;
}

static const char *advise_timers(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  WplEvent wait;
  if (wpl_report_event(inquiry->lexicon->report, sum->worst.event, &wait) &&
      wpl_stack_line_only_starts_loop(inquiry->survey->errands, wait.stack) &&
      !wpl_stack_is_in_task(inquiry->survey->errands, wait.stack))
    return _("All of asyncio's tasks are waiting, and a timer ends that: asyncio.sleep(), or the "
             "timeout of wait_for(). Shorten or remove it, unless it stands for the time between "
             "requests.");
  return _("These waits end by timing out. Shorten the timeout, or don't wait for more once there "
           "is work to do.");
}

static const char *advise_waiting(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_errand(sum) == WPL_ERRAND_LOADER)
    return _("Give the DataLoader more workers (num_workers), up to the number of free cores, and "
             "keep them between epochs (persistent_workers=True). Or make each sample cheaper, or "
             "prepare it ahead of the run.");
  WplHandover handover = wpl_habit_handovers(inquiry, sum);
  if (wpl_habit_errand(sum) == WPL_ERRAND_RECEIVE)
    return handover & WPL_HANDOVER_LOADER
               ? _("Most of that time goes to taking tensors over from the DataLoader's workers, "
                   "one by one, so more workers don't help. Return a few large tensors for each "
                   "batch: stack or concatenate them in collate_fn.")
               : _("Most of that time goes to taking tensors over from other processes, one by "
                   "one. Send a few large tensors in place of many small ones.");
  if (wpl_habit_errand(sum) == WPL_ERRAND_REQUEST)
    return _("It waits for a server to answer. Ask for more in one request, send requests side by "
             "side or ahead of need, or keep the answers. If a request only reports something, "
             "send it from another thread.");
  if (times_out(sum))
    return advise_timers(inquiry, sum);
  if (handover & WPL_HANDOVER_FUTURES)
    return _(
        "It waits for a task. If that makes input, submit it further ahead, use more workers, or "
        "make it cheaper. If it saves or sends a result, don't wait for it until later.");
  if (handover & WPL_HANDOVER_PROCESSES && sum->elsewhere < sum->time / 2 &&
      wpl_sample_period(inquiry->lexicon->report) > 0)
    return _("It waits for other processes, which are seldom in your code meanwhile. If their "
             "tasks are quick, the time goes to pickling and passing data: send less with each "
             "task, and give large objects to the workers once. Otherwise run more producers.");
  if (awaits_message(inquiry, sum))
    return _(
        "It waits for a message from a socket or a pipe. If that is data, fetch it ahead on "
        "another thread. If it only confirms what was sent, send from another thread. A server "
        "that waits for requests needs more load.");
  if (!handover && sum->elsewhere == 0 && inquiry->framework == WPL_FRAMEWORK_NONE)
    return _("If the other thread makes input, keep more of it ready, with more producers or "
             "cheaper batches. If it takes this thread's output, make it quicker. A server that "
             "waits for requests needs more load.");
  return _("Make input ready before it is needed: run more producers, keep a queue of batches "
           "ahead, or make each batch cheaper to prepare. A server that waits for requests needs "
           "more load.");
}

static gboolean is_paced(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  const WplSurvey *survey = inquiry->survey;
  if (!sum->worst.event.lane)
    return FALSE;
  WplTrackId thread = wpl_lane_track(inquiry->lexicon->report, sum->worst.event.lane)->thread;
  for (const WplSurveyed *item = survey->items; item < survey->items + survey->n_items; item++)
    for (uint32_t id = item->n_work; id < item->n_nodes; id++)
      if (item->nodes[id].is_paced && item->nodes[id].thread == thread)
        return TRUE;
  return FALSE;
}

static void tell_pace(WplDraft *draft)
{
  draft->title = _("A loop that sets its own pace");
  wpl_say(draft->summary, _("It sleeps until a deadline, so the loop keeps a fixed rate."));
  g_string_assign(draft->cure, _("If that rate is what you want, nothing is wrong, and the GPU has "
                                 "time to spare. Otherwise raise it, or remove the sleep."));
}

static void say_blocked_loop(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  int64_t in_tasks = 0;
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    if (wait->line && wpl_stack_is_in_task(inquiry->survey->errands, wait->stack))
      in_tasks = wpl_add_saturating(in_tasks, wpl_weighted(wait, wpl_stretch_length(wait)));
  }
  if (in_tasks > sum->time / 2)
    wpl_say(draft->cure, _("This call blocks asyncio's loop, so no other task runs meanwhile. "
                           "Await an asynchronous form of it, or asyncio.to_thread()."));
}

/* `wanted` points to whether it is to be about starting a loader's workers. */
static gboolean is_about_workers(const WplStretch *stretch, const void *wanted)
{
  return (stretch->errand == WPL_ERRAND_WORKERS) == *(const gboolean *)wanted;
}

void wpl_rule_input(WplInquiry *inquiry)
{
  static const struct {
    WplHabit habit;
    const char *title, *lead, *cure;
    gboolean is_about_workers;
  } sorts[] = {
      {WPL_HABIT_AWAITING_INPUT, N_("Starting a loader's workers"),
       N_("Starting a DataLoader's workers and waiting for their first batch takes %s; it happens "
          "%s."),
       N_("Create the DataLoader once, with persistent_workers=True. For data that is already in "
          "memory, use no workers. More workers would take longer to start."),
       TRUE},
      {WPL_HABIT_AWAITING_INPUT, N_("Waiting for input"),
       N_("The launching thread waits for input for %s; it happens %s.")},
      {WPL_HABIT_READING, N_("Reading input"),
       N_("The launching thread reads input for %s; it happens %s."),
       N_("Read the data once and keep it in memory, or read the next input on another thread "
          "while the GPU works on this one.")},
      {WPL_HABIT_PROMPTING, N_("Waiting at a prompt"),
       N_("The launching thread waits in input() for %s; it happens %s."),
       N_("If a person was typing, leave that time out with --filter-step. Otherwise read the next "
          "line on another thread while the GPU works.")},
      {WPL_HABIT_SLEEPING, N_("Sleeping"), N_("The launching thread sleeps for %s; it happens %s."),
       N_("Remove the sleep, or wait on a condition that ends as soon as there is work. Queue the "
          "next GPU work before waiting.")},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(sorts); i++) {
    g_auto(WplHabitSum) sum =
        wpl_habit_sum(inquiry, sorts[i].habit, is_about_workers, &sorts[i].is_about_workers);
    if (!wpl_inquiry_matters(inquiry, sum.time))
      continue;
    WplDraft *draft =
        wpl_habit_draft(inquiry, &sum, "input-starved", _(sorts[i].title), WPL_DEPTH_ROOT);
    wpl_habit_say_time(inquiry, draft, &sum, _(sorts[i].lead));
    wpl_habit_say_where(inquiry, draft, &sum);
    if (wpl_habit_errand(&sum) == WPL_ERRAND_LOADER && sum.n_interludes > 1)
      wpl_say(draft->summary, _("The workers set the pace, so whatever the thread saves elsewhere, "
                                "even the profiler's cost, only makes it wait longer."));
    say_blocked_loop(inquiry, draft, &sum);
    wpl_say(draft->cure, "%s", sorts[i].cure ? _(sorts[i].cure) : advise_waiting(inquiry, &sum));
    if (sorts[i].habit == WPL_HABIT_SLEEPING && is_paced(inquiry, &sum))
      tell_pace(draft);
  }
}

/* A thread that has its process's name has none of its own. The caller frees it. */
static char *name_thread(WplReport *report, WplTrackId id)
{
  const WplTrack *thread = wpl_report_track(report, id);
  if (!*thread->name || g_str_equal(thread->name, wpl_report_track(report, thread->process)->name))
    return g_strdup_printf(_("thread %lld"), (long long)thread->tid);
  g_autofree char *name = wpl_text_printable(thread->name);
  return g_strdup_printf(_("thread %lld (“%s”)"), (long long)thread->tid, name);
}

typedef struct {
  WplTrackId thread;
  WplLabelId range;
  int64_t distance;
} Suspect;

static void consider_lane(WplReport *report, WplLaneId lane, WplSpan wait, Suspect *best)
{
  g_auto(WplCursor) cursor =
      wpl_cursor_open(report, lane, (WplSpan){MAX(wait.start, wait.end - WAKE_UP_NS), wait.end});
  for (const WplEvent *range; (range = wpl_cursor_next(&cursor));) {
    int64_t distance = wait.end - range->end;
    if (range->start < range->end && distance >= 0 && distance < best->distance)
      *best = (Suspect){wpl_report_track(report, wpl_report_lane(report, lane)->track)->thread,
                        range->label, distance};
  }
}

/* Where the trace doesn't name the holder, it is the thread whose range ended as the wait did. */
static void say_probable_holder(WplLexicon *lexicon, WplDraft *draft, const WplTrack *waiter,
                                WplSpan wait)
{
  WplReport *report = lexicon->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_CHILDREN (thread, report, waiter->process)
    if (thread->type == WPL_TRACK_THREAD && thread->id != waiter->thread)
      wpl_report_collect_lanes(report, thread->id, WPL_KINDS_RANGE, lanes);
  Suspect best = {.distance = WAKE_UP_NS};
  for (guint i = 0; i < lanes->len; i++)
    consider_lane(report, g_array_index(lanes, WplLaneId, i), wait, &best);
  if (!best.thread)
    return;
  g_autofree char *title = name_thread(report, best.thread);
  wpl_say(draft->summary, _("In the longest wait, the holder was probably %s, in “%s”."), title,
          wpl_lexicon_label(lexicon, best.range)->brief);
}

static void say_holder(WplLexicon *lexicon, WplDraft *draft, const WplHabitSum *sum)
{
  WplReport *report = lexicon->report;
  WplEntry holder = wpl_ledger_top(sum->names, WPL_BY_TRACK, NULL);
  WplEventRef ref = holder.key.track ? holder.cost.event : draft->cost.event;
  WplEvent wait;
  if (!wpl_report_event(report, ref, &wait))
    return;
  if (!holder.key.track) {
    say_probable_holder(lexicon, draft, wpl_lane_track(report, ref.lane),
                        (WplSpan){wait.start, wait.end});
    return;
  }
  /* The holder that the trace names is the one that had the lock as the wait began. */
  g_autoptr(WplActivity) activity = wpl_activity_new(lexicon, holder.key.track, 0);
  int64_t soon = wait.start + MIN(WAKE_UP_NS, (wait.end - wait.start) / 2);
  const WplName *range = wpl_activity_context(activity, soon)->name;
  g_autofree char *title = name_thread(report, holder.key.track);
  if (range)
    wpl_say(draft->summary, _("The lock is mostly held by %s, in “%s”."), title, range->brief);
  else
    wpl_say(draft->summary, _("The lock is mostly held by %s."), title);
}

void wpl_rule_locks(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_LOCKING, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  WplDraft *draft =
      wpl_habit_draft(inquiry, &sum, "lock-contention", _("Waiting for a lock"), WPL_DEPTH_ROOT);
  wpl_habit_say_time(inquiry, draft, &sum,
                     inquiry->evidence->gpu
                         ? _("The launching thread waits for a lock for %s; it happens %s.")
                         : _("One thread waits for a lock for %s; it happens %s."));
  wpl_habit_say_where(inquiry, draft, &sum);
  say_holder(inquiry->lexicon, draft, &sum);
  g_string_assign(draft->cure, _("Hold the lock only to hand data over, and do the slow work "
                                 "outside it; or give each producer a queue of its own."));
}

/* Where the trace doesn't name it, it is the thread that was sampled in most of the waits. */
static WplTrackId guess_gil_holder(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  WplReport *report = inquiry->lexicon->report;
  guint stride = sum->stretches->len / MAX_EXAMINED_WAITS + 1, most = 0;
  WplTrackId holder = 0;
  WPL_FOR_CHILDREN (thread, report, inquiry->survey->process) {
    const WplTrack *samples = wpl_report_child(report, thread->id, WPL_TRACK_SAMPLES);
    guint count = 0;
    for (guint i = 0; samples && samples->n_lanes && i < sum->stretches->len; i += stride) {
      const WplStretch *wait = wpl_habit_stretch(sum, i);
      g_auto(WplCursor) cursor = wpl_cursor_open(report, samples->first_lane, wait->span);
      const WplEvent *sample = wpl_cursor_next(&cursor);
      count += sample && thread->id != wait->thread &&
               wpl_meaning_of_module(wpl_lexicon_sample(inquiry->lexicon, sample)->module).traits &
                   WPL_TRAIT_PYTHON;
    }
    holder = count > most ? thread->id : holder;
    most = MAX(most, count);
  }
  return most > sum->stretches->len / stride / 2 ? holder : 0;
}

void wpl_rule_gil(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_AWAITING_GIL, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  WplDraft *draft =
      wpl_habit_draft(inquiry, &sum, "lock-contention", _("Waiting for the GIL"), WPL_DEPTH_ROOT);
  wpl_habit_say_time(inquiry, draft, &sum,
                     _("The launching thread waits for Python's global interpreter lock for %s; it "
                       "happens %s."));
  WplTrackId named = wpl_ledger_top(sum.names, WPL_BY_TRACK, NULL).key.track;
  WplTrackId holder = named ? named : guess_gil_holder(inquiry, &sum);
  g_autofree char *title = holder ? name_thread(inquiry->lexicon->report, holder) : NULL;
  if (holder)
    wpl_say(draft->summary,
            named ? _("The lock is mostly held by %s.") : _("The lock is probably held by %s."),
            title);
  else
    wpl_say(draft->summary, _("Another thread holds the lock."));
  if (wpl_line_tally_top(sum.lines, (double)sum.time))
    wpl_habit_say_where(inquiry, draft, &sum);
  else if (!wpl_report_has_code_lines(inquiry->lexicon->report))
    wpl_say(draft->summary, _("The trace has no Python frames to say what it runs."));
  g_string_assign(draft->cure,
                  _("Move that thread's Python work into a process, or into native code that "
                    "releases the lock; or let it run less often."));
}

void wpl_rule_preempted(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_PREEMPTED, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  WplDraft *draft = wpl_habit_draft(inquiry, &sum, "preempted",
                                    _("No core for the launching thread"), WPL_DEPTH_ROOT);
  draft->is_of_machine = TRUE;
  if (inquiry->sample->n_items && wpl_replay_sample_has_launches(inquiry->sample))
    inquiry->coreless = MAX(0, wpl_fix_gain(inquiry, draft->likely));
  wpl_say(draft->summary,
          sum.by_detail[WPL_DETAIL_UNEXPLAINED] > sum.time / 2
              ? _("The launching thread is off the CPU for %s, outside any traced call. It was "
                  "probably preempted; the trace can't rule out page faults.")
          : sum.by_detail[WPL_DETAIL_ESTIMATED] > sum.time / 2
              ? _("The launching thread has no core for about %s. This is estimated from its time "
                  "in the run queue.")
              : _("The launching thread is ready to run but has no core for %s."),
          wpl_inquiry_time(inquiry, sum.time).text);
  wpl_habit_say_names(draft, sum.names, WPL_BY_RANGE);
  g_string_assign(draft->cure,
                  _("Run fewer threads and processes than the job has cores (OMP_NUM_THREADS), "
                    "keep a core for the launching thread with taskset or numactl, and check the "
                    "container's CPU quota."));
}

static void judge_spinning(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_SPINNING, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  WplDraft *draft = wpl_habit_draft(inquiry, &sum, "busy-wait", _("Busy waiting"), WPL_DEPTH_MEANS);
  wpl_habit_say_time(inquiry, draft, &sum, _("The launching thread spins for %s; it happens %s."));
  wpl_habit_say_where(inquiry, draft, &sum);
  g_string_assign(draft->cure,
                  _("Queue the next work before waiting, and speed up what the thread waits for. "
                    "Wait on a condition variable, so that the core is free to do that."));
}

void wpl_rule_busy_wait(WplInquiry *inquiry)
{
  judge_spinning(inquiry);
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_POLLING, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  WplDraft *draft =
      wpl_habit_draft(inquiry, &sum, "busy-wait", _("Polling the GPU"), WPL_DEPTH_MEANS);
  if ((double)sum.time >= MIN_POLLING_SHARE * (double)inquiry->length)
    draft->min_share = 0;
  wpl_habit_say_time(inquiry, draft, &sum,
                     _("The launching thread asks in a loop whether the GPU is done, which takes a "
                       "core for %s; it happens %s."));
  wpl_habit_say_where(inquiry, draft, &sum);
  g_string_assign(draft->cure,
                  _("Queue the next work instead of waiting. Where the host needs a result, block "
                    "in cudaEventSynchronize on an event made with cudaEventBlockingSync."));
}
