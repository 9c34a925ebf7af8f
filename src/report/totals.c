#include "report/totals.h"

#include "base/parallel.h"
#include "report/report-private.h"

#include <math.h>

/* PyTorch's emit_nvtx() gives every range a label of its own. With this many, reading the events is
 * quicker than adding up by label first. */
#define MANY_LABELS 65536

/* A lane longer than this is shared among the workers. */
#define CHUNKS_PER_JOB 256

void wpl_tally_merge(WplTally *tally, const WplTally *other)
{
  if (other->count == 0)
    return;
  tally->min = tally->count ? MIN(tally->min, other->min) : other->min;
  tally->max = tally->count ? MAX(tally->max, other->max) : other->max;
  tally->count += other->count;
  tally->total = (int64_t)((uint64_t)tally->total + (uint64_t)other->total);
  tally->squares += other->squares;
}

double wpl_tally_mean(const WplTally *tally)
{
  return tally->count ? (double)tally->total / (double)tally->count : 0;
}

/* Centred on the whole part of the mean in integers, so that nothing cancels in floating point. */
double wpl_tally_deviation(const WplTally *tally)
{
  if (tally->count < 2)
    return 0;
  __int128 count = tally->count, whole = tally->total / count, rest = tally->total - whole * count;
  unsigned __int128 centred = tally->squares - (unsigned __int128)(whole * (tally->total + rest));
  double squares = (double)centred - (double)(rest * rest) / (double)count;
  return sqrt(MAX(squares, 0) / (double)(count - 1));
}

typedef struct {
  WplLaneId lane;
  uint64_t first_chunk; /* counted from the first that touches the span */
} Job;

typedef struct {
  WplTally *by_label; /* from `before_labels` on, whose place stands for label 0 */
  WplLabelId before_labels;
  GArray *seen; /* of WplLabelId */
  WplTotalsReader reader;
} Worker;

typedef struct {
  WplReport *report;
  WplSpan span;
  WplEdges edges;
  const WplProgress *progress;
  GArray *jobs;
  /* The labels of the lanes' files. A job has thousands of files, and each is asked about alone. */
  WplLabelId before_labels, last_label;
  Worker workers[WPL_MAX_WORKERS];
} Summing;

static inline WplTally *tally_of(Worker *worker, WplLabelId label)
{
  WplTally *tally = &worker->by_label[label ? label - worker->before_labels : 0];
  if (G_UNLIKELY(tally->count == 0))
    g_array_append_val(worker->seen, label);
  return tally;
}

static void scan_chunk(const Summing *summing, Worker *worker, WplLaneId lane, size_t number)
{
  g_autoptr(WplChunk) chunk = wpl_report_chunk(summing->report, lane, number, WPL_CHUNK_OUTLINE);
  if (!chunk)
    return;
  WplSpan span = summing->span;
  const WplEvent *end = chunk->events + chunk->info->n_events;
  for (const WplEvent *event = chunk->events + wpl_chunk_at_time(chunk, span.start);
       event < end && event->start < span.end; event++) {
    int64_t duration = event->end - event->start;
    if (G_UNLIKELY(event->start < span.start || event->end > span.end)) {
      if (summing->edges == WPL_EDGES_EXCLUDE)
        continue;
      if (summing->edges == WPL_EDGES_CLIP)
        duration = MIN(event->end, span.end) - MAX(event->start, span.start);
    }
    wpl_tally_add(tally_of(worker, event->label), duration);
  }
}

static void prepare_worker(Worker *worker, const Summing *summing)
{
  if (worker->by_label)
    return;
  worker->by_label = g_new0(WplTally, summing->last_label - summing->before_labels + 1);
  worker->before_labels = summing->before_labels;
  worker->seen = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
  worker->reader.report = summing->report;
}

