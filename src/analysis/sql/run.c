/* Runs a user's statement on a connection of its own, which holds nothing but the views. */
#include "analysis/kernel-launch.h"
#include "analysis/sql.h"
#include "analysis/sql/module.h"
#include "analysis/sql/projection.h"
#include "base/error.h"
#include "base/i18n.h"
#include "table/batches.h"

#define INSTRUCTIONS_PER_CHECK 4096

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* The result's columns that say what a row is about; -1 where there is none. */
typedef struct {
  int start, end, duration, event_id;
} Landmarks;

typedef struct {
  WplReport *report;
  const WplProgress *progress;
} Query;

static char *ask_for_ncu_command(sqlite3_context *context, sqlite3_value *event_id,
                                 const char **caveat)
{
  const Query *query = sqlite3_user_data(context);
  WplEventRef kernel = wpl_event_id_ref(query->report, sqlite3_value_int64(event_id));
  return kernel.lane ? wpl_ncu_command(query->report, kernel, caveat, query->progress) : NULL;
}

static void make_ncu_command(sqlite3_context *context, int argc, sqlite3_value **argv)
{
  const char *caveat;
  sqlite3_result_text(context, ask_for_ncu_command(context, argv[0], &caveat), -1, g_free);
}

static void make_ncu_caveat(sqlite3_context *context, int argc, sqlite3_value **argv)
{
  const char *caveat = NULL;
  g_free(ask_for_ncu_command(context, argv[0], &caveat));
  sqlite3_result_text(context, caveat, -1, SQLITE_STATIC);
}

static int check_cancelled(void *progress)
{
  return wpl_progress_is_cancelled(progress);
}

/* Refuses what sqlite3_stmt_readonly() lets through: reaching other files, and changing settings.
 */
static int authorize(void *user_data, int action, const char *first, const char *second,
                     const char *database, const char *trigger)
{
  if (action == SQLITE_PRAGMA)
    return g_ascii_strncasecmp(first, "table_", strlen("table_")) == 0 ? SQLITE_OK : SQLITE_DENY;
  return action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
                 action == SQLITE_SAVEPOINT
             ? SQLITE_DENY
             : SQLITE_OK;
}

static gboolean fail(GError **error, const char *message)
{
  g_set_error_literal(error, WPL_ERROR, WPL_ERROR_FAILED, message);
  return FALSE;
}

static gboolean refuse(GError **error)
{
  return fail(error, _("a report can only be read; use SELECT"));
}

static gboolean fail_as_sqlite(sqlite3 *db, const WplProgress *progress, GError **error)
{
  if (progress && g_cancellable_set_error_if_cancelled(progress->cancellable, error))
    return FALSE;
  return sqlite3_errcode(db) == SQLITE_AUTH ? refuse(error) : fail(error, sqlite3_errmsg(db));
}

static gboolean prepare(sqlite3 *db, const char *text, sqlite3_stmt **statement, GError **error)
{
  g_autoptr(sqlite3_stmt) second = NULL;
  if (sqlite3_prepare_v2(db, text, -1, statement, &text) != SQLITE_OK)
    return fail_as_sqlite(db, NULL, error);
  if (!*statement)
    return fail(error, _("the query is empty"));
  if (!sqlite3_stmt_readonly(*statement))
    return refuse(error);
  if (sqlite3_prepare_v2(db, text, -1, &second, NULL) != SQLITE_OK || second)
    return fail(error, _("give one statement at a time"));
  return TRUE;
}

static int find_column(sqlite3_stmt *statement, const char *name)
{
  for (int i = 0; i < sqlite3_column_count(statement); i++)
    if (sqlite3_stricmp(sqlite3_column_name(statement, i), name) == 0)
      return i;
  return -1;
}

static void send_columns(sqlite3_stmt *statement, WplRowSink *sink)
{
  int n_columns = sqlite3_column_count(statement);
  g_autofree WplColumn *columns = g_new(WplColumn, n_columns);
  /* A narrow terminal loses columns from the right. */
  for (int i = 0; i < n_columns; i++)
    columns[i] = (WplColumn){sqlite3_column_name(statement, i), WPL_COLUMN_ANY, (unsigned)i};
  sink->begin(sink, columns, (size_t)n_columns);
}

static char *spell_blob(sqlite3_stmt *statement, int column)
{
  const uint8_t *bytes = sqlite3_column_blob(statement, column);
  GString *digits = g_string_new(NULL);
  for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
    g_string_append_printf(digits, "%02X", bytes[i]);
  return g_string_free(digits, FALSE);
}

