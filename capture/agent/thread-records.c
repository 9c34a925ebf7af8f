/* What becomes of each record in a thread's queue. */
#include "agent/memory.h"
#include "agent/threads-private.h"
#include "wire/event.h"

#include <string.h>

static uint32_t write_opened_stack(WplThreads *threads, const WplThread *thread)
{
  WplGraphStack stack = thread->opened_stack;
  return stack.call_site ? wpl_call_site_write(threads->stream, &thread->process->address_space,
                                               stack.call_site)
                         : wpl_python_stack_write(threads->stream, stack.python);
}

/* The id of the stack that was written for `record`, or 0. */
static uint32_t take_backtrace(WplThreads *threads, WplThread *thread, const WplRecord *record)
{
  if (record->type == WPL_RECORD_EVENT_AMEND && record->start == thread->opened_start)
    return write_opened_stack(threads, thread);
  if (thread->call_site.id && thread->call_site.record.start == record->start)
    return wpl_call_site_write(threads->stream, &thread->process->address_space,
                               thread->call_site.id);
  uint32_t stack = thread->python.pending_start == record->start
                       ? wpl_python_stack_write(threads->stream, thread->python.pending)
                       : 0;
  const WplBacktraceRecord *backtrace = (const WplBacktraceRecord *)thread->backtrace.data;
  if (thread->backtrace.size == 0 || backtrace->record.start != record->start)
    return stack;
  thread->backtrace.size = 0;
  return wpl_stack_write(threads->stream, &thread->process->address_space, backtrace, stack);
}

static void take_call_site(WplThread *thread, const WplCallSiteRecord *site)
{
  const WplBacktraceRecord *backtrace = (const WplBacktraceRecord *)thread->backtrace.data;
  if (site->id && thread->backtrace.size > 0 && backtrace->record.start == site->record.start)
    wpl_call_site_add(&thread->process->address_space, site->id, backtrace);
  thread->backtrace.size = 0;
  thread->call_site = *site;
}

static WplGraphStack find_graph_stack(const WplThread *thread, const WplRecord *record)
{
  return (WplGraphStack){
      thread->python.pending_start == record->start ? thread->python.pending : NULL,
      thread->call_site.record.start == record->start ? thread->call_site.id : 0};
}

static void keep_opened_stack(WplThread *thread, const WplRecord *opening)
{
  WplGraphStack stack = find_graph_stack(thread, opening);
  if (stack.python || stack.call_site) {
    thread->opened_stack = stack;
    thread->opened_start = opening->start;
  }
}

static uint32_t outer_tid(WplThreads *threads, const WplThread *thread, uint32_t tid)
{
  return wpl_namespaces_translate(&threads->namespaces, thread->slot, thread->process->pid, tid);
}

static void take_module(WplThreads *threads, WplThread *thread, const WplModuleRecord *module)
{
  const char *path = wpl_record_text(&module->record, 0);
  if (!wpl_address_space_add(&thread->process->address_space, thread->process->pid, module))
    wpl_stream_diagnose(threads->stream, WPL_WIRE_WARNING, "symbols_unavailable", 0,
                        N_("Call stacks show addresses for a file that could not be read, or was "
                           "replaced before it could be"),
                        path);
}

static void take_call(WplThreads *threads, WplThread *thread, WplCallRecord *call)
{
  WplOpenCallKind kind =
      call->record.type == WPL_RECORD_OS_CALL ? WPL_OPEN_OS_CALL : WPL_OPEN_CUDA_CALL;
  if (kind == WPL_OPEN_OS_CALL && call->record.end > call->record.start) {
    if (call->record.start == thread->lasting_os_call)
      return;
    thread->lasting_os_call = call->record.start;
  }
  if (kind == WPL_OPEN_OS_CALL && call->link)
    call->link = outer_tid(threads, thread, call->link);
  call->stack = take_backtrace(threads, thread, &call->record);
  if (call->record.start != thread->reported_cuda_call ||
      wpl_stream_segment(threads->stream) != thread->reported_segment)
    wpl_stream_put(threads->stream, &call->record);
  thread->last_written_start[kind] = call->record.start;
}

static void take_event(WplThreads *threads, WplThread *thread, WplEventRecord *event)
{
  if (!wpl_record_is_overhead(&event->record))
    event->stack = take_backtrace(threads, thread, &event->record);
  uint32_t pid = thread->process->pid;
  wpl_stream_set_origin(threads->stream, pid, thread->lent_tid ? thread->lent_tid : thread->tid);
  wpl_ranges_write(&threads->ranges, event, event->record.end, 0);
  wpl_stream_set_origin(threads->stream, pid, thread->tid);
  thread->lent_tid = 0;
}

