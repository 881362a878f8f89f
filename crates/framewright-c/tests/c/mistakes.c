// Bad handles, bad arguments, failing callbacks, and structures of other versions.

#include "frames.h"

static void submitting_fails(FwFrame frame, FwResult code, const char *text) {
    FwTicket ticket = {.tag = 1};
    FAILS(fw_submit(runtime, frame, NULL, &ticket), code, text);
    EXPECT(ticket.tag == 0);
    OK(fw_destroy_frame(frame));
}

static void null_stale_and_foreign_handles_are_errors(void) {
    FwFrame frame = new_frame(), stale = frame;
    const FwResource old_image = small_image(frame, "old");
    FwDescription found = {.struct_size = sizeof found};
    OK(fw_destroy_frame(frame));
    frame = new_frame();
    FAILS(fw_destroy_frame(stale), FW_ERROR_HANDLE, "the frame has been destroyed");
    FAILS(fw_submit(runtime, (FwFrame){0}, NULL, NULL), FW_ERROR_HANDLE, "the frame is null");
    FAILS(fw_submit((FwRuntime){frame.id}, frame, NULL, NULL), FW_ERROR_HANDLE, "the runtime");
    small_image(frame, "new");
    FAILS(fw_describe(frame, old_image, &found), FW_ERROR_HANDLE, "another frame");
    OK(PASS(frame, FW_PASS_COMPUTE, .name = "p", FW_USES(FW_USE(old_image, FW_ACCESS_SAMPLED))));
    submitting_fails(frame, FW_ERROR_MISDECLARED, "pass \"p\"");

    FwRuntime other;
    FwPersistent kept;
    FwTicket ticket;
    bool is_complete;
    OK(fw_create_runtime(&rig, &other));
    OK(fw_create_persistent(
        other, FW_STRUCT(FwPersistentDesc, .buffer = FW_STRUCT(FwBufferDesc, .size = 4)), &kept));
    OK(fw_create_frame(other, &frame));
    OK(fw_submit(other, frame, NULL, &ticket));
    FAILS(fw_release(runtime, kept), FW_ERROR_HANDLE, "another runtime");
    FAILS(fw_is_complete(runtime, ticket, &is_complete), FW_ERROR_MISUSE, "another runtime");
    FAILS(fw_finished(runtime, ticket), FW_ERROR_MISUSE, "another runtime");
    OK(fw_release(other, kept));
    FAILS(fw_release(other, kept), FW_ERROR_HANDLE, "released");
    OK(fw_destroy_runtime(other));
    FAILS(fw_destroy_runtime(other), FW_ERROR_HANDLE, "the runtime has been destroyed");
    FAILS(fw_flush_streams(other), FW_ERROR_HANDLE, "the runtime has been destroyed");
    OK(fw_destroy_frame(frame));

    FAILS(fw_finished(runtime, (FwTicket){0}), FW_ERROR_HANDLE, "the ticket is null");
    FAILS(fw_finished(runtime, (FwTicket){.tag = 5}), FW_ERROR_HANDLE, "never set");
    FAILS(fw_commit(runtime, (FwRecording){0}, NULL), FW_ERROR_HANDLE, "null");
    FAILS(fw_destroy_swapchain(runtime, (FwSwapchain){0}), FW_ERROR_HANDLE, "null");
    FAILS(fw_pass_set_viewport_and_scissor((FwPass){0}), FW_ERROR_HANDLE, "null");
}

