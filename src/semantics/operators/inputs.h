/* An operator's inputs, read from the arguments that PyTorch's traces and our captures give it. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define WPL_MAX_TENSOR_RANK 8
#define WPL_MAX_SETTINGS 4

typedef enum {
  WPL_ELEMENT_UNKNOWN, /* also of what is no tensor */
  WPL_ELEMENT_BOOL,
  WPL_ELEMENT_INT8,
  WPL_ELEMENT_INT16,
  WPL_ELEMENT_INT32,
  WPL_ELEMENT_INT64,
  WPL_ELEMENT_FLOAT8,
  WPL_ELEMENT_FLOAT16,
  WPL_ELEMENT_BFLOAT16,
  WPL_ELEMENT_FLOAT32,
  WPL_ELEMENT_FLOAT64,
} WplElement;

/* In bytes; NAN for an unknown one. */
double wpl_element_size(WplElement element);

/* Counts are NAN where they are unknown. */
typedef struct {
  gboolean is_tensor; /* or a list of them. Where the trace has no types: whatever has a shape */
  gboolean is_list;
  WplElement element;
  size_t rank; /* 0 for a list, and beyond WPL_MAX_TENSOR_RANK */
  int64_t sizes[WPL_MAX_TENSOR_RANK], strides[WPL_MAX_TENSOR_RANK];
  gboolean has_strides; /* a capture leaves them out where all inputs are contiguous */
  double n_elements;
  double n_stored; /* fewer, for an expanded tensor */
  /* The value of an integer, a truth value or a short list of those, where the trace has it. */
  size_t n_settings;
  int64_t settings[WPL_MAX_SETTINGS];
} WplInput;

/* Each is NULL, or 0, where the trace lacks it. The first four are JSON arrays. */
typedef struct {
  const char *shapes, *types, *strides, *settings;
  const char *list_type; /* of a first input that is a list */
  int64_t list_elements;
} WplInputTexts;

/* Of WplInput. It is empty if the shapes are missing or malformed. */
GArray *wpl_inputs_parse(const WplInputTexts *texts);
