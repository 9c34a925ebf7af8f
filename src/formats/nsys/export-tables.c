#include "formats/nsys/export-tables.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/nsys/layout.h"

#include <regex.h>
#include <sqlite3.h>

/* Columns are integers unless a suffix says ":TEXT", ":REAL" or ":KEY". Those marked "*" are filled
 * from a row's cells, and those marked "0" are zero where nothing is known, since nsys never leaves
 * them empty. */
typedef struct {
  const char *name;
  const char *columns;
  const WplNsysArgColumn *arg_columns;
} Layout;

#define WORK "*start *end *deviceId *contextId greenContextId *streamId *correlationId *globalPid "
#define FRAMES                                                                                     \
  "*id *symbol *module *kernelMode thumbCode *unresolved specialEntry originalIP unwindMethod "    \
  "*stackDepth"
#define MPI_CALL "*start *end *globalTid *textId"
#define SETTINGS "*name:TEXT *value:TEXT"

static const Layout layouts[WPL_NSYS_N_TABLES] = {
    [WPL_NSYS_STRINGS] = {"StringIds", "*id:KEY *value:TEXT"},
    [WPL_NSYS_KERNELS] = {"CUPTI_ACTIVITY_KIND_KERNEL",
                          WORK "*demangledName *shortName *mangledName launchType cacheConfig "
                               "registersPerThread gridX gridY gridZ blockX blockY blockZ "
                               "staticSharedMemory dynamicSharedMemory localMemoryPerThread "
                               "localMemoryTotal 0gridId sharedMemoryExecuted graphNodeId "
                               "sharedMemoryLimitConfig qmdBulkReleaseDone qmdPreexitDone "
                               "qmdLastCtaDone graphId clusterX clusterY clusterZ "
                               "clusterSchedulingPolicy maxPotentialClusterSize maxActiveClusters "
                               "sharedMemoryRequestedPercentage",
                          wpl_nsys_kernel_args},
    [WPL_NSYS_COPIES] = {"CUPTI_ACTIVITY_KIND_MEMCPY",
                         WORK "*bytes *copyKind deprecatedSrcId srcKind dstKind srcDeviceId "
                              "srcContextId dstDeviceId dstContextId migrationCause graphNodeId "
                              "virtualAddress copyCount",
                         wpl_nsys_copy_args},
    [WPL_NSYS_MEMSETS] = {"CUPTI_ACTIVITY_KIND_MEMSET", WORK "value *bytes graphNodeId memKind",
                          wpl_nsys_memset_args},
    [WPL_NSYS_GRAPHS] = {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK "graphId graphExecId",
                         wpl_nsys_graph_args},
    [WPL_NSYS_SYNCS] = {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                        "*start *end *deviceId contextId greenContextId streamId *correlationId "
                        "*globalPid deprecatedSyncType *syncType eventId *eventSyncId",
                        wpl_nsys_sync_args},
    [WPL_NSYS_RECORDINGS] = {"CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                             "0timestamp *deviceId 0contextId greenContextId *streamId "
                             "*correlationId *globalPid *eventId *eventSyncId"},
    [WPL_NSYS_ALLOCATIONS] = {"CUDA_GPU_MEMORY_USAGE_EVENTS",
                              "*start *globalPid *deviceId 0contextId address 0pc *bytes memKind "
                              "*memoryOperationType *name:TEXT *correlationId streamId "
                              "localMemoryPoolAddress localMemoryPoolReleaseThreshold "
                              "localMemoryPoolSize localMemoryPoolUtilizedSize "
                              "importedMemoryPoolAddress importedMemoryPoolProcessId",
                              wpl_nsys_allocation_args},
    [WPL_NSYS_CUDA_CALLS] = {"CUPTI_ACTIVITY_KIND_RUNTIME",
                             "*start *end *eventClass *globalTid *correlationId *nameId "
                             "*returnValue *callchainId"},
    [WPL_NSYS_CUDA_STACKS] = {"CUDA_CALLCHAINS", FRAMES},
    [WPL_NSYS_NVTX] = {"NVTX_EVENTS",
                       "*_rowid_ *start *end *eventType rangeId *category *color *text:TEXT "
                       "*globalTid *endGlobalTid textId *domainId *uint64Value *int64Value "
                       "*doubleValue:REAL uint32Value int32Value floatValue:REAL jsonTextId "
                       "*jsonText:TEXT binaryData:TEXT"},
    [WPL_NSYS_OS_CALLS] = {"OSRT_API", "*start *end *eventClass *globalTid *nameId *returnValue "
                                       "nestingLevel *callchainId 0argumentsId"},
    [WPL_NSYS_OS_STACKS] = {"OSRT_CALLCHAINS", FRAMES},
    [WPL_NSYS_MPI_P2P] = {"MPI_P2P_EVENTS",
                          MPI_CALL " commHandle commUid tag remoteRank size requestHandle",
                          wpl_nsys_mpi_args},
    [WPL_NSYS_MPI_COLLECTIVES] = {"MPI_COLLECTIVES_EVENTS",
                                  MPI_CALL
                                  " commHandle commUid rootRank size recvSize requestHandle",
                                  wpl_nsys_mpi_args},
    [WPL_NSYS_MPI_START_WAIT] = {"MPI_START_WAIT_EVENTS", MPI_CALL " requestHandle"},
    [WPL_NSYS_MPI_OTHER] = {"MPI_OTHER_EVENTS", MPI_CALL},
    [WPL_NSYS_MPI_RANKS] = {"MPI_RANKS", "*globalTid *rank"},
    [WPL_NSYS_SAMPLES] = {"COMPOSITE_EVENTS",
                          "*id:KEY *start *cpu *threadState *globalTid *cpuCycles"},
    [WPL_NSYS_SAMPLE_STACKS] = {"SAMPLING_CALLCHAINS", FRAMES},
    [WPL_NSYS_SWITCHES] = {"SCHED_EVENTS",
                           "*start *cpu *isSchedIn *globalTid *threadState threadBlock"},
    [WPL_NSYS_OVERHEAD] = {"PROFILER_OVERHEAD", "*start *end *globalTid *nameId 0overheadType"},
    [WPL_NSYS_METRICS] = {"GPU_METRICS", "*rawTimestamp *timestamp *typeId *metricId *value"},
    [WPL_NSYS_METRIC_NAMES] = {"TARGET_INFO_GPU_METRICS",
                               "*typeId *sourceId *typeName:TEXT *metricId *metricName:TEXT"},
    [WPL_NSYS_PROCESSES] = {"PROCESSES", "*globalPid *pid *name:TEXT"},
    [WPL_NSYS_THREADS] = {"ThreadNames", "*nameId *priority *globalTid"},
    [WPL_NSYS_GPUS] = {"TARGET_INFO_GPU",
                       "*vmId *id *name:TEXT *busLocation:TEXT isDiscrete l2CacheSize totalMemory "
                       "memoryBandwidth clockRate smCount pwGpuId *uuid:TEXT luid *chipName:TEXT "
                       "*cuDevice *ctxswDevPath:TEXT *ctrlDevPath:TEXT revision nodeMask "
                       "constantMemory maxIPC maxRegistersPerBlock maxShmemPerBlock "
                       "maxShmemPerBlockOptin maxShmemPerSm maxRegistersPerSm threadsPerWarp "
                       "asyncEngines maxWarpsPerSm maxBlocksPerSm maxThreadsPerBlock maxBlockDimX "
                       "maxBlockDimY maxBlockDimZ maxGridDimX maxGridDimY maxGridDimZ computeMajor "
                       "computeMinor *smMajor *smMinor",
                       wpl_nsys_gpu_args},
    [WPL_NSYS_PROCESS_GPUS] = {"TARGET_INFO_CUDA_DEVICE",
                               "*gpuId *cudaId *pid uuid:TEXT numMultiprocessors"},
    [WPL_NSYS_CONTEXTS] = {"TARGET_INFO_CUDA_CONTEXT_INFO",
                           "0nullStreamId 0hwId *vmId *processId *deviceId *contextId "
                           "parentContextId 0isGreenContext numMultiprocessors"},
    [WPL_NSYS_STREAMS] = {"TARGET_INFO_CUDA_STREAM",
                          "*streamId 0hwId *vmId *processId *contextId 0priority 0flag"},
    [WPL_NSYS_STREAM_NAMES] = {"TARGET_INFO_NVTX_CUDA_STREAM",
                               "*name:TEXT 0hwId *vmId *processId *deviceId *contextId *streamId"},
    [WPL_NSYS_START_TIME] = {"TARGET_INFO_SESSION_START_TIME",
                             "*utcEpochNs *utcTime:TEXT localTime:TEXT systemClockNs"},
    [WPL_NSYS_SPAN] = {"ANALYSIS_DETAILS", "*globalVid *duration *startTime *stopTime"},
    [WPL_NSYS_SYSTEM] = {"TARGET_INFO_SYSTEM_ENV",
                         "globalVid devStateName:TEXT *name:TEXT 0nameEnum *value:TEXT"},
    [WPL_NSYS_EXPORT_SETTINGS] = {"META_DATA_EXPORT", SETTINGS},
    [WPL_NSYS_CAPTURE_SETTINGS] = {"META_DATA_CAPTURE", SETTINGS},
    [WPL_NSYS_OWN_TRACKS] = {"WARPLINE_TRACKS",
                             "*id:KEY *parentId *processId *type:TEXT *name:TEXT *unit:TEXT "
                             "*globalId *deviceId *contextId *streamId"},
    [WPL_NSYS_OWN_EVENTS] = {"WARPLINE_EVENTS",
                             "*start *end *trackId *kind:TEXT *nameId *domainId *variant *color "
                             "*correlationId *value *args:TEXT"},
    [WPL_NSYS_OWN_CONTEXT] = {"WARPLINE_CONTEXT",
                              "*table_name:TEXT *table_rowid *event_id *launch_id *operator:TEXT "
                              "*shapes:TEXT *types:TEXT *module:TEXT *source_file:TEXT "
                              "*source_line *source_function:TEXT *source_precision:TEXT *step"},
};

