#include "collector/python/gil.h"

#include "collector/python/interpreter.h"

#define DEFAULT_INTERVAL 5000

WplGil wpl_gil;

static _Atomic uint32_t holder, n_waiting;

typedef enum {
  UNKNOWN,
  HELD,
  RELEASED,
} Hold;

/* A wait is made of turns on the condition variables. It is put down to whoever held the lock
 * during the longest. */
static WPL_THREAD_LOCAL struct {
  Hold hold;
  const char *state; /* at the last hand-over */
  int64_t wait_start, longest_turn, waited;
  uint32_t blocker;
} own;

bool wpl_python_holds_gil(void)
{
  return own.hold == HELD;
}

int64_t wpl_python_gil_waited(void)
{
  return own.waited;
}

/* A subinterpreter with a lock of its own runs, with another state, while this one is released. */
bool wpl_gil_is_released(void)
{
  return own.hold == RELEASED && own.state == wpl_interpreter.thread_state();
}

/* Where in `_PyRuntime` it lies differs from release to release. It is taken as soon as it is made.
 */
static const WplPythonLock *find_lock(uintptr_t signalled)
{
  uintptr_t start = signalled - offsetof(WplPythonLock, taken);
  const WplPythonLock *lock = (const WplPythonLock *)start;
  if (start < wpl_gil.runtime || lock->interval != DEFAULT_INTERVAL || lock->is_locked != 1)
    return NULL;
  wpl_gil.lock = lock;
  wpl_gil.runtime = 0;
  return lock;
}

/* A thread gets its state before it first takes the lock, and loses it before it last drops it. */
static void show_thread_state(WplSlot *slot)
{
  uint64_t state = (uintptr_t)own.state;
  if (state == atomic_load_explicit(&slot->python_state, memory_order_relaxed))
    return;
  slot->python_minor = wpl_python_minor();
  slot->python_code_type = (uintptr_t)wpl_interpreter.code_type;
  slot->python_state = state;
}

static void end_wait(void)
{
  WplCallRecord wait = {{.type = WPL_RECORD_GIL_WAIT, .start = own.wait_start, .end = wpl_now()},
                        .link = own.blocker};
  own.wait_start = own.longest_turn = own.blocker = 0;
  if (!wpl_records_wait(wait.record.end - wait.record.start))
    return;
  wpl_python_write_stack(wait.record.start);
  wpl_write(&wait.record, WPL_NO_TEXTS);
}

static void hand_over(bool is_taken)
{
  WplSlot *slot = wpl_slot();
  own.state = wpl_interpreter.thread_state();
  if (slot)
    show_thread_state(slot);
  own.hold = is_taken ? HELD : RELEASED;
  if (!is_taken)
    return;
  atomic_store_explicit(&holder, slot ? slot->tid : 0, memory_order_relaxed);
  if (own.wait_start)
    end_wait();
  wpl_python_hooks_keep_installed();
}

long wpl_gil_signal(WPL_ANY_PARAMETERS, WplReal *real, WplResultType type)
{
  const WplPythonLock *lock = wpl_gil.lock ? wpl_gil.lock : find_lock(a);
  if (lock && (a == (long)&lock->taken || a == (long)&lock->dropped)) {
    hand_over(a == (long)&lock->taken);
    /* A signal that wakes no one takes less time than timing it, and each operator sends several.
     */
    if (wpl_arena->settings.python_gil && n_waiting == 0)
      return ((WplAnyFunction)wpl_real_address(real))(a);
  }
  return wpl_os_call(WPL_ANY_ARGUMENTS, real, type);
}

long wpl_gil_wait(WPL_ANY_PARAMETERS, WplReal *real, WplResultType type)
{
  const WplPythonLock *lock = wpl_gil.lock;
  if (!lock || !wpl_arena->settings.python_gil)
    return wpl_os_call(WPL_ANY_ARGUMENTS, real, type);
  uint32_t blocker = holder;
  int64_t start = wpl_now();
  n_waiting++;
  long result = wpl_os_call(WPL_ANY_ARGUMENTS, real, type);
  n_waiting--;
  int64_t turn = wpl_now() - start;
  own.waited += turn;
  if (!own.wait_start)
    own.wait_start = start;
  /* A thread that was made to drop the lock first waits until another has taken it. */
  if (turn >= own.longest_turn) {
    own.longest_turn = turn;
    own.blocker = a == (long)&lock->taken ? holder : blocker;
  }
  return result;
}
