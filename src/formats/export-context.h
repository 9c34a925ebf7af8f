/* What the exports add to GPU work: the columns of the same names in the SQL view `kernels`. */
#pragma once

#include "formats/export-private.h"
#include "table/table.h"

enum {
  WPL_CONTEXT_LAUNCH_ID,
  WPL_CONTEXT_OPERATOR,
  WPL_CONTEXT_SHAPES,
  WPL_CONTEXT_TYPES,
  WPL_CONTEXT_MODULE,
  WPL_CONTEXT_SOURCE_FILE,
  WPL_CONTEXT_SOURCE_LINE,
  WPL_CONTEXT_SOURCE_FUNCTION,
  WPL_CONTEXT_SOURCE_PRECISION,
  WPL_CONTEXT_STEP,
  WPL_N_CONTEXT_COLUMNS,
};

extern const char *const wpl_export_context_names[WPL_N_CONTEXT_COLUMNS];

typedef struct WplExportContext WplExportContext;

WplExportContext *wpl_export_context_new(WplReport *report);
void wpl_export_context_free(WplExportContext *context);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplExportContext, wpl_export_context_free)

/* A cell for each column, valid until the next call. A synchronization has only its launch, and any
 * other event that is no GPU work gives NULL. */
const WplCell *wpl_export_context_read(WplExportContext *context, const WplExportItem *item);
