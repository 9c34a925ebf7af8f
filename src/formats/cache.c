#include "formats/cache.h"

#include "base/config.h"
#include "base/error.h"
#include "base/i18n.h"

#include <fcntl.h>
#include <glib/gstdio.h>

/* Raise this when an importer comes to give another result, so that old entries are renewed. */
#define IMPORT_REVISION 4
#define DEFAULT_LIMIT_MB 5000
#define HASH_DIGITS 24
#define SUFFIX ".warpline"
#define ABANDONED_AFTER_SECONDS (24 * 60 * 60)

typedef struct {
  char *path;
  int64_t size;
  int64_t used_ns;
} Entry;

static char *folder_path(void)
{
  return g_build_filename(g_get_user_cache_dir(), "warpline", "imports", NULL);
}

char *wpl_cache_folder(GError **error)
{
  g_autofree char *folder = folder_path();
  if (g_mkdir_with_parents(folder, 0700) == 0 && g_access(folder, W_OK) == 0)
    return g_steal_pointer(&folder);
  int code = errno;
  g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code),
              _("the cache folder %s cannot be used (%s); set XDG_CACHE_HOME to another, or "
                "convert the trace with `warpline import`"),
              folder, g_strerror(code));
  return NULL;
}

gboolean wpl_cache_holds(const char *path)
{
  g_autofree char *cache = folder_path();
  g_autofree char *folder = g_path_get_dirname(path);
  return g_str_equal(cache, folder);
}

void wpl_cache_remove(const char *path)
{
  if (g_unlink(path) == 0)
    return;
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    g_unlink(file);
  }
  g_rmdir(path);
}

static int64_t nanoseconds(struct timespec time)
{
  return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static char *short_hash(const char *text)
{
  char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
  hash[HASH_DIGITS] = '\0';
  return hash;
}

/* The change time catches a source that was rewritten and given its old modification time. */
static char *entry_name(const char *source, const GStatBuf *status)
{
  g_autofree char *absolute = g_canonicalize_filename(source, NULL);
  g_autofree char *state =
      g_strdup_printf(WPL_VERSION " %d %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT
                                  " %" G_GINT64_FORMAT,
                      IMPORT_REVISION, (uint64_t)status->st_ino, (int64_t)status->st_size,
                      nanoseconds(status->st_mtim), nanoseconds(status->st_ctim));
  g_autofree char *place_hash = short_hash(absolute);
  g_autofree char *state_hash = short_hash(state);
  return g_strconcat(place_hash, "-", state_hash, SUFFIX, NULL);
}

static void remove_outdated(const char *folder, const char *current_name)
{
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    if (strncmp(name, current_name, HASH_DIGITS) == 0 && !g_str_equal(name, current_name)) {
      g_autofree char *path = g_build_filename(folder, name, NULL);
      g_unlink(path);
    }
  }
}

char *wpl_cache_convert(WplImportFunc import, const char *source, gboolean renew,
                        const WplProgress *progress, GError **error)
{
  GStatBuf status;
  if (g_stat(source, &status) != 0) {
    wpl_error_from_errno(error, errno, source);
    return NULL;
  }
  g_autofree char *folder = wpl_cache_folder(error);
  if (!folder) {
    g_prefix_error(error, "%s: ", source);
    return NULL;
  }
  g_autofree char *name = entry_name(source, &status);
  g_autofree char *path = g_build_filename(folder, name, NULL);
  /* An entry's modification time is when it was last used. */
  if (!renew && utimensat(AT_FDCWD, path, NULL, 0) == 0)
    return g_steal_pointer(&path);
  remove_outdated(folder, name);
  return wpl_importer_run(import, source, path, TRUE, progress, error) ? g_steal_pointer(&path)
                                                                       : NULL;
}

static int64_t limit_bytes(void)
{
  const char *setting = g_getenv("WARPLINE_CACHE_MB");
  int64_t megabytes = DEFAULT_LIMIT_MB;
  if (setting)
    g_ascii_string_to_signed(setting, 10, 0, G_MAXINT, &megabytes, NULL);
  return megabytes * 1000000;
}

static void clear_entry(void *entry)
{
  g_free(((Entry *)entry)->path);
}

static int compare_newest_first(const void *a, const void *b)
{
  const Entry *first = a, *second = b;
  return (first->used_ns < second->used_ns) - (first->used_ns > second->used_ns);
}

void wpl_cache_trim(const char *const *kept)
{
  g_autofree char *folder = folder_path();
  g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
  g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
  g_array_set_clear_func(entries, clear_entry);
  int64_t room = limit_bytes();
  for (const char *name; names && (name = g_dir_read_name(names));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    GStatBuf status;
    if (g_lstat(path, &status) != 0)
      continue;
    if (g_strv_contains(kept, path)) {
      room -= status.st_size;
    } else if (g_str_has_suffix(name, SUFFIX)) {
      Entry entry = {g_steal_pointer(&path), status.st_size, nanoseconds(status.st_mtim)};
      g_array_append_val(entries, entry);
    } else if (status.st_mtime < time(NULL) - ABANDONED_AFTER_SECONDS) {
      wpl_cache_remove(path);
    }
  }
  g_array_sort(entries, compare_newest_first);
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index(entries, Entry, i);
    room -= entry->size;
    if (room < 0)
      g_unlink(entry->path);
  }
}
