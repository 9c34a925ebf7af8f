/* Joins beginnings to ends. Files don't always list them in order, so they are gathered and sorted
 * first: all of them at once, or in a very large file a million at a time. */
#include "formats/chrome/mapping.h"

#include <stdbool.h>

#define MAX_MARKS (1 << 20)
#define MAX_ARG_BYTES (64 << 20)
#define MAX_SEARCH_DEPTH 256
#define NO_MARK 0

typedef struct {
  size_t n_items, n_bytes;
  WplArg items[];
} KeptArgs;

typedef struct {
  int64_t time;
  uint64_t key;
  KeptArgs *args; /* nullable; owned */
  WplTrackId track;
  WplLabelId label;
  uint32_t other; /* 1 + an index: of the open mark below this one; once closed, of its end */
  uint8_t edge;   /* WplChromeEdge */
  bool is_closed;
} Mark;

struct WplChromePairs {
  GArray *marks;
  size_t arg_bytes;
  int64_t last_time;
  GArray *merged_args;
};

WplChromePairs *wpl_chrome_pairs_new(void)
{
  WplChromePairs *pairs = g_new(WplChromePairs, 1);
  *pairs = (WplChromePairs){g_array_new(FALSE, FALSE, sizeof(Mark)), 0, INT64_MIN,
                            g_array_new(FALSE, FALSE, sizeof(WplArg))};
  return pairs;
}

static Mark *mark_at(WplChromePairs *pairs, uint32_t index)
{
  return &g_array_index(pairs->marks, Mark, index);
}

void wpl_chrome_pairs_free(WplChromePairs *pairs)
{
  for (guint i = 0; i < pairs->marks->len; i++)
    g_free(mark_at(pairs, i)->args);
  g_array_unref(pairs->marks);
  g_array_unref(pairs->merged_args);
  g_free(pairs);
}

static const char *pack_text(char **at, const char *text)
{
  const char *copy = *at;
  *at = g_stpcpy(*at, text) + 1;
  return copy;
}

static KeptArgs *keep_args(const WplChromeArgs *args)
{
  if (args->n_items == 0)
    return NULL;
  size_t n_bytes = sizeof(KeptArgs) + args->n_items * sizeof(WplArg);
  for (const WplArg *arg = args->items; arg < args->items + args->n_items; arg++)
    n_bytes += strlen(arg->key) + 1 + (wpl_chrome_holds_text(arg) ? strlen(arg->text) + 1 : 0);
  KeptArgs *kept = g_malloc(n_bytes);
  *kept = (KeptArgs){args->n_items, n_bytes};
  char *at = (char *)&kept->items[kept->n_items];
  for (size_t i = 0; i < args->n_items; i++) {
    WplArg *arg = &kept->items[i];
    *arg = args->items[i];
    arg->key = pack_text(&at, arg->key);
    if (wpl_chrome_holds_text(arg))
      arg->text = pack_text(&at, arg->text);
  }
  return kept;
}

/* Where both have a key, the end's value wins. */
static WplArgsId merge_args(WplChromeImport *import, const KeptArgs *begin, const KeptArgs *end)
{
  if (!begin || !end) {
    const KeptArgs *only = begin ? begin : end;
    return only ? wpl_writer_args(import->writer, only->items, only->n_items) : 0;
  }
  g_autoptr(GHashTable) replaced = g_hash_table_new(g_str_hash, g_str_equal);
  for (size_t i = 0; i < end->n_items; i++)
    g_hash_table_add(replaced, (char *)end->items[i].key);
  GArray *merged = g_array_set_size(import->pairs->merged_args, 0);
  for (size_t i = 0; i < begin->n_items; i++)
    if (!g_hash_table_contains(replaced, begin->items[i].key))
      g_array_append_val(merged, begin->items[i]);
  g_array_append_vals(merged, end->items, (guint)end->n_items);
  return wpl_writer_args(import->writer, &g_array_index(merged, WplArg, 0), merged->len);
}

