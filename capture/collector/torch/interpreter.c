#include "collector/torch/interpreter.h"

#include "collector/python/python.h"
#include "cpython/layout.h"

#include <dlfcn.h>

#define ANSWER_BITS 10

WplPythonApi wpl_py;

/* The code of `Module.__call__`, once it has been seen. In `_call_impl`, `self` is in a cell. */
#define MODULE_CALL "_wrapped_call_impl"
static const void *_Atomic module_call;
static _Atomic uint32_t module_call_generation;

WplPythonVisit wpl_torch_enter_python(void)
{
  WplPythonVisit visit = {wpl_py.GILState_Ensure()};
  wpl_py.Err_Fetch(&visit.type, &visit.value, &visit.traceback);
  return visit;
}

void wpl_torch_leave_python(WplPythonVisit visit)
{
  wpl_py.Err_Restore(visit.type, visit.value, visit.traceback);
  wpl_py.GILState_Release(visit.state);
}

static bool take_if_module_call(const WplPythonOwnFrame *frame, void *unused)
{
  if (!wpl_python_code_is_named(frame->code, MODULE_CALL))
    return true;
  module_call_generation = wpl_python_code_generation(frame->code);
  module_call = frame->code;
  return false;
}

static const void *known_module_call(void)
{
  const void *code = module_call;
  return code && wpl_python_code_generation(code) == module_call_generation ? code : NULL;
}

bool wpl_torch_move_place(WplPythonPlace *place, WplCalledModules *modules)
{
  /* Stacks in which the function has been looked for by its name, in vain. */
  static _Atomic uint64_t searched[1 << ANSWER_BITS];
  WplPythonCalls calls = {known_module_call(), (const void **)modules->items, WPL_MAX_NESTING};
  bool has_moved = wpl_python_move_place(place, &calls);
  _Atomic uint64_t *search = &searched[place->stack >> (64 - ANSWER_BITS)];
  if (has_moved && place->frame && !calls.code && *search != place->stack) {
    wpl_python_visit_frames(take_if_module_call, NULL);
    if ((calls.code = known_module_call()))
      wpl_python_move_place(&(WplPythonPlace){0}, &calls);
    else
      *search = place->stack;
  }
  modules->count = calls.count <= calls.capacity ? calls.count : 0;
  return has_moved;
}

static bool has_arguments(const void *code)
{
  WplObject *count = wpl_py.Object_GetAttrString(code, "co_argcount");
  if (!count) {
    wpl_py.Err_Clear();
    return false;
  }
  bool has_any = wpl_py.Object_IsTrue(count) == 1;
  wpl_py._DecRef(count);
  return has_any;
}

static bool takes_self(const void *code)
{
  WplPythonVisit visit = wpl_torch_enter_python();
  WplObject *names = has_arguments(code) ? wpl_py.Object_GetAttrString(code, "co_varnames") : NULL;
  WplObject *first = names ? wpl_py.Tuple_GetItem(names, 0) : NULL;
  const char *name = first ? wpl_py.Unicode_AsUTF8(first) : NULL;
  bool is_self = name && strcmp(name, "self") == 0;
  wpl_py._DecRef(names);
  wpl_torch_leave_python(visit);
  return is_self;
}

bool wpl_torch_is_method(const void *code)
{
  /* The lowest bit is the answer, and the rest says what it is about. */
  static _Atomic uint64_t answers[1 << ANSWER_BITS];
  uint64_t key =
      wpl_python_mix(wpl_python_mix(0, (uintptr_t)code), wpl_python_code_generation(code)) | 1;
  _Atomic uint64_t *entry = &answers[key >> (64 - ANSWER_BITS)];
  uint64_t answer = *entry;
  if ((answer | 1) != key)
    *entry = answer = key - !takes_self(code);
  return answer & 1;
}

typedef struct {
  WplObject *module_type, *found;
} Methods;

static bool take_self(const WplPythonOwnFrame *frame, void *data)
{
  Methods *methods = data;
  WplObject *self = has_arguments(frame->code) ? (WplObject *)frame->first_local : NULL;
  if (self && self->type == wpl_py.Cell_Type)
    self = self->content;
  if (self && wpl_py.Type_IsSubtype(self->type, methods->module_type))
    methods->found = self;
  return true;
}

WplObject *wpl_torch_outermost_self(void)
{
  Methods methods = {wpl_torch_global("torch.nn.modules.module", "Module")};
  if (methods.module_type)
    wpl_python_visit_frames(take_self, &methods);
  return methods.found;
}

WplObject *wpl_torch_attribute(WplObject *object, const char *name)
{
  WplObject *dict = object ? wpl_py.Object_GenericGetDict(object, NULL) : NULL;
  if (!dict) {
    wpl_py.Err_Clear();
    return NULL;
  }
  WplObject *value = wpl_py.Dict_GetItemString(dict, name);
  wpl_py._DecRef(dict);
  return value;
}

WplObject *wpl_torch_global(const char *module, const char *name)
{
  return wpl_torch_attribute(wpl_py.Dict_GetItemString(wpl_py.Import_GetModuleDict(), module),
                             name);
}

const char *wpl_torch_find_interpreter(void)
{
  int (*holds_lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Check");
  int (*is_initialized)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  void *(*thread_state)(void) = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
#define LOAD(name) &&(wpl_py.name = dlsym(RTLD_DEFAULT, "Py" #name))
  // clang-format off
  bool has_api = holds_lock && is_initialized && thread_state
      LOAD(GILState_Ensure) LOAD(GILState_Release) LOAD(Err_Fetch) LOAD(Err_Restore)
      LOAD(Err_Clear) LOAD(_IncRef) LOAD(_DecRef) LOAD(Import_GetModuleDict)
      LOAD(Object_GenericGetDict) LOAD(Object_GetAttrString) LOAD(Object_IsTrue)
      LOAD(Dict_GetItemString) LOAD(Dict_Next) LOAD(Unicode_AsUTF8) LOAD(Type_IsSubtype)
      LOAD(Weakref_NewRef) LOAD(Cell_Type) LOAD(Tuple_GetItem);
  // clang-format on
  if (!has_api || !is_initialized() || !thread_state() || !holds_lock())
    return NULL;
  wpl_python_prepare();
  WplObject *version = wpl_torch_global("torch.version", "__version__");
  const char *text = version ? wpl_py.Unicode_AsUTF8(version) : NULL;
  wpl_py.Err_Clear();
  return text;
}
