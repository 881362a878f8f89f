//! The least that runs in the samples' harness: one pass that draws one triangle.

use framewright_pipelines::ShaderPasses;
use framewright_samples::{Harness, NoFlags, run, shader};

fn main() -> anyhow::Result<()> {
    run("one_pass", |harness, NoFlags {}| {
        let shaders = [shader!("one_pass.vert"), shader!("one_pass.frag")];
        // SAFETY: the shaders touch no memory.
        let triangle = unsafe { harness.pipelines.load("triangle", &shaders) }?;
        Ok(move |harness: &mut Harness| {
            let (mut frame, screen) = harness.frame();
            frame
                .draw(&triangle)
                .color(screen.image.clear([0.01, 0.01, 0.02, 1.0]))
                .draw(0..3, 0..1);
            harness.submit(&mut frame).map(drop)
        })
    })
}
