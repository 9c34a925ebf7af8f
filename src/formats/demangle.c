#include "formats/demangle.h"

#include "report/model.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's stack grows with its input, and its output can grow exponentially. */
#define MAX_MANGLED_LENGTH 8192

typedef struct {
  GString *text;
  jmp_buf too_long;
} Demangling;

static void append_piece(const char *piece, size_t length, void *data)
{
  Demangling *demangling = data;
  g_string_append_len(demangling->text, piece, (gssize)length);
  /* This form of the demangler allocates nothing, so it can be left at any point. */
  if (demangling->text->len > WPL_MAX_TEXT_BYTES)
    longjmp(demangling->too_long, 1);
}

static gboolean demangle(const char *name, Demangling *demangling)
{
  if (setjmp(demangling->too_long))
    return TRUE;
  return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                    append_piece, demangling);
}

char *wpl_demangle(const char *name)
{
  if (!wpl_name_is_mangled(name) || strlen(name) > MAX_MANGLED_LENGTH)
    return g_strdup(name);
  Demangling demangling = {g_string_new(NULL)};
  if (!demangle(name, &demangling))
    g_string_assign(demangling.text, name);
  return g_string_free(demangling.text, FALSE);
}
