/* What the analysis of a run adds to its timeline. */
#include "fixture.h"

#include "diagnosis/idle/tracks.h"
#include "diagnosis/recall.h"
#include "report/cursor.h"
#include "timeline/context/tracks.h"
#include "timeline/gaps.h"
#include "timeline/hit.h"
#include "timeline/navigation.h"
#include "timeline/quick/provisional.h"
#include "timeline/steps.h"

#define US INT64_C(1000)
#define STEP (1000 * US)
#define NAP (4000 * US)
#define SLOW_STEP 7
#define IDLE_CAUSE "GPU 0 › Idle cause"

typedef struct {
  Draft draft;
  WplTrackId thread, streams[2];
  uint64_t correlation;
} Loop;

static WplStackId stack_of(Loop *loop, uint32_t line)
{
  WplWriter *writer = loop->draft.writer;
  const WplFrame frames[] = {
      {0, "main", "/w/run.py", 5, WPL_FRAME_PYTHON},
      {0, "_call_impl", "/v/site-packages/torch/nn/module.py", 9, WPL_FRAME_PYTHON},
      {0, "train", "/w/run.py", line, WPL_FRAME_PYTHON},
  };
  WplStackId id = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
    WplFrame frame = frames[i];
    frame.caller = id;
    id = wpl_writer_frame(writer, &frame);
  }
  return id;
}

static void add_on_thread(Loop *loop, WplTrackType type, WplKind kind, const char *name,
                          WplEvent event)
{
  draft_add(&loop->draft, wpl_writer_track(loop->draft.writer, loop->thread, type, NULL), kind,
            name, event);
}

/* The call takes 10 µs. With a module, it is within an operator. */
static void launch(Loop *loop, int64_t time, const char *module, int stream, const char *kernel,
                   WplSpan runs)
{
  if (module)
    add_on_thread(loop, WPL_TRACK_OPERATORS, WPL_KIND_OPERATOR, "aten::mm",
                  (WplEvent){time, time + 10 * US,
                             .args = wpl_writer_args(loop->draft.writer,
                                                     &WPL_TEXT_ARG("module", module), 1)});
  add_on_thread(loop, WPL_TRACK_API, WPL_KIND_API, "cudaLaunchKernel",
                (WplEvent){time, time + 10 * US, ++loop->correlation,
                           .stack = stack_of(loop, module ? 11 : 12)});
  draft_add(&loop->draft, loop->streams[stream], WPL_KIND_KERNEL, kernel,
            (WplEvent){runs.start, runs.end, loop->correlation});
}

/* In each step, in µs: two kernels of a layer run 12–312 and 312–612, and a collective 512–712 on
 * another stream, which the host waits for. Then a last kernel runs 892–992. The slow steps sleep
 * before that. A watchdog polls all along. */
static WplReport *napping_report(int n_steps, int first_slow, int last_slow)
{
  Loop loop = {draft_new()};
  WplWriter *writer = loop.draft.writer;
  WplTrackId process = wpl_writer_process(writer, 100), gpu = wpl_writer_gpu(writer, 0);
  wpl_writer_set_track_name(writer, process, "train");
  for (int i = 0; i < 2; i++)
    loop.streams[i] = wpl_writer_stream(writer, gpu, process, 1, 7 + i);
  int64_t t = STEP;
  for (int number = 1; number <= n_steps; number++) {
    int64_t start = t;
    loop.thread = wpl_writer_thread(writer, process, 101);
    add_on_thread(&loop, WPL_TRACK_API, WPL_KIND_API, "cudaEventQuery", (WplEvent){t, t + US});
    add_on_thread(&loop, WPL_TRACK_OVERHEAD, WPL_KIND_OVERHEAD, "flush",
                  (WplEvent){t + US, t + 2 * US});
    loop.thread = wpl_writer_thread(writer, process, 100);
    launch(&loop, t, "layers.0.attn", 0, "gemm", (WplSpan){t + 12 * US, t + 312 * US});
    launch(&loop, t + 20 * US, "layers.0.mlp", 0, "gemm", (WplSpan){t + 312 * US, t + 612 * US});
    launch(&loop, t + 500 * US, NULL, 1, "ncclDevKernel_AllReduce",
           (WplSpan){t + 512 * US, t + 712 * US});
    add_on_thread(&loop, WPL_TRACK_API, WPL_KIND_API, "cudaDeviceSynchronize",
                  (WplEvent){t + 520 * US, t + 715 * US});
    if (number >= first_slow && number <= last_slow) {
      add_on_thread(&loop, WPL_TRACK_OSRT, WPL_KIND_OSRT, "nanosleep",
                    (WplEvent){t + 800 * US, t + 800 * US + NAP, .stack = stack_of(&loop, 13)});
      t += NAP;
    }
    launch(&loop, t + 880 * US, NULL, 0, "update", (WplSpan){t + 892 * US, t + 992 * US});
    t += STEP;
    add_on_thread(&loop, WPL_TRACK_RANGES, WPL_KIND_NVTX, "step", (WplEvent){start, t});
  }
  return drafts_open(&loop.draft, 1);
}

