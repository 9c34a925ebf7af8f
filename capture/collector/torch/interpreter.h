/* What naming PyTorch's modules needs of the Python that runs them. */
#pragma once

#include "collector/python/python.h"

#include <sys/types.h>

typedef struct WplObject {
  ssize_t references;
  const struct {
    size_t header[3];
    const char *name;
  } * type;
  /* Of a cell, what it holds. Of a weak reference, its referent while that lives. */
  struct WplObject *_Atomic content;
} WplObject;

/* Functions of the C API, without their `Py`. Those that touch objects need the lock. */
typedef struct {
  int (*GILState_Ensure)(void);
  void (*GILState_Release)(int state);
  void (*Err_Fetch)(WplObject **type, WplObject **value, WplObject **traceback);
  void (*Err_Restore)(WplObject *type, WplObject *value, WplObject *traceback);
  void (*Err_Clear)(void);
  void (*_IncRef)(WplObject *object);
  void (*_DecRef)(WplObject *object);
  WplObject *(*Import_GetModuleDict)(void);
  WplObject *(*Object_GenericGetDict)(WplObject *object, void *unused);
  WplObject *(*Object_GetAttrString)(const void *object, const char *name);
  int (*Object_IsTrue)(WplObject *object);
  WplObject *(*Dict_GetItemString)(WplObject *dict, const char *key);
  int (*Dict_Next)(WplObject *dict, ssize_t *position, WplObject **key, WplObject **value);
  WplObject *(*Tuple_GetItem)(WplObject *tuple, ssize_t index);
  const char *(*Unicode_AsUTF8)(WplObject *text);
  int (*Type_IsSubtype)(const void *type, const void *base);
  WplObject *(*Weakref_NewRef)(WplObject *object, WplObject *callback);
  const void *Cell_Type;
} WplPythonApi;

extern WplPythonApi wpl_py;

/* Fills in `wpl_py`, and returns the version of the PyTorch that is being imported. NULL if this
 * thread is not importing one. */
const char *wpl_torch_find_interpreter(void);

/* An entry of an object's own dictionary, or NULL. It is borrowed, and none of the program's code
 * runs to get it. Needs the lock; `object` is nullable. */
WplObject *wpl_torch_attribute(WplObject *object, const char *name);

/* The same for a global of an imported module. */
WplObject *wpl_torch_global(const char *module, const char *name);

typedef struct {
  int state;
  WplObject *type, *value, *traceback;
} WplPythonVisit;

/* Take the lock and put any exception aside, and undo that. */
WplPythonVisit wpl_torch_enter_python(void);
void wpl_torch_leave_python(WplPythonVisit visit);

/* These need no lock, since a thread's own frames stand still while it is in a call. */

#define WPL_MAX_NESTING 64

/* The modules that a thread is calling, from the innermost. None also where they are too many. */
typedef struct {
  size_t count;
  WplObject *items[WPL_MAX_NESTING];
} WplCalledModules;

/* As wpl_python_move_place(). */
bool wpl_torch_move_place(WplPythonPlace *place, WplCalledModules *modules);

/* Whether the first argument of a running function is `self`. The first question about a function
 * takes the lock. */
bool wpl_torch_is_method(const void *code);

/* The outermost module that has a method running on the thread, or NULL. This one needs the lock.
 */
WplObject *wpl_torch_outermost_self(void);
