/* `warpline render`: the timeline as a picture, by the window's own painter. */
#include "base/error.h"
#include "base/i18n.h"
#include "cli/files/commands.h"
#include "cli/files/input.h"
#include "cli/files/progress-line.h"
#include "cli/files/step-filter.h"
#include "cli/viewing/commands.h"
#include "semantics/kernel-names.h"
#include "timeline/frame/hidden-hits.h"
#include "timeline/geometry.h"
#include "timeline/paint/picture.h"
#include "timeline/quick/kept.h"
#include "timeline/ruler.h"

#define FONT "Cantarell, Sans 11"
#define DEFAULT_WIDTH 1600
#define MIN_WIDTH 320
#define MIN_HEIGHT (WPL_HEADER_HEIGHT + 38)
#define MAX_FITTED_HEIGHT 4000
#define MAX_SCALE 4
#define MAX_PIXELS_ACROSS 16384

typedef struct {
  char *output, *range, *steps, *rows, *highlight;
  int width, height, scale;
  gboolean force, dark, expand, idle_causes, analyze, critical_path;
} Options;

static void clear_options(Options *options)
{
  g_free(options->output);
  g_free(options->range);
  g_free(options->steps);
  g_free(options->rows);
  g_free(options->highlight);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

static gboolean check_within(const char *option, int value, int least, int most, GError **error)
{
  if (value >= least && value <= most)
    return TRUE;
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("%s must be from %d to %d"), option, least,
              most);
  return FALSE;
}

static gboolean check_size(const Options *options, GError **error)
{
  if (!check_within("--scale", options->scale, 1, MAX_SCALE, error))
    return FALSE;
  int most = MAX_PIXELS_ACROSS / options->scale;
  return check_within("--width", options->width, MIN_WIDTH, most, error) &&
         (!options->height || check_within("--height", options->height, MIN_HEIGHT, most, error));
}

/* `range` counts from the report's origin, as the ruler does. */
static gboolean set_range(WplTimeline *timeline, WplSpan range, const char *text, GError **error)
{
  WplSpan run = wpl_report_span(timeline->report);
  __int128 origin = wpl_report_origin(timeline->report);
  __int128 start = range.start == INT64_MIN ? run.start : range.start + origin;
  __int128 end = range.end == INT64_MAX ? run.end : range.end + origin;
  if (start >= end || start >= run.end || end <= run.start) {
    double resolution = (double)(run.end - run.start) / 1000;
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("the range “%s” is outside the run, which lasts from %s to %s"), text,
                wpl_format_time((int64_t)(run.start - origin), resolution).text,
                wpl_format_time((int64_t)(run.end - origin), resolution).text);
    return FALSE;
  }
  WplSpan span = {(int64_t)MAX(start, -WPL_MAX_TIME), (int64_t)MIN(end, WPL_MAX_TIME)};
  timeline->view = wpl_viewport_around(span, 0);
  return TRUE;
}

static gboolean add_tracks(WplTimeline *timeline,
                           WplReport *(*make)(WplReport *, const WplProgress *, GError **),
                           GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  g_autoptr(WplReport) side = make(timeline->report, wpl_progress_line_get(line), error);
  if (side)
    wpl_timeline_add_tracks(timeline, side);
  return side != NULL;
}

static gboolean add_chart(WplTimeline *timeline, GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  const WplProgress *progress = wpl_progress_line_get(line);
  g_autoptr(WplStepChart) chart = wpl_kept_chart_find(timeline->report);
  g_autoptr(WplDiagnosis) diagnosis =
      chart ? NULL : wpl_diagnose(timeline->report, progress, error);
  if (diagnosis)
    chart = wpl_kept_chart_new(timeline->report, diagnosis, progress, error);
  if (!chart)
    return FALSE;
  wpl_timeline_set_chart(timeline, chart);
  timeline->view = wpl_timeline_first_view(timeline);
  return TRUE;
}

static gboolean add_analysis(WplTimeline *timeline, const Options *options, GError **error)
{
  if (!options->analyze && !options->critical_path)
    return !options->idle_causes || add_tracks(timeline, wpl_kept_idle_tracks, error);
  return add_chart(timeline, error) && add_tracks(timeline, wpl_kept_idle_tracks, error) &&
         add_tracks(timeline, wpl_kept_context_tracks, error);
}

static void arrange_rows(WplTimeline *timeline, const Options *options)
{
  if (options->expand)
    wpl_row_tree_set_all_expanded(timeline->rows, TRUE);
  g_autofree char *filter = options->rows ? g_utf8_make_valid(options->rows, -1) : NULL;
  wpl_row_tree_set_filter(timeline->rows, filter);
  int fitted =
      CLAMP(WPL_HEADER_HEIGHT + timeline->rows->height + wpl_timeline_footer_height(timeline),
            MIN_HEIGHT, MAX_FITTED_HEIGHT);
  wpl_timeline_set_size(timeline, options->width, options->height ? options->height : fitted);
}

