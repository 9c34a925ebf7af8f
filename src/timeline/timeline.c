#include "timeline/timeline.h"

#include "diagnosis/idle/tracks.h"
#include "semantics/watched.h"
#include "timeline/geometry.h"

#include <math.h>

#define RUN_MARGIN 0.01
#define WORK_MARGIN 0.02
#define MIN_TITLE_WIDTH 96
#define MAX_TITLE_WIDTH 800

#define STATE_VERSION 1

static void clear_bookmark(void *bookmark)
{
  g_free((char *)((WplBookmark *)bookmark)->note);
}

WplTimeline *wpl_timeline_new(WplReport *report)
{
  WplTimeline *timeline = g_new(WplTimeline, 1);
  *timeline = (WplTimeline){
      .report = wpl_report_ref(report),
      .rows = wpl_row_tree_new(report),
      .title_width = WPL_DEFAULT_TITLE_WIDTH,
      .has_footer = TRUE,
      .box.lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId)),
      .box.gpus = g_array_new(FALSE, FALSE, sizeof(WplTrackId)),
      .bookmarks = g_array_new(FALSE, FALSE, sizeof(WplBookmark)),
  };
  g_array_set_clear_func(timeline->bookmarks, clear_bookmark);
  wpl_timeline_set_reach(timeline, wpl_report_span(report));
  timeline->view = wpl_timeline_first_view(timeline);
  return timeline;
}

void wpl_timeline_free(WplTimeline *timeline)
{
  wpl_timeline_set_highlight(timeline, NULL);
  wpl_timeline_set_path(timeline, NULL);
  g_clear_pointer(&timeline->chart, wpl_step_chart_unref);
  g_clear_pointer(&timeline->relations, wpl_relations_unref);
  g_array_unref(timeline->bookmarks);
  g_array_unref(timeline->box.lanes);
  g_array_unref(timeline->box.gpus);
  wpl_row_tree_free(timeline->rows);
  wpl_report_unref(timeline->report);
  g_free(timeline);
}

static WplSpan first_span(const WplTimeline *timeline)
{
  /* A watch's steps reach far back, and the rest does not. */
  WplWatched watched = wpl_watched(timeline->report);
  int64_t margin = wpl_span_length(watched.moment) / 4;
  if (watched.is_watched)
    return margin ? (WplSpan){watched.moment.start - margin, watched.moment.end + margin}
                  : watched.kept;
  if (timeline->chart && timeline->chart->n_bars)
    return timeline->chart->typical_span;
  const WplReport *report = timeline->report;
  WplSpan work = {INT64_MAX, INT64_MIN};
  for (WplTrackId id = wpl_report_track(report, 0)->first_child; id;
       id = wpl_report_track(report, id)->next_sibling) {
    const WplTrack *gpu = wpl_report_track(report, id);
    if (gpu->type == WPL_TRACK_GPU && gpu->n_events)
      work = wpl_span_union(work, gpu->span);
  }
  return work.start < work.end ? work : wpl_report_span(report);
}

WplViewport wpl_timeline_first_view(const WplTimeline *timeline)
{
  return wpl_viewport_clamp(wpl_viewport_around(first_span(timeline), WORK_MARGIN),
                            timeline->limits);
}

static void focus_lanes(WplTimeline *timeline)
{
  WplSpan typical = first_span(timeline);
  const WplSteps *steps = timeline->chart->steps;
  wpl_row_tree_focus_lanes(timeline->rows, typical, steps->main ? steps->steady : typical);
  wpl_row_tree_lay_out(timeline->rows);
}

void wpl_timeline_set_chart(WplTimeline *timeline, WplStepChart *chart)
{
  wpl_step_chart_ref(chart);
  g_clear_pointer(&timeline->chart, wpl_step_chart_unref);
  timeline->chart = chart;
  wpl_row_tree_set_busy_shares(timeline->rows, chart->diagnosis);
  focus_lanes(timeline);
}

void wpl_timeline_add_tracks(WplTimeline *timeline, WplReport *side)
{
  wpl_row_tree_add_tracks(timeline->rows, side);
  if (timeline->chart)
    focus_lanes(timeline);
}

