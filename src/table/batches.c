#include "table/batches.h"

#include "base/background.h"
#include "base/error.h"
#include "base/i18n.h"
#include "table/print-private.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define FORMAT_VERSION 1
/* No power of two, or the columns of a row would all compete for one set of the cache. */
#define MAX_ROWS 20000
#define MAX_TEXT_BYTES (16 << 20)
#define ROWS_AHEAD 16
#define PIPE_BYTES (1 << 20)

typedef union {
  int64_t integer; /* or the length of a text */
  double real;
} Value;

typedef struct {
  /* The cells of the batch. */
  uint8_t types[MAX_ROWS];
  Value values[MAX_ROWS];
  GString *text;
  unsigned seen; /* a bit for each of `types` */

  char *name;
  WplCellType type;
  uint8_t validity[MAX_ROWS / 8];
  int32_t offsets[MAX_ROWS + 1];
} Column;

struct WplBatches {
  WplRowSink sink;
  /* A batch is larger than a pipe, so the next one fills while `sender` waits for the reader. It
   * owns `out`, `outgoing` and `send_errno` meanwhile. */
  WplBackground sender;
  FILE *out;
  GString *outgoing;
  int send_errno;
  gboolean is_out_broken;
  Column *columns;
  size_t n_columns, n_rows, text_bytes;
  gboolean are_types_certain, has_begun;
  FILE *spool;
  size_t n_spooled;
  GError *error;
};

static WplCellType narrowest_type(WplColumnType type)
{
  switch (type) {
  case WPL_COLUMN_ANY:
    return WPL_CELL_EMPTY;
  case WPL_COLUMN_TEXT:
  case WPL_COLUMN_NAME:
    return WPL_CELL_TEXT;
  case WPL_COLUMN_AVERAGE:
  case WPL_COLUMN_MEASURE:
  case WPL_COLUMN_PERCENT:
  case WPL_COLUMN_BYTE_RATE:
    return WPL_CELL_REAL;
  default:
    return WPL_CELL_INTEGER;
  }
}

static void begin(WplRowSink *sink, const WplColumn *columns, size_t n_columns)
{
  static const WplPrintOptions unconverted = {.size_unit = WPL_SIZE_UNIT_B,
                                              .rate_unit = WPL_SIZE_UNIT_B};
  WplBatches *batches = (WplBatches *)sink;
  batches->columns = g_new0(Column, n_columns);
  batches->n_columns = n_columns;
  for (size_t i = 0; i < n_columns; i++) {
    Column *column = &batches->columns[i];
    column->name = wpl_column_heading(columns[i].title, columns[i].type, &unconverted);
    column->type = narrowest_type(columns[i].type);
    column->text = g_string_new(NULL);
  }
}

void wpl_batches_declare(WplBatches *batches, const WplCellType *types, gboolean are_certain)
{
  for (size_t i = 0; i < batches->n_columns; i++)
    batches->columns[i].type = types[i];
  batches->are_types_certain = are_certain;
}

static void widen_types(WplBatches *batches)
{
  for (size_t i = 0; i < batches->n_columns && !batches->error; i++) {
    Column *column = &batches->columns[i];
    WplCellType widest = (WplCellType)(g_bit_storage(column->seen) - 1);
    if (widest > column->type && batches->has_begun)
      g_set_error(&batches->error, WPL_ERROR, WPL_ERROR_FAILED,
                  _("the column “%s” has values of several types; give it one with CAST"),
                  column->name);
    column->type = MAX(column->type, widest);
  }
}

static void write_header(WplBatches *batches)
{
  static const char *const type_names[] = {[WPL_CELL_EMPTY] = "null",
                                           [WPL_CELL_INTEGER] = "int64",
                                           [WPL_CELL_REAL] = "float64",
                                           [WPL_CELL_TEXT] = "string"};
  g_autoptr(WplJson) json = wpl_json_new(batches->out, FALSE);
  wpl_json_begin_object(json, NULL);
  wpl_json_int(json, "version", FORMAT_VERSION);
  wpl_json_begin_array(json, "columns");
  for (size_t i = 0; i < batches->n_columns; i++) {
    wpl_json_begin_array(json, NULL);
    wpl_json_text(json, NULL, batches->columns[i].name);
    wpl_json_text(json, NULL, type_names[batches->columns[i].type]);
    wpl_json_end_array(json);
  }
  wpl_json_end_array(json);
  wpl_json_end_object(json);
  fputc('\n', batches->out);
  batches->has_begun = TRUE;
}

static gboolean is_ascii(const GString *text)
{
  uint64_t bits = 0, word;
  size_t at = 0;
  for (; at + sizeof word <= text->len; at += sizeof word) {
    memcpy(&word, text->str + at, sizeof word);
    bits |= word;
  }
  for (; at < text->len; at++)
    bits |= (uint8_t)text->str[at];
  return !(bits & UINT64_C(0x8080808080808080));
}

