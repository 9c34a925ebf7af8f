/* The split of idle time, its track, hotspots and kernel families. */
#include "program.h"

#include "analysis/hotspots.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/idle/tracks.h"
#include "semantics/meaning.h"

/* A random trace, short enough to paint every nanosecond of. */
#define LENGTH 30000
#define N_THREADS 3
#define N_SEEDS 8
#define BUSY (-1)

typedef struct {
  int cause;
  const char *name, *range;
} Moment;

typedef struct {
  Program program;
  Random random;
  Moment threads[N_THREADS][LENGTH];
  Moment gpu[LENGTH];
} Painting;

/* Later layers cover earlier ones, as the causes take precedence. */
static void paint_layer(Painting *painting, int thread, WplTrackType type, WplLabel label,
                        int cause, int64_t pause)
{
  Random *random = &painting->random;
  for (int64_t start = random_between(random, 0, pause), end; start < LENGTH - 500;
       start = end + random_between(random, 0, pause)) {
    end = start + random_magnitude(random, 8);
    add_event(&painting->program, type, label, (WplEvent){start, end});
    for (Moment *at = &painting->threads[thread][start]; at < &painting->threads[thread][end];
         at++) {
      if (label.kind == WPL_KIND_NVTX)
        at->range = label.name;
      else
        *at = (Moment){cause, label.kind == WPL_KIND_SCHED ? "" : label.name, at->range};
    }
  }
}

typedef struct {
  WplSpan span, launch;
  int thread; /* -1: the trace lacks the launch */
} Work;

static void add_random_work(Painting *painting, int thread, GArray *all)
{
  Program *program = &painting->program;
  Random *random = &painting->random;
  WplTrackId stream = wpl_writer_stream(program->writer, program->gpu, program->process, 1, thread);
  for (int64_t time = 200; (time += random_between(random, 20, 600)) < LENGTH - 1000;) {
    Work work = {.launch = {time, time + random_between(random, 1, 19)}, .thread = thread};
    /* It may start before its launch does, as with skewed clocks. No two start together. */
    work.span.start = (time + random_between(random, -30, 150)) / N_THREADS * N_THREADS + thread;
    work.span.end = work.span.start + 1 + random_magnitude(random, 8);
    if (all->len && g_array_index(all, Work, all->len - 1).span.start == work.span.start)
      continue;
    program->correlation++;
    wpl_writer_add(program->writer, stream,
                   &(WplEvent){work.span.start, work.span.end, program->correlation,
                               .label = add_label(program->writer, WPL_KIND_KERNEL, "kernel")});
    if (random_one_in(random, 10)) {
      work.thread = -1;
    } else {
      add_event(program, WPL_TRACK_API, (WplLabel){"cudaLaunchKernel", .kind = WPL_KIND_API},
                (WplEvent){work.launch.start, work.launch.end, program->correlation});
      for (int64_t at = work.launch.start; at < work.launch.end; at++)
        painting->threads[thread][at] =
            (Moment){WPL_IDLE_CUDA_CALL, "cudaLaunchKernel", painting->threads[thread][at].range};
    }
    g_array_append_val(all, work);
  }
}

static Moment explain(const Painting *painting, const GArray *all, int64_t time)
{
  const Work *next = NULL;
  gboolean begun = FALSE;
  for (const Work *work = &g_array_index(all, Work, 0); work < &g_array_index(all, Work, all->len);
       work++) {
    if (work->span.start <= time && time < work->span.end)
      return (Moment){BUSY};
    begun |= work->span.start <= time;
    if (work->span.start > time && (!next || work->span.start < next->span.start))
      next = work;
  }
  if (!begun || !next)
    return (Moment){BUSY};
  if (next->thread < 0)
    return (Moment){WPL_IDLE_UNKNOWN, "", ""};
  if (time < next->launch.end)
    return painting->threads[next->thread][time];
  return (Moment){WPL_IDLE_QUEUED, "", painting->threads[next->thread][next->launch.start].range};
}

static WplReport *paint(Painting *painting)
{
  static const char *const ranges[N_THREADS] = {"main", "second", "third"};
  Program *program = &painting->program;
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Work));
  for (int thread = 0; thread < N_THREADS; thread++) {
    program->thread = wpl_writer_thread(program->writer, program->process, 100 + thread);
    for (int64_t at = 0; at < LENGTH; at++)
      painting->threads[thread][at] =
          (Moment){WPL_IDLE_CPU, "", thread ? painting->threads[0][at].range : ""};
    paint_layer(painting, thread, WPL_TRACK_RANGES,
                (WplLabel){ranges[thread], .kind = WPL_KIND_NVTX}, 0, 100);
    paint_layer(painting, thread, WPL_TRACK_OSRT, (WplLabel){"read", .kind = WPL_KIND_OSRT},
                WPL_IDLE_BLOCKED, 200);
    add_random_work(painting, thread, all);
    paint_layer(painting, thread, WPL_TRACK_OVERHEAD,
                (WplLabel){"flush", .kind = WPL_KIND_OVERHEAD}, WPL_IDLE_PROFILER, 2000);
    paint_layer(painting, thread, WPL_TRACK_SCHED, wpl_thread_state_label(WPL_THREAD_PREEMPTED),
                WPL_IDLE_PREEMPTED, 800);
  }
  for (int64_t time = 0; time < LENGTH; time++)
    painting->gpu[time] = explain(painting, all, time);
  return finish_program(program);
}

