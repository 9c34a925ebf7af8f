#include "widgets/file-dialog.h"

#include "base/i18n.h"

#define REQUEST_KEY "wpl-file-dialog"

typedef struct {
  GtkWidget *owner;
  GtkFileChooserNative *dialog;
  WplPathsFunc chosen;
} Request;

static void request_free(void *data)
{
  Request *request = data;
  g_signal_handlers_disconnect_by_data(request->dialog, request);
  gtk_native_dialog_destroy(GTK_NATIVE_DIALOG(request->dialog));
  g_object_unref(request->dialog);
  g_free(request);
}

static GStrv chosen_paths(GtkFileChooser *chooser)
{
  g_autoptr(GListModel) files = gtk_file_chooser_get_files(chooser);
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
  for (guint i = 0; i < g_list_model_get_n_items(files); i++) {
    g_autoptr(GFile) file = g_list_model_get_item(files, i);
    if (g_file_peek_path(file))
      g_strv_builder_add(paths, g_file_peek_path(file));
  }
  return g_strv_builder_end(paths);
}

static void on_response(Request *request, int response)
{
  if (response != GTK_RESPONSE_ACCEPT || !gtk_widget_get_root(request->owner))
    return;
  g_auto(GStrv) paths = chosen_paths(GTK_FILE_CHOOSER(request->dialog));
  if (paths[0])
    request->chosen(request->owner, (const char *const *)paths);
}

/* The dialog lives until its owner asks again or goes. */
static GtkFileChooser *new_dialog(GtkWidget *owner, const char *title, GtkFileChooserAction action,
                                  WplPathsFunc chosen)
{
  GtkWindow *window = GTK_WINDOW(gtk_widget_get_root(owner));
  Request *request = g_new(Request, 1);
  *request =
      (Request){owner, gtk_file_chooser_native_new(title, window, action, NULL, NULL), chosen};
  g_object_set_data_full(G_OBJECT(owner), REQUEST_KEY, request, request_free);
  gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(request->dialog), TRUE);
  g_signal_connect_swapped(request->dialog, "response", G_CALLBACK(on_response), request);
  return GTK_FILE_CHOOSER(request->dialog);
}

static void add_filter(GtkFileChooser *chooser, const char *name, const char *const *patterns)
{
  g_autoptr(GtkFileFilter) filter = gtk_file_filter_new();
  gtk_file_filter_set_name(filter, name);
  for (; *patterns; patterns++)
    gtk_file_filter_add_pattern(filter, *patterns);
  gtk_file_chooser_add_filter(chooser, filter);
}

void wpl_ask_for_traces(GtkWidget *owner, const char *title, WplPathsFunc chosen)
{
  static const char *const traces[] = {"*.warpline",
                                       "*.warpline.part",
                                       "*.sqlite",
                                       "*.nsys-rep",
                                       "*.qdrep",
                                       "*.json",
                                       "*.gz",
                                       "*.pftrace",
                                       "*.perfetto-trace",
                                       "*.perfetto-trace.zip",
                                       "*.xplane.pb",
                                       NULL};
  static const char *const everything[] = {"*", NULL};
  GtkFileChooser *chooser = new_dialog(owner, title, GTK_FILE_CHOOSER_ACTION_OPEN, chosen);
  gtk_file_chooser_set_select_multiple(chooser, TRUE);
  add_filter(chooser, _("Reports and Traces"), traces);
  add_filter(chooser, _("All Files"), everything);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}

void wpl_ask_for_folder(GtkWidget *owner, const char *title, WplPathsFunc chosen)
{
  GtkFileChooser *chooser = new_dialog(owner, title, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, chosen);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}

void wpl_ask_where_to_save(GtkWidget *owner, const char *title, const char *name,
                           WplPathsFunc chosen)
{
  GtkFileChooser *chooser = new_dialog(owner, title, GTK_FILE_CHOOSER_ACTION_SAVE, chosen);
  gtk_file_chooser_set_current_name(chooser, name);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}
