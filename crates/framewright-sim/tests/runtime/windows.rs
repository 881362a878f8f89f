//! What the system does to the two windows between random frames.

use framewright_vulkan::ash::vk;

use crate::properties::Tally;
use crate::rig::call;
use crate::script::SIDE;
use crate::world::World;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Shown,
    Hidden,
    WithoutSurface,
}

#[derive(Default)]
pub struct Windows([State; 2]);

impl Windows {
    pub fn any_is_away(&self) -> bool {
        self.0 != [State::Shown; 2]
    }
}

/// Now and then hides a window, takes its surface or turns its display, and soon brings it back.
pub fn change(world: &mut World, random: &mut fastrand::Rng, tally: &mut Tally) {
    for window in 0..2 {
        let (swapchain, surface) = (world.swapchains[window], world.surfaces[window]);
        let (rig, state) = (&mut world.rig, &mut world.windows.0[window]);
        match (*state, random.u32(..200)) {
            (State::Shown, 0) | (State::Hidden, 0..150) => {
                let hides = *state == State::Shown;
                rig.sim.edit_surface(surface, |surface| surface.hidden = hides);
                rig.runtime.pause_swapchain(swapchain, hides).unwrap();
                *state = if hides { State::Hidden } else { State::Shown };
                tally.add("windows paused", hides);
            }
            (State::Shown, 1) => {
                rig.runtime.release_surface(swapchain, &mut rig.allocator).unwrap();
                rig.sim.destroy_surface(surface);
                world.surfaces[window] = rig.sim.create_surface(SIDE, SIDE);
                *state = State::WithoutSurface;
            }
            (State::WithoutSurface, 0..150) => {
                call!(rig.runtime.attach_surface(swapchain, surface)).unwrap();
                *state = State::Shown;
                tally.add("surfaces replaced", true);
            }
            (_, 2) => {
                let turn = vk::SurfaceTransformFlagsKHR::from_raw(1 << random.u32(..4));
                rig.sim.edit_surface(surface, |surface| surface.transform = Some(turn));
                let pre_rotate = random.bool();
                rig.runtime
                    .configure_swapchain(swapchain, |desc| desc.pre_rotate = pre_rotate)
                    .unwrap();
                tally.add("displays turned", true);
            }
            _ => {}
        }
    }
}
