#include "diagnosis/replay/what-if/what-if.h"

#include "base/i18n.h"
#include "base/parallel.h"
#include "diagnosis/replay/replay-private.h"
#include "diagnosis/replay/sample.h"
#include "diagnosis/watch/baseline.h"
#include "report/vocabulary.h"

/* A block of this size stays in the processor's cache. */
#define BLOCK_NODES 16000

#define MAX_UNNOTED_SHARE 0.02
/* Next to no time is one part in this many of the waits for other threads. */
#define UNPLACED_FRACTION 20

/* One worker's sums. */
typedef struct {
  WplPlaces *places;
  WplLedger *limits;
  WplMatched *matched;
  int64_t replayed, modelled, unprofiled, predicted;
  int64_t with_streams, with_input; /* predicted with the possible edges of that sort */
  /* GPU time: all; without a launch; in graphs that were traced whole; in unmatched collectives. */
  int64_t work, unlaunched, in_graphs, unmatched;
  int64_t of_helpers; /* of the critical path; only if a line is changed */
} Sums;

typedef struct {
  WplLexicon *lexicon;
  const WplSteps *steps;
  const GArray *changes, *blocks;
  const WplProgress *progress;
  GArray *processes;
  WplProfilerCosts costs;
  Sums sums[WPL_MAX_WORKERS];
} Job;

static void add_work(Sums *sums, const WplReplay *replay)
{
  for (uint32_t id = 0; id < replay->n_work; id++) {
    const WplNode *work = wpl_node(replay, id);
    if (!work->is_in_span)
      continue;
    int64_t ns = MIN(work->found.event.end, replay->marks[1].time) - work->found.event.start;
    sums->work = wpl_add_saturating(sums->work, ns);
    if (work->launch == WPL_NO_NODE)
      sums->unlaunched = wpl_add_saturating(sums->unlaunched, ns);
    if (wpl_report_label(replay->report, work->found.event.label)->kind == WPL_KIND_GRAPH)
      sums->in_graphs = wpl_add_saturating(sums->in_graphs, ns);
    if (work->waits != WPL_WAITS_RANKS && wpl_communicates(wpl_node_meaning(replay, id)))
      sums->unmatched = wpl_add_saturating(sums->unmatched, ns);
  }
}

static gboolean changes_lines(const GArray *changes)
{
  for (guint i = 0; i < changes->len; i++)
    if (g_array_index(changes, WplChange, i).sort == WPL_CHANGE_LINE)
      return TRUE;
  return FALSE;
}

/* Such as the threads that copy and compile for JAX, which launch without a line of the user's. */
static gboolean is_helpers(WplPlaces *places, const WplReplay *replay, const WplPathPart *part)
{
  if (part->node == WPL_NO_NODE)
    return FALSE;
  const WplNode *node = wpl_node(replay, part->node);
  if (part->cause != WPL_PATH_HOST)
    return part->cause == WPL_PATH_OTHERS && node->waits == WPL_WAITS_THREAD;
  const WplTrack *thread = wpl_report_track(replay->report, node->thread);
  return thread->tid != thread->pid && !wpl_place_of_node(places, replay, part->node)->line;
}

static void add_limits(const Job *job, Sums *sums, const WplEdits *edits)
{
  const WplReplay *replay = edits->replay;
  g_autoptr(GArray) path = wpl_edits_path(edits);
  gboolean is_about_lines = changes_lines(job->changes);
  for (guint i = 0; i < path->len; i++) {
    const WplPathPart *part = &g_array_index(path, WplPathPart, i);
    gboolean is_named =
        part->node < replay->n_work + replay->n_calls &&
        (part->cause <= WPL_PATH_COMMUNICATION || part->cause == WPL_PATH_CUDA_CALL);
    const WplName *name =
        is_named ? wpl_lexicon_label(job->lexicon, wpl_node_event(replay, part->node)->label)
                 : NULL;
    wpl_cost_add(wpl_ledger_at(sums->limits, (WplLedgerKey){name, .tag = part->cause}), part->ns,
                 (WplSpan){0},
                 part->node == WPL_NO_NODE ? (WplEventRef){0}
                                           : wpl_node(replay, part->node)->found.ref);
    if (is_about_lines && is_helpers(sums->places, replay, part))
      sums->of_helpers = wpl_add_saturating(sums->of_helpers, part->ns);
  }
}

