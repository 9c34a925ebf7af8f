#include "page/report-page.h"

#include "base/i18n.h"
#include "details/details-panel.h"
#include "findings/banner.h"
#include "findings/findings-pane.h"
#include "hotspots/hotspots-pane.h"
#include "model/model-pane.h"
#include "page/bookmarks.h"
#include "page/paned-size.h"
#include "page/search-bar.h"
#include "page/status-line.h"
#include "page/view-saver.h"
#include "panes/diagnostics-pane.h"
#include "panes/events-pane.h"
#include "panes/selection-pane.h"
#include "panes/sql-pane.h"
#include "panes/statistics-pane.h"
#include "ranks/ranks-pane.h"
#include "resources.h"
#include "source/source-pane.h"
#include "timeline/step-pair.h"
#include "what-if/subject.h"
#include "what-if/what-if-pane.h"
#include "widgets/parts.h"
#include "widgets/settings.h"

#define NO_PANE ""
#define PANE_HEIGHT_PERCENT 38
#define DETAILS_WIDTH 320

static const struct {
  const char *name;
  const char *title;
  GType (*get_type)(void);
  gboolean follows_box;
} panes[] = {
    {"findings", NC_("pane", "Findings"), wpl_findings_pane_get_type},
    {"selection", NC_("pane", "Selection"), wpl_selection_pane_get_type, TRUE},
    {"statistics", NC_("pane", "Statistics"), wpl_statistics_pane_get_type, TRUE},
    {"events", NC_("pane", "Events"), wpl_events_pane_get_type, TRUE},
    {"hotspots", NC_("pane", "Hotspots"), wpl_hotspots_pane_get_type, TRUE},
    {"sql", NC_("pane", "SQL"), wpl_sql_pane_get_type},
    {"diagnostics", NC_("pane", "Diagnostics"), wpl_diagnostics_pane_get_type},
    {"source", NC_("pane", "Source"), wpl_source_pane_get_type, TRUE},
    {"model", NC_("pane", "Model"), wpl_model_pane_get_type, TRUE},
    {"what-if", NC_("pane", "What If"), wpl_what_if_pane_get_type, TRUE},
    {"ranks", NC_("pane", "Ranks"), wpl_ranks_pane_get_type, TRUE},
};

struct _WplReportPage {
  AdwBin parent_instance;
  GtkBox *top;
  GtkPaned *rows;
  GtkPaned *columns;
  GtkStack *pane_stack;
  GtkBox *pane_buttons;
  GtkBox *status_bar;

  WplDocument *document;
  WplSearchBar *search_bar;
  WplDetailsPanel *details;
  WplBookmarks *bookmarks;
  WplViewSaver *saver;
  GSimpleActionGroup *actions;
  size_t pane; /* the one that is shown, or was shown last */
  gboolean restored;
};

G_DEFINE_FINAL_TYPE(WplReportPage, wpl_report_page, ADW_TYPE_BIN)

static WplTimelineView *timeline(WplReportPage *self)
{
  return wpl_document_timeline(self->document);
}

static gboolean panes_are_shown(WplReportPage *self)
{
  return gtk_widget_get_visible(GTK_WIDGET(self->pane_stack));
}

static void set_pane_state(WplReportPage *self, const char *name)
{
  GAction *action = g_action_map_lookup_action(G_ACTION_MAP(self->actions), "pane");
  g_simple_action_set_state(G_SIMPLE_ACTION(action), g_variant_new_string(name));
}

static void hide_panes(WplReportPage *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(timeline(self)));
  gtk_widget_set_visible(GTK_WIDGET(self->pane_stack), FALSE);
  set_pane_state(self, NO_PANE);
}

