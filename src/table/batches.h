/* Writes rows for the Python module as batches of columns, whose buffers are laid out as Arrow's
 * are, so that an Arrow library there takes them without a copy. The stream is private to one
 * release: src/python/warpline/_batches.py is its only reader.
 *
 * It opens with a line of JSON that names the columns and their types. Each batch then has int64s:
 * its number of rows, whether it is the last, and for each column its number of nulls and the sizes
 * of its validity bits, its values or offsets, and its text. Those buffers follow in that order. A
 * column of nulls alone has none.
 *
 * A column has the widest type of its cells: integer, real or text. Unless the types are certain
 * beforehand, the batches therefore wait in a temporary file until the last row has come. */
#pragma once

#include "table/table.h"

#include <stdio.h>

typedef struct WplBatches WplBatches;

/* `out` is standard output, as far as errors tell. */
WplBatches *wpl_batches_new(FILE *out);
void wpl_batches_free(WplBatches *batches);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplBatches, wpl_batches_free)

WplRowSink *wpl_batches_sink(WplBatches *batches);
/* Between the columns and the first row: the narrowest type of each. If they `are_certain`, batches
 * are written as they fill, and a wider cell after the first batch is an error. */
void wpl_batches_declare(WplBatches *batches, const WplCellType *types, gboolean are_certain);
/* Call it once, after the last row. */
gboolean wpl_batches_finish(WplBatches *batches, GError **error);
