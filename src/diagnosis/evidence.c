#include "diagnosis/evidence.h"

#include "base/i18n.h"
#include "base/parallel.h"
#include "diagnosis/gap-costs.h"
#include "diagnosis/idle/slices.h"
#include "diagnosis/recompiles.h"
#include "diagnosis/replay/sample.h"
#include "semantics/captured.h"
#include "semantics/name-totals.h"
#include "semantics/steps/warm-up.h"

/* Of the ranges around a launch, from the innermost. Each is compared with those inside it. */
#define MAX_CREDITED_RANGES 256

static int compare_by_cost(const void *first, const void *second, void *ledger)
{
  int64_t a = wpl_ledger_get(ledger, (WplLedgerKey){.track = *(const WplTrackId *)first}).ns,
          b = wpl_ledger_get(ledger, (WplLedgerKey){.track = *(const WplTrackId *)second}).ns;
  return (a < b) - (a > b);
}

static GArray *find_processes(const WplReport *report, WplTrackId gpu, const WplRank *rank)
{
  GArray *processes = g_array_new(FALSE, FALSE, sizeof(WplTrackId));
  g_autoptr(WplLedger) events = wpl_ledger_new();
  WPL_FOR_CHILDREN (track, report, gpu) {
    if (track->type != (gpu ? WPL_TRACK_STREAM : WPL_TRACK_PROCESS) || !track->process ||
        !wpl_rank_owns(rank, track))
      continue;
    WplCost *cost = wpl_ledger_at(events, (WplLedgerKey){.track = track->process});
    if (cost->count++ == 0)
      g_array_append_val(processes, track->process);
    cost->ns += (int64_t)track->n_events;
  }
  g_array_sort_with_data(processes, compare_by_cost, events);
  return processes;
}

WplEvidence *wpl_evidence_new(WplLexicon *lexicon, WplTrackId gpu)
{
  return wpl_evidence_new_for_rank(lexicon, gpu, NULL);
}

WplEvidence *wpl_evidence_new_for_rank(WplLexicon *lexicon, WplTrackId gpu, const WplRank *rank)
{
  WplReport *report = lexicon->report;
  WplEvidence *evidence = g_new(WplEvidence, 1);
  *evidence = (WplEvidence){
      .lexicon = lexicon,
      .gpu = gpu,
      .rank = rank,
      .processes = find_processes(report, gpu, rank),
      .scope = WPL_SPAN_ALL,
      .judged = gpu ? wpl_report_track(report, gpu)->span : wpl_report_span(report),
      .other_idle = wpl_ledger_new(),
      .judged_idle = wpl_ledger_new(),
      .families = wpl_ledger_new(),
      .ranges = wpl_ledger_new(),
      .launchers = g_hash_table_new(NULL, NULL),
  };
  evidence->judged_launch = evidence->judged.start;
  return evidence;
}

void wpl_evidence_free(WplEvidence *evidence)
{
  wpl_ledger_free(evidence->other_idle);
  wpl_ledger_free(evidence->judged_idle);
  wpl_ledger_free(evidence->families);
  wpl_ledger_free(evidence->ranges);
  g_clear_pointer(&evidence->lines, wpl_line_costs_free);
  g_hash_table_unref(evidence->launchers);
  g_clear_pointer(&evidence->excerpts, wpl_excerpts_free);
  g_clear_pointer(&evidence->steps, wpl_steps_free);
  g_array_unref(evidence->processes);
  g_free(evidence);
}

GArray *wpl_evidence_host_lanes(const WplEvidence *evidence, WplKindMask kinds)
{
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  for (guint i = 0; i < evidence->processes->len; i++)
    wpl_report_collect_lanes(evidence->lexicon->report,
                             g_array_index(evidence->processes, WplTrackId, i), kinds, lanes);
  return lanes;
}

uint64_t wpl_evidence_count_steps(const WplEvidence *evidence)
{
  const WplSteps *steps = evidence->steps;
  WplSpan judged = evidence->judged;
  if (steps->main && evidence->is_widened &&
      (judged.start < steps->phases[WPL_PHASE_START_UP].span.end || judged.end > steps->steady.end))
    return 0;
  return wpl_replay_count_steps(steps, judged);
}

