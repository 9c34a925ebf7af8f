#include "analysis/source-text.h"

#include "base/i18n.h"
#include "base/text.h"
#include "wire/source-files.h"

#include <glib/gstdio.h>

#define PHRASE_WIDTH 100

/* A longer line would take a text view seconds to lay out. */
#define MAX_LINE_WIDTH 1000
#define PARAGRAPH_SEPARATOR "\u2029"

static const char *source_root; /* interned, since any thread may be reading it */

void wpl_source_root_set(const char *folder)
{
  g_atomic_pointer_set(&source_root, g_intern_string(folder));
}

const char *wpl_source_root(void)
{
  return g_atomic_pointer_get(&source_root);
}

gboolean wpl_source_root_option(const char *option, const char *folder, void *unused,
                                GError **error)
{
  if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
    g_autofree char *name = wpl_text_printable(folder);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                _("--source-root takes a folder, and “%s” is not one"), name);
    return FALSE;
  }
  wpl_source_root_set(folder);
  return TRUE;
}

/* NULL if no file of the report has it, or if two disagree. */
static const char *find_info(const WplReport *report, const char *key)
{
  const char *found = NULL;
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    const char *value = wpl_part_info(wpl_report_part(report, i), key);
    if (value && found && !g_str_equal(value, found))
      return NULL;
    found = value ? value : found;
  }
  return found;
}

static const char *find_hash(const WplReport *report, const char *file)
{
  g_autofree char *key = g_strconcat(WPL_INFO_SOURCE_HASH, file, NULL);
  return find_info(report, key);
}

typedef struct {
  WplSourceState state;
  char *path, *bytes;
  size_t size;
} Found;

static void clear_found(Found *found)
{
  g_clear_pointer(&found->path, g_free);
  g_clear_pointer(&found->bytes, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Found, clear_found)

/* With no hash, a file must at least have the line, and the name of its function. */
static gboolean may_hold(const Found *found, const WplCodeLine *line)
{
  const char *dot = strrchr(line->function, '.'), *name = dot ? dot + 1 : line->function;
  gboolean is_word = !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
  size_t length;
  return wpl_source_find_line(found->bytes, found->size, line->line, &length) &&
         (!is_word || strstr(found->bytes, name));
}

/* Keeps the file at `path` if it is better than what was found before. */
static void try_path(Found *best, const char *path, const WplCodeLine *line, const char *hash)
{
  GStatBuf status;
  g_auto(Found) found = {WPL_SOURCE_CHANGED};
  /* The files of /proc claim to be empty, and some never end. */
  if (g_stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
      status.st_size > WPL_MAX_SOURCE_BYTES ||
      !g_file_get_contents(path, &found.bytes, &found.size, NULL))
    return;
  if (hash ? g_str_equal(wpl_source_hash(found.bytes, found.size).text, hash)
           : may_hold(&found, line))
    found.state = hash ? WPL_SOURCE_SAME : WPL_SOURCE_UNCHECKED;
  if (found.state <= best->state)
    return;
  clear_found(best);
  *best = (Found){found.state, g_canonicalize_filename(path, NULL), g_steal_pointer(&found.bytes),
                  found.size};
}

/* Under the root, the file may be at any tail of its path. */
static Found find_file(const WplCodeLine *line, const char *hash, const char *root)
{
  Found best = {WPL_SOURCE_MISSING};
  root = root ? root : g_atomic_pointer_get(&source_root);
  if (hash || g_path_is_absolute(line->file))
    try_path(&best, line->file, line, hash);
  for (const char *tail = line->file; best.state < WPL_SOURCE_UNCHECKED && root && tail && *tail;
       tail = strchr(tail + 1, '/')) {
    g_autofree char *path = g_build_filename(root, tail, NULL);
    try_path(&best, path, line, hash);
  }
  return best;
}

static char *find_local_line(const WplCodeLine *line, const char *hash)
{
  g_auto(Found) found = find_file(line, hash, NULL);
  size_t length;
  const char *start = found.state == WPL_SOURCE_SAME
                          ? wpl_source_find_line(found.bytes, found.size, line->line, &length)
                          : NULL;
  return start ? g_strndup(start, length) : NULL;
}

static void append_line(GString *text, const char *start, size_t length)
{
  g_autofree char *line = g_strndup(start, length);
  g_auto(GStrv) pieces = g_strsplit(line, "\t", -1);
  g_autoptr(GString) printable = g_string_new(NULL);
  for (char **piece = pieces; *piece; piece++)
    wpl_text_append_printable(g_string_append(printable, piece == pieces ? "" : "\t"), *piece);
  g_string_replace(printable, PARAGRAPH_SEPARATOR, "\\u2029", 0);
  if (printable->len > MAX_LINE_WIDTH)
    wpl_text_append_fitted(text, printable->str, MAX_LINE_WIDTH);
  else
    g_string_append(text, printable->str);
}

static char *make_printable(const Found *found)
{
  GString *text = g_string_new(NULL);
  const char *end = found->bytes + found->size;
  for (const char *line = found->bytes; line && line < end;) {
    size_t length = 0, ignored;
    wpl_source_find_line(line, (size_t)(end - line), 1, &length);
    append_line(line == found->bytes ? text : g_string_append_c(text, '\n'), line, length);
    line = wpl_source_find_line(line, (size_t)(end - line), 2, &ignored);
  }
  return g_string_free(text, FALSE);
}

WplSourceFile *wpl_source_file_find(const WplReport *report, const WplCodeLine *line,
                                    const char *root)
{
  g_auto(Found) found = find_file(line, find_hash(report, line->file), root);
  WplSourceFile file = {found.state, g_steal_pointer(&found.path),
                        found.state >= WPL_SOURCE_UNCHECKED ? make_printable(&found) : NULL};
  return g_memdup2(&file, sizeof file);
}

void wpl_source_file_free(WplSourceFile *file)
{
  g_free(file->path);
  g_free(file->text);
  g_free(file);
}

char *wpl_source_text(const WplReport *report, const WplCodeLine *line)
{
  const char *hash = line->is_function ? NULL : find_hash(report, line->file);
  if (!hash)
    return NULL;
  g_autofree char *text_key = g_strdup_printf(WPL_INFO_SOURCE_TEXT "%s:%u", line->file, line->line);
  const char *embedded = find_info(report, text_key);
  g_autofree char *text = embedded ? g_strdup(embedded) : find_local_line(line, hash);
  return text && *g_strstrip(text) ? wpl_text_printable(text) : NULL;
}

char *wpl_source_phrase_with(const WplCodeLine *line, const char *text)
{
  g_autofree char *name = g_path_get_basename(line->file);
  g_autofree char *phrase = line->is_function ? g_strdup_printf(_("the function %s (%s:%u)"),
                                                                line->function, name, line->line)
                                              : g_strdup_printf("%s:%u", name, line->line);
  GString *printable = g_string_new(NULL);
  wpl_text_append_printable(printable, phrase);
  if (text) {
    wpl_text_append_fitted(g_string_append(printable, ", `"), text, PHRASE_WIDTH);
    g_string_append_c(printable, '`');
  }
  return g_string_free(printable, FALSE);
}

char *wpl_source_phrase(const WplLexicon *lexicon, const WplCodeLine *line)
{
  g_autofree char *text = lexicon->withholds_source ? NULL : wpl_source_text(lexicon->report, line);
  return wpl_source_phrase_with(line, text);
}
