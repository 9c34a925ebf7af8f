#include "record/live-page.h"

#include "base/i18n.h"
#include "base/units.h"
#include "record/activity-strip.h"
#include "record/live-run.h"
#include "record/output-name.h"
#include "record/output-view.h"
#include "record/question.h"
#include "record/setup.h"
#include "resources.h"
#include "widgets/feedback.h"
#include "widgets/progress-view.h"
#include "widgets/settings.h"
#include "widgets/signal.h"

struct _WplLivePage {
  AdwBin parent_instance;
  GtkImage *light;
  GtkLabel *state, *subject, *message, *elapsed, *events, *lost, *size;
  GtkWidget *view, *snapshot, *cancel, *end, *compare, *open, *start, *stop, *reconnect, *again;
  WplProgressView *progress;
  WplActivityStrip *strip;
  WplOutputView *output;

  WplLiveRun *run;
  GStrv words, earlier;
  const char *report[2]; /* a list of the run's own path */
  char *title;
  WplLivePhase phase; /* as last shown */
};

G_DEFINE_FINAL_TYPE(WplLivePage, wpl_live_page, ADW_TYPE_BIN)

static guint changed_signal;

typedef struct {
  const char *text, *icon, *style;
} State;

static const WplLiveFacts *facts_of(WplLivePage *self)
{
  return wpl_live_run_facts(self->run);
}

static State state_while_running(const WplLiveFacts *facts)
{
  static const char waiting[] = "content-loading-symbolic";
  gboolean has_trigger = wpl_recorder_options(facts->recorder)->trigger != WPL_TRIGGER_NONE;
  switch (facts->progress.state) {
  case WPL_RECORDER_IDLE:
    if (wpl_recorder_options(facts->recorder)->watches)
      return (State){_("Watching"), "view-reveal-symbolic", "accent"};
    return (State){_("Running, Not Recording"), "media-playback-pause-symbolic", "warning"};
  case WPL_RECORDER_WAITING:
    return (State){has_trigger ? _("Waiting for the Range") : _("Waiting to Record"), waiting};
  case WPL_RECORDER_RECORDING:
    return (State){_("Recording"), "media-record-symbolic", "error"};
  case WPL_RECORDER_CLOSED:
    return (State){_("Finishing"), waiting};
  default:
    return (State){_("Starting"), waiting};
  }
}

static State state_of(const WplLiveFacts *facts)
{
  if (facts->phase == WPL_LIVE_CONNECTING)
    return (State){facts->host ? _("Connecting") : _("Starting"), "content-loading-symbolic"};
  if (facts->phase == WPL_LIVE_RUNNING)
    return state_while_running(facts);
  if (facts->phase == WPL_LIVE_SUSPENDED)
    return (State){_("The Link Is Broken"), "network-offline-symbolic", "warning"};
  if (facts->has_failed)
    return (State){_("Recording Failed"), "dialog-warning-symbolic", "error"};
  if (facts->status > 0)
    return (State){_("The Program Failed"), "dialog-warning-symbolic", "warning"};
  if (!facts->report)
    return (State){_("Nothing Was Saved"), "action-unavailable-symbolic", "dim-label"};
  return (State){_("Finished"), "emblem-ok-symbolic", "success"};
}

static char *describe_exit(const WplLiveFacts *facts)
{
  return facts->status > 0 ? g_strdup_printf(_("The program ended with status %d"), facts->status)
                           : NULL;
}

static void show_state(WplLivePage *self, const WplLiveFacts *facts)
{
  State state = state_of(facts);
  const WplRecorderProgress *progress = &facts->progress;
  g_autofree char *with_steps =
      facts->recorder && progress->state == WPL_RECORDER_IDLE && progress->usual_step > 0
          ? g_strdup_printf(_("Watching: %s steps of %s"), wpl_format_count(progress->n_steps).text,
                            wpl_format_duration((double)progress->usual_step).text)
          : NULL;
  gtk_label_set_text(self->state, with_steps ? with_steps : state.text);
  gtk_image_set_from_icon_name(self->light, state.icon);
  gtk_widget_set_css_classes(GTK_WIDGET(self->light), (const char *[]){state.style, NULL});
  g_autofree char *subject =
      g_strjoin(" · ", facts->host ? facts->host : _("This Computer"), facts->command, NULL);
  gtk_label_set_text(self->subject, facts->command ? subject : "");

  g_autofree char *message = facts->message ? g_strdup(facts->message) : describe_exit(facts);
  if (message && !g_str_equal(message, gtk_label_get_text(self->message)))
    gtk_label_set_text(self->message, message);
  gtk_widget_set_visible(GTK_WIDGET(self->message), message != NULL);
}

