#include "diagnosis/idle/excerpts.h"

#include "base/compare.h"
#include "report/cursor.h"
#include "report/totals.h"

#include <math.h>

/* With fewer events in the report, or fewer blocks on the GPU, a whole walk takes a few seconds. */
#define MIN_REPORT_EVENTS 50000000
#define MIN_BLOCKS 400
/* The excerpts cost about as much as one block in this many, and at least as much as that many. */
#define WANTED_FRACTION 24
#define MIN_WANTED 128
/* For each one that is wanted: the blocks, the longest gaps and the other long gaps to take. A gap
 * costs a quarter of a block. */
#define BLOCKS_TAKEN 0.5
#define LONGEST_GAPS_TAKEN 0.5
#define OTHER_GAPS_TAKEN 1.5
#define MIN_TAKEN_OF_GROUP 4
/* The first of a zone may hold nothing but the end of a gap. */
#define N_LEADING_BLOCKS 2
/* Times are alike while they lie between the same two powers of this. */
#define ALIKE 1.5
/* A gap is long from this part of the mean block's idle time on, which bounds their number. */
#define LONG_GAP_FRACTION 8

/* A block without its long gaps, or one of those. */
typedef struct {
  WplSpan span;
  int64_t idle, busy, count;
  int64_t long_gap; /* as in WplGpuExcerpt */
  uint32_t group;
  uint8_t stands_alone, follows_work;
} Piece;

static int compare_idlest_first(const void *first, const void *second)
{
  return WPL_COMPARE(((const Piece *)second)->idle, ((const Piece *)first)->idle);
}

static int compare_groups(const void *first, const void *second)
{
  const Piece *a = first, *b = second;
  return a->group != b->group ? WPL_COMPARE(a->group, b->group)
                              : WPL_COMPARE(a->span.start, b->span.start);
}

static int compare_starts(const void *first, const void *second)
{
  return WPL_COMPARE(((const WplGpuExcerpt *)first)->span.start,
                     ((const WplGpuExcerpt *)second)->span.start);
}

size_t wpl_excerpts_wanted(WplReport *report, WplTrackId gpu, WplSpan span)
{
  if (wpl_report_n_events(report) < MIN_REPORT_EVENTS)
    return 0;
  g_autoptr(GArray) blocks =
      wpl_report_lane_blocks(report, wpl_report_track(report, gpu)->first_lane, span);
  return blocks->len < MIN_BLOCKS ? 0 : MAX(MIN_WANTED, blocks->len / WANTED_FRACTION);
}

static GArray *cut_blocks(WplReport *report, WplLaneId busy, WplSpan span, WplSpan judged)
{
  GArray *blocks = g_array_new(FALSE, FALSE, sizeof(Piece));
  const int64_t edges[] = {span.start, CLAMP(judged.start, span.start, span.end),
                           CLAMP(judged.end, span.start, span.end), span.end};
  for (uint32_t zone = 0; zone + 1 < G_N_ELEMENTS(edges); zone++) {
    g_autoptr(GArray) stored =
        wpl_report_lane_blocks(report, busy, (WplSpan){edges[zone], edges[zone + 1]});
    for (guint i = 0; i < stored->len; i++) {
      const WplLaneBlock *each = &g_array_index(stored, WplLaneBlock, i);
      Piece block = {each->span,
                     wpl_span_length(each->span) - each->covered,
                     each->covered,
                     (int64_t)each->n_events,
                     INT64_MAX,
                     zone,
                     .stands_alone = i < N_LEADING_BLOCKS};
      g_array_append_val(blocks, block);
    }
  }
  return blocks;
}

static void move_long_gaps(WplReport *report, WplLaneId busy, Piece *block, GArray *gaps)
{
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(report, busy, block->span);
  for (WplSpan last = {block->span.start, block->span.start};;) {
    const WplEvent *next = wpl_cursor_next(&cursor);
    WplSpan gap = {last.end, next ? next->start : block->span.end};
    if (wpl_span_length(gap) >= block->long_gap) {
      Piece piece = {gap, wpl_span_length(gap), .long_gap = INT64_MAX, .group = block->group,
                     .follows_work = last.start < last.end};
      g_array_append_val(gaps, piece);
      block->idle -= MIN(block->idle, piece.idle);
    }
    if (!next)
      return;
    last = (WplSpan){next->start, next->end};
  }
}

/* Only blocks that are idler than the median one are read. What the others hold is usual. */
static GArray *find_long_gaps(WplReport *report, WplLaneId busy, GArray *blocks)
{
  GArray *gaps = g_array_new(FALSE, FALSE, sizeof(Piece));
  g_array_sort(blocks, compare_idlest_first);
  Piece *all = (Piece *)(void *)blocks->data;
  int64_t idle = 0, median = all[blocks->len / 2].idle;
  for (guint i = 0; i < blocks->len; i++)
    idle += all[i].idle;
  int64_t long_gap = idle / MAX(1, blocks->len) / LONG_GAP_FRACTION + 1;
  for (Piece *block = all; block->idle - median > long_gap / 2; block++)
    if (!block->stands_alone) {
      block->long_gap = long_gap;
      move_long_gaps(report, busy, block, gaps);
    }
  return gaps;
}

