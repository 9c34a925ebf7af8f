#include "findings/findings-pane.h"

#include "base/i18n.h"
#include "base/units.h"
#include "resources.h"
#include "table/table-view.h"
#include "widgets/meter.h"
#include "widgets/parts.h"
#include "widgets/segments.h"

#define LINK_GAP 24

/* The segments are the findings, and then these. */
static const struct {
  WplDiagnosisTable table;
  const char *title;
  const char *topic;
  gboolean only_with_rows;
} tables[] = {
    {WPL_DIAGNOSIS_IDLE, N_("Idle Causes"), "idle"},
    {WPL_DIAGNOSIS_FAMILIES, N_("Kernel Families"), "families"},
    {WPL_DIAGNOSIS_RANGES, N_("Ranges"), "ranges"},
    {WPL_DIAGNOSIS_GPUS, N_("GPUs"), "gpus"},
    {WPL_DIAGNOSIS_PHASES, N_("Steps"), "steps", TRUE},
    {WPL_DIAGNOSIS_RANKS, N_("Ranks"), "ranks", TRUE},
    {WPL_DIAGNOSIS_STUCK, N_("Stuck Threads"), "stuck", TRUE},
};

struct _WplFindingsPane {
  WplPanel parent_instance;
  WplTableView *table;
  WplSegments *views;
  GtkWidget *buttons[G_N_ELEMENTS(tables)];
  GtkListBox *findings;
  GtkBox *detail;
  WplDiagnosis *listed; /* nullable */
};

G_DEFINE_FINAL_TYPE(WplFindingsPane, wpl_findings_pane, WPL_TYPE_PANEL)

static WplDiagnosis *diagnosis(WplFindingsPane *self)
{
  return self->listed;
}

static gboolean is_final(WplFindingsPane *self)
{
  return self->listed == wpl_diagnoser_result(wpl_panel_diagnoser(self));
}

/* NULL for the row of notes. */
static const WplFinding *chosen_finding(WplFindingsPane *self)
{
  GtkListBoxRow *row = gtk_list_box_get_selected_row(self->findings);
  size_t n_findings, index = gtk_list_box_row_get_index(row);
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis(self), &n_findings);
  return index < n_findings ? &findings[index] : NULL;
}

static void go_to_worst(WplFindingsPane *self)
{
  const WplFinding *finding = chosen_finding(self);
  if (finding)
    wpl_document_go_to(wpl_panel_document(self), finding->worst, finding->event);
}

static GtkWidget *new_source_link(const WplCodeLine *line)
{
  GtkWidget *link = wpl_link_button_new(_("Show Source"));
  gtk_actionable_set_action_target(GTK_ACTIONABLE(link), "(ssu)", line ? line->file : "",
                                   line ? line->function : "", line ? line->line : 0);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(link), "page.show-line");
  return link;
}

static void explain_finding(WplFindingsPane *self, const WplFinding *finding)
{
  gtk_box_append(self->detail, wpl_paragraph_new(finding->summary, "lead"));
  GtkGrid *facts = wpl_facts_append(self->detail, NULL);
  gtk_grid_set_row_spacing(facts, 8);
  wpl_facts_add(facts, _("What to do"), finding->cure);
  wpl_facts_add(facts, _("What it gains"), finding->gain);
  GtkWidget *evidence = wpl_link_button_new(_("Show the Worst Case"));
  g_signal_connect_swapped(evidence, "clicked", G_CALLBACK(go_to_worst), self);
  GtkWidget *links = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, LINK_GAP);
  gtk_box_append(GTK_BOX(links), evidence);
  gtk_box_append(GTK_BOX(links), new_source_link(finding->source));
  wpl_facts_add_widgets(facts, wpl_key_new(_("Evidence")), links);
}

static void explain_run(WplFindingsPane *self)
{
  gtk_box_append(self->detail, wpl_paragraph_new(wpl_diagnosis_headline(diagnosis(self)), "lead"));
  for (const char *const *note = wpl_diagnosis_notes(diagnosis(self)); *note; note++)
    gtk_box_append(self->detail, wpl_paragraph_new(*note, NULL));
}

static void on_finding_chosen(WplFindingsPane *self, GtkListBoxRow *row)
{
  if (!row)
    return;
  wpl_box_clear(self->detail);
  const WplFinding *finding = chosen_finding(self);
  if (finding)
    explain_finding(self, finding);
  else
    explain_run(self);
}

static GtkWidget *new_finding_row(const WplFinding *finding)
{
  GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 5);
  GtkWidget *title = wpl_paragraph_new(finding->title, "heading");
  gtk_label_set_selectable(GTK_LABEL(title), FALSE);
  wpl_facts_add_entry(wpl_facts_append(GTK_BOX(box), NULL), title,
                      wpl_format_duration((double)wpl_finding_worth(finding)).text, NULL);
  g_autofree char *share = g_strdup_printf(_("%.0f%% of the time"), 100 * finding->share);
  WplMeter *meter = wpl_meter_new(share);
  wpl_meter_add(meter, finding->share, 0);
  gtk_box_append(GTK_BOX(box), GTK_WIDGET(meter));
  gtk_widget_set_tooltip_text(box, share);
  return box;
}

