/* A made-up CUDA program, written to a report one call at a time. */
#pragma once

#include "../report/fixture.h"
#include "report/vocabulary.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)

typedef struct {
  WplWriter *writer;
  WplTrackId gpu, process;
  WplTrackId thread, stream; /* that the next call is made on, and for */
  int64_t now, gpu_free_at;
  uint64_t correlation;
} Program;

Program begin_program(void);
WplReport *finish_program(Program *program);

/* On the track of that type under the program's thread, from now on. Time does not pass. */
void add_event(Program *program, WplTrackType type, WplLabel label, WplEvent event);

void cuda_call(Program *program, const char *name, int64_t duration);
void os_call(Program *program, const char *name, int64_t duration);
/* A range from `start` until now. */
void end_range(Program *program, const char *name, int64_t start);
/* The call takes 4 µs, and the kernel starts 2 µs after it, or when the GPU is free. */
void launch(Program *program, const char *kernel, int64_t duration);
void synchronize(Program *program);

/* From "main;solve;dot", the outermost first, in the library `module`. */
WplStackId add_stack(Program *program, const char *functions, const char *module);
/* Runs in the stack's innermost function, with a sample every 100 µs. */
void compute(Program *program, const char *functions, int64_t duration);

void add_busy_tests(void);
void add_excerpt_tests(void);
void add_hang_tests(void);
void add_idle_tests(void);
void add_meaning_tests(void);
void add_replay_graph_tests(void);
void add_rule_tests(void);
void add_slice_tests(void);
void add_what_if_tests(void);
