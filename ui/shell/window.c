#include "shell/window.h"

#include "base/i18n.h"
#include "record/record-dialog.h"
#include "record/server-dialog.h"
#include "resources.h"
#include "shell/shortcuts.h"
#include "shell/tab.h"
#include "widgets/feedback.h"
#include "widgets/file-dialog.h"
#include "widgets/settings.h"

#define TOAST_SECONDS 4
#define BYTES_READ_PER_SECOND 15
#define OFFER_SECONDS 20

struct _WplWindow {
  AdwApplicationWindow parent_instance;
  AdwWindowTitle *title;
  GtkWidget *page_buttons;
  AdwToastOverlay *toasts;
  AdwTabView *tabs;
  AdwToast *toast; /* while it is shown */
};

G_DEFINE_FINAL_TYPE(WplWindow, wpl_window, ADW_TYPE_APPLICATION_WINDOW)

static WplTab *current_tab(WplWindow *self)
{
  AdwTabPage *page = adw_tab_view_get_selected_page(self->tabs);
  return page ? WPL_TAB(adw_tab_page_get_child(page)) : NULL;
}

static WplTab *tab_at(WplWindow *self, int position)
{
  return WPL_TAB(adw_tab_page_get_child(adw_tab_view_get_nth_page(self->tabs, position)));
}

static void enable_action(WplWindow *self, const char *name, gboolean is_enabled)
{
  g_simple_action_set_enabled(G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self), name)),
                              is_enabled);
}

static void follow_current_tab(WplWindow *self)
{
  WplTab *tab = current_tab(self);
  if (!tab)
    return;
  gtk_window_set_title(GTK_WINDOW(self), wpl_tab_get_title(tab));
  adw_window_title_set_title(self->title, wpl_tab_get_title(tab));
  adw_window_title_set_subtitle(self->title, wpl_tab_get_subtitle(tab));
  GActionGroup *actions = wpl_tab_get_actions(tab);
  gtk_widget_insert_action_group(GTK_WIDGET(self), "page", actions);
  enable_action(self, "compare", actions != NULL);
  g_auto(GStrv) setup = wpl_tab_dup_setup(tab);
  enable_action(self, "record-again", setup != NULL);
  gtk_widget_set_visible(self->page_buttons, actions != NULL);
}

static WplLivePage *running_recording(WplTab *tab)
{
  WplLivePage *recording = wpl_tab_get_recording(tab);
  return recording && wpl_live_page_is_running(recording) ? recording : NULL;
}

static void on_tab_changed(WplWindow *self, WplTab *tab)
{
  AdwTabPage *page = adw_tab_view_get_page(self->tabs, GTK_WIDGET(tab));
  g_autofree char *tooltip =
      g_markup_printf_escaped("%s\n%s", wpl_tab_get_title(tab), wpl_tab_get_subtitle(tab));
  adw_tab_page_set_title(page, wpl_tab_get_title(tab));
  adw_tab_page_set_tooltip(page, g_strchomp(tooltip));
  adw_tab_page_set_loading(page, wpl_tab_is_loading(tab));
  g_autoptr(GIcon) icon =
      running_recording(tab) ? g_themed_icon_new("media-record-symbolic") : NULL;
  adw_tab_page_set_icon(page, icon);
  if (tab == current_tab(self)) {
    follow_current_tab(self);
    gtk_widget_grab_focus(GTK_WIDGET(tab));
  }
}

static void on_page_attached(WplWindow *self, AdwTabPage *page)
{
  GtkWidget *tab = adw_tab_page_get_child(page);
  g_signal_connect_swapped(tab, "changed", G_CALLBACK(on_tab_changed), self);
}

static void on_page_detached(WplWindow *self, AdwTabPage *page)
{
  GtkWidget *tab = adw_tab_page_get_child(page);
  g_signal_handlers_disconnect_by_data(tab, self);
  wpl_tab_save_state(WPL_TAB(tab));
}

static WplTab *add_tab(WplWindow *self)
{
  GtkWidget *tab = wpl_tab_new();
  adw_tab_view_set_selected_page(self->tabs, adw_tab_view_append(self->tabs, tab));
  return WPL_TAB(tab);
}

static WplTab *vacant_tab(WplWindow *self)
{
  WplTab *tab = current_tab(self);
  return tab && wpl_tab_is_vacant(tab) ? tab : add_tab(self);
}

