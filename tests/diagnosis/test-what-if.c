/* Programs whose answers can be worked out by hand. A launch takes 4 µs, its kernel starts 2 µs
 * later, and a synchronization returns 3 µs after the GPU is done. Lengths run from the first
 * kernel's start to the last one's end. */
#include "diagnosis/replay/sample.h"
#include "diagnosis/replay/what-if/what-if.h"
#include "program.h"
#include "semantics/profiler-code.h"

#define N_STEPS 10

typedef struct {
  int64_t measured, modelled, unprofiled, predicted;
  int64_t causes[WPL_N_PATH_CAUSES];
  char doubt[512]; /* the first; empty with none */
} Answer;

static WplSpan span_of_work(WplReport *report, WplTrackId process)
{
  WplSpan span = {INT64_MAX, INT64_MIN};
  WPL_FOR_OWNED (track, report, process)
    if (track->type == WPL_TRACK_STREAM && track->n_events)
      span = (WplSpan){MIN(span.start, track->span.start), MAX(span.end, track->span.end)};
  return span;
}

/* `options` is as "kernel=a:2 graphs". */
static Answer ask(WplReport *report, const char *options)
{
  g_autoptr(GArray) changes = wpl_changes_new();
  g_auto(GStrv) words = g_strsplit(options, " ", -1);
  for (char **word = words; *word; word++) {
    WplChangeSort sort = 0;
    while (!g_str_has_prefix(*word, wpl_change_sort_name(sort)))
      sort++;
    const char *value = strchr(*word, '=');
    g_assert_true(wpl_changes_add(changes, sort, value ? value + 1 : NULL, NULL));
  }
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, NULL);
  g_autoptr(WplWhatIf) result =
      wpl_what_if(lexicon, steps, span_of_work(report, steps->process), changes, NULL, NULL);
  Answer answer = {result->span.end - result->span.start, result->modelled, result->unprofiled,
                   result->predicted};
  g_assert_cmpint(result->replayed, ==, answer.measured);
  int64_t sum = 0;
  for (WplPathCause cause = 0; cause < WPL_N_PATH_CAUSES; cause++)
    sum += answer.causes[cause] = wpl_ledger_tagged(result->limits, cause);
  g_assert_cmpint(sum, ==, answer.predicted);
  if (result->doubts->len)
    g_strlcpy(answer.doubt, result->doubts->pdata[0], sizeof answer.doubt);
  return answer;
}

#define ASSERT_PREDICTS(report, options, ns)                                                       \
  G_STMT_START                                                                                     \
  {                                                                                                \
    Answer given = ask(report, options);                                                           \
    g_assert_cmpstr(given.doubt, ==, "");                                                          \
    g_assert_cmpint(given.predicted, ==, ns);                                                      \
  }                                                                                                \
  G_STMT_END

static void assert_cannot_tell(WplReport *report, const char *options, const char *words)
{
  Answer answer = ask(report, options);
  if (!strstr(answer.doubt, words))
    g_error("“%s” is not in “%s”", words, answer.doubt);
}

static Program begin_later(void)
{
  Program program = begin_program();
  program.now = MS;
  return program;
}

static void test_queued_kernels(void)
{
  Program program = begin_later();
  for (int i = 0; i < N_STEPS; i++) {
    launch(&program, "gemm", 100 * US);
    launch(&program, "add", 20 * US);
  }
  synchronize(&program);
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "", 1200 * US);
  ASSERT_PREDICTS(report, "kernel=GEMM:2", 700 * US);
  ASSERT_PREDICTS(report, "kernel=gemm:0.5", 2200 * US);
  ASSERT_PREDICTS(report, "kernel=g*:2 kernel=*m:5", 300 * US);
  ASSERT_PREDICTS(report, "no-sync graphs", 1200 * US);
  /* Only the launches are left. */
  ASSERT_PREDICTS(report, "kernel=*:inf", 4 * US * 19);
  g_assert_cmpint(ask(report, "kernel=*:inf").causes[WPL_PATH_KERNEL], ==, 0);
}

