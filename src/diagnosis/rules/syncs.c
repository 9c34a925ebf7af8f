/* The rule for waits that stop the host from running ahead of the GPU. */
#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "semantics/context.h"
#include "semantics/operators/kernel-traits.h"

/* A shorter kernel costs its launch, and goes with that when a loop is batched. */
#define MAX_TINY_KERNEL_NS 20000
/* Without lines, so many launches before a value is read are taken to compute that value. */
#define MAX_LAUNCHES_FOR_VALUE 3

/* A loop's header stands at most so many lines above the one that waits. */
#define MAX_HEADER_LINES 2

/* A line whose waits cost less than one part in this many is likely to stay as it is. */
#define MINOR_FRACTION 10

#define MAX_EXAMINED_WAITS 32

/* If the waits alone are this much of a loop's gain, the advice need not tell the two apart. */
#define MIN_PART_OF_WAITS 0.85

/* The user can seldom remove a wait that a library makes, and sound ones have a few. */
#define MIN_SHARE_IN_LIBRARY 0.3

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
    if (wpl_tight_loop_start(item, wait->call) != WPL_NO_NODE ||
        wpl_tight_delegated_turn(survey, wait).end)
      waits->n_tight += wait->weight;
  }
}

/* A loop that reads one value in each turn can read them all at once. The launches that compute a
 * value then become a few, and the loop's other launches might. */
static void batch_turn(const WplInquiry *inquiry, WplDraft *draft, const WplStretch *wait)
{
  const WplSurveyed *item = &inquiry->survey->items[wait->item];
  uint32_t start = wpl_tight_loop_start(item, wait->call);
  WplSpan turn = wpl_tight_delegated_turn(inquiry->survey, wait);
  /* Most of such a turn is the dispatch of the operations that pick the value. */
  if (turn.start < turn.end)
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_HOST_TIME, wait->item, .thread = wait->thread,
                                         .span = {turn.start, wait->span.start}});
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
    if (work->end - work->start <= MAX_TINY_KERNEL_NS &&
        item->nodes[call->work].work == WPL_NO_NODE)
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
      draft->source && of_source >= WPL_MIN_REPEATED_CALLS * MAX(1, inquiry->n_turns);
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

/* Such a wait brings the host nothing that its work could need, and sends nothing that this work
 * made. */
static guint count_needless(const WplSurvey *survey, const WplHabitSum *sum)
{
  const WplStretch *each = (const WplStretch *)(void *)survey->stretches->data, *work = NULL;
  guint count = 0;
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    for (; each < wait; each++)
      work = wpl_stretch_is_host_work(each) ? each : work;
    if (wait->detail == WPL_DETAIL_DOWNLOAD)
      count += wait->range && wpl_operator_waits_for_size(wait->range->text);
    else if (wait->detail == WPL_DETAIL_UPLOAD)
      count += !work || work->interlude != wait->interlude;
  }
  return count;
}

/* With the wait gone, the host's work would hide behind the GPU's; so either fix does. A wait that
 * serves nothing is the surer one, and comes first if it gains half as much. */
static void weigh_against_host_work(const WplInquiry *inquiry, WplDraft *draft,
                                    const WplHabitSum *sum)
{
  WplDraft *work = NULL;
  for (guint i = 0; i < inquiry->drafts->len; i++) {
    WplDraft *each = inquiry->drafts->pdata[i];
    if (each->is_host_work && each->cost.ns > (work ? work->cost.ns : draft->cost.ns / 2))
      work = each;
  }
  if (!work || !work->source || !draft->source || work->source == draft->source)
    return;
  g_autofree char *of_work = wpl_source_phrase(inquiry->lexicon, work->source),
                  *of_wait = wpl_source_phrase(inquiry->lexicon, draft->source);
  wpl_say(draft->summary, _("Meanwhile the host mostly runs %s."), of_work);
  if (!wpl_replay_sample_has_launches(inquiry->sample))
    return;
  guint n_needless = count_needless(inquiry->survey, sum);
  int64_t gain = wpl_fix_gain(inquiry, draft->likely);
  double share = (double)gain / (double)MAX(1, inquiry->sample->unprofiled);
  if (2 * n_needless > sum->stretches->len && 2 * gain >= wpl_fix_gain(inquiry, work->likely))
    draft->depth = WPL_DEPTH_NEEDLESS;
  else if (share >= WPL_MIN_SHARE_OF_USUAL && wpl_fix_is_sure(inquiry, draft->likely))
    wpl_say(work->cure,
            _("Or remove the wait at %s, so that this work runs while the GPU is busy. That alone "
              "saves about %s of the time."),
            of_wait, wpl_format_share(share).text);
}

/* The line that makes most of the waits, if that is in a library of models. */
static const WplCodeLine *find_library_line(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  WplCodeLines *lines = wpl_places_lines(inquiry->places);
  g_autoptr(GHashTable) tally = wpl_line_tally_new();
  guint n_in_library = 0;
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    const WplCodeLine *line = wpl_innermost_python(lines, wait->stack);
    if (!line || line == wait->line || line->owner != WPL_CODE_PACKAGE ||
        !(wpl_file_packages(line->file) & WPL_PACKAGE_TRANSFORMERS))
      continue;
    wpl_line_tally_add(tally, line, 1);
    n_in_library++;
  }
  return 2 * n_in_library > sum->stretches->len ? wpl_line_tally_top(tally, 0) : NULL;
}

