/* Finds the stretches between two kernel launches that are parts of one thing. */
#include "diagnosis/survey/survey-private.h"

/* What is at least one part in this many of some time can explain the rest of it. */
#define TELLING_FRACTION 10
/* A copy of no more than this reads a single number. */
#define MAX_SCALAR_BYTES 16
/* Data that comes back is of about the size that it left with. */
#define MAX_SIZE_RATIO 16
/* A sample stands for what is this near to it. */
#define MAX_SAMPLE_AGE_NS 3000000

typedef struct {
  WplSurvey *survey;
  WplStretch *first, *end;
} Interlude;

static gboolean is_bulk_download(const WplStretch *stretch)
{
  return stretch->habit == WPL_HABIT_COPYING && stretch->detail == WPL_DETAIL_DOWNLOAD;
}

/* What says nothing of its purpose, and so may serve that of `anchor`. */
static gboolean may_serve(const WplStretch *stretch, WplHabit anchor)
{
  switch (stretch->habit) {
  case WPL_HABIT_LAUNCHING:
    return stretch->call == WPL_NO_NODE;
  case WPL_HABIT_COMPUTING:
  case WPL_HABIT_READING:
  case WPL_HABIT_LOCKING:
  case WPL_HABIT_WRITING:
    return stretch->habit != anchor;
  case WPL_HABIT_AWAITING_INPUT:
    return !stretch->errand;
  case WPL_HABIT_PREEMPTED:
    return stretch->detail == WPL_DETAIL_UNEXPLAINED;
  case WPL_HABIT_SUBPROCESS:
  case WPL_HABIT_ALLOCATING:
    return anchor == WPL_HABIT_COMPILING;
  default:
    return is_bulk_download(stretch) && (anchor == WPL_HABIT_SAVING || anchor == WPL_HABIT_WRITING);
  }
}

typedef struct {
  const WplStretch *first, *last, *longest;
  const WplStretch *download; /* the first large one before the last of them; nullable */
  int64_t ns;
} Anchors;

static Anchors find_anchors(const Interlude *interlude, WplHabit habit)
{
  Anchors anchors = {0};
  const WplStretch *download = NULL;
  for (const WplStretch *each = interlude->first; each < interlude->end; each++) {
    download = !download && is_bulk_download(each) ? each : download;
    if (each->habit != habit)
      continue;
    anchors.first = anchors.first ? anchors.first : each;
    anchors.last = each;
    anchors.download = download;
    anchors.ns += wpl_stretch_length(each);
    if (!anchors.longest || (each->line && !anchors.longest->line) ||
        (each->line && wpl_stretch_length(each) > wpl_stretch_length(anchors.longest)))
      anchors.longest = each;
  }
  return anchors;
}

/* It is on the anchors' line; or among them, and on no other line; or it makes what they write. */
static gboolean belongs(const WplStretch *stretch, const Anchors *anchors)
{
  WplHabit habit = anchors->first->habit;
  if (!may_serve(stretch, habit))
    return FALSE;
  if (stretch->line && stretch->line == anchors->longest->line)
    return TRUE;
  if (stretch > anchors->last)
    return FALSE;
  return (anchors->download && stretch >= anchors->download &&
          may_serve(anchors->download, habit)) ||
         (stretch > anchors->first && !stretch->line);
}

/* Library code says what all of a line is for. A mere call of send() doesn't: the line may be there
 * for the answer. */
static gboolean is_telling(const Interlude *interlude, const WplStretch *anchor)
{
  return anchor->errand && (anchor->habit != WPL_HABIT_WRITING || !anchor->name ||
                            anchor->name->kind != WPL_KIND_OSRT ||
                            wpl_errand_of_stack(interlude->survey->errands, anchor->stack, NULL));
}

