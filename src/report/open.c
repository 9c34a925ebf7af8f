/* Opens and closes a report. It reads each file's small tables, and believes nothing in them
 * unchecked. */
#include "report/report-private.h"

#include "base/i18n.h"
#include "report/secrets.h"
#include "report/vocabulary.h"

#define CHUNK_CACHE_BYTES (48 << 20)
#define TILE_CACHE_BYTES (16 << 20)
#define SHRUNK_CACHE_BYTES (6 << 20)
#define MAX_ENTRIES (1u << 30)

typedef struct {
  WplReport *report;
  WplReportPart *part;
  sqlite3_stmt *row;
  gboolean damaged;
} Loader;

static int64_t column_between(Loader *loader, int column, int64_t least, int64_t most)
{
  int64_t value = sqlite3_column_int64(loader->row, column);
  if (value >= least && value <= most)
    return value;
  loader->damaged = TRUE;
  return least;
}

static const char *column_text(Loader *loader, int column)
{
  g_autofree char *text = wpl_text_clean((const char *)sqlite3_column_text(loader->row, column));
  return g_string_chunk_insert_const(loader->report->strings, text);
}

static void load_count(Loader *loader)
{
  WplDictionary which = (WplDictionary)column_between(loader, 0, 0, WPL_N_DICTIONARIES - 1);
  uint32_t page = 1u << WPL_PAGE_SHIFT(which), used = loader->report->counts[which];
  uint32_t offset = used ? (used / page + 1) * page : 0;
  /* Arrays are sized by these counts, so each must be borne out by a last page. */
  uint32_t count = (uint32_t)column_between(loader, 1, 0, (int64_t)MAX_ENTRIES - offset);
  if (count && !wpl_store_find_page(loader->part->store, which, count / page)) {
    loader->damaged = TRUE;
    return;
  }
  loader->part->offsets[which] = offset;
  loader->part->counts[which] = count;
  loader->report->counts[which] = offset + count;
}

static WplTrackId earlier_track(Loader *loader, int column)
{
  int64_t id = column_between(loader, column, 0, loader->part->about.n_tracks);
  return id ? (WplTrackId)id + loader->part->about.first_track - 1 : 0;
}

static void take_identity(WplTrack *track, int64_t number, int64_t context)
{
  if (track->type == WPL_TRACK_PROCESS) {
    track->process = track->id;
    track->pid = number;
  } else if (track->type == WPL_TRACK_THREAD) {
    track->thread = track->id;
    track->tid = number;
  } else if (track->type == WPL_TRACK_GPU) {
    track->gpu = track->id;
    track->device = number;
  } else if (track->type == WPL_TRACK_STREAM) {
    track->stream = number;
    track->context = context;
  }
}

static uint32_t track_depth(const WplReport *report, const WplTrack *track)
{
  uint32_t depth = 0;
  for (; track->id; track = wpl_report_track(report, track->parent))
    depth++;
  return depth;
}

static const char *track_name(Loader *loader)
{
  g_autofree char *name = wpl_text_clean((const char *)sqlite3_column_text(loader->row, 8));
  g_autofree char *masked = wpl_mask_track_name(sqlite3_column_int(loader->row, 2), name);
  return g_string_chunk_insert_const(loader->report->strings, masked);
}

