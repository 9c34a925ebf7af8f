/* What programs do that a preloaded library could get wrong. Each hazard marks its progress with
 * NVTX, and the program exits with 0 only if it went as it does untraced. usage: hazards NAME */
#include <errno.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define N_THREADS 1000
#define N_SIGNALS 200
#define N_JUMPS 500
#define PAGE_SIZE 4096

static char *program;

static int status_of(pid_t child)
{
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

static int mark_child(void)
{
  nvtxMarkA("child");
  return 0;
}

static int fork_with(pid_t (*make)(void))
{
  nvtxRangePushA("parent");
  pid_t child = make();
  if (child == 0) {
    mark_child();
    nvtxRangePop();
    _exit(0);
  }
  int status = status_of(child);
  nvtxRangePop();
  return status;
}

static int plain_fork(void)
{
  return fork_with(fork);
}

static int fork_without_handlers(void)
{
  return fork_with(_Fork);
}

static int use_vfork(void)
{
  nvtxRangePushA("parent");
  pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the hazard
  if (child == 0) {
    execv(program, (char *[]){program, "child", NULL});
    _exit(1);
  }
  int status = status_of(child);
  nvtxRangePop();
  return status;
}

static int use_exec(void)
{
  nvtxRangePushA("parent");
  execv("/no/such/program", (char *[]){program, NULL});
  return errno != ENOENT || execv(program, (char *[]){program, "child", NULL});
}

static int exit_at_once(void)
{
  nvtxMarkA("last");
  _exit(0);
}

/* The daemon goes on only once its parent has gone, and then only when its input ends. */
static int become_daemon(void)
{
  nvtxMarkA("parent");
  pid_t parent = getpid();
  if (daemon(1, 1) != 0)
    return 1;
  while (getppid() == parent)
    usleep(1000);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  getchar();
  return mark_child();
}

static void *mark_thread(void *unused)
{
  nvtxMarkA("thread");
  return NULL;
}

static int many_threads(void)
{
  for (int i = 0; i < N_THREADS; i++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, mark_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
      return 1;
  }
  return 0;
}

static void *mark_and_stay(void *barrier)
{
  mark_thread(NULL);
  pthread_barrier_wait(barrier);
  return NULL;
}

/* Each thread holds a block, and they are more than the arena's first segment has. Root becomes
 * another user first, as servers do. */
static int many_threads_at_once(void)
{
  static pthread_t threads[N_THREADS / 2];
  static pthread_barrier_t barrier;
  int failed = pthread_barrier_init(&barrier, NULL, N_THREADS / 2);
  nvtxMarkA("start");
  if (geteuid() == 0 && setuid(65534) != 0)
    perror("setuid");
  for (int i = 0; i < N_THREADS / 2 && !failed; i++)
    failed = pthread_create(&threads[i], NULL, mark_and_stay, &barrier);
  for (int i = 0; i < N_THREADS / 2 && !failed; i++)
    failed = pthread_join(threads[i], NULL);
  return failed;
}

static void clean_up(void *unused)
{
  usleep(100);
  nvtxMarkA("cleaned up");
}

static void *block(void *unused)
{
  pthread_cleanup_push(clean_up, NULL);
  pause();
  pthread_cleanup_pop(0);
  return NULL;
}

static int cancel_thread(void)
{
  pthread_t thread;
  void *result = NULL;
  pthread_create(&thread, NULL, block, NULL);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result != PTHREAD_CANCELED;
}

static volatile sig_atomic_t n_handled;
static sigjmp_buf way_out;

/* It sets the timer anew as it ends. At a fixed rate, a machine on which the handler takes longer
 * than the period would run nothing else. */
static void write_in_handler(int number)
{
  int saved_errno = errno;
  n_handled += write(-1, "", 1) < 0 && errno == EBADF;
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
  errno = saved_errno;
}

static void jump_from_handler(int number)
{
  siglongjmp(way_out, 1);
}

static void set_timer(void (*handler)(int), long first_us, long interval_us)
{
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_us}, {0, first_us}}, NULL);
}

static int call_in_handlers(void)
{
  long n_ranges = 0;
  nvtxMarkA("start");
  set_timer(write_in_handler, 100, 0);
  for (; n_handled < N_SIGNALS; n_ranges++) {
    nvtxRangePushA("busy");
    nvtxRangePop();
  }
  set_timer(SIG_IGN, 0, 0);
  printf("%ld\n", n_ranges);
  return 0;
}

