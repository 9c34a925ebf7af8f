/* A prediction as sentences and tables, for the command line and the window. */
#include "base/i18n.h"
#include "diagnosis/replay/what-if/what-if.h"

static WplQuantity format_step(const WplWhatIf *result, int64_t ns)
{
  return wpl_format_duration(wpl_what_if_per_step(result, ns));
}

char *wpl_what_if_verdict(const WplWhatIf *result, gboolean has_changes)
{
  WplQuantity before = format_step(result, result->unprofiled);
  if (result->doubts->len)
    return g_strdup(_("Warpline can't tell."));
  if (!has_changes)
    return g_strdup_printf(result->n_steps
                               ? _("Without the profiler, a step would take about %s.")
                               : _("Without the profiler, the run would take about %s."),
                           before.text);
  return g_strdup_printf(
      result->n_steps   ? _("A step would take about %s instead of %s: %.2f times as fast.")
      : result->is_part ? _("This part would take about %s instead of %s: %.2f times as fast.")
                        : _("The run would take about %s instead of %s: %.2f times as fast."),
      format_step(result, result->predicted).text, before.text,
      (double)result->unprofiled / (double)MAX(result->predicted, 1));
}

char *wpl_what_if_coverage(const WplWhatIf *result, const WplMatched *matched, const char *change)
{
  return g_strdup_printf(result->n_steps
                             ? _("%s covers %s of GPU time and %s of host time in each step.")
                             : _("%s covers %s of GPU time and %s of host time."),
                         change, format_step(result, matched->work_ns).text,
                         format_step(result, matched->host_ns).text);
}

char *wpl_what_if_basis(const WplWhatIf *result)
{
  return g_strdup_printf(_("Both lengths leave out the profiler’s cost. With it, %s was measured."),
                         format_step(result, result->span.end - result->span.start).text);
}

static int compare_limits(const void *first, const void *second)
{
  const WplEntry *a = *(const WplEntry *const *)first, *b = *(const WplEntry *const *)second;
  if (a->cost.ns != b->cost.ns)
    return a->cost.ns < b->cost.ns ? 1 : -1;
  return a->key.tag != b->key.tag ? (int)a->key.tag - (int)b->key.tag
                                  : strcmp(wpl_name_text(a->key.name), wpl_name_text(b->key.name));
}

/* The order in which the cores found them must not show. */
GPtrArray *wpl_what_if_sort_limits(const WplWhatIf *result)
{
  GPtrArray *sorted = wpl_ledger_sorted(result->limits);
  g_ptr_array_sort(sorted, compare_limits);
  return sorted;
}

WplPathCause wpl_what_if_main_cause(const WplWhatIf *result)
{
  WplPathCause top = 0;
  for (WplPathCause cause = 1; cause < WPL_N_PATH_CAUSES; cause++)
    if (wpl_ledger_tagged(result->limits, cause) > wpl_ledger_tagged(result->limits, top))
      top = cause;
  return top;
}

char *wpl_what_if_next_limit(const WplWhatIf *result)
{
  WplPathCause top = wpl_what_if_main_cause(result);
  double share = (double)wpl_ledger_tagged(result->limits, top) / (double)MAX(result->predicted, 1);
  return g_strdup_printf(_("What would limit it then: %s, for %s of the time"),
                         wpl_path_cause_title(top), wpl_format_share(share).text);
}

WplTable *wpl_what_if_limit_table(const WplWhatIf *result, size_t max_rows)
{
  static const WplColumn columns[] = {
      {N_("Cause"), WPL_COLUMN_TEXT},
      {N_("Time"), WPL_COLUMN_PERCENT},
      {N_("Total Time"), WPL_COLUMN_DURATION},
      {N_("Name"), WPL_COLUMN_NAME},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  g_autoptr(GPtrArray) limits = wpl_what_if_sort_limits(result);
  double whole = (double)MAX(result->predicted, 1);
  for (guint i = 0; i < MIN(limits->len, max_rows); i++) {
    const WplEntry *entry = limits->pdata[i];
    const WplName *name = entry->key.name;
    const WplCell cells[] = {WPL_TEXT_CELL(wpl_path_cause_title(entry->key.tag)),
                             WPL_REAL_CELL(100 * (double)entry->cost.ns / whole),
                             WPL_INT_CELL(entry->cost.ns),
                             name ? WPL_NAME_CELL(name->text, name->brief) : WPL_EMPTY_CELL};
    wpl_table_add(table, &(WplRow){cells, .event = entry->cost.event});
  }
  return table;
}
