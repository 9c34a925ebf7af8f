/* Reads a lane's index, its chunks and their stored totals. */
#include "report/report-private.h"

#include "base/i18n.h"

static WplLaneIndex *read_index(WplReport *report, const WplReportLane *lane)
{
  WplStore *store = report->parts[lane->part].store;
  g_autoptr(GByteArray) bytes = lane->about.id ? wpl_store_get(store, lane->index_blob) : NULL;
  if (bytes) {
    WplBytes in = wpl_bytes_over(bytes);
    WplLaneIndex *index = wpl_lane_index_decode(&in, &lane->about);
    if (index)
      return index;
    wpl_store_damaged(store, _("a track's index cannot be read"));
  }
  return g_new0(WplLaneIndex, 1);
}

const WplLaneIndex *wpl_report_lane_index(WplReport *report, WplLaneId lane)
{
  WplReportLane *entry = wpl_report_get_lane(report, lane);
  if (G_UNLIKELY(!g_atomic_pointer_get(&entry->index))) {
    WplLaneIndex *index = read_index(report, entry);
    if (!g_atomic_pointer_compare_and_exchange(&entry->index, NULL, index))
      g_free(index);
  }
  return g_atomic_pointer_get(&entry->index);
}

static gboolean read_outline(const WplReportPart *part, WplChunk *chunk)
{
  const WplChunkInfo *info = chunk->info;
  g_autoptr(GByteArray) bytes = wpl_store_get(part->store, info->outline);
  if (!bytes)
    return FALSE;
  WplBytes in = wpl_bytes_over(bytes);
  const WplEvent *last = &chunk->events[info->n_events - 1];
  return wpl_columns_get_outline(&in, info->start, wpl_part_ids(part, WPL_DICTIONARY_LABELS),
                                 chunk->events, info->n_events) &&
         !in.failed && chunk->events->start == info->start && last->end == info->end &&
         wpl_event_reach(last) == info->reach;
}

static gboolean read_detail(const WplReportPart *part, WplChunk *chunk)
{
  WplEvent *end = chunk->events + chunk->info->n_events;
  if (!chunk->info->detail) {
    for (WplEvent *event = chunk->events; event < end; event++)
      *event = (WplEvent){event->start, event->end, .label = event->label, .flags = event->flags};
    return TRUE;
  }
  g_autoptr(GByteArray) bytes = wpl_store_get(part->store, chunk->info->detail);
  if (!bytes)
    return FALSE;
  WplBytes in = wpl_bytes_over(bytes);
  wpl_columns_get_detail(&in, wpl_part_ids(part, WPL_DICTIONARY_ARGS),
                         wpl_part_ids(part, WPL_DICTIONARY_FRAMES), chunk->events,
                         chunk->info->n_events);
  return !in.failed;
}

WplChunk *wpl_report_chunk(WplReport *report, WplLaneId lane, size_t number, WplChunkFlags flags)
{
  WplCacheKey key = {lane, WPL_CACHED_CHUNK, (int64_t)number};
  WplChunk *chunk = wpl_cache_find(report->chunks, key);
  if (!chunk && !(flags & WPL_CHUNK_DETAIL)) {
    key.variety = WPL_CACHED_OUTLINE;
    chunk = wpl_cache_find(report->chunks, key);
  }
  if (chunk)
    return chunk;

  WplChunkInfo *info = (WplChunkInfo *)&wpl_report_lane_index(report, lane)->chunks[number];
  if (g_atomic_int_get(&info->is_damaged))
    return NULL;
  const WplReportPart *part = wpl_report_lane_part(report, lane);
  chunk = g_atomic_rc_box_alloc(sizeof *chunk + info->n_events * sizeof(WplEvent));
  chunk->info = info;
  chunk->previous_reach = number ? info[-1].reach : INT64_MIN;
  if (!read_outline(part, chunk) || ((flags & WPL_CHUNK_DETAIL) && !read_detail(part, chunk))) {
    wpl_store_damaged(part->store, _("a block of events cannot be read"));
    g_atomic_int_set(&info->is_damaged, TRUE);
    wpl_chunk_unref(chunk);
    return NULL;
  }
  if (flags & WPL_CHUNK_KEEP)
    wpl_cache_keep(report->chunks, key, chunk);
  return chunk;
}

gboolean wpl_report_event(WplReport *report, WplEventRef ref, WplEvent *event)
{
  const WplLaneIndex *index = wpl_report_lane_index(report, ref.lane);
  size_t number = wpl_lane_index_at_event(index, ref.index);
  if (number == index->n_chunks)
    return FALSE;
  g_autoptr(WplChunk) chunk =
      wpl_report_chunk(report, ref.lane, number, WPL_CHUNK_DETAIL | WPL_CHUNK_KEEP);
  if (chunk)
    *event = chunk->events[ref.index - chunk->info->first];
  return chunk != NULL;
}

/* The index of the lane's first event that reaches past `time` or, with `by_start`, that starts at
 * or after it. */
static uint64_t find_index(WplReport *report, WplLaneId lane, int64_t time, gboolean by_start)
{
  const WplLaneIndex *index = wpl_report_lane_index(report, lane);
  size_t number = wpl_lane_index_at_time(index, time);
  if (number == index->n_chunks)
    return wpl_report_lane(report, lane)->n_events;
  const WplChunkInfo *info = &index->chunks[number];
  if (info->start >= time)
    return info->first;
  g_autoptr(WplChunk) chunk = wpl_report_chunk(report, lane, number, WPL_CHUNK_KEEP);
  if (!chunk)
    return info->first;
  size_t at = wpl_chunk_at_time(chunk, time);
  return info->first + at + (by_start && chunk->events[at].start < time);
}

WplIndexRange wpl_report_lane_range(WplReport *report, WplLaneId lane, WplSpan span)
{
  uint64_t first = find_index(report, lane, span.start, FALSE);
  uint64_t end = find_index(report, lane, span.end, TRUE);
  return (WplIndexRange){first, MAX(first, end)};
}

gboolean wpl_totals_reader_begin(WplTotalsReader *reader, WplLaneId lane, const WplChunkInfo *chunk)
{
  const WplReportPart *part = wpl_report_lane_part(reader->report, lane);
  if (!chunk->totals)
    return FALSE;
  if (part != reader->part || chunk->totals != reader->blob) {
    wpl_totals_reader_clear(reader);
    reader->part = part;
    reader->blob = chunk->totals;
    reader->bytes = wpl_store_get(part->store, chunk->totals);
  }
  if (!reader->bytes)
    return FALSE;
  reader->in = wpl_bytes_over(reader->bytes);
  wpl_bytes_take(&reader->in, chunk->totals_offset);
  reader->n_left = wpl_bytes_below(&reader->in, chunk->n_events + 1);
  return !reader->in.failed;
}
