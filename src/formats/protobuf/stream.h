/* Walks a file, plain or compressed, that is one protobuf message of any size. Only the fields that
 * are loaded are held in memory. The walk stops at a cut, at damage between fields, and at any
 * error; wpl_proto_stream_finish() then tells which it was. */
#pragma once

#include "formats/protobuf/fields.h"
#include "report/writer/writer.h"

#define WPL_PROTO_MAX_MESSAGE_MB 128
#define WPL_PROTO_WHOLE_FILE INT64_MAX

typedef struct WplProtoStream WplProtoStream;

/* The walk also stops when `writer` fails. */
WplProtoStream *wpl_proto_stream_open(const char *path, WplWriter *writer,
                                      const WplProgress *progress, GError **error);
/* A second walk over the same file, to read ahead. It shows no progress, and its errors stop the
 * first one, which must outlive it. NULL if the file can't be opened. */
WplProtoStream *wpl_proto_stream_scout(WplProtoStream *stream);
void wpl_proto_stream_free(WplProtoStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplProtoStream, wpl_proto_stream_free)

/* The next field of the message that ends at the offset `end`. Its bytes are passed over, unless
 * they are entered or loaded. */
gboolean wpl_proto_stream_next(WplProtoStream *stream, int64_t end, WplField *field);
/* Goes on within the field. Returns the offset at which it ends. */
int64_t wpl_proto_stream_enter(WplProtoStream *stream);
/* Sets the field's bytes, which live until the next call. */
gboolean wpl_proto_stream_load(WplProtoStream *stream, WplField *field);

/* Where the present field begins, and the same for a message that is read later than it was loaded.
 */
int64_t wpl_proto_stream_place(const WplProtoStream *stream);
void wpl_proto_stream_set_place(WplProtoStream *stream, int64_t offset);

/* FALSE after an error. */
gboolean wpl_proto_stream_goes_on(const WplProtoStream *stream);
/* Stops at the present field, which no sound file has. */
void wpl_proto_stream_give_up(WplProtoStream *stream, WplProtoDamage cause);

/* FALSE if damage was met in what was loaded, since the last call. It is counted then. */
gboolean wpl_proto_stream_was_sound(WplProtoStream *stream);

/* Counts the damage that a scout met as that of the first walk, which won't read those messages. */
void wpl_proto_stream_pass_on_damage(WplProtoStream *scout);

/* Counts what was unpacked from a field towards the limit of packed files. */
void wpl_proto_stream_count_unpacked(WplProtoStream *stream, size_t n_bytes);

/* Counts memory that a reader keeps for names and tracks, or with a negative number gives back.
 * Past the limit, the walk stops with an error. */
void wpl_proto_stream_hold(WplProtoStream *stream, int64_t n_bytes);
/* Stops the walk because a message is larger than WPL_PROTO_MAX_MESSAGE_MB. */
void wpl_proto_stream_refuse_size(WplProtoStream *stream);

/* Fails at an error, and at a cut or damage that left no event. Otherwise those are diagnostics. */
gboolean wpl_proto_stream_finish(WplProtoStream *stream, gboolean has_events, GError **error);
