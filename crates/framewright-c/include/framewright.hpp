// Framewright for C++17: owners for the handles of framewright.h, lambdas as callbacks, and one
// statement a pass. docs/cpp.md is the manual. MIT OR Apache-2.0.
//
// Each class converts to its C handle, so any function of framewright.h can be called on it.
// Submitting reports the first mistake in what was declared. Failures throw fw::Error, or print
// their message and abort if exceptions are off.

#ifndef FRAMEWRIGHT_HPP
#define FRAMEWRIGHT_HPP

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "framewright.h"

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define FW_HAS_EXCEPTIONS 1
#else
#define FW_HAS_EXCEPTIONS 0
#endif

namespace fw {

struct Error : std::runtime_error {
    Error(FwResult failure, const std::string &message, VkResult cause = VK_SUCCESS)
        : std::runtime_error(message), code(failure), vk_result(cause) {}

    FwResult code;
    VkResult vk_result;
};

namespace detail {

[[noreturn]] inline void fail(const Error &error) {
#if FW_HAS_EXCEPTIONS
    throw error;
#else
    std::fprintf(stderr, "Framewright: %s\n", error.what());
    std::abort();
#endif
}

// A destructor can't throw, so it prints its failure. That a handle is gone already is none.
inline void check_end(FwResult result) {
    if (result == FW_OK || result == FW_ERROR_HANDLE) return;
    std::fprintf(stderr, "Framewright: a destructor failed: %s\n", fw_last_error());
}

}  // namespace detail

// Throws the failure of a function of framewright.h.
inline void check(FwResult result) {
    if (result != FW_OK) detail::fail(Error(result, fw_last_error(), fw_last_vk_result()));
}

// A structure with its `struct_size`, and zeros.
template <class T>
T sized() {
    T value{};
    value.struct_size = sizeof(T);
    return value;
}

namespace detail {

// The first exception of some callbacks, to throw again once the library has returned.
class Caught {
public:
    // `body` gives nothing or an FwResult.
    template <class Body>
    FwResult run(Body &&body) noexcept {
#if FW_HAS_EXCEPTIONS
        try {
            return result_of(body);
        } catch (const std::exception &error) {
            return keep(error.what());
        } catch (...) {
            return keep("the callback threw an exception");
        }
#else
        return result_of(body);
#endif
    }

    bool is_set() const { return is_set_; }

    void rethrow() {
        if (is_set_) std::rethrow_exception(take());
    }

    std::exception_ptr take() {
        if (!is_set_) return nullptr;
        is_set_ = false;
        return std::exchange(exception_, nullptr);
    }

private:
    template <class Body>
    static FwResult result_of(Body &body) {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return FW_OK;
        } else {
            static_assert(!std::is_same_v<decltype(body()), bool>,
                          "false would mean FW_OK; return nothing or an FwResult");
            return body();
        }
    }

    FwResult keep(const char *message) {
        if (!is_set_.exchange(true)) exception_ = std::current_exception();
        return fw_fail(message);
    }

    std::atomic<bool> is_set_{false};
    std::exception_ptr exception_;
};

// Calls `call(function, user)`, where `function` hands its other arguments to `visitor` until that
// throws.
template <class... Arguments, class Visitor, class Call>
void visit(Visitor &&visitor, Call &&call) {
    struct Context {
        Visitor &visitor;
        Caught caught;
    } context{visitor, {}};
    void (*function)(Arguments..., void *) = [](Arguments... arguments, void *user) {
        auto &own = *static_cast<Context *>(user);
        if (!own.caught.is_set()) own.caught.run([&] { own.visitor(arguments...); });
    };
    const FwResult result = call(function, &context);
    context.caught.rethrow();
    check(result);
}

// Owns a handle of a runtime. It does no harm if it outlives the runtime.
template <class Handle, FwResult (*End)(FwRuntime, Handle)>
class Owner {
public:
    Owner() = default;
    Owner(FwRuntime runtime, const Handle &handle) : runtime_(runtime), handle_(handle) {}
    Owner(Owner &&other) noexcept { *this = std::move(other); }
    Owner &operator=(Owner &&other) noexcept {
        const FwRuntime runtime = std::exchange(other.runtime_, {});
        if (runtime_.id != 0) check_end(End(runtime_, handle_));
        runtime_ = runtime;
        handle_ = std::exchange(other.handle_, {});
        return *this;
    }
    ~Owner() {
        if (runtime_.id != 0) check_end(End(runtime_, handle_));
    }
    operator const Handle &() const { return handle_; }

protected:
    FwRuntime runtime_{};
    Handle handle_{};
};

// The one output of `function`, which is its last parameter.
template <class Output, class Function, class... Arguments>
Output get(Function function, const Arguments &...arguments) {
    Output output{};
    check(function(arguments..., &output));
    return output;
}

// Likewise, for a structure that can grow.
template <class Output, class Function, class... Arguments>
Output get_sized(Function function, const Arguments &...arguments) {
    Output output = sized<Output>();
    check(function(arguments..., &output));
    return output;
}

}  // namespace detail

