/* What recording each event cost the program. That varies with the host, so for Warpline's own
 * captures it is read from the CPU samples: from those that fall in the profiler's code, and from
 * how much longer a launch takes when one falls in it.
 * docs/benchmarks/what-if.md has the measurements. */
#include "diagnosis/replay/replay-private.h"
#include "diagnosis/replay/sample.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/profiler-code.h"

#include <math.h>

/* So many calls and pieces of work are looked at. */
#define MAX_NODES 600000
/* A thread that makes under one part in this many of the busiest one's calls only helps. */
#define HELPER_FRACTION 4

/* So many launches show how fast the host is, and that varies by up to this factor. */
#define MIN_LAUNCHES 100
#define MAX_DRIFT 2.0

/* What is expected before any sample, as shares of how long a launch call takes on that host. */
#define LAUNCH_SHARE 0.6
#define OPERATOR_SHARE 0.18
/* That expectation counts as much as so many samples. */
#define EXPECTED_SAMPLES 5
/* That for a range counts less, since its payload can make it many times dearer. */
#define EXPECTED_RANGE_SAMPLES 1
/* An OS call that is too short to be recorded has no event to bear its cost. */
#define MAX_RANGE_NS 20000

static const struct {
  const char *source;
  WplProfilerCosts costs;
} by_source[] = {
    {"warpline",
     {.unwinding = 4100, .range = 140, .sample = 30000, .kernel = 260, .is_measured = TRUE}},
    {"nsys", {.launch = 10000, .unwinding = 4100, .range = 1830, .kernel = 260}},
    /* Of traces in Chrome's format, only PyTorch's have launches. */
    {"chrome", {.launch = 6200, .operator= 1400, .range = 1400, .python_call = 400, .kernel = 260}},
};

typedef struct {
  WplReport *report;
  WplSpan span;
  double n_launches, n_operators; /* other calls count as parts of a launch */
  double n_noted;                 /* ranges and OS calls */
  double n_samples[WPL_N_SAMPLED_CODES];
  WplMedian launch_times, periods;
  /* The launches under way at a sample, and halfway between two. A long one is likelier than a
   * short one to be either, so they differ only by the sample. */
  WplMedian sampled_launches, other_launches;
} Tally;

static uint64_t count_in_lane(const Tally *tally, WplLaneId lane)
{
  WplIndexRange range = wpl_report_lane_range(tally->report, lane, tally->span);
  return range.end - range.first;
}

static double count_events(const Tally *tally, WplTrackId thread, WplTrackType type)
{
  uint64_t count = 0;
  WPL_FOR_CHILDREN_OF_TYPE (track, tally->report, thread, type)
    for (uint32_t depth = 0; depth < track->n_lanes; depth++)
      count += count_in_lane(tally, track->first_lane + depth);
  return (double)count;
}

/* A launch that waits for room in the queue or for its kernel tells nothing about the host. */
static gboolean shows_host_speed(WplReport *report, const WplEvent *call)
{
  return call->end - call->start <= WPL_MAX_LATENCY_NS &&
         wpl_label_meaning(report, call->label).behaviour == WPL_DOES_LAUNCH;
}

static void count_calls(Tally *tally, WplLaneId lane)
{
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(tally->report, lane, tally->span);
  for (const WplEvent *call; (call = wpl_cursor_next(&cursor));) {
    WplMeaning meaning = wpl_label_meaning(tally->report, call->label);
    if (shows_host_speed(tally->report, call))
      wpl_median_add(&tally->launch_times, call->end - call->start);
    if (meaning.behaviour == WPL_DOES_LAUNCH || meaning.traits & WPL_TRAIT_MOVES_MEMORY)
      tally->n_launches++;
    else if (meaning.behaviour != WPL_DOES_GRAPH_LAUNCH)
      tally->n_launches += WPL_OTHER_CALL_SHARE;
  }
}

static const WplEvent *event_at(WplCursor *cursor, int64_t time)
{
  wpl_cursor_seek_time(cursor, time);
  const WplEvent *event = wpl_cursor_next(cursor);
  return event && event->start <= time ? event : NULL;
}

