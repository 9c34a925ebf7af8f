/* Walks the rows of a view that may meet a query's constraints. It may give more than those: SQLite
 * checks each row again. */
#pragma once

#include "analysis/sql/views.h"

/* The values, both included, that a key may have. */
typedef struct {
  int64_t min, max;
} WplSqlBounds;

typedef struct {
  WplSqlBounds bounds[WPL_SQL_N_KEYS]; /* a kind is bounded by its number */
  gboolean by_start;                   /* the rows must come in that order */
} WplSqlFilter;

WplSqlFilter wpl_sql_filter_make(void);

typedef struct WplSqlScan WplSqlScan;

WplSqlScan *wpl_sql_scan_new(WplReport *report, WplStepIndex **steps, const WplSqlView *view);
void wpl_sql_scan_free(WplSqlScan *scan);

/* A join starts a scan again for each row of its outer table, so that costs little. */
void wpl_sql_scan_start(WplSqlScan *scan, const WplSqlFilter *filter);
/* NULL at the end. The row is valid until the next call. */
WplSqlRow *wpl_sql_scan_next(WplSqlScan *scan);
