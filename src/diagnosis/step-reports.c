/* `step_trace` and `step_sum` */
#include "base/i18n.h"
#include "diagnosis/diagnosis-private.h"
#include "diagnosis/operators/rates.h"
#include "diagnosis/reports.h"
#include "semantics/steps/steps.h"

#define PERCENTILE 0.95

/* The time that some work covers, which comes in order of start. */
typedef struct {
  int64_t ns, reach;
} Cover;

typedef struct {
  const WplSteps *steps;
  const WplStatsRequest *request;
  WplRowSink *sink;
  gboolean is_open; /* FALSE after the last step, or the last row that the sink wants */
  WplStep step;
  Cover busy, communication;
  uint64_t n_launches, last_launch;
  WplLedger *idle;
  WplStepDemands *demands;
} Trace;

static void cover(Cover *cover, int64_t start, int64_t end)
{
  cover->ns += MAX(0, end - MAX(start, cover->reach));
  cover->reach = MAX(cover->reach, end);
}

/* Takes the part before `end`, and leaves the rest for the next step. */
static int64_t take_until(Cover *cover, int64_t end)
{
  int64_t rest = cover->reach > end ? cover->reach - end : 0, taken = cover->ns - rest;
  cover->ns = rest;
  return taken;
}

static WplCell phase_cell(const WplPhase *phase)
{
  return WPL_TEXT_CELL(phase->name);
}

static void close_step(Trace *trace)
{
  WplSpan span = trace->step.span;
  int64_t busy = take_until(&trace->busy, span.end);
  g_autoptr(GPtrArray) causes = wpl_ledger_sorted(trace->idle);
  /* Idle time after the last work of all has no cause. */
  gboolean is_explained = 2 * wpl_ledger_total(trace->idle).ns >= span.end - span.start - busy;
  const WplLedgerKey *top =
      causes->len && is_explained ? &((const WplEntry *)causes->pdata[0])->key : NULL;
  WplDemand demand = wpl_step_demand(trace->demands, span);
  gboolean has_gpu = trace->steps->gpu != 0;
  const WplCell cells[] = {
      WPL_INT_CELL(trace->step.number),
      phase_cell(trace->step.phase),
      WPL_INT_CELL(span.start),
      WPL_INT_CELL(span.end - span.start),
      has_gpu ? WPL_INT_CELL(busy) : WPL_EMPTY_CELL,
      has_gpu ? WPL_INT_CELL(span.end - span.start - busy) : WPL_EMPTY_CELL,
      has_gpu ? WPL_INT_CELL(take_until(&trace->communication, span.end)) : WPL_EMPTY_CELL,
      has_gpu ? WPL_INT_CELL(trace->n_launches) : WPL_EMPTY_CELL,
      top ? WPL_NAME_CELL(wpl_idle_cause_name(top->tag), wpl_idle_cause_title(top->tag))
          : WPL_EMPTY_CELL,
      top && top->name ? WPL_NAME_CELL(top->name->text, top->name->brief) : WPL_EMPTY_CELL,
      wpl_teraflops_cell(demand, (double)(span.end - span.start)),
      wpl_known_cell(wpl_compute_share(demand, (double)(span.end - span.start))),
  };
  trace->is_open =
      trace->sink->add(trace->sink, &(WplRow){cells, .has_span = TRUE, .span = span}) &&
      wpl_steps_next(trace->steps, &trace->step);
  trace->n_launches = 0;
  wpl_ledger_free(trace->idle);
  trace->idle = wpl_ledger_new();
}

/* Moves on to the step that holds `time`. */
static gboolean reach_time(Trace *trace, int64_t time)
{
  while (trace->is_open && time >= trace->step.span.end)
    close_step(trace);
  return trace->is_open;
}

static void on_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  Trace *trace = user_data;
  for (WplSpan rest = part->span; rest.start < rest.end && reach_time(trace, rest.start);) {
    int64_t end = MIN(rest.end, trace->step.span.end);
    wpl_cost_add(wpl_ledger_at(trace->idle, (WplLedgerKey){part->name, .tag = part->cause}),
                 end - rest.start, part->span, part->culprit);
    rest.start = end;
  }
}

