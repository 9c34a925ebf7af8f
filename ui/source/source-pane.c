#include "source/source-pane.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "base/text.h"
#include "diagnosis/reports.h"
#include "document/scope-switch.h"
#include "document/tracer.h"
#include "resources.h"
#include "shell/file-names.h"
#include "source/code-view.h"
#include "source/editor.h"
#include "table/table-view.h"
#include "what-if/subject.h"
#include "widgets/feedback.h"
#include "widgets/file-dialog.h"
#include "widgets/parts.h"

#define MAX_PATH_CHARS 300
#define MAX_STORED_LINE 100000

struct _WplSourcePane {
  WplPanel parent_instance;
  WplTableView *table;
  WplScopeSwitch *scope;
  GtkWidget *what_if, *edit, *side, *scroller;
  GtkLabel *notice, *path;
  GtkBox *heading;
  WplCodeView *code;

  WplTracer *tracer;
  WplWorker *reader;
  WplTable *sums;        /* `source_line_sum`; NULL until it is there */
  GHashTable *sum_of;    /* its rows, by those of the grid */
  char *file, *function; /* as the report names them; NULL until a line is chosen */
  uint32_t line;
  WplSourceFile *source; /* NULL while it is being read */
  const char *remark;    /* on how the line was chosen; nullable */
  gboolean is_lineless;  /* what was asked about has no line, so none is shown */
};

G_DEFINE_FINAL_TYPE(WplSourcePane, wpl_source_pane, WPL_TYPE_PANEL)

static WplCodeLine line_of(const WplRow *sum)
{
  WplCodeLine line = {sum->cells[WPL_LINE_COLUMN_FILE].text,
                      sum->cells[WPL_LINE_COLUMN_FUNCTION].text,
                      (uint32_t)sum->cells[WPL_LINE_COLUMN_LINE].integer};
  line.is_function =
      !g_str_equal(sum->cells[WPL_LINE_COLUMN_PRECISION].text, wpl_code_line_precision(&line));
  return line;
}

/* The rows of the present file. */
static GPtrArray *find_own_sums(WplSourcePane *self)
{
  GPtrArray *own = g_ptr_array_new();
  for (size_t i = 0; self->sums && self->file && i < wpl_table_n_rows(self->sums); i++)
    if (g_str_equal(line_of(wpl_table_row(self->sums, i)).file, self->file))
      g_ptr_array_add(own, (void *)wpl_table_row(self->sums, i));
  return own;
}

/* In place of a file that is not to be had: the lines that the report holds, at their numbers. */
static char *join_stored_lines(const GPtrArray *sums)
{
  g_autoptr(GPtrArray) lines = g_ptr_array_new();
  for (guint i = 0; i < sums->len; i++) {
    const WplRow *sum = sums->pdata[i];
    uint32_t number = line_of(sum).line;
    if (sum->cells[WPL_LINE_COLUMN_CODE].type != WPL_CELL_TEXT || !number ||
        number > MAX_STORED_LINE)
      continue;
    while (lines->len < number)
      g_ptr_array_add(lines, "");
    lines->pdata[number - 1] = (void *)sum->cells[WPL_LINE_COLUMN_CODE].text;
  }
  g_ptr_array_add(lines, NULL);
  return g_strjoinv("\n", (char **)lines->pdata);
}

static void add_sentence(GString *text, const char *sentence)
{
  if (sentence)
    g_string_append(g_string_append(text, text->len ? " " : ""), sentence);
}

static void show_notice(WplSourcePane *self, const GPtrArray *sums, gboolean has_text)
{
  static const char *const states[] = {
      [WPL_SOURCE_MISSING] = N_("This file was not found. If you have a copy, choose its "
                                "folder with “Source Folder…”."),
      [WPL_SOURCE_CHANGED] = N_("This file has changed since the run, so its text is not shown."),
      [WPL_SOURCE_UNCHECKED] = N_("The trace can’t tell whether this file has changed since."),
  };
  g_autoptr(GString) text = g_string_new(self->remark);
  if (self->source && !self->is_lineless) {
    add_sentence(text,
                 self->source->state == WPL_SOURCE_SAME ? NULL : _(states[self->source->state]));
    if (has_text && !self->source->text)
      add_sentence(text, _("These are the lines that the report holds."));
    if (has_text && sums->len && line_of(sums->pdata[0]).is_function)
      add_sentence(text, _("Its times are those of whole functions."));
  }
  gtk_label_set_text(self->notice, text->str);
  gtk_widget_set_visible(GTK_WIDGET(self->notice), text->len > 0);
}

