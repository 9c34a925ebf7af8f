/* The rule for a host that can't launch as fast as the GPU finishes. */
#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "diagnosis/rules/launch-sites.h"
#include "report/spans.h"

#include <math.h>

#define MIN_SHORT_GAPS 20
/* The evidence is a run of this many gaps at most, so that each can be seen. */
#define GAPS_TO_SHOW 40

/* Graphs gain a little in nearly any program. And what the replay misses of the profiler's cost
 * falls on the launches, which alone can open such gaps. */
#define MIN_SHARE 0.3

#define MAX_PLACED_LAUNCHES 8000
/* A shorter kernel would do its work in no time as a part of a larger one. */
#define MAX_TINY_KERNEL_NS 10000
/* Of a loop's tiny kernels, one in so many stays when it works on all its items at once. */
#define BATCHED_FRACTION 10
/* A loop with this share of the launches is all that there is to say about them. */
#define WHOLE_LOOP_SHARE 0.67

typedef struct {
  WplCost cost;
  WplCost run, densest;
  double n_gaps;
} Gaps;

static int compare_spans(const void *first, const void *second)
{
  const WplSpan *a = first, *b = second;
  return (a->start > b->start) - (a->start < b->start);
}

/* Of WplSpan: the item's time outside tight loops, whose launches are a matter of their waits. */
static GArray *find_free_spans(const WplSurvey *survey, uint32_t index)
{
  const WplSurveyed *item = &survey->items[index];
  g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *wait = &g_array_index(survey->stretches, WplStretch, i);
    if (wait->item != index || wait->habit != WPL_HABIT_SYNCHRONIZING)
      continue;
    uint32_t start = wpl_tight_loop_start(item, wait->call);
    WplSpan turn = start == WPL_NO_NODE
                       ? wpl_tight_delegated_turn(survey, wait)
                       : (WplSpan){item->nodes[start].found.event.start, wait->span.end};
    if (turn.start < turn.end)
      g_array_append_val(loops, turn);
  }
  g_array_sort(loops, compare_spans);
  g_array_append_vals(loops, &(WplSpan){INT64_MAX, INT64_MAX}, 1);
  GArray *spans = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  int64_t reach = INT64_MIN;
  for (guint i = 0; i < loops->len; i++) {
    WplSpan loop = g_array_index(loops, WplSpan, i);
    if (loop.start > reach)
      g_array_append_vals(spans, &(WplSpan){reach, loop.start}, 1);
    reach = MAX(reach, loop.end);
  }
  return spans;
}

static const WplNode *plain_launch(const WplInquiry *inquiry, const WplSurveyed *item,
                                   const WplNode *work, const GArray *spans)
{
  const WplNode *call = work->launch == WPL_NO_NODE ? NULL : &item->nodes[work->launch];
  return call && wpl_spans_contain(spans, call->found.event.start) &&
                 wpl_lexicon_label(inquiry->lexicon, call->found.event.label)->meaning.behaviour !=
                     WPL_DOES_GRAPH_LAUNCH
             ? call
             : NULL;
}

/* The gap between two kernels that were both queued is the GPU's own. */
static void add_gaps(const WplInquiry *inquiry, const WplSurveyed *item, const GArray *spans,
                     Gaps *gaps)
{
  for (guint i = 0; i < item->idle->len; i++) {
    const WplLull *lull = &g_array_index(item->idle, WplLull, i);
    int64_t length = lull->span.end - lull->span.start;
    const WplNode *call = lull->next == WPL_NO_NODE || length >= WPL_LONG_STRETCH_NS ||
                                  !item->nodes[lull->next].is_in_span
                              ? NULL
                              : plain_launch(inquiry, item, &item->nodes[lull->next], spans);
    if (!call || call->found.event.end <= lull->span.start)
      continue;
    WplCost *run = &gaps->run;
    if (run->count == 0 || run->count == GAPS_TO_SHOW || lull->span.start < run->worst.end ||
        lull->span.start - run->worst.end > WPL_LONG_STRETCH_NS)
      *run = (WplCost){.worst.start = lull->span.start, .event = call->found.ref};
    run->count++;
    run->ns += length;
    run->worst.end = lull->span.end;
    gaps->densest = run->ns > gaps->densest.ns ? *run : gaps->densest;
    gaps->cost.ns += (int64_t)(item->weight * (double)length);
    gaps->n_gaps += item->weight;
  }
}

