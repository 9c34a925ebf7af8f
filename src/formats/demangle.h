/* C++ names as people write them. */
#pragma once

#include <glib.h>

static inline gboolean wpl_name_is_mangled(const char *name)
{
  return g_str_has_prefix(name, "_Z");
}

/* Any other name stays as it is. The caller frees it. */
char *wpl_demangle(const char *name);
