// Framewright, a Vulkan frame graph. docs/cpp.md is the manual. MIT OR Apache-2.0.
//
// These rules hold for every function:
// - One that can fail gives an FwResult, and fw_last_error() tells why.
// - Handles are values. One that is all zeros is null. Null, stale and foreign ones are errors.
// - A structure that begins with `struct_size` may grow. Set that to its sizeof, for outputs too,
//   and zero what you don't use: zero is always the default.
// - Pointers are valid for what they point to, and are not kept unless a comment says so. They may
//   be null only where a comment says so. Text is UTF-8, and ends with a zero byte.
// - Vulkan's objects are valid, and are as they are described.
// - One thread at a time uses a runtime, and one a frame. Callbacks neither throw nor longjmp.
// - While a call runs your callbacks, its runtime and its frame refuse other calls.

#ifndef FRAMEWRIGHT_H
#define FRAMEWRIGHT_H

// scripts/c-header generates this file from crates/framewright-c/src.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

// A pointer to a structure with its size and the given fields, in C:
// FW_STRUCT(FwBufferDesc, .size = 256).
#define FW_STRUCT(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})

// An FwUse from its resource, its access and any other fields, in C:
// FW_USE(scene, FW_ACCESS_COLOR, .flags = FW_USE_DISCARD).
#define FW_USE(used, ...) {.resource = (used), .access = __VA_ARGS__}

// The `uses` and `use_count` of an FwPassDesc from some of those, in C.
#define FW_USES(...) \
    .uses = (FwUse[]){__VA_ARGS__}, .use_count = sizeof((FwUse[]){__VA_ARGS__}) / sizeof(FwUse)

// `FW_OK`, or one of the `FW_ERROR_` codes.
typedef int32_t FwResult;

// Runs frames on your device. It starts no thread and takes no lock.
typedef struct {
    uint64_t id;
} FwRuntime;

// Resources and passes, to submit once and declare anew, or to keep and submit many times. It may
// be declared on any thread.
//
// If a call that declares something fails, submitting the frame fails in the same way, so checking
// `fw_submit` is enough. Most mistakes are found only then.
typedef struct {
    uint64_t id;
} FwFrame;

// Declares more of a frame.
typedef void (*FwDeclare)(FwFrame frame, void *user);

// A part of one frame with a reference extent of its own.
typedef struct {
    uint64_t tag;
    uint64_t opaque[3];
} FwViewport;

// What becomes of the texels outside an area.
typedef uint32_t FwOutside;

// A rectangle of one frame, to render or to copy within.
typedef struct {
    uint64_t tag;
    uint64_t opaque[1];
} FwArea;

// A form in which to show a frame.
typedef uint32_t FwDumpKind;

// Is given text, which ends with a zero byte after its `length` and is valid during the call.
typedef void (*FwVisitText)(const char *text, size_t length, void *user);

// An image or a buffer of one frame, or a part of one.
//
// The functions that narrow it count from the handle that they are given. They give a null handle
// for the wrong kind of resource or an unknown argument. That, and a handle that is narrowed past
// its end, is an error where it is used.
typedef struct {
    uint64_t tag;
    uint64_t opaque[7];
} FwResource;

// The part and the view that a handle names.
typedef struct {
    // `sizeof(FwDescription)`.
    uint32_t struct_size;
    // The format in which an image is seen.
    VkFormat format;
    // The size of its first mip.
    VkExtent3D extent;
    // Its mip levels.
    uint32_t mips;
    // Its array layers.
    uint32_t layers;
    // Samples a texel.
    uint32_t samples;
    // A buffer's bytes.
    uint64_t size;
} FwDescription;

// How a pass departed from its declaration.
typedef uint32_t FwFault;

// One line of the audit's report.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // What the pass did.
    FwFault fault;
    // The pass's name, or empty text.
    const char *pass;
    // The resource's name.
    const char *resource;
    // One sentence with the place and the mend.
    const char *message;
} FwFinding;

// Is told of one finding. The pointers are valid during the call.
typedef void (*FwVisitFinding)(const FwFinding *finding, void *user);

// A queue by its role. Work for a queue that the device lacks runs on the graphics queue.
typedef uint32_t FwQueue;

// When one pass ran on the GPU, in nanoseconds from any origin.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // Where it ran.
    FwQueue queue;
    // The pass's name, which does not end with a zero byte.
    const char *name;
    // The bytes of its name.
    size_t name_length;
    // When it began.
    uint64_t start_ns;
    // When it ended.
    uint64_t end_ns;
} FwTiming;

// Is told of one timing, likewise.
typedef void (*FwVisitTiming)(const FwTiming *timing, void *user);

// Running totals, and the present size of things.
typedef struct {
    // `sizeof(FwCounters)`.
    uint32_t struct_size;
    // Frames recorded.
    uint64_t frames;
    // Frames whose plan was in the cache.
    uint64_t cache_hits;
    // Frames that had to be compiled.
    uint64_t cache_misses;
    // Barriers recorded.
    uint64_t barriers;
    // Vulkan objects made.
    uint64_t objects_created;
    // Pipelines that new plans named, and that the pipeline store did not have you build.
    uint64_t pipelines_not_warmed;
    // Images and buffers known now.
    uint64_t live_objects;
    // Plans in the cache now.
    uint64_t cached_plans;
    // The heap's bytes now.
    uint64_t heap_bytes;
    // The staging ring's bytes now.
    uint64_t staging_bytes;
    // Streamed bytes that wait for room in that ring.
    uint64_t waiting_bytes;
    // Calls of `fw_stream` whose copies took the graphics queue.
    uint64_t ordered_updates;
    // Passes whose kept commands ran in place of a recording.
    uint64_t passes_reused;
    // Command buffers that are kept now.
    uint64_t kept_command_buffers;
} FwCounters;

// A view or a buffer has come, or has gone and the GPU is done with it.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // 0 if it has come, and 1 if it has gone.
    uint32_t is_retired;
    // The view, or null.
    VkImageView view;
    // The image of a view that has come.
    VkImage image;
    // The buffer, or null.
    VkBuffer buffer;
    // The address of a buffer that has come with that usage.
    uint64_t address;
    // What a view that has come may be used for.
    VkImageUsageFlags usage;
} FwNotice;

// Is told of one notice.
typedef void (*FwVisitNotice)(const FwNotice *notice, void *user);

// A frame that has its plan and its objects, and is not recorded yet. It is good only within its
// callback, on that thread.
typedef struct {
    uint64_t number;
} FwPrepared;

// A pass that is being recorded. It is good only within its callback, on that thread.
typedef struct {
    uint64_t number;
} FwPass;

// Is called before and after each pass, on the thread that records it.
typedef void (*FwPassHook)(FwPass pass, VkCommandBuffer cmd, bool is_after, void *user);

// Part of an image, for copies and for views of your own.
typedef struct {
    // `sizeof(FwImageSlice)`.
    uint32_t struct_size;
    // Its layout.
    VkImageLayout layout;
    // The image.
    VkImage image;
    // The image's own format.
    VkFormat format;
    // The size of the part's first mip.
    VkExtent3D extent;
    // Samples a texel.
    uint32_t samples;
    // The part.
    VkImageSubresourceRange range;
} FwImageSlice;

// Part of a buffer.
typedef struct {
    // `sizeof(FwBufferSlice)`.
    uint32_t struct_size;
    // The buffer.
    VkBuffer buffer;
    // The part's first byte. Uploads share buffers, so even a whole one starts anywhere.
    uint64_t offset;
    // The part's bytes. A descriptor can't be empty, so give one of an empty part the buffer's
    // first byte.
    uint64_t size;
    // The address of the part's first byte; 0 unless the buffer has that usage.
    uint64_t address;
} FwBufferSlice;

// Bytes of memory that the host has mapped.
typedef struct {
    // The first.
    void *data;
    // How many there are.
    size_t size;
} FwBytes;

// A run of a list.
typedef struct {
    // Its first item.
    size_t first;
    // The item after its last.
    size_t end;
} FwShare;

