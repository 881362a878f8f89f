//! One pass that draws one triangle.

use framewright_samples::{Harness, NoFlags, Program, run, shader};

fn main() -> anyhow::Result<()> {
    run("triangle", |harness, NoFlags {}| {
        harness
            .pipelines
            .define("triangle", Program::new(&[shader!("triangle.vert"), shader!("triangle.frag")], &[]))?;
        Ok(draw)
    })
}

fn draw(harness: &mut Harness) -> anyhow::Result<()> {
    let (mut frame, screen) = harness.frame();
    frame
        .raster("triangle")
        .color(screen.image.clear([0.01, 0.01, 0.02, 1.0]))
        .pipeline("triangle")
        .run(|pass, pipelines| pipelines.bind(pass, "triangle", &[])?.draw(3, 1));
    harness.submit(&mut frame)?;
    Ok(())
}
