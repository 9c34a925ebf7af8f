/* PyTorch's operators, with their inputs and their modules. It is all done beneath Python, where
 * neither the program nor its compiler can see it. */
#pragma once

#include "collector/event.h"
#include "collector/torch/interpreter.h"
#include "collector/torch/library.h"

/* Begins to record. wpl_torch_check() must have passed for `library`. */
void wpl_torch_observe_operators(void *library);

bool wpl_torch_is_observed(void);
/* Whether one that starts now is recorded, and whether the thread is in one that is. */
bool wpl_torch_wants_operators(void);
bool wpl_torch_is_in_operator(void);

/* The operator whose backward pass the thread is in, as in a WplGraphNodeRecord; or 0. */
uint64_t wpl_torch_forward_operator(void);

/* What PyTorch says of the communication that the thread is starting. All zeros outside of any. */
typedef struct {
  const WplTorchType *type;            /* of the elements; nullable */
  int32_t first_rank, stride, n_ranks; /* of the process group. The stride is -1 if it has none */
} WplTorchCollective;

WplTorchCollective wpl_torch_collective(void);
/* From the inputs of `record_param_comms`. */
WplTorchCollective wpl_torch_read_collective(WplTorchValues inputs);

void wpl_torch_add_type(WplArguments *arguments, const char *key, const WplTorchType *type);

/* A span on the thread's track of operators that may end on any thread. Returns its key, for
 * wpl_torch_close_range(). */
uint64_t wpl_torch_open_range(const char *name);
void wpl_torch_close_range(uint64_t key);

/* Adds `Input Dims` and `Input type`, as PyTorch's traces have them; neither if they don't fit.
 * After them comes what else it takes to count the operator's work. */
void wpl_torch_add_inputs(WplArguments *arguments, WplTorchValues inputs, bool with_settings);
/* Mixes into `hash` all that decides what wpl_torch_add_inputs() adds. */
uint64_t wpl_torch_hash_inputs(uint64_t hash, WplTorchValues inputs, bool with_settings);

/* Adds `module`, if the thread is within a call of one; or else, with `or_method`, within another
 * method of a model, such as `generate`. */
void wpl_torch_add_module(WplArguments *arguments, const WplCalledModules *called, bool or_method);
