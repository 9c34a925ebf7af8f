/* A trace's processes and threads. Their ids may be numbers or any text. */
#include "formats/chrome/mapping.h"

/* Ids that are not numbers get these, which lie above every Linux pid. */
#define FIRST_MADE_UP_NUMBER 9000001

struct WplChromeTracks {
  WplWriter *writer;
  GHashTable *processes; /* by the file's pid */
  size_t n_entries;
  int64_t next_number;
  char last_pid[WPL_CHROME_MAX_NAME_BYTES], last_tid[WPL_CHROME_MAX_NAME_BYTES];
  WplChromeThread *last_thread;
  /* They stand in for all that are past the limit. */
  WplChromeProcess excess_process;
  WplChromeThread excess_thread;
};

static void free_thread(void *data)
{
  WplChromeThread *thread = data;
  g_free(thread->name);
  g_free(thread);
}

static void free_process(void *data)
{
  WplChromeProcess *process = data;
  g_clear_pointer(&process->threads, g_hash_table_unref);
  g_free(process->name);
  g_free(process->mark);
  g_free(process);
}

WplChromeTracks *wpl_chrome_tracks_new(WplWriter *writer)
{
  WplChromeTracks *tracks = g_new0(WplChromeTracks, 1);
  tracks->writer = writer;
  tracks->processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_process);
  tracks->next_number = FIRST_MADE_UP_NUMBER;
  tracks->excess_thread.process = &tracks->excess_process;
  return tracks;
}

void wpl_chrome_tracks_free(WplChromeTracks *tracks)
{
  g_hash_table_unref(tracks->processes);
  g_free(tracks->excess_process.name);
  g_free(tracks->excess_process.mark);
  g_free(tracks->excess_thread.name);
  g_free(tracks);
}

gboolean wpl_chrome_tracks_overflowed(const WplChromeTracks *tracks)
{
  return tracks->n_entries > WPL_CHROME_MAX_THREADS;
}

void wpl_chrome_set_name(char **field, const char *name)
{
  g_free(*field);
  *field = g_strchomp(g_strndup(name, strnlen(name, WPL_CHROME_MAX_NAME_BYTES - 1)));
}

static void identify(WplChromeTracks *tracks, const char *id, int64_t *number, char **name)
{
  if (!*id || g_ascii_string_to_signed(id, 10, INT64_MIN, INT64_MAX, number, NULL))
    return;
  *number = tracks->next_number++;
  wpl_chrome_set_name(name, id);
}

/* "[TP01] " from "[TP01] 4242". */
static char *mark_of(const char *pid)
{
  size_t length = strlen(pid);
  while (length > 0 && g_ascii_isdigit(pid[length - 1]))
    length--;
  return length > 0 && pid[length] ? g_strndup(pid, length) : NULL;
}

static WplChromeProcess *find_process(WplChromeTracks *tracks, const char *pid)
{
  WplChromeProcess *process = g_hash_table_lookup(tracks->processes, pid);
  if (process)
    return process;
  if (tracks->n_entries++ >= WPL_CHROME_MAX_THREADS)
    return &tracks->excess_process;
  process = g_new0(WplChromeProcess, 1);
  identify(tracks, pid, &process->number, &process->name);
  process->mark = process->name ? mark_of(pid) : NULL;
  g_hash_table_insert(tracks->processes, g_strdup(pid), process);
  return process;
}

WplChromeProcess *wpl_chrome_process(WplChromeTracks *tracks, const WplChromeRecord *record)
{
  const char *pid = wpl_chrome_field(record, WPL_CHROME_PID);
  if (tracks->last_thread && strcmp(pid, tracks->last_pid) == 0)
    return tracks->last_thread->process;
  char key[WPL_CHROME_MAX_NAME_BYTES];
  g_strlcpy(key, pid, sizeof key);
  return find_process(tracks, key);
}