static void show_file(WplSourcePane *self)
{
  g_autoptr(GPtrArray) sums = find_own_sums(self);
  const WplSourceFile *source = self->is_lineless ? NULL : self->source;
  g_autofree char *stored = source && !source->text ? join_stored_lines(sums) : NULL;
  gboolean has_text = source && (source->text || *stored);
  gtk_widget_set_visible(self->side, self->sums && wpl_table_n_rows(self->sums));
  gtk_widget_set_sensitive(self->edit, source && source->path);
  gtk_widget_set_sensitive(self->what_if, source != NULL);
  gtk_widget_set_visible(GTK_WIDGET(self->heading), source != NULL);
  gtk_widget_set_visible(gtk_widget_get_first_child(GTK_WIDGET(self->heading)), has_text);
  gtk_widget_set_visible(self->scroller, has_text);
  show_notice(self, sums, has_text);
  if (!source)
    return;
  g_autofree char *from_home = wpl_path_from_home(source->path ? source->path : self->file);
  g_autofree char *path = wpl_text_printable(from_home);
  g_autofree char *short_path = wpl_text_shorten(path, MAX_PATH_CHARS);
  gtk_label_set_text(self->path, short_path);
  if (stored)
    wpl_code_view_show(self->code, self->file, stored);
  WplMargin *margin = wpl_code_view_margin(self->code);
  wpl_margin_clear(margin);
  for (guint i = 0; i < sums->len; i++) {
    const WplCell *cells = ((const WplRow *)sums->pdata[i])->cells;
    wpl_margin_add(margin, line_of(sums->pdata[i]).line,
                   (int64_t[]){cells[WPL_LINE_COLUMN_GPU].integer,
                               cells[WPL_LINE_COLUMN_IDLE].integer,
                               cells[WPL_LINE_COLUMN_CPU].integer});
  }
  wpl_code_view_go_to(self->code, self->line);
}

typedef struct {
  WplReport *report;
  WplCodeLine line;
  char *root;
} Request;

static void request_free(void *data)
{
  Request *request = data;
  wpl_report_unref(request->report);
  g_free((char *)request->line.file);
  g_free((char *)request->line.function);
  g_free(request->root);
  g_free(request);
}

static void *find_file(void *input, const WplProgress *progress, GError **error)
{
  const Request *request = input;
  return wpl_source_file_find(request->report, &request->line, request->root);
}

static void keep_file(void *owner, void *result, const GError *error)
{
  WplSourcePane *self = owner;
  const WplSourceFile *found = result;
  if (!found)
    return;
  WplSourceFile copy = {found->state, g_strdup(found->path), g_strdup(found->text)};
  self->source = g_memdup2(&copy, sizeof copy);
  if (found->text)
    wpl_code_view_show(self->code, self->file, found->text);
  show_file(self);
}

static void read_file(WplSourcePane *self)
{
  static const WplWorkerTask reading = {find_file, keep_file, request_free,
                                        (GDestroyNotify)wpl_source_file_free};
  Request request = {wpl_report_ref(wpl_panel_report(self)),
                     {g_strdup(self->file), g_strdup(self->function), self->line},
                     g_strdup(wpl_document_state(wpl_panel_document(self))->source_root)};
  g_clear_pointer(&self->source, wpl_source_file_free);
  gtk_widget_set_sensitive(self->edit, FALSE);
  wpl_worker_start(self->reader, &reading, g_memdup2(&request, sizeof request));
}

static void select_row(WplSourcePane *self)
{
  WplGrid *grid = wpl_table_view_grid(self->table);
  WplTable *table = self->file && !self->is_lineless ? wpl_grid_get_table(grid) : NULL;
  for (size_t i = 0; table && i < wpl_table_n_rows(table); i++) {
    WplCodeLine line = line_of(g_hash_table_lookup(self->sum_of, wpl_table_row(table, i)));
    if (line.line == self->line && g_str_equal(line.file, self->file)) {
      wpl_grid_select(grid, i);
      return;
    }
  }
  wpl_grid_select(grid, WPL_GRID_NO_ROW);
}

/* With no line, the remark says why. */
static void show_line(WplSourcePane *self, const WplCodeLine *line, const char *remark)
{
  gboolean is_read = !line || (self->source && g_strcmp0(self->file, line->file) == 0);
  self->remark = remark;
  self->is_lineless = !line;
  if (line) {
    g_free(self->file);
    g_free(self->function);
    self->file = g_strdup(line->file);
    self->function = g_strdup(line->function);
    self->line = line->line;
  }
  if (is_read)
    show_file(self);
  else
    read_file(self);
}

