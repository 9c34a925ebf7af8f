#include "diagnosis/idle/idle.h"

#include "base/i18n.h"
#include "base/parallel.h"
#include "diagnosis/diagnosis-private.h"

static const struct {
  const char *name, *title;
} causes[WPL_N_IDLE_CAUSES] = {
    {"blocked", N_("Blocked")}, {"cuda_call", N_("CUDA call")}, {"preempted", N_("Preempted")},
    {"cpu", N_("CPU code")},    {"queued", N_("Queued")},       {"profiler", N_("Profiler")},
    {"unknown", N_("Unknown")},
};

const char *wpl_idle_cause_name(WplIdleCause cause)
{
  return causes[MIN(cause, WPL_IDLE_UNKNOWN)].name;
}

const char *wpl_idle_cause_title(WplIdleCause cause)
{
  return _(causes[MIN(cause, WPL_IDLE_UNKNOWN)].title);
}

static WplLedgerKey without_peer(WplLedgerKey key)
{
  return (WplLedgerKey){key.name, key.range, key.tag};
}

/* Takes the entries that must be added up with others: those of the warm-up, and those of a wait
 * with any peer. That leaves out most of what can be millions. */
static WplLedger *find_shared_entries(const WplLedger *warm_up, const WplLedger *idle)
{
  WplLedger *shared = wpl_ledger_new();
  if (warm_up)
    wpl_ledger_merge(shared, warm_up, WPL_BY_ALL);
  for (size_t i = 0; i < idle->n_entries; i++)
    if (idle->entries[i]->key.track)
      wpl_ledger_add(shared, idle->entries[i]->key, &idle->entries[i]->cost);
  g_autoptr(WplLedger) keys = wpl_ledger_new();
  wpl_ledger_merge(keys, shared, WPL_BY_ALL & ~WPL_BY_TRACK);
  for (size_t i = 0; i < keys->n_entries; i++) {
    WplCost cost = wpl_ledger_get(idle, keys->entries[i]->key);
    if (cost.count > 0)
      wpl_ledger_add(shared, keys->entries[i]->key, &cost);
  }
  return shared;
}

static int compare_entries(const void *first, const void *second)
{
  const WplEntry *a = first, *b = second;
  return (a->cost.ns < b->cost.ns) - (a->cost.ns > b->cost.ns);
}

GArray *wpl_idle_entries(const WplLedger *warm_up, const WplLedger *idle)
{
  g_autoptr(WplLedger) shared = find_shared_entries(warm_up, idle);
  g_autoptr(WplLedger) joined = wpl_ledger_new(), peers = wpl_ledger_new();
  wpl_ledger_merge(joined, shared, WPL_BY_ALL & ~WPL_BY_TRACK);
  /* The costliest come first, so the first peer of each entry stays, in place of a time. */
  g_autoptr(GPtrArray) by_peer = wpl_ledger_sorted(shared);
  for (guint i = 0; i < by_peer->len; i++) {
    WplLedgerKey key = ((const WplEntry *)by_peer->pdata[i])->key;
    WplCost *peer = wpl_ledger_at(peers, without_peer(key));
    if (peer->count++ == 0)
      peer->ns = key.track;
  }
  GArray *entries = g_array_new(FALSE, FALSE, sizeof(WplEntry));
  for (size_t i = 0; i < joined->n_entries; i++) {
    WplEntry entry = *joined->entries[i];
    entry.key.track = (WplTrackId)wpl_ledger_get(peers, entry.key).ns;
    g_array_append_val(entries, entry);
  }
  for (size_t i = 0; i < idle->n_entries; i++)
    if (wpl_ledger_get(joined, without_peer(idle->entries[i]->key)).count == 0)
      g_array_append_vals(entries, idle->entries[i], 1);
  g_array_sort(entries, compare_entries);
  return entries;
}

WplTable *wpl_idle_table_new(void)
{
  static const WplColumn columns[WPL_IDLE_N_COLUMNS] = {
      {N_("GPU"), WPL_COLUMN_TEXT},           {N_("Cause"), WPL_COLUMN_NAME},
      {N_("Name"), WPL_COLUMN_NAME},          {N_("Range"), WPL_COLUMN_NAME},
      {N_("Waited For"), WPL_COLUMN_NAME, 1}, {N_("Idle Time"), WPL_COLUMN_DURATION},
      {N_("Share"), WPL_COLUMN_PERCENT},
  };
  return wpl_table_new(columns, WPL_IDLE_N_COLUMNS);
}

