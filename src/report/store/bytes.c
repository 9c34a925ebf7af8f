#include "report/store/bytes-private.h"

#include "report/model.h"

static gboolean is_utf8(const char *text, size_t length)
{
  uint64_t bits = 0, word;
  size_t i = 0;
  for (; i + sizeof word <= length; i += sizeof word)
    bits |= *(uint64_t *)memcpy(&word, text + i, sizeof word);
  for (; i < length; i++)
    bits |= (uint8_t)text[i];
  return !(bits & UINT64_C(0x8080808080808080)) || g_utf8_validate_len(text, length, NULL);
}

const char *wpl_bytes_text(WplBytes *in)
{
  const char *text = (const char *)in->at;
  size_t left = (size_t)(in->end - in->at);
  size_t length = left ? strnlen(text, left) : 0;
  if (length == left || length > WPL_MAX_TEXT_BYTES || !is_utf8(text, length)) {
    wpl_bytes_fail(in);
    return "";
  }
  in->at += length + 1;
  return text;
}

gboolean wpl_bytes_put_text(GByteArray *out, const char *text)
{
  if (!text)
    text = "";
  size_t length = strnlen(text, WPL_MAX_TEXT_BYTES + 1);
  if (length <= WPL_MAX_TEXT_BYTES && is_utf8(text, length)) {
    g_byte_array_append(out, (const uint8_t *)text, (guint)length + 1);
    return TRUE;
  }
  g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
  gboolean whole = strlen(valid) <= WPL_MAX_TEXT_BYTES;
  if (!whole)
    *g_utf8_find_prev_char(valid, valid + WPL_MAX_TEXT_BYTES + 1) = '\0';
  g_byte_array_append(out, (const uint8_t *)valid, (guint)strlen(valid) + 1);
  return whole;
}

gboolean wpl_bytes_write_text(uint8_t **at, const char *text)
{
  if (!text)
    text = "";
  size_t length = strnlen(text, WPL_MAX_TEXT_BYTES + 1);
  if (length <= WPL_MAX_TEXT_BYTES && is_utf8(text, length)) {
    *at = mempcpy(*at, text, length + 1);
    return TRUE;
  }
  g_autoptr(GByteArray) clean = g_byte_array_new();
  gboolean whole = wpl_bytes_put_text(clean, text);
  *at = mempcpy(*at, clean->data, clean->len);
  return whole;
}

char *wpl_text_clean(const char *text)
{
  GByteArray *clean = g_byte_array_new();
  wpl_bytes_put_text(clean, text);
  return (char *)g_byte_array_free(clean, FALSE);
}
