// The three ways in, workers, and the instruments.

#include <pthread.h>

#include "frames.h"

// A frame that fills a readback with `word`.
static FwFrame filling(uint32_t word, FwResource *readback) {
    const FwFrame frame = new_frame();
    const FwResource buffer = word_buffer(frame, "word");
    OK(TRANSFER(frame, "fill", FW_TRANSFER_FILL, .target = buffer, .word = word));
    *readback = read_back(frame, buffer);
    return frame;
}

static void submit_batch(VkQueue queue, const VkSubmitInfo2 *batch, void *count) {
    EXPECT(vkQueueSubmit2(queue, 1, batch, VK_NULL_HANDLE) == VK_SUCCESS);
    count_call(count);
}

static void the_engine_submits(void) {
    FwResource readback;
    FwRecording recording, later;
    FwTicket ticket;
    int batches = 0;
    const FwFrame frame = filling(5, &readback);
    OK(fw_record_batches(runtime, frame, NULL, &recording));
    OK(fw_record_batches(runtime, frame, NULL, &later));
    OK(fw_abandon(runtime, recording));
    FAILS(fw_abandon(runtime, recording), FW_ERROR_HANDLE, "committed or abandoned");
    FAILS(fw_batches(runtime, later, submit_batch, &batches), FW_ERROR_VOIDED, "void");
    FAILS(fw_commit(runtime, later, NULL), FW_ERROR_VOIDED, "void");

    OK(fw_record_batches(runtime, frame, NULL, &recording));
    OK(fw_record_batches(runtime, frame, NULL, &later));
    OK(fw_batches(runtime, recording, submit_batch, &batches));
    OK(fw_batches(runtime, later, submit_batch, &batches));
    OK(fw_commit(runtime, later, &ticket));
    FAILS(fw_commit(runtime, recording, NULL), FW_ERROR_HANDLE, "committed or abandoned");
    EXPECT(batches == 2 && word_of(frame, readback, ticket, 0) == 5);

    for (int i = 0; i < 2; i++) {
        const VkCommandBuffer cmd = rig_begin_commands();
        OK((i ? fw_record_into_reusing : fw_record_into)(runtime, frame, cmd, NULL, &recording));
        rig_run_commands(cmd);
        OK(fw_commit(runtime, recording, &ticket));
        OK(fw_finished(runtime, ticket));
        EXPECT(word_of(frame, readback, ticket, 0) == 5);
    }
    OK(fw_destroy_frame(frame));
}

typedef struct {
    FwJob job;
    void *jobs;
    uint32_t index;
} Work;

static void *do_work(void *user) {
    const Work *work = user;
    work->job(work->jobs, work->index);
    return NULL;
}

