/* The calls that start, complete and free requests. */
#include "collector/mpi/requests.h"

#include "collector/mpi/table.h"

#include <stdlib.h>

#define REQUESTS_ON_STACK 16
/* An unfinished wait for several requests describes this many. */
#define MAX_AWAITED 8

/* Of WplMpiOperation, by handle. */
static WplMpiTable requests = {sizeof(WplMpiOperation)};

/* A request as it was before the call. Afterwards its handle may be another thread's. */
typedef struct {
  WplMpiHandle handle;
  WplMpiOperation operation; /* all zeros if it is unknown or inactive */
} Awaited;

uint64_t wpl_mpi_next_request(void)
{
  static _Atomic uint64_t n_requests;
  return atomic_fetch_add_explicit(&n_requests, 1, memory_order_relaxed) + 1;
}

uint64_t wpl_mpi_keep_request(const WplMpiCall *call, WplMpiOperation operation)
{
  operation.is_persistent = wpl_mpi_has(call, WPL_MPI_NEW_PERSISTENT_REQUEST);
  const void *place = wpl_mpi_pointer(call, operation.is_persistent ? WPL_MPI_NEW_PERSISTENT_REQUEST
                                                                    : WPL_MPI_NEW_REQUEST);
  WplMpiHandle handle = place && call->result == 0 ? wpl_mpi_handle_at(place, 0) : 0;
  WplMpiOperation *kept = NULL;
  if (handle && !wpl_mpi_is_done_request(handle) && operation.kind) {
    if (!operation.is_persistent && !operation.request)
      operation.request = wpl_mpi_next_request();
    wpl_mpi_lock();
    kept = wpl_mpi_table_add(&requests, handle);
    if (kept)
      *kept = operation;
    wpl_mpi_unlock();
  }
  if (!kept)
    wpl_mpi_comm_release(operation.comm);
  return kept ? operation.request : 0;
}

static void write_mark(const WplMpiCall *call, const char *name, const WplMpiOperation *operation)
{
  if (!wpl_is_recording())
    return;
  char room[256];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  wpl_mpi_operation_describe(operation, &arguments);
  wpl_event_write(
      &(WplEventRecord){{.type = WPL_RECORD_EVENT, .start = call->end, .end = call->end},
                        .style = WPL_STYLE_INSTANT},
      &(WplEventParts){name, WPL_MPI_REQUEST_DOMAIN, room, arguments.size});
}

static int count_requests(const WplMpiCall *call)
{
  int n = wpl_mpi_has(call, WPL_MPI_N_REQUESTS) ? (int)wpl_mpi_word(call, WPL_MPI_N_REQUESTS) : 1;
  return n > 0 && wpl_mpi_pointer(call, WPL_MPI_REQUESTS) ? n : 0;
}

/* All zeros for an unknown request. */
static WplMpiOperation activate(WplMpiHandle handle)
{
  wpl_mpi_lock();
  WplMpiOperation *kept = wpl_mpi_table_find(&requests, handle);
  WplMpiOperation operation = kept && kept->is_persistent ? *kept : (WplMpiOperation){0};
  wpl_mpi_unlock();
  if (!operation.kind)
    return operation;
  operation.request = wpl_mpi_next_request();
  if (operation.kind == WPL_MPI_SENDING)
    wpl_mpi_number_message(&operation);
  return operation;
}

