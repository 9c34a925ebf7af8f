/* Finds the loop whose iterations a program's author would call its steps.
 *
 * A marker is something that comes once in each iteration, at even distances. Markers show loops
 * within loops: layers within a step, and steps within an epoch. What each level does with the host
 * and with the weights then says which of them is the step. docs/steps.md has the rules. */
#pragma once

#include "semantics/steps/sequence-private.h"

typedef enum {
  WPL_MARKER_ITEM,
  WPL_MARKER_SYNC,
  WPL_MARKER_PAIR, /* two items in a row, for a step that runs each of its kernels twice or more */
  WPL_N_MARKER_FORMS,
} WplMarkerForm;

typedef struct {
  WplMarkerForm form;
  uint64_t key;
} WplMarker;

/* 0 where there is no marker of that form. */
static inline uint64_t wpl_marker_key(WplMarkerForm form, WplItems items, size_t at)
{
  const WplItem *item = &items.at[at];
  if (form == WPL_MARKER_ITEM)
    return item->symbol;
  if (form == WPL_MARKER_SYNC)
    return wpl_item_has(item, WPL_SIGN_AWAITED);
  return at + 1 < items.n ? (uint64_t)item[0].symbol << 32 | item[1].symbol : 0;
}

/* The first place of the marker from `at` on; items.n if there is none. */
static inline size_t wpl_marker_next(WplMarker marker, WplItems items, size_t at)
{
  while (at < items.n && wpl_marker_key(marker.form, items, at) != marker.key)
    at++;
  return at;
}

/* Two iterations of one loop differ in length by this factor at most. */
#define WPL_LOOP_TOLERANCE 1.34

typedef struct {
  WplMarker marker;
  size_t head, tail;  /* a step's items before its marker, and from the marker on */
  WplProfile profile; /* of a typical step */
  /* Each step meets the host, updates weights, replays a graph or passes through a whole model. */
  gboolean is_self_contained;
  size_t n_more_turns; /* how often the marker comes again within a step */
} WplLoop;

typedef enum {
  WPL_LOOP_NONE,
  WPL_LOOP_LAYERS, /* the only repeats are those of one pass through a model */
  WPL_LOOP_STEPS,
} WplLoopResult;

/* Fills `loop` for WPL_LOOP_STEPS. Loops with fewer than `min_kernels` in a step are ignored. */
WplLoopResult wpl_loop_find(WplItems items, uint32_t min_kernels, WplLoop *loop);
