/* PyTorch's emit_nvtx() numbers each range that it makes: "aten::mm, seq = 7, op_id = 12". Ranges
 * that are the same up to those numbers are calls of one operator. */
#pragma once

#include "report/search.h"

/* The length of the name before the numbers; 0 for any other label. */
size_t wpl_operator_length(const WplLabel *label);

/* The label's name, without the numbers if it has them. The caller frees it. */
char *wpl_operator_name(const WplLabel *label);

/* For a GHashTable whose keys are such labels, as `const WplLabel *`. */
guint wpl_operator_hash(const void *label);
gboolean wpl_operator_equal(const void *first, const void *second);

/* The label and, if it is an operator's, all others of that operator. It may read every label of
 * the report. NULL if cancelled. */
WplLabelSet *wpl_operator_labels(WplReport *report, WplLabelId label, const WplProgress *progress);