static void the_first_failed_declaration_fails_the_frame(void) {
    FwFrame frame = new_frame();
    FwResource image = small_image(frame, "fine");
    const FwImageDesc *both = FW_STRUCT(FwImageDesc, RGBA, .extent = {4, 4, 1}, .scale = 1);
    FAILS(fw_add_image(frame, "both", both, &image), FW_ERROR_ARGUMENT, "just one of");
    EXPECT(image.tag == 0);
    FAILS(PASS(frame, FW_PASS_COMPUTE, .name = "p", FW_USES(FW_USE(image, FW_ACCESS_SAMPLED))),
          FW_ERROR_HANDLE, "pass \"p\": the resource is null");
    submitting_fails(frame, FW_ERROR_ARGUMENT, "resource \"both\": give just one of");

    frame = new_frame();
    image = small_image(frame, "image");
    const FwResource buffer = word_buffer(frame, "buffer");
    void *memory;
    FAILS(fw_add_readback(frame, NULL, 4, &(FwResource){0}), FW_ERROR_ARGUMENT, "name is null");
    FAILS(fw_add_readback(frame, "\xff", 4, &(FwResource){0}), FW_ERROR_ARGUMENT, "not UTF-8");
    OK(fw_add_readback(frame, "r\xc3\xa9sultat", 4, &(FwResource){0}));
    FAILS(fw_add_readback(frame, "r", 4, NULL), FW_ERROR_ARGUMENT, "the output is null");
    FAILS(fw_add_pass(frame, NULL, NULL), FW_ERROR_ARGUMENT, "FwPassDesc is null");
    FAILS(PASS(frame, 99, .name = "p"), FW_ERROR_ARGUMENT, "99 is no FwPassKind");
    FAILS(PASS(frame, FW_PASS_RASTER, .name = "p", .flags = 1u << 30), FW_ERROR_ARGUMENT, "Flags");
    FAILS(PASS(frame, FW_PASS_RASTER, .name = "p", .use_count = 1), FW_ERROR_ARGUMENT,
          "uses is null");
    FAILS(PASS(frame, FW_PASS_RASTER, .name = "p", FW_USES(FW_USE(image, 0))), FW_ERROR_ARGUMENT,
          "0 is no FwAccess");
    FAILS(PASS(frame, FW_PASS_RASTER, .name = "p", FW_USES(FW_USE(buffer, FW_ACCESS_COLOR))),
          FW_ERROR_HANDLE, "must be of an image");
    FAILS(PASS(frame, FW_PASS_RASTER, .name = "p", FW_USES(FW_USE(image, FW_ACCESS_RESOLVE))),
          FW_ERROR_ARGUMENT, "before a resolve");
    FAILS(fw_allocate(frame, 8, 3, &memory), FW_ERROR_ARGUMENT, "alignment of 3");
    EXPECT(fw_mips(buffer, 0, 1).tag == 0 && fw_range(image, 0, 1).tag == 0);
    submitting_fails(frame, FW_ERROR_ARGUMENT, "name is null");

    frame = new_frame();
    read_back(frame, fw_mips(small_image(frame, "image"), UINT32_MAX - 1, 5));
    submitting_fails(frame, FW_ERROR_MISDECLARED, "past its end");
}

static FwFrame running;
static FwPass escaped;

static void destroy_own_frame(FwFrame frame, void *user) {
    (void)user;
    FAILS(fw_destroy_frame(frame), FW_ERROR_MISUSE, "within its own group");
    FAILS(fw_submit(runtime, frame, NULL, NULL), FW_ERROR_MISUSE, "within its own group");
}

static FwResult misbehave(FwPass pass, VkCommandBuffer cmd, void *undeclared) {
    VkDescriptorImageInfo descriptor;
    (void)cmd;
    FAILS(fw_pass_set_viewport_and_scissor(escaped), FW_ERROR_HANDLE, "outside its callback");
    escaped = pass;
    FAILS(fw_destroy_frame(running), FW_ERROR_MISUSE, "the frame is in use");
    FAILS(fw_destroy_runtime(runtime), FW_ERROR_MISUSE, "the runtime is in use");
    return fw_pass_descriptor(pass, *(FwResource *)undeclared, &descriptor);
}

static FwResult return_code(FwPass pass, VkCommandBuffer cmd, void *code) {
    (void)pass, (void)cmd;
    return *(int *)code;
}

static void callbacks_fail_and_are_released(void) {
    FwPassHandle pass;
    running = new_frame();
    FwResource image = small_image(running, "image");
    OK(fw_in_group(running, "group", destroy_own_frame, NULL));
    OK(fw_add_pass(running,
                   FW_STRUCT(FwPassDesc, FW_PASS_COMPUTE, "p", .flags = FW_PASS_SIDE_EFFECTS,
                             .callback = {.record = misbehave, .user = &image}),
                   &pass));
    for (int i = 0; i < 2; i++) {
        FAILS(fw_submit(runtime, running, NULL, NULL), FW_ERROR_MISDECLARED,
              "pass \"p\", resource \"image\"");
    }
    FAILS(fw_pass_set_viewport_and_scissor(escaped), FW_ERROR_HANDLE, "outside its callback");

    // This is the code of the last failure too, but that is not the callback's.
    int first = FW_ERROR_HANDLE, second = FW_OK, third = 0;
    OK(fw_set_callback(running, pass, (FwCallback){return_code, &first, count_call}));
    FAILS(fw_submit(runtime, running, NULL, NULL), FW_ERROR_CALLBACK,
          "pass \"p\": the callback returned -2");
    OK(fw_set_callback(running, pass, (FwCallback){return_code, &second, count_call}));
    OK(fw_submit(runtime, running, NULL, NULL));
    OK(fw_destroy_frame(running));
    FAILS(PASS(running, FW_PASS_COMPUTE, .name = "p",
               .callback = {return_code, &third, count_call}),
          FW_ERROR_HANDLE, "destroyed");
    EXPECT(first == FW_ERROR_HANDLE + 1 && second == 1 && third == 1);
}

