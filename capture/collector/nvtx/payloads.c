/* Turns a payload's bytes into arguments, by its schema. Neither is trusted. What can't be read is
 * left out, and the report says so. */
#include "collector/nvtx/schemas.h"
#include "collector/utf8.h"

#define MAX_DEPTH 8
#define MAX_PAYLOADS 256
/* Bounds the work for one event, whatever its schemas say. */
#define MAX_STEPS 16384
#define MAX_COUNTED 65536
#define NO_OFFSET UINT32_MAX
#define ELLIPSIS "…"
/* What a long text leaves of the arguments for the values after it. */
#define ROOM_AFTER_TEXT 256
#define BARE_KEY "payload"

#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name

/* Bytes that a value may be read from. */
typedef struct {
  uintptr_t start;
  size_t size;
} Bytes;

typedef struct {
  WplNvtxAnnotation *annotation;
  WplArguments *arguments;
  char *message;
  const WplNvtxPayloads *payloads;
  uintptr_t base; /* of the payload that is being read */
  WplMemory memory;
  int depth, steps;
  bool has_cut_text;
} Reader;

/* A struct whose members have been found. */
typedef struct {
  const WplNvtxSchema *schema;
  Bytes bytes;
  size_t n_placed;
  uint32_t offsets[WPL_NVTX_MAX_FIELDS];
} Layout;

static bool add_value(Reader *reader, const char *key, uint64_t type_id, Bytes bytes);

static Bytes skip(Bytes bytes, uint64_t count)
{
  return count <= bytes.size ? (Bytes){bytes.start + count, bytes.size - count} : (Bytes){0};
}

static bool read_bytes(Reader *reader, void *out, Bytes bytes, size_t size)
{
  return size <= bytes.size && wpl_memory_read(&reader->memory, out, bytes.start, size);
}

static const WplNvtxSchema *find_type(const Reader *reader, uint64_t id)
{
  return wpl_nvtx_schema(reader->annotation->domain, id);
}

static uint64_t extend_sign(uint64_t bits, size_t size)
{
  uint64_t sign = UINT64_C(1) << (8 * size - 1);
  return (bits ^ sign) - sign;
}

static bool read_integer(Reader *reader, const WplNvtxSchema *type, Bytes bytes, uint64_t *value)
{
  *value = 0;
  bool is_integer = type->shape == WPL_NVTX_SIGNED || type->shape == WPL_NVTX_UNSIGNED ||
                    type->shape == WPL_NVTX_ENUM;
  if (!is_integer || !read_bytes(reader, value, bytes, type->size))
    return false;
  if (type->shape == WPL_NVTX_SIGNED)
    *value = extend_sign(*value, type->size);
  return true;
}

uint64_t wpl_nvtx_widen(uint32_t bits, int exponent_bits, int fraction_bits)
{
  const int wide_fraction_bits = 52, wide_bias = 1023, wide_top = 2047;
  uint64_t sign = (uint64_t)(bits >> (exponent_bits + fraction_bits)) << 63;
  int top = (1 << exponent_bits) - 1, exponent = (int)(bits >> fraction_bits) & top;
  uint64_t one = UINT64_C(1) << fraction_bits, fraction = bits & (one - 1);
  if (exponent == 0 && fraction == 0)
    return sign;
  if (exponent == 0)
    for (exponent = 1; fraction < one; exponent--)
      fraction *= 2;
  exponent = exponent == top ? wide_top : exponent - top / 2 + wide_bias;
  return sign | (uint64_t)exponent << wide_fraction_bits |
         (fraction & (one - 1)) << (wide_fraction_bits - fraction_bits);
}

static bool add_float(Reader *reader, const char *key, uint64_t type_id, Bytes bytes)
{
  union {
    long double longest;
    double real;
    uint64_t bits;
  } value = {.bits = 0};
  size_t size = find_type(reader, type_id)->size;
  if (!read_bytes(reader, &value, bytes, size))
    return false;
  if (type_id == NVTX_PAYLOAD_ENTRY_TYPE_BF16)
    value.bits = wpl_nvtx_widen(value.bits, 8, 7);
  else if (type_id == NVTX_PAYLOAD_ENTRY_TYPE_FLOAT16)
    value.bits = wpl_nvtx_widen(value.bits, 5, 10);
  else if (size == sizeof(float))
    value.bits = wpl_nvtx_widen(value.bits, 8, 23);
  else if (size > sizeof(double))
    value.real = (double)value.longest;
  wpl_arguments_add_number(reader->arguments, WPL_ARGUMENT_REAL, key, value.bits);
  return true;
}

