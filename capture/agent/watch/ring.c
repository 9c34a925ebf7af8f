#include "agent/watch/ring.h"

#define MAX_SIZE (32 << 20)

typedef struct {
  int64_t start, end;
  WplBuffer packets;
} Segment;

static size_t count(const WplRing *ring)
{
  return ring->segments.size / sizeof(Segment);
}

static Segment *list(const WplRing *ring)
{
  return (Segment *)ring->segments.data;
}

void wpl_ring_clear(WplRing *ring)
{
  for (size_t i = 0; i < count(ring); i++)
    wpl_buffer_clear(&list(ring)[i].packets);
  wpl_buffer_clear(&ring->segments);
  *ring = (WplRing){0};
}

WplBuffer *wpl_ring_last_packets(const WplRing *ring)
{
  return &list(ring)[count(ring) - 1].packets;
}

void wpl_ring_add_segment(WplRing *ring, WplStream *stream, int64_t now)
{
  wpl_stream_flush(stream);
  if (count(ring) > 0)
    list(ring)[count(ring) - 1].end = now;
  else
    ring->kept_since = now;
  wpl_buffer_append(&ring->segments, &(Segment){now}, sizeof(Segment));
  wpl_stream_divert(stream, wpl_ring_last_packets(ring));
}

/* Those that stay move towards the last, which keeps its place since the stream writes to it. */
void wpl_ring_trim(WplRing *ring, int64_t time)
{
  size_t first = count(ring) - 1, pinned_size = 0;
  bool has_gap = false;
  ring->size = list(ring)[first].packets.size;
  for (size_t i = first; i-- > 0;) {
    Segment *segment = &list(ring)[i];
    if (!has_gap &&
        (segment->end < time || segment->end != list(ring)[first].start || ring->size > MAX_SIZE)) {
      has_gap = true;
      ring->kept_since = list(ring)[first].start;
    }
    bool is_pinned = segment->start < ring->pinned_end && segment->end > ring->pinned_start;
    if (has_gap && (!is_pinned || pinned_size > MAX_SIZE)) {
      wpl_buffer_clear(&segment->packets);
      continue;
    }
    ring->size += segment->packets.size;
    pinned_size += has_gap ? segment->packets.size : 0;
    list(ring)[--first] = *segment;
  }
  wpl_buffer_consume(&ring->segments, first * sizeof(Segment));
}

void wpl_ring_send(const WplRing *ring, WplLink *link)
{
  for (size_t i = 0; i < count(ring); i++) {
    WplBuffer rest = list(ring)[i].packets;
    for (WplPacket packet; wpl_packet_take(&rest, &packet) == WPL_PACKET_TAKEN;)
      wpl_link_send(link, packet.kind, packet.payload, packet.size);
  }
}
