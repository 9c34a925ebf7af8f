/* What other threads do for the main one. JAX leaves its copies to a pool of threads, and compiles
 * on many at once. Those have no line of the user's, and their time passes side by side. */
#include "base/bisect.h"
#include "diagnosis/survey/survey-private.h"

void wpl_stretch_place_with_main(WplSurveyor *surveyor, WplStretch *stretch, int64_t time)
{
  WplSurvey *survey = surveyor->survey;
  WplStackId caller;
  wpl_errand_of_stack(survey->errands,
                      wpl_thread_stack_at(survey->lexicon->report, surveyor->main, time), &caller);
  stretch->line = wpl_code_line_of_stack(wpl_places_lines(survey->places), caller);
}

static int compare_launches(const void *first, const void *second)
{
  const WplDelegated *a = first, *b = second;
  return (a->launched > b->launched) - (a->launched < b->launched);
}

GArray *wpl_survey_delegated_copies(const WplSurvey *survey, const WplSurveyed *item)
{
  GArray *copies = g_array_new(FALSE, FALSE, sizeof(WplDelegated));
  for (uint32_t id = 0; survey->framework == WPL_FRAMEWORK_JAX && id < item->n_work; id++) {
    const WplNode *work = &item->nodes[id];
    WplStretch copy = {0};
    if (work->launch != WPL_NO_NODE && !item->nodes[work->launch].found.event.stack &&
        wpl_stretch_describe_copy(survey, work, &copy) && copy.detail)
      g_array_append_vals(
          copies, &(WplDelegated){item->nodes[work->launch].found.event.start, id, work->thread},
          1);
  }
  g_array_sort(copies, compare_launches);
  return copies;
}

/* The first that another thread of the process launches within `span`, from `after` on; or NULL. */
static WplDelegated *next_copy(const WplSurveyor *surveyor, WplSpan span, WplDelegated *after)
{
  const WplReport *report = surveyor->survey->lexicon->report;
  WplDelegated *all = (WplDelegated *)(void *)surveyor->delegated->data;
  guint count = surveyor->delegated->len;
  for (size_t at = after ? (size_t)(after - all) + 1
                         : WPL_FIRST_WHERE(i, 0, count, all[i].launched >= span.start);
       at < count && all[at].launched < span.end; at++)
    if (all[at].thread != surveyor->id && !all[at].is_adopted &&
        wpl_report_track(report, all[at].thread)->process ==
            wpl_report_track(report, surveyor->id)->process)
      return &all[at];
  return NULL;
}

static gboolean is_in_jax(const WplSurvey *survey, WplStackId stack)
{
  WplCodeLines *lines = wpl_places_lines(survey->places);
  const WplCodeLine *line = wpl_code_line_of_stack(lines, stack);
  return line &&
         wpl_framework_under(survey->lexicon->report, lines, stack, line) == WPL_FRAMEWORK_JAX;
}

gboolean wpl_survey_awaits_copy(const WplSurveyor *surveyor, WplSpan wait)
{
  return next_copy(surveyor, wait, NULL) &&
         is_in_jax(surveyor->survey,
                   wpl_thread_stack_at(surveyor->survey->lexicon->report, surveyor->id,
                                       wait.start + wpl_span_length(wait) / 2));
}

static gboolean is_jaxs(const WplSurvey *survey, const WplStretch *stretch)
{
  return stretch->work == WPL_NO_NODE && wpl_habit_of_errand(stretch->errand) == WPL_N_HABITS &&
         stretch->habit != WPL_HABIT_ALLOCATING && stretch->habit != WPL_HABIT_AWAITING_GIL &&
         is_in_jax(survey, stretch->stack);
}

/* The end of the stretches from `first` on that one line spends in JAX. Those that have no line may
 * lie between. */
static guint find_end(const WplSurvey *survey, guint first)
{
  const WplCodeLine *line = wpl_stretch_at(survey, first)->line;
  guint end = first + 1;
  for (guint at = end; at < survey->stretches->len; at++) {
    const WplStretch *each = wpl_stretch_at(survey, at);
    if (each->line == line && is_jaxs(survey, each))
      end = at + 1;
    else if (each->line || each->work != WPL_NO_NODE)
      break;
  }
  return end;
}