static WplReport *loop_report(int n_steps)
{
  return napping_report(n_steps, SLOW_STEP, SLOW_STEP);
}

static WplTimeline *analyzed_timeline(int n_steps)
{
  WplTimeline *timeline = timeline_of(loop_report(n_steps));
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose(timeline->report, NULL, NULL);
  g_autoptr(WplStepChart) chart = wpl_step_chart_new(diagnosis, NULL, NULL);
  g_autoptr(WplReport) causes =
      wpl_side_report_new(timeline->report, wpl_idle_tracks_write, NULL, NULL);
  g_autoptr(WplReport) context =
      wpl_side_report_new(timeline->report, wpl_context_tracks_write, NULL, NULL);
  wpl_timeline_set_chart(timeline, chart);
  wpl_timeline_add_tracks(timeline, causes);
  wpl_timeline_add_tracks(timeline, context);
  timeline->view = wpl_timeline_first_view(timeline);
  return timeline;
}

static void assert_same_findings(const WplDiagnosis *first, const WplDiagnosis *second)
{
  size_t n_findings, n_others;
  const WplFinding *a = wpl_diagnosis_findings(first, &n_findings),
                   *b = wpl_diagnosis_findings(second, &n_others);
  g_assert_cmpuint(n_findings, >, 0);
  g_assert_cmpuint(n_findings, ==, n_others);
  for (size_t i = 0; i < n_findings; i++) {
    g_assert_cmpstr(a[i].summary, ==, b[i].summary);
    g_assert_cmpstr(a[i].cure, ==, b[i].cure);
    g_assert_cmpstr(a[i].gain, ==, b[i].gain);
    g_assert_cmpint(wpl_finding_worth(&a[i]), ==, wpl_finding_worth(&b[i]));
    g_assert_true(wpl_event_ref_equal(a[i].event, b[i].event));
    g_assert_true(a[i].source ? wpl_code_lines_equal(a[i].source, b[i].source) : !b[i].source);
  }
  g_assert_cmpstr(wpl_diagnosis_headline(first), ==, wpl_diagnosis_headline(second));
  g_assert_true(g_strv_equal(wpl_diagnosis_notes(first), wpl_diagnosis_notes(second)));
}

static void assert_same_tables(const WplDiagnosis *first, const WplDiagnosis *second)
{
  for (WplDiagnosisTable which = 0; which < WPL_DIAGNOSIS_N_TABLES; which++) {
    g_autoptr(WplTable) a = wpl_diagnosis_table(first, which),
                        b = wpl_diagnosis_table(second, which);
    g_assert_cmpuint(wpl_table_n_rows(a), ==, wpl_table_n_rows(b));
    for (size_t i = 0; i < wpl_table_n_rows(a); i++) {
      const WplRow *row = wpl_table_row(a, i), *other = wpl_table_row(b, i);
      g_assert_true(wpl_event_ref_equal(row->event, other->event));
      for (size_t j = 0; j < wpl_table_n_columns(a); j++) {
        g_autofree char *text = wpl_cell_display(wpl_table_column(a, j), &row->cells[j]);
        g_autofree char *same = wpl_cell_display(wpl_table_column(b, j), &other->cells[j]);
        g_assert_cmpstr(text, ==, same);
      }
    }
  }
}

