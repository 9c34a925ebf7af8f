/* Work that a model does again because it didn't keep a result. */
#include "diagnosis/busy/busy-private.h"
#include "report/cursor.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"

#define MIN_PREFIX_GAIN 0.2
#define MIN_ACTIVATIONS_GAIN 0.1

/* A prefix has grown by the same number of rows so many times in a row. Batches that are sorted by
 * length do that too. So it takes more growths, with one pass each, if no tokens are appended. */
#define MIN_GROWTHS 3
#define MIN_GROWTHS_IN_PLACE 16
/* A model's layer has so many weights. A single product that grows may be one with a cache. */
#define MIN_GROWING_SITES 3
/* And it is at least so many times as long as what is added. */
#define MIN_PREFIX_RATIO 8
/* The activations that a checkpoint drops must fit in this share of the free memory. */
#define MAX_MEMORY_SHARE 0.5

/* The products of one place in the program with one weight's shape. */
typedef struct {
  uint64_t key; /* first, for the hash table */
  double rows, growth;
  size_t n_calls, n_calls_before; /* with these rows, and with the last */
  size_t n_appended, n_even;      /* growths in a row: by a concatenation; with as many calls */
  double steady_growth;
} Site;

/* The rows of a product with a weight; 0 for any other work. */
static double rows_of(const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  return operation && operation->sort == WPL_OPERATION_PRODUCT && operation->batch == 1
             ? operation->m
             : 0;
}

static Site *find_site(GHashTable *sites, const WplPiece *piece)
{
  Site fresh = {wpl_piece_site(piece) ^ (uint64_t)fmin(piece->operation->k, UINT32_MAX) << 48 ^
                (uint64_t)fmin(piece->operation->n, UINT32_MAX) << 32};
  Site *site = g_hash_table_lookup(sites, &fresh);
  if (!site)
    g_hash_table_add(sites, site = g_memdup2(&fresh, sizeof fresh));
  return site;
}

static void follow(Site *site, double rows, gboolean is_appended)
{
  double growth = rows - site->rows;
  if (growth == 0) {
    site->n_calls++;
    return;
  }
  gboolean is_steady = growth > 0 && growth == site->growth;
  site->n_appended = is_steady && is_appended ? site->n_appended + 1 : 1;
  site->n_even = is_steady && site->n_calls == site->n_calls_before ? site->n_even + 1 : 1;
  site->n_calls_before = site->n_calls;
  site->n_calls = 1;
  site->rows = rows;
  site->growth = growth;
  if ((site->n_appended >= MIN_GROWTHS || site->n_even >= MIN_GROWTHS_IN_PLACE) &&
      rows >= MIN_PREFIX_RATIO * growth)
    site->steady_growth = growth;
}

/* Appending a token to each sequence gives a tensor with one element for each row. */
static size_t count_growing_sites(const WplCensus *census, GHashTable *sites)
{
  g_autoptr(GHashTable) joined = g_hash_table_new(g_int64_hash, g_int64_equal); /* doubles' bits */
  size_t count = 0;
  WPL_FOR_PIECES (piece, census) {
    const WplOperation *operation = piece->operation;
    if (operation && operation->sort == WPL_OPERATION_JOIN && operation->n_inputs > 0)
      g_hash_table_add(joined, (void *)&operation->inputs[0].n_elements);
    if (!operation || !piece->begins_call || !(rows_of(piece) > 0))
      continue;
    Site *site = find_site(sites, piece);
    gboolean grew = site->steady_growth > 0;
    follow(site, operation->m, g_hash_table_contains(joined, &operation->m));
    count += !grew && site->steady_growth > 0;
  }
  return count;
}

/* With a cache, a token's products have only its own rows, and so has all that lies between them.
 * The first pass over each prompt stays. */
