#include "formats/chrome/mapping.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/import-aids.h"

#include <math.h>

static const WplDiagnostic notes[WPL_CHROME_N_NOTES] = {
    [WPL_CHROME_NO_TIME] = {"event_without_time", N_("Events without a time were left out"),
                            WPL_SEVERITY_WARNING},
    [WPL_CHROME_NO_DURATION] =
        {"duration_missing",
         N_("Slices without a duration were given their CPU time, or else a duration of 0"),
         WPL_SEVERITY_WARNING},
    [WPL_CHROME_NO_PHASE] = {"event_without_phase", N_("Events without a phase were left out"),
                             WPL_SEVERITY_INFO},
    [WPL_CHROME_NO_END] = {"slice_unfinished",
                           N_("Slices that never end last until the end of the trace"),
                           WPL_SEVERITY_WARNING},
    [WPL_CHROME_NO_BEGINNING] = {"end_without_begin",
                                 N_("Ends of slices that never began were left out"),
                                 WPL_SEVERITY_WARNING},
    [WPL_CHROME_NO_VALUE] = {"counter_without_value",
                             N_("Counter values that are not numbers were left out"),
                             WPL_SEVERITY_WARNING},
    [WPL_CHROME_NO_STACK] = {"stack_missing",
                             N_("Call stacks that could not be found were left out"),
                             WPL_SEVERITY_WARNING},
    [WPL_CHROME_ARGS_LOST] = {"arguments_dropped",
                              N_("Events lost arguments that were too many or could not be read"),
                              WPL_SEVERITY_WARNING},
    [WPL_CHROME_LAUNCH_FLOW] = {"launch_flow_replaced",
                                N_("Flows from launches to GPU work became launch links"),
                                WPL_SEVERITY_INFO},
    [WPL_CHROME_GPU_ANNOTATION] = {"gpu_annotation_replaced",
                                   N_("Annotations on the GPU were replaced by projected ranges"),
                                   WPL_SEVERITY_INFO},
    [WPL_CHROME_LOOSE_SAMPLE] = {"sample_not_imported",
                                 N_("Samples outside the list of events were left out"),
                                 WPL_SEVERITY_INFO},
    [WPL_CHROME_NO_NAME] = {"name_missing", N_("Events refer to names that the file does not hold"),
                            WPL_SEVERITY_WARNING},
    [WPL_CHROME_REPEATED_WORK] = {"summary_not_imported",
                                  N_("Rows that repeat the streams' work were left out"),
                                  WPL_SEVERITY_INFO},
    [WPL_CHROME_ROCPROF_FLOW] = {"flow_not_imported",
                                 N_("The flows that rocprof draws were left out"),
                                 WPL_SEVERITY_INFO},
    [WPL_CHROME_ROCPROF_RECORD] = {"record_not_imported",
                                   N_("Records that are neither calls nor GPU work were left out"),
                                   WPL_SEVERITY_INFO},
    [WPL_CHROME_DATA_LOST] =
        {"profiler_lost_events",
         N_("The profiler lost stretches of events, as when its buffer is full"),
         WPL_SEVERITY_WARNING},
    [WPL_CHROME_STATE_LOST] = {"packet_without_state",
                               N_("Packets that depend on lost ones were left out"),
                               WPL_SEVERITY_WARNING},
    [WPL_CHROME_OTHER_CLOCK] =
        {"clock_unknown",
         N_("Events keep the times of a clock that the trace does not relate to its own"),
         WPL_SEVERITY_WARNING},
    [WPL_CHROME_OTHER_MACHINE] = {"machine_not_imported",
                                  N_("The packets of further machines were left out"),
                                  WPL_SEVERITY_WARNING},
    [WPL_CHROME_SYSTEM_PACKET] = {"system_trace_not_imported",
                                  N_("The operating system's trace within the file was left out"),
                                  WPL_SEVERITY_INFO},
    [WPL_CHROME_END_ARGS] =
        {"end_arguments_not_imported",
         N_("Arguments at the ends of slices that began with some were left out"),
         WPL_SEVERITY_INFO},
    [WPL_CHROME_GPU_DEPENDENCY] = {"dependency_not_imported",
                                   N_("Dependencies between pieces of GPU work were left out"),
                                   WPL_SEVERITY_INFO},
    [WPL_CHROME_NO_COUNTER_NAME] =
        {"metric_without_name", N_("Values of counters that the file does not name were left out"),
         WPL_SEVERITY_WARNING},
    [WPL_CHROME_CARRIED_VALUE] =
        {"counter_not_imported",
         N_("Counter values that slices carry without naming their track were left out"),
         WPL_SEVERITY_INFO},
    [WPL_CHROME_REPEATED_CALL] = {"duplicate_call_merged",
                                  N_("Calls that are on several rows count once"),
                                  WPL_SEVERITY_INFO},
};

