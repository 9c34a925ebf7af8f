#include "shell/tab.h"

#include "base/error.h"
#include "base/i18n.h"
#include "compare/compare-page.h"
#include "formats/open.h"
#include "page/report-page.h"
#include "record/history.h"
#include "resources.h"
#include "shell/file-names.h"
#include "shell/welcome-page.h"
#include "widgets/parts.h"
#include "widgets/progress-view.h"
#include "widgets/settings.h"
#include "widgets/signal.h"

#include <glib/gstdio.h>

struct _WplTab {
  AdwBin parent_instance;
  GtkStack *stack;
  WplProgressView *progress;
  AdwStatusPage *failure;
  GtkLabel *cause;
  AdwBin *content;

  WplWorker *worker;
  GStrv paths; /* NULL on the welcome page and for a recording */
  GStrv compared;
  GStrv setup;      /* that would repeat the report's run */
  WplReport *first; /* of a comparison, while the second opens */
  WplSpan wanted;   /* to zoom to once the files are open; else empty */
  guint64 stamp;
  char *title, *subtitle;
};

G_DEFINE_FINAL_TYPE(WplTab, wpl_tab, ADW_TYPE_BIN)

static guint changed_signal;

static WplReportPage *report_page(WplTab *self)
{
  GtkWidget *content = adw_bin_get_child(self->content);
  return WPL_IS_REPORT_PAGE(content) ? WPL_REPORT_PAGE(content) : NULL;
}

static void set_content(WplTab *self, const char *view, GtkWidget *content)
{
  wpl_tab_save_state(self);
  adw_bin_set_child(self->content, content);
  gtk_stack_set_visible_child_name(self->stack, view);
  g_signal_emit(self, changed_signal, 0);
}

static char *title_of(const char *const *paths, const char *const *compared)
{
  if (!compared)
    return paths ? wpl_paths_title(paths) : g_strdup("Warpline");
  g_autofree char *a = wpl_paths_title(paths);
  g_autofree char *b = wpl_paths_title(compared);
  return g_strdup_printf("%s → %s", a, b);
}

static void set_paths(WplTab *self, const char *const *paths, const char *const *compared)
{
  /* The arguments may be these very lists. */
  G_GNUC_UNUSED g_auto(GStrv) old_paths = self->paths;
  G_GNUC_UNUSED g_auto(GStrv) old_compared = self->compared;
  self->paths = g_strdupv((char **)paths);
  self->compared = g_strdupv((char **)compared);
  g_clear_pointer(&self->first, wpl_report_unref);
  g_clear_pointer(&self->setup, g_strfreev);
  self->wanted = (WplSpan){0};
  g_free(self->title);
  g_free(self->subtitle);
  self->title = title_of(paths, compared);
  self->subtitle = paths ? wpl_paths_folder(paths) : g_strdup("");
}

/* Changes when any of the files is replaced or grows. */
static guint64 stamp_of(GStrv paths)
{
  guint64 stamp = 0;
  for (; paths && *paths; paths++) {
    GStatBuf status;
    if (g_stat(*paths, &status) == 0)
      stamp += status.st_mtim.tv_sec + status.st_mtim.tv_nsec + status.st_size + status.st_ino;
  }
  return stamp;
}

static const char *failure_title(const GError *error)
{
  if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    return _("Opening Was Cancelled");
  if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
    return _("File Not Found");
  if (g_error_matches(error, WPL_ERROR, WPL_ERROR_FOREIGN))
    return _("Not a Report or Trace");
  if (g_error_matches(error, WPL_ERROR, WPL_ERROR_DAMAGED))
    return _("This File Is Damaged");
  if (g_error_matches(error, WPL_ERROR, WPL_ERROR_NEWER))
    return _("This File Needs a Newer Warpline");
  return _("This File Can’t Be Opened");
}

static void show_failure(WplTab *self, const GError *error)
{
  g_autofree char *cause = g_utf8_make_valid(error->message, -1);
  adw_status_page_set_title(self->failure, failure_title(error));
  gtk_label_set_text(self->cause, cause);
  if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND) && !self->compared)
    wpl_recent_remove((const char *const *)self->paths);
  set_content(self, "failure", NULL);
}

static void *open_report(void *paths, const WplProgress *progress, GError **error)
{
  return wpl_open(paths, g_strv_length(paths), progress, error);
}

static void show_report(void *owner, void *report, const GError *error);

static void start_opening(WplTab *self, GStrv paths)
{
  static const WplWorkerTask opening = {open_report, show_report, (GDestroyNotify)g_strfreev,
                                        (GDestroyNotify)wpl_report_unref};
  wpl_worker_start(self->worker, &opening, g_strdupv(paths));
}

static void show_comparison(WplTab *self, WplReport *second)
{
  g_autoptr(WplReport) first = g_steal_pointer(&self->first);
  g_autofree char *a = wpl_paths_title((const char *const *)self->paths);
  g_autofree char *b = wpl_paths_title((const char *const *)self->compared);
  set_content(self, "content", wpl_compare_page_new(first, a, second, b));
}

static void show_report(void *owner, void *report, const GError *error)
{
  WplTab *self = owner;
  if (error) {
    show_failure(self, error);
  } else if (self->first) {
    show_comparison(self, report);
  } else if (self->compared) {
    self->first = wpl_report_ref(report);
    start_opening(self, self->compared);
  } else {
    self->setup = wpl_history_of_report(report);
    wpl_recent_add((const char *const *)self->paths);
    set_content(self, "content", wpl_report_page_new(report, self->title));
    wpl_tab_zoom_to(self, self->wanted);
  }
}

