//! The blocks of memory that all plans' transients share.

use std::sync::Arc;

use ash::vk;
use framewright_core::plan::{Block, Plan};
use framewright_core::{Graph, ResourceId};
use smallvec::{SmallVec, smallvec};

use super::dedicated::Dedicated;
use super::objects::{ObjectId, Objects};
use super::supply::Allocation;
use super::tenants::{Spot, Tenants};
use crate::allocator::{AllocationError, MemorySource, Occupant, Request};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::ticket::Serial;
use crate::unique::unique;

/// A block that has had to grow gets one part in this many to spare.
const HEADROOM: u64 = 8;
const BLOCK_NAME: &str = "Framewright heap";

/// It is never used again for another block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct BlockId(u64);

impl BlockId {
    pub(super) fn new() -> Self {
        Self(unique())
    }
}

struct SharedBlock {
    id: BlockId,
    allocation: Allocation,
    memory_type: u32,
    /// No execution before this one uses it.
    first_used: Serial,
    /// When a frame last needed most of it.
    last_filled: Tick,
}

/// What serves one block of a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Claim {
    Shared(BlockId),
    Dedicated(ObjectId),
}

/// By block of a plan, without its slots.
pub(crate) type BlockClaims = SmallVec<[Claim; 2]>;

/// A shared block that is yet to be allocated.
#[derive(Clone, Copy)]
struct Order {
    /// The memory type to try first.
    memory_type: u32,
    /// The size to try first, with room to spare.
    size: u64,
}

/// How one block of a plan will be served.
#[derive(Clone, Copy)]
enum Choice {
    Existing(Claim),
    NewShared(Order),
    NewDedicated(ResourceId),
}

/// The memory type whose block is never smaller than some bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Reservation {
    memory_type: u32,
    size: u64,
}

pub(crate) struct Heap {
    gpu: Arc<Gpu>,
    /// A bit for each memory type that is lazily allocated.
    lazy_types: u32,
    blocks: Vec<SharedBlock>,
    tenants: Tenants,
    dedicated: Dedicated,
    reserved: Reservation,
}

