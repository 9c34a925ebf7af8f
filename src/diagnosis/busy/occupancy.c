/* Kernels that leave much of the GPU unused. */
#include "analysis/kernel-launch.h"
#include "diagnosis/busy/busy-private.h"
#include "report/vocabulary.h"

#define MIN_GAIN 0.1

/* A shorter kernel's cost is its launch, however little of the GPU it uses. */
#define MIN_KERNEL_NS 20000

/* Shares of the GPU's threads: few kernels gain from more than the second. */
#define LOW_OCCUPANCY 0.2
#define AMPLE_OCCUPANCY 0.5
#define WARP_SIZE 32
/* An SM has four schedulers, and each needs a warp. */
#define SM_THREADS (4 * WARP_SIZE)

/* Tiled kernels trade occupancy for at least so many registers and so much shared memory. */
#define TILED_REGISTERS 96
#define TILED_SHARED_BYTES 16384

/* A GPU starts a block about every 1.2 cycles. A kernel that keeps that pace waits for nothing
 * else, and one with larger blocks would have moved more than a few bytes for each thread. */
#define MAX_CYCLES_PER_BLOCK 1.5
#define MAX_SMALL_BLOCK 64
#define BYTES_PER_THREAD 10
/* Triton gives a block 128 threads, however few elements it has. */
#define MAX_SMALL_TRITON_BLOCK 128
#define SMALL_BLOCKS_KEPT 0.4

/* With fewer changes of stream, the streams belong to different phases of the program. */
#define MIN_STREAM_CHANGES 3

typedef struct {
  WplOccupancy occupancy;
  double threads; /* of a block */
  gboolean is_tiled;
} Shape;

static gboolean find_shape(const WplCensus *census, const WplPiece *piece, Shape *shape)
{
  const WplEvent *kernel = &piece->node->found.event;
  if (piece->ns < MIN_KERNEL_NS || piece->is_explained ||
      wpl_report_label(census->report, kernel->label)->kind != WPL_KIND_KERNEL)
    return FALSE;
  WplFamily family = wpl_label_meaning(census->report, kernel->label).family;
  g_autofree WplArgs *args = wpl_report_args(census->report, kernel->args);
  shape->threads = (double)wpl_args_int(args, WPL_ARG_BLOCK_X, 1) *
                   (double)wpl_args_int(args, WPL_ARG_BLOCK_Y, 1) *
                   (double)wpl_args_int(args, WPL_ARG_BLOCK_Z, 1);
  double shared = (double)wpl_args_int(args, WPL_ARG_STATIC_SHARED, 0) +
                  (double)wpl_args_int(args, WPL_ARG_DYNAMIC_SHARED, 0);
  shape->is_tiled =
      shared >= TILED_SHARED_BYTES && (wpl_family_multiplies_matrices(family) ||
                                       wpl_args_int(args, WPL_ARG_REGISTERS, 0) >= TILED_REGISTERS);
  return family != WPL_FAMILY_COMMUNICATION &&
         wpl_occupancy_compute(census->gpu, args, &shape->occupancy) &&
         shape->occupancy.sm_count > 0 && shape->occupancy.waves > 0;
}

static int compare_starts(const void *first, const void *second)
{
  const WplPiece *a = *(WplPiece *const *)first, *b = *(WplPiece *const *)second;
  if (a->sampled != b->sampled)
    return a->sampled < b->sampled ? -1 : 1;
  return (a->node > b->node) - (a->node < b->node);
}