static const char *text_of(const WplCell *cell)
{
  return cell->type == WPL_CELL_TEXT ? cell->text : "";
}

static void check_table(const Painting *painting, const WplTable *table, WplSpan span)
{
  int64_t unlisted = 0;
  for (int64_t time = span.start; time < span.end; time++)
    unlisted += painting->gpu[time].cause != BUSY;
  for (size_t i = 0; i < wpl_table_n_rows(table); i++) {
    const WplCell *cells = wpl_table_row(table, i)->cells;
    int64_t expected = 0;
    for (const Moment *at = &painting->gpu[span.start]; at < &painting->gpu[span.end]; at++)
      expected += at->cause != BUSY &&
                  g_str_equal(wpl_idle_cause_name(at->cause), cells[WPL_IDLE_COLUMN_CAUSE].text) &&
                  g_str_equal(at->name, text_of(&cells[WPL_IDLE_COLUMN_NAME])) &&
                  g_str_equal(at->range, text_of(&cells[WPL_IDLE_COLUMN_RANGE]));
    g_assert_cmpint(cells[WPL_IDLE_COLUMN_TIME].integer, ==, expected);
    unlisted -= expected;
  }
  g_assert_cmpint(unlisted, ==, 0);
}

/* 0 if it is never idle. */
static WplTrackId find_idle_track(const WplReport *tracks, WplTrackId gpu)
{
  WPL_FOR_CHILDREN (group, tracks, 0) {
    const WplTrack *track = wpl_report_child(tracks, group->id, WPL_TRACK_IDLE);
    if (track && track->n_events && wpl_side_group_parent(group) == gpu)
      return track->id;
  }
  return 0;
}

static void check_track(const Painting *painting, WplReport *report)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(WplReport) tracks = wpl_side_report_new(report, wpl_idle_tracks_write, NULL, &error);
  g_assert_no_error(error);
  g_assert_cmpuint(find_idle_track(tracks, painting->program.process), ==, 0);
  g_autoptr(GArray) parts = read_track(tracks, find_idle_track(tracks, painting->program.gpu));
  int64_t undrawn = 0;
  for (int64_t time = 0; time < LENGTH; time++)
    undrawn += painting->gpu[time].cause != BUSY;
  for (guint i = 0; i < parts->len; i++) {
    const WplEvent *part = EVENT(parts, i);
    const WplLabel *label = wpl_report_label(tracks, part->label);
    for (int64_t time = part->start; time < part->end; time++, undrawn--) {
      g_assert_cmpint(painting->gpu[time].cause, ==, label->variant);
      g_assert_cmpstr(painting->gpu[time].range, ==, label->domain);
    }
    WplEvent culprit;
    g_assert_true(wpl_report_event(report, wpl_idle_culprit(part), &culprit));
    if (*painting->gpu[part->start].name) {
      g_assert_cmpstr(wpl_report_label(report, culprit.label)->name, ==, label->name);
      g_assert_true(culprit.start <= part->start && part->start < culprit.end);
    }
  }
  g_assert_cmpint(undrawn, ==, 0);
}

static void test_split_matches_painting(void)
{
  for (uint64_t seed = 0; seed < N_SEEDS; seed++) {
    g_autofree Painting *painting = g_new(Painting, 1);
    painting->program = begin_program();
    painting->random = (Random){seed};
    g_autoptr(WplReport) report = paint(painting);
    g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose_span(report, (WplSpan){0, LENGTH}, NULL, NULL);
    g_autoptr(WplTable) whole = wpl_diagnosis_table(diagnosis, WPL_DIAGNOSIS_IDLE);
    g_assert_cmpuint(wpl_table_n_rows(whole), >, 15);
    check_table(painting, whole, (WplSpan){0, LENGTH});
    check_track(painting, report);
    for (int i = 0; i < 20; i++) {
      WplSpan box = {random_between(&painting->random, 0, LENGTH - 1)};
      box.end = box.start + 1 + random_magnitude(&painting->random, 14);
      box.end = MIN(box.end, LENGTH);
      g_autoptr(WplTable) table = wpl_idle_table(report, NULL, 0, box, NULL);
      check_table(painting, table, box);
    }
  }
}

