/* The track tree: its first arrangement, what the user can change, and what is remembered. */
#include "fixture.h"

#include "analysis/selection/selection.h"
#include "report/vocabulary.h"
#include "wire/watch.h"

#define GPU_ROWS "GPU 0,Kernels,Copies,NVTX,Stream 7,Stream 9"
#define CPU_ROWS "train,Main thread,NVTX,CUDA API,2 more threads"
#define API "train › Main thread › CUDA API"

static void test_first_arrangement(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  g_assert_cmpstr(shown_titles(timeline), ==, GPU_ROWS "," CPU_ROWS);
  WplTrackRow *gpu = row_at_path(timeline, "GPU 0");
  wpl_row_measure(gpu);
  g_assert_cmpfloat_with_epsilon(gpu->high, 3900.0 / 5000, 1e-3);
}

static void test_first_arrangement_of_samples_and_counters(void)
{
  static const char *const counters[] = {"Temperature", "Power", "SM Clock", "Memory Clock",
                                         WPL_COUNTER_UTILIZATION};
  Draft draft = draft_new();
  WplWriter *writer = draft.writer;
  WplTrackId gpu = wpl_writer_gpu(writer, 0), process = wpl_writer_process(writer, 100);
  for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
    wpl_writer_add_counter(writer, wpl_writer_track(writer, gpu, WPL_TRACK_COUNTER, counters[i]), 0,
                           1);
  for (int tid = 100; tid < 104; tid++) {
    WplTrackId thread = wpl_writer_thread(writer, process, tid);
    WplTrackId samples = wpl_writer_track(writer, thread, WPL_TRACK_SAMPLES, NULL);
    wpl_writer_set_track_name(writer, thread, tid == 102 ? "worker" : "idler");
    for (int time = 0; time < (tid == 102 ? 100 : 1); time++)
      draft_add(&draft, samples, WPL_KIND_SAMPLE, "f", (WplEvent){time, time});
  }
  g_autoptr(WplTimeline) timeline = timeline_of(drafts_open(&draft, 1));
  g_assert_cmpstr(shown_titles(timeline), ==,
                  "GPU 0,GPU Utilization,Power,3 more counters,"
                  "Process,worker,Samples,3 more threads");
}

static void test_first_arrangement_of_a_watch(void)
{
  Draft draft = draft_new();
  WplWriter *writer = draft.writer;
  wpl_writer_set_info(writer, WPL_WATCH_CAUSE, "snapshot");
  WplTrackId gpu = wpl_writer_gpu(writer, 0), process = wpl_writer_process(writer, 100);
  draft_add(&draft, wpl_writer_stream(writer, gpu, process, 1, 7), WPL_KIND_KERNEL, "gemm",
            (WplEvent){0, 10});
  g_autoptr(WplTimeline) timeline = timeline_of(drafts_open(&draft, 1));
  g_assert_cmpstr(shown_titles(timeline), ==, "GPU 0");
}

static void test_folded_thread_shows_a_summary(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  WplTrackRow *thread = row_at_path(timeline, "train › Main thread");
  thread->settings.expanded = FALSE;
  wpl_timeline_update_rows(timeline);
  g_assert_cmpstr(shown_titles(timeline), ==, GPU_ROWS ",train,Main thread,2 more threads");
  g_assert_cmpuint(wpl_row_n_bands(thread), ==, 2);
  g_assert_cmpuint(wpl_row_band(thread, 1).lane, ==, event_of(timeline, API, 0, 0).ref.lane);
}

static void test_filter(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  wpl_row_tree_set_filter(timeline->rows, " os RUNTIME ");
  g_assert_cmpstr(shown_titles(timeline), ==,
                  "train,2 more threads,idler,OS runtime,idler,OS runtime");
  wpl_row_tree_set_filter(timeline->rows, "99");
  g_assert_cmpstr(shown_titles(timeline), ==, "train,2 more threads,idler");
  wpl_row_tree_reveal(timeline->rows, row_at_path(timeline, API));
  g_assert_cmpstr(shown_titles(timeline), ==, GPU_ROWS "," CPU_ROWS);
}

static void test_pinned_rows_do_not_scroll(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  WplTrackRow *api = row_at_path(timeline, API);
  api->settings.pinned = TRUE;
  wpl_timeline_set_size(timeline, 800, 200);
  wpl_timeline_update_rows(timeline);
  wpl_timeline_set_scroll(timeline, 1e9);
  g_assert_cmpint(timeline->scroll, ==, timeline->rows->height - (200 - WPL_HEADER_HEIGHT));
  g_assert_cmpfloat(wpl_timeline_row_area(timeline, api).y, ==, WPL_HEADER_HEIGHT);
  g_assert_true(wpl_timeline_row_at(timeline, WPL_HEADER_HEIGHT + 1) == api);
  g_assert_cmpstr(wpl_timeline_row_at(timeline, 199)->title, ==, "2 more threads");
}

