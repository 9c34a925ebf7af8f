#include "cli/job/bundle.h"

#include "analysis/naming.h"
#include "base/error.h"
#include "base/i18n.h"

#include "base/compare.h"
#include "formats/cache.h"

#include <stdatomic.h>

#define READ_STEP (1 << 20)

static WplBundle *new_bundle(void)
{
  WplBundle *bundle = g_new(WplBundle, 1);
  *bundle = (WplBundle){g_ptr_array_new_with_free_func((GDestroyNotify)wpl_rank_summary_free),
                        g_ptr_array_new_with_free_func(g_free)};
  return bundle;
}

void wpl_bundle_free(WplBundle *bundle)
{
  g_clear_pointer(&bundle->summaries, g_ptr_array_unref);
  g_clear_pointer(&bundle->failures, g_ptr_array_unref);
  g_free(bundle);
}

static void write_frame(FILE *out, WplFrameSort sort, const void *bytes, size_t size)
{
  uint64_t stored = GUINT64_TO_LE(size);
  fputc((int)sort, out);
  fwrite(&stored, sizeof stored, 1, out);
  fwrite(bytes, 1, size, out);
}

void wpl_bundle_write(const WplBundle *bundle, FILE *out)
{
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  for (guint i = 0; i < bundle->summaries->len; i++) {
    wpl_rank_summary_write(bundle->summaries->pdata[i], g_byte_array_set_size(bytes, 0));
    write_frame(out, WPL_FRAME_SUMMARY, bytes->data, bytes->len);
  }
  for (guint i = 0; i < bundle->failures->len; i++)
    write_frame(out, WPL_FRAME_FAILURE, bundle->failures->pdata[i],
                strlen(bundle->failures->pdata[i]));
}

/* In steps, so that a damaged size takes no more memory than there is to read. */
static gboolean read_content(FILE *in, GString *content)
{
  uint64_t size;
  if (fread(&size, sizeof size, 1, in) != 1)
    return FALSE;
  g_string_truncate(content, 0);
  for (size = GUINT64_FROM_LE(size); content->len < size;) {
    size_t done = content->len, step = MIN(size - done, READ_STEP);
    if (fread(g_string_set_size(content, done + step)->str + done, 1, step, in) != step)
      return FALSE;
  }
  return TRUE;
}

static void add_summary(WplBundle *bundle, const GString *content, const char *file)
{
  WplRankSummary *summary = wpl_rank_summary_read((const uint8_t *)content->str, content->len);
  if (summary)
    g_ptr_array_add(bundle->summaries, summary);
  else
    g_ptr_array_add(bundle->failures,
                    g_strdup_printf(_("%s: its summary is damaged, or from another release of "
                                      "Warpline"),
                                    file));
}

WplBundle *wpl_bundle_read(FILE *in)
{
  g_autoptr(WplBundle) bundle = new_bundle();
  g_autoptr(GString) content = g_string_new(NULL), file = g_string_new("?");
  for (int sort; (sort = fgetc(in)) != EOF;) {
    if (!read_content(in, content))
      return NULL;
    if (sort == WPL_FRAME_FILE)
      g_string_assign(file, content->str);
    else if (sort == WPL_FRAME_SUMMARY)
      add_summary(bundle, content, file->str);
    else if (sort == WPL_FRAME_FAILURE)
      g_ptr_array_add(bundle->failures, g_strdup(content->str));
    else
      return NULL;
  }
  return ferror(in) ? NULL : g_steal_pointer(&bundle);
}

static WplBundle *read_kept(const char *path)
{
  FILE *in = path && wpl_cache_use(path) ? fopen(path, "re") : NULL;
  if (!in)
    return NULL;
  g_autoptr(WplBundle) bundle = wpl_bundle_read(in);
  fclose(in);
  return bundle && bundle->summaries->len > 0 && bundle->failures->len == 0
             ? g_steal_pointer(&bundle)
             : NULL;
}

/* A summary that can't be kept is only made again. One that is cut short fails its checksum, so
 * nothing waits for the disk. */
static void keep(const WplBundle *bundle, const char *path)
{
  char *bytes = NULL;
  size_t size = 0;
  FILE *out = path ? open_memstream(&bytes, &size) : NULL;
  if (!out)
    return;
  wpl_bundle_write(bundle, out);
  if (fclose(out) == 0)
    g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
  free(bytes);
}

static GPtrArray *summarize_file(const WplSource *source, gboolean renew,
                                 const WplProgress *progress, GError **error)
{
  g_autofree char *path = source->import ? wpl_cache_convert(source->import, source->path,
                                                             source->shown, renew, progress, error)
                                         : g_strdup(source->path);
  g_autoptr(WplReport) report = path ? wpl_report_open(path, error) : NULL;
  if (!report)
    return NULL;
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autoptr(GArray) ranks = wpl_ranks_find_among_others(report);
  g_autoptr(GPtrArray) summaries =
      wpl_summarize_ranks(lexicon, ranks, WPL_SPAN_ALL, NULL, progress);
  if (!wpl_progress_step(progress, "", 1, error) || !wpl_report_check(report, error))
    return NULL;
  g_autofree char *name = wpl_part_file_name(wpl_report_part(report, 0));
  for (guint i = 0; i < summaries->len; i++) {
    WplRankSummary *summary = summaries->pdata[i];
    summary->facts.source = wpl_comm_log_text(summary->log, name);
  }
  return g_steal_pointer(&summaries);
}

