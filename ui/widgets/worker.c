#include "widgets/worker.h"

#include "base/error.h"
#include "base/i18n.h"
#include "widgets/signal.h"

#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#define GIVE_WAY_US 50000
#define LONG_WORK_SECONDS 1

typedef struct {
  WplWorker *worker; /* NULL once abandoned */
  const WplWorkerTask *work;
  void *input;
  void *result;
  GError *error;
  GCancellable *cancellable;
  _Atomic(const char *) stage;
  _Atomic double fraction;
} Job;

struct _WplWorker {
  GObject parent_instance;
  void *owner;
  Job *job;
};

G_DEFINE_FINAL_TYPE(WplWorker, wpl_worker, G_TYPE_OBJECT)

static guint changed_signal;
static guint n_jobs;
static _Atomic int64_t give_way_until;

static void job_free(Job *job)
{
  if (job->result)
    job->work->free_result(job->result);
  job->work->free_input(job->input);
  g_clear_error(&job->error);
  g_object_unref(job->cancellable);
  g_free(job);
}

static void note_progress(const char *stage, double fraction, void *user_data)
{
  Job *job = user_data;
  atomic_store_explicit(&job->stage, stage, memory_order_relaxed);
  atomic_store_explicit(&job->fraction, fraction, memory_order_relaxed);
}

void wpl_workers_give_way(void)
{
  give_way_until = g_get_monotonic_time() + GIVE_WAY_US;
}

static gboolean has_worked_long(void)
{
  struct timespec used;
  return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0 && used.tv_sec >= LONG_WORK_SECONDS;
}

/* A thread that is only nice would finish its time slice first, and hold a frame up for several
 * milliseconds. An idle one starves on a busy machine, so only long work turns idle. Threads that
 * it starts from then on are idle too. */
static void give_way(void)
{
  for (int64_t left; (left = give_way_until - g_get_monotonic_time()) > 0;) {
    if (has_worked_long())
      sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    g_usleep(left);
  }
}

static gboolean finish_job(void *user_data)
{
  Job *job = user_data;
  if (job->worker) {
    g_autoptr(WplWorker) self = g_object_ref(job->worker);
    self->job = NULL;
    job->work->done(self->owner, job->result, job->error);
    g_signal_emit(self, changed_signal, 0);
  }
  job_free(job);
  n_jobs--;
  g_application_release(g_application_get_default());
  return G_SOURCE_REMOVE;
}

static void *run_job(void *data)
{
  Job *job = data;
  WplProgress progress = {job->cancellable, note_progress, job,
                          job->work->yields ? give_way : NULL};
  if (!wpl_progress_is_cancelled(&progress))
    job->result = job->work->run(job->input, &progress, &job->error);
  if (!job->result && !job->error)
    g_set_error_literal(&job->error, WPL_ERROR, WPL_ERROR_FAILED, _("This gave no result."));
  /* The next job may get the other heap, and would then add to what this one has freed. */
  if (has_worked_long())
    malloc_trim(0);
  g_idle_add_full(G_PRIORITY_DEFAULT, finish_job, job, NULL);
  return NULL;
}

static void drop_job(WplWorker *self)
{
  Job *job = g_steal_pointer(&self->job);
  if (job) {
    job->worker = NULL;
    g_cancellable_cancel(job->cancellable);
  }
}

void wpl_worker_start(WplWorker *self, const WplWorkerTask *work, void *input)
{
  drop_job(self);
  Job *job = g_new(Job, 1);
  *job = (Job){self, work, input, .cancellable = g_cancellable_new(), .fraction = -1};
  self->job = job;

  /* The program stays until cancelled work has removed its temporary files. */
  g_application_hold(g_application_get_default());
  n_jobs++;
  /* Not a pool's thread, whose priority could never be raised again. */
  g_thread_unref(g_thread_new("worker", run_job, job));
  g_signal_emit(self, changed_signal, 0);
}

void wpl_worker_abandon(WplWorker *self)
{
  drop_job(self);
  g_signal_emit(self, changed_signal, 0);
}

void wpl_worker_cancel(WplWorker *self)
{
  if (!self->job)
    return;
  const WplWorkerTask *work = self->job->work;
  wpl_worker_abandon(self);
  g_autoptr(GError) error =
      g_error_new_literal(G_IO_ERROR, G_IO_ERROR_CANCELLED, _("You cancelled this."));
  work->done(self->owner, NULL, error);
}

void wpl_worker_clear(WplWorker **worker)
{
  if (*worker)
    wpl_worker_abandon(*worker);
  g_clear_object(worker);
}

gboolean wpl_worker_is_busy(WplWorker *self)
{
  return self->job != NULL;
}

gboolean wpl_any_worker_is_busy(void)
{
  return n_jobs > 0;
}

const char *wpl_worker_get_progress(WplWorker *self, double *fraction)
{
  *fraction = self->job ? self->job->fraction : -1;
  return self->job ? self->job->stage : NULL;
}

WplWorker *wpl_worker_new(void *owner)
{
  WplWorker *self = g_object_new(WPL_TYPE_WORKER, NULL);
  self->owner = owner;
  return self;
}

static void wpl_worker_class_init(WplWorkerClass *klass)
{
  changed_signal = wpl_signal_new(klass, "changed");
}

static void wpl_worker_init(WplWorker *self)
{
}
