/* What GPUs did. */
#include "formats/nsys/layout.h"
#include "formats/wire/reader-private.h"
#include "report/vocabulary.h"

#define MAX_ARGS 32

typedef struct {
  WplArg items[MAX_ARGS];
  size_t n_items;
} Args;

/* By CUPTI's numbers. */
static const char *memory_name(uint32_t kind)
{
  /* nsys counts from the first that is known. */
  return wpl_nsys_enum_name(wpl_nsys_memory_kinds, (int64_t)kind - 1);
}

static void add_int(Args *args, const char *key, int64_t value)
{
  args->items[args->n_items++] = WPL_INT_ARG(key, value);
}

static void add_known_int(Args *args, const char *key, int64_t value)
{
  if (value != 0)
    add_int(args, key, value);
}

static void add_text(Args *args, const char *key, const char *value)
{
  args->items[args->n_items++] = WPL_TEXT_ARG(key, value);
}

static WplLabelId describe_kernel(WplWireReader *reader, const WplKernelRecord *kernel, Args *args)
{
  add_int(args, WPL_ARG_GRID_X, kernel->grid[0]);
  add_int(args, WPL_ARG_GRID_Y, kernel->grid[1]);
  add_int(args, WPL_ARG_GRID_Z, kernel->grid[2]);
  add_int(args, WPL_ARG_BLOCK_X, kernel->block[0]);
  add_int(args, WPL_ARG_BLOCK_Y, kernel->block[1]);
  add_int(args, WPL_ARG_BLOCK_Z, kernel->block[2]);
  add_int(args, WPL_ARG_REGISTERS, kernel->registers);
  add_int(args, WPL_ARG_STATIC_SHARED, kernel->static_shared);
  add_int(args, WPL_ARG_DYNAMIC_SHARED, kernel->dynamic_shared);
  add_int(args, WPL_ARG_SHARED_CONFIG, kernel->shared_config);
  add_int(args, WPL_ARG_LOCAL_MEMORY, kernel->local_per_thread);
  const char *name = wpl_wire_demangle(reader, wpl_record_text(&kernel->gpu.record, 0));
  g_autofree char *short_name = wpl_kernel_short_name(name);
  return wpl_writer_label(reader->writer, &(WplLabel){name, short_name, .kind = WPL_KIND_KERNEL});
}

static void describe_launch(const WplDetailedKernelRecord *kernel, Args *args)
{
  if (kernel->carveout_percent != WPL_NO_CARVEOUT)
    add_int(args, WPL_ARG_SHARED_CARVEOUT, kernel->carveout_percent);
  add_known_int(args, WPL_ARG_LOCAL_MEMORY_TOTAL, (int64_t)kernel->local_total);
  add_known_int(args, WPL_ARG_CLUSTER_X, kernel->cluster[0]);
  add_known_int(args, WPL_ARG_CLUSTER_Y, kernel->cluster[1]);
  add_known_int(args, WPL_ARG_CLUSTER_Z, kernel->cluster[2]);
  add_known_int(args, WPL_ARG_MAX_CLUSTER_SIZE, kernel->max_cluster_size);
  add_known_int(args, WPL_ARG_MAX_ACTIVE_CLUSTERS, kernel->max_active_clusters);
  add_known_int(args, WPL_ARG_SHARED_OPT_IN, kernel->shared_opt_in);
  add_known_int(args, WPL_ARG_LAUNCH_TYPE, kernel->launch_type);
  add_known_int(args, WPL_ARG_CACHE_PREFERENCE, kernel->cache_preference);
  add_known_int(args, WPL_ARG_CLUSTER_POLICY, kernel->cluster_policy);
}

static WplLabel describe_transfer(const WplTransferRecord *transfer, Args *args)
{
  gboolean is_copy = transfer->gpu.record.type == WPL_RECORD_COPY;
  if (is_copy)
    add_text(args, WPL_ARG_SOURCE_MEMORY, memory_name(transfer->source_memory));
  add_text(args, WPL_ARG_DESTINATION_MEMORY, memory_name(transfer->destination_memory));
  if (!is_copy) {
    add_int(args, WPL_ARG_MEMSET_VALUE, transfer->value);
    return wpl_memset_label();
  }
  if (transfer->between_devices) {
    add_int(args, WPL_ARG_SOURCE_DEVICE, transfer->source_device);
    add_int(args, WPL_ARG_DESTINATION_DEVICE, transfer->destination_device);
  }
  return wpl_copy_label(transfer->copy_kind <= WPL_COPY_PEER_TO_PEER ? transfer->copy_kind
                                                                     : WPL_COPY_UNKNOWN);
}

