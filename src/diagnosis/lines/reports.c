/* `python_hotspots`, `module_sum` and `source_line_sum` */
#include "diagnosis/reports.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "diagnosis/ledger.h"
#include "diagnosis/lines/walks.h"

#define MAX_OUTER_MODULES 64

/* A row in the making, for a line or a module. */
typedef struct {
  const WplCodeLine *line;
  char *module;
  WplCost gpu, idle;
  int64_t backward, cpu;
  int64_t total; /* with what it calls or holds */
  uint64_t n_samples;
  uint64_t last_stretch; /* a recursive function counts once */
  WplEventRef event;
} Sum;

typedef struct {
  const WplStatsRequest *request;
  WplCodeLines *lines;
  WplOrigins *origins;
  WplLinks *links;
  GPtrArray *sums;
  GHashTable *index;
  GPtrArray *path;
  int64_t period, whole;
  uint64_t n_stretches;
  WplCpuStretchFunc add_stretch;
} Summing;

static void free_sum(void *data)
{
  g_free(((Sum *)data)->module);
  g_free(data);
}

static guint hash_sum(const void *data)
{
  const Sum *sum = data;
  return sum->line ? g_direct_hash(sum->line) : g_str_hash(sum->module);
}

static gboolean sums_equal(const void *first, const void *second)
{
  const Sum *a = first, *b = second;
  return a->line ? a->line == b->line : g_str_equal(a->module, b->module);
}

static Summing open_summing(const WplStatsRequest *request)
{
  WplCodeLines *lines = wpl_code_lines_new(request->report);
  return (Summing){request,
                   lines,
                   wpl_origins_new(request->report, lines, WPL_SPAN_ALL),
                   wpl_links_new(request->report),
                   g_ptr_array_new_with_free_func(free_sum),
                   g_hash_table_new(hash_sum, sums_equal),
                   g_ptr_array_new()};
}

static void clear_summing(Summing *summing)
{
  g_ptr_array_unref(summing->path);
  g_hash_table_unref(summing->index);
  g_ptr_array_unref(summing->sums);
  wpl_links_free(summing->links);
  wpl_origins_free(summing->origins);
  wpl_code_lines_free(summing->lines);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Summing, clear_summing)

static Sum *find_sum(Summing *summing, const WplCodeLine *line, const char *module,
                     WplEventRef event)
{
  Sum *sum = g_hash_table_lookup(summing->index, &(Sum){line, (char *)module});
  if (!sum) {
    sum = g_memdup2(&(Sum){line, g_strdup(module), .event = event}, sizeof(Sum));
    g_hash_table_add(summing->index, sum);
    g_ptr_array_add(summing->sums, sum);
  }
  return sum;
}

static void increase(int64_t *sum, int64_t ns)
{
  *sum = wpl_add_saturating(*sum, ns);
}

static WplCell share_cell(int64_t part, int64_t whole)
{
  return WPL_REAL_CELL(100 * (double)part / (double)MAX(1, whole));
}

static gboolean walk(Summing *summing, WplKindMask kinds, WplEventFunc visit, GError **error)
{
  const WplStatsRequest *request = summing->request;
  g_autoptr(GArray) lanes = wpl_scope_resolve(request->report, &request->scope, kinds);
  return wpl_scope_walk(request->report, lanes, request->scope.span, WPL_READ_ALL, visit, summing,
                        request->progress, error);
}

static void add_sample(WplEventRef ref, const WplEvent *sample, void *user_data)
{
  Summing *summing = user_data;
  WplReport *report = summing->request->report;
  g_ptr_array_set_size(summing->path, 0);
  WplStackId id = sample->stack;
  for (int depth = 0; id && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplCodeLine *line = wpl_code_line_of_frame(summing->lines, id);
    if (line && line->is_python)
      g_ptr_array_add(summing->path, (void *)line);
    id = wpl_report_frame(report, id)->caller;
  }
  const WplCodeLine *line = wpl_origin_line_at(
      summing->origins, wpl_lane_track(report, ref.lane)->thread, sample->start, sample->stack);
  summing->add_stretch(&(WplCpuStretch){summing->path, line, summing->period, TRUE, ref}, summing);
}

static gboolean add_cpu_time(Summing *summing, GError **error)
{
  summing->period = wpl_sample_period(summing->request->report);
  wpl_walk_python_calls(summing->request, summing->lines, summing->add_stretch, summing);
  return walk(summing, WPL_KIND_BIT(WPL_KIND_SAMPLE), add_sample, error);
}

static void add_hotspot(const WplCpuStretch *stretch, void *user_data)
{
  Summing *summing = user_data;
  summing->n_stretches++;
  for (guint i = 0; i < stretch->path->len; i++) {
    Sum *sum = find_sum(summing, stretch->path->pdata[i], NULL, stretch->event);
    if (i == 0) {
      increase(&summing->whole, stretch->ns);
      increase(&sum->cpu, stretch->ns);
      sum->n_samples += stretch->is_sample;
    }
    if (sum->last_stretch != summing->n_stretches)
      increase(&sum->total, stretch->ns);
    sum->last_stretch = summing->n_stretches;
  }
}

