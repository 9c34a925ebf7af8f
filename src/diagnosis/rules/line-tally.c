#include "diagnosis/rules/line-tally.h"

/* A line is named if it has more than one part in this many of a cost, or its function has more
 * than one in the second. */
#define LINE_FRACTION 4
#define FUNCTION_FRACTION 3

WplLineTally *wpl_line_tally_new(void)
{
  return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void wpl_line_tally_add(WplLineTally *tally, const WplCodeLine *line, double amount)
{
  if (!line)
    return;
  double *sum = g_hash_table_lookup(tally, line);
  if (!sum)
    g_hash_table_insert(tally, (void *)line, sum = g_new0(double, 1));
  *sum += amount;
}

double wpl_line_tally_get(WplLineTally *tally, const WplCodeLine *line)
{
  const double *sum = g_hash_table_lookup(tally, line);
  return sum ? *sum : 0;
}

static guint hash_function(const void *line)
{
  return g_direct_hash(((const WplCodeLine *)line)->function);
}

static gboolean share_function(const void *first, const void *second)
{
  const WplCodeLine *a = first, *b = second;
  return a->file == b->file && a->function == b->function;
}

GHashTable *wpl_function_table_new(GDestroyNotify free_value)
{
  return g_hash_table_new_full(hash_function, share_function, NULL, free_value);
}

double wpl_line_tally_function(WplLineTally *tally, const WplCodeLine *line)
{
  double sum = 0;
  GHashTableIter each;
  g_hash_table_iter_init(&each, tally);
  for (void *other, *amount; g_hash_table_iter_next(&each, &other, &amount);)
    sum += share_function(line, other) ? *(const double *)amount : 0;
  return sum;
}

/* The order of a hash table of addresses must not show. */
static int compare_places(const void *first, const void *second)
{
  const WplCodeLine *a = first, *b = second;
  int order = strcmp(a->file, b->file);
  return order ? order : (a->line > b->line) - (a->line < b->line);
}

const WplCodeLine *wpl_line_tally_top(WplLineTally *tally, double whole)
{
  g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(tally), compare_places);
  g_autoptr(GHashTable) functions = wpl_function_table_new(g_free);
  for (const GList *link = lines; link; link = link->next)
    wpl_line_tally_add(functions, link->data, wpl_line_tally_get(tally, link->data));
  const WplCodeLine *top = NULL;
  double of_line = 0, of_function = 0;
  for (const GList *link = lines; link; link = link->next) {
    double own = wpl_line_tally_get(tally, link->data),
           all = wpl_line_tally_get(functions, link->data);
    if (all > of_function || (all == of_function && own > of_line)) {
      top = link->data;
      of_line = own;
      of_function = all;
    }
  }
  return of_line > whole / LINE_FRACTION || of_function > whole / FUNCTION_FRACTION ? top : NULL;
}

const WplCodeLine *wpl_line_tally_next(WplLineTally *tally, const WplCodeLine *const *taken,
                                       size_t n_taken)
{
  g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(tally), compare_places);
  for (size_t i = 0; i < n_taken; i++)
    lines = g_list_remove(lines, taken[i]);
  const WplCodeLine *top = NULL;
  for (const GList *link = lines; link; link = link->next)
    if (!top || wpl_line_tally_get(tally, link->data) > wpl_line_tally_get(tally, top))
      top = link->data;
  return top;
}