/* Spells out numbers, and mends what is not UTF-8, which Arrow's readers count on. */
static void rewrite_text(Column *column, size_t n_rows)
{
  g_autoptr(GString) old = column->text;
  GString *text = column->text = g_string_sized_new(old->len);
  const char *next = old->str;
  for (size_t i = 0; i < n_rows; i++) {
    Value *value = &column->values[i];
    size_t start = text->len;
    if (column->types[i] == WPL_CELL_INTEGER) {
      g_string_append(text, wpl_digits_of_integer(value->integer).text);
    } else if (column->types[i] == WPL_CELL_REAL) {
      g_string_append(text, wpl_digits_of_real(value->real).text);
    } else if (column->types[i] == WPL_CELL_TEXT) {
      g_autofree char *valid = g_utf8_make_valid(next, value->integer);
      g_string_append(text, valid);
      next += value->integer;
    }
    value->integer = (int64_t)(text->len - start);
  }
}

static void convert_values(Column *column, size_t n_rows)
{
  if (column->type == WPL_CELL_TEXT) {
    if (column->seen & (1U << WPL_CELL_INTEGER | 1U << WPL_CELL_REAL) || !is_ascii(column->text))
      rewrite_text(column, n_rows);
    for (size_t i = 0; i < n_rows; i++)
      column->offsets[i + 1] = (int32_t)(column->offsets[i] + column->values[i].integer);
  } else if (column->type == WPL_CELL_REAL && column->seen & 1U << WPL_CELL_INTEGER) {
    for (size_t i = 0; i < n_rows; i++)
      if (column->types[i] == WPL_CELL_INTEGER)
        column->values[i].real = (double)column->values[i].integer;
  }
}

typedef struct {
  int64_t n_nulls, validity_bytes, value_bytes, text_bytes;
} Sizes;

static Sizes lay_out(Column *column, size_t n_rows)
{
  if (column->seen <= 1U << WPL_CELL_EMPTY)
    return (Sizes){(int64_t)n_rows};
  Sizes sizes = {0};
  if (column->seen & 1U << WPL_CELL_EMPTY) {
    sizes.validity_bytes = (int64_t)(n_rows + 7) / 8;
    memset(column->validity, 0, sizeof column->validity);
    for (size_t i = 0; i < n_rows; i++) {
      gboolean is_valid = column->types[i] != WPL_CELL_EMPTY;
      column->validity[i / 8] |= (uint8_t)(is_valid << i % 8);
      sizes.n_nulls += !is_valid;
    }
  }
  convert_values(column, n_rows);
  sizes.value_bytes = (int64_t)(column->type == WPL_CELL_TEXT ? (n_rows + 1) * sizeof(int32_t)
                                                              : n_rows * sizeof(Value));
  sizes.text_bytes = (int64_t)column->text->len;
  return sizes;
}

static void send_outgoing(void *data)
{
  WplBatches *batches = data;
  fwrite(batches->outgoing->str, 1, batches->outgoing->len, batches->out);
  if ((fflush(batches->out) != 0 || ferror(batches->out)) && !batches->send_errno)
    batches->send_errno = errno;
}

static void append(GString *outgoing, const void *bytes, int64_t size)
{
  g_string_append_len(outgoing, bytes, size);
}

static void write_batch(WplBatches *batches, gboolean is_last)
{
  g_autofree Sizes *sizes = g_new0(Sizes, batches->n_columns);
  for (size_t i = 0; i < batches->n_columns && !batches->error; i++) {
    sizes[i] = lay_out(&batches->columns[i], batches->n_rows);
    if (sizes[i].text_bytes > INT32_MAX)
      wpl_error_from_errno(&batches->error, EOVERFLOW, batches->columns[i].name);
  }
  if (batches->error)
    return;
  wpl_background_wait(&batches->sender);
  batches->is_out_broken = ferror(batches->out) != 0;
  if (!batches->has_begun)
    write_header(batches);
  GString *outgoing = g_string_truncate(batches->outgoing, 0);
  append(outgoing, (int64_t[]){(int64_t)batches->n_rows, is_last}, 2 * sizeof(int64_t));
  append(outgoing, sizes, (int64_t)(batches->n_columns * sizeof *sizes));
  for (size_t i = 0; i < batches->n_columns; i++) {
    const Column *column = &batches->columns[i];
    append(outgoing, column->validity, sizes[i].validity_bytes);
    append(outgoing, column->type == WPL_CELL_TEXT ? (const void *)column->offsets : column->values,
           sizes[i].value_bytes);
    append(outgoing, column->text->str, sizes[i].text_bytes);
  }
  if (is_last)
    send_outgoing(batches);
  else
    wpl_background_start(&batches->sender, send_outgoing, batches);
}

static void transfer(WplBatches *batches, gboolean reads, void *data, size_t size)
{
  if (!batches->error &&
      (reads ? fread(data, 1, size, batches->spool) : fwrite(data, 1, size, batches->spool)) < size)
    wpl_error_from_errno(&batches->error, errno, g_get_tmp_dir());
}

