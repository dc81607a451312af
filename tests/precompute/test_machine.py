"""Choosing the device. The GPU is a mock."""

from unittest import mock

import pytest
import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.machine import choose_device

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nFor debugging…"


@pytest.fixture
def gpu(monkeypatch):
    """Gives the mock that stands for computing on it."""

    def install(capability, error=None):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "sm_90"])
        monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=error))
        return torch.ones

    choose_device.cache_clear()
    yield install
    choose_device.cache_clear()


def test_a_gpu_that_torch_has_no_code_for_is_left_for_the_cpu(gpu, caplog):
    gpu((7, 0), RuntimeError(NO_KERNEL))
    assert choose_device("auto").type == choose_device("auto").type == "cpu"
    (said,) = caplog.messages
    assert "Tesla V100" in said and "no kernel image" in said and "The CPU is used" in said
    with pytest.raises(UserError, match=r"cannot use the Tesla V100.*--device cpu"):
        choose_device("cuda")


@pytest.mark.parametrize(("capability", "is_tried"), [((9, 0), False), ((8, 9), True)])
def test_a_gpu_that_runs_its_own_or_related_code_is_used(gpu, caplog, capability, is_tried):
    computing = gpu(capability)
    assert choose_device("cpu").type == "cpu" and not computing.called
    assert choose_device("auto").type == choose_device("cuda").type == "cuda"
    assert computing.called == is_tried and not caplog.text


def test_without_a_gpu_the_cpu_is_taken_silently(gpu, caplog):
    gpu(None)
    assert choose_device("auto").type == "cpu" and not caplog.text
    with pytest.raises(UserError, match="finds no CUDA device"):
        choose_device("cuda")
