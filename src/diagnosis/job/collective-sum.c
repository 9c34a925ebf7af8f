/* collective_sum: a job's communication by communicator, operation and size. */
#include "base/compare.h"
#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/job/job.h"

static const WplColumn columns[] = {
    {N_("Communicator"), WPL_COLUMN_NAME},
    {N_("Ranks"), WPL_COLUMN_COUNT, 4},
    {N_("Operation"), WPL_COLUMN_TEXT},
    {N_("Size"), WPL_COLUMN_BYTES},
    {N_("Type"), WPL_COLUMN_TEXT, 9},
    {N_("Root"), WPL_COLUMN_ID, 9},
    {N_("Count"), WPL_COLUMN_COUNT},
    {N_("Calls"), WPL_COLUMN_COUNT, 8},
    {N_("Total Time"), WPL_COLUMN_DURATION},
    {N_("Waiting"), WPL_COLUMN_DURATION},
    {N_("Transfer"), WPL_COLUMN_DURATION, 1},
    {N_("Unmatched"), WPL_COLUMN_DURATION, 3},
    {N_("Algorithm Bandwidth"), WPL_COLUMN_BYTE_RATE, 7},
    {N_("Bus Bandwidth"), WPL_COLUMN_BYTE_RATE, 3},
    {N_("Exposed"), WPL_COLUMN_DURATION, 2},
    {N_("Nothing Launched"), WPL_COLUMN_DURATION, 5},
    {N_("Queued Behind"), WPL_COLUMN_DURATION, 6},
};

/* Over the operations of one call of one rank, or of one row. */
typedef struct {
  const WplCommCall *call;
  uint32_t rank, n_ranks;
  int64_t size;
  int64_t count, n_calls, n_matched, n_whole;
  int64_t total, waiting, transfer, whole_time;
  WplExposure exposure;
  const WplCollective *longest;
} Sum;

typedef struct {
  uint32_t n_stated, n_seen;
  uint32_t last; /* one more than the first window of the rank that was seen last */
} Members;

/* From a communicator's id to its Members. */
static GHashTable *count_members(const WplJob *job)
{
  GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  for (guint i = 0; i < job->summaries->len; i++) {
    uint32_t rank = job->waits->matches->first_windows[i] + 1;
    for (guint k = 0; k < job->logs[i]->calls->len; k++) {
      const WplCommCall *call = &g_array_index(job->logs[i]->calls, WplCommCall, k);
      if (!call->communicator)
        continue;
      Members *members = g_hash_table_lookup(all, call->communicator);
      if (!members)
        g_hash_table_insert(all, (char *)call->communicator, members = g_new0(Members, 1));
      *members = (Members){MAX(members->n_stated, call->n_ranks),
                           members->n_seen + (members->last != rank), rank};
    }
  }
  return all;
}

/* The ranks that use a communicator are all of it only if none of the job's is missing. */
static uint32_t find_n_ranks(const WplJob *job, GHashTable *all, const WplCommCall *call)
{
  const WplJobMatches *matches = job->waits->matches;
  const Members *members = call->communicator ? g_hash_table_lookup(all, call->communicator) : NULL;
  if (!members || members->n_stated)
    return members ? members->n_stated : 0;
  return members->n_seen > 1 && matches->n_present == matches->n_expected ? members->n_seen : 0;
}

static void add_sum(Sum *sum, const Sum *more)
{
  sum->n_calls += more->n_calls;
  sum->n_matched += more->n_matched;
  sum->n_whole += more->n_whole;
  sum->total = wpl_add_saturating(sum->total, more->total);
  sum->waiting = wpl_add_saturating(sum->waiting, more->waiting);
  sum->transfer = wpl_add_saturating(sum->transfer, more->transfer);
  sum->whole_time = wpl_add_saturating(sum->whole_time, more->whole_time);
  WplExposure *own = &sum->exposure;
  own->exposed = wpl_add_saturating(own->exposed, more->exposure.exposed);
  own->unlaunched = wpl_add_saturating(own->unlaunched, more->exposure.unlaunched);
  own->queued = wpl_add_saturating(own->queued, more->exposure.queued);
  if (!sum->longest ||
      wpl_collective_duration(more->longest) > wpl_collective_duration(sum->longest))
    sum->longest = more->longest;
}

