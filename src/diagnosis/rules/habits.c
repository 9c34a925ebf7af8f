#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/compare.h"
#include "base/i18n.h"
#include "base/median.h"
#include "semantics/xla.h"

/* With under one part in this many missing, a name stands for all of a cost. */
#define WHOLE_FRACTION 20
/* An occasion is a trifle under one part in this many of the usual one. */
#define TRIFLE_FRACTION 10
#define MAX_RARE_OCCASIONS 10
/* A further line is named if it has more than one part in this many. */
#define OTHER_LINE_FRACTION 5
#define MAX_NAMED_LINES 3
#define MIN_OCCASIONS_OF_QUARTER 5
#define MIN_GROWTH 1.15

#define MAX_TIGHT_LAUNCHES 8
#define MAX_TIGHT_CALLS 128
/* JAX takes about this long for so many operations outside jax.jit. */
#define MAX_TIGHT_TURN_NS 2000000

/* One interlude's part of a sum. */
typedef struct {
  uint32_t number;
  WplSpan span;
  WplCost cost;
  float weight;
} Occasion;

static int compare_costs(const void *first, const void *second)
{
  return wpl_compare_int64(&((const Occasion *)second)->cost.ns,
                           &((const Occasion *)first)->cost.ns);
}

/* The least of the longest ones that make up three quarters of `ns`. */
static double find_telling_length(GArray *occasions, double ns)
{
  g_array_sort(occasions, compare_costs);
  const Occasion *each = (const Occasion *)(void *)occasions->data,
                 *last = each + occasions->len - 1;
  for (double rest = ns; each < last && (rest -= each->weight * (double)each->cost.ns) > ns / 4;)
    each++;
  return (double)each->cost.ns;
}

/* A wait that is next to nothing beside the others doesn't count as happening. Every step has a
 * little host work, so that is measured against the occasions that have most of it. */
static void count_occasions(WplHabitSum *sum, WplHabit habit, GArray *occasions)
{
  Occasion *all = (Occasion *)(void *)occasions->data;
  double ns = 0, count = 0;
  for (guint i = 0; i < occasions->len; i++) {
    all[i].span.end = MAX(all[i].span.end, all[i].span.start + 1);
    wpl_cost_add(&sum->worst, all[i].cost.ns, all[i].span, all[i].cost.event);
    ns += all[i].weight * (double)all[i].cost.ns;
    count += all[i].weight;
  }
  if (count == 0)
    return;
  double usual = habit == WPL_HABIT_COMPUTING ? find_telling_length(occasions, ns) : ns / count;
  for (guint i = 0; i < occasions->len; i++)
    if ((double)all[i].cost.ns * TRIFLE_FRACTION >= usual)
      sum->n_interludes += all[i].weight;
}

static int compare_occasions(const void *first, const void *second)
{
  return wpl_compare_int64(&((const Occasion *)first)->span.start,
                           &((const Occasion *)second)->span.start);
}

/* Each quarter of the run must outdo the one before, which a host that slows down once does not. */
static void find_growth(WplHabitSum *sum, GArray *occasions)
{
  guint count = occasions->len / 4;
  int64_t medians[4];
  if (count < MIN_OCCASIONS_OF_QUARTER)
    return;
  g_array_sort(occasions, compare_occasions);
  for (guint quarter = 0; quarter < 4; quarter++) {
    WplMedian median = {0};
    for (guint i = 0; i < count; i++)
      wpl_median_add(&median, g_array_index(occasions, Occasion, quarter * count + i).cost.ns);
    medians[quarter] = wpl_median_or(&median, 0);
    if (quarter > 0 && (double)medians[quarter] < MIN_GROWTH * (double)medians[quarter - 1])
      return;
  }
  if (medians[3] / 2 > medians[0]) {
    sum->at_first = medians[0];
    sum->at_last = medians[3];
  }
}

