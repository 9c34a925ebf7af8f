/* The last segments of a watched program's stream, in memory. Starts as all zeros. */
#pragma once

#include "agent/stream.h"

typedef struct {
  WplBuffer segments;               /* private */
  int64_t pinned_start, pinned_end; /* segments that touch this time outlive their neighbours */
  int64_t kept_since;               /* from then on nothing is missing */
  size_t size;                      /* of the packets, as of the last trimming */
} WplRing;

void wpl_ring_clear(WplRing *ring);

/* Diverts the stream into a new segment. The caller then has the stream write its head. */
void wpl_ring_add_segment(WplRing *ring, WplStream *stream, int64_t now);

/* Drops the segments that ended before `time`, and more while the ring is too large. */
void wpl_ring_trim(WplRing *ring, int64_t time);

/* The packets of the last segment, which grow as the stream is flushed. */
WplBuffer *wpl_ring_last_packets(const WplRing *ring);

void wpl_ring_send(const WplRing *ring, WplLink *link);
