/* Looks at a few of a program's uploads for what no shape tells: their padding, and whether they
 * hold the same as before.
 *
 * A padded batch has rows of one length, each of which ends in a run of the same filler, or begins
 * with one. So the runs end at multiples of the rows' length. In other data they end anywhere. */
#include "wire/uploads.h"
#include "collector/cuda/cuda.h"
#include "collector/event.h"
#include "collector/memory.h"

#define MIN_BYTES 1024
#define MAX_PADDED_BYTES (4 << 20)
#define MIN_COMPARED_BYTES (64 << 10)
/* In words, as are all lengths here. A shorter run may be data. */
#define MIN_RUN 4
#define MIN_ROW 16
#define CHUNK 128
#define N_SAMPLES 32
#define N_SIZES 64
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* A step uploads several tensors, so the looks come in a burst. Then the thread is left alone for
 * so many times as long as they took. */
#define LOOKS_IN_BURST 8
#define REST_FACTOR 200
/* A look that takes longer than this, and 1 ns for each byte that it may read, was interrupted. */
#define MAX_LOOK_NS 200000

typedef uint64_t Word;

typedef struct {
  WplMemory memory;
  uintptr_t start;
  size_t length;
} Upload;

typedef struct {
  size_t row_length; /* that divides the end of each run so far */
  size_t n_runs, shortest_run, longest_run, n_fillers;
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
  bool is_runtimes = starts_with(name, "cudaMemcpyAsync_") || starts_with(name, "cudaMemcpy_");
  if (!is_runtimes && !starts_with(name, "cuMemcpyHtoDAsync_v2") &&
      !starts_with(name, "cuMemcpyHtoD_v2"))
    return false;
  /* The parameters of each such call begin like these, and the driver's lack only the kind. */
  const cudaMemcpy_v3020_params *copy = data->functionParams;
  *upload = (Upload){.start = (uintptr_t)copy->src, .length = copy->count / sizeof(Word)};
  return (!is_runtimes || copy->kind == cudaMemcpyHostToDevice) && copy->count >= MIN_BYTES;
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
  rows->longest_run = rows->longest_run > run ? rows->longest_run : run;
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
  if (upload->length > MAX_PADDED_BYTES / sizeof(Word) ||
      !has_run_at(upload, backwards ? 0 : upload->length - MIN_RUN, &filler))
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
  return rows->row_length >= MIN_ROW && rows->longest_run < rows->row_length;
}

static bool is_unpadded(Upload *upload)
{
  Word word;
  return upload->length <= MAX_PADDED_BYTES / sizeof(Word) && read_words(upload, 0, 1, &word) &&
         !has_run_at(upload, 0, &word) && !has_run_at(upload, upload->length - MIN_RUN, &word);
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

/* 0 where the samples are too much alike to tell one upload from another, as in sparse data. They
 * lie at uneven distances, so that they don't all fall into one column. */
static uint64_t take_fingerprint(Upload *upload)
{
  size_t stride = upload->length / N_SAMPLES, n_changes = 0;
  uint64_t hash = 0;
  for (Word i = 0, word, last = 0; i < N_SAMPLES; i++, last = word) {
    if (!read_words(upload, i * stride + (i * HASH_FACTOR >> 32) % stride, 1, &word))
      return 0;
    n_changes += word != last;
    hash = ((hash << 5 | hash >> 59) ^ word) * HASH_FACTOR;
  }
  return n_changes > N_SAMPLES / 2 ? hash : 0;
}

static void compare(Upload *upload, WplArguments *arguments)
{
  static struct {
    _Atomic uint64_t length, fingerprint;
  } lasts[N_SIZES];
  uint64_t own = upload->length < MIN_COMPARED_BYTES / sizeof(Word) ? 0 : take_fingerprint(upload);
  size_t at = (upload->length * HASH_FACTOR >> 32) % N_SIZES;
  if (!own)
    return;
  bool repeats = atomic_exchange(&lasts[at].fingerprint, own) == own;
  if (atomic_exchange(&lasts[at].length, upload->length) == upload->length)
    wpl_arguments_add_number(arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_REPEATS, repeats);
}

static void count_look(const Upload *upload, int64_t start, int64_t end)
{
  size_t bytes = upload->length * sizeof(Word);
  int64_t most = MAX_LOOK_NS + (bytes > MAX_PADDED_BYTES ? 0 : (int64_t)bytes);
  pace.spent += end - start < most ? end - start : most;
  if (++pace.n_looks % LOOKS_IN_BURST)
    return;
  pace.rests_until = end + REST_FACTOR * pace.spent;
  pace.spent = 0;
}

void wpl_cuda_look_at_upload(const char *name, const CUpti_CallbackData *data, int64_t start)
{
  Upload upload;
  /* A copy that goes into a graph has not read its source. */
  if (start < pace.rests_until || wpl_process->open_stream_captures ||
      !find_upload(name, data, &upload))
    return;
  char room[128];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  Rows rows;
  if (is_on_host(&upload)) {
    if (measure(&upload, false, &rows) || measure(&upload, true, &rows))
      describe(&upload, &rows, &arguments);
    else if (is_unpadded(&upload))
      wpl_arguments_add_number(&arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_PADDED_ROWS, 0);
    compare(&upload, &arguments);
  }
  WplEventRecord look = wpl_overhead_record(start, wpl_now());
  wpl_event_write(&look, &(WplEventParts){WPL_UPLOAD_EVENT, "", arguments.data, arguments.size});
  count_look(&upload, start, look.record.end);
}
