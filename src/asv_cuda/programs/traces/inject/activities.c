// From CUPTI's records of what the GPU did, to our own.
#include "inject.h"

#include <inttypes.h>
#include <search.h>

// CUPTI's numbers, and the places of its fields, which are the same in CUDA 12 and 13.
enum { KIND_COPY = 1, KIND_SET = 2, KIND_DRIVER = 4, KIND_KERNEL = 10, KIND_MARKER = 12 };
enum { KIND_PEER_COPY = 22, KIND_MEMORY = 49, KIND_GRAPH = 51, KIND_DEVICE_GRAPH = 53 };
enum { KERNEL_REGISTERS = 6, KERNEL_START = 16, KERNEL_DEVICE = 40, KERNEL_STREAM = 48, KERNEL_GRID = 52 };
enum { KERNEL_CORRELATION = 92, KERNEL_NAME = 104, KERNEL_GRAPH = 156 };
enum { COPY_KIND = 4, COPY_BYTES = 8, COPY_START = 16, COPY_DEVICE = 32, COPY_STREAM = 40, COPY_CORRELATION = 44 };
enum { PEER_CORRELATION = 60, SET_VALUE = 4 };
enum { GRAPH_CORRELATION = 4, GRAPH_START = 8, GRAPH_DEVICE = 24, GRAPH_ID = 28, GRAPH_STREAM = 36 };
enum { DEVICE_GRAPH_DEVICE = 4 };
enum { MEMORY_OPERATION = 4, MEMORY_KIND = 8, MEMORY_ADDRESS = 16, MEMORY_BYTES = 24, MEMORY_TIME = 32 };
enum { MARKER_FLAGS = 4, MARKER_TIME = 8, MARKER_ID = 16, MARKER_NAME = 40, MARKER_DOMAIN = 48 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, HOST_TO_ARRAY = 3, ARRAY_TO_HOST = 4, HOST_TO_HOST = 9 };
enum { MEMORY_PAGEABLE = 1, MEMORY_PINNED = 2, MEMORY_STATIC = 6, MEMORY_MANAGED_STATIC = 7 };
enum { MEMORY_RELEASE = 2, MARKER_START = 2, MARKER_END = 4 };
enum { NO_MORE_RECORDS = 12, FORCED = 1 };

enum { BUFFER_BYTES = 4 << 20, LONGEST_RANGE_NAME = 200 };

// A kernel at one launch shape, a copy of one size, or a range's name. Each is logged once, and then numbered.
typedef struct {
  struct {
    int32_t grid[3], block[3], static_memory, dynamic_memory;  // As in CUPTI's records.
    int64_t registers, bytes;
  } shape;
  const char* name;
  uint32_t number;
} Variant;

static int has_seen_probe;

// By the name's text, since CUPTI may use an address again once a module has been unloaded.
static int compare_variants(const void* first, const void* second) {
  const Variant *a = first, *b = second;
  int order = memcmp(&a->shape, &b->shape, sizeof a->shape);
  return order ? order : strcmp(a->name, b->name);
}

static uint32_t number_of(Variant variant) {
  static void* known;
  static uint32_t count;
  Variant** found = tfind(&variant, &known, compare_variants);
  if (found) return (*found)->number;
  Variant* kept = malloc(sizeof *kept);
  *kept = variant, kept->name = strdup(variant.name), kept->number = count++;
  tsearch(kept, &known, compare_variants);
  char start[256];
  const int32_t *grid = variant.shape.grid, *block = variant.shape.block;
  snprintf(start, sizeof start, "variant %d %d %d %d %d %d %d %" PRId64 " %" PRId64 " %" PRId64, grid[0], grid[1],
           grid[2], block[0], block[1], block[2], variant.shape.static_memory + variant.shape.dynamic_memory,
           variant.shape.registers, variant.shape.bytes, digest(variant.name, strlen(variant.name)));
  say(start, variant.name);
  return kept->number;
}

static uint32_t kernel_variant(const void* record) {
  Variant variant = {.shape.registers = FIELD(uint16_t, record, KERNEL_REGISTERS)};
  memcpy(&variant.shape, (const char*)record + KERNEL_GRID, 8 * sizeof(int32_t));
  if (!(variant.name = FIELD(const char*, record, KERNEL_NAME))) variant.name = "unnamed kernel";
  return number_of(variant);
}

static uint16_t launcher_of(uint32_t graph) { return graph ? 1 + graph % (BY_MARK - 1) : BY_HOST; }

static const char* copy_name(const void* record, uint32_t kind) {
  if (kind == KIND_SET) return "memset";
  if (kind == KIND_PEER_COPY) return "copy to a peer";
  switch (FIELD(uint8_t, record, COPY_KIND)) {
    case HOST_TO_DEVICE:
    case HOST_TO_ARRAY: return "copy to the device";
    case DEVICE_TO_HOST:
    case ARRAY_TO_HOST: return "copy to the host";
    case HOST_TO_HOST: return "copy on the host";
    default: return "copy on the device";
  }
}

static void take_marker(const void* record) {
  int64_t time = FIELD(int64_t, record, MARKER_TIME);
  uint32_t flags = FIELD(uint32_t, record, MARKER_FLAGS), id = FIELD(uint32_t, record, MARKER_ID);
  const char *given = FIELD(const char*, record, MARKER_NAME), *domain = FIELD(const char*, record, MARKER_DOMAIN);
  if (domain && !strcmp(domain, "TSL")) return;  // XLA's own, whose names hold numbers that any edit changes.
  if (flags & MARKER_END) keep_event(time, EVENT_RANGE_END, id, 0);
  if (!(flags & MARKER_START) || !given) return;
  char name[LONGEST_RANGE_NAME];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(given, "\n"), given);
  keep_event(time, EVENT_RANGE_START, id, number_of((Variant){.name = name}));
}

