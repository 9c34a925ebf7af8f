#include "analysis/operators.h"

#define LABELS_PER_CHECK 4096

size_t wpl_operator_length(const WplLabel *label)
{
  if (label->kind != WPL_KIND_NVTX)
    return 0;
  for (const char *at = label->name; (at = strchr(at, ',')); at++)
    if (g_str_has_prefix(at, ", op_id = ") || g_str_has_prefix(at, ", seq = "))
      return (size_t)(at - label->name);
  return 0;
}

char *wpl_operator_name(const WplLabel *label)
{
  size_t length = wpl_operator_length(label);
  return length ? g_strndup(label->name, length) : g_strdup(label->name);
}

guint wpl_operator_hash(const void *label)
{
  const char *name = ((const WplLabel *)label)->name;
  guint hash = 0;
  for (size_t i = wpl_operator_length(label); i > 0; i--)
    hash = hash * 31 + (guchar)name[i - 1];
  return hash;
}

gboolean wpl_operator_equal(const void *first, const void *second)
{
  const WplLabel *a = first, *b = second;
  size_t length = wpl_operator_length(a);
  return strncmp(a->name, b->name, length) == 0 && wpl_operator_length(b) == length &&
         a->variant == b->variant && g_str_equal(a->domain, b->domain);
}

WplLabelSet *wpl_operator_labels(WplReport *report, WplLabelId label, const WplProgress *progress)
{
  g_autoptr(WplLabelSet) set = wpl_label_set_new(report);
  wpl_label_set_add(set, label);
  const WplLabel *example = wpl_report_label(report, label);
  WplLabelId last = wpl_operator_length(example) ? wpl_report_n_labels(report) : 0;
  for (WplLabelId id = 1; id <= last; id++) {
    if (id % LABELS_PER_CHECK == 0 && wpl_progress_is_cancelled(progress))
      return NULL;
    if (wpl_operator_equal(example, wpl_report_label(report, id)))
      wpl_label_set_add(set, id);
  }
  return g_steal_pointer(&set);
}
