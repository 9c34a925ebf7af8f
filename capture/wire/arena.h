/* The memory that the agent shares with every traced process: settings, the clock, a slot for each
 * thread, and the blocks that the threads' queues are made of (queue.h).
 *
 * It is a sparse System V segment, which WPL_ARENA_VARIABLE names (segment.h). A forked child has
 * it already. Most blocks lie in further segments, which a process attaches only once it needs
 * them, since its address space may be limited. Nothing here is ever waited for under a lock, so
 * any process can die at any instruction, and what it had written stays for the agent to read.
 *
 * The agent and the collector are always of one build, so this layout is free to change. */
#pragma once

#include "wire/clock.h"
#include "wire/launches.h"
#include "wire/segment.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>

#define WPL_ARENA_VARIABLE "WARPLINE_ARENA"
#define WPL_ARENA_MAGIC (UINT64_C(0x57706c4100000000) + sizeof(WplArena))

#define WPL_MAX_SLOTS 16384
#define WPL_N_OWN_BLOCKS 256
#define WPL_N_EXTENSIONS 6 /* each doubles the number of blocks */
#define WPL_MAX_BLOCKS (WPL_N_OWN_BLOCKS << WPL_N_EXTENSIONS)
#define WPL_MAX_VARIABLES 9
#define WPL_MAX_GPUS 256
#define WPL_CODE_GENERATION_BITS 14
#define WPL_BLOCK_SIZE 32768
#define WPL_NAME_SIZE 64
#define WPL_PATTERN_SIZE 1024
#define WPL_CACHE_LINE 64
#define WPL_NEVER INT64_MAX

typedef enum {
  WPL_TRIGGER_NONE,
  WPL_TRIGGER_PROFILER_API,
  WPL_TRIGGER_NVTX,
} WplTrigger;

/* How much the collector records. */
typedef enum {
  WPL_LEVEL_OFF,
  WPL_LEVEL_LIGHT, /* ranges, waits, collections and whole graphs; see agent/watch/watch.h */
  WPL_LEVEL_FULL,
} WplLevel;

typedef enum {
  WPL_CUDA_CALL_KERNEL,
  WPL_CUDA_CALL_MEMORY,
  WPL_CUDA_CALL_SYNC,
  WPL_CUDA_CALL_OTHER,
  WPL_N_CUDA_CALL_CLASSES,
} WplCudaCallClass;

/* Fixed before the target starts, except for the trigger. Thresholds are in nanoseconds, or
 * WPL_NEVER. */
typedef struct {
  bool cuda, nvtx, osrt, mpi;
  bool python; /* without it, nothing of Python or PyTorch is looked at */
  bool python_events, python_gil, python_cuda_stacks, pytorch;
  bool call_sites; /* of the CUDA calls of a process without Python */
  bool follow_forks;
  bool all_cuda_calls, whole_graphs, memory_usage;
  uint32_t libraries; /* a WPL_LIBRARY_BIT for each that `-t` names */
  bool watches;
  uint32_t graph_sample_interval; /* one replay in so many is traced by node; 0 for all */
  WplTrigger trigger;
  int64_t os_threshold, os_backtrace_threshold;
  int64_t cuda_backtrace_thresholds[WPL_N_CUDA_CALL_CLASSES];
  int64_t cuda_flush_interval;
  char trigger_range[WPL_PATTERN_SIZE];
  char trigger_domain[WPL_PATTERN_SIZE]; /* "" for the default domain, "*" for any */
} WplCollectorSettings;

/* What a program needs in its environment to be traced. */
typedef struct {
  char collector[PATH_MAX]; /* for LD_PRELOAD */
  uint32_t n_assignments;
  char assignments[WPL_MAX_VARIABLES][WPL_NAME_SIZE + PATH_MAX]; /* the first names the arena */
} WplTracingEnvironment;

/* A call that has not returned. `start` is written last, and is 0 while there is none. */
typedef struct {
  _Atomic int64_t start;
  uint32_t type; /* WplRecordType */
  uint32_t link;
  uint32_t state; /* if not 0: once WplArena.state is another, its return may go unseen */
  char name[WPL_NAME_SIZE];
} WplOpenCall;

typedef enum {
  WPL_OPEN_OS_CALL,
  WPL_OPEN_CUDA_CALL,
  WPL_N_OPEN_CALLS,
} WplOpenCallKind;

/* A thread's place. The agent clears it for reuse once the thread has ended. */
typedef struct {
  /* A robust mutex that the thread holds for life. The kernel marks it however the thread ends: by
   * returning, by exec or by SIGKILL. */
  _Alignas(WPL_CACHE_LINE) pthread_mutex_t life;
  _Atomic bool ready;     /* the fields up to `name` are filled in */
  uint32_t pid, tid;      /* in its own PID namespace */
  uint32_t pid_namespace; /* 0 where it can't tell */
  uint8_t awaits_ids;     /* that may not be the agent's, so the agent must look the thread up */
  uint32_t image; /* tells apart the programs that one pid runs, and the users of a reused pid */
  int32_t rank;
  uint32_t rank_source;
  uint32_t job_size; /* 0 where the launcher doesn't say */
  pthread_t handle;
  int64_t born;
  char process_name[WPL_NAME_SIZE];
  char name[WPL_NAME_SIZE];
  _Atomic uint32_t name_changes;
  _Atomic bool named_by_nvtx;
  _Atomic bool has_ids;
  _Atomic uint32_t outer_tid; /* set by the agent */

  /* Where the agent finds the thread's Python frames. The state is written last, and may be 0. */
  uint32_t python_minor;
  uint64_t python_code_type;
  _Atomic uint64_t python_state;

  _Atomic uint32_t first_block; /* block numbers count from 1 */
  _Atomic uint32_t blocks_returned;
  _Atomic uint32_t aside_block; /* while it has records that are not in the queue yet */
  _Atomic uint32_t triggers_served;

  /* Of the thread that drives CUPTI in its process. */
  _Atomic bool drives_cupti;
  _Atomic uint32_t followed_state; /* the last WplArena.state that it has acted on */

  _Alignas(WPL_CACHE_LINE) WplOpenCall open_calls[WPL_N_OPEN_CALLS];
} WplSlot;

