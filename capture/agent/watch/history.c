#include "agent/watch/history.h"

#include "wire/event.h"
#include "wire/watch.h"

#include <sys/param.h>

void wpl_step_history_reset(WplStepHistory *history)
{
  history->n_steps = history->first_start = history->last_start = history->last_end = 0;
  history->steps_per_stretch = 1;
}

static void merge_stretches(WplStepHistory *history)
{
  WplStepStretch *all = history->stretches;
  for (size_t i = 0; i < WPL_N_STRETCHES / 2; i++)
    all[i] = (WplStepStretch){all[2 * i].start, MAX(all[2 * i].longest, all[2 * i + 1].longest)};
  history->steps_per_stretch *= 2;
}

bool wpl_step_history_add(WplStepHistory *history, int64_t time)
{
  int64_t start = history->last_end;
  if (time <= start)
    return false;
  history->last_end = time;
  if (start == 0) {
    history->first_start = time;
    return false;
  }
  int64_t index = history->n_steps++;
  history->starts[index % WPL_N_KEPT_STEPS] = history->last_start = start;
  if (index == history->steps_per_stretch * WPL_N_STRETCHES)
    merge_stretches(history);
  WplStepStretch *stretch = &history->stretches[index / history->steps_per_stretch];
  if (index % history->steps_per_stretch == 0)
    *stretch = (WplStepStretch){start};
  stretch->longest = MAX(stretch->longest, time - start);
  return true;
}

static int64_t start_of(const WplStepHistory *history, int64_t index)
{
  return index == history->n_steps ? history->last_end : history->starts[index % WPL_N_KEPT_STEPS];
}

int64_t wpl_step_history_length(const WplStepHistory *history, int64_t age)
{
  return start_of(history, history->n_steps - age) - start_of(history, history->n_steps - age - 1);
}

static void write_counter(WplStream *stream, const char *name, int64_t time, double ns)
{
  WplCounterRecord counter = {{.type = WPL_RECORD_COUNTER, .start = time, .end = time},
                              ns / WPL_NS_PER_MS,
                              WPL_COUNTER_OF_PROCESS};
  wpl_stream_write(stream, &counter.record, WPL_TEXTS(name, "ms"));
}

static void write_stretches(const WplStepHistory *history, WplStream *stream)
{
  const WplStepStretch *stretch = history->stretches;
  for (int64_t n_left = history->n_steps; n_left > 0; stretch++) {
    int64_t count = MIN(n_left, history->steps_per_stretch);
    n_left -= count;
    int64_t length = (n_left > 0 ? stretch[1].start : history->last_end) - stretch->start;
    write_counter(stream, "Mean step", stretch->start, (double)length / (double)count);
    write_counter(stream, "Longest step", stretch->start, (double)stretch->longest);
  }
}

int64_t wpl_step_history_write(const WplStepHistory *history, WplStream *stream, int64_t since)
{
  write_stretches(history, stream);
  int64_t first = history->n_steps;
  while (first > 0 && history->n_steps - first < WPL_N_KEPT_STEPS &&
         start_of(history, first) > since)
    first--;
  WplRecordSpace space;
  WplEventParts parts = {"Step", WPL_WATCH_STEP_DOMAIN, ""};
  space.event = (WplEventRecord){{.type = WPL_RECORD_EVENT}, .style = WPL_STYLE_FREE};
  wpl_event_fill(&space.event, wpl_event_measure(&parts), &parts);
  for (int64_t index = first; index < history->n_steps; index++) {
    space.record.start = start_of(history, index);
    space.record.end = start_of(history, index + 1);
    wpl_stream_put(stream, &space.record);
  }
  return first + 1;
}
