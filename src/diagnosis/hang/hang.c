#include "diagnosis/hang/hang.h"

#include "analysis/scope.h"
#include "report/open-ranges.h"
#include "report/totals.h"
#include "report/vocabulary.h"
#include "semantics/name-totals.h"
#include "semantics/watched.h"

#define WPL_MIN_STANDSTILL_NS INT64_C(1000000000)
/* A standstill must last so many times longer than the program has waited before. */
#define WPL_STANDSTILL_FACTOR 3

typedef struct WplSuspect {
  const WplThreadEnding *thread;
  struct WplSuspect *holder; /* nullable */
  WplStuckReason reason;
  const struct WplSuspect *reached_from; /* while following holders */
} WplSuspect;

typedef struct {
  const WplProcessEnding *ending;
  GArray *suspects; /* of WplSuspect: one for each thread */
  gboolean is_rank, has_stuck;
} WplSuspectProcess;

typedef struct {
  WplLexicon *lexicon;
  WplReport *report;
  GArray *processes;  /* of WplSuspectProcess */
  int64_t standstill; /* the shortest that counts */
  int64_t job_moved;  /* when any rank last made progress */
  GHashTable *tids;   /* of all processes, as pointers to int64_t */
  WplHang *hang;
} WplInquiry;

/* When the work that the process may be waiting for last made progress. */
static inline int64_t wpl_inquiry_moved(const WplInquiry *inquiry, const WplSuspectProcess *process)
{
  return process->is_rank ? inquiry->job_moved : process->ending->last_work;
}

/* How long the event had been open with no progress, which was last made at `moved`. */
static inline int64_t wpl_still_time(const WplOpenEvent *open, int64_t moved)
{
  return open->found.event.end - MAX(open->found.event.start, moved);
}

/* A standstill must last one part in this many of the capture, but need not last longer than so. */
#define STANDSTILL_FRACTION 10
#define MAX_STANDSTILL_NS INT64_C(10000000000)

/* The longest event of the lane that ended by `time`; with that name, unless it is NULL. */
static int64_t longest_before(const WplInquiry *inquiry, WplLaneId lane, int64_t time,
                              const WplName *name)
{
  g_autoptr(GArray) totals = wpl_report_totals(inquiry->report, &lane, 1,
                                               (WplSpan){INT64_MIN, time}, WPL_EDGES_EXCLUDE, NULL);
  int64_t longest = 0;
  WPL_FOR_EACH (WplLabelTotal, total, totals)
    if (!name || wpl_lexicon_label(inquiry->lexicon, total->label) == name)
      longest = MAX(longest, total->durations.max);
  return longest;
}

/* Whether it has stood still far longer than is usual for it. */
static gboolean is_overdue(const WplInquiry *inquiry, const WplOpenEvent *open, int64_t moved)
{
  int64_t still = wpl_still_time(open, moved);
  return still >= inquiry->standstill &&
         still / WPL_STANDSTILL_FACTOR >
             longest_before(inquiry, open->found.ref.lane, open->found.event.start, open->name);
}

/* A lock's holder is read as the wait begins, so a younger cycle may be one of former holders. */
#define MIN_CYCLE_NS 200000000

/* A wait with a time limit ends by itself. */
static gboolean waits_for_holder(const WplThreadEnding *thread)
{
  return wpl_thread_waits_for_lock(thread) && thread->holder_tid >= 0 &&
         thread->os_call.name->meaning.traits & WPL_TRAIT_ENDLESS;
}

static gboolean may_be_running(const WplSuspectProcess *process, const WplThreadEnding *thread)
{
  if (thread->os_call.name || thread->has_ended)
    return FALSE;
  return !process->ending->shows_running ||
         thread->last_active > process->ending->end - WPL_MIN_STANDSTILL_NS / 2;
}

static gboolean may_any_be_running(const WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplThreadEnding, thread, process->ending->threads)
    if (may_be_running(process, thread))
      return TRUE;
  return FALSE;
}

