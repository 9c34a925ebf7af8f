#include "document/diagnoser.h"

#include "timeline/quick/kept.h"
#include "timeline/quick/provisional.h"
#include "widgets/feedback.h"
#include "widgets/signal.h"

struct _WplDiagnoser {
  GObject parent_instance;
  WplReport *report;
  WplTimelineView *timeline;
  WplWorker *worker;
  WplDiagnosis *diagnosis, *provisional;
  GError *error;
  gboolean is_adopted;
};

G_DEFINE_FINAL_TYPE(WplDiagnoser, wpl_diagnoser, G_TYPE_OBJECT)

static guint changed_signal;

static gboolean has_failed(WplDiagnoser *self, const GError *error)
{
  if (error && !g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    wpl_toast(GTK_WIDGET(self->timeline), error->message);
  return error != NULL;
}

static void *make_context(void *report, const WplProgress *progress, GError **error)
{
  return wpl_kept_context_tracks(report, progress, error);
}

static void show_context(void *self, void *tracks, const GError *error)
{
  if (!has_failed(self, error))
    wpl_timeline_view_add_tracks(WPL_DIAGNOSER(self)->timeline, tracks);
}

static void *make_idle_causes(void *report, const WplProgress *progress, GError **error)
{
  return wpl_kept_idle_tracks(report, progress, error);
}

static void show_idle_causes(void *owner, void *tracks, const GError *error)
{
  static const WplWorkerTask making = {make_context, show_context, (GDestroyNotify)wpl_report_unref,
                                       (GDestroyNotify)wpl_report_unref, .yields = TRUE};
  WplDiagnoser *self = owner;
  if (has_failed(self, error))
    return;
  wpl_timeline_view_add_tracks(self->timeline, tracks);
  if (!self->is_adopted)
    wpl_worker_start(self->worker, &making, wpl_report_ref(self->report));
}

static void start_idle_causes(WplDiagnoser *self)
{
  static const WplWorkerTask making = {make_idle_causes, show_idle_causes,
                                       (GDestroyNotify)wpl_report_unref,
                                       (GDestroyNotify)wpl_report_unref, .yields = TRUE};
  wpl_worker_start(self->worker, &making, wpl_report_ref(self->report));
}

/* All three are nullable. */
typedef struct {
  WplReport *report;
  WplDiagnosis *diagnosis;
  WplStepChart *chart;
} Parcel;

static void free_parcel(void *data)
{
  Parcel *parcel = data;
  g_clear_pointer(&parcel->report, wpl_report_unref);
  g_clear_pointer(&parcel->diagnosis, wpl_diagnosis_unref);
  g_clear_pointer(&parcel->chart, wpl_step_chart_unref);
  g_free(parcel);
}

static void *make_chart(void *input, const WplProgress *progress, GError **error)
{
  const Parcel *parcel = input;
  return wpl_kept_chart_new(parcel->report, parcel->diagnosis, progress, error);
}

static void show_chart(void *self, void *chart, const GError *error)
{
  if (has_failed(self, error))
    return;
  wpl_timeline_view_set_chart(WPL_DIAGNOSER(self)->timeline, chart);
  start_idle_causes(self);
}

static void start_chart(WplDiagnoser *self)
{
  static const WplWorkerTask making = {make_chart, show_chart, free_parcel,
                                       (GDestroyNotify)wpl_step_chart_unref, .yields = TRUE};
  Parcel parcel = {wpl_report_ref(self->report), wpl_diagnosis_ref(self->diagnosis)};
  wpl_worker_start(self->worker, &making, g_memdup2(&parcel, sizeof parcel));
}

static void *diagnose(void *report, const WplProgress *progress, GError **error)
{
  return wpl_diagnose(report, progress, error);
}

static void set_diagnosis(WplDiagnoser *self, WplDiagnosis *diagnosis)
{
  self->diagnosis = wpl_diagnosis_ref(diagnosis);
  g_clear_pointer(&self->provisional, wpl_diagnosis_unref);
  wpl_timeline_view_set_busy_shares(self->timeline, diagnosis);
}

static void keep_diagnosis(void *owner, void *diagnosis, const GError *error)
{
  WplDiagnoser *self = owner;
  if (error) {
    self->error = g_error_copy(error);
  } else {
    set_diagnosis(self, diagnosis);
    (self->is_adopted ? start_idle_causes : start_chart)(self);
  }
  g_signal_emit(self, changed_signal, 0);
}

/* Gives a kept chart, a provisional diagnosis or neither. */
static void *look_quickly(void *report, const WplProgress *progress, GError **error)
{
  Parcel found = {.chart = wpl_kept_chart_find(report)};
  if (!found.chart && wpl_wants_provisional_findings(report))
    found.diagnosis = wpl_diagnose_provisionally(report, progress, NULL);
  return g_memdup2(&found, sizeof found);
}

static void show_first_look(void *owner, void *result, const GError *error)
{
  static const WplWorkerTask diagnosing = {diagnose, keep_diagnosis,
                                           (GDestroyNotify)wpl_report_unref,
                                           (GDestroyNotify)wpl_diagnosis_unref, .yields = TRUE};
  WplDiagnoser *self = owner;
  Parcel *found = result;
  if (error) {
    self->error = g_error_copy(error);
  } else if (found->chart) {
    set_diagnosis(self, found->chart->diagnosis);
    show_chart(self, found->chart, NULL);
  } else {
    wpl_worker_start(self->worker, &diagnosing, wpl_report_ref(self->report));
    size_t n_findings = 0;
    if (found->diagnosis)
      wpl_diagnosis_findings(found->diagnosis, &n_findings);
    if (n_findings == 0 || self->provisional)
      return;
    self->provisional = wpl_diagnosis_ref(found->diagnosis);
  }
  g_signal_emit(self, changed_signal, 0);
}

void wpl_diagnoser_start(WplDiagnoser *self)
{
  static const WplWorkerTask looking = {look_quickly, show_first_look,
                                        (GDestroyNotify)wpl_report_unref, free_parcel};
  if (self->diagnosis || wpl_worker_is_busy(self->worker))
    return;
  g_clear_error(&self->error);
  wpl_worker_start(self->worker, &looking, wpl_report_ref(self->report));
  g_signal_emit(self, changed_signal, 0);
}

void wpl_diagnoser_adopt(WplDiagnoser *self, WplDiagnosis *diagnosis)
{
  if (self->diagnosis)
    return;
  self->is_adopted = TRUE;
  keep_diagnosis(self, diagnosis, NULL);
}

WplWorker *wpl_diagnoser_worker(WplDiagnoser *self)
{
  return self->worker;
}

WplDiagnosis *wpl_diagnoser_result(WplDiagnoser *self)
{
  return self->diagnosis;
}

WplDiagnosis *wpl_diagnoser_findings(WplDiagnoser *self)
{
  return self->diagnosis ? self->diagnosis : self->provisional;
}

const GError *wpl_diagnoser_error(WplDiagnoser *self)
{
  return self->error;
}

WplDiagnoser *wpl_diagnoser_new(WplReport *report, WplTimelineView *timeline)
{
  WplDiagnoser *self = g_object_new(WPL_TYPE_DIAGNOSER, NULL);
  self->report = report;
  self->timeline = timeline;
  return self;
}

static void wpl_diagnoser_finalize(GObject *object)
{
  WplDiagnoser *self = WPL_DIAGNOSER(object);
  wpl_worker_clear(&self->worker);
  g_clear_pointer(&self->diagnosis, wpl_diagnosis_unref);
  g_clear_pointer(&self->provisional, wpl_diagnosis_unref);
  g_clear_error(&self->error);
  G_OBJECT_CLASS(wpl_diagnoser_parent_class)->finalize(object);
}

static void wpl_diagnoser_class_init(WplDiagnoserClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wpl_diagnoser_finalize;
  changed_signal = wpl_signal_new(klass, "changed");
}

static void wpl_diagnoser_init(WplDiagnoser *self)
{
  self->worker = wpl_worker_new(self);
}
