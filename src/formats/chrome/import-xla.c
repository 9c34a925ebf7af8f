/* The traces of JAX and TensorFlow, which XLA's profiler writes. They have no categories: the names
 * of the processes, which come first, tell the host from the GPUs. */
#include "formats/chrome/mapping.h"
#include "formats/nsys/layout.h"

#define GPU_PREFIX "/device:GPU:"

void wpl_chrome_note_xla_process(WplChromeImport *import, WplChromeProcess *process)
{
  /* With several hosts, each name begins with its host's. */
  const char *gpu = strstr(process->name, GPU_PREFIX);
  const char *host = strstr(process->name, "/host:CPU"), *end = gpu ? gpu : host;
  if (end && end > process->name && !process->mark)
    process->mark = g_strndup(process->name, (size_t)(end - process->name));
  if (gpu) {
    process->role = WPL_CHROME_XLA_GPU;
    process->device = g_ascii_strtoll(gpu + strlen(GPU_PREFIX), NULL, 10);
  } else if (host) {
    process->role = WPL_CHROME_XLA_HOST;
    wpl_chrome_note_host(import->owners, process, 0);
  }
}

/* The value of `key` in details such as "regs:23 grid:1,1,1"; "" if it has none. */
static const char *detail(const char *details, const char *key)
{
  const char *at = details ? strstr(details, key) : NULL;
  return at ? at + strlen(key) : "";
}

static void add_number(WplChromeArgs *args, const char *key, const char *digits)
{
  if (g_ascii_isdigit(*digits))
    wpl_chrome_args_add(args, WPL_INT_ARG(key, g_ascii_strtoll(digits, NULL, 10)));
}

static void add_memory_kind(WplChromeArgs *args, const char *key, const char *word)
{
  g_autofree char *name = g_strdelimit(g_strndup(word, strcspn(word, " ")), "_", ' ');
  int kind = wpl_nsys_enum_number(wpl_nsys_memory_kinds, name);
  if (kind >= 0)
    wpl_chrome_args_add(args, WPL_TEXT_ARG(key, wpl_nsys_memory_kinds[kind]));
}

static WplLabel read_copy(WplChromeArgs *args, const char *name, WplEvent *event)
{
  const char *details = wpl_chrome_args_text(args, "memcpy_details");
  event->amount = g_ascii_strtoll(detail(details, "size:"), NULL, 10);
  add_memory_kind(args, WPL_ARG_SOURCE_MEMORY, detail(details, "kind_src:"));
  add_memory_kind(args, WPL_ARG_DESTINATION_MEMORY, detail(details, "kind_dst:"));
  return wpl_copy_label(wpl_chrome_copy_kind(name));
}

static const char *memset_details(WplChromeArgs *args)
{
  const char *details = wpl_chrome_args_text(args, "Memset_details");
  return details ? details : wpl_chrome_args_text(args, "memset_details");
}

static WplLabel read_memset(WplChromeArgs *args, WplEvent *event)
{
  const char *details = memset_details(args);
  event->amount = g_ascii_strtoll(detail(details, "num_bytes:"), NULL, 10);
  add_memory_kind(args, WPL_ARG_DESTINATION_MEMORY, detail(details, "kind:"));
  return wpl_memset_label();
}

/* On AMD's GPUs, they are named "CopyHostToDevice" and "FillBuffer". */
static gboolean is_copy(WplChromeArgs *args, const char *name)
{
  return wpl_chrome_args_find(args, "memcpy_details") || g_str_has_prefix(name, "Memcpy") ||
         (g_str_has_prefix(name, "Copy") && wpl_chrome_copy_kind(name) != WPL_COPY_UNKNOWN);
}

static gboolean is_memset(WplChromeArgs *args, const char *name)
{
  return memset_details(args) || g_str_has_prefix(name, "Memset") ||
         g_str_equal(name, "FillBuffer");
}

static WplLabelId read_work(WplChromeImport *import, WplChromeArgs *args, const char *name,
                            WplEvent *event)
{
  const char *details = wpl_chrome_args_text(args, "kernel_details");
  if (!details && (is_copy(args, name) || is_memset(args, name))) {
    WplLabel label =
        is_memset(args, name) ? read_memset(args, event) : read_copy(args, name, event);
    return wpl_writer_label(import->writer, &label);
  }
  wpl_chrome_add_dimensions(args, wpl_chrome_grid_keys, detail(details, "grid:"));
  wpl_chrome_add_dimensions(args, wpl_chrome_block_keys, detail(details, "block:"));
  add_number(args, WPL_ARG_REGISTERS, detail(details, "regs:"));
  add_number(args, WPL_ARG_STATIC_SHARED, detail(details, "static_shared:"));
  add_number(args, WPL_ARG_DYNAMIC_SHARED, detail(details, "dynamic_shared:"));
  return wpl_chrome_kernel_label(import, name);
}

