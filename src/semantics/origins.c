#include "semantics/origins.h"

#include "report/lane-follower.h"
#include "report/vocabulary.h"
#include "semantics/names.h"
#include "semantics/operators/forwards.h"

/* Arguments of an operator, as PyTorch's traces name them. */
#define ARG_SHAPES "Input Dims"
#define ARG_OLD_SHAPES "Input dims"
#define ARG_TYPES "Input type"
#define ARG_MODULE "module"
/* Work that a graph replays has this, with its inputs and module, from when it was captured. */
#define ARG_OPERATOR "operator"
#define ARG_PASS "pass"

#define MODULE_PREFIX "nn.Module: "
#define ENGINE_PREFIX "autograd::engine::"
#define ENGINE_FOLDER "torch/autograd/"
#define SIZES_MARK ", sizes = "

/* Each followed thread holds a block of each of its lanes. */
#define MAX_FOLLOWED_THREADS 32

typedef struct {
  WplOpenRanges *ranges;
  const WplTrack *call_track; /* nullable */
  GArray *calls;              /* of WplWatch: its lanes; made at the first need */
} Thread;

struct WplOrigins {
  WplReport *report;
  WplCodeLines *lines;
  GHashTable *threads;
  WplForwards *forwards;
  GArray *calls; /* of WplLabelId */
  WplOrigin origin;
  GString *operator_name, *shapes, *types, *module;

  /* The backward operator that was looked into last, and what its forward one gave. */
  WplEventRef backward;
  WplOrigin of_forward;
  GString *forward_module;
};

static void free_thread(void *data)
{
  Thread *thread = data;
  wpl_open_ranges_free(thread->ranges);
  g_array_unref(thread->calls);
  g_free(thread);
}

WplOrigins *wpl_origins_new(WplReport *report, WplCodeLines *lines, WplSpan horizon)
{
  WplOrigins *origins = g_new(WplOrigins, 1);
  *origins = (WplOrigins){
      .report = report,
      .lines = lines,
      .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
      .forwards = wpl_forwards_new(report, horizon),
      .calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId)),
      .operator_name = g_string_new(NULL),
      .shapes = g_string_new(NULL),
      .types = g_string_new(NULL),
      .module = g_string_new(NULL),
      .forward_module = g_string_new(NULL),
  };
  return origins;
}

void wpl_origins_free(WplOrigins *origins)
{
  g_hash_table_unref(origins->threads);
  wpl_forwards_free(origins->forwards);
  g_array_unref(origins->calls);
  g_string_free(origins->operator_name, TRUE);
  g_string_free(origins->shapes, TRUE);
  g_string_free(origins->types, TRUE);
  g_string_free(origins->module, TRUE);
  g_string_free(origins->forward_module, TRUE);
  g_free(origins);
}

/* Valid until another thread is followed. */
static Thread *follow(WplOrigins *origins, WplTrackId id)
{
  Thread *thread = g_hash_table_lookup(origins->threads, GUINT_TO_POINTER(id));
  if (thread)
    return thread;
  if (g_hash_table_size(origins->threads) >= MAX_FOLLOWED_THREADS)
    g_hash_table_remove_all(origins->threads);
  thread = g_new(Thread, 1);
  *thread = (Thread){wpl_open_ranges_new(origins->report, id, 0),
                     wpl_python_call_track(origins->report, id), wpl_watches_new()};
  g_hash_table_insert(origins->threads, GUINT_TO_POINTER(id), thread);
  return thread;
}

static const WplOpenRanges *ranges_at(WplOrigins *origins, WplTrackId thread, int64_t time)
{
  WplOpenRanges *ranges = follow(origins, thread)->ranges;
  if (time < ranges->valid.start || time >= ranges->valid.end)
    wpl_open_ranges_look(ranges, time, WPL_KINDS_RANGE, WPL_RANGES_OWN);
  return ranges;
}

static const WplLabel *label_of(const WplOrigins *origins, const WplEvent *event)
{
  return wpl_report_label(origins->report, event->label);
}

