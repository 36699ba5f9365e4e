"""A stand-in for CUDA that computes on the CPU and refuses, as CUDA does, to mix tensors from both.

It shows where tensors are, and nothing about kernels, precision or speed.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda:0")
# CUDA lets these take an index, or the data to copy, from the CPU.
CROSSING = {"__getitem__", "__setitem__", "copy_", "expand_as", "_has_compatible_shallow_copy_type", "__set__"}
READS = {"item", "tolist", "cpu", "nonzero", "__bool__", "__int__", "__float__"}


def tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def placed(result, gpu):
    for tensor in tensors(result) if gpu else ():
        tensor.untyped_storage().on_gpu = True
    return result


def moved(tensor, *arguments, **options):
    device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
    like = tensors(arguments)
    gpu = on_gpu(like[0]) if like else device.type == "cuda" if device else on_gpu(tensor)
    return placed(tensor.to(dtype or tensor.dtype, copy=gpu != on_gpu(tensor)), gpu)


class PretendGpu(TorchFunctionMode):
    reads = 0  # back to the host, by any instance

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cuda") and on_gpu(arguments[0]):
            return GPU if function.__self__.__name__ == "device" else True
        if name in READS and on_gpu(arguments[0]):
            PretendGpu.reads += 1
        if name == "pin_memory":
            return arguments[0]
        if name in ("to", "cpu"):
            return moved(*arguments, **options) if name == "to" else moved(arguments[0], "cpu")
        inputs = tensors([arguments, options])
        gpu = any(map(on_gpu, inputs))
        if gpu and name in ("numpy", "__array__"):
            raise TypeError("NumPy cannot read a tensor on the GPU")
        if name in CROSSING and (name not in ("__getitem__", "__setitem__") or on_gpu(arguments[0])):
            gpu = on_gpu(arguments[0])
        elif gpu and any(tensor.ndim and not on_gpu(tensor) for tensor in inputs):
            raise RuntimeError(f"{name} was given tensors on the GPU and on the CPU")
        if options.get("device") is not None:
            gpu, options["device"] = torch.device(options["device"]).type == "cuda", "cpu"
        return placed(function(*arguments, **options), gpu)
