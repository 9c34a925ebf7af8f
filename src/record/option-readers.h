/* The readers of options that have a syntax of their own, which is mostly nsys's. */
#pragma once

#include "record/option-values.h"

WplOptionReader wpl_read_pattern;
WplOptionReader wpl_read_new_session;
WplOptionReader wpl_read_host;
WplOptionReader wpl_read_flush_interval;
WplOptionReader wpl_read_wait;
WplOptionReader wpl_read_trace;
WplOptionReader wpl_read_mpi_library;
WplOptionReader wpl_read_python_backtrace;
WplOptionReader wpl_read_pytorch;
WplOptionReader wpl_read_variables;
WplOptionReader wpl_read_graph_trace;
WplOptionReader wpl_read_cuda_backtraces;
WplOptionReader wpl_read_included_domains;
WplOptionReader wpl_read_excluded_domains;
WplOptionReader wpl_read_exports;
WplOptionReader wpl_read_capture_range;
WplOptionReader wpl_read_range_end;
WplOptionReader wpl_read_nvtx_capture;
WplOptionReader wpl_read_stop_on_exit;
WplOptionReader wpl_read_stop_on_range_end;
WplOptionReader wpl_read_mode;
WplOptionReader wpl_read_scope;
WplOptionReader wpl_read_backtrace;
WplOptionReader wpl_read_metrics_devices;
WplOptionReader wpl_read_counters;

/* Notes, once, something of nsys's that has no effect. */
void wpl_options_ignore(WplRecordOptions *options, const char *what);
