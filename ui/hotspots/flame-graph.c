#include "hotspots/flame-graph.h"

#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "widgets/colors.h"
#include "widgets/parts.h"
#include "widgets/signal.h"

#include <math.h>

#define ROW_HEIGHT 20
#define TEXT_INSET 5
#define MIN_BAR_WIDTH 1.5
#define MIN_LABELLED_WIDTH 34
#define MAX_NAME_CHARS 240
#define TRUNK_SHARE 0.9
#define TRUNK_ROWS_IN_SIGHT 2
#define CALLER_FADE 140 /* of 256 */

typedef struct {
  const WplHotspot *node;
  float x, width;
} Bar;

struct _WplFlameGraph {
  GtkWidget parent_instance;
  const WplHotspot *chosen;
  const WplHotspot *pressed; /* by the first click of a double click */
};

G_DEFINE_FINAL_TYPE(WplFlameGraph, wpl_flame_graph, GTK_TYPE_WIDGET)

static guint chosen_signal, activated_signal;

static char *name_of(const WplHotspot *node)
{
  const char *name =
      node->kind == WPL_FRAME_UNRESOLVED && *node->module ? node->module : node->function;
  g_autofree char *start = wpl_text_shorten(name, MAX_NAME_CHARS);
  return wpl_text_printable(start);
}

char *wpl_hotspot_describe(const WplHotspot *node)
{
  const WplHotspot *root = node;
  while (root->parent)
    root = root->parent;
  g_autofree char *name = name_of(node);
  g_autofree char *module = wpl_text_printable(!node->parent                        ? ""
                                               : node->kind == WPL_FRAME_UNRESOLVED ? node->function
                                                                                    : node->module);
  const char *format = root->is_time ? "%s, %.1f%%"
                                     : g_dngettext(GETTEXT_PACKAGE, "%s sample, %.1f%%",
                                                   "%s samples, %.1f%%", node->total);
  WplQuantity weight =
      root->is_time ? wpl_format_duration(node->total) : wpl_format_count(node->total);
  g_autofree char *samples =
      g_strdup_printf(format, weight.text, 100.0 * node->total / root->total);
  return g_strconcat(samples, " · ", name, *module ? " · " : "", module, NULL);
}

/* The chosen node's callers, and those under it that are wide enough to see. */
static GArray *lay_out(WplFlameGraph *self, float width)
{
  GArray *bars = g_array_new(FALSE, FALSE, sizeof(Bar));
  if (!self->chosen)
    return bars;
  for (const WplHotspot *caller = self->chosen->parent; caller; caller = caller->parent)
    g_array_append_val(bars, ((Bar){caller, 0, width}));
  g_array_append_val(bars, ((Bar){self->chosen, 0, width}));
  double scale = width / (double)self->chosen->total;
  for (guint i = bars->len - 1; i < bars->len; i++) {
    Bar parent = g_array_index(bars, Bar, i);
    double x = parent.x;
    for (const WplHotspot *child = parent.node->first_child;
         child && child->total * scale >= MIN_BAR_WIDTH; child = child->next_sibling) {
      g_array_append_val(bars, ((Bar){child, x, child->total * scale}));
      x += child->total * scale;
    }
  }
  return bars;
}

/* A hue for each sort of code and, for native code, for each library. */
static WplColor color_of(const WplHotspot *node)
{
  static const WplKind looks[] = {
      [WPL_FRAME_NATIVE] = WPL_KIND_SLICE,
      [WPL_FRAME_KERNEL] = WPL_KIND_MEMCPY,
      [WPL_FRAME_PYTHON] = WPL_KIND_OPERATOR,
      [WPL_FRAME_UNRESOLVED] = WPL_KIND_OSRT,
  };
  WplLabel look = {.name = "", .kind = WPL_KIND_OSRT};
  if (node->parent)
    look = (WplLabel){.name = node->module, .kind = looks[node->kind]};
  return wpl_palette_label(wpl_current_palette(), &look);
}