static void blame_library(const WplInquiry *inquiry, WplDraft *draft, const WplCodeLine *line)
{
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, line);
  wpl_say(draft->summary, _("The wait is in a library's code, at %s."), phrase);
  g_string_assign(
      draft->cure,
      _("See whether an argument lets the library skip that line, or whether it can be "
        "given a tensor that is on the GPU already. Or give each call more work, with a "
        "larger batch."));
  draft->depth = MAX(draft->depth, WPL_DEPTH_LOOP);
  draft->min_share = MIN_SHARE_IN_LIBRARY;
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
  /* Noting each operator's stack is what makes the time between launches long. */
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *each = &g_array_index(survey->stretches, WplStretch, i);
    if (each->errand == WPL_ERRAND_ANOMALY ||
        (each->habit == WPL_HABIT_LAUNCHING && each->call == WPL_NO_NODE))
      wpl_fix_drop_time(draft->likely, each);
  }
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
                      "mask, in place of indexing with it or calling nonzero(). Count with "
                      "index_add_, and give repeat_interleave its output_size."));
  } else {
    g_string_assign(draft->cure, wpl_advice(inquiry, sorts_of_wait[sort].cures));
  }
  if (draft->depth == WPL_DEPTH_ROOT)
    wpl_say(draft->summary, _("The loop's small copies and kernels take time as well."));
}

/* The likely fix of a tight loop takes its launches away too, which reading later doesn't. */
static void advise_batching(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  if (inquiry->framework == WPL_FRAMEWORK_NONE || !wpl_replay_sample_has_launches(inquiry->sample))
    return;
  g_autoptr(GArray) waits_only = g_array_new(FALSE, FALSE, sizeof(WplEdit));
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *wait = wpl_habit_stretch(sum, i);
    wpl_fix_stop_waiting(waits_only, wait);
    if (wait->call == WPL_NO_NODE || wait->is_delegated)
      wpl_fix_drop_time(waits_only, wait);
    else
      wpl_fix_drop_work(waits_only, inquiry->survey, wait->item, wait->call);
  }
  double part = (double)wpl_fix_gain(inquiry, waits_only);
  if (part < MIN_PART_OF_WAITS * (double)wpl_fix_gain(inquiry, draft->likely))
    wpl_say(draft->cure,
            _("Compute them with a few operations on all items, in place of the loop. Only "
              "reading them later saves about %s of the time."),
            wpl_format_share(part / (double)MAX(1, inquiry->sample->unprofiled)).text);
}

void wpl_rule_excess_sync(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_SYNCHRONIZING, NULL, NULL);
  g_autoptr(WplLedger) names = wpl_ledger_new();
  g_autoptr(GHashTable) lines = wpl_line_tally_new(), counts = wpl_line_tally_new();
  Waits waits = {.names = names, .lines = lines, .counts = counts};
  add_up_waits(inquiry->survey, &sum, &waits);
  if (waits.n_waits < WPL_MIN_REPEATED_CALLS || !wpl_inquiry_matters(inquiry, waits.cost.ns))
    return;
  WplDetail sort = WPL_DETAIL_NONE;
  for (WplDetail each = 0; each < G_N_ELEMENTS(sorts_of_wait); each++)
    sort = waits.by_detail[each] > waits.by_detail[sort] ? each : sort;
  WplDraft *draft =
      wpl_draft_new(inquiry, "excess-sync", _("Too much synchronization"), WPL_DEPTH_MEANS);
  draft->cost = waits.cost;
  gboolean is_tight = sort == WPL_DETAIL_DOWNLOAD && waits.n_tight > waits.n_waits / 2;
  if (is_tight) {
    draft->depth = WPL_DEPTH_ROOT;
  } else if (sort == WPL_DETAIL_UPLOAD || sort == WPL_DETAIL_DOWNLOAD) {
    draft->min_share = WPL_MIN_SHARE_OF_USUAL;
    /* No graph can span a wait, so where a step has many, they have to go first. */
    if (inquiry->n_steps && waits.n_waits >= WPL_MIN_REPEATED_CALLS * inquiry->n_turns)
      draft->depth = WPL_DEPTH_LOOP;
  }
  wpl_say(draft->summary, _(sorts_of_wait[sort].lead),
          wpl_inquiry_times(inquiry, waits.n_waits).text,
          wpl_inquiry_time(inquiry, waits.cost.ns).text);
  const WplCodeLine *library = NULL;
  gboolean is_anomaly = sort == WPL_DETAIL_DOWNLOAD && checks_for_anomalies(inquiry, &sum);
  if (is_anomaly) {
    blame_anomaly_detection(inquiry, draft);
  } else {
    explain_waits(inquiry, draft, &waits, sort);
    library = find_library_line(inquiry, &sum);
  }
  if (library)
    blame_library(inquiry, draft, library);
  fix_waits(inquiry, draft, &sum, &waits);
  if (is_tight && !library && !is_anomaly)
    advise_batching(inquiry, draft, &sum);
  if (!library)
    weigh_against_host_work(inquiry, draft, &sum);
}