static int64_t duration_of(const WplNode *work)
{
  return work->found.event.end - work->found.event.start;
}

static GArray *list_launches(const WplInquiry *inquiry, const GPtrArray *spans)
{
  GArray *launches = g_array_new(FALSE, FALSE, sizeof(WplLaunch));
  for (uint32_t index = 0; index < inquiry->survey->n_items; index++) {
    const WplSurveyed *item = &inquiry->survey->items[index];
    for (uint32_t id = 0; id < item->n_work; id++) {
      const WplNode *work = &item->nodes[id];
      WplLaunch launch = {index, id, work->is_in_span ? item->weight : 0, duration_of(work)};
      if (plain_launch(inquiry, item, work, spans->pdata[index]))
        g_array_append_val(launches, launch);
    }
  }
  return launches;
}

/* Of the launches that the GPU waited for. A backward pass has no stacks, and repeats the launches
 * of its forward pass. */
static void say_late_line(const WplInquiry *inquiry, WplDraft *draft, const GArray *launches)
{
  const WplSurvey *survey = inquiry->survey;
  g_autoptr(GHashTable) lines = wpl_line_tally_new();
  double n_placed = 0;
  for (guint i = 0, n_looks = 0; i < launches->len && n_looks < MAX_PLACED_LAUNCHES; i++) {
    const WplLaunch *launch = &g_array_index(launches, WplLaunch, i);
    const WplSurveyed *item = &survey->items[launch->item];
    const WplNode *work = &item->nodes[launch->work];
    const WplLull *lull = wpl_lull_after(item->idle, work->found.event.start - 1);
    if (launch->weight == 0 || !lull || lull->next != launch->work ||
        item->nodes[work->launch].found.event.end <= lull->span.start)
      continue;
    n_looks++;
    const WplCodeLine *line = wpl_surveyed_line(item, work->launch);
    wpl_line_tally_add(lines, line, launch->weight);
    n_placed += line ? launch->weight : 0;
  }
  const WplCodeLine *top = wpl_line_tally_top(lines, n_placed);
  if (!top || 2 * wpl_line_tally_get(lines, top) > n_placed) {
    wpl_draft_say_source(inquiry, draft, top);
    return;
  }
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, top);
  wpl_say(draft->summary, _("They come from many lines, such as %s."), phrase);
  draft->source = top;
}

/* `format` takes how often the launches come, and their mean work. It gives their number. */
static double say_launches(const WplInquiry *inquiry, WplDraft *draft, const GArray *launches,
                           const char *format)
{
  double count = 0, ns = 0;
  for (guint i = 0; i < launches->len; i++) {
    const WplLaunch *launch = &g_array_index(launches, WplLaunch, i);
    count += launch->weight;
    ns += launch->weight * (double)launch->ns;
  }
  if (count > 0)
    wpl_say(draft->summary, format, wpl_inquiry_times(inquiry, count).text,
            WPL_DURATION(round(ns / count)));
  return count;
}

#define LAUNCH_LESS                                                                                \
  N_("Launch less often: give one kernel the work of many, or capture the loop in a CUDA graph.")

static void say_loop(const WplInquiry *inquiry, WplDraft *draft, const WplLaunchLoop *loop)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      LAUNCH_LESS,
      [WPL_FRAMEWORK_CUPY] = N_("Replace the Python loop with operations on whole arrays. If each "
                                "turn needs the one before, write one kernel for all of them, or "
                                "capture the loop in a CUDA graph."),
      [WPL_FRAMEWORK_JAX] = N_("Replace the Python loop with jax.vmap under jax.jit, or with "
                               "jax.lax.scan if each turn needs the one before."),
      [WPL_FRAMEWORK_PYTORCH] =
          N_("Replace the Python loop with operations on the whole batch, or with the "
             "torch._foreach_ operators for a list of tensors. If each turn needs the one before, "
             "run it as a CUDA graph: torch.compile with mode=\"reduce-overhead\"."),
  };
  wpl_draft_say_source(inquiry, draft, loop->line);
  wpl_say(draft->summary, _("A loop there launches the same work again and again."));
  g_string_assign(draft->cure, wpl_advice(inquiry, cures));
}

