#include "formats/cache.h"

#include "base/config.h"
#include "base/error.h"
#include "base/i18n.h"
#include "formats/files/unpack.h"
#include "formats/nsys/import.h"

#include <fcntl.h>
#include <glib/gstdio.h>

/* Raise this when an importer comes to give another result, so that old entries are renewed. */
#define IMPORT_REVISION 11
#define DEFAULT_LIMIT_MB 5000
#define HASH_DIGITS 24
#define SUFFIX ".warpline"
#define SUMMARY_SUFFIX ".summaries"
#define RESULT_SUFFIX ".result"
#define UNPACKED_SUFFIX ".unpacked"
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

char *wpl_cache_make_scratch(GError **error)
{
  g_autofree char *cache = wpl_cache_folder(error);
  g_autofree char *folder = cache ? g_build_filename(cache, "scratch-XXXXXX", NULL) : NULL;
  if (folder && !g_mkdtemp(folder)) {
    wpl_error_from_errno(error, errno, cache);
    return NULL;
  }
  return g_steal_pointer(&folder);
}

gboolean wpl_cache_holds_unpacked(const char *path)
{
  g_autofree char *cache = folder_path();
  return g_str_has_prefix(path, cache) && strstr(path + strlen(cache), UNPACKED_SUFFIX "/");
}

void wpl_cache_remove(const char *path)
{
  if (g_unlink(path) == 0 || errno != EISDIR)
    return;
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    wpl_cache_remove(file);
  }
  g_rmdir(path);
}

static int64_t total_size(const char *path)
{
  GStatBuf status = {0};
  g_lstat(path, &status);
  g_autoptr(GDir) folder = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
  int64_t size = status.st_size;
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    size += total_size(file);
  }
  return size;
}

static char *short_hash(const char *text)
{
  char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
  hash[HASH_DIGITS] = '\0';
  return hash;
}

/* The change time catches a source that was rewritten and given its old modification time. */
static gboolean append_state(GString *state, const char *path)
{
  GStatBuf status;
  if (g_stat(path, &status) != 0)
    return FALSE;
  g_string_append_printf(
      state, " %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
      (uint64_t)status.st_ino, (int64_t)status.st_size, wpl_nanoseconds(status.st_mtim),
      wpl_nanoseconds(status.st_ctim));
  return TRUE;
}

static char *entry_path(const char *source, const char *suffix, GError **error)
{
  g_autoptr(GString) state = g_string_new(WPL_VERSION " " G_STRINGIFY(IMPORT_REVISION));
  if (!append_state(state, source)) {
    wpl_error_from_errno(error, errno, source);
    return NULL;
  }
  g_autofree char *log = wpl_nsys_find_log(source);
  if (log)
    append_state(state, log);
  g_autofree char *folder = wpl_cache_folder(error);
  if (!folder) {
    g_prefix_error(error, "%s: ", source);
    return NULL;
  }
  g_autofree char *absolute = g_canonicalize_filename(source, NULL);
  g_autofree char *place_hash = short_hash(absolute);
  g_autofree char *state_hash = short_hash(state->str);
  return g_strconcat(folder, "/", place_hash, "-", state_hash, suffix, NULL);
}

static void remove_outdated(const char *current)
{
  g_autofree char *folder = g_path_get_dirname(current);
  g_autofree char *current_name = g_path_get_basename(current);
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    if (strncmp(name, current_name, HASH_DIGITS) == 0 &&
        strncmp(name, current_name, 2 * HASH_DIGITS + 1) != 0) {
      g_autofree char *path = g_build_filename(folder, name, NULL);
      wpl_cache_remove(path);
    }
  }
}