static WplLabel describe_sync(const WplSyncRecord *sync, Args *args)
{
  if (sync->gpu.stream != WPL_NO_CUDA_ID)
    add_int(args, WPL_ARG_STREAM, sync->gpu.stream);
  if (sync->event != WPL_NO_CUDA_ID)
    add_int(args, WPL_ARG_CUDA_EVENT, sync->event);
  return (WplLabel){wpl_nsys_enum_name(wpl_nsys_sync_types, sync->kind), .kind = WPL_KIND_SYNC};
}

static WplLabel describe_event_wait(const WplEventWaitRecord *wait, Args *args)
{
  if (wait->awaited_stream != WPL_NO_CUDA_ID)
    add_int(args, WPL_ARG_AWAITED_STREAM, wait->awaited_stream);
  add_int(args, WPL_ARG_AWAITED_RECORD, wait->awaited_record);
  return describe_sync(&wait->sync, args);
}

static WplLabel describe_allocation(const WplAllocationRecord *allocation, Args *args)
{
  add_text(args, WPL_ARG_DESTINATION_MEMORY, memory_name(allocation->memory));
  add_int(args, WPL_ARG_ADDRESS, (int64_t)allocation->address);
  return (WplLabel){allocation->bytes < 0 ? "Deallocation" : "Allocation",
                    .kind = WPL_KIND_ALLOCATION};
}

static WplLabelId describe(WplWireReader *reader, const WplGpuHeader *gpu, Args *args)
{
  char graph_name[sizeof "Graph 4294967295"];
  WplLabel label;
  switch (gpu->record.type) {
  case WPL_RECORD_DETAILED_KERNEL: {
    WplLabelId kernel = describe_kernel(reader, (const WplKernelRecord *)gpu, args);
    describe_launch((const WplDetailedKernelRecord *)gpu, args);
    return kernel;
  }
  case WPL_RECORD_KERNEL:
    return describe_kernel(reader, (const WplKernelRecord *)gpu, args);
  case WPL_RECORD_ESTIMATED_GRAPH:
  case WPL_RECORD_GRAPH:
    if (gpu->record.type != WPL_RECORD_GRAPH)
      add_text(args, "end", "estimated");
    g_snprintf(graph_name, sizeof graph_name, "Graph %u", gpu->graph);
    label = (WplLabel){graph_name, .kind = WPL_KIND_GRAPH};
    break;
  case WPL_RECORD_EVENT_WAIT:
    label = describe_event_wait((const WplEventWaitRecord *)gpu, args);
    break;
  case WPL_RECORD_SYNC:
    label = describe_sync((const WplSyncRecord *)gpu, args);
    break;
  case WPL_RECORD_ALLOCATION:
    label = describe_allocation((const WplAllocationRecord *)gpu, args);
    break;
  default:
    label = describe_transfer((const WplTransferRecord *)gpu, args);
  }
  return wpl_writer_label(reader->writer, &label);
}

static void *stream_key(uint32_t pid, uint32_t stream)
{
  return GSIZE_TO_POINTER((uint64_t)pid << 32 | stream);
}

static WplTrackId find_track(WplWireReader *reader, const WplGpuHeader *header)
{
  WplTrackId gpu = wpl_wire_gpu(reader, header->device), process = wpl_wire_process(reader);
  if (wpl_record_is_sync(&header->record))
    return wpl_writer_gpu_track(reader->writer, gpu, process, WPL_TRACK_SYNC, "");
  if (header->record.type == WPL_RECORD_ALLOCATION)
    return wpl_writer_gpu_track(reader->writer, gpu, process, WPL_TRACK_ALLOCATIONS, "");
  WplTrackId track =
      wpl_writer_stream(reader->writer, gpu, process, header->context, header->stream);
  void *key = stream_key(reader->origin.pid, header->stream), *known;
  gboolean is_shared = g_hash_table_lookup_extended(reader->streams, key, NULL, &known) &&
                       GPOINTER_TO_UINT(known) != track;
  g_hash_table_insert(reader->streams, key, GUINT_TO_POINTER(is_shared ? 0 : track));
  return track;
}

void wpl_wire_describe_stream(WplWireReader *reader, const WplStreamNameRecord *name)
{
  void *track = g_hash_table_lookup(reader->streams, stream_key(name->pid, name->stream));
  if (track)
    wpl_writer_set_track_name(reader->writer, GPOINTER_TO_UINT(track),
                              wpl_record_text(&name->record, 0));
}