/* For a loop that is only a part of the step. */
static void draft_loop(WplInquiry *inquiry, const WplLaunchLoop *loop)
{
  WplDraft *draft =
      wpl_draft_new(inquiry, "launch-bound", _("A loop of small launches"), WPL_DEPTH_LOOP);
  draft->min_share = WPL_MIN_SHARE_OF_USUAL;
  for (guint i = 0; i < loop->launches->len; i++) {
    const WplLaunch *launch = &g_array_index(loop->launches, WplLaunch, i);
    const WplSurveyed *item = &inquiry->survey->items[launch->item];
    const WplNode *work = &item->nodes[launch->work];
    gboolean goes = duration_of(work) <= MAX_TINY_KERNEL_NS && i % BATCHED_FRACTION != 0;
    wpl_fix_add(goes ? draft->likely : draft->best,
                (WplEdit){WPL_EDIT_REMOVE, launch->item, launch->work});
    const WplLull *lull = wpl_lull_after(item->idle, work->found.event.start - 1);
    if (launch->weight > 0 && lull && lull->next == launch->work &&
        lull->span.end - lull->span.start < WPL_LONG_STRETCH_NS)
      wpl_cost_add(&draft->cost, wpl_scaled(lull->span.end - lull->span.start, launch->weight),
                   lull->span, item->nodes[work->launch].found.ref);
  }
  if (draft->cost.count == 0)
    return;
  say_launches(inquiry, draft, loop->launches,
               _("One part of the program launches work %s, and each launch gives the GPU only %s "
                 "of work, on average."));
  say_loop(inquiry, draft, loop);
}

static const char *advise(const WplInquiry *inquiry, WplJitting jitting, WplPackages packages)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      LAUNCH_LESS,
      [WPL_FRAMEWORK_CUPY] = N_("Fuse the operations with cupy.fuse or a kernel of your own, or "
                                "capture the step in a CUDA graph."),
      [WPL_FRAMEWORK_JAX] = N_("Put the whole step under one jax.jit, unless it is already. If it "
                               "is, use a larger batch, or run many steps in one call with "
                               "jax.lax.scan."),
      [WPL_FRAMEWORK_PYTORCH] =
          N_("Run the step as a CUDA graph, with torch.compile and "
             "mode=\"reduce-overhead\". Or give each launch more work, with a "
             "larger batch."),
  };
  if (packages & WPL_PACKAGE_SERVER)
    return _("The server runs this model without CUDA graphs. Turn its eager mode off "
             "(enforce_eager in vLLM, --disable-cuda-graph in SGLang), or let it capture graphs "
             "for batches of this size.");
  if (packages & WPL_PACKAGE_GENERATION)
    return _("Decode as a CUDA graph: call generate() with cache_implementation=\"static\", and "
             "wrap the model's forward in torch.compile with mode=\"reduce-overhead\". Or generate "
             "for more prompts at once.");
  if (packages & WPL_PACKAGE_GRAPH_BREAK)
    return _("torch.compile has broken the step into pieces, and runs Python between them. "
             "TORCH_LOGS=graph_breaks says where. Remove those breaks, and pass "
             "mode=\"reduce-overhead\" to run the step as a CUDA graph.");
  if (packages & WPL_PACKAGE_COMPILED)
    return _("The step is compiled already, but is no CUDA graph: give torch.compile "
             "mode=\"reduce-overhead\". Or give each launch more work, with a larger batch.");
  if (jitting == WPL_JITTING_LOOP)
    return _("XLA launches each turn of a loop in this jitted function by itself. If the turns are "
             "independent, use jax.vmap or whole arrays. Otherwise pass unroll to the scan or "
             "fori_loop.");
  if (jitting == WPL_JITTING_SEVERAL)
    return _("The step runs as separate operations or jitted functions. Put all of it under one "
             "jax.jit, with jax.vmap or jax.lax.scan in place of any Python loop.");
  if (jitting == WPL_JITTING_ONE)
    return _("The step is one jitted function already. Give each call more work: use a larger "
             "batch, or run many steps in one call with jax.lax.scan.");
  return wpl_advice(inquiry, cures);
}

