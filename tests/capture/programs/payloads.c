/* Uses NVTX's payload extension. usage: payloads ranges|types|malformed|long|late|killed,
 * or payloads streams LIBRARY */
#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uchar.h>
#include <unistd.h>

#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define ATTRIBUTE(name) NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_##name
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define STATIC_ID(n) (NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + (n))
#define PAYLOAD(schema, value) (&(nvtxPayloadData_t){schema, sizeof(value), &(value)})

typedef nvtxPayloadSchemaEntry_t Entry;

static nvtxDomainHandle_t domain;

static uint64_t define(uint64_t id, uint64_t type, size_t packing, const Entry *entries, size_t n)
{
  nvtxPayloadSchemaAttr_t attributes = {ATTRIBUTE(TYPE) | ATTRIBUTE(ENTRIES) |
                                            ATTRIBUTE(NUM_ENTRIES) | ATTRIBUTE(ALIGNMENT) |
                                            (id ? ATTRIBUTE(SCHEMA_ID) : 0),
                                        .type = type,
                                        .entries = entries,
                                        .numEntries = n,
                                        .packAlign = packing,
                                        .schemaId = id};
  return nvtxPayloadSchemaRegister(domain, &attributes);
}

#define DEFINE(id, type, packing, ...)                                                             \
  define(id, NVTX_PAYLOAD_SCHEMA_TYPE_##type, packing, (Entry[]){__VA_ARGS__},                     \
         COUNT_OF(((Entry[]){__VA_ARGS__})))
#define STRUCT(...) DEFINE(0, STATIC, 0, __VA_ARGS__)

static uint64_t define_enum(const nvtxPayloadEnum_t *values, size_t n)
{
  nvtxPayloadEnumAttr_t attributes = {NVTX_PAYLOAD_ENUM_ATTR_FIELD_ENTRIES |
                                          NVTX_PAYLOAD_ENUM_ATTR_FIELD_NUM_ENTRIES |
                                          NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE,
                                      .entries = values, .numEntries = n, .sizeOfEnum = 4};
  return nvtxPayloadEnumRegister(domain, &attributes);
}

static nvtxEventAttributes_t named(const char *name, const nvtxPayloadData_t *payloads, int count)
{
  return (nvtxEventAttributes_t){NVTX_VERSION,
                                 NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .payloadType = payloads ? NVTX_PAYLOAD_TYPE_EXT : 0,
                                 .reserved0 = count,
                                 .payload.ullValue = (uintptr_t)payloads,
                                 .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                 .message.ascii = name};
}

static void mark(const char *name, const nvtxPayloadData_t *payloads, int count)
{
  nvtxEventAttributes_t attributes = named(name, payloads, count);
  nvtxDomainMarkEx(domain, &attributes);
}

static void push(const char *name, const nvtxPayloadData_t *payload)
{
  nvtxEventAttributes_t attributes = named(name, payload, 1);
  nvtxDomainRangePushEx(domain, &attributes);
}

static int three = 3, four = 4;

static void *end_range(void *id)
{
  nvtxRangeEndPayload(domain, *(nvtxRangeId_t *)id, PAYLOAD(STATIC_ID(1), four), 1);
  return NULL;
}

static void ranges(void)
{
  DEFINE(STATIC_ID(1), STATIC, 0, {0, TYPE(INT), "n"});
  nvtxPayloadData_t text = {TYPE(CSTRING), SIZE_MAX, "inner"};
  push("outer", NULL);
  int pushed = nvtxRangePushPayload(domain, &text, 1);
  nvtxDomainRangePop(domain);
  push("both ends", PAYLOAD(STATIC_ID(1), three));
  int popped = nvtxRangePopPayload(domain, PAYLOAD(STATIC_ID(1), four), 1);
  nvtxRangePopPayload(domain, &text, 1);
  printf("%d %d %d %d\n", nvtxDomainIsEnabled(domain), pushed, popped,
         nvtxRangePopPayload(domain, NULL, 0));

  struct {
    const char *message;
    uint32_t color, category;
  } event = {"first", 0xff102030, 5};
  uint64_t schema =
      STRUCT({FLAG(EVENT_MESSAGE), TYPE(CSTRING)}, {0, TYPE(COLOR_ARGB)}, {0, TYPE(CATEGORY)});
  nvtxNameCategoryW(5, L"默认");
  nvtxDomainNameCategoryA(domain, 5, "loading");
  nvtxRangeId_t id = nvtxRangeStartPayload(domain, PAYLOAD(schema, event), 1);
  pthread_t thread;
  pthread_create(&thread, NULL, end_range, &id);
  pthread_join(thread, NULL);
  push("replaced", NULL);
  event.message = "renamed";
  nvtxRangePopPayload(domain, PAYLOAD(schema, event), 1);
  event.message = "mark";
  nvtxMarkPayload(domain, PAYLOAD(schema, event), 1);
  nvtxEventAttributes_t last = named("last", NULL, 0);
  last.category = 5;
  nvtxMarkEx(&last);
}

