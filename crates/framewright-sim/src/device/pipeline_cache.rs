//! Pipeline caches, which hold a valid header and a fixed payload.

use ash::vk;

use super::faults::OUT_OF_MEMORY;
use super::physical::{DEVICE_ID, VENDOR_ID};
use super::{Device, Outcome};
use crate::pointers::{Allocator, In, Out, slice};

const HEADER_SIZE: usize = 32;
const PAYLOAD: &[u8] = b"simulated pipelines";

impl Device {
    fn cache_data(&self) -> Vec<u8> {
        let words = [HEADER_SIZE as u32, 1, VENDOR_ID, DEVICE_ID].map(u32::to_le_bytes);
        [words.as_flattened(), &self.profile.pipeline_cache_uuid, PAYLOAD].concat()
    }

    pub unsafe fn create_pipeline_cache(
        &mut self,
        info: In<vk::PipelineCacheCreateInfo>,
        _: Allocator,
        out: Out<vk::PipelineCache>,
    ) -> Outcome {
        self.fallible("vkCreatePipelineCache", OUT_OF_MEMORY)?;
        // SAFETY: the data has the given size.
        let initial = unsafe { slice(info.p_initial_data.cast::<u8>(), info.initial_data_size) };
        let own = self.cache_data();
        let compatible = initial.starts_with(&own[..HEADER_SIZE]);
        let damaged =
            if compatible { initial != own } else { (1..HEADER_SIZE).contains(&initial.len()) };
        ensure!(!damaged, InvalidParameter, "the initial data is truncated or altered");
        self.objects.stats.pipeline_caches_restored += u64::from(compatible);
        out.set(self.objects.create())
    }

    pub unsafe fn get_pipeline_cache_data(
        &mut self,
        cache: vk::PipelineCache,
        size: &mut usize,
        out: *mut u8,
    ) -> Outcome {
        self.fallible("vkGetPipelineCacheData", OUT_OF_MEMORY)?;
        self.objects.id(cache)?;
        let data = self.cache_data();
        if !out.is_null() {
            if *size < data.len() {
                *size = 0;
                return Err(vk::Result::INCOMPLETE.into());
            }
            // SAFETY: `out` has room for `size` bytes, which is enough.
            unsafe { out.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        }
        *size = data.len();
        Ok(())
    }

    pub fn destroy_pipeline_cache(&mut self, cache: vk::PipelineCache, _: Allocator) -> Outcome {
        self.destroy(cache)
    }
}
