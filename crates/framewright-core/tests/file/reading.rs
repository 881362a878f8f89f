use super::*;

#[test]
fn the_example_frames_have_their_reference_figures() {
    let figures = FRAMES.map(|frame| {
        let (graph, plan) = planned(&text_of(frame)).unwrap();
        let mib = |bytes| bytes as f64 / f64::from(1 << 20);
        let (unaliased, peak) = (mib(plan.stats.unaliased_bytes), mib(plan.stats.peak_live_bytes));
        let mut unmerged = FrameFile::parse(&text_of(frame)).unwrap();
        unmerged.options.merge_passes = false;
        let chain = planned(&unmerged.to_json()).unwrap().1.stats.longest_chain;
        format!("{} of {}, {unaliased:.1}, {peak:.1}, {chain}", plan.order().count(), graph.passes().len())
    });
    let reference = [
        "5 of 6, 55.4, 39.6, 5",
        "38 of 39, 169.9, 88.8, 21",
        "74 of 74, 142.3, 73.6, 58",
        "12 of 12, 172.4, 152.5, 8",
    ];
    assert_eq!(figures, reference);
}

#[test]
fn random_frames_compile_and_survive_being_written() {
    for seed in 0..50 {
        let file = FrameFile::random(seed, 3 * seed as usize, 1 << (seed % 11));
        assert_eq!(FrameFile::parse(&file.to_json()).unwrap(), file);
        assert_eq!(planned(&file.to_json()).unwrap().0.passes().len(), 3 * seed as usize + 1);
    }
}