static void scalars(void)
{
  nvtxPayloadEnum_t operations[] = {{"Sum", 0}, {"None", -1}};
  nvtxPayloadEnum_t modes[] = {{"Read", 1, 1}, {"Write", 4, 1}};
  uint64_t operation = define_enum(operations, 2), mode = define_enum(modes, 2);
  struct {
    int8_t small;
    uint64_t large;
    uint16_t half, brain;
    float real;
    long double longest;
    int hidden, operation, other, mode;
    nvtxStringHandle_t handle;
  } value = {-3,
             UINT64_MAX,
             0x0001,
             0xc020,
             0.5F,
             1.25,
             1,
             -1,
             7,
             5,
             nvtxDomainRegisterStringA(domain, "kept")};
  uint64_t schema =
      STRUCT({0, TYPE(INT8), "small"}, {0, TYPE(UINT64), "large"}, {0, TYPE(FLOAT16), "half"},
             {0, TYPE(BF16), "brain"}, {0, TYPE(FLOAT), "real"}, {0, TYPE(LONGDOUBLE), "longest"},
             {FLAG(HIDE), TYPE(INT), "hidden"}, {0, operation, "operation"},
             {0, operation, "other"}, {0, mode, "mode"}, {0, TYPE(NVTX_REGISTERED_STRING_HANDLE)});
  mark("scalars", PAYLOAD(schema, value), 1);

  struct __attribute__((packed)) {
    char first;
    int second;
  } packed = {1, 2};
  mark("packed", PAYLOAD(DEFINE(0, STATIC, 1, {0, TYPE(CHAR), "a"}, {0, TYPE(INT), "b"}), packed),
       1);
}

static void compounds(void)
{
  int64_t shape[] = {8, 16};
  struct {
    char embedded[4];
    const char16_t *wide;
    const int64_t *shape, *device;
    int rank, which;
    union {
      int integer;
      double real;
    } either;
    struct {
      char x;
      short y;
    } points[2];
  } value = {{'f', 'u', 'l', 'l'}, u"😀", shape, (int64_t *)64, 2, 1, {.real = 2.5},
             {{1, 2}, {3, 4}}};
  uint64_t point = STRUCT({0, TYPE(CHAR), "x"}, {0, TYPE(SHORT), "\"y\""});
  uint64_t either = DEFINE(0, UNION, 0, {0, TYPE(INT), "integer"}, {0, TYPE(DOUBLE), "real"});
  uint64_t schema = STRUCT(
      {0, TYPE(CSTRING), "embedded", NULL, 4}, {0, TYPE(CSTRING_UTF16), "wide"},
      {FLAG(POINTER) | FLAG(DEEP_COPY) | FLAG(ARRAY_LENGTH_INDEX), TYPE(INT64), "shape", NULL, 4},
      {FLAG(POINTER), TYPE(INT64), "device"}, {0, TYPE(INT), "rank"}, {0, TYPE(INT), "which"},
      {0, either, "either", NULL, 5}, {FLAG(ARRAY_FIXED_SIZE), point, "points", NULL, 2});
  mark("compounds", PAYLOAD(schema, value), 1);

  struct {
    short count, items[3];
    char text[3];
    int after;
  } dynamic = {3, {4, 5, 6}, "ab", 9};
  schema = DEFINE(0, DYNAMIC, 0, {0, TYPE(SHORT), "count"},
                  {FLAG(ARRAY_LENGTH_INDEX), TYPE(SHORT), "items"},
                  {FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "text"}, {0, TYPE(INT), "after"});
  nvtxPayloadData_t several[] = {*PAYLOAD(schema, dynamic),
                                 {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 2, "\x01\xfe"},
                                 *PAYLOAD(TYPE(INT64), shape)};
  mark("several", several, COUNT_OF(several));
}

static uint64_t random_word(const char *edge)
{
  switch (random() % 6) {
  case 0:
    return (uintptr_t)edge - random() % 16;
  case 1:
    return (uint64_t)random() << 33 ^ random();
  case 2:
    return -(uint64_t)(random() % 4);
  default:
    return random() % 8;
  }
}

