#include "diagnosis/replay/what-if/changes.h"

#include "base/error.h"
#include "base/i18n.h"
#include "diagnosis/lines/threads.h"
#include "diagnosis/replay/replay-private.h"
#include "semantics/context.h"
#include "semantics/kernel-names.h"
#include "semantics/modules.h"

#include <math.h>

/* So much slower still leaves a run's length within 64 bits. */
#define MIN_FACTOR 0.001

#define N_RECENT 256

const char *wpl_change_sort_name(WplChangeSort sort)
{
  static const char *const names[WPL_N_CHANGE_SORTS] = {
      "kernel",        "operator",      "module",  "range", "line",
      "communication", "instant-input", "no-sync", "graphs"};
  return names[sort];
}

static void clear_change(void *data)
{
  WplChange *change = data;
  g_free(change->pattern);
  g_free(change->folded);
  g_strfreev(change->names);
}

GArray *wpl_changes_new(void)
{
  GArray *changes = g_array_new(FALSE, FALSE, sizeof(WplChange));
  g_array_set_clear_func(changes, clear_change);
  return changes;
}

static gboolean parse_change(WplChange *change, const char *text, GError **error)
{
  const char *colon = strrchr(text, ':'), *name = wpl_change_sort_name(change->sort);
  gboolean needs_pattern = change->sort != WPL_CHANGE_COMMUNICATION;
  const char *number = colon ? colon + 1 : text;
  char *end;
  change->factor = g_ascii_strtod(number, &end);
  if (end == number || *end || (needs_pattern && (!colon || colon == text)) ||
      !g_utf8_validate(text, -1, NULL)) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("--%s needs a pattern, a colon and how many times faster, not “%s”"), name, text);
    return FALSE;
  }
  if (!(change->factor >= MIN_FACTOR)) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("the factor of --%s must be 0.001 or more, not “%s”"), name, number);
    return FALSE;
  }
  change->pattern = colon ? g_strndup(text, colon - text) : g_strdup("*");
  if (change->sort != WPL_CHANGE_LINE) {
    change->folded = g_utf8_casefold(change->pattern, -1);
    size_t length = strlen(change->folded);
    if (length > 2 && *change->folded == '"' && change->folded[length - 1] == '"') {
      change->names = g_new0(char *, 2);
      change->names[0] = g_strndup(change->folded + 1, length - 2);
    }
    return TRUE;
  }
  guint64 line = 0;
  colon = strrchr(change->pattern, ':');
  if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT32, &line, NULL)) {
    g_set_error(error, WPL_ERROR, WPL_ERROR_USAGE,
                _("--line needs a file, a line and a factor, as in train.py:88:2, not “%s”"), text);
    clear_change(change);
    return FALSE;
  }
  change->line = (uint32_t)line;
  change->folded = g_strndup(change->pattern, colon - change->pattern);
  return TRUE;
}

static void insert_change(GArray *changes, WplChange change)
{
  guint at = changes->len;
  while (at > 0 && g_array_index(changes, WplChange, at - 1).sort > change.sort)
    at--;
  g_array_insert_val(changes, at, change);
}

gboolean wpl_changes_add(GArray *changes, WplChangeSort sort, const char *text, GError **error)
{
  WplChange change = {sort, .factor = INFINITY};
  if (text && !parse_change(&change, text, error))
    return FALSE;
  insert_change(changes, change);
  return TRUE;
}

void wpl_changes_add_named(GArray *changes, WplChangeSort sort, const char *const *names,
                           double factor)
{
  WplChange change = {sort, g_strdup(names[0]), factor};
  if (sort == WPL_CHANGE_LINE) {
    const char *colon = strrchr(names[0], ':');
    change.folded = g_strndup(names[0], (size_t)(colon - names[0]));
    change.line = (uint32_t)g_ascii_strtoull(colon + 1, NULL, 10);
  } else {
    change.names = g_strdupv((GStrv)names);
  }
  insert_change(changes, change);
}

typedef struct {
  const WplChange *change;
  WplPlaces *places;
  WplEdits *edits;
  const WplReplay *replay;
  WplMatched *matched;
  GHashTable *verdicts; /* by name */
  GHashTable *by_label;
  GHashTable *ranges; /* WplOpenRanges, by thread */
  WplLinks *links;
  gboolean has_lines; /* known only for a change of the input */
  WplTimes *base;     /* before this change */
  /* In front of `by_label` and `ranges`. */
  struct {
    WplLabelId label;
    gboolean matches;
  } recent[N_RECENT];
  WplTrackId last_thread;
  WplOpenRanges *last_ranges;
} Editor;

