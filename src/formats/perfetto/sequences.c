/* What a sequence's packets define for those that follow: interned names, and defaults. */
#include "formats/perfetto/import-private.h"

#define FLAG_CLEARS 1
#define FLAG_NEEDS_STATE 2

enum {
  INTERNED_ID = WPL_VARINT(1),
  INTERNED_TEXT = WPL_BYTES(2),
  KERNEL_DEMANGLED = WPL_BYTES(3),

  DEFAULTS_TRACK_EVENT = WPL_BYTES(11),
  DEFAULTS_CLOCK = WPL_VARINT(58),
  DEFAULTS_ROW = WPL_VARINT(11), /* within those of track events */
};

static const uint32_t table_keys[WPL_PERFETTO_N_TABLES] = {
    [WPL_PERFETTO_CATEGORIES] = WPL_BYTES(1),          [WPL_PERFETTO_NAMES] = WPL_BYTES(2),
    [WPL_PERFETTO_ARG_NAMES] = WPL_BYTES(3),           [WPL_PERFETTO_ARG_TEXTS] = WPL_BYTES(29),
    [WPL_PERFETTO_GPU_CONTEXTS] = WPL_BYTES(23),       [WPL_PERFETTO_GPU_STAGES] = WPL_BYTES(24),
    [WPL_PERFETTO_GPU_COUNTERS] = WPL_BYTES(47),       [WPL_PERFETTO_KERNELS] = WPL_BYTES(1000),
    [WPL_PERFETTO_KERNEL_ARG_NAMES] = WPL_BYTES(1001),
};

static void free_interned(void *data)
{
  WplPerfettoInterned *interned = data;
  g_clear_pointer(&interned->counters, g_hash_table_unref);
  g_free(interned->text);
  g_free(interned);
}

static void clear_tables(WplPerfettoSequence *sequence)
{
  for (size_t i = 0; i < WPL_PERFETTO_N_TABLES; i++)
    wpl_id_table_clear(&sequence->tables[i], free_interned);
}

void wpl_perfetto_sequence_free(void *data)
{
  WplPerfettoSequence *sequence = data;
  clear_tables(sequence);
  wpl_id_table_clear(&sequence->clocks, wpl_perfetto_clock_free);
  g_free(sequence);
}

static void intern(WplPerfettoImport *import, WplPerfettoTable table, WplMessage entry)
{
  WplPerfettoSequence *sequence = import->sequence;
  WplField text = {0};
  if (table == WPL_PERFETTO_KERNELS)
    text = wpl_message_find(entry, KERNEL_DEMANGLED);
  if (!text.value && table != WPL_PERFETTO_GPU_COUNTERS)
    text = wpl_message_find(entry, INTERNED_TEXT);
  size_t size = table >= WPL_PERFETTO_GPU_CONTEXTS ? (size_t)(entry.end - entry.at) : 0;
  WplPerfettoInterned *interned = g_malloc(sizeof *interned + size);
  const uint8_t *copy = memcpy(interned + 1, entry.at, size);
  *interned =
      (WplPerfettoInterned){wpl_message_dup_text(text.bytes), {copy, copy + size, entry.damage}};

  int64_t n_bytes = (int64_t)(WPL_PERFETTO_ENTRY_BYTES + size + strlen(interned->text));
  wpl_id_table_set(&sequence->tables[table], wpl_message_find(entry, INTERNED_ID).value, interned,
                   free_interned);
  sequence->n_held += n_bytes;
  wpl_proto_stream_hold(import->stream, n_bytes);
}

static void begin_anew(WplPerfettoImport *import, WplPerfettoSequence *sequence)
{
  clear_tables(sequence);
  wpl_proto_stream_hold(import->stream, -sequence->n_held);
  *sequence = (WplPerfettoSequence){
      .clocks = sequence->clocks, .is_valid = TRUE, .generation = ++import->n_generations};
}

gboolean wpl_perfetto_follow_sequence(WplPerfettoImport *import, const WplPerfettoPacket *packet)
{
  WplPerfettoSequence *sequence = wpl_id_table_find(&import->sequences, packet->sequence);
  if (!sequence) {
    /* The first packet of each says that it follows a loss. */
    sequence = g_new0(WplPerfettoSequence, 1);
    wpl_id_table_set(&import->sequences, packet->sequence, sequence, wpl_perfetto_sequence_free);
    wpl_proto_stream_hold(import->stream, 2 * sizeof *sequence);
  } else if (packet->follows_loss) {
    sequence->is_valid = FALSE;
    import->map.notes[WPL_CHROME_DATA_LOST]++;
  }
  import->sequence = sequence;
  if (packet->flags & FLAG_CLEARS)
    begin_anew(import, sequence);
  if (packet->flags & FLAG_NEEDS_STATE && !sequence->is_valid)
    return FALSE;
  if (packet->defaults.at) {
    sequence->default_clock = (uint32_t)wpl_message_find(packet->defaults, DEFAULTS_CLOCK).value;
    WplMessage defaults = wpl_message_find(packet->defaults, DEFAULTS_TRACK_EVENT).bytes;
    sequence->default_row = wpl_message_find(defaults, DEFAULTS_ROW).value;
  }
  WPL_FOR_FIELDS (field, packet->interned)
    for (WplPerfettoTable table = 0; table < WPL_PERFETTO_N_TABLES; table++)
      if (field.key == table_keys[table] && wpl_proto_stream_goes_on(import->stream))
        intern(import, table, field.bytes);
  return TRUE;
}

const char *wpl_perfetto_name(WplPerfettoImport *import, uint64_t id)
{
  const char *name = wpl_perfetto_text(import, WPL_PERFETTO_NAMES, id);
  import->map.notes[WPL_CHROME_NO_NAME] += !name;
  return name ? name : "[unknown]";
}