double wpl_evidence_steps_worth(const WplEvidence *evidence)
{
  /* Where processes take turns, it reaches beyond these steps, and all of them count. */
  return evidence->processes->len > 1 ? (double)MAX(1, wpl_evidence_count_steps(evidence))
                                      : MAX(1, wpl_steps_within(evidence->steps, evidence->judged));
}

typedef struct {
  WplEvidence *evidence;
  WplGapJudge gaps;
  WplCapturedNames *captured;
  gboolean judging;
  WplTrackId last_launcher;
  gboolean (*tick)(uint64_t, void *);
  void *user_data;
  gboolean is_counted;          /* `tick` has heard of all the work already */
  const WplGpuExcerpt *excerpt; /* in hand; nullable */
} Gathering;

static void on_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  Gathering *gathering = user_data;
  WplEvidence *evidence = gathering->evidence;
  WplSpan judged = evidence->judged, whole = part->span;
  if (gathering->excerpt && wpl_span_length(gap->span) >= gathering->excerpt->long_gap)
    return;
  if (G_LIKELY(whole.start >= judged.start && whole.end <= judged.end)) {
    if (evidence->lines)
      wpl_line_costs_take_part(evidence->lines, gap->after->thread, gap, part);
    wpl_idle_ledger_add(evidence->judged_idle, part);
    wpl_gap_judge_part(&gathering->gaps, gap, part);
    return;
  }
  int64_t edges[] = {whole.start, CLAMP(judged.start, whole.start, whole.end),
                     CLAMP(judged.end, whole.start, whole.end), whole.end};
  WplIdlePart piece = *part;
  for (size_t i = 0; i < 3; i++) {
    piece.span = (WplSpan){edges[i], edges[i + 1]};
    if (piece.span.start == piece.span.end)
      continue;
    if (evidence->lines)
      wpl_line_costs_take_part(evidence->lines, gap->after->thread, gap, &piece);
    wpl_idle_ledger_add(i == 1 ? evidence->judged_idle : evidence->other_idle, &piece);
    if (i == 1)
      wpl_gap_judge_part(&gathering->gaps, gap, &piece);
  }
}

/* What a graph's work was captured under lies within the ranges of the graph's launch. `open` is
 * nullable. */
static void add_to_ranges(Gathering *gathering, const WplWork *work, const WplOpenRanges *open)
{
  WplEvidence *evidence = gathering->evidence;
  const WplEvent *event = &work->found.event;
  const GPtrArray *captured = !work->call || work->call->meaning.behaviour == WPL_DOES_GRAPH_LAUNCH
                                  ? wpl_captured_names_get(gathering->captured, event)
                                  : NULL;
  const WplName *names[MAX_CREDITED_RANGES];
  size_t n_captured = captured ? MIN(captured->len, MAX_CREDITED_RANGES) : 0;
  size_t n_open = open ? MIN(open->n_items, MAX_CREDITED_RANGES - n_captured) : 0;
  size_t n_names = n_open + n_captured;
  const WplOpenRange *ranges = n_open ? open->items + (open->n_items - n_open) : NULL;
  for (size_t i = 0; i < n_names; i++)
    names[i] = i < n_open ? wpl_lexicon_label(evidence->lexicon, ranges[i].event->label)
                          : captured->pdata[captured->len - (n_names - i)];
  for (size_t i = 0; i < n_names; i++) {
    gboolean recurs = FALSE;
    for (size_t inner = i + 1; inner < n_names && !recurs; inner++)
      recurs = names[inner] == names[i];
    WplLedgerKey key = {.range = names[i], .tag = i + 1 == n_names};
    const WplEvent *shown = i < n_open ? ranges[i].event : event;
    if (!recurs)
      wpl_cost_add(wpl_ledger_at(evidence->ranges, key), event->end - event->start,
                   (WplSpan){shown->start, shown->end},
                   i < n_open ? ranges[i].ref : work->found.ref);
  }
}

