/* Completes NCCL's ranges with what only the whole life of the process tells: the size of a
 * communicator that was made before recording began, the number of each collective in it, and what
 * the end of a group launches. NVTX needs no plugin, so the one that NCCL can load stays the
 * user's. */
#include "wire/nccl.h"

#include "collector/nvtx/nvtx.h"
#include "collector/torch/torch.h"

#include <stdlib.h>

#define UNKNOWN (-1)

typedef struct {
  /* How often this process has joined it. NCCL's id is the same for all of its ranks, so the calls
   * of several in one process can't be told apart. */
  _Atomic int n_local;
  _Atomic int32_t n_ranks, rank;
  _Atomic int64_t n_collectives;
} Communicator;

/* One call, or what the calls of a group have in common. */
typedef struct {
  const char *function; /* NULL where they differ */
  uint64_t id;          /* 0 before NCCL 2.25 */
  int64_t sent, received;
  int64_t sequence;
  int32_t root, peer;
  WplTorchCollective torch;
  uint32_t n_calls;
  bool has_several_ids;
} Call;

static WPL_THREAD_LOCAL Call group;
static WPL_THREAD_LOCAL unsigned group_depth;

static const char send[] = "ncclSend", receive[] = "ncclRecv", both_ways[] = "ncclSendRecv";

static int64_t find_number(const WplArguments *arguments, const char *key, int64_t fallback)
{
  const char *next = arguments->data;
  for (WplArgument argument;
       wpl_arguments_read(&next, arguments->data + arguments->size, &argument);)
    if (argument.type <= WPL_ARGUMENT_UNSIGNED && strcmp(argument.key, key) == 0)
      return (int64_t)argument.bits;
  return fallback;
}

/* Nullable. A call that makes a communicator gives no id, or 0, if that is not ready yet. */
static Communicator *find_communicator(uint64_t id)
{
  Communicator *known =
      id ? (Communicator *)wpl_nvtx_look_up(WPL_NVTX_COMMUNICATOR, NULL, id) : NULL;
  if (known || !id || !(known = malloc(sizeof *known)))
    return known;
  *known = (Communicator){0, UNKNOWN, UNKNOWN};
  if (wpl_nvtx_register(WPL_NVTX_COMMUNICATOR, NULL, id, known))
    return known;
  free(known);
  return NULL;
}

void wpl_nccl_end_range(const WplNvtxAnnotation *addition)
{
  const WplArguments *given = &addition->arguments;
  Communicator *made = find_communicator(find_number(given, WPL_ARG_NCCL_COMMUNICATOR, 0));
  int64_t n_devices = find_number(given, WPL_ARG_NCCL_N_DEVICES, 0);
  int64_t n_ranks = find_number(given, WPL_ARG_NCCL_N_RANKS, n_devices);
  if (!made || n_ranks <= 0 || find_number(given, WPL_ARG_NCCL_N_EXCLUDED, UNKNOWN) != UNKNOWN)
    return;
  made->n_local += n_devices ? (int)n_devices : 1;
  if (find_number(given, WPL_ARG_NCCL_PARENT, 0))
    return;
  made->n_ranks = (int32_t)n_ranks;
  made->rank = (int32_t)find_number(given, WPL_ARG_NCCL_RANK, UNKNOWN);
}

static bool is_message(const char *function)
{
  return function == send || function == receive || function == both_ways;
}

/* Equal names get one address. */
static const char *lasting_name(const char *name)
{
  if (strcmp(name, send) == 0 || strcmp(name, receive) == 0)
    return strcmp(name, send) == 0 ? send : receive;
  const WplNvtxText *text = wpl_nvtx_intern(name);
  return text ? text->text : NULL;
}

static Call read_call(const WplNvtxAnnotation *range, int64_t bytes)
{
  const WplArguments *given = &range->arguments;
  Call call = {lasting_name(range->message),
               find_number(given, WPL_ARG_NCCL_COMMUNICATOR, 0),
               .sequence = UNKNOWN,
               .root = (int32_t)find_number(given, WPL_ARG_NCCL_ROOT, UNKNOWN),
               .peer = (int32_t)find_number(given, WPL_ARG_NCCL_PEER, UNKNOWN),
               .torch = wpl_torch_collective(),
               .n_calls = 1};
  *(call.function == receive ? &call.received : &call.sent) = bytes;
  /* PyTorch may send a group's messages through communicators of two. */
  if (call.peer != UNKNOWN)
    call.torch = (WplTorchCollective){call.torch.type};
  Communicator *communicator = find_communicator(call.id);
  if (!communicator || call.peer != UNKNOWN)
    return call;
  if (communicator->n_ranks == UNKNOWN && call.torch.n_ranks > 0)
    communicator->n_ranks = call.torch.n_ranks;
  int64_t sequence = communicator->n_collectives++;
  if (communicator->n_local == 1 || (communicator->n_local == 0 && call.torch.n_ranks > 0))
    call.sequence = sequence;
  return call;
}

