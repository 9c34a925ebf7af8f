/* Making a stretch: its errand and line, how often it counts, and its place among the others. */
#include "base/bisect.h"
#include "diagnosis/survey/survey-private.h"

WplStretch wpl_stretch_begin(const WplSurveyor *surveyor, WplSpan span, WplHabit habit)
{
  return (WplStretch){span,
                      habit,
                      .share = 1,
                      .item = surveyor->index,
                      .thread = surveyor->id,
                      .call = WPL_NO_NODE,
                      .work = WPL_NO_NODE,
                      .sync = WPL_NO_NODE};
}

static WplErrand errand_of_ranges(WplSurveyor *surveyor, const WplOpenRanges *open)
{
  WplErrand errand = WPL_ERRAND_NONE;
  for (size_t i = 0; i < open->n_items; i++)
    errand = wpl_errand_within(
        errand, wpl_errand_of_label(surveyor->survey->errands, open->items[i].event->label));
  return errand;
}

static WplErrand errand_of_calls(WplSurveyor *surveyor, int64_t time)
{
  WplErrand errand = WPL_ERRAND_NONE;
  GArray *calls = g_array_set_size(surveyor->calls, 0);
  wpl_origin_python_calls(surveyor->origins, surveyor->id, time, calls);
  for (guint i = calls->len; i-- > 0;)
    errand = wpl_errand_within(errand, wpl_errand_of_label(surveyor->survey->errands,
                                                           g_array_index(calls, WplLabelId, i)));
  return errand;
}

static gboolean is_in_cudnn_attention(const WplSurveyor *surveyor, const WplOpenRanges *open)
{
  for (size_t i = 0; i < open->n_items; i++)
    if (wpl_operator_is_cudnn_attention(
            wpl_report_label(surveyor->survey->lexicon->report, open->items[i].event->label)->name))
      return TRUE;
  return FALSE;
}

/* A compiler runs the user's code to trace it, but the line to name is the one that called it. */
void wpl_stretch_place(WplSurveyor *surveyor, WplStretch *stretch, int64_t time, WplStackId stack)
{
  const WplContext *context = wpl_activity_context(surveyor->activity, time);
  const WplSpan *tunings = (const WplSpan *)(void *)surveyor->tunings->data;
  size_t tuning = WPL_FIRST_WHERE(i, 0, surveyor->tunings->len, tunings[i].end > time);
  WplStackId caller;
  WplErrand own = wpl_errand_of_stack(surveyor->survey->errands, stack, &caller);
  if (!stack)
    own = errand_of_calls(surveyor, time);
  if (tuning < surveyor->tunings->len && tunings[tuning].start <= time &&
      (!wpl_errand_compiles(own) || own == WPL_ERRAND_PLAN_CUDNN))
    own = WPL_ERRAND_TUNE_CUDNN;
  if (own >= WPL_ERRAND_PLAN_CUDNN && is_in_cudnn_attention(surveyor, context->open))
    own = WPL_ERRAND_PLAN_ATTENTION;
  stretch->errand = wpl_errand_within(errand_of_ranges(surveyor, context->open), own);
  stretch->range = context->name;
  stretch->stack = wpl_errand_compiles(stretch->errand) ? caller : stack;
  stretch->line = wpl_origin_line_at(surveyor->origins, surveyor->id, time, stretch->stack);
  if (!stretch->line && wpl_errand_compiles(stretch->errand) && surveyor->main &&
      surveyor->id != surveyor->main)
    wpl_stretch_place_with_main(surveyor, stretch, time);
}

WplHabit wpl_habit_of_errand(WplErrand errand)
{
  switch (errand) {
  case WPL_ERRAND_COLLECT:
    return WPL_HABIT_COLLECTING;
  case WPL_ERRAND_SAVE:
    return WPL_HABIT_SAVING;
  case WPL_ERRAND_OUTPUT:
  case WPL_ERRAND_ENQUEUE:
  case WPL_ERRAND_POST:
    return WPL_HABIT_WRITING;
  case WPL_ERRAND_SUBPROCESS:
    return WPL_HABIT_SUBPROCESS;
  case WPL_ERRAND_LOADER:
  case WPL_ERRAND_WORKERS:
  case WPL_ERRAND_RECEIVE:
  case WPL_ERRAND_REQUEST:
    return WPL_HABIT_AWAITING_INPUT;
  case WPL_ERRAND_SAMPLER:
  case WPL_ERRAND_DATASET:
  case WPL_ERRAND_DECODE:
    return WPL_HABIT_PREPARING;
  case WPL_ERRAND_PROMPT:
    return WPL_HABIT_PROMPTING;
  case WPL_ERRAND_EMPTY_CACHE:
    return WPL_HABIT_ALLOCATING;
  default:
    return wpl_errand_compiles(errand) ? WPL_HABIT_COMPILING : WPL_N_HABITS;
  }
}

static gboolean continues(const WplStretch *last, const WplStretch *next)
{
  return last->span.end == next->span.start && last->thread == next->thread &&
         last->interlude == next->interlude && last->habit == next->habit &&
         last->errand == next->errand && last->detail == next->detail && last->line == next->line &&
         last->name == next->name && last->range == next->range && last->peer == next->peer &&
         last->share == next->share && last->weight == next->weight && last->call == WPL_NO_NODE &&
         next->call == WPL_NO_NODE;
}

void wpl_stretch_weigh(const WplSurveyor *surveyor, WplStretch *stretch)
{
  WplSpan span = stretch->span, counted = surveyor->counted;
  int64_t within = MIN(span.end, counted.end) - MAX(span.start, counted.start);
  double share = span.end > span.start ? (double)MAX(0, within) / (double)(span.end - span.start)
                                       : within >= 0;
  stretch->weight = (float)(share * (surveyor->item ? surveyor->item->weight : 1));
  if (surveyor->is_of_pool && stretch->call == WPL_NO_NODE)
    stretch->weight = 0;
}

void wpl_stretch_add(WplSurveyor *surveyor, WplStretch *stretch)
{
  WplSurvey *survey = surveyor->survey;
  wpl_stretch_weigh(surveyor, stretch);
  stretch->interlude = survey->n_interludes;
  WplStretch *last =
      survey->stretches->len ? wpl_stretch_at(survey, survey->stretches->len - 1) : NULL;
  if (last && continues(last, stretch))
    last->span.end = stretch->span.end;
  else
    g_array_append_vals(survey->stretches, stretch, 1);
}
