#include "what-if/what-if-pane.h"

#include "base/error.h"
#include "base/i18n.h"
#include "diagnosis/replay/what-if/what-if.h"
#include "document/scope-switch.h"
#include "document/tracer.h"
#include "resources.h"
#include "table/table-view.h"
#include "what-if/subject.h"
#include "widgets/parts.h"
#include "widgets/segments.h"

#include <math.h>

#define FIRST_FACTOR 2 /* its index */
#define MAX_LIMITS 50

static const double factors[] = {1.1, 1.5, 2, 4, INFINITY};

struct _WplWhatIfPane {
  WplPanel parent_instance;
  WplTableView *table;
  GtkDropDown *subject;
  WplSegments *factor;
  WplScopeSwitch *scope;
  GtkWidget *side;
  GtkBox *answer;

  WplTracer *tracer;
  GPtrArray *subjects; /* of GVariant: those of the list */
};

G_DEFINE_FINAL_TYPE(WplWhatIfPane, wpl_what_if_pane, WPL_TYPE_PANEL)

typedef struct {
  WplHeldScope held;
  GArray *changes;
} Question;

static void question_free(void *question)
{
  g_array_unref(((Question *)question)->changes);
  wpl_held_scope_free(question);
}

typedef struct {
  GPtrArray *sentences; /* the verdict comes first */
  WplTable *limits;     /* NULL without a prediction */
} Answer;

static void answer_free(void *data)
{
  Answer *answer = data;
  g_ptr_array_unref(answer->sentences);
  g_clear_pointer(&answer->limits, wpl_table_unref);
  g_free(answer);
}

static void add_copies(GPtrArray *sentences, const GPtrArray *more)
{
  for (guint i = 0; i < more->len; i++)
    g_ptr_array_add(sentences, g_strdup(more->pdata[i]));
}

static Answer *put_into_words(const WplWhatIf *result)
{
  Answer *answer = g_new0(Answer, 1);
  GPtrArray *sentences = answer->sentences = g_ptr_array_new_with_free_func(g_free);
  gboolean is_own = wpl_matched_own(result->matched);
  if (!result->doubts->len && !is_own && !result->matched->in_other_ranks) {
    g_ptr_array_add(sentences, g_strdup(_("Warpline can't tell.")));
    g_ptr_array_add(sentences,
                    g_strdup(_("Neither the GPU nor a thread that launches its work runs this "
                               "in the time that was replayed. A replay leaves out the "
                               "start-up and the warm-up.")));
    return answer;
  }
  g_ptr_array_add(sentences, wpl_what_if_verdict(result, TRUE));
  add_copies(sentences, result->doubts);
  if (is_own)
    g_ptr_array_add(sentences, wpl_what_if_coverage(result, result->matched, _("The change")));
  add_copies(sentences, result->notes);
  if (!result->doubts->len && result->predicted > 0) {
    g_ptr_array_add(sentences, wpl_what_if_basis(result));
    g_ptr_array_add(sentences, wpl_what_if_next_limit(result));
    answer->limits = wpl_what_if_limit_table(result, MAX_LIMITS);
  }
  return answer;
}

static void *replay(void *input, const WplProgress *progress, GError **error)
{
  const Question *question = input;
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(question->held.report, progress);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, progress);
  if (!wpl_what_if_has_work(lexicon->report, steps)) {
    g_set_error_literal(error, WPL_ERROR, WPL_ERROR_FAILED,
                        _("The trace has no GPU work, which is what a replay follows."));
    return NULL;
  }
  g_autoptr(WplWhatIf) result =
      wpl_what_if(lexicon, steps, wpl_what_if_whole_steps(steps, question->held.scope.span),
                  question->changes, progress, error);
  return result ? put_into_words(result) : NULL;
}

static void show_answer(void *owner, void *result, const GError *error)
{
  WplWhatIfPane *self = owner;
  const Answer *answer = result;
  if (error) {
    gtk_widget_set_visible(self->side, FALSE);
    wpl_table_view_show_error(self->table, error);
    return;
  }
  for (guint i = 0; i < answer->sentences->len; i++)
    gtk_box_append(self->answer,
                   wpl_paragraph_new(answer->sentences->pdata[i], i ? NULL : "title-4"));
  if (answer->limits)
    wpl_table_view_show_table(self->table, answer->limits, "");
}

static void wpl_what_if_pane_refresh(WplPanel *panel)
{
  static const WplWorkerTask replaying = {replay, show_answer, question_free, answer_free};
  WplWhatIfPane *self = WPL_WHAT_IF_PANE(panel);
  guint chosen = gtk_drop_down_get_selected(self->subject);
  gboolean has_subject = chosen < self->subjects->len;
  /* The last answer must not stand under the next question. */
  wpl_worker_abandon(wpl_panel_worker(self));
  wpl_box_clear(self->answer);
  gtk_widget_set_visible(self->side, has_subject);
  wpl_table_view_show_message(
      self->table, has_subject ? ""
                               : _("Select a kernel in the timeline, or choose “What If…” on "
                                   "a line in Source or on a row in Model."));
  if (!has_subject)
    return;
  guint32 sort;
  g_autofree const char **names = NULL;
  g_variant_get(self->subjects->pdata[chosen], "(u&s^a&s)", &sort, NULL, &names);
  Question question = {wpl_scope_switch_hold(self->scope), wpl_changes_new()};
  wpl_changes_add_named(question.changes, sort, names,
                        factors[wpl_segments_get_chosen(self->factor)]);
  wpl_worker_start(wpl_panel_worker(self), &replaying, g_memdup2(&question, sizeof question));
}

