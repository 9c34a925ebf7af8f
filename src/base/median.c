#include "base/median.h"

/* It is odd, so that values which take turns stay in the sample alike. */
#define THINNING 3

_Static_assert(WPL_MEDIAN_ROOM % THINNING == 0, "the next value must be one that is kept");

void wpl_median_thin_out(WplMedian *median)
{
  median->n_kept /= THINNING;
  for (uint64_t i = 0; i < median->n_kept; i++)
    median->kept[i] = median->kept[i * THINNING];
  median->n_skipped = (median->n_skipped + 1) * THINNING - 1;
}

/* Hoare's selection. */
int64_t wpl_median_or(WplMedian *median, int64_t fallback)
{
  int64_t *values = median->kept;
  int middle = (int)median->n_kept / 2;
  for (int low = 0, high = (int)median->n_kept - 1; low < high;) {
    int64_t pivot = values[middle];
    int left = low, right = high;
    while (left <= right) {
      while (values[left] < pivot)
        left++;
      while (values[right] > pivot)
        right--;
      if (left <= right) {
        int64_t value = values[left];
        values[left++] = values[right];
        values[right--] = value;
      }
    }
    low = right < middle ? left : low;
    high = left > middle ? right : high;
  }
  return median->n_kept ? values[middle] : fallback;
}
