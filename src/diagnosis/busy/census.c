/* The GPU work of the sampled replays, with what the rules need to know of each piece. */
#include "diagnosis/busy/busy-private.h"
#include "report/vocabulary.h"
#include "semantics/context.h"
#include "semantics/xla.h"

/* Mixes a pointer or a label with a stack. */
#define SITE_FACTOR UINT64_C(0x9E3779B97F4A7C15)

/* A host that runs ahead made the first launches before the replay begins. */
static const WplFound *find_launch(WplCensus *census, const WplNode *nodes, const WplNode *work)
{
  WplFound found;
  if (work->launch != WPL_NO_NODE)
    return &nodes[work->launch].found;
  if (!wpl_links_launch(census->links, work->found.ref.lane, &work->found.event, &found))
    return NULL;
  g_ptr_array_add(census->early_launches, g_memdup2(&found, sizeof found));
  return census->early_launches->pdata[census->early_launches->len - 1];
}

static WplKernelTraits traits_of(WplReport *report, GHashTable *known, WplLabelId label)
{
  WplKernelTraits *traits = g_hash_table_lookup(known, GUINT_TO_POINTER(label));
  if (!traits) {
    traits = g_new(WplKernelTraits, 1);
    *traits = wpl_kernel_traits(wpl_report_label(report, label));
    g_hash_table_insert(known, GUINT_TO_POINTER(label), traits);
  }
  return *traits;
}

static WplKernelRole role_in_product(WplKernelRole named, WplFamily family)
{
  if (named == WPL_ROLE_COPY && family == WPL_FAMILY_CONVOLUTION)
    return WPL_ROLE_LAYOUT;
  if (named == WPL_ROLE_LAYOUT)
    return named;
  if (named > WPL_ROLE_ATTENTION)
    return WPL_ROLE_HELPER;
  return family == WPL_FAMILY_MATRIX_PRODUCT ? WPL_ROLE_PRODUCT
         : family == WPL_FAMILY_CONVOLUTION  ? WPL_ROLE_CONVOLUTION
                                             : WPL_ROLE_ATTENTION;
}

/* With a third tensor, the copy may be that of the bias. */
static gboolean copies_operand(const WplPiece *piece)
{
  const WplOperation *operation = piece->operation;
  return piece->traits.role == WPL_ROLE_COPY && operation->sort == WPL_OPERATION_PRODUCT &&
         operation->n_inputs > 1 && (operation->n_inputs == 2 || operation->inputs[2].rank == 0);
}

static void correct_by_operator(WplPiece *piece, const WplOperatorCall *call)
{
  WplKernelTraits *traits = &piece->traits;
  const WplOperation *operation = call->operation;
  if (traits->maker == WPL_MAKER_USER && wpl_operator_is_built_in(operation->name))
    traits->maker = WPL_MAKER_LIBRARY;
  if (call->is_transfer)
    return;
  if (operation->element)
    traits->element = operation->element;
  traits->flags |= call->is_tf32 ? WPL_KERNEL_TF32 : 0;
  piece->is_operand = copies_operand(piece);
  if (wpl_family_multiplies_matrices(operation->family) && !piece->is_operand)
    traits->role = role_in_product(traits->role, operation->family);
  else if (traits->role == WPL_ROLE_COPY && operation->sort == WPL_OPERATION_COPY &&
           operation->n_inputs > 1 && operation->inputs[0].element != operation->inputs[1].element)
    traits->role = WPL_ROLE_CAST;
}

static void add_replay(WplCensus *census, WplTrackId gpu, const WplSampled *sampled,
                       GHashTable *known, GArray *pieces)
{
  uint32_t n_nodes;
  const WplNode *nodes = wpl_replay_nodes(sampled->replay, &n_nodes);
  g_autoptr(GHashTable) last_calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  for (const WplNode *node = nodes; node < nodes + n_nodes && node->sort == WPL_NODE_WORK; node++) {
    const WplEvent *work = &node->found.event;
    const WplTrack *stream = wpl_lane_track(census->report, node->found.ref.lane);
    WplPiece piece = {
        sampled,
        node,
        find_launch(census, nodes, node),
        .ns = (double)(work->end - work->start),
        .weight = node->is_in_span && stream->gpu == gpu ? sampled->weight : 0,
        .traits = traits_of(census->report, known, work->label),
        .stream = stream->id,
        .is_on_judged_gpu = stream->gpu == gpu,
    };
    const WplFound *launch = piece.launch;
    piece.is_in_graph =
        launch &&
        wpl_label_meaning(census->report, launch->event.label).behaviour == WPL_DOES_GRAPH_LAUNCH;
    WplOperatorCall call = {0};
    if (census->calls)
      call = wpl_operator_call_of(census->calls, work, launch, NULL);
    piece.operation = call.operation;
    if (call.operation) {
      correct_by_operator(&piece, &call);
      census->framework = WPL_FRAMEWORK_PYTORCH;
    }

    WplOperatorCall *last = g_hash_table_lookup(last_calls, GUINT_TO_POINTER(stream->id));
    piece.begins_stretch = !last;
    if (!last)
      g_hash_table_insert(last_calls, GUINT_TO_POINTER(stream->id),
                          last = g_new0(WplOperatorCall, 1));
    piece.begins_call = !call.operation || !wpl_event_ref_equal(call.event, last->event) ||
                        call.number != last->number;
    *last = call;
    g_array_append_val(pieces, piece);
  }
}

