//! The engine's own flags and structures for `vkCmdBeginRendering`.
//!
//! A plan knows only that a pass has some. They are read anew by each recording, so no cache holds
//! them.

use std::ptr::NonNull;

use ash::vk;
use framewright_core::PassId;
use smallvec::SmallVec;

/// The first structure of a `pNext` chain, which the frame has borrowed mutably.
pub(crate) type Chain = NonNull<vk::BaseOutStructure<'static>>;

struct Extension {
    pass: PassId,
    flags: vk::RenderingFlags,
    chain: Option<Chain>,
}

/// In the order of their passes.
#[derive(Default)]
pub(crate) struct ScopeExtensions(Vec<Extension>);

// SAFETY: the engine has vouched that any thread may use the chains.
unsafe impl Send for ScopeExtensions {}
// SAFETY: only `begin_rendering` follows a chain, on the one thread that records its pass.
unsafe impl Sync for ScopeExtensions {}

impl ScopeExtensions {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// For the pass that was declared last.
    pub fn add(&mut self, pass: PassId, flags: vk::RenderingFlags, chain: Option<Chain>) {
        self.0.push(Extension { pass, flags, chain });
    }

    fn of(&self, pass: PassId) -> impl Iterator<Item = &Extension> {
        let first = self.0.partition_point(|extension| extension.pass < pass);
        self.0[first..].iter().take_while(move |extension| extension.pass == pass)
    }

    pub fn flags_of(&self, pass: PassId) -> vk::RenderingFlags {
        let mut flags = vk::RenderingFlags::empty();
        for extension in self.of(pass) {
            flags |= extension.flags;
        }
        flags
    }

    /// Begins rendering with the pass's flags and structures added to `info`. The engine's chains
    /// are linked to each other and to the runtime's only during the call.
    ///
    /// # Safety
    /// Rendering can begin with `info`, and no other thread records this pass.
    pub unsafe fn begin_rendering(
        &self,
        device: &ash::Device,
        cmd: vk::CommandBuffer,
        pass: PassId,
        mut info: vk::RenderingInfo<'_>,
    ) {
        info.flags |= self.flags_of(pass);
        let mut tails = SmallVec::<[_; 8]>::new();
        for chain in self.of(pass).filter_map(|extension| extension.chain) {
            let mut tail = chain.as_ptr();
            // SAFETY: every link starts like a `BaseOutStructure`, and nothing else uses the chain.
            unsafe {
                while !(*tail).p_next.is_null() {
                    tail = (*tail).p_next;
                }
                (*tail).p_next = info.p_next.cast_mut().cast();
            }
            info.p_next = chain.as_ptr().cast();
            tails.push(tail);
        }
        // SAFETY: the caller vouches for the scope, and the engine for what it has added.
        unsafe { device.cmd_begin_rendering(cmd, &info) };
        for tail in tails {
            // SAFETY: as above.
            unsafe { (*tail).p_next = std::ptr::null_mut() };
        }
    }
}
