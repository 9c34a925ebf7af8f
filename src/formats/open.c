#include "formats/open.h"

#include "base/error.h"
#include "base/i18n.h"
#include "base/parallel.h"
#include "formats/cache.h"
#include "formats/files/copies.h"
#include "formats/files/newer.h"
#include "formats/report-copier.h"
#include "report/vocabulary.h"
#include "semantics/job/ranks.h"

#include <stdatomic.h>

typedef struct {
  const GPtrArray *sources;
  const WplProgress *progress;
  gboolean renew;
  GError *error; /* the first; set atomically */
  atomic_uint n_done;
} Conversion;

static void notify_of_all(const char *stage, double fraction, void *user_data)
{
  Conversion *conversion = user_data;
  double done = (double)conversion->n_done / conversion->sources->len;
  conversion->progress->notify(_("Converting traces"), done, conversion->progress->user_data);
}

static WplProgress progress_of_worker(Conversion *conversion, unsigned worker)
{
  const WplProgress *progress = conversion->progress;
  if (!progress)
    return (WplProgress){0};
  if (conversion->sources->len == 1)
    return *progress;
  return (WplProgress){progress->cancellable,
                       worker == 0 && progress->notify ? notify_of_all : NULL, conversion};
}

static void convert_source(size_t index, unsigned worker, void *user_data)
{
  Conversion *conversion = user_data;
  WplSource *source = conversion->sources->pdata[index];
  if (g_atomic_pointer_get(&conversion->error))
    return;
  WplProgress progress = progress_of_worker(conversion, worker);
  GError *error = NULL;
  g_free(source->report);
  source->report = source->import ? wpl_cache_convert(source->import, source->path, source->shown,
                                                      conversion->renew, &progress, &error)
                                  : g_strdup(source->path);
  conversion->n_done++;
  /* Folders hold other JSON and SQLite files too. */
  gboolean may_be_skipped =
      source->is_optional
          ? !g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED)
          : !source->is_named && g_error_matches(error, WPL_ERROR, WPL_ERROR_FOREIGN);
  if (error &&
      (may_be_skipped || !g_atomic_pointer_compare_and_exchange(&conversion->error, NULL, error)))
    g_error_free(error);
}

static GPtrArray *list_unskipped(const WplSources *sources)
{
  GPtrArray *list = g_ptr_array_new();
  for (guint i = 0; i < sources->items->len; i++)
    if (!((WplSource *)sources->items->pdata[i])->is_skipped)
      g_ptr_array_add(list, sources->items->pdata[i]);
  return list;
}

static gboolean convert_sources(WplSources *sources, gboolean renew, const WplProgress *progress,
                                GError **error)
{
  g_autoptr(GPtrArray) list = list_unskipped(sources);
  Conversion conversion = {list, progress, renew};
  wpl_parallel_run(list->len, convert_source, &conversion);
  if (conversion.error) {
    g_propagate_error(error, conversion.error);
    return FALSE;
  }
  gboolean has_any = FALSE;
  for (guint i = 0; i < list->len; i++) {
    WplSource *source = list->pdata[i];
    has_any |= source->report != NULL;
    if (!source->report)
      wpl_sources_skip(sources, source,
                       source->is_optional ? WPL_SKIPPED_UNREADABLE : WPL_SKIPPED_NO_TRACE);
  }
  return has_any || wpl_sources_error_none(sources, error);
}

static WplReport *open_list(const GPtrArray *list, GError **error)
{
  g_autofree const char **paths = g_new(const char *, list->len);
  for (guint i = 0; i < list->len; i++)
    paths[i] = ((WplSource *)list->pdata[i])->report;
  return wpl_report_open_many(paths, list->len, error);
}

/* Gives the source a report of its own without some of its processes. */
static gboolean leave_out(WplSources *sources, WplSource *source, const WplPart *part,
                          const gboolean *is_copy, const WplProgress *progress, GError **error)
{
  g_autofree char *name = g_strdup_printf("%u.warpline", part->first_track);
  g_autofree char *path = wpl_sources_scratch_file(sources, name, error);
  g_autoptr(WplReport) whole = path ? wpl_report_open(source->report, error) : NULL;
  g_autoptr(WplWriter) writer = whole ? wpl_writer_new(path, TRUE, error) : NULL;
  g_autofree gboolean *own = g_new0(gboolean, part->n_tracks + 1);
  memcpy(own + 1, is_copy + part->first_track, part->n_tracks * sizeof *own);
  if (!writer || !wpl_report_copy(whole, own, WPL_SPAN_ALL, writer, progress, error) ||
      !wpl_importer_finish(writer, progress, error))
    return FALSE;
  wpl_sources_note(sources, WPL_NOTED_PARTIAL_COPY, source->shown);
  g_free(source->report);
  source->report = g_steal_pointer(&path);
  return TRUE;
}

/* A recording knows more than an import, and an import more than an export. */
static int merit_of(const WplSource *source, const WplPart *part)
{
  return source->import ? 0 : wpl_part_info(part, WPL_INFO_IMPORTED_FROM) ? 1 : 2;
}

