/* What PyTorch calls at the start and the end of each operator and range. */
#include "collector/python/python.h"
#include "collector/torch/interpreter.h"
#include "collector/torch/shortcut.h"
#include "collector/torch/torch.h"

#include <stdlib.h>

#define MAX_DEPTH 32
#define FORWARD_THREAD_SHIFT 44

/* As with NVTX's free spans, whose serial numbers stay below the bit that marks ours. */
#define KEY_IMAGE_SHIFT 38
#define KEY_OF_RANGE (WPL_KEY_OF_FREE_SPAN | UINT64_C(1) << (KEY_IMAGE_SHIFT - 1))
#define KEY_IMAGE_MASK (UINT64_C(0xffffff) << KEY_IMAGE_SHIFT)

typedef struct {
  const void *frame; /* of Python, from which it was called; nullable */
  /* Of the backward function that it runs. Negative without one. */
  int64_t sequence;
  uint64_t forward_thread;
  bool is_of_engine;
  bool needs_line;       /* Python called it, and a backward operator may lead back to it */
  uint32_t n_cuda_calls; /* of the thread, at its start */
} Operator;

typedef struct {
  WplTorchContext context;
  uint64_t key;
} Range;

static bool is_observed;

/* The thread's recorded operators that have not ended. Deeper ones share the last entry. */
static WPL_THREAD_LOCAL Operator operators[MAX_DEPTH];
static WPL_THREAD_LOCAL unsigned depth;

static WPL_THREAD_LOCAL WplTorchCollective collective;
static WPL_THREAD_LOCAL unsigned collective_depth; /* of its operator, or 0 */

static void keep_context(WplTorchContext *context)
{
}

static void free_context(WplTorchContext *context)
{
  free(context);
}

static const WplTorchDestructors of_operator = {keep_context, keep_context},
                                 of_range = {keep_context, free_context};
/* It tells the end that the start was recorded. */
static WplTorchContext operator_context = {&of_operator};

static void write_event(WplRecordType type, uint64_t key, const char *name,
                        const WplArguments *arguments)
{
  int64_t now = wpl_now();
  wpl_event_write(&(WplEventRecord){{0, type, 0, now, now}, key, .kind = WPL_WIRE_KIND_OPERATOR},
                  &(WplEventParts){name, "", arguments->data, arguments->size});
}

static uint64_t key_of_image(void)
{
  return (uint64_t)wpl_process->image << KEY_IMAGE_SHIFT & KEY_IMAGE_MASK;
}

uint64_t wpl_torch_open_range(const char *name)
{
  static _Atomic uint32_t serial;
  wpl_slot();
  uint64_t key = KEY_OF_RANGE | key_of_image() | ++serial;
  write_event(WPL_RECORD_EVENT_OPEN, key, name, &(WplArguments){0});
  return key;
}

void wpl_torch_close_range(uint64_t key)
{
  /* A forked child inherits its parent's open ranges. */
  if ((key & KEY_IMAGE_MASK) == key_of_image())
    wpl_event_close(key);
}

static Operator *innermost(void)
{
  return &operators[(depth < MAX_DEPTH ? depth : MAX_DEPTH) - 1];
}

static uint64_t key_of(const WplTorchCall *call)
{
  return WPL_KEY_OF_KIND(WPL_WIRE_KIND_OPERATOR) | (uintptr_t)call % WPL_KEY_OF_KIND(1);
}

static void add_sequence(WplArguments *arguments, int64_t sequence, uint64_t forward_thread)
{
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_SIGNED, "Sequence number", sequence);
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, "Fwd thread id", forward_thread);
}

static void describe_autograd(WplArguments *arguments, const WplTorchCall *call)
{
  int64_t sequence = wpl_torch_sequence(call);
  if (sequence < 0)
    return;
  add_sequence(arguments, sequence, wpl_torch_forward_thread(call));
  if (wpl_torch_scope(call) != WPL_TORCH_BACKWARD_FUNCTION) {
    /* Each thread counts its own sequence. */
    wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, "Own thread id",
                             wpl_torch_thread(call));
  } else if (depth > 0 && innermost()->is_of_engine && innermost()->sequence < 0) {
    innermost()->sequence = sequence;
    innermost()->forward_thread = wpl_torch_forward_thread(call);
  }
}

static uint64_t number_forward(int64_t sequence, uint64_t thread)
{
  return thread << FORWARD_THREAD_SHIFT ^ (uint64_t)(sequence + 1);
}

uint64_t wpl_torch_forward_operator(void)
{
  for (unsigned i = depth < MAX_DEPTH ? depth : MAX_DEPTH; i-- > 0;)
    if (operators[i].sequence >= 0)
      return number_forward(operators[i].sequence, operators[i].forward_thread);
  return 0;
}

static bool is_forward(const WplTorchCall *call)
{
  return wpl_torch_sequence(call) >= 0 && wpl_torch_scope(call) != WPL_TORCH_BACKWARD_FUNCTION;
}