/* "layers.1" is not in "layers.12". */
static gboolean holds_module(const char *path, const char *part)
{
  for (const char *at = path; (at = strstr(at, part)); at++)
    if (!g_ascii_isdigit(at[strlen(part)]) || !g_ascii_isdigit(part[strlen(part) - 1]))
      return TRUE;
  return FALSE;
}

static gboolean matches_pattern(const WplChange *change, const char *name)
{
  const char *pattern = change->folded;
  g_autofree char *folded = pattern ? g_utf8_casefold(name, -1) : g_strdup(name);
  gboolean is_module = change->sort == WPL_CHANGE_MODULE;
  for (char **whole = change->names; whole && *whole; whole++)
    if (is_module ? wpl_module_is_within(folded, *whole) : g_str_equal(folded, *whole))
      return TRUE;
  if (!pattern || change->names)
    return FALSE;
  if (strpbrk(pattern, "*?"))
    return g_pattern_match_simple(pattern, folded) || strstr(folded, pattern);
  return is_module ? holds_module(folded, pattern) : wpl_name_holds(name, pattern);
}

static gboolean matches_name(Editor *editor, const char *name)
{
  void *verdict;
  if (!name)
    return FALSE;
  if (g_hash_table_lookup_extended(editor->verdicts, name, NULL, &verdict))
    return verdict != NULL;
  gboolean matches = matches_pattern(editor->change, name);
  g_hash_table_insert(editor->verdicts, g_strdup(name), GINT_TO_POINTER(matches));
  return matches;
}

/* Users copy the names that tables show. Only a kernel's differ from its short name. */
static gboolean matches_shown_name(Editor *editor, const WplLabel *label)
{
  if (label->kind != WPL_KIND_KERNEL || !editor->change->folded)
    return FALSE;
  g_autofree char *brief = wpl_label_brief_name(label), *title = wpl_label_title(label);
  return matches_name(editor, brief) || matches_name(editor, title);
}

static gboolean matches_label(Editor *editor, WplLabelId id)
{
  void *verdict;
  if (id == editor->recent[id % N_RECENT].label)
    return editor->recent[id % N_RECENT].matches;
  editor->recent[id % N_RECENT].label = id;
  if (g_hash_table_lookup_extended(editor->by_label, GUINT_TO_POINTER(id), NULL, &verdict))
    return editor->recent[id % N_RECENT].matches = verdict != NULL;
  const WplLabel *label = wpl_report_label(editor->replay->report, id);
  gboolean is_operator = label->kind == WPL_KIND_OPERATOR || wpl_operator_length(label);
  g_autofree char *name = wpl_operator_name(label);
  gboolean matches = (editor->change->sort != WPL_CHANGE_OPERATOR || is_operator) &&
                     (matches_name(editor, name) || matches_name(editor, label->short_name) ||
                      matches_shown_name(editor, label));
  g_hash_table_insert(editor->by_label, GUINT_TO_POINTER(id), GINT_TO_POINTER(matches));
  return editor->recent[id % N_RECENT].matches = matches;
}

static gboolean matches_line(const Editor *editor, const WplCodeLine *line)
{
  const char *file = editor->change->folded;
  if (!line || line->line != editor->change->line || !g_str_has_suffix(line->file, file))
    return FALSE;
  size_t at = strlen(line->file) - strlen(file);
  return at == 0 || line->file[at - 1] == '/';
}

static const WplOpenRanges *ranges_at(Editor *editor, WplTrackId thread, int64_t time)
{
  WplOpenRanges *open = thread == editor->last_thread
                            ? editor->last_ranges
                            : g_hash_table_lookup(editor->ranges, GUINT_TO_POINTER(thread));
  WplReport *report = editor->replay->report;
  if (!open) {
    WplTrackId lender =
        wpl_links_main_thread(editor->links, wpl_report_track(report, thread)->process);
    g_hash_table_insert(editor->ranges, GUINT_TO_POINTER(thread),
                        open = wpl_open_ranges_new(report, thread, lender));
  }
  editor->last_thread = thread;
  editor->last_ranges = open;
  if (time < open->valid.start || time >= open->valid.end)
    wpl_open_ranges_look(open, time, WPL_KINDS_RANGE,
                         editor->change->sort == WPL_CHANGE_RANGE ? WPL_RANGES_CONTEXT
                                                                  : WPL_RANGES_OWN);
  return open;
}