typedef struct {
  _Atomic uint32_t used;
  _Atomic uint32_t next; /* once set, `used` is final */
  _Alignas(WPL_RECORD_ALIGNMENT) char records[WPL_BLOCK_SIZE - 2 * sizeof(uint32_t)];
} WplBlock;

_Static_assert(sizeof(((WplBlock *)0)->records) >= WPL_MAX_RECORD_SIZE, "any record fits a block");

typedef struct {
  uint64_t magic;
  WplCollectorSettings settings;
  pthread_mutex_t agent_life;
  uint32_t pid_namespace; /* the agent's; 0 where /proc doesn't tell of namespaces */
  WplCaptureClock clock;

  _Atomic uint32_t level; /* WplLevel */
  _Atomic uint32_t state; /* goes up by one after each change of level; also a futex */
  _Atomic bool abandoned; /* no capture will begin again */
  _Atomic bool triggers_armed;

  _Alignas(WPL_CACHE_LINE) _Atomic uint32_t n_images;
  _Atomic uint32_t n_cuda_processes, n_mpi_processes;
  _Atomic uint64_t lost_events;
  _Atomic uint64_t gpu_keys[WPL_MAX_GPUS];
  _Atomic uint32_t workers[4096]; /* pids that use CUDA or NVTX, each at its remainder */

  _Alignas(WPL_CACHE_LINE) _Atomic uint32_t code_generations[1 << WPL_CODE_GENERATION_BITS];

  /* A set bit: taken. */
  _Atomic uint64_t taken_slots[WPL_MAX_SLOTS / 64];
  _Atomic uint64_t taken_blocks[WPL_MAX_BLOCKS / 64];

  WplSegmentName extensions[WPL_N_EXTENSIONS];
  WplTracingEnvironment environment;
  WplProgramLaunches launches;

  WplSlot slots[WPL_MAX_SLOTS];
  _Alignas(4096) WplBlock blocks[WPL_N_OWN_BLOCKS];
} WplArena;

/* Where this process has each extension; NULL until it is attached. */
extern WplBlock *_Atomic wpl_arena_extensions[WPL_N_EXTENSIONS];

static inline size_t wpl_arena_extension_size(int extension)
{
  return sizeof(WplBlock) * WPL_N_OWN_BLOCKS << extension;
}

/* Does nothing where it is attached already, or out of reach. */
void wpl_arena_attach_extension(WplArena *arena, int extension);

/* The block with this number; NULL if this process has none such. */
WplBlock *wpl_arena_block(WplArena *arena, uint32_t number);

/* The number of an empty block, which this process can then reach; 0 if there is none. */
uint32_t wpl_arena_take_block(WplArena *arena);
void wpl_arena_release_block(WplArena *arena, uint32_t number);

/* Goes up whenever a Python code object at this address is freed, and also at other times. */
static inline _Atomic uint32_t *wpl_arena_code_generation(WplArena *arena, uint64_t address)
{
  return &arena->code_generations[address * UINT64_C(0x9e3779b97f4a7c15) >>
                                  (64 - WPL_CODE_GENERATION_BITS)];
}

/* Sets the lowest clear bit of the first `n_bits`, a multiple of 64; -1 if there is none. Taking
 * the lowest keeps the touched part of the arena small. */
int wpl_bitmap_take(_Atomic uint64_t *bitmap, uint32_t n_bits);
void wpl_bitmap_release(_Atomic uint64_t *bitmap, uint32_t bit);

/* The number under which all processes report this GPU, whichever of them each one can see. GPUs
 * are numbered in the order in which they are first asked for. */
uint32_t wpl_arena_gpu_number(WplArena *arena, const uint8_t uuid[WPL_UUID_SIZE]);

bool wpl_arena_knows_gpu(const WplArena *arena, const uint8_t uuid[WPL_UUID_SIZE]);

/* Wakes every thread that sleeps on `state`. */
void wpl_arena_wake(WplArena *arena);
void wpl_arena_set_level(WplArena *arena, WplLevel level);

/* Makes the calling thread the holder of `life` until it ends. */
void wpl_life_begin(pthread_mutex_t *life);

static inline bool wpl_life_has_ended(const pthread_mutex_t *life)
{
  /* glibc has the futex in the first word and musl in the second. The other holds a small number.
   */
  const int *words = &life->__data.__lock;
  return (__atomic_load_n(words, __ATOMIC_ACQUIRE) | __atomic_load_n(words + 1, __ATOMIC_ACQUIRE)) &
         FUTEX_OWNER_DIED;
}
