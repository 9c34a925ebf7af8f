/* The rules on made-up programs: known gains, and the cases that the real captures lack. */
#include "program.h"

#include "diagnosis/diagnosis.h"

#define N_STEPS 40

typedef struct {
  const char *name;
  void (*step)(Program *program, int number);
  const char *rules; /* all the findings, in order */
  int64_t gain;      /* of the first, within 3%; 0 to leave it unchecked */
  const char *words; /* in the summaries, cures or notes, between "|" */
} Case;

static void use_thread(Program *program, int64_t tid)
{
  program->thread = wpl_writer_thread(program->writer, program->process, tid);
}

static void busy_step(Program *program, int number)
{
  launch(program, "solve", MS);
}

static void reading_step(Program *program, int number)
{
  int64_t start = program->now;
  os_call(program, "pread64", 3 * MS);
  end_range(program, "fetch", start);
  launch(program, "solve", MS);
}

static void hidden_reading_step(Program *program, int number)
{
  os_call(program, "pread64", MS / 2);
  launch(program, "solve", MS);
}

static void loader_step(Program *program, int number)
{
  int64_t start = program->now;
  program->now += 3 * MS;
  end_range(program, "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", start);
  launch(program, "solve", MS);
}

static void wait_for_lock(Program *program, WplEvent wait)
{
  wait.end = 3 * MS;
  add_event(program, WPL_TRACK_OSRT, (WplLabel){"pthread_rwlock_rdlock", .kind = WPL_KIND_OSRT},
            wait);
  program->now += wait.end;
}

static void holder_step(Program *program, int number)
{
  int64_t start = program->now;
  wait_for_lock(program, (WplEvent){.args = wpl_writer_args(program->writer,
                                                            &WPL_INT_ARG(WPL_ARG_HOLDER, 101), 1)});
  use_thread(program, 101);
  wpl_writer_set_track_name(program->writer, program->thread, "indexer\033[2J");
  end_range(program, "rehash", start);
  use_thread(program, 100);
}

static void locked_step(Program *program, int number)
{
  holder_step(program, number);
  launch(program, "solve", MS);
}

static void gil_step(Program *program, int number)
{
  /* Only the longer waits are recorded with a stack. */
  WplStackId stack = number % 2 ? add_stack(program, "PyEval_RestoreThread;wait", "") : 0;
  wait_for_lock(program, (WplEvent){.stack = stack});
  launch(program, "solve", MS);
}

static void computing_step(Program *program, int number)
{
  compute(program, "main;prepare", MS / 2);
  compute(program, "main;factorize", 5 * MS / 2);
  launch(program, "solve", MS / 4);
}

static void stripped_step(Program *program, int number)
{
  compute(program, number % 2 ? "main;0x1000" : "main;0x2000", 3 * MS);
  launch(program, "solve", MS);
}

static void interpreting_step(Program *program, int number)
{
  add_event(program, WPL_TRACK_SAMPLES, (WplLabel){"PyObject_Malloc", .kind = WPL_KIND_SAMPLE},
            (WplEvent){2 * MS, 2 * MS,
                       .stack = add_stack(program, "PyObject_Malloc", "/usr/bin/python3.12")});
  program->now += 3 * MS;
  launch(program, "solve", MS);
}

/* The host is only a little too slow, so the gaps are short. That is no matter of launches. */
static void narrowly_late_step(Program *program, int number)
{
  compute(program, "main;factorize", 1200 * US);
  launch(program, "solve", MS);
}

/* Each step waits a moment, and every tenth for long. */
static void rarely_reading_step(Program *program, int number)
{
  program->now += 300 * US;
  os_call(program, "pread64", number % 10 == 5 ? 20 * MS : 20 * US);
  launch(program, "solve", MS);
}

static void logging_step(Program *program, int number)
{
  os_call(program, "fwrite", 3 * MS);
  launch(program, "solve", MS);
}

static void spinning_step(Program *program, int number)
{
  compute(program, "main;pthread_spin_lock", 3 * MS);
  launch(program, "solve", MS);
}

/* Two threads take turns, and each waits while the other prepares its launch. */
static void handover_step(Program *program, int number)
{
  int64_t start = program->now;
  use_thread(program, 100 + number % 2);
  os_call(program, "pthread_cond_wait", 3 * MS);
  launch(program, "solve", MS);
  end_range(program, "turn", start);
}

