/* The fields of a protobuf message that lies in memory. They are decoded one at a time, by nanopb,
 * so a reader switches on those that it knows and nothing is allocated. */
#pragma once

#include "report/model.h"

#include <pb.h>

/* A field's key: its number, and how it is stored. */
#define WPL_VARINT(number) ((number) << 3 | PB_WT_VARINT)
#define WPL_FIXED(number) ((number) << 3 | PB_WT_64BIT)
#define WPL_BYTES(number) ((number) << 3 | PB_WT_STRING) /* text, a message or a packed list */

typedef enum {
  WPL_PROTO_SOUND,
  WPL_PROTO_OVERRUN,
  WPL_PROTO_LONG_NUMBER,
  WPL_PROTO_BAD_KEY,
  WPL_PROTO_BAD_COMPRESSION,
} WplProtoDamage;

/* A field that queue.c has decoded ahead. Those of the message within it follow. */
typedef struct {
  uint32_t key;
  uint16_t n_head_bytes, n_inner;
  uint64_t value;
} WplDecodedField;

/* All zeros is an empty message. */
typedef struct {
  const uint8_t *at, *end;
  WplProtoDamage *damage;         /* where damage is told, also that of the messages within */
  const WplDecodedField *decoded; /* nullable */
} WplMessage;

typedef struct {
  uint32_t key;
  uint64_t value;   /* the number, or the length of `bytes` */
  WplMessage bytes; /* only with WPL_BYTES */
  WplMessage rest;
} WplField;

WplProtoDamage wpl_message_read_number(WplMessage *from, pb_wire_type_t type, uint64_t *value);

/* Most keys, lengths and ids are a single byte, which stands for itself. */
static inline WplProtoDamage wpl_message_read_value(WplMessage *from, pb_wire_type_t type,
                                                    uint64_t *value)
{
  if ((type != PB_WT_VARINT && type != PB_WT_STRING) || from->at == from->end || *from->at >= 0x80)
    return wpl_message_read_number(from, type, value);
  *value = *from->at++;
  return WPL_PROTO_SOUND;
}

/* Reads a field from `rest`, up to where its bytes would begin. */
static inline WplProtoDamage wpl_field_read_head(WplField *field)
{
  uint64_t key;
  WplProtoDamage damage = wpl_message_read_value(&field->rest, PB_WT_VARINT, &key);
  if (damage)
    return damage;
  if (key < WPL_VARINT(1) || key > UINT32_MAX)
    return WPL_PROTO_BAD_KEY;
  field->key = (uint32_t)key;
  return wpl_message_read_value(&field->rest, key & 7, &field->value);
}

static inline gboolean wpl_field_has_bytes(const WplField *field)
{
  return (field->key & 7) == PB_WT_STRING;
}

/* The field that `rest` begins with. Its key is 0 at damage. */
WplField wpl_field_decode(WplMessage rest);

/* FALSE at the end, and at damage. */
G_ALWAYS_INLINE static inline gboolean wpl_field_next(WplField *field)
{
  WplMessage *rest = &field->rest;
  const WplDecodedField *decoded = rest->decoded;
  if (rest->at == rest->end)
    return FALSE;
  if (!decoded) {
    *field = wpl_field_decode(*rest);
    return field->key != 0;
  }
  field->key = decoded->key;
  field->value = decoded->value;
  rest->at += decoded->n_head_bytes;
  rest->decoded += 1 + decoded->n_inner;
  if (wpl_field_has_bytes(field)) {
    field->bytes = (WplMessage){rest->at, rest->at + field->value, rest->damage,
                                decoded->n_inner ? decoded + 1 : NULL};
    rest->at = field->bytes.end;
  }
  return TRUE;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `field`
#define WPL_FOR_FIELDS(field, message)                                                             \
  for (WplField field = {.rest = (message)}; wpl_field_next(&field);)
// NOLINTEND(bugprone-macro-parentheses)

/* The last field with that key. Where there is none, its key is 0 and it is empty. */
WplField wpl_message_find(WplMessage message, uint32_t key);

static inline double wpl_bits_as_double(uint64_t bits)
{
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* A repeated number. It holds more than any writer gives one event. Set `n_items` to 0 first. */
typedef struct {
  size_t n_items;
  uint64_t items[1 << 17];
} WplNumbers;

/* Appends what a field of it holds, packed or not. */
void wpl_field_append_numbers(const WplField *field, pb_wire_type_t type, WplNumbers *numbers);

/* Cut to one byte more than a report keeps, so that the writer counts the cut. Free it. */
char *wpl_message_dup_text(WplMessage text);

/* Terminated copies of one event's strings. Set `n_bytes` to 0 for the next event. */
typedef struct {
  size_t n_bytes;
  char bytes[2 * WPL_MAX_ARGS_BYTES];
} WplTexts;

/* NULL if there is no room. */
const char *wpl_texts_add(WplTexts *texts, WplMessage text);

/* An argument of the type that JSON's reader gives such a number. */
static inline WplArg wpl_unsigned_arg(const char *key, uint64_t value)
{
  WplArgType type = value > INT64_MAX ? WPL_ARG_UINT : WPL_ARG_INT;
  return (WplArg){.key = key, .type = type, .unsigned_integer = value};
}

WplArg wpl_real_arg(const char *key, double value);
