#include "base/error.h"
#include "base/i18n.h"
#include "cli/viewing/commands.h"

static int run(const WplCommand *command, int argc, char **argv, GError **error)
{
  g_set_error(error, WPL_ERROR, WPL_ERROR_FAILED,
              _("this Warpline has no window. `warpline export -t html FILE` writes a page for any "
                "browser. For the window, run `./dev run view FILE` in Warpline's sources on a "
                "Debian or Ubuntu desktop, or install the .deb that `./dev package` builds there. "
                "It also opens a server's report, as HOST:PATH"));
  return EXIT_FAILURE;
}

const WplCommand wpl_view_command = {
    .name = "view",
    .arguments = "FILE…",
    .summary = N_("Open reports in the window (not in this build)"),
    .examples = "warpline view run.warpline",
    .run = run,
};

const WplCommand wpl_render_command = {
    .name = "render",
    .arguments = "FILE…",
    .summary = N_("Draw the timeline as a picture (not in this build)"),
    .examples = "warpline render run.warpline -o run.png",
    .run = run,
};
