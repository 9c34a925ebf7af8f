/* Where in the program a replay's nodes, and the host time before them, come from. */
#pragma once

#include "diagnosis/lines/shares.h"
#include "diagnosis/replay/replay.h"
#include "semantics/errands.h"

/* Host time up to this long is the cost of making the next call, and has that call's origin. */
#define WPL_MAX_CALLING_NS 100000

/* It belongs to one thread, serves any replay of its report, and is quickest in order of time. */
typedef struct WplPlaces WplPlaces;

WplPlaces *wpl_places_new(WplLexicon *lexicon);
void wpl_places_free(WplPlaces *places);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplPlaces, wpl_places_free)

WplCodeLines *wpl_places_lines(const WplPlaces *places);
WplErrands *wpl_places_errands(WplPlaces *places);

/* These are valid until the next call. A call without a stack takes the next launch's, if that is
 * near. */
const WplOrigin *wpl_place_of_node(WplPlaces *places, const WplReplay *replay, uint32_t id);
const WplOrigin *wpl_place_at(WplPlaces *places, WplTrackId thread, int64_t time);

/* Gives the first part of `*rest`, and moves that on. FALSE when nothing is left. */
gboolean wpl_places_next_part(WplPlaces *places, WplTrackId thread, WplSpan *rest,
                              WplIdlePart *part);
/* Of WplLineShare: the lines of the part that was given last. */
const GArray *wpl_places_shares(WplPlaces *places, WplTrackId thread, const WplIdlePart *part);

/* Most short stretches have no sample, and some samples have no line. Such time is taken to be like
 * the sampled time before the other launches with the same stack. This gathers that for one replay,
 * in place of the last. */
void wpl_places_pool_samples(WplPlaces *places, const WplReplay *replay);
/* As wpl_places_shares(), for a part before or within a node of that replay. They add up to no more
 * than the part. */
const GArray *wpl_places_pooled_shares(WplPlaces *places, const WplReplay *replay, uint32_t id,
                                       const WplIdlePart *part);
