#include "agent/ranges.h"

#include "agent/memory.h"
#include "wire/event.h"
#include "wire/libraries.h"
#include "wire/nccl.h"

/* A program that never closes its ranges must not fill each checkpoint with them. */
#define MAX_PROVISIONAL 1024

typedef struct {
  uint32_t pid, tid;
  WplRecord record; /* the whole of it follows */
} Half;

void wpl_ranges_init(WplRanges *ranges, WplStream *stream, const WplPacket *launch)
{
  *ranges = (WplRanges){stream};
  /* NVTX may be served only for the sake of the trigger or a library: then no domain is kept. */
  bool traced = wpl_message_number(launch, "nvtx", 0);
  ranges->keeps_listed = !traced || wpl_message_number(launch, "nvtx_include", 0);
  for (const char *name = NULL; traced && (name = wpl_message_next(launch, "nvtx_domain", name));)
    wpl_map_put(&ranges->listed_domains, wpl_map_key(name, 0), ranges);
  bool wants_nccl = wpl_message_number(launch, "libraries", 0) & WPL_LIBRARY_BIT(WPL_LIBRARY_NCCL);
  if (wants_nccl && ranges->keeps_listed)
    wpl_map_put(&ranges->listed_domains, wpl_map_key(WPL_NCCL_DOMAIN, 0), ranges);
  ranges->has_filter = ranges->keeps_listed || ranges->listed_domains.size > 0;
}

void wpl_ranges_clear(WplRanges *ranges)
{
  wpl_map_clear(&ranges->start_end, free);
  wpl_map_clear(&ranges->listed_domains, NULL);
}

void wpl_range_stack_clear(WplRangeStack *stack)
{
  wpl_buffer_clear(&stack->records);
  wpl_buffer_clear(&stack->offsets);
}

static bool keeps_domain(const WplRanges *ranges, const char *domain)
{
  return (wpl_map_get(&ranges->listed_domains, wpl_map_key(domain, 0)) != NULL) ==
         ranges->keeps_listed;
}

bool wpl_ranges_keeps(const WplRanges *ranges, const WplEventRecord *span)
{
  return !ranges->has_filter || span->kind != WPL_WIRE_KIND_NVTX ||
         keeps_domain(ranges, wpl_record_text(&span->record, 1));
}

void wpl_ranges_write(WplRanges *ranges, WplEventRecord *opening, int64_t end, uint16_t flags)
{
  WplRecord *record = &opening->record;
  if (!wpl_ranges_keeps(ranges, opening))
    return;
  uint64_t key = opening->key;
  opening->key = 0;
  record->type = WPL_RECORD_EVENT;
  record->flags = flags;
  record->end = end > record->start ? end : record->start;
  wpl_stream_put(ranges->stream, record);
  opening->key = key;
}

/* Apart, so that a plain close doesn't pay for the room. */
static __attribute__((noinline)) void
write_amended(WplRanges *ranges, const WplEventRecord *opening, const WplEventRecord *amendment)
{
  WplEventParts parts = wpl_event_parts(opening), added = wpl_event_parts(amendment);
  char arguments[2 * WPL_MAX_ARGUMENTS_SIZE];
  if (amendment->record.flags & WPL_AMENDMENT_REPLACES_ARGUMENTS)
    parts.arguments_size = 0;
  if (parts.arguments_size + added.arguments_size > sizeof arguments)
    parts.arguments_size = added.arguments_size = 0; /* the program overwrote its queue */
  memcpy(mempcpy(arguments, parts.arguments, parts.arguments_size), added.arguments,
         added.arguments_size);
  parts = (WplEventParts){*added.name ? added.name : parts.name, parts.domain, arguments,
                          parts.arguments_size + added.arguments_size};
  WplRecordSpace space;
  WplEventRecord *whole = &space.event;
  *whole = *opening;
  whole->color = amendment->color ? amendment->color : opening->color;
  whole->correlation = amendment->correlation ? amendment->correlation : opening->correlation;
  wpl_event_fill(whole, wpl_event_measure(&parts), &parts);
  wpl_ranges_write(ranges, whole, amendment->record.end, 0);
}

static void write_closed(WplRanges *ranges, WplEventRecord *opening, const WplRecord *close)
{
  if (close->type == WPL_RECORD_EVENT_AMEND)
    write_amended(ranges, opening, (const WplEventRecord *)close);
  else
    wpl_ranges_write(ranges, opening, close->end, 0);
}

/* Makes the thread that opened it the stream's origin. */
static WplEventRecord *turn_to(WplRanges *ranges, Half *opening)
{
  wpl_stream_set_origin(ranges->stream, opening->pid, opening->tid);
  return (WplEventRecord *)&opening->record;
}

static bool is_opening(const Half *half)
{
  return half && half->record.type != WPL_RECORD_EVENT_CLOSE &&
         half->record.type != WPL_RECORD_EVENT_AMEND;
}

