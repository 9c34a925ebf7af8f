/* Rules for a launching thread that does other work while the GPU needs it. */
#include "diagnosis/rules/habits.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "semantics/operators/kernel-traits.h"

#include <math.h>

/* Fewer compilations are a program settling on its shapes. */
#define MIN_COMPILATIONS 3
/* A pause within a compilation takes under one part in this many of its step. */
#define PAUSE_FRACTION 10
/* Host work in a function with less than one part in this many is not what the fix is about. */
#define RELATED_FRACTION 10
/* Host work that comes fewer times, in a run with fewer steps, may be what any first call costs,
 * unless it takes this long. */
#define MIN_REPEATS 3
#define MIN_ONE_OFF_NS 100000000
#define MAX_EXAMINED 32

static const char *advise_collection(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  const WplCodeLine *line = wpl_line_tally_top(sum->lines, (double)sum->time);
  g_autofree char *text = line ? wpl_source_text(inquiry->lexicon->report, line) : NULL;
  if (text && strstr(text, "collect("))
    return _("Don't call gc.collect() in the loop. If you must, call gc.freeze() once the "
             "long-lived objects exist, so that it passes them over.");
  if (text)
    return _("Each full collection goes over all objects. Call gc.freeze() once the long-lived "
             "ones exist, and raise gc.set_threshold(); or make fewer objects in the loop.");
  return _("Call gc.freeze() once the long-lived objects exist, and raise gc.set_threshold(). If "
           "the loop calls gc.collect(), remove that.");
}

static const char *advise_checkpoint(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  static const char *const texts[WPL_N_FRAMEWORKS] = {
      N_("Save less often, or copy the state to the host and let another thread write it."),
      [WPL_FRAMEWORK_JAX] = N_("Save less often, or save in the background, as Orbax's "
                               "AsyncCheckpointer does."),
      [WPL_FRAMEWORK_PYTORCH] =
          N_("Save less often, or save in the background: copy the state to pinned memory and "
             "write it from another thread, or use torch.distributed.checkpoint.async_save."),
  };
  WplPackages packages = 0;
  for (guint i = 0; i < MIN(sum->stretches->len, MAX_EXAMINED); i++)
    packages |= wpl_stack_packages(inquiry->lexicon->report, wpl_habit_stretch(sum, i)->stack);
  if (packages & WPL_PACKAGE_LIGHTNING)
    return _("Save less often, with ModelCheckpoint's every_n_train_steps or every_n_epochs. Or "
             "save in the background, with the plugin AsyncCheckpointIO.");
  return wpl_advice(inquiry, texts);
}

/* With `traits`, only that in modules which have them. */
static int64_t sampled_time(const WplHabitSum *sum, unsigned traits)
{
  int64_t ns = 0;
  for (size_t i = 0; i < sum->names->n_entries; i++) {
    const WplEntry *entry = sum->names->entries[i];
    if (entry->key.name && entry->key.name->kind == WPL_KIND_SAMPLE &&
        (!traits || wpl_meaning_of_module(entry->key.name->module).traits & traits))
      ns += entry->cost.ns;
  }
  return ns;
}

static gboolean is_mostly_computing(const WplHabitSum *sum)
{
  int64_t own = sum->time - sum->by_detail[WPL_DETAIL_CORELESS] - sum->by_detail[WPL_DETAIL_LOGGER];
  return sampled_time(sum, 0) > own / 2;
}

static const char *advise_output(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_errand(sum) == WPL_ERRAND_ENQUEUE)
    return _("Whatever takes from that queue doesn't keep up. Make it quicker, or run more "
             "consumers, or put less into the queue.");
  if (wpl_habit_errand(sum) == WPL_ERRAND_POST)
    return _("If that request only reports something, send it less often or from another thread. "
             "If it fetches input, fetch that ahead on another thread, or keep it.");
  if (inquiry->framework != WPL_FRAMEWORK_NONE && is_mostly_computing(sum))
    return _("Most of that time goes to making the output, and not to waiting for it to be "
             "written. Write less, or less often. Or hand the data to another process, or to a "
             "thread if the work lets go of the GIL.");
  return _("Write less, or less often, and don't flush or sync each time. Or hand the data to "
           "another thread that writes it.");
}

static const char *advise_subprocess(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_handovers(inquiry, sum) & WPL_HANDOVER_PROCESSES)
    return _("Start the processes or their pool once, before the loop, and reuse them.");
  return _("Run the command once, or less often, or from another thread that the loop doesn't wait "
           "for. Or get the same result from a library call.");
}

