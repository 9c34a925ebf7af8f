#include "analysis/medians.h"

#include "base/parallel.h"
#include "report/durations.h"

#define MIN_SAMPLE_STRIDE 32
#define MAX_SAMPLED_EVENTS 2000000
/* Workers hand in many values at once, or the summary's memory would keep moving between cores. */
#define MAX_CAUGHT (1 << 17)
#define WORD_BITS 64
#define NO_DURATION UINT64_MAX

/* What one worker looks for among one label's durations. */
typedef struct {
  uint64_t min, width;
  uint64_t longest; /* until it has met that */
  uint64_t n_below;
} Sieve;

typedef struct {
  uint64_t label, duration;
} Caught;

/* Each has a cache line of its own. */
typedef struct __attribute__((aligned(64))) {
  Sieve *sieves;
  Caught *caught;
  size_t n_caught;
} Worker;

typedef struct {
  const uint32_t *series;
  size_t n_labels; /* with label 0 */
  WplSummary *summary;
  WplEventRef *longest;
  GMutex lock;   /* over those two */
  Sieve *unused; /* each worker starts with a copy */
  Worker workers[WPL_MAX_WORKERS];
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

static Worker *worker_of(Finding *finding, unsigned number)
{
  Worker *worker = &finding->workers[number];
  if (!worker->sieves)
    *worker = (Worker){g_memdup2(finding->unused, finding->n_labels * sizeof(Sieve)),
                       g_new(Caught, MAX_CAUGHT)};
  return worker;
}

static gboolean settle(const WplLabelTotal *totals, size_t n_totals, unsigned worker, void *finding)
{
  Sieve *sieves = worker_of(finding, worker)->sieves;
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

static void note_longest(Finding *finding, uint64_t label, WplEventRef ref)
{
  g_mutex_lock(&finding->lock);
  WplEventRef *first = &finding->longest[finding->series[label]];
  if (!first->lane || ref.lane < first->lane ||
      (ref.lane == first->lane && ref.index < first->index))
    *first = ref;
  g_mutex_unlock(&finding->lock);
}

/* A bit for each of up to 64 events from `first` on that the summary has to see. It has no branch,
 * and no store whose place depends on a duration, since later loads may have to wait for that. */
static uint64_t sift_word(const WplDurations *chunk, size_t first, Sieve *sieves)
{
  uint64_t caught = 0;
  for (size_t i = MIN(chunk->n_events, first + WORD_BITS); i-- > first;) {
    Sieve *sieve = &sieves[chunk->labels[i]];
    uint64_t duration = chunk->durations[i];
    caught = 2 * caught + ((duration - sieve->min <= sieve->width) | (duration == sieve->longest));
    sieve->n_below += duration < sieve->min;
  }
  return caught;
}

static void hand_in(Finding *finding, Worker *worker)
{
  g_mutex_lock(&finding->lock);
  for (const Caught *each = worker->caught; each < worker->caught + worker->n_caught; each++)
    wpl_summary_add(finding->summary, finding->series[each->label], (int64_t)each->duration);
  g_mutex_unlock(&finding->lock);
  worker->n_caught = 0;
}

static void sift(const WplDurations *chunk, unsigned number, void *user_data)
{
  Finding *finding = user_data;
  Worker *worker = worker_of(finding, number);
  if (worker->n_caught + chunk->n_events > MAX_CAUGHT)
    hand_in(finding, worker);
  for (size_t first = 0; first < chunk->n_events; first += WORD_BITS) {
    for (uint64_t bits = sift_word(chunk, first, worker->sieves); bits; bits &= bits - 1) {
      size_t at = first + (size_t)__builtin_ctzll(bits);
      Caught caught = {chunk->labels[at], chunk->durations[at]};
      worker->caught[worker->n_caught++] = caught;
      if (caught.duration == worker->sieves[caught.label].longest) {
        worker->sieves[caught.label].longest = NO_DURATION;
        note_longest(finding, caught.label,
                     (WplEventRef){chunk->first.lane, chunk->first.index + at});
      }
    }
  }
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
  for (Worker *worker = finding->workers; worker < finding->workers + WPL_MAX_WORKERS; worker++) {
    if (!worker->sieves)
      continue;
    hand_in(finding, worker);
    for (size_t label = 0; label < finding->n_labels; label++)
      if (worker->sieves[label].min != NO_DURATION)
        wpl_summary_count_below(finding->summary, finding->series[label],
                                worker->sieves[label].n_below);
    g_clear_pointer(&worker->sieves, g_free);
    g_clear_pointer(&worker->caught, g_free);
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
