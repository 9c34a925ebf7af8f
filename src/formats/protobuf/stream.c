#include "formats/protobuf/stream.h"

#include "base/background.h"
#include "base/error.h"
#include "base/i18n.h"
#include "formats/files/packed.h"
#include "formats/import-aids.h"
#include "formats/sources.h"

#define BLOCK_BYTES (256 << 10)
/* A block fits behind what is left of the last. */
#define FIRST_CAPACITY (2 * (size_t)BLOCK_BYTES)
#define MAX_HEAD_BYTES 21 /* a key and a number, and a byte that shows that they are too long */
#define MAX_HELD_MB 256

typedef struct {
  WplProtoDamage cause;
  int64_t offset;
} Damage;

/* The next block is read and unpacked in the background, and `file` is that thread's meanwhile. */
typedef struct {
  WplPacked *file;
  WplBackground thread;
  size_t at, size;
  uint8_t bytes[BLOCK_BYTES];
} Ahead;

struct WplProtoStream {
  const char *path;
  Ahead *ahead;
  double fraction;
  WplWriter *writer;
  const WplProgress *progress;
  WplProtoStream *leader; /* itself, unless it is a scout */

  uint8_t *buffer;
  size_t capacity, at, size;
  int64_t buffer_offset;
  int64_t n_to_skip; /* the present field's bytes */
  gboolean is_drained, is_cut;

  Damage end;             /* that stopped the walk */
  WplProtoDamage pending; /* in the loaded message */
  int64_t place;          /* of that message */
  Damage first_skipped;
  int64_t n_skipped;

  int64_t n_held;
  GError *error;
};

static const char *const causes[] = {
    [WPL_PROTO_OVERRUN] = N_("a field runs past the end of its message"),
    [WPL_PROTO_LONG_NUMBER] = N_("a number has more than 64 bits"),
    [WPL_PROTO_BAD_KEY] = N_("a field has no valid number or type"),
    [WPL_PROTO_BAD_COMPRESSION] = N_("compressed packets cannot be unpacked"),
};

static void read_block(void *data)
{
  Ahead *ahead = data;
  ahead->at = 0;
  ahead->size = wpl_packed_read(ahead->file, ahead->bytes, BLOCK_BYTES);
}

static WplPacked *await_file(WplProtoStream *stream)
{
  wpl_background_wait(&stream->ahead->thread);
  return stream->ahead->file;
}

WplProtoStream *wpl_proto_stream_open(const char *path, WplWriter *writer,
                                      const WplProgress *progress, GError **error)
{
  WplPacked *file = wpl_packed_open(path, error);
  if (!file)
    return NULL;
  const char *member;
  WplProtoStream *stream = g_new(WplProtoStream, 1);
  *stream = (WplProtoStream){path,
                             g_new0(Ahead, 1),
                             .writer = writer,
                             .progress = progress,
                             .leader = stream,
                             .buffer = g_malloc(FIRST_CAPACITY),
                             .capacity = FIRST_CAPACITY,
                             .is_drained = !wpl_packed_next(file, &member)};
  stream->ahead->file = file;
  if (!stream->is_drained)
    read_block(stream->ahead);
  return stream;
}

WplProtoStream *wpl_proto_stream_scout(WplProtoStream *stream)
{
  WplProtoStream *scout = stream->error ? NULL
                                        : wpl_proto_stream_open(stream->path, stream->writer,
                                                                stream->progress, &stream->error);
  if (scout)
    scout->leader = stream;
  return scout;
}

void wpl_proto_stream_free(WplProtoStream *stream)
{
  wpl_background_clear(&stream->ahead->thread);
  wpl_packed_free(stream->ahead->file);
  g_free(stream->ahead);
  g_free(stream->buffer);
  g_clear_error(&stream->error);
  g_free(stream);
}

static gboolean has_stopped(const WplProtoStream *stream)
{
  return stream->leader->error || stream->is_cut || stream->end.cause;
}

gboolean wpl_proto_stream_goes_on(const WplProtoStream *stream)
{
  return !stream->leader->error;
}

int64_t wpl_proto_stream_place(const WplProtoStream *stream)
{
  return stream->end.offset;
}