static void absorb(const Interlude *interlude, WplHabit habit)
{
  Anchors anchors = find_anchors(interlude, habit);
  if (!anchors.first)
    return;
  WplStretch download = anchors.download ? *anchors.download : (WplStretch){0};
  g_autoptr(GPtrArray) members = g_ptr_array_new();
  int64_t ns = anchors.ns;
  for (WplStretch *each = interlude->first; each < interlude->end; each++)
    if (belongs(each, &anchors)) {
      g_ptr_array_add(members, each);
      ns += wpl_stretch_length(each);
    }
  if (anchors.ns < ns / TELLING_FRACTION && !is_telling(interlude, anchors.longest))
    return;
  if (anchors.ns < ns / TELLING_FRACTION && download.bytes && habit == WPL_HABIT_WRITING)
    return;
  for (guint i = 0; i < members->len; i++) {
    WplStretch *member = members->pdata[i];
    member->habit = habit;
    member->errand = anchors.longest->errand;
    member->is_elsewhere = FALSE;
    if (habit == WPL_HABIT_SAVING || !member->line)
      member->line = anchors.longest->line;
  }
  for (WplStretch *each = interlude->first; each < interlude->end; each++)
    if (habit == WPL_HABIT_WRITING && each->habit == habit && !each->line)
      each->line = anchors.longest->line;
}

static gboolean is_copy(const WplStretch *stretch, WplDetail direction)
{
  return stretch->detail == direction &&
         (stretch->habit == WPL_HABIT_COPYING || stretch->habit == WPL_HABIT_SYNCHRONIZING ||
          stretch->habit == WPL_HABIT_LAUNCHING);
}

static gboolean is_host_work(const WplStretch *stretch)
{
  return stretch->call == WPL_NO_NODE &&
         (stretch->habit == WPL_HABIT_COMPUTING || stretch->habit == WPL_HABIT_LAUNCHING ||
          (stretch->habit == WPL_HABIT_PREPARING && stretch->errand == WPL_ERRAND_DECODE));
}

/* Of two functions on one line, the later may be in the loop's next turn. */
static WplOrder order_of(const Interlude *interlude, const WplStretch *a, const WplStretch *b)
{
  WplOrder order = wpl_errands_order(interlude->survey->errands, a->stack, b->stack);
  return order == WPL_ORDER_BESIDE ? WPL_ORDER_UNKNOWN : order;
}

/* The last upload that the program's text puts after the download. On the same line, that needs
 * host work in between: `model(x.cuda()).cpu()` is no round trip. */
static WplStretch *find_return(const Interlude *interlude, const WplStretch *download)
{
  WplStretch *found = NULL;
  gboolean has_worked = FALSE, has_left = FALSE;
  for (WplStretch *each = interlude->first + (download - interlude->first) + 1;
       each < interlude->end; each++) {
    if (is_host_work(each)) {
      has_worked |= each->line && each->line == download->line;
      WplOrder place = has_left ? WPL_ORDER_UNKNOWN : order_of(interlude, download, each);
      has_left |= place == WPL_ORDER_BEFORE || place == WPL_ORDER_AFTER;
    }
    if (!is_copy(each, WPL_DETAIL_UPLOAD) || each->bytes <= MAX_SCALAR_BYTES ||
        each->bytes / MAX_SIZE_RATIO > download->bytes)
      continue;
    WplOrder order = order_of(interlude, download, each);
    if (order == WPL_ORDER_BEFORE || (order == WPL_ORDER_SAME && has_worked && !has_left))
      found = each;
  }
  return found;
}

static gboolean joins_trip(const WplStretch *stretch)
{
  return is_host_work(stretch) || is_copy(stretch, WPL_DETAIL_UPLOAD) ||
         is_copy(stretch, WPL_DETAIL_DOWNLOAD) ||
         (stretch->habit == WPL_HABIT_SYNCHRONIZING && stretch->name &&
          stretch->name->kind != WPL_KIND_API);
}

/* The end of the host's work on what was downloaded, as far as that is in this turn of the loop.
 * Where stacks can't tell, an upload means that the work may be for that. */
static WplStretch *find_use(const Interlude *interlude, WplStretch *download, int64_t *ns)
{
  WplStretch *end = download + 1;
  gboolean is_sure = FALSE;
  *ns = 0;
  for (WplStretch *each = download + 1; each < interlude->end; each++) {
    if (is_copy(each, WPL_DETAIL_UPLOAD)) {
      *ns = is_sure ? *ns : 0;
      break;
    }
    WplOrder order = each->line ? order_of(interlude, download, each) : WPL_ORDER_UNKNOWN;
    if (order == WPL_ORDER_AFTER || (each->line && download->line && order == WPL_ORDER_UNKNOWN))
      break;
    if (!joins_trip(each))
      continue;
    is_sure |= order != WPL_ORDER_UNKNOWN;
    *ns += is_host_work(each) ? wpl_stretch_length(each) : 0;
    end = each + 1;
  }
  return end;
}

