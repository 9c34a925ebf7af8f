/* Read-only SQL over a report's views, which docs/sql.md describes. */
#pragma once

#include "base/progress.h"
#include "report/report.h"
#include "table/table.h"

#include <stdio.h>

/* Runs one statement, on any thread. A row gets its span from columns named `start` and `end` (or
 * `duration`), and its event from one named `event_id`. The error's message is SQLite's own, or
 * G_IO_ERROR_CANCELLED. */
gboolean wpl_sql_run(WplReport *report, const char *statement, WplRowSink *sink,
                     const WplProgress *progress, GError **error);

/* The same for the Python module, in the form of table/batches.h. The statement has a place for
 * each of the parameters. */
gboolean wpl_sql_write_batches(WplReport *report, const char *statement, const WplCell *parameters,
                               size_t n_parameters, FILE *out, GError **error);

/* A row for each view: its name, its columns and a translated description. */
WplTable *wpl_sql_describe_views(void);
