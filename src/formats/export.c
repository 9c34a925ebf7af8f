#include "formats/export-private.h"

#include "base/error.h"
#include "base/i18n.h"
#include "base/output-file.h"
#include "formats/open.h"
#include "formats/sources.h"

static const struct {
  const char *name, *suffix;
} types[] = {
    [WPL_EXPORT_SQLITE] = {"sqlite", ".sqlite"},
    [WPL_EXPORT_CHROME] = {"chrome", ".json"},
    [WPL_EXPORT_CSV] = {"csv", ".csv"},
};

gboolean wpl_export_type_parse(const char *name, WplExportType *type, GError **error)
{
  for (*type = 0; *type < G_N_ELEMENTS(types); (*type)++)
    if (g_str_equal(name, types[*type].name))
      return TRUE;
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
              _("there is no export type “%s”; use sqlite, chrome, csv, parquet or html"), name);
  return FALSE;
}

const char *wpl_export_type_suffix(WplExportType type)
{
  return types[type].suffix;
}

gboolean wpl_export_protect_sources(const WplReport *report, const char *path, GError **error)
{
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    const WplPart *part = wpl_report_part(report, i);
    if (!wpl_source_protect(part->path, path, error) ||
        !wpl_source_protect(wpl_part_source_path(part), path, error))
      return FALSE;
  }
  return TRUE;
}

static void write_text(WplExportJob *job, WplExportType type, const char *staging_path)
{
  WplTextOutput *output = wpl_text_output_open(staging_path, job->path, &job->error);
  if (!output)
    return;
  (type == WPL_EXPORT_CSV ? wpl_export_csv : wpl_export_chrome)(job, output);
  wpl_text_output_close(output);
}

static gboolean run_job(WplExportJob job, WplExportType type, gboolean replace, GError **error)
{
  if (!wpl_export_protect_sources(job.report, job.path, error))
    return FALSE;
  g_autoptr(WplOutputFile) file = wpl_output_file_new(job.path, replace, error);
  if (!file)
    return FALSE;
  if (type == WPL_EXPORT_SQLITE)
    wpl_export_nsys(&job, wpl_output_file_staging_path(file));
  else
    write_text(&job, type, wpl_output_file_staging_path(file));
  if (job.error) {
    g_propagate_error(error, job.error);
    return FALSE;
  }
  return wpl_progress_step(job.progress, _("Exporting"), 1, error) &&
         wpl_report_check(job.report, error) && wpl_output_file_commit(file, error);
}

gboolean wpl_export(WplReport *report, WplExportType type, WplSpan span, const char *path,
                    gboolean replace, const WplProgress *progress, GError **error)
{
  return run_job((WplExportJob){report, span, progress, path, &(WplTableChoices){0}}, type, replace,
                 error);
}

gboolean wpl_export_tables(WplReport *report, WplSpan span, const WplTableChoices *choices,
                           const char *path, gboolean replace, const WplProgress *progress,
                           GError **error)
{
  return run_job((WplExportJob){report, span, progress, path, choices}, WPL_EXPORT_SQLITE, replace,
                 error);
}
