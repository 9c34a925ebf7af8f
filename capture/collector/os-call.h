/* Times a call into the C library. */
#pragma once

#include "collector/real.h"

#include <string.h>

/* The slow path of wpl_os_call_end(). */
void wpl_os_call_write(const WplReal *real, int64_t start, int64_t end, int64_t result,
                       uint32_t holder);

static inline bool wpl_os_calls_are_traced(void)
{
  return wpl_arena && wpl_arena->settings.osrt && !wpl_thread.hidden;
}

/* Returns the time, or 0 if the call is not traced. jumps.c ends a call that is left by a jump, an
 * exception or a cancellation. */
__attribute__((always_inline)) static inline int64_t wpl_os_call_begin(const WplReal *real,
                                                                       uint32_t holder)
{
  WPL_NOTICE_UNWINDING();
  WplSlot *slot = wpl_os_calls_are_traced() ? wpl_slot() : NULL;
  if (!slot)
    return 0;
  WplOpenCall *call = &slot->open_calls[WPL_OPEN_OS_CALL];
  int64_t start = wpl_now();
  memcpy(call->name, real->name, sizeof real->name);
  wpl_open_call_publish(call, WPL_RECORD_OS_CALL, holder, start);
  return start;
}

static inline void wpl_os_call_end(const WplReal *real, int64_t start, int64_t result,
                                   uint32_t holder)
{
  if (!start)
    return;
  int64_t end = wpl_now();
  if (wpl_records_wait(end - start))
    wpl_os_call_write(real, start, end, result, holder);
  WplSlot *slot = wpl_slot();
  if (slot)
    wpl_open_call_withdraw(&slot->open_calls[WPL_OPEN_OS_CALL]);
}

/* The body of a stand-in that times the hidden function. */
#define WPL_RETURN_TIMED(type, id, arguments, holder)                                              \
  __typeof__(WPL_NEXT(id)) next = WPL_NEXT(id);                                                    \
  int64_t start = wpl_os_call_begin(&real_##id, holder);                                           \
  type result = next arguments;                                                                    \
  wpl_os_call_end(&real_##id, start, (int64_t)(intptr_t)result, holder);                           \
  return result

/* The 64-bit ABIs pass six integers or pointers in registers, to a variadic function too. So a
 * stand-in that hands on all six serves any function that takes no more. */
#define WPL_ANY_PARAMETERS long a, long b, long c, long d, long e, long f
#define WPL_ANY_ARGUMENTS a, b, c, d, e, f
typedef long (*WplAnyFunction)(long, ...);

/* How wide a result is. `long` also stands for sizes and pointers. */
typedef enum {
  WPL_RESULT_void,
  WPL_RESULT_int,
  WPL_RESULT_long,
} WplResultType;

/* Calls the hidden function, and times it. */
long wpl_os_call(WPL_ANY_PARAMETERS, WplReal *real, WplResultType type);

#define WPL_TRACE_SYMBOL(shown, type, id, symbol, version)                                         \
  WPL_REAL_VERSION(id, #shown, #symbol, version);                                                  \
  WPL_INTERPOSE(long, id, (WPL_ANY_PARAMETERS))                                                    \
  {                                                                                                \
    return wpl_os_call(WPL_ANY_ARGUMENTS, &real_##id, WPL_RESULT_##type);                          \
  }

/* The rows of the tables of traced functions. Reports show one under the name `shown`. */
#define WPL_TRACE_AS(shown, type, id) WPL_TRACE_SYMBOL(shown, type, id, id, NULL)
#define WPL_TRACE(type, id) WPL_TRACE_AS(id, type, id)

#define WPL_TRACE_VERSIONS(type, id, newer) WPL_EACH_VERSION(WPL_TRACE_SYMBOL, type, id, newer)
