#include "formats/chrome/record.h"

#include <math.h>
#include <stdalign.h>

#define DIGITS_PER_UNIT 3
#define PS_PER_NS 1000
#define MAX_EXPONENT 1000

typedef struct {
  int64_t ns;
  int ps; /* 0 to 999, added to it */
} Time;

WplArg *wpl_chrome_args_find(WplChromeArgs *args, const char *key)
{
  for (WplArg *arg = args->items; arg < args->items + args->n_items; arg++)
    if (arg->key[0] == key[0] && (!key[0] || arg->key[1] == key[1]) && strcmp(arg->key, key) == 0)
      return arg;
  return NULL;
}

const char *wpl_chrome_args_text(WplChromeArgs *args, const char *key)
{
  const WplArg *arg = wpl_chrome_args_find(args, key);
  return arg && arg->type == WPL_ARG_TEXT ? arg->text : NULL;
}

static gboolean read_int(const WplArg *arg, int64_t *value)
{
  if (!arg)
    return FALSE;
  if (arg->type == WPL_ARG_TEXT)
    return g_ascii_string_to_signed(arg->text, 10, INT64_MIN, INT64_MAX, value, NULL);
  if (arg->type == WPL_ARG_INT || arg->type == WPL_ARG_UINT)
    *value = arg->integer;
  else if (arg->type == WPL_ARG_DOUBLE && fabs(arg->real) < (double)WPL_MAX_TIME)
    *value = (int64_t)arg->real;
  else
    return FALSE;
  return TRUE;
}

int64_t wpl_chrome_args_int(WplChromeArgs *args, const char *key, int64_t fallback)
{
  read_int(wpl_chrome_args_find(args, key), &fallback);
  return fallback;
}

int64_t wpl_chrome_args_take_int(WplChromeArgs *args, const char *key, int64_t fallback)
{
  const WplArg *arg = wpl_chrome_args_find(args, key);
  if (read_int(arg, &fallback))
    wpl_chrome_args_remove(args, arg);
  return fallback;
}

void wpl_chrome_args_remove(WplChromeArgs *args, const WplArg *arg)
{
  size_t index = (size_t)(arg - args->items);
  memmove(&args->items[index], arg + 1, (--args->n_items - index) * sizeof *arg);
}

void wpl_chrome_args_add(WplChromeArgs *args, WplArg arg)
{
  if (args->n_items < G_N_ELEMENTS(args->items))
    args->items[args->n_items++] = arg;
}

void wpl_chrome_args_rename(WplChromeArgs *args, const char *old_key, const char *key)
{
  WplArg *arg = wpl_chrome_args_find(args, old_key);
  if (arg)
    arg->key = key;
}

gboolean wpl_chrome_arg_number(const WplArg *arg, double *value)
{
  char *end = NULL;
  *value = arg->type == WPL_ARG_INT      ? (double)arg->integer
           : arg->type == WPL_ARG_UINT   ? (double)arg->unsigned_integer
           : arg->type == WPL_ARG_DOUBLE ? arg->real
                                         : g_ascii_strtod(arg->text, &end);
  return (!end || (end > arg->text && !*end)) && isfinite(*value);
}

WplArg wpl_chrome_number(const char *key, const char *digits)
{
  gboolean is_negative = *digits == '-', overflows = FALSE;
  uint64_t size = 0;
  const char *at = digits + is_negative;
  for (; g_ascii_isdigit(*at); at++)
    overflows |=
        __builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, *at - '0', &size);
  if (*at) {
    double real = g_ascii_strtod(digits, NULL);
    if (isfinite(real))
      return WPL_DOUBLE_ARG(key, real);
  } else if (!overflows && !is_negative) {
    WplArgType type = size > INT64_MAX ? WPL_ARG_UINT : WPL_ARG_INT;
    return (WplArg){.key = key, .type = type, .unsigned_integer = size};
  } else if (!overflows && size <= (uint64_t)INT64_MAX + 1) {
    return WPL_INT_ARG(key, (int64_t)-size);
  }
  return (WplArg){.key = key, .type = WPL_ARG_JSON, .text = digits};
}

static const char *skip_digits(const char *at)
{
  while (*at >= '0' && *at <= '9')
    at++;
  return at;
}