/* The rows of these are "id name label", with the names after their common prefix. */
static const struct {
  const char *table, *prefix, *rows;
} enums[] = {
    {"ENUM_CUDA_MEMCPY_OPER", "CUDA_MEMCPY_KIND_",
     "0 UNKNOWN Unknown,1 HTOD Host-to-Device,2 DTOH Device-to-Host,3 HTOA Host-to-Array,"
     "4 ATOH Array-to-Host,5 ATOA Array-to-Array,6 ATOD Array-to-Device,7 DTOA Device-to-Array,"
     "8 DTOD Device-to-Device,9 HTOH Host-to-Host,10 PTOP Peer-to-Peer,"
     "11 UVM_HTOD Unified Host-to-Device,12 UVM_DTOH Unified Device-to-Host,"
     "13 UVM_DTOD Unified Device-to-Device"},
    {"ENUM_CUDA_MEM_KIND", "CUDA_MEMOPR_MEMORY_KIND_",
     "0 PAGEABLE Pageable,1 PINNED Pinned,2 DEVICE Device,3 ARRAY Array,4 MANAGED Managed,"
     "5 DEVICE_STATIC Device Static,6 MANAGED_STATIC Managed Static,7 UNKNOWN Unknown"},
    {"ENUM_CUDA_KERNEL_LAUNCH_TYPE", "CUDA_KERNEL_LAUNCH_TYPE_",
     "0 UNKNOWN Unknown,1 REGULAR Regular,2 COOPERATIVE_SINGLE_DEVICE Coop Single Device,"
     "3 COOPERATIVE_MULTI_DEVICE Coop Multi Device"},
    {"ENUM_CUDA_FUNC_CACHE_CONFIG", "CU_FUNC_CACHE_PREFER_",
     "0 NONE None,1 SHARED Shared,2 L1 L1,3 EQUAL Equal"},
    {"ENUM_CUDA_SHARED_MEM_LIMIT_CONFIG", "CUDA_SHARED_MEM_LIMIT_",
     "0 DEFAULT Default,1 OPTIN Opt in"},
    {"ENUM_CUPTI_SYNC_TYPE", "CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_",
     "0 UNKNOWN Unknown,1 EVENT_SYNCHRONIZE Event sync,2 STREAM_WAIT_EVENT Stream wait sync,"
     "3 STREAM_SYNCHRONIZE Stream sync,4 CONTEXT_SYNCHRONIZE Context sync"},
    {"ENUM_CUDA_DEV_MEM_EVENT_OPER", "CUDA_DEV_MEM_EVENT_OPR_",
     "0 ALLOCATION Allocation,1 DEALLOCATION Deallocation"},
    {"ENUM_NSYS_EVENT_CLASS", "TRACE_PROCESS_EVENT_",
     "0 CUDA_RUNTIME CUDA runtime,1 CUDA_DRIVER CUDA driver,27 OS_RUNTIME OSRT runtime"},
    {"ENUM_NSYS_EVENT_TYPE", "Nvtx",
     "33 Category NvtxCategory,34 Mark NvtxMark,59 PushPopRange NvtxPushPopRange,"
     "60 StartEndRange NvtxStartEndRange,75 DomainCreate NvtxDomainCreate"},
    {"ENUM_SAMPLING_THREAD_STATE", "",
     "0 Unknown Unknown,1 Running Running,2 Interruptible Interruptible,5 Terminated Terminated"},
};

