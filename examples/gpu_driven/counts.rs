//! The counts of visible rings, on their way back from the GPU.

use std::collections::VecDeque;

use anyhow::Result;
use framewright_vulkan::{PersistentBuffer, Runtime};

pub struct Pending {
    pub frame: u64,
    pub readback: PersistentBuffer,
    /// If there is one, it is printed beside the GPU's count.
    pub cpu_count: Option<u32>,
}

#[derive(Default)]
pub struct Counts {
    pub pending: VecDeque<Pending>,
    pub latest: u32,
}

impl Counts {
    /// Takes the counts that have arrived. It never waits.
    pub fn poll(&mut self, runtime: &mut Runtime) -> Result<()> {
        while let Some(&Pending { frame, readback, cpu_count }) = self.pending.front()
            && let Some(bytes) = runtime.read(readback)?
        {
            self.latest = u32::from_le_bytes(bytes.try_into()?);
            if let Some(cpu_count) = cpu_count {
                println!("count        frame {frame}: GPU {}, CPU {cpu_count}", self.latest);
            }
            runtime.release(readback);
            self.pending.pop_front();
        }
        Ok(())
    }
}
