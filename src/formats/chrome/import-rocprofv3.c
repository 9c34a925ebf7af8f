/* The JSON of AMD's rocprofv3. It is no Chrome trace, but it too is long lists of objects, so the
 * same parser reads it. For each process, the lists that name things come before the records. */
#include "formats/chrome/mapping.h"

#define GPU_AGENT 2 /* rocprofiler_agent_type_t */
#define MAX_NAME_BYTES (256 << 20)
#define MAX_KINDS 256

struct WplChromeRocprofV3 {
  char pid[WPL_CHROME_MAX_NAME_BYTES];
  GHashTable *gpus;            /* 1 + its number, by its handle */
  GHashTable *kernels, *marks; /* names, by kernel id and by correlation id */
  size_t name_bytes;
  GPtrArray *operations; /* by kind of record: their names, as a GStrv */
};

void wpl_chrome_rocprofv3_free(WplChromeRocprofV3 *state)
{
  g_hash_table_unref(state->gpus);
  g_hash_table_unref(state->kernels);
  g_hash_table_unref(state->marks);
  g_ptr_array_unref(state->operations);
  g_free(state);
}

static WplChromeRocprofV3 *new_state(int64_t pid)
{
  WplChromeRocprofV3 *state = g_new0(WplChromeRocprofV3, 1);
  g_snprintf(state->pid, sizeof state->pid, "%" G_GINT64_FORMAT, pid);
  state->gpus = g_hash_table_new(NULL, NULL);
  state->kernels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  state->marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  state->operations = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
  return state;
}

/* An object within a record comes as JSON text without spaces. Gives what follows `key` there. */
static const char *after(const char *text, const char *key)
{
  const char *at = strstr(text, key);
  return at ? at + strlen(key) : "";
}

static const char *nested(WplChromeArgs *members, const char *key)
{
  const WplArg *arg = wpl_chrome_args_find(members, key);
  return arg && arg->type == WPL_ARG_JSON ? arg->text : "";
}

static int64_t number_after(const char *text, const char *key)
{
  return (int64_t)g_ascii_strtoull(after(text, key), NULL, 10);
}

static int64_t handle_of(const char *text)
{
  return number_after(text, "\"handle\":");
}

/* -1 for a CPU. */
static int64_t gpu_of(const WplChromeRocprofV3 *state, const char *agent)
{
  return GPOINTER_TO_INT(g_hash_table_lookup(state->gpus, GSIZE_TO_POINTER(handle_of(agent)))) - 1;
}

static void read_agent(WplChromeImport *import, WplChromeRecord *record)
{
  WplChromeArgs *members = &record->extras;
  GHashTable *gpus = import->rocprofv3->gpus;
  if (wpl_chrome_args_int(members, "type", 0) != GPU_AGENT ||
      g_hash_table_size(gpus) == WPL_CHROME_MAX_DEVICES)
    return;
  int64_t device = g_hash_table_size(gpus);
  g_hash_table_insert(gpus, GSIZE_TO_POINTER(handle_of(nested(members, "id"))),
                      GSIZE_TO_POINTER(device + 1));
  const char *name = wpl_chrome_args_text(members, "product_name");
  int64_t n_units = wpl_chrome_args_int(members, "cu_count", -1);
  members->n_items = 0;
  wpl_chrome_args_add(members, WPL_INT_ARG("id", device));
  wpl_chrome_args_add(members, WPL_TEXT_ARG("name", name ? name : ""));
  wpl_chrome_args_add(members, WPL_INT_ARG("numSms", n_units));
  wpl_chrome_read_device(import, record);
}

static void keep_name(WplChromeRocprofV3 *state, GHashTable *names, int64_t id, const char *name)
{
  if (!name || state->name_bytes > MAX_NAME_BYTES)
    return;
  state->name_bytes += strlen(name) + WPL_CHROME_MAX_NAME_BYTES / 4;
  g_hash_table_insert(names, GSIZE_TO_POINTER(id), g_strdup(name));
}

static const char *find_name(WplChromeImport *import, GHashTable *names, int64_t id)
{
  const char *name = g_hash_table_lookup(names, GSIZE_TO_POINTER(id));
  import->notes[WPL_CHROME_NO_NAME] += !name;
  return name ? name : "[unknown]";
}

static const char *name_operation(const WplChromeRocprofV3 *state, WplChromeArgs *members)
{
  uint64_t kind = (uint64_t)wpl_chrome_args_int(members, "kind", -1);
  uint64_t operation = (uint64_t)wpl_chrome_args_int(members, "operation", -1);
  const GPtrArray *kinds = state->operations;
  /* Split at its quotes, a list has the names in the odd places. */
  char **pieces = kind < kinds->len ? kinds->pdata[kind] : NULL;
  return pieces && operation < g_strv_length(pieces) / 2 ? pieces[2 * operation + 1] : "[unknown]";
}

static void add_work(WplChromeImport *import, WplChromeRecord *record, int64_t device,
                     int64_t queue, WplEvent *event)
{
  WplChromeProcess *process = wpl_chrome_process(import->tracks, record);
  const char *stream = nested(&record->extras, "stream_id");
  process->launcher = process;
  wpl_chrome_add_to_gpu(
      import, record,
      (WplChromeStream){process, MAX(device, 0), 0, *stream ? handle_of(stream) : queue},
      WPL_TRACK_STREAM, event);
}

