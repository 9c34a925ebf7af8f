/* What the places in the program that launch a loop's turns say about its steps. Kernels alone
 * can't tell a model's layers from a loop that calls one function, nor show where equal layers or
 * stages begin again. */
#pragma once

#include "semantics/steps/loop-private.h"

/* Corrects what wpl_loop_find() made of `items`. A trace without lines leaves it as it is. */
WplLoopResult wpl_loop_check_sites(WplReport *report, WplTrackId gpu, WplTrackId process,
                                   WplItems items, WplLoopResult result, WplLoop *loop);
