/* The buffers that CUPTI fills with activity records.
 *
 * It hands one back only when all work in it has finished, which under a busy GPU means only once
 * it is full. So their size follows the rate of records: large enough to be cheap, and small enough
 * that a killed program takes little with it. */
#include "collector/cuda/cuda.h"

#include <stdlib.h>

#define MIN_SIZE (4 << 10)
#define MAX_SIZE (1 << 20)
/* A watched program goes from many records to few, which would take long to fill a large one. */
#define MAX_WATCHED_SIZE (32 << 10)
#define MIN_LIFE (20 * WPL_NS_PER_MS)
#define MAX_LIFE (200 * WPL_NS_PER_MS)
/* Before it, all threads fill one buffer. */
#define FIRST_WITH_BUFFERS_PER_THREAD 130000

static _Atomic int n_out;
static _Atomic int64_t n_records;

typedef struct {
  _Atomic int64_t last_time;
  _Atomic size_t size;
} Pace;

static size_t choose_size(void)
{
  static WPL_THREAD_LOCAL Pace of_thread;
  static Pace of_process;
  Pace *pace = wpl_cupti.version >= FIRST_WITH_BUFFERS_PER_THREAD ? &of_thread : &of_process;
  int64_t now = wpl_now(), life = now - atomic_exchange(&pace->last_time, now);
  size_t size = pace->size;
  if (life < MIN_LIFE && size < (wpl_arena->settings.watches ? MAX_WATCHED_SIZE : MAX_SIZE))
    size *= 2;
  for (; life > MAX_LIFE && size > MIN_SIZE; life /= 2)
    size /= 2;
  size = size < MIN_SIZE ? MIN_SIZE : size;
  pace->size = size;
  return size;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
  *size = choose_size();
  *buffer = malloc(*size);
  *max_records = 0;
  if (*buffer)
    n_out++;
  else
    *size = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
  CUpti_Activity *activity = NULL;
  int64_t count = 0;
  for (; used > 0 && wpl_cupti.ActivityGetNextRecord(buffer, used, &activity) == CUPTI_SUCCESS;
       count++)
    wpl_cuda_activity_write(activity);
  n_records += count;
  free(buffer);

  size_t n_dropped = 0;
  if (wpl_cupti.ActivityGetNumDroppedRecords(context, stream, &n_dropped) == CUPTI_SUCCESS)
    wpl_arena->lost_events += n_dropped;
  n_out--;
}

bool wpl_cuda_buffers_register(void)
{
  return WPL_CUPTI_CALL(ActivityRegisterCallbacks, give_buffer, take_buffer);
}

bool wpl_cuda_buffers_are_out(void)
{
  return n_out > 0;
}

int64_t wpl_cuda_buffers_count_records(void)
{
  return n_records;
}