static void test_recalled_chart(void)
{
  WplTimeline *gone = analyzed_timeline(12);
  g_autoptr(GBytes) bytes = wpl_step_chart_to_bytes(gone->chart);
  wpl_timeline_free(gone);
  g_autoptr(WplTimeline) timeline = analyzed_timeline(12);
  g_autoptr(WplStepChart) chart = wpl_step_chart_recall(bytes);
  assert_same_findings(timeline->chart->diagnosis, chart->diagnosis);
  assert_same_tables(timeline->chart->diagnosis, chart->diagnosis);
  for (uint64_t number = 1; number <= 12; number++) {
    g_autofree char *text = wpl_step_chart_describe(chart, wpl_step_chart_bar(chart, number));
    g_autofree char *expected =
        wpl_step_chart_describe(timeline->chart, wpl_step_chart_bar(timeline->chart, number));
    g_assert_cmpstr(text, ==, expected);
    g_assert_cmpint(wpl_step_chart_numbered(chart, number).span.end, ==,
                    wpl_step_chart_numbered(timeline->chart, number).span.end);
  }
  g_assert_cmpuint(chart->slowest->step.number, ==, SLOW_STEP);
  for (size_t size = 0; size < g_bytes_get_size(bytes); size += 997) {
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, size);
    g_assert_null(wpl_step_chart_recall(cut));
  }
}

static void test_provisional_findings(void)
{
  g_autoptr(WplReport) report = loop_report(400);
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose_provisionally(report, NULL, NULL);
  g_assert_true(g_str_has_prefix(wpl_diagnosis_headline(diagnosis), "Provisional, from 10"));
  size_t n_findings;
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis, &n_findings);
  g_assert_cmpuint(n_findings, >, 0);
  for (size_t i = 0; i < n_findings; i++) {
    g_assert_true(g_str_has_prefix(findings[i].summary, "This is provisional"));
    g_assert_cmpuint(findings[i].event.lane, ==, 0);
    g_assert_cmpint(findings[i].worst.start, >, 100 * STEP);
    g_assert_cmpint(findings[i].worst.end, <, 300 * STEP);
  }
}

/* The run loses a third of its time in a spell that is far from its middle. */
static void test_provisional_findings_meet_a_spell(void)
{
  g_autoptr(WplReport) report = napping_report(20000, 14000, 16500);
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose_provisionally(report, NULL, NULL);
  size_t n_findings;
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis, &n_findings);
  g_assert_cmpuint(n_findings, >, 0);
  g_assert_cmpint(findings[0].worst.start, >, 14000 * STEP);
  g_assert_cmpint(wpl_span_length(findings[0].worst), >=, NAP);
}

static void test_bars_split_each_step(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(12);
  const WplStepChart *chart = timeline->chart;
  g_assert_cmpuint(chart->n_bars, ==, 12);
  for (const WplStepBar *bar = chart->bars; bar < chart->bars + chart->n_bars; bar++) {
    int64_t sum = 0;
    for (int part = 0; part < WPL_N_STEP_PARTS; part++)
      sum += bar->parts[part];
    g_assert_cmpint(sum, ==, bar->step.span.end - bar->step.span.start);
    g_assert_cmpint(bar->parts[WPL_STEP_KERNELS], ==, 700 * US);
    g_assert_cmpint(bar->parts[WPL_STEP_COMMUNICATION], ==, 100 * US);
    g_assert_cmpint(bar->is_slow, ==, bar->step.number == SLOW_STEP);
    g_assert_cmpint(bar->parts[WPL_STEP_IDLE + WPL_IDLE_BLOCKED], ==, bar->is_slow ? NAP : 0);
  }
  g_assert_cmpint(chart->typical_span.end - chart->typical_span.start, ==, 3 * STEP);
  g_autofree char *contrast = wpl_step_chart_contrast(chart, chart->slowest->step);
  g_assert_true(g_str_has_prefix(contrast, "Step 7, above, takes 5.00"));
  g_assert_nonnull(strstr(contrast, "GPU idle (Blocked): 4.00"));
  g_assert_cmpfloat_with_epsilon(row_at_path(timeline, "GPU 0")->high, 12 * 0.8 / 16, 0.01);
}

