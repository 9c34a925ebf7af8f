#include "formats/chrome/import.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/chrome/mapping.h"
#include "formats/chrome/reader.h"

static void read_metadata(WplChromeImport *import, WplChromeRecord *record)
{
  const char *what = wpl_chrome_field(record, WPL_CHROME_NAME);
  const char *name = wpl_chrome_args_text(&record->args, "name");
  gboolean is_process = g_str_equal(what, "process_name");
  if (!name || !(is_process || g_str_equal(what, "thread_name")))
    return;
  if (is_process) {
    WplChromeProcess *process = wpl_chrome_process(import->tracks, record);
    wpl_chrome_set_name(&process->name, name);
    if (!wpl_chrome_note_tensorflow_process(import, process))
      wpl_chrome_note_xla_process(import, process);
  } else {
    wpl_chrome_set_name(&wpl_chrome_thread(import->tracks, record)->name, name);
  }
}

static gboolean read_times(WplChromeImport *import, const WplChromeRecord *record, WplEvent *event)
{
  const char *time = wpl_chrome_field(record, WPL_CHROME_TIME);
  if (record->fields[WPL_CHROME_PHASE][0] != 'X')
    return wpl_chrome_parse_span(time, NULL, &event->start, &event->end);
  const char *const durations[] = {wpl_chrome_field(record, WPL_CHROME_DURATION),
                                   wpl_chrome_field(record, WPL_CHROME_THREAD_DURATION), NULL};
  for (size_t i = 0; i < G_N_ELEMENTS(durations); i++) {
    if (wpl_chrome_parse_span(time, durations[i], &event->start, &event->end) &&
        event->end >= event->start) {
      import->notes[WPL_CHROME_NO_DURATION] += i > 0;
      return TRUE;
    }
  }
  return FALSE;
}

static void read_event(WplChromeImport *import, WplChromeRecord *record)
{
  char phase = *wpl_chrome_field(record, WPL_CHROME_PHASE);
  if (!phase) {
    /* Many writers end the list with {}. */
    import->notes[WPL_CHROME_NO_PHASE] +=
        record->fields[WPL_CHROME_NAME] || record->fields[WPL_CHROME_TIME];
    import->n_strangers++;
    return;
  }
  import->n_events_read++;
  import->notes[WPL_CHROME_ARGS_LOST] += record->lost_args;
  WplEvent event = {0};
  if (phase == 'M')
    read_metadata(import, record);
  else if (!read_times(import, record, &event))
    import->notes[WPL_CHROME_NO_TIME]++;
  else if (!wpl_chrome_read_own(import, record, &event) &&
           !wpl_chrome_read_kineto(import, record, &event) &&
           !wpl_chrome_read_xla(import, record, &event) &&
           !wpl_chrome_read_tensorflow(import, record, &event) &&
           !wpl_chrome_read_rocprof(import, record, &event))
    wpl_chrome_read_plain(import, record, &event);
}

static gboolean copy_number(WplChromeImport *import, WplChromeArgs *setting, const char *name,
                            const char *key)
{
  int64_t number = wpl_chrome_args_int(setting, name, INT64_MIN);
  if (number != INT64_MIN)
    wpl_writer_set_info_int(import->writer, key, number);
  return number != INT64_MIN;
}

static void read_setting(WplChromeImport *import, WplChromeArgs *setting)
{
  copy_number(import, setting, "baseTimeNanoseconds", WPL_INFO_EPOCH);
  import->has_origin |= copy_number(import, setting, "warplineOriginNanoseconds", WPL_INFO_ORIGIN);
  const char *host = wpl_chrome_args_text(setting, "host_name");
  if (host)
    wpl_writer_set_info(import->writer, WPL_INFO_HOST, host);
  import->notes[WPL_CHROME_SYSTEM_PACKET] +=
      wpl_chrome_args_text(setting, "systemTraceEvents") != NULL;
}

static void read_record(WplChromeRecord *record, void *user_data)
{
  WplChromeImport *import = user_data;
  switch (record->section) {
  case WPL_CHROME_EVENT:
    read_event(import, record);
    break;
  case WPL_CHROME_SETTING:
    read_setting(import, &record->extras);
    break;
  case WPL_CHROME_DEVICE:
    wpl_chrome_read_device(import, record);
    break;
  case WPL_CHROME_JOB:
    import->rank = wpl_chrome_args_int(&record->extras, "rank", import->rank);
    copy_number(import, &record->extras, "world_size", WPL_INFO_WORLD_SIZE);
    break;
  case WPL_CHROME_FRAME:
    wpl_chrome_read_frame(import, record);
    break;
  case WPL_CHROME_OWN_TRACK:
    wpl_chrome_read_own_track(import, record);
    break;
  case WPL_CHROME_ROCPROFV3:
    wpl_chrome_read_rocprofv3(import, record);
    break;
  default:
    import->notes[WPL_CHROME_LOOSE_SAMPLE]++;
  }
}

gboolean wpl_chrome_import(const char *path, WplWriter *writer, const WplProgress *progress,
                           GError **error)
{
  WplChromeImport import;
  wpl_chrome_mapping_init(&import, path, writer);
  gboolean imported = wpl_chrome_read(path, read_record, &import, writer, progress, error);
  if (imported && import.n_events_read == 0 && import.n_strangers > 0)
    imported = wpl_error_in_file(error, WPL_ERROR_FOREIGN, path,
                                 _("this is not a Chrome JSON trace: no object in it has a “ph”"));
  imported = imported && wpl_chrome_mapping_finish(&import, path, "chrome", error);
  wpl_chrome_mapping_clear(&import);
  return imported;
}
