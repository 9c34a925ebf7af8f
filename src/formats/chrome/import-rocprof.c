/* The Chrome traces of AMD's rocprof and rocprofv2, in which each kind of event poses as a process.
 * The first release names them "GPU0", "COPY" and "CPU HIP API", and gives exact times in the
 * arguments "BeginNs" and "EndNs". The second has categories, and a correlation id in "cid". */
#include "formats/chrome/mapping.h"

static void add_transfer(WplChromeImport *import, WplChromeRecord *record, int64_t device,
                         int64_t stream, WplEvent *event)
{
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  event->label = strstr(name, "Fill") || strstr(name, "Memset")
                     ? wpl_chrome_memset_label(import)
                     : wpl_chrome_copy_label(import, name);
  wpl_chrome_add_to_shared_gpu(import, record, device, stream, event);
}

static void add_kernel(WplChromeImport *import, WplChromeRecord *record, int64_t device,
                       int64_t stream, WplEvent *event)
{
  event->label = wpl_chrome_kernel_label(import, wpl_chrome_field(record, WPL_CHROME_NAME));
  wpl_chrome_add_to_shared_gpu(import, record, device, stream, event);
}

void wpl_chrome_add_rocprof_call(WplChromeImport *import, WplChromeRecord *record, const char *name,
                                 gboolean is_range, WplEvent *event)
{
  if (!is_range) {
    wpl_chrome_add_call(import, record, name, event);
    return;
  }
  WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
  event->correlation = 0;
  wpl_chrome_add(import, record,
                 wpl_chrome_thread_track(import->tracks, thread, WPL_TRACK_RANGES, ""),
                 &(WplLabel){name, .kind = WPL_KIND_NVTX, .variant = WPL_RANGE_PUSH_POP}, event);
}

static gboolean read_first_release(WplChromeImport *import, WplChromeRecord *record,
                                   const WplChromeThread *thread, WplEvent *event)
{
  WplChromeArgs *args = &record->args;
  const char *row = thread->process->name;
  int64_t begin = wpl_chrome_args_int(args, "BeginNs", -1);
  int64_t end = wpl_chrome_args_int(args, "EndNs", -1);
  if (begin < 0 || end < begin)
    return FALSE;
  *event = (WplEvent){begin, end};
  if (g_str_has_prefix(row, "GPU") && g_ascii_isdigit(row[strlen("GPU")]))
    add_kernel(import, record, g_ascii_strtoll(row + strlen("GPU"), NULL, 10), thread->number,
               event);
  else if (g_str_equal(row, "COPY"))
    add_transfer(import, record, wpl_chrome_args_int(args, "dev-id", WPL_CHROME_ANY_DEVICE),
                 thread->number, event);
  else if (g_str_has_prefix(row, "CPU") || g_str_equal(row, "Markers and Ranges"))
    wpl_chrome_add_rocprof_call(import, record, wpl_chrome_field(record, WPL_CHROME_NAME),
                                *row == 'M', event);
  else
    return FALSE;
  return TRUE;
}

static gboolean read_second_release(WplChromeImport *import, WplChromeRecord *record,
                                    const WplChromeThread *thread, WplEvent *event)
{
  const char *row = thread->process->name, *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  gboolean is_fill = g_str_equal(row, "HIPBLITKERNELS") && strstr(name, "Fill");
  if (!wpl_chrome_args_find(&record->args, "cid") ||
      g_ascii_strcasecmp(row, wpl_chrome_field(record, WPL_CHROME_CATEGORY)) != 0 ||
      !(is_fill || g_str_equal(row, "GPU") || g_str_equal(row, "COPY") || g_str_equal(row, "CPU")))
    return FALSE;
  event->correlation = (uint64_t)wpl_chrome_args_take_int(&record->args, "cid", 0);
  /* It names no streams. A kernel's thread is one more than its GPU. */
  if (g_str_equal(row, "GPU"))
    add_kernel(import, record, MAX(thread->number, 1) - 1, 0, event);
  else if (g_str_equal(row, "CPU"))
    wpl_chrome_add_rocprof_call(import, record, name,
                                !g_str_has_prefix(name, "hip") && !g_str_has_prefix(name, "hsa_") &&
                                    !g_str_has_prefix(name, "__hip"),
                                event);
  else
    add_transfer(import, record, is_fill ? thread->number : WPL_CHROME_ANY_DEVICE, 0, event);
  return TRUE;
}

gboolean wpl_chrome_read_rocprof(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  char phase = record->fields[WPL_CHROME_PHASE][0];
  if (phase == 'X') {
    const WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
    gboolean is_own = thread->process->name && (read_first_release(import, record, thread, event) ||
                                                read_second_release(import, record, thread, event));
    import->is_from_rocprof |= is_own;
    return is_own;
  }
  /* These would make processes of the GPUs' rows. */
  gboolean is_flow = import->is_from_rocprof &&
                     g_str_equal(wpl_chrome_field(record, WPL_CHROME_CATEGORY), "DataFlow");
  import->notes[WPL_CHROME_ROCPROF_FLOW] += is_flow;
  return is_flow;
}
