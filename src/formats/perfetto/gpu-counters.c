/* Samples of a GPU's counters. Their names come with the first sample, or are interned. */
#include "formats/perfetto/import-private.h"

enum {
  EVENT_DESCRIPTOR = WPL_BYTES(1),
  EVENT_SAMPLE = WPL_BYTES(2),
  EVENT_GPU = WPL_VARINT(3),
  EVENT_DESCRIPTOR_ID = WPL_VARINT(4),

  INTERNED_DESCRIPTOR = WPL_BYTES(2),
  INTERNED_GPU = WPL_VARINT(3),
  DESCRIPTOR_COUNTER = WPL_BYTES(1),

  COUNTER_ID = WPL_VARINT(1), /* of a sample too */
  COUNTER_NAME = WPL_BYTES(2),
  COUNTER_UNIT = WPL_VARINT(7),
  COUNTER_PER_UNIT = WPL_VARINT(8),

  SAMPLE_COUNT = WPL_VARINT(2),
  SAMPLE_VALUE = WPL_FIXED(3),
};

/* Those of Perfetto's units that a report has. */
enum {
  UNIT_BYTE = 7,
  UNIT_HERTZ = 13,
  UNIT_SECOND = 22,
  UNIT_WATT = 29,
  UNIT_CELSIUS = 34,
  UNIT_PERCENT = 37,
};

typedef struct {
  char *name;
  const char *unit;
  int64_t device;
  WplTrackId track; /* 0 before its first sample */
} Counter;

static void free_counter(void *data)
{
  g_free(((Counter *)data)->name);
  g_free(data);
}

GHashTable *wpl_perfetto_gpu_counters_new(void)
{
  return g_hash_table_new_full(NULL, NULL, NULL, free_counter);
}

static const char *find_unit(WplMessage counter)
{
  static const char *const units[] = {[UNIT_BYTE] = "B",
                                      [UNIT_HERTZ] = "Hz",
                                      [UNIT_WATT] = "W",
                                      [UNIT_CELSIUS] = "°C",
                                      [UNIT_PERCENT] = "%"};
  uint64_t unit = wpl_message_find(counter, COUNTER_UNIT).value;
  uint64_t per = wpl_message_find(counter, COUNTER_PER_UNIT).value;
  if (per)
    return unit == UNIT_BYTE && per == UNIT_SECOND ? "B/s" : NULL;
  return unit < G_N_ELEMENTS(units) ? units[unit] : NULL;
}

/* Returns how many bytes they take. */
static int64_t read_descriptor(WplPerfettoImport *import, WplMessage descriptor, int64_t device,
                               GHashTable *counters)
{
  int64_t n_bytes = 0;
  WPL_FOR_FIELDS (field, descriptor) {
    void *id = GUINT_TO_POINTER(
        field.key == DESCRIPTOR_COUNTER ? wpl_message_find(field.bytes, COUNTER_ID).value : 0);
    if (field.key != DESCRIPTOR_COUNTER || g_hash_table_contains(counters, id) ||
        !wpl_proto_stream_goes_on(import->stream))
      continue;
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){wpl_message_dup_text(wpl_message_find(field.bytes, COUNTER_NAME).bytes),
                         find_unit(field.bytes), device};
    g_hash_table_insert(counters, id, counter);
    int64_t size = WPL_PERFETTO_ENTRY_BYTES + (int64_t)strlen(counter->name);
    wpl_proto_stream_hold(import->stream, size);
    n_bytes += size;
  }
  return n_bytes;
}

static GHashTable *find_counters(WplPerfettoImport *import, WplMessage event)
{
  WplField id = wpl_message_find(event, EVENT_DESCRIPTOR_ID);
  if (!id.key) {
    read_descriptor(import, wpl_message_find(event, EVENT_DESCRIPTOR).bytes,
                    (int32_t)wpl_message_find(event, EVENT_GPU).value, import->gpu_counters);
    return import->gpu_counters;
  }
  WplPerfettoInterned *interned =
      wpl_perfetto_interned(import, WPL_PERFETTO_GPU_COUNTERS, id.value);
  if (interned && !interned->counters) {
    interned->counters = wpl_perfetto_gpu_counters_new();
    import->sequence->n_held += read_descriptor(
        import, wpl_message_find(interned->message, INTERNED_DESCRIPTOR).bytes,
        (int32_t)wpl_message_find(interned->message, INTERNED_GPU).value, interned->counters);
  }
  return interned ? interned->counters : NULL;
}

static void read_sample(WplPerfettoImport *import, GHashTable *counters, WplMessage sample,
                        int64_t time)
{
  WplChromeImport *map = &import->map;
  uint32_t id = 0;
  double value = 0;
  WPL_FOR_FIELDS (field, sample) {
    if (field.key == COUNTER_ID)
      id = (uint32_t)field.value;
    else if (field.key == SAMPLE_COUNT)
      value = (double)(int64_t)field.value;
    else if (field.key == SAMPLE_VALUE)
      value = wpl_bits_as_double(field.value);
  }
  if (!wpl_proto_stream_was_sound(import->stream))
    return;
  map->n_events_read++;
  Counter *counter = counters ? g_hash_table_lookup(counters, GUINT_TO_POINTER(id)) : NULL;
  if (!counter) {
    map->notes[WPL_CHROME_NO_COUNTER_NAME]++;
    return;
  }
  if (!counter->track) {
    counter->track = wpl_chrome_counter_track(map, wpl_chrome_gpu_track(map, NULL, counter->device),
                                              counter->name);
    wpl_writer_set_track_unit(map->writer, counter->track, counter->unit);
  }
  wpl_chrome_add_value(map, counter->track, time, value);
}

void wpl_perfetto_read_gpu_counters(WplPerfettoImport *import, WplMessage message,
                                    gboolean has_time, int64_t time)
{
  GHashTable *counters = find_counters(import, message);
  WPL_FOR_FIELDS (field, message) {
    if (field.key == EVENT_SAMPLE && has_time)
      read_sample(import, counters, field.bytes, time);
    import->map.notes[WPL_CHROME_NO_TIME] += field.key == EVENT_SAMPLE && !has_time;
  }
}
