#include "semantics/operators/gradients.h"

#include "report/cursor.h"

#define ENGINE_PREFIX "autograd::engine::evaluate_function"
#define ACCUMULATION "torch::autograd::AccumulateGrad"
#define OPTIMIZER_PREFIX "Optimizer.step#"
#define LISTS_PREFIX "aten::_foreach_"

/* Fewer unused elements than this share of all may be tensors that were matched wrongly. */
#define MIN_UNUSED_SHARE 0.5

typedef struct {
  guint key; /* never 0 */
  guint rank;
  double n_elements;
} Shape;

typedef struct {
  Shape shape;
  int64_t end;
} Gradient;

typedef struct {
  WplSpan span;
  guint first, end; /* of `gradients` */
} Pass;

/* What the optimizers do between two passes. */
typedef struct {
  GHashTable *calls;      /* by operator and shape: how many tensors it was given */
  GHashTable *tensors;    /* by shape: the most of those */
  WplSpan step;           /* the latest */
  gboolean is_step_blind; /* no operator in it has shown a tensor */
} Update;

typedef struct {
  WplReport *report;
  WplTrackId thread; /* the optimizer's */
  GArray *gradients, *passes, *shapes;
  Pass pass; /* the latest */
  gboolean is_in_pass, is_in_doubt;
  Update update;
  GHashTable *trained; /* `tensors` of the first whole update; NULL before that */
  GHashTable *handled; /* the set of shapes that the program works on by itself */
  double longest_list; /* the elements of the largest whose shapes the trace lacks */
} Reading;

static guint count_of(GHashTable *counts, guint key)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(counts, GUINT_TO_POINTER(key)));
}

static guint count_one(GHashTable *counts, guint key)
{
  guint count = count_of(counts, key) + 1;
  g_hash_table_insert(counts, GUINT_TO_POINTER(key), GUINT_TO_POINTER(count));
  return count;
}

/* Fills `shapes` with those of the operator's first input, which may be a list. Scalars are left
 * out. */
static void read_shapes(Reading *reading, const WplEvent *event)
{
  g_autofree WplArgs *args = wpl_report_args(reading->report, event->args);
  const WplArg *arg = wpl_args_find(args, "Input Dims");
  const char *text =
      arg && (arg->type == WPL_ARG_JSON || arg->type == WPL_ARG_TEXT) ? arg->text : "";
  g_array_set_size(reading->shapes, 0);
  Shape shape = {0};
  for (int depth = 0; *text; text++) {
    if (*text == '[') {
      depth++;
      shape = (Shape){1, 0, 1};
    } else if (g_ascii_isdigit(*text)) {
      char *end;
      guint64 size = g_ascii_strtoull(text, &end, 10);
      shape = (Shape){(shape.key * 1000003 + (guint)size) << 1 | 1, shape.rank + 1,
                      shape.n_elements * (double)size};
      text = end - 1;
    } else if (*text == ']') {
      if (shape.rank > 0 && shape.n_elements > 1)
        g_array_append_val(reading->shapes, shape);
      shape = (Shape){0};
      if (--depth <= 1)
        break;
    }
  }
  /* A long list has no shapes, and a capture has its total only if it is of one type. */
  const WplArg *types = wpl_args_find(args, "Input type");
  if (reading->shapes->len == 0 && types && types->type == WPL_ARG_JSON &&
      g_str_has_prefix(types->text, "[\"TensorList\""))
    reading->longest_list =
        MAX(reading->longest_list, (double)wpl_args_int(args, "List elements", INT64_MAX));
}

static void forget_update(Update *update)
{
  g_hash_table_remove_all(update->calls);
  g_hash_table_unref(update->tensors);
  update->tensors = g_hash_table_new(NULL, NULL);
}

static gboolean are_counts_equal(GHashTable *a, GHashTable *b)
{
  GHashTableIter each;
  g_hash_table_iter_init(&each, a);
  for (void *key, *count; g_hash_table_iter_next(&each, &key, &count);)
    if (g_hash_table_lookup(b, key) != count)
      return FALSE;
  return g_hash_table_size(a) == g_hash_table_size(b);
}

