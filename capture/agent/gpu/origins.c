#include "agent/gpu/origins.h"

#include "agent/memory.h"
#include "wire/event.h"
#include "wire/nccl.h"

#define MAX_NODES (1 << 20)
#define MAX_CLONINGS 16
#define MAX_RANGES_SIZE 4096
#define MAX_ORIGIN_SIZE (2 * WPL_MAX_ARGUMENTS_SIZE)

typedef struct {
  WplGraphStack stack;
  size_t size; /* of the arguments, which the module's name follows */
  char arguments[];
} Origin;

typedef struct {
  const Origin *origin; /* NULL for a clone */
  /* A clone's record may be read before that of its original, which another thread wrote. */
  uint64_t original;
  uint64_t forward; /* likewise */
  uint32_t segment; /* in which it was last written */
} Node;

void wpl_graph_origins_clear(WplGraphOrigins *origins)
{
  wpl_map_clear(&origins->nodes, free);
  wpl_map_clear(&origins->origins, free);
  wpl_map_clear(&origins->forwards, NULL);
}

static const WplEventRecord *next_span(const WplRangeStack *open, size_t *offset)
{
  if (*offset >= open->records.size)
    return NULL;
  const WplEventRecord *span = (const WplEventRecord *)(open->records.data + *offset);
  *offset += span->record.size;
  return span;
}

static void add_ranges(WplArguments *arguments, const WplRanges *ranges, const WplRangeStack *open)
{
  WplArguments longer = *arguments;
  size_t offset = 0, n_ranges = 0;
  wpl_arguments_add(&longer, WPL_ARGUMENT_LIST, "captured_ranges", 0);
  for (const WplEventRecord *span; !longer.is_cut && (span = next_span(open, &offset));) {
    if (span->kind == WPL_WIRE_KIND_NVTX && wpl_ranges_keeps(ranges, span)) {
      wpl_arguments_add_text(&longer, "", wpl_record_text(&span->record, 0));
      n_ranges++;
    }
  }
  wpl_arguments_add(&longer, WPL_ARGUMENT_END, "", 0);
  if (n_ranges > 0 && !longer.is_cut)
    *arguments = longer;
}

/* Where the argument begins, or NULL. */
static const char *find_argument(const WplEventRecord *span, const char *key, WplArgument *argument)
{
  const char *next = wpl_event_parts(span).arguments;
  for (const char *start = next; wpl_event_read_argument(span, &next, argument); start = next)
    if (strcmp(argument->key, key) == 0)
      return start;
  return NULL;
}

/* The facts of the call, or the group of calls, that NCCL is launching. A replay has no number
 * among the communicator's collectives. */
static void add_collective(WplArguments *arguments, const WplRanges *ranges,
                           const WplRangeStack *open)
{
  const WplEventRecord *call = NULL;
  size_t offset = 0;
  for (const WplEventRecord *span; (span = next_span(open, &offset));)
    if (span->kind == WPL_WIRE_KIND_NVTX && wpl_ranges_keeps(ranges, span) &&
        strcmp(wpl_event_parts(span).domain, WPL_NCCL_DOMAIN) == 0 &&
        wpl_event_parts(span).arguments_size > 0)
      call = span;
  if (!call)
    return;
  WplEventParts parts = wpl_event_parts(call);
  WplArguments longer = *arguments;
  WplArgument argument;
  wpl_arguments_add_number(&longer, WPL_ARGUMENT_SIGNED, WPL_ARG_NCCL_CAPTURED_CALL,
                           call->record.start);
  if (!find_argument(call, WPL_ARG_NCCL_N_CALLS, &argument))
    wpl_arguments_add_text(&longer, WPL_ARG_NCCL_FUNCTION, parts.name);
  for (const char *next = parts.arguments; wpl_event_read_argument(call, &next, &argument);) {
    if (argument.type == WPL_ARGUMENT_TEXT)
      wpl_arguments_add_text(&longer, argument.key, argument.text);
    else if (argument.type <= WPL_ARGUMENT_UNSIGNED &&
             strcmp(argument.key, WPL_ARG_NCCL_SEQUENCE) != 0)
      wpl_arguments_add_number(&longer, argument.type, argument.key, argument.bits);
  }
  if (!longer.is_cut)
    *arguments = longer;
}

/* Returns the module, or "". */
static const char *add_operator(WplArguments *arguments, const WplRangeStack *open)
{
  const WplEventRecord *innermost = NULL;
  const char *module = "";
  size_t offset = 0;
  WplArgument argument;
  for (const WplEventRecord *span; (span = next_span(open, &offset));) {
    if (span->kind != WPL_WIRE_KIND_OPERATOR)
      continue;
    innermost = span;
    if (find_argument(span, "module", &argument))
      module = argument.text;
  }
  if (!innermost)
    return module;
  WplEventParts parts = wpl_event_parts(innermost);
  wpl_arguments_add_text(arguments, "operator", parts.name);
  /* The nodes of one call share it. */
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_SIGNED, "operator_call",
                           innermost->record.start);
  /* An operator's last arguments, from the shapes on, are about its inputs. */
  const char *inputs = find_argument(innermost, "Input Dims", &argument);
  size_t size = inputs ? (size_t)(parts.arguments + parts.arguments_size - inputs) : 0;
  if (size > 0 && !arguments->is_cut && size <= arguments->capacity - arguments->size) {
    memcpy(arguments->data + arguments->size, inputs, size);
    arguments->size += size;
  }
  return module;
}

