#include "formats/xplane/import.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/chrome/mapping.h"
#include "formats/protobuf/queue.h"
#include "formats/xplane/plane-private.h"

#define PS_PER_NS 1000
/* The pids of the JSON that XLA makes of the same file, so that a folder can tell it for a copy. */
#define HOST_PID "701"
#define FIRST_DEVICE_PID 1
#define MAX_DEVICES 500

enum {
  SPACE_ERROR = WPL_BYTES(2),
  SPACE_WARNING = WPL_BYTES(3),
  SPACE_HOST = WPL_BYTES(4),

  LINE_EVENT = WPL_BYTES(4),

  EVENT_TYPE = WPL_VARINT(1),
  EVENT_OFFSET = WPL_VARINT(2),
  EVENT_DURATION = WPL_VARINT(3),
  EVENT_STAT = WPL_BYTES(4),
  EVENT_OCCURRENCES = WPL_VARINT(5), /* of a sum, which has no time */
};

typedef struct {
  WplChromeImport map;
  WplProtoStream *stream;
  WplProtoQueue *events;
  const WplXPlane *plane;
  const WplXLine *line;
  WplChromeProcess *process; /* the plane's */
  char pid[WPL_CHROME_MAX_NAME_BYTES], tid[WPL_CHROME_MAX_NAME_BYTES];
  WplChromeRecord record;
  WplTexts texts;
} Import;

gboolean wpl_xplane_may_begin_with(const char *head, size_t size)
{
  WplField field = {.rest = {(const uint8_t *)head, (const uint8_t *)head + size}};
  if (wpl_field_read_head(&field) || field.key != WPL_XSPACE_PLANE || wpl_field_read_head(&field) ||
      (field.key == WPL_VARINT(1) && wpl_field_read_head(&field)) || field.key != WPL_BYTES(2))
    return FALSE;
  static const char *const first_planes[] = {"/host:", "/device:", "Task Environment", "#Chip"};
  for (size_t i = 0; i < G_N_ELEMENTS(first_planes); i++)
    if (g_str_has_prefix((const char *)field.rest.at, first_planes[i]))
      return TRUE;
  return FALSE;
}

static void clear_args(Import *import)
{
  import->record.args.n_items = import->texts.n_bytes = 0;
  import->record.lost_args = FALSE;
}

/* Each is rounded last, so that what nests in the file nests in the report. */
static gboolean to_nanoseconds(int64_t base_ns, int64_t ps, int64_t *time)
{
  int64_t rest = ps % PS_PER_NS;
  int64_t ns = ps / PS_PER_NS + (rest >= PS_PER_NS / 2) - (rest < -PS_PER_NS / 2);
  return !__builtin_add_overflow(base_ns, ns, time);
}

/* An allocator tells its total with each change. Those of GPUs are named as "GPU_0_bfc". */
static gboolean read_allocation(Import *import, const char *name, int64_t time)
{
  if (!g_str_equal(name, "MemoryAllocation") && !g_str_equal(name, "MemoryDeallocation"))
    return FALSE;
  WplChromeImport *map = &import->map;
  const char *allocator = wpl_chrome_args_text(&import->record.args, "allocator_name");
  int64_t bytes = wpl_chrome_args_int(&import->record.args, "bytes_allocated", -1);
  if (!allocator || bytes < 0)
    return FALSE;
  char *end = NULL;
  int64_t device = g_str_has_prefix(allocator, "GPU_") && g_ascii_isdigit(allocator[strlen("GPU_")])
                       ? g_ascii_strtoll(allocator + strlen("GPU_"), &end, 10)
                       : -1;
  gboolean is_of_gpu = g_strcmp0(end, "_bfc") == 0;
  WplTrackId parent = is_of_gpu ? wpl_chrome_gpu_track(map, NULL, device)
                                : wpl_chrome_process_track(map->tracks, import->process);
  WplTrackId track =
      wpl_chrome_counter_track(map, parent, is_of_gpu ? WPL_CHROME_TENSOR_MEMORY : allocator);
  wpl_writer_set_track_unit(map->writer, track, "B");
  wpl_writer_add_counter(map->writer, track, time, (double)bytes);
  return TRUE;
}