void wpl_idle_table_add(WplTable *table, WplReport *report, WplTrackId gpu, const GArray *entries,
                        size_t max_rows)
{
  g_autofree char *title = wpl_track_title(report, gpu);
  double total = 0;
  for (guint i = 0; i < entries->len; i++)
    total += (double)g_array_index(entries, WplEntry, i).cost.ns;
  for (guint i = 0; i < MIN(entries->len, max_rows); i++) {
    const WplEntry *entry = &g_array_index(entries, WplEntry, i);
    const WplLedgerKey *key = &entry->key;
    g_autofree char *peer = key->track ? wpl_track_title(report, key->track) : NULL;
    const WplCell cells[WPL_IDLE_N_COLUMNS] = {
        WPL_TEXT_CELL(title),
        WPL_NAME_CELL(wpl_idle_cause_name(key->tag), wpl_idle_cause_title(key->tag)),
        key->name ? WPL_NAME_CELL(key->name->text, key->name->brief) : WPL_EMPTY_CELL,
        key->range ? WPL_TEXT_CELL(key->range->text) : WPL_EMPTY_CELL,
        wpl_text_cell(peer),
        WPL_INT_CELL(entry->cost.ns),
        WPL_REAL_CELL(100 * (double)entry->cost.ns / total),
    };
    wpl_table_add(table, &(WplRow){cells, 0, entry->cost.event, TRUE, entry->cost.worst});
  }
}

typedef struct {
  WplLexicon *lexicon;
  const WplTrackId *gpus;
  WplSpan span;
  const WplProgress *progress;
  WplLedger **ledgers; /* one for each GPU */
} Splitting;

typedef struct {
  WplLedger *ledger;
  const WplProgress *progress;
} Split;

static void add_part(const WplGap *gap, const WplIdlePart *part, void *user_data)
{
  wpl_idle_ledger_add(((Split *)user_data)->ledger, part);
}

static gboolean goes_on(uint64_t n_seen, void *user_data)
{
  return !wpl_progress_is_cancelled(((Split *)user_data)->progress);
}

static void split_gpu(size_t job, unsigned worker, void *user_data)
{
  Splitting *splitting = user_data;
  Split split = {splitting->ledgers[job] = wpl_ledger_new(), splitting->progress};
  const WplTrack *gpu = wpl_report_track(splitting->lexicon->report, splitting->gpus[job]);
  WplSpan span = {MAX(splitting->span.start, gpu->span.start), splitting->span.end};
  if (gpu->n_events > 0 && span.start < span.end)
    wpl_walk_gpu(splitting->lexicon, gpu->id, span, &(WplVisitor){add_part, NULL, goes_on, &split});
}

WplTable *wpl_idle_table(WplReport *report, const WplTrackId *gpus, size_t n_gpus, WplSpan span,
                         const WplProgress *progress)
{
  g_autoptr(GArray) all = wpl_find_working_gpus(report);
  if (n_gpus == 0) {
    gpus = (const WplTrackId *)(void *)all->data;
    n_gpus = all->len;
  }
  g_autoptr(WplLexicon) lexicon = wpl_lexicon_new(report, progress);
  g_autofree WplLedger **ledgers = g_new(WplLedger *, n_gpus);
  wpl_parallel_run(n_gpus, split_gpu, &(Splitting){lexicon, gpus, span, progress, ledgers});

  g_autoptr(WplTable) table = wpl_idle_table_new();
  for (size_t i = 0; i < n_gpus; i++) {
    g_autoptr(WplLedger) ledger = ledgers[i];
    g_autoptr(GArray) entries = wpl_idle_entries(NULL, ledger);
    wpl_idle_table_add(table, report, gpus[i], entries, SIZE_MAX);
  }
  return wpl_progress_is_cancelled(progress) ? NULL : g_steal_pointer(&table);
}

WplIdleCause wpl_idle_row_cause(const WplRow *row)
{
  WplIdleCause cause = 0;
  while (cause < WPL_IDLE_UNKNOWN &&
         !g_str_equal(wpl_idle_cause_name(cause), row->cells[WPL_IDLE_COLUMN_CAUSE].text))
    cause++;
  return cause;
}

size_t wpl_idle_table_end_of_gpu(WplTable *idle, size_t first)
{
  const WplCell *gpu = &wpl_table_row(idle, first)->cells[WPL_IDLE_COLUMN_GPU];
  size_t end = first + 1;
  while (end < wpl_table_n_rows(idle) &&
         wpl_cell_compare(gpu, &wpl_table_row(idle, end)->cells[WPL_IDLE_COLUMN_GPU]) == 0)
    end++;
  return end;
}

static int compare_shares(const void *first, const void *second)
{
  const WplCauseShare *a = first, *b = second;
  return (a->share < b->share) - (a->share > b->share);
}

GArray *wpl_idle_table_causes(WplTable *idle, size_t first, size_t end)
{
  WplCauseShare all[WPL_N_IDLE_CAUSES] = {0};
  for (size_t i = end; i > first; i--) {
    const WplRow *row = wpl_table_row(idle, i - 1);
    WplIdleCause cause = wpl_idle_row_cause(row);
    double share = wpl_cell_number(&row->cells[WPL_IDLE_COLUMN_SHARE]) / 100;
    all[cause] = (WplCauseShare){cause, all[cause].share + share, row};
  }
  GArray *shares = g_array_new(FALSE, FALSE, sizeof(WplCauseShare));
  for (WplIdleCause cause = 0; cause < WPL_N_IDLE_CAUSES; cause++)
    if (all[cause].share > 0)
      g_array_append_val(shares, all[cause]);
  g_array_sort(shares, compare_shares);
  return shares;
}
