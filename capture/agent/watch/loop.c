#include "agent/watch/loop.h"

#include "agent/memory.h"
#include "agent/watch/signs.h"
#include "wire/arena.h"

#include <sys/param.h>

#define MAX_MARKERS 1024
#define MIN_REPEATS 4
#define N_REMEMBERED 32
#define MIN_STEPS_FOR_USUAL 8
#define N_STEPS_FOR_USUAL 256
#define N_STEPS_FOR_HABIT 4096
#define MAX_RARE_STEPS 2
/* A longer range with no telling name is an epoch or a request. */
#define MAX_UNNAMED_STEP (10 * WPL_NS_PER_SECOND)
#define MIN_SILENCE (10 * WPL_NS_PER_SECOND)
#define SILENT_STEPS 10
/* Within this time, a better marker replaces the steps that a worse one has found. */
#define SETTLING_TIME (300 * WPL_NS_PER_SECOND)
#define GRAPH_MARKER "cudaGraphLaunch"

/* From the best to the worst. */
typedef enum {
  NAMED_RANGE,
  OPTIMIZER,
  GRAPH_AFTER_WAIT, /* a step may launch many graphs, and then waits for its result */
  OTHER_RANGE,
  ANY_GRAPH,
} Sort;

struct WplStepMarker {
  Sort sort;
  uint32_t pid;
  bool has_led;
  int64_t last_start;                   /* of its last range */
  int64_t n_times, times[N_REMEMBERED]; /* of the boundaries between its steps */
  char name[WPL_NAME_SIZE];
};

WplLoop *wpl_loop_new(const WplPacket *options)
{
  WplLoop *loop = wpl_allocate(sizeof *loop);
  /* All memory is taken now, and none days later. */
  memset(&loop->history, 1, sizeof loop->history);
  wpl_step_history_reset(&loop->history);
  loop->options = options;
  return loop;
}

void wpl_loop_free(WplLoop *loop)
{
  wpl_map_clear(&loop->markers, free);
  free(loop);
}

const char *wpl_loop_marker_name(const WplLoop *loop)
{
  return loop->leader ? loop->leader->name : "";
}

static int64_t time_before(const WplStepMarker *marker, int64_t age)
{
  return marker->times[(marker->n_times - 1 - age) % N_REMEMBERED];
}

/* "step 7" and "step 8" are both "step N". */
static void drop_numbers(const char *name, char out[WPL_NAME_SIZE])
{
  size_t length = 0;
  for (bool was_digit = false; *name && length < WPL_NAME_SIZE - 1; name++) {
    bool is_digit = *name >= '0' && *name <= '9';
    if (!is_digit || !was_digit)
      out[length++] = (char)(is_digit ? 'N' : *name);
    was_digit = is_digit;
  }
  out[length] = '\0';
}

/* A program may give each range a name of its own. */
static void forget_rare_markers(WplLoop *loop)
{
  WplMap all = loop->markers;
  loop->markers = (WplMap){0};
  for (size_t i = 0; i < all.capacity; i++) {
    WplStepMarker *marker = all.entries[i].value;
    if (marker &&
        (marker == loop->leader || (marker->n_times > 2 && loop->markers.size < MAX_MARKERS / 2)))
      wpl_map_put(&loop->markers, all.entries[i].key, marker);
    else
      free(marker);
  }
  wpl_map_clear(&all, NULL);
}

static WplStepMarker *find_marker(WplLoop *loop, Sort sort, uint32_t pid, const char *full_name)
{
  char name[WPL_NAME_SIZE] = "";
  drop_numbers(full_name, name);
  uint64_t key = wpl_map_key(name, (uint64_t)pid << 8 | sort);
  WplStepMarker *marker = wpl_map_get(&loop->markers, key);
  if (marker)
    return marker;
  if (loop->markers.size == MAX_MARKERS)
    forget_rare_markers(loop);
  marker = wpl_allocate(sizeof *marker);
  bool says_step = sort == OTHER_RANGE && wpl_range_says_step(loop->options, name);
  *marker = (WplStepMarker){says_step ? NAMED_RANGE : sort, pid};
  memcpy(marker->name, name, sizeof name);
  wpl_map_put(&loop->markers, key, marker);
  return marker;
}

static bool is_better(const WplStepMarker *marker, const WplStepMarker *leader)
{
  if (marker->sort != leader->sort || marker->pid != leader->pid)
    return marker->sort < leader->sort;
  int64_t end = time_before(marker, 0);
  return marker->last_start <= leader->last_start && end >= time_before(leader, 0) &&
         (marker->sort == NAMED_RANGE || end - marker->last_start < MAX_UNNAMED_STEP);
}