/* NULL if there is no such pane. */
static GtkWidget *show_pane(WplReportPage *self, const char *name)
{
  size_t index = 0;
  while (index < G_N_ELEMENTS(panes) && !g_str_equal(panes[index].name, name))
    index++;
  if (index == G_N_ELEMENTS(panes))
    return NULL;

  GtkWidget *pane = gtk_stack_get_child_by_name(self->pane_stack, name);
  if (!pane) {
    if (!gtk_widget_get_first_child(GTK_WIDGET(self->pane_stack)))
      wpl_paned_restore_size(self->rows, "panes-height", PANE_HEIGHT_PERCENT);
    pane = wpl_panel_new(panes[index].get_type(), self->document);
    gtk_stack_add_titled(self->pane_stack, pane, name,
                         g_dpgettext2(NULL, "pane", panes[index].title));
  }
  self->pane = index;
  gtk_stack_set_visible_child(self->pane_stack, pane);
  gtk_widget_set_visible(GTK_WIDGET(self->pane_stack), TRUE);
  set_pane_state(self, name);
  return pane;
}

static void *enter_pane(WplReportPage *self, const char *name)
{
  GtkWidget *pane = show_pane(self, name);
  if (pane && !gtk_widget_grab_focus(pane)) {
    gtk_root_set_focus(gtk_widget_get_root(pane), NULL);
    gtk_widget_child_focus(pane, GTK_DIR_TAB_FORWARD);
  }
  return pane;
}

static void on_show_pane(GSimpleAction *action, GVariant *name, void *self)
{
  enter_pane(self, g_variant_get_string(name, NULL));
}

static void on_show_source(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_source_pane_show_selection(enter_pane(self, "source"));
}

/* With no file, it is about a finding that has no line. */
static void on_show_line(GSimpleAction *action, GVariant *parameter, void *self)
{
  WplCodeLine line = {0};
  g_variant_get(parameter, "(&s&su)", &line.file, &line.function, &line.line);
  wpl_source_pane_show_finding(enter_pane(self, "source"), *line.file ? &line : NULL);
}

static void on_what_if(GSimpleAction *action, GVariant *subject, void *self)
{
  wpl_what_if_pane_ask(enter_pane(self, "what-if"), subject);
}

/* A pane's button shows it, or hides it if it is shown. */
static void on_pane(GSimpleAction *action, GVariant *name, void *self)
{
  g_autoptr(GVariant) shown = g_action_get_state(G_ACTION(action));
  if (g_variant_equal(shown, name))
    hide_panes(self);
  else
    on_show_pane(action, name, self);
}

static void on_panes(GSimpleAction *action, GVariant *parameter, void *user_data)
{
  WplReportPage *self = user_data;
  if (panes_are_shown(self))
    hide_panes(self);
  else
    show_pane(self, panes[self->pane].name);
}

static void on_box_changed(WplReportPage *self)
{
  const WplBox *box = wpl_timeline_view_get_box(timeline(self));
  if (!box || box->dragging || (panes_are_shown(self) && panes[self->pane].follows_box))
    return;
  /* Or GTK would move the focus from the pane that leaves into the new one's filter. */
  gtk_widget_grab_focus(GTK_WIDGET(timeline(self)));
  show_pane(self, "selection");
}

static void on_event_activated(WplReportPage *self)
{
  g_settings_set_boolean(wpl_settings(), "show-details", TRUE);
}

static void on_focus_timeline(GSimpleAction *action, GVariant *parameter, void *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(timeline(self)));
}

static void on_show_in_cpu(GSimpleAction *action, GVariant *parameter, void *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(timeline(self)));
  wpl_timeline_view_show_in_cpu(timeline(self));
}

static void on_show_in_gpu(GSimpleAction *action, GVariant *parameter, void *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(timeline(self)));
  wpl_timeline_view_show_in_gpu(timeline(self));
}

static void on_find(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_search_bar_open(WPL_REPORT_PAGE(self)->search_bar);
}

static void on_find_next(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_search_bar_step(WPL_REPORT_PAGE(self)->search_bar, 1);
}

static void on_find_previous(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_search_bar_step(WPL_REPORT_PAGE(self)->search_bar, -1);
}

static void on_bookmarks(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_bookmarks_open(WPL_REPORT_PAGE(self)->bookmarks);
}

static void on_add_bookmark(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_bookmarks_add_here(WPL_REPORT_PAGE(self)->bookmarks);
}

