/* Rules for CUDA calls that stop the host from running ahead of the GPU. */
#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "diagnosis/busy/busy.h"
#include "semantics/context.h"

/* Fewer are single events, and no habit of the program. */
#define MIN_REPEATED_CALLS 4

/* A shorter kernel costs its launch, and goes with that when a loop is batched. */
#define MAX_TINY_KERNEL_NS 20000
/* Without lines, so many launches before a value is read are taken to compute that value. */
#define MAX_LAUNCHES_FOR_VALUE 3

/* A loop's header stands at most so many lines above the one that waits. */
#define MAX_HEADER_LINES 2

/* A line whose waits cost less than one part in this many is likely to stay as it is. */
#define MINOR_FRACTION 10

#define MAX_EXAMINED_WAITS 32

/* Small copies wait as any synchronization does, and so do large ones that block. */
static gboolean blocks(const WplStretch *stretch, const void *survey)
{
  return wpl_stretch_blocks(survey, stretch);
}

/* The host loses its lead by waiting, and the GPU pays for that until the lead would have been used
 * up, or until the next wait. */
static WplSpan aftermath(const WplHabitSum *sum, guint index)
{
  const WplStretch *wait = wpl_habit_stretch(sum, index);
  WplSpan span = {wait->span.start, MIN(wait->span.end + CLAMP(wpl_stretch_length(wait),
                                                               WPL_LONG_STRETCH_NS, WPL_MAX_TIME),
                                        WPL_MAX_TIME)};
  const WplStretch *next =
      index + 1 < sum->stretches->len ? wpl_habit_stretch(sum, index + 1) : NULL;
  if (next && next->item == wait->item && next->thread == wait->thread)
    span.end = MIN(span.end, next->span.start);
  return span;
}

typedef struct {
  WplCost cost;
  WplLedger *names;
  WplLineTally *lines, *counts;
  int64_t by_detail[WPL_N_DETAILS];
  double n_waits, n_tight;
} Waits;

static void add_up_waits(const WplSurvey *survey, const WplHabitSum *sum, Waits *waits)
{
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    const WplSurveyed *item = &survey->items[wait->item];
    WplSpan span = aftermath(sum, i);
    int64_t idle = wpl_lulls_within(item->idle, span), ns = wpl_weighted(wait, idle);
    if (wait->weight == 0)
      continue;
    int64_t before = waits->cost.ns;
    wpl_cost_add(&waits->cost, idle, span, wait->event);
    waits->cost.ns = wpl_add_saturating(before, ns);
    wpl_cost_add(wpl_ledger_at(waits->names, (WplLedgerKey){wait->name, wait->range}), ns, span,
                 wait->event);
    wpl_line_tally_add(waits->lines, wait->line, (double)ns);
    wpl_line_tally_add(waits->counts, wait->line, wait->weight);
    waits->by_detail[wait->detail] = wpl_add_saturating(waits->by_detail[wait->detail], ns);
    waits->n_waits += wait->weight;
    waits->n_tight += wpl_tight_loop_start(item, wait->call) == WPL_NO_NODE ? 0 : wait->weight;
  }
}

/* A loop that reads one value in each turn can read them all at once. The launches that compute a
 * value then become a few, and the loop's other launches might. */
static void batch_turn(const WplInquiry *inquiry, WplDraft *draft, const WplStretch *wait)
{
  const WplSurveyed *item = &inquiry->survey->items[wait->item];
  uint32_t start = wpl_tight_loop_start(item, wait->call);
  if (start == WPL_NO_NODE)
    return;
  gboolean reads = wait->detail == WPL_DETAIL_DOWNLOAD && inquiry->framework != WPL_FRAMEWORK_NONE;
  if (wait->work != WPL_NO_NODE && wait->detail != WPL_DETAIL_BLOCKING_LAUNCH)
    wpl_fix_drop_work(draft->likely, inquiry->survey, wait->item, wait->call);
  int n_launches = 0;
  for (uint32_t id = item->nodes[wait->call].previous; id != start; id = item->nodes[id].previous) {
    const WplNode *call = &item->nodes[id];
    if (call->work == WPL_NO_NODE)
      continue;
    const WplEvent *work = &item->nodes[call->work].found.event;
    gboolean is_for_value = reads && (wait->line ? wpl_surveyed_line(item, id) == wait->line
                                                 : ++n_launches <= MAX_LAUNCHES_FOR_VALUE);
    if (work->end - work->start <= MAX_TINY_KERNEL_NS)
      wpl_fix_drop_work(is_for_value ? draft->likely : draft->best, inquiry->survey, wait->item,
                        id);
  }
}

