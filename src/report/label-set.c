#include "report/search.h"

#define LABELS_PER_CHECK 4096

struct WplLabelSet {
  WplReport *report;
  uint8_t bits[]; /* by base label */
};

WplLabelSet *wpl_label_set_new(WplReport *report)
{
  WplLabelSet *set = g_atomic_rc_box_alloc0(sizeof *set + wpl_report_n_labels(report) / 8 + 1);
  set->report = wpl_report_ref(report);
  return set;
}

gboolean wpl_name_holds(const char *name, const char *folded_text)
{
  g_autofree char *folded_name = g_str_is_ascii(name) ? NULL : g_utf8_casefold(name, -1);
  name = folded_name ? folded_name : name;
  size_t length = *folded_text == '"' ? strlen(folded_text) : 0;
  if (length > 2 && folded_text[length - 1] == '"' && strlen(name) == length - 2 &&
      g_ascii_strncasecmp(name, folded_text + 1, length - 2) == 0)
    return TRUE;
  return strcasestr(name, folded_text) != NULL;
}

WplLabelSet *wpl_label_set_new_matching(WplReport *report, const char *text,
                                        const WplProgress *progress)
{
  g_autoptr(WplLabelSet) set = wpl_label_set_new(report);
  g_autofree char *folded = g_utf8_casefold(text, -1);
  for (WplLabelId id = 1; id <= wpl_report_n_labels(report); id++) {
    if (id % LABELS_PER_CHECK == 0 && wpl_progress_is_cancelled(progress))
      return NULL;
    const WplLabel *label = wpl_report_label(report, id);
    if (wpl_name_holds(label->name, folded) ||
        (label->short_name != label->name && wpl_name_holds(label->short_name, folded)))
      wpl_label_set_add(set, id);
  }
  return g_steal_pointer(&set);
}

WplLabelSet *wpl_label_set_ref(WplLabelSet *set)
{
  return g_atomic_rc_box_acquire(set);
}

static void clear_set(void *data)
{
  wpl_report_unref(((WplLabelSet *)data)->report);
}

void wpl_label_set_unref(WplLabelSet *set)
{
  g_atomic_rc_box_release_full(set, clear_set);
}

void wpl_label_set_add(WplLabelSet *set, WplLabelId label)
{
  WplLabelId base = wpl_report_label(set->report, label)->base;
  set->bits[base / 8] |= (uint8_t)(1u << base % 8);
}

gboolean wpl_label_set_has(const WplLabelSet *set, WplLabelId label)
{
  WplLabelId base = wpl_report_label(set->report, label)->base;
  return set->bits[base / 8] >> base % 8 & 1;
}

WplReport *wpl_label_set_report(const WplLabelSet *set)
{
  return set->report;
}