/* That the thread makes no call after its last is no work of its own. */
static void test_trace_ends_while_the_gpu_works(void)
{
  Program program = begin_later();
  for (int i = 0; i < N_STEPS; i++)
    launch(&program, "gemm", 100 * US);
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "kernel=gemm:2", 500 * US);
}

static WplReport *write_lockstep(const char *source)
{
  Program program = begin_later();
  if (source)
    wpl_writer_set_info(program.writer, WPL_INFO_SOURCE, source);
  for (int i = 0; i < N_STEPS; i++) {
    program.now += 50 * US;
    end_range(&program, "prepare", program.now - 50 * US);
    int64_t start = program.now;
    launch(&program, "gemm", 100 * US);
    end_range(&program, "solve", start);
    synchronize(&program);
  }
  return finish_program(&program);
}

static void test_synchronization(void)
{
  g_autoptr(WplReport) report = write_lockstep(NULL);
  Answer unchanged = ask(report, "");
  g_assert_cmpint(unchanged.modelled, ==, (9 * 159 + 100) * US);
  g_assert_cmpint(unchanged.causes[WPL_PATH_KERNEL], ==, 1000 * US);
  g_assert_cmpint(unchanged.causes[WPL_PATH_HOST], ==, 450 * US);
  g_assert_cmpint(unchanged.causes[WPL_PATH_CUDA_CALL], ==, 63 * US);
  ASSERT_PREDICTS(report, "kernel=gemm:2", (9 * 109 + 50) * US);
  ASSERT_PREDICTS(report, "range=prepare:5", (9 * 119 + 100) * US);
  /* Both the call and its kernel. The first call is before the first kernel. */
  ASSERT_PREDICTS(report, "range=solve:2", (9 * 107 + 50 - 2) * US);
  /* With no case in the trace, queued kernels are taken to be 1.2 µs apart. */
  ASSERT_PREDICTS(report, "no-sync", 1000 * US + 9 * 1200);
  ASSERT_PREDICTS(report, "no-sync kernel=gemm:4", (9 * 54 + 25) * US);
}

/* Without samples, a launch call of 4 µs means a cost of 2.4 µs, and as much for the caches.
 * The 0.6 after the call is hidden by the kernel. Then there are 0.36 after the synchronization,
 * and 0.14 for each range. */
static void test_profiler_cost(void)
{
  g_autoptr(WplReport) report = write_lockstep("warpline");
  Answer answer = ask(report, "");
  g_assert_cmpfloat_with_epsilon(answer.measured - answer.unprofiled,
                                 9 * (2400 + 2400 - 600 + 360 + 2 * 140), 200);
}

/* A range and a launch every 20 µs. In every 50th launch a sample stops the thread for `stop`, and
 * every fifth sample has the stack `other`. Gives the estimate for one launch. */
static double unprofiled_launch(int64_t stop, const char *const *other)
{
  enum {
    N_LAUNCHES = 20000
  };
  Program program = begin_later();
  wpl_writer_set_info(program.writer, WPL_INFO_SOURCE, "warpline");
  WplStackId stacks[] = {add_stack(&program, "main;solve", "solver"), 0};
  for (; *other; other += 2)
    stacks[1] = wpl_writer_frame(
        program.writer, &(WplFrame){stacks[1], other[0], other[1], .kind = WPL_FRAME_NATIVE});
  WplLabelId kernel = add_label(program.writer, WPL_KIND_KERNEL, "small");
  for (int i = 0; i < N_LAUNCHES; i++) {
    program.now += 16 * US;
    add_event(&program, WPL_TRACK_RANGES, (WplLabel){"pack", .kind = WPL_KIND_NVTX},
              (WplEvent){-2 * US, -US});
    if (i % 50 == 0)
      add_event(&program, WPL_TRACK_SAMPLES, (WplLabel){"", .kind = WPL_KIND_SAMPLE},
                (WplEvent){2 * US + stop / 2, 2 * US + stop / 2, .stack = stacks[i % 250 == 0]});
    cuda_call(&program, "cudaLaunchKernel", 4 * US + (i % 50 == 0 ? stop : 0));
    wpl_writer_add(program.writer, program.stream,
                   &(WplEvent){program.now + 2 * US, program.now + 3 * US, program.correlation,
                               .label = kernel});
  }
  g_autoptr(WplReport) report = finish_program(&program);
  return (double)ask(report, "").unprofiled / N_LAUNCHES;
}

