/* `--mode=watch`. Whenever no capture is under way, the collector works at its light level, and the
 * stream goes into a ring in the agent's memory. Now and then the level is raised for a step, as a
 * baseline.
 *
 * To save a moment, the ring is sent as if it were a capture that began and ended just then. So the
 * recorder makes an ordinary report of it, and the link to a server is quiet the rest of the time.
 */
#pragma once

#include "agent/capture.h"

typedef struct WplWatcher WplWatcher;

/* Begins to watch. `options` is the "watch" message, which also has all that a "start" has. */
WplWatcher *wpl_watcher_new(WplCapture *capture, const WplTarget *target, const WplPacket *options);
void wpl_watcher_free(WplWatcher *watcher);

void wpl_watcher_snapshot(WplWatcher *watcher);

/* Makes way for a capture, and only counts steps until that is idle again. */
void wpl_watcher_pause(WplWatcher *watcher);

/* Call it after each reading of the queues. Once it `must_end`, it saves the last report within a
 * bounded time, and returns false from then on. */
bool wpl_watcher_advance(WplWatcher *watcher, bool must_end);

/* Whether it should be advanced again soon. */
bool wpl_watcher_is_changing(const WplWatcher *watcher);
