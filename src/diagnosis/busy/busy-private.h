#pragma once

#include "base/i18n.h"
#include "base/units.h"
#include "diagnosis/busy/busy.h"
#include "semantics/operators/demand.h"
#include "semantics/operators/kernel-traits.h"
#include "semantics/origins.h"

#include <math.h>

/* census.c */

/* A kernel, copy or memset of a replay. */
typedef struct {
  const WplSampled *sampled;
  const WplNode *node;
  const WplFound *launch;        /* NULL if the report lacks it */
  const WplOperation *operation; /* nullable */
  double ns;
  double call_ns;         /* of all the work of its operator's call; its own, without one */
  double weight;          /* how often it counts for the GPU that is judged; 0 outside the span */
  WplKernelTraits traits; /* corrected by its operator */
  WplTrackId stream;
  unsigned begins_call : 1;
  unsigned begins_stretch : 1; /* it is the first of its stream in its replay */
  unsigned is_in_graph : 1;
  unsigned is_on_judged_gpu : 1;
  unsigned is_operand : 1;   /* it copies an operand of its product, whose strides suit no kernel */
  unsigned is_explained : 1; /* by a finding, so later rules leave it alone */
} WplPiece;

typedef struct {
  WplReport *report;
  const WplReplaySample *sample;
  WplArgs *gpu; /* its properties */
  WplPeaks peaks;
  WplFramework framework;
  /* By replay and stream, and then in order of time. */
  WplPiece *pieces, *end;
  WplCodeLines *lines;
  /* private */
  WplLinks *links;
  WplOperatorCalls *calls;
  GPtrArray *early_launches;
  WplOrigins *origins;
  const WplSampled *origins_of;
} WplCensus;

WplCensus *wpl_census_new(const WplInquiry *inquiry);
void wpl_census_free(WplCensus *census);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplCensus, wpl_census_free)

#define WPL_FOR_PIECES(piece, census)                                                              \
  for (WplPiece * (piece) = (census)->pieces; (piece) < (census)->end; (piece)++)

/* Consecutive pieces of one stream. */
typedef struct {
  WplPiece *first, *end;
} WplRun;

/* Moves on to the next longest run of unexplained pieces whose role is `least` or a later one.
 * `run` starts as all zeros. */
gboolean wpl_census_next_run(const WplCensus *census, WplKernelRole least, WplRun *run);

/* The piece before or after it in its stream; NULL at an end. */
WplPiece *wpl_piece_neighbour(const WplCensus *census, WplPiece *piece, int direction);

/* Equal for the same kernel or operator from the same place in the program. */
uint64_t wpl_piece_site(const WplPiece *piece);
/* The number of elements of its largest input; NAN where that is unknown. */
double wpl_piece_elements(const WplPiece *piece);
double wpl_piece_blocks(const WplCensus *census, const WplPiece *piece);

/* These three take microseconds. The origin is valid until the next call of any. */
const WplOrigin *wpl_piece_origin(WplCensus *census, const WplPiece *piece);
/* Whether the user's own code asks for this work, and not a library's code that the user calls. */
gboolean wpl_piece_is_users(WplCensus *census, const WplPiece *piece);
gboolean wpl_piece_is_within(WplCensus *census, const WplPiece *piece,
                             gboolean (*is_range)(const char *name));

/* estimates.c: the nanoseconds that good kernels take on this GPU. They are NAN if its peaks, or
 * what they are given, are unknown. */

#define WPL_SHORTEST_KERNEL_NS 1800.0

double wpl_estimate_traffic(const WplCensus *census, double bytes);
/* `role` is that of a product, a convolution or attention. */
double wpl_estimate_product(const WplCensus *census, WplKernelRole role, WplArithmetic arithmetic,
                            double flops, double bytes);
/* The FLOPs that a good kernel does in that time, if compute bounds it. */
double wpl_estimate_flops(const WplCensus *census, WplKernelRole role, WplArithmetic arithmetic,
                          double ns);
/* What the piece takes with only that share of its rows. A product still reads its weights. */
double wpl_estimate_part(const WplCensus *census, const WplPiece *piece, double share);
/* That of a product, a convolution or attention. */
WplArithmetic wpl_piece_arithmetic(const WplCensus *census, const WplPiece *piece);

/* Of its operator's call, which it must have. */
WplOperationTotal wpl_piece_total(const WplPiece *piece);