#define STACK(...) ((const char *const[]){"main", "solver", __VA_ARGS__, NULL})

/* With no sample in the profiler, 0.3 µs is left of what was expected. A fifth of them is 4 µs: in
 * CUPTI with as much again for the caches, and in a range's payload without. */
static void test_cost_from_samples(void)
{
  g_assert_cmpfloat_with_epsilon(unprofiled_launch(0, STACK("mix", "solver")), 19700, 200);
  g_assert_cmpfloat_with_epsilon(unprofiled_launch(0, STACK("f", "/lib/libcupti.so.13")), 12100,
                                 200);
  g_assert_cmpfloat_with_epsilon(
      unprofiled_launch(0, STACK("f", "libcuda.so.1", "lock", "libwarpline-collector.so")), 12100,
      200);
  g_assert_cmpfloat_with_epsilon(unprofiled_launch(0, STACK("f", "libwarpline-collector.so")),
                                 16700, 200);
}

/* A stop goes again, and 0.35 times as much for the caches. */
static void test_cost_of_a_sample(void)
{
  double without = unprofiled_launch(0, STACK("mix", "solver"));
  for (int64_t stop = 25 * US; stop <= 50 * US; stop += 25 * US)
    g_assert_cmpfloat_with_epsilon(unprofiled_launch(stop, STACK("mix", "solver")),
                                   without - 0.35 * (double)stop / 50, 50);
}

static void test_copying_inputs_is_the_observers(void)
{
  static const struct {
    const char *callee;
    WplSampledCode owner;
  } cases[] = {{"c10::IValue::IValue(at::Tensor)", WPL_SAMPLED_OBSERVING},
               {"c10::TensorImpl::incref_pyobject() const;acquire", WPL_SAMPLED_OBSERVING},
               {"at::native::add", WPL_SAMPLED_PROGRAM},
               {"at::native::add;c10::IValue::IValue(at::Tensor)", WPL_SAMPLED_PROGRAM}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    Program program = begin_later();
    g_autofree char *functions =
        g_strconcat("main;c10::Dispatcher::callWithDispatchKeySlowPath<>;", cases[i].callee, NULL);
    WplStackId stack = add_stack(&program, functions, "libtorch_cpu.so");
    g_autoptr(WplReport) report = finish_program(&program);
    g_assert_cmpint(wpl_sampled_code(report, stack), ==, cases[i].owner);
  }
}

/* The host runs at half its speed for the last third. A launch costs 60% of its call, and as much
 * again for the caches. */
static void test_cost_follows_the_host(void)
{
  Program program = begin_later();
  wpl_writer_set_info(program.writer, WPL_INFO_SOURCE, "warpline");
  WplLabelId kernel = add_label(program.writer, WPL_KIND_KERNEL, "small");
  for (int i = 0; i < 900; i++) {
    program.now += (i < 600 ? 16 : 32) * US;
    cuda_call(&program, "cudaLaunchKernel", (i < 600 ? 4 : 8) * US);
    wpl_writer_add(program.writer, program.stream,
                   &(WplEvent){program.now + 2 * US, program.now + 3 * US, program.correlation,
                               .label = kernel});
  }
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, NULL);
  for (int64_t start = 3 * MS; start < 20 * MS; start += 12 * MS) {
    g_autoptr(WplReplaySample) sample = wpl_replay_sample_new(
        report, steps, (WplSpan){start, start + 8 * MS}, WPL_USUAL_SAMPLE_NODES);
    g_assert_cmpfloat_with_epsilon((double)sample->unprofiled / (double)sample->measured,
                                   1 - 4.8 / 20, 0.01);
  }
}