static void test_many_steps_share_bars(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(9000);
  const WplStepChart *chart = timeline->chart;
  g_assert_cmpuint(chart->steps_per_bar, ==, 2);
  for (WplStep step = {0}; wpl_steps_next(chart->steps, &step);) {
    g_assert_cmpuint(wpl_step_chart_at(chart, step.span.start).number, ==, step.number);
    g_assert_cmpuint(wpl_step_chart_at(chart, step.span.end - 1).number, ==, step.number);
    g_assert_cmpint(wpl_step_chart_numbered(chart, step.number).span.start, ==, step.span.start);
  }
  WplRect area = wpl_timeline_bars_area(timeline, 3, 4);
  WplHit hit = wpl_timeline_hit(timeline, area.x, area.y + 1);
  g_assert_cmpuint(hit.bar->step.number, ==, SLOW_STEP);
}

static void test_moving_between_steps(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(12);
  WplViewport view = wpl_timeline_fit(timeline, timeline->chart->bars[1].step.span);
  g_assert_cmpuint(wpl_timeline_step_beside(timeline, view, -1, FALSE).number, ==, 1);
  g_assert_cmpuint(wpl_timeline_step_beside(timeline, view, -1, TRUE).number, ==, 0);
  g_assert_cmpuint(wpl_timeline_step_beside(timeline, view, 1, TRUE).number, ==, SLOW_STEP);
  WplViewport close = wpl_viewport_zoom(view, 0.3, 10);
  WplStep next = wpl_timeline_step_beside(timeline, close, 1, FALSE);
  g_assert_true(wpl_viewport_equal(wpl_timeline_view_of_step(timeline, close, next),
                                   wpl_viewport_shift(close, STEP)));
}

/* The slices of the second step, as "name start–end" in µs within it, lane by lane. */
static void assert_slices(const WplTimeline *timeline, const char *path, const char *expected)
{
  const WplTrackRow *row = row_at_path(timeline, path);
  g_autoptr(GString) text = g_string_new(NULL);
  for (uint32_t depth = 0; depth < row->track->n_lanes; depth++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open(row->report, row->track->first_lane + depth, (WplSpan){2 * STEP, 3 * STEP});
    for (const WplEvent *event; (event = wpl_cursor_next(&cursor));)
      g_string_append_printf(text, "%s %d–%d,",
                             wpl_report_label(row->report, event->label)->short_name,
                             (int)(event->start / US - 2000), (int)(event->end / US - 2000));
  }
  g_assert_cmpstr(text->str, ==, expected);
}

static void test_lines_modules_and_operators(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(3);
  g_assert_cmpstr(
      shown_titles(timeline), ==,
      "GPU 0,Idle cause,Kernels,NVTX,Modules,Operators,Stream 7,Stream 8,train,"
      "Main thread,NVTX,Python lines,Modules,Operators,CUDA API,Thread,Profiler overhead");
  assert_slices(timeline, "GPU 0 › Modules", "layers.0 12–612,attn 12–312,mlp 312–612,");
  assert_slices(timeline, "GPU 0 › Operators", "aten::mm 12–312,aten::mm 312–612,");
  assert_slices(timeline, "train › Main thread › Python lines",
                "run.py:5 main -1000–1890,run.py:11 train 0–30,run.py:12 train 500–890,");
  const WplTrackRow *gpu = row_at_path(timeline, "GPU 0");
  g_assert_cmpint(
      wpl_report_covered(gpu->communication.report, gpu->communication.lane, WPL_SPAN_ALL), ==,
      300 * US);
  wpl_timeline_select(timeline, event_of(timeline, "GPU 0 › Operators", 0, 1));
  g_assert_true(wpl_pick_equal(timeline->selection,
                               event_of(timeline, "train › Main thread › Operators", 0, 1)));
  g_assert_true(wpl_timeline_cursor_is_apart(timeline));
}

