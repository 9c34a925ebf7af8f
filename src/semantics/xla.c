#include "semantics/xla.h"

#define CALL_PREFIX "XlaModule:#hlo_module="
#define THUNK_PREFIX "Thunk:#"

/* The elementwise functions and reductions of jax.numpy and jax.nn, between spaces. */
static const char operations[] =
    " abs add amax amin broadcast_in_dim clip convert_element_type cos divide equal exp expm1 "
    "greater greater_equal integer_pow less less_equal log log1p maximum mean minimum multiply "
    "negative not_equal power reduce_max reduce_min reduce_sum relu roll_static rsqrt sigmoid sign "
    "silu sin sqrt square subtract tanh true_divide where ";

gboolean wpl_range_is_jit_call(const char *name)
{
  return g_str_has_prefix(name, CALL_PREFIX);
}

gboolean wpl_range_is_xlas(const char *name)
{
  return g_str_has_prefix(name, THUNK_PREFIX) ||
         (g_str_has_prefix(name, "Xla") && strstr(name, ":#"));
}

/* From "jit__where,program_id=7#". */
static gboolean is_one_operation(const char *module)
{
  if (!g_str_has_prefix(module, "jit_"))
    return FALSE;
  module += strlen("jit");
  module += strspn(module, "_");
  g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(module, ",#"), module);
  return strstr(operations, word) != NULL;
}

WplJitCall wpl_jit_call_of(WplLinks *links, const WplFound *launch)
{
  WplReport *report = wpl_links_report(links);
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_links_ranges(links, wpl_lane_track(report, launch->ref.lane)->thread,
                   (WplSpan){launch->event.start, launch->event.end}, WPL_KIND_BIT(WPL_KIND_NVTX),
                   WPL_RANGES_OWN, ranges);
  WplJitCall call = {0};
  for (guint i = 0; i < ranges->len; i++) {
    const WplFound *range = &g_array_index(ranges, WplFound, i);
    const char *name = wpl_report_label(report, range->event.label)->name;
    if (wpl_range_is_jit_call(name))
      call = (WplJitCall){range->ref, range->event.label,
                          is_one_operation(name + strlen(CALL_PREFIX))};
    else if (call.function && g_str_has_prefix(name, THUNK_PREFIX))
      call.is_in_loop |= strstr(name, "hlo_op=while") != NULL;
  }
  return call;
}

char *wpl_jitted_function_of(WplReport *report, const WplEvent *work)
{
  g_autofree WplArgs *args = wpl_report_args(report, work->args);
  return g_strdup(wpl_args_text(args, "hlo_module", NULL));
}
