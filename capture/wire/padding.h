/* What the collector tells of an upload that is a batch of padded rows: the arguments of the
 * overhead event that follows the upload's call. They hold no value of the data. */
#pragma once

#define WPL_PADDING_EVENT "Looking at an upload for padding"

#define WPL_ARG_PADDED_ROWS "rows"
/* Of a row: with its padding, and without it at most and on average. */
#define WPL_ARG_ROW_BYTES "row_bytes"
#define WPL_ARG_LONGEST_ROW_BYTES "longest_row_bytes"
#define WPL_ARG_MEAN_ROW_BYTES "mean_row_bytes"