void wpl_window_compare(WplWindow *self, const char *const *a, const char *const *b)
{
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    if (wpl_tab_shows(tab_at(self, i), a, b)) {
      adw_tab_view_set_selected_page(self->tabs, adw_tab_view_get_nth_page(self->tabs, i));
      wpl_tab_reload_if_changed(tab_at(self, i));
      return;
    }
  }
  wpl_tab_open(vacant_tab(self), a, b);
}

/* Opens absolute paths as one timeline, or goes to the tab that already shows them. */
static void open_paths(WplWindow *self, const char *const *paths)
{
  wpl_window_compare(self, paths, NULL);
}

void wpl_window_open_files(WplWindow *self, GFile **files, size_t n_files)
{
  g_autofree const char **paths = g_new0(const char *, n_files + 1);
  for (size_t i = 0; i < n_files; i++) {
    paths[i] = g_file_peek_path(files[i]);
    if (!paths[i]) {
      g_autofree char *name = g_file_get_parse_name(files[i]);
      g_autofree char *message = g_strdup_printf(_("%s is not a file on this computer"), name);
      wpl_toast(GTK_WIDGET(self), message);
      return;
    }
  }
  if (n_files)
    open_paths(self, paths);
}

static gboolean on_drop(WplWindow *self, const GValue *value)
{
  g_autoptr(GPtrArray) files = g_ptr_array_new();
  for (GSList *item = g_value_get_boxed(value); item; item = item->next)
    g_ptr_array_add(files, item->data);
  wpl_window_open_files(self, (GFile **)files->pdata, files->len);
  return TRUE;
}

static void open_chosen(void *self, const char *const *paths)
{
  open_paths(self, paths);
}

static void on_open(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_ask_for_traces(self, _("Open Reports"), open_chosen);
}

static void on_open_folder(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_ask_for_folder(self, _("Open a Folder as One Timeline"), open_chosen);
}

static void compare_with_chosen(void *self, const char *const *paths)
{
  const char *const *shown = wpl_tab_get_paths(current_tab(self));
  wpl_window_compare(self, shown ? shown : paths, shown ? paths : NULL);
}

static void on_compare(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_ask_for_traces(self, _("Compare With Another Run"), compare_with_chosen);
}

static void on_open_paths(GSimpleAction *action, GVariant *parameter, void *self)
{
  g_autofree const char **paths = g_variant_get_bytestring_array(parameter, NULL);
  if (paths[0])
    open_paths(self, paths);
}

static void on_open_paths_at(GSimpleAction *action, GVariant *parameter, void *self)
{
  g_autofree const char **paths = NULL;
  gint64 start, end;
  g_variant_get(parameter, "(^a&ayxx)", &paths, &start, &end);
  if (!paths[0])
    return;
  open_paths(self, paths);
  wpl_tab_zoom_to(current_tab(self), (WplSpan){start, end});
}

static void on_compare_paths(GSimpleAction *action, GVariant *parameter, void *self)
{
  g_autofree const char **a = NULL, **b = NULL;
  g_variant_get(parameter, "(^a&ay^a&ay)", &a, &b);
  if (a[0] && b[0])
    wpl_window_compare(self, a, b);
}

static void on_toast_dismissed(WplWindow *self, AdwToast *toast)
{
  if (self->toast == toast)
    g_clear_object(&self->toast);
}

/* A toast that is still shown is rewritten, since libadwaita 1.2 crashes when one is dismissed
 * while it slides in. Adding it again restarts its time. `comparison` is nullable. */
static void show_toast(WplWindow *self, const char *text, GVariant *comparison)
{
  if (!self->toast) {
    self->toast = adw_toast_new("");
    g_signal_connect_object(self->toast, "dismissed", G_CALLBACK(on_toast_dismissed), self,
                            G_CONNECT_SWAPPED);
  }
  g_autofree char *markup = g_markup_escape_text(text, -1);
  adw_toast_set_title(self->toast, markup);
  adw_toast_set_timeout(self->toast,
                        comparison ? OFFER_SECONDS
                                   : MAX(TOAST_SECONDS, strlen(text) / BYTES_READ_PER_SECOND));
  adw_toast_set_button_label(self->toast, comparison ? _("Compare") : NULL);
  if (comparison) {
    adw_toast_set_action_target_value(self->toast, comparison);
    adw_toast_set_action_name(self->toast, "win.compare-paths");
  }
  adw_toast_overlay_add_toast(self->toasts, g_object_ref(self->toast));
}

