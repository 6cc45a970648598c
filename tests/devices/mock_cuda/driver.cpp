// A stand-in for NVIDIA's driver, so that the CUDA backend runs where there is no GPU.
//
// It has two devices, and aborts when a call breaks a rule of the driver API's reference. Commands run only when
// they are waited for, so a missing wait shows. A kernel that traps kills its context: every later call there gives
// the same error. These variables make it another machine:
//
//   MOCK_CUDA_INIT         the status of cuInit
//   MOCK_CUDA_VERSION      the driver's version, as cuDriverGetVersion gives it
//   MOCK_CUDA_CAPABILITY   the first device's major compute capability; the second's is one more
//   MOCK_CUDA_NAME         the devices' name
//   MOCK_CUDA_BUSY         1 if another process has the first device to itself
//   MOCK_CUDA_IOMMU        1 if copies between the devices report success and do nothing
//   MOCK_CUDA_FULL_LOADS   how many modules fail to load for lack of memory
#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "grid.h"
#include "mock.h"

#define CHECK_CONTEXT if (current()->fault) return current()->fault

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, UNAVAILABLE = 46, NOT_FOUND = 500, LAUNCH_FAILED = 719 };
enum { HOST = 1, DEVICE = 2, BLOCKING_SYNC = 1 };
const size_t MEMORY = 1 << 30, MOST_PITCH = 1 << 20;

struct Context { int holds, objects; std::atomic<int> fault; };
struct Block { size_t len; Context *context; };
struct Stream { Context *context; std::vector<std::function<void()>> commands; };
struct Event { Context *context; Stream *stream; };
struct Module { Context *context; void *library; };
struct Function { Context *context; const Kernel *kernel; };

static std::mutex lock;
static Context contexts[2];
static std::map<char *, Block> blocks;
static thread_local std::vector<Context *> stack;

static Context *current() { return REQUIRE(!stack.empty()), stack.back(); }
static Context *count(int change) { std::lock_guard guard(lock); return current()->objects += change, current(); }

// The bytes are within one allocation of `context`, or with none are not a device's.
static char *checked(const void *address, size_t len, Context *context) {
    std::lock_guard guard(lock);
    char *start = (char *)address;
    auto after = blocks.upper_bound(start);
    auto *block = after == blocks.begin() ? nullptr : &*--after;
    if (block && start >= block->first + block->second.len) block = nullptr;
    REQUIRE(context ? block && block->second.context == context : !block);
    REQUIRE(!block || start + len <= block->first + block->second.len);
    return start;
}

static int enqueue(Stream *stream, std::function<void()> command) {
    REQUIRE(stream && stream->context == current());
    CHECK_CONTEXT;
    return stream->commands.push_back(command), SUCCESS;
}

static int drain(Stream *stream) {
    REQUIRE(stream->context == current());
    for (auto &command : stream->commands)
        if (!current()->fault) command();
    return stream->commands.clear(), current()->fault;
}

static int transfer(Stream *stream, Context *from, Context *to, std::function<void()> command) {
    if (from && from->fault) return from->fault;
    return enqueue(stream, from && to && setting("MOCK_CUDA_IOMMU", 0) ? [] {} : command);
}

struct Side2 { size_t x, y; int type; void *host, *device, *array; size_t pitch; };
struct Side3 { size_t x, y, z, lod; int type; void *host, *device, *array; Context *context; size_t pitch, height; };
struct Copy2 { Side2 from, to; size_t width, height; };
struct Copy3 { Side3 from, to; size_t width, height, depth; };

static int copy(Copy3 c, Stream *stream, bool is_peer) {
    for (Side3 *side : {&c.from, &c.to}) {
        REQUIRE(side->pitch >= c.width + side->x && side->pitch <= MOST_PITCH && side->height >= c.height + side->y);
        REQUIRE((side->type == HOST || side->type == DEVICE) && side->lod == 0 && (is_peer || !side->context));
        if (!is_peer && side->type == DEVICE) side->context = current();
    }
    return transfer(stream, c.from.context, c.to.context, [=] {
        for (size_t row = 0; row < c.depth * c.height; row++) {
            auto at = [&](Side3 s) {
                size_t offset = ((s.z + row / c.height) * s.height + s.y + row % c.height) * s.pitch + s.x;
                return checked((char *)(s.type == HOST ? s.host : s.device) + offset, c.width, s.context);
            };
            memcpy(at(c.to), at(c.from), c.width);
        }
    });
}

API cuMemcpy3DAsync_v2(Copy3 *c, Stream *stream) { return copy(*c, stream, false); }
API cuMemcpy3DPeerAsync(Copy3 *c, Stream *stream) { return copy(*c, stream, true); }
API cuMemcpy2DAsync_v2(Copy2 *c, Stream *stream) {
    auto deep = [&](Side2 s) { return Side3{s.x, s.y, 0, 0, s.type, s.host, s.device, 0, 0, s.pitch, s.y + c->height}; };
    return copy({deep(c->from), deep(c->to), c->width, c->height, 1}, stream, false);
}
API cuMemcpyPeerAsync(void *to, Context *its, void *from, Context *theirs, size_t len, Stream *stream) {
    return transfer(stream, theirs, its, [=] { memcpy(checked(to, len, its), checked(from, len, theirs), len); });
}
API cuMemcpyHtoDAsync_v2(void *to, void *from, size_t len, Stream *s) { return cuMemcpyPeerAsync(to, current(), from, 0, len, s); }
API cuMemcpyDtoHAsync_v2(void *to, void *from, size_t len, Stream *s) { return cuMemcpyPeerAsync(to, 0, from, current(), len, s); }

