#include "formats/chrome/reader.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/chrome/import.h"
#include "formats/chrome/mender.h"
#include "formats/chrome/parser.h"
#include "formats/files/packed.h"
#include "formats/import-aids.h"

#include <stdatomic.h>

#define BLOCK_BYTES (512 << 10)
#define N_BLOCKS 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t\r\n"

/* YAJL holds a whole token in memory. */
#define MAX_TOKEN_MB 32

typedef struct {
  uint8_t *bytes;  /* terminated */
  size_t size;     /* less than BLOCK_BYTES in the last one */
  double fraction; /* of the file, at its end */
  GByteArray *records;
  GError *error;
} Block;

/* While blocks are under way, all but the first three belong to the parser's thread. */
typedef struct {
  const char *path;
  GAsyncQueue *filled, *parsed; /* of Block; the reader itself, in `filled`, is the end */
  WplChromeParser *parser;
  WplChromeMender *mender; /* NULL on the first reading */
  gboolean has_failed;
  atomic_bool needs_mending;
  int64_t n_bytes; /* before the present block */
  int64_t n_bytes_at_last_token;
} Reader;

static size_t mark_length(const char *text)
{
  return g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

gboolean wpl_chrome_may_begin_with(const char *head)
{
  const char *at = head + mark_length(head);
  at += strspn(at, SPACES);
  if (*at != '{' && *at != '[')
    return FALSE;
  const char *next = at + 1 + strspn(at + 1, SPACES);
  return strchr(*at == '{' ? "\"}" : "{]", *next) != NULL;
}

static gboolean refuse(const Reader *reader, int64_t offset, GError **error)
{
  WplChromeParserState state = wpl_chrome_parser_state(reader->parser);
  if (state.is_too_deep)
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, reader->path,
                             _("its JSON is nested more than %d deep"), WPL_CHROME_MAX_DEPTH);
  if (state.is_closed || state.n_tokens == 0)
    return wpl_error_in_file(error, WPL_ERROR_FOREIGN, reader->path,
                             _("this is not a Chrome JSON trace: it has no “traceEvents”"));
  return wpl_error_in_file(error, WPL_ERROR_DAMAGED, reader->path,
                           _("the JSON is damaged or cut short at byte %lld, before any event"),
                           (long long)offset);
}

static gboolean parse_bytes(Reader *reader, Block *block, GError **error)
{
  const uint8_t *at = block->bytes, *end = at + block->size;
  at += reader->n_bytes == 0 ? mark_length((const char *)at) : 0;
  if (reader->mender) {
    const GString *mended = wpl_chrome_mender_feed(reader->mender, (const char *)at,
                                                   (size_t)(end - at), block->size < BLOCK_BYTES);
    at = (const uint8_t *)mended->str;
    end = at + mended->len;
  }
  size_t n_used;
  while (!wpl_chrome_parser_feed(reader->parser, at, (size_t)(end - at), block->records, &n_used)) {
    at += n_used;
    WplChromeParserState state = wpl_chrome_parser_state(reader->parser);
    if (state.is_too_deep || state.n_tokens == 0 || reader->mender)
      return refuse(reader, reader->n_bytes, error);
    /* A comma after the last event, which many writers leave, is not worth a second reading. */
    if (!state.is_between_events || n_used == 0 || at[-1] != ']') {
      reader->needs_mending = TRUE;
      break;
    }
    wpl_chrome_parser_close_events(reader->parser);
  }
  return TRUE;
}

/* A list that an argument leaves open takes in all later events, with no error of syntax. Such a
 * file seems cut short within an event, yet its last bytes close the list of events. */
static gboolean ends_within_open_list(const Reader *reader, const Block *block)
{
  WplChromeParserState state = wpl_chrome_parser_state(reader->parser);
  if (block->size == BLOCK_BYTES || state.is_closed || state.is_between_events || !state.has_events)
    return FALSE;
  size_t size = block->size;
  while (size > 0 && g_ascii_isspace(block->bytes[size - 1]))
    size--;
  return size > 0 && (block->bytes[size - 1] == '}' || block->bytes[size - 1] == ']');
}

static gboolean parse_within_limits(Reader *reader, Block *block, GError **error)
{
  uint64_t n_tokens = wpl_chrome_parser_state(reader->parser).n_tokens;
  if (!parse_bytes(reader, block, error))
    return FALSE;
  if (!reader->mender && ends_within_open_list(reader, block))
    reader->needs_mending = TRUE;
  reader->n_bytes += (int64_t)block->size;
  if (wpl_chrome_parser_state(reader->parser).n_tokens != n_tokens)
    reader->n_bytes_at_last_token = reader->n_bytes;
  if (reader->n_bytes - reader->n_bytes_at_last_token > (int64_t)MAX_TOKEN_MB << 20)
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, reader->path,
                             _("a single JSON value in it is longer than %d MB"), MAX_TOKEN_MB);
  return TRUE;
}

static void *parse_blocks(void *data)
{
  Reader *reader = data;
  for (void *next; (next = g_async_queue_pop(reader->filled)) != reader;) {
    Block *block = next;
    g_byte_array_set_size(block->records, 0);
    if (!reader->has_failed && !reader->needs_mending)
      reader->has_failed = !parse_within_limits(reader, block, &block->error);
    g_async_queue_push(reader->parsed, block);
  }
  return NULL;
}

