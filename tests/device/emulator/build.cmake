kjit_sweep_suite(device/emulator/allocations)
