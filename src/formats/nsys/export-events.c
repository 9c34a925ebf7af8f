/* Each event goes into nsys's table for its kind. Where there is none, or the event lacks the
 * thread or GPU that its table needs, it goes into WARPLINE_EVENTS. What nsys has no column for
 * goes into WARPLINE_CONTEXT, so that its tables stay as scripts know them. */
#include "formats/export-context.h"
#include "formats/nsys/export-private.h"
#include "semantics/job/messages.h"

#define INT WPL_NSYS_INT
#define TEXT WPL_NSYS_TEXT

typedef struct {
  int64_t global_id, domain, category; /* category 0 stands for the domain itself */
  char *name;
} Definition;

/* The name of the last CUDA call with a label. */
typedef struct {
  WplArgsId args;
  int64_t id; /* in StringIds; 0 before the first */
} CallName;

typedef struct {
  WplNsysExport *export;
  WplNsysTables *tables;
  uint8_t *stack_tables; /* by stack: a bit for each table of calls that has its frames */
  CallName *call_names;  /* by label */
  GStringChunk *texts;
  int64_t n_samples;
  gboolean keeps_range_ids;
  gboolean leaves_ranges_open;
  GHashTable *domains; /* name → id */
  GHashTable *defined; /* the set of "pid domain category" */
  GArray *definitions; /* of Definition */
  WplJson *generator;
  GString *json;
  WplExportContext *context;
} Events;

static WplArg global_id(const Events *events, const WplExportItem *item)
{
  return INT(events->export->tracks[item->track->id].global_id);
}

static WplArg name_id(const Events *events, const WplExportItem *item)
{
  return wpl_nsys_intern(events->tables, item->label->name);
}

#define SPAN(item) INT((item)->event->start), INT((item)->event->end)
#define CORRELATION(item) wpl_nsys_unless_zero((int64_t)(item)->event->correlation)
#define WORK(events, item)                                                                         \
  SPAN(item), INT((item)->track->device), INT((item)->track->context), INT((item)->track->stream), \
      CORRELATION(item), global_id(events, item)

static void write_work(Events *events, const WplExportItem *item)
{
  WplNsysTables *tables = events->tables;
  WplArgsId args = item->event->args;
  WplArg bytes = INT(item->event->amount);
  if (item->label->kind == WPL_KIND_KERNEL) {
    WplArg name = name_id(events, item);
    WPL_NSYS_INSERT(tables, WPL_NSYS_KERNELS, args, WORK(events, item), name,
                    wpl_nsys_intern(tables, item->label->short_name), name);
  } else if (item->label->kind == WPL_KIND_MEMCPY) {
    WPL_NSYS_INSERT(tables, WPL_NSYS_COPIES, args, WORK(events, item), bytes,
                    INT(item->label->variant));
  } else if (item->label->kind == WPL_KIND_MEMSET) {
    WPL_NSYS_INSERT(tables, WPL_NSYS_MEMSETS, args, WORK(events, item), bytes);
  } else {
    WPL_NSYS_INSERT(tables, WPL_NSYS_GRAPHS, args, WORK(events, item));
  }
}

/* A wait for a CUDA event brings the row of the event's recording, whose correlation joins them. */
static void write_sync(Events *events, const WplExportItem *item)
{
  g_autofree WplArgs *args = wpl_report_args(events->export->report, item->event->args);
  int64_t record = wpl_args_int(args, WPL_ARG_AWAITED_RECORD, 0);
  int64_t stream = wpl_args_int(args, WPL_ARG_AWAITED_STREAM, -1);
  gboolean has_record = record > 0 && stream >= 0;
  if (has_record)
    WPL_NSYS_INSERT(events->tables, WPL_NSYS_RECORDINGS, 0, INT(item->track->device), INT(stream),
                    INT(record), global_id(events, item),
                    INT(wpl_args_int(args, WPL_ARG_CUDA_EVENT, UINT32_MAX)), INT(record));
  int type = wpl_nsys_enum_number(wpl_nsys_sync_types, item->label->name);
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_SYNCS, item->event->args, SPAN(item),
                  INT(item->track->device), CORRELATION(item), global_id(events, item),
                  INT(MAX(type, 0)), has_record ? INT(record) : WPL_NSYS_NULL);
}

