/* A finding in the making: the work that it blames, its gain, its place and its words. */
#include "base/text.h"
#include "diagnosis/busy/busy-private.h"
#include "semantics/kernel-names.h"

#define MAX_KERNEL_CELLS 60
/* About so many pieces tell where a case's time is. */
#define N_PLACED 2000

typedef struct {
  WplPiece *piece;
  double ns; /* or WPL_GONE */
  gboolean is_at_fault;
  double n_launches; /* that the fix adds before it */
} Change;

static void add_change(WplBusyCase *draft, WplPiece *piece, double ns, gboolean is_at_fault)
{
  g_array_append_vals(draft->changes, &(Change){piece, fmin(ns, piece->ns), is_at_fault}, 1);
}

void wpl_case_blame(WplBusyCase *draft, WplPiece *piece, double ns)
{
  add_change(draft, piece, ns, TRUE);
  draft->cost_ns += piece->weight * piece->ns;
}

void wpl_case_change(WplBusyCase *draft, WplPiece *piece, double ns)
{
  add_change(draft, piece, ns, FALSE);
}

void wpl_case_add_launches(WplBusyCase *draft, double count)
{
  g_array_index(draft->changes, Change, draft->changes->len - 1).n_launches = count;
}

void wpl_case_drop_host_time(WplBusyCase *draft, const WplSampled *sampled, WplSpan span)
{
  WplReport *report = draft->census->report;
  uint32_t item = (uint32_t)(sampled - draft->census->sample->items);
  WPL_FOR_CHILDREN_OF_TYPE (thread, report, draft->inquiry->evidence->steps->process,
                            WPL_TRACK_THREAD) {
    if (!wpl_report_child(report, thread->id, WPL_TRACK_API))
      continue;
    wpl_fix_add(draft->edits,
                (WplEdit){WPL_EDIT_HOST_TIME, item, .thread = thread->id, .span = span});
    wpl_fix_add(draft->edits,
                (WplEdit){WPL_EDIT_NO_RELAYS, item, .thread = thread->id, .span = span});
  }
}

void wpl_case_drop_dispatch(WplBusyCase *draft, const WplPiece *first, const WplPiece *last)
{
  if (first->launch && last->launch && !first->is_in_graph && !last->is_in_graph &&
      first->launch->event.end < last->launch->event.start)
    wpl_case_drop_host_time(draft, first->sampled,
                            (WplSpan){first->launch->event.end, last->launch->event.end});
}

void wpl_case_reset(WplBusyCase *draft)
{
  g_array_set_size(draft->edits, 0);
  g_array_set_size(draft->changes, 0);
  draft->cost_ns = 0;
}

static WplEdit removal_of(const WplCensus *census, const WplPiece *piece)
{
  uint32_t n_nodes;
  return (WplEdit){WPL_EDIT_REMOVE, (uint32_t)(piece->sampled - census->sample->items),
                   (uint32_t)(piece->node - wpl_replay_nodes(piece->sampled->replay, &n_nodes))};
}

static void add_edits(const WplBusyCase *draft, GArray *fix)
{
  g_array_append_vals(fix, draft->edits->data, draft->edits->len);
  for (guint i = 0; i < draft->changes->len; i++) {
    const Change *change = &g_array_index(draft->changes, Change, i);
    WplEdit edit = removal_of(draft->census, change->piece);
    if (change->ns >= 0)
      edit = (WplEdit){WPL_EDIT_DURATION, edit.item, edit.node, .ns = llround(change->ns)};
    wpl_fix_add(fix, edit);
    if (change->n_launches > 0)
      wpl_fix_add(
          fix, (WplEdit){WPL_EDIT_LAUNCHES, edit.item, edit.node, .fraction = change->n_launches});
  }
}

double wpl_case_gain(const WplBusyCase *draft)
{
  if (draft->cost_ns <= 0)
    return 0;
  g_autoptr(GArray) fix = g_array_new(FALSE, FALSE, sizeof(WplEdit));
  add_edits(draft, fix);
  return (double)wpl_fix_gain(draft->inquiry, fix) / (double)draft->census->sample->unprofiled;
}

gboolean wpl_case_could_hold(const WplBusyCase *draft, double ns, double least_gain)
{
  return ns >= least_gain * (double)draft->census->sample->unprofiled;
}

/* Pieces are picked at even steps of their summed time, so that long ones are never missed.
 * `longest` gets the longest of each line, and of those that have none. */
