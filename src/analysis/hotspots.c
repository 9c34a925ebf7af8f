#include "analysis/hotspots.h"

#include "base/i18n.h"
#include "semantics/kernel-names.h"

/* Every distinct stack adds a path of its own to the bottom-up tree. Past this many nodes, the
 * rarest stacks stop at the callers that are there already. */
#define MAX_BOTTOM_UP_NODES 1000000
#define CANCEL_INTERVAL 4096

typedef struct {
  char *name, *module;
  WplFrameKind kind;
  uint64_t self, total;
  WplEventRef sample;
  size_t last_stack; /* a recursive function counts once for each sample */
} Function;

typedef struct {
  WplHotspot spot;
  const Function *function;
} Node;

/* The weights with one path. */
typedef struct {
  WplStackId frame;
  guint n_inner;
  Function **inner; /* within the frame, the innermost first */
  uint64_t count;
  int64_t heaviest;
  WplEventRef sample;
} Stack;

typedef struct {
  Node root;
  GPtrArray *nodes;
} Tree;

struct WplHotspots {
  WplReport *report;
  GPtrArray *functions;
  Tree top_down, bottom_up;
};

struct WplHotspotsBuilder {
  WplHotspots *hotspots;
  GPtrArray *stacks, *inner;
  Function **by_frame;
  GHashTable *known_stacks, *functions, *by_line, *children;
};

static guint hash_stack(const void *data)
{
  const Stack *stack = data;
  guint hash = stack->frame;
  for (guint i = 0; i < stack->n_inner; i++)
    hash = hash * 31 + (guint)((uintptr_t)stack->inner[i] >> 4);
  return hash;
}

static gboolean stacks_equal(const void *first, const void *second)
{
  const Stack *a = first, *b = second;
  return a->frame == b->frame && a->n_inner == b->n_inner &&
         (!a->n_inner || memcmp(a->inner, b->inner, a->n_inner * sizeof(Function *)) == 0);
}

static void free_stack(void *stack)
{
  g_free(((Stack *)stack)->inner);
  g_free(stack);
}

void wpl_hotspots_add(WplHotspotsBuilder *builder, WplStackId frame, int64_t weight,
                      WplEventRef event)
{
  Stack key = {frame, builder->inner->len, (Function **)builder->inner->pdata};
  uint64_t *total = &builder->hotspots->top_down.root.spot.total;
  /* The times of a damaged trace may add up to anything. */
  weight = MIN(weight, INT64_MAX - (int64_t)*total);
  if (weight > 0) {
    Stack *stack = g_hash_table_lookup(builder->known_stacks, &key);
    if (!stack) {
      key.inner = g_memdup2(key.inner, key.n_inner * sizeof(Function *));
      g_hash_table_add(builder->known_stacks, stack = g_memdup2(&key, sizeof key));
      g_ptr_array_add(builder->stacks, stack);
    }
    *total += (uint64_t)weight;
    stack->count += (uint64_t)weight;
    if (weight > stack->heaviest) {
      stack->heaviest = weight;
      stack->sample = event;
    }
  }
  g_ptr_array_set_size(builder->inner, 0);
}

static guint hash_function(const void *data)
{
  const Function *function = data;
  return g_str_hash(function->name) * 31 + g_str_hash(function->module);
}

static gboolean functions_equal(const void *first, const void *second)
{
  const Function *a = first, *b = second;
  return g_str_equal(a->name, b->name) && g_str_equal(a->module, b->module);
}

static void free_function(void *data)
{
  g_free(((Function *)data)->name);
  g_free(((Function *)data)->module);
  g_free(data);
}

static Function *find_function(WplHotspotsBuilder *builder, const WplFrame *frame)
{
  g_autofree char *module = *frame->module ? g_path_get_basename(frame->module) : g_strdup("");
  Function key = {frame->kind == WPL_FRAME_UNRESOLVED ? "[no symbol]" : (char *)frame->function,
                  module, frame->kind};
  Function *function = g_hash_table_lookup(builder->functions, &key);
  if (!function) {
    function = g_memdup2(&key, sizeof key);
    function->name = g_strdup(key.name);
    function->module = g_steal_pointer(&module);
    g_hash_table_add(builder->functions, function);
    g_ptr_array_add(builder->hotspots->functions, function);
  }
  return function;
}