static gboolean parse_microseconds(const char *text, Time *time)
{
  gboolean is_negative = *text == '-';
  const char *first = text + is_negative, *point = skip_digits(first);
  const char *end = *point == '.' ? skip_digits(point + 1) : point;
  int64_t exponent = 0;
  if (point == first || (*end && ((*end != 'e' && *end != 'E') ||
                                  !g_ascii_string_to_signed(end + 1, 10, -MAX_EXPONENT,
                                                            MAX_EXPONENT, &exponent, NULL))))
    return FALSE;

  *time = (Time){0};
  const char *at = first;
  /* `left` counts the digits down to the last whole nanosecond. */
  for (int64_t left = point - first + exponent + DIGITS_PER_UNIT; left > -DIGITS_PER_UNIT; left--) {
    at += at == point && at < end;
    int digit = at < end ? *at++ - '0' : 0;
    if (left <= 0)
      time->ps = time->ps * 10 + digit;
    else if (time->ns < WPL_MAX_TIME / 10)
      time->ns = time->ns * 10 + digit;
    else
      return FALSE;
  }
  if (is_negative)
    *time = time->ps ? (Time){-time->ns - 1, PS_PER_NS - time->ps} : (Time){-time->ns};
  return TRUE;
}

gboolean wpl_chrome_parse_span(const char *time, const char *duration, int64_t *start, int64_t *end)
{
  Time begin, length = {0};
  if (!parse_microseconds(time, &begin) || (duration && !parse_microseconds(duration, &length)))
    return FALSE;
  *start = begin.ns + (begin.ps + PS_PER_NS / 2) / PS_PER_NS;
  *end = begin.ns + length.ns + (begin.ps + length.ps + PS_PER_NS / 2) / PS_PER_NS;
  return TRUE;
}

typedef struct {
  WplChromeSection section;
  gboolean lost_args;
  uint32_t n_args, n_extras, text_size;
  uint32_t fields[WPL_CHROME_N_FIELDS]; /* 1 + a place in the text, or 0 */
  const char *old_text;                 /* what the arguments point into */
} Packed;

static size_t packed_size(const Packed *packed)
{
  size_t size =
      sizeof *packed + (packed->n_args + packed->n_extras) * sizeof(WplArg) + packed->text_size;
  return (size + alignof(Packed) - 1) & ~(alignof(Packed) - 1);
}

void wpl_chrome_record_pack(const WplChromeRecord *record, const char *text, size_t text_size,
                            GByteArray *batch)
{
  Packed packed = {record->section,
                   record->lost_args,
                   (uint32_t)record->args.n_items,
                   (uint32_t)record->extras.n_items,
                   (uint32_t)text_size,
                   .old_text = text};
  for (size_t i = 0; i < WPL_CHROME_N_FIELDS; i++)
    packed.fields[i] = record->fields[i] ? (uint32_t)(record->fields[i] - text) + 1 : 0;
  guint offset = batch->len;
  g_byte_array_set_size(batch, offset + (guint)packed_size(&packed));
  void *at = mempcpy(batch->data + offset, &packed, sizeof packed);
  at = mempcpy(at, record->args.items, packed.n_args * sizeof(WplArg));
  at = mempcpy(at, record->extras.items, packed.n_extras * sizeof(WplArg));
  memcpy(at, text, text_size);
}

static void unpack_args(WplChromeArgs *args, const WplArg *items, size_t n_items,
                        const char *old_text, const char *text)
{
  args->n_items = n_items;
  for (size_t i = 0; i < n_items; i++) {
    WplArg *arg = &args->items[i];
    *arg = items[i];
    arg->key = text + (arg->key - old_text);
    if (wpl_chrome_holds_text(arg))
      arg->text = text + (arg->text - old_text);
  }
}

size_t wpl_chrome_record_unpack(WplChromeRecord *record, const void *bytes)
{
  const Packed *packed = bytes;
  const WplArg *args = (const WplArg *)(packed + 1), *extras = args + packed->n_args;
  const char *text = (const char *)(extras + packed->n_extras);
  record->section = packed->section;
  record->lost_args = packed->lost_args;
  for (size_t i = 0; i < WPL_CHROME_N_FIELDS; i++)
    record->fields[i] = packed->fields[i] ? text + packed->fields[i] - 1 : NULL;
  unpack_args(&record->args, args, packed->n_args, packed->old_text, text);
  unpack_args(&record->extras, extras, packed->n_extras, packed->old_text, text);
  return packed_size(packed);
}