/* Writes the cells of the batch to the temporary file, or `reads` those of the next one back. */
static void transfer_batch(WplBatches *batches, gboolean reads)
{
  transfer(batches, reads, &batches->n_rows, sizeof batches->n_rows);
  for (size_t i = 0; i < batches->n_columns; i++) {
    Column *column = &batches->columns[i];
    size_t length = column->text->len;
    transfer(batches, reads, &length, sizeof length);
    transfer(batches, reads, g_string_set_size(column->text, length)->str, length);
    transfer(batches, reads, &column->seen, sizeof column->seen);
    transfer(batches, reads, column->types, batches->n_rows);
    transfer(batches, reads, column->values, batches->n_rows * sizeof(Value));
  }
}

static void spool_batch(WplBatches *batches)
{
  if (!batches->spool && !batches->error) {
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("warpline-XXXXXX", &path, &batches->error);
    if (fd >= 0 && (unlink(path) != 0 || !(batches->spool = fdopen(fd, "w+")))) {
      wpl_error_from_errno(&batches->error, errno, path);
      close(fd);
    }
  }
  transfer_batch(batches, FALSE);
  batches->n_spooled++;
}

static gboolean end_batch(WplBatches *batches)
{
  widen_types(batches);
  if (batches->are_types_certain)
    write_batch(batches, FALSE);
  else
    spool_batch(batches);
  for (size_t i = 0; i < batches->n_columns; i++) {
    g_string_truncate(batches->columns[i].text, 0);
    batches->columns[i].seen = 0;
  }
  batches->n_rows = batches->text_bytes = 0;
  return !batches->error && !batches->is_out_broken;
}

static gboolean add(WplRowSink *sink, const WplRow *row)
{
  WplBatches *batches = (WplBatches *)sink;
  if ((batches->n_rows == MAX_ROWS || batches->text_bytes > MAX_TEXT_BYTES) && !end_batch(batches))
    return FALSE;
  size_t at = batches->n_rows++;
  for (size_t i = 0, n_columns = batches->n_columns; i < n_columns; i++) {
    Column *column = &batches->columns[i];
    const WplCell *cell = &row->cells[i];
    WplCellType type = cell->type;
    Value value = {0};
    if (type == WPL_CELL_INTEGER) {
      value.integer = cell->integer;
    } else if (type == WPL_CELL_REAL && !isnan(cell->real)) {
      value.real = cell->real;
    } else if (type == WPL_CELL_TEXT && cell->text) {
      size_t length = strlen(cell->text);
      g_string_append_len(column->text, cell->text, (gssize)length);
      batches->text_bytes += length;
      value.integer = (int64_t)length;
    } else {
      type = WPL_CELL_EMPTY;
    }
    column->types[at] = (uint8_t)type;
    column->values[at] = value;
    /* There are more columns than the processor follows by itself. */
    __builtin_prefetch(&column->values[MIN(at + ROWS_AHEAD, MAX_ROWS - 1)], 1);
    column->seen |= 1U << type;
  }
  return TRUE;
}

static void write_spooled(WplBatches *batches)
{
  spool_batch(batches);
  if (!batches->error && fseek(batches->spool, 0, SEEK_SET) != 0)
    wpl_error_from_errno(&batches->error, errno, g_get_tmp_dir());
  while (batches->n_spooled > 0 && !batches->error && !batches->is_out_broken) {
    transfer_batch(batches, TRUE);
    write_batch(batches, --batches->n_spooled == 0);
  }
}

gboolean wpl_batches_finish(WplBatches *batches, GError **error)
{
  widen_types(batches);
  if (batches->spool)
    write_spooled(batches);
  else
    write_batch(batches, TRUE);
  wpl_background_wait(&batches->sender);
  if (batches->send_errno && !batches->error)
    wpl_error_from_errno(&batches->error, batches->send_errno, _("standard output"));
  if (!batches->error)
    return TRUE;
  g_propagate_error(error, g_steal_pointer(&batches->error));
  return FALSE;
}

WplBatches *wpl_batches_new(FILE *out)
{
  WplBatches *batches = g_new(WplBatches, 1);
  *batches = (WplBatches){{begin, add}, .out = out, .outgoing = g_string_new(NULL)};
  /* Only speed depends on it. */
  fcntl(fileno(out), F_SETPIPE_SZ, PIPE_BYTES);
  return batches;
}

WplRowSink *wpl_batches_sink(WplBatches *batches)
{
  return &batches->sink;
}

void wpl_batches_free(WplBatches *batches)
{
  wpl_background_clear(&batches->sender);
  g_string_free(batches->outgoing, TRUE);
  for (size_t i = 0; i < batches->n_columns; i++) {
    g_free(batches->columns[i].name);
    g_string_free(batches->columns[i].text, TRUE);
  }
  if (batches->spool)
    fclose(batches->spool);
  g_clear_error(&batches->error);
  g_free(batches->columns);
  g_free(batches);
}
