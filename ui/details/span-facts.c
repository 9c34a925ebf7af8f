#include "details/span-facts.h"

#include "analysis/selection/selection.h"
#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/idle/idle.h"
#include "semantics/watched.h"
#include "widgets/colors.h"
#include "widgets/meter.h"
#include "widgets/parts.h"

/* The Selection and Findings panes have the whole tables. */
#define MAX_GPUS 64
#define MAX_DETAILED_GPUS 2
#define MAX_COUNTERS 24
#define MAX_IDLE_LINES 12
#define MAX_IDLE_LINES_OF_GPU 6
#define MAX_NAMES 5
#define MIN_PERCENT 0.5
#define ROW_KEY "wpl-row"

enum {
  GPU_NAME,
  GPU_SHARE,
  GPU_FIRST_TIME
};

enum {
  COUNTER_NAME,
  COUNTER_UNIT,
  COUNTER_MINIMUM,
  COUNTER_MEAN,
  COUNTER_MAXIMUM
};

static char *cell_text(WplTable *table, const WplRow *row, size_t column)
{
  return wpl_cell_display(wpl_table_column(table, column), &row->cells[column]);
}

/* A share of the moments that a watch happened to trace would mislead. */
static void add_watched_gpu(GtkBox *box, WplTable *gpus, const WplRow *row)
{
  g_autofree char *name = cell_text(gpus, row, GPU_NAME);
  wpl_facts_add_entry(wpl_facts_append(box, NULL), wpl_line_new(name, "heading"),
                      _("partly traced"), NULL);
}

/* `steady` is its busy share in the steady steps, or negative. */
static void add_gpu(GtkBox *box, WplTable *gpus, const WplRow *row, double steady,
                    gboolean in_detail)
{
  g_autofree char *name = cell_text(gpus, row, GPU_NAME);
  double overall = wpl_cell_number(&row->cells[GPU_SHARE]) / 100,
         share = steady < 0 ? overall : steady;
  g_autofree char *busy = g_strdup_printf(_("%s busy"), wpl_format_share(share).text);
  GtkGrid *facts = wpl_facts_append(box, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(facts), "gpu");
  wpl_facts_add_entry(facts, wpl_line_new(name, "heading"), busy, NULL);
  WplMeter *meter = wpl_meter_new(busy);
  wpl_meter_add(meter, share, wpl_current_palette()->gpu_activity);
  wpl_facts_add_widgets(facts, GTK_WIDGET(meter), NULL);

  if (steady >= 0 && in_detail)
    wpl_facts_add_entry(facts, wpl_line_new(_("Busy, With Warm-Up"), "dim-label"),
                        wpl_format_share(overall).text, NULL);
  g_autoptr(GString) tooltip = g_string_new(name);
  for (size_t i = GPU_FIRST_TIME; i < wpl_table_n_columns(gpus); i++) {
    const char *title = wpl_column_title(wpl_table_column(gpus, i));
    g_autofree char *value = cell_text(gpus, row, i);
    g_string_append_printf(tooltip, "\n%s: %s", title, value);
    if (in_detail)
      wpl_facts_add_entry(facts, wpl_line_new(title, "dim-label"), value, NULL);
  }
  gtk_widget_set_tooltip_text(GTK_WIDGET(facts), tooltip->str);
}

void wpl_add_gpu_facts(GtkBox *box, WplTable *gpus, WplReport *report,
                       const WplDiagnosis *diagnosis)
{
  g_autoptr(GArray) tracks = wpl_find_working_gpus(report);
  size_t n_gpus = wpl_table_n_rows(gpus);
  for (size_t i = 0; i < MIN(n_gpus, MAX_GPUS); i++) {
    if (wpl_watched(report).is_watched) {
      add_watched_gpu(box, gpus, wpl_table_row(gpus, i));
      continue;
    }
    gboolean is_of_steps = FALSE;
    double share = diagnosis && i < tracks->len
                       ? wpl_diagnosis_busy_share(diagnosis, g_array_index(tracks, WplTrackId, i),
                                                  &is_of_steps)
                       : 0;
    add_gpu(box, gpus, wpl_table_row(gpus, i), is_of_steps ? share : -1,
            n_gpus <= MAX_DETAILED_GPUS);
  }
}

static char *counter_value(WplTable *counters, const WplRow *row, size_t column)
{
  g_autofree char *number = cell_text(counters, row, column);
  g_autofree char *unit = cell_text(counters, row, COUNTER_UNIT);
  return g_strchomp(g_strconcat(number, *unit == '%' ? "" : " ", unit, NULL));
}