static guint32 sort_of(GVariant *subject)
{
  guint32 sort;
  g_variant_get_child(subject, 0, "u", &sort);
  return sort;
}

/* Takes `subjects`. The sort that was chosen before stays chosen. */
static void offer(WplWhatIfPane *self, GPtrArray *subjects)
{
  guint before = gtk_drop_down_get_selected(self->subject), chosen = 0;
  g_autoptr(GtkStringList) titles = gtk_string_list_new(NULL);
  for (guint i = 0; i < subjects->len; i++) {
    const char *title;
    g_variant_get_child(subjects->pdata[i], 1, "&s", &title);
    gtk_string_list_append(titles, title);
    if (before < self->subjects->len &&
        sort_of(self->subjects->pdata[before]) == sort_of(subjects->pdata[i]))
      chosen = i;
  }
  g_ptr_array_unref(self->subjects);
  self->subjects = subjects;
  g_signal_handlers_block_by_func(self->subject, wpl_panel_invalidate, self);
  gtk_drop_down_set_model(self->subject, G_LIST_MODEL(titles));
  gtk_drop_down_set_selected(self->subject, chosen);
  g_signal_handlers_unblock_by_func(self->subject, wpl_panel_invalidate, self);
  gtk_widget_set_visible(GTK_WIDGET(self->subject), subjects->len > 0);
  wpl_panel_invalidate(self);
}

static void offer_traced(void *self, const WplWhence *whence)
{
  offer(self, wpl_subjects_of(whence));
}

void wpl_what_if_pane_ask(WplWhatIfPane *self, GVariant *subject)
{
  if (!subject) {
    wpl_tracer_trace(self->tracer);
    return;
  }
  GPtrArray *subjects = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
  g_ptr_array_add(subjects, g_variant_ref(subject));
  wpl_tracer_skip(self->tracer);
  offer(self, subjects);
}

static void on_row_activated(WplWhatIfPane *self, WplGrid *grid)
{
  wpl_document_go_to_row(wpl_panel_document(self), wpl_grid_get_selected(grid), &WPL_SCOPE_ALL);
  wpl_tracer_skip(self->tracer);
}

static void wpl_what_if_pane_set_up(WplPanel *panel)
{
  WplWhatIfPane *self = WPL_WHAT_IF_PANE(panel);
  for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
    g_autofree char *times = g_strdup_printf("%g×", factors[i]);
    wpl_segments_add(self->factor, isinf(factors[i]) ? _("Removed") : times);
  }
  wpl_segments_choose(self->factor, FIRST_FACTOR);
  /* The answer comes before the table. */
  gtk_box_reorder_child_after(GTK_BOX(gtk_widget_get_parent(self->side)), self->side, NULL);
  self->tracer = wpl_tracer_new(self, offer_traced);
  wpl_scope_switch_serve(self->scope, panel);
  wpl_scope_switch_offer_step(self->scope);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), "what-if");
  wpl_table_view_watch(self->table, wpl_panel_worker(self));
  g_signal_connect_swapped(self->factor, "changed", G_CALLBACK(wpl_panel_invalidate), self);
  g_signal_connect_swapped(self->subject, "notify::selected", G_CALLBACK(wpl_panel_invalidate),
                           self);
  g_signal_connect_swapped(wpl_table_view_grid(self->table), "row-activated",
                           G_CALLBACK(on_row_activated), self);
}

static gboolean wpl_what_if_pane_grab_focus(GtkWidget *widget)
{
  GtkWidget *button = gtk_widget_get_first_child(GTK_WIDGET(WPL_WHAT_IF_PANE(widget)->factor));
  while (!gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(button)))
    button = gtk_widget_get_next_sibling(button);
  return gtk_widget_grab_focus(button);
}

static void wpl_what_if_pane_finalize(GObject *object)
{
  g_ptr_array_unref(WPL_WHAT_IF_PANE(object)->subjects);
  G_OBJECT_CLASS(wpl_what_if_pane_parent_class)->finalize(object);
}

static void wpl_what_if_pane_class_init(WplWhatIfPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wpl_what_if_pane_finalize;
  widget_class->grab_focus = wpl_what_if_pane_grab_focus;
  WPL_PANEL_CLASS(klass)->set_up = wpl_what_if_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_what_if_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SEGMENTS);
  g_type_ensure(WPL_TYPE_SCOPE_SWITCH);
  gtk_widget_class_set_template_from_resource(widget_class,
                                              WPL_RESOURCE("what-if/what-if-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, table);
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, subject);
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, factor);
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, scope);
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, side);
  gtk_widget_class_bind_template_child(widget_class, WplWhatIfPane, answer);
}

static void wpl_what_if_pane_init(WplWhatIfPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->subjects = g_ptr_array_new();
}
