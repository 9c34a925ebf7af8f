/* PyTorch's traces, which its library Kineto writes. An event's category says what it is; the
 * capitalized ones are those of PyTorch 1.8 to 1.12. */
#include "formats/chrome/mapping.h"
#include "formats/nsys/layout.h"

#define STEP_PREFIX "ProfilerStep#"
#define CUDA_DEVICE_TYPE 1 /* c10::DeviceType, which ROCm builds use too */

typedef struct Category Category;

struct Category {
  const char *name;
  /* An argument that tells Kineto's events from others in a category of the same name, or NULL. */
  const char *proof;
  void (*read)(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
};

static void add_to_host(WplChromeImport *import, WplChromeRecord *record, WplTrackType type,
                        WplLabel label, WplEvent *event)
{
  WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
  wpl_chrome_note_host(import->owners, thread->process, event->correlation);
  label.name = wpl_chrome_field(record, WPL_CHROME_NAME);
  const char *track_name = type == WPL_TRACK_SLICES ? WPL_CHROME_PYTHON_TRACK : "";
  wpl_chrome_add(import, record, wpl_chrome_thread_track(import->tracks, thread, type, track_name),
                 &label, event);
}

static void read_annotation(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  add_to_host(import, record, WPL_TRACK_RANGES,
              (WplLabel){.kind = WPL_KIND_NVTX, .variant = WPL_RANGE_PUSH_POP}, event);
}

static void read_operator(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  /* Old releases have no category for annotations. */
  if (g_str_has_prefix(wpl_chrome_field(record, WPL_CHROME_NAME), STEP_PREFIX))
    read_annotation(import, record, event);
  else
    add_to_host(import, record, WPL_TRACK_OPERATORS, (WplLabel){.kind = WPL_KIND_OPERATOR}, event);
}

static void read_python(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  add_to_host(import, record, WPL_TRACK_SLICES, (WplLabel){.domain = "python"}, event);
}

static void read_call(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  gboolean is_driver = g_str_has_suffix(record->fields[WPL_CHROME_CATEGORY], "driver");
  event->correlation = (uint64_t)wpl_chrome_args_take_int(&record->args, "correlation", 0);
  add_to_host(
      import, record, WPL_TRACK_API,
      (WplLabel){.kind = WPL_KIND_API, .variant = is_driver ? WPL_API_DRIVER : WPL_API_RUNTIME},
      event);
}

static void rename_graph_arg(WplChromeArgs *args, const char *old_key, const char *key)
{
  int64_t id = wpl_chrome_args_take_int(args, old_key, 0);
  if (id)
    wpl_chrome_args_add(args, WPL_INT_ARG(key, id));
}

static WplChromeStream take_stream(WplChromeImport *import, WplChromeRecord *record,
                                   WplEvent *event)
{
  WplChromeArgs *args = &record->args;
  const WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
  event->correlation = (uint64_t)wpl_chrome_args_take_int(args, "correlation", 0);
  WplChromeStream stream = {thread->process};
  stream.device = wpl_chrome_args_take_int(args, "device", thread->process->number);
  stream.context = wpl_chrome_args_take_int(args, "context", 0);
  stream.stream = wpl_chrome_args_take_int(args, "stream", thread->number);
  return stream;
}

static void add_work(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  rename_graph_arg(&record->args, "graph id", WPL_ARG_GRAPH);
  rename_graph_arg(&record->args, "graph node id", WPL_ARG_GRAPH_NODE);
  wpl_chrome_add_to_gpu(import, record, take_stream(import, record, event), WPL_TRACK_STREAM,
                        event);
}

static void split_dimensions(WplChromeArgs *args, const char *key, const char *const keys[3])
{
  const WplArg *arg = wpl_chrome_args_find(args, key);
  if (arg && arg->type == WPL_ARG_JSON && wpl_chrome_add_dimensions(args, keys, arg->text + 1))
    wpl_chrome_args_remove(args, arg);
}

static void read_kernel(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  WplChromeArgs *args = &record->args;
  split_dimensions(args, "grid", wpl_chrome_grid_keys);
  split_dimensions(args, "block", wpl_chrome_block_keys);
  wpl_chrome_args_rename(args, "registers per thread", WPL_ARG_REGISTERS);
  /* Kineto gives only the sum of static and dynamic. */
  wpl_chrome_args_rename(args, "shared memory", WPL_ARG_STATIC_SHARED);
  if (wpl_chrome_args_find(args, WPL_ARG_STATIC_SHARED))
    wpl_chrome_args_add(args, WPL_INT_ARG(WPL_ARG_DYNAMIC_SHARED, 0));
  event->label = wpl_chrome_kernel_label(import, wpl_chrome_field(record, WPL_CHROME_NAME));
  add_work(import, record, event);
}

/* From the kind of memory that follows `mark`, as in "Memcpy HtoD (Pinned -> Device)". */
static void add_memory_kind(WplChromeArgs *args, const char *key, const char *name,
                            const char *mark)
{
  const char *at = strstr(name, mark), *found = NULL;
  for (const char *const *kind = wpl_nsys_memory_kinds; at && *kind; kind++)
    if (g_str_has_prefix(at + strlen(mark), *kind))
      found = *kind;
  if (found)
    wpl_chrome_args_add(args, WPL_TEXT_ARG(key, found));
}

static void add_transfer(WplChromeImport *import, WplChromeRecord *record, WplLabel label,
                         WplEvent *event)
{
  event->amount = wpl_chrome_args_take_int(&record->args, "bytes", 0);
  event->label = wpl_writer_label(import->writer, &label);
  add_work(import, record, event);
}

static void read_copy(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  add_memory_kind(&record->args, WPL_ARG_SOURCE_MEMORY, name, "(");
  add_memory_kind(&record->args, WPL_ARG_DESTINATION_MEMORY, name, "-> ");
  wpl_chrome_args_rename(&record->args, "fromDevice", WPL_ARG_SOURCE_DEVICE);
  wpl_chrome_args_rename(&record->args, "toDevice", WPL_ARG_DESTINATION_DEVICE);
  wpl_chrome_args_rename(&record->args, "inDevice", "device");
  wpl_chrome_args_rename(&record->args, "inContext", "context");
  add_transfer(import, record, wpl_copy_label(wpl_chrome_copy_kind(name)), event);
}

static void read_memset(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  add_memory_kind(&record->args, WPL_ARG_DESTINATION_MEMORY,
                  wpl_chrome_field(record, WPL_CHROME_NAME), "(");
  add_transfer(import, record, wpl_memset_label(), event);
}

static void read_sync(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  if (g_str_equal(name, "Stream Wait Event"))
    name = "Stream wait sync";
  int type = wpl_nsys_enum_number(wpl_nsys_sync_types, name);
  WplLabel label = {.name = type < 0 ? name : wpl_nsys_sync_types[type], .kind = WPL_KIND_SYNC};
  event->label = wpl_writer_label(import->writer, &label);
  WplChromeStream stream = take_stream(import, record, event);
  wpl_chrome_args_add(&record->args, WPL_INT_ARG("context", stream.context));
  if (stream.stream >= 0)
    wpl_chrome_args_add(&record->args, WPL_INT_ARG(WPL_ARG_STREAM, stream.stream));
  wpl_chrome_args_rename(&record->args, "wait_on_cuda_event_id", WPL_ARG_CUDA_EVENT);
  wpl_chrome_add_to_gpu(import, record, stream, WPL_TRACK_SYNC, event);
}

static void skip_gpu_annotation(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  import->notes[WPL_CHROME_GPU_ANNOTATION]++;
}

/* These have made-up processes, such as "Spans" and -1. */
static void read_profiler_span(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  gboolean is_overhead = g_str_equal(record->fields[WPL_CHROME_CATEGORY], "overhead");
  WplLabel label = {.name = wpl_chrome_field(record, WPL_CHROME_NAME),
                    .kind = is_overhead ? WPL_KIND_OVERHEAD : WPL_KIND_SLICE};
  WplTrackType type = is_overhead ? WPL_TRACK_OVERHEAD : WPL_TRACK_SLICES;
  wpl_chrome_add(import, record, wpl_chrome_global_track(import->tracks, type), &label, event);
}

/* Such as the records of CUDA events, which would otherwise make a process of their GPU. */
static gboolean read_other_on_gpu(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  WplChromeArgs *args = &record->args;
  int64_t device = wpl_chrome_args_int(args, "device", -1);
  const WplChromeProcess *stand_in = wpl_chrome_process(import->tracks, record);
  if (device < 0 || (device != stand_in->number && !stand_in->launcher) ||
      !wpl_chrome_args_find(args, "stream") || !wpl_chrome_args_find(args, "correlation"))
    return FALSE;
  WplLabel label = {.name = record->fields[WPL_CHROME_NAME],
                    .domain = record->fields[WPL_CHROME_CATEGORY]};
  WplTrackId gpu = wpl_chrome_gpu_track(import, stand_in->launcher, device);
  wpl_chrome_add(import, record,
                 wpl_writer_track(import->writer, gpu, WPL_TRACK_SLICES, label.domain), &label,
                 event);
  return TRUE;
}

static const Category categories[] = {
    {"cpu_op", NULL, read_operator},
    {"cuda_runtime", NULL, read_call},
    {"python_function", NULL, read_python},
    {"kernel", "stream", read_kernel},
    {"user_annotation", NULL, read_annotation},
    {"cuda_driver", NULL, read_call},
    {"gpu_memcpy", NULL, read_copy},
    {"gpu_memset", NULL, read_memset},
    {"cuda_sync", NULL, read_sync},
    {"gpu_user_annotation", NULL, skip_gpu_annotation},
    {"xpu_runtime", NULL, read_call},
    {"xpu_driver", NULL, read_call},
    {"privateuse1_runtime", NULL, read_call},
    {"privateuse1_driver", NULL, read_call},
    {"mtia_runtime", NULL, read_call},
    {"Trace", "Op count", read_profiler_span},
    {"Operator", "External id", read_operator},
    {"Runtime", "correlation", read_call},
    {"Kernel", "stream", read_kernel},
    {"Memcpy", "stream", read_copy},
    {"Memset", "stream", read_memset},
};

static void add_memory_counter(WplChromeImport *import, WplChromeRecord *record, const char *key,
                               const char *name, int64_t time)
{
  WplChromeArgs *args = &record->args;
  int64_t bytes = wpl_chrome_args_int(args, key, -1);
  int64_t device = wpl_chrome_args_int(args, "Device Id", -1);
  if (bytes < 0 || device < 0 || wpl_chrome_args_int(args, "Device Type", 0) != CUDA_DEVICE_TYPE)
    return;
  WplTrackId gpu = wpl_chrome_gpu_track(import, wpl_chrome_process(import->tracks, record), device);
  WplTrackId track = wpl_writer_track(import->writer, gpu, WPL_TRACK_COUNTER, name);
  wpl_writer_set_track_unit(import->writer, track, "B");
  wpl_writer_add_counter(import->writer, track, time, (double)bytes);
}

static gboolean read_slice(WplChromeImport *import, WplChromeRecord *record, const char *category,
                           WplEvent *event)
{
  for (const Category *known = categories; known < categories + G_N_ELEMENTS(categories); known++) {
    if (*category != *known->name || strcmp(category, known->name) != 0)
      continue;
    if (known->proof && !wpl_chrome_args_find(&record->args, known->proof))
      return FALSE;
    known->read(import, record, event);
    return TRUE;
  }
  if (!g_str_equal(category, "overhead") ||
      !g_str_has_suffix(wpl_chrome_field(record, WPL_CHROME_PID), "-1"))
    return read_other_on_gpu(import, record, event);
  read_profiler_span(import, record, event);
  return TRUE;
}

gboolean wpl_chrome_read_kineto(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  const char *category = wpl_chrome_field(record, WPL_CHROME_CATEGORY);
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  switch (record->fields[WPL_CHROME_PHASE][0]) {
  case 'X':
    return read_slice(import, record, category, event);
  case 's':
  case 'f':
    if (!g_str_equal(category, "ac2g") && !g_str_equal(category, "async_cpu_to_gpu") &&
        !(g_str_equal(category, "async") && g_str_equal(name, "launch")))
      return FALSE;
    import->notes[WPL_CHROME_LAUNCH_FLOW]++;
    return TRUE;
  case 'i':
    /* The instant itself is kept like any other. */
    if (g_str_equal(name, "[memory]")) {
      add_memory_counter(import, record, "Total Reserved", WPL_COUNTER_MEMORY_USAGE, event->start);
      add_memory_counter(import, record, "Total Allocated", WPL_CHROME_TENSOR_MEMORY, event->start);
    }
    return read_other_on_gpu(import, record, event);
  default:
    return FALSE;
  }
}
