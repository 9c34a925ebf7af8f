/* Locks, condition variables, semaphores, message queues, signals, sleeps and system calls by
 * number. */
#include "collector/children.h"
#include "collector/memory-locks.h"
#include "collector/os-call.h"
#include "collector/python/gil.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>

/* glibc has it from 2.32. */
__attribute__((weak)) extern char __libc_single_threaded;

/* A lock is recorded only when it has to wait. Trying it first tells, and costs nothing extra when
 * it succeeds. Anything but EBUSY is what the real call would have returned. */
#define TRACE_LOCK(id, parameters, arguments, attempt, holder_field)                               \
  WPL_REAL(id);                                                                                    \
  __attribute__((noinline)) static int wait_in_##id parameters;                                    \
  WPL_INTERPOSE(int, id, parameters)                                                               \
  {                                                                                                \
    if (cannot_be_contended(lock->__data.holder_field) || !(attempt)) {                            \
      __typeof__(WPL_NEXT(id)) next = WPL_NEXT(id);                                                \
      return next arguments;                                                                       \
    }                                                                                              \
    int result = attempt(lock);                                                                    \
    return result == EBUSY ? wait_in_##id arguments : result;                                      \
  }                                                                                                \
  static int wait_in_##id parameters                                                               \
  {                                                                                                \
    uint32_t holder =                                                                              \
        wpl_has_glibc() ? __atomic_load_n(&lock->__data.holder_field, __ATOMIC_RELAXED) : 0;       \
    WPL_RETURN_TIMED(int, id, arguments, holder);                                                  \
  }

/* With one thread glibc locks without an atomic instruction, but doesn't try without one. */
static bool cannot_be_contended(int holder)
{
  return &__libc_single_threaded && __libc_single_threaded && !holder;
}

// clang-format off
TRACE_LOCK(pthread_mutex_lock, (pthread_mutex_t *lock), (lock), pthread_mutex_trylock, __owner)
TRACE_LOCK(pthread_mutex_timedlock, (pthread_mutex_t *lock, void *until), (lock, until),
           pthread_mutex_trylock, __owner)
TRACE_LOCK(pthread_mutex_clocklock, (pthread_mutex_t *lock, clockid_t clock, void *until),
           (lock, clock, until), pthread_mutex_trylock, __owner)
TRACE_LOCK(pthread_rwlock_rdlock, (pthread_rwlock_t *lock), (lock), pthread_rwlock_tryrdlock,
           __cur_writer)
TRACE_LOCK(pthread_rwlock_wrlock, (pthread_rwlock_t *lock), (lock), pthread_rwlock_trywrlock,
           __cur_writer)
WPL_TRACE(int, pthread_rwlock_timedrdlock)
WPL_TRACE(int, pthread_rwlock_timedwrlock)
WPL_TRACE(int, pthread_rwlock_clockrdlock)
WPL_TRACE(int, pthread_rwlock_clockwrlock)
WPL_TRACE(int, pthread_barrier_wait)

WPL_EACH_VERSION(WPL_TRACE_CONDITION, wpl_gil_wait, pthread_cond_wait, "GLIBC_2.3.2")
WPL_EACH_VERSION(WPL_TRACE_CONDITION, wpl_gil_wait, pthread_cond_timedwait, "GLIBC_2.3.2")
WPL_EACH_VERSION(WPL_TRACE_CONDITION, wpl_gil_signal, pthread_cond_signal, "GLIBC_2.3.2")
WPL_TRACE_VERSIONS(int, pthread_cond_broadcast, "GLIBC_2.3.2")
WPL_TRACE(int, pthread_cond_clockwait)
WPL_TRACE(int, cnd_wait)
WPL_TRACE(int, cnd_timedwait)

WPL_TRACE(int, sem_wait)
WPL_TRACE(int, sem_timedwait)
WPL_TRACE(int, sem_clockwait)
WPL_TRACE(int, semget)
WPL_TRACE(int, semctl)
WPL_TRACE(int, semop)
WPL_TRACE(int, semtimedop)
WPL_TRACE(int, msgget)
WPL_TRACE(int, msgctl)
WPL_TRACE(int, msgsnd)
WPL_TRACE(int, mq_open)
WPL_TRACE(int, mq_notify)
WPL_TRACE(int, mq_send)
WPL_TRACE(int, mq_timedsend)
WPL_TRACE(long, msgrcv)
WPL_TRACE(long, mq_receive)
WPL_TRACE(long, mq_timedreceive)

WPL_TRACE(int, sched_yield)
WPL_TRACE_SYMBOL(pthread_yield, int, pthread_yield, sched_yield, NULL)
WPL_TRACE(int, pause)
WPL_TRACE(int, sleep)
WPL_TRACE(int, usleep)
WPL_TRACE(int, nanosleep)
WPL_TRACE(int, clock_nanosleep)
WPL_TRACE(int, thrd_sleep)
WPL_TRACE(int, sigsuspend)
WPL_TRACE(int, sigwait)
WPL_TRACE(int, sigwaitinfo)
WPL_TRACE(int, sigtimedwait)

WPL_REAL(flockfile);
WPL_REAL(pthread_spin_lock);
WPL_REAL(syscall);

/* The calls that programs make by number, mostly because the C library has no function for them. */
#define NUMBERED_CALLS(X) \
  X(futex) X(membarrier) X(move_pages) X(bpf) X(pselect6) X(rt_sigsuspend) X(rt_sigtimedwait) \
  X(io_submit) X(io_getevents) X(io_pgetevents) X(io_uring_enter)
// clang-format on

WPL_INTERPOSE(void, flockfile, (FILE * file))
{
  if (!wpl_os_calls_are_traced())
    WPL_NEXT(flockfile)(file);
  else if (ftrylockfile(file) != 0)
    wpl_os_call((long)file, 0, 0, 0, 0, 0, &real_flockfile, WPL_RESULT_void);
}

WPL_INTERPOSE(int, pthread_spin_lock, (pthread_spinlock_t * lock))
{
  if (!wpl_os_calls_are_traced())
    return WPL_NEXT(pthread_spin_lock)(lock);
  if (pthread_spin_trylock(lock) == 0)
    return 0;
  return (int)wpl_os_call((long)lock, 0, 0, 0, 0, 0, &real_pthread_spin_lock, WPL_RESULT_int);
}

/* Any other call is passed on as a jump, so that one that switches stacks finds no frame of ours.
 */
WPL_INTERPOSE(long, syscall, (long number, WPL_ANY_PARAMETERS))
{
#define CASE(id)                                                                                   \
  case SYS_##id: {                                                                                 \
    static const WplReal named = {#id};                                                            \
    shown = &named;                                                                                \
    break;                                                                                         \
  }

  __typeof__(WPL_NEXT(syscall)) next = WPL_NEXT(syscall);
  const WplReal *shown;
  switch (number) {
    NUMBERED_CALLS(CASE)
  case SYS_execve:
    return wpl_execve((const char *)a, (char **)b, (char **)c);
  case SYS_execveat:
    return wpl_execveat((int)a, (const char *)b, (char **)c, (char **)d, (int)e);
  case SYS_mlockall:
    return wpl_lock_all((int)a);
  default:
    return next(number, WPL_ANY_ARGUMENTS);
  }
  int64_t start = wpl_os_call_begin(shown, 0);
  long result = next(number, WPL_ANY_ARGUMENTS);
  wpl_os_call_end(shown, start, result, 0);
  return result;
}