// A pass that is being recorded.
typedef struct {
    // `sizeof(FwPassInfo)`.
    uint32_t struct_size;
    // The queue on which it runs.
    FwQueue queue;
    // Its name, which does not end with a zero byte.
    const char *name;
    // The bytes of its name.
    size_t name_length;
    // A raster pass's render area, within which it must keep all that it draws.
    VkRect2D area;
    // Which share of a split pass this call records. Calls with the same never run at once.
    uint32_t share_index;
    // How many shares there are.
    uint32_t share_count;
} FwPassInfo;

// What a pass does.
typedef uint32_t FwPassKind;

// How a pass uses a resource. In a raster pass a shader's access is by the fragment shader, and
// that of `STORAGE_READ` and `UNIFORM` by the vertex shader too.
typedef uint32_t FwAccess;

// Switches on a use.
typedef uint32_t FwUseFlags;

// Red, green, blue and alpha; or depth and stencil. It is converted to suit the format.
typedef struct {
    // The channels.
    double values[4];
} FwClearValue;

// Switches on a state.
typedef uint32_t FwStateFlags;

// The state of a resource outside the frame. On entry the stages and accesses are the last before
// the frame, or none if all earlier work is complete. On exit they are the next after it.
typedef struct {
    // `sizeof(FwState)`.
    uint32_t struct_size;
    // An image's layout.
    VkImageLayout layout;
    // The pipeline stages.
    VkPipelineStageFlags2 stages;
    // The memory accesses.
    VkAccessFlags2 access;
    // Switches.
    FwStateFlags flags;
    // The queue of those accesses.
    FwQueue queue;
    // `1 << queue` for each other queue that reads the contents too.
    uint32_t also_read_on;
    // For `FW_STATE_OWNED_BY_FAMILY`.
    uint32_t family;
} FwState;

// What few uses need.
typedef struct {
    // `sizeof(FwUseDetails)`.
    uint32_t struct_size;
    // For `FW_USE_SLOTS`: the first slot.
    uint32_t first_slot;
    // And the number of slots.
    uint32_t slot_count;
    // For `FW_ACCESS_SHADING_RATE`: the pixels whose rate each texel sets.
    VkExtent2D texel_size;
    // For a raw access: its stages, accesses and layout.
    const FwState *state;
    // For a raw access of a foreign pass: the state to which the pass's own barriers take all of
    // the part. If it is null, that is `state`.
    const FwState *exit_state;
} FwUseDetails;

// One use of one resource. It is an item of a list, so it grows only through its details.
typedef struct {
    // What is used.
    FwResource resource;
    // How.
    FwAccess access;
    // Switches.
    FwUseFlags flags;
    // The stages of a shader's access, if not the usual ones.
    VkPipelineStageFlags2 stages;
    // What an attachment is cleared to first, or null.
    const FwClearValue *clear;
    // Null for most uses.
    const FwUseDetails *details;
} FwUse;

// Switches on a pass.
typedef uint32_t FwPassFlags;

// Records a pass. Its barriers are in place, and a raster pass's rendering has begun. No state is
// carried over from earlier passes.
//
// Any result but `FW_OK` fails the frame. One from `fw_fail` or another function here keeps its
// code and its message.
typedef FwResult (*FwRecord)(FwPass pass, VkCommandBuffer cmd, void *user);

// Is told that the library has no more use for `user`.
typedef void (*FwRelease)(void *user);

// What a pass records.
typedef struct {
    // It may be null for a pass that only clears or resolves.
    FwRecord record;
    // It is kept. `fw_allocate` gives memory that lasts long enough.
    void *user;
    // Unless it is null, it is called once: when the frame is destroyed, the callback is replaced,
    // or the call that was given it fails.
    FwRelease release;
} FwCallback;

// What a ready-made transfer does.
typedef uint32_t FwTransferKind;

// A transfer that the runtime declares and records.
typedef struct {
    // `sizeof(FwTransfer)`.
    uint32_t struct_size;
    // What it does.
    FwTransferKind kind;
    // What is copied or blitted.
    FwResource source;
    // What is written.
    FwResource target;
    // To copy a rectangle: where it lies, if the source is an image. Otherwise it is null.
    FwArea source_area;
    // Likewise for the target.
    FwArea target_area;
    // For `FW_TRANSFER_CLEAR`.
    FwClearValue clear;
    // For `FW_TRANSFER_FILL`.
    uint32_t word;
    // For `FW_TRANSFER_BLIT`.
    VkFilter filter;
} FwTransfer;

// A pass. It runs if something needs what it writes.
typedef struct {
    // `sizeof(FwPassDesc)`.
    uint32_t struct_size;
    // What it does.
    FwPassKind kind;
    // What errors, dumps and debuggers call it.
    const char *name;
    // All that it touches.
    const FwUse *uses;
    // The number of `uses`.
    uint32_t use_count;
    // Switches.
    FwPassFlags flags;
    // What it records.
    FwCallback callback;
    // A ready-made transfer in place of a callback, or null.
    const FwTransfer *transfer;
    // The area within which it renders, or a null one.
    FwArea area;
    // The queue on which it may run.
    FwQueue queue;
    // The number of `pipelines`.
    uint32_t pipeline_count;
    // The names of the pipelines that it needs, for `fw_prepared_pipelines`.
    const char *const *pipelines;
    // A chain for its `VkRenderingInfo`, or null. It is kept, and may be written while the pass is
    // recorded. The runtime passes it on unchecked.
    void *rendering_next;
    // More flags for its `VkRenderingInfo`, likewise.
    VkRenderingFlags rendering_flags;
    // With a key: how many draws, dispatches and transfers it records. With 0 it is heavy enough
    // to be kept by itself.
    uint32_t work;
    // Bytes that are copied, or null. With them you vouch that `record` records the same commands
    // whenever they and the pass's resources are the same, so that later frames may run those
    // commands again and not call it. docs/reuse.md says what a key must cover.
    const void *key;
    // The bytes of `key`.
    size_t key_size;
} FwPassDesc;

// A declared pass of one frame.
typedef struct {
    uint64_t tag;
    uint64_t opaque[1];
} FwPassHandle;

// Switches on an image or a buffer.
typedef uint32_t FwResourceFlags;

// An image. Its size is given by just one of `extent`, `scale` and `reference_mip`.
typedef struct {
    // `sizeof(FwImageDesc)`.
    uint32_t struct_size;
    // The format.
    VkFormat format;
    // A fixed size. The depth may be 0, and so may the height of a one-dimensional image.
    VkExtent3D extent;
    // A multiple of the frame's reference extent, rounded up.
    float scale;
    // The size of this mip of an image with the reference extent.
    uint32_t reference_mip;
    // Mip levels, or `VK_REMAINING_MIP_LEVELS` for all down to one texel. 0 is 1.
    uint32_t mips;
    // Array layers. 0 is 1.
    uint32_t layers;
    // Samples a texel. 0 is 1.
    uint32_t samples;
    // All the usage of an image that outlasts the frame. For a transient, any beyond what is
    // inferred.
    VkImageUsageFlags usage;
    // Create flags, likewise.
    VkImageCreateFlags create_flags;
    // Switches.
    FwResourceFlags flags;
    // The number of `view_formats`.
    uint32_t view_format_count;
    // The other formats that it is seen in. A transient's are inferred.
    const VkFormat *view_formats;
} FwImageDesc;

// A buffer.
typedef struct {
    // `sizeof(FwBufferDesc)`.
    uint32_t struct_size;
    // Switches.
    FwResourceFlags flags;
    // Its bytes.
    uint64_t size;
    // As for an image.
    VkBufferUsageFlags usage;
} FwBufferDesc;

// A persistent resource. It gets memory when a frame first uses it, and starts undefined.
typedef struct {
    // `sizeof(FwPersistentDesc)`.
    uint32_t struct_size;
    // For a history, how many earlier frames it keeps, from 1 to 8. Otherwise it is 0.
    uint32_t history_frames;
    // An image with all its usage, or null.
    const FwImageDesc *image;
    // Or else a buffer.
    const FwBufferDesc *buffer;
    // A history whose last write is more frames old than this is reset. With 0 it never is.
    uint64_t max_age;
} FwPersistentDesc;

