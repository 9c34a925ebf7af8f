/* Orders for qsort() and g_array_sort(). */
#pragma once

#include <stdint.h>
#include <string.h>

/* -1, 0 or 1. Unlike a difference, it can't overflow. */
#define WPL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int wpl_compare_int64(const void *first, const void *second)
{
  return WPL_COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* Of strings, so that "rank9" comes before "rank10". */
static inline int wpl_compare_naturally(const void *first, const void *second)
{
  return strverscmp(*(const char *const *)first, *(const char *const *)second);
}
