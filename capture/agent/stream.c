#include "agent/stream.h"

#include "agent/code/source-files.h"
#include "agent/map.h"
#include "agent/memory.h"
#include "wire/arena.h"
#include "wire/secrets.h"

#include <zstd.h>

/* Small enough to stay in the processor's cache from writing to compressing. */
#define PACKET_RECORDS_SIZE (256 << 10)
#define COMPRESSION_LEVEL (-1)
#define MAX_DESCRIPTIONS 4096

struct WplStream {
  WplLink *link;
  WplBuffer *sink;
  WplStreamObserver observer;
  void *observer_data;
  ZSTD_CCtx *compressor;
  bool open, is_tracing;
  int64_t closing_time; /* WPL_NEVER while host events are taken */
  uint32_t segment;
  int64_t epoch_ns;
  WplStreamTotals totals;
  WplMap frames;       /* to ids */
  WplMap descriptions; /* to owned records */

  uint32_t pid, tid;
  bool origin_is_written;
  uint64_t previous_start;
  size_t used;
  _Alignas(WplRecord) char records[PACKET_RECORDS_SIZE];
  char compressed[ZSTD_COMPRESSBOUND(PACKET_RECORDS_SIZE)];
};

WplStream *wpl_stream_new(WplLink *link)
{
  WplStream *stream = wpl_allocate(sizeof *stream);
  stream->link = link;
  stream->compressor = ZSTD_createCCtx();
  if (!stream->compressor)
    abort();
  ZSTD_CCtx_setParameter(stream->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
  ZSTD_CCtx_setParameter(stream->compressor, ZSTD_c_checksumFlag, 1);
  return stream;
}

void wpl_stream_free(WplStream *stream)
{
  ZSTD_freeCCtx(stream->compressor);
  wpl_map_clear(&stream->frames, NULL);
  wpl_map_clear(&stream->descriptions, free);
  free(stream);
}

void wpl_stream_divert(WplStream *stream, WplBuffer *sink)
{
  stream->sink = sink;
}

void wpl_stream_observe(WplStream *stream, WplStreamObserver observer, void *data)
{
  stream->observer = observer;
  stream->observer_data = data;
}

void wpl_stream_flush(WplStream *stream)
{
  if (stream->used == 0)
    return;
  size_t size = ZSTD_compress2(stream->compressor, stream->compressed, sizeof stream->compressed,
                               stream->records, stream->used);
  if (ZSTD_isError(size))
    abort();
  if (stream->sink)
    wpl_packet_append(stream->sink, WPL_PACKET_RECORDS, stream->compressed, size);
  else
    wpl_link_send(stream->link, WPL_PACKET_RECORDS, stream->compressed, size);
  stream->used = 0;
  stream->previous_start = 0;
  stream->origin_is_written = false;
}

static void append(WplStream *stream, const WplRecord *record)
{
  WplRecord *copy = memcpy(stream->records + stream->used, record, record->size);
  stream->used += record->size;
  WplRecord head = *record;
  wpl_packet_encode_times(&head, &stream->previous_start);
  *copy = head;
}

void wpl_stream_set_origin(WplStream *stream, uint32_t pid, uint32_t tid)
{
  stream->origin_is_written &= stream->pid == pid && stream->tid == tid;
  stream->pid = pid;
  stream->tid = tid;
}

/* Counts the event, if it belongs to the capture. */
static bool admit(WplStream *stream, const WplRecord *event)
{
  bool is_of_gpu = wpl_record_is_of_gpu(event);
  bool is_traced =
      is_of_gpu || event->type <= WPL_RECORD_DRIVER_CALL || event->type == WPL_RECORD_EVENT;
  bool may_be_late = is_of_gpu || wpl_record_is_cuda_call(event) ||
                     (wpl_record_is_overhead(event) && event->end <= stream->closing_time);
  if (event->end < stream->totals.begin || (is_traced && !stream->is_tracing) ||
      (stream->closing_time != WPL_NEVER && !may_be_late))
    return false;
  stream->totals.n_events += !(event->flags & WPL_RECORD_PROVISIONAL);
  if (is_of_gpu && !wpl_record_is_sync(event))
    stream->totals.gpu_work_ns = (int64_t)((uint64_t)stream->totals.gpu_work_ns +
                                           (uint64_t)event->end - (uint64_t)event->start);
  return true;
}

void wpl_stream_put(WplStream *stream, const WplRecord *record)
{
  if (stream->observer && wpl_record_is_event(record))
    stream->observer(stream->observer_data, stream->pid, stream->tid, record);
  if (!stream->open || (wpl_record_is_event(record) && !admit(stream, record)))
    return;
  if (stream->used + sizeof(WplOriginRecord) + record->size > sizeof stream->records)
    wpl_stream_flush(stream);
  if (!stream->origin_is_written) {
    WplOriginRecord origin = {{sizeof origin, WPL_RECORD_ORIGIN, 0, record->start, record->start},
                              stream->pid,
                              stream->tid};
    append(stream, &origin.record);
    stream->origin_is_written = true;
  }
  append(stream, record);
}

static const WplRecord *assemble(WplRecordSpace *space, const WplRecord *head, WplTexts *texts)
{
  wpl_record_assemble(&space->record, wpl_record_measure(head, texts), head, texts);
  return &space->record;
}

void wpl_stream_write(WplStream *stream, const WplRecord *head, WplTexts *texts)
{
  WplRecordSpace space;
  wpl_stream_put(stream, assemble(&space, head, texts));
}

static uint64_t subject_of(const WplRecord *record)
{
  if (record->type == WPL_RECORD_GPU)
    return wpl_map_key("", ((const WplGpuHeader *)record)->device);
  if (record->type == WPL_RECORD_STREAM_NAME) {
    const WplStreamNameRecord *name = (const WplStreamNameRecord *)record;
    return wpl_map_key("stream", (uint64_t)name->pid << 32 | name->stream);
  }
  uint64_t key = wpl_map_key(wpl_record_text(record, 0), record->type);
  for (unsigned i = 1; record->type == WPL_RECORD_DIAGNOSTIC && i < WPL_MAX_RECORD_TEXTS; i++)
    key = wpl_map_key(wpl_record_text(record, i), key);
  return key;
}

void wpl_stream_describe(WplStream *stream, const WplRecord *record)
{
  if (stream->observer)
    stream->observer(stream->observer_data, stream->pid, stream->tid, record);
  uint64_t key = subject_of(record);
  WplRecord *earlier = wpl_map_get(&stream->descriptions, key);
  /* Names must leave room for diagnostics. One that is not kept holds for this segment. */
  if (!earlier && record->type == WPL_RECORD_STREAM_NAME &&
      stream->descriptions.size >= MAX_DESCRIPTIONS / 2) {
    wpl_stream_put(stream, record);
    return;
  }
  if (!earlier && stream->descriptions.size >= MAX_DESCRIPTIONS)
    return;
  /* A traced process knows more of a GPU than the agent does. */
  if (earlier && record->type == WPL_RECORD_GPU && !((const WplGpuRecord *)record)->sm_count)
    return;
  WplRecord *kept = wpl_duplicate(record, record->size);
  if (earlier && record->type == WPL_RECORD_DIAGNOSTIC) {
    int64_t *count = &((WplDiagnosticRecord *)kept)->count;
    (void)__builtin_add_overflow(*count, ((WplDiagnosticRecord *)earlier)->count, count);
  }
  free(earlier);
  wpl_map_put(&stream->descriptions, key, kept);
  wpl_stream_put(stream, kept);
}

void wpl_stream_set_info(WplStream *stream, const char *key, const char *value)
{
  WplRecordSpace space;
  /* The recorder has masked the command and the options, word by word. */
  char *masked = strncmp(key, "env.", strlen("env.")) == 0 ? wpl_mask_text(value) : NULL;
  wpl_stream_describe(stream, assemble(&space, &(WplRecord){.type = WPL_RECORD_INFO},
                                       WPL_TEXTS(key, masked ? masked : value)));
  free(masked);
}

void wpl_stream_diagnose(WplStream *stream, WplWireSeverity severity, const char *name,
                         int64_t count, const char *message, const char *detail)
{
  WplRecordSpace space;
  WplDiagnosticRecord head = {{.type = WPL_RECORD_DIAGNOSTIC}, count, severity};
  wpl_stream_describe(stream, assemble(&space, &head.record, WPL_TEXTS(name, message, detail)));
}

static void forget_mishaps(WplStream *stream)
{
  WplMap all = stream->descriptions;
  stream->descriptions = (WplMap){0};
  for (size_t i = 0; i < all.capacity; i++) {
    WplRecord *record = all.entries[i].value;
    if (record && record->type == WPL_RECORD_DIAGNOSTIC && ((WplDiagnosticRecord *)record)->count)
      free(record);
    else if (record)
      wpl_map_put(&stream->descriptions, all.entries[i].key, record);
  }
  wpl_map_clear(&all, NULL);
}

static void announce(WplStream *stream, const char *verb, int64_t time)
{
  wpl_stream_flush(stream);
  if (stream->sink)
    return;
  WplBuffer message = wpl_message_new(verb);
  wpl_message_add_number(&message, "elapsed", time - stream->totals.begin);
  wpl_link_send_message(stream->link, &message);
}

static void write_segment_head(WplStream *stream)
{
  stream->segment++;
  wpl_map_clear(&stream->frames, NULL);
  int64_t begin = stream->totals.begin;
  WplBeginRecord head = {{sizeof head, WPL_RECORD_BEGIN, 0, begin, begin}, stream->epoch_ns};
  append(stream, &head.record);
  for (size_t i = 0; i < stream->descriptions.capacity; i++)
    if (stream->descriptions.entries[i].key)
      wpl_stream_put(stream, stream->descriptions.entries[i].value);
}

void wpl_stream_begin(WplStream *stream, int64_t now, bool is_tracing)
{
  stream->open = true;
  stream->is_tracing = is_tracing;
  stream->closing_time = WPL_NEVER;
  stream->totals = (WplStreamTotals){now, .loads = {-1, -1}};
  stream->epoch_ns = wpl_clock_read(CLOCK_REALTIME) - (wpl_clock_read(CLOCK_MONOTONIC) - now);
  announce(stream, "began", now);
  write_segment_head(stream);
  wpl_stream_flush(stream);
}

void wpl_stream_begin_segment(WplStream *stream, int64_t now)
{
  announce(stream, "segment", now);
  write_segment_head(stream);
}

void wpl_stream_close_to_host_events(WplStream *stream, int64_t end)
{
  stream->closing_time = end;
}

void wpl_stream_end(WplStream *stream, int64_t end)
{
  wpl_stream_put(stream, &(WplRecord){sizeof(WplRecord), WPL_RECORD_END, 0, end, end});
  announce(stream, "ended", end);
  stream->open = false;
  forget_mishaps(stream);
}

bool wpl_stream_is_tracing(const WplStream *stream)
{
  return stream->is_tracing;
}

uint32_t wpl_stream_segment(const WplStream *stream)
{
  return stream->segment;
}

static uint32_t write_frame(WplStream *stream, uint32_t caller, WplWireFrameKind kind,
                            const char *function, const char *module, const char *file,
                            uint32_t line)
{
  uint64_t key = wpl_map_key(function, wpl_map_key(module, (uint64_t)caller << 32 | line));
  key = file ? wpl_map_key(file, key) : key;
  uint32_t id = (uintptr_t)wpl_map_get(&stream->frames, key);
  if (id || !stream->open)
    return id;
  id = stream->frames.size + 1;
  wpl_map_put(&stream->frames, key, (void *)(uintptr_t)id);
  WplFrameRecord frame = {{.type = WPL_RECORD_FRAME}, id, caller, line, kind};
  wpl_stream_write(stream, &frame.record, WPL_TEXTS(function, module, file));
  if (kind == WPL_WIRE_FRAME_PYTHON || file)
    wpl_source_files_note(stream, file ? file : module, line);
  return id;
}

uint32_t wpl_stream_frame(WplStream *stream, uint32_t caller, WplWireFrameKind kind,
                          const char *function, const char *module, uint32_t line)
{
  return write_frame(stream, caller, kind, function, module, NULL, line);
}

uint32_t wpl_stream_native_frames(WplStream *stream, uint32_t caller, const char *function,
                                  const char *module, const WplSourcePlace *place)
{
  if (!place)
    return write_frame(stream, caller, WPL_WIRE_FRAME_NATIVE, function, module, NULL, 0);
  for (; place; place = place->inlined)
    caller = write_frame(stream, caller, WPL_WIRE_FRAME_NATIVE,
                         place->function ? place->function : function, module,
                         place->line ? place->file : NULL, place->line);
  return caller;
}

void wpl_stream_set_load(WplStream *stream, WplLoad load, int64_t percent)
{
  stream->totals.loads[load] = percent;
}

WplStreamTotals wpl_stream_totals(const WplStream *stream)
{
  return stream->totals;
}
