/* Translates CUPTI's activity records. Their structs grow only at the end, so those of CUDA 12.0
 * are read, whichever CUPTI is loaded. */
#include "collector/cuda/cuda.h"

void wpl_cuda_activity_set_level(WplLevel level)
{
  bool is_full = level == WPL_LEVEL_FULL;
  const struct {
    CUpti_ActivityKind kind;
    bool wanted;
  } kinds[] = {
      {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, is_full},
      {CUPTI_ACTIVITY_KIND_MEMCPY, is_full},
      {CUPTI_ACTIVITY_KIND_MEMCPY2, is_full},
      {CUPTI_ACTIVITY_KIND_MEMSET, is_full},
      {CUPTI_ACTIVITY_KIND_OVERHEAD, level != WPL_LEVEL_OFF},
      {CUPTI_ACTIVITY_KIND_MEMORY2, is_full && wpl_arena->settings.memory_usage},
  };
  /* CUPTI counts how often a kind was enabled. */
  static bool is_on[WPL_COUNT_OF(kinds)];
  for (size_t i = 0; i < WPL_COUNT_OF(kinds); i++) {
    if (kinds[i].wanted && !is_on[i])
      WPL_CUPTI_CALL(ActivityEnable, kinds[i].kind);
    else if (!kinds[i].wanted && is_on[i])
      wpl_cupti.ActivityDisable(kinds[i].kind);
    is_on[i] = kinds[i].wanted;
  }
}

/* The fields that have the same names in all records of GPU work. */
#define GPU_HEADER(record_type, work)                                                              \
  {                                                                                                \
    .record = {.type = (record_type), .start = (work)->start, .end = (work)->end},                 \
    .device = wpl_cuda_gpu_of_device((work)->deviceId), .context = (work)->contextId,              \
    .stream = (work)->streamId, .correlation = (work)->correlationId, .graph = (work)->graphId,    \
  }

/* Work that a forced flush caught running has no end; work that had not begun has no times. */
static void write_work(WplRecord *record, WplTexts *texts)
{
  const WplGpuHeader *work = (const WplGpuHeader *)record;
  if (work->graph && !wpl_cuda_nodes_check(work))
    return;
  if (record->start > 0 && record->end == 0) {
    record->end = wpl_now();
    record->flags = WPL_RECORD_UNFINISHED;
  }
  if (record->start > 0 && record->end >= record->start)
    wpl_write(record, texts);
  else
    wpl_diagnose(WPL_WIRE_WARNING, "gpu_work_untimed", 1,
                 N_("GPU work is missing that CUPTI gave no times for, usually because it had not "
                    "finished when the capture ended"),
                 "");
}

static void write_kernel(const CUpti_ActivityKernel9 *kernel)
{
  WplDetailedKernelRecord record = {
      .kernel = {GPU_HEADER(WPL_RECORD_DETAILED_KERNEL, kernel),
                 .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                 .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
                 .registers = kernel->registersPerThread,
                 .static_shared = kernel->staticSharedMemory,
                 .dynamic_shared = kernel->dynamicSharedMemory,
                 .shared_config = kernel->sharedMemoryExecuted,
                 .local_per_thread = kernel->localMemoryPerThread},
      .local_total = kernel->localMemoryTotal_v2,
      .cluster = {kernel->clusterX, kernel->clusterY, kernel->clusterZ},
      .max_cluster_size = kernel->maxPotentialClusterSize,
      .max_active_clusters = kernel->maxActiveClusters,
      .cluster_policy = kernel->clusterSchedulingPolicy,
      .launch_type = kernel->launchType,
      .cache_preference = kernel->cacheConfig.config.requested,
      .shared_opt_in = kernel->shmemLimitConfig,
      .carveout_percent = kernel->isSharedMemoryCarveoutRequested
                              ? kernel->sharedMemoryCarveoutRequested
                              : WPL_NO_CARVEOUT,
  };
  record.kernel.gpu.graph_node = kernel->graphNodeId;
  write_work(&record.kernel.gpu.record, WPL_TEXTS(kernel->name ? kernel->name : ""));
}

static void write_copy(const CUpti_ActivityMemcpy5 *copy)
{
  WplTransferRecord record = {GPU_HEADER(WPL_RECORD_COPY, copy), .bytes = copy->bytes,
                              .copy_kind = copy->copyKind, .source_memory = copy->srcKind,
                              .destination_memory = copy->dstKind};
  record.gpu.graph_node = copy->graphNodeId;
  write_work(&record.gpu.record, WPL_NO_TEXTS);
}

