/* Work on the padding of a batch of sequences. The collector measures a few uploads, and shapes
 * tell which operators work on such a batch. */
#include "analysis/source-text.h"
#include "diagnosis/busy/busy-private.h"
#include "semantics/uploads.h"

#define MIN_GAIN 0.1
/* Less padding may be a rounded length, which spares the kernels a new shape. */
#define MAX_KEPT_SHARE 0.75
/* Batches of rows in random order are about half padding, and that is how most programs run. */
#define MIN_SORTING_GAIN 0.6
/* Of the longest row of a sorted batch to the mean row. */
#define SORTED_SPREAD 1.15
/* Programs round the length up, for the fast kernels' sake. */
#define LENGTH_MULTIPLE 8

typedef struct {
  double n_rows, length;
} Batch;

/* What the measured uploads have in common. */
typedef struct {
  const WplPiece *upload;
  Batch batch;
  double count, longest, mean;
  double least_length, most_length;
} Padding;

/* No rows unless the piece uploads a tensor of sequences. */
static Batch batch_of(const WplCensus *census, const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  const WplLabel *label = wpl_report_label(census->report, piece->node->found.event.label);
  if (label->kind != WPL_KIND_MEMCPY || label->variant != WPL_COPY_HOST_TO_DEVICE || !operation ||
      !piece->launch || piece->is_in_graph || operation->n_inputs == 0 ||
      operation->inputs[0].rank < 2)
    return (Batch){0};
  return (Batch){(double)operation->inputs[0].sizes[0], (double)operation->inputs[0].sizes[1]};
}

/* Of the uploads that go into one pass, the longest and fullest speaks. Labels and masks may hold
 * a filler where the tokens beside them don't. */
static void add_upload(const WplCensus *census, Padding *pass, const WplPiece *piece)
{
  Batch batch = batch_of(census, piece);
  if (batch.n_rows == 0 || batch.length == 0)
    return;
  WplUploadLook look = wpl_upload_look(census->report, piece->launch);
  if (look.is_unpadded && piece->operation->inputs[0].rank == 2)
    look.longest = look.mean = 1;
  else if ((double)look.n_rows != batch.n_rows)
    return;
  if (batch.length > pass->batch.length ||
      (batch.length == pass->batch.length && look.mean * batch.length > pass->mean))
    *pass = (Padding){piece, batch, 1, look.longest * batch.length, look.mean * batch.length};
}

static void add_pass(Padding *sum, const Padding *pass)
{
  sum->upload = pass->upload;
  sum->count++;
  sum->batch.length += pass->batch.length;
  sum->batch.n_rows = pass->batch.n_rows;
  sum->longest += pass->longest;
  sum->mean += pass->mean;
  sum->least_length = MIN(sum->least_length, pass->batch.length);
  sum->most_length = MAX(sum->most_length, pass->batch.length);
}

/* No upload unless most passes have padding. A batch whose last row is full looks as if it had
 * none. */
static Padding measure(const WplCensus *census)
{
  Padding sum = {.least_length = INFINITY}, pass = {0};
  double n_passes = 0;
  WPL_FOR_PIECES (piece, census) {
    add_upload(census, &pass, piece);
    if (!pass.upload || (!wpl_piece_multiplies(piece) && wpl_piece_neighbour(census, piece, 1)))
      continue;
    n_passes++;
    if (pass.mean < pass.batch.length)
      add_pass(&sum, &pass);
    pass = (Padding){0};
  }
  if (2 * sum.count <= n_passes)
    return (Padding){0};
  sum.batch.length /= sum.count;
  sum.longest /= sum.count;
  sum.mean /= sum.count;
  return sum;
}

/* How many of the input's dimensions grow with the batch's length. A weight may have a dimension of
 * that size too, but lacks the rows. */
static int count_lengths(const WplInput *input, Batch batch)
{
  int count = 0;
  for (size_t i = 0; i < input->rank; i++) {
    double size = (double)input->sizes[i];
    if (size == batch.n_rows * batch.length)
      return 1;
    count += i > 0 && size == batch.length;
  }
  if (count == 0 || fmod((double)input->sizes[0], batch.n_rows) != 0 ||
      (input->rank == 2 && (double)input->sizes[0] != batch.n_rows))
    return 0;
  /* In [rows, length, width], the width may happen to equal the length. */
  return input->rank == 3 && (double)input->sizes[0] == batch.n_rows ? 1 : MIN(count, 2);
}

static int power_of(const WplOperation *operation, Batch batch)
{
  int power = 0;
  for (size_t i = 0; operation && i < operation->n_inputs; i++) {
    int own = count_lengths(&operation->inputs[i], batch);
    power = MAX(power, own);
  }
  return power && operation->family == WPL_FAMILY_ATTENTION ? 2 : power;
}

/* Other inputs, such as a sound beside its transcript, have the same rows and a length of their
 * own. */
static gboolean is_like(const Padding *padding, Batch batch)
{
  double spread = padding->most_length - padding->least_length;
  return batch.n_rows == padding->batch.n_rows && batch.length > 1 &&
         batch.length >= padding->least_length - spread &&
         batch.length <= padding->most_length + spread;
}

/* Lengths may differ from batch to batch, so each piece goes by the last upload before it. */
static gboolean holds_with(WplBusyCase *draft, const Padding *padding, double length, double gain)
{
  double share = ceil(length / LENGTH_MULTIPLE) * LENGTH_MULTIPLE / padding->batch.length;
  Batch batch = batch_of(draft->census, padding->upload);
  wpl_case_reset(draft);
  WPL_FOR_PIECES (piece, draft->census) {
    Batch next = batch_of(draft->census, piece);
    batch = is_like(padding, next) ? next : batch;
    int power = piece->is_in_graph || piece->is_explained ? 0 : power_of(piece->operation, batch);
    if (power && share <= MAX_KEPT_SHARE)
      wpl_case_blame(draft, piece, wpl_estimate_part(draft->census, piece, pow(share, power)));
  }
  return wpl_case_holds(draft, gain);
}

gboolean wpl_busy_padding(WplBusyCase *draft)
{
  Padding padding = measure(draft->census);
  draft->is_of_whole_model = TRUE;
  if (!padding.upload)
    return FALSE;
  gboolean is_too_long = holds_with(draft, &padding, padding.longest, MIN_GAIN);
  if (!is_too_long && !holds_with(draft, &padding, SORTED_SPREAD * padding.mean, MIN_SORTING_GAIN))
    return FALSE;
  wpl_say(draft->summary,
          _("Batches are padded to a length of %.0f. On average, a row has a length of %.0f, and "
            "the longest of a batch %.0f."),
          padding.batch.length, padding.mean, padding.longest);
  const WplCodeLine *line = wpl_piece_origin(draft->census, padding.upload)->line;
  g_autofree char *phrase = line ? wpl_source_phrase(draft->inquiry->lexicon, line) : NULL;
  if (phrase)
    wpl_say(draft->summary, _("That was measured in %s uploads at %s."), WPL_COUNT(padding.count),
            phrase);
  wpl_say(draft->summary, _("Work on tensors of that length takes %s of the time."),
          wpl_case_share(draft).text);
  wpl_say(draft->cure,
          is_too_long ? _("Pad each batch only to its longest row, rounded up to a multiple of 8. "
                          "With a Hugging Face tokenizer, that is padding=\"longest\".")
                      : _("Put rows of like length into one batch, by sorting or bucketing them; "
                          "or pack several short rows into one."));
  wpl_say(draft->cure, _("Results stay the same, apart from rounding, if the padding is zero or "
                         "masked."));
  return TRUE;
}
