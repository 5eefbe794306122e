import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from bench_torch import onednn, spectral
from bench_torch.driver import bucket_for
from bench_torch.row_products import generate_row_products
from engines import error

needs_onednn = pytest.mark.skipif(not onednn.is_available(), reason="needs oneDNN")


@needs_onednn
@settings(max_examples=60)
@given(
    width=st.sampled_from([7, 9, 11]),
    dilation=st.integers(1, 5),
    length=st.integers(1, 400) | st.just(12_001),
    has_bias=st.booleans(),
    layout=st.sampled_from([torch.channels_last, torch.contiguous_format]),
)
@torch.no_grad()
def test_a_spectral_convolution_is_the_direct_one(width, dilation, length, has_bias, layout):
    torch.manual_seed(length)
    padding = (0, dilation * (width // 2))
    layer = nn.Conv2d(64, 80, (1, width), 1, padding, (1, dilation), bias=has_bias)
    x = torch.randn(1, 64, 1, length).contiguous(memory_format=layout)
    assert spectral.suits(layer)
    assert error(spectral.SpectralConvolution(layer)(x), layer(x)) < 1e-5


@needs_onednn
@given(width=st.sampled_from([1, 3]), dilation=st.integers(1, 3), length=st.integers(1, 40))
@torch.no_grad()
def test_a_convolution_over_rows_is_the_direct_one(width, dilation, length):
    layer = nn.Conv2d(5, 4, (1, width), 1, (0, dilation * (width // 2)), (1, dilation))
    x = torch.randn(1, 5, 1, length)
    assert error(onednn.RowConvolution(layer)(x), layer(x)) < 1e-5


@pytest.mark.parametrize(
    "change",
    [
        {"stride": (1, 2)},
        {"groups": 2},
        {"padding": 0},
        {"padding": "same"},
        {"padding_mode": "reflect"},
        {"kernel_size": 7},
        {"kernel_size": (1, 8)},
    ],
)
def test_other_convolutions_are_left_direct(change):
    usual = {"kernel_size": (1, 7), "padding": (0, 3)}
    assert not spectral.suits(nn.Conv2d(64, 64, **usual | change))


@given(st.integers(1, 5000), st.sets(st.integers(8, 2000), min_size=1, max_size=6).map(sorted))
def test_a_length_gets_the_least_bucket_that_holds_it(length, buckets):
    sizes = {*buckets, *range(buckets[-1], length + buckets[-1], buckets[-1])}
    assert bucket_for(length, buckets) == min(size for size in sizes if size >= length)


@pytest.mark.parametrize(("inputs", "outputs"), [(8, 5), (1024, 1090)])
def test_a_generated_row_product_is_the_linear_layer_and_more_rows_are_left_alone(inputs, outputs):
    layer, targets = torch.nn.Linear(inputs, outputs).requires_grad_(False), []

    def backend(graph, _):
        generate_row_products(graph)
        targets.append({node.target for node in graph.graph.nodes})
        return graph

    compiled = torch.compile(lambda x: layer(x), backend=backend, dynamic=False)
    for x in (torch.randn(1, 1, inputs), torch.randn(2, inputs)):
        assert torch.allclose(compiled(x), layer(x), atol=1e-5)
    assert [torch.nn.functional.linear in found for found in targets] == [False, True]
