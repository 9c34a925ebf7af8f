/* Getting to an event: stepping with the keys, and bringing it into view. */
#pragma once

#include "timeline/geometry.h"

/* The cursor's neighbour in its lane, WPL_LEFT or WPL_RIGHT. With no cursor, the current row's
 * event that is nearest to the middle of the view. Lane 0 if there is none. */
WplPick wpl_timeline_step_along(const WplTimeline *timeline, WplDirection direction);

/* Makes the band above or below current, and returns its event nearest to the cursor; lane 0 if it
 * has none in view. */
WplPick wpl_timeline_step_across(WplTimeline *timeline, WplDirection direction);

void wpl_timeline_scroll_to_current(WplTimeline *timeline);

/* Sets the size, and scrolls to the box, or else to the current row, if less of it would be seen.
 */
void wpl_timeline_resize(WplTimeline *timeline, int width, int height);

/* Unfolds the rows that hide a lane, and scrolls to it. */
void wpl_timeline_reveal_lane(WplTimeline *timeline, const WplReport *report, WplLaneId lane);

/* The view nearest to `view` that has `span` in it, at the same zoom. */
WplViewport wpl_timeline_pan_to(const WplTimeline *timeline, WplViewport view, WplSpan span);

/* The same, but zoomed in if `span` would be too narrow to make out. `company` is also kept in
 * view, if that leaves `span` wide enough. */
WplViewport wpl_timeline_frame_event(const WplTimeline *timeline, WplViewport view, WplSpan span,
                                     WplSpan company);

/* The view that `span` fills, but for a margin. An instant gets its surroundings. */
WplViewport wpl_timeline_fit(const WplTimeline *timeline, WplSpan span);