static gboolean run_python_hotspots(const WplStatsRequest *request, WplRowSink *sink,
                                    GError **error)
{
  enum {
    SELF_TIME = 1,
    TOTAL_TIME = 3
  };
  static const WplColumn columns[] = {
      {N_("Self"), WPL_COLUMN_PERCENT},
      {N_("Self Time"), WPL_COLUMN_DURATION, 1},
      {N_("Total"), WPL_COLUMN_PERCENT},
      {N_("Total Time"), WPL_COLUMN_DURATION, 3},
      {N_("Self Samples"), WPL_COLUMN_COUNT, 4},
      {N_("Function"), WPL_COLUMN_NAME},
      {N_("File"), WPL_COLUMN_NAME},
      {N_("Line"), WPL_COLUMN_ID},
      {N_("Precision"), WPL_COLUMN_TEXT},
  };
  g_auto(Summing) summing = open_summing(request);
  summing.add_stretch = add_hotspot;
  if (!add_cpu_time(&summing, error))
    return FALSE;
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  for (guint i = 0; i < summing.sums->len; i++) {
    const Sum *sum = summing.sums->pdata[i];
    g_autofree char *name = g_path_get_basename(sum->line->file);
    const WplCell cells[] = {
        share_cell(sum->cpu, summing.whole),
        WPL_INT_CELL(sum->cpu),
        share_cell(sum->total, summing.whole),
        WPL_INT_CELL(sum->total),
        sum->line->is_function ? WPL_EMPTY_CELL : WPL_INT_CELL(sum->n_samples),
        WPL_TEXT_CELL(sum->line->function),
        WPL_NAME_CELL(sum->line->file, name),
        WPL_INT_CELL(sum->line->line),
        WPL_TEXT_CELL(wpl_code_line_precision(sum->line)),
    };
    wpl_table_add(table, &(WplRow){cells, .event = sum->event});
  }
  wpl_table_sort(table, TOTAL_TIME, TRUE);
  wpl_table_sort(table, SELF_TIME, TRUE);
  return wpl_send_table(request, table, sink, error);
}

static const WplOrigin *origin_of(Summing *summing, WplEventRef ref, const WplEvent *work)
{
  WplFound launch;
  gboolean has_launch = wpl_links_launch(summing->links, ref.lane, work, &launch);
  return wpl_origin_of_work(summing->origins, work, has_launch ? &launch : NULL);
}

static void add_work(Sum *sum, const WplOrigin *origin, WplEventRef ref, const WplEvent *work)
{
  wpl_cost_add(&sum->gpu, work->end - work->start, (WplSpan){work->start, work->end}, ref);
  increase(&sum->backward, origin->is_backward ? work->end - work->start : 0);
}

static void add_module_work(WplEventRef ref, const WplEvent *work, void *user_data)
{
  Summing *summing = user_data;
  const WplOrigin *origin = origin_of(summing, ref, work);
  increase(&summing->whole, work->end - work->start);
  if (origin->module)
    add_work(find_sum(summing, NULL, origin->module, ref), origin, ref, work);
}

static void add_to_outer_modules(Summing *summing, const Sum *sum)
{
  g_autofree char *path = g_strdup(sum->module);
  int depth = 0;
  for (char *end = strchr(path, 0); end && depth++ < MAX_OUTER_MODULES; end = strrchr(path, '.')) {
    *end = 0;
    increase(&find_sum(summing, NULL, path, sum->event)->total, sum->gpu.ns);
  }
}

static gboolean run_module_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  enum {
    SELF_TIME = 1,
    TOTAL_TIME
  };
  static const WplColumn columns[] = {
      {N_("Time"), WPL_COLUMN_PERCENT},
      {N_("GPU Time"), WPL_COLUMN_DURATION},
      {N_("With Submodules"), WPL_COLUMN_DURATION},
      {N_("Backward Time"), WPL_COLUMN_DURATION, 1},
      {N_("Operations"), WPL_COLUMN_COUNT, 2},
      {N_("Module"), WPL_COLUMN_NAME},
  };
  g_auto(Summing) summing = open_summing(request);
  if (!walk(&summing, WPL_KINDS_GPU_WORK, add_module_work, error))
    return FALSE;
  for (guint i = 0, n_own = summing.sums->len; i < n_own; i++)
    add_to_outer_modules(&summing, summing.sums->pdata[i]);
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  for (guint i = 0; i < summing.sums->len; i++) {
    const Sum *sum = summing.sums->pdata[i];
    const WplCell cells[] = {share_cell(sum->gpu.ns, summing.whole),
                             WPL_INT_CELL(sum->gpu.ns),
                             WPL_INT_CELL(sum->total),
                             WPL_INT_CELL(sum->backward),
                             WPL_INT_CELL(sum->gpu.count),
                             WPL_TEXT_CELL(sum->module)};
    wpl_table_add(table, &(WplRow){cells, .event = sum->event});
  }
  wpl_table_sort(table, TOTAL_TIME, TRUE);
  wpl_table_sort(table, SELF_TIME, TRUE);
  return wpl_send_table(request, table, sink, error);
}

