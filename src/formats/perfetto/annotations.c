/* A track event's arguments. Lists and dictionaries become JSON text, as they are in a JSON trace.
 */
#include "formats/chrome/parser.h"
#include "formats/perfetto/import-private.h"

#include <inttypes.h>
#include <yajl/yajl_gen.h>

enum {
  NAME_ID = WPL_VARINT(1),
  BOOLEAN = WPL_VARINT(2),
  UNSIGNED = WPL_VARINT(3),
  SIGNED = WPL_VARINT(4),
  REAL = WPL_FIXED(5),
  TEXT = WPL_BYTES(6),
  POINTER = WPL_VARINT(7),
  OLD_NESTED = WPL_BYTES(8),
  OLD_JSON = WPL_BYTES(9),
  NAME = WPL_BYTES(10),
  MEMBER = WPL_BYTES(11),
  ITEM = WPL_BYTES(12),
  PROTOBUF = WPL_BYTES(14),
  TEXT_ID = WPL_VARINT(17),
};

void wpl_perfetto_clear_record(WplPerfettoImport *import)
{
  WplChromeRecord *record = &import->record;
  record->fields[WPL_CHROME_NAME] = record->fields[WPL_CHROME_CATEGORY] = NULL;
  record->args.n_items = import->texts.n_bytes = 0;
  record->lost_args = FALSE;
}

/* Sets `nesting` to MEMBER or ITEM if it has those, and otherwise to 0. */
G_ALWAYS_INLINE static inline WplArg read_plain(WplPerfettoImport *import,
                                                const WplMessage *annotation, uint32_t *nesting)
{
  const char *key = "";
  /* An empty list is written as no value at all. */
  WplArg arg = {.type = WPL_ARG_JSON, .text = "[]"};
  *nesting = 0;
  WPL_FOR_FIELDS (field, *annotation) {
    switch (field.key) {
    case NAME_ID:
      key = wpl_perfetto_text(import, WPL_PERFETTO_ARG_NAMES, field.value);
      break;
    case NAME:
      key = wpl_texts_add(&import->texts, field.bytes);
      break;
    case BOOLEAN:
      arg = (WplArg){.type = WPL_ARG_JSON, .text = field.value ? "true" : "false"};
      break;
    case UNSIGNED:
    case POINTER:
      arg = wpl_unsigned_arg(NULL, field.value);
      break;
    case SIGNED:
      arg = WPL_INT_ARG(NULL, (int64_t)field.value);
      break;
    case REAL:
      arg = wpl_real_arg(NULL, wpl_bits_as_double(field.value));
      break;
    case TEXT:
    case OLD_JSON:
      arg = WPL_TEXT_ARG(NULL, wpl_texts_add(&import->texts, field.bytes));
      break;
    case TEXT_ID:
      arg = WPL_TEXT_ARG(NULL, wpl_perfetto_text(import, WPL_PERFETTO_ARG_TEXTS, field.value));
      break;
    case OLD_NESTED:
    case PROTOBUF:
      arg = WPL_TEXT_ARG(NULL, NULL);
      break;
    case MEMBER:
    case ITEM:
      *nesting = field.key;
      break;
    default:
      break;
    }
  }
  arg.key = key;
  return arg;
}

typedef struct {
  WplPerfettoImport *import;
  yajl_gen generator;
  size_t size;
  char text[WPL_MAX_TEXT_BYTES + 1];
} Json;

static void print_json(void *context, const char *text, size_t size)
{
  Json *json = context;
  size = MIN(size, sizeof json->text - json->size);
  memcpy(json->text + json->size, text, size);
  json->size += size;
}

static void write_text(Json *json, const char *text)
{
  json->import->record.lost_args |= !text;
  yajl_gen_string(json->generator, (const unsigned char *)(text ? text : ""),
                  text ? strlen(text) : 0);
}

static void write_plain(Json *json, WplArg arg)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (arg.type == WPL_ARG_TEXT) {
    write_text(json, arg.text);
    return;
  }
  if (arg.type == WPL_ARG_DOUBLE)
    g_ascii_dtostr(digits, sizeof digits, arg.real);
  else if (arg.type != WPL_ARG_JSON)
    g_snprintf(digits, sizeof digits, arg.type == WPL_ARG_INT ? "%" PRId64 : "%" PRIu64,
               arg.integer);
  const char *word = arg.type == WPL_ARG_JSON ? arg.text : digits;
  yajl_gen_number(json->generator, word, strlen(word));
}

static void write_nested(Json *json, const WplMessage *annotation, uint32_t nesting, int depth)
{
  (nesting == MEMBER ? yajl_gen_map_open : yajl_gen_array_open)(json->generator);
  json->import->record.lost_args |= depth == WPL_CHROME_MAX_DEPTH;
  WPL_FOR_FIELDS (field, *annotation) {
    if (field.key != nesting || depth == WPL_CHROME_MAX_DEPTH || json->size == sizeof json->text)
      continue;
    uint32_t inner;
    WplArg arg = read_plain(json->import, &field.bytes, &inner);
    if (nesting == MEMBER)
      write_text(json, arg.key);
    if (inner)
      write_nested(json, &field.bytes, inner, depth + 1);
    else
      write_plain(json, arg);
  }
  (nesting == MEMBER ? yajl_gen_map_close : yajl_gen_array_close)(json->generator);
}

static void read_nested(WplPerfettoImport *import, const WplMessage *annotation, uint32_t nesting,
                        WplArg *arg)
{
  g_autofree Json *json = g_new(Json, 1);
  json->import = import;
  json->generator = yajl_gen_alloc(NULL);
  json->size = 0;
  yajl_gen_config(json->generator, yajl_gen_print_callback, print_json, json);
  size_t n_before = import->texts.n_bytes;
  write_nested(json, annotation, nesting, 1);
  yajl_gen_free(json->generator);
  import->texts.n_bytes = n_before;
  const uint8_t *text = (const uint8_t *)json->text;
  arg->text = wpl_texts_add(&import->texts, (WplMessage){text, text + json->size});
  /* What was cut is no longer JSON. */
  arg->type = json->size < sizeof json->text ? WPL_ARG_JSON : WPL_ARG_TEXT;
}

void wpl_perfetto_add_annotation(WplPerfettoImport *import, const WplMessage *annotation)
{
  /* Most are an interned name and a whole number. */
  const WplDecodedField *fields = annotation->decoded;
  if (fields && fields[0].key == NAME_ID &&
      annotation->at + fields[0].n_head_bytes < annotation->end &&
      annotation->at + fields[0].n_head_bytes + fields[1].n_head_bytes == annotation->end &&
      (fields[1].key == SIGNED || (fields[1].key == UNSIGNED && fields[1].value <= INT64_MAX))) {
    const char *key = wpl_perfetto_text(import, WPL_PERFETTO_ARG_NAMES, fields[0].value);
    wpl_chrome_record_add(&import->record, WPL_INT_ARG(key, (int64_t)fields[1].value));
    return;
  }
  uint32_t nesting;
  WplArg arg = read_plain(import, annotation, &nesting);
  if (nesting)
    read_nested(import, annotation, nesting, &arg);
  wpl_chrome_record_add(&import->record, arg);
}
