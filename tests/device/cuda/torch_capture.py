"""Calls torch_guest.c inside torch.cuda.graph, with tensors that are allocated in the capture.

Usage: torch_capture.py PLUGIN ALLOCATOR_SETTING. It exits with 77 where there is no PyTorch.
"""

import ctypes
import os
import sys

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = sys.argv[2]
try:
    import torch
except ImportError:
    sys.exit(77)

guest = ctypes.CDLL(sys.argv[1]).add_through_scratch
guest.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_int]
source = torch.zeros(256, device="cuda")
result = torch.zeros_like(source)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    doubled, scratch, total = source * 2, torch.empty_like(source), torch.empty_like(source)
    guest(torch.cuda.current_stream().cuda_stream, total.data_ptr(), scratch.data_ptr(), doubled.data_ptr(), 256)
    result.copy_(total)
    del doubled, scratch, total
for value in range(3):
    source.fill_(value)
    graph.replay()
    assert result.tolist() == [2 * value + 30] * 256
