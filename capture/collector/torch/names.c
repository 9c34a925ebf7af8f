#include "collector/torch/names.h"

#include "cpython/layout.h"
#include "wire/records.h"

#include <stdatomic.h>

#define ATEN "aten::"
#define ENGINE "autograd::engine::evaluate_function"
#define KNOWN_BITS 10

static const char *const views[] = {
    "as_strided",   "as_strided_",  "t",           "transpose",        "view",
    "_unsafe_view", "view_as",      "expand",      "select",           "slice",
    "narrow",       "permute",      "squeeze",     "unsqueeze",        "alias",
    "detach",       "chunk",        "split",       "unbind",           "_reshape_alias",
    "result_type",  "resolve_conj", "resolve_neg", "split_with_sizes",
};
static const char *const allocations[] = {"empty", "empty_strided", "empty_like", "resize_"};
static const char *const views_or_copies[] = {"reshape"};

static bool is_among(const char *const *stems, size_t count, const char *stem, size_t length)
{
  for (size_t i = 0; i < count; i++)
    if (strlen(stems[i]) == length && memcmp(stems[i], stem, length) == 0)
      return true;
  return false;
}

WplTorchRole wpl_torch_aten_role(const char *stem, size_t length)
{
#define IS_AMONG(stems) is_among(stems, WPL_COUNT_OF(stems), stem, length)
  return IS_AMONG(views)             ? WPL_TORCH_VIEW
         : IS_AMONG(allocations)     ? WPL_TORCH_ALLOCATION
         : IS_AMONG(views_or_copies) ? WPL_TORCH_VIEW_OR_COPY
                                     : WPL_TORCH_PLAIN;
#undef IS_AMONG
}

__attribute__((cold)) static WplTorchRole find_role(const char *name)
{
  if (strncmp(name, ENGINE, strlen(ENGINE)) == 0)
    return WPL_TORCH_OF_ENGINE;
  if (strcmp(name, "record_param_comms") == 0)
    return WPL_TORCH_COLLECTIVE;
  /* Other operators' scalars change no count, and many differ in each call. */
  if (strstr(name, "conv") || strstr(name, "attn") || strstr(name, "attention"))
    return WPL_TORCH_WITH_SETTINGS;
  /* Autograd marks its own part of aten::detach. */
  if (strcmp(name, "detach") == 0)
    return WPL_TORCH_VIEW;
  return strncmp(name, ATEN, strlen(ATEN)) == 0
             ? wpl_torch_aten_role(name + strlen(ATEN), strlen(name) - strlen(ATEN))
             : WPL_TORCH_PLAIN;
}

static uint64_t hash_text(const char *text)
{
  size_t length = strlen(text);
  uint64_t hash = wpl_python_mix(1, length);
  if (length < sizeof hash) {
    for (size_t i = 0; i < length; i++)
      hash = wpl_python_mix(hash, (unsigned char)text[i]);
    return hash;
  }
  for (size_t i = 0; i + sizeof hash < length; i += sizeof hash)
    hash = wpl_python_mix(hash, wpl_python_word(text + i));
  return wpl_python_mix(hash, wpl_python_word(text + length - sizeof hash));
}

WplTorchName wpl_torch_read_name(const char *name)
{
  /* Each is a name's hash, with the role in its lowest bits. */
  static _Atomic uint64_t known[1 << KNOWN_BITS];
  uint64_t hash = hash_text(name) & ~(uint64_t)WPL_TORCH_ROLE_MASK;
  _Atomic uint64_t *entry = &known[hash >> (64 - KNOWN_BITS)];
  uint64_t found = atomic_load_explicit(entry, memory_order_relaxed);
  if ((found ^ hash) > WPL_TORCH_ROLE_MASK) {
    found = hash | find_role(name);
    atomic_store_explicit(entry, found, memory_order_relaxed);
  }
  return (WplTorchName){hash, found & WPL_TORCH_ROLE_MASK};
}
