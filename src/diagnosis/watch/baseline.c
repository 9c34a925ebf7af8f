#include "diagnosis/watch/baseline.h"

#include "base/error.h"
#include "base/i18n.h"
#include "diagnosis/wording.h"
#include "table/digits.h"

#include <math.h>

#define MAX_UNLIKENESS 0.2

WplStep wpl_baseline_step(const WplWatched *watched, const WplSteps *steps)
{
  WplStep last = {0};
  for (WplStep step = {0}; wpl_steps_next(steps, &step);)
    if (wpl_watched_has_traced(watched, step.span))
      last = step;
  return last;
}

static gboolean has_gpu_work(WplReport *report, WplTrackId process)
{
  WPL_FOR_OWNED (track, report, process)
    if (track->type == WPL_TRACK_STREAM && track->n_events)
      return TRUE;
  return FALSE;
}

gboolean wpl_baseline_choose_span(WplReport *report, const WplSteps *steps, WplSpan *span,
                                  GError **error)
{
  WplWatched watched = wpl_watched(report);
  WplStep step = wpl_baseline_step(&watched, steps);
  const char *source = wpl_report_part(report, 0)->source;
  if (!step.number || !has_gpu_work(report, watched.process))
    return wpl_error_in_file(
        error, WPL_ERROR_FAILED, source,
        _("this watch traced no step's GPU work. While the program is watched, "
          "`warpline start --duration=5 -o NAME` makes a full trace"));
  if (span->start == INT64_MIN && span->end == INT64_MAX)
    *span = step.span;
  return wpl_watched_has_traced(&watched, *span) ||
         wpl_error_in_file(error, WPL_ERROR_FAILED, source,
                           _("only a watch's baseline, step %s, can be replayed"),
                           wpl_digits_of_integer((int64_t)step.number).text);
}

void wpl_baseline_judge_replay(const WplSteps *steps, double step_ns, GPtrArray *doubts,
                               GPtrArray *notes)
{
  double usual = steps->main ? (double)steps->main->median : 0;
  if (fabs(step_ns - usual) <= MAX_UNLIKENESS * usual)
    g_ptr_array_add(notes, g_strdup_printf(_("This rests on the watch's baseline alone. The "
                                             "watch's usual step was measured at %s."),
                                           WPL_DURATION(usual)));
  else
    g_ptr_array_add(
        doubts, g_strdup_printf(_("The watch's baseline comes to %s without the profiler, and "
                                  "so does not stand for its usual step of %s. While the program "
                                  "is watched, `warpline start --duration=5 -o NAME` makes a full "
                                  "trace."),
                                WPL_DURATION(step_ns), WPL_DURATION(usual)));
}
