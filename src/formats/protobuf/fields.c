#include "formats/protobuf/fields.h"

#include <math.h>
#include <pb_decode.h>

#define MAX_TEXT (WPL_MAX_TEXT_BYTES + 1)

/* nanopb asks for a number byte by byte, and its own reader calls memcpy() for each. */
static bool read_bytes(pb_istream_t *stream, pb_byte_t *bytes, size_t count)
{
  const uint8_t *at = stream->state;
  stream->state = (void *)(at + count);
  if (G_LIKELY(count == 1))
    *bytes = *at;
  else
    for (size_t i = 0; i < count; i++)
      bytes[i] = at[i];
  return true;
}

WplProtoDamage wpl_message_read_number(WplMessage *from, pb_wire_type_t type, uint64_t *value)
{
  pb_istream_t stream = {read_bytes, (void *)from->at, (size_t)(from->end - from->at)};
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

WplField wpl_field_decode(WplMessage rest)
{
  WplField field = {.rest = rest};
  WplProtoDamage damage = wpl_field_read_head(&field);
  uint64_t length = !damage && wpl_field_has_bytes(&field) ? field.value : 0;
  if (damage || length > (uint64_t)(rest.end - field.rest.at)) {
    *rest.damage = damage ? damage : WPL_PROTO_OVERRUN;
    return (WplField){0};
  }
  field.bytes = (WplMessage){field.rest.at, field.rest.at + length, rest.damage};
  field.rest.at = field.bytes.end;
  return field;
}

WplField wpl_message_find(WplMessage message, uint32_t key)
{
  WplField found = {0};
  WPL_FOR_FIELDS (field, message)
    if (field.key == key)
      found = field;
  return found;
}

void wpl_field_append_numbers(const WplField *field, pb_wire_type_t type, WplNumbers *numbers)
{
  if (!wpl_field_has_bytes(field)) {
    if (numbers->n_items < G_N_ELEMENTS(numbers->items))
      numbers->items[numbers->n_items++] = field->value;
    return;
  }
  WplMessage list = field->bytes;
  for (; list.at != list.end && numbers->n_items < G_N_ELEMENTS(numbers->items);
       numbers->n_items++) {
    WplProtoDamage damage = wpl_message_read_value(&list, type, &numbers->items[numbers->n_items]);
    if (damage) {
      *list.damage = damage;
      return;
    }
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

WplArg wpl_real_arg(const char *key, double value)
{
  if (isfinite(value))
    return WPL_DOUBLE_ARG(key, value);
  return WPL_TEXT_ARG(key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}