static void test_cancelling(void)
{
  Program program = begin_program();
  compute(&program, "main", MS);
  launch(&program, "kernel", US);
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  g_cancellable_cancel(cancellable);
  WplProgress progress = {cancellable};
  g_autoptr(GError) error = NULL, track_error = NULL;
  g_assert_null(wpl_diagnose(report, &progress, &error));
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_null(wpl_side_report_new(report, wpl_idle_tracks_write, &progress, &track_error));
  g_assert_error(track_error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_null(wpl_idle_table(report, NULL, 0, WPL_SPAN_ALL, &progress));
  g_assert_null(wpl_hotspots_new(report, &WPL_SCOPE_ALL, &progress));
  g_autoptr(GDir) cache = g_dir_open(g_get_user_cache_dir(), 0, NULL);
  for (const char *name; (name = g_dir_read_name(cache));)
    g_assert_null(strstr(name, "idle"));
}

static void describe_tree(GString *text, const WplHotspot *parent)
{
  for (const WplHotspot *spot = parent->first_child; spot; spot = spot->next_sibling) {
    g_assert_true(spot->parent == parent && spot->depth == parent->depth + 1);
    g_string_append_printf(text, "%s %d/%d(", spot->function, (int)spot->self, (int)spot->total);
    describe_tree(text, spot);
    g_string_append_c(text, ')');
  }
}

static void check_tree(const WplHotspot *root, const char *expected)
{
  g_autoptr(GString) text = g_string_new(NULL);
  describe_tree(text, root);
  g_assert_cmpstr(text->str, ==, expected);
}

static void test_hotspots(void)
{
  Program program = begin_program();
  compute(&program, "main;sort;sort", 500 * US);
  compute(&program, "main;sort", 100 * US);
  compute(&program, "main;load;0x10;0x20", 200 * US);
  compute(&program, "main;load;0x30", 100 * US);
  g_autoptr(WplReport) report = finish_program(&program);

  g_autoptr(WplHotspots) all = wpl_hotspots_new(report, &WPL_SCOPE_ALL, NULL);
  check_tree(wpl_hotspots_top_down(all),
             "main 0/9(sort 1/6(sort 5/5())load 0/3([no symbol] 3/3()))");
  check_tree(wpl_hotspots_bottom_up(all), "sort 6/6(sort 0/5(main 0/5())main 0/1())"
                                          "[no symbol] 3/3(load 0/3(main 0/3()))");
  g_autoptr(WplTable) table = wpl_hotspots_table(all);
  const WplCell *first = wpl_table_row(table, 0)->cells;
  g_assert_cmpstr(first[4].text, ==, "sort");
  g_assert_cmpstr(first[5].text, ==, "libsolver.so");
  g_assert_cmpint(first[3].integer, ==, 6); /* recursion counts once */

  g_autoptr(WplHotspots) box = wpl_hotspots_new(report, &(WplScope){{400 * US, 600 * US}}, NULL);
  check_tree(wpl_hotspots_top_down(box), "main 0/2(sort 1/2(sort 1/1()))");
}

static void test_families(void)
{
  static const char *const cases[][2] = {
      {"ampere_sgemm_128x64_nn", "matrix_product"},
      {"nvjet_tst_192x192_64x4_2x1_v_bz_coopB_bias_TNN", "matrix_product"},
      {"void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_128x64_32x6_nt>(Params)",
       "matrix_product"},
      {"Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT32x32x256", "matrix_product"},
      {"bmm_MxE4m3_MxE2m1MxE4m3_Fp32_t128x16x256u2_s3_et128x16", "matrix_product"},
      {"void tensorrt_llm::kernels::quantize_with_block_size<half, 32>(int)", "elementwise"},
      {"void moe::dev::routing::routingIndicesHistogramKernel<Params>(Params)", "reduction"},
      {"void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128>>(Params)", "attention"},
      {"fmha_cutlassF_f16_aligned_64x64_rf_sm80(AttentionKernel::Params)", "attention"},
      {"sm90_xmma_dgrad_implicit_gemm_f32f32_tf32f32_f32_nhwckrsc", "convolution"},
      {"volta_scudnn_128x64_relu_interior_nn_v1", "convolution"},
      {"void at::native::vectorized_elementwise_kernel<4, ReduceOp>(int)", "elementwise"},
      {"triton_poi_fused_convolution_relu_0", "elementwise"},
      {"void at::native::reduce_kernel<512, 1>(ReduceOp)", "reduction"},
      {"void at::native::vectorized_layer_norm_kernel<float>(int)", "reduction"},
      {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096>)", "communication"},
      {"void vllm::cross_device_reduce_1stage<half, 2>(RankData *)", "communication"},
      {"void filter<(int)900>(float *, unsigned long)", "other"},
      {"convert_units(float *)", "other"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *short_name = wpl_kernel_short_name(cases[i][0]);
    WplLabel label = {cases[i][0], short_name, .kind = WPL_KIND_KERNEL};
    g_assert_cmpstr(wpl_family_name(wpl_meaning_of(&label).family), ==, cases[i][1]);
  }
}

void add_idle_tests(void)
{
  g_test_add_func("/idle/split-matches-painting", test_split_matches_painting);
  g_test_add_func("/idle/cancelling", test_cancelling);
  g_test_add_func("/hotspots/trees", test_hotspots);
  g_test_add_func("/families/names", test_families);
}
