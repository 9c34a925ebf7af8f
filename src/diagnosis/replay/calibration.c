/* What recording each event cost the program. That varies with the host, so for Warpline's own
 * captures it is read from the CPU samples that fall in the profiler's code.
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

/* What is expected before any sample, as shares of how long a launch call takes on that host. */
#define LAUNCH_SHARE 0.6
#define OPERATOR_SHARE 0.18
/* That expectation counts as much as so many samples. */
#define EXPECTED_SAMPLES 5

static const struct {
  const char *source;
  WplProfilerCosts costs;
} by_source[] = {
    {"warpline",
     {.unwinding = 4100, .range = 140, .sample = 55000, .kernel = 260, .is_measured = TRUE}},
    {"nsys", {.launch = 10000, .unwinding = 4100, .range = 1830, .kernel = 260}},
    /* Of traces in Chrome's format, only PyTorch's have launches. */
    {"chrome", {.launch = 6200, .operator= 1400, .range = 1400, .python_call = 400, .kernel = 260}},
};

typedef struct {
  WplReport *report;
  WplSpan span;
  double n_launches, n_operators; /* other calls count as parts of a launch */
  double n_samples[WPL_N_CODE_OWNERS];
  WplMedian launch_times, periods;
} Tally;

static uint64_t count_in_lane(const Tally *tally, WplLaneId lane)
{
  WplIndexRange range = wpl_report_lane_range(tally->report, lane, tally->span);
  return range.end - range.first;
}

static void count_calls(Tally *tally, WplLaneId lane)
{
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(tally->report, lane, tally->span);
  for (const WplEvent *call; (call = wpl_cursor_next(&cursor));) {
    WplMeaning meaning = wpl_label_meaning(tally->report, call->label);
    /* A launch that waits for room in the queue or for its kernel tells nothing about the host. */
    if (meaning.behaviour == WPL_DOES_LAUNCH && call->end - call->start <= WPL_MAX_LATENCY_NS)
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

static void count_samples(Tally *tally, WplTrackId thread, WplLaneId call_lane)
{
  const WplTrack *track = wpl_report_child(tally->report, thread, WPL_TRACK_SAMPLES);
  if (!track || !track->n_lanes)
    return;
  g_auto(WplCursor) samples = wpl_cursor_open(tally->report, track->first_lane, tally->span);
  g_auto(WplCursor) calls = wpl_cursor_open_outline(tally->report, call_lane, tally->span);
  int64_t last = INT64_MIN;
  for (const WplEvent *sample; (sample = wpl_cursor_next(&samples)); last = sample->start) {
    if (last != INT64_MIN)
      wpl_median_add(&tally->periods, sample->start - last);
    WplCodeOwner owner = wpl_stack_code_owner(tally->report, sample->stack);
    if (owner <= WPL_CODE_PROGRAM || is_usual(tally, thread, &calls, sample->start))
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
      WPL_FOR_CHILDREN_OF_TYPE (track, tally->report, calls->thread, WPL_TRACK_OPERATORS)
        for (uint32_t depth = 0; depth < track->n_lanes; depth++)
          tally->n_operators += (double)count_in_lane(tally, track->first_lane + depth);
    }
}

/* Few samples move the expected cost little, and many decide it. */
static int64_t weigh(double expected, double n_samples, double period, double n_events)
{
  if (period <= 0 || expected <= 0)
    return llround(expected);
  return llround((n_samples + EXPECTED_SAMPLES) /
                 (n_events / period + EXPECTED_SAMPLES / expected));
}

static void measure(WplReport *report, WplTrackId process, WplSpan span, WplProfilerCosts *costs)
{
  span = wpl_replay_span_around(report, process, span, span.start + wpl_span_length(span) / 2,
                                MAX_NODES);
  Tally tally = {report, span};
  count_threads(&tally, process);
  const double *n_samples = tally.n_samples;
  double launch = (double)wpl_median_or(&tally.launch_times, WPL_QUEUING_CALL_NS);
  double period = n_samples[WPL_CODE_PROGRAM] > n_samples[WPL_CODE_UNKNOWN]
                      ? (double)wpl_median_or(&tally.periods, 0)
                      : 0;
  costs->launch =
      weigh(LAUNCH_SHARE * launch, n_samples[WPL_CODE_TRACING], period, tally.n_launches);
  costs->operator=
      weigh(OPERATOR_SHARE * launch, n_samples[WPL_CODE_OBSERVING], period, tally.n_operators);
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