typedef struct {
  WplFlowPhase phase;
  uint64_t id; /* 0: none */
} Flow;

/* An event that hands work to another has an id and its type, and that one has the same. */
static Flow take_context(WplChromeArgs *args, const char *key, const char *type_key,
                         WplFlowPhase phase)
{
  uint64_t id = (uint64_t)wpl_chrome_args_take_int(args, key, 0);
  uint64_t type = (uint64_t)wpl_chrome_args_take_int(args, type_key, 0);
  return (Flow){phase, id ? id ^ (type + 1) << 56 : 0};
}

/* Its lowest bit says that the flow enters, and the next that it leaves. */
static Flow take_flow(WplChromeArgs *args)
{
  uint64_t bits = (uint64_t)wpl_chrome_args_take_int(args, "flow", 0);
  WplFlowPhase phase = !(bits & 1) ? WPL_FLOW_START : bits & 2 ? WPL_FLOW_STEP : WPL_FLOW_END;
  return (Flow){phase, bits & 3 ? bits >> 2 | UINT64_C(1) << 63 : 0};
}

static void add_slice(Import *import, WplEvent *event)
{
  WplChromeRecord *record = &import->record;
  Flow flows[3] = {0};
  if (import->process->role != WPL_CHROME_XLA_GPU) {
    flows[0] = take_context(&record->args, "_c", "_ct", WPL_FLOW_END);
    flows[1] = take_context(&record->args, "_p", "_pt", WPL_FLOW_START);
    flows[2] = take_flow(&record->args);
  }
  if (!wpl_chrome_read_xla(&import->map, record, event))
    wpl_chrome_read_plain(&import->map, record, event);
  record->args.n_items = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(flows); i++)
    if (flows[i].id)
      wpl_chrome_add_flow(&import->map, record, flows[i].phase, flows[i].id, event->start);
}

/* A cut takes the plane's names with it. A stream's name still tells what it ran. */
static void add_nameless(Import *import, WplEvent *event)
{
  const char *line = import->line->name ? import->line->name : "";
  const char *copy = strstr(line, "(Memcpy");
  import->map.notes[WPL_CHROME_NO_NAME]++;
  import->record.args.n_items = 0;
  import->record.fields[WPL_CHROME_NAME] = copy && !strchr(line, ',') ? copy + 1 : "[unknown]";
  if (import->process->role == WPL_CHROME_XLA_GPU)
    wpl_chrome_read_xla(&import->map, &import->record, event);
  else
    wpl_chrome_read_plain(&import->map, &import->record, event);
}

static void add_event(Import *import, const WplXEventType *type, WplEvent *event)
{
  WplChromeRecord *record = &import->record;
  const char *step = wpl_chrome_args_text(&record->args, "step_name");
  record->fields[WPL_CHROME_NAME] = step ? step : type->name ? type->name : "";
  import->map.notes[WPL_CHROME_ARGS_LOST] += record->lost_args;
  if (read_allocation(import, record->fields[WPL_CHROME_NAME], event->start))
    return;
  if (type->long_name)
    wpl_chrome_args_add(&record->args, WPL_TEXT_ARG("long_name", type->long_name));
  add_slice(import, event);
}

static void enter_line(Import *import, const WplXLine *line)
{
  import->line = line;
  g_snprintf(import->tid, sizeof import->tid, "%" G_GUINT32_FORMAT, (uint32_t)line->id);
  if (line->name)
    wpl_chrome_set_name(&wpl_chrome_thread(import->map.tracks, &import->record)->name, line->name);
}

