/* Tidies up after a thread that leaves a traced call, or the collector itself, without returning:
 * by a jump out of a signal handler, an exception or a cancellation. */
#include "collector/os-call.h"

#include <unwind.h>

/* The record that was being written is dropped, and the open call ends here, as if it had failed.
 */
static void leave_calls(void)
{
  if (!wpl_arena || wpl_thread.hidden || wpl_thread.image != wpl_process->image || !wpl_thread.slot)
    return;
  wpl_set_busy(false);
  if (wpl_thread.aside.block)
    wpl_catch_up();
  WplOpenCall *call = &wpl_thread.slot->open_calls[WPL_OPEN_OS_CALL];
  int64_t start = call->start;
  if (!start)
    return;
  WplCallRecord left = {{.type = WPL_RECORD_OS_CALL, .start = start, .end = wpl_now()},
                        .result = -1,
                        .link = call->link};
  if (wpl_records_wait(left.record.end - start))
    wpl_write(&left.record, WPL_TEXTS(call->name));
  wpl_open_call_withdraw(call);
}

/* The personality routine that WPL_NOTICE_UNWINDING() names. It leaves the context alone, which
 * belongs to the program's unwinder. */
_Unwind_Reason_Code wpl_on_unwind(int version, _Unwind_Action actions);
__attribute__((used)) _Unwind_Reason_Code wpl_on_unwind(int version, _Unwind_Action actions)
{
  if (actions & _UA_CLEANUP_PHASE)
    leave_calls();
  return _URC_CONTINUE_UNWIND;
}

#define LEAVE_BEFORE(id)                                                                           \
  WPL_REAL(id);                                                                                    \
  WPL_INTERPOSE(int, id, (void *destination, int value))                                           \
  {                                                                                                \
    leave_calls();                                                                                 \
    return WPL_NEXT(id)(destination, value);                                                       \
  }

// clang-format off
LEAVE_BEFORE(longjmp)
LEAVE_BEFORE(_longjmp)
LEAVE_BEFORE(siglongjmp)
LEAVE_BEFORE(__longjmp_chk)
LEAVE_BEFORE(setcontext)
// clang-format on