void wpl_add_counter_facts(GtkBox *box, WplTable *counters)
{
  size_t n_counters = MIN(wpl_table_n_rows(counters), MAX_COUNTERS);
  GtkGrid *facts = n_counters ? wpl_facts_append(box, _("Counters, on Average")) : NULL;
  for (size_t i = 0; i < n_counters; i++) {
    const WplRow *row = wpl_table_row(counters, i);
    g_autofree char *name = cell_text(counters, row, COUNTER_NAME);
    g_autofree char *mean = counter_value(counters, row, COUNTER_MEAN);
    g_autofree char *least = counter_value(counters, row, COUNTER_MINIMUM);
    g_autofree char *most = counter_value(counters, row, COUNTER_MAXIMUM);
    g_autofree char *range = g_strdup_printf(_("%s: from %s to %s"), name, least, most);
    GtkWidget *label = wpl_line_new(name, "dim-label");
    gtk_label_set_ellipsize(GTK_LABEL(label), PANGO_ELLIPSIZE_START);
    wpl_facts_add_entry(facts, label, mean, range);
  }
}

static gboolean has_text(const WplCell *cell)
{
  return cell->type == WPL_CELL_TEXT && *cell->text;
}

/* As the idle track paints it. */
static WplColor idle_color(const WplRow *row)
{
  const WplCell *name = &row->cells[WPL_IDLE_COLUMN_NAME];
  WplLabel label = {.kind = WPL_KIND_IDLE, .variant = wpl_idle_row_cause(row)};
  label.name = has_text(name) ? name->text : wpl_idle_cause_title(label.variant);
  return wpl_palette_label(wpl_current_palette(), &label);
}

static void go_to_longest(WplDocument *document, GObject *button)
{
  gtk_widget_grab_focus(GTK_WIDGET(wpl_document_timeline(document)));
  wpl_document_go_to_row(document, g_object_get_data(button, ROW_KEY), &WPL_SCOPE_ALL);
}

/* What one line of a ranking says. */
typedef struct {
  WplColor color;
  const char *name, *time;
  const char *note, *share; /* under those two */
} Rank;

static GtkWidget *new_rank_line(Rank rank, const WplRow *row, WplDocument *document)
{
  GtkWidget *box = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
  gtk_box_append(GTK_BOX(box), wpl_swatch_new(rank.color));
  GtkGrid *lines = wpl_facts_append(GTK_BOX(box), NULL);
  gtk_grid_set_row_spacing(lines, 0);
  wpl_facts_add_entry(lines, wpl_line_new(rank.name, NULL), rank.time, NULL);
  wpl_facts_add_entry(lines, wpl_line_new(rank.note, NULL), rank.share, NULL);
  gtk_widget_add_css_class(gtk_widget_get_last_child(GTK_WIDGET(lines)), "note");

  GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", box, "tooltip-text",
                                   _("Go to the Longest Case"), NULL);
  gtk_widget_set_css_classes(button, (const char *[]){"flat", "rank", NULL});
  g_autofree char *whole = g_strjoin(", ", rank.name, rank.note, rank.time, NULL);
  wpl_set_accessible_name(button, whole);
  WplRow target = *row;
  target.cells = NULL;
  g_object_set_data_full(G_OBJECT(button), ROW_KEY, g_memdup2(&target, sizeof target), g_free);
  g_signal_connect_swapped(button, "clicked", G_CALLBACK(go_to_longest), document);
  return button;
}

static GtkGrid *append_ranking(GtkBox *box, const char *title)
{
  GtkGrid *facts = wpl_facts_append(box, title);
  gtk_grid_set_row_spacing(facts, 0);
  return facts;
}

static GtkWidget *new_idle_line(WplTable *idle, const WplRow *row, WplDocument *document)
{
  gboolean is_named = has_text(&row->cells[WPL_IDLE_COLUMN_NAME]);
  g_autofree char *cause = cell_text(idle, row, WPL_IDLE_COLUMN_CAUSE);
  g_autofree char *name = cell_text(idle, row, WPL_IDLE_COLUMN_NAME);
  g_autofree char *range = cell_text(idle, row, WPL_IDLE_COLUMN_RANGE);
  g_autofree char *time = cell_text(idle, row, WPL_IDLE_COLUMN_TIME);
  g_autofree char *share = cell_text(idle, row, WPL_IDLE_COLUMN_SHARE);
  gboolean is_placed = has_text(&row->cells[WPL_IDLE_COLUMN_RANGE]);
  g_autofree char *place = is_placed ? g_strdup_printf(_("in “%s”"), range) : NULL;
  g_autofree char *note =
      is_named && is_placed ? g_strconcat(cause, " · ", place, NULL) : g_strdup(cause);
  /* With no call or function, the range is what tells a line from the others of its cause. */
  g_autofree char *title = is_named    ? g_strdup(name)
                           : is_placed ? g_strdup_printf(_("In “%s”"), range)
                                       : g_strdup_printf(_("%s, outside any range"), cause);
  return new_rank_line((Rank){idle_color(row), title, time, note, share}, row, document);
}

/* A part for each cause, the largest first. */
static GtkWidget *new_idle_meter(WplTable *idle, size_t first, size_t end)
{
  g_autoptr(GArray) causes = wpl_idle_table_causes(idle, first, end);
  WplMeter *meter = wpl_meter_new(_("Idle time by cause"));
  g_autoptr(GString) legend = g_string_new(_("Idle time by cause"));
  for (guint i = 0; i < causes->len; i++) {
    const WplCauseShare *each = &g_array_index(causes, WplCauseShare, i);
    wpl_meter_add(meter, each->share, idle_color(each->first_row));
    g_string_append_printf(legend, "\n%s: %s", wpl_idle_cause_title(each->cause),
                           wpl_format_share(each->share).text);
  }
  gtk_widget_set_tooltip_text(GTK_WIDGET(meter), legend->str);
  return GTK_WIDGET(meter);
}