static gboolean matches_ranges(Editor *editor, const WplOpenRanges *open)
{
  for (size_t i = 0; i < open->n_items; i++)
    if (matches_label(editor, open->items[i].event->label))
      return TRUE;
  return FALSE;
}

static gboolean matches_node(Editor *editor, uint32_t id)
{
  const WplReplay *replay = editor->replay;
  const WplNode *node = wpl_node(replay, id);
  switch (editor->change->sort) {
  case WPL_CHANGE_COMMUNICATION:
    return wpl_communicates(wpl_node_meaning(replay, id)) &&
           matches_label(editor, node->found.event.label);
  case WPL_CHANGE_KERNEL:
    return matches_label(editor, node->found.event.label);
  case WPL_CHANGE_MODULE:
    return matches_name(editor, wpl_place_of_node(editor->places, replay, id)->module);
  case WPL_CHANGE_LINE:
    return matches_line(editor, wpl_place_of_node(editor->places, replay, id)->line);
  default:
    if (node->launch == WPL_NO_NODE)
      return FALSE;
    if (matches_ranges(
            editor, ranges_at(editor, node->thread, wpl_node_event(replay, node->launch)->start)))
      return TRUE;
    return editor->change->sort == WPL_CHANGE_OPERATOR &&
           wpl_node_meaning(replay, node->launch).behaviour == WPL_DOES_GRAPH_LAUNCH &&
           matches_name(editor, wpl_place_of_node(editor->places, replay, id)->operator_name);
  }
}

static void note_rank(Editor *editor, WplTrackId thread)
{
  const WplReplay *replay = editor->replay;
  if (thread && replay->n_ranks > 1)
    editor->matched->in_other_ranks |=
        wpl_report_track(replay->report, thread)->process != replay->process;
}

static void speed_up_work(Editor *editor)
{
  for (uint32_t id = 0; id < editor->replay->n_work; id++) {
    if (!matches_node(editor, id))
      continue;
    int64_t duration = wpl_edits_duration(editor->edits, id);
    wpl_edit_duration(editor->edits, id,
                      (int64_t)MIN((double)duration / editor->change->factor, WPL_LONGEST_NS));
    note_rank(editor, wpl_node(editor->replay, id)->thread);
    if (wpl_node(editor->replay, id)->is_in_span) {
      editor->matched->n_work++;
      editor->matched->work_ns += wpl_recorded(editor->replay, id)->own;
    }
  }
}

/* `share` of the span is what the change is about. */
static void speed_up_host(Editor *editor, uint32_t id, WplSpan span, double share)
{
  const WplNode *node = wpl_node(editor->replay, id);
  if (share <= 0 || span.start >= span.end)
    return;
  wpl_times_cut(editor->replay, editor->edits->times, editor->base, id, span,
                share * (1 - 1 / editor->change->factor));
  note_rank(editor, node->thread);
  if (node->is_in_span ||
      (span.start < editor->replay->marks[1].host_time &&
       span.end > editor->replay->marks[0].host_time &&
       wpl_report_track(editor->replay->report, node->thread)->process == editor->replay->process))
    editor->matched->host_ns += (int64_t)(share * (double)(span.end - span.start));
}

static gboolean is_in_loader(const Editor *editor, WplStackId stack)
{
  return stack &&
         wpl_stack_handovers(wpl_places_lines(editor->places), stack, NULL) & WPL_HANDOVER_LOADER;
}

/* A logger waits for an answer too, and a compiler for its threads. */
static gboolean may_be_for_input(const Editor *editor, WplStackId stack)
{
  WplErrand errand = wpl_errand_of_stack(wpl_places_errands(editor->places), stack, NULL);
  return !errand || wpl_errand_fetches(errand);
}

/* A data loader's time, and any read. */
static double input_share(const Editor *editor, const WplIdlePart *part)
{
  if (part->context == WPL_DOES_FETCH_INPUT)
    return 1;
  WplEvent sample;
  if (part->event)
    return is_in_loader(editor, part->event->stack) ||
           (part->cause == WPL_IDLE_BLOCKED && part->name &&
            part->name->meaning.behaviour == WPL_DOES_READ &&
            may_be_for_input(editor, part->event->stack));
  return part->culprit.lane && wpl_report_event(editor->replay->report, part->culprit, &sample) &&
         is_in_loader(editor, sample.stack);
}

