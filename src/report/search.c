#include "report/search.h"

#include "report/cursor.h"
#include "report/report-private.h"

/* A place in the order of hits. */
typedef struct {
  int64_t start;
  WplEventRef ref;
} Place;

static int compare_places(Place a, Place b)
{
  if (a.start != b.start)
    return a.start < b.start ? -1 : 1;
  if (a.ref.lane != b.ref.lane)
    return a.ref.lane < b.ref.lane ? -1 : 1;
  return (a.ref.index > b.ref.index) - (a.ref.index < b.ref.index);
}

static uint64_t count_touching(const WplSearch *search, WplSpan span)
{
  g_autoptr(GArray) totals =
      wpl_report_totals(wpl_label_set_report(search->labels), search->lanes, search->n_lanes, span,
                        WPL_EDGES_WHOLE, search->progress);
  uint64_t count = 0;
  for (guint i = 0; totals && i < totals->len; i++) {
    const WplLabelTotal *total = &g_array_index(totals, WplLabelTotal, i);
    count += wpl_label_set_has(search->labels, total->label) ? total->durations.count : 0;
  }
  return count;
}

uint64_t wpl_search_count(const WplSearch *search)
{
  return count_touching(search, WPL_SPAN_ALL);
}

uint64_t wpl_search_count_before(const WplSearch *search, int64_t time, WplEventRef at)
{
  uint64_t count = count_touching(search, (WplSpan){INT64_MIN, time});
  for (const WplLaneId *lane = search->lanes; lane < search->lanes + search->n_lanes; lane++) {
    if (*lane > at.lane || wpl_progress_is_cancelled(search->progress))
      continue;
    g_auto(WplCursor) cursor = wpl_cursor_open_outline(wpl_label_set_report(search->labels), *lane,
                                                       (WplSpan){time, time + 1});
    for (const WplEvent *event; (event = wpl_cursor_next(&cursor));)
      count += event->start == time && wpl_label_set_has(search->labels, event->label) &&
               compare_places((Place){time, wpl_cursor_ref(&cursor)}, (Place){time, at}) < 0;
  }
  return count;
}

/* The chunk, if its totals allow a hit at least `duration` long; else NULL. */
static WplChunk *read_if_promising(const WplSearch *search, WplTotalsReader *reader, WplLaneId lane,
                                   size_t number, int64_t duration)
{
  const WplChunkInfo *info = &wpl_report_lane_index(reader->report, lane)->chunks[number];
  gboolean promising = !wpl_totals_reader_begin(reader, lane, info);
  for (WplLabelTotal total; !promising && wpl_totals_reader_next(reader, &total);)
    promising = total.durations.max >= duration && wpl_label_set_has(search->labels, total.label);
  if (!promising || wpl_progress_is_cancelled(search->progress))
    return NULL;
  return wpl_report_chunk(reader->report, lane, number, WPL_CHUNK_OUTLINE);
}

/* Moves `best` to the lane's hit that is nearest to `from` in `direction` (1 or -1), if that is
 * nearer. */
static void step_in_lane(const WplSearch *search, WplTotalsReader *reader, WplLaneId lane,
                         Place from, int direction, Place *best)
{
  const WplLaneIndex *index = wpl_report_lane_index(reader->report, lane);
  const WplChunkInfo *chunks = index->chunks;
  size_t number = direction > 0
                      ? wpl_lane_index_at_time(index, from.start)
                      : WPL_FIRST_WHERE(i, 0, index->n_chunks, chunks[i].start > from.start) - 1;
  for (; number < index->n_chunks; number += (size_t)direction) {
    const WplChunkInfo *info = &chunks[number];
    if (direction > 0 ? info->start > best->start : info->end < best->start)
      return;
    g_autoptr(WplChunk) chunk = read_if_promising(search, reader, lane, number, 0);
    for (size_t step = 0; chunk && step < info->n_events; step++) {
      size_t at = direction > 0 ? step : info->n_events - 1 - step;
      Place place = {chunk->events[at].start, {lane, info->first + at}};
      if (compare_places(place, from) != direction)
        continue;
      if (compare_places(place, *best) == direction)
        return;
      if (wpl_label_set_has(search->labels, chunk->events[at].label)) {
        *best = place;
        return;
      }
    }
  }
}

static WplEventRef step(const WplSearch *search, Place from, int direction)
{
  g_auto(WplTotalsReader) reader = {.report = wpl_label_set_report(search->labels)};
  Place best = {.start = direction > 0 ? INT64_MAX : INT64_MIN};
  for (size_t i = 0; i < search->n_lanes; i++) {
    if (wpl_progress_is_cancelled(search->progress))
      return (WplEventRef){0};
    step_in_lane(search, &reader, search->lanes[i], from, direction, &best);
  }
  return best.ref;
}

WplEventRef wpl_search_next(const WplSearch *search, int64_t time, WplEventRef from)
{
  return step(search, (Place){time, from}, 1);
}

WplEventRef wpl_search_previous(const WplSearch *search, int64_t time, WplEventRef from)
{
  return step(search, (Place){time, from}, -1);
}

WplEventRef wpl_search_longest(const WplSearch *search, WplSpan span)
{
  g_auto(WplTotalsReader) reader = {.report = wpl_label_set_report(search->labels)};
  Place best = {0};
  int64_t longest = -1;
  for (const WplLaneId *lane = search->lanes; lane < search->lanes + search->n_lanes; lane++) {
    WplIndexRange chunks =
        wpl_lane_index_touching(wpl_report_lane_index(reader.report, *lane), span);
    for (size_t number = chunks.first; number < chunks.end; number++) {
      g_autoptr(WplChunk) chunk = read_if_promising(search, &reader, *lane, number, longest);
      for (size_t at = 0; chunk && at < chunk->info->n_events; at++) {
        const WplEvent *event = &chunk->events[at];
        int64_t duration = event->end - event->start;
        Place place = {event->start, {*lane, chunk->info->first + at}};
        if ((duration > longest || (duration == longest && compare_places(place, best) < 0)) &&
            wpl_span_touches(span, event->start, event->end) &&
            wpl_label_set_has(search->labels, event->label)) {
          longest = duration;
          best = place;
        }
      }
    }
  }
  return wpl_progress_is_cancelled(search->progress) ? (WplEventRef){0} : best.ref;
}