/* Of WplPiece: the long kernels that mostly run beside no other on their GPU, in order of time. */
static GPtrArray *find_lone_kernels(const WplCensus *census)
{
  g_autoptr(GPtrArray) all = g_ptr_array_new();
  WPL_FOR_PIECES (piece, census)
    if (piece->ns >= MIN_KERNEL_NS && piece->is_on_judged_gpu &&
        wpl_report_label(census->report, piece->node->found.event.label)->kind == WPL_KIND_KERNEL)
      g_ptr_array_add(all, piece);
  g_ptr_array_sort(all, compare_starts);
  GPtrArray *lone = g_ptr_array_new();
  int64_t reach = INT64_MIN;
  for (guint i = 0; i < all->len; i++) {
    WplPiece *piece = all->pdata[i], *next = i + 1 < all->len ? all->pdata[i + 1] : NULL;
    const WplEvent *kernel = &piece->node->found.event;
    gboolean is_last = !next || next->sampled != piece->sampled;
    int64_t end = is_last ? kernel->end : MIN(kernel->end, next->node->found.event.start);
    if (2 * (double)(end - MAX(kernel->start, reach)) > piece->ns)
      g_ptr_array_add(lone, piece);
    reach = is_last ? INT64_MIN : MAX(reach, kernel->end);
  }
  return lone;
}

gboolean wpl_busy_streams_serialized(WplBusyCase *draft)
{
  g_autoptr(GPtrArray) lone = find_lone_kernels(draft->census), small = g_ptr_array_new();
  g_autoptr(GHashTable) by_stream = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  double all_ns = 0, busiest_ns = 0, full_ns = 0;
  size_t n_changes = 0;
  for (guint i = 0; i < lone->len; i++) {
    WplPiece *piece = lone->pdata[i];
    Shape shape;
    if (piece->is_in_graph || !find_shape(draft->census, piece, &shape) ||
        shape.occupancy.waves > AMPLE_OCCUPANCY)
      continue;
    double *stream_ns = g_hash_table_lookup(by_stream, GUINT_TO_POINTER(piece->stream));
    if (!stream_ns)
      g_hash_table_insert(by_stream, GUINT_TO_POINTER(piece->stream),
                          stream_ns = g_new0(double, 1));
    *stream_ns += piece->ns;
    busiest_ns = MAX(busiest_ns, *stream_ns);
    all_ns += piece->ns;
    full_ns += piece->ns * shape.occupancy.waves;
    n_changes += small->len && ((WplPiece *)small->pdata[small->len - 1])->stream != piece->stream;
    g_ptr_array_add(small, piece);
  }
  /* Side by side, they take as long as the busiest stream, unless they then fill the GPU. */
  for (guint i = 0; n_changes >= MIN_STREAM_CHANGES && i < small->len; i++) {
    WplPiece *piece = small->pdata[i];
    wpl_case_blame(draft, piece, piece->ns * MAX(busiest_ns, full_ns) / all_ns);
  }
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  g_autofree char *kernel = wpl_case_kernel(draft);
  wpl_say(draft->summary,
          _("Kernels on %u streams, such as %s, run one at a time for %s of the time, "
            "although each leaves half of the GPU or more free."),
          g_hash_table_size(by_stream), kernel, wpl_case_share(draft).text);
  wpl_say(draft->cure, _("If the kernels are independent, remove what orders them: work on the "
                         "default stream (make streams with cudaStreamNonBlocking), a "
                         "synchronization between launches, or a needless event wait."));
  return TRUE;
}

typedef enum {
  FILLS,
  FEW_BLOCKS,
  SMALL_BLOCKS,
  FEW_WARPS,
} Fault;

static gboolean has_small_blocks(const WplCensus *census, const WplPiece *piece, const Shape *shape)
{
  const WplFound *launch = piece->launch;
  return shape->threads <= MAX_SMALL_BLOCK ||
         (shape->threads <= MAX_SMALL_TRITON_BLOCK && launch &&
          wpl_stack_packages(census->report, launch->event.stack) & WPL_PACKAGE_TRITON);
}

