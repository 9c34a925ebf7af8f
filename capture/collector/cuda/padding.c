/* Measures the padding in a few of a program's uploads, which no shape tells.
 *
 * A padded batch has rows of one length, each of which ends in a run of the same filler, or begins
 * with one. So the runs end at multiples of the rows' length. In other data they end anywhere. */
#include "wire/padding.h"
#include "collector/cuda/cuda.h"
#include "collector/event.h"
#include "collector/memory.h"

#define MIN_BYTES 1024
#define MAX_BYTES (4 << 20)
/* In words, as are all lengths here. A shorter run may be data. */
#define MIN_RUN 4
#define MIN_ROW 16
#define CHUNK 128

/* A step uploads several tensors, so the looks come in a burst. Then the thread is left alone for
 * so many times as long as they took. */
#define LOOKS_IN_BURST 8
#define REST_FACTOR 200

typedef uint64_t Word;

typedef struct {
  WplMemory memory;
  uintptr_t start;
  size_t length;
} Upload;

typedef struct {
  size_t row_length; /* that divides the end of each run so far */
  size_t n_runs, shortest_run, n_fillers;
} Rows;

static WPL_THREAD_LOCAL struct {
  int64_t rests_until, spent;
  unsigned n_looks;
} pace;

static bool starts_with(const char *name, const char *prefix)
{
  return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool find_upload(const char *name, const CUpti_CallbackData *data, Upload *upload)
{
  if (!starts_with(name, "cudaMemcpyAsync_") && !starts_with(name, "cudaMemcpy_"))
    return false;
  /* The parameters of each such call begin like these. */
  const cudaMemcpy_v3020_params *copy = data->functionParams;
  *upload = (Upload){.start = (uintptr_t)copy->src, .length = copy->count / sizeof(Word)};
  return copy->kind == cudaMemcpyHostToDevice && copy->count >= MIN_BYTES &&
         copy->count <= MAX_BYTES && copy->count % sizeof(Word) == 0;
}

/* CUDA goes by the address, whatever the call says. Reading managed memory would move it. */
static bool is_on_host(const Upload *upload)
{
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0, is_managed = 0;
  return wpl_cuda_driver.PointerGetAttributes(WPL_COUNT_OF(asked), asked,
                                              (void *[]){&type, &is_managed},
                                              upload->start) == CUDA_SUCCESS &&
         (type == 0 || type == CU_MEMORYTYPE_HOST) && !is_managed;
}

static bool read_words(Upload *upload, size_t first, size_t count, Word *words)
{
  return wpl_memory_read(&upload->memory, words, upload->start + first * sizeof(Word),
                         count * sizeof(Word));
}

static bool has_run_at(Upload *upload, size_t first, Word *filler)
{
  Word words[MIN_RUN];
  if (!read_words(upload, first, MIN_RUN, words))
    return false;
  *filler = words[0];
  return memcmp(words, words + 1, (MIN_RUN - 1) * sizeof(Word)) == 0;
}

static void end_run(Rows *rows, size_t run, size_t end)
{
  if (run < MIN_RUN)
    return;
  rows->shortest_run = rows->n_runs++ && rows->shortest_run < run ? rows->shortest_run : run;
  rows->n_fillers += run;
  while (end) {
    size_t rest = rows->row_length % end;
    rows->row_length = end;
    end = rest;
  }
}

/* Padding on the left is on the right when read backwards. */
static bool measure(Upload *upload, bool backwards, Rows *rows)
{
  Word filler, words[CHUNK];
  if (!has_run_at(upload, backwards ? 0 : upload->length - MIN_RUN, &filler))
    return false;
  *rows = (Rows){upload->length};
  size_t run = 0;
  for (size_t done = 0, count; done < upload->length && rows->row_length >= MIN_ROW;
       done += count) {
    count = upload->length - done < CHUNK ? upload->length - done : CHUNK;
    if (!read_words(upload, backwards ? upload->length - done - count : done, count, words))
      return false;
    for (size_t i = 0; i < count; i++) {
      bool is_filler = words[backwards ? count - 1 - i : i] == filler;
      if (!is_filler)
        end_run(rows, run, done + i);
      run = is_filler ? run + 1 : 0;
    }
  }
  end_run(rows, run, upload->length);
  return rows->row_length >= MIN_ROW && rows->n_fillers < upload->length;
}

static void describe(const Upload *upload, const Rows *rows, WplArguments *arguments)
{
  size_t n_rows = upload->length / rows->row_length;
  size_t longest = rows->row_length - (rows->n_runs == n_rows ? rows->shortest_run : 0);
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_PADDED_ROWS, n_rows);
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_ROW_BYTES,
                           rows->row_length * sizeof(Word));
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_LONGEST_ROW_BYTES,
                           longest * sizeof(Word));
  wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_MEAN_ROW_BYTES,
                           (upload->length - rows->n_fillers) * sizeof(Word) / n_rows);
}

static void count_look(int64_t start, int64_t end)
{
  pace.spent += end - start;
  if (++pace.n_looks % LOOKS_IN_BURST)
    return;
  pace.rests_until = end + REST_FACTOR * pace.spent;
  pace.spent = 0;
}

void wpl_cuda_look_for_padding(const char *name, const CUpti_CallbackData *data, int64_t start)
{
  Upload upload;
  /* A copy that goes into a graph has not read its source. */
  if (start < pace.rests_until || wpl_process->open_stream_captures ||
      !find_upload(name, data, &upload))
    return;
  char room[128];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  Rows rows;
  if (is_on_host(&upload) && (measure(&upload, false, &rows) || measure(&upload, true, &rows)))
    describe(&upload, &rows, &arguments);
  WplEventRecord look = wpl_overhead_record(start, wpl_now());
  wpl_event_write(&look, &(WplEventParts){WPL_PADDING_EVENT, "", arguments.data, arguments.size});
  count_look(start, look.record.end);
}