void wpl_hotspots_push_name(WplHotspotsBuilder *builder, const char *name, const char *module)
{
  g_ptr_array_add(builder->inner,
                  find_function(builder, &(WplFrame){.function = name, .module = module}));
}

/* A file may have many a forward(), which only their lines tell apart. */
void wpl_hotspots_push_call(WplHotspotsBuilder *builder, const WplCodeLine *line)
{
  Function *function = g_hash_table_lookup(builder->by_line, line);
  if (!function) {
    g_autofree char *place = g_strdup_printf("%s:%u", line->file, line->line);
    function = find_function(
        builder,
        &(WplFrame){.function = line->function, .module = place, .kind = WPL_FRAME_PYTHON});
    g_hash_table_insert(builder->by_line, (void *)line, function);
  }
  g_ptr_array_add(builder->inner, function);
}

/* The innermost first. Nameless frames of one library in a row are one. */
static void list_functions(WplHotspotsBuilder *builder, const Stack *stack, GPtrArray *path)
{
  WplReport *report = builder->hotspots->report;
  g_ptr_array_set_size(path, 0);
  for (guint i = 0; i < stack->n_inner; i++)
    g_ptr_array_add(path, stack->inner[i]);
  int depth = 0;
  for (WplStackId id = stack->frame; id && depth++ < WPL_MAX_STACK_DEPTH;) {
    const WplFrame *frame = wpl_report_frame(report, id);
    if (!builder->by_frame[id])
      builder->by_frame[id] = find_function(builder, frame);
    if (frame->kind != WPL_FRAME_UNRESOLVED || path->len == 0 ||
        path->pdata[path->len - 1] != builder->by_frame[id])
      g_ptr_array_add(path, builder->by_frame[id]);
    id = frame->caller;
  }
}

static guint hash_node(const void *data)
{
  const Node *node = data;
  return (guint)(((uintptr_t)node->spot.parent * 31 + (uintptr_t)node->function) >> 4);
}

static gboolean nodes_equal(const void *first, const void *second)
{
  const Node *a = first, *b = second;
  return a->spot.parent == b->spot.parent && a->function == b->function;
}

/* Counts the stack in a child of `parent`. NULL if that is missing and may not be made. */
static Node *descend(WplHotspotsBuilder *builder, Tree *tree, const Node *parent,
                     const Function *function, const Stack *stack, gboolean may_grow)
{
  Node key = {{function->name, function->module, function->kind, .sample = stack->sample,
               .depth = parent->spot.depth + 1, .parent = &parent->spot},
              function};
  Node *node = g_hash_table_lookup(builder->children, &key);
  if (!node && !may_grow)
    return NULL;
  if (!node) {
    node = g_memdup2(&key, sizeof key);
    g_hash_table_add(builder->children, node);
    g_ptr_array_add(tree->nodes, node);
  }
  node->spot.total += stack->count;
  return node;
}

static void add_stack(WplHotspotsBuilder *builder, size_t number, const GPtrArray *path)
{
  const Stack *stack = builder->stacks->pdata[number];
  Tree *down = &builder->hotspots->top_down, *up = &builder->hotspots->bottom_up;
  Node *callee = &down->root, *caller = &up->root;
  caller->spot.total += stack->count;
  for (guint i = 0; i < path->len; i++) {
    Function *function = path->pdata[i];
    callee = descend(builder, down, callee, path->pdata[path->len - 1 - i], stack, TRUE);
    if (caller)
      caller = descend(builder, up, caller, function, stack,
                       i == 0 || up->nodes->len < MAX_BOTTOM_UP_NODES);
    if (i == 0) {
      caller->spot.self += stack->count;
      function->self += stack->count;
    }
    if (!function->sample.lane)
      function->sample = stack->sample;
    if (function->last_stack != number + 1)
      function->total += stack->count;
    function->last_stack = number + 1;
  }
  callee->spot.self += stack->count;
}