static void write_allocation(Events *events, const WplExportItem *item)
{
  int64_t amount = item->event->amount;
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_ALLOCATIONS, item->event->args, INT(item->event->start),
                  global_id(events, item), INT(item->track->device),
                  INT(amount < 0 ? -(uint64_t)amount : (uint64_t)amount),
                  INT(amount < 0 ? WPL_NSYS_FREE : WPL_NSYS_ALLOCATE), TEXT(item->label->name),
                  CORRELATION(item));
}

static void write_frame(Events *events, WplNsysTableId table, int64_t id, const WplFrame *frame,
                        int depth)
{
  WPL_NSYS_INSERT(
      events->tables, table, 0, INT(id), wpl_nsys_intern(events->tables, frame->function),
      wpl_nsys_intern(events->tables, frame->module), INT(frame->kind == WPL_FRAME_KERNEL),
      INT(frame->kind == WPL_FRAME_UNRESOLVED), INT(depth));
}

static void write_frames(Events *events, WplNsysTableId table, int64_t id, WplStackId stack)
{
  for (int depth = 0; stack && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplFrame *frame = wpl_report_frame(events->export->report, stack);
    write_frame(events, table, id, frame, depth);
    stack = frame->caller;
  }
}

static WplStackId write_stack_once(Events *events, WplNsysTableId table, WplStackId stack)
{
  uint8_t bit = table == WPL_NSYS_CUDA_STACKS ? 1 : 2;
  if (stack > wpl_report_n_frames(events->export->report))
    return 0;
  if (!(events->stack_tables[stack] & bit))
    write_frames(events, table, stack, stack);
  events->stack_tables[stack] |= bit;
  return stack;
}

static WplArg call_name_id(Events *events, const WplExportItem *item)
{
  CallName *last = &events->call_names[item->label->base];
  if (!last->id || last->args != item->event->args) {
    g_autofree WplArgs *args = wpl_report_args(events->export->report, item->event->args);
    g_autofree char *name =
        g_strconcat(item->label->name, wpl_args_text(args, WPL_ARG_CALL_VERSION, ""), NULL);
    WplArg id = wpl_nsys_intern(events->tables, g_string_chunk_insert_const(events->texts, name));
    *last = (CallName){item->event->args, id.integer};
  }
  return INT(last->id);
}

static void write_cuda_call(Events *events, const WplExportItem *item)
{
  gboolean is_driver = item->label->variant == WPL_API_DRIVER;
  WplStackId stack = write_stack_once(events, WPL_NSYS_CUDA_STACKS, item->event->stack);
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_CUDA_CALLS, 0, SPAN(item),
                  INT(is_driver ? WPL_NSYS_CLASS_DRIVER : WPL_NSYS_CLASS_RUNTIME),
                  global_id(events, item), CORRELATION(item), call_name_id(events, item),
                  INT(item->event->amount), wpl_nsys_unless_zero(stack));
}

static void write_os_call(Events *events, const WplExportItem *item)
{
  WplStackId stack = write_stack_once(events, WPL_NSYS_OS_STACKS, item->event->stack);
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_OS_CALLS, 0, SPAN(item), INT(WPL_NSYS_CLASS_OSRT),
                  global_id(events, item), name_id(events, item), INT(item->event->amount),
                  INT(stack));
}

static void write_mpi_call(Events *events, const WplExportItem *item)
{
  g_autofree WplArgs *args = wpl_report_args(events->export->report, item->event->args);
  static const WplNsysTableId tables[] = {
      [WPL_MPI_CALL_POINT_TO_POINT] = WPL_NSYS_MPI_P2P,
      [WPL_MPI_CALL_COLLECTIVE] = WPL_NSYS_MPI_COLLECTIVES,
      [WPL_MPI_CALL_START_OR_WAIT] = WPL_NSYS_MPI_START_WAIT,
      [WPL_MPI_CALL_OTHER] = WPL_NSYS_MPI_OTHER,
  };
  WplNsysTableId table = tables[wpl_mpi_call_kind(
      wpl_label_meaning(events->export->report, item->event->label), args)];
  WPL_NSYS_INSERT(events->tables, table, item->event->args, SPAN(item), global_id(events, item),
                  name_id(events, item));
}

