/* Writes an open report, with all its parts, as one file. */
#pragma once

#include "report/report.h"
#include "report/writer/writer.h"

/* The caller finishes the writer. `is_left_out`, which is nullable, has a flag for each track id,
 * and names processes. Their GPU work goes with them, and so does a GPU that only they used.
 * Events are cut off at the ends of `span`. */
gboolean wpl_report_copy(WplReport *report, const gboolean *is_left_out, WplSpan span,
                         WplWriter *writer, const WplProgress *progress, GError **error);