static void on_work(const WplWork *work, const WplContext *context, void *user_data)
{
  Trace *trace = user_data;
  const WplEvent *event = &work->found.event;
  if (!reach_time(trace, event->start))
    return;
  int64_t start = MAX(event->start, trace->step.span.start);
  cover(&trace->busy, start, event->end);
  if (wpl_communicates(work->name->meaning))
    cover(&trace->communication, start, event->end);
  /* A graph's nodes share one launch. */
  trace->n_launches +=
      start == event->start && (!event->correlation || event->correlation != trace->last_launch);
  trace->last_launch = event->correlation;
}

static gboolean goes_on(uint64_t n_seen, void *user_data)
{
  const Trace *trace = user_data;
  return trace->is_open && !wpl_progress_is_cancelled(trace->request->progress);
}

WplSteps *wpl_request_steps(WplLexicon *lexicon, const WplStatsRequest *request)
{
  const WplScope *scope = &request->scope;
  WplTrackId process = 0;
  for (size_t i = 0; scope->lanes && i < scope->n_lanes; i++) {
    WplTrackId own = wpl_lane_track(request->report, scope->lanes[i])->process;
    if (own && process && own != process) {
      process = 0;
      break;
    }
    process = own ? own : process;
  }
  WplSteps *steps = wpl_steps_of_run(lexicon, process, request->progress);
  if (scope->span.start != INT64_MIN || scope->span.end != INT64_MAX)
    wpl_steps_narrow(steps, scope->span);
  return steps;
}

static gboolean run_step_trace(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const WplColumn columns[] = {
      {N_("Step"), WPL_COLUMN_ID},
      {N_("Phase"), WPL_COLUMN_TEXT},
      {N_("Start"), WPL_COLUMN_TIME},
      {N_("Duration"), WPL_COLUMN_DURATION},
      {N_("GPU Busy"), WPL_COLUMN_DURATION},
      {N_("GPU Idle"), WPL_COLUMN_DURATION, 1},
      {N_("Communication"), WPL_COLUMN_DURATION, 3},
      {N_("Launches"), WPL_COLUMN_COUNT, 2},
      {N_("Idle Cause"), WPL_COLUMN_NAME},
      {N_("Idle In"), WPL_COLUMN_NAME},
      {N_("TFLOP/s"), WPL_COLUMN_MEASURE, 4},
      {N_("Of Peak"), WPL_COLUMN_PERCENT, 5},
  };
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(request->report, request->progress);
  g_autoptr(WplSteps) steps = wpl_request_steps(lexicon, request);
  g_autoptr(GArray) ranks = wpl_ranks_find(request->report);
  const WplRank *rank = wpl_ranks_owner(ranks, steps->gpu, steps->process);
  g_autoptr(WplStepDemands) demands = wpl_step_demands_new(request->report, steps, rank);
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  Trace trace = {steps,
                 request,
                 sink,
                 .busy.reach = INT64_MIN,
                 .communication.reach = INT64_MIN,
                 .idle = wpl_ledger_new(),
                 .demands = demands};
  trace.is_open = wpl_steps_next(steps, &trace.step);
  if (trace.is_open && steps->gpu)
    wpl_walk_gpu(lexicon, steps->gpu, (WplSpan){trace.step.span.start, steps->steady.end},
                 &(WplVisitor){on_part, on_work, goes_on, &trace, .rank = rank});
  if (!wpl_progress_is_cancelled(request->progress))
    reach_time(&trace, INT64_MAX);
  wpl_ledger_free(trace.idle);
  return wpl_progress_step(request->progress, _("Reading events"), 1, error);
}

/* Of those steps of a phase whose FLOPs are known. */
typedef struct {
  WplDemand demand;
  double ns;
} PhaseDemand;

#define N_RATE_COLUMNS 2