static void write_overhead(Events *events, const WplExportItem *item)
{
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_OVERHEAD, 0, SPAN(item), global_id(events, item),
                  name_id(events, item));
}

static void write_sample(Events *events, const WplExportItem *item)
{
  const WplEvent *event = item->event;
  int64_t id = ++events->n_samples;
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_SAMPLES, 0, INT(id), INT(event->start),
                  event->amount < 0 ? WPL_NSYS_NULL : INT(event->amount),
                  INT(WPL_NSYS_STATE_RUNNING), global_id(events, item), INT(1));
  if (event->stack)
    write_frames(events, WPL_NSYS_SAMPLE_STACKS, id, event->stack);
  else
    write_frame(events, WPL_NSYS_SAMPLE_STACKS, id, &(WplFrame){0, item->label->name, ""}, 0);
}

/* nsys lists switches, not states, so a state that nothing follows ends as the thread's last. */
static void end_state(Events *events, const WplNsysTrack *track)
{
  const WplEvent *last = &track->last_state;
  if (last->label)
    WPL_NSYS_INSERT(events->tables, WPL_NSYS_SWITCHES, 0, INT(last->end), INT(MAX(last->amount, 0)),
                    INT(0), INT(track->global_id), INT(WPL_NSYS_STATE_TERMINATED));
}

static void write_state(Events *events, const WplExportItem *item)
{
  WplNsysTrack *track = &events->export->tracks[item->track->id];
  const WplEvent *event = item->event;
  WplThreadState state = item->label->variant;
  int64_t rowid;
  if (track->last_state.end < event->start)
    end_state(events, track);
  /* That row is not this event's. */
  wpl_nsys_take_event_row(events->tables, &rowid);
  int64_t core = state == WPL_THREAD_RUNNING ? event->amount : MAX(track->last_state.amount, 0);
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_SWITCHES, 0, INT(event->start), INT(core),
                  INT(state == WPL_THREAD_RUNNING), global_id(events, item),
                  INT(state == WPL_THREAD_PREEMPTED ? WPL_NSYS_STATE_RUNNING
                      : state == WPL_THREAD_BLOCKED ? WPL_NSYS_STATE_INTERRUPTIBLE
                                                    : WPL_NSYS_STATE_UNKNOWN));
  track->last_state = *event;
}

static void define(Events *events, Definition definition, const char *name)
{
  char *key =
      g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                      wpl_nsys_pid(definition.global_id), definition.domain, definition.category);
  if (g_hash_table_add(events->defined, key)) {
    definition.name = g_strdup(name);
    g_array_append_val(events->definitions, definition);
  }
}

static int64_t domain_id(Events *events, int64_t thread, const char *name)
{
  if (!*name)
    return 0;
  guint id = GPOINTER_TO_UINT(g_hash_table_lookup(events->domains, name));
  if (!id) {
    id = g_hash_table_size(events->domains) + 1;
    g_hash_table_insert(events->domains, (char *)name, GUINT_TO_POINTER(id));
  }
  define(events, (Definition){thread, id}, name);
  return id;
}

static WplArg payload_if(const WplArg *payload, gboolean has_type)
{
  return has_type ? *payload : WPL_NSYS_NULL;
}