static void drop_interruptions(const WplReplay *replay, WplEdits *edits, void *program)
{
  for (int64_t start = MS; start < ((Program *)program)->now; start += 5700 * US)
    wpl_edit_host_time(edits, ((Program *)program)->thread, (WplSpan){start, start + 5 * MS}, 0);
  wpl_edit_warmth(edits);
}

/* After each interruption of 5 ms, 5 of the 25 launches take 60 µs in place of 20. */
static void test_cold_launches(void)
{
  Program program = begin_later();
  for (int step = 0; step < N_STEPS; step++) {
    program.now += 5 * MS;
    for (int i = 0; i < 25; i++) {
      launch(&program, "small", US);
      program.now += (i < 5 ? 56 : 16) * US;
    }
  }
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, NULL);
  g_autoptr(WplReplaySample) sample = wpl_replay_sample_new(
      report, steps, span_of_work(report, steps->process), WPL_USUAL_SAMPLE_NODES);
  int64_t left = sample->unprofiled - wpl_replay_sample_gain(sample, drop_interruptions, &program);
  g_assert_cmpfloat_with_epsilon(left, N_STEPS * 25 * 20 * US, 250 * US);
}

static void test_overhead_slices(void)
{
  Program program = begin_later();
  launch(&program, "gemm", 10 * US);
  program.now += 100 * US;
  add_event(&program, WPL_TRACK_OVERHEAD, (WplLabel){"Buffer flush", .kind = WPL_KIND_OVERHEAD},
            (WplEvent){0, 2 * MS});
  program.now += 2 * MS;
  add_event(&program, WPL_TRACK_OVERHEAD, (WplLabel){"Module loading", .kind = WPL_KIND_OVERHEAD},
            (WplEvent){0, MS});
  program.now += MS;
  launch(&program, "gemm", 10 * US);
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "", MS + 114 * US);
}

static void test_graphs(void)
{
  Program program = begin_later();
  for (int i = 0; i < 100; i++) {
    launch(&program, "small", 2 * US);
    program.now += i < 99 ? 16 * US : 0;
  }
  synchronize(&program);
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "kernel=small:2", (99 * 20 + 1) * US);
  ASSERT_PREDICTS(report, "graphs", 200 * US + 99 * 290);
}

/* The host is slowed to the GPU's pace by a full queue, which is not time of its own. */
static void test_full_queue(void)
{
  enum {
    N_LAUNCHES = 3000,
    QUEUE = 1000
  };
  Program program = begin_later();
  int64_t first_end = program.now + 56 * US;
  for (int i = 0; i < N_LAUNCHES; i++) {
    int64_t room_at = i < QUEUE ? 0 : first_end + 50 * US * (i - QUEUE);
    cuda_call(&program, "cudaLaunchKernel", MAX(0, room_at - program.now) + 4 * US);
    wpl_writer_add(program.writer, program.stream,
                   &(WplEvent){first_end + 50 * US * (i - 1), first_end + 50 * US * i,
                               program.correlation,
                               .label = add_label(program.writer, WPL_KIND_KERNEL, "gemm")});
  }
  program.gpu_free_at = first_end + 50 * US * (N_LAUNCHES - 1);
  synchronize(&program);
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "kernel=gemm:5", 10 * US * N_LAUNCHES);
}

