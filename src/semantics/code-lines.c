#include "semantics/code-lines.h"

#include "semantics/native-code.h"

#define PYTHON_TRACK "Python"
#define CALL_DOMAIN "python"
#define EVENT_DOMAIN "Python"

/* TorchInductor names the files that it generates for a hash. */
#define GENERATED_NAME_LENGTH 52
#define BASE32 "abcdefghijklmnopqrstuvwxyz234567"

/* Top-level names, each between spaces. */
static const char frameworks[] =
    " torch functorch triton jax jaxlib tensorflow keras cupy cupyx cupy_backends numba numba_cuda "
    "numpy cuda pycuda warp nvtx nvidia typing_extensions ";

/* PyTorch's traces cut the folder of the library off a path, so there only the name can tell. */
static const char standard_library[] =
    " _collections_abc _weakrefset abc argparse ast asyncio base64 bisect bz2 codecs collections "
    "concurrent contextlib contextvars copy copyreg csv ctypes dataclasses datetime decimal dis "
    "email encodings enum fnmatch fractions functools genericpath gettext glob gzip hashlib heapq "
    "hmac http importlib inspect io json linecache locale logging lzma multiprocessing numbers "
    "operator os pathlib pickle pkgutil platform posixpath pprint queue random re reprlib runpy "
    "selectors shutil signal socket socketserver sre_compile sre_parse ssl statistics string "
    "struct subprocess tarfile tempfile textwrap threading timeit tokenize traceback types typing "
    "unittest urllib uuid warnings weakref zipfile ";
static const char packages[] =
    " IPython PIL accelerate apex bitsandbytes cv2 datasets deepspeed diffusers einops flash_attn "
    "flashinfer ipykernel lightning lightning_fabric megatron pandas peft pytorch_lightning ray "
    "safetensors scipy sglang sklearn tensorrt_llm timm tokenizers torchao torchaudio torchmetrics "
    "torchrec torchvision tornado tqdm traitlets transformer_engine transformers trl vllm wandb "
    "xformers zmq ";

static const struct {
  const char *prefix;
  WplHandover handover;
} handovers[] = {
    {"queue.py", WPL_HANDOVER_QUEUE},
    {"concurrent/futures/", WPL_HANDOVER_FUTURES},
    {"multiprocessing/", WPL_HANDOVER_PROCESSES},
    {"multiprocessing/popen_fork.py", WPL_HANDOVER_PROCESSES | WPL_HANDOVER_FORK},
    {"torch/utils/data/", WPL_HANDOVER_LOADER},
};

struct WplCodeLines {
  WplReport *report;
  GHashTable *all;
  GHashTable *by_frame, *by_stack, *by_label; /* a value may be NULL */
  GStringChunk *texts;
};

static gboolean is_listed(const char *list, const char *path)
{
  g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(path, "/."), path);
  return strstr(list, word) != NULL;
}

static const char *after_last(const char *path, const char *mark)
{
  const char *at = g_strrstr(path, mark);
  return at ? at + strlen(mark) : NULL;
}

static const char *within_packages(const char *path)
{
  const char *rest = after_last(path, "site-packages/");
  return rest ? rest : after_last(path, "dist-packages/");
}

static const char *within_standard_library(const char *path)
{
  const char *rest = after_last(path, "/lib/python3.");
  rest = rest ? rest : after_last(path, "/lib64/python3.");
  rest = rest ? strchr(rest, '/') : NULL;
  return rest ? rest + 1 : NULL;
}

static gboolean is_generated(const char *path, const char *name)
{
  return strstr(path, "/torchinductor_") || (strspn(name, BASE32) == GENERATED_NAME_LENGTH &&
                                             g_str_equal(name + GENERATED_NAME_LENGTH, ".py"));
}

/* Such as the `vllm` that pip writes, which only calls into its package. */
static gboolean is_launcher(const char *path, const char *name)
{
  return !strchr(name, '.') && after_last(path, "/bin/") == name;
}

