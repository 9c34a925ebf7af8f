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

/* Small enough to be returned in registers. */
typedef struct {
  const uint8_t *after; /* NULL at damage */
  uint64_t value;       /* or the WplProtoDamage */
} WplNumber;

WplNumber wpl_number_decode(const uint8_t *at, const uint8_t *end, pb_wire_type_t type);

/* Most keys, lengths and ids have one or two bytes, and a call into nanopb costs more than they. */
static inline WplNumber wpl_number_read(const uint8_t *at, const uint8_t *end, pb_wire_type_t type)
{
  if (type == PB_WT_VARINT || type == PB_WT_STRING) {
    if (at != end && at[0] < 0x80)
      return (WplNumber){at + 1, at[0]};
    if (end - at > 1 && at[1] < 0x80)
      return (WplNumber){at + 2, (uint64_t)at[1] << 7 | (at[0] & 0x7f)};
  }
  return wpl_number_decode(at, end, type);
}

/* Reads a field from `rest`, up to where its bytes would begin. */
G_ALWAYS_INLINE static inline WplProtoDamage wpl_field_read_head(WplField *field)
{
  WplNumber key = wpl_number_read(field->rest.at, field->rest.end, PB_WT_VARINT);
  if (!key.after)
    return (WplProtoDamage)key.value;
  if (key.value < WPL_VARINT(1) || key.value > UINT32_MAX)
    return WPL_PROTO_BAD_KEY;
  WplNumber number = wpl_number_read(key.after, field->rest.end, key.value & 7);
  if (!number.after)
    return (WplProtoDamage)number.value;
  field->key = (uint32_t)key.value;
  field->value = number.value;
  field->rest.at = number.after;
  return WPL_PROTO_SOUND;
}

static inline gboolean wpl_field_has_bytes(const WplField *field)
{
  return (field->key & 7) == PB_WT_STRING;
}

/* Decodes the field that `rest` begins with, and moves past it. FALSE at damage. */
gboolean wpl_field_decode(WplField *field);

/* FALSE at the end, and at damage. */
G_ALWAYS_INLINE static inline gboolean wpl_field_next(WplField *field)
{
  WplMessage *rest = &field->rest;
  const WplDecodedField *decoded = rest->decoded;
  if (rest->at == rest->end)
    return FALSE;
  if (!decoded)
    return wpl_field_decode(field);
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

/* A copy, member by member. A whole struct is copied in wider pieces than it was just written in,
 * and the processor then waits for all its earlier writes. For the same reason, the functions that
 * every event passes through take a message by its address. */
#define WPL_MESSAGE_COPY(message)                                                                  \
  ({                                                                                               \
    WplMessage from_ = (message);                                                                  \
    (WplMessage){from_.at, from_.end, from_.damage, from_.decoded};                                \
  })

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `field`
#define WPL_FOR_FIELDS(field, message)                                                             \
  for (WplField field = {.rest = WPL_MESSAGE_COPY(message)}; wpl_field_next(&field);)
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

/* Texts are cut to one byte more than a report keeps, so that the writer counts the cut. */
#define WPL_PROTO_MAX_TEXT (WPL_MAX_TEXT_BYTES + 1)

/* Free it. */
char *wpl_message_dup_text(WplMessage text);

/* Terminated copies of one event's strings. Set `n_bytes` to 0 for the next event. */
typedef struct {
  size_t n_bytes;
  char bytes[2 * WPL_MAX_ARGS_BYTES];
} WplTexts;

/* NULL if there is no room. */
static inline const char *wpl_texts_add(WplTexts *texts, WplMessage text)
{
  if (text.at == text.end)
    return "";
  size_t size = MIN((size_t)(text.end - text.at), WPL_PROTO_MAX_TEXT);
  if (texts->n_bytes + size >= sizeof texts->bytes)
    return NULL;
  char *copy = texts->bytes + texts->n_bytes;
  texts->n_bytes += size + 1;
  copy[size] = '\0';
  return memcpy(copy, text.at, size);
}

/* An argument of the type that JSON's reader gives such a number. */
static inline WplArg wpl_unsigned_arg(const char *key, uint64_t value)
{
  WplArgType type = value > INT64_MAX ? WPL_ARG_UINT : WPL_ARG_INT;
  return (WplArg){.key = key, .type = type, .unsigned_integer = value};
}

WplArg wpl_real_arg(const char *key, double value);
