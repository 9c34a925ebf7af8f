#include "diagnosis/rules/launch-sites.h"

#include "base/bisect.h"
#include "diagnosis/rules/habits.h"
#include "semantics/xla.h"

/* A model that is written without modules may repeat its layers fewer times than this. */
#define MIN_TURNS 16
#define MIN_ROUNDS 3

/* So many launches are looked at for their packages, and one in the second must have one. */
#define N_LOOKS 32
#define PACKAGE_FRACTION 4
/* And so many in a row for their jitted functions. */
#define N_JIT_LOOKS 2000

static const WplNode *work_of(const WplInquiry *inquiry, const WplLaunch *launch)
{
  return &inquiry->survey->items[launch->item].nodes[launch->work];
}

static const WplNode *call_of(const WplInquiry *inquiry, const WplLaunch *launch)
{
  return &inquiry->survey->items[launch->item].nodes[work_of(inquiry, launch)->launch];
}

static WplLaunch *find_edited(GArray *launches, const WplEdit *edit)
{
  WplLaunch *all = (WplLaunch *)(void *)launches->data;
  size_t at = WPL_FIRST_WHERE(i, 0, launches->len,
                              all[i].item != edit->item ? all[i].item > edit->item
                                                        : all[i].work >= edit->node);
  return at < launches->len && all[at].item == edit->item && all[at].work == edit->node ? &all[at]
                                                                                        : NULL;
}

gboolean wpl_launches_apply_fixes(GArray *launches, GArray *const *fixes, size_t n_fixes)
{
  gboolean has_changed = FALSE;
  for (size_t i = 0; i < n_fixes; i++)
    for (guint k = 0; k < fixes[i]->len; k++) {
      const WplEdit *edit = &g_array_index(fixes[i], WplEdit, k);
      gboolean removes = edit->sort == WPL_EDIT_REMOVE;
      WplLaunch *launch =
          removes || edit->sort == WPL_EDIT_DURATION ? find_edited(launches, edit) : NULL;
      if (launch)
        launch->ns = removes ? -1 : MIN(launch->ns, edit->ns);
      has_changed |= launch != NULL;
    }
  guint n_kept = 0;
  for (guint i = 0; i < launches->len; i++)
    if (g_array_index(launches, WplLaunch, i).ns >= 0)
      g_array_index(launches, WplLaunch, n_kept++) = g_array_index(launches, WplLaunch, i);
  g_array_set_size(launches, n_kept);
  return has_changed;
}

typedef struct {
  WplStackId stack;
  WplLabelId kernel;
  guint module; /* its hash */
  const WplCodeLine *line;
  double count;
} Site;

static guint hash_site(const void *key)
{
  const Site *site = key;
  return (site->stack * 8191 + site->kernel) * 8191 + site->module;
}

static gboolean sites_equal(const void *first, const void *second)
{
  const Site *a = first, *b = second;
  return a->stack == b->stack && a->kernel == b->kernel && a->module == b->module;
}

/* NULL for a launch without a line. */
static Site *find_site(const WplInquiry *inquiry, GHashTable *sites, const WplLaunch *launch)
{
  const WplNode *call = call_of(inquiry, launch);
  if (!call->found.event.stack)
    return NULL;
  const WplOrigin *origin =
      wpl_origin_at(inquiry->survey->items[launch->item].origins, call->thread,
                    call->found.event.start, call->found.event.stack);
  Site key = {call->found.event.stack, work_of(inquiry, launch)->found.event.label,
              origin->module ? g_str_hash(origin->module) : 0, origin->line};
  Site *site = key.line ? g_hash_table_lookup(sites, &key) : NULL;
  if (!site && key.line)
    g_hash_table_add(sites, site = g_memdup2(&key, sizeof key));
  return site;
}

/* Steps of a few launches may themselves be the turns of an inner loop. What is launched far more
 * rarely then tells how often the outer one turns. */
static double count_rounds(GHashTable *sites, double n_steps, double n_launches)
{
  if (n_launches >= WPL_FEW_LAUNCHES * n_steps)
    return n_steps;
  double most = 0;
  GHashTableIter each;
  g_hash_table_iter_init(&each, sites);
  for (const Site *site; g_hash_table_iter_next(&each, (void **)&site, NULL);)
    if (site->count >= MIN_ROUNDS && site->count * MIN_TURNS <= n_steps)
      most = MAX(most, site->count);
  return most > 0 ? most : n_steps;
}

