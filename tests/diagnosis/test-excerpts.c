/* Excerpts of a long run give its totals exactly, its parts closely, and each of its rare stalls.
 */
#include "program.h"

#include "diagnosis/evidence.h"
#include "diagnosis/job/summary.h"

#define N_STEPS 6000
#define KERNELS_IN_STEP 60
#define N_WANTED 16
#define TOLERANCE 0.06

/* Each happens once. Saving takes longer than all of them, and more often than is walked. */
static const struct {
  int step;
  const char *call;
  int64_t ns;
} stalls[] = {{1234, "flock", 900 * MS}, {3333, "connect", 40 * MS}, {5001, "poll", 9 * MS}};
#define STEPS_BETWEEN_SAVES 250
#define SAVE_NS (150 * MS)

static void wait_at_line(Program *program, const char *call, int64_t ns, uint32_t line)
{
  WplStackId stack = wpl_writer_frame(program->writer, &(WplFrame){.function = "train",
                                                                   .module = "train.py",
                                                                   .line = line,
                                                                   .kind = WPL_FRAME_PYTHON});
  add_event(program, WPL_TRACK_OSRT, (WplLabel){call, .kind = WPL_KIND_OSRT},
            (WplEvent){0, ns, .stack = stack});
  program->now += ns;
}

