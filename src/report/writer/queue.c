#include "report/writer/writer-private.h"

struct WplEventQueue {
  WplScratch *scratch;
  WplSorter sorter;
};

WplEventQueue *wpl_event_queue_new(WplWriter *writer)
{
  WplEventQueue *queue = g_new0(WplEventQueue, 1);
  queue->scratch = writer->scratch;
  return queue;
}

void wpl_event_queue_free(WplEventQueue *queue)
{
  wpl_scratch_settle(queue->scratch);
  wpl_sorter_clear(&queue->sorter);
  g_free(queue);
}

void wpl_event_queue_add(WplEventQueue *queue, const WplEvent *event)
{
  if (G_UNLIKELY(queue->sorter.n_buffered == queue->sorter.capacity))
    wpl_sorter_spill_later(&queue->sorter, queue->scratch);
  WplEvent *slot = wpl_sorter_slot(&queue->sorter, queue->scratch);
  *slot = *event;
  slot->flags &= WPL_FLAGS_MASK;
}

void wpl_event_queue_drain(WplEventQueue *queue, WplBatchFunc take, void *user_data)
{
  wpl_scratch_settle(queue->scratch);
  wpl_sorter_drain(&queue->sorter, queue->scratch, take, user_data);
}