static void write_range(Events *events, const WplExportItem *item)
{
  const WplEvent *event = item->event;
  WplRangeStyle style = item->label->variant;
  g_autofree WplArgs *args = wpl_report_args(events->export->report, event->args);
  int64_t owner = global_id(events, item).integer, pid = wpl_nsys_pid(owner);
  int64_t tid = wpl_args_int(args, WPL_ARG_START_THREAD, pid);
  int64_t thread = item->track->thread ? owner : wpl_nsys_global_id(pid, tid);
  int64_t ender = wpl_nsys_global_id(pid, wpl_args_int(args, WPL_ARG_END_THREAD, tid));
  int64_t domain = domain_id(events, thread, item->label->domain);
  int64_t category = wpl_args_int(args, WPL_ARG_CATEGORY, 0);
  const char *category_name = wpl_args_text(args, "category_name", NULL);
  if (category && category_name)
    define(events, (Definition){thread, domain, category}, category_name);

  const WplArg *payload = wpl_args_find(args, WPL_ARG_PAYLOAD);
  int payload_type = payload ? (int)payload->type : -1;
  gboolean is_open = events->leaves_ranges_open && (event->flags & WPL_EVENT_UNFINISHED);
  WplArg cells[] = {
      events->keeps_range_ids ? CORRELATION(item) : WPL_NSYS_NULL,
      INT(event->start),
      style == WPL_RANGE_MARK || is_open ? WPL_NSYS_NULL : INT(event->end),
      INT(style == WPL_RANGE_MARK        ? WPL_NSYS_NVTX_MARK
          : style == WPL_RANGE_START_END ? WPL_NSYS_NVTX_START_END
                                         : WPL_NSYS_NVTX_PUSH_POP),
      wpl_nsys_unless_zero(category),
      wpl_nsys_unless_zero(item->label->color),
      TEXT(item->label->name),
      INT(thread),
      style == WPL_RANGE_START_END && ender != thread ? INT(ender) : WPL_NSYS_NULL,
      INT(domain),
      payload_if(payload, payload_type == WPL_ARG_UINT),
      payload_if(payload, payload_type == WPL_ARG_INT),
      payload_if(payload, payload_type == WPL_ARG_DOUBLE),
      payload_if(payload, payload_type == WPL_ARG_TEXT || payload_type == WPL_ARG_JSON),
  };
  if (wpl_nsys_insert(events->tables, WPL_NSYS_NVTX, 0, cells, G_N_ELEMENTS(cells)))
    return;
  cells[0] = WPL_NSYS_NULL;
  wpl_nsys_insert(events->tables, WPL_NSYS_NVTX, 0, cells, G_N_ELEMENTS(cells));
}

/* They come last, so that ranges can keep the row numbers that nsys's reports print. */
static void write_definitions(Events *events)
{
  WplArg none = WPL_NSYS_NULL, time = INT(wpl_report_span(events->export->report).start);
  for (guint i = 0; i < events->definitions->len; i++) {
    const Definition *each = &g_array_index(events->definitions, Definition, i);
    WPL_NSYS_INSERT(events->tables, WPL_NSYS_NVTX, 0, none, time, none,
                    INT(each->category ? WPL_NSYS_NVTX_CATEGORY : WPL_NSYS_NVTX_DOMAIN_CREATE),
                    wpl_nsys_unless_zero(each->category), none, TEXT(each->name),
                    INT(each->global_id), none, INT(each->domain), none, none, none, none);
    g_free(each->name);
  }
}

static void write_metric(Events *events, const WplExportItem *item)
{
  int64_t gpu = events->export->tracks[item->track->id].gpu_id;
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_METRICS, 0, INT(item->event->start),
                  INT(item->event->start), INT(WPL_NSYS_MACHINE | gpu), INT(item->track->id),
                  WPL_DOUBLE_ARG(NULL, item->event->value));
}

static void write_other(Events *events, const WplExportItem *item)
{
  const WplEvent *event = item->event;
  const WplLabel *label = item->label;
  wpl_nsys_list_track(events->export, item->track);
  wpl_args_to_json(events->export->report, event->args, events->generator, events->json);
  WPL_NSYS_INSERT(events->tables, WPL_NSYS_OWN_EVENTS, 0, SPAN(item), INT(item->track->id),
                  TEXT(wpl_label_kind(label)->name), name_id(events, item),
                  wpl_nsys_intern(events->tables, label->domain), INT(label->variant),
                  wpl_nsys_unless_zero(label->color), CORRELATION(item),
                  label->kind == WPL_KIND_COUNTER ? WPL_DOUBLE_ARG(NULL, event->value)
                                                  : INT(event->amount),
                  TEXT(event->args ? events->json->str : NULL));
}

