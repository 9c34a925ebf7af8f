#include "semantics/steps/markers-private.h"

#define MAX_MARKER_SLOTS 16384
/* A loop of two iterations has this many kernels in each. */
#define MIN_KERNELS_OF_TWO 8

/* Compilers try out the kernels that they have just loaded, so those count for little. Any
 * program loads its first. */
#define TUNING_ITEMS 64
#define TUNING_WEIGHT 0.02

/* `tuned_until` is carried from one item to the next. */
static inline double weight_at(WplItems items, size_t at, size_t *tuned_until)
{
  const WplItem *item = &items.at[at];
  *tuned_until = at > 0 && wpl_item_has(item, WPL_SIGN_LOADED) ? at + TUNING_ITEMS : *tuned_until;
  return !item->n_kernels ? 0 : at < *tuned_until ? TUNING_WEIGHT : 1;
}

static void weigh(WplMarkerCounts *counts)
{
  WplItems items = counts->items;
  double count = 0, time = 0;
  for (size_t i = 0, tuned_until = 0; i < items.n; i++) {
    double weight = weight_at(items, i, &tuned_until);
    count += weight * items.at[i].n_kernels;
    time += weight * (items.at[i].duration + 1);
  }
  double by_count = 0.5 / MAX(count, 1e-9), by_time = 0.5 / MAX(time, 1e-9);
  uint32_t n_kernels = counts->kernels[0] = 0;
  count = time = counts->work[0] = 0;
  for (size_t i = 0, tuned_until = 0; i < items.n; i++) {
    double weight = weight_at(items, i, &tuned_until);
    count += weight * items.at[i].n_kernels;
    time += weight * (items.at[i].duration + 1);
    counts->kernels[i + 1] = n_kernels += items.at[i].n_kernels;
    counts->work[i + 1] = (float)(count * by_count + time * by_time);
  }
}

WplRepeats *wpl_marker_repeats(WplMarkerCounts *counts, WplMarker marker)
{
  for (size_t at = marker.key * UINT64_C(0x9e3779b97f4a7c15) >> 40;; at++) {
    WplRepeats *slot = &counts->slots[at & (counts->n_slots - 1)];
    if (slot->marker.key == marker.key && slot->marker.form == marker.form)
      return slot;
    if (slot->marker.key)
      continue;
    if (counts->n_used >= counts->n_slots / 2)
      return NULL;
    counts->n_used++;
    slot->marker = marker;
    return slot;
  }
}

/* The first gap of a run is known to be regular only at the second. A loop has one iteration more
 * than it has gaps. */
static void begin_run(WplRepeats *repeats)
{
  uint32_t n_iterations = repeats->n_regular == 0 ? 2 : 1;
  repeats->n_regular += n_iterations;
  repeats->kernels += (float)(n_iterations * repeats->last_gap);
  repeats->share += (float)n_iterations * repeats->last_share;
}

static void count_place(const WplMarkerCounts *counts, WplRepeats *repeats, uint32_t at)
{
  uint32_t gap = counts->kernels[at] - counts->kernels[repeats->last];
  float share = counts->work[at] - counts->work[repeats->last];
  if (repeats->count++ > 0) {
    gboolean is_regular = gap > 0 && wpl_is_near(gap, repeats->last_gap, WPL_LOOP_TOLERANCE);
    if (is_regular && !repeats->in_run)
      begin_run(repeats);
    if (is_regular) {
      repeats->n_regular++;
      repeats->kernels += (float)gap;
      repeats->share += share;
      repeats->end = at;
    } else if (repeats->n_regular == 0) {
      repeats->first = repeats->last;
    }
    repeats->in_run = is_regular;
    repeats->last_gap = gap;
    repeats->last_share = share;
  } else {
    repeats->earliest = at;
  }
  repeats->last = at;
}

static void count_markers(WplMarkerCounts *counts)
{
  for (WplMarkerForm form = 0; form < WPL_N_MARKER_FORMS; form++) {
    for (uint32_t at = 0; at < counts->items.n; at++) {
      WplMarker marker = {form, wpl_marker_key(form, counts->items, at)};
      WplRepeats *repeats = marker.key ? wpl_marker_repeats(counts, marker) : NULL;
      if (repeats)
        count_place(counts, repeats, at);
    }
  }
  for (WplRepeats *repeats = counts->slots; repeats < counts->slots + counts->n_slots; repeats++) {
    if (repeats->count == 2 && repeats->last_gap >= MIN_KERNELS_OF_TWO &&
        repeats->marker.form == WPL_MARKER_ITEM) {
      begin_run(repeats);
      repeats->end = repeats->last;
    }
  }
}

WplMarkerCounts wpl_marker_counts_new(WplItems items)
{
  size_t n_slots = MIN(MAX_MARKER_SLOTS, (size_t)8 << g_bit_storage(items.n));
  WplMarkerCounts counts = {items, g_new(uint32_t, items.n + 1), g_new(float, items.n + 1),
                            g_new0(WplRepeats, n_slots), n_slots};
  weigh(&counts);
  count_markers(&counts);
  return counts;
}

void wpl_marker_counts_clear(WplMarkerCounts *counts)
{
  g_free(counts->kernels);
  g_free(counts->work);
  g_free(counts->slots);
}