static bool has_outlasted(const WplStepMarker *marker, const WplStepMarker *leader)
{
  int64_t last = time_before(leader, 0);
  return time_before(marker, MIN_REPEATS - 1) - last >
         MAX(MIN_SILENCE, SILENT_STEPS * (last - time_before(leader, 1)));
}

static void take_over(WplLoop *loop, WplStepMarker *marker, bool is_improvement)
{
  WplStepHistory *history = &loop->history;
  if (is_improvement && !marker->has_led &&
      history->last_end - history->first_start < SETTLING_TIME)
    wpl_step_history_reset(history);
  loop->leader = marker;
  loop->n_led = loop->usual = 0;
  marker->has_led = true;
  for (int64_t age = MIN(marker->n_times, N_REMEMBERED) - 1; age > 0; age--)
    loop->n_led += wpl_step_history_add(history, time_before(marker, age));
}

static int compare_times(const void *first, const void *second)
{
  int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
  return (a > b) - (a < b);
}

static void update_usual(WplLoop *loop)
{
  if (loop->n_led < MIN_STEPS_FOR_USUAL ||
      (loop->n_led > N_STEPS_FOR_USUAL && loop->n_led % (N_STEPS_FOR_USUAL / 2) != 0))
    return;
  int64_t lengths[N_STEPS_FOR_USUAL], count = MIN(loop->n_led, N_STEPS_FOR_USUAL);
  for (int64_t age = 0; age < count; age++)
    lengths[age] = wpl_step_history_length(&loop->history, age);
  qsort(lengths, count, sizeof *lengths, compare_times);
  loop->usual = lengths[count / 2];
}

/* A step ends with its range, or where the next one's graph is launched. */
static bool mark(WplLoop *loop, WplStepMarker *marker, uint32_t tid, int64_t start, int64_t end)
{
  if (marker->pid == loop->pid && tid == loop->tid)
    loop->last_sign = MAX(loop->last_sign, end);
  if (marker->n_times == 0 && start < end)
    marker->times[marker->n_times++] = start;
  if (marker->n_times > 0 && end <= time_before(marker, 0))
    return false;
  marker->times[marker->n_times++ % N_REMEMBERED] = end;
  marker->last_start = start;
  if (marker != loop->leader && marker->n_times >= MIN_REPEATS) {
    bool is_improvement = !loop->leader || is_better(marker, loop->leader);
    if (is_improvement || has_outlasted(marker, loop->leader))
      take_over(loop, marker, is_improvement);
  }
  if (marker != loop->leader || !wpl_step_history_add(&loop->history, end))
    return false;
  loop->pid = marker->pid;
  loop->tid = tid;
  loop->last_sign = end;
  loop->n_led++;
  update_usual(loop);
  return loop->usual > 0;
}

static bool *is_ahead(WplLoop *loop, uint32_t pid)
{
  return &loop->is_ahead[pid % WPL_COUNT_OF(loop->is_ahead)];
}

static bool take_graph_launch(WplLoop *loop, uint32_t pid, uint32_t tid, int64_t time)
{
  bool ends_step =
      !*is_ahead(loop, pid) &&
      mark(loop, find_marker(loop, GRAPH_AFTER_WAIT, pid, GRAPH_MARKER), tid, time, time);
  *is_ahead(loop, pid) = true;
  return mark(loop, find_marker(loop, ANY_GRAPH, pid, GRAPH_MARKER), tid, time, time) || ends_step;
}

bool wpl_loop_take(WplLoop *loop, uint32_t pid, uint32_t tid, const WplRecord *event)
{
  /* The program can write anything into its queue. */
  if (event->start <= 0 || event->end < event->start || event->end > WPL_NEVER / SILENT_STEPS)
    return false;
  switch (wpl_sign_of(event)) {
  case WPL_SIGN_RANGE:
    return mark(loop, find_marker(loop, OTHER_RANGE, pid, wpl_record_text(event, 0)), tid,
                event->start, event->end);
  case WPL_SIGN_OPTIMIZER_STEP:
    /* The first is only the end of a step. */
    return mark(loop, find_marker(loop, OPTIMIZER, pid, wpl_record_text(event, 0)), tid, event->end,
                event->end);
  case WPL_SIGN_GRAPH_LAUNCH:
    return take_graph_launch(loop, pid, tid, event->start);
  case WPL_SIGN_GPU_WAIT:
    *is_ahead(loop, pid) = false;
    return false;
  default:
    return false;
  }
}

bool wpl_loop_is_used_to_last_step(const WplLoop *loop)
{
  int64_t length = wpl_step_history_length(&loop->history, 0), n_alike = 0;
  for (int64_t age = 1; age < MIN(loop->n_led, N_STEPS_FOR_HABIT); age++)
    if (wpl_step_history_length(&loop->history, age) >= length - length / 3 &&
        ++n_alike > MAX_RARE_STEPS)
      return true;
  return false;
}
