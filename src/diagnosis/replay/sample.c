#include "diagnosis/replay/sample.h"

#include "diagnosis/replay/path.h"
#include "diagnosis/replay/replay-private.h"

#include <math.h>

#define BLOCK_NODES 8000
#define MAX_BLOCK_NODES 80000
#define MIN_BLOCK_STEPS 3
/* Fewer are replayed where blocks are large, as with many ranks, to keep to about that size. */
#define MAX_SAMPLED 8
#define MIN_SAMPLED 3
/* Blocks are alike while their lengths differ by less than this factor, or a power of it. */
#define ALIKE 1.1
/* The steps' mean may be too short by this share. */
#define MAX_MISSING_SHARE 0.01

uint64_t wpl_replay_count_steps(const WplSteps *steps, WplSpan span)
{
  uint64_t count = 0;
  for (WplStep step = {0}; steps->main && wpl_steps_next(steps, &step);)
    count += wpl_step_counts_for(&step, span);
  return count;
}

WplSpan wpl_replay_whole_steps(const WplSteps *steps, WplSpan span)
{
  WplStep last = {0};
  while (wpl_steps_next(steps, &last))
    continue;
  WplSpan rest = {span.start, last.span.start};
  uint64_t n_whole = rest.start < rest.end ? wpl_replay_count_steps(steps, rest) : 0;
  double held = (double)(span.end - last.span.start);
  gboolean lacks_much = wpl_step_whole_length(steps, &last) - held >
                        MAX_MISSING_SHARE * (double)wpl_span_length(span);
  return lacks_much && n_whole && held > 0 &&
                 held * (double)n_whole <= (double)wpl_span_length(rest)
             ? rest
             : span;
}

WplSpan wpl_replay_choose_span(WplReport *report, const WplSteps *steps, WplSpan asked)
{
  gboolean is_all = asked.start == INT64_MIN && asked.end == INT64_MAX;
  if (is_all && steps->main)
    return wpl_replay_whole_steps(steps, steps->steady);
  WplSpan active = steps->main ? steps->steady : (WplSpan){WPL_MAX_TIME, -WPL_MAX_TIME};
  WPL_FOR_OWNED (track, report, steps->process)
    if (track->type == WPL_TRACK_STREAM && track->n_events)
      active = (WplSpan){MIN(active.start, track->span.start), MAX(active.end, track->span.end)};
  int64_t start = MAX(asked.start, active.start);
  return (WplSpan){start, MAX(start, MIN(asked.end, active.end))};
}

WplSpan wpl_replay_span_around(WplReport *report, WplTrackId process, WplSpan span, int64_t middle,
                               uint64_t n_nodes)
{
  g_autoptr(GArray) processes = wpl_replay_processes(report, process);
  if (processes->len > WPL_FEW_RANKS)
    g_array_set_size(processes, 1);
  while (wpl_span_length(span) > 2 && wpl_replay_count_nodes(report, processes, span) > n_nodes)
    span = (WplSpan){middle - (middle - span.start) / 2, middle + (span.end - middle) / 2};
  return span;
}

/* By halves, since work may come in bursts. */
static void cut_by_time(WplReport *report, const GArray *processes, WplSpan span, uint64_t n_nodes,
                        GArray *blocks)
{
  if (wpl_span_length(span) < 2 || wpl_replay_count_nodes(report, processes, span) <= n_nodes) {
    g_array_append_val(blocks, span);
    return;
  }
  int64_t middle = span.start + wpl_span_length(span) / 2;
  cut_by_time(report, processes, (WplSpan){span.start, middle}, n_nodes, blocks);
  cut_by_time(report, processes, (WplSpan){middle, span.end}, n_nodes, blocks);
}

static GArray *cut_blocks(WplReport *report, const GArray *processes, const WplSteps *steps,
                          WplSpan span, uint64_t n_nodes)
{
  GArray *blocks = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  uint64_t total = wpl_replay_count_nodes(report, processes, span),
           n_steps = wpl_replay_count_steps(steps, span);
  uint64_t per_step = n_steps ? total / n_steps + 1 : UINT64_MAX;
  uint64_t most = n_steps ? MAX(n_nodes, MAX_BLOCK_NODES) : n_nodes;
  if (processes->len > WPL_FEW_RANKS && n_steps)
    most = MAX(most, per_step);
  if (total <= n_nodes || per_step > most) {
    cut_by_time(report, processes, span, most, blocks);
    return blocks;
  }
  uint64_t per_block = MAX(n_nodes / per_step, MIN(MIN_BLOCK_STEPS, most / per_step)), n_seen = 0;
  int64_t start = span.start;
  for (WplStep step = {0}; wpl_steps_next(steps, &step) && step.span.end < span.end;)
    if (step.span.end > start && ++n_seen % per_block == 0) {
      g_array_append_vals(blocks, &(WplSpan){start, step.span.end}, 1);
      start = step.span.end;
    }
  g_array_append_vals(blocks, &(WplSpan){start, span.end}, 1);
  return blocks;
}

