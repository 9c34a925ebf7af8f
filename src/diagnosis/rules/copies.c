/* Rules for large copies between the host and the GPU. */
#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "report/vocabulary.h"
#include "semantics/operators/peaks.h"

/* Bytes a second that a kernel reads, on a GPU whose peak is unknown. */
#define USUAL_DEVICE_RATE 1e12

/* Copies in the two directions are alike if they differ by less than one part in this many. */
#define ALIKE_FRACTION 8
#define MANY_COPIES 8
/* With its copies under one part in this many, a trip is about the work on the host. */
#define COPYING_FRACTION 20
/* Pieces that take turns on streams have at most this many copies each, in one direction. */
#define MAX_COPIES_OF_PIECE 16

/* The copies among some stretches, over all the judged time. */
typedef struct {
  double bytes[WPL_N_DETAILS], count;
  double varied_bytes, pageable_bytes;
  int64_t ns, exposed; /* on the GPU; and of that, while no kernel runs */
  int64_t in_line;     /* exposed, on a stream that has kernels too */
  double n_turns;      /* those on another such stream than the copy before, in that direction */
} Traffic;

int64_t wpl_device_pass_ns(const WplSurvey *survey, int64_t bytes)
{
  double rate = WPL_STREAMING_SHARE * wpl_gpu_peaks(survey->lexicon->report, survey->gpu).bytes;
  return (int64_t)((double)bytes / (rate > 0 ? rate : USUAL_DEVICE_RATE) * 1e9);
}

static const WplNode *work_of(const WplSurvey *survey, const WplStretch *copy)
{
  return &survey->items[copy->item].nodes[copy->work];
}

/* The copy's stream, if that has kernels too; else 0. */
static WplTrackId shared_stream(const WplSurvey *survey, const WplStretch *copy)
{
  const WplTrack *stream =
      wpl_lane_track(survey->lexicon->report, work_of(survey, copy)->found.ref.lane);
  return stream->kinds & WPL_KINDS_COMPUTE ? stream->id : 0;
}

static Traffic add_up_copies(const WplSurvey *survey, const WplHabitSum *sum)
{
  Traffic traffic = {0};
  int64_t reach = INT64_MIN;
  WplTrackId latest[WPL_N_DETAILS] = {0};
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *copy = wpl_habit_stretch(sum, i);
    if (copy->work == WPL_NO_NODE)
      continue;
    const WplEvent *event = &work_of(survey, copy)->found.event;
    WplSpan span = {event->start, event->end};
    if (reach > span.start && reach < span.end)
      span.start = reach;
    reach = span.end;
    int64_t exposed =
        wpl_weighted(copy, wpl_lulls_within(survey->items[copy->item].uncomputed, span));
    traffic.bytes[copy->detail] += (double)copy->bytes * copy->weight;
    traffic.varied_bytes += copy->is_varied ? (double)copy->bytes * copy->weight : 0;
    traffic.pageable_bytes += copy->is_pageable ? (double)copy->bytes * copy->weight : 0;
    traffic.count += copy->weight;
    traffic.ns = wpl_add_saturating(traffic.ns, wpl_weighted(copy, span.end - span.start));
    traffic.exposed = wpl_add_saturating(traffic.exposed, exposed);
    WplTrackId stream = shared_stream(survey, copy), before = latest[copy->detail];
    traffic.in_line = wpl_add_saturating(traffic.in_line, stream ? exposed : 0);
    traffic.n_turns += stream && before && stream != before ? copy->weight : 0;
    latest[copy->detail] = stream;
  }
  return traffic;
}

static double bytes_of(const Traffic *traffic)
{
  return traffic->bytes[WPL_DETAIL_NONE] + traffic->bytes[WPL_DETAIL_UPLOAD] +
         traffic->bytes[WPL_DETAIL_DOWNLOAD];
}

static gboolean is_download(const WplStretch *stretch, const void *unused)
{
  return stretch->detail == WPL_DETAIL_DOWNLOAD;
}

