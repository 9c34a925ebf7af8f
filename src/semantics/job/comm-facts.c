#include "semantics/job/comm-facts.h"

#include "base/units.h"
#include "report/vocabulary.h"
#include "wire/mpi.h"
#include "wire/nccl.h"

/* PyTorch puts these on record_param_comms and, in most releases, on the kernel too. */
#define GROUP_NAME "Process Group Name"
#define GROUP_RANKS "Process Group Ranks"
#define GROUP_SIZE "Group size"
#define OPERATION_NAME "Collective name"
#define SEQUENCE "Seq"
#define N_IN "In msg nelems"
#define N_OUT "Out msg nelems"
#define TYPE "dtype"
#define SOURCE "Src Rank"
#define DESTINATION "Dst Rank"
#define RANK "Rank" /* the root of an operation that has one */

static int32_t read_rank(const WplArgs *args, const char *key, int32_t fallback)
{
  int64_t rank = wpl_args_int(args, key, -1);
  return rank >= 0 && rank <= G_MAXINT32 ? (int32_t)rank : fallback;
}

static int64_t read_amount(const WplArgs *args, const char *key)
{
  int64_t amount = wpl_args_int(args, key, -1);
  return MAX(-1, amount);
}

static gboolean has_root(WplCommOperation operation)
{
  return operation >= WPL_COMM_BROADCAST && operation <= WPL_COMM_SCATTER;
}

/* Whether its buffer has a block for each rank. */
static gboolean has_blocks(WplCommOperation operation)
{
  return (operation >= WPL_COMM_ALL_GATHER && operation <= WPL_COMM_ALL_TO_ALL) ||
         operation == WPL_COMM_GATHER || operation == WPL_COMM_SCATTER;
}

static void take_operation(WplCommCall *call, const char *name)
{
  call->operation = wpl_comm_operation_named(name);
  if (call->operation != WPL_COMM_POINT_TO_POINT)
    return;
  g_autofree char *folded = g_ascii_strdown(name, -1);
  gboolean sends = strstr(folded, "send") != NULL, receives = strstr(folded, "recv") != NULL;
  call->direction = sends == receives ? WPL_BOTH_WAYS : sends ? WPL_SENDS : WPL_RECEIVES;
}

/* As PyTorch's traces name them, as its operators do under GCC and under Clang, and as NCCL's
 * kernels do. One of those kernels serves signed and unsigned integers alike. */
static const struct {
  const char *name;
  int size;
  const char *in_gcc, *in_clang, *in_kernel;
} types[] = {
    {"Float", 4, "float", .in_kernel = "_f32_"},
    {"BFloat16", 2, .in_kernel = "_bf16_"},
    {"Half", 2, .in_kernel = "_f16_"},
    {"Double", 8, "double", .in_kernel = "_f64_"},
    {"Long", 8, "long int", "long"},
    {"Int", 4, "int"},
    {"Short", 2, "short int", "short"},
    {"Char", 1, "signed char"},
    {"Byte", 1, "unsigned char"},
    {"Bool", 1, "bool"},
    {"ComplexFloat", 8, "c10::complex<float>"},
    {"ComplexDouble", 16, "c10::complex<double>"},
    {"ComplexHalf", 4},
    {"UInt16", 2},
    {"UInt32", 4},
    {"UInt64", 8},
};

/* 0 for a type that is unknown. */
static int64_t size_of_type(const char *type)
{
  for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
    if (g_str_equal(type, types[i].name))
      return types[i].size;
  return g_str_has_prefix(type, "Float8_");
}

static const char *type_of_operator(const char *type)
{
  for (size_t i = 0; type && i < G_N_ELEMENTS(types); i++)
    if (g_strcmp0(type, types[i].in_gcc) == 0 || g_strcmp0(type, types[i].in_clang) == 0)
      return types[i].name;
  return type && g_str_has_prefix(type, "c10::") ? type + strlen("c10::") : type;
}

const char *wpl_comm_kernel_type(const char *name)
{
  for (size_t i = 0; g_str_has_prefix(name, "ncclDevKernel_") && i < G_N_ELEMENTS(types); i++)
    if (types[i].in_kernel && strstr(name, types[i].in_kernel))
      return types[i].name;
  return NULL;
}

/* Groups that were split from one parent can have one name, so the ranks are part of the id.
 * PyTorch leaves that list empty for the group of all, and cuts a long one with "...". */
static void read_group(WplCommLog *log, const WplArgs *args, WplCommCall *call)
{
  const WplArg *name = wpl_args_find(args, GROUP_NAME), *ranks = wpl_args_find(args, GROUP_RANKS);
  if (!name && !ranks)
    return;
  g_autofree char *name_text = name ? wpl_arg_to_text(name) : g_strdup("");
  g_autofree char *list = ranks ? wpl_arg_to_text(ranks) : g_strdup("");
  g_autofree char *id = g_strconcat(name_text, " ", list, NULL);
  call->communicator = wpl_comm_log_text(log, g_strstrip(id));
  call->n_ranks = (uint32_t)read_rank(args, GROUP_SIZE, 0);
  if (!call->n_ranks && !strstr(list, "..."))
    for (const char *at = list; *at; at++)
      call->n_ranks += g_ascii_isdigit(at[0]) && !g_ascii_isdigit(at[1]);
}