static void rearrange(WplTimeline *timeline)
{
  row_at_path(timeline, API)->settings.pinned = TRUE;
  row_at_path(timeline, "GPU 0 › Kernels")->settings.hidden = TRUE;
  wpl_row_set_height(row_at_path(timeline, "GPU 0 › Stream 9"), 64);
  wpl_row_tree_move(timeline->rows, row_at_path(timeline, "train"), row_at_path(timeline, "GPU 0"));
  timeline->view = (WplViewport){1234, 0.5, 500};
}

static void assert_rearranged(const WplTimeline *timeline)
{
  g_assert_cmpstr(shown_titles(timeline), ==,
                  "CUDA API,train,Main thread,NVTX,2 more threads,"
                  "GPU 0,Copies,NVTX,Stream 7,Stream 9");
  g_assert_cmpint(row_at_path(timeline, "GPU 0 › Stream 9")->height, ==, 64);
  g_assert_true(wpl_viewport_equal(timeline->view, (WplViewport){1234, 0.5, 500}));
}

static void test_state_comes_back(void)
{
  g_autoptr(WplTimeline) before = job_timeline();
  rearrange(before);
  assert_rearranged(before);
  g_autoptr(GVariant) state = g_variant_ref_sink(wpl_timeline_save(before));

  g_autoptr(WplTimeline) after = job_timeline();
  wpl_timeline_restore(after, state);
  assert_rearranged(after);
  wpl_row_tree_reset(after->rows);
  g_assert_cmpstr(shown_titles(after), ==, GPU_ROWS "," CPU_ROWS);
}

static WplTimeline *restored_from(const char *text)
{
  WplTimeline *timeline = job_timeline();
  g_autoptr(GVariant) state = g_variant_ref_sink(g_variant_new_parsed(text));
  wpl_timeline_restore(timeline, state);
  return timeline;
}

static void test_state_of_version_1(void)
{
  g_autoptr(WplTimeline) timeline = restored_from(
      "{'version': <uint32 1>, 'report': <(uint64 12, int64 0, int64 10001)>, 'title-width': <236>,"
      " 'view': <(int64 1234, 0.5, 500.0)>, 'scroll': <0>,"
      " 'rows': <{'1': (true, false, false, 1.0, 0), '7': (true, true, false, 1.0, 1),"
      " '9': (true, false, false, 1.0, 1), '12': (true, false, true, 1.0, 0),"
      " '11': (true, false, false, 3.0, 4)}>}");
  assert_rearranged(timeline);
}

static void test_state_that_does_not_fit(void)
{
  static const char *const states[] = {
      "42",
      "{'version': <uint32 2>, 'report': <(uint64 12, int64 0, int64 10001)>, 'view': <(int64 5, "
      "0.0, 50.0)>}",
      "{'version': <uint32 1>, 'report': <(uint64 1, int64 0, int64 1)>, 'view': <(int64 5, 0.0, "
      "50.0)>}",
      "{'version': <uint32 1>, 'report': <(uint64 12, int64 0, int64 10001)>, 'view': <(int64 5, "
      "nan, -1.0)>, 'rows': <7>, 'scroll': <-9>}",
  };
  for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
    g_autoptr(WplTimeline) timeline = restored_from(states[i]);
    g_assert_cmpfloat(timeline->view.length, ==, 10000);
    g_assert_cmpint(timeline->scroll, ==, 0);
    g_assert_cmpstr(shown_titles(timeline), ==, GPU_ROWS "," CPU_ROWS);
  }
}

static uint64_t events_in_box(WplTimeline *timeline, const char *first, const char *last)
{
  wpl_timeline_set_box(timeline, (WplSpan){0, 10000}, row_at_path(timeline, first),
                       row_at_path(timeline, last));
  uint64_t n_events = 0;
  for (guint i = 0; i < timeline->box.lanes->len; i++)
    n_events += wpl_report_lane(timeline->report, g_array_index(timeline->box.lanes, WplLaneId, i))
                    ->n_events;
  return n_events;
}

