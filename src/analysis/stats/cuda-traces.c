/* The reports that have a row for each piece of GPU work, or for each CUDA call. */
#include "analysis/args-cache.h"
#include "analysis/stats/reports.h"
#include "analysis/stats/run.h"
#include "base/i18n.h"
#include "report/vocabulary.h"

#define NS_PER_SECOND 1e9

typedef struct {
  WplStatsRun *run;
  WplArgsCache *args;
  GPtrArray *device_names; /* by GPU track, made as they are needed */
} Trace;

static gboolean send_events(const WplStatsRequest *request, WplKindMask kinds, WplFillFunc fill,
                            WplRowSink *sink, GError **error)
{
  g_auto(WplStatsRun) run = wpl_stats_run_begin(request, kinds);
  g_autoptr(WplArgsCache) args = wpl_args_cache_new(run.report);
  g_autoptr(GPtrArray) device_names = g_ptr_array_new_with_free_func(g_free);
  return wpl_stats_run_send_events(&run, fill, &(Trace){&run, args, device_names}, sink, error);
}

static WplCell device_cell(Trace *trace, WplTrackId id)
{
  if (id >= trace->device_names->len)
    g_ptr_array_set_size(trace->device_names, (int)id + 1);
  void **name = &trace->device_names->pdata[id];
  if (!*name) {
    const WplTrack *gpu = wpl_report_track(trace->run->report, id);
    *name = g_strdup_printf("%s (%" G_GINT64_FORMAT ")", gpu->name, gpu->device);
  }
  return WPL_TEXT_CELL(*name);
}

static WplCell arg_cell(const WplArgs *args, const char *key)
{
  return wpl_arg_cell(wpl_args_find(args, key));
}

/* Unified memory moves in no context and on no stream, which CUDA numbers 0. */
static WplCell nonzero_id_cell(int64_t id)
{
  return id == 0 ? WPL_EMPTY_CELL : wpl_id_cell(id);
}

static void fill_gpu_work(WplLaneId lane, const WplEvent *event, WplCell *cells, void *user_data)
{
  static const char *const launch_keys[] = {
      WPL_ARG_GRID_X,    WPL_ARG_GRID_Y,        WPL_ARG_GRID_Z,
      WPL_ARG_BLOCK_X,   WPL_ARG_BLOCK_Y,       WPL_ARG_BLOCK_Z,
      WPL_ARG_REGISTERS, WPL_ARG_STATIC_SHARED, WPL_ARG_DYNAMIC_SHARED,
  };
  Trace *trace = user_data;
  const WplTrack *stream = wpl_lane_track(trace->run->report, lane);
  const WplArgs *args = wpl_args_cache_get(trace->args, event->args);
  WplKind kind = wpl_report_label(trace->run->report, event->label)->kind;
  gboolean is_kernel = kind == WPL_KIND_KERNEL, is_copy = kind == WPL_KIND_MEMCPY;
  int64_t duration = event->end - event->start;

  cells += WPL_N_TIME_COLUMNS;
  *cells++ = wpl_correlation_cell(event);
  for (size_t i = 0; i < G_N_ELEMENTS(launch_keys); i++)
    *cells++ = is_kernel ? arg_cell(args, launch_keys[i]) : WPL_EMPTY_CELL;
  *cells++ = is_kernel ? WPL_EMPTY_CELL : WPL_INT_CELL(event->amount);
  *cells++ = is_kernel || duration == 0
                 ? WPL_EMPTY_CELL
                 : WPL_REAL_CELL((double)event->amount * NS_PER_SECOND / (double)duration);
  /* nsys lists the memory that a memset fills as its source. */
  *cells++ = is_kernel
                 ? WPL_EMPTY_CELL
                 : arg_cell(args, is_copy ? WPL_ARG_SOURCE_MEMORY : WPL_ARG_DESTINATION_MEMORY);
  *cells++ = is_copy ? arg_cell(args, WPL_ARG_DESTINATION_MEMORY) : WPL_EMPTY_CELL;
  *cells++ = device_cell(trace, stream->gpu);
  *cells++ = nonzero_id_cell(stream->context);
  *cells++ = nonzero_id_cell(wpl_args_int(args, WPL_ARG_GREEN_CONTEXT, 0));
  *cells++ = nonzero_id_cell(stream->stream);
  *cells = wpl_stats_run_name_cell(trace->run, lane, event);
}

