/* A product or a sort whose large result is read only in a small part. A view keeps the strides of
 * the tensor that it is cut from, and so shows where it comes from. */
#include "base/text.h"
#include "diagnosis/busy/busy-private.h"

#define MIN_GAIN 0.15
#define MIN_CALL_NS 100000
/* At most one element in so many is read. */
#define USED_FRACTION 8
/* A result's next reader is looked for in so many pieces. */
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

static double row_length(const WplInput *input)
{
  return input->rank ? (double)input->sizes[input->rank - 1] : NAN;
}

typedef struct {
  double n_read;     /* in views of it */
  double n_indices;  /* in lists, which show no strides, as that in x[order[:, :k]] */
  double n_possible; /* in whole rows, which look like any other tensor of that width */
} Readers;

static double count_all(const Readers *readers)
{
  return readers->n_read + readers->n_indices + readers->n_possible;
}

/* Returns whether most of the result may still be unread. */
static gboolean add_reader(Readers *readers, const WplOperation *reader, const WplOperation *maker)
{
  double n_results = count_results(maker);
  double width = sorts(maker) ? row_length(&maker->inputs[0]) : maker->n;
  for (size_t i = 0; i < reader->n_inputs; i++) {
    const WplInput *input = &reader->inputs[i];
    if (!input->is_tensor)
      continue;
    if (!(input->n_elements < n_results))
      return FALSE;
    if (extent_of(input) == n_results)
      readers->n_read += input->n_elements;
    else if (input->is_list && !reader->inputs[0].is_list && sorts(maker))
      readers->n_indices += input->n_elements;
    else if (row_length(input) == width)
      readers->n_possible += input->n_elements;
  }
  return count_all(readers) * USED_FRACTION <= n_results;
}

/* Before a sort is made again, so is its input. A product may come again with other rows. */
static gboolean begins_anew(const WplOperation *later, const WplOperation *maker)
{
  return sorts(maker) ? count_results(later) == count_results(maker)
                      : later->sort == maker->sort && later->n == maker->n && later->k == maker->k;
}

typedef enum {
  UNSEEN, /* the replay ends first */
  USED,
  HARDLY_USED,
} Use;

/* Its readers end where the same call is made again. */
static Use find_use(const WplCensus *census, WplPiece *maker, Readers *readers)
{
  WplPiece *piece = maker;
  for (int n_looks = 0; n_looks < MAX_LOOKS; n_looks++) {
    if (!(piece = wpl_piece_neighbour(census, piece, 1)))
      return UNSEEN;
    if (!piece->begins_call)
      continue;
    if (!piece->operation)
      return USED;
    if (begins_anew(piece->operation, maker->operation))
      break;
    double before = count_all(readers);
    if (!add_reader(readers, piece->operation, maker->operation))
      return USED;
    n_looks = count_all(readers) > before ? 0 : n_looks;
  }
  return readers->n_read + readers->n_indices > 0 ? HARDLY_USED : USED;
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
    *most = use == USED ? INFINITY : MAX(*most, readers.n_read + readers.n_indices);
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
    wpl_say(draft->cure, _("If only the first few of each row are needed, use torch.topk. For one "
                           "in the middle, such as a median, use torch.kthvalue."));
  else if (draft->packages & WPL_PACKAGE_TRANSFORMERS && !wpl_piece_is_users(census, draft->worst))
    wpl_say(draft->cure,
            _("If only the last position's logits are needed, pass logits_to_keep=1."));
  else
    wpl_say(draft->cure, _("Unless the rest is kept for later, take the rows or columns that are "
                           "needed before the product, and not after it."));
  return TRUE;
}
