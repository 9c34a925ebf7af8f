/* What the collector tells of an upload that it has looked at: the arguments of the overhead event
 * that follows the upload's call. They hold no value of the data, and no hash of it. */
#pragma once

#define WPL_UPLOAD_EVENT "Looking at an upload"

/* Of a batch of padded rows. A row's bytes are with its padding, and without it at most and on
 * average. An upload that has no filler at either end gets only the first, as 0. */
#define WPL_ARG_PADDED_ROWS "rows"
#define WPL_ARG_ROW_BYTES "row_bytes"
#define WPL_ARG_LONGEST_ROW_BYTES "longest_row_bytes"
#define WPL_ARG_MEAN_ROW_BYTES "mean_row_bytes"

/* Whether samples of it equal those of the last such upload of its size. */
#define WPL_ARG_REPEATS "repeats"