/* Of the process's OS calls that touch `span`. */
static uint64_t count_os_calls(const WplInquiry *inquiry, const WplSuspectProcess *process,
                               WplSpan span, gboolean (*counts)(const WplName *name))
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(inquiry->report, process->ending->track->id, WPL_KIND_BIT(WPL_KIND_OSRT),
                           lanes);
  g_autoptr(GHashTable) totals = wpl_totals_by_name(inquiry->lexicon, lanes, span, WPL_EDGES_WHOLE);
  uint64_t count = 0;
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, totals);
  for (void *name, *tally; g_hash_table_iter_next(&iter, &name, &tally);)
    count += counts(name) ? ((const WplTally *)tally)->count : 0;
  return count;
}

static gboolean is_lock(const WplName *name)
{
  return name->meaning.behaviour == WPL_DOES_LOCK;
}

static gboolean is_creation(const WplName *name)
{
  return (name->meaning.traits & WPL_TRAIT_STARTS_THREAD) != 0;
}

static gboolean is_join(const WplName *name)
{
  return (name->meaning.traits & WPL_TRAIT_JOINS_THREAD) != 0;
}

static void link_holders(WplSuspectProcess *process)
{
  g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int64_hash, g_int64_equal);
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects)
    g_hash_table_insert(by_tid, (void *)&suspect->thread->track->tid, suspect);
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects)
    if (waits_for_holder(suspect->thread))
      suspect->holder = g_hash_table_lookup(by_tid, &suspect->thread->holder_tid);
}

static void mark_cycle(WplSuspect *first)
{
  WplSpan common = WPL_SPAN_ALL;
  WplSuspect *member = first;
  do {
    WplSpan wait = wpl_open_event_span(&member->thread->os_call);
    common = (WplSpan){MAX(common.start, wait.start), MIN(common.end, wait.end)};
  } while ((member = member->holder) != first);
  if (common.end - common.start < MIN_CYCLE_NS)
    return;
  do
    member->reason = WPL_STUCK_IN_CYCLE;
  while ((member = member->holder) != first);
}

static void find_cycles(WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplSuspect, start, process->suspects) {
    WplSuspect *at = start;
    for (; at && !at->reached_from; at = at->holder)
      at->reached_from = start;
    if (at && at->reached_from == start)
      mark_cycle(at);
  }
}

/* Why the holder will not let go, if the trace shows that. One in another process may share the
 * lock, and be at work. */
static WplStuckReason judge_holder(const WplInquiry *inquiry, const WplSuspect *waiter)
{
  if (!waiter->holder)
    return g_hash_table_contains(inquiry->tids, &waiter->thread->holder_tid)
               ? WPL_NOT_STUCK
               : WPL_STUCK_ON_ABANDONED;
  const WplOpenEvent *call = wpl_thread_outermost_call(waiter->holder->thread);
  if (!call->name)
    return WPL_STUCK_ON_ABANDONED;
  return is_join(call->name) && wpl_open_event_length(call) >= WPL_MIN_STANDSTILL_NS
             ? WPL_STUCK_ON_JOINER
             : WPL_NOT_STUCK;
}

/* The holders on record still hold, if no wait for a lock has ended since the open ones began. */
static gboolean locks_changed_hands(const WplInquiry *inquiry, const WplSuspectProcess *process)
{
  uint64_t n_open = 0;
  int64_t first = INT64_MAX;
  WPL_FOR_EACH (WplThreadEnding, thread, process->ending->threads) {
    if (wpl_thread_waits_for_lock(thread)) {
      n_open++;
      first = MIN(first, thread->os_call.found.event.start);
    }
  }
  return n_open > 0 &&
         count_os_calls(inquiry, process, (WplSpan){first, INT64_MAX}, is_lock) > n_open;
}