static void preempted_step(Program *program, int number)
{
  add_event(program, WPL_TRACK_SCHED, wpl_thread_state_label(WPL_THREAD_PREEMPTED),
            (WplEvent){0, 3 * MS});
  program->now += 3 * MS;
  launch(program, "solve", MS);
}

static void late_return_step(Program *program, int number)
{
  launch(program, "solve", MS);
  add_event(program, WPL_TRACK_SCHED, wpl_thread_state_label(WPL_THREAD_PREEMPTED),
            (WplEvent){0, 4 * MS});
  cuda_call(program, "cudaStreamSynchronize", 4 * MS);
}

static void add_reading(Program *program, WplTrackId parent, const char *name, double value)
{
  wpl_writer_add_counter(program->writer,
                         wpl_writer_track(program->writer, parent, WPL_TRACK_COUNTER, name),
                         MAX(program->now, program->gpu_free_at), value);
}

static void run_queue_step(Program *program, int number)
{
  add_reading(program, program->thread, WPL_COUNTER_WAITING_FOR_CPU, 75);
  program->now += 3 * MS;
  launch(program, "solve", MS);
}

static void synchronizing_step(Program *program, int number)
{
  launch(program, "solve", 50 * US);
  synchronize(program);
}

static void rarely_synchronizing_step(Program *program, int number)
{
  launch(program, "solve", 5 * MS);
  synchronize(program);
}

/* The first step allocates, and loads a library before its second kernel. */
static void cold_step(Program *program, int number)
{
  if (number == 0)
    cuda_call(program, "cudaMalloc", MS);
  launch(program, "prepare", MS);
  if (number == 0)
    cuda_call(program, "cuLibraryLoadData", 900 * MS);
  launch(program, "solve", MS);
}

static void late_stall_step(Program *program, int number)
{
  if (number == N_STEPS / 2)
    compute(program, "main;factorize", 900 * MS);
  cold_step(program, number);
}

/* The same kernel is compiled for each new shape, and there are `n_shapes`. */
static void compile_and_launch(Program *program, int number, int n_shapes)
{
  if (number == 0)
    cuda_call(program, "cudaMalloc", MS);
  if (number < n_shapes)
    cuda_call(program, "cuModuleLoadData", 30 * MS);
  launch(program, "solve", MS);
}

static void few_shapes_step(Program *program, int number)
{
  compile_and_launch(program, number, N_STEPS * 2 / 5);
}

static void ever_new_shapes_step(Program *program, int number)
{
  compile_and_launch(program, number, N_STEPS);
}

/* A trace of Python's functions, without OS calls. */
static void queue_step(Program *program, int number)
{
  add_event(program, WPL_TRACK_SLICES, (WplLabel){"queue.py(154): get"}, (WplEvent){0, 3 * MS});
  program->now += 1100 * US;
  add_event(program, WPL_TRACK_SLICES,
            (WplLabel){"<built-in method acquire of _thread.lock object at 0x7f00>"},
            (WplEvent){0, 1880 * US});
  program->now += 1900 * US;
  launch(program, "solve", MS);
}

static void checkpoint_step(Program *program, int number)
{
  int64_t start = program->now;
  rarely_synchronizing_step(program, number);
  if (number % 10 == 5) {
    int64_t saving = program->now;
    os_call(program, "fsync", 20 * MS);
    end_range(program, "save", saving);
  }
  g_autofree char *name = g_strdup_printf("iteration %d", number);
  end_range(program, name, start);
}

/* Every tenth step takes long on the host, but only because it waits for the nine before. */
static void catching_up_step(Program *program, int number)
{
  int64_t start = program->now;
  launch(program, "solve", 5 * MS);
  if (number % 10 == 9)
    synchronize(program);
  end_range(program, "iteration", start);
}

static void hot_step(Program *program, int number)
{
  add_reading(program, program->gpu, WPL_COUNTER_SM_CLOCK, number < N_STEPS / 2 ? 2e9 : 1.5e9);
  add_reading(program, program->gpu, WPL_COUNTER_THROTTLED_HEAT, number < N_STEPS / 2 ? 0 : 100);
  launch(program, "solve", MS);
}