static bool add_hexadecimal(Reader *reader, const char *key, Bytes bytes, size_t size)
{
  static const char digits[] = "0123456789abcdef";
  size_t n_shown = size < WPL_NVTX_MAX_TEXT / 2 ? size : WPL_NVTX_MAX_TEXT / 2;
  size_t size_before = reader->arguments->size;
  char *text = wpl_arguments_add(reader->arguments, WPL_ARGUMENT_TEXT, key, 2 * n_shown + 1);
  if (!text || !read_bytes(reader, text, bytes, n_shown)) {
    reader->arguments->size = size_before;
    return false;
  }
  text[2 * n_shown] = '\0';
  for (size_t i = n_shown; i-- > 0;) {
    unsigned char byte = text[i];
    text[2 * i] = digits[byte / 16];
    text[2 * i + 1] = digits[byte % 16];
  }
  return n_shown == size;
}

/* Makes `text` at most `size` bytes with its NUL, and shows that it goes on. */
static void cut_text(Reader *reader, char *text, size_t size)
{
  size_t length = strnlen(text, size - sizeof ELLIPSIS);
  while (length > 0 && (text[length] & 0xc0) == 0x80)
    length--;
  memcpy(text + length, ELLIPSIS, sizeof ELLIPSIS);
  reader->has_cut_text = true;
}

/* Takes up to `limit` characters. A NULL `key` makes them the message. */
static __attribute__((noinline)) bool add_string(Reader *reader, const char *key, Bytes bytes,
                                                 size_t width, size_t limit)
{
  char own[WPL_NVTX_MAX_TEXT], *text = key ? own : reader->message;
  limit = limit < bytes.size / width ? limit : bytes.size / width;
  size_t length = wpl_memory_count(&reader->memory, bytes.start, width,
                                   limit < sizeof own ? limit : sizeof own);
  if (length == SIZE_MAX || bytes.start == 0)
    return false;
  size_t n_kept = length < sizeof own ? length : sizeof own - 1;
  if (width == 1)
    *(char *)mempcpy(text, (const void *)bytes.start, n_kept) = '\0';
  else
    wpl_utf8_from_code_points(text, sizeof own, (const void *)bytes.start, n_kept, width);
  if (n_kept < length)
    cut_text(reader, text, sizeof own);
  size_t room = reader->arguments->capacity - reader->arguments->size;
  if (key && strlen(text) > room / 2 && strlen(text) + ROOM_AFTER_TEXT > room &&
      room / 2 > sizeof ELLIPSIS)
    cut_text(reader, text, room / 2);
  if (key)
    wpl_arguments_add_text(reader->arguments, key, text);
  else
    reader->annotation->message = text;
  return true;
}

static bool add_registered_string(Reader *reader, const char *key, Bytes bytes)
{
  const WplNvtxText *handle;
  WplNvtxText head;
  if (!read_bytes(reader, (void *)&handle, bytes, sizeof(void *)))
    return false;
  if (!handle)
    return true;
  if (!wpl_memory_read(&reader->memory, &head, (uintptr_t)handle, offsetof(WplNvtxText, text)) ||
      head.self != handle)
    return false;
  return add_string(reader, key, (Bytes){(uintptr_t)handle->text, SIZE_MAX}, 1, SIZE_MAX);
}

static bool has_bits(uint64_t value, const WplNvtxField *flag)
{
  return flag->flags && flag->detail && (value & flag->detail) == flag->detail;
}

/* By its name, as "Read|Write" if it is made of flags, or else as a number. */
static void add_enum(Reader *reader, const char *key, const WplNvtxSchema *type, uint64_t value)
{
  const WplNvtxField *end = type->fields + type->n_fields;
  uint64_t named_bits = 0;
  size_t size = 0;
  for (const WplNvtxField *each = type->fields; each < end; each++) {
    if (each->detail == value) {
      wpl_arguments_add_text(reader->arguments, key, each->name);
      return;
    }
    if (has_bits(value, each)) {
      named_bits |= each->detail;
      size += strlen(each->name) + 1;
    }
  }
  if (size == 0 || named_bits != value) {
    wpl_arguments_add_number(reader->arguments, WPL_ARGUMENT_SIGNED, key,
                             extend_sign(value, type->size));
    return;
  }
  char *next = wpl_arguments_add(reader->arguments, WPL_ARGUMENT_TEXT, key, size);
  if (!next)
    return;
  for (const WplNvtxField *each = type->fields; each < end; each++) {
    if (has_bits(value, each)) {
      next = stpcpy(next, each->name);
      *next++ = '|';
    }
  }
  next[-1] = '\0';
}

