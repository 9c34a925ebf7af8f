/* The changes that a user can ask `warpline what-if` about, and the edits that they come to. */
#pragma once

#include "diagnosis/replay/places.h"

typedef enum {
  /* These have a pattern and a factor. */
  WPL_CHANGE_KERNEL,
  WPL_CHANGE_OPERATOR,
  WPL_CHANGE_MODULE,
  WPL_CHANGE_RANGE,
  WPL_CHANGE_LINE,
  WPL_CHANGE_COMMUNICATION,
  /* These have neither. They are made in this order. */
  WPL_CHANGE_INSTANT_INPUT,
  WPL_CHANGE_NO_SYNC,
  WPL_CHANGE_GRAPHS,
  WPL_N_CHANGE_SORTS,
} WplChangeSort;

const char *wpl_change_sort_name(WplChangeSort sort); /* its option: "no-sync" */

typedef struct {
  WplChangeSort sort;
  char *pattern; /* as it was given; NULL for a sort without one */
  double factor; /* how many times faster; it may be infinite */
  /* private */
  char *folded;
  GStrv names;   /* whole ones, if it has any; folded unless `folded` is NULL */
  uint32_t line; /* 0 for any */
} WplChange;

/* An array of WplChange that clears its items. */
GArray *wpl_changes_new(void);
/* `text` is "PATTERN:FACTOR", and NULL for a sort without those. Fails with WPL_ERROR_USAGE. */
gboolean wpl_changes_add(GArray *changes, WplChangeSort sort, const char *text, GError **error);

/* For a kernel, operator or module with exactly any of these names, or for one "FILE:LINE". */
void wpl_changes_add_named(GArray *changes, WplChangeSort sort, const char *const *names,
                           double factor);

/* What a change applied to, within a replay's span. */
typedef struct {
  uint64_t n_work, n_calls;
  int64_t work_ns, host_ns; /* as recorded */
  gboolean in_other_ranks;  /* whose share those leave out */
  gboolean frees;           /* it removes calls that free GPU memory */
} WplMatched;

static inline gboolean wpl_matched_own(const WplMatched *matched)
{
  return matched->n_work || matched->n_calls || matched->host_ns;
}

/* Adds to `matched`. Of two changes that apply to the same time, the factors multiply. */
void wpl_change_apply(const WplChange *change, WplPlaces *places, WplEdits *edits,
                      WplMatched *matched);