static void add_stretch(const WplSurvey *survey, WplHabitSum *sum, const WplStretch *stretch)
{
  double weight = stretch->weight * (1 - stretch->overlap);
  /* A download first waits for the kernels before it, which is no cost of the trip. */
  gboolean awaits_kernels = stretch->habit == WPL_HABIT_ROUND_TRIP && stretch->call != WPL_NO_NODE;
  int64_t ns = wpl_scaled(
      awaits_kernels ? wpl_lulls_within(survey->items[stretch->item].uncomputed, stretch->span)
                     : wpl_stretch_length(stretch),
      weight);
  sum->time = wpl_add_saturating(sum->time, ns);
  if (survey->n_items) {
    int64_t idle = wpl_lulls_within(survey->items[stretch->item].idle, stretch->span);
    sum->idle = wpl_add_saturating(sum->idle, wpl_scaled(idle, weight * stretch->share));
  }
  sum->n_calls += stretch->call == WPL_NO_NODE ? 0 : stretch->weight;
  sum->by_detail[stretch->detail] = wpl_add_saturating(sum->by_detail[stretch->detail], ns);
  sum->elsewhere = wpl_add_saturating(sum->elsewhere, stretch->is_elsewhere ? ns : 0);
  wpl_cost_add(wpl_ledger_at(sum->names, (WplLedgerKey){stretch->name, stretch->range,
                                                        stretch->errand, stretch->peer}),
               ns, stretch->span, stretch->event);
  wpl_line_tally_add(sum->lines, stretch->line, (double)ns);
}

WplHabitSum wpl_habit_sum(const WplInquiry *inquiry, WplHabit habit, WplStretchFilter *filter,
                          const void *user_data)
{
  const GArray *all = inquiry->survey->stretches;
  WplHabitSum sum = {g_ptr_array_new(), .names = wpl_ledger_new(), .lines = wpl_line_tally_new()};
  g_autoptr(GArray) occasions = g_array_new(FALSE, FALSE, sizeof(Occasion));
  Occasion *occasion = NULL;
  for (guint i = 0; i < all->len; i++) {
    const WplStretch *stretch = &g_array_index(all, WplStretch, i);
    if (stretch->habit != habit || (filter && !filter(stretch, user_data)))
      continue;
    g_ptr_array_add(sum.stretches, (void *)stretch);
    if (stretch->weight == 0)
      continue;
    add_stretch(inquiry->survey, &sum, stretch);
    if (!occasion || stretch->interlude != occasion->number) {
      g_array_append_vals(occasions, &(Occasion){stretch->interlude, stretch->span}, 1);
      occasion = &g_array_index(occasions, Occasion, occasions->len - 1);
    }
    occasion->span.end = stretch->span.end;
    occasion->weight = MAX(occasion->weight, stretch->weight);
    /* A preemption within the work lengthens it, but is not what the user should be shown. */
    if (stretch->detail == WPL_DETAIL_CORELESS && occasion->cost.count > 0)
      occasion->cost.ns = wpl_add_saturating(occasion->cost.ns, wpl_stretch_length(stretch));
    else
      wpl_cost_add(&occasion->cost, wpl_stretch_length(stretch), stretch->span, stretch->event);
  }
  count_occasions(&sum, habit, occasions);
  if (habit == WPL_HABIT_COMPUTING || habit == WPL_HABIT_PREPARING || habit == WPL_HABIT_SAVING ||
      habit == WPL_HABIT_WRITING || habit == WPL_HABIT_ROUND_TRIP)
    find_growth(&sum, occasions);
  return sum;
}

void wpl_habit_sum_clear(WplHabitSum *sum)
{
  g_ptr_array_unref(sum->stretches);
  wpl_ledger_free(sum->names);
  g_hash_table_unref(sum->lines);
}

WplErrand wpl_habit_errand(const WplHabitSum *sum)
{
  WplEntry top = wpl_ledger_top(sum->names, WPL_BY_TAG, NULL);
  return top.cost.ns > wpl_ledger_tagged(sum->names, WPL_ERRAND_NONE) ? top.key.tag
                                                                      : WPL_ERRAND_NONE;
}

void wpl_fix_stop_waiting(GArray *fix, const WplStretch *stretch)
{
  if (stretch->call != WPL_NO_NODE)
    wpl_fix_add(fix, (WplEdit){WPL_EDIT_NO_WAIT, stretch->item, stretch->call});
  if (stretch->sync != WPL_NO_NODE)
    wpl_fix_add(fix, (WplEdit){WPL_EDIT_NO_WAIT, stretch->item, stretch->sync});
}

