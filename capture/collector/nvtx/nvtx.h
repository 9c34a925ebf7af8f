/* Serves NVTX3 and its payload extension directly, so that they work without CUDA.
 *
 * Whatever a program registers stays in its process, and every event is written with its names and
 * values spelled out. So it doesn't matter when a capture begins, and a forked child knows what its
 * parent did. */
#pragma once

#include "collector/event.h"
#include "collector/utf8.h"

#include <alloca.h>
#include <wchar.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#define WPL_NVTX_MAX_TEXT 4096 /* bytes of UTF-8, for a text that has to be converted or copied */
#define WPL_NVTX_MAX_NAME 256  /* the same for the name of a category, a field or a value */

/* registry.c. Nothing in it is ever freed, and it takes no lock, which a fork could leave held. */

/* What the handles of domains and registered strings point to. */
typedef struct WplNvtxText {
  struct WplNvtxText *next;
  const struct WplNvtxText *self; /* tells a handle from any other number */
  uint32_t id;
  char text[];
} WplNvtxText;

typedef WplNvtxText WplNvtxDomain; /* NULL for the default one */

/* NULL if there is no memory. */
const WplNvtxText *wpl_nvtx_intern(const char *text);

/* `wide` as UTF-8, until the calling function returns. It takes only as much of the stack as the
 * text needs, because that may be a signal handler's small one. */
#define WPL_NVTX_NARROW(wide)                                                                      \
  ({                                                                                               \
    size_t length_ = (wide) ? wcslen(wide) : 0, size_ = 4 * length_ + 1;                           \
    size_ = size_ < WPL_NVTX_MAX_TEXT ? size_ : WPL_NVTX_MAX_TEXT;                                 \
    char *out_ = alloca(size_);                                                                    \
    wpl_utf8_from_code_points(out_, size_, wide, length_, sizeof(wchar_t));                        \
  })

typedef enum {
  WPL_NVTX_CATEGORY,     /* to its name */
  WPL_NVTX_SCHEMA,       /* to a WplNvtxSchema */
  WPL_NVTX_COMMUNICATOR, /* to what nccl.c knows of it */
} WplNvtxTable;

/* The last value given for an id holds. */
bool wpl_nvtx_register(WplNvtxTable table, const WplNvtxDomain *domain, uint64_t id,
                       const void *value);
const void *wpl_nvtx_look_up(WplNvtxTable table, const WplNvtxDomain *domain, uint64_t id);

/* schemas.c */

uint64_t wpl_nvtx_register_schema(const WplNvtxDomain *domain,
                                  const nvtxPayloadSchemaAttr_t *attributes);
uint64_t wpl_nvtx_register_enum(const WplNvtxDomain *domain,
                                const nvtxPayloadEnumAttr_t *attributes);

/* payloads.c */

/* One call's description of a range or mark. */
typedef struct {
  const WplNvtxDomain *domain;
  const char *message;
  uint32_t color, category;
  WplArguments arguments;
} WplNvtxAnnotation;

typedef struct {
  const nvtxPayloadData_t *items;
  size_t count;
  const void *readable; /* nullable; an address that has been read, and may well be near them */
  bool may_name;        /* whether a payload that is only a string is the message */
} WplNvtxPayloads;

/* Adds what `payloads` hold to `annotation`. If that is a message, it is kept in `message`. */
void wpl_nvtx_read_payloads(WplNvtxAnnotation *annotation, const WplNvtxPayloads *payloads,
                            char message[WPL_NVTX_MAX_TEXT]);
/* The bits of the double that equals a narrower float. No arithmetic is done, which could trap. */
uint64_t wpl_nvtx_widen(uint32_t bits, int exponent_bits, int fraction_bits);

/* nccl.c, for the push/pop ranges of NCCL's domain. The first adds to the arguments. */

#define WPL_NCCL_ADDED_SIZE 512

void wpl_nccl_begin_range(WplNvtxAnnotation *range);
void wpl_nccl_end_range(const WplNvtxAnnotation *addition);

/* names.c */

void wpl_nvtx_name_thread(uint32_t tid, const char *name);
void wpl_nvtx_name_category(const WplNvtxDomain *domain, uint32_t category, const char *name);
void wpl_nvtx_name_stream(void *stream, const char *name);

/* annotations.c */

typedef enum {
  WPL_NVTX_PUSH,  /* gives the level */
  WPL_NVTX_POP,   /* gives the level */
  WPL_NVTX_START, /* gives the id */
  WPL_NVTX_END,   /* takes the id */
  WPL_NVTX_MARK,
} WplNvtxAction;

/* The ways in which a call can describe its event. */
int64_t wpl_nvtx_act_on_text(WplNvtxAction action, const char *message);
int64_t wpl_nvtx_act_on_attributes(WplNvtxAction action, const WplNvtxDomain *domain,
                                   const nvtxEventAttributes_t *attributes);
int64_t wpl_nvtx_act_on_payloads(WplNvtxAction action, const WplNvtxDomain *domain,
                                 nvtxRangeId_t id, const nvtxPayloadData_t *payloads, size_t count);
int wpl_nvtx_pop(const WplNvtxDomain *domain);
void wpl_nvtx_end(nvtxRangeId_t id);
