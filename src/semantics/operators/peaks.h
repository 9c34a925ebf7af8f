/* The most that a GPU can do, by its vendor's figures for dense work. */
#pragma once

#include "report/report.h"

typedef enum {
  /* On the general cores. PyTorch computes narrower elementwise work in float32. */
  WPL_ARITHMETIC_FP64_VECTOR,
  WPL_ARITHMETIC_FP32,
  /* On the tensor cores, where the GPU has them for the type */
  WPL_ARITHMETIC_FP64,
  WPL_ARITHMETIC_TF32,
  WPL_ARITHMETIC_FP16,
  WPL_ARITHMETIC_BF16,
  WPL_ARITHMETIC_FP8,
  WPL_ARITHMETIC_INT8,
  WPL_ARITHMETIC_UNKNOWN,
} WplArithmetic;

const char *wpl_arithmetic_name(WplArithmetic arithmetic); /* "tf32"; NULL for an unknown one */

/* For each second; NAN where it is unknown, or the GPU has no such arithmetic. */
typedef struct {
  double flops[WPL_ARITHMETIC_UNKNOWN + 1];
  double bytes;
} WplPeaks;

WplPeaks wpl_gpu_peaks(WplReport *report, WplTrackId gpu);
