/* A call tree of which some nodes are unfolded, as the rows of a table. */
#pragma once

#include "analysis/hotspots.h"

typedef struct WplCallTree WplCallTree;

/* Borrows the tree. With `open_hot_path`, its heaviest path begins unfolded. */
WplCallTree *wpl_call_tree_new(const WplHotspot *root, gboolean open_hot_path);
void wpl_call_tree_free(WplCallTree *tree);

/* A new table of the nodes in sight. A row's event is one of its samples. */
WplTable *wpl_call_tree_table(WplCallTree *tree);

/* `row` is one of the last table's. Unfolding goes on through nodes that have only one child. */
gboolean wpl_call_tree_is_unfolded(const WplCallTree *tree, size_t row);
void wpl_call_tree_set_unfolded(WplCallTree *tree, size_t row, gboolean unfolded);
/* Unfolds all that is above `node`. Returns its row in the next table. */
size_t wpl_call_tree_reveal(WplCallTree *tree, const WplHotspot *node);
