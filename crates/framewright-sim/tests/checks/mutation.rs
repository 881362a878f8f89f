//! Mutants and needless barriers.

use crate::rig::*;

/// Compute writes an image that graphics samples; the barrier with index 3 serves nothing.
fn frame(rig: &Rig) {
    let info = color_info()
        .mip_levels(2)
        .sharing_mode(vk::SharingMode::CONCURRENT)
        .queue_family_indices(&[0, 1]);
    let (image, done, layout) = (rig.image_of(info), [at(rig.timeline(), 1)], L::READ_ONLY_OPTIMAL);
    rig.name(image, c"occlusion");
    let compute = rig.begin(1).produce(image, NOTHING, 1).transition(
        image,
        WRITE,
        (READ.0, SAMPLE.1),
        L::GENERAL,
        layout,
    );
    compute.access(texels(image, layout, (READ.0, SAMPLE.1)).expects(1)).submit_with(&[], &done);
    rig.begin(0)
        .barrier(WRITE, SAMPLE)
        .access(texels(image, layout, SAMPLE).expects(1))
        .submit_with(&done, &[]);
}

#[test]
fn every_mutant_of_a_needed_barrier_or_wait_is_caught() {
    let rig = Rig::new(Profile::three_families());
    frame(&rig);
    rig.sim.assert_clean();
    let points = rig.sim.sync_points();
    assert_eq!(
        (points.len(), points[1].name.as_str(), points[2].barrier()),
        (4, "occlusion", None)
    );
    let mut caught = 0;
    for point in &points[..3] {
        for mutation in Mutation::ALL.into_iter().filter(|mutation| mutation.applies_to(point)) {
            let replayed = rig.sim.try_mutation(point.index, mutation);
            assert!(!replayed.is_empty(), "{mutation:?} of {point:?} survives");
            caught += 1;
        }
    }
    assert_eq!(caught, 15);
    rig.sim.assert_clean();
}

#[test]
fn a_needless_barrier_is_found() {
    let rig = Rig::new(Profile::three_families());
    frame(&rig);
    assert_eq!(rig.sim.needless_barriers(), rig.sim.sync_points()[3..]);
}
