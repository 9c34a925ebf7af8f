/* What the launching threads do in the sampled replays, apart from launching. Their time is cut
 * into stretches, and each stretch is put down to one habit of the program.
 *
 * A stretch first gets the habit of what it is: a wait, a copy, a write. If library code says what
 * it is for, that wins. Last, the stretches between two kernel launches, an interlude, are seen
 * together: the copies before a checkpoint's writes are part of the checkpoint. */
#pragma once

#include "diagnosis/lines/threads.h"
#include "diagnosis/replay/places.h"
#include "diagnosis/replay/sample.h"
#include "semantics/errands.h"
#include "semantics/frameworks.h"

/* Host time between two launches beyond which it is the program's work, and no longer the cost of
 * launching. A framework spends 10 to 100 µs on an operator. */
#define WPL_LONG_STRETCH_NS 250000

typedef enum {
  WPL_HABIT_LAUNCHING, /* a framework's own work, where that is long */
  WPL_HABIT_COMPUTING,
  WPL_HABIT_PREPARING, /* input */
  WPL_HABIT_COLLECTING,
  WPL_HABIT_COMPILING,
  WPL_HABIT_SAVING,
  WPL_HABIT_WRITING,
  WPL_HABIT_SUBPROCESS,
  WPL_HABIT_AWAITING_INPUT,
  WPL_HABIT_PROMPTING,
  WPL_HABIT_READING,
  WPL_HABIT_SLEEPING,
  WPL_HABIT_LOCKING,
  WPL_HABIT_AWAITING_GIL,
  WPL_HABIT_PREEMPTED,
  WPL_HABIT_SPINNING,
  WPL_HABIT_POLLING, /* the GPU */
  WPL_HABIT_COMMUNICATING,
  WPL_HABIT_SYNCHRONIZING, /* also for a small copy */
  WPL_HABIT_ALLOCATING,
  WPL_HABIT_COPYING,
  WPL_HABIT_ROUND_TRIP, /* copying to the host, working there, and perhaps copying back */
  WPL_N_HABITS,
} WplHabit;

typedef enum {
  WPL_DETAIL_NONE,
  WPL_DETAIL_UPLOAD,
  WPL_DETAIL_DOWNLOAD,
  WPL_DETAIL_BLOCKING_LAUNCH,
  WPL_DETAIL_FREE,
  WPL_DETAIL_TIMEOUT,     /* a wait that ended because its time was up */
  WPL_DETAIL_UNEXPLAINED, /* off the CPU, and the trace doesn't say why */
  WPL_DETAIL_CORELESS,    /* preempted, in the middle of another habit */
  WPL_DETAIL_ESTIMATED,   /* from the share of its time that the thread had no core */
  WPL_DETAIL_LOGGER,      /* a wait for the GIL, which a logger's own thread holds */
  WPL_N_DETAILS,
} WplDetail;

typedef struct {
  WplSpan span;
  WplHabit habit : 8;
  WplErrand errand : 8;
  WplDetail detail : 8;
  gboolean is_pageable : 1;
  gboolean is_repeated : 1;  /* an upload that holds what the last one did */
  gboolean is_varied : 1;    /* one that is known not to */
  gboolean is_elsewhere : 1; /* `line` ran on a thread that this one waited for */
  gboolean is_imputed : 1;   /* `line` and `stack` are those of a sample nearby */
  gboolean is_delegated : 1; /* a copy that `peer` launched, and this thread waited for */
  float overlap;             /* the share of its time that another thread's stretch counts */
  float share;               /* of the span that is the habit's */
  /* How often it counts in the whole run; 0 if it is only replayed along. */
  float weight;
  uint32_t item, interlude;
  WplTrackId thread, peer;
  /* Nodes, or WPL_NO_NODE: the call that it is, that call's first work, and the synchronization
   * that completes a copy. */
  uint32_t call, work, sync;
  WplStackId stack;
  int64_t bytes;
  const WplCodeLine *line;
  const WplCodeLine *next_line; /* of the launch that ends its interval, if that is short */
  const WplName *name, *range;
  WplEventRef event;
} WplStretch;

/* A time in which the GPU runs no work of some sort. */
typedef struct {
  WplSpan span;
  int64_t before; /* the length of all earlier ones */
  uint32_t next;  /* the work that ends it, or WPL_NO_NODE */
} WplLull;

typedef struct {
  const WplReplay *replay;
  const WplNode *nodes;
  uint32_t n_nodes, n_work;
  double weight;
  GArray *idle, *uncomputed; /* of WplLull: with no work at all, and with no computing kernel */
  WplOrigins *origins;
} WplSurveyed;

typedef struct {
  WplLexicon *lexicon;
  WplTrackId gpu, process;
  WplPlaces *places;
  WplErrands *errands;
  WplFramework framework;
  WplSurveyed *items; /* as in the sample */
  size_t n_items;
  GArray *stretches; /* by item, thread and time */
  uint32_t n_interludes;
} WplSurvey;

/* With no items in the sample, it has only the waits for locks within `span` of the thread that
 * waits for them longest. `places` must outlive it. */
WplSurvey *wpl_survey_new(WplLexicon *lexicon, const WplSteps *steps, WplSpan span,
                          const WplReplaySample *sample, WplPlaces *places);
void wpl_survey_free(WplSurvey *survey);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplSurvey, wpl_survey_free)

/* How much of `span` the lulls cover. */
int64_t wpl_lulls_within(const GArray *lulls, WplSpan span);
/* The first to end after `time`; NULL if none does. */
const WplLull *wpl_lull_after(const GArray *lulls, int64_t time);

static inline int64_t wpl_stretch_length(const WplStretch *stretch)
{
  int64_t length = stretch->span.end - stretch->span.start;
  return stretch->share < 1 ? (int64_t)((double)length * stretch->share) : length;
}

static inline gboolean wpl_stretch_is_host_work(const WplStretch *stretch)
{
  return stretch->habit == WPL_HABIT_COMPUTING || stretch->habit == WPL_HABIT_PREPARING;
}

/* Whether the thread waits for the end of the copy that the stretch is. */
static inline gboolean wpl_stretch_blocks(const WplSurvey *survey, const WplStretch *copy)
{
  return copy->is_delegated || copy->sync != WPL_NO_NODE ||
         (copy->call != WPL_NO_NODE &&
          survey->items[copy->item].nodes[copy->call].waits == WPL_WAITS_COPY);
}

/* The user's line of a call, or NULL. */
static inline const WplCodeLine *wpl_surveyed_line(const WplSurveyed *item, uint32_t call)
{
  const WplNode *node = &item->nodes[call];
  return wpl_origin_line_at(item->origins, node->thread, node->found.event.start,
                            node->found.event.stack);
}
