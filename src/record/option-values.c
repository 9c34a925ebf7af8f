#include "record/option-values.h"

#include "base/error.h"
#include "base/i18n.h"
#include "base/units.h"

#include <math.h>
#include <signal.h>

#define MAX_SECONDS 1e9
#define MAX_SIZE 1e18

gboolean wpl_option_expected(GError **error, const char *values)
{
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("expected %s"), values);
  return FALSE;
}

int wpl_option_choose(const char *value, const char *choices, GError **error)
{
  g_auto(GStrv) names = g_strsplit(choices, "|", -1);
  for (int i = 0; names[i]; i++)
    if (g_ascii_strcasecmp(names[i], value) == 0)
      return i;
  wpl_option_expected(error, choices);
  return -1;
}

gboolean wpl_read_flag(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return (*(gboolean *)field = wpl_option_choose(value, "false|true", error)) >= 0;
}

gboolean wpl_read_text(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  g_free(*(char **)field);
  *(char **)field = g_strdup(value);
  return *value || wpl_option_expected(error, _("a name"));
}

gboolean wpl_read_one_more(WplRecordOptions *options, void *field, const char *value,
                           GError **error)
{
  g_ptr_array_add(*(GPtrArray **)field, g_strdup(value));
  return TRUE;
}

gboolean wpl_parse_seconds(const char *text, int64_t *ns, GError **error)
{
  char *end;
  double seconds = g_ascii_strtod(text, &end);
  if (*end == '\0' && end != text && seconds >= 0 && seconds <= MAX_SECONDS) {
    *ns = llround(seconds * WPL_NS_PER_SECOND);
    return TRUE;
  }
  return (*end && wpl_parse_time(text, ns, NULL) && *ns >= 0 &&
          *ns / WPL_NS_PER_SECOND <= (int64_t)MAX_SECONDS) ||
         wpl_option_expected(error, _("a number of seconds"));
}

gboolean wpl_read_seconds(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return wpl_parse_seconds(value, field, error);
}

gboolean wpl_read_nanoseconds(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  return (wpl_parse_time(value, field, NULL) && *(int64_t *)field >= 0) ||
         wpl_option_expected(error, _("a number of nanoseconds"));
}

gboolean wpl_parse_kill_signal(const char *text, int *signal_number, GError **error)
{
  int index = wpl_option_choose(text, "none|sigterm|sigkill", NULL);
  int64_t number = index == 1 ? SIGTERM : index == 2 ? SIGKILL : 0;
  if (index < 0 && !g_ascii_string_to_signed(text, 10, 0, NSIG - 1, &number, NULL))
    return wpl_option_expected(error, _("none, sigterm, sigkill or a signal's number"));
  *signal_number = (int)number;
  return TRUE;
}

gboolean wpl_read_kill(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return wpl_parse_kill_signal(value, field, error);
}

gboolean wpl_read_sample_rate(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  return g_ascii_string_to_signed(value, 10, 1, 10000, field, NULL) ||
         wpl_option_expected(error, _("a number of hertz from 1 to 10000"));
}

gboolean wpl_read_metrics_rate(WplRecordOptions *options, void *field, const char *value,
                               GError **error)
{
  return g_ascii_string_to_signed(value, 10, 10, 200000, field, NULL) ||
         wpl_option_expected(error, _("a number of hertz from 10 to 200000"));
}

gboolean wpl_read_count(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return g_ascii_string_to_signed(value, 10, 0, G_MAXINT, field, NULL) ||
         wpl_option_expected(error, _("a whole number"));
}

gboolean wpl_read_size(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  static const char prefixes[] = "kmgt";
  char *unit;
  double size = g_ascii_strtod(value, &unit);
  const char *prefix = *unit ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;
  size *= prefix ? pow(1000, (double)(prefix - prefixes + 1)) : 1;
  const char *rest = unit + (prefix != NULL);
  if (unit == value || (*rest && g_ascii_strcasecmp(rest, "b") != 0) ||
      !(size >= 0 && size <= MAX_SIZE))
    return wpl_option_expected(error, _("a size, such as 500MB"));
  *(int64_t *)field = llround(size);
  return TRUE;
}