static void add_log(const WplJob *job, guint index, GHashTable *members, GArray *all)
{
  const WplCommLog *log = job->logs[index];
  g_autofree Sum *sums = g_new0(Sum, log->calls->len);
  for (guint i = 0; i < log->collectives->len; i++) {
    const WplCollective *each = wpl_collective_at(log, i);
    int64_t duration = wpl_collective_duration(each), wait = job->waits->ranks[index].waits[i];
    gboolean is_whole = !each->is_unstarted && !each->is_unfinished;
    add_sum(&sums[each->call], &(Sum){.n_calls = 1,
                                      .n_matched = wait >= 0,
                                      .n_whole = is_whole,
                                      .total = duration,
                                      .waiting = MAX(0, wait),
                                      .transfer = wait >= 0 ? duration - wait : 0,
                                      .whole_time = is_whole ? duration : 0,
                                      .longest = each});
  }
  for (guint i = 0; i < log->calls->len; i++) {
    Sum *sum = &sums[i];
    sum->call = &g_array_index(log->calls, WplCommCall, i);
    sum->rank = job->waits->matches->first_windows[index];
    sum->n_ranks = find_n_ranks(job, members, sum->call);
    sum->size = wpl_call_size(sum->call, sum->n_ranks);
    sum->exposure = g_array_index(wpl_job_summary(job, index)->exposures, WplExposure, i);
    if (sum->n_calls > 0 && !wpl_call_handles_messages(sum->call))
      g_array_append_val(all, *sum);
  }
}

static int compare_rows(const void *first, const void *second)
{
  const Sum *a = first, *b = second;
  int order = g_strcmp0(a->call->communicator, b->call->communicator);
  order =
      order ? order : strcmp(wpl_call_operation_name(a->call), wpl_call_operation_name(b->call));
  order = order ? order : WPL_COMPARE(a->size, b->size);
  order = order ? order : WPL_COMPARE(a->call->root, b->call->root);
  order = order ? order : WPL_COMPARE(a->call->is_nonblocking, b->call->is_nonblocking);
  return order ? order : g_strcmp0(a->call->type, b->call->type);
}

static int compare_totals(const void *first, const void *second)
{
  return WPL_COMPARE(((const Sum *)second)->total, ((const Sum *)first)->total);
}

/* All ranks take part in one collective, but each message has its own sender. */
static GArray *merge_rows(GArray *all)
{
  GArray *rows = g_array_new(FALSE, FALSE, sizeof(Sum));
  g_array_sort(all, compare_rows); /* stable, so each row's are by rank */
  int64_t of_rank = 0;
  for (guint i = 0; i < all->len; i++) {
    const Sum *each = &g_array_index(all, Sum, i);
    gboolean is_first = i == 0 || compare_rows(each - 1, each) != 0;
    if (is_first)
      g_array_append_vals(rows, &(Sum){each->call, 0, each->n_ranks, each->size}, 1);
    Sum *row = &g_array_index(rows, Sum, rows->len - 1);
    add_sum(row, each);
    of_rank = each->n_calls + (!is_first && each[-1].rank == each->rank ? of_rank : 0);
    row->count =
        each->call->operation == WPL_COMM_POINT_TO_POINT ? row->n_calls : MAX(row->count, of_rank);
  }
  g_array_sort(rows, compare_totals);
  return rows;
}