static gboolean is_of_call(const WplPiece *piece, const WplJitCall *calls, const WplCensus *census,
                           WplEventRef range)
{
  return piece && wpl_event_ref_equal(calls[piece - census->pieces].range, range);
}

/* XLA names nearly any kernel a fusion. What it has compiled together is as fused as it gets, and
 * the copies in its loops are its own affair. */
static void correct_by_jit_calls(WplCensus *census)
{
  g_autofree WplJitCall *calls = g_new0(WplJitCall, census->end - census->pieces);
  WPL_FOR_PIECES (piece, census)
    if (piece->launch)
      calls[piece - census->pieces] = wpl_jit_call_of(census->links, piece->launch);
  WPL_FOR_PIECES (piece, census) {
    const WplJitCall *call = &calls[piece - census->pieces];
    if (call->is_one_operation)
      piece->traits.flags &= ~WPL_KERNEL_FUSED;
    else if (call->function &&
             (is_of_call(wpl_piece_neighbour(census, piece, -1), calls, census, call->range) ||
              is_of_call(wpl_piece_neighbour(census, piece, 1), calls, census, call->range)))
      piece->traits.flags |= WPL_KERNEL_FUSED;
    if (call->is_in_loop && piece->traits.role >= WPL_ROLE_COPY)
      piece->traits.maker = WPL_MAKER_XLA;
  }
}

static int compare_pieces(const void *first, const void *second)
{
  const WplPiece *a = first, *b = second;
  if (a->sampled != b->sampled)
    return a->sampled < b->sampled ? -1 : 1;
  if (a->stream != b->stream)
    return a->stream < b->stream ? -1 : 1;
  return (a->node > b->node) - (a->node < b->node);
}

static void sum_calls(WplCensus *census)
{
  for (WplPiece *first = census->pieces, *end; first < census->end; first = end) {
    double ns = first->ns;
    for (end = first + 1; end < census->end && !end->begins_call; end++)
      ns += end->ns;
    for (WplPiece *piece = first; piece < end; piece++)
      piece->call_ns = ns;
  }
}

WplCensus *wpl_census_new(const WplInquiry *inquiry)
{
  WplReport *report = inquiry->lexicon->report;
  const WplReplaySample *sample = inquiry->sample;
  WplTrackId gpu = inquiry->evidence->gpu;
  WplCensus *census = g_new(WplCensus, 1);
  *census = (WplCensus){
      report,
      sample,
      wpl_report_args(report, wpl_report_track(report, gpu)->args),
      wpl_gpu_peaks(report, gpu),
      inquiry->framework,
      .calls = wpl_report_has_operators(report) ? wpl_operator_calls_new(report) : NULL,
      .lines = wpl_places_lines(inquiry->places),
      .links = wpl_links_new(report),
      .early_launches = g_ptr_array_new_with_free_func(g_free),
  };
  g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  GArray *pieces = g_array_sized_new(FALSE, FALSE, sizeof(WplPiece), 1);
  for (size_t i = 0; i < sample->n_items; i++)
    add_replay(census, gpu, &sample->items[i], known, pieces);
  g_array_sort(pieces, compare_pieces);
  size_t n_pieces = pieces->len;
  census->pieces = (WplPiece *)(void *)g_array_free(pieces, FALSE);
  census->end = census->pieces + n_pieces;
  sum_calls(census);
  if (census->framework == WPL_FRAMEWORK_JAX)
    correct_by_jit_calls(census);
  return census;
}

