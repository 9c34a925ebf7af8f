/* Archives, and compressed files that can't be read as a stream, are unpacked into the cache. */
#pragma once

#include "base/progress.h"

typedef enum {
  WPL_PACKING_NONE, /* plain, or compressed JSON or protobuf: the file is read as it is */
  WPL_PACKING_COMPRESSED,
  WPL_PACKING_ARCHIVE,
} WplPacking;

WplPacking wpl_packing_of(const char *path);

/* Fills `folder` with what may be traces, in the archive's own folders. Nothing is made outside it,
 * and nothing but folders and regular files. */
gboolean wpl_unpack(const char *path, const char *folder, const WplProgress *progress,
                    GError **error);

/* Copies standard input to the new file `path`. */
gboolean wpl_unpack_standard_input(const char *path, const WplProgress *progress, GError **error);
