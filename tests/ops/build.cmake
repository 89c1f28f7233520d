kjit_sweep_suite(ops/faults)
