/* Columns of 64-bit numbers as byte planes: all the low bytes, then all the next ones, and only as
 * many planes as the widest value needs. Planes are quick to undo, and each has statistics of its
 * own, which is why the store compresses them one by one. */
#pragma once

#include "report/model.h"
#include "report/store/bytes-private.h"

#define WPL_CHUNK_EVENTS 4096
#define WPL_MAX_PLANES 128

/* A blob in the making, with the places where its compression should start afresh. */
typedef struct {
  GByteArray *bytes;
  guint cuts[WPL_MAX_PLANES];
  guint n_cuts;
} WplBlobBuffer;

static inline WplBlobBuffer wpl_blob_buffer_new(void)
{
  return (WplBlobBuffer){.bytes = g_byte_array_new()};
}

static inline void wpl_blob_buffer_clear(WplBlobBuffer *buffer)
{
  g_clear_pointer(&buffer->bytes, g_byte_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplBlobBuffer, wpl_blob_buffer_clear)

typedef enum {
  WPL_VALUES_ANY,
  WPL_VALUES_RISING, /* store differences even where the values are as narrow */
} WplColumnHint;

/* `values` is used as scratch space. */
void wpl_column_put(WplBlobBuffer *out, uint64_t *values, size_t n_values, WplColumnHint hint);
void wpl_column_get(WplBytes *in, uint64_t *values, size_t n_values);

/* Up to WPL_CHUNK_EVENTS events in two halves. The outline is what drawing and totals need: times,
 * label and flags; times are stored relative to the first start. The detail is the rest. Getting
 * one half leaves the other's fields as they are. */
void wpl_columns_put_outline(WplBlobBuffer *out, const WplEvent *events, size_t n_events);
void wpl_columns_put_detail(WplBlobBuffer *out, const WplEvent *events, size_t n_events);

/* The stored ids 1 to `count` are moved by `offset`, and any other becomes 0. */
typedef struct {
  uint32_t count, offset;
} WplIdMap;

#define WPL_SAME_IDS ((WplIdMap){UINT32_MAX})

static inline uint32_t wpl_map_id(WplIdMap map, uint32_t id)
{
  return id - 1 < map.count ? id + map.offset : 0;
}

/* Returns whether no event begins before the previous one ends, or ends before it begins. */
gboolean wpl_columns_get_outline(WplBytes *in, int64_t first_start, WplIdMap labels,
                                 WplEvent *events, size_t n_events);
void wpl_columns_get_detail(WplBytes *in, WplIdMap args, WplIdMap stacks, WplEvent *events,
                            size_t n_events);
/* Two columns of an outline. Returns the sum of the durations, and fails on a negative one. */
uint64_t wpl_columns_get_durations(WplBytes *in, WplIdMap map, uint64_t *durations,
                                   uint64_t *labels, size_t n_events);
