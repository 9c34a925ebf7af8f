/* Reads the .xplane.pb of XLA's profiler, which JAX and TensorFlow use, plain or compressed, into a
 * writer that the caller finishes. Its events mean what they mean in the JSON made from it. */
#pragma once

#include "report/writer/writer.h"

gboolean wpl_xplane_may_begin_with(const char *head, size_t size);

gboolean wpl_xplane_import(const char *path, WplWriter *writer, const WplProgress *progress,
                           GError **error);