/* Text that has to be made is added to `made`. */
static WplCell read_cell(sqlite3_stmt *statement, int column, GPtrArray *made)
{
  switch (sqlite3_column_type(statement, column)) {
  case SQLITE_INTEGER:
    return WPL_INT_CELL(sqlite3_column_int64(statement, column));
  case SQLITE_FLOAT:
    return WPL_REAL_CELL(sqlite3_column_double(statement, column));
  case SQLITE_TEXT:
    return WPL_TEXT_CELL((const char *)sqlite3_column_text(statement, column));
  case SQLITE_BLOB:
    g_ptr_array_add(made, spell_blob(statement, column));
    return WPL_TEXT_CELL(made->pdata[made->len - 1]);
  default:
    return WPL_EMPTY_CELL;
  }
}

static gboolean read_time(const WplCell *cells, int column, int64_t *time)
{
  if (column < 0 || cells[column].type != WPL_CELL_INTEGER)
    return FALSE;
  *time = cells[column].integer;
  return *time >= -WPL_MAX_TIME && *time <= WPL_MAX_TIME;
}

static void locate_row(const WplReport *report, Landmarks landmarks, WplRow *row)
{
  int64_t start = 0, end = 0, duration = 0;
  row->has_span = read_time(row->cells, landmarks.start, &start);
  if (!read_time(row->cells, landmarks.end, &end))
    end = read_time(row->cells, landmarks.duration, &duration) && row->has_span ? start + duration
                                                                                : start;
  row->span = (WplSpan){start, MAX(start, end)};
  if (landmarks.event_id >= 0 && row->cells[landmarks.event_id].type == WPL_CELL_INTEGER)
    row->event = wpl_event_id_ref(report, row->cells[landmarks.event_id].integer);
}

/* `result` is that of the first step. Returns that of the last. */
static int send_rows(const WplReport *report, sqlite3_stmt *statement, int result, WplRowSink *sink)
{
  Landmarks landmarks = {find_column(statement, "start"), find_column(statement, "end"),
                         find_column(statement, "duration"), find_column(statement, "event_id")};
  int n_columns = sqlite3_column_count(statement);
  g_autofree WplCell *cells = g_new0(WplCell, n_columns);
  g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    g_ptr_array_set_size(made, 0);
    for (int i = 0; i < n_columns; i++)
      cells[i] = read_cell(statement, i, made);
    WplRow row = {cells};
    locate_row(report, landmarks, &row);
    if (!sink->add(sink, &row))
      return SQLITE_DONE;
  }
  return result;
}

/* `query` must outlive the connection. */
static gboolean open_views(Query *query, sqlite3 **opened, GError **error)
{
  int result =
      sqlite3_open_v2(":memory:", opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
  sqlite3 *db = *opened;
  if (result != SQLITE_OK || wpl_sql_add_views(db, query->report) != SQLITE_OK ||
      sqlite3_create_function(db, "ncu_command", 1, SQLITE_UTF8, query, make_ncu_command, NULL,
                              NULL) != SQLITE_OK ||
      sqlite3_create_function(db, "ncu_caveat", 1, SQLITE_UTF8, query, make_ncu_caveat, NULL,
                              NULL) != SQLITE_OK)
    return fail_as_sqlite(db, NULL, error);
  sqlite3_set_authorizer(db, authorize, NULL);
  return TRUE;
}

gboolean wpl_sql_run(WplReport *report, const char *statement, WplRowSink *sink,
                     const WplProgress *progress, GError **error)
{
  Query query = {report, progress};
  g_autoptr(sqlite3) db = NULL;
  g_autoptr(sqlite3_stmt) prepared = NULL;
  if (!open_views(&query, &db, error) || !prepare(db, statement, &prepared, error))
    return FALSE;
  sqlite3_progress_handler(db, INSTRUCTIONS_PER_CHECK, check_cancelled, (void *)progress);
  int result = sqlite3_step(prepared);
  if (result == SQLITE_ROW || result == SQLITE_DONE)
    send_columns(prepared, sink);
  return send_rows(report, prepared, result, sink) == SQLITE_DONE ||
         fail_as_sqlite(db, progress, error);
}

static gboolean bind_parameters(sqlite3_stmt *statement, const WplCell *parameters,
                                size_t n_parameters, GError **error)
{
  int n_places = sqlite3_bind_parameter_count(statement);
  if ((size_t)n_places != n_parameters) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("the number of parameters is %zu, but the query takes %d"), n_parameters,
                n_places);
    return FALSE;
  }
  for (int i = 0; i < n_places; i++) {
    const WplCell *cell = &parameters[i];
    if (cell->type == WPL_CELL_INTEGER)
      sqlite3_bind_int64(statement, i + 1, cell->integer);
    else if (cell->type == WPL_CELL_REAL)
      sqlite3_bind_double(statement, i + 1, cell->real);
    else if (cell->type == WPL_CELL_TEXT)
      sqlite3_bind_text(statement, i + 1, cell->text, -1, SQLITE_STATIC);
  }
  return TRUE;
}

