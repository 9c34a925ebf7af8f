/* A product or a sort whose large result is read only in a small part. A view keeps the strides of
 * the tensor that it is cut from, and so shows where it comes from. */
#include "base/text.h"
#include "diagnosis/busy/busy-private.h"

#define MIN_GAIN 0.15
#define MIN_CALL_NS 100000
/* At most one element in so many is read. */
#define USED_FRACTION 8
/* So many later pieces are looked at for the result's readers. */
#define MAX_LOOKS 256
/* torch.topk of a few values takes as long as so many passes over its input. */
#define TOPK_PASSES 14

static gboolean sorts(const WplOperation *operation)
{
  return wpl_operator_sorts(operation->name) && operation->n_inputs > 0;
}

static double count_results(const WplOperation *operation)
{
  return sorts(operation)                           ? operation->inputs[0].n_elements
         : operation->sort == WPL_OPERATION_PRODUCT ? operation->batch * operation->m * operation->n
                                                    : NAN;
}

/* The size of the tensor that the input is a view of, as far as its outermost stride tells. */
static double extent_of(const WplInput *input)
{
  double extent = input->n_elements;
  for (size_t i = 0; input->has_strides && i < input->rank; i++)
    extent = MAX(extent, (double)input->sizes[i] * (double)input->strides[i]);
  return extent;
}

typedef struct {
  double n_read;
  gboolean is_seen; /* a view of it was read */
} Readers;

/* A list shows no strides, as that of the indices in x[order[:, :k]]. */
static gboolean add_reader(Readers *readers, const WplPiece *piece, double n_results)
{
  const WplOperation *operation = piece->operation;
  for (size_t i = 0; i < operation->n_inputs; i++) {
    const WplInput *input = &operation->inputs[i];
    if (!input->is_tensor)
      continue;
    if (!(input->n_elements < n_results))
      return FALSE;
    if (extent_of(input) == n_results) {
      readers->n_read += input->n_elements;
      readers->is_seen = TRUE;
    } else if (input->is_list && !readers->is_seen && !readers->n_read) {
      readers->n_read = input->n_elements;
    }
  }
  return TRUE;
}

typedef enum {
  UNSEEN, /* the replay ends first */
  USED,
  HARDLY_USED,
} Use;

/* Its readers end where the same call is made again. */
static Use find_use(const WplCensus *census, WplPiece *maker, Readers *readers)
{
  double n_results = count_results(maker->operation);
  WplPiece *piece = maker;
  for (int i = 0; i < MAX_LOOKS; i++) {
    if (!(piece = wpl_piece_neighbour(census, piece, 1)))
      return UNSEEN;
    if (!piece->begins_call)
      continue;
    if (!piece->operation)
      return USED;
    /* Before a sort is made again, so is its input. */
    if (piece->operation == maker->operation ||
        (sorts(maker->operation) && count_results(piece->operation) == n_results))
      break;
    if (!add_reader(readers, piece, n_results))
      return USED;
  }
  return readers->n_read > 0 && readers->n_read * USED_FRACTION <= n_results &&
                 (readers->is_seen || sorts(maker->operation))
             ? HARDLY_USED
             : USED;
}

/* By operation, the most values that are read of one result; infinity if any is used. */
static GHashTable *count_reads(const WplCensus *census)
{
  GHashTable *reads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  WPL_FOR_PIECES (piece, census) {
    if (!piece->begins_call || !piece->operation || piece->call_ns < MIN_CALL_NS ||
        !(count_results(piece->operation) > 0))
      continue;
    double *most = g_hash_table_lookup(reads, piece->operation);
    Readers readers = {0};
    Use use = most && isinf(*most) ? USED : find_use(census, piece, &readers);
    if (use == UNSEEN)
      continue;
    if (!most)
      g_hash_table_insert(reads, (void *)piece->operation, most = g_new0(double, 1));
    *most = use == USED ? INFINITY : MAX(*most, readers.n_read);
  }
  return reads;
}

static double estimate(const WplCensus *census, const WplPiece *piece, double n_read)
{
  const WplOperation *operation = piece->operation;
  double n_results = count_results(operation);
  if (sorts(operation))
    return wpl_estimate_traffic(census, TOPK_PASSES * n_results *
                                            wpl_element_size(operation->inputs[0].element)) *
           piece->ns / piece->call_ns;
  return wpl_estimate_part(census, piece, n_read / n_results);
}

gboolean wpl_busy_unused_results(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  g_autoptr(GHashTable) reads = count_reads(census);
  WPL_FOR_PIECES (piece, census) {
    const double *n_read = g_hash_table_lookup(reads, piece->operation);
    if (n_read && !isinf(*n_read) && !piece->is_explained)
      wpl_case_blame(draft, piece, estimate(census, piece, *n_read));
  }
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  const WplOperation *operation = draft->worst->operation;
  g_autofree char *name = wpl_text_printable(operation->name);
  wpl_say(draft->summary,
          _("%s takes %s of the time to make %s values. The operators that follow read only %s of "
            "them."),
          name, wpl_case_share(draft).text, WPL_COUNT(count_results(operation)),
          WPL_COUNT(*(const double *)g_hash_table_lookup(reads, operation)));
  if (sorts(operation))
    wpl_say(draft->cure, _("If only the first few of each row are needed, use torch.topk."));
  else if (draft->packages & WPL_PACKAGE_TRANSFORMERS && !wpl_piece_is_users(census, draft->worst))
    wpl_say(draft->cure,
            _("If only the last position's logits are needed, pass logits_to_keep=1."));
  else
    wpl_say(draft->cure, _("Take the rows or columns that are needed before the product, and not "
                           "after it."));
  return TRUE;
}
