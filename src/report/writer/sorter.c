#include "report/writer/sorter-private.h"

#include "base/error.h"
#include "report/heap-private.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#define MIN_BUFFER_EVENTS 16
/* Events that come nearly in order make runs that hardly overlap, so a buffer that stays in the
 * cache is enough. Others need long runs, because a merge holds a block of each. */
#define ORDERLY_BUFFER_EVENTS 4096
#define MAX_BUFFER_EVENTS 262144
#define BLOCK_EVENTS 1024 /* what a merge holds of each run that is under way */
#define INSERTION_SORT_EVENTS 16
#define SPARE_BUFFERS 16 /* how far spilling may lag behind */

struct WplScratch {
  WplStore *store;
  GMutex lock;
  int fd;
  off_t size;
  GThreadPool *spiller;     /* one thread; nullable */
  GAsyncQueue *idle_spills; /* of Spill; those that are not here are with the spiller */
};

/* A full buffer on its way to the file. */
typedef struct {
  WplSorter *sorter;
  WplEvent *events;
} Spill;

/* A run is a series of blocks, each this header and then uncompressed columns. */
typedef struct {
  int64_t first_start;
  uint32_t n_events;
  uint32_t n_bytes;
} BlockHeader;

typedef struct {
  off_t offset, end; /* what is still to be read */
  int64_t first_start;
  WplEvent *events; /* the block in hand */
  uint32_t n_events, next;
} Run;

WplScratch *wpl_scratch_new(WplStore *store)
{
  WplScratch *scratch = g_new(WplScratch, 1);
  *scratch = (WplScratch){.store = store, .fd = -1};
  g_mutex_init(&scratch->lock);
  return scratch;
}

static void free_spill(void *data)
{
  g_free(((Spill *)data)->events);
  g_free(data);
}

void wpl_scratch_settle(WplScratch *scratch)
{
  if (!scratch->spiller)
    return;
  g_thread_pool_free(g_steal_pointer(&scratch->spiller), FALSE, TRUE);
  g_clear_pointer(&scratch->idle_spills, g_async_queue_unref);
}

void wpl_scratch_free(WplScratch *scratch)
{
  if (scratch->fd >= 0)
    close(scratch->fd);
  g_mutex_clear(&scratch->lock);
  g_free(scratch);
}

static gboolean scratch_failed(WplScratch *scratch, int code)
{
  GError *error = NULL;
  wpl_error_from_errno(&error, code, wpl_store_path(scratch->store));
  wpl_store_fail(scratch->store, error);
  return FALSE;
}

/* Beside the report, because /tmp is often memory. */
static void open_scratch(WplScratch *scratch)
{
  g_autofree char *folder = g_path_get_dirname(wpl_store_path(scratch->store));
  g_autofree char *path = g_build_filename(folder, ".warpline-XXXXXX.tmp", NULL);
  scratch->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
  if (scratch->fd < 0)
    scratch_failed(scratch, errno);
  else
    g_unlink(path);
}

static off_t append_to_scratch(WplScratch *scratch, const GByteArray *bytes)
{
  g_mutex_lock(&scratch->lock);
  if (scratch->fd < 0)
    open_scratch(scratch);
  off_t offset = scratch->size;
  scratch->size += bytes->len;
  g_mutex_unlock(&scratch->lock);

  for (size_t done = 0; done < bytes->len && wpl_store_check(scratch->store, NULL);) {
    ssize_t written = TEMP_FAILURE_RETRY(
        pwrite(scratch->fd, bytes->data + done, bytes->len - done, offset + (off_t)done));
    if (written < 0)
      scratch_failed(scratch, errno);
    else
      done += (size_t)written;
  }
  return offset;
}

static gboolean read_scratch(WplScratch *scratch, void *bytes, size_t length, off_t *offset)
{
  ssize_t got = TEMP_FAILURE_RETRY(pread(scratch->fd, bytes, length, *offset));
  *offset += (off_t)length;
  return got == (ssize_t)length || scratch_failed(scratch, got < 0 ? errno : EIO);
}

static inline gboolean precedes(const WplEvent *a, const WplEvent *b)
{
  if (a->start != b->start)
    return a->start < b->start;
  if (a->end != b->end)
    return a->end > b->end;
  return a->flags >> WPL_RANK_SHIFT < b->flags >> WPL_RANK_SHIFT;
}

static void insertion_sort(WplEvent *events, size_t n_events)
{
  for (size_t i = 1; i < n_events; i++) {
    if (!precedes(&events[i], &events[i - 1]))
      continue;
    WplEvent event = events[i];
    size_t at = i;
    for (; at > 0 && precedes(&event, &events[at - 1]); at--)
      events[at] = events[at - 1];
    events[at] = event;
  }
}

