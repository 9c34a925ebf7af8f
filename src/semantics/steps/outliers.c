#include "base/compare.h"
#include "semantics/steps/steps.h"

#define MIN_STEPS 5
/* Shorter steps are single launches, which any interruption makes slow. */
#define MIN_STEP_NS 100000
/* An outlier is this many times the median, and this many median deviations above it. */
#define SLOW_RATIO 1.5
#define SLOW_DEVIATIONS 6
#define MAX_SAMPLED_STEPS 20000

int64_t wpl_steps_slow_limit(const WplSteps *steps)
{
  if (!steps->main || steps->main->durations.count < MIN_STEPS || steps->main->median < MIN_STEP_NS)
    return INT64_MAX;
  int64_t median = steps->main->median;
  g_autoptr(GArray) deviations = g_array_new(FALSE, FALSE, sizeof(int64_t));
  uint64_t stride = steps->main->durations.count / MAX_SAMPLED_STEPS + 1, n_seen = 0;
  for (WplStep step = {0}; wpl_steps_next(steps, &step);)
    if (step.phase == steps->main && n_seen++ % stride == 0)
      g_array_append_vals(deviations, &(int64_t){llabs(step.span.end - step.span.start - median)},
                          1);
  g_array_sort(deviations, wpl_compare_int64);
  int64_t deviation = g_array_index(deviations, int64_t, deviations->len / 2);
  double limit =
      MAX(SLOW_RATIO * (double)median, (double)median + SLOW_DEVIATIONS * (double)deviation);
  return (int64_t)MIN(limit, (double)WPL_MAX_TIME);
}
