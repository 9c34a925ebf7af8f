/* Ranges and marks: their nesting, their ids, and the range that starts a capture. */
#include "collector/nvtx/nvtx.h"
#include "wire/libraries.h"
#include "wire/nccl.h"

#include <strings.h>

#define MAX_OPEN_DOMAINS 16
#define NO_LEVEL (-1)
#define SIMPLE_ARGUMENTS_SIZE (WPL_NVTX_MAX_NAME + 64)

/* A start/end range's id holds its process, so that it is unique in the capture. */
#define ID_OF_TRIGGER (UINT64_C(1) << 62)
#define ID_IMAGE_SHIFT 38

typedef struct {
  uint32_t domain;
  uint32_t depth;         /* 0: this entry is free */
  uint32_t trigger_depth; /* of the open range that is the capture range, or 0 */
} Stack;

static WPL_THREAD_LOCAL Stack stacks[MAX_OPEN_DOMAINS];

static const char *domain_name(const WplNvtxDomain *domain)
{
  return domain ? domain->text : "";
}

static bool is_nccls(const WplNvtxDomain *domain)
{
  return domain && strcmp(domain->text, WPL_NCCL_DOMAIN) == 0;
}

/* Whether the domain's ranges are there only because `-t` asked a library for its calls. NCCL makes
 * its ranges in any case, and they stay ranges, as they are under nsys. */
static bool has_library_calls(const WplNvtxDomain *domain)
{
  static const char *const names[] = {WPL_LIBRARY_NAMES};
  uint32_t asked = wpl_arena->settings.libraries & ~WPL_LIBRARY_BIT(WPL_LIBRARY_NCCL);
  for (WplLibrary library = 0; domain && asked >> library; library++)
    if (asked & WPL_LIBRARY_BIT(library) &&
        strncasecmp(domain->text, names[library], strlen(names[library])) == 0)
      return true;
  return false;
}

static void write_annotation(WplRecordType type, WplEventStyle style, uint64_t key,
                             const WplNvtxAnnotation *annotation)
{
  int64_t now = wpl_now();
  wpl_event_write(&(WplEventRecord){{0, type, 0, now, now},
                                    key,
                                    .color = annotation->color,
                                    .kind = has_library_calls(annotation->domain)
                                                ? WPL_WIRE_KIND_LIBRARY
                                                : WPL_WIRE_KIND_NVTX,
                                    .style = style},
                  &(WplEventParts){annotation->message, domain_name(annotation->domain),
                                   annotation->arguments.data, annotation->arguments.size});
}

/* `addition` is nullable. */
static void write_close(uint64_t key, const WplNvtxAnnotation *addition)
{
  if (addition)
    write_annotation(WPL_RECORD_EVENT_AMEND, WPL_STYLE_NESTED, key, addition);
  else
    wpl_event_close(key);
}

/* Enters the capture range if this is it. */
static bool enter_if_trigger(const WplNvtxAnnotation *annotation)
{
  const WplCollectorSettings *settings = &wpl_arena->settings;
  if (WPL_LIKELY(settings->trigger != WPL_TRIGGER_NVTX) ||
      strcmp(annotation->message, settings->trigger_range) != 0 ||
      (strcmp(settings->trigger_domain, "*") != 0 &&
       strcmp(settings->trigger_domain, domain_name(annotation->domain)) != 0))
    return false;
  if (wpl_process->open_triggers++ == 0)
    wpl_trigger(true);
  return true;
}

static void leave_trigger(void)
{
  /* A forked child inherits its parent's open ranges, but is not in the capture range. */
  if (wpl_process->open_triggers > 0 && --wpl_process->open_triggers == 0)
    wpl_trigger(false);
}

/* The thread's stack for `domain`; a free one if it has no range open there; NULL if none is. */
static Stack *find_stack(const WplNvtxDomain *domain)
{
  uint32_t id = domain ? domain->id : 0;
  Stack *unused = NULL;
  for (Stack *stack = stacks; stack < stacks + MAX_OPEN_DOMAINS; stack++) {
    if (stack->domain == id)
      return stack;
    if (!unused && stack->depth == 0)
      unused = stack;
  }
  if (unused)
    unused->domain = id;
  return unused;
}

static uint64_t top_key(const Stack *stack)
{
  return (uint64_t)stack->domain << 32 | stack->depth;
}

static int push(const WplNvtxAnnotation *annotation)
{
  Stack *stack = find_stack(annotation->domain);
  if (!stack) {
    wpl_arena->lost_events++;
    return NO_LEVEL;
  }
  stack->depth++;
  if (!stack->trigger_depth && enter_if_trigger(annotation))
    stack->trigger_depth = stack->depth;
  write_annotation(WPL_RECORD_EVENT_OPEN, WPL_STYLE_NESTED, top_key(stack), annotation);
  return (int)stack->depth - 1;
}

static inline int pop(const WplNvtxDomain *domain, const WplNvtxAnnotation *addition)
{
  Stack *stack = find_stack(domain);
  if (!stack || stack->depth == 0)
    return NO_LEVEL;
  write_close(top_key(stack), addition);
  if (stack->trigger_depth == stack->depth) {
    stack->trigger_depth = 0;
    leave_trigger();
  }
  return (int)--stack->depth;
}

static nvtxRangeId_t start(const WplNvtxAnnotation *annotation)
{
  static _Atomic uint64_t serial;
  wpl_slot();
  uint64_t id = ((uint64_t)wpl_process->image << ID_IMAGE_SHIFT) + ++serial;
  id = id % ID_OF_TRIGGER | WPL_KEY_OF_FREE_SPAN |
       (enter_if_trigger(annotation) ? ID_OF_TRIGGER : 0);
  write_annotation(WPL_RECORD_EVENT_OPEN, WPL_STYLE_FREE, id, annotation);
  return id;
}