void wpl_fix_drop_time(GArray *fix, const WplStretch *stretch)
{
  wpl_fix_add(fix, (WplEdit){WPL_EDIT_HOST_TIME, stretch->item, .thread = stretch->thread,
                             .span = stretch->span, .fraction = 1 - stretch->share});
  if (stretch->is_delegated)
    wpl_fix_add(fix, (WplEdit){WPL_EDIT_HOST_TIME, stretch->item, .thread = stretch->peer,
                               .span = stretch->span});
}

void wpl_fix_drop_work(GArray *fix, const WplSurvey *survey, uint32_t item, uint32_t call)
{
  const WplNode *nodes = survey->items[item].nodes;
  for (uint32_t work = nodes[call].work; work != WPL_NO_NODE; work = nodes[work].work)
    wpl_fix_add(fix, (WplEdit){WPL_EDIT_REMOVE, item, work});
}

/* A batch still has to be uploaded, wherever it is made. */
static gboolean needs_work(const WplStretch *stretch)
{
  return stretch->habit == WPL_HABIT_PREPARING || stretch->habit == WPL_HABIT_ALLOCATING;
}

static gboolean is_usual(WplHabit habit)
{
  return habit == WPL_HABIT_COMPUTING || habit == WPL_HABIT_PREPARING ||
         habit == WPL_HABIT_AWAITING_INPUT || habit == WPL_HABIT_AWAITING_GIL ||
         habit == WPL_HABIT_PREEMPTED;
}

/* A program often waits for the GPU only because of what it does next, and what the GPU makes
 * itself needs no upload. */
static void stop_waits_around(const WplSurvey *survey, const WplStretch *stretch, GArray *fix)
{
  const WplStretch *all = (const WplStretch *)(void *)survey->stretches->data, *each = stretch;
  while (each > all && each[-1].interlude == stretch->interlude)
    each--;
  for (; each < all + survey->stretches->len && each->interlude == stretch->interlude; each++)
    if (each->habit == WPL_HABIT_SYNCHRONIZING)
      wpl_fix_stop_waiting(fix, each);
  if (!wpl_stretch_is_host_work(stretch))
    return;
  const WplSurveyed *item = &survey->items[stretch->item];
  for (uint32_t call = wpl_replay_call_after(item->replay, stretch->thread, stretch->span.end);
       call != WPL_NO_NODE; call = wpl_replay_call_after(item->replay, stretch->thread,
                                                         item->nodes[call].found.event.end + 1)) {
    uint32_t work = item->nodes[call].work;
    if (work != WPL_NO_NODE &&
        wpl_report_label(survey->lexicon->report, item->nodes[work].found.event.label)->kind !=
            WPL_KIND_MEMCPY)
      break;
    wpl_fix_add(fix, (WplEdit){WPL_EDIT_NO_WAIT, stretch->item, call});
    wpl_fix_drop_work(fix, survey, stretch->item, call);
    if (item->nodes[call].found.event.start >= each[-1].span.end + WPL_LONG_STRETCH_NS)
      break;
  }
}

/* What happens only now and then is poorly measured: the steady state may end just before the next
 * time, and each time may take as long as the worst. */
static int64_t find_leeway(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (sum->n_interludes > MAX_RARE_OCCASIONS || 2 * sum->n_interludes >= inquiry->n_turns)
    return 0;
  return MAX(0, wpl_scaled(sum->worst.worst_ns, sum->n_interludes + 1) - sum->time);
}

/* Samples hit the lines of a function by chance. */
static gboolean is_same_code(const WplHabitSum *sum, const WplStretch *of_other_rank)
{
  const WplCodeLine *line = of_other_rank->line;
  return !line || wpl_line_tally_get(sum->lines, line) > 0 ||
         (of_other_rank->habit == WPL_HABIT_COMPUTING &&
          wpl_line_tally_function(sum->lines, line) > 0);
}

