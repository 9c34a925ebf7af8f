#include "base/config.h"
#include "formats/nsys/export-private.h"
#include "semantics/code-lines.h"
#include "semantics/job/clocks.h"

/* `nsys stats` reads the schema's version to know which columns it may ask for. */
#define SCHEMA_MAJOR "3"
#define SCHEMA_MINOR "24"
#define SCHEMA_MICRO "8"
#define MACHINE_ID 1

static void number_tracks(WplNsysExport *export)
{
  g_auto(WplNumbering) pids = wpl_numbering_new(0, WPL_NSYS_MAX_ID);
  g_auto(WplNumbering) large_tids = wpl_numbering_new(0, WPL_NSYS_MAX_ID);
  g_auto(WplNumbering) gpus = wpl_numbering_new(0, WPL_NSYS_METRIC_GPU_MASK);
  export->tracks[0].global_id = wpl_nsys_global_id(0, 0);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(export->report); id++) {
    const WplTrack *track = wpl_report_track(export->report, id);
    WplNsysTrack *own = &export->tracks[id];
    own->gpu_id = export->tracks[track->gpu].gpu_id;
    own->global_id = export->tracks[track->thread ? track->thread : track->process].global_id;
    if (track->type == WPL_TRACK_PROCESS) {
      own->global_id = wpl_nsys_global_id(wpl_numbering_take(&pids, track->pid), 0);
    } else if (track->type == WPL_TRACK_THREAD) {
      gboolean fits = track->tid >= 0 && track->tid <= WPL_NSYS_MAX_ID;
      own->global_id = export->tracks[track->process].global_id |
                       (fits ? track->tid : wpl_numbering_take(&large_tids, -1));
    } else if (track->type == WPL_TRACK_GPU) {
      own->gpu_id = wpl_numbering_take(&gpus, track->device);
    }
  }
}

void wpl_nsys_list_track(WplNsysExport *export, const WplTrack *track)
{
  WplNsysTrack *own = &export->tracks[track->id];
  if (!track->id || own->is_listed)
    return;
  own->is_listed = TRUE;
  wpl_nsys_list_track(export, wpl_report_track(export->report, track->parent));
  wpl_nsys_list_track(export, wpl_report_track(export->report, track->process));
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_OWN_TRACKS, 0, WPL_NSYS_INT(track->id),
                  WPL_NSYS_INT(track->parent), WPL_NSYS_INT(track->process),
                  WPL_NSYS_TEXT(wpl_track_types[track->type].name), WPL_NSYS_TEXT(track->name),
                  WPL_NSYS_TEXT(track->unit), WPL_NSYS_INT(own->global_id),
                  WPL_NSYS_INT(track->gpu ? own->gpu_id : -1), WPL_NSYS_INT(track->context),
                  WPL_NSYS_INT(track->stream));
}

static void write_process(WplNsysExport *export, const WplTrack *track)
{
  int64_t global_id = export->tracks[track->id].global_id;
  int64_t pid = wpl_nsys_pid(global_id), rank = wpl_track_rank(export->report, track);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_PROCESSES, 0, WPL_NSYS_INT(global_id), WPL_NSYS_INT(pid),
                  WPL_NSYS_TEXT(track->name));
  if (rank >= 0)
    WPL_NSYS_INSERT(export->tables, WPL_NSYS_MPI_RANKS, 0, WPL_NSYS_INT(global_id | pid),
                    WPL_NSYS_INT(rank));
}

static void write_thread(WplNsysExport *export, const WplTrack *track)
{
  g_autofree WplArgs *args = wpl_report_args(export->report, track->args);
  const WplArg *priority = wpl_args_find(args, WPL_ARG_PRIORITY);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_THREADS, 0, wpl_nsys_intern(export->tables, track->name),
                  priority ? *priority : WPL_NSYS_NULL,
                  WPL_NSYS_INT(export->tracks[track->id].global_id));
}

