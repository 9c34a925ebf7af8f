#include "diagnosis/lines/costs.h"

/* A line is named if it has more than one part in this many of a cost. Fewer samples may be luck.
 */
#define NAMED_FRACTION 4
#define MIN_SAMPLES 3

typedef struct {
  const WplCodeLine *line;
  int64_t ns, sampled_ns;
  uint64_t n_samples;
} Tally;

struct WplLineCosts {
  WplCodeLines *lines;
  WplShareFinder *finder; /* NULL once finished */
  WplLedger *numbers;     /* an entry's count is the index of its group, plus one */
  GPtrArray *groups;      /* each has a Tally by line */
  WplCausedFunc listener; /* nullable */
  void *user_data;
  WplScale scale;
  WplLineShare wait; /* without a line if it has none */

  /* Of the part in hand. */
  const GArray *shares; /* NULL once the listener has heard of them */
  WplIdlePart part;
};

WplLineCosts *wpl_line_costs_new(WplReport *report)
{
  WplLineCosts *costs = g_new0(WplLineCosts, 1);
  costs->lines = wpl_code_lines_new(report);
  costs->finder = wpl_share_finder_new(report, costs->lines);
  costs->numbers = wpl_ledger_new();
  costs->groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
  return costs;
}

void wpl_line_costs_free(WplLineCosts *costs)
{
  g_clear_pointer(&costs->finder, wpl_share_finder_free);
  g_ptr_array_unref(costs->groups);
  wpl_ledger_free(costs->numbers);
  wpl_code_lines_free(costs->lines);
  g_free(costs);
}

static void add(WplLineCosts *costs, WplLedgerKey key, Tally more)
{
  WplCost *number = wpl_ledger_at(costs->numbers, key);
  if (!number->count) {
    g_ptr_array_add(costs->groups, g_hash_table_new_full(NULL, NULL, NULL, g_free));
    number->count = costs->groups->len;
  }
  GHashTable *group = costs->groups->pdata[number->count - 1];
  Tally *tally = g_hash_table_lookup(group, more.line);
  if (!tally)
    g_hash_table_insert(group, (void *)more.line,
                        tally = g_memdup2(&(Tally){more.line}, sizeof(Tally)));
  tally->ns = wpl_add_saturating(tally->ns, more.ns);
  tally->sampled_ns = wpl_add_saturating(tally->sampled_ns, more.sampled_ns);
  tally->n_samples += more.n_samples;
}

void wpl_line_costs_merge(WplLineCosts *costs, const WplLineCosts *other)
{
  for (size_t i = 0; i < other->numbers->n_entries; i++) {
    const WplEntry *number = other->numbers->entries[i];
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, other->groups->pdata[number->cost.count - 1]);
    for (const Tally *tally; g_hash_table_iter_next(&iter, NULL, (void **)&tally);) {
      Tally more = *tally;
      more.line = wpl_code_line_adopt(costs->lines, tally->line);
      add(costs, number->key, more);
    }
  }
}

void wpl_line_costs_listen(WplLineCosts *costs, WplCausedFunc listener, void *user_data)
{
  costs->listener = listener;
  costs->user_data = user_data;
}

void wpl_line_costs_focus(WplLineCosts *costs, WplSpan span, WplScale scale)
{
  wpl_share_finder_focus(costs->finder, span);
  costs->scale = scale;
}

static void close_part(WplLineCosts *costs)
{
  for (guint i = 0; costs->listener && costs->shares && i < costs->shares->len; i++)
    costs->listener(&g_array_index(costs->shares, WplLineShare, i), &costs->part, costs->user_data);
  costs->shares = NULL;
}

void wpl_line_costs_take_part(WplLineCosts *costs, WplTrackId thread, const WplGap *gap,
                              const WplIdlePart *part)
{
  close_part(costs);
  costs->shares = wpl_shares_of_part(costs->finder, thread, gap, part);
  costs->part = (WplIdlePart){part->span, .culprit = part->culprit};
  for (guint i = 0; i < costs->shares->len; i++) {
    const WplLineShare *share = &g_array_index(costs->shares, WplLineShare, i);
    int64_t ns = wpl_scale_apply(share->ns, costs->scale);
    add(costs, (WplLedgerKey){part->name, part->range, part->cause},
        (Tally){share->line, ns, share->is_sample ? ns : 0, share->is_sample != 0});
  }
}

void wpl_line_costs_note_wait(WplLineCosts *costs)
{
  const WplLineShare *share = costs->shares && costs->shares->len == 1
                                  ? &g_array_index(costs->shares, WplLineShare, 0)
                                  : NULL;
  costs->wait = share && !share->is_sample ? *share : (WplLineShare){0};
}

void wpl_line_costs_blame_wait(WplLineCosts *costs)
{
  costs->wait.ns = costs->part.span.end - costs->part.span.start;
  if (costs->listener && costs->wait.line)
    costs->listener(&costs->wait, &costs->part, costs->user_data);
  costs->shares = NULL;
}

void wpl_line_costs_finish(WplLineCosts *costs)
{
  close_part(costs);
  g_clear_pointer(&costs->finder, wpl_share_finder_free);
}

/* The order of a hash table of addresses must not show. */
static int compare_costs(const void *first, const void *second)
{
  const WplLineCost *a = first, *b = second;
  if (a->ns != b->ns)
    return a->ns < b->ns ? 1 : -1;
  int order = strcmp(a->line->file, b->line->file);
  return order ? order : (a->line->line > b->line->line) - (a->line->line < b->line->line);
}

/* Of WplLineCost, the costliest first. Too few samples count for nothing. */
static GArray *list_group(const WplLineCosts *costs, WplLedgerKey key)
{
  GArray *list = g_array_new(FALSE, FALSE, sizeof(WplLineCost));
  uint64_t number = wpl_ledger_get(costs->numbers, key).count;
  if (!number)
    return list;
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, costs->groups->pdata[number - 1]);
  for (const Tally *tally; g_hash_table_iter_next(&iter, NULL, (void **)&tally);) {
    gboolean is_few = tally->n_samples < MIN_SAMPLES;
    WplLineCost cost = {tally->line, tally->ns - (is_few ? tally->sampled_ns : 0)};
    g_array_append_val(list, cost);
  }
  g_array_sort(list, compare_costs);
  return list;
}

static WplLineCost find_named(const WplLineCosts *costs, WplLedgerKey key, int64_t whole)
{
  if (!costs)
    return (WplLineCost){0};
  g_autoptr(GArray) list = list_group(costs, key);
  WplLineCost top = list->len ? g_array_index(list, WplLineCost, 0) : (WplLineCost){0};
  top.ns = MIN(top.ns, whole);
  return top.ns > whole / NAMED_FRACTION ? top : (WplLineCost){0};
}

WplLineCost wpl_line_costs_of_cause(const WplLineCosts *costs, WplLedgerKey key, int64_t whole)
{
  return find_named(costs, (WplLedgerKey){key.name, key.range, key.tag}, whole);
}
