#include "cli/job/job-input.h"

#include "base/error.h"
#include "base/i18n.h"
#include "cli/files/input.h"
#include "cli/files/progress-line.h"
#include "cli/files/python.h"
#include "cli/job/bundle.h"

#include <sys/wait.h>

/* More are not opened together unless that is asked for. */
#define MAX_OPENED_FILES 64

void wpl_job_input_clear(WplJobInput *input)
{
  g_free(input->summaries);
  g_free(input->dask);
  g_free(input->bundle);
  g_clear_pointer(&input->job, wpl_job_unref);
  g_clear_pointer(&input->report, wpl_report_unref);
}

gboolean wpl_job_input_is_summarized(const WplJobInput *input)
{
  gboolean is_asked = FALSE;
  wpl_command_parse_truth("--summaries", input->summaries, &is_asked, NULL);
  return is_asked || input->dask || input->bundle;
}

static WplSources *find_sources(const WplJobInput *input, GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  return wpl_sources_find_readable((const char *const *)input->paths, (size_t)input->n_paths,
                                   wpl_progress_line_get(line), error);
}

static WplBundle *summarize_here(const WplSources *sources, GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  return wpl_bundle_of_sources(sources, wpl_progress_line_get(line), error);
}

static WplBundle *read_bundle(const char *path, GError **error)
{
  FILE *in = fopen(path, "re");
  if (!in) {
    wpl_error_from_errno(error, errno, path);
    return NULL;
  }
  WplBundle *bundle = wpl_bundle_read(in);
  fclose(in);
  if (!bundle)
    wpl_error_in_file(error, WPL_ERROR_DAMAGED, path, _("it holds no whole summaries"));
  return bundle;
}

/* Dask's protocol is Python's own, so its client runs in a Python that has it. */
static WplBundle *summarize_on_dask(const WplJobInput *input, GError **error)
{
  g_autoptr(GStrvBuilder) builder = wpl_python_command("warpline/_dask.py");
  g_strv_builder_add(builder, input->dask);
  for (int i = 0; i < input->n_paths; i++)
    g_strv_builder_add(builder, input->paths[i]);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  GPid pid;
  int fd, status = -1;
  if (!g_spawn_async_with_pipes(NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                NULL, NULL, &pid, NULL, &fd, NULL, error))
    return NULL;
  FILE *in = fdopen(fd, "r");
  g_autoptr(WplBundle) bundle = in ? wpl_bundle_read(in) : NULL;
  if (in)
    fclose(in);
  else
    close(fd);
  waitpid(pid, &status, 0);
  if (bundle && status == 0)
    return g_steal_pointer(&bundle);
  wpl_error_in_file(error, WPL_ERROR_FAILED, input->dask, _("Dask gave no summaries"));
  return NULL;
}

/* Takes the bundle, which is NULL after an error. */
static gboolean merge(WplJobInput *input, WplBundle *bundle, GError **error)
{
  g_autoptr(WplBundle) owned = bundle;
  input->job = owned ? wpl_bundle_merge(owned, error) : NULL;
  for (guint i = 0; input->job && i < input->job->failures->len; i++)
    wpl_command_say(_("Warning: %s"), (const char *)input->job->failures->pdata[i]);
  return input->job != NULL;
}

gboolean wpl_job_input_salvage(WplJobInput *input, GError **error)
{
  if (!input->job && input->n_files > 1 &&
      !g_error_matches(*error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
    g_autoptr(WplSources) sources = find_sources(input, NULL);
    g_autoptr(WplBundle) bundle = sources ? summarize_here(sources, NULL) : NULL;
    if (bundle && bundle->failures->len > 0)
      merge(input, g_steal_pointer(&bundle), NULL);
  }
  if (!input->job)
    return FALSE;
  g_clear_pointer(&input->report, wpl_report_unref);
  g_clear_error(error);
  return TRUE;
}

static size_t count_files(const WplSources *sources)
{
  size_t count = sources->failures->len;
  for (guint i = 0; i < sources->items->len; i++)
    count += !((const WplSource *)sources->items->pdata[i])->is_skipped;
  return count;
}

/* Standard input can be read only once. */
static gboolean may_be_job(const WplJobInput *input)
{
  for (int i = 0; i < input->n_paths; i++)
    if (g_str_equal(input->paths[i], "-"))
      return FALSE;
  return input->n_paths > 1 || g_file_test(input->paths[0], G_FILE_TEST_IS_DIR);
}

/* Other machines may see files that this one doesn't. */
static gboolean holds_job(WplReport *report, const WplJob *job)
{
  g_autoptr(GArray) ranks = wpl_ranks_find(report);
  return ranks->len == job->summaries->len;
}

gboolean wpl_job_input_open(WplJobInput *input, char *const *paths, int n_paths, WplJobNeed need,
                            GError **error)
{
  input->paths = paths;
  input->n_paths = n_paths;
  gboolean is_asked = FALSE, is_remote = input->dask || input->bundle;
  if (!wpl_command_parse_truth("--summaries", input->summaries, &is_asked, error))
    return FALSE;
  if (need == WPL_NEEDS_REPORT && (is_asked || is_remote)) {
    g_set_error_literal(error, WPL_ERROR, WPL_ERROR_USAGE,
                        _("summaries give only `analyze`, rank_sum and collective_sum, of the "
                          "whole run"));
    return FALSE;
  }
  if (is_remote &&
      !merge(input,
             input->dask ? summarize_on_dask(input, error) : read_bundle(input->bundle, error),
             error))
    return FALSE;
  if (is_remote && (is_asked || need == WPL_NEEDS_JOB || input->job->failures->len > 0))
    return TRUE;

  if (is_asked || (need != WPL_NEEDS_REPORT && may_be_job(input))) {
    g_autoptr(WplSources) sources = find_sources(input, error);
    if (!sources)
      return FALSE;
    input->n_files = count_files(sources);
    if (is_asked || (!input->summaries && input->n_files > MAX_OPENED_FILES))
      return is_remote || merge(input, summarize_here(sources, error), error);
  }
  input->report = wpl_input_open(paths, n_paths, error);
  if (!input->report)
    return wpl_job_input_salvage(input, error);
  if (is_remote && !holds_job(input->report, input->job))
    g_clear_pointer(&input->report, wpl_report_unref);
  return TRUE;
}
