#include "panes/diagnostics-pane.h"

#include "base/i18n.h"
#include "base/units.h"
#include "formats/open.h"
#include "panes/run-info.h"
#include "resources.h"
#include "widgets/parts.h"

#define MAX_MESSAGES 200

struct _WplDiagnosticsPane {
  WplPanel parent_instance;
  GtkBox *messages;
  GtkDropDown *parts;
  GtkBox *information;
};

G_DEFINE_FINAL_TYPE(WplDiagnosticsPane, wpl_diagnostics_pane, WPL_TYPE_PANEL)

static void show_part(WplDiagnosticsPane *self)
{
  const WplPart *part =
      wpl_report_part(wpl_panel_report(self), gtk_drop_down_get_selected(self->parts));
  wpl_box_clear(self->information);
  wpl_run_info_add(wpl_facts_append(self->information, NULL), wpl_panel_report(self), part);
}

static void add_message(WplDiagnosticsPane *self, const char *icon, const char *style,
                        const char *text, const char *note)
{
  GtkWidget *image = g_object_new(GTK_TYPE_IMAGE, "icon-name", icon, "valign", GTK_ALIGN_START,
                                  "margin-top", 2, NULL);
  gtk_widget_add_css_class(image, style);
  GtkWidget *lines = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_box_append(GTK_BOX(lines), wpl_paragraph_new(text, NULL));
  if (note)
    gtk_box_append(GTK_BOX(lines), wpl_line_new(note, "note"));
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 10);
  gtk_box_append(GTK_BOX(row), image);
  gtk_box_append(GTK_BOX(row), lines);
  gtk_box_append(self->messages, row);
}

static void add_diagnostic(WplDiagnosticsPane *self, const WplDiagnostic *diagnostic)
{
  static const char *const looks[][2] = {
      [WPL_SEVERITY_INFO] = {"dialog-information-symbolic", "dim-label"},
      [WPL_SEVERITY_WARNING] = {"dialog-warning-symbolic", "warning"},
      [WPL_SEVERITY_ERROR] = {"dialog-error-symbolic", "error"},
  };
  g_autofree char *note = g_strdup_printf(_("%s in all"), wpl_format_count(diagnostic->count).text);
  g_autofree char *text = wpl_diagnostic_text(diagnostic);
  add_message(self, looks[diagnostic->severity][0], looks[diagnostic->severity][1], text,
              diagnostic->count > 1 ? note : NULL);
}

/* Damage is found only as the report is read, so the list is made anew each time it is shown. */
static void show_messages(WplDiagnosticsPane *self)
{
  wpl_box_clear(self->messages);
  g_autoptr(GError) damage = NULL;
  if (!wpl_report_check(wpl_panel_report(self), &damage))
    add_diagnostic(self, &(WplDiagnostic){"damaged", damage->message, WPL_SEVERITY_ERROR});
  size_t n_diagnostics, n_shown = 0;
  const WplDiagnostic *all = wpl_report_diagnostics(wpl_panel_report(self), &n_diagnostics);
  for (int severity = WPL_SEVERITY_ERROR; severity >= WPL_SEVERITY_INFO; severity--) {
    for (size_t i = 0; i < n_diagnostics; i++) {
      if ((int)all[i].severity == severity && n_shown++ < MAX_MESSAGES)
        add_diagnostic(self, &all[i]);
    }
  }
  if (n_shown > MAX_MESSAGES)
    add_message(self, "view-more-symbolic", "dim-label", _("“warpline info” lists the rest."),
                NULL);
  if (!n_diagnostics && !damage)
    add_message(self, "emblem-ok-symbolic", "success", _("Nothing was lost or repaired."), NULL);
}

static void wpl_diagnostics_pane_set_up(WplPanel *panel)
{
  WplDiagnosticsPane *self = WPL_DIAGNOSTICS_PANE(panel);
  WplReport *report = wpl_panel_report(self);
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    g_autofree char *name =
        g_filename_display_basename(wpl_part_source_path(wpl_report_part(report, i)));
    gtk_string_list_append(GTK_STRING_LIST(gtk_drop_down_get_model(self->parts)), name);
  }
  gtk_widget_set_visible(GTK_WIDGET(self->parts), wpl_report_n_parts(report) > 1);
  g_signal_connect_swapped(self->parts, "notify::selected", G_CALLBACK(show_part), self);
  g_signal_connect(self, "map", G_CALLBACK(show_messages), NULL);
  show_part(self);
}

static void wpl_diagnostics_pane_class_init(WplDiagnosticsPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  WPL_PANEL_CLASS(klass)->set_up = wpl_diagnostics_pane_set_up;
  gtk_widget_class_set_template_from_resource(widget_class,
                                              WPL_RESOURCE("panes/diagnostics-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplDiagnosticsPane, messages);
  gtk_widget_class_bind_template_child(widget_class, WplDiagnosticsPane, parts);
  gtk_widget_class_bind_template_child(widget_class, WplDiagnosticsPane, information);
}

static void wpl_diagnostics_pane_init(WplDiagnosticsPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