static void on_work(const WplWork *work, const WplContext *ranges, void *user_data)
{
  Gathering *gathering = user_data;
  WplEvidence *evidence = gathering->evidence;
  const WplEvent *event = &work->found.event;
  int64_t duration = event->end - event->start;
  if (gathering->excerpt &&
      (event->start < gathering->excerpt->span.start || gathering->excerpt->count.from == 0))
    return;
  if (WPL_KIND_BIT(work->name->kind) & WPL_KINDS_COMPUTE) {
    evidence->n_kernels++;
    wpl_cost_add(wpl_ledger_at(evidence->families, (WplLedgerKey){.tag = work->family}), duration,
                 (WplSpan){event->start, event->end}, work->found.ref);
  }
  evidence->work_ns = wpl_add_saturating(evidence->work_ns, duration);
  if (work->thread && work->thread != gathering->last_launcher)
    g_hash_table_add(evidence->launchers,
                     GUINT_TO_POINTER(gathering->last_launcher = work->thread));
  add_to_ranges(gathering, work, ranges ? ranges->open : NULL);
  if (event->start < evidence->judged.start || event->start >= evidence->judged.end)
    return;
  if (!gathering->judging && work->call)
    evidence->judged_launch = MIN(event->start, work->launch.event.start);
  gathering->judging = TRUE;
}

static gboolean on_tick(uint64_t n_seen, void *user_data)
{
  Gathering *gathering = user_data;
  return gathering->tick(gathering->is_counted ? 0 : n_seen, gathering->user_data);
}

static gboolean walk_span(Gathering *gathering, WplSpan span, WplLinks *links)
{
  const WplEvidence *evidence = gathering->evidence;
  return wpl_walk_gpu(evidence->lexicon, evidence->gpu, span,
                      &(WplVisitor){on_part, on_work, on_tick, gathering, links, evidence->rank});
}

/* Slices of time */

/* All that a slice needs to know of earlier ones is the lead that the host has lost. It takes that
 * from its lead-in, and is walked again if that was wrong. */
typedef struct {
  Gathering gathering;
  int64_t assumed_lead;
  gboolean is_whole;
} Slice;

typedef struct {
  const Gathering *whole;
  const GArray *times; /* of WplTimeSlice */
  Slice *slices;
} Slicing;

static WplEvidence *new_alike(const WplEvidence *whole)
{
  WplEvidence *part = wpl_evidence_new_for_rank(whole->lexicon, whole->gpu, whole->rank);
  part->judged = whole->judged;
  part->judged_launch = whole->judged_launch;
  return part;
}

static int64_t guess_lead(const WplEvidence *whole, WplTimeSlice time)
{
  if (time.lead_in >= time.span.start)
    return 0;
  g_autoptr(WplEvidence) scratch = new_alike(whole);
  Gathering gathering = {scratch, {scratch}};
  wpl_walk_gpu(whole->lexicon, whole->gpu, (WplSpan){time.lead_in, time.span.start},
               &(WplVisitor){on_part, .user_data = &gathering, .rank = whole->rank});
  return gathering.gaps.lead_lost;
}

static void gather_slice(size_t number, unsigned worker, void *user_data)
{
  const Slicing *slicing = user_data;
  const Gathering *whole = slicing->whole;
  WplTimeSlice time = g_array_index(slicing->times, WplTimeSlice, number);
  Slice *slice = &slicing->slices[number];
  WplEvidence *part = new_alike(whole->evidence);
  part->lines = whole->evidence->lines ? wpl_line_costs_new(part->lexicon->report) : NULL;
  slice->assumed_lead = guess_lead(whole->evidence, time);
  g_autoptr(WplCapturedNames) captured = wpl_captured_names_new(part->lexicon);
  slice->gathering = (Gathering){part,
                                 {part, .lead_lost = slice->assumed_lead},
                                 captured,
                                 .tick = whole->tick,
                                 .user_data = whole->user_data};
  slice->is_whole = walk_span(&slice->gathering, time.span, NULL);
  if (part->lines)
    wpl_line_costs_finish(part->lines);
}