/* Schemas that contain each other, over bytes that end where the readable memory does. */
static void random_payloads(char *edge)
{
  static const uint64_t flags[] = {0, 0, 0, 2, 4, 8, 16, 32, 48, 64, 258, 274, 290, 306, 1024};
  srandom(1);
  for (int round = 0; round < 5000; round++) {
    Entry entries[6];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
      entries[i] = (Entry){flags[random() % COUNT_OF(flags)],
                           random() % 4 ? 1 + random() % 100 : STATIC_ID(10 + random() % 8),
                           random() % 2 ? "name" : edge,
                           NULL,
                           random_word(edge),
                           random() % 4 ? 0 : random_word(edge)};
    uint64_t id = STATIC_ID(10 + random() % 8);
    define(id, random() % 5, random_word(edge), entries, 1 + random() % COUNT_OF(entries));
    for (int i = 1; i <= 16; i++)
      ((uint64_t *)edge)[-i] = random_word(edge);
    size_t size = random() % 2 ? 128 : random_word(edge);
    mark("random", &(nvtxPayloadData_t){id, size, edge - 8 * (random() % 17)}, 1);
  }
}

static void malformed(void)
{
  size_t page = getpagesize();
  char *edge =
      (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
      page;
  mprotect(edge, page, PROT_NONE);
  errno = EDOM;
  printf("%lu %lu %lu %lu ", nvtxPayloadSchemaRegister(domain, NULL),
         nvtxPayloadEnumRegister(domain, (void *)edge), define(0, 1, 0, (void *)edge, 3),
         define(0, 1, 0, (void *)edge, SIZE_MAX));
  struct {
    int good;
    const void *text, *handle;
  } value = {1, edge, &three};
  uint64_t schema =
      STRUCT({0, TYPE(INT), "good"}, {0, TYPE(CSTRING), "text"},
             {0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "handle"}, {0, TYPE(INT), "beyond"});
  mark("partly", PAYLOAD(schema, value), 1);
  mark("nothing", PAYLOAD(STATIC_ID(999), value), 1);
  mark("nothing", (void *)edge, -1);
  push("nothing", NULL);
  nvtxRangePopPayload(domain, &(nvtxPayloadData_t){schema, sizeof value, edge}, 1);
  printf("%d\n", errno == EDOM);
  random_payloads(edge);
}

static void name_streams(const char *library)
{
  void (*run)(const char *) =
      (void (*)(const char *))dlsym(dlopen(library, RTLD_NOW), "stand_in_do");
  nvtxNameCuStreamA((CUstream)7, "before CUDA");
  run("init");
  nvtxNameCuStreamA((CUstream)7, "first");
  nvtxNameCudaStreamA((cudaStream_t)99, "unused");
  run("launch");
  nvtxNameCudaStreamW((cudaStream_t)7, L"计算");
}

/* As XLA attaches its code to a range. */
static void long_texts(void)
{
  static char text[9001];
  for (size_t i = 0; i + 3 < sizeof text; i += 3)
    stpcpy(text + i, "文");
  nvtxStringHandle_t handle = nvtxDomainRegisterStringA(domain, text);
  struct {
    nvtxStringHandle_t texts[3];
    int after;
  } value = {{handle, handle, handle}, 7};
  uint64_t schema = STRUCT({0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "a"},
                           {0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "b"},
                           {0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "c"}, {0, TYPE(INT), "after"});
  mark("long", PAYLOAD(schema, value), 1);
}

int main(int argc, char **argv)
{
  domain = nvtxDomainCreateA("lib");
  if (strcmp(argv[1], "ranges") == 0) {
    ranges();
  } else if (strcmp(argv[1], "types") == 0) {
    scalars();
    compounds();
  } else if (strcmp(argv[1], "malformed") == 0) {
    malformed();
  } else if (strcmp(argv[1], "long") == 0) {
    long_texts();
  } else if (strcmp(argv[1], "streams") == 0) {
    name_streams(argv[2]);
  } else {
    DEFINE(STATIC_ID(1), STATIC, 0, {0, TYPE(INT), "n"});
    push("open", PAYLOAD(STATIC_ID(1), three));
    nvtxRangePushPayload(domain, &(nvtxPayloadData_t){TYPE(CSTRING), 3, "go"}, 1);
    mark("within", PAYLOAD(STATIC_ID(1), four), 1);
    if (strcmp(argv[1], "killed") == 0)
      (void)raise(SIGKILL);
    nvtxDomainRangePop(domain);
  }
  return 0;
}
