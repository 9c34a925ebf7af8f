/* Values by 64-bit id. Writers mostly count their ids from 1, and those are found by index. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Starts as all zeros. */
typedef struct {
  void **small;
  size_t n_small, n_values;
  GHashTable *large; /* nullable */
} WplIdTable;

/* NULL if absent. */
static inline void *wpl_id_table_find(const WplIdTable *table, uint64_t id)
{
  if (G_LIKELY(id < table->n_small))
    return table->small[id];
  return table->large ? g_hash_table_lookup(table->large, GSIZE_TO_POINTER(id)) : NULL;
}

/* The table owns its values. Give each call the same `free_value`. */
void wpl_id_table_set(WplIdTable *table, uint64_t id, void *value, GDestroyNotify free_value);
void wpl_id_table_clear(WplIdTable *table, GDestroyNotify free_value);
