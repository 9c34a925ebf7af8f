#include "formats/perfetto/import.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/perfetto/import-private.h"

enum {
  PACKET_FTRACE = WPL_BYTES(1),
  PACKET_CLOCKS = WPL_BYTES(6),
  PACKET_SYSTEM_COUNTERS = WPL_BYTES(7),
  PACKET_PROCESS_COUNTERS = WPL_BYTES(9),
  PACKET_STATISTICS = WPL_BYTES(35),
  PACKET_GPU_COUNTERS = WPL_BYTES(52),
  PACKET_PERF_SAMPLE = WPL_BYTES(66),
  PACKET_GPU_INFO = WPL_BYTES(128),

  STATISTICS_BUFFER = WPL_BYTES(1),
  BUFFER_OVERWRITTEN = WPL_VARINT(3),
  BUFFER_DISCARDED = WPL_VARINT(18),
};

/* Annotations and their lists; a kernel's extras, its launch, and that one's parts. */
static const WplShape list_shape[] = {{WPL_BYTES(12)}, {0}};
static const WplShape annotation_shape[] = {{WPL_BYTES(12), list_shape}, {0}};
static const WplShape event_shape[] = {{WPL_BYTES(4), annotation_shape}, {0}};
static const WplShape launch_shape[] = {{WPL_BYTES(1)}, {WPL_BYTES(2)}, {WPL_BYTES(3)}, {0}};
static const WplShape work_shape[] = {{WPL_BYTES(6)}, {WPL_BYTES(21), launch_shape}, {0}};
static const WplShape packet_shape[] = {
    {WPL_PERFETTO_TRACK_EVENT, event_shape}, {WPL_PERFETTO_GPU_WORK, work_shape}, {0}};
static const WplShape scouted_shape[] = {{WPL_PERFETTO_TRACK_EVENT}, {0}};

/* A full buffer takes no more, or loses its oldest. Either leaves no other mark. */
static void read_statistics(WplPerfettoImport *import, WplMessage statistics)
{
  WPL_FOR_FIELDS (field, statistics) {
    if (field.key == STATISTICS_BUFFER &&
        (wpl_message_find(field.bytes, BUFFER_OVERWRITTEN).value ||
         wpl_message_find(field.bytes, BUFFER_DISCARDED).value))
      import->map.notes[WPL_CHROME_DATA_LOST] = MAX(1, import->map.notes[WPL_CHROME_DATA_LOST]);
  }
}

static void read_packet(WplPerfettoImport *import, const WplPerfettoPacket *packet)
{
  int64_t *notes = import->map.notes;
  if (packet->machine || !wpl_perfetto_follow_sequence(import, packet)) {
    notes[packet->machine ? WPL_CHROME_OTHER_MACHINE : WPL_CHROME_STATE_LOST]++;
    return;
  }
  const WplMessage *payload = &packet->payload;
  if (packet->payload_key == PACKET_CLOCKS) {
    wpl_perfetto_read_snapshot(import, *payload);
    return;
  }
  int64_t time = 0;
  gboolean has_time = wpl_perfetto_time(import, packet, &time);
  switch (packet->payload_key) {
  case WPL_PERFETTO_TRACK_EVENT:
    wpl_perfetto_read_track_event(import, payload, has_time, time);
    break;
  case WPL_PERFETTO_TRACK:
    wpl_perfetto_read_row(import, *payload);
    break;
  case WPL_PERFETTO_GPU_WORK:
    if (has_time)
      wpl_perfetto_read_gpu_work(import, payload, packet->pid, time);
    notes[WPL_CHROME_NO_TIME] += !has_time;
    break;
  case PACKET_GPU_COUNTERS:
    wpl_perfetto_read_gpu_counters(import, *payload, has_time, time);
    break;
  case PACKET_GPU_INFO:
    wpl_perfetto_read_gpu_info(import, *payload);
    break;
  case PACKET_STATISTICS:
    read_statistics(import, *payload);
    break;
  case PACKET_FTRACE:
  case PACKET_SYSTEM_COUNTERS:
  case PACKET_PROCESS_COUNTERS:
  case PACKET_PERF_SAMPLE:
    notes[WPL_CHROME_SYSTEM_PACKET]++;
    break;
  default:
    break;
  }
}

static void scout_packet(WplPerfettoImport *import, const WplPerfettoPacket *packet)
{
  if (packet->payload_key == WPL_PERFETTO_TRACK && !packet->machine)
    wpl_perfetto_read_row(import, packet->payload);
  else if (packet->payload_key == WPL_PERFETTO_TRACK_EVENT && !packet->machine)
    wpl_perfetto_note_launches(import, &packet->payload);
}

void wpl_perfetto_scout(WplPerfettoImport *import)
{
  if (import->has_scouted)
    return;
  import->has_scouted = TRUE;
  g_autoptr(WplProtoStream) scout = wpl_proto_stream_scout(import->stream);
  if (scout)
    wpl_perfetto_walk(import, scout, scouted_shape, scout_packet);
}

static WplPerfettoImport *new_import(const char *path, WplWriter *writer, WplProtoStream *stream)
{
  WplPerfettoImport *import = g_new0(WplPerfettoImport, 1);
  wpl_chrome_mapping_init(&import->map, path, writer);
  import->stream = stream;
  import->clocks = wpl_perfetto_clocks_new();
  import->counter_tracks = g_hash_table_new(NULL, NULL);
  import->slices = wpl_perfetto_slices_new(writer);
  import->launches = g_hash_table_new(NULL, NULL);
  import->flow_calls = g_hash_table_new(NULL, NULL);
  import->call_rows = g_hash_table_new(NULL, NULL);
  import->gpu_counters = wpl_perfetto_gpu_counters_new();
  import->record.fields[WPL_CHROME_PHASE] = "X";
  return import;
}

static void free_import(WplPerfettoImport *import)
{
  g_hash_table_unref(import->gpu_counters);
  g_hash_table_unref(import->call_rows);
  g_hash_table_unref(import->flow_calls);
  g_hash_table_unref(import->launches);
  wpl_perfetto_slices_free(import->slices);
  g_hash_table_unref(import->counter_tracks);
  wpl_id_table_clear(&import->rows, wpl_perfetto_row_free);
  wpl_perfetto_clocks_free(import->clocks);
  wpl_id_table_clear(&import->sequences, wpl_perfetto_sequence_free);
  wpl_chrome_mapping_clear(&import->map);
  g_free(import);
}

static gboolean finish(WplPerfettoImport *import, const char *path, const WplProgress *progress,
                       GError **error)
{
  gboolean has_events = import->map.n_events_read > 0;
  if (!wpl_proto_stream_finish(import->stream, has_events, error))
    return FALSE;
  if (!has_events)
    return wpl_error_in_file(error, WPL_ERROR_FOREIGN, path,
                             _("this Perfetto trace holds no readable track events or GPU events"));
  wpl_perfetto_clocks_finish(import);
  return wpl_perfetto_slices_finish(import, path, progress, error) &&
         wpl_chrome_mapping_finish(&import->map, path, "perfetto", error);
}

gboolean wpl_perfetto_import(const char *path, WplWriter *writer, const WplProgress *progress,
                             GError **error)
{
  g_autoptr(WplProtoStream) stream = wpl_proto_stream_open(path, writer, progress, error);
  if (!stream)
    return FALSE;
  WplPerfettoImport *import = new_import(path, writer, stream);
  wpl_perfetto_walk(import, stream, packet_shape, read_packet);
  gboolean imported = finish(import, path, progress, error);
  free_import(import);
  return imported;
}
