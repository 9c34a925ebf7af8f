/* What NVIDIA's NvTrace exports. Its rows say only by their names which process, thread or GPU they
 * are, and each launch has a flow of its own to each piece of its work. */
#include "formats/perfetto/import-private.h"

#define MAX_WAITING_FLOWS (1 << 21)
#define RANGE_PREFIX "nvtx: "
#define CORRELATION_SUFFIX "CorrelationId"

/* The number that follows `prefix`, or -1. */
static int64_t number_after(const char *name, const char *prefix)
{
  if (!g_str_has_prefix(name, prefix) || !g_ascii_isdigit(name[strlen(prefix)]))
    return -1;
  return g_ascii_strtoll(name + strlen(prefix), NULL, 10);
}

void wpl_perfetto_place_nvtrace_row(WplPerfettoImport *import, WplPerfettoRow *row)
{
  if (!row->above)
    row->is_from_nvtrace = g_str_has_prefix(row->name, "NvTrace - ");
  if (!row->is_from_nvtrace)
    return;
  import->map.shares_gpus = TRUE;
  int64_t pid = number_after(row->name, "Process "), device = number_after(row->name, "GPU ");
  int64_t tid = MAX(number_after(row->name, "Thread "), number_after(row->name, "CUDA Thread "));
  if (!row->above) {
    wpl_writer_set_info(import->map.writer, WPL_INFO_HOST, row->name + strlen("NvTrace - "));
  } else if (pid >= 0 && !*row->pid) {
    g_snprintf(row->pid, sizeof row->pid, "%" G_GINT64_FORMAT, pid);
    row->is_process = TRUE;
    row->repeats_calls = g_str_has_suffix(row->name, ": Streams");
  } else if (tid >= 0 && *row->pid) {
    /* A thread has a row for each group of NVTX domains, and all its calls are on each. */
    g_snprintf(row->tid, sizeof row->tid, "%" G_GINT64_FORMAT, tid);
    row->is_thread = TRUE;
    row->repeats_calls |= !g_hash_table_add(
        import->call_rows, wpl_chrome_thread_by_ids(import->map.tracks, row->pid, row->tid));
  } else if (device >= 0 && row->device < 0) {
    row->device = device;
    row->is_gpu = TRUE;
  }
}

/* Removes the ids, which differ from each event to the next, and gives that of the launch. A call
 * may have several, of which ".core" marks its own. A graph's node also has one for itself. */
static uint64_t take_ids(WplChromeArgs *args)
{
  uint64_t id = 0;
  int best = 0;
  size_t n_kept = 0;
  for (const WplArg *arg = args->items; arg < args->items + args->n_items; arg++) {
    if (!g_str_has_suffix(arg->key, CORRELATION_SUFFIX)) {
      args->items[n_kept++] = *arg;
      continue;
    }
    int merit = g_str_equal(arg->key, "graphLaunchApi" CORRELATION_SUFFIX) ? 3
                : !g_str_has_suffix(arg->key, "api" CORRELATION_SUFFIX)    ? 0
                : g_str_has_prefix(arg->key, ".core")                      ? 2
                                                                           : 1;
    if (merit > best) {
      best = merit;
      id = wpl_chrome_holds_text(arg) ? 0 : arg->unsigned_integer;
    }
  }
  args->n_items = n_kept;
  return id;
}

static void read_call(WplPerfettoImport *import, WplPerfettoSlice *slice, const char *name)
{
  slice->event.correlation = take_ids(&import->record.args);
  if (g_hash_table_size(import->flow_calls) >= MAX_WAITING_FLOWS)
    g_hash_table_remove_all(import->flow_calls);
  for (size_t i = 0; i < slice->flows.n_items; i++)
    g_hash_table_insert(import->flow_calls, GSIZE_TO_POINTER(slice->flows.items[i]),
                        GSIZE_TO_POINTER(slice->event.correlation));
  wpl_chrome_add_call(&import->map, &import->record, name, &slice->event);
}

/* From "name<<<(1, 2, 3), (4, 5, 6)>>>". */
static WplLabelId read_kernel(WplPerfettoImport *import, const char *name)
{
  WplChromeArgs *args = &import->record.args;
  const char *grid = g_strrstr(name, "<<<("), *block = grid ? strstr(grid, "), (") : NULL;
  if (block) {
    wpl_chrome_add_dimensions(args, wpl_chrome_grid_keys, grid + strlen("<<<("));
    wpl_chrome_add_dimensions(args, wpl_chrome_block_keys, block + strlen("), ("));
  }
  const WplArg *plain = wpl_chrome_args_find(args, "kernelName");
  if (plain && plain->type == WPL_ARG_TEXT) {
    name = plain->text;
    wpl_chrome_args_remove(args, plain);
  }
  return wpl_chrome_kernel_label(&import->map, name);
}

