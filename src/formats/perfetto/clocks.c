/* A packet's time is on any of several clocks. Snapshots read some of them at one moment, which
 * gives each one's offset to the trace's clock from then on. */
#include "formats/perfetto/import-private.h"

#define CLOCK_OF_DAY 1
#define CLOCK_SINCE_BOOT 6
#define FIRST_SEQUENCE_CLOCK 64
#define LAST_SEQUENCE_CLOCK 127
#define MAX_READINGS 256 /* in a snapshot */

enum {
  SNAPSHOT_READING = WPL_BYTES(1),
  SNAPSHOT_TRACE_CLOCK = WPL_VARINT(2),

  READING_CLOCK = WPL_VARINT(1),
  READING_TIME = WPL_VARINT(2),
  READING_IS_INCREMENTAL = WPL_VARINT(3),
  READING_UNIT = WPL_VARINT(4),
};

/* Unsigned, so that nonsense wraps around. It is refused as out of range at the end. */
typedef struct {
  uint64_t from, offset;
} Offset;

typedef struct {
  uint64_t unit_ns;
  gboolean is_incremental;
  uint64_t last_ns;
  GArray *offsets; /* by `from` */
} Clock;

struct WplPerfettoClocks {
  WplIdTable shared;    /* of Clock */
  uint32_t trace_clock; /* 0 until a snapshot or an event decides it */
  gboolean has_epoch;
  uint64_t epoch;
};

void wpl_perfetto_clock_free(void *data)
{
  g_array_unref(((Clock *)data)->offsets);
  g_free(data);
}

WplPerfettoClocks *wpl_perfetto_clocks_new(void)
{
  return g_new0(WplPerfettoClocks, 1);
}

void wpl_perfetto_clocks_free(WplPerfettoClocks *clocks)
{
  wpl_id_table_clear(&clocks->shared, wpl_perfetto_clock_free);
  g_free(clocks);
}

static gboolean is_of_sequence(uint32_t id)
{
  return id >= FIRST_SEQUENCE_CLOCK && id <= LAST_SEQUENCE_CLOCK;
}

static Clock *find_clock(WplPerfettoImport *import, uint32_t id, gboolean makes)
{
  WplIdTable *table = is_of_sequence(id) ? &import->sequence->clocks : &import->clocks->shared;
  uint32_t index = is_of_sequence(id) ? id - FIRST_SEQUENCE_CLOCK : id;
  Clock *clock = wpl_id_table_find(table, index);
  if (clock || !makes)
    return clock;
  clock = g_new(Clock, 1);
  *clock = (Clock){1, .offsets = g_array_new(FALSE, FALSE, sizeof(Offset))};
  wpl_id_table_set(table, index, clock, wpl_perfetto_clock_free);
  wpl_proto_stream_hold(import->stream, 4 * (int64_t)WPL_PERFETTO_ENTRY_BYTES);
  return clock;
}

/* By the last snapshot before `ns`, or else the first. */
static uint64_t to_trace_time(const Clock *clock, uint64_t ns)
{
  const Offset *offsets = &g_array_index(clock->offsets, Offset, 0);
  guint low = 0;
  for (guint high = clock->offsets->len; high - low > 1;) {
    guint middle = low + (high - low) / 2;
    *(offsets[middle].from <= ns ? &low : &high) = middle;
  }
  return ns + offsets[low].offset;
}

static void add_offset(WplPerfettoImport *import, Clock *clock, uint64_t trace_ns)
{
  Offset offset = {clock->last_ns, trace_ns - clock->last_ns};
  GArray *offsets = clock->offsets;
  /* A clock that was set back has no use for what it once showed. */
  guint n_kept = offsets->len;
  while (n_kept > 0 && g_array_index(offsets, Offset, n_kept - 1).from >= offset.from)
    n_kept--;
  wpl_proto_stream_hold(import->stream,
                        ((int64_t)n_kept + 1 - offsets->len) * 2 * (int64_t)sizeof offset);
  g_array_append_val(g_array_set_size(offsets, n_kept), offset);
}