/* Overhead that the trace shows and graphs' launches are taken out by themselves, and a long call,
 * such as one that loads a module, says nothing about the usual ones. */
static gboolean is_usual(const Tally *tally, WplTrackId thread, WplCursor *calls, int64_t time)
{
  const WplEvent *call = event_at(calls, time);
  if (call && (call->end - call->start > WPL_MAX_DELAY_NS ||
               wpl_label_meaning(tally->report, call->label).behaviour == WPL_DOES_GRAPH_LAUNCH))
    return FALSE;
  WPL_FOR_CHILDREN_OF_TYPE (track, tally->report, thread, WPL_TRACK_OVERHEAD) {
    if (!track->n_lanes)
      continue;
    g_auto(WplCursor) slices =
        wpl_cursor_open_outline(tally->report, track->first_lane, (WplSpan){time, time + 1});
    if (wpl_cursor_next(&slices))
      return FALSE;
  }
  return TRUE;
}

static void add_launch_at(const Tally *tally, WplMedian *launches, WplCursor *calls, int64_t time)
{
  const WplEvent *call = event_at(calls, time);
  if (call && call->end - call->start <= WPL_MAX_DELAY_NS &&
      wpl_label_meaning(tally->report, call->label).behaviour == WPL_DOES_LAUNCH)
    wpl_median_add(launches, call->end - call->start);
}

static void count_samples(Tally *tally, WplTrackId thread, WplLaneId call_lane)
{
  const WplTrack *track = wpl_report_child(tally->report, thread, WPL_TRACK_SAMPLES);
  if (!track || !track->n_lanes)
    return;
  g_auto(WplCursor) samples = wpl_cursor_open(tally->report, track->first_lane, tally->span);
  g_auto(WplCursor) calls = wpl_cursor_open_outline(tally->report, call_lane, tally->span);
  int64_t last = INT64_MIN;
  for (const WplEvent *sample; (sample = wpl_cursor_next(&samples)); last = sample->start) {
    if (last != INT64_MIN) {
      wpl_median_add(&tally->periods, sample->start - last);
      add_launch_at(tally, &tally->other_launches, &calls, last + (sample->start - last) / 2);
    }
    add_launch_at(tally, &tally->sampled_launches, &calls, sample->start);
    WplSampledCode owner = wpl_sampled_code(tally->report, sample->stack);
    if (owner <= WPL_SAMPLED_PROGRAM || is_usual(tally, thread, &calls, sample->start))
      tally->n_samples[owner]++;
  }
}

static void count_threads(Tally *tally, WplTrackId process)
{
  uint64_t most = 0;
  for (int pass = 0; pass < 2; pass++)
    WPL_FOR_OWNED (calls, tally->report, process) {
      if (calls->type != WPL_TRACK_API || !calls->thread || !calls->n_lanes)
        continue;
      uint64_t n_calls = count_in_lane(tally, calls->first_lane);
      most = MAX(most, n_calls);
      if (pass == 0 || n_calls <= most / HELPER_FRACTION)
        continue;
      count_calls(tally, calls->first_lane);
      count_samples(tally, calls->thread, calls->first_lane);
      tally->n_operators += count_events(tally, calls->thread, WPL_TRACK_OPERATORS);
      tally->n_noted += count_events(tally, calls->thread, WPL_TRACK_RANGES) +
                        count_events(tally, calls->thread, WPL_TRACK_OSRT);
    }
}

/* Few samples move the expected cost little, and many decide it. */
static int64_t weigh(double expected, double n_expected, double n_samples, double period,
                     double n_events)
{
  if (period <= 0 || expected <= 0)
    return llround(expected);
  return llround((n_samples + n_expected) / (n_events / period + n_expected / expected));
}