// A size as a multiple of the frame's reference extent.
struct Relative {
    float scale = 1;
};

struct ImageDesc : FwImageDesc {
    ImageDesc(VkFormat texels, VkExtent3D size) : FwImageDesc(sized<FwImageDesc>()) {
        format = texels;
        extent = size;
    }
    ImageDesc(VkFormat texels, VkExtent2D size)
        : ImageDesc(texels, VkExtent3D{size.width, size.height, 1}) {}
    ImageDesc(VkFormat texels, Relative size) : ImageDesc(texels, VkExtent3D{}) {
        scale = size.scale;
    }
    ImageDesc with_mips(uint32_t count) const { return with(&FwImageDesc::mips, count); }
    ImageDesc with_layers(uint32_t count) const { return with(&FwImageDesc::layers, count); }
    ImageDesc with_samples(uint32_t count) const { return with(&FwImageDesc::samples, count); }
    ImageDesc with_usage(VkImageUsageFlags bits) const { return with(&FwImageDesc::usage, bits); }
    ImageDesc with_flags(FwResourceFlags bits) const { return with(&FwImageDesc::flags, bits); }

private:
    ImageDesc with(uint32_t FwImageDesc::*field, uint32_t value) const {
        ImageDesc desc = *this;
        desc.*field = value;
        return desc;
    }
};

struct BufferDesc : FwBufferDesc {
    explicit BufferDesc(uint64_t bytes, VkBufferUsageFlags usages = 0, FwResourceFlags bits = 0)
        : FwBufferDesc{sizeof(FwBufferDesc), bits, bytes, usages} {}
};

struct State : FwState {
    // With no arguments: a buffer whose contents are valid, with no work under way.
    explicit State(VkPipelineStageFlags2 in_stages = 0, VkAccessFlags2 accesses = 0,
                   VkImageLayout in_layout = VK_IMAGE_LAYOUT_UNDEFINED)
        : FwState{sizeof(FwState), in_layout, in_stages, accesses, 0, FW_QUEUE_GRAPHICS, 0, 0} {}

    // Never used, or idle with contents that don't matter.
    static State undefined() {
        State state;
        state.flags = FW_STATE_DISCARDED;
        return state;
    }
    static State sampled(VkPipelineStageFlags2 in_stages) {
        return State(in_stages, VK_ACCESS_2_SHADER_SAMPLED_READ_BIT,
                     VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    }
};

// An image to render to. A bare image keeps its contents.
struct Attachment {
    FwResource image;
    FwUseFlags flags;
    std::optional<FwClearValue> clear;
};

struct Image : FwResource {
    Image(const FwResource &handle = {}) : FwResource(handle) {}
    Image mip(uint32_t level) const { return fw_mips(*this, level, 1); }
    Image mips(uint32_t first, uint32_t count) const { return fw_mips(*this, first, count); }
    Image layer(uint32_t index) const { return fw_layers(*this, index, 1); }
    Image layers(uint32_t first, uint32_t count) const { return fw_layers(*this, first, count); }
    Image slices(uint32_t first, uint32_t count) const { return fw_slices(*this, first, count); }
    Image aspects(VkImageAspectFlags bits) const { return fw_aspects(*this, bits); }
    Image plane(uint32_t index) const { return fw_plane(*this, index); }
    Image viewed_as(FwViewKind kind) const { return fw_viewed_as(*this, kind); }
    Image reinterpreted(VkFormat format) const { return fw_reinterpreted(*this, format); }
    Image srgb(bool encoded) const { return fw_srgb(*this, encoded); }
    Image swizzled(VkComponentMapping components) const { return fw_swizzled(*this, components); }
    Image maybe_undefined() const { return fw_maybe_undefined(*this); }

