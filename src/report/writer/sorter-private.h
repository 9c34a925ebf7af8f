/* Sorts one track's events in bounded memory. They gather in a buffer; a full buffer is sorted and
 * written to the scratch file as a run; at the end the runs are merged. */
#pragma once

#include "report/store/store-private.h"
#include "report/writer/writer.h"

/* Of events with the same times, the lower rank goes first, and then the one added first. The rank
 * rides in the upper bits of an event's flags, and is gone when the event comes out. */
#define WPL_RANK_SHIFT 8
#define WPL_FLAGS_MASK ((1u << WPL_RANK_SHIFT) - 1)

/* A nameless file beside the report, made when it is first needed. Threads may share it. Its
 * failures become the store's. */
typedef struct WplScratch WplScratch;

WplScratch *wpl_scratch_new(WplStore *store);
/* Waits for the spills that were put off. Call it before draining, clearing or freeing. */
void wpl_scratch_settle(WplScratch *scratch);
void wpl_scratch_free(WplScratch *scratch);

/* Starts as all zeros. */
typedef struct {
  WplEvent *buffer;
  uint32_t n_buffered, capacity;
  uint64_t n_spilled;
  /* These belong to the spilling thread until the scratch file has settled. */
  int64_t spilled_to;  /* the last start in the last run */
  gboolean disorderly; /* most of some run lay before the end of the one before it */
  GArray *runs;        /* nullable */
} WplSorter;

void wpl_sorter_clear(WplSorter *sorter);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplSorter, wpl_sorter_clear)

/* Grows the buffer, or spills it if it is as large as it gets. */
void wpl_sorter_make_room(WplSorter *sorter, WplScratch *scratch);

/* Hands a full buffer to another thread, if it is of the usual size. One thread only may do so. */
gboolean wpl_sorter_spill_later(WplSorter *sorter, WplScratch *scratch);

/* Where to put the next event. */
static inline WplEvent *wpl_sorter_slot(WplSorter *sorter, WplScratch *scratch)
{
  if (G_UNLIKELY(sorter->n_buffered == sorter->capacity))
    wpl_sorter_make_room(sorter, scratch);
  return &sorter->buffer[sorter->n_buffered++];
}

/* Spills the buffer and gives its memory back. */
void wpl_sorter_release(WplSorter *sorter, WplScratch *scratch);

/* Gives all events in order, in batches, until `take` returns FALSE; then clears the sorter. */
void wpl_sorter_drain(WplSorter *sorter, WplScratch *scratch, WplBatchFunc take, void *user_data);
