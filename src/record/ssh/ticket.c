/* The file is one message packet, which unlike a key file can hold any path or argument, and then
 * the head of the capture. Beside it is a second link to the `.part` file, where the file system
 * allows one, so that what has arrived outlives whatever becomes of that name. */
#include "record/ssh/ticket.h"

#include "base/error.h"
#include "base/i18n.h"
#include "record/output-name.h"
#include "record/recorder-private.h"
#include "report/secrets.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define VERSION 1
#define SUFFIX ".ticket"
#define SPARE_SUFFIX ".spare"

static char *tickets_folder(void)
{
  return g_build_filename(g_get_user_state_dir(), "warpline", "remote", NULL);
}

static char *path_of(const char *id, const char *suffix)
{
  g_autofree char *folder = tickets_folder();
  return g_strconcat(folder, "/", id, suffix, NULL);
}

WplTicket *wpl_ticket_new(const WplSshTarget *target)
{
  WplTicket ticket = {g_strdup_printf("%08x", g_random_int()), g_strdup(target->host),
                      g_strdupv((GStrv)target->options), .began_us = g_get_real_time(), .fd = -1};
  return g_memdup2(&ticket, sizeof ticket);
}

void wpl_ticket_free(WplTicket *ticket)
{
  if (ticket->fd >= 0)
    close(ticket->fd);
  wpl_buffer_clear(&ticket->stored);
  wpl_buffer_clear(&ticket->head);
  g_free(ticket->id);
  g_free(ticket->host);
  g_free(ticket->folder);
  g_strfreev(ticket->ssh_options);
  g_strfreev(ticket->command);
  g_free(ticket);
}

static WplPacket stored_message(const WplTicket *ticket)
{
  return (WplPacket){WPL_PACKET_MESSAGE, ticket->stored.data, ticket->stored.size};
}

static GStrv read_all(const WplPacket *message, const char *key)
{
  g_autoptr(GStrvBuilder) values = g_strv_builder_new();
  for (const char *value = NULL; (value = wpl_message_next(message, key, value));)
    g_strv_builder_add(values, value);
  return g_strv_builder_end(values);
}

static gboolean read_ticket(WplTicket *ticket, const char *path, GError **error)
{
  g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(ticket->fd, FALSE, error);
  if (!file)
    return FALSE;
  WplBuffer bytes = {g_mapped_file_get_contents(file), g_mapped_file_get_length(file)};
  WplPacket message;
  if (wpl_packet_take(&bytes, &message) != WPL_PACKET_TAKEN || !wpl_message_is(&message, "ticket"))
    return wpl_error_in_file(error, WPL_ERROR_DAMAGED, path, _("this file is damaged"));
  if (wpl_message_number(&message, "version", 0) > VERSION)
    return wpl_error_in_file(error, WPL_ERROR_NEWER, path,
                             _("this capture was begun by a newer Warpline"));
  wpl_buffer_append(&ticket->stored, message.payload, message.size);
  ticket->host = g_strdup(wpl_message_text(&message, "ssh", ""));
  ticket->ssh_options = read_all(&message, "ssh_option");
  ticket->folder = g_strdup(wpl_message_text(&message, "folder", ""));
  ticket->offset = wpl_message_number(&message, "offset", 0);
  int64_t second =
      CLAMP(wpl_message_number(&message, "began", 0), 0, INT64_MAX / G_USEC_PER_SEC - 1);
  ticket->began_us = wpl_message_number(&message, "began_us", (second + 1) * G_USEC_PER_SEC - 1);
  WplPacket head;
  if (wpl_message_number(&message, "has_head", 0) &&
      wpl_packet_take(&bytes, &head) == WPL_PACKET_TAKEN)
    wpl_packet_append(&ticket->head, head.kind, head.payload, head.size);
  ticket->command = read_all(&message, "command");
  return TRUE;
}

WplTicket *wpl_ticket_open(const char *id, GError **error)
{
  g_autofree char *path = path_of(id, SUFFIX);
  g_autoptr(WplTicket) ticket = g_new(WplTicket, 1);
  *ticket = (WplTicket){g_strdup(id), .fd = open(path, O_RDWR | O_CLOEXEC)};
  if (ticket->fd < 0 && errno == ENOENT)
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                _("there is no capture “%s”; `warpline fetch --list` lists the captures"), id);
  else if (ticket->fd < 0)
    wpl_error_from_errno(error, errno, path);
  else if (flock(ticket->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_BUSY, _("capture %s is being received already"), id);
  else if (read_ticket(ticket, path, error))
    return g_steal_pointer(&ticket);
  return NULL;
}

static int compare_ages(const void *a, const void *b)
{
  int64_t first = (*(WplTicket *const *)a)->began_us, second = (*(WplTicket *const *)b)->began_us;
  return (first > second) - (first < second);
}