WplDraft *wpl_habit_draft(WplInquiry *inquiry, const WplHabitSum *sum, const char *rule,
                          const char *title, WplDepth depth)
{
  WplDraft *draft = wpl_draft_new(inquiry, rule, title, depth);
  draft->cost = sum->worst;
  draft->leeway = find_leeway(inquiry, sum);
  if (sum->stretches->len && is_usual(wpl_habit_stretch(sum, 0)->habit))
    draft->min_share = WPL_MIN_SHARE_OF_USUAL;
  draft->is_host_work = sum->stretches->len && wpl_stretch_is_host_work(wpl_habit_stretch(sum, 0));
  draft->cost.ns = inquiry->survey->n_items ? sum->idle : sum->time;
  /* Other ranks run the same code, and so get the same fix; but a rank that it doesn't hold up has
   * no finding for their sake. */
  gboolean is_own = wpl_inquiry_matters(inquiry, sum->idle);
  for (guint i = 0; inquiry->survey->n_items && i < sum->stretches->len; i++) {
    const WplStretch *stretch = wpl_habit_stretch(sum, i);
    if (wpl_report_track(inquiry->lexicon->report, stretch->thread)->process !=
            inquiry->survey->process &&
        (!is_own || !is_same_code(sum, stretch)))
      continue;
    if (i == 0 || stretch->interlude != wpl_habit_stretch(sum, i - 1)->interlude)
      stop_waits_around(inquiry->survey, stretch, draft->best);
    wpl_fix_stop_waiting(draft->likely, stretch);
    wpl_fix_drop_time(draft->likely, stretch);
    if (stretch->work != WPL_NO_NODE && stretch->call != WPL_NO_NODE && !needs_work(stretch))
      wpl_fix_drop_work(draft->likely, inquiry->survey, stretch->item, stretch->call);
  }
  return draft;
}

void wpl_habit_say_time(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum,
                        const char *format)
{
  wpl_say(draft->summary, format, wpl_inquiry_time(inquiry, sum->time).text,
          wpl_inquiry_times(inquiry, sum->n_interludes).text);
  if (sum->by_detail[WPL_DETAIL_CORELESS] > sum->time / WPL_NAMED_FRACTION)
    wpl_say(draft->summary, _("For %s of that time, the thread has no core."),
            WPL_SHARE(sum->by_detail[WPL_DETAIL_CORELESS], sum->time));
}

/* `of_all` takes `what`; `of_part` takes the share first. */
static void say_share(WplDraft *draft, double part, int64_t whole, const char *of_all,
                      const char *of_part, const char *what)
{
  if (((double)whole - part) * WHOLE_FRACTION < (double)whole)
    wpl_say(draft->summary, of_all, what);
  else
    wpl_say(draft->summary, of_part, WPL_SHARE(part, whole), what);
}

void wpl_habit_say_names(WplDraft *draft, const WplLedger *names, WplLedgerFields fields)
{
  int64_t whole = wpl_ledger_total(names).ns;
  WplEntry name = fields & WPL_BY_NAME ? wpl_ledger_top(names, WPL_BY_NAME, NULL) : (WplEntry){0};
  if (name.cost.ns <= whole / WPL_NAMED_FRACTION)
    name = (WplEntry){0};
  WplEntry range = wpl_ledger_top(names, WPL_BY_RANGE, name.key.name);
  if (range.cost.ns <= (name.key.name ? name.cost.ns / 2 : whole / WPL_NAMED_FRACTION))
    range = (WplEntry){0};
  if (name.key.name) {
    g_autofree char *what =
        range.key.range
            ? g_strdup_printf(_("%s within “%s”"), name.key.name->brief, range.key.range->brief)
            : g_strdup(name.key.name->brief);
    say_share(draft, (double)(range.key.range ? range : name).cost.ns, whole,
              _("That time is due to %s."), _("About %s of that time is due to %s."), what);
  } else if (range.key.range) {
    say_share(draft, (double)range.cost.ns, whole, _("That time is within “%s”."),
              _("About %s of that time is within “%s”."), range.key.range->brief);
  }
  if (range.cost.ns > whole / 2)
    draft->place = range.key.range;
}

