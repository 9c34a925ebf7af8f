#include "diagnosis/watch/differences.h"

#include "diagnosis/lines/shares.h"

/* The time of one line, or of all, in one call. */
typedef struct {
  WplDifference difference;
  int64_t longest; /* of its pieces in the slow span, which says what it is like */
} Tally;

typedef struct {
  WplTrackId thread;
  WplActivity *activity;
  WplShareFinder *finder;
  WplErrands *errands;
  GHashTable *tallies;
  GPtrArray *in_order;
} Study;

static guint hash_tally(const void *tally)
{
  const WplDifference *key = tally;
  return g_direct_hash(key->line) * 31 + g_direct_hash(key->name) + key->cause;
}

static gboolean is_same_tally(const void *first, const void *second)
{
  const WplDifference *a = first, *b = second;
  return a->line == b->line && a->name == b->name && a->cause == b->cause;
}

/* `usual_weight` is 0 for the slow span. */
static void add(Study *study, const WplIdlePart *part, const WplLineShare *share,
                double usual_weight)
{
  WplDifference key = {share->line, .cause = part->cause, .name = part->event ? part->name : NULL};
  Tally *tally = g_hash_table_lookup(study->tallies, &key);
  if (!tally) {
    tally = g_memdup2(&(Tally){key}, sizeof *tally);
    g_hash_table_add(study->tallies, tally);
    g_ptr_array_add(study->in_order, tally);
  }
  WplDifference *difference = &tally->difference;
  difference->usual += usual_weight * (double)share->ns;
  difference->slow += usual_weight ? 0 : (double)share->ns;
  if (usual_weight || share->ns <= tally->longest)
    return;
  tally->longest = share->ns;
  difference->range = part->range;
  difference->event = part->culprit;
  difference->thread = share->thread;
  difference->is_sampled = share->is_sample;
  difference->errand = wpl_errand_within(
      wpl_errand_of_stack(study->errands, share->stack, NULL),
      part->event ? wpl_errand_of_label(study->errands, part->event->label) : WPL_ERRAND_NONE);
}

static void add_span(Study *study, WplSpan span, double usual_weight)
{
  WplIdlePart part;
  for (; span.start < span.end; span.start = part.span.end) {
    wpl_activity_part(study->activity, span, &part);
    add(study, &part, &(WplLineShare){.ns = wpl_span_length(part.span), .thread = study->thread},
        usual_weight);
    const GArray *shares = wpl_shares_of_part(study->finder, study->thread, NULL, &part);
    for (guint i = 0; i < shares->len; i++)
      add(study, &part, &g_array_index(shares, WplLineShare, i), usual_weight);
  }
}

static int compare_increases(const void *first, const void *second)
{
  double a = wpl_difference_increase(first), b = wpl_difference_increase(second);
  return (a < b) - (a > b);
}

/* `parts` are in order, so each line is described by the one that grew most. */
static GArray *sum_by_line(const GArray *parts)
{
  GArray *sums = g_array_new(FALSE, FALSE, sizeof(WplDifference));
  g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < parts->len; i++) {
    const WplDifference *part = &g_array_index(parts, WplDifference, i);
    void *place;
    if (g_hash_table_lookup_extended(places, part->line, NULL, &place)) {
      g_array_index(sums, WplDifference, GPOINTER_TO_UINT(place)).slow += part->slow;
      g_array_index(sums, WplDifference, GPOINTER_TO_UINT(place)).usual += part->usual;
    } else {
      g_hash_table_insert(places, (void *)part->line, GUINT_TO_POINTER(sums->len));
      g_array_append_val(sums, *part);
    }
  }
  g_array_sort(sums, compare_increases);
  return sums;
}

WplDifferences wpl_differences_find(WplLexicon *lexicon, WplCodeLines *lines, WplTrackId thread,
                                    WplSpan slow, const GArray *usual)
{
  g_autoptr(WplActivity) activity = wpl_activity_new(lexicon, thread, 0);
  g_autoptr(WplErrands) errands = wpl_errands_new(lexicon->report, lines);
  g_autoptr(GHashTable) tallies = g_hash_table_new(hash_tally, is_same_tally);
  g_autoptr(GPtrArray) in_order = g_ptr_array_new_with_free_func(g_free);
  Study study = {thread,  activity, wpl_share_finder_new(lexicon->report, lines),
                 errands, tallies,  in_order};
  for (guint i = 0; i < usual->len; i++)
    add_span(&study, g_array_index(usual, WplSpan, i), 1.0 / usual->len);
  add_span(&study, slow, 0);
  wpl_share_finder_free(study.finder);

  g_autoptr(GArray) of_lines = g_array_new(FALSE, FALSE, sizeof(WplDifference));
  GArray *by_name = g_array_new(FALSE, FALSE, sizeof(WplDifference));
  for (guint i = 0; i < in_order->len; i++) {
    const WplDifference *difference = in_order->pdata[i];
    g_array_append_vals(difference->line ? of_lines : by_name, difference, 1);
  }
  g_array_sort(of_lines, compare_increases);
  g_array_sort(by_name, compare_increases);
  return (WplDifferences){sum_by_line(of_lines), by_name};
}

void wpl_differences_clear(WplDifferences *differences)
{
  g_array_unref(differences->by_line);
  g_array_unref(differences->by_name);
}
