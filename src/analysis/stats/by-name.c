/* The summaries that have a row for each name. */
#include "analysis/stats/reports.h"
#include "analysis/stats/run.h"
#include "analysis/stats/scaling.h"
#include "base/i18n.h"
#include "base/units.h"

#include <math.h>

#define MAX_COLUMNS 12

typedef struct {
  WplKindMask kinds;
  gboolean of_sizes; /* and not of durations */
  const char *count_title;
  const char *name_title;
  const char *class_title; /* of a column before the name; nullable */
  WplCell (*classify)(const WplRowName *name);
  unsigned styles;         /* of the NVTX events that are read; 0 for other kinds */
  const WplKindInfo *only; /* as in WplStatsRun */
} Layout;

typedef struct {
  WplStatsRun *run;
  unsigned styles;
} Ranges;

static void add_duration(WplEventRef ref, const WplEvent *event, void *user_data)
{
  WplStatsRun *run = user_data;
  wpl_stats_run_add(run, wpl_stats_run_name(run, ref.lane, event), event->end - event->start, ref);
}

static void add_range(WplEventRef ref, const WplEvent *event, void *user_data)
{
  const Ranges *ranges = user_data;
  WplStatsRun *run = ranges->run;
  WplNameId name = wpl_names_of_label(run->names, event->label);
  WplRangeStyle style = wpl_names_get(run->names, name)->style;
  if (ranges->styles & WPL_STYLE_BIT(style) &&
      (event->start < event->end || style != WPL_RANGE_MARK))
    wpl_stats_run_add(run, name,
                      wpl_stats_run_range_end(run, ref.lane, event, ranges->styles) - event->start,
                      ref);
}

static void add_size(WplEventRef ref, const WplEvent *event, void *user_data)
{
  WplStatsRun *run = user_data;
  wpl_stats_run_add(run, wpl_names_of_label(run->names, event->label), event->amount, ref);
}

static void send_columns(WplRowSink *sink, const Layout *layout, gboolean is_scaled)
{
  WplColumnType type = layout->of_sizes ? WPL_COLUMN_BYTES : WPL_COLUMN_DURATION;
  WplColumn columns[MAX_COLUMNS];
  size_t n = 0;
  if (!layout->of_sizes)
    columns[n++] = (WplColumn){N_("Time"), WPL_COLUMN_PERCENT};
  if (is_scaled) {
    columns[n++] = (WplColumn){layout->of_sizes ? N_("Scaled Total") : N_("Scaled Time"), type};
    columns[n++] = (WplColumn){N_("Scaled Count"), WPL_COLUMN_COUNT, 1};
  }
  columns[n++] = (WplColumn){layout->of_sizes ? N_("Total") : N_("Total Time"), type};
  columns[n++] = (WplColumn){layout->count_title, WPL_COLUMN_COUNT, 1};
  columns[n++] = (WplColumn){N_("Avg"), type, 2};
  columns[n++] = (WplColumn){N_("Med"), type, 3};
  columns[n++] = (WplColumn){N_("Min"), type, 5};
  columns[n++] = (WplColumn){N_("Max"), type, 4};
  columns[n++] = (WplColumn){N_("StdDev"), type, 6};
  if (layout->class_title)
    columns[n++] = (WplColumn){layout->class_title, WPL_COLUMN_TEXT, 7};
  columns[n++] = (WplColumn){layout->name_title, WPL_COLUMN_NAME};
  sink->begin(sink, columns, n);
}

/* `unmeasured` is nullable. */
static int64_t scaled_total(const WplStatsRun *run, const GArray *unmeasured, WplNameId id)
{
  int64_t total = wpl_summary_tally(run->summary, id)->total;
  return unmeasured
             ? wpl_add_saturating(total, llround(g_array_index(unmeasured, WplScaled, id).total))
             : total;
}

static gboolean send_row(WplRowSink *sink, const WplStatsRun *run, const Layout *layout,
                         const GArray *unmeasured, WplNameId id, double grand_total)
{
  const WplTally *tally = wpl_summary_tally(run->summary, id);
  const WplRowName *name = wpl_names_get(run->names, id);
  WplCell cells[MAX_COLUMNS], *cell = cells;
  int64_t total = scaled_total(run, unmeasured, id);
  if (!layout->of_sizes)
    *cell++ = grand_total > 0 ? WPL_REAL_CELL(100 * (double)total / grand_total) : WPL_EMPTY_CELL;
  if (unmeasured) {
    *cell++ = WPL_INT_CELL(total);
    *cell++ = WPL_INT_CELL(tally->count + llround(g_array_index(unmeasured, WplScaled, id).count));
  }
  *cell++ = WPL_INT_CELL(tally->total);
  *cell++ = WPL_INT_CELL(tally->count);
  wpl_stats_run_spread(run, id, cell);
  cell += WPL_N_SPREAD_CELLS;
  if (layout->classify)
    *cell++ = layout->classify(name);
  *cell = wpl_name_cell(name);
  return sink->add(
      sink, &(WplRow){cells, .label = name->label, .longest = wpl_stats_run_largest(run, id)});
}

