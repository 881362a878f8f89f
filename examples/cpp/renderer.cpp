#include "renderer.hpp"

namespace {

const fw::ImageDesc HDR(HDR_FORMAT, fw::Relative{});
const fw::ImageDesc SHADOW_MAP(DEPTH_FORMAT, VkExtent2D{1024, 1024});
constexpr uint32_t MOST_BLOOM_MIPS = 5;

void draw_fullscreen(const fw::Pass &pass) { vkCmdDraw(pass.cmd, 3, 1, 0, 0); }

}  // namespace

Renderer::Renderer(const Device &device, fw::Runtime &runtime, VkFormat screen_format)
    : pipelines_(device.handle, screen_format),
      scene_(device),
      history_(runtime.persistent(
          HDR.with_usage(VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT), 1)) {}

void Renderer::declare(fw::Frame &frame, const fw::Image &screen) {
    const VkExtent3D extent = frame.describe(screen).extent;
    size_ = {extent.width, extent.height};
    frame.set_reference_extent(size_);
    const View view = scene_.view(size_, frame_number_++);
    view_ = frame.upload("view", &view, sizeof view);

    const fw::Image depth = frame.image("depth", fw::ImageDesc(DEPTH_FORMAT, fw::Relative{}));
    const fw::Image smooth = antialias(frame, draw_lit_scene(frame, depth), depth);
    fw::Image bloom;
    frame.group("bloom", [&] { bloom = add_bloom(frame, smooth); });

    frame.raster("tone map").uniform(view_).sample(smooth).sample(bloom).color(screen.discard())
        .run([this, smooth, bloom](const fw::Pass &pass) {
            pipelines_.bind(pass, pipelines_.tone_map, view_, {smooth, bloom});
            draw_fullscreen(pass);
        });
}

fw::Image Renderer::draw_lit_scene(fw::Frame &frame, const fw::Image &depth) const {
    const fw::Buffer meshes = frame.import_in("meshes", scene_.meshes, fw::State());
    const fw::Buffer instances = frame.upload("instances", scene_.instances.data(),
                                              scene_.instances.size() * sizeof(Instance));
    const auto draw_with = [&](VkPipeline pipeline) {
        return [this, pipeline, meshes, instances](const fw::Pass &pass) {
            pipelines_.bind(pass, pipeline, view_);
            pipelines_.bind_instances(pass, instances);
            scene_.draw(pass, meshes);
        };
    };

    const auto shadows = frame.image("shadows", SHADOW_MAP);
    frame.raster("shadows").uniform(view_).vertices(meshes).read(instances).depth(shadows.clear(1))
        .run(draw_with(pipelines_.shadow));

    const auto albedo = frame.image("albedo", fw::ImageDesc(ALBEDO_FORMAT, fw::Relative{}));
    const auto normals = frame.image("normals", HDR);
    frame.raster("gbuffer").uniform(view_).vertices(meshes).read(instances)
        .color(albedo.clear(0)).color(normals.clear(0)).depth(depth.clear(1))
        .run(draw_with(pipelines_.gbuffer));

    const auto lit = frame.image("lit", HDR);
    frame.raster("lighting").uniform(view_).sample(albedo).sample(normals).sample(depth)
        .sample(shadows).color(lit.discard())
        .run([this, albedo, normals, depth, shadows](const fw::Pass &pass) {
            pipelines_.bind(pass, pipelines_.lighting, view_, {albedo, normals, depth, shadows});
            draw_fullscreen(pass);
        });
    return lit;
}

fw::Image Renderer::antialias(fw::Frame &frame, const fw::Image &lit,
                              const fw::Image &depth) const {
    const fw::History<fw::Image> taa = frame.history("taa previous", "taa", history_);
    frame.compute("taa").uniform(view_).sample(lit).sample(depth).sample(taa.previous)
        .write(taa.current)
        .run([this, lit, depth, taa](const fw::Pass &pass) {
            // There is no history at first, or after a resize.
            const float weight = pass.is_defined(taa.previous) ? 0.85f : 0;
            pipelines_.bind(pass, pipelines_.taa, view_, {lit, depth, taa.previous}, weight);
            pipelines_.bind_storage(pass, taa.current);
            vkCmdDispatch(pass.cmd, (size_.width + 7) / 8, (size_.height + 7) / 8, 1);
        });
    return taa.current;
}

// Blurs the bright parts down a chain of mips, and adds each to the one above.
fw::Image Renderer::add_bloom(fw::Frame &frame, const fw::Image &scene) const {
    const auto blur = [&](const char *name, VkPipeline pipeline, const fw::Image &source,
                          const fw::Attachment &target, float threshold) {
        frame.raster(name).uniform(view_).sample(source).color(target)
            .run([this, pipeline, source, threshold](const fw::Pass &pass) {
                pipelines_.bind(pass, pipeline, view_, {source}, threshold);
                draw_fullscreen(pass);
            });
    };
    const fw::ImageDesc half(HDR_FORMAT, fw::Relative{0.5f});
    const fw::Image chain = frame.image("chain", half.with_mips(MOST_BLOOM_MIPS));
    // A tiny window has room for fewer.
    const uint32_t mips = frame.describe(chain).mips;

    blur("bright", pipelines_.bloom_down, scene, chain.mip(0).discard(), 1.5f);
    for (uint32_t mip = 1; mip < mips; mip++) {
        blur("down", pipelines_.bloom_down, chain.mip(mip - 1), chain.mip(mip).discard(), 0);
    }
    for (uint32_t mip = mips - 1; mip > 0; mip--) {
        blur("up", pipelines_.bloom_up, chain.mip(mip), chain.mip(mip - 1), 0);
    }
    return chain.mip(0);
}