static WplReport *write_program(void)
{
  Program program = begin_program();
  Random random = {7};
  WplTrackId compute = program.stream,
             beside = wpl_writer_stream(program.writer, program.gpu, program.process, 1, 20);
  for (int step = 0; step < N_STEPS; step++) {
    int64_t start = program.now;
    wait_at_line(&program, "read", step ? random_between(&random, 50 * US, 150 * US) : 70 * MS, 10);
    if (step % STEPS_BETWEEN_SAVES == 100)
      wait_at_line(&program, "write", SAVE_NS, 20);
    for (size_t i = 0; i < G_N_ELEMENTS(stalls); i++)
      if (stalls[i].step == step)
        wait_at_line(&program, stalls[i].call, stalls[i].ns, 30 + (uint32_t)i);
    int64_t forward = program.now;
    for (int i = 0; i < KERNELS_IN_STEP; i++) {
      launch(&program, i % 3 ? "gemm" : "reduce_kernel", random_between(&random, US, 5 * US));
      program.now += random_between(&random, 0, 3 * US);
    }
    end_range(&program, "forward", forward);
    program.stream = beside;
    launch(&program, "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 20 * US);
    program.stream = compute;
    program.gpu_free_at = program.now;
    launch(&program, "gemm", 8 * US);
    program.now += 30 * US;
    end_range(&program, "step", start);
  }
  return finish_program(&program);
}

static gboolean go_on(uint64_t n_seen, void *unused)
{
  return TRUE;
}

static size_t count_few(WplReport *report, WplTrackId gpu, WplSpan span)
{
  return N_WANTED;
}

static WplEvidence *gather(WplLexicon *lexicon, WplExcerptCountFunc *count, size_t n_slices)
{
  g_autoptr(GArray) gpus = wpl_find_working_gpus(lexicon->report);
  WplEvidence *evidence = wpl_evidence_new(lexicon, g_array_index(gpus, WplTrackId, 0));
  evidence->lines = wpl_line_costs_new(lexicon->report);
  evidence->count_excerpts = count;
  evidence->n_slices = n_slices;
  g_assert_true(wpl_evidence_gather(evidence, NULL, NULL, go_on, NULL));
  return evidence;
}

static void assert_near(int64_t estimate, int64_t exact)
{
  g_assert_cmpfloat_with_epsilon((double)estimate, (double)exact, 1 + TOLERANCE * (double)exact);
}

/* Of the entries with a hundredth of the time. */
static void assert_near_ledgers(const WplLedger *estimate, const WplLedger *exact)
{
  for (size_t i = 0; i < exact->n_entries; i++)
    if (exact->entries[i]->cost.ns > wpl_ledger_total(exact).ns / 100)
      assert_near(wpl_ledger_get(estimate, exact->entries[i]->key).ns, exact->entries[i]->cost.ns);
}

static void assert_has_stalls(const WplEvidence *evidence)
{
  for (size_t i = 0; i < G_N_ELEMENTS(stalls); i++) {
    const WplName *call = wpl_lexicon_text(evidence->lexicon, WPL_KIND_OSRT, stalls[i].call);
    WplEntry entry = wpl_ledger_top(evidence->judged_idle, WPL_BY_ALL, call);
    g_assert_cmpint(entry.cost.ns, ==, stalls[i].ns);
    WplLineCost line = wpl_line_costs_of_cause(evidence->lines, entry.key, entry.cost.ns);
    g_assert_cmpuint(line.line->line, ==, 30 + i);
    g_assert_cmpint(line.ns, ==, stalls[i].ns);
  }
}

static void check_gap(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  const WplGpuExcerpts *excerpts = user_data;
  int64_t length = wpl_span_length(gap->span);
  if (length <= excerpts->longest_left)
    return;
  gboolean is_taken = FALSE;
  for (guint i = 0; i < excerpts->items->len; i++) {
    const WplGpuExcerpt *each = &g_array_index(excerpts->items, WplGpuExcerpt, i);
    is_taken |= each->span.start < gap->span.end && gap->span.end <= each->span.end &&
                length < each->long_gap;
  }
  g_assert_true(is_taken);
}

static void check_evidence(WplLexicon *lexicon)
{
  g_autoptr(WplEvidence) whole = gather(lexicon, wpl_excerpts_wanted, 1);
  g_assert_null(whole->excerpts);
  g_assert_cmpint(wpl_ledger_total(whole->other_idle).ns, >, 0);
  for (size_t n_slices = 1; n_slices <= 3; n_slices += 2) {
    g_autoptr(WplEvidence) part = gather(lexicon, count_few, n_slices);
    g_assert_cmpfloat(part->excerpts->share, <, 0.4);
    g_assert_cmpint(wpl_ledger_total(part->judged_idle).ns, ==,
                    wpl_ledger_total(whole->judged_idle).ns);
    g_assert_cmpint(wpl_ledger_total(part->other_idle).ns, ==,
                    wpl_ledger_total(whole->other_idle).ns);
    g_assert_cmpint(wpl_ledger_total(part->families).ns, ==, wpl_ledger_total(whole->families).ns);
    g_assert_cmpuint(wpl_ledger_total(part->families).count, ==, whole->n_kernels);
    g_assert_cmpuint(part->n_kernels, ==, whole->n_kernels);
    g_assert_cmpint(part->work_ns, ==, whole->work_ns);
    g_assert_cmpint(part->judged_launch, ==, whole->judged_launch);
    assert_near_ledgers(part->judged_idle, whole->judged_idle);
    assert_near_ledgers(part->families, whole->families);
    assert_near_ledgers(part->ranges, whole->ranges);
    assert_near(part->between_launches, whole->between_launches);
    assert_has_stalls(part);
    if (n_slices == 1)
      wpl_walk_gpu(lexicon, whole->gpu, whole->time.active,
                   &(WplVisitor){check_gap, .user_data = part->excerpts});
  }
}

static int64_t time_doing(const WplRankSummary *summary, const WplDoing *like)
{
  int64_t ns = 0;
  for (guint i = 0; i < summary->doings->len; i++) {
    const WplDoing *doing = &g_array_index(summary->doings, WplDoing, i);
    ns += doing->sort == like->sort && g_strcmp0(doing->name, like->name) == 0 ? doing->ns : 0;
  }
  return ns;
}

static void check_summary(WplLexicon *lexicon)
{
  g_autoptr(GArray) ranks = wpl_ranks_find(lexicon->report);
  g_autoptr(GPtrArray) first = wpl_summarize_ranks(lexicon, ranks, WPL_SPAN_ALL, NULL, NULL),
                       second = wpl_summarize_ranks(lexicon, ranks, WPL_SPAN_ALL, count_few, NULL);
  const WplRankSummary *whole = first->pdata[0], *part = second->pdata[0];
  g_assert_cmpuint(whole->log->collectives->len, ==, N_STEPS);
  for (guint i = 0; i < N_STEPS; i++) {
    g_assert_cmpint(wpl_collective_at(whole->log, i)->blocked, >, 0);
    g_assert_cmpint(wpl_collective_at(part->log, i)->blocked, ==,
                    wpl_collective_at(whole->log, i)->blocked);
  }
  g_assert_cmpint(g_array_index(part->exposures, WplExposure, 0).exposed, ==,
                  g_array_index(whole->exposures, WplExposure, 0).exposed);
  g_assert_cmpuint(whole->doings->len, >, G_N_ELEMENTS(stalls));
  for (guint i = 0; i < whole->doings->len; i++) {
    const WplDoing *doing = &g_array_index(whole->doings, WplDoing, i);
    if (doing->sort == WPL_DOING_GPU_WORK)
      g_assert_cmpint(time_doing(part, doing), ==, time_doing(whole, doing));
    else if (doing->sort == WPL_DOING_BLOCKED || doing->sort == WPL_DOING_GAPS)
      assert_near(time_doing(part, doing), time_doing(whole, doing));
  }
}

static void test_excerpts_stand_for_the_run(void)
{
  g_autoptr(WplReport) report = write_program();
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
  check_evidence(lexicon);
  check_summary(lexicon);
}

void add_excerpt_tests(void)
{
  g_test_add_func("/idle/excerpts", test_excerpts_stand_for_the_run);
}
