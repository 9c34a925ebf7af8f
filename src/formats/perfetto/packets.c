#include "formats/perfetto/import-private.h"
#include "formats/perfetto/import.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define STEP_BYTES (256 << 10)

enum {
  TRACE_PACKET = WPL_BYTES(1),

  PACKET_USER = WPL_VARINT(3),
  PACKET_CLOCKS = WPL_BYTES(6),
  PACKET_TIME = WPL_VARINT(8),
  PACKET_SEQUENCE = WPL_VARINT(10),
  PACKET_INTERNED = WPL_BYTES(12),
  PACKET_FLAGS = WPL_VARINT(13),
  PACKET_CONFIG = WPL_BYTES(33),
  PACKET_MARKER = WPL_BYTES(36),
  PACKET_CLEARS = WPL_VARINT(41), /* what the first flag says */
  PACKET_FOLLOWS_LOSS = WPL_VARINT(42),
  PACKET_DEFLATED = WPL_BYTES(50),
  PACKET_CLOCK = WPL_VARINT(58),
  PACKET_DEFAULTS = WPL_BYTES(59),
  PACKET_PID = WPL_VARINT(79),
  PACKET_MACHINE = WPL_VARINT(98),
  PACKET_ZSTD = WPL_BYTES(133),
};

/* One that begins with an empty line may spell any fields. `head` is padded with zeros. */
static gboolean is_text(const char *head, size_t size)
{
  while (size > 0 && !head[size - 1])
    size--;
  for (size_t i = 0; i < size; i++)
    if (g_ascii_iscntrl(head[i]) && !g_ascii_isspace(head[i]) && head[i] != '\033')
      return FALSE;
  return TRUE;
}

/* A model's graph or a tokenizer begins with a field 1 too, but has none of these within it. */
gboolean wpl_perfetto_may_begin_with(const char *head, size_t size)
{
  WplField field = {.rest = {(const uint8_t *)head, (const uint8_t *)head + size}};
  if (wpl_field_read_head(&field) || field.key != TRACE_PACKET || is_text(head, size))
    return FALSE;
  field.rest.end = field.rest.at + MIN(field.value, (uint64_t)(field.rest.end - field.rest.at));
  const uint8_t *first = field.rest.at;
  for (const uint8_t *at = first; !wpl_field_read_head(&field); at = field.rest.at) {
    switch (field.key) {
    case PACKET_CLOCKS:
      return at == first || *first == PACKET_USER;
    case PACKET_TIME:
    case PACKET_SEQUENCE:
    case PACKET_INTERNED:
    case PACKET_CONFIG:
    case PACKET_MARKER:
    case PACKET_DEFLATED:
    case PACKET_ZSTD:
    case WPL_PERFETTO_TRACK_EVENT:
    case WPL_PERFETTO_TRACK:
      return TRUE;
    default:
      if (wpl_field_has_bytes(&field))
        field.rest.at += MIN(field.value, (uint64_t)(field.rest.end - field.rest.at));
    }
  }
  return FALSE;
}

static void read_packet(const WplMessage *message, WplPerfettoPacket *packet)
{
  /* In two parts, since a struct of this size is cleared by an instruction that is slow to start.
   */
  memset(packet, 0, offsetof(WplPerfettoPacket, interned));
  packet->interned = packet->defaults = packet->payload = (WplMessage){0};
  WPL_FOR_FIELDS (field, *message) {
    switch (field.key) {
    case PACKET_TIME:
      packet->time = field.value;
      packet->has_time = TRUE;
      break;
    case PACKET_SEQUENCE:
      packet->sequence = (uint32_t)field.value;
      break;
    case PACKET_FLAGS:
      packet->flags |= (uint32_t)field.value;
      break;
    case PACKET_CLEARS:
      packet->flags |= field.value != 0;
      break;
    case PACKET_FOLLOWS_LOSS:
      packet->follows_loss = field.value != 0;
      break;
    case PACKET_CLOCK:
      packet->clock = (uint32_t)field.value;
      break;
    case PACKET_PID:
      packet->pid = (int32_t)field.value;
      break;
    case PACKET_MACHINE:
      packet->machine = (uint32_t)field.value;
      break;
    case PACKET_INTERNED:
      packet->interned = field.bytes;
      break;
    case PACKET_DEFAULTS:
      packet->defaults = field.bytes;
      break;
    default:
      if (wpl_field_has_bytes(&field)) {
        packet->payload_key = field.key;
        packet->payload = WPL_MESSAGE_COPY(field.bytes);
      }
    }
  }
}