/* As PyTorch's profiler shows a backward pass: with no OS calls, and a pause before each turn. */
static void test_threads_take_turns(void)
{
  Program program = begin_later();
  WplTrackId threads[] = {program.thread, wpl_writer_thread(program.writer, program.process, 101)};
  for (int turn = 0; turn < 2 * N_STEPS; turn++) {
    program.thread = threads[turn % 2];
    program.now += 30 * US;
    int64_t start = program.now;
    for (int i = 0; i < 5; i++) {
      program.now += 20 * US;
      launch(&program, "small", US);
    }
    add_event(&program, WPL_TRACK_OPERATORS,
              (WplLabel){turn % 2 ? "MmBackward0" : "aten::mm", .kind = WPL_KIND_OPERATOR},
              (WplEvent){start - program.now, 0});
  }
  synchronize(&program);
  g_autoptr(WplReport) report = finish_program(&program);
  Answer unchanged = ask(report, "");
  g_assert_cmpint(unchanged.causes[WPL_PATH_UNEXPLAINED], ==, 0);
  /* Each backward turn loses half of its 120 µs, and the last kernel half of its own. */
  ASSERT_PREDICTS(report, "operator=MmBackward0:2", unchanged.measured - 60 * US * N_STEPS - 500);
}

/* Every 10 ms: a wait of 8 ms, and then a step of 2 ms. */
static WplReport *write_starved(const char *call, const char *range, const char *stack)
{
  Program program = begin_later();
  for (int i = 0; i < N_STEPS; i++) {
    add_event(&program, WPL_TRACK_OSRT, (WplLabel){call, .kind = WPL_KIND_OSRT},
              (WplEvent){0, 8 * MS, .stack = add_stack(&program, stack, "/usr/bin/python3")});
    program.now += 8 * MS;
    end_range(&program, range, program.now - 8 * MS);
    launch(&program, "gemm", 1991 * US);
    synchronize(&program);
  }
  return finish_program(&program);
}

static void test_loader_keeps_its_pace(void)
{
  g_autoptr(WplReport) report = write_starved("sem_wait", "enumerate(DataLoader)#next", "main");
  ASSERT_PREDICTS(report, "instant-input", (9 * 2000 + 1991) * US);
  /* Only the last step gains, since no batch follows it. */
  ASSERT_PREDICTS(report, "kernel=gemm:inf", 90 * MS);
  g_assert_cmpint(ask(report, "").causes[WPL_PATH_INPUT], ==, 90 * MS - 6 * US);
}

static void test_others_may_not_keep_up(void)
{
  g_autoptr(WplReport) report = write_starved("sem_wait", "fetch", "main");
  ASSERT_PREDICTS(report, "instant-input", (9 * 2000 + 1991) * US);
  ASSERT_PREDICTS(report, "range=fetch:2", (9 * 6000 + 1991) * US);
  assert_cannot_tell(report, "kernel=gemm:inf", "whether they would keep up");
  assert_cannot_tell(report, "range=elsewhere:2", "next to no time in");
}

/* Kernels of 2 and 4 ms take turns. After each, it sleeps until the next 10 ms are up, or for 7. */
static WplReport *write_sleeper(gboolean has_deadline)
{
  Program program = begin_later();
  for (int step = 0; step < 2 * N_STEPS; step++) {
    int64_t deadline = program.now + 10 * MS;
    launch(&program, "gemm", (step % 2 ? 4 : 2) * MS);
    synchronize(&program);
    os_call(&program, "clock_nanosleep", has_deadline ? deadline - program.now : 7 * MS);
  }
  return finish_program(&program);
}

static void test_a_deadline_keeps_the_pace(void)
{
  g_autoptr(WplReport) paced = write_sleeper(TRUE), plain = write_sleeper(FALSE);
  Answer answer = ask(paced, "kernel=gemm:2");
  /* Only the first and the last step gain. */
  g_assert_cmpint(answer.measured - answer.predicted, ==, 3 * MS);
  g_assert_cmpint(answer.causes[WPL_PATH_INPUT], ==, 0);
  ASSERT_PREDICTS(paced, "instant-input", answer.measured);
  answer = ask(plain, "kernel=gemm:2");
  g_assert_cmpint(answer.measured - answer.predicted, ==, 30 * MS);
}