static void show_traced(void *self, const WplWhence *whence)
{
  if (!whence->file)
    show_line(self, NULL, _("The report has no line of yours for the selected event."));
  else
    show_line(self, &(WplCodeLine){whence->file, whence->function, whence->line},
              whence->is_next_launch ? _("The report doesn’t show which line ran in this gap. This "
                                         "one launched the work that ends it.")
                                     : NULL);
  select_row(self);
}

void wpl_source_pane_show_selection(WplSourcePane *self)
{
  if (!wpl_tracer_trace(self->tracer))
    wpl_toast(GTK_WIDGET(self), _("Select a kernel, a gap or a call to show its source"));
}

void wpl_source_pane_show_finding(WplSourcePane *self, const WplCodeLine *line)
{
  wpl_tracer_skip(self->tracer);
  show_line(self, line, line ? NULL : _("No one line of yours holds much of this finding’s cost."));
  select_row(self);
}

static void on_row_selected(WplSourcePane *self, WplGrid *grid)
{
  WplCodeLine line = line_of(g_hash_table_lookup(self->sum_of, wpl_grid_get_selected(grid)));
  wpl_tracer_skip(self->tracer);
  show_line(self, &line, NULL);
}

static void on_line_chosen(WplSourcePane *self)
{
  self->line = wpl_code_view_get_line(self->code);
  select_row(self);
}

static void go_to_line(WplSourcePane *self)
{
  const WplRow *row = wpl_grid_get_selected(wpl_table_view_grid(self->table));
  if (row) {
    wpl_document_go_to_row(wpl_panel_document(self), g_hash_table_lookup(self->sum_of, row),
                           &WPL_SCOPE_ALL);
    wpl_tracer_skip(self->tracer);
  }
}

static void open_editor(WplSourcePane *self)
{
  wpl_editor_open(GTK_WIDGET(self), self->source->path, self->line);
}

static void ask_what_if(WplSourcePane *self)
{
  wpl_subject_ask(GTK_WIDGET(self), wpl_subject_of_line(self->file, self->line));
}

static void set_root(void *owner, const char *const *paths)
{
  WplSourcePane *self = owner;
  WplSavedState *state = wpl_document_state(wpl_panel_document(self));
  g_free(state->source_root);
  state->source_root = g_strdup(paths[0]);
  wpl_source_root_set(paths[0]);
  if (self->file)
    read_file(self);
}

static void ask_for_root(WplSourcePane *self)
{
  wpl_ask_for_folder(GTK_WIDGET(self), _("Choose the Folder with the Source Files"), set_root);
}

static WplCell time_cell(const WplRow *sum, WplLineColumn column)
{
  return sum->cells[column].integer ? sum->cells[column] : WPL_EMPTY_CELL;
}

/* The report's own columns would leave no room for the file. */
static WplTable *list_lines(WplSourcePane *self)
{
  static const WplColumn columns[] = {
      {N_("GPU Time"), WPL_COLUMN_DURATION},
      {N_("Idle Time"), WPL_COLUMN_DURATION},
      {N_("CPU Time"), WPL_COLUMN_DURATION},
      {N_("Line"), WPL_COLUMN_NAME},
  };
  WplTable *table = wpl_table_new(columns, G_N_ELEMENTS(columns));
  for (size_t i = 0; i < wpl_table_n_rows(self->sums); i++) {
    const WplRow *sum = wpl_table_row(self->sums, i);
    WplCodeLine line = line_of(sum);
    g_autofree char *place = g_strdup_printf("%s:%u · %s", line.file, line.line, line.function);
    const char *slash = strrchr(line.file, '/');
    const WplCell cells[] = {time_cell(sum, WPL_LINE_COLUMN_GPU),
                             time_cell(sum, WPL_LINE_COLUMN_IDLE),
                             time_cell(sum, WPL_LINE_COLUMN_CPU),
                             WPL_NAME_CELL(place, slash ? place + (slash + 1 - line.file) : NULL)};
    wpl_table_add(table, &(WplRow){cells});
    g_hash_table_insert(self->sum_of, (void *)wpl_table_row(table, i), (void *)sum);
  }
  return table;
}

static void *sum_lines(void *input, const WplProgress *progress, GError **error)
{
  const WplHeldScope *held = input;
  g_autoptr(WplTable) sums = wpl_table_new_limited(G_MAXSIZE);
  WplStatsRequest request = {held->report, held->scope, .progress = progress};
  return wpl_source_line_sum.run(&request, wpl_table_sink(sums), error) ? g_steal_pointer(&sums)
                                                                        : NULL;
}

