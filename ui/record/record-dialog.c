#include "record/record-dialog.h"

#include "base/i18n.h"
#include "base/shell.h"
#include "record/check-dialog.h"
#include "record/history.h"
#include "record/host-row.h"
#include "record/setup.h"
#include "resources.h"
#include "widgets/clipboard.h"
#include "widgets/file-dialog.h"
#include "widgets/parts.h"
#include "widgets/segments.h"
#include "wire/secrets.h"

#define ONLY_WHEN_TRACING                                                                          \
  (WPL_SETUP_BIT(CUDA) | WPL_SETUP_BIT(NVTX) | WPL_SETUP_BIT(OS_CALLS) | WPL_SETUP_BIT(MPI) |      \
   WPL_SETUP_BIT(CALL_STACKS) | WPL_SETUP_BIT(MEMORY))
#define N_PRESETS G_N_ELEMENTS(presets)

static const struct {
  const char *title, *description;
  uint32_t switches;
} presets[] = {
    {N_("Standard"), N_("Every GPU operation, and what the CPU was doing meanwhile."),
     WPL_SETUP_STANDARD},
    {N_("Light"), N_("Only CUDA, NVTX and counters, which disturbs the program least."),
     WPL_SETUP_BIT(CUDA) | WPL_SETUP_BIT(NVTX) | WPL_SETUP_BIT(COUNTERS)},
    {N_("Detailed"), N_("Also the code behind each CUDA call, and GPU memory. It is slower."),
     WPL_SETUP_STANDARD | WPL_SETUP_BIT(CALL_STACKS) | WPL_SETUP_BIT(MEMORY)},
    {N_("Long Run"), N_("Samples and counters instead of events, for runs of hours."),
     WPL_SETUP_STANDARD | WPL_SETUP_BIT(PROFILE_MODE)},
};

/* The template's ids, in the order of WplSetupText and of WplSetupSwitch. */
static const char *const text_ids[WPL_SETUP_N_TEXTS] = {
    "host",      "ssh_options", "folder",         "variables", "delay", "duration",
    "keep_last", "nvtx_range",  "watch_triggers", "output",    "more",  "command",
};
static const char *const switch_ids[WPL_SETUP_N_SWITCHES] = {
    "cuda",          "nvtx",         "os_calls",    "mpi",    "samples",
    "thread_states", "counters",     "call_stacks", "memory", "gpu_metrics",
    "cpu_counters",  "profile_mode", "watch_mode",  "paused",
};

struct _WplRecordDialog {
  AdwWindow parent_instance;
  AdwToastOverlay *toasts;
  GtkWidget *record, *check, *browse, *copy;
  GtkMenuButton *recent_button;
  GtkListBox *recent;
  WplSegments *place, *presets;
  GtkLabel *preset_note, *command_line;
  GtkCheckButton *trace_mode;
  GtkDropDown *trigger;
  GtkWidget *texts[WPL_SETUP_N_TEXTS];
  GtkCheckButton *switches[WPL_SETUP_N_SWITCHES];

  GPtrArray *history;
  gboolean is_filling;
  GStrv words; /* NULL while the set-up is not valid */
  GStrv earlier;
  WplRecordFunc accepted;
};

G_DEFINE_FINAL_TYPE(WplRecordDialog, wpl_record_dialog, ADW_TYPE_WINDOW)

/* What is hidden or dimmed keeps its value, but doesn't count. */
static gboolean applies(void *control)
{
  return gtk_widget_get_visible(control) && gtk_widget_get_sensitive(control);
}

static gboolean is_on(WplRecordDialog *self, WplSetupSwitch which)
{
  return gtk_check_button_get_active(self->switches[which]);
}

static WplSetup read_setup(WplRecordDialog *self)
{
  WplSetup setup = {.trigger = applies(self->trigger) ? gtk_drop_down_get_selected(self->trigger)
                                                      : WPL_TRIGGER_NONE};
  for (int i = 0; i < WPL_SETUP_N_TEXTS; i++)
    if (applies(self->texts[i]))
      setup.texts[i] = g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(self->texts[i]))));
  for (int i = 0; i < WPL_SETUP_N_SWITCHES; i++)
    setup.switches |=
        applies(self->switches[i]) ? (uint32_t)is_on(self, i) << i : WPL_SETUP_STANDARD & 1U << i;
  return setup;
}

