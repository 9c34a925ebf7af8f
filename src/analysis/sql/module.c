#include "analysis/sql/module.h"

#include "analysis/sql/scan.h"

#include <math.h>

#ifdef WPL_SQL_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#endif

/* Merging holds a chunk of every lane; with more lanes than this, SQLite's sorter needs less. */
#define MAX_MERGED_LANES 1024
#define PLAN_BY_START 1
#define MAX_PLAN_STEPS 32
/* Doubles beyond this may stand for several integers. */
#define MAX_EXACT_DOUBLE 0x1p53

/* A plan, SQLite's idxStr, has two letters for each argument: 'A' + its key, and one of these. */
enum {
  EQUAL = '=',
  AT_LEAST = '>',
  AT_MOST = '<'
};

typedef struct {
  sqlite3_vtab base;
  WplReport *report;
  const WplSqlView *view;
  WplStepIndex *steps;
} Table;

typedef struct {
  sqlite3_vtab_cursor base;
  WplSqlScan *scan;
  WplSqlRow *row;
} Cursor;

/* Each table is named for its view. */
static int connect_table(sqlite3 *db, void *report, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **message)
{
  const WplSqlView *const *view = wpl_sql_views;
  while (*view && !g_str_equal((*view)->name, argv[2]))
    view++;
  if (!*view)
    return SQLITE_ERROR;
  g_autoptr(GString) declaration = g_string_new("CREATE TABLE x");
  for (size_t i = 0; i < (*view)->n_columns; i++)
    g_string_append_printf(declaration, "%c\"%s\" %s", i ? ',' : '(', (*view)->columns[i].name,
                           (*view)->columns[i].type);
  int result = sqlite3_declare_vtab(db, g_string_append_c(declaration, ')')->str);
  if (result == SQLITE_OK) {
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    *vtab = g_memdup2(&(Table){.report = report, .view = *view}, sizeof(Table));
  }
  return result;
}

/* Distinct from connect_table(), or SQLite would make a table of the module's own name. */
static int create_table(sqlite3 *db, void *report, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message)
{
  return connect_table(db, report, argc, argv, vtab, message);
}

static int disconnect_table(sqlite3_vtab *vtab)
{
  g_clear_pointer(&((Table *)vtab)->steps, wpl_step_index_free);
  g_free(vtab);
  return SQLITE_OK;
}

/* 0 if the constraint can't narrow a scan. Strict bounds are taken as loose ones. */
static char choose_relation(sqlite3_index_info *info, int constraint, WplSqlKey key)
{
  gboolean is_time = key == WPL_SQL_KEY_START || key == WPL_SQL_KEY_END;
  if (key == WPL_SQL_KEY_NONE || !info->aConstraint[constraint].usable ||
      sqlite3_stricmp(sqlite3_vtab_collation(info, constraint), "BINARY") != 0)
    return 0;
  switch (info->aConstraint[constraint].op) {
  case SQLITE_INDEX_CONSTRAINT_EQ:
    return EQUAL;
  case SQLITE_INDEX_CONSTRAINT_GT:
  case SQLITE_INDEX_CONSTRAINT_GE:
    return is_time ? AT_LEAST : 0;
  case SQLITE_INDEX_CONSTRAINT_LT:
  case SQLITE_INDEX_CONSTRAINT_LE:
    return is_time ? AT_MOST : 0;
  default:
    return 0;
  }
}

/* Only their order matters: a look-up beats a span of time, which beats a choice of lanes. */
static double estimate_rows(const Table *table, const char *plan)
{
  double n_rows = table->view->count ? 1e4 : 1e9;
  gboolean has_start = FALSE, has_end = FALSE;
  for (; *plan; plan += 2) {
    WplSqlKey key = (WplSqlKey)(plan[0] - 'A');
    if (key == WPL_SQL_KEY_NUMBER || key == WPL_SQL_KEY_EVENT)
      return 1;
    if (key == WPL_SQL_KEY_START || key == WPL_SQL_KEY_END) {
      has_start |= plan[1] != AT_MOST;
      has_end |= plan[1] != AT_LEAST;
      n_rows /= key == WPL_SQL_KEY_START && plan[1] == AT_LEAST ? 2 : 1;
    } else {
      n_rows /= key == WPL_SQL_KEY_CORRELATION ? 1e6 : 3;
    }
  }
  return MAX(2, n_rows / (has_start && has_end ? 1e4 : has_start || has_end ? 2 : 1));
}

static gboolean can_sort(const Table *table, const sqlite3_index_info *info)
{
  return info->nOrderBy == 1 && !info->aOrderBy[0].desc && info->aOrderBy[0].iColumn >= 0 &&
         table->view->columns[info->aOrderBy[0].iColumn].key == WPL_SQL_KEY_START &&
         wpl_report_n_lanes(table->report) <= MAX_MERGED_LANES;
}

