#include "diagnosis/operators/layers.h"

#include "diagnosis/operators/walk.h"
#include "diagnosis/reports.h"
#include "semantics/modules.h"
#include "semantics/origins.h"

#include <math.h>

#define MAX_DEPTH 64 /* the rest of a path is one part */

/* A use in the making. */
typedef struct {
  WplLayer *layer;
  const void *what; /* its operation, or else its label */
  WplOperationTotal total;
  WplLayerUse *use;
} Tally;

static guint hash_tally(const void *data)
{
  const Tally *tally = data;
  return (guint)(((uintptr_t)tally->layer * 31 + (uintptr_t)tally->what) >> 4);
}

static gboolean tallies_equal(const void *first, const void *second)
{
  const Tally *a = first, *b = second;
  return a->layer == b->layer && a->what == b->what;
}

int wpl_layer_uses_compare(const void *first, const void *second)
{
  const WplLayerUse *a = *(WplLayerUse *const *)first, *b = *(WplLayerUse *const *)second;
  int order = strcmp(a->name, b->name);
  order = order ? order : g_strcmp0(a->shapes, b->shapes);
  return order ? order : g_strcmp0(a->types, b->types);
}

void wpl_model_sum_add(WplModelSum *sum, const WplModelSum *more)
{
  uint64_t count = sum->gpu.count + more->gpu.count;
  int64_t ns = wpl_add_saturating(sum->gpu.ns, more->gpu.ns);
  if (!sum->gpu.count || more->gpu.worst_ns > sum->gpu.worst_ns)
    sum->gpu = more->gpu;
  sum->gpu.count = count;
  sum->gpu.ns = ns;
  sum->backward = wpl_add_saturating(sum->backward, more->backward);
  sum->no_flops = wpl_add_saturating(sum->no_flops, more->no_flops);
  sum->no_bytes = wpl_add_saturating(sum->no_bytes, more->no_bytes);
  sum->arithmetics |= more->arithmetics;
  wpl_demand_add(&sum->demand, more->demand);
}

static void free_layer(void *data)
{
  WplLayer *layer = data;
  g_free(layer->path);
  g_ptr_array_unref(layer->parts);
  g_ptr_array_unref(layer->uses);
  g_free(layer);
}

/* Takes `path`. */
static WplLayer *new_layer(char *path, size_t name_offset)
{
  WplLayer layer = {.parts = g_ptr_array_new(), .uses = g_ptr_array_new_with_free_func(g_free)};
  layer.path = path;
  layer.name = path + name_offset;
  return g_memdup2(&layer, sizeof layer);
}

static WplLayer *find_layer(WplLayers *layers, const char *path)
{
  WplLayer *layer = path ? g_hash_table_lookup(layers->by_path, path) : layers->top;
  if (layer)
    return layer;
  layer = layers->top;
  const char *start = path;
  for (int depth = 1; start; depth++) {
    const char *end = depth < MAX_DEPTH ? strchr(start, WPL_MODULE_SEPARATOR) : NULL;
    g_autofree char *outer = end ? g_strndup(path, (size_t)(end - path)) : g_strdup(path);
    WplLayer *part = g_hash_table_lookup(layers->by_path, outer);
    if (!part) {
      part = new_layer(g_steal_pointer(&outer), (size_t)(start - path));
      g_hash_table_insert(layers->by_path, part->path, part);
      g_ptr_array_add(layer->parts, part);
    }
    layer = part;
    start = end ? end + 1 : NULL;
  }
  return layer;
}

static void add_work(GHashTable *tallies, WplLayer *layer, const WplLabel *label,
                     const WplOperatorCall *call, const WplFound *work, gboolean is_backward)
{
  const WplOperation *operation = call->operation;
  Tally key = {layer, operation ? (const void *)operation : label};
  Tally *tally = g_hash_table_lookup(tallies, &key);
  if (!tally) {
    WplLayerUse use = operation ? (WplLayerUse){operation->name, operation->name, operation->shapes,
                                                operation->types, TRUE}
                                : (WplLayerUse){label->name, label->short_name};
    g_ptr_array_add(layer->uses, key.use = g_memdup2(&use, sizeof use));
    g_hash_table_add(tallies, tally = g_memdup2(&key, sizeof key));
  }
  const WplEvent *event = &work->event;
  WplModelSum *sum = &tally->use->sum;
  wpl_operation_total_add(&tally->total, call, event);
  wpl_cost_add(&sum->gpu, event->end - event->start, (WplSpan){event->start, event->end},
               work->ref);
  sum->backward = wpl_add_saturating(sum->backward, is_backward ? event->end - event->start : 0);
}

static void count_demand(const Tally *tally, const WplPeaks *peaks)
{
  WplModelSum *sum = &tally->use->sum;
  WplDemand demand =
      tally->total.operation ? wpl_operation_demand(&tally->total, peaks) : (WplDemand){NAN, NAN};
  if (isnan(demand.flops)) {
    sum->no_flops = sum->gpu.ns;
    demand.flops = demand.compute_ns = 0;
  }
  if (isnan(demand.bytes)) {
    sum->no_bytes = sum->gpu.ns;
    demand.bytes = demand.memory_ns = 0;
  }
  if (demand.flops > 0)
    sum->arithmetics = 1U << wpl_operation_arithmetic(&tally->total, peaks);
  sum->demand = demand;
}