/* Sets `*inner` to the path within its library, if it is in one. */
static WplCodeOwner find_python_owner(const char *path, const char **inner)
{
  const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
  if (*path == '<') {
    if (g_str_has_prefix(path, "<stdin") || g_str_has_prefix(path, "<ipython-input") ||
        g_str_has_prefix(path, "<python-input"))
      return WPL_CODE_USER;
    return g_str_equal(path, "<string>") ? WPL_CODE_UNNAMED : WPL_CODE_FRAMEWORK;
  }
  if (is_generated(path, name) || is_launcher(path, name))
    return WPL_CODE_FRAMEWORK;
  if ((*inner = within_packages(path)))
    return is_listed(frameworks, *inner) ? WPL_CODE_FRAMEWORK : WPL_CODE_PACKAGE;
  if ((*inner = within_standard_library(path)))
    return WPL_CODE_FRAMEWORK;
  if (*path == '/')
    return WPL_CODE_USER;
  *inner = path;
  if (is_listed(frameworks, path) || is_listed(standard_library, path))
    return WPL_CODE_FRAMEWORK;
  return is_listed(packages, path) ? WPL_CODE_PACKAGE : WPL_CODE_USER;
}

static void classify(WplCodeLine *line)
{
  if (!line->is_python) {
    line->owner = wpl_native_file_is_framework(line->file) ? WPL_CODE_FRAMEWORK : WPL_CODE_USER;
    return;
  }
  const char *inner = NULL;
  line->owner = find_python_owner(line->file, &inner);
  for (size_t i = 0; inner && i < G_N_ELEMENTS(handovers); i++)
    if (g_str_has_prefix(inner, handovers[i].prefix))
      line->handover = handovers[i].handover;
}

static guint hash_line(const void *data)
{
  const WplCodeLine *line = data;
  return g_str_hash(line->file) * 31 + g_str_hash(line->function) + line->line;
}

gboolean wpl_code_lines_equal(const void *first, const void *second)
{
  const WplCodeLine *a = first, *b = second;
  return a->line == b->line && a->is_function == b->is_function && g_str_equal(a->file, b->file) &&
         g_str_equal(a->function, b->function);
}

WplCodeLines *wpl_code_lines_new(WplReport *report)
{
  WplCodeLines *lines = g_new(WplCodeLines, 1);
  *lines = (WplCodeLines){report,
                          g_hash_table_new_full(hash_line, wpl_code_lines_equal, g_free, NULL),
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new(NULL, NULL),
                          g_string_chunk_new(1024)};
  return lines;
}

void wpl_code_lines_free(WplCodeLines *lines)
{
  g_hash_table_unref(lines->all);
  g_hash_table_unref(lines->by_frame);
  g_hash_table_unref(lines->by_stack);
  g_hash_table_unref(lines->by_label);
  g_string_chunk_free(lines->texts);
  g_free(lines);
}

static const WplCodeLine *intern(WplCodeLines *lines, WplCodeLine key)
{
  WplCodeLine *line = g_hash_table_lookup(lines->all, &key);
  if (line)
    return line;
  key.file = g_string_chunk_insert_const(lines->texts, key.file);
  key.function = g_string_chunk_insert_const(lines->texts, key.function);
  classify(&key);
  g_hash_table_add(lines->all, line = g_memdup2(&key, sizeof key));
  return line;
}

const WplCodeLine *wpl_code_line_adopt(WplCodeLines *lines, const WplCodeLine *line)
{
  return intern(lines, *line);
}

static gboolean recall(GHashTable *known, uint32_t id, const WplCodeLine **line)
{
  return g_hash_table_lookup_extended(known, GUINT_TO_POINTER(id), NULL, (void **)line);
}

static const WplCodeLine *remember(GHashTable *known, uint32_t id, const WplCodeLine *line)
{
  g_hash_table_insert(known, GUINT_TO_POINTER(id), (void *)line);
  return line;
}

const WplCodeLine *wpl_code_line_of_frame(WplCodeLines *lines, WplStackId id)
{
  const WplFrame *frame = wpl_report_frame(lines->report, id);
  const WplCodeLine *line = NULL;
  if (!frame->line || !*frame->file || recall(lines->by_frame, id, &line))
    return line;
  if (frame->kind != WPL_FRAME_PYTHON && wpl_native_frame_is_framework(frame))
    return remember(lines->by_frame, id, NULL);
  WplCodeLine key = {frame->file, frame->function, frame->line,
                     .is_python = frame->kind == WPL_FRAME_PYTHON};
  return remember(lines->by_frame, id, intern(lines, key));
}

/* A comprehension, a generator expression or a lambda, which is a frame of its own. */
static gboolean is_expression(const WplCodeLine *line)
{
  return line->is_python && g_str_has_suffix(line->function, ">") &&
         !g_str_equal(line->function, "<module>");
}

