/* Runs one program under an agent and turns its captures into reports. It never blocks: it works in
 * the thread-default main context, which is also where it calls back, so a window can use it as it
 * is. */
#pragma once

#include "record/options.h"
#include "record/transport.h"

typedef enum {
  WPL_RECORDER_LAUNCHING,
  WPL_RECORDER_IDLE,    /* the program runs, and until a start it is at most watched */
  WPL_RECORDER_WAITING, /* for the delay to pass, or for the capture range */
  WPL_RECORDER_RECORDING,
  WPL_RECORDER_CLOSED, /* there will be no more captures */
} WplRecorderState;

/* The figures are of the current capture, or else of the last. */
typedef struct {
  WplRecorderState state;
  int pid;
  const char *part_path; /* opens with wpl_open() at any time; NULL between captures */
  int64_t elapsed;
  int64_t n_events, n_lost, n_bytes;
  int64_t gpu_work; /* nanoseconds so far, summed over all streams */
  /* Percent right now, or -1: of one core by all the program's processes, and of the busiest GPU.
   */
  int64_t cpu_load, gpu_load;
  int64_t n_steps, usual_step; /* of a watched program; 0 until they are known */
  gboolean has_exited;
  int fatal_signal; /* that the program died of, unless a shutdown sent it; else 0 */
} WplRecorderProgress;

typedef struct {
  const char *path;    /* NULL if there is no report */
  const GError *error; /* nullable */
  gboolean wants_stats;
  gboolean is_awaited; /* by wpl_recorder_await() */
} WplRecorderOutcome;

/* Each but `finished` is nullable. */
typedef struct {
  /* Five times a second during a capture, and when the state changes. */
  void (*progress)(const WplRecorderProgress *progress, void *data);
  /* A translated sentence that the user should see. */
  void (*notice)(const char *text, void *data);
  /* Once for each capture, unless it was cancelled, or recorded nothing where there is an earlier
   * one's file. */
  void (*saved)(const WplRecorderOutcome *outcome, void *data);
  /* The last call; the recorder may now be freed. `status` is the program's, as a shell gives it,
   * or -1 if it is not known. `error` is nullable, and tells why the session ended early. */
  void (*finished)(int status, const GError *error, void *data);
} WplRecorderHandlers;

/* Takes `options` and `transport`. The program is not run unless its report can be written. */
WplRecorder *wpl_recorder_new(WplRecordOptions *options, WplTransport *transport,
                              const WplRecorderHandlers *handlers, void *data);
/* Only after `finished`. To get there soon, use wpl_recorder_cancel() and _shutdown(). */
void wpl_recorder_free(WplRecorder *recorder);

const WplRecordOptions *wpl_recorder_options(const WplRecorder *recorder);
const WplRecorderProgress *wpl_recorder_progress(const WplRecorder *recorder);

/* `words` are options as `warpline start` takes them, and end with NULL. */
gboolean wpl_recorder_start(WplRecorder *recorder, const char *const *words, GError **error);
/* These end the capture and leave the program running. The report has the last `keep` nanoseconds,
 * or all with 0; cancelling leaves none. */
gboolean wpl_recorder_stop(WplRecorder *recorder, int64_t keep, GError **error);
gboolean wpl_recorder_cancel(WplRecorder *recorder, GError **error);

/* Saves the last seconds of a watched program. */
gboolean wpl_recorder_snapshot(WplRecorder *recorder, GError **error);

/* Saves any capture, and then sends `kill_signal`, unless it is 0, to all the program's processes.
 */
void wpl_recorder_shutdown(WplRecorder *recorder, int kill_signal);

/* Cuts the link, after which `finished` comes at once. A capture on a server goes on there. */
void wpl_recorder_disconnect(WplRecorder *recorder);

/* Passes on a signal that this process got, unless the program got it too. The capture ends when
 * the program does, or three seconds later, or at the next such call; but not for SIGUSR1 or
 * SIGUSR2. */
void wpl_recorder_interrupt(WplRecorder *recorder, int signal_number);

/* Calls `func` once, perhaps at once, when the launch or the last start has taken effect, or the
 * last stop, cancel, snapshot or shutdown has left nothing unwritten. */
typedef void (*WplRecorderAwaitFunc)(const WplRecorderOutcome *outcome, void *data);
void wpl_recorder_await(WplRecorder *recorder, WplRecorderAwaitFunc func, void *data);