static void read_gpu(WplLayers *layers, const WplStatsRequest *request, WplOrigins *origins,
                     WplTrackId gpu)
{
  g_autoptr(GArray) lanes = wpl_request_streams(request, gpu);
  g_autoptr(WplOperatorWalk) walk =
      wpl_operator_walk_new(request->report, layers->calls, lanes, request->scope.span);
  g_autoptr(GHashTable) tallies = g_hash_table_new_full(hash_tally, tallies_equal, g_free, NULL);
  for (const WplOperatorWork *piece; (piece = wpl_operator_walk_next(walk, request->progress));) {
    const WplOrigin *origin = wpl_origin_of_work(origins, &piece->work.event, piece->launch);
    add_work(tallies, find_layer(layers, origin->module),
             wpl_report_label(request->report, piece->work.event.label), &piece->call, &piece->work,
             origin->is_backward);
  }
  WplPeaks peaks = wpl_gpu_peaks(request->report, gpu);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, tallies);
  for (void *tally; g_hash_table_iter_next(&iterator, &tally, NULL);)
    count_demand(tally, &peaks);
}

static void keep_common_peaks(WplPeaks *common, WplPeaks peaks)
{
  for (size_t i = 0; i < G_N_ELEMENTS(peaks.flops); i++)
    common->flops[i] = common->flops[i] == peaks.flops[i] ? peaks.flops[i] : NAN;
  common->bytes = common->bytes == peaks.bytes ? peaks.bytes : NAN;
}

WplLayers *wpl_layers_read(const WplStatsRequest *request)
{
  WplReport *report = request->report;
  WplLayers *layers = g_new(WplLayers, 1);
  *layers = (WplLayers){new_layer(g_strdup(""), 0),
                        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_layer),
                        .calls = wpl_operator_calls_new(report)};
  if (!wpl_report_has_operators(report))
    return layers;
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(WplOrigins) origins = wpl_origins_new(report, lines, WPL_SPAN_ALL);
  g_autoptr(GArray) gpus = wpl_request_gpus(request);
  for (guint i = 0; i < gpus->len; i++) {
    WplTrackId gpu = g_array_index(gpus, WplTrackId, i);
    if (i == 0)
      layers->peaks = wpl_gpu_peaks(report, gpu);
    keep_common_peaks(&layers->peaks, wpl_gpu_peaks(report, gpu));
    read_gpu(layers, request, origins, gpu);
  }
  return layers;
}

void wpl_layers_free(WplLayers *layers)
{
  free_layer(layers->top);
  g_hash_table_unref(layers->by_path);
  wpl_operator_calls_free(layers->calls);
  g_free(layers);
}

static char *stem_of(const WplLayer *layer)
{
  return g_strndup(layer->name, wpl_module_stem_length(layer->name));
}

static int compare_texts(const void *first, const void *second)
{
  return strcmp(*(char *const *)first, *(char *const *)second);
}

/* A number alone doesn't make two layers alike: the parts of a Sequential differ. So they must also
 * have the same sorts of parts or, having none, run the same operators on the same shapes. */
static char *describe_sort(const WplLayer *layer)
{
  GString *text = g_string_new_len(layer->name, (gssize)wpl_module_stem_length(layer->name));
  if (!layer->name[text->len])
    return g_string_free(text, FALSE);
  g_autoptr(GPtrArray) traits = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < layer->parts->len; i++)
    g_ptr_array_add(traits, stem_of(layer->parts->pdata[i]));
  for (guint i = 0; !layer->parts->len && i < layer->uses->len; i++) {
    const WplLayerUse *use = layer->uses->pdata[i];
    g_ptr_array_add(traits, g_strconcat(use->name, use->shapes, NULL));
  }
  g_ptr_array_sort(traits, compare_texts);
  for (guint i = 0; i < traits->len; i++)
    if (i == 0 || !g_str_equal(traits->pdata[i - 1], traits->pdata[i]))
      g_string_append(g_string_append_c(text, '\n'), traits->pdata[i]);
  return g_string_free(text, FALSE);
}

GPtrArray *wpl_layers_group_parts(const GPtrArray *layers)
{
  GPtrArray *groups = g_ptr_array_new();
  g_autoptr(GHashTable) by_sort = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < layers->len; i++) {
    const GPtrArray *parts = ((const WplLayer *)layers->pdata[i])->parts;
    for (guint j = 0; j < parts->len; j++) {
      g_autofree char *sort = describe_sort(parts->pdata[j]);
      GPtrArray *group = g_hash_table_lookup(by_sort, sort);
      if (!group) {
        g_hash_table_insert(by_sort, g_steal_pointer(&sort), group = g_ptr_array_new());
        g_ptr_array_add(groups, group);
      }
      g_ptr_array_add(group, parts->pdata[j]);
    }
  }
  return groups;
}
