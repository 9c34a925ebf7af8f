/* The one call that is most of a busy GPU's time, where no rule finds fault with it. */
#include "analysis/source-text.h"
#include "base/text.h"
#include "diagnosis/busy/busy-private.h"
#include "semantics/kernel-names.h"

#define MIN_SHARE 0.5
#define MAX_NAME_CELLS 60
/* About so many pieces are placed, at even steps of their summed time. */
#define N_PLACED 1000

typedef struct {
  const WplCodeLine *line; /* nullable */
  char *name;
  gboolean is_own_kernel;
  double ns;
} Call;

static void free_call(void *data)
{
  g_free(((Call *)data)->name);
  g_free(data);
}

static double time_of(const WplCensus *census, const WplPiece *piece)
{
  WplLabelId label = piece->node->found.event.label;
  return piece->is_explained || wpl_report_label(census->report, label)->kind != WPL_KIND_KERNEL ||
                 wpl_label_meaning(census->report, label).family == WPL_FAMILY_COMMUNICATION
             ? 0
             : piece->weight * piece->ns;
}

/* Its operator; or the library's Python function that the user's line calls; or its kernel. */
static char *name_call(WplCensus *census, const WplPiece *piece, const WplOrigin *origin)
{
  if (piece->operation)
    return g_strdup(piece->operation->name);
  const char *function = NULL;
  gboolean is_library =
      piece->traits.maker != WPL_MAKER_USER || census->framework == WPL_FRAMEWORK_CUPY;
  for (WplStackId id = origin->stack;
       id && origin->line && is_library && census->framework != WPL_FRAMEWORK_JAX &&
       wpl_code_line_of_frame(census->lines, id) != origin->line;
       id = wpl_report_frame(census->report, id)->caller)
    if (wpl_report_frame(census->report, id)->kind == WPL_FRAME_PYTHON)
      function = wpl_report_frame(census->report, id)->function;
  return function
             ? g_strdup_printf("%s()", function)
             : wpl_label_subject(wpl_report_label(census->report, piece->node->found.event.label));
}

static const Call *add_time(GHashTable *calls, WplCensus *census, const WplPiece *piece, double ns)
{
  const WplOrigin *origin = wpl_piece_origin(census, piece);
  g_autofree char *name = name_call(census, piece, origin);
  g_autofree char *key = g_strdup_printf("%p %s", (const void *)origin->line, name);
  Call *call = g_hash_table_lookup(calls, key);
  if (!call) {
    call = g_memdup2(&(Call){origin->line, g_steal_pointer(&name),
                             !piece->operation && piece->traits.maker == WPL_MAKER_USER},
                     sizeof(Call));
    g_hash_table_insert(calls, g_steal_pointer(&key), call);
  }
  call->ns += ns;
  return call;
}

void wpl_busy_note_dominant_call(const WplInquiry *inquiry, WplCensus *census)
{
  double all = 0, length = (double)census->sample->measured;
  WPL_FOR_PIECES (piece, census)
    all += time_of(census, piece);
  if (all <= MIN_SHARE * length)
    return;
  g_autoptr(GHashTable) calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_call);
  const Call *top = NULL;
  double interval = all / N_PLACED, due = interval / 2;
  WPL_FOR_PIECES (piece, census) {
    due -= time_of(census, piece);
    if (due >= 0)
      continue;
    double ns = ceil(-due / interval) * interval;
    due += ns;
    const Call *call = add_time(calls, census, piece, ns);
    top = !top || call->ns > top->ns ? call : top;
  }
  /* Kernels that overlap add up to more than the time. */
  double share = top ? top->ns / MAX(length, all) : 0;
  if (!top || share <= MIN_SHARE)
    return;
  g_autoptr(GString) name = g_string_new(NULL);
  wpl_text_append_fitted(name, top->name, MAX_NAME_CELLS);
  wpl_say(inquiry->note, _("About %s of the time is the GPU's work for %s."),
          wpl_format_share(share).text, name->str);
  if (top->line) {
    g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, top->line);
    wpl_say(inquiry->note, _("It comes from %s."), phrase);
  }
  wpl_say(inquiry->note,
          top->is_own_kernel
              ? _("A trace doesn't show what happens inside a kernel, such as uncoalesced access "
                  "or contended atomics. Nsight Compute does, and the kernel's details in the "
                  "window have the command.")
              : _("No rule explains it, and a trace doesn't show whether it is needed."));
}