/* Iterating over a tensor makes a view of each element first, which goes with the loop. */
static void drop_loop_header(const WplSurvey *survey, WplDraft *draft, const WplStretch *wait)
{
  const WplStretch *all = (const WplStretch *)(void *)survey->stretches->data;
  for (const WplStretch *each = wait; each-- > all && each->interlude == wait->interlude &&
                                      each->habit != WPL_HABIT_SYNCHRONIZING;)
    if (each->call == WPL_NO_NODE && each->habit <= WPL_HABIT_COMPUTING && each->line &&
        wait->line && each->line->file == wait->line->file &&
        each->line->function == wait->line->function &&
        wait->line->line - each->line->line <= MAX_HEADER_LINES)
      wpl_fix_drop_time(draft->likely, each);
}

static void fix_waits(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum,
                      const Waits *waits)
{
  double of_source = wpl_line_tally_get(waits->counts, draft->source);
  gboolean is_many =
      draft->source && of_source >= MIN_REPEATED_CALLS * (double)MAX(1, inquiry->n_steps);
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    gboolean stays = is_many && wait->line &&
                     wpl_line_tally_get(waits->counts, wait->line) < of_source / MINOR_FRACTION;
    GArray *fix = stays ? draft->best : draft->likely;
    wpl_fix_stop_waiting(fix, wait);
    if (wait->call == WPL_NO_NODE || wait->is_delegated ||
        wait->detail == WPL_DETAIL_BLOCKING_LAUNCH)
      wpl_fix_drop_time(fix, wait);
    if (stays || waits->n_tight <= waits->n_waits / 2)
      continue;
    batch_turn(inquiry, draft, wait);
    if (wait->detail == WPL_DETAIL_DOWNLOAD)
      drop_loop_header(inquiry->survey, draft, wait);
  }
  g_auto(WplHabitSum) copies = wpl_habit_sum(inquiry, WPL_HABIT_COPYING, blocks, inquiry->survey);
  gboolean uploads_block = FALSE;
  for (guint i = 0; i < copies.stretches->len; i++) {
    const WplStretch *copy = wpl_habit_stretch(&copies, i);
    gboolean goes = copy->detail == WPL_DETAIL_UPLOAD && !is_many;
    wpl_fix_stop_waiting(goes ? draft->likely : draft->best, copy);
    uploads_block |= goes;
  }
  if (uploads_block)
    wpl_say(draft->cure, _("The copies to the GPU wait too: make them from pinned memory, without "
                           "blocking."));
}