static void clocked_down_step(Program *program, int number)
{
  add_reading(program, program->gpu, WPL_COUNTER_SM_CLOCK, number < N_STEPS / 2 ? 2e9 : 1.5e9);
  add_reading(program, program->gpu, WPL_COUNTER_THROTTLED_POWER, 0);
  launch(program, "solve", MS);
}

static void exchanging_step(Program *program, int number)
{
  add_event(program, WPL_TRACK_LIBRARY, (WplLabel){"MPI_Allreduce", .kind = WPL_KIND_LIBRARY},
            (WplEvent){0, 3 * MS});
  os_call(program, "poll", 3 * MS);
  launch(program, "solve", MS);
}

static void unknown_library_step(Program *program, int number)
{
  add_event(program, WPL_TRACK_LIBRARY,
            (WplLabel){"fftPlan", .domain = "FFT", .kind = WPL_KIND_LIBRARY},
            (WplEvent){0, 3 * MS});
  program->now += 3 * MS;
  launch(program, "solve", MS);
}

static void held_step(Program *program, int number)
{
  program->gpu_free_at += MS;
  launch(program, "solve", MS);
}

static void polling_once_step(Program *program, int number)
{
  cuda_call(program, "cudaEventQuery", US);
  launch(program, "solve", MS);
}

static void blocking_launch_step(Program *program, int number)
{
  int64_t start = program->now + 5 * US;
  cuda_call(program, "cudaLaunchKernel", 110 * US);
  wpl_writer_add(program->writer, program->stream,
                 &(WplEvent){start, start + 100 * US, program->correlation,
                             .label = add_label(program->writer, WPL_KIND_KERNEL, "solve")});
  program->now += 20 * US;
}

static void tuning_step(Program *program, int number)
{
  int64_t start = program->now;
  for (int trial = 0; trial < 2; trial++) {
    launch(program, trial ? "winograd" : "implicit_gemm", MS);
    cuda_call(program, "cudaEventSynchronize", program->gpu_free_at - program->now + 3 * US);
  }
  launch(program, "implicit_gemm", MS);
  add_event(program, WPL_TRACK_OPERATORS,
            (WplLabel){"aten::cudnn_convolution", .kind = WPL_KIND_OPERATOR},
            (WplEvent){start - program->now, 0});
  launch(program, "relu", MS / 10);
}

/* Another thread passes on the news that the GPU is done, as in JAX. */
static void awaiting_gpu_step(Program *program, int number)
{
  launch(program, "solve", 2 * MS);
  os_call(program, "pthread_cond_wait", 2200 * US);
  program->now += 100 * US;
}

static void add_power_limit(Program *program, int number, double clock)
{
  add_reading(program, program->gpu, WPL_COUNTER_SM_CLOCK, number == 0 ? 2e9 : clock);
  add_reading(program, program->gpu, WPL_COUNTER_THROTTLED_POWER, 100);
  launch(program, "solve", MS);
}

static void usual_power_step(Program *program, int number)
{
  add_power_limit(program, number, 1.5e9);
}

static void low_power_step(Program *program, int number)
{
  add_power_limit(program, number, 0.8e9);
}

static void add_work(Program *program, WplLabel label, int64_t duration, WplEvent work)
{
  work.start = MAX(program->now + 2 * US, program->gpu_free_at);
  work.end = program->gpu_free_at = work.start + duration;
  work.correlation = program->correlation;
  work.label = wpl_writer_label(program->writer, &label);
  wpl_writer_add(program->writer, program->stream, &work);
}

/* Every tenth kernel takes ten times as long, with `factor` times the blocks. */
static void launch_unevenly(Program *program, int number, int factor)
{
  gboolean is_slow = number % 10 == 5;
  WplArg grid = WPL_INT_ARG(WPL_ARG_GRID_X, is_slow ? 1000 * factor : 1000);
  cuda_call(program, "cudaLaunchKernel", 4 * US);
  add_work(program, (WplLabel){"solve", .kind = WPL_KIND_KERNEL}, is_slow ? 10 * MS : MS,
           (WplEvent){.args = wpl_writer_args(program->writer, &grid, 1)});
}

static void uneven_step(Program *program, int number)
{
  launch_unevenly(program, number, 10);
}