static void find_kept_locks(const WplInquiry *inquiry, WplSuspectProcess *process)
{
  if (!process->ending->shows_running || may_any_be_running(process) ||
      locks_changed_hands(inquiry, process))
    return;
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects)
    if (suspect->reason == WPL_NOT_STUCK && waits_for_holder(suspect->thread) &&
        is_overdue(inquiry, &suspect->thread->os_call, INT64_MIN))
      suspect->reason = judge_holder(inquiry, suspect);
}

static void find_dead_locks(const WplInquiry *inquiry, WplSuspectProcess *process)
{
  link_holders(process);
  find_cycles(process);
  find_kept_locks(inquiry, process);
}

static void find_threads_behind(WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects)
    suspect->reached_from = NULL;
  WPL_FOR_EACH (WplSuspect, start, process->suspects) {
    WplSuspect *end = start;
    for (; end && end->reason == WPL_NOT_STUCK && !end->reached_from; end = end->holder)
      end->reached_from = start;
    for (WplSuspect *at = start; end && end->reason != WPL_NOT_STUCK && at != end; at = at->holder)
      at->reason = WPL_STUCK_BEHIND_ANOTHER;
  }
}

/* A thread that waits in an untraced call looks like one that has ended, or has no events at all.
 * So the threads that wait must be all that were made and not seen to end. */
static gboolean is_asleep(const WplInquiry *inquiry, const WplSuspectProcess *process)
{
  uint64_t n_waiting = 0, n_ended = 0, n_open_joins = 0;
  WPL_FOR_EACH (WplThreadEnding, thread, process->ending->threads) {
    const WplOpenEvent *call = &thread->os_call;
    if (call->name && (!(call->name->meaning.traits & WPL_TRAIT_ENDLESS) ||
                       call->found.event.flags & WPL_EVENT_UNSTARTED ||
                       wpl_open_event_length(call) < inquiry->standstill))
      return FALSE;
    n_waiting += call->name != NULL;
    n_open_joins += call->name && is_join(call->name);
    n_ended += thread->has_ended;
  }
  if (n_waiting == 0 || (process->ending->shows_running && may_any_be_running(process)))
    return FALSE;
  uint64_t n_joined = count_os_calls(inquiry, process, WPL_SPAN_ALL, is_join) - n_open_joins;
  return n_waiting + MAX(n_ended, n_joined) >
         count_os_calls(inquiry, process, WPL_SPAN_ALL, is_creation);
}

static gboolean is_gone(const WplInquiry *inquiry, const WplSuspectProcess *process)
{
  const WplTrack *track = process->ending->track;
  const char *program = wpl_part_info(wpl_report_track_part(inquiry->report, track->id), "pid");
  return process->ending->end < wpl_report_span(inquiry->report).end - inquiry->standstill &&
         !(program && g_ascii_strtoll(program, NULL, 10) == track->pid);
}

static gboolean waits_for_child(const WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplThreadEnding, thread, process->ending->threads)
    if (thread->os_call.name && thread->os_call.name->meaning.traits & WPL_TRAIT_AWAITS_CHILD)
      return TRUE;
  return FALSE;
}

/* No thread is left to wake the others. A lone one may be waiting for a signal, and if every
 * process waits for a child, the last child is untraced and may be at work. */
static void find_general_sleep(const WplInquiry *inquiry)
{
  guint most_threads = 0;
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes) {
    if (is_gone(inquiry, process))
      continue;
    if (!is_asleep(inquiry, process))
      return;
    guint n_waiting = 0;
    WPL_FOR_EACH (WplThreadEnding, thread, process->ending->threads)
      n_waiting += thread->os_call.name != NULL;
    if (!waits_for_child(process))
      most_threads = MAX(most_threads, n_waiting);
  }
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes)
    WPL_FOR_EACH (WplSuspect, suspect, process->suspects)
      if (most_threads > 1 && suspect->thread->os_call.name && !is_gone(inquiry, process))
        suspect->reason = WPL_STUCK_WITH_ALL;
}

static gboolean is_collective_kernel(const WplOpenEvent *work)
{
  return work->name->meaning.family == WPL_FAMILY_COMMUNICATION;
}