void wpl_tab_zoom_to(WplTab *self, WplSpan span)
{
  self->wanted = span;
  if (report_page(self) && span.start < span.end)
    wpl_report_page_zoom_to(report_page(self), self->paths[0], span);
}

void wpl_tab_open(WplTab *self, const char *const *paths, const char *const *compared)
{
  set_paths(self, paths, compared);
  self->stamp = stamp_of(self->paths) + stamp_of(self->compared);
  start_opening(self, self->paths);
  set_content(self, "loading", NULL);
}

void wpl_tab_reload_if_changed(WplTab *self)
{
  if (wpl_tab_is_vacant(self) || self->stamp != stamp_of(self->paths) + stamp_of(self->compared))
    wpl_tab_open(self, (const char *const *)self->paths, (const char *const *)self->compared);
}

void wpl_tab_show_welcome(WplTab *self)
{
  set_paths(self, NULL, NULL);
  set_content(self, "content", wpl_welcome_page_new());
}

static void on_recording_changed(WplTab *self)
{
  g_signal_emit(self, changed_signal, 0);
}

void wpl_tab_show_recording(WplTab *self, WplLivePage *page)
{
  set_paths(self, NULL, NULL);
  g_signal_connect_object(page, "changed", G_CALLBACK(on_recording_changed), self,
                          G_CONNECT_SWAPPED);
  set_content(self, "content", GTK_WIDGET(page));
}

WplLivePage *wpl_tab_get_recording(WplTab *self)
{
  GtkWidget *content = adw_bin_get_child(self->content);
  return WPL_IS_LIVE_PAGE(content) ? WPL_LIVE_PAGE(content) : NULL;
}

GStrv wpl_tab_dup_setup(WplTab *self)
{
  if (wpl_tab_get_recording(self))
    return g_strdupv((GStrv)wpl_live_page_get_words(wpl_tab_get_recording(self)));
  return self->setup ? wpl_history_complete((const char *const *)self->setup) : NULL;
}

void wpl_tab_save_state(WplTab *self)
{
  if (report_page(self))
    wpl_report_page_save_state(report_page(self));
}

static gboolean same_paths(GStrv a, const char *const *b)
{
  return a && b ? g_strv_equal((const char *const *)a, b) : !a && !b;
}

gboolean wpl_tab_shows(WplTab *self, const char *const *paths, const char *const *compared)
{
  return same_paths(self->paths, paths) && same_paths(self->compared, compared);
}

const char *const *wpl_tab_get_paths(WplTab *self)
{
  return (const char *const *)self->paths;
}

gboolean wpl_tab_is_welcome(WplTab *self)
{
  return !self->paths && !wpl_tab_get_recording(self);
}

gboolean wpl_tab_is_loading(WplTab *self)
{
  return wpl_worker_is_busy(self->worker);
}

gboolean wpl_tab_is_vacant(WplTab *self)
{
  return wpl_tab_is_welcome(self) ||
         (!wpl_tab_is_loading(self) && !adw_bin_get_child(self->content));
}

const char *wpl_tab_get_title(WplTab *self)
{
  WplLivePage *recording = wpl_tab_get_recording(self);
  return recording ? wpl_live_page_get_title(recording) : self->title;
}

const char *wpl_tab_get_subtitle(WplTab *self)
{
  return self->subtitle;
}

GActionGroup *wpl_tab_get_actions(WplTab *self)
{
  return report_page(self) ? wpl_report_page_get_actions(report_page(self)) : NULL;
}

GtkWidget *wpl_tab_new(void)
{
  return g_object_new(WPL_TYPE_TAB, NULL);
}

static gboolean wpl_tab_grab_focus(GtkWidget *widget)
{
  GtkWidget *content = adw_bin_get_child(WPL_TAB(widget)->content);
  return content && gtk_widget_grab_focus(content);
}

static void wpl_tab_dispose(GObject *object)
{
  WplTab *self = WPL_TAB(object);
  wpl_worker_clear(&self->worker);
  g_clear_pointer(&self->paths, g_strfreev);
  g_clear_pointer(&self->compared, g_strfreev);
  g_clear_pointer(&self->setup, g_strfreev);
  g_clear_pointer(&self->first, wpl_report_unref);
  g_clear_pointer(&self->title, g_free);
  g_clear_pointer(&self->subtitle, g_free);
  G_OBJECT_CLASS(wpl_tab_parent_class)->dispose(object);
}

static void wpl_tab_class_init(WplTabClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_tab_dispose;
  widget_class->focus = wpl_bin_focus;
  widget_class->grab_focus = wpl_tab_grab_focus;
  changed_signal = wpl_signal_new(klass, "changed");
  g_type_ensure(WPL_TYPE_PROGRESS_VIEW);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("shell/tab.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplTab, stack);
  gtk_widget_class_bind_template_child(widget_class, WplTab, progress);
  gtk_widget_class_bind_template_child(widget_class, WplTab, failure);
  gtk_widget_class_bind_template_child(widget_class, WplTab, cause);
  gtk_widget_class_bind_template_child(widget_class, WplTab, content);
  gtk_widget_class_bind_template_callback(widget_class, wpl_tab_reload_if_changed);
}

static void wpl_tab_init(WplTab *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->worker = wpl_worker_new(self);
  wpl_progress_view_watch(self->progress, self->worker);
  set_paths(self, NULL, NULL);
}
