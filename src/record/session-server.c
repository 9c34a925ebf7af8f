/* The recorder's end of a session's socket. Each connection brings one request. */
#include "base/error.h"
#include "base/i18n.h"
#include "record/channel.h"
#include "record/output-name.h"
#include "record/sessions.h"
#include "report/secrets.h"

#include <glib-unix.h>
#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/un.h>

struct WplSessionServer {
  char *name, *path;
  int fd;
  int64_t born_us;
  WplRecorder *recorder;
  GSource *source;
  GPtrArray *clients; /* of Client, each also held by its request while that is awaited */
};

typedef struct {
  WplSessionServer *server;
  WplChannel *channel; /* NULL once it has gone */
  WplBuffer request;
} Client;

static void release_client(void *data)
{
  Client *client = data;
  g_clear_pointer(&client->channel, wpl_channel_free);
  g_rc_box_release(client);
}

static void answer(Client *client, const WplRecorderOutcome *outcome)
{
  if (!client->channel)
    return;
  WplBuffer reply = wpl_message_new("done");
  if (outcome->error)
    wpl_message_add(&reply, "error", outcome->error->message);
  if (outcome->path)
    wpl_message_add(&reply, "report", outcome->path);
  wpl_message_add_number(&reply, "stats", outcome->wants_stats);
  wpl_channel_send(client->channel, &reply);
}

static void on_settled(const WplRecorderOutcome *outcome, void *client)
{
  answer(client, outcome);
  g_rc_box_release(client);
}

static void describe(const WplSessionServer *server, WplChannel *channel)
{
  g_autofree char *command =
      wpl_mask_and_join((const char *const *)wpl_recorder_options(server->recorder)->command);
  WplBuffer reply = wpl_message_new("session");
  wpl_message_add(&reply, "name", server->name);
  wpl_message_add(&reply, "command", command);
  if (wpl_recorder_options(server->recorder)->ssh_host)
    wpl_message_add(&reply, "ssh", wpl_recorder_options(server->recorder)->ssh_host);
  wpl_message_add_number(&reply, "state", wpl_recorder_progress(server->recorder)->state);
  wpl_message_add_number(&reply, "age", (g_get_monotonic_time() - server->born_us) * 1000);
  wpl_channel_send(channel, &reply);
}

/* The words are those of `warpline start`. A report's default name lies in the caller's folder. */
static gboolean start(WplRecorder *recorder, const WplPacket *request, GError **error)
{
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  gboolean has_output = wpl_recorder_options(recorder)->watches;
  const GPtrArray *launch_words = wpl_recorder_options(recorder)->words;
  for (guint i = 0; i < launch_words->len; i++)
    has_output |= g_str_has_prefix(launch_words->pdata[i], "--output=");
  if (!has_output)
    g_strv_builder_add_many(builder, "--output", wpl_message_text(request, "output", ""), NULL);
  for (const char *word = NULL; (word = wpl_message_next(request, "word", word));)
    g_strv_builder_add(builder, word);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return wpl_recorder_start(recorder, (const char *const *)words, error);
}

static gboolean perform(WplRecorder *recorder, const WplPacket *request, GError **error)
{
  if (wpl_message_is(request, "start"))
    return start(recorder, request, error);
  if (wpl_message_is(request, "stop"))
    return wpl_recorder_stop(recorder, wpl_message_number(request, "keep", 0), error);
  if (wpl_message_is(request, "snapshot"))
    return wpl_recorder_snapshot(recorder, error);
  if (wpl_message_is(request, "cancel"))
    return wpl_recorder_cancel(recorder, error);
  if (wpl_message_is(request, "shutdown")) {
    int fallback = wpl_recorder_options(recorder)->kill_signal;
    wpl_recorder_shutdown(recorder, (int)wpl_message_number(request, "kill_signal", fallback));
    return TRUE;
  }
  g_set_error_literal(error, WPL_ERROR, WPL_ERROR_NEWER,
                      _("the session belongs to another version of Warpline"));
  return FALSE;
}

