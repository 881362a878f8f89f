//! The descriptor sets that are not pushed.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Error, KeptCommands};

use crate::cache::lock;
use crate::device::{Device, Progress};
use crate::error::called;
use crate::objects::Object;

const FIRST_POOL_SETS: u32 = 8;
const LARGEST_POOL_SETS: u32 = 1024;

/// Sets of one layout. Each is written anew for every use, once the commands that had it are done
/// with.
pub(crate) struct Pool {
    /// Who gets its Vulkan pools.
    owner: u64,
    layout: vk::DescriptorSetLayout,
    sizes: Vec<vk::DescriptorPoolSize>,
    sets: Mutex<Sets>,
}

#[derive(Clone, Copy)]
struct PooledSet {
    handle: vk::DescriptorSet,
    pool: vk::DescriptorPool,
}

#[derive(Default)]
struct Sets {
    /// They are taken from the end, so that a surplus stays unused.
    free: Vec<PooledSet>,
    /// So many of those, from the first, have not been taken since the last trim.
    unused: usize,
    /// Oldest first, each with the recording that took it.
    busy: VecDeque<(Progress, PooledSet)>,
    /// Each with the commands that hold it, which later frames may run again.
    kept: Vec<(KeptCommands, PooledSet)>,
    /// How many sets each Vulkan pool has.
    counts: HashMap<vk::DescriptorPool, u32>,
}

impl Sets {
    fn free_finished(&mut self, now: Progress) {
        while let Some(&(taken, set)) = self.busy.front()
            && taken.recording <= now.complete
        {
            self.free.push(set);
            self.busy.pop_front();
        }
        // Recordings that failed or were abandoned were never submitted, and gave their numbers
        // back.
        while let Some(&(taken, set)) = self.busy.back()
            && taken.recording >= now.recording
            && taken.attempt != now.attempt
        {
            self.free.push(set);
            self.busy.pop_back();
        }
    }

    fn free_unkept(&mut self) {
        let gone = self.kept.extract_if(.., |(holder, _)| holder.are_gone());
        self.free.extend(gone.map(|(_, set)| set));
    }
}

impl Pool {
    pub fn new(
        device: &Device,
        owner: u64,
        layout: vk::DescriptorSetLayout,
        bindings: &[vk::DescriptorSetLayoutBinding],
    ) -> Arc<Self> {
        let size = |binding: &vk::DescriptorSetLayoutBinding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type,
            descriptor_count: binding.descriptor_count,
        };
        let sizes = bindings.iter().map(size).collect();
        let pool = Arc::new(Self { owner, layout, sizes, sets: Mutex::default() });
        lock(&device.pools).push(Arc::downgrade(&pool));
        pool
    }

    /// A set for the frame that is being recorded, or for as long as `commands` are kept.
    pub fn take(
        &self,
        device: &Device,
        commands: Option<&KeptCommands>,
    ) -> Result<vk::DescriptorSet, Error> {
        let now = device.progress();
        let sets = &mut *lock(&self.sets);
        sets.free_finished(now);
        if sets.free.is_empty() {
            sets.free_unkept();
        }
        let Sets { free, unused, busy, kept, counts } = sets;
        if free.is_empty() {
            let count =
                ((busy.len() + kept.len()) as u32).clamp(FIRST_POOL_SETS, LARGEST_POOL_SETS);
            *free = device.create(self.owner, |made| self.allocate(device, count, made))?;
            counts.insert(free[0].pool, count);
            // Either list may come to hold every set, and must not grow in an unchanged frame.
            busy.reserve(free.len() + kept.len());
            free.reserve(busy.len() + kept.len());
        }
        let set = free.pop().expect("a pool has at least one set");
        *unused = free.len().min(*unused);
        match commands {
            Some(commands) => kept.push((commands.clone(), set)),
            None => busy.push_back((now, set)),
        }
        Ok(set.handle)
    }

    /// Gives up the Vulkan pools of which no set has been in use since the last call.
    pub fn trim(&self, device: &Device) {
        let sets = &mut *lock(&self.sets);
        let (had, unused) = (sets.counts.len(), &mut sets.free[..sets.unused]);
        unused.sort_unstable_by_key(|set| set.pool);
        for of_pool in unused.chunk_by(|a, b| a.pool == b.pool) {
            let pool = of_pool[0].pool;
            if sets.counts[&pool] as usize == of_pool.len() {
                sets.counts.remove(&pool);
                device.retire_pool(self.owner, pool);
            }
        }
        if sets.counts.len() < had {
            sets.free.retain(|set| sets.counts.contains_key(&set.pool));
            let left = sets.free.len() + sets.busy.len() + sets.kept.len();
            sets.free.shrink_to(left);
            sets.busy.shrink_to(left);
            sets.kept.shrink_to(left);
        }
        sets.free_finished(device.progress());
        sets.free_unkept();
        sets.unused = sets.free.len();
    }

    #[cold]
    fn allocate(
        &self,
        device: &Device,
        count: u32,
        made: &mut Vec<Object>,
    ) -> Result<Vec<PooledSet>, Error> {
        let mut sizes = self.sizes.clone();
        for size in &mut sizes {
            size.descriptor_count = size.descriptor_count.saturating_mul(count);
        }
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
        // SAFETY: the device is alive during a frame.
        let pool = unsafe { device.api.create_descriptor_pool(&info, None) };
        let pool = called("vkCreateDescriptorPool", pool)?;
        made.push(Object::Pool(pool));
        let layouts = vec![self.layout; count as usize];
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is new, and has room for just these sets.
        let sets = unsafe { device.api.allocate_descriptor_sets(&info) };
        let sets = called("vkAllocateDescriptorSets", sets)?;
        Ok(sets.into_iter().map(|handle| PooledSet { handle, pool }).collect())
    }
}