/* Leaves out the calls that began before `since`. */
static void list_calls(WplOrigins *origins, WplTrackId id, int64_t time, int64_t since,
                       GArray *calls)
{
  Thread *thread = follow(origins, id);
  const WplTrack *track = thread->call_track;
  if (!track)
    return;
  while (thread->calls->len < MIN(track->n_lanes, WPL_MAX_STACK_DEPTH)) {
    WplLaneId lane = track->first_lane + thread->calls->len;
    WplWatch watch = {wpl_cursor_open(origins->report, lane, WPL_SPAN_ALL),
                      {INT64_MIN, wpl_report_lane(origins->report, lane)->span.start}};
    g_array_append_val(thread->calls, watch);
  }
  int64_t until = INT64_MAX;
  for (guint depth = thread->calls->len; depth-- > 0;) {
    const WplEvent *call =
        wpl_watch_at(&g_array_index(thread->calls, WplWatch, depth), time, &until);
    if (call && call->start >= since)
      g_array_append_val(calls, call->label);
  }
}

void wpl_origin_python_calls(WplOrigins *origins, WplTrackId thread, int64_t time, GArray *calls)
{
  list_calls(origins, thread, time, INT64_MIN, calls);
}

static const WplCodeLine *find_own_line(WplOrigins *origins, WplTrackId thread, int64_t time,
                                        WplStackId stack)
{
  const WplCodeLine *line = wpl_code_line_of_stack(origins->lines, stack);
  if (line)
    return line;
  GArray *calls = g_array_set_size(origins->calls, 0);
  list_calls(origins, thread, time, INT64_MIN, calls);
  for (guint i = 0; i < calls->len && (!line || line->owner != WPL_CODE_USER); i++)
    line = wpl_code_line_prefer(
        line, wpl_code_line_of_call(origins->lines, g_array_index(calls, WplLabelId, i)));
  return line;
}

/* Of the modules that were entered from `since` on. Writes it to `path`; NULL if there is none. */
static const char *find_own_module(WplOrigins *origins, WplTrackId thread, int64_t time,
                                   int64_t since, GString *path)
{
  const WplOpenRanges *ranges = ranges_at(origins, thread, time);
  for (size_t i = ranges->n_items; i-- > 0 && ranges->items[i].event->start >= since;) {
    const WplEvent *range = ranges->items[i].event;
    if (!range->args || label_of(origins, range)->kind != WPL_KIND_OPERATOR)
      continue;
    g_autofree WplArgs *args = wpl_report_args(origins->report, range->args);
    const char *module = wpl_args_text(args, ARG_MODULE, "");
    if (*module)
      return g_string_assign(path, module)->str;
  }
  GArray *calls = g_array_set_size(origins->calls, 0);
  list_calls(origins, thread, time, since, calls);
  g_string_truncate(path, 0);
  for (guint i = calls->len; i-- > 0;) {
    const char *name = wpl_report_label(origins->report, g_array_index(calls, WplLabelId, i))->name;
    if (g_str_has_prefix(name, MODULE_PREFIX))
      g_string_append(g_string_append(path, path->len ? "." : ""), name + strlen(MODULE_PREFIX));
  }
  return path->len ? path->str : NULL;
}

static WplStackId find_call_stack(WplReport *report, WplTrackId thread, const WplEvent *around)
{
  const WplTrack *calls = wpl_report_child(report, thread, WPL_TRACK_API);
  if (around->stack || !calls || !calls->n_lanes)
    return around->stack;
  g_auto(WplCursor) cursor =
      wpl_cursor_open(report, calls->first_lane, (WplSpan){around->start, around->end});
  for (const WplEvent *call; (call = wpl_cursor_next(&cursor));)
    if (call->stack)
      return call->stack;
  return 0;
}

/* An operator has the stack of the calls that it makes. One that makes none, such as a transpose,
 * has that of the numbered operator around it. */