static void shared_gpu_step(Program *program, int number)
{
  launch_unevenly(program, number, 1);
}

static void copy(Program *program, WplCopyKind kind, int64_t bytes, int64_t duration)
{
  cuda_call(program, "cudaMemcpyAsync", 4 * US);
  add_work(program, (WplLabel){"copy", .kind = WPL_KIND_MEMCPY, .variant = kind}, duration,
           (WplEvent){.amount = bytes});
}

static void end_operator(Program *program, const char *name, int64_t start)
{
  add_event(program, WPL_TRACK_OPERATORS, (WplLabel){name, .kind = WPL_KIND_OPERATOR},
            (WplEvent){start - program->now, 0});
  program->now += 20 * US;
}

static void masking_step(Program *program, int number)
{
  int64_t start = program->now;
  launch(program, "at::native::count", 50 * US);
  copy(program, WPL_COPY_DEVICE_TO_HOST, 4, 2 * US);
  synchronize(program);
  end_operator(program, "aten::index", start);
}

static void anomaly_step(Program *program, int number)
{
  launch(program, "at::native::gradient", 50 * US);
  int64_t start = program->now;
  launch(program, "at::native::any", 2 * US);
  end_operator(program, "aten::_is_any_true", start);
  copy(program, WPL_COPY_DEVICE_TO_HOST, 1, 2 * US);
  synchronize(program);
  program->now += 20 * US;
}

/* The main thread waits from `start` until now, in a function of JAX's that main.py:7 has called.
 */
static void end_wait_in_jax(Program *program, const char *file, const char *function, int64_t start)
{
  g_autofree char *path = g_strconcat("/site-packages/jax/_src/", file, NULL);
  WplStackId caller =
      wpl_writer_frame(program->writer, &(WplFrame){0, "main", "/main.py", 7, WPL_FRAME_PYTHON});
  WplStackId stack =
      wpl_writer_frame(program->writer, &(WplFrame){caller, function, path, 1, WPL_FRAME_PYTHON});
  use_thread(program, 100);
  add_event(program, WPL_TRACK_OSRT, (WplLabel){"futex", .kind = WPL_KIND_OSRT},
            (WplEvent){start - program->now, 0, .stack = stack});
}

/* The copy is launched after `staging`, by a thread that otherwise sleeps. */
static void copy_as_jax(Program *program, WplCopyKind kind, int64_t bytes, int64_t staging)
{
  int64_t woken = program->now + 50 * US, start = program->now, period = 600 * US + staging;
  use_thread(program, 101);
  program->now = woken + staging;
  copy(program, kind, bytes, 2 * US + bytes / 50);
  add_event(program, WPL_TRACK_OSRT, (WplLabel){"futex", .kind = WPL_KIND_OSRT},
            (WplEvent){US, period - staging - 10 * US});
  program->now = start + period - 100 * US;
  if (kind == WPL_COPY_DEVICE_TO_HOST)
    end_wait_in_jax(program, "array.py", "_value", start);
  else
    end_wait_in_jax(program, "pjit.py", "call", start);
  program->now += 96 * US;
  launch(program, "loop_add_fusion", 300 * US);
}

static void jax_reading_step(Program *program, int number)
{
  copy_as_jax(program, WPL_COPY_DEVICE_TO_HOST, 4, 0);
}

static void jax_uploading_step(Program *program, int number)
{
  copy_as_jax(program, WPL_COPY_HOST_TO_DEVICE, 10000000, 3 * MS);
}

/* Four threads compile side by side for 30 ms, and each tries a kernel before and after. */
static void jax_compiling_step(Program *program, int number)
{
  int64_t start = program->now;
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t tid = 101; tid <= 104; tid++) {
      use_thread(program, tid);
      launch(program, "gemm_fusion", 2 * US);
      if (pass == 0)
        add_event(program, WPL_TRACK_OSRT, (WplLabel){"poll", .kind = WPL_KIND_OSRT},
                  (WplEvent){US, 30 * MS - US});
      else
        end_range(program, "XlaCompileGpuAsm:#module=gemm#", start);
    }
    program->now += pass == 0 ? 30 * MS : 10 * US;
  }
  end_wait_in_jax(program, "compiler.py", "backend_compile", start);
  launch(program, "loop_add_fusion", 100 * US);
  synchronize(program);
}

