// The C++ header: lambdas, exceptions and owners.

#include "rig.h"

#include <array>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "framewright.hpp"

namespace {

const fw::ImageDesc SMALL(VK_FORMAT_R8G8B8A8_UNORM, VkExtent2D{4, 4});

uint32_t first_word(fw::Runtime &runtime, fw::Frame &frame, const FwResource &source) {
    const fw::Buffer readback = frame.readback("result", 64);
    frame.transfer("read back").copy(source, readback);
    EXPECT(runtime.wait(runtime.submit(frame)));
    return *static_cast<const uint32_t *>(runtime.take(frame, readback).read().data);
}

template <class Exception, class Body>
Exception thrown_by(Body body) {
    try {
        body();
    } catch (const Exception &exception) {
        return exception;
    }
    EXPECT(!"an exception");
    std::abort();
}

void passes_are_single_statements(fw::Runtime &runtime) {
    fw::Frame frame = runtime.frame();
    const fw::Image image = frame.image("image", SMALL.with_mips(2));
    frame.group("group", [&] { frame.raster("clear").color(image.mip(1).clear(0, 1, 0, 1)); });

    // More uses than the builder has room for in itself.
    std::array<fw::Buffer, 40> words;
    for (fw::Buffer &word : words) {
        word = frame.buffer("word", fw::BufferDesc(4));
        frame.transfer("fill").fill(word, 3);
    }
    size_t found = 0;
    {
        fw::PassBuilder gather = frame.compute("gather");
        for (const fw::Buffer &word : words) gather.read(word);
        gather.side_effects().run([&found, words](const fw::Pass &pass) {
            for (const fw::Buffer &word : words) found += pass.descriptor(word).range == 4;
        });
    }
    fw::Frame moved = std::move(frame);
    EXPECT(first_word(runtime, moved, image.mip(1)) == 0xff00ff00 && found == words.size());
    EXPECT(runtime.dump(moved).find("\"group/clear\"") != std::string::npos);
}

void exceptions_come_out_of_submit(fw::Runtime &runtime) {
    struct Own {
        int number;
    };
    const auto on_threads = [](uint32_t count, auto job) {
        std::vector<std::thread> threads;
        for (uint32_t i = 0; i < count; i++) threads.emplace_back(job, i);
        for (std::thread &thread : threads) thread.join();
    };
    fw::Frame frame = runtime.frame();
    const fw::Image image = frame.image("image", SMALL);
    const FwPassHandle handle =
        frame.compute("p").side_effects().run_anywhere([](const fw::Pass &) { throw Own{7}; });
    const auto submit = [&] {
        runtime.submit(frame, fw::SubmitOptions().in_parallel(2, on_threads));
    };
    EXPECT(thrown_by<Own>(submit).number == 7);

    frame.set_callback(handle, [=](const fw::Pass &pass) { pass.descriptor(image); });
    const auto error = thrown_by<fw::Error>(submit);
    EXPECT(error.code == FW_ERROR_MISDECLARED && strstr(error.what(), "resource \"image\""));

    frame.set_callback(handle, [](const fw::Pass &) { throw std::logic_error("no mesh"); });
    FAILS(fw_submit(runtime, frame, nullptr, nullptr), FW_ERROR_CALLBACK, "pass \"p\": no mesh");

    frame.set_callback(handle, [](const fw::Pass &) { return FW_OK; });
    submit();
    const auto early = [](FwPrepared) { throw Own{8}; };
    const auto prepare = [&] { runtime.submit(frame, fw::SubmitOptions().when_prepared(early)); };
    EXPECT(thrown_by<Own>(prepare).number == 8);
    EXPECT(thrown_by<Own>([&] { frame.group("group", [] { throw Own{9}; }); }).number == 9);
    submit();

    frame.compute("wrong").sample(fw::Image());
    EXPECT(thrown_by<fw::Error>(submit).code == FW_ERROR_HANDLE);
}

void owners_end_what_they_own(fw::Runtime &runtime) {
    const auto shared = std::make_shared<int>();
    {
        fw::Frame frame = runtime.frame();
        frame.compute("p").side_effects().run([shared](const fw::Pass &) { ++*shared; });
        runtime.record_batches(frame);
        fw::Recording recording = runtime.record_batches(frame);
        recording.batches([](VkQueue queue, const VkSubmitInfo2 *batch) {
            EXPECT(vkQueueSubmit2(queue, 1, batch, VK_NULL_HANDLE) == VK_SUCCESS);
        });
        EXPECT(runtime.wait(recording.commit()) && shared.use_count() == 2);
        EXPECT(strstr(thrown_by<fw::Error>([&] { recording.commit(); }).what(), "was committed"));
    }
    EXPECT(*shared == 2 && shared.use_count() == 1);

    const fw::BufferDesc word(4, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    fw::Persistent kept = runtime.persistent(word);
    const FwPersistent first = kept;
    kept = runtime.persistent(word);
    FAILS(fw_release(runtime, first), FW_ERROR_HANDLE, "released");

    fw::Resident mesh = runtime.resident("mesh", word);
    EXPECT(runtime.wait_until_ready(mesh.stream(std::vector<float>{1.0f})));
    EXPECT(mesh.buffer().size == 4);
}

template <class Body>
void expect_misuse(Body body, const char *text) {
    const auto error = thrown_by<fw::Error>(body);
    EXPECT(error.code == FW_ERROR_MISUSE && strstr(error.what(), text));
}

void a_builder_in_a_variable_loses_nothing(fw::Runtime &runtime) {
    fw::Frame frame = runtime.frame();
    const fw::Image image = frame.image("image", SMALL);
    fw::PassBuilder clear = frame.raster(std::string(20, 'a').c_str());
    fw::PassBuilder read = frame.compute(std::string(200, 'b').c_str());
    clear.color(image.clear(1));
    clear.handle();
    expect_misuse([&] { runtime.submit(frame); }, "bbb\" is still open");

    read.sample(image).side_effects().run([](auto &) {});
    expect_misuse([&] { read.write(image); }, "declared already");
    expect_misuse([&] { read.run([](auto &) {}); }, "declared already");
    runtime.submit(frame);
    EXPECT(runtime.dump(frame).find('"' + std::string(20, 'a') + '"') != std::string::npos);

    fw::PassBuilder orphan = frame.compute("orphan");
    frame = runtime.frame();
    expect_misuse([&] { orphan.side_effects(); }, "its frame is gone");
}

// Options in a variable can't be made to refer to a lambda that is gone.
static_assert(!std::is_move_constructible_v<fw::SubmitOptions>);

void options_serve_the_c_functions_too(fw::Runtime &runtime) {
    const auto refuse = [](FwPrepared) { throw std::logic_error("not now"); };
    fw::SubmitOptions options;
    options.when_prepared(refuse);
    FAILS(fw_submit(runtime, runtime.frame(), &options, nullptr), FW_ERROR_CALLBACK, "not now");
}

void a_streamed_view_need_not_outlive_the_call(fw::Runtime &runtime) {
    const fw::BufferDesc vertices(64, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
    fw::Resident mesh = runtime.resident("mesh", vertices);
    const FwStreamTicket ticket = mesh.stream(std::string_view(std::string(64, 'x')));
    EXPECT(runtime.wait_until_ready(ticket));
}

// Otherwise a batch would be submitted after the one that it waits for had failed.
void a_visitor_that_throws_is_not_called_again() {
    int calls = 0;
    const auto twice = [](auto function, void *user) {
        function(user);
        function(user);
        return FW_OK;
    };
    EXPECT(thrown_by<int>([&] { fw::detail::visit<>([&] { throw ++calls; }, twice); }) == 1);
    EXPECT(calls == 1);
}

void keyed_passes_are_not_recorded_again(fw::Runtime &runtime) {
    int calls = 0;
    const auto fills_with = [&](uint32_t word) {
        fw::Frame frame = runtime.frame();
        const fw::Buffer buffer = frame.buffer("word", fw::BufferDesc(4));
        frame.transfer("fill").copy_to(buffer).keyed(word).run([&](const fw::Pass &pass) {
            const FwBufferSlice slice = pass.buffer(buffer);
            vkCmdFillBuffer(pass.cmd, slice.buffer, slice.offset, 4, word);
            calls++;
        });
        return first_word(runtime, frame, buffer) == word;
    };
    for (int i = 0; i < 20; i++) EXPECT(fills_with(1));
    EXPECT(calls < 12 && runtime.counters().passes_reused > 0 && fills_with(2));

    auto settings = fw::sized<FwSettings>();
    settings.flags = FW_SETTING_NO_REUSE;
    runtime.set_settings(settings);
    calls = 0;
    for (int i = 0; i < 10; i++) EXPECT(fills_with(2));
    EXPECT(calls == 10);
}

}  // namespace

int main() {
    rig_start();
    {
        fw::Runtime runtime(rig);
        passes_are_single_statements(runtime);
        exceptions_come_out_of_submit(runtime);
        owners_end_what_they_own(runtime);
        a_builder_in_a_variable_loses_nothing(runtime);
        options_serve_the_c_functions_too(runtime);
        a_streamed_view_need_not_outlive_the_call(runtime);
        a_visitor_that_throws_is_not_called_again();
        keyed_passes_are_not_recorded_again(runtime);
    }
    rig_end();
}
