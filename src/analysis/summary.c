#include "analysis/summary.h"

#include <math.h>

/* Up to this count, a tally's minimum and maximum are all of the values. */
#define TRIVIAL_COUNT 2
#define FIRST_CAPACITY 4
/* A series that gets memory in a pass gets at least this; the others wait for a later pass. */
#define MIN_SHARE_BYTES 4096
#define MAX_PRECISION_BITS 12
/* A guess reaches three standard errors of the sample's middle to each side, and this share more,
 * since values that were taken together are alike. */
#define GUESS_MARGIN 0.02
#define MIN_SAMPLE 32
/* Fewer values are quicker to keep than a further pass is, should the guess miss. */
#define MIN_GUESSED_COUNT 16384

typedef struct {
  uint64_t count;
  int64_t min, max;
} Bin;

/* Where the middle values are known to be, and what this pass gathers to get closer. */
typedef struct {
  Bin range;
  uint64_t n_below;
  Bin *bins;
  unsigned precision;
  /* The range is from a sample, and its count a generous estimate. The pass counts what is below
   * and within it, which tells whether the middle is there. */
  gboolean is_guess;
  uint64_t n_within;
} Search;

typedef struct {
  WplTally tally;
  double median;
  Search *search; /* after the first pass, until the median is known */
  int64_t *values;
  uint32_t n_values, capacity;
} Series;

struct WplSummary {
  Series *series;
  size_t n_series, capacity;
  size_t budget, used;
  gboolean first_pass;
  gboolean overflowed;
  gboolean is_sampled; /* the values of the first pass are only a sample */
};

WplSummary *wpl_summary_new(size_t budget_bytes)
{
  WplSummary *summary = g_new0(WplSummary, 1);
  summary->budget = MAX(budget_bytes, MIN_SHARE_BYTES);
  summary->first_pass = TRUE;
  return summary;
}

static void drop_values(Series *series)
{
  g_clear_pointer(&series->values, g_free);
  series->n_values = series->capacity = 0;
}

static void end_search(Series *series)
{
  drop_values(series);
  if (series->search)
    g_free(series->search->bins);
  g_clear_pointer(&series->search, g_free);
}

void wpl_summary_free(WplSummary *summary)
{
  for (size_t i = 0; i < summary->n_series; i++)
    end_search(&summary->series[i]);
  g_free(summary->series);
  g_free(summary);
}

static void add_series_up_to(WplSummary *summary, size_t index)
{
  if (index >= summary->capacity) {
    summary->capacity = MAX(index + 1, summary->capacity * 2);
    summary->series = g_renew(Series, summary->series, summary->capacity);
  }
  while (summary->n_series <= index)
    summary->series[summary->n_series++] = (Series){0};
}

static gboolean make_room(WplSummary *summary, Series *series)
{
  uint32_t capacity = MAX(FIRST_CAPACITY, series->capacity * 2);
  summary->used += (capacity - series->capacity) * sizeof *series->values;
  if (summary->used > summary->budget) {
    summary->overflowed = TRUE;
    for (size_t i = 0; i < summary->n_series; i++)
      drop_values(&summary->series[i]);
    return FALSE;
  }
  series->values = g_renew(int64_t, series->values, capacity);
  series->capacity = capacity;
  if (series->n_values == 0) {
    series->values[series->n_values++] = series->tally.min;
    series->values[series->n_values++] = series->tally.max;
  }
  return TRUE;
}

static void add_in_first_pass(WplSummary *summary, size_t index, int64_t value)
{
  if (G_UNLIKELY(index >= summary->n_series))
    add_series_up_to(summary, index);
  Series *series = &summary->series[index];
  if (!summary->overflowed && series->tally.count >= TRIVIAL_COUNT &&
      (series->n_values < series->capacity || make_room(summary, series)))
    series->values[series->n_values++] = value;
  wpl_tally_add(&series->tally, value);
}

void wpl_summary_expect(WplSummary *summary, size_t series, const WplTally *tally)
{
  add_series_up_to(summary, series);
  summary->series[series].tally = *tally;
}

void wpl_summary_sample(WplSummary *summary, size_t series, int64_t value)
{
  Series *own = &summary->series[series];
  summary->is_sampled = TRUE;
  if (own->n_values == own->capacity) {
    own->capacity = MAX(FIRST_CAPACITY, own->capacity * 2);
    own->values = g_renew(int64_t, own->values, own->capacity);
  }
  own->values[own->n_values++] = value;
}

