/* How a source in the target tells of its events: an annotation, an operator, a library's call.
 *
 * An event that is over is written once. A span that may never end is opened and closed instead,
 * also between captures. The agent pairs the two, so it knows what is open when a capture ends or
 * the process is killed. To give an event a stack, write a backtrace just before it, or before its
 * close, with the same `start`. A call site or a Python stack may also come before the opening, and
 * then an unfinished span has it too; such a span ends with an amendment that has its `start`. */
#pragma once

#include "collector/collector.h"
#include "wire/event.h"

/* Writes `head` and `parts` as one record. Its type is WPL_RECORD_EVENT for an event that is over,
 * or another that has this struct. Returns false if it is lost. */
static inline bool wpl_event_write(const WplEventRecord *head, WplEventParts *parts)
{
  size_t size = wpl_event_measure(parts);
  WplEventRecord *event = (WplEventRecord *)wpl_record_begin(size);
  if (!event)
    return false;
  *event = *head;
  wpl_event_fill(event, size, parts);
  wpl_record_commit(size);
  return true;
}

static inline void wpl_event_close_at(uint64_t key, int64_t now)
{
  WplCloseRecord *close = (WplCloseRecord *)wpl_record_begin(sizeof *close);
  if (!close)
    return;
  *close = (WplCloseRecord){{sizeof *close, WPL_RECORD_EVENT_CLOSE, 0, now, now}, key};
  wpl_record_commit(sizeof *close);
}

static inline void wpl_event_close(uint64_t key)
{
  wpl_event_close_at(key, wpl_now());
}
