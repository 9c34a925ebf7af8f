#include "record/option-readers.h"

#include "base/escapes.h"
#include "base/i18n.h"
#include "base/shell.h"
#include "base/units.h"
#include "record/ssh/target.h"
#include "wire/libraries.h"

#define DEFAULT_CUDA_BACKTRACE_THRESHOLD 80000
#define DEFAULT_GRAPH_SAMPLE_INTERVAL 500

void wpl_options_ignore(WplRecordOptions *options, const char *what)
{
  if (!g_ptr_array_find_with_equal_func(options->ignored, what, g_str_equal, NULL))
    g_ptr_array_add(options->ignored, g_strdup(what));
}

static void ignore_value(WplRecordOptions *options, const char *option, const char *value)
{
  g_autofree char *what = g_strconcat(option, "=", value, NULL);
  wpl_options_ignore(options, what);
}

gboolean wpl_read_pattern(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  g_autoptr(GString) home = g_string_new(g_get_home_dir());
  g_string_replace(home, "%", "%%", 0);
  g_autofree char *pattern = wpl_shell_expand_home(value, home->str);
  return wpl_read_text(options, field, pattern, error);
}

gboolean wpl_read_new_session(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  options->is_new_session = TRUE;
  return wpl_read_text(options, field, value, error);
}

gboolean wpl_read_host(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return wpl_ssh_check_host(value, error) && wpl_read_text(options, field, value, error);
}

gboolean wpl_read_flush_interval(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  int64_t ms;
  if (!g_ascii_string_to_signed(value, 10, 0, G_MAXINT, &ms, NULL))
    return wpl_option_expected(error, _("a number of milliseconds"));
  if (ms > 0)
    options->cuda_flush_interval = ms * WPL_NS_PER_MS;
  return TRUE;
}

gboolean wpl_read_wait(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return (options->wait_for_all = wpl_option_choose(value, "primary|all", error)) >= 0;
}

static gboolean take_library(WplRecordOptions *options, const char *word)
{
  static const char *const names[] = {WPL_LIBRARY_NAMES};
  for (WplLibrary library = 0; library < WPL_N_LIBRARIES; library++) {
    g_autofree char *spellings = g_strdup_printf("%s|%s-verbose", names[library], names[library]);
    int spelling = wpl_option_choose(word, spellings, NULL);
    if (spelling >= 0) {
      options->libraries |= WPL_LIBRARY_BIT(library);
      options->verbose_libraries |= spelling ? WPL_LIBRARY_BIT(library) : 0;
      return TRUE;
    }
  }
  return FALSE;
}

gboolean wpl_read_trace(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  static const char others[] = "oshmem|ucx|opengl|opengl-annotations|openacc|openmp|nvvideo|"
                               "nvmedia|vulkan|vulkan-annotations|gds|syscall|s3|s3-verbose";
  options->cuda = options->nvtx = options->osrt = options->mpi = options->python_gil = FALSE;
  options->libraries = options->verbose_libraries = 0;
  g_auto(GStrv) domains = g_strsplit(value, ",", -1);
  for (char **domain = domains; *domain; domain++) {
    if (wpl_option_choose(*domain, "cuda|cuda-sw|cuda-hw", NULL) >= 0)
      options->cuda = TRUE;
    else if (wpl_option_choose(*domain, "nvtx", NULL) == 0)
      options->nvtx = TRUE;
    else if (wpl_option_choose(*domain, "osrt", NULL) == 0)
      options->osrt = TRUE;
    else if (wpl_option_choose(*domain, "mpi", NULL) == 0)
      options->mpi = TRUE;
    else if (wpl_option_choose(*domain, "python-gil", NULL) == 0)
      options->python_gil = TRUE;
    else if (wpl_option_choose(*domain, others, NULL) >= 0)
      ignore_value(options, "--trace", *domain);
    else if (wpl_option_choose(*domain, "none", NULL) != 0 && !take_library(options, *domain))
      return wpl_option_expected(
          error, _("a list of cuda, nvtx, osrt, python-gil, mpi, nccl, cublas, cudnn, "
                   "cusolver and cusparse, or none"));
  }
  return TRUE;
}

/* The collector tells by itself which library a process has. */
gboolean wpl_read_mpi_library(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  return wpl_option_choose(value, "openmpi|mpich", error) >= 0;
}

gboolean wpl_read_python_backtrace(WplRecordOptions *options, void *field, const char *value,
                                   GError **error)
{
  return (options->python_cuda_stacks = wpl_option_choose(value, "none|cuda", error)) >= 0;
}

/* Whichever of nsys's ways is named, operators are recorded with their shapes and modules. */
gboolean wpl_read_pytorch(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  static const char choices[] =
      "none|autograd-nvtx|autograd-shapes-nvtx|functions-trace|functions-trace-shapes";
  options->pytorch = FALSE;
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    int chosen = wpl_option_choose(*name, choices, error);
    if (chosen < 0)
      return FALSE;
    options->pytorch |= chosen > 0;
  }
  return *value || wpl_option_expected(error, choices);
}