static void read_on_gpu(WplChromeImport *import, WplChromeRecord *record,
                        const WplChromeThread *thread, WplEvent *event)
{
  WplChromeArgs *args = &record->args;
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  /* Other rows, such as "XLA Modules", repeat the streams' work in larger pieces. */
  if (thread->name && !g_str_has_prefix(thread->name, "Stream")) {
    WplTrackId gpu =
        wpl_chrome_gpu_track(import, thread->process->launcher, thread->process->device);
    wpl_chrome_add(import, record,
                   wpl_writer_track(import->writer, gpu, WPL_TRACK_SLICES, thread->name),
                   &(WplLabel){.name = name}, event);
    return;
  }
  const char *context = detail(wpl_chrome_args_text(args, "context_id"), "$$");
  WplChromeStream stream = {thread->process, thread->process->device,
                            g_ascii_strtoll(context, NULL, 10), thread->number};
  event->correlation = (uint64_t)wpl_chrome_args_take_int(args, "correlation_id", 0);
  wpl_chrome_args_rename(args, "cuda_graph_id", WPL_ARG_GRAPH);
  wpl_chrome_args_rename(args, "cuda_graph_node_id", WPL_ARG_GRAPH_NODE);
  event->label = read_work(import, args, name, event);
  wpl_chrome_add_to_gpu(import, record, stream, WPL_TRACK_STREAM, event);
}

gboolean wpl_chrome_is_api_name(const char *name)
{
  static const char *const prefixes[] = {"cu", "cuda", "hip"};
  for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
    if (g_str_has_prefix(name, prefixes[i]) && g_ascii_isupper(name[strlen(prefixes[i])]))
      return TRUE;
  return FALSE;
}

/* XLA names a launch after its work, and doesn't say which call made it. */
static const char *name_call(WplChromeArgs *args, const char *name)
{
  static const char *const async_copies[][2] = {
      {"MemcpyH2D", "cuMemcpyHtoDAsync"}, {"MemcpyD2H", "cuMemcpyDtoHAsync"},
      {"MemcpyD2D", "cuMemcpyDtoDAsync"}, {"MemcpyP2P", "cuMemcpyPeerAsync"},
      {"MemcpyOther", "cuMemcpyAsync"},
  };
  gboolean is_async = *detail(wpl_chrome_args_text(args, "memcpy_details"), "async:") == '1';
  for (size_t i = 0; is_async && i < G_N_ELEMENTS(async_copies); i++)
    if (g_str_equal(name, async_copies[i][0]))
      return async_copies[i][1];
  if (wpl_chrome_is_api_name(name) || g_str_has_prefix(name, "Mem") || is_copy(args, name) ||
      is_memset(args, name))
    return name;
  wpl_chrome_args_add(args, WPL_TEXT_ARG("kernel", name));
  return "cuLaunchKernel";
}

static void read_on_host(WplChromeImport *import, WplChromeRecord *record, WplChromeThread *thread,
                         WplEvent *event)
{
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME), *track_name = "";
  WplLabel label = {.name = name, .kind = WPL_KIND_NVTX, .variant = WPL_RANGE_PUSH_POP};
  WplTrackType type = WPL_TRACK_RANGES;
  event->correlation = (uint64_t)wpl_chrome_args_take_int(&record->args, "correlation_id", 0);
  if (event->correlation || wpl_chrome_is_api_name(name)) {
    label =
        (WplLabel){name_call(&record->args, name), .kind = WPL_KIND_API, .variant = WPL_API_DRIVER};
    type = WPL_TRACK_API;
    wpl_chrome_note_host(import->owners, thread->process, event->correlation);
  } else if (*name == '$') {
    label = (WplLabel){.name = name + 1, .domain = "python"};
    type = WPL_TRACK_SLICES;
    track_name = WPL_CHROME_PYTHON_TRACK;
  }
  wpl_chrome_add(import, record, wpl_chrome_thread_track(import->tracks, thread, type, track_name),
                 &label, event);
}

/* Each event on that row is one value of the counter that it is named for. */
static void read_counter(WplChromeImport *import, WplChromeRecord *record,
                         WplChromeProcess *process, int64_t time)
{
  double value;
  if (record->args.n_items == 0 || !wpl_chrome_arg_number(record->args.items, &value)) {
    import->notes[WPL_CHROME_NO_VALUE]++;
    return;
  }
  WplTrackId gpu = wpl_chrome_gpu_track(import, process->launcher, process->device);
  wpl_chrome_add_value(
      import, wpl_chrome_counter_track(import, gpu, wpl_chrome_field(record, WPL_CHROME_NAME)),
      time, value);
}

gboolean wpl_chrome_read_xla(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  if (record->fields[WPL_CHROME_PHASE][0] != 'X')
    return FALSE;
  WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
  if (thread->process->role == WPL_CHROME_XLA_GPU && g_strcmp0(thread->name, "_counters_") == 0)
    read_counter(import, record, thread->process, event->start);
  else if (thread->process->role == WPL_CHROME_XLA_GPU)
    read_on_gpu(import, record, thread, event);
  else if (thread->process->role == WPL_CHROME_XLA_HOST)
    read_on_host(import, record, thread, event);
  else
    return FALSE;
  return TRUE;
}