    // Red, green, blue and alpha; or depth and stencil.
    Attachment clear(double r, double g = 0, double b = 0, double a = 0) const {
        return {*this, 0, FwClearValue{{r, g, b, a}}};
    }
    Attachment discard() const { return {*this, FW_USE_DISCARD, std::nullopt}; }
    operator Attachment() const { return {*this, 0, std::nullopt}; }
};

struct Buffer : FwResource {
    Buffer(const FwResource &handle = {}) : FwResource(handle) {}
    Buffer range(uint64_t offset, uint64_t size) const { return fw_range(*this, offset, size); }
    Buffer maybe_undefined() const { return fw_maybe_undefined(*this); }
};

// The newest two members of a history.
template <class Member>
struct History {
    Member previous, current;
};

// A pass that is being recorded. It is good only within its callback.
struct Pass : FwPass {
    VkCommandBuffer cmd;

    VkDescriptorImageInfo descriptor(const Image &image, VkSampler sampler = {}) const {
        auto found = detail::get<VkDescriptorImageInfo>(fw_pass_descriptor, *this, image);
        found.sampler = sampler;
        return found;
    }
    VkDescriptorBufferInfo descriptor(const Buffer &part) const {
        const FwBufferSlice slice = buffer(part);
        if (slice.size == 0) return {slice.buffer, 0, 1};
        return {slice.buffer, slice.offset, slice.size};
    }
    FwImageSlice image(const Image &part) const {
        return detail::get_sized<FwImageSlice>(fw_pass_image, *this, part);
    }
    FwBufferSlice buffer(const Buffer &part) const {
        return detail::get_sized<FwBufferSlice>(fw_pass_buffer, *this, part);
    }
    FwBytes fill(const Buffer &part) const {
        return detail::get<FwBytes>(fw_pass_fill, *this, part);
    }
    bool is_defined(const FwResource &part) const {
        return detail::get<bool>(fw_pass_is_defined, *this, part);
    }
    uint64_t age(const FwResource &part) const {
        return detail::get<uint64_t>(fw_pass_age, *this, part);
    }
    bool is_input_attachment(const Image &part) const {
        return detail::get<bool>(fw_pass_is_input_attachment, *this, part);
    }
    FwShare share(size_t length) const {
        return detail::get<FwShare>(fw_pass_share, *this, length);
    }
    FwPassInfo info() const { return detail::get_sized<FwPassInfo>(fw_pass_info, *this); }
    void set_viewport_and_scissor() const { check(fw_pass_set_viewport_and_scissor(*this)); }

    // Calls `visitor(const FwPipeline *)` with what the pass's pipelines must be built for.
    template <class Visitor>
    void rendering(Visitor &&visitor) const {
        detail::visit<const FwPipeline *>(visitor, [&](auto function, void *user) {
            return fw_pass_rendering(*this, function, user);
        });
    }
};

class PassBuilder;

namespace detail {

// What a frame shares with its builders and lambdas. It lies in the frame's memory, so it stays
// where it is when the Frame moves.
struct Shared {
    Caught caught;
    // The first of a list of the builders whose passes are not declared yet.
    PassBuilder *open = nullptr;
};

template <class T>
T *allocate(FwFrame frame, size_t count = 1) {
    return static_cast<T *>(get<void *>(fw_allocate, frame, count * sizeof(T), alignof(T)));
}

// A lambda as the library calls it.
template <class Record>
struct Held {
    Record record;
    Caught *caught;

    static FwResult call(FwPass pass, VkCommandBuffer cmd, void *user) noexcept {
        auto &held = *static_cast<Held *>(user);
        Pass lent{pass, cmd};
        return held.caught->run([&] { return held.record(lent); });
    }
    static void destroy(void *user) noexcept { static_cast<Held *>(user)->~Held(); }
    static void erase(void *user) noexcept { delete static_cast<Held *>(user); }
};

}  // namespace detail

// A pass that is open for its uses. It is declared by `run`, by a ready-made transfer, or else when
// the builder is destroyed. That gives it its place among the passes, and it takes no more.
class PassBuilder {
public:
    PassBuilder(const PassBuilder &) = delete;
    PassBuilder &operator=(const PassBuilder &) = delete;
    ~PassBuilder() { handle(); }