static void say_trip_lines(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum,
                           const WplHabitSum *downloads)
{
  wpl_habit_say_where(inquiry, draft, sum);
  const WplCodeLine *line = wpl_line_tally_top(downloads->lines, (double)downloads->time);
  if (!line || line == draft->source)
    return;
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, line);
  wpl_say(draft->summary, _("The copy comes from %s."), phrase);
  draft->source = draft->source ? draft->source : line;
}

/* The host's copy is freed when the next line or turn lets go of it, and the kernel takes up to
 * this long to unmap each byte. */
#define FREEING_NS_PER_BYTE 0.15

/* `last` ends a round trip. */
static void drop_aftermath(const WplSurvey *survey, WplDraft *draft, const WplStretch *last)
{
  const WplStretch *all = (const WplStretch *)(void *)survey->stretches->data;
  double left = 0;
  for (const WplStretch *each = last + 1; each-- > all && each->interlude == last->interlude;)
    if (each->habit == WPL_HABIT_ROUND_TRIP && each->is_pageable && is_download(each, NULL))
      left += FREEING_NS_PER_BYTE * (double)each->bytes;
  for (const WplStretch *each = last + 1;
       each < all + survey->stretches->len && each->interlude == last->interlude; each++) {
    if (each->call != WPL_NO_NODE || each->habit > WPL_HABIT_PREPARING || each->errand)
      continue;
    wpl_fix_drop_time((double)wpl_stretch_length(each) <= left ? draft->likely : draft->best, each);
    left -= (double)wpl_stretch_length(each);
  }
}

/* A host that needs the result keeps the wait that completes the copy, which may be its only
 * one. */
static void stop_blocking(GArray *fix, const WplStretch *copy, gboolean needs_result)
{
  WplStretch own = *copy;
  own.sync = needs_result ? WPL_NO_NODE : own.sync;
  if (!needs_result || (!copy->is_delegated && copy->sync != WPL_NO_NODE))
    wpl_fix_stop_waiting(fix, &own);
}

/* On the GPU, the host's work becomes a pass over the data. If nothing goes back, the host still
 * waits for its small result. */
