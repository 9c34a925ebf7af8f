/* Searches against a sorted list of all hits. */
#include "fixture.h"

#include "report/search.h"

typedef struct {
  int64_t start, end;
  WplEventRef ref;
} Hit;

static int compare_hits(const void *first, const void *second)
{
  const Hit *a = first, *b = second;
  if (a->start != b->start)
    return a->start < b->start ? -1 : 1;
  if (a->ref.lane != b->ref.lane)
    return a->ref.lane < b->ref.lane ? -1 : 1;
  return (a->ref.index > b->ref.index) - (a->ref.index < b->ref.index);
}

static GArray *list_hits(const RandomTrace *trace, const WplSearch *search, const char *text)
{
  GArray *hits = g_array_new(FALSE, FALSE, sizeof(Hit));
  for (const WplLaneId *lane = search->lanes; lane < search->lanes + search->n_lanes; lane++) {
    GArray *events = trace->lanes->pdata[*lane];
    for (guint i = 0; i < events->len; i++) {
      const WplEvent *event = EVENT(events, i);
      if (strstr(wpl_report_label(trace->report, event->label)->name, text))
        g_array_append_vals(hits, &(Hit){event->start, event->end, {*lane, i}}, 1);
    }
  }
  g_array_sort(hits, compare_hits);
  return hits;
}

/* An index outside the list stands for no hit. */
static void assert_hit(WplEventRef found, const GArray *hits, int64_t index)
{
  WplEventRef wanted = {0};
  if (index >= 0 && index < hits->len)
    wanted = g_array_index(hits, Hit, index).ref;
  g_assert_cmpuint(found.lane, ==, wanted.lane);
  g_assert_cmpuint(found.index, ==, wanted.index);
}

static void check_span(const WplSearch *search, const GArray *hits, WplSpan span)
{
  const Hit *all = (const Hit *)(const void *)hits->data;
  int64_t n_before = 0, longest = -1;
  for (guint i = 0; i < hits->len; i++) {
    n_before += all[i].start < span.start;
    if (wpl_span_touches(span, all[i].start, all[i].end) &&
        (longest < 0 || all[i].end - all[i].start > all[longest].end - all[longest].start))
      longest = i;
  }
  assert_hit(wpl_search_next(search, span.start, (WplEventRef){0}), hits, n_before);
  assert_hit(wpl_search_previous(search, span.start, (WplEventRef){0}), hits, n_before - 1);
  assert_hit(wpl_search_longest(search, span), hits, longest);
}

static void test_search(const RandomTrace *trace)
{
  Random random = {8};
  for (int round = 0; round < 24; round++) {
    g_autofree char *text = g_strdup_printf("%s %02d", round % 3 ? "slice" : "", round);
    g_autofree char *shouted = g_ascii_strup(text, -1);
    g_autoptr(WplLabelSet) labels = wpl_label_set_new_matching(trace->report, shouted, NULL);
    g_autoptr(GArray) lanes = random_lanes(trace, &random);
    WplSearch search = {labels, (WplLaneId *)(void *)lanes->data, lanes->len};
    g_autoptr(GArray) hits = list_hits(trace, &search, text);
    g_assert_cmpuint(wpl_search_count(&search), ==, hits->len);
    for (int step = 0; step < 4; step++) {
      check_span(&search, hits, random_span(trace, &random));
      if (hits->len == 0)
        continue;
      int64_t at = step == 0 ? 0 : random_between(&random, 0, hits->len - 1);
      const Hit *from = &g_array_index(hits, Hit, at);
      g_assert_cmpuint(wpl_search_count_before(&search, from->start, from->ref), ==, at);
      assert_hit(wpl_search_next(&search, from->start, from->ref), hits, at + 1);
      assert_hit(wpl_search_previous(&search, from->start, from->ref), hits, at - 1);
    }
  }
}

static void test_case_beyond_ascii(void)
{
  WplWriter *writer = begin_report("names");
  WplLabelId wanted = add_label(writer, WPL_KIND_NVTX, "Größe ÄNDERN");
  WplLabelId other = add_label(writer, WPL_KIND_NVTX, "andern");
  g_autoptr(WplReport) report = finish_report(writer, "names");
  g_autoptr(WplLabelSet) labels = wpl_label_set_new_matching(report, "ändern", NULL);
  g_assert_true(wpl_label_set_has(labels, wanted));
  g_assert_false(wpl_label_set_has(labels, other));
}

void add_search_tests(void)
{
  add_random_trace_test("/search/matches-a-scan", test_search);
  g_test_add_func("/search/case-beyond-ascii", test_case_beyond_ascii);
}