static void end(nvtxRangeId_t id, const WplNvtxAnnotation *addition)
{
  if (!(id & WPL_KEY_OF_FREE_SPAN))
    return;
  write_close(id, addition);
  if (id & ID_OF_TRIGGER)
    leave_trigger();
}

int wpl_nvtx_pop(const WplNvtxDomain *domain)
{
  return pop(domain, NULL);
}

void wpl_nvtx_end(nvtxRangeId_t id)
{
  end(id, NULL);
}

static inline int64_t act(WplNvtxAction action, WplNvtxAnnotation *annotation, nvtxRangeId_t id)
{
  if (action == WPL_NVTX_PUSH && is_nccls(annotation->domain))
    wpl_nccl_begin_range(annotation);
  else if (action == WPL_NVTX_POP && is_nccls(annotation->domain))
    wpl_nccl_end_range(annotation);
  if (action == WPL_NVTX_PUSH)
    return push(annotation);
  if (action == WPL_NVTX_POP)
    return pop(annotation->domain, annotation);
  if (action == WPL_NVTX_START)
    return (int64_t)start(annotation);
  if (action == WPL_NVTX_END)
    end(id, annotation);
  else if (wpl_is_recording())
    write_annotation(WPL_RECORD_EVENT, WPL_STYLE_INSTANT, 0, annotation);
  return 0;
}

static void add_category(WplNvtxAnnotation *annotation)
{
  if (!annotation->category)
    return;
  wpl_arguments_add_number(&annotation->arguments, WPL_ARGUMENT_UNSIGNED, "category",
                           annotation->category);
  const char *name = wpl_nvtx_look_up(WPL_NVTX_CATEGORY, annotation->domain, annotation->category);
  if (name)
    wpl_arguments_add_text(&annotation->arguments, "category_name", name);
}

/* Apart, so that other calls don't need this much of the stack. */
static __attribute__((noinline)) int64_t act_with_payloads(WplNvtxAction action,
                                                           WplNvtxAnnotation annotation,
                                                           nvtxRangeId_t id,
                                                           const WplNvtxPayloads *payloads)
{
  char arguments[WPL_MAX_ARGUMENTS_SIZE], message[WPL_NVTX_MAX_TEXT];
  annotation.arguments = WPL_ARGUMENTS_IN(arguments);
  wpl_nvtx_read_payloads(&annotation, payloads, message);
  add_category(&annotation);
  return act(action, &annotation, id);
}

static void add_scalar(WplArguments *arguments, const nvtxEventAttributes_t *attributes)
{
  WplArgumentType type = WPL_ARGUMENT_SIGNED;
  uint64_t bits = attributes->payload.ullValue;
  switch (attributes->payloadType) {
  case NVTX_PAYLOAD_TYPE_INT64:
    break;
  case NVTX_PAYLOAD_TYPE_INT32:
    bits = (int64_t)attributes->payload.iValue;
    break;
  case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
    bits = attributes->payload.uiValue;
    break;
  case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
    type = WPL_ARGUMENT_UNSIGNED;
    break;
  case NVTX_PAYLOAD_TYPE_DOUBLE:
    type = WPL_ARGUMENT_REAL;
    break;
  case NVTX_PAYLOAD_TYPE_FLOAT:
    type = WPL_ARGUMENT_REAL;
    bits = wpl_nvtx_widen(attributes->payload.uiValue, 8, 23);
    break;
  default:
    return;
  }
  wpl_arguments_add_number(arguments, type, "payload", bits);
}

int64_t wpl_nvtx_act_on_text(WplNvtxAction action, const char *message)
{
  return act(action, &(WplNvtxAnnotation){.message = message ? message : ""}, 0);
}

int64_t wpl_nvtx_act_on_attributes(WplNvtxAction action, const WplNvtxDomain *domain,
                                   const nvtxEventAttributes_t *attributes)
{
  if (!attributes)
    return act(action, &(WplNvtxAnnotation){domain, ""}, 0);
  const char *message = "";
  if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE)
    message = WPL_NVTX_NARROW(attributes->message.unicode);
  else if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII && attributes->message.ascii)
    message = attributes->message.ascii;
  else if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
           attributes->message.registered)
    message = ((const WplNvtxText *)attributes->message.registered)->text;
  /* A mark in a signal handler may have little stack, so only NCCL's ranges get their room. */
  size_t size = SIMPLE_ARGUMENTS_SIZE + (is_nccls(domain) ? WPL_NCCL_ADDED_SIZE : 0);
  WplArguments arguments = {__builtin_alloca(size), size};
  WplNvtxAnnotation annotation = {domain, message,
                                  attributes->colorType == NVTX_COLOR_ARGB ? attributes->color : 0,
                                  attributes->category, arguments};
  if (attributes->payloadType == NVTX_PAYLOAD_TYPE_EXT) {
    WplNvtxPayloads payloads = {(const nvtxPayloadData_t *)attributes->payload.ullValue,
                                (uint32_t)attributes->reserved0, attributes, true};
    return act_with_payloads(action, annotation, 0, &payloads);
  }
  add_scalar(&annotation.arguments, attributes);
  add_category(&annotation);
  return act(action, &annotation, 0);
}

int64_t wpl_nvtx_act_on_payloads(WplNvtxAction action, const WplNvtxDomain *domain,
                                 nvtxRangeId_t id, const nvtxPayloadData_t *payloads, size_t count)
{
  WplNvtxPayloads given = {payloads, count, &given,
                           action != WPL_NVTX_POP && action != WPL_NVTX_END};
  return act_with_payloads(action, (WplNvtxAnnotation){domain, ""}, id, &given);
}
