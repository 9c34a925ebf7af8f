#include "semantics/operators/peaks.h"

#include "report/vocabulary.h"

#include <math.h>

/* A GPU with a smaller share of its model's SMs is a partition, with a part of the bandwidth. */
#define MIN_SHARE_OF_SMS 0.9

typedef enum {
  UNKNOWN,
  VOLTA,
  TURING,
  AMPERE_100,
  AMPERE,
  ADA,
  HOPPER,
  BLACKWELL_100,
  BLACKWELL_ULTRA,
  BLACKWELL,
  CDNA_2,
  CDNA_3,
  CDNA_4,
  N_DESIGNS
} Design;

// clang-format off
/* FLOPs of one SM or compute unit in one cycle, in the order of WplArithmetic. */
static const struct {
  int capability;
  double flops[WPL_ARITHMETIC_UNKNOWN];
} designs[N_DESIGNS] = {
    [VOLTA]           = { 70, { 64, 128,  64,    0, 1024,    0,     0,     0}},
    [TURING]          = { 75, {  4, 128,   4,    0, 1024,    0,     0,  2048}},
    [AMPERE_100]      = { 80, { 64, 128, 128, 1024, 2048, 2048,     0,  4096}},
    [AMPERE]          = { 86, {  4, 256,   4,  512, 1024, 1024,     0,  2048}},
    [ADA]             = { 89, {  4, 256,   4,  512, 1024, 1024,  2048,  2048}},
    [HOPPER]          = { 90, {128, 256, 256, 2048, 4096, 4096,  8192,  8192}},
    [BLACKWELL_100]   = {100, {128, 256, 128, 4096, 8192, 8192, 16384, 16384}},
    [BLACKWELL_ULTRA] = {103, {  0, 256,   0, 4096, 8192, 8192, 16384,     0}},
    [BLACKWELL]       = {120, {  4, 256,   4,  512, 1024, 1024,  2048,  2048}},
    [CDNA_2]          = {  0, {128, 256, 256,    0, 1024, 1024,     0,  1024}},
    [CDNA_3]          = {  0, {128, 256, 256, 1024, 2048, 2048,  4096,  4096}},
    [CDNA_4]          = {  0, {128, 256, 128,    0, 4096, 4096,  8192,  8192}},
};

/* What a name tells; 0 where it doesn't. The first pattern that matches wins. */
typedef struct {
  const char *pattern;
  Design design;
  double n_sms, megahertz, gigabytes_per_second;
  double tensor_megahertz; /* where the vendor rates the narrow types at a lower clock */
  gboolean is_halved;      /* its tensor cores add in float32 at half of the design's rate */
  gboolean is_unlike_design;
} Model;

static const Model models[] = {
    {"*V100-SXM2*",      VOLTA,          80, 1530,  900},
    {"*V100-PCIE*",      VOLTA,          80, 1380,  900},
    {"* T4",             TURING,         40, 1590,  320},
    {"*A?00*80GB PCIe*", AMPERE_100,    108, 1410, 1935},
    {"*A?00-*80GB*",     AMPERE_100,    108, 1410, 2039},
    {"*A?00-*40GB*",     AMPERE_100,    108, 1410, 1555},
    {"*A100-*",          AMPERE_100,    108, 1410},
    {"* A10",            AMPERE,         72, 1695,  600},
    {"* A10G",           AMPERE,         80, 1710,  600, .is_halved = TRUE},
    {"* A40",            AMPERE,         84, 1740,  696},
    {"*RTX A6000",       AMPERE,         84, 1800,  768},
    {"*RTX 3090",        AMPERE,         82, 1695,  936, .is_halved = TRUE},
    {"* L4",             ADA,            58, 2040,  300},
    {"* L40",            ADA,           142, 2490,  864, .is_halved = TRUE},
    {"* L40S",           ADA,           142, 2520,  864},
    {"*RTX 6000 Ada*",   ADA,           142, 2505,  960},
    {"*RTX 4090",        ADA,           128, 2520, 1008, .is_halved = TRUE},
    {"*H100 PCIe*",      HOPPER,        114, 1755, 2000, 1620},
    {"*H100 NVL*",       HOPPER,        132, 1785, 3900, 1545},
    {"*H100*HBM3*",      HOPPER,        132, 1980, 3350, 1830},
    {"*GH200*",          HOPPER,        132, 1980,    0, 1830},
    {"*H200 NVL*",       HOPPER,        132, 1785, 4800, 1545},
    {"*H200*",           HOPPER,        132, 1980, 4800, 1830},
    {"*GB200*",          BLACKWELL_100, 148, 2062, 8000},
    {"*B200*",           BLACKWELL_100, 148, 1965, 7700, 1860},
    {"*RTX 5090",        BLACKWELL,     170, 2407, 1792, .is_halved = TRUE},
    {"*MI210*",          CDNA_2,        104, 1700, 1638},
    {"*MI250*",          CDNA_2,        110, 1700, 1638},
    {"*MI300A*",         CDNA_3,        228, 2100, 5300},
    {"*MI300X*",         CDNA_3,        304, 2100, 5300},
    {"*MI325X*",         CDNA_3,        304, 2100, 6000},
    {"*MI350X*",         CDNA_4,        256, 2200, 8000},
    {"*MI355X*",         CDNA_4,        256, 2400, 8000},
    /* AMD's capabilities are not NVIDIA's, and the others have fewer tensor cores, or none. */
    {"*AMD*", .is_unlike_design = TRUE},
    {"* H20*", .is_unlike_design = TRUE},
    {"* L20*", .is_unlike_design = TRUE},
    {"*GTX*", .is_unlike_design = TRUE},
    {"*GeForce*", .is_halved = TRUE},
    {"*"},
};
// clang-format on

