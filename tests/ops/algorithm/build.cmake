kjit_sweep_suite(ops/algorithm/faults)
