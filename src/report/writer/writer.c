/* Takes events, run information and diagnostics in. finish.c turns them into a report. */
#include "report/writer/writer-private.h"

#include "base/config.h"
#include "base/i18n.h"
#include "report/secrets.h"
#include "report/vocabulary.h"

#define MAX_BUFFER_EVENTS (1 << 20) /* 48 MB */
#define MAX_SHRUNK_BUFFER_EVENTS (1 << 17)
/* Past this many, messages that share a name are counted under one of them. */
#define MAX_DIAGNOSTICS 1000

#define MAX_EVENTS_AT_ZERO (1 << 20)
/* No event that begins this long before all others, and at 0 exactly, truly did. */
#define ZERO_DISTANCE_NS INT64_C(60000000000)

/* Sorting, deriving, tiles, and the derived lanes' tiles. */
#define VISITS_PER_EVENT 3.5

typedef struct {
  WplWriterTrack *track;
  WplEvent event;
} HeldEvent;

static void free_diagnostic(void *data)
{
  WplDiagnostic *diagnostic = data;
  g_free((char *)diagnostic->name);
  g_free((char *)diagnostic->message);
  g_free(diagnostic);
}

WplWriter *wpl_writer_new(const char *path, gboolean replace, GError **error)
{
  g_autoptr(WplOutputFile) file = wpl_output_file_new(path, replace, error);
  WplStore *store = file ? wpl_store_create(wpl_output_file_staging_path(file), path, error) : NULL;
  if (!store)
    return NULL;

  WplWriter *writer = g_new0(WplWriter, 1);
  writer->file = g_steal_pointer(&file);
  writer->store = store;
  writer->scratch = wpl_scratch_new(store);
  writer->interner = wpl_interner_new(store);
  writer->info = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  writer->diagnostics = g_ptr_array_new_with_free_func(free_diagnostic);
  writer->diagnostics_by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  writer->span = (WplSpan){INT64_MAX, INT64_MIN};
  writer->at_zero = g_array_new(FALSE, FALSE, sizeof(HeldEvent));
  wpl_writer_init_tracks(writer);
  wpl_writer_set_info(writer, WPL_INFO_WRITER, "Warpline " WPL_VERSION);
  return writer;
}

void wpl_writer_free(WplWriter *writer)
{
  wpl_scratch_settle(writer->scratch);
  g_hash_table_unref(writer->tracks_by_key);
  g_ptr_array_unref(writer->tracks);
  g_hash_table_unref(writer->info);
  g_hash_table_unref(writer->diagnostics_by_text);
  g_ptr_array_unref(writer->diagnostics);
  g_array_unref(writer->at_zero);
  wpl_interner_free(writer->interner);
  wpl_scratch_free(writer->scratch);
  wpl_store_unref(writer->store);
  wpl_output_file_free(writer->file);
  g_free(writer);
}

gboolean wpl_writer_check(WplWriter *writer, GError **error)
{
  return wpl_store_check(writer->store, error);
}

void wpl_writer_set_inspector(WplWriter *writer, WplInspectFunc inspect)
{
  writer->inspect = inspect;
}

WplLabelId wpl_writer_label(WplWriter *writer, const WplLabel *label)
{
  return wpl_interner_label(writer->interner, label);
}

WplArgsId wpl_writer_args(WplWriter *writer, const WplArg *args, size_t n_args)
{
  return wpl_interner_args(writer->interner, args, n_args);
}

WplStackId wpl_writer_frame(WplWriter *writer, const WplFrame *frame)
{
  return wpl_interner_frame(writer->interner, frame);
}

void wpl_writer_shrink_buffers(WplWriter *writer)
{
  writer->is_shrunk = TRUE;
}

/* Spills the tracks that hold more than half the average, which frees at least half the memory. */
static void release_buffers(WplWriter *writer)
{
  size_t least = writer->buffer_events / writer->tracks->len / 2;
  for (WplTrackId id = 1; id < writer->tracks->len; id++) {
    WplSorter *sorter = &wpl_writer_get_track(writer, id)->sorter;
    if (sorter->capacity > least) {
      writer->buffer_events -= sorter->capacity;
      wpl_sorter_release(sorter, writer->scratch);
    }
  }
}

static void make_room(WplWriter *writer, WplSorter *sorter)
{
  if (wpl_sorter_spill_later(sorter, writer->scratch))
    return;
  if (writer->buffer_events > (writer->is_shrunk ? MAX_SHRUNK_BUFFER_EVENTS : MAX_BUFFER_EVENTS))
    release_buffers(writer);
  writer->buffer_events -= sorter->capacity;
  wpl_sorter_make_room(sorter, writer->scratch);
  writer->buffer_events += sorter->capacity;
}

static inline void keep_event(WplWriter *writer, WplWriterTrack *target, const WplEvent *event)
{
  if (G_UNLIKELY(target->sorter.n_buffered == target->sorter.capacity))
    make_room(writer, &target->sorter);
  WplEvent *slot = wpl_sorter_slot(&target->sorter, writer->scratch);
  *slot = *event;
  slot->flags &= WPL_FLAGS_MASK;
  writer->n_events++;
  writer->span.start = MIN(writer->span.start, event->start);
  writer->span.end = MAX(writer->span.end, event->end);
}

/* CUPTI gives 0 for a time that it could not take: for both of them, or only for the start. */
void wpl_writer_settle_zeros(WplWriter *writer)
{
  WplSpan rest = writer->n_events ? writer->span : (WplSpan){0, 0};
  gboolean is_far = rest.start > MAX(ZERO_DISTANCE_NS, rest.end - rest.start);
  for (guint i = 0; i < writer->at_zero->len; i++) {
    const HeldEvent *held = &g_array_index(writer->at_zero, HeldEvent, i);
    if (is_far || (held->event.end == 0 && held->track->key.type == WPL_TRACK_STREAM &&
                   held->event.correlation && rest.end > 0))
      writer->n_unknown_times++;
    else
      keep_event(writer, held->track, &held->event);
  }
  g_array_set_size(writer->at_zero, 0);
}