static void write_gpu(WplNsysExport *export, const WplTrack *track)
{
  g_autofree WplArgs *args = wpl_report_args(export->report, track->args);
  const WplArg *major = wpl_args_find(args, WPL_ARG_COMPUTE_MAJOR),
               *minor = wpl_args_find(args, WPL_ARG_COMPUTE_MINOR);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_GPUS, track->args, WPL_NSYS_INT(WPL_NSYS_MACHINE),
                  WPL_NSYS_INT(export->tracks[track->id].gpu_id), WPL_NSYS_TEXT(track->name),
                  WPL_NSYS_TEXT(wpl_args_text(args, WPL_ARG_PCI_ADDRESS, NULL)),
                  WPL_NSYS_TEXT(wpl_args_text(args, WPL_ARG_UUID, NULL)),
                  WPL_NSYS_TEXT(wpl_args_text(args, WPL_NSYS_CHIP, NULL)),
                  WPL_NSYS_INT(track->device), WPL_NSYS_TEXT(""), WPL_NSYS_TEXT(""),
                  major ? *major : WPL_NSYS_NULL, minor ? *minor : WPL_NSYS_NULL);
}

/* `seen` holds the pairs of GPU and process, and their contexts, that have a row. */
static void write_gpu_user(WplNsysExport *export, const WplTrack *track, GHashTable *seen)
{
  const WplNsysTrack *own = &export->tracks[track->id];
  WplArg pid = WPL_NSYS_INT(wpl_nsys_pid(own->global_id)), device = WPL_NSYS_INT(track->device);
  if (g_hash_table_add(seen, g_strdup_printf("%u %u", track->gpu, track->process)))
    WPL_NSYS_INSERT(export->tables, WPL_NSYS_PROCESS_GPUS, 0, WPL_NSYS_INT(own->gpu_id), device,
                    pid);
  if (track->type != WPL_TRACK_STREAM)
    return;
  WplArg machine = WPL_NSYS_INT(MACHINE_ID), context = WPL_NSYS_INT(track->context);
  if (g_hash_table_add(seen, g_strdup_printf("%u %u %" G_GINT64_FORMAT, track->gpu, track->process,
                                             track->context)))
    WPL_NSYS_INSERT(export->tables, WPL_NSYS_CONTEXTS, 0, machine, pid, device, context);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_STREAMS, 0, WPL_NSYS_INT(track->stream), machine, pid,
                  context);
  if (*track->name)
    WPL_NSYS_INSERT(export->tables, WPL_NSYS_STREAM_NAMES, 0, WPL_NSYS_TEXT(track->name), machine,
                    pid, device, context, WPL_NSYS_INT(track->stream));
}

static void write_metric(WplNsysExport *export, const WplTrack *track)
{
  const WplNsysMetricUnit *unit = wpl_nsys_metric_units;
  while (unit->suffix && !g_str_equal(unit->unit, track->unit))
    unit++;
  const WplTrack *group = wpl_report_track(export->report, track->parent);
  if (!track->gpu || !g_str_equal(group->name, WPL_NSYS_METRICS_GROUP) ||
      (*track->unit && !unit->suffix))
    return;
  WplNsysTrack *own = &export->tracks[track->id];
  own->is_metric = TRUE;
  g_autofree char *name = g_strconcat(track->name, unit->suffix, NULL);
  WplArg type = WPL_NSYS_INT(WPL_NSYS_MACHINE | own->gpu_id);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_METRIC_NAMES, 0, type, type, WPL_NSYS_TEXT(""),
                  WPL_NSYS_INT(track->id), WPL_NSYS_TEXT(name));
}

static void write_tracks(WplNsysExport *export)
{
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(export->report); id++) {
    const WplTrack *track = wpl_report_track(export->report, id);
    if (track->type == WPL_TRACK_PROCESS)
      write_process(export, track);
    else if (track->type == WPL_TRACK_THREAD)
      write_thread(export, track);
    else if (track->type == WPL_TRACK_GPU)
      write_gpu(export, track);
    else if (track->type == WPL_TRACK_COUNTER)
      write_metric(export, track);
    else if (track->gpu && track->process)
      write_gpu_user(export, track, seen);
  }
}