static void run_on_threads(FwJob job, void *jobs, uint32_t count, void *user) {
    pthread_t threads[4];
    Work work[4];
    (void)user;
    EXPECT(count <= 4);
    for (uint32_t i = 0; i < count; i++) {
        work[i] = (Work){job, jobs, i};
        EXPECT(pthread_create(&threads[i], NULL, do_work, &work[i]) == 0);
    }
    for (uint32_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    // A job that has run, and one that does not exist, do nothing.
    job(jobs, 0);
    job(jobs, 1000);
}

static pthread_t main_thread;
static int draws[10];

static FwResult draw_share(FwPass pass, VkCommandBuffer cmd, void *user) {
    FwShare share;
    (void)cmd, (void)user;
    EXPECT(!pthread_equal(pthread_self(), main_thread));
    OK(fw_pass_set_viewport_and_scissor(pass));
    OK(fw_pass_share(pass, 10, &share));
    for (size_t i = share.first; i < share.end; i++) {
        draws[i]++;
    }
    return FW_OK;
}

static FwResult fail_on_worker(FwPass pass, VkCommandBuffer cmd, void *user) {
    (void)pass, (void)cmd, (void)user;
    EXPECT(!pthread_equal(pthread_self(), main_thread));
    return fw_fail("no pipeline");
}

static void workers_record(void) {
    const FwSubmitOptions *options = FW_STRUCT(FwSubmitOptions, 4, run_on_threads);
    const FwFrame frame = new_frame();
    const FwResource image = small_image(frame, "image");
    main_thread = pthread_self();
    OK(PASS(frame, FW_PASS_RASTER, .name = "draw", .flags = FW_PASS_SPLIT | FW_PASS_SIDE_EFFECTS,
            FW_USES(FW_USE(image, FW_ACCESS_COLOR, .flags = FW_USE_DISCARD)),
            .callback = {.record = draw_share}));
    OK(fw_submit(runtime, frame, options, NULL));
    for (int i = 0; i < 10; i++) {
        EXPECT(draws[i] == 1);
    }
    OK(PASS(frame, FW_PASS_COMPUTE, .name = "far", .flags = FW_PASS_ANYWHERE | FW_PASS_SIDE_EFFECTS,
            .callback = {.record = fail_on_worker}));
    FAILS(fw_submit(runtime, frame, options, NULL), FW_ERROR_CALLBACK, "pass \"far\": no pipeline");
    OK(fw_destroy_frame(frame));
}

static void *compile_plan(void *plan) {
    OK(fw_compile_plan(*(FwPlan *)plan));
    return NULL;
}

static void a_plan_is_compiled_elsewhere(void) {
    const FwFrame frame = new_frame();
    FwCounters before = {.struct_size = sizeof before}, after = before;
    FwPlan plan, none;
    pthread_t thread;
    OK(PASS(frame, FW_PASS_COMPUTE, .name = "alone", .flags = FW_PASS_SIDE_EFFECTS));
    OK(fw_request_plan(runtime, frame, &plan));
    FAILS(fw_adopt_plan(runtime, plan), FW_ERROR_MISUSE, "not been compiled");
    EXPECT(pthread_create(&thread, NULL, compile_plan, &plan) == 0);
    pthread_join(thread, NULL);
    OK(fw_adopt_plan(runtime, plan));
    OK(fw_destroy_plan(plan));
    FAILS(fw_compile_plan(plan), FW_ERROR_HANDLE, "destroyed");
    OK(fw_request_plan(runtime, frame, &none));
    OK(fw_counters(runtime, &before));
    OK(fw_submit(runtime, frame, NULL, NULL));
    OK(fw_counters(runtime, &after));
    EXPECT(none.id == 0 && after.cache_hits == before.cache_hits + 1);
    OK(fw_destroy_frame(frame));
}

static FwResult fill_late(FwPrepared prepared, void *upload) {
    FwBytes bytes;
    OK(fw_prepared_fill(prepared, *(FwResource *)upload, &bytes));
    EXPECT(bytes.size == 4);
    memcpy(bytes.data, &(uint32_t){77}, 4);
    return FW_OK;
}

static void an_upload_is_filled_late(void) {
    const FwFrame frame = new_frame();
    FwResource upload;
    FwTicket ticket;
    OK(fw_add_upload(frame, "late", NULL, 4, &upload));
    const FwResource readback = read_back(frame, upload);
    OK(fw_submit(runtime, frame,
                 FW_STRUCT(FwSubmitOptions, .on_prepared = fill_late, .prepared_user = &upload),
                 &ticket));
    EXPECT(word_of(frame, readback, ticket, 0) == 77);
    OK(fw_destroy_frame(frame));
}

static FwResult note_pipelines(FwPrepared prepared, void *user) {
    (void)user;
    return fw_prepared_pipelines(prepared, NULL, NULL);
}

static bool build_pipeline(const FwPipeline *pipeline, void *count) {
    EXPECT(strcmp(pipeline->name, "sky") == 0 && pipeline->cache != VK_NULL_HANDLE);
    EXPECT(pipeline->rendering->colorAttachmentCount == 1 && pipeline->samples == 1);
    EXPECT(pipeline->rendering->pColorAttachmentFormats[0] == RGBA);
    count_call(count);
    return true;
}

static void pipelines_are_stored(void) {
    for (int run = 0; run < 2; run++) {
        FwRuntime own;
        VkPipelineCache cache;
        FwCounters counters = {.struct_size = sizeof counters};
        int built = 0;
        OK(fw_create_runtime(&rig, &own));
        OK(fw_open_pipeline_store(own, "pipelines.bin", build_pipeline, &built, &cache));
        const FwFrame frame = new_frame();
        const FwResource image = small_image(frame, "image");
        OK(PASS(frame, FW_PASS_RASTER, .name = "draw", .flags = FW_PASS_SIDE_EFFECTS,
                .pipeline_count = 1, .pipelines = (const char *[]){"sky"},
                FW_USES(FW_USE(image, FW_ACCESS_COLOR, .flags = FW_USE_DISCARD))));
        OK(fw_submit(own, frame, FW_STRUCT(FwSubmitOptions, .on_prepared = note_pipelines), NULL));
        OK(fw_counters(own, &counters));
        EXPECT(built == run && counters.pipelines_not_warmed == (run == 0));
        OK(fw_save_pipeline_store(own));
        OK(fw_destroy_runtime(own));
        OK(fw_destroy_frame(frame));
    }
    remove("pipelines.bin");
}

static void expect_text(const char *text, size_t length, void *wanted) {
    EXPECT(strlen(text) == length && strstr(text, wanted) != NULL);
}

static void count_timing(const FwTiming *timing, void *count) {
    EXPECT(timing->name_length > 0 && timing->end_ns >= timing->start_ns);
    count_call(count);
}

static void count_view(const FwNotice *notice, void *count) {
    *(int *)count += notice->view != VK_NULL_HANDLE && !notice->is_retired;
}

static void count_hook(FwPass pass, VkCommandBuffer cmd, bool is_after, void *counts) {
    FwPassInfo info = {.struct_size = sizeof info};
    OK(fw_pass_info(pass, &info));
    EXPECT(cmd != NULL && info.name_length > 0 && info.share_count == 1);
    ((int *)counts)[is_after]++;
}

static void declare_paint(FwFrame frame, void *user) {
    FwResource image;
    (void)user;
    OK(fw_add_image(frame, "image", FW_STRUCT(FwImageDesc, .format = RGBA, .scale = 1), &image));
    OK(PASS(frame, FW_PASS_RASTER, .name = "paint",
            FW_USES(FW_USE(image, FW_ACCESS_COLOR, .clear = &(FwClearValue){{1, 0, 0, 1}}))));
}

static void declare_group(FwFrame frame, void *user) {
    OK(fw_in_group(frame, "inner", declare_paint, user));
}

static void a_frame_is_inspected(void) {
    const FwFrame frame = new_frame();
    FwViewport left;
    FwResource snapshot;
    FwDescription found = {.struct_size = sizeof found};
    FwTicket ticket;
    int timings = 0, views = 0, hooks[2] = {0, 0};
    OK(fw_set_settings(runtime,
                       FW_STRUCT(FwSettings, .flags = FW_SETTING_TIMESTAMPS | FW_SETTING_NOTICES)));
    OK(fw_set_pass_hook(runtime, count_hook, hooks));
    OK(fw_snapshot_after(frame, "paint", "image"));
    OK(fw_add_viewport(frame, "left", (VkExtent2D){4, 4}, &left));
    OK(fw_in_viewport(frame, left, declare_group, NULL));
    FAILS(fw_dump(runtime, frame, FW_DUMP_TEXT, NULL, expect_text, ""), FW_ERROR_MISUSE, "no plan");
    OK(fw_submit(runtime, frame, NULL, &ticket));
    OK(fw_set_pass_hook(runtime, NULL, NULL));
    OK(fw_snapshot(frame, &snapshot, &found));
    EXPECT(found.extent.width == 4 && word_of(frame, snapshot, ticket, 15) == RED);
    OK(fw_timings(runtime, count_timing, &timings));
    OK(fw_notices(runtime, count_view, &views));
    EXPECT(timings == 2 && views >= 1 && hooks[0] == 2 && hooks[1] == 2);
    for (FwDumpKind kind = FW_DUMP_TEXT; kind <= FW_DUMP_CAPTURE; kind++) {
        OK(fw_dump(runtime, frame, kind, "paint", expect_text, "paint"));
    }
    OK(fw_dump(runtime, frame, FW_DUMP_TEXT, NULL, expect_text, "\"left/inner/paint\""));
    OK(fw_destroy_frame(frame));
}

static void count_finding(const FwFinding *finding, void *count) {
    EXPECT(finding->fault == FW_FAULT_UNWRITTEN && strcmp(finding->pass, "lazy") == 0);
    EXPECT(strcmp(finding->resource, "image") == 0 && strstr(finding->message, "16 texels"));
    count_call(count);
}

static void the_audit_finds_a_pass_that_writes_nothing(void) {
    const FwFrame frame = new_frame();
    const FwResource image = small_image(frame, "image");
    int findings = 0;
    uint64_t frames;
    OK(fw_set_settings(runtime, FW_STRUCT(FwSettings, .flags = FW_SETTING_AUDIT)));
    OK(PASS(frame, FW_PASS_COMPUTE, .name = "lazy",
            FW_USES(FW_USE(image, FW_ACCESS_STORAGE_WRITE))));
    run_for_word(frame, image);
    OK(fw_audit_report(runtime, count_finding, &findings, &frames));
    EXPECT(findings == 1 && frames == 1);
}

void test_recording(void) {
    the_engine_submits();
    workers_record();
    a_plan_is_compiled_elsewhere();
    an_upload_is_filled_late();
    pipelines_are_stored();
    a_frame_is_inspected();
    the_audit_finds_a_pass_that_writes_nothing();
}
