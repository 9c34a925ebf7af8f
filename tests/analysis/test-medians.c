/* Statistics of whole lanes take a quicker way than those of a span. Both must give the same. */
#include "analysis/summary.h"
#include "stats-table.h"
#include "suites.h"

#define N_EVENTS 300000
#define N_SHAPES 6

/* Even, with a long tail, with few values, with two crowds, drifting, and all equal. */
static int64_t make_value(Random *random, size_t shape, int64_t number)
{
  switch (shape % N_SHAPES) {
  case 0:
    return random_between(random, 70000, 90000);
  case 1:
    return random_magnitude(random, 30);
  case 2:
    return 32 * random_between(random, 0, 2);
  case 3:
    return random_between(random, 5, 50) + number % 2 * 1000000;
  case 4:
    return number * 7;
  default:
    return 1234;
  }
}

static void pass_over(WplSummary *summary, const int64_t *values, size_t n_values)
{
  int64_t min, max;
  if (!wpl_summary_wants(summary, 0, &min, &max))
    return;
  for (size_t i = 0; i < n_values; i++) {
    wpl_summary_count_below(summary, 0, values[i] < min);
    if (min <= values[i] && values[i] <= max)
      wpl_summary_add(summary, 0, values[i]);
  }
}

static void test_misleading_samples(void)
{
  Random random = {18};
  for (size_t round = 0; round < 300; round++) {
    size_t n_values = (size_t)random_between(&random, 1, 6000);
    g_autofree int64_t *values = g_new(int64_t, n_values);
    g_autoptr(WplSummary) plain = wpl_summary_new(WPL_SUMMARY_BUDGET);
    for (size_t i = 0; i < n_values; i++)
      wpl_summary_add(plain, 0, values[i] = make_value(&random, round, (int64_t)i));
    g_assert_false(wpl_summary_end_pass(plain));

    g_autoptr(WplSummary) summary = wpl_summary_new((size_t)random_magnitude(&random, 16));
    wpl_summary_expect(summary, 0, wpl_summary_tally(plain, 0));
    size_t stride = (size_t)random_between(&random, 1, 20);
    size_t end = random_one_in(&random, 2) ? n_values : n_values / 3;
    for (size_t i = 0; i < end; i += stride)
      wpl_summary_sample(summary, 0, values[i]);
    while (wpl_summary_end_pass(summary))
      pass_over(summary, values, n_values);
    g_assert_cmpfloat(wpl_summary_median(summary, 0), ==, wpl_summary_median(plain, 0));
  }
}

/* A counter's reading comes first, so that a span can leave it out and hold all else. */
static void write_lanes(const char *name)
{
  WplWriter *writer = begin_report(name);
  WplTrackId gpu = wpl_writer_gpu(writer, 0), process = wpl_writer_process(writer, 1);
  WplTrackId thread = wpl_writer_thread(writer, process, 1);
  wpl_writer_add_counter(writer, wpl_writer_track(writer, gpu, WPL_TRACK_COUNTER, "Power"), -9, 1);
  const WplTrackId tracks[] = {wpl_writer_stream(writer, gpu, process, 1, 7),
                               wpl_writer_stream(writer, gpu, process, 1, 8),
                               wpl_writer_track(writer, thread, WPL_TRACK_RANGES, NULL)};
  WplLabelId kernels[N_SHAPES + 1], ranges[N_SHAPES + 1];
  for (size_t i = 0; i < N_SHAPES; i++) {
    g_autofree char *text = g_strdup_printf("work<%zu>", i);
    kernels[i] = wpl_writer_label(writer, &(WplLabel){text, "work", .kind = WPL_KIND_KERNEL});
    ranges[i] = wpl_writer_label(
        writer, &(WplLabel){text, .kind = WPL_KIND_NVTX,
                            .variant = i % 2 ? WPL_RANGE_START_END : WPL_RANGE_PUSH_POP});
  }
  kernels[N_SHAPES] = add_label(writer, WPL_KIND_MEMSET, "[CUDA memset]");
  ranges[N_SHAPES] = wpl_writer_label(
      writer, &(WplLabel){"mark", .kind = WPL_KIND_NVTX, .variant = WPL_RANGE_MARK});
  Random random = {7};
  for (int64_t i = 0, time = 0; i < N_EVENTS; i++) {
    size_t track = (size_t)i % 3, shape = (size_t)random_between(&random, 0, N_SHAPES);
    WplLabelId label = track == 2 ? ranges[shape] : kernels[shape];
    int64_t duration = label == ranges[N_SHAPES] ? 0 : make_value(&random, shape, i);
    add_event(writer, tracks[track], (WplEvent){time, time + duration, .label = label});
    time += duration + 1;
  }
  wpl_report_unref(finish_report(writer, name));
}

static void compare_ways(WplReport *report, const char *name, WplStatsFlags flags)
{
  WplStatsRequest whole = {report, WPL_SCOPE_ALL, .flags = flags}, part = whole;
  part.scope.span.start = -1;
  g_assert_cmpint(wpl_report_span(report).start, <, -1);
  g_autoptr(WplTable) quick = wpl_stats_table(wpl_stats_find(name), &whole, SIZE_MAX, NULL);
  g_autoptr(WplTable) plain = wpl_stats_table(wpl_stats_find(name), &part, SIZE_MAX, NULL);
  g_assert_cmpuint(wpl_table_n_rows(plain), >, 0);
  g_assert_cmpuint(wpl_table_n_rows(quick), ==, wpl_table_n_rows(plain));
  for (size_t i = 0; i < wpl_table_n_rows(plain); i++) {
    const WplRow *row = wpl_table_row(quick, i), *expected = wpl_table_row(plain, i);
    for (size_t column = 0; column < wpl_table_n_columns(plain); column++)
      g_assert_cmpint(wpl_cell_compare(&row->cells[column], &expected->cells[column]), ==, 0);
    g_assert_true(wpl_event_ref_equal(row->longest, expected->longest));
  }
}

static void test_whole_lanes(void)
{
  write_lanes("lanes");
  g_autofree char *path = scratch_path("lanes");
  for (size_t n_parts = 1; n_parts <= 2; n_parts++) {
    g_autoptr(WplReport) report = wpl_report_open_many((const char *[]){path, path}, n_parts, NULL);
    compare_ways(report, "cuda_gpu_kern_sum", 0);
    compare_ways(report, "cuda_gpu_sum", WPL_STATS_BASE_NAMES);
    compare_ways(report, "cuda_gpu_mem_time_sum", 0);
    compare_ways(report, "nvtx_sum", 0);
    compare_ways(report, "nvtx_startend_sum", 0);
  }
}

void add_median_tests(void)
{
  g_test_add_func("/medians/misleading-samples", test_misleading_samples);
  g_test_add_func("/medians/whole-lanes", test_whole_lanes);
}