/* Without `demands`, which are by phase, it has no rates. */
static WplTable *tabulate_phases(const WplSteps *steps, const PhaseDemand *demands)
{
  static const WplColumn columns[] = {
      {N_("Phase"), WPL_COLUMN_TEXT},          {N_("Count"), WPL_COLUMN_COUNT},
      {N_("Median"), WPL_COLUMN_DURATION},     {N_("P95"), WPL_COLUMN_DURATION},
      {N_("Min"), WPL_COLUMN_DURATION, 2},     {N_("Max"), WPL_COLUMN_DURATION, 1},
      {N_("Total Time"), WPL_COLUMN_DURATION}, {N_("TFLOP/s"), WPL_COLUMN_MEASURE, 3},
      {N_("Of Peak"), WPL_COLUMN_PERCENT, 4},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns) - (demands ? 0 : N_RATE_COLUMNS));
  for (const WplPhase *phase = steps->phases; phase < steps->phases + steps->n_phases; phase++) {
    const WplTally *durations = &phase->durations;
    gboolean has_steps = durations->count > 0;
    PhaseDemand known = demands ? demands[phase - steps->phases] : (PhaseDemand){0};
    const WplCell cells[] = {
        phase_cell(phase),
        WPL_INT_CELL(durations->count),
        has_steps ? WPL_INT_CELL(phase->median) : WPL_EMPTY_CELL,
        has_steps ? WPL_INT_CELL(wpl_phase_percentile(steps, phase, PERCENTILE)) : WPL_EMPTY_CELL,
        has_steps ? WPL_INT_CELL(durations->min) : WPL_EMPTY_CELL,
        has_steps ? WPL_INT_CELL(durations->max) : WPL_EMPTY_CELL,
        WPL_INT_CELL(durations->total),
        wpl_teraflops_cell(known.demand, known.ns),
        wpl_known_cell(wpl_compute_share(known.demand, known.ns)),
    };
    if (has_steps || durations->total > 0)
      wpl_table_add(table, &(WplRow){cells, .has_span = TRUE, .span = phase->span});
  }
  return table;
}

WplTable *wpl_phase_table(const WplSteps *steps)
{
  return tabulate_phases(steps, NULL);
}

static gboolean run_step_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(request->report, request->progress);
  g_autoptr(WplSteps) steps = wpl_request_steps(lexicon, request);
  g_autoptr(GArray) ranks = wpl_ranks_find(request->report);
  g_autoptr(WplStepDemands) demands = wpl_step_demands_new(
      request->report, steps, wpl_ranks_owner(ranks, steps->gpu, steps->process));
  PhaseDemand phases[WPL_MAX_PHASES] = {0};
  for (WplStep step = {0};
       wpl_steps_next(steps, &step) && !wpl_progress_is_cancelled(request->progress);) {
    WplDemand demand = wpl_step_demand(demands, step.span);
    PhaseDemand *phase = &phases[step.phase - steps->phases];
    if (demand.flops >= 0) {
      wpl_demand_add(&phase->demand, demand);
      phase->ns += (double)(step.span.end - step.span.start);
    }
  }
  return wpl_send_table(request, tabulate_phases(steps, phases), sink, error);
}

static const char *explain_absence(const WplReport *report)
{
  return _("there are no steps here. Neither the GPU's work nor a range repeats.");
}

const WplStatsReport wpl_step_trace = {
    .name = "step_trace",
    .title = N_("Every step"),
    .description =
        N_("Each step of the program's loop, with its phase, its GPU time, its launches "
           "and the largest cause of its idle time. With PyTorch's operators it also has its "
           "FLOP/s. Steps need no annotations."),
    .is_trace = TRUE,
    .run = run_step_trace,
    .explain_absence = explain_absence,
};

const WplStatsReport wpl_step_sum = {
    .name = "step_sum",
    .title = N_("Steps by phase"),
    .description = N_("The run's phases: start-up, warm-up, each kind of steady step, and "
                      "shut-down. Each has its count of steps, their median and their 95th "
                      "percentile."),
    .run = run_step_sum,
    .explain_absence = explain_absence,
};
