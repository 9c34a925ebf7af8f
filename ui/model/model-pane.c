#include "model/model-pane.h"

#include "base/i18n.h"
#include "document/scope-switch.h"
#include "document/tracer.h"
#include "model/roofline.h"
#include "resources.h"
#include "table/table-view.h"
#include "what-if/subject.h"
#include "widgets/parts.h"

/* Spaces as wide as a digit, which nothing trims or folds. */
#define INDENT "\u2007\u2007"
#define MAX_TITLE_CHARS 200
#define OPEN_FRACTION                                                                              \
  4 /* a module with more than one part in this many of the time begins unfolded */

struct _WplModelPane {
  WplPanel parent_instance;
  WplTableView *table;
  WplScopeSwitch *scope;
  GtkWidget *what_if;
  WplRoofline *plot;

  WplTracer *tracer;
  WplModel *model;      /* NULL until it is there */
  GHashTable *unfolded; /* by key_of(), so that it holds for another scope too */
  GPtrArray *rows;      /* the node of each */
};

G_DEFINE_FINAL_TYPE(WplModelPane, wpl_model_pane, WPL_TYPE_PANEL)

static char *key_of(const WplModelNode *node)
{
  GString *key = g_string_new(NULL);
  for (; node; node = node->parent)
    g_string_append_c(g_string_append(key, node->title), '\n');
  return g_string_free(key, FALSE);
}

static gboolean is_unfolded(WplModelPane *self, const WplModelNode *node)
{
  g_autofree char *key = key_of(node);
  void *choice;
  if (g_hash_table_lookup_extended(self->unfolded, key, NULL, &choice))
    return choice != NULL;
  return !node->parent || (node->sort == WPL_MODEL_MODULE &&
                           node->sum.gpu.ns > self->model->root->sum.gpu.ns / OPEN_FRACTION);
}

static void add_row(WplModelPane *self, WplTable *table, const WplModelNode *node, gboolean is_open)
{
  g_autoptr(GString) outline = g_string_new(NULL);
  for (const WplModelNode *outer = node->parent; outer; outer = outer->parent)
    g_string_append(outline, INDENT);
  g_autofree char *title = wpl_text_shorten(node->title, MAX_TITLE_CHARS);
  g_string_append_printf(outline, "%s %s", !node->children->len ? "◦" : is_open ? "▾" : "▸", title);
  wpl_model_table_add(self->model, table, node, outline->str);
  g_ptr_array_add(self->rows, (void *)node);
}

static void show_tree(WplModelPane *self)
{
  g_autoptr(WplTable) table = wpl_model_table_new(self->model);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  g_ptr_array_set_size(self->rows, 0);
  g_ptr_array_add(pending, self->model->root);
  while (pending->len) {
    const WplModelNode *node = g_ptr_array_steal_index(pending, pending->len - 1);
    gboolean is_open = node->children->len && is_unfolded(self, node);
    add_row(self, table, node, is_open);
    for (guint i = is_open ? node->children->len : 0; i-- > 0;)
      g_ptr_array_add(pending, node->children->pdata[i]);
  }
  wpl_table_view_show_list(self->table, NULL, self->rows->len, "");
  wpl_grid_set_page(wpl_table_view_grid(self->table), table, 0, self->rows->len);
}

static void mark(WplModelPane *self, const WplModelNode *node)
{
  wpl_roofline_mark(self->plot, node);
  gtk_widget_set_sensitive(self->what_if, node && node->sort != WPL_MODEL_GROUP);
}

static void ask_what_if(WplModelPane *self)
{
  static const WplChangeSort sorts[] = {[WPL_MODEL_MODULE] = WPL_CHANGE_MODULE,
                                        [WPL_MODEL_OPERATOR] = WPL_CHANGE_OPERATOR,
                                        [WPL_MODEL_WORK] = WPL_CHANGE_KERNEL};
  const WplModelNode *node = wpl_roofline_get_marked(self->plot);
  const char *const *names = (const char *const *)node->names->pdata;
  const char *title = node->sort == WPL_MODEL_OPERATOR ? names[0] : node->title;
  wpl_subject_ask(GTK_WIDGET(self),
                  wpl_subject_new(sorts[node->sort], title, names, node->names->len));
}

static void reveal(WplModelPane *self, const WplModelNode *node)
{
  for (const WplModelNode *outer = node->parent; outer; outer = outer->parent)
    g_hash_table_insert(self->unfolded, key_of(outer), GINT_TO_POINTER(TRUE));
  show_tree(self);
  guint row = 0;
  g_ptr_array_find(self->rows, node, &row);
  wpl_grid_select(wpl_table_view_grid(self->table), row);
  mark(self, node);
}

static void on_point_clicked(WplModelPane *self)
{
  reveal(self, wpl_roofline_get_marked(self->plot));
}

static void show_traced(void *owner, const WplWhence *whence)
{
  WplModelPane *self = owner;
  if (self->rows->len)
    reveal(self, wpl_model_find(self->model, whence));
}

