/* The two tables in which Warpline's own exports keep the events that nsys has no table for. */
#include "base/i18n.h"
#include "formats/nsys/import-private.h"
#include "formats/track-copier.h"

static void read_track(WplNsysImport *import, const WplNsysRow *row)
{
  enum {
    ID,
    PARENT,
    PROCESS,
    TYPE,
    NAME,
    UNIT,
    GLOBAL_ID,
    DEVICE,
    CONTEXT,
    STREAM
  };
  int64_t global_id = wpl_nsys_int(row, GLOBAL_ID);
  WplTrack track = {
      .id = (WplTrackId)wpl_nsys_int(row, ID),
      .parent = (WplTrackId)wpl_nsys_int(row, PARENT),
      .process = (WplTrackId)wpl_nsys_int(row, PROCESS),
      .name = wpl_nsys_text(row, NAME),
      .unit = wpl_nsys_text(row, UNIT),
      .pid = wpl_nsys_pid(global_id),
      .tid = wpl_nsys_tid(global_id),
      .device = wpl_nsys_int(row, DEVICE),
      .context = wpl_nsys_int(row, CONTEXT),
      .stream = wpl_nsys_int(row, STREAM),
  };
  if (!wpl_track_type_from_name(wpl_nsys_text(row, TYPE), &track.type))
    return;
  /* So that they get their names and properties like any other. */
  if (track.type == WPL_TRACK_PROCESS)
    wpl_nsys_process(import, global_id);
  else if (track.type == WPL_TRACK_THREAD)
    wpl_nsys_thread(import, global_id);
  else if (track.type == WPL_TRACK_GPU)
    wpl_nsys_gpu(import, 0, track.device);
  wpl_track_copier_add(import->scan_state, &track);
}

static void read_event(WplNsysImport *import, const WplNsysRow *row)
{
  enum {
    START,
    END,
    TRACK,
    KIND,
    NAME,
    DOMAIN,
    VARIANT,
    COLOR,
    CORRELATION,
    VALUE,
    ARGS
  };
  WplEvent event;
  if (!wpl_nsys_read_span(import, row, &event))
    return;
  WplLabel label = {
      .name = wpl_nsys_string(import, row, NAME),
      .domain = wpl_nsys_string(import, row, DOMAIN),
      .variant = (uint32_t)wpl_nsys_int(row, VARIANT),
      .color = (uint32_t)wpl_nsys_int(row, COLOR),
  };
  WplTrackId track =
      wpl_track_copier_find(import->scan_state, (WplTrackId)wpl_nsys_int(row, TRACK));
  if (!track || !wpl_kind_from_name(wpl_nsys_text(row, KIND), &label.kind)) {
    wpl_writer_diagnose(import->writer, WPL_SEVERITY_WARNING, "event_without_track", 1,
                        N_("Events of an unknown track or kind were left out"));
    return;
  }
  if (label.kind == WPL_KIND_COUNTER) {
    wpl_writer_add_counter(import->writer, track, event.start, wpl_nsys_real(row, VALUE));
    return;
  }
  GArray *args = wpl_nsys_parse_json(import, wpl_nsys_text(row, ARGS));
  event.correlation = (uint64_t)wpl_nsys_int(row, CORRELATION);
  event.amount = wpl_nsys_int(row, VALUE);
  event.label = wpl_writer_label(import->writer, &label);
  event.args = args->len ? wpl_writer_args(import->writer, (WplArg *)args->data, args->len) : 0;
  wpl_writer_add(import->writer, track, &event);
}

static void read_info(WplNsysImport *import, const WplNsysRow *row)
{
  enum {
    NAME,
    VALUE
  };
  if (g_strcmp0(wpl_nsys_text(row, NAME), "WARPLINE_ORIGIN") == 0)
    wpl_writer_set_info_int(import->writer, WPL_INFO_ORIGIN, wpl_nsys_int(row, VALUE));
  if (g_strcmp0(wpl_nsys_text(row, NAME), "WARPLINE_PARTIAL") == 0)
    wpl_writer_diagnose(import->writer, WPL_SEVERITY_WARNING, "context_not_exported", 1,
                        N_("This export lacks the stacks of launches and some arguments, so lines, "
                           "steps and findings can differ. Open the file that it was made from"));
}

static const WplNsysScan scans[] = {
    {"WARPLINE_TRACKS", "id parentId processId type name unit globalId deviceId contextId streamId",
     read_track},
    {"WARPLINE_EVENTS",
     "start end trackId kind nameId domainId variant color correlationId value args", read_event},
    {"META_DATA_EXPORT", "name value", read_info},
};

void wpl_nsys_import_extras(WplNsysImport *import)
{
  g_autoptr(WplTrackCopier) copier = wpl_track_copier_new(import->writer);
  import->scan_state = copier;
  for (size_t i = 0; i < G_N_ELEMENTS(scans); i++)
    wpl_nsys_scan(import, &scans[i]);
}