/* In 3 ms between launches, the kernel before runs for 1 ms. */
#define STALLS ((N_STEPS - 1) * (2 * MS))

static const Case cases[] = {
    {"busy", busy_step, ""},
    {"reading", reading_step, "input-starved", STALLS, "pread64 within “fetch”"},
    {"rarely-reading", rarely_reading_step, "input-starved", 0, "happens 4 times"},
    {"hidden-reading", hidden_reading_step, ""},
    {"loader", loader_step, "input-starved", STALLS, "enumerate(DataLoader)"},
    {"holder", locked_step, "lock-contention", STALLS, "101 (“indexer\\x1b[2J”), in “rehash”"},
    {"lock-without-gpu", holder_step, "lock-contention", 3 * MS *N_STEPS, "One thread|“rehash”"},
    {"gil", gil_step, "lock-contention", STALLS, "global interpreter lock"},
    {"computing", computing_step, "host-bound", 0, "83% of that time is due to factorize"},
    {"stripped", stripped_step, "host-bound", 0, "is due to libsolver.so."},
    {"interpreting", interpreting_step, "host-bound", 0, "its Python loops"},
    {"narrowly-late", narrowly_late_step, "host-bound", (N_STEPS - 1) * (200 * US)},
    {"logging", logging_step, "blocking-output", STALLS, "fwrite"},
    {"spinning", spinning_step, "busy-wait", STALLS, "pthread_spin_lock"},
    {"handover", handover_step, "host-bound", 0, "pthread_cond_wait"},
    {"preempted", preempted_step, "preempted", STALLS, "has no core"},
    {"late-return", late_return_step, "preempted", 0, "has no core"},
    {"run-queue", run_queue_step, "preempted", 0, "run queue"},
    {"synchronizing", synchronizing_step, "excess-sync", (N_STEPS - 1) * (8 * US),
     "once a step|cudaStreamSynchronize"},
    {"rarely-synchronizing", rarely_synchronizing_step, ""},
    {"cold", cold_step, "", 0, "Warm-up|cuLibraryLoadData"},
    {"late-stall", late_stall_step, "host-bound", 880 * MS, "factorize"},
    {"few-shapes", few_shapes_step, "", 0, "Warm-up|cuModuleLoadData"},
    {"ever-new-shapes", ever_new_shapes_step, "recompilation", 0, "cuModuleLoadData|input shape"},
    {"queue", queue_step, "input-starved", (N_STEPS - 1) * (1880 * US), "_thread.lock"},
    {"checkpoint", checkpoint_step, "blocking-output", 80 * MS,
     "fsync within “save”|4 times in 40 steps"},
    {"polling-once", polling_once_step, ""},
    {"blocking-launches", blocking_launch_step, "excess-sync", 0, "CUDA_LAUNCH_BLOCKING"},
    {"tuning", tuning_step, "recompilation", 0, "cuDNN|benchmark"},
    {"awaiting-gpu", awaiting_gpu_step, "excess-sync", 0, "pthread_cond_wait"},
    {"catching-up", catching_up_step, ""},
    {"hot", hot_step, "throttled", N_STEPS / 2 * MS / 4, "Heat|25%"},
    {"clocked-down", clocked_down_step, ""},
    {"usual-power", usual_power_step, ""},
    {"low-power", low_power_step, "throttled", 0, "power limit|60%"},
    {"uneven", uneven_step, "slow-steps", 36 * MS, "uneven size"},
    {"shared-gpu", shared_gpu_step, ""},
    {"masking", masking_step, "excess-sync", 0, "aten::index needs|torch.where"},
    {"anomaly", anomaly_step, "excess-sync", 0, "set_detect_anomaly"},
    {"jax-reading", jax_reading_step, "excess-sync", 0, "small value|main.py:7|float()"},
    {"jax-uploading", jax_uploading_step, "pageable-copy", 0, "main.py:7|device_put|10.0 MB"},
    {"jax-compiling", jax_compiling_step, "recompilation", 0, "takes 30.|once a step|main.py:7"},
    {"exchanging", exchanging_step, "exposed-communication", STALLS, "MPI_Allreduce"},
    {"unknown-library", unknown_library_step, "host-bound", 0, "fftPlan"},
    {"held", held_step, "", 0, "did not begin"},
};