static bool add_integer(Reader *reader, const char *key, uint64_t type_id, Bytes bytes)
{
  const WplNvtxSchema *type = find_type(reader, type_id);
  uint64_t value;
  if (!read_integer(reader, type, bytes, &value))
    return false;
  if (type_id == NVTX_PAYLOAD_ENTRY_TYPE_COLOR_ARGB)
    reader->annotation->color = value;
  else if (type_id == NVTX_PAYLOAD_ENTRY_TYPE_CATEGORY)
    reader->annotation->category = value;
  else if (type->shape == WPL_NVTX_ENUM)
    add_enum(reader, key, type, value);
  else
    wpl_arguments_add_number(
        reader->arguments,
        type->shape == WPL_NVTX_SIGNED ? WPL_ARGUMENT_SIGNED : WPL_ARGUMENT_UNSIGNED, key, value);
  return true;
}

static bool read_payload(Reader *reader, uint64_t index, nvtxPayloadData_t *payload)
{
  return index < reader->payloads->count &&
         wpl_memory_read(&reader->memory, payload,
                         (uintptr_t)reader->payloads->items + index * sizeof *payload,
                         sizeof *payload);
}

static Bytes bytes_of(const nvtxPayloadData_t *payload)
{
  return (Bytes){(uintptr_t)payload->payload, payload->size};
}

/* The value of a member that gives a length, or selects from a union. */
static bool read_member(Reader *reader, const Layout *layout, uint64_t index, uint64_t *value)
{
  if (index >= layout->n_placed || layout->offsets[index] == NO_OFFSET)
    return false;
  const WplNvtxField *field = &layout->schema->fields[index];
  return !(field->flags & (WPL_NVTX_ARRAY | WPL_NVTX_INDIRECT)) &&
         read_integer(reader, find_type(reader, field->type),
                      skip(layout->bytes, layout->offsets[index]), value);
}

static bool read_length_payload(Reader *reader, uint64_t index, uint64_t *length)
{
  nvtxPayloadData_t payload;
  if (!read_payload(reader, index, &payload))
    return false;
  const WplNvtxSchema *type = find_type(reader, payload.schemaId);
  if (type->shape == WPL_NVTX_STRUCT && type->n_fields == 1 && !type->fields->flags)
    type = find_type(reader, type->fields->type);
  return read_integer(reader, type, bytes_of(&payload), length);
}

/* The number of items in an array that starts at `bytes`, without any that ends it. */
static bool read_length(Reader *reader, const Layout *layout, const WplNvtxField *field,
                        Bytes bytes, uint64_t *length)
{
  size_t width = find_type(reader, field->type)->size;
  switch (field->flags & WPL_NVTX_ARRAY) {
  case FLAG(ARRAY_FIXED_SIZE):
    *length = field->detail;
    return true;
  case FLAG(ARRAY_LENGTH_INDEX):
    return read_member(reader, layout, field->detail, length);
  case FLAG(ARRAY_LENGTH_PAYLOAD_INDEX):
    return read_length_payload(reader, field->detail, length);
  case FLAG(ARRAY_ZERO_TERMINATED):
    if (width == 0 || width > MAX_COUNTED)
      return false;
    *length = wpl_memory_count(&reader->memory, bytes.start, width,
                               (bytes.size < MAX_COUNTED ? bytes.size : MAX_COUNTED) / width);
    reader->steps += *length == SIZE_MAX ? 0 : (int)(*length * width / 64);
    return *length < MAX_COUNTED / width;
  default:
    return false;
  }
}

/* A pointer is followed to a string, to another payload of the event, or where the schema asks for
 * a copy. Anything else may be managed memory, which a read would move. */
static Bytes follow_pointer(Reader *reader, const WplNvtxField *field, uintptr_t address)
{
  if (field->flags & FLAG(DEEP_COPY) || find_type(reader, field->type)->shape == WPL_NVTX_STRING)
    return (Bytes){address, UINTPTR_MAX - address};
  nvtxPayloadData_t payload;
  for (size_t i = 0; i < MAX_PAYLOADS && read_payload(reader, i, &payload); i++)
    if (payload.size != SIZE_MAX && address - (uintptr_t)payload.payload < payload.size)
      return skip(bytes_of(&payload), address - (uintptr_t)payload.payload);
  return (Bytes){0};
}