static void draw_bar(WplFlameGraph *self, GtkSnapshot *snapshot, PangoLayout *layout, Bar bar)
{
  WplColor color = color_of(bar.node);
  if (bar.node->depth < self->chosen->depth)
    color = wpl_color_mix(color, wpl_current_palette()->background, CALLER_FADE);
  float left = roundf(bar.x), width = MAX(roundf(bar.x + bar.width) - left - 1, 1);
  float top = bar.node->depth * ROW_HEIGHT;
  GdkRGBA fill = wpl_rgba(color), ink = wpl_rgba(wpl_color_text_on(color));
  gtk_snapshot_append_color(snapshot, &fill, &GRAPHENE_RECT_INIT(left, top, width, ROW_HEIGHT - 1));
  if (width < MIN_LABELLED_WIDTH)
    return;
  g_autofree char *name = name_of(bar.node);
  /* Half of a model's functions are called forward. */
  g_autofree char *file =
      bar.node->kind == WPL_FRAME_PYTHON ? wpl_text_printable(bar.node->module) : NULL;
  g_autofree char *text = g_strjoin(" · ", name, file, NULL);
  pango_layout_set_text(layout, text, -1);
  pango_layout_set_width(layout, (width - 2 * TEXT_INSET) * PANGO_SCALE);
  wpl_draw_layout(snapshot, layout, &ink, left + TEXT_INSET, top + (ROW_HEIGHT - 1) / 2.0F);
}

static void wpl_flame_graph_snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
  WplFlameGraph *self = WPL_FLAME_GRAPH(widget);
  g_autoptr(GArray) bars = lay_out(self, gtk_widget_get_width(widget));
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, NULL);
  pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
  for (guint i = 0; i < bars->len; i++)
    draw_bar(self, snapshot, layout, g_array_index(bars, Bar, i));
}

static void wpl_flame_graph_measure(GtkWidget *widget, GtkOrientation orientation, int for_size,
                                    int *minimum, int *natural, int *minimum_baseline,
                                    int *natural_baseline)
{
  if (orientation == GTK_ORIENTATION_HORIZONTAL)
    return;
  g_autoptr(GArray) bars = lay_out(WPL_FLAME_GRAPH(widget), MAX(for_size, 0));
  if (bars->len)
    *minimum = *natural = (g_array_index(bars, Bar, bars->len - 1).node->depth + 1) * ROW_HEIGHT;
}

static GtkSizeRequestMode wpl_flame_graph_get_request_mode(GtkWidget *widget)
{
  return GTK_SIZE_REQUEST_HEIGHT_FOR_WIDTH;
}

static const WplHotspot *node_at(WplFlameGraph *self, double x, double y)
{
  g_autoptr(GArray) bars = lay_out(self, gtk_widget_get_width(GTK_WIDGET(self)));
  for (guint i = 0; i < bars->len; i++) {
    Bar bar = g_array_index(bars, Bar, i);
    if (bar.node->depth == floor(y / ROW_HEIGHT) && x >= bar.x && x < bar.x + bar.width)
      return bar.node;
  }
  return NULL;
}

static gboolean wpl_flame_graph_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard,
                                              GtkTooltip *tooltip)
{
  const WplHotspot *node = node_at(WPL_FLAME_GRAPH(widget), x, y);
  g_autofree char *text = node ? wpl_hotspot_describe(node) : NULL;
  gtk_tooltip_set_text(tooltip, text);
  return node != NULL;
}

static void choose(WplFlameGraph *self, const WplHotspot *node)
{
  self->chosen = node;
  g_autofree char *text = node ? wpl_hotspot_describe(node) : g_strdup("");
  gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text,
                                 -1);
  gtk_widget_queue_resize(GTK_WIDGET(self));
  g_signal_emit(self, chosen_signal, 0);
}

static GtkAdjustment *scrolling(WplFlameGraph *self)
{
  GtkWidget *viewport = gtk_widget_get_ancestor(GTK_WIDGET(self), GTK_TYPE_VIEWPORT);
  return gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(viewport));
}

static void scroll_to_row(WplFlameGraph *self, int depth)
{
  double top = MAX(depth, 0) * ROW_HEIGHT;
  /* The next layout sets the true limit. */
  gtk_adjustment_set_upper(scrolling(self), top + gtk_adjustment_get_page_size(scrolling(self)));
  gtk_adjustment_set_value(scrolling(self), top);
}

