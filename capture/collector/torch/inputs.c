/* The shapes, types and settings of an operator's inputs. */
#include "collector/torch/torch.h"
#include "cpython/layout.h"

/* As in PyTorch's profiler. */
#define MAX_LIST_LENGTH 30
#define MAX_SETTINGS 4 /* in one list */
#define MAX_SETTING_LENGTH sizeof "-9223372036854775808"

static void add_mark(WplArguments *arguments, WplArgumentType type, const char *key)
{
  wpl_arguments_add(arguments, type, key, 0);
}

static bool is_scalar(const WplTorchValue *value)
{
  return value->tag >= WPL_TORCH_TAG_DOUBLE && value->tag <= wpl_torch.tag_last_scalar;
}

/* Empty for anything but a list of tensors. */
static WplTorchValues tensors_of(const WplTorchValue *value)
{
  if (value->tag != wpl_torch.tag_list)
    return (WplTorchValues){0};
  WplTorchValues list = wpl_torch_list_items(value);
  for (size_t i = 0; i < list.count && i < MAX_LIST_LENGTH; i++)
    if (list.items[i].tag != WPL_TORCH_TAG_TENSOR)
      return (WplTorchValues){0};
  return list;
}

static void add_shape(WplArguments *arguments, const WplTorchValue *value)
{
  add_mark(arguments, WPL_ARGUMENT_LIST, "");
  if (value->tag == WPL_TORCH_TAG_TENSOR) {
    WplTorchTensor tensor = wpl_torch_read_tensor(value->object);
    for (size_t i = 0; i < tensor.rank; i++)
      wpl_arguments_add_number(arguments, WPL_ARGUMENT_SIGNED, "", tensor.sizes[i]);
  } else {
    WplTorchValues list = tensors_of(value);
    for (size_t i = 0; i < list.count && list.count <= MAX_LIST_LENGTH; i++)
      add_shape(arguments, &list.items[i]);
  }
  add_mark(arguments, WPL_ARGUMENT_END, "");
}

static const char *kind_of(const WplTorchValue *value)
{
  if (value->tag != wpl_torch.tag_list)
    return is_scalar(value) ? "Scalar" : "";
  if (tensors_of(value).count > 0)
    return "TensorList";
  WplTorchValues list = wpl_torch_list_items(value);
  bool has_scalars = list.count == 0 || (list.count <= MAX_LIST_LENGTH && is_scalar(list.items));
  return has_scalars ? "ScalarList" : "";
}

void wpl_torch_add_type(WplArguments *arguments, const char *key, const WplTorchType *type)
{
  size_t length;
  const char *name = wpl_torch_type_name(type, &length);
  char *text = wpl_arguments_add(arguments, WPL_ARGUMENT_TEXT, key, length + 1);
  if (text)
    *(char *)mempcpy(text, name, length) = '\0';
}

static WplTorchTensor tensor_of(const WplTorchValue *value)
{
  return value->tag == WPL_TORCH_TAG_TENSOR ? wpl_torch_read_tensor(value->object)
                                            : (WplTorchTensor){0};
}

static void add_type(WplArguments *arguments, const char *key, const WplTorchValue *value)
{
  const WplTorchType *type = tensor_of(value).type;
  if (type)
    wpl_torch_add_type(arguments, key, type);
  else
    wpl_arguments_add_text(arguments, key, kind_of(value));
}

WplTorchCollective wpl_torch_read_collective(WplTorchValues inputs)
{
  enum {
    TENSORS,
    FIRST_RANK = 7,
    STRIDE,
    N_RANKS
  };
  const WplTorchValue *items = inputs.items;
  for (size_t i = FIRST_RANK; i <= N_RANKS; i++)
    if (i >= inputs.count || items[i].tag != WPL_TORCH_TAG_INT)
      return (WplTorchCollective){0};
  WplTorchValues list = tensors_of(&items[TENSORS]);
  const WplTorchType *type = tensor_of(list.count ? list.items : &items[TENSORS]).type;
  for (size_t i = 1; type && i < list.count; i++)
    type = tensor_of(&list.items[i]).type == type ? type : NULL;
  return (WplTorchCollective){type, (int32_t)items[FIRST_RANK].integer,
                              (int32_t)items[STRIDE].integer, (int32_t)items[N_RANKS].integer};
}

static bool is_contiguous(WplTorchTensor tensor)
{
  uint64_t stride = 1;
  for (size_t i = tensor.rank; tensor.n_elements > 0 && i-- > 0; stride *= tensor.sizes[i])
    if (tensor.sizes[i] > 1 && (uint64_t)tensor.strides[i] != stride)
      return false;
  return true;
}

static void add_strides(WplArguments *arguments, WplTorchValues inputs)
{
  size_t n_contiguous = 0;
  while (n_contiguous < inputs.count && is_contiguous(tensor_of(&inputs.items[n_contiguous])))
    n_contiguous++;
  if (n_contiguous == inputs.count)
    return;
  add_mark(arguments, WPL_ARGUMENT_LIST, "Input Strides");
  for (size_t i = 0; i < inputs.count; i++) {
    WplTorchTensor tensor = tensor_of(&inputs.items[i]);
    add_mark(arguments, WPL_ARGUMENT_LIST, "");
    for (size_t j = 0; j < tensor.rank; j++)
      wpl_arguments_add_number(arguments, WPL_ARGUMENT_SIGNED, "", tensor.strides[j]);
    add_mark(arguments, WPL_ARGUMENT_END, "");
  }
  add_mark(arguments, WPL_ARGUMENT_END, "");
}

