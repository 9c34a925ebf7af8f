/* A file is a list of planes: the host, each GPU, and a few that only describe the run. A plane has
 * lines of events, which refer by id to names that come after them. So a scout reads each plane
 * first, for all but its events. */
#pragma once

#include "formats/chrome/record.h"
#include "formats/protobuf/id-table.h"
#include "formats/protobuf/stream.h"

/* The keys that both readings need. */
#define WPL_XSPACE_PLANE WPL_BYTES(1)
#define WPL_XPLANE_LINE WPL_BYTES(3)

typedef struct {
  int64_t id; /* of the row that shows it */
  int64_t start_ns;
  char *name;
} WplXLine;

/* What events have in common. */
typedef struct {
  char *name;
  char *long_name;   /* nullable */
  GByteArray *stats; /* for wpl_xplane_add_stats(); nullable */
} WplXEventType;

typedef struct {
  int64_t id;
  char *name;
  GArray *lines; /* of WplXLine, in the file's order */
  WplIdTable event_types;
  WplIdTable stat_names; /* also the texts that stats refer to */
  GByteArray *stats;     /* the plane's own, as those of an event type */
  WplProtoStream *stream;
  int64_t n_held;
} WplXPlane;

/* Reads the scout's next plane, as far as the file has it. NULL if there is none. */
WplXPlane *wpl_xplane_read(WplProtoStream *scout);
void wpl_xplane_free(WplXPlane *plane);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplXPlane, wpl_xplane_free)

/* Adds a stat to the record's arguments. One that holds bytes is left out. */
void wpl_xplane_add_stat(const WplXPlane *plane, const WplMessage *stat, WplTexts *texts,
                         WplChromeRecord *record);
void wpl_xplane_add_stats(const WplXPlane *plane, const GByteArray *stats, WplTexts *texts,
                          WplChromeRecord *record);