static void read_kernel(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  static const char *const axes[] = {"\"x\":", "\"y\":", "\"z\":"};
  const WplChromeRocprofV3 *state = import->rocprofv3;
  const char *info = nested(&record->extras, "dispatch_info");
  for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
    /* A grid is counted in threads there, and in blocks here. */
    int64_t block = number_after(after(info, "\"workgroup_size\":"), axes[i]);
    int64_t threads = number_after(after(info, "\"grid_size\":"), axes[i]);
    if (block <= 0 || threads <= 0)
      continue;
    wpl_chrome_args_add(&record->args,
                        WPL_INT_ARG(wpl_chrome_grid_keys[i], (threads - 1) / block + 1));
    wpl_chrome_args_add(&record->args, WPL_INT_ARG(wpl_chrome_block_keys[i], block));
  }
  event->label = wpl_chrome_kernel_label(
      import, find_name(import, state->kernels, number_after(info, "\"kernel_id\":")));
  add_work(import, record, gpu_of(state, after(info, "\"agent_id\":")),
           handle_of(after(info, "\"queue_id\":")), event);
}

static void read_copy(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  int64_t from = gpu_of(import->rocprofv3, nested(&record->extras, "src_agent_id"));
  int64_t to = gpu_of(import->rocprofv3, nested(&record->extras, "dst_agent_id"));
  WplLabel label = wpl_copy_label(from < 0 && to < 0 ? WPL_COPY_HOST_TO_HOST
                                  : from < 0         ? WPL_COPY_HOST_TO_DEVICE
                                  : to < 0           ? WPL_COPY_DEVICE_TO_HOST
                                  : from == to       ? WPL_COPY_DEVICE_TO_DEVICE
                                                     : WPL_COPY_PEER_TO_PEER);
  event->label = wpl_writer_label(import->writer, &label);
  event->amount = wpl_chrome_args_int(&record->extras, "bytes", 0);
  add_work(import, record, from < 0 ? to : from, 0, event);
}

static void read_timed(WplChromeImport *import, WplChromeRecord *record, const char *list)
{
  const WplChromeRocprofV3 *state = import->rocprofv3;
  WplChromeArgs *members = &record->extras;
  WplEvent event = {wpl_chrome_args_int(members, "start_timestamp", 0),
                    wpl_chrome_args_int(members, "end_timestamp", -1),
                    (uint64_t)number_after(nested(members, "correlation_id"), "\"internal\":")};
  char tid[WPL_CHROME_MAX_NAME_BYTES];
  g_snprintf(tid, sizeof tid, "%" G_GINT64_FORMAT, wpl_chrome_args_int(members, "thread_id", 0));
  record->fields[WPL_CHROME_PID] = state->pid;
  record->fields[WPL_CHROME_TID] = tid;
  const char *mark = g_hash_table_lookup(state->marks, GSIZE_TO_POINTER(event.correlation));
  gboolean is_range = g_str_equal(list, "marker_api");
  if (g_str_equal(list, "kernel_dispatch"))
    read_kernel(import, record, &event);
  else if (g_str_equal(list, "memory_copy"))
    read_copy(import, record, &event);
  else if (g_str_has_suffix(list, "_api"))
    wpl_chrome_add_rocprof_call(
        import, record, is_range && mark ? mark : name_operation(state, members), is_range, &event);
  else
    import->notes[WPL_CHROME_ROCPROF_RECORD]++;
  record->fields[WPL_CHROME_TID] = NULL;
}

void wpl_chrome_read_rocprofv3(WplChromeImport *import, WplChromeRecord *record)
{
  const char *list = wpl_chrome_field(record, WPL_CHROME_CATEGORY);
  WplChromeArgs *members = &record->extras;
  if (!import->rocprofv3 || g_str_equal(list, "metadata")) {
    g_clear_pointer(&import->rocprofv3, wpl_chrome_rocprofv3_free);
    import->rocprofv3 = new_state(wpl_chrome_args_int(members, "pid", 0));
  }
  WplChromeRocprofV3 *state = import->rocprofv3;
  if (wpl_chrome_args_find(members, "start_timestamp")) {
    read_timed(import, record, list);
  } else if (g_str_equal(list, "agents")) {
    read_agent(import, record);
  } else if (g_str_equal(list, "kernel_symbols")) {
    const char *name = wpl_chrome_args_text(members, "formatted_kernel_name");
    keep_name(state, state->kernels, wpl_chrome_args_int(members, "kernel_id", 0),
              name && *name ? name : wpl_chrome_args_text(members, "kernel_name"));
  } else if (g_str_equal(list, "marker_api")) {
    keep_name(state, state->marks, wpl_chrome_args_int(members, "key", 0),
              wpl_chrome_args_text(members, "value"));
  } else if (g_str_equal(list, "buffer_records") && state->operations->len < MAX_KINDS) {
    g_ptr_array_add(state->operations, g_strsplit(nested(members, "operations"), "\"", -1));
  }
}
