/* A thread's own frames stand still while it is in a call. A stack is known by a hash of their code
 * objects and instructions, so its names and lines are looked up only the first time. */
#include "collector/python/interpreter.h"
#include "cpython/site.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TOLD_SETS (1 << 14)
#define TOLD_WAYS 4
#define SMALLEST_PAGE 4096
#define MAX_WAIT_FOR_READERS WPL_NS_PER_SECOND

/* The ids of the stacks that the agent has been told of. Each thread has ids of its own, so that a
 * stack's frames are always in the same queue as its uses, and ahead of them. */
static _Atomic uint64_t told[TOLD_SETS][TOLD_WAYS];

static _Atomic bool is_closed;

static WPL_THREAD_LOCAL const WplPythonPlace *expected_place;

void wpl_python_frames_set_closed(bool closed)
{
  is_closed = closed;
  int64_t start = wpl_now();
  while (closed && wpl_process->python_readers > 0 && wpl_now() - start < MAX_WAIT_FOR_READERS)
    wpl_pause();
}

/* Returns the thread's state, or NULL. Either is followed by end_reading(). */
static const char *begin_reading(void)
{
  wpl_process->python_readers++;
  if ((is_closed && !wpl_python_holds_gil()) || !wpl_interpreter.is_initialized())
    return NULL;
  return wpl_interpreter.thread_state();
}

static void end_reading(void)
{
  wpl_process->python_readers--;
}

typedef struct {
  WplPythonMemory memory;
  bool is_wary;
  uint64_t readable_page;
} OwnMemory;

/* The kernel reads the new mask before it looks at what to do with it, and is told nothing valid.
 */
static bool page_is_readable(uint64_t page)
{
  int saved_errno = errno;
  bool is_readable =
      page && syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
  errno = saved_errno;
  return is_readable;
}

static bool pages_are_readable(OwnMemory *own, uint64_t address, size_t size)
{
  uint64_t page = address - address % SMALLEST_PAGE;
  do {
    if (page != own->readable_page && !page_is_readable(page))
      return false;
    own->readable_page = page;
    page += SMALLEST_PAGE;
  } while (page < address + size);
  return true;
}

static inline bool is_readable(OwnMemory *own, uint64_t address, size_t size)
{
  return !own->is_wary || pages_are_readable(own, address, size);
}

static bool read_own(WplPythonMemory *memory, uint64_t address, void *out, size_t size)
{
  if (!is_readable((OwnMemory *)memory, address, size))
    return false;
  memcpy(out, (const void *)address, size);
  return true;
}

static OwnMemory own_memory(bool is_wary)
{
  return (OwnMemory){
      {wpl_interpreter.layout, (uintptr_t)wpl_interpreter.code_type, read_own}, is_wary, 1};
}

/* 0 if the frames are torn. `calls` is nullable. Each caller gets a loop of its own, in which a
 * frame costs a few cycles. */
__attribute__((always_inline)) static inline uint64_t hash_frames(OwnMemory *own, uint64_t address,
                                                                  WplPythonCalls *calls)
{
  const WplPythonLayout *layout = own->memory.layout;
  WplArena *arena = wpl_arena;
  uint64_t hash = 0;
  for (int depth = 0; address && depth < WPL_PYTHON_MAX_DEPTH; depth++) {
    if (!is_readable(own, address, wpl_python_frame_size(layout)))
      return 0;
    WplPythonFrame frame = wpl_python_frame_decode(layout, (const char *)address);
    if (frame.code) {
      uint64_t generation =
          atomic_load_explicit(wpl_arena_code_generation(arena, frame.code), memory_order_relaxed);
      hash = wpl_python_mix(hash, wpl_python_mix(0, frame.code) ^ generation << 32 ^ frame.offset);
    }
    if (calls && frame.code && frame.code == (uintptr_t)calls->code) {
      uint64_t local = wpl_python_reference((const char *)address + layout->frame_locals);
      if (local && calls->count++ < calls->capacity)
        calls->first_locals[calls->count - 1] = (const void *)local;
    }
    address = frame.caller;
  }
  return wpl_python_mix(hash, address != 0) | 1;
}

static uint64_t id_of(const WplSlot *slot, uint64_t hash)
{
  return wpl_python_mix(wpl_python_mix(hash, slot->born), slot->tid) | 1;
}

static uint64_t instruction_of(const WplPythonLayout *layout, uint64_t address)
{
  WplPythonFrame frame = wpl_python_frame_decode(layout, (const char *)address);
  return frame.code + (uint64_t)frame.offset;
}

static bool is_at(const WplPythonPlace *place, const WplPythonLayout *layout, uint64_t innermost)
{
  return place->frame == innermost &&
         (!innermost || place->instruction == instruction_of(layout, innermost));
}

static _Atomic uint64_t *set_of(uint64_t id)
{
  return told[(id >> 32) % TOLD_SETS];
}

static bool is_told(uint64_t id)
{
  for (int way = 0; way < TOLD_WAYS; way++)
    if (atomic_load_explicit(&set_of(id)[way], memory_order_relaxed) == id)
      return true;
  return false;
}

static void note_told(uint64_t id)
{
  _Atomic uint64_t *set = set_of(id);
  for (int way = TOLD_WAYS - 1; way > 0; way--)
    set[way] = set[way - 1];
  set[0] = id;
}