/* Optimizers that take turns, as a GAN's do, may each use what the other leaves. One with kernels
 * of its own shows no tensors. A step that began before the pass is running it as its closure. */
static void begin_pass(Reading *reading, const WplEvent *event)
{
  Update *update = &reading->update;
  if (reading->passes->len > 0 && g_hash_table_size(update->tensors) > 0) {
    if (!reading->trained)
      reading->trained = g_hash_table_ref(update->tensors);
    reading->is_in_doubt |= !are_counts_equal(reading->trained, update->tensors);
  }
  reading->is_in_doubt |= update->is_step_blind && update->step.end <= event->start;
  forget_update(update);
  reading->pass = (Pass){{event->start, event->end}, reading->gradients->len};
  reading->is_in_pass = TRUE;
}

static void note_update(Reading *reading, const WplEvent *event)
{
  Update *update = &reading->update;
  read_shapes(reading, event);
  for (guint i = 0; i < reading->shapes->len; i++) {
    guint key = g_array_index(reading->shapes, Shape, i).key;
    if (count_one(update->calls, key * 8191 + event->label) > count_of(update->tensors, key))
      count_one(update->tensors, key);
    update->is_step_blind = FALSE;
  }
}

/* As an update by hand, clipping, an attack on the input or a measure of importance do. */
static gboolean may_use_gradient(const char *name)
{
  static const char *const prefixes[] = {
      LISTS_PREFIX, "aten::add", "aten::sub",    "aten::mul",  "aten::lerp",  "aten::pow",
      "aten::sign", "aten::abs", "aten::linalg", "aten::norm", "aten::clone", "aten::square"};
  for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
    if (g_str_has_prefix(name, prefixes[i]))
      return !g_str_has_suffix(name, "addmm");
  return FALSE;
}

/* The step of an optimizer that takes a closure holds the forward pass too. */
static void read_between_passes(Reading *reading, const WplEvent *event, const char *name)
{
  Update *update = &reading->update;
  if (reading->is_in_pass) {
    reading->pass.end = reading->gradients->len;
    g_array_append_val(reading->passes, reading->pass);
    reading->is_in_pass = FALSE;
  }
  if (g_str_has_prefix(name, OPTIMIZER_PREFIX) && event->start >= update->step.end) {
    reading->is_in_doubt |= update->is_step_blind;
    update->step = (WplSpan){event->start, event->end};
    update->is_step_blind = reading->passes->len > 0;
  } else if (event->start < update->step.end &&
             (may_use_gradient(name) || g_str_has_prefix(name, "aten::_fused_")) &&
             !g_str_has_suffix(name, "dropout")) {
    note_update(reading, event);
  } else if (may_use_gradient(name)) {
    read_shapes(reading, event);
    for (guint i = 0; i < reading->shapes->len; i++)
      count_one(reading->handled, g_array_index(reading->shapes, Shape, i).key);
  }
}

static void read_operator(Reading *reading, const WplEvent *event, WplTrackId thread)
{
  const char *name = wpl_report_label(reading->report, event->label)->name;
  if (g_str_has_prefix(name, ENGINE_PREFIX)) {
    if (!reading->is_in_pass)
      begin_pass(reading, event);
    reading->pass.span.end = MAX(reading->pass.span.end, event->end);
  } else if (reading->is_in_pass && g_str_equal(name, ACCUMULATION)) {
    read_shapes(reading, event);
    /* One without a shape is a scalar, which may be trained. */
    Gradient gradient = {.end = event->end};
    if (reading->shapes->len > 0)
      gradient.shape = g_array_index(reading->shapes, Shape, 0);
    g_array_append_val(reading->gradients, gradient);
  } else if (thread == reading->thread && event->start >= reading->pass.span.end) {
    read_between_passes(reading, event, name);
  }
}

