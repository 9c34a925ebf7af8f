#include "timeline/context/tracks.h"

#include "base/i18n.h"
#include "diagnosis/idle/tracks.h"
#include "report/cursor.h"
#include "semantics/captured.h"
#include "semantics/operators/calls.h"
#include "semantics/origins.h"
#include "timeline/context/nest.h"

#define EVENTS_PER_CHECK 4096
/* A backward operator finds its forward one within the last two blocks of this many events. */
#define BLOCK_EVENTS 65536
#define MAX_REMEMBERED 65536

static const char python_lines[] = N_("Python lines");
static const char modules[] = N_("Modules");
static const char operators[] = N_("Operators");
static const char captured_ranges[] = N_("NVTX in graphs");
static const char communication[] = "communication";

typedef struct {
  WplReport *report;
  WplWriter *writer;
  WplCodeLines *lines;
  GHashTable *by_stack, *by_module[2]; /* of WplLevels; the modules forward, and backward */
  GHashTable *by_address;              /* the labels of lines, operations and names */
  const WplProgress *progress;
  uint64_t n_events, n_seen;

  /* These move along `paced_lane`. */
  WplOrigins *origins;
  WplLaneId paced_lane;
  int64_t block_end, last_horizon;
} Drawing;

static gboolean goes_on(Drawing *drawing)
{
  return ++drawing->n_seen % EVENTS_PER_CHECK ||
         (wpl_progress_step(drawing->progress, _("Finding lines and modules"),
                            MIN(1, (double)drawing->n_seen / (double)drawing->n_events), NULL) &&
          wpl_writer_check(drawing->writer, NULL));
}

static WplNest nest_under(Drawing *drawing, WplTrackId parent, const char *name)
{
  WplTrackId group = wpl_side_group_new(drawing->writer, parent);
  return (WplNest){drawing->writer,
                   wpl_writer_track(drawing->writer, group, WPL_TRACK_SLICES, name)};
}

/* An empty one, which the table owns. */
static WplLevels *remember_levels(GHashTable *table, void *key)
{
  if (g_hash_table_size(table) >= MAX_REMEMBERED)
    g_hash_table_remove_all(table);
  WplLevels *levels = g_new0(WplLevels, 1);
  g_hash_table_insert(table, key, levels);
  return levels;
}

static WplLabelId recall_label(const Drawing *drawing, const void *address)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(drawing->by_address, address));
}

static WplLabelId label_for(Drawing *drawing, const void *address, WplLabel label)
{
  WplLabelId id = recall_label(drawing, address);
  if (!id) {
    id = wpl_writer_label(drawing->writer, &label);
    g_hash_table_insert(drawing->by_address, (void *)address, GUINT_TO_POINTER(id));
  }
  return id;
}

/* Python */

static WplLabelId label_of_line(Drawing *drawing, const WplCodeLine *line)
{
  if (recall_label(drawing, line))
    return recall_label(drawing, line);
  const char *slash = strrchr(line->file, '/');
  g_autofree char *name = g_strdup_printf("%s:%u %s", line->file, line->line, line->function);
  return label_for(drawing, line, (WplLabel){name, name + (slash ? slash + 1 - line->file : 0)});
}

/* The frames of the same owner as the user's line. NULL for a stack that has no Python. */
static const WplLevels *levels_of_stack(Drawing *drawing, WplStackId stack)
{
  WplLevels *levels = g_hash_table_lookup(drawing->by_stack, GUINT_TO_POINTER(stack));
  if (levels)
    return levels->depth ? levels : NULL;
  levels = remember_levels(drawing->by_stack, GUINT_TO_POINTER(stack));
  const WplCodeLine *users = wpl_code_line_of_stack(drawing->lines, stack);
  if (!users || !users->is_python)
    return NULL;
  const WplCodeLine *found[WPL_MAX_STACK_DEPTH];
  guint n_found = 0;
  for (int depth = 0; stack && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplCodeLine *line = wpl_code_line_of_frame(drawing->lines, stack);
    if (line && line->is_python && line->owner == users->owner)
      found[n_found++] = line;
    stack = wpl_report_frame(drawing->report, stack)->caller;
  }
  for (; levels->depth < MIN(n_found, WPL_NEST_MAX_DEPTH); levels->depth++)
    levels->labels[levels->depth] = label_of_line(drawing, found[n_found - 1 - levels->depth]);
  return levels;
}

static GArray *lanes_of(WplReport *report, WplTrackId parent, WplKindMask kinds)
{
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, parent, kinds, lanes);
  return lanes;
}

