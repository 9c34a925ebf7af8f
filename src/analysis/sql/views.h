/* The views that SQL sees, and how to read their cells. Nothing here knows SQLite. */
#pragma once

#include "analysis/args-cache.h"
#include "report/event-id.h"
#include "semantics/origins.h"
#include "semantics/steps/index.h"
#include "table/table.h"

/* One row of a view, with what it takes to read its cells. It belongs to one thread. */
typedef struct {
  WplReport *report;
  WplStepIndex **steps; /* the table's, which outlive a scan; NULL until they are needed */
  uint64_t number;      /* in a view of anything but events: from 1 */
  WplEventRef ref;      /* in a view of events */
  const WplEvent *event;
  const WplTrack *track;

  /* private */
  WplLinks *links;
  WplArgsCache *args, *gpu_args;
  char *text;
  WplCodeLines *lines; /* these two are made at the first need */
  WplOrigins *origins;
  const WplOrigin *origin;
  WplEventRef origin_ref, launch_ref; /* of the rows that these are known for */
  WplFound launch;
  gboolean has_launch;
} WplSqlRow;

WplSqlRow wpl_sql_row_make(WplReport *report, WplStepIndex **steps);
void wpl_sql_row_clear(WplSqlRow *row);
WplCell wpl_sql_row_args_json(WplSqlRow *row, WplArgsId args);
/* NULL if the report has none. */
const WplFound *wpl_sql_row_launch(WplSqlRow *row);
/* Of a row of GPU work: where it comes from, and the number of the step that it starts in, or 0. */
const WplOrigin *wpl_sql_row_origin(WplSqlRow *row);
uint64_t wpl_sql_row_step(WplSqlRow *row);

/* The columns whose constraints narrow a scan. */
typedef enum {
  WPL_SQL_KEY_NONE,
  WPL_SQL_KEY_NUMBER, /* the row's own number */
  WPL_SQL_KEY_EVENT,
  WPL_SQL_KEY_CORRELATION,
  WPL_SQL_KEY_START,
  WPL_SQL_KEY_END,
  WPL_SQL_KEY_KIND,
  WPL_SQL_KEY_TRACK,
  WPL_SQL_KEY_PID,
  WPL_SQL_KEY_TID,
  WPL_SQL_KEY_DEVICE,
  WPL_SQL_KEY_STREAM,
  WPL_SQL_N_KEYS,
} WplSqlKey;

typedef struct WplSqlColumn WplSqlColumn;

struct WplSqlColumn {
  const char *name;
  const char *type;
  WplCell (*read)(WplSqlRow *row, const WplSqlColumn *column);
  WplSqlKey key;
  size_t offset;       /* for a `read` that serves several fields of one struct */
  gboolean is_of_args; /* it follows from the event's arguments and its GPU alone */
};

typedef struct {
  const char *name;
  const char *description; /* marked with N_() */
  const WplSqlColumn *columns;
  size_t n_columns;
  WplKindMask kinds;                 /* of a view of events */
  uint64_t (*count)(WplSqlRow *row); /* the rows of any other view */
} WplSqlView;

/* Ends with NULL. */
extern const WplSqlView *const wpl_sql_views[];

extern const WplSqlView wpl_sql_events, wpl_sql_kernels, wpl_sql_copies, wpl_sql_counters,
    wpl_sql_steps;
