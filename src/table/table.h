/* What every analysis returns: rows of typed cells. The command line prints them and the window
 * shows them, and neither computes anything.
 *
 * An analysis sends its rows to a WplRowSink. A WplTable is the sink that keeps them; the printers
 * of table-print.h are sinks that don't, so that millions of rows need no more memory than one. */
#pragma once

#include "report/model.h"

typedef enum {
  WPL_COLUMN_TEXT,
  WPL_COLUMN_NAME,     /* text that may have a short form, and is cut first to fit a terminal */
  WPL_COLUMN_ID,       /* a whole number that counts nothing: a pid, a stream */
  WPL_COLUMN_COUNT,    /* "200,000" */
  WPL_COLUMN_AVERAGE,  /* a plain number with one decimal */
  WPL_COLUMN_MEASURE,  /* a plain number of any size; people see four digits of it */
  WPL_COLUMN_PERCENT,  /* 0 to 100 */
  WPL_COLUMN_TIME,     /* a moment, in ns */
  WPL_COLUMN_DURATION, /* ns */
  WPL_COLUMN_BYTES,
  WPL_COLUMN_BYTE_RATE, /* bytes a second */
  WPL_COLUMN_ANY,       /* each cell as it is, in full */
} WplColumnType;

typedef struct {
  /* In English and marked with N_(): people see it translated. CSV and JSON take it as it is, and
   * add the unit: "Total Time (ns)". */
  const char *title;
  WplColumnType type;
  /* A terminal that is too narrow leaves out the columns with the highest number first, and never
   * one with 0. */
  unsigned dispensable;
  /* Nullable and static: what people see in place of a title that scripts rely on. */
  const char *heading;
} WplColumn;

typedef enum {
  WPL_CELL_EMPTY,
  WPL_CELL_INTEGER,
  WPL_CELL_REAL,
  WPL_CELL_TEXT,
} WplCellType;

typedef struct {
  WplCellType type;
  union {
    int64_t integer;
    double real;
    struct {
      const char *text;
      const char *short_text; /* nullable */
    };
  };
} WplCell;

#define WPL_EMPTY_CELL ((WplCell){.type = WPL_CELL_EMPTY})
#define WPL_INT_CELL(value) ((WplCell){.type = WPL_CELL_INTEGER, .integer = (int64_t)(value)})
#define WPL_REAL_CELL(value) ((WplCell){.type = WPL_CELL_REAL, .real = (double)(value)})
#define WPL_TEXT_CELL(value) ((WplCell){.type = WPL_CELL_TEXT, .text = (value)})
#define WPL_NAME_CELL(full, brief)                                                                 \
  ((WplCell){.type = WPL_CELL_TEXT, .text = (full), .short_text = (brief)})

/* Text marked with N_(): people see it translated, and CSV and JSON take it as it is. */
WplCell wpl_word_cell(const char *word);

/* Empty for NULL. */
static inline WplCell wpl_text_cell(const char *text)
{
  return text ? WPL_TEXT_CELL(text) : WPL_EMPTY_CELL;
}

/* Empty for -1, which tracks have where there is no pid, device or stream. */
static inline WplCell wpl_id_cell(int64_t id)
{
  return id == -1 ? WPL_EMPTY_CELL : WPL_INT_CELL(id);
}

static inline WplCell wpl_correlation_cell(const WplEvent *event)
{
  return event->correlation ? WPL_INT_CELL(event->correlation) : WPL_EMPTY_CELL;
}

typedef struct {
  const WplCell *cells; /* one for each column */
  /* What the row is about, so that a view can highlight it or go there. All are optional. */
  WplLabelId label; /* a base label */
  WplEventRef event;
  gboolean has_span;
  WplSpan span;
  WplEventRef longest; /* of the events that it sums up */
} WplRow;

typedef struct WplRowSink WplRowSink;

struct WplRowSink {
  /* Called once, before any row. Neither function keeps its argument. */
  void (*begin)(WplRowSink *sink, const WplColumn *columns, size_t n_columns);
  /* FALSE: no more rows are wanted. That is no error. */
  gboolean (*add)(WplRowSink *sink, const WplRow *row);
};

/* Once filled, any thread may read a table, and one may sort it. */
typedef struct WplTable WplTable;

WplTable *wpl_table_new(const WplColumn *columns, size_t n_columns);
/* A table that gets its columns through wpl_table_sink(), and keeps at most `max_rows`. */
WplTable *wpl_table_new_limited(size_t max_rows);
WplTable *wpl_table_ref(WplTable *table);
void wpl_table_unref(WplTable *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplTable, wpl_table_unref)

WplRowSink *wpl_table_sink(WplTable *table);
/* Copies the row and its text. */
void wpl_table_add(WplTable *table, const WplRow *row);

size_t wpl_table_n_columns(const WplTable *table);
const WplColumn *wpl_table_column(const WplTable *table, size_t column);
size_t wpl_table_n_rows(const WplTable *table);
/* A row keeps its address for as long as the table lives, also through sorting. */
const WplRow *wpl_table_row(const WplTable *table, size_t row);
/* Whether rows beyond `max_rows` were turned away. */
gboolean wpl_table_is_truncated(const WplTable *table);

/* Stable, so sort by the least important column first. */
void wpl_table_sort(WplTable *table, size_t column, gboolean descending);
/* Sends the columns and the rows, in their present order. */
void wpl_table_send(const WplTable *table, WplRowSink *sink);

/* Empty cells come first, then numbers, then text. */
int wpl_cell_compare(const WplCell *a, const WplCell *b);
double wpl_cell_number(const WplCell *cell); /* 0 unless it holds one */

const char *wpl_column_title(const WplColumn *column); /* translated */
gboolean wpl_column_is_numeric(const WplColumn *column);

/* The cell as people read it: "412 µs", a kernel's short name. It is one line without control
 * characters, but no markup: escape it for Pango. The caller frees it. */
char *wpl_cell_display(const WplColumn *column, const WplCell *cell);
