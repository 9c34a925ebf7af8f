#include "diagnosis/ledger.h"

#define SLOTS_PER_ENTRY 2

static void merge_cost(WplCost *cost, const WplCost *other)
{
  if (other->count == 0)
    return;
  WplCost before = *cost;
  if (before.count == 0 || other->worst_ns > before.worst_ns)
    *cost = *other;
  cost->count = before.count + other->count;
  cost->ns = wpl_add_saturating(before.ns, other->ns);
}

WplLedger *wpl_ledger_new(void)
{
  static WplEntry *no_slots[1];
  WplLedger *ledger = g_new0(WplLedger, 1);
  ledger->slots = no_slots;
  return ledger;
}

void wpl_ledger_free(WplLedger *ledger)
{
  for (size_t i = 0; i < ledger->n_entries; i++)
    g_free(ledger->entries[i]);
  if (ledger->mask)
    g_free(ledger->slots);
  g_free(ledger->entries);
  g_free(ledger);
}

/* The one that has the key, or else the empty one where it belongs. */
static WplEntry **find_slot(const WplLedger *ledger, WplLedgerKey key)
{
  size_t at = wpl_ledger_hash(key) & ledger->mask;
  while (ledger->slots[at] && !wpl_ledger_keys_equal(ledger->slots[at]->key, key))
    at = (at + 1) & ledger->mask;
  return &ledger->slots[at];
}

static void grow(WplLedger *ledger)
{
  size_t capacity = MAX(1, 2 * ledger->n_entries);
  if (ledger->mask)
    g_free(ledger->slots);
  ledger->slots = g_new0(WplEntry *, SLOTS_PER_ENTRY * capacity);
  ledger->mask = SLOTS_PER_ENTRY * capacity - 1;
  ledger->entries = g_renew(WplEntry *, ledger->entries, capacity);
  for (size_t i = 0; i < ledger->n_entries; i++)
    *find_slot(ledger, ledger->entries[i]->key) = ledger->entries[i];
}

WplEntry *wpl_ledger_insert(WplLedger *ledger, const WplName *name, const WplName *range,
                            uint32_t tag, WplTrackId track)
{
  WplLedgerKey key = {name, range, tag, track};
  if (ledger->n_entries == (ledger->mask + 1) / SLOTS_PER_ENTRY)
    grow(ledger);
  WplEntry *entry = g_new0(WplEntry, 1);
  entry->key = key;
  return *find_slot(ledger, key) = ledger->entries[ledger->n_entries++] = entry;
}

void wpl_ledger_add(WplLedger *ledger, WplLedgerKey key, const WplCost *cost)
{
  merge_cost(wpl_ledger_at(ledger, key), cost);
}

void wpl_ledger_scale(WplLedger *ledger, WplScale time, WplScale count)
{
  int64_t ns_before = 0, n_before = 0;
  for (size_t i = 0; i < ledger->n_entries; i++) {
    WplCost *cost = &ledger->entries[i]->cost;
    int64_t ns = wpl_add_saturating(ns_before, cost->ns), n = n_before + (int64_t)cost->count;
    cost->ns = wpl_scale_apply(ns, time) - wpl_scale_apply(ns_before, time);
    /* Merging would drop a cost without a count. */
    cost->count = (uint64_t)MAX(1, wpl_scale_apply(n, count) - wpl_scale_apply(n_before, count));
    ns_before = ns;
    n_before = n;
  }
}

WplCost wpl_ledger_get(const WplLedger *ledger, WplLedgerKey key)
{
  const WplEntry *entry = *find_slot(ledger, key);
  return entry ? entry->cost : (WplCost){0};
}

WplCost wpl_ledger_total(const WplLedger *ledger)
{
  WplCost total = {0};
  for (size_t i = 0; i < ledger->n_entries; i++)
    merge_cost(&total, &ledger->entries[i]->cost);
  return total;
}

int64_t wpl_ledger_tagged(const WplLedger *ledger, uint32_t tag)
{
  int64_t sum = 0;
  for (size_t i = 0; i < ledger->n_entries; i++) {
    const WplEntry *entry = ledger->entries[i];
    sum = wpl_add_saturating(sum, entry->key.tag == tag ? entry->cost.ns : 0);
  }
  return sum;
}

static int compare_entries(const void *first, const void *second)
{
  const WplEntry *a = *(WplEntry *const *)first, *b = *(WplEntry *const *)second;
  return (a->cost.ns < b->cost.ns) - (a->cost.ns > b->cost.ns);
}

GPtrArray *wpl_ledger_sorted(const WplLedger *ledger)
{
  GPtrArray *sorted = g_ptr_array_sized_new((guint)ledger->n_entries);
  for (size_t i = 0; i < ledger->n_entries; i++)
    g_ptr_array_add(sorted, ledger->entries[i]);
  g_ptr_array_sort(sorted, compare_entries);
  return sorted;
}

static WplLedgerKey keep_fields(WplLedgerKey key, WplLedgerFields fields)
{
  return (WplLedgerKey){
      .name = fields & WPL_BY_NAME ? key.name : NULL,
      .range = fields & WPL_BY_RANGE ? key.range : NULL,
      .tag = fields & WPL_BY_TAG ? key.tag : 0,
      .track = fields & WPL_BY_TRACK ? key.track : 0,
  };
}

void wpl_ledger_merge(WplLedger *ledger, const WplLedger *other, WplLedgerFields fields)
{
  for (size_t i = 0; i < other->n_entries; i++) {
    const WplEntry *entry = other->entries[i];
    wpl_ledger_add(ledger, keep_fields(entry->key, fields), &entry->cost);
  }
}

WplEntry wpl_ledger_top(const WplLedger *ledger, WplLedgerFields field, const WplName *name)
{
  g_autoptr(WplLedger) grouped = wpl_ledger_new();
  WplEntry top = {0};
  for (size_t i = 0; i < ledger->n_entries; i++) {
    const WplEntry *entry = ledger->entries[i];
    WplLedgerKey key = keep_fields(entry->key, field);
    if (wpl_ledger_keys_equal(key, (WplLedgerKey){0}) || (name && entry->key.name != name))
      continue;
    WplCost *cost = wpl_ledger_at(grouped, key);
    merge_cost(cost, &entry->cost);
    if (cost->ns > top.cost.ns)
      top = (WplEntry){key, *cost};
  }
  return top;
}