const char *wpl_arithmetic_name(WplArithmetic arithmetic)
{
  static const char *const names[WPL_ARITHMETIC_UNKNOWN + 1] = {"fp64", "fp32", "fp64", "tf32",
                                                                "fp16", "bf16", "fp8",  "int8"};
  return names[arithmetic];
}

static double or_else(double value, double fallback)
{
  return value > 0 ? value : fallback > 0 ? fallback : NAN;
}

static double property(const WplArgs *properties, const char *key)
{
  return (double)wpl_args_int(properties, key, 0);
}

static Design design_of(const Model *model, const WplArgs *properties)
{
  double capability = 10 * property(properties, WPL_ARG_COMPUTE_MAJOR) +
                      property(properties, WPL_ARG_COMPUTE_MINOR);
  if (model->design || model->is_unlike_design || capability <= 0)
    return model->design;
  for (Design design = UNKNOWN; design < N_DESIGNS; design++)
    if (designs[design].capability == capability)
      return design;
  return UNKNOWN;
}

/* `properties` are those of a GPU's track. */
static WplPeaks peaks_of(const char *name, const WplArgs *properties)
{
  const Model *model = models;
  while (!g_pattern_match_simple(model->pattern, name))
    model++;
  Design design = design_of(model, properties);
  double n_sms = or_else(property(properties, WPL_ARG_SM_COUNT), model->n_sms);
  double hertz = or_else(property(properties, WPL_ARG_MAX_SM_CLOCK), model->megahertz * 1e6);
  gboolean is_whole = n_sms >= MIN_SHARE_OF_SMS * model->n_sms;
  WplPeaks peaks = {.flops[WPL_ARITHMETIC_UNKNOWN] = NAN,
                    .bytes = or_else(property(properties, WPL_ARG_MEMORY_BANDWIDTH),
                                     is_whole * model->gigabytes_per_second * 1e9)};
  for (WplArithmetic sort = 0; sort < WPL_ARITHMETIC_UNKNOWN; sort++) {
    gboolean is_narrow = sort >= WPL_ARITHMETIC_TF32;
    double cycles = is_narrow && model->tensor_megahertz > 0
                        ? MIN(hertz, model->tensor_megahertz * 1e6)
                        : hertz;
    double share = is_narrow && model->is_halved && sort != WPL_ARITHMETIC_INT8 ? 0.5 : 1;
    peaks.flops[sort] = or_else(designs[design].flops[sort] * share * n_sms * cycles, NAN);
  }
  return peaks;
}

WplPeaks wpl_gpu_peaks(WplReport *report, WplTrackId gpu)
{
  const WplTrack *track = wpl_report_track(report, gpu);
  g_autofree WplArgs *properties = wpl_report_args(report, track->args);
  return peaks_of(track->name, properties);
}