static void take_allocation(const void* record) {
  uint32_t where = FIELD(uint32_t, record, MEMORY_KIND);
  if (where == MEMORY_PAGEABLE || where == MEMORY_PINNED) return;
  int is_freed = FIELD(uint32_t, record, MEMORY_OPERATION) == MEMORY_RELEASE;
  int kind = where == MEMORY_STATIC || where == MEMORY_MANAGED_STATIC ? EVENT_VARIABLE : EVENT_ALLOCATION;
  keep_event(FIELD(int64_t, record, MEMORY_TIME), kind, FIELD(int64_t, record, MEMORY_ADDRESS),
             is_freed ? 0 : FIELD(int64_t, record, MEMORY_BYTES));
}

static void take_record(const void* record) {
#define SPAN(place) FIELD(int64_t, record, place), FIELD(int64_t, record, place + 8)
#define NUMBER(place) FIELD(uint32_t, record, place)
  uint32_t kind = NUMBER(0);
  switch (kind) {
    case KIND_KERNEL:
      keep_activity((Activity){SPAN(KERNEL_START), kernel_variant(record),
                               NUMBER(KERNEL_CORRELATION), NUMBER(KERNEL_STREAM), NUMBER(KERNEL_DEVICE),
                               launcher_of(NUMBER(KERNEL_GRAPH))});
      break;
    case KIND_COPY:
    case KIND_SET:
    case KIND_PEER_COPY: {
      Variant variant = {.shape.bytes = FIELD(int64_t, record, COPY_BYTES), .name = copy_name(record, kind)};
      int is_mark = kind == KIND_SET && variant.shape.bytes == MARK_BYTES && (NUMBER(SET_VALUE) & 0xff) == MARK_VALUE;
      keep_activity((Activity){SPAN(COPY_START), number_of(variant),
                               NUMBER(kind == KIND_PEER_COPY ? PEER_CORRELATION : COPY_CORRELATION),
                               NUMBER(COPY_STREAM), NUMBER(COPY_DEVICE), is_mark ? BY_MARK : BY_HOST});
      break;
    }
    case KIND_GRAPH:
      keep_activity((Activity){SPAN(GRAPH_START), number_of((Variant){.name = "graph"}), NUMBER(GRAPH_CORRELATION),
                               NUMBER(GRAPH_STREAM), NUMBER(GRAPH_DEVICE), launcher_of(NUMBER(GRAPH_ID))});
      break;
    case KIND_DEVICE_GRAPH:
      keep_activity((Activity){SPAN(GRAPH_START), number_of((Variant){.name = "graph that the device launches"}), 0,
                               0, NUMBER(DEVICE_GRAPH_DEVICE), BY_DEVICE});
      break;
    case KIND_MEMORY: take_allocation(record); break;
    case KIND_MARKER: take_marker(record); break;
    case KIND_DRIVER: has_seen_probe = 1;
  }
}

static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = (*buffer = malloc(BUFFER_BYTES)) ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  int (*next)(uint8_t*, size_t, void**) = dlsym(cupti, "cuptiActivityGetNextRecord"), status = NO_MORE_RECORDS;
  pthread_mutex_lock(&lock);
  for (void* record = NULL; valid && !(status = next(buffer, valid, &record));) take_record(record);
  if (status != NO_MORE_RECORDS) check(status, "cuptiActivityGetNextRecord");
  pthread_mutex_unlock(&lock);
  free(buffer);
}

void record_activities(void) {
  check(CALL(cupti, "cuptiActivityRegisterCallbacks", give_buffer, take_buffer), "cuptiActivityRegisterCallbacks");
  // CUPTI sees a graph that the device launches only if it records every graph as a whole, without its kernels.
  if (getenv("ASV_CUDA_WHOLE_GRAPHS") && dlsym(cupti, "cuptiActivityEnableDeviceGraph") &&
      !check(CALL(cupti, "cuptiActivityEnableDeviceGraph", 1), "cuptiActivityEnableDeviceGraph") &&
      !check(CALL(cupti, "cuptiActivityEnable", KIND_GRAPH), "cuptiActivityEnable"))
    say("whole-graphs", "");
  const int kinds[] = {KIND_KERNEL, KIND_COPY, KIND_SET, KIND_PEER_COPY, KIND_MEMORY, KIND_MARKER, 0};
  for (const int* kind = kinds; *kind; ++kind) check(CALL(cupti, "cuptiActivityEnable", *kind), "cuptiActivityEnable");
}

void record_the_rest(void) {
  // A profiler in the program can take the records for itself. One call of our own shows whether it has.
  CALL(cupti, "cuptiActivityEnable", KIND_DRIVER);
  CALL(driver, "cuDeviceGetCount", &(int){0});
  check(CALL(cupti, "cuptiActivityFlushAll", FORCED), "cuptiActivityFlushAll");
  CALL(cupti, "cuptiActivityDisable", KIND_DRIVER);
  size_t dropped = 0;
  CALL(cupti, "cuptiActivityGetNumDroppedRecords", NULL, 0, &dropped);
  if (dropped) say("dropped", "");
  if (!has_seen_probe) say("taken", "");
}
