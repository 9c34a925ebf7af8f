#include "diagnosis/job/summary.h"

#include "analysis/naming.h"
#include "analysis/scope.h"
#include "base/i18n.h"
#include "base/parallel.h"
#include "base/units.h"
#include "diagnosis/hang/last-state.h"
#include "diagnosis/job/profile.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"
#include "semantics/job/collectives.h"
#include "semantics/steps/steps.h"

/* With fewer steady steps, or fewer collectives, too little would be left to judge. */
#define MIN_JUDGED_STEPS 3
#define MIN_COLLECTIVES_TO_SKIP_ONE 4
#define N_CLOCK_READINGS 256

typedef struct {
  WplLexicon *lexicon;
  WplReport *report;
  const GArray *ranks;
  WplSpan span;
  WplProgress progress;
  WplCollectiveReader *reader;
  GArray *endings; /* of WplProcessEnding */
  gboolean has_lines;
  WplExcerptCountFunc *count_excerpts;
  GPtrArray *summaries;
} Summarizing;

WplRankSummary *wpl_rank_summary_new(WplCommLog *log)
{
  WplRankSummary *summary = g_new0(WplRankSummary, 1);
  summary->log = log;
  summary->exposures = g_array_new(FALSE, TRUE, sizeof(WplExposure));
  summary->doings = g_array_new(FALSE, FALSE, sizeof(WplDoing));
  summary->step_ends = g_array_new(FALSE, FALSE, sizeof(int64_t));
  return summary;
}

void wpl_rank_summary_free(WplRankSummary *summary)
{
  if (!summary)
    return;
  wpl_comm_log_free(summary->log);
  g_array_unref(summary->exposures);
  g_array_unref(summary->doings);
  g_array_unref(summary->step_ends);
  g_clear_pointer(&summary->steps, wpl_steps_free);
  g_free(summary);
}

static void shift_span(WplSpan *span, int64_t shift)
{
  *span = (WplSpan){span->start + shift, span->end + shift};
}

void wpl_rank_summary_shift(WplRankSummary *summary, int64_t shift)
{
  WplRankFacts *facts = &summary->facts;
  facts->epoch -= shift;
  facts->origin += shift;
  facts->first_step += shift;
  facts->last_moved += shift;
  shift_span(&facts->extent, shift);
  shift_span(&summary->log->judged, shift);
  for (guint i = 0; i < summary->log->collectives->len; i++)
    shift_span(&wpl_collective_at(summary->log, i)->span, shift);
  for (guint i = 0; i < summary->step_ends->len; i++)
    g_array_index(summary->step_ends, int64_t, i) += shift;
}

static void read_times(const WplReport *report, const WplRank *rank, WplRankFacts *facts)
{
  facts->has_epoch = wpl_part_time(rank->part, WPL_INFO_EPOCH, &facts->epoch);
  facts->epoch -= facts->has_epoch ? rank->part->shift : 0;
  facts->origin = wpl_report_origin(report);
  for (guint i = 0; i < rank->lanes->len; i++) {
    WplSpan own = wpl_report_lane(report, g_array_index(rank->lanes, WplLaneId, i))->span;
    facts->extent =
        i ? (WplSpan){MIN(facts->extent.start, own.start), MAX(facts->extent.end, own.end)} : own;
  }
  facts->first_step = facts->last_moved = facts->extent.start;
}

