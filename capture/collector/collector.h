/* The core of the library that is loaded into the target: the link to the agent's arena, and each
 * thread's queue.
 *
 * This code runs inside other people's programs: in signal handlers, in allocators, between vfork
 * and exec. So writing a record takes no lock, allocates nothing, keeps errno, is no cancellation
 * point, uses little stack, and waits only for a bounded time. No descriptor is kept open.
 *
 * It also runs on musl and on old releases of glibc, so it calls only what they all have. */
#pragma once

#include "wire/queue.h"

#define WPL_EXPORT __attribute__((visibility("default")))
#define WPL_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define WPL_LIKELY(condition) __builtin_expect(!!(condition), 1)

/* What a forked child must not inherit. The kernel zeroes it there, however the fork was made. */
typedef struct {
  _Atomic uint32_t image;
  uint32_t pid, pid_namespace;
  _Atomic uint32_t open_triggers;
  _Atomic uint32_t python_readers;       /* threads that are reading their frames */
  _Atomic uint32_t open_stream_captures; /* of CUDA graphs */
  bool uses_cupti;
} WplProcessState;

/* What wpl_shelter_leave() restores. */
typedef struct {
  uint64_t signal_mask;
  int code; /* errno */
  bool hidden;
} WplShelter;

typedef struct {
  uint32_t image; /* of the process that `slot` was taken in */
  bool busy;      /* between the beginning of a record and its commit */
  bool hidden;    /* its calls are the collector's, not the target's */
  bool starved;   /* waiting for the agent has failed, and is not worth trying again */
  uint32_t n_cuda_calls;
  WplSlot *slot;
  WplQueueWriter queue;
  /* What signal handlers wrote while the thread was busy. It is queued after the next commit. */
  WplQueueWriter aside;
  bool writes_aside;
  WplShelter aside_shelter;
} WplThreadLocals;

extern WplArena *wpl_arena; /* NULL in a process that is not traced */
extern WplProcessState *wpl_process;
extern WPL_THREAD_LOCAL WplThreadLocals wpl_thread;

/* Finds the arena, once. Returns whether this process is traced. */
bool wpl_attach(void);

static inline int64_t wpl_now(void)
{
  return wpl_clock_now(&wpl_arena->clock);
}

static inline WplLevel wpl_level(void)
{
  return atomic_load_explicit(&wpl_arena->level, memory_order_relaxed);
}

static inline bool wpl_is_recording(void)
{
  return wpl_level() != WPL_LEVEL_OFF;
}

#define WPL_MIN_LIGHT_WAIT_NS 50000

/* Whether an OS call, or a wait for the GIL, of this length is recorded now. */
static inline bool wpl_records_wait(int64_t length)
{
  return length >= wpl_arena->settings.os_threshold &&
         wpl_level() >= (length < WPL_MIN_LIGHT_WAIT_NS ? WPL_LEVEL_FULL : WPL_LEVEL_LIGHT);
}

/* Whether the agent has gone, or wants nothing more. */
bool wpl_is_abandoned(void);

/* Encloses brief work that must not be left half done: signals wait, the thread's calls are not
 * traced, and errno is kept. */
WplShelter wpl_shelter_enter(void);
void wpl_shelter_leave(const WplShelter *shelter);

/* Has an exception or a cancellation that passes through the calling function tell jumps.c. That
 * goes through the function's unwind table, and so costs nothing until then. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define WPL_NOTICE_UNWINDING() __asm__ volatile(".cfi_personality 0x1b, wpl_on_unwind")
#else
#define WPL_NOTICE_UNWINDING()
#endif

/* The slow path of wpl_slot(). */
WplSlot *wpl_take_slot(void);

/* The calling thread's slot, or NULL if it can't have one. The process must be traced. */
static inline WplSlot *wpl_slot(void)
{
  uint32_t image = atomic_load_explicit(&wpl_process->image, memory_order_relaxed);
  return WPL_LIKELY(wpl_thread.image == image && image) ? wpl_thread.slot : wpl_take_slot();
}

/* The slow paths of wpl_record_begin() and wpl_record_commit(). */
WplRecord *wpl_record_begin_slowly(size_t size);
void wpl_record_commit_aside(size_t size);
void wpl_catch_up(void);

static inline void wpl_set_busy(bool busy)
{
  atomic_signal_fence(memory_order_seq_cst);
  wpl_thread.busy = busy;
  atomic_signal_fence(memory_order_seq_cst);
}

/* Room for a record in the thread's queue, to be followed by wpl_record_commit(). On NULL the event
 * has been counted as lost. */
__attribute__((always_inline)) static inline WplRecord *wpl_record_begin(size_t size)
{
  WPL_NOTICE_UNWINDING();
  if (WPL_LIKELY(!wpl_thread.busy && wpl_slot())) {
    wpl_set_busy(true);
    WplRecord *record = wpl_queue_reserve(&wpl_thread.queue, size);
    if (WPL_LIKELY(record))
      return record;
    wpl_set_busy(false);
  }
  return wpl_record_begin_slowly(size);
}

static inline void wpl_record_commit(size_t size)
{
  if (!WPL_LIKELY(!wpl_thread.writes_aside)) {
    wpl_record_commit_aside(size);
    return;
  }
  wpl_queue_commit(&wpl_thread.queue, size);
  wpl_set_busy(false);
  if (!WPL_LIKELY(!wpl_thread.aside.block))
    wpl_catch_up();
}

/* Writes `head`'s struct and `texts` as one record. */
bool wpl_write(const WplRecord *head, WplTexts *texts);

/* Notes that the time from `start` until now went to the profiler. */
void wpl_write_overhead(const char *name, int64_t start);

/* See WplDiagnosticRecord. */
void wpl_diagnose(WplWireSeverity severity, const char *name, int64_t count, const char *message,
                  const char *detail);

/* Shows the agent a call that has begun, in case it never returns. Set its name first. */
static inline void wpl_open_call_publish(WplOpenCall *call, WplRecordType type, uint32_t link,
                                         int64_t start)
{
  call->type = type;
  call->link = link;
  atomic_store_explicit(&call->start, start, memory_order_release);
}

static inline void wpl_open_call_withdraw(WplOpenCall *call)
{
  atomic_store_explicit(&call->start, 0, memory_order_release);
}

/* Sleeps for a fraction of a millisecond. */
void wpl_pause(void);

/* Renames the thread of this process that has this tid or, if that is 0, this handle. */
void wpl_name_thread(uint32_t tid, pthread_t handle, const char *name, bool by_nvtx);

/* Gives the process a rank, unless its launcher has. */
void wpl_offer_rank(int32_t own_rank, uint32_t n_ranks);

/* Tells the agent that this process enters or leaves the capture range, and waits until the capture
 * has begun or ended. */
void wpl_trigger(bool entering);

/* Has CUPTI hand over what it holds. NULL in a build without CUDA. */
__attribute__((weak, visibility("hidden"))) void wpl_cuda_flush_before_exec(void);
