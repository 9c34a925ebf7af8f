/* Replays that stand for a whole run. A short run is replayed whole. A long one is cut into blocks
 * of a few steps, which are grouped by their length; some of each group are replayed, and weighted
 * by the group's time. So a checkpoint in every 25th step counts as often as it happens. */
#pragma once

#include "diagnosis/replay/replay.h"
#include "semantics/steps/steps.h"

/* For a single sample. */
#define WPL_USUAL_SAMPLE_NODES 200000

typedef struct {
  WplReplay *replay;
  double weight; /* how many times its span counts */
} WplSampled;

typedef struct {
  WplSampled *items;
  size_t n_items;
  uint64_t n_steps; /* within the span; 0 with none */
  /* Of the whole span: its length, and that as wpl_replay_unchanged() and _unprofiled() give it. */
  int64_t measured, unchanged, unprofiled;
} WplReplaySample;

/* For `span`, which is usually steps->steady. `steps` names the process, and may have no steps. A
 * span with no more calls and work than `max_nodes` is replayed whole, and a sample has about that
 * many at most, as far as the steps allow. Other ranks are left out if a step of them all would
 * take much of that. */
WplReplaySample *wpl_replay_sample_new(WplReport *report, const WplSteps *steps, WplSpan span,
                                       uint64_t max_nodes);
/* Lets it stand for a span that is so many times as long. */
void wpl_replay_sample_scale(WplReplaySample *sample, double factor);
void wpl_replay_sample_free(WplReplaySample *sample);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplReplaySample, wpl_replay_sample_free)

typedef void (*WplEditFunc)(const WplReplay *replay, WplEdits *edits, void *user_data);

/* How much shorter than `unprofiled` the whole span is with the edits that `edit` makes to each
 * replay. It is never negative. */
int64_t wpl_replay_sample_gain(const WplReplaySample *sample, WplEditFunc edit, void *user_data);

/* Why a trace can't tell what some edits gain. */
typedef enum {
  WPL_SURE,
  WPL_UNSURE_LAUNCHES,    /* it lacks them, or their work */
  WPL_UNSURE_UNEXPLAINED, /* the changed run waits for what it doesn't show */
  WPL_UNSURE_STREAMS,     /* the gain depends on edges that it neither shows nor rules out */
  WPL_UNSURE_INPUT,
} WplUnsure;

/* Without them, no edits can be judged. */
gboolean wpl_replay_sample_has_launches(const WplReplaySample *sample);
/* The other reasons. Their shares are of the unchanged run, as a gain's is. `edit` is nullable. */
WplUnsure wpl_replay_sample_unsure(const WplReplaySample *sample, WplEditFunc edit,
                                   void *user_data);

/* Of WplSpan: `span` in consecutive pieces of about `n_nodes` calls and pieces of work. They end
 * with steps, unless a step is larger than that. */
GArray *wpl_replay_blocks(WplReport *report, const WplSteps *steps, WplSpan span, uint64_t n_nodes);

/* `span` if it has at most `n_nodes` calls and pieces of work; else such a part of it, around
 * `middle`. */
WplSpan wpl_replay_span_around(WplReport *report, WplTrackId process, WplSpan span, int64_t middle,
                               uint64_t n_nodes);

/* The last step ends with its work, and lacks what the host does after that in the others. This
 * gives `span` without it if that is much, unless it is long even so and thus holds something of
 * its own. */
WplSpan wpl_replay_whole_steps(const WplSteps *steps, WplSpan span);

/* `asked`, as far as it holds the process's GPU work; for WPL_SPAN_ALL, the steady steps if there
 * are any, without a last one that lacks much of its time. */
WplSpan wpl_replay_choose_span(WplReport *report, const WplSteps *steps, WplSpan asked);

/* Those whose middle is in `span`. */
uint64_t wpl_replay_count_steps(const WplSteps *steps, WplSpan span);

/* What wpl_replay_new() should be given with these steps. */
int64_t wpl_replay_lead_in(const WplSteps *steps, WplSpan block);