static bool add_array(Reader *reader, const char *key, uint64_t type_id, Bytes bytes,
                      uint64_t length)
{
  const WplNvtxSchema *type = find_type(reader, type_id);
  if (type->shape == WPL_NVTX_STRING || type_id == NVTX_PAYLOAD_ENTRY_TYPE_CHAR)
    return add_string(reader, key, bytes, type->size, length);
  if (type_id == NVTX_PAYLOAD_ENTRY_TYPE_BYTE)
    return add_hexadecimal(reader, key, bytes, length);
  bool is_whole = type->size > 0;
  wpl_arguments_add(reader->arguments, WPL_ARGUMENT_LIST, key, 0);
  for (; length > 0 && is_whole; length--, bytes = skip(bytes, type->size))
    is_whole = add_value(reader, "", type_id, bytes);
  wpl_arguments_add(reader->arguments, WPL_ARGUMENT_END, "", 0);
  return is_whole;
}

static bool add_members(Reader *reader, const WplNvtxSchema *schema, Bytes bytes,
                        uint64_t selected);

static bool add_object(Reader *reader, const char *key, const WplNvtxSchema *schema, Bytes bytes,
                       uint64_t selected)
{
  if (reader->depth >= MAX_DEPTH)
    return false;
  reader->depth++;
  wpl_arguments_add(reader->arguments, WPL_ARGUMENT_OBJECT, key, 0);
  bool is_whole = add_members(reader, schema, bytes, selected);
  wpl_arguments_add(reader->arguments, WPL_ARGUMENT_END, "", 0);
  reader->depth--;
  return is_whole;
}

static bool add_member(Reader *reader, const Layout *layout, size_t index)
{
  const WplNvtxField *field = &layout->schema->fields[index];
  const WplNvtxSchema *type = find_type(reader, field->type);
  /* The two bits hold a number, of which one value means "message". */
  bool is_message =
      (field->flags & (FLAG(EVENT_MESSAGE) | FLAG(TIMESTAMP))) == FLAG(EVENT_MESSAGE) &&
      (type->shape == WPL_NVTX_STRING || type->shape == WPL_NVTX_HANDLE);
  const char *key = is_message ? NULL : field->name;
  if (field->flags & FLAG(HIDE) && !is_message)
    return true;
  if (layout->offsets[index] == NO_OFFSET)
    return false;

  Bytes bytes = skip(layout->bytes, layout->offsets[index]);
  uint64_t number;
  if (field->flags & WPL_NVTX_INDIRECT) {
    if (!read_bytes(reader, &number, bytes, sizeof number))
      return false;
    if (field->flags & FLAG(OFFSET_FROM_BASE))
      number += reader->base;
    else if (field->flags & FLAG(OFFSET_FROM_HERE))
      number += bytes.start + sizeof number;
    if (number == 0)
      return true;
    bytes = follow_pointer(reader, field, number);
    if (bytes.start == 0) {
      wpl_arguments_add_number(reader->arguments, WPL_ARGUMENT_UNSIGNED, field->name, number);
      return true;
    }
  }
  if (field->flags & WPL_NVTX_ARRAY)
    return read_length(reader, layout, field, bytes, &number) &&
           add_array(reader, type->shape == WPL_NVTX_STRING ? key : field->name, field->type, bytes,
                     number);
  if (type->shape == WPL_NVTX_UNION)
    return add_object(reader, field->name, type, bytes,
                      read_member(reader, layout, field->detail, &number) ? number : UINT64_MAX);
  return type->shape == WPL_NVTX_HANDLE ? add_registered_string(reader, key, bytes)
                                        : add_value(reader, field->name, field->type, bytes);
}

/* Where a member ends; NO_OFFSET or more if that can't be known. */
static uint64_t find_end(Reader *reader, const Layout *layout, const WplNvtxField *field,
                         const WplNvtxSchema *type, uint32_t offset)
{
  uint64_t size = wpl_nvtx_field_size(field, type), length;
  if (size > 0)
    return size < NO_OFFSET ? offset + size : NO_OFFSET;
  if (type->size == 0 ||
      !read_length(reader, layout, field, skip(layout->bytes, offset), &length) ||
      length >= NO_OFFSET)
    return NO_OFFSET;
  length += (field->flags & WPL_NVTX_ARRAY) == FLAG(ARRAY_ZERO_TERMINATED);
  return offset + length * type->size;
}

