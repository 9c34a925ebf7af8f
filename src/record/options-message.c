/* The options as the agent gets them. */
#include "base/shell.h"
#include "record/options.h"
#include "report/secrets.h"
#include "semantics/meaning.h"
#include "wire/packet.h"

/* The flight recorder lets go of a capture in pieces of this share of what it keeps. */
#define SEGMENTS_PER_WINDOW 4

typedef struct {
  int64_t sample_rate, gpu_metrics_rate, counter_interval;
} Pace;

enum {
  TRACE,
  PROFILE,
  WATCH
};
static const Pace paces[] = {[TRACE] = {1000, 10000, 100 * WPL_NS_PER_MS},
                             [PROFILE] = {50, 10, WPL_NS_PER_SECOND},
                             [WATCH] = {100, 10, WPL_NS_PER_SECOND}};

static void add_all(WplBuffer *message, const char *key, const GPtrArray *texts)
{
  for (guint i = 0; i < texts->len; i++)
    wpl_message_add(message, key, texts->pdata[i]);
}

static void add_command(WplBuffer *message, const WplRecordOptions *options)
{
  for (char **word = options->command; *word; word++)
    wpl_message_add(message, "word", *word);
  g_autofree char *command = wpl_mask_and_join((const char *const *)options->command);
  wpl_message_add(message, "command", command);
  if (options->directory) {
    /* On a server, the agent begins in the home folder. */
    g_autofree char *directory =
        wpl_shell_expand_home(options->directory, options->ssh_host ? "." : g_get_home_dir());
    wpl_message_add(message, "directory", directory);
  }
  add_all(message, "variable", options->variables);
  wpl_message_add_number(message, "inherit_environment", options->inherit_environment);
  wpl_message_add_number(message, "wait_for_all", options->wait_for_all);
  wpl_message_add_number(message, "kill_signal", options->kill_signal);
}

static void add_tracing(WplBuffer *message, const WplRecordOptions *options)
{
  gboolean may_trace = !options->profile_mode || options->start_later;
  wpl_message_add_number(message, "cuda", may_trace && options->cuda);
  wpl_message_add_number(message, "nvtx", may_trace && options->nvtx);
  wpl_message_add_number(message, "osrt", may_trace && options->osrt);
  wpl_message_add_number(message, "mpi", may_trace && options->mpi);
  wpl_message_add_number(message, "libraries", may_trace ? options->libraries : 0);
  wpl_message_add_number(message, "verbose_libraries", options->verbose_libraries);
  wpl_message_add_number(message, "follow_forks", options->follow_forks);
  wpl_message_add_number(message, "call_sites", options->call_sites);
  wpl_message_add_number(message, "all_cuda_calls", options->all_cuda_calls);
  wpl_message_add_number(message, "whole_graphs", options->whole_graphs);
  wpl_message_add_number(message, "graph_sample_interval", options->graph_sample_interval);
  wpl_message_add_number(message, "watches", options->watches);
  wpl_message_add_number(message, "graph_ranges", options->graph_ranges);
  wpl_message_add_number(message, "memory_usage", options->memory_usage);
  wpl_message_add_number(message, "os_threshold", options->os_threshold);
  wpl_message_add_number(message, "os_backtrace_threshold", options->os_backtrace_threshold);
  wpl_message_add_number(message, "cuda_flush_interval", options->cuda_flush_interval);
  for (int i = 0; i < WPL_N_CUDA_CALL_CLASSES; i++)
    wpl_message_add_number(message, "cuda_backtrace_threshold",
                           options->cuda_backtrace_thresholds[i]);
  add_all(message, "nvtx_domain", options->nvtx_domains);
  wpl_message_add_number(message, "nvtx_include", options->nvtx_include);
}

static void add_python(WplBuffer *message, const WplRecordOptions *options)
{
  gboolean traces = options->python && (!options->profile_mode || options->start_later) &&
                    (options->cuda || options->nvtx || options->osrt || options->mpi ||
                     options->python_gil || options->libraries);
  wpl_message_add_number(message, "python", options->python);
  wpl_message_add_number(message, "python_events", traces);
  wpl_message_add_number(message, "python_gil", traces && (options->python_gil || options->osrt));
  wpl_message_add_number(message, "python_cuda_stacks", traces && options->python_cuda_stacks);
  wpl_message_add_number(message, "pytorch", traces && options->pytorch);
  wpl_message_add_number(message, "embed_source", options->embeds_source);
}

