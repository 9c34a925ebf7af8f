/* What to record and how, read from nsys's command lines. A dialog builds the same words, so that
 * it can show them and there is one parser. */
#pragma once

#include "formats/export.h"
#include "wire/arena.h"
#include "wire/buffer.h"

#include <gio/gio.h>

typedef enum {
  WPL_OPTIONS_PROFILE,
  WPL_OPTIONS_LAUNCH, /* options of a capture are the defaults of each `start` */
  WPL_OPTIONS_START,  /* has no command, and no options of the launch */
} WplOptionsUse;

#define WPL_BY_DEFAULT (-1)

/* When a watched program's moments are saved. Times are in nanoseconds. */
typedef struct {
  gboolean has_triggers; /* were given; else the three below are on */
  int64_t slow_factor;   /* in thousandths; 0 for off; or WPL_BY_DEFAULT */
  int64_t hang_time;     /* likewise */
  gboolean on_crash;
  GPtrArray *range_names;
  GArray *range_limits; /* of int64_t, one for each name */
  int64_t ring_length, min_interval, max_reports, max_bytes;
  int64_t baseline_interval; /* 0 for never; or WPL_BY_DEFAULT */
} WplWatchOptions;

/* Times are in nanoseconds; 0 stands for "none" unless said otherwise. */
typedef struct {
  GPtrArray *words;   /* the options as given, each as "--name=value" */
  GPtrArray *ignored; /* those of nsys that have no effect here: "--gpuctxsw", "--trace=ucx" */
  GStrv command;
  gboolean wants_help;
  const char *listed; /* the name of an option that was given the value "help"; nullable */

  char *ssh_host;         /* NULL for this computer */
  GPtrArray *ssh_options; /* ends with NULL */

  /* The launch */
  char *session, *directory;
  gboolean is_new_session;
  GPtrArray *variables; /* "NAME=value" */
  gboolean inherit_environment, show_output, wait_for_all;
  int kill_signal;
  gboolean cuda, nvtx, osrt, mpi;
  uint32_t libraries, verbose_libraries; /* a WPL_LIBRARY_BIT for each */
  gboolean python;                       /* all context of Python and PyTorch */
  gboolean python_gil, python_cuda_stacks, pytorch;
  gboolean call_sites;   /* of the CUDA calls of a process without Python */
  gboolean graph_ranges; /* the NVTX reports count the ranges under which a graph was captured */
  gboolean embeds_source;
  gboolean follow_forks, all_cuda_calls, whole_graphs, has_graph_trace, memory_usage;
  int64_t graph_sample_interval;
  gboolean watches; /* between captures */
  WplWatchOptions watch;
  int64_t os_threshold, os_backtrace_threshold, cuda_flush_interval;
  int64_t cuda_backtrace_thresholds[WPL_N_CUDA_CALL_CLASSES]; /* or WPL_NEVER */
  GPtrArray *nvtx_domains;                                    /* "" is the default domain */
  gboolean nvtx_include;                                      /* those, as opposed to the others */

  gboolean cpu_counters;
  int64_t sample_rate;        /* in hertz; 0: as the mode has it */
  int64_t python_sample_rate; /* likewise */

  /* A capture */
  gboolean profile_mode; /* only samples and counters */
  gboolean sample, context_switches, host_counters, gpu_counters;
  int python_sampling;       /* a gboolean, or -1: as `sample` */
  char *gpu_metrics_devices; /* "all", "cuda-visible" or numbers; nullable */
  int64_t gpu_metrics_rate;  /* as `sample_rate` */
  char *output;              /* a pattern */
  gboolean replace, stats;
  gboolean nsys_names; /* the files are those that nsys would leave */
  uint32_t exports;    /* a bit for each WplExportType */
  gboolean start_later;
  int64_t delay, duration, keep_last;
  WplTrigger trigger;
  char *trigger_range, *trigger_domain;
  int64_t n_ranges; /* to record; -1 for all; 0: the capture doesn't end with the range */
  gboolean numbers_reports, shutdown_after_ranges, shutdown_after_duration;
} WplRecordOptions;

/* `words` ends with NULL, and holds options and then the command. Mistakes are WPL_ERROR_USAGE. */
WplRecordOptions *wpl_record_options_parse(WplOptionsUse use, const char *const *words,
                                           GError **error);
void wpl_record_options_free(WplRecordOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplRecordOptions, wpl_record_options_free)

/* The options of a capture: those of the launch, overridden by the words of a `start`. */
WplRecordOptions *wpl_record_options_for_start(const WplRecordOptions *launch,
                                               const char *const *words, GError **error);

/* What the name of the report ends in. */
const char *wpl_record_options_suffix(const WplRecordOptions *options);

/* The list for --help. The caller frees it. */
char *wpl_record_options_describe(WplOptionsUse use);

/* Reads "none" (0), "sigterm", "sigkill" or a number. */
gboolean wpl_parse_kill_signal(const char *text, int *signal_number, GError **error);
/* Reads "60", "0.5" or, with a unit, "500ms". */
gboolean wpl_parse_seconds(const char *text, int64_t *ns, GError **error);

/* The "launch", "start" or "watch" message that tells the agent of them. */
WplBuffer wpl_record_options_to_message(const WplRecordOptions *options, const char *verb);