static const char *advise_preparation(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_errand(sum) == WPL_ERRAND_SAMPLER)
    return _("The DataLoader's sampler runs in the main process, however many workers there are. "
             "Draw all indices of an epoch at once. Keep the loader's iterator, since each iter() "
             "shuffles anew.");
  if (wpl_habit_errand(sum) == WPL_ERRAND_DATASET)
    return _("This DataLoader has no workers. Give it num_workers, with persistent_workers=True; "
             "or make the samples cheaper, or prepare them once, ahead of the run.");
  WplEntry top = wpl_ledger_top(sum->names, WPL_BY_NAME, NULL);
  if (wpl_habit_errand(sum) == WPL_ERRAND_DECODE ||
      (top.cost.ns > sum->time / RELATED_FRACTION &&
       top.key.name->meaning.behaviour == WPL_DOES_READ))
    return _("Prepare the data once, ahead of the loop; or in other processes or threads while the "
             "GPU works.");
  return _("If it gives the same result each time, do it once, ahead of the loop. If it computes "
           "arrays, make them on the GPU itself. Otherwise make it cheaper, or do it in other "
           "processes or threads while the GPU works.");
}

/* What the GPU makes or keeps needs no upload. Returns whether most of that data repeats. */
static gboolean drop_uploads(const WplSurvey *survey, WplDraft *draft, const WplHabitSum *sum)
{
  double balance = 0;
  const WplStretch *end = &g_array_index(survey->stretches, WplStretch, survey->stretches->len);
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *work = wpl_habit_stretch(sum, i);
    for (const WplStretch *next = work + 1;
         next < end && next->interlude == work->interlude && next->habit != work->habit; next++) {
      if (next->habit != WPL_HABIT_COPYING || next->detail != WPL_DETAIL_UPLOAD)
        continue;
      balance += (double)(next->is_repeated ? next->bytes : -next->bytes);
      wpl_fix_stop_waiting(draft->likely, next);
      wpl_fix_drop_time(draft->likely, next);
      wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_DURATION, next->item, next->work,
                                           .ns = wpl_device_pass_ns(survey, next->bytes)});
    }
  }
  return balance > 0;
}

static void fit_preparation(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  WplErrand errand = wpl_habit_errand(sum);
  if (errand == WPL_ERRAND_NONE && drop_uploads(inquiry->survey, draft, sum)) {
    wpl_say(draft->summary, _("Samples of what it uploads are the same each time."));
    g_string_assign(draft->cure,
                    _("Make the data once, ahead of the loop, and keep it on the GPU."));
    wpl_say(draft->cure, _("Samples miss small changes. If there are any, upload only those."));
  }
  if (errand != WPL_ERRAND_DATASET || !wpl_replay_sample_has_launches(inquiry->sample))
    return;
  for (guint i = 0; i < draft->likely->len; i++) {
    WplEdit *edit = &g_array_index(draft->likely, WplEdit, i);
    edit->is_moved = edit->sort == WPL_EDIT_HOST_TIME;
  }
  int64_t rest = inquiry->sample->unprofiled - wpl_fix_gain(inquiry, draft->likely);
  if (rest > 0 && sum->time > rest)
    wpl_say(draft->cure, _("It takes about %s workers, each with a core, to keep up."),
            WPL_COUNT(ceil((double)sum->time / (double)rest)));
}

static const struct {
  WplHabit habit;
  const char *rule, *title, *lead;
  const char *(*advise)(const WplInquiry *inquiry, const WplHabitSum *sum);
} errands[] = {
    {WPL_HABIT_COLLECTING, "garbage-collection", N_("Garbage collection"),
     N_("Python's garbage collector stops the launching thread for %s; its long pauses "
        "come %s."),
     advise_collection},
    {WPL_HABIT_SAVING, "checkpoint", N_("Saving checkpoints"),
     N_("Saving a checkpoint holds up the launching thread for %s, with its copies and writes; it "
        "happens %s."),
     advise_checkpoint},
    {WPL_HABIT_WRITING, "blocking-output", N_("Blocking output"),
     N_("Writing output holds up the launching thread for %s; it happens %s."), advise_output},
    {WPL_HABIT_SUBPROCESS, "subprocess", N_("Waiting for a subprocess"),
     N_("Running another program holds up the launching thread for %s; it happens %s."),
     advise_subprocess},
    {WPL_HABIT_PREPARING, "data-preparation", N_("Data preparation in the main process"),
     N_("The launching thread prepares the input itself, which takes %s; it happens %s."),
     advise_preparation},
};