static void read_event(const WplMessage *message, const void *line, void *user_data)
{
  Import *import = user_data;
  if (line != import->line)
    enter_line(import, line);
  uint64_t type_id = 0;
  int64_t offset = 0, duration = 0, end;
  gboolean has_time = TRUE;
  clear_args(import);
  WPL_FOR_FIELDS (field, *message) {
    if (field.key == EVENT_STAT)
      wpl_xplane_add_stat(import->plane, &field.bytes, &import->texts, &import->record);
    else if (field.key == EVENT_TYPE)
      type_id = field.value;
    else if (field.key == EVENT_OFFSET)
      offset = (int64_t)field.value;
    else if (field.key == EVENT_DURATION)
      duration = (int64_t)field.value;
    else if (field.key == EVENT_OCCURRENCES)
      has_time = FALSE;
  }
  if (!wpl_proto_stream_was_sound(import->stream))
    return;
  import->map.n_events_read++;
  const WplXEventType *type = wpl_id_table_find(&import->plane->event_types, type_id);
  WplEvent event = {0};
  if (!has_time || __builtin_add_overflow(offset, duration, &end) ||
      !to_nanoseconds(import->line->start_ns, offset, &event.start) ||
      !to_nanoseconds(import->line->start_ns, end, &event.end)) {
    import->map.notes[WPL_CHROME_NO_TIME]++;
  } else if (!type) {
    add_nameless(import, &event);
  } else {
    wpl_xplane_add_stats(import->plane, type->stats, &import->texts, &import->record);
    add_event(import, type, &event);
  }
}

static void read_line(Import *import, const WplXLine *line)
{
  int64_t end = wpl_proto_stream_enter(import->stream);
  for (WplField field; wpl_proto_stream_next(import->stream, end, &field);)
    if (field.key == LINE_EVENT && wpl_proto_stream_load(import->stream, &field))
      wpl_proto_queue_push(import->events, &field.bytes, line);
}

/* Old releases leave the planes of the host's tracers apart. */
static gboolean is_of_host(const char *plane)
{
  static const char *const names[] = {"/host:CPU",       "/host:CUPTI",         "/host:NVTX-CUPTI",
                                      "/host:ROCTRACER", "/host:python-tracer", NULL};
  return g_strv_contains(names, plane);
}

static WplChromeProcess *name_process(Import *import, const char *pid, const char *name)
{
  g_strlcpy(import->pid, pid, sizeof import->pid);
  WplChromeProcess *process = wpl_chrome_process(import->map.tracks, &import->record);
  wpl_chrome_set_name(&process->name, name);
  wpl_chrome_note_xla_process(&import->map, process);
  return process;
}

static void choose_process(Import *import)
{
  const WplXPlane *plane = import->plane;
  WplChromeProcess *host = import->process = name_process(import, HOST_PID, "/host:CPU");
  if (is_of_host(plane->name))
    return;
  gboolean is_tpu = g_str_has_prefix(plane->name, "/device:TPU:");
  g_autofree char *pid = is_tpu && plane->id >= 0 && plane->id < MAX_DEVICES
                             ? g_strdup_printf("%d", FIRST_DEVICE_PID + (int)plane->id)
                             : g_strconcat(plane->name, " ", NULL);
  import->process = name_process(import, pid, plane->name);
  if (import->process->role == WPL_CHROME_XLA_GPU) {
    import->process->launcher = host;
    import->process->is_launcher_known = TRUE;
  }
}

static void describe_gpu(Import *import)
{
  static const WplChromeProperty properties[] = {
      {"core_count", WPL_ARG_SM_COUNT},
      {"compute_cap_major", WPL_ARG_COMPUTE_MAJOR},
      {"compute_cap_minor", WPL_ARG_COMPUTE_MINOR},
      {"memory_size", WPL_ARG_TOTAL_MEMORY},
      {"memory_bandwidth", WPL_ARG_MEMORY_BANDWIDTH},
      {NULL},
  };
  WplChromeArgs *stats = &import->record.args, *args = &import->record.extras;
  args->n_items = 0;
  wpl_chrome_copy_properties(stats, properties, args);
  int64_t kilohertz = wpl_chrome_args_int(stats, "clock_rate", 0);
  if (kilohertz > 0 && kilohertz <= INT32_MAX)
    wpl_chrome_args_add(args, WPL_INT_ARG(WPL_ARG_MAX_SM_CLOCK, kilohertz * 1000));
  wpl_chrome_describe_gpu(&import->map, import->process->device,
                          wpl_chrome_args_text(stats, "gpu_device_name"), args);
}

