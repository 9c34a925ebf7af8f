#include "base/i18n.h"
#include "report/vocabulary.h"
#include "semantics/name-table-private.h"

G_STATIC_ASSERT(WPL_KIND_BIT(WPL_N_KINDS - 1) < WPL_ABOUT_MODULES);

typedef struct {
  GPatternSpec *spec;
  char *literal; /* a text that every match holds; strstr() rules out a long name far sooner */
} Pattern;

/* By row, each ending in an empty pattern. They last as long as the process. */
static Pattern **patterns;

static void *compile_patterns(void *unused)
{
  patterns = g_new(Pattern *, wpl_n_name_rows);
  for (size_t row = 0; row < wpl_n_name_rows; row++) {
    g_auto(GStrv) words = g_strsplit(wpl_name_rows[row].patterns, " ", -1);
    patterns[row] = g_new0(Pattern, g_strv_length(words) + 1);
    for (size_t i = 0; words[i]; i++) {
      const char *start = g_strdelimit(words[i], "~", ' ') + strspn(words[i], "*?");
      patterns[row][i] =
          (Pattern){g_pattern_spec_new(words[i]), g_strndup(start, strcspn(start, "*?"))};
    }
  }
  return NULL;
}

static gboolean any_matches(const Pattern *pattern, const char *name)
{
  for (; pattern->spec; pattern++)
    if (strstr(name, pattern->literal) && g_pattern_spec_match_string(pattern->spec, name))
      return TRUE;
  return FALSE;
}

static WplMeaning look_up(WplKindMask about, const char *name)
{
  static GOnce once = G_ONCE_INIT;
  g_once(&once, compile_patterns, NULL);
  g_autofree char *folded = g_ascii_strdown(name, -1);
  WplMeaning found = {0};
  for (size_t row = 0; row < wpl_n_name_rows; row++) {
    WplMeaning says = wpl_name_rows[row].meaning;
    if (!(wpl_name_rows[row].about & about) || (says.behaviour && found.behaviour) ||
        (says.family && found.family) || (says.operation && found.operation) ||
        !any_matches(patterns[row], folded))
      continue;
    if (!says.behaviour && !says.family && !says.operation && !says.traits)
      break;
    found = (WplMeaning){found.behaviour | says.behaviour, found.family | says.family,
                         found.operation | says.operation, found.traits | says.traits};
    about |= wpl_communicates(found) ? WPL_ABOUT_COMMUNICATION : 0;
  }
  return found;
}

WplMeaning wpl_meaning_of(const WplLabel *label)
{
  /* Template arguments can name anything, so they count only where a kernel's own name is mute, as
   * that of cutlass::Kernel<…> is. */
  if (label->kind == WPL_KIND_KERNEL && label->short_name &&
      !g_str_equal(label->short_name, label->name)) {
    WplMeaning own = look_up(WPL_KIND_BIT(WPL_KIND_KERNEL), label->short_name);
    if (own.family)
      return own;
  }
  return look_up(WPL_KIND_BIT(label->kind), label->name);
}

gboolean wpl_label_is_about_communication(const WplLabel *label)
{
  gboolean is_of_library = g_strcmp0(label->domain, WPL_NCCL_DOMAIN) == 0 ||
                           g_str_has_prefix(label->name, "nccl:") ||
                           g_str_has_prefix(label->name, "c10d::");
  return wpl_communicates(wpl_meaning_of(label)) ||
         (is_of_library && wpl_comm_operation_named(label->name));
}

WplMeaning wpl_meaning_of_module(const char *module)
{
  return look_up(WPL_ABOUT_MODULES, module);
}

WplCommOperation wpl_comm_operation_named(const char *text)
{
  return look_up(WPL_ABOUT_COMMUNICATION, text).operation;
}

/* The bit-fields leave the top bit free, which tells a note from none. */
#define KNOWN (1U << 31)

typedef union {
  WplMeaning meaning;
  guint bits;
} Note;

G_STATIC_ASSERT(sizeof(Note) == sizeof(guint));

static WplMeaning learn(guint *note, const WplLabel *label)
{
  Note learnt = {.meaning = wpl_meaning_of(label)};
  g_atomic_int_set(note, learnt.bits | KNOWN);
  return learnt.meaning;
}

WplMeaning wpl_label_meaning(WplReport *report, WplLabelId label)
{
  guint *note = wpl_report_label_note(report, label), bits = (guint)g_atomic_int_get(note);
  return bits ? (Note){.bits = bits}.meaning : learn(note, wpl_report_label(report, label));
}

WplMeaning wpl_frame_meaning(WplReport *report, WplStackId frame)
{
  guint *note = wpl_report_frame_note(report, frame), bits = (guint)g_atomic_int_get(note);
  return bits ? (Note){.bits = bits}.meaning
              : learn(note, &(WplLabel){wpl_report_frame(report, frame)->function,
                                        .kind = WPL_KIND_SAMPLE});
}

static const struct {
  const char *name, *title;
} families[WPL_N_FAMILIES] = {
    [WPL_FAMILY_OTHER] = {"other", N_("Other")},
    [WPL_FAMILY_MATRIX_PRODUCT] = {"matrix_product", N_("Matrix product")},
    [WPL_FAMILY_ATTENTION] = {"attention", N_("Attention")},
    [WPL_FAMILY_CONVOLUTION] = {"convolution", N_("Convolution")},
    [WPL_FAMILY_ELEMENTWISE] = {"elementwise", N_("Elementwise")},
    [WPL_FAMILY_REDUCTION] = {"reduction", N_("Reduction")},
    [WPL_FAMILY_COMMUNICATION] = {"communication", N_("Communication")},
};

const char *wpl_family_name(WplFamily family)
{
  return families[family].name;
}

const char *wpl_family_title(WplFamily family)
{
  return _(families[family].title);
}

GPtrArray *wpl_step_range_patterns(void)
{
  GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
  for (const WplNameRow *row = wpl_name_rows; row < wpl_name_rows + wpl_n_name_rows; row++) {
    if (!(row->meaning.traits & (WPL_TRAIT_IS_STEP | WPL_TRAIT_SAYS_STEP)))
      continue;
    g_auto(GStrv) words = g_strsplit(row->patterns, " ", -1);
    for (char **pattern = words; *pattern; pattern++)
      g_ptr_array_add(all, g_strdelimit(g_strdup(*pattern), "~", ' '));
  }
  return all;
}
