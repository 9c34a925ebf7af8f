#include "collector/torch/shortcut.h"

#include "collector/torch/names.h"
#include "collector/torch/torch.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Elsewhere the answer's place is in a register that C cannot name. */
#ifdef __x86_64__

#define ASK "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"
#define GRADIENTS_ARE_ON "_ZN3c108GradMode10is_enabledEv"
#define IS_EXCLUDED "_ZN3c104impl28tls_is_dispatch_key_excludedENS_11DispatchKeyE"
#define NAME_OF_KEY "_ZN3c108toStringENS_11DispatchKeyE"
#define OPERATOR_CLASS "_ZN2at4_ops"
#define CALL_METHOD "4callE"
#define MAX_CALLERS 64
#define MAX_DISPATCH_KEY 48
#define SITE_BITS 10
/* A thread may spend a fiftieth of its time, and of a second before, in waits that it would not
 * have had alone. */
#define TIME_PER_WAIT 50
#define WAIT_CREDIT WPL_NS_PER_SECOND

/* std::optional<at::StepCallbacks> */
typedef struct {
  const void *items;
  uint32_t count, capacity;
  struct {
    void *start, *end;
  } first_items[4];
  uint64_t thread;
  uint8_t scope;
  bool needs_inputs, needs_outputs, needs_ids;
  _Alignas(8) bool is_present;
} Observers;

typedef Observers *(*Ask)(Observers *out, uint8_t scope);

static Ask ask_pytorch;
static bool (*gradients_are_on)(void);
static bool (*is_excluded)(uint16_t key);
static uint16_t autograd_key;
static void *own_start;

/* Each operator has a function of its own that asks. These may be left out, and lie in order. */
static struct {
  uintptr_t start, end;
  WplTorchRole role;
} callers[MAX_CALLERS];
static size_t n_callers;

/* Each is an address that has asked, above its role and this bit. */
#define SITE_HAS_WAITED (WPL_TORCH_ROLE_MASK + 1)
#define SITE_SHIFT 4
static _Atomic uint64_t sites[1 << SITE_BITS];

/* In some releases from 2.10 on, a second reference to a tensor that only Python holds takes
 * Python's lock, and so does its release. Both come after the question, and before the next one or
 * the operator's end. */
static WPL_THREAD_LOCAL struct {
  _Atomic uint64_t *site; /* of the last question, while its waits are counted */
  int64_t waited;         /* for the lock, until that question */
  int64_t paid_at;        /* when the waits so far are a small enough share of the time; or 0 */
  bool is_withheld;
} handing;