static void read_pytorch(WplCommLog *log, const WplArgs *args, WplCommFacts *facts)
{
  WplCommCall *call = &facts->call;
  const char *operation = wpl_args_text(args, OPERATION_NAME, NULL);
  read_group(log, args, call);
  if (call->communicator)
    facts->sequence = read_amount(args, SEQUENCE);
  if (!operation)
    return;
  take_operation(call, operation);
  call->type = wpl_comm_log_text(log, wpl_args_text(args, TYPE, NULL));
  int64_t n_in = read_amount(args, N_IN), n_out = read_amount(args, N_OUT);
  int64_t count = call->operation == WPL_COMM_ALL_TO_ALL ? n_in : MAX(n_in, n_out);
  int64_t size = call->type ? size_of_type(call->type) : 0;
  if (count < 0 || !size || __builtin_mul_overflow(count, size, &call->bytes))
    call->bytes = -1;
  if (has_root(call->operation))
    call->root = read_rank(args, RANK, -1);
  call->peer = read_rank(args, DESTINATION, read_rank(args, SOURCE, -1));
  if (call->peer >= 0 && log->number <= G_MAXINT32)
    call->self = (int32_t)log->number;
}

/* Before 2.25 NCCL names no communicator, and PyTorch's ranks stand in for that. */
static char *read_nccl_id(const WplArgs *args, uint32_t n_ranks)
{
  const WplArg *hash = wpl_args_find(args, WPL_ARG_NCCL_COMMUNICATOR);
  if (hash)
    return hash->type == WPL_ARG_INT && hash->integer == 0 ? NULL : wpl_arg_to_text(hash);
  int32_t first = read_rank(args, WPL_ARG_NCCL_FIRST_RANK, -1);
  int32_t stride = read_rank(args, WPL_ARG_NCCL_STRIDE, -1);
  return first < 0 || stride < 0 ? NULL
                                 : g_strdup_printf("%d + %d × [0, %u)", first, stride, n_ranks);
}

/* The range that splits a communicator off or shrinks one has the size and rank of the parent. */
static void read_nccl_place(const WplArgs *args, WplCommCall *call)
{
  if (wpl_args_find(args, WPL_ARG_NCCL_PARENT) || wpl_args_find(args, WPL_ARG_NCCL_N_EXCLUDED))
    return;
  int32_t n_devices = read_rank(args, WPL_ARG_NCCL_N_DEVICES, 0);
  call->n_ranks = (uint32_t)read_rank(args, WPL_ARG_NCCL_N_RANKS, n_devices);
  call->self = read_rank(args, WPL_ARG_NCCL_RANK, -1);
}

static void read_nccl(WplCommLog *log, const char *name, const WplArgs *args, WplCommFacts *facts)
{
  WplCommCall *call = &facts->call;
  read_nccl_place(args, call);
  g_autofree char *id = read_nccl_id(args, call->n_ranks);
  call->communicator = wpl_comm_log_text(log, id);
  facts->n_calls = (uint32_t)read_rank(args, WPL_ARG_NCCL_N_CALLS, 0);
  facts->captured_call = wpl_args_int(args, WPL_ARG_NCCL_CAPTURED_CALL, 0);
  take_operation(call, wpl_args_text(args, WPL_ARG_NCCL_FUNCTION, facts->n_calls ? "" : name));
  call->bytes =
      MAX(read_amount(args, WPL_ARG_NCCL_BYTES), read_amount(args, WPL_ARG_NCCL_OLD_BYTES));
  call->is_share = has_blocks(call->operation);
  call->type =
      wpl_comm_log_text(log, type_of_operator(wpl_args_text(args, WPL_ARG_NCCL_TYPE, NULL)));
  call->root = read_rank(args, WPL_ARG_NCCL_ROOT, -1);
  call->peer = read_rank(args, WPL_ARG_NCCL_PEER, -1);
  facts->sequence = read_amount(args, WPL_ARG_NCCL_SEQUENCE);
  facts->is_from_nccl = TRUE;
}

static gboolean is_from_nccl(const char *name, const WplArgs *args)
{
  return wpl_args_find(args, WPL_ARG_NCCL_COMMUNICATOR) ||
         wpl_args_find(args, WPL_ARG_NCCL_BYTES) ||
         (wpl_args_find(args, WPL_ARG_NCCL_OLD_BYTES) && g_str_has_prefix(name, "nccl"));
}

/* For the calls that have no one size of a block, and for nsys's, which never give it. These sizes
 * count the data once for each rank that needs it. */