static Clock *read_reading(WplPerfettoImport *import, WplMessage reading, uint32_t *id)
{
  *id = (uint32_t)wpl_message_find(reading, READING_CLOCK).value;
  Clock *clock = find_clock(import, *id, TRUE);
  clock->unit_ns = MAX(1, wpl_message_find(reading, READING_UNIT).value);
  clock->is_incremental = wpl_message_find(reading, READING_IS_INCREMENTAL).value != 0;
  clock->last_ns = wpl_message_find(reading, READING_TIME).value * clock->unit_ns;
  return clock;
}

void wpl_perfetto_read_snapshot(WplPerfettoImport *import, WplMessage snapshot)
{
  WplPerfettoClocks *clocks = import->clocks;
  Clock *read[MAX_READINGS];
  uint32_t ids[MAX_READINGS];
  size_t n_read = 0;
  uint32_t usual = 0;
  WPL_FOR_FIELDS (field, snapshot) {
    if (field.key == SNAPSHOT_TRACE_CLOCK && !clocks->trace_clock) {
      clocks->trace_clock = (uint32_t)field.value;
    } else if (field.key == SNAPSHOT_READING && n_read < MAX_READINGS) {
      read[n_read] = read_reading(import, field.bytes, &ids[n_read]);
      if (ids[n_read] == CLOCK_SINCE_BOOT || (!usual && !is_of_sequence(ids[n_read])))
        usual = ids[n_read];
      n_read++;
    }
  }
  if (!clocks->trace_clock)
    clocks->trace_clock = usual;

  gboolean is_related = FALSE;
  uint64_t now = 0;
  for (size_t i = 0; i < n_read; i++) {
    gboolean is_own = ids[i] == clocks->trace_clock;
    if (is_own || (!is_related && !is_of_sequence(ids[i]) && read[i]->offsets->len)) {
      now = is_own ? read[i]->last_ns : to_trace_time(read[i], read[i]->last_ns);
      is_related = TRUE;
    }
  }
  for (size_t i = 0; is_related && i < n_read; i++) {
    add_offset(import, read[i], now);
    if (ids[i] == CLOCK_OF_DAY && !clocks->has_epoch &&
        (int64_t)read[i]->last_ns > WPL_CHROME_EARLIEST_DATE) {
      clocks->epoch = read[i]->last_ns - now;
      clocks->has_epoch = TRUE;
    }
  }
}

gboolean wpl_perfetto_time(WplPerfettoImport *import, const WplPerfettoPacket *packet,
                           int64_t *time)
{
  if (!packet->has_time)
    return FALSE;
  WplPerfettoClocks *clocks = import->clocks;
  uint32_t id = packet->clock ? packet->clock : import->sequence->default_clock;
  if (!clocks->trace_clock && id && !is_of_sequence(id))
    clocks->trace_clock = id;
  uint64_t ns = packet->time;
  /* With no clock named, it is the trace's. */
  Clock *clock = id ? find_clock(import, id, FALSE) : NULL;
  if (clock) {
    ns *= clock->unit_ns;
    if (clock->is_incremental)
      ns = clock->last_ns += ns;
  }
  if (clock && clock->offsets->len)
    ns = to_trace_time(clock, ns);
  else if (is_of_sequence(id) && !clock)
    return FALSE;
  else
    import->map.notes[WPL_CHROME_OTHER_CLOCK] += id && id != clocks->trace_clock;
  *time = (int64_t)ns;
  return *time >= -WPL_MAX_TIME && *time <= WPL_MAX_TIME;
}

void wpl_perfetto_clocks_finish(WplPerfettoImport *import)
{
  if (import->clocks->has_epoch && !import->has_foreign_clocks)
    wpl_writer_set_info_int(import->map.writer, WPL_INFO_EPOCH, (int64_t)import->clocks->epoch);
}
