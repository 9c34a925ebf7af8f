/* The answers about a job, as sentences and findings. */
#include "analysis/source-text.h"
#include "base/i18n.h"
#include "base/text.h"
#include "diagnosis/job/job-private.h"
#include "diagnosis/rules/inquiry.h"
#include "diagnosis/rules/weighing.h"
#include "diagnosis/wording.h"
#include "table/digits.h"

#include <math.h>

#define MAX_LISTED_RUNS 8
#define MAX_LISTED_FILES 4
#define MAX_MISSING_RANKS 65536
#define ID_WIDTH 40
/* A straggler whose delay is mostly hidden behind the others' work gets only a note. */
#define MIN_GAIN_SHARE 0.01
#define THROTTLED_SHARE 0.25

/* "0–3, 8, …" from numbers (of int64_t) in order. */
static char *list_numbers(const GArray *numbers)
{
  GString *text = g_string_new(NULL);
  const int64_t *all = (const int64_t *)(void *)numbers->data;
  for (guint first = 0, last = 0, n_runs = 0; first < numbers->len; first = ++last) {
    while (last + 1 < numbers->len && all[last + 1] - all[last] <= 1)
      last++;
    if (n_runs++ == MAX_LISTED_RUNS)
      return g_string_free(g_string_append(text, ", …"), FALSE);
    g_string_append_printf(text, "%s%s", first ? ", " : "", wpl_digits_of_integer(all[first]).text);
    if (all[last] > all[first])
      g_string_append_printf(text, "–%s", wpl_digits_of_integer(all[last]).text);
  }
  return g_string_free(text, FALSE);
}

char *wpl_job_rank_title(const WplJob *job, size_t index)
{
  int64_t number = job->logs[index]->number;
  if (job->logs[index]->is_rest)
    return g_strdup(_("Other processes"));
  return number < 0 ? wpl_text_printable(wpl_job_summary(job, index)->facts.source)
                    : g_strdup_printf(_("Rank %s"), wpl_digits_of_integer(number).text);
}

/* "Ranks 0–3, 8", from indices (of uint32_t) in order. */
char *wpl_job_list_ranks(const WplJob *job, const GArray *indices)
{
  if (indices->len == 1)
    return wpl_job_rank_title(job, g_array_index(indices, uint32_t, 0));
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
  g_autoptr(GString) sources = g_string_new(NULL);
  for (guint i = 0; i < indices->len; i++) {
    uint32_t index = g_array_index(indices, uint32_t, i);
    if (job->logs[index]->number >= 0)
      g_array_append_val(numbers, job->logs[index]->number);
    g_autofree char *title = i < MAX_LISTED_RUNS ? wpl_job_rank_title(job, index) : g_strdup("…");
    if (i <= MAX_LISTED_RUNS)
      g_string_append_printf(sources, "%s%s", i ? ", " : "", title);
  }
  g_autofree char *list = list_numbers(numbers);
  return numbers->len == indices->len ? g_strdup_printf(_("Ranks %s"), list)
                                      : g_strdup(sources->str);
}

char *wpl_call_communicator_name(const WplCommCall *call)
{
  g_autofree char *printable = wpl_text_printable(call->communicator);
  GString *text = g_string_new(NULL);
  wpl_text_append_fitted(text, printable, ID_WIDTH);
  return g_string_free(text, FALSE);
}

/* "MPI_Bcast (8,192 B, root 2)" */
char *wpl_call_describe(const WplCommCall *call)
{
  GString *text = g_string_new(NULL);
  wpl_text_append_printable(
      text, call->on_host || !call->operation ? call->name : wpl_call_operation_name(call));
  int64_t size = wpl_call_size(call, call->n_ranks);
  /* In full, since two calls may differ by one byte. */
  g_autofree char *amount = g_strdup_printf("%s B", WPL_COUNT(size));
  if (size > 0 && call->root >= 0)
    g_string_append_printf(text, _(" (%s, root %d)"), amount, call->root);
  else if (size > 0)
    g_string_append_printf(text, " (%s)", amount);
  else if (call->root >= 0)
    g_string_append_printf(text, _(" (root %d)"), call->root);
  return g_string_free(text, FALSE);
}