/* An expression has no declared type, and a UNION has those of only one of its parts. */
static void declare_types(sqlite3_stmt *statement, WplBatches *batches)
{
  int n_columns = sqlite3_column_count(statement);
  g_autofree WplCellType *types = g_new(WplCellType, n_columns);
  gboolean are_certain = !strcasestr(sqlite3_sql(statement), "union");
  for (int i = 0; i < n_columns; i++) {
    const char *type = sqlite3_column_decltype(statement, i);
    types[i] = !type                                   ? WPL_CELL_EMPTY
               : sqlite3_stricmp(type, "TEXT") == 0    ? WPL_CELL_TEXT
               : sqlite3_strlike("INT%", type, 0) == 0 ? WPL_CELL_INTEGER
                                                       : WPL_CELL_REAL;
    are_certain &= type != NULL;
  }
  wpl_batches_declare(batches, types, are_certain);
}

static WplSqlProjection *find_projection(WplReport *report, sqlite3_stmt *statement)
{
  int n_columns = sqlite3_column_count(statement);
  g_autofree const char **names = g_new(const char *, n_columns);
  for (int i = 0; i < n_columns; i++)
    names[i] = sqlite3_column_name(statement, i);
  return wpl_sql_projection_new(report, sqlite3_sql(statement), names, (size_t)n_columns);
}

static int send_projected(WplSqlProjection *projection, sqlite3_stmt *choice, WplRowSink *sink)
{
  int result;
  while ((result = sqlite3_step(choice)) == SQLITE_ROW) {
    WplRow row = {wpl_sql_projection_read(projection, sqlite3_column_int64(choice, 0))};
    if (!row.cells || !sink->add(sink, &row))
      return SQLITE_DONE;
  }
  return result;
}

gboolean wpl_sql_write_batches(WplReport *report, const char *statement, const WplCell *parameters,
                               size_t n_parameters, FILE *out, GError **error)
{
  Query query = {report};
  g_autoptr(sqlite3) db = NULL;
  g_autoptr(sqlite3_stmt) prepared = NULL, choice = NULL;
  if (!open_views(&query, &db, error) || !prepare(db, statement, &prepared, error))
    return FALSE;
  g_autoptr(WplSqlProjection) projection = find_projection(report, prepared);
  if ((projection && !prepare(db, wpl_sql_projection_choice(projection), &choice, error)) ||
      !bind_parameters(projection ? choice : prepared, parameters, n_parameters, error))
    return FALSE;
  g_autoptr(WplBatches) batches = wpl_batches_new(out);
  WplRowSink *sink = wpl_batches_sink(batches);
  send_columns(prepared, sink);
  declare_types(prepared, batches);
  int result = projection ? send_projected(projection, choice, sink)
                          : send_rows(report, prepared, sqlite3_step(prepared), sink);
  return (result == SQLITE_DONE || fail_as_sqlite(db, NULL, error)) &&
         wpl_report_check(report, error) && wpl_batches_finish(batches, error);
}

WplTable *wpl_sql_describe_views(void)
{
  static const WplColumn columns[] = {
      {N_("View"), WPL_COLUMN_TEXT},
      {N_("Columns"), WPL_COLUMN_NAME},
      {N_("Description"), WPL_COLUMN_NAME},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  for (const WplSqlView *const *view = wpl_sql_views; *view; view++) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < (*view)->n_columns; i++)
      g_string_append_printf(names, "%s%s", i ? ", " : "", (*view)->columns[i].name);
    WplCell cells[] = {WPL_TEXT_CELL((*view)->name), WPL_TEXT_CELL(names->str),
                       WPL_TEXT_CELL(_((*view)->description))};
    wpl_table_add(table, &(WplRow){cells});
  }
  return table;
}