static void tell(Import *import, const char *words)
{
  g_autofree char *message = g_strconcat(N_("The profiler said"), ": ", words, NULL);
  wpl_writer_diagnose(import->map.writer, WPL_SEVERITY_WARNING, "profiler_message", 1, message);
}

static void read_plane_stats(Import *import)
{
  WplChromeArgs *stats = &import->record.args;
  clear_args(import);
  wpl_xplane_add_stats(import->plane, import->plane->stats, &import->texts, &import->record);
  int64_t start = wpl_chrome_args_int(stats, "profile_start_time", 0);
  if (start > 0)
    wpl_writer_set_info_int(import->map.writer, WPL_INFO_EPOCH, start);
  import->map.notes[WPL_CHROME_DATA_LOST] += wpl_chrome_args_int(stats, "dropped_traces", 0) > 0;
  if (import->process->role == WPL_CHROME_XLA_GPU)
    describe_gpu(import);
}

static void read_plane(Import *import, WplProtoStream *scout)
{
  g_autoptr(WplXPlane) plane = wpl_xplane_read(scout);
  if (!plane)
    return;
  import->plane = plane;
  import->line = NULL;
  choose_process(import);
  read_plane_stats(import);
  guint n_lines = 0;
  int64_t end = wpl_proto_stream_enter(import->stream);
  for (WplField field; wpl_proto_stream_next(import->stream, end, &field);)
    if (field.key == WPL_XPLANE_LINE && n_lines < plane->lines->len)
      read_line(import, &g_array_index(plane->lines, WplXLine, n_lines++));
  wpl_proto_queue_flush(import->events);
}

static void read_space(Import *import)
{
  static const WplShape event[] = {{EVENT_STAT}, {0}};
  g_autoptr(WplProtoQueue) events = wpl_proto_queue_new(import->stream, event, read_event, import);
  import->events = events;
  g_autoptr(WplProtoStream) scout = wpl_proto_stream_scout(import->stream);
  for (WplField field; wpl_proto_stream_next(import->stream, WPL_PROTO_WHOLE_FILE, &field);) {
    if (field.key == WPL_XSPACE_PLANE) {
      read_plane(import, scout);
    } else if (wpl_field_has_bytes(&field) && wpl_proto_stream_load(import->stream, &field)) {
      g_autofree char *text = wpl_message_dup_text(field.bytes);
      if (field.key == SPACE_HOST)
        wpl_writer_set_info(import->map.writer, WPL_INFO_HOST, text);
      else if (field.key == SPACE_ERROR || field.key == SPACE_WARNING)
        tell(import, text);
    }
  }
}

gboolean wpl_xplane_import(const char *path, WplWriter *writer, const WplProgress *progress,
                           GError **error)
{
  g_autoptr(WplProtoStream) stream = wpl_proto_stream_open(path, writer, progress, error);
  if (!stream)
    return FALSE;
  g_autofree Import *import = g_new0(Import, 1);
  import->stream = stream;
  import->record.fields[WPL_CHROME_PHASE] = "X";
  import->record.fields[WPL_CHROME_PID] = import->pid;
  import->record.fields[WPL_CHROME_TID] = import->tid;
  wpl_chrome_mapping_init(&import->map, path, writer);
  read_space(import);
  gboolean has_events = import->map.n_events_read > 0;
  gboolean imported = wpl_proto_stream_finish(stream, has_events, error) &&
                      (has_events || wpl_error_in_file(error, WPL_ERROR_FOREIGN, path,
                                                       _("this XPlane file holds no events"))) &&
                      wpl_chrome_mapping_finish(&import->map, path, "xplane", error);
  wpl_chrome_mapping_clear(&import->map);
  return imported;
}