static void note_damage(WplChromeDamage damage, WplWriter *writer)
{
  if (damage.n_arguments)
    wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, "arguments_damaged", damage.n_arguments,
                        N_("Arguments that are not valid JSON were kept as text"));
  if (damage.n_values)
    wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, "value_damaged", damage.n_values,
                        N_("Names and other values that are not valid JSON were read as text"));
  if (damage.n_stretches)
    wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, "json_damaged", damage.n_stretches,
                        N_("Stretches of the file that are not valid JSON were left out"));
}

static gboolean finish(Reader *reader, WplPackedState packing, WplWriter *writer, GError **error)
{
  WplChromeParserState state = wpl_chrome_parser_state(reader->parser);
  gboolean is_whole = state.is_closed || (state.is_bare_list && state.is_between_events);
  if (packing != WPL_PACKED_SOUND && !state.has_events)
    return wpl_error_in_file(error, WPL_ERROR_DAMAGED, reader->path,
                             _("the compressed data is damaged or cut short, before any event"));
  if (!state.has_events)
    return refuse(reader, reader->n_bytes, error);
  wpl_importer_note_end(writer, packing, !is_whole);
  if (reader->mender)
    note_damage(wpl_chrome_mender_damage(reader->mender), writer);
  return TRUE;
}

typedef struct {
  WplChromeRecordFunc take;
  void *user_data;
  WplWriter *writer;
  const WplProgress *progress;
  WplChromeRecord *record;
  Block blocks[N_BLOCKS];
  WplPacked *file;
  gboolean is_drained;
} Pump;

static gboolean fill(Pump *pump, Block *block)
{
  if (pump->is_drained)
    return FALSE;
  block->size = wpl_packed_read(pump->file, block->bytes, BLOCK_BYTES);
  block->bytes[block->size] = '\0';
  block->fraction = wpl_packed_fraction(pump->file);
  pump->is_drained = block->size < BLOCK_BYTES;
  return TRUE;
}

static gboolean take_records(Pump *pump, Block *block, GError **error)
{
  if (block->error) {
    g_propagate_error(error, g_steal_pointer(&block->error));
    return FALSE;
  }
  for (size_t at = 0; at < block->records->len;) {
    at += wpl_chrome_record_unpack(pump->record, block->records->data + at);
    pump->take(pump->record, pump->user_data);
  }
  return wpl_writer_check(pump->writer, error) &&
         wpl_progress_step(pump->progress, _("Reading"), block->fraction, error);
}

/* Each block goes round: filled here, parsed there, emptied here. */
static gboolean run_pump(Pump *pump, Reader *reader, GError **error)
{
  GThread *parsing = g_thread_try_new("warpline-json", parse_blocks, reader, error);
  if (!parsing)
    return FALSE;
  int n_under_way = 0;
  while (n_under_way < N_BLOCKS && fill(pump, &pump->blocks[n_under_way]))
    g_async_queue_push(reader->filled, &pump->blocks[n_under_way++]);
  gboolean goes_on = TRUE;
  while (n_under_way > 0) {
    Block *block = g_async_queue_pop(reader->parsed);
    goes_on = goes_on && take_records(pump, block, error);
    if (goes_on && !reader->needs_mending && fill(pump, block))
      g_async_queue_push(reader->filled, block);
    else
      n_under_way--;
  }
  g_async_queue_push(reader->filled, reader);
  g_thread_join(parsing);
  return goes_on;
}

static gboolean read_file(Pump *pump, Reader *reader, GError **error)
{
  g_autoptr(WplPacked) file = pump->file = wpl_packed_open(reader->path, error);
  const char *member;
  if (!file)
    return FALSE;
  pump->is_drained = !wpl_packed_next(file, &member);
  return run_pump(pump, reader, error) && wpl_packed_check(file, error) &&
         (reader->needs_mending || finish(reader, wpl_packed_state(file), pump->writer, error));
}

gboolean wpl_chrome_read(const char *path, WplChromeRecordFunc take, void *user_data,
                         WplWriter *writer, const WplProgress *progress, GError **error)
{
  g_autoptr(WplChromeParser) parser = wpl_chrome_parser_new();
  g_autoptr(GAsyncQueue) filled = g_async_queue_new(), parsed = g_async_queue_new();
  g_autofree WplChromeRecord *record = g_new(WplChromeRecord, 1);
  Reader reader = {path, filled, parsed, parser};
  Pump pump = {take, user_data, writer, progress, record};
  for (size_t i = 0; i < N_BLOCKS; i++)
    pump.blocks[i] = (Block){g_malloc(BLOCK_BYTES + 1), .records = g_byte_array_new()};
  gboolean is_read = read_file(&pump, &reader, error);
  if (is_read && reader.needs_mending) {
    g_autoptr(WplChromeMender) mender = wpl_chrome_mender_new();
    wpl_chrome_parser_start_over(parser);
    is_read = read_file(&pump, &(Reader){path, filled, parsed, parser, mender}, error);
  }
  for (size_t i = 0; i < N_BLOCKS; i++) {
    g_free(pump.blocks[i].bytes);
    g_byte_array_unref(pump.blocks[i].records);
    g_clear_error(&pump.blocks[i].error);
  }
  return is_read;
}