GPtrArray *wpl_tickets_list(void)
{
  GPtrArray *tickets = g_ptr_array_new_with_free_func((GDestroyNotify)wpl_ticket_free);
  g_autofree char *folder = tickets_folder();
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *id = g_strndup(name, strcspn(name, "."));
    WplTicket *ticket = g_str_has_suffix(name, SUFFIX) ? wpl_ticket_open(id, NULL) : NULL;
    if (ticket) {
      close(g_steal_fd(&ticket->fd));
      g_ptr_array_add(tickets, ticket);
    }
  }
  g_ptr_array_sort(tickets, compare_ages);
  return tickets;
}

static void add_masked(WplBuffer *message, const char *key, const char *const *words)
{
  g_auto(GStrv) masked = wpl_mask_words(words);
  for (char **word = masked; *word; word++)
    wpl_message_add(message, key, *word);
}

/* One with a secret is left out, since it would not work without. */
static void add_ssh_options(WplBuffer *message, GStrv options)
{
  for (; options && *options; options++) {
    g_autofree char *masked = wpl_ssh_mask_option(*options);
    if (g_str_equal(masked, *options))
      wpl_message_add(message, "ssh_option", *options);
  }
}

/* The report keeps its place, from whichever folder it is fetched. Only a launch that names none
 * leaves that to each `start`. */
static void add_options(WplBuffer *message, const char *key, const WplRecordOptions *options)
{
  gboolean names_output = !options->start_later || options->watches;
  for (guint i = 0; i < options->words->len; i++) {
    const char *word = options->words->pdata[i];
    if (g_str_has_prefix(word, "--output="))
      names_output = TRUE;
    else if (!g_str_has_prefix(word, "--env-var=") && !g_str_has_prefix(word, "--ssh-option="))
      add_masked(message, key, (const char *[]){word, NULL});
  }
  g_autofree char *output = names_output ? wpl_pattern_anchor(options->output, NULL) : NULL;
  g_autofree char *word = output ? g_strconcat("--output=", output, NULL) : NULL;
  if (word)
    wpl_message_add(message, key, word);
}

static void add_recorder(WplBuffer *message, const WplRecorder *recorder)
{
  add_masked(message, "command", (const char *const *)recorder->options->command);
  add_options(message, "option", recorder->options);
  if (recorder->start_options)
    add_options(message, "start_option", recorder->start_options);
  wpl_message_add(message, "host", recorder->host);
  wpl_message_add_number(message, "pid", recorder->progress.pid);
  wpl_message_add_number(message, "state", recorder->progress.state);
  wpl_message_add_number(message, "elapsed", recorder->progress.elapsed);
  wpl_message_add_number(message, "ranges", recorder->n_ranges);
  wpl_message_add_number(message, "numbered", recorder->n_numbered);
  wpl_message_add_number(message, "moment_bytes", recorder->moment_bytes);
  wpl_message_add_number(message, "saving", recorder->is_saving);
  wpl_message_add_number(message, "keep", recorder->keep);
  wpl_message_add_number(message, "stopping", recorder->is_stopping);
  wpl_message_add_number(message, "cancelled", recorder->is_cancelled);
  if (recorder->progress.has_exited)
    wpl_message_add_number(message, "status", recorder->status);
  wpl_message_add_number(message, "signal", recorder->progress.fatal_signal);
}

static void add_part(WplBuffer *message, const WplPartFile *part)
{
  wpl_message_add(message, "stem", part->stem);
  wpl_message_add_number(message, "part_size", part->size);
  wpl_message_add_number(message, "range", part->range);
  wpl_message_add_number(message, "has_head", part->head.size > 0);
  wpl_message_add_number(message, "has_recorded", part->has_recorded);
  wpl_message_add_number(message, "has_gap", part->has_gap);
}

/* `part` is nullable. */
static void link_spare(WplTicket *ticket, const WplPartFile *part)
{
  struct stat status = {0};
  if ((part && fstat(part->fd, &status) != 0) || status.st_ino == ticket->linked_inode ||
      (part && !wpl_part_file_is_in_place(part)))
    return;
  ticket->linked_inode = status.st_ino;
  g_autofree char *spare = path_of(ticket->id, SPARE_SUFFIX);
  g_unlink(spare);
  if (part && link(part->path, spare) != 0)
    g_debug("%s: %s", spare, g_strerror(errno));
}

static gboolean create_file(WplTicket *ticket)
{
  g_autofree char *folder = tickets_folder(), *path = path_of(ticket->id, SUFFIX);
  if (g_mkdir_with_parents(folder, 0700) == 0)
    ticket->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (ticket->fd >= 0)
    flock(ticket->fd, LOCK_EX);
  return ticket->fd >= 0;
}