    PassBuilder &add(const FwUse &use) {
        if (desc().use_count == capacity_) grow();
        uses_[desc_.use_count++] = use;
        return *this;
    }
    PassBuilder &uses(const FwResource &resource, FwAccess access, VkPipelineStageFlags2 stages = 0,
                      FwUseFlags flags = 0) {
        return add({resource, access, flags, stages, nullptr, nullptr});
    }
    PassBuilder &sample(const Image &it) { return uses(it, FW_ACCESS_SAMPLED); }
    PassBuilder &read(const FwResource &it) { return uses(it, FW_ACCESS_STORAGE_READ); }
    PassBuilder &write(const FwResource &it) { return uses(it, FW_ACCESS_STORAGE_WRITE); }
    PassBuilder &read_write(const FwResource &it) { return uses(it, FW_ACCESS_STORAGE_READ_WRITE); }
    PassBuilder &uniform(const Buffer &it) { return uses(it, FW_ACCESS_UNIFORM); }
    PassBuilder &vertices(const Buffer &it) { return uses(it, FW_ACCESS_VERTEX); }
    PassBuilder &indices(const Buffer &it) { return uses(it, FW_ACCESS_INDEX); }
    PassBuilder &indirect(const Buffer &it) { return uses(it, FW_ACCESS_INDIRECT); }
    PassBuilder &copy_from(const FwResource &it) { return uses(it, FW_ACCESS_TRANSFER_READ); }
    PassBuilder &copy_to(const FwResource &it) { return uses(it, FW_ACCESS_TRANSFER_WRITE); }
    PassBuilder &depth_test(const Image &it) { return uses(it, FW_ACCESS_DEPTH_TEST); }
    PassBuilder &read_pixel(const Image &it) { return uses(it, FW_ACCESS_PIXEL_READ); }
    PassBuilder &color(const Attachment &it) { return attach(it, FW_ACCESS_COLOR); }
    PassBuilder &depth(const Attachment &it) { return attach(it, FW_ACCESS_DEPTH); }
    // Resolves the attachment that was added just before.
    PassBuilder &resolve_to(const Image &it) { return uses(it, FW_ACCESS_RESOLVE); }

    // `access` is one of the FW_ACCESS_RAW_ constants. Only a foreign pass has an `exit`.
    PassBuilder &raw(const FwResource &resource, FwAccess access, const FwState &state,
                     const FwState *exit = nullptr) {
        auto details = sized<FwUseDetails>();
        details.state = keep(state);
        details.exit_state = exit ? keep(*exit) : nullptr;
        return add({resource, access, 0, 0, nullptr, keep(details)});
    }
    PassBuilder &slots(uint32_t first, uint32_t count, FwAccess access) {
        const FwUseDetails details{sizeof details, first, count, {}, nullptr, nullptr};
        return add({{}, access, FW_USE_SLOTS, 0, nullptr, keep(details)});
    }

    PassBuilder &with_flags(FwPassFlags flags) {
        desc().flags |= flags;
        return *this;
    }
    PassBuilder &side_effects() { return with_flags(FW_PASS_SIDE_EFFECTS); }
    PassBuilder &if_undefined() { return with_flags(FW_PASS_IF_UNDEFINED); }
    PassBuilder &on(FwQueue queue) {
        desc().queue = queue;
        return *this;
    }
    PassBuilder &within(const FwArea &area) {
        desc().area = area;
        return *this;
    }
    // Vouches that the lambda records the same commands for the same bytes of `key`, so that later
    // frames may run those again and not call it. `work` counts its draws and dispatches.
    template <class Key>
    PassBuilder &keyed(const Key &key, uint32_t work = 0) {
        static_assert(std::is_trivially_copyable_v<Key>, "a key is compared by its bytes");
        desc().key = keep(key);
        desc_.key_size = sizeof key;
        desc_.work = work;
        return *this;
    }
    // For the fields that have no method here.
    FwPassDesc &desc() {
        if (shared_ == nullptr) refuse("has been declared already, or its frame is gone");
        return desc_;
    }

    // `record(const Pass &)` gives nothing or an FwResult, and may throw. It is moved into the
    // frame.
    template <class Record>
    FwPassHandle run(Record &&record) {
        using Held = detail::Held<std::decay_t<Record>>;
        FwCallback &callback = desc().callback;
        void *memory = detail::allocate<Held>(frame_);
        Held *held = new (memory) Held{std::forward<Record>(record), &shared_->caught};
        const bool is_trivial = std::is_trivially_destructible_v<Held>;
        callback = {Held::call, held, is_trivial ? nullptr : Held::destroy};
        return handle();
    }
    template <class Record>
    FwPassHandle run_anywhere(Record &&record) {
        return with_flags(FW_PASS_ANYWHERE).run(std::forward<Record>(record));
    }
    template <class Record>
    FwPassHandle run_split(Record &&record) {
        return with_flags(FW_PASS_SPLIT).run(std::forward<Record>(record));
    }

