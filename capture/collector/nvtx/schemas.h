/* The types that a payload can have: NVTX's own, and those that the program has registered. */
#pragma once

#include "collector/memory.h"
#include "collector/nvtx/nvtx.h"

#define WPL_NVTX_MAX_FIELDS 512
#define WPL_NVTX_INDIRECT                                                                          \
  (NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE |                    \
   NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE)
/* The header's own mask lacks the last of these. */
#define WPL_NVTX_ARRAY                                                                             \
  (NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX)

typedef enum {
  WPL_NVTX_UNKNOWN,
  WPL_NVTX_SIGNED,
  WPL_NVTX_UNSIGNED,
  WPL_NVTX_FLOAT,
  WPL_NVTX_BYTES,  /* shown in hexadecimal */
  WPL_NVTX_STRING, /* `size` is that of a character */
  WPL_NVTX_HANDLE, /* of a registered string */
  WPL_NVTX_ENUM,
  WPL_NVTX_STRUCT,
  WPL_NVTX_UNION,
} WplNvtxShape;

/* A member of a struct or union, or a value of an enum. */
typedef struct {
  const char *name;
  uint64_t flags; /* of a value: whether it is a set of bits */
  uint64_t type;
  uint64_t detail; /* a length, the index of the member that holds one, or the value */
  uint64_t offset; /* 0: after the one before */
} WplNvtxField;

typedef struct {
  WplNvtxShape shape;
  uint32_t size; /* 0 where it depends on the data */
  uint32_t alignment;
  uint32_t packing; /* the greatest alignment of a member, or 0 */
  size_t n_fields;
  const WplNvtxField *fields;
} WplNvtxSchema;

/* Never NULL: an id that means nothing has the shape WPL_NVTX_UNKNOWN. */
const WplNvtxSchema *wpl_nvtx_schema(const WplNvtxDomain *domain, uint64_t id);

/* Where a member goes if those before it end at `end`. */
uint64_t wpl_nvtx_field_offset(const WplNvtxSchema *owner, const WplNvtxField *field,
                               const WplNvtxSchema *type, uint64_t end);
/* The bytes that a member takes; 0 where that depends on the data, or is unknown. */
uint64_t wpl_nvtx_field_size(const WplNvtxField *field, const WplNvtxSchema *type);