// An image, a buffer or a history that lasts across frames, until it is released. The runtime
// tracks its state.
typedef struct {
    uint64_t tag;
    uint64_t opaque[47];
} FwPersistent;

// What a pipeline must be built for.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // The flags to create it with.
    VkPipelineCreateFlags flags;
    // The name that a pass gave it. From `fw_pass_rendering` it is the pass's.
    const char *name;
    // The chain to create it with: the attachments' formats, and any remapping and shading rate.
    // It is null unless the pass is a raster pass.
    const VkPipelineRenderingCreateInfo *rendering;
    // The cache of the pipeline store, where one is being opened.
    VkPipelineCache cache;
    // Samples a pixel.
    VkSampleCountFlagBits samples;
} FwPipeline;

// Is told of one pipeline. The pointers are valid during the call.
typedef void (*FwVisitPipeline)(const FwPipeline *pipeline, void *user);

// Builds a pipeline ahead. It returns false to drop one that you no longer know from the store.
typedef bool (*FwBuildPipeline)(const FwPipeline *pipeline, void *user);

// A frame that is packed up to be compiled on any thread. Destroy it before the device.
typedef struct {
    uint64_t id;
} FwPlan;

// How a view shows its layers.
typedef uint32_t FwViewKind;

// One of your images or buffers, ready to import. Make it once and keep it with the object, since
// the runtime's cached views belong to it. It needs no destroying.
typedef struct {
    uint64_t tag;
    uint64_t opaque[23];
} FwExternal;

// The state in which a frame leaves part of a resource.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // The part of an image.
    VkImageSubresourceRange range;
    // The first byte of the part of a buffer.
    uint64_t offset;
    // Its bytes.
    uint64_t size;
    // The state, which is a true entry state for the next frame.
    const FwState *state;
} FwFinalState;

// Is told of one final state.
typedef void (*FwVisitFinalState)(const FwFinalState *state, void *user);

// The optional things that you enabled on the device.
typedef uint32_t FwFeatures;

// One of your queues. No other thread may use it during a call that submits or presents.
typedef struct {
    // The queue.
    VkQueue handle;
    // Its family's index.
    uint32_t family;
} FwDeviceQueue;

// What some memory must be like.
typedef uint32_t FwMemoryFlags;

// What the runtime needs of some memory. With neither an image nor a buffer it is a block of the
// heap, in which transients alias.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // What it must be like.
    FwMemoryFlags flags;
    // A name for reports.
    const char *name;
    // Its size and alignment, which may exceed the object's own, and the memory types that will
    // do.
    VkMemoryRequirements requirements;
    // The image that will lie in it, which has optimal tiling.
    VkImage image;
    // The buffer that will lie in it.
    VkBuffer buffer;
} FwMemoryRequest;

// A range of device memory. The runtime binds it.
typedef struct {
    // Its size in this version of the library.
    uint32_t struct_size;
    // The memory object.
    VkDeviceMemory memory;
    // Where the range begins in it.
    uint64_t offset;
    // Where the range begins for the host, if it is mapped.
    void *mapped;
    // Whatever you need to free it.
    void *receipt;
} FwMemory;

// Meets a request, or returns why it can't. After `VK_ERROR_OUT_OF_DEVICE_MEMORY` the runtime may
// ask for less, or for other memory types. With `FW_FEATURE_BUFFER_DEVICE_ADDRESS`, memory for
// buffers and for the heap has `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
typedef VkResult (*FwAllocateMemory)(const FwMemoryRequest *request, FwMemory *memory, void *user);

// Takes memory back, once the GPU is done with it.
typedef void (*FwFreeMemory)(const FwMemory *memory, void *user);

// Your allocator. It is called within calls on the runtime, until that is destroyed. An unchanged
// frame asks it for nothing. framewright_vma.h has one for the Vulkan Memory Allocator.
typedef struct {
    // `sizeof(FwAllocator)`.
    uint32_t struct_size;
    // Finds memory.
    FwAllocateMemory allocate_memory;
    // Takes it back.
    FwFreeMemory free_memory;
    // Passed to both.
    void *user;
} FwAllocator;

// Switches on a runtime.
typedef uint32_t FwSettingFlags;

// The order in which passes run.
typedef uint32_t FwSchedule;

// Which passes leave the graphics queue, where the device has others.
typedef uint32_t FwQueues;

// What a debugger shows, with `FW_FEATURE_DEBUG_UTILS`.
typedef uint32_t FwLabels;

// How a runtime works.
typedef struct {
    // `sizeof(FwSettings)`.
    uint32_t struct_size;
    // Switches.
    FwSettingFlags flags;
    // The order in which passes run.
    FwSchedule schedule;
    // Which passes leave the graphics queue.
    FwQueues queues;
    // What a debugger shows.
    FwLabels labels;
    // Submitting waits until fewer frames than this are on the GPU. 0 is 2.
    uint32_t frames_in_flight;
    // How many plans are kept. 0 is 16.
    uint32_t cached_plans;
    // The frames after which unused plans, objects and heap bytes are given up. 0 is 240.
    uint32_t idle_frames;
    // The most bytes that the heap may have. 0 is no limit.
    uint64_t heap_budget;
    // The size of the ring that streamed bytes go through. 0 is 32 MiB.
    uint64_t staging_bytes;
    // The heap's bytes under `FW_SCHEDULE_OVERLAP`. 0 is a little more than the declared order
    // needs, and `UINT64_MAX` is no limit.
    uint64_t overlap_budget;
    // For `FW_SCHEDULE_RANDOM`.
    uint64_t seed;
    // The draws, dispatches and transfers from which unchanged passes keep their commands. 0 is 8.
    uint32_t reuse_threshold;
} FwSettings;

// Your device, which stays yours and outlives the runtime. It has `synchronization2`,
// `dynamicRendering` and `timelineSemaphore` enabled.
typedef struct {
    // `sizeof(FwRuntimeDesc)`.
    uint32_t struct_size;
    // What else is enabled.
    FwFeatures features;
    // All Vulkan functions are loaded through this: the loader's, or volk's.
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    // The instance.
    VkInstance instance;
    // The physical device.
    VkPhysicalDevice physical_device;
    // The device.
    VkDevice device;
    // A queue that can do graphics and compute. It also presents.
    FwDeviceQueue graphics;
    // Another queue for async compute, or a null one.
    FwDeviceQueue compute;
    // Another queue for async transfers, or a null one.
    FwDeviceQueue transfer;
    // What the device was created with, so that a frame which calls for more is refused. If it is
    // null, your word is taken.
    const VkDeviceCreateInfo *created_with;
    // If it is null, each request is a `vkAllocateMemory` of its own.
    const FwAllocator *allocator;
    // If it is null, all are the defaults.
    const FwSettings *settings;
} FwRuntimeDesc;

// An image or a buffer that is filled from the host, and that passes read without declaring it.
typedef struct {
    uint64_t tag;
    uint64_t opaque[15];
} FwResident;

// Part of a resident resource. Where a function takes one, null stands for all of the resource.
typedef struct {
    // `sizeof(FwResidentPart)`.
    uint32_t struct_size;
    // How `fw_resident_descriptor` shows the layers.
    FwViewKind view_kind;
    // An image's first mip.
    uint32_t first_mip;
    // Its mips, or 0 for the rest.
    uint32_t mip_count;
    // Its first layer.
    uint32_t first_layer;
    // Its layers, or 0 for the rest.
    uint32_t layer_count;
    // The corner of a region of one mip, to stream to.
    VkOffset3D region_offset;
    // The size of that region, or zeros for all of the mips.
    VkExtent3D region_extent;
    // A buffer's first byte.
    uint64_t offset;
    // Its bytes, or `VK_WHOLE_SIZE` for the rest. With 0 the part is empty.
    uint64_t size;
} FwResidentPart;

// Stands for bytes that were streamed. They become ready in the order in which they were given.
typedef struct {
    uint64_t tag;
    uint64_t opaque[3];
} FwStreamTicket;

// Runs one job, on any thread.
typedef void (*FwJob)(void *jobs, uint32_t index);