static void add_slice(Gathering *gathering, const Gathering *slice)
{
  WplEvidence *whole = gathering->evidence;
  const WplEvidence *part = slice->evidence;
  wpl_ledger_merge(whole->judged_idle, part->judged_idle, WPL_BY_ALL);
  wpl_ledger_merge(whole->other_idle, part->other_idle, WPL_BY_ALL);
  wpl_ledger_merge(whole->families, part->families, WPL_BY_ALL);
  wpl_ledger_merge(whole->ranges, part->ranges, WPL_BY_ALL);
  if (part->lines)
    wpl_line_costs_merge(whole->lines, part->lines);
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, part->launchers);
  for (void *thread; g_hash_table_iter_next(&iter, &thread, NULL);)
    g_hash_table_add(whole->launchers, thread);
  whole->n_kernels += part->n_kernels;
  whole->work_ns = wpl_add_saturating(whole->work_ns, part->work_ns);
  whole->held += part->held;
  whole->launching_graphs += part->launching_graphs;
  whole->tracing_graphs += part->tracing_graphs;
  whole->between_launches += part->between_launches;
  whole->between_queued += part->between_queued;
  if (!gathering->judging)
    whole->judged_launch = part->judged_launch;
  gathering->judging |= slice->judging;
  gathering->gaps.lead_lost = slice->gaps.lead_lost;
}

static gboolean walk_slices(Gathering *gathering, WplSpan span, WplLinks *links)
{
  const WplEvidence *evidence = gathering->evidence;
  g_autoptr(GArray) times = wpl_slice_gpu_time(evidence->lexicon->report, evidence->rank,
                                               evidence->gpu, span, evidence->n_slices);
  if (times->len == 1)
    return walk_span(gathering, span, links);
  g_autofree Slice *slices = g_new(Slice, times->len);
  wpl_parallel_run(times->len, gather_slice, &(Slicing){gathering, times, slices});
  gathering->is_counted = TRUE;
  gboolean is_whole = TRUE;
  for (guint i = 0; i < times->len; i++) {
    is_whole &= slices[i].is_whole;
    if (slices[i].assumed_lead == gathering->gaps.lead_lost)
      add_slice(gathering, &slices[i].gathering);
    else if (is_whole)
      is_whole = walk_span(gathering, g_array_index(times, WplTimeSlice, i).span, links);
    wpl_evidence_free(slices[i].gathering.evidence);
  }
  return is_whole;
}

/* Excerpts */

static void scale_to_blocks(WplEvidence *part, const WplGpuExcerpt *excerpt)
{
  wpl_ledger_scale(part->judged_idle, excerpt->idle, excerpt->count);
  wpl_ledger_scale(part->other_idle, excerpt->idle, excerpt->count);
  wpl_ledger_scale(part->families, excerpt->busy, excerpt->count);
  wpl_ledger_scale(part->ranges, excerpt->busy, excerpt->count);
  part->work_ns = wpl_scale_apply(part->work_ns, excerpt->busy);
  int64_t *idle_times[] = {&part->held, &part->launching_graphs, &part->tracing_graphs,
                           &part->between_launches, &part->between_queued};
  for (size_t i = 0; i < G_N_ELEMENTS(idle_times); i++)
    *idle_times[i] = wpl_scale_apply(*idle_times[i], excerpt->idle);
}

static void gather_excerpts(size_t number, unsigned worker, void *user_data)
{
  const Slicing *slicing = user_data;
  const Gathering *whole = slicing->whole;
  const WplEvidence *evidence = whole->evidence;
  Slice *slice = &slicing->slices[number];
  *slice = (Slice){{new_alike(evidence)}, .is_whole = TRUE};
  WplLineCosts *lines = evidence->lines ? wpl_line_costs_new(evidence->lexicon->report) : NULL;
  g_autoptr(WplCapturedNames) captured = wpl_captured_names_new(evidence->lexicon);
  Gathering one;
  const WplVisitor visitor = {on_part, on_work, .user_data = &one};
  g_autoptr(WplWalk) walk = wpl_walk_new(evidence->lexicon, evidence->gpu, &visitor);
  const GArray *all = evidence->excerpts->items;
  size_t n_slices = MAX(1, evidence->n_slices), end = (number + 1) * all->len / n_slices;
  for (size_t i = number * all->len / n_slices; i < end && slice->is_whole; i++) {
    const WplGpuExcerpt *excerpt = &g_array_index(all, WplGpuExcerpt, i);
    g_autoptr(WplEvidence) part = new_alike(evidence);
    one = (Gathering){part, {part}, captured, .excerpt = excerpt};
    part->lines = lines;
    if (lines)
      wpl_line_costs_focus(lines, excerpt->span, excerpt->idle);
    wpl_walk_span(walk, (WplSpan){excerpt->walk_from, excerpt->span.end});
    part->lines = NULL;
    scale_to_blocks(part, excerpt);
    add_slice(&slice->gathering, &one);
    slice->is_whole = whole->tick((uint64_t)excerpt->count.to, whole->user_data);
  }
  if (lines)
    wpl_line_costs_finish(lines);
  slice->gathering.evidence->lines = lines;
}