static void run_job(size_t number, unsigned thread, void *user_data)
{
  Summing *summing = user_data;
  if (wpl_progress_is_cancelled(summing->progress))
    return;
  Worker *worker = &summing->workers[thread];
  prepare_worker(worker, summing);
  const Job *job = &g_array_index(summing->jobs, Job, number);
  const WplLaneIndex *index = wpl_report_lane_index(summing->report, job->lane);
  WplIndexRange chunks = wpl_lane_index_touching(index, summing->span);
  chunks.first += job->first_chunk;
  for (size_t at = chunks.first; at < MIN(chunks.end, chunks.first + CHUNKS_PER_JOB); at++) {
    const WplChunkInfo *info = &index->chunks[at];
    gboolean inside = info->start >= summing->span.start && info->reach <= summing->span.end;
    if (!inside || !wpl_totals_reader_begin(&worker->reader, job->lane, info)) {
      scan_chunk(summing, worker, job->lane, at);
      continue;
    }
    for (WplLabelTotal total; wpl_totals_reader_next(&worker->reader, &total);)
      wpl_tally_merge(tally_of(worker, total.label), &total.durations);
  }
}

static void plan_jobs(Summing *summing, WplLaneId lane)
{
  const WplLane *about = wpl_report_lane(summing->report, lane);
  if (about->span.start >= summing->span.end || about->span.end < summing->span.start)
    return;
  const WplReportPart *part = wpl_report_lane_part(summing->report, lane);
  WplLabelId before = part->offsets[WPL_DICTIONARY_LABELS];
  summing->before_labels = MIN(summing->before_labels, before);
  summing->last_label = MAX(summing->last_label, before + part->counts[WPL_DICTIONARY_LABELS]);
  /* A short lane's index is left for a worker to read. */
  uint64_t n_chunks = about->n_events <= CHUNKS_PER_JOB
                          ? 1
                          : wpl_report_lane_index(summing->report, lane)->n_chunks;
  for (Job job = {lane, 0}; job.first_chunk < n_chunks; job.first_chunk += CHUNKS_PER_JOB)
    g_array_append_val(summing->jobs, job);
}

static int compare_totals(const void *first, const void *second)
{
  const WplLabelTotal *a = first, *b = second;
  return (a->label > b->label) - (a->label < b->label);
}

static void gather(WplReport *report, Worker *worker, GArray *totals)
{
  for (guint i = 0, n_seen = worker->seen->len; i < n_seen; i++) {
    WplLabelId label = g_array_index(worker->seen, WplLabelId, i);
    WplLabelTotal total = {wpl_report_label(report, label)->base, *tally_of(worker, label)};
    g_array_append_val(totals, total);
  }
  g_free(worker->by_label);
  g_array_unref(worker->seen);
  wpl_totals_reader_clear(&worker->reader);
}

static void join_equal_labels(GArray *totals)
{
  g_array_sort(totals, compare_totals);
  guint n_joined = 0;
  for (guint i = 0; i < totals->len; i++) {
    WplLabelTotal *all = &g_array_index(totals, WplLabelTotal, 0);
    if (n_joined > 0 && all[n_joined - 1].label == all[i].label)
      wpl_tally_merge(&all[n_joined - 1].durations, &all[i].durations);
    else
      all[n_joined++] = all[i];
  }
  g_array_set_size(totals, n_joined);
}

GArray *wpl_report_totals(WplReport *report, const WplLaneId *lanes, size_t n_lanes, WplSpan span,
                          WplEdges edges, const WplProgress *progress)
{
  g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Job));
  Summing summing = {report, span, edges, progress, jobs, .before_labels = UINT32_MAX};
  for (size_t i = 0; i < n_lanes && span.start < span.end; i++)
    plan_jobs(&summing, lanes[i]);
  wpl_parallel_run(jobs->len, run_job, &summing);

  g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(WplLabelTotal));
  for (size_t i = 0; i < WPL_MAX_WORKERS; i++)
    if (summing.workers[i].by_label)
      gather(report, &summing.workers[i], totals);
  join_equal_labels(totals);
  return wpl_progress_is_cancelled(progress) ? NULL : g_steal_pointer(&totals);
}

