#include "analysis/sql/scan.h"

#include "analysis/scope.h"
#include "report/cursor.h"

typedef enum {
  READ_NUMBERS,
  READ_FOUND, /* events that were looked up by id or correlation */
  READ_LANES,
  READ_MERGED,
} Mode;

struct WplSqlScan {
  const WplSqlView *view;
  WplSqlRow row;
  WplSqlFilter filter;
  Mode mode;
  WplKindMask kinds;
  WplSpan span;
  GArray *lanes; /* of WplLaneId: those that the filter allows; NULL before the first start */
  GArray *found; /* of WplFound */
  uint64_t position, end;
  WplCursor cursor;
  WplMerge *merge;
};

WplSqlFilter wpl_sql_filter_make(void)
{
  WplSqlFilter filter = {0};
  for (size_t key = 0; key < WPL_SQL_N_KEYS; key++)
    filter.bounds[key] = (WplSqlBounds){INT64_MIN, INT64_MAX};
  return filter;
}

WplSqlScan *wpl_sql_scan_new(WplReport *report, WplStepIndex **steps, const WplSqlView *view)
{
  WplSqlScan *scan = g_new0(WplSqlScan, 1);
  scan->view = view;
  scan->row = wpl_sql_row_make(report, steps);
  scan->found = g_array_new(FALSE, FALSE, sizeof(WplFound));
  return scan;
}

void wpl_sql_scan_free(WplSqlScan *scan)
{
  wpl_cursor_clear(&scan->cursor);
  g_clear_pointer(&scan->merge, wpl_merge_free);
  g_clear_pointer(&scan->lanes, g_array_unref);
  g_array_unref(scan->found);
  wpl_sql_row_clear(&scan->row);
  g_free(scan);
}

static gboolean allows(const WplSqlScan *scan, WplSqlKey key, int64_t value)
{
  return scan->filter.bounds[key].min <= value && value <= scan->filter.bounds[key].max;
}

static gboolean allows_track(const WplSqlScan *scan, const WplTrack *track)
{
  gboolean tid_varies = track->type == WPL_TRACK_RANGES && !track->thread;
  return !track->derived && track->kinds & scan->kinds &&
         allows(scan, WPL_SQL_KEY_TRACK, track->id) && allows(scan, WPL_SQL_KEY_PID, track->pid) &&
         (tid_varies || allows(scan, WPL_SQL_KEY_TID, track->tid)) &&
         allows(scan, WPL_SQL_KEY_DEVICE, track->device) &&
         allows(scan, WPL_SQL_KEY_STREAM, track->stream);
}

static void choose_kinds(WplSqlScan *scan)
{
  scan->kinds = 0;
  for (WplKind kind = 0; kind < WPL_N_KINDS; kind++)
    if (allows(scan, WPL_SQL_KEY_KIND, kind))
      scan->kinds |= scan->view->kinds & WPL_KIND_BIT(kind);
}

static void choose_lanes(WplSqlScan *scan)
{
  WplReport *report = scan->row.report;
  g_clear_pointer(&scan->lanes, g_array_unref);
  scan->lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WplSqlBounds ids = scan->filter.bounds[WPL_SQL_KEY_TRACK];
  for (int64_t id = MAX(ids.min, 1); id <= MIN(ids.max, wpl_report_n_tracks(report)); id++) {
    const WplTrack *track = wpl_report_track(report, (WplTrackId)id);
    for (WplLaneId lane = track->first_lane;
         lane < track->first_lane + track->n_lanes && allows_track(scan, track); lane++)
      g_array_append_val(scan->lanes, lane);
  }
}

/* A span that touches every event whose start and end are within their bounds. */
static WplSpan choose_span(const WplSqlFilter *filter)
{
  WplSqlBounds start = filter->bounds[WPL_SQL_KEY_START], end = filter->bounds[WPL_SQL_KEY_END];
  int64_t first = MAX(start.min, end.min > INT64_MIN ? end.min - 1 : INT64_MIN);
  int64_t last = MIN(start.max, end.max);
  return (WplSpan){first, last < INT64_MAX ? last + 1 : INT64_MAX};
}

static void find_by_id(WplSqlScan *scan, int64_t id)
{
  WplReport *report = scan->row.report;
  WplFound found = {wpl_event_id_ref(report, id)};
  if (found.ref.lane && allows_track(scan, wpl_lane_track(report, found.ref.lane)) &&
      wpl_report_event(report, found.ref, &found.event))
    g_array_append_val(scan->found, found);
}

