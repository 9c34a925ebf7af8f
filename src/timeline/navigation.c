#include "timeline/navigation.h"

#include "timeline/hit.h"

#define FIT_MARGIN 0.04
#define PAIR_MARGIN 0.25
#define PAN_MARGIN 0.15
#define SCROLL_MARGIN 24
#define MIN_VISIBLE_PIXELS 4.0
#define REVEALED_PIXELS 48.0
#define AROUND_INSTANT_NS 5000

static WplPick nearest_in_band(const WplTrackRow *row, guint band, int64_t time, WplEvent *event)
{
  WplFound found = wpl_lane_nearest(row->report, wpl_row_band(row, band).lane, time);
  *event = found.event;
  return (WplPick){row->report, found.ref};
}

static WplPick first_step(const WplTimeline *timeline)
{
  guint first = timeline->current_row ? timeline->current_row->index : 0;
  for (guint i = first; i < timeline->rows->shown->len; i++) {
    const WplTrackRow *row = wpl_row_tree_shown(timeline->rows, i);
    guint n_bands = wpl_row_n_bands(row);
    WplEvent event;
    if (n_bands)
      return nearest_in_band(row, i == first ? MIN(timeline->current_band, n_bands - 1) : 0,
                             wpl_viewport_time(timeline->view, 0.5), &event);
  }
  return (WplPick){0};
}

WplPick wpl_timeline_step_along(const WplTimeline *timeline, WplDirection direction)
{
  WplPick pick = timeline->cursor;
  if (!pick.ref.lane)
    return first_step(timeline);
  pick.ref.index += direction == WPL_RIGHT ? 1 : -1;
  gboolean exists = pick.ref.index < wpl_report_lane(pick.report, pick.ref.lane)->n_events;
  return exists ? pick : (WplPick){0};
}

static void move_current_band(WplTimeline *timeline, int step)
{
  const WplTrackRow *row = timeline->current_row;
  guint band = timeline->current_band + step, index = row->index + step;
  if (band < wpl_row_n_bands(row)) {
    timeline->current_band = band;
  } else if (index < timeline->rows->shown->len) {
    timeline->current_row = wpl_row_tree_shown(timeline->rows, index);
    timeline->current_band = step > 0 ? 0 : MAX(wpl_row_n_bands(timeline->current_row), 1) - 1;
  }
}

/* A run of steps keeps to one time, as a text cursor keeps to its column. */
static int64_t choose_step_time(const WplTimeline *timeline)
{
  WplSpan within = wpl_viewport_span(timeline->view);
  WplPick cursor = timeline->cursor;
  if (timeline->step_row && timeline->step_row == timeline->current_row &&
      wpl_pick_equal(cursor, timeline->step_pick) &&
      wpl_span_touches(within, timeline->step_time, timeline->step_time))
    return timeline->step_time;
  WplEvent event;
  if (cursor.ref.lane && wpl_report_event(cursor.report, cursor.ref, &event) &&
      wpl_span_touches(within, event.start, event.end))
    within = (WplSpan){MAX(within.start, event.start), MIN(within.end, event.end)};
  return within.start + (within.end - within.start) / 2;
}

WplPick wpl_timeline_step_across(WplTimeline *timeline, WplDirection direction)
{
  int64_t time = timeline->step_time = choose_step_time(timeline);
  if (timeline->current_row) {
    move_current_band(timeline, direction == WPL_DOWN ? 1 : -1);
  } else {
    timeline->current_row = wpl_timeline_row_at(timeline, 0);
    timeline->current_band = 0;
  }
  const WplTrackRow *row = timeline->step_row = timeline->current_row;
  timeline->step_pick = (WplPick){0};
  if (!row || timeline->current_band >= wpl_row_n_bands(row))
    return (WplPick){0};
  WplEvent event;
  WplPick pick = nearest_in_band(row, timeline->current_band, time, &event);
  if (wpl_span_touches(wpl_viewport_span(timeline->view), event.start, event.end))
    timeline->step_pick = pick;
  return timeline->step_pick;
}

/* Scrolls as little as it takes to show `area`, a part of the shown `row`. */
static void scroll_to(WplTimeline *timeline, const WplTrackRow *row, WplRect area)
{
  WplRect clip = wpl_timeline_row_clip(timeline, row);
  double above = clip.y - area.y, below = wpl_rect_bottom(area) - wpl_rect_bottom(clip);
  if (above <= 0 && below <= 0)
    return;
  double margin = CLAMP((clip.height - area.height) / 2, 0, SCROLL_MARGIN);
  double distance = above > 0 ? -above - margin : MIN(below + margin, -above);
  wpl_timeline_set_scroll(timeline, timeline->scroll + distance);
}

