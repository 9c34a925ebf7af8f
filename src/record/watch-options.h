/* How the options of `--mode=watch` are read. Each function is a WplOptionReader. */
#pragma once

#include "record/options.h"

/* `field` is a WplWatchOptions. */
gboolean wpl_read_watch_trigger(WplRecordOptions *options, void *field, const char *value,
                                GError **error);

/* `field` is an int64_t. A size is a number of bytes, or of kB, MB, GB or TB. */
gboolean wpl_read_count(WplRecordOptions *options, void *field, const char *value, GError **error);
gboolean wpl_read_size(WplRecordOptions *options, void *field, const char *value, GError **error);
