/* A shortcut for the statement that asks for the most cells: plain columns of one view of events.
 * SQLite then only chooses the rows, and their cells are read here, since a cell costs more on its
 * way through SQLite than it does to read. */
#pragma once

#include "analysis/sql/views.h"

typedef struct WplSqlProjection WplSqlProjection;

/* For a valid statement, and the names of its result's columns. NULL if it is of another sort. */
WplSqlProjection *wpl_sql_projection_new(WplReport *report, const char *statement,
                                         const char *const *names, size_t n_names);
void wpl_sql_projection_free(WplSqlProjection *projection);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplSqlProjection, wpl_sql_projection_free)

/* The statement that gives the ids of the same rows, and takes the same parameters. */
const char *wpl_sql_projection_choice(const WplSqlProjection *projection);
/* Valid until the next call. NULL if the report is damaged. */
const WplCell *wpl_sql_projection_read(WplSqlProjection *projection, int64_t event_id);
