/* Corrects stretches by what all of them show together. */
#include "diagnosis/survey/survey-private.h"
#include "semantics/uploads.h"

/* Uploads count as the other half of a pipeline from one part in this many of the downloads. */
#define PIPELINE_FRACTION 4
/* Uploads of one size repeat if so many were compared, and at most one in the second differs. */
#define MIN_COMPARED 3
#define DIFFERING_FRACTION 10
#define MAX_EXAMINED_LAUNCHES 256

/* A program that keeps its data on the GPU, and still waits for large copies of it, is no pipeline
 * that streams data through. */
void wpl_survey_downloads(WplSurvey *survey)
{
  double up = 0, down = 0;
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *each = wpl_stretch_at(survey, i);
    if (each->habit == WPL_HABIT_COPYING)
      *(each->detail == WPL_DETAIL_DOWNLOAD ? &down : &up) += (double)each->bytes * each->weight;
  }
  for (guint i = 0; up < down / PIPELINE_FRACTION && i < survey->stretches->len; i++) {
    WplStretch *each = wpl_stretch_at(survey, i);
    if (each->habit == WPL_HABIT_COPYING && each->detail == WPL_DETAIL_DOWNLOAD &&
        wpl_stretch_blocks(survey, each))
      each->habit = WPL_HABIT_ROUND_TRIP;
  }
}

/* A short stretch often has no sample. It is taken for what the sampled ones before the same line's
 * launches mostly are. */
void wpl_survey_unsampled(WplSurvey *survey)
{
  g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
  for (int has_voted = 0; has_voted < 2; has_voted++)
    for (guint i = 0; i < survey->stretches->len; i++) {
      WplStretch *each = wpl_stretch_at(survey, i);
      if (!each->next_line || each->habit > WPL_HABIT_COMPUTING)
        continue;
      int for_launching = GPOINTER_TO_INT(g_hash_table_lookup(votes, each->next_line));
      if (!has_voted && each->line)
        g_hash_table_insert(
            votes, (void *)each->next_line,
            GINT_TO_POINTER(for_launching + (each->habit == WPL_HABIT_LAUNCHING ? 1 : -1)));
      else if (has_voted && !each->line && for_launching > 0)
        each->habit = WPL_HABIT_LAUNCHING;
    }
}

/* The set of lines within which launches are made, such as the one that starts a trainer. */
static GHashTable *find_launching_lines(const WplSurvey *survey)
{
  GHashTable *found = g_hash_table_new(NULL, NULL);
  WplCodeLines *lines = wpl_places_lines(survey->places);
  const WplSurveyed *item = survey->items;
  for (uint32_t id = 0; survey->n_items && id < item->n_work;
       id += item->n_work / MAX_EXAMINED_LAUNCHES + 1) {
    uint32_t launch = item->nodes[id].launch;
    for (WplStackId frame = launch == WPL_NO_NODE ? 0 : item->nodes[launch].found.event.stack;
         frame; frame = wpl_report_frame(survey->lexicon->report, frame)->caller)
      g_hash_table_add(found, (void *)wpl_code_line_of_frame(lines, frame));
  }
  return found;
}

/* Collections come where objects are made. On a line that takes far longer to make them than they
 * take to collect, they go with that work. A line that launches says too little of what it makes.
 */
void wpl_survey_collections(WplSurvey *survey)
{
  typedef struct {
    double collecting, working;
    WplHabit habit;
    WplErrand errand;
  } Line;
  g_autoptr(GHashTable) lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GHashTable) launching = find_launching_lines(survey);
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *each = wpl_stretch_at(survey, i);
    if (!each->line || each->line->is_function || g_hash_table_contains(launching, each->line) ||
        (each->habit != WPL_HABIT_COLLECTING && !wpl_stretch_is_host_work(each)))
      continue;
    Line *line = g_hash_table_lookup(lines, each->line);
    if (!line)
      g_hash_table_insert(lines, (void *)each->line, line = g_new0(Line, 1));
    double ns = (double)wpl_stretch_length(each) * each->weight;
    if (each->habit == WPL_HABIT_COLLECTING)
      line->collecting += ns;
    else
      *line = (Line){line->collecting, line->working + ns, each->habit, each->errand};
  }
  for (guint i = 0; i < survey->stretches->len; i++) {
    WplStretch *each = wpl_stretch_at(survey, i);
    const Line *line =
        each->habit == WPL_HABIT_COLLECTING ? g_hash_table_lookup(lines, each->line) : NULL;
    if (line && line->working > 2 * line->collecting) {
      each->habit = line->habit;
      each->errand = line->errand;
    }
  }
}

typedef struct {
  int64_t bytes; /* first, for the hash table */
  unsigned n_compared, n_differing;
} Size;

/* The collector compares only a few uploads, which speak for all of their size. */
void wpl_survey_repeats(WplSurvey *survey)
{
  g_autoptr(GHashTable) sizes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (guint i = 0; i < survey->stretches->len; i++) {
    const WplStretch *each = wpl_stretch_at(survey, i);
    if (each->habit != WPL_HABIT_COPYING || each->detail != WPL_DETAIL_UPLOAD)
      continue;
    const WplNode *nodes = survey->items[each->item].nodes;
    uint32_t call = nodes[each->work].launch;
    WplUploadLook look = call == WPL_NO_NODE
                             ? (WplUploadLook){0}
                             : wpl_upload_look(survey->lexicon->report, &nodes[call].found);
    if (!look.is_compared)
      continue;
    Size *size = g_hash_table_lookup(sizes, &each->bytes);
    if (!size)
      g_hash_table_add(sizes, size = g_memdup2(&(Size){each->bytes}, sizeof *size));
    size->n_compared++;
    size->n_differing += !look.repeats;
  }
  for (guint i = 0; g_hash_table_size(sizes) > 0 && i < survey->stretches->len; i++) {
    WplStretch *each = wpl_stretch_at(survey, i);
    const Size *size = g_hash_table_lookup(sizes, &each->bytes);
    if (!size || size->n_compared < MIN_COMPARED || each->detail != WPL_DETAIL_UPLOAD)
      continue;
    each->is_repeated = size->n_differing * DIFFERING_FRACTION <= size->n_compared;
    each->is_varied = !each->is_repeated;
  }
}