static const Origin *intern(WplGraphOrigins *origins, const WplArguments *arguments,
                            const char *module, WplGraphStack stack)
{
  uint64_t key = (uintptr_t)stack.python ^ stack.call_site;
  for (size_t i = 0; i < arguments->size; i++)
    key = (key ^ key >> 32 ^ (uint8_t)arguments->data[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
  key = wpl_map_key(module, key);
  Origin *origin = wpl_map_get(&origins->origins, key);
  if (origin)
    return origin;
  origin = wpl_allocate(sizeof *origin + arguments->size + strlen(module) + 1);
  *origin = (Origin){stack, arguments->size};
  memcpy(origin->arguments, arguments->data, arguments->size);
  memcpy(origin->arguments + origin->size, module, strlen(module) + 1);
  wpl_map_put(&origins->origins, key, origin);
  return origin;
}

static const char *module_of(const Origin *origin)
{
  return origin->arguments + origin->size;
}

/* An operator that makes no backward function leaves its number to the next, which replaces it. */
static void add_forward(WplGraphOrigins *origins, uint64_t forward, const WplRangeStack *open,
                        WplGraphStack stack)
{
  char room[MAX_ORIGIN_SIZE];
  const char *module = add_operator(&WPL_ARGUMENTS_IN(room), open);
  if (forward && origins->forwards.size < MAX_NODES && origins->origins.size < MAX_NODES)
    wpl_map_put(&origins->forwards, forward,
                (void *)intern(origins, &WPL_ARGUMENTS_IN(room), module, stack));
}

void wpl_graph_origins_add(WplGraphOrigins *origins, const WplGraphNodeRecord *record,
                           const WplRanges *ranges, const WplRangeStack *open, WplGraphStack stack)
{
  if (!record->node) {
    add_forward(origins, record->forward, open, stack);
    return;
  }
  Node *node = wpl_map_get(&origins->nodes, record->node);
  if ((!node && origins->nodes.size >= MAX_NODES) || origins->origins.size >= MAX_NODES) {
    wpl_stream_diagnose(ranges->stream, WPL_WIRE_WARNING, "graph_origins_full", 0,
                        N_("Kernels of the later CUDA graphs have no origin, because the program "
                           "made over a million nodes"),
                        "");
    if (node)
      *node = (Node){0};
    return;
  }
  if (!node) {
    node = wpl_allocate(sizeof *node);
    wpl_map_put(&origins->nodes, record->node, node);
  }
  *node = (Node){.original = record->original, .forward = record->forward};
  if (record->is_clone)
    return;
  char room[MAX_ORIGIN_SIZE];
  WplArguments arguments = {room, MAX_RANGES_SIZE};
  add_ranges(&arguments, ranges, open);
  arguments.capacity = sizeof room;
  add_collective(&arguments, ranges, open);
  const char *module = add_operator(&arguments, open);
  node->origin = intern(origins, &arguments, module, stack);
}

static const Node *find_original(const WplGraphOrigins *origins, const Node *node)
{
  for (int i = 0; i < MAX_CLONINGS && node && node->original; i++)
    node = wpl_map_get(&origins->nodes, node->original);
  return node && node->origin ? node : NULL;
}

void wpl_graph_origins_write(WplGraphOrigins *origins, WplStream *stream,
                             const WplAddressSpace *space, uint64_t id)
{
  Node *node = id ? wpl_map_get(&origins->nodes, id) : NULL;
  if (!node || node->segment == wpl_stream_segment(stream))
    return;
  const Node *original = find_original(origins, node);
  if (!original)
    return;
  node->segment = wpl_stream_segment(stream);
  /* A module that runs within a backward pass, to make again what was not kept, is itself. */
  const Origin *origin = original->origin;
  const Origin *forward = original->forward && !*module_of(origin)
                              ? wpl_map_get(&origins->forwards, original->forward)
                              : NULL;
  const Origin *place = forward ? forward : origin;
  char room[MAX_ORIGIN_SIZE + WPL_MAX_ARGUMENTS_SIZE];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  memcpy(room, origin->arguments, arguments.size = origin->size);
  if (*module_of(place))
    wpl_arguments_add_text(&arguments, "module", module_of(place));
  if (original->forward)
    wpl_arguments_add_text(&arguments, "pass", "backward");
  uint32_t stack = place->stack.call_site
                       ? wpl_call_site_write(stream, space, place->stack.call_site)
                       : wpl_python_stack_write(stream, place->stack.python);
  WplEventParts parts = {"", "", room, arguments.size};
  WplRecordSpace out;
  out.event =
      (WplEventRecord){{.type = WPL_RECORD_GRAPH_ORIGIN}, .correlation = id, .stack = stack};
  wpl_event_fill(&out.event, wpl_event_measure(&parts), &parts);
  wpl_stream_put(stream, &out.record);
}
