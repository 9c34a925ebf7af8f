/* Does one job at a time on another thread, while the caller prepares the next. */
#pragma once

#include <glib.h>

/* Starts as all zeros, and has no thread until its first job. It must not move after that. */
typedef struct {
  GThreadPool *thread;
  GAsyncQueue *done;
  void (*run)(void *data); /* NULL unless a job is yet to be waited for */
} WplBackground;

/* Waits for the last job first. Where no thread can be started, the job is done at once. */
void wpl_background_start(WplBackground *background, void (*run)(void *data), void *data);
void wpl_background_wait(WplBackground *background);
/* Waits too. */
void wpl_background_clear(WplBackground *background);