void wpl_flame_graph_choose(WplFlameGraph *self, const WplHotspot *node)
{
  choose(self, node);
  int n_rows = (int)(gtk_adjustment_get_page_size(scrolling(self)) / ROW_HEIGHT);
  scroll_to_row(self, (int)node->depth - n_rows * 2 / 3);
}

/* Python's stacks begin with a long trunk, which would fill the pane. */
static void scroll_to_first_fork(WplFlameGraph *self)
{
  const WplHotspot *node = self->chosen;
  while (node->first_child && node->first_child->total >= TRUNK_SHARE * self->chosen->total)
    node = node->first_child;
  scroll_to_row(self, (int)node->depth - TRUNK_ROWS_IN_SIGHT);
}

void wpl_flame_graph_show(WplFlameGraph *self, const WplHotspot *root)
{
  self->pressed = NULL;
  choose(self, root && root->total ? root : NULL);
  if (self->chosen)
    scroll_to_first_fork(self);
}

const WplHotspot *wpl_flame_graph_get_chosen(WplFlameGraph *self)
{
  return self->chosen;
}

static void on_pressed(WplFlameGraph *self, int n_presses, double x, double y)
{
  gtk_widget_grab_focus(GTK_WIDGET(self));
  if (n_presses == 1) {
    self->pressed = node_at(self, x, y);
    if (self->pressed)
      choose(self, self->pressed);
  } else if (self->pressed) {
    g_signal_emit(self, activated_signal, 0);
  }
}

static const WplHotspot *neighbour(const WplHotspot *node, guint key)
{
  const WplHotspot *before = node->parent ? node->parent->first_child : NULL;
  switch (key) {
  case GDK_KEY_Up:
    return node->parent;
  case GDK_KEY_Down:
    return node->first_child;
  case GDK_KEY_Right:
    return node->next_sibling;
  case GDK_KEY_Left:
    while (before && before->next_sibling != node)
      before = before->next_sibling;
    return before;
  default:
    while (node->parent)
      node = node->parent;
    return node;
  }
}

static void scroll_to_chosen(WplFlameGraph *self)
{
  double top = self->chosen->depth * ROW_HEIGHT;
  gtk_adjustment_clamp_page(scrolling(self), top, top + 3 * ROW_HEIGHT);
}

static gboolean on_key(WplFlameGraph *self, guint key)
{
  gboolean moves = (key >= GDK_KEY_Home && key <= GDK_KEY_Down) || key == GDK_KEY_Escape;
  if (!self->chosen || !(moves || key == GDK_KEY_Return))
    return FALSE;
  if (!moves) {
    g_signal_emit(self, activated_signal, 0);
  } else if (neighbour(self->chosen, key)) {
    choose(self, neighbour(self->chosen, key));
    scroll_to_chosen(self);
  }
  return TRUE;
}

static void wpl_flame_graph_class_init(WplFlameGraphClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  widget_class->snapshot = wpl_flame_graph_snapshot;
  widget_class->measure = wpl_flame_graph_measure;
  widget_class->get_request_mode = wpl_flame_graph_get_request_mode;
  widget_class->query_tooltip = wpl_flame_graph_query_tooltip;
  chosen_signal = wpl_signal_new(klass, "node-chosen");
  activated_signal = wpl_signal_new(klass, "node-activated");
  gtk_widget_class_set_css_name(widget_class, "flamegraph");
  gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_TREE);
}

static void wpl_flame_graph_init(WplFlameGraph *self)
{
  GtkWidget *widget = GTK_WIDGET(self);
  g_object_set(self, "focusable", TRUE, "has-tooltip", TRUE, NULL);
  wpl_set_accessible_name(widget, _("Flame Graph"));
  GtkGesture *click = gtk_gesture_click_new();
  g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_pressed), self);
  gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(click));
  GtkEventController *keys = gtk_event_controller_key_new();
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
  gtk_widget_add_controller(widget, keys);
}