static void structures_may_be_shorter_or_longer(void) {
    // On the heap, where AddressSanitizer sees any access past their ends.
    const uint32_t old_size = offsetof(FwCounters, cache_hits);
    void *shorter = calloc(1, old_size);
    memcpy(shorter, &old_size, 4);
    OK(fw_set_settings(runtime, shorter));
    OK(fw_counters(runtime, shorter));
    EXPECT(((uint64_t *)shorter)[1] > 0);
    free(shorter);

    struct {
        FwSettings known;
        uint64_t newer;
    } longer = {{.struct_size = sizeof longer}, 0};
    OK(fw_set_settings(runtime, &longer.known));
    longer.newer = 1;
    FAILS(fw_set_settings(runtime, &longer.known), FW_ERROR_UNSUPPORTED, "newer than this library");
    FAILS(fw_set_settings(runtime, &(FwSettings){0}), FW_ERROR_ARGUMENT, "sizeof(FwSettings)");

    struct {
        FwCounters known;
        uint64_t newer;
    } counters = {{.struct_size = sizeof counters}, 1};
    OK(fw_counters(runtime, &counters.known));
    EXPECT(counters.known.frames > 0 && counters.newer == 0);
}

static VkResult give_nothing(const FwMemoryRequest *request, FwMemory *memory, void *result) {
    (void)memory;
    EXPECT(request->flags == FW_MEMORY_DEDICATED && request->requirements.size >= 4096);
    return *(VkResult *)result;
}

static void free_nothing(const FwMemory *memory, void *user) { (void)memory, (void)user; }

static void runtimes_and_allocators_fail(void) {
    FwRuntimeDesc desc = rig;
    FwRuntime own;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    desc.get_instance_proc_addr = NULL;
    FAILS(fw_create_runtime(&desc, &own), FW_ERROR_ARGUMENT, "get_instance_proc_addr is null");
    desc = rig;
    desc.graphics.family = 99;
    FAILS(fw_create_runtime(&desc, &own), FW_ERROR_UNSUPPORTED, "graphics queue");
    desc = rig;
    desc.allocator = FW_STRUCT(FwAllocator, give_nothing, free_nothing, &result);
    desc.settings = FW_STRUCT(FwSettings, .heap_budget = 1 << 20);
    OK(fw_create_runtime(&desc, &own));
    FAILS(fw_reserve_heap(own, 1 << 21), FW_ERROR_OVER_BUDGET, "budget");
    FAILS(fw_reserve_heap(own, 4096), FW_ERROR_ALLOCATION, "out of memory");
    EXPECT(fw_last_vk_result() == VK_ERROR_OUT_OF_DEVICE_MEMORY);
    result = VK_SUCCESS;
    FAILS(fw_reserve_heap(own, 4096), FW_ERROR_ALLOCATION, "gave no memory");
    OK(fw_destroy_runtime(own));
}

static void too_many_frames_are_refused(void) {
    static FwFrame frames[1024];
    FwFrame extra;
    for (int i = 0; i < 1024; i++) {
        frames[i] = new_frame();
    }
    FAILS(fw_create_frame(runtime, &extra), FW_ERROR_MISUSE, "1024 frames");
    for (int i = 0; i < 1024; i++) {
        OK(fw_destroy_frame(frames[i]));
    }
}

void test_mistakes(void) {
    null_stale_and_foreign_handles_are_errors();
    the_first_failed_declaration_fails_the_frame();
    callbacks_fail_and_are_released();
    structures_may_be_shorter_or_longer();
    runtimes_and_allocators_fail();
    too_many_frames_are_refused();
}