static void check_finding(WplReport *report, const WplFinding *finding)
{
  WplSpan all = wpl_report_span(report);
  g_assert_true(*finding->title && *finding->summary && *finding->cure && *finding->gain);
  g_assert_cmpint(finding->gain_ns, <=, finding->max_gain_ns);
  g_assert_cmpint(finding->max_gain_ns, <=, all.end - all.start);
  g_assert_true(all.start <= finding->worst.start && finding->worst.start < finding->worst.end &&
                finding->worst.end <= all.end);
  WplEvent culprit;
  if (finding->event.lane) {
    g_assert_true(wpl_report_event(report, finding->event, &culprit));
    g_assert_true(wpl_span_touches(finding->worst, culprit.start, culprit.end));
  }
}

static void test_case(const void *data)
{
  const Case *item = data;
  Program program = begin_program();
  for (int number = 0; number < N_STEPS; number++)
    item->step(&program, number);
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose(report, NULL, NULL);

  size_t n_findings;
  const WplFinding *findings = wpl_diagnosis_findings(diagnosis, &n_findings);
  g_autofree char *notes = g_strjoinv(" ", (char **)wpl_diagnosis_notes(diagnosis));
  g_autoptr(GString) rules = g_string_new(NULL), text = g_string_new(notes);
  for (size_t i = 0; i < n_findings; i++) {
    g_string_append_printf(rules, i ? " %s" : "%s", findings[i].rule);
    g_string_append_printf(text, "%s%s", findings[i].summary, findings[i].cure);
    check_finding(report, &findings[i]);
  }
  g_assert_cmpstr(rules->str, ==, item->rules);
  if (item->gain)
    g_assert_cmpfloat_with_epsilon(wpl_finding_worth(findings), item->gain, 0.03 * item->gain);

  g_auto(GStrv) words = g_strsplit(item->words ? item->words : "", "|", -1);
  for (char **word = words; *word; word++)
    if (!strstr(text->str, *word))
      g_test_fail_printf("“%s” is not in: %s", *word, text->str);

  g_autofree char *digest = wpl_diagnosis_digest(diagnosis);
  g_auto(GStrv) lines = g_strsplit(digest, "\n", -1);
  g_assert_cmpuint(g_strv_length(lines), ==, 4);
  g_assert_true(*lines[0] && *lines[1] && *lines[2] && !*lines[3]);
}

static void test_untraced_work(void)
{
  Program program = begin_program();
  for (int percent = 50; percent <= 70; percent += 10, program.now += MS)
    add_reading(&program, program.gpu, WPL_COUNTER_UTILIZATION, percent);
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnose(report, NULL, NULL);
  g_assert_cmpstr(wpl_diagnosis_headline(diagnosis), ==,
                  "GPU utilization 60%, but no GPU work was traced · No findings");
}

static void test_own_time_of_functions(void)
{
  Program program = begin_program();
  for (int number = 0; number < N_STEPS; number++) {
    compute(&program, "main;prepare", MS);
    compute(&program, "main;factorize", 3 * MS);
    launch(&program, "solve", US);
  }
  g_autoptr(WplReport) report = finish_program(&program);
  g_autoptr(WplTable) table = wpl_idle_table(report, NULL, 0, WPL_SPAN_ALL, NULL);
  const WplCell *first = wpl_table_row(table, 0)->cells, *second = wpl_table_row(table, 1)->cells;
  g_assert_cmpstr(first[WPL_IDLE_COLUMN_NAME].text, ==, "factorize");
  g_assert_cmpstr(second[WPL_IDLE_COLUMN_NAME].text, ==, "prepare");
  g_assert_cmpfloat_with_epsilon(wpl_cell_number(&second[WPL_IDLE_COLUMN_SHARE]), 25, 2);
}

void add_rule_tests(void)
{
  g_test_add_func("/rules/own-time-of-functions", test_own_time_of_functions);
  g_test_add_func("/rules/untraced-work", test_untraced_work);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = g_strconcat("/rules/", cases[i].name, NULL);
    g_test_add_data_func(path, &cases[i], test_case);
  }
}