static void find_round_trip(const Interlude *interlude)
{
  WplStretch *download = interlude->first;
  while (download < interlude->end &&
         !(is_copy(download, WPL_DETAIL_DOWNLOAD) && download->bytes > MAX_SCALAR_BYTES))
    download++;
  if (download == interlude->end)
    return;
  WplStretch *end = find_return(interlude, download);
  if (end) {
    end++;
  } else {
    while (download < interlude->end && !is_bulk_download(download))
      download++;
    if (download == interlude->end || download->work == WPL_NO_NODE)
      return;
    int64_t use;
    end = find_use(interlude, download, &use);
    const WplEvent *copy =
        &interlude->survey->items[download->item].nodes[download->work].found.event;
    if (use <= (copy->end - copy->start) / TELLING_FRACTION)
      return;
  }
  for (WplStretch *each = download; each < end; each++)
    if (joins_trip(each))
      each->habit = WPL_HABIT_ROUND_TRIP;
}

/* Host work that the program's text puts before an upload prepares that. */
static void find_preparation(const Interlude *interlude)
{
  const WplStretch *upload = NULL;
  gboolean prepares = FALSE;
  for (WplStretch *each = interlude->end; each-- > interlude->first;) {
    if (is_copy(each, WPL_DETAIL_UPLOAD) && each->bytes > MAX_SCALAR_BYTES) {
      upload = each;
    } else if (upload && each->habit == WPL_HABIT_COMPUTING) {
      WplOrder order = wpl_errands_order(interlude->survey->errands, each->stack, upload->stack);
      prepares = each->line ? order != WPL_ORDER_UNKNOWN && order != WPL_ORDER_AFTER : prepares;
      each->habit = prepares ? WPL_HABIT_PREPARING : each->habit;
    }
  }
}

/* Reading, decoding and computing take turns for each sample of a batch. But all that a DataLoader
 * does has it on the stack. */
static void complete_preparation(const Interlude *interlude)
{
  Anchors anchors = find_anchors(interlude, WPL_HABIT_PREPARING);
  if (!anchors.first)
    return;
  WplErrand errand = anchors.longest->errand;
  gboolean is_loader = errand == WPL_ERRAND_DATASET || errand == WPL_ERRAND_SAMPLER;
  for (WplStretch *each = interlude->first; each < anchors.last; each++)
    if (each > anchors.first &&
        (each->habit == WPL_HABIT_COMPUTING || each->habit == WPL_HABIT_READING) &&
        (!is_loader || !each->line)) {
      each->habit = WPL_HABIT_PREPARING;
      each->errand = errand;
    }
}

static gboolean can_go(const WplStretch *stretch)
{
  return (stretch->habit >= WPL_HABIT_PREPARING && stretch->habit <= WPL_HABIT_SUBPROCESS) ||
         stretch->habit == WPL_HABIT_ROUND_TRIP;
}

/* Time without a core goes with the work that it interrupted, unless that is next to nothing. */
static void absorb_preemption(const Interlude *interlude)
{
  double by_habit[WPL_N_HABITS] = {0};
  for (const WplStretch *each = interlude->first; each < interlude->end; each++)
    by_habit[each->habit] += (double)wpl_stretch_length(each);
  for (WplStretch *each = interlude->first + 1; each < interlude->end; each++) {
    const WplStretch *before = each - 1;
    if (each->habit != WPL_HABIT_PREEMPTED || !can_go(before) ||
        before->span.end < each->span.start ||
        TELLING_FRACTION * by_habit[before->habit] < (double)wpl_stretch_length(each))
      continue;
    each->habit = before->habit;
    each->errand = before->errand;
    each->line = before->line;
    each->detail = WPL_DETAIL_CORELESS;
  }
}

static gboolean may_be_unsampled(const WplStretch *stretch)
{
  return stretch->call == WPL_NO_NODE && !stretch->line && !stretch->errand &&
         (stretch->habit == WPL_HABIT_COMPUTING ||
          (!stretch->stack &&
           (stretch->habit == WPL_HABIT_READING || stretch->habit == WPL_HABIT_WRITING)));
}

