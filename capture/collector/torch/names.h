/* What an operator's name tells of how to record it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  WPL_TORCH_PLAIN,
  WPL_TORCH_VIEW,          /* gives a GPU no work */
  WPL_TORCH_ALLOCATION,    /* likewise, but may call CUDA */
  WPL_TORCH_VIEW_OR_COPY,  /* the copy is an operator of its own, within it */
  WPL_TORCH_WITH_SETTINGS, /* its integers and truth values change how much work it is */
  WPL_TORCH_OF_ENGINE,     /* a step of the backward pass */
  WPL_TORCH_COLLECTIVE,
  WPL_TORCH_ROLE_MASK = 7,
} WplTorchRole;

typedef struct {
  uint64_t hash;
  WplTorchRole role;
} WplTorchName;

WplTorchName wpl_torch_read_name(const char *name);

/* Of an operator of aten::, whose name is the first `length` bytes at `stem`. Plain, unless it may
 * be left out. */
WplTorchRole wpl_torch_aten_role(const char *stem, size_t length);

/* Most calls are of views and allocations, and most of those explain no GPU work. A view does if a
 * backward operator may lead back to it. */
static inline bool wpl_torch_is_left_out(WplTorchRole role, bool is_nested, bool may_have_backward)
{
  return (role == WPL_TORCH_VIEW && !may_have_backward) ||
         (role == WPL_TORCH_ALLOCATION && is_nested) ||
         (role == WPL_TORCH_VIEW_OR_COPY && is_nested && !may_have_backward);
}

static inline bool wpl_torch_has_inputs(WplTorchRole role)
{
  return role != WPL_TORCH_VIEW && role != WPL_TORCH_ALLOCATION;
}
