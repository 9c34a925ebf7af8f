/* What the exporter writes only for other viewers, and the importer therefore takes out again. */
#pragma once

#include "report/model.h"

/* Of the flows from launches to their work. */
#define WPL_CHROME_LAUNCH_CATEGORY "warpline_launch"

/* The first argument of the kinds whose amount is a size. */
#define WPL_CHROME_BYTES_ARG "bytes"

/* The last argument of GPU work: its launch, operator, module, line and step. */
#define WPL_CHROME_CONTEXT_ARG "warpline_context"

static inline gboolean wpl_chrome_shows_bytes(WplKind kind)
{
  return kind == WPL_KIND_MEMCPY || kind == WPL_KIND_MEMSET || kind == WPL_KIND_ALLOCATION;
}