static WplStackId find_forward_stack(WplOrigins *origins, WplTrackId thread,
                                     const WplEvent *forward)
{
  WplStackId stack = find_call_stack(origins->report, thread, forward);
  const WplOpenRanges *ranges = ranges_at(origins, thread, forward->start);
  for (size_t i = ranges->n_items; !stack && i-- > 0;)
    if (wpl_autograd_numbers(origins->report, ranges->items[i].event).sequence >= 0)
      stack = find_call_stack(origins->report, thread, ranges->items[i].event);
  return stack;
}

static void read_forward(WplOrigins *origins, WplTrackId process, WplAutogradNumbers backward,
                         int64_t before)
{
  WplOrigin *origin = &origins->of_forward;
  *origin = (WplOrigin){0};
  WplEventRef forward = wpl_forwards_find(origins->forwards, process, backward, before);
  if (!forward.lane || !wpl_report_event(origins->report, forward, &origin->forward.event))
    return;
  WplTrackId thread = wpl_lane_track(origins->report, forward.lane)->thread;
  int64_t start = origin->forward.event.start;
  origin->forward.ref = forward;
  origin->stack = find_forward_stack(origins, thread, &origin->forward.event);
  origin->line = find_own_line(origins, thread, start, origin->stack);
  origin->module = find_own_module(origins, thread, start, INT64_MIN, origins->forward_module);
}

static gboolean is_of_engine(const WplOrigins *origins, const WplEvent *range)
{
  return g_str_has_prefix(label_of(origins, range)->name, ENGINE_PREFIX);
}

/* A range of emit_nvtx() shows that only by lying right within the engine's. A real operator says
 * more. */
static gboolean may_be_backward(WplOrigins *origins, WplTrackId thread, const WplOpenRanges *ranges,
                                size_t at)
{
  const WplEvent *range = ranges->items[at].event;
  const WplLabel *label = label_of(origins, range);
  if (label->kind == WPL_KIND_OPERATOR)
    return strstr(label->name, "Backward") || is_of_engine(origins, range);
  return at > 0 && is_of_engine(origins, ranges->items[at - 1].event) &&
         !wpl_report_child(origins->report, thread, WPL_TRACK_OPERATORS);
}

/* Whether a backward operator is open. If so, gives its start, and fills `of_forward`. */
static gboolean find_backward(WplOrigins *origins, WplTrackId thread, int64_t time, int64_t *start)
{
  const WplOpenRanges *ranges = ranges_at(origins, thread, time);
  for (size_t i = ranges->n_items; i-- > 0;) {
    const WplOpenRange *range = &ranges->items[i];
    if (!may_be_backward(origins, thread, ranges, i))
      continue;
    *start = range->event->start;
    if (wpl_event_ref_equal(range->ref, origins->backward))
      return TRUE;
    WplAutogradNumbers numbers = wpl_autograd_numbers(origins->report, range->event);
    if (numbers.kind == WPL_KIND_OPERATOR ? numbers.forward_thread == 0 : numbers.sequence < 0)
      continue;
    origins->backward = range->ref;
    read_forward(origins, wpl_report_track(origins->report, thread)->process, numbers, *start);
    return TRUE;
  }
  return FALSE;
}

/* Copies the array that `text` begins with, without spaces between its items. NULL for anything
 * else, such as a name that was cut off. */
static const char *copy_array(GString *copy, const char *text)
{
  g_string_truncate(copy, 0);
  for (int depth = 0; text && *text && (depth > 0 || *text == '['); text++) {
    if (*text != ' ' || copy->str[copy->len - 1] != ',')
      g_string_append_c(copy, *text);
    depth += (*text == '[') - (*text == ']');
    if (depth == 0)
      return copy->str;
  }
  return NULL;
}

static const char *copy_array_arg(GString *copy, const WplArgs *args, const char *key)
{
  const WplArg *arg = wpl_args_find(args, key);
  return arg && (arg->type == WPL_ARG_JSON || arg->type == WPL_ARG_TEXT)
             ? copy_array(copy, arg->text)
             : NULL;
}

