#include "report/durations.h"

#include "base/i18n.h"
#include "base/parallel.h"
#include "report/report-private.h"

#define CHUNKS_PER_JOB 64

G_STATIC_ASSERT(WPL_MAX_DURATIONS == WPL_CHUNK_EVENTS);

typedef struct {
  WplLaneId lane;
  size_t first_chunk;
} Job;

typedef struct {
  WplDurations chunk;
  WplLabelTotal totals[WPL_CHUNK_EVENTS];
} Buffers;

typedef struct {
  WplReport *report;
  const WplDurationScan *scan;
  const WplProgress *progress;
  GArray *jobs;
  Buffers *buffers[WPL_MAX_WORKERS];
} Scanning;

static gboolean read_durations(const WplReportPart *part, const WplChunkInfo *info,
                               WplDurations *chunk)
{
  g_autoptr(GByteArray) bytes = wpl_store_get(part->store, info->outline);
  if (!bytes)
    return FALSE;
  WplBytes in = wpl_bytes_over(bytes);
  size_t n_events = chunk->n_events = info->n_events;
  uint64_t covered = wpl_columns_get_durations(&in, wpl_part_ids(part, WPL_DICTIONARY_LABELS),
                                               chunk->durations, chunk->labels, n_events);
  return !in.failed && covered == (uint64_t)info->covered;
}

static gboolean is_settled(const Scanning *scanning, WplTotalsReader *reader, WplLaneId lane,
                           const WplChunkInfo *info, unsigned worker)
{
  const WplDurationScan *scan = scanning->scan;
  if (!scan->settle || !wpl_totals_reader_begin(reader, lane, info))
    return FALSE;
  WplLabelTotal *totals = scanning->buffers[worker]->totals;
  size_t n_totals = 0;
  while (wpl_totals_reader_next(reader, &totals[n_totals]))
    n_totals++;
  return !reader->in.failed && scan->settle(totals, n_totals, worker, scan->user_data);
}

static void run_job(size_t number, unsigned worker, void *user_data)
{
  Scanning *scanning = user_data;
  const WplDurationScan *scan = scanning->scan;
  if (worker == 0 ? !wpl_progress_step(scanning->progress, _("Reading events"),
                                       (double)number / scanning->jobs->len, NULL)
                  : wpl_progress_is_cancelled(scanning->progress))
    return;
  if (!scanning->buffers[worker])
    scanning->buffers[worker] = g_new(Buffers, 1);
  WplDurations *chunk = &scanning->buffers[worker]->chunk;
  Job job = g_array_index(scanning->jobs, Job, number);
  const WplReportPart *part = wpl_report_lane_part(scanning->report, job.lane);
  const WplLaneIndex *index = wpl_report_lane_index(scanning->report, job.lane);
  size_t end = MIN(index->n_chunks, job.first_chunk + CHUNKS_PER_JOB * scan->stride);
  g_auto(WplTotalsReader) reader = {scanning->report};
  for (size_t at = job.first_chunk; at < end; at += scan->stride) {
    const WplChunkInfo *info = &index->chunks[at];
    if (is_settled(scanning, &reader, job.lane, info, worker))
      continue;
    chunk->first = (WplEventRef){job.lane, info->first};
    if (read_durations(part, info, chunk))
      scan->visit(chunk, worker, scan->user_data);
    else
      wpl_store_damaged(part->store, _("a block of events cannot be read"));
  }
}

gboolean wpl_report_scan_durations(WplReport *report, const GArray *lanes,
                                   const WplDurationScan *scan, const WplProgress *progress,
                                   GError **error)
{
  g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Job));
  /* The stride runs on from lane to lane, so that short lanes have their share and no more. */
  size_t n_before = scan->stride / 2;
  for (guint i = 0; i < lanes->len; i++) {
    Job job = {g_array_index(lanes, WplLaneId, i),
               (scan->stride - n_before % scan->stride) % scan->stride};
    size_t n_chunks = wpl_report_lane_index(report, job.lane)->n_chunks;
    for (; job.first_chunk < n_chunks; job.first_chunk += CHUNKS_PER_JOB * scan->stride)
      g_array_append_val(jobs, job);
    n_before += n_chunks;
  }
  Scanning scanning = {report, scan, progress, jobs};
  wpl_parallel_run(jobs->len, run_job, &scanning);
  for (size_t i = 0; i < WPL_MAX_WORKERS; i++)
    g_free(scanning.buffers[i]);
  return wpl_progress_step(progress, _("Reading events"), 1, error);
}