void wpl_rule_round_trip(WplInquiry *inquiry)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      N_("Leave the data on the GPU, do that work in a kernel, and copy only its result."),
      [WPL_FRAMEWORK_CUPY] = N_("Leave the array on the GPU: use CuPy's own functions, or those of "
                                "cupyx.scipy, and copy only their result."),
      [WPL_FRAMEWORK_JAX] = N_("Leave the array on the GPU: use jax.numpy in place of NumPy, and "
                               "copy only the result."),
      [WPL_FRAMEWORK_PYTORCH] = N_("Leave the tensor on the GPU: do that work with PyTorch's "
                                   "operators there, and copy only the result."),
  };
  const WplSurvey *survey = inquiry->survey;
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_ROUND_TRIP, NULL, NULL);
  if (sum.n_interludes < 2 || !wpl_inquiry_matters(inquiry, sum.time))
    return;
  g_auto(WplHabitSum) downloads = wpl_habit_sum(inquiry, WPL_HABIT_ROUND_TRIP, is_download, NULL);
  Traffic traffic = add_up_copies(survey, &sum);
  gboolean returns = traffic.bytes[WPL_DETAIL_UPLOAD] > 0;
  gboolean is_work = !returns && traffic.ns < sum.time / COPYING_FRACTION;
  WplDraft *draft = wpl_draft_new(inquiry, "host-round-trip",
                                  is_work ? _("Host work on data from the GPU")
                                          : _("Copies to the host that need not happen"),
                                  WPL_DEPTH_ROOT);
  draft->cost = sum.worst;
  draft->cost.ns = wpl_add_saturating(sum.idle, traffic.exposed);
  for (guint i = 0; i < sum.stretches->len; i++) {
    const WplStretch *stretch = wpl_habit_stretch(&sum, i);
    stop_blocking(draft->likely, stretch, !returns);
    wpl_fix_stop_waiting(draft->best, stretch);
    wpl_fix_drop_time(draft->likely, stretch);
    if (i + 1 == sum.stretches->len ||
        wpl_habit_stretch(&sum, i + 1)->interlude != stretch->interlude)
      drop_aftermath(survey, draft, stretch);
    if (stretch->work == WPL_NO_NODE)
      continue;
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_DURATION, stretch->item, stretch->work,
                                         .ns = wpl_device_pass_ns(survey, stretch->bytes)});
    wpl_fix_add(draft->best, (WplEdit){WPL_EDIT_REMOVE, stretch->item, stretch->work});
  }
  wpl_say(
      draft->summary,
      returns ? _("The program copies %s to the host %s, works on it there and copies it back. "
                  "The GPU computes nothing for %s.")
              : _("The program copies %s to the host %s, and the GPU computes nothing for %s."),
      wpl_format_bytes(traffic.bytes[WPL_DETAIL_DOWNLOAD] / MAX(1, downloads.n_interludes)).text,
      wpl_inquiry_times(inquiry, downloads.n_interludes).text,
      wpl_inquiry_time(inquiry, draft->cost.ns).text);
  say_trip_lines(inquiry, draft, &sum, &downloads);
  g_string_assign(draft->cure, wpl_advice(inquiry, cures));
  if (is_work)
    wpl_say(draft->cure, _("The copy itself is quick. If the host must do that work, as when it "
                           "saves the data, make it cheaper or hand it to another thread."));
  else if (!returns)
    wpl_say(draft->cure,
            traffic.pageable_bytes > traffic.bytes[WPL_DETAIL_DOWNLOAD] / 2
                ? _("If the host needs all of it, copy less often, or into pinned memory without "
                    "waiting.")
                : _("If the host needs all of it, copy less often, or let another thread wait for "
                    "it and work on it."));
}

/* Bytes a nanosecond from pinned memory: what PCIe 5, 4 or 3 carries, by the GPU's generation. */
static double pinned_rate(const WplInquiry *inquiry)
{
  WplReport *report = inquiry->lexicon->report;
  g_autofree WplArgs *args =
      wpl_report_args(report, wpl_report_track(report, inquiry->survey->gpu)->args);
  int64_t major = wpl_args_int(args, WPL_ARG_COMPUTE_MAJOR, 8);
  return major >= 9 ? 54 : major == 8 ? 25 : 12.5;
}

static gboolean is_pageable(const WplStretch *stretch, const void *wanted)
{
  return !stretch->is_pageable == !wanted && !stretch->is_repeated;
}

/* Where the trace doesn't say what the bytes are. */
static void say_if_needless(WplDraft *draft, const Traffic *traffic)
{
  double up = traffic->bytes[WPL_DETAIL_UPLOAD], down = traffic->bytes[WPL_DETAIL_DOWNLOAD];
  if (up > 0 && MAX(up, down) - MIN(up, down) < up / ALIKE_FRACTION)
    wpl_say(draft->cure, _("If what goes to the GPU is what came from it, leave it there."));
  else if (up > down && traffic->varied_bytes < up / 2)
    wpl_say(draft->cure, _("If the data is the same each time, upload it once, before the loop."));
}

static WplDraft *draft_copies(WplInquiry *inquiry, const WplHabitSum *sum, const Traffic *traffic,
                              const char *rule, const char *title)
{
  WplDraft *draft = wpl_draft_new(inquiry, rule, title, WPL_DEPTH_MEANS);
  draft->min_share = WPL_MIN_SHARE_OF_USUAL;
  draft->cost = sum->worst;
  draft->cost.ns = wpl_add_saturating(sum->idle, traffic->exposed);
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *copy = wpl_habit_stretch(sum, i);
    wpl_fix_stop_waiting(draft->best, copy);
    wpl_fix_add(draft->best, (WplEdit){WPL_EDIT_REMOVE, copy->item, copy->work});
  }
  return draft;
}

