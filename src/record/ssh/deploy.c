#include "record/ssh/deploy.h"

#include "base/i18n.h"
#include "base/install.h"

#include <sys/utsname.h>

#define KEY_LENGTH 24

static const struct {
  const char *name, *build_path;
  gboolean is_program;
} files[] = {
    {"libwarpline-collector.so", "capture/libwarpline-collector.so"},
    {"libwarpline-collector-mpi.so", "capture/libwarpline-collector-mpi.so"},
    {"warpline-agent", "capture/warpline-agent", TRUE},
    {"warpline-relay", "capture/relay/warpline-relay", TRUE},
};

/* The files for one kind of server. */
typedef struct {
  char *machine;     /* as `uname -m` has it */
  GPtrArray *mapped; /* of GMappedFile, in the order of `files` */
} Build;

static void build_clear(void *data)
{
  Build *build = data;
  g_free(build->machine);
  g_ptr_array_unref(build->mapped);
}

/* Without a folder, the files that record on this machine. */
static gboolean add_build(GArray *builds, const char *machine, const char *folder, GError **error)
{
  Build build = {g_strdup(machine),
                 g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref)};
  g_array_append_val(builds, build);
  for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
    g_autofree char *path =
        folder ? g_build_filename(folder, machine, files[i].name, NULL)
               : wpl_install_path(WPL_INSTALL_PRIVATE, files[i].name, files[i].build_path);
    GMappedFile *file = g_mapped_file_new(path, FALSE, error);
    if (!file)
      return FALSE;
    g_ptr_array_add(build.mapped, file);
  }
  return TRUE;
}

/* This machine's own first, and then those that a package brings along. */
static GArray *find_builds(GError **error)
{
  g_autoptr(GArray) builds = g_array_new(FALSE, FALSE, sizeof(Build));
  g_array_set_clear_func(builds, build_clear);
  struct utsname system;
  uname(&system);
  if (!add_build(builds, system.machine, NULL, error))
    return NULL;
  g_autofree char *folder = wpl_install_path(WPL_INSTALL_PRIVATE, "servers", "servers");
  g_autoptr(GDir) servers = g_dir_open(folder, 0, NULL);
  for (const char *machine; servers && (machine = g_dir_read_name(servers));)
    if (!add_build(builds, machine, folder, error))
      return NULL;
  return g_steal_pointer(&builds);
}

/* The N of the oldest glibc 2.N that loads the programs, which depends on where they were built.
 * Their tables of strings name each version that they ask for. The collectors ask for none. */
static guint64 needed_glibc(const Build *build)
{
  static const char prefix[] = "\0GLIBC_2.";
  guint64 newest = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
    const char *at = g_mapped_file_get_contents(build->mapped->pdata[i]);
    if (!files[i].is_program || !at)
      continue;
    const char *end = at + g_mapped_file_get_length(build->mapped->pdata[i]);
    while ((at = memmem(at, end - at, prefix, sizeof prefix - 1))) {
      guint64 minor = 0;
      for (at += sizeof prefix - 1; at < end && g_ascii_isdigit(*at); at++)
        minor = minor * 10 + g_ascii_digit_value(*at);
      newest = MAX(newest, minor);
    }
  }
  return newest;
}

/* `system` reads like "Linux aarch64, glibc 2.28". NULL if no build runs there. */
static const Build *choose_build(const GArray *builds, const char *system)
{
  for (guint i = 0; i < builds->len; i++) {
    const Build *build = &g_array_index(builds, Build, i);
    g_autofree char *prefix = g_strdup_printf("Linux %s, glibc 2.", build->machine);
    if (g_str_has_prefix(system, prefix) &&
        g_ascii_strtoull(system + strlen(prefix), NULL, 10) >= needed_glibc(build))
      return build;
  }
  return NULL;
}