/* The two halves may lie in different threads' queues, and so be read in either order. */
static void add_half(WplRanges *ranges, const WplRangeThread *thread, uint64_t key,
                     const WplRecord *record)
{
  Half *half = wpl_allocate(sizeof *half + record->size);
  half->pid = thread->pid;
  half->tid = thread->tid;
  memcpy((char *)half + offsetof(Half, record), record, record->size);

  Half *other = wpl_map_get(&ranges->start_end, key);
  if (other && is_opening(other) != is_opening(half)) {
    Half *close = is_opening(half) ? other : half;
    WplEventRecord *opening = turn_to(ranges, is_opening(half) ? half : other);
    opening->end_tid = opening->style == WPL_STYLE_FREE ? close->tid : 0;
    write_closed(ranges, opening, &close->record);
    wpl_stream_set_origin(ranges->stream, thread->pid, thread->tid);
    wpl_map_remove(&ranges->start_end, key);
    free(half);
  } else {
    wpl_map_put(&ranges->start_end, key, half);
  }
  free(other);
}

void wpl_ranges_open(WplRanges *ranges, const WplRangeThread *thread, WplEventRecord *opening)
{
  if (opening->key & WPL_KEY_OF_FREE_SPAN) {
    add_half(ranges, thread, opening->key, &opening->record);
    return;
  }
  WplRangeStack *stack = thread->stack;
  wpl_buffer_append(&stack->offsets, &stack->records.size, sizeof(size_t));
  wpl_buffer_append(&stack->records, opening, opening->record.size);
}

static size_t depth_of(const WplRangeStack *stack)
{
  return stack->offsets.size / sizeof(size_t);
}

static WplEventRecord *range_at(const WplRangeStack *stack, size_t level)
{
  return (WplEventRecord *)(stack->records.data + ((const size_t *)stack->offsets.data)[level]);
}

WplEventRecord *wpl_range_stack_find(const WplRangeStack *stack, int64_t start)
{
  for (size_t level = depth_of(stack); level > 0; level--)
    if (range_at(stack, level - 1)->record.start == start)
      return range_at(stack, level - 1);
  return NULL;
}

void wpl_ranges_close(WplRanges *ranges, const WplRangeThread *thread, const WplRecord *close,
                      uint32_t frame)
{
  uint64_t key = ((const WplCloseRecord *)close)->key;
  if (key & WPL_KEY_OF_FREE_SPAN) {
    add_half(ranges, thread, key, close);
    return;
  }
  /* Each domain has its own stack, so this need not be the top one. */
  WplRangeStack *stack = thread->stack;
  size_t level = depth_of(stack);
  while (level > 0 && range_at(stack, level - 1)->key != key)
    level--;
  if (level == 0)
    return;
  range_at(stack, level - 1)->stack = frame;
  write_closed(ranges, range_at(stack, level - 1), close);

  /* Those above it move down. */
  size_t depth = depth_of(stack), *offsets = (size_t *)stack->offsets.data;
  size_t size = range_at(stack, level - 1)->record.size, from = offsets[level - 1] + size;
  memmove(stack->records.data + from - size, stack->records.data + from,
          stack->records.size - from);
  for (; level < depth; level++)
    offsets[level - 1] = offsets[level] - size;
  stack->records.size -= size;
  stack->offsets.size -= sizeof *offsets;
}

static size_t limit_for(uint16_t flags)
{
  return flags & WPL_RECORD_PROVISIONAL ? MAX_PROVISIONAL : SIZE_MAX;
}

void wpl_ranges_write_stack(WplRanges *ranges, WplRangeStack *stack, int64_t now, uint16_t flags)
{
  for (size_t level = 0; level < depth_of(stack) && level < limit_for(flags); level++)
    wpl_ranges_write(ranges, range_at(stack, level), now, flags);
}

void wpl_ranges_write_start_end(WplRanges *ranges, int64_t now, uint16_t flags)
{
  size_t n_written = 0;
  for (size_t i = 0; i < ranges->start_end.capacity && n_written < limit_for(flags); i++) {
    Half *half = ranges->start_end.entries[i].value;
    if (is_opening(half)) {
      wpl_ranges_write(ranges, turn_to(ranges, half), now, flags);
      n_written++;
    }
  }
}

void wpl_ranges_end_process(WplRanges *ranges, uint32_t pid, int64_t now)
{
  for (size_t i = 0; i < ranges->start_end.capacity; i++) {
    /* A removal moves another entry here. */
    for (Half *half; (half = ranges->start_end.entries[i].value) && half->pid == pid;) {
      if (is_opening(half))
        wpl_ranges_write(ranges, turn_to(ranges, half), now, WPL_RECORD_UNFINISHED);
      wpl_map_remove(&ranges->start_end, ranges->start_end.entries[i].key);
      free(half);
    }
  }
}
