#include "report/model.h"

#include "base/i18n.h"

G_STATIC_ASSERT(sizeof(WplEvent) == 48);
G_STATIC_ASSERT(WPL_N_KINDS <= 8 * sizeof(WplKindMask));

#define HOST_KINDS                                                                                 \
  (WPL_KINDS_RANGE | WPL_KIND_BIT(WPL_KIND_SLICE) | WPL_KIND_BIT(WPL_KIND_API) |                   \
   WPL_KIND_BIT(WPL_KIND_LIBRARY) | WPL_KIND_BIT(WPL_KIND_OSRT))

const WplKindInfo wpl_kinds[WPL_N_KIND_ROWS] = {
    [WPL_KIND_SLICE] = {"slice", N_("Slice"), WPL_HUE_RANGES},
    [WPL_KIND_KERNEL] = {"kernel", N_("Kernel"), WPL_HUE_KERNELS},
    [WPL_KIND_MEMCPY] = {"memcpy", N_("Memory copy"), WPL_HUE_COPIES, WPL_AMOUNT_BYTES},
    [WPL_KIND_MEMSET] = {"memset", N_("Memset"), WPL_HUE_COPIES, WPL_AMOUNT_BYTES},
    [WPL_KIND_GRAPH] = {"graph", N_("CUDA graph"), WPL_HUE_KERNELS},
    [WPL_KIND_SYNC] = {"sync", N_("Synchronization"), WPL_HUE_SYNC},
    [WPL_KIND_API] = {"api", N_("CUDA call"), WPL_HUE_CALLS, WPL_AMOUNT_RETURN_VALUE},
    [WPL_KIND_NVTX] = {"nvtx", N_("NVTX"), WPL_HUE_RANGES},
    [WPL_KIND_OPERATOR] = {"operator", N_("Operator"), WPL_HUE_OPERATORS, WPL_AMOUNT_SEQUENCE},
    [WPL_KIND_OSRT] = {"osrt", N_("OS call"), WPL_HUE_OS_CALLS, WPL_AMOUNT_RETURN_VALUE},
    [WPL_KIND_LIBRARY] = {"mpi", N_("MPI call"), WPL_HUE_MESSAGES},
    [WPL_KIND_SAMPLE] = {"sample", N_("Sample"), WPL_HUE_SAMPLES, WPL_AMOUNT_CORE},
    [WPL_KIND_SCHED] = {"sched", N_("Thread state"), WPL_HUE_OS_CALLS, WPL_AMOUNT_CORE},
    [WPL_KIND_COUNTER] = {"counter", N_("Counter"), WPL_HUE_RANGES},
    [WPL_KIND_ALLOCATION] = {"allocation", N_("Allocation"), WPL_HUE_COPIES, WPL_AMOUNT_BYTES},
    [WPL_KIND_OVERHEAD] = {"overhead", N_("Profiler overhead"), WPL_HUE_OVERHEAD},
    [WPL_KIND_FLOW] = {"flow", N_("Flow"), WPL_HUE_SAMPLES},
    [WPL_KIND_IDLE] = {"idle", N_("Idle"), WPL_HUE_OS_CALLS},
    [WPL_KIND_OVERLAP] = {"overlap", N_("Overlap"), WPL_HUE_RANGES},
    [WPL_N_KINDS] = {"library", N_("Library call"), WPL_HUE_CALLS},
};

/* Waiting in the OS is not activity, and samples and states would cover everything. */
const WplTrackTypeInfo wpl_track_types[WPL_N_TRACK_TYPES] = {
    [WPL_TRACK_GPU] = {"gpu", NULL, 1, .is_derived = TRUE, WPL_KINDS_GPU_WORK},
    [WPL_TRACK_IDLE] = {"idle", N_("Idle cause"), 2},
    [WPL_TRACK_KERNELS] = {"kernels", N_("Kernels"), 3, .is_derived = TRUE, WPL_KINDS_COMPUTE},
    [WPL_TRACK_COPIES] = {"copies", N_("Copies"), 4, .is_derived = TRUE,
                          WPL_KIND_BIT(WPL_KIND_MEMCPY)},
    [WPL_TRACK_PROJECTED_RANGES] = {"projected_ranges", N_("NVTX"), 5, .is_derived = TRUE},
    [WPL_TRACK_STREAM] = {"stream", NULL, 6},
    [WPL_TRACK_SYNC] = {"sync", N_("Synchronization"), 7},
    [WPL_TRACK_PROCESS] = {"process", N_("Process"), 8, .is_derived = TRUE, HOST_KINDS},
    [WPL_TRACK_RANGES] = {"ranges", N_("NVTX"), 9, .is_activity = TRUE},
    [WPL_TRACK_OPERATORS] = {"operators", N_("Operators"), 11, .is_activity = TRUE},
    [WPL_TRACK_SLICES] = {"slices", N_("Events"), 10, .is_activity = TRUE},
    [WPL_TRACK_THREAD] = {"thread", N_("Thread"), 12},
    [WPL_TRACK_API] = {"api", N_("CUDA API"), 13, .is_activity = TRUE},
    [WPL_TRACK_LIBRARY] = {"mpi", N_("MPI"), 14, .is_activity = TRUE},
    [WPL_TRACK_OSRT] = {"osrt", N_("OS runtime"), 15},
    [WPL_TRACK_SAMPLES] = {"samples", N_("Samples"), 16},
    [WPL_TRACK_FLOWS] = {"flows", N_("Flows"), 17},
    [WPL_TRACK_OVERHEAD] = {"overhead", N_("Profiler overhead"), 18},
    [WPL_TRACK_ALLOCATIONS] = {"allocations", N_("Allocations"), 19},
    [WPL_TRACK_COUNTER] = {"counter", N_("Counter"), 20},
    [WPL_TRACK_GROUP] = {"group", N_("Other"), 21},
    [WPL_TRACK_SCHED] = {"sched", N_("CPU state"), 0},
    [WPL_TRACK_OVERLAP] = {"overlap", NULL, 0, .is_derived = TRUE},
};

gboolean wpl_kind_from_name(const char *name, WplKind *kind)
{
  for (*kind = 0; name && *kind < WPL_N_KINDS; (*kind)++)
    if (g_str_equal(name, wpl_kinds[*kind].name))
      return TRUE;
  *kind = WPL_KIND_LIBRARY;
  return g_strcmp0(name, wpl_kinds[WPL_N_KINDS].name) == 0;
}

gboolean wpl_track_type_from_name(const char *name, WplTrackType *type)
{
  for (*type = 0; name && *type < WPL_N_TRACK_TYPES; (*type)++)
    if (g_str_equal(name, wpl_track_types[*type].name))
      return TRUE;
  return FALSE;
}

const char *wpl_severity_name(WplSeverity severity)
{
  static const char *const names[] = {"info", "warning", "error"};
  return names[severity];
}
