#include "diagnosis/busy/busy-private.h"

/* In order: the narrower explanation of some work comes first. */
static const WplBusyRule rules[] = {
    {"recomputed-prefix", N_("Decoding without a cache"), wpl_busy_recomputed_prefix},
    {"padding", N_("Work on padding"), wpl_busy_padding},
    {"unused-results", N_("Results that are hardly used"), wpl_busy_unused_results},
    {"unused-gradients", N_("Gradients that nothing uses"), wpl_busy_unused_gradients},
    {"recomputed-activations", N_("Needless gradient checkpointing"),
     wpl_busy_recomputed_activations},
    {"unfused-attention", N_("Attention that is not fused"), wpl_busy_attention},
    {"misaligned-shapes", N_("Shapes that miss the fast kernels"), wpl_busy_misaligned},
    {"layout-conversions", N_("Layout conversions"), wpl_busy_layout},
    {"per-parameter-loop", N_("A loop over parameters"), wpl_busy_parameter_loop},
    {"unfused-optimizer", N_("An optimizer that is not fused"), wpl_busy_unfused_optimizer},
    {"unfused-chain", N_("Elementwise work that is not fused"), wpl_busy_chains},
    {WPL_DEVICE_COPIES, N_("Copies within the GPU"), wpl_busy_copies},
    {"float64", N_("Work in float64"), wpl_busy_float64},
    {"no-tensor-cores", N_("Unused tensor cores"), wpl_busy_no_tensor_cores},
    {"wide-type", N_("Products that could use a narrower type"), wpl_busy_wide_type},
    {"streams-serialized", N_("Streams that don't overlap"), wpl_busy_streams_serialized},
    {"low-occupancy", N_("Kernels that don't fill the GPU"), wpl_busy_low_occupancy},
    {"slow-indexing", N_("A slow gradient of indexing"), wpl_busy_index_backward},
    {"slow-operator", N_("An operator far below the GPU's peaks"), wpl_busy_slow_operator,
     WPL_DEPTH_SYMPTOM},
};

void wpl_rule_busy_gpu(WplInquiry *inquiry)
{
  if (inquiry->sample->unprofiled <= 0 || inquiry->sample->measured <= 0)
    return;
  g_autoptr(WplCensus) census = wpl_census_new(inquiry);
  for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
    wpl_case_try(inquiry, census, &rules[i]);
  wpl_busy_note_dominant_call(inquiry, census);
}
