#include "analysis/details/capture-start.h"

#include "analysis/scope.h"
#include "base/escapes.h"
#include "base/i18n.h"
#include "report/vocabulary.h"
#include "semantics/meaning.h"

/* The last of an option counts. "" if it is absent. */
static const char *option(char **words, const char *prefix)
{
  const char *value = "";
  for (; words && *words; words++)
    if (g_str_has_prefix(*words, prefix))
      value = *words + strlen(prefix);
  return value;
}

static gboolean begins_with(const char *value, const char *prefix)
{
  return g_ascii_strncasecmp(value, prefix, strlen(prefix)) == 0;
}

static void read_options(WplCaptureStart *start, WplReport *report, const WplPart *part)
{
  const char *line = wpl_part_info(part, WPL_INFO_OPTIONS);
  g_auto(GStrv) words = NULL;
  g_shell_parse_argv(line ? line : "", NULL, &words, NULL);
  const char *trigger = option(words, "--capture-range=");
  if (begins_with(trigger, "cuda")) {
    start->trigger = WPL_BEGAN_AT_PROFILER_START;
  } else if (begins_with(trigger, "nvtx")) {
    start->trigger = WPL_BEGAN_AT_NVTX_RANGE;
    g_auto(GStrv) parts = wpl_split_escaped(option(words, "--nvtx-capture="), '@');
    start->range = g_strdup(parts[0]);
    start->domain = g_strdup(parts[1] ? parts[1] : "");
  }
  if (start->trigger && begins_with(option(words, "--capture-range-end="), "repeat")) {
    const char *number = wpl_part_info(part, WPL_INFO_RANGE_NUMBER);
    start->number = number ? MAX(0, g_ascii_strtoll(number, NULL, 10)) : 0;
  }

  if (begins_with(option(words, "--start-later="), "true") ||
      begins_with(option(words, "--mode="), "watch") ||
      g_ascii_strtod(option(words, "--delay="), NULL) > 0)
    start->gap = _("The capture began while the program ran, so earlier launches are not counted.");
  else if (wpl_report_has_diagnostic(report, "earlier_events_dropped") ||
           (*option(words, "--keep-last=") && wpl_report_has_diagnostic(report, "capture_cut_off")))
    start->gap = _("Only the end of the capture was kept, so earlier launches are not counted.");
  else if (wpl_report_has_diagnostic(report, "events_lost") ||
           wpl_report_has_diagnostic(report, "capture_damaged"))
    start->gap = _("Events were lost, so some launches may not be counted.");
}

/* An export of nsys lacks the options, but a process's CUDA calls are numbered from its first. */
static void read_first_call(WplCaptureStart *start, WplReport *report, WplTrackId process)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  if (process)
    wpl_report_collect_lanes(report, process, WPL_KIND_BIT(WPL_KIND_API), lanes);
  const WplLane *earliest = NULL;
  for (guint i = 0; i < lanes->len; i++) {
    const WplLane *lane = wpl_report_lane(report, g_array_index(lanes, WplLaneId, i));
    if (!earliest || lane->span.start < earliest->span.start)
      earliest = lane;
  }
  WplEvent first;
  gboolean has_call = earliest && wpl_report_event(report, (WplEventRef){earliest->id}, &first);
  if (has_call && first.correlation == 1)
    return;
  if (has_call && wpl_label_meaning(report, first.label).traits & WPL_TRAIT_STARTS_PROFILER)
    *start = (WplCaptureStart){WPL_BEGAN_AT_PROFILER_START};
  else
    start->gap = _("The trace lacks the first CUDA calls of the program, so earlier launches may "
                   "not be counted.");
}

static gboolean has_whole_graphs(const WplReport *report, WplTrackId process)
{
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++) {
    const WplTrack *track = wpl_report_track(report, id);
    if (track->process == process && track->kinds & WPL_KIND_BIT(WPL_KIND_GRAPH))
      return TRUE;
  }
  return FALSE;
}

WplCaptureStart wpl_capture_start_find(WplReport *report, WplTrackId process)
{
  WplCaptureStart start = {.number = 1};
  const WplPart *part =
      process ? wpl_report_track_part(report, process) : wpl_report_part(report, 0);
  if (g_strcmp0(wpl_part_info(part, WPL_INFO_SOURCE), "warpline") == 0)
    read_options(&start, report, part);
  else if (g_strcmp0(wpl_part_info(part, WPL_INFO_SOURCE), "chrome") == 0 ||
           g_strcmp0(wpl_part_info(part, WPL_INFO_SOURCE), "xplane") == 0)
    start.gap = _("The capture began while the program ran, so earlier launches are not counted.");
  else
    read_first_call(&start, report, process);
  if (!start.gap && has_whole_graphs(report, process))
    start.gap = _("CUDA graphs were traced as a whole, so the launches in them are not counted.");
  if (!start.gap && start.number == 0)
    start.gap = _("The report does not say which capture range it holds, so the first is assumed.");
  return start;
}

void wpl_capture_start_clear(WplCaptureStart *start)
{
  g_free(start->range);
  g_free(start->domain);
}
