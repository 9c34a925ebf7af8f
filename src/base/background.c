#include "base/background.h"

static void run_job(void *data, void *user_data)
{
  WplBackground *background = user_data;
  background->run(data);
  g_async_queue_push(background->done, data);
}

void wpl_background_start(WplBackground *background, void (*run)(void *data), void *data)
{
  wpl_background_wait(background);
  g_autoptr(GError) error = NULL;
  if (!background->thread) {
    background->done = g_async_queue_new();
    background->thread = g_thread_pool_new(run_job, background, 1, TRUE, &error);
  }
  if (error) {
    wpl_background_clear(background);
    run(data);
    return;
  }
  background->run = run;
  g_thread_pool_push(background->thread, data, NULL);
}

void wpl_background_wait(WplBackground *background)
{
  if (background->run)
    g_async_queue_pop(background->done);
  background->run = NULL;
}

void wpl_background_clear(WplBackground *background)
{
  wpl_background_wait(background);
  if (background->thread)
    g_thread_pool_free(g_steal_pointer(&background->thread), FALSE, TRUE);
  g_clear_pointer(&background->done, g_async_queue_unref);
}