void wpl_census_free(WplCensus *census)
{
  g_clear_pointer(&census->origins, wpl_origins_free);
  g_clear_pointer(&census->calls, wpl_operator_calls_free);
  wpl_links_free(census->links);
  g_ptr_array_unref(census->early_launches);
  g_free(census->pieces);
  g_free(census->gpu);
  g_free(census);
}

gboolean wpl_census_next_run(const WplCensus *census, WplKernelRole least, WplRun *run)
{
  WplPiece *first = run->end ? run->end : census->pieces;
  while (first < census->end && (first->traits.role < least || first->is_explained))
    first++;
  if (first == census->end)
    return FALSE;
  WplPiece *end = first + 1;
  while (end < census->end && end->traits.role >= least && !end->is_explained &&
         !end->begins_stretch)
    end++;
  *run = (WplRun){first, end};
  return TRUE;
}

WplPiece *wpl_piece_neighbour(const WplCensus *census, WplPiece *piece, int direction)
{
  if (direction < 0)
    return piece->begins_stretch ? NULL : piece - 1;
  return piece + 1 == census->end || piece[1].begins_stretch ? NULL : piece + 1;
}

uint64_t wpl_piece_site(const WplPiece *piece)
{
  const WplFound *launch = piece->launch;
  WplStackId stack =
      launch && !piece->is_in_graph ? launch->event.stack : piece->node->found.event.stack;
  uint64_t what =
      piece->operation ? g_str_hash(piece->operation->name) : piece->node->found.event.label;
  return what * SITE_FACTOR + stack;
}

double wpl_piece_elements(const WplPiece *piece)
{
  double most = NAN;
  for (size_t i = 0; piece->operation && i < piece->operation->n_inputs; i++)
    if (piece->operation->inputs[i].is_tensor)
      most = fmax(most, piece->operation->inputs[i].n_elements);
  return most;
}

double wpl_piece_blocks(const WplCensus *census, const WplPiece *piece)
{
  g_autofree WplArgs *args = wpl_report_args(census->report, piece->node->found.event.args);
  return (double)wpl_args_int(args, WPL_ARG_GRID_X, 0) *
         (double)wpl_args_int(args, WPL_ARG_GRID_Y, 1) *
         (double)wpl_args_int(args, WPL_ARG_GRID_Z, 1);
}

const WplOrigin *wpl_piece_origin(WplCensus *census, const WplPiece *piece)
{
  /* Forward operators are looked for near the replay, since a run may be long. */
  if (census->origins_of != piece->sampled) {
    g_clear_pointer(&census->origins, wpl_origins_free);
    census->origins =
        wpl_origins_new(census->report, census->lines, wpl_replay_extent(piece->sampled->replay));
    census->origins_of = piece->sampled;
  }
  return wpl_origin_of_work(census->origins, &piece->node->found.event, piece->launch);
}

static const WplCodeLine *find_innermost_python(WplCensus *census, const WplOrigin *origin,
                                                const WplFound *launch)
{
  const WplCodeLine *line = wpl_innermost_python(census->lines, origin->stack);
  if (line)
    return line;
  const WplFound *call = origin->forward.ref.lane ? &origin->forward : launch;
  if (!call)
    return NULL;
  g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
  wpl_origin_python_calls(census->origins, wpl_lane_track(census->report, call->ref.lane)->thread,
                          call->event.start, calls);
  for (guint i = 0; i < calls->len && !line; i++)
    line = wpl_code_line_of_call(census->lines, g_array_index(calls, WplLabelId, i));
  return line;
}

static gboolean is_users(const WplCodeLine *line)
{
  return line && (line->owner == WPL_CODE_USER || line->owner == WPL_CODE_UNNAMED);
}

gboolean wpl_piece_is_users(WplCensus *census, const WplPiece *piece)
{
  const WplOrigin *origin = wpl_piece_origin(census, piece);
  if (census->framework < WPL_FRAMEWORK_CUPY)
    return TRUE;
  /* The Python of CuPy and JAX only carries out one function of an array. PyTorch's has layers. */
  return is_users(origin->line) && (census->framework != WPL_FRAMEWORK_PYTORCH ||
                                    is_users(find_innermost_python(census, origin, piece->launch)));
}

gboolean wpl_piece_is_within(WplCensus *census, const WplPiece *piece,
                             gboolean (*is_range)(const char *name))
{
  const WplOrigin *origin = wpl_piece_origin(census, piece);
  const WplFound *call = origin->forward.ref.lane ? &origin->forward : piece->launch;
  return call && wpl_call_is_within(census->links, call, is_range);
}