/* Short OS calls have no stack, and cut the time between them into pieces that mostly have no
 * sample. Each is taken for the line of the sample before it, or with -1 of that after it. */
static void spread_lines(const Interlude *interlude, int direction)
{
  const WplStretch *sampled = NULL;
  ptrdiff_t count = interlude->end - interlude->first;
  for (ptrdiff_t i = 0; i < count; i++) {
    WplStretch *each = interlude->first + (direction > 0 ? i : count - 1 - i);
    if (each->call != WPL_NO_NODE) {
      sampled = NULL;
    } else if (each->line && each->habit == WPL_HABIT_COMPUTING && !each->is_imputed) {
      sampled = each;
    } else if (sampled && may_be_unsampled(each) &&
               MAX(each->span.end - sampled->span.end, sampled->span.start - each->span.start) <=
                   MAX_SAMPLE_AGE_NS) {
      each->line = sampled->line;
      each->stack = sampled->stack;
      each->errand = sampled->errand;
      each->is_imputed = TRUE;
    }
  }
}

/* A line that mostly computes, such as an import, is not held up by the few reads within it. */
static void absorb_minor_reads(const Interlude *interlude)
{
  Anchors reads = find_anchors(interlude, WPL_HABIT_READING);
  const WplCodeLine *line = reads.first ? reads.longest->line : NULL;
  int64_t computing = 0;
  for (const WplStretch *each = interlude->first; line && each < interlude->end; each++)
    if (each->habit == WPL_HABIT_COMPUTING && each->line == line)
      computing += wpl_stretch_length(each);
  for (WplStretch *each = interlude->first; computing > 2 * reads.ns && each < interlude->end;
       each++)
    if (each->habit == WPL_HABIT_READING && (!each->line || each->line == line))
      each->habit = WPL_HABIT_COMPUTING;
}

/* What has no stack belongs to the errand around it. So does what has only the wider errand `part`;
 * with `reaches_on`, also afterwards. */
static void complete_input(const Interlude *interlude, WplErrand errand, WplErrand part,
                           gboolean reaches_on)
{
  const WplStretch *first = NULL, *last = NULL;
  for (const WplStretch *each = interlude->first; each < interlude->end; each++)
    if (each->errand == errand) {
      first = first ? first : each;
      last = each;
    }
  for (WplStretch *each = interlude->first; first && each < interlude->end; each++) {
    gboolean is_within = each > first && each < last;
    gboolean is_wider = part && each->errand == part;
    gboolean is_unknown =
        each->call == WPL_NO_NODE && !each->stack && may_serve(each, WPL_HABIT_AWAITING_INPUT);
    if ((is_wider && reaches_on) || (is_within && (is_wider || is_unknown))) {
      each->habit = WPL_HABIT_AWAITING_INPUT;
      each->errand = errand;
      each->line = each->line && !each->is_elsewhere ? each->line : last->line;
      each->is_elsewhere = FALSE;
    }
  }
}

void wpl_survey_interlude(WplSurvey *survey, size_t first)
{
  static const WplHabit anchors[] = {WPL_HABIT_COMPILING, WPL_HABIT_SAVING, WPL_HABIT_SUBPROCESS,
                                     WPL_HABIT_WRITING};
  Interlude interlude = {survey, wpl_stretch_at(survey, first),
                         wpl_stretch_at(survey, survey->stretches->len)};
  if (interlude.end - interlude.first < 2)
    return;
  /* Workers that have just begun need time for their first batch. */
  complete_input(&interlude, WPL_ERRAND_WORKERS, WPL_ERRAND_LOADER, TRUE);
  complete_input(&interlude, WPL_ERRAND_RECEIVE, WPL_ERRAND_LOADER, FALSE);
  complete_input(&interlude, WPL_ERRAND_REQUEST, WPL_ERRAND_NONE, FALSE);
  spread_lines(&interlude, 1);
  spread_lines(&interlude, -1);
  for (size_t i = 0; i < G_N_ELEMENTS(anchors); i++)
    absorb(&interlude, anchors[i]);
  find_round_trip(&interlude);
  find_preparation(&interlude);
  complete_preparation(&interlude);
  absorb_minor_reads(&interlude);
  absorb_preemption(&interlude);
}
