/* CPU samples, or any time that has stacks, as call trees, for a flame graph and for top-down and
 * bottom-up tables. */
#pragma once

#include "analysis/scope.h"
#include "base/progress.h"
#include "semantics/code-lines.h"
#include "table/table.h"

typedef struct WplHotspot WplHotspot;

/* A function, reached by one path. Addresses without a symbol are one node for each library. */
struct WplHotspot {
  const char *function;
  const char *module; /* the file's name, without its folder */
  WplFrameKind kind;
  uint64_t total; /* samples, or ns, with this path */
  /* Top-down: those that end here. Bottom-up: the same as `total` at the first level, else 0. */
  uint64_t self;
  WplEventRef sample; /* one of them, to go to */
  uint32_t depth;     /* 0 for the root */
  gboolean is_time;   /* of a root: the tree counts ns */
  const WplHotspot *parent;
  const WplHotspot *first_child, *next_sibling; /* the heaviest first */
};

/* It never changes, and keeps a reference to the report. */
typedef struct WplHotspots WplHotspots;

/* Reads the scope's samples, so it belongs on a worker thread. NULL if cancelled. */
WplHotspots *wpl_hotspots_new(WplReport *report, const WplScope *scope,
                              const WplProgress *progress);

/* Makes them from other weights than samples. */
typedef struct WplHotspotsBuilder WplHotspotsBuilder;

/* `title` is the roots' function, and static. */
WplHotspotsBuilder *wpl_hotspots_begin(WplReport *report, const char *title, gboolean is_time);
/* These give the next weight frames within its stack, from the innermost. The line must stay where
 * it is until the end. */
void wpl_hotspots_push_call(WplHotspotsBuilder *builder, const WplCodeLine *line);
void wpl_hotspots_push_name(WplHotspotsBuilder *builder, const char *name, const char *module);
/* `frame` is the stack, and may be 0. Of the events with one path, the heaviest is the one to go
 * to. */
void wpl_hotspots_add(WplHotspotsBuilder *builder, WplStackId frame, int64_t weight,
                      WplEventRef event);
/* Frees the builder. NULL if cancelled. */
WplHotspots *wpl_hotspots_finish(WplHotspotsBuilder *builder, const WplProgress *progress);

WplHotspots *wpl_hotspots_ref(WplHotspots *hotspots);
void wpl_hotspots_unref(WplHotspots *hotspots);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplHotspots, wpl_hotspots_unref)

/* The roots, which stand for all samples: `total` is 0 with none. A flame graph is the top-down
 * tree with each node as wide as its `total`. Bottom-up, a node's children are its callers. */
const WplHotspot *wpl_hotspots_top_down(const WplHotspots *hotspots);
const WplHotspot *wpl_hotspots_bottom_up(const WplHotspots *hotspots);

/* The deepest node under `root` that is on the heaviest path under `other`, the root of another
 * tree. NULL if there is none. */
const WplHotspot *wpl_hotspot_match(const WplHotspot *root, const WplHotspot *other);

/* A row for each function, by its own weight. For samples, it is the report `cpu_hotspots`. */
WplTable *wpl_hotspots_table(const WplHotspots *hotspots);