static WplMerge *merge_of(WplReport *report, WplTrackId parent, WplKindMask kinds)
{
  g_autoptr(GArray) lanes = lanes_of(report, parent, kinds);
  return wpl_merge_new(report, (WplLaneId *)(void *)lanes->data, lanes->len, WPL_SPAN_ALL);
}

#define KINDS_WITH_STACKS                                                                          \
  (WPL_KIND_BIT(WPL_KIND_API) | WPL_KIND_BIT(WPL_KIND_OSRT) | WPL_KIND_BIT(WPL_KIND_LIBRARY) |     \
   WPL_KIND_BIT(WPL_KIND_SAMPLE))

static gboolean draw_python(Drawing *drawing, WplTrackId thread)
{
  WplNest nest = nest_under(drawing, thread, python_lines);
  g_autoptr(WplMerge) merge = merge_of(drawing->report, thread, KINDS_WITH_STACKS);
  WplEventRef ref;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &ref));) {
    const WplLevels *levels = event->stack ? levels_of_stack(drawing, event->stack) : NULL;
    if (levels)
      wpl_nest_see(&nest, levels, (WplSpan){event->start, event->end}, ref);
    if (!goes_on(drawing))
      return FALSE;
  }
  wpl_nest_close(&nest);
  return TRUE;
}

/* Modules */

/* A level for each part of "model.layers.3.mlp". An index stays with its list, which no one calls.
 */
static const WplLevels *levels_of_module(Drawing *drawing, const WplOrigin *origin)
{
  GHashTable *table = drawing->by_module[origin->is_backward != FALSE];
  const char *path = origin->module ? origin->module : "";
  WplLevels *levels = g_hash_table_lookup(table, path);
  if (levels)
    return levels;
  levels = remember_levels(table, g_strdup(path));
  for (const char *part = path, *end = path; *end && levels->depth < WPL_NEST_MAX_DEPTH;) {
    end += 1 + strcspn(end + 1, ".");
    if (*end && g_ascii_isdigit(end[1]))
      continue;
    g_autofree char *module = g_strndup(path, (size_t)(end - path));
    g_autofree char *name =
        origin->is_backward ? g_strdup_printf(_("%s (backward)"), module) : g_strdup(module);
    g_autofree char *brief = origin->is_backward
                                 ? g_strdup_printf(_("%s (backward)"), module + (part - path))
                                 : g_strdup(module + (part - path));
    levels->labels[levels->depth++] = wpl_writer_label(drawing->writer, &(WplLabel){name, brief});
    part = end + 1;
  }
  return levels;
}

typedef struct {
  WplNest nest;
  gboolean is_backward;
} Modules;

/* Gradients are added up outside any module, in the middle of a backward pass. That pass is over
 * when one comes whose forward operator ran after it began. */
static void see_module(Drawing *drawing, Modules *seen, const WplOrigin *origin, WplSpan span,
                       WplEventRef source)
{
  if (seen->is_backward && !origin->is_backward && !origin->module)
    return;
  if (origin->forward.ref.lane && origin->forward.event.start > wpl_nest_start(&seen->nest))
    wpl_nest_close(&seen->nest);
  seen->is_backward = origin->is_backward;
  wpl_nest_see(&seen->nest, levels_of_module(drawing, origin), span, source);
}

static void pace_origins_by(Drawing *drawing, WplLaneId lane)
{
  drawing->paced_lane = lane;
  drawing->block_end = drawing->last_horizon = INT64_MIN;
}

/* Origins keep the forward operators of their whole horizon, so new ones take over now and then.
 * `time` is on the paced lane, and `called` is the moment on the host to ask about. */
static WplOrigins *origins_at(Drawing *drawing, int64_t time, int64_t called)
{
  if (time < drawing->block_end)
    return drawing->origins;
  WplLaneId lane = drawing->paced_lane;
  uint64_t index = wpl_report_lane_range(drawing->report, lane, (WplSpan){time, time + 1}).end;
  WplEvent last;
  drawing->block_end =
      wpl_report_event(drawing->report, (WplEventRef){lane, index + BLOCK_EVENTS}, &last)
          ? last.end
          : INT64_MAX;
  g_clear_pointer(&drawing->origins, wpl_origins_free);
  drawing->origins = wpl_origins_new(drawing->report, drawing->lines,
                                     (WplSpan){drawing->last_horizon, drawing->block_end});
  drawing->last_horizon = called;
  return drawing->origins;
}

