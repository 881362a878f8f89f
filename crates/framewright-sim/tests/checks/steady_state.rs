//! Long runs: no allocation in the null mode, and flat memory when checking.

use std::alloc::{GlobalAlloc, Layout as Block, System};
use std::cell::Cell;

use crate::rig::*;
use crate::swapchain::Window;

thread_local! {
    /// Allocations made, and bytes held, by this thread.
    static HEAP: Cell<(u64, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(allocations: u64, bytes: isize) {
    HEAP.set((HEAP.get().0 + allocations, HEAP.get().1 + bytes));
}

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, block: Block) -> *mut u8 {
        count(1, block.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(block) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, block: Block) {
        count(0, -(block.size() as isize));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, block) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs frames of 40 passes over aliased images, two in flight, and returns the allocations made
/// and the bytes gained after a warm-up.
fn run(sim: Sim, frames: u64) -> (u64, isize) {
    const WARM_UP: u64 = 100;
    let rig = Rig::on(sim);
    let (window, timeline, memory, constants) =
        (Window::new(&rig), rig.timeline(), rig.memory(0), rig.buffer());
    let images: Vec<_> =
        (0..40).map(|pass| rig.image_in(color_info(), memory, pass % 4 * 1024)).collect();
    let slots = [(); 2].map(|()| (rig.begin(0), rig.binary()));
    let drawn = [(); 3].map(|()| rig.binary());
    let mut warm = HEAP.get();
    for frame in 1..=WARM_UP + frames {
        let (cmd, acquired) = slots[frame as usize % 2];
        rig.wait(timeline, frame.saturating_sub(2)).unwrap();
        cmd.restart();
        for &image in &images {
            cmd.produce(image, (SAMPLE.0, A::NONE), frame).transition(
                image,
                WRITE,
                SAMPLE,
                L::GENERAL,
                L::READ_ONLY_OPTIMAL,
            );
            cmd.access(texels(image, L::READ_ONLY_OPTIMAL, SAMPLE).expects(frame))
                .access(bytes(constants, READ));
        }
        let (index, _) = window.acquire(acquired).unwrap();
        let drawn = drawn[index as usize];
        window
            .draw(cmd, index, AFTER_COMPUTE, L::PRESENT_SRC_KHR)
            .submit_with(&[at(acquired, 0)], &[at(drawn, 0), at(timeline, frame)]);
        window.present(index, &[drawn]).unwrap();
        if frame == WARM_UP {
            warm = HEAP.get();
        }
    }
    let end = HEAP.get();
    rig.sim.assert_clean();
    (end.0 - warm.0, end.1 - warm.1)
}

#[test]
fn the_null_mode_does_not_allocate() {
    assert_eq!(run(Sim::null(Profile::single_queue()), 1000), (0, 0));
}

#[test]
fn memory_stays_flat_without_a_log() {
    let sim = Sim::new(Profile::single_queue());
    sim.stop_logging();
    let (_, gained) = run(sim, 3000);
    assert!(gained < 12_000, "{gained} bytes gained");
}
