#include "collector/os-call.h"

#include "collector/backtrace.h"
#include "collector/python/python.h"

#include <errno.h>

/* Unwinding takes about 20 µs in a PyTorch program. */
#define MIN_LIGHT_UNWOUND_WAIT (2 * WPL_NS_PER_MS)

void wpl_os_call_write(const WplReal *real, int64_t start, int64_t end, int64_t result,
                       uint32_t holder)
{
  int saved_errno = errno;
  if (end - start >= wpl_arena->settings.os_backtrace_threshold) {
    if (wpl_level() == WPL_LEVEL_FULL || end - start >= MIN_LIGHT_UNWOUND_WAIT)
      wpl_backtrace_write(start);
    if (wpl_backtrace_has_room())
      wpl_python_write_stack_warily(start);
  }
  WplCallRecord call = {
      {.type = WPL_RECORD_OS_CALL, .start = start, .end = end}, .result = result, .link = holder};
  wpl_write(&call.record, WPL_TEXTS(real->name));
  errno = saved_errno;
}

long wpl_os_call(WPL_ANY_PARAMETERS, WplReal *real, WplResultType type)
{
  WplAnyFunction next = wpl_real_address(real);
  /* A program finds the stand-in by name even where the C library is too old for the function. */
  if (!next) {
    errno = ENOSYS;
    return -1;
  }
  int64_t start = wpl_os_call_begin(real, 0);
  long result = next(WPL_ANY_ARGUMENTS);
  wpl_os_call_end(real, start,
                  type == WPL_RESULT_long  ? result
                  : type == WPL_RESULT_int ? (int)result
                                           : 0,
                  0);
  return result;
}