void wpl_timeline_scroll_to_current(WplTimeline *timeline)
{
  const WplTrackRow *row = timeline->current_row;
  if (!row)
    return;
  WplRect area = wpl_timeline_row_area(timeline, row);
  if (timeline->current_band < wpl_row_n_bands(row)) {
    WplBand band = wpl_row_band(row, timeline->current_band);
    area = (WplRect){area.x, area.y + band.y, area.width, band.height};
  }
  scroll_to(timeline, row, area);
}

static void scroll_to_box(WplTimeline *timeline)
{
  guint first, last;
  wpl_timeline_box_rows(timeline, &first, &last);
  const WplTrackRow *bottom = wpl_row_tree_shown(timeline->rows, last);
  WplRect area = wpl_timeline_row_area(timeline, wpl_row_tree_shown(timeline->rows, first));
  area.height = wpl_rect_bottom(wpl_timeline_row_area(timeline, bottom)) - area.y;
  scroll_to(timeline, bottom, area);
}

static double height_in_view(const WplTimeline *timeline, gboolean of_box)
{
  const WplTrackRow *row = timeline->current_row;
  if (of_box)
    return wpl_timeline_box_area(timeline).height;
  return row ? wpl_rect_intersect(wpl_timeline_row_area(timeline, row),
                                  wpl_timeline_row_clip(timeline, row))
                   .height
             : 0;
}

void wpl_timeline_resize(WplTimeline *timeline, int width, int height)
{
  gboolean of_box = timeline->has_box && timeline->box_rows[0] && timeline->rows->shown->len;
  double seen = height_in_view(timeline, of_box);
  wpl_timeline_set_size(timeline, width, height);
  if (height_in_view(timeline, of_box) >= seen)
    return;
  if (of_box)
    scroll_to_box(timeline);
  else
    wpl_timeline_scroll_to_current(timeline);
}

void wpl_timeline_reveal_lane(WplTimeline *timeline, const WplReport *report, WplLaneId lane)
{
  WplTrackRow *row =
      wpl_row_tree_find(timeline->rows, report, wpl_report_lane(report, lane)->track);
  if (!row)
    return;
  wpl_row_tree_reveal(timeline->rows, row);
  guint band;
  if (!wpl_row_find_band(row, lane, &band))
    row->settings.expanded = TRUE;
  wpl_row_tree_lay_out(timeline->rows);
  WplPlace place;
  if (wpl_timeline_place_lane(timeline, report, lane, &place))
    scroll_to(timeline, place.row, place.area);
}

WplViewport wpl_timeline_pan_to(const WplTimeline *timeline, WplViewport view, WplSpan span)
{
  double left = wpl_viewport_position(view, span.start);
  double right = wpl_viewport_position(view, span.end);
  double width = right - left;
  /* One that is wider than the view only has to fill a good part of it. */
  if (width > 1 ? left < 0.5 && right > 0.5 : left >= 0 && right <= 1)
    return view;
  double margin = width > 1 ? PAN_MARGIN : MIN(PAN_MARGIN, (1 - width) / 2);
  double new_left = left > 1.5 || right < -0.5 ? MAX((1 - width) / 2, margin)
                    : left < 0 || width > 1    ? margin
                                               : 1 - margin - width;
  WplViewport from_start = {.start = span.start, .length = view.length};
  return wpl_viewport_clamp(wpl_viewport_pan(from_start, -new_left), timeline->limits);
}

WplViewport wpl_timeline_frame_event(const WplTimeline *timeline, WplViewport view, WplSpan span,
                                     WplSpan company)
{
  double pixels = wpl_timeline_tracks_area(timeline).width;
  double length = (double)(span.end - span.start);
  double longest = length > 0 ? length * pixels / MIN_VISIBLE_PIXELS : timeline->limits.length;
  WplSpan both = wpl_span_union(span, company);
  WplViewport pair = wpl_viewport_around(both, PAIR_MARGIN);
  gboolean pair_fits = pair.length <= longest;

  if (view.length > longest)
    view.length = MAX(length * pixels / REVEALED_PIXELS, WPL_VIEWPORT_MIN_LENGTH);
  if (pair_fits && (double)(both.end - both.start) > view.length)
    return wpl_viewport_clamp(pair, timeline->limits);
  return wpl_timeline_pan_to(timeline, view, pair_fits ? both : span);
}

WplViewport wpl_timeline_fit(const WplTimeline *timeline, WplSpan span)
{
  span.start = CLAMP(span.start, -WPL_MAX_TIME, WPL_MAX_TIME);
  if (span.end <= span.start)
    span = (WplSpan){span.start - AROUND_INSTANT_NS, span.start + AROUND_INSTANT_NS};
  return wpl_viewport_clamp(wpl_viewport_around(span, FIT_MARGIN), timeline->limits);
}