/* An optimizer that flattens or shards its parameters has tensors that no gradient is like. */
static gboolean has_only_gradients_shapes(const Reading *reading)
{
  g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < reading->gradients->len; i++) {
    guint key = g_array_index(reading->gradients, Gradient, i).shape.key;
    if (count_of(reading->trained, key))
      count_one(matched, key);
  }
  return g_hash_table_size(matched) == g_hash_table_size(reading->trained);
}

/* Of gradients with one shape, the first are taken to be the trained ones. */
static void judge_pass(const Reading *reading, const Pass *pass, WplUnusedGradients *found)
{
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  WplSpan tail = pass->span;
  double all = 0, unused = 0;
  uint64_t n_unused = 0;
  for (guint i = pass->first; i < pass->end; i++) {
    const Gradient *gradient = &g_array_index(reading->gradients, Gradient, i);
    Shape shape = gradient->shape;
    all += shape.n_elements;
    unused += shape.n_elements;
    n_unused++;
    if (shape.n_elements <= reading->longest_list || count_of(reading->handled, shape.key) ||
        count_one(seen, shape.key) <= count_of(reading->trained, shape.key)) {
      tail.start = gradient->end;
      unused = 0;
      n_unused = 0;
    }
  }
  if (unused <= MIN_UNUSED_SHARE * all)
    return;
  g_array_append_val(found->tails, tail);
  if (n_unused > found->n_unused)
    *found = (WplUnusedGradients){found->tails, n_unused, pass->end - pass->first};
}

/* 0 unless exactly one thread steps an optimizer. */
static WplTrackId find_optimizer_thread(WplReport *report, const GArray *lanes, WplSpan span)
{
  WplTrackId thread = 0;
  for (guint i = 0; i < lanes->len; i++) {
    WplLaneId lane = g_array_index(lanes, WplLaneId, i);
    g_auto(WplCursor) cursor = wpl_cursor_open_outline(report, lane, span);
    const WplEvent *event;
    while ((event = wpl_cursor_next(&cursor)) &&
           !g_str_has_prefix(wpl_report_label(report, event->label)->name, OPTIMIZER_PREFIX))
      continue;
    WplTrackId own = event ? wpl_lane_track(report, lane)->thread : 0;
    if (own && thread && own != thread)
      return 0;
    thread = own ? own : thread;
  }
  return thread;
}

WplUnusedGradients wpl_find_unused_gradients(WplReport *report, WplTrackId process, WplSpan span)
{
  WplUnusedGradients found = {g_array_new(FALSE, FALSE, sizeof(WplSpan))};
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, process, WPL_KINDS_RANGE, lanes);
  WplTrackId thread = find_optimizer_thread(report, lanes, span);
  if (!thread)
    return found;
  g_autoptr(GArray) gradients = g_array_new(FALSE, FALSE, sizeof(Gradient)),
                    passes = g_array_new(FALSE, FALSE, sizeof(Pass)),
                    shapes = g_array_new(FALSE, FALSE, sizeof(Shape));
  g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL),
                        handled = g_hash_table_new(NULL, NULL);
  Reading reading = {report,
                     thread,
                     gradients,
                     passes,
                     shapes,
                     .pass.span.end = INT64_MIN,
                     .update = {calls, g_hash_table_new(NULL, NULL), .step.end = INT64_MIN},
                     .handled = handled};
  g_autoptr(WplMerge) merge =
      wpl_merge_new(report, (const WplLaneId *)(void *)lanes->data, lanes->len, span);
  WplEventRef ref;
  for (const WplEvent *event; !reading.is_in_doubt && (event = wpl_merge_next(merge, &ref));)
    read_operator(&reading, event, wpl_lane_track(report, ref.lane)->thread);
  if (!reading.is_in_doubt && reading.trained && has_only_gradients_shapes(&reading))
    for (guint i = 0; i < passes->len; i++)
      judge_pass(&reading, &g_array_index(passes, Pass, i), &found);
  g_hash_table_unref(reading.update.tensors);
  g_clear_pointer(&reading.trained, g_hash_table_unref);
  return found;
}
