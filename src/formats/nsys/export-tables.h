/* Writes rows into a new SQLite file with the tables of an Nsight Systems export. */
#pragma once

#include "formats/export-private.h"

typedef enum {
  WPL_NSYS_STRINGS,
  WPL_NSYS_KERNELS,
  WPL_NSYS_COPIES,
  WPL_NSYS_MEMSETS,
  WPL_NSYS_GRAPHS,
  WPL_NSYS_SYNCS,
  WPL_NSYS_RECORDINGS,
  WPL_NSYS_ALLOCATIONS,
  WPL_NSYS_CUDA_CALLS,
  WPL_NSYS_CUDA_STACKS,
  WPL_NSYS_NVTX,
  WPL_NSYS_OS_CALLS,
  WPL_NSYS_OS_STACKS,
  WPL_NSYS_MPI_P2P,
  WPL_NSYS_MPI_COLLECTIVES,
  WPL_NSYS_MPI_START_WAIT,
  WPL_NSYS_MPI_OTHER,
  WPL_NSYS_MPI_RANKS,
  WPL_NSYS_SAMPLES,
  WPL_NSYS_SAMPLE_STACKS,
  WPL_NSYS_SWITCHES,
  WPL_NSYS_OVERHEAD,
  WPL_NSYS_METRICS,
  WPL_NSYS_METRIC_NAMES,
  WPL_NSYS_PROCESSES,
  WPL_NSYS_THREADS,
  WPL_NSYS_GPUS,
  WPL_NSYS_PROCESS_GPUS,
  WPL_NSYS_CONTEXTS,
  WPL_NSYS_STREAMS,
  WPL_NSYS_STREAM_NAMES,
  WPL_NSYS_START_TIME,
  WPL_NSYS_SPAN,
  WPL_NSYS_SYSTEM,
  WPL_NSYS_EXPORT_SETTINGS,
  WPL_NSYS_CAPTURE_SETTINGS,
  WPL_NSYS_OWN_TRACKS,
  WPL_NSYS_OWN_EVENTS,
  WPL_NSYS_OWN_CONTEXT,
  WPL_NSYS_N_TABLES,
} WplNsysTableId;

typedef struct WplNsysTables WplNsysTables;

/* Creates every table, and fills those of enums. Failures, now or later, go to the job. */
WplNsysTables *wpl_nsys_tables_create(WplExportJob *job, const char *staging_path);
/* Commits, unless the job has failed, and frees. */
void wpl_nsys_tables_close(WplNsysTables *tables);

/* Cells are keyless arguments, for the columns that export-tables.c marks, in its order. The
 * table's argument columns are filled from `args`. FALSE if the row's key is taken. */
gboolean wpl_nsys_insert(WplNsysTables *tables, WplNsysTableId id, WplArgsId args,
                         const WplArg *cells, size_t n_cells);

/* The table that has got an event since the last call, and its row there; NULL if none has. */
const char *wpl_nsys_take_event_row(WplNsysTables *tables, int64_t *rowid);

#define WPL_NSYS_INSERT(tables, table, args, ...)                                                  \
  wpl_nsys_insert(tables, table, args, (const WplArg[]){__VA_ARGS__},                              \
                  sizeof((const WplArg[]){__VA_ARGS__}) / sizeof(WplArg))

#define WPL_NSYS_INT(value) WPL_INT_ARG(NULL, (int64_t)(value))
#define WPL_NSYS_TEXT(value) WPL_TEXT_ARG(NULL, value)
#define WPL_NSYS_NULL WPL_NSYS_TEXT(NULL)

static inline WplArg wpl_nsys_unless_zero(int64_t value)
{
  return value ? WPL_NSYS_INT(value) : WPL_NSYS_NULL;
}

/* The id in StringIds of a text that lives as long as the tables. */
WplArg wpl_nsys_intern(WplNsysTables *tables, const char *text);
