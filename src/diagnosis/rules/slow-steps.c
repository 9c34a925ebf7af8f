/* The rule for steps of the main phase that take much longer than the others. */
#include "diagnosis/rules/habits.h"

#include "base/bisect.h"
#include "base/i18n.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/name-totals.h"
#include "table/digits.h"

/* Where more are slow, it is how the program runs. */
#define MAX_SLOW_SHARE 0.25
/* With so many steps' worth of extra GPU work, the steps are an inner loop and that is the rest. */
#define MAX_WORK_RATIO 30
/* A pipeline has at most so many steps under way. */
#define MAX_DRAINING_STEPS 4
/* Steps that are cut amid their work hold at least this many times as much of it as one. */
#define MIN_DOUBLING 1.5
#define NOTABLE_FRACTION 20
#define N_EXAMINED 12
#define NEGLIGIBLE_FRACTION 50
/* To add up the sizes of copies and of kernels. */
#define BYTES_PER_BLOCK 4096

#define KINDS_COMPARED                                                                             \
  (WPL_KINDS_RANGE | WPL_KIND_BIT(WPL_KIND_API) | WPL_KIND_BIT(WPL_KIND_OSRT) |                    \
   WPL_KIND_BIT(WPL_KIND_LIBRARY) | WPL_KIND_BIT(WPL_KIND_SCHED))

/* Some steps, looked at closely. */
typedef struct {
  WplSpan steps[N_EXAMINED];
  size_t n_steps, farthest;
  int64_t reach; /* how far the farthest is from the duration that they should be near */
  WplLexicon *lexicon;
  WplLedger *time; /* by name; tag 1 for samples, which are counted */
  gboolean has_grids;
  int64_t duration, work, n_works;
  double size;  /* of that work: the kernels' blocks, and the copies' bytes */
  int64_t idle; /* but for what tracing caused, or can't explain */
} Group;

typedef struct {
  const WplEvidence *evidence;
  const WplSteps *steps;
  int64_t median, threshold;
  uint64_t slowest; /* its number */
  WplCost excess;
  int64_t shortfall; /* of the steps that take under half of the median */
  Group slow, usual;
  gboolean has_streams; /* several, with work in the steady state */
} Study;

static gboolean next_step(const Study *study, WplStep *step)
{
  while (wpl_steps_next(study->steps, step))
    if (step->phase == study->steps->main) {
      /* The last one's range may go on long after the judged time. */
      step->span.end = CLAMP(study->evidence->judged.end, step->span.start, step->span.end);
      return TRUE;
    }
  return FALSE;
}

/* Keeps the steps whose duration is nearest to `target`. */
static void keep_nearest(Group *group, WplSpan step, int64_t target)
{
  int64_t distance = llabs(wpl_span_length(step) - target);
  if (group->n_steps == N_EXAMINED && distance >= group->reach)
    return;
  group->steps[group->n_steps < N_EXAMINED ? group->n_steps++ : group->farthest] = step;
  group->reach = -1;
  for (size_t i = 0; i < group->n_steps; i++) {
    distance = llabs(wpl_span_length(group->steps[i]) - target);
    group->farthest = distance > group->reach ? i : group->farthest;
    group->reach = MAX(group->reach, distance);
  }
}

static void sort_steps(Study *study)
{
  for (WplStep step = {0}; next_step(study, &step);) {
    int64_t excess = wpl_span_length(step.span) - study->median;
    if (wpl_span_length(step.span) <= study->threshold) {
      keep_nearest(&study->usual, step.span, study->median);
      study->shortfall -= excess < -study->median / 2 ? excess : 0;
      continue;
    }
    /* A step that holds the start-up is slow for that reason, and the last where a pipeline drains.
     */
    if (step.span.start < study->evidence->judged.start ||
        (study->has_streams && step.index == study->steps->n_steps && study->excess.count == 0 &&
         excess < MAX_DRAINING_STEPS * study->median))
      continue;
    keep_nearest(&study->slow, step.span, INT64_MAX);
    study->slowest = excess > study->excess.worst_ns ? step.number : study->slowest;
    wpl_cost_add(&study->excess, excess, step.span, (WplEventRef){0});
  }
}

static void add_time(Group *group, WplLedgerKey key, int64_t ns)
{
  wpl_cost_add(wpl_ledger_at(group->time, key), ns, (WplSpan){0}, (WplEventRef){0});
}

