#include "diagnosis/step-chart.h"

#include "analysis/naming.h"
#include "base/bisect.h"
#include "base/i18n.h"
#include "diagnosis/diagnosis-private.h"

#include <math.h>

#define MAX_BARS 8192
/* With this much work from one bar to the next, seeking is quicker than walking on. */
#define MIN_WORK_TO_SKIP 1000
#define N_TYPICAL_STEPS 3
/* A part is named from this share of a step on. */
#define MIN_NAMED_SHARE 0.02
#define MAX_NAMED_DIFFERENCES 3

static int64_t length_of(WplStep step)
{
  return step.span.end - step.span.start;
}

/* Choosing the steps */

static void choose_bars(WplStepChart *chart)
{
  const WplSteps *steps = chart->steps;
  chart->steps_per_bar = (steps->n_steps + MAX_BARS - 1) / MAX_BARS;
  chart->n_bars = (steps->n_steps + chart->steps_per_bar - 1) / chart->steps_per_bar;
  chart->bars = g_new0(WplStepBar, chart->n_bars);
  chart->before_bars = g_new0(WplStep, chart->n_bars);
  int64_t limit = wpl_steps_slow_limit(steps);
  for (WplStep step = {0}, before = {0}; wpl_steps_next(steps, &step); before = step) {
    size_t index = (step.number - 1) / chart->steps_per_bar;
    WplStepBar *bar = &chart->bars[index];
    gboolean is_slow = step.phase == steps->main && length_of(step) > limit;
    chart->n_slow += is_slow;
    if (!bar->step.number)
      chart->before_bars[index] = before;
    if (!bar->step.number || is_slow > bar->is_slow ||
        (is_slow == bar->is_slow && length_of(step) > length_of(bar->step)))
      *bar = (WplStepBar){step, is_slow};
  }
  chart->slowest = chart->bars;
  for (const WplStepBar *bar = chart->bars; bar < chart->bars + chart->n_bars; bar++)
    if (bar->step.phase == steps->main && (chart->slowest->step.phase != steps->main ||
                                           length_of(bar->step) > length_of(chart->slowest->step)))
      chart->slowest = bar;
}

/* The last step ends with its work and lacks what comes between steps, so it is taken only if no
 * other will do. */
static void choose_typical(WplStepChart *chart)
{
  const WplSteps *steps = chart->steps;
  WplStep row[N_TYPICAL_STEPS] = {0};
  size_t n_in_row = 0, most = 0;
  double least = INFINITY;
  int64_t median = steps->main->median, nearest = INT64_MAX;
  for (WplStep step = {0}; wpl_steps_next(steps, &step);) {
    if (step.phase != steps->main || (step.number == steps->n_steps && most)) {
      n_in_row = 0;
      continue;
    }
    if (llabs(length_of(step) - median) < nearest) {
      nearest = llabs(length_of(step) - median);
      chart->typical.step = step;
    }
    memmove(row + 1, row, sizeof row - sizeof *row);
    row[0] = step;
    n_in_row = MIN(n_in_row + 1, N_TYPICAL_STEPS);
    double deviation = 0;
    for (size_t i = 0; i < n_in_row; i++)
      deviation += (double)llabs(length_of(row[i]) - median);
    if (n_in_row > most || (n_in_row == most && deviation < least)) {
      most = n_in_row;
      least = deviation;
      chart->typical_span = (WplSpan){row[n_in_row - 1].span.start, step.span.end};
    }
  }
}

/* Splitting their time */

typedef struct {
  WplStepBar **bars; /* in order of time */
  size_t n_bars, first_open;
  /* How far the work reaches: kernels that compute, all kernels, and all work. */
  int64_t computes, runs, works;
  const WplProgress *progress;
  uint64_t n_work, n_seen;
} Split;

static void add_time(Split *split, WplStepPart part, WplSpan span, int sign)
{
  for (size_t i = split->first_open;
       i < split->n_bars && split->bars[i]->step.span.start < span.end; i++) {
    WplSpan step = split->bars[i]->step.span;
    split->bars[i]->parts[part] +=
        sign * MAX(0, MIN(span.end, step.end) - MAX(span.start, step.start));
  }
}

