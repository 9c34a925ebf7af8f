/* Rules for a GPU that is busy, but not with computing, or not at full strength. */
#include "diagnosis/rules/habits.h"

#include "base/i18n.h"
#include "diagnosis/rules/inquiry.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"

/* A busy GPU is meant to run at its power limit. Only below this share of its top clock is that
 * limit likely to have been lowered. */
#define MIN_USUAL_CLOCK_SHARE 0.5

typedef struct {
  WplLedger *names; /* the exposed time */
  WplLineTally *lines;
  WplCost cost;
  /* Of the kernels: all their time, and of the exposed part, that on a stream that computes too
   * and that in which the host had launched nothing to compute. */
  int64_t all, exposed, in_line, unfed;
} Exposure;

static const WplName *name_of(const WplInquiry *inquiry, const WplNode *node)
{
  return wpl_lexicon_label(inquiry->lexicon, node->found.event.label);
}

static gboolean follows_computing(const WplInquiry *inquiry, const WplSurveyed *item,
                                  const WplNode *work)
{
  enum {
    MAX_LOOKS = 8
  };
  for (int i = 0; i < MAX_LOOKS && work->previous != WPL_NO_NODE; i++) {
    const WplName *name = name_of(inquiry, work = &item->nodes[work->previous]);
    if (name->kind == WPL_KIND_KERNEL && !wpl_communicates(name->meaning))
      return TRUE;
  }
  return FALSE;
}

static int64_t unfed_time(const WplSurveyed *item, WplSpan span)
{
  int64_t ns = 0;
  for (const WplLull *lull;
       (lull = wpl_lull_after(item->uncomputed, span.start)) && lull->span.start < span.end;
       span.start = lull->span.end) {
    uint32_t launch = lull->next == WPL_NO_NODE ? WPL_NO_NODE : item->nodes[lull->next].launch;
    int64_t fed = launch == WPL_NO_NODE ? span.start : item->nodes[launch].found.event.end;
    ns += MAX(0, MIN(fed, MIN(span.end, lull->span.end)) - MAX(span.start, lull->span.start));
  }
  return ns;
}

static void add_collectives(const WplInquiry *inquiry, uint32_t index, WplDraft *draft,
                            Exposure *sum)
{
  const WplSurveyed *item = &inquiry->survey->items[index];
  int64_t reach = INT64_MIN;
  for (uint32_t id = 0; id < item->n_work; id++) {
    const WplNode *work = &item->nodes[id];
    const WplName *name = name_of(inquiry, work);
    if (!wpl_communicates(name->meaning))
      continue;
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_OVERLAP, index, id});
    wpl_fix_add(draft->best, (WplEdit){WPL_EDIT_DURATION, index, id});
    WplSpan span = {MAX(reach, work->found.event.start), work->found.event.end};
    if (!work->is_in_span || span.start >= span.end ||
        wpl_lane_track(inquiry->lexicon->report, work->found.ref.lane)->gpu != inquiry->survey->gpu)
      continue;
    reach = span.end;
    int64_t ns = wpl_scaled(wpl_lulls_within(item->uncomputed, span), item->weight);
    sum->all += wpl_scaled(span.end - span.start, item->weight);
    sum->exposed += ns;
    sum->in_line += follows_computing(inquiry, item, work) ? ns : 0;
    sum->unfed += wpl_scaled(unfed_time(item, span), item->weight);
    wpl_cost_add(&sum->cost, ns, span, work->found.ref);
    wpl_cost_add(wpl_ledger_at(sum->names, (WplLedgerKey){name}), ns, span, work->found.ref);
    if (work->launch != WPL_NO_NODE)
      wpl_line_tally_add(sum->lines, wpl_surveyed_line(item, work->launch), (double)ns);
  }
}

static const char *advise_communication(const Exposure *sum)
{
  if (sum->exposed < sum->cost.ns / 2)
    return _("Start each transfer without blocking (MPI_Isend, MPI_Iallreduce, async_op=True), and "
             "launch GPU work before waiting for it.");
  if (sum->in_line > sum->exposed / 2)
    return _("Start each transfer as soon as its data is ready, on a stream of its own, and "
             "compute meanwhile.");
  if (sum->unfed > sum->exposed / 2)
    return _("It has a stream of its own already. Launch the next computation sooner, before "
             "anything waits for the transfer; or communicate less often.");
  return _("It has a stream of its own already, but the computation waits for its result. Start "
           "it sooner, in pieces, or communicate less often.");
}

void wpl_rule_exposed_communication(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) calls = wpl_habit_sum(inquiry, WPL_HABIT_COMMUNICATING, NULL, NULL);
  WplDraft *draft = wpl_habit_draft(inquiry, &calls, WPL_EXPOSED_COMMUNICATION,
                                    _("Exposed communication"), WPL_DEPTH_MEANS);
  Exposure sum = {calls.names, calls.lines, draft->cost};
  for (uint32_t i = 0; i < inquiry->survey->n_items; i++)
    add_collectives(inquiry, i, draft, &sum);
  draft->cost = sum.cost;
  if (!wpl_inquiry_matters(inquiry, sum.cost.ns))
    return;
  wpl_say(draft->summary, _("Communication takes %s while the GPU computes nothing."),
          wpl_inquiry_time(inquiry, sum.cost.ns).text);
  calls.time = wpl_add_saturating(calls.time, sum.exposed);
  wpl_habit_say_where(inquiry, draft, &calls);
  if (sum.unfed > sum.cost.ns / 2)
    wpl_say(draft->summary, _("For %s of it, the host had launched nothing to run beside it."),
            WPL_SHARE(sum.unfed, sum.cost.ns));
  else if (sum.all > 0)
    wpl_say(draft->summary, _("Computation overlaps %s of the communication kernels' time."),
            WPL_SHARE(sum.all - sum.exposed, sum.all));
  draft->may_be_hidden = sum.unfed > sum.cost.ns / 2;
  g_string_assign(draft->cure, advise_communication(&sum));
  wpl_say(draft->cure, _("The time includes waiting for other ranks, so look for a straggler "
                         "first."));
}