/* A stable merge sort that moves only what is out of place, because traces are nearly sorted. */
static void merge_sort(WplEvent *events, size_t n_events, WplEvent *spare)
{
  if (n_events <= INSERTION_SORT_EVENTS) {
    insertion_sort(events, n_events);
    return;
  }
  size_t middle = n_events / 2;
  merge_sort(events, middle, spare);
  merge_sort(events + middle, n_events - middle, spare);

  size_t out = middle;
  while (out > 0 && precedes(&events[middle], &events[out - 1]))
    out--;
  size_t n_left = middle - out;
  memcpy(spare, &events[out], n_left * sizeof *spare);
  for (size_t left = 0, right = middle; left < n_left;) {
    gboolean from_right = right < n_events && precedes(&events[right], &spare[left]);
    events[out++] = from_right ? events[right++] : spare[left++];
  }
}

static void sort_events(WplEvent *events, size_t n_events)
{
  g_autofree WplEvent *spare = g_new(WplEvent, n_events / 2 + 1);
  merge_sort(events, n_events, spare);
}

static void add_run(WplSorter *sorter, Run run)
{
  if (!sorter->runs)
    sorter->runs = g_array_new(FALSE, FALSE, sizeof(Run));
  g_array_append_val(sorter->runs, run);
}

static void write_run(WplSorter *sorter, WplScratch *scratch, WplEvent *events, uint32_t n_events)
{
  sort_events(events, n_events);
  g_auto(WplBlobBuffer) buffer = wpl_blob_buffer_new();
  for (uint32_t first = 0; first < n_events; first += BLOCK_EVENTS) {
    BlockHeader header = {events[first].start, MIN(BLOCK_EVENTS, n_events - first), 0};
    guint at = buffer.bytes->len;
    g_byte_array_set_size(buffer.bytes, at + sizeof header);
    wpl_columns_put_outline(&buffer, events + first, header.n_events);
    wpl_columns_put_detail(&buffer, events + first, header.n_events);
    header.n_bytes = buffer.bytes->len - at - sizeof header;
    memcpy(buffer.bytes->data + at, &header, sizeof header);
  }
  if (sorter->runs && events[n_events / 2].start < sorter->spilled_to)
    g_atomic_int_set(&sorter->disorderly, TRUE);
  sorter->spilled_to = events[n_events - 1].start;
  off_t offset = append_to_scratch(scratch, buffer.bytes);
  add_run(sorter, (Run){offset, offset + buffer.bytes->len, events->start});
}

static void spill(WplSorter *sorter, WplScratch *scratch)
{
  if (sorter->n_buffered == 0)
    return;
  /* Runs must stay in order, because that orders events with equal times. */
  if (sorter->n_spilled)
    wpl_scratch_settle(scratch);
  write_run(sorter, scratch, sorter->buffer, sorter->n_buffered);
  sorter->n_spilled += sorter->n_buffered;
  sorter->n_buffered = 0;
}

static gboolean is_full_grown(WplSorter *sorter)
{
  return sorter->capacity >=
         (g_atomic_int_get(&sorter->disorderly) ? MAX_BUFFER_EVENTS : ORDERLY_BUFFER_EVENTS);
}

void wpl_sorter_make_room(WplSorter *sorter, WplScratch *scratch)
{
  if (is_full_grown(sorter)) {
    spill(sorter, scratch);
    return;
  }
  sorter->capacity = MAX(MIN_BUFFER_EVENTS, 2 * sorter->capacity);
  sorter->buffer = g_renew(WplEvent, sorter->buffer, sorter->capacity);
}

static void run_spill(void *data, void *user_data)
{
  Spill *job = data;
  WplScratch *scratch = user_data;
  write_run(job->sorter, scratch, job->events, ORDERLY_BUFFER_EVENTS);
  g_async_queue_push(scratch->idle_spills, job);
}

static gboolean start_spiller(WplScratch *scratch)
{
  g_autoptr(GError) error = NULL;
  scratch->spiller = g_thread_pool_new(run_spill, scratch, 1, TRUE, &error);
  scratch->idle_spills = g_async_queue_new_full(free_spill);
  for (int i = 0; i < SPARE_BUFFERS; i++)
    g_async_queue_push(scratch->idle_spills, g_new0(Spill, 1));
  if (error)
    wpl_scratch_settle(scratch);
  return !error;
}