/* Makes one blocking copy of the stretches, if they waited for any. */
static gboolean merge(WplSurveyor *surveyor, guint first, guint end, WplStretch *copy)
{
  const WplSurvey *survey = surveyor->survey;
  const WplStretch *wait = NULL;
  for (guint at = first; at < end; at++) {
    const WplStretch *each = wpl_stretch_at(survey, at);
    if (each->habit == WPL_HABIT_SYNCHRONIZING || each->habit == WPL_HABIT_AWAITING_INPUT)
      wait = !wait || wpl_stretch_length(each) > wpl_stretch_length(wait) ? each : wait;
  }
  if (!wait)
    return FALSE;
  *copy = *wait;
  copy->span = (WplSpan){wpl_stretch_at(survey, first)->span.start,
                         wpl_stretch_at(survey, end - 1)->span.end};
  copy->line = wpl_stretch_at(survey, first)->line;
  copy->stack = wpl_stretch_at(survey, first)->stack;
  copy->habit = WPL_HABIT_SYNCHRONIZING;
  copy->is_elsewhere = FALSE;
  const WplNode *nodes = surveyor->item->nodes;
  int64_t bytes = 0;
  for (WplDelegated *each = NULL; (each = next_copy(surveyor, copy->span, each));) {
    int64_t amount = nodes[each->work].found.event.amount;
    if (copy->work == WPL_NO_NODE || amount > nodes[copy->work].found.event.amount)
      copy->work = each->work;
    bytes = wpl_add_saturating(bytes, MAX(0, amount));
    each->is_adopted = TRUE;
  }
  if (copy->work == WPL_NO_NODE)
    return FALSE;
  wpl_stretch_describe_copy(survey, &nodes[copy->work], copy);
  copy->bytes = bytes;
  copy->peer = nodes[copy->work].thread;
  /* The GPU sees a pinned buffer, which JAX copies from or to NumPy's. */
  copy->is_pageable = copy->is_delegated = TRUE;
  wpl_stretch_weigh(surveyor, copy);
  return TRUE;
}

void wpl_survey_adopt_copies(WplSurveyor *surveyor, size_t first)
{
  WplSurvey *survey = surveyor->survey;
  guint kept = (guint)first;
  if (surveyor->delegated->len == 0)
    return;
  for (guint at = kept, end; at < survey->stretches->len; at = end) {
    gboolean may_wait = is_jaxs(survey, wpl_stretch_at(survey, at));
    WplStretch copy;
    end = may_wait ? find_end(survey, at) : at + 1;
    if (may_wait && merge(surveyor, at, end, &copy))
      *wpl_stretch_at(survey, kept++) = copy;
    else
      while (at < end)
        *wpl_stretch_at(survey, kept++) = *wpl_stretch_at(survey, at++);
  }
  g_array_set_size(survey->stretches, kept);
}

/* What a thread does to launch a copy is part of the copy, which counts where it was waited for. */
static void drop_adopted_copies(const GArray *delegated, GPtrArray *stretches)
{
  g_autoptr(GHashTable) adopted = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < delegated->len; i++)
    if (g_array_index(delegated, WplDelegated, i).is_adopted)
      g_hash_table_add(adopted, GUINT_TO_POINTER(g_array_index(delegated, WplDelegated, i).work));
  WplTrackId copier = 0;
  for (guint i = stretches->len; i-- > 0;) {
    WplStretch *each = stretches->pdata[i];
    if (each->work != WPL_NO_NODE || each->thread != copier || each->line)
      copier = !each->is_delegated && g_hash_table_contains(adopted, GUINT_TO_POINTER(each->work))
                   ? each->thread
                   : 0;
    if (copier) {
      each->habit = WPL_HABIT_LAUNCHING;
      each->weight = 0;
    }
  }
}

static int compare_starts(const void *first, const void *second)
{
  const WplStretch *a = *(WplStretch *const *)first, *b = *(WplStretch *const *)second;
  return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

void wpl_survey_count_once(WplSurvey *survey, size_t first, const GArray *delegated)
{
  g_autoptr(GPtrArray) stretches = g_ptr_array_new();
  for (size_t i = first; i < survey->stretches->len; i++)
    g_ptr_array_add(stretches, wpl_stretch_at(survey, i));
  drop_adopted_copies(delegated, stretches);
  g_ptr_array_sort(stretches, compare_starts);
  const WplStretch *farthest[WPL_N_HABITS] = {NULL};
  for (guint i = 0; i < stretches->len; i++) {
    WplStretch *each = stretches->pdata[i];
    const WplStretch *other = farthest[each->habit];
    if (each->weight == 0 || each->span.start == each->span.end)
      continue;
    if (other && other->thread != each->thread && other->span.end > each->span.start)
      each->overlap = (float)((double)(MIN(other->span.end, each->span.end) - each->span.start) /
                              (double)wpl_span_length(each->span));
    if (!other || each->span.end > other->span.end)
      farthest[each->habit] = each;
  }
}
