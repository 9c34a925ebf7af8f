/* Perfetto's tree of tracks, which are called rows here. Some are processes or threads, and the
 * others belong to the one above them, if there is one. */
#include "formats/perfetto/import-private.h"

#define MAX_DEPTH 16 /* deeper rows move up */

enum {
  ROW_UUID = WPL_VARINT(1),
  ROW_NAME = WPL_BYTES(2),
  ROW_PROCESS = WPL_BYTES(3),
  ROW_THREAD = WPL_BYTES(4),
  ROW_PARENT = WPL_VARINT(5),
  ROW_COUNTER = WPL_BYTES(8),
  ROW_STATIC_NAME = WPL_BYTES(10),
  ROW_ATRACE_NAME = WPL_BYTES(13),

  PROCESS_PID = WPL_VARINT(1), /* of a thread too */
  PROCESS_NAME = WPL_BYTES(6),
  THREAD_TID = WPL_VARINT(2),
  THREAD_NAME = WPL_BYTES(5),

  COUNTER_UNIT = WPL_VARINT(3),
  COUNTER_MULTIPLIER = WPL_VARINT(4),
  COUNTER_IS_INCREMENTAL = WPL_VARINT(5),
  COUNTER_UNIT_NAME = WPL_BYTES(6),
};

void wpl_perfetto_row_free(void *data)
{
  WplPerfettoRow *row = data;
  g_clear_pointer(&row->open, g_array_unref);
  g_clear_pointer(&row->held, g_array_unref);
  g_free(row->name);
  g_free(row->unit);
  g_free(row);
}

static WplPerfettoRow *find_or_add(WplPerfettoImport *import, uint64_t uuid)
{
  WplPerfettoRow *row = wpl_id_table_find(&import->rows, uuid);
  if (row)
    return row;
  row = g_new(WplPerfettoRow, 1);
  *row = (WplPerfettoRow){uuid, .name = g_strdup(""), .multiplier = 1, .device = -1};
  wpl_id_table_set(&import->rows, uuid, row, wpl_perfetto_row_free);
  wpl_proto_stream_hold(import->stream, sizeof *row + WPL_PERFETTO_ENTRY_BYTES);
  return row;
}

static void set_name(WplPerfettoImport *import, char **name, WplField field)
{
  if (!field.value)
    return;
  g_autofree char *text = wpl_message_dup_text(field.bytes);
  int64_t n_before = *name ? (int64_t)strlen(*name) : 0;
  wpl_chrome_set_name(name, text);
  wpl_proto_stream_hold(import->stream, (int64_t)strlen(*name) - n_before);
}

static void set_id(char id[WPL_PERFETTO_ID_BYTES], int64_t number)
{
  g_snprintf(id, WPL_PERFETTO_ID_BYTES, "%" G_GINT64_FORMAT, number);
}

/* The record may be an event's, which the scout has interrupted. */
static WplChromeThread *thread_of(WplPerfettoImport *import, const WplPerfettoRow *row)
{
  return wpl_chrome_thread_by_ids(import->map.tracks, row->pid, row->tid);
}

static void read_owner(WplPerfettoImport *import, WplPerfettoRow *row, const WplField *field)
{
  set_id(row->pid, (int32_t)wpl_message_find(field->bytes, PROCESS_PID).value);
  if (field->key == ROW_THREAD) {
    row->is_thread = TRUE;
    set_id(row->tid, (int64_t)wpl_message_find(field->bytes, THREAD_TID).value);
    set_name(import, &thread_of(import, row)->name, wpl_message_find(field->bytes, THREAD_NAME));
  } else {
    row->is_process = TRUE;
    set_name(import, &thread_of(import, row)->process->name,
             wpl_message_find(field->bytes, PROCESS_NAME));
  }
}

static void read_counter(WplPerfettoImport *import, WplPerfettoRow *row, WplMessage counter)
{
  static const char *const units[] = {[1] = "ns", [3] = "B"};
  uint64_t unit = wpl_message_find(counter, COUNTER_UNIT).value;
  int64_t multiplier = (int64_t)wpl_message_find(counter, COUNTER_MULTIPLIER).value;
  if (unit < G_N_ELEMENTS(units) && units[unit])
    wpl_chrome_set_name(&row->unit, units[unit]);
  else
    set_name(import, &row->unit, wpl_message_find(counter, COUNTER_UNIT_NAME));
  row->multiplier = multiplier ? (double)multiplier : 1;
  row->is_incremental = wpl_message_find(counter, COUNTER_IS_INCREMENTAL).value != 0;
}

void wpl_perfetto_read_row(WplPerfettoImport *import, WplMessage descriptor)
{
  WplPerfettoRow *row = find_or_add(import, wpl_message_find(descriptor, ROW_UUID).value);
  WPL_FOR_FIELDS (field, descriptor) {
    if (field.key == ROW_NAME || field.key == ROW_STATIC_NAME || field.key == ROW_ATRACE_NAME)
      set_name(import, &row->name, field);
    else if (field.key == ROW_PARENT)
      row->parent = field.value;
    else if (field.key == ROW_PROCESS || field.key == ROW_THREAD)
      read_owner(import, row, &field);
    else if (field.key == ROW_COUNTER)
      read_counter(import, row, field.bytes);
  }
}