/* A rank's helpers, such as its data loaders, inherit its number but do none of its work. */
static gboolean is_rank(WplReport *report, const WplProcessEnding *process)
{
  gboolean communicates = FALSE, works = process->streams->len > 0;
  WPL_FOR_EACH (WplOpenEvent, work, process->running_work)
    communicates |= is_collective_kernel(work);
  WPL_FOR_EACH (WplThreadEnding, thread, process->threads) {
    communicates |= thread->communication.name != NULL;
    WPL_FOR_CHILDREN (track, report, thread->track->id)
      works |= track->type == WPL_TRACK_API || track->type == WPL_TRACK_LIBRARY ||
               track->type == WPL_TRACK_RANGES;
  }
  g_autofree WplArgs *args = wpl_report_args(report, process->track->args);
  return communicates || (works && wpl_args_find(args, WPL_ARG_RANK));
}

static void find_ranks(WplInquiry *inquiry)
{
  inquiry->job_moved = INT64_MIN;
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes) {
    process->is_rank = is_rank(inquiry->report, process->ending);
    if (process->is_rank)
      inquiry->job_moved = MAX(inquiry->job_moved, wpl_process_last_progress(process->ending));
  }
}

/* Other calls can take seconds on the host alone, to compile or to make a context. So can any that
 * comes first. */
static gboolean waits_for_gpu(const WplSuspectProcess *process, const WplOpenEvent *call)
{
  if (!call->name || process->ending->running_work->len > 0)
    return call->name != NULL;
  WplBehaviour behaviour = call->name->meaning.behaviour;
  gboolean is_first = call->found.ref.index == 0 && process->ending->streams->len == 0 &&
                      !(call->found.event.flags & WPL_EVENT_UNSTARTED);
  return !is_first && (behaviour == WPL_DOES_SYNC || behaviour == WPL_DOES_BLOCKING_COPY ||
                       behaviour == WPL_DOES_ASYNC_COPY);
}

/* An idle server's workers wait for the next request in a broadcast. */
static gboolean awaits_broadcast(const WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplOpenEvent, work, process->ending->running_work)
    if (is_collective_kernel(work) && work->name->meaning.operation == WPL_COMM_BROADCAST)
      return TRUE;
  return FALSE;
}

static int64_t longest_finished_work(const WplInquiry *inquiry, const WplSuspectProcess *process)
{
  int64_t longest = 0;
  WPL_FOR_EACH (WplLaneId, lane, process->ending->streams)
    longest = MAX(longest, longest_before(inquiry, *lane, process->ending->last_work + 1, NULL));
  return longest;
}

static void find_waits_for_work(const WplInquiry *inquiry, WplSuspectProcess *process)
{
  int64_t moved = wpl_inquiry_moved(inquiry, process);
  int64_t longest_work = -1;
  gboolean is_idle_worker = awaits_broadcast(process);
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects) {
    const WplThreadEnding *thread = suspect->thread;
    const WplOpenEvent *call = wpl_thread_outermost_call(thread);
    gboolean waits =
        thread->in_collective || (!is_idle_worker && waits_for_gpu(process, &thread->cuda_call));
    if (suspect->reason != WPL_NOT_STUCK || !waits || !is_overdue(inquiry, call, moved))
      continue;
    if (longest_work < 0)
      longest_work = longest_finished_work(inquiry, process);
    if (wpl_still_time(call, moved) / WPL_STANDSTILL_FACTOR > longest_work)
      suspect->reason = thread->in_collective ? WPL_STUCK_IN_COLLECTIVE : WPL_STUCK_ON_GPU;
  }
}

/* A framework may leave a collective on the GPU, and wait for it in no CUDA call. */
static void add_stuck_kernels(const WplInquiry *inquiry, WplSuspectProcess *process)
{
  if (awaits_broadcast(process))
    return;
  WPL_FOR_EACH (WplOpenEvent, work, process->ending->running_work) {
    if (!is_collective_kernel(work) || !is_overdue(inquiry, work, inquiry->job_moved))
      continue;
    WplStuck stuck = {WPL_STUCK_IN_COLLECTIVE,
                      wpl_lane_track(inquiry->report, work->found.ref.lane), *work,
                      MAX(work->found.event.start, inquiry->job_moved), -1};
    g_array_append_val(inquiry->hang->stuck, stuck);
    process->has_stuck = TRUE;
  }
}

