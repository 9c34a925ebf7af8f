#include "agent/python/stacks.h"

#include "agent/memory.h"
#include "cpython/layout.h"

/* With the mark of a truncation. */
#define MAX_DEPTH (WPL_PYTHON_MAX_DEPTH + 1)
#define MAX_FRAMES (1 << 20)
#define MAX_PENDING_SIZE (2 << 20)

struct WplPythonStack {
  WplPythonStack *caller;
  uint32_t line;
  uint32_t segment, id; /* where it was last written */
  const char *file;     /* follows `function` */
  char function[];
};

void wpl_python_stacks_clear(WplPythonStacks *stacks)
{
  wpl_map_clear(&stacks->frames, free);
  if (stacks->reader)
    wpl_python_reader_free(stacks->reader);
}

void wpl_python_thread_clear(WplPythonThread *thread)
{
  wpl_map_clear(&thread->by_id, NULL);
  wpl_buffer_clear(&thread->frames);
}

bool wpl_python_frame_imports(const WplRecord *frame)
{
  static const char machinery[] = "<frozen importlib._bootstrap";
  return strncmp(wpl_record_text(frame, 1), machinery, strlen(machinery)) == 0;
}

/* Each level of an import has half a dozen frames of the machinery. The innermost stands for all.
 */
static size_t list_frames(const char *frames, size_t size, const WplRecord *list[MAX_DEPTH])
{
  size_t depth = 0;
  bool callee_imports = false;
  for (size_t offset = 0; offset < size && depth < MAX_DEPTH;) {
    const WplRecord *frame = (const WplRecord *)(frames + offset);
    bool imports = wpl_python_frame_imports(frame);
    if (!imports || !callee_imports)
      list[depth++] = frame;
    callee_imports = imports;
    offset += frame->size;
  }
  return depth;
}

static uint32_t line_of(const WplRecord *frame)
{
  return ((const WplPythonFrameRecord *)frame)->line;
}

static WplPythonStack *add_frame(WplPythonStacks *stacks, WplPythonStack *caller,
                                 const char *function, const char *file, uint32_t line)
{
  uint64_t place = wpl_python_mix(wpl_python_mix(0, (uintptr_t)caller), line);
  uint64_t key = wpl_map_key(function, wpl_map_key(file, place));
  WplPythonStack *stack = wpl_map_get(&stacks->frames, key);
  if (stack || stacks->frames.size >= MAX_FRAMES)
    return stack;
  size_t function_size = strlen(function) + 1, file_size = strlen(file) + 1;
  stack = wpl_allocate(sizeof *stack + function_size + file_size);
  stack->caller = caller;
  stack->line = line;
  stack->file = memcpy(mempcpy(stack->function, function, function_size), file, file_size);
  wpl_map_put(&stacks->frames, key, stack);
  return stack;
}

static WplPythonStack *add_stack(WplPythonStacks *stacks, const char *frames, size_t size,
                                 bool is_truncated)
{
  const WplRecord *list[MAX_DEPTH];
  size_t depth = list_frames(frames, size, list);
  WplPythonStack *stack = is_truncated ? add_frame(stacks, NULL, WPL_TRUNCATION, "", 0) : NULL;
  while (depth-- > 0) {
    stack = add_frame(stacks, stack, wpl_record_text(list[depth], 0),
                      wpl_record_text(list[depth], 1), line_of(list[depth]));
    if (!stack)
      break;
  }
  return stack;
}

void wpl_python_thread_take(WplPythonThread *thread, WplPythonStacks *stacks, WplStream *stream,
                            const WplRecord *record)
{
  if (record->type == WPL_RECORD_PYTHON_FRAME) {
    if (((const WplPythonFrameRecord *)record)->depth == 0)
      thread->frames.size = 0;
    if (thread->frames.size < MAX_PENDING_SIZE)
      wpl_buffer_append(&thread->frames, record, record->size);
    return;
  }
  const WplPythonStackRecord *stack = (const WplPythonStackRecord *)record;
  uint64_t key = stack->id | 1;
  thread->pending_start = record->start;
  if (stack->n_frames == 0) {
    thread->pending = wpl_map_get(&thread->by_id, key);
  } else {
    thread->pending =
        add_stack(stacks, thread->frames.data, thread->frames.size, stack->is_truncated);
    if (thread->pending)
      wpl_map_put(&thread->by_id, key, thread->pending);
  }
  if (!thread->pending && stacks->frames.size >= MAX_FRAMES)
    wpl_stream_diagnose(stream, WPL_WIRE_WARNING, "python_stacks_too_many", 1,
                        N_("Some calls have no Python frames, because the program had over a "
                           "million different ones"),
                        "");
}

static uint32_t write_frame(WplStream *stream, uint32_t caller, const char *function,
                            const char *file, uint32_t line)
{
  bool is_mark = !*file && strcmp(function, WPL_TRUNCATION) == 0;
  return wpl_stream_frame(stream, caller, is_mark ? WPL_WIRE_FRAME_NATIVE : WPL_WIRE_FRAME_PYTHON,
                          function, file, line);
}

uint32_t wpl_python_stack_write(WplStream *stream, WplPythonStack *stack)
{
  if (!stack)
    return 0;
  if (!stack->id || stack->segment != wpl_stream_segment(stream)) {
    stack->id = write_frame(stream, wpl_python_stack_write(stream, stack->caller), stack->function,
                            stack->file, stack->line);
    stack->segment = wpl_stream_segment(stream);
  }
  return stack->id;
}

uint32_t wpl_python_frames_write(WplStream *stream, const char *frames, size_t size)
{
  const WplRecord *list[MAX_DEPTH];
  uint32_t stack = 0;
  for (size_t depth = list_frames(frames, size, list); depth-- > 0;)
    stack = write_frame(stream, stack, wpl_record_text(list[depth], 0),
                        wpl_record_text(list[depth], 1), line_of(list[depth]));
  return stack;
}

uint32_t wpl_python_open_call_write(WplPythonThread *thread, WplPythonStacks *stacks,
                                    WplStream *stream, WplArena *arena, const WplSlot *slot,
                                    const WplRecord *call)
{
  WplOpenCallKind kind = call->type == WPL_RECORD_OS_CALL ? WPL_OPEN_OS_CALL : WPL_OPEN_CUDA_CALL;
  bool is_wanted = kind == WPL_OPEN_OS_CALL
                       ? call->end - call->start >= arena->settings.os_backtrace_threshold
                       : arena->settings.python_cuda_stacks;
  if (!is_wanted || !slot->python_state)
    return 0;
  if (thread->open_calls[kind].start != call->start) {
    if (!stacks->reader)
      stacks->reader = wpl_python_reader_new(arena);
    WplPythonReading reading = wpl_life_has_ended(&slot->life)
                                   ? (WplPythonReading){0}
                                   : wpl_python_read(stacks->reader, slot);
    if (slot->open_calls[kind].start != call->start)
      return 0;
    thread->open_calls[kind].start = call->start;
    thread->open_calls[kind].stack = add_stack(stacks, reading.frames, reading.size, false);
  }
  return wpl_python_stack_write(stream, thread->open_calls[kind].stack);
}

bool wpl_python_is_interpreter_loop(const char *function)
{
  /* From 3.14 on, a build may have a function for each instruction. */
  static const char *const prefixes[] = {"_PyEval_EvalFrame", "_TAIL_CALL_"};
  for (size_t i = 0; i < WPL_COUNT_OF(prefixes); i++)
    if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
      return true;
  return false;
}
