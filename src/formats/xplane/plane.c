#include "formats/xplane/plane-private.h"

#define MAX_COMPARED 64
#define BYTES_PER_ENTRY 96 /* of a table, besides its texts */

enum {
  PLANE_ID = WPL_VARINT(1),
  PLANE_NAME = WPL_BYTES(2),
  PLANE_EVENT_TYPE = WPL_BYTES(4),
  PLANE_STAT_NAME = WPL_BYTES(5),
  PLANE_STAT = WPL_BYTES(6),

  LINE_ID = WPL_VARINT(1),
  LINE_NAME = WPL_BYTES(2),
  LINE_START = WPL_VARINT(3),
  LINE_SHOWN_ID = WPL_VARINT(10),
  LINE_SHOWN_NAME = WPL_BYTES(11),

  ENTRY_ID = WPL_VARINT(1),
  ENTRY_VALUE = WPL_BYTES(2),

  TYPE_NAME = WPL_BYTES(2), /* of events and of stats */
  TYPE_SHOWN_NAME = WPL_BYTES(4),
  TYPE_STAT = WPL_BYTES(5),

  STAT_ID = WPL_VARINT(1),
  STAT_DOUBLE = WPL_FIXED(2),
  STAT_UNSIGNED = WPL_VARINT(3),
  STAT_SIGNED = WPL_VARINT(4),
  STAT_TEXT = WPL_BYTES(5),
  STAT_BYTES = WPL_BYTES(6),
  STAT_REFERENCE = WPL_VARINT(7),
};

static void hold(WplXPlane *plane, size_t n_bytes)
{
  plane->n_held += (int64_t)n_bytes;
  wpl_proto_stream_hold(plane->stream, (int64_t)n_bytes);
}

static void replace_text(WplXPlane *plane, char **text, WplMessage bytes)
{
  g_free(*text);
  *text = wpl_message_dup_text(bytes);
  hold(plane, strlen(*text));
}

static void free_event_type(void *data)
{
  WplXEventType *type = data;
  g_free(type->name);
  g_free(type->long_name);
  g_clear_pointer(&type->stats, g_byte_array_unref);
  g_free(type);
}

void wpl_xplane_free(WplXPlane *plane)
{
  wpl_proto_stream_hold(plane->stream, -plane->n_held);
  for (guint i = 0; i < plane->lines->len; i++)
    g_free(g_array_index(plane->lines, WplXLine, i).name);
  g_array_unref(plane->lines);
  wpl_id_table_clear(&plane->event_types, free_event_type);
  wpl_id_table_clear(&plane->stat_names, g_free);
  g_clear_pointer(&plane->stats, g_byte_array_unref);
  g_free(plane->name);
  g_free(plane);
}

/* Each is kept after its length. Those of bytes hold whole programs, and are of no use. */
static void keep_stat(WplXPlane *plane, GByteArray **stats, WplMessage stat)
{
  uint32_t size = (uint32_t)(stat.end - stat.at);
  if (wpl_message_find(stat, STAT_BYTES).key || *stat.damage)
    return;
  if (!*stats)
    *stats = g_byte_array_new();
  g_byte_array_append(*stats, (const uint8_t *)&size, sizeof size);
  g_byte_array_append(*stats, stat.at, size);
  hold(plane, BYTES_PER_ENTRY / 4 + 2 * (size_t)size);
}

static void read_line(WplXPlane *plane, WplProtoStream *scout)
{
  WplXLine line = {0};
  gboolean has_shown_id = FALSE, has_shown_name = FALSE;
  int64_t end = wpl_proto_stream_enter(scout);
  for (WplField field; wpl_proto_stream_next(scout, end, &field);) {
    if (field.key == LINE_START) {
      line.start_ns = (int64_t)field.value;
    } else if (field.key == LINE_SHOWN_ID || (field.key == LINE_ID && !has_shown_id)) {
      line.id = (int64_t)field.value;
      has_shown_id = field.key == LINE_SHOWN_ID;
    } else if ((field.key == LINE_SHOWN_NAME || (field.key == LINE_NAME && !has_shown_name)) &&
               wpl_proto_stream_load(scout, &field)) {
      replace_text(plane, &line.name, field.bytes);
      has_shown_name = field.key == LINE_SHOWN_NAME;
    }
  }
  g_array_append_val(plane->lines, line);
  hold(plane, BYTES_PER_ENTRY);
}

