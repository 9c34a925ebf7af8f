/* The median of any number of values, from an even sample of them: it is exact for up to
 * WPL_MEDIAN_ROOM values. For exact medians of more, see analysis/summary.h. */
#pragma once

#include <stdint.h>

#define WPL_MEDIAN_ROOM 1536

/* Starts as all zeros. */
typedef struct {
  uint32_t n_kept;
  uint64_t n_skipped, n_to_skip; /* between two that are kept, and before the next */
  int64_t kept[WPL_MEDIAN_ROOM];
} WplMedian;

/* The slow path of wpl_median_add(). */
void wpl_median_thin_out(WplMedian *median);

static inline void wpl_median_add(WplMedian *median, int64_t value)
{
  if (median->n_to_skip) {
    median->n_to_skip--;
    return;
  }
  if (median->n_kept == WPL_MEDIAN_ROOM)
    wpl_median_thin_out(median);
  median->kept[median->n_kept++] = value;
  median->n_to_skip = median->n_skipped;
}

/* Of two middle values, the greater; `fallback` with none. No value may be added afterwards. */
int64_t wpl_median_or(WplMedian *median, int64_t fallback);
