/* Single operators that dominate a run, and are far slower than their work needs. */
#include "base/text.h"
#include "diagnosis/busy/busy-private.h"

#define MIN_GAIN 0.25
#define MIN_INDEXING_GAIN 0.1

/* A shorter call is too small to fill the GPU. */
#define MIN_CALL_NS 100000
/* Of the nearer peak: what counts as far below, and what another way to write it should reach. */
#define MAX_SLOW_SHARE 0.1
#define REWRITTEN_SHARE 0.4
#define MAX_OTHERS_SLOW 0.8
/* It adds the rows of equal indices one after another, where the others use many threads. They take
 * about as long as so many passes over the larger of the rows and the table; or without shapes,
 * this share of the time. */
#define INDEXING_PASSES 8
#define INDEXING_KEPT 0.1
#define MAX_SHAPES_CELLS 60

gboolean wpl_busy_index_backward(WplBusyCase *draft)
{
  WPL_FOR_PIECES (piece, draft->census) {
    if (piece->traits.role != WPL_ROLE_INDEX_BACKWARD || piece->ns < MIN_CALL_NS)
      continue;
    double bytes = INDEXING_PASSES * wpl_piece_elements(piece) * sizeof(float);
    double ns = wpl_estimate_traffic(draft->census, bytes);
    wpl_case_blame(draft, piece, isnan(ns) ? piece->ns * INDEXING_KEPT : ns);
  }
  if (!wpl_case_holds(draft, MIN_INDEXING_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Adding rows at a tensor of indices, as the gradient of x[indices] does, takes %s "
            "of the time. Its kernel handles equal indices one after another."),
          wpl_case_share(draft).text);
  wpl_say(draft->cure, _("If indices repeat, use torch.nn.functional.embedding, index_select or "
                         "index_add_. The last two add in no fixed order, so their rounding "
                         "varies."));
  return TRUE;
}

static WplDemand demand_of(const WplCensus *census, const WplPiece *piece)
{
  WplOperationTotal total = wpl_piece_total(piece);
  return wpl_operation_demand(&total, &census->peaks);
}

/* The share of the nearer peak that the piece's call reaches, if it is a slow one; else 0. */
static double slow_share(const WplCensus *census, const WplPiece *piece)
{
  if (!piece->operation || piece->call_ns < MIN_CALL_NS || piece->is_explained ||
      (piece->operation->sort == WPL_OPERATION_COPY && piece->traits.role < WPL_ROLE_COPY))
    return 0;
  WplDemand demand = demand_of(census, piece);
  double share = MAX(demand.compute_ns, demand.memory_ns) / piece->call_ns;
  return !isnan(demand.compute_ns + demand.memory_ns) && share <= MAX_SLOW_SHARE ? share : 0;
}

static const char *find_costliest(const WplCensus *census)
{
  g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  const char *costliest = NULL;
  double most = 0;
  WPL_FOR_PIECES (piece, census) {
    if (slow_share(census, piece) <= 0)
      continue;
    const char *name = piece->operation->name;
    double *ns = g_hash_table_lookup(totals, name);
    if (!ns)
      g_hash_table_insert(totals, (void *)name, ns = g_new0(double, 1));
    *ns += piece->weight * piece->ns;
    costliest = *ns > most ? name : costliest;
    most = MAX(most, *ns);
  }
  return costliest;
}

/* Then the GPU is shared or held back, and no operator is at fault. */
static gboolean are_others_slow_too(const WplCensus *census, const char *name)
{
  double slow_ns = 0, counted_ns = 0;
  WPL_FOR_PIECES (piece, census) {
    const WplOperation *operation = piece->operation;
    if (!operation || piece->call_ns < MIN_CALL_NS || isnan(operation->bytes) ||
        piece->is_explained || g_str_equal(operation->name, name))
      continue;
    counted_ns += piece->ns;
    slow_ns += slow_share(census, piece) > 0 ? piece->ns : 0;
  }
  return slow_ns > MAX_OTHERS_SLOW * counted_ns;
}

static const char *find_advice(const WplOperation *operation)
{
  switch (operation->family) {
  case WPL_FAMILY_MATRIX_PRODUCT:
    return _("Make fewer and larger products of it. For very small matrices, multiply elementwise "
             "and sum, under torch.compile.");
  case WPL_FAMILY_CONVOLUTION:
    return _("Let cuDNN choose a better kernel: set torch.backends.cudnn.benchmark = True, use "
             "channels_last, and don't turn cuDNN off or ask for deterministic algorithms.");
  case WPL_FAMILY_ATTENTION:
    return _("Try another backend with torch.nn.attention.sdpa_kernel, and pass is_causal=True in "
             "place of a mask where that is the same.");
  default:
    return _("Lay the tensor out so that the operator works along its last, contiguous dimension, "
             "or put it under torch.compile.");
  }
}

gboolean wpl_busy_slow_operator(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  const char *name = find_costliest(census);
  if (!name || are_others_slow_too(census, name))
    return FALSE;
  WPL_FOR_PIECES (piece, census) {
    double share = slow_share(census, piece);
    if (share > 0 && g_str_equal(piece->operation->name, name))
      wpl_case_blame(draft, piece, piece->ns * share / REWRITTEN_SHARE);
  }
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  const WplPiece *worst = draft->worst;
  WplDemand demand = demand_of(census, worst);
  g_autofree char *name_shown = wpl_text_printable(name);
  g_autoptr(GString) shapes = g_string_new(NULL);
  wpl_text_append_fitted(shapes, worst->operation->shapes, MAX_SHAPES_CELLS);
  wpl_say(draft->summary,
          _("Slow calls of %s take %s of the time. With the shapes %s, it reaches %s of the "
            "GPU's peak FLOP/s and %s of its bandwidth."),
          name_shown, wpl_case_share(draft).text, shapes->str,
          wpl_format_share(demand.compute_ns / worst->call_ns).text,
          wpl_format_share(demand.memory_ns / worst->call_ns).text);
  wpl_say(draft->cure, "%s", find_advice(worst->operation));
  wpl_say(draft->cure, _("Results change only by rounding."));
  return TRUE;
}
