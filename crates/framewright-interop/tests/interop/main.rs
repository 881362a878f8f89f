//! Framewright in engines that have another allocator, or that are built on wgpu.

mod allocators;
mod with_wgpu;
