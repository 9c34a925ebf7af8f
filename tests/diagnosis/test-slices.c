/* A GPU's work that is walked in slices of time gives the evidence that one walk gives. */
#include "program.h"

#include "diagnosis/evidence.h"
#include "diagnosis/idle/slices.h"

#define N_SEEDS 8
#define N_STEPS 40

/* With few waits, what one costs lasts across the cuts. */
static WplReport *write_program(uint64_t seed)
{
  Program program = begin_program();
  Random random = {seed};
  WplTrackId streams[] = {program.stream,
                          wpl_writer_stream(program.writer, program.gpu, program.process, 1, 20)};
  WplStackId stacks[3];
  for (uint32_t i = 0; i < G_N_ELEMENTS(stacks); i++)
    stacks[i] = wpl_writer_frame(program.writer, &(WplFrame){.function = "train",
                                                             .module = "train.py",
                                                             .line = 10 + i,
                                                             .kind = WPL_FRAME_PYTHON});
  for (int step = 0; step < N_STEPS; step++) {
    int64_t start = program.now;
    int64_t length = random_magnitude(&random, 19) + 1;
    add_event(&program, WPL_TRACK_OSRT, (WplLabel){"read", .kind = WPL_KIND_OSRT},
              (WplEvent){start, start + length, .stack = stacks[random_between(&random, 0, 2)]});
    program.now += length;
    end_range(&program, "data", start);
    for (int i = 0; i < 20; i++) {
      program.stream = streams[random_one_in(&random, 5)];
      launch(&program, i % 3 ? "gemm" : "reduce_kernel", random_magnitude(&random, 14));
      program.now += random_between(&random, 0, 6 * US);
    }
    if (random_one_in(&random, seed % 2 ? 2 : 15)) {
      launch(&program, "solve", 5 * MS);
      synchronize(&program);
    }
    end_range(&program, "step", start);
  }
  return finish_program(&program);
}

static gboolean go_on(uint64_t n_seen, void *unused)
{
  return TRUE;
}

static WplEvidence *gather(WplLexicon *lexicon, size_t n_slices)
{
  g_autoptr(GArray) gpus = wpl_find_working_gpus(lexicon->report);
  WplEvidence *evidence = wpl_evidence_new(lexicon, g_array_index(gpus, WplTrackId, 0));
  evidence->lines = wpl_line_costs_new(lexicon->report);
  evidence->n_slices = n_slices;
  g_assert_true(wpl_evidence_gather(evidence, NULL, NULL, go_on, NULL));
  return evidence;
}

static void assert_same_ledgers(const WplLedger *first, const WplLedger *second)
{
  g_assert_cmpuint(first->n_entries, ==, second->n_entries);
  for (size_t i = 0; i < first->n_entries; i++)
    g_assert_cmpmem(&first->entries[i]->key, sizeof(WplLedgerKey), &second->entries[i]->key,
                    sizeof(WplLedgerKey));
  for (size_t i = 0; i < first->n_entries; i++) {
    const WplCost *a = &first->entries[i]->cost, *b = &second->entries[i]->cost;
    g_assert_cmpint(a->ns, ==, b->ns);
    g_assert_cmpuint(a->count, ==, b->count);
    g_assert_cmpint(a->worst.start, ==, b->worst.start);
    g_assert_true(wpl_event_ref_equal(a->event, b->event));
  }
}

static void assert_same_lines(const WplEvidence *whole, const WplEvidence *sliced)
{
  size_t n_named = 0;
  for (size_t i = 0; i < whole->judged_idle->n_entries; i++) {
    const WplEntry *entry = whole->judged_idle->entries[i];
    WplLineCost a = wpl_line_costs_of_cause(whole->lines, entry->key, entry->cost.ns),
                b = wpl_line_costs_of_cause(sliced->lines, entry->key, entry->cost.ns);
    g_assert_cmpint(a.ns, ==, b.ns);
    g_assert_true(!a.line || wpl_code_lines_equal(a.line, b.line));
    n_named += a.line != NULL;
  }
  g_assert_cmpuint(n_named, >, 0);
}

static void test_slices_change_nothing(void)
{
  for (uint64_t seed = 0; seed < N_SEEDS; seed++) {
    g_autoptr(WplReport) report = write_program(seed);
    g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
    g_autoptr(WplEvidence) whole = gather(lexicon, 1), sliced = gather(lexicon, 2 + 3 * seed);
    g_autoptr(GArray) slices =
        wpl_slice_gpu_time(report, NULL, whole->gpu, whole->time.active, sliced->n_slices);
    g_assert_cmpuint(slices->len, ==, sliced->n_slices);
    assert_same_ledgers(whole->judged_idle, sliced->judged_idle);
    assert_same_ledgers(whole->other_idle, sliced->other_idle);
    assert_same_ledgers(whole->families, sliced->families);
    assert_same_ledgers(whole->ranges, sliced->ranges);
    assert_same_lines(whole, sliced);
    g_assert_cmpuint(whole->n_kernels, ==, sliced->n_kernels);
    g_assert_cmpint(whole->work_ns, ==, sliced->work_ns);
    g_assert_cmpint(whole->judged_launch, ==, sliced->judged_launch);
    g_assert_cmpint(whole->held, ==, sliced->held);
    g_assert_cmpint(whole->between_launches, ==, sliced->between_launches);
    g_assert_cmpint(whole->between_queued, ==, sliced->between_queued);
  }
}

void add_slice_tests(void)
{
  g_test_add_func("/idle/slices", test_slices_change_nothing);
}
