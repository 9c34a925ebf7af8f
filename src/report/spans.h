/* Arrays of WplSpan that are in order and don't overlap. */
#pragma once

#include "base/bisect.h"
#include "report/model.h"

static inline gboolean wpl_spans_contain(const GArray *spans, int64_t time)
{
  const WplSpan *all = (const WplSpan *)(void *)spans->data;
  size_t at = WPL_FIRST_WHERE(i, 0, spans->len, all[i].end > time);
  return at < spans->len && all[at].start <= time;
}
