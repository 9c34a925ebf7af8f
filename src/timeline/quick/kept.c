#include "timeline/quick/kept.h"

#include "analysis/source-text.h"
#include "diagnosis/idle/tracks.h"
#include "diagnosis/recall.h"
#include "formats/cache.h"
#include "timeline/context/tracks.h"

/* With fewer, all of it takes less than a second. */
#define MIN_EVENTS 1000000

static char *entry_path(const WplReport *report, const char *what)
{
  const char *root = wpl_source_root();
  g_autofree char *options = root ? g_canonicalize_filename(root, NULL) : g_strdup("");
  return wpl_report_n_events(report) >= MIN_EVENTS ? wpl_cache_result_path(report, what, options)
                                                   : NULL;
}

WplStepChart *wpl_kept_chart_find(WplReport *report)
{
  g_autofree char *path = entry_path(report, "findings");
  char *contents;
  size_t size;
  if (!path || !wpl_cache_use(path) || !g_file_get_contents(path, &contents, &size, NULL))
    return NULL;
  g_autoptr(GBytes) bytes = g_bytes_new_take(contents, size);
  return wpl_step_chart_recall(bytes);
}

WplStepChart *wpl_kept_chart_new(WplReport *report, WplDiagnosis *diagnosis,
                                 const WplProgress *progress, GError **error)
{
  WplStepChart *chart = wpl_step_chart_new(diagnosis, progress, error);
  g_autofree char *path = chart ? entry_path(report, "findings") : NULL;
  g_autoptr(GBytes) bytes = path ? wpl_step_chart_to_bytes(chart) : NULL;
  if (bytes &&
      g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                               G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
    wpl_cache_admit_result(report, path);
  return chart;
}

static WplReport *find_tracks(WplReport *report, const char *what, WplSideFunc write,
                              const WplProgress *progress, GError **error)
{
  g_autofree char *path = entry_path(report, what);
  if (!path)
    return wpl_side_report_new(report, write, progress, error);
  WplReport *tracks = wpl_cache_use(path) ? wpl_report_open(path, NULL) : NULL;
  if (tracks) {
    wpl_report_shrink_caches(tracks);
    return tracks;
  }
  tracks = wpl_side_report_save(report, write, path, progress, error);
  if (tracks)
    wpl_cache_admit_result(report, path);
  return tracks;
}

WplReport *wpl_kept_idle_tracks(WplReport *report, const WplProgress *progress, GError **error)
{
  return find_tracks(report, "idle", wpl_idle_tracks_write, progress, error);
}

WplReport *wpl_kept_context_tracks(WplReport *report, const WplProgress *progress, GError **error)
{
  return find_tracks(report, "context", wpl_context_tracks_write, progress, error);
}
