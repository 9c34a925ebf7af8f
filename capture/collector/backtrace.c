/* Unwinds with a private, statically linked copy of the compiler's unwinder. Loading libgcc_s would
 * decide which one the target gets, and that copy takes a lock once a JIT has registered code. */
#include "collector/backtrace.h"

#include "collector/call-sites.h"
#include "collector/real.h"

#include <limits.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#define MAX_FRAMES 128
/* Enough for the layers of Thrust in a build that inlines nothing. */
#define MAX_CALL_SITE_FRAMES 48
/* Unwinding for call sites may take this long, and then this share of the thread's time. */
#define CALL_SITE_ALLOWANCE (50 * WPL_NS_PER_MS)
#define CALL_SITE_TIME_DIVISOR 50
#define REMEMBERED_MODULES 32
#define REMEMBERED_SETS_BITS 8
#define REMEMBERED_WAYS 4
#define MIN_SHOWN_OVERHEAD 5000
/* Several times what unwinding takes. */
#define MIN_FREE_STACK 16384

/* glibc's `struct dl_find_object` on 64-bit systems. Its headers have it only from 2.35. */
typedef struct {
  unsigned long long flags;
  uintptr_t first_address, end_address;
  struct link_map *map;
  void *unwind_table;
  unsigned long long reserved[7];
} Module;

typedef struct {
  uint64_t addresses[MAX_FRAMES];
  size_t depth, max_depth;
  /* Where on the stack each address lies, if `is_checkable`. */
  const uint64_t *places[MAX_FRAMES];
  bool is_checkable;
} Walk;

/* Unwinding takes tens of microseconds, and programs block in the same few places. A stack that is
 * as deep as a remembered one, and has the same return addresses in the same places, is that one.
 */
typedef struct {
  atomic_flag is_taken;
  const void *top;
  Walk walk;
} Remembered;

static Remembered remembered[1 << REMEMBERED_SETS_BITS][REMEMBERED_WAYS];

static int (*find_in_glibc)(void *address, Module *module);
static Module own_module;
static char program_path[PATH_MAX];

static WPL_THREAD_LOCAL uintptr_t signal_stack_bottom;

/* The modules that this thread has told the agent of. */
static WPL_THREAD_LOCAL struct {
  uint32_t image;
  uint32_t count;
  uintptr_t keys[REMEMBERED_MODULES];
} told;

/* The unwinder finds its tables through glibc's _dl_find_object(), which takes no lock. Standing in
 * for it keeps the collector loadable where it is missing. There calls get no backtraces. */
int wpl_find_module(void *address, Module *module) __asm__("_dl_find_object");
int wpl_find_module(void *address, Module *module)
{
  return find_in_glibc ? find_in_glibc(address, module) : -1;
}

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *data)
{
  return _URC_END_OF_STACK;
}