    // With areas, it copies a rectangle.
    FwPassHandle copy(const FwResource &source, const FwResource &target, const FwArea &from = {},
                      const FwArea &to = {}) {
        return finish({sizeof(FwTransfer), FW_TRANSFER_COPY, source, target, from, to, {}, 0, {}});
    }
    FwPassHandle blit(const Image &source, const Image &target, VkFilter filter) {
        return finish(
            {sizeof(FwTransfer), FW_TRANSFER_BLIT, source, target, {}, {}, {}, 0, filter});
    }
    FwPassHandle clear(const Image &target, const FwClearValue &value) {
        return finish({sizeof(FwTransfer), FW_TRANSFER_CLEAR, {}, target, {}, {}, value, 0, {}});
    }
    FwPassHandle fill(const Buffer &target, uint32_t word) {
        return finish({sizeof(FwTransfer), FW_TRANSFER_FILL, {}, target, {}, {}, {}, word, {}});
    }

    // Declares the pass now, unless that has been done.
    FwPassHandle handle() {
        if (shared_ != nullptr) {
            close();
            desc_.uses = uses_;
            fw_add_pass(frame_, &desc_, &handle_);
        }
        return handle_;
    }

private:
    friend class Frame;
    friend class Runtime;

    PassBuilder(FwFrame frame, detail::Shared *shared, const char *name, FwPassKind kind)
        : frame_(frame), shared_(shared) {
        desc_.kind = kind;
        // The caller's text may be a temporary, which a builder in a variable outlives.
        if (name != nullptr) {
            const size_t size = std::strlen(name) + 1;
            char *copy = size <= sizeof name_ ? name_ : detail::allocate<char>(frame_, size);
            desc_.name = static_cast<const char *>(std::memcpy(copy, name, size));
        }
        if (shared_ != nullptr) next_open_ = std::exchange(shared_->open, this);
    }
    void close() {
        PassBuilder **link = &std::exchange(shared_, nullptr)->open;
        while (*link != this) link = &(*link)->next_open_;
        *link = next_open_;
    }
    [[noreturn]] void refuse(const char *why) const {
        const std::string name = desc_.name ? desc_.name : "";
        detail::fail(Error(FW_ERROR_MISUSE, "pass \"" + name + "\" " + why));
    }
    template <class T>
    const T *keep(const T &value) {
        return new (detail::allocate<T>(frame_)) T(value);
    }
    PassBuilder &attach(const Attachment &it, FwAccess access) {
        return add({it.image, access, it.flags, 0, it.clear ? keep(*it.clear) : nullptr, nullptr});
    }
    FwPassHandle finish(const FwTransfer &transfer) {
        desc().transfer = &transfer;
        return handle();
    }
    void grow() {
        FwUse *larger = detail::allocate<FwUse>(frame_, 2 * capacity_);
        std::copy_n(uses_, capacity_, larger);
        uses_ = larger;
        capacity_ *= 2;
    }

    static constexpr uint32_t FEW = 16;
    FwFrame frame_;
    // Null once the builder is closed.
    detail::Shared *shared_;
    PassBuilder *next_open_ = nullptr;
    FwPassDesc desc_ = sized<FwPassDesc>();
    FwPassHandle handle_{};
    char name_[64];
    uint32_t capacity_ = FEW;
    FwUse *uses_ = few_;
    FwUse few_[FEW];
};

class Frame {
public:
    explicit Frame(FwRuntime runtime)
        : handle_(detail::get<FwFrame>(fw_create_frame, runtime)),
          shared_(new (detail::allocate<detail::Shared>(handle_)) detail::Shared) {}
    Frame(Frame &&other) noexcept
        : handle_(std::exchange(other.handle_, {})),
          shared_(std::exchange(other.shared_, nullptr)) {}
    Frame &operator=(Frame other) noexcept {
        std::swap(handle_, other.handle_);
        std::swap(shared_, other.shared_);
        return *this;
    }
    ~Frame() {
        if (shared_ == nullptr) return;
        while (shared_->open != nullptr) shared_->open->close();
        shared_->~Shared();
        detail::check_end(fw_destroy_frame(handle_));
    }
    operator FwFrame() const { return handle_; }

    PassBuilder raster(const char *name) { return pass(name, FW_PASS_RASTER); }
    PassBuilder compute(const char *name) { return pass(name, FW_PASS_COMPUTE); }
    PassBuilder transfer(const char *name) { return pass(name, FW_PASS_TRANSFER); }
    PassBuilder pass(const char *name, FwPassKind kind) { return {handle_, shared_, name, kind}; }