static void test_the_gil_is_no_input(void)
{
  g_autoptr(WplReport) report = write_starved("pthread_cond_timedwait", "fetch", "main;take_gil");
  ASSERT_PREDICTS(report, "instant-input", (9 * 10000 + 1991) * US);
  g_assert_cmpint(ask(report, "").causes[WPL_PATH_LOCK], ==, 72 * MS);
}

static void test_lock_follows_its_holder(void)
{
  Program program = begin_later();
  WplTrackId main = program.thread,
             holder = wpl_writer_thread(program.writer, program.process, 101);
  WplArgsId held = wpl_writer_args(program.writer, &WPL_INT_ARG(WPL_ARG_HOLDER, 101), 1);
  for (int i = 0; i < N_STEPS; i++) {
    add_event(&program, WPL_TRACK_OSRT, (WplLabel){"pthread_mutex_lock", .kind = WPL_KIND_OSRT},
              (WplEvent){0, 4 * MS, .args = held});
    program.now += 4 * MS;
    program.thread = holder;
    end_range(&program, "decode", program.now - 3 * MS);
    program.thread = main;
    launch(&program, "gemm", 991 * US);
    synchronize(&program);
  }
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "range=decode:3", (9 * 3000 + 991) * US);
}

/* Another thread waits for the GPU and passes that on, or the trace leaves out the calls that wait.
 * Only where it has those is such a pause the host's own. */
static void test_indirect_waits(void)
{
  for (int variant = 0; variant < 3; variant++) {
    gboolean is_traced = variant == 0, has_synchronization = variant < 2;
    Program program = begin_later();
    for (int i = 0; i < N_STEPS; i++) {
      launch(&program, "gemm", 4 * MS);
      if (is_traced)
        os_call(&program, "futex", 4102 * US);
      else
        program.now += 4102 * US;
    }
    launch(&program, "gemm", 4 * MS);
    if (has_synchronization)
      synchronize(&program);
    g_autoptr(WplReport) report = finish_program(&program);
    ASSERT_PREDICTS(report, "kernel=gemm:2", (N_STEPS * (variant == 1 ? 4106 : 2106) + 2000) * US);
  }
}

static void add_kernel(Program *program, WplTrackId stream, const char *name, WplSpan span)
{
  wpl_writer_add(program->writer, stream,
                 &(WplEvent){program->now + span.start, program->now + span.end,
                             program->correlation,
                             .label = add_label(program->writer, WPL_KIND_KERNEL, name)});
}

/* The join waited for the long branch. No trace says whether it would wait for the short one. */
static void test_branches_of_a_graph(void)
{
  Program program = begin_later();
  WplTrackId side = wpl_writer_stream(program.writer, program.gpu, program.process, 1, 8);
  for (int i = 0; i < N_STEPS; i++) {
    cuda_call(&program, "cudaGraphLaunch", 4 * US);
    add_kernel(&program, program.stream, "long", (WplSpan){2 * US, 402 * US});
    add_kernel(&program, side, "short", (WplSpan){2 * US, 202 * US});
    add_kernel(&program, program.stream, "join", (WplSpan){402 * US, 502 * US});
    program.gpu_free_at = program.now + 502 * US;
    synchronize(&program);
  }
  g_autoptr(WplReport) report = finish_program(&program);
  ASSERT_PREDICTS(report, "kernel=short:2", (9 * 509 + 500) * US);
  ASSERT_PREDICTS(report, "kernel=long:2", (9 * 309 + 300) * US);
  assert_cannot_tell(report, "kernel=long:8", "each branch of a graph");
}

static void test_unexplained_delays(void)
{
  Program program = begin_later();
  for (int i = 0; i < N_STEPS; i++) {
    program.gpu_free_at = i % 3 == 2 ? program.now + 1006 * US : 0;
    launch(&program, "gemm", 100 * US);
    synchronize(&program);
  }
  g_autoptr(WplReport) report = finish_program(&program);
  Answer answer = ask(report, "");
  g_assert_cmpint(answer.modelled, ==, answer.measured - 3 * MS);
  assert_cannot_tell(report, "kernel=gemm:2", "something that the trace doesn't show");
}

