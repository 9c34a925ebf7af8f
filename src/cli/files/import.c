/* `warpline import`: converts traces into a report. */
#include "formats/import.h"

#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/files/commands.h"
#include "cli/files/input.h"
#include "cli/files/progress-line.h"

#include <stdio.h>

static gboolean import_with_progress(char **paths, int n_paths, const char *target,
                                     gboolean replace, GError **error)
{
  g_autoptr(WplProgressLine) line = wpl_progress_line_new();
  return wpl_import((const char *const *)paths, (size_t)n_paths, target, replace,
                    wpl_progress_line_get(line), error);
}

static int run(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_auto(WplOutputOptions) output = {0};
  const GOptionEntry options[] = {WPL_OUTPUT_OPTION_ENTRIES(output), {NULL}};
  wpl_output_spell_out_force(argc, argv);
  if (!wpl_command_parse(command, options, 1, G_MAXINT, &argc, &argv, error) ||
      !wpl_output_settle(&output, argv[1], ".warpline", error))
    return EXIT_FAILURE;
  if (!import_with_progress(argv + 1, argc - 1, output.path, output.replace, error))
    return wpl_output_failure(error);

  g_autoptr(WplReport) report = wpl_report_open(output.path, error);
  if (!report)
    return EXIT_FAILURE;
  wpl_input_print_warnings(report);
  g_autofree char *shown = wpl_text_printable(output.path);
  printf(_("Wrote %s (events: %s)\n"), shown,
         wpl_format_count((int64_t)wpl_report_n_events(report)).text);
  return EXIT_SUCCESS;
}

const WplCommand wpl_import_command = {
    .name = "import",
    .arguments = "IN…",
    .summary = N_("Convert Nsight Systems, PyTorch, JAX, Perfetto and Chrome traces into a report"),
    .examples = "warpline import run.sqlite -o run.warpline\n"
                "warpline import rank-*.json.gz -o job.warpline",
    .run = run,
};
