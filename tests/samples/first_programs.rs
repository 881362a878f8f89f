//! `compute` and `triangle`, which run without the harness. The loader adds the validation layer,
//! which prints its messages.

use std::time::{Duration, Instant};

use crate::window::{PATIENCE, Windowed};
use crate::*;

fn validated(example: &str) -> Launch {
    let mut launch = Launch::new(example, "");
    launch.command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    launch.command.env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
    launch
}

#[test]
fn they_stay_short_and_have_one_unsafe_block() {
    let compute = include_str!("../../examples/compute.rs");
    let triangle = include_str!("../../examples/triangle.rs");
    for (source, most) in [(compute, 30), (triangle, 70)] {
        let lines = source.lines().map(str::trim);
        let code: Vec<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
        assert!(code.len() <= most, "{} lines of code", code.len());
        assert_eq!(code.iter().filter(|line| line.contains("unsafe")).count(), 1);
    }
}

#[test]
fn compute_saves_what_its_shader_paints() {
    let run = validated("compute").run();
    assert_eq!(run.printed, "");
    let picture = run.picture("compute.png");
    assert_eq!(picture.size(), [512, 512]);
    for (x, y) in [(0, 0), (511, 0), (100, 400), (511, 511)] {
        let [red, green, _] = picture.rows[y][x].map(usize::from);
        assert!(red.abs_diff(x / 2) <= 1 && green.abs_diff(y / 2) <= 1, "at {x}, {y}");
    }
}

#[test]
fn triangle_is_textured_and_follows_its_window() {
    let window = Windowed::launch(validated("triangle"));
    for (width, height) in [(800, 600), (300, 200), (150, 500)] {
        let began = Instant::now();
        loop {
            // A quarter of the texels is orange, and the triangle covers 32% of the window.
            let is_orange = |&[red, green, blue]: &[u8; 3]| red > 250 && green < 100 && blue < 50;
            let orange = window.screen().iter().filter(|pixel| is_orange(pixel)).count();
            let share = orange as f64 / f64::from(width * height);
            if (0.06..0.10).contains(&share) {
                break;
            }
            assert!(began.elapsed() < PATIENCE, "{share} of {width}x{height} is orange");
            if orange > 0 {
                window.xdotool(&format!("windowsize %1 {width} {height}"));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    assert_eq!(window.stop(), Vec::<String>::new());
}