static gboolean read_work(WplPerfettoImport *import, WplPerfettoSlice *slice, const char *name,
                          gboolean is_kernel)
{
  WplChromeImport *map = &import->map;
  WplChromeArgs *args = &import->record.args;
  WplEvent *event = &slice->event;
  gboolean is_copy = wpl_chrome_args_find(args, "isMemcpy") != NULL;
  gboolean is_memset = wpl_chrome_args_find(args, "isMemset") != NULL;
  if (!is_copy && !is_memset && !is_kernel)
    return FALSE;
  event->correlation = take_ids(args);
  for (size_t i = 0; i < slice->ended_flows.n_items; i++) {
    void *id = GSIZE_TO_POINTER(slice->ended_flows.items[i]), *call;
    if (g_hash_table_steal_extended(import->flow_calls, id, NULL, &call) && call)
      event->correlation = GPOINTER_TO_SIZE(call);
  }
  const char *bytes = is_copy || is_memset ? strstr(name, "(byteCount=") : NULL;
  event->amount = bytes ? number_after(bytes, "(byteCount=") : 0;
  event->label = is_copy     ? wpl_chrome_copy_label(map, name)
                 : is_memset ? wpl_chrome_memset_label(map)
                             : read_kernel(import, name);
  /* What NvTrace could not find out is the text "??". */
  if (!wpl_chrome_args_text(args, "graphExecId"))
    wpl_chrome_args_rename(args, "graphExecId", WPL_ARG_GRAPH);
  WplChromeStream stream = {
      wpl_perfetto_own_work(import, wpl_chrome_args_take_int(args, "Process ID", 0)),
      slice->row->device, 0, wpl_chrome_args_take_int(args, "streamId", 0)};
  wpl_chrome_add_to_gpu(map, &import->record, stream, WPL_TRACK_STREAM, event);
  return TRUE;
}

static void read_range(WplPerfettoImport *import, WplPerfettoSlice *slice, const char *name,
                       const char *domain)
{
  WplChromeImport *map = &import->map;
  domain = g_str_equal(domain, "Default") ? "" : domain;
  WplLabel label = {name, .domain = domain, .kind = WPL_KIND_NVTX,
                    .variant = map->beginning ? WPL_RANGE_PUSH_POP : WPL_RANGE_MARK};
  WplChromeThread *thread = wpl_chrome_thread(map->tracks, &import->record);
  import->record.args.n_items = 0; /* only the domain again */
  wpl_chrome_add(map, &import->record,
                 wpl_chrome_thread_track(map->tracks, thread, WPL_TRACK_RANGES, domain), &label,
                 &slice->event);
}

static gboolean read_slice(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  const char *category = wpl_chrome_field(&import->record, WPL_CHROME_CATEGORY);
  const char *name = wpl_chrome_field(&import->record, WPL_CHROME_NAME);
  const WplPerfettoRow *row = slice->row;
  gboolean is_kernel = g_str_equal(category, "cuda_gpu_kernel_launch");
  if (row->device >= 0 && (is_kernel || g_str_equal(category, "cuda_gpu_command")))
    return read_work(import, slice, name, is_kernel);
  /* The GPU's work is missing meanwhile. The slice is kept, to show when. */
  if (g_str_equal(category, "gpu_hw") && g_str_equal(name, "GPU HW Trace Paused"))
    import->map.notes[WPL_CHROME_DATA_LOST]++;
  if (row->repeats_calls && g_str_has_prefix(category, "cuda_"))
    import->map.notes[WPL_CHROME_REPEATED_CALL]++;
  else if (*row->tid &&
           (g_str_equal(category, "cuda_runtime") || g_str_equal(category, "cuda_driver")))
    read_call(import, slice, name);
  else if (*row->tid && g_str_has_prefix(category, RANGE_PREFIX))
    read_range(import, slice, name, category + strlen(RANGE_PREFIX));
  else if (g_str_has_prefix(category, "nvtx_gpu_projection"))
    import->map.notes[WPL_CHROME_GPU_ANNOTATION]++;
  else
    return FALSE;
  return TRUE;
}

gboolean wpl_perfetto_read_nvtrace(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  WplChromeRecord *record = &import->record;
  gboolean is_read = read_slice(import, slice);
  if (!is_read && g_str_equal(wpl_chrome_field(record, WPL_CHROME_CATEGORY), "system_info"))
    wpl_chrome_describe_gpu(&import->map,
                            number_after(wpl_chrome_field(record, WPL_CHROME_NAME), "GPU"),
                            wpl_chrome_args_text(&record->args, "Device Name"), NULL);
  /* All its flows lead from a call or a range to the GPU. */
  import->map.notes[WPL_CHROME_LAUNCH_FLOW] += (int64_t)slice->flows.n_items;
  slice->flows.n_items = 0;
  slice->ended_flows.n_items = 0;
  return is_read;
}