char *wpl_call_describe_place(const WplCommCall *call)
{
  g_autofree char *what = wpl_call_describe(call);
  if (!call->communicator)
    return g_steal_pointer(&what);
  g_autofree char *id = wpl_call_communicator_name(call);
  return g_strdup_printf(_("%s on communicator “%s”"), what, id);
}

typedef struct {
  char text[96];
} Phrase;

static Phrase phrase_time(int64_t ns, uint64_t n_steps)
{
  Phrase phrase;
  if (n_steps)
    g_snprintf(phrase.text, sizeof phrase.text, _("%s a step"),
               WPL_DURATION(round((double)ns / (double)n_steps)));
  else
    g_strlcpy(phrase.text, WPL_DURATION(ns), sizeof phrase.text);
  return phrase;
}

/* Each takes the straggler's time and its peers'; the named ones, the name before those. */
static const struct {
  const char *unnamed, *named, *cure;
} doings[WPL_N_DOINGS] = {
    [WPL_DOING_GPU_WORK] = {N_("Its GPU work takes %s, and that of its peers %s."),
                            N_("%s takes %s on it, and %s on its peers."),
                            N_("Give the ranks equal work, for example batches with equally many "
                               "tokens. If they have that, check this rank's GPU.")},
    [WPL_DOING_BLOCKED] =
        {N_("It is blocked for %s, and its peers for %s."),
         N_("It is blocked in %s for %s, and its peers for %s."),
         N_("Take this wait out of the step, or move it to a thread of its own.")},
    [WPL_DOING_CUDA_CALL] = {N_("It spends %s in CUDA calls, and its peers %s."),
                             N_("It is in %s for %s, and its peers for %s."),
                             N_("Find out why only this rank makes these calls, or why they are "
                                "slower there. It may be short of GPU memory.")},
    [WPL_DOING_PREEMPTED] = {N_("Its thread has no core for %s, and those of its peers for %s."),
                             NULL,
                             N_("Give this rank cores of its own, and look for other work on its "
                                "host.")},
    [WPL_DOING_CPU] = {N_("It spends %s on the host, and its peers %s."),
                       N_("It runs %s on the host for %s, and its peers for %s."),
                       N_("Share this work among the ranks, do it less often, or move it to a "
                          "thread of its own.")},
    [WPL_DOING_PROFILER] = {N_("The profiler holds it up for %s, and its peers for %s."), NULL,
                            N_("Record all ranks with the same options, and with fewer.")},
    [WPL_DOING_GAPS] = {N_("The gaps between its kernels take %s, and those of its peers %s."),
                        NULL,
                        N_("Check whether its host is slower or busier than the others, and "
                           "whether another process uses its GPU.")},
};

static void say_cause(const WplJob *job, const WplRankSummary *summary, uint64_t n_steps,
                      GString *text)
{
  const WplCause *cause = &job->cause;
  const WplDoing *doing = &cause->doing;
  if (!cause->is_known) {
    wpl_say(text, _("The traces show no one thing that it spends more time on than they do."));
    return;
  }
  Phrase own = phrase_time(doing->ns, n_steps), peers = phrase_time(cause->of_peers, n_steps);
  if (doing->name && doings[doing->sort].named)
    wpl_say(text, _(doings[doing->sort].named), doing->name, own.text, peers.text);
  else
    wpl_say(text, _(doings[doing->sort].unnamed), own.text, peers.text);
  if (cause->clock > 0)
    wpl_say(text,
            summary->facts.throttled > THROTTLED_SHARE
                ? _("Its GPU is throttled to %.0f MHz, and theirs run at %.0f MHz.")
                : _("Its GPU runs at %.0f MHz, and theirs at %.0f MHz."),
            cause->clock / 1e6, cause->of_peers_clock / 1e6);
  else if (cause->is_whole_gpu)
    wpl_say(text, _("It launches as many kernels, and they are slower throughout."));
  else if (doing->sort == WPL_DOING_GPU_WORK)
    wpl_say(text, cause->runs_more ? _("It has more launches.") : _("It has no more launches."));
  if (doing->range)
    wpl_say(text, _("That is within “%s”."), doing->range);
  if (doing->line.file) {
    g_autofree char *phrase = wpl_source_phrase_with(&doing->line, doing->text);
    wpl_say(text, _("It comes from %s."), phrase);
  } else if (doing->sort == WPL_DOING_CPU && !doing->name && !doing->range) {
    wpl_say(text, _("Record with OS calls and CPU samples to learn what it does there."));
  }
}