static void on_copy_details(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_details_panel_copy(WPL_REPORT_PAGE(self)->details);
}

static void on_copy_ncu_command(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_details_panel_copy_ncu_command(WPL_REPORT_PAGE(self)->details);
}

static void on_save_view(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_view_saver_start(WPL_REPORT_PAGE(self)->saver);
}

static void on_share(GSimpleAction *action, GVariant *with_source, void *self)
{
  wpl_view_saver_share(WPL_REPORT_PAGE(self)->saver, g_variant_get_boolean(with_source));
}

static void add_actions(WplReportPage *self)
{
  static const GActionEntry entries[] = {
      {"pane", on_pane, "s", "'" NO_PANE "'"},
      {"show-pane", on_show_pane, "s"},
      {"panes", on_panes},
      {"show-source", on_show_source},
      {"show-line", on_show_line, "(ssu)"},
      {"what-if", on_what_if},
      {"what-if-about", on_what_if, WPL_SUBJECT_TYPE},
      {"focus-timeline", on_focus_timeline},
      {"show-in-cpu", on_show_in_cpu},
      {"show-in-gpu", on_show_in_gpu},
      {"find", on_find},
      {"find-next", on_find_next},
      {"find-previous", on_find_previous},
      {"bookmarks", on_bookmarks},
      {"add-bookmark", on_add_bookmark},
      {"copy-details", on_copy_details},
      {"copy-ncu-command", on_copy_ncu_command},
      {"save-view", on_save_view},
      {"share", on_share, "b"},
  };
  self->actions = g_simple_action_group_new();
  GActionMap *map = G_ACTION_MAP(self->actions);
  g_action_map_add_action_entries(map, entries, G_N_ELEMENTS(entries), self);
  g_autoptr(GAction) show_details = g_settings_create_action(wpl_settings(), "show-details");
  g_action_map_add_action(map, show_details);
}

static void add_pane_buttons(WplReportPage *self)
{
  for (size_t i = 0; i < G_N_ELEMENTS(panes); i++) {
    GtkWidget *button =
        gtk_toggle_button_new_with_label(g_dpgettext2(NULL, "pane", panes[i].title));
    gtk_widget_add_css_class(button, "flat");
    gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "s", panes[i].name);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "page.pane");
    gtk_box_append(self->pane_buttons, button);
  }
}

/* Its button is the last, so none moves when it appears. */
static void offer_ranks(WplReportPage *self)
{
  const WplDiagnosis *diagnosis = wpl_diagnoser_result(wpl_document_diagnoser(self->document));
  gtk_widget_set_visible(gtk_widget_get_last_child(GTK_WIDGET(self->pane_buttons)),
                         wpl_report_n_parts(wpl_document_report(self->document)) > 1 ||
                             (diagnosis && wpl_diagnosis_has_ranks(diagnosis)));
}

