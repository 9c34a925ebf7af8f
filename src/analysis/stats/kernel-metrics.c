/* cuda_gpu_kern_metrics: how well each kernel used the GPU. */
#include "analysis/kernel-metrics.h"
#include "analysis/args-cache.h"
#include "analysis/kernel-launch.h"
#include "analysis/stats/reports.h"
#include "analysis/stats/run.h"
#include "base/i18n.h"

#include <math.h>

#define WAVES_PRECISION 1000

enum {
  VERDICT_COLUMN = 2,
  METRICS_COLUMN,
  OCCUPANCY_COLUMN = METRICS_COLUMN + 3,
  PLACE_COLUMN = OCCUPANCY_COLUMN + 4
};

static const WplColumn columns[] = {
    {N_("Start"), WPL_COLUMN_TIME, 3},        {N_("Duration"), WPL_COLUMN_DURATION},
    {N_("Verdict"), WPL_COLUMN_TEXT},         {N_("Memory"), WPL_COLUMN_PERCENT},
    {N_("Compute"), WPL_COLUMN_PERCENT},      {N_("Samples"), WPL_COLUMN_COUNT, 6},
    {N_("Occupancy"), WPL_COLUMN_PERCENT, 1}, {N_("Blocks/SM"), WPL_COLUMN_COUNT, 5},
    {N_("Limited By"), WPL_COLUMN_TEXT, 2},   {N_("Waves"), WPL_COLUMN_MEASURE, 4},
    {N_("DevId"), WPL_COLUMN_ID, 7},          {N_("Strm"), WPL_COLUMN_ID, 7},
    {N_("CorrId"), WPL_COLUMN_ID, 8},         {N_("Name"), WPL_COLUMN_NAME},
};

typedef struct {
  WplStatsRun *run;
  WplKernelJudge *judge;
  WplArgsCache *gpu_args, *kernel_args;
} Rows;

static void fill_metrics(WplKernelMetrics metrics, WplCell *cells)
{
  cells[VERDICT_COLUMN] =
      WPL_NAME_CELL(wpl_verdict_name(metrics.verdict), wpl_verdict_title(metrics.verdict));
  if (wpl_verdict_is_judged(metrics.verdict)) {
    cells[METRICS_COLUMN] = WPL_REAL_CELL(metrics.memory);
    cells[METRICS_COLUMN + 1] = WPL_REAL_CELL(metrics.compute);
    cells[METRICS_COLUMN + 2] = WPL_INT_CELL(metrics.n_samples);
  }
}

static void fill_occupancy(const WplOccupancy *occupancy, WplCell *cells)
{
  const char *limit = wpl_occupancy_limit_name(occupancy);
  cells[0] = WPL_REAL_CELL(100 * occupancy->fraction);
  cells[1] = WPL_INT_CELL(occupancy->blocks_per_sm);
  cells[2] = wpl_text_cell(limit);
  if (occupancy->waves > 0)
    cells[3] = WPL_REAL_CELL(ceil(occupancy->waves * WAVES_PRECISION) / WAVES_PRECISION);
}

static void fill_kernel(WplLaneId lane, const WplEvent *kernel, WplCell *cells, void *user_data)
{
  const Rows *rows = user_data;
  WplReport *report = rows->run->report;
  const WplTrack *stream = wpl_lane_track(report, lane);
  fill_metrics(wpl_kernel_judge_measure(rows->judge, lane, kernel), cells);
  WplOccupancy occupancy;
  if (wpl_occupancy_compute(
          wpl_args_cache_get(rows->gpu_args, wpl_report_track(report, stream->gpu)->args),
          wpl_args_cache_get(rows->kernel_args, kernel->args), &occupancy))
    fill_occupancy(&occupancy, &cells[OCCUPANCY_COLUMN]);
  cells += PLACE_COLUMN;
  *cells++ = wpl_id_cell(stream->device);
  *cells++ = wpl_id_cell(stream->stream);
  *cells++ = wpl_correlation_cell(kernel);
  *cells = wpl_stats_run_name_cell(rows->run, lane, kernel);
}

static gboolean run_kern_metrics(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  g_auto(WplStatsRun) run = wpl_stats_run_begin(request, WPL_KIND_BIT(WPL_KIND_KERNEL));
  g_autoptr(WplKernelJudge) judge = wpl_kernel_judge_new(run.report);
  g_autoptr(WplArgsCache) gpu_args = wpl_args_cache_new(run.report);
  g_autoptr(WplArgsCache) kernel_args = wpl_args_cache_new(run.report);
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  return wpl_stats_run_send_events(&run, fill_kernel, &(Rows){&run, judge, gpu_args, kernel_args},
                                   sink, error);
}

const WplStatsReport wpl_stats_cuda_gpu_kern_metrics = {
    .name = "cuda_gpu_kern_metrics",
    .title = N_("Every kernel's use of the GPU"),
    .description = N_("Each kernel's theoretical occupancy and what limits it. Where GPU metrics "
                      "were recorded, also its memory bandwidth and compute use as shares of peak, "
                      "and whether it is memory-, compute- or latency-bound. A kernel must span "
                      "three samples, and run alone, to be judged."),
    .flags = WPL_STATS_KERNEL_FLAGS,
    .is_trace = TRUE,
    .run = run_kern_metrics,
};