static void take_inputs(WplOrigins *origins, const WplArgs *args)
{
  WplOrigin *origin = &origins->origin;
  origin->shapes = copy_array_arg(origins->shapes, args, ARG_SHAPES);
  if (!origin->shapes)
    origin->shapes = copy_array_arg(origins->shapes, args, ARG_OLD_SHAPES);
  origin->types = copy_array_arg(origins->types, args, ARG_TYPES);
}

/* A real operator says more than the range that emit_nvtx() makes for it. */
static void find_operator(WplOrigins *origins, WplTrackId thread, int64_t time)
{
  WplOrigin *origin = &origins->origin;
  const WplOpenRanges *ranges = ranges_at(origins, thread, time);
  const WplLabel *numbered = NULL;
  for (size_t i = ranges->n_items; i-- > 0;) {
    const WplLabel *label = label_of(origins, ranges->items[i].event);
    if (label->kind == WPL_KIND_OPERATOR) {
      g_autofree WplArgs *args = wpl_report_args(origins->report, ranges->items[i].event->args);
      origin->operator_name = label->name;
      take_inputs(origins, args);
      return;
    }
    if (!numbered && wpl_operator_length(label))
      numbered = label;
  }
  if (!numbered)
    return;
  origin->operator_name = g_string_append_len(g_string_truncate(origins->operator_name, 0),
                                              numbered->name, (gssize)wpl_operator_length(numbered))
                              ->str;
  const char *sizes = strstr(numbered->name, SIZES_MARK);
  origin->shapes = sizes ? copy_array(origins->shapes, sizes + strlen(SIZES_MARK)) : NULL;
}

static gboolean is_in_autograd(const WplCodeLine *line)
{
  return line && line->owner == WPL_CODE_FRAMEWORK && strstr(line->file, ENGINE_FOLDER);
}

/* Whether the thread's innermost line of Python at `time` is in backward() or its like. `call` gets
 * the OS call whose stack says so, if one does. */
static gboolean waits_for_engine(WplOrigins *origins, WplTrackId thread, int64_t time,
                                 WplEvent *call)
{
  const WplTrack *track = wpl_report_child(origins->report, thread, WPL_TRACK_OSRT);
  const WplCodeLine *line = NULL;
  if (track && track->n_lanes) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open(origins->report, track->first_lane, (WplSpan){time, time + 1});
    const WplEvent *found = wpl_cursor_next(&cursor);
    *call = found ? *found : *call;
  }
  WplStackId id = call->stack;
  for (int depth = 0; id && !line && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplFrame *frame = wpl_report_frame(origins->report, id);
    line = frame->kind == WPL_FRAME_PYTHON ? wpl_code_line_of_frame(origins->lines, id) : NULL;
    id = frame->caller;
  }
  GArray *calls = g_array_set_size(origins->calls, 0);
  list_calls(origins, thread, time, INT64_MIN, calls);
  for (guint i = 0; !line && i < calls->len; i++)
    line = wpl_code_line_of_call(origins->lines, g_array_index(calls, WplLabelId, i));
  return is_in_autograd(line);
}

/* A GPU's backward pass runs on a thread that has no Python. What no forward operator accounts for
 * there, such as adding up gradients, has the line that waits for the pass; none if several do. */
static const WplCodeLine *find_waiting_line(WplOrigins *origins, WplTrackId thread, int64_t time,
                                            WplStackId *stack)
{
  const WplOpenRanges *ranges = ranges_at(origins, thread, time);
  gboolean is_in_pass = FALSE;
  for (size_t i = 0; i < ranges->n_items && !is_in_pass; i++)
    is_in_pass = is_of_engine(origins, ranges->items[i].event);
  if (!is_in_pass)
    return NULL;
  WplTrackId process = wpl_report_track(origins->report, thread)->process;
  const WplCodeLine *line = NULL;
  WplStackId found = 0;
  WPL_FOR_CHILDREN_OF_TYPE (other, origins->report, process, WPL_TRACK_THREAD) {
    WplEvent call = {0};
    if (other->id == thread || !wpl_report_child(origins->report, other->id, WPL_TRACK_OPERATORS) ||
        !waits_for_engine(origins, other->id, time, &call))
      continue;
    const WplCodeLine *waiting = find_own_line(origins, other->id, time, call.stack);
    if (line && waiting != line)
      return NULL;
    line = waiting;
    found = call.stack;
  }
  *stack = line ? found : *stack;
  return line;
}