void wpl_mpi_record_start(WplMpiCall *call)
{
  int n = count_requests(call);
  const void *handles = wpl_mpi_pointer(call, WPL_MPI_REQUESTS);
  WplMpiHandle few[REQUESTS_ON_STACK];
  WplMpiHandle *before = n <= REQUESTS_ON_STACK ? few : malloc(n * sizeof *before);
  for (int i = 0; before && i < n; i++)
    before[i] = wpl_mpi_handle_at(handles, i);
  wpl_mpi_add(&call->arguments, WPL_ARG_MPI_N_REQUESTS, n);
  wpl_mpi_forward(call);
  wpl_mpi_write_call(call);
  for (int i = 0; call->result == 0 && i < n; i++) {
    /* Open MPI gives a request another handle if its last round is still under way inside. */
    WplMpiHandle handle = wpl_mpi_handle_at(handles, i), earlier = before ? before[i] : handle;
    WplMpiOperation operation = activate(earlier);
    if (!operation.kind)
      continue;
    wpl_mpi_lock();
    WplMpiOperation *kept = wpl_mpi_table_find(&requests, earlier);
    if (kept && earlier != handle)
      wpl_mpi_table_remove(&requests, kept);
    if ((kept = wpl_mpi_table_add(&requests, handle)))
      *kept = operation;
    wpl_mpi_unlock();
    write_mark(call, WPL_MPI_STARTED, &operation);
  }
  if (before != few)
    free(before);
}

static void complete(const WplMpiCall *call, Awaited *awaited, const char *status, bool is_freed)
{
  WplMpiOperation *operation = &awaited->operation;
  bool stays = operation->is_persistent && !is_freed;
  wpl_mpi_lock();
  WplMpiOperation *kept = wpl_mpi_table_find(&requests, awaited->handle);
  bool is_own = kept && kept->request == operation->request;
  if (is_own && stays) {
    kept->request = 0;
    kept->round++;
  } else if (is_own) {
    wpl_mpi_table_remove(&requests, kept);
  }
  wpl_mpi_unlock();

  int is_cancelled = 0;
  if (status && operation->kind != WPL_MPI_COLLECTIVE && !operation->lacks_status)
    wpl_mpi.Test_cancelled(status, &is_cancelled);
  if (operation->request && operation->kind == WPL_MPI_RECEIVING && !is_cancelled)
    wpl_mpi_finish_receive(operation, status);
  if (operation->request)
    write_mark(call, is_cancelled ? WPL_MPI_CANCELLED : WPL_MPI_COMPLETED, operation);
  if (!stays)
    wpl_mpi_comm_release(operation->comm);
}

static void find_awaited(const void *handles, int n, Awaited *awaited)
{
  wpl_mpi_lock();
  for (int i = 0; i < n; i++) {
    awaited[i].handle = wpl_mpi_handle_at(handles, i);
    const WplMpiOperation *kept = wpl_mpi_table_find(&requests, awaited[i].handle);
    if (kept && kept->request)
      awaited[i].operation = *kept;
    else
      awaited[i].operation.request = 0;
  }
  wpl_mpi_unlock();
}

/* Returns the size of the arguments that the call keeps once it has returned. */
static size_t describe_awaited(WplMpiCall *call, const Awaited *awaited, int n)
{
  WplArguments *arguments = &call->arguments;
  const WplMpiOperation *active[MAX_AWAITED];
  int n_active = 0;
  for (int i = 0; i < n && n_active < MAX_AWAITED; i++)
    if (awaited[i].operation.request)
      active[n_active++] = &awaited[i].operation;
  if (wpl_mpi_has(call, WPL_MPI_N_REQUESTS))
    wpl_mpi_add(arguments, WPL_ARG_MPI_N_REQUESTS, n);
  if (n_active == 1)
    wpl_mpi_operation_describe(active[0], arguments);
  size_t size = arguments->size;
  if (n_active < 2 || call->function->variant == WPL_MPI_TEST)
    return size;
  wpl_arguments_add(arguments, WPL_ARGUMENT_LIST, WPL_ARG_MPI_AWAITED, 0);
  for (int i = 0; i < n_active; i++) {
    wpl_arguments_add(arguments, WPL_ARGUMENT_OBJECT, "", 0);
    wpl_mpi_operation_describe(active[i], arguments);
    wpl_arguments_add(arguments, WPL_ARGUMENT_END, "", 0);
  }
  wpl_arguments_add(arguments, WPL_ARGUMENT_END, "", 0);
  return size;
}