static const char *choose_cure(const WplCause *cause)
{
  if (!cause->is_known)
    return _("Compare its report with a peer's: `warpline diff` shows where they differ.");
  if (cause->clock > 0)
    return _("Check this GPU's cooling, power limit and clock settings, or run the rank on "
             "another GPU.");
  if (cause->doing.behaviour == WPL_DOES_SLEEP)
    return _("Remove the sleep, or move it to a thread that no other rank waits for.");
  return _(doings[cause->doing.sort].cure);
}

static void say_steps(const WplJob *job, uint64_t n_steps, GString *text)
{
  if (!n_steps || job->late_steps->len == 0)
    return;
  g_autofree char *list = list_numbers(job->late_steps);
  if (job->late_steps->len >= n_steps)
    wpl_say(text, _("It is late in every step."));
  else if (job->late_steps->len == 1)
    wpl_say(text, _("It is late in step %s."), list);
  else
    wpl_say(text, _("It is late in %s of %s steps: %s."), WPL_COUNT(job->late_steps->len),
            WPL_COUNT(n_steps), list);
}

static void say_chain(const WplJob *job, GString *text)
{
  if (job->chain->len > 0)
    wpl_say(text, _("The delay spreads through other groups."));
  for (guint i = 0; i < job->chain->len; i++) {
    const WplCollective *wait = job->chain->pdata[i];
    g_autofree char *waiter = wpl_job_rank_title(job, wait->rank);
    g_autofree char *awaited = wpl_job_rank_title(job, job->waits->ranks[wait->rank].awaited->rank);
    g_autofree char *place = wpl_call_describe_place(wpl_matched_call(job->waits->matches, wait));
    wpl_say(text, _("%s waits for %s in %s."), waiter, awaited, place);
  }
}

/* It ends when the straggler comes. */
static void find_worst(const WplJob *job, const WplStraggler *straggler, WplFinding *finding)
{
  int64_t longest = -1;
  for (guint i = 0; i < straggler->delays->len; i++) {
    const WplDelay *delay = &g_array_index(straggler->delays, WplDelay, i);
    if (delay->ns > longest) {
      longest = delay->ns;
      finding->worst =
          (WplSpan){delay->collective->span.start - longest, delay->collective->span.start};
      finding->event = wpl_collective_ref(job->logs[straggler->rank], delay->collective);
    }
  }
}

void wpl_job_find_straggler(const WplJob *job, GArray *findings)
{
  const WplStraggler *straggler = wpl_waits_straggler(job->waits);
  if (!straggler)
    return;
  const WplRankSummary *summary = wpl_job_summary(job, straggler->rank);
  const WplCause *cause = &job->cause;
  int64_t length = MAX(1, summary->log->judged.end - summary->log->judged.start);
  int64_t gain = MIN(straggler->gain, length);
  if (cause->is_known)
    gain = MIN(gain, cause->doing.ns - cause->of_peers);
  if ((double)gain < MIN_GAIN_SHARE * (double)length)
    return;

  uint64_t n_steps = wpl_summary_count_steps(summary);
  g_autofree char *title = wpl_job_rank_title(job, straggler->rank);
  GString *text = g_string_new(NULL);
  wpl_say(text, _("%s keeps its peers waiting for %s."), title,
          phrase_time(straggler->lateness, n_steps).text);
  say_cause(job, summary, n_steps, text);
  say_steps(job, n_steps, text);
  say_chain(job, text);
  WplFinding finding = {
      .rule = "straggler",
      .title = _("Waiting for a late rank"),
      .summary = g_string_free(text, FALSE),
      .cure = g_strdup(choose_cure(cause)),
      .cost_ns = straggler->lateness,
      .gain_ns = gain,
      .max_gain_ns = MIN(length, MAX(straggler->lateness, cause->doing.ns - cause->of_peers)),
      .length_ns = length,
      .n_steps = (double)n_steps,
      .share = (double)gain / (double)length,
      .source = cause->doing.line.file ? g_memdup2(&cause->doing.line, sizeof(WplCodeLine)) : NULL,
  };
  wpl_finding_tell_gain(&finding, length, WPL_SURE);
  find_worst(job, straggler, &finding);
  g_array_append_val(findings, finding);
}