static void keep_sums(void *owner, void *sums, const GError *error)
{
  WplSourcePane *self = owner;
  g_hash_table_remove_all(self->sum_of);
  g_clear_pointer(&self->sums, wpl_table_unref);
  if (error) {
    wpl_table_view_show_error(self->table, error);
    show_file(self);
    return;
  }
  self->sums = wpl_table_ref(sums);
  g_autoptr(WplTable) lines = list_lines(self);
  wpl_table_view_show_table(self->table, lines,
                            _("There are no source lines here. “warpline profile” records them, as "
                              "does PyTorch’s profiler with with_stack=True."));
  if (!self->file && !self->is_lineless && wpl_table_n_rows(sums)) {
    WplCodeLine costliest = line_of(wpl_table_row(sums, 0));
    show_line(self, &costliest, NULL);
  }
  show_file(self);
  select_row(self);
}

static void wpl_source_pane_refresh(WplPanel *panel)
{
  static const WplWorkerTask summing = {sum_lines, keep_sums, wpl_held_scope_free,
                                        (GDestroyNotify)wpl_table_unref};
  wpl_worker_start(wpl_panel_worker(panel), &summing,
                   wpl_held_scope_box(wpl_scope_switch_hold(WPL_SOURCE_PANE(panel)->scope)));
}

static void wpl_source_pane_set_up(WplPanel *panel)
{
  WplSourcePane *self = WPL_SOURCE_PANE(panel);
  WplGrid *grid = wpl_table_view_grid(self->table);
  self->tracer = wpl_tracer_new(self, show_traced);
  wpl_scope_switch_serve(self->scope, panel);
  wpl_scope_switch_offer_step(self->scope);
  wpl_scope_switch_offer_steady(self->scope);
  wpl_table_view_set_subject(self->table, wpl_panel_document(self), "lines");
  wpl_table_view_watch(self->table, wpl_panel_worker(self));
  g_signal_connect_swapped(grid, "row-selected", G_CALLBACK(on_row_selected), self);
  g_signal_connect_swapped(grid, "row-activated", G_CALLBACK(go_to_line), self);
}

static gboolean wpl_source_pane_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(WPL_SOURCE_PANE(widget)->table));
}

static void wpl_source_pane_dispose(GObject *object)
{
  wpl_worker_clear(&WPL_SOURCE_PANE(object)->reader);
  G_OBJECT_CLASS(wpl_source_pane_parent_class)->dispose(object);
}

static void wpl_source_pane_finalize(GObject *object)
{
  WplSourcePane *self = WPL_SOURCE_PANE(object);
  g_hash_table_unref(self->sum_of);
  g_clear_pointer(&self->sums, wpl_table_unref);
  g_clear_pointer(&self->source, wpl_source_file_free);
  g_free(self->file);
  g_free(self->function);
  G_OBJECT_CLASS(wpl_source_pane_parent_class)->finalize(object);
}

static void wpl_source_pane_class_init(WplSourcePaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wpl_source_pane_dispose;
  G_OBJECT_CLASS(klass)->finalize = wpl_source_pane_finalize;
  widget_class->grab_focus = wpl_source_pane_grab_focus;
  WPL_PANEL_CLASS(klass)->set_up = wpl_source_pane_set_up;
  WPL_PANEL_CLASS(klass)->refresh = wpl_source_pane_refresh;
  g_type_ensure(WPL_TYPE_TABLE_VIEW);
  g_type_ensure(WPL_TYPE_SCOPE_SWITCH);
  g_type_ensure(WPL_TYPE_CODE_VIEW);
  gtk_widget_class_set_template_from_resource(widget_class, WPL_RESOURCE("source/source-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, table);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, scope);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, edit);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, what_if);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, side);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, scroller);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, notice);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, path);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, heading);
  gtk_widget_class_bind_template_child(widget_class, WplSourcePane, code);
  gtk_widget_class_bind_template_callback(widget_class, open_editor);
  gtk_widget_class_bind_template_callback(widget_class, ask_what_if);
  gtk_widget_class_bind_template_callback(widget_class, ask_for_root);
  gtk_widget_class_bind_template_callback(widget_class, on_line_chosen);
  gtk_widget_class_bind_template_callback(widget_class, go_to_line);
}

static void wpl_source_pane_init(WplSourcePane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->reader = wpl_worker_new(self);
  self->sum_of = g_hash_table_new(NULL, NULL);
  gtk_box_prepend(self->heading, wpl_margin_new_heading(wpl_code_view_margin(self->code)));
}