/* Takes the request's hold on the client. */
static void serve(const WplRecorderOutcome *unused, void *data)
{
  Client *client = data;
  WplRecorder *recorder = client->server->recorder;
  WplPacket request = {WPL_PACKET_MESSAGE, client->request.data, client->request.size};
  g_autoptr(GError) error = NULL;
  gboolean is_under_way = perform(recorder, &request, &error);
  wpl_buffer_clear(&client->request);
  if (is_under_way)
    wpl_recorder_await(recorder, on_settled, client);
  else
    on_settled(&(WplRecorderOutcome){.error = error}, client);
}

/* A session is listed before its program runs, and scripts are quick to start it. */
static void take_request(Client *client, const WplPacket *request)
{
  WplRecorder *recorder = client->server->recorder;
  wpl_buffer_append(&client->request, request->payload, request->size);
  if (wpl_recorder_progress(recorder)->state == WPL_RECORDER_LAUNCHING)
    wpl_recorder_await(recorder, serve, g_rc_box_acquire(client));
  else
    serve(NULL, g_rc_box_acquire(client));
}

static void on_request(WplChannel *channel, const WplPacket *request, void *data)
{
  Client *client = data;
  WplSessionServer *server = client->server;
  if (!request)
    g_ptr_array_remove_fast(server->clients, client);
  else if (wpl_message_is(request, "describe"))
    describe(server, channel);
  else if (request->kind == WPL_PACKET_MESSAGE && client->request.size == 0)
    take_request(client, request);
}

static gboolean on_connection(int listener, GIOCondition condition, void *data)
{
  WplSessionServer *server = data;
  int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      peer.uid == geteuid()) {
    Client *client = g_rc_box_new(Client);
    *client = (Client){server, wpl_channel_new(fd, FALSE, on_request, client)};
    g_ptr_array_add(server->clients, client);
  } else if (fd >= 0) {
    close(fd);
  }
  return G_SOURCE_CONTINUE;
}

static char *claim_name(const char *pattern, GError **error)
{
  if (!pattern)
    return g_strdup_printf("session-%d", getpid());
  g_autofree char *name = wpl_pattern_expand(pattern, g_get_host_name(), getpid(), 1, error);
  if (name && wpl_sessions_find(pattern, NULL, NULL)) {
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, _("there is a session “%s” already"), name);
    return NULL;
  }
  return g_steal_pointer(&name);
}

static gboolean begin_listening(WplSessionServer *server, GError **error)
{
  struct sockaddr_un address = {AF_UNIX};
  g_strlcpy(address.sun_path, server->path, sizeof address.sun_path);
  g_unlink(server->path);
  server->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  return (server->fd >= 0 && bind(server->fd, (struct sockaddr *)&address, sizeof address) == 0 &&
          listen(server->fd, SOMAXCONN) == 0) ||
         wpl_error_from_errno(error, errno, server->path);
}

WplSessionServer *wpl_session_server_new(const char *name, GError **error)
{
  g_autoptr(WplSessionServer) server = g_new0(WplSessionServer, 1);
  server->fd = -1;
  server->born_us = g_get_monotonic_time();
  server->clients = g_ptr_array_new_with_free_func(release_client);
  server->name = claim_name(name, error);
  server->path = server->name ? wpl_session_path(getpid(), error) : NULL;
  return server->path && begin_listening(server, error) ? g_steal_pointer(&server) : NULL;
}

void wpl_session_server_serve(WplSessionServer *server, WplRecorder *recorder)
{
  server->recorder = recorder;
  server->source = g_unix_fd_source_new(server->fd, G_IO_IN);
  g_source_set_callback(server->source, G_SOURCE_FUNC(on_connection), server, NULL);
  g_source_attach(server->source, g_main_context_get_thread_default());
}

void wpl_session_server_free(WplSessionServer *server)
{
  if (server->source) {
    g_source_destroy(server->source);
    g_source_unref(server->source);
  }
  if (server->fd >= 0) {
    g_unlink(server->path);
    close(server->fd);
  }
  g_ptr_array_unref(server->clients);
  g_free(server->name);
  g_free(server->path);
  g_free(server);
}
