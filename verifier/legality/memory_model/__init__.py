"""The memory model: atomics, fences and volatile accesses get what AMDGPUUsage requires."""
