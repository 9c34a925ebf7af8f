#include "diagnosis/evidence.h"

#include "base/i18n.h"
#include "diagnosis/gap-costs.h"
#include "diagnosis/recompiles.h"
#include "diagnosis/replay/sample.h"
#include "semantics/captured.h"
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
} Gathering;

static void on_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  Gathering *gathering = user_data;
  WplEvidence *evidence = gathering->evidence;
  WplSpan judged = evidence->judged, whole = part->span;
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
  return gathering->tick(n_seen, gathering->user_data);
}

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

  evidence->run_start = evidence->time.active.start;
  g_autoptr(GArray) lanes = wpl_evidence_host_lanes(evidence, WPL_KINDS_ALL);
  for (guint i = 0; !is_narrowed(evidence) && i < lanes->len; i++)
    evidence->run_start =
        MIN(evidence->run_start,
            wpl_report_lane(lexicon->report, g_array_index(lanes, WplLaneId, i))->span.start);

  return wpl_walk_gpu(lexicon, evidence->gpu, (WplSpan){evidence->time.active.start, scope.end},
                      &(WplVisitor){on_part, on_work, on_tick, gathering, links, evidence->rank});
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