WplLaunchLoop wpl_launches_find_loop(const WplInquiry *inquiry, const GArray *launches)
{
  const WplLaunch *all = (const WplLaunch *)(void *)launches->data;
  WplLaunchLoop loop = {g_array_new(FALSE, FALSE, sizeof(WplLaunch))};
  if (inquiry->n_steps == 0)
    return loop;
  g_autoptr(GHashTable) sites = g_hash_table_new_full(hash_site, sites_equal, g_free, NULL);
  g_autofree Site **site_of = g_new(Site *, launches->len);
  double n_placed = 0, n_looped = 0;
  for (guint i = 0; i < launches->len; i++)
    if ((site_of[i] = find_site(inquiry, sites, &all[i]))) {
      site_of[i]->count += all[i].weight;
      n_placed += all[i].weight;
    }
  double n_rounds = count_rounds(sites, inquiry->n_turns, n_placed);
  g_autoptr(GHashTable) lines = wpl_line_tally_new();
  for (guint i = 0; i < launches->len; i++)
    if (site_of[i] && site_of[i]->count >= MIN_TURNS * n_rounds) {
      g_array_append_val(loop.launches, all[i]);
      wpl_line_tally_add(lines, site_of[i]->line, all[i].weight);
      n_looped += all[i].weight;
    }
  loop.line = wpl_line_tally_top(lines, n_looped);
  loop.share = loop.line ? n_looped / n_placed : 0;
  return loop;
}

static WplPackages packages_of(const WplInquiry *inquiry, const WplLaunch *launch)
{
  const WplNode *call = call_of(inquiry, launch);
  WplPackages found = wpl_stack_packages(inquiry->lexicon->report, call->found.event.stack);
  g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
  wpl_origin_python_calls(inquiry->survey->items[launch->item].origins, call->thread,
                          call->found.event.start, calls);
  for (guint i = 0; i < calls->len; i++) {
    const WplCodeLine *line = wpl_code_line_of_call(wpl_places_lines(inquiry->places),
                                                    g_array_index(calls, WplLabelId, i));
    found |= line ? wpl_file_packages(line->file) : 0;
  }
  return found;
}

WplPackages wpl_launches_packages(const WplInquiry *inquiry, const GArray *launches)
{
  guint n_looks = MIN(launches->len, N_LOOKS);
  WplPackages seen[N_LOOKS], found = 0;
  for (guint i = 0; i < n_looks; i++)
    seen[i] = packages_of(
        inquiry, &g_array_index(launches, WplLaunch, (uint64_t)i * launches->len / n_looks));
  for (guint i = 0; i < n_looks; i++) {
    guint n_alike = 0;
    for (guint k = 0; k < n_looks; k++)
      n_alike += (seen[k] & seen[i]) == seen[i];
    found |= n_alike * PACKAGE_FRACTION >= n_looks ? seen[i] : 0;
  }
  return found;
}

WplJitting wpl_launches_jitting(const WplInquiry *inquiry, const GArray *launches)
{
  WplReport *report = inquiry->lexicon->report;
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autofree char *first = NULL;
  gboolean are_several = FALSE;
  guint n_looks = inquiry->framework == WPL_FRAMEWORK_JAX ? MIN(launches->len, N_JIT_LOOKS) : 0;
  guint n_in_loops = 0;
  for (guint i = (launches->len - n_looks) / 2, end = i + n_looks; i < end; i++) {
    const WplLaunch *launch = &g_array_index(launches, WplLaunch, i);
    WplJitCall call = wpl_jit_call_of(links, &call_of(inquiry, launch)->found);
    g_autofree char *own =
        call.function ? g_strdup(wpl_report_label(report, call.function)->name)
                      : wpl_jitted_function_of(report, &work_of(inquiry, launch)->found.event);
    n_in_loops += call.is_in_loop;
    are_several |= own && first && !g_str_equal(own, first);
    first = first ? first : g_steal_pointer(&own);
  }
  return n_in_loops > n_looks / 2 ? WPL_JITTING_LOOP
         : are_several            ? WPL_JITTING_SEVERAL
         : first                  ? WPL_JITTING_ONE
                                  : WPL_JITTING_UNKNOWN;
}