static void clear_process(void *data)
{
  g_array_unref(((WplSuspectProcess *)data)->suspects);
}

static void add_process(WplInquiry *inquiry, const WplProcessEnding *ending)
{
  WplSuspectProcess process = {ending, g_array_new(FALSE, FALSE, sizeof(WplSuspect))};
  WPL_FOR_EACH (WplThreadEnding, thread, ending->threads) {
    g_array_append_val(process.suspects, ((WplSuspect){thread, .reason = WPL_NOT_STUCK}));
    g_hash_table_add(inquiry->tids, (void *)&thread->track->tid);
  }
  g_array_append_val(inquiry->processes, process);
}

static WplStuck describe(const WplInquiry *inquiry, const WplSuspectProcess *process,
                         const WplSuspect *suspect)
{
  const WplThreadEnding *thread = suspect->thread;
  gboolean on_work =
      suspect->reason == WPL_STUCK_ON_GPU || suspect->reason == WPL_STUCK_IN_COLLECTIVE;
  gboolean on_lock = !on_work && wpl_thread_waits_for_lock(thread);
  WplStuck stuck = {suspect->reason, thread->track,
                    on_lock ? thread->os_call : *wpl_thread_outermost_call(thread),
                    .holder_tid = on_lock ? thread->holder_tid : -1,
                    on_lock && suspect->holder ? suspect->holder->thread->track->id : 0};
  stuck.since =
      MAX(stuck.call.found.event.start, on_work ? wpl_inquiry_moved(inquiry, process) : INT64_MIN);
  WPL_FOR_EACH (WplOpenEvent, work, process->ending->running_work)
    if (on_work &&
        (!stuck.kernel.name || wpl_open_event_length(work) > wpl_open_event_length(&stuck.kernel)))
      stuck.kernel = *work;

  WplOpenRanges *open = wpl_open_ranges_new(inquiry->report, thread->track->id, 0);
  int64_t time = stuck.call.name ? stuck.call.found.event.start : process->ending->end - 1;
  wpl_open_ranges_look(open, time, WPL_KINDS_RANGE, WPL_RANGES_PHASES | WPL_RANGES_UNFINISHED);
  for (size_t i = 0; i < open->n_items; i++) {
    const WplName *name = wpl_lexicon_label(inquiry->lexicon, open->items[i].event->label);
    if (name == stuck.call.name)
      break;
    if (!stuck.range || name->kind == WPL_KIND_NVTX)
      stuck.range = name;
  }
  wpl_open_ranges_free(open);
  stuck.last_stack =
      wpl_last_stack(inquiry->report, thread->track->id, stuck.call.name ? time : INT64_MIN);
  return stuck;
}

static void add_stuck(const WplInquiry *inquiry, WplSuspectProcess *process)
{
  WPL_FOR_EACH (WplSuspect, suspect, process->suspects) {
    if (suspect->reason == WPL_NOT_STUCK)
      continue;
    WplStuck stuck = describe(inquiry, process, suspect);
    g_array_append_val(inquiry->hang->stuck, stuck);
    process->has_stuck = TRUE;
  }
  if (!process->has_stuck)
    add_stuck_kernels(inquiry, process);
}

static void add_absent_ranks(const WplInquiry *inquiry)
{
  gboolean has_stuck_rank = FALSE;
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes)
    has_stuck_rank |= process->is_rank && process->has_stuck;
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes) {
    const WplThreadEnding *thread = wpl_process_main_thread(process->ending);
    if (!has_stuck_rank || !process->is_rank || process->has_stuck || !thread)
      continue;
    WplStuck absent = describe(inquiry, process, &(WplSuspect){thread, .reason = WPL_NOT_STUCK});
    g_array_append_val(inquiry->hang->absent, absent);
  }
}