/* There may be millions, so they are sorted without being made. */
typedef struct {
  int64_t total;
  const char *text;
  WplNameId name;
} Row;

static int compare_rows(const void *first, const void *second)
{
  const Row *a = first, *b = second;
  return a->total != b->total ? (a->total < b->total ? 1 : -1) : strcmp(a->text, b->text);
}

static gboolean summarize(const Layout *layout, const WplStatsRequest *request, WplRowSink *sink,
                          GError **error)
{
  g_auto(WplStatsRun) run = wpl_stats_run_begin(request, layout->kinds);
  run.only = layout->only;
  WplEventFunc add = layout->of_sizes ? add_size : layout->styles ? add_range : add_duration;
  void *target = layout->styles ? (void *)&(Ranges){&run, layout->styles} : &run;
  WplReadDepth depth =
      layout->of_sizes || request->flags & WPL_STATS_NVTX_NAMES ? WPL_READ_ALL : WPL_READ_OUTLINE;
  gboolean is_done =
      !layout->of_sizes && wpl_stats_run_add_lanes(&run, layout->kinds, layout->styles);
  for (; !is_done; is_done = !wpl_summary_end_pass(run.summary))
    if (!wpl_stats_run_walk(&run, depth, add, target, error))
      return FALSE;

  g_autoptr(GArray) unmeasured = wpl_stats_find_unmeasured(&run, layout->kinds, layout->of_sizes);
  double grand_total = 0;
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
  for (WplNameId id = 0; id < wpl_names_count(run.names); id++) {
    int64_t total = scaled_total(&run, unmeasured, id);
    grand_total += (double)total;
    if (wpl_summary_tally(run.summary, id)->count > 0)
      g_array_append_vals(rows, &(Row){total, wpl_names_get(run.names, id)->text, id}, 1);
  }
  g_array_sort(rows, compare_rows);
  send_columns(sink, layout, unmeasured != NULL);
  for (guint i = 0; i < rows->len; i++)
    if (!send_row(sink, &run, layout, unmeasured, g_array_index(rows, Row, i).name, grand_total))
      break;
  return TRUE;
}

static gboolean run_nvtx_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {
      WPL_KIND_BIT(WPL_KIND_NVTX), FALSE,         N_("Instances"), N_("Range"), N_("Style"),
      wpl_name_style_cell,         WPL_STYLES_ALL};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_nvtx_sum = {
    .name = "nvtx_sum",
    .title = N_("NVTX ranges"),
    .description = N_("How long the NVTX ranges of each name lasted on the CPU. A range's time "
                      "includes the ranges inside it, and its share is of the sum of all rows."),
    .flags = WPL_STATS_MERGED_OPERATORS,
    .is_default = TRUE,
    .run = run_nvtx_sum,
};

static gboolean run_pushpop_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_NVTX), FALSE, N_("Instances"), N_("Range"),
                                .styles = WPL_STYLE_BIT(WPL_RANGE_PUSH_POP)};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_nvtx_pushpop_sum = {
    .name = "nvtx_pushpop_sum",
    .title = N_("NVTX push/pop ranges"),
    .description = N_("The rows of nvtx_sum that are push/pop ranges."),
    .flags = WPL_STATS_MERGED_OPERATORS,
    .run = run_pushpop_sum,
};

static gboolean run_startend_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_NVTX), FALSE, N_("Instances"), N_("Range"),
                                .styles = WPL_STYLE_BIT(WPL_RANGE_START_END)};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_nvtx_startend_sum = {
    .name = "nvtx_startend_sum",
    .title = N_("NVTX start/end ranges"),
    .description = N_("The rows of nvtx_sum that are start/end ranges."),
    .flags = WPL_STATS_MERGED_OPERATORS,
    .run = run_startend_sum,
};

static gboolean run_osrt_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_OSRT), FALSE, N_("Num Calls"), N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_osrt_sum = {
    .name = "osrt_sum",
    .title = N_("OS runtime calls"),
    .description = N_("How long threads spent in each call to the operating system, such as a "
                      "lock, a sleep or a read. The times of all threads are added up."),
    .is_default = TRUE,
    .run = run_osrt_sum,
};

static gboolean run_api_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_API), FALSE, N_("Num Calls"), N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_api_sum = {
    .name = "cuda_api_sum",
    .title = N_("CUDA calls"),
    .description = N_("How long the CPU spent in each function of the CUDA runtime and driver."),
    .is_default = TRUE,
    .run = run_api_sum,
};