/* A wait for other threads is the time of the line that waits, and also of those that they run. */
static double line_share(Editor *editor, uint32_t id, const WplIdlePart *part)
{
  if (part->cause == WPL_IDLE_BLOCKED && !wpl_part_waits_for_gil(part) &&
      matches_line(editor,
                   wpl_code_line_of_stack(wpl_places_lines(editor->places), part->event->stack)))
    return 1;
  const GArray *shares = wpl_places_pooled_shares(editor->places, editor->replay, id, part);
  int64_t own = 0;
  for (guint i = 0; i < shares->len; i++) {
    const WplLineShare *share = &g_array_index(shares, WplLineShare, i);
    own += matches_line(editor, share->line) ? share->ns : 0;
  }
  return (double)own / (double)wpl_span_length(part->span);
}

static double share_of_part(Editor *editor, uint32_t id, const WplIdlePart *part)
{
  WplTrackId thread = wpl_node(editor->replay, id)->thread;
  switch (editor->change->sort) {
  case WPL_CHANGE_LINE:
    return line_share(editor, id, part);
  case WPL_CHANGE_MODULE:
    return matches_name(editor,
                        wpl_place_at(editor->places, thread,
                                     part->span.start + (part->span.end - part->span.start) / 2)
                            ->module);
  case WPL_CHANGE_COMMUNICATION:
    if (part->name && wpl_communicates(part->name->meaning))
      return matches_name(editor, part->name->text);
    return part->context == WPL_DOES_COMMUNICATE &&
           matches_name(editor, wpl_name_text(part->range));
  default:
    return input_share(editor, part);
  }
}

/* The part of `span` that the thread spent in the change's ranges. */
static double share_in_ranges(Editor *editor, WplTrackId thread, WplSpan span)
{
  int64_t within = 0;
  for (int64_t time = span.start, end; time < span.end; time = end) {
    const WplOpenRanges *open = ranges_at(editor, thread, time);
    end = CLAMP(open->valid.end, time + 1, span.end);
    within += matches_ranges(editor, open) ? end - time : 0;
  }
  return within ? (double)within / (double)(span.end - span.start) : 0;
}

static gboolean goes_by_ranges(const Editor *editor)
{
  return editor->change->sort == WPL_CHANGE_OPERATOR || editor->change->sort == WPL_CHANGE_RANGE;
}

/* A wait for a lock is also the time of whatever its holder did meanwhile. */
static void speed_up_stretch(Editor *editor, uint32_t id, WplSpan span, gboolean is_lock)
{
  WplTrackId thread = wpl_node(editor->replay, id)->thread;
  WplIdlePart part;
  if (goes_by_ranges(editor) && !is_lock) {
    speed_up_host(editor, id, span, share_in_ranges(editor, thread, span));
    return;
  }
  while (wpl_places_next_part(editor->places, thread, &span, &part)) {
    double share = goes_by_ranges(editor) ? share_in_ranges(editor, thread, part.span)
                                          : share_of_part(editor, id, &part);
    if (goes_by_ranges(editor) && part.peer) {
      double of_holder = share_in_ranges(editor, part.peer, part.span);
      share = MAX(share, of_holder);
    }
    speed_up_host(editor, id, part.span, share);
  }
}

/* Beside a main thread that launches, one without a line of the user's only waits for orders. */
static gboolean awaits_input(const Editor *editor, const WplNode *wait)
{
  const WplReplay *replay = editor->replay;
  WplStackId stack = wpl_thread_stack_at(replay->report, wait->thread, wait->found.event.start);
  if (!may_be_for_input(editor, stack))
    return FALSE;
  WplTrackId main =
      wpl_main_thread(replay->report, wpl_report_track(replay->report, wait->thread)->process);
  const WplReplayThread *leader = main == wait->thread ? NULL : wpl_replay_thread(replay, main);
  return !leader || !leader->launches || !editor->has_lines ||
         wpl_code_line_of_stack(wpl_places_lines(editor->places), stack);
}

static void speed_up_wait(Editor *editor, uint32_t id, WplSpan own)
{
  const WplNode *node = wpl_node(editor->replay, id);
  WplSpan span = node->waits == WPL_WAITS_INPUT ? (WplSpan){node->found.event.start, own.end} : own;
  if (editor->change->sort == WPL_CHANGE_INSTANT_INPUT &&
      ((node->waits == WPL_WAITS_INPUT && !node->is_paced) ||
       (node->waits == WPL_WAITS_OTHERS && own.start == node->found.event.start &&
        awaits_input(editor, node))))
    speed_up_host(editor, id, span, 1);
  else
    speed_up_stretch(editor, id, span, node->waits == WPL_WAITS_LOCK);
}