// Has your workers call `job(jobs, index)` for each index below `count`, and returns when they are
// done. A job that they leave out is run afterwards.
typedef void (*FwRunJobs)(FwJob job, void *jobs, uint32_t count, void *user);

// Is called once a frame has its plan and its objects, before any pass is recorded. Its result is
// treated as that of a pass.
typedef FwResult (*FwOnPrepared)(FwPrepared prepared, void *user);

// How to record a frame.
typedef struct {
    // `sizeof(FwSubmitOptions)`.
    uint32_t struct_size;
    // The most jobs that `run_jobs` is given.
    uint32_t job_count;
    // Records passes with `FW_PASS_ANYWHERE` or `FW_PASS_SPLIT` on your workers. It may be null,
    // and `fw_record_into` ignores it.
    FwRunJobs run_jobs;
    // Passed to it.
    void *jobs_user;
    // It may be null.
    FwOnPrepared on_prepared;
    // Passed to it.
    void *prepared_user;
} FwSubmitOptions;

// Stands for one execution of a frame.
typedef struct {
    uint64_t tag;
    uint64_t opaque[3];
} FwTicket;

// A frame that is recorded and not yet known to be submitted. Later frames build on it, so commit
// it or abandon it.
typedef struct {
    uint64_t id;
} FwRecording;

// Is told of one batch, to submit to `queue` as it is or with more waits and signals.
typedef void (*FwVisitBatch)(VkQueue queue, const VkSubmitInfo2 *batch, void *user);

// What a swapchain should be like.
typedef struct {
    // `sizeof(FwSwapchainDesc)`.
    uint32_t struct_size;
    // The window's size, for surfaces that have none of their own. Zero means minimized.
    VkExtent2D extent;
    // The number of `formats`. With 0, the 8-bit sRGB formats are tried.
    uint32_t format_count;
    // The formats to try, in order. The first that can have the usage is taken.
    const VkSurfaceFormatKHR *formats;
    // The present mode. If it is null, or the surface lacks it, that is FIFO.
    const VkPresentModeKHR *present_mode;
    // The number of images, within the surface's limits. 0 is 3.
    uint32_t images;
    // The images' usage. 0 is that of a colour attachment.
    VkImageUsageFlags usage;
    // The engine draws turned as the display is, by `FwSwapchainInfo::rotation`. The images then
    // keep the display's natural width and height.
    VkBool32 pre_rotate;
} FwSwapchainDesc;

// A swapchain that the runtime recreates whenever it goes out of date.
typedef struct {
    uint64_t tag;
    uint64_t opaque[3];
} FwSwapchain;

// What a swapchain is like.
typedef struct {
    // `sizeof(FwSwapchainInfo)`.
    uint32_t struct_size;
    // The format and the colour space.
    VkSurfaceFormatKHR format;
    // The present mode.
    VkPresentModeKHR present_mode;
    // The number of frames presented.
    uint64_t presented;
    // The number of frames that wanted an image and got none.
    uint64_t skipped;
    // The number of images; 0 until the window has had a size.
    uint32_t images;
    // How the engine must turn what it draws: one bit.
    VkSurfaceTransformFlagsKHR transform;
    // The same as the columns of a matrix, by which to multiply the x and y of clip space.
    float rotation[2][2];
} FwSwapchainInfo;

// The main queue, which also presents.
#define FW_QUEUE_GRAPHICS 0

// The async compute queue.
#define FW_QUEUE_COMPUTE 1

// The async transfer queue.
#define FW_QUEUE_TRANSFER 2

// Has concurrent sharing between the runtime's queue families.
#define FW_RESOURCE_CONCURRENT (1 << 0)

// Shares its bytes with nothing else in the frame.
#define FW_RESOURCE_NEVER_ALIAS (1 << 1)

// The image is one-dimensional.
#define FW_RESOURCE_1D (1 << 2)

// The image is a volume. One whose depth is more than 1 is a volume anyway.
#define FW_RESOURCE_3D (1 << 3)

// The contents are undefined, or don't matter.
#define FW_STATE_DISCARDED (1 << 0)

// The queue family `family`, which is outside the frame, owns it.
#define FW_STATE_OWNED_BY_FAMILY (1 << 1)

// They keep their contents, as in an atlas.
#define FW_OUTSIDE_KEPT 0

// Nothing reads them, as with dynamic resolution.
#define FW_OUTSIDE_DEAD 1

// Its passes, barriers and memory, each with its reason.
#define FW_DUMP_TEXT 0

// All about the pass and the resource that `name` names.
#define FW_DUMP_EXPLAIN 1

// The pass graph, for Graphviz.
#define FW_DUMP_DOT 2

// The plan as JSON.
#define FW_DUMP_JSON 3

// The GPU times as a Chrome trace.
#define FW_DUMP_TRACE 4

// An interactive HTML page, whose title is `name`.
#define FW_DUMP_REPORT 5

// A frame file called `name`, for the `framewright` command to plan, compare and replay.
#define FW_DUMP_CAPTURE 6

// It is no fault: the audit could not watch the resource.
#define FW_FAULT_UNWATCHED 0

// It declared a full write, and left something unwritten.
#define FW_FAULT_UNWRITTEN 1

// It changed what it declared as read.
#define FW_FAULT_CHANGED_READ 2

// It changed a resource that it did not declare.
#define FW_FAULT_UNDECLARED 3

// It changed other mips, layers, aspects or bytes than it declared.
#define FW_FAULT_OUTSIDE_PART 4

// It changed texels outside its area.
#define FW_FAULT_OUTSIDE_AREA 5

// It is the first of several passes that may have changed a large resource.
#define FW_FAULT_CHANGED_BY_ONE_OF 6

// A `VkDeviceMemory` of its own, dedicated to the request's image or buffer if it has one.
#define FW_MEMORY_DEDICATED (1 << 0)

// Coherent and mapped. The host only writes it, in order.
#define FW_MEMORY_UPLOAD (1 << 1)

// Coherent and mapped. The host reads it, so cached memory is best.
#define FW_MEMORY_READBACK (1 << 2)

// Draws. The runtime begins and ends rendering around its callback.
#define FW_PASS_RASTER 1

// Dispatches, or builds acceleration structures.
#define FW_PASS_COMPUTE 2

// Copies, blits, clears or fills.
#define FW_PASS_TRANSFER 3

// Traces rays with a ray-tracing pipeline.
#define FW_PASS_RAY_TRACING 4

// Records barriers or render passes of its own, and declares raw accesses.
#define FW_PASS_FOREIGN 5

// It does something that the graph can't see, so it is never culled.
#define FW_PASS_SIDE_EFFECTS (1 << 0)

// It gives persistent resources or imports their initial contents, and runs only while some of
// what it writes is undefined.
#define FW_PASS_IF_UNDEFINED (1 << 1)

// It builds its pipelines for whatever `fw_pass_rendering` says, so it may share a rendering scope
// with neighbours that have other attachments.
#define FW_PASS_ADAPTABLE (1 << 2)

// It has a rendering scope to itself.
#define FW_PASS_NEVER_MERGE (1 << 3)

// It renders each layer of its attachments as one view.
#define FW_PASS_MULTIVIEW (1 << 4)

// Its transfers take whole mips, so they suit a transfer queue that copies in coarse blocks.
#define FW_PASS_WHOLE_MIPS (1 << 5)

// Its callback records nothing but `vkCmdExecuteCommands`.
#define FW_PASS_SECONDARIES (1 << 6)

// Its callback may run on any thread, if the frame is recorded in parallel.
#define FW_PASS_ANYWHERE (1 << 7)

// It is a heavy raster pass, whose callback each job calls for a share; see `fw_pass_share`.
#define FW_PASS_SPLIT (1 << 8)

// Copies between two buffers, two images, or a buffer of tightly packed texels and an image.
#define FW_TRANSFER_COPY 0

// Scales one mip onto another, with `filter`.
#define FW_TRANSFER_BLIT 1

// Clears the target image to `clear`.
#define FW_TRANSFER_CLEAR 2

// Fills the target buffer with `word`.
#define FW_TRANSFER_FILL 3

// An array if there are several layers.
#define FW_VIEW_PLAIN 0

// An array even of one layer.
#define FW_VIEW_ARRAY 1

