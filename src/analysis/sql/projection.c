#include "analysis/sql/projection.h"

#define N_MEMOS 4096

#define PLAIN_SELECT                                                                               \
  "^\\s*select\\s+(?:\\*|\"?\\w+\"?(?:\\s*,\\s*\"?\\w+\"?)*+)\\s+from\\s+(\\w+)"                   \
  "([\\s;]*|\\s+(?:where|order|limit)\\b.*)$"
/* Clauses that bear on the result's columns, or would have events read out of order. */
#define OTHER_CLAUSES                                                                              \
  "\\b(?:union|intersect|except|group|having|window)\\b|"                                          \
  "\\border\\b(?!\\s+by\\s+start\\s*(?:limit\\b|;|$))"
#define PATTERN_FLAGS (G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW)

/* The cells that follow from one set of arguments on one GPU. */
typedef struct {
  WplArgsId args;
  WplTrackId gpu;
  WplCell *cells; /* one for each column; NULL until it is filled */
  GPtrArray *texts;
} Memo;

struct WplSqlProjection {
  char *choice;
  GPtrArray *columns;
  WplCell *cells;
  WplStepIndex *steps;
  WplEvent event;
  WplSqlRow row;
  Memo memos[N_MEMOS];
};

static const WplSqlView *find_event_view(const char *name)
{
  for (const WplSqlView *const *view = wpl_sql_views; *view; view++)
    if ((*view)->kinds && g_ascii_strcasecmp((*view)->name, name) == 0)
      return *view;
  return NULL;
}

WplSqlProjection *wpl_sql_projection_new(WplReport *report, const char *statement,
                                         const char *const *names, size_t n_names)
{
  /* Splitting gives what the groups matched, between two empty strings. */
  g_auto(GStrv) parts = g_regex_split_simple(PLAIN_SELECT, statement, PATTERN_FLAGS, 0);
  const WplSqlView *view = g_strv_length(parts) >= 3 ? find_event_view(parts[1]) : NULL;
  if (!view || g_regex_match_simple(OTHER_CLAUSES, parts[2], PATTERN_FLAGS, 0))
    return NULL;
  g_autoptr(GPtrArray) columns = g_ptr_array_new();
  for (size_t i = 0; i < n_names; i++)
    for (size_t j = 0; j < view->n_columns; j++)
      if (g_str_equal(view->columns[j].name, names[i]))
        g_ptr_array_add(columns, (void *)&view->columns[j]);
  if (columns->len != n_names)
    return NULL;
  WplSqlProjection *projection = g_new0(WplSqlProjection, 1);
  projection->choice = g_strconcat("SELECT rowid FROM ", view->name, parts[2], NULL);
  projection->columns = g_steal_pointer(&columns);
  projection->cells = g_new0(WplCell, n_names);
  projection->row = wpl_sql_row_make(report, &projection->steps);
  projection->row.event = &projection->event;
  return projection;
}

void wpl_sql_projection_free(WplSqlProjection *projection)
{
  for (Memo *memo = projection->memos; memo < projection->memos + N_MEMOS; memo++) {
    g_free(memo->cells);
    g_clear_pointer(&memo->texts, g_ptr_array_unref);
  }
  wpl_sql_row_clear(&projection->row);
  g_clear_pointer(&projection->steps, wpl_step_index_free);
  g_ptr_array_unref(projection->columns);
  g_free(projection->cells);
  g_free(projection->choice);
  g_free(projection);
}

const char *wpl_sql_projection_choice(const WplSqlProjection *projection)
{
  return projection->choice;
}

static const WplCell *recall(WplSqlProjection *projection)
{
  WplSqlRow *row = &projection->row;
  Memo *memo = &projection->memos[row->event->args % N_MEMOS];
  if (memo->cells && memo->args == row->event->args && memo->gpu == row->track->gpu)
    return memo->cells;
  if (!memo->cells) {
    memo->cells = g_new(WplCell, projection->columns->len);
    memo->texts = g_ptr_array_new_with_free_func(g_free);
  }
  memo->args = row->event->args;
  memo->gpu = row->track->gpu;
  g_ptr_array_set_size(memo->texts, 0);
  for (guint i = 0; i < projection->columns->len; i++) {
    const WplSqlColumn *column = projection->columns->pdata[i];
    WplCell *cell = &memo->cells[i];
    *cell = column->is_of_args ? column->read(row, column) : WPL_EMPTY_CELL;
    if (cell->type == WPL_CELL_TEXT) {
      char *copy = g_strdup(cell->text);
      g_ptr_array_add(memo->texts, copy);
      *cell = WPL_TEXT_CELL(copy);
    }
  }
  return memo->cells;
}

const WplCell *wpl_sql_projection_read(WplSqlProjection *projection, int64_t event_id)
{
  WplSqlRow *row = &projection->row;
  row->ref = wpl_event_id_ref(row->report, event_id);
  if (!wpl_report_event(row->report, row->ref, &projection->event))
    return NULL;
  row->track = wpl_lane_track(row->report, row->ref.lane);
  const WplCell *of_args = recall(projection);
  for (guint i = 0; i < projection->columns->len; i++) {
    const WplSqlColumn *column = projection->columns->pdata[i];
    WplCell *cell = &projection->cells[i];
    if (column->is_of_args) {
      *cell = of_args[i];
      continue;
    }
    /* Field by field: one wide load of what was just stored in parts would stall. */
    WplCell read = column->read(row, column);
    cell->type = read.type;
    cell->integer = read.integer;
  }
  return projection->cells;
}
