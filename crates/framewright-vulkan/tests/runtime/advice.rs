//! Each case makes a mistake, and then follows the error's advice. The frame must then run.

use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};

use crate::embedding::{in_engine_commands, record_into};
use crate::presenting::open_window;
use crate::rig::*;

#[derive(Clone, Copy, PartialEq)]
enum Attempt {
    Mistaken,
    Mended,
}

impl Attempt {
    fn pick<T>(self, mistaken: T, mended: T) -> T {
        if self == Self::Mistaken { mistaken } else { mended }
    }
}

/// The advice, and a frame before and after it is followed.
type Case = (&'static str, fn(&mut Rig<'_>, &mut Frame<'_>, Attempt));

fn follow(rig: &mut Rig<'_>, cases: &[Case], run: fn(&mut Rig<'_>, &mut Frame<'_>) -> Result<()>) {
    for (advice, declare) in cases {
        for attempt in [Attempt::Mistaken, Attempt::Mended] {
            let mut frame = rig.frame();
            declare(rig, &mut frame, attempt);
            match run(rig, &mut frame) {
                Ok(()) => assert!(attempt == Attempt::Mended, "no error says {advice:?}"),
                Err(error) => assert!(
                    attempt == Attempt::Mistaken && error.to_string().contains(advice),
                    "{advice:?}: {error}"
                ),
            }
        }
    }
}

fn submit(rig: &mut Rig<'_>, frame: &mut Frame<'_>) -> Result<()> {
    rig.submit(frame).map(drop)
}

fn cleared(frame: &mut Frame<'_>, desc: ImageDesc) -> Image {
    let image = frame.image("cleared", desc);
    frame.transfer("clear").clear_image(image, RED);
    image
}

const ANYWHERE: &[Case] = &[
    ("copy it to a transient buffer", |_, frame, attempt| {
        let (upload, copy) =
            (frame.upload("upload", &[1; 8]), frame.buffer("copy", BufferDesc::new(8)));
        frame.transfer("copy").copy_buffer(upload, copy);
        frame
            .transfer("patch")
            .side_effects()
            .fill_buffer(attempt.pick(upload, copy).range(..4), 0);
    }),
    ("SAMPLED usage, which its exit state needs; create it with that", |rig, frame, attempt| {
        let usage = Usage::STORAGE | attempt.pick(Usage::empty(), Usage::SAMPLED);
        let image = frame.persistent_image("kept", rig.runtime.create_image(rgba(4).usage(usage)));
        frame.compute("write").write(image);
        frame.leave_in(image, State::sampled(Stages::FRAGMENT_SHADER));
    }),
    ("add the EXTENDED_USAGE flag", |rig, frame, attempt| {
        let flags = Flags::MUTABLE_FORMAT | attempt.pick(Flags::empty(), Flags::EXTENDED_USAGE);
        let desc = ImageDesc::new_2d(vk::Format::R8G8B8A8_SRGB, Extent::new(4, 4));
        let image = rig.runtime.create_image(desc.usage(Usage::STORAGE).flags(flags));
        let image = frame.persistent_image("stored", image);
        frame.compute("write").write(image.srgb(false));
    }),
    ("read a copy that an earlier pass makes", |_, frame, attempt| {
        let (scene, copy) = (cleared(frame, rgba(4)), frame.image("copy", rgba(4)));
        frame.transfer("copy").copy_image(scene, copy);
        frame.raster("glass").color(scene).sample(attempt.pick(scene, copy)).side_effects();
    }),
    ("one `read_write` in place of both", |_, frame, attempt| {
        let (image, pass) = (cleared(frame, rgba(4)), frame.compute("blur").side_effects());
        match attempt {
            Attempt::Mistaken => pass.read(image).write(image),
            Attempt::Mended => pass.read_write(image),
        };
    }),
    ("declare the target as `TRANSFER_UPDATE`", |_, frame, attempt| {
        let atlas = cleared(frame, rgba(4));
        let access = attempt.pick(Access::TRANSFER_WRITE, Access::TRANSFER_UPDATE);
        frame.transfer("move").copy_from(atlas).uses(atlas, access).side_effects();
    }),
    ("attach each part once", |_, frame, attempt| {
        let array = cleared(frame, rgba(4).layers(2));
        let second = array.layer(attempt.pick(0, 1));
        frame.raster("draw").color(array.layer(0)).color(second).side_effects();
    }),
    ("mark the use `maybe_undefined`", |_, frame, attempt| {
        let image = frame.image("image", rgba(4));
        consume(frame, attempt.pick(image, image.maybe_undefined()));
    }),
    ("or give the pass a render area", |_, frame, attempt| {
        let [large, small] = [5, 4].map(|side| frame.image("image", rgba(side)));
        let area = frame.area(Extent::new(4, 4), Outside::Dead);
        let pass = frame.raster("draw").color(large.clear(RED)).color(small.clear(RED));
        if attempt == Attempt::Mended {
            pass.within(area).side_effects();
        }
    }),
    ("attach it with `clear`", |_, frame, attempt| {
        let image = frame.image("image", rgba(4));
        let attachment = attempt.pick(image.discard(), image.clear(RED));
        let pass = frame.raster("draw").color(attachment).side_effects().handle();
        frame.set_clear_value(pass, image, GREEN);
    }),
    ("pick as many of each", |_, frame, attempt| {
        let (array, single) = (cleared(frame, rgba(4).layers(2)), frame.image("single", rgba(4)));
        frame
            .transfer("copy")
            .side_effects()
            .copy_image(attempt.pick(array, array.layer(1)), single);
    }),
    ("blit it between plain colour formats", |_, frame, attempt| {
        let narrow = ImageDesc::new_2d(vk::Format::R8_UNORM, Extent::new(4, 4));
        let (source, target) = (cleared(frame, rgba(4)), frame.image("narrow", narrow));
        let pass = frame.transfer("copy").side_effects();
        match attempt {
            Attempt::Mistaken => pass.copy_image(source, target),
            Attempt::Mended => pass.blit(source, target, vk::Filter::NEAREST),
        };
    }),
    ("copy from an upload", |_, frame, attempt| {
        let (zeros, out) = (frame.upload("zeros", &[0; 3]), frame.readback("out", 8).range(1..4));
        match attempt {
            Attempt::Mistaken => frame.transfer("fill").fill_buffer(out, 0),
            Attempt::Mended => frame.transfer("fill").copy_buffer(zeros, out),
        };
    }),
];

#[test]
fn advice_on_declarations_mends_them() {
    on_driver(|rig| follow(rig, ANYWHERE, submit));
}

fn screen(
    rig: &mut Rig<'_>,
    frame: &mut Frame<'_>,
    change: impl FnOnce(&mut SwapchainDesc),
) -> Image {
    let (_, window) = open_window(rig, rig.sim.unwrap());
    rig.runtime.configure_swapchain(window, change).unwrap();
    frame.present_to("screen", window)
}

#[test]
fn advice_on_swapchains_mends_them() {
    let cases: [Case; 2] = [
        ("add that to `SwapchainDesc::usage`", |rig, frame, attempt| {
            let more = attempt.pick(Usage::empty(), Usage::TRANSFER_DST);
            let screen = screen(rig, frame, |desc| desc.usage |= more);
            frame.transfer("clear").clear_image(screen, RED);
        }),
        ("first in `SwapchainDesc::formats`", |rig, frame, attempt| {
            let format = attempt.pick(vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM);
            let screen = screen(rig, frame, |desc| desc.formats[0].format = format);
            frame.raster("overlay").color(screen.srgb(false).clear(RED));
        }),
    ];
    on_sim(Profile::three_families(), |rig, _| follow(rig, &cases, submit));
}

#[test]
fn advice_on_descriptors_before_recording_mends_them() {
    let culled: Case = ("`side_effects` if it is culled", |_, frame, attempt| {
        let image = frame.image("image", rgba(4));
        let pass = frame.compute("write").write(image);
        if attempt == Attempt::Mended {
            pass.side_effects();
        }
    });
    on_sim(Profile::single_queue(), |rig, _| {
        follow(rig, &[culled], |rig, frame| {
            let image = frame.graph().find_resource("image").unwrap();
            let image = frame.graph().as_image(image).unwrap();
            rig.runtime.prepare(frame, rig.allocator)?.descriptor(image).map(drop)
        });
    });
}

fn kept_image(rig: &mut Rig<'_>) -> PersistentImage {
    rig.runtime.create_image(rgba(4).usage(Usage::STORAGE | Usage::SAMPLED))
}

const IN_ONE_COMMAND_BUFFER: &[Case] = &[
    ("set `Queues::Single`", |rig, frame, attempt| {
        rig.runtime.settings.options.queues = attempt.pick(Queues::Marked, Queues::Single);
        let image = frame.image("image", rgba(4));
        frame.compute("write").on(Queue::Compute).write(image).side_effects();
    }),
    ("have the frame before `leave_in` a state on the graphics", |rig, frame, attempt| {
        let (kept, mut before) = (kept_image(rig), rig.frame());
        let image = before.persistent_image("kept", kept);
        before.compute("write").on(Queue::Compute).write(image);
        if attempt == Attempt::Mended {
            before.leave_in(image, State::sampled(Stages::COMPUTE_SHADER));
        }
        rig.runtime.settings.options.queues = Queues::Marked;
        rig.submit(&mut before).unwrap();
        let image = frame.persistent_image("kept", kept);
        consume(frame, image);
    }),
    ("give this frame no state on such a queue", |rig, frame, attempt| {
        let image = frame.persistent_image("kept", kept_image(rig));
        frame.compute("write").write(image);
        let queue = attempt.pick(Queue::Compute, Queue::Graphics);
        frame.leave_in(image, State::sampled(Stages::COMPUTE_SHADER).on(queue));
    }),
    ("wait for that frame first", |rig, frame, attempt| {
        let mut before = rig.frame();
        let image = before.image("image", rgba(4));
        before.compute("write").on(Queue::Compute).write(image).side_effects();
        let ticket = rig.submit(&mut before).unwrap();
        if attempt == Attempt::Mended {
            rig.wait(ticket);
        }
        let image = cleared(frame, rgba(4));
        consume(frame, image);
    }),
];

fn in_one_command_buffer(rig: &mut Rig<'_>, frame: &mut Frame<'_>) -> Result<()> {
    let mut outcome = None;
    in_engine_commands(
        rig,
        |rig, cmd| record_into(rig, frame, cmd),
        |rig, recorded| outcome = Some(recorded.and_then(|made| rig.runtime.commit(made))),
    );
    let ticket = outcome.unwrap()?;
    // SAFETY: the device has been idle since.
    unsafe { rig.runtime.finished(ticket) };
    Ok(())
}

#[test]
fn advice_on_the_engines_command_buffer_mends_it() {
    on_sim(Profile::three_families(), |rig, _| {
        follow(rig, IN_ONE_COMMAND_BUFFER, in_one_command_buffer);
    });
}
