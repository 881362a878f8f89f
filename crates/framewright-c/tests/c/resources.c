// Each kind of resource, with the data that comes out.

#include "frames.h"

static const FwClearValue red = {{1, 0, 0, 1}}, green = {{0, 1, 0, 1}};
#define COPIED (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

static void attachments_are_cleared_and_resolved(void) {
    const FwFrame frame = new_frame();
    const FwResource resolved = small_image(frame, "resolved");
    FwResource samples;
    FwDescription found = {.struct_size = sizeof found};
    OK(fw_set_reference_extent(frame, (VkExtent2D){8, 8}));
    OK(fw_add_image(frame, "samples",
                    FW_STRUCT(FwImageDesc, .format = RGBA, .scale = 0.5f, .samples = 4), &samples));
    OK(fw_describe(frame, samples, &found));
    EXPECT(found.extent.width == 4 && found.samples == 4 && found.format == RGBA);
    OK(PASS(frame, FW_PASS_RASTER, .name = "draw",
            FW_USES(FW_USE(samples, FW_ACCESS_COLOR, .clear = &red),
                    FW_USE(resolved, FW_ACCESS_RESOLVE))));
    EXPECT(run_for_word(frame, resolved) == RED);
}

static void mips_and_layers_are_narrowed(void) {
    const FwFrame frame = new_frame();
    FwResource array;
    OK(fw_add_image(frame, "array",
                    FW_STRUCT(FwImageDesc, .format = RGBA, .extent = {8, 8, 1}, .layers = 2,
                              .mips = VK_REMAINING_MIP_LEVELS),
                    &array));
    const FwResource top = fw_mips(array, 0, 1);
    OK(TRANSFER(frame, "red", FW_TRANSFER_CLEAR, .target = fw_layers(top, 0, 1), .clear = red));
    OK(TRANSFER(frame, "green", FW_TRANSFER_CLEAR, .target = fw_layers(top, 1, 1), .clear = green));
    OK(fw_add_mip_chain(frame, "shrink", array, VK_REMAINING_MIP_LEVELS));
    const FwResource last = fw_mips(fw_mips(array, 1, VK_REMAINING_MIP_LEVELS), 2, 1);
    EXPECT(run_for_word(frame, fw_layers(last, 1, 1)) == GREEN);
}

static void a_kept_frame_is_changed(void) {
    const FwFrame frame = new_frame();
    const FwResource atlas = small_image(frame, "atlas");
    FwResource texel;
    FwArea tile;
    FwPassHandle clear;
    FwTicket ticket;
    OK(fw_add_upload(frame, "texel", &(uint32_t){7}, 4, &texel));
    OK(fw_add_area(frame, (VkRect2D){{1, 0}, {1, 1}}, FW_OUTSIDE_KEPT, &tile));
    OK(fw_add_pass(frame,
                   FW_STRUCT(FwPassDesc, FW_PASS_RASTER, "clear",
                             FW_USES(FW_USE(atlas, FW_ACCESS_COLOR, .clear = &red))),
                   &clear));
    OK(TRANSFER(frame, "tile", .source = texel, .target = atlas, .target_area = tile));
    const FwResource readback = read_back(frame, atlas);
    OK(fw_submit(runtime, frame, NULL, &ticket));
    EXPECT(word_of(frame, readback, ticket, 1) == 7);

    OK(fw_set_upload(frame, texel, &(uint32_t){9}, 4));
    OK(fw_set_area(frame, tile, (VkRect2D){{2, 0}, {1, 1}}));
    OK(fw_set_clear_value(frame, clear, atlas, green));
    OK(fw_submit(runtime, frame, NULL, &ticket));
    EXPECT(word_of(frame, readback, ticket, 2) == 9);
    OK(fw_submit(runtime, frame, NULL, &ticket));
    EXPECT(word_of(frame, readback, ticket, 1) == GREEN);
    OK(fw_destroy_frame(frame));
}

typedef struct {
    FwResource previous;
    bool is_defined;
    uint64_t age;
} Past;