/* A list has no type in `Input type`, and a long one no shapes. */
static void add_list_totals(WplArguments *arguments, const WplTorchValue *value)
{
  WplTorchValues list = tensors_of(value);
  if (list.count == 0)
    return;
  const WplTorchType *type = tensor_of(list.items).type;
  uint64_t n_elements = 0;
  for (size_t i = 0; i < list.count; i++) {
    WplTorchTensor tensor = tensor_of(&list.items[i]);
    if (!type || tensor.type != type || tensor.n_elements < 0)
      return;
    n_elements += tensor.n_elements;
  }
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, "List elements", n_elements);
  add_type(arguments, "List type", list.items);
}

/* Writes an integer or a truth value. NULL for any other value. */
static char *write_setting(char *out, const WplTorchValue *value)
{
  if (value->tag == wpl_torch.tag_last_scalar)
    return stpcpy(out, (uint8_t)value->integer ? "True" : "False");
  if (value->tag != WPL_TORCH_TAG_INT)
    return NULL;
  char digits[MAX_SETTING_LENGTH], *first = digits + sizeof digits;
  uint64_t rest = value->integer < 0 ? -(uint64_t)value->integer : (uint64_t)value->integer;
  do
    *--first = (char)('0' + rest % 10);
  while (rest /= 10);
  if (value->integer < 0)
    *--first = '-';
  return mempcpy(out, first, digits + sizeof digits - first);
}

static char *write_settings(char *out, WplTorchValues list)
{
  if (list.count > MAX_SETTINGS)
    return NULL;
  *out++ = '[';
  for (size_t i = 0; out && i < list.count; i++)
    out = write_setting(i > 0 ? stpcpy(out, ", ") : out, &list.items[i]);
  return out ? stpcpy(out, "]") : NULL;
}

static void add_settings(WplArguments *arguments, WplTorchValues inputs)
{
  add_mark(arguments, WPL_ARGUMENT_LIST, "Concrete Inputs");
  for (size_t i = 0; i < inputs.count; i++) {
    const WplTorchValue *value = &inputs.items[i];
    char text[MAX_SETTINGS * (MAX_SETTING_LENGTH + sizeof ", ")];
    char *end = value->tag == wpl_torch.tag_list ? write_settings(text, wpl_torch_list_items(value))
                                                 : write_setting(text, value);
    *(end ? end : text) = '\0';
    wpl_arguments_add_text(arguments, "", text);
  }
  add_mark(arguments, WPL_ARGUMENT_END, "");
}

void wpl_torch_add_inputs(WplArguments *arguments, WplTorchValues inputs, bool with_settings)
{
  if (inputs.count == 0)
    return;
  WplArguments longer = *arguments;
  add_mark(&longer, WPL_ARGUMENT_LIST, "Input Dims");
  for (size_t i = 0; i < inputs.count && !longer.is_cut; i++)
    add_shape(&longer, &inputs.items[i]);
  add_mark(&longer, WPL_ARGUMENT_END, "");
  add_mark(&longer, WPL_ARGUMENT_LIST, "Input type");
  for (size_t i = 0; i < inputs.count && !longer.is_cut; i++)
    add_type(&longer, "", &inputs.items[i]);
  add_mark(&longer, WPL_ARGUMENT_END, "");
  if (longer.is_cut)
    return;
  *arguments = longer;
  add_list_totals(&longer, inputs.items);
  add_strides(&longer, inputs);
  if (with_settings)
    add_settings(&longer, inputs);
  if (!longer.is_cut)
    *arguments = longer;
}

static uint64_t hash_item(uint64_t hash, const WplTorchValue *value, bool with_settings)
{
  if (value->tag != WPL_TORCH_TAG_TENSOR) {
    hash = wpl_python_mix(hash, value->tag);
    if (with_settings && value->tag == wpl_torch.tag_last_scalar)
      return wpl_python_mix(hash, (uint8_t)value->integer);
    return with_settings && value->tag == WPL_TORCH_TAG_INT ? wpl_python_mix(hash, value->integer)
                                                            : hash;
  }
  WplTorchTensor tensor = wpl_torch_read_tensor(value->object);
  hash = wpl_python_mix(wpl_python_mix(hash, (uintptr_t)tensor.type), tensor.n_elements);
  for (size_t i = 0; i < tensor.rank; i++)
    hash = wpl_python_mix(hash, wpl_python_mix(1, tensor.sizes[i]) + tensor.strides[i]);
  return hash;
}

uint64_t wpl_torch_hash_inputs(uint64_t hash, WplTorchValues inputs, bool with_settings)
{
  for (size_t i = 0; i < inputs.count; i++) {
    hash = hash_item(hash, &inputs.items[i], with_settings);
    if (inputs.items[i].tag != wpl_torch.tag_list)
      continue;
    WplTorchValues list = wpl_torch_list_items(&inputs.items[i]);
    hash = wpl_python_mix(hash, list.count);
    /* Only the first input has totals. */
    bool is_read_whole = i == 0 && list.count > 0 && list.items->tag == WPL_TORCH_TAG_TENSOR;
    for (size_t k = 0; k < list.count && (k < MAX_LIST_LENGTH || is_read_whole); k++)
      hash = hash_item(hash, &list.items[k], with_settings);
  }
  return hash;
}