static gboolean draw_modules_of_thread(Drawing *drawing, const WplTrack *calls)
{
  Modules seen = {nest_under(drawing, calls->thread, modules)};
  pace_origins_by(drawing, calls->first_lane);
  g_autoptr(WplMerge) merge =
      merge_of(drawing->report, calls->thread, WPL_KIND_BIT(WPL_KIND_OPERATOR));
  WplEventRef ref;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &ref));) {
    WplOrigins *origins = origins_at(drawing, event->start, event->start);
    see_module(drawing, &seen, wpl_origin_at(origins, calls->thread, event->start, 0),
               (WplSpan){event->start, event->end}, ref);
    if (!goes_on(drawing))
      return FALSE;
  }
  wpl_nest_close(&seen.nest);
  return TRUE;
}

/* A GPU */

/* Streams are followed apart, so that a copy or a collective beside a module doesn't cut it up. */
typedef struct {
  Modules modules;
  WplNest operators, ranges;
  WplOperatorCall call;
  uint64_t graph_launch; /* the correlation of the last work, if a graph ran it */
} Stream;

static void close_stream(void *data)
{
  Stream *stream = data;
  wpl_nest_close(&stream->modules.nest);
  wpl_nest_close(&stream->operators);
  wpl_nest_close(&stream->ranges);
  g_free(stream);
}

typedef struct {
  Drawing *drawing;
  WplLinks *links;
  WplOperatorCalls *calls; /* NULL if no work has an operator */
  WplCapturedNames *captured;
} Projection;

static void see_operator(Projection *projection, Stream *stream, const WplEvent *work,
                         const WplFound *launch, WplEventRef source)
{
  WplOperatorCall call = wpl_operator_call_of(projection->calls, work, launch, NULL);
  if (!wpl_event_ref_equal(call.event, stream->call.event) || call.number != stream->call.number)
    wpl_nest_close(&stream->operators);
  stream->call = call;
  if (!call.operation)
    return;
  WplLevels levels = {.depth = 1};
  levels.labels[0] = label_for(projection->drawing, call.operation,
                               (WplLabel){call.operation->name, .kind = WPL_KIND_OPERATOR});
  wpl_nest_see(&stream->operators, &levels, (WplSpan){work->start, work->end},
               call.event.lane ? call.event : source);
}

static void see_captured(Projection *projection, Stream *stream, const WplEvent *work,
                         WplEventRef source)
{
  const GPtrArray *names = wpl_captured_names_get(projection->captured, work);
  WplLevels levels = {0};
  for (; names && levels.depth < MIN(names->len, WPL_NEST_MAX_DEPTH); levels.depth++) {
    const WplName *name = names->pdata[levels.depth];
    levels.labels[levels.depth] =
        label_for(projection->drawing, name, (WplLabel){name->text, .kind = WPL_KIND_NVTX});
  }
  wpl_nest_see(&stream->ranges, &levels, (WplSpan){work->start, work->end}, source);
}

static void see_work(Projection *projection, Stream *stream, WplEventRef ref, const WplEvent *work)
{
  Drawing *drawing = projection->drawing;
  WplFound found;
  const WplFound *launch =
      wpl_links_launch(projection->links, ref.lane, work, &found) ? &found : NULL;
  gboolean may_be_node =
      !launch ||
      wpl_label_meaning(drawing->report, launch->event.label).behaviour == WPL_DOES_GRAPH_LAUNCH;
  uint64_t graph_launch = may_be_node ? work->correlation : 0;
  if (graph_launch != stream->graph_launch) {
    wpl_nest_close(&stream->modules.nest);
    wpl_nest_close(&stream->ranges);
    stream->graph_launch = graph_launch;
  }
  WplEventRef source = launch ? launch->ref : ref;
  if (may_be_node)
    see_captured(projection, stream, work, source);
  if (!projection->calls)
    return;
  see_operator(projection, stream, work, launch, source);
  WplOrigins *origins =
      origins_at(drawing, work->start, launch ? launch->event.start : work->start);
  see_module(drawing, &stream->modules, wpl_origin_of_work(origins, work, launch),
             (WplSpan){work->start, work->end}, source);
}

/* The time in which a GPU runs no kernels but those that communicate. */
typedef struct {
  WplNest nest;
  WplLevels levels;
  int64_t known_to, communicates_to, computes_to;
} Exposure;

/* No more work starts before `time`. */
static void expose_until(Exposure *exposure, int64_t time)
{
  WplSpan span = {MAX(exposure->known_to, exposure->computes_to),
                  MIN(time, exposure->communicates_to)};
  exposure->known_to = time;
  if (span.start >= span.end)
    return;
  wpl_nest_see(&exposure->nest, &exposure->levels, span, (WplEventRef){0});
  wpl_nest_close(&exposure->nest);
}