static WplChromeThread *find_thread(WplChromeTracks *tracks, WplChromeProcess *process,
                                    const char *tid)
{
  WplChromeThread *thread = process->threads ? g_hash_table_lookup(process->threads, tid) : NULL;
  if (thread)
    return thread;
  if (tracks->n_entries++ >= WPL_CHROME_MAX_THREADS)
    return &tracks->excess_thread;
  if (!process->threads)
    process->threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_thread);
  thread = g_new0(WplChromeThread, 1);
  thread->process = process;
  identify(tracks, tid, &thread->number, &thread->name);
  g_hash_table_insert(process->threads, g_strdup(tid), thread);
  return thread;
}

WplChromeThread *wpl_chrome_thread(WplChromeTracks *tracks, const WplChromeRecord *record)
{
  return wpl_chrome_thread_by_ids(tracks, wpl_chrome_field(record, WPL_CHROME_PID),
                                  wpl_chrome_field(record, WPL_CHROME_TID));
}

WplChromeThread *wpl_chrome_thread_by_ids(WplChromeTracks *tracks, const char *pid, const char *tid)
{
  if (!tracks->last_thread || strcmp(tid, tracks->last_tid) != 0 ||
      strcmp(pid, tracks->last_pid) != 0) {
    g_strlcpy(tracks->last_pid, pid, WPL_CHROME_MAX_NAME_BYTES);
    g_strlcpy(tracks->last_tid, tid, WPL_CHROME_MAX_NAME_BYTES);
    tracks->last_thread =
        find_thread(tracks, find_process(tracks, tracks->last_pid), tracks->last_tid);
  }
  return tracks->last_thread;
}

WplTrackId wpl_chrome_process_track(WplChromeTracks *tracks, WplChromeProcess *process)
{
  if (!process->track)
    process->track = wpl_writer_process(tracks->writer, process->number);
  return process->track;
}

WplTrackId wpl_chrome_thread_track(WplChromeTracks *tracks, WplChromeThread *thread,
                                   WplTrackType type, const char *name)
{
  if (!thread->track)
    thread->track = wpl_writer_thread(
        tracks->writer, wpl_chrome_process_track(tracks, thread->process), thread->number);
  if (*name)
    return wpl_writer_track(tracks->writer, thread->track, type, name);
  if (!thread->children[type])
    thread->children[type] = wpl_writer_track(tracks->writer, thread->track, type, "");
  return thread->children[type];
}

WplTrackId wpl_chrome_whole_trace(WplChromeTracks *tracks)
{
  return wpl_writer_track(tracks->writer, 0, WPL_TRACK_GROUP, "Whole trace");
}

WplTrackId wpl_chrome_global_track(WplChromeTracks *tracks, WplTrackType type)
{
  return wpl_writer_track(tracks->writer, wpl_chrome_whole_trace(tracks), type, "");
}

/* "python3" from Kineto's "thread 2068 (python3)", since views show the number anyway. */
static char *shorten_thread_name(const WplChromeThread *thread)
{
  g_autofree char *prefix = g_strdup_printf("thread %" G_GINT64_FORMAT " (", thread->number);
  if (!g_str_has_prefix(thread->name, prefix) || !g_str_has_suffix(thread->name, ")"))
    return g_strdup(thread->name);
  return g_strndup(thread->name + strlen(prefix), strlen(thread->name) - strlen(prefix) - 1);
}

static void name_thread(void *tid, void *data, void *writer)
{
  const WplChromeThread *thread = data;
  if (thread->track && thread->name) {
    g_autofree char *name = shorten_thread_name(thread);
    wpl_writer_set_track_name(writer, thread->track, name);
  }
}

void wpl_chrome_tracks_finish(WplChromeTracks *tracks, int64_t rank)
{
  WplArg rank_arg = WPL_INT_ARG(WPL_ARG_RANK, rank);
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, tracks->processes);
  for (WplChromeProcess *process; g_hash_table_iter_next(&iter, NULL, (void **)&process);) {
    if (!process->track)
      continue;
    wpl_writer_set_track_name(tracks->writer, process->track, process->name);
    if (rank >= 0)
      wpl_writer_set_track_args(tracks->writer, process->track,
                                wpl_writer_args(tracks->writer, &rank_arg, 1));
    if (process->threads)
      g_hash_table_foreach(process->threads, name_thread, tracks->writer);
  }
}
