/* `warpline-relay FOLDER`: what `ssh` runs on a server. It joins its standard input and output to a
 * keeper: a new one, which keeps its capture within FOLDER, or that of a capture whose link broke.
 * The messages are listed in docs/capture-internals.md. */
#include "relay/keeper.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COPY_SIZE (256 << 10)

static bool write_all(int fd, const char *bytes, size_t size)
{
  for (ssize_t n; size > 0; bytes += n, size -= n)
    if ((n = write(fd, bytes, size)) < 0)
      return false;
  return true;
}

static void copy(int from, int to)
{
  char bytes[COPY_SIZE];
  ssize_t size;
  do
    size = read(from, bytes, sizeof bytes);
  while (size > 0 && write_all(to, bytes, size));
}

static void *copy_requests(void *keeper)
{
  copy(STDIN_FILENO, *(int *)keeper);
  shutdown(*(int *)keeper, SHUT_WR);
  return NULL;
}

/* Nothing follows it until it has been answered. */
static bool read_attach(WplBuffer *input, WplPacket *attach)
{
  WplPacketStatus status;
  while ((status = wpl_packet_take(input, attach)) == WPL_PACKET_INCOMPLETE) {
    ssize_t size = read(STDIN_FILENO, wpl_buffer_reserve(input, BUFSIZ), BUFSIZ);
    if (size <= 0)
      return false;
    input->size += size;
  }
  return status == WPL_PACKET_TAKEN && wpl_message_is(attach, "attach");
}

static int find_keeper(const WplPacket *attach)
{
  struct sockaddr_un address = wpl_keeper_address(wpl_message_text(attach, "id", ""));
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 ||
      (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && wpl_is_own_socket(fd)))
    return fd;
  close(fd);
  return -1;
}

/* The server ends a login only once nothing holds its descriptors. */
static void leave_login(void)
{
  setsid();
  int null = open("/dev/null", O_RDWR);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    dup2(null, fd);
  close(null);
}

static int start_keeper(const WplPacket *attach, const char *cache)
{
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/capture-%s", cache, wpl_message_text(attach, "id", ""));
  int fds[2];
  pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) == 0 ? fork() : -1;
  if (pid < 0)
    return -1;
  if (pid == 0) {
    close(fds[0]);
    leave_login();
    wpl_keeper_run(attach, wpl_message_text(attach, "folder", folder), fds[1]);
    exit(EXIT_SUCCESS);
  }
  close(fds[1]);
  return fds[0];
}

int main(int argc, char **argv)
{
  static WplBuffer input;
  static int keeper = -1;
  WplPacket attach;
  if (argc != 2 || !read_attach(&input, &attach)) {
    fputs("warpline-relay is run by `warpline`, not by hand.\n", stderr);
    return 2;
  }
  if (wpl_message_number(&attach, "version", 0) != WPL_WIRE_VERSION) {
    wpl_refuse(STDOUT_FILENO, "version", NULL);
    return EXIT_SUCCESS;
  }
  if (wpl_message_next(&attach, "folder", NULL))
    keeper = find_keeper(&attach);
  if (keeper < 0)
    keeper = start_keeper(&attach, argv[1]);
  if (keeper < 0) {
    perror("warpline-relay");
    return EXIT_FAILURE;
  }
  /* A keeper that refuses at once may have gone already, and its answer must still get through. */
  signal(SIGPIPE, SIG_IGN);
  write_all(keeper, attach.payload - sizeof(WplPacketHeader),
            sizeof(WplPacketHeader) + attach.size);
  pthread_t thread;
  if (pthread_create(&thread, NULL, copy_requests, &keeper) == 0)
    copy(keeper, STDOUT_FILENO);
  return EXIT_SUCCESS;
}
