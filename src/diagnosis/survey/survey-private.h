#pragma once

#include "diagnosis/survey/survey.h"

/* A copy that a thread without Python launches. */
typedef struct {
  int64_t launched;
  uint32_t work;
  WplTrackId thread;
  gboolean is_adopted; /* by the thread that waited for it */
} WplDelegated;

/* One thread in one replay. */
typedef struct {
  WplSurvey *survey;
  uint32_t index;
  const WplSurveyed *item; /* NULL with no GPU work */
  WplTrackId id;
  WplTrackId main;   /* its process's main thread */
  WplTrackId lender; /* as in wpl_context_open() */
  gboolean is_alone; /* no other thread of its process launches */
  gboolean main_launches;
  gboolean
      is_of_pool;  /* its time between calls follows the main thread's, and is not counted again */
  WplSpan counted; /* the time that is within the replay's span */
  WplActivity *activity;
  WplLinks *links;
  WplOrigins *origins;
  GArray *delegated; /* of WplDelegated, by time; the replay's threads share it */
  GArray *tunings;   /* of WplSpan */
  GArray *calls;     /* of WplLabelId; scratch */
  const WplName *gil_call;
} WplSurveyor;

static inline WplStretch *wpl_stretch_at(const WplSurvey *survey, size_t index)
{
  return &g_array_index(survey->stretches, WplStretch, index);
}

/* lulls.c */
void wpl_survey_lulls(const WplSurvey *survey, WplSurveyed *item);

/* calls.c. `ids` (of uint32_t) are the thread's nodes, by time. */
void wpl_survey_calls(WplSurveyor *surveyor, const GArray *ids, gboolean launches_block);
gboolean wpl_survey_launches_block(const WplSurvey *survey, const WplSurveyed *item);
void wpl_survey_unlaunched_copies(WplSurvey *survey, uint32_t index);
/* Gives the stretch its copy's direction and size. FALSE for other work. */
gboolean wpl_stretch_describe_copy(const WplSurvey *survey, const WplNode *work,
                                   WplStretch *stretch);

/* helpers.c */

/* Gives it the line that the main thread is at. */
void wpl_stretch_place_with_main(WplSurveyor *surveyor, WplStretch *stretch, int64_t time);
GArray *wpl_survey_delegated_copies(const WplSurvey *survey, const WplSurveyed *item);
gboolean wpl_survey_awaits_copy(const WplSurveyor *surveyor, WplSpan wait);
/* Of the stretches from `first` on, those that wait for such a copy become that copy. */
void wpl_survey_adopt_copies(WplSurveyor *surveyor, size_t first);
/* For the stretches of all threads in one replay, which begin at `first`. */
void wpl_survey_count_once(WplSurvey *survey, size_t first, const GArray *delegated);

/* stretches.c */

/* With all that follows from the thread alone. */
WplStretch wpl_stretch_begin(const WplSurveyor *surveyor, WplSpan span, WplHabit habit);
/* Gives it its errand, line and range, as they are at `time`. */
void wpl_stretch_place(WplSurveyor *surveyor, WplStretch *stretch, int64_t time, WplStackId stack);
/* The habit that the errand makes of all that is in it; WPL_N_HABITS for none. */
WplHabit wpl_habit_of_errand(WplErrand errand);
void wpl_stretch_weigh(const WplSurveyor *surveyor, WplStretch *stretch);
void wpl_stretch_add(WplSurveyor *surveyor, WplStretch *stretch);

/* host-time.c */

/* Adds the stretches of the time between two nodes that matter. `last` is the node that ends it,
 * and may be WPL_NO_NODE. */
void wpl_survey_host_time(WplSurveyor *surveyor, WplSpan span, uint32_t last);
/* Adds the preemption that kept a waiting call from returning when the GPU was done. */
void wpl_survey_late_return(WplSurveyor *surveyor, WplSpan call);
void wpl_survey_locks(WplSurveyor *surveyor, WplSpan span);

/* interludes.c: looks at the stretches from `first` on together. */
void wpl_survey_interlude(WplSurvey *survey, size_t first);

/* hindsight.c: afterwards, for the whole survey. */
void wpl_survey_downloads(WplSurvey *survey);
void wpl_survey_unsampled(WplSurvey *survey);
void wpl_survey_collections(WplSurvey *survey);
void wpl_survey_repeats(WplSurvey *survey);
