#include "diagnosis/gap-costs.h"

#include "diagnosis/survey/survey.h"

/* Launched work that stays queued for longer waits for something else: an event, another GPU or
 * another process. */
#define MAX_LAUNCH_LATENCY_NS 50000

static gboolean is_wait(const WplGap *gap, const WplIdlePart *part)
{
  WplBehaviour does = part->name->meaning.behaviour;
  return does == WPL_DOES_SYNC || does == WPL_DOES_BLOCKING_COPY ||
         (does == WPL_DOES_ASYNC_COPY && gap->before->call &&
          wpl_event_ref_equal(part->culprit, gap->before->launch.ref));
}

static void note_wait(WplGapJudge *judge, const WplGap *gap, const WplIdlePart *part)
{
  judge->has_waited = TRUE;
  judge->host_since = part->event->end;
  judge->lead_lost = MAX(judge->lead_lost, gap->span.start - part->event->start);
  if (judge->evidence->lines)
    wpl_line_costs_note_wait(judge->evidence->lines);
}

/* The host was on its way to the next launch, or had just made it. A wait for the GPU costs the
 * lead that would have hidden this time. */
static void judge_host_time(WplGapJudge *judge, const WplGap *gap, const WplIdlePart *part)
{
  WplEvidence *evidence = judge->evidence;
  const WplEvent *launch = &gap->after->launch.event;
  int64_t length = part->span.end - part->span.start;
  gboolean late = launch->end > gap->span.start;
  if (part->cause == WPL_IDLE_QUEUED && length > MAX_LAUNCH_LATENCY_NS) {
    evidence->held += length;
  } else if (late && MAX(launch->start - judge->host_since, length) >= WPL_LONG_STRETCH_NS) {
    judge->lead_lost = MAX(0, judge->lead_lost - length);
  } else if (judge->has_waited || (late && judge->lead_lost >= length)) {
    judge->lead_lost = MAX(0, judge->lead_lost - length);
    if (evidence->lines)
      wpl_line_costs_blame_wait(evidence->lines);
  } else if (!late || gap->after->call->meaning.behaviour == WPL_DOES_GRAPH_LAUNCH) {
    evidence->between_queued += length;
  } else {
    evidence->between_launches += length;
  }
}

void wpl_gap_judge_part(WplGapJudge *judge, const WplGap *gap, const WplIdlePart *part)
{
  if (part->span.start == gap->span.start) {
    judge->host_since = gap->before->call ? gap->before->launch.event.end : gap->span.start;
    judge->has_waited = FALSE;
  }
  WplBehaviour does = part->cause == WPL_IDLE_CUDA_CALL ? part->name->meaning.behaviour : 0;
  if (part->cause == WPL_IDLE_PROFILER && part->name->meaning.behaviour == WPL_DOES_GRAPH_LAUNCH)
    judge->evidence->tracing_graphs += part->span.end - part->span.start;
  else if (does == WPL_DOES_GRAPH_LAUNCH)
    judge->evidence->launching_graphs += part->span.end - part->span.start;
  else if (does && is_wait(gap, part))
    note_wait(judge, gap, part);
  else if (part->cause == WPL_IDLE_CPU || part->cause == WPL_IDLE_QUEUED ||
           (part->cause == WPL_IDLE_CUDA_CALL && does != WPL_DOES_ALLOCATE))
    judge_host_time(judge, gap, part);
}