/* The gain is for all of the time, so the lines that have much of the rest matter too. */
static void say_other_lines(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  const WplCodeLine *named[MAX_NAMED_LINES] = {draft->source};
  for (size_t count = 1; count < MAX_NAMED_LINES; count++) {
    named[count] = wpl_line_tally_next(sum->lines, named, count);
    double ns = named[count] ? wpl_line_tally_get(sum->lines, named[count]) : 0;
    if (ns * OTHER_LINE_FRACTION <= (double)sum->time)
      return;
    g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, named[count]);
    wpl_say(draft->summary, _("Another %s comes from %s."), WPL_SHARE(ns, sum->time), phrase);
  }
}

static void say_lines(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  const WplCodeLine *line = wpl_line_tally_top(sum->lines, (double)sum->time);
  WplEntry range = wpl_ledger_top(sum->names, WPL_BY_RANGE, NULL);
  if (!line || (range.cost.ns > sum->time / 2 && range.key.range->kind == WPL_KIND_NVTX &&
                !wpl_range_is_xlas(range.key.range->text)))
    wpl_habit_say_names(draft, sum->names, WPL_BY_NAME | WPL_BY_RANGE);
  if (!line)
    return;
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, line);
  double ns = wpl_line_tally_get(sum->lines, line);
  if (sum->elsewhere > sum->time / 2)
    say_share(draft, ns, sum->time, _("Meanwhile, the other thread is at %s."),
              _("For %s of the wait, the other thread is at %s."), phrase);
  else
    say_share(draft, ns, sum->time, _("It comes from %s."), _("About %s of it comes from %s."),
              phrase);
  draft->source = line;
  if (sum->elsewhere <= sum->time / 2)
    say_other_lines(inquiry, draft, sum);
}

void wpl_habit_say_where(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  say_lines(inquiry, draft, sum);
  if (sum->at_last)
    wpl_say(draft->summary,
            _("It grows as the run goes on, from about %s each time to %s. Look for data that "
              "piles up, and work only on what is new."),
            WPL_DURATION(sum->at_first), WPL_DURATION(sum->at_last));
}

uint32_t wpl_tight_loop_start(const WplSurveyed *item, uint32_t call)
{
  int n_launches = 0;
  for (int i = 0; call != WPL_NO_NODE && i < MAX_TIGHT_CALLS && n_launches <= MAX_TIGHT_LAUNCHES;
       i++) {
    if ((call = item->nodes[call].previous) == WPL_NO_NODE)
      break;
    const WplNode *node = &item->nodes[call];
    if (node->waits == WPL_WAITS_SYNC || node->waits == WPL_WAITS_COPY)
      return call;
    if (node->sort == WPL_NODE_HANDOVER)
      break;
    /* Each of a graph's kernels counts. */
    for (uint32_t work = node->work; work != WPL_NO_NODE && n_launches <= MAX_TIGHT_LAUNCHES;
         work = item->nodes[work].work)
      n_launches++;
  }
  return WPL_NO_NODE;
}

WplSpan wpl_tight_delegated_turn(const WplSurvey *survey, const WplStretch *wait)
{
  const WplStretch *all = (const WplStretch *)(void *)survey->stretches->data;
  for (const WplStretch *each = wait; wait->is_delegated && each-- > all &&
                                      each->thread == wait->thread &&
                                      wait->span.start - each->span.end < MAX_TIGHT_TURN_NS;)
    if (each->habit == WPL_HABIT_SYNCHRONIZING)
      return (WplSpan){each->span.end, wait->span.end};
  return (WplSpan){0};
}

const char *wpl_advice(const WplInquiry *inquiry, const char *const by_framework[WPL_N_FRAMEWORKS])
{
  WplFramework framework = inquiry->framework;
  if (framework == WPL_FRAMEWORK_TRITON && !by_framework[framework])
    framework = WPL_FRAMEWORK_PYTORCH;
  return _(by_framework[by_framework[framework] ? framework : WPL_FRAMEWORK_NONE]);
}

WplHandover wpl_habit_handovers(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  const WplStretch *longest = NULL;
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *each = wpl_habit_stretch(sum, i);
    if (each->stack && (!longest || wpl_stretch_length(each) > wpl_stretch_length(longest)))
      longest = each;
  }
  WplCodeLines *lines = wpl_places_lines(inquiry->places);
  return longest ? wpl_stack_handovers(lines, longest->stack,
                                       wpl_code_line_of_stack(lines, longest->stack))
                 : 0;
}