static void add_line_work(WplEventRef ref, const WplEvent *work, void *user_data)
{
  const WplOrigin *origin = origin_of(user_data, ref, work);
  if (origin->line)
    add_work(find_sum(user_data, origin->line, NULL, ref), origin, ref, work);
}

static void add_line_time(const WplCpuStretch *stretch, void *summing)
{
  if (stretch->line)
    increase(&find_sum(summing, stretch->line, NULL, stretch->event)->cpu, stretch->ns);
}

static void add_line_idle(const WplLineShare *share, const WplIdlePart *part, void *user_data)
{
  Summing *summing = user_data;
  Sum *sum =
      find_sum(summing, wpl_code_line_adopt(summing->lines, share->line), NULL, part->culprit);
  wpl_cost_add(&sum->idle, share->ns, part->span, part->culprit);
}

/* By the time that a line keeps the GPU busy or waiting. */
static int compare_lines(const void *first, const void *second)
{
  const Sum *a = *(Sum *const *)first, *b = *(Sum *const *)second;
  int64_t x = wpl_add_saturating(a->gpu.ns, a->idle.ns),
          y = wpl_add_saturating(b->gpu.ns, b->idle.ns);
  return x != y ? (x < y) - (x > y) : (a->cpu < b->cpu) - (a->cpu > b->cpu);
}

static void add_line_row(WplTable *table, const WplReport *report, const Sum *sum)
{
  g_autofree char *name = g_path_get_basename(sum->line->file);
  g_autofree char *text = wpl_source_text(report, sum->line);
  const WplCell cells[] = {
      WPL_INT_CELL(sum->gpu.ns),
      WPL_INT_CELL(sum->idle.ns),
      WPL_INT_CELL(sum->cpu),
      WPL_INT_CELL(sum->gpu.count),
      WPL_TEXT_CELL(sum->line->function),
      WPL_NAME_CELL(sum->line->file, name),
      WPL_INT_CELL(sum->line->line),
      WPL_TEXT_CELL(wpl_code_line_precision(sum->line)),
      wpl_text_cell(text),
  };
  const WplCost *cost = sum->idle.ns > sum->gpu.ns ? &sum->idle : &sum->gpu;
  wpl_table_add(table, &(WplRow){cells, .event = cost->count ? cost->event : sum->event,
                                 .has_span = cost->count > 0, .span = cost->worst});
}

static gboolean run_source_line_sum(const WplStatsRequest *request, WplRowSink *sink,
                                    GError **error)
{
  static const WplColumn columns[] = {
      {N_("GPU Time"), WPL_COLUMN_DURATION}, {N_("Idle Time"), WPL_COLUMN_DURATION},
      {N_("CPU Time"), WPL_COLUMN_DURATION}, {N_("Operations"), WPL_COLUMN_COUNT, 2},
      {N_("Function"), WPL_COLUMN_NAME, 1},  {N_("File"), WPL_COLUMN_NAME},
      {N_("Line"), WPL_COLUMN_ID},           {N_("Precision"), WPL_COLUMN_TEXT},
      {N_("Code"), WPL_COLUMN_NAME},
  };
  g_autoptr(WplTable) table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  if (wpl_report_has_code_lines(request->report)) {
    g_auto(Summing) summing = open_summing(request);
    summing.add_stretch = add_line_time;
    if (!walk(&summing, WPL_KINDS_GPU_WORK, add_line_work, error) || !add_cpu_time(&summing, error))
      return FALSE;
    wpl_walk_idle_shares(request, add_line_idle, &summing);
    g_ptr_array_sort(summing.sums, compare_lines);
    for (guint i = 0; i < summing.sums->len; i++)
      add_line_row(table, request->report, summing.sums->pdata[i]);
  }
  return wpl_send_table(request, g_steal_pointer(&table), sink, error);
}

const WplStatsReport wpl_python_hotspots = {
    .name = "python_hotspots",
    .title = N_("Python hotspots"),
    .description = N_("CPU time by line of Python: that of the line itself and the native code "
                      "under it, and that with all the Python that it called."),
    .run = run_python_hotspots,
};

const WplStatsReport wpl_module_sum = {
    .name = "module_sum",
    .title = N_("GPU time by module"),
    .description = N_("GPU time by PyTorch module. Backward work counts for the module of its "
                      "forward operator."),
    .run = run_module_sum,
};

const WplStatsReport wpl_source_line_sum = {
    .name = "source_line_sum",
    .title = N_("Time by source line"),
    .description = N_("For each of your own lines: the GPU time of the work that it launched, the "
                      "GPU idle time that it caused, and its CPU time."),
    .run = run_source_line_sum,
};
