/* What PyTorch calls at the start and the end of each operator and range. */
#include "collector/torch/module-tree.h"
#include "collector/torch/names.h"
#include "collector/torch/shortcut.h"
#include "collector/torch/torch.h"
#include "cpython/layout.h"

#include <stdlib.h>

#define MAX_DEPTH 32
/* Room for a module and the numbers of threads. */
#define MAX_OWN_ARGUMENTS_SIZE (2 * WPL_MAX_MODULE_PATH + 128)
#define FORWARD_THREAD_SHIFT 44

/* As with NVTX's free spans, whose serial numbers stay below the bit that marks ours. */
#define KEY_IMAGE_SHIFT 38
#define KEY_OF_RANGE (WPL_KEY_OF_FREE_SPAN | UINT64_C(1) << (KEY_IMAGE_SHIFT - 1))
#define KEY_IMAGE_MASK (UINT64_C(0xffffff) << KEY_IMAGE_SHIFT)

typedef struct {
  WplPythonPlace place; /* from which it was called */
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

static uint64_t key_of_image(void)
{
  return (uint64_t)wpl_process->image << KEY_IMAGE_SHIFT & KEY_IMAGE_MASK;
}

uint64_t wpl_torch_open_range(const char *name)
{
  static _Atomic uint32_t serial;
  wpl_slot();
  uint64_t key = KEY_OF_RANGE | key_of_image() | ++serial;
  int64_t now = wpl_now();
  wpl_event_write(&(WplEventRecord){{0, WPL_RECORD_EVENT_OPEN, 0, now, now},
                                    key,
                                    .kind = WPL_WIRE_KIND_OPERATOR},
                  &(WplEventParts){name, ""});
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

static void add_forward_thread(WplArguments *arguments, uint64_t forward_thread)
{
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, "Fwd thread id", forward_thread);
}

static void describe_autograd(WplArguments *arguments, const WplTorchCall *call)
{
  int64_t sequence = wpl_torch_sequence(call);
  if (sequence < 0)
    return;
  add_forward_thread(arguments, wpl_torch_forward_thread(call));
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

__attribute__((cold, noinline)) static bool describe(uint32_t number, const char *name,
                                                     WplTorchValues inputs, bool with_settings)
{
  char room[WPL_MAX_ARGUMENTS_SIZE];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  wpl_torch_add_inputs(&arguments, inputs, with_settings);
  return wpl_event_write(&(WplEventRecord){{.type = WPL_RECORD_DESCRIPTION}, .stack = number},
                         &(WplEventParts){name, "", room, arguments.size});
}

/* A loop calls few different operators with few different inputs. So a thread describes each once,
 * and then gives only the description's number. Returns that, or 0 if it was lost. */
static uint32_t find_description(const char *text, WplTorchName name, WplTorchValues inputs)
{
  /* The hash of what was last described under each number, and by which thread. */
  static _Atomic uint64_t described[WPL_MAX_DESCRIPTIONS];
  bool with_settings = name.role == WPL_TORCH_WITH_SETTINGS;
  uint64_t hash = wpl_python_mix(name.hash, wpl_thread.slot->born);
  hash = wpl_torch_hash_inputs(wpl_python_mix(hash, wpl_thread.slot->tid), inputs, with_settings);
  uint32_t index = (hash >> 32) % WPL_MAX_DESCRIPTIONS;
  if (atomic_load_explicit(&described[index], memory_order_relaxed) != hash) {
    if (!describe(index + 1, text, inputs, with_settings))
      return 0;
    atomic_store_explicit(&described[index], hash, memory_order_relaxed);
  }
  return index + 1;
}

/* The operators that share the last entry don't know their places. */
static void expect_innermost_place(void)
{
  wpl_python_expect_place(depth > 0 && depth < MAX_DEPTH ? &innermost()->place : NULL);
}

static WplTorchContext *start_operator(const WplTorchCall *call)
{
  const char *text = wpl_torch.name(call);
  WplTorchName name = wpl_torch_read_name(text);
  if (wpl_torch_is_left_out(name.role, depth > 0, wpl_torch_sequence(call) >= 0))
    return NULL;
  int64_t now = wpl_now();
  WplTorchValues inputs = {0};
  if (wpl_torch_inputs_are_withheld())
    wpl_diagnose(WPL_WIRE_INFO, "operator_inputs_withheld", 1,
                 N_("Some operators have no shapes, because reading those would have made their "
                    "thread wait for the GIL"),
                 "");
  else if (wpl_torch_has_inputs(name.role))
    inputs = wpl_torch_inputs(call);

  WplPythonPlace place = depth > 0 && depth < MAX_DEPTH ? innermost()->place : (WplPythonPlace){0};
  WplCalledModules modules;
  bool is_from_python = wpl_torch_move_place(&place, &modules) && place.frame;
  char room[MAX_OWN_ARGUMENTS_SIZE];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  if (is_from_python && name.role != WPL_TORCH_OF_ENGINE)
    wpl_torch_add_module(&arguments, &modules, depth == 0);
  describe_autograd(&arguments, call);
  /* Naming a module can run any code, which may describe other operators. */
  uint32_t description = find_description(text, name, inputs);
  depth++;
  if (name.role == WPL_TORCH_COLLECTIVE) {
    collective = wpl_torch_read_collective(inputs);
    collective_depth = depth;
  }
  *innermost() = (Operator){place,
                            -1,
                            0,
                            name.role == WPL_TORCH_OF_ENGINE,
                            is_from_python && is_forward(call),
                            wpl_thread.n_cuda_calls};
  expect_innermost_place();
  if (description)
    wpl_event_write(&(WplEventRecord){{0, WPL_RECORD_DESCRIBED_OPEN, 0, now, now},
                                      key_of(call),
                                      wpl_torch_sequence(call) + 1,
                                      description,
                                      .kind = WPL_WIRE_KIND_OPERATOR},
                    &(WplEventParts){"", "", room, arguments.size});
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
  wpl_torch_end_handing();
  if (depth > 0 && innermost()->sequence >= 0) {
    char room[64];
    WplArguments arguments = WPL_ARGUMENTS_IN(room);
    add_forward_thread(&arguments, innermost()->forward_thread);
    int64_t now = wpl_now();
    wpl_event_write(&(WplEventRecord){{0, WPL_RECORD_EVENT_AMEND, 0, now, now},
                                      key_of(call),
                                      innermost()->sequence + 1},
                    &(WplEventParts){"", "", room, arguments.size});
  } else {
    close_operator(call);
  }
  collective_depth = depth > collective_depth ? collective_depth : 0;
  depth -= depth > 0;
  expect_innermost_place();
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