    Image image(const char *name, const FwImageDesc &desc) {
        return add(fw_add_image, name, &desc);
    }
    Buffer buffer(const char *name, const FwBufferDesc &desc) {
        return add(fw_add_buffer, name, &desc);
    }
    Buffer upload(const char *name, const void *bytes, size_t size) {
        return add(fw_add_upload, name, bytes, size);
    }
    Buffer readback(const char *name, uint64_t size) { return add(fw_add_readback, name, size); }
    Image present_to(const char *name, const FwSwapchain &swapchain) {
        return add(fw_present_to, name, swapchain);
    }
    // These two give what converts to an Image or to a Buffer.
    FwResource import_in(const char *name, const FwExternal &external, const FwState &entry) {
        return add(fw_import, name, external, &entry);
    }
    FwResource persistent(const char *name, const FwPersistent &resource) {
        return add(fw_add_persistent, name, resource);
    }
    template <class Member = Image>
    History<Member> history(const char *previous, const char *current, const FwPersistent &ring) {
        History<Member> members;
        fw_add_history(handle_, previous, current, ring, &members.previous, &members.current);
        return members;
    }
    void leave_in(const FwResource &part, const FwState &exit) {
        fw_leave_in(handle_, part, &exit);
    }
    void export_in(const FwResource &part, const FwState &exit) { fw_export(handle_, part, &exit); }
    void reset(const FwPersistent &resource) { fw_reset(handle_, resource); }
    void cullable(const FwPersistent &resource) { fw_cullable(handle_, resource); }
    void set_reference_extent(VkExtent2D extent) { fw_set_reference_extent(handle_, extent); }
    FwArea area(const VkRect2D &rect, FwOutside outside) {
        FwArea declared;
        fw_add_area(handle_, rect, outside, &declared);
        return declared;
    }
    FwDescription describe(const FwResource &resource) const {
        return detail::get_sized<FwDescription>(fw_describe, handle_, resource);
    }

    // Calls `declare()` within a group.
    template <class Declare>
    void group(const char *name, Declare &&declare) {
        detail::visit<FwFrame>([&](FwFrame) { declare(); }, [&](auto function, void *user) {
            return fw_in_group(handle_, name, function, user);
        });
    }

    // For a frame that is kept. In the frame's memory, these would pile up.
    template <class Record>
    void set_callback(const FwPassHandle &declared, Record &&record) {
        using Held = detail::Held<std::decay_t<Record>>;
        Held *held = new Held{std::forward<Record>(record), shared_ ? &shared_->caught : nullptr};
        fw_set_callback(handle_, declared, {Held::call, held, Held::erase});
    }

private:
    friend class Runtime;

    template <class Function, class... Arguments>
    FwResource add(Function function, const Arguments &...arguments) {
        FwResource resource;
        function(handle_, arguments..., &resource);
        return resource;
    }

    FwFrame handle_;
    detail::Shared *shared_;
};

// How to record a frame. It only refers to the lambdas. So build it in the call that takes it, or
// keep both it and them in variables; anything else does not compile.
class SubmitOptions : public FwSubmitOptions {
public:
    SubmitOptions() : FwSubmitOptions(sized<FwSubmitOptions>()) {}
    SubmitOptions(const SubmitOptions &) = delete;
    SubmitOptions &operator=(const SubmitOptions &) = delete;

    // `run_all(count, job)` has workers call `job(index)` for each index below `count`, and returns
    // when they are done. It must not throw, since jobs may still be running.
    template <class RunAll>
    SubmitOptions &in_parallel(uint32_t jobs, RunAll &run_all) & {
        job_count = jobs;
        jobs_user = const_cast<std::remove_const_t<RunAll> *>(&run_all);
        run_jobs = [](FwJob job, void *all, uint32_t count, void *user) noexcept {
            (*static_cast<RunAll *>(user))(count, [=](uint32_t index) { job(all, index); });
        };
        return *this;
    }
    template <class RunAll>
    SubmitOptions &&in_parallel(uint32_t jobs, RunAll &&run_all) && {
        return std::move(in_parallel(jobs, run_all));
    }

    // `prepared(FwPrepared)` is called before any pass is recorded, and may throw.
    template <class Prepared>
    SubmitOptions &when_prepared(Prepared &prepared) & {
        lambda_ = const_cast<std::remove_const_t<Prepared> *>(&prepared);
        prepared_user = this;
        on_prepared = [](FwPrepared frame, void *user) noexcept {
            const auto &own = *static_cast<const SubmitOptions *>(user);
            return own.caught_.run([&] { return (*static_cast<Prepared *>(own.lambda_))(frame); });
        };
        return *this;
    }
    template <class Prepared>
    SubmitOptions &&when_prepared(Prepared &&prepared) && {
        return std::move(when_prepared(prepared));
    }

private:
    friend class Runtime;