/* However fast the host is, it waits for the GPU as long as before; but code that is gone waits for
 * nothing. */
static void remove_wait(Editor *editor, uint32_t id)
{
  const WplNode *call = wpl_node(editor->replay, id);
  if (!isinf(editor->change->factor) || call->sort != WPL_NODE_CALL ||
      (call->waits != WPL_WAITS_SYNC && call->waits != WPL_WAITS_COPY &&
       call->waits != WPL_WAITS_FREE))
    return;
  if (goes_by_ranges(editor)
          ? !matches_ranges(editor, ranges_at(editor, call->thread, call->found.event.start))
          : !matches_node(editor, id))
    return;
  wpl_edit_no_wait(editor->edits, id);
  editor->matched->frees |= call->waits == WPL_WAITS_FREE;
}

static void speed_up_thread(Editor *editor, const WplReplayThread *thread)
{
  const WplReplay *replay = editor->replay;
  WplChangeSort sort = editor->change->sort;
  gboolean goes_by_call = sort == WPL_CHANGE_MODULE || sort == WPL_CHANGE_LINE;
  for (guint i = 0; i < thread->nodes->len; i++) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    const WplNode *node = wpl_node(replay, id);
    WplSpan before = wpl_replay_host_time(replay, id);
    WplSpan own = {node->found.event.end - wpl_recorded(replay, id)->own, node->found.event.end};
    gboolean matches = goes_by_call && node->sort == WPL_NODE_CALL && matches_node(editor, id);
    if (goes_by_ranges(editor) || before.end - before.start > WPL_MAX_CALLING_NS)
      speed_up_stretch(editor, id, before, FALSE);
    else
      speed_up_host(editor, id, before, matches);
    if (node->sort == WPL_NODE_HANDOVER && node->waits != WPL_WAITS_THREAD)
      speed_up_wait(editor, id, own);
    else if (goes_by_ranges(editor))
      speed_up_stretch(editor, id, own, FALSE);
    else
      speed_up_host(editor, id, own, matches);
    if (goes_by_call || goes_by_ranges(editor))
      remove_wait(editor, id);
  }
}

static void change_calls(Editor *editor)
{
  const WplReplay *replay = editor->replay;
  gboolean is_graphs = editor->change->sort == WPL_CHANGE_GRAPHS;
  if (is_graphs)
    wpl_edit_graphs(editor->edits, WPL_SPAN_ALL);
  for (uint32_t id = replay->n_work; id < replay->n_work + replay->n_calls; id++) {
    const WplNode *call = wpl_node(replay, id);
    gboolean matches = is_graphs ? (editor->edits->times[id].edited & WPL_EDITED_IN_GRAPH) != 0
                                 : call->waits == WPL_WAITS_SYNC || call->waits == WPL_WAITS_COPY;
    if (matches && !is_graphs)
      wpl_edit_no_wait(editor->edits, id);
    if (matches)
      note_rank(editor, call->thread);
    editor->matched->n_calls += matches && call->is_in_span;
  }
}

void wpl_change_apply(const WplChange *change, WplPlaces *places, WplEdits *edits,
                      WplMatched *matched)
{
  const WplReplay *replay = edits->replay;
  g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GHashTable) by_label = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) ranges =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)wpl_open_ranges_free);
  g_autoptr(WplLinks) links = wpl_links_new(replay->report);
  Editor editor = {change, places, edits, replay, matched, verdicts, by_label, ranges, links};
  editor.has_lines =
      change->sort == WPL_CHANGE_INSTANT_INPUT && wpl_report_has_code_lines(replay->report);
  if (change->pattern)
    speed_up_work(&editor);
  if (change->sort >= WPL_CHANGE_NO_SYNC) {
    change_calls(&editor);
  } else if (change->sort != WPL_CHANGE_KERNEL) {
    if (change->sort == WPL_CHANGE_LINE)
      wpl_places_pool_samples(places, replay);
    editor.base = g_memdup2(edits->times, replay->nodes->len * sizeof(WplTimes));
    for (guint i = 0; i < replay->threads->len; i++)
      if (g_array_index(replay->threads, WplReplayThread, i).launches)
        speed_up_thread(&editor, &g_array_index(replay->threads, WplReplayThread, i));
    g_free(editor.base);
  }
}
