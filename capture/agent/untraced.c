#include "agent/untraced.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TIME_TO_LOAD (30 * WPL_NS_PER_SECOND)
#define USUAL_TIME_TO_LOAD WPL_NS_PER_SECOND
#define MAX_NAMED 50

static bool has_gone(uint32_t pid)
{
  siginfo_t info;
  /* The second test serves where the pid is of another namespace. */
  return (kill((pid_t)pid, 0) != 0 && errno == ESRCH) ||
         (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 && errno == ECHILD);
}

/* False where it can't be told: a relative path is relative to another process's folder. */
static bool is_linked_statically(const char *program)
{
  int fd = *program == '/' ? open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
  if (fd < 0)
    return false;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
  size_t n_headers = 0;
  bool is_static = elf_getphdrnum(elf, &n_headers) == 0 && n_headers > 0;
  GElf_Phdr header;
  for (size_t i = 0; is_static && i < n_headers; i++)
    is_static = gelf_getphdr(elf, (int)i, &header) && header.p_type != PT_INTERP;
  elf_end(elf);
  close(fd);
  return is_static;
}

static const char *explain(const char *program)
{
  /* CUDA's driver is a shared library, so no GPU work is lost with a static program. */
  if (is_linked_statically(program))
    return N_("The OS calls of a statically linked program can't be traced");
  if (strverscmp(gnu_get_libc_version(), "2.34") < 0)
    return N_("A program's calls were not traced. With a glibc before 2.34 that is usual for "
              "shells and small tools, which are not linked with libdl and libpthread; their "
              "children are traced if they keep the environment. Setuid, 32-bit and sandboxed "
              "programs can't be traced either");
  return N_("A program's calls were not traced, nor perhaps those of its children. "
            "Statically linked, setuid and 32-bit programs can't load Warpline's "
            "collector, and it can't work as another user, in a sandbox or on some "
            "old C libraries");
}

static void warn(WplStream *stream, WplMap *named, const char *program, uint32_t pid)
{
  uint64_t key = wpl_map_key(program, 0);
  if (wpl_map_get(named, key))
    return;
  if (named->size == MAX_NAMED) {
    wpl_stream_diagnose(stream, WPL_WIRE_WARNING, "more_not_traced", 1,
                        N_("The calls of further programs were not traced either"), "");
    return;
  }
  wpl_map_put(named, key, named);
  char detail[WPL_PROGRAM_SIZE + sizeof " (pid 4294967295)"];
  snprintf(detail, sizeof detail, "%s (pid %u)", program, pid);
  /* Triton and Python's ctypes run it to find libraries, and nobody misses its calls. */
  bool is_ldconfig = strstr(program, "/ldconfig") != NULL;
  wpl_stream_diagnose(stream, is_ldconfig ? WPL_WIRE_INFO : WPL_WIRE_WARNING,
                      "collector_not_loaded", 0, explain(program), detail);
}

void wpl_untraced_report(WplArena *arena, WplStream *stream, WplMap *named, bool is_ending)
{
  if (!wpl_stream_is_tracing(stream))
    return;
  int64_t now = wpl_clock_now(&arena->clock);
  for (size_t i = 0; i < WPL_MAX_LAUNCHES; i++) {
    WplProgramLaunch *launch = &arena->launches.entries[i];
    int64_t time = launch->time;
    uint32_t pid = launch->pid;
    if (time <= 0 || wpl_launch_has_arrived(&arena->launches, pid, time))
      continue;
    bool had_time = is_ending ? now - time > USUAL_TIME_TO_LOAD || has_gone(pid)
                              : now - time > MAX_TIME_TO_LOAD;
    char program[WPL_PROGRAM_SIZE] = "";
    memcpy(program, launch->program, sizeof program - 1);
    if (had_time && !wpl_launch_has_arrived(&arena->launches, pid, time) &&
        atomic_compare_exchange_strong(&launch->time, &time, 0))
      warn(stream, named, program, pid);
  }
}