static void show_what_applies(WplRecordDialog *self)
{
  gboolean is_remote = wpl_segments_get_chosen(self->place) != 0;
  gtk_widget_set_visible(self->texts[WPL_SETUP_HOST], is_remote);
  gtk_widget_set_visible(self->texts[WPL_SETUP_SSH_OPTIONS], is_remote);
  gtk_widget_set_visible(self->browse, !is_remote);
  gboolean watches = is_on(self, WPL_SETUP_WATCH_MODE);
  gtk_widget_set_visible(self->texts[WPL_SETUP_WATCH_TRIGGERS], watches);
  gtk_widget_set_visible(GTK_WIDGET(self->trigger), !watches);
  gtk_widget_set_visible(self->texts[WPL_SETUP_NVTX_RANGE],
                         !watches && gtk_drop_down_get_selected(self->trigger) == WPL_TRIGGER_NVTX);
  gtk_widget_set_sensitive(self->texts[WPL_SETUP_DELAY],
                           !watches && !is_on(self, WPL_SETUP_PAUSED));
  gtk_widget_set_sensitive(self->texts[WPL_SETUP_DURATION], !watches);
  g_object_set(self->texts[WPL_SETUP_KEEP_LAST], "placeholder-text",
               watches ? "5" : _("Everything"), NULL);
  for (int i = 0; i < WPL_SETUP_N_SWITCHES; i++)
    gtk_widget_set_sensitive(GTK_WIDGET(self->switches[i]),
                             !(ONLY_WHEN_TRACING & 1U << i) ||
                                 !is_on(self, WPL_SETUP_PROFILE_MODE));
  gtk_widget_set_sensitive(GTK_WIDGET(self->switches[WPL_SETUP_PAUSED]), !watches);
}

static void show_preset(WplRecordDialog *self, uint32_t switches)
{
  guint index = 0;
  while (index < N_PRESETS && presets[index].switches != (switches & ~WPL_SETUP_BIT(PAUSED)))
    index++;
  gtk_widget_set_sensitive(gtk_widget_get_last_child(GTK_WIDGET(self->presets)),
                           index == N_PRESETS);
  wpl_segments_choose(self->presets, index);
  gtk_label_set_text(self->preset_note,
                     index < N_PRESETS ? _(presets[index].description)
                     : switches & WPL_SETUP_BIT(WATCH_MODE)
                         ? _("Only slow steps, hangs and crashes, for runs of days.")
                         : _("Your own choice of what to record."));
}

/* The first field with a masked value, or WPL_SETUP_N_TEXTS. */
static WplSetupText find_masked(const WplSetup *setup)
{
  WplSetupText field = 0;
  while (field < WPL_SETUP_N_TEXTS &&
         !(setup->texts[field] && strstr(setup->texts[field], WPL_MASK)))
    field++;
  return field;
}

static const char *find_gap(const WplSetup *setup)
{
  if (g_strcmp0(setup->texts[WPL_SETUP_HOST], "") == 0)
    return _("Name the server to run the program on.");
  if (!*setup->texts[WPL_SETUP_COMMAND])
    return _("Type the command that runs your program, such as python3 train.py");
  if (g_strcmp0(setup->texts[WPL_SETUP_NVTX_RANGE], "") == 0)
    return _("Name the NVTX range to record.");
  if (find_masked(setup) < WPL_SETUP_N_TEXTS)
    return _("Secrets are not saved. Type the real value in place of each <masked>.");
  return NULL;
}

static void show_command_line(WplRecordDialog *self, const WplSetup *setup)
{
  g_autoptr(GError) error = NULL;
  const char *gap = find_gap(setup);
  g_strfreev(self->words);
  self->words = gap ? NULL : wpl_setup_to_words(setup, &error);
  g_autofree char *words = self->words ? wpl_shell_join((const char *const *)self->words) : NULL;
  g_autofree char *line =
      words ? g_strconcat("warpline profile ", words, NULL) : g_strdup(gap ? gap : error->message);
  g_autofree char *valid = g_utf8_make_valid(line, -1);
  gtk_label_set_text(self->command_line, valid);
  const char *style = error ? "error" : words ? "monospace" : "dim-label";
  gtk_widget_set_css_classes(GTK_WIDGET(self->command_line), (const char *[]){style, NULL});
  gtk_widget_set_sensitive(self->record, words != NULL);
  gtk_widget_set_sensitive(self->copy, words != NULL);
}

static void update(WplRecordDialog *self)
{
  if (self->is_filling)
    return;
  self->is_filling = TRUE;
  show_what_applies(self);
  g_auto(WplSetup) setup = read_setup(self);
  show_preset(self, setup.switches);
  show_command_line(self, &setup);
  gtk_widget_set_sensitive(self->check, g_strcmp0(setup.texts[WPL_SETUP_HOST], "") != 0);
  self->is_filling = FALSE;
}