void wpl_rule_errands(WplInquiry *inquiry)
{
  for (size_t i = 0; i < G_N_ELEMENTS(errands); i++) {
    g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, errands[i].habit, NULL, NULL);
    if (!wpl_inquiry_matters(inquiry, sum.time))
      continue;
    WplDraft *draft =
        wpl_habit_draft(inquiry, &sum, errands[i].rule, _(errands[i].title), WPL_DEPTH_ROOT);
    wpl_habit_say_time(inquiry, draft, &sum, _(errands[i].lead));
    wpl_habit_say_where(inquiry, draft, &sum);
    if (errands[i].habit == WPL_HABIT_PREPARING)
      wpl_habit_say_function(inquiry, draft, &sum);
    g_string_assign(draft->cure, errands[i].advise(inquiry, &sum));
    if (errands[i].habit == WPL_HABIT_PREPARING)
      fit_preparation(inquiry, draft, &sum);
  }
}

static const struct {
  const char *lead, *cure;
} compilers[WPL_N_ERRANDS] = {
    [WPL_ERRAND_NONE] = {N_("Loading kernels takes %s; it happens %s."),
                         N_("Load or compile each kernel, or make each library's plan, once before "
                            "the loop, and keep it. If "
                            "each input shape needs its own, pad the inputs to fewer shapes.")},
    [WPL_ERRAND_TRACE_JAX] = {N_("JAX traces the function anew, which takes %s; it happens %s."),
                              N_("Wrap the whole step in jax.jit once, outside the loop, and keep "
                                 "its arguments' shapes and static values the same.")},
    [WPL_ERRAND_COMPILE_JAX] =
        {N_("JAX compiles again and again, which takes %s; it happens %s."),
         N_("Pad the inputs to a few fixed shapes, pass changing numbers as arrays and not as "
            "static arguments, and call jax.jit once, outside the loop. "
            "JAX_EXPLAIN_CACHE_MISSES=1 says what changed.")},
    [WPL_ERRAND_COMPILE_TORCH] =
        {N_("torch.compile compiles again and again, which takes %s; it happens %s."),
         N_("Pad the inputs to a few fixed shapes or pass dynamic=True, pass changing numbers as "
            "tensors, and call torch.compile once, outside the loop. TORCH_LOGS=recompiles says "
            "what changed.")},
    [WPL_ERRAND_COMPILE_TRITON] =
        {N_("Triton compiles or loads a kernel again and again, which takes %s; it happens %s."),
         N_("Pass the values that change as ordinary arguments and not as tl.constexpr, or round "
            "them to a few sizes.")},
    [WPL_ERRAND_TUNE_TRITON] =
        {N_("Triton tunes a kernel again and again, which takes %s; it happens %s."),
         N_("Take the values that change out of triton.autotune's key, or round them to a few "
            "sizes.")},
    [WPL_ERRAND_TUNE_CUDNN] =
        {N_("cuDNN chooses its algorithms again and again, which takes %s; it happens %s."),
         N_("Pad or resize the inputs to a few fixed shapes. If the shapes must vary, turn cuDNN's "
            "benchmark mode off (torch.backends.cudnn.benchmark in PyTorch).")},
    [WPL_ERRAND_PLAN_CUDNN] =
        {N_("cuDNN makes a plan for each new shape, which takes %s; it happens %s."),
         N_("Pad or resize the inputs to a few fixed shapes.")},
    [WPL_ERRAND_PLAN_ATTENTION] =
        {N_("cuDNN makes a plan for attention at each new length, which takes %s; it happens %s."),
         N_("Pad the sequences to a few fixed lengths, or let another backend run attention: call "
            "torch.backends.cuda.enable_cudnn_sdp(False).")},
    [WPL_ERRAND_COMPILE_CUDA] =
        {N_("Kernels are compiled again and again, which takes %s; it happens %s."),
         N_("Build the kernel once, before the loop, and pass the values that change as its "
            "arguments and not in its source.")},
};

static int64_t start_of_loop(const WplEvidence *evidence)
{
  return evidence->is_widened ? INT64_MIN : evidence->steps->main->span.start;
}

/* One step may compile many pieces of code, with launches in between. Steps of other kinds before
 * the first of the main one only set things up. */
