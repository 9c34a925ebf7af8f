#include "base/install.h"

#include "base/i18n.h"

#include <locale.h>

#define MAX_PROGRAM_DEPTH 4

static char *program_folder(void)
{
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  return g_path_get_dirname(program ? program : ".");
}

/* NULL when the program is installed. */
static char *find_build_root(void)
{
  g_autofree char *folder = program_folder();
  for (int depth = 0; depth < MAX_PROGRAM_DEPTH; depth++) {
    g_autofree char *marker = g_build_filename(folder, "src", "base", "libwarpline-base.a", NULL);
    if (g_file_test(marker, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&folder);
    char *parent = g_path_get_dirname(folder);
    g_free(folder);
    folder = parent;
  }
  return NULL;
}

static char *locate(const char *installed_folder, const char *name, const char *build_path)
{
  g_autofree char *build_root = find_build_root();
  if (build_root)
    return g_build_filename(build_root, build_path, NULL);
  g_autofree char *programs = program_folder();
  g_autofree char *prefix = g_path_get_dirname(programs);
  g_autofree char *folder = g_canonicalize_filename(installed_folder, prefix);
  return g_build_filename(folder, name, NULL);
}

char *wpl_install_path(WplInstallFolder folder, const char *name, const char *build_path)
{
  static const char *const folders[] = {
      [WPL_INSTALL_PROGRAMS] = WPL_BIN_DIR,
      [WPL_INSTALL_PRIVATE] = WPL_PRIVATE_DIR,
      [WPL_INSTALL_DATA] = (WPL_DATA_DIR "/warpline"),
  };
  return locate(folders[folder], name, build_path);
}

void wpl_install_init_locale(void)
{
  setlocale(LC_ALL, "");
  setlocale(LC_NUMERIC, "C");
  g_autofree char *translations = locate(WPL_LOCALE_DIR, NULL, "po");
  bindtextdomain(GETTEXT_PACKAGE, translations);
  bind_textdomain_codeset(GETTEXT_PACKAGE, "UTF-8");
  textdomain(GETTEXT_PACKAGE);
}