typedef void (*WriteFunc)(Events *events, const WplExportItem *item);

static WriteFunc find_writer(const Events *events, const WplExportItem *item)
{
  static const WriteFunc on_thread[WPL_N_KINDS] = {
      [WPL_KIND_API] = write_cuda_call,    [WPL_KIND_OSRT] = write_os_call,
      [WPL_KIND_LIBRARY] = write_mpi_call, [WPL_KIND_SAMPLE] = write_sample,
      [WPL_KIND_SCHED] = write_state,      [WPL_KIND_OVERHEAD] = write_overhead,
  };
  const WplTrack *track = item->track;
  WplKind kind = item->label->kind;
  if (track->thread && on_thread[kind] && wpl_label_kind(item->label) == &wpl_kinds[kind])
    return on_thread[kind];
  if (kind == WPL_KIND_NVTX && track->process)
    return write_range;
  if (track->type == WPL_TRACK_STREAM && (WPL_KIND_BIT(kind) & WPL_KINDS_GPU_WORK))
    return write_work;
  if (track->gpu && kind == WPL_KIND_SYNC)
    return write_sync;
  if (track->gpu && kind == WPL_KIND_ALLOCATION)
    return write_allocation;
  return events->export->tracks[track->id].is_metric ? write_metric : write_other;
}

static void write_context(Events *events, const WplExportItem *item, const char *table,
                          int64_t rowid)
{
  const WplCell *context = wpl_export_context_read(events->context, item);
  WplArg cells[3 + WPL_N_CONTEXT_COLUMNS] = {TEXT(table), INT(rowid), INT(item->id)};
  for (size_t i = 0; i < WPL_N_CONTEXT_COLUMNS; i++) {
    WplCellType type = context ? context[i].type : WPL_CELL_EMPTY;
    cells[3 + i] = type == WPL_CELL_INTEGER ? INT(context[i].integer)
                                            : TEXT(type == WPL_CELL_TEXT ? context[i].text : NULL);
  }
  wpl_nsys_insert(events->tables, WPL_NSYS_OWN_CONTEXT, 0, cells, G_N_ELEMENTS(cells));
}

static void write_event(const WplExportItem *item, void *user_data)
{
  Events *events = user_data;
  int64_t rowid;
  find_writer(events, item)(events, item);
  const char *table = wpl_nsys_take_event_row(events->tables, &rowid);
  if (table)
    write_context(events, item, table, rowid);
}

void wpl_nsys_export_events(WplNsysExport *export)
{
  WplReport *report = export->report;
  g_autofree uint8_t *stack_tables = g_malloc0((size_t)wpl_report_n_frames(report) + 1);
  g_autofree CallName *call_names = g_new0(CallName, (size_t)wpl_report_n_labels(report) + 1);
  g_autoptr(GStringChunk) texts = g_string_chunk_new(0);
  g_autoptr(GHashTable) domains = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GArray) definitions = g_array_new(FALSE, FALSE, sizeof(Definition));
  g_autoptr(GString) json = g_string_new(NULL);
  g_autoptr(WplExportContext) context = wpl_export_context_new(report);
  /* These two make nsys's reports of a converted export the same as those of the original. */
  gboolean is_from_nsys = wpl_report_n_parts(report) == 1 &&
                          g_strcmp0(wpl_report_info(report, WPL_INFO_SOURCE), "nsys") == 0;
  gboolean is_whole = export->job->span.start == INT64_MIN && export->job->span.end == INT64_MAX;
  Events events = {
      .export = export,
      .tables = export->tables,
      .stack_tables = stack_tables,
      .call_names = call_names,
      .texts = texts,
      .keeps_range_ids = is_from_nsys,
      .leaves_ranges_open = is_from_nsys && is_whole,
      .domains = domains,
      .defined = defined,
      .definitions = definitions,
      .generator = wpl_json_new_appending(json),
      .json = json,
      .context = context,
  };
  wpl_export_walk_all(export->job, write_event, &events);
  write_definitions(&events);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++)
    end_state(&events, &export->tracks[id]);
  wpl_json_free(events.generator);
}
