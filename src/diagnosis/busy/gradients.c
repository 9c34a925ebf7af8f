/* A backward pass that goes on through parameters that are not trained. */
#include "semantics/operators/gradients.h"
#include "diagnosis/busy/busy-private.h"
#include "report/spans.h"

#define MIN_GAIN 0.1
/* So many steps around a replay are read too, so that its passes are whole. */
#define MARGIN_STEPS 2

/* Another rank's optimizer may use them. */
static gboolean communicates(const WplCensus *census)
{
  WPL_FOR_PIECES (piece, census)
    if (wpl_label_meaning(census->report, piece->node->found.event.label).family ==
        WPL_FAMILY_COMMUNICATION)
      return TRUE;
  return FALSE;
}

static void drop_tails(WplBusyCase *draft, const WplSampled *sampled, const GArray *tails)
{
  WplSpan extent = wpl_replay_extent(sampled->replay);
  for (guint i = 0; i < tails->len; i++) {
    WplSpan tail = g_array_index(tails, WplSpan, i);
    if (tail.end > extent.start && tail.start < extent.end)
      wpl_case_drop_host_time(draft, sampled, tail);
  }
  WPL_FOR_PIECES (piece, draft->census)
    if (piece->sampled == sampled && piece->launch &&
        wpl_spans_contain(tails, piece->launch->event.start))
      wpl_case_blame(draft, piece, WPL_GONE);
}

gboolean wpl_busy_unused_gradients(WplBusyCase *draft)
{
  WplCensus *census = draft->census;
  const WplSteps *steps = draft->inquiry->evidence->steps;
  if (!census->calls || !steps->main || communicates(census))
    return FALSE;
  int64_t margin = MARGIN_STEPS * MIN(steps->main->median, WPL_MAX_TIME / MARGIN_STEPS / 2);
  WplUnusedGradients most = {0};
  for (size_t i = 0; i < census->sample->n_items; i++) {
    const WplSampled *sampled = &census->sample->items[i];
    WplSpan span = wpl_replay_extent(sampled->replay);
    WplUnusedGradients found = wpl_find_unused_gradients(
        census->report, steps->process,
        (WplSpan){span.start - margin, wpl_add_saturating(span.end, margin)});
    g_autoptr(GArray) tails = g_steal_pointer(&found.tails);
    /* What is used in any step is needed. */
    if (tails->len == 0)
      return FALSE;
    drop_tails(draft, sampled, tails);
    most = found.n_unused > most.n_unused ? found : most;
  }
  draft->is_of_whole_model = TRUE;
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  wpl_say(
      draft->summary,
      _("The backward pass computes %s gradients, and the optimizer has no tensors for the last "
        "%s of them. The kernels for those take %s of the time."),
      WPL_COUNT(most.n_gradients), WPL_COUNT(most.n_unused), wpl_case_share(draft).text);
  wpl_say(draft->cure,
          _("Freeze the part of the model that is not trained, with requires_grad_(False), or run "
            "it under torch.no_grad(). If it should be trained, give its parameters to the "
            "optimizer."));
  return TRUE;
}