static void fill_switches(WplRecordDialog *self, uint32_t switches)
{
  gtk_check_button_set_active(self->trace_mode, TRUE);
  for (int i = 0; i < WPL_SETUP_N_SWITCHES; i++)
    gtk_check_button_set_active(self->switches[i], (switches & 1U << i) != 0);
}

static void fill(WplRecordDialog *self, const char *const *words)
{
  g_auto(WplSetup) setup = wpl_setup_from_words(words);
  self->is_filling = TRUE;
  for (int i = 0; i < WPL_SETUP_N_TEXTS; i++)
    gtk_editable_set_text(GTK_EDITABLE(self->texts[i]), setup.texts[i] ? setup.texts[i] : "");
  fill_switches(self, setup.switches);
  gtk_drop_down_set_selected(self->trigger, setup.trigger);
  wpl_segments_choose(self->place, setup.texts[WPL_SETUP_HOST] != NULL);
  self->is_filling = FALSE;
  update(self);
}

/* Selects the first masked value, so that typing replaces it; or else goes to the command's end. */
static void focus_first_gap(WplRecordDialog *self)
{
  g_auto(WplSetup) setup = read_setup(self);
  WplSetupText field = find_masked(&setup);
  GtkWidget *entry = self->texts[field < WPL_SETUP_N_TEXTS ? field : WPL_SETUP_COMMAND];
  gtk_widget_grab_focus(entry);
  const char *text = gtk_editable_get_text(GTK_EDITABLE(entry)), *mask = strstr(text, WPL_MASK);
  int start = (int)g_utf8_strlen(text, mask ? mask - text : -1);
  gtk_editable_select_region(GTK_EDITABLE(entry), start,
                             start + (mask ? (int)strlen(WPL_MASK) : 0));
}

static void on_preset(WplRecordDialog *self)
{
  guint index = wpl_segments_get_chosen(self->presets);
  if (self->is_filling || index == N_PRESETS)
    return;
  self->is_filling = TRUE;
  fill_switches(self, presets[index].switches |
                          (is_on(self, WPL_SETUP_PAUSED) ? WPL_SETUP_BIT(PAUSED) : 0));
  self->is_filling = FALSE;
  update(self);
}

static void on_recent(WplRecordDialog *self, GtkListBoxRow *row)
{
  gtk_menu_button_popdown(self->recent_button);
  fill(self, self->history->pdata[gtk_list_box_row_get_index(row)]);
  focus_first_gap(self);
}

static GtkWidget *new_recent_row(const char *const *words)
{
  g_auto(WplSetup) setup = wpl_setup_from_words(words);
  const char *host = setup.texts[WPL_SETUP_HOST], *folder = setup.texts[WPL_SETUP_FOLDER];
  g_autofree char *place = g_strjoin(" · ", host ? host : _("This Computer"), folder, NULL);
  g_autofree char *line = wpl_shell_join(words), *tooltip = g_utf8_make_valid(line, -1);
  GtkWidget *row = wpl_text_row_new(setup.texts[WPL_SETUP_COMMAND], place);
  g_object_set(row, "title-lines", 1, "subtitle-lines", 1, "activatable", TRUE, "tooltip-text",
               tooltip, NULL);
  return row;
}

static void on_check(WplRecordDialog *self)
{
  g_auto(WplSetup) setup = read_setup(self);
  g_autoptr(GError) error = NULL;
  g_auto(GStrv) options =
      wpl_setup_split(setup.texts[WPL_SETUP_SSH_OPTIONS], _("SSH Options"), &error);
  if (options)
    wpl_check_dialog_show(GTK_WINDOW(self), setup.texts[WPL_SETUP_HOST],
                          (const char *const *)options);
  else
    adw_toast_overlay_add_toast(self->toasts, adw_toast_new(error->message));
}

static void take_folder(void *owner, const char *const *paths)
{
  g_autofree char *folder = g_filename_display_name(paths[0]);
  gtk_editable_set_text(GTK_EDITABLE(WPL_RECORD_DIALOG(owner)->texts[WPL_SETUP_FOLDER]), folder);
}

static void on_browse(WplRecordDialog *self)
{
  wpl_ask_for_folder(GTK_WIDGET(self), _("Choose the Working Folder"), take_folder);
}

static void on_copy(WplRecordDialog *self)
{
  wpl_clipboard_set_text(GTK_WIDGET(self), gtk_label_get_text(self->command_line));
  adw_toast_overlay_add_toast(self->toasts, adw_toast_new(_("Copied")));
}