static void test_gap_and_culprit_stay_in_sight(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(12);
  WplPick nap = event_of(timeline, "train › Main thread › OS runtime", 0, 0);
  WplSpan step = timeline->chart->slowest->step.span;
  wpl_timeline_set_size(timeline, timeline->width, 260);
  wpl_timeline_select(timeline, wpl_timeline_find_gap(timeline, step, nap.ref));
  g_assert_true(wpl_pick_equal(timeline->selection, nap));
  timeline->view = wpl_timeline_fit(timeline, step);
  wpl_timeline_reveal_both(timeline);
  WplPick ends[] = {timeline->cursor, nap};
  for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
    WplPlace place;
    g_assert_true(wpl_timeline_place_event(timeline, ends[i], &place));
    g_assert_cmpfloat(wpl_timeline_visible_part(timeline, &place).height, ==, place.area.height);
  }
  g_assert_true(timeline->rows->held == row_at_path(timeline, IDLE_CAUSE));
  g_autoptr(GVariant) saved = g_variant_ref_sink(wpl_row_tree_save(timeline->rows));
  g_assert_cmpuint(g_variant_n_children(saved), ==, 0);
  wpl_timeline_select(timeline, (WplPick){0});
  g_assert_cmpint(timeline->rows->pinned_height, ==, 0);

  WplPick poll = event_of(timeline, "train › Thread › CUDA API", 0, SLOW_STEP - 1);
  g_assert_cmpuint(wpl_timeline_find_gap(timeline, step, poll.ref).ref.lane, ==, 0);
}

static gboolean is_on_path(const WplTimeline *timeline, const char *row, int64_t time)
{
  const GArray *spans = wpl_critical_path_on(timeline->path, row_at_path(timeline, row)->track->id);
  for (guint i = 0; spans && i < spans->len; i++)
    if (wpl_span_touches(g_array_index(spans, WplSpan, i), time, time))
      return TRUE;
  return FALSE;
}

/* The host is late with the collective, so the kernels before it gain nothing. */
static void test_critical_path(void)
{
  g_autoptr(WplTimeline) timeline = analyzed_timeline(12);
  WplSpan step = timeline->chart->slowest->step.span;
  timeline->path = wpl_critical_path_find(timeline->report, timeline->chart, 0,
                                          (WplSpan){step.start + US, step.start + 2 * US});
  g_assert_true(wpl_critical_path_serves(timeline->path, step));
  g_assert_true(is_on_path(timeline, "train › Main thread", step.start + 300 * US));
  g_assert_false(is_on_path(timeline, "GPU 0 › Stream 7", step.start + 300 * US));
  g_assert_true(is_on_path(timeline, "GPU 0 › Stream 8", step.start + 600 * US));
  g_assert_false(is_on_path(timeline, "train › Main thread", step.start + 600 * US));
  g_assert_true(is_on_path(timeline, "train › Main thread", step.start + NAP));
  g_assert_true(is_on_path(timeline, "GPU 0", step.start + 600 * US));
  for (guint i = 1; i < timeline->path->pieces->len; i++) {
    const WplPathPiece *piece = &g_array_index(timeline->path->pieces, WplPathPiece, i);
    g_assert_cmpint(piece[-1].span.end, ==, piece->span.start);
  }
}

void add_step_tests(void)
{
  g_test_add_func("/steps/recalled", test_recalled_chart);
  g_test_add_func("/steps/provisional", test_provisional_findings);
  g_test_add_func("/steps/provisional-spell", test_provisional_findings_meet_a_spell);
  g_test_add_func("/steps/bars", test_bars_split_each_step);
  g_test_add_func("/steps/many", test_many_steps_share_bars);
  g_test_add_func("/steps/moving", test_moving_between_steps);
  g_test_add_func("/steps/context", test_lines_modules_and_operators);
  g_test_add_func("/steps/gap", test_gap_and_culprit_stay_in_sight);
  g_test_add_func("/steps/critical-path", test_critical_path);
}
