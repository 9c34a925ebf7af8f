/* Writes a report. Events may come in any order and memory stays bounded: they wait in sorted runs
 * in a scratch file until wpl_writer_finish() lays them out. The report gets its name only then.
 *
 * Use a writer from one thread at a time. Calls that take no GError never fail: the first trouble
 * is kept, later calls do nothing, and wpl_writer_check() or wpl_writer_finish() reports it.
 * Strings are copied, made valid UTF-8 and cut at WPL_MAX_TEXT_BYTES; NULL stands for "". */
#pragma once

#include "base/progress.h"
#include "report/report.h"

typedef struct WplWriter WplWriter;

/* Fails with G_IO_ERROR_EXISTS when `path` exists and `replace` is FALSE. */
WplWriter *wpl_writer_new(const char *path, gboolean replace, GError **error);

/* Without a successful wpl_writer_finish(), leaves nothing behind. */
void wpl_writer_free(WplWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplWriter, wpl_writer_free)

/* Takes less memory, which costs little time where events come nearly in order. */
void wpl_writer_shrink_buffers(WplWriter *writer);

gboolean wpl_writer_check(WplWriter *writer, GError **error);
gboolean wpl_writer_finish(WplWriter *writer, const WplProgress *progress, GError **error);

/* While it finishes, the writer shows `inspect` the events, so that it can add diagnostics. That
 * report has no info or diagnostics yet. */
typedef void (*WplInspectFunc)(WplWriter *writer, WplReport *report);
void wpl_writer_set_inspector(WplWriter *writer, WplInspectFunc inspect);

/* Each of these finds the track or makes it, by one hash look-up. */
WplTrackId wpl_writer_process(WplWriter *writer, int64_t pid);
WplTrackId wpl_writer_thread(WplWriter *writer, WplTrackId process, int64_t tid);
WplTrackId wpl_writer_gpu(WplWriter *writer, int64_t device);
WplTrackId wpl_writer_stream(WplWriter *writer, WplTrackId gpu, WplTrackId process, int64_t context,
                             int64_t stream);
/* Any other track, known by its parent (or 0), type and name. */
WplTrackId wpl_writer_track(WplWriter *writer, WplTrackId parent, WplTrackType type,
                            const char *name);
/* The same for a track under a GPU that belongs to one process: SYNC, ALLOCATIONS. */
WplTrackId wpl_writer_gpu_track(WplWriter *writer, WplTrackId gpu, WplTrackId process,
                                WplTrackType type, const char *name);

/* Always makes one: another host's GPU that has the same number. */
WplTrackId wpl_writer_another_gpu(WplWriter *writer, int64_t device);

/* Tracks made so far can no longer be found, so that the next input's process 7 or GPU 0 is a new
 * one. */
void wpl_writer_begin_input(WplWriter *writer);

/* These may come at any time before wpl_writer_finish(); the last call wins. */
void wpl_writer_set_track_name(WplWriter *writer, WplTrackId track, const char *name);
void wpl_writer_set_track_unit(WplWriter *writer, WplTrackId track, const char *unit);
void wpl_writer_set_track_args(WplWriter *writer, WplTrackId track, WplArgsId args);

/* Each costs a hash of its text, so keep the ids of what repeats. Equal labels and equal frames
 * always get the same id; equal argument sets do while they are recent. */
WplLabelId wpl_writer_label(WplWriter *writer, const WplLabel *label);
WplArgsId wpl_writer_args(WplWriter *writer, const WplArg *args, size_t n_args);
WplStackId wpl_writer_frame(WplWriter *writer, const WplFrame *frame);

/* Of events with the same start and end, the one added first is the outer one. An event that ends
 * before it starts, or lies beyond WPL_MAX_TIME, is left out and counted in the diagnostics. So is
 * a GPU's work or call at time 0, far from all else, which stands for an unknown time. GPU
 * and PROCESS tracks take no events: their lanes are derived. */
void wpl_writer_add(WplWriter *writer, WplTrackId track, const WplEvent *event);
void wpl_writer_add_counter(WplWriter *writer, WplTrackId track, int64_t time, double value);

/* Sorts events that are not yet fit to add, as the writer sorts its own: by start, the longer
 * first, then in the order of adding, and in bounded memory. Only the lowest 8 bits of flags are
 * kept. */
typedef struct WplEventQueue WplEventQueue;
typedef gboolean (*WplBatchFunc)(const WplEvent *events, size_t n_events, void *user_data);

WplEventQueue *wpl_event_queue_new(WplWriter *writer);
void wpl_event_queue_free(WplEventQueue *queue);
void wpl_event_queue_add(WplEventQueue *queue, const WplEvent *event);
/* Gives all events in order, in batches, until `take` returns FALSE. That may use the writer. */
void wpl_event_queue_drain(WplEventQueue *queue, WplBatchFunc take, void *user_data);

/* The span of the events added so far; {0, 0} with none. */
WplSpan wpl_writer_span(WplWriter *writer);
uint64_t wpl_writer_n_events(const WplWriter *writer);

void wpl_writer_set_info(WplWriter *writer, const char *key, const char *value);
void wpl_writer_set_info_int(WplWriter *writer, const char *key, int64_t value);
gboolean wpl_writer_has_info(const WplWriter *writer, const char *key);

/* Adds `count` to the diagnostic with this name and message. The message should read well beside a
 * count and not hold it. */
void wpl_writer_diagnose(WplWriter *writer, WplSeverity severity, const char *name, int64_t count,
                         const char *message);