static const struct {
  const char *lead;
  const char *cures[WPL_N_FRAMEWORKS];
} sorts_of_wait[] = {
    [WPL_DETAIL_NONE] =
        {N_("The host waits for the GPU %s. That leaves the GPU idle for %s."),
         {N_("Wait only where the host needs a result. A stream already runs its work in order, "
             "and cudaStreamWaitEvent orders streams."),
          [WPL_FRAMEWORK_PYTHON] = N_("Synchronize only where the host needs a result. A stream "
                                      "already runs its work in order."),
          [WPL_FRAMEWORK_CUPY] = N_("Synchronize only where the host needs a result. A stream "
                                    "already runs its work in order."),
          [WPL_FRAMEWORK_JAX] = N_("Keep block_until_ready(), float() and printing of arrays out "
                                   "of the loop. Collect the arrays, and read them afterwards."),
          [WPL_FRAMEWORK_PYTORCH] = N_("Synchronize only where the host needs a result: a stream "
                                       "already runs its work in order. To time code, use CUDA "
                                       "events and read them later.")}},
    [WPL_DETAIL_UPLOAD] =
        {N_("The host waits for the GPU %s, to send it a small value. That leaves the GPU idle for "
            "%s."),
         {N_("Send the values once, or together, or as a kernel's arguments; or use "
             "cudaMemcpyAsync from pinned memory."),
          [WPL_FRAMEWORK_CUPY] = N_("Make the values on the GPU, or send them once before the "
                                    "loop, or together in one array."),
          [WPL_FRAMEWORK_JAX] = N_("Make the values within the jitted function, or send them once "
                                   "before the loop, with jax.device_put."),
          [WPL_FRAMEWORK_PYTORCH] =
              N_("Make the tensor on the GPU, or send it once before the loop, or send the whole "
                 "batch together. Otherwise pin it and pass non_blocking=True.")}},
    [WPL_DETAIL_DOWNLOAD] =
        {N_("The host waits for the GPU %s, to read a small value. That leaves the GPU idle for "
            "%s."),
         {N_("Keep the value on the GPU and read it less often, or read many values in one copy."),
          [WPL_FRAMEWORK_CUPY] = N_("Keep the value on the GPU, and read it less often or many at "
                                    "once. float(), .item(), .get() and an `if` on an array all "
                                    "wait."),
          [WPL_FRAMEWORK_JAX] =
              N_("Keep the values on the GPU, and read them after the loop or less "
                 "often. float(), .item(), np.asarray(), printing and an `if` on "
                 "an array all wait."),
          [WPL_FRAMEWORK_PYTORCH] =
              N_("Keep the values on the GPU, and read them together or less often. .item(), "
                 ".cpu(), printing and an `if` on a tensor all wait; so does indexing with a mask, "
                 "where torch.where does not.")}},
    [WPL_DETAIL_BLOCKING_LAUNCH] =
        {N_("Each launch waits for its kernel to end, %s. That leaves the GPU idle for %s."),
         {N_("Unset CUDA_LAUNCH_BLOCKING.")}},
};

/* With the wait gone, that work would hide behind the GPU's; so either fix does. */
static void say_exposed_work(const WplInquiry *inquiry, WplDraft *draft)
{
  g_auto(WplHabitSum) work = wpl_habit_sum(inquiry, WPL_HABIT_COMPUTING, NULL, NULL);
  const WplCodeLine *line = wpl_line_tally_top(work.lines, (double)work.time);
  if (!line || line == draft->source || work.idle <= draft->cost.ns / 2)
    return;
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, line);
  wpl_say(draft->summary, _("Meanwhile the host mostly runs %s."), phrase);
}

/* Whether most of the waits read what anomaly detection has just computed. */
static gboolean checks_for_anomalies(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  g_autoptr(WplLinks) links = wpl_links_new(inquiry->lexicon->report);
  guint n_looks = MIN(sum->stretches->len, MAX_EXAMINED_WAITS), n_checks = 0;
  for (guint i = 0; i < n_looks; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, (uint64_t)i * sum->stretches->len / n_looks);
    const WplNode *nodes = inquiry->survey->items[wait->item].nodes;
    uint32_t before = wait->work == WPL_NO_NODE ? WPL_NO_NODE : nodes[wait->work].previous;
    n_checks += before != WPL_NO_NODE && nodes[before].launch != WPL_NO_NODE &&
                wpl_call_is_within(links, &nodes[nodes[before].launch].found,
                                   wpl_operator_checks_for_anomalies);
  }
  return n_checks > n_looks / 2;
}

