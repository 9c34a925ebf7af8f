#include "formats/protobuf/id-table.h"

/* The array never has many more places than there are values. */
#define PLACES_PER_VALUE 2
#define FREE_PLACES 16

static void grow(WplIdTable *table, size_t n_small)
{
  table->small = g_renew(void *, table->small, n_small);
  for (; table->n_small < n_small; table->n_small++) {
    void **place = &table->small[table->n_small];
    *place = NULL;
    if (table->large)
      g_hash_table_steal_extended(table->large, GSIZE_TO_POINTER(table->n_small), NULL, place);
  }
}

void wpl_id_table_set(WplIdTable *table, uint64_t id, void *value, GDestroyNotify free_value)
{
  if (table->n_values++ * PLACES_PER_VALUE >= table->n_small)
    grow(table, 2 * table->n_small + FREE_PLACES);
  if (id < table->n_small) {
    g_clear_pointer(&table->small[id], free_value);
    table->small[id] = value;
    return;
  }
  if (!table->large)
    table->large = g_hash_table_new_full(NULL, NULL, NULL, free_value);
  g_hash_table_insert(table->large, GSIZE_TO_POINTER(id), value);
}

void wpl_id_table_clear(WplIdTable *table, GDestroyNotify free_value)
{
  for (size_t id = 0; id < table->n_small; id++)
    g_clear_pointer(&table->small[id], free_value);
  g_free(table->small);
  g_clear_pointer(&table->large, g_hash_table_unref);
  *table = (WplIdTable){0};
}
