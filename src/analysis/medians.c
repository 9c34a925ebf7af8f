#include "analysis/medians.h"

#include "base/parallel.h"
#include "report/durations.h"

#define MIN_SAMPLE_STRIDE 32
#define MAX_SAMPLED_EVENTS 2000000
#define NO_DURATION UINT64_MAX

/* What one worker looks for among one label's durations. */
typedef struct {
  uint64_t min, width;
  uint64_t longest; /* until it has met that */
  uint64_t n_below;
} Sieve;

typedef struct {
  const uint32_t *series;
  size_t n_labels; /* with label 0 */
  WplSummary *summary;
  WplEventRef *longest;
  GMutex lock;   /* over those two */
  Sieve *unused; /* each worker starts with a copy */
  Sieve *sieves[WPL_MAX_WORKERS];
} Finding;

static void take_sample(const WplDurations *chunk, unsigned worker, void *user_data)
{
  Finding *finding = user_data;
  g_mutex_lock(&finding->lock);
  for (size_t i = 0; i < chunk->n_events; i++)
    if (finding->series[chunk->labels[i]] != WPL_NO_SERIES)
      wpl_summary_sample(finding->summary, finding->series[chunk->labels[i]],
                         (int64_t)chunk->durations[i]);
  g_mutex_unlock(&finding->lock);
}

static Sieve *sieves_of(Finding *finding, unsigned worker)
{
  if (!finding->sieves[worker])
    finding->sieves[worker] = g_memdup2(finding->unused, finding->n_labels * sizeof(Sieve));
  return finding->sieves[worker];
}

static gboolean settle(const WplLabelTotal *totals, size_t n_totals, unsigned worker, void *finding)
{
  Sieve *sieves = sieves_of(finding, worker);
  for (const WplLabelTotal *total = totals; total < totals + n_totals; total++) {
    const Sieve *sieve = &sieves[total->label];
    uint64_t min = (uint64_t)total->durations.min, max = (uint64_t)total->durations.max;
    if (max == sieve->longest || (max >= sieve->min && min <= sieve->min + sieve->width))
      return FALSE;
  }
  for (const WplLabelTotal *total = totals; total < totals + n_totals; total++)
    if ((uint64_t)total->durations.max < sieves[total->label].min)
      sieves[total->label].n_below += total->durations.count;
  return TRUE;
}

static void note_longest(WplEventRef *first, WplEventRef ref)
{
  if (!first->lane || ref.lane < first->lane ||
      (ref.lane == first->lane && ref.index < first->index))
    *first = ref;
}

static void sift(const WplDurations *chunk, unsigned worker, void *user_data)
{
  Finding *finding = user_data;
  Sieve *sieves = sieves_of(finding, worker);
  uint16_t caught[WPL_MAX_DURATIONS] = {0};
  size_t n_caught = 0;
  /* Without a branch, which could not be predicted. */
  for (size_t i = 0, n_events = chunk->n_events; i < n_events; i++) {
    Sieve *sieve = &sieves[chunk->labels[i]];
    uint64_t duration = chunk->durations[i];
    caught[n_caught] = (uint16_t)i;
    n_caught += (size_t)((duration - sieve->min <= sieve->width) | (duration == sieve->longest));
    sieve->n_below += duration < sieve->min;
  }
  g_mutex_lock(&finding->lock);
  for (size_t i = 0; i < n_caught; i++) {
    uint64_t label = chunk->labels[caught[i]], duration = chunk->durations[caught[i]];
    wpl_summary_add(finding->summary, finding->series[label], (int64_t)duration);
    if (duration == sieves[label].longest) {
      sieves[label].longest = NO_DURATION;
      note_longest(&finding->longest[finding->series[label]],
                   (WplEventRef){chunk->first.lane, chunk->first.index + caught[i]});
    }
  }
  g_mutex_unlock(&finding->lock);
}

static void begin_pass(Finding *finding)
{
  for (size_t label = 0; label < finding->n_labels; label++) {
    uint32_t series = finding->series[label];
    Sieve *sieve = &finding->unused[label];
    *sieve = (Sieve){NO_DURATION, 0, NO_DURATION};
    if (series == WPL_NO_SERIES)
      continue;
    int64_t min, max;
    if (wpl_summary_wants(finding->summary, series, &min, &max))
      *sieve = (Sieve){(uint64_t)min, (uint64_t)max - (uint64_t)min, NO_DURATION};
    if (!finding->longest[series].lane)
      sieve->longest = (uint64_t)wpl_summary_tally(finding->summary, series)->max;
  }
}

static void end_pass(Finding *finding)
{
  for (Sieve **sieves = finding->sieves; sieves < finding->sieves + WPL_MAX_WORKERS; sieves++) {
    for (size_t label = 0; *sieves && label < finding->n_labels; label++)
      if ((*sieves)[label].min != NO_DURATION)
        wpl_summary_count_below(finding->summary, finding->series[label], (*sieves)[label].n_below);
    g_clear_pointer(sieves, g_free);
  }
}

gboolean wpl_find_medians(WplReport *report, const GArray *lanes, const uint32_t *series,
                          WplSummary *summary, WplEventRef *longest, const WplProgress *progress,
                          GError **error)
{
  uint64_t n_events = 0;
  for (guint i = 0; i < lanes->len; i++)
    n_events += wpl_report_lane(report, g_array_index(lanes, WplLaneId, i))->n_events;
  size_t n_labels = (size_t)wpl_report_n_labels(report) + 1;
  g_autofree Sieve *unused = g_new(Sieve, n_labels);
  Finding finding = {series, n_labels, summary, longest, .unused = unused};
  g_mutex_init(&finding.lock);
  const WplDurationScan sampling = {take_sample, NULL, &finding,
                                    MAX(MIN_SAMPLE_STRIDE, n_events / MAX_SAMPLED_EVENTS)},
                        sifting = {sift, settle, &finding, 1};
  WplProgress silent = wpl_progress_silenced(progress);
  gboolean is_whole = wpl_report_scan_durations(report, lanes, &sampling, &silent, error);
  /* Even if every median is known now, the longest events are still to be found. */
  wpl_summary_end_pass(summary);
  while (is_whole) {
    begin_pass(&finding);
    is_whole = wpl_report_scan_durations(report, lanes, &sifting, progress, error);
    end_pass(&finding);
    if (!wpl_summary_end_pass(summary))
      break;
  }
  g_mutex_clear(&finding.lock);
  return is_whole;
}
