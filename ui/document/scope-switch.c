#include "document/scope-switch.h"

#include "base/bisect.h"
#include "base/i18n.h"
#include "base/units.h"
#include "semantics/steps/steps.h"
#include "widgets/feedback.h"
#include "widgets/segments.h"

/* Steady steps that are less of the run than this would be lost among its imports and warm-up. */
#define MINOR_STEADY_SHARE 0.5

enum {
  WHOLE_RUN,
  IN_STEADY,
  IN_STEP,
  IN_BOX
};

struct _WplScopeSwitch {
  AdwBin parent_instance;
  WplSegments *segments;
  GtkToggleButton *in_steady, *in_step, *in_box;
  guint widest; /* what it goes back to: WHOLE_RUN or IN_STEADY */
  WplSpan steady;
  WplPanel *pane;
  WplWorker *worker;
  GArray *steps; /* of WplStep, without phases; NULL until one is asked for */
  WplStep step;
};

G_DEFINE_FINAL_TYPE(WplScopeSwitch, wpl_scope_switch, ADW_TYPE_BIN)

static void on_box_changed(WplScopeSwitch *self)
{
  const WplBox *box = wpl_timeline_view_get_box(wpl_panel_timeline(self->pane));
  if (box && box->dragging)
    return;
  gtk_widget_set_sensitive(GTK_WIDGET(self->in_box), box != NULL);
  if (box && gtk_toggle_button_get_active(self->in_box))
    wpl_panel_invalidate(self->pane);
  else if (box || gtk_toggle_button_get_active(self->in_box))
    wpl_segments_choose(self->segments, box ? IN_BOX : self->widest);
}

static int64_t time_of_interest(WplScopeSwitch *self)
{
  WplSpan view = wpl_timeline_view_get_span(wpl_panel_timeline(self->pane));
  WplPick pick = wpl_timeline_view_get_selection(wpl_panel_timeline(self->pane));
  WplEvent event;
  if (pick.ref.lane && wpl_report_event(pick.report, pick.ref, &event) &&
      wpl_span_touches(view, event.start, event.end))
    return event.start / 2 + event.end / 2;
  return view.start / 2 + view.end / 2;
}

/* Returns whether it is another than before. */
static gboolean move_step(WplScopeSwitch *self)
{
  const WplStep *steps = (const WplStep *)(void *)self->steps->data;
  int64_t time = time_of_interest(self);
  uint64_t before = self->step.number;
  self->step = steps[WPL_FIRST_WHERE(i, 0, self->steps->len - 1, steps[i].span.end > time)];
  g_autofree char *title =
      g_strdup_printf(_("Step %s"), wpl_format_count((int64_t)self->step.number).text);
  if (self->step.number != before)
    gtk_button_set_label(GTK_BUTTON(self->in_step), title);
  return self->step.number != before;
}

static void follow_view(WplScopeSwitch *self)
{
  if (self->steps && move_step(self) && gtk_toggle_button_get_active(self->in_step))
    wpl_panel_invalidate(self->pane);
}

static void *list_steps(void *report, const WplProgress *progress, GError **error)
{
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, progress);
  GArray *list = g_array_new(FALSE, FALSE, sizeof(WplStep));
  for (WplStep step = {0}; wpl_steps_next(steps, &step);)
    g_array_append_vals(list, &(WplStep){step.number, step.span}, 1);
  return list;
}

static void keep_steps(void *owner, void *list, const GError *error)
{
  WplScopeSwitch *self = owner;
  if (list && ((GArray *)list)->len) {
    self->steps = g_array_ref(list);
    follow_view(self);
    return;
  }
  wpl_toast(owner, error ? error->message : _("This run has no steps."));
  if (gtk_toggle_button_get_active(self->in_step))
    wpl_segments_choose(self->segments, WHOLE_RUN);
}

