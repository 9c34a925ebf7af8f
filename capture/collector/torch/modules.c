/* The path of the `nn.Module` that a thread is in.
 *
 * Operators run without Python's lock. The thread's frames tell which modules are being called, and
 * a table has the path of each under its caller. Only a module's first call takes the lock, to look
 * the module up in its parents. A weak reference tells when its address has gone to another. */
#include "collector/python/python.h"
#include "collector/torch/module-tree.h"
#include "collector/torch/torch.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_METHODS 8
#define BUCKET_BITS 13
#define MIN_SWEPT 1024
/* A program may keep thousands of small models. Only the latest are looked at. */
#define MAX_COMPARED_ROOTS 256
#define SPINS_BEFORE_PAUSE 4096

typedef enum {
  HELD,     /* by a module that has a name */
  ROOT,     /* named by its class */
  STRANGER, /* called by a module, but held by none; named by its class, in brackets */
} Role;

typedef struct Entry {
  struct Entry *next, *next_root;
  const struct Entry *caller; /* nullable */
  WplObject *module, *weak;
  const void *type;
  Role role;
  unsigned ordinal; /* of a root among those of its class, from 1 */
  bool is_silent;   /* its children's paths don't begin with its own */
  bool is_swept;
  char path[];
} Entry;

static Entry *buckets[1 << BUCKET_BITS], *roots;
static size_t n_entries, next_sweep = MIN_SWEPT;

/* The image of the process that holds it, so that a forked child can take it from a thread that it
 * doesn't have. A thread that changes the table also has Python's lock, which keeps forks out. */
static _Atomic uint32_t table_lock;

static void lock_table(void)
{
  uint32_t image = atomic_load_explicit(&wpl_process->image, memory_order_relaxed);
  for (int spins = 0; atomic_exchange_explicit(&table_lock, image, memory_order_acquire) == image;)
    if (++spins % SPINS_BEFORE_PAUSE == 0)
      wpl_pause();
}

static void unlock_table(void)
{
  atomic_store_explicit(&table_lock, 0, memory_order_release);
}

static Entry **bucket_of(const Entry *caller, const WplObject *module)
{
  uint64_t hash = ((uintptr_t)module + 3 * (uintptr_t)caller) * UINT64_C(0x9e3779b97f4a7c15);
  return &buckets[hash >> (64 - BUCKET_BITS)];
}

static bool is_alive(const Entry *entry)
{
  return atomic_load_explicit(&entry->weak->content, memory_order_relaxed) == entry->module;
}

/* The latest, which may be of a module that has died. */
static const Entry *look_up(const Entry *caller, const WplObject *module)
{
  const Entry *entry = *bucket_of(caller, module);
  while (entry && (entry->module != module || entry->caller != caller))
    entry = entry->next;
  return entry;
}

static void sweep(void)
{
  for (size_t i = 0; i < WPL_COUNT_OF(buckets); i++)
    for (Entry *entry = buckets[i]; entry; entry = entry->next)
      for (const Entry *above = entry; above; above = above->caller)
        entry->is_swept |= !is_alive(above);
  for (Entry **link = &roots; *link;) {
    if ((*link)->is_swept)
      *link = (*link)->next_root;
    else
      link = &(*link)->next_root;
  }
  for (size_t i = 0; i < WPL_COUNT_OF(buckets); i++) {
    for (Entry **link = &buckets[i], *entry; (entry = *link);) {
      if (!entry->is_swept) {
        link = &entry->next;
        continue;
      }
      *link = entry->next;
      wpl_py._DecRef(entry->weak);
      free(entry);
      n_entries--;
    }
  }
  next_sweep = 2 * n_entries + MIN_SWEPT;
}

/* An entry that is being named. */
typedef struct {
  Role role;
  unsigned ordinal;
  bool is_silent;
  char path[2 * WPL_MAX_MODULE_PATH];
} Name;

static void join(Name *name, const Entry *holder, const char *rest)
{
  bool has_head = !holder->is_silent || !*rest;
  snprintf(name->path, sizeof name->path, "%s%s%s", has_head ? holder->path : "",
           has_head && *rest ? "." : "", rest);
  name->is_silent = holder->is_silent && !*rest;
}

static bool name_under(Name *name, const Entry *holder, const WplObject *module)
{
  char rest[WPL_MAX_MODULE_PATH];
  if (!is_alive(holder) || !wpl_module_find(holder->module, module, rest))
    return false;
  join(name, holder, rest);
  return true;
}

/* The callers come first, so that a shared module is named for the parent that uses it. */
static bool name_if_held(Name *name, const Entry *caller, const WplObject *module)
{
  for (; caller; caller = caller->caller)
    if (name_under(name, caller, module))
      return true;
  int n_compared = 0;
  for (const Entry *root = roots; root && n_compared < MAX_COMPARED_ROOTS; root = root->next_root) {
    if (name_under(name, root, module))
      return true;
    n_compared += is_alive(root);
  }
  return false;
}

/* Paths are those of `named_modules()`, unless another living model has the same. */
static void name_root(Name *name, WplObject *module)
{
  *name = (Name){ROOT, .ordinal = 1, .is_silent = true};
  int n_compared = 0;
  for (const Entry *root = roots; root && n_compared < MAX_COMPARED_ROOTS; root = root->next_root) {
    if (!is_alive(root))
      continue;
    n_compared++;
    WplObject *other = wpl_module_unwrap(root->module);
    if (strcmp(other->type->name, module->type->name) == 0 && root->ordinal >= name->ordinal)
      name->ordinal = root->ordinal + 1;
    if (root->is_silent && wpl_module_names_clash(module, other))
      name->is_silent = false;
  }
  if (name->ordinal > 1)
    snprintf(name->path, sizeof name->path, "%s#%u", module->type->name, name->ordinal);
  else
    snprintf(name->path, sizeof name->path, "%s", module->type->name);
}

