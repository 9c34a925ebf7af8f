/* The thread that makes CUPTI follow the captures, and flushes it. */
#include "collector/cuda/cuda.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long work that is still running gets to finish, when its records are wanted. */
#define MAX_SETTLING (500 * WPL_NS_PER_MS)
#define SETTLING_STEP (2 * WPL_NS_PER_MS)
#define MAX_WAIT_FOR_REQUEST (5 * WPL_NS_PER_SECOND)

static _Atomic WplCudaRequest pending_request;
static _Atomic bool has_slot;
static WplLevel level;

static void sleep_while_state_is(uint32_t state, int64_t ns)
{
  struct timespec timeout = {ns / WPL_NS_PER_SECOND, ns % WPL_NS_PER_SECOND};
  syscall(SYS_futex, &wpl_arena->state, FUTEX_WAIT, state, &timeout, NULL, 0);
}

/* CUPTI withholds a buffer while any work in it is unfinished, unless it is forced; and then it
 * gives that work without an end, for good. */
static void settle(bool force)
{
  int64_t deadline = wpl_now() + MAX_SETTLING;
  while (wpl_cupti.ActivityFlushAll(0) == CUPTI_SUCCESS && wpl_cuda_buffers_are_out() &&
         wpl_now() < deadline)
    sleep_while_state_is(wpl_arena->state, SETTLING_STEP);
  if (force)
    wpl_cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* Calls are on for longer than GPU work, so that all work has its launch. */
static void switch_to(WplLevel wanted)
{
  if (wanted == level || wanted > WPL_LEVEL_FULL || !wpl_arena->settings.cuda)
    return;
  if (wanted > level) {
    wpl_cuda_calls_set_level(wanted);
    wpl_cuda_activity_set_level(wanted);
    wpl_cuda_replays_set_level(wanted);
  } else {
    wpl_cuda_replays_set_level(wanted);
    wpl_cuda_activity_set_level(wanted);
    wpl_cuda_calls_set_level(wanted);
  }
  level = wanted;
  if (level == WPL_LEVEL_OFF)
    settle(true);
}

/* Returns whether to go on. */
static bool serve(WplCudaRequest request)
{
  if (request == WPL_CUDA_RELEASE) {
    switch_to(WPL_LEVEL_OFF);
    wpl_cupti.Unsubscribe(wpl_cupti.subscriber);
  } else if (level != WPL_LEVEL_OFF) {
    settle(request == WPL_CUDA_FINISH);
  }
  if (request != WPL_CUDA_FLUSH)
    wpl_process->uses_cupti = false;
  pending_request = 0;
  return request == WPL_CUDA_FLUSH;
}

static void *drive(void *unused)
{
  wpl_thread.hidden = true;
  prctl(PR_SET_NAME, "warpline-cupti");
  WplSlot *slot = wpl_slot();
  if (slot)
    slot->drives_cupti = true;
  has_slot = true;

  int64_t interval = wpl_arena->settings.cuda_flush_interval, next_flush = wpl_now() + interval;
  while (slot && !wpl_is_abandoned()) {
    uint32_t state = wpl_arena->state;
    switch_to(wpl_arena->level);
    slot->followed_state = state;
    WplCudaRequest request = pending_request;
    if (request && !serve(request))
      return NULL;
    if (wpl_now() >= next_flush) {
      if (level != WPL_LEVEL_OFF)
        wpl_cupti.ActivityFlushAll(0);
      next_flush = wpl_now() + interval;
    }
    sleep_while_state_is(state, interval);
  }
  /* Callbacks stay subscribed: taking them away races with the calls that are under way. */
  switch_to(WPL_LEVEL_OFF);
  wpl_process->uses_cupti = false;
  return NULL;
}

bool wpl_cuda_start_driver_thread(void)
{
  /* The driver is in the middle of starting, and may hold locks that the new thread would need. */
  switch_to(wpl_arena->level);

  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  bool started = pthread_create(&thread, NULL, drive, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (!started) {
    switch_to(WPL_LEVEL_OFF);
    wpl_diagnose(WPL_WIRE_ERROR, "cuda_unavailable", 0,
                 N_("CUDA was not traced, because the program may not start another thread"), "");
    return false;
  }
  pthread_detach(thread);
  /* From then on the agent knows to wait for it. */
  for (int64_t start = wpl_now(); !has_slot && wpl_now() - start < MAX_WAIT_FOR_REQUEST;)
    wpl_pause();
  return true;
}

void wpl_cuda_request(WplCudaRequest request)
{
  /* A vfork child sees its parent's memory. */
  if (!wpl_arena || !wpl_process->uses_cupti || wpl_process->pid != (uint32_t)getpid())
    return;
  int saved_errno = errno;
  bool was_hidden = wpl_thread.hidden;
  wpl_thread.hidden = true;
  int64_t start = wpl_now();
  pending_request = request;
  while (pending_request && wpl_process->uses_cupti && wpl_now() - start < MAX_WAIT_FOR_REQUEST) {
    wpl_arena_wake(wpl_arena);
    wpl_pause();
  }
  wpl_thread.hidden = was_hidden;
  wpl_write_overhead("Flushing CUPTI (Profiler)", start);
  errno = saved_errno;
}
