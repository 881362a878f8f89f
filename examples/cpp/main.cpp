// A small engine on GLFW and the Vulkan Memory Allocator. scripts/cpp-sample builds and runs it,
// and renderer.cpp declares its frame.

#include "renderer.hpp"

#include <GLFW/glfw3.h>
#include <png.h>

#include <charconv>
#include <fstream>
#include <memory>
#include <string_view>

namespace {

constexpr const char *USAGE = R"(Usage: cpp-sample [FLAGS]
  --headless            Open no window. This is the default where there is no display
  --frames N            Stop after N frames; 16 by default when headless
  --output FILE.png     Run headless, and save the last frame there; cpp.png by default
  --size WIDTHxHEIGHT   1280x720 by default
  --dump                Print the last frame's plan
  --save-frame FILE     Save the last frame as a frame file
  --audit               Check what each pass does to the data, and fail on any finding
  --no-validation       Run without the validation layer
)";

struct Flags {
    bool headless = false, dump = false, audit = false, validation = true;
    // With 0, a window stays until it is closed.
    uint32_t frames = 0;
    VkExtent2D size{1280, 720};
    std::string output = "cpp.png", frame_file;
};

uint32_t positive_number(std::string_view text, const std::string &flag) {
    uint32_t number = 0;
    const char *end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number).ptr != end || number == 0) {
        throw std::runtime_error(flag + " needs a positive number: " + std::string(text));
    }
    return number;
}

Flags parse_flags(int count, char **arguments) {
    Flags flags;
    for (int i = 1; i < count; i++) {
        const std::string flag = arguments[i];
        const auto value = [&]() -> std::string_view {
            if (++i == count) throw std::runtime_error(flag + " needs a value");
            return arguments[i];
        };
        if (flag == "--headless") {
            flags.headless = true;
        } else if (flag == "--frames") {
            flags.frames = positive_number(value(), flag);
        } else if (flag == "--output") {
            flags.output = value();
            flags.headless = true;
        } else if (flag == "--size") {
            const std::string_view size = value();
            const size_t x = size.find('x');
            if (x == size.npos) throw std::runtime_error("--size needs WIDTHxHEIGHT");
            flags.size = {positive_number(size.substr(0, x), flag),
                          positive_number(size.substr(x + 1), flag)};
        } else if (flag == "--dump") {
            flags.dump = true;
        } else if (flag == "--save-frame") {
            flags.frame_file = value();
        } else if (flag == "--audit") {
            flags.audit = true;
        } else if (flag == "--no-validation") {
            flags.validation = false;
        } else if (flag == "--help") {
            std::fputs(USAGE, stdout);
            std::exit(0);
        } else {
            throw std::runtime_error("unknown flag " + flag + "\n" + USAGE);
        }
    }
    return flags;
}

void save_png(const std::string &path, VkExtent2D size, const void *texels) {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = size.width;
    image.height = size.height;
    image.format = PNG_FORMAT_RGBA;
    if (!png_image_write_to_file(&image, path.c_str(), 0, texels, 0, nullptr)) {
        throw std::runtime_error(path + ": " + image.message);
    }
}

void inspect(const Flags &flags, fw::Runtime &runtime, const fw::Frame &last) {
    if (flags.dump) std::fputs(runtime.dump(last).c_str(), stdout);
    if (!flags.frame_file.empty()) {
        std::ofstream file(flags.frame_file);
        file << runtime.dump(last, FW_DUMP_CAPTURE, "cpp") << std::flush;
        if (!file) throw std::runtime_error("could not write " + flags.frame_file);
    }
    bool is_clean = true;
    runtime.audit_report([&](const FwFinding *finding) {
        std::fprintf(stderr, "%s\n", finding->message);
        is_clean &= finding->fault == FW_FAULT_UNWATCHED;
    });
    if (!is_clean) throw std::runtime_error("the audit found faults");
}

