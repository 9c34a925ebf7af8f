#include "hotspots/hotspots-pane.h"

#include "base/i18n.h"
#include "diagnosis/lines/weights.h"
#include "document/scope-switch.h"
#include "hotspots/call-tree.h"
#include "hotspots/flame-graph.h"
#include "resources.h"
#include "table/table-view.h"
#include "widgets/segments.h"

typedef enum {
  FLAME_GRAPH,
  TOP_DOWN,
  BOTTOM_UP,
  FUNCTIONS,
} View;

struct _WplHotspotsPane {
  WplPanel parent_instance;
  WplTableView *table;
  WplSegments *views;
  GtkDropDown *weight; /* in the order of WplWeight */
  WplScopeSwitch *scope;
  WplFlameGraph *flame_graph;
  GtkLabel *chosen_node;

  WplHotspots *hotspots;
  WplCallTree *tree; /* in the two views that show one */
  WplWorker *finder;
  gboolean leads; /* it is moving the timeline's selection itself */
};

G_DEFINE_FINAL_TYPE(WplHotspotsPane, wpl_hotspots_pane, WPL_TYPE_PANEL)

static const char *const absences[] = {
    [WPL_WEIGHT_CPU] = N_("There are no CPU samples here. “warpline profile --sample=process-tree” "
                          "records them."),
    [WPL_WEIGHT_GPU] = N_("There is no GPU work here."),
    [WPL_WEIGHT_IDLE] = N_("No idle time here has a line of yours."),
};

static void show_tree(WplHotspotsPane *self)
{
  g_autoptr(WplTable) table = wpl_call_tree_table(self->tree);
  size_t n_rows = wpl_table_n_rows(table);
  wpl_table_view_show_list(self->table, NULL, n_rows, "");
  wpl_grid_set_page(wpl_table_view_grid(self->table), table, 0, n_rows);
}

static void forget_view(WplHotspotsPane *self, const char *message)
{
  g_clear_pointer(&self->tree, wpl_call_tree_free);
  wpl_flame_graph_show(self->flame_graph, NULL);
  wpl_table_view_show_message(self->table, message);
}

static void show_view(WplHotspotsPane *self)
{
  if (!self->hotspots)
    return;
  forget_view(self, _(absences[gtk_drop_down_get_selected(self->weight)]));
  const WplHotspot *root = wpl_hotspots_top_down(self->hotspots);
  View view = wpl_segments_get_chosen(self->views);
  if (!root->total)
    return;
  if (view == FLAME_GRAPH) {
    g_autoptr(WplTable) table = wpl_hotspots_table(self->hotspots);
    wpl_flame_graph_show(self->flame_graph, root);
    wpl_table_view_show_other(self->table, table);
  } else if (view == FUNCTIONS) {
    g_autoptr(WplTable) table = wpl_hotspots_table(self->hotspots);
    wpl_table_view_show_table(self->table, table, "");
  } else {
    self->tree = view == TOP_DOWN
                     ? wpl_call_tree_new(root, TRUE)
                     : wpl_call_tree_new(wpl_hotspots_bottom_up(self->hotspots), FALSE);
    show_tree(self);
  }
}

typedef struct {
  WplHeldScope held;
  WplWeight weight;
} Request;

static void *weigh(void *input, const WplProgress *progress, GError **error)
{
  const Request *request = input;
  return wpl_hotspots_weigh(
      &(WplStatsRequest){request->held.report, request->held.scope, .progress = progress},
      request->weight);
}

static void keep_hotspots(void *owner, void *hotspots, const GError *error)
{
  WplHotspotsPane *self = owner;
  forget_view(self, error ? error->message : "");
  g_clear_pointer(&self->hotspots, wpl_hotspots_unref);
  self->hotspots = hotspots ? wpl_hotspots_ref(hotspots) : NULL;
  show_view(self);
}

static void wpl_hotspots_pane_refresh(WplPanel *panel)
{
  static const WplWorkerTask reading = {weigh, keep_hotspots, wpl_held_scope_free,
                                        (GDestroyNotify)wpl_hotspots_unref};
  WplHotspotsPane *self = WPL_HOTSPOTS_PANE(panel);
  Request request = {wpl_scope_switch_hold(self->scope), gtk_drop_down_get_selected(self->weight)};
  wpl_worker_start(wpl_panel_worker(panel), &reading, g_memdup2(&request, sizeof request));
}

typedef struct {
  WplHeldScope held;
  WplWeight weight;
  WplEventRef event;
} PathRequest;

static void *find_path(void *input, const WplProgress *progress, GError **error)
{
  const PathRequest *request = input;
  return wpl_hotspots_of_event(request->held.report, request->event, request->weight, progress);
}

static void show_path(void *owner, void *path, const GError *error)
{
  WplHotspotsPane *self = owner;
  View view = wpl_segments_get_chosen(self->views);
  if (!path || !self->hotspots || view == FUNCTIONS)
    return;
  const WplHotspot *(*root_of)(const WplHotspots *) =
      view == BOTTOM_UP ? wpl_hotspots_bottom_up : wpl_hotspots_top_down;
  const WplHotspot *node = wpl_hotspot_match(root_of(self->hotspots), root_of(path));
  if (node && view == FLAME_GRAPH) {
    wpl_flame_graph_choose(self->flame_graph, node);
  } else if (node) {
    size_t row = wpl_call_tree_reveal(self->tree, node);
    show_tree(self);
    wpl_grid_select(wpl_table_view_grid(self->table), row);
  }
}