/* An entry's modification time is when it was last used. */
gboolean wpl_cache_use(const char *path)
{
  return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

char *wpl_cache_convert(WplImportFunc import, const char *source, const char *shown, gboolean renew,
                        const WplProgress *progress, GError **error)
{
  g_autofree char *path = entry_path(source, SUFFIX, error);
  if (!path || (!renew && wpl_cache_use(path)))
    return g_steal_pointer(&path);
  remove_outdated(path);
  return wpl_importer_run(import, source, shown, path, TRUE, progress, error)
             ? g_steal_pointer(&path)
             : NULL;
}

char *wpl_cache_summary_path(const char *source)
{
  return entry_path(source, SUMMARY_SUFFIX, NULL);
}

/* Hashing all events would take as long as analyzing them. The state of the files vouches for
 * those, and this for its being the state of the files that were opened, and not of later ones. */
static void append_outline(GString *state, const WplReport *report, size_t index)
{
  const WplPart *part = wpl_report_part(report, index);
  g_string_append_printf(state, "\n%s\n%" G_GINT64_FORMAT, part->source, part->shift);
  for (const char *const *text = part->info; *text; text++)
    g_string_append_printf(state, "\n%s", *text);
  for (uint32_t i = 0; i < part->n_tracks; i++) {
    const WplTrack *track = wpl_report_track(report, part->first_track + i);
    g_string_append_printf(state,
                           "\n%s %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           track->name, track->n_events, track->span.start, track->span.end);
  }
}

char *wpl_cache_result_path(const WplReport *report, const char *what, const char *options)
{
  g_autofree char *folder = wpl_cache_folder(NULL);
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *languages = g_strjoinv(":", (char **)g_get_language_names());
  g_autoptr(GString) place = g_string_new(what), state = g_string_new(WPL_VERSION);
  if (!folder || !program || !append_state(state, "/proc/self/exe"))
    return NULL;
  g_string_append_printf(place, "\n%s", program);
  g_string_append_printf(state, "\n%s\n%s\n%s", languages, setlocale(LC_ALL, NULL), options);
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    g_autofree char *path = g_canonicalize_filename(wpl_report_part(report, i)->path, NULL);
    g_string_append_printf(place, "\n%s", path);
    /* An entry's times change at each use, and its name has the state of its source. */
    if (!g_str_has_prefix(path, folder) && !append_state(state, path))
      return NULL;
    append_outline(state, report, i);
  }
  size_t n_diagnostics;
  const WplDiagnostic *diagnostics = wpl_report_diagnostics(report, &n_diagnostics);
  for (size_t i = 0; i < n_diagnostics; i++)
    g_string_append_printf(state, "\n%s", diagnostics[i].name);
  g_autofree char *place_hash = short_hash(place->str), *state_hash = short_hash(state->str);
  return g_strconcat(folder, "/", place_hash, "-", state_hash, RESULT_SUFFIX, NULL);
}

char *wpl_cache_unpack(const char *archive, const WplProgress *progress, GError **error)
{
  g_autofree char *path = entry_path(archive, UNPACKED_SUFFIX, error);
  if (!path || wpl_cache_use(path))
    return g_steal_pointer(&path);
  remove_outdated(path);
  g_autofree char *scratch = wpl_cache_make_scratch(error);
  if (!scratch)
    return NULL;
  /* Another process may have been quicker. */
  gboolean is_there = wpl_unpack(archive, scratch, progress, error) &&
                      (g_rename(scratch, path) == 0 || wpl_cache_use(path) ||
                       wpl_error_from_errno(error, errno, path));
  wpl_cache_remove(scratch);
  return is_there ? g_steal_pointer(&path) : NULL;
}

/* It loses its name first, so that nobody takes what is left of an archive for all of it. */
static void remove_entry(const char *path)
{
  g_autofree char *doomed = g_strconcat(path, ".old", NULL);
  wpl_cache_remove(g_rename(path, doomed) == 0 ? doomed : path);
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

void wpl_cache_trim(GHashTable *kept)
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
    if (g_hash_table_contains(kept, path)) {
      room -= total_size(path);
    } else if (g_str_has_suffix(name, SUFFIX) || g_str_has_suffix(name, SUMMARY_SUFFIX) ||
               g_str_has_suffix(name, UNPACKED_SUFFIX) || g_str_has_suffix(name, RESULT_SUFFIX)) {
      Entry entry = {g_strdup(path), total_size(path), wpl_nanoseconds(status.st_mtim)};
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
      remove_entry(entry->path);
  }
}

void wpl_cache_admit_result(WplReport *report, const char *path)
{
  remove_outdated(path);
  if (!wpl_report_check(report, NULL) || total_size(path) > limit_bytes() / 4 * 3) {
    g_unlink(path);
    return;
  }
  g_autofree char *folder = folder_path();
  g_autoptr(GHashTable) in_use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    const char *part = wpl_report_part(report, i)->path;
    /* It may lie within an unpacked archive. */
    if (g_str_has_prefix(part, folder) && part[strlen(folder)] == '/')
      g_hash_table_add(in_use, g_strndup(part, strchrnul(part + strlen(folder) + 1, '/') - part));
  }
  wpl_cache_trim(in_use);
}