static void load_track(Loader *loader)
{
  WplReport *report = loader->report;
  uint32_t expected = loader->part->about.n_tracks + 1;
  column_between(loader, 0, expected, MIN(expected, WPL_MAX_TRACKS));
  const WplTrack *parent = wpl_report_track(report, earlier_track(loader, 1));
  const WplTrack *owner = wpl_report_track(report, earlier_track(loader, 3));
  if (!owner->id)
    owner = parent;
  int64_t type = column_between(loader, 2, 0, INT64_MAX);
  int64_t kinds = column_between(loader, 7, 0, INT64_MAX), known = WPL_KIND_BIT(WPL_N_KINDS) - 1;
  WplTrack track = {
      .id = report->tracks->len,
      .parent = parent->id,
      .type = type < WPL_N_TRACK_TYPES ? (WplTrackType)type : WPL_TRACK_SLICES,
      .name = track_name(loader),
      .unit = column_text(loader, 9),
      .args = wpl_part_id(loader->part, WPL_DICTIONARY_ARGS,
                          (uint32_t)column_between(loader, 6, 0, UINT32_MAX)),
      .process = owner->process,
      .thread = parent->thread,
      .gpu = parent->gpu,
      .pid = owner->pid,
      .tid = parent->tid,
      .device = parent->device,
      .context = parent->context,
      .stream = parent->stream,
      .kinds = (WplKindMask)(kinds & known) | (kinds & ~known ? WPL_KIND_BIT(WPL_KIND_SLICE) : 0),
  };
  track.derived = wpl_track_types[track.type].is_derived;
  take_identity(&track, sqlite3_column_int64(loader->row, 4), sqlite3_column_int64(loader->row, 5));
  loader->damaged |= track_depth(report, &track) > WPL_MAX_TRACK_DEPTH;
  g_array_append_val(report->tracks, track);
  loader->part->about.n_tracks++;
}

static void widen(WplSpan *span, int64_t start, int64_t end)
{
  span->start = MIN(span->start, start);
  span->end = MAX(span->end, end);
}

static void load_lane(Loader *loader)
{
  WplReport *report = loader->report;
  int64_t shift = loader->part->about.shift, latest = WPL_MAX_TIME - shift;
  WplLaneId id = report->lanes->len;
  column_between(loader, 0, id - loader->part->lane_offset, id - loader->part->lane_offset);
  WplTrack *track = &g_array_index(report->tracks, WplTrack, earlier_track(loader, 1));
  uint64_t n_events = (uint64_t)column_between(loader, 2, 1, INT64_C(1) << 40);
  int64_t start = column_between(loader, 3, -WPL_MAX_TIME, latest);
  int64_t end = column_between(loader, 4, start, latest);
  gboolean follows_on = track->n_lanes == 0 || track->first_lane + track->n_lanes == id;
  loader->damaged |= !track->id || !follows_on || track->n_lanes == WPL_MAX_LANES_PER_TRACK;
  if (loader->damaged)
    return;

  WplReportLane lane = {
      .about = {id, track->id, track->n_lanes, n_events, {start + shift, end + shift}},
      .part = (uint32_t)(loader->part - report->parts),
      .index_blob = sqlite3_column_int64(loader->row, 5),
  };
  g_array_append_val(report->lanes, lane);
  if (track->n_lanes++ == 0) {
    track->first_lane = id;
    track->span = lane.about.span;
  }
  widen(&track->span, lane.about.span.start, lane.about.span.end);
  widen(&report->span, lane.about.span.start, lane.about.span.end + 1);
  track->n_events += n_events;
  report->n_events += track->derived ? 0 : n_events;
}

static void load_diagnostic(Loader *loader)
{
  WplDiagnostic diagnostic = {
      .severity = (WplSeverity)column_between(loader, 0, 0, WPL_SEVERITY_ERROR),
      .count = sqlite3_column_int64(loader->row, 1),
      .name = column_text(loader, 2),
      .message = column_text(loader, 3),
  };
  /* Ranks say the same things; equal texts are the same pointer. */
  GArray *all = loader->report->diagnostics;
  for (guint i = 0; loader->part != loader->report->parts && i < all->len; i++) {
    WplDiagnostic *known = &g_array_index(all, WplDiagnostic, i);
    if (known->name == diagnostic.name && known->message == diagnostic.message) {
      known->count = (int64_t)((uint64_t)known->count + (uint64_t)diagnostic.count);
      return;
    }
  }
  g_array_append_val(all, diagnostic);
}