static void fit_to_stored_totals(WplEvidence *evidence, WplSpan span)
{
  g_autoptr(GArray) lanes = wpl_rank_streams(evidence->lexicon->report, NULL, evidence->gpu);
  g_autoptr(GHashTable) totals =
      wpl_totals_by_name(evidence->lexicon, lanes, span, WPL_EDGES_WHOLE);
  WplTally kernels = {0}, work = {0};
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, totals);
  for (void *name, *tally; g_hash_table_iter_next(&iter, &name, &tally);) {
    wpl_tally_merge(&work, tally);
    if (WPL_KIND_BIT(((const WplName *)name)->kind) & WPL_KINDS_COMPUTE)
      wpl_tally_merge(&kernels, tally);
  }
  WplCost estimate = wpl_ledger_total(evidence->families);
  WplScale count = {(int64_t)estimate.count, (int64_t)kernels.count};
  wpl_ledger_scale(evidence->families, (WplScale){estimate.ns, kernels.total}, count);
  wpl_ledger_scale(evidence->ranges, (WplScale){evidence->work_ns, work.total}, count);
  evidence->n_kernels = kernels.count;
  evidence->work_ns = work.total;
}

static gboolean walk_excerpts(Gathering *gathering, size_t n_wanted)
{
  WplEvidence *evidence = gathering->evidence;
  WplSpan span = evidence->time.active;
  evidence->excerpts =
      wpl_excerpts_new(evidence->lexicon->report, evidence->gpu, span, evidence->judged, n_wanted);
  size_t n_slices = MAX(1, evidence->n_slices);
  g_autofree Slice *slices = g_new(Slice, n_slices);
  wpl_parallel_run(n_slices, gather_excerpts, &(Slicing){gathering, NULL, slices});
  gboolean is_whole = TRUE;
  for (size_t i = 0; i < n_slices; i++) {
    is_whole &= slices[i].is_whole;
    add_slice(gathering, &slices[i].gathering);
    wpl_evidence_free(slices[i].gathering.evidence);
  }
  if (is_whole)
    fit_to_stored_totals(evidence, span);
  return is_whole;
}

/* All of the time */

static WplTrackId process_at(const WplEvidence *evidence, guint index)
{
  return index < evidence->processes->len ? g_array_index(evidence->processes, WplTrackId, index)
                                          : 0;
}

static gboolean is_narrowed(const WplEvidence *evidence)
{
  return evidence->scope.start != INT64_MIN;
}

/* Processes may take turns at a GPU, so it is from the first steady step of any to the last. */
static WplSpan find_steady_state(const WplEvidence *evidence, const WplProgress *progress)
{
  WplSpan steady = evidence->steps->steady;
  for (guint i = 1; i < evidence->processes->len; i++) {
    g_autoptr(WplSteps) other =
        wpl_steps_find(evidence->lexicon, evidence->gpu, process_at(evidence, i), progress);
    if (other->main)
      steady =
          (WplSpan){MIN(steady.start, other->steady.start), MAX(steady.end, other->steady.end)};
  }
  return steady;
}

static WplSpan choose_judged_time(const WplEvidence *evidence, const WplProgress *progress)
{
  WplSpan active = evidence->time.active, judged = active;
  if (is_narrowed(evidence))
    return evidence->scope;
  if (evidence->steps->main)
    judged = find_steady_state(evidence, progress);
  else
    judged.start = wpl_warm_up_end(evidence->lexicon, evidence->gpu, process_at(evidence, 0));
  judged = (WplSpan){MAX(judged.start, active.start), MIN(judged.end, active.end)};
  return judged.start < judged.end ? judged : active;
}

