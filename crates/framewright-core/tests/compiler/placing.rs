//! Where transients lie.

use crate::rig::*;

const PAGE: u64 = 1024;
const BLOCK: u64 = 24 * PAGE;

/// Images and buffers of mixed needs, each written by one pass on any queue and read by some later
/// ones.
fn random_frame(random: &mut fastrand::Rng, device: &mut NominalDevice) -> Graph {
    let (mut graph, mut made) = (Graph::new(), Vec::new());
    for _ in 0..random.usize(2..80) {
        let mut resource = if random.bool() { rgba() } else { Resource::buffer(64) };
        resource.traits.never_alias = random.u8(..20) == 0;
        let written = graph.add("transient", resource);
        device.measured.push(Some(MemoryNeeds {
            size: random.u64(1..BLOCK / 2),
            alignment: 1 << random.u8(..13),
            memory_types: [1, 1, 3, 2][random.usize(..4)],
            dedicated: random.u8(..30) == 0,
        }));
        let mut pass = kept(&mut graph, "pass", Compute);
        pass.settings().queue = if random.u8(..3) == 0 { Queue::Compute } else { Queue::Graphics };
        pass.uses(written, Access::STORAGE_WRITE);
        if let Some(&read) = random.choice(&made) {
            pass.uses(read, Access::STORAGE_READ);
        }
        made.push(written);
    }
    graph
}

#[test]
fn transients_keep_to_their_blocks_and_share_pages_only_when_their_steps_are_apart() {
    let mut shared = 0;
    for seed in 0..300 {
        let mut device = NominalDevice::default();
        (device.abilities.max_block_bytes, device.abilities.buffer_image_granularity) =
            (BLOCK, PAGE);
        let graph = random_frame(&mut fastrand::Rng::with_seed(seed), &mut device);
        let queues = [Queues::Single, Queues::Marked, Queues::Automatic][seed as usize % 3];
        let schedule =
            if seed % 2 == 0 { Schedule::Declared } else { Schedule::Overlap(Budget::Default) };
        let plan =
            compile(&graph, &Options { queues, schedule, ..Options::default() }, &mut device)
                .unwrap();
        assert!(plan.blocks.iter().all(|block| (1..=BLOCK).contains(&block.size)), "seed {seed}");

        for (index, a) in plan.resources.iter().enumerate() {
            let (needs, place) = (a.needs.unwrap(), a.placement.unwrap());
            let block = plan.blocks[place.block as usize];
            assert!(
                place.offset % needs.alignment == 0 && place.offset + needs.size <= block.size,
                "seed {seed}"
            );
            assert_eq!(block.memory_types & !needs.memory_types, 0, "seed {seed}");
            for b in &plan.resources[..index] {
                let unit = if a.object.is_image() == b.object.is_image() { 1 } else { PAGE };
                let widened = |Placement { block, offset, size }| {
                    let start = offset - offset % unit;
                    Placement {
                        block,
                        offset: start,
                        size: (offset + size).next_multiple_of(unit) - start,
                    }
                };
                let other = b.placement.unwrap();
                assert!(
                    place.block != other.block || !(needs.dedicated || b.needs.unwrap().dedicated),
                    "seed {seed}"
                );
                if overlap(widened(place), widened(other)) {
                    let (first, second) = (a.steps.clone().unwrap(), b.steps.clone().unwrap());
                    assert!(first.end <= second.start || second.end <= first.start, "seed {seed}");
                    assert!(
                        !a.object.traits.never_alias && !b.object.traits.never_alias,
                        "seed {seed}"
                    );
                    shared += 1;
                }
            }
        }
    }
    assert!(shared > 1000, "only {shared} pairs share bytes");
}

#[test]
fn padding_to_a_page_does_not_outgrow_the_largest_block() {
    let mut graph = Graph::new();
    let t = graph.image("t", Resource { extent: Extent::new(4, 4), ..rgba() });
    let b = graph.buffer("b", Resource::buffer(1280));
    kept(&mut graph, "p", Compute).uses(t, Access::STORAGE_WRITE).uses(b, Access::STORAGE_WRITE);
    let frame = compiled_with(&graph, |_, device| {
        (device.buffer_image_granularity, device.max_block_bytes) = (1024, 1536)
    });
    assert_eq!(frame.plan.blocks.iter().map(|block| block.size).max(), Some(1536));
}
