"""A device that computes on the CPU and is as strict as a GPU about where tensors lie."""

import weakref

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

# torch takes these from the host, wherever the other arguments are.
HOST_ARGUMENTS = {"__getitem__": [1], "__setitem__": [1], "_pack_padded_sequence": [1]}
HOST_ARGUMENTS |= {"_pad_packed_sequence": [1], "lstm": [1]}
CROSSING = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "_parse_to", "expand_as")


class StrictDevice(TorchFunctionMode):
    """A tensor is on the device if its storage is, so views and parameters follow by themselves."""

    def __init__(self, name="cuda:0"):
        super().__init__()
        self.device = torch.device(name)
        self._storages = weakref.WeakSet()

    def holds(self, tensor):
        return tensor.untyped_storage() in self._storages

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        if func == Tensor.device.__get__ and self.holds(args[0]):
            return self.device
        if name in ("to", "cpu"):
            return self._moved(name, args, kwargs)
        if name in CROSSING or name == "__get__":
            return func(*args, **kwargs)
        checked = [arg for i, arg in enumerate(args) if i not in HOST_ARGUMENTS.get(name, ())]
        tensors = [t for t in tree_leaves((checked, kwargs)) if isinstance(t, Tensor)]
        on_device = any(map(self.holds, tensors))
        if on_device and name in ("numpy", "__array__"):
            raise TypeError("A device's tensor cannot become an array.")
        if on_device and any(t.dim() and not self.holds(t) for t in tensors):
            raise RuntimeError(f"{name} was given tensors of the host and of the device.")
        if kwargs.get("device") is not None:
            on_device = torch.device(kwargs["device"]).type == self.device.type
            kwargs["device"] = "cpu" if on_device else kwargs["device"]
        result = func(*args, **kwargs)
        placed = result[:1] if name in ("_pack_padded_sequence", "_pad_packed_sequence") else result
        for tensor in tree_leaves(placed) if on_device else ():
            if isinstance(tensor, Tensor):
                self._storages.add(tensor.untyped_storage())
        return result

    def _moved(self, name, args, kwargs):
        tensor, is_copy = args[0], kwargs.pop("copy", False)
        if args[1:] and isinstance(args[1], Tensor):
            args = (tensor, self.device if self.holds(args[1]) else "cpu", args[1].dtype)
        device, dtype, _, layout = torch._C._nn._parse_to(*args[1:], **kwargs)
        was_there = self.holds(tensor)
        is_there = name == "to" and (device.type == self.device.type if device else was_there)
        moved = tensor.to(
            dtype or tensor.dtype,
            copy=is_copy or is_there != was_there,
            memory_format=layout or torch.preserve_format,
        )
        if is_there:
            self._storages.add(moved.untyped_storage())
        return moved