// A cube for six layers, or an array of cubes for more.
#define FW_VIEW_CUBE 2

// The call succeeded.
#define FW_OK 0

// A pointer is null, a number or a flag is unknown, text is not UTF-8, or a structure has a wrong
// `struct_size`.
#define FW_ERROR_ARGUMENT -1

// A handle is null, stale, or of the wrong kind. One that the runtime finds to be of another frame
// or runtime gives `FW_ERROR_MISDECLARED` or `FW_ERROR_MISUSE`.
#define FW_ERROR_HANDLE -2

// The frame is misdeclared, or a pass asked for what it did not declare.
#define FW_ERROR_MISDECLARED -3

// The call can't be made in the present state, or was refused for a resident resource.
#define FW_ERROR_MISUSE -4

// A Vulkan call failed; see `fw_last_vk_result`.
#define FW_ERROR_VULKAN -5

// The allocator gave no memory.
#define FW_ERROR_ALLOCATION -6

// The heap would outgrow its budget.
#define FW_ERROR_OVER_BUDGET -7

// Only part of the frame reached the GPU. It counts as committed and has a ticket, and the rest is
// sent before the next frame.
#define FW_ERROR_PARTLY_SUBMITTED -8

// The recording is void, because an earlier one was abandoned.
#define FW_ERROR_VOIDED -9

// The device, the surface or this version of the library lacks something.
#define FW_ERROR_UNSUPPORTED -10

// A file could not be read or written.
#define FW_ERROR_FILE -11

// One of your callbacks failed.
#define FW_ERROR_CALLBACK -12

// The library has a bug, and stopped the call.
#define FW_ERROR_INTERNAL -13

// `VK_EXT_debug_utils`, for object names and labels.
#define FW_FEATURE_DEBUG_UTILS (1 << 0)

// `VK_KHR_swapchain`, with `VK_KHR_surface`.
#define FW_FEATURE_SWAPCHAIN (1 << 1)

// `bufferDeviceAddress`, on the device and in the allocator.
#define FW_FEATURE_BUFFER_DEVICE_ADDRESS (1 << 2)

// `hostQueryReset`, for timestamps.
#define FW_FEATURE_HOST_QUERY_RESET (1 << 3)

// `VK_KHR_calibrated_timestamps` or its `EXT` form.
#define FW_FEATURE_CALIBRATED_TIMESTAMPS (1 << 4)

// `VK_KHR_acceleration_structure`.
#define FW_FEATURE_ACCELERATION_STRUCTURE (1 << 5)

// `VK_KHR_dynamic_rendering_local_read`.
#define FW_FEATURE_LOCAL_READ (1 << 6)

// `VK_KHR_unified_image_layouts`.
#define FW_FEATURE_UNIFIED_IMAGE_LAYOUTS (1 << 7)

// `VK_EXT_conditional_rendering`.
#define FW_FEATURE_CONDITIONAL_RENDERING (1 << 8)

// Times each pass on the GPU; see `fw_timings`. It needs `FW_FEATURE_HOST_QUERY_RESET`.
#define FW_SETTING_TIMESTAMPS (1 << 0)

// Keeps notices of views and buffers coming and going; see `fw_notices`.
#define FW_SETTING_NOTICES (1 << 1)

// Runs frames slowly, and checks what each pass does to the data; see `fw_audit_report`.
#define FW_SETTING_AUDIT (1 << 2)

// Uses events where work lies between a producer and its consumer.
#define FW_SETTING_SPLIT_BARRIERS (1 << 3)

// Gives each raster pass a rendering scope of its own.
#define FW_SETTING_NO_MERGE (1 << 4)

// Lets no transients share bytes.
#define FW_SETTING_NO_ALIAS (1 << 5)

// Runs the passes whose results nothing needs.
#define FW_SETTING_NO_CULL (1 << 6)

// Puts a barrier on everything before each pass.
#define FW_SETTING_FULL_BARRIERS (1 << 7)

// Fills each transient with a glaring value before its first use.
#define FW_SETTING_POISON (1 << 8)

// Keeps no plans, apart from that of a frame which is kept.
#define FW_SETTING_NO_PLAN_CACHE (1 << 9)

// Lets transients lie in the bytes of a history's members while those are dead.
#define FW_SETTING_LEND_HISTORY (1 << 10)

// Records every pass in every frame, and keeps no commands.
#define FW_SETTING_NO_REUSE (1 << 11)

// As declared.
#define FW_SCHEDULE_DECLARED 0

// For the fewest barrier points that `overlap_budget` allows.
#define FW_SCHEDULE_OVERLAP 1

// Any legal order, drawn from `seed`, to shake out what was not declared.
#define FW_SCHEDULE_RANDOM 2

// For the smallest heap.
#define FW_SCHEDULE_MEMORY 3

// Those that are marked for another queue.
#define FW_QUEUES_MARKED 0

// None.
#define FW_QUEUES_SINGLE 1

// Those that the compiler chooses.
#define FW_QUEUES_AUTOMATIC 2

// Object names, and a region for each pass and group.
#define FW_LABELS_PASSES 0

// Nothing.
#define FW_LABELS_OFF 1

// Also each barrier in words.
#define FW_LABELS_BARRIERS 2

// Samples an image, or fetches from a uniform texel buffer.
#define FW_ACCESS_SAMPLED 1

// Reads a storage image or buffer.
#define FW_ACCESS_STORAGE_READ 2

// Writes all of it as storage, and reads nothing that was there.
#define FW_ACCESS_STORAGE_WRITE 3

// Reads and writes storage, or writes only some of it.
#define FW_ACCESS_STORAGE_READ_WRITE 4

// Reads a uniform buffer.
#define FW_ACCESS_UNIFORM 5

// Reads vertices.
#define FW_ACCESS_VERTEX 6

// Reads indices.
#define FW_ACCESS_INDEX 7

// Reads the arguments or the count of indirect commands.
#define FW_ACCESS_INDIRECT 8

// Copies or blits from it.
#define FW_ACCESS_TRANSFER_READ 9

// Copies, blits, clears or fills all of it.
#define FW_ACCESS_TRANSFER_WRITE 10

// Copies or blits into some of it, and keeps the rest.
#define FW_ACCESS_TRANSFER_UPDATE 11

// Tests against depth or stencil without writing. The pass may also sample it.
#define FW_ACCESS_DEPTH_TEST 12

// Reads the fragment's own pixel; see `fw_pass_is_input_attachment`.
#define FW_ACCESS_PIXEL_READ 13

// Samples an attachment of the same pass, in a feedback loop.
#define FW_ACCESS_FEEDBACK 14

// The fragment density map.
#define FW_ACCESS_DENSITY_MAP 15

// Builds an acceleration structure from it.
#define FW_ACCESS_BUILD_INPUT 16

// Scratch memory for a build.
#define FW_ACCESS_BUILD_SCRATCH 17

// Traces rays through the acceleration structure that it holds.
#define FW_ACCESS_STRUCTURE_READ 18

// Builds the acceleration structure that it holds.
#define FW_ACCESS_STRUCTURE_BUILD 19

// Refits the acceleration structure that it holds.
#define FW_ACCESS_STRUCTURE_UPDATE 20

// Reads a shader binding table.
#define FW_ACCESS_SHADER_TABLE 21

// Reads the predicate of conditional rendering.
#define FW_ACCESS_CONDITION 22

// The next colour attachment. It keeps its contents unless it is cleared or discarded.
#define FW_ACCESS_COLOR 64

// The depth or stencil attachment, for writing, likewise.
#define FW_ACCESS_DEPTH 65

// Leaves the next output location without a colour attachment. The resource is ignored.
#define FW_ACCESS_NO_COLOR 66

// Takes the resolve of the attachment that is listed just before it.
#define FW_ACCESS_RESOLVE 67

// Likewise, with the least depth.
#define FW_ACCESS_RESOLVE_MIN 68

// Likewise, with the greatest depth.
#define FW_ACCESS_RESOLVE_MAX 69

// The shading-rate attachment, with the `texel_size` of the details.
#define FW_ACCESS_SHADING_RATE 70

// Reads it in the `state` of the details.
#define FW_ACCESS_RAW_READ 71