gboolean wpl_ticket_save(WplTicket *ticket, const WplRecorder *recorder, GError **error)
{
  WplBuffer message = wpl_message_new("ticket"), bytes = {0};
  wpl_message_add_number(&message, "version", VERSION);
  wpl_message_add(&message, "ssh", ticket->host);
  add_ssh_options(&message, ticket->ssh_options);
  wpl_message_add(&message, "folder", ticket->folder);
  wpl_message_add_number(&message, "offset", ticket->offset);
  wpl_message_add_number(&message, "began", ticket->began_us / G_USEC_PER_SEC);
  wpl_message_add_number(&message, "began_us", ticket->began_us);
  add_recorder(&message, recorder);
  const WplPartFile *part = recorder->builder ? wpl_builder_part(recorder->builder) : NULL;
  if (part)
    add_part(&message, part);
  wpl_packet_append(&bytes, WPL_PACKET_MESSAGE, message.data, message.size);
  if (part && part->head.size > 0)
    wpl_buffer_append(&bytes, part->head.data, part->head.size);
  errno = ENOSPC;
  gboolean is_saved = (ticket->fd >= 0 || create_file(ticket)) &&
                      pwrite(ticket->fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size;
  int code = errno;
  if (is_saved)
    link_spare(ticket, part);
  wpl_buffer_clear(&message);
  wpl_buffer_clear(&bytes);
  g_autofree char *path = is_saved ? NULL : path_of(ticket->id, SUFFIX);
  return is_saved || wpl_error_from_errno(error, code, path);
}

gboolean wpl_ticket_is_saved(const WplTicket *ticket)
{
  return ticket->fd >= 0;
}

void wpl_ticket_remove(WplTicket *ticket)
{
  g_autofree char *path = path_of(ticket->id, SUFFIX), *spare = path_of(ticket->id, SPARE_SUFFIX);
  g_unlink(spare);
  g_unlink(path);
}

static WplRecordOptions *read_options(const WplTicket *ticket, const char *key, GError **error)
{
  WplPacket message = stored_message(ticket);
  g_auto(GStrv) options = read_all(&message, key);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, (const char **)options);
  g_strv_builder_add(builder, "--");
  g_strv_builder_addv(builder, (const char **)ticket->command);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return wpl_record_options_parse(WPL_OPTIONS_PROFILE, (const char *const *)words, error);
}

static void restore_state(WplRecorder *recorder, const WplPacket *message)
{
  WplRecorderProgress *progress = &recorder->progress;
  recorder->host = g_strdup(wpl_message_text(message, "host", ""));
  progress->pid = (int)wpl_message_number(message, "pid", 0);
  progress->state = MIN((uint64_t)wpl_message_number(message, "state", 0), WPL_RECORDER_CLOSED);
  progress->elapsed = wpl_message_number(message, "elapsed", 0);
  recorder->n_numbered = (int)wpl_message_number(message, "numbered", 0);
  recorder->moment_bytes = wpl_message_number(message, "moment_bytes", 0);
  recorder->is_saving = wpl_message_number(message, "saving", 0) != 0;
  if (recorder->builder && (progress->state == WPL_RECORDER_RECORDING || recorder->is_saving))
    progress->part_path = wpl_builder_part(recorder->builder)->path;
  recorder->n_ranges = (int)wpl_message_number(message, "ranges", 0);
  recorder->keep = wpl_message_number(message, "keep", 0);
  recorder->is_cancelled = wpl_message_number(message, "cancelled", 0) != 0;
  progress->fatal_signal = (int)wpl_message_number(message, "signal", 0);
  progress->has_exited = wpl_message_next(message, "status", NULL) != NULL;
  recorder->status = (int)wpl_message_number(message, "status", -1);
  /* The request may have been lost with the link. */
  if (wpl_message_number(message, "stopping", 0))
    wpl_recorder_send_number(recorder, "stop", NULL, 0);
}

static WplBuilder *restore_builder(const WplTicket *ticket, const WplRecordOptions *options,
                                   GError **error)
{
  WplPacket message = stored_message(ticket);
  g_autofree char *spare = path_of(ticket->id, SPARE_SUFFIX);
  WplPartMemory memory = {
      wpl_message_text(&message, "stem", ""),
      spare,
      wpl_message_number(&message, "part_size", 0),
      wpl_message_next(&message, "has_head", NULL) ? &ticket->head : NULL,
      wpl_message_number(&message, "has_recorded", 1) != 0,
      wpl_message_number(&message, "has_gap", 0) != 0,
      ticket->began_us,
  };
  WplPartFile *part = wpl_part_file_reopen(options, &memory, error);
  if (!part)
    return NULL;
  part->range = (int)wpl_message_number(&message, "range", 0);
  return wpl_builder_new(part, options, error);
}

WplRecorder *wpl_ticket_restore(const WplTicket *ticket, WplTransport *transport,
                                const WplRecorderHandlers *handlers, void *data, GError **error)
{
  WplPacket message = stored_message(ticket);
  g_autoptr(WplRecordOptions) options = read_options(ticket, "option", error);
  g_autoptr(WplRecordOptions) start_options = NULL;
  if (!options || (wpl_message_next(&message, "start_option", NULL) &&
                   !(start_options = read_options(ticket, "start_option", error))))
    return NULL;
  WplBuilder *builder = NULL;
  if (wpl_message_next(&message, "stem", NULL) &&
      !(builder = restore_builder(ticket, start_options ? start_options : options, error)))
    return NULL;
  WplRecorder *recorder = wpl_recorder_attach(g_steal_pointer(&options), transport, handlers, data);
  recorder->start_options = g_steal_pointer(&start_options);
  recorder->builder = builder;
  recorder->since_us = ticket->began_us;
  restore_state(recorder, &message);
  return recorder;
}
