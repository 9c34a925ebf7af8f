#pragma once

#include "agent/code/stacks.h"
#include "agent/gpu/origins.h"
#include "agent/namespaces.h"
#include "agent/python/stacks.h"
#include "agent/ranges.h"
#include "agent/threads.h"
#include "wire/queue.h"

typedef struct {
  uint32_t image, pid;
  uint32_t n_threads;
  bool in_range;
  WplAddressSpace address_space;
  WplGraphOrigins graph_origins;
} WplProcess;

typedef struct {
  uint32_t index; /* of its slot */
  WplSlot *slot;
  WplProcess *process;
  uint32_t tid;
  WplQueueReader queue;
  uint32_t named_segment, named_change;
  uint32_t triggers_read;

  WplRangeStack ranges;
  WplMap descriptions;         /* by number */
  WplBuffer backtrace;         /* waiting for its call */
  WplCallSiteRecord call_site; /* likewise */
  WplPythonThread python;
  /* The last stack that came before an opening. Calls within that span bring their own. */
  WplGraphStack opened_stack;
  int64_t opened_start;
  uint32_t lent_tid; /* whom the next record is about, if not this thread */
  /* The starts of calls that must not count twice: one is queued before it is withdrawn, and a CUDA
   * call that was written as unfinished may return while the capture is still ending. */
  int64_t last_written_start[WPL_N_OPEN_CALLS];
  int64_t lasting_os_call; /* is written again if a jump comes before it is withdrawn */
  int64_t reported_cuda_call;
  uint32_t reported_segment;
} WplThread;

struct WplThreads {
  WplArena *arena;
  WplStream *stream;
  WplRanges ranges;
  WplNamespaces namespaces;
  WplMap processes; /* by image */
  WplMap untraced;
  WplPythonStacks python_stacks;
  uint32_t n_in_range;
  WplBuffer list; /* of WplThread pointers */
  uint64_t known_slots[WPL_MAX_SLOTS / 64];
  _Alignas(WplRecord) char block[WPL_BLOCK_SIZE];
};

/* Handles the `size` bytes in `threads->block`, which came from `thread`'s queue. */
void wpl_thread_take_records(WplThreads *threads, WplThread *thread, size_t size);
void wpl_thread_write_open(WplThreads *threads, WplThread *thread, int64_t now, uint16_t flags);
void wpl_process_set_in_range(WplThreads *threads, WplProcess *process, bool in_range);
