#include "diagnosis/recognition.h"

#include "base/i18n.h"

typedef struct {
  int value;
  /* Words between spaces, in lower case. A word matches the whole name, unless it begins or ends
   * with "*". A "~" stands for a space. */
  const char *words;
} Patterns;

static gboolean word_matches(const char *word, size_t length, const char *name, size_t name_length)
{
  gboolean open_start = word[0] == '*', open_end = word[length - 1] == '*';
  word += open_start;
  length -= (size_t)open_start + (size_t)open_end;
  if (length > name_length)
    return FALSE;
  if (open_start && open_end)
    return memmem(name, name_length, word, length) != NULL;
  if (!open_start && !open_end && length != name_length)
    return FALSE;
  return memcmp(open_start ? name + name_length - length : name, word, length) == 0;
}

/* The value of the first entry that matches `name`, whatever its case; else `fallback`. */
static int match(const Patterns *entries, size_t n_entries, const char *name, int fallback)
{
  g_autofree char *folded = g_strdelimit(g_ascii_strdown(name, -1), " ", '~');
  size_t folded_length = strlen(folded);
  for (size_t i = 0; i < n_entries; i++) {
    for (const char *word = entries[i].words; *word; word += strspn(word, " ")) {
      size_t length = strcspn(word, " ");
      if (word_matches(word, length, folded, folded_length))
        return entries[i].value;
      word += length;
    }
  }
  return fallback;
}

static const Patterns gpu_calls[] = {
    {WPL_DOES_GRAPH_LAUNCH, "*graphlaunch*"},
    {WPL_DOES_LOAD_CODE, "culibraryload* cumoduleload* cudalibraryload* hipmoduleload* culink*"},
    {WPL_DOES_OTHER, "cudagraph* cugraph* hipgraph* *getattribute* *launchhostfunc*"},
    {WPL_DOES_LAUNCH, "*launch* *memset*"},
    {WPL_DOES_SYNC, "*synchronize*"},
    {WPL_DOES_POLL, "*streamquery* *eventquery*"},
    {WPL_DOES_ASYNC_COPY, "*async_v* *async *async_pt*"},
    {WPL_DOES_BLOCKING_COPY, "*memcpy*"},
};

static const Patterns allocations[] = {
    {TRUE, "cudamalloc* cudafree* cudahostalloc* cudahostregister* cudahostunregister* "
           "cumemalloc* cumemfree* cumemhostalloc* cumemhostregister* cumemhostunregister* "
           "cumemcreate* cumemrelease* cumemmap* cumemunmap* cumemsetaccess* hipmalloc* hipfree* "
           "hiphostmalloc* hiphostfree*"},
};

static const Patterns os_calls[] = {
    {WPL_DOES_POLL, "sched_yield pthread_yield *trylock *trywait *tryrdlock *trywrlock "
                    "pthread_spin_lock"},
    {WPL_DOES_LOCK, "pthread_mutex_* pthread_rwlock_* mtx_* flock lockf* flockfile"},
    {WPL_DOES_SLEEP, "*sleep pause"},
    {WPL_DOES_WAIT, "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait "
                    "cnd_timedwait pthread_barrier_wait *join* sem_wait sem_timedwait "
                    "sem_clockwait semop semtimedop futex* poll ppoll select pselect epoll_* wait* "
                    "sigwait* sigtimedwait accept* connect recv* msgrcv mq_receive "
                    "mq_timedreceive aio_suspend* io_getevents"},
    {WPL_DOES_READ, "read* pread* fread* fget* getc getline getdelim fscanf open* fopen* stat* "
                    "fstat* lstat*"},
};

static const Patterns ranges[] = {
    {WPL_DOES_FETCH_INPUT, "enumerate(dataloader)* enumerate(datapipe)* iteratorgetnext*"},
    {WPL_DOES_COMMUNICATE, "mpi_* gloo:* c10d::barrier* c10d::monitored_barrier*"},
    {WPL_DOES_LOCK, "waiting~for~gil"},
};

static const Patterns functions[] = {
    {WPL_DOES_POLL, "*pthread_spin_lock* *sched_yield* *mutex_trylock* _mm_pause cpu_relax "
                    "do_spin gomp_barrier_wait* gomp_team_barrier_wait* __kmp_wait* kmp_flag_* "
                    "opal_progress ucp_worker_progress *clock_gettime *gettimeofday [vdso] "
                    "*_clock::now* std::atomic* std::__atomic_base*"},
};

/* As PyTorch's profiler names them, and then as JAX's does. */
static const Patterns python_calls[] = {
    {WPL_DOES_SLEEP, "<built-in~function~sleep> time~sleep"},
    {WPL_DOES_WAIT, "<built-in~method~acquire~of~_thread.* <built-in~method~acquire~of~_multiproc* "
                    "<built-in~method~get~of~_queue.* <built-in~method~poll~of~select.* "
                    "<built-in~function~select> <built-in~method~recv* <unknown>~acquire"},
    {WPL_DOES_READ, "<built-in~method~read* <built-in~function~read> <built-in~function~open>"},
};

/* CUPTI's kinds of overhead as nsys and PyTorch name them, and then as the collector does. */
static const Patterns overheads[] = {
    {WPL_DOES_DRIVER_WORK,
     "*~loading driver~compiler command~buffer~full *(cuda~driver) *(cuda~runtime)"},
};

static const Patterns compilers[] = {
    {TRUE, "libnvrtc* libnvjitlink* libnvidia-ptxjitcompiler* libnvidia-nvvm* libnvidia-gpucomp* "
           "libnvvm* libtriton* libllvm* libhiprtc* libamd_comgr*"},
};