static gboolean is_repeated(const WplStretch *stretch, const void *unused)
{
  return stretch->is_repeated;
}

static void judge_repeats(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_COPYING, is_repeated, NULL);
  Traffic traffic = add_up_copies(inquiry->survey, &sum);
  if (traffic.count < 2 || !wpl_inquiry_matters(inquiry, MAX(sum.time, traffic.ns)))
    return;
  WplDraft *draft = draft_copies(inquiry, &sum, &traffic, "repeated-upload",
                                 _("The same data is uploaded again and again"));
  g_array_append_vals(draft->likely, draft->best->data, draft->best->len);
  for (guint i = 0; i < sum.stretches->len; i++)
    wpl_fix_drop_time(draft->likely, wpl_habit_stretch(&sum, i));
  wpl_say(draft->summary,
          _("The program uploads %s at a time, %s, which takes %s. Samples of the data are the "
            "same each time."),
          wpl_format_bytes(bytes_of(&traffic) / traffic.count).text,
          wpl_inquiry_times(inquiry, traffic.count).text,
          wpl_inquiry_time(inquiry, MAX(sum.time, traffic.ns)).text);
  wpl_habit_say_where(inquiry, draft, &sum);
  wpl_say(draft->cure, inquiry->framework == WPL_FRAMEWORK_JAX
                           ? _("Upload it once, before the loop, with jax.device_put.")
                           : _("Upload it once, before the loop, and keep it on the GPU."));
  wpl_say(draft->cure, _("Samples miss small changes. If there are any, upload only those."));
  wpl_say(draft->cure, _("If this is placeholder data, copy the real data from pinned memory, "
                         "without blocking, while the GPU works."));
}

static void judge_pageable(WplInquiry *inquiry)
{
  static const char *const cures[WPL_N_FRAMEWORKS] = {
      N_("Pin the host buffers with cudaMallocHost or cudaHostRegister, and copy with "
         "cudaMemcpyAsync."),
      [WPL_FRAMEWORK_CUPY] = N_("Keep the host's arrays in pinned memory, from "
                                "cupyx.empty_pinned, and copy on a stream."),
      [WPL_FRAMEWORK_JAX] = N_("Send the next batch ahead of its step, with jax.device_put."),
      [WPL_FRAMEWORK_PYTORCH] = N_("Keep the host's tensors in pinned memory (pin_memory), and "
                                   "copy them with non_blocking=True."),
  };
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_COPYING, is_pageable, inquiry);
  Traffic traffic = add_up_copies(inquiry->survey, &sum);
  if (traffic.count < 2 || !wpl_inquiry_matters(inquiry, MAX(sum.time, traffic.ns)))
    return;
  WplDraft *draft =
      draft_copies(inquiry, &sum, &traffic, "pageable-copy", _("Copies of pageable memory"));
  double rate = pinned_rate(inquiry);
  for (guint i = 0; i < sum.stretches->len; i++) {
    const WplStretch *copy = wpl_habit_stretch(&sum, i);
    stop_blocking(draft->likely, copy, copy->detail != WPL_DETAIL_UPLOAD);
    wpl_fix_drop_time(draft->likely, copy);
    if (copy->bytes > 0)
      wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_DURATION, copy->item, copy->work,
                                           .ns = (int64_t)((double)copy->bytes / rate)});
  }
  wpl_say(draft->summary,
          _("Copies to or from pageable memory block the host for %s; they happen %s."),
          wpl_inquiry_time(inquiry, sum.time).text, wpl_inquiry_times(inquiry, traffic.count).text);
  wpl_habit_say_where(inquiry, draft, &sum);
  if (bytes_of(&traffic) > 0)
    wpl_say(
        draft->summary, _("A copy moves %s on average, at %s/s."),
        wpl_format_bytes(bytes_of(&traffic) / traffic.count).text,
        wpl_format_bytes(bytes_of(&traffic) * 1e9 / MAX(1, (double)traffic.ns + (double)sum.idle))
            .text);
  g_string_assign(draft->cure, wpl_advice(inquiry, cures));
  if (traffic.count >= MANY_COPIES * sum.n_interludes)
    wpl_say(draft->cure, _("Gather the pieces, and copy them at once."));
  say_if_needless(draft, &traffic);
}

