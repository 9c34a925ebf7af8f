/* The kinds of values that options have: flags, names, times, sizes and choices. */
#pragma once

#include "record/options.h"

/* `field` is the option's place in `options`. An error need not name the option. */
typedef gboolean WplOptionReader(WplRecordOptions *options, void *field, const char *value,
                                 GError **error);

WplOptionReader wpl_read_flag;     /* into a gboolean */
WplOptionReader wpl_read_kill;     /* into an int */
WplOptionReader wpl_read_text;     /* into a string that it replaces */
WplOptionReader wpl_read_one_more; /* into a GPtrArray of strings */

/* Into an int64_t. Times become nanoseconds. A size is a number of bytes, or of kB to TB. */
WplOptionReader wpl_read_seconds, wpl_read_nanoseconds, wpl_read_count, wpl_read_size;
WplOptionReader wpl_read_sample_rate, wpl_read_metrics_rate;

/* Sets the error of a wrong value, and returns FALSE. */
gboolean wpl_option_expected(GError **error, const char *values);
/* The index of `value` among the "|"-separated `choices`; -1 if it is none of them. */
int wpl_option_choose(const char *value, const char *choices, GError **error);
