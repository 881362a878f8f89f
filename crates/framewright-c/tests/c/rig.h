// A device under the validation layer, loaded through volk, and the checks that tests make.

#ifndef RIG_H
#define RIG_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <volk.h>

#include "framewright.h"

#ifdef __cplusplus
extern "C" {
#endif

// The device, with no allocator and no settings.
extern FwRuntimeDesc rig;

void rig_start(void);
// Fails if the layer has said anything.
void rig_end(void);
// A primary command buffer that is recording.
VkCommandBuffer rig_begin_commands(void);
// Submits it, and waits.
void rig_run_commands(VkCommandBuffer cmd);

void expect_at(bool holds, const char *what, const char *file, int line);
void expect_result_at(FwResult result, FwResult code, const char *text, const char *file, int line);

#ifdef __cplusplus
}
#endif

#define EXPECT(condition) expect_at(condition, #condition, __FILE__, __LINE__)
#define OK(call) expect_result_at(call, FW_OK, "", __FILE__, __LINE__)
// The call fails with this code, and a message that holds this text.
#define FAILS(call, code, text) expect_result_at(call, code, text, __FILE__, __LINE__)

#endif