static void add_to_group(const Call *call)
{
  if (group.n_calls == 0) {
    group = *call;
    return;
  }
  if (group.function != call->function)
    group.function = is_message(group.function) && is_message(call->function) ? both_ways : NULL;
  group.has_several_ids |= group.id != call->id || group.torch.n_ranks != call->torch.n_ranks ||
                           group.torch.first_rank != call->torch.first_rank ||
                           group.torch.stride != call->torch.stride;
  __builtin_add_overflow(group.sent, call->sent, &group.sent);
  __builtin_add_overflow(group.received, call->received, &group.received);
  group.sequence = group.sequence == UNKNOWN ? call->sequence : group.sequence;
  group.root = group.root == call->root ? group.root : UNKNOWN;
  group.peer = group.peer == call->peer ? group.peer : UNKNOWN;
  group.torch.type = group.torch.type == call->torch.type ? group.torch.type : NULL;
  group.n_calls++;
}

static void add_known(WplArguments *arguments, const char *key, int64_t value)
{
  if (value >= 0)
    wpl_arguments_add_number(arguments, WPL_ARGUMENT_SIGNED, key, value);
}

static void add_context(WplArguments *arguments, const Call *call)
{
  const Communicator *communicator = find_communicator(call->id);
  if (communicator)
    add_known(arguments, WPL_ARG_NCCL_N_RANKS, communicator->n_ranks);
  else if (call->torch.n_ranks > 0)
    add_known(arguments, WPL_ARG_NCCL_N_RANKS, call->torch.n_ranks);
  if (communicator && communicator->n_local == 1)
    add_known(arguments, WPL_ARG_NCCL_RANK, communicator->rank);
  add_known(arguments, WPL_ARG_NCCL_SEQUENCE, call->sequence);
  if (call->torch.n_ranks > 0 && call->torch.stride >= 0) {
    add_known(arguments, WPL_ARG_NCCL_FIRST_RANK, call->torch.first_rank);
    add_known(arguments, WPL_ARG_NCCL_STRIDE, call->torch.stride);
  }
  if (call->torch.type)
    wpl_torch_add_type(arguments, WPL_ARG_NCCL_TYPE, call->torch.type);
}

static void describe_group(WplArguments *arguments)
{
  if (group.n_calls == 0 || group.has_several_ids)
    return;
  if (group.id)
    wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_NCCL_COMMUNICATOR, group.id);
  if (group.function) {
    wpl_arguments_add_text(arguments, WPL_ARG_NCCL_FUNCTION, group.function);
    add_known(arguments, WPL_ARG_NCCL_BYTES,
              group.function == receive ? group.received : group.sent);
  }
  add_known(arguments, WPL_ARG_NCCL_ROOT, group.root);
  add_known(arguments, WPL_ARG_NCCL_PEER, group.peer);
  add_known(arguments, WPL_ARG_NCCL_N_CALLS, group.n_calls);
  add_context(arguments, &group);
}

void wpl_nccl_begin_range(WplNvtxAnnotation *range)
{
  WplArguments *arguments = &range->arguments;
  int64_t bytes = find_number(arguments, WPL_ARG_NCCL_BYTES, UNKNOWN);
  bytes = bytes == UNKNOWN ? find_number(arguments, WPL_ARG_NCCL_OLD_BYTES, UNKNOWN) : bytes;
  if (bytes != UNKNOWN) {
    Call call = read_call(range, bytes);
    add_context(arguments, &call);
    if (group_depth > 0)
      add_to_group(&call);
  } else if (strcmp(range->message, "ncclGroupStart") == 0) {
    if (group_depth++ == 0)
      group.n_calls = 0;
  } else if (strcmp(range->message, "ncclGroupEnd") == 0) {
    if (group_depth > 0 && --group_depth == 0)
      describe_group(arguments);
  } else if (strcmp(range->message, "ncclGroupSimulateEnd") == 0) {
    group_depth -= group_depth > 0;
  }
}
