kjit_sweep_suite(emulator/allocations)
kjit_sweep_suite(bounds/allocations)