static Fault find_fault(const WplCensus *census, const WplPiece *piece, const Shape *shape,
                        double *kept)
{
  const WplOccupancy *occupancy = &shape->occupancy;
  double blocks = (double)occupancy->grid_blocks;
  double sm_share = MIN(1, blocks / (double)occupancy->sm_count);
  double thread_share =
      occupancy->fraction * MIN(1, occupancy->waves) * MIN(1, shape->threads / WARP_SIZE);
  double cycles = piece->ns / 1e9 * (double)wpl_args_int(census->gpu, WPL_ARG_MAX_SM_CLOCK, 0);
  if (cycles > 0 && cycles <= MAX_CYCLES_PER_BLOCK * blocks &&
      has_small_blocks(census, piece, shape)) {
    double good = wpl_estimate_traffic(census, blocks * shape->threads * BYTES_PER_THREAD);
    *kept = fmin(SMALL_BLOCKS_KEPT, good / piece->ns);
    return SMALL_BLOCKS;
  }
  /* Idle SMs are a sure gain. More warps on each help only a kernel that waits on latency. */
  *kept = shape->is_tiled               ? sm_share
          : sm_share <= AMPLE_OCCUPANCY ? sm_share * MIN(1, shape->threads / SM_THREADS)
                                        : MIN(sm_share, thread_share / AMPLE_OCCUPANCY);
  if (sm_share > AMPLE_OCCUPANCY && (shape->is_tiled || thread_share >= LOW_OCCUPANCY))
    return FILLS;
  return occupancy->waves < 1 ? FEW_BLOCKS : shape->threads < WARP_SIZE ? SMALL_BLOCKS : FEW_WARPS;
}

static void say_fault(WplBusyCase *draft)
{
  Shape shape;
  double kept;
  g_autofree char *kernel = wpl_case_kernel(draft);
  if (!find_shape(draft->census, draft->worst, &shape))
    return;
  const WplOccupancy *occupancy = &shape.occupancy;
  gboolean is_triton = (draft->packages & WPL_PACKAGE_TRITON) != 0;
  Fault fault = find_fault(draft->census, draft->worst, &shape, &kept);
  if (fault == FEW_BLOCKS) {
    wpl_say(draft->summary, _("%s has a grid size of %s, but the GPU's %s SMs can hold %s blocks."),
            kernel, wpl_format_count(occupancy->grid_blocks).text,
            wpl_format_count(occupancy->sm_count).text,
            wpl_format_count(occupancy->sm_count * occupancy->blocks_per_sm).text);
    wpl_say(draft->cure, _("Split the work into more blocks, several for each SM. If one launch "
                           "has too little work for that, do several launches' work in one."));
  } else if (fault == SMALL_BLOCKS) {
    wpl_say(draft->summary, _("%s runs as %s blocks of only %.0f threads, each with little to do."),
            kernel, wpl_format_count(occupancy->grid_blocks).text, shape.threads);
    wpl_say(draft->cure, is_triton ? _("Give each program a larger block of elements, such as "
                                       "1024.")
                                   : _("Use larger blocks, such as 256 threads, and give each "
                                       "thread several elements."));
  } else {
    g_autofree char *limits = wpl_occupancy_describe_limits(occupancy->limits);
    wpl_say(draft->summary, _("%s has a theoretical occupancy of %s, limited by %s."), kernel,
            wpl_format_share(occupancy->fraction).text, limits);
    wpl_say(draft->cure, _("Use fewer registers or less shared memory for each block, or another "
                           "block size. Check with Nsight Compute first that the kernel waits on "
                           "latency."));
  }
}

gboolean wpl_busy_low_occupancy(WplBusyCase *draft)
{
  g_autoptr(GPtrArray) lone = find_lone_kernels(draft->census);
  for (guint i = 0; i < lone->len; i++) {
    WplPiece *piece = lone->pdata[i];
    Shape shape;
    double kept;
    /* A library chooses its own grids. */
    if (piece->traits.maker == WPL_MAKER_USER && find_shape(draft->census, piece, &shape) &&
        find_fault(draft->census, piece, &shape, &kept) != FILLS)
      wpl_case_blame(draft, piece, MAX(WPL_SHORTEST_KERNEL_NS, piece->ns * kept));
  }
  if (!wpl_case_holds(draft, MIN_GAIN))
    return FALSE;
  wpl_say(draft->summary, _("Kernels that leave most of the GPU unused take %s of the time."),
          wpl_case_share(draft).text);
  say_fault(draft);
  return TRUE;
}