/* At best, tiny kernels become parts of larger ones, and the host's other work goes too. */
static void fix_all(const WplSurvey *survey, const GPtrArray *spans, WplDraft *draft)
{
  for (uint32_t index = 0; index < survey->n_items; index++) {
    const WplSurveyed *item = &survey->items[index];
    const GArray *own = spans->pdata[index];
    for (guint i = 0; i < own->len; i++)
      wpl_fix_add(draft->likely,
                  (WplEdit){WPL_EDIT_GRAPHS, index, .span = g_array_index(own, WplSpan, i)});
    for (uint32_t id = 0; id < item->n_work; id++)
      if (duration_of(&item->nodes[id]) <= MAX_TINY_KERNEL_NS)
        wpl_fix_add(draft->best, (WplEdit){WPL_EDIT_REMOVE, index, id});
  }
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *stretch = &g_array_index(survey->stretches, WplStretch, i);
    if (stretch->habit == WPL_HABIT_LAUNCHING && stretch->call == WPL_NO_NODE)
      wpl_fix_drop_time(draft->likely, stretch);
    else if (stretch->habit == WPL_HABIT_COMPUTING)
      wpl_fix_drop_time(draft->best, stretch);
  }
}

/* Under one jax.jit, a step is dispatched once, and its scalars are constants. `kept` is the share
 * of the dispatches that stay. */
static void fix_dispatch(const WplSurvey *survey, WplDraft *draft, double kept)
{
  WplTrackId main = wpl_main_thread(survey->lexicon->report, survey->process);
  for (uint32_t index = 0, i = 0; main && index < survey->n_items; index++) {
    WplEdit edit = {WPL_EDIT_HOST_TIME, index, .thread = main,
                    .span = wpl_replay_extent(survey->items[index].replay), .fraction = kept};
    int64_t end = edit.span.end;
    for (; i < survey->stretches->len &&
           g_array_index(survey->stretches, WplStretch, i).item == index;
         i++) {
      const WplStretch *other = &g_array_index(survey->stretches, WplStretch, i);
      if (other->thread != main || other->habit == WPL_HABIT_LAUNCHING)
        continue;
      if (other->habit == WPL_HABIT_SYNCHRONIZING && other->detail == WPL_DETAIL_UPLOAD) {
        wpl_fix_stop_waiting(draft->likely, other);
        wpl_fix_drop_time(draft->likely, other);
        continue;
      }
      edit.span.end = MAX(edit.span.start, other->span.start);
      wpl_fix_add(draft->likely, edit);
      edit.span.start = other->span.end;
    }
    edit.span.end = end;
    wpl_fix_add(draft->likely, edit);
  }
}

static gboolean is_host_time(const WplStretch *stretch, const void *unused)
{
  return stretch->call == WPL_NO_NODE;
}

/* No time at all if the gaps are too few to be the launches' doing. */
static WplCost find_cost(const WplInquiry *inquiry, const GPtrArray *spans)
{
  Gaps gaps = {0};
  for (uint32_t i = 0; i < inquiry->survey->n_items; i++)
    add_gaps(inquiry, &inquiry->survey->items[i], spans->pdata[i], &gaps);
  g_auto(WplHabitSum) longer = wpl_habit_sum(inquiry, WPL_HABIT_LAUNCHING, is_host_time, NULL);
  WplCost cost = gaps.densest.count ? gaps.densest : longer.worst;
  cost.ns = gaps.n_gaps + longer.n_interludes < MIN_SHORT_GAPS
                ? 0
                : wpl_add_saturating(gaps.cost.ns, longer.idle);
  return cost;
}

/* What decides the words about some launches. */
typedef struct {
  WplLaunchLoop loop;
  WplPackages packages;
  WplJitting jitting;
  gboolean decodes, has_loop;
} Sources;

static Sources find_sources(const WplInquiry *inquiry, const GArray *launches)
{
  Sources sources = {wpl_launches_find_loop(inquiry, launches),
                     wpl_launches_packages(inquiry, launches),
                     wpl_launches_jitting(inquiry, launches)};
  /* Such a package's own loop is no mistake. */
  sources.decodes = (sources.packages & (WPL_PACKAGE_GENERATION | WPL_PACKAGE_SERVER)) != 0;
  sources.has_loop = sources.loop.line && !sources.decodes && sources.jitting != WPL_JITTING_LOOP;
  return sources;
}