static void add_totals(Group *group, const GArray *lanes, WplSpan span)
{
  g_autoptr(GHashTable) totals = wpl_totals_by_name(group->lexicon, lanes, span, WPL_EDGES_CLIP);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, totals);
  for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
    const WplTally *tally = value;
    if (((const WplName *)key)->kind == WPL_KIND_SAMPLE)
      add_time(group, (WplLedgerKey){key, .tag = 1}, (int64_t)tally->count);
    else
      add_time(group, (WplLedgerKey){key}, tally->total);
    if (WPL_KIND_BIT(((const WplName *)key)->kind) & WPL_KINDS_GPU_WORK) {
      group->work = wpl_add_saturating(group->work, tally->total);
      group->n_works += (int64_t)tally->count;
    }
  }
}

static void add_sizes(Group *group, const GArray *lanes, WplSpan span)
{
  WplReport *report = group->lexicon->report;
  for (guint i = 0; i < lanes->len; i++) {
    WplLaneId lane = g_array_index(lanes, WplLaneId, i);
    if (wpl_lane_track(report, lane)->type != WPL_TRACK_STREAM)
      continue;
    g_auto(WplCursor) cursor = wpl_cursor_open(report, lane, span);
    for (const WplEvent *work; (work = wpl_cursor_next(&cursor));) {
      g_autofree WplArgs *args = wpl_report_args(report, work->args);
      group->has_grids |= wpl_args_find(args, WPL_ARG_GRID_X) != NULL;
      group->size += (double)work->amount / BYTES_PER_BLOCK +
                     (double)wpl_args_int(args, WPL_ARG_GRID_X, 1) *
                         (double)wpl_args_int(args, WPL_ARG_GRID_Y, 1) *
                         (double)wpl_args_int(args, WPL_ARG_GRID_Z, 1);
    }
  }
}

static void discount_tracing(const WplGap *gap, const WplIdlePart *part, void *group)
{
  /* Tracing a graph's nodes is what slows its launch down. */
  if (part->cause == WPL_IDLE_PROFILER || part->cause == WPL_IDLE_UNKNOWN ||
      (part->name && part->name->meaning.behaviour == WPL_DOES_GRAPH_LAUNCH))
    ((Group *)group)->idle -= part->span.end - part->span.start;
}

static void examine(const Study *study, Group *group, const GArray *lanes, WplLinks *links)
{
  const WplEvidence *evidence = study->evidence;
  WplReport *report = evidence->lexicon->report;
  int64_t of_tracing = wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_PROFILER) +
                       wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_UNKNOWN) +
                       evidence->launching_graphs;
  gboolean was_held = of_tracing > study->excess.ns / NEGLIGIBLE_FRACTION;
  for (size_t i = 0; i < group->n_steps; i++) {
    WplSpan span = group->steps[i];
    group->duration += wpl_span_length(span);
    group->idle += wpl_span_length(span);
    add_totals(group, lanes, span);
    add_sizes(group, lanes, span);
    if (!evidence->gpu)
      continue;
    group->idle -=
        evidence->rank
            ? wpl_rank_gpu_time(report, evidence->rank, evidence->gpu, span).busy
            : wpl_report_covered(report, wpl_report_track(report, evidence->gpu)->first_lane, span);
    if (was_held)
      wpl_walk_gpu(evidence->lexicon, evidence->gpu, span,
                   &(WplVisitor){discount_tracing, .user_data = group, .links = links,
                                 .rank = evidence->rank});
  }
}

static double per_step(const Group *group, int64_t sum)
{
  return (double)sum / (double)group->n_steps;
}

static double increase(const Study *study, const WplEntry *entry)
{
  return per_step(&study->slow, entry->cost.ns) -
         per_step(&study->usual, wpl_ledger_get(study->usual.time, entry->key).ns);
}

/* Of what grew by most of what any of `kinds` did, the shortest: the innermost of nested ranges. */
static const WplEntry *find_difference(const Study *study, const GPtrArray *entries,
                                       WplKindMask kinds, double at_least)
{
  const WplEntry *found = NULL;
  double most = at_least;
  for (int pass = 0; pass < 2; pass++) {
    for (guint i = 0; i < entries->len; i++) {
      const WplEntry *entry = entries->pdata[i];
      const WplName *name = entry->key.name;
      if (!(WPL_KIND_BIT(name->kind) & kinds) || name == study->steps->range ||
          (name->kind == WPL_KIND_SCHED &&
           !g_str_equal(name->text, wpl_thread_state_label(WPL_THREAD_PREEMPTED).name)))
        continue;
      most = MAX(most, increase(study, entry));
      if (pass == 1 && increase(study, entry) >= MAX(at_least, 0.9 * most))
        found = entry;
    }
  }
  return found;
}

