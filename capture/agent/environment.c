#include "agent/environment.h"

#include "agent/memory.h"
#include "collector/cuda/find-cupti.h"
#include "wire/libraries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Whole names only: a prefix would let in whatever someone chose to call NCCL_TOKEN. */
static const char *const saved_variables[] = {
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_DEVICE_ORDER",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_VISIBLE_DEVICES",
    "LOCAL_RANK",
    "MKL_NUM_THREADS",
    "NCCL_ALGO",
    "NCCL_IB_DISABLE",
    "NCCL_P2P_DISABLE",
    "NCCL_PROTO",
    "OMP_NUM_THREADS",
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "PMI_RANK",
    "PMIX_RANK",
    "PYTORCH_CUDA_ALLOC_CONF",
    "RANK",
    "SLURM_JOB_ID",
    "SLURM_PROCID",
    "WORLD_SIZE",
};

static bool find_collector(WplTracingEnvironment *tracing, const char *name)
{
  char path[PATH_MAX];
  ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - strlen(name) - 1);
  char *slash = length > 0 ? memrchr(path, '/', length) : NULL;
  if (!slash)
    return false;
  memcpy(slash + 1, name, strlen(name) + 1);
  if (!strpbrk(path, " :")) {
    memcpy(tracing->collector, path, sizeof path);
    return access(path, R_OK) == 0;
  }
  /* LD_PRELOAD has no way to quote those two. The descriptor stays open for good. */
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd >= 0)
    snprintf(tracing->collector, PATH_MAX, "/proc/%d/fd/%d", getpid(), fd);
  return fd >= 0;
}

/* After the user's libraries, some of which insist on being first. */
static void add_preload(const char *collector)
{
  const char *others = getenv("LD_PRELOAD");
  char *value;
  if (asprintf(&value, "%s%s%s", others ? others : "", others ? ":" : "", collector) < 0)
    abort();
  setenv("LD_PRELOAD", value, true);
  free(value);
}

/* Sets a variable, also for children that are started with an environment of their own. */
static void hand_down(WplTracingEnvironment *tracing, const char *variable, const char *value)
{
  snprintf(tracing->assignments[tracing->n_assignments++], sizeof *tracing->assignments, "%s=%s",
           variable, value);
  setenv(variable, value, true);
}

static void set_injection(WplTracingEnvironment *tracing, const char *variable, WplStream *stream)
{
  char collector[PATH_MAX];
  memcpy(collector, tracing->collector, sizeof collector);
  const char *other = getenv(variable);
  if (other && *other && strcmp(other, collector) != 0)
    wpl_stream_diagnose(stream, WPL_WIRE_WARNING, "injection_replaced", 0,
                        N_("Another tool had asked to be loaded through this variable, which names "
                           "only one. Warpline took its place"),
                        variable);
  hand_down(tracing, variable, collector);
}

/* A level that the user has set stays. */
static void ask_libraries(WplTracingEnvironment *tracing, int64_t asked, int64_t verbose)
{
  static const struct {
    WplLibrary library;
    const char *variable;
    const char *level; /* the lowest that has the calls which compute */
  } levels[] = {
      {WPL_LIBRARY_CUBLAS, "CUBLAS_NVTX_LEVEL", "2"},
      {WPL_LIBRARY_CUBLAS, "CUBLASLT_NVTX_LEVEL", "1"},
      {WPL_LIBRARY_CUDNN, "CUDNN_NVTX_LEVEL", "1"},
      {WPL_LIBRARY_CUSOLVER, "CUSOLVERDN_NVTX_LEVEL", "1"},
      {WPL_LIBRARY_CUSPARSE, "CUSPARSE_NVTX_LEVEL", "2"},
  };
  for (size_t i = 0; i < WPL_COUNT_OF(levels); i++) {
    int64_t bit = WPL_LIBRARY_BIT(levels[i].library);
    if (asked & bit && !getenv(levels[i].variable))
      hand_down(tracing, levels[i].variable, verbose & bit ? "2" : levels[i].level);
  }
}

static void apply_assignment(const char *assignment)
{
  char *name = wpl_duplicate_text(assignment), *equals = strchr(name, '=');
  if (equals) {
    *equals = '\0';
    setenv(name, equals + 1, true);
  }
  free(name);
}

bool wpl_environment_prepare(const WplPacket *launch, const char *arena_name,
                             WplTracingEnvironment *tracing, WplStream *stream)
{
  bool mpi = wpl_message_number(launch, "mpi", 0);
  if (!find_collector(tracing, mpi ? WPL_MPI_COLLECTOR_NAME : WPL_COLLECTOR_NAME))
    return false;
  if (!wpl_message_number(launch, "inherit_environment", 1))
    clearenv();
  for (const char *text = NULL; (text = wpl_message_next(launch, "variable", text));)
    apply_assignment(text);

  hand_down(tracing, WPL_ARENA_VARIABLE, arena_name);
  add_preload(tracing->collector);
  const char *cupti = getenv(WPL_CUPTI_VARIABLE);
  if (cupti)
    hand_down(tracing, WPL_CUPTI_VARIABLE, cupti);
  int64_t trigger = wpl_message_number(launch, "trigger", WPL_TRIGGER_NONE);
  bool cuda = wpl_message_number(launch, "cuda", 0) || trigger == WPL_TRIGGER_PROFILER_API;
  int64_t libraries = wpl_message_number(launch, "libraries", 0);
  ask_libraries(tracing, libraries, wpl_message_number(launch, "verbose_libraries", 0));
  bool nvtx = wpl_message_number(launch, "nvtx", 0) || libraries || trigger == WPL_TRIGGER_NVTX;
  if (WPL_HAVE_CUDA && cuda)
    set_injection(tracing, "CUDA_INJECTION64_PATH", stream);
  if (WPL_HAVE_CUDA && nvtx)
    set_injection(tracing, "NVTX_INJECTION64_PATH", stream);
  return true;
}

void wpl_environment_describe(WplStream *stream)
{
  for (size_t i = 0; i < WPL_COUNT_OF(saved_variables); i++) {
    const char *value = getenv(saved_variables[i]);
    char key[WPL_NAME_SIZE];
    snprintf(key, sizeof key, "env.%s", saved_variables[i]);
    if (value)
      wpl_stream_set_info(stream, key, value);
  }
}
