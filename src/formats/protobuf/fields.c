#include "formats/protobuf/fields.h"

#include <math.h>
#include <pb_decode.h>

/* nanopb asks for a number byte by byte, and its own reader calls memcpy() for each. */
static bool read_bytes(pb_istream_t *stream, pb_byte_t *bytes, size_t count)
{
  const uint8_t *at = stream->state;
  stream->state = (void *)(at + count);
  if (G_LIKELY(count == 1))
    *bytes = *at;
  else
    memcpy(bytes, at, count);
  return true;
}

WplNumber wpl_number_decode(const uint8_t *at, const uint8_t *end, pb_wire_type_t type)
{
  pb_istream_t stream = {read_bytes, (void *)at, (size_t)(end - at)};
  uint64_t value = 0;
  uint32_t half = 0;
  switch (type) {
  case PB_WT_VARINT:
  case PB_WT_STRING:
    if (!pb_decode_varint(&stream, &value))
      return (WplNumber){NULL, stream.bytes_left ? WPL_PROTO_LONG_NUMBER : WPL_PROTO_OVERRUN};
    break;
  case PB_WT_64BIT:
    if (!pb_decode_fixed64(&stream, &value))
      return (WplNumber){NULL, WPL_PROTO_OVERRUN};
    break;
  case PB_WT_32BIT:
    if (!pb_decode_fixed32(&stream, &half))
      return (WplNumber){NULL, WPL_PROTO_OVERRUN};
    value = half;
    break;
  default:
    return (WplNumber){NULL, WPL_PROTO_BAD_KEY};
  }
  return (WplNumber){stream.state, value};
}

gboolean wpl_field_decode(WplField *field)
{
  WplMessage *rest = &field->rest;
  WplProtoDamage damage = wpl_field_read_head(field);
  uint64_t length = !damage && wpl_field_has_bytes(field) ? field->value : 0;
  if (damage || length > (uint64_t)(rest->end - rest->at)) {
    *rest->damage = damage ? damage : WPL_PROTO_OVERRUN;
    return FALSE;
  }
  field->bytes = (WplMessage){rest->at, rest->at + length, rest->damage};
  rest->at += length;
  return TRUE;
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
  const uint8_t *at = field->bytes.at, *end = field->bytes.end;
  while (at != end && numbers->n_items < G_N_ELEMENTS(numbers->items)) {
    WplNumber number = wpl_number_read(at, end, type);
    if (!number.after) {
      *field->bytes.damage = (WplProtoDamage)number.value;
      return;
    }
    numbers->items[numbers->n_items++] = number.value;
    at = number.after;
  }
}

char *wpl_message_dup_text(WplMessage text)
{
  return text.at ? g_strndup((const char *)text.at,
                             MIN((size_t)(text.end - text.at), WPL_PROTO_MAX_TEXT))
                 : g_strdup("");
}

WplArg wpl_real_arg(const char *key, double value)
{
  if (isfinite(value))
    return WPL_DOUBLE_ARG(key, value);
  return WPL_TEXT_ARG(key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}
