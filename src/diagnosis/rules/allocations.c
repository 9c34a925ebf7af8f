/* The rule for memory that is allocated and freed again and again. */
#include "diagnosis/rules/habits.h"

#include "base/i18n.h"
#include "diagnosis/busy/busy.h"

static gboolean releases(const WplStretch *stretch, const void *unused)
{
  return stretch->detail == WPL_DETAIL_FREE || stretch->errand == WPL_ERRAND_EMPTY_CACHE;
}

static gboolean pins(const WplStretch *stretch, const void *unused)
{
  return stretch->name && stretch->name->meaning.traits & WPL_TRAIT_PINS_MEMORY;
}

/* A result that grows needs a larger block each time, so the finding about its copies has the
 * cause.
 */
static void yield_to_growth(const WplInquiry *inquiry, WplDraft *churn)
{
  for (guint i = 0; churn->source && i < inquiry->drafts->len; i++) {
    WplDraft *other = inquiry->drafts->pdata[i];
    if (other->source != churn->source || !g_str_equal(other->rule, WPL_DEVICE_COPIES))
      continue;
    g_array_append_vals(other->likely, churn->likely->data, churn->likely->len);
    wpl_say(other->summary, _("That line also has to allocate memory again and again."));
    g_string_truncate(churn->summary, 0);
    return;
  }
}

void wpl_rule_alloc_churn(WplInquiry *inquiry)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      N_("Allocate once, before the loop, and reuse the buffers, and any library handles or plans "
         "that own them. Or take them from a pool, with cudaMallocAsync."),
      [WPL_FRAMEWORK_CUPY] = N_("Leave CuPy's memory pool on, and don't call free_all_blocks() in "
                                "the loop. Make plans once."),
      [WPL_FRAMEWORK_JAX] = N_("Leave JAX's own allocator on: don't set "
                               "XLA_PYTHON_CLIENT_ALLOCATOR=platform."),
      [WPL_FRAMEWORK_PYTORCH] =
          N_("PyTorch's allocator keeps asking CUDA for memory. If sizes vary or memory is nearly "
             "full, pad the inputs to a few sizes, or set "
             "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."),
  };
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_ALLOCATING, NULL, NULL);
  if (sum.n_calls < WPL_MIN_REPEATED_CALLS || sum.n_interludes < 2 ||
      !wpl_inquiry_matters(inquiry, sum.time))
    return;
  g_auto(WplHabitSum) frees = wpl_habit_sum(inquiry, WPL_HABIT_ALLOCATING, releases, NULL);
  /* Memory that is never freed, outside any loop, is what a program starts with. */
  if (inquiry->n_steps == 0 && frees.stretches->len == 0)
    return;
  gboolean empties = wpl_habit_errand(&frees) == WPL_ERRAND_EMPTY_CACHE;
  WplDraft *draft = wpl_habit_draft(
      inquiry, &sum, "alloc-churn",
      empties ? _("Emptying the allocator's cache") : _("Repeated allocation"), WPL_DEPTH_ROOT);
  wpl_say(draft->summary, _("Memory is allocated or freed %s, which leaves the GPU idle for %s."),
          wpl_inquiry_times(inquiry, sum.n_calls).text, wpl_inquiry_time(inquiry, sum.idle).text);
  /* A framework's pool allocates wherever it runs short, because of the line that emptied it. */
  const WplCodeLine *line = wpl_line_tally_top(frees.lines, (double)frees.time);
  if (line && inquiry->framework != WPL_FRAMEWORK_NONE && frees.n_interludes > 1)
    wpl_draft_say_source(inquiry, draft, line);
  else
    wpl_habit_say_where(inquiry, draft, &sum);
  g_auto(WplHabitSum) pinned = wpl_habit_sum(inquiry, WPL_HABIT_ALLOCATING, pins, NULL);
  if (empties)
    wpl_say(draft->cure, _("Don't call empty_cache() in the loop. It waits for the GPU, and the "
                           "next step has to allocate all that memory again."));
  else if (pinned.time > sum.time / 2)
    wpl_say(draft->cure, _("Pinning the host's memory is slow. Allocate the pinned buffers once, "
                           "before the loop, and reuse them."));
  else
    wpl_say(draft->cure, "%s", wpl_advice(inquiry, cures));
  if (!line && frees.n_interludes > 1 && inquiry->framework == WPL_FRAMEWORK_PYTORCH && !empties)
    wpl_say(draft->cure, _("If the loop calls empty_cache(), remove that."));
  yield_to_growth(inquiry, draft);
}
