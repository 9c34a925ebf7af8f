/* Keeps track of which threads and processes there are. */
#include "agent/code/binaries.h"
#include "agent/memory.h"
#include "agent/threads-private.h"
#include "agent/untraced.h"

#include <stdio.h>

#define BLOCKS_PER_TURN 32
/* Reading a block can take two turns, if the writer was still in it. */
#define ALL_BLOCKS (WPL_MAX_QUEUE_BLOCKS + 2)

static size_t count(const WplThreads *threads)
{
  return threads->list.size / sizeof(WplThread *);
}

static WplThread **list(const WplThreads *threads)
{
  return (WplThread **)threads->list.data;
}

WplThreads *wpl_threads_new(WplArena *arena, WplStream *stream, const WplPacket *launch)
{
  WplThreads *threads = wpl_allocate(sizeof *threads);
  threads->arena = arena;
  threads->stream = stream;
  arena->pid_namespace = wpl_namespace_of_agent();
  wpl_ranges_init(&threads->ranges, stream, launch);
  return threads;
}

static void free_thread(WplThread *thread)
{
  wpl_range_stack_clear(&thread->ranges);
  wpl_map_clear(&thread->descriptions, free);
  wpl_buffer_clear(&thread->backtrace);
  wpl_python_thread_clear(&thread->python);
  free(thread);
}

static void free_process(void *process)
{
  wpl_address_space_clear(&((WplProcess *)process)->address_space);
  wpl_graph_origins_clear(&((WplProcess *)process)->graph_origins);
  free(process);
}

void wpl_threads_free(WplThreads *threads)
{
  for (size_t i = 0; i < count(threads); i++)
    free_thread(list(threads)[i]);
  wpl_buffer_clear(&threads->list);
  wpl_map_clear(&threads->processes, free_process);
  wpl_map_clear(&threads->untraced, NULL);
  wpl_python_stacks_clear(&threads->python_stacks);
  wpl_ranges_clear(&threads->ranges);
  wpl_namespaces_clear(&threads->namespaces);
  wpl_binaries_release_all();
  free(threads);
}

static uint64_t key_of_image(uint32_t image)
{
  return (uint64_t)image + 1;
}

static void add_thread(WplThreads *threads, uint32_t index)
{
  WplSlot *slot = &threads->arena->slots[index];
  uint32_t image = slot->image;
  WplProcess *process = wpl_map_get(&threads->processes, key_of_image(image));
  if (!process) {
    uint32_t pid = wpl_namespaces_find_process(&threads->namespaces, slot);
    if (!wpl_life_has_ended(&slot->life))
      wpl_binaries_hold_all(pid);
    process = wpl_duplicate(&(WplProcess){image, pid}, sizeof *process);
    wpl_map_put(&threads->processes, key_of_image(image), process);
  }
  process->n_threads++;
  uint32_t tid = wpl_namespaces_find_thread(&threads->namespaces, slot, process->pid);
  slot->outer_tid = tid;
  slot->has_ids = true;
  WplThread *thread = wpl_duplicate(&(WplThread){index, slot, process, tid}, sizeof *thread);
  wpl_buffer_append(&threads->list, &thread, sizeof thread);
  threads->known_slots[index / 64] |= UINT64_C(1) << index % 64;
}

static void find_new_threads(WplThreads *threads)
{
  for (uint32_t word = 0; word < WPL_COUNT_OF(threads->known_slots); word++) {
    uint64_t bits = threads->arena->taken_slots[word] & ~threads->known_slots[word];
    for (; bits; bits &= bits - 1) {
      uint32_t index = word * 64 + __builtin_ctzll(bits);
      if (threads->arena->slots[index].ready)
        add_thread(threads, index);
    }
  }
}

void wpl_process_set_in_range(WplThreads *threads, WplProcess *process, bool in_range)
{
  threads->n_in_range += in_range - process->in_range;
  process->in_range = in_range;
}

static void remove_thread(WplThreads *threads, WplThread *thread)
{
  int64_t now = wpl_clock_now(&threads->arena->clock);
  wpl_thread_write_open(threads, thread, now, WPL_RECORD_UNFINISHED);
  wpl_queue_close(&thread->queue, threads->arena);
  threads->arena->lost_events += thread->slot->aside_block != 0;
  wpl_arena_release_block(threads->arena, thread->slot->aside_block);
  memset(thread->slot, 0, sizeof *thread->slot);
  threads->known_slots[thread->index / 64] &= ~(UINT64_C(1) << thread->index % 64);
  wpl_bitmap_release(threads->arena->taken_slots, thread->index);

  WplProcess *process = thread->process;
  free_thread(thread);
  /* One of its threads may have begun since the last look. */
  if (process->n_threads == 1)
    find_new_threads(threads);
  if (--process->n_threads > 0)
    return;
  wpl_binaries_release(process->pid);
  wpl_ranges_end_process(&threads->ranges, process->pid, now);
  wpl_process_set_in_range(threads, process, false);
  wpl_map_remove(&threads->processes, key_of_image(process->image));
  free_process(process);
}