void wpl_backtrace_prepare(void)
{
  find_in_glibc = wpl_has_glibc() ? dlvsym(RTLD_NEXT, "_dl_find_object", "GLIBC_2.35") : NULL;
  if (!find_in_glibc)
    dlerror();
  if (wpl_find_module(wpl_backtrace_prepare, &own_module) != 0 ||
      readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
    find_in_glibc = NULL;
  /* The first walk sets the unwinder up under a lock, which a signal handler must not meet. */
  if (find_in_glibc)
    _Unwind_Backtrace(stop_at_once, NULL);
}

/* Asking the kernel would not do: it hides a stack with SS_AUTODISARM while that is in use. */
WPL_REAL(sigaltstack);
WPL_INTERPOSE(int, sigaltstack, (const stack_t *stack, stack_t *previous))
{
  uintptr_t bottom = stack && !(stack->ss_flags & SS_DISABLE) ? (uintptr_t)stack->ss_sp : 0;
  int result = WPL_NEXT(sigaltstack)(stack, previous);
  if (result == 0 && stack)
    signal_stack_bottom = bottom;
  return result;
}

static bool module_holds(const Module *module, uintptr_t address)
{
  return address >= module->first_address && address < module->end_address;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data)
{
  Walk *walk = data;
  int is_interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  if (address && !module_holds(&own_module, address)) {
    /* That is where a call leaves it on x86-64. A signal may lead on to another stack. */
    const uint64_t *place = (const uint64_t *)_Unwind_GetCFA(context) - 1;
    walk->is_checkable = walk->is_checkable && !is_interrupted && *place == address;
    walk->places[walk->depth] = place;
    walk->addresses[walk->depth++] = address;
  }
  return walk->depth < walk->max_depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void unwind(Walk *walk, size_t max_depth)
{
  walk->depth = 0;
  walk->max_depth = max_depth;
  walk->is_checkable = true;
  _Unwind_Backtrace(visit_frame, walk);
}

/* From the inside out, so that each match vouches for the next place being part of the stack. */
static bool is_current(const Walk *walk)
{
  for (size_t i = 0; i < walk->depth; i++)
    if (*walk->places[i] != walk->addresses[i])
      return false;
  return true;
}

static bool recall(Remembered *known, const void *top, Walk *walk)
{
  if (atomic_flag_test_and_set(&known->is_taken))
    return false;
  bool matches = known->top == top && is_current(&known->walk);
  if (matches) {
    walk->depth = known->walk.depth;
    memcpy(walk->addresses, known->walk.addresses, walk->depth * sizeof *walk->addresses);
  }
  atomic_flag_clear(&known->is_taken);
  return matches;
}

static void walk_stack(Walk *walk)
{
  static _Atomic unsigned n_misses;
  const void *top = walk;
  Remembered *set =
      remembered[(uintptr_t)top * UINT64_C(0x9e3779b97f4a7c15) >> (64 - REMEMBERED_SETS_BITS)];
  for (int way = 0; way < REMEMBERED_WAYS; way++)
    if (recall(&set[way], top, walk))
      return;

  unwind(walk, MAX_FRAMES);
  Remembered *replaced = &set[n_misses++ % REMEMBERED_WAYS];
  if (walk->is_checkable && walk->depth > 0 && !atomic_flag_test_and_set(&replaced->is_taken)) {
    replaced->top = top;
    replaced->walk = *walk;
    atomic_flag_clear(&replaced->is_taken);
  }
}

static void tell_of_module(const Module *module)
{
  if (told.image != wpl_thread.image) {
    told.image = wpl_thread.image;
    told.count = 0;
  }
  /* After dlclose() another module, or another build, can come to start at the same address. */
  uint64_t fingerprint = wpl_module_fingerprint((const uint64_t *)module->first_address);
  uintptr_t key = module->first_address ^ fingerprint;
  for (uint32_t i = 0; i < told.count && i < REMEMBERED_MODULES; i++)
    if (told.keys[i] == key)
      return;

  WplModuleRecord record = {{.type = WPL_RECORD_MODULE, .start = wpl_now()},
                            module->first_address,
                            module->end_address,
                            module->map->l_addr,
                            fingerprint};
  const char *path = *module->map->l_name ? module->map->l_name : program_path;
  if (wpl_write(&record.record, WPL_TEXTS(path)))
    told.keys[told.count++ % REMEMBERED_MODULES] = key;
}

/* `start` is when the walk began. */
static bool write_walk(const Walk *walk, int64_t start, int64_t call_start)
{
  Module module = {0};
  for (size_t i = 0; i < walk->depth; i++)
    if (!module_holds(&module, walk->addresses[i]) &&
        wpl_find_module((void *)walk->addresses[i], &module) == 0)
      tell_of_module(&module);
  if (wpl_now() - start >= MIN_SHOWN_OVERHEAD)
    wpl_write_overhead("Backtrace (Profiler)", start);

  size_t size = sizeof(WplBacktraceRecord) + walk->depth * sizeof *walk->addresses;
  WplBacktraceRecord *backtrace = (WplBacktraceRecord *)wpl_record_begin(size);
  if (!backtrace)
    return false;
  backtrace->record = (WplRecord){size, WPL_RECORD_BACKTRACE, 0, call_start, call_start};
  memcpy(backtrace->return_addresses, walk->addresses, walk->depth * sizeof *walk->addresses);
  wpl_record_commit(size);
  return true;
}

__attribute__((noinline)) static void write_backtrace(int64_t call_start)
{
  int64_t start = wpl_now();
  Walk walk;
  walk_stack(&walk);
  write_walk(&walk, start, call_start);
}

static bool write_call_site(uint64_t id, int64_t call_start)
{
  WplCallSiteRecord *site = (WplCallSiteRecord *)wpl_record_begin(sizeof *site);
  if (!site)
    return false;
  *site = (WplCallSiteRecord){{sizeof *site, WPL_RECORD_CALL_SITE, 0, call_start, call_start}, id};
  wpl_record_commit(sizeof *site);
  return true;
}

__attribute__((noinline)) static void write_new_call_site(WplStackTop top, int64_t call_start)
{
  /* When the unwinding so far will have been the allowed share of the time. */
  static WPL_THREAD_LOCAL int64_t paid_off_at;
  static atomic_flag has_told = ATOMIC_FLAG_INIT;
  int64_t start = wpl_now();
  if (paid_off_at - start > CALL_SITE_ALLOWANCE * CALL_SITE_TIME_DIVISOR) {
    if (!atomic_flag_test_and_set(&has_told))
      wpl_diagnose(WPL_WIRE_INFO, "call_sites_skipped", 0,
                   N_("Some calls have no call stack, because finding them all would have "
                      "slowed the program. --cudabacktrace=all:0 records that of every CUDA call"),
                   "");
    return;
  }
  Walk walk;
  unwind(&walk, MAX_CALL_SITE_FRAMES);
  if (write_walk(&walk, start, call_start) && walk.is_checkable &&
      write_call_site(wpl_call_site_id(top, walk.places, walk.depth), call_start))
    wpl_call_site_remember(top, walk.places, walk.depth);
  paid_off_at =
      (paid_off_at > start ? paid_off_at : start) + (wpl_now() - start) * CALL_SITE_TIME_DIVISOR;
}

bool wpl_backtrace_has_room(void)
{
  return (uintptr_t)__builtin_frame_address(0) - signal_stack_bottom >= MIN_FREE_STACK;
}

static bool can_unwind(void)
{
  static atomic_flag has_told = ATOMIC_FLAG_INIT;
  if (!find_in_glibc && wpl_backtrace_has_room() && !atomic_flag_test_and_set(&has_told))
    wpl_diagnose(WPL_WIRE_WARNING, "call_stacks_unavailable", 0,
                 N_("Calls have no native call stack, and so no line of C, C++ or CUDA source, "
                    "because that needs glibc 2.35 or later. Python stacks and CPU samples "
                    "don't need it"),
                 "");
  return find_in_glibc;
}

void wpl_backtrace_write(int64_t call_start)
{
  if (can_unwind() && wpl_backtrace_has_room())
    write_backtrace(call_start);
}

void wpl_backtrace_write_call_site(int64_t call_start)
{
  WplSlot *slot = can_unwind() ? wpl_slot() : NULL;
  if (!slot)
    return;
  WplStackTop top = {__builtin_frame_address(0), (uint64_t)wpl_thread.image << 32 | slot->tid};
  uint64_t id = wpl_call_site_recall(top);
  if (id)
    write_call_site(id, call_start);
  else if (wpl_backtrace_has_room())
    write_new_call_site(top, call_start);
}
