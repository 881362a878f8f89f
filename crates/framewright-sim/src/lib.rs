//! A simulated Vulkan device that checks the calls it is given.