static void remove_pauses(const WplReplay *replay, WplEdits *edits, void *user_data)
{
  uint32_t n_nodes;
  const WplNode *nodes = wpl_replay_nodes(replay, &n_nodes);
  for (uint32_t id = 0; id < n_nodes; id++) {
    WplSpan before = wpl_replay_host_time(replay, id);
    if (before.end - before.start > MS)
      wpl_edit_host_time(edits, nodes[id].thread, before, 0);
  }
}

/* A few blocks stand for a long run, and rare steps count as often as they happen. */
static void test_long_run(void)
{
  enum {
    N_LONG_STEPS = 1200,
    N_LAUNCHES = 100
  };
  Program program = begin_later();
  for (int step = 0; step < N_LONG_STEPS; step++) {
    int64_t start = program.now;
    for (int i = 0; i < N_LAUNCHES; i++) {
      launch(&program, "gemm", 10 * US);
      program.now += i == N_LAUNCHES / 2 && step % 300 == 150 ? 100 * MS : 0;
    }
    synchronize(&program);
    end_range(&program, "step", start);
  }
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, NULL);
  g_autoptr(WplSteps) steps = wpl_steps_of_run(lexicon, 0, NULL);
  g_autoptr(WplReplaySample) sample =
      wpl_replay_sample_new(report, steps, steps->steady, WPL_USUAL_SAMPLE_NODES);
  g_assert_cmpuint(sample->n_items, <=, 12);
  g_assert_cmpfloat_with_epsilon((double)sample->unchanged, (double)sample->measured, US);
  g_assert_cmpfloat_with_epsilon((double)wpl_replay_sample_gain(sample, remove_pauses, NULL), 4e8,
                                 4e6);
  /* All of it, in blocks: each step's kernels take 0.5 ms less, or 0.25 where a pause hides half.
   */
  Answer answer = ask(report, "kernel=gemm:2");
  g_assert_cmpfloat_with_epsilon((double)(answer.measured - answer.predicted), 599e6, 1e6);
}

void add_what_if_tests(void)
{
  g_test_add_func("/what-if/queued-kernels", test_queued_kernels);
  g_test_add_func("/what-if/trace-ends-while-the-gpu-works", test_trace_ends_while_the_gpu_works);
  g_test_add_func("/what-if/synchronization", test_synchronization);
  g_test_add_func("/what-if/profiler-cost", test_profiler_cost);
  g_test_add_func("/what-if/cost-from-samples", test_cost_from_samples);
  g_test_add_func("/what-if/cost-of-a-sample", test_cost_of_a_sample);
  g_test_add_func("/what-if/copying-inputs", test_copying_inputs_is_the_observers);
  g_test_add_func("/what-if/host-drift", test_cost_follows_the_host);
  g_test_add_func("/what-if/cold-launches", test_cold_launches);
  g_test_add_func("/what-if/overhead-slices", test_overhead_slices);
  g_test_add_func("/what-if/graphs", test_graphs);
  g_test_add_func("/what-if/full-queue", test_full_queue);
  g_test_add_func("/what-if/threads-take-turns", test_threads_take_turns);
  g_test_add_func("/what-if/loader-keeps-its-pace", test_loader_keeps_its_pace);
  g_test_add_func("/what-if/others-may-not-keep-up", test_others_may_not_keep_up);
  g_test_add_func("/what-if/a-deadline-keeps-the-pace", test_a_deadline_keeps_the_pace);
  g_test_add_func("/what-if/the-gil-is-no-input", test_the_gil_is_no_input);
  g_test_add_func("/what-if/lock-follows-its-holder", test_lock_follows_its_holder);
  g_test_add_func("/what-if/indirect-waits", test_indirect_waits);
  g_test_add_func("/what-if/branches-of-a-graph", test_branches_of_a_graph);
  g_test_add_func("/what-if/unexplained-delays", test_unexplained_delays);
  g_test_add_func("/what-if/long-run", test_long_run);
}