static void write_setting(WplNsysExport *export, WplNsysTableId table, const char *name,
                          const char *value)
{
  if (value)
    WPL_NSYS_INSERT(export->tables, table, 0, WPL_NSYS_TEXT(name), WPL_NSYS_TEXT(value));
}

static void write_command(WplNsysExport *export)
{
  const char *command = wpl_report_info(export->report, WPL_INFO_COMMAND);
  g_auto(GStrv) words = NULL;
  if (!command || !g_shell_parse_argv(command, NULL, &words, NULL))
    return;
  write_setting(export, WPL_NSYS_CAPTURE_SETTINGS, "PROCESS_0:COMMAND", words[0]);
  for (int i = 1; words[i]; i++) {
    g_autofree char *name = g_strdup_printf("PROCESS_0:ARGUMENT_%d", i - 1);
    write_setting(export, WPL_NSYS_CAPTURE_SETTINGS, name, words[i]);
  }
}

static void write_times(WplNsysExport *export)
{
  WplSpan span = wpl_report_span(export->report);
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_SPAN, 0, WPL_NSYS_INT(WPL_NSYS_MACHINE),
                  WPL_NSYS_INT(span.end - span.start), WPL_NSYS_INT(span.start),
                  WPL_NSYS_INT(span.end));
  g_autofree char *origin =
      g_strdup_printf("%" G_GINT64_FORMAT, (int64_t)((uint64_t)wpl_report_origin(export->report) +
                                                     (uint64_t) export->job->choices->shift));
  write_setting(export, WPL_NSYS_EXPORT_SETTINGS, "WARPLINE_ORIGIN", origin);
  int64_t epoch;
  if (!wpl_report_epoch(export->report, &epoch))
    return;
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(epoch / 1000000000);
  g_autofree char *text = time ? g_date_time_format(time, "%Y-%m-%dT%H:%M:%S") : NULL;
  WPL_NSYS_INSERT(export->tables, WPL_NSYS_START_TIME, 0, WPL_NSYS_INT(epoch), WPL_NSYS_TEXT(text));
}

static void write_run(WplNsysExport *export)
{
  static const char *const settings[][2] = {
      {"EXPORT_PRODUCT_NAME", "Warpline"},
      {"EXPORT_PRODUCT_VERSION", WPL_VERSION},
      {"EXPORT_SCHEMA_VERSION", SCHEMA_MAJOR "." SCHEMA_MINOR "." SCHEMA_MICRO},
      {"EXPORT_SCHEMA_VERSION_MAJOR", SCHEMA_MAJOR},
      {"EXPORT_SCHEMA_VERSION_MINOR", SCHEMA_MINOR},
      {"EXPORT_SCHEMA_VERSION_MICRO", SCHEMA_MICRO},
      {"WARPLINE_TABLES_VERSION", "1"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
    write_setting(export, WPL_NSYS_EXPORT_SETTINGS, settings[i][0], settings[i][1]);
  write_setting(export, WPL_NSYS_SYSTEM, "Hostname",
                wpl_report_info(export->report, WPL_INFO_HOST));
  write_setting(export, WPL_NSYS_CAPTURE_SETTINGS, "PROCESS_0:WORKING_DIR",
                wpl_report_info(export->report, WPL_INFO_DIRECTORY));
  if (g_strcmp0(wpl_report_info(export->report, WPL_INFO_SOURCE), "nsys") != 0 &&
      wpl_report_n_frames(export->report) > 0 && wpl_report_has_code_lines(export->report))
    write_setting(export, WPL_NSYS_EXPORT_SETTINGS, "WARPLINE_PARTIAL", "1");
  write_command(export);
  write_times(export);
}

void wpl_export_nsys(WplExportJob *job, const char *staging_path)
{
  g_autofree WplNsysTrack *tracks = g_new0(WplNsysTrack, wpl_report_n_tracks(job->report) + 1);
  WplNsysExport export = {job, job->report, wpl_nsys_tables_create(job, staging_path), tracks};
  number_tracks(&export);
  write_run(&export);
  write_tracks(&export);
  wpl_nsys_export_events(&export);
  wpl_nsys_tables_close(export.tables);
}