typedef struct {
  sqlite3_stmt *insert;
  const WplNsysArgColumn *arg_columns[WPL_NSYS_MAX_ARG_COLUMNS]; /* those that the table has */
  int n_arg_columns;
  WplArgsId bound_args; /* bindings last, so a run of equal arguments is bound once */
  gboolean has_rows;
  uint32_t time_cells;      /* a bit for each cell that holds a moment */
  int start_cell, end_cell; /* of an event; -1 where there is none */
} Table;

struct WplNsysTables {
  WplExportJob *job;
  sqlite3 *connection;
  Table tables[WPL_NSYS_N_TABLES];
  GHashTable *strings; /* text → id */
  const char *event_table;
  int64_t event_rowid;
};

static void check(WplNsysTables *tables, int status)
{
  WplExportJob *job = tables->job;
  if (status == SQLITE_OK || status == SQLITE_DONE || job->error)
    return;
  int code = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(tables->connection);
  if (code && (status == SQLITE_FULL || status == SQLITE_IOERR))
    wpl_error_from_errno(&job->error, code, job->path);
  else
    wpl_error_in_file(&job->error, WPL_ERROR_FAILED, job->path, "%s",
                      sqlite3_errmsg(tables->connection));
}

static void execute(WplNsysTables *tables, const char *sql)
{
  if (!tables->job->error)
    check(tables, sqlite3_exec(tables->connection, sql, NULL, NULL, NULL));
}