static void read_gpu_time(const Summarizing *job, const WplRank *rank, WplRankFacts *facts)
{
  WplReport *report = job->report;
  for (guint i = 0; i < rank->gpus->len; i++) {
    WplGpuTime time =
        wpl_rank_gpu_time(report, rank, g_array_index(rank->gpus, WplTrackId, i), job->span);
    facts->busy = wpl_add_saturating(facts->busy, time.busy);
    facts->active = wpl_add_saturating(facts->active, time.active.end - time.active.start);
  }
  WplScope scope = wpl_rank_scope(rank, job->span);
  g_autoptr(GArray) scoped = wpl_scope_resolve(report, &scope, WPL_KINDS_GPU_WORK);
  g_autoptr(GArray) lanes = wpl_scope_lane_ids(scoped);
  g_autoptr(GArray) totals = wpl_report_totals(report, (const WplLaneId *)(void *)lanes->data,
                                               lanes->len, job->span, WPL_EDGES_WHOLE, NULL);
  WplTally kernels = {0}, memory = {0};
  WPL_FOR_EACH (WplLabelTotal, total, totals) {
    WplKindMask kind = WPL_KIND_BIT(wpl_report_label(report, total->label)->kind);
    if (kind & WPL_KINDS_GPU_WORK)
      wpl_tally_merge(kind & WPL_KINDS_COMPUTE ? &kernels : &memory, &total->durations);
  }
  facts->kernel_time = kernels.total;
  facts->memory_time = memory.total;
}

/* Ranks begin to record at different moments, so the first collective's waits tell nothing. A
 * rank's start-up isn't judged either, where it has steps. */
static void choose_judged(const Summarizing *job, const WplSteps *steps, WplCommLog *log)
{
  WplSpan all = wpl_collective_at(log, 0)->span;
  int64_t first_end = all.end;
  WPL_FOR_EACH (WplCollective, each, log->collectives)
    all.end = MAX(all.end, each->span.end);
  log->judged = all;
  if (job->span.start > INT64_MIN || job->span.end < INT64_MAX) {
    log->judged.start = CLAMP(job->span.start, -WPL_MAX_TIME, all.start);
    return;
  }
  if (log->collectives->len >= MIN_COLLECTIVES_TO_SKIP_ONE)
    log->judged.start = first_end;
  WplSpan steady = {MAX(steps->steady.start, log->judged.start), steps->steady.end};
  if (steps->main && steps->main->durations.count >= MIN_JUDGED_STEPS &&
      steady.start < steady.end && steady.start < all.end)
    log->judged = steady;
}

static void read_steps(const Summarizing *job, WplTrackId process, WplRankSummary *summary)
{
  const WplSteps *steps = summary->steps = wpl_steps_of_run(job->lexicon, process, &job->progress);
  choose_judged(job, steps, summary->log);
  if (!steps->main)
    return;
  summary->facts.n_steps = (int64_t)steps->main->durations.count;
  summary->facts.step_time = steps->main->durations.total;
  summary->facts.median_step = steps->main->median;
  for (WplStep step = {0}; wpl_steps_next(steps, &step);) {
    if (step.number == 1)
      summary->facts.first_step = step.span.start;
    g_array_append_val(summary->step_ends, step.span.end);
  }
}

static double read_gauge(WplGauge *gauge, int64_t time)
{
  return gauge->cursor.lane ? wpl_gauge_at(gauge, time) : 0;
}

static void read_clock(WplReport *report, WplTrackId gpu, WplSpan span, WplRankFacts *facts)
{
  static const char *const names[] = {WPL_COUNTER_SM_CLOCK, WPL_COUNTER_THROTTLED_POWER,
                                      WPL_COUNTER_THROTTLED_HEAT, WPL_COUNTER_THROTTLED_HARDWARE};
  WplGauge gauges[G_N_ELEMENTS(names)] = {0};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    WplLaneId lane = wpl_find_counter(report, gpu, names[i]);
    if (lane)
      gauges[i].cursor = wpl_cursor_open(report, lane, WPL_SPAN_ALL);
  }
  double sum = 0, n_read = 0, n_throttled = 0;
  for (int i = 0; i < N_CLOCK_READINGS; i++) {
    int64_t time = span.start + (span.end - span.start) / N_CLOCK_READINGS * i;
    double clock = read_gauge(&gauges[0], time), held = 0;
    for (size_t k = 1; k < G_N_ELEMENTS(names); k++)
      held += read_gauge(&gauges[k], time);
    sum += clock > 0 ? clock : 0;
    n_read += clock > 0;
    n_throttled += clock > 0 && held > 0;
  }
  facts->clock = sum / MAX(1, n_read);
  facts->throttled = n_throttled / MAX(1, n_read);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    wpl_cursor_clear(&gauges[i].cursor);
}

