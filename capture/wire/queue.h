/* A thread's ring of records, with one writer and one reader and no lock.
 *
 * It is a chain of the arena's blocks: the writer takes one when the last is full, and the reader
 * gives each back when it has read it. So a quiet thread costs a page, a busy one can run far ahead
 * of the agent, and the memory of all together is bounded. */
#pragma once

#include "wire/arena.h"

/* How far one thread may run ahead of the agent. */
#define WPL_MAX_QUEUE_BLOCKS 512

/* Both start as all zeros. */
typedef struct {
  WplBlock *block;
  uint32_t used;
  uint32_t blocks_taken;
} WplQueueWriter;

typedef struct {
  uint32_t block;
  uint32_t offset;
} WplQueueReader;

/* Room for a record of `size` bytes; NULL if the queue must grow first. */
static inline WplRecord *wpl_queue_reserve(WplQueueWriter *writer, size_t size)
{
  if (!writer->block || writer->used + size > sizeof writer->block->records)
    return NULL;
  return (WplRecord *)(writer->block->records + writer->used);
}

/* The reader's core has had this memory last, and the writer's next atomic instruction would wait
 * for it. */
static inline void wpl_queue_prefetch(const char *room)
{
#ifdef __x86_64__
  __asm__ volatile("prefetchw 128(%0); prefetchw 192(%0)" : : "r"(room));
#else
  __builtin_prefetch(room + 128, 1);
  __builtin_prefetch(room + 192, 1);
#endif
}

static inline void wpl_queue_commit(WplQueueWriter *writer, size_t size)
{
  wpl_queue_prefetch(writer->block->records + writer->used + size);
  writer->used += size;
  atomic_store_explicit(&writer->block->used, writer->used, memory_order_release);
}

/* Fails while the reader is too far behind or no block is free. */
bool wpl_queue_grow(WplQueueWriter *writer, WplArena *arena, WplSlot *slot);

/* Copies the next whole records, at most a block's worth, to `out`, and returns their size; 0 when
 * there are none. The writer is another program, so check the copy with wpl_record_is_sound().
 */
size_t wpl_queue_read(WplQueueReader *reader, WplArena *arena, WplSlot *slot, void *out);

/* Gives back the last block of a queue that was read to its end and whose writer is gone. */
void wpl_queue_close(WplQueueReader *reader, WplArena *arena);