static size_t count_callers_before(uintptr_t address)
{
  size_t low = 0;
  for (size_t high = n_callers; low < high;) {
    size_t middle = (low + high) / 2;
    if (callers[middle].end <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static WplTorchRole role_at(uintptr_t address)
{
  size_t at = count_callers_before(address);
  return at < n_callers && callers[at].start <= address ? callers[at].role : WPL_TORCH_PLAIN;
}

static bool is_own_alone(const Observers *observers)
{
  return observers->is_present && observers->items == observers->first_items &&
         observers->count == 1 && observers->first_items->start == own_start;
}

/* Autograd shuts itself out while an operator that it has numbered runs. */
static bool may_have_backward(void)
{
  return gradients_are_on() && !(autograd_key && is_excluded(autograd_key));
}

__attribute__((cold)) static void count_wait(int64_t wait)
{
  *handing.site |= SITE_HAS_WAITED;
  int64_t earliest = wpl_now() - WAIT_CREDIT;
  /* One long hold, such as a collection, is no lasting competition. */
  int64_t cost = wait < WAIT_CREDIT / 2 / TIME_PER_WAIT ? wait * TIME_PER_WAIT : WAIT_CREDIT / 2;
  handing.paid_at = (handing.paid_at > earliest ? handing.paid_at : earliest) + cost;
}

void wpl_torch_end_handing(void)
{
  if (handing.site && wpl_python_gil_waited() != handing.waited)
    count_wait(wpl_python_gil_waited() - handing.waited);
  handing.site = NULL;
  handing.is_withheld = false;
}

bool wpl_torch_inputs_are_withheld(void)
{
  return handing.is_withheld;
}

static Observers *answer(Observers *out, uint8_t scope)
{
  ask_pytorch(out, scope);
  wpl_torch_end_handing();
  if (scope == WPL_TORCH_USER_SCOPE || !is_own_alone(out))
    return out;
  if (!wpl_torch_wants_operators()) {
    out->is_present = false;
    return out;
  }
  uintptr_t address = (uintptr_t)__builtin_return_address(0);
  _Atomic uint64_t *entry = &sites[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_BITS)];
  uint64_t site = atomic_load_explicit(entry, memory_order_relaxed);
  if (site >> SITE_SHIFT != address) {
    site = address << SITE_SHIFT | role_at(address);
    atomic_store_explicit(entry, site, memory_order_relaxed);
  }
  WplTorchRole role = site & WPL_TORCH_ROLE_MASK;
  bool is_nested = wpl_torch_is_in_operator();
  if (wpl_torch_is_left_out(role, is_nested, false) &&
      (wpl_torch_is_left_out(role, is_nested, true) || !may_have_backward())) {
    out->is_present = false;
    return out;
  }
  out->needs_inputs = wpl_torch_has_inputs(role);
  if (!out->needs_inputs)
    return out;
  /* A graph's operators are seen only once. */
  handing.is_withheld = site & SITE_HAS_WAITED && handing.paid_at > wpl_now() &&
                        wpl_process->open_stream_captures == 0;
  out->needs_inputs = !handing.is_withheld;
  handing.site = handing.is_withheld ? NULL : entry;
  handing.waited = wpl_python_gil_waited();
  return out;
}

/* Such as `at::_ops::slice_Tensor::call`, whose class is named for the operator and its overload.
 */
static WplTorchRole role_of_caller(const char *symbol)
{
  static const char *const overloads[] = {"", "_memory_format", "_int", "_dim", "_Tensor"};
  if (strncmp(symbol, OPERATOR_CLASS, strlen(OPERATOR_CLASS)) != 0)
    return WPL_TORCH_PLAIN;
  size_t length = 0;
  for (symbol += strlen(OPERATOR_CLASS); *symbol >= '0' && *symbol <= '9'; symbol++)
    length = 10 * length + (size_t)(*symbol - '0');
  if (strnlen(symbol, length) < length ||
      strncmp(symbol + length, CALL_METHOD, strlen(CALL_METHOD)) != 0)
    return WPL_TORCH_PLAIN;
  WplTorchRole role = WPL_TORCH_PLAIN;
  for (size_t i = 0; i < WPL_COUNT_OF(overloads) && role == WPL_TORCH_PLAIN; i++) {
    size_t suffix = strlen(overloads[i]);
    if (suffix < length && memcmp(symbol + length - suffix, overloads[i], suffix) == 0)
      role = wpl_torch_aten_role(symbol, length - suffix);
  }
  return role;
}

static void add_caller(uintptr_t start, size_t size, WplTorchRole role)
{
  if (role == WPL_TORCH_PLAIN || n_callers == MAX_CALLERS || role_at(start) != WPL_TORCH_PLAIN)
    return;
  size_t at = count_callers_before(start);
  memmove(&callers[at + 1], &callers[at], (n_callers++ - at) * sizeof *callers);
  callers[at].start = start;
  callers[at].end = start + size;
  callers[at].role = role;
}

/* The library that defines ASK. It calls its own functions through a table of addresses. */
typedef struct {
  uintptr_t base, tags[DT_NUM];
  uintptr_t read_only_start, read_only_end;
  Ask *entry; /* of ASK in that table */
} Library;

static int read_if_asked(struct dl_phdr_info *module, size_t size, void *data)
{
  Library library = {module->dlpi_addr};
  const Elf64_Dyn *dynamic = NULL;
  bool is_asked = false;
  for (const Elf64_Phdr *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
       part++) {
    uintptr_t start = library.base + part->p_vaddr;
    is_asked |= part->p_type == PT_LOAD && (uintptr_t)ask_pytorch - start < part->p_memsz;
    if (part->p_type == PT_DYNAMIC)
      dynamic = (const Elf64_Dyn *)start;
    if (part->p_type == PT_GNU_RELRO) {
      library.read_only_start = start;
      library.read_only_end = start + part->p_memsz;
    }
  }
  if (!is_asked)
    return 0;
  for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
    if (dynamic->d_tag > 0 && dynamic->d_tag < DT_NUM)
      library.tags[dynamic->d_tag] = dynamic->d_un.d_val;
  *(Library *)data = library;
  return 1;
}

/* glibc adds the base to these addresses, and musl does not. */
static const void *table_of(const Library *library, int tag)
{
  uintptr_t address = library->tags[tag];
  return (const void *)(address < library->base ? library->base + address : address);
}

static void read_relocations(Library *library, int table_tag, int size_tag)
{
  const Elf64_Rela *all = table_of(library, table_tag);
  const Elf64_Sym *symbols = table_of(library, DT_SYMTAB);
  const char *names = table_of(library, DT_STRTAB);
  for (size_t i = 0; i < library->tags[size_tag] / sizeof *all; i++) {
    uint64_t type = ELF64_R_TYPE(all[i].r_info);
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(all[i].r_info)];
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) || symbol->st_shndx == SHN_UNDEF)
      continue;
    if (library->base + symbol->st_value == (uintptr_t)ask_pytorch)
      library->entry = (Ask *)(library->base + all[i].r_offset);
    else
      add_caller(library->base + symbol->st_value, symbol->st_size,
                 role_of_caller(names + symbol->st_name));
  }
}

