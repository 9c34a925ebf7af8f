#include "record/option-table.h"

#include "base/error.h"
#include "base/escapes.h"
#include "base/i18n.h"
#include "base/shell.h"
#include "base/units.h"
#include "record/ssh/target.h"
#include "record/watch-options.h"
#include "wire/libraries.h"

#include <math.h>
#include <signal.h>

#define MAX_SECONDS 1e9
#define DEFAULT_CUDA_BACKTRACE_THRESHOLD 80000
#define DEFAULT_GRAPH_SAMPLE_INTERVAL 500

static gboolean expected(GError **error, const char *values)
{
  g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE, _("expected %s"), values);
  return FALSE;
}

/* The index of `value` among the "|"-separated `choices`; -1 if it is none of them. */
static int choose(const char *value, const char *choices, GError **error)
{
  g_auto(GStrv) names = g_strsplit(choices, "|", -1);
  for (int i = 0; names[i]; i++)
    if (g_ascii_strcasecmp(names[i], value) == 0)
      return i;
  expected(error, choices);
  return -1;
}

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

static gboolean read_flag(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return (*(gboolean *)field = choose(value, "false|true", error)) >= 0;
}

static gboolean read_text(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  g_free(*(char **)field);
  *(char **)field = g_strdup(value);
  return *value || expected(error, _("a name"));
}

static gboolean read_pattern(WplRecordOptions *options, void *field, const char *value,
                             GError **error)
{
  g_autoptr(GString) home = g_string_new(g_get_home_dir());
  g_string_replace(home, "%", "%%", 0);
  g_autofree char *pattern = wpl_shell_expand_home(value, home->str);
  return read_text(options, field, pattern, error);
}

static gboolean read_new_session(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  options->is_new_session = TRUE;
  return read_text(options, field, value, error);
}

static gboolean read_host(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return wpl_ssh_check_host(value, error) && read_text(options, field, value, error);
}

static gboolean read_one_more(WplRecordOptions *options, void *field, const char *value,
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
         expected(error, _("a number of seconds"));
}

static gboolean read_seconds(WplRecordOptions *options, void *field, const char *value,
                             GError **error)
{
  return wpl_parse_seconds(value, field, error);
}

static gboolean read_nanoseconds(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  return (wpl_parse_time(value, field, NULL) && *(int64_t *)field >= 0) ||
         expected(error, _("a number of nanoseconds"));
}

static gboolean read_flush_interval(WplRecordOptions *options, void *field, const char *value,
                                    GError **error)
{
  int64_t ms;
  if (!g_ascii_string_to_signed(value, 10, 0, G_MAXINT, &ms, NULL))
    return expected(error, _("a number of milliseconds"));
  if (ms > 0)
    options->cuda_flush_interval = ms * WPL_NS_PER_MS;
  return TRUE;
}

gboolean wpl_parse_kill_signal(const char *text, int *signal_number, GError **error)
{
  static const int named[] = {0, SIGTERM, SIGKILL};
  int index = choose(text, "none|sigterm|sigkill", NULL);
  int64_t number = index >= 0 ? named[index] : 0;
  if (index < 0 && !g_ascii_string_to_signed(text, 10, 0, NSIG - 1, &number, NULL))
    return expected(error, _("none, sigterm, sigkill or a signal's number"));
  *signal_number = (int)number;
  return TRUE;
}

static gboolean read_kill(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return wpl_parse_kill_signal(value, field, error);
}

static gboolean read_wait(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  return (options->wait_for_all = choose(value, "primary|all", error)) >= 0;
}