static const Patterns endless_waits[] = {
    {TRUE, "pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_cond_wait "
           "pthread_barrier_wait pthread_join sem_wait wait waitpid waitid wait3 wait4"},
};

static const Patterns collectives[] = {
    {TRUE, "*allreduce* *all_reduce* *allgather* *all_gather* *alltoall* *all_to_all* "
           "*reduce_scatter* *barrier*"},
};

static const Patterns broadcasts[] = {{TRUE, "*broadcast* *bcast*"}};

#define MATCH(entries, name) match(entries, G_N_ELEMENTS(entries), name, 0)

WplBehaviour wpl_behaviour_of(WplKind kind, const char *name)
{
  switch (kind) {
  case WPL_KIND_API:
    return MATCH(allocations, name) ? WPL_DOES_ALLOCATE : MATCH(gpu_calls, name);
  case WPL_KIND_OSRT:
    return MATCH(os_calls, name);
  case WPL_KIND_MPI:
    return WPL_DOES_COMMUNICATE;
  case WPL_KIND_NVTX:
  case WPL_KIND_OPERATOR:
    return MATCH(ranges, name);
  case WPL_KIND_SAMPLE:
    return MATCH(functions, name);
  case WPL_KIND_SLICE:
    return MATCH(python_calls, name);
  case WPL_KIND_OVERHEAD:
    return MATCH(overheads, name);
  default:
    return WPL_DOES_OTHER;
  }
}

gboolean wpl_waits_only_for_program(const char *call)
{
  return MATCH(endless_waits, call);
}

gboolean wpl_needs_all_ranks(const char *name)
{
  return MATCH(collectives, name);
}

gboolean wpl_is_broadcast(const char *name)
{
  return MATCH(broadcasts, name);
}

gboolean wpl_library_is_python(const char *library)
{
  return g_str_has_prefix(library, "python3") || g_str_has_prefix(library, "libpython3");
}

gboolean wpl_library_compiles(const char *library)
{
  return MATCH(compilers, library);
}

gboolean wpl_function_takes_gil(const char *function)
{
  static const char *const takers[] = {
      "take_gil",          "PyEval_RestoreThread", "PyEval_AcquireThread",
      "PyGILState_Ensure", "_Py_HandlePending",    NULL};
  return g_strv_contains(takers, function);
}

/* The order settles names that hold several of these words: a convolution is often an "implicit
 * gemm", a collective an "all reduce", and a generated kernel is named for all that it fused. */
static const Patterns families[] = {
    {WPL_FAMILY_COMMUNICATION,
     "*nccl* *rccl* *nvshmem* *allreduce* *all_reduce* *allgather* *all_gather* *reducescatter* "
     "*reduce_scatter* *alltoall* *all_to_all* *cross_device_reduce* *deep_ep::*"},
    {WPL_FAMILY_ELEMENTWISE, "triton_poi_* *elementwise_kernel* *reshape_and_cache*"},
    {WPL_FAMILY_REDUCTION, "triton_red_* triton_per_*"},
    {WPL_FAMILY_ATTENTION, "*attention* *attn* *flash_fwd* *flash_bwd* *flash::* *fmha* *sdpa* "
                           "*kvcachekernel*"},
    {WPL_FAMILY_CONVOLUTION,
     "*convol* *conv1d* *conv2d* *conv3d* *conv_* *_conv *fprop* *dgrad* *wgrad* *winograd* "
     "*scudnn* *hcudnn* *cudnn_h884* *im2col* *col2im* *nchwtonhwc* *nhwctonchw* fft2d_* "
     "flip_filter"},
    {WPL_FAMILY_MATRIX_PRODUCT, "*gemm* *gemv* *matmul* nvjet_* cijk_* *splitkreduce* *marlin* "
                                "triton_mm* triton_bmm* *fused_moe_kernel*"},
    {WPL_FAMILY_REDUCTION, "*reduce* *reduction* *softmax* *norm_* *norm *normkernel* *layernorm* "
                           "*rmsnorm* *batchnorm* bn_fw* bn_bw* *_pool* *pooling* *moments* "
                           "*argmax* *devicescan* *scan_* *topk* *gammabeta*"},
    {WPL_FAMILY_ELEMENTWISE, "*elementwise* *pointwise* *multi_tensor_apply* *axpy* *gelu* *silu* "
                             "*relu* *dropout* *act_and_mul* *rotary* *catarraybatchedcopy* "
                             "loop_*"},
};

WplFamily wpl_kernel_family(const char *name, const char *short_name)
{
  /* Template arguments can name anything, so they count only where the kernel's own name is mute,
   * as that of cutlass::Kernel<…> is. */
  int family = match(families, G_N_ELEMENTS(families), short_name, WPL_FAMILY_OTHER);
  if (family != WPL_FAMILY_OTHER)
    return family;
  return match(families, G_N_ELEMENTS(families), name, WPL_FAMILY_OTHER);
}

static const struct {
  const char *name, *title;
} words[WPL_N_FAMILIES] = {
    {"matrix_product", N_("Matrix product")},
    {"attention", N_("Attention")},
    {"convolution", N_("Convolution")},
    {"elementwise", N_("Elementwise")},
    {"reduction", N_("Reduction")},
    {"communication", N_("Communication")},
    {"other", N_("Other")},
};

const char *wpl_family_name(WplFamily family)
{
  return words[family].name;
}

const char *wpl_family_title(WplFamily family)
{
  return _(words[family].title);
}
