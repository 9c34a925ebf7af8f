/* Runs the scripts that come with the Python module, for work that needs Python's libraries. */
#pragma once

#include <glib.h>

/* The first words of the command line: a Python, `script` (a path within src/python/), and this
 * program. The Python is WARPLINE_PYTHON, else that of the environment that Warpline is installed
 * in, else the PATH's. */
GStrvBuilder *wpl_python_command(const char *script);