static double count_compilations(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  const WplSteps *steps = inquiry->evidence->steps;
  if (inquiry->n_steps < 2)
    return sum->n_interludes;
  double count = 0;
  WplStep step = {0};
  g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < sum->stretches->len; i++) {
    const WplStretch *stretch = wpl_habit_stretch(sum, i);
    if (stretch->span.start < step.span.start)
      step = (WplStep){0};
    while ((!step.number || step.span.end <= stretch->span.start) && wpl_steps_next(steps, &step))
      continue;
    if (stretch->weight > 0 && stretch->span.end > start_of_loop(inquiry->evidence) &&
        g_hash_table_add(counted, GSIZE_TO_POINTER(step.number)))
      count += inquiry->survey->items[stretch->item].weight;
  }
  return MIN(count, sum->n_interludes);
}

/* A compiler may hand its work to threads of its own, which try kernels out. Their launches have no
 * line of the user's. */
static void drop_helpers(const WplSurvey *survey, WplDraft *draft, uint32_t index, WplSpan span)
{
  const WplSurveyed *item = &survey->items[index];
  g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
  const WplNode *nodes = item->nodes;
  WplNodeRange calls = wpl_replay_calls_within(item->replay, span);
  gboolean has_helpers = FALSE;
  for (uint32_t id = calls.first; id < calls.end; id++) {
    g_hash_table_add(threads, GUINT_TO_POINTER(nodes[id].thread));
    WplErrand errand = wpl_errand_of_stack(survey->errands, nodes[id].found.event.stack, NULL);
    if (wpl_surveyed_line(item, id) && errand <= WPL_ERRAND_TRACE_JAX)
      continue;
    has_helpers |= nodes[id].work != WPL_NO_NODE;
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_NO_WAIT, index, id});
    wpl_fix_drop_work(draft->likely, survey, index, id);
  }
  GHashTableIter each;
  g_hash_table_iter_init(&each, threads);
  for (void *thread; has_helpers && g_hash_table_iter_next(&each, &thread, NULL);)
    wpl_fix_add(draft->likely, (WplEdit){WPL_EDIT_HOST_TIME, index,
                                         .thread = GPOINTER_TO_UINT(thread), .span = span});
}

static int compare_stretches(const void *first, const void *second)
{
  const WplStretch *a = *(void *const *)first, *b = *(void *const *)second;
  if (a->item != b->item)
    return a->item < b->item ? -1 : 1;
  return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

/* One compilation reaches over the threads' stretches within a step, and short pauses among them.
 */
static void fix_compilations(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  if (inquiry->n_steps < 2 || inquiry->framework != WPL_FRAMEWORK_JAX ||
      !wpl_report_has_code_lines(inquiry->lexicon->report))
    return;
  g_autoptr(GPtrArray) sorted = g_ptr_array_copy(sum->stretches, NULL, NULL);
  g_ptr_array_sort(sorted, compare_stretches);
  WplStep step = {0};
  for (guint i = 0; i < sorted->len;) {
    const WplStretch *first = sorted->pdata[i++];
    WplSpan span = first->span;
    if (span.start < step.span.start)
      step = (WplStep){0};
    while ((!step.number || step.span.end <= span.start) &&
           wpl_steps_next(inquiry->evidence->steps, &step))
      continue;
    for (; i < sorted->len; i++) {
      const WplStretch *next = sorted->pdata[i];
      int64_t pause = next->span.start - span.end;
      if (next->item != first->item ||
          (pause > 0 && (next->span.start >= step.span.end ||
                         pause > wpl_span_length(step.span) / PAUSE_FRACTION)))
        break;
      span.end = MAX(span.end, next->span.end);
    }
    drop_helpers(inquiry->survey, draft, first->item, span);
  }
}

static gboolean is_of_line(const WplStretch *stretch, const void *line)
{
  return stretch->line == line;
}

/* Without steps, only one line that keeps compiling shows a loop. A framework loads each of its
 * kernels at the first use, and one line may use many. */
static gboolean recurs_without_steps(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_errand(sum) == WPL_ERRAND_NONE && inquiry->framework > WPL_FRAMEWORK_PYTHON)
    return FALSE;
  g_auto(WplHabitSum) own =
      wpl_habit_sum(inquiry, WPL_HABIT_COMPILING, is_of_line, wpl_line_tally_top(sum->lines, 0));
  return own.n_interludes >= MIN_COMPILATIONS;
}