static void create_enum(WplNsysTables *tables, size_t index)
{
  g_autoptr(GString) sql = g_string_new(NULL);
  g_string_printf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY, name TEXT, label TEXT);",
                  enums[index].table);
  g_auto(GStrv) rows = g_strsplit(enums[index].rows, ",", -1);
  for (char **row = rows; *row; row++) {
    g_auto(GStrv) cells = g_strsplit(*row, " ", 3);
    g_string_append_printf(sql, "INSERT INTO %s VALUES (%s, '%s%s', '%s');", enums[index].table,
                           cells[0], enums[index].prefix, cells[1], cells[2]);
  }
  execute(tables, sql->str);
}

static void append_item(GString *list, const char *item)
{
  g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

static void define_column(GString *definitions, const char *name, const char *type, char mark)
{
  if (g_str_equal(name, "_rowid_"))
    return;
  append_item(definitions, name);
  g_string_append_printf(definitions, " %s%s",
                         !type                      ? "INTEGER"
                         : g_str_equal(type, "KEY") ? "INTEGER PRIMARY KEY"
                                                    : type,
                         mark == '0' ? " DEFAULT 0" : "");
}

static void note_time_column(Table *table, const char *name, int cell)
{
  static const char *const times[] = {"start",     "end",      "timestamp", "rawTimestamp",
                                      "startTime", "stopTime", NULL};
  if (g_strv_contains(times, name))
    table->time_cells |= 1U << cell;
  if (g_str_equal(name, "start") || g_str_equal(name, "timestamp"))
    table->start_cell = cell;
  if (g_str_equal(name, "end"))
    table->end_cell = cell;
}

static void create_table(WplNsysTables *tables, const Layout *layout, Table *table)
{
  g_autoptr(GString) definitions = g_string_new(NULL);
  g_autoptr(GString) names = g_string_new(NULL);
  g_autoptr(GString) places = g_string_new(NULL);
  g_auto(GStrv) columns = g_strsplit(layout->columns, " ", -1);
  int n_cells = 0;
  table->start_cell = table->end_cell = -1;
  for (char **column = columns; *column; column++) {
    char mark = **column;
    g_auto(GStrv) parts = g_strsplit(*column + (mark == '*' || mark == '0'), ":", 2);
    define_column(definitions, parts[0], parts[1], mark);
    if (mark == '*') {
      note_time_column(table, parts[0], n_cells++);
      append_item(names, parts[0]);
      append_item(places, "?");
    }
  }
  for (const WplNsysArgColumn *arg = layout->arg_columns; arg && arg->column; arg++) {
    if (g_strv_contains((const char *const *)columns, arg->column)) {
      table->arg_columns[table->n_arg_columns++] = arg;
      append_item(names, arg->column);
      append_item(places, "?");
    }
  }
  g_autofree char *create = g_strdup_printf("CREATE TABLE %s (%s)", layout->name, definitions->str);
  g_autofree char *insert = g_strdup_printf("INSERT OR IGNORE INTO %s (%s) VALUES (%s)",
                                            layout->name, names->str, places->str);
  execute(tables, create);
  if (!tables->job->error)
    check(tables, sqlite3_prepare_v2(tables->connection, insert, -1, &table->insert, NULL));
}

static gboolean is_wanted(WplNsysTables *tables, const char *name)
{
  WplExportJob *job = tables->job;
  gboolean matches = !job->choices->patterns;
  for (const char *const *pattern = job->choices->patterns; pattern && *pattern && !job->error;
       pattern++) {
    regex_t compiled;
    if (regcomp(&compiled, *pattern, REG_ICASE | REG_NOSUB) != 0) {
      g_set_error(&job->error, WPL_ERROR, WPL_ERROR_USAGE, _("“%s” is not a regular expression"),
                  *pattern);
      break;
    }
    matches |= regexec(&compiled, name, 0, NULL, 0) == 0;
    regfree(&compiled);
  }
  return matches;
}

WplNsysTables *wpl_nsys_tables_create(WplExportJob *job, const char *staging_path)
{
  WplNsysTables *tables = g_new0(WplNsysTables, 1);
  tables->job = job;
  tables->strings = g_hash_table_new(g_str_hash, g_str_equal);
  /* An absolute path can't be taken for a URI. */
  g_autofree char *absolute = g_canonicalize_filename(staging_path, NULL);
  check(tables, sqlite3_open_v2(absolute, &tables->connection,
                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
  execute(tables, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  for (size_t i = 0; i < WPL_NSYS_N_TABLES; i++)
    if (is_wanted(tables, layouts[i].name))
      create_table(tables, &layouts[i], &tables->tables[i]);
  for (size_t i = 0; i < G_N_ELEMENTS(enums); i++)
    if (is_wanted(tables, enums[i].table))
      create_enum(tables, i);
  return tables;
}

void wpl_nsys_tables_close(WplNsysTables *tables)
{
  for (size_t i = 0; i < WPL_NSYS_N_TABLES; i++)
    sqlite3_finalize(tables->tables[i].insert);
  /* Empty tables spare scripts an error, but beside that of NVTX, nsys's nvtx_kern_sum lists every
   * kernel. Warpline's own marks the file as its export. */
  for (size_t i = 0; i < WPL_NSYS_N_TABLES; i++) {
    g_autofree char *drop = g_strconcat("DROP TABLE IF EXISTS ", layouts[i].name, NULL);
    if (!tables->tables[i].has_rows && i != WPL_NSYS_OWN_TRACKS &&
        (i == WPL_NSYS_NVTX || tables->job->choices->only_filled))
      execute(tables, drop);
  }
  execute(tables, "COMMIT");
  sqlite3_close(tables->connection);
  g_hash_table_unref(tables->strings);
  g_free(tables);
}

static void bind_cell(sqlite3_stmt *insert, int place, WplArg cell)
{
  if (cell.type == WPL_ARG_INT || cell.type == WPL_ARG_UINT)
    sqlite3_bind_int64(insert, place, cell.integer);
  else if (cell.type == WPL_ARG_DOUBLE)
    sqlite3_bind_double(insert, place, cell.real);
  else
    sqlite3_bind_text(insert, place, cell.text, -1, SQLITE_STATIC);
}

static WplArg cell_of_arg(const WplNsysArgColumn *column, const WplArgs *args)
{
  if (column->type == WPL_NSYS_MEMORY_KIND) {
    int kind = wpl_nsys_enum_number(wpl_nsys_memory_kinds, wpl_args_text(args, column->key, ""));
    return kind < 0 ? WPL_NSYS_NULL : WPL_NSYS_INT(kind);
  }
  if (column->type == WPL_NSYS_ID32)
    return WPL_NSYS_INT(wpl_args_int(args, column->key, UINT32_MAX));
  if (column->type == WPL_NSYS_ONE_HIGHER)
    return WPL_NSYS_INT((uint64_t)wpl_args_int(args, column->key, 0) + 1);
  if (column->type != WPL_NSYS_REQUIRED && column->type != WPL_NSYS_USUALLY_ZERO &&
      !wpl_args_find(args, column->key))
    return WPL_NSYS_NULL;
  return WPL_NSYS_INT(wpl_args_int(args, column->key, 0));
}

static WplArg shift_cell(const WplTableChoices *choices, const Table *table, const WplArg *cells,
                         size_t index)
{
  WplArg cell = cells[index];
  if (table->time_cells >> index & 1 && cell.type == WPL_ARG_INT)
    cell.integer = (int64_t)((uint64_t)cell.integer + (uint64_t)choices->shift);
  return cell;
}

static gboolean lies_in_windows(const WplTableChoices *choices, const Table *table,
                                const WplArg *cells)
{
  if (choices->n_windows == 0 || table->start_cell < 0)
    return TRUE;
  int64_t start = shift_cell(choices, table, cells, (size_t)table->start_cell).integer, end = start;
  if (table->end_cell >= 0 && cells[table->end_cell].type == WPL_ARG_INT)
    end = shift_cell(choices, table, cells, (size_t)table->end_cell).integer;
  for (size_t i = 0; i < choices->n_windows; i++) {
    const WplTimeWindow *window = &choices->windows[i];
    if ((window->open_start ? end : start) >= window->span.start &&
        (window->open_end ? start : end) <= window->span.end)
      return TRUE;
  }
  return FALSE;
}

gboolean wpl_nsys_insert(WplNsysTables *tables, WplNsysTableId id, WplArgsId args,
                         const WplArg *cells, size_t n_cells)
{
  Table *table = &tables->tables[id];
  if (tables->job->error || !table->insert || !lies_in_windows(tables->job->choices, table, cells))
    return TRUE;
  g_assert((int)n_cells + table->n_arg_columns == sqlite3_bind_parameter_count(table->insert));
  for (size_t i = 0; i < n_cells; i++)
    bind_cell(table->insert, (int)i + 1, shift_cell(tables->job->choices, table, cells, i));
  if (table->n_arg_columns && (!table->has_rows || table->bound_args != args)) {
    g_autofree WplArgs *values = wpl_report_args(tables->job->report, args);
    for (int i = 0; i < table->n_arg_columns; i++)
      bind_cell(table->insert, (int)n_cells + i + 1, cell_of_arg(table->arg_columns[i], values));
    table->bound_args = args;
  }
  table->has_rows = TRUE;
  check(tables, sqlite3_step(table->insert));
  sqlite3_reset(table->insert);
  gboolean is_new = sqlite3_changes(tables->connection) > 0;
  if (is_new && table->start_cell >= 0) {
    tables->event_table = layouts[id].name;
    tables->event_rowid = sqlite3_last_insert_rowid(tables->connection);
  }
  return is_new;
}

const char *wpl_nsys_take_event_row(WplNsysTables *tables, int64_t *rowid)
{
  *rowid = tables->event_rowid;
  return g_steal_pointer(&tables->event_table);
}

WplArg wpl_nsys_intern(WplNsysTables *tables, const char *text)
{
  guint id = GPOINTER_TO_UINT(g_hash_table_lookup(tables->strings, text));
  if (!id) {
    id = g_hash_table_size(tables->strings) + 1;
    g_hash_table_insert(tables->strings, (char *)text, GUINT_TO_POINTER(id));
    WPL_NSYS_INSERT(tables, WPL_NSYS_STRINGS, 0, WPL_NSYS_INT(id), WPL_NSYS_TEXT(text));
  }
  return WPL_NSYS_INT(id);
}

gboolean wpl_export_is_own(const char *path)
{
  g_autofree char *absolute = g_canonicalize_filename(path, NULL);
  sqlite3 *connection;
  gboolean is_own =
      sqlite3_open_v2(absolute, &connection, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
      sqlite3_table_column_metadata(connection, NULL, layouts[WPL_NSYS_OWN_TRACKS].name, NULL, NULL,
                                    NULL, NULL, NULL, NULL) == SQLITE_OK;
  sqlite3_close(connection);
  return is_own;
}
