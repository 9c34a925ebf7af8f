/* A trace is a list of packets. Each belongs to a sequence, whose earlier packets define its names
 * and clocks. A slice comes as two track events on a row (Perfetto's "track"). What it means is
 * decided at its beginning, by the reader of its producer; slices.c finds its end later. */
#pragma once

#include "formats/chrome/mapping.h"
#include "formats/protobuf/id-table.h"
#include "formats/protobuf/queue.h"

#define WPL_PERFETTO_ENTRY_BYTES 96 /* what an entry of a table takes, besides its texts */
#define WPL_PERFETTO_ID_BYTES 24    /* a pid or tid as text */

/* The packet's members that its payload depends on. */
typedef struct {
  uint32_t sequence, flags, machine;
  uint32_t clock; /* 0: the sequence's */
  gboolean has_time, follows_loss;
  uint64_t time;
  int64_t pid;          /* of the writer; 0 where unknown */
  uint32_t payload_key; /* 0 if there is none */
  WplMessage interned, defaults, payload;
} WplPerfettoPacket;

enum {
  WPL_PERFETTO_TRACK_EVENT = WPL_BYTES(11),
  WPL_PERFETTO_GPU_WORK = WPL_BYTES(53),
  WPL_PERFETTO_TRACK = WPL_BYTES(60),
};

typedef enum {
  WPL_PERFETTO_CATEGORIES,
  WPL_PERFETTO_NAMES,
  WPL_PERFETTO_ARG_NAMES,
  WPL_PERFETTO_ARG_TEXTS,
  WPL_PERFETTO_GPU_CONTEXTS,
  WPL_PERFETTO_GPU_STAGES, /* and queues */
  WPL_PERFETTO_GPU_COUNTERS,
  WPL_PERFETTO_KERNELS,
  WPL_PERFETTO_KERNEL_ARG_NAMES,
  WPL_PERFETTO_N_TABLES,
} WplPerfettoTable;

typedef struct {
  char *text;
  WplMessage message;   /* a copy, in the tables of GPUs */
  GHashTable *counters; /* gpu-counters.c's reading of it; nullable */
} WplPerfettoInterned;

typedef struct {
  WplIdTable tables[WPL_PERFETTO_N_TABLES]; /* of WplPerfettoInterned */
  WplIdTable clocks;                        /* its own */
  int64_t n_held;
  gboolean is_valid; /* it has begun anew since packets were last lost */
  uint64_t generation;
  uint32_t default_clock;
  uint64_t default_row;
} WplPerfettoSequence;

typedef struct WplPerfettoRow WplPerfettoRow;

struct WplPerfettoRow {
  /* As described. */
  uint64_t uuid, parent;
  char *name;
  gboolean is_process, is_thread;
  char pid[WPL_PERFETTO_ID_BYTES], tid[WPL_PERFETTO_ID_BYTES]; /* or inherited; "" for none */
  char *unit;                                                  /* nullable */
  double multiplier;
  gboolean is_incremental;

  /* Once it is in use. */
  int depth; /* 0 before that */
  WplPerfettoRow *above;
  gboolean is_from_nvtrace, repeats_calls, is_gpu;
  int64_t device; /* -1 for none */
  WplTrackId slices, counter;
  double total; /* of an incremental counter, within a generation of its sequence */
  uint64_t generation;
  uint64_t n_ends_to_skip; /* of slices that told their end when they began */

  /* slices.c's. */
  uint32_t route, last_route;
  GArray *open, *held;
};

/* A track event. Its name, category and arguments are in the import's record. */
typedef struct {
  WplPerfettoRow *row;
  WplEvent event;
  WplNumbers flows, ended_flows, launched;
} WplPerfettoSlice;

typedef struct WplPerfettoClocks WplPerfettoClocks;
typedef struct WplPerfettoSlices WplPerfettoSlices;

typedef struct {
  WplChromeImport map;
  WplProtoStream *stream;

  WplIdTable sequences;
  uint64_t n_generations;
  WplPerfettoSequence *sequence; /* the present packet's */
  WplPerfettoClocks *clocks;
  gboolean has_foreign_clocks; /* they were read where the file was converted, not recorded */

  WplIdTable rows;                 /* by uuid */
  WplPerfettoRow *recent_rows[61]; /* by its remainder; they are in use */
  GHashTable *counter_tracks;      /* how many rows have the name of each */
  WplPerfettoSlices *slices;
  gboolean has_scouted;

  GHashTable *launches;   /* a correlation id, by the id of work that is not that number */
  GHashTable *flow_calls; /* NvTrace's: a correlation id, by the id of a flow that leaves a call */
  GHashTable *call_rows;  /* NvTrace's: a set of the threads whose calls a row has */
  GHashTable *gpu_counters; /* those that are not interned */

  WplPerfettoSlice slice;
  WplNumbers carried[4]; /* track-events.c's */
  WplNumbers spare;      /* for a moment's use */
  WplChromeRecord record;
  char pid[WPL_PERFETTO_ID_BYTES]; /* of GPU work */
  int64_t pid_number;
  WplTexts texts;
} WplPerfettoImport;