/* Of a union, only the member `selected` is added, unless the union has a selector of its own. */
static bool add_members(Reader *reader, const WplNvtxSchema *schema, Bytes bytes, uint64_t selected)
{
  Layout layout;
  layout.schema = schema;
  layout.bytes = bytes;
  layout.n_placed = 0;
  uint64_t end = 0;
  for (size_t i = 0; i < schema->n_fields; i++) {
    if (++reader->steps > MAX_STEPS)
      return false;
    const WplNvtxField *field = &schema->fields[i];
    const WplNvtxSchema *type = find_type(reader, field->type);
    uint64_t offset = wpl_nvtx_field_offset(schema, field, type, end < NO_OFFSET ? end : NO_OFFSET);
    layout.offsets[i] = offset < NO_OFFSET ? offset : NO_OFFSET;
    end = find_end(reader, &layout, field, type, layout.offsets[i]);
    layout.n_placed++;
    if (field->type == NVTX_PAYLOAD_ENTRY_TYPE_UNION_SELECTOR &&
        !read_member(reader, &layout, i, &selected))
      return false;
  }
  if (schema->shape == WPL_NVTX_UNION)
    return selected < schema->n_fields && add_member(reader, &layout, selected);
  bool is_whole = true;
  for (size_t i = 0; i < schema->n_fields && reader->steps <= MAX_STEPS; i++)
    is_whole &= add_member(reader, &layout, i);
  return is_whole && reader->steps <= MAX_STEPS;
}

static bool add_value(Reader *reader, const char *key, uint64_t type_id, Bytes bytes)
{
  const WplNvtxSchema *type = find_type(reader, type_id);
  if (++reader->steps > MAX_STEPS || reader->arguments->is_cut)
    return false;
  switch (type->shape) {
  case WPL_NVTX_FLOAT:
    return add_float(reader, key, type_id, bytes);
  case WPL_NVTX_BYTES:
    return add_hexadecimal(reader, key, bytes, type->size);
  case WPL_NVTX_HANDLE:
    return add_registered_string(reader, key, bytes);
  case WPL_NVTX_STRUCT:
  case WPL_NVTX_UNION:
    return add_object(reader, key, type, bytes, UINT64_MAX);
  default:
    return add_integer(reader, key, type_id, bytes);
  }
}

static bool add_payload(Reader *reader, const nvtxPayloadData_t *payload)
{
  const WplNvtxSchema *type = find_type(reader, payload->schemaId);
  Bytes bytes = bytes_of(payload);
  reader->base = bytes.start;
  const char *key = reader->payloads->may_name && !*reader->annotation->message ? NULL : BARE_KEY;
  if (payload->schemaId == NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED)
    return true;
  if (payload->schemaId == NVTX_TYPE_PAYLOAD_SCHEMA_RAW)
    return bytes.size != SIZE_MAX && add_hexadecimal(reader, BARE_KEY, bytes, bytes.size);
  if (type->shape == WPL_NVTX_STRUCT || type->shape == WPL_NVTX_UNION)
    return add_members(reader, type, bytes, UINT64_MAX);
  if (type->shape == WPL_NVTX_STRING)
    return add_string(reader, key, bytes, type->size, SIZE_MAX);
  if (type->shape == WPL_NVTX_HANDLE)
    return add_registered_string(reader, key, bytes);
  if (type->size > 0 && bytes.size != SIZE_MAX && bytes.size / type->size > 1)
    return add_array(reader, BARE_KEY, payload->schemaId, bytes, bytes.size / type->size);
  return add_value(reader, BARE_KEY, payload->schemaId, bytes);
}

void wpl_nvtx_read_payloads(WplNvtxAnnotation *annotation, const WplNvtxPayloads *payloads,
                            char message[WPL_NVTX_MAX_TEXT])
{
  Reader reader = {annotation, &annotation->arguments, .payloads = payloads};
  reader.message = message;
  wpl_memory_trust(&reader.memory, payloads->readable);
  bool is_whole = payloads->count <= MAX_PAYLOADS;
  for (size_t i = 0; i < payloads->count && i < MAX_PAYLOADS; i++) {
    nvtxPayloadData_t payload;
    is_whole &= read_payload(&reader, i, &payload) && add_payload(&reader, &payload);
  }
  /* XLA attaches the whole of its code to each range. */
  if (reader.has_cut_text && wpl_is_recording())
    wpl_diagnose(WPL_WIRE_INFO, "nvtx_payload_text_cut", 1,
                 N_("Long texts in NVTX payloads were cut short, and end in an ellipsis"),
                 annotation->domain ? annotation->domain->text : "");
  if ((!is_whole || annotation->arguments.is_cut) && wpl_is_recording())
    wpl_diagnose(WPL_WIRE_WARNING, "nvtx_payload_incomplete", 1,
                 N_("Some values of NVTX payloads are missing, because they are too long or don't "
                    "match a registered schema"),
                 annotation->domain ? annotation->domain->text : "");
}