int64_t wpl_report_covered(WplReport *report, WplLaneId lane, WplSpan span)
{
  const WplLaneIndex *index = wpl_report_lane_index(report, lane);
  WplIndexRange chunks = wpl_lane_index_touching(index, span);
  int64_t covered = 0;
  for (size_t at = chunks.first; at < chunks.end; at++) {
    const WplChunkInfo *info = &index->chunks[at];
    if (info->start >= span.start && info->end <= span.end) {
      covered += info->covered;
      continue;
    }
    g_autoptr(WplChunk) chunk = wpl_report_chunk(report, lane, at, WPL_CHUNK_KEEP);
    for (size_t i = 0; chunk && i < info->n_events; i++) {
      int64_t from = MAX(chunk->events[i].start, span.start),
              to = MIN(chunk->events[i].end, span.end);
      covered += to > from ? to - from : 0;
    }
  }
  return covered;
}

GArray *wpl_report_lane_blocks(WplReport *report, WplLaneId lane, WplSpan span)
{
  GArray *blocks = g_array_new(FALSE, FALSE, sizeof(WplLaneBlock));
  const WplLaneIndex *index = wpl_report_lane_index(report, lane);
  size_t next = WPL_FIRST_WHERE(i, 0, index->n_chunks, index->chunks[i].start > span.start);
  for (; span.start < span.end; next++) {
    WplSpan piece = {span.start,
                     next < index->n_chunks ? MIN(index->chunks[next].start, span.end) : span.end};
    const WplChunkInfo *info = next > 0 ? &index->chunks[next - 1] : NULL;
    WplLaneBlock block = {piece};
    if (info && info->start == piece.start && info->end <= piece.end) {
      block = (WplLaneBlock){piece, info->covered, info->n_events};
    } else if (info) {
      WplIndexRange events = wpl_report_lane_range(report, lane, piece);
      block =
          (WplLaneBlock){piece, wpl_report_covered(report, lane, piece), events.end - events.first};
    }
    if (piece.start < piece.end)
      g_array_append_val(blocks, block);
    span.start = piece.end;
  }
  return blocks;
}

static int64_t child_covered(WplReport *report, WplTrackId gpu, WplTrackType type, WplSpan span)
{
  const WplTrack *child = wpl_report_child(report, gpu, type);
  return child ? wpl_report_covered(report, child->first_lane, span) : 0;
}

WplGpuTime wpl_report_gpu_time(WplReport *report, WplTrackId gpu, WplSpan span)
{
  WplLaneId busy = wpl_report_track(report, gpu)->first_lane;
  WplGpuTime time = {
      .busy = wpl_report_covered(report, busy, span),
      .kernel = child_covered(report, gpu, WPL_TRACK_KERNELS, span),
      .copy = child_covered(report, gpu, WPL_TRACK_COPIES, span),
      .overlap = child_covered(report, gpu, WPL_TRACK_OVERLAP, span),
  };
  WplIndexRange events = wpl_report_lane_range(report, busy, span);
  WplEvent first, last;
  if (events.first < events.end &&
      wpl_report_event(report, (WplEventRef){busy, events.first}, &first) &&
      wpl_report_event(report, (WplEventRef){busy, events.end - 1}, &last))
    time.active = (WplSpan){MAX(first.start, span.start), MIN(last.end, span.end)};
  return time;
}

void wpl_lanes_add_up(WplReport *report, const GArray *lanes, WplSpan span, WplEdges edges,
                      WplTotalFunc add, void *user_data, const WplProgress *progress)
{
  if (wpl_report_n_labels(report) < MANY_LABELS) {
    g_autoptr(GArray) totals = wpl_report_totals(report, (WplLaneId *)(void *)lanes->data,
                                                 lanes->len, span, edges, progress);
    for (guint i = 0; totals && i < totals->len; i++)
      add(&g_array_index(totals, WplLabelTotal, i), user_data);
    return;
  }
  for (guint i = 0; i < lanes->len && !wpl_progress_is_cancelled(progress); i++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open_outline(report, g_array_index(lanes, WplLaneId, i), span);
    for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
      int64_t whole = event->end - event->start;
      int64_t inside = MIN(event->end, span.end) - MAX(event->start, span.start);
      WplLabelTotal total = {event->label};
      wpl_tally_add(&total.durations, edges == WPL_EDGES_CLIP ? inside : whole);
      if (edges != WPL_EDGES_EXCLUDE || inside == whole)
        add(&total, user_data);
    }
  }
}