/* import.c. Reads the whole file ahead, once, for the rows and launches that come too late. */
void wpl_perfetto_scout(WplPerfettoImport *import);

/* packets.c */
typedef void (*WplPerfettoPacketFunc)(WplPerfettoImport *import, const WplPerfettoPacket *packet);
/* Also gives the packets within compressed ones. */
void wpl_perfetto_walk(WplPerfettoImport *import, WplProtoStream *stream, const WplShape *shape,
                       WplPerfettoPacketFunc take);

/* sequences.c */
void wpl_perfetto_sequence_free(void *data);
/* Sets the present sequence, and adds to it. FALSE if the packet needs what was lost. */
gboolean wpl_perfetto_follow_sequence(WplPerfettoImport *import, const WplPerfettoPacket *packet);

/* NULL if absent, as is the next. */
static inline WplPerfettoInterned *wpl_perfetto_interned(WplPerfettoImport *import,
                                                         WplPerfettoTable table, uint64_t id)
{
  return wpl_id_table_find(&import->sequence->tables[table], id);
}

static inline const char *wpl_perfetto_text(WplPerfettoImport *import, WplPerfettoTable table,
                                            uint64_t id)
{
  const WplPerfettoInterned *interned = wpl_perfetto_interned(import, table, id);
  return interned ? interned->text : NULL;
}

/* The same for an event's name, which is counted if it is missing. */
const char *wpl_perfetto_name(WplPerfettoImport *import, uint64_t id);

/* clocks.c */
WplPerfettoClocks *wpl_perfetto_clocks_new(void);
void wpl_perfetto_clock_free(void *data);
void wpl_perfetto_clocks_free(WplPerfettoClocks *clocks);
void wpl_perfetto_read_snapshot(WplPerfettoImport *import, WplMessage snapshot);
/* Call it once for each packet, since its time may count from the last. */
gboolean wpl_perfetto_time(WplPerfettoImport *import, const WplPerfettoPacket *packet,
                           int64_t *time);
void wpl_perfetto_clocks_finish(WplPerfettoImport *import);

/* rows.c */
void wpl_perfetto_row_free(void *data);
void wpl_perfetto_read_row(WplPerfettoImport *import, WplMessage descriptor);
WplPerfettoRow *wpl_perfetto_row(WplPerfettoImport *import, uint64_t uuid);
/* The row's own track of that type, where no producer's reader knows a better one. */
WplTrackId wpl_perfetto_row_track(WplPerfettoImport *import, WplPerfettoRow *row,
                                  WplTrackType type);
void wpl_perfetto_add_value(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time,
                            double value);
/* Makes `pid` the record's, and gives that process as the owner of the GPU work that follows. */
WplChromeProcess *wpl_perfetto_own_work(WplPerfettoImport *import, int64_t pid);

/* annotations.c */
void wpl_perfetto_clear_record(WplPerfettoImport *import);
void wpl_perfetto_add_annotation(WplPerfettoImport *import, const WplMessage *annotation);

/* track-events.c */
void wpl_perfetto_read_track_event(WplPerfettoImport *import, const WplMessage *message,
                                   gboolean has_time, int64_t time);
/* The scout's look at one. */
void wpl_perfetto_note_launches(WplPerfettoImport *import, const WplMessage *message);

/* slices.c */
WplPerfettoSlices *wpl_perfetto_slices_new(WplWriter *writer);
void wpl_perfetto_slices_free(WplPerfettoSlices *slices);
void wpl_perfetto_begin(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time,
                        WplChromeBeginning *beginning);
void wpl_perfetto_end(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time, WplArgsId args);
void wpl_perfetto_add_flows(WplPerfettoImport *import, const WplPerfettoSlice *slice);
gboolean wpl_perfetto_slices_finish(WplPerfettoImport *import, const char *path,
                                    const WplProgress *progress, GError **error);

/* gpu-work.c and gpu-counters.c: Perfetto's own messages for GPUs. */
void wpl_perfetto_read_gpu_work(WplPerfettoImport *import, const WplMessage *message, int64_t pid,
                                int64_t time);
void wpl_perfetto_read_gpu_info(WplPerfettoImport *import, WplMessage message);
GHashTable *wpl_perfetto_gpu_counters_new(void);
void wpl_perfetto_read_gpu_counters(WplPerfettoImport *import, WplMessage message,
                                    gboolean has_time, int64_t time);

/* The producers. Each returns FALSE for a slice that is not its own. */
gboolean wpl_perfetto_read_rocprof(WplPerfettoImport *import, WplPerfettoSlice *slice);
gboolean wpl_perfetto_read_nvtrace(WplPerfettoImport *import, WplPerfettoSlice *slice);
/* Reads what the row's name says, once it has inherited from the one above. */
void wpl_perfetto_place_nvtrace_row(WplPerfettoImport *import, WplPerfettoRow *row);
