#include "frames.h"

FwRuntime runtime;

FwFrame new_frame(void) {
    FwFrame frame;
    OK(fw_create_frame(runtime, &frame));
    return frame;
}

FwResource small_image(FwFrame frame, const char *name) {
    FwResource image;
    OK(fw_add_image(frame, name, FW_STRUCT(FwImageDesc, RGBA, .extent = {4, 4, 0}), &image));
    return image;
}

FwResource word_buffer(FwFrame frame, const char *name) {
    FwResource buffer;
    OK(fw_add_buffer(frame, name, FW_STRUCT(FwBufferDesc, .size = 4), &buffer));
    return buffer;
}

FwResource read_back(FwFrame frame, FwResource source) {
    FwResource readback;
    OK(fw_add_readback(frame, "result", 64, &readback));
    OK(TRANSFER(frame, "read back", .source = source, .target = readback));
    return readback;
}

uint32_t word_of(FwFrame frame, FwResource readback, FwTicket ticket, int index) {
    FwPersistent taken;
    FwBytes bytes;
    bool is_complete;
    uint32_t word;
    OK(fw_take(runtime, frame, readback, &taken));
    OK(fw_wait(runtime, ticket, UINT64_MAX, &is_complete));
    OK(fw_read(runtime, taken, &bytes));
    EXPECT(is_complete && bytes.size == 64);
    memcpy(&word, (char *)bytes.data + 4 * index, 4);
    OK(fw_release(runtime, taken));
    return word;
}

uint32_t run_for_word(FwFrame frame, FwResource source) {
    const FwResource readback = read_back(frame, source);
    FwTicket ticket;
    OK(fw_submit(runtime, frame, NULL, &ticket));
    const uint32_t word = word_of(frame, readback, ticket, 0);
    OK(fw_destroy_frame(frame));
    return word;
}

void count_call(void *counter) { ++*(int *)counter; }

int main(void) {
    void (*const tests[])(void) = {test_resources, test_recording, test_mistakes, test_versions};
    rig_start();
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        OK(fw_create_runtime(&rig, &runtime));
        tests[i]();
        OK(fw_destroy_runtime(runtime));
    }
    rig_end();
    return 0;
}
