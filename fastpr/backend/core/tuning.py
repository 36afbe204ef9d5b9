"""The sizes of blocks of work, for every family.

A kernel that is slower for each multiply-add than the register tile counts its work higher.
"""

# Multiply-adds that are worth a thread: 0.1 ms, against 10 to 40 µs for the hand-over.
BLOCK_WORK = 16_000_000
# Values that are worth a thread where reading them is the cost.
BLOCK_VALUES = 1_000_000
# Float64 values that stay in the second-level cache.
CACHE_VALUES = 100_000
# Multiply-adds in one call of a serial kernel, so that Ctrl-C waits only hundredths of a second.
CALL_WORK = 200_000_000