typedef struct {
  const WplSources *sources;
  WplProgress progress;
  GPtrArray *bundles; /* one for each source */
  GAsyncQueue *done;
  atomic_bool has_added;
} Gathering;

static WplBundle *gather_source(Gathering *gathering, const WplSource *source)
{
  if (source->is_skipped || wpl_progress_is_cancelled(&gathering->progress))
    return new_bundle();
  g_autofree char *kept = wpl_cache_summary_path(source->path);
  WplBundle *bundle = read_kept(kept);
  if (bundle)
    return bundle;
  bundle = new_bundle();
  gathering->has_added = TRUE;
  g_autoptr(GError) error = NULL;
  GPtrArray *summaries = summarize_file(source, FALSE, &gathering->progress, &error);
  /* It may be the conversion that is damaged. */
  if (source->import && g_error_matches(error, WPL_ERROR, WPL_ERROR_DAMAGED)) {
    g_clear_error(&error);
    summaries = summarize_file(source, TRUE, &gathering->progress, &error);
  }
  if (summaries) {
    g_ptr_array_extend_and_steal(bundle->summaries, summaries);
    keep(bundle, kept);
  } else if (error && !source->is_optional &&
             (source->is_named || !g_error_matches(error, WPL_ERROR, WPL_ERROR_FOREIGN))) {
    wpl_importer_rename_in_error(error, source->path, source->shown);
    g_ptr_array_add(bundle->failures, g_strdup(error->message));
  }
  return bundle;
}

static void run_task(void *number, void *user_data)
{
  Gathering *gathering = user_data;
  guint index = GPOINTER_TO_UINT(number) - 1;
  gathering->bundles->pdata[index] =
      gather_source(gathering, gathering->sources->items->pdata[index]);
  g_async_queue_push(gathering->done, number);
}

WplBundle *wpl_bundle_of_sources(const WplSources *sources, const WplProgress *progress,
                                 GError **error)
{
  guint n_all = sources->items->len;
  g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func((GDestroyNotify)wpl_bundle_free);
  g_autoptr(GAsyncQueue) done = g_async_queue_new();
  Gathering gathering = {sources, wpl_progress_silenced(progress), bundles, done};
  GThreadPool *pool = g_thread_pool_new(run_task, &gathering,
                                        (int)CLAMP(n_all, 1, g_get_num_processors()), TRUE, error);
  if (!pool)
    return NULL;
  g_ptr_array_set_size(bundles, (int)n_all);
  for (guint i = 1; i <= n_all; i++)
    g_thread_pool_push(pool, GUINT_TO_POINTER(i), NULL);
  for (guint i = 0; i < n_all; i++) {
    wpl_progress_step(progress, _("Summarizing ranks"), (double)i / n_all, NULL);
    g_async_queue_pop(done);
  }
  g_thread_pool_free(pool, FALSE, TRUE);
  if (gathering.has_added) {
    g_autoptr(GHashTable) none = g_hash_table_new(g_str_hash, g_str_equal);
    wpl_cache_trim(none);
  }

  g_autoptr(WplBundle) all = new_bundle();
  for (guint i = 0; i < sources->failures->len; i++)
    g_ptr_array_add(all->failures, g_strdup(sources->failures->pdata[i]));
  for (guint i = 0; i < n_all; i++) {
    WplBundle *own = bundles->pdata[i];
    g_ptr_array_extend_and_steal(all->summaries, g_steal_pointer(&own->summaries));
    g_ptr_array_extend_and_steal(all->failures, g_steal_pointer(&own->failures));
  }
  return wpl_progress_step(progress, _("Summarizing ranks"), 1, error) ? g_steal_pointer(&all)
                                                                       : NULL;
}

/* A copy of a rank's file under another name, or in another format, has the same collectives at the
 * same times. */
static char *identify(const WplRankSummary *summary)
{
  const WplCommLog *log = summary->log;
  if (log->number < 0 || log->collectives->len == 0)
    return NULL;
  const WplCollective *first = wpl_collective_at(log, 0);
  return g_strdup_printf("%" G_GINT64_FORMAT " %u %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT,
                         log->number, log->collectives->len,
                         (uint64_t)summary->facts.epoch + (uint64_t)first->span.start,
                         wpl_collective_duration(first));
}

WplJob *wpl_bundle_merge(WplBundle *bundle, GError **error)
{
  if (bundle->summaries->len == 0) {
    g_set_error_literal(error, WPL_ERROR, WPL_ERROR_FAILED,
                        bundle->failures->len ? bundle->failures->pdata[0]
                                              : _("there is no trace to summarize"));
    return NULL;
  }
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < bundle->summaries->len; i++) {
    char *identity = identify(bundle->summaries->pdata[i]);
    if (identity && !g_hash_table_add(seen, identity))
      g_ptr_array_remove_index(bundle->summaries, i--);
  }
  g_ptr_array_sort(bundle->failures, wpl_compare_naturally);
  return wpl_job_new(g_steal_pointer(&bundle->summaries), g_steal_pointer(&bundle->failures));
}
