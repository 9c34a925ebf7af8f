/* Lines of source code, and which line of a stack is the user's. docs/source-lines.md has the
 * rules. */
#pragma once

#include "report/report.h"

/* Whose code a file is. The user's line is the innermost of the last sort that a stack has. */
typedef enum {
  WPL_CODE_FRAMEWORK, /* or the standard library; it is never the user's line */
  WPL_CODE_UNNAMED,   /* "<string>": that of `python -c`, or generated */
  WPL_CODE_PACKAGE,
  WPL_CODE_USER,
} WplCodeOwner;

/* Code through which one thread waits for the results of others, and those others work. */
typedef enum {
  WPL_HANDOVER_QUEUE = 1 << 0,
  WPL_HANDOVER_FUTURES = 1 << 1,
  WPL_HANDOVER_PROCESSES = 1 << 2,
  WPL_HANDOVER_LOADER = 1 << 3,
  WPL_HANDOVER_FORK = 1 << 4, /* in a worker, the frames outside this code are its parent's */
} WplHandover;

typedef struct {
  const char *file, *function;
  uint32_t line;
  /* The line only says which function ran, as in PyTorch's traces. It is not the one being run. */
  gboolean is_function;
  gboolean is_python;
  WplCodeOwner owner;
  WplHandover handover;
} WplCodeLine;

/* Has one object for each line, so that lines compare by address. It belongs to one thread, and
 * must not outlive its report. */
typedef struct WplCodeLines WplCodeLines;

WplCodeLines *wpl_code_lines_new(WplReport *report);
void wpl_code_lines_free(WplCodeLines *lines);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplCodeLines, wpl_code_lines_free)

/* For lines that come from two of these. */
gboolean wpl_code_lines_equal(const void *first, const void *second);

/* The same line, as one of these. */
const WplCodeLine *wpl_code_line_adopt(WplCodeLines *lines, const WplCodeLine *line);

/* These give NULL where there is none. The frame's own line, whoever's it is: */
const WplCodeLine *wpl_code_line_of_frame(WplCodeLines *lines, WplStackId id);
/* The line of the stack's innermost Python frame, whoever's it is. */
const WplCodeLine *wpl_innermost_python(WplCodeLines *lines, WplStackId stack);
/* The user's line. */
const WplCodeLine *wpl_code_line_of_stack(WplCodeLines *lines, WplStackId stack);
/* The function that a slice of a track of Python's calls is a call of. */
const WplCodeLine *wpl_code_line_of_call(WplCodeLines *lines, WplLabelId label);

/* Of the stack's frames within `outermost`; with NULL, of all. */
WplHandover wpl_stack_handovers(WplCodeLines *lines, WplStackId id, const WplCodeLine *outermost);

/* For the user's line among frames that come from the innermost outward. Both are nullable. */
static inline const WplCodeLine *wpl_code_line_prefer(const WplCodeLine *inner,
                                                      const WplCodeLine *outer)
{
  return outer && outer->owner > (inner ? inner->owner : WPL_CODE_FRAMEWORK) ? outer : inner;
}

/* The thread's track that has a slice for each call of a Python function, as in PyTorch's traces;
 * and the one with the interpreter's collections, imports and waits. NULL if there is none. */
const WplTrack *wpl_python_call_track(WplReport *report, WplTrackId thread);
const WplTrack *wpl_python_event_track(WplReport *report, WplTrackId thread);

gboolean wpl_report_has_code_lines(WplReport *report);

/* "line" or "function", for SQL, CSV and JSON. */
static inline const char *wpl_code_line_precision(const WplCodeLine *line)
{
  return line->is_function ? "function" : "line";
}
