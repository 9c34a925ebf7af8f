/* The Python stacks that threads tell of. Each is sent once, and then named by its id. */
#pragma once

#include "agent/map.h"
#include "agent/python/reader.h"

typedef struct WplPythonStack WplPythonStack;

/* All of a session's, which share their outer frames. Starts as all zeros. */
typedef struct {
  WplMap frames;
  WplPythonReader *reader; /* made when it is first needed */
} WplPythonStacks;

/* Starts as all zeros. */
typedef struct {
  WplPythonStack *pending; /* for the record that has `pending_start`; lasts as the session does */
  int64_t pending_start;
  /* private */
  WplMap by_id;
  WplBuffer frames;
  struct {
    int64_t start;
    WplPythonStack *stack;
  } open_calls[WPL_N_OPEN_CALLS];
} WplPythonThread;

void wpl_python_stacks_clear(WplPythonStacks *stacks);
void wpl_python_thread_clear(WplPythonThread *thread);

/* A WPL_RECORD_PYTHON_FRAME or a WPL_RECORD_PYTHON_STACK from the thread's queue. */
void wpl_python_thread_take(WplPythonThread *thread, WplPythonStacks *stacks, WplStream *stream,
                            const WplRecord *record);

/* These return the id of a stack in the current segment. The first takes NULL for none. */
uint32_t wpl_python_stack_write(WplStream *stream, WplPythonStack *stack);
/* `frames` are WplPythonFrameRecords, innermost first. */
uint32_t wpl_python_frames_write(WplStream *stream, const char *frames, size_t size);

/* A thread tells of a call's stack when the call returns. This reads that of one that hasn't, so a
 * hang names its line. */
uint32_t wpl_python_open_call_write(WplPythonThread *thread, WplPythonStacks *stacks,
                                    WplStream *stream, WplArena *arena, const WplSlot *slot,
                                    const WplRecord *call);

/* Whether a native function is the interpreter's loop. Python frames take the place of the
 * innermost such frame, and of all its callers. */
bool wpl_python_is_interpreter_loop(const char *function);

/* Whether a WplPythonFrameRecord is of Python's machinery for imports. */
bool wpl_python_frame_imports(const WplRecord *frame);