static void highlight(WplTimeline *timeline, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  g_autoptr(WplLabelSet) labels = wpl_labels_shown_with(timeline->report, valid, NULL);
  g_autoptr(GArray) lanes = wpl_timeline_visible_lanes(timeline);
  wpl_timeline_set_highlight(timeline, labels);
  timeline->hidden_hits = wpl_find_hidden_hits(timeline->report, labels, lanes, timeline->view,
                                               (int)wpl_timeline_tracks_area(timeline).width, NULL);
}

static int render(char **paths, int n_paths, const Options *options, GError **error)
{
  g_autofree char *target = wpl_output_path(options->output, paths[0], ".png");
  WplSpan range;
  if (!check_size(options, error) || !wpl_picture_check_name(target, error) ||
      (options->range && !wpl_parse_time_range(options->range, &range.start, &range.end, error)))
    return EXIT_FAILURE;
  g_autoptr(WplReport) report = wpl_input_open(paths, n_paths, error);
  if (!report ||
      !wpl_step_filter_apply(options->steps, options->range != NULL, report, &range, error))
    return EXIT_FAILURE;

  g_autoptr(WplTimeline) timeline = wpl_timeline_new(report);
  if (!add_analysis(timeline, options, error))
    return EXIT_FAILURE;
  if (options->steps)
    timeline->view = wpl_viewport_around(range, 0);
  if (options->range && !set_range(timeline, range, options->range, error))
    return EXIT_FAILURE;
  if (options->critical_path)
    timeline->path =
        wpl_critical_path_find(report, timeline->chart, 0, wpl_viewport_span(timeline->view));
  arrange_rows(timeline, options);
  if (options->highlight)
    highlight(timeline, options->highlight);

  g_autoptr(PangoFontDescription) font = pango_font_description_from_string(FONT);
  g_autoptr(WplPainter) painter = wpl_painter_new(font, options->dark, options->scale);
  g_autoptr(WplPicture) picture = wpl_picture_new(painter, timeline);
  if (!wpl_picture_save(picture, target, options->force, NULL, error))
    return wpl_output_failure(error);
  return wpl_input_status(report, error);
}

/* Texts are taken as bytes, so that names arrive whole in any locale. */
static int run(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_auto(Options) options = {.width = DEFAULT_WIDTH, .scale = 1};
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
       N_("The .png, .svg or .pdf to write; by default, named after the first input"), N_("OUT")},
      {"force", 'f', 0, G_OPTION_ARG_NONE, &options.force, N_("Replace OUT if it exists"), NULL},
      {"range", 0, 0, G_OPTION_ARG_STRING, &options.range,
       N_("The times to show, such as 1.2s/1.25s; by default, where the GPUs work"), N_("A/B")},
      WPL_STEP_FILTER_ENTRY(options.steps),
      {"filter-rows", 0, 0, G_OPTION_ARG_FILENAME, &options.rows,
       N_("Only the rows with TEXT in their title"), N_("TEXT")},
      {"expand", 0, 0, G_OPTION_ARG_NONE, &options.expand, N_("Expand every row"), NULL},
      {"idle-causes", 0, 0, G_OPTION_ARG_NONE, &options.idle_causes,
       N_("Show under each GPU why it was idle"), NULL},
      {"analyze", 0, 0, G_OPTION_ARG_NONE, &options.analyze,
       N_("Show typical steps, with all that the window's analysis adds"), NULL},
      {"critical-path", 0, 0, G_OPTION_ARG_NONE, &options.critical_path,
       N_("The same, and dim what is off the critical path"), NULL},
      {"highlight", 0, 0, G_OPTION_ARG_FILENAME, &options.highlight,
       N_("Dim the events without TEXT in their name"), N_("TEXT")},
      {"width", 0, 0, G_OPTION_ARG_INT, &options.width, N_("The width; by default, 1600"),
       N_("PIXELS")},
      {"height", 0, 0, G_OPTION_ARG_INT, &options.height,
       N_("The height; by default, that of the rows, up to 4000"), N_("PIXELS")},
      {"scale", 0, 0, G_OPTION_ARG_INT, &options.scale,
       N_("Give a PNG N times as many pixels each way"), "N"},
      {"dark", 0, 0, G_OPTION_ARG_NONE, &options.dark, N_("Use the dark style"), NULL},
      {NULL},
  };
  if (!wpl_command_parse(command, entries, 1, G_MAXINT, &argc, &argv, error))
    return EXIT_FAILURE;
  return render(argv + 1, argc - 1, &options, error);
}

const WplCommand wpl_render_command = {
    .name = "render",
    .arguments = "FILE…",
    .summary = N_("Draw the timeline as a PNG, SVG or PDF"),
    .examples = "warpline render run.warpline -o run.png\n"
                "warpline render run.warpline -o step.svg --range 1.2s/1.25s --highlight gemm",
    .run = run,
};