static FwResult look_back(FwPass pass, VkCommandBuffer cmd, void *user) {
    Past *past = user;
    (void)cmd;
    OK(fw_pass_is_defined(pass, past->previous, &past->is_defined));
    return fw_pass_age(pass, past->previous, &past->age);
}

static void a_history_gives_earlier_frames(void) {
    FwPersistent history;
    OK(fw_create_persistent(
        runtime,
        FW_STRUCT(FwPersistentDesc, .history_frames = 2,
                  .buffer = FW_STRUCT(FwBufferDesc, .size = 4, .usage = COPIED)),
        &history));
    for (uint32_t number = 0; number < 6; number++) {
        const FwFrame frame = new_frame();
        const bool is_cut = number == 5;
        FwResource current, older;
        Past past;
        if (is_cut) {
            OK(fw_reset(frame, history));
        }
        OK(fw_add_history(frame, "previous", "current", history, &past.previous, &current));
        OK(fw_add_older(frame, "older", history, 2, &older));
        OK(PASS(frame, FW_PASS_TRANSFER, .name = "look", .flags = FW_PASS_SIDE_EFFECTS,
                FW_USES(FW_USE(past.previous, FW_ACCESS_TRANSFER_READ)),
                .callback = {.record = look_back, .user = &past}));
        OK(TRANSFER(frame, "write", FW_TRANSFER_FILL, .target = current, .word = 100 + number));
        const uint32_t word = run_for_word(frame, older);
        EXPECT(number < 2 || is_cut || word == 98 + number);
        EXPECT(past.is_defined == (number > 0 && !is_cut));
        EXPECT(past.age == (past.is_defined ? 1 : UINT64_MAX));
    }
    OK(fw_release(runtime, history));
}

static void initial_contents_are_written_once(void) {
    FwPersistent kept;
    VkBuffer handle;
    OK(fw_create_persistent(
        runtime,
        FW_STRUCT(FwPersistentDesc, .buffer = FW_STRUCT(FwBufferDesc, .size = 4, .usage = COPIED)),
        &kept));
    for (uint32_t word = 1; word < 4; word++) {
        const FwFrame frame = new_frame();
        FwResource buffer;
        OK(fw_add_persistent(frame, "kept", kept, &buffer));
        OK(PASS(frame, FW_PASS_TRANSFER, .name = "start", .flags = FW_PASS_IF_UNDEFINED,
                .transfer = FW_STRUCT(FwTransfer, FW_TRANSFER_FILL, .target = buffer,
                                      .word = word)));
        EXPECT(run_for_word(frame, buffer) == 1);
    }
    OK(fw_persistent_buffer(runtime, kept, &handle));
    EXPECT(handle != VK_NULL_HANDLE);
    OK(fw_release(runtime, kept));
}

static void keep_state(const FwFinalState *found, void *user) { *(FwState *)user = *found->state; }

static void an_import_goes_from_frame_to_frame(void) {
    const FwImageDesc *desc = FW_STRUCT(FwImageDesc, .format = RGBA, .extent = {4, 4, 1},
                                        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                                 VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    const VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = RGBA,
        .extent = desc->extent, .mipLevels = 1, .arrayLayers = 1, .samples = 1,
        .usage = desc->usage};
    VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO};
    VkImage own;
    VkMemoryRequirements needs;
    VkDeviceMemory memory;
    EXPECT(vkCreateImage(rig.device, &info, NULL, &own) == VK_SUCCESS);
    vkGetImageMemoryRequirements(rig.device, own, &needs);
    allocation.allocationSize = needs.size;
    allocation.memoryTypeIndex = (uint32_t)__builtin_ctz(needs.memoryTypeBits);
    EXPECT(vkAllocateMemory(rig.device, &allocation, NULL, &memory) == VK_SUCCESS);
    EXPECT(vkBindImageMemory(rig.device, own, memory, 0) == VK_SUCCESS);

    FwExternal external;
    FwResource image;
    FwState state = {.struct_size = sizeof state, .flags = FW_STATE_DISCARDED};
    OK(fw_wrap_image(own, desc, &external));
    FwFrame frame = new_frame();
    OK(fw_import(frame, "own", external, &state, &image));
    OK(TRANSFER(frame, "clear", FW_TRANSFER_CLEAR, .target = image, .clear = green));
    OK(fw_submit(runtime, frame, NULL, NULL));
    OK(fw_final_states(frame, image, keep_state, &state));
    EXPECT(state.layout == VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL && state.flags == 0);
    OK(fw_destroy_frame(frame));

    frame = new_frame();
    OK(fw_import(frame, "own", external, &state, &image));
    EXPECT(run_for_word(frame, image) == GREEN);
    vkDestroyImage(rig.device, own, NULL);
    vkFreeMemory(rig.device, memory, NULL);
}