void wpl_job_say_straggler(const WplJob *job, const char *title, GString *text)
{
  const GArray *all = job->waits->stragglers;
  const WplStraggler *worst = wpl_waits_straggler(job->waits);
  if (worst->sum.n_last > 0)
    wpl_say(text,
            _("%s is the straggler: it comes last to %s of its %s collectives, and the other ranks "
              "wait %s for it in all."),
            title, WPL_COUNT(worst->sum.n_last), WPL_COUNT(worst->sum.n_collectives),
            WPL_DURATION(worst->sum.caused));
  else
    wpl_say(text, _("%s is the straggler: the other ranks wait %s for its messages in all."), title,
            WPL_DURATION(worst->sum.caused));
  if (job->chain->len > 0 && worst->sum.first_caused > worst->sum.caused)
    wpl_say(text, _("With the ranks that wait for those, it is %s."),
            WPL_DURATION(worst->sum.first_caused));
  g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  for (uint32_t index = 0; all->len > 1 && index < job->summaries->len; index++)
    for (guint i = 1; i < all->len; i++)
      if (g_array_index(all, WplStraggler, i).rank == index)
        g_array_append_val(others, index);
  g_autofree char *list = others->len ? wpl_job_list_ranks(job, others) : NULL;
  if (list)
    wpl_say(text, _("Also late by their own doing: %s."), list);
}

static void say_failures(const WplJob *job, GString *text)
{
  for (guint i = 0; i < MIN(job->failures->len, MAX_LISTED_FILES); i++) {
    g_autofree char *message = wpl_text_printable(job->failures->pdata[i]);
    wpl_say(text, _("A file was left out (%s)."), message);
  }
  if (job->failures->len > MAX_LISTED_FILES)
    wpl_say(text, _("Other files that were left out: %s."),
            WPL_COUNT(job->failures->len - MAX_LISTED_FILES));
}

void wpl_job_say_doubt(const WplJob *job, GString *text)
{
  static const char *const reasons[] = {
      [WPL_DOUBT_RANKS_MISSING] = N_("Some ranks of a communicator are missing from the traces."),
      [WPL_DOUBT_UNMATCHED] = N_("Many collectives have no sure match on the other ranks. The "
                                 "traces may be from different times, or their clocks may differ."),
      [WPL_DOUBT_GROUPS_UNKNOWN] = N_("The traces don't say which ranks share a communicator. The "
                                      "waits below assume that they all share one."),
      [WPL_DOUBT_ONE_SIDED] = N_("The ranks only send, receive, broadcast or reduce to one rank. "
                                 "Those operations don't end at the same time on all ranks."),
  };
  const WplJobMatches *matches = job->waits->matches;
  say_failures(job, text);
  /* A rank that is killed in a hang may lose all of its kernels, and the hang says who is late. */
  if (!job->waits->doubt || (job->standstill.is_hang && matches->n_present >= matches->n_expected))
    return;
  if (matches->n_present < matches->n_expected)
    wpl_say(text, _("Ranks are missing: the job has at least %s, and the traces hold %s."),
            WPL_COUNT(matches->n_expected), WPL_COUNT(matches->n_present));
  else
    wpl_say(text, "%s", _(reasons[job->waits->doubt]));
  g_autoptr(GArray) missing = wpl_job_missing_ranks(job, MAX_MISSING_RANKS);
  g_autofree char *list = list_numbers(missing);
  if (missing->len > 0 && missing->len < MAX_MISSING_RANKS)
    wpl_say(text, _("The numbers that are missing: %s."), list);
  wpl_say(text, _("So Warpline can't tell which rank the others wait for."));
}