static inline gboolean wpl_piece_multiplies(const WplPiece *piece)
{
  return piece->traits.role >= WPL_ROLE_PRODUCT && piece->traits.role <= WPL_ROLE_ATTENTION;
}

/* case.c */

/* A finding in the making. */
typedef struct {
  const WplInquiry *inquiry;
  WplCensus *census;
  GArray *changes;
  GArray *edits;  /* of WplEdit: what else the fix does */
  double cost_ns; /* weighted */
  gboolean
      is_of_whole_model; /* its fix is, so the model's call stands for lines that share the time */
  /* wpl_case_holds() sets these. */
  WplPiece *worst; /* the longest, at the line that has most of the time */
  WplPackages packages;
  const WplCodeLine *line; /* nullable */
  char *module;            /* nullable; printable */
  /* The rule sets these. */
  GString *summary, *cure;
  gboolean changes_results;
} WplBusyCase;

/* In place of a duration: the work goes, and its launch with it. */
#define WPL_GONE (-1.0)

/* The piece is at fault, and would take `ns` after the fix. It never takes longer than it did, and
 * stays as it is for NAN. */
void wpl_case_blame(WplBusyCase *draft, WplPiece *piece, double ns);
/* The same for work that the fix changes on the side. */
void wpl_case_change(WplBusyCase *draft, WplPiece *piece, double ns);
/* The fix adds so many launches for the piece that was blamed or changed last. */
void wpl_case_add_launches(WplBusyCase *draft, double count);
/* All that the process's threads do or wait for within `span` goes with the fix. */
void wpl_case_drop_host_time(WplBusyCase *draft, const WplSampled *sampled, WplSpan span);
/* The same from the launch of the first piece to that of the last, if no graph has them. */
void wpl_case_drop_dispatch(WplBusyCase *draft, const WplPiece *first, const WplPiece *last);
/* Forgets all pieces. */
void wpl_case_reset(WplBusyCase *draft);

/* The share of the time that the changes so far would save. */
double wpl_case_gain(const WplBusyCase *draft);
/* Whether that is at least `least_gain`. If so, it finds the place. */
gboolean wpl_case_holds(WplBusyCase *draft, double least_gain);
/* Whether work of this weighted time could reach such a gain: a test before costly ones. */
gboolean wpl_case_could_hold(const WplBusyCase *draft, double ns, double least_gain);

/* The cost as a share of the time: "81%". */
WplQuantity wpl_case_share(const WplBusyCase *draft);
/* The worst piece's kernel, printable. The caller frees it. */
char *wpl_case_kernel(const WplBusyCase *draft);

/* A rule returns whether its case holds, and has then put it in words. */
typedef gboolean WplBusyCaseFunc(WplBusyCase *draft);

WplBusyCaseFunc wpl_busy_no_tensor_cores, wpl_busy_wide_type, wpl_busy_float64; /* precision.c */
WplBusyCaseFunc wpl_busy_misaligned, wpl_busy_layout;                           /* shapes.c */
WplBusyCaseFunc wpl_busy_attention;                                             /* attention.c */
WplBusyCaseFunc wpl_busy_chains;                                                /* chains.c */
WplBusyCaseFunc wpl_busy_parameter_loop, wpl_busy_unfused_optimizer;            /* loops.c */
WplBusyCaseFunc wpl_busy_unused_gradients;                                      /* gradients.c */
WplBusyCaseFunc wpl_busy_padding;                                               /* padding.c */
WplBusyCaseFunc wpl_busy_unused_results;                                        /* results.c */
WplBusyCaseFunc wpl_busy_recomputed_prefix, wpl_busy_recomputed_activations; /* recomputation.c */
WplBusyCaseFunc wpl_busy_copies;                                             /* copies.c */
WplBusyCaseFunc wpl_busy_streams_serialized, wpl_busy_low_occupancy;         /* occupancy.c */
WplBusyCaseFunc wpl_busy_index_backward, wpl_busy_slow_operator;             /* slow-operators.c */

typedef struct {
  const char *name, *title;
  WplBusyCaseFunc *run;
  WplDepth depth;
} WplBusyRule;

/* If the rule's case holds, it becomes a draft, and the pieces that it blames are explained. */
void wpl_case_try(WplInquiry *inquiry, WplCensus *census, const WplBusyRule *rule);

/* dominant.c. It looks only at the pieces that no rule has explained. */
void wpl_busy_note_dominant_call(const WplInquiry *inquiry, WplCensus *census);