static int plan_scan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
  const Table *table = (Table *)vtab;
  char plan[2 * MAX_PLAN_STEPS + 1] = {0};
  int n_steps = 0;
  for (int i = 0; i < info->nConstraint && n_steps < MAX_PLAN_STEPS; i++) {
    int column = info->aConstraint[i].iColumn;
    WplSqlKey key = column >= 0 ? table->view->columns[column].key : WPL_SQL_KEY_NONE;
    char relation = choose_relation(info, i, key);
    if (relation) {
      plan[2 * n_steps] = (char)('A' + key);
      plan[2 * n_steps + 1] = relation;
      info->aConstraintUsage[i].argvIndex = ++n_steps;
    }
  }
  info->idxStr = sqlite3_mprintf("%s", plan);
  info->needToFreeIdxStr = TRUE;
  info->orderByConsumed = can_sort(table, info);
  info->idxNum = info->orderByConsumed ? PLAN_BY_START : 0;
  info->estimatedCost = estimate_rows(table, plan);
  info->estimatedRows = (sqlite3_int64)info->estimatedCost;
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened)
{
  Table *table = (Table *)vtab;
  Cursor *cursor = g_new0(Cursor, 1);
  cursor->scan = wpl_sql_scan_new(table->report, &table->steps, table->view);
  *opened = &cursor->base;
  return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
  wpl_sql_scan_free(((Cursor *)base)->scan);
  g_free(base);
  return SQLITE_OK;
}

/* The integers that may compare equal to the value; all of them where that is hard to say. */
static WplSqlBounds read_bounds(WplSqlKey key, sqlite3_value *value)
{
  if (key == WPL_SQL_KEY_KIND) {
    WplKind kind;
    if (!wpl_kind_from_name((const char *)sqlite3_value_text(value), &kind))
      kind = WPL_N_KINDS;
    return (WplSqlBounds){kind, kind};
  }
  int type = sqlite3_value_numeric_type(value);
  double real = sqlite3_value_double(value);
  if (type == SQLITE_INTEGER)
    return (WplSqlBounds){sqlite3_value_int64(value), sqlite3_value_int64(value)};
  if (type == SQLITE_FLOAT && fabs(real) < MAX_EXACT_DOUBLE)
    return (WplSqlBounds){(int64_t)floor(real), (int64_t)ceil(real)};
  return (WplSqlBounds){INT64_MIN, INT64_MAX};
}

/* A damaged report would otherwise pass for one with fewer events. */
static int advance(sqlite3_vtab_cursor *base)
{
  Cursor *cursor = (Cursor *)base;
  cursor->row = wpl_sql_scan_next(cursor->scan);
  g_autoptr(GError) error = NULL;
  if (cursor->row || wpl_report_check(((Table *)base->pVtab)->report, &error))
    return SQLITE_OK;
  sqlite3_free(base->pVtab->zErrMsg);
  base->pVtab->zErrMsg = sqlite3_mprintf("%s", error->message);
  return SQLITE_CORRUPT_VTAB;
}

static int start_scan(sqlite3_vtab_cursor *base, int flags, const char *plan, int argc,
                      sqlite3_value **argv)
{
  Cursor *cursor = (Cursor *)base;
  WplSqlFilter filter = wpl_sql_filter_make();
  filter.by_start = flags == PLAN_BY_START;
  cursor->row = NULL;
  for (int i = 0; i < argc; i++, plan += 2) {
    if (sqlite3_value_type(argv[i]) == SQLITE_NULL)
      return SQLITE_OK;
    WplSqlKey key = (WplSqlKey)(plan[0] - 'A');
    WplSqlBounds given = read_bounds(key, argv[i]), *bounds = &filter.bounds[key];
    if (plan[1] != AT_MOST)
      bounds->min = MAX(bounds->min, given.min);
    if (plan[1] != AT_LEAST)
      bounds->max = MIN(bounds->max, given.max);
  }
  wpl_sql_scan_start(cursor->scan, &filter);
  return advance(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
  return ((Cursor *)base)->row == NULL;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
  const WplSqlColumn *column = &((Table *)base->pVtab)->view->columns[index];
  WplCell cell = column->read(((Cursor *)base)->row, column);
  if (cell.type == WPL_CELL_INTEGER)
    sqlite3_result_int64(context, cell.integer);
  else if (cell.type == WPL_CELL_REAL)
    sqlite3_result_double(context, cell.real);
  else if (cell.type == WPL_CELL_TEXT)
    sqlite3_result_text(context, cell.text, -1, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
  const WplSqlRow *row = ((Cursor *)base)->row;
  *rowid = row->event ? wpl_event_id(row->ref) : (sqlite3_int64)row->number;
  return SQLITE_OK;
}

static void release_report(void *report)
{
  wpl_report_unref(report);
}

int wpl_sql_add_views(sqlite3 *db, WplReport *report)
{
  static const sqlite3_module module = {
      .xCreate = create_table,
      .xConnect = connect_table,
      .xBestIndex = plan_scan,
      .xDisconnect = disconnect_table,
      .xDestroy = disconnect_table,
      .xOpen = open_cursor,
      .xClose = close_cursor,
      .xFilter = start_scan,
      .xNext = advance,
      .xEof = is_at_end,
      .xColumn = read_column,
      .xRowid = read_rowid,
  };
  int result =
      sqlite3_create_module_v2(db, "warpline", &module, wpl_report_ref(report), release_report);
  for (const WplSqlView *const *view = wpl_sql_views; *view && result == SQLITE_OK; view++) {
    g_autofree char *statement =
        g_strdup_printf("CREATE VIRTUAL TABLE IF NOT EXISTS temp.%s USING warpline", (*view)->name);
    result = sqlite3_exec(db, statement, NULL, NULL, NULL);
  }
  return result;
}
