#include "agent/perf/samples.h"

#include "agent/memory.h"
#include "agent/perf/unwind.h"
#include "agent/python/reader.h"
#include "agent/python/stacks.h"

/* A point of a thread's counter tracks rests on this many samples of its cycles. */
#define SAMPLES_PER_POINT 50

typedef struct {
  uint64_t values[WPL_PERF_N_COUNTERS];
} Counts;

static const WplSite kernel_site = {"[kernel]", "", WPL_WIRE_FRAME_KERNEL};
static const WplSite unknown_site = {"[unknown]", "", WPL_WIRE_FRAME_NATIVE};
static const WplSite truncation_site = {WPL_TRUNCATION, "", WPL_WIRE_FRAME_NATIVE};

static uint64_t key_of_function(const WplSite *site)
{
  return wpl_map_key(site->function, wpl_map_key(site->module, 0));
}

static uint32_t write_frame(WplStream *stream, uint32_t caller, const WplSite *site)
{
  return wpl_stream_frame(stream, caller, site->kind, site->function, site->module, 0);
}

static void write_sample(WplStream *stream, WplTask *task, const WplDecodedRecord *decoded,
                         uint32_t stack, const WplSite *innermost)
{
  WplCountedSampleRecord counted = {
      {{sizeof counted.sample, WPL_RECORD_SAMPLE, 0, decoded->time, decoded->time},
       stack,
       decoded->core}};
  WplMap *by_function = &task->counts.by_function;
  Counts *counts = by_function->size ? wpl_map_get(by_function, key_of_function(innermost)) : NULL;
  if (counts) {
    counted.sample.record.size = sizeof counted;
    counted.sample.record.type = WPL_RECORD_COUNTED_SAMPLE;
    counted.cycles = counts->values[WPL_PERF_CYCLES];
    counted.instructions = counts->values[WPL_PERF_INSTRUCTIONS];
    counted.cache_misses = counts->values[WPL_PERF_CACHE_MISSES];
    wpl_map_remove(by_function, key_of_function(innermost));
    free(counts);
  }
  wpl_stream_put(stream, &counted.sample.record);
}

static size_t depth_below_interpreter(const WplUnwoundStack *unwound)
{
  size_t depth = 0;
  while (depth < unwound->depth && !wpl_python_is_interpreter_loop(unwound->sites[depth]->function))
    depth++;
  return depth;
}

/* The interpreter's own frames would be most of a report. Those without a name explain nothing, and
 * neither does the recursion of its compiler within an import. */
static bool is_plumbing(const WplSite *site, const WplSite *loop, bool is_importing)
{
  return site->module == loop->module && (is_importing || site->kind == WPL_WIRE_FRAME_UNRESOLVED);
}

void wpl_samples_take_stack(WplTasks *tasks, const WplDecodedRecord *decoded,
                            const WplDecodedRecord *python)
{
  wpl_code_trim(&tasks->code);
  WplTask *task = wpl_tasks_get(tasks, decoded->pid, decoded->tid);
  WplUnwoundStack unwound;
  wpl_unwind(&task->process->mappings, (const WplStackCopy *)decoded->data, &unwound);

  wpl_tasks_set_origin(tasks, task);
  uint32_t stack = 0;
  if (python) {
    wpl_python_report(tasks->stream, python->python.outcome);
    stack = wpl_python_frames_write(tasks->stream, python->data, python->python.size);
  }
  bool has_python = stack != 0;
  bool has_lost_python = python && python->python.outcome == WPL_PYTHON_DROPPED;
  bool is_importing = has_python && wpl_python_frame_imports((const WplRecord *)python->data);
  size_t depth = has_python || has_lost_python ? depth_below_interpreter(&unwound) : unwound.depth;
  const WplSite *loop = depth < unwound.depth ? unwound.sites[depth] : NULL;
  if (loop ? has_lost_python : unwound.is_truncated)
    stack = write_frame(tasks->stream, stack, &truncation_site);
  for (size_t i = depth + (loop && has_lost_python); i-- > 0;) {
    const WplSite *site = unwound.sites[i];
    if (loop && i > 0 && i < depth && is_plumbing(site, loop, is_importing))
      continue;
    stack = site->place && !has_python
                ? wpl_stream_native_frames(tasks->stream, stack, site->function, site->module,
                                           site->place)
                : write_frame(tasks->stream, stack, site);
  }
  const WplSite *innermost = decoded->in_kernel ? &kernel_site : &unknown_site;
  if (decoded->in_kernel || unwound.depth == 0)
    stack = write_frame(tasks->stream, stack, innermost);
  else
    innermost = unwound.sites[0];
  write_sample(tasks->stream, task, decoded, stack, innermost);
}

static void write_point(WplStream *stream, int64_t time, const char *name, const char *unit,
                        double value)
{
  WplCounterRecord point = {
      {.type = WPL_RECORD_COUNTER, .start = time, .end = time}, value, WPL_COUNTER_OF_THREAD};
  wpl_stream_write(stream, &point.record, WPL_TEXTS(name, unit));
}

static void write_ratios(WplTasks *tasks, WplTask *task)
{
  const WplTaskCounts *counts = &task->counts;
  double instructions = (double)counts->recent[WPL_PERF_INSTRUCTIONS];
  wpl_tasks_set_origin(tasks, task);
  write_point(tasks->stream, counts->since, "Instructions per Cycle", "",
              instructions / (double)counts->recent[WPL_PERF_CYCLES]);
  if (instructions > 0)
    write_point(tasks->stream, counts->since, "Cache Misses per 1000 Instructions", "",
                1000 * (double)counts->recent[WPL_PERF_CACHE_MISSES] / instructions);
}

void wpl_samples_take_count(WplTasks *tasks, const WplDecodedRecord *decoded)
{
  WplTask *task = wpl_tasks_get(tasks, decoded->pid, decoded->tid);
  const WplSite *site = decoded->in_kernel
                            ? &kernel_site
                            : wpl_mappings_find(&task->process->mappings, decoded->address);
  uint64_t key = key_of_function(site ? site : &unknown_site);
  WplTaskCounts *counts = &task->counts;
  Counts *of_function = wpl_map_get(&counts->by_function, key);
  if (!of_function) {
    of_function = wpl_allocate(sizeof *of_function);
    wpl_map_put(&counts->by_function, key, of_function);
  }
  of_function->values[decoded->counter] += wpl_perf_counter_period(decoded->counter);
  counts->recent[decoded->counter] += wpl_perf_counter_period(decoded->counter);

  if (!counts->since)
    counts->since = decoded->time;
  if (counts->recent[WPL_PERF_CYCLES] >=
      SAMPLES_PER_POINT * wpl_perf_counter_period(WPL_PERF_CYCLES)) {
    write_ratios(tasks, task);
    *counts = (WplTaskCounts){counts->by_function, .since = decoded->time};
  }
}
