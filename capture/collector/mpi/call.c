#include "collector/mpi/call.h"

#include "collector/backtrace.h"
#include "collector/python/python.h"

#include <errno.h>

#define KEY WPL_KEY_OF_KIND(WPL_WIRE_KIND_LIBRARY)
#define ARGUMENTS_SIZE 2048
#define MISSING_FUNCTION_ERROR 16 /* MPI_ERR_OTHER or MPI_ERR_INTERN */

/* Tests that find nothing are a run while the program does next to nothing between them. */
#define MAX_GAP_IN_RUN 1000
#define RUN_PER_GAP 64 /* an interrupt doesn't end a long one */
/* A run is written once it has lasted this long, and a short one no more often. */
#define RUN_INTERVAL (10 * WPL_NS_PER_MS)
#define SHORT_RUN 100000

typedef enum {
  UNSEEN,
  RECORDING,
  OVER
} Phase;

static _Atomic Phase phase;
static bool has_python;

/* The thread's outermost call. Those within it are a tool's, a callback's or the library's own. */
static WPL_THREAD_LOCAL const WplMpiCall *outer;

static WPL_THREAD_LOCAL struct {
  const char *name;
  int64_t start, end;
  int64_t n_polls; /* since the last that was written, which may be more than this run has */
  int64_t written;
} run;

static WPL_THREAD_LOCAL struct {
  size_t size;
  char data[192];
} run_arguments;

static int call_next(const WplMpiFunction *function, const long *w)
{
  int (*next)(long, long, long, long, long, long, long, long, long, long, long, long) =
      atomic_load_explicit(&function->next, memory_order_relaxed);
  return next(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
}

static void write_stack(int64_t start)
{
  if (has_python && wpl_arena->settings.python_cuda_stacks)
    wpl_python_write_stack(start);
  else if (!has_python && wpl_arena->settings.call_sites)
    wpl_backtrace_write_call_site(start);
}

static void write_event(WplRecord record, const char *name, const char *arguments, size_t size)
{
  wpl_event_write(&(WplEventRecord){record, KEY, .kind = WPL_WIRE_KIND_LIBRARY},
                  &(WplEventParts){name, "", arguments, size});
}

static void write_run(void)
{
  char room[sizeof run_arguments.data + sizeof WPL_ARG_MPI_POLLS + 1 + sizeof(int64_t)];
  WplArguments arguments = {room, sizeof room, run_arguments.size};
  memcpy(room, run_arguments.data, run_arguments.size);
  wpl_mpi_add(&arguments, WPL_ARG_MPI_POLLS, run.n_polls);
  write_event((WplRecord){.type = WPL_RECORD_EVENT, .start = run.start, .end = run.end}, run.name,
              room, arguments.size);
  run.written = run.end;
  run.n_polls = 0;
}

static bool continues_run(const WplMpiCall *call)
{
  int64_t gap = call->start - run.end;
  return run.n_polls > 0 && (gap <= MAX_GAP_IN_RUN || gap <= (run.end - run.start) / RUN_PER_GAP);
}

bool wpl_mpi_count_plain_poll(const WplMpiCall *call)
{
  if (!continues_run(call) || run_arguments.size == 0 || call->end - run.start >= RUN_INTERVAL)
    return false;
  run.end = call->end;
  run.n_polls++;
  return true;
}

void wpl_mpi_count_poll(WplMpiCall *call)
{
  if (!wpl_is_recording()) {
    run.n_polls = 0;
    return;
  }
  int64_t length = run.end - run.start;
  bool goes_on = continues_run(call);
  if (!goes_on && run.n_polls > 0 && (length >= SHORT_RUN || run.end - run.written >= RUN_INTERVAL))
    write_run();
  if (!goes_on) {
    run.start = call->start;
    run_arguments.size = 0;
  }
  if (run_arguments.size == 0 && call->arguments.size <= sizeof run_arguments.data) {
    run.name = call->function->name;
    run_arguments.size = call->arguments.size;
    memcpy(run_arguments.data, call->arguments.data, call->arguments.size);
  }
  run.end = call->end;
  run.n_polls++;
  if (run.end - run.start >= RUN_INTERVAL) {
    write_stack(run.start);
    write_run();
  }
}

bool wpl_mpi_forward(WplMpiCall *call)
{
  call->is_open =
      call->function->variant != WPL_MPI_TEST && !wpl_mpi_has(call, WPL_MPI_NEW_REQUEST);
  if (call->is_open && run.n_polls > 0)
    write_run();
  call->start = wpl_now();
  if (call->is_open) {
    write_stack(call->start);
    write_event(
        (WplRecord){.type = WPL_RECORD_EVENT_OPEN, .start = call->start, .end = call->start},
        call->function->name, call->arguments.data, call->arguments.size);
    call->opening_size = call->arguments.size;
  }
  errno = call->code;
  call->result = call_next(call->function, call->words);
  call->code = errno;
  call->end = wpl_now();
  return call->result == 0;
}

void wpl_mpi_keep_arguments(WplMpiCall *call, size_t size)
{
  call->is_rewritten |= size < call->opening_size;
  call->arguments.size = size;
  call->arguments.is_cut = false;
}

void wpl_mpi_write_call(WplMpiCall *call)
{
  WplArguments *arguments = &call->arguments;
  if (call->result != 0)
    wpl_mpi_add(arguments, WPL_ARG_MPI_ERROR, call->result);
  WplRecord record = {.type = WPL_RECORD_EVENT, .start = call->start, .end = call->end};
  if (call->is_open) {
    size_t told = call->is_rewritten ? 0 : call->opening_size;
    record.type = WPL_RECORD_EVENT_AMEND;
    record.flags = call->is_rewritten ? WPL_AMENDMENT_REPLACES_ARGUMENTS : 0;
    write_event(record, "", arguments->data + told, arguments->size - told);
  } else if (wpl_is_recording()) {
    if (run.n_polls > 0)
      write_run();
    write_stack(call->start);
    write_event(record, call->function->name, arguments->data, arguments->size);
  }
}

static void find_python(void)
{
  wpl_python_prepare();
  has_python = dlsym(RTLD_DEFAULT, "Py_GetVersion");
  dlerror();
}

static void begin_recording(void)
{
  wpl_mpi_comms_begin();
  wpl_mpi_redirect();
  phase = RECORDING;
}

static void begin_recording_once(void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, begin_recording);
}