static gboolean take_library(WplRecordOptions *options, const char *word)
{
  static const char *const names[] = {WPL_LIBRARY_NAMES};
  for (WplLibrary library = 0; library < WPL_N_LIBRARIES; library++) {
    g_autofree char *spellings = g_strdup_printf("%s|%s-verbose", names[library], names[library]);
    int spelling = choose(word, spellings, NULL);
    if (spelling >= 0) {
      options->libraries |= WPL_LIBRARY_BIT(library);
      options->verbose_libraries |= spelling ? WPL_LIBRARY_BIT(library) : 0;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean read_trace(WplRecordOptions *options, void *field, const char *value,
                           GError **error)
{
  static const char others[] = "oshmem|ucx|opengl|opengl-annotations|openacc|openmp|nvvideo|"
                               "nvmedia|vulkan|vulkan-annotations|gds|syscall|s3|s3-verbose";
  options->cuda = options->nvtx = options->osrt = options->mpi = options->python_gil = FALSE;
  options->libraries = options->verbose_libraries = 0;
  g_auto(GStrv) domains = g_strsplit(value, ",", -1);
  for (char **domain = domains; *domain; domain++) {
    if (choose(*domain, "cuda|cuda-sw|cuda-hw", NULL) >= 0)
      options->cuda = TRUE;
    else if (choose(*domain, "nvtx", NULL) == 0)
      options->nvtx = TRUE;
    else if (choose(*domain, "osrt", NULL) == 0)
      options->osrt = TRUE;
    else if (choose(*domain, "mpi", NULL) == 0)
      options->mpi = TRUE;
    else if (choose(*domain, "python-gil", NULL) == 0)
      options->python_gil = TRUE;
    else if (choose(*domain, others, NULL) >= 0)
      ignore_value(options, "--trace", *domain);
    else if (choose(*domain, "none", NULL) != 0 && !take_library(options, *domain))
      return expected(error, _("a list of cuda, nvtx, osrt, python-gil, mpi, nccl, cublas, cudnn, "
                               "cusolver and cusparse, or none"));
  }
  return TRUE;
}

/* The collector tells by itself which library a process has. */
static gboolean read_mpi_library(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  return choose(value, "openmpi|mpich", error) >= 0;
}

static gboolean read_python_backtrace(WplRecordOptions *options, void *field, const char *value,
                                      GError **error)
{
  return (options->python_cuda_stacks = choose(value, "none|cuda", error)) >= 0;
}

/* Whichever of nsys's ways is named, operators are recorded with their shapes and modules. */
static gboolean read_pytorch(WplRecordOptions *options, void *field, const char *value,
                             GError **error)
{
  static const char choices[] =
      "none|autograd-nvtx|autograd-shapes-nvtx|functions-trace|functions-trace-shapes";
  options->pytorch = FALSE;
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    int chosen = choose(*name, choices, error);
    if (chosen < 0)
      return FALSE;
    options->pytorch |= chosen > 0;
  }
  return *value || expected(error, choices);
}

/* A piece without a name continues the last value, as in CUDA_VISIBLE_DEVICES=0,1. */
static gboolean read_variables(WplRecordOptions *options, void *field, const char *value,
                               GError **error)
{
  static const char name[] = "[A-Za-z_][A-Za-z0-9_.]*=";
  g_autofree char *start = g_strconcat("^", name, NULL);
  g_autofree char *separator = g_strconcat(",(?=", name, ")", NULL);
  if (!g_regex_match_simple(start, value, G_REGEX_RAW, 0))
    return expected(error, "NAME=VALUE[,NAME=VALUE…]");
  g_auto(GStrv) assignments = g_regex_split_simple(separator, value, G_REGEX_RAW, 0);
  for (char **assignment = assignments; *assignment; assignment++)
    g_ptr_array_add(options->variables, g_strdup(*assignment));
  return TRUE;
}

static gboolean read_graph_trace(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  g_auto(GStrv) parts = g_strsplit(value, ":", -1);
  int mode = choose(*value ? parts[0] : "", "node|graph|sampled", error);
  if (mode < 0)
    return FALSE;
  options->whole_graphs = mode == 1;
  options->graph_sample_interval = mode == 2 ? DEFAULT_GRAPH_SAMPLE_INTERVAL : 0;
  gboolean has_interval = mode == 2 && parts[1] && !g_ascii_isalpha(*parts[1]);
  if (has_interval &&
      !g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT, &options->graph_sample_interval, NULL))
    return expected(error, _("sampled:N, to trace one replay in N"));
  options->graph_ranges = FALSE;
  for (char **part = parts + 1 + has_interval; *part; part++) {
    int chosen = choose(*part, "host-only|nvtx-live|nvtx-precapture|host-and-device", error);
    if (chosen < 0)
      return FALSE;
    options->graph_ranges |= chosen == 2;
    if (chosen > 2)
      ignore_value(options, "--cuda-graph-trace", *part);
  }
  return TRUE;
}

static gboolean read_cuda_backtraces(WplRecordOptions *options, void *field, const char *value,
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
    int chosen = choose(*item, "kernel|memory|sync|other|all|true|none|false", error);
    int64_t threshold = DEFAULT_CUDA_BACKTRACE_THRESHOLD;
    if (chosen < 0 || (colon && !read_nanoseconds(options, &threshold, colon + 1, error)))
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
    return expected(error, _("only one of --nvtx-domain-include and --nvtx-domain-exclude"));
  options->nvtx_include = include;
  g_auto(GStrv) names = wpl_split_escaped(value, ',');
  for (char **name = names; *name; name++)
    g_ptr_array_add(options->nvtx_domains, g_strdup(g_str_equal(*name, "default") ? "" : *name));
  return TRUE;
}

static gboolean read_included_domains(WplRecordOptions *options, void *field, const char *value,
                                      GError **error)
{
  return read_domains(options, TRUE, value, error);
}

static gboolean read_excluded_domains(WplRecordOptions *options, void *field, const char *value,
                                      GError **error)
{
  return read_domains(options, FALSE, value, error);
}

static gboolean read_exports(WplRecordOptions *options, void *field, const char *value,
                             GError **error)
{
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    WplExportType type;
    if (choose(*name, "hdf|text|json|jsonlines|arrow|arrowdir|parquetdir", NULL) >= 0)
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

static gboolean read_capture_range(WplRecordOptions *options, void *field, const char *value,
                                   GError **error)
{
  int chosen = choose(value, "none|cudaProfilerApi|nvtx|hotkey", error);
  if (chosen > WPL_TRIGGER_NVTX)
    ignore_value(options, "--capture-range", value);
  options->trigger = chosen >= 0 && chosen <= WPL_TRIGGER_NVTX ? chosen : WPL_TRIGGER_NONE;
  return chosen >= 0;
}

static gboolean read_range_end(WplRecordOptions *options, void *field, const char *value,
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
  int chosen =
      choose(*value ? parts[0] : "", "none|stop|stop-shutdown|repeat|repeat-shutdown", NULL);
  options->numbers_reports = chosen >= REPEAT;
  options->shutdown_after_ranges = chosen == STOP_SHUTDOWN || chosen == REPEAT_SHUTDOWN;
  options->n_ranges = chosen >= REPEAT ? -1 : chosen != NONE;
  char **rest = parts + (chosen >= 0);
  if (chosen >= REPEAT && *rest)
    rest += g_ascii_string_to_signed(*rest, 10, 1, G_MAXINT, &options->n_ranges, NULL);
  /* Whatever the mode, each report is written at once and holds up nothing. */
  if (chosen >= REPEAT && *rest)
    rest += choose(*rest, "defer|sync|async", NULL) >= 0;
  return (chosen >= 0 && !*rest && !(chosen == REPEAT_SHUTDOWN && options->n_ranges < 0)) ||
         expected(error, "none|stop|stop-shutdown|repeat[:N]|repeat-shutdown:N");
}

static gboolean read_nvtx_capture(WplRecordOptions *options, void *field, const char *value,
                                  GError **error)
{
  g_auto(GStrv) parts = wpl_split_escaped(value, '@');
  if (!*parts[0] || g_strv_length(parts) > 2 || strlen(value) >= WPL_PATTERN_SIZE)
    return expected(error, _("RANGE, RANGE@DOMAIN or RANGE@*, of less than 1024 bytes"));
  g_free(options->trigger_range);
  g_free(options->trigger_domain);
  options->trigger_range = g_strdup(parts[0]);
  options->trigger_domain = g_strdup(parts[1] ? parts[1] : "");
  return TRUE;
}

static gboolean read_stop_on_exit(WplRecordOptions *options, void *field, const char *value,
                                  GError **error)
{
  int stops = choose(value, "false|true", error);
  if (stops == 0)
    ignore_value(options, "--stop-on-exit", value);
  return stops >= 0;
}

/* What older versions of nsys had in place of --capture-range-end. */
static gboolean read_stop_on_range_end(WplRecordOptions *options, void *field, const char *value,
                                       GError **error)
{
  int stops = choose(value, "false|true", error);
  return stops >= 0 && read_range_end(options, field, stops ? "stop-shutdown" : "none", error);
}

static gboolean read_mode(WplRecordOptions *options, void *field, const char *value, GError **error)
{
  int chosen = choose(value, "trace|profile|watch", error);
  options->profile_mode = chosen == 1;
  options->watches = chosen == 2;
  return chosen >= 0;
}

/* "cpu" and "true" are what older versions of nsys took. */
static gboolean read_scope(WplRecordOptions *options, void *field, const char *value,
                           GError **error)
{
  int chosen = choose(value, "none|false|process-tree|cpu|true|system-wide", NULL);
  if (g_ascii_strcasecmp(value, "system-wide") == 0)
    ignore_value(options, field == &options->sample ? "--sample" : "--cpuctxsw", value);
  *(gboolean *)field = chosen > 1;
  return chosen >= 0 || expected(error, "process-tree|none");
}

/* Whichever method is named, stacks are unwound by their call frame information. */
static gboolean read_backtrace(WplRecordOptions *options, void *field, const char *value,
                               GError **error)
{
  int chosen = choose(value, "none|auto|dwarf|fp|lbr", error);
  if (chosen == 0)
    ignore_value(options, "--backtrace", value);
  return chosen >= 0;
}

static gboolean read_sample_rate(WplRecordOptions *options, void *field, const char *value,
                                 GError **error)
{
  return g_ascii_string_to_signed(value, 10, 1, 10000, field, NULL) ||
         expected(error, _("a number of hertz from 1 to 10000"));
}

static gboolean read_metrics_rate(WplRecordOptions *options, void *field, const char *value,
                                  GError **error)
{
  return g_ascii_string_to_signed(value, 10, 10, 200000, field, NULL) ||
         expected(error, _("a number of hertz from 10 to 200000"));
}

static gboolean read_metrics_devices(WplRecordOptions *options, void *field, const char *value,
                                     GError **error)
{
  g_clear_pointer(&options->gpu_metrics_devices, g_free);
  if (!g_regex_match_simple("^(none|all|cuda-visible|[0-9]{1,3}(,[0-9]{1,3}){0,255})\\z", value,
                            G_REGEX_RAW, 0))
    return expected(error,
                    _("all, cuda-visible, none, or numbers as `warpline doctor` lists them"));
  options->gpu_metrics_devices = g_str_equal(value, "none") ? NULL : g_strdup(value);
  return TRUE;
}

static gboolean read_counters(WplRecordOptions *options, void *field, const char *value,
                              GError **error)
{
  options->gpu_counters = options->host_counters = FALSE;
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++) {
    int chosen = choose(*name, "gpu|host|none", NULL);
    if (chosen < 0)
      return expected(error, _("a list of gpu and host, or none"));
    options->gpu_counters |= chosen == 0;
    options->host_counters |= chosen == 1;
  }
  return TRUE;
}

#define LAUNCH(read, field) WPL_OPTION_OF_LAUNCH, read, offsetof(WplRecordOptions, field)
#define CAPTURE(read, field) WPL_OPTION_OF_CAPTURE, read, offsetof(WplRecordOptions, field)
#define BOOLEAN "true|false"

// clang-format off
const WplOption wpl_options[] = {
    {"output", 'o', CAPTURE(read_pattern, output), "NAME",
     N_("Write NAME.warpline; %p is the pid, %h the host, %q{VAR} a variable, %n a free number")},
    {"force-overwrite", 'f', CAPTURE(read_flag, replace), BOOLEAN, N_("Replace existing files")},
    {"trace", 't', LAUNCH(read_trace, cuda), "cuda,nvtx,osrt,python-gil,nccl,mpi,cublas,cudnn",
     N_("What to trace; by default the first five. cusolver and cusparse work too")},
    {"mpi-impl", 0, LAUNCH(read_mpi_library, mpi), "openmpi|mpich",
     N_("Not needed: either library is recognized")},
    {"mode", 0, CAPTURE(read_mode, profile_mode), "trace|profile|watch",
     N_("`profile` records only samples and counters; `watch` saves only the moments that go wrong")},
    {"trigger", 0, LAUNCH(wpl_read_watch_trigger, watch),
     "slow-step[:FACTOR]|range:NAME:DURATION|hang[:DURATION]|crash|none",
     N_("What a watch saves; it can be given many times. By default slow-step, hang and crash")},
    {"watch-interval", 0, LAUNCH(read_seconds, watch.min_interval), "SECONDS",
     N_("The least time between two saved moments of one trigger; by default 60")},
    {"watch-reports", 0, LAUNCH(wpl_read_count, watch.max_reports), "NUMBER",
     N_("Save at most this many moments; by default 20")},
    {"watch-disk", 0, LAUNCH(wpl_read_size, watch.max_bytes), "SIZE",
     N_("Save no more moments once they take this much; by default 1GB")},
    {"watch-baseline", 0, LAUNCH(read_seconds, watch.baseline_interval), "SECONDS",
     N_("The time between steps that a watch traces in full, or 0 for none; by default at least 60")},
    {"ssh", 0, CAPTURE(read_host, ssh_host), "[USER@]HOST", N_("The server that runs the program")},
    {"ssh-option", 0, CAPTURE(read_one_more, ssh_options), "OPTION",
     N_("Pass this to `ssh -o`; it can be given many times")},
    {"stats", 0, CAPTURE(read_flag, stats), BOOLEAN, N_("Print the summaries afterwards")},
    {"export", 0, CAPTURE(read_exports, exports), "sqlite,chrome,csv",
     N_("Also write these formats")},
    {"delay", 'y', CAPTURE(read_seconds, delay), "SECONDS", N_("Begin this much later")},
    {"duration", 'd', CAPTURE(read_seconds, duration), "SECONDS",
     N_("Record for this long; `profile` then ends the program as --kill says")},
    {"keep-last", 0, CAPTURE(read_seconds, keep_last), "SECONDS",
     N_("Keep only the last seconds, in bounded disk space and memory")},
    {"start-later", 'Y', LAUNCH(read_flag, start_later), BOOLEAN, N_("Wait for `warpline start`")},
    {"capture-range", 'c', CAPTURE(read_capture_range, trigger), "none|cudaProfilerApi|nvtx",
     N_("Begin at cudaProfilerStart, or at the range that --nvtx-capture names")},
    {"nvtx-capture", 'p', CAPTURE(read_nvtx_capture, trigger_range), "RANGE[@DOMAIN|@*]",
     N_("The NVTX range to record")},
    {"capture-range-end", 0, CAPTURE(read_range_end, n_ranges),
     "none|stop|stop-shutdown|repeat[:N]|repeat-shutdown:N",
     N_("What happens when the range ends; by default stop-shutdown")},
    {"kill", 0, LAUNCH(read_kill, kill_signal), "none|sigterm|sigkill|NUMBER",
     N_("The signal that ends the program at a shutdown; by default sigterm")},
    {"wait", 0, LAUNCH(read_wait, wait_for_all), "all|primary",
     N_("Whether to go on recording processes that outlive the program")},
    {"env-var", 'e', LAUNCH(read_variables, variables), "NAME=VALUE,…",
     N_("Set variables for the program")},
    {"inherit-environment", 'n', LAUNCH(read_flag, inherit_environment), BOOLEAN,
     N_("Pass the environment on to the program")},
    {"working-directory", 0, LAUNCH(read_text, directory), "FOLDER", N_("Run the program there")},
    {"show-output", 'w', LAUNCH(read_flag, show_output), BOOLEAN, N_("Show the program's output")},
    {"session-new", 0, CAPTURE(read_new_session, session), "NAME", N_("Name the session")},
    {"session", 0, CAPTURE(read_text, session), "NAME|ID", N_("The session")},
    {"trace-fork-before-exec", 0, LAUNCH(read_flag, follow_forks), BOOLEAN,
     N_("Trace forked workers; by default true")},
    {"cuda-graph-trace", 0, LAUNCH(read_graph_trace, whole_graphs), "node|graph|sampled[:N]",
     N_("Show the kernels of a CUDA graph, which is the default; the graph as a whole; or its kernels in one replay of N, by default 500")},
    {"cuda-memory-usage", 0, LAUNCH(read_flag, memory_usage), BOOLEAN,
     N_("Record allocations and the GPU memory in use")},
    {"cuda-trace-all-apis", 0, LAUNCH(read_flag, all_cuda_calls), BOOLEAN,
     N_("Record every CUDA call, including the trivial ones")},
    {"cudabacktrace", 0, LAUNCH(read_cuda_backtraces, cuda_backtrace_thresholds),
     "all|kernel|memory|sync|other[:NS],…",
     N_("Record the native call stacks of CUDA calls")},
    {"python-context", 0, LAUNCH(read_flag, python), BOOLEAN,
     N_("Record what Python and PyTorch do; by default true")},
    {"python-backtrace", 0, LAUNCH(read_python_backtrace, python_cuda_stacks), "cuda|none",
     N_("Record the Python stacks of CUDA calls; by default on")},
    {"pytorch", 0, LAUNCH(read_pytorch, pytorch), "autograd-shapes-nvtx|none",
     N_("Record PyTorch's operators, shapes and modules; by default on")},
    {"embed-source", 0, LAUNCH(read_flag, embeds_source), BOOLEAN,
     N_("Store the text of your own lines of Python in the report")},
    {"cuda-flush-interval", 0, LAUNCH(read_flush_interval, cuda_flush_interval), "MILLISECONDS",
     N_("How often GPU work is fetched; by default 250")},
    {"osrt-threshold", 0, LAUNCH(read_nanoseconds, os_threshold), "NS",
     N_("Leave out shorter OS calls; by default 1000")},
    {"osrt-backtrace-threshold", 0, LAUNCH(read_nanoseconds, os_backtrace_threshold), "NS",
     N_("Record the call stacks of longer OS calls; by default 80000")},
    {"nvtx-domain-include", 0, LAUNCH(read_included_domains, nvtx_domains), "DOMAIN,…",
     N_("Keep only these NVTX domains; `default` is the default one")},
    {"nvtx-domain-exclude", 0, LAUNCH(read_excluded_domains, nvtx_domains), "DOMAIN,…",
     N_("Leave out these NVTX domains")},
    {"sample", 's', CAPTURE(read_scope, sample), "process-tree|none",
     N_("Sample the call stacks of running threads; by default on")},
    {"sampling-frequency", 0, LAUNCH(read_sample_rate, sample_rate), "HERTZ",
     N_("How often; by default 1000, and 50 in profile mode")},
    {"python-sampling", 0, CAPTURE(read_flag, python_sampling), BOOLEAN,
     N_("Sample Python's frames too; by default whenever threads are sampled")},
    {"python-sampling-frequency", 0, LAUNCH(read_sample_rate, python_sample_rate), "HERTZ",
     N_("How often, unless --sampling-frequency says")},
    {"cpuctxsw", 0, CAPTURE(read_scope, context_switches), "process-tree|none",
     N_("Record when threads run, and on which core; by default on")},
    {"cpu-counters", 0, LAUNCH(read_flag, cpu_counters), BOOLEAN,
     N_("Count cycles, instructions and cache misses by thread and function")},
    {"counters", 0, CAPTURE(read_counters, host_counters), "gpu,host|none",
     N_("Tracks of utilization, memory, power, clocks, disk and network; by default both")},
    {"gpu-metrics-devices", 0, CAPTURE(read_metrics_devices, gpu_metrics_devices),
     "all|cuda-visible|none|NUMBER,…", N_("Sample the hardware metrics of these GPUs")},
    {"gpu-metrics-frequency", 0, CAPTURE(read_metrics_rate, gpu_metrics_rate), "HERTZ",
     N_("How often; by default 10000, and 10 in profile mode")},
    {"command-file", 0, WPL_OPTION_OF_CAPTURE, NULL, 0, "FILE", N_("Read options from a file")},
    {"nsys-names", 0, CAPTURE(read_flag, nsys_names)},
    {"stop-on-exit", 'x', WPL_OPTION_OF_CAPTURE, read_stop_on_exit},
    {"stop-on-range-end", 0, WPL_OPTION_OF_CAPTURE, read_stop_on_range_end},
    {"backtrace", 'b', WPL_OPTION_OF_CAPTURE, read_backtrace},
    {"gpu-metrics-device", 0, CAPTURE(read_metrics_devices, gpu_metrics_devices)},

    {"sampling-period"}, {"gpu-metrics-set"}, {"cudabacktrace-threshold"},
    {"after-collection-start"}, {"after-report-ready"}, {"auto-report-name"}, {"cpu-core-events"},
    {"cpu-core-metrics"}, {"cpu-socket-events"}, {"cpu-socket-metrics"}, {"cuda-event-trace"},
    {"cuda-trace-scope"}, {"cuda-um-cpu-page-faults"}, {"cuda-um-gpu-page-faults"}, {"dask"},
    {"debug-symbols"}, {"discard-environment"}, {"duration-frames"}, {"enable"}, {"event-sample"},
    {"event-sampling-frequency"}, {"event-sampling-interval"},
    {"event-sampling-multiplex-interval"}, {"flush-on-cudaprofilerstop"}, {"ftrace"},
    {"ftrace-keep-user-config"}, {"gds-metrics"}, {"gpu-video-devices"}, {"gpuctxsw"},
    {"hotkey-capture"}, {"ib-net-info-devices"}, {"ib-net-info-files"}, {"ib-net-info-output"},
    {"ib-switch-congestion-devices"}, {"ib-switch-congestion-nic-device"},
    {"ib-switch-congestion-percent"}, {"ib-switch-congestion-threshold-high"},
    {"ib-switch-metrics-devices"}, {"ib-switch-metrics-nic-device"}, {"nccl-trace"},
    {"nic-metrics"}, {"opengl-gpu-workload"}, {"os-events"}, {"osrt-backtrace-depth"},
    {"osrt-backtrace-stack-size"}, {"osrt-file-access"},
    {"python-functions-trace"},
    {"resolve-symbols"}, {"run-as"}, {"samples-per-backtrace"}, {"sampling-trigger"},
    {"start-frame-index"}, {"storage-metrics"}, {"syscall"}, {"vulkan-gpu-workload"},
    {NULL},
};
// clang-format on

const WplBareOption *wpl_option_bare_form(const WplOption *option)
{
  static const WplBareOption bare[] = {
      {"after-collection-start", ""},
      {"after-report-ready", ""},
      {"cuda-trace-all-apis", "true", {"true", "false"}},
      {"python-backtrace", "cuda", {"cuda", "none"}},
      {"start-later", "true", {"true", "false"}},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(bare); i++)
    if (g_str_equal(bare[i].name, option->name))
      return &bare[i];
  return NULL;
}

gboolean wpl_option_lists_values(const WplOption *option)
{
  return !option->read || option->read == read_metrics_devices;
}
