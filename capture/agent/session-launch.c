/* Sets a session up, and takes it down. */
#include "agent/code/source-files.h"
#include "agent/code/symbols.h"
#include "agent/environment.h"
#include "agent/session.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

static WplArena *create_arena(WplSegmentName name)
{
  WplArena *arena = wpl_segment_create(sizeof *arena, name);
  if (!arena)
    return NULL;
  /* Under a tight limit on memory, threads make do with fewer blocks. */
  struct rlimit limit = {RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  for (int i = 0; i < WPL_N_EXTENSIONS && wpl_arena_extension_size(i) < limit.rlim_cur / 16; i++)
    wpl_arena_extensions[i] = wpl_segment_create(wpl_arena_extension_size(i), arena->extensions[i]);
  arena->magic = WPL_ARENA_MAGIC;
  wpl_life_begin(&arena->agent_life);
  return arena;
}

static void read_settings(WplCollectorSettings *settings, const WplPacket *launch)
{
  *settings = (WplCollectorSettings){
      .cuda = wpl_message_number(launch, "cuda", 0),
      .nvtx = wpl_message_number(launch, "nvtx", 0),
      .osrt = wpl_message_number(launch, "osrt", 0),
      .mpi = wpl_message_number(launch, "mpi", 0),
      .libraries = (uint32_t)wpl_message_number(launch, "libraries", 0),
      .python = wpl_message_number(launch, "python", 0),
      .python_events = wpl_message_number(launch, "python_events", 0),
      .python_gil = wpl_message_number(launch, "python_gil", 0),
      .python_cuda_stacks = wpl_message_number(launch, "python_cuda_stacks", 0),
      .pytorch = wpl_message_number(launch, "pytorch", 0),
      .call_sites = wpl_message_number(launch, "call_sites", 0),
      .follow_forks = wpl_message_number(launch, "follow_forks", 1),
      .all_cuda_calls = wpl_message_number(launch, "all_cuda_calls", 0),
      .whole_graphs = wpl_message_number(launch, "whole_graphs", 0),
      .graph_sample_interval = wpl_message_number(launch, "graph_sample_interval", 0),
      .watches = wpl_message_number(launch, "watches", 0),
      .memory_usage = wpl_message_number(launch, "memory_usage", 0),
      .os_threshold = wpl_message_number(launch, "os_threshold", 0),
      .os_backtrace_threshold = wpl_message_number(launch, "os_backtrace_threshold", WPL_NEVER),
      .cuda_flush_interval = wpl_message_number(launch, "cuda_flush_interval", WPL_NS_PER_SECOND),
  };
  const char *threshold = NULL;
  for (int class = 0; class < WPL_N_CUDA_CALL_CLASSES; class ++) {
    if (class == 0 || threshold)
      threshold = wpl_message_next(launch, "cuda_backtrace_threshold", threshold);
    settings->cuda_backtrace_thresholds[class] =
        threshold ? wpl_parse_number(threshold) : WPL_NEVER;
  }
}

void wpl_session_fail(WplSession *session, const char *step, int code)
{
  WplBuffer message = wpl_message_new("failed");
  wpl_message_add(&message, "step", step);
  wpl_message_add_number(&message, "errno", code);
  wpl_link_send_message(&session->link, &message);
  session->phase = WPL_SESSION_OVER;
}

/* Returns the step that failed, with errno set, or NULL. */
static const char *prepare(WplSession *session, const WplPacket *launch)
{
  WplCapture *capture = &session->capture;
  const char *directory = wpl_message_next(launch, "directory", NULL);
  if (directory && chdir(directory) != 0)
    return "directory";
  WplSegmentName arena_name;
  capture->arena = create_arena(arena_name);
  if (!capture->arena)
    return "arena";
  read_settings(&capture->arena->settings, launch);
  wpl_source_files_begin(wpl_message_number(launch, "embed_source", 0));
  wpl_clock_keeper_init(&session->clock_keeper, &capture->arena->clock);
  capture->link = &session->link;
  capture->stream = wpl_stream_new(&session->link);
  if (!wpl_environment_prepare(launch, arena_name, &capture->arena->environment, capture->stream))
    return "collector";
  errno = wpl_target_fork(&session->target, launch, &session->target_mask);
  return errno ? "fork" : NULL;
}

void wpl_session_launch(WplSession *session, const WplPacket *launch)
{
  const char *failed_step = prepare(session, launch);
  if (failed_step) {
    wpl_session_fail(session, failed_step, errno);
    return;
  }
  WplCapture *capture = &session->capture;
  wpl_launches_add(&capture->arena->launches, session->target.pid,
                   wpl_message_text(launch, "word", ""), wpl_clock_now(&capture->arena->clock));
  capture->threads = wpl_threads_new(capture->arena, capture->stream, launch);
  capture->sources = wpl_sources_open(
      &(WplSourceContext){capture->arena, capture->stream, &session->target}, launch);
  session->waits_for_all = wpl_message_number(launch, "wait_for_all", 1);
  session->kill_signal = (int)wpl_message_number(launch, "kill_signal", 0);
  session->deadline = session->notice_time = WPL_NEVER;
  session->phase = WPL_SESSION_FORKED;

  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  WplBuffer message = wpl_message_new("forked");
  wpl_message_add_number(&message, "pid", session->target.pid);
  wpl_message_add(&message, "host", host);
  wpl_link_send_message(&session->link, &message);
}

void wpl_session_clear(WplSession *session)
{
  WplCapture *capture = &session->capture;
  if (capture->arena) {
    capture->arena->abandoned = true;
    wpl_arena_set_level(capture->arena, WPL_LEVEL_OFF);
  }
  if (capture->sources)
    wpl_sources_close(capture->sources);
  if (capture->threads)
    wpl_threads_free(capture->threads);
  if (capture->stream)
    wpl_stream_free(capture->stream);
  if (session->watcher)
    wpl_watcher_free(session->watcher);
  wpl_capture_clear(capture);
  wpl_symbols_close_all();
  wpl_link_close(&session->link);
}
