/* What names mean. Only public names belong here: those of CUDA, HIP, POSIX, MPI and common
 * libraries. docs/contributing.md shows how to add a row.
 *
 * A row has what it is about, what it says, and patterns in lower case between spaces. A pattern
 * matches a whole name, whatever its case: "*" stands for any text and "~" for a space. The first
 * row that gives a name its behaviour, family or operation wins, and traits add up. A row that says
 * NOTHING keeps a name from the rows below it. */
#include "semantics/name-table-private.h"

#define KERNEL WPL_KIND_BIT(WPL_KIND_KERNEL)
#define GPU_CALL WPL_KIND_BIT(WPL_KIND_API)
#define OS_CALL WPL_KIND_BIT(WPL_KIND_OSRT)
#define LIBRARY_CALL WPL_KIND_BIT(WPL_KIND_LIBRARY)
#define RANGE WPL_KINDS_RANGE
#define SLICE WPL_KIND_BIT(WPL_KIND_SLICE)
#define OVERHEAD WPL_KIND_BIT(WPL_KIND_OVERHEAD)
#define FUNCTION WPL_KIND_BIT(WPL_KIND_SAMPLE)
#define MODULE WPL_ABOUT_MODULES
#define COMMUNICATION WPL_ABOUT_COMMUNICATION

// clang-format off
#define DOES(what) {.behaviour = WPL_DOES_##what}
#define FAMILY(which) {.family = WPL_FAMILY_##which}
#define OPERATION(which) {.operation = WPL_COMM_##which}
#define TRAIT(which) {.traits = WPL_TRAIT_##which}
#define NOTHING {0}
// clang-format on