// Writes all of it, likewise.
#define FW_ACCESS_RAW_OVERWRITE 72

// Changes some of it, likewise.
#define FW_ACCESS_RAW_UPDATE 73

// The pass covers every pixel of the attachment, so its earlier contents don't matter.
#define FW_USE_DISCARD (1 << 0)

// The write may overlap with neighbouring writes that say the same, with no barrier between them.
#define FW_USE_UNORDERED (1 << 1)

// It is a use of all that is assigned to the bindless slots in the details. The resource is
// ignored.
#define FW_USE_SLOTS (1 << 2)

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives `FW_ERROR_CALLBACK` with a message of your own, for a callback to return.
FwResult fw_fail(const char *message);

// Starts a frame, in the memory of an earlier one. There may be 1,024 at once.
FwResult fw_create_frame(FwRuntime runtime, FwFrame *frame);

// Ends a frame, which may still be on the GPU, and releases its callbacks.
FwResult fw_destroy_frame(FwFrame frame);

// Gives uninitialized host memory that lives as long as the frame, for its callbacks' data. It is
// recycled, so an unchanged frame allocates nothing.
FwResult fw_allocate(FwFrame frame, size_t size, size_t alignment, void **memory);

// Sets the extent that relative sizes refer to: the viewport's, or outside all viewports the
// frame's.
FwResult fw_set_reference_extent(FwFrame frame, VkExtent2D extent);

// Graphs that follow one another with the same number count as one frame, for `frames_in_flight`
// and for the age of histories.
FwResult fw_set_display_frame(FwFrame frame, uint64_t number);

// Calls `declare` within a group, which scopes names: `ssao` in `right` is `right/ssao`.
FwResult fw_in_group(FwFrame frame, const char *name, FwDeclare declare, void *user);

// Declares a viewport, such as one camera's, to enter any number of times.
FwResult fw_add_viewport(FwFrame frame,
                         const char *name,
                         VkExtent2D reference_extent,
                         FwViewport *viewport);

// Calls `declare` within a group that has the viewport's name and reference extent.
FwResult fw_in_viewport(FwFrame frame, FwViewport viewport, FwDeclare declare, void *user);

// Declares an area. Its rectangle is no part of the plan, so it can change in every frame.
FwResult fw_add_area(FwFrame frame, VkRect2D rect, FwOutside outside, FwArea *area);

// Moves or resizes an area, in a frame that is kept.
FwResult fw_set_area(FwFrame frame, FwArea area, VkRect2D rect);

// Shows a frame that has been recorded and not changed since, with the latest GPU times. `name`
// may be null for the kinds that take none.
FwResult fw_dump(FwRuntime runtime,
                 FwFrame frame,
                 FwDumpKind kind,
                 const char *name,
                 FwVisitText visit,
                 void *user);

// Asks for a copy of an image as a pass leaves it, before that pass is declared.
FwResult fw_snapshot_after(FwFrame frame, const char *pass, const char *image);

// The readback with that copy's tightly packed texels, and their format and extent, once the frame
// has been recorded.
FwResult fw_snapshot(FwFrame frame, FwResource *readback, FwDescription *description);

// Takes what the audit has found since the last call, in the frames that are complete. It never
// waits. `frames`, which may be null, is told how many those are.
FwResult fw_audit_report(FwRuntime runtime, FwVisitFinding visit, void *user, uint64_t *frames);

// Tells the GPU times of the latest timed frame that is complete. It never waits.
FwResult fw_timings(FwRuntime runtime, FwVisitTiming visit, void *user);

// Tells the runtime's counters.
FwResult fw_counters(FwRuntime runtime, FwCounters *counters);

// Takes the notices since the last call, oldest first. They are kept with `FW_SETTING_NOTICES`.
FwResult fw_notices(FwRuntime runtime, FwVisitNotice visit, void *user);

// Takes them before recording, when all that the frame uses has been announced.
FwResult fw_prepared_notices(FwPrepared prepared, FwVisitNotice visit, void *user);

// Sets a hook for profilers and crash markers, or with null removes it. `user` is kept.
FwResult fw_set_pass_hook(FwRuntime runtime, FwPassHook hook, void *user);

// The view and the layout of a part that the pass declared, with no sampler.
FwResult fw_pass_descriptor(FwPass pass, FwResource image, VkDescriptorImageInfo *descriptor);

// The image under a handle that the pass declared.
FwResult fw_pass_image(FwPass pass, FwResource image, FwImageSlice *slice);

// The buffer under a handle that the pass declared.
FwResult fw_pass_buffer(FwPass pass, FwResource buffer, FwBufferSlice *slice);

// An upload's bytes in the memory that the GPU reads, to write until the callback returns. Only
// one pass may fill an upload.
FwResult fw_pass_fill(FwPass pass, FwResource upload, FwBytes *bytes);

// Whether anything has written what the pass finds there. A history's previous member is undefined
// at first, and after a resize or a reset.
FwResult fw_pass_is_defined(FwPass pass, FwResource resource, bool *is_defined);

// How many frames ago a member of a history was written, or `UINT64_MAX` if it holds no such
// write.
FwResult fw_pass_age(FwPass pass, FwResource member, uint64_t *age);

// Whether a pixel read is an input attachment, whose index counts the pass's pixel reads.
// Otherwise it must be sampled.
FwResult fw_pass_is_input_attachment(FwPass pass, FwResource image, bool *is_input_attachment);

// The run of a list of this length that this call of a split pass records.
FwResult fw_pass_share(FwPass pass, size_t length, FwShare *share);

// Tells about the pass.
FwResult fw_pass_info(FwPass pass, FwPassInfo *info);

// Sets the viewport and the scissor of a raster pass to its render area.
FwResult fw_pass_set_viewport_and_scissor(FwPass pass);

// The view and the layout with which some live pass uses an image. A transient's view stays the
// same while its plan is cached and the heap keeps its size.
FwResult fw_prepared_descriptor(FwPrepared prepared,
                                FwResource image,
                                VkDescriptorImageInfo *descriptor);

// The buffer with which some live pass uses a handle, likewise.
FwResult fw_prepared_buffer(FwPrepared prepared, FwResource buffer, FwBufferSlice *slice);

// An upload's bytes in the memory that the GPU reads, to write until the callback returns.
FwResult fw_prepared_fill(FwPrepared prepared, FwResource upload, FwBytes *bytes);

// Declares a pass. `handle` may be null.
FwResult fw_add_pass(FwFrame frame, const FwPassDesc *desc, FwPassHandle *handle);

// Adds a pass for each mip from 1 to below `mips`, which blits it from the one before. `mips`
// may be `VK_REMAINING_MIP_LEVELS`.
FwResult fw_add_mip_chain(FwFrame frame, const char *name, FwResource image, uint32_t mips);

// Puts a full barrier between two passes that depend on each other in a way that no resource
// shows.
FwResult fw_order(FwFrame frame, FwPassHandle first, FwPassHandle then);

// Replaces a pass's callback with one for the thread that submits, in a frame that is kept.
FwResult fw_set_callback(FwFrame frame, FwPassHandle pass, FwCallback callback);

// Changes the value to which a pass clears an attachment, in a frame that is kept.
FwResult fw_set_clear_value(FwFrame frame, FwPassHandle pass, FwResource image, FwClearValue value);

// Makes a persistent image or buffer, or a history of them.
FwResult fw_create_persistent(FwRuntime runtime,
                              const FwPersistentDesc *desc,
                              FwPersistent *persistent);

// Gives up a persistent resource, safely while it is in flight.
FwResult fw_release(FwRuntime runtime, FwPersistent persistent);

// Brings a persistent image or buffer into a frame. Doing so again gives the same handle.
FwResult fw_add_persistent(FwFrame frame,
                           const char *name,
                           FwPersistent persistent,
                           FwResource *resource);

// Brings in what a history was last given, and the member that this frame writes.
FwResult fw_add_history(FwFrame frame,
                        const char *previous_name,
                        const char *current_name,
                        FwPersistent history,
                        FwResource *previous,
                        FwResource *current);

