/* A call tree as bars, callers above callees, each as wide as its samples. Choosing a bar gives it
 * the whole width.
 *
 * Signals: node-chosen () and node-activated (), when the user does so. */
#pragma once

#include "analysis/hotspots.h"

#include <gtk/gtk.h>

#define WPL_TYPE_FLAME_GRAPH (wpl_flame_graph_get_type())
G_DECLARE_FINAL_TYPE(WplFlameGraph, wpl_flame_graph, WPL, FLAME_GRAPH, GtkWidget)

/* Borrows the tree until the next call. NULL shows nothing. */
void wpl_flame_graph_show(WplFlameGraph *self, const WplHotspot *root);
/* Chooses a node of that tree, and scrolls to it. */
void wpl_flame_graph_choose(WplFlameGraph *self, const WplHotspot *node);
const WplHotspot *wpl_flame_graph_get_chosen(WplFlameGraph *self);

/* "memcpy · libc.so.6 · 120 samples, 4.0%". The caller frees it. */
char *wpl_hotspot_describe(const WplHotspot *node);