    void *lambda_ = nullptr;
    mutable detail::Caught caught_;
};

// It is abandoned unless it is committed.
class Recording : public detail::Owner<FwRecording, fw_abandon> {
public:
    using Owner::Owner;

    // Calls `visitor(VkQueue, const VkSubmitInfo2 *)` for each batch, in order. If it throws once
    // some are submitted, call fw_commit_first.
    template <class Visitor>
    void batches(Visitor &&visitor) const {
        detail::visit<VkQueue, const VkSubmitInfo2 *>(visitor, [&](auto function, void *user) {
            return fw_batches(runtime_, handle_, function, user);
        });
    }
    FwTicket commit() {
        if (runtime_.id == 0) {
            detail::fail(Error(FW_ERROR_HANDLE, "the recording is null, or was committed"));
        }
        return detail::get<FwTicket>(fw_commit, std::exchange(runtime_, {}), handle_);
    }
};

class Persistent : public detail::Owner<FwPersistent, fw_release> {
public:
    using Owner::Owner;

    // A readback's bytes, whose `data` is null while the GPU is not done with it.
    FwBytes read() const { return detail::get<FwBytes>(fw_read, runtime_, handle_); }
};

class Resident : public detail::Owner<FwResident, fw_release_resident> {
public:
    using Owner::Owner;

    // Takes a container of bytes or texels, and keeps it until they are staged. Those of a span or
    // another view are copied, since keeping the view would not keep them.
    template <class Container>
    FwStreamTicket stream(Container items, const FwResidentPart *part = nullptr) {
        const size_t size = items.size() * sizeof(*items.data());
        if constexpr (std::is_trivially_destructible_v<Container>) {
            return detail::get<FwStreamTicket>(fw_stream, runtime_, handle_, part, items.data(),
                                               size, nullptr, nullptr);
        } else {
            auto *kept = new Container(std::move(items));
            const FwRelease release = [](void *user) { delete static_cast<Container *>(user); };
            return detail::get<FwStreamTicket>(fw_stream, runtime_, handle_, part, kept->data(),
                                               size, release, kept);
        }
    }
    VkDescriptorImageInfo descriptor(const FwResidentPart *part = nullptr) const {
        return detail::get<VkDescriptorImageInfo>(fw_resident_descriptor, runtime_, handle_, part);
    }
    FwBufferSlice buffer(const FwResidentPart *part = nullptr) const {
        return detail::get_sized<FwBufferSlice>(fw_resident_buffer, runtime_, handle_, part);
    }
};

class Swapchain : public detail::Owner<FwSwapchain, fw_destroy_swapchain> {
public:
    using Owner::Owner;

