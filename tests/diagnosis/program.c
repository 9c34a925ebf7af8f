#include "program.h"

#define SAMPLE_PERIOD (100 * US)

Program begin_program(void)
{
  Program program = {begin_report("program")};
  program.gpu = wpl_writer_gpu(program.writer, 0);
  program.process = wpl_writer_process(program.writer, 100);
  program.thread = wpl_writer_thread(program.writer, program.process, 100);
  program.stream = wpl_writer_stream(program.writer, program.gpu, program.process, 1, 7);
  return program;
}

WplReport *finish_program(Program *program)
{
  return finish_report(program->writer, "program");
}

void add_event(Program *program, WplTrackType type, WplLabel label, WplEvent event)
{
  event.start += program->now;
  event.end += program->now;
  event.label = wpl_writer_label(program->writer, &label);
  wpl_writer_add(program->writer, wpl_writer_track(program->writer, program->thread, type, NULL),
                 &event);
}

void cuda_call(Program *program, const char *name, int64_t duration)
{
  add_event(program, WPL_TRACK_API, (WplLabel){name, .kind = WPL_KIND_API},
            (WplEvent){0, duration, ++program->correlation});
  program->now += duration;
}

void os_call(Program *program, const char *name, int64_t duration)
{
  add_event(program, WPL_TRACK_OSRT, (WplLabel){name, .kind = WPL_KIND_OSRT},
            (WplEvent){0, duration});
  program->now += duration;
}

void end_range(Program *program, const char *name, int64_t start)
{
  add_event(program, WPL_TRACK_RANGES, (WplLabel){name, .kind = WPL_KIND_NVTX},
            (WplEvent){start - program->now, 0});
}

void launch(Program *program, const char *kernel, int64_t duration)
{
  cuda_call(program, "cudaLaunchKernel", 4 * US);
  int64_t start = MAX(program->now + 2 * US, program->gpu_free_at);
  program->gpu_free_at = start + duration;
  wpl_writer_add(program->writer, program->stream,
                 &(WplEvent){start, start + duration, program->correlation,
                             .label = add_label(program->writer, WPL_KIND_KERNEL, kernel)});
}

void synchronize(Program *program)
{
  cuda_call(program, "cudaStreamSynchronize", MAX(0, program->gpu_free_at - program->now) + 3 * US);
}

WplStackId add_stack(Program *program, const char *functions, const char *module)
{
  g_auto(GStrv) names = g_strsplit(functions, ";", -1);
  WplStackId stack = 0;
  for (char **name = names; *name; name++) {
    WplFrameKind kind = g_str_has_prefix(*name, "0x") ? WPL_FRAME_UNRESOLVED : WPL_FRAME_NATIVE;
    stack = wpl_writer_frame(program->writer, &(WplFrame){stack, *name, module, .kind = kind});
  }
  return stack;
}

void compute(Program *program, const char *functions, int64_t duration)
{
  WplStackId stack = add_stack(program, functions, "/usr/lib/libsolver.so");
  const char *innermost = strrchr(functions, ';') ? strrchr(functions, ';') + 1 : functions;
  for (int64_t time = SAMPLE_PERIOD / 2; time < duration; time += SAMPLE_PERIOD)
    add_event(program, WPL_TRACK_SAMPLES, (WplLabel){innermost, .kind = WPL_KIND_SAMPLE},
              (WplEvent){time, time, .stack = stack});
  program->now += duration;
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_autofree char *cache = scratch_path("");
  g_setenv("XDG_CACHE_HOME", cache, TRUE);
  add_busy_tests();
  add_excerpt_tests();
  add_hang_tests();
  add_idle_tests();
  add_meaning_tests();
  add_replay_graph_tests();
  add_rule_tests();
  add_slice_tests();
  add_what_if_tests();
  int status = g_test_run();
  remove_fixtures();
  return status;
}
