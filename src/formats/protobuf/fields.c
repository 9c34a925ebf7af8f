#include "formats/protobuf/fields.h"

#include <math.h>
#include <pb_decode.h>

#define MAX_TEXT (WPL_MAX_TEXT_BYTES + 1)

static WplProtoDamage read_number(WplMessage *from, pb_wire_type_t type, uint64_t *value)
{
  pb_istream_t stream = pb_istream_from_buffer(from->at, (size_t)(from->end - from->at));
  uint32_t half = 0;
  switch (type) {
  case PB_WT_VARINT:
  case PB_WT_STRING:
    if (!pb_decode_varint(&stream, value))
      return stream.bytes_left ? WPL_PROTO_LONG_NUMBER : WPL_PROTO_OVERRUN;
    break;
  case PB_WT_64BIT:
    if (!pb_decode_fixed64(&stream, value))
      return WPL_PROTO_OVERRUN;
    break;
  case PB_WT_32BIT:
    if (!pb_decode_fixed32(&stream, &half))
      return WPL_PROTO_OVERRUN;
    *value = half;
    break;
  default:
    return WPL_PROTO_BAD_KEY;
  }
  from->at = from->end - stream.bytes_left;
  return WPL_PROTO_SOUND;
}

/* Most keys, lengths and ids are a single byte, which stands for itself. */
static inline WplProtoDamage read_value(WplMessage *from, pb_wire_type_t type, uint64_t *value)
{
  if ((type != PB_WT_VARINT && type != PB_WT_STRING) || from->at == from->end || *from->at >= 0x80)
    return read_number(from, type, value);
  *value = *from->at++;
  return WPL_PROTO_SOUND;
}

WplProtoDamage wpl_field_read_head(WplField *field)
{
  uint64_t key;
  WplProtoDamage damage = read_value(&field->rest, PB_WT_VARINT, &key);
  if (damage)
    return damage;
  if (key < WPL_VARINT(1) || key > UINT32_MAX)
    return WPL_PROTO_BAD_KEY;
  field->key = (uint32_t)key;
  return read_value(&field->rest, key & 7, &field->value);
}

WplField wpl_message_find(WplMessage message, uint32_t key)
{
  WplField found = {0};
  WPL_FOR_FIELDS (field, message)
    if (field.key == key)
      found = field;
  return found;
}

void wpl_field_append_numbers(const WplField *field, pb_wire_type_t type, GArray *numbers)
{
  /* More than any writer has, and little enough to hold. */
  const guint max_numbers = 1 << 20;
  if (!wpl_field_has_bytes(field) && numbers->len < max_numbers)
    g_array_append_val(numbers, field->value);
  WplMessage list = wpl_field_has_bytes(field) ? field->bytes : (WplMessage){0};
  while (list.at != list.end && numbers->len < max_numbers) {
    uint64_t number;
    WplProtoDamage damage = read_value(&list, type, &number);
    if (damage) {
      *list.damage = damage;
      return;
    }
    g_array_append_val(numbers, number);
  }
}

char *wpl_message_dup_text(WplMessage text)
{
  return text.at ? g_strndup((const char *)text.at, MIN((size_t)(text.end - text.at), MAX_TEXT))
                 : g_strdup("");
}

const char *wpl_texts_add(WplTexts *texts, WplMessage text)
{
  if (text.at == text.end)
    return "";
  size_t size = MIN((size_t)(text.end - text.at), MAX_TEXT);
  if (texts->n_bytes + size >= sizeof texts->bytes)
    return NULL;
  char *copy = texts->bytes + texts->n_bytes;
  texts->n_bytes += size + 1;
  copy[size] = '\0';
  return memcpy(copy, text.at, size);
}

WplArg wpl_unsigned_arg(const char *key, uint64_t value)
{
  return (WplArg){
      .key = key, .type = value > INT64_MAX ? WPL_ARG_UINT : WPL_ARG_INT, .unsigned_integer = value};
}

WplArg wpl_real_arg(const char *key, double value)
{
  if (isfinite(value))
    return WPL_DOUBLE_ARG(key, value);
  return WPL_TEXT_ARG(key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}
