/* Where CPython keeps a thread's frames. Its public way to them allocates, and so needs the
 * interpreter lock, which frameworks release before they launch. The collector reads the frames of
 * its own thread where they lie, and the agent reads those of a sampled thread from outside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define WPL_PYTHON_ABSENT (-1)
#define WPL_PYTHON_MAX_FRAME_SIZE 120
#define WPL_PYTHON_MAX_DEPTH 1024

/* Byte offsets and constants of the 64-bit builds of CPython 3 that have the interpreter lock. The
 * suite `wide` compares them with each version's headers. */
typedef struct {
  int minor;
  int thread_frame, cframe_frame;
  int frame_previous, frame_code, frame_position, frame_state, frame_locals;
  int code_file, code_name, code_qualified_name, code_first_line, code_lines;
  int code_instructions, code_first_traceable;
  int ascii_text, other_text;
  int returning_opcodes[3];
} WplPythonLayout;

/* NULL for a version that is not known. */
const WplPythonLayout *wpl_python_layout(int minor);

/* Up to 3.10 a frame is an object, with an instruction's number and a state. Later ones have an
 * instruction's address and an owner. */
static inline bool wpl_python_frames_are_objects(const WplPythonLayout *layout)
{
  return layout->code_instructions == WPL_PYTHON_ABSENT;
}

/* How many bytes wpl_python_frame_decode() looks at, rounded up to words. */
static inline size_t wpl_python_frame_size(const WplPythonLayout *layout)
{
  return (size_t)(layout->frame_state | 7) + 1;
}

typedef struct {
  uint64_t code; /* 0 in a frame that only marks a call from C */
  uint64_t caller;
  int64_t offset; /* of the instruction, in bytes; negative before the first */
  bool has_stopped, is_of_generator, is_of_c;
} WplPythonFrame;

static inline uint64_t wpl_python_word(const char *bytes)
{
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static inline int32_t wpl_python_int(const char *bytes)
{
  int32_t number;
  memcpy(&number, bytes, sizeof number);
  return number;
}

/* Leaves out the tag that references in frames have from 3.14 on. */
static inline uint64_t wpl_python_reference(const char *bytes)
{
  return wpl_python_word(bytes) & ~UINT64_C(3);
}

static inline WplPythonFrame wpl_python_frame_decode(const WplPythonLayout *layout,
                                                     const char *bytes)
{
  enum {
    OWNED_BY_GENERATOR = 1,
    FIRST_OWNER_THAT_IS_C = 3
  };
  WplPythonFrame frame = {wpl_python_reference(bytes + layout->frame_code),
                          wpl_python_word(bytes + layout->frame_previous)};
  unsigned char state = bytes[layout->frame_state];
  const char *position = bytes + layout->frame_position;
  if (wpl_python_frames_are_objects(layout)) {
    frame.offset = (int64_t)wpl_python_int(position) * (layout->minor == 9 ? 1 : 2);
    frame.has_stopped = state != (layout->minor == 9 ? 1 : 0);
  } else if (state >= FIRST_OWNER_THAT_IS_C) {
    frame.code = 0;
    frame.is_of_c = true;
  } else {
    frame.offset = (int64_t)(wpl_python_word(position) - frame.code - layout->code_instructions);
    frame.is_of_generator = state == OWNED_BY_GENERATOR;
  }
  return frame;
}

/* Mixes a word into the hash that stands for a frame or a stack. */
static inline uint64_t wpl_python_mix(uint64_t hash, uint64_t word)
{
  hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 29;
}
