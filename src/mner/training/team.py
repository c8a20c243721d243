"""The processes that train one model: one, or several under `accelerate launch`."""

import os
from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object
from torch import nn


class Team:
    """Each process has the whole model and takes a share of every batch. Only the leader writes."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        on_cpus = device.type == "cpu" and int(os.environ.get("WORLD_SIZE", 1)) > 1
        # Accelerate fixes its device and precision for the whole process, and one process may train several models.
        self.accelerator = Accelerator(device_placement=False, mixed_precision="no", cpu=on_cpus)
        self.rank: int = self.accelerator.process_index
        self.size: int = self.accelerator.num_processes
        self.leads = self.rank == 0

    def wait(self) -> None:
        self.accelerator.wait_for_everyone()

    def leaders(self, value: Any) -> Any:
        """The leader's `value`, so that all decide alike."""
        return broadcast_object_list([value])[0] if self.size > 1 else value

    def sum_losses(self, losses: dict[str, float]) -> dict[str, float]:
        everyone = gather_object([losses])
        return {name: sum(own.get(name, 0.0) for own in everyone) for own in everyone for name in own}

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A share with no picture leaves some parameters without a gradient, which torch's DDP does not expect."""
        if self.size == 1:
            return
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        users = torch.tensor([parameter.grad is not None for parameter in trained], device=trained[0].device).int()
        torch.distributed.all_reduce(users)
        pending = []
        for parameter, count in zip(trained, users.tolist(), strict=True):
            if count:
                parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                pending.append(torch.distributed.all_reduce(parameter.grad, async_op=True))
        for work in pending:
            work.wait()