GArray *wpl_replay_blocks(WplReport *report, const WplSteps *steps, WplSpan span, uint64_t n_nodes)
{
  g_autoptr(GArray) processes = wpl_replay_processes(report, steps->process);
  uint64_t n_steps = wpl_replay_count_steps(steps, span);
  if (processes->len > WPL_FEW_RANKS && n_steps &&
      wpl_replay_count_nodes(report, processes, span) / n_steps > WPL_MAX_JOB_NODES)
    g_array_set_size(processes, 1);
  return cut_blocks(report, processes, steps, span, n_nodes);
}

int64_t wpl_replay_lead_in(const WplSteps *steps, WplSpan block)
{
  return steps->main ? MIN(steps->main->median, wpl_span_length(block)) : 0;
}

static int compare_lengths(const void *first, const void *second)
{
  const WplSpan *a = first, *b = second;
  if (wpl_span_length(*a) != wpl_span_length(*b))
    return wpl_span_length(*a) < wpl_span_length(*b) ? -1 : 1;
  return (a->start > b->start) - (a->start < b->start);
}

static guint group_end(const GArray *blocks, guint first, double factor)
{
  const WplSpan *all = (const WplSpan *)(void *)blocks->data;
  guint end = first + 1;
  while (end < blocks->len &&
         (double)wpl_span_length(all[end]) <= (double)wpl_span_length(all[first]) * factor)
    end++;
  return end;
}

static guint count_groups(const GArray *blocks, double factor)
{
  guint count = 0;
  for (guint first = 0; first < blocks->len; first = group_end(blocks, first, factor))
    count++;
  return count;
}

/* A group gets replays by its share of the time, and at least one. */
static void sample_group(WplReport *report, GArray *processes, const WplSteps *steps,
                         const WplProfilerCosts *costs, const WplSpan *group, guint n_blocks,
                         double picks_per_ns, GArray *items)
{
  double time = 0, picked_time = 0;
  for (guint i = 0; i < n_blocks; i++)
    time += (double)wpl_span_length(group[i]);
  guint n_picked = (guint)CLAMP(round(picks_per_ns * time), 1, n_blocks);
  for (guint i = 0; i < n_picked; i++) {
    WplSpan block = group[(2 * i + 1) * (uint64_t)n_blocks / (2 * (uint64_t)n_picked)];
    WplSampled item = {
        wpl_replay_new_of(report, processes, block, wpl_replay_lead_in(steps, block), costs)};
    wpl_replay_find_warmth(item.replay);
    g_array_append_val(items, item);
    picked_time += (double)wpl_span_length(block);
  }
  for (guint i = items->len - n_picked; i < items->len; i++)
    g_array_index(items, WplSampled, i).weight = picked_time > 0 ? time / picked_time : 1;
}

static gboolean leads(WplReport *report, WplTrackId process)
{
  g_autoptr(GArray) owners = wpl_step_owners(report, 0);
  return owners->len > 0 && g_array_index(owners, WplStepOwner, 0).process == process;
}

WplReplaySample *wpl_replay_sample_new(WplReport *report, const WplSteps *steps, WplSpan span,
                                       uint64_t max_nodes)
{
  span = wpl_replay_clamp(report, span);
  WplProfilerCosts costs =
      wpl_profiler_costs(report, steps->process, steps->main ? steps->steady : span);
  g_autoptr(GArray) processes = wpl_replay_processes(report, steps->process);
  /* Each rank gets a sample, so the time would grow with the square of their number. */
  if (processes->len > WPL_FEW_RANKS && !leads(report, steps->process))
    g_array_set_size(processes, 1);
  uint64_t n_nodes = wpl_replay_count_nodes(report, processes, span);
  uint64_t n_steps = wpl_replay_count_steps(steps, span);
  if (processes->len > 1 && n_steps && n_nodes > max_nodes && n_nodes / n_steps > max_nodes / 2)
    n_nodes = wpl_replay_count_nodes(report, g_array_set_size(processes, 1), span);
  gboolean is_short = n_nodes <= max_nodes;
  g_autoptr(GArray) blocks =
      cut_blocks(report, processes, steps, span,
                 is_short ? max_nodes : MIN(BLOCK_NODES, max_nodes / MAX_SAMPLED + 1));
  g_array_sort(blocks, compare_lengths);
  guint n_sampled = (guint)CLAMP(max_nodes / (n_nodes / blocks->len + 1), MIN_SAMPLED, MAX_SAMPLED);
  double factor = ALIKE;
  while (count_groups(blocks, factor) > n_sampled)
    factor *= factor;

  GArray *items = g_array_new(FALSE, FALSE, sizeof(WplSampled));
  for (guint first = 0, end; first < blocks->len; first = end) {
    end = group_end(blocks, first, factor);
    sample_group(report, processes, steps, &costs, &g_array_index(blocks, WplSpan, first),
                 end - first, n_sampled / (double)MAX(wpl_span_length(span), 1), items);
  }
  WplReplaySample *sample = g_new(WplReplaySample, 1);
  *sample = (WplReplaySample){
      .n_items = items->len, .n_steps = n_steps, .measured = wpl_span_length(span)};
  sample->items = (WplSampled *)(void *)g_array_free(items, FALSE);
  for (const WplSampled *item = sample->items; item < sample->items + sample->n_items; item++) {
    sample->unchanged += llround(item->weight * (double)wpl_replay_unchanged(item->replay));
    sample->unprofiled += llround(item->weight * (double)wpl_replay_unprofiled(item->replay));
  }
  return sample;
}

