#include "diagnosis/lines/threads.h"

#include "report/cursor.h"
#include "semantics/code-lines.h"

/* A sample stands for the thread's stack for this long. */
#define MAX_SAMPLE_AGE_NS 20000000

static WplStackId last_stack(WplReport *report, WplTrackId thread, WplTrackType type, WplSpan span)
{
  const WplTrack *track = wpl_report_child(report, thread, type);
  if (!track || !track->n_lanes)
    return 0;
  WplIndexRange range = wpl_report_lane_range(report, track->first_lane, span);
  WplEvent event;
  return range.first < range.end &&
                 wpl_report_event(report, (WplEventRef){track->first_lane, range.end - 1}, &event)
             ? event.stack
             : 0;
}

WplStackId wpl_thread_stack_at(WplReport *report, WplTrackId thread, int64_t time)
{
  WplStackId stack = last_stack(report, thread, WPL_TRACK_OSRT, (WplSpan){time, time + 1});
  return stack ? stack
               : last_stack(report, thread, WPL_TRACK_SAMPLES,
                            (WplSpan){time - MAX_SAMPLE_AGE_NS, time + 1});
}

/* XLA's thread ids are hashes, so the lowest need not be the oldest. */
static gboolean leads(WplReport *report, const WplTrack *thread, const WplTrack *other)
{
  gboolean runs_python = wpl_python_call_track(report, thread->id) != NULL;
  if (runs_python != (wpl_python_call_track(report, other->id) != NULL))
    return runs_python;
  return thread->tid < other->tid;
}

WplTrackId wpl_main_thread(WplReport *report, WplTrackId process)
{
  const WplTrack *first = NULL;
  WPL_FOR_CHILDREN_OF_TYPE (thread, report, process, WPL_TRACK_THREAD) {
    if (thread->tid == thread->pid)
      return thread->id;
    if (wpl_report_child(report, thread->id, WPL_TRACK_API) &&
        (!first || leads(report, thread, first)))
      first = thread;
  }
  return first ? first->id : 0;
}
