/* The names that sources and analyses agree on, so that a capture and an imported trace look the
 * same. They are stored in reports and seen in SQL: add to them, never rename. */
#pragma once

#include "report/model.h"

/* Arguments of a kernel. All are integers. */
#define WPL_ARG_GRID_X "grid_x"
#define WPL_ARG_GRID_Y "grid_y"
#define WPL_ARG_GRID_Z "grid_z"
#define WPL_ARG_BLOCK_X "block_x"
#define WPL_ARG_BLOCK_Y "block_y"
#define WPL_ARG_BLOCK_Z "block_z"
#define WPL_ARG_REGISTERS "registers_per_thread"
#define WPL_ARG_STATIC_SHARED "static_shared_bytes"
#define WPL_ARG_DYNAMIC_SHARED "dynamic_shared_bytes"
#define WPL_ARG_SHARED_CONFIG "shared_config_bytes" /* the SM's share of memory set aside */
#define WPL_ARG_LOCAL_MEMORY "local_bytes_per_thread"
#define WPL_ARG_GREEN_CONTEXT "green_context"
#define WPL_ARG_SHARED_CARVEOUT                                                                    \
  "shared_carveout_percent" /* only where the program asks for one                                 \
                             */
/* These are left out where they are 0. */
#define WPL_ARG_LOCAL_MEMORY_TOTAL "local_bytes_total"
#define WPL_ARG_CLUSTER_X "cluster_x"
#define WPL_ARG_CLUSTER_Y "cluster_y"
#define WPL_ARG_CLUSTER_Z "cluster_z"
#define WPL_ARG_MAX_CLUSTER_SIZE "max_cluster_size"
#define WPL_ARG_MAX_ACTIVE_CLUSTERS "max_active_clusters"
#define WPL_ARG_SHARED_OPT_IN "shared_opt_in" /* 1 if the kernel's limit was raised */
/* So are these, which have CUDA's numbers. Those of nsys are one higher. */
#define WPL_ARG_LAUNCH_TYPE "launch_type"           /* CUpti_ActivityLaunchType */
#define WPL_ARG_CACHE_PREFERENCE "cache_preference" /* CUfunc_cache */
#define WPL_ARG_CLUSTER_POLICY "cluster_policy"     /* CUclusterSchedulingPolicy */

/* Of any GPU work that ran as part of a CUDA graph. */
#define WPL_ARG_GRAPH "graph_id"
#define WPL_ARG_GRAPH_NODE "graph_node_id"

/* Of a copy, a memset (destination only) or an allocation: one of the WPL_MEMORY_ texts. */
#define WPL_ARG_SOURCE_MEMORY "source_memory"
#define WPL_ARG_DESTINATION_MEMORY "destination_memory"
#define WPL_ARG_SOURCE_DEVICE "source_device"
#define WPL_ARG_DESTINATION_DEVICE "destination_device"
#define WPL_ARG_MEMSET_VALUE "value"
#define WPL_ARG_ADDRESS "address"

#define WPL_MEMORY_PAGEABLE "Pageable"
#define WPL_MEMORY_PINNED "Pinned"
#define WPL_MEMORY_DEVICE "Device"
#define WPL_MEMORY_ARRAY "Array"
#define WPL_MEMORY_MANAGED "Managed"
#define WPL_MEMORY_DEVICE_STATIC "Device Static"
#define WPL_MEMORY_MANAGED_STATIC "Managed Static"
#define WPL_MEMORY_UNKNOWN "Unknown"

/* Of a synchronization. */
#define WPL_ARG_STREAM "stream"
#define WPL_ARG_CUDA_EVENT "event_id"
/* Of a wait for a CUDA event, as PyTorch names them: the stream that it was recorded in, and the
 * correlation of the call that did so. */
#define WPL_ARG_AWAITED_STREAM "wait_on_stream"
#define WPL_ARG_AWAITED_RECORD "wait_on_cuda_event_record_corr_id"

/* Of an NVTX range or mark. */
#define WPL_ARG_SEQUENCE "Sequence number" /* of an operator that has none as its amount */
#define WPL_ARG_PAYLOAD "payload"
#define WPL_ARG_CATEGORY "category"
#define WPL_ARG_START_THREAD "start_tid" /* of a start/end range */
#define WPL_ARG_END_THREAD "end_tid"

/* Of a CUDA call: what CUPTI's name for it ends in, as "_v7000". Only exports put it back. */
#define WPL_ARG_CALL_VERSION "version_suffix"

/* Of an MPI call. */
#define WPL_ARG_MESSAGE_BYTES "bytes"
#define WPL_ARG_RECEIVED_BYTES "received_bytes" /* of a call that both sends and receives */
#define WPL_ARG_MESSAGE_TAG "tag"
#define WPL_ARG_REMOTE_RANK "remote_rank"
#define WPL_ARG_ROOT_RANK "root_rank"
/* wire/nccl.h has the arguments in this domain. */
#define WPL_NCCL_DOMAIN "NCCL"

/* Of a contended lock: the tid that held it. */
#define WPL_ARG_HOLDER "holder_tid"

/* Of a CPU sample: what the hardware counted in its innermost function, since the thread's last
 * sample there. */
#define WPL_ARG_CYCLES "cycles"
#define WPL_ARG_INSTRUCTIONS "instructions"
#define WPL_ARG_CACHE_MISSES "cache_misses"

