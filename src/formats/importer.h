/* The formats that Warpline converts, and how a file's first bytes tell them apart. */
#pragma once

#include "report/writer/writer.h"

/* Reads a file into a writer, which the caller finishes. */
typedef gboolean (*WplImportFunc)(const char *path, WplWriter *writer, const WplProgress *progress,
                                  GError **error);

/* Sets `import` to the file's importer, or to NULL for one of Warpline's own reports. Anything else
 * is a WPL_ERROR_FOREIGN that says what the file seems to be. */
gboolean wpl_importer_find(const char *path, WplImportFunc *import, GError **error);

#define WPL_HEAD_BYTES 512

/* Reads a regular file's first bytes. `head` must be zeroed, and stays terminated. */
gboolean wpl_importer_read_head(const char *path, char head[WPL_HEAD_BYTES], GError **error);
/* Whether a file that begins so may be, or hold, a trace. */
gboolean wpl_importer_knows(const char head[WPL_HEAD_BYTES]);
/* The importer of a file that begins so, if it is one that reads through compression; or NULL. */
WplImportFunc wpl_importer_streaming(const char head[WPL_HEAD_BYTES]);

/* Finishes a report of any source, after the checks that need all its events. */
gboolean wpl_importer_finish(WplWriter *writer, const WplProgress *progress, GError **error);

/* Converts `source`, which the user knows as `shown`, into a new report at `target`. */
gboolean wpl_importer_run(WplImportFunc import, const char *source, const char *shown,
                          const char *target, gboolean replace, const WplProgress *progress,
                          GError **error);

/* Makes the message of an error about `path` begin with `shown`. */
void wpl_importer_rename_in_error(GError *error, const char *path, const char *shown);