/* Tells the script which files it should have: none, if `build` is NULL. */
static gboolean offer(WplLogin *login, const Build *build, GError **error)
{
  g_autoptr(GString) line = g_string_new(NULL);
  if (build) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
      GMappedFile *file = build->mapped->pdata[i];
      g_checksum_update(checksum, (const guchar *)g_mapped_file_get_contents(file),
                        (gssize)g_mapped_file_get_length(file));
      g_string_append_printf(line, " %s:%zu", files[i].name, g_mapped_file_get_length(file));
    }
    g_string_prepend_len(line, g_checksum_get_string(checksum), KEY_LENGTH);
  }
  g_string_append_c(line, '\n');
  return wpl_login_write(login, line->str, line->len, error);
}

static gboolean refuse_system(WplLogin *login, const GArray *builds, const char *system,
                              GError **error)
{
  g_autoptr(GString) kinds = g_string_new(NULL);
  for (guint i = 0; i < builds->len; i++) {
    const Build *build = &g_array_index(builds, Build, i);
    g_string_append_printf(kinds, "%sLinux %s, glibc 2.%" G_GUINT64_FORMAT "+", i ? "; " : "",
                           build->machine, needed_glibc(build));
  }
  return wpl_login_fail(login, error,
                        _("the server runs %s, but this Warpline has files only for: %s. Install "
                          "Warpline there, so that `ssh %s warpline --version` finds it. Or use "
                          "one from `./dev package`, which has files for x86_64 and aarch64 with "
                          "glibc 2.28 or later."),
                        system, kinds->str, wpl_login_host(login));
}

static gboolean send_file(WplLogin *login, const GPtrArray *mapped, const char *name,
                          const WplProgress *progress, GError **error)
{
  for (guint i = 0; i < mapped->len; i++)
    if (g_str_equal(files[i].name, name))
      return wpl_progress_step(progress, _("Copying Warpline to the server"),
                               (double)i / mapped->len, error) &&
             wpl_login_write(login, g_mapped_file_get_contents(mapped->pdata[i]),
                             g_mapped_file_get_length(mapped->pdata[i]), error);
  return wpl_login_fail(login, error, _("the server sent an unexpected answer"));
}

static const char *describe_problem(const char *problem)
{
  if (g_str_equal(problem, "noexec"))
    return _("Programs can't be run from %s; it may be mounted noexec.");
  if (g_str_equal(problem, "full"))
    return _("There is no room in %s.");
  return _("%s can't be made a folder that only you can enter.");
}

static gboolean converse(WplLogin *login, const GArray *builds, const WplProgress *progress,
                         GError **error)
{
  g_auto(GStrv) system = wpl_login_read_line(login, 2, error);
  const Build *build = system ? choose_build(builds, system[1]) : NULL;
  if (!system || !offer(login, build, error))
    return FALSE;
  g_autoptr(GString) problems = g_string_new(NULL);
  for (;;) {
    g_auto(GStrv) line = wpl_login_read_line(login, 2, error);
    if (!line || g_str_equal(line[0], "ready"))
      return line != NULL;
    const char *folder = strchr(line[1], ' ');
    if (g_str_equal(line[0], "send") && build) {
      if (!send_file(login, build->mapped, line[1], progress, error))
        return FALSE;
    } else if (g_str_equal(line[0], "unusable") && folder) {
      g_autofree char *problem = g_strndup(line[1], folder - line[1]);
      g_string_append_c(problems, ' ');
      g_string_append_printf(problems, describe_problem(problem), folder + 1);
    } else if (g_str_equal(line[0], "foreign")) {
      return refuse_system(login, builds, system[1], error);
    } else {
      return wpl_login_fail(login, error,
                            _("no folder on the server can hold Warpline's files.%s Set "
                              "XDG_CACHE_HOME or TMPDIR there to another folder."),
                            problems->str);
    }
  }
}

WplLogin *wpl_deploy(const WplSshTarget *target, const WplProgress *progress, GError **error)
{
  g_autoptr(GArray) builds = find_builds(error);
  if (!builds)
    return NULL;
  g_autoptr(WplLogin) login = wpl_login_new(target, "deploy.sh", (const char *const[]){NULL},
                                            progress ? progress->cancellable : NULL, error);
  return login && converse(login, builds, progress, error) ? g_steal_pointer(&login) : NULL;
}
