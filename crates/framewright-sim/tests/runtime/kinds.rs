//! Holds the lists of accesses that are written by hand to the compiler's table.

use std::collections::HashSet;

use framewright_vulkan::framewright_core::Role;

use crate::properties::Scene;
use crate::ways::Form;

#[test]
fn the_random_frames_have_every_role() {
    let mut scene = Scene::new(0);
    let mut seen = HashSet::new();
    for _ in 0..1000 {
        for used in scene.script().steps.iter().flat_map(|step| &step.uses) {
            seen.insert(match used.way.form {
                Form::Named(access) => access.role(),
                Form::Color { .. } => Role::Color,
                Form::Depth { .. } => Role::Depth,
                Form::Resolve(_) => Role::Resolve,
                Form::ShadingRate => Role::ShadingRate,
                Form::Raw(_) => Role::Raw,
            });
        }
    }
    scene.world.finish();
    for (word, role, _) in Role::words() {
        assert!(seen.contains(&role), "add {word} to `Author::named_use`");
    }
}

#[test]
fn the_manual_has_every_word() {
    let page = include_str!("../../../../docs/frame-file.md");
    for (word, ..) in Role::words() {
        assert!(page.contains(&format!("`{word}`")), "add {word} to docs/frame-file.md");
    }
}