static void add_idle_of_gpu(GtkGrid *facts, WplTable *idle, size_t first, size_t n_lines,
                            WplDocument *document)
{
  size_t end = wpl_idle_table_end_of_gpu(idle, first);
  wpl_facts_add_widgets(facts, new_idle_meter(idle, first, end), NULL);
  for (size_t i = first; i < MIN(end, first + n_lines); i++) {
    const WplRow *row = wpl_table_row(idle, i);
    if (wpl_cell_number(&row->cells[WPL_IDLE_COLUMN_SHARE]) >= MIN_PERCENT)
      wpl_facts_add_widgets(facts, new_idle_line(idle, row, document), NULL);
  }
}

typedef struct {
  size_t first_row;
  double time;
} IdleGpu;

static int compare_idle_gpus(const void *first, const void *second)
{
  const IdleGpu *a = first, *b = second;
  return (a->time < b->time) - (a->time > b->time);
}

/* Of IdleGpu, the idlest first. */
static GArray *list_idle_gpus(WplTable *idle)
{
  GArray *gpus = g_array_new(FALSE, FALSE, sizeof(IdleGpu));
  for (size_t i = 0; i < wpl_table_n_rows(idle);) {
    IdleGpu gpu = {i};
    for (size_t end = wpl_idle_table_end_of_gpu(idle, i); i < end; i++)
      gpu.time += wpl_cell_number(&wpl_table_row(idle, i)->cells[WPL_IDLE_COLUMN_TIME]);
    g_array_append_val(gpus, gpu);
  }
  g_array_sort(gpus, compare_idle_gpus);
  return gpus;
}

void wpl_add_idle_facts(GtkBox *box, WplTable *idle, WplDocument *document)
{
  g_autoptr(GArray) gpus = list_idle_gpus(idle);
  size_t n_gpus = gpus->len;
  for (size_t i = 0; i < MIN(n_gpus, MAX_IDLE_LINES); i++) {
    size_t first = g_array_index(gpus, IdleGpu, i).first_row;
    g_autofree char *gpu = cell_text(idle, wpl_table_row(idle, first), WPL_IDLE_COLUMN_GPU);
    g_autofree char *title =
        n_gpus > 1 ? g_strdup_printf(_("Why %s Is Idle"), gpu) : g_strdup(_("Why It Is Idle"));
    add_idle_of_gpu(append_ranking(box, title), idle, first,
                    CLAMP(MAX_IDLE_LINES / n_gpus, 1, MAX_IDLE_LINES_OF_GPU), document);
  }
}

static GtkWidget *new_name_line(WplTable *names, const WplRow *row, WplDocument *document)
{
  g_autofree char *name = cell_text(names, row, WPL_SELECTION_NAME);
  g_autofree char *total = cell_text(names, row, WPL_SELECTION_TOTAL);
  g_autofree char *count = cell_text(names, row, WPL_SELECTION_COUNT);
  g_autofree char *mean = cell_text(names, row, WPL_SELECTION_MEAN);
  g_autofree char *share = cell_text(names, row, WPL_SELECTION_SHARE);
  g_autofree char *note = g_strdup_printf("%s × %s", count, mean);
  WplColor color = wpl_label_color(wpl_document_report(document), row->label);
  return new_rank_line((Rank){color, name, total, note, share}, row, document);
}

/* Returns whether there are any. */
static gboolean add_top_names(GtkBox *box, WplTable *names, WplKindMask kinds, const char *title,
                              WplDocument *document)
{
  GtkGrid *facts = NULL;
  for (size_t i = 0, n_lines = 0; i < wpl_table_n_rows(names) && n_lines < MAX_NAMES; i++) {
    const WplRow *row = wpl_table_row(names, i);
    WplKind kind = wpl_report_label(wpl_document_report(document), row->label)->kind;
    if (!(kinds & WPL_KIND_BIT(kind)) ||
        wpl_cell_number(&row->cells[WPL_SELECTION_SHARE]) < MIN_PERCENT)
      continue;
    facts = facts ? facts : append_ranking(box, title);
    wpl_facts_add_widgets(facts, new_name_line(names, row, document), NULL);
    n_lines++;
  }
  return facts != NULL;
}

void wpl_add_name_facts(GtkBox *box, WplTable *names, WplDocument *document)
{
  if (add_top_names(box, names, WPL_KINDS_COMPUTE, _("Top Kernels"), document))
    return;
  add_top_names(box, names, WPL_KINDS_RANGE | WPL_KIND_BIT(WPL_KIND_SLICE), _("Top Ranges"),
                document);
  add_top_names(box, names, WPL_KIND_BIT(WPL_KIND_OSRT), _("Top OS Calls"), document);
}