/* A piece without a name continues the last value, as in CUDA_VISIBLE_DEVICES=0,1. */
gboolean wpl_read_variables(WplRecordOptions *options, void *field, const char *value,
                            GError **error)
{
  static const char name[] = "[A-Za-z_][A-Za-z0-9_.]*=";
  g_autofree char *start = g_strconcat("^", name, NULL);
  g_autofree char *separator = g_strconcat(",(?=", name, ")", NULL);
  if (!g_regex_match_simple(start, value, G_REGEX_RAW, 0))
    return wpl_option_expected(error, "NAME=VALUE[,NAME=VALUE…]");
  g_auto(GStrv) assignments = g_regex_split_simple(separator, value, G_REGEX_RAW, 0);
  for (char **assignment = assignments; *assignment; assignment++)
    g_ptr_array_add(options->variables, g_strdup(*assignment));
  return TRUE;
}

gboolean wpl_read_graph_trace(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  g_auto(GStrv) parts = g_strsplit(value, ":", -1);
  int mode = wpl_option_choose(*value ? parts[0] : "", "node|graph|sampled", error);
  if (mode < 0)
    return FALSE;
  options->has_graph_trace = TRUE;
  options->whole_graphs = mode == 1;
  options->graph_sample_interval = mode == 2 ? DEFAULT_GRAPH_SAMPLE_INTERVAL : 0;
  gboolean has_interval = mode == 2 && parts[1] && !g_ascii_isalpha(*parts[1]);
  if (has_interval &&
      !g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT, &options->graph_sample_interval, NULL))
    return wpl_option_expected(error, _("sampled:N, to trace one replay in N"));
  options->graph_ranges = FALSE;
  for (char **part = parts + 1 + has_interval; *part; part++) {
    int chosen =
        wpl_option_choose(*part, "host-only|nvtx-live|nvtx-precapture|host-and-device", error);
    if (chosen < 0)
      return FALSE;
    options->graph_ranges |= chosen == 2;
    if (chosen > 2)
      ignore_value(options, "--cuda-graph-trace", *part);
  }
  return TRUE;
}

gboolean wpl_read_cuda_backtraces(WplRecordOptions *options, void *field, const char *value,
                                  GError **error)
{
  enum {
    ALL = WPL_N_CUDA_CALL_CLASSES,
    ALL_AS_TRUE,
    NONE
  };
  g_auto(GStrv) items = g_strsplit(value, ",", -1);
  for (char **item = items; *item; item++) {
    char *colon = strchr(*item, ':');
    if (colon)
      *colon = '\0';
    int chosen = wpl_option_choose(*item, "kernel|memory|sync|other|all|true|none|false", error);
    int64_t threshold = DEFAULT_CUDA_BACKTRACE_THRESHOLD;
    if (chosen < 0 || (colon && !wpl_read_nanoseconds(options, &threshold, colon + 1, error)))
      return FALSE;
    options->call_sites = chosen < NONE;
    /* Launches are quick, yet theirs are the stacks that are wanted. */
    for (int class = 0; class < WPL_N_CUDA_CALL_CLASSES; class ++)
      if (chosen == class || chosen >= ALL)
        options->cuda_backtrace_thresholds[class] = chosen >= NONE ? WPL_NEVER
                                                    : !colon && class == WPL_CUDA_CALL_KERNEL
                                                        ? 0
                                                        : threshold;
  }
  return TRUE;
}

static gboolean read_domains(WplRecordOptions *options, gboolean include, const char *value,
                             GError **error)
{
  if (options->nvtx_domains->len > 0 && options->nvtx_include != include)
    return wpl_option_expected(error,
                               _("only one of --nvtx-domain-include and --nvtx-domain-exclude"));
  options->nvtx_include = include;
  g_auto(GStrv) names = wpl_split_escaped(value, ',');
  for (char **name = names; *name; name++)
    g_ptr_array_add(options->nvtx_domains, g_strdup(g_str_equal(*name, "default") ? "" : *name));
  return TRUE;
}

gboolean wpl_read_included_domains(WplRecordOptions *options, void *field, const char *value,
                                   GError **error)
{
  return read_domains(options, TRUE, value, error);
}

gboolean wpl_read_excluded_domains(WplRecordOptions *options, void *field, const char *value,
                                   GError **error)
{
  return read_domains(options, FALSE, value, error);
}

gboolean wpl_read_exports(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    WplExportType type;
    if (wpl_option_choose(*name, "hdf|text|json|jsonlines|arrow|arrowdir|parquetdir", NULL) >= 0)
      ignore_value(options, "--export", *name);
    else if (g_str_equal(*name, "none"))
      options->exports = 0;
    else if (wpl_export_type_parse(*name, &type, error))
      options->exports |= 1U << type;
    else
      return FALSE;
  }
  return TRUE;
}

gboolean wpl_read_capture_range(WplRecordOptions *options, void *field, const char *value,
                                GError **error)
{
  int chosen = wpl_option_choose(value, "none|cudaProfilerApi|nvtx|hotkey", error);
  if (chosen > WPL_TRIGGER_NVTX)
    ignore_value(options, "--capture-range", value);
  options->trigger = chosen >= 0 && chosen <= WPL_TRIGGER_NVTX ? chosen : WPL_TRIGGER_NONE;
  return chosen >= 0;
}