static void on_record(WplRecordDialog *self)
{
  if (!self->words)
    return;
  wpl_history_add((const char *const *)self->words);
  self->accepted(gtk_window_get_transient_for(GTK_WINDOW(self)), (const char *const *)self->words,
                 (const char *const *)self->earlier);
  gtk_window_close(GTK_WINDOW(self));
}

void wpl_record_dialog_show(GtkWindow *parent, const char *const *words, const char *const *earlier,
                            WplRecordFunc accepted)
{
  static const char *const nothing[] = {NULL};
  WplRecordDialog *self = g_object_new(WPL_TYPE_RECORD_DIALOG, "transient-for", parent, NULL);
  self->earlier = g_strdupv((GStrv)earlier);
  self->accepted = accepted;
  if (words)
    gtk_window_set_title(GTK_WINDOW(self), _("Record Again"));
  fill(self, words ? words : self->history->len ? self->history->pdata[0] : nothing);
  focus_first_gap(self);
  gtk_window_present(GTK_WINDOW(self));
}

static void wpl_record_dialog_dispose(GObject *object)
{
  WplRecordDialog *self = WPL_RECORD_DIALOG(object);
  self->is_filling = TRUE;
  g_clear_pointer(&self->history, g_ptr_array_unref);
  g_clear_pointer(&self->words, g_strfreev);
  g_clear_pointer(&self->earlier, g_strfreev);
  G_OBJECT_CLASS(wpl_record_dialog_parent_class)->dispose(object);
}

static void bind_all(GtkWidgetClass *klass, const char *const *ids, size_t n_ids, size_t offset)
{
  for (size_t i = 0; i < n_ids; i++)
    gtk_widget_class_bind_template_child_full(klass, ids[i], FALSE,
                                              (gssize)(offset + i * sizeof(GtkWidget *)));
}

static void wpl_record_dialog_class_init(WplRecordDialogClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_record_dialog_dispose;
  g_type_ensure(WPL_TYPE_SEGMENTS);
  gtk_widget_class_set_template_from_resource(widget_class,
                                              WPL_RESOURCE("record/record-dialog.ui"));
  bind_all(widget_class, text_ids, WPL_SETUP_N_TEXTS, offsetof(WplRecordDialog, texts));
  bind_all(widget_class, switch_ids, WPL_SETUP_N_SWITCHES, offsetof(WplRecordDialog, switches));
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, toasts);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, record);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, check);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, browse);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, copy);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, recent_button);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, recent);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, place);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, presets);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, preset_note);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, command_line);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, trace_mode);
  gtk_widget_class_bind_template_child(widget_class, WplRecordDialog, trigger);
  gtk_widget_class_bind_template_callback(widget_class, on_recent);
  gtk_widget_class_bind_template_callback(widget_class, on_check);
  gtk_widget_class_bind_template_callback(widget_class, on_browse);
  gtk_widget_class_bind_template_callback(widget_class, on_copy);
  gtk_widget_class_bind_template_callback(widget_class, on_record);
  gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void follow_controls(WplRecordDialog *self)
{
  for (int i = 0; i < WPL_SETUP_N_TEXTS; i++) {
    g_object_set(self->texts[i], "activates-default", TRUE, NULL);
    g_signal_connect_swapped(self->texts[i], "changed", G_CALLBACK(update), self);
  }
  for (int i = 0; i < WPL_SETUP_N_SWITCHES; i++)
    g_signal_connect_swapped(self->switches[i], "toggled", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->trigger, "notify::selected", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->place, "changed", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->presets, "changed", G_CALLBACK(on_preset), self);
}

static void wpl_record_dialog_init(WplRecordDialog *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  wpl_host_row_set_up(ADW_ENTRY_ROW(self->texts[WPL_SETUP_HOST]));
  wpl_segments_add(self->place, _("This Computer"));
  wpl_segments_add(self->place, _("SSH Server"));
  for (size_t i = 0; i < N_PRESETS; i++)
    wpl_segments_add(self->presets, _(presets[i].title));
  wpl_segments_add(self->presets, _("Custom"));
  gtk_widget_set_halign(GTK_WIDGET(self->presets), GTK_ALIGN_FILL);
  self->history = wpl_history_list();
  for (guint i = 0; i < self->history->len; i++)
    gtk_list_box_append(self->recent, new_recent_row(self->history->pdata[i]));
  gtk_widget_set_visible(GTK_WIDGET(self->recent_button), self->history->len > 0);
  follow_controls(self);
}
