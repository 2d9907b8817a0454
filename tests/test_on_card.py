"""Functions on the arrays of CUDA's libraries. These need a card."""

from importlib.util import find_spec

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import scipy.sparse

import bench

from support import inventory

pytestmark = pytest.mark.skipif(
    not any(device.backend == "cuda" for device in inventory().devices), reason="it needs a card"
)
RNG = np.random.default_rng(1)
X, Y = RNG.random((2, 300, 200), "f4")


def needs(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"it needs {package}")


def saxpy(a, x, y):
    y += a * x
    return (x + 1)[3], (2 * x).T


def on_another_stream(a, x, y):
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        cupy.linalg.matrix_power(cupy.ones((2048, 2048), "f4"), 9)
        y += a * x
        return (x + 1)[3], (2 * x).T


def with_pycuda(a, x, y):
    y += a * x
    return (x + 1)[3], (2 * x).get().T


def with_numba(a, x, y):
    import on_card_numba

    on_card_numba.saxpy[-(-x.size // 128), 128](np.float32(a), x.ravel(), y.ravel())
    return (x + 1)[3], (2 * x).T


def with_triton(a, x, y):
    import on_card_triton

    on_card_triton.saxpy[(-(-x.numel() // 1024),)](a, x, y, x.numel(), BLOCK=1024)
    return (x + 1)[3], (2 * x).T


@pytest.mark.parametrize(
    ("function", "library"),
    [
        pytest.param(saxpy, "cupy", marks=needs("cupy")),
        pytest.param(on_another_stream, "cupy", marks=needs("cupy")),
        pytest.param(with_numba, "cupy", marks=[needs("cupy"), needs("numba_cuda")]),
        pytest.param(saxpy, "torch", marks=needs("torch")),
        pytest.param(with_triton, "torch", marks=needs("triton")),
        pytest.param(with_pycuda, "pycuda", marks=needs("pycuda")),
    ],
)
def test_a_librarys_function_is_right_by_each_route(function, library):
    peers = {"mine": bench.OnDevice(function, library)}
    bench.check(saxpy, (2.0, X, Y), peers, devices="cuda", modes="staged,pageable,resident")


def smooth(image):
    blurred = scipy.ndimage.uniform_filter(image, 5)
    return np.fft.irfft2(np.fft.rfft2(blurred) * 0.5, image.shape), np.float32(3) * blurred.max()


@needs("cupy")
@pytest.mark.parametrize(
    ("function", "args"),
    [
        (smooth, (X,)),
        (lambda a, b: scipy.signal.convolve(a, b, "same"), (X, Y[:9, :9])),
        (lambda a, x: a @ x, (scipy.sparse.random(99, 200, 0.1, "csr", "f4", 1), Y[0])),
    ],
    ids=["smooth", "convolution", "sparse"],
)
def test_an_unchanged_function_is_timed_on_the_card(function, args):
    answer = bench.ask(function, args, devices="cuda", variants="cupy", effort="quick")
    rows = answer.frame.query("variant == 'cupy'")
    assert dict(zip(rows["mode"], rows.reason, strict=True)) == {"staged": "", "resident": ""}
    assert "your function with CuPy takes" in str(answer)
    print(answer)
