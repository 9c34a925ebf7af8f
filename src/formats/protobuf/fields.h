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

/* All zeros is an empty message. */
typedef struct {
  const uint8_t *at, *end;
  WplProtoDamage *damage; /* where damage is told, also that of the messages within */
} WplMessage;

typedef struct {
  uint32_t key;
  uint64_t value;   /* the number, or the length of `bytes` */
  WplMessage bytes; /* only with WPL_BYTES */
  WplMessage rest;
} WplField;

/* Reads a field from `rest`, up to where its bytes would begin. */
WplProtoDamage wpl_field_read_head(WplField *field);

static inline gboolean wpl_field_has_bytes(const WplField *field)
{
  return (field->key & 7) == PB_WT_STRING;
}

/* FALSE at the end, and at damage. */
static inline gboolean wpl_field_next(WplField *field)
{
  WplMessage *rest = &field->rest;
  if (rest->at == rest->end)
    return FALSE;
  WplProtoDamage damage = wpl_field_read_head(field);
  if (G_LIKELY(!damage && !wpl_field_has_bytes(field)))
    return TRUE;
  if (G_UNLIKELY(damage || field->value > (uint64_t)(rest->end - rest->at))) {
    *rest->damage = damage ? damage : WPL_PROTO_OVERRUN;
    return FALSE;
  }
  field->bytes = (WplMessage){rest->at, rest->at + field->value, rest->damage};
  rest->at = field->bytes.end;
  return TRUE;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `field`
#define WPL_FOR_FIELDS(field, message) for (WplField field = {.rest = (message)}; wpl_field_next(&field);)

/* The last field with that key. Where there is none, its key is 0 and it is empty. */
WplField wpl_message_find(WplMessage message, uint32_t key);

static inline double wpl_bits_as_double(uint64_t bits)
{
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Appends to `numbers` (of uint64_t) what a field of a repeated number holds, packed or not. */
void wpl_field_append_numbers(const WplField *field, pb_wire_type_t type, GArray *numbers);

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
WplArg wpl_unsigned_arg(const char *key, uint64_t value);
WplArg wpl_real_arg(const char *key, double value);
