/* How well a kernel's launch suits its GPU, and how to look closer with Nsight Compute. */
#pragma once

#include "base/progress.h"
#include "report/report.h"

typedef enum {
  WPL_LIMIT_WARPS = 1 << 0,  /* the SM's warp slots, given the block size */
  WPL_LIMIT_BLOCKS = 1 << 1, /* the SM's block slots: the blocks are small */
  WPL_LIMIT_REGISTERS = 1 << 2,
  WPL_LIMIT_SHARED_MEMORY = 1 << 3,
} WplOccupancyLimits;

typedef struct {
  int64_t blocks_per_sm; /* as cudaOccupancyMaxActiveBlocksPerMultiprocessor has it */
  int64_t warps_per_sm, max_warps_per_sm;
  double fraction;           /* theoretical occupancy: warps_per_sm / max_warps_per_sm */
  WplOccupancyLimits limits; /* each resource that allows no more blocks */
  int64_t grid_blocks;
  int64_t sm_count; /* 0, like `waves`, where it is not known */
  double waves; /* grid_blocks over what the GPU holds at once; below 1, the grid doesn't fill it */
} WplOccupancy;

/* From the arguments of a GPU track and of a kernel. FALSE where they don't say enough, as for a
 * GPU that is not NVIDIA's. */
gboolean wpl_occupancy_compute(const WplArgs *gpu, const WplArgs *kernel, WplOccupancy *occupancy);

/* The one limit to work on first: "registers", "shared memory" or "block size", untranslated. NULL
 * at full occupancy. */
const char *wpl_occupancy_limit_name(const WplOccupancy *occupancy);

/* Translated: "registers and shared memory". The caller frees it. */
char *wpl_occupancy_describe_limits(WplOccupancyLimits limits);

/* The `ncu` command, quoted for a shell, that profiles exactly this launch of a kernel. It counts
 * earlier launches, so it belongs on a worker thread. NULL for any other event, or if cancelled.
 * The caller frees it. `caveat` gets a static, translated sentence where the report lacks launches
 * that ncu would count, and else NULL. */
char *wpl_ncu_command(WplReport *report, WplEventRef kernel, const char **caveat,
                      const WplProgress *progress);