static void find_by_correlation(WplSqlScan *scan, int64_t correlation)
{
  for (guint i = 0; correlation != 0 && i < scan->lanes->len; i++)
    wpl_links_correlated(scan->row.links, g_array_index(scan->lanes, WplLaneId, i),
                         (uint64_t)correlation, scan->found);
  if (scan->filter.by_start)
    g_array_sort(scan->found, wpl_found_compare);
}

static void start_events(WplSqlScan *scan, gboolean has_same_lanes)
{
  WplSqlBounds id = scan->filter.bounds[WPL_SQL_KEY_EVENT];
  WplSqlBounds correlation = scan->filter.bounds[WPL_SQL_KEY_CORRELATION];
  choose_kinds(scan);
  scan->mode = READ_FOUND;
  if (id.min >= id.max) {
    g_clear_pointer(&scan->lanes, g_array_unref);
    find_by_id(scan, id.min);
    return;
  }
  if (!has_same_lanes || !scan->lanes)
    choose_lanes(scan);
  if (correlation.min >= correlation.max) {
    find_by_correlation(scan, correlation.min);
    return;
  }
  scan->span = choose_span(&scan->filter);
  scan->mode = scan->filter.by_start ? READ_MERGED : READ_LANES;
  if (scan->mode == READ_MERGED)
    scan->merge = wpl_merge_new(scan->row.report, (const WplLaneId *)scan->lanes->data,
                                scan->lanes->len, scan->span);
}

void wpl_sql_scan_start(WplSqlScan *scan, const WplSqlFilter *filter)
{
  gboolean has_same_lanes =
      memcmp(&filter->bounds[WPL_SQL_KEY_KIND], &scan->filter.bounds[WPL_SQL_KEY_KIND],
             (WPL_SQL_N_KEYS - WPL_SQL_KEY_KIND) * sizeof(WplSqlBounds)) == 0;
  scan->filter = *filter;
  scan->position = 0;
  wpl_cursor_clear(&scan->cursor);
  scan->cursor = (WplCursor){0};
  g_clear_pointer(&scan->merge, wpl_merge_free);
  g_array_set_size(scan->found, 0);
  if (!scan->view->count) {
    start_events(scan, has_same_lanes);
    return;
  }
  WplSqlBounds numbers = filter->bounds[WPL_SQL_KEY_NUMBER];
  uint64_t n_rows = scan->view->count(&scan->row);
  scan->mode = READ_NUMBERS;
  scan->position = (uint64_t)MAX(numbers.min, 1) - 1;
  scan->end = MIN((uint64_t)MAX(numbers.max, 0), n_rows);
}

static const WplEvent *next_in_lanes(WplSqlScan *scan, WplEventRef *ref)
{
  WplReport *report = scan->row.report;
  const WplEvent *event = NULL;
  while (!(scan->cursor.lane && (event = wpl_cursor_next(&scan->cursor)))) {
    if (scan->position == scan->lanes->len)
      return NULL;
    const WplLane *lane =
        wpl_report_lane(report, g_array_index(scan->lanes, WplLaneId, scan->position++));
    wpl_cursor_clear(&scan->cursor);
    scan->cursor = lane->span.start < scan->span.end && lane->span.end >= scan->span.start
                       ? wpl_cursor_open(report, lane->id, scan->span)
                       : (WplCursor){0};
    /* Seeking keeps the chunk in the report's cache, for the next start. */
    if (scan->cursor.lane && scan->span.start > INT64_MIN)
      wpl_cursor_seek_time(&scan->cursor, scan->span.start);
  }
  *ref = wpl_cursor_ref(&scan->cursor);
  return event;
}

static const WplEvent *next_event(WplSqlScan *scan, WplEventRef *ref)
{
  if (scan->mode == READ_LANES)
    return next_in_lanes(scan, ref);
  if (scan->mode == READ_MERGED)
    return wpl_merge_next(scan->merge, ref);
  if (scan->position == scan->found->len)
    return NULL;
  const WplFound *found = &g_array_index(scan->found, WplFound, scan->position++);
  *ref = found->ref;
  return &found->event;
}

WplSqlRow *wpl_sql_scan_next(WplSqlScan *scan)
{
  WplSqlRow *row = &scan->row;
  if (scan->mode == READ_NUMBERS) {
    row->number = ++scan->position;
    return row->number <= scan->end ? row : NULL;
  }
  WplLaneId lane = row->ref.lane;
  do
    row->event = next_event(scan, &row->ref);
  while (row->event &&
         !(scan->kinds & WPL_KIND_BIT(wpl_report_label(row->report, row->event->label)->kind)));
  if (row->ref.lane != lane)
    row->track = wpl_lane_track(row->report, row->ref.lane);
  return row->event ? row : NULL;
}
