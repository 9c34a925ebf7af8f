/* Which thread leads a process, and where a thread is at some time. */
#pragma once

#include "report/report.h"

/* The thread that began the process; or if the trace lacks it, the first to call CUDA; or 0. */
WplTrackId wpl_main_thread(WplReport *report, WplTrackId process);

/* That of the OS call that the thread is in, or else of a recent sample; 0 with neither. */
WplStackId wpl_thread_stack_at(WplReport *report, WplTrackId thread, int64_t time);
