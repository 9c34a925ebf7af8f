/* Finds tracks and names, and remembers them, since the wire spells everything out each time. */
#include "formats/wire/reader-private.h"

#include "formats/demangle.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

WplWireMemo *wpl_wire_memo(WplWireReader *reader, unsigned type, const void *bytes, size_t size)
{
  uint64_t origin = (uint64_t)reader->origin.pid << 32 | reader->origin.tid;
  uint64_t hash = XXH3_64bits(bytes, size) + (origin * WPL_N_RECORD_TYPES + type) * XXH_PRIME64_1;
  WplWireMemo *memo = &reader->memos[(hash >> 32) % WPL_WIRE_N_MEMOS];
  if (memo->hash != hash)
    *memo = (WplWireMemo){hash};
  return memo;
}

WplWireMemo *wpl_wire_memo_of_tail(WplWireReader *reader, const WplRecord *record,
                                   const void *field)
{
  size_t offset = (const char *)field - (const char *)record;
  return wpl_wire_memo(reader, record->type, field, record->size - offset);
}

const char *wpl_wire_demangle(WplWireReader *reader, const char *name)
{
  if (!wpl_name_is_mangled(name))
    return name;
  char *known = g_hash_table_lookup(reader->demangled, name);
  if (!known)
    g_hash_table_insert(reader->demangled, g_strdup(name), known = wpl_demangle(name));
  return known;
}

void *wpl_wire_thread_key(WplWireOrigin origin)
{
  return GSIZE_TO_POINTER((uint64_t)origin.pid << 32 | origin.tid);
}

WplTrackId wpl_wire_process(WplWireReader *reader)
{
  WplTrackId *track = &reader->thread_tracks[WPL_TRACK_PROCESS];
  if (!*track) {
    *track = wpl_writer_process(reader->writer, reader->origin.pid);
    g_hash_table_add(reader->used_processes, GUINT_TO_POINTER(reader->origin.pid));
  }
  return *track;
}

WplTrackId wpl_wire_thread(WplWireReader *reader)
{
  WplTrackId *track = &reader->thread_tracks[WPL_TRACK_THREAD];
  if (!*track) {
    *track = wpl_writer_thread(reader->writer, wpl_wire_process(reader), reader->origin.tid);
    g_hash_table_add(reader->used_threads, wpl_wire_thread_key(reader->origin));
  }
  return *track;
}

WplTrackId wpl_wire_gpu(WplWireReader *reader, uint32_t device)
{
  g_hash_table_add(reader->used_gpus, GUINT_TO_POINTER(device));
  return wpl_writer_gpu(reader->writer, device);
}