// Brings in what a history was given this many writes ago, from 1 to its `history_frames`.
FwResult fw_add_older(FwFrame frame,
                      const char *name,
                      FwPersistent history,
                      uint32_t writes_ago,
                      FwResource *member);

// Lets the writers of a persistent resource be culled, unless this frame's other results need it.
FwResult fw_cullable(FwFrame frame, FwPersistent persistent);

// Makes a persistent resource undefined from the start of this frame, as for a camera cut.
FwResult fw_reset(FwFrame frame, FwPersistent persistent);

// Takes ownership of an export or a readback of the frame that was recorded last. What is not
// taken before the next frame is released.
FwResult fw_take(FwRuntime runtime, FwFrame frame, FwResource resource, FwPersistent *persistent);

// A readback's bytes, to read until it is released or used again. Their `data` is null while the
// GPU is not done with it. It never blocks.
FwResult fw_read(FwRuntime runtime, FwPersistent readback, FwBytes *bytes);

// A persistent image, for your own commands on the graphics queue. They must leave it in the state
// in which the last frame did. It is null until a frame has used it.
FwResult fw_persistent_image(FwRuntime runtime, FwPersistent persistent, VkImage *image);

// A persistent buffer, likewise.
FwResult fw_persistent_buffer(FwRuntime runtime, FwPersistent persistent, VkBuffer *buffer);

// Tells what the pipelines of a raster pass must be built for.
FwResult fw_pass_rendering(FwPass pass, FwVisitPipeline visit, void *user);

// Tells the pipelines that live passes named, and notes them in the pipeline store if one is open.
// `visit` may be null.
FwResult fw_prepared_pipelines(FwPrepared prepared, FwVisitPipeline visit, void *user);

// Loads a list of pipelines and a `VkPipelineCache` from a file, and has you build each pipeline.
// A file that is missing, damaged or of another driver gives an empty store. The cache lives as
// long as the runtime, which has at most one store.
FwResult fw_open_pipeline_store(FwRuntime runtime,
                                const char *path,
                                FwBuildPipeline build,
                                void *user,
                                VkPipelineCache *cache);

// Replaces the store's file, atomically.
FwResult fw_save_pipeline_store(FwRuntime runtime);

// Packs a frame up. If its plan is cached already, the handle's `id` is 0 and there is no more to
// do.
FwResult fw_request_plan(FwRuntime runtime, FwFrame frame, FwPlan *plan);

// Compiles it, while the runtime goes on with other frames.
FwResult fw_compile_plan(FwPlan plan);

// Moves a compiled plan into the runtime's cache. The handle must still be destroyed.
FwResult fw_adopt_plan(FwRuntime runtime, FwPlan plan);

// Ends it, at any stage.
FwResult fw_destroy_plan(FwPlan plan);

// Some mips. `count` may be `VK_REMAINING_MIP_LEVELS`.
FwResource fw_mips(FwResource image, uint32_t first, uint32_t count);

// Some layers. `count` may be `VK_REMAINING_ARRAY_LAYERS`.
FwResource fw_layers(FwResource image, uint32_t first, uint32_t count);

// Some slices of a 3D image, as a colour attachment.
FwResource fw_slices(FwResource image, uint32_t first, uint32_t count);

// Only colour, depth or stencil. Without this shaders see depth, and other uses every aspect.
FwResource fw_aspects(FwResource image, VkImageAspectFlags aspects);

// One plane of an imported multi-planar image.
FwResource fw_plane(FwResource image, uint32_t plane);

// Seen as an array or as a cube.
FwResource fw_viewed_as(FwResource image, FwViewKind kind);

// Seen in another format of its compatibility class.
FwResource fw_reinterpreted(FwResource image, VkFormat format);

// Seen with sRGB encoding or with none, whichever of the two formats the image has.
FwResource fw_srgb(FwResource image, bool encoded);

// Sampled with a swizzle.
FwResource fw_swizzled(FwResource image, VkComponentMapping components);

// Some bytes of a buffer. `size` may be 0 or `VK_WHOLE_SIZE`.
FwResource fw_range(FwResource buffer, uint64_t offset, uint64_t size);

// Waives the check that the contents are defined: for data that is bound but never read, and for
// a first partial write.
FwResource fw_maybe_undefined(FwResource resource);

// Declares a transient image: it lives in the heap, from its first use to its last.
FwResult fw_add_image(FwFrame frame, const char *name, const FwImageDesc *desc, FwResource *image);

// Declares a transient buffer.
FwResult fw_add_buffer(FwFrame frame,
                       const char *name,
                       const FwBufferDesc *desc,
                       FwResource *buffer);

// Declares a buffer that holds a copy of some bytes. If `bytes` is null it holds zeros, to be
// filled in place with `fw_pass_fill` or `fw_prepared_fill`.
FwResult fw_add_upload(FwFrame frame,
                       const char *name,
                       const void *bytes,
                       size_t size,
                       FwResource *upload);

// Replaces an upload's bytes, in a frame that is kept.
FwResult fw_set_upload(FwFrame frame, FwResource upload, const void *bytes, size_t size);

// Declares a buffer for passes to write, and for the host to read with `fw_take` and `fw_read`.
FwResult fw_add_readback(FwFrame frame, const char *name, uint64_t size, FwResource *readback);

// Wraps an image that is bound to memory and was created as `desc` says, with a fixed size. It
// must live until the last frame that imports it is complete.
FwResult fw_wrap_image(VkImage image, const FwImageDesc *desc, FwExternal *external);

// Wraps a buffer, likewise.
FwResult fw_wrap_buffer(VkBuffer buffer, const FwBufferDesc *desc, FwExternal *external);

// Brings in one of your objects, in its true state. What passes write to it is a result of the
// frame.
FwResult fw_import(FwFrame frame,
                   const char *name,
                   FwExternal external,
                   const FwState *entry,
                   FwResource *resource);

// Puts another object in an import's place, in a frame that is kept.
FwResult fw_rebind(FwFrame frame, FwResource imported, FwExternal external);

// Gives part of an import another entry state than the rest, or than it had before.
FwResult fw_arrives_in(FwFrame frame, FwResource part, const FwState *entry);

// Has the frame leave part of an import or of a persistent resource in a state.
FwResult fw_leave_in(FwFrame frame, FwResource part, const FwState *exit);

// As `fw_leave_in`, and no pass declared later may use it. A transient gets memory of its own and
// outlives the frame; see `fw_take`.
FwResult fw_export(FwFrame frame, FwResource part, const FwState *exit);

// Has the first use of an import wait for a semaphore, which lives until the frame is complete.
// `value` matters only to a timeline semaphore.
FwResult fw_wait_for(FwFrame frame, FwResource imported, VkSemaphore semaphore, uint64_t value);

// Signals a semaphore, likewise, once a resource has reached its final state.
FwResult fw_signal_after(FwFrame frame, FwResource resource, VkSemaphore semaphore, uint64_t value);

// Forgets all semaphores to wait for and to signal, in a frame that is kept.
FwResult fw_clear_semaphores(FwFrame frame);

// Ties a handle to the contents that the passes declared so far leave. Using it after those are
// overwritten is an error.
FwResult fw_pin(FwFrame frame, FwResource resource, FwResource *pinned);

// Says what lies in one of your bindless slots, before the passes that use that slot.
FwResult fw_assign_slot(FwFrame frame, uint32_t slot, FwResource resource);

// Says that the acceleration structure in `top` refers to the one in `bottom`, before the passes
// that build or trace through it.
FwResult fw_structure_holds(FwFrame frame, FwResource top, FwResource bottom);

// Tells what a handle stands for, while the frame is being declared.
FwResult fw_describe(FwFrame frame, FwResource resource, FwDescription *description);

// Tells the states in which the frame's last recording leaves the parts of an import or an export.
FwResult fw_final_states(FwFrame frame, FwResource resource, FwVisitFinalState visit, void *user);

// The message of this thread's last failure, which is the same as in Rust. It is valid until the
// thread's next failure, and is empty before the first.
const char *fw_last_error(void);

// The Vulkan result behind that failure, or `VK_SUCCESS` if it has none.
VkResult fw_last_vk_result(void);

