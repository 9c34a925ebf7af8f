#include "ranks/ranks-pane.h"

#include "base/i18n.h"
#include "document/scope-switch.h"
#include "ranks/heat-map.h"
#include "resources.h"
#include "table/table-view.h"
#include "widgets/segments.h"

#define MEAN_COLUMN 1

struct _WplRanksPane {
  WplPanel parent_instance;
  WplTableView *table;
  WplSegments *measure; /* in the order of WplHeatMeasure */
  WplScopeSwitch *scope;
  GtkWidget *open_tab;
  GtkLabel *chosen_cell;
  WplHeatMap *map;

  WplJob *job;     /* NULL until it has been read */
  WplHeat *heat;   /* NULL unless it has rows */
  GPtrArray *rows; /* those of its table, in the map's order */
  gboolean leads;  /* it is moving the timeline's selection itself */
};

G_DEFINE_FINAL_TYPE(WplRanksPane, wpl_ranks_pane, WPL_TYPE_PANEL)

static void follow_map(WplRanksPane *self)
{
  WplHeatPlace place = wpl_heat_map_get_chosen(self->map);
  g_autofree char *text = wpl_heat_describe(self->heat, place);
  gtk_label_set_text(self->chosen_cell, text);
  size_t row = 0;
  while (wpl_table_row(self->heat->table, row) != self->rows->pdata[place.row])
    row++;
  wpl_grid_select(wpl_table_view_grid(self->table), row);
}

static void on_row_selected(WplRanksPane *self, WplGrid *grid)
{
  guint row = 0;
  g_ptr_array_find(self->rows, wpl_grid_get_selected(grid), &row);
  wpl_heat_map_choose(self->map, wpl_heat_worst_of(self->heat, row));
  follow_map(self);
}

static void follow_selection(WplRanksPane *self)
{
  WplPick pick = wpl_timeline_view_get_selection(wpl_panel_timeline(self));
  WplHeatPlace place;
  if (self->heat && !self->leads && gtk_widget_get_mapped(GTK_WIDGET(self)) &&
      pick.report == wpl_panel_report(self) &&
      wpl_heat_find(self->heat, pick.report, pick.ref, &place)) {
    wpl_heat_map_choose(self->map, place);
    follow_map(self);
  }
}

static void go_to_cell(WplRanksPane *self)
{
  WplHeatPlace place = wpl_heat_map_get_chosen(self->map);
  if (!wpl_heat_at(self->heat, place).step)
    return;
  WplEventRef collective;
  WplSpan step = wpl_heat_step(self->heat, place, &collective);
  self->leads = TRUE;
  wpl_document_select(wpl_panel_document(self), collective, WPL_REVEAL_SHOW);
  wpl_timeline_view_zoom_to(wpl_panel_timeline(self), step);
  self->leads = FALSE;
}

/* A file in an archive has no path but that of its conversion. */
static const char *path_of(const WplPart *part)
{
  return g_file_test(part->source, G_FILE_TEST_IS_REGULAR) ? part->source : part->path;
}

static void open_tab(WplRanksPane *self)
{
  WplHeatPlace place = wpl_heat_map_get_chosen(self->map);
  WplReport *report = wpl_panel_report(self);
  const WplPart *own = wpl_heat_row_part(self->heat, report, place.row);
  const WplPart *other =
      wpl_heat_row_part(self->heat, report, wpl_heat_typical_row(self->heat, place));
  const char *paths[] = {path_of(own), other == own ? NULL : path_of(other), NULL};
  WplEventRef collective;
  WplSpan step = wpl_heat_at(self->heat, place).step ? wpl_heat_step(self->heat, place, &collective)
                                                     : (WplSpan){0};
  gtk_widget_activate_action(GTK_WIDGET(self), "win.open-paths-at", "(^aayxx)", paths,
                             (gint64)(step.start - own->shift), (gint64)(step.end - own->shift));
}

typedef struct {
  WplHeldScope held;
  WplJob *job; /* NULL if it is still to be made */
  WplHeatMeasure measure;
} Request;

static void request_free(void *request)
{
  g_clear_pointer(&((Request *)request)->job, wpl_job_unref);
  wpl_held_scope_free(request);
}

static void *measure_ranks(void *input, const WplProgress *progress, GError **error)
{
  Request *request = input;
  if (!request->job)
    request->job = wpl_request_job(
        &(WplStatsRequest){request->held.report, WPL_SCOPE_ALL, .progress = progress}, error);
  return request->job
             ? wpl_heat_new(request->job, request->measure, request->held.scope.span, progress)
             : NULL;
}

/* `heat` is NULL, or has rows. */
static void set_heat(WplRanksPane *self, WplHeat *heat)
{
  if (!heat && gtk_widget_is_focus(GTK_WIDGET(self->map)))
    gtk_widget_child_focus(GTK_WIDGET(self->measure), GTK_DIR_TAB_FORWARD);
  wpl_heat_map_show(self->map, heat);
  gtk_widget_set_visible(GTK_WIDGET(self->map), heat != NULL);
  gtk_widget_set_visible(self->open_tab, heat && wpl_report_n_parts(wpl_panel_report(self)) > 2);
  gtk_label_set_text(self->chosen_cell, "");
  g_clear_pointer(&self->heat, wpl_heat_unref);
  self->heat = heat ? wpl_heat_ref(heat) : NULL;
  g_ptr_array_set_size(self->rows, 0);
  for (guint row = 0; heat && row < heat->ranks->len; row++)
    g_ptr_array_add(self->rows, (void *)wpl_table_row(heat->table, row));
}

