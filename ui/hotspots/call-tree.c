#include "hotspots/call-tree.h"

#include "base/i18n.h"
#include "widgets/parts.h"

/* Spaces as wide as a digit, which nothing trims or folds. */
#define INDENT "\u2007\u2007"
#define MAX_INDENTS 40
#define MAX_NAME_CHARS 200

struct WplCallTree {
  const WplHotspot *root;
  GHashTable *unfolded;
  GPtrArray *rows; /* the node of each */
};

WplCallTree *wpl_call_tree_new(const WplHotspot *root, gboolean open_hot_path)
{
  WplCallTree *tree = g_new(WplCallTree, 1);
  *tree = (WplCallTree){root, g_hash_table_new(NULL, NULL), g_ptr_array_new()};
  for (const WplHotspot *node = root->first_child;
       open_hot_path && node && node->total * 10 >= root->total; node = node->first_child)
    g_hash_table_add(tree->unfolded, (void *)node);
  return tree;
}

void wpl_call_tree_free(WplCallTree *tree)
{
  g_hash_table_unref(tree->unfolded);
  g_ptr_array_unref(tree->rows);
  g_free(tree);
}

static gboolean has_siblings(const WplHotspot *node)
{
  return node->parent->first_child->next_sibling != NULL;
}

/* An only child is not indented further than its parent unless that has siblings, so that the long
 * chains of real stacks stay in view. */
static guint indents_of(const WplHotspot *node)
{
  guint n_indents = 0;
  for (; node->depth > 1; node = node->parent)
    n_indents += has_siblings(node) || has_siblings(node->parent);
  return MIN(n_indents, MAX_INDENTS);
}

static void add_row(WplCallTree *tree, WplTable *table, const WplHotspot *node)
{
  g_autoptr(GString) outline = g_string_new(NULL);
  for (guint i = indents_of(node); i > 0; i--)
    g_string_append(outline, INDENT);
  gboolean unfolded = g_hash_table_contains(tree->unfolded, node);
  g_autofree char *name = wpl_text_shorten(node->function, MAX_NAME_CHARS);
  g_string_append_printf(outline, "%s %s", !node->first_child ? "·" : unfolded ? "▾" : "▸", name);
  const WplCell cells[] = {
      WPL_REAL_CELL(100.0 * node->total / tree->root->total),
      WPL_INT_CELL(node->total),
      node->self ? WPL_INT_CELL(node->self) : WPL_EMPTY_CELL,
      WPL_TEXT_CELL(node->module),
      WPL_TEXT_CELL(outline->str),
  };
  wpl_table_add(table, &(WplRow){cells, .event = node->sample});
  g_ptr_array_add(tree->rows, (void *)node);
}

static const WplHotspot *next_in_sight(const WplCallTree *tree, const WplHotspot *node)
{
  if (node->first_child && g_hash_table_contains(tree->unfolded, node))
    return node->first_child;
  while (node && !node->next_sibling)
    node = node->parent;
  return node ? node->next_sibling : NULL;
}

WplTable *wpl_call_tree_table(WplCallTree *tree)
{
  WplColumnType weight = tree->root->is_time ? WPL_COLUMN_DURATION : WPL_COLUMN_COUNT;
  const WplColumn columns[] = {
      {N_("Share"), WPL_COLUMN_PERCENT},
      {tree->root->is_time ? N_("Time") : N_("Samples"), weight},
      {N_("Self"), weight},
      {N_("Module"), WPL_COLUMN_TEXT},
      {N_("Function"), WPL_COLUMN_TEXT},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  g_ptr_array_set_size(tree->rows, 0);
  for (const WplHotspot *node = tree->root->first_child; node; node = next_in_sight(tree, node))
    add_row(tree, table, node);
  return table;
}

gboolean wpl_call_tree_is_unfolded(const WplCallTree *tree, size_t row)
{
  return g_hash_table_contains(tree->unfolded, tree->rows->pdata[row]);
}

void wpl_call_tree_set_unfolded(WplCallTree *tree, size_t row, gboolean unfolded)
{
  const WplHotspot *node = tree->rows->pdata[row];
  if (!unfolded) {
    g_hash_table_remove(tree->unfolded, node);
    return;
  }
  do {
    g_hash_table_add(tree->unfolded, (void *)node);
    node = node->first_child;
  } while (node && !node->next_sibling);
}

size_t wpl_call_tree_reveal(WplCallTree *tree, const WplHotspot *node)
{
  for (const WplHotspot *above = node->parent; above->parent; above = above->parent)
    g_hash_table_add(tree->unfolded, (void *)above);
  size_t row = 0;
  for (const WplHotspot *at = tree->root->first_child; at != node; at = next_in_sight(tree, at))
    row++;
  return row;
}
