/* How a rule turns evidence into findings.
 *
 * A rule is a function in the table of inquiry.c. It looks at the sampled replays of one process's
 * steady state, and makes any number of drafts. A draft has words, and its fix as edits of those
 * replays. The weighing does the rest: it replays each fix, drops the drafts that gain too little,
 * ranks the others, and says what they gain.
 *
 * Drafts that share a cause are merged by their fixes. They are taken by depth and then by gain.
 * Each is replayed on top of the fixes before it, and is dropped as their symptom if little of its
 * gain is left. So two rules may well both propose something for the same kernels. */
#pragma once

#include "diagnosis/evidence.h"
#include "diagnosis/rules/line-tally.h"
#include "diagnosis/survey/survey.h"
#include "diagnosis/wording.h"
#include "semantics/frameworks.h"

typedef struct {
  const WplEvidence *evidence;
  WplLexicon *lexicon;
  const WplReplaySample *sample; /* it has no items if the report has no GPU work */
  WplPlaces *places;             /* for the origins of nodes */
  const WplSurvey *survey;       /* what the launching threads do in them */
  WplFramework framework;        /* that launches the work, to fit advice to */
  int64_t length;                /* of the time that is judged, as recorded */
  uint64_t n_steps;              /* in that time; 0 with none */
  double steps_worth;            /* to divide a time by; see wpl_steps_within() */
  double n_turns;                /* to divide a count by */
  double scale;                  /* by which the whole steps stand for a cut one too; or 1 */
  GString *note;                 /* sentences that are no finding */
  GPtrArray *drafts;             /* so far; the inquiry owns them */
  int64_t coreless;              /* what a free core would save; the rest is the program's time */
} WplInquiry;

typedef void WplRuleFunc(WplInquiry *inquiry);

/* The calls of replay.h, as data. */
typedef enum {
  WPL_EDIT_DURATION, /* `node` takes at most `ns` */
  WPL_EDIT_REMOVE,
  WPL_EDIT_OVERLAP,
  WPL_EDIT_NO_WAIT,
  WPL_EDIT_NO_RELAYS, /* of `thread` in `span` */
  WPL_EDIT_HOST_TIME, /* `thread` keeps `fraction` of its time in `span` */
  WPL_EDIT_LAUNCHES,  /* `fraction` more of them come before `node` */
  WPL_EDIT_GRAPHS,    /* in `span` */
} WplEditSort;

typedef struct {
  WplEditSort sort;
  uint32_t item; /* the index of its replay in the sample */
  uint32_t node;
  WplTrackId thread;
  int64_t ns;
  WplSpan span;
  double fraction;
  /* The host's work goes on in other processes, and so keeps filling the shared caches. */
  gboolean is_moved;
} WplEdit;

typedef enum {
  WPL_DEPTH_NEEDLESS = -1, /* a root that serves nothing, and makes another one costly */
  WPL_DEPTH_ROOT,          /* one thing that the program does, and could do otherwise */
  WPL_DEPTH_LOOP,          /* the same, but known only by its launches; a root may say more */
  WPL_DEPTH_MEANS,         /* how time is lost, which may have such a root: waiting, copying */
  WPL_DEPTH_SYMPTOM, /* what many causes look like: small launches, kernels that fill no GPU */
} WplDepth;

typedef struct WplDraft WplDraft;

struct WplDraft {
  const char *rule;  /* "excess-sync"; both must outlive the diagnosis */
  const char *title; /* translated */
  WplDepth depth;
  GString *summary, *cure;   /* sentences; see wpl_say() */
  gboolean changes_results;  /* the weighing then adds a sentence to the cure */
  const WplCodeLine *source; /* nullable. The rule names it in the summary */
  const WplName *place;      /* the range to name in the headline; nullable */
  /* The time that is lost to it, over all the judged time: weigh what a replay holds by its item's
   * weight, and leave out nodes that are not `is_in_span`. It needs a worst case. */
  WplCost cost;

  /* Of WplEdit: the fix that the cure names, and what the best possible one would do on top of it.
   * With no edits at all, `estimate` is taken for both gains. */
  GArray *likely, *best;
  int64_t estimate;
  /* The share that the likely fix must gain, of the time that the fixes before it leave. It starts
   * as WPL_MIN_GAIN_SHARE. */
  double min_share;
  int64_t leeway; /* added to the bound, for a cost that another run may have more of */
  /* It says only what the time looks like, so a cause that gains a fair part as much ranks first.
   */
  gboolean is_general;
  gboolean is_host_work;  /* it could run while the GPU is busy, if the host did not wait */
  gboolean is_of_machine; /* it is not the program's doing, and explains no other finding */
  /* The host's lateness may hide its gain. It is then told after the findings about that. */
  gboolean may_be_hidden;
  /* Nullable. Writes the words anew, about what is left by the fixes (GArray of WplEdit) that were
   * accepted before this one. */
  void (*retell)(const WplInquiry *inquiry, WplDraft *draft, GArray *const *fixes, size_t n_fixes);
};

#define WPL_MIN_GAIN_SHARE 0.05

/* Of a GPU's peak bandwidth, what a good kernel reaches. */
#define WPL_STREAMING_SHARE 0.87

/* One that is left with an empty summary is dropped. */
WplDraft *wpl_draft_new(WplInquiry *inquiry, const char *rule, const char *title, WplDepth depth);

static inline void wpl_fix_add(GArray *fix, WplEdit edit)
{
  g_array_append_val(fix, edit);
}

/* What that fix alone would save of the judged time. */
int64_t wpl_fix_gain(const WplInquiry *inquiry, GArray *fix);

/* Whether the trace supports that figure. */
gboolean wpl_fix_is_sure(const WplInquiry *inquiry, GArray *fix);

/* Whether gaining `ns` of the judged time could make a finding: ask before costly work. */
gboolean wpl_inquiry_matters(const WplInquiry *inquiry, int64_t ns);

/* An amount of the judged time, for sentences: "9.80 ms a step", or with no steps "980 ms". */
typedef struct {
  char text[96];
} WplPhrase;
WplPhrase wpl_inquiry_time(const WplInquiry *inquiry, int64_t ns);
/* "144 times a step", "4 times in 100 steps" or "7 times". */
WplPhrase wpl_inquiry_times(const WplInquiry *inquiry, double count);

/* Sets `source`, and appends "It comes from train.py:88, `…`." `line` is nullable. */
void wpl_draft_say_source(const WplInquiry *inquiry, WplDraft *draft, const WplCodeLine *line);