/* The checks run in the backward pass, so the line to name is the one that waits for that. */
static void blame_anomaly_detection(const WplInquiry *inquiry, WplDraft *draft)
{
  const WplSurvey *survey = inquiry->survey;
  WplReport *report = inquiry->lexicon->report;
  WplTrackId main = wpl_main_thread(report, survey->process);
  WplStackId stack = main ? wpl_thread_stack_at(report, main, draft->cost.worst.start) : 0;
  draft->title = _("Anomaly detection");
  draft->depth = WPL_DEPTH_ROOT;
  wpl_say(draft->summary, _("PyTorch's anomaly detection checks each gradient for NaN."));
  wpl_draft_say_source(inquiry, draft,
                       wpl_code_line_of_stack(wpl_places_lines(inquiry->places), stack));
  g_string_assign(draft->cure,
                  _("Turn it off unless you are debugging: remove set_detect_anomaly(True), "
                    "detect_anomaly() or Lightning's detect_anomaly=True."));
  for (guint i = 0; i < survey->stretches->len; i++)
    if (g_array_index(survey->stretches, WplStretch, i).errand == WPL_ERRAND_ANOMALY)
      wpl_fix_drop_time(draft->likely, &g_array_index(survey->stretches, WplStretch, i));
}

static void explain_waits(const WplInquiry *inquiry, WplDraft *draft, const Waits *waits,
                          WplDetail sort)
{
  wpl_habit_say_where(
      inquiry, draft,
      &(WplHabitSum){.time = waits->cost.ns, .names = waits->names, .lines = waits->lines});
  WplEntry range = wpl_ledger_top(waits->names, WPL_BY_RANGE, NULL);
  if (sort == WPL_DETAIL_DOWNLOAD && range.cost.ns > waits->cost.ns / 2 &&
      wpl_operator_waits_for_size(range.key.range->text)) {
    wpl_say(draft->summary,
            _("%s needs that value, because the size of its result depends on the "
              "data."),
            range.key.range->brief);
    g_string_assign(draft->cure,
                    _("Keep the sizes fixed: use torch.where or masked_fill, or multiply by the "
                      "mask, in place of indexing with it or calling nonzero()."));
  } else {
    g_string_assign(draft->cure, wpl_advice(inquiry, sorts_of_wait[sort].cures));
  }
  say_exposed_work(inquiry, draft);
  if (draft->depth == WPL_DEPTH_ROOT)
    wpl_say(draft->summary, _("The loop's small copies and kernels take time as well."));
}

void wpl_rule_excess_sync(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_SYNCHRONIZING, NULL, NULL);
  g_autoptr(WplLedger) names = wpl_ledger_new();
  g_autoptr(GHashTable) lines = wpl_line_tally_new(), counts = wpl_line_tally_new();
  Waits waits = {.names = names, .lines = lines, .counts = counts};
  add_up_waits(inquiry->survey, &sum, &waits);
  if (waits.n_waits < MIN_REPEATED_CALLS || !wpl_inquiry_matters(inquiry, waits.cost.ns))
    return;
  WplDetail sort = WPL_DETAIL_NONE;
  for (WplDetail each = 0; each < G_N_ELEMENTS(sorts_of_wait); each++)
    sort = waits.by_detail[each] > waits.by_detail[sort] ? each : sort;
  WplDraft *draft =
      wpl_draft_new(inquiry, "excess-sync", _("Too much synchronization"), WPL_DEPTH_MEANS);
  draft->cost = waits.cost;
  if (sort == WPL_DETAIL_DOWNLOAD && waits.n_tight > waits.n_waits / 2) {
    draft->depth = WPL_DEPTH_ROOT;
  } else if (sort == WPL_DETAIL_UPLOAD || sort == WPL_DETAIL_DOWNLOAD) {
    draft->min_share = WPL_MIN_SHARE_OF_USUAL;
    /* No graph can span a wait, so where a step has many, they have to go first. */
    if (inquiry->n_steps && waits.n_waits >= MIN_REPEATED_CALLS * (double)inquiry->n_steps)
      draft->depth = WPL_DEPTH_LOOP;
  }
  wpl_say(draft->summary, _(sorts_of_wait[sort].lead),
          wpl_inquiry_times(inquiry, waits.n_waits).text,
          wpl_inquiry_time(inquiry, waits.cost.ns).text);
  if (sort == WPL_DETAIL_DOWNLOAD && checks_for_anomalies(inquiry, &sum))
    blame_anomaly_detection(inquiry, draft);
  else
    explain_waits(inquiry, draft, &waits, sort);
  fix_waits(inquiry, draft, &sum, &waits);
}