gboolean wpl_busy_recomputed_prefix(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  g_autoptr(GHashTable) sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  if (count_growing_sites(census, sites) < MIN_GROWING_SITES)
    return FALSE;
  double share = 1, longest = 0, growth = 0, last_rows = INFINITY;
  WPL_FOR_PIECES (piece, census) {
    double rows = rows_of(piece), own = rows > 0 ? find_site(sites, piece)->steady_growth : 0;
    if (own > 0 && rows != last_rows) {
      share = rows == last_rows + own ? own / rows : 1;
      last_rows = rows;
      longest = MAX(longest, rows);
      growth = own;
    }
    if (share < 1 && piece->operation && (own > 0 || rows == 0)) {
      /* Training on sequences that grow needs all of each. */
      if (wpl_piece_origin(census, piece)->is_backward)
        return FALSE;
      wpl_case_blame(draft, piece, wpl_estimate_part(census, piece, share));
    }
  }
  draft->is_of_whole_model = TRUE;
  if (!wpl_case_holds(draft, MIN_PREFIX_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Each pass through the model has %.0f more rows than the one before, up to %.0f. So it "
            "seems to compute all earlier tokens again, which takes %s of the time."),
          growth, longest, wpl_case_share(draft).text);
  wpl_say(draft->cure,
          draft->packages & WPL_PACKAGE_GENERATION
              ? _("Generate with use_cache=True.")
              : _("Keep each layer's keys and values (past_key_values in Hugging Face's models), "
                  "and give the model only the new token."));
  wpl_say(draft->cure, _("Results change only by rounding, if no token attends to later ones."));
  return TRUE;
}

/* At its least; NAN if the report doesn't say. */
static double find_free_memory(const WplCensus *census, WplTrackId gpu)
{
  WplLaneId lane = wpl_find_counter(census->report, gpu, WPL_COUNTER_MEMORY_USED);
  if (!lane)
    return NAN;
  double used = 0;
  g_auto(WplCursor) cursor = wpl_cursor_open(census->report, lane, WPL_SPAN_ALL);
  for (const WplEvent *reading; (reading = wpl_cursor_next(&cursor));)
    used = MAX(used, reading->value);
  return (double)wpl_args_int(census->gpu, WPL_ARG_TOTAL_MEMORY, 0) - used;
}

/* An operator writes about half of the bytes that it moves, and not all of those are kept. Where
 * its bytes are unknown, as in compiled code, it is taken to move all that it can. */
gboolean wpl_busy_recomputed_activations(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  double bytes = 0;
  WplStackId forward = 0;
  for (WplPiece *piece = census->pieces, *first = NULL; piece < census->end; piece++) {
    WplStackId stack = piece->launch ? piece->launch->event.stack : 0;
    WplCheckpointing pass = wpl_stack_checkpointing(census->report, stack);
    gboolean is_again = pass == WPL_CHECKPOINTING_AGAIN && !piece->is_explained;
    forward = pass == WPL_CHECKPOINTING_FIRST ? stack : forward;
    if (first && (!is_again || piece->begins_stretch))
      wpl_case_drop_dispatch(draft, g_steal_pointer(&first), piece - 1);
    if (!is_again)
      continue;
    first = first ? first : piece;
    wpl_case_blame(draft, piece, WPL_GONE);
    if (!piece->operation || isnan(piece->operation->bytes))
      bytes += piece->weight * piece->ns * census->peaks.bytes / 1e9 / 2;
    else if (piece->begins_call)
      bytes += piece->weight * piece->operation->bytes / 2;
  }
  if (bytes == 0 || draft->inquiry->n_steps == 0)
    return FALSE;
  bytes /= draft->inquiry->steps_worth;
  double room = find_free_memory(census, draft->inquiry->evidence->gpu);
  if (!(bytes <= MAX_MEMORY_SHARE * room) || !wpl_case_holds(draft, MIN_ACTIVATIONS_GAIN))
    return FALSE;
  /* The second pass has no frames of the code that asked for it. */
  const WplCodeLine *call =
      wpl_code_line_of_stack(census->lines, wpl_stack_checkpoint_call(census->report, forward));
  draft->line = call ? call : draft->line;
  wpl_say(draft->summary,
          _("The backward pass computes activations again, which takes %s of the time. Keeping "
            "them would need up to about %s, and %s of the GPU's memory is free now."),
          wpl_case_share(draft).text, wpl_format_bytes(bytes).text, wpl_format_bytes(room).text);
  wpl_say(draft->cure, _("Turn gradient checkpointing off, or use it for fewer layers."));
  return TRUE;
}