void wpl_rule_recompilation(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_COMPILING, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, sum.time))
    return;
  sum.n_interludes = count_compilations(inquiry, &sum);
  if (sum.n_interludes < MIN_COMPILATIONS ||
      (!inquiry->evidence->steps->main && !inquiry->evidence->is_widened &&
       !recurs_without_steps(inquiry, &sum)))
    return;
  WplDraft *draft = wpl_habit_draft(inquiry, &sum, "recompilation",
                                    _("Compiling or tuning that recurs"), WPL_DEPTH_ROOT);
  fix_compilations(inquiry, draft, &sum);
  WplErrand errand = wpl_habit_errand(&sum);
  if (errand == WPL_ERRAND_COMPILE_CUDA && inquiry->framework == WPL_FRAMEWORK_JAX)
    errand = WPL_ERRAND_COMPILE_JAX;
  wpl_habit_say_time(inquiry, draft, &sum, _(compilers[errand].lead));
  wpl_habit_say_where(inquiry, draft, &sum);
  g_string_assign(draft->cure, _(compilers[errand].cure));
}

static gboolean is_related(const WplStretch *stretch, const void *related)
{
  return !stretch->line || g_hash_table_contains((GHashTable *)related, stretch->line);
}

/* The set of lines. With no line that stands out, it has them all. */
static GHashTable *find_related_lines(const WplHabitSum *sum)
{
  enum {
    MAX_LINES = 2000
  };
  GHashTable *related = g_hash_table_new(NULL, NULL);
  gboolean takes_all = g_hash_table_size(sum->lines) > MAX_LINES ||
                       !wpl_line_tally_top(sum->lines, (double)sum->time);
  GHashTableIter each;
  g_hash_table_iter_init(&each, sum->lines);
  for (void *line; g_hash_table_iter_next(&each, &line, NULL);)
    if (takes_all ||
        wpl_line_tally_function(sum->lines, line) >= (double)sum->time / RELATED_FRACTION)
      g_hash_table_add(related, line);
  return related;
}

static const char *advise_host_work(const WplInquiry *inquiry, const WplHabitSum *sum)
{
  if (wpl_habit_errand(sum) == WPL_ERRAND_ANOMALY)
    return _("PyTorch's anomaly detection notes the stack of each operator. Turn it off.");
  WplEntry top = wpl_ledger_top(sum->names, WPL_BY_NAME, NULL);
  const WplName *name = top.cost.ns > sum->time / 2 ? top.key.name : NULL;
  if (name && name->kind == WPL_KIND_API && name->meaning.behaviour == WPL_DOES_LAUNCH)
    return _("A launch this slow loads or compiles its kernel, or waits for another thread inside "
             "the driver. Run each kernel once beforehand, or set CUDA_MODULE_LOADING=EAGER.");
  if (name && name->kind == WPL_KIND_API)
    return _("Make that call once, before the loop, and keep its result.");
  if (sampled_time(sum, WPL_TRAIT_PYTHON) > sum->time / 2)
    return _(
        "Take this work out of the loop, or do it less often. Or replace its Python loops with "
        "operations on whole arrays, on the GPU if the data is there; or move it to another "
        "process.");
  return _("Take this work out of the loop, do it less often, or make it cheaper. Or move it to "
           "another thread while the GPU is busy; or if it computes arrays, onto the GPU.");
}

void wpl_rule_host_bound(WplInquiry *inquiry)
{
  g_auto(WplHabitSum) all = wpl_habit_sum(inquiry, WPL_HABIT_COMPUTING, NULL, NULL);
  if (!wpl_inquiry_matters(inquiry, all.time))
    return;
  g_autoptr(GHashTable) related = find_related_lines(&all);
  g_auto(WplHabitSum) sum = wpl_habit_sum(inquiry, WPL_HABIT_COMPUTING, is_related, related);
  if (inquiry->n_steps < MIN_REPEATS && sum.n_interludes < MIN_REPEATS && sum.time < MIN_ONE_OFF_NS)
    return;
  WplDraft *draft = wpl_habit_draft(inquiry, &sum, "host-bound", _("Host work between launches"),
                                    WPL_DEPTH_MEANS);
  for (guint i = 0; i < all.stretches->len; i++)
    if (!is_related(wpl_habit_stretch(&all, i), related))
      wpl_fix_drop_time(draft->best, wpl_habit_stretch(&all, i));
  wpl_habit_say_time(inquiry, draft, &sum,
                     _("Long stretches of host work between launches take %s; they happen %s."));
  wpl_habit_say_where(inquiry, draft, &sum);
  wpl_habit_say_function(inquiry, draft, &sum);
  g_string_assign(draft->cure, advise_host_work(inquiry, &sum));
}