void wpl_proto_stream_set_place(WplProtoStream *stream, int64_t offset)
{
  stream->place = offset;
}

void wpl_proto_stream_give_up(WplProtoStream *stream, WplProtoDamage cause)
{
  stream->end.cause = cause;
}

static int64_t offset_of(const WplProtoStream *stream)
{
  return stream->buffer_offset + (int64_t)stream->at;
}

/* Returns whether `n_wanted` bytes lie ready. */
static gboolean refill(WplProtoStream *stream, size_t n_wanted)
{
  WplProtoStream *leader = stream->leader;
  stream->buffer_offset += (int64_t)stream->at;
  stream->size -= stream->at;
  memmove(stream->buffer, stream->buffer + stream->at, stream->size);
  stream->at = 0;
  while (stream->size < n_wanted && !stream->is_drained && !leader->error) {
    /* Step by step, because a damaged length may promise bytes that are not there. */
    if (stream->size == stream->capacity) {
      stream->capacity = MIN(2 * stream->capacity, n_wanted);
      stream->buffer = g_realloc(stream->buffer, stream->capacity);
    }
    WplPacked *file = await_file(stream);
    Ahead *ahead = stream->ahead;
    size_t got = MIN(stream->capacity - stream->size, ahead->size - ahead->at);
    memcpy(stream->buffer + stream->size, ahead->bytes + ahead->at, got);
    stream->size += got;
    ahead->at += got;
    stream->is_drained = ahead->at == ahead->size && ahead->size < BLOCK_BYTES;
    stream->fraction = wpl_packed_fraction(file);
    if (wpl_packed_check(file, &leader->error) &&
        wpl_writer_check(stream->writer, &leader->error) &&
        wpl_progress_step(stream->progress, _("Reading"), leader->fraction, &leader->error) &&
        ahead->at == BLOCK_BYTES)
      wpl_background_start(&ahead->thread, read_block, ahead);
  }
  return stream->size >= n_wanted;
}

static inline gboolean has_bytes(WplProtoStream *stream, size_t n_wanted)
{
  return stream->size - stream->at >= n_wanted || refill(stream, n_wanted);
}

static void skip_field(WplProtoStream *stream)
{
  while (stream->n_to_skip > 0 && !has_stopped(stream)) {
    stream->is_cut = !has_bytes(stream, 1);
    size_t step = MIN((size_t)stream->n_to_skip, stream->size - stream->at);
    stream->at += step;
    stream->n_to_skip -= (int64_t)step;
  }
}

gboolean wpl_proto_stream_next(WplProtoStream *stream, int64_t end, WplField *field)
{
  skip_field(stream);
  int64_t offset = offset_of(stream);
  if (has_stopped(stream) || offset >= end)
    return FALSE;
  gboolean is_near_end = !has_bytes(stream, MAX_HEAD_BYTES);
  if (stream->at == stream->size) {
    stream->is_cut = end != WPL_PROTO_WHOLE_FILE;
    return FALSE;
  }
  field->rest = (WplMessage){stream->buffer + stream->at, stream->buffer + stream->size};
  WplProtoDamage damage = wpl_field_read_head(field);
  if (damage == WPL_PROTO_OVERRUN && is_near_end) {
    stream->is_cut = TRUE;
    return FALSE;
  }
  stream->at = (size_t)(field->rest.at - stream->buffer);
  uint64_t length = !damage && wpl_field_has_bytes(field) ? field->value : 0;
  if (!damage && (offset_of(stream) > end || length > (uint64_t)(end - offset_of(stream))))
    damage = WPL_PROTO_OVERRUN;
  stream->end = (Damage){damage, offset};
  stream->n_to_skip = damage ? 0 : (int64_t)length;
  return !damage;
}

int64_t wpl_proto_stream_enter(WplProtoStream *stream)
{
  int64_t end = offset_of(stream) + stream->n_to_skip;
  stream->n_to_skip = 0;
  return MIN(end, WPL_PROTO_WHOLE_FILE - 1);
}

void wpl_proto_stream_refuse_size(WplProtoStream *stream)
{
  if (!stream->leader->error)
    wpl_error_in_file(&stream->leader->error, WPL_ERROR_LIMIT, stream->path,
                      _("the message at byte %lld is longer than %d MB"), (long long)stream->place,
                      WPL_PROTO_MAX_MESSAGE_MB);
}

