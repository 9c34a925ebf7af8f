/* What AMD's rocprofv3 writes, and `rocpd convert` from its databases. The arguments of a slice
 * tell its end, its thread or GPU, and the correlation id that joins a call to its work. */
#include "formats/perfetto/import-private.h"

/* The number in "Agent-2" or "GPU-0", or a plain number in early releases. */
static int64_t take_agent(WplChromeArgs *args, const char *key)
{
  const char *text = wpl_chrome_args_text(args, key), *dash = text ? strrchr(text, '-') : NULL;
  return dash ? g_ascii_strtoll(dash + 1, NULL, 10) : wpl_chrome_args_take_int(args, key, 0);
}

static void add_work(WplPerfettoImport *import, WplPerfettoSlice *slice, int64_t device)
{
  WplChromeArgs *args = &import->record.args;
  int64_t queue = wpl_chrome_args_int(args, "queue", 0);
  int64_t stream = wpl_chrome_args_take_int(args, "stream_ID", queue);
  stream = wpl_chrome_args_take_int(args, "stream_id", stream);
  /* Without HIP there are no streams, and the rows are queues. */
  if (g_str_has_prefix(slice->row->name, "COMPUTE "))
    stream = queue;
  WplChromeProcess *process =
      wpl_perfetto_own_work(import, g_ascii_strtoll(slice->row->pid, NULL, 10));
  wpl_chrome_add_to_gpu(&import->map, &import->record,
                        (WplChromeStream){process, device, 0, stream}, WPL_TRACK_STREAM,
                        &slice->event);
}

static void read_copy(WplPerfettoImport *import, WplPerfettoSlice *slice, const char *name)
{
  WplChromeArgs *args = &import->record.args;
  int64_t from = take_agent(args, "src_agent"), to = take_agent(args, "dst_agent");
  WplCopyKind kind = wpl_chrome_copy_kind(name);
  WplLabel label = wpl_copy_label(
      kind == WPL_COPY_DEVICE_TO_DEVICE && from != to ? WPL_COPY_PEER_TO_PEER : kind);
  slice->event.label = wpl_writer_label(import->map.writer, &label);
  slice->event.amount = wpl_chrome_args_take_int(args, "copy_bytes", 0);
  add_work(import, slice,
           kind == WPL_COPY_HOST_TO_HOST     ? WPL_CHROME_ANY_DEVICE
           : kind == WPL_COPY_HOST_TO_DEVICE ? to
                                             : from);
}

typedef struct {
  int64_t end, correlation, tid;
} Common;

/* Removes the arguments that every slice has, and that differ from each to the next. The first
 * two are its beginning and its end. */
static Common take_common(WplPerfettoImport *import)
{
  WplChromeArgs *args = &import->record.args;
  Common common = {wpl_chrome_holds_text(&args->items[1]) ? 0 : args->items[1].integer};
  size_t n_kept = 0;
  for (const WplArg *arg = args->items + 2; arg < args->items + args->n_items; arg++) {
    const char *key = arg->key;
    int64_t number = wpl_chrome_holds_text(arg) ? 0 : arg->integer;
    if (*key == 'c' && g_str_equal(key, "corr_id"))
      common.correlation = number;
    else if (*key == 't' && g_str_equal(key, "tid"))
      common.tid = number;
    else if (*key == 'k' && g_str_equal(key, "kind")) /* only rocpd spells it out */
      import->has_foreign_clocks |= wpl_chrome_holds_text(arg);
    else if (!(*key == 'd' && g_str_equal(key, "delta_ns")) &&
             !(*key == 'o' && g_str_equal(key, "operation")) &&
             !(*key == 'a' && g_str_equal(key, "ancestor_id")))
      args->items[n_kept++] = *arg;
  }
  args->n_items = n_kept;
  return common;
}

gboolean wpl_perfetto_read_rocprof(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  WplChromeRecord *record = &import->record;
  WplChromeArgs *args = &record->args;
  const WplArg *begin = args->items;
  if (args->n_items < 2 || !g_str_equal(begin->key, "begin_ns") || begin->type != WPL_ARG_INT ||
      !g_str_equal(begin[1].key, "end_ns") || !wpl_chrome_args_find(args, "corr_id"))
    return FALSE;
  uint64_t shift = (uint64_t)slice->event.start - begin->unsigned_integer;
  Common common = take_common(import);
  slice->event.end = (int64_t)((uint64_t)common.end + shift);
  slice->event.correlation = (uint64_t)common.correlation;
  import->map.notes[WPL_CHROME_LAUNCH_FLOW] += (int64_t)slice->flows.n_items;

  const char *category = wpl_chrome_field(record, WPL_CHROME_CATEGORY);
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  if (g_str_equal(category, "kernel_dispatch")) {
    slice->event.label = wpl_chrome_kernel_label(&import->map, name);
    add_work(import, slice, take_agent(args, "agent"));
    return TRUE;
  }
  if (g_str_equal(category, "memory_copy")) {
    read_copy(import, slice, name);
    return TRUE;
  }
  /* Only the first thread's row says that it is one. */
  WplPerfettoRow *row = slice->row;
  if (!*row->tid && common.tid)
    g_snprintf(row->tid, sizeof row->tid, "%" G_GINT64_FORMAT, common.tid);
  if (g_str_has_suffix(category, "_api"))
    wpl_chrome_add_rocprof_call(&import->map, record, name, g_str_equal(category, "marker_api"),
                                &slice->event);
  else
    wpl_chrome_read_plain(&import->map, record, &slice->event);
  return TRUE;
}