static double find_top_clock(WplReport *report, WplTrackId gpu, WplLaneId clocks)
{
  g_autofree WplArgs *args = wpl_report_args(report, wpl_report_track(report, gpu)->args);
  double top = (double)wpl_args_int(args, WPL_ARG_MAX_SM_CLOCK, 0);
  g_auto(WplCursor) cursor = wpl_cursor_open(report, clocks, WPL_SPAN_ALL);
  for (const WplEvent *reading; (reading = wpl_cursor_next(&cursor));)
    top = MAX(top, reading->value);
  return top;
}

enum {
  CLOCK,
  BY_POWER,
  BY_HEAT,
  BY_HARDWARE,
  N_READINGS
};

typedef struct {
  WplLaneId kernels;
  double top_clock;
  double readings[N_READINGS];
  int64_t slowed, by_heat; /* kernel time */
  WplCost cost;
} Throttling;

static void charge_throttled(const WplEvidence *evidence, Throttling *throttling, WplSpan span)
{
  const double *readings = throttling->readings;
  span.start = MAX(span.start, evidence->judged.start);
  gboolean is_capped =
      readings[BY_POWER] > 0 && readings[CLOCK] < MIN_USUAL_CLOCK_SHARE * throttling->top_clock;
  if (!(is_capped || readings[BY_HEAT] > 0 || readings[BY_HARDWARE] > 0) ||
      !(readings[CLOCK] > 0 && readings[CLOCK] < throttling->top_clock) || span.start >= span.end)
    return;
  WplReport *report = evidence->lexicon->report;
  int64_t busy = evidence->rank
                     ? wpl_rank_gpu_time(report, evidence->rank, evidence->gpu, span).kernel
                     : wpl_report_covered(report, throttling->kernels, span);
  throttling->slowed += busy;
  throttling->by_heat += readings[BY_HEAT] > 0 ? busy : 0;
  wpl_cost_add(&throttling->cost,
               (int64_t)((double)busy * (1 - readings[CLOCK] / throttling->top_clock)), span,
               (WplEventRef){0});
}

static void measure_throttling(const WplEvidence *evidence, Throttling *throttling)
{
  static const char *const names[N_READINGS] = {WPL_COUNTER_SM_CLOCK, WPL_COUNTER_THROTTLED_POWER,
                                                WPL_COUNTER_THROTTLED_HEAT,
                                                WPL_COUNTER_THROTTLED_HARDWARE};
  WplReport *report = evidence->lexicon->report;
  WplLaneId lanes[N_READINGS], present[N_READINGS];
  size_t n_present = 0;
  for (size_t i = 0; i < N_READINGS; i++)
    if ((lanes[i] = wpl_find_counter(report, evidence->gpu, names[i])))
      present[n_present++] = lanes[i];
  if (!lanes[CLOCK] || n_present < 2)
    return;
  throttling->top_clock = find_top_clock(report, evidence->gpu, lanes[CLOCK]);
  g_autoptr(WplMerge) merge = wpl_merge_new(report, present, n_present, WPL_SPAN_ALL);
  int64_t since = evidence->judged.start;
  WplEventRef ref;
  for (const WplEvent *reading; (reading = wpl_merge_next(merge, &ref)); since = reading->start) {
    charge_throttled(evidence, throttling, (WplSpan){since, reading->start});
    for (size_t i = 0; i < N_READINGS; i++)
      if (ref.lane == lanes[i])
        throttling->readings[i] = reading->value;
  }
  charge_throttled(evidence, throttling, (WplSpan){since, evidence->judged.end});
}

void wpl_rule_throttled(WplInquiry *inquiry)
{
  const WplTrack *kernels =
      wpl_report_child(inquiry->lexicon->report, inquiry->evidence->gpu, WPL_TRACK_KERNELS);
  if (!kernels)
    return;
  Throttling throttling = {kernels->first_lane};
  measure_throttling(inquiry->evidence, &throttling);
  if (!wpl_inquiry_matters(inquiry, throttling.cost.ns))
    return;
  WplDraft *draft = wpl_draft_new(inquiry, "throttled", _("Throttled clock"), WPL_DEPTH_SYMPTOM);
  draft->cost = throttling.cost;
  gboolean hot = throttling.by_heat > throttling.slowed / 2;
  wpl_say(draft->summary,
          hot ? _("Heat holds the GPU's clock %s below its top speed during %s of kernel time.")
              : _("The power limit holds the GPU's clock %s below its top speed during %s of "
                  "kernel time."),
          WPL_SHARE(draft->cost.ns, throttling.slowed), WPL_DURATION(throttling.slowed));
  g_string_assign(draft->cure,
                  hot ? _("Check the GPU's cooling and airflow, or move the job to another GPU.")
                      : _("Ask the administrator whether the power limit can be raised."));
}
