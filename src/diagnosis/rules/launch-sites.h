/* Where in the program launches come from, as far as that decides the advice about them. */
#pragma once

#include "diagnosis/rules/rules.h"
#include "semantics/operators/kernel-traits.h"

/* A step with fewer launches may be one turn of a loop that need not be. */
#define WPL_FEW_LAUNCHES 16

typedef struct {
  uint32_t item, work;
  double weight; /* 0 if it is only replayed along */
  int64_t ns;    /* of its work */
} WplLaunch;

/* Takes out the launches that the fixes remove, and shortens those that they shorten. `launches`
 * are by item and work. Returns whether any changed. */
gboolean wpl_launches_apply_fixes(GArray *launches, GArray *const *fixes, size_t n_fixes);

/* The launches of one kernel from one stack and module, if there are many in a step. Layers that
 * share their code differ in their modules. */
typedef struct {
  GArray *launches;        /* of WplLaunch */
  const WplCodeLine *line; /* that has most of them; with NULL, there is no such loop */
  double share;            /* of the launches that have a line */
} WplLaunchLoop;

/* `launches` are of WplLaunch, by item and time. */
WplLaunchLoop wpl_launches_find_loop(const WplInquiry *inquiry, const GArray *launches);

static inline void wpl_launch_loop_clear(WplLaunchLoop *loop)
{
  g_array_unref(loop->launches);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplLaunchLoop, wpl_launch_loop_clear)

/* Those that a good part of the launches come through. */
WplPackages wpl_launches_packages(const WplInquiry *inquiry, const GArray *launches);

/* Which of JAX's jitted functions make the launches. */
typedef enum {
  WPL_JITTING_UNKNOWN,
  WPL_JITTING_ONE,
  WPL_JITTING_SEVERAL,
  WPL_JITTING_LOOP, /* mostly a loop within one */
} WplJitting;

WplJitting wpl_launches_jitting(const WplInquiry *inquiry, const GArray *launches);