static void sort_into_groups(GArray *pieces)
{
  for (guint i = 0; i < pieces->len; i++) {
    Piece *piece = &g_array_index(pieces, Piece, i);
    const int64_t times[] = {piece->idle, piece->busy};
    for (size_t k = 0; k < G_N_ELEMENTS(times); k++)
      piece->group = piece->group << 8 |
                     (times[k] > 0 ? 1 + (uint32_t)(log((double)times[k]) / log(ALIKE)) : 0);
    /* A block that has kept a long gap must not stand for those that lost theirs. */
    piece->group =
        piece->group << 2 | (uint32_t)(piece->long_gap < INT64_MAX) << 1 | piece->stands_alone;
  }
  g_array_sort(pieces, compare_groups);
}

/* Which of them is taken follows no period, since a program has its own. */
static void take_one(WplGpuExcerpts *excerpts, const Piece *pieces, size_t n_pieces)
{
  uint64_t mixed = (excerpts->items->len + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
  const Piece *taken = &pieces[(mixed >> 32) * n_pieces >> 32];
  WplGpuExcerpt excerpt = {taken->span,     taken->span.start - taken->follows_work,
                           taken->long_gap, {taken->idle},
                           {taken->busy},   {taken->count}};
  for (const Piece *piece = pieces; piece < pieces + n_pieces; piece++) {
    excerpt.idle.to += piece->idle;
    excerpt.busy.to += piece->busy;
    excerpt.count.to += piece->count;
    if (piece != taken)
      excerpts->longest_left = MAX(excerpts->longest_left, MIN(piece->idle, piece->long_gap));
  }
  g_array_append_val(excerpts->items, excerpt);
}

/* Half of the excerpts go by the number of pieces, and half by their idle time. */
static void take_from_groups(WplGpuExcerpts *excerpts, GArray *pieces, double n_wanted)
{
  sort_into_groups(pieces);
  const Piece *all = (const Piece *)(const void *)pieces->data;
  double all_idle = 1;
  for (guint i = 0; i < pieces->len; i++)
    all_idle += all[i].stands_alone ? 0 : (double)all[i].idle;
  for (guint first = 0, end = 0; first < pieces->len; first = end) {
    double idle = 0;
    for (; end < pieces->len && all[end].group == all[first].group; end++)
      idle += (double)all[end].idle;
    size_t n_pieces = end - first;
    double due = n_wanted * ((double)n_pieces / pieces->len + idle / all_idle) / 2;
    size_t n_taken = all[first].stands_alone
                         ? n_pieces
                         : (size_t)MIN((double)n_pieces, MAX(MIN_TAKEN_OF_GROUP, due));
    for (size_t i = 0; i < n_taken; i++) {
      size_t from = i * n_pieces / n_taken, to = (i + 1) * n_pieces / n_taken;
      take_one(excerpts, all + first + from, to - from);
    }
  }
}

WplGpuExcerpts *wpl_excerpts_new(WplReport *report, WplTrackId gpu, WplSpan span, WplSpan judged,
                                 size_t n_wanted)
{
  WplGpuExcerpts *excerpts = g_new0(WplGpuExcerpts, 1);
  excerpts->items = g_array_new(FALSE, FALSE, sizeof(WplGpuExcerpt));
  WplLaneId busy = wpl_report_track(report, gpu)->first_lane;
  g_autoptr(GArray) blocks = cut_blocks(report, busy, span, judged);
  if (blocks->len == 0)
    return excerpts;
  g_autoptr(GArray) gaps = find_long_gaps(report, busy, blocks);
  g_array_sort(gaps, compare_idlest_first);
  for (guint i = 0; i < gaps->len && i < LONGEST_GAPS_TAKEN * (double)n_wanted; i++)
    g_array_index(gaps, Piece, i).stands_alone = TRUE;
  take_from_groups(excerpts, blocks, BLOCKS_TAKEN * (double)n_wanted);
  take_from_groups(excerpts, gaps, OTHER_GAPS_TAKEN * (double)n_wanted);
  g_array_sort(excerpts->items, compare_starts);
  WplScale count = {0};
  for (guint i = 0; i < excerpts->items->len; i++) {
    count.from += g_array_index(excerpts->items, WplGpuExcerpt, i).count.from;
    count.to += g_array_index(excerpts->items, WplGpuExcerpt, i).count.to;
  }
  excerpts->share = (double)count.from / (double)MAX(1, count.to);
  return excerpts;
}

void wpl_excerpts_free(WplGpuExcerpts *excerpts)
{
  g_array_unref(excerpts->items);
  g_free(excerpts);
}