static int compare_stacks(const void *first, const void *second)
{
  const Stack *a = *(Stack *const *)first, *b = *(Stack *const *)second;
  return (a->count < b->count) - (a->count > b->count);
}

static int compare_nodes(const void *first, const void *second)
{
  const WplHotspot *a = *(WplHotspot *const *)first, *b = *(WplHotspot *const *)second;
  if (a->total != b->total)
    return a->total < b->total ? -1 : 1;
  return strcmp(b->function, a->function);
}

static void link_children(Tree *tree)
{
  g_ptr_array_sort(tree->nodes, compare_nodes);
  for (guint i = 0; i < tree->nodes->len; i++) {
    WplHotspot *spot = tree->nodes->pdata[i], *parent = (WplHotspot *)spot->parent;
    spot->next_sibling = parent->first_child;
    parent->first_child = spot;
  }
}

static Tree make_tree(const char *title, gboolean is_time)
{
  return (Tree){{{title, "", .is_time = is_time}}, g_ptr_array_new_with_free_func(g_free)};
}

WplHotspotsBuilder *wpl_hotspots_begin(WplReport *report, const char *title, gboolean is_time)
{
  WplHotspots *hotspots = g_atomic_rc_box_new(WplHotspots);
  *hotspots = (WplHotspots){wpl_report_ref(report), g_ptr_array_new_with_free_func(free_function),
                            make_tree(title, is_time), make_tree(title, is_time)};
  WplHotspotsBuilder builder = {hotspots,
                                g_ptr_array_new_with_free_func(free_stack),
                                g_ptr_array_new(),
                                g_new0(Function *, (size_t)wpl_report_n_frames(report) + 1),
                                g_hash_table_new(hash_stack, stacks_equal),
                                g_hash_table_new(hash_function, functions_equal),
                                g_hash_table_new(NULL, NULL),
                                g_hash_table_new(hash_node, nodes_equal)};
  return g_memdup2(&builder, sizeof builder);
}

static void free_builder(WplHotspotsBuilder *builder)
{
  g_hash_table_unref(builder->children);
  g_hash_table_unref(builder->by_line);
  g_hash_table_unref(builder->functions);
  g_hash_table_unref(builder->known_stacks);
  g_free(builder->by_frame);
  g_ptr_array_unref(builder->inner);
  g_ptr_array_unref(builder->stacks);
  g_free(builder);
}

WplHotspots *wpl_hotspots_finish(WplHotspotsBuilder *builder, const WplProgress *progress)
{
  g_autoptr(WplHotspots) hotspots = builder->hotspots;
  g_ptr_array_sort(builder->stacks, compare_stacks);
  g_autoptr(GPtrArray) path = g_ptr_array_new();
  for (guint i = 0; i < builder->stacks->len; i++) {
    if (i % CANCEL_INTERVAL == 0 && wpl_progress_is_cancelled(progress))
      break;
    list_functions(builder, builder->stacks->pdata[i], path);
    add_stack(builder, i, path);
  }
  free_builder(builder);
  if (wpl_progress_is_cancelled(progress))
    return NULL;
  link_children(&hotspots->top_down);
  link_children(&hotspots->bottom_up);
  return g_steal_pointer(&hotspots);
}

static void count_sample(WplEventRef ref, const WplEvent *sample, void *user_data)
{
  WplHotspotsBuilder *builder = user_data;
  if (!sample->stack)
    wpl_hotspots_push_name(builder,
                           wpl_report_label(builder->hotspots->report, sample->label)->name, "");
  wpl_hotspots_add(builder, sample->stack, 1, ref);
}