void wpl_timeline_set_path(WplTimeline *timeline, WplCriticalPath *path)
{
  if (path)
    wpl_critical_path_ref(path);
  g_clear_pointer(&timeline->path, wpl_critical_path_unref);
  timeline->path = path;
}

void wpl_timeline_set_title_width(WplTimeline *timeline, double width)
{
  timeline->title_width = (int)CLAMP(width, MIN_TITLE_WIDTH, MAX_TITLE_WIDTH);
}

void wpl_timeline_set_size(WplTimeline *timeline, int width, int height)
{
  timeline->width = width;
  timeline->height = height;
  wpl_timeline_set_scroll(timeline, timeline->scroll);
}

void wpl_timeline_set_scroll(WplTimeline *timeline, double scroll)
{
  double most = timeline->rows->height - wpl_timeline_tracks_area(timeline).height;
  timeline->scroll = (int)lround(CLAMP(scroll, 0, MAX(most, 0)));
}

static void update_box_lanes(WplTimeline *timeline)
{
  guint first, last;
  wpl_timeline_box_rows(timeline, &first, &last);
  wpl_row_tree_collect(timeline->rows, first, last, timeline->box.lanes, timeline->box.gpus);
}

gboolean wpl_timeline_update_rows(WplTimeline *timeline)
{
  wpl_row_tree_lay_out(timeline->rows);
  wpl_timeline_set_scroll(timeline, timeline->scroll);
  timeline->current_row = wpl_row_nearest_shown(timeline->current_row);
  timeline->hovered_row = NULL;
  if (!timeline->has_box)
    return FALSE;
  const GArray *lanes = timeline->box.lanes;
  g_autoptr(GArray) before = g_array_copy(timeline->box.lanes);
  update_box_lanes(timeline);
  return lanes->len != before->len ||
         (lanes->len && memcmp(lanes->data, before->data, lanes->len * sizeof(WplLaneId)) != 0);
}

void wpl_timeline_set_reach(WplTimeline *timeline, WplSpan span)
{
  timeline->limits = wpl_viewport_around(span, RUN_MARGIN);
}

void wpl_timeline_set_current_row(WplTimeline *timeline, WplTrackRow *row)
{
  if (row != timeline->current_row)
    timeline->current_band = 0;
  timeline->current_row = row;
}

static WplPick resolve(const WplTimeline *timeline, WplPick pick)
{
  WplEvent part;
  if (pick.report == timeline->report || !wpl_report_event(pick.report, pick.ref, &part))
    return (WplPick){pick.report, wpl_report_resolve(pick.report, pick.ref)};
  WplEvent culprit;
  gboolean known = wpl_report_event(timeline->report, wpl_idle_culprit(&part), &culprit);
  return known ? (WplPick){timeline->report, wpl_idle_culprit(&part)} : pick;
}

void wpl_timeline_select(WplTimeline *timeline, WplPick pick)
{
  WplPick before = timeline->selection;
  timeline->cursor = pick;
  timeline->selection = pick.ref.lane ? resolve(timeline, pick) : pick;
  if (!wpl_pick_equal(before, timeline->selection)) {
    g_clear_pointer(&timeline->relations, wpl_relations_unref);
    if (g_steal_pointer(&timeline->rows->held))
      wpl_row_tree_lay_out(timeline->rows);
  }
  WplPlace place;
  if (pick.ref.lane && wpl_timeline_place_lane(timeline, pick.report, pick.ref.lane, &place)) {
    timeline->current_row = place.row;
    timeline->current_band = place.band;
  }
}

void wpl_timeline_set_box(WplTimeline *timeline, WplSpan span, WplTrackRow *first,
                          WplTrackRow *last)
{
  gboolean same_rows =
      timeline->has_box && timeline->box_rows[0] == first && timeline->box_rows[1] == last;
  timeline->has_box = span.end > span.start;
  timeline->box.span = (WplSpan){CLAMP(span.start, -WPL_MAX_TIME, WPL_MAX_TIME),
                                 CLAMP(span.end, -WPL_MAX_TIME, WPL_MAX_TIME)};
  timeline->box_rows[0] = first;
  timeline->box_rows[1] = last;
  if (timeline->has_box && !same_rows)
    update_box_lanes(timeline);
}