static gboolean run_kern_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_KERNEL), FALSE, N_("Instances"), N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_kern_sum = {
    .name = "cuda_gpu_kern_sum",
    .title = N_("GPU kernels"),
    .description = N_("How long each kernel ran on the GPU. Its share is of all kernel time, not "
                      "of the run."),
    .flags = WPL_STATS_KERNEL_FLAGS,
    .is_default = TRUE,
    .run = run_kern_sum,
};

static gboolean run_mem_time_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KINDS_MEMORY, FALSE, N_("Count"), N_("Operation")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_mem_time_sum = {
    .name = "cuda_gpu_mem_time_sum",
    .title = N_("GPU memory operations, by time"),
    .description = N_("How long memsets, and copies in each direction, took on the GPU."),
    .is_default = TRUE,
    .run = run_mem_time_sum,
};

static gboolean run_mem_size_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KINDS_MEMORY, TRUE, N_("Count"), N_("Operation")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_mem_size_sum = {
    .name = "cuda_gpu_mem_size_sum",
    .title = N_("GPU memory operations, by size"),
    .description = N_("How much memory was set, and copied in each direction. A megabyte is a "
                      "million bytes."),
    .is_default = TRUE,
    .run = run_mem_size_sum,
};

static WplCell category_cell(const WplRowName *name)
{
  if (name->kind == WPL_KIND_API)
    return WPL_TEXT_CELL("CUDA_API");
  return WPL_TEXT_CELL(name->kind == WPL_KIND_KERNEL ? "CUDA_KERNEL" : "MEMORY_OPER");
}

static gboolean run_gpu_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KINDS_GPU_OPERATION, FALSE,          N_("Instances"),
                                N_("Operation"),         N_("Category"), category_cell};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_sum = {
    .name = "cuda_gpu_sum",
    .title = N_("GPU kernels and memory operations"),
    .description = N_("Kernels, copies and memsets in one list, by their time on the GPU."),
    .flags = WPL_STATS_KERNEL_FLAGS,
    .run = run_gpu_sum,
};

static gboolean run_api_gpu_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_API) | WPL_KINDS_GPU_OPERATION,
                                FALSE,
                                N_("Instances"),
                                N_("Operation"),
                                N_("Category"),
                                category_cell};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_api_gpu_sum = {
    .name = "cuda_api_gpu_sum",
    .title = N_("CUDA calls and GPU operations"),
    .description = N_("The rows of cuda_api_sum and cuda_gpu_sum in one list."),
    .flags = WPL_STATS_KERNEL_FLAGS,
    .run = run_api_gpu_sum,
};

static gboolean run_operator_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_OPERATOR), FALSE, N_("Instances"),
                                N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_operator_sum = {
    .name = "operator_sum",
    .title = N_("Operators"),
    .description = N_("How long each of a framework's operators, such as PyTorch's aten::mm, "
                      "lasted on the CPU. An operator's time includes the operators inside it."),
    .run = run_operator_sum,
};

static gboolean run_mpi_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_LIBRARY), FALSE, N_("Num Calls"), N_("Name"),
                                .only = &wpl_kinds[WPL_KIND_LIBRARY]};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_mpi_sum = {
    .name = "mpi_sum",
    .title = N_("MPI calls"),
    .description = N_("How long threads spent in each MPI function."),
    .run = run_mpi_sum,
};

static gboolean run_library_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_LIBRARY), FALSE, N_("Num Calls"), N_("Name"),
                                .only = &wpl_kinds[WPL_N_KINDS]};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_library_sum = {
    .name = "library_sum",
    .title = N_("Library calls"),
    .description =
        N_("How long threads spent in each function of a traced library other than MPI."),
    .run = run_library_sum,
};

static gboolean run_slice_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_SLICE), FALSE, N_("Instances"), N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_slice_sum = {
    .name = "slice_sum",
    .title = N_("Other slices"),
    .description = N_("How long the slices of each name lasted: the events of a plain Chrome "
                      "trace, and Python functions. A slice's time includes the slices inside it."),
    .run = run_slice_sum,
};

static gboolean run_cuda_gpu_graph_sum(const WplStatsRequest *request, WplRowSink *sink,
                                       GError **error)
{
  static const Layout layout = {WPL_KIND_BIT(WPL_KIND_GRAPH), FALSE, N_("Instances"), N_("Name")};
  return summarize(&layout, request, sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_graph_sum = {
    .name = "cuda_gpu_graph_sum",
    .title = N_("Whole CUDA graphs"),
    .description = N_("How long CUDA graphs ran on the GPU, where they were traced whole and not "
                      "by node. As in nsys, the other reports leave such graphs out."),
    .run = run_cuda_gpu_graph_sum,
};