/* How many times the size crosses the busiest link, as nccl-tests reckon it; 0 if unknown. */
static double bus_factor(WplCommOperation operation, double n_ranks)
{
  switch (operation) {
  case WPL_COMM_ALL_REDUCE:
    return n_ranks ? 2 * (n_ranks - 1) / n_ranks : 0;
  case WPL_COMM_ALL_GATHER:
  case WPL_COMM_REDUCE_SCATTER:
  case WPL_COMM_ALL_TO_ALL:
  case WPL_COMM_GATHER:
  case WPL_COMM_SCATTER:
    return n_ranks ? (n_ranks - 1) / n_ranks : 0;
  case WPL_COMM_BROADCAST:
  case WPL_COMM_REDUCE:
  case WPL_COMM_POINT_TO_POINT:
    return 1;
  default:
    return 0;
  }
}

/* With no match, any waiting counts as transfer. A nonblocking call ends before its transfer. */
static WplCell rate_cell(const Sum *sum, double factor)
{
  double count = (double)(sum->n_matched ? sum->n_matched : sum->n_whole);
  double ns = (double)(sum->n_matched ? sum->transfer : sum->whole_time);
  return sum->size > 0 && ns > 0 && factor > 0 && !sum->call->is_nonblocking
             ? WPL_REAL_CELL(factor * (double)sum->size * count / ns * 1e9)
             : WPL_EMPTY_CELL;
}

static WplCell known_cell(int64_t value, gboolean is_known)
{
  return is_known ? WPL_INT_CELL(value) : WPL_EMPTY_CELL;
}

static gboolean send_row(const WplJob *job, const Sum *sum, WplRowSink *sink)
{
  const WplExposure *exposure = &sum->exposure;
  gboolean has_reason = exposure->unlaunched > 0 || exposure->queued > 0;
  const WplCell cells[G_N_ELEMENTS(columns)] = {
      wpl_text_cell(sum->call->communicator),
      known_cell(sum->n_ranks, sum->n_ranks > 0),
      WPL_TEXT_CELL(wpl_call_operation_name(sum->call)),
      wpl_id_cell(sum->size),
      wpl_text_cell(sum->call->type),
      wpl_id_cell(sum->call->root),
      WPL_INT_CELL(sum->count),
      WPL_INT_CELL(sum->n_calls),
      WPL_INT_CELL(sum->total),
      known_cell(sum->waiting, sum->n_matched > 0),
      known_cell(sum->transfer, sum->n_matched > 0),
      WPL_INT_CELL(MAX(0, sum->total - wpl_add_saturating(sum->waiting, sum->transfer))),
      rate_cell(sum, 1),
      rate_cell(sum, bus_factor(sum->call->operation, sum->n_ranks)),
      WPL_INT_CELL(exposure->exposed),
      known_cell(exposure->unlaunched, has_reason),
      known_cell(exposure->queued, has_reason),
  };
  WplEventRef longest = wpl_collective_ref(job->logs[sum->longest->rank], sum->longest);
  return sink->add(sink, &(WplRow){cells, 0, longest, TRUE, sum->longest->span, longest});
}

static gboolean run_collective_sum(const WplStatsRequest *request, WplRowSink *sink, GError **error)
{
  sink->begin(sink, columns, G_N_ELEMENTS(columns));
  g_autoptr(WplJob) job = wpl_request_job(request, error);
  if (!job)
    return FALSE;
  g_autoptr(GHashTable) members = count_members(job);
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Sum));
  for (guint i = 0; i < job->summaries->len; i++)
    add_log(job, i, members, all);
  g_autoptr(GArray) rows = merge_rows(all);
  for (guint i = 0; i < rows->len; i++)
    if (!send_row(job, &g_array_index(rows, Sum, i), sink))
      break;
  return TRUE;
}

const WplStatsReport wpl_collective_sum = {
    .name = "collective_sum",
    .title = N_("Collectives"),
    .description = N_("NCCL's and MPI's collectives by communicator, operation and size. Times are "
                      "sums over the ranks, split into waiting for the last rank and transfer. "
                      "Exposed time is that in which the GPU computed nothing: either nothing had "
                      "been launched, or it was queued behind the collective."),
    .compares_ranks = TRUE,
    .needs_only_job = TRUE,
    .run = run_collective_sum,
};