static void show_figures(WplLivePage *self, const WplRecorderProgress *progress)
{
  int seconds = (int)CLAMP(progress->elapsed / WPL_NS_PER_SECOND, 0, G_MAXINT);
  g_autofree char *elapsed =
      seconds >= 3600
          ? g_strdup_printf("%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60)
          : g_strdup_printf("%d:%02d", seconds / 60, seconds % 60);
  gtk_label_set_text(self->elapsed, elapsed);
  gtk_label_set_text(self->events, wpl_format_count(progress->n_events).text);
  gtk_label_set_text(self->lost, wpl_format_count(progress->n_lost).text);
  gtk_label_set_text(self->size, wpl_format_bytes((double)progress->n_bytes).text);
  (progress->n_lost ? gtk_widget_add_css_class
                    : gtk_widget_remove_css_class)(GTK_WIDGET(self->lost), "error");
  wpl_activity_strip_add(self->strip, progress);
}

static void show_buttons(WplLivePage *self, const WplLiveFacts *facts)
{
  WplRecorderState state = facts->recorder ? facts->progress.state : WPL_RECORDER_LAUNCHING;
  gboolean is_capturing = state == WPL_RECORDER_WAITING || state == WPL_RECORDER_RECORDING;
  gboolean has_report = facts->report && !is_capturing;
  gtk_widget_set_visible(self->view, is_capturing);
  gtk_widget_set_sensitive(self->view, state == WPL_RECORDER_RECORDING);
  gtk_widget_set_visible(self->snapshot, state == WPL_RECORDER_IDLE &&
                                             wpl_recorder_options(facts->recorder)->watches);
  gtk_widget_set_visible(self->cancel, is_capturing);
  gtk_widget_set_visible(self->stop, is_capturing);
  gtk_widget_set_visible(self->start, state == WPL_RECORDER_IDLE);
  gtk_widget_set_visible(self->end, state == WPL_RECORDER_IDLE || state == WPL_RECORDER_CLOSED);
  gtk_widget_set_visible(self->open, has_report);
  gtk_widget_set_visible(self->compare, has_report && self->earlier);
  gtk_widget_set_visible(self->reconnect, facts->phase == WPL_LIVE_SUSPENDED);
  gtk_widget_set_visible(self->again, facts->phase == WPL_LIVE_OVER && self->words);
}

static void follow_phase(WplLivePage *self, const WplLiveFacts *facts)
{
  g_autofree char *name = wpl_setup_name(facts->command);
  g_free(self->title);
  self->title = g_strdup_printf(_("Recording of %s"), name);
  self->phase = facts->phase;
  g_signal_emit(self, changed_signal, 0);
  /* The report's tab is in front by now. */
  g_autofree char *exit = describe_exit(facts);
  if (exit && !gtk_widget_get_mapped(GTK_WIDGET(self)))
    wpl_toast(GTK_WIDGET(self), exit);
}

static void update(WplLivePage *self)
{
  const WplLiveFacts *facts = facts_of(self);
  show_state(self, facts);
  show_figures(self, &facts->progress);
  show_buttons(self, facts);
  if (!self->title || facts->phase != self->phase)
    follow_phase(self, facts);
}

static void open_path(WplLivePage *self, const char *path)
{
  gtk_widget_activate_action(GTK_WIDGET(self), "win.open-paths", "^aay",
                             (const char *[]){path, NULL});
}

static void on_open(WplLivePage *self)
{
  open_path(self, facts_of(self)->report);
}

static void activate_with_both_runs(WplLivePage *self, const char *action)
{
  gtk_widget_activate_action(GTK_WIDGET(self), action, "(^aay^aay)", self->earlier, self->report);
}

static void on_compare(WplLivePage *self)
{
  activate_with_both_runs(self, "win.compare-paths");
}

static void on_saved(WplLivePage *self)
{
  self->report[0] = facts_of(self)->report;
  g_autofree char *part = g_strconcat(self->report[0], WPL_PART_SUFFIX, NULL);
  wpl_recent_remove((const char *[]){part, NULL});
  on_open(self);
  g_autofree char *exit = describe_exit(facts_of(self));
  if (exit)
    wpl_toast(GTK_WIDGET(self), exit);
  if (self->earlier)
    activate_with_both_runs(self, "win.offer-comparison");
}

/* A button that is pressed by key clicks a moment later, when the recorder may have gone. */
static void on_view(WplLivePage *self)
{
  const WplRecorder *recorder = facts_of(self)->recorder;
  const char *part = recorder ? wpl_recorder_progress(recorder)->part_path : NULL;
  if (part)
    open_path(self, part);
}

static void on_snapshot(WplLivePage *self)
{
  if (facts_of(self)->recorder)
    wpl_recorder_snapshot(facts_of(self)->recorder, NULL);
}

static void on_start(WplLivePage *self)
{
  if (facts_of(self)->recorder)
    wpl_live_run_start(self->run);
}

static void on_stop(WplLivePage *self)
{
  if (facts_of(self)->recorder)
    wpl_recorder_stop(facts_of(self)->recorder, 0, NULL);
}

static void on_end(WplLivePage *self)
{
  wpl_live_run_end(self->run, FALSE);
}

static void discard(WplLivePage *self)
{
  wpl_live_run_end(self->run, TRUE);
}

static AdwMessageDialog *ask(WplLivePage *self, const char *heading, const char *body,
                             const char *deed)
{
  AdwMessageDialog *dialog = wpl_question_new(GTK_WIDGET(self), heading, body);
  adw_message_dialog_add_responses(dialog, "close", _("_Go Back"), "agree", deed, NULL);
  adw_message_dialog_set_response_appearance(dialog, "agree", ADW_RESPONSE_DESTRUCTIVE);
  gtk_window_present(GTK_WINDOW(dialog));
  return dialog;
}

static void on_cancel(WplLivePage *self)
{
  AdwMessageDialog *dialog =
      ask(self, _("Discard This Recording?"),
          _("The program will be ended, and no report will be saved."), _("_Discard"));
  g_signal_connect_object(dialog, "response::agree", G_CALLBACK(discard), self, G_CONNECT_SWAPPED);
}

void wpl_live_page_ask_to_leave(WplLivePage *self, GCallback agreed, void *object)
{
  AdwMessageDialog *dialog =
      facts_of(self)->host
          ? ask(self, _("Leave the Program Running?"),
                _("The server will keep the capture, and the welcome page will offer to fetch it."),
                _("_Disconnect"))
          : ask(self, _("End the Program?"), _("What has been recorded so far will be saved."),
                _("_End Program"));
  g_signal_connect_object(dialog, "response::agree", agreed, object, G_CONNECT_SWAPPED);
}

static void on_reconnect(WplLivePage *self)
{
  if (self->phase == WPL_LIVE_SUSPENDED)
    wpl_live_run_fetch(self->run, NULL);
}

/* Returns whether the run may begin. */
static gboolean prepare(WplLivePage *self)
{
  g_autoptr(GError) error = NULL;
  self->run = wpl_live_run_new(GTK_WIDGET(self), wpl_output_view_open(self->output, &error));
  g_signal_connect_swapped(self->run, "changed", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->run, "saved", G_CALLBACK(on_saved), self);
  wpl_progress_view_watch(self->progress, wpl_live_run_worker(self->run));
  if (error)
    wpl_live_run_fail(self->run, error);
  return !error;
}

WplLivePage *wpl_live_page_new(const char *const *words, const char *const *earlier)
{
  WplLivePage *self = g_object_new(WPL_TYPE_LIVE_PAGE, NULL);
  self->words = g_strdupv((GStrv)words);
  self->earlier = g_strdupv((GStrv)earlier);
  if (prepare(self))
    wpl_live_run_launch(self->run, words);
  return self;
}

WplLivePage *wpl_live_page_new_fetching(const char *id)
{
  WplLivePage *self = g_object_new(WPL_TYPE_LIVE_PAGE, NULL);
  if (prepare(self))
    wpl_live_run_fetch(self->run, id);
  return self;
}

const char *wpl_live_page_get_title(WplLivePage *self)
{
  return self->title;
}

gboolean wpl_live_page_is_running(WplLivePage *self)
{
  return self->phase == WPL_LIVE_RUNNING;
}

gboolean wpl_live_page_is_over(WplLivePage *self)
{
  return self->phase == WPL_LIVE_OVER;
}

const char *const *wpl_live_page_get_words(WplLivePage *self)
{
  return (const char *const *)self->words;
}

const char *const *wpl_live_page_get_report(WplLivePage *self)
{
  return self->report[0] ? self->report : NULL;
}

static void wpl_live_page_dispose(GObject *object)
{
  WplLivePage *self = WPL_LIVE_PAGE(object);
  if (self->run)
    g_signal_handlers_disconnect_by_data(self->run, self);
  wpl_live_run_abandon(&self->run);
  g_clear_pointer(&self->words, g_strfreev);
  g_clear_pointer(&self->earlier, g_strfreev);
  g_clear_pointer(&self->title, g_free);
  G_OBJECT_CLASS(wpl_live_page_parent_class)->dispose(object);
}

static void wpl_live_page_class_init(WplLivePageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_live_page_dispose;
  changed_signal = wpl_signal_new(klass, "changed");
  g_type_ensure(WPL_TYPE_ACTIVITY_STRIP);
  g_type_ensure(WPL_TYPE_OUTPUT_VIEW);
  g_type_ensure(WPL_TYPE_PROGRESS_VIEW);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("record/live-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, light);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, state);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, subject);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, message);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, elapsed);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, events);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, lost);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, size);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, view);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, snapshot);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, cancel);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, end);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, compare);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, open);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, start);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, stop);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, reconnect);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, again);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, progress);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, strip);
  gtk_widget_class_bind_template_child(widget_class, WplLivePage, output);
  gtk_widget_class_bind_template_callback(widget_class, on_view);
  gtk_widget_class_bind_template_callback(widget_class, on_snapshot);
  gtk_widget_class_bind_template_callback(widget_class, on_cancel);
  gtk_widget_class_bind_template_callback(widget_class, on_end);
  gtk_widget_class_bind_template_callback(widget_class, on_compare);
  gtk_widget_class_bind_template_callback(widget_class, on_open);
  gtk_widget_class_bind_template_callback(widget_class, on_start);
  gtk_widget_class_bind_template_callback(widget_class, on_stop);
  gtk_widget_class_bind_template_callback(widget_class, on_reconnect);
}

static void wpl_live_page_init(WplLivePage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