static void on_chosen(WplScopeSwitch *self)
{
  static const WplWorkerTask listing = {list_steps, keep_steps, (GDestroyNotify)wpl_report_unref,
                                        (GDestroyNotify)g_array_unref};
  if (wpl_segments_get_chosen(self->segments) <= IN_STEADY)
    self->widest = wpl_segments_get_chosen(self->segments);
  if (self->steps || !gtk_toggle_button_get_active(self->in_step))
    wpl_panel_invalidate(self->pane);
  else
    wpl_worker_start(self->worker, &listing, wpl_report_ref(wpl_panel_report(self->pane)));
}

void wpl_scope_switch_offer_step(WplScopeSwitch *self)
{
  WplDocument *document = wpl_panel_document(self->pane);
  gtk_widget_set_visible(GTK_WIDGET(self->in_step), TRUE);
  wpl_document_follow(document, "view-changed", G_CALLBACK(follow_view), self);
  wpl_document_follow(document, "selection-changed", G_CALLBACK(follow_view), self);
}

static void follow_diagnosis(WplScopeSwitch *self)
{
  const WplDiagnosis *diagnosis = wpl_diagnoser_result(wpl_panel_diagnoser(self->pane));
  if (!diagnosis || wpl_span_length(self->steady))
    return;
  self->steady = wpl_diagnosis_steady_span(diagnosis);
  if (!wpl_span_length(self->steady))
    return;
  gtk_widget_set_visible(GTK_WIDGET(self->in_steady), TRUE);
  WplSpan run = wpl_report_span(wpl_panel_report(self->pane));
  if ((double)wpl_span_length(self->steady) >= MINOR_STEADY_SHARE * (double)wpl_span_length(run))
    return;
  self->widest = IN_STEADY;
  if (wpl_segments_get_chosen(self->segments) == WHOLE_RUN)
    wpl_segments_choose(self->segments, IN_STEADY);
}

void wpl_scope_switch_offer_steady(WplScopeSwitch *self)
{
  g_signal_connect_object(wpl_panel_diagnoser(self->pane), "changed", G_CALLBACK(follow_diagnosis),
                          self, G_CONNECT_SWAPPED);
  follow_diagnosis(self);
}

void wpl_scope_switch_serve(WplScopeSwitch *self, WplPanel *pane)
{
  self->pane = pane;
  g_signal_connect_swapped(self->segments, "changed", G_CALLBACK(on_chosen), self);
  wpl_document_follow(wpl_panel_document(pane), "box-changed", G_CALLBACK(on_box_changed), self);
  on_box_changed(self);
}

WplHeldScope wpl_scope_switch_hold(WplScopeSwitch *self)
{
  if (gtk_toggle_button_get_active(self->in_steady))
    return wpl_held_scope_make(wpl_panel_report(self->pane), (WplScope){self->steady});
  if (self->steps && gtk_toggle_button_get_active(self->in_step))
    return wpl_held_scope_make(wpl_panel_report(self->pane), (WplScope){self->step.span});
  return wpl_document_hold_scope(wpl_panel_document(self->pane),
                                 gtk_toggle_button_get_active(self->in_box));
}

static void wpl_scope_switch_dispose(GObject *object)
{
  WplScopeSwitch *self = WPL_SCOPE_SWITCH(object);
  wpl_worker_clear(&self->worker);
  g_clear_pointer(&self->steps, g_array_unref);
  G_OBJECT_CLASS(wpl_scope_switch_parent_class)->dispose(object);
}

static void wpl_scope_switch_class_init(WplScopeSwitchClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wpl_scope_switch_dispose;
}

static void wpl_scope_switch_init(WplScopeSwitch *self)
{
  self->segments = g_object_new(WPL_TYPE_SEGMENTS, NULL);
  wpl_segments_add(self->segments, _("Whole Run"));
  self->in_steady = wpl_segments_add(self->segments, _("Steady Steps"));
  gtk_widget_set_visible(GTK_WIDGET(self->in_steady), FALSE);
  self->in_step = wpl_segments_add(self->segments, _("One Step"));
  gtk_widget_set_visible(GTK_WIDGET(self->in_step), FALSE);
  self->worker = wpl_worker_new(self);
  self->in_box = wpl_segments_add(self->segments, _("In the Box"));
  adw_bin_set_child(ADW_BIN(self), GTK_WIDGET(self->segments));
}