static void name_stranger(Name *name, const Entry *caller, const WplObject *module)
{
  char rest[WPL_MAX_MODULE_PATH];
  snprintf(rest, sizeof rest, "(%s)", module->type->name);
  join(name, caller, rest);
  name->role = STRANGER;
}

/* `weak` refers to a living module. NULL without memory. */
static const Entry *enter(const Entry *caller, WplObject *weak)
{
  WplObject *module = weak->content, *inner = wpl_module_unwrap(module);
  const Entry *last = look_up(caller, module);
  if (last && is_alive(last))
    return last;
  /* A module that is made anew for each call must not cost a search each time. */
  bool is_remade = last && last->role != HELD && last->type == module->type;
  Name name = {HELD};
  bool is_held =
      is_remade ? caller && name_under(&name, caller, inner) : name_if_held(&name, caller, inner);
  if (!is_held && caller)
    name_stranger(&name, caller, inner);
  else if (!is_held)
    name_root(&name, inner);

  Entry *entry = malloc(sizeof *entry + strlen(name.path) + 1),
        **bucket = bucket_of(caller, module);
  if (!entry)
    return NULL;
  *entry = (Entry){*bucket,      roots,     caller,       module,        weak,
                   module->type, name.role, name.ordinal, name.is_silent};
  memcpy(entry->path, name.path, strlen(name.path) + 1);
  wpl_py._IncRef(weak);
  *bucket = entry;
  if (name.role == ROOT)
    roots = entry;
  n_entries++;
  return entry;
}

/* A model's method, such as `generate`, may call its parts before the model was ever called. */
static WplObject *find_owner(const WplObject *module)
{
  char path[WPL_MAX_MODULE_PATH];
  WplObject *owner = wpl_torch_outermost_self();
  return owner && owner != module && wpl_module_find(owner, module, path) ? owner : NULL;
}

/* Making a weak reference can start a collection, and so run anything. That is done before the
 * table is locked. */
static void learn(WplObject *const *modules, size_t count, bool needs_owner)
{
  WplObject *weak[WPL_MAX_NESTING], *owner = needs_owner ? find_owner(modules[count - 1]) : NULL;
  WplObject *weak_owner = owner ? wpl_py.Weakref_NewRef(owner, NULL) : NULL;
  for (size_t i = 0; i < count; i++)
    weak[i] = wpl_py.Weakref_NewRef(modules[i], NULL);

  lock_table();
  if (n_entries >= next_sweep)
    sweep();
  if (weak_owner && weak_owner->content == owner)
    enter(NULL, weak_owner);
  const Entry *entry = NULL;
  for (size_t i = count; i-- > 0;)
    if (!weak[i] || weak[i]->content != modules[i] || !(entry = enter(entry, weak[i])))
      break;
  unlock_table();

  wpl_py._DecRef(weak_owner);
  for (size_t i = 0; i < count; i++)
    wpl_py._DecRef(weak[i]);
}

/* Returns how many of the modules, from the outermost, are known. With all, it adds the path. */
static size_t add_if_known(WplArguments *arguments, WplObject *const *modules, size_t count)
{
  lock_table();
  const Entry *entry = NULL;
  size_t n_known = 0;
  while (n_known < count && (entry = look_up(entry, modules[count - 1 - n_known])) &&
         is_alive(entry))
    n_known++;
  if (entry && n_known == count)
    wpl_arguments_add_text(arguments, "module", entry->path);
  unlock_table();
  return n_known;
}

/* Running functions whose first local variable is a model, from the innermost. */
typedef struct {
  WplPythonOwnFrame frames[MAX_METHODS];
  size_t count;
} Methods;

static bool take_if_of_model(const WplPythonOwnFrame *frame, void *data)
{
  Methods *methods = data;
  const Entry *entry = look_up(NULL, frame->first_local);
  if (entry && is_alive(entry))
    methods->frames[methods->count++] = *frame;
  return methods->count < MAX_METHODS;
}

/* Of a model that has been called before. A function that is merely given one is not its method. */
static void add_if_in_method(WplArguments *arguments)
{
  Methods methods;
  methods.count = 0;
  lock_table();
  if (roots)
    wpl_python_visit_frames(take_if_of_model, &methods);
  unlock_table();
  for (size_t i = 0; i < methods.count; i++) {
    WplObject *model = (WplObject *)methods.frames[i].first_local;
    if (wpl_torch_is_method(methods.frames[i].code) && add_if_known(arguments, &model, 1) == 1)
      return;
  }
}

void wpl_torch_add_module(WplArguments *arguments, const WplCalledModules *called, bool or_method)
{
  WplObject *const *modules = called->items;
  size_t count = called->count;
  if (count == 0 && or_method)
    add_if_in_method(arguments);
  size_t n_known = count > 0 ? add_if_known(arguments, modules, count) : 0;
  if (n_known == count)
    return;
  WplPythonVisit visit = wpl_torch_enter_python();
  learn(modules, count, n_known == 0);
  wpl_torch_leave_python(visit);
  add_if_known(arguments, modules, count);
}