void wpl_mpi_record_init(WplMpiCall *call)
{
  if (wpl_mpi_forward(call))
    begin_recording_once();
  wpl_mpi_write_call(call);
}

void wpl_mpi_record_finalize(WplMpiCall *call)
{
  wpl_mpi_forward(call);
  phase = OVER;
  wpl_mpi_write_call(call);
}

/* For the calls before recording has begun. The program may have got at MPI_Init() by dlsym(). */
static bool can_record(const WplMpiFunction *function)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_flag has_warned = ATOMIC_FLAG_INIT;
  if (phase == OVER || !wpl_attach() || !wpl_arena->settings.mpi || !wpl_mpi_identify())
    return false;
  pthread_once(&once, find_python);
  if (function->record == wpl_mpi_record_init)
    return true;
  int has_begun = 0, has_ended = 0;
  wpl_mpi.Initialized(&has_begun);
  wpl_mpi.Finalized(&has_ended);
  if (has_begun && !has_ended)
    begin_recording_once();
  else if (!has_begun && !atomic_flag_test_and_set(&has_warned))
    wpl_diagnose(WPL_WIRE_WARNING, "mpi_not_initialized", 0,
                 N_("MPI calls without an earlier MPI_Init, such as those of a session, were not "
                    "traced"),
                 "");
  return has_begun && !has_ended;
}

void wpl_mpi_function_bind(WplMpiFunction *function, void *next)
{
  for (const char *role = function->signature; *role; role++)
    if (*role != '.')
      function->places[*role - 'A'] = role - function->signature + 1;
  function->next = next;
}

static bool find_next(WplMpiFunction *function, const void *caller)
{
  wpl_mpi_function_bind(function,
                        wpl_has_libdl() ? wpl_mpi_find_next(function->symbol, caller) : NULL);
  if (!function->next && wpl_attach())
    wpl_diagnose(WPL_WIRE_WARNING, "mpi_function_missing", 0,
                 N_("The program found this function only because MPI is traced, and its call "
                    "failed. Record it without -t mpi"),
                 function->symbol);
  return function->next;
}

static int pass_on(const WplMpiCall *call)
{
  /* A callback frees the communicator that a library keeps beside the program's. */
  if (call->function->record == wpl_mpi_record_comm_free && phase == RECORDING &&
      wpl_mpi_pointer(call, WPL_MPI_NEW_COMM))
    wpl_mpi_comm_forget(wpl_mpi_handle_at(wpl_mpi_pointer(call, WPL_MPI_NEW_COMM), 0));
  errno = call->code;
  return call_next(call->function, call->words);
}

int wpl_mpi_call(WplMpiFunction *function, long *words, const void *caller)
{
  char room[ARGUMENTS_SIZE];
  WplMpiCall call = {function, words, .code = errno, .arguments = WPL_ARGUMENTS_IN(room)};
  if (!WPL_LIKELY(function->next) && !find_next(function, caller))
    return MISSING_FUNCTION_ERROR;
  if ((uintptr_t)&call < (uintptr_t)outer ||
      (!WPL_LIKELY(phase == RECORDING) && !can_record(function)))
    return pass_on(&call);
  /* A call that is no deeper in the stack shows that an error handler has thrown or jumped. */
  if (outer)
    wpl_event_close(KEY);
  outer = &call;
  if (wpl_mpi_has(&call, WPL_MPI_COMM))
    call.comm = wpl_mpi_comm_get(wpl_mpi_handle(wpl_mpi_word(&call, WPL_MPI_COMM)));
  function->record(&call);
  wpl_mpi_comm_release(call.comm);
  outer = NULL;
  errno = call.code;
  return call.result;
}
