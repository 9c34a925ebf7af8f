#include "report/store/columns-private.h"

/* A shorter plane does not pay for a frame of its own. */
#define MIN_CUT_PLANE 512

/* Every event passes through these loops several times, and distributions build without AVX2.
 * The loader chooses among the clones before ThreadSanitizer is ready for that. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

/* Stored in reports. */
typedef enum {
  CODING_PLAIN,
  CODING_ZIGZAG,
  CODING_DELTA, /* zigzag differences, after the first value */
  N_CODINGS,
} Coding;

static unsigned width_of(uint64_t bits)
{
  return bits ? (71 - (unsigned)__builtin_clzll(bits)) / 8 : 0;
}

VECTORIZED static Coding choose_coding(const uint64_t *values, size_t n_values, WplColumnHint hint,
                                       unsigned *width)
{
  uint64_t plain = values[0], zigzag = wpl_zigzag(values[0]), delta = 0;
  for (size_t i = 1; i < n_values; i++) {
    plain |= values[i];
    zigzag |= wpl_zigzag(values[i]);
    delta |= wpl_zigzag(values[i] - values[i - 1]);
  }
  *width = MIN(width_of(plain), width_of(zigzag));
  if (width_of(delta) < *width + (hint == WPL_VALUES_RISING)) {
    *width = width_of(delta);
    return CODING_DELTA;
  }
  return width_of(plain) == *width ? CODING_PLAIN : CODING_ZIGZAG;
}

VECTORIZED static void put_plane(WplBlobBuffer *out, const uint64_t *restrict values,
                                 size_t n_values, unsigned plane)
{
  guint offset = out->bytes->len;
  g_byte_array_set_size(out->bytes, offset + (guint)n_values);
  uint8_t *restrict bytes = out->bytes->data + offset;
  for (size_t i = 0; i < n_values; i++)
    bytes[i] = (uint8_t)(values[i] >> (8 * plane));
  if (n_values >= MIN_CUT_PLANE && out->n_cuts < WPL_MAX_PLANES)
    out->cuts[out->n_cuts++] = out->bytes->len;
}

void wpl_column_put(WplBlobBuffer *out, uint64_t *values, size_t n_values, WplColumnHint hint)
{
  if (n_values == 0)
    return;
  unsigned width;
  Coding coding = choose_coding(values, n_values, hint, &width);
  wpl_bytes_put_varint(out->bytes, coding);
  wpl_bytes_put_varint(out->bytes, width);
  if (coding == CODING_DELTA)
    wpl_bytes_put_varint(out->bytes, values[0]);
  if (width == 0)
    return;

  if (coding == CODING_DELTA) {
    for (size_t i = n_values - 1; i > 0; i--)
      values[i] = wpl_zigzag(values[i] - values[i - 1]);
    values[0] = 0;
  } else if (coding == CODING_ZIGZAG) {
    for (size_t i = 0; i < n_values; i++)
      values[i] = wpl_zigzag(values[i]);
  }
  for (unsigned plane = 0; plane < width; plane++)
    put_plane(out, values, n_values, plane);
}

VECTORIZED static void join_planes(const uint8_t *restrict planes, unsigned width,
                                   uint64_t *restrict values, size_t n_values)
{
  /* Most columns are this narrow, and are written only once. */
  unsigned n_joined = MIN(width, 3);
  const uint8_t *second = planes + n_values;
  if (n_joined == 1)
    for (size_t i = 0; i < n_values; i++)
      values[i] = planes[i];
  else if (n_joined == 2)
    for (size_t i = 0; i < n_values; i++)
      values[i] = planes[i] | (uint32_t)second[i] << 8;
  else
    for (size_t i = 0; i < n_values; i++)
      values[i] = planes[i] | (uint32_t)second[i] << 8 | (uint32_t)second[n_values + i] << 16;
  for (unsigned plane = n_joined; plane < width; plane++)
    for (size_t i = 0; i < n_values; i++)
      values[i] |= (uint64_t)planes[plane * n_values + i] << (8 * plane);
}

void wpl_column_get(WplBytes *in, uint64_t *values, size_t n_values)
{
  if (n_values == 0)
    return;
  Coding coding = (Coding)wpl_bytes_below(in, N_CODINGS);
  unsigned width = (unsigned)wpl_bytes_below(in, sizeof(uint64_t) + 1);
  uint64_t running = coding == CODING_DELTA ? wpl_bytes_varint(in) : 0;
  const uint8_t *planes = width ? wpl_bytes_take(in, width * n_values) : NULL;
  if (!planes) {
    for (size_t i = 0; i < n_values; i++)
      values[i] = running;
    return;
  }

  join_planes(planes, width, values, n_values);
  if (coding == CODING_DELTA) {
    for (size_t i = 0; i < n_values; i++)
      values[i] = running += wpl_unzigzag(values[i]);
  } else if (coding == CODING_ZIGZAG) {
    for (size_t i = 0; i < n_values; i++)
      values[i] = wpl_unzigzag(values[i]);
  }
}

