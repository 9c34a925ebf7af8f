/* Adds up time by what it was spent on, and remembers the worst case of each. */
#pragma once

#include "base/units.h"
#include "semantics/names.h"

typedef struct {
  int64_t ns;
  uint64_t count;
  int64_t worst_ns; /* the largest single charge, and where it was */
  WplSpan worst;
  WplEventRef event;
} WplCost;

static inline void wpl_cost_add(WplCost *cost, int64_t ns, WplSpan where, WplEventRef event)
{
  cost->ns = wpl_add_saturating(cost->ns, ns);
  if (cost->count++ == 0 || ns > cost->worst_ns) {
    cost->worst_ns = ns;
    cost->worst = where;
    cost->event = event;
  }
}

/* A ratio that turns `from` into exactly `to`. With `from` 0 it changes nothing. */
typedef struct {
  int64_t from, to;
} WplScale;

static inline int64_t wpl_scale_apply(int64_t amount, WplScale scale)
{
  if (scale.from == 0)
    return amount;
  __int128 scaled = ((__int128)amount * scale.to + scale.from / 2) / scale.from;
  return (int64_t)MIN(scaled, INT64_MAX);
}

/* Any field may be left empty. */
typedef struct {
  const WplName *name;
  const WplName *range;
  uint32_t tag; /* the user's own: a cause, a family */
  WplTrackId track;
} WplLedgerKey;

typedef struct {
  WplLedgerKey key;
  WplCost cost;
} WplEntry;

/* Only `entries` may be read from outside. Each GPU has many ledgers, most of them empty, so they
 * start small. */
typedef struct {
  WplEntry **slots;   /* a hash table with linear probing */
  size_t mask;        /* its size, less one */
  WplEntry **entries; /* in the order in which they were made */
  size_t n_entries;
} WplLedger;

WplLedger *wpl_ledger_new(void);
void wpl_ledger_free(WplLedger *ledger);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplLedger, wpl_ledger_free)

static inline guint wpl_ledger_hash(WplLedgerKey key)
{
  uint64_t mixed = (uintptr_t)key.name * UINT64_C(0x9e3779b97f4a7c15) +
                   (uintptr_t)key.range * UINT64_C(0xc2b2ae3d27d4eb4f) +
                   ((uint64_t)key.track << 8 | key.tag) * UINT64_C(0xd6e8feb86659fd93);
  return (guint)(mixed >> 32);
}

/* With ==, GCC stores the two small fields apart and loads them as one, which stalls. */
static inline gboolean wpl_ledger_keys_equal(WplLedgerKey a, WplLedgerKey b)
{
  return a.name == b.name && a.range == b.range && ((a.tag ^ b.tag) | (a.track ^ b.track)) == 0;
}

/* The slow path of wpl_ledger_at(). It takes the key apart, so that the fast one can keep that in
 * registers. */
WplEntry *wpl_ledger_insert(WplLedger *ledger, const WplName *name, const WplName *range,
                            uint32_t tag, WplTrackId track);

/* Made, as zeros, if it is missing. It keeps its address. */
static inline WplCost *wpl_ledger_at(WplLedger *ledger, WplLedgerKey key)
{
  for (size_t at = wpl_ledger_hash(key); ledger->slots[at &= ledger->mask]; at++)
    if (G_LIKELY(wpl_ledger_keys_equal(ledger->slots[at]->key, key)))
      return &ledger->slots[at]->cost;
  return &wpl_ledger_insert(ledger, key.name, key.range, key.tag, key.track)->cost;
}

/* Adds a whole cost, with its count and worst case. */
void wpl_ledger_add(WplLedger *ledger, WplLedgerKey key, const WplCost *cost);

/* Scales all times and all counts, such that their sums are scaled exactly. Worst cases stay. */
void wpl_ledger_scale(WplLedger *ledger, WplScale time, WplScale count);

/* Zeros if it is missing. */
WplCost wpl_ledger_get(const WplLedger *ledger, WplLedgerKey key);
WplCost wpl_ledger_total(const WplLedger *ledger);
/* The time of the entries with that tag. */
int64_t wpl_ledger_tagged(const WplLedger *ledger, uint32_t tag);

/* Of WplEntry pointers, which the ledger owns: the costliest first, and of equals the earliest. */
GPtrArray *wpl_ledger_sorted(const WplLedger *ledger);

typedef enum {
  WPL_BY_NAME = 1 << 0,
  WPL_BY_RANGE = 1 << 1,
  WPL_BY_TAG = 1 << 2,
  WPL_BY_TRACK = 1 << 3,
  WPL_BY_ALL = (1 << 4) - 1,
} WplLedgerFields;

/* Adds the entries of `other`, with only `fields` of their keys kept. */
void wpl_ledger_merge(WplLedger *ledger, const WplLedger *other, WplLedgerFields fields);

/* The costliest value of one field, among the entries that have it and, unless `name` is NULL, have
 * that name. Zeros if there is none. */
WplEntry wpl_ledger_top(const WplLedger *ledger, WplLedgerFields field, const WplName *name);
