/* What the rest of the collector may ask of the Python that runs in the process. Nothing here needs
 * the interpreter lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Finds the interpreter, if the process has one by now. It takes the dynamic linker's lock. */
void wpl_python_prepare(void);

/* The 12 of 3.12; 0 without an interpreter whose frames can be read. */
int wpl_python_minor(void);

/* Writes the calling thread's Python stack, if it has one, for the thread's next record that has
 * this `start`. It comes after any backtrace. */
void wpl_python_write_stack(int64_t start);
/* The same for a call that may have been made anywhere: by a signal handler, or by the interpreter
 * while it changes its frames. */
void wpl_python_write_stack_warily(int64_t start);

/* False also where that can't be known. */
bool wpl_python_holds_gil(void);

/* How long the thread has waited for it in all, in nanoseconds. 0 where that is not recorded. */
int64_t wpl_python_gil_waited(void);

/* Where a thread is in its Python code. All zeros without any. */
typedef struct {
  uint64_t frame, instruction; /* the innermost */
  uint64_t stack;              /* a hash of all its frames */
} WplPythonPlace;

/* The first local variables of a thread's running calls of one function, from the innermost. */
typedef struct {
  const void *code;
  const void **first_locals;
  size_t capacity, count; /* the count may be the larger */
} WplPythonCalls;

/* `place` is all zeros, or that of a call of the thread that has not returned. Returns false if the
 * thread is still there. Otherwise it reads the frames once, for both `place` and `calls`. It must
 * not be called from a signal handler. */
bool wpl_python_move_place(WplPythonPlace *place, WplPythonCalls *calls);

/* Spares wpl_python_write_stack() the reading of the frames, whenever the thread is at `place`.
 * That is of a call that has not returned, or NULL. */
void wpl_python_expect_place(const WplPythonPlace *place);

typedef struct {
  const void *code;
  const void *first_local; /* meaningless in a function that has no arguments */
} WplPythonOwnFrame;

/* Visits the calling thread's frames from the innermost, until `visit` returns false. Returns false
 * if there are none. It must not be called from a signal handler. */
bool wpl_python_visit_frames(bool (*visit)(const WplPythonOwnFrame *frame, void *data), void *data);

/* Of the code of a frame that is being visited. The name is the short one, without a class. */
bool wpl_python_code_is_named(const void *code, const char *name);

/* Changes when a code object at this address is freed. */
uint32_t wpl_python_code_generation(const void *code);