gboolean wpl_summary_wants(const WplSummary *summary, size_t series, int64_t *min, int64_t *max)
{
  const Series *own = &summary->series[series];
  if (!own->search || !(own->search->bins || own->values))
    return FALSE;
  *min = own->search->range.min;
  *max = own->search->range.max;
  return TRUE;
}

void wpl_summary_count_below(WplSummary *summary, size_t series, uint64_t count)
{
  Search *search = summary->series[series].search;
  if (search && search->is_guess)
    search->n_below += count;
}

/* Bins are spaced like floating-point numbers with `precision` bits after the leading one, because
 * durations crowd near their minimum and have a long tail. */
static size_t bin_of(const Search *search, int64_t value)
{
  uint64_t offset = (uint64_t)value - (uint64_t)search->range.min;
  unsigned shift = (unsigned)(63 - __builtin_clzll(offset >> search->precision | 1));
  return ((size_t)shift << search->precision) + (size_t)(offset >> shift);
}

static size_t count_bins(const Search *search)
{
  return bin_of(search, search->range.max) + 1;
}

void wpl_summary_add(WplSummary *summary, size_t series, int64_t value)
{
  if (summary->first_pass) {
    add_in_first_pass(summary, series, value);
    return;
  }
  if (series >= summary->n_series)
    return;
  Series *own = &summary->series[series];
  Search *search = own->search;
  if (!search || value < search->range.min || value > search->range.max)
    return;
  search->n_within++;
  if (search->bins) {
    Bin *bin = &search->bins[bin_of(search, value)];
    bin->min = bin->count ? MIN(bin->min, value) : value;
    bin->max = bin->count ? MAX(bin->max, value) : value;
    bin->count++;
  } else if (own->n_values < own->capacity) {
    own->values[own->n_values++] = value;
  }
}

/* Moves the value of that rank to values[rank], with none smaller after it. The pivots are random,
 * so that no order of input is slow. */
static void select_rank(int64_t *values, ptrdiff_t n_values, ptrdiff_t rank)
{
  uint64_t random = (uint64_t)n_values;
  for (ptrdiff_t first = 0, last = n_values - 1; first < last;) {
    random = random * UINT64_C(6364136223846793005) + 1;
    int64_t pivot = values[first + (ptrdiff_t)(random >> 33) % (last - first + 1)];
    ptrdiff_t left = first, right = last;
    while (left <= right) {
      while (values[left] < pivot)
        left++;
      while (values[right] > pivot)
        right--;
      if (left <= right) {
        int64_t swapped = values[left];
        values[left++] = values[right];
        values[right--] = swapped;
      }
    }
    first = rank > right ? left : first;
    last = rank < left ? right : last;
  }
}

static void set_median(Series *series, int64_t lower, int64_t upper)
{
  series->median = ((double)lower + (double)upper) / 2;
  end_search(series);
}

static void finish_from_values(Series *series, uint64_t n_below)
{
  uint64_t rank = (series->tally.count - 1) / 2 - n_below;
  if (rank >= series->n_values) { /* a damaged report gave fewer values this time */
    end_search(series);
    return;
  }
  select_rank(series->values, series->n_values, (ptrdiff_t)rank);
  int64_t lower = series->values[rank], upper = lower;
  if (series->tally.count % 2 == 0)
    for (uint64_t i = rank + 1; i < series->n_values; i++)
      upper = i == rank + 1 ? series->values[i] : MIN(upper, series->values[i]);
  set_median(series, lower, upper);
}

static void narrow_from_bins(Series *series)
{
  Search *search = series->search;
  size_t n_bins = count_bins(search);
  g_autofree Bin *bins = g_steal_pointer(&search->bins);
  uint64_t lower_rank = (series->tally.count - 1) / 2, upper_rank = series->tally.count / 2;
  const Bin *lower = NULL;
  for (size_t i = 0; i < n_bins; i++) {
    const Bin *bin = &bins[i];
    uint64_t n_through = search->n_below + bin->count;
    if (!lower && lower_rank < n_through)
      lower = bin;
    if (lower && upper_rank < n_through) {
      if (lower != bin || bin->min == bin->max)
        set_median(series, lower->max, bin->min);
      else
        search->range = *bin;
      return;
    }
    search->n_below = n_through;
  }
  end_search(series);
}