API cuInit(unsigned flags) { return REQUIRE(flags == 0), setting("MOCK_CUDA_INIT", SUCCESS); }
API cuDriverGetVersion(int *version) { return *version = setting("MOCK_CUDA_VERSION", 13000), SUCCESS; }
API cuGetErrorName(int status, const char **name) {
    std::map<int, const char *> names = {
        {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
        {UNAVAILABLE, "CUDA_ERROR_DEVICE_UNAVAILABLE"},
        {LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED"},
    };
    return (*name = names[status]) ? int(SUCCESS) : INVALID_VALUE;
}
API cuDeviceGetCount(int *devices) { return *devices = 2, SUCCESS; }
API cuDeviceGet(int *device, int number) { return *device = number, SUCCESS; }
API cuDeviceGetName(char *name, int len, int) {
    return snprintf(name, len, "%s", getenv("MOCK_CUDA_NAME") ?: "a mock of a CUDA device"), SUCCESS;
}
API cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = MEMORY, SUCCESS; }
API cuDeviceGetAttribute(int *value, int attribute, int device) {
    // The second device is newer than the compiler.
    std::map<int, int> known = {{11, MOST_PITCH}, {75, setting("MOCK_CUDA_CAPABILITY", 9) + device}, {76, 0}};
    return *value = known.at(attribute), SUCCESS;
}
API cuDevicePrimaryCtxRetain(Context **context, int device) {
    if (device == 0 && setting("MOCK_CUDA_BUSY", 0)) return UNAVAILABLE;
    std::lock_guard guard(lock);
    return (*context = &contexts[device])->holds++, SUCCESS;
}
API cuDevicePrimaryCtxRelease_v2(int device) {
    std::lock_guard guard(lock);
    return REQUIRE(stack.empty() && (--contexts[device].holds > 0 || contexts[device].objects == 0)), SUCCESS;
}
API cuCtxPushCurrent_v2(Context *context) { return REQUIRE(context->holds > 0), stack.push_back(context), SUCCESS; }
API cuCtxPopCurrent_v2(Context **context) { return *context = current(), stack.pop_back(), SUCCESS; }
API cuCtxEnablePeerAccess(Context *peer, unsigned flags) { return REQUIRE(peer != current() && flags == 0), SUCCESS; }

API cuMemAlloc_v2(char **address, size_t len) {
    REQUIRE(len > 0);
    CHECK_CONTEXT;
    if (len > MEMORY || posix_memalign((void **)address, 256, len) != 0) return OUT_OF_MEMORY;
    Block block{len, count(1)};
    memset(*address, 0xa5, len);
    std::lock_guard guard(lock);
    return blocks[*address] = block, SUCCESS;
}
API cuMemFree_v2(char *address) {
    checked(address, 1, count(-1));
    std::lock_guard guard(lock);
    return REQUIRE(blocks.erase(address) == 1), free(address), SUCCESS;
}
API cuMemHostAlloc(void **address, size_t len, unsigned) { return count(1), *address = malloc(len), SUCCESS; }
API cuMemFreeHost(void *address) { return count(-1), free(address), SUCCESS; }

API cuStreamCreate(Stream **stream, unsigned) { CHECK_CONTEXT; return *stream = new Stream{count(1)}, SUCCESS; }
// The real call spins, so it must have nothing to wait for.
API cuStreamSynchronize(Stream *stream) { return REQUIRE(stream->commands.empty()), drain(stream); }
API cuStreamDestroy_v2(Stream *stream) { return REQUIRE(stream->context == count(-1) && stream->commands.empty()), delete stream, SUCCESS; }
// Without this flag, waiting for the event spins.
API cuEventCreate(Event **event, unsigned flags) { return REQUIRE(flags & BLOCKING_SYNC), *event = new Event{count(1)}, SUCCESS; }
API cuEventRecord(Event *event, Stream *stream) { return REQUIRE(event->context == stream->context), event->stream = stream, SUCCESS; }
API cuEventSynchronize(Event *event) { return drain(event->stream); }
API cuEventDestroy_v2(Event *event) { return REQUIRE(event->context == count(-1)), delete event, SUCCESS; }

API cuModuleLoadDataEx(Module **module, const char *image, unsigned, int *, void **) {
    static std::atomic<int> loads;
    CHECK_CONTEXT;
    if (loads++ < setting("MOCK_CUDA_FULL_LOADS", 0)) return OUT_OF_MEMORY;
    *module = new Module{count(1), dlopen(image, RTLD_NOW)};
    return REQUIRE((*module)->library), SUCCESS;
}
API cuModuleUnload(Module *module) { return REQUIRE(module->context == count(-1)), delete module, SUCCESS; }
API cuModuleGetFunction(Function **function, Module *module, const char *name) {
    auto *kernel = (const Kernel *)dlsym(module->library, (std::string("kernel_") + name).c_str());
    if (!kernel) return NOT_FOUND;
    return *function = new Function{module->context, kernel}, SUCCESS;
}
API cuLaunchKernel(Function *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared, Stream *stream, void **arguments, void **extra) {
    REQUIRE(function->context == current() && shared == 0 && !extra);
    REQUIRE(x && y && z && x < 1u << 31 && y < 65536 && z < 65536);
    REQUIRE(width && height && depth && width * height * depth <= 1024 && depth <= 64);
    // The driver copies the arguments at once.
    std::vector<std::vector<char>> values;
    for (auto *size = function->kernel->sizes; *size; size++, arguments++)
        values.emplace_back((char *)*arguments, (char *)*arguments + *size);
    return enqueue(stream, [=]() mutable {
        std::vector<void *> pointers;
        for (auto &value : values) pointers.push_back(value.data());
        if (!run_grid(*function->kernel, pointers.data(), {x, y, z}, {width, height, depth})) current()->fault = LAUNCH_FAILED;
    });
}