static void read_ending(const Summarizing *job, const WplProcessEnding *process,
                        WplRankSummary *summary)
{
  WplRankFacts *facts = &summary->facts;
  facts->last_moved = MAX(facts->last_moved, wpl_process_last_progress(process));
  const WplThreadEnding *thread = wpl_process_main_thread(process);
  WPL_FOR_EACH (WplThreadEnding, each, process->threads)
    thread = each->communication.name ? each : thread;
  const WplOpenEvent *call = thread ? wpl_thread_outermost_call(thread) : NULL;
  if (!call || !call->name)
    return;
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(job->report);
  facts->last.name = wpl_comm_log_text(summary->log, call->name->brief);
  wpl_doing_set_line(&facts->last, summary->log, job->lexicon,
                     wpl_code_line_of_stack(lines, call->found.event.stack));
}

/* The one that communicates. The others are its helpers, such as data loaders. */
static WplTrackId find_process(const Summarizing *job, const WplRank *rank, const WplCommLog *log)
{
  if (log->collectives->len == 0)
    return rank->processes->len ? g_array_index(rank->processes, WplTrackId, 0) : 0;
  return wpl_report_track(job->report, wpl_collective_call(log, wpl_collective_at(log, 0))->track)
      ->process;
}

static void summarize(size_t index, unsigned worker, void *user_data)
{
  const Summarizing *job = user_data;
  const WplRank *rank = &g_array_index(job->ranks, WplRank, index);
  if (wpl_progress_is_cancelled(&job->progress))
    return;
  WplCommLog *log = wpl_collectives_read(job->reader, rank, job->span, &job->progress);
  WplRankSummary *summary = job->summaries->pdata[index] = wpl_rank_summary_new(log);
  WPL_UNTRANSLATED_IF(TRUE);
  g_autofree char *source = wpl_rank_source(job->report, rank);
  summary->facts.source = wpl_comm_log_text(log, source);
  read_times(job->report, rank, &summary->facts);
  read_gpu_time(job, rank, &summary->facts);
  log->judged = summary->facts.extent;

  WplTrackId process = find_process(job, rank, log);
  WPL_FOR_EACH (WplProcessEnding, ending, job->endings)
    if (ending->track->id == process && !rank->is_rest)
      read_ending(job, ending, summary);
  if (log->collectives->len == 0)
    return;
  wpl_collectives_read_messages(job->report, rank, WPL_SPAN_ALL, log, &job->progress);
  read_steps(job, process, summary);
  if (rank->gpus->len == 1)
    read_clock(job->report, g_array_index(rank->gpus, WplTrackId, 0), log->judged, &summary->facts);
  wpl_rank_profile(job->lexicon, rank, job->span, job->has_lines, job->count_excerpts, summary,
                   &job->progress);
}

GPtrArray *wpl_summarize_ranks(WplLexicon *lexicon, const GArray *ranks, WplSpan span,
                               WplExcerptCountFunc *count_excerpts, const WplProgress *progress)
{
  WplReport *report = lexicon->report;
  g_autoptr(WplCollectiveReader) reader = wpl_collective_reader_new(report);
  g_autoptr(GArray) endings = wpl_endings_find(lexicon);
  g_autoptr(GPtrArray) summaries =
      g_ptr_array_new_with_free_func((GDestroyNotify)wpl_rank_summary_free);
  g_ptr_array_set_size(summaries, (int)ranks->len);
  Summarizing job = {lexicon,
                     report,
                     ranks,
                     span,
                     wpl_progress_silenced(progress),
                     reader,
                     endings,
                     wpl_report_has_code_lines(report),
                     count_excerpts,
                     summaries};
  wpl_parallel_run(ranks->len, summarize, &job);
  return wpl_progress_is_cancelled(progress) ? NULL : g_steal_pointer(&summaries);
}