static void test_box_holds_each_event_once(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  g_assert_cmpuint(events_in_box(timeline, "GPU 0 › Kernels", "GPU 0 › Kernels"), ==, 3);
  g_assert_cmpuint(events_in_box(timeline, "GPU 0", "GPU 0 › Stream 9"), ==, 4);
  g_assert_cmpuint(timeline->box.gpus->len, ==, 1);
  g_assert_cmpuint(events_in_box(timeline, API, "GPU 0 › Stream 9"), ==, 1 + 2 + 4);
  g_assert_cmpuint(events_in_box(timeline, API, "train › 2 more threads"), ==, 4 + 2);
  g_assert_cmpuint(timeline->box.gpus->len, ==, 0);

  g_assert_false(wpl_timeline_update_rows(timeline));
  row_at_path(timeline, "train › 2 more threads › idler")->settings.hidden = TRUE;
  g_assert_true(wpl_timeline_update_rows(timeline));
}

static void test_share_of_a_nested_range(void)
{
  g_autoptr(WplTimeline) timeline = job_timeline();
  g_assert_cmpuint(
      events_in_box(timeline, "train › Main thread › NVTX", "train › Main thread › NVTX"), ==, 2);
  const WplBox *box = &timeline->box;
  WplSelection selection = {timeline->report,
                            {box->span, (WplLaneId *)(void *)box->lanes->data, box->lanes->len}};
  g_autoptr(WplTable) table = wpl_selection_table(&selection, NULL);
  const double shares[] = {100, 100.0 * 2000 / 9000};
  for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
    g_assert_cmpfloat_with_epsilon(
        wpl_cell_number(&wpl_table_row(table, i)->cells[WPL_SELECTION_SHARE]), shares[i], 1e-6);
}

static void test_files_are_grouped_by_rank(void)
{
  Draft drafts[] = {draft_job(10), draft_job(-1), draft_job(2)};
  for (size_t i = 0; i < G_N_ELEMENTS(drafts); i++)
    wpl_writer_set_info_int(drafts[i].writer, WPL_INFO_EPOCH, 1000);
  wpl_writer_set_info_int(drafts[0].writer, WPL_INFO_CLOCK_ERROR, 200000);
  wpl_writer_set_info_int(drafts[2].writer, WPL_INFO_CLOCK_ERROR, 50000);
  wpl_writer_set_info(drafts[2].writer, WPL_INFO_HOST, "node1");
  g_autofree char *name = g_path_get_basename(drafts[1].path);
  g_autoptr(WplTimeline) timeline = timeline_of(drafts_open(drafts, G_N_ELEMENTS(drafts)));

  g_autofree char *expected = g_strconcat("Rank 2," GPU_ROWS ",train,Rank 10,", name, NULL);
  g_assert_cmpstr(shown_titles(timeline), ==, expected);
  const WplTrackRow *rank = row_at_path(timeline, "Rank 10");
  g_assert_cmpstr(row_at_path(timeline, "Rank 2")->detail, ==, "GPU 0 · clock ±250 µs · node1");
  g_assert_true(wpl_row_gpu(rank) == row_at_path(timeline, "Rank 10 › GPU 0")->track);
  g_assert_cmpuint(events_in_box(timeline, "Rank 10", "Rank 10"), ==, 12);
}

static void test_rank_titles_a_process(void)
{
  Draft draft = draft_job(3);
  g_autoptr(WplTimeline) timeline = timeline_of(drafts_open(&draft, 1));
  g_assert_cmpstr(row_at_path(timeline, "Rank 3")->detail, ==, "GPU 0 · train · 100");
  g_assert_cmpstr(row_at_path(timeline, "GPU 0")->detail, ==, "rank 3");
}

void add_row_tests(void)
{
  g_test_add_func("/rows/first-arrangement/traced", test_first_arrangement);
  g_test_add_func("/rows/first-arrangement/sampled",
                  test_first_arrangement_of_samples_and_counters);
  g_test_add_func("/rows/first-arrangement/watched", test_first_arrangement_of_a_watch);
  g_test_add_func("/rows/folded-thread", test_folded_thread_shows_a_summary);
  g_test_add_func("/rows/filter", test_filter);
  g_test_add_func("/rows/pinned", test_pinned_rows_do_not_scroll);
  g_test_add_func("/rows/state/comes-back", test_state_comes_back);
  g_test_add_func("/rows/state/version-1", test_state_of_version_1);
  g_test_add_func("/rows/state/does-not-fit", test_state_that_does_not_fit);
  g_test_add_func("/rows/box", test_box_holds_each_event_once);
  g_test_add_func("/rows/box/nested-share", test_share_of_a_nested_range);
  g_test_add_func("/rows/ranks/files", test_files_are_grouped_by_rank);
  g_test_add_func("/rows/ranks/process", test_rank_titles_a_process);
}
