#include "analysis/details/details.h"

#include "analysis/details/draft-private.h"
#include "analysis/naming.h"
#include "analysis/scope.h"
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "report/vocabulary.h"
#include "semantics/context.h"
#include "semantics/edges.h"
#include "semantics/kernel-names.h"
#include "table/digits.h"

#define MAX_RANGES 100
/* Finding a forward operator reads all operators for so long before. */
#define FORWARD_HORIZON_NS INT64_C(10000000000)

static void clear_section(void *data)
{
  g_array_unref(((WplDetailsSection *)data)->items);
}

static void add_moment(WplDetailsDraft *draft, const char *key, int64_t time, const char *remark)
{
  g_autofree char *text = wpl_time_to_text(time - wpl_report_origin(draft->report));
  if (remark)
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, key, "%s (%s)", text, remark);
  else
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, key, "%s", text);
}

static void add_times(WplDetailsDraft *draft)
{
  const WplEvent *event = &draft->subject.event;
  int64_t duration = event->end - event->start;
  if (duration == 0) {
    add_moment(draft, _("Time"), event->start, NULL);
    return;
  }
  add_moment(draft, _("Start"), event->start,
             event->flags & WPL_EVENT_UNSTARTED ? _("already open when the capture began") : NULL);
  add_moment(draft, _("End"), event->end,
             event->flags & WPL_EVENT_UNFINISHED ? _("still open when the capture ended") : NULL);
  WplQuantity rounded = wpl_format_duration((double)duration);
  if (g_str_has_suffix(rounded.text, "ns"))
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Duration"), "%s", rounded.text);
  else
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Duration"), "%s (%s ns)", rounded.text,
                  wpl_format_count(duration).text);
}

static void add_amount(WplDetailsDraft *draft)
{
  const WplEvent *event = &draft->subject.event;
  WplKind kind = draft->label->kind;
  const char *amount = NULL;
  if (kind == WPL_KIND_COUNTER)
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Value"), "%s%s%s",
                  wpl_digits_of_measure(event->value).text, *draft->track->unit ? " " : "",
                  draft->track->unit);
  else if (kind == WPL_KIND_API || (kind == WPL_KIND_OSRT && event->amount))
    amount = _("Return value");
  else if (wpl_kinds[kind].amount == WPL_AMOUNT_CORE && event->amount >= 0)
    amount = _("CPU core");
  else if (wpl_kinds[kind].amount == WPL_AMOUNT_SEQUENCE && event->amount > 0)
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Sequence number"), "%" G_GINT64_FORMAT,
                  event->amount - 1);
  if (amount)
    wpl_draft_add(draft, WPL_DETAILS_GENERAL, amount, "%" G_GINT64_FORMAT, event->amount);
}

/* What never ended, as in a hang, is shown with the ranges that were left open around it. */
static WplRangeScope own_scope(const WplDetailsDraft *draft)
{
  return draft->subject.event.flags & WPL_EVENT_UNFINISHED ? WPL_RANGES_UNFINISHED : WPL_RANGES_OWN;
}

/* Of a wait for a lock: the thread that had it, and its innermost range as the wait began. */
static void add_holder(WplDetailsDraft *draft)
{
  WplTrackId holder = wpl_edge_lock_holder(draft->report, draft->track->process, draft->args);
  if (!holder)
    return;
  wpl_draft_take_arg(draft, WPL_ARG_HOLDER);
  g_autofree char *place = wpl_track_place(draft->report, holder);
  wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Held by"), "%s", place);
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  int64_t start = draft->subject.event.start;
  wpl_links_ranges(draft->links, holder, (WplSpan){start, start}, WPL_KINDS_RANGE, own_scope(draft),
                   ranges);
  if (ranges->len)
    wpl_draft_link(draft, WPL_DETAILS_GENERAL, _("Held in"),
                   &g_array_index(ranges, WplFound, ranges->len - 1));
}

static void add_general(WplDetailsDraft *draft)
{
  const WplLabel *label = draft->label;
  g_autofree char *place = wpl_track_place_in_job(draft->report, draft->track->id);
  wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Name"), "%s", label->name);
  wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Kind"), "%s", _(wpl_label_kind(label)->title));
  if (*label->domain)
    wpl_draft_add(draft, WPL_DETAILS_GENERAL,
                  label->kind == WPL_KIND_NVTX ? _("Domain") : _("Category"), "%s", label->domain);
  wpl_draft_add(draft, WPL_DETAILS_GENERAL, _("Track"), "%s", place);
  add_times(draft);
  if (!draft->track->derived)
    add_amount(draft);
  add_holder(draft);
}

