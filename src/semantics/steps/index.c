#include "semantics/steps/index.h"

#include "base/bisect.h"

/* A join reads a row's neighbours again and again, so every step in so many is kept at hand. */
#define MARK_INTERVAL 64

typedef WplIndexedStep Mark;

struct WplStepIndex {
  WplLexicon *lexicon;
  GPtrArray *all; /* of WplSteps */
  GArray *marks;
  GArray *first_marks; /* of guint: where the marks of each of `all` begin, and then their end */
  uint64_t n_rows;
  Mark recent;
  guint recent_owner;
};

WplStepIndex *wpl_step_index_new(WplReport *report)
{
  WplStepIndex *found = g_new(WplStepIndex, 1);
  *found = (WplStepIndex){
      wpl_lexicon_new(report, NULL), g_ptr_array_new_with_free_func((GDestroyNotify)wpl_steps_free),
      g_array_new(FALSE, FALSE, sizeof(Mark)), g_array_new(FALSE, FALSE, sizeof(guint))};
  g_autoptr(GArray) owners = wpl_step_owners(report, 0);
  for (guint i = 0; i < owners->len; i++) {
    WplStepOwner owner = g_array_index(owners, WplStepOwner, i);
    WplSteps *steps = wpl_steps_find(found->lexicon, owner.gpu, owner.process, NULL);
    g_ptr_array_add(found->all, steps);
    g_array_append_val(found->first_marks, found->marks->len);
    for (Mark mark = {.steps = steps}; wpl_steps_next(steps, &mark.step);) {
      mark.row = ++found->n_rows;
      if (mark.step.number % MARK_INTERVAL == 1)
        g_array_append_val(found->marks, mark);
    }
  }
  g_array_append_val(found->first_marks, found->marks->len);
  return found;
}

void wpl_step_index_free(WplStepIndex *index)
{
  g_array_unref(index->marks);
  g_array_unref(index->first_marks);
  g_ptr_array_unref(index->all);
  wpl_lexicon_free(index->lexicon);
  g_free(index);
}

uint64_t wpl_step_index_count(const WplStepIndex *index)
{
  return index->n_rows;
}

const WplIndexedStep *wpl_step_index_row(WplStepIndex *index, uint64_t row)
{
  const Mark *marks = (const Mark *)(void *)index->marks->data;
  const Mark *mark = &marks[WPL_FIRST_WHERE(i, 0, index->marks->len, marks[i].row > row) - 1];
  Mark *recent = &index->recent;
  if (recent->row < mark->row || recent->row > row)
    *recent = *mark;
  for (; recent->row < row; recent->row++)
    wpl_steps_next(recent->steps, &recent->step);
  return recent;
}

static uint64_t find_time(WplStepIndex *index, guint owner, int64_t time)
{
  const Mark *marks = (const Mark *)(void *)index->marks->data;
  size_t first = g_array_index(index->first_marks, guint, owner);
  size_t end = g_array_index(index->first_marks, guint, owner + 1);
  size_t next = WPL_FIRST_WHERE(i, first, end, marks[i].step.span.start > time);
  if (next == first)
    return 0;
  Mark mark = index->recent;
  if (mark.steps != marks[first].steps || mark.row < marks[next - 1].row ||
      mark.step.span.start > time)
    mark = marks[next - 1];
  for (; time >= mark.step.span.end; mark.row++)
    if (!wpl_steps_next(mark.steps, &mark.step))
      return 0;
  index->recent = mark;
  return mark.step.number;
}

static gboolean is_owner(const WplStepIndex *index, guint owner, const WplTrack *track)
{
  const WplSteps *steps = index->all->pdata[owner];
  return steps->gpu == track->gpu && steps->process == track->process;
}

uint64_t wpl_step_index_number_at(WplStepIndex *index, const WplTrack *track, int64_t time)
{
  for (guint i = 0; i < index->all->len; i++) {
    guint owner = (index->recent_owner + i) % index->all->len;
    if (is_owner(index, owner, track))
      return find_time(index, index->recent_owner = owner, time);
  }
  return 0;
}