static void add_sampling(WplBuffer *message, const WplRecordOptions *options, gboolean is_launch)
{
  /* perf's events are fixed at the launch, so a session gets all that a start could ask for. */
  gboolean needs_all = is_launch && options->start_later;
  int mode = options->watches ? WATCH : options->profile_mode ? PROFILE : TRACE;
  const Pace *pace = &paces[mode];
  int64_t given_rate = options->sample_rate ? options->sample_rate : options->python_sample_rate;
  int64_t rate = given_rate ? given_rate : pace->sample_rate;
  gboolean samples_python =
      options->python_sampling < 0 ? options->sample : options->python_sampling;
  if (options->python && (samples_python || needs_all))
    wpl_message_add_number(message, "python_sample_rate", rate);
  if (options->sample || needs_all)
    wpl_message_add_number(message, "sample_rate", rate);
  for (int other = TRACE; needs_all && !given_rate && other <= PROFILE; other++)
    if (other != mode)
      wpl_message_add_number(message, "sample_rate", paces[other].sample_rate);
  wpl_message_add_number(message, "context_switches",
                         needs_all || (options->context_switches && mode == TRACE));
  wpl_message_add_number(message, "thread_counters", options->context_switches && mode != TRACE);
  wpl_message_add_number(message, "cpu_counters", options->cpu_counters);
  wpl_message_add_number(message, "profile_mode", options->profile_mode);
  wpl_message_add_number(message, "host_counters", options->host_counters);
  wpl_message_add_number(message, "gpu_counters", options->gpu_counters);
  wpl_message_add_number(message, "counter_interval", pace->counter_interval);
  if (options->gpu_metrics_devices)
    wpl_message_add(message, "gpu_metrics_devices", options->gpu_metrics_devices);
  wpl_message_add_number(message, "gpu_metrics_rate",
                         options->gpu_metrics_rate ? options->gpu_metrics_rate
                                                   : pace->gpu_metrics_rate);
}

/* The values of variables, and ssh's options, may be secrets, and so are not saved. */
static char *describe_for_report(const WplRecordOptions *options)
{
  g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, TRUE);
  for (guint i = 0; i < options->words->len; i++)
    if (!g_str_has_prefix(options->words->pdata[i], "--env-var=") &&
        !g_str_has_prefix(options->words->pdata[i], "--ssh-option="))
      g_ptr_array_add(words, options->words->pdata[i]);
  return wpl_mask_and_join((const char *const *)words->pdata);
}

static void add_capture(WplBuffer *message, const WplRecordOptions *options)
{
  g_autofree char *description = describe_for_report(options);
  wpl_message_add(message, "options", description);
  add_all(message, "ignored", options->ignored);
  wpl_message_add_number(message, "delay", options->delay);
  wpl_message_add_number(message, "duration", options->duration);
  wpl_message_add_number(message, "shutdown_after_duration", options->shutdown_after_duration);
  wpl_message_add_number(message, "segment_length",
                         (options->keep_last + SEGMENTS_PER_WINDOW - 1) / SEGMENTS_PER_WINDOW);
  wpl_message_add_number(message, "trigger", options->trigger);
  wpl_message_add_number(message, "ranges", options->trigger ? options->n_ranges : 0);
  wpl_message_add_number(message, "shutdown_after_ranges", options->shutdown_after_ranges);
  if (options->trigger_range) {
    wpl_message_add(message, "trigger_range", options->trigger_range);
    wpl_message_add(message, "trigger_domain", options->trigger_domain);
  }
}

static void add_watch(WplBuffer *message, const WplWatchOptions *watch)
{
  wpl_message_add_number(message, "slow_factor", watch->slow_factor);
  wpl_message_add_number(message, "hang_time", watch->hang_time);
  wpl_message_add_number(message, "on_crash", watch->on_crash);
  add_all(message, "range_name", watch->range_names);
  for (guint i = 0; i < watch->range_limits->len; i++)
    wpl_message_add_number(message, "range_limit", g_array_index(watch->range_limits, int64_t, i));
  wpl_message_add_number(message, "ring_length", watch->ring_length);
  wpl_message_add_number(message, "min_interval", watch->min_interval);
  wpl_message_add_number(message, "max_reports", watch->max_reports);
  wpl_message_add_number(message, "baseline_interval", watch->baseline_interval);
  g_autoptr(GPtrArray) patterns = wpl_step_range_patterns();
  add_all(message, "step_pattern", patterns);
}

WplBuffer wpl_record_options_to_message(const WplRecordOptions *options, const char *verb)
{
  WplBuffer message = wpl_message_new(verb);
  gboolean is_launch = g_str_equal(verb, "launch");
  if (is_launch)
    add_command(&message, options);
  if (g_str_equal(verb, "watch"))
    add_watch(&message, &options->watch);
  add_tracing(&message, options);
  add_python(&message, options);
  add_sampling(&message, options, is_launch);
  add_capture(&message, options);
  return message;
}
