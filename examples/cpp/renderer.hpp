// The frame: shadows, a G-buffer, lighting, temporal antialiasing, bloom and tone mapping.

#pragma once

#include "pipelines.hpp"
#include "scene.hpp"

class Renderer {
public:
    Renderer(const Device &device, fw::Runtime &runtime, VkFormat screen_format);

    // Declares the passes that draw the next picture on `screen`.
    void declare(fw::Frame &frame, const fw::Image &screen);

private:
    fw::Image draw_lit_scene(fw::Frame &frame, const fw::Image &depth) const;
    fw::Image antialias(fw::Frame &frame, const fw::Image &lit, const fw::Image &depth) const;
    fw::Image add_bloom(fw::Frame &frame, const fw::Image &scene) const;

    Pipelines pipelines_;
    Scene scene_;
    fw::Persistent history_;
    uint64_t frame_number_ = 0;
    // These two are of the frame that is being declared.
    VkExtent2D size_{};
    fw::Buffer view_;
};