static void follow_selection(WplHotspotsPane *self)
{
  static const WplWorkerTask finding = {find_path, show_path, wpl_held_scope_free,
                                        (GDestroyNotify)wpl_hotspots_unref};
  WplPick pick = wpl_timeline_view_get_selection(wpl_panel_timeline(self));
  if (self->leads || !gtk_widget_get_mapped(GTK_WIDGET(self)) || !pick.ref.lane ||
      pick.report != wpl_panel_report(self))
    return;
  PathRequest request = {wpl_held_scope_make(pick.report, WPL_SCOPE_ALL),
                         gtk_drop_down_get_selected(self->weight), pick.ref};
  wpl_worker_start(self->finder, &finding, g_memdup2(&request, sizeof request));
}

static void go_to(WplHotspotsPane *self, WplEventRef event)
{
  self->leads = TRUE;
  wpl_document_select(wpl_panel_document(self), event, WPL_REVEAL_SHOW);
  self->leads = FALSE;
}

static void on_node_chosen(WplHotspotsPane *self)
{
  const WplHotspot *node = wpl_flame_graph_get_chosen(self->flame_graph);
  g_autofree char *text = node ? wpl_hotspot_describe(node) : NULL;
  gtk_label_set_text(self->chosen_node, text);
}

static void on_node_activated(WplHotspotsPane *self)
{
  go_to(self, wpl_flame_graph_get_chosen(self->flame_graph)->sample);
}

static void on_row_activated(WplHotspotsPane *self, WplGrid *grid)
{
  go_to(self, wpl_grid_get_selected(grid)->event);
}

static gboolean on_fold_requested(WplHotspotsPane *self, guint64 row, WplGridFold request)
{
  if (!self->tree)
    return FALSE;
  wpl_call_tree_set_unfolded(self->tree, row,
                             request == WPL_GRID_TOGGLE
                                 ? !wpl_call_tree_is_unfolded(self->tree, row)
                                 : request == WPL_GRID_UNFOLD);
  show_tree(self);
  return TRUE;
}

static void wpl_hotspots_pane_set_up(WplPanel *panel)
{
  static const char *const titles[] = {N_("Flame Graph"), N_("Top-Down"), N_("Bottom-Up"),
                                       N_("Functions")};
  WplHotspotsPane *self = WPL_HOTSPOTS_PANE(panel);
  WplGrid *grid = wpl_table_view_grid(self->table);
  for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
    wpl_segments_add(self->views, _(titles[i]));
  wpl_scope_switch_serve(self->scope, panel);
  wpl_scope_switch_offer_step(self->scope);
  wpl_scope_switch_offer_steady(self->scope);
  g_signal_connect_swapped(self->weight, "notify::selected", G_CALLBACK(wpl_panel_invalidate),
                           self);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), "hotspots");
  wpl_table_view_watch(self->table, wpl_panel_worker(self));
  wpl_panel_follow(self, "selection-changed", G_CALLBACK(follow_selection));
  g_signal_connect_swapped(grid, "row-activated", G_CALLBACK(on_row_activated), self);
  g_signal_connect_swapped(grid, "fold-requested", G_CALLBACK(on_fold_requested), self);
}

static void wpl_hotspots_pane_dispose(GObject *object)
{
  wpl_worker_clear(&WPL_HOTSPOTS_PANE(object)->finder);
  G_OBJECT_CLASS(wpl_hotspots_pane_parent_class)->dispose(object);
}

static void wpl_hotspots_pane_finalize(GObject *object)
{
  WplHotspotsPane *self = WPL_HOTSPOTS_PANE(object);
  g_clear_pointer(&self->tree, wpl_call_tree_free);
  g_clear_pointer(&self->hotspots, wpl_hotspots_unref);
  G_OBJECT_CLASS(wpl_hotspots_pane_parent_class)->finalize(object);
}

static void wpl_hotspots_pane_class_init(WplHotspotsPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_hotspots_pane_dispose;
  G_OBJECT_CLASS(klass)->finalize = wpl_hotspots_pane_finalize;
  WPL_PANEL_CLASS(klass)->set_up = wpl_hotspots_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_hotspots_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SEGMENTS);
  g_type_ensure(WPL_TYPE_SCOPE_SWITCH);
  g_type_ensure(WPL_TYPE_FLAME_GRAPH);
  gtk_widget_class_set_template_from_resource(widget_class,
                                              WPL_RESOURCE("hotspots/hotspots-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, table);
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, views);
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, weight);
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, scope);
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, flame_graph);
  gtk_widget_class_bind_template_child(widget_class, WplHotspotsPane, chosen_node);
  gtk_widget_class_bind_template_callback(widget_class, show_view);
  gtk_widget_class_bind_template_callback(widget_class, on_node_chosen);
  gtk_widget_class_bind_template_callback(widget_class, on_node_activated);
}

static void wpl_hotspots_pane_init(WplHotspotsPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->finder = wpl_worker_new(self);
}
