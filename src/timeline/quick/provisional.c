#include "timeline/quick/provisional.h"

#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/diagnosis-private.h"
#include "diagnosis/idle/tracks.h"
#include "formats/report-copier.h"

#include <math.h>

#define MIN_REPORT_EVENTS 20000000
#define MAX_EXCERPT_EVENTS 1000000
#define MAX_EXCERPT_FRACTION 4
/* Of the work. The rest may be a warm-up or a shut-down. */
#define INNER_SHARE 0.8
/* An excerpt of fewer of the index's blocks is too short to be placed by them. */
#define MIN_BLOCKS 2

/* That with the most GPU work; NULL with none. */
static const WplLane *find_busiest_lane(const WplReport *report)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, 0, WPL_KINDS_GPU_WORK, lanes);
  const WplLane *busiest = NULL;
  for (guint i = 0; i < lanes->len; i++) {
    const WplLane *lane = wpl_report_lane(report, g_array_index(lanes, WplLaneId, i));
    busiest = !busiest || lane->n_events > busiest->n_events ? lane : busiest;
  }
  return busiest;
}

gboolean wpl_wants_provisional_findings(const WplReport *report)
{
  return wpl_report_n_events(report) >= MIN_REPORT_EVENTS && find_busiest_lane(report);
}

/* The middle by work and not by time, since a start-up may take most of that. */
static WplSpan span_around_middle(WplReport *report, const WplLane *lane, double share)
{
  uint64_t middle = lane->n_events / 2, reach = (uint64_t)(share * (double)middle);
  WplEvent first, last;
  return wpl_report_event(report, (WplEventRef){lane->id, middle - reach}, &first) &&
                 wpl_report_event(report, (WplEventRef){lane->id, middle + reach}, &last)
             ? (WplSpan){first.start, last.end}
             : (WplSpan){0};
}

/* Trouble comes in spells, so this is where the GPU is about as busy as it is overall. */
static WplSpan choose_excerpt(WplReport *report)
{
  const WplLane *lane = find_busiest_lane(report);
  if (!lane)
    return (WplSpan){0};
  double share =
      MIN(1.0 / MAX_EXCERPT_FRACTION, MAX_EXCERPT_EVENTS / (double)wpl_report_n_events(report));
  WplSpan chosen = span_around_middle(report, lane, share),
          inner = span_around_middle(report, lane, INNER_SHARE);
  WplLaneId busy = wpl_report_track(report, wpl_lane_track(report, lane->id)->gpu)->first_lane;
  g_autoptr(GArray) blocks = wpl_report_lane_blocks(report, busy, inner);
  const WplLaneBlock *all = (const WplLaneBlock *)(void *)blocks->data;
  guint length = (guint)(share / INNER_SHARE * blocks->len);
  double overall = (double)wpl_report_covered(report, busy, inner) / (double)wpl_span_length(inner);
  double least = INFINITY;
  int64_t covered = 0;
  for (guint end = 1; length >= MIN_BLOCKS && end <= blocks->len; end++) {
    covered += all[end - 1].covered - (end > length ? all[end - 1 - length].covered : 0);
    if (end < length)
      continue;
    WplSpan span = {all[end - length].span.start, all[end - 1].span.end};
    double difference = fabs((double)covered / (double)wpl_span_length(span) - overall);
    if (difference < least) {
      least = difference;
      chosen = span;
    }
  }
  return chosen;
}

static void write_excerpt(WplReport *report, WplWriter *writer, const WplProgress *progress)
{
  wpl_report_copy(report, NULL, choose_excerpt(report), writer, progress, NULL);
}

/* What seems to stand still at the excerpt's end was only cut off. */
static void keep_sound_findings(WplDiagnosis *diagnosis, const char *caution)
{
  if (diagnosis->hang->stuck->len > 0)
    g_array_set_size(diagnosis->findings, 0);
  for (guint i = 0; i < diagnosis->findings->len; i++) {
    WplFinding *finding = &g_array_index(diagnosis->findings, WplFinding, i);
    g_autofree char *summary = g_strconcat(caution, " ", finding->summary, NULL);
    finding->summary = g_string_chunk_insert(diagnosis->texts, summary);
    finding->event = (WplEventRef){0};
    finding->gpu = 0;
  }
}

WplDiagnosis *wpl_diagnose_provisionally(WplReport *report, const WplProgress *progress,
                                         GError **error)
{
  g_autoptr(WplReport) excerpt = wpl_side_report_new(report, write_excerpt, progress, error);
  WplDiagnosis *diagnosis = excerpt ? wpl_diagnose(excerpt, progress, error) : NULL;
  if (!diagnosis)
    return NULL;
  WplQuantity part = wpl_format_duration((double)wpl_span_length(wpl_report_span(excerpt))),
              whole = wpl_format_duration((double)wpl_span_length(wpl_report_span(report)));
  char *caution = g_strdup_printf(_("This is provisional: it covers only %s of a run of %s."),
                                  part.text, whole.text);
  keep_sound_findings(diagnosis, caution);
  g_ptr_array_set_size(diagnosis->notes, 0);
  g_ptr_array_add(diagnosis->notes, caution);
  g_autofree char *headline = diagnosis->headline;
  diagnosis->headline =
      g_strdup_printf(_("Provisional, from %s of the run: %s"), part.text, headline);
  return diagnosis;
}