static void add_ranges(WplDetailsDraft *draft)
{
  const WplFound *inner = draft->launch.ref.lane ? &draft->launch : &draft->subject;
  WplTrackId thread = wpl_lane_track(draft->report, inner->ref.lane)->thread;
  if (!thread)
    return;
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  gboolean is_call = wpl_report_label(draft->report, inner->event.label)->kind == WPL_KIND_API;
  wpl_links_ranges(draft->links, thread, (WplSpan){inner->event.start, inner->event.end},
                   WPL_KINDS_RANGE, own_scope(draft) | (is_call ? WPL_RANGES_CONTEXT : 0), ranges);
  for (guint i = ranges->len - MIN(ranges->len, MAX_RANGES); i < ranges->len; i++) {
    const WplFound *range = &g_array_index(ranges, WplFound, i);
    const WplTrack *track = wpl_lane_track(draft->report, range->ref.lane);
    if (track == draft->track && range->ref.lane >= draft->subject.ref.lane &&
        range->event.start == inner->event.start && range->event.end == inner->event.end)
      continue; /* itself, or one within it */
    g_autofree char *borrowed =
        !track->thread || track->thread == thread
            ? NULL
            : g_strdup_printf(_("NVTX of thread %s"), wpl_digits_of_integer(track->tid).text);
    WplKind kind = wpl_report_label(draft->report, range->event.label)->kind;
    wpl_draft_link(draft, WPL_DETAILS_RANGES, borrowed ? borrowed : _(wpl_kinds[kind].title),
                   range);
  }
}

static void add_arguments(WplDetailsDraft *draft)
{
  for (size_t i = 0; i < draft->args->n_items; i++) {
    const WplArg *arg = &draft->args->items[i];
    if (g_ptr_array_find_with_equal_func(draft->shown_keys, arg->key, g_str_equal, NULL))
      continue;
    g_autofree char *text = wpl_arg_to_text(arg);
    wpl_draft_add(draft, WPL_DETAILS_ARGUMENTS, arg->key, "%s", text);
  }
}

static char *make_subtitle(const WplLabel *label, const WplEvent *event)
{
  const char *kind = _(wpl_label_kind(label)->title);
  if (event->end == event->start)
    return g_strdup(kind);
  return g_strdup_printf("%s · %s", kind,
                         wpl_format_duration((double)(event->end - event->start)).text);
}

/* A projected range and an overlap are events in their own right; a union's pieces are not. */
static WplEventRef find_subject(WplReport *report, WplEventRef ref)
{
  WplTrackType type = wpl_lane_track(report, ref.lane)->type;
  return type == WPL_TRACK_PROJECTED_RANGES || type == WPL_TRACK_OVERLAP
             ? ref
             : wpl_report_resolve(report, ref);
}

WplDetails *wpl_details_new(WplReport *report, WplEventRef ref)
{
  WplFound subject = {find_subject(report, ref)};
  if (!wpl_report_event(report, subject.ref, &subject.event))
    return NULL;
  const WplLabel *label = wpl_report_label(report, subject.event.label);
  WplDetails *details = g_new(WplDetails, 1);
  *details = (WplDetails){subject.ref, wpl_label_title(label), make_subtitle(label, &subject.event),
                          g_array_new(FALSE, FALSE, sizeof(WplDetailsSection))};
  g_array_set_clear_func(details->sections, clear_section);

  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autofree WplArgs *args = wpl_report_args(report, subject.event.args);
  g_autoptr(GPtrArray) shown_keys = g_ptr_array_new();
  WplDetailsDraft draft = {report,  details,   links,
                           subject, label,     wpl_lane_track(report, subject.ref.lane),
                           args,    shown_keys};
  g_autoptr(WplCodeLines) lines = draft.lines = wpl_code_lines_new(report);
  G_GNUC_UNUSED g_autoptr(WplOrigins) origins = draft.origins = wpl_origins_new(
      report, lines, (WplSpan){subject.event.start - FORWARD_HORIZON_NS, subject.event.start});
  add_general(&draft);
  wpl_draft_add_launch(&draft);
  wpl_draft_add_origin(&draft);
  wpl_draft_add_kernel(&draft);
  wpl_draft_add_memory(&draft);
  add_ranges(&draft);
  add_arguments(&draft);
  wpl_draft_add_stack(&draft);
  return details;
}

void wpl_details_free(WplDetails *details)
{
  g_free(details->title);
  g_free(details->subtitle);
  g_array_unref(details->sections);
  g_free(details);
}

char *wpl_details_to_text(const WplDetails *details)
{
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < details->sections->len; i++) {
    const WplDetailsSection *section = &g_array_index(details->sections, WplDetailsSection, i);
    g_string_append_printf(text, "%s%s\n", i > 0 ? "\n" : "", section->title);
    for (guint j = 0; j < section->items->len; j++) {
      const WplDetail *detail = &g_array_index(section->items, WplDetail, j);
      wpl_text_append_printable(g_string_append(text, "  "), detail->key);
      wpl_text_append_printable(g_string_append(text, *detail->value ? ": " : ""), detail->value);
      g_string_append_c(text, '\n');
    }
  }
  return g_string_free(text, FALSE);
}
