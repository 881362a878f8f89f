//! The blocks of memory that all plans' transients share, and the objects bound in them.

use std::hash::{Hash, Hasher};

use ash::vk;
use framewright_core::plan::{Block, Plan};
use framewright_core::{Graph, Resource, ResourceId};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;
use smallvec::SmallVec;

use super::lease::Lease;
use super::objects::{Garbage, ObjectId, Objects};
use crate::HashMap;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::unique::unique;

/// A block that has had to grow gets one part in this many to spare.
const HEADROOM: u64 = 8;

struct HeapBlock {
    stamp: u64,
    allocation: Allocation,
    memory_type: u32,
    lazy: bool,
    /// The last execution that needed most of it.
    last_filled: u64,
}

/// For each block of a plan, the stamp of the heap block that serves it; 0 for a dedicated one.
pub(crate) type BlockClaims = SmallVec<[u64; 2]>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Spot {
    block: u64,
    offset: u64,
    resource: Resource,
}

/// These few words tell nearly all spots apart.
impl Hash for Spot {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Resource { size, extent, format, image_usage, .. } = self.resource;
        let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        [self.block, self.offset, size ^ join(extent.width, extent.height), join(format.0, image_usage.bits())]
            .into_iter()
            .for_each(|word| state.write_u64(word));
    }
}

#[derive(Default)]
struct Tenants {
    /// Resources of one plan that match in all this still get an object each, to bear their names.
    objects: SmallVec<[ObjectId; 1]>,
    /// The last binding of a plan to take from these, and how many it has taken.
    taken: (u64, usize),
}

#[derive(Default)]
pub(crate) struct Heap {
    blocks: Vec<HeapBlock>,
    tenants: HashMap<Spot, Tenants>,
    /// The memory type whose block is never smaller than some bytes.
    reserved: (u32, u64),
}

impl Heap {
    /// The bytes passed to `vkAllocateMemory`, apart from lazily allocated memory.
    pub fn bytes(&self, objects: &Objects) -> u64 {
        let dedicated =
            self.tenants.iter().filter(|(spot, _)| spot.block == 0).flat_map(|(_, tenants)| &tenants.objects);
        self.shared_bytes()
            + dedicated.filter_map(|&id| objects[id].allocation.as_ref()).map(Allocation::size).sum::<u64>()
    }

    pub fn shared_bytes(&self) -> u64 {
        self.blocks.iter().filter(|block| !block.lazy).map(|block| block.allocation.size()).sum()
    }

    /// Notes that `plan` runs now, and says whether the blocks that it claimed are still there.
    #[inline]
    pub fn renew(&mut self, plan: &Plan, claims: &BlockClaims, now: u64) -> bool {
        claims.len() == plan.blocks.len()
            && plan.blocks.iter().zip(claims).filter(|(wanted, _)| !wanted.dedicated).all(|(wanted, &stamp)| {
                let Some(block) = self.blocks.iter_mut().find(|block| block.stamp == stamp) else { return false };
                if wanted.size + 2 * wanted.size / HEADROOM >= block.allocation.size() {
                    block.last_filled = now;
                }
                true
            })
    }

    /// Finds or makes a block for each of the plan's.
    pub fn claim(
        &mut self,
        gpu: &Gpu,
        objects: &mut Objects,
        lease: &mut Lease<'_>,
        plan: &Plan,
        budget: Option<u64>,
    ) -> Result<BlockClaims> {
        let (needed, budget) = (plan.stats.heap_bytes, budget.unwrap_or(u64::MAX));
        let mut spare = budget.checked_sub(needed).ok_or(Error::OverBudget { needed, budget })?;
        self.reserved.1 = self.reserved.1.min(budget);
        let mut claims = BlockClaims::new();
        for wanted in &plan.blocks {
            if wanted.dedicated {
                claims.push(0);
                continue;
            }
            let suitable = self.suitable(wanted, &claims);
            let size = suitable.map_or(0, |index| self.blocks[index].allocation.size());
            let index = match suitable {
                Some(index) if size >= wanted.size && (wanted.lazy || size - wanted.size <= spare) => index,
                _ => {
                    let headroom = if suitable.is_some() { spare.min(wanted.size / HEADROOM) } else { 0 };
                    let size = (wanted.size + headroom).min(gpu.abilities.max_block_bytes);
                    self.replace(gpu, objects, lease, suitable, Block { size, ..*wanted })?
                }
            };
            spare =
                spare.saturating_sub(if wanted.lazy { 0 } else { self.blocks[index].allocation.size() - wanted.size });
            claims.push(self.blocks[index].stamp);
        }
        if self.shared_bytes() > budget {
            self.retire_blocks(objects, |block| !claims.contains(&block.stamp));
        }
        Ok(claims)
    }

