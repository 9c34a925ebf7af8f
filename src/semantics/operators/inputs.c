#include "semantics/operators/inputs.h"

#include <math.h>
#include <string.h>

#define MAX_INPUTS 32

double wpl_element_size(WplElement element)
{
  static const double sizes[] = {
      [WPL_ELEMENT_UNKNOWN] = NAN, [WPL_ELEMENT_BOOL] = 1,    [WPL_ELEMENT_INT8] = 1,
      [WPL_ELEMENT_INT16] = 2,     [WPL_ELEMENT_INT32] = 4,   [WPL_ELEMENT_INT64] = 8,
      [WPL_ELEMENT_FLOAT8] = 1,    [WPL_ELEMENT_FLOAT16] = 2, [WPL_ELEMENT_BFLOAT16] = 2,
      [WPL_ELEMENT_FLOAT32] = 4,   [WPL_ELEMENT_FLOAT64] = 8,
  };
  return sizes[element];
}

/* PyTorch takes these names from its compiler, and GCC and Clang differ. */
static WplElement element_named(const char *name)
{
  static const struct {
    const char *name;
    WplElement element;
  } names[] = {
      {"bool", WPL_ELEMENT_BOOL},          {"signed char", WPL_ELEMENT_INT8},
      {"unsigned char", WPL_ELEMENT_INT8}, {"short int", WPL_ELEMENT_INT16},
      {"short", WPL_ELEMENT_INT16},        {"int", WPL_ELEMENT_INT32},
      {"long int", WPL_ELEMENT_INT64},     {"long", WPL_ELEMENT_INT64},
      {"c10::Half", WPL_ELEMENT_FLOAT16},  {"c10::BFloat16", WPL_ELEMENT_BFLOAT16},
      {"float", WPL_ELEMENT_FLOAT32},      {"double", WPL_ELEMENT_FLOAT64},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (g_str_equal(name, names[i].name))
      return names[i].element;
  return g_str_has_prefix(name, "c10::Float8_") ? WPL_ELEMENT_FLOAT8 : WPL_ELEMENT_UNKNOWN;
}

static gboolean take(const char **text, const char *word)
{
  *text += strspn(*text, ", ");
  gboolean is_there = strncmp(*text, word, strlen(word)) == 0;
  *text += is_there ? strlen(word) : 0;
  return is_there;
}

static gboolean take_integer(const char **text, int64_t *value)
{
  if ((*value = take(text, "True")) || take(text, "False"))
    return TRUE;
  char *end;
  *value = g_ascii_strtoll(*text, &end, 10);
  gboolean is_whole = end != *text && strchr(",] ", *end);
  *text = end;
  return is_whole;
}

/* Reads on from within an array of sizes or strides, and keeps the first WPL_MAX_TENSOR_RANK. */
static gboolean take_sizes(const char **text, int64_t *sizes, size_t *count, double *product)
{
  *product = 1;
  for (*count = 0; !take(text, "]"); ++*count) {
    int64_t size;
    if (!take_integer(text, &size) || size < 0)
      return FALSE;
    if (*count < WPL_MAX_TENSOR_RANK)
      sizes[*count] = size;
    *product *= (double)size;
  }
  return TRUE;
}

/* A tensor's sizes, or those of each tensor in a list. */
static gboolean take_shape(const char **text, WplInput *input)
{
  if (!take(text, "["))
    return FALSE;
  while (take(text, "[")) {
    double n_elements;
    if (!take_sizes(text, input->sizes, &input->rank, &n_elements))
      return FALSE;
    input->is_list = TRUE;
    input->n_elements += n_elements;
  }
  if (input->is_list ? !take(text, "]")
                     : !take_sizes(text, input->sizes, &input->rank, &input->n_elements))
    return FALSE;
  input->is_tensor = input->is_list || input->rank > 0;
  if (input->is_list || input->rank > WPL_MAX_TENSOR_RANK)
    input->rank = 0;
  return TRUE;
}

/* The next string of an array, for the caller to free; NULL after the last. */
static char *take_string(const char **text)
{
  const char *end = take(text, "\"") ? strchr(*text, '"') : NULL;
  char *string = end ? g_strndup(*text, (size_t)(end - *text)) : NULL;
  *text = end ? end + 1 : "";
  return string;
}

static void read_type(WplInput *input, const char *type)
{
  input->element = element_named(type);
  input->is_tensor |= *type && !g_str_has_prefix(type, "Scalar");
  /* A long list has no shapes. */
  if (g_str_has_suffix(type, "List") && input->is_tensor && !input->is_list) {
    input->is_list = TRUE;
    input->n_elements = NAN;
  }
}

static void read_settings(WplInput *input, const char *text)
{
  gboolean is_list = take(&text, "[");
  size_t count = 0;
  while (*text && !(is_list && take(&text, "]")))
    if (count == WPL_MAX_SETTINGS || !take_integer(&text, &input->settings[count++]))
      return;
  input->n_settings = count;
}

static void read_strides(WplInput *input, const WplInput *strides)
{
  input->has_strides = input->rank > 0 && strides->rank == input->rank;
  for (size_t i = 0; input->has_strides && i < input->rank; i++) {
    input->strides[i] = strides->sizes[i];
    if (input->strides[i] == 0 && input->sizes[i] > 0)
      input->n_stored /= (double)input->sizes[i];
  }
}

static const char *enter(const char *array)
{
  return array && *array == '[' ? array + 1 : "";
}

GArray *wpl_inputs_parse(const WplInputTexts *texts)
{
  GArray *inputs = g_array_new(FALSE, FALSE, sizeof(WplInput));
  const char *shapes = enter(texts->shapes), *types = enter(texts->types),
             *strides = enter(texts->strides), *settings = enter(texts->settings);
  while (inputs->len < MAX_INPUTS && !take(&shapes, "]")) {
    WplInput input = {0}, its_strides = {0};
    if (!take_shape(&shapes, &input))
      return g_array_set_size(inputs, 0);
    g_autofree char *type = take_string(&types), *setting = take_string(&settings);
    if (type)
      read_type(&input, type);
    if (setting)
      read_settings(&input, setting);
    if (inputs->len == 0 && input.is_list && texts->list_type) {
      input.element = element_named(texts->list_type);
      input.n_elements = (double)MAX(texts->list_elements, 0);
    }
    input.n_stored = input.n_elements;
    if (take_shape(&strides, &its_strides))
      read_strides(&input, &its_strides);
    else
      strides = "";
    g_array_append_val(inputs, input);
  }
  return inputs;
}