static void write_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
  WplTransferRecord record = {
      GPU_HEADER(WPL_RECORD_COPY, copy),
      .bytes = copy->bytes,
      .copy_kind = copy->copyKind,
      .source_memory = copy->srcKind,
      .destination_memory = copy->dstKind,
      .between_devices = true,
      .source_device = wpl_cuda_gpu_of_device(copy->srcDeviceId),
      .destination_device = wpl_cuda_gpu_of_device(copy->dstDeviceId),
  };
  record.gpu.graph_node = copy->graphNodeId;
  write_work(&record.gpu.record, WPL_NO_TEXTS);
}

static void write_memset(const CUpti_ActivityMemset4 *fill)
{
  WplTransferRecord record = {GPU_HEADER(WPL_RECORD_MEMSET, fill), .bytes = fill->bytes,
                              .value = fill->value, .destination_memory = fill->memoryKind};
  record.gpu.graph_node = fill->graphNodeId;
  write_work(&record.gpu.record, WPL_NO_TEXTS);
}

static void write_graph(const CUpti_ActivityGraphTrace *graph)
{
  WplGpuHeader record = GPU_HEADER(WPL_RECORD_GRAPH, graph);
  write_work(&record.record, WPL_NO_TEXTS);
}

static void write_allocation(const CUpti_ActivityMemory3 *memory)
{
  bool is_release = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  WplAllocationRecord record = {
      {{.type = WPL_RECORD_ALLOCATION, .start = memory->timestamp, .end = memory->timestamp},
       .device = wpl_cuda_gpu_of_device(memory->deviceId),
       .context = memory->contextId,
       .stream = memory->streamId,
       .correlation = memory->correlationId},
      .bytes = is_release ? -(int64_t)memory->bytes : (int64_t)memory->bytes,
      .address = memory->address,
      .memory = memory->memoryKind,
  };
  wpl_write(&record.gpu.record, WPL_NO_TEXTS);
}

/* NULL for what is not worth showing. Apart from the compiler's, the kinds count in the high half.
 */
static const char *overhead_name(CUpti_ActivityOverheadKind kind)
{
  static const char *const names[] = {
      NULL,
      "Flushing buffers (CUPTI)",
      "Instrumenting kernels (CUPTI)",
      "Allocating resources (CUPTI)",
      "Loading modules (CUDA runtime)",
      "Loading a kernel lazily (CUDA driver)",
      "Command buffer full (CUDA driver)",
      "Requesting a buffer (CUPTI)",
  };
  if (kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER)
    return "Compiling kernels (CUDA driver)";
  size_t index = (uint32_t)kind >> 16;
  return index < WPL_COUNT_OF(names) ? names[index] : NULL;
}

static void write_overhead(const CUpti_ActivityOverhead *overhead)
{
  const char *name = overhead_name(overhead->overheadKind);
  if (!name || overhead->start == 0 || overhead->end < overhead->start)
    return;
  bool has_thread = overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
  WplOriginRecord origin = {{.type = WPL_RECORD_ORIGIN},
                            wpl_process->pid,
                            has_thread ? overhead->objectId.pt.threadId : wpl_process->pid};
  WplEventRecord event = wpl_overhead_record((int64_t)overhead->start, (int64_t)overhead->end);
  if (wpl_write(&origin.record, WPL_NO_TEXTS))
    wpl_write(&event.record, WPL_TEXTS(name));
}

void wpl_cuda_activity_write(const CUpti_Activity *activity)
{
  const void *record = activity;
  switch (activity->kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    write_kernel(record);
    break;
  case CUPTI_ACTIVITY_KIND_MEMCPY:
    write_copy(record);
    break;
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    write_peer_copy(record);
    break;
  case CUPTI_ACTIVITY_KIND_MEMSET:
    write_memset(record);
    break;
  case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
    write_graph(record);
    break;
  case CUPTI_ACTIVITY_KIND_MEMORY2:
    write_allocation(record);
    break;
  case CUPTI_ACTIVITY_KIND_OVERHEAD:
    write_overhead(record);
    break;
  default:
    break;
  }
}