static void note_memory_change(WplWireReader *reader, const WplAllocationRecord *allocation)
{
  const char *memory = memory_name(allocation->memory);
  WplWireMemoryChange change = {allocation->gpu.record.start, allocation->bytes,
                                wpl_wire_gpu(reader, allocation->gpu.device)};
  if (!g_str_equal(memory, WPL_MEMORY_PAGEABLE) && !g_str_equal(memory, WPL_MEMORY_PINNED))
    g_array_append_val(reader->memory_changes, change);
}

typedef struct {
  uint64_t node;
  uint32_t pid;
  uint32_t serial;
  WplStackId stack;
  WplEventRecord record; /* the whole of it follows */
} GraphOrigin;

static guint hash_origin(const void *key)
{
  const GraphOrigin *origin = key;
  /* A node's id has that of its graph in the upper half. */
  return ((origin->node + ((uint64_t)origin->pid << 44)) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static gboolean is_same_node(const void *a, const void *b)
{
  const GraphOrigin *first = a, *second = b;
  return first->node == second->node && first->pid == second->pid;
}

GHashTable *wpl_wire_new_graph_origins(void)
{
  return g_hash_table_new_full(hash_origin, is_same_node, g_free, NULL);
}

void wpl_wire_add_graph_origin(WplWireReader *reader, const WplEventRecord *record)
{
  GraphOrigin *origin = g_malloc(offsetof(GraphOrigin, record) + record->record.size);
  *origin = (GraphOrigin){record->correlation, reader->origin.pid, ++reader->n_graph_origins,
                          wpl_wire_stack(reader, record->stack)};
  memcpy((char *)origin + offsetof(GraphOrigin, record), record, record->record.size);
  g_hash_table_add(reader->graph_origins, origin);
}

void wpl_wire_add_gpu_event(WplWireReader *reader, WplGpuHeader *gpu, WplEvent *event)
{
  const GraphOrigin *origin =
      gpu->graph_node ? g_hash_table_lookup(reader->graph_origins,
                                            &(GraphOrigin){gpu->graph_node, reader->origin.pid})
                      : NULL;
  event->stack = origin ? origin->stack : 0;
  /* Without its correlation, work that repeats is the same byte for byte. */
  event->correlation = gpu->correlation;
  gpu->correlation = origin ? origin->serial : 0;
  WplWireMemo *memo = wpl_wire_memo_of_tail(reader, &gpu->record, &gpu->device);
  if (!memo->label) {
    Args args = {0};
    memo->label = describe(reader, gpu, &args);
    add_known_int(&args, WPL_ARG_GRAPH, gpu->graph);
    add_known_int(&args, WPL_ARG_GRAPH_NODE, (int64_t)gpu->graph_node);
    if (origin)
      memo->args = wpl_wire_join_args(reader, args.items, args.n_items, &origin->record);
    else if (args.n_items)
      memo->args = wpl_writer_args(reader->writer, args.items, args.n_items);
    memo->track = find_track(reader, gpu);
  }
  event->label = memo->label;
  event->args = memo->args;
  if (gpu->record.type == WPL_RECORD_COPY || gpu->record.type == WPL_RECORD_MEMSET)
    event->amount = (int64_t)((const WplTransferRecord *)gpu)->bytes;
  if (gpu->record.type == WPL_RECORD_ALLOCATION) {
    event->amount = ((const WplAllocationRecord *)gpu)->bytes;
    note_memory_change(reader, (const WplAllocationRecord *)gpu);
  }
  wpl_writer_add(reader->writer, memo->track, event);
}

static int compare_changes(const void *a, const void *b)
{
  const WplWireMemoryChange *first = a, *second = b;
  if (first->gpu != second->gpu)
    return first->gpu < second->gpu ? -1 : 1;
  return (first->time > second->time) - (first->time < second->time);
}

void wpl_wire_add_memory_usage(WplWireReader *reader)
{
  GArray *changes = reader->memory_changes;
  g_array_sort(changes, compare_changes);
  WplTrackId gpu = 0, counter = 0;
  double bytes = 0;
  for (guint i = 0; i < changes->len; i++) {
    const WplWireMemoryChange *change = &g_array_index(changes, WplWireMemoryChange, i);
    if (change->gpu != gpu) {
      gpu = change->gpu;
      counter = wpl_writer_track(reader->writer, gpu, WPL_TRACK_COUNTER, WPL_COUNTER_MEMORY_USAGE);
      wpl_writer_set_track_unit(reader->writer, counter, "B");
      bytes = 0;
    }
    /* What was allocated before the capture began can be freed within it. */
    bytes = MAX(0, bytes + (double)change->bytes);
    wpl_writer_add_counter(reader->writer, counter, change->time, bytes);
  }
}

/* By the numbers of CUdevice_attribute. */
enum {
  INTEGRATED = 18,
  PCI_BUS = 33,
  PCI_DEVICE = 34,
  PCI_DOMAIN = 50,
  N_ATTRIBUTES = 98,
};

static const char *const attribute_keys[N_ATTRIBUTES] = {
    [1] = WPL_ARG_MAX_THREADS_PER_BLOCK,
    [2] = WPL_ARG_MAX_BLOCK_X,
    [3] = WPL_ARG_MAX_BLOCK_Y,
    [4] = WPL_ARG_MAX_BLOCK_Z,
    [5] = WPL_ARG_MAX_GRID_X,
    [6] = WPL_ARG_MAX_GRID_Y,
    [7] = WPL_ARG_MAX_GRID_Z,
    [8] = WPL_ARG_SHARED_PER_BLOCK,
    [9] = WPL_ARG_CONSTANT_MEMORY,
    [10] = WPL_ARG_THREADS_PER_WARP,
    [12] = WPL_ARG_REGISTERS_PER_BLOCK,
    [38] = WPL_ARG_L2_CACHE,
    [40] = WPL_ARG_COPY_ENGINES,
    [97] = WPL_ARG_SHARED_PER_BLOCK_OPT_IN,
};

/* Returns the PCI address, which `args` points to, or NULL. */
static char *describe_attributes(const char *text, Args *args)
{
  if (!*text)
    return NULL;
  uint32_t values[N_ATTRIBUTES];
  for (int i = 1; i < N_ATTRIBUTES; i++) {
    values[i] = g_ascii_strtoull(text, (char **)&text, 10);
    if (attribute_keys[i])
      add_known_int(args, attribute_keys[i], values[i]);
  }
  add_int(args, WPL_ARG_DISCRETE, !values[INTEGRATED]);
  char *address =
      g_strdup_printf("%04x:%02x:%02x.0", values[PCI_DOMAIN], values[PCI_BUS], values[PCI_DEVICE]);
  add_text(args, WPL_ARG_PCI_ADDRESS, address);
  return address;
}

void wpl_wire_describe_gpu(WplWireReader *reader, const WplGpuRecord *gpu)
{
  if (!g_hash_table_contains(reader->used_gpus, GUINT_TO_POINTER(gpu->gpu.device)))
    return;
  g_autoptr(GString) uuid = g_string_new(NULL);
  for (int i = 0; i < WPL_UUID_SIZE; i++)
    g_string_append_printf(uuid, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", gpu->uuid[i]);
  Args args = {0};
  add_text(&args, WPL_ARG_UUID, uuid->str);
  add_known_int(&args, WPL_ARG_SM_COUNT, gpu->sm_count);
  if (gpu->compute_major) {
    add_int(&args, WPL_ARG_COMPUTE_MAJOR, gpu->compute_major);
    add_int(&args, WPL_ARG_COMPUTE_MINOR, gpu->compute_minor);
  }
  add_known_int(&args, WPL_ARG_TOTAL_MEMORY, (int64_t)gpu->memory_bytes);
  add_known_int(&args, WPL_ARG_MEMORY_BANDWIDTH, (int64_t)gpu->memory_bytes_per_second);
  add_known_int(&args, WPL_ARG_MAX_WARPS_PER_SM, gpu->max_warps_per_sm);
  add_known_int(&args, WPL_ARG_MAX_BLOCKS_PER_SM, gpu->max_blocks_per_sm);
  add_known_int(&args, WPL_ARG_REGISTERS_PER_SM, gpu->registers_per_sm);
  add_known_int(&args, WPL_ARG_SHARED_PER_SM, gpu->shared_bytes_per_sm);
  add_known_int(&args, WPL_ARG_MAX_SM_CLOCK, gpu->max_sm_kilohertz * INT64_C(1000));
  G_GNUC_UNUSED g_autofree char *address =
      describe_attributes(wpl_record_text(&gpu->gpu.record, 1), &args);

  WplWriter *writer = reader->writer;
  WplTrackId track = wpl_wire_gpu(reader, gpu->gpu.device);
  wpl_writer_set_track_name(writer, track, wpl_record_text(&gpu->gpu.record, 0));
  wpl_writer_set_track_args(writer, track, wpl_writer_args(writer, args.items, args.n_items));
}
