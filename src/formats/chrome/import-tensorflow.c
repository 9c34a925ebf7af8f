/* The timelines of TensorFlow 1, and of later releases' `timeline` module. Each stream poses as a
 * process, such as "/device:GPU:0/stream:14 Compute". The rows "stream:all" and "memcpy" repeat the
 * streams' work, and "/job:…/device:GPU:0 Compute" is the host's time in scheduling it. */
#include "formats/chrome/mapping.h"

#define MAX_DEVICES 64

gboolean wpl_chrome_note_tensorflow_process(WplChromeImport *import, WplChromeProcess *process)
{
  g_autofree char *name = g_ascii_strdown(process->name, -1);
  const char *gpu = g_strrstr(name, "gpu:");
  if (!gpu || !g_ascii_isdigit(gpu[strlen("gpu:")]))
    return FALSE;
  char *row;
  process->device = g_ascii_strtoll(gpu + strlen("gpu:"), &row, 10);
  if (g_str_has_prefix(row, "/stream:all") || g_str_has_prefix(row, "/memcpy")) {
    process->role = WPL_CHROME_TENSORFLOW_SUMMARY;
  } else if (g_str_has_prefix(row, "/stream:") && g_ascii_isdigit(row[strlen("/stream:")])) {
    process->role = WPL_CHROME_TENSORFLOW_STREAM;
    process->stream = g_ascii_strtoll(row + strlen("/stream:"), NULL, 10);
    import->gpus_with_streams |= UINT64_C(1) << (process->device % MAX_DEVICES);
  }
  return *row == '/' || g_str_has_suffix(name, " compute") || g_str_has_suffix(name, " tensors") ||
         g_str_has_prefix(name, "op ");
}

/* A copy is known by its row, as "stream:7<MemcpyH2D>", or by its operation, as "MEMCPYHtoD". */
static WplLabelId label_work(WplChromeImport *import, const char *row, const char *name)
{
  const char *marked = strchr(row, '<');
  g_autofree char *lower = g_ascii_strdown(marked ? marked : name, -1);
  const char *word = lower + (marked != NULL);
  if (g_str_has_prefix(word, "memset"))
    return wpl_chrome_memset_label(import);
  if (g_str_has_prefix(word, "memcpy") || strstr(row, "/memcpy"))
    return wpl_chrome_copy_label(import, marked ? marked : name);
  return marked && !g_str_has_prefix(word, "kernel") ? 0 : wpl_chrome_kernel_label(import, name);
}

gboolean wpl_chrome_read_tensorflow(WplChromeImport *import, WplChromeRecord *record,
                                    WplEvent *event)
{
  WplChromeProcess *row = wpl_chrome_process(import->tracks, record);
  if (record->fields[WPL_CHROME_PHASE][0] != 'X' ||
      (row->role != WPL_CHROME_TENSORFLOW_STREAM && row->role != WPL_CHROME_TENSORFLOW_SUMMARY))
    return FALSE;
  if (row->role == WPL_CHROME_TENSORFLOW_SUMMARY &&
      import->gpus_with_streams >> (row->device % MAX_DEVICES) & 1) {
    import->notes[WPL_CHROME_REPEATED_WORK]++;
    return TRUE;
  }
  event->label = label_work(import, row->name, wpl_chrome_field(record, WPL_CHROME_NAME));
  if (!event->label)
    return FALSE;
  wpl_chrome_add_to_shared_gpu(import, record, row->device, row->stream, event);
  return TRUE;
}