static gboolean releases(const WplStretch *stretch, const void *unused)
{
  return stretch->detail == WPL_DETAIL_FREE || stretch->errand == WPL_ERRAND_EMPTY_CACHE;
}

/* A result that grows needs a larger block each time, so the finding about its copies has the
 * cause.
 */
static void yield_to_growth(const WplInquiry *inquiry, WplDraft *churn)
{
  for (guint i = 0; churn->source && i < inquiry->drafts->len; i++) {
    WplDraft *other = inquiry->drafts->pdata[i];
    if (other->source != churn->source || !g_str_equal(other->rule, WPL_DEVICE_COPIES))
      continue;
    g_array_append_vals(other->likely, churn->likely->data, churn->likely->len);
    wpl_say(other->summary, _("That line also has to allocate memory again and again."));
    g_string_truncate(churn->summary, 0);
    return;
  }
}

void wpl_rule_alloc_churn(WplInquiry *inquiry)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      N_("Allocate once, before the loop, and reuse the buffers, and any library handles or plans "
         "that own them. Or take them from a pool, with cudaMallocAsync."),
      [WPL_FRAMEWORK_CUPY] = N_("Leave CuPy's memory pool on, and don't call free_all_blocks() in "
                                "the loop. Make plans and pinned buffers once."),
      [WPL_FRAMEWORK_JAX] = N_("Leave JAX's own allocator on: don't set "
                               "XLA_PYTHON_CLIENT_ALLOCATOR=platform."),
      [WPL_FRAMEWORK_PYTORCH] =
          N_("PyTorch's allocator keeps asking CUDA for memory. Don't empty its cache in the loop, "
             "and reuse pinned buffers. If sizes vary or memory is nearly full, set "
             "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."),
  };
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_ALLOCATING, NULL, NULL);
  if (sum.n_calls < MIN_REPEATED_CALLS || sum.n_interludes < 2 ||
      !wpl_inquiry_matters(inquiry, sum.time))
    return;
  g_auto(WplHabitSum) frees = wpl_habit_sum(inquiry, WPL_HABIT_ALLOCATING, releases, NULL);
  /* Memory that is never freed, outside any loop, is what a program starts with. */
  if (inquiry->n_steps == 0 && frees.stretches->len == 0)
    return;
  gboolean empties = wpl_habit_errand(&frees) == WPL_ERRAND_EMPTY_CACHE;
  WplDraft *draft = wpl_habit_draft(
      inquiry, &sum, "alloc-churn",
      empties ? _("Emptying the allocator's cache") : _("Repeated allocation"), WPL_DEPTH_ROOT);
  wpl_say(draft->summary, _("Memory is allocated or freed %s, which leaves the GPU idle for %s."),
          wpl_inquiry_times(inquiry, sum.n_calls).text, wpl_inquiry_time(inquiry, sum.idle).text);
  /* A framework's pool allocates wherever it runs short, because of the line that emptied it. */
  const WplCodeLine *line = wpl_line_tally_top(frees.lines, (double)frees.time);
  if (line && inquiry->framework != WPL_FRAMEWORK_NONE && frees.n_interludes > 1)
    wpl_draft_say_source(inquiry, draft, line);
  else
    wpl_habit_say_where(inquiry, draft, &sum);
  g_string_assign(draft->cure,
                  empties ? _("Don't call empty_cache() in the loop. It waits for the GPU, and the "
                              "next step has to allocate all that memory again.")
                          : wpl_advice(inquiry, cures));
  yield_to_growth(inquiry, draft);
}