static void pass_time(Split *split, int64_t time)
{
  while (split->first_open < split->n_bars && split->bars[split->first_open]->step.span.end <= time)
    split->first_open++;
}

static void on_idle(const WplGap *gap, const WplIdlePart *part, void *split)
{
  pass_time(split, part->span.start);
  add_time(split, WPL_STEP_IDLE + part->cause, part->span, 1);
}

/* Returns what is new of the work. */
static WplSpan reach_over(int64_t *reach, const WplEvent *work)
{
  WplSpan fresh = {MAX(work->start, *reach), MAX(work->end, *reach)};
  *reach = fresh.end;
  return fresh;
}

/* Each of the three covers holds the one before, and a part is the difference of two. */
static void on_work(const WplWork *work, const WplContext *ranges, void *user_data)
{
  Split *split = user_data;
  const WplEvent *event = &work->found.event;
  pass_time(split, event->start);
  add_time(split, WPL_STEP_COPIES, reach_over(&split->works, event), 1);
  if (WPL_KIND_BIT(work->name->kind) & WPL_KINDS_MEMORY)
    return;
  WplSpan fresh = reach_over(&split->runs, event);
  add_time(split, WPL_STEP_COPIES, fresh, -1);
  add_time(split, WPL_STEP_COMMUNICATION, fresh, 1);
  if (wpl_communicates(work->name->meaning))
    return;
  fresh = reach_over(&split->computes, event);
  add_time(split, WPL_STEP_COMMUNICATION, fresh, -1);
  add_time(split, WPL_STEP_KERNELS, fresh, 1);
}

static gboolean tick(uint64_t n_seen, void *user_data)
{
  Split *split = user_data;
  split->n_seen += n_seen;
  return wpl_progress_step(split->progress, _("Measuring the steps"),
                           (double)split->n_seen / (double)MAX(split->n_work, 1), NULL);
}

static void split_time(WplStepChart *chart, WplStepBar **bars, size_t n_bars,
                       const WplProgress *progress)
{
  const WplSteps *steps = chart->steps;
  WplLexicon *lexicon = chart->diagnosis->lexicon;
  Split split = {bars,      n_bars,    0,        INT64_MIN,
                 INT64_MIN, INT64_MIN, progress, wpl_count_work(lexicon->report, steps->gpu)};
  const WplVisitor visitor = {
      on_idle, on_work, tick, &split,
      .rank = wpl_ranks_owner(chart->diagnosis->ranks, steps->gpu, steps->process)};
  g_autoptr(WplWalk) walk = wpl_walk_new(lexicon, steps->gpu, &visitor);
  if (split.n_work / MAX_BARS < MIN_WORK_TO_SKIP || chart->steps_per_bar == 1) {
    wpl_walk_span(walk, (WplSpan){bars[0]->step.span.start, bars[n_bars - 1]->step.span.end});
  } else {
    split.n_work /= chart->steps_per_bar;
    /* Work that reaches into the next bar is met again there. */
    for (split.n_bars = 1; split.n_bars <= n_bars; split.n_bars++) {
      split.computes = split.runs = split.works = INT64_MIN;
      split.first_open = split.n_bars - 1;
      if (!wpl_walk_span(walk, bars[split.first_open]->step.span))
        break;
    }
  }
  /* No launch explains the time after the last work. */
  for (size_t i = 0; i < n_bars; i++) {
    int64_t rest = length_of(bars[i]->step);
    for (int part = 0; part < WPL_N_STEP_PARTS; part++)
      rest -= bars[i]->parts[part];
    bars[i]->parts[WPL_STEP_IDLE + WPL_IDLE_UNKNOWN] += MAX(rest, 0);
  }
}

