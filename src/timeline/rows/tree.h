/* The rows of a report, and their layout from top to bottom.
 *
 * The first arrangement answers the first question: GPUs on top, the threads that launch work next,
 * and whatever is quiet folded away. After changing a row's settings, lay the tree out again. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "timeline/rows/row.h"

typedef struct {
  WplReport *report;
  WplTrackRow *root; /* never shown */

  /* The layout: pinned rows, with what is under them, come first. */
  GPtrArray *shown; /* of WplTrackRow */
  int height, pinned_height;
  guint n_hidden;
  WplTrackRow *held;            /* nullable: laid out as if it were pinned, which is not saved */
  GPtrArray *sides, *side_rows; /* the side reports, which it holds, and their rows */

  /* private */
  WplTrackRow **by_track; /* for the main report */
  char *filter;           /* folded for comparing; NULL for none */
  GVariant *saved;        /* kept for rows that are added later */
} WplRowTree;

WplRowTree *wpl_row_tree_new(WplReport *report);
void wpl_row_tree_free(WplRowTree *tree);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplRowTree, wpl_row_tree_free)

/* Adds a row for each track of a side report (diagnosis/idle/tracks.h) that has events. */
void wpl_row_tree_add_tracks(WplRowTree *tree, WplReport *side);
/* Gives the GPUs the busy shares that the headline is made of. */
void wpl_row_tree_set_busy_shares(WplRowTree *tree, const WplDiagnosis *diagnosis);
/* Folded rows of calls then leave out the outer lanes that one call fills through the `typical`
 * span, as main() does, and the inner ones that are empty through the `steady` one. */
void wpl_row_tree_focus_lanes(WplRowTree *tree, WplSpan typical, WplSpan steady);

/* The row of wpl_row_gpu(), measured. Nullable. */
const WplTrackRow *wpl_row_tree_gpu(const WplRowTree *tree, const WplTrackRow *row);

/* A gap is a gap between kernels, so those stay with the idle causes that are held. */
static inline gboolean wpl_row_tree_keeps_on_top(const WplRowTree *tree, const WplTrackRow *row)
{
  return row->settings.pinned || row == tree->held ||
         (tree->held && row->parent == tree->held->parent && wpl_row_is(row, WPL_TRACK_KERNELS));
}

/* The row of a track, shown or not. NULL if it has none. */
WplTrackRow *wpl_row_tree_find(const WplRowTree *tree, const WplReport *report, WplTrackId track);

/* Calls `visit` for every row under `row`, parents first. */
void wpl_row_foreach(WplTrackRow *row, void (*visit)(WplTrackRow *row, void *user_data),
                     void *user_data);

void wpl_row_tree_lay_out(WplRowTree *tree);

static inline WplTrackRow *wpl_row_tree_shown(const WplRowTree *tree, guint index)
{
  return g_ptr_array_index(tree->shown, index);
}

/* The shown row that holds `y`, or the nearest one. NULL if none is shown. */
WplTrackRow *wpl_row_tree_row_at(const WplRowTree *tree, double y);

/* Of a shown row with all that is shown under it. */
int wpl_row_tree_block_height(const WplRowTree *tree, const WplTrackRow *row);

/* These lay the tree out themselves. */

/* Keeps the rows whose title or detail holds `text`, with what is above and under them. */
void wpl_row_tree_set_filter(WplRowTree *tree, const char *text);
static inline gboolean wpl_row_tree_is_filtered(const WplRowTree *tree)
{
  return tree->filter != NULL;
}
/* Unfolds and unhides what it takes to show `row`, and drops a filter that is in the way. */
void wpl_row_tree_reveal(WplRowTree *tree, WplTrackRow *row);
/* Puts `row` in the place of `sibling`. */
void wpl_row_tree_move(WplRowTree *tree, WplTrackRow *row, const WplTrackRow *sibling);
void wpl_row_tree_set_all_expanded(WplRowTree *tree, gboolean expanded);
/* Hides the rows under a GPU that repeat what its streams and the threads show. */
void wpl_row_tree_hide_repeats(WplRowTree *tree);
void wpl_row_tree_unhide_all(WplRowTree *tree);
void wpl_row_tree_reset(WplRowTree *tree);

/* The settings that differ from their defaults, by row key, as a floating WPL_ROW_TREE_STATE. */
#define WPL_ROW_TREE_STATE "a{s(bbbdi)}"
GVariant *wpl_row_tree_save(const WplRowTree *tree);
void wpl_row_tree_restore(WplRowTree *tree, GVariant *saved);

/* Fills `lanes` and `gpus` as WplBox describes them, for the shown rows `first` to `last`. */
void wpl_row_tree_collect(const WplRowTree *tree, guint first, guint last, GArray *lanes,
                          GArray *gpus);