static void take_gil_wait(WplThreads *threads, WplThread *thread, const WplCallRecord *wait)
{
  char room[32];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  uint32_t holder = wait->link ? outer_tid(threads, thread, wait->link) : 0;
  if (holder)
    wpl_arguments_add_number(&arguments, WPL_ARGUMENT_UNSIGNED, "holder_tid", holder);
  WplEventParts parts = {"Waiting for GIL", "Python", room, arguments.size};
  WplRecordSpace space;
  space.event = (WplEventRecord){wait->record};
  wpl_event_fill(&space.event, wpl_event_measure(&parts), &parts);
  take_event(threads, thread, &space.event);
}

typedef struct {
  WplEventParts parts;
  _Alignas(WplRecord) char record[];
} Description;

static void take_description(WplThread *thread, const WplEventRecord *event)
{
  if (event->stack == 0 || event->stack > WPL_MAX_DESCRIPTIONS)
    return;
  Description *description = wpl_allocate(sizeof *description + event->record.size);
  description->parts = wpl_event_parts(memcpy(description->record, event, event->record.size));
  free(wpl_map_get(&thread->descriptions, event->stack));
  wpl_map_put(&thread->descriptions, event->stack, description);
}

static void open_described(WplThreads *threads, WplThread *thread, const WplRangeThread *opener,
                           const WplEventRecord *opening)
{
  const Description *description =
      opening->stack ? wpl_map_get(&thread->descriptions, opening->stack) : NULL;
  WplEventParts own = wpl_event_parts(opening);
  char arguments[2 * WPL_MAX_ARGUMENTS_SIZE];
  /* Neither happens unless the program overwrote its queue. */
  if (!description || own.arguments_size + description->parts.arguments_size > sizeof arguments)
    return;
  WplEventParts parts = description->parts;
  memcpy(mempcpy(arguments, own.arguments, own.arguments_size), parts.arguments,
         parts.arguments_size);
  parts.arguments = arguments;
  parts.arguments_size += own.arguments_size;
  WplRecordSpace space;
  space.event = *opening;
  space.event.record.type = WPL_RECORD_EVENT_OPEN;
  space.event.stack = 0;
  wpl_event_fill(&space.event, wpl_event_measure(&parts), &parts);
  wpl_ranges_open(&threads->ranges, opener, &space.event);
}

static void take_record(WplThreads *threads, WplThread *thread, WplRecord *record)
{
  WplRangeThread range_thread = {thread->process->pid, thread->tid, &thread->ranges};
  switch (record->type) {
  case WPL_RECORD_EVENT_OPEN:
    keep_opened_stack(thread, record);
    wpl_ranges_open(&threads->ranges, &range_thread, (WplEventRecord *)record);
    break;
  case WPL_RECORD_DESCRIPTION:
    take_description(thread, (WplEventRecord *)record);
    break;
  case WPL_RECORD_DESCRIBED_OPEN:
    open_described(threads, thread, &range_thread, (WplEventRecord *)record);
    break;
  case WPL_RECORD_EVENT_CLOSE:
  case WPL_RECORD_EVENT_AMEND:
    wpl_ranges_close(&threads->ranges, &range_thread, record,
                     take_backtrace(threads, thread, record));
    break;
  case WPL_RECORD_EVENT:
    take_event(threads, thread, (WplEventRecord *)record);
    break;
  case WPL_RECORD_STREAM_NAME:
    ((WplStreamNameRecord *)record)->pid = thread->process->pid;
    wpl_stream_describe(threads->stream, record);
    break;
  case WPL_RECORD_OS_CALL:
  case WPL_RECORD_RUNTIME_CALL:
  case WPL_RECORD_DRIVER_CALL:
    take_call(threads, thread, (WplCallRecord *)record);
    break;
  case WPL_RECORD_ORIGIN:
    thread->lent_tid = outer_tid(threads, thread, ((WplOriginRecord *)record)->tid);
    break;
  case WPL_RECORD_BACKTRACE:
    thread->backtrace.size = 0;
    wpl_buffer_append(&thread->backtrace, record, record->size);
    break;
  case WPL_RECORD_CALL_SITE:
    take_call_site(thread, (WplCallSiteRecord *)record);
    break;
  case WPL_RECORD_PYTHON_FRAME:
  case WPL_RECORD_PYTHON_STACK:
    wpl_python_thread_take(&thread->python, &threads->python_stacks, threads->stream, record);
    break;
  case WPL_RECORD_GIL_WAIT:
    take_gil_wait(threads, thread, (WplCallRecord *)record);
    break;
  case WPL_RECORD_GRAPH_NODE:
    wpl_graph_origins_add(&thread->process->graph_origins, (WplGraphNodeRecord *)record,
                          &threads->ranges, &thread->ranges, find_graph_stack(thread, record));
    break;
  case WPL_RECORD_MODULE:
    take_module(threads, thread, (WplModuleRecord *)record);
    break;
  case WPL_RECORD_TRIGGER:
    wpl_process_set_in_range(threads, thread->process, ((WplTriggerRecord *)record)->entering);
    thread->triggers_read++;
    break;
  case WPL_RECORD_INFO:
  case WPL_RECORD_DIAGNOSTIC:
  case WPL_RECORD_GPU:
    wpl_stream_describe(threads->stream, record);
    break;
  default:
    if (!wpl_record_is_of_gpu(record))
      break;
    wpl_graph_origins_write(&thread->process->graph_origins, threads->stream,
                            &thread->process->address_space, ((WplGpuHeader *)record)->graph_node);
    wpl_stream_put(threads->stream, record);
  }
}