/* A module that runs within a backward operator, to make again what was not kept, is itself. */
static void find_place(WplOrigins *origins, WplTrackId thread, int64_t time, WplStackId stack)
{
  WplOrigin *origin = &origins->origin;
  int64_t start = INT64_MIN;
  origin->is_backward = find_backward(origins, thread, time, &start);
  origin->module = find_own_module(origins, thread, time, origin->is_backward ? start : INT64_MIN,
                                   origins->module);
  if (origin->is_backward && !origin->module) {
    origin->module = origins->of_forward.module;
    origin->line = origins->of_forward.line;
    origin->stack = origins->of_forward.stack;
    origin->forward = origins->of_forward.forward;
  }
  if (!origin->line) {
    origin->line = find_own_line(origins, thread, time, stack);
    origin->stack = stack;
  }
  if (!origin->line)
    origin->line = find_waiting_line(origins, thread, time, &origin->stack);
}

const WplOrigin *wpl_origin_at(WplOrigins *origins, WplTrackId thread, int64_t time,
                               WplStackId stack)
{
  origins->origin = (WplOrigin){0};
  if (thread) {
    find_operator(origins, thread, time);
    find_place(origins, thread, time, stack);
  }
  return &origins->origin;
}

const WplCodeLine *wpl_origin_line_at(WplOrigins *origins, WplTrackId thread, int64_t time,
                                      WplStackId stack)
{
  int64_t start;
  if (!thread)
    return NULL;
  if (find_backward(origins, thread, time, &start))
    return wpl_origin_at(origins, thread, time, stack)->line;
  const WplCodeLine *line = find_own_line(origins, thread, time, stack);
  return line ? line : find_waiting_line(origins, thread, time, &stack);
}

static const char *copy_text_arg(GString *copy, const WplArgs *args, const char *key)
{
  const char *text = wpl_args_text(args, key, "");
  return *text ? g_string_assign(copy, text)->str : NULL;
}

/* What the graph's launch is in says nothing of a node's operator, if the node knows its origin. */
static void take_captured(WplOrigins *origins, const WplEvent *work)
{
  WplOrigin *origin = &origins->origin;
  g_autofree WplArgs *args = wpl_report_args(origins->report, work->args);
  if (!work->stack && !wpl_args_find(args, ARG_OPERATOR))
    return;
  const WplCodeLine *line = wpl_code_line_of_stack(origins->lines, work->stack);
  *origin =
      (WplOrigin){copy_text_arg(origins->operator_name, args, ARG_OPERATOR),
                  .module = copy_text_arg(origins->module, args, ARG_MODULE),
                  .line = line ? line : origin->line, .stack = line ? work->stack : origin->stack,
                  .is_backward = g_str_equal(wpl_args_text(args, ARG_PASS, ""), "backward")};
  take_inputs(origins, args);
}

const WplOrigin *wpl_origin_of_work(WplOrigins *origins, const WplEvent *work,
                                    const WplFound *launch)
{
  origins->origin = (WplOrigin){0};
  if (launch)
    wpl_origin_at(origins, wpl_lane_track(origins->report, launch->ref.lane)->thread,
                  launch->event.start, launch->event.stack);
  if (!launch ||
      wpl_label_meaning(origins->report, launch->event.label).behaviour == WPL_DOES_GRAPH_LAUNCH)
    take_captured(origins, work);
  return &origins->origin;
}
