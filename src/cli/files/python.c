#include "cli/files/python.h"

#include "base/install.h"

static char *find_python(const char *program)
{
  const char *chosen = g_getenv("WARPLINE_PYTHON");
  g_autofree char *folder = g_path_get_dirname(program);
  g_autofree char *beside = g_build_filename(folder, "python3", NULL);
  /* The system's Python has no claim over an environment that is active. */
  gboolean has_own =
      !g_str_equal(folder, "/usr/bin") && g_file_test(beside, G_FILE_TEST_IS_EXECUTABLE);
  return g_strdup(chosen ? chosen : has_own ? beside : "python3");
}

GStrvBuilder *wpl_python_command(const char *script)
{
  g_autofree char *self = wpl_install_path(WPL_INSTALL_PROGRAMS, "warpline", "src/cli/warpline");
  g_autofree char *python = find_python(self);
  g_autofree char *installed = g_strconcat("python/", script, NULL);
  g_autofree char *in_build = g_strconcat("src/python/source/", script, NULL);
  g_autofree char *path = wpl_install_path(WPL_INSTALL_DATA, installed, in_build);
  GStrvBuilder *builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, python, path, self, NULL);
  return builder;
}