static void on_offer_comparison(GSimpleAction *action, GVariant *parameter, void *self)
{
  show_toast(self, _("See what changed since the earlier run"), parameter);
}

static void on_open_from_server(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_server_dialog_show(self);
}

/* A new recording takes the place of one that is over. */
static WplTab *tab_for_recording(WplWindow *self)
{
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    WplLivePage *recording = wpl_tab_get_recording(tab_at(self, i));
    if (recording && wpl_live_page_is_over(recording)) {
      adw_tab_view_set_selected_page(self->tabs, adw_tab_view_get_nth_page(self->tabs, i));
      return tab_at(self, i);
    }
  }
  return vacant_tab(self);
}

static void record(void *self, const char *const *words, const char *const *earlier)
{
  wpl_tab_show_recording(tab_for_recording(self), wpl_live_page_new(words, earlier));
}

static void on_record(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_record_dialog_show(self, NULL, NULL, record);
}

static void on_record_again(GSimpleAction *action, GVariant *parameter, void *self)
{
  WplTab *tab = current_tab(self);
  WplLivePage *recording = wpl_tab_get_recording(tab);
  g_auto(GStrv) setup = wpl_tab_dup_setup(tab);
  wpl_record_dialog_show(self, (const char *const *)setup,
                         recording ? wpl_live_page_get_report(recording) : wpl_tab_get_paths(tab),
                         record);
}

static void on_fetch(GSimpleAction *action, GVariant *id, void *self)
{
  WplLivePage *page = wpl_live_page_new_fetching(g_variant_get_bytestring(id));
  wpl_tab_show_recording(tab_for_recording(self), page);
}

static void leave_recording(WplTab *tab)
{
  WplWindow *self = WPL_WINDOW(gtk_widget_get_root(GTK_WIDGET(tab)));
  wpl_tab_show_welcome(tab);
  if (adw_tab_view_get_n_pages(self->tabs) > 1)
    adw_tab_view_close_page(self->tabs, adw_tab_view_get_page(self->tabs, GTK_WIDGET(tab)));
}

static gboolean on_close_page(WplWindow *self, AdwTabPage *page)
{
  WplTab *tab = WPL_TAB(adw_tab_page_get_child(page));
  WplLivePage *recording = running_recording(tab);
  if (recording)
    wpl_live_page_ask_to_leave(recording, G_CALLBACK(leave_recording), tab);
  adw_tab_view_close_page_finish(self->tabs, page, !recording);
  return GDK_EVENT_STOP;
}

void wpl_window_leave_recordings(WplWindow *self)
{
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    if (wpl_tab_get_recording(tab_at(self, i)))
      wpl_tab_show_welcome(tab_at(self, i));
  }
}

static void leave_recording_and_close(WplTab *tab)
{
  wpl_tab_show_welcome(tab);
  gtk_window_close(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(tab))));
}

static void on_new_tab(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_tab_show_welcome(add_tab(self));
}

/* Closing the last report leads back to the welcome page, and closing that ends the window. */
static void on_close_tab(GSimpleAction *action, GVariant *parameter, void *user_data)
{
  WplWindow *self = user_data;
  AdwTabPage *page = adw_tab_view_get_selected_page(self->tabs);
  if (adw_tab_view_get_n_pages(self->tabs) == 1 && !running_recording(current_tab(self))) {
    if (wpl_tab_is_welcome(current_tab(self))) {
      gtk_window_close(GTK_WINDOW(self));
      return;
    }
    wpl_tab_show_welcome(add_tab(self));
  }
  adw_tab_view_close_page(self->tabs, page);
}

static void on_shortcuts(GSimpleAction *action, GVariant *parameter, void *self)
{
  wpl_shortcuts_show(self);
}

static void on_toast(GSimpleAction *action, GVariant *parameter, void *self)
{
  show_toast(self, g_variant_get_string(parameter, NULL), NULL);
}

