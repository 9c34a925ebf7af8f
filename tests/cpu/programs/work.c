/* Keeps the CPU busy in known ways. It is built without frame pointers. Work is measured in the
 * thread's own CPU time, so that a loaded machine changes no count. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, used))
#define US_PER_MS 1000
#define MIB ((size_t)1 << 20)

static long cpu_ms(void)
{
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

NAMED static void spin(long ms)
{
  for (long end = cpu_ms() + ms; cpu_ms() < end;)
    for (volatile int i = 0; i < 100000; i++)
      continue;
}

NAMED static int compare(const void *a, const void *b)
{
  spin(60);
  return 0;
}

NAMED static void through_library(void)
{
  int pair[2] = {0};
  qsort(pair, 2, sizeof *pair, compare);
}

NAMED static void in_handler(int number)
{
  spin(61); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads a clock */
}

NAMED static void *in_thread(void *unused)
{
  prctl(PR_SET_NAME, "second");
  spin(62);
  return NULL;
}

NAMED static void in_child(void)
{
  spin(63);
}

NAMED static void under_large_frame(void)
{
  volatile char padding[MIB / 8];
  padding[0] = 64;
  spin(padding[0]);
}

NAMED static void make_stacks(void)
{
  through_library();
  signal(SIGUSR1, in_handler);
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  if (fork() == 0) {
    in_child();
    _exit(0);
  }
  wait(NULL);
  under_large_frame();
}

static pthread_barrier_t barrier;

static void *compete(void *name)
{
  prctl(PR_SET_NAME, name);
  pthread_barrier_wait(&barrier);
  spin(150);
  return NULL;
}

NAMED static void take_nap(void)
{
  usleep(300 * US_PER_MS);
}

/* Two threads share the core that it prints, while the main one sleeps. */
static void make_states(void)
{
  cpu_set_t one;
  CPU_ZERO(&one);
  int core = sched_getcpu();
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
  printf("%d\n", core);
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, compete, "rival 1");
  pthread_create(&threads[1], NULL, compete, "rival 2");
  take_nap();
  pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
}

/* For each line of input: holds 16 MiB more, computes, sleeps, and answers. */
NAMED static void serve(void)
{
  static char memory[128 * MIB];
  char line[16];
  for (size_t used = 0; used < sizeof memory && fgets(line, sizeof line, stdin); used += 16 * MIB) {
    for (size_t i = 0; i < 16 * MIB; i += 4096)
      ((volatile char *)memory)[used + i] = 1;
    spin(200);
    take_nap();
    puts("served");
    fflush(stdout);
  }
}

static void run_filtered(struct sock_fprog filter, char **command)
{
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execv(command[0], command);
  perror(command[0]);
  exit(EXIT_FAILURE);
}

/* Without the system calls that came after Linux 4.18, of which this is the first. */
static void run_on_old_kernel(char **command)
{
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_pidfd_send_signal, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  run_filtered((struct sock_fprog){sizeof rules / sizeof *rules, rules}, command);
}

/* As Docker's default seccomp profile does. */
static void run_without_perf(char **command)
{
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  run_filtered((struct sock_fprog){sizeof rules / sizeof *rules, rules}, command);
}

int main(int argc, char **argv)
{
  const char *mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "stacks") == 0)
    make_stacks();
  else if (strcmp(mode, "states") == 0)
    make_states();
  else if (strcmp(mode, "serve") == 0)
    serve();
  else if (strcmp(mode, "without-perf") == 0 && argc > 2)
    run_without_perf(argv + 2);
  else if (strcmp(mode, "old-kernel") == 0 && argc > 2)
    run_on_old_kernel(argv + 2);
  else
    return EXIT_FAILURE;
  return EXIT_SUCCESS;
}