static void tally_lines(WplBusyCase *draft, WplLineTally *lines, GHashTable *longest)
{
  double interval = draft->cost_ns / N_PLACED, due = 0;
  for (guint i = 0; i < draft->changes->len; i++) {
    const Change *change = &g_array_index(draft->changes, Change, i);
    WplPiece *piece = change->piece;
    if (!change->is_at_fault || piece->weight * piece->ns <= 0)
      continue;
    due -= piece->weight * piece->ns;
    if (due >= 0)
      continue;
    double ns = ceil(-due / interval) * interval;
    due += ns;
    const WplCodeLine *line = wpl_piece_origin(draft->census, piece)->line;
    wpl_line_tally_add(lines, line, ns);
    const WplPiece *known = g_hash_table_lookup(longest, line);
    if (!known || piece->ns > known->ns)
      g_hash_table_insert(longest, (void *)line, piece);
  }
}

static void find_place(WplBusyCase *draft)
{
  g_autoptr(GHashTable) lines = wpl_line_tally_new(), longest = g_hash_table_new(NULL, NULL);
  tally_lines(draft, lines, longest);
  draft->line = wpl_line_tally_top(lines, 0);
  draft->worst = g_hash_table_lookup(longest, draft->line);
  const WplOrigin *origin = wpl_piece_origin(draft->census, draft->worst);
  draft->packages = wpl_stack_packages(draft->census->report, origin->stack);
  if (draft->is_of_whole_model && 2 * wpl_line_tally_get(lines, draft->line) < draft->cost_ns) {
    const WplCodeLine *call = wpl_code_line_of_stack(
        draft->census->lines, wpl_stack_model_call(draft->census->report, origin->stack));
    draft->line = call ? call : draft->line;
  }
  g_free(draft->module);
  draft->module = origin->module ? wpl_text_printable(origin->module) : NULL;
}

gboolean wpl_case_holds(WplBusyCase *draft, double least_gain)
{
  if (wpl_case_gain(draft) < least_gain)
    return FALSE;
  find_place(draft);
  return TRUE;
}

WplQuantity wpl_case_share(const WplBusyCase *draft)
{
  return wpl_format_share(MIN(1, draft->cost_ns / (double)draft->census->sample->measured));
}

char *wpl_case_kernel(const WplBusyCase *draft)
{
  g_autofree char *name = wpl_label_subject(
      wpl_report_label(draft->census->report, draft->worst->node->found.event.label));
  GString *text = g_string_new(NULL);
  wpl_text_append_fitted(text, name, MAX_KERNEL_CELLS);
  return g_string_free(text, FALSE);
}

/* At best, all the work that the fix touches is gone. */
static void hand_in_fix(const WplBusyCase *found, WplDraft *draft)
{
  add_edits(found, draft->likely);
  double touched_ns = 0;
  for (guint i = 0; i < found->changes->len; i++) {
    const Change *change = &g_array_index(found->changes, Change, i);
    WplPiece *piece = change->piece;
    if (change->ns >= 0)
      wpl_fix_add(draft->best, removal_of(found->census, piece));
    touched_ns += piece->weight * piece->ns;
    draft->cost.count += change->is_at_fault && piece->weight > 0;
    piece->is_explained |= change->is_at_fault;
  }
  draft->estimate = llround(MIN(touched_ns, (double)found->census->sample->measured));
}

static void hand_in(WplInquiry *inquiry, const WplBusyCase *found, const WplBusyRule *rule)
{
  WplDraft *draft = wpl_draft_new(inquiry, rule->name, _(rule->title), rule->depth);
  const WplFound *worst = &found->worst->node->found;
  g_string_assign(draft->summary, found->summary->str);
  g_string_assign(draft->cure, found->cure->str);
  draft->changes_results = found->changes_results;
  draft->cost = (WplCost){llround(MIN(found->cost_ns, (double)inquiry->length)),
                          .worst_ns = worst->event.end - worst->event.start,
                          .worst = {worst->event.start, worst->event.end}, .event = worst->ref};
  hand_in_fix(found, draft);
  wpl_draft_say_source(inquiry, draft, found->line);
  if (!found->worst->operation)
    return;
  g_autofree char *name = wpl_text_printable(found->worst->operation->name);
  if (found->module)
    wpl_say(draft->summary, _("One such call is %s, in the module %s."), name, found->module);
  else
    wpl_say(draft->summary, _("One such call is %s."), name);
}

void wpl_case_try(WplInquiry *inquiry, WplCensus *census, const WplBusyRule *rule)
{
  g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
  g_autoptr(GString) summary = g_string_new(NULL), cure = g_string_new(NULL);
  g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(WplEdit));
  WplBusyCase draft = {inquiry, census, changes, edits, .summary = summary, .cure = cure};
  if (rule->run(&draft))
    hand_in(inquiry, &draft, rule);
  g_free(draft.module);
}
