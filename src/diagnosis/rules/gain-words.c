/* What a finding says of its gain. The bound counts from the run as it was recorded, so it is told
 * without the part that is only the profiler's. */
#include "diagnosis/rules/weighing.h"

#include "base/i18n.h"

#include <math.h>

/* Less than one part in this many is not worth a word. */
#define NEGLIGIBLE_FRACTION 100

static WplQuantity per_step(const WplFinding *finding, int64_t ns)
{
  return wpl_format_duration(round((double)ns / MAX(1, finding->n_steps)));
}

static void say_unsure(GString *text, const WplFinding *finding, WplUnsure unsure)
{
  static const char *const reasons[] = {
      [WPL_UNSURE_LAUNCHES] = N_("The trace lacks some of the launches, or their work."),
      [WPL_UNSURE_UNEXPLAINED] =
          N_("The GPU would still wait for something that the trace doesn't show."),
      [WPL_UNSURE_STREAMS] = N_("The trace doesn't say what each stream waited for."),
      [WPL_UNSURE_INPUT] =
          N_("The trace doesn't say whether other threads or processes would keep up."),
  };
  wpl_say(text,
          finding->n_steps > 0
              ? _("Warpline can't tell what the fix saves: at most %s of each %s step.")
              : _("Warpline can't tell what the fix saves: at most %s of %s."),
          per_step(finding, finding->max_gain_ns).text, per_step(finding, finding->length_ns).text);
  wpl_say(text, "%s", _(reasons[unsure]));
}

static void say_further(GString *text, const WplFinding *finding)
{
  WplQuantity whole = per_step(finding, finding->length_ns);
  if (finding->gain_ns < finding->length_ns / NEGLIGIBLE_FRACTION)
    wpl_say(text, _("This fix saves next to nothing while the host is the limit."));
  else
    wpl_say(text,
            finding->n_steps > 0
                ? _("The fixes above leave a step of about %s. This one saves about %s of that.")
                : _("The fixes above leave about %s. This one saves about %s of that."),
            whole.text, per_step(finding, finding->gain_ns).text);
}

static void say_gain(GString *text, const WplFinding *finding, int64_t recorded)
{
  WplQuantity gain = per_step(finding, finding->gain_ns),
              whole = per_step(finding, finding->length_ns);
  if (recorded - finding->length_ns < recorded / NEGLIGIBLE_FRACTION)
    wpl_say(text,
            finding->n_steps > 0 ? _("The fix saves about %s of each %s step (the mean).")
                                 : _("The fix saves about %s of %s."),
            gain.text, whole.text);
  else
    wpl_say(text,
            finding->n_steps > 0
                ? _("The fix saves about %s of each %s step (the mean, without the profiler).")
                : _("The fix saves about %s of %s (without the profiler)."),
            gain.text, whole.text);
  int64_t profiler = MAX(0, recorded - finding->length_ns);
  double bound = (double)(finding->max_gain_ns - profiler) / (double)finding->length_ns;
  if (bound - finding->share >= 1.0 / NEGLIGIBLE_FRACTION && bound < 1 - 1.0 / NEGLIGIBLE_FRACTION)
    wpl_say(text, _("That is %s; the best possible fix saves at most %s."),
            wpl_format_share(finding->share).text, wpl_format_share(bound).text);
}

void wpl_finding_tell_gain(WplFinding *finding, int64_t recorded, WplUnsure unsure)
{
  GString *text = g_string_new(NULL);
  if (unsure)
    say_unsure(text, finding, unsure);
  else if (finding->is_further)
    say_further(text, finding);
  else
    say_gain(text, finding, recorded);
  finding->gain = g_string_free(text, FALSE);
  finding->saving = g_strdup_printf(unsure ? _("saves at most %s") : _("saves about %s"),
                                    wpl_format_share(finding->share).text);
}
