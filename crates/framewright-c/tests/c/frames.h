// What the C tests share: a runtime for each, and short ways to declare and to read back.

#ifndef FRAMES_H
#define FRAMES_H

#include "rig.h"

extern FwRuntime runtime;

#define RGBA VK_FORMAT_R8G8B8A8_UNORM
#define RED 0xff0000ffu
#define GREEN 0xff00ff00u
#define PASS(frame, pass_kind, ...) \
    fw_add_pass(frame, FW_STRUCT(FwPassDesc, .kind = pass_kind, __VA_ARGS__), NULL)
#define TRANSFER(frame, pass_name, ...) \
    PASS(frame, FW_PASS_TRANSFER, .name = pass_name, .transfer = FW_STRUCT(FwTransfer, __VA_ARGS__))

FwFrame new_frame(void);
// A transient of 4x4 texels.
FwResource small_image(FwFrame frame, const char *name);
FwResource word_buffer(FwFrame frame, const char *name);
// Copies the start of a resource to a readback of 64 bytes.
FwResource read_back(FwFrame frame, FwResource source);
// Waits for a frame, and gives one word of its readback.
uint32_t word_of(FwFrame frame, FwResource readback, FwTicket ticket, int index);
// Submits and destroys a frame, and gives the first word of a resource.
uint32_t run_for_word(FwFrame frame, FwResource source);
// Adds 1 to an int.
void count_call(void *counter);

void test_resources(void);
void test_recording(void);
void test_mistakes(void);
void test_versions(void);

#endif
