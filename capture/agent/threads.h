/* The agent's side of the arena: reads the queues of all traced threads into the stream. The target
 * can overwrite that memory, so nothing read from it is trusted. */
#pragma once

#include "agent/stream.h"
#include "wire/arena.h"

typedef struct WplThreads WplThreads;

WplThreads *wpl_threads_new(WplArena *arena, WplStream *stream, const WplPacket *launch);
void wpl_threads_free(WplThreads *threads);

/* Reads a fair share of each queue, or all that is in them, and lets go of the threads that have
 * ended. The first returns how many bytes it read. */
size_t wpl_threads_read_some(WplThreads *threads);
void wpl_threads_read_all(WplThreads *threads);

/* Writes the ranges and calls that are open as unfinished, or else as provisional, and warns of
 * the programs that could not be traced. */
void wpl_threads_write_open(WplThreads *threads, bool provisional);

/* Whether every process that uses CUPTI has acted on the arena's state. */
bool wpl_threads_have_followed(WplThreads *threads);

/* Whether any process is within the capture range. One that enters or leaves it waits until
 * wpl_threads_serve_triggers(). */
bool wpl_threads_are_in_range(const WplThreads *threads);
void wpl_threads_serve_triggers(WplThreads *threads);
void wpl_threads_forget_range(WplThreads *threads);
