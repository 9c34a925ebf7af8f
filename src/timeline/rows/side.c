/* The rows that come once the run has been analyzed, and what else that changes about the rows. */
#include "timeline/rows/build-private.h"

#include "diagnosis/idle/tracks.h"
#include "timeline/context/tracks.h"

/* Each takes a few blocks to read, between two frames. */
#define MAX_FOCUSED_ROWS 32

/* The idle causes come first. The others follow the ranges and Python's own events. */
static int default_position(const WplTrackRow *above, const WplTrack *track)
{
  int position = -1;
  for (guint i = 0; track->type != WPL_TRACK_IDLE && i < above->children->len; i++) {
    const WplTrackRow *row = wpl_row_child(above, i);
    if (row->track && (row->track->derived || row->track->type == WPL_TRACK_RANGES ||
                       row->track->type == WPL_TRACK_SLICES))
      position = MAX(position, row->defaults.position);
  }
  return position;
}

static void add_row(WplRowTree *tree, WplTrackId parent, WplReport *side, const WplTrack *track)
{
  WplTrackRow *above = wpl_row_tree_find(tree, tree->report, parent);
  if (above && wpl_context_track_is_communication(track)) {
    above->communication.report = side;
    above->communication.lane = track->n_lanes ? track->first_lane : 0;
    return;
  }
  if (!above || !track->n_events)
    return;
  int position = default_position(above, track);
  char *key = g_strdup_printf("%u/%s", parent,
                              *track->name ? track->name : wpl_track_types[track->type].name);
  WplTrackRow *row = wpl_row_new_for_track(above, side, track, key);
  row->defaults = (WplRowSettings){
      .expanded = track->type == WPL_TRACK_IDLE, .stretch = 1, .position = position};
  g_autoptr(GVariant) saved = tree->saved ? g_variant_lookup_value(tree->saved, key, NULL) : NULL;
  wpl_row_apply_saved(row, saved);
  g_ptr_array_add(tree->side_rows, row);
  row->arrival = tree->side_rows->len;
}

void wpl_row_tree_add_tracks(WplRowTree *tree, WplReport *side)
{
  g_ptr_array_add(tree->sides, wpl_report_ref(side));
  WPL_FOR_CHILDREN (group, side, 0)
    WPL_FOR_CHILDREN (track, side, group->id)
      add_row(tree, wpl_side_group_parent(group), side, track);
  wpl_row_tree_lay_out(tree);
}

static void set_busy_share(WplTrackRow *row, void *diagnosis)
{
  if (wpl_row_is(row, WPL_TRACK_GPU) && row->track->n_events) {
    row->high = wpl_diagnosis_busy_share(diagnosis, row->track->id, &row->is_of_steps);
    row->measured = TRUE;
  }
}

void wpl_row_tree_set_busy_shares(WplRowTree *tree, const WplDiagnosis *diagnosis)
{
  wpl_row_foreach(tree->root, set_busy_share, (void *)diagnosis);
}

static gboolean has_one_event_over(const WplTrackRow *row, guint depth, WplSpan span)
{
  WplLaneId lane = row->track->first_lane + depth;
  WplIndexRange range = wpl_report_lane_range(row->report, lane, span);
  WplEvent event;
  return range.end == range.first + 1 &&
         wpl_report_event(row->report, (WplEventRef){lane, range.first}, &event) &&
         MIN(event.end, span.end) - MAX(event.start, span.start) > (span.end - span.start) / 10 * 9;
}

typedef struct {
  WplSpan typical, steady;
  guint n_rows_left;
} Focus;

static void focus_row(WplTrackRow *row, void *user_data)
{
  Focus *focus = user_data;
  if (!(wpl_row_is(row, WPL_TRACK_SLICES) || wpl_row_is(row, WPL_TRACK_OPERATORS)) ||
      row->track->n_lanes <= (row->arrival ? 1 : WPL_FOLDED_LANES) || !focus->n_rows_left)
    return;
  focus->n_rows_left--;
  for (row->n_outer_lanes = 0; row->n_outer_lanes + WPL_FOLDED_LANES < row->track->n_lanes &&
                               has_one_event_over(row, row->n_outer_lanes, focus->typical);)
    row->n_outer_lanes++;
  WplLaneId first = row->track->first_lane + row->n_outer_lanes;
  for (row->n_idle_lanes = 0; row->n_idle_lanes + 1 < WPL_FOLDED_LANES; row->n_idle_lanes++) {
    WplLaneId lane = first + WPL_FOLDED_LANES - 1 - row->n_idle_lanes;
    if (lane >= row->track->first_lane + row->track->n_lanes)
      continue;
    WplIndexRange used = wpl_report_lane_range(row->report, lane, focus->steady);
    if (used.end > used.first)
      break;
  }
}

void wpl_row_tree_focus_lanes(WplRowTree *tree, WplSpan typical, WplSpan steady)
{
  wpl_row_foreach(tree->root, focus_row, &(Focus){typical, steady, MAX_FOCUSED_ROWS});
}