void wpl_replay_sample_scale(WplReplaySample *sample, double factor)
{
  for (size_t i = 0; i < sample->n_items; i++)
    sample->items[i].weight *= factor;
  sample->measured = llround(factor * (double)sample->measured);
  sample->unchanged = llround(factor * (double)sample->unchanged);
  sample->unprofiled = llround(factor * (double)sample->unprofiled);
}

void wpl_replay_sample_free(WplReplaySample *sample)
{
  for (size_t i = 0; i < sample->n_items; i++)
    wpl_replay_free(sample->items[i].replay);
  g_free(sample->items);
  g_free(sample);
}

int64_t wpl_replay_sample_gain(const WplReplaySample *sample, WplEditFunc edit, void *user_data)
{
  double gain = 0;
  for (const WplSampled *item = sample->items; item < sample->items + sample->n_items; item++) {
    g_autoptr(WplEdits) edits = wpl_edits_new(item->replay);
    edit(item->replay, edits, user_data);
    gain += item->weight * (double)(wpl_replay_unprofiled(item->replay) - wpl_edits_run(edits));
  }
  return gain > 0 ? llround(gain) : 0;
}

gboolean wpl_replay_sample_has_launches(const WplReplaySample *sample)
{
  double all = 0, unlaunched = 0;
  for (const WplSampled *item = sample->items; item < sample->items + sample->n_items; item++)
    for (uint32_t id = 0; id < item->replay->n_work; id++) {
      const WplNode *work = wpl_node(item->replay, id);
      double ns = work->is_in_span ? (double)(work->found.event.end - work->found.event.start) : 0;
      all += ns;
      unlaunched += work->launch == WPL_NO_NODE ? ns : 0;
    }
  return all > 0 && unlaunched <= WPL_MAX_UNKNOWN_SHARE * all;
}

/* `edit` is nullable. */
static WplUnsure judge_run(const WplReplaySample *sample, WplEditFunc edit, void *user_data)
{
  double unexplained = 0, by_streams = 0, by_input = 0, whole = (double)sample->unprofiled;
  for (const WplSampled *item = sample->items; item < sample->items + sample->n_items; item++) {
    g_autoptr(WplEdits) edits = wpl_edits_new(item->replay);
    if (edit)
      edit(item->replay, edits, user_data);
    int64_t length = wpl_edits_run(edits);
    g_autoptr(GArray) path = wpl_edits_path(edits);
    for (guint i = 0; i < path->len; i++) {
      const WplPathPart *part = &g_array_index(path, WplPathPart, i);
      unexplained += part->cause == WPL_PATH_UNEXPLAINED ? item->weight * (double)part->ns : 0;
    }
    by_streams +=
        item->weight * (double)(wpl_edits_run_with(edits, WPL_POSSIBLE_STREAMS, length) - length);
    by_input +=
        item->weight * (double)(wpl_edits_run_with(edits, WPL_POSSIBLE_INPUT, length) - length);
  }
  return unexplained > WPL_MAX_UNKNOWN_SHARE * whole  ? WPL_UNSURE_UNEXPLAINED
         : by_streams > WPL_MAX_GUESSED_SHARE * whole ? WPL_UNSURE_STREAMS
         : by_input > WPL_MAX_GUESSED_SHARE * whole   ? WPL_UNSURE_INPUT
                                                      : WPL_SURE;
}

/* Taking out the profiler's cost is a change too, and the gain is counted from there. */
WplUnsure wpl_replay_sample_unsure(const WplReplaySample *sample, WplEditFunc edit, void *user_data)
{
  WplUnsure unsure = judge_run(sample, edit, user_data);
  gboolean has_guesses = FALSE;
  for (size_t i = 0; i < sample->n_items; i++)
    has_guesses |= (sample->items[i].replay->possible & WPL_POSSIBLE_STREAMS) != 0;
  return !unsure && has_guesses && judge_run(sample, NULL, NULL) == WPL_UNSURE_STREAMS
             ? WPL_UNSURE_STREAMS
             : unsure;
}
