#include "formats/import.h"

#include "formats/open.h"
#include "formats/report-copier.h"
#include "report/vocabulary.h"

static void note_origins(WplReport *report, WplWriter *writer)
{
  g_autoptr(GString) names = g_string_new(NULL);
  for (size_t i = 0; i < wpl_report_n_parts(report); i++) {
    g_autofree char *name = g_path_get_basename(wpl_report_part(report, i)->source);
    g_string_append_printf(names, "%s%s", i ? WPL_MERGED_FROM_SEPARATOR : "", name);
  }
  if (wpl_report_n_parts(report) > 1 && names->len < WPL_MAX_TEXT_BYTES)
    wpl_writer_set_info(writer, WPL_INFO_MERGED_FROM, names->str);
}

gboolean wpl_import(const char *const *paths, size_t n_paths, const char *target, gboolean replace,
                    const WplProgress *progress, GError **error)
{
  g_autoptr(WplSources) sources = wpl_sources_find(paths, n_paths, progress, error);
  if (!sources)
    return FALSE;
  for (guint i = 0; i < sources->items->len; i++)
    if (!wpl_source_protect(((WplSource *)sources->items->pdata[i])->shown, target, error))
      return FALSE;
  const WplSource *first = sources->items->pdata[0];
  if (sources->items->len == 1 && first->import && first->is_named &&
      sources->notes[WPL_NOTED_NEWER_FILE]->len == 0)
    return wpl_importer_run(first->import, first->path, first->shown, target, replace, progress,
                            error);

  g_autoptr(WplWriter) writer = wpl_writer_new(target, replace, error);
  g_autoptr(WplReport) report = writer ? wpl_open_sources(sources, progress, error) : NULL;
  if (!report || !wpl_report_copy(report, NULL, WPL_SPAN_ALL, writer, progress, error))
    return FALSE;
  note_origins(report, writer);
  return wpl_importer_finish(writer, progress, error);
}
