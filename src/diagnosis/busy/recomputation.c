/* Work that a model does again because it didn't keep a result. */
#include "diagnosis/busy/busy-private.h"
#include "report/cursor.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"

#define MIN_PREFIX_GAIN 0.2
#define MIN_ACTIVATIONS_GAIN 0.1

/* A prefix has grown by the same number of rows so many times in a row. */
#define MIN_GROWTHS 3
/* And it is at least so many times as long as what is added. */
#define MIN_PREFIX_RATIO 8
/* The activations that a checkpoint drops must fit in this share of the free memory. */
#define MAX_MEMORY_SHARE 0.5

/* The products of one place in the program with one weight's shape. */
typedef struct {
  uint64_t key; /* first, for the hash table */
  double rows, growth;
  size_t n_growths; /* in a row */
  double steady_growth;
} Site;

/* The rows of a product with a weight; 0 for any other work. */
static double rows_of(const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  return operation && operation->sort == WPL_OPERATION_PRODUCT && operation->batch == 1 &&
                 piece->launch && piece->launch->event.stack
             ? operation->m
             : 0;
}

static Site *find_site(GHashTable *sites, const WplPiece *piece)
{
  Site fresh = {wpl_piece_site(piece) ^ (uint64_t)piece->operation->k << 48 ^
                (uint64_t)piece->operation->n << 32};
  Site *site = g_hash_table_lookup(sites, &fresh);
  if (!site)
    g_hash_table_add(sites, site = g_memdup2(&fresh, sizeof fresh));
  return site;
}

static void follow(Site *site, double rows)
{
  double growth = rows - site->rows;
  if (growth == 0)
    return;
  site->n_growths = growth > 0 && growth == site->growth ? site->n_growths + 1 : 1;
  site->rows = rows;
  site->growth = growth;
  if (site->n_growths >= MIN_GROWTHS && rows >= MIN_PREFIX_RATIO * growth)
    site->steady_growth = growth;
}

/* With a cache, a token's products have only its own rows, and so has all that lies between them.
 * The first pass over each prompt stays. */
gboolean wpl_busy_recomputed_prefix(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  g_autoptr(GHashTable) sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  WPL_FOR_PIECES (piece, census)
    if (rows_of(piece) > 0)
      follow(find_site(sites, piece), rows_of(piece));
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
  wpl_say(draft->cure, _("Results change only by rounding."));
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

/* An operator writes about half of the bytes that it moves, and not all of those are kept. */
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
    if (piece->begins_call && piece->operation && piece->operation->bytes > 0)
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
            "them would need up to about %s, and %s of the GPU's memory stay free."),
          wpl_case_share(draft).text, wpl_format_bytes(bytes).text, wpl_format_bytes(room).text);
  wpl_say(draft->cure, _("Turn gradient checkpointing off, or use it for fewer layers."));
  return TRUE;
}
