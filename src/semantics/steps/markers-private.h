/* Counts how often, and how evenly, each marker comes round in a sequence. */
#pragma once

#include "semantics/steps/loop-private.h"

typedef struct {
  WplMarker marker;
  uint32_t count, earliest;
  uint32_t last, last_gap; /* its latest place, and the kernels between that and the one before */
  float last_share;        /* the work between those two */
  gboolean in_run;         /* that gap was like the one before it */
  /* Of the iterations that are like a neighbour in length: */
  uint32_t n_regular;
  uint32_t first, end; /* the marker's place in the first, and in the last */
  float kernels, share;
} WplRepeats;

typedef struct {
  WplItems items;
  /* Before each item: the kernels; and the work, by count and time alike, as a share of all. */
  uint32_t *kernels;
  float *work;
  WplRepeats *slots;
  size_t n_slots, n_used;
} WplMarkerCounts;

WplMarkerCounts wpl_marker_counts_new(WplItems items);
void wpl_marker_counts_clear(WplMarkerCounts *counts);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplMarkerCounts, wpl_marker_counts_clear)

/* NULL if the table is full. It holds many times the markers of any real loop. */
WplRepeats *wpl_marker_repeats(WplMarkerCounts *counts, WplMarker marker);

static inline gboolean wpl_is_near(double a, double b, double factor)
{
  return a <= factor * b && b <= factor * a;
}