static void run_block(size_t index, unsigned worker, void *user_data)
{
  Job *job = user_data;
  Sums *sums = &job->sums[worker];
  if (worker == 0)
    wpl_progress_step(job->progress, _("Replaying"), (double)index / job->blocks->len, NULL);
  if (wpl_progress_is_cancelled(job->progress))
    return;
  if (!sums->places) {
    sums->places = wpl_places_new(job->lexicon);
    sums->limits = wpl_ledger_new();
    sums->matched = g_new0(WplMatched, job->changes->len);
  }
  WplSpan block = g_array_index(job->blocks, WplSpan, index);
  g_autoptr(WplReplay) replay =
      wpl_replay_new_of(job->lexicon->report, job->processes, block,
                        wpl_replay_lead_in(job->steps, block), &job->costs);
  g_autoptr(WplEdits) edits = wpl_edits_new(replay);
  for (guint i = 0; i < job->changes->len; i++)
    wpl_change_apply(&g_array_index(job->changes, WplChange, i), sums->places, edits,
                     &sums->matched[i]);
  int64_t predicted = wpl_edits_run(edits);
  add_limits(job, sums, edits);
  add_work(sums, replay);
  sums->with_streams = wpl_add_saturating(
      sums->with_streams, wpl_edits_run_with(edits, WPL_POSSIBLE_STREAMS, predicted));
  sums->with_input = wpl_add_saturating(sums->with_input,
                                        wpl_edits_run_with(edits, WPL_POSSIBLE_INPUT, predicted));
  sums->modelled = wpl_add_saturating(sums->modelled, wpl_replay_modelled(replay));
  sums->predicted = wpl_add_saturating(sums->predicted, predicted);
  sums->replayed = wpl_add_saturating(sums->replayed, wpl_replay_unchanged(replay));
  sums->unprofiled = wpl_add_saturating(sums->unprofiled, wpl_replay_unprofiled(replay));
}

static void merge_sums(Sums *total, Sums *sums, guint n_changes)
{
  if (!sums->places)
    return;
  total->replayed = wpl_add_saturating(total->replayed, sums->replayed);
  total->unprofiled = wpl_add_saturating(total->unprofiled, sums->unprofiled);
  total->predicted = wpl_add_saturating(total->predicted, sums->predicted);
  total->modelled = wpl_add_saturating(total->modelled, sums->modelled);
  total->with_streams = wpl_add_saturating(total->with_streams, sums->with_streams);
  total->with_input = wpl_add_saturating(total->with_input, sums->with_input);
  total->work = wpl_add_saturating(total->work, sums->work);
  total->unlaunched = wpl_add_saturating(total->unlaunched, sums->unlaunched);
  total->in_graphs = wpl_add_saturating(total->in_graphs, sums->in_graphs);
  total->unmatched = wpl_add_saturating(total->unmatched, sums->unmatched);
  total->of_helpers = wpl_add_saturating(total->of_helpers, sums->of_helpers);
  for (guint i = 0; i < n_changes; i++) {
    total->matched[i].n_work += sums->matched[i].n_work;
    total->matched[i].n_calls += sums->matched[i].n_calls;
    total->matched[i].work_ns += sums->matched[i].work_ns;
    total->matched[i].host_ns += sums->matched[i].host_ns;
    total->matched[i].in_other_ranks |= sums->matched[i].in_other_ranks;
    total->matched[i].frees |= sums->matched[i].frees;
  }
  wpl_ledger_merge(total->limits, sums->limits, WPL_BY_ALL);
  wpl_ledger_free(sums->limits);
  wpl_places_free(sums->places);
  g_free(sums->matched);
}

static double share_of(int64_t part, int64_t whole)
{
  return whole > 0 ? (double)part / (double)whole : 0;
}