/* Most ranges have nothing within them, and need not go by way of the stack. */
static const WplRecord *find_immediate_close(const WplRecord *record, size_t available)
{
  const WplCloseRecord *close = (const WplCloseRecord *)((char *)record + record->size);
  if (record->type != WPL_RECORD_EVENT_OPEN || available - record->size < sizeof *close ||
      close->record.type != WPL_RECORD_EVENT_CLOSE || close->record.size != sizeof *close)
    return NULL;
  uint64_t key = ((const WplEventRecord *)record)->key;
  return close->key == key && !(key & WPL_KEY_OF_FREE_SPAN) ? &close->record : NULL;
}

void wpl_thread_take_records(WplThreads *threads, WplThread *thread, size_t size)
{
  for (size_t offset = 0; offset < size;) {
    WplRecord *record = (WplRecord *)(threads->block + offset);
    if (!wpl_record_is_sound(record, size - offset)) {
      wpl_stream_diagnose(threads->stream, WPL_WIRE_ERROR, "queue_damaged", 1,
                          N_("Events are missing, because the program overwrote the memory that "
                             "they were waiting in"),
                          "");
      return;
    }
    const WplRecord *close = find_immediate_close(record, size - offset);
    offset += record->size + (close ? close->size : 0);
    if (close)
      wpl_ranges_write(&threads->ranges, (WplEventRecord *)record, close->end, 0);
    else
      take_record(threads, thread, record);
  }
}

static void write_open_call(WplThreads *threads, WplThread *thread, WplOpenCallKind kind,
                            int64_t now, uint16_t flags)
{
  const WplOpenCall *open = &thread->slot->open_calls[kind];
  int64_t start = open->start;
  char name[WPL_NAME_SIZE + 1] = "";
  memcpy(name, open->name, WPL_NAME_SIZE);
  WplCallRecord call = {{.type = open->type, .flags = flags, .start = start, .end = now},
                        .link = open->link};
  bool is_call = call.record.type == WPL_RECORD_OS_CALL || wpl_record_is_cuda_call(&call.record);
  atomic_thread_fence(memory_order_acquire);
  if (start <= 0 || start >= now || start != open->start || !is_call ||
      start == thread->last_written_start[kind] ||
      (open->state && open->state != threads->arena->state))
    return;
  if (kind == WPL_OPEN_OS_CALL)
    call.link = outer_tid(threads, thread, call.link);
  call.stack = wpl_python_open_call_write(&thread->python, &threads->python_stacks, threads->stream,
                                          threads->arena, thread->slot, &call.record);
  wpl_stream_write(threads->stream, &call.record, WPL_TEXTS(name));
  if (kind == WPL_OPEN_CUDA_CALL && !(flags & WPL_RECORD_PROVISIONAL)) {
    thread->reported_cuda_call = start;
    thread->reported_segment = wpl_stream_segment(threads->stream);
  }
}

void wpl_thread_write_open(WplThreads *threads, WplThread *thread, int64_t now, uint16_t flags)
{
  wpl_stream_set_origin(threads->stream, thread->process->pid, thread->tid);
  WplEventRecord *opened =
      thread->opened_start ? wpl_range_stack_find(&thread->ranges, thread->opened_start) : NULL;
  if (opened)
    opened->stack = write_opened_stack(threads, thread);
  wpl_ranges_write_stack(&threads->ranges, &thread->ranges, now, flags);
  for (WplOpenCallKind kind = 0; kind < WPL_N_OPEN_CALLS; kind++)
    write_open_call(threads, thread, kind, now, flags);
}