static void replace_entry(const Library *library)
{
  uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)library->entry & -page_size;
  /* The loader protects whole pages only. */
  bool is_protected =
      page + page_size > library->read_only_start && page + page_size <= library->read_only_end;
  if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
    return;
  __atomic_store_n(library->entry, answer, __ATOMIC_RELEASE);
  if (is_protected)
    mprotect((void *)page, page_size, PROT_READ);
}

static bool is_as_expected(void)
{
  /* A later release may write more. */
  Observers room[4] = {0};
  const Observers *found = ask_pytorch(room, WPL_TORCH_BACKWARD_FUNCTION);
  return found == room && is_own_alone(found) &&
         found->capacity == WPL_COUNT_OF(found->first_items) &&
         found->scope == WPL_TORCH_BACKWARD_FUNCTION && found->needs_inputs &&
         !found->needs_outputs && !found->needs_ids && !room[1].items;
}

/* The keys' numbers differ from release to release. 0 if it is not found. */
static uint16_t find_autograd_key(void *library)
{
  const char *(*name_of)(uint16_t key) = dlsym(library, NAME_OF_KEY);
  is_excluded = dlsym(library, IS_EXCLUDED);
  for (uint16_t key = 1; name_of && is_excluded && key < MAX_DISPATCH_KEY; key++)
    if (strcmp(name_of(key), "AutogradOther") == 0)
      return key;
  return 0;
}

void wpl_torch_take_shortcut(void *library, void *start)
{
  own_start = start;
  ask_pytorch = dlsym(library, ASK);
  gradients_are_on = dlsym(library, GRADIENTS_ARE_ON);
  Library found = {0};
  if (!ask_pytorch || !gradients_are_on || !is_as_expected() ||
      !dl_iterate_phdr(read_if_asked, &found))
    return;
  autograd_key = find_autograd_key(library);
  read_relocations(&found, DT_RELA, DT_RELASZ);
  read_relocations(&found, DT_JMPREL, DT_PLTRELSZ);
  if (found.entry)
    replace_entry(&found);
}

#else

bool wpl_torch_inputs_are_withheld(void)
{
  return false;
}

void wpl_torch_end_handing(void)
{
}

void wpl_torch_take_shortcut(void *library, void *start)
{
}

#endif