    void resize(VkExtent2D size) { check(fw_resize_swapchain(runtime_, handle_, size)); }
    void pause(bool paused) { check(fw_pause_swapchain(runtime_, handle_, paused)); }
    void release_surface() { check(fw_release_surface(runtime_, handle_)); }
    void attach_surface(VkSurfaceKHR next) { check(fw_attach_surface(runtime_, handle_, next)); }
    // The size in the next frame, which is zero while there is nothing to draw on.
    VkExtent2D extent() { return detail::get<VkExtent2D>(fw_swapchain_extent, runtime_, handle_); }
    FwSwapchainInfo info() const {
        return detail::get_sized<FwSwapchainInfo>(fw_swapchain_info, runtime_, handle_);
    }
};

inline FwExternal wrap(VkImage image, const FwImageDesc &desc) {
    return detail::get<FwExternal>(fw_wrap_image, image, &desc);
}

inline FwExternal wrap(VkBuffer buffer, const FwBufferDesc &desc) {
    return detail::get<FwExternal>(fw_wrap_buffer, buffer, &desc);
}

// Destroying it waits for the queues to be idle.
class Runtime {
public:
    explicit Runtime(const FwRuntimeDesc &desc)
        : handle_(detail::get<FwRuntime>(fw_create_runtime, &desc)) {}
    Runtime(Runtime &&other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Runtime &operator=(Runtime other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Runtime() {
        if (handle_.id != 0) detail::check_end(fw_destroy_runtime(handle_));
    }
    operator FwRuntime() const { return handle_; }

    Frame frame() const { return Frame(handle_); }

    // The three ways in. Each throws what a callback threw.
    FwTicket submit(Frame &frame, const SubmitOptions &options = {}) {
        FwTicket ticket;
        record(frame, options, [&] { return fw_submit(handle_, frame, &options, &ticket); });
        return ticket;
    }
    Recording record_batches(Frame &frame, const SubmitOptions &options = {}) {
        FwRecording recording;
        record(frame, options,
               [&] { return fw_record_batches(handle_, frame, &options, &recording); });
        return {handle_, recording};
    }
    Recording record_into(Frame &frame, VkCommandBuffer cmd, const SubmitOptions &options = {}) {
        FwRecording recording;
        record(frame, options,
               [&] { return fw_record_into(handle_, frame, cmd, &options, &recording); });
        return {handle_, recording};
    }
    void finished(const FwTicket &ticket) { check(fw_finished(handle_, ticket)); }
    bool wait(const FwTicket &ticket, uint64_t timeout_ns = UINT64_MAX) {
        return detail::get<bool>(fw_wait, handle_, ticket, timeout_ns);
    }

    // With `history_frames` from 1 to 8, it is a history.
    Persistent persistent(const FwImageDesc &image, uint32_t history_frames = 0,
                          uint64_t max_age = 0) {
        return create({sizeof(FwPersistentDesc), history_frames, &image, nullptr, max_age});
    }
    Persistent persistent(const FwBufferDesc &buffer, uint32_t history_frames = 0,
                          uint64_t max_age = 0) {
        return create({sizeof(FwPersistentDesc), history_frames, nullptr, &buffer, max_age});
    }
    Persistent take(const Frame &frame, const FwResource &resource) {
        return {handle_, detail::get<FwPersistent>(fw_take, handle_, frame.handle_, resource)};
    }
    Swapchain swapchain(VkSurfaceKHR surface, const FwSwapchainDesc &desc) {
        return {handle_, detail::get<FwSwapchain>(fw_create_swapchain, handle_, surface, &desc)};
    }

    Resident resident(const char *name, const FwImageDesc &desc) {
        return {handle_, detail::get<FwResident>(fw_create_resident_image, handle_, name, &desc)};
    }
    Resident resident(const char *name, const FwBufferDesc &desc) {
        return {handle_, detail::get<FwResident>(fw_create_resident_buffer, handle_, name, &desc)};
    }
    void flush_streams() { check(fw_flush_streams(handle_)); }
    bool is_ready(const FwStreamTicket &ticket) const {
        return detail::get<bool>(fw_is_ready, handle_, ticket);
    }
    bool wait_until_ready(const FwStreamTicket &ticket, uint64_t timeout_ns = UINT64_MAX) {
        return detail::get<bool>(fw_wait_until_ready, handle_, ticket, timeout_ns);
    }

    void set_settings(const FwSettings &settings) { check(fw_set_settings(handle_, &settings)); }
    FwCounters counters() const { return detail::get_sized<FwCounters>(fw_counters, handle_); }
    std::string dump(const Frame &frame, FwDumpKind kind = FW_DUMP_TEXT,
                     const char *name = "frame") const {
        std::string all;
        const auto assign = [&](const char *text, size_t length) { all.assign(text, length); };
        detail::visit<const char *, size_t>(assign, [&](auto function, void *user) {
            return fw_dump(handle_, frame, kind, name, function, user);
        });
        return all;
    }

    // Calls `visitor(const FwFinding *)` for each finding, and gives the number of frames covered.
    template <class Visitor>
    uint64_t audit_report(Visitor &&visitor) {
        uint64_t frames = 0;
        detail::visit<const FwFinding *>(visitor, [&](auto function, void *user) {
            return fw_audit_report(handle_, function, user, &frames);
        });
        return frames;
    }
    // Calls `visitor(const FwTiming *)` for each pass.
    template <class Visitor>
    void timings(Visitor &&visitor) const {
        detail::visit<const FwTiming *>(visitor, [&](auto function, void *user) {
            return fw_timings(handle_, function, user);
        });
    }

private:
    template <class Way>
    static void record(Frame &frame, const SubmitOptions &options, Way way) {
        // The library refuses a frame that was moved from.
        if (frame.shared_ == nullptr) return check(way());
        if (const PassBuilder *open = frame.shared_->open) {
            open->refuse("is still open; call its `run` or `handle` before submitting");
        }
        // A call through framewright.h may have left these.
        frame.shared_->caught.take();
        options.caught_.take();
        const FwResult result = way();
        options.caught_.rethrow();
        frame.shared_->caught.rethrow();
        check(result);
    }
    Persistent create(const FwPersistentDesc &desc) {
        return {handle_, detail::get<FwPersistent>(fw_create_persistent, handle_, &desc)};
    }

    FwRuntime handle_;
};

}  // namespace fw

#endif  // FRAMEWRIGHT_HPP