const WplNameRow wpl_name_rows[] = {
    /* CUDA and HIP */
    {GPU_CALL, TRAIT(MOVES_MEMORY), "*memcpy* *memset*"},
    {GPU_CALL, TRAIT(ON_STREAM), "*streamsynchronize*"},
    {GPU_CALL, TRAIT(ON_EVENT), "*eventsynchronize*"},
    {GPU_CALL, TRAIT(ORDERS_STREAMS), "*waitevent*"},
    {GPU_CALL, TRAIT(BEGINS_CAPTURE), "*streambegincapture*"},
    {GPU_CALL, TRAIT(ENDS_CAPTURE), "*streamendcapture*"},
    {GPU_CALL, TRAIT(STARTS_PROFILER), "*profilerstart*"},
    {GPU_CALL, TRAIT(PINS_MEMORY),
     "*hostalloc* *allochost* *mallochost* *hostmalloc* *freehost* *hostfree* *hostregister* "
     "*hostunregister*"},
    {GPU_CALL, DOES(ALLOCATE),
     "cudamalloc* cudafree* cudahostalloc* cudahostregister* cudahostunregister* cumemalloc* "
     "cumemfree* cumemhostalloc* cumemhostregister* cumemhostunregister* cumemcreate* "
     "cumemrelease* cumemmap* cumemunmap* cumemsetaccess* hipmalloc* hipfree* hiphostmalloc* "
     "hiphostfree*"},
    {GPU_CALL, DOES(GRAPH_LAUNCH), "*graphlaunch*"},
    {GPU_CALL, DOES(LOAD_CODE),
     "culibraryload* cumoduleload* cudalibraryload* hipmoduleload* culink*"},
    {GPU_CALL, NOTHING, "cudagraph* cugraph* hipgraph* *getattribute* *launchhostfunc*"},
    {GPU_CALL, DOES(LAUNCH), "*launch* *memset*"},
    {GPU_CALL, DOES(SYNC), "*synchronize*"},
    {GPU_CALL, DOES(POLL), "*streamquery* *eventquery*"},
    {GPU_CALL, DOES(ASYNC_COPY), "*async_v* *async *async_pt*"},
    {GPU_CALL, DOES(BLOCKING_COPY), "*memcpy*"},

    /* POSIX and C11 */
    {OS_CALL, DOES(POLL),
     "sched_yield pthread_yield *trylock *trywait *tryrdlock *trywrlock pthread_spin_lock"},
    {OS_CALL, DOES(LOCK), "pthread_mutex_* pthread_rwlock_* mtx_* flock lockf* flockfile"},
    {OS_CALL, DOES(SLEEP), "*sleep pause"},
    {OS_CALL, DOES(WAIT),
     "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait "
     "pthread_barrier_wait *join* sem_wait sem_timedwait sem_clockwait semop semtimedop futex* "
     "poll ppoll select pselect epoll_* wait* sigwait* sigtimedwait accept* connect recv* "
     "msgrcv mq_receive mq_timedreceive aio_suspend* io_getevents"},
    {OS_CALL, DOES(WAIT),
     "sigsuspend rt_sigsuspend rt_sigtimedwait pselect6 sendmmsg msgsnd mq_send mq_timedsend "
     "io_pgetevents io_uring_enter system pclose"},
    {OS_CALL, DOES(READ),
     "read* pread* fread* fget* getc getline getdelim fscanf open* fopen* stat* fstat* lstat*"},
    {OS_CALL, DOES(WRITE), "write* pwrite* fwrite* fput* putc* puts fflush* fsync fdatasync"},
    {OS_CALL, DOES(READ), "getc_unlocked getw* process_vm_readv"},
    {OS_CALL, DOES(WRITE),
     "putwc* sync syncfs sync_file_range msync aio_fsync* *fallocate* sendfile* copy_file_range "
     "*splice tee process_vm_writev"},
    {OS_CALL, TRAIT(ENDLESS),
     "pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_cond_wait "
     "pthread_barrier_wait pthread_join sem_wait wait waitpid waitid wait3 wait4 system pclose"},
    {OS_CALL, TRAIT(STARTS_THREAD), "pthread_create"},
    {OS_CALL, TRAIT(JOINS_THREAD), "pthread_join"},
    {OS_CALL, TRAIT(AWAITS_CHILD), "wait* system pclose"},

    /* MPI */
    {LIBRARY_CALL | RANGE, DOES(COMMUNICATE), "mpi_*"},
    {LIBRARY_CALL | RANGE, TRAIT(NONBLOCKING),
     "mpi_iall* mpi_ibarrier* mpi_ibcast* mpi_igather* mpi_ireduce* mpi_iscatter* mpi_i*send* "
     "mpi_i*recv* mpi_ineighbor_* mpi_iscan* mpi_iexscan* mpi_*_init"},

    /* Frameworks */
    {RANGE, DOES(FETCH_INPUT), "enumerate(dataloader)* enumerate(datapipe)* iteratorgetnext*"},
    {RANGE, DOES(COMMUNICATE), "gloo:* c10d::barrier* c10d::monitored_barrier*"},
    {RANGE | SLICE, DOES(LOCK), "waiting~for~gil"},

    /* Steps */
    {RANGE, TRAIT(IS_STEP), "profilerstep#*"},
    {RANGE, TRAIT(SAYS_STEP),
     "*step *step~* *step#* *step_n *stepn *iteration *iteration~* *iteration#* *iteration_n "
     "iter *_iter *~iter iter~* iter#* iter_n *batch batch~n batch#* batch_n"},
    {KERNEL, DOES(UPDATE_WEIGHTS),
     "*multi_tensor_apply* *adam* *sgd* *optimizer* *_lamb* *rmsprop* *adagrad*"},
    {KERNEL, DOES(BACKPROPAGATE), "*backward* *bwd* *dgrad* *wgrad* bn_bw*"},

    /* Python's built-in functions, as PyTorch's profiler names them and then as JAX's does */
    {SLICE, DOES(SLEEP), "<built-in~function~sleep> time~sleep"},
    {SLICE, DOES(WAIT),
     "<built-in~method~acquire~of~_thread.* <built-in~method~acquire~of~_multiproc* "
     "<built-in~method~get~of~_queue.* <built-in~method~poll~of~select.* "
     "<built-in~function~select> <built-in~method~recv* <unknown>~acquire"},
    {SLICE, DOES(READ), "<built-in~method~read* <built-in~function~read> <built-in~function~open>"},

    /* CUPTI's kinds of overhead, as nsys and PyTorch name them and then as the collector does */
    {OVERHEAD, DOES(DRIVER_WORK),
     "*~loading driver~compiler command~buffer~full *(cuda~driver) *(cuda~runtime)"},
    {OVERHEAD, DOES(GRAPH_LAUNCH), "tracing~a~graph*"},

    /* Functions on stacks, and their libraries */
    {FUNCTION, DOES(POLL),
     "*pthread_spin_lock* *sched_yield* *mutex_trylock* _mm_pause cpu_relax do_spin "
     "gomp_barrier_wait* gomp_team_barrier_wait* __kmp_wait* kmp_flag_* opal_progress "
     "ucp_worker_progress *clock_gettime *gettimeofday [vdso] *_clock::now* std::atomic* "
     "std::__atomic_base*"},
    {FUNCTION, TRAIT(TAKES_GIL),
     "take_gil pyeval_restorethread pyeval_acquirethread pygilstate_ensure _py_handlepending"},
    {MODULE, TRAIT(PYTHON), "python python3* libpython3* *.py"},

    /* Kernels. The order settles names that hold several of these words: a convolution is often an
     * "implicit gemm", a collective an "all reduce", and a generated kernel is named for all that
     * it fused. */
    {KERNEL, FAMILY(COMMUNICATION),
     "*nccl* *rccl* *nvshmem* *allreduce* *all_reduce* *allgather* *all_gather* *reducescatter* "
     "*reduce_scatter* *alltoall* *all_to_all* *cross_device_reduce* *deep_ep::*"},
    {KERNEL, FAMILY(ELEMENTWISE), "triton_poi_* *elementwise_kernel* *reshape_and_cache*"},
    {KERNEL, FAMILY(REDUCTION), "triton_red_* triton_per_*"},
    {KERNEL, FAMILY(ATTENTION),
     "*attention* *attn* *flash_fwd* *flash_bwd* *flash::* *fmha* *sdpa* *kvcachekernel*"},
    {KERNEL, FAMILY(CONVOLUTION),
     "*convol* *conv1d* *conv2d* *conv3d* *conv_* *_conv *fprop* *dgrad* *wgrad* *winograd* "
     "*scudnn* *hcudnn* *cudnn_h884* *im2col* *col2im* *nchwtonhwc* *nhwctonchw* fft2d_* "
     "flip_filter"},
    {KERNEL, FAMILY(MATRIX_PRODUCT),
     "*gemm* *gemv* *matmul* nvjet_* cijk_* *splitkreduce* *marlin* triton_mm* triton_bmm* "
     "*fused_moe_kernel* bmm_* *nvjet* triton_tem_*mm* dot_kernel*"},
    {KERNEL, FAMILY(REDUCTION),
     "*reduce* *reduction* *softmax* *norm_* *norm *normkernel* *layernorm* *rmsnorm* "
     "*batchnorm* bn_fw* bn_bw* *_pool* *pooling* *moments* *argmax* *devicescan* *scan_* "
     "*topk* *gammabeta* *routingindices*"},
    /* A layer that is fused with its activation. */
    {KERNEL, FAMILY(MATRIX_PRODUCT), "*linear_relu* *linear_gelu* *linear_silu*"},
    {KERNEL, FAMILY(ELEMENTWISE),
     "cupy_*__* *elementwise* *pointwise* *multi_tensor_apply* *axpy* *gelu* *silu* *relu* "
     "*dropout* *act_and_mul* *rotary* *catarraybatchedcopy* loop_* "
     "*quantize* *_quant_kernel* scalepackedtensor_kernel"},

    /* Operations. MPI's neighbourhood collectives involve only some ranks. */
    {COMMUNICATION, OPERATION(POINT_TO_POINT), "*neighbor_*"},
    {COMMUNICATION, OPERATION(REDUCE_SCATTER), "*reducescatter* *reduce_scatter*"},
    {COMMUNICATION, OPERATION(ALL_REDUCE), "*allreduce* *all_reduce* *cross_device_reduce*"},
    {COMMUNICATION, OPERATION(ALL_GATHER), "*allgather* *all_gather*"},
    {COMMUNICATION, OPERATION(ALL_TO_ALL), "*alltoall* *all_to_all*"},
    {COMMUNICATION, OPERATION(BARRIER), "*barrier*"},
    {COMMUNICATION, OPERATION(BROADCAST), "*broadcast* *bcast*"},
    {COMMUNICATION, OPERATION(REDUCE), "*reduce*"},
    {COMMUNICATION, OPERATION(GATHER), "*gather*"},
    {COMMUNICATION, OPERATION(SCATTER), "*scatter*"},
    {COMMUNICATION, OPERATION(POINT_TO_POINT), "*send* *recv* mpi_*probe"},
    {COMMUNICATION, OPERATION(SCAN), "mpi_*scan*"},
    {COMMUNICATION, OPERATION(REQUESTS), "mpi_start* mpi_test* mpi_wait*"},
};

const size_t wpl_n_name_rows = G_N_ELEMENTS(wpl_name_rows);