GtkWidget *wpl_report_page_new(WplReport *report, const char *title)
{
  WplReportPage *self = g_object_new(WPL_TYPE_REPORT_PAGE, NULL);
  WplDocument *document = self->document = wpl_document_new(report, title);

  GtkWidget *banner = wpl_panel_new(WPL_TYPE_BANNER, document);
  self->search_bar = WPL_SEARCH_BAR(wpl_panel_new(WPL_TYPE_SEARCH_BAR, document));
  gtk_box_append(self->top, banner);
  gtk_box_append(self->top, GTK_WIDGET(self->search_bar));
  /* They take turns, so that a search doesn't move the timeline. */
  g_object_bind_property(self->search_bar, "visible", banner, "visible", G_BINDING_INVERT_BOOLEAN);
  gtk_paned_set_start_child(self->columns, wpl_step_pair_new(timeline(self)));
  self->details = WPL_DETAILS_PANEL(wpl_panel_new(WPL_TYPE_DETAILS_PANEL, document));
  gtk_widget_set_size_request(GTK_WIDGET(self->details), DETAILS_WIDTH, -1);
  g_settings_bind(wpl_settings(), "show-details", self->details, "visible", G_SETTINGS_BIND_GET);
  gtk_paned_set_end_child(self->columns, GTK_WIDGET(self->details));
  self->saver = WPL_VIEW_SAVER(wpl_panel_new(WPL_TYPE_VIEW_SAVER, document));
  gtk_box_append(self->status_bar, GTK_WIDGET(self->saver));
  gtk_box_append(self->status_bar, wpl_panel_new(WPL_TYPE_STATUS_LINE, document));
  self->bookmarks = WPL_BOOKMARKS(wpl_panel_new(WPL_TYPE_BOOKMARKS, document));
  gtk_box_append(self->status_bar, GTK_WIDGET(self->bookmarks));

  wpl_paned_watch_handle(self->rows, "panes-height");
  wpl_paned_watch_handle(self->columns, "details-width");
  wpl_paned_restore_size(self->columns, "details-width", 0);
  wpl_timeline_view_take_spare_keys(timeline(self), GTK_WIDGET(self));
  wpl_document_follow(document, "box-changed", G_CALLBACK(on_box_changed), self);
  wpl_document_follow(document, "event-activated", G_CALLBACK(on_event_activated), self);
  g_signal_connect_object(wpl_document_diagnoser(document), "changed", G_CALLBACK(offer_ranks),
                          self, G_CONNECT_SWAPPED);
  offer_ranks(self);
  return GTK_WIDGET(self);
}

GActionGroup *wpl_report_page_get_actions(WplReportPage *self)
{
  return G_ACTION_GROUP(self->actions);
}

void wpl_report_page_zoom_to(WplReportPage *self, const char *path, WplSpan span)
{
  WplReport *report = wpl_document_report(self->document);
  /* Or the remembered view would come after this one. */
  gtk_widget_realize(GTK_WIDGET(self));
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    const WplPart *part = wpl_report_part(report, i);
    if (g_str_equal(part->source, path))
      wpl_timeline_view_zoom_to(timeline(self),
                                (WplSpan){span.start + part->shift, span.end + part->shift});
  }
}

void wpl_report_page_save_state(WplReportPage *self)
{
  if (!self->restored)
    return;
  /* Selection has nothing to show without the box, which is not remembered. */
  const char *pane = panes[self->pane].name;
  WplSavedState *state = wpl_document_state(self->document);
  g_free(state->pane);
  state->pane = panes_are_shown(self) && !g_str_equal(pane, "selection") ? g_strdup(pane) : NULL;
  wpl_document_save_state(self->document);
}

static void wpl_report_page_realize(GtkWidget *widget)
{
  WplReportPage *self = WPL_REPORT_PAGE(widget);
  GTK_WIDGET_CLASS(wpl_report_page_parent_class)->realize(widget);
  if (self->restored)
    return;
  self->restored = TRUE;
  wpl_document_restore_state(self->document);
  if (wpl_document_state(self->document)->pane)
    show_pane(self, wpl_document_state(self->document)->pane);
  wpl_diagnoser_start(wpl_document_diagnoser(self->document));
}

static gboolean wpl_report_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(timeline(WPL_REPORT_PAGE(widget))));
}

static void wpl_report_page_dispose(GObject *object)
{
  WplReportPage *self = WPL_REPORT_PAGE(object);
  G_OBJECT_CLASS(wpl_report_page_parent_class)->dispose(object);
  g_clear_object(&self->actions);
  g_clear_object(&self->document);
}

static void wpl_report_page_class_init(WplReportPageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_report_page_dispose;
  widget_class->realize = wpl_report_page_realize;
  widget_class->focus = wpl_bin_focus;
  widget_class->grab_focus = wpl_report_page_grab_focus;
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("page/report-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, top);
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, rows);
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, columns);
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, pane_stack);
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, pane_buttons);
  gtk_widget_class_bind_template_child(widget_class, WplReportPage, status_bar);
}

static void wpl_report_page_init(WplReportPage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  add_actions(self);
  add_pane_buttons(self);
}