static gboolean gather_gpu(Gathering *gathering, WplLinks *links, const WplProgress *progress)
{
  WplEvidence *evidence = gathering->evidence;
  WplLexicon *lexicon = evidence->lexicon;
  WplSpan scope = evidence->scope;
  evidence->time = wpl_rank_gpu_time(lexicon->report, evidence->rank, evidence->gpu, scope);
  if (is_narrowed(evidence)) {
    WplSpan all =
        wpl_rank_gpu_time(lexicon->report, evidence->rank, evidence->gpu, WPL_SPAN_ALL).active;
    scope = evidence->scope = evidence->time.active =
        (WplSpan){CLAMP(scope.start, all.start, all.end), CLAMP(scope.end, all.start, all.end)};
  }
  WplSpan steady = evidence->judged = choose_judged_time(evidence, progress);
  if (evidence->lines && !is_narrowed(evidence))
    evidence->judged = wpl_widen_to_recompiles(lexicon->report, process_at(evidence, 0),
                                               evidence->time.active, steady, &evidence->n_settled);
  evidence->is_widened = evidence->judged.start < steady.start || evidence->judged.end > steady.end;
  evidence->judged_launch = evidence->judged.start;
  evidence->ends_in_start_up =
      !evidence->steps->main && !evidence->is_widened &&
      wpl_ends_in_start_up(lexicon, evidence->gpu, process_at(evidence, 0));

  evidence->run_start = evidence->time.active.start;
  g_autoptr(GArray) lanes = wpl_evidence_host_lanes(evidence, WPL_KINDS_ALL);
  for (guint i = 0; !is_narrowed(evidence) && i < lanes->len; i++)
    evidence->run_start =
        MIN(evidence->run_start,
            wpl_report_lane(lexicon->report, g_array_index(lanes, WplLaneId, i))->span.start);

  size_t n_excerpts =
      evidence->count_excerpts && !evidence->rank
          ? evidence->count_excerpts(lexicon->report, evidence->gpu, evidence->time.active)
          : 0;
  return n_excerpts
             ? walk_excerpts(gathering, n_excerpts)
             : walk_slices(gathering, (WplSpan){evidence->time.active.start, scope.end}, links);
}

typedef struct {
  WplLedger *idle;
  const WplProgress *progress;
} IdleWalk;

static void add_idle_part(const WplGap *gap, const WplIdlePart *part, void *walk)
{
  wpl_idle_ledger_add(((IdleWalk *)walk)->idle, part);
}

static gboolean tick_in_idle_walk(uint64_t n_seen, void *walk)
{
  return wpl_progress_step(((IdleWalk *)walk)->progress, _("Analyzing"), 1, NULL);
}

WplLedger *wpl_evidence_idle_in(const WplEvidence *evidence, WplSpan span,
                                const WplProgress *progress)
{
  IdleWalk walk = {wpl_ledger_new(), progress};
  wpl_walk_gpu(evidence->lexicon, evidence->gpu, span,
               &(WplVisitor){add_idle_part, .tick = tick_in_idle_walk, .user_data = &walk});
  return walk.idle;
}

gboolean wpl_evidence_gather(WplEvidence *evidence, WplLinks *links, const WplProgress *progress,
                             gboolean (*tick)(uint64_t, void *), void *user_data)
{
  g_autoptr(WplCapturedNames) captured = wpl_captured_names_new(evidence->lexicon);
  Gathering gathering = {
      evidence, {evidence}, .captured = captured, .tick = tick, .user_data = user_data};
  if (!evidence->steps)
    evidence->steps =
        wpl_steps_find(evidence->lexicon, evidence->gpu, process_at(evidence, 0), progress);
  if (is_narrowed(evidence)) {
    wpl_steps_narrow(evidence->steps, evidence->scope);
    evidence->judged = evidence->scope;
  }
  gboolean is_whole = !evidence->gpu || gather_gpu(&gathering, links, progress);
  if (evidence->lines)
    wpl_line_costs_finish(evidence->lines);
  return is_whole;
}