gboolean wpl_proto_stream_load(WplProtoStream *stream, WplField *field)
{
  stream->place = stream->end.offset;
  if (stream->n_to_skip > (int64_t)WPL_PROTO_MAX_MESSAGE_MB << 20) {
    /* Unless the file is that long, the length is what is wrong. */
    skip_field(stream);
    if (stream->is_cut)
      stream->end.cause = WPL_PROTO_OVERRUN;
    else
      wpl_proto_stream_refuse_size(stream);
    return FALSE;
  }
  stream->is_cut = !has_bytes(stream, (size_t)stream->n_to_skip);
  if (stream->is_cut)
    return FALSE;
  const uint8_t *at = stream->buffer + stream->at;
  field->bytes = (WplMessage){at, at + stream->n_to_skip, &stream->pending};
  return TRUE;
}

gboolean wpl_proto_stream_was_sound(WplProtoStream *stream)
{
  if (G_LIKELY(!stream->pending))
    return TRUE;
  if (stream->n_skipped++ == 0)
    stream->first_skipped = (Damage){stream->pending, stream->place};
  stream->pending = WPL_PROTO_SOUND;
  return FALSE;
}

void wpl_proto_stream_pass_on_damage(WplProtoStream *scout)
{
  if (scout->leader->n_skipped == 0)
    scout->leader->first_skipped = scout->first_skipped;
  scout->leader->n_skipped += scout->n_skipped;
  scout->n_skipped = 0;
}

void wpl_proto_stream_count_unpacked(WplProtoStream *stream, size_t n_bytes)
{
  WplPacked *file = await_file(stream);
  wpl_packed_count(file, n_bytes);
  if (!stream->leader->error)
    wpl_packed_check(file, &stream->leader->error);
}

void wpl_proto_stream_hold(WplProtoStream *stream, int64_t n_bytes)
{
  WplProtoStream *leader = stream->leader;
  leader->n_held += n_bytes;
  if (leader->n_held > (int64_t)MAX_HELD_MB << 20 && !leader->error)
    wpl_error_in_file(&leader->error, WPL_ERROR_LIMIT, stream->path,
                      _("its names and tracks take more than %d MB"), MAX_HELD_MB);
}

static void tell_damage(WplWriter *writer, const char *name, int64_t count, const char *sentence,
                        Damage damage)
{
  g_autofree char *message = g_strdup_printf("%s: byte %" G_GINT64_FORMAT ", %s", sentence,
                                             damage.offset, causes[damage.cause]);
  wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, name, count, message);
}

gboolean wpl_proto_stream_finish(WplProtoStream *stream, gboolean has_events, GError **error)
{
  if (stream->error) {
    g_propagate_error(error, g_error_copy(stream->error));
    return FALSE;
  }
  WplPackedState packing = wpl_packed_state(await_file(stream));
  Damage first = stream->n_skipped ? stream->first_skipped : stream->end;
  /* With no signature to go by, a file of another name may only have begun like a trace. */
  WplError code =
      wpl_source_is_named_as_trace(stream->path) ? WPL_ERROR_DAMAGED : WPL_ERROR_FOREIGN;
  if (!has_events && packing != WPL_PACKED_SOUND)
    return wpl_error_in_file(error, code, stream->path,
                             _("the compressed data is damaged or cut short, before any event"));
  if (!has_events && first.cause)
    return wpl_error_in_file(error, code, stream->path,
                             _("it is damaged at byte %lld, before any event: %s"),
                             (long long)first.offset, _(causes[first.cause]));
  if (!has_events && stream->is_cut)
    return wpl_error_in_file(error, code, stream->path, _("it is cut short, before any event"));
  if (stream->n_skipped)
    tell_damage(stream->writer, "message_damaged", stream->n_skipped,
                N_("Damaged messages were left out"), stream->first_skipped);
  if (stream->end.cause)
    tell_damage(stream->writer, "protobuf_damaged", 1,
                N_("The file is damaged, and was read up to the damage"), stream->end);
  wpl_importer_note_end(stream->writer, packing, stream->is_cut && !stream->end.cause);
  return TRUE;
}