/* Adds the part's tracks, lanes, counts and diagnostics. Trouble is kept by its store. */
static void load_part(WplReport *report, WplReportPart *part)
{
  static const struct {
    const char *sql;
    void (*load_row)(Loader *loader);
  } tables[] = {
      {"SELECT * FROM dictionaries", load_count},
      {"SELECT * FROM tracks ORDER BY id", load_track},
      {"SELECT * FROM lanes ORDER BY id", load_lane},
      {"SELECT * FROM diagnostics", load_diagnostic},
  };
  part->about.first_track = report->tracks->len;
  part->lane_offset = report->lanes->len - 1;
  Loader loader = {report, part};
  for (size_t i = 0; i < G_N_ELEMENTS(tables) && !loader.damaged; i++) {
    loader.row = wpl_store_prepare(part->store, tables[i].sql);
    while (!loader.damaged && wpl_store_step(part->store, loader.row))
      tables[i].load_row(&loader);
    sqlite3_finalize(loader.row);
  }
  if (loader.damaged)
    wpl_store_damaged(part->store, _("its list of tracks is invalid"));
}

static const char *const *read_info(WplReport *report, WplStore *store)
{
  GPtrArray *info = g_ptr_array_new();
  g_autoptr(sqlite3_stmt) rows =
      wpl_store_prepare(store, "SELECT key, value FROM info ORDER BY key");
  while (wpl_store_step(store, rows)) {
    g_autofree char *key = wpl_text_clean((const char *)sqlite3_column_text(rows, 0));
    g_autofree char *value = wpl_text_clean((const char *)sqlite3_column_text(rows, 1));
    g_autofree char *masked = wpl_mask_info(key, value);
    g_ptr_array_add(info, g_string_chunk_insert(report->strings, key));
    g_ptr_array_add(info, g_string_chunk_insert(report->strings, masked));
  }
  g_ptr_array_add(info, NULL);
  return (const char *const *)g_ptr_array_free(info, FALSE);
}

/* A part with no epoch stays where it is. */
static void align_parts(WplReport *report)
{
  int64_t earliest = INT64_MAX, epoch;
  for (size_t i = 0; i < report->n_parts; i++)
    if (wpl_part_time(&report->parts[i].about, WPL_INFO_EPOCH, &epoch))
      earliest = MIN(earliest, epoch);
  for (size_t i = 0; i < report->n_parts; i++)
    if (wpl_part_time(&report->parts[i].about, WPL_INFO_EPOCH, &epoch))
      report->parts[i].about.shift = epoch - earliest;
}

static int64_t find_origin(const WplReport *report)
{
  int64_t earliest = INT64_MAX;
  for (size_t i = 0; i < report->n_parts; i++) {
    int64_t origin = 0;
    wpl_part_time(&report->parts[i].about, WPL_INFO_ORIGIN, &origin);
    if (!__builtin_add_overflow(origin, report->parts[i].about.shift, &origin))
      earliest = MIN(earliest, origin);
  }
  return MIN(earliest, WPL_MAX_TIME);
}

static void clear_report(void *data)
{
  WplReport *report = data;
  wpl_cache_free(report->chunks);
  wpl_cache_free(report->tiles);
  for (WplDictionary which = 0; which < G_N_ELEMENTS(report->pages); which++) {
    for (size_t i = 0; report->pages[which] && i <= report->counts[which] >> WPL_PAGE_SHIFT(which);
         i++)
      g_free(report->pages[which][i]);
    g_free(report->pages[which]);
    g_free(report->notes[which]);
  }
  for (WplLaneId lane = 0; lane < report->lanes->len; lane++)
    g_free(wpl_report_get_lane(report, lane)->index);
  for (size_t i = 0; i < report->n_parts; i++) {
    g_free((void *)report->parts[i].about.info);
    wpl_store_unref(report->parts[i].store);
  }
  g_free(report->parts);
  g_array_unref(report->tracks);
  g_array_unref(report->lanes);
  g_array_unref(report->diagnostics);
  g_string_chunk_free(report->strings);
}