/* Takes the beginning that `end` closes out of the stack whose top is `top`. */
static Mark *unlink_beginning(WplChromePairs *pairs, uint32_t *top, const Mark *end)
{
  uint32_t *link = top;
  for (int depth = 0; *link != NO_MARK && depth < MAX_SEARCH_DEPTH; depth++) {
    Mark *begin = mark_at(pairs, *link - 1);
    if (end->edge == WPL_CHROME_ENDS_LAST || begin->label == end->label) {
      *link = begin->other;
      return begin;
    }
    link = &begin->other;
  }
  return NULL;
}

static void match_marks(WplChromeImport *import)
{
  WplChromePairs *pairs = import->pairs;
  g_autoptr(GHashTable) tops = g_hash_table_new(g_int64_hash, g_int64_equal);
  for (uint32_t i = 0; i < pairs->marks->len; i++) {
    Mark *mark = mark_at(pairs, i);
    uint32_t top = GPOINTER_TO_UINT(g_hash_table_lookup(tops, &mark->key));
    if (mark->edge == WPL_CHROME_BEGINS) {
      mark->other = top;
      top = i + 1;
    } else {
      Mark *begin = unlink_beginning(pairs, &top, mark);
      import->notes[WPL_CHROME_NO_BEGINNING] += !begin;
      if (begin) {
        begin->is_closed = true;
        begin->other = i + 1;
      }
    }
    g_hash_table_insert(tops, &mark->key, GUINT_TO_POINTER(top));
  }
}

static void write_slice(WplChromeImport *import, const Mark *begin)
{
  WplChromePairs *pairs = import->pairs;
  const Mark *end = begin->is_closed ? mark_at(pairs, begin->other - 1) : NULL;
  WplEvent event = {
      .start = begin->time,
      .end = end ? end->time : pairs->last_time,
      .label = begin->label,
      .args = merge_args(import, begin->args, end ? end->args : NULL),
      .flags = end ? 0 : WPL_EVENT_UNFINISHED,
  };
  import->notes[WPL_CHROME_NO_END] += !end;
  wpl_writer_add(import->writer, begin->track, &event);
}

static int compare_marks(const void *a, const void *b)
{
  const Mark *first = a, *second = b;
  return (first->time > second->time) - (first->time < second->time);
}

/* Writes the slices that are whole, in the order in which they began. Of the open ones, it keeps as
 * many as `max_kept` allows. */
static void write_slices(WplChromeImport *import, guint max_kept)
{
  WplChromePairs *pairs = import->pairs;
  if (wpl_writer_n_events(import->writer))
    pairs->last_time = MAX(pairs->last_time, wpl_writer_span(import->writer).end);
  g_array_sort(pairs->marks, compare_marks); /* stable */
  match_marks(import);
  guint n_kept = 0;
  pairs->arg_bytes = 0;
  for (guint i = 0; i < pairs->marks->len; i++) {
    Mark *mark = mark_at(pairs, i);
    gboolean begins = mark->edge == WPL_CHROME_BEGINS;
    if (begins && !mark->is_closed && n_kept < max_kept && pairs->arg_bytes < MAX_ARG_BYTES / 2) {
      pairs->arg_bytes += mark->args ? mark->args->n_bytes : 0;
      *mark_at(pairs, n_kept++) = *mark;
      continue;
    }
    if (begins)
      write_slice(import, mark);
    g_free(mark->args);
  }
  g_array_set_size(pairs->marks, n_kept);
}

void wpl_chrome_pairs_add(WplChromeImport *import, WplChromeRecord *record, WplChromeEdge edge,
                          uint64_t key, WplTrackId track, WplLabelId label, int64_t time)
{
  WplChromePairs *pairs = import->pairs;
  Mark mark = {time, key, keep_args(&record->args), track, label, .edge = edge};
  g_array_append_val(pairs->marks, mark);
  pairs->arg_bytes += mark.args ? mark.args->n_bytes : 0;
  pairs->last_time = MAX(pairs->last_time, time);
  if (pairs->marks->len == MAX_MARKS || pairs->arg_bytes > MAX_ARG_BYTES)
    write_slices(import, MAX_MARKS / 2);
}

void wpl_chrome_pairs_finish(WplChromeImport *import)
{
  write_slices(import, 0);
}