static void find_doubtful_wait(const WplInquiry *inquiry)
{
  const WplSuspectProcess *worst_process = NULL;
  const WplSuspect *worst = NULL;
  int64_t longest = WPL_MIN_STANDSTILL_NS;
  WPL_FOR_EACH (WplSuspectProcess, process, inquiry->processes) {
    WPL_FOR_EACH (WplSuspect, suspect, process->suspects) {
      const WplThreadEnding *thread = suspect->thread;
      gboolean waits =
          wpl_thread_waits_for_lock(thread) || thread->in_collective || thread->cuda_call.name;
      int64_t still =
          waits ? wpl_still_time(wpl_thread_outermost_call(thread), process->ending->last_work) : 0;
      if (still > longest) {
        longest = still;
        worst = suspect;
        worst_process = process;
      }
    }
  }
  if (worst)
    inquiry->hang->doubtful = describe(inquiry, worst_process, worst);
}

static int compare_stuck(const void *first, const void *second)
{
  const WplStuck *a = first, *b = second;
  if (a->reason != b->reason)
    return a->reason < b->reason ? -1 : 1;
  return (a->call.found.event.start > b->call.found.event.start) -
         (a->call.found.event.start < b->call.found.event.start);
}

WplHang *wpl_hang_find(WplLexicon *lexicon)
{
  WplHang *hang = g_new(WplHang, 1);
  *hang = (WplHang){g_array_new(FALSE, FALSE, sizeof(WplStuck)),
                    g_array_new(FALSE, FALSE, sizeof(WplStuck))};
  WplSpan span = wpl_report_span(lexicon->report);
  int64_t share = span.end / STANDSTILL_FRACTION - span.start / STANDSTILL_FRACTION;
  g_autoptr(GArray) endings = wpl_endings_find(lexicon);
  g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(WplSuspectProcess));
  g_array_set_clear_func(processes, clear_process);
  g_autoptr(GHashTable) tids = g_hash_table_new(g_int64_hash, g_int64_equal);
  WplInquiry inquiry = {lexicon,      lexicon->report,
                        processes,    CLAMP(share, WPL_MIN_STANDSTILL_NS, MAX_STANDSTILL_NS),
                        .tids = tids, .hang = hang};
  WPL_FOR_EACH (WplProcessEnding, ending, endings)
    add_process(&inquiry, ending);
  find_ranks(&inquiry);
  gboolean is_watched = wpl_watched(lexicon->report).is_watched;

  WPL_FOR_EACH (WplSuspectProcess, process, processes) {
    find_dead_locks(&inquiry, process);
    /* A watch doesn't see whether the GPU gets on. */
    if (!is_watched)
      find_waits_for_work(&inquiry, process);
    find_threads_behind(process);
    add_stuck(&inquiry, process);
  }
  if (hang->stuck->len == 0) {
    find_general_sleep(&inquiry);
    WPL_FOR_EACH (WplSuspectProcess, process, processes)
      add_stuck(&inquiry, process);
  }
  if (hang->stuck->len == 0)
    find_doubtful_wait(&inquiry);
  add_absent_ranks(&inquiry);
  g_array_sort(hang->stuck, compare_stuck);
  return hang;
}

void wpl_hang_free(WplHang *hang)
{
  g_array_unref(hang->stuck);
  g_array_unref(hang->absent);
  g_free(hang);
}

static gboolean is_event(const WplOpenEvent *open, WplEventRef event)
{
  return open->name && wpl_event_ref_equal(open->found.ref, event);
}

gboolean wpl_hang_has_event(const WplHang *hang, WplEventRef event)
{
  WPL_FOR_EACH (WplStuck, stuck, hang->stuck)
    if (is_event(&stuck->call, event) || is_event(&stuck->kernel, event))
      return TRUE;
  return FALSE;
}
