#include "analysis/matches.h"

#include "base/bisect.h"
#include "report/cursor.h"

#define WORD_BITS 64
#define BLOCK_WORDS 16
#define BLOCK_BITS ((uint64_t)BLOCK_WORDS * WORD_BITS)
/* After this many events without a match, asking the totals is quicker than reading on. */
#define EVENTS_PER_STRETCH 8192

struct WplMatches {
  WplIndexRange range;
  size_t n_blocks;
  uint64_t *words;  /* a bit for each event of the range */
  uint64_t *before; /* for each block, the matches in those before it */
};

/* Returns whether any of the events from `first` up to `end` match. */
static gboolean mark_stretch(WplMatches *matches, const WplLabelSet *labels, WplCursor *cursor,
                             uint64_t first, uint64_t end)
{
  gboolean any = FALSE;
  wpl_cursor_seek_index(cursor, first);
  for (const WplEvent *event; (event = wpl_cursor_next(cursor));) {
    uint64_t index = wpl_cursor_ref(cursor).index, bit = index - matches->range.first;
    if (index >= end)
      break;
    if (wpl_label_set_has(labels, event->label)) {
      matches->words[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
      any = TRUE;
    }
  }
  return any;
}

/* The first match at or after `index`, which is not 0; UINT64_MAX if there is none. */
static uint64_t skip_to_match(const WplSearch *search, uint64_t index)
{
  WplEventRef previous = {search->lanes[0], index - 1};
  WplEvent event;
  if (!wpl_report_event(wpl_label_set_report(search->labels), previous, &event))
    return index;
  WplEventRef next = wpl_search_next(search, event.start, previous);
  return next.lane ? MAX(next.index, index) : UINT64_MAX;
}

WplMatches *wpl_matches_new(const WplLabelSet *labels, WplLaneId lane, WplIndexRange range,
                            const WplProgress *progress)
{
  size_t n_blocks = (range.end - range.first) / BLOCK_BITS + 1;
  WplMatches *matches = g_new(WplMatches, 1);
  *matches = (WplMatches){range, n_blocks, g_new0(uint64_t, n_blocks * BLOCK_WORDS),
                          g_new(uint64_t, n_blocks)};
  WplSearch search = {labels, &lane, 1, progress};
  g_auto(WplCursor) cursor =
      wpl_cursor_open_outline(wpl_label_set_report(labels), lane, WPL_SPAN_ALL);
  for (uint64_t at = range.first; at < range.end && !wpl_progress_is_cancelled(progress);) {
    uint64_t end = MIN(at + EVENTS_PER_STRETCH, range.end);
    gboolean any = mark_stretch(matches, labels, &cursor, at, end);
    at = any || end == range.end ? end : skip_to_match(&search, end);
  }

  uint64_t count = 0;
  for (size_t i = 0; i < n_blocks * BLOCK_WORDS; i++) {
    if (i % BLOCK_WORDS == 0)
      matches->before[i / BLOCK_WORDS] = count;
    count += (uint64_t)__builtin_popcountll(matches->words[i]);
  }
  return matches;
}

void wpl_matches_free(WplMatches *matches)
{
  g_free(matches->words);
  g_free(matches->before);
  g_free(matches);
}

uint64_t wpl_matches_before(const WplMatches *matches, uint64_t index)
{
  uint64_t bit = CLAMP(index, matches->range.first, matches->range.end) - matches->range.first;
  uint64_t count = matches->before[bit / BLOCK_BITS];
  for (size_t i = bit / BLOCK_BITS * BLOCK_WORDS; i < bit / WORD_BITS; i++)
    count += (uint64_t)__builtin_popcountll(matches->words[i]);
  uint64_t lower = (UINT64_C(1) << bit % WORD_BITS) - 1;
  return count + (uint64_t)__builtin_popcountll(matches->words[bit / WORD_BITS] & lower);
}

uint64_t wpl_matches_index(const WplMatches *matches, uint64_t number)
{
  size_t block = WPL_FIRST_WHERE(i, 1, matches->n_blocks, matches->before[i] > number) - 1;
  uint64_t n_left = number - matches->before[block];
  size_t at = block * BLOCK_WORDS;
  for (; n_left >= (uint64_t)__builtin_popcountll(matches->words[at]); at++)
    n_left -= (uint64_t)__builtin_popcountll(matches->words[at]);
  uint64_t word = matches->words[at];
  for (; n_left > 0; n_left--)
    word &= word - 1;
  return matches->range.first + at * WORD_BITS + (uint64_t)__builtin_ctzll(word);
}
