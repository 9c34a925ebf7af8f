/* Finds tracks and names, and remembers them, since the wire spells everything out each time. */
#include "formats/wire/reader-private.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The demangler's stack grows with its input, and its output can grow exponentially. */
#define MAX_MANGLED_LENGTH 8192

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

typedef struct {
  GString *text;
  jmp_buf too_long;
} Demangling;

static void append_piece(const char *piece, size_t length, void *data)
{
  Demangling *demangling = data;
  g_string_append_len(demangling->text, piece, (gssize)length);
  /* This form of the demangler allocates nothing, so it can be left at any point. */
  if (demangling->text->len > WPL_MAX_TEXT_BYTES)
    longjmp(demangling->too_long, 1);
}

static gboolean demangle(const char *name, Demangling *demangling)
{
  if (setjmp(demangling->too_long))
    return TRUE;
  return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                    append_piece, demangling);
}

const char *wpl_wire_demangle(WplWireReader *reader, const char *name)
{
  if (!g_str_has_prefix(name, "_Z") || strlen(name) > MAX_MANGLED_LENGTH)
    return name;
  char *known = g_hash_table_lookup(reader->demangled, name);
  if (!known) {
    Demangling demangling = {g_string_new(NULL)};
    if (!demangle(name, &demangling))
      g_string_assign(demangling.text, name);
    known = g_string_free(demangling.text, FALSE);
    g_hash_table_insert(reader->demangled, g_strdup(name), known);
  }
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
