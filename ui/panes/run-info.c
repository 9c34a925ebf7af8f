#include "panes/run-info.h"

#include "base/i18n.h"
#include "base/units.h"
#include "formats/open.h"
#include "report/vocabulary.h"
#include "semantics/job/clocks.h"
#include "table/digits.h"
#include "widgets/parts.h"
#include "wire/source-files.h"

#define NS_PER_SECOND 1000000000
#define VARIABLE_PREFIX "env."

static int64_t number_in(const char *text)
{
  return g_ascii_strtoll(text, NULL, 10);
}

static char *as_date(const char *ns)
{
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(number_in(ns) / NS_PER_SECOND);
  return time ? g_date_time_format(time, "%F %T %Z") : g_strdup(ns);
}

static char *as_time(const char *ns)
{
  return wpl_time_to_text(number_in(ns));
}

static char *as_error(const char *ns)
{
  return g_strconcat("±", wpl_format_duration((double)number_in(ns)).text, NULL);
}

static char *as_rate(const char *hertz)
{
  return g_strconcat(wpl_format_count(number_in(hertz)).text, " Hz", NULL);
}

static char *as_words(const char *value)
{
  static const char *const words[][2] = {
      {"warpline", N_("Warpline capture")},
      {"nsys", N_("Nsight Systems export")},
      {"chrome", N_("Chrome trace")},
      {"perfetto", N_("Perfetto trace")},
      {"xplane", N_("XPlane file of JAX or TensorFlow")},
      {"true", N_("Recorded")},
      {"on", N_("Recorded")},
      {"false", N_("Not recorded")},
      {"off", N_("Not recorded")},
      {"absent", N_("The machine has none")},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
    if (g_str_equal(words[i][0], value))
      return g_strdup(_(words[i][1]));
  }
  return g_strdup(value);
}

/* In the order in which they are shown. */
static const struct {
  const char *key;
  const char *title;
  char *(*format)(const char *value);
} known_keys[] = {
    {WPL_INFO_COMMAND, N_("Command"), g_strdup},
    {WPL_INFO_DIRECTORY, N_("Folder"), g_strdup},
    {WPL_INFO_HOST, N_("Host"), g_strdup},
    {WPL_INFO_EPOCH, N_("Started"), as_date},
    {WPL_INFO_EXIT_STATUS, N_("Exit status"), g_strdup},
    {WPL_INFO_SOURCE, N_("Source"), as_words},
    {"source_version", N_("Exporter version"), g_strdup},
    {WPL_INFO_WRITER, N_("Written by"), g_strdup},
    {WPL_INFO_OPTIONS, N_("Options"), g_strdup},
    {WPL_INFO_RANGE_NUMBER, N_("Capture range"), g_strdup},
    {"pid", N_("Process ID"), g_strdup},
    {"kernel_release", N_("Linux version"), g_strdup},
    {"architecture", N_("Architecture"), g_strdup},
    {"cpu_count", N_("CPUs"), g_strdup},
    {"cuda_driver_version", N_("CUDA driver"), g_strdup},
    {"cupti", N_("CUPTI library"), g_strdup},
    {"sample_rate_hz", N_("Sampling rate"), as_rate},
    {"sampled_kernel", N_("Samples in the OS"), as_words},
    {WPL_INFO_CPU_COUNTERS, N_("CPU counters"), as_words},
    {WPL_INFO_ORIGIN, N_("Ruler starts at"), as_time},
    {WPL_INFO_CLOCK_ERROR, N_("Clock accuracy"), as_error},
    {"alignment_error_ns", N_("Files aligned to"), as_error},
};

static gboolean is_known(const char *key)
{
  for (size_t i = 0; i < G_N_ELEMENTS(known_keys); i++) {
    if (g_str_equal(known_keys[i].key, key))
      return TRUE;
  }
  return g_str_equal(key, WPL_INFO_IMPORTED_FROM);
}

/* "$RANK" for a variable, and "Some key" for a key that a later version wrote. */
static char *title_of_other(const char *key)
{
  if (g_str_has_prefix(key, WPL_INFO_SOURCE_HASH) || g_str_has_prefix(key, WPL_INFO_SOURCE_TEXT))
    return NULL;
  if (g_str_has_prefix(key, VARIABLE_PREFIX))
    return g_strconcat("$", key + strlen(VARIABLE_PREFIX), NULL);
  char *title = g_strdelimit(g_strdup(key), "_", ' ');
  *title = g_ascii_toupper(*title);
  return title;
}

void wpl_run_info_add(GtkGrid *facts, WplReport *report, const WplPart *part)
{
  wpl_facts_add(facts, _("File"), wpl_part_source_path(part));
  for (size_t i = 0; i < G_N_ELEMENTS(known_keys); i++) {
    const char *stored = wpl_part_info(part, known_keys[i].key);
    g_autofree char *value = stored && *stored ? known_keys[i].format(stored) : NULL;
    if (value)
      wpl_facts_add(facts, _(known_keys[i].title), value);
  }
  if (wpl_report_n_parts(report) > 1) {
    g_autofree char *clock = wpl_clock_describe(wpl_part_clock(report, part));
    wpl_facts_add(facts, _("Clock"), clock);
  }
  for (const char *const *pair = part->info; *pair; pair += 2) {
    g_autofree char *title = is_known(pair[0]) ? NULL : title_of_other(pair[0]);
    if (title)
      wpl_facts_add_widgets(facts, wpl_paragraph_new(title, "dim-label"),
                            wpl_paragraph_new(pair[1], NULL));
  }
}