/* Returns whether the call completed any request, known or not. */
static bool complete_all(const WplMpiCall *call, Awaited *awaited, int n, const char *statuses)
{
  const void *handles = wpl_mpi_pointer(call, WPL_MPI_REQUESTS);
  const int *flag = wpl_mpi_pointer(call, WPL_MPI_FLAG);
  const int *indexes = wpl_mpi_pointer(call, WPL_MPI_INDEXES);
  const int *n_indexes = wpl_mpi_pointer(call, WPL_MPI_N_INDEXES);
  if (call->result == 0 && flag && !*flag)
    return false;
  int n_done = !indexes ? n : n_indexes ? *n_indexes : 1;
  bool has_completed = false;
  for (int i = 0; i < n_done && i < n; i++) {
    int index = indexes ? indexes[i] : i;
    if (index < 0 || index >= n)
      continue;
    /* After an error, only a handle that the library has cleared is sure to be done with. */
    bool is_cleared = wpl_mpi_handle_at(handles, index) != awaited[index].handle;
    has_completed |= is_cleared;
    if (awaited[index].operation.request && (call->result == 0 || is_cleared)) {
      complete(call, &awaited[index], statuses + i * wpl_mpi.status_size, false);
      has_completed = true;
    }
  }
  return has_completed;
}

static void record_wait(WplMpiCall *call, Awaited *awaited, int n, const char *statuses)
{
  size_t lasting_size = describe_awaited(call, awaited, n);
  wpl_mpi_forward(call);
  wpl_mpi_keep_arguments(call, lasting_size);
  complete_all(call, awaited, statuses ? n : 0, statuses);
  wpl_mpi_write_call(call);
}

static void record_test(WplMpiCall *call, Awaited *awaited, int n, const char *statuses)
{
  const int *flag = wpl_mpi_pointer(call, WPL_MPI_FLAG);
  if (wpl_mpi_forward(call) && flag && !*flag && wpl_mpi_count_plain_poll(call))
    return;
  describe_awaited(call, awaited, n);
  if (!complete_all(call, awaited, statuses ? n : 0, statuses) && call->result == 0)
    wpl_mpi_count_poll(call);
  else
    wpl_mpi_write_call(call);
}

void wpl_mpi_record_completion(WplMpiCall *call)
{
  struct {
    Awaited awaited;
    char status[WPL_MPI_MAX_STATUS_SIZE];
  } few[REQUESTS_ON_STACK];
  int n = count_requests(call);
  void *room = n <= REQUESTS_ON_STACK ? few : malloc(n * sizeof *few);
  n = room ? n : 0;
  /* The room holds all the requests, and then all the statuses. */
  Awaited *awaited = room;
  if (n > 0)
    memset(awaited + n, 0, n * wpl_mpi.status_size);
  const char *statuses = wpl_mpi_ask_for_statuses(call, n > 0 ? (char *)(awaited + n) : NULL);
  find_awaited(wpl_mpi_pointer(call, WPL_MPI_REQUESTS), n, awaited);
  (call->function->variant == WPL_MPI_TEST ? record_test : record_wait)(call, awaited, n, statuses);
  if (room != few)
    free(room);
}

/* An operation that is under way goes on unseen, so it counts as complete here. */
void wpl_mpi_record_request_free(WplMpiCall *call)
{
  const void *place = wpl_mpi_pointer(call, WPL_MPI_REQUESTS);
  Awaited freed = {place ? wpl_mpi_handle_at(place, 0) : 0};
  wpl_mpi_lock();
  const WplMpiOperation *kept = wpl_mpi_table_find(&requests, freed.handle);
  if (kept)
    freed.operation = *kept;
  wpl_mpi_unlock();
  if (wpl_mpi_forward(call) && freed.operation.kind)
    complete(call, &freed, NULL, true);
  wpl_mpi_write_call(call);
}