// Makes a runtime.
FwResult fw_create_runtime(const FwRuntimeDesc *desc, FwRuntime *runtime);

// Waits for the queues to be idle, and destroys the runtime with all that it made. Its frames can
// still be destroyed. If waiting fails, nothing is destroyed.
FwResult fw_destroy_runtime(FwRuntime runtime);

// Replaces all settings, from the next frame on. Null stands for the defaults.
FwResult fw_set_settings(FwRuntime runtime, const FwSettings *settings);

// Allocates the heap now, and keeps it at least this large. Zero lets it shrink again.
FwResult fw_reserve_heap(FwRuntime runtime, uint64_t bytes);

// Makes a resident image with its memory. `desc` gives a fixed size and its usage.
FwResult fw_create_resident_image(FwRuntime runtime,
                                  const char *name,
                                  const FwImageDesc *desc,
                                  FwResident *resident);

// Makes a resident buffer, likewise.
FwResult fw_create_resident_buffer(FwRuntime runtime,
                                   const char *name,
                                   const FwBufferDesc *desc,
                                   FwResident *resident);

// Gives up a resident resource, which no frame recorded from now on may read.
FwResult fw_release_resident(FwRuntime runtime, FwResident resident);

// Hands over the bytes for a part. Texels are tightly packed: by mip, by layer or slice, by row.
//
// If `release` is null the bytes are copied. Otherwise they are kept until it is called, once:
// when they are staged or dropped, or when this call fails. `ticket` may be null.
FwResult fw_stream(FwRuntime runtime,
                   FwResident resident,
                   const FwResidentPart *part,
                   const void *bytes,
                   size_t size,
                   FwRelease release,
                   void *user,
                   FwStreamTicket *ticket);

// Stages waiting bytes, submits their copies, and notes which are complete. Call it once a frame.
// It never blocks.
FwResult fw_flush_streams(FwRuntime runtime);

// Whether the last flush found the bytes in place, so that any pass may read them.
FwResult fw_is_ready(FwRuntime runtime, FwStreamTicket ticket, bool *is_ready);

// Flushes and waits until they are, and tells whether that was within the timeout.
FwResult fw_wait_until_ready(FwRuntime runtime,
                             FwStreamTicket ticket,
                             uint64_t timeout_ns,
                             bool *is_ready);

// Says that no frame recorded from now on reads a part, until new bytes for it are ready.
FwResult fw_discard(FwRuntime runtime, FwResident resident, const FwResidentPart *part);

// A view with its layout, which stay the same until the image is released.
FwResult fw_resident_descriptor(FwRuntime runtime,
                                FwResident resident,
                                const FwResidentPart *part,
                                VkDescriptorImageInfo *descriptor);

// The image, likewise.
FwResult fw_resident_image(FwRuntime runtime,
                           FwResident resident,
                           const FwResidentPart *part,
                           FwImageSlice *slice);

// The buffer with its address, likewise.
FwResult fw_resident_buffer(FwRuntime runtime,
                            FwResident resident,
                            const FwResidentPart *part,
                            FwBufferSlice *slice);

// Compiles the frame or finds its plan, records it, submits it and presents. It first waits if
// `frames_in_flight` frames are on the GPU. `options` and `ticket` may be null.
//
// After any failure but `FW_ERROR_PARTLY_SUBMITTED`, nothing has been submitted, and the next
// frame can go ahead.
FwResult fw_submit(FwRuntime runtime,
                   FwFrame frame,
                   const FwSubmitOptions *options,
                   FwTicket *ticket);

// Records the frame into the runtime's command buffers. Submit its `fw_batches`, each once and in
// order, and then commit it. `options` may be null.
FwResult fw_record_batches(FwRuntime runtime,
                           FwFrame frame,
                           const FwSubmitOptions *options,
                           FwRecording *recording);

// Records the frame into your primary command buffer, outside any render pass. Submit that once to
// the graphics queue, in the order of the recordings. Then commit the recording, and call
// `fw_finished` when it is complete. If a callback fails, the command buffer must not be
// submitted. `options` may be null.
FwResult fw_record_into(FwRuntime runtime,
                        FwFrame frame,
                        VkCommandBuffer cmd,
                        const FwSubmitOptions *options,
                        FwRecording *recording);

// As `fw_record_into`, where unchanged passes may run as kept secondary command buffers. `cmd` has
// no query and no conditional rendering active, and your later commands count on no earlier state.
FwResult fw_record_into_reusing(FwRuntime runtime,
                                FwFrame frame,
                                VkCommandBuffer cmd,
                                const FwSubmitOptions *options,
                                FwRecording *recording);

// Tells a recording's batches, in the order in which to submit them. What they point to is valid
// until the runtime next records, commits or abandons.
FwResult fw_batches(FwRuntime runtime, FwRecording recording, FwVisitBatch visit, void *user);

// Says that you have submitted a recording, and so all earlier ones. It ends them all, and
// presents the swapchains that they drew to. `ticket` may be null.
FwResult fw_commit(FwRuntime runtime, FwRecording recording, FwTicket *ticket);

// As `fw_commit`, where submitting failed after this many batches. The runtime submits the rest.
FwResult fw_commit_first(FwRuntime runtime,
                         FwRecording recording,
                         size_t batches,
                         FwTicket *ticket);

// Says that none of a recording will be submitted. Later ones become void, and persistent
// resources are as they were before it.
FwResult fw_abandon(FwRuntime runtime, FwRecording recording);

// Says that your command buffer with this frame, and those with earlier ones, are complete on the
// GPU. The runtime goes on to reuse and destroy what they use.
FwResult fw_finished(FwRuntime runtime, FwTicket ticket);

// Whether a frame, and all before it, are complete on the GPU. It never blocks.
FwResult fw_is_complete(FwRuntime runtime, FwTicket ticket, bool *is_complete);

// Waits until they are, and tells whether that was within the timeout.
FwResult fw_wait(FwRuntime runtime, FwTicket ticket, uint64_t timeout_ns, bool *is_complete);

// Makes a swapchain. The surface has no other, and lives until it is released or the swapchain is
// destroyed.
FwResult fw_create_swapchain(FwRuntime runtime,
                             VkSurfaceKHR surface,
                             const FwSwapchainDesc *desc,
                             FwSwapchain *swapchain);

// Waits for the queues to be idle, and destroys a swapchain.
FwResult fw_destroy_swapchain(FwRuntime runtime, FwSwapchain swapchain);

// Pauses a swapchain, or lets it go on. Meanwhile frames skip the passes that depend on its image.
// Pause it while its window is hidden: on Wayland, presenting to that may block.
FwResult fw_pause_swapchain(FwRuntime runtime, FwSwapchain swapchain, bool paused);

// Waits for the queues to be idle, and lets go of a swapchain's surface, so that this can be
// destroyed. Until it has another, frames treat the swapchain as minimized.
FwResult fw_release_surface(FwRuntime runtime, FwSwapchain swapchain);

// Gives a surface to a swapchain whose own was released. It is held as by `fw_create_swapchain`.
FwResult fw_attach_surface(FwRuntime runtime, FwSwapchain swapchain, VkSurfaceKHR surface);

// Replaces a swapchain's whole description.
FwResult fw_configure_swapchain(FwRuntime runtime,
                                FwSwapchain swapchain,
                                const FwSwapchainDesc *desc);

// Tells the window's size. It costs nothing if that has not changed.
FwResult fw_resize_swapchain(FwRuntime runtime, FwSwapchain swapchain, VkExtent2D extent);

// The size that the swapchain's image will have in the next frame. It is zero while the window is
// minimized, or the swapchain is paused or has no surface.
FwResult fw_swapchain_extent(FwRuntime runtime, FwSwapchain swapchain, VkExtent2D *extent);

// Tells a swapchain's format and the like.
FwResult fw_swapchain_info(FwRuntime runtime, FwSwapchain swapchain, FwSwapchainInfo *info);

// Declares a swapchain's next image, which is presented after the frame. If there is none to be
// had, the passes that depend on it are skipped.
FwResult fw_present_to(FwFrame frame, const char *name, FwSwapchain swapchain, FwResource *image);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FRAMEWRIGHT_H */
