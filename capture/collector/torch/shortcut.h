/* Most operator calls are views and allocations within another operator, and PyTorch takes longer
 * to prepare one for an observer than to run it. Before each call it asks which observers there
 * are. The collector answers in its place: with none, or with one that wants no inputs, where it is
 * the only observer and has no use for more. */
#pragma once

#include <stdbool.h>

/* Whether the operator that is starting was given no inputs, because handing them over has made the
 * thread wait too long for Python's lock. */
bool wpl_torch_inputs_are_withheld(void);
/* For each operator's end. */
void wpl_torch_end_handing(void);

/* For an observer that has just been registered with `start`. Where PyTorch is not as expected this
 * does nothing, and the same is recorded at a higher cost. */
void wpl_torch_take_shortcut(void *library, void *start);
