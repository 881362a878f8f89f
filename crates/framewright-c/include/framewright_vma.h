// The Vulkan Memory Allocator, version 3, as Framewright's allocator. MIT OR Apache-2.0.
//
// Create the VmaAllocator with a `vulkanApiVersion` of at least 1.1. If the runtime has
// FW_FEATURE_BUFFER_DEVICE_ADDRESS, also give it VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT.

#ifndef FRAMEWRIGHT_VMA_H
#define FRAMEWRIGHT_VMA_H

#include <string.h>

#include "framewright.h"

// An engine may have included its own copy, with its own settings.
#ifndef AMD_VULKAN_MEMORY_ALLOCATOR_H
#include <vk_mem_alloc.h>
#endif

static inline VkResult fw_vma_allocate(const FwMemoryRequest *request, FwMemory *memory,
                                       void *user) {
    VmaAllocator vma = (VmaAllocator)user;
    const bool is_dedicated = (request->flags & FW_MEMORY_DEDICATED) != 0;
    VmaAllocationCreateInfo create;
    VmaAllocation allocation;
    VmaAllocationInfo info;
    VkResult result;

    memset(&create, 0, sizeof create);
    create.memoryTypeBits = request->requirements.memoryTypeBits;
    if (is_dedicated) {
        create.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    }
    if (request->flags & (FW_MEMORY_UPLOAD | FW_MEMORY_READBACK)) {
        create.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
        create.requiredFlags =
            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        create.preferredFlags = request->flags & FW_MEMORY_UPLOAD
                                    ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                    : VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    }

    // Only these two name the object that memory is dedicated to. They ask Vulkan for its
    // requirements, which loses nothing at offset 0. The third keeps the request's alignment.
    if (is_dedicated && request->image != VK_NULL_HANDLE) {
        result = vmaAllocateMemoryForImage(vma, request->image, &create, &allocation, &info);
    } else if (is_dedicated && request->buffer != VK_NULL_HANDLE) {
        result = vmaAllocateMemoryForBuffer(vma, request->buffer, &create, &allocation, &info);
    } else {
        result = vmaAllocateMemory(vma, &request->requirements, &create, &allocation, &info);
    }
    if (result != VK_SUCCESS) {
        return result;
    }
    vmaSetAllocationName(vma, allocation, request->name);
    memory->memory = info.deviceMemory;
    memory->offset = info.offset;
    memory->mapped = info.pMappedData;
    memory->receipt = allocation;
    return VK_SUCCESS;
}

static inline void fw_vma_free(const FwMemory *memory, void *user) {
    vmaFreeMemory((VmaAllocator)user, (VmaAllocation)memory->receipt);
}

// For FwRuntimeDesc's `allocator`. `vma` must outlive the runtime, and defragmentation must not
// move the runtime's allocations.
static inline FwAllocator fw_vma_allocator(VmaAllocator vma) {
    FwAllocator allocator;
    memset(&allocator, 0, sizeof allocator);
    allocator.struct_size = sizeof allocator;
    allocator.allocate_memory = fw_vma_allocate;
    allocator.free_memory = fw_vma_free;
    allocator.user = vma;
    return allocator;
}

#endif  // FRAMEWRIGHT_VMA_H