static void search_everywhere(Series *series)
{
  const WplTally *tally = &series->tally;
  end_search(series);
  series->search = g_new0(Search, 1);
  series->search->range = (Bin){tally->count, tally->min, tally->max};
}

static void guess_from_sample(Series *series)
{
  double margin = GUESS_MARGIN + 1.5 / sqrt(series->n_values);
  ptrdiff_t low = (ptrdiff_t)((0.5 - margin) * series->n_values), high = series->n_values - 1 - low;
  Bin range = {(uint64_t)((double)series->tally.count * MIN(1, 3 * margin)) + 1};
  select_rank(series->values, series->n_values, low);
  range.min = series->values[low];
  select_rank(series->values + low, series->n_values - low, high - low);
  range.max = series->values[high];
  drop_values(series);
  series->search = g_memdup2(&(Search){range, .is_guess = TRUE}, sizeof(Search));
}

/* Leaves what the pass gathered only if the median can be had from it. */
static void check_guess(Series *series)
{
  Search *search = series->search;
  uint64_t count = series->tally.count;
  if ((count - 1) / 2 < search->n_below || count / 2 >= search->n_below + search->n_within) {
    search_everywhere(series);
    return;
  }
  search->is_guess = FALSE;
  search->range.count = search->n_within;
  if (search->n_within > series->n_values)
    drop_values(series);
}

static void end_later_pass(Series *series)
{
  if (series->search->is_guess && (series->values || series->search->bins))
    check_guess(series);
  if (series->values)
    finish_from_values(series, series->search->n_below);
  else if (series->search->bins)
    narrow_from_bins(series);
}

static void end_first_pass(Series *series, gboolean is_sampled)
{
  const WplTally *tally = &series->tally;
  if (tally->count <= TRIVIAL_COUNT || tally->min == tally->max) {
    set_median(series, tally->min, tally->max);
  } else if (series->values && !is_sampled) {
    finish_from_values(series, 0);
  } else if (series->values && series->n_values >= MIN_SAMPLE) {
    guess_from_sample(series);
  } else {
    search_everywhere(series);
  }
}

/* Returns the bytes taken, which are at most `share`. */
static size_t prepare_search(Series *series, size_t share)
{
  size_t room = share / sizeof *series->values;
  if (series->search->is_guess && series->tally.count <= MIN(room, MIN_GUESSED_COUNT))
    search_everywhere(series);
  Search *search = series->search;
  search->n_within = 0;
  /* A bin for each number is exact too, and has room for however many are equal. */
  uint64_t width = (uint64_t)search->range.max - (uint64_t)search->range.min;
  gboolean is_dense = width >> MAX_PRECISION_BITS == 0 &&
                      (width + 1) * sizeof(Bin) / sizeof *series->values <= search->range.count;
  if (search->range.count <= room && !is_dense) {
    series->capacity = (uint32_t)search->range.count;
    series->values = g_new(int64_t, series->capacity);
    return series->capacity * sizeof *series->values;
  }
  search->precision = MAX_PRECISION_BITS;
  while (search->precision > 0 && count_bins(search) * sizeof(Bin) > share)
    search->precision--;
  search->bins = g_new0(Bin, count_bins(search));
  return count_bins(search) * sizeof(Bin);
}

gboolean wpl_summary_end_pass(WplSummary *summary)
{
  size_t n_searching = 0;
  for (size_t i = 0; i < summary->n_series; i++) {
    Series *series = &summary->series[i];
    if (summary->first_pass)
      end_first_pass(series, summary->is_sampled);
    else if (series->search)
      end_later_pass(series);
    n_searching += series->search != NULL;
  }
  summary->first_pass = FALSE;

  size_t left = summary->budget, n_waiting = n_searching;
  for (size_t i = 0; n_waiting > 0 && left >= MIN_SHARE_BYTES; i++)
    if (summary->series[i].search) {
      size_t share = left / n_waiting--;
      left -= prepare_search(&summary->series[i], MAX(share, MIN_SHARE_BYTES));
    }
  return n_searching > 0;
}

gboolean wpl_summary_is_first_pass(const WplSummary *summary)
{
  return summary->first_pass;
}

const WplTally *wpl_summary_tally(const WplSummary *summary, size_t series)
{
  static const WplTally none;
  return series < summary->n_series ? &summary->series[series].tally : &none;
}

double wpl_summary_median(const WplSummary *summary, size_t series)
{
  return series < summary->n_series ? summary->series[series].median : 0;
}
