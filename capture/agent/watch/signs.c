#include "agent/watch/signs.h"

#include "wire/nccl.h"

#include <fnmatch.h>
#include <string.h>

#define OPTIMIZER_STEP "Optimizer.step#"

static WplSign sign_of_cuda_call(const char *name)
{
  if (strstr(name, "GraphLaunch"))
    return WPL_SIGN_GRAPH_LAUNCH;
  bool waits = strstr(name, "Synchronize") || (strstr(name, "Memcpy") && !strstr(name, "Async"));
  return waits ? WPL_SIGN_GPU_WAIT : WPL_SIGN_NONE;
}

static WplSign sign_of_range(const WplEventRecord *range, const char *name, const char *domain)
{
  if (range->kind == WPL_WIRE_KIND_OPERATOR &&
      strncmp(name, OPTIMIZER_STEP, strlen(OPTIMIZER_STEP)) == 0)
    return WPL_SIGN_OPTIMIZER_STEP;
  /* A step can have any number of collectives. */
  bool may_be_step = range->kind == WPL_WIRE_KIND_NVTX && range->style != WPL_STYLE_INSTANT &&
                     strcmp(domain, WPL_NCCL_DOMAIN) != 0;
  return may_be_step ? WPL_SIGN_RANGE : WPL_SIGN_NONE;
}

WplSign wpl_sign_of(const WplRecord *event)
{
  if (wpl_record_is_cuda_call(event))
    return sign_of_cuda_call(wpl_record_text(event, 0));
  if (event->type == WPL_RECORD_EVENT)
    return sign_of_range((const WplEventRecord *)event, wpl_record_text(event, 0),
                         wpl_record_text(event, 1));
  bool is_lock = event->type == WPL_RECORD_OS_CALL &&
                 strcmp(wpl_record_text(event, 0), "pthread_mutex_lock") == 0;
  return is_lock ? WPL_SIGN_LOCK_WAIT : WPL_SIGN_NONE;
}

bool wpl_range_says_step(const WplPacket *options, const char *name)
{
  for (const char *pattern = NULL; (pattern = wpl_message_next(options, "step_pattern", pattern));)
    if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
      return true;
  return false;
}
