/* What the rules share to make their drafts. */
#include "diagnosis/rules/rules.h"

#include "analysis/source-text.h"
#include "base/i18n.h"

#include <math.h>

#define MIN_GAIN_NS 100000

WplDraft *wpl_draft_new(WplInquiry *inquiry, const char *rule, const char *title, WplDepth depth)
{
  WplDraft *draft = g_new(WplDraft, 1);
  *draft = (WplDraft){rule,
                      title,
                      depth,
                      g_string_new(NULL),
                      g_string_new(NULL),
                      .likely = g_array_new(FALSE, FALSE, sizeof(WplEdit)),
                      .best = g_array_new(FALSE, FALSE, sizeof(WplEdit)),
                      .min_share = WPL_MIN_GAIN_SHARE};
  g_ptr_array_add(inquiry->drafts, draft);
  return draft;
}

gboolean wpl_inquiry_matters(const WplInquiry *inquiry, int64_t ns)
{
  int64_t length = inquiry->sample->n_items ? inquiry->sample->unprofiled : inquiry->length;
  return ns >= MIN_GAIN_NS &&
         (double)ns >= WPL_MIN_GAIN_SHARE * (double)(length - inquiry->coreless);
}

WplPhrase wpl_inquiry_time(const WplInquiry *inquiry, int64_t ns)
{
  WplPhrase phrase;
  if (inquiry->n_steps > 1)
    g_snprintf(phrase.text, sizeof phrase.text, _("%s a step"),
               WPL_DURATION(round((double)ns / inquiry->steps_worth)));
  else
    g_strlcpy(phrase.text, WPL_DURATION(ns), sizeof phrase.text);
  return phrase;
}

WplPhrase wpl_inquiry_times(const WplInquiry *inquiry, double count)
{
  WplPhrase phrase;
  double each = count / MAX(1, inquiry->n_turns);
  if (inquiry->n_steps > 1 && round(each) == 2)
    g_strlcpy(phrase.text, _("twice a step"), sizeof phrase.text);
  else if (inquiry->n_steps > 1 && each >= 1.5)
    g_snprintf(phrase.text, sizeof phrase.text, _("%s times a step"), WPL_COUNT(round(each)));
  else if (inquiry->n_steps > 1 && each >= 0.75)
    g_strlcpy(phrase.text, _("once a step"), sizeof phrase.text);
  else if (count < 1.5)
    g_strlcpy(phrase.text, _("once"), sizeof phrase.text);
  else if (inquiry->n_steps > 1)
    g_snprintf(phrase.text, sizeof phrase.text, _("%s times in %s steps"), WPL_COUNT(round(count)),
               WPL_COUNT(inquiry->n_steps));
  else
    g_snprintf(phrase.text, sizeof phrase.text, _("%s times"), WPL_COUNT(round(count)));
  return phrase;
}

void wpl_draft_say_source(const WplInquiry *inquiry, WplDraft *draft, const WplCodeLine *line)
{
  draft->source = line;
  if (!line)
    return;
  g_autofree char *phrase = wpl_source_phrase(inquiry->lexicon, line);
  wpl_say(draft->summary, _("It comes from %s."), phrase);
}
