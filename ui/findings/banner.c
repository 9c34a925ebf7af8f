#include "findings/banner.h"

#include "analysis/scope.h"
#include "base/i18n.h"
#include "resources.h"
#include "widgets/progress-view.h"

struct _WplBanner {
  WplPanel parent_instance;
  GtkImage *icon;
  GtkLabel *headline;
  GtkWidget *show_finding;
  GtkWidget *retry;
  WplProgressView *progress;
};

G_DEFINE_FINAL_TYPE(WplBanner, wpl_banner, WPL_TYPE_PANEL)

static gboolean has_findings(const WplDiagnosis *diagnosis)
{
  size_t n_findings;
  wpl_diagnosis_findings(diagnosis, &n_findings);
  return n_findings > 0;
}

/* Where there is no GPU work, or the capture is flawed, the rules' silence earns no tick. */
static gboolean is_fit_to_judge(WplReport *report)
{
  size_t n_diagnostics;
  const WplDiagnostic *diagnostics = wpl_report_diagnostics(report, &n_diagnostics);
  for (size_t i = 0; i < n_diagnostics; i++) {
    if (diagnostics[i].severity > WPL_SEVERITY_INFO)
      return FALSE;
  }
  g_autoptr(GArray) gpus = wpl_find_working_gpus(report);
  return gpus->len > 0;
}

static void wpl_banner_refresh(WplPanel *panel)
{
  WplBanner *self = WPL_BANNER(panel);
  WplDiagnosis *diagnosis = wpl_diagnoser_findings(wpl_panel_diagnoser(self));
  const GError *error = wpl_diagnoser_error(wpl_panel_diagnoser(self));
  gboolean found = diagnosis && has_findings(diagnosis);
  gboolean is_idle = diagnosis && wpl_diagnosis_is_idle_without_finding(diagnosis, NULL, NULL);
  const char *text = diagnosis ? wpl_diagnosis_headline(diagnosis)
                     : error   ? _("This run has not been analyzed")
                               : _("Looking for bottlenecks…");
  gtk_label_set_text(self->headline, text);
  gtk_widget_set_tooltip_text(GTK_WIDGET(self->headline), error ? error->message : text);
  gboolean is_sound = !found && !is_idle && is_fit_to_judge(wpl_panel_report(self));
  gboolean is_final = wpl_diagnoser_result(wpl_panel_diagnoser(self)) != NULL;
  gtk_image_set_from_icon_name(self->icon, !is_final  ? "content-loading-symbolic"
                                           : found    ? "dialog-warning-symbolic"
                                           : is_sound ? "emblem-ok-symbolic"
                                                      : "dialog-information-symbolic");
  const char *style = !is_final ? "pending" : found ? "found" : is_sound ? "sound" : NULL;
  gtk_widget_set_css_classes(GTK_WIDGET(self), (const char *[]){"verdict", style, NULL});
  gtk_widget_set_visible(self->show_finding, found || is_idle);
  gtk_widget_set_visible(self->retry, error != NULL);
}

static gboolean go_when_laid_out(GtkWidget *widget, GdkFrameClock *clock, void *asked_in_frame)
{
  if (gdk_frame_clock_get_frame_counter(clock) <= *(gint64 *)asked_in_frame + 1)
    return G_SOURCE_CONTINUE;
  WplDiagnosis *diagnosis = wpl_diagnoser_findings(wpl_panel_diagnoser(widget));
  size_t n_findings;
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis, &n_findings);
  WplFinding first = n_findings ? findings[0] : (WplFinding){0};
  if (!n_findings)
    wpl_diagnosis_is_idle_without_finding(diagnosis, &first.worst, &first.event);
  wpl_document_go_to(wpl_panel_document(widget), first.worst, first.event);
  return G_SOURCE_REMOVE;
}

/* The pane takes room from the timeline, which must know that before it scrolls to the culprit. */
static void on_show(GtkWidget *banner)
{
  gtk_widget_activate_action(banner, "page.show-pane", "s", "findings");
  gint64 frame = gdk_frame_clock_get_frame_counter(gtk_widget_get_frame_clock(banner));
  gtk_widget_add_tick_callback(banner, go_when_laid_out, g_memdup2(&frame, sizeof frame), g_free);
}

static void on_retry(WplBanner *self)
{
  wpl_diagnoser_start(wpl_panel_diagnoser(self));
}

static void wpl_banner_set_up(WplPanel *panel)
{
  wpl_panel_follow_diagnosis(panel);
  wpl_progress_view_watch(WPL_BANNER(panel)->progress,
                          wpl_diagnoser_worker(wpl_panel_diagnoser(panel)));
}

static void wpl_banner_class_init(WplBannerClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  WPL_PANEL_CLASS(klass)->set_up = wpl_banner_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_banner_refresh;
  g_type_ensure(WPL_TYPE_PROGRESS_VIEW);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("findings/banner.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplBanner, icon);
  gtk_widget_class_bind_template_child(widget_class, WplBanner, headline);
  gtk_widget_class_bind_template_child(widget_class, WplBanner, show_finding);
  gtk_widget_class_bind_template_child(widget_class, WplBanner, retry);
  gtk_widget_class_bind_template_child(widget_class, WplBanner, progress);
  gtk_widget_class_bind_template_callback(widget_class, on_show);
  gtk_widget_class_bind_template_callback(widget_class, on_retry);
}

static void wpl_banner_init(WplBanner *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
