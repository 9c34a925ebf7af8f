/* The text of a line of source code. It comes from the report, if that embeds it; or else from a
 * local file that has the hash that the report gives. Any thread may ask. */
#pragma once

#include "semantics/code-lines.h"
#include "semantics/names.h"

/* `--source-root`: a folder to look in too, for reports from elsewhere. It is set for the whole
 * process. */
void wpl_source_root_set(const char *folder);
const char *wpl_source_root(void); /* nullable */
gboolean wpl_source_root_option(const char *option, const char *folder, void *unused,
                                GError **error);

#define WPL_SOURCE_ROOT_ENTRY                                                                      \
  {                                                                                                \
    "source-root", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, wpl_source_root_option,       \
        N_("Look for the program's source files in this folder too"), N_("FOLDER")                 \
  }

/* For what is written to be passed on. `flag` is a gboolean. */
#define WPL_INCLUDE_SOURCE_ENTRY(flag)                                                             \
  {                                                                                                \
    "include-source", 0, 0, G_OPTION_ARG_NONE, &(flag),                                            \
        N_("Quote lines of source code in HTML or Markdown")                                       \
  }

/* Printable, and without its indentation. NULL if it is not to be had. The caller frees it. */
char *wpl_source_text(const WplReport *report, const WplCodeLine *line);

/* For sentences, printable: "train.py:88, `loss.item()`". The caller frees it. */
char *wpl_source_phrase(const WplLexicon *lexicon, const WplCodeLine *line);
/* The same, given the line's text, which is nullable. */
char *wpl_source_phrase_with(const WplCodeLine *line, const char *text);

/* From the worst to the best. */
typedef enum {
  WPL_SOURCE_MISSING,
  WPL_SOURCE_CHANGED,   /* the file there is not the one that ran */
  WPL_SOURCE_UNCHECKED, /* it may be, but the report has no hash of it */
  WPL_SOURCE_SAME,
} WplSourceState;

typedef struct {
  WplSourceState state;
  char *path; /* absolute; NULL if it is missing */
  char *text; /* printable lines; NULL if it is missing or changed */
} WplSourceFile;

/* The whole file that `line` is in. `root` is nullable, and replaces the process's. */
WplSourceFile *wpl_source_file_find(const WplReport *report, const WplCodeLine *line,
                                    const char *root);
void wpl_source_file_free(WplSourceFile *file);