/* Apart, so that a known stack doesn't pay for the room. */
__attribute__((noinline)) static bool write_frames(OwnMemory *own, uint64_t address,
                                                   WplPythonStackRecord *stack)
{
  for (int depth = 0; address && depth < WPL_PYTHON_MAX_DEPTH; depth++) {
    WplPythonFrame frame = wpl_python_frame_decode(own->memory.layout, (const char *)address);
    address = frame.caller;
    WplPythonSite site;
    WplPythonSiteResult result = wpl_python_site_read(&own->memory, &frame, &site);
    if (result == WPL_PYTHON_SITE_TORN)
      return false;
    if (result == WPL_PYTHON_SITE_HIDDEN)
      continue;
    WplPythonFrameRecord record = {{.type = WPL_RECORD_PYTHON_FRAME}, site.line, stack->n_frames++};
    if (!wpl_write(&record.record, WPL_TEXTS(site.function, site.file)))
      return false;
  }
  stack->is_truncated = address != 0;
  return true;
}

/* No signal handler's frames may come between these. */
static bool tell(OwnMemory *own, uint64_t innermost, WplPythonStackRecord *stack)
{
  WplShelter shelter = wpl_shelter_enter();
  bool is_written = write_frames(own, innermost, stack) && wpl_write(&stack->record, WPL_NO_TEXTS);
  if (is_written)
    note_told(stack->id);
  wpl_shelter_leave(&shelter);
  return is_written;
}

/* Returns false if the stack is dropped. */
static bool write_stack_of(const char *thread_state, const WplSlot *slot, int64_t start,
                           bool is_wary)
{
  OwnMemory own = own_memory(is_wary);
  uint64_t innermost;
  if (!wpl_python_innermost_read(&own.memory, (uintptr_t)thread_state, &innermost))
    return false;
  if (!innermost)
    return true;
  uint64_t hash = !is_wary && expected_place && is_at(expected_place, own.memory.layout, innermost)
                      ? expected_place->stack
                      : hash_frames(&own, innermost, NULL);
  if (!hash)
    return false;
  WplPythonStackRecord stack = {{sizeof stack, WPL_RECORD_PYTHON_STACK, 0, start, start},
                                id_of(slot, hash)};
  if (!is_told(stack.id))
    return tell(&own, innermost, &stack);
  WplRecord *room = wpl_record_begin(sizeof stack);
  if (room) {
    memcpy(room, &stack, sizeof stack);
    wpl_record_commit(sizeof stack);
  }
  return true;
}

static void write_stack(int64_t start, bool is_wary)
{
  const WplSlot *slot = wpl_interpreter.layout ? wpl_slot() : NULL;
  if (!slot)
    return;
  const char *thread_state = begin_reading();
  if (thread_state && !write_stack_of(thread_state, slot, start, is_wary))
    wpl_diagnose(WPL_WIRE_INFO, "python_stacks_dropped", 1,
                 N_("Some calls have no Python frames, because those could not be read whole"), "");
  end_reading();
}

void wpl_python_write_stack(int64_t start)
{
  write_stack(start, false);
}

/* A thread that has let go of the lock has its frames in order. While it holds the lock, no other
 * can free what has been found to be readable. */
void wpl_python_write_stack_warily(int64_t start)
{
  write_stack(start, !wpl_gil_is_released());
}

void wpl_python_expect_place(const WplPythonPlace *place)
{
  expected_place = place;
}

/* 0 if the thread has no frame that may be read. Either way, end_reading() must follow. */
static uint64_t begin_at_innermost(void)
{
  OwnMemory own = own_memory(false);
  uint64_t innermost = 0;
  const char *thread_state = begin_reading();
  if (thread_state)
    wpl_python_innermost_read(&own.memory, (uintptr_t)thread_state, &innermost);
  return innermost;
}

bool wpl_python_move_place(WplPythonPlace *place, WplPythonCalls *calls)
{
  const WplPythonLayout *layout = wpl_interpreter.layout;
  const WplSlot *slot = layout ? wpl_slot() : NULL;
  if (!slot)
    return false;
  uint64_t innermost = begin_at_innermost();
  bool has_moved = !is_at(place, layout, innermost);
  if (has_moved && innermost) {
    OwnMemory trusted = own_memory(false);
    *place = (WplPythonPlace){innermost, instruction_of(layout, innermost),
                              hash_frames(&trusted, innermost, calls)};
    __builtin_prefetch(set_of(id_of(slot, place->stack)));
  } else if (has_moved) {
    *place = (WplPythonPlace){0};
  }
  end_reading();
  return has_moved;
}

bool wpl_python_visit_frames(bool (*visit)(const WplPythonOwnFrame *frame, void *data), void *data)
{
  const WplPythonLayout *layout = wpl_interpreter.layout;
  if (!layout)
    return false;
  uint64_t address = begin_at_innermost();
  bool has_frames = address != 0;
  for (int depth = 0; address && depth < WPL_PYTHON_MAX_DEPTH; depth++) {
    const char *bytes = (const char *)address;
    WplPythonFrame frame = wpl_python_frame_decode(layout, bytes);
    if (frame.code &&
        !visit(&(WplPythonOwnFrame){(const void *)frame.code, (const void *)wpl_python_reference(
                                                                  bytes + layout->frame_locals)},
               data))
      break;
    address = frame.caller;
  }
  end_reading();
  return has_frames;
}

bool wpl_python_code_is_named(const void *code, const char *name)
{
  OwnMemory own = own_memory(false);
  char found[WPL_PYTHON_MAX_FUNCTION];
  uint64_t string = wpl_python_word((const char *)code + own.memory.layout->code_name);
  return wpl_python_text_read(&own.memory, string, found, sizeof found) && strcmp(found, name) == 0;
}