WplHotspots *wpl_hotspots_new(WplReport *report, const WplScope *scope, const WplProgress *progress)
{
  WplHotspotsBuilder *builder = wpl_hotspots_begin(report, _("All samples"), FALSE);
  g_autoptr(GArray) lanes = wpl_scope_resolve(report, scope, WPL_KIND_BIT(WPL_KIND_SAMPLE));
  wpl_scope_walk(report, lanes, scope->span, WPL_READ_ALL, count_sample, builder, progress, NULL);
  return wpl_hotspots_finish(builder, progress);
}

WplHotspots *wpl_hotspots_ref(WplHotspots *hotspots)
{
  return g_atomic_rc_box_acquire(hotspots);
}

static void clear_hotspots(void *data)
{
  WplHotspots *hotspots = data;
  g_ptr_array_unref(hotspots->top_down.nodes);
  g_ptr_array_unref(hotspots->bottom_up.nodes);
  g_ptr_array_unref(hotspots->functions);
  wpl_report_unref(hotspots->report);
}

void wpl_hotspots_unref(WplHotspots *hotspots)
{
  g_atomic_rc_box_release_full(hotspots, clear_hotspots);
}

const WplHotspot *wpl_hotspots_top_down(const WplHotspots *hotspots)
{
  return &hotspots->top_down.root.spot;
}

const WplHotspot *wpl_hotspots_bottom_up(const WplHotspots *hotspots)
{
  return &hotspots->bottom_up.root.spot;
}

const WplHotspot *wpl_hotspot_match(const WplHotspot *root, const WplHotspot *other)
{
  const WplHotspot *found = NULL, *node = root->first_child;
  for (other = other->first_child; node && other;) {
    if (g_str_equal(node->function, other->function) && g_str_equal(node->module, other->module)) {
      found = node;
      node = node->first_child;
      other = other->first_child;
    } else {
      node = node->next_sibling;
    }
  }
  return found;
}

WplTable *wpl_hotspots_table(const WplHotspots *hotspots)
{
  enum {
    SELF_SAMPLES = 1,
    TOTAL_SAMPLES = 3
  };
  static const WplColumn of_samples[] = {
      {N_("Self"), WPL_COLUMN_PERCENT},  {N_("Self Samples"), WPL_COLUMN_COUNT, 1},
      {N_("Total"), WPL_COLUMN_PERCENT}, {N_("Total Samples"), WPL_COLUMN_COUNT, 2},
      {N_("Function"), WPL_COLUMN_NAME}, {N_("Module"), WPL_COLUMN_NAME},
  };
  static const WplColumn of_time[] = {
      {N_("Self"), WPL_COLUMN_PERCENT},  {N_("Self Time"), WPL_COLUMN_DURATION, 1},
      {N_("Total"), WPL_COLUMN_PERCENT}, {N_("Total Time"), WPL_COLUMN_DURATION, 2},
      {N_("Function"), WPL_COLUMN_NAME}, {N_("Module"), WPL_COLUMN_NAME},
  };
  WplTable *table = wpl_table_new(hotspots->top_down.root.spot.is_time ? of_time : of_samples,
                                  G_N_ELEMENTS(of_samples));
  double all = (double)hotspots->top_down.root.spot.total;
  for (guint i = 0; i < hotspots->functions->len; i++) {
    const Function *function = hotspots->functions->pdata[i];
    g_autofree char *brief = wpl_function_brief_name(function->name);
    const WplCell cells[] = {
        WPL_REAL_CELL(100 * (double)function->self / all),
        WPL_INT_CELL(function->self),
        WPL_REAL_CELL(100 * (double)function->total / all),
        WPL_INT_CELL(function->total),
        WPL_NAME_CELL(function->name, brief),
        WPL_TEXT_CELL(function->module),
    };
    wpl_table_add(table, &(WplRow){cells, .event = function->sample});
  }
  wpl_table_sort(table, TOTAL_SAMPLES, TRUE);
  wpl_table_sort(table, SELF_SAMPLES, TRUE);
  return table;
}