typedef struct {
    FwResource target;
    FwBufferSlice from;
} Fetch;

static FwResult fetch(FwPass pass, VkCommandBuffer cmd, void *user) {
    const Fetch *it = user;
    FwBufferSlice to = {.struct_size = sizeof to};
    OK(fw_pass_buffer(pass, it->target, &to));
    vkCmdCopyBuffer(cmd, it->from.buffer, to.buffer, 1,
                    &(VkBufferCopy){it->from.offset, to.offset, 4});
    return FW_OK;
}

static void streamed_bytes_arrive(void) {
    const FwResidentPart *second = FW_STRUCT(FwResidentPart, .offset = 4, .size = 4);
    FwResident pool, texture;
    FwStreamTicket ticket;
    VkDescriptorImageInfo descriptor;
    int releases = 0;
    bool is_ready;
    OK(fw_create_resident_buffer(runtime, "pool",
                                 FW_STRUCT(FwBufferDesc, .size = 8, .usage = COPIED), &pool));
    OK(fw_create_resident_image(runtime, "texture",
                                FW_STRUCT(FwImageDesc, .format = RGBA, .extent = {2, 2, 1},
                                          .mips = 2, .usage = VK_IMAGE_USAGE_SAMPLED_BIT),
                                &texture));
    uint32_t *copied = malloc(4);
    *copied = 42;
    OK(fw_stream(runtime, pool, second, copied, 4, NULL, NULL, NULL));
    free(copied);
    const uint32_t lent = RED;
    const FwResidentPart *small = FW_STRUCT(FwResidentPart, .first_mip = 1);
    FAILS(fw_stream(runtime, texture, NULL, &lent, 4, count_call, &releases, NULL),
          FW_ERROR_MISUSE, "resident resource \"texture\"");
    OK(fw_stream(runtime, texture, small, &lent, 4, count_call, &releases, &ticket));
    EXPECT(releases == 1);
    OK(fw_wait_until_ready(runtime, ticket, UINT64_MAX, &is_ready));
    EXPECT(is_ready && releases == 2);
    OK(fw_resident_descriptor(runtime, texture, small, &descriptor));
    EXPECT(descriptor.imageView != VK_NULL_HANDLE);

    const FwFrame frame = new_frame();
    Fetch it = {word_buffer(frame, "word"), {.struct_size = sizeof it.from}};
    OK(fw_resident_buffer(runtime, pool, second, &it.from));
    OK(PASS(frame, FW_PASS_TRANSFER, .name = "fetch", .callback = {.record = fetch, .user = &it},
            FW_USES(FW_USE(it.target, FW_ACCESS_TRANSFER_WRITE))));
    EXPECT(run_for_word(frame, it.target) == 42);
    OK(fw_discard(runtime, pool, second));
    OK(fw_release_resident(runtime, pool));
    FAILS(fw_release_resident(runtime, pool), FW_ERROR_MISUSE, "released");

    // Bytes that still wait when the runtime ends are released then, or they would leak.
    void *waiting = calloc(1, 4);
    OK(fw_stream(runtime, texture, small, waiting, 4, free, waiting, NULL));
}

void test_resources(void) {
    attachments_are_cleared_and_resolved();
    mips_and_layers_are_narrowed();
    a_kept_frame_is_changed();
    a_history_gives_earlier_frames();
    initial_contents_are_written_once();
    an_import_goes_from_frame_to_frame();
    streamed_bytes_arrive();
}