static void write_names(WplThreads *threads, WplThread *thread)
{
  const WplSlot *slot = thread->slot;
  uint32_t segment = wpl_stream_segment(threads->stream), change = slot->name_changes;
  if (thread->named_segment == segment && thread->named_change == change)
    return;
  thread->named_segment = segment;
  thread->named_change = change;

  char name[WPL_NAME_SIZE + 1] = "";
  WplRecord head = {.type = WPL_RECORD_THREAD, .start = slot->born, .end = slot->born};
  wpl_stream_write(threads->stream, &head, WPL_TEXTS(memcpy(name, slot->name, WPL_NAME_SIZE)));
  char job_size[sizeof "4294967295"] = "";
  if (slot->job_size)
    snprintf(job_size, sizeof job_size, "%u", slot->job_size);
  head.type = WPL_RECORD_PROCESS;
  wpl_stream_write(threads->stream, &(WplProcessRecord){head, slot->rank, slot->rank_source}.record,
                   WPL_TEXTS(memcpy(name, slot->process_name, WPL_NAME_SIZE), job_size));
}

static size_t read_threads(WplThreads *threads, int max_blocks)
{
  find_new_threads(threads);
  size_t total = 0, n_kept = 0;
  for (size_t i = 0; i < count(threads); i++) {
    WplThread *thread = list(threads)[i];
    /* Asked first, so that an empty queue then means that nothing more will come. */
    bool has_ended = wpl_life_has_ended(&thread->slot->life);
    wpl_stream_set_origin(threads->stream, thread->process->pid, thread->tid);
    write_names(threads, thread);
    size_t size = 1;
    for (int n = 0; size > 0 && n < max_blocks; n++) {
      size = wpl_queue_read(&thread->queue, threads->arena, thread->slot, threads->block);
      wpl_thread_take_records(threads, thread, size);
      total += size;
    }
    if (has_ended && size == 0)
      remove_thread(threads, thread);
    else
      list(threads)[n_kept++] = thread;
  }
  threads->list.size = n_kept * sizeof(WplThread *);
  return total;
}

size_t wpl_threads_read_some(WplThreads *threads)
{
  return read_threads(threads, BLOCKS_PER_TURN);
}

void wpl_threads_read_all(WplThreads *threads)
{
  read_threads(threads, ALL_BLOCKS);
}

void wpl_threads_write_open(WplThreads *threads, bool provisional)
{
  int64_t now = wpl_clock_now(&threads->arena->clock);
  uint16_t flags = WPL_RECORD_UNFINISHED | (provisional ? WPL_RECORD_PROVISIONAL : 0);
  wpl_stream_put(threads->stream,
                 &(WplRecord){sizeof(WplRecord), WPL_RECORD_CHECKPOINT, 0, now, now});
  for (size_t i = 0; i < count(threads); i++)
    wpl_thread_write_open(threads, list(threads)[i], now, flags);
  wpl_ranges_write_start_end(&threads->ranges, now, flags);
  wpl_untraced_report(threads->arena, threads->stream, &threads->untraced, !provisional);
}

bool wpl_threads_have_followed(WplThreads *threads)
{
  /* A process may have started CUDA and asked for the capture since the last look. */
  find_new_threads(threads);
  for (size_t i = 0; i < count(threads); i++) {
    const WplSlot *slot = list(threads)[i]->slot;
    if (slot->drives_cupti && slot->followed_state != threads->arena->state)
      return false;
  }
  return true;
}

bool wpl_threads_are_in_range(const WplThreads *threads)
{
  return threads->n_in_range > 0;
}

void wpl_threads_serve_triggers(WplThreads *threads)
{
  for (size_t i = 0; i < count(threads); i++) {
    WplThread *thread = list(threads)[i];
    if (thread->slot->triggers_served != thread->triggers_read)
      thread->slot->triggers_served = thread->triggers_read;
  }
}

void wpl_threads_forget_range(WplThreads *threads)
{
  for (size_t i = 0; i < count(threads); i++)
    wpl_process_set_in_range(threads, list(threads)[i]->process, false);
}