/* Properties of a GPU track. */
#define WPL_ARG_UUID "uuid"
#define WPL_ARG_SM_COUNT "sm_count"
#define WPL_ARG_COMPUTE_MAJOR "compute_major"
#define WPL_ARG_COMPUTE_MINOR "compute_minor"
#define WPL_ARG_TOTAL_MEMORY "memory_bytes"
#define WPL_ARG_MEMORY_BANDWIDTH "memory_bytes_per_second"
#define WPL_ARG_MAX_SM_CLOCK "max_sm_clock_hz"
#define WPL_ARG_MAX_WARPS_PER_SM "max_warps_per_sm"
#define WPL_ARG_MAX_BLOCKS_PER_SM "max_blocks_per_sm"
#define WPL_ARG_REGISTERS_PER_SM "registers_per_sm"
#define WPL_ARG_SHARED_PER_SM "shared_bytes_per_sm"
#define WPL_ARG_PCI_ADDRESS "pci_address" /* as "0000:3b:00.0" */
#define WPL_ARG_DISCRETE "discrete"       /* 0 if it shares the host's memory, else 1 */
#define WPL_ARG_L2_CACHE "l2_cache_bytes"
#define WPL_ARG_CONSTANT_MEMORY "constant_bytes"
#define WPL_ARG_REGISTERS_PER_BLOCK "registers_per_block"
#define WPL_ARG_SHARED_PER_BLOCK "shared_bytes_per_block"
#define WPL_ARG_SHARED_PER_BLOCK_OPT_IN "shared_bytes_per_block_opt_in"
#define WPL_ARG_THREADS_PER_WARP "threads_per_warp"
#define WPL_ARG_COPY_ENGINES "copy_engines"
#define WPL_ARG_MAX_THREADS_PER_BLOCK "max_threads_per_block"
#define WPL_ARG_MAX_BLOCK_X "max_block_x"
#define WPL_ARG_MAX_BLOCK_Y "max_block_y"
#define WPL_ARG_MAX_BLOCK_Z "max_block_z"
#define WPL_ARG_MAX_GRID_X "max_grid_x"
#define WPL_ARG_MAX_GRID_Y "max_grid_y"
#define WPL_ARG_MAX_GRID_Z "max_grid_z"

/* Properties of a process, thread or stream track. */
#define WPL_ARG_RANK "rank"
#define WPL_ARG_PRIORITY "priority"

/* The counter, under a GPU, of the device memory that the traced processes hold. */
#define WPL_COUNTER_MEMORY_USAGE "Memory usage"
/* Under a GPU too: the percentage of the time that it ran any kernel, as its driver tells it. */
#define WPL_COUNTER_MEMORY_USED "Memory Used"
#define WPL_COUNTER_UTILIZATION "GPU Utilization"
/* Under a GPU too: its clock in Hz, and whether something holds that down, as 0 or 100%. */
#define WPL_COUNTER_SM_CLOCK "SM Clock"
#define WPL_COUNTER_THROTTLED_POWER "Throttled: Power"
#define WPL_COUNTER_THROTTLED_HEAT "Throttled: Heat"
#define WPL_COUNTER_THROTTLED_HARDWARE "Throttled: Hardware"
/* Under a thread with no record of its states: the percentage of the time that it had no core. */
#define WPL_COUNTER_WAITING_FOR_CPU "Waiting for CPU"

/* Keys of a report's run information. */
#define WPL_INFO_SOURCE "source"   /* "warpline", "nsys", "chrome", "perfetto" or "xplane" */
#define WPL_INFO_COMMAND "command" /* quoted for a shell */
#define WPL_INFO_OPTIONS "options" /* Warpline's own, each as "--name=value" */
#define WPL_INFO_DIRECTORY "directory"
#define WPL_INFO_HOST "host"
#define WPL_INFO_EXIT_STATUS "exit_status"
#define WPL_INFO_EPOCH "epoch_ns"              /* UTC nanoseconds at time 0 */
#define WPL_INFO_CLOCK_ERROR "clock_error_ns"  /* how far off `epoch_ns` may be */
#define WPL_INFO_ORIGIN "origin_ns"            /* the time that views show as 0; absent: 0 */
#define WPL_INFO_IMPORTED_FROM "imported_from" /* a converted trace's absolute path */
#define WPL_INFO_MERGED_FROM "merged_from"     /* the names of a merge's files */
#define WPL_MERGED_FROM_SEPARATOR " / "
#define WPL_INFO_PYTORCH_VERSION "pytorch_version"
#define WPL_INFO_CPU_COUNTERS "cpu_counters"         /* "on", "off" or "absent" */
#define WPL_INFO_RANGE_NUMBER "capture_range_number" /* from 1, where each range has a report */
#define WPL_INFO_GRAPH_RANGES "nvtx_precapture"      /* "true" where that option was given */
#define WPL_INFO_WORLD_SIZE "world_size"             /* how many ranks the job has */
#define WPL_INFO_WRITER "written_by"

/* The diagnostic that counts launches whose GPU records were dropped. */
#define WPL_DIAGNOSTIC_LOST_WORK "launches_without_work"

/* nsys's name for a copy: "[CUDA memcpy Host-to-Device]". */
const char *wpl_copy_name(WplCopyKind kind);

/* The labels of copies, memsets and thread states, the same from every source. */
WplLabel wpl_copy_label(WplCopyKind kind);
WplLabel wpl_memset_label(void);
WplLabel wpl_thread_state_label(WplThreadState state);

/* "filter" from "void ns::filter<(int)900>(float *, unsigned long)". The caller frees it. */
char *wpl_kernel_short_name(const char *demangled);
