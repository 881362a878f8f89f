//! What every sample can do, shown on `one_pass`.

use crate::*;

#[test]
fn with_no_display_the_triangle_goes_into_a_picture() {
    let picture = silent("one_pass", "--size 100x100").picture("one_pass.png");
    assert_eq!(picture.size(), [100, 100]);
    let strongest =
        |[x, y]: [usize; 2]| (0..3).max_by_key(|&channel| picture.rows[y][x][channel]).unwrap();
    assert_eq!(
        [[50, 25], [25, 77], [75, 77]].map(strongest),
        [0, 1, 2],
        "red, green and blue corners"
    );
    assert!(picture.rows[5][5].iter().all(|&channel| channel < 48), "a dark background");
}

#[test]
fn a_second_run_builds_its_pipelines_ahead() {
    let cold = silent("one_pass", "--size 32x32 --pipeline-cache pipelines");
    assert!(cold.line("first frame").ends_with("built in it: 1"));

    let mut warm = Launch::new("one_pass", "--size 32x32 --pipeline-cache");
    warm.command.arg(cold.path("pipelines"));
    let warm = warm.run();
    assert!(warm.line("pipelines").starts_with("1 built ahead"));
    assert!(warm.line("first frame").ends_with("built in it: 0"));
    assert!(warm.picture("one_pass.png") == cold.picture("one_pass.png"));
}

#[test]
fn bad_input_fails_and_names_its_cause() {
    for (arguments, cause) in [
        ("--size 0x10", "a width and a height"),
        ("--frames 0", "--frames"),
        ("--seed 1", "--seed needs --schedule random"),
        ("--size 8x8 --snapshot triangle", "a pass and an image"),
        ("--size 8x8 --snapshot square:screen", "no pass \"square\""),
        ("--size 8x8 --output nowhere/picture.png", "can't write nowhere/picture.png"),
    ] {
        let error = Launch::new("one_pass", arguments).error();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn any_validation_message_fails_the_run() {
    // The layer's advice on best practices stands in for a fault.
    let mut launch = Launch::new("one_pass", "--size 8x8");
    let advice = "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT:\
                  VALIDATION_CHECK_ENABLE_VENDOR_SPECIFIC_NVIDIA";
    launch.command.env("VK_LAYER_ENABLES", advice);
    let error = launch.error();
    assert!(
        error.contains("BestPractices") && error.contains("the validation layer had"),
        "{error}"
    );
}