static gboolean run_gpu_trace(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const WplColumn columns[WPL_MAX_TRACE_COLUMNS] = {
      {N_("Start"), WPL_COLUMN_TIME},       {N_("Duration"), WPL_COLUMN_DURATION},
      {N_("CorrId"), WPL_COLUMN_ID, 6},     {N_("GrdX"), WPL_COLUMN_ID, 3},
      {N_("GrdY"), WPL_COLUMN_ID, 5},       {N_("GrdZ"), WPL_COLUMN_ID, 5},
      {N_("BlkX"), WPL_COLUMN_ID, 3},       {N_("BlkY"), WPL_COLUMN_ID, 5},
      {N_("BlkZ"), WPL_COLUMN_ID, 5},       {N_("Reg/Trd"), WPL_COLUMN_ID, 7},
      {N_("StcSMem"), WPL_COLUMN_BYTES, 9}, {N_("DymSMem"), WPL_COLUMN_BYTES, 9},
      {N_("Bytes"), WPL_COLUMN_BYTES, 2},   {N_("Throughput"), WPL_COLUMN_BYTE_RATE, 4},
      {N_("SrcMemKd"), WPL_COLUMN_TEXT, 8}, {N_("DstMemKd"), WPL_COLUMN_TEXT, 8},
      {N_("Device"), WPL_COLUMN_TEXT, 10},  {N_("Ctx"), WPL_COLUMN_ID, 11},
      {N_("GreenCtx"), WPL_COLUMN_ID, 12},  {N_("Strm"), WPL_COLUMN_ID, 1},
      {N_("Name"), WPL_COLUMN_NAME},
  };
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  return send_events(request, WPL_KINDS_GPU_OPERATION, fill_gpu_work, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_trace = {
    .name = "cuda_gpu_trace",
    .title = N_("Every GPU operation"),
    .description = N_("Each kernel, copy and memset in order of start, with its launch shape or "
                      "its size and throughput, and where it ran."),
    .flags = WPL_STATS_KERNEL_FLAGS,
    .is_trace = TRUE,
    .run = run_gpu_trace,
};

static void fill_call(WplLaneId lane, const WplEvent *event, WplCell *cells, void *user_data)
{
  Trace *trace = user_data;
  WplReport *report = trace->run->report;
  const WplTrack *calls = wpl_lane_track(report, lane);
  const WplTrack *thread = calls->thread ? wpl_report_track(report, calls->thread) : calls;
  cells += WPL_N_TIME_COLUMNS;
  *cells++ = wpl_stats_run_name_cell(trace->run, lane, event);
  *cells++ = WPL_INT_CELL(event->amount);
  *cells++ = WPL_INT_CELL(event->correlation);
  *cells++ = wpl_id_cell(thread->pid);
  *cells++ = wpl_id_cell(thread->tid);
  *cells++ = arg_cell(wpl_args_cache_get(trace->args, thread->args), WPL_ARG_PRIORITY);
  *cells = WPL_TEXT_CELL(thread->name);
}

static gboolean run_api_trace(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const WplColumn columns[] = {
      {N_("Start"), WPL_COLUMN_TIME},          {N_("Duration"), WPL_COLUMN_DURATION},
      {N_("Name"), WPL_COLUMN_NAME},           {N_("Result"), WPL_COLUMN_ID, 3},
      {N_("CorrID"), WPL_COLUMN_ID, 2},        {N_("Pid"), WPL_COLUMN_ID, 4},
      {N_("Tid"), WPL_COLUMN_ID, 1},           {N_("T-Pri"), WPL_COLUMN_ID, 6},
      {N_("Thread Name"), WPL_COLUMN_TEXT, 5},
  };
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  return send_events(request, WPL_KIND_BIT(WPL_KIND_API), fill_call, sink, error);
}

const WplStatsReport wpl_stats_cuda_api_trace = {
    .name = "cuda_api_trace",
    .title = N_("Every CUDA call"),
    .description = N_("Each call to the CUDA runtime or driver in order of start, with its result, "
                      "its correlation id and its thread."),
    .is_trace = TRUE,
    .run = run_api_trace,
};
