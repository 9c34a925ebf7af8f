/* Copies, casts and concatenations within the GPU. No trace shows that one is needless, so this
 * looks for lines whose copies cost far more than a program's usual ones. */
#include "diagnosis/busy/busy-private.h"

#define MIN_GAIN 0.1
/* Of the time, for one line's copies to count */
#define MIN_LINE_SHARE 0.03
/* For copies that the user did not write, or may not have. Mixed precision and attention's
 * transposes come to a fifth in a sound model. */
#define MIN_LIBRARY_GAIN 0.3
/* A concatenation grows if it is larger than the one before it this often, out of its changes. */
#define MIN_GROWTH_SHARE 0.75
#define MIN_GROWTHS 8

typedef struct {
  double ns;
  double size;
  size_t n_rises, n_falls;
} Line;

typedef struct {
  WplPiece *piece;
  Line *line;
} Copy;

static gboolean moves_data(const WplCensus *census, const WplPiece *piece)
{
  /* XLA's own copies serve its layouts, and no line asks for them. */
  return piece->traits.role >= WPL_ROLE_COPY && !piece->is_explained &&
         (census->framework != WPL_FRAMEWORK_JAX || piece->traits.maker != WPL_MAKER_XLA);
}

static void follow_size(const WplCensus *census, Line *line, const WplPiece *piece)
{
  double size = wpl_piece_elements(piece);
  size = isnan(size) ? wpl_piece_blocks(census, piece) : size;
  line->n_rises += line->size > 0 && size > line->size;
  line->n_falls += size < line->size;
  line->size = size;
}

static gboolean grows(const Line *line)
{
  return line->n_rises >= MIN_GROWTHS &&
         (double)line->n_rises >= MIN_GROWTH_SHARE * (double)(line->n_rises + line->n_falls);
}

static GArray *find_users_copies(WplCensus *census, GHashTable *lines)
{
  GArray *copies = g_array_new(FALSE, FALSE, sizeof(Copy));
  WPL_FOR_PIECES (piece, census) {
    if (!moves_data(census, piece))
      continue;
    const WplOrigin *origin = wpl_piece_origin(census, piece);
    const WplCodeLine *source = origin->line;
    Line *line = g_hash_table_lookup(lines, source);
    if (!line)
      g_hash_table_insert(lines, (void *)source, line = g_new0(Line, 1));
    /* The gradient of a view is a copy, which no change to that line avoids. */
    if (origin->is_backward && line->ns <= 0)
      continue;
    if (piece->traits.role == WPL_ROLE_JOIN)
      follow_size(census, line, piece);
    /* Whoever wrote it, a concatenation that grows copies the same data again and again. */
    if ((piece->traits.role != WPL_ROLE_JOIN || !grows(line)) && !wpl_piece_is_users(census, piece))
      continue;
    line->ns += piece->weight * piece->ns;
    g_array_append_vals(copies, &(Copy){piece, line}, 1);
  }
  return copies;
}

static void say_join(WplBusyCase *draft, gboolean is_growing)
{
  wpl_say(draft->summary,
          is_growing ? _("Concatenations that grow with each call, and copy the old data "
                         "again, take %s of the time.")
                     : _("Concatenations take %s of the time, and compute nothing."),
          wpl_case_share(draft).text);
  if (is_growing && draft->packages & WPL_PACKAGE_TRANSFORMERS &&
      !wpl_piece_is_users(draft->census, draft->worst))
    wpl_say(draft->cure, _("Use a cache of a fixed size: cache_implementation=\"static\"."));
  else
    wpl_say(draft->cure, _("Allocate the whole result once and write each part into its slice, "
                           "or collect the parts in a list and join them once."));
}

static void say_cast(WplBusyCase *draft)
{
  wpl_say(draft->summary, _("Conversions between types take %s of the time, and compute nothing."),
          wpl_case_share(draft).text);
  wpl_say(draft->cure, _("Keep the data in one type, and convert what does not change, such as "
                         "frozen weights, once before the loop. Leaving a conversion out can "
                         "change numerical results."));
}

static void say_operand(WplBusyCase *draft)
{
  wpl_say(
      draft->summary,
      _("Products first copy an operand whose strides suit none of their kernels. That takes %s "
        "of the time."),
      wpl_case_share(draft).text);
  wpl_say(draft->cure, _("Lay that operand out with contiguous() once, before the loop; or produce "
                         "it with one of its last two dimensions innermost."));
}

static void say_copy(WplBusyCase *draft)
{
  wpl_say(draft->summary,
          _("Copies within the GPU's memory take %s of the time, and compute nothing."),
          wpl_case_share(draft).text);
  switch (draft->census->framework) {
  case WPL_FRAMEWORK_PYTORCH:
    wpl_say(draft->cure, _("Leave out clone(), contiguous() and repeat() where the tensor "
                           "itself, a view or expand() will do. Copy what does not change once, "
                           "before the loop."));
    break;
  case WPL_FRAMEWORK_JAX:
    wpl_say(draft->cure, _("Let jax.jit update its arguments in place, with donate_argnums."));
    break;
  case WPL_FRAMEWORK_CUPY:
    wpl_say(draft->cure, _("Use the array itself or a slice in place of a copy, write results "
                           "with out=, and swap two arrays instead of copying one to the other."));
    break;
  default:
    wpl_say(draft->cure, _("Swap the two buffers' pointers instead of copying one to the other, "
                           "or let the kernel write where the data is needed."));
  }
}

gboolean wpl_busy_copies(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  double all_ns = 0;
  WPL_FOR_PIECES (piece, census)
    all_ns += moves_data(census, piece) ? piece->weight * piece->ns : 0;
  if (!wpl_case_could_hold(draft, all_ns, MIN_GAIN))
    return FALSE;
  g_autoptr(GHashTable) lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GArray) copies = find_users_copies(census, lines);
  for (guint i = 0; i < copies->len; i++) {
    const Copy *copy = &g_array_index(copies, Copy, i);
    if (wpl_case_could_hold(draft, copy->line->ns, MIN_LINE_SHARE))
      wpl_case_blame(draft, copy->piece, WPL_GONE);
  }
  if (!wpl_case_could_hold(draft, draft->cost_ns, MIN_GAIN) || !wpl_case_holds(draft, MIN_GAIN)) {
    if (!wpl_case_could_hold(draft, all_ns, MIN_LIBRARY_GAIN))
      return FALSE;
    wpl_case_reset(draft);
    WPL_FOR_PIECES (piece, census)
      if (moves_data(census, piece))
        wpl_case_blame(draft, piece, WPL_GONE);
    if (!wpl_case_holds(draft, MIN_LIBRARY_GAIN))
      return FALSE;
  }
  if (draft->worst->traits.role == WPL_ROLE_JOIN)
    say_join(draft, grows(g_hash_table_lookup(lines, draft->line)));
  else if (draft->worst->traits.role == WPL_ROLE_CAST)
    say_cast(draft);
  else if (draft->worst->is_operand)
    say_operand(draft);
  else
    say_copy(draft);
  wpl_say(draft->summary, _("The gain is for a program that needs none of them."));
  return TRUE;
}
