/* Adds up a cost by the user's line, and chooses the line that a finding names. */
#pragma once

#include "semantics/code-lines.h"

typedef GHashTable WplLineTally;

WplLineTally *wpl_line_tally_new(void);
/* `line` is nullable. */
void wpl_line_tally_add(WplLineTally *tally, const WplCodeLine *line, double amount);
double wpl_line_tally_get(WplLineTally *tally, const WplCodeLine *line);
/* Of all lines of that one's function. */
double wpl_line_tally_function(WplLineTally *tally, const WplCodeLine *line);
/* The costliest line of the costliest function, if either holds a real share of `whole`; else NULL.
 */
const WplCodeLine *wpl_line_tally_top(WplLineTally *tally, double whole);
/* The line with the most that is not among those; NULL if there is none. */
const WplCodeLine *wpl_line_tally_next(WplLineTally *tally, const WplCodeLine *const *taken,
                                       size_t n_taken);

/* Its keys are lines, of which those of one function count as the same. `free_value` is nullable.
 */
GHashTable *wpl_function_table_new(GDestroyNotify free_value);