    /// The unclaimed block that fits most tightly, or else the largest that could be grown.
    fn suitable(&self, wanted: &Block, claims: &[u64]) -> Option<usize> {
        let suits = |block: &HeapBlock| block.lazy == wanted.lazy && wanted.memory_types >> block.memory_type & 1 == 1;
        let candidates =
            self.blocks.iter().enumerate().filter(|(_, block)| suits(block) && !claims.contains(&block.stamp));
        let sizes = candidates.map(|(index, block)| (index, block.allocation.size()));
        sizes.min_by_key(|&(_, size)| (size < wanted.size, size.abs_diff(wanted.size))).map(|(index, _)| index)
    }

    fn replace(
        &mut self,
        gpu: &Gpu,
        objects: &mut Objects,
        lease: &mut Lease<'_>,
        old: Option<usize>,
        wanted: Block,
    ) -> Result<usize> {
        lease.checked()?;
        let stamp = old.map_or(0, |old| self.blocks[old].stamp);
        let memory_type = old.map_or(wanted.memory_types.trailing_zeros(), |old| self.blocks[old].memory_type);
        let least = if memory_type == self.reserved.0 { self.reserved.1 } else { 0 };
        let reserves = !self.blocks.iter().any(|block| block.memory_type == memory_type && block.stamp != stamp);
        let size = if reserves { wanted.size.max(least) } else { wanted.size };
        // The old block goes first, so that where the new one finds no room, a later try may.
        self.retire_blocks(objects, |block| block.stamp == stamp);
        let requirements = vk::MemoryRequirements { size, alignment: 1, memory_type_bits: 1 << memory_type };
        let allocation = lease.allocate_block("Framewright heap", requirements)?;
        // SAFETY: the memory is only named.
        gpu.name(unsafe { allocation.memory() }, format_args!("Framewright heap (memory type {memory_type})"));
        objects.created += 1;
        self.blocks.push(HeapBlock {
            stamp: unique(),
            allocation,
            memory_type,
            lazy: wanted.lazy,
            last_filled: objects.now,
        });
        Ok(self.blocks.len() - 1)
    }

    pub fn reserve(&mut self, gpu: &Gpu, objects: &mut Objects, lease: &mut Lease<'_>, wanted: Block) -> Result<()> {
        let old = self.suitable(&wanted, &[]);
        let (memory_type, size) = old.map_or((wanted.memory_types.trailing_zeros(), 0), |old| {
            (self.blocks[old].memory_type, self.blocks[old].allocation.size())
        });
        self.reserved = (memory_type, wanted.size);
        if size < wanted.size { self.replace(gpu, objects, lease, old, wanted).map(drop) } else { Ok(()) }
    }

    /// The object for one of a plan's transients. `binding` is the same for all of one plan's.
    pub fn object_for(
        &mut self,
        objects: &mut Objects,
        lease: &mut Lease<'_>,
        (plan, claims, binding): (&Plan, &BlockClaims, u64),
        (graph, id): (&Graph, ResourceId),
    ) -> Result<Option<ObjectId>> {
        let resource = &plan.resources[id.index()];
        let (Some(placement), Some(needs)) = (resource.placement, resource.needs) else { return Ok(None) };
        let spot =
            Spot { block: claims[placement.block as usize], offset: placement.offset, resource: resource.object };
        let tenants = self.tenants.entry(spot).or_default();
        let taken = if tenants.taken.0 == binding { tenants.taken.1 } else { 0 };
        if taken == tenants.objects.len() {
            tenants.objects.push(match self.blocks.iter().find(|block| block.stamp == spot.block) {
                // SAFETY: the memory is only bound, and the block is retired together with its objects.
                Some(block) => objects.create_in(&spot.resource, unsafe { block.allocation.memory() }, spot.offset)?,
                None => objects.create_alone(
                    lease,
                    graph.resource_name(id),
                    &spot.resource,
                    needs,
                    MemoryLocation::Unknown,
                )?,
            });
        }
        tenants.taken = (binding, taken + 1);
        Ok(Some(tenants.objects[taken]))
    }

    /// Gives up the objects that nothing has used since `cutoff`, and the blocks that nothing has filled.
    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: u64) {
        let reserved = self.reserved;
        self.retire_blocks(objects, |block| {
            block.last_filled < cutoff && (block.memory_type, block.allocation.size()) != reserved
        });
        self.tenants.retain(|_, tenants| {
            while let Some(&id) = tenants.objects.last().filter(|&&id| objects[id].last_used < cutoff) {
                tenants.objects.pop();
                objects.retire(id);
            }
            !tenants.objects.is_empty()
        });
    }

    pub fn retire_all(&mut self, objects: &mut Objects) {
        self.retire_blocks(objects, |_| true);
    }

    fn retire_blocks(&mut self, objects: &mut Objects, mut goes: impl FnMut(&HeapBlock) -> bool) {
        for block in self.blocks.extract_if(.., |block| goes(block)) {
            let tenants = self.tenants.extract_if(|spot, _| spot.block == block.stamp);
            tenants.flat_map(|(_, tenants)| tenants.objects).for_each(|id| objects.retire(id));
            objects.discard(Garbage::Memory(block.allocation));
        }
    }
}