gboolean wpl_read_range_end(WplRecordOptions *options, void *field, const char *value,
                            GError **error)
{
  enum {
    NONE,
    STOP,
    STOP_SHUTDOWN,
    REPEAT,
    REPEAT_SHUTDOWN
  };
  g_auto(GStrv) parts = g_strsplit(value, ":", -1);
  int chosen = wpl_option_choose(*value ? parts[0] : "",
                                 "none|stop|stop-shutdown|repeat|repeat-shutdown", NULL);
  options->numbers_reports = chosen >= REPEAT;
  options->shutdown_after_ranges = chosen == STOP_SHUTDOWN || chosen == REPEAT_SHUTDOWN;
  options->n_ranges = chosen >= REPEAT ? -1 : chosen != NONE;
  char **rest = parts + (chosen >= 0);
  if (chosen >= REPEAT && *rest)
    rest += g_ascii_string_to_signed(*rest, 10, 1, G_MAXINT, &options->n_ranges, NULL);
  /* Whatever the mode, each report is written at once and holds up nothing. */
  if (chosen >= REPEAT && *rest)
    rest += wpl_option_choose(*rest, "defer|sync|async", NULL) >= 0;
  return (chosen >= 0 && !*rest && !(chosen == REPEAT_SHUTDOWN && options->n_ranges < 0)) ||
         wpl_option_expected(error, "none|stop|stop-shutdown|repeat[:N]|repeat-shutdown:N");
}

gboolean wpl_read_nvtx_capture(WplRecordOptions *options, void *field, const char *value,
                               GError **error)
{
  g_auto(GStrv) parts = wpl_split_escaped(value, '@');
  if (!*parts[0] || g_strv_length(parts) > 2 || strlen(value) >= WPL_PATTERN_SIZE)
    return wpl_option_expected(error, _("RANGE, RANGE@DOMAIN or RANGE@*, of less than 1024 bytes"));
  g_free(options->trigger_range);
  g_free(options->trigger_domain);
  options->trigger_range = g_strdup(parts[0]);
  options->trigger_domain = g_strdup(parts[1] ? parts[1] : "");
  return TRUE;
}

gboolean wpl_read_stop_on_exit(WplRecordOptions *options, void *field, const char *value,
                               GError **error)
{
  int stops = wpl_option_choose(value, "false|true", error);
  if (stops == 0)
    ignore_value(options, "--stop-on-exit", value);
  return stops >= 0;
}

/* What older versions of nsys had in place of --capture-range-end. */
gboolean wpl_read_stop_on_range_end(WplRecordOptions *options, void *field, const char *value,
                                    GError **error)
{
  int stops = wpl_option_choose(value, "false|true", error);
  return stops >= 0 && wpl_read_range_end(options, field, stops ? "stop-shutdown" : "none", error);
}

gboolean wpl_read_mode(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  int chosen = wpl_option_choose(value, "trace|profile|watch", error);
  options->profile_mode = chosen == 1;
  options->watches = chosen == 2;
  return chosen >= 0;
}

/* "cpu" and "true" are what older versions of nsys took. */
gboolean wpl_read_scope(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  int chosen = wpl_option_choose(value, "none|false|process-tree|cpu|true|system-wide", NULL);
  if (g_ascii_strcasecmp(value, "system-wide") == 0)
    ignore_value(options, field == &options->sample ? "--sample" : "--cpuctxsw", value);
  *(gboolean *)field = chosen > 1;
  return chosen >= 0 || wpl_option_expected(error, "process-tree|none");
}

/* Whichever method is named, stacks are unwound by their call frame information. */
gboolean wpl_read_backtrace(WplRecordOptions *options, void *field, const char *value,
                            GError **error)
{
  int chosen = wpl_option_choose(value, "none|auto|dwarf|fp|lbr", error);
  if (chosen == 0)
    ignore_value(options, "--backtrace", value);
  return chosen >= 0;
}

gboolean wpl_read_metrics_devices(WplRecordOptions *options, void *field, const char *value,
                                  GError **error)
{
  g_clear_pointer(&options->gpu_metrics_devices, g_free);
  if (!g_regex_match_simple("^(none|all|cuda-visible|[0-9]{1,3}(,[0-9]{1,3}){0,255})\\z", value,
                            G_REGEX_RAW, 0))
    return wpl_option_expected(
        error, _("all, cuda-visible, none, or numbers as `warpline doctor` lists them"));
  options->gpu_metrics_devices = g_str_equal(value, "none") ? NULL : g_strdup(value);
  return TRUE;
}

gboolean wpl_read_counters(WplRecordOptions *options, void *field, const char *value,
                           GError **error)
{
  options->gpu_counters = options->host_counters = FALSE;
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    int chosen = wpl_option_choose(*name, "gpu|host|none", NULL);
    if (chosen < 0)
      return wpl_option_expected(error, _("a list of gpu and host, or none"));
    options->gpu_counters |= chosen == 0;
    options->host_counters |= chosen == 1;
  }
  return TRUE;
}