static void list_findings(WplFindingsPane *self, WplDiagnosis *latest)
{
  for (GtkListBoxRow *row; (row = gtk_list_box_get_row_at_index(self->findings, 0));)
    gtk_list_box_remove(self->findings, GTK_WIDGET(row));
  g_clear_pointer(&self->listed, wpl_diagnosis_unref);
  self->listed = wpl_diagnosis_ref(latest);
  size_t n_findings;
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis(self), &n_findings);
  for (size_t i = 0; i < n_findings; i++)
    gtk_list_box_append(self->findings, new_finding_row(&findings[i]));
  gboolean is_idle = wpl_diagnosis_is_idle_without_finding(diagnosis(self), NULL, NULL);
  gtk_list_box_append(
      self->findings,
      wpl_line_new(n_findings || is_idle ? _("Notes on This Run") : _("Nothing to Fix"), NULL));
  gtk_list_box_select_row(self->findings, gtk_list_box_get_row_at_index(self->findings, 0));

  for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
    if (!tables[i].only_with_rows || !is_final(self))
      continue;
    g_autoptr(WplTable) table = wpl_diagnosis_table(diagnosis(self), tables[i].table);
    gtk_widget_set_visible(self->buttons[i], wpl_table_n_rows(table) > 0);
  }
}

static WplTable *findings_table(const WplDiagnosis *diagnosis)
{
  static const WplColumn columns[] = {
      {N_("Rule"), WPL_COLUMN_TEXT},     {N_("Cost"), WPL_COLUMN_DURATION},
      {N_("Gain"), WPL_COLUMN_DURATION}, {N_("Most Gain"), WPL_COLUMN_DURATION},
      {N_("Summary"), WPL_COLUMN_TEXT},  {N_("Fix"), WPL_COLUMN_TEXT},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  size_t n_findings;
  const WplFinding *finding = wpl_diagnosis_findings(diagnosis, &n_findings);
  for (size_t i = 0; i < n_findings; i++, finding++) {
    const WplCell cells[] = {WPL_TEXT_CELL(finding->rule),
                             WPL_INT_CELL(finding->cost_ns),
                             finding->gain_ns < 0 ? WPL_EMPTY_CELL : WPL_INT_CELL(finding->gain_ns),
                             WPL_INT_CELL(finding->max_gain_ns),
                             WPL_TEXT_CELL(finding->summary),
                             WPL_TEXT_CELL(finding->cure)};
    wpl_table_add(table, &(WplRow){cells});
  }
  return table;
}

static void wpl_findings_pane_refresh(WplPanel *panel)
{
  WplFindingsPane *self = WPL_FINDINGS_PANE(panel);
  guint view = wpl_segments_get_chosen(self->views);
  WplDiagnosis *latest = wpl_diagnoser_findings(wpl_panel_diagnoser(self));
  if (latest != self->listed)
    list_findings(self, latest);
  if (!latest || (view > 0 && !is_final(self))) {
    const GError *error = wpl_diagnoser_error(wpl_panel_diagnoser(self));
    wpl_table_view_show_message(self->table,
                                error ? error->message : _("Looking for bottlenecks…"));
    return;
  }
  if (view == 0) {
    g_autoptr(WplTable) findings = findings_table(diagnosis(self));
    wpl_table_view_set_subject(self->table, wpl_panel_document(self), "findings");
    wpl_table_view_show_other(self->table, findings);
    return;
  }
  g_autoptr(WplTable) table = wpl_diagnosis_table(diagnosis(self), tables[view - 1].table);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), tables[view - 1].topic);
  wpl_table_view_show_table(self->table, table, _("The trace has nothing for this table."));
}

static void on_row_activated(WplFindingsPane *self, WplGrid *grid)
{
  wpl_document_go_to_row(wpl_panel_document(self), wpl_grid_get_selected(grid), &WPL_SCOPE_ALL);
}

static void wpl_findings_pane_set_up(WplPanel *panel)
{
  WplFindingsPane *self = WPL_FINDINGS_PANE(panel);
  wpl_segments_add(self->views, _("What to Fix"));
  for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
    GtkWidget *button = self->buttons[i] =
        GTK_WIDGET(wpl_segments_add(self->views, _(tables[i].title)));
    gtk_widget_set_tooltip_text(button, wpl_diagnosis_table_title(tables[i].table));
    gtk_widget_set_visible(button, !tables[i].only_with_rows);
  }
  wpl_panel_follow_diagnosis(self);
  g_signal_connect_swapped(wpl_table_view_grid(self->table), "row-activated",
                           G_CALLBACK(on_row_activated), self);
}

static gboolean wpl_findings_pane_grab_focus(GtkWidget *widget)
{
  WplFindingsPane *self = WPL_FINDINGS_PANE(widget);
  GtkListBoxRow *row = gtk_list_box_get_selected_row(self->findings);
  return row && gtk_widget_get_mapped(GTK_WIDGET(row)) && gtk_widget_grab_focus(GTK_WIDGET(row));
}

static void wpl_findings_pane_finalize(GObject *object)
{
  g_clear_pointer(&WPL_FINDINGS_PANE(object)->listed, wpl_diagnosis_unref);
  G_OBJECT_CLASS(wpl_findings_pane_parent_class)->finalize(object);
}

static void wpl_findings_pane_class_init(WplFindingsPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wpl_findings_pane_finalize;
  widget_class->grab_focus = wpl_findings_pane_grab_focus;
  WPL_PANEL_CLASS(klass)->set_up = wpl_findings_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_findings_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SEGMENTS);
  gtk_widget_class_set_template_from_resource(widget_class,
                                              WPL_RESOURCE("findings/findings-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplFindingsPane, table);
  gtk_widget_class_bind_template_child(widget_class, WplFindingsPane, views);
  gtk_widget_class_bind_template_child(widget_class, WplFindingsPane, findings);
  gtk_widget_class_bind_template_child(widget_class, WplFindingsPane, detail);
  gtk_widget_class_bind_template_callback(widget_class, wpl_panel_invalidate);
  gtk_widget_class_bind_template_callback(widget_class, on_finding_chosen);
  gtk_widget_class_bind_template_callback(widget_class, go_to_worst);
}

static void wpl_findings_pane_init(WplFindingsPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
