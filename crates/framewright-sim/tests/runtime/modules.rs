//! Adds to random frames what an engine of modules does: viewports, deeper histories, initial
//! contents and effects that may be culled.

use framewright_vulkan::framewright_core::PassKind;
use framewright_vulkan::*;

use crate::dice::Dice;
use crate::perform::{Declared, ScriptFrame};
use crate::script::{Item, Origin, Roster, Script, Shape};
use crate::ways::Way;

impl Dice {
    pub fn deepen_history(&mut self, roster: &mut Roster) {
        if self.percent(25) {
            roster.history = Shape { concurrent: self.percent(20), ..Shape::buffer(2, 256) };
        }
        roster.history_frames = self.pick(&[1, 1, 2, 3]);
        roster.max_age = self.pick(&[None, None, Some(1), Some(3)]);
    }

    pub fn add_modules(&mut self, script: &mut Script, roster: &Roster) {
        script.has_viewports = self.percent(30);
        script.history_is_cullable = self.percent(40);
        for item in script.items.iter_mut().filter(|item| item.origin == Origin::Previous) {
            if roster.history_frames > 1 && self.percent(60) {
                item.origin = Origin::Older(self.0.usize(2..=roster.history_frames as usize));
            }
        }
        if self.percent(40) {
            self.add_temporal_effect(script, roster);
        }
        for index in 0..script.items.len() {
            let origin = script.items[index].origin;
            let lasts =
                matches!(origin, Origin::Persistent(_) | Origin::Previous | Origin::Older(_));
            if lasts && self.percent(25) {
                self.add_initializer(script, index);
            }
        }
    }

    /// Adds a pass that overwrites the current member before any other uses it, so that the history
    /// can lend its bytes.
    fn add_temporal_effect(&mut self, script: &mut Script, roster: &Roster) {
        let oldest = match roster.history_frames {
            1 => Origin::Previous,
            frames => Origin::Older(frames as usize),
        };
        let [oldest, current] = [oldest, Origin::Current].map(|origin| {
            let known = script.items.iter().position(|item| item.origin == origin);
            known.unwrap_or_else(|| script.add(&format!("{origin:?}"), roster.history, origin))
        });
        let last = script.steps.len();
        let at = self.0.usize(..=script.uses_of(current).next().map_or(last, |(step, _)| step));
        let mut uses = vec![(current, Access::TRANSFER_WRITE), (oldest, Access::TRANSFER_READ)];
        let screen = script.items.iter().position(|item| item.origin == Origin::Screen(0));
        uses.extend(screen.filter(|_| self.percent(40)).map(|it| (it, Access::TRANSFER_UPDATE)));
        let uses =
            uses.iter().map(|&(item, access)| (item, Way::named(access, PassKind::Transfer)));
        script.pass("temporal", PassKind::Transfer, &Vec::from_iter(uses)).queue = self.queue();
        script.steps[at..].rotate_right(1);
        for step in script.orders.as_flattened_mut().iter_mut().filter(|step| **step >= at) {
            *step += 1;
        }
    }

    /// Puts it before all other passes.
    fn add_initializer(&mut self, script: &mut Script, item: usize) {
        let way = Way::named(Access::TRANSFER_WRITE, PassKind::Transfer);
        let step = script.pass(&format!("initialize{item}"), PassKind::Transfer, &[(item, way)]);
        step.if_undefined = true;
        step.queue = self.queue();
        let layers = &mut step.uses[0].piece.layers;
        if self.percent(50) {
            layers.start = self.0.u32(layers.clone());
            layers.end = layers.start + 1;
        }
        script.steps.rotate_right(1);
        for step in script.orders.as_flattened_mut() {
            *step += 1;
        }
    }
}

/// Declares a two-dimensional transient at half the size of a viewport of its own.
pub fn declare_in_viewport(frame: &mut ScriptFrame<'_>, item: &Item, every_usage: bool) -> Image {
    let Extent { width, height, .. } = item.shape.extent;
    let viewport = frame.viewport("view", Extent::new(2 * width, 2 * height));
    let desc = ImageDesc::new_2d(item.shape.format, Size::Relative(0.5));
    let desc = item.shape.complete(desc, every_usage);
    frame.in_viewport(viewport, |frame| {
        let image = frame.image(&item.name, desc);
        frame.publish(image);
    });
    frame.in_viewport(viewport, |frame| *frame.published().unwrap())
}

/// The frame must describe a handle as its item is.
pub fn check_description(frame: &ScriptFrame<'_>, handle: Declared, shape: &Shape) {
    match handle {
        Declared::Buffer(buffer) => assert_eq!(frame.size(buffer), shape.size()),
        Declared::Image(image) => {
            let described = Shape {
                format: frame.format(image),
                extent: frame.extent(image),
                mips: frame.mips(image),
                layers: frame.layers(image),
                samples: frame.samples(image),
                ..*shape
            };
            assert_eq!(described, *shape);
        }
    }
}