gboolean wpl_sorter_spill_later(WplSorter *sorter, WplScratch *scratch)
{
  if (sorter->capacity != ORDERLY_BUFFER_EVENTS || !is_full_grown(sorter) ||
      (!scratch->spiller && !start_spiller(scratch)))
    return FALSE;
  Spill *job = g_async_queue_pop(scratch->idle_spills);
  WplEvent *empty = job->events ? job->events : g_new(WplEvent, ORDERLY_BUFFER_EVENTS);
  *job = (Spill){sorter, sorter->buffer};
  sorter->buffer = empty;
  sorter->n_spilled += sorter->n_buffered;
  sorter->n_buffered = 0;
  g_thread_pool_push(scratch->spiller, job, NULL);
  return TRUE;
}

void wpl_sorter_release(WplSorter *sorter, WplScratch *scratch)
{
  spill(sorter, scratch);
  g_clear_pointer(&sorter->buffer, g_free);
  sorter->capacity = 0;
}

void wpl_sorter_clear(WplSorter *sorter)
{
  for (guint i = 0; sorter->runs && i < sorter->runs->len; i++)
    g_free(g_array_index(sorter->runs, Run, i).events);
  g_clear_pointer(&sorter->runs, g_array_unref);
  g_free(sorter->buffer);
  *sorter = (WplSorter){0};
}

static gboolean read_block(Run *run, WplScratch *scratch)
{
  BlockHeader header;
  if (run->offset == run->end || !read_scratch(scratch, &header, sizeof header, &run->offset))
    return FALSE;
  g_autofree uint8_t *bytes = g_malloc(header.n_bytes);
  if (!read_scratch(scratch, bytes, header.n_bytes, &run->offset))
    return FALSE;
  /* A run's first block is its largest. */
  if (!run->events)
    run->events = g_new(WplEvent, header.n_events);
  WplBytes in = {bytes, bytes + header.n_bytes};
  wpl_columns_get_outline(&in, header.first_start, WPL_SAME_IDS, run->events, header.n_events);
  wpl_columns_get_detail(&in, WPL_SAME_IDS, WPL_SAME_IDS, run->events, header.n_events);
  run->n_events = header.n_events;
  run->next = 0;
  return TRUE;
}

/* Puts the run on top of the heap where its next event belongs. */
static inline void requeue(WplHeap *heap, Run *runs, uint32_t index, WplScratch *scratch)
{
  Run *run = &runs[index];
  if (run->next == run->n_events && !read_block(run, scratch)) {
    g_clear_pointer(&run->events, g_free);
    wpl_heap_pop(heap);
    return;
  }
  const WplEvent *event = &run->events[run->next];
  uint64_t rank = event->flags >> WPL_RANK_SHIFT;
  wpl_heap_replace(heap, 0, (WplHeapItem){event->start, event->end, rank << 32 | index});
}

static void merge_runs(GArray *array, WplScratch *scratch, WplBatchFunc take, void *user_data)
{
  Run *runs = (Run *)(void *)array->data;
  g_autofree WplHeapItem *items = g_new(WplHeapItem, array->len);
  WplHeap heap = {items, array->len};
  /* An endless stand-in for its first event keeps each run unread until its turn. */
  for (guint i = 0; i < array->len; i++)
    items[i] = (WplHeapItem){runs[i].first_start, INT64_MAX, i};
  wpl_heap_arrange(&heap);

  g_autofree WplEvent *batch = g_new(WplEvent, BLOCK_EVENTS);
  size_t n_batched = 0;
  while (heap.n_items > 0) {
    uint32_t index = (uint32_t)items[0].order;
    if (items[0].end != INT64_MAX) {
      batch[n_batched] = runs[index].events[runs[index].next++];
      batch[n_batched++].flags &= WPL_FLAGS_MASK;
    }
    requeue(&heap, runs, index, scratch);
    if (n_batched == BLOCK_EVENTS || heap.n_items == 0) {
      if (!take(batch, n_batched, user_data))
        return;
      n_batched = 0;
    }
  }
}

void wpl_sorter_drain(WplSorter *sorter, WplScratch *scratch, WplBatchFunc take, void *user_data)
{
  if (sorter->n_buffered > 0) {
    sort_events(sorter->buffer, sorter->n_buffered);
    Run last = {.first_start = sorter->buffer[0].start, .n_events = sorter->n_buffered};
    last.events = g_steal_pointer(&sorter->buffer);
    add_run(sorter, last);
  }
  if (sorter->runs && wpl_store_check(scratch->store, NULL))
    merge_runs(sorter->runs, scratch, take, user_data);
  wpl_sorter_clear(sorter);
}
