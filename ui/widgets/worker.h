/* Runs work off the main thread, one piece at a time: starting another cancels the one before, and
 * only the latest is ever answered. Its owner drops it when disposed, and then hears no more.
 *
 * Signal: changed (), when it becomes busy or idle. */
#pragma once

#include "base/progress.h"

#define WPL_TYPE_WORKER (wpl_worker_get_type())
G_DECLARE_FINAL_TYPE(WplWorker, wpl_worker, WPL, WORKER, GObject)

typedef struct {
  /* On another thread, where it may touch nothing but `input`. NULL means failure. */
  void *(*run)(void *input, const WplProgress *progress, GError **error);
  /* On the main thread. It borrows `result`, which is NULL if and only if there is an error. After
   * wpl_worker_cancel() the error is G_IO_ERROR_CANCELLED. */
  void (*done)(void *owner, void *result, const GError *error);
  GDestroyNotify free_input;
  GDestroyNotify free_result;
  gboolean yields; /* nobody waits for it, so it gives way to the window's frames */
} WplWorkerTask;

WplWorker *wpl_worker_new(void *owner);

/* For the owner's dispose: stops the work, drops the reference and clears the pointer. */
void wpl_worker_clear(WplWorker **worker);

/* Takes `input`. `work` must be static. */
void wpl_worker_start(WplWorker *self, const WplWorkerTask *work, void *input);

/* Stops the work and tells the owner so at once. */
void wpl_worker_cancel(WplWorker *self);
/* Stops the work without a word to the owner. */
void wpl_worker_abandon(WplWorker *self);

gboolean wpl_worker_is_busy(WplWorker *self);
/* Tests and benchmarks wait on this. Work that was stopped counts until its thread ends. */
gboolean wpl_any_worker_is_busy(void);

/* Call for each frame of a motion. Work that yields then sleeps until the motion has ended: at any
 * priority it would take memory bandwidth from the frames, and hold locks that they need. */
void wpl_workers_give_way(void);

/* What the work last said it was doing, or NULL. `fraction` is negative if it has not said. */
const char *wpl_worker_get_progress(WplWorker *self, double *fraction);
