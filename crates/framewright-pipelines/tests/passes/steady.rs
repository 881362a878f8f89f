//! An unchanged frame allocates nothing and creates nothing, whether it runs or fails.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::rig::*;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) };
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn an_unchanged_frame_allocates_nothing() {
    pushed_and_pooled(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        let fragment = frag(
            "layout(binding = 0) uniform sampler2D textures[20];
            layout(binding = 1) readonly buffer Words { uint words[]; };
            layout(push_constant) uniform Push { float scale; };
            layout(location = 0) out float color;
            void main() { color = texture(textures[19], vec2(0)).x * scale * words[0]; }",
        );
        let shade = rig.load(&[&cover(), &fragment]);
        let run = |rig: &mut Rig| {
            let mut frame = rig.frame();
            let [texture, target] = [(); 2].map(|()| frame.image("", image_of(Format::R32_SFLOAT)));
            let words = frame.buffer("words", BufferDesc::new(4));
            frame.transfer("clear").clear_image(texture, 1.0);
            frame.dispatch(&fill).bind("words", words.discard()).constants(&1).over(1);
            // Passes of one program, and of different lengths, take turns with their memory.
            for draws in [1, 9, 3] {
                let mut pass = frame.draw(&shade);
                pass.side_effects().color(target.clear(0.0)).bind("words", words);
                for draw in 0..draws {
                    pass.bind_array("textures", [(texture, Sampler::LINEAR); 20]);
                    pass.constants(&(draw as f32)).draw(0..3, 0..1);
                }
            }
            let ticket = rig.submit(&mut frame).unwrap();
            // How many frames are in flight would otherwise depend on the device's speed.
            rig.context.runtime.wait(ticket, std::time::Duration::MAX).unwrap();
        };
        (0..4).for_each(|_| run(rig));
        let before = (ALLOCATIONS.get(), rig.pipelines.counters());
        (0..8).for_each(|_| run(rig));
        assert_eq!((ALLOCATIONS.get(), rig.pipelines.counters()), before);
    });
}

#[test]
fn frames_that_keep_failing_reuse_their_sets() {
    on_driver(|rig| {
        rig.pipelines = pooled(&mut rig.context);
        let fill = rig.load(&[&comp(FILL)]);
        let mut objects = Vec::new();
        for _ in 0..40 {
            let mut frame = rig.frame();
            let words = frame.buffer("words", BufferDesc::new(4));
            let mut pass = frame.dispatch(&fill);
            pass.side_effects().bind("words", words.discard());
            pass.run(|_, _, _| Err(Error::Misuse("the engine failed")));
            drop(pass);
            assert_says(rig.submit(&mut frame).unwrap_err(), &["the engine failed"]);
            objects.push(rig.pipelines.counters().live_objects);
        }
        assert_eq!(objects, [objects[0]; 40]);
    });
}