static void read_event_type(WplXPlane *plane, WplMessage entry)
{
  WplXEventType *type = g_new0(WplXEventType, 1);
  WPL_FOR_FIELDS (field, wpl_message_find(entry, ENTRY_VALUE).bytes) {
    if (field.key == TYPE_NAME)
      replace_text(plane, &type->long_name, field.bytes);
    else if (field.key == TYPE_SHOWN_NAME && field.value)
      replace_text(plane, &type->name, field.bytes);
    else if (field.key == TYPE_STAT)
      keep_stat(plane, &type->stats, field.bytes);
  }
  if (!type->name)
    type->name = g_steal_pointer(&type->long_name);
  wpl_id_table_set(&plane->event_types, wpl_message_find(entry, ENTRY_ID).value, type,
                   free_event_type);
  hold(plane, BYTES_PER_ENTRY);
}

static void read_stat_name(WplXPlane *plane, WplMessage entry)
{
  char *name = NULL;
  replace_text(plane, &name,
               wpl_message_find(wpl_message_find(entry, ENTRY_VALUE).bytes, TYPE_NAME).bytes);
  wpl_id_table_set(&plane->stat_names, wpl_message_find(entry, ENTRY_ID).value, name, g_free);
  hold(plane, BYTES_PER_ENTRY);
}

static void read_field(WplXPlane *plane, WplProtoStream *scout, WplField *field)
{
  /* These have no events, and are large: whole programs, and a stat for each range of the run. */
  if (g_str_equal(plane->name, "/host:metadata") || g_str_has_prefix(plane->name, "/host:__"))
    return;
  if (field->key == PLANE_ID)
    plane->id = (int64_t)field->value;
  else if (field->key == WPL_XPLANE_LINE)
    read_line(plane, scout);
  else if (!wpl_field_has_bytes(field) || !wpl_proto_stream_load(scout, field))
    return;
  else if (field->key == PLANE_NAME)
    replace_text(plane, &plane->name, field->bytes);
  else if (field->key == PLANE_EVENT_TYPE)
    read_event_type(plane, field->bytes);
  else if (field->key == PLANE_STAT_NAME)
    read_stat_name(plane, field->bytes);
  else if (field->key == PLANE_STAT)
    keep_stat(plane, &plane->stats, field->bytes);
  wpl_proto_stream_was_sound(scout);
}

WplXPlane *wpl_xplane_read(WplProtoStream *scout)
{
  WplField field;
  do {
    if (!wpl_proto_stream_next(scout, WPL_PROTO_WHOLE_FILE, &field))
      return NULL;
  } while (field.key != WPL_XSPACE_PLANE);
  WplXPlane *plane = g_new(WplXPlane, 1);
  *plane = (WplXPlane){
      .name = g_strdup(""), .lines = g_array_new(FALSE, FALSE, sizeof(WplXLine)), .stream = scout};
  int64_t end = wpl_proto_stream_enter(scout);
  while (wpl_proto_stream_next(scout, end, &field))
    read_field(plane, scout, &field);
  wpl_proto_stream_pass_on_damage(scout);
  return plane;
}

static const char *stat_name(const WplXPlane *plane, uint64_t id)
{
  return wpl_id_table_find(&plane->stat_names, id);
}

void wpl_xplane_add_stat(const WplXPlane *plane, const WplMessage *stat, WplTexts *texts,
                         WplChromeRecord *record)
{
  uint64_t id = 0;
  WplArg arg = {0};
  WPL_FOR_FIELDS (field, *stat) {
    if (field.key == STAT_ID)
      id = field.value;
    else if (field.key == STAT_DOUBLE)
      arg = wpl_real_arg("", wpl_bits_as_double(field.value));
    else if (field.key == STAT_UNSIGNED)
      arg = wpl_unsigned_arg("", field.value);
    else if (field.key == STAT_SIGNED)
      arg = WPL_INT_ARG("", (int64_t)field.value);
    else if (field.key == STAT_TEXT)
      arg = WPL_TEXT_ARG("", wpl_texts_add(texts, field.bytes));
    else if (field.key == STAT_REFERENCE)
      arg = WPL_TEXT_ARG("", stat_name(plane, field.value));
  }
  if (!arg.key)
    return;
  arg.key = stat_name(plane, id);
  /* Nested annotations repeat a stat, and an event's own replaces that of its type. */
  for (size_t i = 0; i < MIN(record->args.n_items, MAX_COMPARED); i++)
    if (record->args.items[i].key == arg.key)
      return;
  wpl_chrome_record_add(record, arg);
}

void wpl_xplane_add_stats(const WplXPlane *plane, const GByteArray *stats, WplTexts *texts,
                          WplChromeRecord *record)
{
  WplProtoDamage none; /* they were read once already */
  for (uint32_t at = 0, n_read = 0, size; stats && at < stats->len; at += sizeof size + size) {
    /* Each event would read all of them again. */
    if (n_read++ == WPL_CHROME_MAX_ARGS)
      return;
    memcpy(&size, stats->data + at, sizeof size);
    const uint8_t *stat = stats->data + at + sizeof size;
    wpl_xplane_add_stat(plane, &(WplMessage){stat, stat + size, &none}, texts, record);
  }
}