impl Heap {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        let mut lazy_types = 0;
        for (index, kind) in gpu.memory.memory_types_as_slice().iter().enumerate() {
            if kind.property_flags.contains(vk::MemoryPropertyFlags::LAZILY_ALLOCATED) {
                lazy_types |= 1 << index;
            }
        }
        Self {
            gpu,
            lazy_types,
            blocks: Vec::new(),
            tenants: Tenants::default(),
            dedicated: Dedicated::default(),
            reserved: Reservation::default(),
        }
    }

    /// The bytes passed to `vkAllocateMemory`, apart from lazily allocated memory.
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| self.bytes_of(block)).sum::<u64>() + self.dedicated.bytes()
    }

    fn bytes_of(&self, block: &SharedBlock) -> u64 {
        self.backed(block.allocation.size, 1 << block.memory_type)
    }

    /// What `size` bytes in one of these memory types add to the heap. A plan's wish for lazy
    /// memory does not count, since an image need not support that type.
    fn backed(&self, size: u64, memory_types: u32) -> u64 {
        if memory_types & !self.lazy_types == 0 { 0 } else { size }
    }

    /// Notes that `plan` runs now, and says whether all that it claimed is still there.
    #[inline]
    pub fn renew(&mut self, objects: &mut Objects, plan: &Plan, claims: &BlockClaims) -> bool {
        debug_assert_eq!(claims.len(), plan.heap_blocks().len());
        let (now, tick) = (objects.now, objects.tick);
        for (wanted, &claim) in plan.heap_blocks().iter().zip(claims) {
            match claim {
                Claim::Shared(id) => {
                    let Some(block) = self.blocks.iter_mut().find(|block| block.id == id) else {
                        return false;
                    };
                    if wanted.size + 2 * wanted.size / HEADROOM >= block.allocation.size {
                        block.last_filled = tick;
                    }
                }
                Claim::Dedicated(id) => {
                    let Some(object) = objects.get_mut(id) else { return false };
                    object.last_used = now;
                    object.last_wanted = tick;
                }
            }
        }
        true
    }

    /// Finds or makes the memory for each of the plan's blocks. What no longer fits in the budget
    /// beside them goes before anything new is allocated.
    pub fn claim(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        graph: &Graph,
        plan: &Plan,
        budget: Option<u64>,
    ) -> Result<BlockClaims> {
        let needed = plan
            .heap_blocks()
            .iter()
            .map(|block| self.backed(block.size, block.memory_types))
            .sum();
        let budget = budget.unwrap_or(u64::MAX);
        let mut spare = budget.checked_sub(needed).ok_or(Error::OverBudget { needed, budget })?;
        self.reserved.size = self.reserved.size.min(budget);

        let mut choices = self.choose_dedicated(objects, graph, plan);
        for (index, wanted) in plan.heap_blocks().iter().enumerate() {
            if !wanted.dedicated {
                choices[index] = Some(self.choose_shared(objects, wanted, &choices, &mut spare));
            }
        }
        self.keep_idle_within(objects, &choices, spare);
        objects.collect_again(source);

        let mut claims = BlockClaims::new();
        for (index, wanted) in plan.heap_blocks().iter().enumerate() {
            let choice = choices[index].expect("each block is shared, or has a resource");
            let mut claim = self.obtain(objects, source, graph, plan, wanted, choice);
            if claim.as_ref().is_err_and(Error::is_out_of_memory)
                && self.keep_idle_within(objects, &choices, 0)
            {
                objects.collect_again(source);
                claim = self.obtain(objects, source, graph, plan, wanted, choice);
            }
            claims.push(claim?);
            choices[index] = Some(Choice::Existing(claims[index]));
        }
        debug_assert!(self.bytes() <= budget);
        Ok(claims)
    }

    /// By block of the plan, with the choices for the dedicated ones made.
    fn choose_dedicated(
        &self,
        objects: &mut Objects,
        graph: &Graph,
        plan: &Plan,
    ) -> SmallVec<[Option<Choice>; 2]> {
        let mut choices = smallvec![None; plan.heap_blocks().len()];
        if !plan.heap_blocks().iter().any(|block| block.dedicated) {
            return choices;
        }
        let mut existing = self.dedicated.by_description(objects);
        for id in graph.resource_ids() {
            let resource = &plan.resources[id.index()];
            let Some(placement) = resource.placement else { continue };
            if !plan.blocks[placement.block as usize].dedicated {
                continue;
            }
            choices[placement.block as usize] =
                Some(match existing.get_mut(&resource.object).and_then(Vec::pop) {
                    Some(object) => {
                        objects[object].last_wanted = objects.tick;
                        Choice::Existing(Claim::Dedicated(object))
                    }
                    None => Choice::NewDedicated(id),
                });
        }
        choices
    }

    /// Picks a block, or retires one of the wrong size. Bytes beyond those wanted come out of
    /// `spare`.
    fn choose_shared(
        &mut self,
        objects: &mut Objects,
        wanted: &Block,
        earlier: &[Option<Choice>],
        spare: &mut u64,
    ) -> Choice {
        let mut order =
            Order { memory_type: wanted.memory_types.trailing_zeros(), size: wanted.size };
        if let Some(block) = self.best_fit(wanted.memory_types, wanted.size, earlier) {
            if let Some(excess) = block.allocation.size.checked_sub(wanted.size)
                && let Some(left) = spare.checked_sub(self.backed(excess, 1 << block.memory_type))
            {
                *spare = left;
                return Choice::Existing(Claim::Shared(block.id));
            }
            order = Order {
                memory_type: block.memory_type,
                size: wanted.size + wanted.size / HEADROOM,
            };
            // The old block goes first, so that where the new one finds no room, a later try may.
            let old = block.id;
            self.retire_blocks(objects, |block| block.id == old);
        }
        let is_ordered = |choice: &Option<Choice>| match choice {
            Some(Choice::NewShared(other)) => other.memory_type == order.memory_type,
            _ => false,
        };
        let is_first_of_type = !earlier.iter().any(is_ordered)
            && self.blocks.iter().all(|block| block.memory_type != order.memory_type);
        if is_first_of_type && order.memory_type == self.reserved.memory_type {
            order.size = order.size.max(self.reserved.size);
        }
        order.size = order.size.min(wanted.size.saturating_add(*spare));
        *spare -= order.size - wanted.size;
        Choice::NewShared(order)
    }

    /// The block not yet chosen that fits most tightly, or else the largest that could be grown.
    fn best_fit(
        &self,
        memory_types: u32,
        size: u64,
        chosen: &[Option<Choice>],
    ) -> Option<&SharedBlock> {
        let suits = |block: &&SharedBlock| {
            memory_types >> block.memory_type & 1 == 1 && !is_chosen(block, chosen)
        };
        let misfit = |block: &&SharedBlock| {
            (block.allocation.size < size, block.allocation.size.abs_diff(size))
        };
        self.blocks.iter().filter(suits).min_by_key(misfit)
    }

    /// Gives up memory that is not chosen, until that holds at most `bytes`. Says whether any went.
    fn keep_idle_within(
        &mut self,
        objects: &mut Objects,
        chosen: &[Option<Choice>],
        mut bytes: u64,
    ) -> bool {
        let before = self.bytes();
        let idle_blocks = self.blocks.iter().filter(|block| !is_chosen(block, chosen));
        match bytes.checked_sub(idle_blocks.map(|block| self.bytes_of(block)).sum()) {
            Some(left) => bytes = left,
            None => self.retire_blocks(objects, |block| !is_chosen(block, chosen)),
        }
        self.dedicated.keep_idle_within(objects, bytes);
        self.bytes() < before
    }

    fn obtain(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        graph: &Graph,
        plan: &Plan,
        wanted: &Block,
        choice: Choice,
    ) -> Result<Claim> {
        match choice {
            Choice::Existing(claim) => Ok(claim),
            Choice::NewShared(order) => {
                Ok(Claim::Shared(self.allocate(objects, source, wanted, order)?.id))
            }
            Choice::NewDedicated(id) => {
                let resource = &plan.resources[id.index()];
                let needs = resource.needs.expect("a resource that is placed has needs");
                let name = graph.resource_name(id);
                let object = objects.create_alone(source, name, &resource.object, needs)?;
                self.dedicated.add(object, self.backed(wanted.size, wanted.memory_types));
                Ok(Claim::Dedicated(object))
            }
        }
    }

    /// Tries each memory type that suits, with the room to spare and then without.
    fn allocate(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        wanted: &Block,
        order: Order,
    ) -> Result<&SharedBlock> {
        let memory = &self.gpu.memory;
        let suitable =
            (0..memory.memory_type_count).filter(|index| wanted.memory_types >> index & 1 == 1);
        let others = suitable.filter(|&index| index != order.memory_type);
        for memory_type in std::iter::once(order.memory_type).chain(others) {
            // An allocation may not be larger than its memory heap
            // (vkAllocateMemory-pAllocateInfo-01713).
            let heap_index = memory.memory_types[memory_type as usize].heap_index;
            let most = memory.memory_heaps[heap_index as usize]
                .size
                .min(self.gpu.abilities.max_block_bytes);
            let mut size = order.size.min(most);
            while size >= wanted.size {
                let requirements = vk::MemoryRequirements {
                    size,
                    alignment: 1,
                    memory_type_bits: 1 << memory_type,
                };
                let request = Request {
                    name: BLOCK_NAME,
                    requirements,
                    occupant: Occupant::Heap,
                    dedicated: true,
                    host_access: None,
                };
                match objects.supply.allocate(source, &request) {
                    Ok(allocation) => return Ok(self.add_block(objects, allocation, memory_type)),
                    Err(error) if !error.is_out_of_memory() => return Err(error),
                    Err(_) if size > wanted.size => size = wanted.size,
                    Err(_) => break,
                }
            }
        }
        Err(Error::Allocation {
            name: BLOCK_NAME.into(),
            bytes: wanted.size,
            cause: AllocationError::OutOfMemory,
        })
    }

    fn add_block(
        &mut self,
        objects: &mut Objects,
        allocation: Allocation,
        memory_type: u32,
    ) -> &SharedBlock {
        self.gpu.name(
            allocation.memory.handle,
            format_args!("{BLOCK_NAME} (memory type {memory_type})"),
        );
        objects.created += 1;
        self.blocks.push(SharedBlock {
            id: BlockId::new(),
            allocation,
            memory_type,
            first_used: objects.now,
            last_filled: objects.tick,
        });
        &self.blocks[self.blocks.len() - 1]
    }

    /// Makes sure that there is a block of `size` bytes in one of these memory types, and keeps it
    /// so.
    pub fn reserve(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        size: u64,
        memory_types: u32,
    ) -> Result<()> {
        let old = self.best_fit(memory_types, size, &[]);
        let mut memory_type = old.map_or(memory_types.trailing_zeros(), |old| old.memory_type);
        if old.map_or(0, |old| old.allocation.size) < size {
            let old = old.map(|old| old.id);
            self.retire_blocks(objects, |block| Some(block.id) == old);
            let wanted = Block { size, memory_types, dedicated: false, lazy: false };
            memory_type =
                self.allocate(objects, source, &wanted, Order { memory_type, size })?.memory_type;
        }
        self.reserved = Reservation { memory_type, size };
        Ok(())
    }

    /// The object for a resource of a plan that has made these claims, if it lies in the heap.
    pub fn object_for(
        &mut self,
        objects: &mut Objects,
        plan: &Plan,
        claims: &BlockClaims,
        id: ResourceId,
    ) -> Result<Option<ObjectId>> {
        let resource = &plan.resources[id.index()];
        let Some(placement) = resource.placement else { return Ok(None) };
        let Some(&claim) = claims.get(placement.block as usize) else { return Ok(None) };
        match claim {
            Claim::Dedicated(object) => Ok(Some(object)),
            Claim::Shared(id) => {
                let block = self
                    .blocks
                    .iter()
                    .find(|block| block.id == id)
                    .expect("it has just been claimed");
                let spot = Spot { block: id, offset: placement.offset, resource: resource.object };
                self.tenants.take(objects, spot, block.allocation.memory.handle).map(Some)
            }
        }
    }

    /// Gives up dedicated memory that a run of ever new plans has left behind. A plan that comes
    /// round again is no reason for this: a frame may be made of many graphs.
    pub fn cut_back(&mut self, objects: &mut Objects) {
        self.dedicated.cut_back(objects);
    }

    /// Gives up the objects that nothing has used since `cutoff`, and the blocks that nothing has
    /// filled.
    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick) {
        let reserved = self.reserved;
        self.retire_blocks(objects, |block| {
            let is_reserved = reserved
                == Reservation { memory_type: block.memory_type, size: block.allocation.size };
            block.last_filled < cutoff && !is_reserved
        });
        self.tenants.evict_before(objects, cutoff);
        self.dedicated.evict_before(objects, cutoff);
    }

    /// As [`Objects::rewind`].
    pub fn rewind(&mut self, serial: Serial) {
        for block in &mut self.blocks {
            block.first_used = block.first_used.min(serial);
        }
    }

    pub fn retire_all(&mut self, objects: &mut Objects) {
        self.reserved = Reservation::default();
        self.evict_before(objects, objects.tick.plus(1));
    }

    fn retire_blocks(&mut self, objects: &mut Objects, mut goes: impl FnMut(&SharedBlock) -> bool) {
        for block in self.blocks.extract_if(.., |block| goes(block)) {
            self.tenants.retire_block(objects, block.id);
            objects.retire_memory(block.allocation, block.first_used);
        }
    }
}

fn is_chosen(block: &SharedBlock, chosen: &[Option<Choice>]) -> bool {
    chosen.iter().any(
        |choice| matches!(choice, Some(Choice::Existing(Claim::Shared(id))) if *id == block.id),
    )
}
