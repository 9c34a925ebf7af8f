#include "formats/import-aids.h"

#include "base/i18n.h"

void wpl_importer_note_cut(WplWriter *writer)
{
  wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, "file_cut_short", 1,
                      N_("The file is cut short, and was read up to the cut"));
}

void wpl_importer_note_end(WplWriter *writer, WplPackedState packing, gboolean is_cut)
{
  if (packing == WPL_PACKED_DAMAGED)
    wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, "gzip_damaged", 1,
                        N_("The compressed data is damaged; events may be missing or wrong"));
  else if (packing == WPL_PACKED_CUT || is_cut)
    wpl_importer_note_cut(writer);
}

int64_t wpl_rank_from_file_name(const char *path)
{
  g_autofree char *name = g_filename_display_basename(path);
  g_autoptr(GRegex) pattern = g_regex_new("(?<![a-z])(?<!local[-_])rank[-_=]?([0-9]{1,7})(?![0-9])",
                                          G_REGEX_CASELESS, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_regex_match(pattern, name, 0, &match))
    return -1;
  g_autofree char *digits = g_match_info_fetch(match, 1);
  return g_ascii_strtoll(digits, NULL, 10);
}