void wpl_writer_add(WplWriter *writer, WplTrackId track, const WplEvent *event)
{
  WplWriterTrack *target = wpl_writer_get_track(writer, track);
  if (G_UNLIKELY(!target->id))
    return;
  g_return_if_fail(!wpl_track_types[target->key.type].is_derived);
  if (G_UNLIKELY(event->end < event->start || event->start < -WPL_MAX_TIME ||
                 event->end > WPL_MAX_TIME)) {
    writer->n_bad_times++;
    return;
  }
  WplTrackType type = target->key.type;
  if (G_LIKELY(event->start != 0) || event->flags ||
      (type != WPL_TRACK_STREAM && type != WPL_TRACK_SYNC && type != WPL_TRACK_API)) {
    keep_event(writer, target, event);
    return;
  }
  g_array_append_vals(writer->at_zero, &(HeldEvent){target, *event}, 1);
  if (writer->at_zero->len == MAX_EVENTS_AT_ZERO)
    wpl_writer_settle_zeros(writer);
}

void wpl_writer_add_counter(WplWriter *writer, WplTrackId track, int64_t time, double value)
{
  WplWriterTrack *target = wpl_writer_get_track(writer, track);
  if (!target->counter_label)
    target->counter_label =
        wpl_writer_label(writer, &(WplLabel){.name = target->name, .kind = WPL_KIND_COUNTER});
  wpl_writer_add(writer, track,
                 &(WplEvent){time, time, .value = value, .label = target->counter_label});
}

WplSpan wpl_writer_span(WplWriter *writer)
{
  wpl_writer_settle_zeros(writer);
  return writer->n_events ? writer->span : (WplSpan){0, 0};
}

uint64_t wpl_writer_n_events(const WplWriter *writer)
{
  return writer->n_events + writer->at_zero->len;
}

void wpl_writer_set_info(WplWriter *writer, const char *key, const char *value)
{
  g_autofree char *masked = key && value ? wpl_mask_info(key, value) : g_strdup(value);
  g_hash_table_replace(writer->info, wpl_text_clean(key), wpl_text_clean(masked));
}

void wpl_writer_set_info_int(WplWriter *writer, const char *key, int64_t value)
{
  g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);
  wpl_writer_set_info(writer, key, text);
}

gboolean wpl_writer_has_info(const WplWriter *writer, const char *key)
{
  return g_hash_table_contains(writer->info, key);
}

void wpl_writer_diagnose(WplWriter *writer, WplSeverity severity, const char *name, int64_t count,
                         const char *message)
{
  g_autofree char *text = g_strconcat(name, "\n", message, NULL);
  WplDiagnostic *diagnostic = g_hash_table_lookup(writer->diagnostics_by_text, text);
  if (!diagnostic && writer->diagnostics->len >= MAX_DIAGNOSTICS) {
    text[strlen(name)] = '\0';
    diagnostic = g_hash_table_lookup(writer->diagnostics_by_text, text);
  }
  if (!diagnostic) {
    diagnostic = g_new(WplDiagnostic, 1);
    *diagnostic = (WplDiagnostic){wpl_text_clean(name), wpl_text_clean(message), severity, 0};
    g_ptr_array_add(writer->diagnostics, diagnostic);
    g_hash_table_insert(writer->diagnostics_by_text, g_steal_pointer(&text), diagnostic);
  }
  if (__builtin_add_overflow(diagnostic->count, count, &diagnostic->count))
    diagnostic->count = INT64_MAX;
}

gboolean wpl_writer_advance(WplWriter *writer, uint64_t n_events)
{
  double done = (double)(atomic_fetch_add(&writer->work_done, n_events) + n_events);
  double fraction = done / (VISITS_PER_EVENT * (double)MAX(1, writer->n_events));
  GError *error = NULL;
  if (g_thread_self() == writer->finishing_thread)
    wpl_progress_step(writer->progress, _("Writing the report"), fraction, &error);
  else if (writer->progress)
    g_cancellable_set_error_if_cancelled(writer->progress->cancellable, &error);
  if (error)
    wpl_store_fail(writer->store, error);
  return wpl_writer_check(writer, NULL);
}

typedef struct {
  WplWriter *writer;
  WplWriterTrack *track;
  WplLayout *layout;
} Drain;

static gboolean take_batch(const WplEvent *events, size_t n_events, void *user_data)
{
  Drain *drain = user_data;
  const uint8_t *label_kinds = wpl_interner_label_kinds(drain->writer->interner);
  uint32_t n_labels = wpl_interner_count(drain->writer->interner, WPL_DICTIONARY_LABELS);
  WplKindMask kinds = 0;
  for (const WplEvent *event = events; event < events + n_events; event++) {
    g_return_val_if_fail(event->label <= n_labels, FALSE);
    kinds |= WPL_KIND_BIT(label_kinds[event->label]);
    if (!wpl_layout_add(drain->layout, event))
      drain->writer->n_too_deep++;
  }
  drain->track->kinds |= kinds;
  return wpl_writer_advance(drain->writer, n_events);
}

void wpl_writer_lay_out(WplWriter *writer, WplWriterTrack *track)
{
  g_autoptr(WplLayout) layout = wpl_layout_new(writer->store);
  wpl_sorter_drain(&track->sorter, writer->scratch, take_batch, &(Drain){writer, track, layout});
  track->new_lanes = wpl_layout_finish(layout);
}
