/* `critical_path_sum` */
#include "base/i18n.h"
#include "diagnosis/replay/path.h"
#include "diagnosis/replay/places.h"
#include "diagnosis/replay/replay-private.h"
#include "diagnosis/replay/sample.h"
#include "diagnosis/reports.h"

#include <math.h>

typedef struct {
  /* The key; the texts are interned. */
  WplPathCause cause;
  const WplName *name;
  const char *operator_name;
  const WplCodeLine *line;

  double ns, longest_ns;
  WplEventRef longest;
  guint order;
} Row;

typedef struct {
  WplLexicon *lexicon;
  WplPlaces *places;
  GStringChunk *texts;
  GHashTable *by_key;
  GPtrArray *rows;
} Sums;

static guint hash_row(const void *data)
{
  const Row *row = data;
  return ((row->cause * 31 + g_direct_hash(row->name)) * 31 + g_direct_hash(row->operator_name)) *
             31 +
         g_direct_hash(row->line);
}

static gboolean rows_equal(const void *first, const void *second)
{
  const Row *a = first, *b = second;
  return a->cause == b->cause && a->name == b->name && a->operator_name == b->operator_name &&
         a->line == b->line;
}

static void add(Sums *sums, Row key, double ns, WplEventRef event)
{
  if (ns <= 0)
    return;
  if (key.operator_name)
    key.operator_name = g_string_chunk_insert_const(sums->texts, key.operator_name);
  Row *row = g_hash_table_lookup(sums->by_key, &key);
  if (!row) {
    key.order = sums->rows->len;
    g_hash_table_add(sums->by_key, row = g_memdup2(&key, sizeof key));
    g_ptr_array_add(sums->rows, row);
  }
  row->ns += ns;
  if (ns > row->longest_ns) {
    row->longest_ns = ns;
    row->longest = event;
  }
}

/* Shares out `ns` by what the thread did within `span`. */
static void add_stretch(Sums *sums, const WplReplay *replay, const WplPathPart *of, WplSpan span,
                        double ns)
{
  WplPathCause cause = of->cause;
  WplTrackId thread = wpl_node(replay, of->node)->thread;
  int64_t own = 0;
  WplIdlePart part;
  for (WplSpan rest = span; wpl_places_next_part(sums->places, thread, &rest, &part);)
    own += part.cause == WPL_IDLE_PROFILER ? 0 : part.span.end - part.span.start;
  if (!own)
    add(sums, (Row){cause}, ns, (WplEventRef){0});
  for (WplSpan rest = span; own && wpl_places_next_part(sums->places, thread, &rest, &part);) {
    if (part.cause == WPL_IDLE_PROFILER)
      continue;
    int64_t left = wpl_span_length(part.span);
    Row key = {cause, part.name,
               wpl_place_at(sums->places, thread, part.span.start)->operator_name};
    const GArray *shares = wpl_places_pooled_shares(sums->places, replay, of->node, &part);
    for (guint i = 0; i < shares->len; i++) {
      const WplLineShare *share = &g_array_index(shares, WplLineShare, i);
      key.line = share->line;
      add(sums, key, ns * (double)share->ns / (double)own, part.culprit);
      left -= share->ns;
    }
    key.line = NULL;
    add(sums, key, left > (int64_t)shares->len ? ns * (double)left / (double)own : 0, part.culprit);
  }
}

static void add_part(Sums *sums, const WplReplay *replay, const WplPathPart *part, double weight)
{
  double ns = weight * (double)part->ns;
  Row key = {part->cause};
  const WplNode *node = part->node == WPL_NO_NODE ? NULL : wpl_node(replay, part->node);
  WplSpan before = node ? wpl_replay_host_time(replay, part->node) : (WplSpan){0};
  if (!node || part->cause == WPL_PATH_KERNEL_GAP || part->cause == WPL_PATH_LATENCY) {
    add(sums, key, ns, node ? node->found.ref : (WplEventRef){0});
  } else if (node->sort == WPL_NODE_HANDOVER && part->cause != WPL_PATH_HOST) {
    add_stretch(sums, replay, part, (WplSpan){node->found.event.start, node->found.event.end}, ns);
  } else if (part->cause == WPL_PATH_HOST && before.end - before.start > WPL_MAX_CALLING_NS) {
    add_stretch(sums, replay, part, before, ns);
  } else {
    const WplOrigin *origin = wpl_place_of_node(sums->places, replay, part->node);
    if (part->cause != WPL_PATH_HOST && node->found.ref.lane)
      key.name = wpl_lexicon_label(sums->lexicon, node->found.event.label);
    key.operator_name = origin->operator_name;
    key.line = origin->line;
    add(sums, key, ns, node->found.ref);
  }
}