/* A graph may be replayed in a report that has none of the operators that built it. */
static void announce_forward(const WplTorchCall *call)
{
  if (!is_forward(call))
    return;
  int64_t now = wpl_now();
  WplGraphNodeRecord record = {
      {.type = WPL_RECORD_GRAPH_NODE, .start = now, .end = now},
      .forward = number_forward(wpl_torch_sequence(call), wpl_torch_thread(call))};
  if (wpl_arena->settings.python_cuda_stacks)
    wpl_python_write_stack(now);
  wpl_write(&record.record, WPL_NO_TEXTS);
}

static WplTorchContext *start_operator(const WplTorchCall *call)
{
  static const char engine[] = "autograd::engine::evaluate_function";
  const char *name = wpl_torch.name(call);
  bool is_bookkeeping = wpl_torch_is_bookkeeping(name);
  if (depth > 0 && wpl_torch_sequence(call) < 0 && is_bookkeeping)
    return NULL;
  const void *frame = wpl_torch_python_frame();
  bool is_outermost = depth == 0 || innermost()->frame != frame;

  char room[WPL_MAX_ARGUMENTS_SIZE];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  bool is_of_engine = name[1] == engine[1] && strncmp(name, engine, strlen(engine)) == 0;
  if (is_outermost && !is_of_engine)
    wpl_torch_add_module(&arguments, depth == 0);
  describe_autograd(&arguments, call);
  if (!is_bookkeeping)
    wpl_torch_add_inputs(&arguments, name, wpl_torch_inputs(call));
  depth++;
  if (name[0] == 'r' && strcmp(name, "record_param_comms") == 0) {
    collective = wpl_torch_read_collective(wpl_torch_inputs(call));
    collective_depth = depth;
  }
  *innermost() = (Operator){frame,
                            -1,
                            0,
                            is_of_engine,
                            frame && is_outermost && is_forward(call),
                            wpl_thread.n_cuda_calls};
  write_event(WPL_RECORD_EVENT_OPEN, key_of(call), name, &arguments);
  if (wpl_process->open_stream_captures > 0)
    announce_forward(call);
  return &operator_context;
}

/* An operator has the line of its CUDA calls. A view makes none, but its backward operator may. */
static void close_operator(const WplTorchCall *call)
{
  int64_t now = wpl_now();
  if (depth > 0 && innermost()->needs_line &&
      innermost()->n_cuda_calls == wpl_thread.n_cuda_calls &&
      wpl_arena->settings.python_cuda_stacks)
    wpl_python_write_stack(now);
  wpl_event_close_at(key_of(call), now);
}

static void end_operator(const WplTorchCall *call)
{
  if (depth > 0 && innermost()->sequence >= 0) {
    char room[64];
    WplArguments arguments = WPL_ARGUMENTS_IN(room);
    add_sequence(&arguments, innermost()->sequence, innermost()->forward_thread);
    write_event(WPL_RECORD_EVENT_AMEND, key_of(call), "", &arguments);
  } else {
    close_operator(call);
  }
  collective_depth = depth > collective_depth ? collective_depth : 0;
  depth -= depth > 0;
}

static WplTorchContext *start_range(const WplTorchCall *call)
{
  Range *range = malloc(sizeof *range);
  if (!range)
    return NULL;
  *range = (Range){{&of_range}, wpl_torch_open_range(wpl_torch.name(call))};
  return &range->context;
}

/* A CUDA graph may last into a capture that is still to begin, and its nodes are put down to their
 * operators. */
bool wpl_torch_wants_operators(void)
{
  return wpl_level() == WPL_LEVEL_FULL || wpl_process->open_stream_captures > 0;
}

WplTorchCollective wpl_torch_collective(void)
{
  return collective_depth ? collective : (WplTorchCollective){0};
}

bool wpl_torch_is_in_operator(void)
{
  return depth > 0;
}

static WplTorchContext *start(const WplTorchCall *call)
{
  /* What is asynchronous, such as a collective, is not its thread's work. */
  if (wpl_torch_is_async(call) || !wpl_slot())
    return NULL;
  /* A range may last into a capture that is still to begin. */
  if (wpl_torch_scope(call) == WPL_TORCH_USER_SCOPE)
    return start_range(call);
  return wpl_torch_wants_operators() ? start_operator(call) : NULL;
}

WPL_TORCH_START_CALLBACK(wpl_torch_start_call, start);

static void end(const WplTorchCall *call, WplTorchContext *context)
{
  if (context == &operator_context)
    end_operator(call);
  else if (context)
    wpl_torch_close_range(((const Range *)context)->key);
}

void wpl_torch_observe_operators(void *library)
{
  wpl_torch_observe(wpl_torch_start_call, end);
  wpl_torch_take_shortcut(library, wpl_torch_start_call);
  is_observed = true;
}

bool wpl_torch_is_observed(void)
{
  return is_observed;
}