static void clear_sources(Sources *sources)
{
  wpl_launch_loop_clear(&sources->loop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sources, clear_sources)

static gboolean are_one_loop(const Sources *sources)
{
  return sources->has_loop && sources->loop.share >= WHOLE_LOOP_SHARE;
}

/* Gives the number of launches. */
static double say_all(const WplInquiry *inquiry, WplDraft *draft, const GArray *launches,
                      const Sources *sources, const char *lead)
{
  double count = say_launches(inquiry, draft, launches, lead);
  if (count == 0)
    return 0;
  if (are_one_loop(sources)) {
    say_loop(inquiry, draft, &sources->loop);
    return count;
  }
  say_late_line(inquiry, draft, launches);
  if (count < WPL_FEW_LAUNCHES * inquiry->n_turns && !sources->decodes &&
      (inquiry->framework == WPL_FRAMEWORK_CUPY || inquiry->framework == WPL_FRAMEWORK_PYTORCH))
    wpl_say(draft->cure, _("If each step handles one row or sample, handle many at once."));
  wpl_say(draft->cure, "%s", advise(inquiry, sources->jitting, sources->packages));
  return count;
}

static GPtrArray *find_all_free_spans(const WplSurvey *survey)
{
  GPtrArray *spans = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  for (uint32_t i = 0; i < survey->n_items; i++)
    g_ptr_array_add(spans, find_free_spans(survey, i));
  return spans;
}

static void retell(const WplInquiry *inquiry, WplDraft *draft, GArray *const *fixes, size_t n_fixes)
{
  g_autoptr(GPtrArray) spans = find_all_free_spans(inquiry->survey);
  g_autoptr(GArray) launches = list_launches(inquiry, spans);
  if (!wpl_launches_apply_fixes(launches, fixes, n_fixes) || launches->len == 0)
    return;
  g_auto(Sources) sources = find_sources(inquiry, launches);
  g_string_truncate(draft->summary, 0);
  g_string_truncate(draft->cure, 0);
  say_all(inquiry, draft, launches, &sources,
          _("After the fixes above, the host still launches work %s, and can't keep up: each "
            "launch gives the GPU only %s of work, on average."));
}

/* Work that is launched and held back, as on a shared GPU, is not waiting for the host either. */
static gboolean is_bound_by_launches(const WplInquiry *inquiry, int64_t cost)
{
  const WplLedger *idle = inquiry->evidence->judged_idle;
  int64_t held = MAX(0, wpl_ledger_tagged(idle, WPL_IDLE_QUEUED) - cost);
  double busy = (double)(inquiry->length - wpl_ledger_total(idle).ns) + (double)held;
  return (double)cost >= MIN_SHARE * (busy + (double)cost);
}

void wpl_rule_launch_bound(WplInquiry *inquiry)
{
  g_autoptr(GPtrArray) spans = find_all_free_spans(inquiry->survey);
  WplCost cost = find_cost(inquiry, spans);
  if (!wpl_inquiry_matters(inquiry, cost.ns))
    return;
  g_autoptr(GArray) launches = list_launches(inquiry, spans);
  if (launches->len < MIN_SHORT_GAPS)
    return;
  g_auto(Sources) sources = find_sources(inquiry, launches);
  gboolean is_bound = is_bound_by_launches(inquiry, cost.ns);
  gboolean is_all_loop = is_bound && are_one_loop(&sources);
  if (sources.has_loop && !is_all_loop)
    draft_loop(inquiry, &sources.loop);
  if (!is_bound)
    return;

  WplDraft *draft = wpl_draft_new(inquiry, "launch-bound", _("Too many small launches"),
                                  is_all_loop ? WPL_DEPTH_LOOP : WPL_DEPTH_SYMPTOM);
  draft->min_share = is_all_loop ? WPL_MIN_SHARE_OF_USUAL : MIN_SHARE;
  draft->is_general = TRUE;
  draft->cost = cost;
  draft->retell = retell;
  fix_all(inquiry->survey, spans, draft);
  double count = say_all(inquiry, draft, launches, &sources,
                         _("The host launches work %s, and can't keep up: each launch gives the "
                           "GPU only %s of work, on average."));
  if (count > 0 && sources.jitting == WPL_JITTING_SEVERAL && inquiry->n_steps)
    fix_dispatch(inquiry->survey, draft, MIN(1, inquiry->n_turns / count));
}