static void on_row_selected(WplModelPane *self, WplGrid *grid)
{
  size_t row = 0;
  while (wpl_table_row(wpl_grid_get_table(grid), row) != wpl_grid_get_selected(grid))
    row++;
  mark(self, self->rows->pdata[row]);
}

static void on_row_activated(WplModelPane *self, WplGrid *grid)
{
  wpl_document_go_to_row(wpl_panel_document(self), wpl_grid_get_selected(grid), &WPL_SCOPE_ALL);
  wpl_tracer_skip(self->tracer);
}

static gboolean on_fold_requested(WplModelPane *self, guint64 row, WplGridFold request)
{
  const WplModelNode *node = self->rows->pdata[row];
  gboolean opens =
      request == WPL_GRID_TOGGLE ? !is_unfolded(self, node) : request == WPL_GRID_UNFOLD;
  g_hash_table_insert(self->unfolded, key_of(node), GINT_TO_POINTER(opens));
  show_tree(self);
  return TRUE;
}

static void *read_model(void *input, const WplProgress *progress, GError **error)
{
  const WplHeldScope *held = input;
  return wpl_model_new(&(WplStatsRequest){held->report, held->scope, .progress = progress}, error);
}

static const WplModelNode *find_again(const WplModel *model, const char *key)
{
  for (guint i = 0; i < model->nodes->len; i++) {
    const WplModelNode *node = model->nodes->pdata[i];
    g_autofree char *own = g_str_has_prefix(key, node->title) ? key_of(node) : NULL;
    if (g_strcmp0(own, key) == 0)
      return node;
  }
  return model->root;
}

static void keep_model(void *owner, void *model, const GError *error)
{
  WplModelPane *self = owner;
  g_autofree char *chosen = key_of(wpl_roofline_get_marked(self->plot));
  gtk_widget_set_visible(GTK_WIDGET(self->plot), wpl_roofline_show(self->plot, model));
  mark(self, NULL);
  g_ptr_array_set_size(self->rows, 0);
  g_clear_pointer(&self->model, wpl_model_unref);
  if (error) {
    wpl_table_view_show_error(self->table, error);
    return;
  }
  self->model = wpl_model_ref(model);
  if (!self->model->root->children->len) {
    g_autoptr(WplTable) empty = wpl_model_table_new(model);
    wpl_table_view_show_table(self->table, empty,
                              _("No GPU work here was launched within a PyTorch operator."));
    return;
  }
  reveal(self, find_again(model, chosen));
  if (!*chosen)
    wpl_tracer_trace(self->tracer);
}

static void wpl_model_pane_refresh(WplPanel *panel)
{
  static const WplWorkerTask reading = {read_model, keep_model, wpl_held_scope_free,
                                        (GDestroyNotify)wpl_model_unref};
  wpl_worker_start(wpl_panel_worker(panel), &reading,
                   wpl_held_scope_box(wpl_scope_switch_hold(WPL_MODEL_PANE(panel)->scope)));
}

static void wpl_model_pane_set_up(WplPanel *panel)
{
  WplModelPane *self = WPL_MODEL_PANE(panel);
  WplGrid *grid = wpl_table_view_grid(self->table);
  self->tracer = wpl_tracer_new(self, show_traced);
  wpl_scope_switch_serve(self->scope, panel);
  wpl_scope_switch_offer_step(self->scope);
  wpl_scope_switch_offer_steady(self->scope);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), "model");
  wpl_table_view_watch(self->table, wpl_panel_worker(self));
  g_signal_connect_swapped(grid, "row-selected", G_CALLBACK(on_row_selected), self);
  g_signal_connect_swapped(grid, "row-activated", G_CALLBACK(on_row_activated), self);
  g_signal_connect_swapped(grid, "fold-requested", G_CALLBACK(on_fold_requested), self);
}

static gboolean wpl_model_pane_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(WPL_MODEL_PANE(widget)->table));
}

static void wpl_model_pane_finalize(GObject *object)
{
  WplModelPane *self = WPL_MODEL_PANE(object);
  g_clear_pointer(&self->model, wpl_model_unref);
  g_hash_table_unref(self->unfolded);
  g_ptr_array_unref(self->rows);
  G_OBJECT_CLASS(wpl_model_pane_parent_class)->finalize(object);
}

static void wpl_model_pane_class_init(WplModelPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wpl_model_pane_finalize;
  widget_class->grab_focus = wpl_model_pane_grab_focus;
  WPL_PANEL_CLASS(klass)->set_up = wpl_model_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_model_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SCOPE_SWITCH);
  g_type_ensure(WPL_TYPE_ROOFLINE);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("model/model-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplModelPane, table);
  gtk_widget_class_bind_template_child(widget_class, WplModelPane, scope);
  gtk_widget_class_bind_template_child(widget_class, WplModelPane, plot);
  gtk_widget_class_bind_template_child(widget_class, WplModelPane, what_if);
  gtk_widget_class_bind_template_callback(widget_class, ask_what_if);
  gtk_widget_class_bind_template_callback(widget_class, on_point_clicked);
}

static void wpl_model_pane_init(WplModelPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->unfolded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  self->rows = g_ptr_array_new();
}