/* How long the kernels run in all. */
static int64_t computing_time(const WplSurvey *survey)
{
  double ns = 0;
  for (const WplSurveyed *item = survey->items; item < survey->items + survey->n_items; item++) {
    WplSpan span = wpl_replay_span(item->replay);
    ns += item->weight * (double)(span.end - span.start - wpl_lulls_within(item->uncomputed, span));
  }
  return (int64_t)MIN(ns, (double)WPL_MAX_TIME);
}

static const char *advise_overlap(const WplInquiry *inquiry, const Traffic *traffic)
{
  if (inquiry->framework == WPL_FRAMEWORK_JAX)
    return _("Send the next batch ahead of its step, with jax.device_put.");
  if (traffic->in_line <= traffic->exposed / 2)
    return _("The copies have a stream of their own already. Start each one piece ahead, into a "
             "second buffer, and don't wait for it until it is needed.");
  gboolean take_turns = MAX_COPIES_OF_PIECE * traffic->n_turns >= traffic->count;
  if (take_turns && wpl_replay_is_serial(inquiry->survey->items->replay))
    return _("The pieces have several streams already, but those only run one after another. The "
             "default stream does that: its work waits for all others, and they for it. Give that "
             "work a stream too, or create the streams with cudaStreamNonBlocking.");
  if (take_turns)
    return _("The pieces take turns on several streams already, but too few are under way at "
             "once. Add a buffer, and wait for a piece only when its buffer is needed again.");
  return _("Copy the next piece on a second stream, without blocking, while the kernels work on "
           "this one.");
}

static void judge_overlap(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_COPYING, is_pageable, NULL);
  Traffic traffic = add_up_copies(inquiry->survey, &sum);
  int64_t hidden = traffic.ns - traffic.exposed, computing = computing_time(inquiry->survey);
  if (traffic.count < 2 || !wpl_inquiry_matters(inquiry, traffic.exposed) ||
      hidden >= MIN(traffic.ns, computing) / 2)
    return;
  WplDraft *draft = draft_copies(inquiry, &sum, &traffic, "copy-not-overlapped",
                                 _("Copies that overlap no kernel"));
  for (guint i = 0; i < sum.stretches->len; i++) {
    const WplStretch *copy = wpl_habit_stretch(&sum, i);
    wpl_fix_stop_waiting(draft->likely, copy);
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_OVERLAP, copy->item, copy->work});
  }
  /* A pipeline that overlaps its pieces can't wait for each. */
  g_auto(WplHabitSum) waits = wpl_habit_sum(inquiry, WPL_HABIT_SYNCHRONIZING, NULL, NULL);
  for (guint i = 0; i < waits.stretches->len; i++)
    wpl_fix_stop_waiting(draft->likely, wpl_habit_stretch(&waits, i));
  wpl_say(draft->summary,
          _("Copies take %s while no kernel runs. Only %s of the kernels' time "
            "overlaps a copy."),
          wpl_inquiry_time(inquiry, traffic.exposed).text, WPL_SHARE(hidden, computing));
  wpl_habit_say_where(inquiry, draft, &sum);
  g_string_assign(draft->cure, advise_overlap(inquiry, &traffic));
  say_if_needless(draft, &traffic);
}

void wpl_rule_copies(WplInquiry *inquiry)
{
  if (inquiry->survey->n_items == 0)
    return;
  judge_repeats(inquiry);
  judge_pageable(inquiry);
  judge_overlap(inquiry);
}