static int jump_out_of_call(void)
{
  if (sigsetjmp(way_out, 1) == 0) {
    set_timer(jump_from_handler, 2000, 0);
    for (;;)
      pause();
  }
  usleep(100);
  nvtxMarkA("after");
  return 0;
}

static int jump_last(void)
{
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  sigemptyset(&signals);
  set_timer(jump_from_handler, 1000, 0);
  return sigsetjmp(way_out, 1) == 0 && sigsuspend(&signals);
}

/* Many of the jumps leave the collector in the middle of a record. */
static int jump_often(void)
{
  static volatile int n_jumps;
  nvtxMarkA("start");
  sigsetjmp(way_out, 1);
  if (n_jumps++ < N_JUMPS) {
    set_timer(jump_from_handler, 30 + n_jumps % 40, 0);
    for (;;)
      close(-1);
  }
  for (int i = 0; i < 1000; i++)
    nvtxMarkA("after");
  return 0;
}

static volatile uintptr_t handler_frame;

static void sleep_in_handler(int number)
{
  handler_frame = (uintptr_t)__builtin_frame_address(0);
  usleep(200);
  static const nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                   .messageType = NVTX_MESSAGE_TYPE_UNICODE,
                                                   .message.unicode = L"Ex"};
  nvtxMarkEx(&attributes);
  nvtxMarkW(L"W");
}

/* The second time, the handler has 1 KB above a guard page. How much the kernel takes first depends
 * on the processor. */
static int use_small_signal_stack(void)
{
  size_t size = (size_t)16 * PAGE_SIZE;
  char *guard =
      mmap(NULL, size + PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(guard, PAGE_SIZE, PROT_NONE);
  stack_t stack = {.ss_sp = guard + PAGE_SIZE, .ss_size = size};
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleep_in_handler, .sa_flags = SA_ONSTACK},
            NULL);
  if (sigaltstack(&stack, NULL) != 0 || raise(SIGUSR1) != 0)
    return 1;
  stack.ss_size -= handler_frame - (uintptr_t)stack.ss_sp - 1024;
  while (sigaltstack(&stack, NULL) != 0)
    stack.ss_size += 64;
  return raise(SIGUSR1);
}

/* Prints how many KB are locked. */
static int lock_memory(void)
{
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
    return 1;
  for (int i = 0; i < 1000; i++)
    nvtxMarkA("locked");
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmLck:", strlen("VmLck:")) == 0)
      fputs(line + strlen("VmLck:"), stdout);
  return fclose(status);
}

/* Also fails if the collector holds a descriptor, or changes errno. */
static int close_descriptors(void)
{
  nvtxMarkA("before");
  int lowest_free = open("/dev/null", O_RDONLY);
  closefrom(0);
  errno = EDOM;
  usleep(200);
  nvtxMarkA("after");
  return lowest_free != 3 || errno != EDOM;
}

static int crash(void)
{
  nvtxRangePushA("finished");
  usleep(100);
  nvtxRangePop();
  nvtxRangePushA("open");
  return raise(SIGSEGV);
}

static int deadlock(void)
{
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  nvtxRangePushA("stuck");
  nvtxRangeStartA("never ended");
  pthread_mutex_lock(&lock);
  puts("ready");
  fflush(stdout);
  return pthread_mutex_lock(&lock);
}

/* Far more than fits its queue, once it is told to. */
static int flood(void)
{
  puts("ready");
  fflush(stdout);
  getchar();
  for (int i = 0; i < 500000; i++)
    nvtxMarkA("flood");
  puts("through");
  fflush(stdout);
  getchar();
  return 0;
}

int main(int argc, char **argv)
{
  static const struct {
    const char *name;
    int (*run)(void);
  } hazards[] = {
      {"child", mark_child},
      {"fork", plain_fork},
      {"_Fork", fork_without_handlers},
      {"vfork", use_vfork},
      {"exec", use_exec},
      {"_exit", exit_at_once},
      {"daemon", become_daemon},
      {"threads", many_threads},
      {"crowd", many_threads_at_once},
      {"cancel", cancel_thread},
      {"handlers", call_in_handlers},
      {"longjmp", jump_out_of_call},
      {"jump-last", jump_last},
      {"jump-often", jump_often},
      {"altstack", use_small_signal_stack},
      {"mlockall", lock_memory},
      {"close", close_descriptors},
      {"crash", crash},
      {"deadlock", deadlock},
      {"flood", flood},
  };
  program = argv[0];
  for (size_t i = 0; argc > 1 && i < sizeof hazards / sizeof *hazards; i++)
    if (strcmp(argv[1], hazards[i].name) == 0)
      return hazards[i].run() != 0;
  return 2;
}
