/* Turns records into the packets of one capture after another. Every source of data writes here.
 * Events that come between captures are dropped; descriptions are kept for the next one. */
#pragma once

#include "agent/code/lines.h"
#include "agent/link.h"

typedef struct WplStream WplStream;

WplStream *wpl_stream_new(WplLink *link);
void wpl_stream_free(WplStream *stream);

/* A capture is one segment, or with --keep-last many, each readable without those before it.
 * Unless it `is_tracing`, calls, ranges and GPU work are left out, though the collector may still
 * tell of some for the sake of a later capture. */
void wpl_stream_begin(WplStream *stream, int64_t now, bool is_tracing);
void wpl_stream_begin_segment(WplStream *stream, int64_t now);
/* From now on only CUDA's records are taken, which are always late, and overhead from before
 * `end`, since CUPTI's comes with them. */
void wpl_stream_close_to_host_events(WplStream *stream, int64_t end);
void wpl_stream_end(WplStream *stream, int64_t end);
bool wpl_stream_is_tracing(const WplStream *stream);
/* Changes with every segment. Names of processes and threads, and frames, must then be written
 * again. */
uint32_t wpl_stream_segment(const WplStream *stream);

/* Packets go to `sink` and nothing is announced, until it is NULL again. Flush before it moves. */
void wpl_stream_divert(WplStream *stream, WplBuffer *sink);

/* It hears of each event and description, also between captures. It must not write. */
typedef void (*WplStreamObserver)(void *data, uint32_t pid, uint32_t tid, const WplRecord *record);
void wpl_stream_observe(WplStream *stream, WplStreamObserver observer, void *data);

/* Sends what has been written. */
void wpl_stream_flush(WplStream *stream);

/* Whom the next records are about. */
void wpl_stream_set_origin(WplStream *stream, uint32_t pid, uint32_t tid);
/* A whole record, or a struct and its texts. */
void wpl_stream_put(WplStream *stream, const WplRecord *record);
void wpl_stream_write(WplStream *stream, const WplRecord *head, WplTexts *texts);

/* A whole INFO, DIAGNOSTIC, GPU or STREAM_NAME record, which is repeated in every segment. It
 * replaces one about the same thing; the counts of diagnostics add up, until the capture ends. */
void wpl_stream_describe(WplStream *stream, const WplRecord *record);
void wpl_stream_set_info(WplStream *stream, const char *key, const char *value);
void wpl_stream_diagnose(WplStream *stream, WplWireSeverity severity, const char *name,
                         int64_t count, const char *message, const char *detail);

/* The id, in this segment, of the stack that is `caller` (or 0) and this frame. */
uint32_t wpl_stream_frame(WplStream *stream, uint32_t caller, WplWireFrameKind kind,
                          const char *function, const char *module, uint32_t line);
/* The same for a native function and those that were inlined into it. `place` is nullable. */
uint32_t wpl_stream_native_frames(WplStream *stream, uint32_t caller, const char *function,
                                  const char *module, const WplSourcePlace *place);

/* How busy things are right now, in percent, for a live display. */
typedef enum {
  WPL_LOAD_CPU, /* of one core, summed over the program's processes */
  WPL_LOAD_GPU, /* of the busiest GPU */
  WPL_N_LOADS,
} WplLoad;

void wpl_stream_set_load(WplStream *stream, WplLoad load, int64_t percent);

/* Of the current capture. */
typedef struct {
  int64_t begin;
  uint64_t n_events;
  int64_t gpu_work_ns;        /* summed over all streams */
  int64_t loads[WPL_N_LOADS]; /* -1 until it is measured */
} WplStreamTotals;

WplStreamTotals wpl_stream_totals(const WplStream *stream);
