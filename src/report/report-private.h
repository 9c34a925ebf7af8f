/* An open report's state. A report is one or more parts, each a file whose ids and times are moved
 * by fixed offsets as they are read. */
#pragma once

#include "report/cursor.h"
#include "report/store/cache-private.h"
#include "report/store/lane-index-private.h"

typedef struct {
  WplPart about;
  WplStore *store;
  WplLaneId lane_offset;
  /* A part's ids begin on a page of their own, which leaves a few unused between parts. */
  uint32_t offsets[WPL_N_DICTIONARIES];
  uint32_t counts[WPL_N_DICTIONARIES];
} WplReportPart;

typedef struct {
  WplLane about;
  uint32_t part;
  WplBlobId index_blob;
  WplLaneIndex *index; /* read on demand, set atomically */
} WplReportLane;

struct WplReport {
  WplReportPart *parts;
  size_t n_parts;
  GArray *tracks;      /* of WplTrack, by id */
  GArray *lanes;       /* of WplReportLane, by id */
  GArray *diagnostics; /* of WplDiagnostic */
  GStringChunk *strings;
  WplSpan span;
  int64_t origin;
  uint64_t n_events;

  /* Pages of labels and of frames are read on demand, set atomically, and kept. */
  uint32_t counts[WPL_N_DICTIONARIES];
  void **pages[WPL_DICTIONARY_ARGS];
  guint *notes[WPL_DICTIONARY_ARGS];

  WplCache *chunks; /* also correlation tables and pages of arguments */
  WplCache *tiles;
};

/* The `variety` of what is in the chunk cache. */
enum {
  WPL_CACHED_OUTLINE,
  WPL_CACHED_CHUNK,
  WPL_CACHED_CORRELATIONS,
  WPL_CACHED_ARGS,
};

/* Opens what a writer has stored so far. On failure the store has the error. */
WplReport *wpl_report_read_back(WplStore *store);

/* Gives labels that are equal in different parts one base. */
void wpl_report_unify_labels(WplReport *report);

static inline WplReportLane *wpl_report_get_lane(const WplReport *report, WplLaneId lane)
{
  return &g_array_index(report->lanes, WplReportLane, lane < report->lanes->len ? lane : 0);
}

static inline const WplReportPart *wpl_report_lane_part(const WplReport *report, WplLaneId lane)
{
  return &report->parts[wpl_report_get_lane(report, lane)->part];
}

static inline WplIdMap wpl_part_ids(const WplReportPart *part, WplDictionary dictionary)
{
  return (WplIdMap){part->counts[dictionary], part->offsets[dictionary]};
}

/* A part's own id as the report's; 0 for 0, and for one that the part doesn't have. */
static inline uint32_t wpl_part_id(const WplReportPart *part, WplDictionary dictionary, uint32_t id)
{
  return wpl_map_id(wpl_part_ids(part, dictionary), id);
}

/* Never NULL; a damaged one has no chunks. */
const WplLaneIndex *wpl_report_lane_index(WplReport *report, WplLaneId lane);

struct WplChunk {
  const WplChunkInfo *info;
  int64_t previous_reach; /* no earlier event covers this time or a later one */
  WplEvent events[];
};

typedef enum {
  WPL_CHUNK_OUTLINE = 0,     /* times, label and flags; the other fields mean nothing */
  WPL_CHUNK_DETAIL = 1 << 0, /* all fields */
  WPL_CHUNK_KEEP = 1 << 1,   /* it may be wanted again; a scan would only flush the cache */
} WplChunkFlags;

/* NULL if it is damaged. */
WplChunk *wpl_report_chunk(WplReport *report, WplLaneId lane, size_t number, WplChunkFlags flags);

static inline void wpl_chunk_unref(WplChunk *chunk)
{
  g_atomic_rc_box_release(chunk);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplChunk, wpl_chunk_unref)

/* Within the chunk, the first event that covers `time` or comes after it. */
static inline size_t wpl_chunk_at_time(const WplChunk *chunk, int64_t time)
{
  return WPL_FIRST_WHERE(i, 0, chunk->info->n_events, wpl_event_reach(&chunk->events[i]) > time);
}

/* Reads the stored totals of chunks, and holds on to the blob that neighbours share. */
typedef struct {
  WplReport *report;
  const WplReportPart *part;
  WplBlobId blob;
  GByteArray *bytes;
  WplBytes in;
  size_t n_left;
} WplTotalsReader;

/* FALSE if the chunk has no totals, or they are damaged: then read its events. */
gboolean wpl_totals_reader_begin(WplTotalsReader *reader, WplLaneId lane,
                                 const WplChunkInfo *chunk);

static inline gboolean wpl_totals_reader_next(WplTotalsReader *reader, WplLabelTotal *total)
{
  if (reader->n_left == 0)
    return FALSE;
  reader->n_left--;
  *total = wpl_chunk_totals_next(&reader->in, reader->part->counts[WPL_DICTIONARY_LABELS]);
  total->label = wpl_part_id(reader->part, WPL_DICTIONARY_LABELS, total->label);
  return !reader->in.failed;
}

static inline void wpl_totals_reader_clear(WplTotalsReader *reader)
{
  g_clear_pointer(&reader->bytes, g_byte_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplTotalsReader, wpl_totals_reader_clear)
