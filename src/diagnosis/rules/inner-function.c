/* A line may only start a framework, or call a library that does much else. The function within it
 * that has the time then says more than the line. */
#include "diagnosis/rules/habits.h"

#include "base/i18n.h"
#include "base/text.h"

#define MAX_EXAMINED_STRETCHES 512

typedef struct {
  const WplCodeLine *line; /* any of the function's */
  double ns, height;       /* with its callees; and how many frames those have, times that */
  const WplStretch *last;
  unsigned last_height;
} Function;

/* Of a name such as "Tokenizer.__call__". */
static gboolean is_public(const char *name)
{
  for (const char *part = name; part; part = strchr(part, '.') ? strchr(part, '.') + 1 : NULL)
    if (part[0] == '<' || (part[0] == '_' && part[1] != '_'))
      return FALSE;
  return TRUE;
}

/* A function that recurs counts once, at its outermost frame. */
static void add_stack(const WplInquiry *inquiry, GHashTable *known, GPtrArray *functions,
                      const WplStretch *stretch, double ns)
{
  WplCodeLines *lines = wpl_places_lines(inquiry->places);
  unsigned height = 0;
  for (WplStackId id = stretch->stack; id;
       id = wpl_report_frame(inquiry->lexicon->report, id)->caller) {
    const WplCodeLine *line = wpl_code_line_of_frame(lines, id);
    if (line && (line == stretch->line || line->owner == WPL_CODE_USER))
      return;
    if (!line || !line->is_python || !is_public(line->function))
      continue;
    Function *function = g_hash_table_lookup(known, line);
    if (!function) {
      g_ptr_array_add(functions, function = g_memdup2(&(Function){line}, sizeof *function));
      g_hash_table_insert(known, (void *)line, function);
    }
    gboolean recurs = function->last == stretch;
    function->ns += recurs ? 0 : ns;
    function->height += ns * (height - (recurs ? function->last_height : 0));
    function->last = stretch;
    function->last_height = height++;
  }
}

void wpl_habit_say_function(const WplInquiry *inquiry, WplDraft *draft, const WplHabitSum *sum)
{
  g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GHashTable) known = wpl_function_table_new(NULL);
  double whole = 0;
  for (guint i = 0; i < sum->stretches->len;
       i += sum->stretches->len / MAX_EXAMINED_STRETCHES + 1) {
    const WplStretch *stretch = wpl_habit_stretch(sum, i);
    double ns = (double)wpl_weighted(stretch, wpl_stretch_length(stretch));
    whole += stretch->detail == WPL_DETAIL_CORELESS ? 0 : ns;
    add_stack(inquiry, known, functions, stretch, ns);
  }
  const Function *innermost = NULL;
  for (guint i = 0; i < functions->len; i++) {
    const Function *each = functions->pdata[i];
    if (each->ns > whole / 2 &&
        (!innermost || each->height / each->ns < innermost->height / innermost->ns))
      innermost = each;
  }
  if (!innermost)
    return;
  g_autofree char *base = g_path_get_basename(innermost->line->file);
  g_autofree char *file = wpl_text_printable(base);
  g_autofree char *name = wpl_text_printable(innermost->line->function);
  wpl_say(draft->summary, _("Most of the time is within a library's %s (%s)."), name, file);
}
