/* The variable part of a WplEventRecord: its name, its domain and its typed arguments.
 *
 * An argument is a byte for its type, a key that ends in NUL, and a value. The type's number gives
 * the value's shape, so that a reader can step over a type that it doesn't know. A NUL in place of
 * a type ends the arguments. Nothing is aligned, and nothing here allocates. */
#pragma once

#include "wire/records.h"

#include <string.h>

typedef enum {
  /* From 1 on, the value is 8 bytes. */
  WPL_ARGUMENT_SIGNED = 1,
  WPL_ARGUMENT_UNSIGNED = 2,
  WPL_ARGUMENT_REAL = 3,
  /* From 64 on, it is a text that ends in NUL. */
  WPL_ARGUMENT_TEXT = 64,
  /* From 128 on, there is none. */
  WPL_ARGUMENT_LIST = 128,   /* what follows are its items, whose keys are "" */
  WPL_ARGUMENT_OBJECT = 129, /* what follows are its members */
  WPL_ARGUMENT_END = 130,    /* of the innermost list or object */
} WplArgumentType;

/* Arguments being put together in the caller's memory. The first that doesn't fit sets `is_cut`,
 * and is left out with all that come after it. */
typedef struct {
  char *data;
  size_t capacity, size;
  bool is_cut;
} WplArguments;

#define WPL_MAX_ARGUMENTS_SIZE 8192
#define WPL_ARGUMENTS_IN(array) ((WplArguments){(array), sizeof(array)})

/* Returns where the `size` bytes of the value go, or NULL. */
static inline char *wpl_arguments_add(WplArguments *arguments, WplArgumentType type,
                                      const char *key, size_t size)
{
  size_t key_size = strlen(key) + 1;
  arguments->is_cut |= 1 + key_size + size > arguments->capacity - arguments->size;
  if (arguments->is_cut)
    return NULL;
  char *next = arguments->data + arguments->size;
  arguments->size += 1 + key_size + size;
  *next++ = (char)type;
  memcpy(next, key, key_size);
  return next + key_size;
}

/* `bits` are those of an int64_t, a uint64_t or a double. */
static inline void wpl_arguments_add_number(WplArguments *arguments, WplArgumentType type,
                                            const char *key, uint64_t bits)
{
  char *value = wpl_arguments_add(arguments, type, key, sizeof bits);
  if (value)
    memcpy(value, &bits, sizeof bits);
}

static inline void wpl_arguments_add_text(WplArguments *arguments, const char *key,
                                          const char *text)
{
  size_t size = strlen(text) + 1;
  char *value = wpl_arguments_add(arguments, WPL_ARGUMENT_TEXT, key, size);
  if (value)
    memcpy(value, text, size);
}

typedef struct {
  unsigned type; /* WplArgumentType, or one of a later release */
  const char *key, *text;
  uint64_t bits;
} WplArgument;

/* Reads the argument at `*next`, among whole ones or in a sound record, and steps over it. False at
 * the end. */
bool wpl_arguments_read(const char **next, const char *end, WplArgument *argument);
bool wpl_event_read_argument(const WplEventRecord *event, const char **next, WplArgument *argument);

/* What follows the struct. */
typedef struct {
  const char *name, *domain;
  const char *arguments; /* nullable where their size is 0 */
  size_t arguments_size;
  size_t name_length, domain_length; /* set by wpl_event_measure() */
} WplEventParts;

/* Of a sound record. */
WplEventParts wpl_event_parts(const WplEventRecord *event);

/* Among an amendment's flags: its arguments take the place of the opening's. */
#define WPL_AMENDMENT_REPLACES_ARGUMENTS (1 << 15)

#define WPL_MAX_DOMAIN_LENGTH 1024

/* GCC takes strnlen() of a literal that is shorter than the limit for a mistake. */
static inline size_t wpl_event_text_length(const char *text, size_t limit)
{
  size_t length = strlen(text);
  return length < limit ? length : limit;
}

/* The record's size. The arguments may take twice WPL_MAX_ARGUMENTS_SIZE, which is what an opening
 * and its close bring together. A name that doesn't fit beside them is cut short. */
static inline size_t wpl_event_measure(WplEventParts *parts)
{
  parts->domain_length =
      *parts->domain ? wpl_event_text_length(parts->domain, WPL_MAX_DOMAIN_LENGTH) : 0;
  /* Arguments need a NUL after them. Without any, the domain's will do. */
  size_t rest = sizeof(WplEventRecord) + 1 + parts->domain_length + 1 + parts->arguments_size +
                (parts->arguments_size > 0);
  parts->name_length = wpl_event_text_length(parts->name, WPL_MAX_RECORD_SIZE - rest);
  return wpl_record_padded(rest + parts->name_length);
}

/* Puts the measured `parts` after the struct at `out`, which has room for `size` bytes in all. */
static inline void wpl_event_fill(WplEventRecord *out, size_t size, const WplEventParts *parts)
{
  out->record.size = size;
  memset((char *)out + size - WPL_RECORD_ALIGNMENT, 0, WPL_RECORD_ALIGNMENT);
  char *next = mempcpy(out + 1, parts->name, parts->name_length);
  *next++ = '\0';
  if (parts->domain_length)
    next = mempcpy(next, parts->domain, parts->domain_length);
  *next++ = '\0';
  if (parts->arguments_size)
    memcpy(next, parts->arguments, parts->arguments_size);
}
