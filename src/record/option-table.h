/* The options, each with its reader and its help. */
#pragma once

#include "record/option-readers.h"

typedef enum {
  WPL_OPTION_OF_LAUNCH,
  WPL_OPTION_OF_CAPTURE,
} WplOptionScope;

typedef struct {
  const char *name;
  char letter;
  WplOptionScope scope;
  WplOptionReader *read; /* NULL for an option of nsys that is ignored */
  size_t offset;
  const char *values, *help; /* NULL for one that --help leaves out */
} WplOption;

/* Ends with a NULL name. */
extern const WplOption wpl_options[];

/* An option that nsys takes without a value too. */
typedef struct {
  const char *name;
  const char *implied;
  const char *values[3]; /* those that may follow as a word of their own; ends with NULL */
} WplBareOption;

const WplBareOption *wpl_option_bare_form(const WplOption *option); /* nullable */
/* Whether the value "help" asks for a list of the others. */
gboolean wpl_option_lists_values(const WplOption *option);
