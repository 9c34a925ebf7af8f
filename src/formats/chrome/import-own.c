/* Warpline's own exports. Beside what other viewers read, they list the report's tracks, and give
 * each event a member "warpline" with what the format has no place for. */
#include "formats/chrome/mapping.h"
#include "formats/chrome/own.h"
#include "report/vocabulary.h"

void wpl_chrome_read_own_track(WplChromeImport *import, WplChromeRecord *record)
{
  WplChromeArgs *members = &record->extras;
  WplTrack track = {
      .id = (WplTrackId)wpl_chrome_args_int(members, "id", 0),
      .parent = (WplTrackId)wpl_chrome_args_int(members, "parent", 0),
      .process = (WplTrackId)wpl_chrome_args_int(members, "process", 0),
      .name = wpl_chrome_args_text(members, "name"),
      .unit = wpl_chrome_args_text(members, "unit"),
      .pid = wpl_chrome_args_int(members, "pid", -1),
      .tid = wpl_chrome_args_int(members, "tid", -1),
      .device = wpl_chrome_args_int(members, "device", -1),
      .context = wpl_chrome_args_int(members, "context", -1),
      .stream = wpl_chrome_args_int(members, "stream", -1),
  };
  if (!wpl_track_type_from_name(wpl_chrome_args_text(members, "type"), &track.type))
    return;
  /* Tracks that look alike, such as each rank's GPU 0, stay apart. */
  wpl_writer_begin_input(import->writer);
  WplTrackId id = wpl_track_copier_add(import->own_tracks, &track);
  if (id)
    wpl_writer_set_track_args(
        import->writer, id,
        wpl_writer_args(import->writer, record->args.items, record->args.n_items));
}

static double counter_value(WplChromeArgs *args)
{
  const WplArg *value = wpl_chrome_args_find(args, "value");
  if (value && value->type == WPL_ARG_DOUBLE)
    return value->real;
  return (double)wpl_chrome_args_int(args, "value", 0);
}

gboolean wpl_chrome_read_own(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  WplChromeArgs *own = &record->extras;
  if (own->n_items == 0)
    return g_str_equal(wpl_chrome_field(record, WPL_CHROME_CATEGORY), WPL_CHROME_LAUNCH_CATEGORY);
  WplLabel label = {
      .name = record->fields[WPL_CHROME_NAME],
      .short_name = wpl_chrome_args_text(own, "short_name"),
      .domain = wpl_chrome_args_text(own, "domain"),
      .variant = (uint32_t)wpl_chrome_args_int(own, "variant", 0),
      .color = (uint32_t)wpl_chrome_args_int(own, "color", 0),
  };
  WplTrackId track =
      wpl_track_copier_find(import->own_tracks, (WplTrackId)wpl_chrome_args_int(own, "track", 0));
  /* As when a script has kept only the list of events. */
  if (!track || !wpl_kind_from_name(record->fields[WPL_CHROME_CATEGORY], &label.kind))
    return FALSE;

  event->correlation = (uint64_t)wpl_chrome_args_int(own, "correlation", 0);
  event->flags = (uint32_t)wpl_chrome_args_int(own, "flags", 0);
  if (label.kind == WPL_KIND_COUNTER) {
    event->value = counter_value(&record->args);
    record->args.n_items = 0;
  } else {
    event->amount = wpl_chrome_args_int(own, "amount", 0);
    const WplArg *context = wpl_chrome_args_find(&record->args, WPL_CHROME_CONTEXT_ARG);
    if (context)
      wpl_chrome_args_remove(&record->args, context);
    if (wpl_chrome_shows_bytes(label.kind))
      wpl_chrome_args_take_int(&record->args, WPL_CHROME_BYTES_ARG, 0);
    if (label.kind == WPL_KIND_OPERATOR && event->amount > 0)
      wpl_chrome_args_take_int(&record->args, WPL_ARG_SEQUENCE, 0);
  }
  wpl_chrome_add(import, record, track, &label, event);
  return TRUE;
}