void wpl_chrome_mapping_init(WplChromeImport *import, const char *path, WplWriter *writer)
{
  *import = (WplChromeImport){
      .writer = writer,
      .tracks = wpl_chrome_tracks_new(writer),
      .pairs = wpl_chrome_pairs_new(),
      .stacks = wpl_chrome_stacks_new(),
      .gpus = wpl_chrome_gpus_new(),
      .owners = wpl_chrome_owners_new(),
      .own_tracks = wpl_track_copier_new(writer),
      .rank = wpl_rank_from_file_name(path),
  };
}

void wpl_chrome_mapping_clear(WplChromeImport *import)
{
  wpl_track_copier_free(import->own_tracks);
  g_clear_pointer(&import->rocprofv3, wpl_chrome_rocprofv3_free);
  wpl_chrome_owners_free(import->owners);
  wpl_chrome_gpus_free(import->gpus);
  wpl_chrome_stacks_free(import->stacks);
  wpl_chrome_pairs_free(import->pairs);
  wpl_chrome_tracks_free(import->tracks);
}

void wpl_chrome_write(WplChromeImport *import, WplTrackId track, const WplEvent *event)
{
  if (import->beginning)
    *import->beginning = (WplChromeBeginning){track, *event};
  else
    wpl_writer_add(import->writer, track, event);
}

WplTrackId wpl_chrome_counter_track(WplChromeImport *import, WplTrackId parent, const char *name)
{
  char cut[WPL_CHROME_MAX_NAME_BYTES];
  g_strlcpy(cut, name, sizeof cut);
  return wpl_writer_track(import->writer, parent, WPL_TRACK_COUNTER, cut);
}

void wpl_chrome_add_value(WplChromeImport *import, WplTrackId track, int64_t time, double value)
{
  if (isfinite(value))
    wpl_writer_add_counter(import->writer, track, time, value);
  else
    import->notes[WPL_CHROME_NO_VALUE]++;
}

void wpl_chrome_add_call(WplChromeImport *import, WplChromeRecord *record, const char *name,
                         WplEvent *event)
{
  WplChromeThread *thread = wpl_chrome_thread(import->tracks, record);
  gboolean is_driver = g_str_has_prefix(name, "hsa_") ||
                       (g_str_has_prefix(name, "cu") && g_ascii_isupper(name[strlen("cu")]));
  WplLabel label = {name, .kind = WPL_KIND_API,
                    .variant = is_driver ? WPL_API_DRIVER : WPL_API_RUNTIME};
  wpl_chrome_note_host(import->owners, thread->process, event->correlation);
  wpl_chrome_add(import, record, wpl_chrome_thread_track(import->tracks, thread, WPL_TRACK_API, ""),
                 &label, event);
}

static void write_notes(WplChromeImport *import)
{
  for (size_t i = 0; i < WPL_CHROME_N_NOTES; i++)
    if (import->notes[i])
      wpl_writer_diagnose(import->writer, notes[i].severity, notes[i].name, import->notes[i],
                          notes[i].message);
  for (size_t phase = 0; phase < G_N_ELEMENTS(import->unknown_phases); phase++) {
    if (!import->unknown_phases[phase])
      continue;
    g_autofree char *message =
        g_strdup_printf("%s: %c", N_("Events of an unknown phase were left out"), (int)phase);
    wpl_writer_diagnose(import->writer, WPL_SEVERITY_INFO, "phase_not_imported",
                        import->unknown_phases[phase], message);
  }
}

gboolean wpl_chrome_mapping_finish(WplChromeImport *import, const char *path, const char *source,
                                   GError **error)
{
  if (wpl_chrome_tracks_overflowed(import->tracks))
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, path,
                             _("it has more than %d processes and threads"),
                             WPL_CHROME_MAX_THREADS);
  wpl_chrome_gpus_finish(import);
  wpl_chrome_stacks_finish(import);
  wpl_chrome_pairs_finish(import);
  wpl_chrome_tracks_finish(import->tracks, import->rank);
  write_notes(import);

  WplSpan span = wpl_writer_span(import->writer);
  wpl_writer_set_info(import->writer, WPL_INFO_SOURCE, source);
  if (!import->has_origin)
    wpl_writer_set_info_int(import->writer, WPL_INFO_ORIGIN, span.start);
  if (span.start > WPL_CHROME_EARLIEST_DATE)
    wpl_writer_set_info_int(import->writer, WPL_INFO_EPOCH, 0);
  return TRUE;
}
