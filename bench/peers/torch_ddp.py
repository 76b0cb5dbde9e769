"""Times the step of train/gpt under DistributedDataParallel on gloo, as one rank of mpirun's job.

Takes the number of steps, and a file that does not exist yet, where the ranks meet. Rank 0 prints
the median seconds per step. ../dist/main.cpp is its twin.
"""

import os
import statistics
import sys
import time

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch_workloads import Gpt

WARM_UP_STEPS = 2


def main() -> None:
    steps, meeting_place = int(sys.argv[1]), sys.argv[2]
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group("gloo", f"file://{meeting_place}", rank=rank, world_size=ranks)

    model: torch.nn.Module = Gpt()
    if ranks > 1:
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    tokens, targets = torch.randint(4096, (8, 256)), torch.randint(4096, (2048,))
    adamw = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)

    seconds = []
    for _ in range(WARM_UP_STEPS + steps):
        start = time.perf_counter()
        adamw.zero_grad()
        F.cross_entropy(model(tokens), targets).backward()
        adamw.step()
        seconds.append(time.perf_counter() - start)
    if rank == 0:
        print(statistics.median(seconds[WARM_UP_STEPS:]))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