static void measure_bars(WplStepChart *chart, const WplProgress *progress)
{
  g_autofree WplStepBar **bars = g_new(WplStepBar *, chart->n_bars);
  for (size_t i = 0; i < chart->n_bars; i++)
    bars[i] = &chart->bars[i];
  split_time(chart, bars, chart->n_bars, progress);
  split_time(chart, &(WplStepBar *){&chart->typical}, 1, NULL);
}

/* The legend */

static void find_families(WplStepChart *chart, const WplProgress *progress)
{
  WplReport *report = chart->diagnosis->lexicon->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, 0, WPL_KINDS_GPU_WORK, lanes);
  g_autoptr(GArray) totals = wpl_report_totals(report, (WplLaneId *)(void *)lanes->data, lanes->len,
                                               WPL_SPAN_ALL, WPL_EDGES_WHOLE, progress);
  for (guint i = 0; totals && i < totals->len; i++) {
    WplLabelId label = g_array_index(totals, WplLabelTotal, i).label;
    if (WPL_KIND_BIT(wpl_report_label(report, label)->kind) & WPL_KINDS_MEMORY) {
      chart->parts |= 1U << WPL_STEP_COPIES;
      continue;
    }
    WplFamily family = wpl_label_meaning(report, label).family;
    chart->families |= 1U << family;
    chart->parts |=
        1U << (family == WPL_FAMILY_COMMUNICATION ? WPL_STEP_COMMUNICATION : WPL_STEP_KERNELS);
  }
}

static void find_causes(WplStepChart *chart)
{
  const WplDiagnosis *diagnosis = chart->diagnosis;
  for (WplIdleCause cause = 0; cause < WPL_N_IDLE_CAUSES; cause++) {
    WplStepPart part = WPL_STEP_IDLE + cause;
    gboolean is_seen = FALSE;
    for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
      const WplEvidence *evidence = diagnosis->cases[i].evidence;
      is_seen |= (double)wpl_ledger_tagged(evidence->judged_idle, cause) >
                 MIN_NAMED_SHARE * (double)(evidence->judged.end - evidence->judged.start);
    }
    for (const WplStepBar *bar = chart->bars; bar && bar < chart->bars + chart->n_bars; bar++)
      is_seen |= bar->parts[part] > length_of(bar->step) / 4;
    chart->parts |= (uint32_t)is_seen << part;
  }
}

static char *name_owner(const WplDiagnosis *diagnosis)
{
  WplReport *report = diagnosis->lexicon->report;
  const WplSteps *steps = diagnosis->steps;
  g_autoptr(GArray) owners = wpl_step_owners(report, 0);
  if (owners->len < 2 || !steps->gpu)
    return NULL;
  const WplRank *rank = wpl_ranks_owner(diagnosis->ranks, steps->gpu, steps->process);
  return rank && diagnosis->ranks->len > 1 && rank->gpus->len == 1
             ? wpl_rank_title_with_gpu(report, rank)
             : wpl_track_title(report, steps->gpu);
}

WplStepChart *wpl_step_chart_new(WplDiagnosis *diagnosis, const WplProgress *progress,
                                 GError **error)
{
  g_autoptr(WplStepChart) chart = g_atomic_rc_box_new0(WplStepChart);
  chart->diagnosis = wpl_diagnosis_ref(diagnosis);
  chart->steps = diagnosis->steps;
  if (chart->steps->main) {
    chart->owner = name_owner(diagnosis);
    choose_bars(chart);
    choose_typical(chart);
    if (chart->steps->gpu)
      measure_bars(chart, progress);
  }
  find_families(chart, progress);
  find_causes(chart);
  return wpl_progress_step(progress, _("Measuring the steps"), 1, error) ? g_steal_pointer(&chart)
                                                                         : NULL;
}

WplStepChart *wpl_step_chart_ref(WplStepChart *chart)
{
  return g_atomic_rc_box_acquire(chart);
}

static void clear_chart(void *data)
{
  WplStepChart *chart = data;
  g_free(chart->owner);
  g_free(chart->bars);
  g_free(chart->before_bars);
  wpl_diagnosis_unref(chart->diagnosis);
}