static void say_differences(WplDraft *draft, const Study *study, double extra, gboolean on_gpu)
{
  g_autoptr(GPtrArray) entries = wpl_ledger_sorted(study->slow.time);
  WplKindMask doers = on_gpu ? WPL_KINDS_GPU_WORK : KINDS_COMPARED & ~WPL_KINDS_RANGE;
  const WplEntry *range = find_difference(study, entries, WPL_KINDS_RANGE, extra / 3),
                 *doer = find_difference(study, entries, doers, extra / 3),
                 *function = find_difference(study, entries, WPL_KIND_BIT(WPL_KIND_SAMPLE), 2);
  if (range)
    wpl_say(draft->summary, _("In the slow ones, “%s” takes %s longer."), range->key.name->brief,
            WPL_DURATION(increase(study, range)));
  if (doer)
    wpl_say(draft->summary, _("They spend %s more in %s."), WPL_DURATION(increase(study, doer)),
            doer->key.name->brief);
  else if (on_gpu)
    wpl_say(draft->summary, _("They launch more GPU work."));
  else if (function)
    wpl_say(draft->summary, _("They run more host code, most of all %s."),
            function->key.name->brief);
  else
    wpl_say(draft->summary,
            _("No traced call explains the extra time, so it is spent in host code."));
}

/* The thread that has the steps' range; or else the first that launches, as later ones mostly wait
 * for it. For a range that is no thread's, its process. */
static WplTrackId find_looping_thread(const Study *study)
{
  WplReport *report = study->evidence->lexicon->report;
  const WplSteps *steps = study->steps;
  if (steps->range) {
    const WplTrack *home = wpl_lane_track(report, steps->lane);
    return home->thread ? home->thread : home->process;
  }
  const WplTrack *first = NULL;
  WPL_FOR_CHILDREN (thread, report, steps->process)
    if (wpl_evidence_is_launcher(study->evidence, thread->id) &&
        (!first || thread->tid < first->tid))
      first = thread;
  return first ? first->id : 0;
}

static GArray *find_lanes(const Study *study)
{
  WplReport *report = study->evidence->lexicon->report;
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WplTrackId thread = find_looping_thread(study);
  if (thread)
    wpl_report_collect_lanes(report, thread, KINDS_COMPARED | WPL_KIND_BIT(WPL_KIND_SAMPLE), lanes);
  WPL_FOR_CHILDREN (stream, report, study->steps->gpu)
    if (stream->type == WPL_TRACK_STREAM && stream->process == study->steps->process)
      wpl_report_collect_lanes(report, stream->id, WPL_KINDS_GPU_WORK, lanes);
  return lanes;
}

/* Whether the survey knows what the host does in the slow steps, and so another rule does. */
static gboolean is_explained(const WplSurvey *survey, const Study *study)
{
  g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  for (WplStep step = {0}; next_step(study, &step);)
    if (wpl_span_length(step.span) > study->threshold)
      g_array_append_val(spans, step.span);
  const WplSpan *slow = (const WplSpan *)(void *)spans->data;
  double in_slow = 0, in_others = 0;
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *stretch = &g_array_index(survey->stretches, WplStretch, i);
    int64_t middle = stretch->span.start + wpl_span_length(stretch->span) / 2;
    size_t at = WPL_FIRST_WHERE(k, 0, spans->len, slow[k].end > middle);
    double ns = (double)stretch->weight * stretch->share *
                (double)(survey->n_items
                             ? wpl_lulls_within(survey->items[stretch->item].idle, stretch->span)
                             : wpl_span_length(stretch->span));
    *(at < spans->len && slow[at].start <= middle ? &in_slow : &in_others) += ns;
  }
  double n_others = (double)MAX(1, study->steps->main->durations.count - spans->len);
  return in_slow - in_others * spans->len / n_others >= (double)study->excess.ns / 2;
}

/* Where streams interleave and no range marks the steps, two may have been taken for one. */
static gboolean are_several_steps(const Study *study)
{
  const WplLedger *usual = study->usual.time;
  if (study->steps->range || !study->has_streams ||
      per_step(&study->slow, study->slow.n_works) <
          MIN_DOUBLING * per_step(&study->usual, study->usual.n_works))
    return FALSE;
  for (size_t i = 0; i < usual->n_entries; i++) {
    const WplEntry *entry = usual->entries[i];
    if (WPL_KIND_BIT(entry->key.name->kind) & WPL_KINDS_COMPUTE &&
        entry->cost.ns > study->usual.work / NOTABLE_FRACTION &&
        per_step(&study->slow, wpl_ledger_get(study->slow.time, entry->key).ns) <
            MIN_DOUBLING * per_step(&study->usual, entry->cost.ns))
      return FALSE;
  }
  return TRUE;
}