static void wpl_window_map(GtkWidget *widget)
{
  WplWindow *self = WPL_WINDOW(widget);
  if (!current_tab(self))
    wpl_tab_show_welcome(add_tab(self));
  GTK_WIDGET_CLASS(wpl_window_parent_class)->map(widget);
}

static gboolean wpl_window_close_request(GtkWindow *window)
{
  WplWindow *self = WPL_WINDOW(window);
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    WplTab *tab = tab_at(self, i);
    if (running_recording(tab)) {
      wpl_live_page_ask_to_leave(running_recording(tab), G_CALLBACK(leave_recording_and_close),
                                 tab);
      return GDK_EVENT_STOP;
    }
    wpl_tab_save_state(tab);
  }
  wpl_window_leave_recordings(self);
  int width, height;
  gtk_window_get_default_size(window, &width, &height);
  g_settings_set(wpl_settings(), "window-size", "(ii)", width, height);
  g_settings_set_boolean(wpl_settings(), "window-maximized", gtk_window_is_maximized(window));
  return GTK_WINDOW_CLASS(wpl_window_parent_class)->close_request(window);
}

WplWindow *wpl_window_new(GtkApplication *application)
{
  int width, height;
  g_settings_get(wpl_settings(), "window-size", "(ii)", &width, &height);
  return g_object_new(WPL_TYPE_WINDOW, "application", application, "default-width", width,
                      "default-height", height, "maximized",
                      g_settings_get_boolean(wpl_settings(), "window-maximized"), NULL);
}

static void wpl_window_dispose(GObject *object)
{
  WplWindow *self = WPL_WINDOW(object);
  g_clear_object(&self->toast);
  if (self->tabs) {
    g_signal_handlers_disconnect_by_data(self->tabs, self);
    self->tabs = NULL;
  }
  G_OBJECT_CLASS(wpl_window_parent_class)->dispose(object);
}

static void wpl_window_class_init(WplWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_window_dispose;
  widget_class->map = wpl_window_map;
  GTK_WINDOW_CLASS(klass)->close_request = wpl_window_close_request;
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("shell/window.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplWindow, title);
  gtk_widget_class_bind_template_child(widget_class, WplWindow, page_buttons);
  gtk_widget_class_bind_template_child(widget_class, WplWindow, toasts);
  gtk_widget_class_bind_template_child(widget_class, WplWindow, tabs);
  gtk_widget_class_bind_template_callback(widget_class, follow_current_tab);
  gtk_widget_class_bind_template_callback(widget_class, on_page_attached);
  gtk_widget_class_bind_template_callback(widget_class, on_page_detached);
  gtk_widget_class_bind_template_callback(widget_class, on_close_page);
}

static void wpl_window_init(WplWindow *self)
{
  static const GActionEntry actions[] = {
      {"open", on_open},
      {"open-folder", on_open_folder},
      {"open-paths", on_open_paths, "aay"},
      {"open-paths-at", on_open_paths_at, "(aayxx)"},
      {"compare", on_compare},
      {"compare-paths", on_compare_paths, "(aayaay)"},
      {"offer-comparison", on_offer_comparison, "(aayaay)"},
      {"open-from-server", on_open_from_server},
      {"record", on_record},
      {"record-again", on_record_again},
      {"fetch", on_fetch, "ay"},
      {"new-tab", on_new_tab},
      {"close-tab", on_close_tab},
      {"shortcuts", on_shortcuts},
      {"toast", on_toast, "s"},
  };
  gtk_widget_init_template(GTK_WIDGET(self));
  g_action_map_add_action_entries(G_ACTION_MAP(self), actions, G_N_ELEMENTS(actions), self);

  if (!gdk_display_is_composited(gtk_widget_get_display(GTK_WIDGET(self))))
    gtk_widget_add_css_class(GTK_WIDGET(self), "opaque");

  /* Text and tables need these keys more. */
  adw_tab_view_remove_shortcuts(self->tabs, ADW_TAB_VIEW_SHORTCUT_CONTROL_HOME |
                                                ADW_TAB_VIEW_SHORTCUT_CONTROL_END |
                                                ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_HOME |
                                                ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_END);

  GtkDropTarget *drop = gtk_drop_target_new(GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);
  g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
  gtk_widget_add_controller(GTK_WIDGET(self->toasts), GTK_EVENT_CONTROLLER(drop));
}
