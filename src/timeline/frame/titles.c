/* The column at the left: the rows' titles, and the corner above them. */
#include "timeline/paint/painter-private.h"

#include "base/i18n.h"
#include "base/units.h"
#include "semantics/watched.h"

#include <math.h>

#define PADDING 8
#define GAP 6
#define SWATCH_SIZE 8
#define CURRENT_INK 36
#define CURRENT_BAR 3

/* A range, since a lone figure would read as the counter's value. */
static char *scale_of(const WplTrackRow *row)
{
  g_autofree char *low = row->low < 0 ? wpl_row_format_value(row, row->low) : g_strdup("0");
  g_autofree char *high = wpl_row_format_value(row, row->high);
  return row->low < row->high ? g_strconcat(low, "–", high, NULL) : g_steal_pointer(&high);
}

/* What stands at the right of a title. Nullable; the caller frees it. */
static char *badge_of(const WplRowTree *tree, WplTrackRow *row)
{
  const WplTrackRow *gpu = wpl_row_tree_gpu(tree, row);
  if (gpu && wpl_watched(row->report).is_watched)
    return g_strdup(_("partly traced"));
  if (gpu)
    return g_strdup_printf(_("%s busy"), wpl_format_share(gpu->high).text);
  wpl_row_measure(row);
  if (wpl_row_is(row, WPL_TRACK_COUNTER))
    return scale_of(row);
  guint folded = wpl_row_n_folded_lanes(row);
  if (folded && *row->detail)
    return g_strdup_printf("+%u", folded);
  return folded ? g_strdup_printf(ngettext("+%u level", "+%u levels", folded), folded) : NULL;
}

/* Takes the room that it needs from the right of `room`. */
static void add_badge(WplPainter *painter, WplTrackRow *row, WplRect *room)
{
  g_autofree char *badge = badge_of(painter->timeline->rows, row);
  if (!badge)
    return;
  const WplText *text = wpl_painter_text(painter, badge, WPL_FONT_SMALL);
  if (text->width > room->width / 2)
    return;
  room->width -= text->width + GAP;
  wpl_draw_text(&painter->list,
                (WplRect){wpl_rect_right(*room) + GAP, room->y, text->width + 1, room->height},
                text, wpl_row_gpu(row) ? painter->palette->text : painter->palette->dim_text);
}

static void add_expander(WplPainter *painter, const WplTrackRow *row, WplRect area)
{
  double x = area.x + area.width / 2, y = area.y + floor(area.height / 2);
  WplRect chevron = row->open ? (WplRect){x - 4, y - 2, 8, 4} : (WplRect){x - 2, y - 4, 4, 8};
  wpl_draw_chevron(&painter->list, chevron, row->open ? WPL_DOWN : WPL_RIGHT,
                   painter->palette->dim_text);
}

/* The hue of what the row holds, which makes the titles a legend. */
static void add_swatch(WplPainter *painter, const WplTrackRow *row, WplRect area)
{
  WplRect swatch = {area.x + (area.width - SWATCH_SIZE) / 2,
                    area.y + floor((area.height - SWATCH_SIZE) / 2), SWATCH_SIZE, SWATCH_SIZE};
  wpl_draw_rounded_fill(&painter->list, swatch, 2, wpl_palette_track(painter->palette, row->track));
}

void wpl_frame_add_title(WplPainter *painter, WplTrackRow *row)
{
  const WplPalette *palette = painter->palette;
  WplRect area = wpl_timeline_title_area(painter->timeline, row);
  WplColor background = wpl_row_is_heading(row) ? palette->heading : palette->panel;
  if (row == painter->timeline->current_row) {
    wpl_draw_fill(&painter->list, area, wpl_color_mix(background, palette->accent, CURRENT_INK));
    wpl_draw_fill(&painter->list, (WplRect){0, area.y, CURRENT_BAR, area.height}, palette->accent);
  } else if (background != palette->panel) {
    wpl_draw_fill(&painter->list, area, background);
  }

  WplRect expander = wpl_timeline_expander_area(painter->timeline, row);
  if (wpl_row_can_fold(row) && wpl_rect_right(expander) < area.width)
    add_expander(painter, row, expander);
  else if (row->track && wpl_rect_right(expander) < area.width)
    add_swatch(painter, row, expander);
  double left = wpl_rect_right(expander);
  WplRect room = {left, area.y, area.width - left - PADDING, expander.height - 1};
  if (row->settings.pinned || row == painter->timeline->hovered_row) {
    WplRect pin = wpl_timeline_pin_area(painter->timeline, row);
    wpl_draw_pin(&painter->list, pin, row->settings.pinned ? palette->accent : palette->dim_text);
    room.width = pin.x - room.x;
  }
  add_badge(painter, row, &room);

  gboolean strong = wpl_row_is_heading(row) || wpl_row_is(row, WPL_TRACK_THREAD);
  gboolean named = row->track || row->part;
  const WplText *title =
      wpl_painter_text(painter, row->title, strong && named ? WPL_FONT_BOLD : WPL_FONT_NORMAL);
  wpl_draw_text(&painter->list, room, title, named ? palette->text : palette->dim_text);

  /* A pinned row has left the rows that said whose it is. */
  gboolean moved = wpl_row_tree_keeps_on_top(painter->timeline->rows, row) && row->parent->parent;
  g_autofree char *owner = moved ? wpl_row_path(row->parent) : NULL;
  room.x += title->width + GAP;
  room.width -= title->width + GAP;
  if (room.width >= 3 * GAP && (owner || *row->detail))
    wpl_draw_text(&painter->list, room,
                  wpl_painter_text(painter, owner ? owner : row->detail, WPL_FONT_NORMAL),
                  palette->dim_text);
}

/* Says whose the top row is once its headings have scrolled away, or else what is hidden. */
void wpl_frame_add_corner(WplPainter *painter)
{
  const WplTimeline *timeline = painter->timeline;
  const WplTrackRow *top =
      wpl_timeline_row_at(timeline, WPL_HEADER_HEIGHT + wpl_timeline_frozen_height(timeline));
  guint n_hidden = timeline->rows->n_hidden;
  g_autofree char *text =
      top && top->depth ? wpl_row_path(top->parent)
      : n_hidden ? g_strdup_printf(ngettext("%u hidden row", "%u hidden rows", n_hidden), n_hidden)
                 : NULL;
  WplRect ruler = wpl_timeline_ruler_area(timeline);
  if (text)
    wpl_draw_text(&painter->list, (WplRect){PADDING, ruler.y, ruler.x - 2 * PADDING, ruler.height},
                  wpl_painter_text(painter, text, WPL_FONT_SMALL), painter->palette->dim_text);
}