static int compare_rows(const void *first, const void *second)
{
  const Row *a = *(const Row *const *)first, *b = *(const Row *const *)second;
  return a->ns != b->ns ? (a->ns < b->ns ? 1 : -1) : (a->order > b->order) - (a->order < b->order);
}

static void send_rows(const Sums *sums, const WplReplaySample *sample, WplRowSink *sink)
{
  g_ptr_array_sort(sums->rows, compare_rows);
  for (guint i = 0; i < sums->rows->len; i++) {
    const Row *row = sums->rows->pdata[i];
    const WplCodeLine *line = row->line;
    const char *slash = line ? strrchr(line->file, '/') : NULL;
    const WplCell cells[] = {
        WPL_REAL_CELL(100 * row->ns / (double)MAX(sample->unchanged, 1)),
        WPL_INT_CELL(llround(row->ns)),
        sample->n_steps ? WPL_INT_CELL(llround(row->ns / (double)sample->n_steps)) : WPL_EMPTY_CELL,
        WPL_NAME_CELL(wpl_path_cause_name(row->cause), wpl_path_cause_title(row->cause)),
        row->name ? WPL_NAME_CELL(row->name->text, row->name->brief) : WPL_EMPTY_CELL,
        wpl_text_cell(row->operator_name),
        line ? WPL_NAME_CELL(line->file, slash ? slash + 1 : NULL) : WPL_EMPTY_CELL,
        line ? WPL_INT_CELL(line->line) : WPL_EMPTY_CELL,
        line ? WPL_TEXT_CELL(wpl_code_line_precision(line)) : WPL_EMPTY_CELL,
    };
    if (!sink->add(sink, &(WplRow){cells, .event = row->longest, .longest = row->longest}))
      break;
  }
}

static gboolean run_critical_path_sum(const WplStatsRequest *request, WplRowSink *sink,
                                      GError **error)
{
  static const WplColumn columns[] = {
      {N_("Time"), WPL_COLUMN_PERCENT},
      {N_("Total Time"), WPL_COLUMN_DURATION},
      {N_("Per Step"), WPL_COLUMN_DURATION, 1},
      {N_("Cause"), WPL_COLUMN_NAME},
      {N_("Name"), WPL_COLUMN_NAME},
      {N_("Operator"), WPL_COLUMN_NAME},
      {N_("File"), WPL_COLUMN_NAME},
      {N_("Line"), WPL_COLUMN_ID},
      {N_("Precision"), WPL_COLUMN_TEXT, 2},
  };
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(request->report, request->progress);
  g_autoptr(WplSteps) steps = wpl_request_steps(lexicon, request);
  g_autoptr(GArray) gpus = wpl_request_gpus(request);
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  if (!steps->gpu || !gpus->len || wpl_progress_is_cancelled(request->progress))
    return wpl_progress_step(request->progress, _("Reading events"), 1, error);

  g_autoptr(WplReplaySample) sample = wpl_replay_sample_new(
      request->report, steps, wpl_replay_choose_span(request->report, steps, request->scope.span),
      WPL_USUAL_SAMPLE_NODES);
  g_autoptr(WplPlaces) places = wpl_places_new(lexicon);
  g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
  g_autoptr(GHashTable) by_key = g_hash_table_new(hash_row, rows_equal);
  g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
  Sums sums = {lexicon, places, texts, by_key, rows};
  for (size_t i = 0; i < sample->n_items; i++) {
    if (!wpl_progress_step(request->progress, _("Reading events"),
                           (double)i / (double)sample->n_items, error))
      return FALSE;
    const WplSampled *item = &sample->items[i];
    g_autoptr(GArray) path = wpl_replay_path(item->replay);
    wpl_places_pool_samples(places, item->replay);
    for (guint k = 0; k < path->len; k++)
      add_part(&sums, item->replay, &g_array_index(path, WplPathPart, k), item->weight);
  }
  send_rows(&sums, sample, sink);
  return wpl_progress_step(request->progress, _("Reading events"), 1, error);
}

static const char *explain_absence(const WplReport *report)
{
  return _("there is no GPU work here.");
}

const WplStatsReport wpl_critical_path_sum = {
    .name = "critical_path_sum",
    .title = N_("Critical path"),
    .description = N_("What the length of the steady steps is made of, by cause, kernel, operator "
                      "and line. Only making these faster shortens a step. For a long run, it is "
                      "estimated from typical and outlying steps."),
    .run = run_critical_path_sum,
    .explain_absence = explain_absence,
};