void run_headless(const Flags &flags, const Device &device, fw::Runtime &runtime) {
    const fw::ImageDesc screen_desc(VK_FORMAT_R8G8B8A8_SRGB, flags.size);
    Renderer renderer(device, runtime, screen_desc.format);
    for (uint32_t left = flags.frames == 0 ? 16 : flags.frames; left > 0; left--) {
        fw::Frame frame = runtime.frame();
        const fw::Image screen = frame.image("screen", screen_desc);
        renderer.declare(frame, screen);
        const auto picture = frame.readback("picture", 4ull * flags.size.width * flags.size.height);
        frame.transfer("read back").copy(screen, picture);
        const FwTicket ticket = runtime.submit(frame);
        if (left > 1) continue;

        runtime.wait(ticket);
        const fw::Persistent texels = runtime.take(frame, picture);
        save_png(flags.output, flags.size, texels.read().data);
        inspect(flags, runtime, frame);
    }
}

VkExtent2D size_of(GLFWwindow *window) {
    int width, height;
    glfwGetFramebufferSize(window, &width, &height);
    return {static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
}

// On Wayland, a FIFO present blocks while the window is hidden, and GLFW can't tell when to pause.
// A mailbox never blocks, and every Wayland surface has one.
VkPresentModeKHR present_mode() {
    uint32_t count = 0;
    const char **extensions = glfwGetRequiredInstanceExtensions(&count);
    for (uint32_t i = 0; i < count; i++) {
        const std::string_view name = extensions[i];
        if (name == "VK_KHR_wayland_surface") return VK_PRESENT_MODE_MAILBOX_KHR;
    }
    return VK_PRESENT_MODE_FIFO_KHR;
}

void run_in_window(const Flags &flags, const Device &device, fw::Runtime &runtime,
                   GLFWwindow *window) {
    const VkPresentModeKHR mode = present_mode();
    auto desc = fw::sized<FwSwapchainDesc>();
    desc.present_mode = &mode;
    desc.extent = size_of(window);
    fw::Swapchain swapchain = runtime.swapchain(device.surface, desc);
    Renderer renderer(device, runtime, swapchain.info().format.format);
    for (uint32_t drawn = 0;;) {
        glfwPollEvents();
        const bool is_closed = glfwWindowShouldClose(window) || glfwGetKey(window, GLFW_KEY_ESCAPE);
        swapchain.resize(size_of(window));
        if (swapchain.extent().width == 0) {
            if (is_closed) return;
            glfwWaitEvents();
            continue;
        }
        fw::Frame frame = runtime.frame();
        renderer.declare(frame, frame.present_to("screen", swapchain));
        const FwTicket ticket = runtime.submit(frame);
        if (++drawn == flags.frames || is_closed) {
            runtime.wait(ticket);
            return inspect(flags, runtime, frame);
        }
    }
}

void run(const Flags &flags) {
    std::unique_ptr<GLFWwindow, void (*)(GLFWwindow *)> window(nullptr, [](GLFWwindow *) {
        glfwTerminate();
    });
    if (!flags.headless && glfwInit()) {
        glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
        const auto [width, height] = flags.size;
        window.reset(glfwCreateWindow(width, height, "cpp", nullptr, nullptr));
        if (!window) throw std::runtime_error("could not open a window");
    }
    const Device device(window.get(), flags.validation);
    auto settings = fw::sized<FwSettings>();
    settings.flags = flags.audit ? FW_SETTING_AUDIT : 0;
    fw::Runtime runtime = device.create_runtime(settings);
    if (window) {
        run_in_window(flags, device, runtime, window.get());
    } else {
        run_headless(flags, device, runtime);
    }
}

}  // namespace

int main(int count, char **arguments) {
    try {
        run(parse_flags(count, arguments));
    } catch (const std::exception &error) {
        std::fprintf(stderr, "cpp-sample: %s\n", error.what());
        return 1;
    }
    return validation_messages() == 0 ? 0 : 1;
}