void wpl_step_chart_unref(WplStepChart *chart)
{
  g_atomic_rc_box_release_full(chart, clear_chart);
}

WplStep wpl_step_chart_at(const WplStepChart *chart, int64_t time)
{
  if (!chart->n_bars)
    return (WplStep){0};
  size_t after = WPL_FIRST_WHERE(i, 1, chart->n_bars, chart->before_bars[i].span.end > time);
  for (WplStep step = chart->before_bars[after - 1]; wpl_steps_next(chart->steps, &step);)
    if (step.span.end > time)
      return step.span.start <= time ? step : (WplStep){0};
  return (WplStep){0};
}

WplStep wpl_step_chart_numbered(const WplStepChart *chart, uint64_t number)
{
  if (!chart->n_bars || number < 1 || number > chart->steps->n_steps)
    return (WplStep){0};
  WplStep step = chart->before_bars[(number - 1) / chart->steps_per_bar];
  while (step.number < number && wpl_steps_next(chart->steps, &step))
    continue;
  return step;
}

/* Words */

const char *wpl_step_part_title(WplStepPart part)
{
  static const char *const titles[] = {N_("Kernels"), N_("Copies"), N_("Communication")};
  return part < WPL_STEP_IDLE ? _(titles[part]) : wpl_idle_cause_title(part - WPL_STEP_IDLE);
}

static char *name_part(WplStepPart part)
{
  return part < WPL_STEP_IDLE ? g_strdup(wpl_step_part_title(part))
                              : g_strdup_printf(_("GPU idle (%s)"), wpl_step_part_title(part));
}

char *wpl_step_chart_describe(const WplStepChart *chart, const WplStepBar *bar)
{
  GString *text = g_string_new(NULL);
  double length = (double)length_of(bar->step);
  g_string_printf(text, _("Step %s: %s (%s)"), WPL_COUNT(bar->step.number), WPL_DURATION(length),
                  bar->step.phase->name);
  if (bar->is_slow) {
    g_string_append_c(text, '\n');
    g_string_append_printf(text, _("Unusually slow: %.1f times the median"),
                           length / (double)MAX(chart->steps->main->median, 1));
  }
  for (int part = WPL_N_STEP_PARTS - 1; part >= 0; part--) {
    if ((double)bar->parts[part] <= MIN_NAMED_SHARE * length)
      continue;
    g_autofree char *name = name_part(part);
    g_string_append_printf(text, "\n%s: %s", name, WPL_DURATION(bar->parts[part]));
  }
  return g_string_free(text, FALSE);
}

char *wpl_step_chart_contrast(const WplStepChart *chart, WplStep step)
{
  const WplStepBar *typical = &chart->typical, *bar = wpl_step_chart_bar(chart, step.number);
  GString *text = g_string_new(NULL);
  wpl_say(text, _("Step %s, above, takes %s. The typical step %s, below, takes %s."),
          WPL_COUNT(step.number), WPL_DURATION(length_of(step)), WPL_COUNT(typical->step.number),
          WPL_DURATION(length_of(typical->step)));
  int64_t differences[WPL_N_STEP_PARTS];
  for (int part = 0; part < WPL_N_STEP_PARTS; part++)
    differences[part] =
        bar->step.number == step.number ? bar->parts[part] - typical->parts[part] : 0;
  for (int n_named = 0; n_named < MAX_NAMED_DIFFERENCES; n_named++) {
    WplStepPart largest = 0;
    for (WplStepPart part = 1; part < WPL_N_STEP_PARTS; part++)
      largest = llabs(differences[part]) > llabs(differences[largest]) ? part : largest;
    int64_t ns = differences[largest];
    if ((double)llabs(ns) <= MIN_NAMED_SHARE * (double)length_of(step))
      break;
    g_autofree char *name = name_part(largest);
    wpl_say(text, ns > 0 ? _("%s: %s more.") : _("%s: %s less."), name, WPL_DURATION(llabs(ns)));
    differences[largest] = 0;
  }
  return g_string_free(text, FALSE);
}