static WplReport *new_report(size_t n_parts)
{
  WplReport *report = g_atomic_rc_box_new0(WplReport);
  report->parts = g_new0(WplReportPart, n_parts);
  report->tracks = g_array_new(FALSE, TRUE, sizeof(WplTrack));
  report->lanes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(WplReportLane)), 1);
  report->diagnostics = g_array_new(FALSE, TRUE, sizeof(WplDiagnostic));
  report->strings = g_string_chunk_new(4096);
  report->chunks = wpl_cache_new(CHUNK_CACHE_BYTES);
  report->tiles = wpl_cache_new(TILE_CACHE_BYTES);
  const WplTrack root = {
      .name = "", .unit = "", .pid = -1, .tid = -1, .device = -1, .context = -1, .stream = -1};
  g_array_append_val(report->tracks, root);
  return report;
}

/* Takes the reference to `store`. */
static void add_part(WplReport *report, WplStore *store)
{
  WplReportPart *part = &report->parts[report->n_parts++];
  part->store = store;
  part->about.source = part->about.path = wpl_store_path(store);
  part->about.info = read_info(report, store);
}

static void link_children(WplReport *report)
{
  for (WplTrackId id = report->tracks->len - 1; id > 0; id--) {
    WplTrack *track = &g_array_index(report->tracks, WplTrack, id);
    WplTrack *parent = &g_array_index(report->tracks, WplTrack, track->parent);
    const WplTrack *next = wpl_report_track(report, parent->first_child);
    const WplTrack *alike = wpl_report_child(report, track->parent, track->type);
    track->next_sibling = next->id;
    track->next_alike = alike ? alike->id : 0;
    track->next_unlike = next == alike ? next->next_unlike : next->id;
    track->sole_process = !alike || alike->sole_process == track->process ? track->process : 0;
    parent->first_child = id;
    if (track->process != id) {
      WplTrack *owner = &g_array_index(report->tracks, WplTrack, track->process);
      track->next_owned = owner->next_owned;
      owner->next_owned = id;
    }
  }
}

static gboolean load_parts(WplReport *report, GError **error)
{
  align_parts(report);
  report->origin = find_origin(report);
  report->span = (WplSpan){INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < report->n_parts; i++) {
    load_part(report, &report->parts[i]);
    if (!wpl_store_check(report->parts[i].store, error))
      return FALSE;
  }
  if (report->span.start > report->span.end)
    report->span = (WplSpan){0, 0};
  link_children(report);
  for (WplDictionary which = 0; which < G_N_ELEMENTS(report->pages); which++) {
    report->pages[which] = g_new0(void *, (report->counts[which] >> WPL_PAGE_SHIFT(which)) + 1);
    report->notes[which] = g_new0(guint, (size_t)report->counts[which] + 1);
  }
  if (report->n_parts > 1)
    wpl_report_unify_labels(report);
  return TRUE;
}

WplReport *wpl_report_open_many(const char *const *paths, size_t n_paths, GError **error)
{
  g_return_val_if_fail(n_paths > 0, NULL);
  g_autoptr(WplReport) report = new_report(n_paths);
  for (size_t i = 0; i < n_paths; i++) {
    WplStore *store = wpl_store_open(paths[i], error);
    if (!store)
      return NULL;
    add_part(report, store);
  }
  return load_parts(report, error) ? g_steal_pointer(&report) : NULL;
}

WplReport *wpl_report_open(const char *path, GError **error)
{
  return wpl_report_open_many(&path, 1, error);
}

WplReport *wpl_report_read_back(WplStore *store)
{
  g_autoptr(WplReport) report = new_report(1);
  add_part(report, wpl_store_ref(store));
  return load_parts(report, NULL) ? g_steal_pointer(&report) : NULL;
}

WplReport *wpl_report_ref(WplReport *report)
{
  return g_atomic_rc_box_acquire(report);
}

void wpl_report_unref(WplReport *report)
{
  g_atomic_rc_box_release_full(report, clear_report);
}

void wpl_report_shrink_caches(WplReport *report)
{
  wpl_cache_free(report->chunks);
  wpl_cache_free(report->tiles);
  report->chunks = wpl_cache_new(SHRUNK_CACHE_BYTES);
  report->tiles = wpl_cache_new(SHRUNK_CACHE_BYTES);
}