/* Whether another rule's fix is for the slow steps: it is worst there, and gains about as much. */
static gboolean has_other_draft(const WplInquiry *inquiry, const Study *study, int64_t cost)
{
  for (guint i = 0; inquiry->sample->n_items && i < inquiry->drafts->len; i++) {
    const WplDraft *draft = inquiry->drafts->pdata[i];
    gboolean is_there = FALSE;
    for (size_t k = 0; k < study->slow.n_steps; k++)
      is_there |= draft->cost.worst.start < study->slow.steps[k].end &&
                  draft->cost.worst.end > study->slow.steps[k].start;
    if (!is_there || draft->summary->len == 0)
      continue;
    int64_t gain = wpl_fix_gain(inquiry, draft->likely);
    if (gain >= cost / 2 && gain / 2 <= cost &&
        (double)gain >= draft->min_share * (double)inquiry->length)
      return TRUE;
  }
  return FALSE;
}

static void judge(WplInquiry *inquiry, Study *study)
{
  WplReport *report = study->evidence->lexicon->report;
  g_autoptr(GArray) lanes = find_lanes(study);
  g_autoptr(WplLinks) links = wpl_links_new(report);
  Group *slow = &study->slow, *usual = &study->usual;
  examine(study, slow, lanes, links);
  examine(study, usual, lanes, links);

  /* What the profiler added is none of the program's. */
  double extra = per_step(slow, slow->duration) - per_step(usual, usual->duration);
  double idle = MAX(0, per_step(slow, slow->idle) - per_step(usual, usual->idle));
  double work = MAX(0, per_step(slow, slow->work) - per_step(usual, usual->work));
  int64_t cost = (int64_t)((double)study->excess.ns * MIN(1, (idle + work) / extra));
  /* Work that only slipped from one step into the next is not extra. */
  cost -= work > idle ? MIN(cost, study->shortfall) : 0;
  /* The same launches take longer while another program has the GPU, and one stall is an accident.
   */
  gboolean is_larger =
      !slow->has_grids ||
      per_step(slow, slow->size) > per_step(usual, usual->size) * (1 + 1.0 / NEGLIGIBLE_FRACTION);
  gboolean is_programs = work > idle
                             ? is_larger && !are_several_steps(study)
                             : study->excess.count > 1 && !is_explained(inquiry->survey, study) &&
                                   (double)cost >= WPL_MIN_SHARE_OF_USUAL * (double)inquiry->length;
  if (!is_programs || !wpl_inquiry_matters(inquiry, cost) ||
      work > MAX_WORK_RATIO * (double)study->median || has_other_draft(inquiry, study, cost))
    return;
  WplDraft *draft = wpl_draft_new(inquiry, "slow-steps", _("Slow steps"), WPL_DEPTH_SYMPTOM);
  draft->cost = study->excess;
  draft->cost.ns = cost;
  wpl_say(draft->summary,
          _("Of the %s steps, %s took unusually long. The median is %s. The slowest is step %s, "
            "which takes %s."),
          WPL_COUNT(study->steps->main->durations.count), WPL_COUNT(study->excess.count),
          WPL_DURATION(study->median), wpl_digits_of_integer((int64_t)study->slowest).text,
          WPL_DURATION(study->excess.worst_ns + study->median));
  say_differences(draft, study, extra, work > idle);
  draft->place = study->steps->range;
  g_string_assign(draft->cure,
                  work > idle
                      ? _("Do that extra work less often. If the inputs are of uneven size, sort "
                          "or bucket them.")
                      : _("No cause was found. `analyze --filter-step` with that step's number "
                          "shows where its time goes."));
}

static gboolean has_several_streams(WplReport *report, const WplSteps *steps)
{
  unsigned count = 0;
  WPL_FOR_CHILDREN_OF_TYPE (stream, report, steps->gpu, WPL_TRACK_STREAM)
    count += stream->process == steps->process && stream->n_events &&
             wpl_span_touches(steps->steady, stream->span.start, stream->span.end);
  return count > 1;
}

void wpl_rule_slow_steps(WplInquiry *inquiry)
{
  WplLexicon *lexicon = inquiry->lexicon;
  const WplSteps *steps = inquiry->evidence->steps;
  if (!steps->main || !inquiry->n_steps)
    return;
  g_autoptr(WplLedger) slow = wpl_ledger_new(), usual = wpl_ledger_new();
  Study study = {inquiry->evidence,
                 steps,
                 steps->main->median,
                 wpl_steps_slow_limit(steps),
                 .slow = {.lexicon = lexicon, .time = slow},
                 .usual = {.lexicon = lexicon, .time = usual},
                 .has_streams = has_several_streams(lexicon->report, steps)};
  sort_steps(&study);
  if (wpl_inquiry_matters(inquiry, study.excess.ns) &&
      (double)study.excess.count <= MAX_SLOW_SHARE * (double)steps->main->durations.count)
    judge(inquiry, &study);
}
