/* Reads Perfetto's protobuf traces, plain or compressed, into a writer that the caller finishes.
 * Times are those of the trace's own clock, as Perfetto's trace processor gives them. */
#pragma once

#include "report/writer/writer.h"

gboolean wpl_perfetto_may_begin_with(const char *head, size_t size);

gboolean wpl_perfetto_import(const char *path, WplWriter *writer, const WplProgress *progress,
                             GError **error);