static gboolean skip_copies(WplSources *sources, const GPtrArray *list, WplReport *report,
                            const WplProgress *progress, GError **error)
{
  g_autofree WplCopyVerdict *verdicts = g_new(WplCopyVerdict, list->len);
  for (guint i = 0; i < list->len; i++) {
    const WplSource *source = list->pdata[i];
    verdicts[i] = (WplCopyVerdict){source->is_named, merit_of(source, wpl_report_part(report, i)),
                                   source->modified_ns};
  }
  g_autofree gboolean *is_copy = wpl_copies_find(report, verdicts);
  for (guint i = 0; i < list->len; i++) {
    if (verdicts[i].has_copies && !verdicts[i].has_originals)
      wpl_sources_skip(sources, list->pdata[i], WPL_SKIPPED_COPY);
    else if (verdicts[i].has_copies &&
             !leave_out(sources, list->pdata[i], wpl_report_part(report, i), is_copy, progress,
                        error))
      return FALSE;
  }
  wpl_sources_skip_older_runs(sources);
  return wpl_report_check(report, error);
}

static int compare_ranks(const void *a, const void *b)
{
  /* No rank comes last. */
  uint64_t first = (uint64_t)(*(WplSource *const *)a)->rank;
  uint64_t second = (uint64_t)(*(WplSource *const *)b)->rank;
  return (first > second) - (first < second);
}

static gboolean is_open_as(const WplReport *report, const GPtrArray *list)
{
  gboolean is_same = wpl_report_n_parts(report) == list->len;
  for (guint i = 0; is_same && i < list->len; i++)
    is_same = g_str_equal(wpl_report_part(report, i)->path, ((WplSource *)list->pdata[i])->report);
  return is_same;
}

static void name_parts(WplReport *report, const GPtrArray *list)
{
  for (guint i = 0; i < list->len; i++) {
    const WplSource *source = list->pdata[i];
    g_autofree char *absolute = g_canonicalize_filename(source->shown, NULL);
    gboolean stays = !source->import || g_str_equal(source->shown, "-");
    wpl_report_set_source(report, i, stays ? source->shown : absolute);
  }
}

/* Only an open report tells its parts' ranks, and which of them are copies. */
static WplReport *open_converted(WplSources *sources, const WplProgress *progress, GError **error)
{
  g_autoptr(GPtrArray) all = list_unskipped(sources);
  g_autoptr(WplReport) report = open_list(all, error);
  if (!report || (all->len > 1 && !skip_copies(sources, all, report, progress, error)))
    return NULL;
  for (guint i = 0; all->len > 1 && i < all->len; i++)
    ((WplSource *)all->pdata[i])->rank = wpl_part_rank(report, wpl_report_part(report, i));
  /* A shell lists rank 10 before rank 2, and names such as "HOST_PID.json" come in any order. */
  g_autoptr(GPtrArray) kept = list_unskipped(sources);
  g_ptr_array_sort(kept, compare_ranks); /* stable */
  if (!is_open_as(report, kept)) {
    g_clear_pointer(&report, wpl_report_unref);
    if (!(report = open_list(kept, error)))
      return NULL;
  }
  name_parts(report, kept);
  wpl_sources_tell(sources, report);
  return g_steal_pointer(&report);
}

static gboolean uses_cache(const WplSources *sources)
{
  for (guint i = 0; i < sources->items->len; i++)
    if (((WplSource *)sources->items->pdata[i])->import)
      return TRUE;
  return sources->unpacked->len > 0;
}

static void trim_cache(const WplSources *sources)
{
  g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < sources->unpacked->len; i++)
    g_hash_table_add(kept, sources->unpacked->pdata[i]);
  for (guint i = 0; i < sources->items->len; i++) {
    const WplSource *source = sources->items->pdata[i];
    if (source->report)
      g_hash_table_add(kept, source->report);
  }
  wpl_cache_trim(kept);
}

WplReport *wpl_open_sources(WplSources *sources, const WplProgress *progress, GError **error)
{
  /* An entry can be damaged, or removed by another process just now: then convert once more. */
  for (gboolean renew = FALSE;; renew = TRUE) {
    if (!convert_sources(sources, renew, progress, error))
      return NULL;
    gboolean is_last_try = renew || !uses_cache(sources);
    WplReport *report = open_converted(sources, progress, is_last_try ? error : NULL);
    if (uses_cache(sources))
      trim_cache(sources);
    if (report || is_last_try)
      return report;
  }
}

WplReport *wpl_open(const char *const *paths, size_t n_paths, const WplProgress *progress,
                    GError **error)
{
  g_autoptr(WplSources) sources = wpl_sources_find(paths, n_paths, progress, error);
  return sources ? wpl_open_sources(sources, progress, error) : NULL;
}

const char *wpl_part_source_path(const WplPart *part)
{
  return part->source;
}

/* A message is a sentence, perhaps followed by ": " and a detail. A sentence may hold one ": " too.
 */
char *wpl_diagnostic_text(const WplDiagnostic *diagnostic)
{
  const char *message = diagnostic->message, *detail = message;
  for (int attempt = 0; attempt < 2 && *detail; attempt++) {
    const char *colon = strstr(detail + 1, ": ");
    detail = colon ? colon : strchr(detail, '\0');
    g_autofree char *sentence = g_strndup(message, (size_t)(detail - message));
    const char *translation = _(sentence);
    if (translation != sentence)
      return g_strconcat(translation, detail, NULL);
  }
  return g_strdup(message);
}
