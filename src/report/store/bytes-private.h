/* Numbers and strings in a blob. A reader that runs off the end or meets bad text gives zeros and
 * empty strings from then on, so a decoder need only look at `failed` once. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define WPL_MAX_VARINT_BYTES 10

typedef struct {
  const uint8_t *at;
  const uint8_t *end;
  gboolean failed;
} WplBytes;

static inline WplBytes wpl_bytes_over(const GByteArray *array)
{
  return (WplBytes){array->data, array->len ? array->data + array->len : array->data, FALSE};
}

static inline void wpl_bytes_fail(WplBytes *in)
{
  in->at = in->end;
  in->failed = TRUE;
}

static inline uint64_t wpl_zigzag(uint64_t value)
{
  return (value << 1) ^ -(value >> 63);
}

static inline uint64_t wpl_unzigzag(uint64_t value)
{
  return (value >> 1) ^ -(value & 1);
}

static inline uint64_t wpl_bytes_varint(WplBytes *in)
{
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
    uint8_t byte = *in->at++;
    value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
  wpl_bytes_fail(in);
  return 0;
}

/* A varint that must be less than `limit`. */
static inline uint64_t wpl_bytes_below(WplBytes *in, uint64_t limit)
{
  uint64_t value = wpl_bytes_varint(in);
  if (value < limit)
    return value;
  wpl_bytes_fail(in);
  return 0;
}

/* NULL if fewer than `length` bytes are left. */
static inline const uint8_t *wpl_bytes_take(WplBytes *in, size_t length)
{
  if (length > (size_t)(in->end - in->at)) {
    wpl_bytes_fail(in);
    return NULL;
  }
  in->at += length;
  return in->at - length;
}

/* A NUL-terminated UTF-8 string; it points into the blob. */
const char *wpl_bytes_text(WplBytes *in);

/* Returns the place after it. */
static inline uint8_t *wpl_bytes_write_varint(uint8_t *at, uint64_t value)
{
  for (; value >= 0x80; value >>= 7)
    *at++ = (uint8_t)(value | 0x80);
  *at++ = (uint8_t)value;
  return at;
}

static inline void wpl_bytes_put_varint(GByteArray *out, uint64_t value)
{
  uint8_t bytes[WPL_MAX_VARINT_BYTES];
  g_byte_array_append(out, bytes, (guint)(wpl_bytes_write_varint(bytes, value) - bytes));
}

/* Appends `text` (NULL: "") as valid UTF-8 with its NUL. Returns FALSE if it had to be cut. */
gboolean wpl_bytes_put_text(GByteArray *out, const char *text);

/* The same at `*at`, which must have room for the longest text, and is moved past it. */
gboolean wpl_bytes_write_text(uint8_t **at, const char *text);

/* The same as a new string. */
char *wpl_text_clean(const char *text);