const WplCodeLine *wpl_code_line_of_stack(WplCodeLines *lines, WplStackId stack)
{
  const WplCodeLine *line = NULL;
  if (!stack || recall(lines->by_stack, stack, &line))
    return line;
  WplStackId id = stack;
  const WplFrame *callee = NULL;
  for (int depth = 0; id && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplFrame *frame = wpl_report_frame(lines->report, id);
    const WplCodeLine *outer = wpl_code_line_of_frame(lines, id);
    if (outer && !outer->is_python && callee && wpl_native_frame_stands_for_kernel(frame, callee))
      outer = NULL;
    /* One line of text is one line, under the function that holds it. */
    gboolean is_same = line && outer && is_expression(line) && outer->line == line->line &&
                       outer->file == line->file;
    line = is_same ? outer : wpl_code_line_prefer(line, outer);
    if (line && line->owner == WPL_CODE_USER && !is_expression(line))
      break;
    callee = frame;
    id = frame->caller;
  }
  return remember(lines->by_stack, stack, line);
}

WplHandover wpl_stack_handovers(WplCodeLines *lines, WplStackId id, const WplCodeLine *outermost)
{
  WplHandover found = 0;
  for (int depth = 0; id && depth < WPL_MAX_STACK_DEPTH; depth++) {
    const WplCodeLine *line = wpl_code_line_of_frame(lines, id);
    if (line && line == outermost)
      break;
    found |= line ? line->handover : 0;
    id = wpl_report_frame(lines->report, id)->caller;
  }
  return found;
}

/* From "folder/file.py(56): forward". */
static const WplCodeLine *parse_call(WplCodeLines *lines, const char *name)
{
  const char *close = g_strrstr(name, "): "), *digits = close;
  while (digits && digits > name && g_ascii_isdigit(digits[-1]))
    digits--;
  if (digits == close || digits - name < 2 || digits[-1] != '(')
    return NULL;
  g_autofree char *file = g_strndup(name, (size_t)(digits - 1 - name));
  uint64_t number = g_ascii_strtoull(digits, NULL, 10);
  return number > UINT32_MAX ? NULL
                             : intern(lines, (WplCodeLine){file, close + strlen("): "),
                                                           (uint32_t)number, TRUE, TRUE});
}

const WplCodeLine *wpl_code_line_of_call(WplCodeLines *lines, WplLabelId label)
{
  const WplCodeLine *line = NULL;
  if (recall(lines->by_label, label, &line))
    return line;
  return remember(lines->by_label, label,
                  parse_call(lines, wpl_report_label(lines->report, label)->name));
}

static const WplTrack *find_python_track(WplReport *report, WplTrackId thread, const char *domain)
{
  WPL_FOR_CHILDREN_OF_TYPE (track, report, thread, WPL_TRACK_SLICES) {
    WplEvent first;
    if (track->n_lanes && g_str_equal(track->name, PYTHON_TRACK) &&
        wpl_report_event(report, (WplEventRef){track->first_lane}, &first) &&
        g_str_equal(wpl_report_label(report, first.label)->domain, domain))
      return track;
  }
  return NULL;
}

const WplTrack *wpl_python_call_track(WplReport *report, WplTrackId thread)
{
  return find_python_track(report, thread, CALL_DOMAIN);
}

const WplTrack *wpl_python_event_track(WplReport *report, WplTrackId thread)
{
  return find_python_track(report, thread, EVENT_DOMAIN);
}

/* JAX traces Python's calls too, but in a form that has no folder to tell whose code it is. */
static gboolean names_lines(WplReport *report, const WplTrack *calls)
{
  WplEvent first;
  for (uint32_t depth = 0; calls && depth < calls->n_lanes; depth++)
    if (wpl_report_event(report, (WplEventRef){calls->first_lane + depth}, &first) &&
        strstr(wpl_report_label(report, first.label)->name, "): "))
      return TRUE;
  return FALSE;
}

gboolean wpl_report_has_code_lines(WplReport *report)
{
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++)
    if (wpl_report_track(report, id)->type == WPL_TRACK_THREAD &&
        names_lines(report, wpl_python_call_track(report, id)))
      return TRUE;
  for (WplStackId id = wpl_report_n_frames(report); id > 0; id--)
    if (wpl_report_frame(report, id)->line)
      return TRUE;
  return FALSE;
}

const WplCodeLine *wpl_innermost_python(WplCodeLines *lines, WplStackId stack)
{
  while (stack && wpl_report_frame(lines->report, stack)->kind != WPL_FRAME_PYTHON)
    stack = wpl_report_frame(lines->report, stack)->caller;
  return stack ? wpl_code_line_of_frame(lines, stack) : NULL;
}