/* Launches that wait for the GPU would hide the stop, or pass for one. */
static int64_t measure_stop(Tally *tally, int64_t expected)
{
  double count = MIN(tally->sampled_launches.n_kept, tally->other_launches.n_kept);
  int64_t other = wpl_median_or(&tally->other_launches, 0);
  int64_t stop = MAX(0, wpl_median_or(&tally->sampled_launches, 0) - other);
  if (other > WPL_MAX_LATENCY_NS)
    return expected;
  return llround((count * (double)stop + EXPECTED_SAMPLES * (double)expected) /
                 (count + EXPECTED_SAMPLES));
}

static void measure(WplReport *report, WplTrackId process, WplSpan span, WplProfilerCosts *costs)
{
  span = wpl_replay_span_around(report, process, span, span.start + wpl_span_length(span) / 2,
                                MAX_NODES);
  Tally tally = {report, span};
  count_threads(&tally, process);
  const double *n_samples = tally.n_samples;
  costs->usual_launch = wpl_median_or(&tally.launch_times, 0);
  double launch = (double)(costs->usual_launch ? costs->usual_launch : WPL_QUEUING_CALL_NS);
  costs->sample = measure_stop(&tally, costs->sample);
  /* What a sample stands for: the stop itself is in no code. */
  double period = n_samples[WPL_SAMPLED_PROGRAM] > n_samples[WPL_SAMPLED_UNKNOWN]
                      ? (double)(wpl_median_or(&tally.periods, 0) - costs->sample)
                      : 0;
  costs->launch = weigh(LAUNCH_SHARE * launch, EXPECTED_SAMPLES, n_samples[WPL_SAMPLED_TRACING],
                        period, tally.n_launches);
  costs->operator= weigh(OPERATOR_SHARE * launch, EXPECTED_SAMPLES,
                         n_samples[WPL_SAMPLED_OBSERVING], period, tally.n_operators);
  /* An operator has its part in that, since it lets go of the GIL and takes other locks. */
  int64_t noted = weigh((double)costs->range, EXPECTED_RANGE_SAMPLES, n_samples[WPL_SAMPLED_NOTING],
                        period, tally.n_noted + tally.n_operators);
  costs->range = costs->os_call = MIN(noted, MAX_RANGE_NS);
  costs->operator+= period> 0 ? costs->range : 0;
}

/* PyTorch's profiler takes no samples, so a trace that has them is an export of Warpline's. */
static const char *find_source(WplReport *report, WplTrackId process)
{
  const char *source = wpl_part_info(wpl_report_track_part(report, process), WPL_INFO_SOURCE);
  WPL_FOR_OWNED (track, report, process)
    if (track->type == WPL_TRACK_SAMPLES && track->n_events && g_strcmp0(source, "chrome") == 0)
      return "warpline";
  return source;
}

gboolean wpl_is_pytorch_trace(WplReport *report, WplTrackId process)
{
  return g_strcmp0(find_source(report, process), "chrome") == 0;
}

WplProfilerCosts wpl_profiler_costs(WplReport *report, WplTrackId process, WplSpan span)
{
  const char *source = find_source(report, process);
  WplProfilerCosts costs = {0};
  for (size_t i = 0; i < G_N_ELEMENTS(by_source); i++)
    if (g_strcmp0(source, by_source[i].source) == 0)
      costs = by_source[i].costs;
  if (costs.is_measured)
    measure(report, process, span, &costs);
  return costs;
}

WplProfilerCosts wpl_profiler_costs_within(const WplReplay *replay, WplProfilerCosts costs)
{
  WplMedian launches = {0};
  WplNodeRange calls = replay->ranks[0].calls;
  for (uint32_t id = calls.first; costs.usual_launch && id < calls.end; id++) {
    const WplEvent *call = wpl_node_event(replay, id);
    if (wpl_node(replay, id)->is_in_span && shows_host_speed(replay->report, call))
      wpl_median_add(&launches, call->end - call->start);
  }
  if (launches.n_kept < MIN_LAUNCHES)
    return costs;
  double drift = (double)wpl_median_or(&launches, 0) / (double)costs.usual_launch;
  drift = CLAMP(drift, 1 / MAX_DRIFT, MAX_DRIFT);
  costs.launch = llround(drift * (double)costs.launch);
  costs.operator= llround(drift * (double)costs.operator);
  return costs;
}
