#include "record/watch-options.h"

#include "base/i18n.h"
#include "wire/watch.h"

#include <math.h>

#define MAX_FACTOR 1e9

static gboolean read_duration(const char *text, int64_t *ns, GError **error)
{
  return (wpl_parse_seconds(text, ns, NULL) && *ns > 0) ||
         wpl_option_expected(error, _("a duration, such as 30 or 200ms"));
}

static gboolean read_factor(const char *text, int64_t *thousandths, GError **error)
{
  char *end;
  double factor = g_ascii_strtod(text, &end);
  if (*end || !(factor > 1 && factor <= MAX_FACTOR))
    return wpl_option_expected(error, _("a factor above 1"));
  *thousandths = llround(factor * WPL_WATCH_FACTOR_SCALE);
  return TRUE;
}

/* The name may have colons of its own. */
static gboolean read_range(WplWatchOptions *watch, const char *text, GError **error)
{
  const char *colon = strrchr(text, ':');
  int64_t limit;
  if (!colon || colon == text)
    return wpl_option_expected(error, "range:NAME:DURATION");
  if (!read_duration(colon + 1, &limit, error))
    return FALSE;
  g_ptr_array_add(watch->range_names, g_strndup(text, colon - text));
  g_array_append_val(watch->range_limits, limit);
  return TRUE;
}

static gboolean read_one_trigger(WplWatchOptions *watch, const char *text, GError **error)
{
  g_auto(GStrv) parts = g_strsplit(text, ":", 2);
  const char *name = parts[0] ? parts[0] : "", *detail = parts[0] ? parts[1] : NULL;
  if (g_str_equal(name, "range"))
    return read_range(watch, detail ? detail : "", error);
  if (g_str_equal(name, "slow-step")) {
    watch->slow_factor = WPL_BY_DEFAULT;
    return !detail || read_factor(detail, &watch->slow_factor, error);
  }
  if (g_str_equal(name, "hang")) {
    watch->hang_time = WPL_BY_DEFAULT;
    return !detail || read_duration(detail, &watch->hang_time, error);
  }
  watch->on_crash |= g_str_equal(text, "crash");
  return g_str_equal(text, "crash") || g_str_equal(text, "none") ||
         wpl_option_expected(error,
                             "slow-step[:FACTOR]|range:NAME:DURATION|hang[:DURATION]|crash|none");
}

/* A comma parts two triggers only before the name of one, since a range's name may have commas. */
gboolean wpl_read_watch_trigger(WplRecordOptions *options, void *field, const char *value,
                                GError **error)
{
  WplWatchOptions *watch = field;
  if (!watch->has_triggers)
    watch->slow_factor = watch->hang_time = watch->on_crash = 0;
  watch->has_triggers = TRUE;
  g_auto(GStrv) all =
      g_regex_split_simple(",(?=(?:slow-step|range|hang|crash)(?:[:,]|$))", value, G_REGEX_RAW, 0);
  for (char **each = all; *each; each++)
    if (!read_one_trigger(watch, *each, error))
      return FALSE;
  return *all || read_one_trigger(watch, "", error);
}