static WplPerfettoRow *place(WplPerfettoImport *import, uint64_t uuid, int n_below)
{
  WplPerfettoRow *row = wpl_id_table_find(&import->rows, uuid);
  if (row && row->depth)
    return row;
  if (!row && uuid)
    wpl_perfetto_scout(import);
  row = find_or_add(import, uuid);
  /* The limit also ends a chain that runs in a circle. */
  gboolean has_parent = row->parent && !row->is_process && !row->is_thread && n_below < MAX_DEPTH;
  WplPerfettoRow *above = has_parent ? place(import, row->parent, n_below + 1) : NULL;
  if (row->depth)
    return row;
  row->above = above && above->depth == MAX_DEPTH ? above->above : above;
  row->depth = row->above ? row->above->depth + 1 : 1;
  if (above) {
    memcpy(row->pid, above->pid, sizeof row->pid);
    memcpy(row->tid, above->tid, sizeof row->tid);
    row->is_from_nvtrace = above->is_from_nvtrace;
    row->repeats_calls = above->repeats_calls;
    row->device = above->device;
  }
  wpl_perfetto_place_nvtrace_row(import, row);
  return row;
}

WplPerfettoRow *wpl_perfetto_row(WplPerfettoImport *import, uint64_t uuid)
{
  WplPerfettoRow **recent = &import->recent_rows[uuid % G_N_ELEMENTS(import->recent_rows)];
  if (!*recent || (*recent)->uuid != uuid)
    *recent = place(import, uuid, 0);
  return *recent;
}

/* The track that those of the rows below go under. */
static WplTrackId parent_track(WplPerfettoImport *import, const WplPerfettoRow *row)
{
  if (row->is_process)
    return wpl_chrome_process_track(import->map.tracks, thread_of(import, row)->process);
  if (row->is_gpu)
    return wpl_chrome_gpu_track(&import->map, NULL, row->device);
  return wpl_writer_track(import->map.writer, row->above ? parent_track(import, row->above) : 0,
                          WPL_TRACK_GROUP, row->name);
}

static WplTrackId named_track(WplPerfettoImport *import, const WplPerfettoRow *row,
                              WplTrackType type, const char *name)
{
  WplChromeTracks *tracks = import->map.tracks;
  if (*row->tid)
    return wpl_chrome_thread_track(tracks, thread_of(import, row), type, name);
  WplTrackId parent = row->is_process || row->is_gpu ? parent_track(import, row)
                      : row->above                   ? parent_track(import, row->above)
                                                     : wpl_chrome_whole_trace(tracks);
  return wpl_writer_track(import->map.writer, parent, type, name);
}

WplTrackId wpl_perfetto_row_track(WplPerfettoImport *import, WplPerfettoRow *row, WplTrackType type)
{
  gboolean is_named = type != WPL_TRACK_FLOWS && !row->is_process && !row->is_thread;
  if (type != WPL_TRACK_SLICES)
    return named_track(import, row, type, is_named ? row->name : "");
  if (!row->slices)
    row->slices = named_track(import, row, type, is_named ? row->name : "");
  return row->slices;
}

/* Two rows of one name are two series. */
static WplTrackId make_counter(WplPerfettoImport *import, WplPerfettoRow *row)
{
  WplTrackId track = wpl_perfetto_row_track(import, row, WPL_TRACK_COUNTER);
  guint n_alike =
      GPOINTER_TO_UINT(g_hash_table_lookup(import->counter_tracks, GUINT_TO_POINTER(track))) + 1;
  g_hash_table_insert(import->counter_tracks, GUINT_TO_POINTER(track), GUINT_TO_POINTER(n_alike));
  if (n_alike > 1) {
    g_autofree char *name = g_strdup_printf("%s (%u)", row->name, n_alike);
    track = named_track(import, row, WPL_TRACK_COUNTER, name);
  }
  wpl_writer_set_track_unit(import->map.writer, track, row->unit);
  return track;
}

void wpl_perfetto_add_value(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time,
                            double value)
{
  value *= row->multiplier;
  if (row->is_incremental) {
    value = row->total = (row->generation == import->sequence->generation ? row->total : 0) + value;
    row->generation = import->sequence->generation;
  }
  if (!row->counter)
    row->counter = make_counter(import, row);
  wpl_chrome_add_value(&import->map, row->counter, time, value);
}

WplChromeProcess *wpl_perfetto_own_work(WplPerfettoImport *import, int64_t pid)
{
  if (!*import->pid || pid != import->pid_number)
    set_id(import->pid, import->pid_number = pid);
  import->record.fields[WPL_CHROME_PID] = import->pid;
  import->record.fields[WPL_CHROME_TID] = "";
  WplChromeProcess *process = wpl_chrome_process(import->map.tracks, &import->record);
  process->launcher = process;
  process->is_launcher_known = TRUE;
  return process;
}