/* Room for the next step. NULL past the limit. */
static uint8_t *grow(GByteArray *plain, size_t n_used, WplProtoStream *stream)
{
  if (n_used <= (size_t)WPL_PROTO_MAX_MESSAGE_MB << 20)
    return g_byte_array_set_size(plain, (guint)n_used + STEP_BYTES)->data + n_used;
  wpl_proto_stream_refuse_size(stream);
  return NULL;
}

static gboolean inflate_packets(WplMessage packed, GByteArray *plain, WplProtoStream *stream)
{
  z_stream zlib = {.next_in = packed.at, .avail_in = (uInt)(packed.end - packed.at)};
  /* 32 more than the window's bits: with the header of zlib or of gzip. */
  int status = inflateInit2(&zlib, MAX_WBITS + 32);
  while (status == Z_OK && (zlib.next_out = grow(plain, zlib.total_out, stream))) {
    zlib.avail_out = STEP_BYTES;
    status = inflate(&zlib, Z_NO_FLUSH);
  }
  g_byte_array_set_size(plain, (guint)zlib.total_out);
  inflateEnd(&zlib);
  return status == Z_STREAM_END;
}

static gboolean unzstd_packets(WplMessage packed, GByteArray *plain, WplProtoStream *stream)
{
  ZSTD_DStream *zstd = ZSTD_createDStream();
  ZSTD_inBuffer in = {packed.at, (size_t)(packed.end - packed.at)};
  ZSTD_outBuffer out = {.size = STEP_BYTES};
  size_t size = 0, status = 1;
  while (zstd && (out.dst = grow(plain, size, stream))) {
    out.pos = 0;
    status = ZSTD_decompressStream(zstd, &out, &in);
    size += out.pos;
    if (ZSTD_isError(status) || (in.pos == in.size && (status == 0 || out.pos < out.size)))
      break;
  }
  g_byte_array_set_size(plain, (guint)size);
  ZSTD_freeDStream(zstd);
  return status == 0;
}

typedef struct {
  WplPerfettoImport *import;
  WplProtoStream *stream;
  WplPerfettoPacketFunc take;
  GByteArray *plain;
} Walk;

static void take_packet(const Walk *walk, const WplMessage *message, gboolean may_be_packed)
{
  WplPerfettoPacket packet;
  read_packet(message, &packet);
  if (!wpl_proto_stream_was_sound(walk->stream))
    return;
  if (packet.payload_key != PACKET_DEFLATED && packet.payload_key != PACKET_ZSTD) {
    walk->take(walk->import, &packet);
  } else {
    GByteArray *plain = walk->plain;
    gboolean is_unpacked =
        may_be_packed && (packet.payload_key == PACKET_ZSTD ? unzstd_packets : inflate_packets)(
                             packet.payload, plain, walk->stream);
    WplMessage packets = {plain->data, plain->data, message->damage};
    if (!is_unpacked)
      *message->damage = WPL_PROTO_BAD_COMPRESSION;
    else if (plain->len)
      packets.end += plain->len;
    wpl_proto_stream_count_unpacked(walk->stream, may_be_packed ? plain->len : 0);
    WPL_FOR_FIELDS (field, packets)
      if (field.key == TRACE_PACKET && wpl_proto_stream_goes_on(walk->stream))
        take_packet(walk, &field.bytes, FALSE);
  }
  wpl_proto_stream_was_sound(walk->stream);
}

static void take_outer_packet(const WplMessage *message, const void *context, void *walk)
{
  take_packet(walk, message, TRUE);
}

void wpl_perfetto_walk(WplPerfettoImport *import, WplProtoStream *stream, const WplShape *shape,
                       WplPerfettoPacketFunc take)
{
  g_autoptr(GByteArray) plain = g_byte_array_new();
  g_autoptr(WplProtoQueue) queue =
      wpl_proto_queue_new(stream, shape, take_outer_packet, &(Walk){import, stream, take, plain});
  for (WplField field; wpl_proto_stream_next(stream, WPL_PROTO_WHOLE_FILE, &field);) {
    if (field.key != TRACE_PACKET)
      wpl_proto_stream_give_up(stream, WPL_PROTO_BAD_KEY);
    else if (wpl_proto_stream_load(stream, &field))
      wpl_proto_queue_push(queue, &field.bytes, NULL);
  }
  wpl_proto_queue_flush(queue);
}