static gboolean looks_into_graphs(const GArray *changes)
{
  for (guint i = 0; i < changes->len; i++) {
    WplChangeSort sort = g_array_index(changes, WplChange, i).sort;
    if (sort <= WPL_CHANGE_COMMUNICATION && sort != WPL_CHANGE_RANGE)
      return TRUE;
  }
  return FALSE;
}

/* A range or a line that the launching threads hardly run may be that of a thread or task which
 * they wait for. */
static const WplChange *find_unplaced_change(const Sums *total, const GArray *changes)
{
  int64_t least = wpl_ledger_tagged(total->limits, WPL_PATH_OTHERS) / UNPLACED_FRACTION;
  for (guint i = 0; i < changes->len; i++) {
    const WplChange *change = &g_array_index(changes, WplChange, i);
    const WplMatched *matched = &total->matched[i];
    if ((change->sort == WPL_CHANGE_RANGE || change->sort == WPL_CHANGE_LINE) && !matched->n_work &&
        matched->host_ns <= least && !matched->in_other_ranks)
      return change;
  }
  return NULL;
}

#define SAY(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

static void judge(WplWhatIf *result, const Sums *total, const Job *job)
{
  double unlaunched = share_of(total->unlaunched, total->work);
  double unexplained =
      share_of(wpl_ledger_tagged(total->limits, WPL_PATH_UNEXPLAINED), total->predicted);
  double in_graphs = share_of(total->in_graphs, total->work);
  double unmatched = share_of(total->unmatched, total->work);
  if (wpl_report_has_diagnostic(job->lexicon->report, WPL_DIAGNOSTIC_LOST_WORK))
    SAY(result->doubts, _("The GPU work of some launches is missing from the trace."));
  if (unlaunched > WPL_MAX_UNKNOWN_SHARE)
    SAY(result->doubts,
        _("The trace lacks the launches of %s of the GPU's work, so it doesn't show what that work "
          "waited for."),
        wpl_format_share(unlaunched).text);
  else if (unexplained > WPL_MAX_UNKNOWN_SHARE)
    SAY(result->doubts,
        _("For %s of the time, the run would wait for something that the trace doesn't show, such "
          "as another process on the GPU."),
        wpl_format_share(unexplained).text);
  else if (unexplained > MAX_UNNOTED_SHARE)
    SAY(result->notes,
        _("For %s of the time, the run would wait for something that the trace doesn't show. Those "
          "waits are taken to stay as they were."),
        wpl_format_share(unexplained).text);
  double n_steps = (double)MAX(result->n_steps, 1);
  WplQuantity least = wpl_format_duration((double)total->predicted / n_steps);
  /* With no change, only the estimate without the profiler depends on that. */
  if (share_of(total->with_streams - total->predicted, total->predicted) > WPL_MAX_GUESSED_SHARE)
    SAY(job->changes->len ? result->doubts : result->notes,
        _("The trace doesn't say what each stream, or each branch of a graph, waited for. "
          "Depending on that, the answer lies between %s and %s."),
        least.text, wpl_format_duration((double)total->with_streams / n_steps).text);
  if (job->changes->len &&
      share_of(total->with_input - total->predicted, total->predicted) > WPL_MAX_GUESSED_SHARE)
    SAY(result->doubts,
        _("The program waits for other threads or processes, and the trace doesn't say whether "
          "they would keep up. Depending on that, the answer lies between %s and %s."),
        least.text, wpl_format_duration((double)total->with_input / n_steps).text);
  const WplChange *unplaced = find_unplaced_change(total, job->changes);
  double waits = share_of(wpl_ledger_tagged(total->limits, WPL_PATH_INPUT) +
                              wpl_ledger_tagged(total->limits, WPL_PATH_LOCK) +
                              wpl_ledger_tagged(total->limits, WPL_PATH_OTHERS),
                          total->predicted);
  if (unplaced && waits > WPL_MAX_UNKNOWN_SHARE)
    SAY(result->doubts,
        _("The threads that launch GPU work spend next to no time in “%s”. They wait for others "
          "for %s of the time, but the trace doesn't show that they wait for this."),
        unplaced->pattern, wpl_format_share(waits).text);
  else if (share_of(total->of_helpers, total->predicted) > WPL_MAX_UNKNOWN_SHARE)
    SAY(result->doubts,
        _("For %s of the time, the run would wait for threads that run no line of yours. The trace "
          "doesn't say which line they work for."),
        wpl_format_share(share_of(total->of_helpers, total->predicted)).text);
  if (in_graphs > WPL_MAX_UNKNOWN_SHARE && looks_into_graphs(job->changes))
    SAY(result->doubts,
        _("%s of the GPU's work is in graphs that were traced whole. Record with "
          "--cuda-graph-trace=node to see their kernels."),
        wpl_format_share(in_graphs).text);
  for (guint i = 0; i < job->changes->len; i++)
    if (total->matched[i].frees)
      SAY(result->notes,
          _("“%s” frees GPU memory. The allocations that follow keep their time here, although a "
            "caching allocator would no longer need them."),
          g_array_index(job->changes, WplChange, i).pattern);
  if (unmatched > WPL_MAX_GUESSED_SHARE)
    SAY(result->notes,
        _("%s of the GPU's work is communication whose other ranks are not matched here. Its time "
          "includes any wait for them, and the prediction holds only if they keep up."),
        wpl_format_share(unmatched).text);
}