void wpl_timeline_set_highlight(WplTimeline *timeline, WplLabelSet *labels)
{
  if (labels)
    wpl_label_set_ref(labels);
  g_clear_pointer(&timeline->highlight, wpl_label_set_unref);
  g_clear_pointer(&timeline->hidden_hits, wpl_marks_unref);
  timeline->highlight = labels;
}

void wpl_timeline_set_bookmarks(WplTimeline *timeline, const WplBookmark *bookmarks, size_t n)
{
  g_array_set_size(timeline->bookmarks, 0);
  for (size_t i = 0; i < n; i++) {
    WplBookmark copy = {CLAMP(bookmarks[i].time, -WPL_MAX_TIME, WPL_MAX_TIME),
                        g_strdup(bookmarks[i].note ? bookmarks[i].note : "")};
    g_array_append_val(timeline->bookmarks, copy);
  }
}

/* Tells a report from a later one of the same name, whose tracks have other ids. */
static GVariant *fingerprint(const WplReport *report)
{
  WplSpan span = wpl_report_span(report);
  return g_variant_new("(txx)", (guint64)wpl_report_n_events(report), (gint64)span.start,
                       (gint64)span.end);
}

GVariant *wpl_timeline_save(const WplTimeline *timeline)
{
  WplViewport view = timeline->view;
  g_auto(GVariantDict) state = G_VARIANT_DICT_INIT(NULL);
  g_variant_dict_insert(&state, "version", "u", STATE_VERSION);
  g_variant_dict_insert_value(&state, "report", fingerprint(timeline->report));
  g_variant_dict_insert(&state, "view", "(xdd)", (gint64)view.start, view.fraction, view.length);
  g_variant_dict_insert(&state, "scroll", "i", timeline->scroll);
  g_variant_dict_insert(&state, "title-width", "i", timeline->title_width);
  g_variant_dict_insert_value(&state, "rows", wpl_row_tree_save(timeline->rows));
  return g_variant_dict_end(&state);
}

static gboolean state_fits(const WplTimeline *timeline, GVariant *state)
{
  guint32 version;
  if (!g_variant_is_of_type(state, G_VARIANT_TYPE_VARDICT) ||
      !g_variant_lookup(state, "version", "u", &version) || version != STATE_VERSION)
    return FALSE;
  g_autoptr(GVariant) ours = g_variant_ref_sink(fingerprint(timeline->report));
  g_autoptr(GVariant) theirs = g_variant_lookup_value(state, "report", NULL);
  return theirs && g_variant_equal(ours, theirs);
}

static gboolean is_sound(WplViewport view)
{
  return view.start >= -WPL_MAX_TIME && view.start <= WPL_MAX_TIME && view.fraction >= 0 &&
         view.fraction <= 1 && view.length >= WPL_VIEWPORT_MIN_LENGTH;
}

gboolean wpl_timeline_restore(WplTimeline *timeline, GVariant *state)
{
  if (!state_fits(timeline, state))
    return FALSE;
  WplViewport view;
  gboolean has_view =
      g_variant_lookup(state, "view", "(xdd)", &view.start, &view.fraction, &view.length) &&
      is_sound(view);
  if (has_view)
    timeline->view = wpl_viewport_clamp(view, timeline->limits);
  int title_width;
  if (g_variant_lookup(state, "title-width", "i", &title_width))
    wpl_timeline_set_title_width(timeline, title_width);
  g_autoptr(GVariant) rows =
      g_variant_lookup_value(state, "rows", G_VARIANT_TYPE(WPL_ROW_TREE_STATE));
  if (rows)
    wpl_row_tree_restore(timeline->rows, rows);
  g_variant_lookup(state, "scroll", "i", &timeline->scroll);
  wpl_timeline_update_rows(timeline);
  return has_view;
}