static int64_t infer_mpi_size(const WplArgs *args, const WplCommCall *call)
{
  int64_t sent = read_amount(args, WPL_ARG_MESSAGE_BYTES);
  int64_t received = read_amount(args, WPL_ARG_RECEIVED_BYTES);
  switch (call->operation) {
  case WPL_COMM_ALL_REDUCE:
    return sent >= 0 && call->n_ranks ? sent / call->n_ranks : -1;
  case WPL_COMM_ALL_GATHER:
    return received;
  case WPL_COMM_ALL_TO_ALL:
  case WPL_COMM_REDUCE_SCATTER:
    return sent;
  default:
    return -1;
  }
}

static void read_mpi(WplCommLog *log, const char *name, const WplArgs *args, WplCommFacts *facts)
{
  WplCommCall *call = &facts->call;
  char id[32];
  g_snprintf(id, sizeof id, "MPI %" G_GINT64_FORMAT,
             wpl_args_int(args, WPL_ARG_MPI_COMMUNICATOR, 0));
  call->communicator = wpl_comm_log_text(log, id);
  take_operation(call, name);
  call->n_ranks = (uint32_t)read_rank(args, WPL_ARG_MPI_N_RANKS, 0);
  call->bytes = read_amount(args, WPL_ARG_MPI_BLOCK_BYTES);
  call->is_share = call->bytes >= 0 && has_blocks(call->operation);
  if (call->bytes < 0)
    call->bytes = infer_mpi_size(args, call);
  call->root = read_rank(args, WPL_ARG_ROOT_RANK, -1);
  facts->sequence = read_amount(args, WPL_ARG_MPI_SEQUENCE);
}

WplCommFacts wpl_comm_facts_read(WplCommLog *log, const char *name, const WplArgs *args)
{
  WplCommFacts facts = WPL_NO_COMM_FACTS;
  if (wpl_args_int(args, WPL_ARG_MPI_COMMUNICATOR, 0))
    read_mpi(log, name, args, &facts);
  else if (is_from_nccl(name, args))
    read_nccl(log, name, args, &facts);
  else
    read_pytorch(log, args, &facts);
  return facts;
}

gboolean wpl_comm_facts_complete(WplCommFacts *known, const WplCommFacts *more)
{
  WplCommCall *own = &known->call;
  const WplCommCall *other = &more->call;
  if (!wpl_comm_facts_tell(more))
    return FALSE;
  if (!wpl_comm_facts_tell(known) && !own->operation) {
    *known = *more;
    return TRUE;
  }
  gboolean is_news = FALSE;
  if (!own->communicator && other->communicator) {
    own->communicator = other->communicator;
    own->n_ranks = other->n_ranks;
    is_news = TRUE;
  }
  if (known->sequence < 0 && more->sequence >= 0) {
    known->sequence = more->sequence;
    is_news = TRUE;
  }
  if (own->bytes < 0 && other->bytes >= 0) {
    own->bytes = other->bytes;
    own->is_share = other->is_share;
    own->type = other->type;
    is_news = TRUE;
  }
  /* The two sources number ranks differently. */
  if (own->peer < 0 && other->peer >= 0 && own->communicator == other->communicator) {
    own->peer = other->peer;
    own->self = other->self;
    is_news = TRUE;
  }
  if (!own->operation) {
    own->operation = other->operation;
    own->direction = other->direction;
  }
  own->root = own->root >= 0 ? own->root : other->root;
  return is_news;
}

gboolean wpl_comm_group_add(WplCommGroup *group, const WplCommFacts *facts)
{
  WplCommCall *common = &group->common.call;
  const WplCommCall *call = &facts->call;
  if (!wpl_comm_facts_tell(&group->common) && !common->operation)
    group->common = *facts;
  if (call->communicator != common->communicator)
    return FALSE;
  group->common.n_calls++;
  int64_t *sum = call->direction == WPL_RECEIVES ? &group->received : &group->sent;
  *sum = *sum < 0 || call->bytes < 0 ? -1 : wpl_add_saturating(*sum, call->bytes);
  if (call->operation != common->operation)
    common->operation = WPL_COMM_UNKNOWN;
  if (call->direction != common->direction)
    common->direction = WPL_BOTH_WAYS;
  common->type = call->type == common->type ? common->type : NULL;
  common->peer = call->peer == common->peer ? common->peer : -1;
  common->root = call->root == common->root ? common->root : -1;
  common->bytes = !common->operation                  ? -1
                  : common->direction == WPL_RECEIVES ? group->received
                                                      : group->sent;
  return TRUE;
}

gboolean wpl_comm_manages_communicator(const char *name)
{
  return g_str_has_prefix(name, "ncclComm");
}

int wpl_comm_group_nesting(const char *name)
{
  return g_str_equal(name, "ncclGroupEnd") - g_str_equal(name, "ncclGroupStart");
}