/* Four columns are moved in one pass, because the events don't fit the first-level cache. The
 * padding keeps them from competing for the same cache sets. */
typedef uint64_t FourColumns[4][WPL_CHUNK_EVENTS + 136];

void wpl_columns_put_outline(WplBlobBuffer *out, const WplEvent *events, size_t n_events)
{
  FourColumns columns;
  uint64_t previous_end = (uint64_t)events[0].start;
  for (size_t i = 0; i < n_events; i++) {
    columns[0][i] = (uint64_t)events[i].start - previous_end;
    columns[1][i] = (uint64_t)events[i].end - (uint64_t)events[i].start;
    columns[2][i] = events[i].label;
    columns[3][i] = events[i].flags;
    previous_end = (uint64_t)events[i].end;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
    wpl_column_put(out, columns[i], n_events, WPL_VALUES_ANY);
}

void wpl_columns_put_detail(WplBlobBuffer *out, const WplEvent *events, size_t n_events)
{
  FourColumns columns;
  for (size_t i = 0; i < n_events; i++) {
    columns[0][i] = events[i].correlation;
    columns[1][i] = (uint64_t)events[i].amount;
    columns[2][i] = events[i].args;
    columns[3][i] = events[i].stack;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
    wpl_column_put(out, columns[i], n_events, i == 0 ? WPL_VALUES_RISING : WPL_VALUES_ANY);
}

gboolean wpl_columns_get_outline(WplBytes *in, int64_t first_start, WplIdMap labels,
                                 WplEvent *events, size_t n_events)
{
  FourColumns columns;
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
    wpl_column_get(in, columns[i], n_events);
  /* Times run in order unless a step is negative, or a sum wraps round. */
  uint64_t since_first = 0, all_bits = 0;
  for (size_t i = 0; i < n_events; i++) {
    uint64_t start = since_first + columns[0][i];
    since_first = start + columns[1][i];
    all_bits |= columns[0][i] | columns[1][i] | start | since_first;
    events[i].start = (int64_t)((uint64_t)first_start + start);
    events[i].end = (int64_t)((uint64_t)first_start + since_first);
    events[i].label = wpl_map_id(labels, (WplLabelId)columns[2][i]);
    events[i].flags = (uint32_t)columns[3][i];
  }
  return all_bits <= INT64_MAX && (int64_t)((uint64_t)first_start + since_first) >= first_start;
}

static void skip_column(WplBytes *in, size_t n_values)
{
  Coding coding = (Coding)wpl_bytes_below(in, N_CODINGS);
  size_t width = wpl_bytes_below(in, sizeof(uint64_t) + 1);
  if (coding == CODING_DELTA)
    wpl_bytes_varint(in);
  wpl_bytes_take(in, width * n_values);
}

VECTORIZED static uint64_t add_up(const uint64_t *values, size_t n_values, uint64_t *all_bits)
{
  uint64_t sum = 0, bits = 0;
  for (size_t i = 0; i < n_values; i++) {
    sum += values[i];
    bits |= values[i];
  }
  *all_bits = bits;
  return sum;
}

VECTORIZED static void map_ids(WplIdMap map, uint64_t *ids, size_t n_ids)
{
  for (size_t i = 0; i < n_ids; i++)
    ids[i] = wpl_map_id(map, (uint32_t)ids[i]);
}

uint64_t wpl_columns_get_durations(WplBytes *in, WplIdMap map, uint64_t *durations,
                                   uint64_t *labels, size_t n_events)
{
  skip_column(in, n_events);
  wpl_column_get(in, durations, n_events);
  wpl_column_get(in, labels, n_events);
  map_ids(map, labels, n_events);
  uint64_t bits, sum = add_up(durations, n_events, &bits);
  in->failed |= bits > INT64_MAX;
  return sum;
}

void wpl_columns_get_detail(WplBytes *in, WplIdMap args, WplIdMap stacks, WplEvent *events,
                            size_t n_events)
{
  FourColumns columns;
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
    wpl_column_get(in, columns[i], n_events);
  for (size_t i = 0; i < n_events; i++) {
    events[i].correlation = columns[0][i];
    events[i].amount = (int64_t)columns[1][i];
    events[i].args = wpl_map_id(args, (WplArgsId)columns[2][i]);
    events[i].stack = wpl_map_id(stacks, (WplStackId)columns[3][i]);
  }
}