static void expose(Exposure *exposure, WplReport *report, const WplEvent *work)
{
  if (WPL_KIND_BIT(wpl_report_label(report, work->label)->kind) & WPL_KINDS_MEMORY)
    return;
  expose_until(exposure, work->start);
  int64_t *reach = wpl_communicates(wpl_label_meaning(report, work->label))
                       ? &exposure->communicates_to
                       : &exposure->computes_to;
  *reach = MAX(*reach, work->end);
}

static gboolean draw_gpu(Projection *projection, const WplTrack *gpu)
{
  Drawing *drawing = projection->drawing;
  Stream fresh = {.ranges = nest_under(drawing, gpu->id, captured_ranges)};
  fresh.modules.nest = nest_under(drawing, gpu->id, modules);
  fresh.operators = nest_under(drawing, gpu->id, operators);
  Exposure exposure = {nest_under(drawing, gpu->id, communication),
                       {{wpl_writer_label(drawing->writer, &(WplLabel){communication})}, 1},
                       INT64_MIN,
                       INT64_MIN,
                       INT64_MIN};
  pace_origins_by(drawing, gpu->first_lane);
  g_autoptr(GHashTable) streams = g_hash_table_new_full(NULL, NULL, NULL, close_stream);
  g_autoptr(WplMerge) merge = merge_of(drawing->report, gpu->id, WPL_KINDS_GPU_WORK);
  WplEventRef ref;
  for (const WplEvent *work; (work = wpl_merge_next(merge, &ref));) {
    void *key = GUINT_TO_POINTER(wpl_report_lane(drawing->report, ref.lane)->track);
    Stream *stream = g_hash_table_lookup(streams, key);
    if (!stream)
      g_hash_table_insert(streams, key, stream = g_memdup2(&fresh, sizeof fresh));
    see_work(projection, stream, ref, work);
    expose(&exposure, drawing->report, work);
    if (!goes_on(drawing))
      return FALSE;
  }
  expose_until(&exposure, INT64_MAX);
  return TRUE;
}

/* All of it */

static gboolean draw_thread(Drawing *drawing, WplTrackId thread, gboolean has_lines)
{
  const WplTrack *calls = wpl_report_child(drawing->report, thread, WPL_TRACK_OPERATORS);
  return (!has_lines || draw_python(drawing, thread)) &&
         (!calls || !calls->n_lanes || draw_modules_of_thread(drawing, calls));
}

static gboolean draw_track(Drawing *drawing, WplLexicon *lexicon, const WplTrack *track,
                           gboolean has_operators)
{
  WplReport *report = drawing->report;
  if (track->type == WPL_TRACK_THREAD)
    return !(wpl_report_child(report, track->id, WPL_TRACK_API) ||
             wpl_report_child(report, track->id, WPL_TRACK_OPERATORS)) ||
           draw_thread(drawing, track->id, wpl_report_n_frames(report) > 0);
  if (track->type != WPL_TRACK_GPU || !track->n_events)
    return TRUE;
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autoptr(WplOperatorCalls) calls = has_operators ? wpl_operator_calls_new(report) : NULL;
  g_autoptr(WplCapturedNames) captured = wpl_captured_names_new(lexicon);
  gboolean is_whole = draw_gpu(&(Projection){drawing, links, calls, captured}, track);
  /* The operations go with `calls`, and others may get their addresses. */
  g_hash_table_remove_all(drawing->by_address);
  return is_whole;
}

void wpl_context_tracks_write(WplReport *report, WplWriter *writer, const WplProgress *progress)
{
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(GHashTable) by_stack = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GHashTable) forward = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) backward = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
  Drawing drawing = {report,
                     writer,
                     lines,
                     by_stack,
                     {forward, backward},
                     by_address,
                     progress,
                     MAX(wpl_report_n_events(report), 1)};
  gboolean has_operators = wpl_report_has_operators(report);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++)
    if (!draw_track(&drawing, lexicon, wpl_report_track(report, id), has_operators))
      break;
  g_clear_pointer(&drawing.origins, wpl_origins_free);
}

gboolean wpl_context_track_is_communication(const WplTrack *track)
{
  return g_str_equal(track->name, communication);
}

const char *wpl_context_track_explain(const WplTrack *track, gboolean on_gpu)
{
  if (g_str_equal(track->name, python_lines))
    return _("From the first call or sample at this line to the last");
  if (g_str_equal(track->name, operators))
    return _("The GPU work that this operator launched");
  if (g_str_equal(track->name, captured_ranges))
    return _("The graph's work that was captured in this range");
  if (!g_str_equal(track->name, modules))
    return NULL;
  return on_gpu ? _("The GPU work that this module launched")
                : _("From this module's first operator to its last");
}