/* A watch's steps are the host's, and its baseline is looked at later. */
gboolean wpl_what_if_has_work(WplReport *report, const WplSteps *steps)
{
  return steps->gpu || wpl_watched(report).is_watched;
}

WplWhatIf *wpl_what_if(WplLexicon *lexicon, const WplSteps *steps, WplSpan span,
                       const GArray *changes, const WplProgress *progress, GError **error)
{
  gboolean is_part = span.start != INT64_MIN;
  gboolean is_watched = wpl_watched(lexicon->report).is_watched;
  if (is_watched && !wpl_baseline_choose_span(lexicon->report, steps, &span, error))
    return NULL;
  span = wpl_replay_choose_span(lexicon->report, steps, span);
  g_autoptr(GArray) blocks = wpl_replay_blocks(lexicon->report, steps, span, BLOCK_NODES);
  g_autoptr(GArray) processes = wpl_replay_processes(lexicon->report, steps->process);
  Job job = {
      lexicon,
      steps,
      changes,
      blocks,
      progress,
      processes,
      wpl_profiler_costs(lexicon->report, steps->process, steps->main ? steps->steady : span)};
  wpl_parallel_run(blocks->len, run_block, &job);
  Sums total = {.limits = wpl_ledger_new(), .matched = g_new0(WplMatched, changes->len)};
  for (unsigned worker = 0; worker < WPL_MAX_WORKERS; worker++)
    merge_sums(&total, &job.sums[worker], changes->len);

  g_autoptr(WplWhatIf) result = g_new(WplWhatIf, 1);
  *result = (WplWhatIf){span,
                        wpl_replay_count_steps(steps, span),
                        total.replayed,
                        total.modelled,
                        total.unprofiled,
                        total.predicted,
                        total.matched,
                        total.limits,
                        g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free),
                        is_part};
  judge(result, &total, &job);
  if (is_watched)
    wpl_baseline_judge_replay(steps, wpl_what_if_per_step(result, result->unprofiled),
                              result->doubts, result->notes);
  return wpl_progress_step(progress, _("Replaying"), 1, error) ? g_steal_pointer(&result) : NULL;
}

WplSpan wpl_what_if_whole_steps(const WplSteps *steps, WplSpan span)
{
  WplSpan whole = {INT64_MAX, INT64_MIN};
  for (WplStep step = {0}; span.start != INT64_MIN && wpl_steps_next(steps, &step);)
    if (wpl_step_counts_for(&step, span))
      whole = (WplSpan){MIN(whole.start, step.span.start), step.span.end};
  return whole.start < whole.end ? whole : span;
}

void wpl_what_if_free(WplWhatIf *what_if)
{
  g_free(what_if->matched);
  wpl_ledger_free(what_if->limits);
  g_ptr_array_unref(what_if->doubts);
  g_ptr_array_unref(what_if->notes);
  g_free(what_if);
}
