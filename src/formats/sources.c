#include "formats/sources.h"

#include "base/compare.h"
#include "base/error.h"
#include "base/i18n.h"
#include "formats/cache.h"
#include "formats/files/newer.h"
#include "formats/files/unpack.h"

#include <glib/gstdio.h>

/* Such as a compressed export in an archive on standard input. */
#define MAX_PACKING_DEPTH 2

static const char *const compression_suffixes[] = {".gz",  ".zst", ".zstd", ".xz",
                                                   ".bz2", ".lz4", NULL};
static const char *const archive_suffixes[] = {".tar", ".tgz", ".tzst", ".txz", ".zip", NULL};
static const char *const trace_suffixes[] = {
    ".warpline", ".warpline.part", ".sqlite",         ".json",      ".nsys-rep", ".nsys-rep.part",
    ".qdrep",    ".pftrace",       ".perfetto-trace", ".xplane.pb", NULL,
};
static const char *const foreign_trace_suffixes[] = {
    ".rpd", "_results.db", ".ncu-rep", ".qdstrm", NULL,
};

/* Shortens `name` by the first of `suffixes` that it has, unless that would leave nothing. */
static gboolean drop_suffix(char *name, const char *const *suffixes)
{
  for (size_t length = strlen(name); *suffixes; suffixes++) {
    if (length > strlen(*suffixes) &&
        g_ascii_strcasecmp(name + length - strlen(*suffixes), *suffixes) == 0) {
      name[length - strlen(*suffixes)] = '\0';
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean is_named_as(const char *path, const char *const *suffixes)
{
  g_autofree char *name = g_path_get_basename(path);
  drop_suffix(name, compression_suffixes);
  return drop_suffix(name, suffixes);
}

gboolean wpl_source_is_named_as_trace(const char *path)
{
  return is_named_as(path, trace_suffixes);
}

char *wpl_source_stem(const char *path)
{
  char *name = g_path_get_basename(path);
  drop_suffix(name, compression_suffixes);
  drop_suffix(name, archive_suffixes);
  drop_suffix(name, trace_suffixes);
  return name;
}

void wpl_sources_note(WplSources *sources, WplSourceNote note, const char *name)
{
  g_ptr_array_add(sources->notes[note], g_strdup(name));
}

void wpl_sources_skip(WplSources *sources, WplSource *source, WplSourceNote reason)
{
  if (!source->is_skipped)
    wpl_sources_note(sources, reason, source->shown);
  source->is_skipped = TRUE;
}

void wpl_sources_tell(const WplSources *sources, WplReport *report)
{
  static const WplDiagnostic notes[WPL_N_SOURCE_NOTES] = {
      {"copy_skipped", N_("Traces whose events are all in other files were skipped"),
       WPL_SEVERITY_WARNING},
      {"older_file_skipped", N_("Files were skipped because there are newer ones of the same run"),
       WPL_SEVERITY_WARNING},
      {"trace_unreadable", N_("Traces that Warpline cannot read were skipped"),
       WPL_SEVERITY_WARNING},
      {"file_not_imported", N_("Files that are not traces were skipped"), WPL_SEVERITY_INFO},
      {"copy_skipped", N_("Of these traces, the processes that are in other files were skipped"),
       WPL_SEVERITY_WARNING},
      {"newer_file", N_("A newer file lies beside the one that was opened"), WPL_SEVERITY_WARNING},
      {"subfolder_skipped", N_("Traces in subfolders were skipped"), WPL_SEVERITY_WARNING},
  };
  for (WplSourceNote note = 0; note < WPL_N_SOURCE_NOTES; note++) {
    GPtrArray *names = sources->notes[note];
    if (names->len == 0)
      continue;
    g_ptr_array_sort(names, wpl_compare_naturally);
    g_autoptr(GString) message = g_string_new(notes[note].message);
    for (guint i = 0; i < names->len; i++)
      g_string_append_printf(message, "%s %s", i ? "," : ":", (char *)names->pdata[i]);
    wpl_report_add_diagnostic(
        report, &(WplDiagnostic){notes[note].name, message->str, notes[note].severity, names->len});
  }
}

gboolean wpl_sources_error_none(const WplSources *sources, GError **error)
{
  return wpl_error_in_file(error, WPL_ERROR_FOREIGN, sources->first_path,
                           g_file_test(sources->first_path, G_FILE_TEST_IS_DIR)
                               ? _("this folder holds no trace")
                               : _("this archive holds no trace"));
}

char *wpl_sources_scratch_file(WplSources *sources, const char *name, GError **error)
{
  if (!sources->scratch)
    sources->scratch = wpl_cache_make_scratch(error);
  return sources->scratch ? g_build_filename(sources->scratch, name, NULL) : NULL;
}

typedef struct {
  WplSources *sources;
  const WplProgress *progress;
  int packing_depth;
} Search;

static gboolean add_file(Search *search, const char *path, const char *shown, gboolean is_named,
                         GError **error);

static GPtrArray *list_folder(const char *path, GError **error)
{
  g_autoptr(GDir) folder = g_dir_open(path, 0, error);
  if (!folder)
    return NULL;
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  for (const char *name; (name = g_dir_read_name(folder));)
    if (name[0] != '.')
      g_ptr_array_add(names, g_strdup(name));
  g_ptr_array_sort(names, wpl_compare_naturally);
  return names;
}

static void note_traces_in(WplSources *sources, const char *folder, const char *shown)
{
  g_autoptr(GPtrArray) names = list_folder(folder, NULL);
  for (guint i = 0; names && i < names->len; i++) {
    g_autofree char *file = g_build_filename(folder, names->pdata[i], NULL);
    WplImportFunc import;
    if (!wpl_source_is_named_as_trace(file) ||
        (wpl_packing_of(file) == WPL_PACKING_NONE && !wpl_importer_find(file, &import, NULL)))
      continue;
    g_autofree char *name = g_build_filename(shown, names->pdata[i], NULL);
    wpl_sources_note(sources, WPL_SKIPPED_SUBFOLDER, name);
  }
}

/* Only in an archive do the folders within count too. */
static gboolean add_folder(Search *search, const char *path, const char *shown, GError **error)
{
  g_autoptr(GPtrArray) names = list_folder(path, error);
  for (guint i = 0; names && i < names->len; i++) {
    g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
    g_autofree char *name = g_build_filename(shown, names->pdata[i], NULL);
    gboolean is_folder = g_file_test(file, G_FILE_TEST_IS_DIR);
    if (is_folder && search->packing_depth == 0)
      note_traces_in(search->sources, file, name);
    else if (is_folder ? !add_folder(search, file, name, error)
                       : !add_file(search, file, name, FALSE, error))
      return FALSE;
  }
  return names != NULL;
}

static WplSource *last_source(const WplSources *sources)
{
  return sources->items->pdata[sources->items->len - 1];
}

static void read_times(WplSource *source, const char *path)
{
  GStatBuf status = {0};
  g_stat(path, &status);
  source->modified_ns = wpl_nanoseconds(status.st_mtim);
  source->changed_ns = wpl_nanoseconds(status.st_ctim);
}

static gboolean add_packed(Search *search, const char *path, const char *shown, WplPacking packing,
                           gboolean is_named, GError **error)
{
  if (search->packing_depth == MAX_PACKING_DEPTH)
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, path,
                             _("it has archives or compression nested more than %d deep"),
                             MAX_PACKING_DEPTH);
  WplSources *sources = search->sources;
  char *folder = wpl_cache_unpack(path, search->progress, error);
  if (!folder)
    return FALSE;
  g_ptr_array_add(sources->unpacked, folder);
  Search within = {sources, search->progress, search->packing_depth + 1};
  guint first = sources->items->len;
  if (packing == WPL_PACKING_ARCHIVE) {
    if (!add_folder(&within, folder, shown, error))
      return FALSE;
  } else {
    g_autoptr(GPtrArray) names = list_folder(folder, error);
    g_autofree char *file =
        names ? g_build_filename(folder, names->len ? names->pdata[0] : "", NULL) : NULL;
    if (!file || !add_file(&within, file, shown, is_named, error))
      return FALSE;
  }
  for (guint i = first; i < sources->items->len; i++)
    read_times(sources->items->pdata[i], path);
  return sources->items->len > first || !is_named ||
         wpl_error_in_file(error, WPL_ERROR_FOREIGN, path, _("this archive holds no trace"));
}

static gboolean add_trace(WplSources *sources, const char *path, const char *shown,
                          gboolean is_named, GError **error)
{
  WplImportFunc import;
  if (!wpl_importer_find(path, &import, error))
    return FALSE;
  g_autofree char *folder = g_path_get_dirname(shown);
  g_autofree char *stem = wpl_source_stem(shown);
  WplSource *source = g_new(WplSource, 1);
  *source = (WplSource){g_strdup(path), g_strdup(shown), g_build_filename(folder, stem, NULL),
                        .import = import, .is_named = is_named};
  read_times(source, path);
  g_ptr_array_add(sources->items, source);
  return TRUE;
}

/* Of a file that no importer knows: JSON such as a list of labels or of losses. */
static gboolean is_list(const char *path)
{
  FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
  if (!file)
    return FALSE;
  gboolean opens_list = fgetc(file) == '[';
  fclose(file);
  return opens_list;
}

/* Takes `failure`. Returns whether the search goes on. */
static gboolean fail(WplSources *sources, const char *shown, GError *failure, GError **error)
{
  if (!sources->failures || g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
    g_propagate_error(error, failure);
    return FALSE;
  }
  g_ptr_array_add(sources->failed, g_strdup(shown));
  g_ptr_array_add(sources->failures, g_strdup(failure->message));
  g_error_free(failure);
  return TRUE;
}

static gboolean add_file(Search *search, const char *path, const char *shown, gboolean is_named,
                         GError **error)
{
  WplPacking packing = wpl_packing_of(path);
  /* A model's checkpoint is a ZIP archive too. */
  if (packing == WPL_PACKING_ARCHIVE && !is_named && !is_named_as(shown, archive_suffixes) &&
      !wpl_source_is_named_as_trace(shown))
    return TRUE;
  g_autoptr(GError) failure = NULL;
  if (packing == WPL_PACKING_NONE ? add_trace(search->sources, path, shown, is_named, &failure)
                                  : add_packed(search, path, shown, packing, is_named, &failure))
    return TRUE;
  if (!is_named && wpl_source_is_named_as_trace(shown) && is_list(path)) {
    wpl_sources_note(search->sources, WPL_SKIPPED_NO_TRACE, shown);
    return TRUE;
  }
  /* A rank whose file is empty or unreadable must not go missing. */
  if (is_named || wpl_source_is_named_as_trace(shown) ||
      g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
    wpl_importer_rename_in_error(failure, path, shown);
    return fail(search->sources, shown, g_steal_pointer(&failure), error);
  }
  if (packing != WPL_PACKING_NONE || is_named_as(shown, foreign_trace_suffixes))
    wpl_sources_note(search->sources, WPL_SKIPPED_UNREADABLE, shown);
  return TRUE;
}

static gboolean holds_profiles(const char *folder)
{
  g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
  return g_str_has_suffix(absolute, "/plugins/profile");
}

/* JAX and TensorFlow put each profile in LOGS/plugins/profile/TIME/. The latest stands for LOGS. */
static gboolean add_latest_profile(Search *search, const char *logs, GError **error)
{
  g_autofree char *all =
      holds_profiles(logs) ? g_strdup(logs) : g_build_filename(logs, "plugins", "profile", NULL);
  g_autoptr(GPtrArray) names = list_folder(all, NULL);
  guint first = search->sources->items->len;
  for (guint i = names ? names->len : 0; i-- > 0;) {
    g_autofree char *folder = g_build_filename(all, names->pdata[i], NULL);
    if (search->sources->items->len > first)
      note_traces_in(search->sources, folder, folder);
    else if (g_file_test(folder, G_FILE_TEST_IS_DIR) && !add_folder(search, folder, folder, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean add_path(Search *search, const char *path, GError **error)
{
  WplSources *sources = search->sources;
  guint first = sources->items->len;
  if (g_str_equal(path, "-")) {
    g_autofree char *copy = wpl_sources_scratch_file(sources, "input", error);
    return copy && wpl_unpack_standard_input(copy, search->progress, error) &&
           add_file(search, copy, path, TRUE, error);
  }
  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    return (!holds_profiles(path) || add_latest_profile(search, path, error)) &&
           (sources->items->len > first || add_folder(search, path, path, error)) &&
           (sources->items->len > first || add_latest_profile(search, path, error)) &&
           (sources->items->len > first ||
            wpl_error_in_file(error, WPL_ERROR_FOREIGN, path, _("this folder holds no trace")));
  if (!add_file(search, path, path, TRUE, error))
    return FALSE;
  if (sources->items->len > first && last_source(sources)->is_named)
    wpl_sources_note_newer_files(sources, last_source(sources));
  return TRUE;
}

static void free_source(void *data)
{
  WplSource *source = data;
  g_free(source->path);
  g_free(source->shown);
  g_free(source->run);
  g_free(source->report);
  g_free(source);
}

static WplSources *find_sources(const char *const *paths, size_t n_paths, gboolean goes_on,
                                const WplProgress *progress, GError **error)
{
  g_return_val_if_fail(n_paths > 0, NULL);
  g_autoptr(WplSources) sources = g_new0(WplSources, 1);
  sources->items = g_ptr_array_new_with_free_func(free_source);
  sources->unpacked = g_ptr_array_new_with_free_func(g_free);
  sources->first_path = g_strdup(paths[0]);
  for (WplSourceNote note = 0; note < WPL_N_SOURCE_NOTES; note++)
    sources->notes[note] = g_ptr_array_new_with_free_func(g_free);
  if (goes_on) {
    sources->failed = g_ptr_array_new_with_free_func(g_free);
    sources->failures = g_ptr_array_new_with_free_func(g_free);
  }
  for (size_t i = 0; i < n_paths; i++) {
    GError *failure = NULL;
    if (!add_path(&(Search){sources, progress}, paths[i], &failure) &&
        !fail(sources, paths[i], failure, error))
      return NULL;
  }
  wpl_sources_choose_between_imports(sources);
  return g_steal_pointer(&sources);
}

WplSources *wpl_sources_find(const char *const *paths, size_t n_paths, const WplProgress *progress,
                             GError **error)
{
  return find_sources(paths, n_paths, FALSE, progress, error);
}

WplSources *wpl_sources_find_readable(const char *const *paths, size_t n_paths,
                                      const WplProgress *progress, GError **error)
{
  return find_sources(paths, n_paths, TRUE, progress, error);
}

void wpl_sources_free(WplSources *sources)
{
  if (sources->scratch)
    wpl_cache_remove(sources->scratch);
  for (WplSourceNote note = 0; note < WPL_N_SOURCE_NOTES; note++)
    g_ptr_array_unref(sources->notes[note]);
  g_ptr_array_unref(sources->items);
  g_ptr_array_unref(sources->unpacked);
  g_clear_pointer(&sources->failed, g_ptr_array_unref);
  g_clear_pointer(&sources->failures, g_ptr_array_unref);
  g_free(sources->scratch);
  g_free(sources->first_path);
  g_free(sources);
}

gboolean wpl_source_protect(const char *source, const char *target, GError **error)
{
  GStatBuf first, second;
  /* That of a member is its archive. */
  g_autofree char *file = g_strdup(source);
  while (g_stat(file, &first) != 0 && errno == ENOTDIR && strrchr(file, '/'))
    *strrchr(file, '/') = '\0';
  if (g_stat(file, &first) != 0 || g_stat(target, &second) != 0 || first.st_dev != second.st_dev ||
      first.st_ino != second.st_ino)
    return TRUE;
  return wpl_error_in_file(error, WPL_ERROR_USAGE, target,
                           _("this is an input, and cannot be the output too"));
}