static void keep_heat(void *owner, void *result, const GError *error)
{
  WplRanksPane *self = owner;
  WplHeat *heat = result;
  if (heat && !self->job)
    self->job = wpl_job_ref(heat->job);
  if (!heat || !heat->ranks->len) {
    set_heat(self, NULL);
    wpl_table_view_show_message(
        self->table, error ? error->message : _("No rank that communicates has steps here."));
    return;
  }
  set_heat(self, heat);
  wpl_table_sort(heat->table, MEAN_COLUMN, TRUE);
  wpl_table_view_show_table(self->table, heat->table, "");
  follow_map(self);
}

static void wpl_ranks_pane_refresh(WplPanel *panel)
{
  static const WplWorkerTask measuring = {measure_ranks, keep_heat, request_free,
                                          (GDestroyNotify)wpl_heat_unref};
  WplRanksPane *self = WPL_RANKS_PANE(panel);
  /* The diagnosis makes the same job, but takes far longer and gives way to all other work. */
  const WplDiagnosis *diagnosis = wpl_diagnoser_result(wpl_panel_diagnoser(self));
  WplJob *job = self->job || !diagnosis ? self->job : wpl_diagnosis_job(diagnosis);
  Request request = {wpl_scope_switch_hold(self->scope), job ? wpl_job_ref(job) : NULL,
                     wpl_segments_get_chosen(self->measure)};
  wpl_worker_start(wpl_panel_worker(self), &measuring, g_memdup2(&request, sizeof request));
}

static void wpl_ranks_pane_set_up(WplPanel *panel)
{
  static const char *const measures[][2] = {
      {N_("Own Time"), N_("The step, less the time in which the rank could only communicate")},
      {N_("Waiting"), N_("The time that the rank waited for others")},
      {N_("Step Time"), N_("The whole step")},
  };
  WplRanksPane *self = WPL_RANKS_PANE(panel);
  WplGrid *grid = wpl_table_view_grid(self->table);
  for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
    gtk_widget_set_tooltip_text(GTK_WIDGET(wpl_segments_add(self->measure, _(measures[i][0]))),
                                _(measures[i][1]));
  /* The map comes before the list. */
  GtkWidget *map = GTK_WIDGET(self->map);
  gtk_box_reorder_child_after(GTK_BOX(gtk_widget_get_parent(map)), map, NULL);
  wpl_scope_switch_serve(self->scope, panel);
  wpl_scope_switch_offer_step(self->scope);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), "ranks");
  wpl_table_view_watch(self->table, wpl_panel_worker(self));
  wpl_panel_follow(self, "selection-changed", G_CALLBACK(follow_selection));
  g_signal_connect_swapped(self->measure, "changed", G_CALLBACK(wpl_panel_invalidate), self);
  g_signal_connect_swapped(grid, "row-selected", G_CALLBACK(on_row_selected), self);
  g_signal_connect_swapped(grid, "row-activated", G_CALLBACK(go_to_cell), self);
}

static gboolean wpl_ranks_pane_grab_focus(GtkWidget *widget)
{
  GtkWidget *map = GTK_WIDGET(WPL_RANKS_PANE(widget)->map);
  return gtk_widget_get_visible(map) && gtk_widget_grab_focus(map);
}

static void wpl_ranks_pane_finalize(GObject *object)
{
  WplRanksPane *self = WPL_RANKS_PANE(object);
  g_clear_pointer(&self->heat, wpl_heat_unref);
  g_clear_pointer(&self->job, wpl_job_unref);
  g_ptr_array_unref(self->rows);
  G_OBJECT_CLASS(wpl_ranks_pane_parent_class)->finalize(object);
}

static void wpl_ranks_pane_class_init(WplRanksPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wpl_ranks_pane_finalize;
  widget_class->grab_focus = wpl_ranks_pane_grab_focus;
  WPL_PANEL_CLASS(klass)->set_up = wpl_ranks_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_ranks_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SEGMENTS);
  g_type_ensure(WPL_TYPE_SCOPE_SWITCH);
  g_type_ensure(WPL_TYPE_HEAT_MAP);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("ranks/ranks-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, table);
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, measure);
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, scope);
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, open_tab);
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, chosen_cell);
  gtk_widget_class_bind_template_child(widget_class, WplRanksPane, map);
  gtk_widget_class_bind_template_callback(widget_class, open_tab);
  gtk_widget_class_bind_template_callback(widget_class, follow_map);
  gtk_widget_class_bind_template_callback(widget_class, go_to_cell);
}

static void wpl_ranks_pane_init(WplRanksPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->rows = g_ptr_array_new();
}
