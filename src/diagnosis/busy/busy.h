/* Why a busy GPU is slow: work that it need not do, or does in a slow way. docs/busy-gpu.md has the
 * rules and the estimates.
 *
 * The rules read a census of the sampled replays' GPU work. Each says how long some of that work
 * would take after its fix, and the replay turns that into a gain. */
#pragma once

#include "diagnosis/rules/rules.h"

#define WPL_DEVICE_COPIES "device-copies"

WplRuleFunc wpl_rule_busy_gpu;
